/* map.c: functions on maps. */
#include "expr/eval.h"
#include "expr/functions/families.h"
#include "expr/functions/lists.h"

enum { KEYS, VALUES, ENTRIES };

static lc_status bind_part(lc_ctx *cx, lc_binding *call)
{
    const lc_type *map = call->args[0]->type, *element;
    if (call->function->variant == ENTRIES)
        TRY(lc_nested_type(
            cx, call->arena, LC_STRUCT,
            (lc_field[]){{"key", map->fields[0].type}, {"value", map->fields[1].type}}, 2,
            &element));
    else
        element = map->fields[call->function->variant].type;
    return lc_array_type(cx, call->arena, element, &call->type);
}

static lc_status take_part(lc_ctx *cx, lc_call *call, lc_vector **out)
{
    SCOPED_BLOCK lc_vector *maps = NULL;
    SCOPED_BLOCK lc_vector *entries = NULL;
    const lc_type *type = call->expr->type;
    TRY(lc_vector_flatten(cx, call->args[0], &maps));
    if (call->expr->function->variant != ENTRIES)
        return lc_relist(cx, maps, type, &maps->children[call->expr->function->variant], out);
    TRY(lc_vector_make(cx, type->fields[0].type, maps->children[0]->length, &entries));
    for (size_t i = 0; i < 2; i++)
        entries->children[i] = lc_retain(maps->children[i]);
    return lc_relist(cx, maps, type, &entries, out);
}

static lc_status add_entries(lc_ctx *cx, lc_call *call, lc_elements entries)
{
    for (size_t i = 0; i < 2; i++)
        TRY(lc_builder_add_rows(cx, &call->out.children[i], entries.children[i], entries.first,
                                entries.count));
    return LC_OK;
}

static lc_status from_arrays(lc_ctx *cx, lc_call *call)
{
    lc_elements keys = lc_arg_elements(call, 0), values = lc_arg_elements(call, 1);
    if (keys.count != values.count)
        return LC_FAIL(cx, INVALID_PARAMETER_VALUE, "map_from_arrays got %zu keys but %zu values",
                       keys.count, values.count);
    TRY(lc_builder_add_rows(cx, &call->out.children[0], keys.children[0], keys.first, keys.count));
    TRY(lc_builder_add_rows(cx, &call->out.children[1], values.children[0], values.first,
                            values.count));
    return lc_builder_end_row(cx, &call->out);
}

static lc_status from_entries(lc_ctx *cx, lc_call *call)
{
    lc_elements entries = lc_arg_elements(call, 0);
    for (size_t row = entries.first; row < entries.first + entries.count; row++)
        if (lc_vector_is_null(entries.children[0], row))
            return lc_return_null(cx, call);
    entries.children = entries.children[0]->children;
    TRY(add_entries(cx, call, entries));
    return lc_builder_end_row(cx, &call->out);
}

static lc_status concat(lc_ctx *cx, lc_call *call)
{
    for (size_t i = 0; i < call->count; i++)
        TRY(add_entries(cx, call, lc_arg_elements(call, i)));
    return lc_builder_end_row(cx, &call->out);
}

/* The keys are checked once the whole vector is there. */
static lc_status make_maps(lc_ctx *cx, lc_call *call, lc_vector **out)
{
    TRY(lc_builder_init(cx, &call->out, call->expr->type));
    for (call->row = 0; call->row < call->rows; call->row++) {
        bool is_null = false;
        for (size_t i = 0; i < call->count; i++)
            is_null |= lc_arg_is_null(call, i);
        TRY(is_null ? lc_return_null(cx, call) : call->expr->function->row(cx, call));
    }
    SCOPED_BLOCK lc_vector *maps = NULL;
    TRY(lc_builder_finish(cx, &call->out, &maps));
    TRY(lc_check_map_keys(cx, maps));
    *out = LC_MOVE(&maps);
    return LC_OK;
}

static lc_status bind_from_arrays(lc_ctx *cx, lc_binding *call)
{
    return lc_bind_map_type(cx, call, call->args[0]->type->fields[0].type,
                            call->args[1]->type->fields[0].type);
}

static lc_status bind_from_entries(lc_ctx *cx, lc_binding *call)
{
    const lc_type *entry = call->args[0]->type->fields[0].type;
    if (entry->kind != LC_STRUCT || entry->field_count != 2)
        return lc_binding_mismatch(cx, call, 0, "an array of structs of two fields");
    return lc_bind_map_type(cx, call, entry->fields[0].type, entry->fields[1].type);
}

static lc_status bind_concat(lc_ctx *cx, lc_binding *call)
{
    if (call->count == 0)
        return lc_bind_map_type(cx, call, LC_TYPE(LC_STRING), LC_TYPE(LC_STRING));
    return lc_binding_unify(cx, call, 0, 1, &call->type);
}

#define PART(which) .args = {LC_MAP}, SAFE, .variant = (which), .bind = bind_part, .run = take_part

const lc_function lc_map_functions[] = {
    {"map_keys", PART(KEYS), .example = {"map_keys(map('a', 1))", "[a]"}},
    {"map_values", PART(VALUES), .example = {"map_values(map('a', 1))", "[1]"}},
    {"map_entries", PART(ENTRIES), .example = {"map_entries(map('a', 1))", "[{a, 1}]"}},
    {"map_contains_key", .args = {LC_MAP, LC_ANY}, .means = "array_contains(map_keys(a), b)",
     .example = {"map_contains_key(map('a', 1), 'b')", "false"}},
    {"map_from_arrays", .args = {LC_ARRAY, LC_ARRAY}, .bind = bind_from_arrays, .row = from_arrays,
     .run = make_maps, .example = {"map_from_arrays(array('a'), array(1))", "{a -> 1}"}},
    {"map_from_entries", .args = {LC_ARRAY}, .bind = bind_from_entries, .row = from_entries,
     .run = make_maps, .example = {"map_from_entries(array(('a', 1)))", "{a -> 1}"}},
    {"map_concat", .args = {LC_MAP}, .optional = 1, .variadic = true, .bind = bind_concat,
     .row = concat, .run = make_maps,
     .example = {"map_concat(map('a', 1), map('b', 2))", "{a -> 1, b -> 2}"}},
    {"str_to_map", .args = {LC_STRING}, .means = "str_to_map(a, ',', ':')",
     .example = {"str_to_map('a:1,b')", "{a -> 1, b -> null}"}},
    {"str_to_map", .args = {LC_STRING, LC_STRING}, .means = "str_to_map(a, b, ':')",
     .example = {"str_to_map('a:1;b:2', ';')", "{a -> 1, b -> 2}"}},
    {"str_to_map", .args = {LC_STRING, LC_STRING, LC_STRING},
     .means = "map_from_entries(transform(split(a, b), x -> if(c IS NULL, NULL, (split(x, c, "
              "2)[0], get(split(x, c, 2), 1)))))",
     .example = {"str_to_map('a=1&b=2', '&', '=')", "{a -> 1, b -> 2}"}},
    {0},
};
