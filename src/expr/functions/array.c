/* array.c: functions on arrays. Those that amount to a lambda are written as one. */
#include "expr/eval.h"
#include "expr/functions/families.h"
#include "expr/functions/lists.h"
#include "vector/compare.h"

static const lc_type *element_type(const lc_expr *array)
{
    return array->type->fields[0].type;
}

static lc_status bind_ordered(lc_ctx *cx, lc_binding *call)
{
    return lc_type_is_ordered(call->args[0]->type)
               ? LC_OK
               : lc_binding_mismatch(cx, call, 0, "an array of values that can be compared");
}

/* Text meets no other type here, though it would in a comparison. */
static lc_status common_element(lc_ctx *cx, lc_binding *call, const lc_type *other, size_t index,
                                const lc_type **array)
{
    const lc_type *element = element_type(call->args[0]), *common;
    TRY(lc_common_type(cx, call->arena, call->settings, element, other, &common));
    bool mixes = (element->kind == LC_STRING) != (other->kind == LC_STRING) &&
                 element->kind != LC_VOID && other->kind != LC_VOID;
    if (!common || mixes)
        return LC_MISMATCH(cx, ARRAY_FUNCTION_DIFF_TYPES, call, index,
                           "of the type of the array's elements");
    TRY(lc_array_type(cx, call->arena, common, array));
    return lc_binding_cast(cx, call, 0, *array);
}

/* An array, and an element as the last argument. */
static lc_status bind_element(lc_ctx *cx, lc_binding *call)
{
    const lc_type *array;
    size_t last = call->count - 1;
    TRY(common_element(cx, call, call->args[last]->type, last, &array));
    call->type = call->function->result == LC_TYPE_OF_FIRST ? array : call->type;
    return lc_binding_cast(cx, call, last, array->fields[0].type);
}

static lc_status bind_search(lc_ctx *cx, lc_binding *call)
{
    if (call->args[1]->type->kind == LC_VOID && call->type->kind == LC_BOOLEAN)
        return LC_MISMATCH(cx, NULL_TYPE, call, 1, "a value with a type");
    TRY(bind_element(cx, call));
    return bind_ordered(cx, call);
}

static lc_status bind_pair(lc_ctx *cx, lc_binding *call)
{
    const lc_type *array;
    TRY(common_element(cx, call, element_type(call->args[1]), 1, &array));
    call->type = call->function->result == LC_TYPE_OF_FIRST ? array : call->type;
    TRY(lc_binding_cast(cx, call, 1, array));
    return bind_ordered(cx, call);
}

static lc_status add_elements(lc_ctx *cx, lc_call *call, lc_elements array, size_t from,
                              size_t count)
{
    return lc_builder_add_rows(cx, call->out.children, array.children[0], array.first + from,
                               count);
}

/* The index of the first element equal to a value, NULL too; or the count. */
static size_t index_of(lc_elements array, const lc_vector *values, size_t row)
{
    size_t at = 0;
    while (at < array.count &&
           lc_vector_compare(array.children[0], array.first + at, values, row) != 0)
        at++;
    return at;
}

static bool has_null(lc_elements array)
{
    for (size_t at = 0; at < array.count; at++)
        if (lc_vector_is_null(array.children[0], array.first + at))
            return true;
    return false;
}

static lc_status position(lc_ctx *cx, lc_call *call)
{
    lc_elements array = lc_arg_elements(call, 0);
    size_t at = index_of(array, call->args[1], call->row);
    if (call->expr->type->kind != LC_BOOLEAN)
        return lc_return_integer(cx, call, at < array.count ? at + 1 : 0);
    return at == array.count && has_null(array) ? lc_return_null(cx, call)
                                                : lc_return_integer(cx, call, at < array.count);
}

static lc_status remove_value(lc_ctx *cx, lc_call *call)
{
    lc_elements array = lc_arg_elements(call, 0);
    for (size_t at = 0; at < array.count; at++)
        if (lc_vector_compare(array.children[0], array.first + at, call->args[1], call->row) != 0)
            TRY(add_elements(cx, call, array, at, 1));
    return lc_builder_end_row(cx, &call->out);
}

