/* lengths.c: the note is the type as Spark's catalog prints it: "struct<a:array<varchar(5)>>". */
#include "log/lengths.h"

#include "base/number.h"
#include "expr/functions/lists.h"
#include "log/errors.h"
#include "log/schema.h"
#include "vector/format.h"
#include "vector/reshape.h"

typedef struct {
    lc_arena *arena;
    const lc_field *field;
    const char *note, *at;
} parser;

static lc_status refuse(lc_ctx *cx, const parser *p)
{
    return LC_FAIL(cx, UNSUPPORTED_FEATURE,
                   "cannot enforce the type \"%s\" that is noted for column \"%s\" of type %s",
                   p->note, p->field->name, lc_type_name(cx, p->field->type).text);
}

static bool accept(parser *p, const char *word)
{
    p->at += strspn(p->at, " ");
    size_t size = strlen(word);
    if (strnlen(p->at, size) < size || !lc_str_is_word((lc_str){p->at, size}, word))
        return false;
    p->at += size;
    return true;
}

/* To the comma or bracket that ends the type. */
static void skip_type(parser *p)
{
    for (int depth = 0; *p->at && (depth > 0 || !strchr(",>", *p->at)); p->at++)
        depth += (*p->at == '(' || *p->at == '<') - (*p->at == ')' || *p->at == '>');
}

static lc_status parse_length(lc_ctx *cx, parser *p, bool is_padded, lc_length_limits **out)
{
    lc_str digits = {p->at, strcspn(p->at, ")")};
    int64_t length;
    p->at += digits.size;
    if (!lc_parse_int64(lc_str_trim(digits), &length) || length < 0 || !accept(p, ")"))
        return refuse(cx, p);
    TRY(LC_NEW(cx, p->arena, 1, out));
    **out = (lc_length_limits){(size_t)length, is_padded};
    return LC_OK;
}

/* The index is -1 for a field that has since been dropped. */
static lc_status parse_field_name(lc_ctx *cx, parser *p, const lc_type *type, ptrdiff_t *index)
{
    bool is_quoted = accept(p, "`");
    lc_str text = {p->at, strcspn(p->at, is_quoted ? "`" : ":")};
    p->at += text.size;
    if ((is_quoted && !accept(p, "`")) || !accept(p, ":"))
        return refuse(cx, p);
    const char *name;
    TRY(lc_arena_text(cx, p->arena, text, &name));
    *index = lc_type_find(type, name);
    return LC_OK;
}

static lc_status parse_type(lc_ctx *cx, parser *p, const lc_type *type, lc_length_limits **out);

static lc_status parse_children(lc_ctx *cx, parser *p, const lc_type *type, lc_length_limits **out)
{
    TRY(LC_NEW(cx, p->arena, 1, out));
    TRY(LC_NEW(cx, p->arena, type->field_count, &(*out)->children));
    size_t position = 0;
    do {
        ptrdiff_t index = (ptrdiff_t)position++;
        if (type->kind == LC_STRUCT)
            TRY(parse_field_name(cx, p, type, &index));
        if (index >= (ptrdiff_t)type->field_count)
            return refuse(cx, p);
        if (index < 0)
            skip_type(p);
        else
            TRY(parse_type(cx, p, type->fields[index].type, &(*out)->children[index]));
    } while (accept(p, ","));
    return accept(p, ">") ? LC_OK : refuse(cx, p);
}

static lc_status parse_type(lc_ctx *cx, parser *p, const lc_type *type, lc_length_limits **out)
{
    bool is_padded = accept(p, "char(");
    if (is_padded || accept(p, "varchar("))
        return type->kind == LC_STRING ? parse_length(cx, p, is_padded, out) : refuse(cx, p);
    lc_kind kind = accept(p, "array<")    ? LC_ARRAY
                   : accept(p, "map<")    ? LC_MAP
                   : accept(p, "struct<") ? LC_STRUCT
                                          : LC_VOID;
    if (kind != LC_VOID)
        return kind == type->kind ? parse_children(cx, p, type, out) : refuse(cx, p);
    skip_type(p);
    return LC_OK;
}

