/* picks.c: aggregates whose result is one of their inputs. */
#include "expr/aggregate/aggregate.h"
#include "expr/aggregate/kept.h"
#include "expr/cast.h"
#include "vector/compare.h"

enum { LEAST = -1, GREATEST = 1, FIRST = -1, LAST = 1 };

static void release_one(void *state)
{
    lc_kept_release(state);
}

static lc_status kept_result(lc_ctx *cx, const lc_aggregate *call, void *state, lc_builder *out)
{
    (void)call;
    return lc_kept_append(cx, state, out);
}

/* ---- min and max ---- */

/* LC_AS_STRUCT stands for any layout that has no case of its own. */
LC_ALWAYS_INLINE int order_in(const lc_kept *kept, const lc_vector *values, size_t row,
                              lc_layout layout)
{
    switch (layout) {
    case LC_AS_I32: return (values->i32[row] > kept->i32) - (values->i32[row] < kept->i32);
    case LC_AS_I64: return (values->i64[row] > kept->i64) - (values->i64[row] < kept->i64);
    case LC_AS_F64: return lc_compare_doubles(values->f64[row], kept->f64);
    case LC_AS_VIEW: return lc_view_compare(&values->views[row], &kept->view);
    default: return lc_kept_order(kept, values, row);
    }
}

LC_ALWAYS_INLINE lc_status add_extremes(lc_ctx *cx, lc_accumulator *self, const lc_vector *values,
                                        const uint32_t *groups, lc_layout layout)
{
    int direction = self->call->function->variant;
    for (size_t row = 0; row < values->length; row++) {
        lc_kept *kept = (lc_kept *)self->states + groups[row];
        if (!kept->is_set || order_in(kept, values, row, layout) * direction > 0)
            TRY(lc_kept_set(cx, kept, values, row));
    }
    return LC_OK;
}

static lc_status extreme_add(lc_ctx *cx, lc_accumulator *self, const lc_batch *args,
                             const uint32_t *groups)
{
    const lc_vector *values = args->columns[0];
    switch (lc_type_layout(values->type)) {
    case LC_AS_I32: return add_extremes(cx, self, values, groups, LC_AS_I32);
    case LC_AS_I64: return add_extremes(cx, self, values, groups, LC_AS_I64);
    case LC_AS_F64: return add_extremes(cx, self, values, groups, LC_AS_F64);
    case LC_AS_VIEW: return add_extremes(cx, self, values, groups, LC_AS_VIEW);
    default: return add_extremes(cx, self, values, groups, LC_AS_STRUCT);
    }
}

static lc_status extreme_bind(lc_ctx *cx, lc_arena *arena, lc_aggregate *call)
{
    static const lc_aggregate_method method = {sizeof(lc_kept),
                                               extreme_add,
                                               kept_result,
                                               .release = release_one,
                                               .combines_results = true,
                                               .picks = LC_PICKS_EXTREME};
    (void)arena;
    call->type = call->args.items[0]->type;
    call->method = &method;
    call->distinct = false;
    return lc_type_is_ordered(call->type)
               ? LC_OK
               : lc_aggregate_refuse(cx, call, 0, "of a type with an order");
}

static lc_status logical_bind(lc_ctx *cx, lc_arena *arena, lc_aggregate *call)
{
    lc_kind kind = call->args.items[0]->type->kind;
    if (kind != LC_BOOLEAN && kind != LC_VOID && kind != LC_STRING)
        return lc_aggregate_refuse(cx, call, 0, "BOOLEAN");
    TRY(lc_aggregate_cast(cx, arena, call, 0, LC_TYPE(LC_BOOLEAN)));
    return extreme_bind(cx, arena, call);
}

/* ---- min_by and max_by ---- */

typedef struct {
    lc_kept value, key;
} by_state;

static void release_both(void *state)
{
    lc_kept_release(&((by_state *)state)->value);
    lc_kept_release(&((by_state *)state)->key);
}

/* Of rows with equal keys the last wins, as in Spark. */
static lc_status by_add(lc_ctx *cx, lc_accumulator *self, const lc_batch *args,
                        const uint32_t *groups)
{
    const lc_vector *keys = args->columns[1];
    for (size_t row = 0; row < args->rows; row++) {
        by_state *state = (by_state *)self->states + groups[row];
        if (lc_vector_is_null(keys, row) ||
            (state->key.is_set &&
             lc_kept_order(&state->key, keys, row) * self->call->function->variant < 0))
            continue;
        TRY(lc_kept_set(cx, &state->key, keys, row));
        TRY(lc_kept_set(cx, &state->value, args->columns[0], row));
    }
    return LC_OK;
}

