/* sums.c: counts, sums and averages. */
#include "expr/aggregate/aggregate.h"
#include "expr/errors.h"

enum { AVERAGE = 1, TRY_VARIANT = 2, SUM_DIGITS = 10, AVERAGE_DIGITS = 4 };

/* ---- Counts ---- */

static lc_status count_add(lc_ctx *cx, lc_accumulator *self, const lc_batch *args,
                           const uint32_t *groups)
{
    (void)cx;
    int64_t *counts = self->states;
    if (self->count == 1)
        counts[0] += (int64_t)args->rows;
    else
        for (size_t row = 0; row < args->rows; row++)
            counts[groups[row]]++;
    return LC_OK;
}

static lc_status count_true_add(lc_ctx *cx, lc_accumulator *self, const lc_batch *args,
                                const uint32_t *groups)
{
    (void)cx;
    int64_t *counts = self->states;
    for (size_t row = 0; row < args->rows; row++)
        counts[groups[row]] += args->columns[0]->bools[row];
    return LC_OK;
}

static void count_combine(const lc_aggregate *call, void *state, const void *later)
{
    (void)call;
    *(int64_t *)state += *(const int64_t *)later;
}

static lc_status count_result(lc_ctx *cx, const lc_aggregate *call, void *state, lc_builder *out)
{
    (void)call;
    return lc_builder_add(cx, out, state, sizeof(int64_t));
}

static lc_status count_bind(lc_ctx *cx, lc_arena *arena, lc_aggregate *call)
{
    static const lc_aggregate_method method = {sizeof(int64_t), count_add, count_result,
                                               count_combine};
    (void)cx, (void)arena;
    const lc_expr *only = call->args.count == 1 ? call->args.items[0] : NULL;
    if (only && !call->distinct && only->kind == LC_EXPR_LITERAL &&
        !lc_vector_is_null(only->value, 0))
        call->args.count = 0; /* count(1) is count(*) */
    call->type = LC_TYPE(LC_LONG);
    call->method = &method;
    return LC_OK;
}

static lc_status count_if_bind(lc_ctx *cx, lc_arena *arena, lc_aggregate *call)
{
    static const lc_aggregate_method method = {sizeof(int64_t), count_true_add, count_result,
                                               count_combine};
    lc_kind kind = call->args.items[0]->type->kind;
    if (kind != LC_BOOLEAN && kind != LC_VOID && kind != LC_STRING)
        return lc_aggregate_refuse(cx, call, 0, "BOOLEAN");
    call->type = LC_TYPE(LC_LONG);
    call->method = &method;
    return lc_aggregate_cast(cx, arena, call, 0, LC_TYPE(LC_BOOLEAN));
}

/* ---- Exact sums: of integers, decimals and intervals ---- */

/* A sum that has left 128 bits is marked by a negative count. */
typedef struct {
    lc_i128 sum;
    int64_t count;
} exact_state;

static void exact_combine(const lc_aggregate *call, void *state, const void *later)
{
    (void)call;
    exact_state *self = state;
    const exact_state *other = later;
    __int128 sum;
    bool overflow = __builtin_add_overflow(self->sum, other->sum, &sum);
    self->sum = sum;
    self->count = overflow || self->count < 0 || other->count < 0 ? -1 : self->count + other->count;
}

static lc_status exact_add(lc_ctx *cx, lc_accumulator *self, const lc_batch *args,
                           const uint32_t *groups)
{
    (void)cx;
    exact_state *states = self->states;
    const lc_vector *values = args->columns[0];
    if (lc_type_layout(values->type) != LC_AS_I64) {
        for (size_t row = 0; row < args->rows; row++)
            exact_combine(NULL, &states[groups[row]],
                          &(exact_state){lc_vector_integer(values, row), 1});
        return LC_OK;
    }
    const int64_t *numbers = values->i64;
    for (size_t row = 0, count = args->rows; row < count; row++) {
        states[groups[row]].sum += numbers[row];
        states[groups[row]].count++;
    }
    return LC_OK;
}

static lc_status overflowed(lc_ctx *cx, const lc_aggregate *call, lc_builder *out)
{
    bool is_interval = !lc_is_numeric(call->type);
    if (call->function->variant & TRY_VARIANT || (call->settings.ansi_off && !is_interval))
        return lc_builder_add_nulls(cx, out, 1);
    return lc_hint(cx,
                   LC_FAIL(cx, ARITHMETIC_OVERFLOW, "%s(%s) does not fit %s", call->function->name,
                           lc_expr_label(cx, call->args.items[0]).text,
                           lc_type_name(cx, call->type).text),
                   "try_%s gives NULL instead.", call->function->variant & AVERAGE ? "avg" : "sum");
}