static lc_status add_inner_notes(lc_ctx *cx, lc_arena *arena, const lc_type *type,
                                 lc_length_limits **limits)
{
    for (size_t i = 0; i < type->field_count; i++) {
        lc_length_limits *inner;
        TRY(lc_length_limits_of(cx, arena, &type->fields[i], &inner));
        if (inner && !*limits) {
            TRY(LC_NEW(cx, arena, 1, limits));
            TRY(LC_NEW(cx, arena, type->field_count, &(*limits)->children));
        }
        if (inner)
            (*limits)->children[i] = inner;
    }
    return LC_OK;
}

lc_status lc_length_limits_of(lc_ctx *cx, lc_arena *arena, const lc_field *field,
                              lc_length_limits **out)
{
    *out = NULL;
    parser p = {arena, field};
    if (field->metadata)
        TRY(lc_field_get(cx, arena, field, LC_LENGTH_KEY, &p.note));
    p.at = p.note;
    if (p.note)
        TRY(parse_type(cx, &p, field->type, out));
    return add_inner_notes(cx, arena, field->type, out);
}

/* ---- Moving the notes ---- */

static void print_note(lc_bytes *out, const lc_type *type, const lc_length_limits *limit)
{
    if (!limit) {
        lc_type_print_simple(out, type);
        return;
    }
    if (!limit->children) {
        lc_bytes_printf(out, "%s(%zu)", limit->is_padded ? "char" : "varchar", limit->length);
        return;
    }
    lc_bytes_add_text(out, type->kind == LC_STRUCT ? "struct<"
                           : type->kind == LC_MAP  ? "map<"
                                                   : "array<");
    for (size_t i = 0; i < type->field_count; i++) {
        lc_bytes_add_text(out, i ? "," : "");
        if (type->kind == LC_STRUCT) {
            lc_name_print(out, type->fields[i].name);
            lc_bytes_add_char(out, ':');
        }
        print_note(out, type->fields[i].type, limit->children[i]);
    }
    lc_bytes_add_char(out, '>');
}

static lc_status set_note(lc_ctx *cx, lc_arena *arena, const lc_length_limits *limit,
                          lc_field *field)
{
    SCOPED(lc_bytes) note = lc_bytes_make(cx);
    lc_str text;
    print_note(&note, field->type, limit);
    TRY(lc_bytes_view(cx, &note, &text));
    return lc_field_set_text(cx, arena, field, LC_LENGTH_KEY, text.data);
}

static lc_status spread(lc_ctx *cx, lc_arena *arena, const lc_length_limits *limit, lc_field *field)
{
    const lc_type *type = field->type;
    if (!limit->children)
        return set_note(cx, arena, limit, field);
    lc_field *fields;
    TRY(LC_NEW(cx, arena, type->field_count, &fields));
    for (size_t i = 0; i < type->field_count; i++) {
        fields[i] = type->fields[i];
        if (limit->children[i])
            TRY(spread(cx, arena, limit->children[i], &fields[i]));
    }
    TRY(lc_field_set(cx, arena, field, LC_LENGTH_KEY, NULL));
    return lc_nested_type(cx, arena, type->kind, fields, type->field_count, &field->type);
}

static lc_status gather(lc_ctx *cx, lc_arena *arena, const lc_length_limits *limit, lc_field *field)
{
    TRY(lc_schema_strip(cx, arena, (const char *[]){LC_LENGTH_KEY, NULL}, &field->type));
    return set_note(cx, arena, limit, field);
}

static lc_status move_notes(lc_ctx *cx, lc_arena *arena, bool gathers, const lc_type **schema)
{
    size_t count = (*schema)->field_count;
    lc_field *fields;
    TRY(LC_NEW(cx, arena, count, &fields));
    for (size_t i = 0; i < count; i++) {
        lc_length_limits *limit = NULL;
        fields[i] = (*schema)->fields[i];
        if (lc_is_nested(fields[i].type))
            TRY(lc_length_limits_of(cx, arena, &fields[i], &limit));
        if (limit)
            TRY((gathers ? gather : spread)(cx, arena, limit, &fields[i]));
    }
    return lc_nested_type(cx, arena, LC_STRUCT, fields, count, schema);
}

