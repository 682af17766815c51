/* graph.c: what each stage reads. It goes by the syntax alone, so that a cycle or an unknown table
 * is found even where no source has told its columns yet. */
#include "store/location.h"
#include "stream/pipeline/roster.h"

enum { DEEPEST_VIEW = 32, LONGEST_CHAIN = 100 };

/* The first `count` WITH queries of `query`, and those around it. */
typedef struct shadow {
    const lc_query *query;
    size_t count;
    const struct shadow *outer;
} shadow;

/* A stage that is being visited, and the one that needs it. */
typedef struct trail {
    lc_stage *stage;
    const struct trail *outer;
    size_t length;
} trail;

typedef struct {
    lc_pipeline *pipeline;
    lc_stages *order;
    const trail *trail;
    lc_route *route;
    const char *schema;
    const shadow *shadows;
    size_t depth;           /* in views of the catalog */
    const lc_query *branch; /* the whole query, or the innermost WITH query or operand of a UNION */
} walker;

static lc_status walk_query(lc_ctx *cx, walker self, const lc_query *query);
static lc_status visit(lc_ctx *cx, walker self, lc_stage *stage);

static lc_status walk_syntax(lc_ctx *cx, const walker *self, const lc_syntax *node);

static lc_status walk_list(lc_ctx *cx, const walker *self, const lc_syntax_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        TRY(walk_syntax(cx, self, list->items[i]));
    return LC_OK;
}

static lc_status walk_lists(lc_ctx *cx, const walker *self, const lc_syntax_lists *lists)
{
    for (size_t i = 0; i < lists->count; i++)
        TRY(walk_list(cx, self, &lists->items[i]));
    return LC_OK;
}

static lc_status walk_order(lc_ctx *cx, const walker *self, const lc_sort_items *order)
{
    for (size_t i = 0; i < order->count; i++)
        TRY(walk_syntax(cx, self, order->items[i].value));
    return LC_OK;
}

static lc_status walk_window(lc_ctx *cx, const walker *self, const lc_window_syntax *window)
{
    if (!window)
        return LC_OK;
    TRY(walk_list(cx, self, &window->partition_by));
    return walk_order(cx, self, &window->order_by);
}

static lc_status walk_syntax(lc_ctx *cx, const walker *self, const lc_syntax *node)
{
    if (!node)
        return LC_OK;
    if (node->query)
        TRY(walk_query(cx, *self, node->query));
    if (node->call) {
        TRY(walk_syntax(cx, self, node->call->filter));
        TRY(walk_order(cx, self, &node->call->within_group));
        TRY(walk_window(cx, self, node->call->window));
    }
    return walk_list(cx, self, &node->args);
}

static lc_status note_read(lc_ctx *cx, const walker *self, const char *label)
{
    lc_names *reads = &self->trail->stage->reads;
    for (size_t i = 0; i < reads->count; i++)
        if (strcmp(reads->items[i], label) == 0)
            return LC_OK;
    return LC_ARENA_PUSH(cx, self->pipeline->arena, reads, label);
}

static lc_status add_copy_of_tap(lc_ctx *cx, const walker *self, const lc_tap *model)
{
    lc_tap *tap;
    for (size_t i = 0; i < self->route->taps.count; i++)
        if (self->route->taps.items[i]->relation == model->relation)
            return LC_OK;
    TRY(LC_NEW(cx, self->pipeline->arena, 1, &tap));
    *tap = *model;
    return LC_ARENA_PUSH(cx, self->pipeline->arena, &self->route->taps, tap);
}

/* Whether an argument of a function says what it reads, rather than how. */
static bool selects_rows(const lc_syntax *arg)
{
    static const char *options[] = {"subscribe",        "subscribePattern", "assign",
                                    "bootstrapServers", "streamName",       "region",
                                    "pathGlobFilter",   "fileNamePattern"};
    return arg->kind == LC_SYNTAX_ARGUMENT
               ? lc_names_have(&(lc_names){options, LC_COUNT(options)}, arg->text)
               : arg->kind != LC_SYNTAX_CALL || strcmp(arg->text, "map") != 0;
}

