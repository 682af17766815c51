/* lambda.c: the functions that take a lambda. It runs over the elements of a whole batch at once.
 */
#include "expr/eval.h"
#include "expr/functions/families.h"
#include "expr/functions/lists.h"

/* ---- Binding ---- */

static lc_status check_variables(lc_ctx *cx, const lc_binding *call, size_t count, size_t fewest,
                                 size_t most)
{
    if (count >= fewest && count <= most)
        return LC_OK;
    return LC_FAIL(cx, INVALID_LAMBDA_FUNCTION_CALL_NUM_ARGS_MISMATCH,
                   "the lambda of %s cannot have %zu variable%s", call->name, count,
                   count == 1 ? "" : "s");
}

static const lc_type *child_type(const lc_binding *call, size_t arg, size_t child)
{
    return call->args[arg]->type->fields[child].type;
}

/* (key, value) for a map; for an array the element, and its index if the result is an array too. */
static lc_status element_variables(lc_ctx *cx, lc_binding *call, size_t index, size_t count,
                                   const lc_type **types)
{
    (void)index;
    bool is_map = call->args[0]->type->kind == LC_MAP;
    types[0] = child_type(call, 0, 0);
    types[1] = is_map ? child_type(call, 0, 1) : LC_TYPE(LC_INT);
    return check_variables(cx, call, count, 1 + is_map, call->type->kind == LC_BOOLEAN ? 1 : 2);
}

/* An element of the first argument, and one of the argument before the lambda. */
static lc_status pair_variables(lc_ctx *cx, lc_binding *call, size_t index, size_t count,
                                const lc_type **types)
{
    types[0] = child_type(call, 0, 0);
    types[1] = child_type(call, index - 1, 0);
    return check_variables(cx, call, count, 2, 2);
}

static lc_status fold_variables(lc_ctx *cx, lc_binding *call, size_t index, size_t count,
                                const lc_type **types)
{
    types[0] = call->args[1]->type;
    types[1] = child_type(call, 0, 0);
    return check_variables(cx, call, count, index == 2 ? 2 : 1, index == 2 ? 2 : 1);
}

static lc_status map_pair_variables(lc_ctx *cx, lc_binding *call, size_t index, size_t count,
                                    const lc_type **types)
{
    (void)index;
    TRY(lc_common_type(cx, call->arena, call->settings, child_type(call, 0, 0),
                       child_type(call, 1, 0), &types[0]));
    if (!types[0])
        return lc_binding_mismatch(cx, call, 1, "a map with keys like those of the first");
    for (size_t i = 0; i < 2; i++) {
        types[i + 1] = child_type(call, i, 1);
        TRY(lc_bind_map_type(cx, call, types[0], types[i + 1]));
        TRY(lc_binding_cast(cx, call, i, call->type));
    }
    return check_variables(cx, call, count, 3, 3);
}

/* Makes a lambda give this type, if it does already but for NULLs and the names of fields. */
static lc_status require_result(lc_ctx *cx, lc_binding *call, size_t index, const lc_type *type)
{
    lc_expr lambda = *call->args[index];
    const lc_expr *body = lambda.args[0];
    const lc_type *common;
    TRY(lc_comparison_type(cx, call->arena, call->settings, type, body->type, &common));
    if (!common || !lc_type_equal(common, type) || !lc_cast_is_widening(body->type, type) ||
        (body->type->kind != LC_VOID && !lc_cast_is_widening(type, body->type) &&
         !lc_type_contains(body->type, LC_VOID)))
        return LC_FAIL(cx, DATATYPE_MISMATCH_UNEXPECTED_INPUT_TYPE,
                       "the lambda of %s must give %s, but gives %s", call->name,
                       lc_type_name(cx, type).text, lc_type_name(cx, body->type).text);
    TRY(lc_node_coerce(cx, call->arena, call->settings, type, &body));
    lambda.args = &body;
    lambda.type = type;
    return lc_node_make(cx, call->arena, &lambda, &call->args[index]);
}

