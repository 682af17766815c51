/* array.c: functions on arrays. Those that amount to a lambda are written as one. */
#include "expr/eval.h"
#include "expr/functions/access.h"
#include "expr/functions/clock.h"
#include "expr/functions/families.h"
#include "vector/compare.h"

enum { MOST_ELEMENTS = INT32_MAX - 15 };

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

static lc_status overlap(lc_ctx *cx, lc_call *call)
{
    lc_elements a = lc_arg_elements(call, 0), b = lc_arg_elements(call, 1);
    for (size_t row = a.first; row < a.first + a.count; row++)
        if (!lc_vector_is_null(a.children[0], row) && index_of(b, a.children[0], row) < b.count)
            return lc_return_integer(cx, call, true);
    bool is_unknown = a.count && b.count && (has_null(a) || has_null(b));
    return is_unknown ? lc_return_null(cx, call) : lc_return_integer(cx, call, false);
}

typedef enum { EQUAL_TO_VALUE, IN_OTHER, NOT_IN_OTHER } removal;

static lc_status remove_elements(lc_ctx *cx, lc_call *call)
{
    lc_elements array = lc_arg_elements(call, 0), other = {&call->args[1], call->row, 1};
    removal rule = call->expr->function->variant;
    other = rule == EQUAL_TO_VALUE ? other : lc_arg_elements(call, 1);
    for (size_t at = 0; at < array.count; at++) {
        const lc_vector *values = array.children[0];
        bool is_repeat = rule != EQUAL_TO_VALUE && index_of(array, values, array.first + at) < at;
        if (!is_repeat &&
            (index_of(other, values, array.first + at) < other.count) == (rule == NOT_IN_OTHER))
            TRY(add_elements(cx, call, array, at, 1));
    }
    return lc_builder_end_row(cx, &call->out);
}