/* Where an element of the first of two arrays stands. A repeat is also in an earlier place. */
typedef enum { OWN, SHARED, REPEAT } standing;
enum { LONGEST_SEARCHED = 16 };

static void stand_by_searching(lc_elements array, lc_elements other, uint8_t *standings)
{
    const lc_vector *values = array.children[0];
    for (size_t at = 0, row = array.first; at < array.count; at++, row++)
        standings[at] = index_of(array, values, row) < at            ? REPEAT
                        : index_of(other, values, row) < other.count ? SHARED
                                                                     : OWN;
}

/* Finds the repeats in two lists: the array alone, and the array after the other. */
static lc_status stand_by_hashing(lc_ctx *cx, lc_elements array, lc_elements other,
                                  uint8_t *standings)
{
    const lc_elements parts[] = {array, other, array};
    SCOPED(lc_builder) builder = {0};
    SCOPED_BLOCK lc_vector *values = NULL;
    SCOPED_BLOCK uint8_t *repeats = NULL;
    if (2 * array.count + other.count > INT32_MAX)
        return LC_FAIL(cx, LIMIT_EXCEEDED, "two arrays are too long to be compared as sets");
    TRY(lc_builder_init(cx, &builder, array.children[0]->type));
    for (size_t i = 0; i < LC_COUNT(parts); i++)
        TRY(lc_builder_add_rows(cx, &builder, parts[i].children[0], parts[i].first,
                                parts[i].count));
    TRY(lc_builder_finish(cx, &builder, &values));
    TRY(LC_ALLOC(cx, values->length, &repeats));
    const int32_t offsets[] = {0, (int32_t)array.count, (int32_t)values->length};
    TRY(lc_mark_repeats(cx, values, offsets, 2, repeats));
    for (size_t at = 0; at < array.count; at++)
        standings[at] = repeats[at]                               ? REPEAT
                        : repeats[array.count + other.count + at] ? SHARED
                                                                  : OWN;
    return LC_OK;
}

/* A standing for each element of the first argument, in the call's scratch text. */
static lc_status find_standings(lc_ctx *cx, lc_call *call, uint8_t **out)
{
    lc_elements array = lc_arg_elements(call, 0), other = lc_arg_elements(call, 1);
    *out = (uint8_t *)lc_bytes_room(&call->text, array.count);
    TRY(lc_bytes_check(cx, &call->text));
    if (array.count > LONGEST_SEARCHED)
        return stand_by_hashing(cx, array, other, *out);
    stand_by_searching(array, other, *out);
    return LC_OK;
}

static lc_status overlap(lc_ctx *cx, lc_call *call)
{
    lc_elements a = lc_arg_elements(call, 0), b = lc_arg_elements(call, 1);
    uint8_t *standings;
    TRY(find_standings(cx, call, &standings));
    for (size_t at = 0; at < a.count; at++)
        if (standings[at] == SHARED && !lc_vector_is_null(a.children[0], a.first + at))
            return lc_return_integer(cx, call, true);
    bool is_unknown = a.count && b.count && (has_null(a) || has_null(b));
    return is_unknown ? lc_return_null(cx, call) : lc_return_integer(cx, call, false);
}

/* The variant is the standing of the elements that stay. */
static lc_status keep_standing(lc_ctx *cx, lc_call *call)
{
    lc_elements array = lc_arg_elements(call, 0);
    uint8_t *standings;
    TRY(find_standings(cx, call, &standings));
    for (size_t at = 0; at < array.count; at++)
        if (standings[at] == call->expr->function->variant)
            TRY(add_elements(cx, call, array, at, 1));
    return lc_builder_end_row(cx, &call->out);
}

static lc_status distinct(lc_ctx *cx, lc_call *call, lc_vector **out)
{
    SCOPED_BLOCK lc_vector *arrays = NULL;
    SCOPED_BLOCK uint8_t *marks = NULL;
    TRY(lc_vector_flatten(cx, call->args[0], &arrays));
    const lc_vector *values = arrays->children[0];
    TRY(LC_ALLOC(cx, values->length, &marks));
    TRY(lc_mark_repeats(cx, values, arrays->offsets, arrays->length, marks));
    for (size_t row = 0; row < values->length; row++)
        marks[row] ^= 1;
    return lc_filter_lists(cx, arrays, marks, out);
}

