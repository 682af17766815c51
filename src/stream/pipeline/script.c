/* script.c: from files of SQL to declarations, with what SET, USE and ${name} make of them. */
#include "sql/lexer.h"
#include "store/location.h"
#include "stream/pipeline/model.h"

/* Ends a statement in a notebook that Databricks has exported. */
#define CELL_END "\n-- COMMAND ----------"

enum { LONGEST_LEAD = 2000 };

typedef struct {
    lc_pipeline *pipeline;
    lc_passages *out;
    lc_passage passage;         /* what holds for the next statement */
    lc_pairs variables, quoted; /* each one's text, and how it is written outside quotes */
} reader;

static const char *find_text(const char *from, const char *end, const char *text)
{
    return memmem(from, (size_t)(end - from), text, strlen(text));
}

/* ---- Variables ---- */

/* The caller's value wins, so that SET gives a default. */
static const char *value_of(const reader *self, lc_str name, bool in_quotes)
{
    const lc_pairs *lists[] = {&self->pipeline->request->texts,
                               in_quotes ? &self->variables : &self->quoted};
    for (size_t i = 0; i < LC_COUNT(lists); i++)
        for (size_t j = lists[i]->count; j-- > 0;)
            if (lc_str_is(name, lists[i]->items[j].key))
                return lists[i]->items[j].value;
    return NULL;
}

/* The name in the ${name} at the start of a text; empty if there is none. */
static lc_str name_at(const char *at, const char *end)
{
    if (end - at < 2 || at[0] != '$' || at[1] != '{')
        return (lc_str){0};
    for (const char *c = at + 2; c < end && !strchr(" \n'\"`;{", *c); c++)
        if (*c == '}')
            return (lc_str){at + 2, (size_t)(c - at - 2)};
    return (lc_str){0};
}

/* In a string an unknown name stays, since it may be a group of a regular expression. */
static lc_status expand_token(lc_ctx *cx, const reader *self, lc_token token, lc_str *rest,
                              lc_bytes *out)
{
    const char *at = token.text.data, *end = rest->data + rest->size;
    while (at < token.text.data + token.text.size) {
        lc_str name = name_at(at, end);
        const char *value = name.size ? value_of(self, name, token.kind != LC_TOKEN_SYMBOL) : NULL;
        if (name.size && !value && token.kind != LC_TOKEN_STRING)
            return lc_variable_missing(cx, name);
        if (value)
            lc_bytes_add_text(out, value);
        else
            lc_bytes_add_char(out, *at);
        at = value ? name.data + name.size + 1 : at + 1;
    }
    *rest = (lc_str){at, (size_t)(end - at)};
    return LC_OK;
}

lc_status lc_variable_missing(lc_ctx *cx, lc_str name)
{
    return lc_hint(cx, LC_FAIL(cx, INVALID_PIPELINE, "${%.*s} has no value", LC_SHOW(name)),
                   "Give it one with --param, or with SET earlier in the file.");
}

/* Takes a statement off the text, and adds it with its variables filled in. */
static lc_status take_statement(lc_ctx *cx, const reader *self, lc_str *rest, lc_bytes *out)
{
    for (bool is_first = true;; is_first = false) {
        lc_str after = *rest;
        lc_token token = lc_lex(&after, LC_DIALECT_SPARK);
        const char *end = token.kind == LC_TOKEN_END ? rest->data + rest->size : token.text.data;
        if (!is_first && find_text(rest->data, end, CELL_END))
            return LC_OK;
        lc_bytes_add(out, rest->data, (size_t)(end - rest->data));
        if (token.kind == LC_TOKEN_END) {
            rest->size = 0;
            return LC_OK;
        }
        *rest = after;
        TRY(expand_token(cx, self, token, rest, out));
        if (token.kind == LC_TOKEN_SYMBOL && *token.text.data == ';')
            return LC_OK;
    }
}

/* ---- Statements ---- */

static bool is_setting(const char *key)
{
    static const char *const owners[] = {"spark.", "lochan.", "fs.", "delta.", "pipelines."};
    bool found = false;
    for (size_t i = 0; i < LC_COUNT(owners); i++)
        found |= lc_str_starts_with(lc_str_of(key), owners[i]);
    return found;
}

/* A value that is a string stays one: 2025-01-01 without its quotes would be a subtraction. */
static lc_status define(lc_ctx *cx, reader *self, const char *key, const char *value)
{
    lc_arena *arena = self->pipeline->arena;
    lc_pair bare = {key, value}, quoted = bare;
    lc_str rest = self->passage.says->text;
    lc_token last = {0};
    for (lc_token token; (token = lc_lex(&rest, LC_DIALECT_SPARK)).kind != LC_TOKEN_END;)
        last = token;
    if (last.kind == LC_TOKEN_STRING && strlen(value) < last.text.size) {
        TRY(lc_arena_text(cx, arena, last.text, &quoted.value));
        if (strchr("'\"", *last.text.data))
            TRY(lc_arena_text(cx, arena, (lc_str){last.text.data + 1, last.text.size - 2},
                              &bare.value));
    }
    TRY(LC_ARENA_PUSH(cx, arena, &self->variables, bare));
    return LC_ARENA_PUSH(cx, arena, &self->quoted, quoted);
}

