/* percentiles.c: the median and other percentiles. All keep every value, so the approximate ones
 * are exact too. Once bound, a call's arguments are the value, the fractions, and any other. */
#include <math.h>
#include <stdlib.h>

#include "expr/aggregate/errors.h"
#include "expr/aggregate/pile.h"

enum { CONTINUOUS, DISCRETE };
enum { MOST_SELECTED_FRACTIONS = 4, MOST_SELECTION_ROUNDS = 40 };

static const lc_vector *fractions_of(const lc_aggregate *call)
{
    const lc_vector *value = call->args.items[1]->value;
    return value->child_count ? value->children[0] : value;
}

/* Checks the fractions, and makes the result an array of `type` if they are an array. */
static lc_status bind_fractions(lc_ctx *cx, lc_arena *arena, lc_aggregate *call,
                                const lc_type *type)
{
    const lc_type *wanted = LC_TYPE(LC_DOUBLE);
    call->type = type;
    if (call->args.items[1]->type->kind == LC_ARRAY) {
        TRY(lc_array_type(cx, arena, wanted, &wanted));
        TRY(lc_array_type(cx, arena, type, &call->type));
    }
    TRY(lc_aggregate_constant(cx, arena, call, 1, wanted));
    const lc_vector *fractions = fractions_of(call);
    for (size_t i = 0; i < fractions->length; i++)
        if (lc_vector_is_null(fractions, i) || !(fractions->f64[i] >= 0 && fractions->f64[i] <= 1))
            return LC_FAIL(cx, DATATYPE_MISMATCH_VALUE_OUT_OF_RANGE,
                           "%s takes fractions from 0 to 1, not %s", call->function->name,
                           lc_expr_label(cx, call->args.items[1]).text);
    return LC_OK;
}

/* Counting from 0, the first of `count` values at which the fraction is reached. */
static int64_t rank_of(double fraction, int64_t count)
{
    int64_t rank = (int64_t)ceil(fraction * (double)count);
    return rank ? rank - 1 : 0;
}

static int64_t weight_at(const lc_batch *args, size_t row)
{
    return args->width > 2 ? args->columns[2]->i64[row] : 1;
}

/* Sets values[i] to the one row at ranks[i], in a single pass. */
static lc_status find_ranks(lc_ctx *cx, lc_sorted_rows *rows, const int64_t *ranks,
                            lc_batch *values)
{
    for (int64_t passed = 0;;) {
        SCOPED(lc_batch) batch = {0};
        int64_t weight = 0;
        TRY(rows->next(cx, rows, &batch));
        if (!batch.rows)
            return LC_OK;
        for (size_t row = 0; row < batch.rows; row++)
            weight += weight_at(&batch, row);
        for (size_t i = 0; i < values->width; i++) {
            int64_t rank = ranks[i] - passed;
            size_t row = 0;
            if (rank < 0 || rank >= weight)
                continue;
            for (; rank >= weight_at(&batch, row); row++)
                rank -= weight_at(&batch, row);
            TRY(lc_vector_make_constant(cx, batch.columns[0], row, 1, &values->columns[i]));
        }
        passed += weight;
    }
}

/* ---- Percentiles as DOUBLE ---- */

typedef struct {
    double value;
    int64_t weight;
} sample;

typedef struct {
    LC_LIST(sample) list;
    size_t sorted;
    int64_t total;
    bool was_read;
} samples;

static void release_samples(void *state)
{
    lc_drop(((samples *)state)->list.items);
}

static double number_at(const lc_vector *values, size_t row)
{
    return lc_is_interval(values->type) ? (double)lc_vector_integer(values, row)
                                        : lc_vector_double(values, row);
}

static lc_status add_weight(lc_ctx *cx, int64_t weight, int64_t *total)
{
    if (weight < 0)
        return LC_FAIL(cx, NEGATIVE_VALUES_IN_FREQUENCY_EXPRESSION,
                       "percentile met the negative frequency %lld", (long long)weight);
    if (__builtin_add_overflow(*total, weight, total) || *total > INT64_MAX / 2)
        return LC_FAIL(cx, ARITHMETIC_OVERFLOW, "the frequencies of percentile are too large");
    return LC_OK;
}