static lc_status exact_result(lc_ctx *cx, const lc_aggregate *call, void *state, lc_builder *out)
{
    const exact_state *self = state;
    const lc_type *type = call->type;
    if (self->count == 0)
        return lc_builder_add_nulls(cx, out, 1);
    int precision = type->kind == LC_DECIMAL ? type->precision : LC_DECIMAL_MAX_DIGITS;
    lc_i128 value = self->sum;
    bool fits = self->count > 0 && lc_decimal_fits(value, LC_DECIMAL_MAX_DIGITS);
    if (fits && call->function->variant & AVERAGE)
        fits = lc_decimal_quotient((lc_decimal){value, call->args.items[0]->type->scale},
                                   (lc_decimal){self->count}, precision, type->scale,
                                   &value) != LC_FIT_OVERFLOW;
    bool wraps = type->kind == LC_LONG && call->settings.ansi_off && !call->function->variant;
    fits &= type->kind == LC_DECIMAL      ? lc_decimal_fits(value, precision)
            : type->kind == LC_YEAR_MONTH ? value == (int32_t)value
                                          : value == (int64_t)value || wraps;
    return fits ? lc_builder_add_integer(cx, out, value) : overflowed(cx, call, out);
}

/* ---- Sums of doubles ---- */

typedef struct {
    double sum;
    int64_t count;
} double_state;

static lc_status double_add(lc_ctx *cx, lc_accumulator *self, const lc_batch *args,
                            const uint32_t *groups)
{
    (void)cx;
    double_state *states = self->states;
    const double *numbers = args->columns[0]->f64;
    for (size_t row = 0, count = args->rows; row < count; row++) {
        states[groups[row]].sum += numbers[row];
        states[groups[row]].count++;
    }
    return LC_OK;
}

static void double_combine(const lc_aggregate *call, void *state, const void *later)
{
    (void)call;
    ((double_state *)state)->sum += ((const double_state *)later)->sum;
    ((double_state *)state)->count += ((const double_state *)later)->count;
}

static lc_status double_result(lc_ctx *cx, const lc_aggregate *call, void *state, lc_builder *out)
{
    const double_state *self = state;
    if (!self->count)
        return lc_builder_add_nulls(cx, out, 1);
    return lc_builder_add_double(
        cx, out, call->function->variant & AVERAGE ? self->sum / (double)self->count : self->sum);
}

static lc_status sum_bind(lc_ctx *cx, lc_arena *arena, lc_aggregate *call)
{
    static const lc_aggregate_method exact = {sizeof(exact_state), exact_add, exact_result,
                                              exact_combine};
    static const lc_aggregate_method inexact = {sizeof(double_state), double_add, double_result,
                                                double_combine};
    const lc_type *type = call->args.items[0]->type;
    bool average = call->function->variant & AVERAGE;
    call->method = &exact;
    if (type->kind == LC_DECIMAL) {
        int precision = type->precision + (average ? AVERAGE_DIGITS : SUM_DIGITS);
        int scale = type->scale + (average ? AVERAGE_DIGITS : 0);
        call->type = lc_decimal_type(LC_MIN(precision, LC_DECIMAL_MAX_DIGITS),
                                     LC_MIN(scale, LC_DECIMAL_MAX_DIGITS));
        return LC_OK;
    }
    if (lc_is_interval(type)) {
        call->type = average ? LC_TYPE(type->kind) : type;
        return LC_OK;
    }
    if (!lc_is_numeric(type) && type->kind != LC_STRING && type->kind != LC_VOID &&
        type->kind != LC_TIMESTAMP)
        return lc_aggregate_refuse(cx, call, 0, "a number or an interval");
    bool whole = lc_is_integer(type) && !average;
    call->method = whole ? &exact : &inexact;
    call->type = LC_TYPE(whole ? LC_LONG : LC_DOUBLE);
    return lc_aggregate_cast(cx, arena, call, 0, call->type);
}

const lc_aggregate_function lc_sum_aggregates[] = {
    {"count", 0, UINT8_MAX, count_bind,
     .usage = "count(*) or count(x, …): the rows, or those where no argument is NULL",
     .example = {"SELECT count(x) FROM VALUES 1, NULL, 3 AS t(x)", "2"}},
    {"count_if", 1, 1, count_if_bind, .usage = "count_if(condition): the rows where it is true",
     .example = {"SELECT count_if(x > 1) FROM VALUES 1, NULL, 3 AS t(x)", "1"}},
    {"sum", 1, 1, sum_bind, .usage = "sum(x): the total",
     .example = {"SELECT sum(x) FROM VALUES 1, NULL, 3 AS t(x)", "4"}},
    {"try_sum", 1, 1, sum_bind, TRY_VARIANT,
     .usage = "try_sum(x): the total, or NULL if it overflows",
     .example = {"SELECT try_sum(x) IS NULL FROM VALUES 9223372036854775807, 1 AS t(x)", "true"}},
    {"avg", 1, 1, sum_bind, AVERAGE, .usage = "avg(x): the mean",
     .example = {"SELECT avg(x) FROM VALUES 1.0, 2.0 AS t(x)", "1.50000"}},
    {"mean", 1, 1, sum_bind, AVERAGE, .usage = "mean(x): the same as avg",
     .example = {"SELECT mean(x) FROM VALUES 1, 2 AS t(x)", "1.5"}},
    {"try_avg", 1, 1, sum_bind, AVERAGE | TRY_VARIANT,
     .usage = "try_avg(x): the mean, or NULL if it overflows",
     .example = {"SELECT try_avg(x) FROM VALUES 1, 2 AS t(x)", "1.5"}},
    {0},
};