static lc_status bind_union(lc_ctx *cx, lc_binding *call)
{
    TRY(bind_pair(cx, call));
    return lc_binding_expand(cx, call, "array_distinct(concat(a, b))");
}

static lc_status bind_extreme(lc_ctx *cx, lc_binding *call)
{
    call->type = element_type(call->args[0]);
    return bind_ordered(cx, call);
}

/* The variant is the sign that a better element compares with. */
static lc_status extreme(lc_ctx *cx, lc_call *call)
{
    lc_elements array = lc_arg_elements(call, 0);
    const lc_vector *values = array.children[0];
    size_t best = SIZE_MAX;
    for (size_t row = array.first; row < array.first + array.count; row++)
        if (!lc_vector_is_null(values, row) &&
            (best == SIZE_MAX ||
             lc_vector_compare(values, row, values, best) * call->expr->function->variant > 0))
            best = row;
    return best == SIZE_MAX ? lc_return_null(cx, call) : lc_return_row(cx, call, values, best);
}

typedef struct {
    const lc_vector *values;
    bool descending, nulls_last;
} sorting;

static lc_status by_value(lc_ctx *cx, void *state, uint32_t a, uint32_t b, int *order)
{
    (void)cx;
    const sorting *s = state;
    bool has_null_side = lc_vector_is_null(s->values, a) || lc_vector_is_null(s->values, b);
    *order = lc_vector_compare(s->values, a, s->values, b);
    *order = (has_null_side ? s->nulls_last : s->descending) ? -*order : *order;
    return LC_OK;
}

enum { NULLS_LOWEST, NULLS_LAST };

static lc_status sort(lc_ctx *cx, lc_call *call)
{
    bool descending = !lc_arg_integer_or(call, 1, true);
    sorting s = {lc_arg_elements(call, 0).children[0], descending,
                 descending || call->expr->function->variant == NULLS_LAST};
    return lc_return_sorted(cx, call, by_value, &s);
}

static lc_status reverse(lc_ctx *cx, lc_call *call)
{
    lc_elements array = lc_arg_elements(call, 0);
    for (size_t at = array.count; at-- > 0;)
        TRY(add_elements(cx, call, array, at, 1));
    return lc_builder_end_row(cx, &call->out);
}

static lc_status slice(lc_ctx *cx, lc_call *call)
{
    lc_elements array = lc_arg_elements(call, 0);
    int64_t start = lc_arg_integer(call, 1), length = lc_arg_integer(call, 2),
            count = (int64_t)array.count;
    if (start == 0)
        return LC_FAIL(cx, INVALID_PARAMETER_VALUE_START,
                       "slice counts from 1, but got the start 0");
    if (length < 0)
        return LC_FAIL(cx, INVALID_PARAMETER_VALUE_LENGTH, "slice got the negative length %lld",
                       (long long)length);
    start += start > 0 ? -1 : count;
    if (start >= 0 && start < count)
        TRY(add_elements(cx, call, array, start, LC_MIN(length, count - start)));
    return lc_builder_end_row(cx, &call->out);
}

/* array_insert(array, position, value) fills a gap with NULLs. Position -1 is after the last. */
static lc_status insert(lc_ctx *cx, lc_call *call)
{
    if (lc_arg_is_null(call, 0) || lc_arg_is_null(call, 1))
        return lc_return_null(cx, call);
    lc_elements array = lc_arg_elements(call, 0);
    int64_t at = lc_arg_integer(call, 1), count = (int64_t)array.count;
    if (at == 0)
        return LC_FAIL(cx, INVALID_INDEX_OF_ZERO, "array_insert counts from 1, and 0 is no index");
    TRY(lc_check_element_count(cx, call, at < 0 ? -at : at));
    at += at > 0 ? -1 : count + 1;
    int64_t before = LC_MAX(0, LC_MIN(at, count));
    TRY(add_elements(cx, call, array, 0, before));
    TRY(lc_builder_add_nulls(cx, call->out.children, LC_MAX(at - count, 0)));
    TRY(lc_builder_add_rows(cx, call->out.children, call->args[2], call->row, 1));
    TRY(lc_builder_add_nulls(cx, call->out.children, LC_MAX(-at, 0)));
    TRY(add_elements(cx, call, array, before, count - before));
    return lc_builder_end_row(cx, &call->out);
}