static lc_status bind_test(lc_ctx *cx, lc_binding *call)
{
    return require_result(cx, call, 1, LC_TYPE(LC_BOOLEAN));
}

/* The variant is the child that the results take the place of. */
static lc_status bind_transform(lc_ctx *cx, lc_binding *call)
{
    const lc_type *results = call->args[call->count - 1]->type;
    if (call->args[0]->type->kind == LC_ARRAY)
        return lc_array_type(cx, call->arena, results, &call->type);
    if (call->function->variant)
        return lc_bind_map_type(cx, call, child_type(call, 0, 0), results);
    return lc_bind_map_type(cx, call, results, child_type(call, 0, 1));
}

static lc_status bind_fold(lc_ctx *cx, lc_binding *call)
{
    call->type = call->args[call->count == 4 ? 3 : 1]->type;
    return require_result(cx, call, 2, call->args[1]->type);
}

static lc_status bind_sort(lc_ctx *cx, lc_binding *call)
{
    return require_result(cx, call, 1, LC_TYPE(LC_INT));
}

/* ---- Running ---- */

/* Runs the last argument for each element of some flat lists. */
static lc_status apply(lc_ctx *cx, const lc_call *call, const lc_vector *lists,
                       lc_vector **variables, size_t count, lc_vector **out)
{
    size_t total = lists->offsets[lists->length];
    SCOPED_BLOCK uint32_t *owners = NULL;
    TRY(LC_ALLOC(cx, total, &owners));
    for (size_t list = 0; list < lists->length; list++)
        for (int32_t row = lists->offsets[list]; row < lists->offsets[list + 1]; row++)
            owners[row] = (uint32_t)list;
    return lc_eval_lambda(cx, call->expr->args[call->count - 1], call->frame, owners,
                          &(lc_batch){total, count, variables}, out);
}

static lc_status apply_to_elements(lc_ctx *cx, const lc_call *call, lc_vector **lists,
                                   lc_vector **results)
{
    TRY(lc_vector_flatten(cx, call->args[0], lists));
    const lc_vector *flat = *lists;
    if (flat->child_count == 2)
        return apply(cx, call, flat, flat->children, 2, results);
    SCOPED_BLOCK lc_vector *indexes = NULL;
    TRY(lc_vector_make(cx, LC_TYPE(LC_INT), flat->children[0]->length, &indexes));
    for (size_t list = 0; list < flat->length; list++)
        for (int32_t row = flat->offsets[list]; row < flat->offsets[list + 1]; row++)
            indexes->i32[row] = row - flat->offsets[list];
    return apply(cx, call, flat, (lc_vector *[]){flat->children[0], indexes}, 2, results);
}

static lc_status transform(lc_ctx *cx, lc_call *call, lc_vector **out)
{
    SCOPED_BLOCK lc_vector *lists = NULL;
    SCOPED_BLOCK lc_vector *results = NULL;
    SCOPED_BLOCK lc_vector *changed = NULL;
    TRY(apply_to_elements(cx, call, &lists, &results));
    int replaced = call->expr->function->variant;
    lc_vector *children[] = {lists->children[0], lists->children[lists->child_count - 1]};
    children[replaced] = results;
    TRY(lc_relist(cx, lists, call->expr->type, children, &changed));
    if (changed->type->kind == LC_MAP && replaced == 0)
        TRY(lc_check_map_keys(cx, changed));
    *out = LC_MOVE(&changed);
    return LC_OK;
}

static lc_status filter(lc_ctx *cx, lc_call *call, lc_vector **out)
{
    SCOPED_BLOCK lc_vector *lists = NULL;
    SCOPED_BLOCK lc_vector *results = NULL;
    SCOPED_BLOCK uint8_t *keep = NULL;
    TRY(apply_to_elements(cx, call, &lists, &results));
    TRY(LC_ALLOC(cx, results->length, &keep));
    lc_mark_booleans(results, true, keep);
    return lc_filter_lists(cx, lists, keep, out);
}

