/* schema_of.c: infers the type of JSON text or of a variant, and names it. */
#include <stdlib.h>

#include "base/number.h"
#include "expr/functions/errors.h"
#include "expr/functions/families.h"
#include "expr/functions/json_text.h"
#include "expr/functions/record.h"
#include "expr/variant_cast.h"

/* Invariant: the fields of an inferred struct are sorted by name. */
typedef struct {
    lc_ctx *cx;
    lc_arena arena;
    bool is_json, is_all_text;
    const lc_type *result;
} inference;

static void inference_release(inference *in)
{
    lc_arena_release(&in->arena);
}

/* ---- Merging ---- */

static lc_status merge(inference *in, const lc_type *a, const lc_type *b, const lc_type **out);

static int by_name(const void *a, const void *b)
{
    return strcmp(((const lc_field *)a)->name, ((const lc_field *)b)->name);
}

/* Fields of one name become one. */
static lc_status make_struct(inference *in, lc_fields *fields, const lc_type **out)
{
    size_t count = 0;
    if (fields->count)
        qsort(fields->items, fields->count, sizeof *fields->items, by_name);
    for (size_t i = 0; i < fields->count; i++) {
        lc_field *last = fields->items + count - (count > 0);
        if (count && by_name(last, &fields->items[i]) == 0)
            TRY(merge(in, last->type, fields->items[i].type, &last->type));
        else
            fields->items[count++] = fields->items[i];
    }
    return lc_nested_type(in->cx, &in->arena, LC_STRUCT, fields->items, count, out);
}

static lc_status merge_structs(inference *in, const lc_type *a, const lc_type *b,
                               const lc_type **out)
{
    lc_fields fields = {0};
    for (size_t i = 0; i < a->field_count; i++)
        TRY(LC_ARENA_PUSH(in->cx, &in->arena, &fields, a->fields[i]));
    for (size_t i = 0; i < b->field_count; i++)
        TRY(LC_ARENA_PUSH(in->cx, &in->arena, &fields, b->fields[i]));
    return make_struct(in, &fields, out);
}

/* `a` is not after `b` in the order of kinds. NULL if they have nothing in common. */
static const lc_type *merge_simple(const lc_type *a, const lc_type *b)
{
    if (b->kind == LC_DECIMAL && (a->kind == LC_LONG || a->kind == LC_DECIMAL)) {
        int whole =
            LC_MAX(a->kind == LC_LONG ? 20 : a->precision - a->scale, b->precision - b->scale);
        int scale = LC_MAX(a->scale, b->scale);
        return whole + scale > LC_DECIMAL_MAX_DIGITS ? LC_TYPE(LC_DOUBLE)
                                                     : lc_decimal_type(whole + scale, scale);
    }
    if (a->kind == b->kind || a->kind == LC_VOID || (lc_is_numeric(a) && lc_is_floating(b)) ||
        (a->kind == LC_DATE && b->kind <= LC_TIMESTAMP_NTZ))
        return b;
    if ((a->kind == LC_DOUBLE && b->kind == LC_DECIMAL) ||
        (a->kind == LC_TIMESTAMP && b->kind == LC_TIMESTAMP_NTZ))
        return a;
    return NULL;
}

static lc_status merge(inference *in, const lc_type *a, const lc_type *b, const lc_type **out)
{
    if (a->kind == LC_STRUCT && b->kind == LC_STRUCT)
        return merge_structs(in, a, b, out);
    if (a->kind == LC_ARRAY && b->kind == LC_ARRAY) {
        TRY(merge(in, a->fields[0].type, b->fields[0].type, out));
        return lc_array_type(in->cx, &in->arena, *out, out);
    }
    *out = a->kind <= b->kind ? merge_simple(a, b) : merge_simple(b, a);
    if (!*out)
        *out = LC_TYPE(in->is_json ? LC_STRING : LC_VARIANT);
    return LC_OK;
}

/* An object or an array whose items are being seen. */
typedef struct {
    bool is_object;
    lc_fields fields;
    const lc_type *element;
} container;

static lc_status add_item(inference *in, container *c, lc_str name, const lc_type *type)
{
    lc_field field = {.type = type};
    if (!c->is_object)
        return merge(in, c->element, type, &c->element);
    TRY(lc_arena_text(in->cx, &in->arena, name, &field.name));
    return LC_ARENA_PUSH(in->cx, &in->arena, &c->fields, field);
}

static lc_status close_container(inference *in, container *c, const lc_type **out)
{
    return c->is_object ? make_struct(in, &c->fields, out)
                        : lc_array_type(in->cx, &in->arena, c->element, out);
}

/* ---- Naming ---- */

/* Spark leaves objects without fields out of the schema of JSON. */
static bool is_hollow(const lc_type *type)
{
    for (size_t i = 0; i < type->field_count; i++)
        if (!is_hollow(type->fields[i].type))
            return false;
    return lc_is_nested(type);
}

static void print_name(lc_bytes *out, const char *name)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
    bool is_quoted = !name[0] || lc_is_digit(name[0]) || name[strspn(name, plain)];
    lc_bytes_add(out, "`", is_quoted);
    for (; *name; name++)
        lc_bytes_add(out, *name == '`' ? "``" : name, *name == '`' ? 2 : 1);
    lc_bytes_add(out, "`", is_quoted);
}