static lc_status bind_repeat(lc_ctx *cx, lc_binding *call)
{
    return lc_array_type(cx, call->arena, call->args[0]->type, &call->type);
}

static lc_status repeat(lc_ctx *cx, lc_call *call)
{
    if (lc_arg_is_null(call, 1))
        return lc_return_null(cx, call);
    int64_t count = LC_MAX(lc_arg_integer(call, 1), 0);
    TRY(lc_check_element_count(cx, call, count));
    TRY(lc_builder_reserve(cx, call->out.children, count));
    while (count--)
        TRY(lc_builder_add_rows(cx, call->out.children, call->args[0], call->row, 1));
    return lc_builder_end_row(cx, &call->out);
}

static lc_status bind_flatten(lc_ctx *cx, lc_binding *call)
{
    call->type = element_type(call->args[0]);
    return call->type->kind == LC_ARRAY ? LC_OK
                                        : lc_binding_mismatch(cx, call, 0, "an array of arrays");
}

static lc_status flatten(lc_ctx *cx, lc_call *call)
{
    lc_elements outer = lc_arg_elements(call, 0);
    if (has_null(outer))
        return lc_return_null(cx, call);
    const lc_vector *inner = outer.children[0];
    int32_t first = inner->offsets[outer.first], end = inner->offsets[outer.first + outer.count];
    TRY(lc_builder_add_rows(cx, call->out.children, inner->children[0], first, end - first));
    return lc_builder_end_row(cx, &call->out);
}

static lc_status bind_join(lc_ctx *cx, lc_binding *call)
{
    if (lc_is_nested(element_type(call->args[0])))
        return lc_binding_mismatch(cx, call, 0, "an array of strings");
    return lc_binding_expand(
        cx, call,
        call->count == 2
            ? "if(a IS NULL, NULL, concat_ws(b, a))"
            : "if(c IS NULL, NULL, array_join(transform(a, x -> nvl(string(x), c)), b))");
}

/* A field is named after its column, or else by its number. */
static lc_status bind_zip(lc_ctx *cx, lc_binding *call)
{
    lc_field *fields;
    const lc_type *row;
    TRY(LC_NEW(cx, call->arena, call->count + 1, &fields));
    for (size_t i = 0; i < call->count; i++) {
        fields[i] = (lc_field){call->args[i]->name, element_type(call->args[i])};
        if (!fields[i].name)
            TRY(lc_arena_printf(cx, call->arena, &fields[i].name, "%zu", i));
    }
    TRY(lc_nested_type(cx, call->arena, LC_STRUCT, fields, call->count, &row));
    return lc_array_type(cx, call->arena, row, &call->type);
}

static lc_status zip(lc_ctx *cx, lc_call *call)
{
    lc_builder *rows = call->out.children;
    size_t longest = 0;
    for (size_t i = 0; i < call->count; i++)
        longest = LC_MAX(longest, lc_arg_elements(call, i).count);
    for (size_t i = 0; i < call->count; i++) {
        lc_elements array = lc_arg_elements(call, i);
        TRY(lc_builder_add_rows(cx, &rows->children[i], array.children[0], array.first,
                                array.count));
        TRY(lc_builder_add_nulls(cx, &rows->children[i], longest - array.count));
    }
    while (longest--)
        TRY(lc_builder_end_row(cx, rows));
    return lc_builder_end_row(cx, &call->out);
}

#define SAME .result = LC_TYPE_OF_FIRST
#define OF_PAIR(kept)                                                               \
    .args = {LC_ARRAY, LC_ARRAY}, SAME, SAFE, .variant = (kept), .bind = bind_pair, \
    .row = keep_standing
#define EXTREME(sign) \
    .args = {LC_ARRAY}, SAFE, .variant = (sign), .bind = bind_extreme, .row = extreme

