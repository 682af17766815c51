/* variant.c: making variants, and taking values out of them. */
#include "expr/functions/errors.h"
#include "expr/functions/families.h"
#include "expr/functions/json_text.h"
#include "expr/functions/path.h"
#include "expr/variant_cast.h"
#include "sql/parser.h"

static lc_status parse_json(lc_ctx *cx, lc_call *call)
{
    SCOPED(lc_json) json = lc_json_make(cx, lc_arg_text(call, 0));
    lc_str text = lc_arg_text(call, 0);
    if (lc_utf8_valid_prefix(text) < text.size)
        lc_json_reject(&json, "it is not UTF-8");
    TRY(lc_json_to_variant(cx, &json, &call->out));
    if (!json.problem)
        return LC_OK;
    return lc_hint(cx,
                   LC_JSON_FAIL(cx, &json, MALFORMED_RECORD_IN_PARSING_WITHOUT_SUGGESTION,
                                "%s is not valid JSON: %s", lc_arg_label(cx, call, 0).text,
                                json.problem),
                   "try_parse_json gives NULL for such values.");
}

static lc_status bind_object(lc_ctx *cx, lc_binding *call)
{
    const lc_type *type = call->args[0]->type;
    if (lc_is_nested(type) && type->kind != LC_VARIANT && lc_variant_converts(type, true))
        return LC_OK;
    return LC_MISMATCH(cx, CAST_WITHOUT_SUGGESTION, call, 0,
                       "a struct, an array or a map by strings, free of intervals and VOID");
}

static lc_status to_object(lc_ctx *cx, lc_call *call)
{
    return lc_variant_pack(cx, call->args[0], call->row, &call->out);
}

static lc_status compile_path(lc_ctx *cx, const lc_expr *call, lc_str text, void **out)
{
    TRY(lc_path_compile(cx, text, true, (lc_path_step **)out));
    if (*out)
        return LC_OK;
    return lc_hint(cx,
                   LC_FAIL(cx, INVALID_VARIANT_GET_PATH, "'%.*s' is not a path for %s",
                           LC_SHOW(text), call->function->name),
                   "A path is $ and then any number of .name, ['name'] and [0].");
}

static lc_status bind_get(lc_ctx *cx, lc_binding *call)
{
    const lc_vector *name;
    if (call->count < 3)
        return LC_OK;
    TRY(lc_binding_constant(cx, call, 2, &name));
    if (!lc_vector_is_null(name, 0))
        TRY(lc_parse_type(cx, call->arena, lc_vector_text(name, 0), &call->type));
    if (lc_vector_is_null(name, 0) || !lc_variant_converts(call->type, true))
        return LC_MISMATCH(cx, CAST_WITHOUT_SUGGESTION, call, 2,
                           "the name of a type that a variant converts to");
    return LC_OK;
}

/* The variant of the row says whether what does not convert is NULL. */
static lc_status get(lc_ctx *cx, lc_call *call)
{
    lc_variant_row from;
    TRY(lc_variant_row_open(cx, call->args[0], call->row, &from));
    for (const lc_path_step *step = call->compiled; step->kind != LC_STEP_END; step++) {
        lc_variant parent = from.value;
        if (step->kind == LC_STEP_KEY
                ? !lc_variant_find_field(&from.names, &parent, step->key, &from.value)
                : parent.kind != LC_VARIANT_ARRAY || (size_t)step->index >= parent.count ||
                      !lc_variant_item(&parent, (size_t)step->index, &from.value))
            return lc_return_null(cx, call);
    }
    return lc_variant_unpack(cx, &from, call->expr->function->variant, call->expr->settings.zone,
                             &call->out);
}

static lc_status is_null(lc_ctx *cx, lc_call *call)
{
    lc_variant_row from;
    if (lc_arg_is_null(call, 0))
        return lc_return_integer(cx, call, false);
    TRY(lc_variant_row_open(cx, call->args[0], call->row, &from));
    return lc_return_integer(cx, call, from.value.kind == LC_VARIANT_NULL);
}

#define PARSE(rule) .args = {LC_STRING}, .result = LC_VARIANT, .failure = (rule), .row = parse_json
#define GET(forgives)                                                                \
    .args = {LC_VARIANT, LC_STRING, LC_STRING}, .optional = 1, .result = LC_VARIANT, \
    .variant = (forgives), .bind = bind_get, .compile = compile_path, .pattern = 1, .row = get

const lc_function lc_variant_functions[] = {
    {"parse_json", PARSE(LC_RAISES), .example = {"parse_json('{\"a\": 1.50}')", "{\"a\":1.5}"}},
    {"try_parse_json", PARSE(LC_NULL_ON_FAILURE), .example = {"try_parse_json('{')", "null"}},
    {"to_variant_object", .args = {LC_ANY}, .result = LC_VARIANT, .bind = bind_object,
     .row = to_object, .example = {"to_variant_object(named_struct('a', 1))", "{\"a\":1}"}},
    {"variant_get", GET(false),
     .example = {"variant_get(parse_json('{\"a\": [5, 6]}'), '$.a[1]', 'int')", "6"}},
    {"try_variant_get", GET(true),
     .example = {"try_variant_get(parse_json('\"x\"'), '$', 'int')", "null"}},
    {"is_variant_null", .args = {LC_VARIANT}, .result = LC_BOOLEAN, .sees_nulls = true, SAFE,
     .row = is_null, .example = {"is_variant_null(parse_json('null'))", "true"}},
    {0},
};
