/* access.c: makes structs, arrays and maps, and takes values out of them. */
#include "expr/binder.h"
#include "expr/eval.h"
#include "expr/functions/families.h"
#include "expr/functions/lists.h"
#include "vector/compare.h"

/* ---- Making ---- */

static lc_status bind_named_struct(lc_ctx *cx, lc_binding *call)
{
    if (call->count % 2)
        return LC_FAIL(cx, WRONG_NUM_ARGS_WITHOUT_SUGGESTION,
                       "named_struct takes names and values in pairs");
    SCOPED_BLOCK lc_field *fields = NULL;
    TRY(LC_ALLOC_ZEROED(cx, call->count / 2, &fields));
    for (size_t i = 0; i < call->count; i += 2) {
        const lc_expr *name = call->args[i];
        if (!lc_expr_is_value(name) || name->type->kind != LC_STRING)
            return LC_MISMATCH(cx, CREATE_NAMED_STRUCT_WITHOUT_FOLDABLE_STRING, call, i,
                               "a constant string");
        TRY(lc_arena_text(cx, call->arena, lc_vector_text(name->value, 0), &fields[i / 2].name));
        fields[i / 2].type = call->args[i + 1]->type;
    }
    return lc_nested_type(cx, call->arena, LC_STRUCT, fields, call->count / 2, &call->type);
}

static lc_status bind_struct(lc_ctx *cx, lc_binding *call)
{
    const lc_expr **args;
    TRY(LC_NEW(cx, call->arena, 2 * call->count + 1, &args));
    for (size_t i = 0; i < call->count; i++) {
        const char *name;
        TRY(lc_arena_printf(cx, call->arena, &name, "col%zu", i + 1));
        TRY(lc_expr_string(cx, call->arena, lc_str_of(name), &args[2 * i]));
        args[2 * i + 1] = call->args[i];
    }
    return lc_expr_call(cx, call->arena, call->settings, "named_struct", args, 2 * call->count,
                        &call->replacement);
}

static lc_status make_struct(lc_ctx *cx, lc_call *call, lc_vector **out)
{
    SCOPED_BLOCK lc_vector *result = NULL;
    TRY(lc_vector_make(cx, call->expr->type, call->rows, &result));
    for (size_t i = 0; i < result->child_count; i++)
        TRY(lc_vector_flatten(cx, call->args[2 * i + 1], &result->children[i]));
    *out = LC_MOVE(&result);
    return LC_OK;
}

static lc_status bind_array(lc_ctx *cx, lc_binding *call)
{
    const lc_type *element;
    TRY(lc_binding_unify(cx, call, 0, 1, &element));
    return lc_array_type(cx, call->arena, element, &call->type);
}

static lc_status bind_map(lc_ctx *cx, lc_binding *call)
{
    const lc_type *key, *value;
    if (call->count % 2)
        return LC_FAIL(cx, WRONG_NUM_ARGS_WITHOUT_SUGGESTION, "map takes keys and values in pairs");
    TRY(lc_binding_unify(cx, call, 0, 2, &key));
    TRY(lc_binding_unify(cx, call, 1, 2, &value));
    return lc_bind_map_type(cx, call, key, value);
}

/* The arguments of array go to its one child, and those of map to its two in turn. */
static lc_status make_list(lc_ctx *cx, lc_call *call, lc_vector **out)
{
    const lc_type *type = call->expr->type;
    size_t width = call->count / type->field_count, total = width * call->rows;
    if (total > INT32_MAX)
        return LC_FAIL(cx, COLLECTION_SIZE_LIMIT_EXCEEDED, "a batch has too many elements");
    SCOPED_BLOCK lc_vector *result = NULL;
    SCOPED_BLOCK lc_pick *picks = NULL;
    SCOPED_BLOCK lc_vector **sources = NULL;
    TRY(lc_vector_make(cx, type, call->rows, &result));
    TRY(LC_ALLOC(cx, total, &picks));
    TRY(LC_ALLOC(cx, width, &sources));
    for (size_t row = 0; row <= call->rows; row++)
        result->offsets[row] = (int32_t)(row * width);
    for (size_t row = 0; row < call->rows; row++)
        for (size_t i = 0; i < width; i++)
            picks[row * width + i] = (lc_pick){(uint32_t)i, (uint32_t)row};
    for (size_t child = 0; child < type->field_count; child++) {
        for (size_t i = 0; i < width; i++)
            sources[i] = call->args[i * type->field_count + child];
        TRY(lc_vector_interleave(cx, type->fields[child].type, sources, width, picks, total,
                                 &result->children[child]));
    }
    if (type->kind == LC_MAP)
        TRY(lc_check_map_keys(cx, result));
    *out = LC_MOVE(&result);
    return LC_OK;
}