static lc_status samples_add(lc_ctx *cx, lc_accumulator *self, const lc_batch *args,
                             const uint32_t *groups)
{
    for (size_t row = 0; row < args->rows; row++) {
        samples *own = (samples *)self->states + groups[row];
        sample next = {number_at(args->columns[0], row), weight_at(args, row)};
        TRY(add_weight(cx, next.weight, &own->total));
        TRY(LC_PUSH(cx, &own->list, next));
    }
    return LC_OK;
}

static int compare_samples(const void *a, const void *b)
{
    return lc_compare_doubles(((const sample *)a)->value, ((const sample *)b)->value);
}

/* A growing window adds one value between results, which is put in its place. */
static void sort_samples(samples *self)
{
    sample *items = self->list.items;
    if (self->list.count - self->sorted > 1) {
        qsort(items, self->list.count, sizeof *items, compare_samples);
    } else if (self->list.count > self->sorted) {
        sample added = items[self->sorted];
        size_t at = self->sorted;
        for (; at && compare_samples(&items[at - 1], &added) > 0; at--)
            items[at] = items[at - 1];
        items[at] = added;
    }
    self->sorted = self->list.count;
}

/* Puts the sample of one rank in its place, by quickselect. If the pivots keep failing, it sorts.
 */
static void select_sample(sample *items, ptrdiff_t count, ptrdiff_t rank)
{
    ptrdiff_t first = 0, last = count - 1;
    for (int rounds = 0; first < last && rounds < MOST_SELECTION_ROUNDS; rounds++) {
        double pivot = items[rank].value;
        ptrdiff_t low = first, high = last;
        while (low <= high) {
            while (lc_compare_doubles(items[low].value, pivot) < 0)
                low++;
            while (lc_compare_doubles(items[high].value, pivot) > 0)
                high--;
            if (low > high)
                break;
            sample moved = items[low];
            items[low++] = items[high];
            items[high--] = moved;
        }
        first = high < rank ? low : first;
        last = rank < low ? high : last;
    }
    if (first < last)
        qsort(items + first, (size_t)(last - first + 1), sizeof *items, compare_samples);
}

/* Where a percentile lies among `total` values, in the call's order. */
static double place_of(const lc_aggregate *call, double fraction, int64_t total)
{
    return call->function->variant == DISCRETE ? (double)rank_of(fraction, total)
                                               : (double)(total - 1) * fraction;
}

/* The ascending rank of a whole place. */
static int64_t rank_at(const lc_aggregate *call, double place, int64_t total)
{
    int64_t rank = LC_MIN((int64_t)place, total - 1);
    return call->orders.count && call->orders.items[0].descending ? total - 1 - rank : rank;
}

/* Appends the value at a place, from those at the whole places around it. */
static lc_status add_between(lc_ctx *cx, double place, double low, double high, lc_builder *out)
{
    double below = floor(place), above = ceil(place);
    double value =
        below == above || low == high ? low : (above - place) * low + (place - below) * high;
    lc_builder *values = out->child_count ? out->children : out;
    return lc_is_interval(values->type)
               ? lc_builder_add_integer(cx, values, LC_MIN((lc_i128)value, INT64_MAX))
               : lc_builder_add_double(cx, values, value);
}

static double value_at(const lc_aggregate *call, samples *self, double place)
{
    int64_t rank = rank_at(call, place, self->total);
    if (self->sorted < self->list.count)
        select_sample(self->list.items, (ptrdiff_t)self->list.count, rank);
    if (call->args.count == 2)
        return self->list.items[rank].value;
    const sample *at = self->list.items;
    for (; rank >= at->weight; at++)
        rank -= at->weight;
    return at->value;
}

static lc_status samples_result(lc_ctx *cx, const lc_aggregate *call, void *state, lc_builder *out)
{
    samples *self = state;
    const lc_vector *fractions = fractions_of(call);
    if (!self->total || !fractions->length)
        return lc_builder_add_nulls(cx, out, 1);
    /* Sorting pays for weights, for many fractions, and for a window that asks again and again. */
    if (call->args.count > 2 || fractions->length > MOST_SELECTED_FRACTIONS || self->was_read)
        sort_samples(self);
    self->was_read = true;
    for (size_t i = 0; i < fractions->length; i++) {
        double place = place_of(call, fractions->f64[i], self->total);
        TRY(add_between(cx, place, value_at(call, self, floor(place)),
                        value_at(call, self, ceil(place)), out));
    }
    return out->child_count ? lc_builder_end_row(cx, out) : LC_OK;
}