/* A fold and a search go through the arrays in step, an index at a time, so that the lambda never
 * sees an element after the one that settles its row. */
typedef struct {
    lc_vector *arrays;
    uint32_t *open, *elements; /* the rows still going, and the element that each is at */
    size_t count;
} stepper;

static void stepper_release(stepper *s)
{
    lc_drop(s->arrays);
    lc_drop(s->open);
}

static lc_status stepper_init(lc_ctx *cx, const lc_call *call, stepper *s)
{
    TRY(lc_vector_flatten(cx, call->args[0], &s->arrays));
    TRY(LC_ALLOC(cx, 2 * call->rows, &s->open));
    s->elements = s->open + call->rows;
    for (s->count = 0; s->count < call->rows; s->count++)
        s->open[s->count] = (uint32_t)s->count;
    return LC_OK;
}

/* Keeps the rows that have an element at `index` and are not `settled`, and gathers those. */
static lc_status step_to(lc_ctx *cx, stepper *s, int32_t index, const uint8_t *settled,
                         lc_vector **elements)
{
    size_t kept = 0;
    for (size_t i = 0; i < s->count; i++) {
        uint32_t row = s->open[kept] = s->open[i];
        s->elements[kept] = s->arrays->offsets[row] + index;
        kept += s->arrays->offsets[row] + index < s->arrays->offsets[row + 1] &&
                !(settled && settled[row]);
    }
    s->count = kept;
    TRY(lc_check_cancel(cx));
    return lc_vector_gather(cx, s->arrays->children[0], s->elements, kept, elements);
}

/* The variant is the answer of the lambda that settles a row: true for exists. */
static lc_status search(lc_ctx *cx, lc_call *call, lc_vector **out)
{
    bool decisive = call->expr->function->variant;
    SCOPED(stepper) s = {0};
    SCOPED_BLOCK lc_vector *result = NULL;
    TRY(stepper_init(cx, call, &s));
    TRY(lc_vector_make(cx, LC_TYPE(LC_BOOLEAN), call->rows, &result));
    TRY(lc_vector_add_validity(cx, result));
    uint8_t *settled = memset(result->bools, 0, call->rows);
    for (int32_t index = 0; s.count; index++) {
        SCOPED_BLOCK lc_vector *elements = NULL;
        SCOPED_BLOCK lc_vector *answers = NULL;
        TRY(step_to(cx, &s, index, settled, &elements));
        TRY(lc_eval_lambda(cx, call->expr->args[1], call->frame, s.open,
                           &(lc_batch){s.count, 1, &elements}, &answers));
        for (size_t i = 0; i < s.count; i++)
            if (lc_vector_is_null(answers, i))
                lc_bit_clear(result->validity, s.open[i]);
            else if ((settled[s.open[i]] = lc_vector_integer(answers, i) == decisive))
                lc_bit_set(result->validity, s.open[i]);
    }
    for (size_t row = 0; row < call->rows; row++)
        settled[row] ^= !decisive;
    TRY(lc_inherit_nulls(cx, result, s.arrays));
    *out = LC_MOVE(&result);
    return LC_OK;
}

/* Replaces the rows `s->open` of *totals by what the lambda makes of them and of `elements`. */
static lc_status fold_step(lc_ctx *cx, const lc_call *call, size_t lambda, const stepper *s,
                           lc_vector *elements, lc_vector **totals)
{
    SCOPED_BLOCK lc_vector *before = LC_MOVE(totals);
    SCOPED_BLOCK lc_vector *open = NULL;
    SCOPED_BLOCK lc_vector *results = NULL;
    SCOPED_BLOCK lc_pick *picks = NULL;
    const lc_expr *function = call->expr->args[lambda];
    TRY(lc_vector_gather(cx, before, s->open, s->count, &open));
    TRY(lc_eval_lambda(cx, function, call->frame, s->open,
                       &(lc_batch){s->count, elements ? 2 : 1, (lc_vector *[]){open, elements}},
                       &results));
    TRY(LC_ALLOC(cx, call->rows, &picks));
    for (size_t row = 0; row < call->rows; row++)
        picks[row] = (lc_pick){0, (uint32_t)row};
    for (size_t i = 0; i < s->count; i++)
        picks[s->open[i]] = (lc_pick){1, (uint32_t)i};
    return lc_vector_interleave(cx, function->type,
                                (lc_vector *[]){elements ? before : NULL, results}, 2, picks,
                                call->rows, totals);
}