static lc_status set(lc_ctx *cx, reader *self, const lc_statement *statement)
{
    lc_arena *arena = self->pipeline->arena;
    const char *key = statement->key, *value = statement->value;
    if (!key || lc_name_equal(key, "spark.sql.session.timeZone")) {
        SCOPED_BLOCK lc_zone *zone = NULL;
        TRY(lc_zone_open(cx, lc_str_of(value), &zone));
        self->passage.zone = zone;
        return lc_arena_hold(cx, arena, zone);
    }
    if (lc_name_equal(key, "spark.sql.ansi.enabled")) {
        self->passage.ansi = value;
        if (!lc_name_equal(value, "true") && !lc_name_equal(value, "false"))
            return LC_REFUSE(cx, &self->passage, INVALID_PIPELINE, "%s is true or false", key);
    } else if (self->pipeline->request->only_tunes_spark(key)) {
        lc_warn(cx, "the setting %s only tunes Spark, and has no effect here", key);
    } else if (is_setting(key)) {
        return lc_hint(
            cx, LC_REFUSE(cx, &self->passage, UNSUPPORTED_FEATURE, "a pipeline cannot SET %s", key),
            "A setting of lochan holds for the whole run: give it with --set.");
    }
    return define(cx, self, key, value);
}

static lc_status obey(lc_ctx *cx, reader *self)
{
    lc_passage *passage = &self->passage;
    const lc_names *name = &passage->statement->name;
    passage->says = passage->statement->syntax;
    switch (passage->says->kind) {
    case LC_DECLARE_SETTING: return set(cx, self, passage->statement);
    case LC_DECLARE_SCHEMA:
        return lc_catalog_schema_name(cx, self->pipeline->arena, NULL, name, &passage->schema);
    case LC_DECLARE_CATALOG:
        if (name->count == 1 && lc_name_equal(name->items[0], LC_CATALOG_NAME))
            return LC_OK;
        return LC_REFUSE(cx, passage, INVALID_PIPELINE,
                         "there is no catalog \"%s\": the only one is " LC_CATALOG_NAME,
                         name->items[0]);
    default: return LC_ARENA_PUSH(cx, self->pipeline->arena, self->out, *passage);
    }
}

static lc_status read_statement(lc_ctx *cx, reader *self, lc_str file, lc_str *rest, size_t *line)
{
    SCOPED(lc_bytes) text = lc_bytes_make(cx);
    lc_script script = {
        .line = *line, .texts = self->pipeline->request->texts, .is_pipeline = true};
    const char *start = rest->data;
    /* Messages show the whole line, unless that is long. */
    while (start - script.offset > file.data && start[-1 - (ptrdiff_t)script.offset] != '\n' &&
           script.offset < LONGEST_LEAD)
        script.offset++;
    lc_bytes_add(&text, start - script.offset, script.offset);
    TRY(lc_passage_blame(cx, &self->passage, take_statement(cx, self, rest, &text)));
    TRY(lc_bytes_view(cx, &text, &script.text));
    for (; start < rest->data; start++)
        *line += *start == '\n';
    for (;;) {
        TRY(lc_passage_blame(
            cx, &self->passage,
            lc_script_next(cx, self->pipeline->arena, &script, &self->passage.statement)));
        if (!self->passage.statement)
            return LC_OK;
        TRY(obey(cx, self));
    }
}

/* ---- Files ---- */

static lc_status read_file(lc_ctx *cx, lc_pipeline *pipeline, const char *location,
                           lc_passages *out)
{
    SCOPED_BLOCK char *text = NULL;
    reader self = {pipeline, out, {.file = location}};
    size_t size, line = 0;
    TRY(lc_store_get(cx, pipeline->command->planner.environment->store, location, &text, &size));
    lc_str file = {text, size};
    if (lc_str_starts_with(file, "\xEF\xBB\xBF"))
        file = (lc_str){text + 3, size - 3};
    for (lc_str rest = file; rest.size;)
        TRY(read_statement(cx, &self, file, &rest, &line));
    return LC_OK;
}

lc_status lc_pipeline_read(lc_ctx *cx, lc_pipeline *pipeline, lc_passages *out)
{
    lc_arena *arena = pipeline->arena;
    const char *location;
    lc_entries files = {0};
    TRY(lc_location_resolve(cx, arena, pipeline->request->path, &location));
    TRY(lc_store_expand(cx, pipeline->command->planner.environment->store, arena, location,
                        &files));
    for (size_t i = 0; i < files.count; i++) {
        const char *file = files.items[i].name, *dot = strrchr(file, '.');
        if (strcmp(file, location) == 0 || (dot && lc_name_equal(dot, ".sql")))
            TRY(read_file(cx, pipeline, file, out));
    }
    if (!out->count)
        return LC_FAIL(cx, INVALID_PIPELINE, "\"%s\" defines no table", location);
    lc_str name = lc_str_of(lc_location_name(location));
    name.size -= lc_str_ends_with(name, ".sql") ? strlen(".sql") : 0;
    pipeline->name = pipeline->request->name;
    return pipeline->name ? LC_OK : lc_arena_text(cx, arena, name, &pipeline->name);
}