/* ---- Taking out ---- */

/* Flags of the variant. A quiet function gives NULL for an index that the array lacks. */
enum { FROM_ONE = 1, QUIET = 2 };

static lc_status array_element(lc_ctx *cx, lc_call *call)
{
    lc_elements array = lc_arg_elements(call, 0);
    int64_t index = lc_arg_integer(call, 1), count = (int64_t)array.count, at = index;
    const lc_function *function = call->expr->function;
    if (function->variant & FROM_ONE) {
        if (index == 0)
            return LC_FAIL(cx, INVALID_INDEX_OF_ZERO, "%s counts from 1, and 0 is no index",
                           function->name);
        at = index > 0 ? index - 1 : count + index;
    }
    if (at >= 0 && at < count)
        return lc_return_row(cx, call, array.children[0], array.first + at);
    if (function->variant & QUIET || call->expr->settings.ansi_off)
        return lc_return_null(cx, call);
    lc_status status =
        LC_FAIL(cx, INVALID_ARRAY_INDEX, "the index %lld is outside an array of %lld elements",
                (long long)index, (long long)count);
    if (function->variant & FROM_ONE)
        cx->error.cause = &lc_class_INVALID_ARRAY_INDEX_IN_ELEMENT_AT;
    return lc_hint(cx, status, "%s gives NULL for it.",
                   function->variant & FROM_ONE ? "try_element_at" : "get");
}

static lc_status element(lc_ctx *cx, lc_call *call)
{
    if (lc_arg_type(call, 0)->kind == LC_ARRAY)
        return array_element(cx, call);
    lc_elements map = lc_arg_elements(call, 0);
    for (size_t at = map.first; at < map.first + map.count; at++)
        if (lc_vector_compare(map.children[0], at, call->args[1], call->row) == 0)
            return lc_return_row(cx, call, map.children[1], at);
    return lc_return_null(cx, call);
}

static lc_status bind_element(lc_ctx *cx, lc_binding *call)
{
    const lc_type *type = call->args[0]->type, *index = call->args[1]->type, *key = LC_TYPE(LC_INT);
    call->type = type->fields[type->field_count - 1].type;
    if (type->kind == LC_ARRAY && lc_is_integer(index))
        return LC_OK;
    if (type->kind == LC_MAP)
        key = type->fields[0].type;
    if (type->kind == LC_MAP && call->function->variant & FROM_ONE) { /* which widens the keys */
        TRY(lc_common_type(cx, call->arena, call->settings, key, index, &key));
        if (!key || (key->kind == LC_STRING) != (index->kind == LC_STRING) ||
            (key->kind == LC_STRING) != (type->fields[0].type->kind == LC_STRING))
            key = index->kind == LC_VOID ? type->fields[0].type : NULL;
        if (key) {
            TRY(lc_map_type(cx, call->arena, key, call->type, &type));
            TRY(lc_binding_cast(cx, call, 0, type));
        }
    }
    bool fits =
        key &&
        (index->kind == LC_VOID ||
         (type->kind == LC_MAP && (index->kind == LC_STRING || lc_cast_assignable(index, key))) ||
         (type->kind == LC_ARRAY && call->function->variant == QUIET));
    if (!fits || !lc_cast_allowed(index, key, LC_CAST_ANSI))
        return type->kind == LC_MAP
                   ? LC_MISMATCH(cx, MAP_FUNCTION_DIFF_TYPES, call, 1, "of the type of the keys")
                   : lc_binding_mismatch(cx, call, 1, "an integer");
    return lc_binding_cast(cx, call, 1, key);
}

static lc_status field_of_each(lc_ctx *cx, lc_call *call, lc_vector **out)
{
    SCOPED_BLOCK lc_vector *arrays = NULL;
    TRY(lc_vector_flatten(cx, call->args[0], &arrays));
    const size_t *index = call->expr->prepared;
    return lc_relist(cx, arrays, call->expr->type, &arrays->children[0]->children[*index], out);
}