/* `path` is NULL for a function. */
static lc_status add_tap(lc_ctx *cx, const walker *self, const lc_relation *relation,
                         lc_stage *source, const lc_names *path)
{
    SCOPED(lc_bytes) origin = lc_bytes_make(cx);
    lc_tap tap = {relation, source};
    lc_str text;
    if (path) {
        tap.path = *path;
        lc_syntax_outline(&origin, &(lc_syntax){LC_SYNTAX_NAME, .names = *path}, NULL);
    }
    for (size_t i = 0; !path && i < relation->function->args.count; i++)
        if (selects_rows(relation->function->args.items[i]))
            lc_syntax_outline(&origin, relation->function->args.items[i], NULL);
    TRY(lc_bytes_view(cx, &origin, &text));
    tap.source_mark = lc_mark_of(text);
    TRY(lc_branch_mark(cx, self->branch, &tap.branch_mark));
    return add_copy_of_tap(cx, self, &tap);
}

static lc_status note_watermark(lc_ctx *cx, const walker *self, const lc_relation *relation)
{
    lc_route *route = self->route;
    if (relation && route->watermarked && route->watermarked != relation)
        return lc_sql_locate(
            cx, LC_FAIL(cx, UNSUPPORTED_STREAMING_QUERY, "a query can have only one WATERMARK"),
            relation->at);
    route->watermarked = relation ?: route->watermarked;
    return LC_OK;
}

static lc_status read_stage(lc_ctx *cx, const walker *self, const lc_relation *relation,
                            lc_stage *stage)
{
    TRY(visit(cx, *self, stage));
    TRY(LC_ARENA_PUSH(cx, self->pipeline->arena, &self->trail->stage->needs, stage));
    TRY(note_read(cx, self, stage->name));
    if (stage->kind != LC_STAGE_VIEW)
        return relation->stream ? add_tap(cx, self, relation, stage, &stage->path) : LC_OK;
    const lc_route *view = stage->routes.items[0];
    if (relation->stream && !view->taps.count)
        return LC_FAIL(cx, UNSUPPORTED_STREAMING_QUERY,
                       "the view \"%s\" reads no STREAM, so it cannot be read as one", stage->name);
    if ((relation->stream && relation->stream->options.count) || relation->version ||
        relation->timestamp)
        return LC_FAIL(cx, INVALID_PIPELINE, "the view \"%s\" has no options and no versions",
                       stage->name);
    for (size_t i = 0; i < view->taps.count; i++)
        TRY(add_copy_of_tap(cx, self, view->taps.items[i]));
    return note_watermark(cx, self, view->watermarked);
}

static lc_status unknown_table(lc_ctx *cx, const walker *self, const lc_table_place *place)
{
    lc_status status = lc_catalog_not_found(cx, place->catalog, &place->entry);
    lc_suggestion near = {place->entry.name};
    for (size_t i = 0; i < self->pipeline->stages.count; i++)
        lc_suggest(&near, self->pipeline->stages.items[i]->path.items[1]);
    return near.best ? lc_hint(cx, status, "Did you mean \"%s\"?", near.best) : status;
}

static lc_status read_outsider(lc_ctx *cx, const walker *self, const lc_relation *relation,
                               const lc_names *path)
{
    lc_pipeline *pipeline = self->pipeline;
    lc_table_place place;
    const char *label = path->items[1];
    TRY(lc_planner_find(cx, &pipeline->command->planner, path, &place));
    if (place.catalog && !place.registered)
        return unknown_table(cx, self, &place);
    if (place.catalog && strcmp(path->items[0], LC_DEFAULT_SCHEMA) != 0)
        TRY(lc_arena_printf(cx, pipeline->arena, &label, "%s.%s", path->items[0], label));
    TRY(note_read(cx, self, label));
    if (relation->stream)
        return add_tap(cx, self, relation, NULL, path);
    if (place.entry.kind != LC_ENTRY_VIEW || self->depth == DEEPEST_VIEW)
        return LC_OK;
    const lc_query *query;
    walker inner = {pipeline,
                    self->order,
                    self->trail,
                    self->route,
                    lc_pairs_get(&place.entry.options, "schema") ?: LC_DEFAULT_SCHEMA,
                    .depth = self->depth + 1};
    TRY(lc_parse_query(cx, pipeline->arena, lc_str_of(place.entry.query), &query));
    return walk_query(cx, inner, query);
}