lc_status lc_lengths_spread(lc_ctx *cx, lc_arena *arena, const lc_type **schema)
{
    return move_notes(cx, arena, false, schema);
}

lc_status lc_lengths_gather(lc_ctx *cx, lc_arena *arena, const lc_type **schema)
{
    return move_notes(cx, arena, true, schema);
}

/* ---- Enforcing ---- */

static lc_status fit_row(lc_ctx *cx, const lc_length_limits *limit, const char *column,
                         const lc_vector *strings, size_t row, lc_vector *out)
{
    lc_str text = lc_view_str(&strings->views[row]);
    size_t length = lc_utf8_length(text);
    for (; length > limit->length && text.size > 0 && text.data[text.size - 1] == ' '; length--)
        text.size--;
    if (length > limit->length)
        return LC_FAIL(cx, DELTA_EXCEED_CHAR_VARCHAR_LIMIT,
                       "column \"%s\" is %s(%zu), but the value %s has %zu characters", column,
                       limit->is_padded ? "CHAR" : "VARCHAR", limit->length,
                       lc_value_label(cx, strings, row).text, length);
    size_t spaces = limit->is_padded ? limit->length - length : 0;
    if (spaces > 0) {
        char *padded;
        TRY(lc_vector_heap_alloc(cx, out, text.size + spaces, &padded));
        memcpy(padded, text.data, text.size);
        memset(padded + text.size, ' ', spaces);
        text = (lc_str){padded, text.size + spaces};
    }
    out->views[row] = lc_view_make(text.data, text.size);
    return LC_OK;
}

static lc_status fit_strings(lc_ctx *cx, const lc_length_limits *limit, const char *column,
                             const lc_vector *strings, lc_vector **out)
{
    SCOPED_BLOCK lc_vector *flat = NULL;
    SCOPED_BLOCK lc_vector *fitted = NULL;
    TRY(lc_vector_flatten(cx, strings, &flat));
    TRY(lc_vector_make(cx, flat->type, flat->length, &fitted));
    lc_vector_share_validity(fitted, flat);
    TRY(lc_vector_share_heaps(cx, fitted, flat));
    for (size_t row = 0; row < flat->length; row++) {
        fitted->views[row] = flat->views[row];
        bool fits = !limit->is_padded && flat->views[row].size <= limit->length;
        if (!fits && !lc_vector_is_null(flat, row))
            TRY(fit_row(cx, limit, column, flat, row, fitted));
    }
    *out = LC_MOVE(&fitted);
    return LC_OK;
}

lc_status lc_length_enforce(lc_ctx *cx, const lc_length_limits *limit, const char *column,
                            const lc_vector *values, lc_vector **out)
{
    if (!limit->children)
        return fit_strings(cx, limit, column, values, out);
    SCOPED(lc_arena) arena = {0};
    SCOPED_BLOCK lc_vector *flat = NULL;
    SCOPED_BLOCK lc_vector *fitted = NULL;
    TRY(lc_vector_flatten(cx, values, &flat));
    TRY(lc_vector_borrow(cx, flat->type, flat->length, flat->data, flat->data_owner, &fitted));
    lc_vector_share_validity(fitted, flat);
    for (size_t i = 0; i < flat->child_count; i++) {
        if (!limit->children[i]) {
            fitted->children[i] = lc_retain(flat->children[i]);
            continue;
        }
        const char *path;
        TRY(lc_arena_printf(cx, &arena, &path, "%s.%s", column, flat->type->fields[i].name));
        TRY(lc_length_enforce(cx, limit->children[i], path, flat->children[i],
                              &fitted->children[i]));
    }
    /* "a" and "a " have become one key, and Spark cannot read a map that has it twice. */
    if (flat->type->kind == LC_MAP && limit->children[0] && limit->children[0]->is_padded)
        TRY_CTX(cx, lc_check_map_keys(cx, fitted), "padding the CHAR keys of column \"%s\"",
                column);
    *out = LC_MOVE(&fitted);
    return LC_OK;
}