static lc_status find_named_field(lc_ctx *cx, lc_binding *call, const lc_type *type, size_t *index)
{
    const char *name;
    if (!lc_expr_is_value(call->args[1]) || call->args[1]->type->kind != LC_STRING)
        return lc_binding_mismatch(cx, call, 1, "the name of a field");
    TRY(lc_arena_text(cx, call->arena, lc_vector_text(call->args[1]->value, 0), &name));
    return lc_find_field(cx, type, name, index);
}

static lc_status bind_subscript(lc_ctx *cx, lc_binding *call)
{
    static const lc_function each = {"[]", SAFE, .run = field_of_each};
    const lc_expr *base = call->args[0];
    const lc_type *type = base->type;
    if (type->kind != LC_ARRAY && type->kind != LC_MAP && type->kind != LC_STRUCT)
        return LC_FAIL(cx, INVALID_EXTRACT_BASE_FIELD_TYPE, "cannot take %s out of %s, which is %s",
                       lc_expr_label(cx, call->args[1]).text, lc_expr_label(cx, base).text,
                       lc_type_name(cx, type).text);
    const lc_type *fields = type->kind == LC_ARRAY ? type->fields[0].type : type;
    if (fields->kind != LC_STRUCT || (fields != type && call->args[1]->type->kind != LC_STRING))
        return bind_element(cx, call);
    size_t *index;
    TRY(LC_NEW(cx, call->arena, 1, &index));
    TRY(find_named_field(cx, call, fields, index));
    if (fields == type)
        return lc_expr_field(cx, call->arena, base, *index, &call->replacement);
    call->function = &each;
    call->prepared = index;
    return lc_array_type(cx, call->arena, fields->fields[*index].type, &call->type);
}

static lc_status size_of(lc_ctx *cx, lc_call *call)
{
    if (!lc_arg_is_null(call, 0))
        return lc_return_integer(cx, call, lc_arg_elements(call, 0).count);
    bool is_legacy = call->expr->settings.ansi_off && call->expr->function->variant;
    return is_legacy ? lc_return_integer(cx, call, -1) : lc_return_null(cx, call);
}

#define MAKER .args = {LC_ANY}, .optional = 1, .variadic = true, .sees_nulls = true
#define ELEMENT(kind, flags) \
    .args = {kind, LC_ANY}, .variant = (flags), .bind = bind_element, .row = element
#define SIZE(kind) .args = {kind}, .result = LC_INT, .sees_nulls = true, SAFE, .row = size_of

const lc_function lc_access_functions[] = {
    {"[]", .args = {LC_ANY, LC_ANY}, .bind = bind_subscript, .row = element,
     .example = {"array(10, 20)[1]", "20"}},
    {"named_struct", MAKER, SAFE, .bind = bind_named_struct, .run = make_struct,
     .example = {"named_struct('a', 1, 'b', 'x').b", "x"}},
    {"struct", MAKER, .bind = bind_struct, .example = {"struct(1, 'x' AS b)", "{1, x}"}},
    {"array", MAKER, SAFE, .bind = bind_array, .run = make_list,
     .example = {"array(1, 2.5)", "[1.0, 2.5]"}},
    {"map", MAKER, .bind = bind_map, .run = make_list, .example = {"map('a', 1)", "{a -> 1}"}},
    {"element_at", ELEMENT(LC_ARRAY, FROM_ONE), .example = {"element_at(array(10, 20), -1)", "20"}},
    {"element_at", ELEMENT(LC_MAP, FROM_ONE), .example = {"element_at(map('a', 1), 'b')", "null"}},
    {"try_element_at", ELEMENT(LC_ARRAY, FROM_ONE | QUIET),
     .example = {"try_element_at(array(10), 2)", "null"}},
    {"try_element_at", ELEMENT(LC_MAP, FROM_ONE | QUIET),
     .example = {"try_element_at(map('a', 1), 'a')", "1"}},
    {"get", .args = {LC_ARRAY, LC_INT}, SAFE, .variant = QUIET, .bind = bind_element,
     .row = element, .example = {"get(array(10), 1)", "null"}},
    {"size", "cardinality", SIZE(LC_ARRAY), .variant = true, .example = {"size(array(1, 2))", "2"}},
    {"size", "cardinality", SIZE(LC_MAP), .variant = true, .example = {"size(map('a', 1))", "1"}},
    {"array_size", SIZE(LC_ARRAY), .example = {"array_size(array())", "0"}},
    {0},
};