static lc_status total_weight(lc_ctx *cx, lc_sorted_rows *rows, int64_t *total)
{
    for (*total = 0;;) {
        SCOPED(lc_batch) batch = {0};
        TRY(rows->next(cx, rows, &batch));
        if (!batch.rows)
            return LC_OK;
        for (size_t row = 0; row < batch.rows; row++)
            TRY(add_weight(cx, weight_at(&batch, row), total));
    }
}

static lc_status percentile_of_sorted(lc_ctx *cx, const lc_aggregate *call, lc_sorted_rows *rows,
                                      lc_builder *out)
{
    SCOPED_BLOCK int64_t *ranks = NULL; /* two for each fraction */
    SCOPED(lc_batch) values = {0};
    const lc_vector *fractions = fractions_of(call);
    int64_t total;
    TRY(total_weight(cx, rows, &total));
    if (!total || !fractions->length)
        return lc_builder_add_nulls(cx, out, 1);
    TRY(lc_batch_make(cx, 2 * fractions->length, 1, &values));
    TRY(LC_ALLOC(cx, values.width, &ranks));
    for (size_t i = 0; i < values.width; i++) {
        double place = place_of(call, fractions->f64[i / 2], total);
        ranks[i] = rank_at(call, i % 2 ? ceil(place) : floor(place), total);
    }
    TRY(find_ranks(cx, rows, ranks, &values));
    for (size_t i = 0; i < fractions->length; i++)
        TRY(add_between(cx, place_of(call, fractions->f64[i], total),
                        number_at(values.columns[2 * i], 0),
                        number_at(values.columns[2 * i + 1], 0), out));
    return out->child_count ? lc_builder_end_row(cx, out) : LC_OK;
}

static lc_status percentile_bind(lc_ctx *cx, lc_arena *arena, lc_aggregate *call)
{
    static const lc_aggregate_method method = {sizeof(samples), samples_add, samples_result,
                                               .release = release_samples,
                                               .result_of_sorted = percentile_of_sorted};
    const lc_type *type = call->args.items[0]->type;
    call->method = &method;
    if (!lc_is_interval(type))
        TRY(lc_aggregate_as_double(cx, arena, call, 0));
    if (call->args.count == 3 && !lc_is_integer(call->args.items[2]->type))
        return lc_aggregate_refuse(cx, call, 2, "an integer");
    if (call->args.count == 3)
        TRY(lc_aggregate_cast(cx, arena, call, 2, LC_TYPE(LC_LONG)));
    return bind_fractions(cx, arena, call, LC_TYPE(lc_is_interval(type) ? type->kind : LC_DOUBLE));
}

static lc_status median_bind(lc_ctx *cx, lc_arena *arena, lc_aggregate *call)
{
    const lc_expr *half;
    TRY(lc_expr_integer(cx, arena, lc_decimal_type(1, 1), 5, &half));
    TRY(LC_ARENA_PUSH(cx, arena, &call->args, half));
    return percentile_bind(cx, arena, call);
}

static lc_status within_group_bind(lc_ctx *cx, lc_arena *arena, lc_aggregate *call)
{
    if (call->orders.count > 1 || call->distinct)
        return LC_FAIL(cx, INVALID_WITHIN_GROUP_EXPRESSION,
                       "%s takes one key in WITHIN GROUP, and no DISTINCT", call->function->name);
    const lc_expr *fraction = call->args.items[0];
    call->args.items[0] = call->args.items[1];
    call->args.items[1] = fraction;
    return percentile_bind(cx, arena, call);
}

/* ---- Percentiles that are one of the values ---- */

static lc_status nearest_result(lc_ctx *cx, const lc_aggregate *call, void *state, lc_builder *out)
{
    SCOPED(lc_pile_view) view = {0};
    const lc_vector *fractions = fractions_of(call);
    TRY(lc_pile_read(cx, state, LC_ASCENDING, &view));
    if (!view.count || !fractions->length)
        return lc_builder_add_nulls(cx, out, 1);
    for (size_t i = 0; i < fractions->length; i++)
        TRY(lc_builder_add_rows(cx, out->child_count ? out->children : out, view.values,
                                view.order[rank_of(fractions->f64[i], (int64_t)view.count)], 1));
    return out->child_count ? lc_builder_end_row(cx, out) : LC_OK;
}