static bool is_shadowed(const shadow *shadows, const lc_names *name)
{
    for (; shadows && name->count == 1; shadows = shadows->outer)
        for (size_t i = 0; i < shadows->count; i++)
            if (lc_name_equal(shadows->query->with.items[i].name, name->items[0]))
                return true;
    return false;
}

static lc_status read_table(lc_ctx *cx, const walker *self, const lc_relation *relation)
{
    const lc_names *name = &relation->names;
    const char *qualifier = name->count > 1 ? name->items[name->count - 2] : "";
    if (is_shadowed(self->shadows, name) || lc_name_equal(qualifier, "information_schema") ||
        lc_name_equal(qualifier, "parquet")) {
        if (relation->stream)
            return LC_FAIL(cx, UNSUPPORTED_STREAMING_QUERY,
                           "STREAM takes a Delta table, a view of the pipeline, read_files, "
                           "read_kafka or read_kinesis");
        return name->count > 1 ? note_read(cx, self, name->items[name->count - 1]) : LC_OK;
    }
    lc_names path;
    lc_stage *stage;
    TRY(lc_pipeline_find(cx, self->pipeline, self->pipeline->arena, self->schema, name, &path,
                         &stage));
    return stage && !(self->depth && (stage->kind == LC_STAGE_VIEW || lc_stage_is_private(stage)))
               ? read_stage(cx, self, relation, stage)
               : read_outsider(cx, self, relation, &path);
}

/* A function is shown with the argument that says what it reads. */
static lc_status read_function(lc_ctx *cx, const walker *self, const lc_relation *relation)
{
    const lc_syntax *call = relation->function, *subject = NULL;
    const char *label;
    if (relation->stream)
        TRY(add_tap(cx, self, relation, NULL, NULL));
    bool reads_feed = strcmp(call->text, "table_changes") == 0;
    if (!reads_feed && !relation->stream && !lc_str_starts_with(lc_str_of(call->text), "read_"))
        return walk_syntax(cx, self, call);
    for (size_t i = 0; i < call->args.count && !subject; i++) {
        const lc_syntax *arg = call->args.items[i];
        if (arg->kind != LC_SYNTAX_ARGUMENT)
            subject = arg;
        else if (lc_name_equal(arg->text, "subscribe") || lc_name_equal(arg->text, "streamName") ||
                 lc_name_equal(arg->text, "subscribePattern") || lc_name_equal(arg->text, "assign"))
            subject = arg->args.items[0];
    }
    const char *text = subject && subject->kind == LC_SYNTAX_LITERAL ? subject->text : NULL;
    if (subject && subject->kind == LC_SYNTAX_PARAMETER)
        text = lc_pairs_get(&self->pipeline->request->texts, subject->text);
    const char *variable = text && subject->kind == LC_SYNTAX_LITERAL ? strstr(text, "${") : NULL;
    if (variable && strchr(variable, '}'))
        return lc_variable_missing(cx, (lc_str){variable + 2, strcspn(variable + 2, "}")});
    if (reads_feed && text && !relation->stream) {
        lc_relation table = {.at = relation->at};
        TRY(strchr(text, '`')
                ? lc_parse_name(cx, self->pipeline->arena, lc_str_of(text), &table.names)
                : lc_table_name_parse(cx, self->pipeline->arena, text, &table.names));
        return read_table(cx, self, &table);
    }
    TRY(lc_arena_printf(cx, self->pipeline->arena, &label, "%s(%s)", call->text, text ?: "…"));
    lc_location_redact((char *)label);
    return note_read(cx, self, label);
}

static lc_status walk_relation(lc_ctx *cx, const walker *self, const lc_relation *relation)
{
    if (!relation)
        return LC_OK;
    if (relation->stream && relation->stream->event_time)
        TRY(note_watermark(cx, self, relation));
    if (relation->kind == LC_RELATION_TABLE)
        return lc_sql_locate(cx, read_table(cx, self, relation), relation->at);
    if (relation->kind == LC_RELATION_FUNCTION)
        return lc_sql_locate(cx, read_function(cx, self, relation), relation->at);
    if (relation->query)
        TRY(walk_query(cx, *self, relation->query));
    TRY(walk_relation(cx, self, relation->left));
    TRY(walk_relation(cx, self, relation->right));
    TRY(walk_syntax(cx, self, relation->function));
    return walk_syntax(cx, self, relation->on);
}