static lc_status by_bind(lc_ctx *cx, lc_arena *arena, lc_aggregate *call)
{
    static const lc_aggregate_method method = {sizeof(by_state),
                                               by_add,
                                               kept_result,
                                               .release = release_both,
                                               .sees_nulls = true,
                                               .needs_order = true,
                                               .picks = LC_PICKS_EXTREME};
    (void)arena;
    call->type = call->args.items[0]->type;
    call->method = &method;
    return lc_type_is_ordered(call->args.items[1]->type)
               ? LC_OK
               : lc_aggregate_refuse(cx, call, 1, "of a type with an order");
}

/* ---- first and last ---- */

static lc_status end_add(lc_ctx *cx, lc_accumulator *self, const lc_batch *args,
                         const uint32_t *groups)
{
    for (size_t row = 0; row < args->rows; row++) {
        lc_kept *kept = (lc_kept *)self->states + groups[row];
        if (self->call->ignore_nulls && lc_vector_is_null(args->columns[0], row))
            continue;
        if (!kept->is_set || self->call->function->variant == LAST)
            TRY(lc_kept_set(cx, kept, args->columns[0], row));
    }
    return LC_OK;
}

static lc_status end_bind(lc_ctx *cx, lc_arena *arena, lc_aggregate *call)
{
    static const lc_aggregate_method method = {sizeof(lc_kept),      end_add,
                                               kept_result,          .release = release_one,
                                               .sees_nulls = true,   .needs_order = true,
                                               .picks = LC_PICKS_END};
    (void)arena;
    if (call->args.count == 2) {
        const lc_expr *flag = call->args.items[1];
        if (flag->kind != LC_EXPR_LITERAL || flag->type->kind != LC_BOOLEAN ||
            lc_vector_is_null(flag->value, 0))
            return lc_aggregate_refuse(cx, call, 1, "TRUE or FALSE");
        call->ignore_nulls |= lc_expr_is_true(flag);
        call->args.count = 1;
    }
    call->type = call->args.items[0]->type;
    call->method = &method;
    return LC_OK;
}

#define NUMBERS " FROM VALUES (NULL, 'a'), (3, 'b'), (1, 'c') AS t(x, y)"
#define FLAGS " FROM VALUES true, false AS t(x)"

const lc_aggregate_function lc_pick_aggregates[] = {
    {"min", 1, 1, extreme_bind, LEAST, .usage = "min(x): the least value",
     .example = {"SELECT min(x)" NUMBERS, "1"}},
    {"max", 1, 1, extreme_bind, GREATEST, .usage = "max(x): the greatest value",
     .example = {"SELECT max(x)" NUMBERS, "3"}},
    {"min_by", 2, 2, by_bind, LEAST, .usage = "min_by(x, key): x where the key is least",
     .example = {"SELECT min_by(y, x)" NUMBERS, "c"}},
    {"max_by", 2, 2, by_bind, GREATEST, .usage = "max_by(x, key): x where the key is greatest",
     .example = {"SELECT max_by(y, x)" NUMBERS, "b"}},
    {"bool_and", 1, 1, logical_bind, LEAST, .usage = "bool_and(x): whether all are true",
     .example = {"SELECT bool_and(x)" FLAGS, "false"}},
    {"every", 1, 1, logical_bind, LEAST, .usage = "every(x): the same as bool_and",
     .example = {"SELECT every(x)" FLAGS, "false"}},
    {"bool_or", 1, 1, logical_bind, GREATEST, .usage = "bool_or(x): whether any is true",
     .example = {"SELECT bool_or(x)" FLAGS, "true"}},
    {"any", 1, 1, logical_bind, GREATEST, .usage = "any(x): the same as bool_or",
     .example = {"SELECT any(x)" FLAGS, "true"}},
    {"some", 1, 1, logical_bind, GREATEST, .usage = "some(x): the same as bool_or",
     .example = {"SELECT some(x)" FLAGS, "true"}},
    {"first", 1, 2, end_bind, FIRST, .takes_null_clause = true,
     .usage = "first(x[, ignore_nulls]): the value in the first row",
     .example = {"SELECT first(x, true)" NUMBERS, "3"}},
    {"first_value", 1, 2, end_bind, FIRST, .takes_null_clause = true,
     .usage = "first_value(x[, ignore_nulls]): the same as first",
     .example = {"SELECT first_value(y)" NUMBERS, "a"}},
    {"any_value", 1, 2, end_bind, FIRST, .takes_null_clause = true,
     .usage = "any_value(x[, ignore_nulls]): the value in some row",
     .example = {"SELECT any_value(y)" NUMBERS, "a"}},
    {"last", 1, 2, end_bind, LAST, .takes_null_clause = true,
     .usage = "last(x[, ignore_nulls]): the value in the last row",
     .example = {"SELECT last(x)" NUMBERS, "1"}},
    {"last_value", 1, 2, end_bind, LAST, .takes_null_clause = true,
     .usage = "last_value(x[, ignore_nulls]): the same as last",
     .example = {"SELECT last_value(y)" NUMBERS, "c"}},
    {0},
};
