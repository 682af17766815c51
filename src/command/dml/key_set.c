/* key_set.c: distinct values until they are too many, and then bounds. */
#include "command/dml/key_set.h"

#include <stdlib.h>

#include "vector/compare.h"
#include "vector/reshape.h"

/* Each range costs the scan two comparisons for each row that it reads. */
enum { MOST_RANGES = 8, MOST_PENDING = 4096 };

static bool is_countable(const lc_type *type)
{
    return lc_type_layout(type) <= LC_AS_I64 && type->kind != LC_BOOLEAN && type->kind != LC_VOID;
}

lc_status lc_key_set_init(lc_ctx *cx, lc_key_set *set, const lc_type *type, size_t most)
{
    *set = (lc_key_set){{"key", type}, .most = most, .is_exact = true};
    set->schema = (lc_type){LC_STRUCT, .field_count = 1, .fields = &set->column};
    return lc_groups_init(cx, &set->values, &set->schema);
}

void lc_key_set_release(lc_key_set *set)
{
    lc_groups_release(&set->values);
    lc_drop(set->ranges.items);
}

/* ---- Ranges ---- */

static uint64_t distance(int64_t low, int64_t high)
{
    return (uint64_t)high - (uint64_t)low;
}

static int by_low(const void *left, const void *right)
{
    const lc_key_range *a = left, *b = right;
    return (a->low > b->low) - (a->low < b->low);
}

static void close_gaps(lc_key_set *set, uint64_t widest)
{
    lc_key_range *ranges = set->ranges.items, *last = ranges;
    for (size_t i = 1; i < set->ranges.count; i++) {
        if (ranges[i].low <= last->high || distance(last->high, ranges[i].low) <= widest)
            last->high = LC_MAX(last->high, ranges[i].high);
        else
            *++last = ranges[i];
    }
    set->ordered = set->ranges.count = (size_t)(last - ranges) + 1;
    set->slack = widest;
}

/* Leaves the widest gaps open, but none that is about as narrow as those that it closes. */
static void coarsen(lc_key_set *set)
{
    uint64_t widest[MOST_RANGES] = {0}; /* descending */
    if (!set->ranges.count)
        return;
    qsort(set->ranges.items, set->ranges.count, sizeof *set->ranges.items, by_low);
    close_gaps(set, LC_MAX(set->slack, 1));
    for (size_t i = 1; i < set->ranges.count; i++) {
        uint64_t gap = distance(set->ranges.items[i - 1].high, set->ranges.items[i].low);
        for (size_t at = MOST_RANGES; at-- > 0 && gap > widest[at];) {
            if (at + 1 < MOST_RANGES)
                widest[at + 1] = widest[at];
            widest[at] = gap;
        }
    }
    uint64_t closed = widest[MOST_RANGES - 1];
    close_gaps(set, LC_MAX(set->slack, closed + LC_MIN(closed / 2, ~closed)));
}

static bool is_covered(const lc_key_set *set, int64_t value)
{
    for (size_t i = 0; i < set->ordered && value >= set->ranges.items[i].low; i++)
        if (value <= set->ranges.items[i].high)
            return true;
    return false;
}

static lc_status add_to_ranges(lc_ctx *cx, lc_key_set *set, const lc_vector *values)
{
    for (size_t row = 0; row < values->length; row++) {
        if (lc_vector_is_null(values, row))
            continue;
        int64_t value = (int64_t)lc_vector_integer(values, row);
        lc_key_range *last = set->ranges.count ? &set->ranges.items[set->ranges.count - 1] : NULL;
        if (last && value >= last->high && distance(last->high, value) <= LC_MAX(set->slack, 1))
            last->high = value;
        else if (!is_covered(set, value))
            TRY(LC_PUSH(cx, &set->ranges, (lc_key_range){value, value}));
        if (set->ranges.count == MOST_PENDING)
            coarsen(set);
    }
    return LC_OK;
}

/* ---- Adding ---- */

static lc_status add_distinct(lc_ctx *cx, lc_key_set *set, const lc_vector *values)
{
    SCOPED_BLOCK uint32_t *numbers = NULL;
    TRY(LC_ALLOC(cx, values->length, &numbers));
    lc_vector *column = (lc_vector *)values;
    return lc_groups_add(cx, &set->values, &(lc_batch){values->length, 1, &column}, numbers);
}

