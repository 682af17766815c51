/* aggregate.h: aggregate functions: their table, bound calls, and accumulating over groups. */
#pragma once

#include "expr/expr.h"
#include "vector/compare.h"
#include "vector/groups.h"

typedef struct lc_aggregate lc_aggregate;

/* The state of one call for each of some groups. */
typedef struct {
    const lc_aggregate *call;
    size_t count, capacity;
    void *states;   /* zeroed to start */
    lc_groups seen; /* for DISTINCT */
} lc_accumulator;

/* The arguments of one group, in the rows that the call sees, in ascending order. */
typedef struct lc_sorted_rows {
    /* The next of them, flat. None at the end, after which they start over. */
    lc_status (*next)(lc_ctx *cx, struct lc_sorted_rows *rows, lc_batch *out);
    uint64_t count;
} lc_sorted_rows;

/* How a call is computed. It can be split over threads if it has `combine` or `combines_results`;
 * otherwise each group's rows all reach one accumulator. */
typedef struct {
    size_t state_size;
    /* Arguments are flat. Unless `sees_nulls`, rows with a NULL argument have been left out. */
    lc_status (*add)(lc_ctx *cx, lc_accumulator *self, const lc_batch *args,
                     const uint32_t *groups);
    /* Appends one group's result, and leaves its state fit for more rows. */
    lc_status (*result)(lc_ctx *cx, const lc_aggregate *call, void *state, lc_builder *out);
    /* For a state that holds no pointer: adds one that came later to another. */
    void (*combine)(const lc_aggregate *call, void *state, const void *later);
    void (*release)(void *state);
    /* For a state that keeps every value: appends the result of a group too large for that. */
    lc_status (*result_of_sorted)(lc_ctx *cx, const lc_aggregate *call, lc_sorted_rows *rows,
                                  lc_builder *out);
    bool combines_results; /* as min does: the function of partial results is the whole result */
    bool sees_nulls;
    bool needs_order; /* the result depends on the order of the rows */
    /* The result is the first argument in one row: where the last argument is least or greatest,
     * or the first or last row, as the function's variant is -1 or 1. Windows make use of it. */
    enum { LC_PICKS_NONE, LC_PICKS_EXTREME, LC_PICKS_END } picks;
} lc_aggregate_method;

/* One row for each function, as in the table of scalar functions. */
typedef struct lc_aggregate_function {
    const char *name;
    uint8_t min_args, max_args;
    /* Checks and coerces call->args, and sets the call's type and method. */
    lc_status (*bind)(lc_ctx *cx, lc_arena *arena, lc_aggregate *call);
    int variant;            /* for a bind or a method that several rows share */
    bool takes_null_clause; /* IGNORE NULLS */
    const char *usage;
    struct {
        const char *query, *result;
    } example;
    enum { LC_ORDER_REFUSED, LC_ORDER_OPTIONAL, LC_ORDER_REQUIRED } within_group;
} lc_aggregate_function;

struct lc_aggregate {
    const lc_aggregate_function *function;
    lc_expr_settings settings;
    lc_exprs args;
    const lc_expr *filter; /* or NULL */
    bool distinct, ignore_nulls;
    LC_LIST(lc_order) orders; /* of WITHIN GROUP, whose keys are the last arguments */
    const lc_type *type;
    const lc_aggregate_method *method;
};

/* Each family ends with a zeroed row. */
extern const lc_aggregate_function lc_sum_aggregates[], lc_pick_aggregates[],
    lc_moment_aggregates[], lc_percentile_aggregates[], lc_collection_aggregates[],
    lc_bit_aggregates[];

/* By a name in lower case; NULL if there is none. */
const lc_aggregate_function *lc_aggregate_find(const char *name);
/* Every function in turn, starting from NULL. */
const lc_aggregate_function *lc_aggregate_next(const lc_aggregate_function *previous);

/* Completes a call whose members up to `orders` are set. */
LC_MUST_USE lc_status lc_aggregate_bind(lc_ctx *cx, lc_arena *arena, lc_aggregate *call);
bool lc_aggregate_equal(const lc_aggregate *a, const lc_aggregate *b);
void lc_aggregate_print(lc_bytes *out, const lc_aggregate *call);
/* For `bind`: casts an argument, or fails because its type is not `wanted`, such as "a number". */
LC_MUST_USE lc_status lc_aggregate_cast(lc_ctx *cx, lc_arena *arena, lc_aggregate *call, size_t arg,
                                        const lc_type *type);
LC_MUST_USE lc_status lc_aggregate_refuse(lc_ctx *cx, const lc_aggregate *call, size_t arg,
                                          const char *wanted);
/* Casts a number, or text, to DOUBLE. */
LC_MUST_USE lc_status lc_aggregate_as_double(lc_ctx *cx, lc_arena *arena, lc_aggregate *call,
                                             size_t arg);
/* Casts an argument, and fails unless it is then a constant other than NULL. */
LC_MUST_USE lc_status lc_aggregate_constant(lc_ctx *cx, lc_arena *arena, lc_aggregate *call,
                                            size_t arg, const lc_type *type);

/* The type of a call's partial results; NULL if it cannot be split. */
const lc_type *lc_aggregate_partial_type(const lc_aggregate *call);

static inline void *lc_state_at(const lc_accumulator *self, size_t group)
{
    return (char *)self->states + group * self->call->method->state_size;
}

/* Start from (lc_accumulator){call}. */
void lc_accumulator_release(lc_accumulator *self);
LC_MUST_USE lc_status lc_accumulator_grow(lc_ctx *cx, lc_accumulator *self, size_t groups);
/* `inputs` has the call's arguments in any form, and then its filter if it has one. */
LC_MUST_USE lc_status lc_accumulator_add(lc_ctx *cx, lc_accumulator *self, const lc_batch *inputs,
                                         const uint32_t *groups);
/* Every group's partial result, and merging such results in. */
LC_MUST_USE lc_status lc_accumulator_partials(lc_ctx *cx, lc_accumulator *self, lc_vector **out);
LC_MUST_USE lc_status lc_accumulator_merge(lc_ctx *cx, lc_accumulator *self,
                                           const lc_vector *partials, const uint32_t *groups);
LC_MUST_USE lc_status lc_accumulator_results(lc_ctx *cx, lc_accumulator *self, size_t first,
                                             size_t count, lc_vector **out);

/* The literal that the call gives over no rows. */
LC_MUST_USE lc_status lc_aggregate_of_no_rows(lc_ctx *cx, lc_arena *arena, const lc_aggregate *call,
                                              const lc_expr **out);