static void print_type(lc_bytes *out, const lc_type *type, bool is_json)
{
    if (type->kind != LC_ARRAY && type->kind != LC_STRUCT) {
        lc_type_print(out, is_json && type->kind == LC_VOID ? LC_TYPE(LC_STRING) : type);
        return;
    }
    lc_bytes_add_text(out, type->kind == LC_ARRAY ? "ARRAY<" : is_json ? "STRUCT<" : "OBJECT<");
    for (size_t i = 0, shown = 0; i < type->field_count; i++) {
        if (type->kind == LC_STRUCT) {
            if (is_json && is_hollow(type->fields[i].type))
                continue;
            lc_bytes_add_text(out, shown++ ? ", " : "");
            print_name(out, type->fields[i].name);
            lc_bytes_add_text(out, ": ");
        }
        print_type(out, type->fields[i].type, is_json);
    }
    lc_bytes_add_char(out, '>');
}

/* ---- Of JSON ---- */

static const lc_type *simple_json_type(const inference *in, lc_json_kind kind, lc_str text)
{
    int64_t whole;
    size_t digits = text.size - lc_str_starts_with(text, "-");
    if (kind == LC_JSON_NULL || lc_str_is(text, "\"\""))
        return LC_TYPE(LC_VOID);
    if (kind == LC_JSON_STRING || in->is_all_text)
        return LC_TYPE(LC_STRING);
    if (kind == LC_JSON_BOOLEAN)
        return LC_TYPE(LC_BOOLEAN);
    if (!text.size || !lc_json_is_whole(text) || digits > LC_DECIMAL_MAX_DIGITS)
        return LC_TYPE(LC_DOUBLE);
    return lc_parse_int64(text, &whole) ? LC_TYPE(LC_LONG) : lc_decimal_type((int)digits, 0);
}

static lc_status infer_json(inference *in, lc_json *json, const lc_type **out)
{
    lc_json_kind kind = lc_json_peek(json);
    lc_str text = {0};
    if (kind != LC_JSON_OBJECT && kind != LC_JSON_ARRAY) {
        lc_json_raw(json, &text);
        *out = simple_json_type(in, kind, text);
        return LC_OK;
    }
    container c = {kind == LC_JSON_OBJECT, .element = LC_TYPE(LC_VOID)};
    (c.is_object ? lc_json_enter_object : lc_json_enter_array)(json);
    while (c.is_object ? lc_json_next_key(json, &text) : lc_json_next_element(json)) {
        TRY(infer_json(in, json, out));
        TRY(add_item(in, &c, text, *out));
    }
    return close_container(in, &c, out);
}

static lc_status visit_json(lc_ctx *cx, lc_json *json, void *state)
{
    (void)cx;
    inference *in = state;
    json->nonfinite = true;
    return lc_json_next_byte(json) ? infer_json(in, json, &in->result) : LC_OK;
}

/* The text is a constant, so the answer is one too. */
static lc_status bind_schema_of_json(lc_ctx *cx, lc_binding *call)
{
    SCOPED(inference) in = {cx, .is_json = true, .result = LC_TYPE(LC_VOID)};
    SCOPED(lc_bytes) name = lc_bytes_make(cx);
    const lc_vector *json;
    const char *problem;
    lc_record_options options;
    lc_str text;
    TRY(lc_binding_constant(cx, call, 0, &json));
    if (lc_vector_is_null(json, 0))
        return LC_MISMATCH(cx, UNEXPECTED_NULL, call, 0, "other than NULL");
    TRY(lc_record_options_bind(cx, call, 1, "primitivesasstring", true, &options));
    TRY(lc_record_flag(cx, &options, "primitivesAsString", &in.is_all_text));
    TRY(lc_json_visit(cx, lc_vector_text(json, 0), false, visit_json, &in, &problem));
    if (problem)
        return LC_FAIL(cx, MALFORMED_JSON_RECORD, "%s is not valid JSON: %s",
                       lc_value_label(cx, json, 0).text, problem);
    print_type(&name, in.result, true);
    TRY(lc_bytes_view(cx, &name, &text));
    return lc_expr_string(cx, call->arena, text, &call->replacement);
}

/* ---- Of a variant ---- */

static lc_status infer_variant(inference *in, const lc_variant_names *names,
                               const lc_variant *value, const lc_type **out)
{
    if (value->kind < LC_VARIANT_OBJECT) {
        *out = lc_variant_simple_type(value);
        return *out ? LC_OK
                    : LC_FAIL(in->cx, UNSUPPORTED_DATATYPE,
                              "a variant holds a UUID, a time of day or nanoseconds, which have no "
                              "type here");
    }
    container c = {value->kind == LC_VARIANT_OBJECT, .element = LC_TYPE(LC_VOID)};
    lc_variant item;
    lc_str name = {0};
    for (size_t i = 0; i < value->count && lc_variant_item(value, i, &item); i++) {
        if (c.is_object && !lc_variant_name(names, lc_variant_field_id(value, i), &name))
            break;
        TRY(infer_variant(in, names, &item, out));
        TRY(add_item(in, &c, name, *out));
    }
    return close_container(in, &c, out);
}

static lc_status schema_of_variant(lc_ctx *cx, lc_call *call)
{
    SCOPED(inference) in = {cx};
    lc_variant_row from;
    TRY(lc_variant_row_open(cx, call->args[0], call->row, &from));
    TRY(infer_variant(&in, &from.names, &from.value, &in.result));
    print_type(&call->text, in.result, false);
    return lc_return_written(cx, call);
}

const lc_function lc_schema_of_functions[] = {
    {"schema_of_json", .args = {LC_STRING, LC_ANY}, .optional = 1, .result = LC_STRING,
     .bind = bind_schema_of_json,
     .example = {"schema_of_json('{\"id\": 7, \"at\": [1.5]}')",
                 "STRUCT<at: ARRAY<DOUBLE>, id: BIGINT>"}},
    {"schema_of_variant", .args = {LC_VARIANT}, .result = LC_STRING, .row = schema_of_variant,
     .example = {"schema_of_variant(parse_json('{\"a\": 1.5}'))", "OBJECT<a: DECIMAL(2,1)>"}},
    {0},
};