const lc_function lc_array_functions[] = {
    {"array_contains", .args = {LC_ARRAY, LC_ANY}, .result = LC_BOOLEAN, SAFE, .bind = bind_search,
     .row = position, .example = {"array_contains(array(1, 2), 2)", "true"}},
    {"array_position", .args = {LC_ARRAY, LC_ANY}, .result = LC_LONG, SAFE, .bind = bind_search,
     .row = position, .example = {"array_position(array(5, 7), 7)", "2"}},
    {"arrays_overlap", .args = {LC_ARRAY, LC_ARRAY}, .result = LC_BOOLEAN, SAFE, .bind = bind_pair,
     .row = overlap, .example = {"arrays_overlap(array(1, 2), array(2, 3))", "true"}},
    {"array_remove", .args = {LC_ARRAY, LC_ANY}, SAME, SAFE, .bind = bind_search,
     .row = remove_value, .example = {"array_remove(array(1, 2, 1), 1)", "[2]"}},
    {"array_except", OF_PAIR(OWN), .example = {"array_except(array(1, 2, 1), array(2))", "[1]"}},
    {"array_intersect", OF_PAIR(SHARED),
     .example = {"array_intersect(array(1, 2), array(2, 3))", "[2]"}},
    {"array_union", .args = {LC_ARRAY, LC_ARRAY}, .bind = bind_union,
     .example = {"array_union(array(1, 2), array(2, 3))", "[1, 2, 3]"}},
    {"array_distinct", .args = {LC_ARRAY}, SAME, SAFE, .bind = bind_ordered, .run = distinct,
     .example = {"array_distinct(array(2, 1, 2))", "[2, 1]"}},
    {"array_compact", .args = {LC_ARRAY}, .means = "filter(a, x -> x IS NOT NULL)",
     .example = {"array_compact(array(1, NULL))", "[1]"}},
    {"array_min", EXTREME(-1), .example = {"array_min(array(2, NULL, 1))", "1"}},
    {"array_max", EXTREME(1), .example = {"array_max(array(2, NULL, 1))", "2"}},
    {"sort_array", .args = {LC_ARRAY, LC_BOOLEAN}, .optional = 1, SAME, SAFE,
     .variant = NULLS_LOWEST, .bind = bind_ordered, .row = sort,
     .example = {"sort_array(array(2, NULL, 1))", "[null, 1, 2]"}},
    {"array_sort", .args = {LC_ARRAY}, SAME, SAFE, .variant = NULLS_LAST, .bind = bind_ordered,
     .row = sort, .example = {"array_sort(array(2, NULL, 1))", "[1, 2, null]"}},
    {"reverse", .args = {LC_ARRAY}, SAME, SAFE, .row = reverse,
     .example = {"reverse(array(1, 2))", "[2, 1]"}},
    {"slice", .args = {LC_ARRAY, LC_INT, LC_INT}, SAME, .row = slice,
     .example = {"slice(array(1, 2, 3), -2, 5)", "[2, 3]"}},
    {"array_insert", .args = {LC_ARRAY, LC_INT, LC_ANY}, SAME, .sees_nulls = true,
     .bind = bind_element, .row = insert,
     .example = {"array_insert(array(1), 3, 9)", "[1, null, 9]"}},
    {"array_append", .args = {LC_ARRAY, LC_ANY}, .means = "array_insert(a, -1, b)",
     .example = {"array_append(array(1), 2)", "[1, 2]"}},
    {"array_prepend", .args = {LC_ARRAY, LC_ANY}, .means = "array_insert(a, 1, b)",
     .example = {"array_prepend(array(1), 2)", "[2, 1]"}},
    {"array_repeat", .args = {LC_ANY, LC_INT}, .sees_nulls = true, .bind = bind_repeat,
     .row = repeat, .example = {"array_repeat('a', 2)", "[a, a]"}},
    {"flatten", .args = {LC_ARRAY}, SAFE, .bind = bind_flatten, .row = flatten,
     .example = {"flatten(array(array(1), array(2, 3)))", "[1, 2, 3]"}},
    {"array_join", .args = {LC_ARRAY, LC_STRING, LC_STRING}, .optional = 1, .bind = bind_join,
     .example = {"array_join(array('a', NULL), '-', '?')", "a-?"}},
    {"arrays_zip", .args = {LC_ARRAY}, .optional = 1, .variadic = true, SAFE, .bind = bind_zip,
     .row = zip, .example = {"arrays_zip(array(1, 2), array('a'))", "[{1, a}, {2, null}]"}},
    {0},
};