static lc_status fold(lc_ctx *cx, lc_call *call, lc_vector **out)
{
    SCOPED(stepper) s = {0};
    SCOPED_BLOCK lc_vector *totals = lc_retain(call->args[1]);
    TRY(stepper_init(cx, call, &s));
    for (int32_t index = 0; s.count; index++) {
        SCOPED_BLOCK lc_vector *elements = NULL;
        TRY(step_to(cx, &s, index, NULL, &elements));
        TRY(fold_step(cx, call, 2, &s, elements, &totals));
    }
    for (size_t row = 0; call->count == 4 && row < call->rows; row++)
        if (!lc_vector_is_null(s.arrays, row))
            s.open[s.count++] = (uint32_t)row;
    if (call->count == 4)
        TRY(fold_step(cx, call, 3, &s, NULL, &totals));
    if (s.arrays->validity)
        return lc_vector_mask(cx, totals, s.arrays->validity, out);
    *out = LC_MOVE(&totals);
    return LC_OK;
}

/* Evaluates SQL over the first two arguments, which `bind` has left in `prepared`. */
static lc_status pair_up(lc_ctx *cx, const lc_call *call, lc_vector **out)
{
    SCOPED_BLOCK lc_vector *pairs = NULL;
    TRY(lc_expr_eval(cx, call->expr->prepared, &(lc_batch){call->rows, 2, (lc_vector **)call->args},
                     &pairs));
    return lc_vector_flatten(cx, pairs, out);
}

/* Both zips first make an array of structs, whose fields are the variables of the lambda. */
static lc_status bind_zip(lc_ctx *cx, lc_binding *call)
{
    const lc_expr *inputs[2];
    lc_binding pairing = {call->arena, call->settings, .name = call->name, inputs, 2};
    for (size_t i = 0; i < 2; i++)
        TRY(lc_expr_column(cx, call->arena, i, NULL, call->args[i]->type, &inputs[i]));
    TRY(lc_binding_expand(
        cx, &pairing,
        inputs[0]->type->kind == LC_ARRAY
            ? "arrays_zip(a, b)"
            : "transform(array_union(map_keys(a), map_keys(b)), k -> (k, a[k], b[k]))"));
    call->prepared = pairing.replacement;
    return bind_transform(cx, call);
}

static lc_status zip(lc_ctx *cx, lc_call *call, lc_vector **out)
{
    SCOPED_BLOCK lc_vector *pairs = NULL;
    SCOPED_BLOCK lc_vector *results = NULL;
    TRY(pair_up(cx, call, &pairs));
    const lc_vector *rows = pairs->children[0];
    TRY(apply(cx, call, pairs, rows->children, rows->child_count, &results));
    lc_vector *children[] = {rows->children[0], results};
    return lc_relist(cx, pairs, call->expr->type, children + (call->expr->type->kind == LC_ARRAY),
                     out);
}