static lc_status nearest_of_sorted(lc_ctx *cx, const lc_aggregate *call, lc_sorted_rows *rows,
                                   lc_builder *out)
{
    SCOPED_BLOCK int64_t *ranks = NULL;
    SCOPED(lc_batch) values = {0};
    const lc_vector *fractions = fractions_of(call);
    if (!rows->count || !fractions->length)
        return lc_builder_add_nulls(cx, out, 1);
    TRY(lc_batch_make(cx, fractions->length, 1, &values));
    TRY(LC_ALLOC(cx, values.width, &ranks));
    for (size_t i = 0; i < values.width; i++)
        ranks[i] = rank_of(fractions->f64[i], (int64_t)rows->count);
    TRY(find_ranks(cx, rows, ranks, &values));
    for (size_t i = 0; i < values.width; i++)
        TRY(lc_builder_add_rows(cx, out->child_count ? out->children : out, values.columns[i], 0,
                                1));
    return out->child_count ? lc_builder_end_row(cx, out) : LC_OK;
}

static lc_status nearest_bind(lc_ctx *cx, lc_arena *arena, lc_aggregate *call)
{
    static const lc_aggregate_method method = {sizeof(lc_pile), lc_pile_add, nearest_result,
                                               .release = lc_pile_release,
                                               .result_of_sorted = nearest_of_sorted};
    lc_kind kind = call->args.items[0]->type->kind;
    if (kind < LC_BYTE || kind > LC_DAY_TIME)
        TRY(lc_aggregate_as_double(cx, arena, call, 0));
    if (call->args.count == 3) {
        TRY(lc_aggregate_constant(cx, arena, call, 2, LC_TYPE(LC_LONG)));
        if (call->args.items[2]->value->i64[0] <= 0)
            return lc_aggregate_refuse(cx, call, 2, "positive");
    }
    call->args.count = 2;
    call->method = &method;
    return bind_fractions(cx, arena, call, call->args.items[0]->type);
}

#define NUMBERS " FROM VALUES 10, 20, 30, 40 AS t(x)"

const lc_aggregate_function lc_percentile_aggregates[] = {
    {"median", 1, 1, median_bind, .usage = "median(x): the middle value, or the mean of the two",
     .example = {"SELECT median(x)" NUMBERS, "25.0"}},
    {"percentile", 2, 3, percentile_bind,
     .usage = "percentile(x, fraction or array of them[, frequency]): interpolated",
     .example = {"SELECT percentile(x, array(0.25, 1))" NUMBERS, "[17.5, 40.0]"}},
    {"percentile_cont", 1, 1, within_group_bind, CONTINUOUS,
     .usage = "percentile_cont(fraction) WITHIN GROUP (ORDER BY x): interpolated",
     .example = {"SELECT percentile_cont(0.25) WITHIN GROUP (ORDER BY x)" NUMBERS, "17.5"},
     .within_group = LC_ORDER_REQUIRED},
    {"percentile_disc", 1, 1, within_group_bind, DISCRETE,
     .usage = "percentile_disc(fraction) WITHIN GROUP (ORDER BY x): the first value that reaches "
              "the fraction",
     .example = {"SELECT percentile_disc(0.25) WITHIN GROUP (ORDER BY x)" NUMBERS, "10.0"},
     .within_group = LC_ORDER_REQUIRED},
    {"approx_percentile", 2, 3, nearest_bind,
     .usage = "approx_percentile(x, fraction or array of them[, accuracy]): the first value that "
              "reaches the fraction; exact at any accuracy",
     .example = {"SELECT approx_percentile(x, 0.5)" NUMBERS, "20"}},
    {"percentile_approx", 2, 3, nearest_bind,
     .usage = "percentile_approx(x, fraction[, accuracy]): the same as approx_percentile",
     .example = {"SELECT percentile_approx(x, 0.75, 100)" NUMBERS, "30"}},
    {0},
};