static lc_status walk_branch(lc_ctx *cx, walker self, const lc_query *query)
{
    self.branch = query;
    return walk_query(cx, self, query);
}

static lc_status walk_query(lc_ctx *cx, walker self, const lc_query *query)
{
    const lc_select *select = &query->select;
    shadow shadows = {query, 0, self.shadows};
    self.shadows = &shadows;
    for (size_t i = 0; i < query->with.count; i++) {
        shadows.count = i + query->recursive;
        TRY(walk_branch(cx, self, query->with.items[i].query));
    }
    shadows.count = query->with.count;
    for (size_t i = 0; i < query->inputs.count; i++)
        TRY(walk_branch(cx, self, query->inputs.items[i]));
    TRY(walk_relation(cx, &self, select->from));
    TRY(walk_list(cx, &self, &select->items));
    TRY(walk_lists(cx, &self, &query->rows));
    for (size_t i = 0; i < select->group_by.count; i++) {
        TRY(walk_lists(cx, &self, &select->group_by.items[i].lists));
        TRY(walk_lists(cx, &self, &select->group_by.items[i].keys));
    }
    for (size_t i = 0; i < select->windows.count; i++)
        TRY(walk_window(cx, &self, select->windows.items[i].window));
    TRY(walk_order(cx, &self, &query->order_by));
    TRY(walk_syntax(cx, &self, select->where));
    return walk_syntax(cx, &self, select->having);
}

static lc_status report_cycle(lc_ctx *cx, const trail *at, const lc_stage *stage)
{
    SCOPED(lc_bytes) names = lc_bytes_make(cx);
    lc_str text;
    for (lc_bytes_add_text(&names, stage->name); at; at = at->stage == stage ? NULL : at->outer)
        lc_bytes_printf(&names, " -> %s", at->stage->name);
    TRY(lc_bytes_view(cx, &names, &text));
    return LC_FAIL(cx, PIPELINE_CYCLE, "\"%s\" depends on itself, in a cycle: %s", stage->name,
                   text.data);
}

static lc_status visit(lc_ctx *cx, walker self, lc_stage *stage)
{
    lc_arena *arena = self.pipeline->arena;
    trail step = {stage, self.trail, self.trail ? self.trail->length + 1 : 0};
    if (stage->visit)
        return stage->visit == LC_VISITED ? LC_OK : report_cycle(cx, self.trail, stage);
    if (step.length > LONGEST_CHAIN)
        return lc_hint(
            cx,
            LC_FAIL(cx, LIMIT_EXCEEDED, "over %d tables in a row read later ones", LONGEST_CHAIN),
            "Define tables before those that read them.");
    stage->visit = LC_VISITING;
    self = (walker){self.pipeline, self.order, &step};
    if (stage->owner) {
        TRY(visit(cx, self, stage->owner));
        TRY(LC_ARENA_PUSH(cx, arena, &stage->needs, stage->owner));
        TRY(note_read(cx, &self, stage->owner->name));
    }
    for (size_t i = 0; i < stage->routes.count; i++) {
        const lc_passage *passage = &stage->routes.items[i]->passage;
        self.route = stage->routes.items[i];
        self.schema = passage->schema;
        if (self.route->is_over)
            continue;
        lc_status status = walk_branch(cx, self, passage->statement->query);
        if (status)
            return strstr(cx->error.detail, "\nin ") ? status
                                                     : lc_passage_blame(cx, passage, status);
    }
    stage->visit = LC_VISITED;
    return LC_ARENA_PUSH(cx, arena, self.order, stage);
}

lc_status lc_pipeline_link(lc_ctx *cx, lc_pipeline *pipeline)
{
    lc_stages order = {0};
    for (size_t i = 0; i < pipeline->stages.count; i++)
        TRY(visit(cx, (walker){pipeline, &order}, pipeline->stages.items[i]));
    pipeline->stages = order;
    return LC_OK;
}