lc_status lc_filter_lists(lc_ctx *cx, const lc_vector *lists, const uint8_t *keep, lc_vector **out)
{
    SCOPED_BLOCK lc_vector *result = NULL;
    SCOPED_BLOCK uint32_t *rows = NULL;
    TRY(lc_vector_make(cx, lists->type, lists->length, &result));
    TRY(LC_ALLOC(cx, lists->offsets[lists->length] + 1, &rows));
    int32_t count = result->offsets[0] = 0;
    for (size_t list = 0; list < lists->length; list++) {
        for (int32_t row = lists->offsets[list]; row < lists->offsets[list + 1]; row++) {
            rows[count] = row;
            count += keep[row];
        }
        result->offsets[list + 1] = count;
    }
    lc_vector_share_validity(result, lists);
    for (size_t i = 0; i < lists->child_count; i++)
        TRY(lc_vector_gather(cx, lists->children[i], rows, count, &result->children[i]));
    *out = LC_MOVE(&result);
    return LC_OK;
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

lc_status lc_sort_rows(lc_ctx *cx, uint32_t *rows, uint32_t *spare, size_t count,
                       lc_order_fn *order, void *state)
{
    size_t half = count / 2, left = 0, right = half;
    if (count < 2)
        return LC_OK;
    TRY(lc_sort_rows(cx, rows, spare, half, order, state));
    TRY(lc_sort_rows(cx, rows + half, spare, count - half, order, state));
    memcpy(spare, rows, half * sizeof *rows);
    for (uint32_t *to = rows; left < half;) {
        int sign = 0;
        if (right < count)
            TRY(order(cx, state, rows[right], spare[left], &sign));
        *to++ = sign < 0 ? rows[right++] : spare[left++];
    }
    return LC_OK;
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

typedef enum { NULLS_LOWEST, NULLS_LAST, REVERSED } arrangement;

static lc_status arrange(lc_ctx *cx, lc_call *call)
{
    lc_elements array = lc_arg_elements(call, 0);
    arrangement how = call->expr->function->variant;
    SCOPED_BLOCK uint32_t *rows = NULL;
    TRY(LC_ALLOC(cx, 2 * array.count, &rows));
    for (size_t at = 0; at < array.count; at++)
        rows[at] = (uint32_t)(array.first + (how == REVERSED ? array.count - 1 - at : at));
    bool descending = !lc_arg_integer_or(call, 1, true);
    sorting s = {array.children[0], descending, descending || how == NULLS_LAST};
    if (how != REVERSED)
        TRY(lc_sort_rows(cx, rows, rows + array.count, array.count, by_value, &s));
    for (size_t at = 0; at < array.count; at++)
        TRY(lc_builder_add_rows(cx, call->out.children, s.values, rows[at], 1));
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

static lc_status check_count(lc_ctx *cx, const lc_call *call, lc_i128 count)
{
    if (count + call->out.children->length <= MOST_ELEMENTS)
        return LC_OK;
    return LC_FAIL(cx, COLLECTION_SIZE_LIMIT_EXCEEDED, "%s would make more than %d elements",
                   call->expr->function->name, MOST_ELEMENTS);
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
    TRY(check_count(cx, call, at < 0 ? -at : at));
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
    TRY(check_count(cx, call, count));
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

static lc_status bind_sequence(lc_ctx *cx, lc_binding *call)
{
    const lc_type *type;
    lc_binding ends = *call;
    ends.count = call->count == 3 && lc_is_integer(call->args[2]->type) ? 3 : 2;
    TRY(lc_binding_unify(cx, &ends, 0, 1, &type));
    bool is_time = lc_is_datetime(type);
    if (!is_time && !lc_is_integer(type))
        return lc_binding_mismatch(cx, call, 0, "an integer, a date or a timestamp");
    lc_kind step = call->count > ends.count ? call->args[2]->type->kind : LC_VOID;
    if (step != LC_VOID && (!is_time || (step != LC_YEAR_MONTH && step != LC_DAY_TIME)))
        return lc_binding_mismatch(cx, call, 2, is_time ? "an interval" : "an integer");
    return lc_array_type(cx, call->arena, type, &call->type);
}

/* Each value is reckoned from the start, so a month's 31st comes back after a shorter month. */
static bool sequence_value(const lc_call *call, lc_i128 start, int64_t step, int64_t index,
                           lc_i128 *value)
{
    lc_kind kind = lc_arg_type(call, 0)->kind;
    lc_i128 distance = (lc_i128)step * index;
    *value = start + distance;
    if (kind < LC_DATE)
        return true;
    bool is_months = call->count > 2 && lc_arg_type(call, 2)->kind == LC_YEAR_MONTH;
    int64_t micros = is_months ? 0 : step;
    int64_t time;
    bool fits =
        start == (int64_t)start && distance == (int64_t)distance &&
        lc_add_to_time(lc_arg_zone(call, 0), (int64_t)start, is_months ? (int64_t)distance : 0,
                       micros / LC_MICROS_PER_DAY * index,
                       (lc_i128)(micros % LC_MICROS_PER_DAY) * index, &time);
    *value = fits ? time : 0;
    return fits;
}

static lc_status sequence(lc_ctx *cx, lc_call *call)
{
    lc_kind kind = lc_arg_type(call, 0)->kind;
    int64_t scale = kind == LC_DATE ? LC_MICROS_PER_DAY : 1,
            unit = kind < LC_DATE ? 1 : LC_MICROS_PER_DAY;
    lc_i128 start = (lc_i128)lc_arg_integer(call, 0) * scale,
            stop = (lc_i128)lc_arg_integer(call, 1) * scale;
    lc_i128 step = lc_arg_integer_or(call, 2, start <= stop ? unit : -unit), value;
    if (start != stop && (step == 0 || (step > 0) != (start < stop)))
        return LC_FAIL(cx, INVALID_PARAMETER_VALUE,
                       "the step of a sequence never leads from %s to %s",
                       lc_arg_label(cx, call, 0).text, lc_arg_label(cx, call, 1).text);
    bool by_months = call->count == 3 && lc_arg_type(call, 2)->kind == LC_YEAR_MONTH;
    if (kind == LC_DATE && !by_months && step / LC_MICROS_PER_DAY == 0)
        return LC_FAIL(cx, INVALID_PARAMETER_VALUE,
                       "a sequence of dates needs a step of at least a day");
    if (step && !by_months)
        TRY(check_count(cx, call, (stop - start) / step + 1));
    for (int64_t index = 0; sequence_value(call, start, (int64_t)step, index, &value); index++) {
        if (step > 0 ? value > stop : value < stop)
            break;
        TRY(lc_builder_add_integer(cx, call->out.children,
                                   scale > 1 ? lc_floor_div((int64_t)value, scale) : value));
        if (step == 0)
            break;
    }
    return lc_builder_end_row(cx, &call->out);
}

#define SAFE .failure = LC_NEVER_FAILS
#define SAME .result = LC_TYPE_OF_FIRST
#define OF_PAIR(rule)                                                               \
    .args = {LC_ARRAY, LC_ARRAY}, SAME, SAFE, .variant = (rule), .bind = bind_pair, \
    .row = remove_elements
#define EXTREME(sign) \
    .args = {LC_ARRAY}, SAFE, .variant = (sign), .bind = bind_extreme, .row = extreme

const lc_function lc_array_functions[] = {
    {"array_contains", .args = {LC_ARRAY, LC_ANY}, .result = LC_BOOLEAN, SAFE, .bind = bind_search,
     .row = position, .example = {"array_contains(array(1, 2), 2)", "true"}},
    {"array_position", .args = {LC_ARRAY, LC_ANY}, .result = LC_LONG, SAFE, .bind = bind_search,
     .row = position, .example = {"array_position(array(5, 7), 7)", "2"}},
    {"arrays_overlap", .args = {LC_ARRAY, LC_ARRAY}, .result = LC_BOOLEAN, SAFE, .bind = bind_pair,
     .row = overlap, .example = {"arrays_overlap(array(1, 2), array(2, 3))", "true"}},
    {"array_remove", .args = {LC_ARRAY, LC_ANY}, SAME, SAFE, .variant = EQUAL_TO_VALUE,
     .bind = bind_search, .row = remove_elements,
     .example = {"array_remove(array(1, 2, 1), 1)", "[2]"}},
    {"array_except", OF_PAIR(IN_OTHER),
     .example = {"array_except(array(1, 2, 1), array(2))", "[1]"}},
    {"array_intersect", OF_PAIR(NOT_IN_OTHER),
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
     .variant = NULLS_LOWEST, .bind = bind_ordered, .row = arrange,
     .example = {"sort_array(array(2, NULL, 1))", "[null, 1, 2]"}},
    {"array_sort", .args = {LC_ARRAY}, SAME, SAFE, .variant = NULLS_LAST, .bind = bind_ordered,
     .row = arrange, .example = {"array_sort(array(2, NULL, 1))", "[1, 2, null]"}},
    {"reverse", .args = {LC_ARRAY}, SAME, SAFE, .variant = REVERSED, .row = arrange,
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
    {"sequence", .args = {LC_ANY, LC_ANY, LC_ANY}, .optional = 1, .bind = bind_sequence,
     .row = sequence, .example = {"sequence(1, 7, 3)", "[1, 4, 7]"}},
    {0},
};