static lc_status add_extremes(lc_ctx *cx, lc_key_set *set, const lc_vector *values)
{
    size_t least, greatest;
    SCOPED_BLOCK lc_vector *ends = NULL;
    if (!lc_vector_extremes(values, &least, &greatest))
        return LC_OK;
    TRY(lc_vector_gather(cx, values, (uint32_t[]){(uint32_t)least, (uint32_t)greatest}, 2, &ends));
    return add_distinct(cx, set, ends);
}

static lc_status take_values(lc_ctx *cx, lc_key_set *set, lc_vector **out)
{
    SCOPED(lc_batch) values = {0};
    TRY(lc_groups_finish(cx, &set->values, &values));
    *out = lc_retain(values.columns[0]);
    lc_groups_release(&set->values);
    set->values = (lc_groups){0};
    return lc_groups_init(cx, &set->values, &set->schema);
}

static lc_status add_bounds(lc_ctx *cx, lc_key_set *set, const lc_vector *values)
{
    return (is_countable(values->type) ? add_to_ranges : add_extremes)(cx, set, values);
}

lc_status lc_key_set_add(lc_ctx *cx, lc_key_set *set, const lc_vector *values)
{
    SCOPED_BLOCK lc_vector *kept = NULL;
    set->has_null |= lc_vector_null_count(values) > 0;
    TRY((set->is_exact ? add_distinct : add_bounds)(cx, set, values));
    if (set->values.count <= set->most)
        return LC_OK;
    set->is_exact = false;
    TRY(take_values(cx, set, &kept));
    return add_bounds(cx, set, kept);
}

/* ---- The predicate ---- */

typedef struct {
    lc_arena *arena;
    lc_comparison comparison;
    const lc_expr *operand;
    lc_exprs options;
} tester;

static bool is_equality(lc_comparison comparison)
{
    return comparison == LC_EQ || comparison == LC_SAME;
}

static lc_status add_between(lc_ctx *cx, tester *self, const lc_expr *low, const lc_expr *high)
{
    const lc_expr *test, *ends[2];
    if (is_equality(self->comparison)) {
        TRY(lc_expr_compare(cx, self->arena, NULL, LC_GE, self->operand, low, &ends[0]));
        TRY(lc_expr_compare(cx, self->arena, NULL, LC_LE, self->operand, high, &ends[1]));
        TRY(lc_expr_junction(cx, self->arena, LC_EXPR_AND, ends, 2, &test));
    } else {
        bool is_below = self->comparison == LC_LT || self->comparison == LC_LE;
        TRY(lc_expr_compare(cx, self->arena, NULL, self->comparison, self->operand,
                            is_below ? high : low, &test));
    }
    return LC_ARENA_PUSH(cx, self->arena, &self->options, test);
}

static lc_status test_ranges(lc_ctx *cx, tester *self, const lc_key_set *set)
{
    for (size_t i = 0; i < set->ranges.count; i++) {
        const lc_expr *low, *high;
        TRY(lc_expr_integer(cx, self->arena, set->column.type, set->ranges.items[i].low, &low));
        TRY(lc_expr_integer(cx, self->arena, set->column.type, set->ranges.items[i].high, &high));
        TRY(add_between(cx, self, low, high));
    }
    return LC_OK;
}

static lc_status test_values(lc_ctx *cx, tester *self, const lc_key_set *set,
                             const lc_vector *values)
{
    size_t least, greatest;
    const lc_expr *low, *high, *test;
    if (!lc_vector_extremes(values, &least, &greatest))
        return LC_OK;
    if (!set->is_exact || !is_equality(self->comparison)) {
        TRY(lc_expr_literal(cx, self->arena, values, least, &low));
        TRY(lc_expr_literal(cx, self->arena, values, greatest, &high));
        return add_between(cx, self, low, high);
    }
    TRY(lc_expr_in(cx, self->arena, self->operand, values, &test));
    return LC_ARENA_PUSH(cx, self->arena, &self->options, test);
}

lc_status lc_key_set_test(lc_ctx *cx, lc_arena *arena, lc_key_set *set, lc_comparison comparison,
                          const lc_expr *operand, const lc_expr **out)
{
    tester self = {arena, comparison, operand};
    SCOPED_BLOCK lc_vector *values = NULL;
    coarsen(set);
    TRY(test_ranges(cx, &self, set));
    if (set->values.count) {
        TRY(take_values(cx, set, &values));
        TRY(test_values(cx, &self, set, values));
    }
    if (comparison == LC_SAME && set->has_null) {
        TRY(lc_expr_is_null(cx, arena, operand, out));
        TRY(LC_ARENA_PUSH(cx, arena, &self.options, *out));
    }
    return lc_expr_junction(cx, arena, LC_EXPR_OR, self.options.items, self.options.count, out);
}