static lc_status ask_lambda(lc_ctx *cx, void *state, uint32_t a, uint32_t b, int *order)
{
    const lc_call *call = state;
    const lc_vector *values = lc_arg_elements(call, 0).children[0];
    SCOPED(lc_batch) pair = {0};
    SCOPED_BLOCK lc_vector *answer = NULL;
    TRY(lc_batch_make(cx, 2, 1, &pair));
    TRY(lc_vector_slice(cx, values, a, 1, &pair.columns[0]));
    TRY(lc_vector_slice(cx, values, b, 1, &pair.columns[1]));
    TRY(lc_eval_lambda(cx, call->expr->args[1], call->frame, &(uint32_t){(uint32_t)call->row},
                       &pair, &answer));
    if (lc_vector_is_null(answer, 0))
        return LC_FAIL(cx, COMPARATOR_RETURNS_NULL,
                       "the lambda of array_sort gives NULL for %s and %s",
                       lc_value_label(cx, values, a).text, lc_value_label(cx, values, b).text);
    *order = (int)lc_vector_integer(answer, 0);
    return LC_OK;
}

static lc_status sort(lc_ctx *cx, lc_call *call)
{
    return lc_return_sorted(cx, call, ask_lambda, call);
}

#define EACH(kind) .args = {kind, LC_LAMBDA}, .variables = element_variables
#define TRANSFORM(kind, child) \
    EACH(kind), .variant = (child), .bind = bind_transform, .run = transform
#define FILTER(kind) EACH(kind), .result = LC_TYPE_OF_FIRST, SAFE, .bind = bind_test, .run = filter
#define SEARCH(answer)                                                                  \
    EACH(LC_ARRAY), .result = LC_BOOLEAN, SAFE, .variant = (answer), .bind = bind_test, \
                    .run = search

const lc_function lc_lambda_functions[] = {
    {"transform", TRANSFORM(LC_ARRAY, 0), SAFE,
     .example = {"transform(array(10, 20), (x, i) -> x + i)", "[10, 21]"}},
    {"transform_keys", TRANSFORM(LC_MAP, 0),
     .example = {"transform_keys(map('a', 1), (k, v) -> upper(k))", "{A -> 1}"}},
    {"transform_values", TRANSFORM(LC_MAP, 1), SAFE,
     .example = {"transform_values(map('a', 1), (k, v) -> v * 2)", "{a -> 2}"}},
    {"filter", FILTER(LC_ARRAY), .example = {"filter(array(1, 2, 3), x -> x % 2 = 1)", "[1, 3]"}},
    {"map_filter", FILTER(LC_MAP),
     .example = {"map_filter(map('a', 1, 'b', 2), (k, v) -> v > 1)", "{b -> 2}"}},
    {"exists", SEARCH(true), .example = {"exists(array(1, 2), x -> x > 1)", "true"}},
    {"forall", SEARCH(false), .example = {"forall(array(1, 2), x -> x > 1)", "false"}},
    {"aggregate", "reduce", .args = {LC_ARRAY, LC_ANY, LC_LAMBDA, LC_LAMBDA}, .optional = 1,
     .sees_nulls = true, SAFE, .variables = fold_variables, .bind = bind_fold, .run = fold,
     .example = {"aggregate(array(1, 2, 3), 0, (sum, x) -> sum + x, sum -> sum * 10)", "60"}},
    {"zip_with", .args = {LC_ARRAY, LC_ARRAY, LC_LAMBDA}, SAFE, .variables = pair_variables,
     .bind = bind_zip, .run = zip,
     .example = {"zip_with(array(1, 2), array(10), (x, y) -> x + y)", "[11, null]"}},
    {"map_zip_with", .args = {LC_MAP, LC_MAP, LC_LAMBDA}, SAFE, .variant = 1,
     .variables = map_pair_variables, .bind = bind_zip, .run = zip,
     .example = {"map_zip_with(map('a', 1), map('a', 2), (k, x, y) -> x + y)", "{a -> 3}"}},
    {"array_sort", .args = {LC_ARRAY, LC_LAMBDA}, .result = LC_TYPE_OF_FIRST,
     .variables = pair_variables, .bind = bind_sort, .row = sort,
     .example = {"array_sort(array(1, 3, 2), (x, y) -> y - x)", "[3, 2, 1]"}},
    {0},
};
