/* distinct.c: DISTINCT aggregates as two groupings, which run on all threads and spill.
 *
 * The lower one groups by the keys and the DISTINCT arguments, so the upper one sees each value
 * once. With several such arguments, or other calls beside them, each row is first expanded: to one
 * copy for each argument, where the others are NULL, and one for the other calls. Those are
 * computed below. Only their own copy's group gets a result above an empty one's, so max carries it
 * up.
 */
#include "expr/cast.h"
#include "plan/optimize/optimize.h"

enum { MOST_COPIES = 16 };

typedef struct {
    lc_column_table *table;
    lc_plan *upper, *lower;
    lc_exprs values; /* the different DISTINCT arguments; value i belongs to copy i */
    size_t copies;
    lc_plan *expand;        /* NULL with one copy */
    LC_LIST(lc_exprs) rows; /* its expressions, by copy */
} split;

static size_t copy_of(const split *self, const lc_aggregate *call)
{
    size_t copy = 0;
    while (copy < self->values.count &&
           !(call->distinct && lc_expr_equal(self->values.items[copy], call->args.items[0])))
        copy++;
    return copy;
}

/* A call that skips NULLs needs no filter, if its argument is NULL where that fails. */
static lc_status fold_filter(lc_ctx *cx, lc_arena *arena, lc_aggregate *call)
{
    if (!call->distinct || !call->filter || call->args.count != 1 || call->method->sees_nulls)
        return LC_OK;
    const lc_expr *branch[] = {LC_MOVE(&call->filter), call->args.items[0]};
    return lc_expr_case(cx, arena, &call->settings, branch, 2, &call->args.items[0]);
}

/* Leaves `copies` 0 if the calls cannot be split. */
static lc_status survey(lc_ctx *cx, split *self)
{
    const lc_plan *plan = self->upper;
    bool has_others = false, can_expand = true;
    for (size_t i = 0; i < plan->aggregates.count; i++) {
        const lc_aggregate *call = &plan->aggregates.items[i];
        if (call->method->needs_order ||
            (call->distinct ? call->filter || call->args.count != 1
                            : !lc_aggregate_partial_type(call) || !lc_type_is_ordered(call->type)))
            return LC_OK;
        has_others |= !call->distinct;
        can_expand &= !call->distinct || !call->method->sees_nulls;
        if (call->distinct && copy_of(self, call) == self->values.count)
            TRY(LC_ARENA_PUSH(cx, self->table->arena, &self->values, call->args.items[0]));
    }
    for (size_t i = 0; i < plan->exprs.count; i++)
        can_expand &= !plan->exprs.items[i]->is_volatile;
    size_t copies = self->values.count + has_others;
    if (self->values.count && (copies == 1 || (can_expand && copies <= MOST_COPIES)))
        self->copies = copies;
    return LC_OK;
}

/* Gives a node a new column like `*value`, which then refers to it. */
static lc_status add_column(lc_ctx *cx, lc_column_table *table, lc_plan *plan,
                            const lc_expr **value)
{
    const char *name = (*value)->name;
    size_t id;
    if ((*value)->kind != LC_EXPR_COLUMN)
        TRY(lc_arena_copy(cx, table->arena, lc_expr_label(cx, *value).text, &name));
    TRY(lc_column_new(cx, table, name, (*value)->type, &id));
    TRY(LC_ARENA_PUSH(cx, table->arena, &plan->columns, id));
    return lc_column_ref(cx, table, id, value);
}

/* Makes a value NULL in all copies but `own`, which may be SIZE_MAX for every copy. */
static lc_status expand(lc_ctx *cx, split *self, size_t own, const lc_expr **value)
{
    const lc_expr *null;
    if (!self->expand)
        return LC_OK;
    TRY(lc_expr_null(cx, self->table->arena, (*value)->type, &null));
    for (size_t copy = 0; copy < self->copies; copy++)
        TRY(LC_ARENA_PUSH(cx, self->table->arena, &self->rows.items[copy],
                          own == copy || own == SIZE_MAX ? *value : null));
    return add_column(cx, self->table, self->expand, value);
}

static lc_status group_below(lc_ctx *cx, split *self, size_t own, const lc_expr **key)
{
    TRY(expand(cx, self, own, key));
    TRY(LC_ARENA_PUSH(cx, self->table->arena, &self->lower->exprs, *key));
    return add_column(cx, self->table, self->lower, key);
}

static lc_status compute_below(lc_ctx *cx, split *self, size_t made, lc_aggregate *call)
{
    lc_arena *arena = self->table->arena;
    if (!call->filter)
        TRY(lc_expr_integer(cx, arena, LC_TYPE(LC_BOOLEAN), true, &call->filter));
    TRY(expand(cx, self, self->values.count, &call->filter));
    for (size_t i = 0; i < call->args.count; i++)
        TRY(expand(cx, self, self->values.count, &call->args.items[i]));
    TRY(LC_ARENA_PUSH(cx, arena, &self->lower->aggregates, *call));

    const lc_expr *result;
    TRY(lc_column_ref(cx, self->table, made, &result));
    TRY(add_column(cx, self->table, self->lower, &result));
    *call = (lc_aggregate){lc_aggregate_find("max"), call->settings};
    TRY(LC_ARENA_PUSH(cx, arena, &call->args, result));
    return lc_aggregate_bind(cx, arena, call);
}

/* Without keys there is a row even for no input, and in it max gives NULL where count gives 0. */
static lc_status fill_in_empty_results(lc_ctx *cx, lc_column_table *table, lc_plan **slot)
{
    lc_plan *upper = *slot;
    TRY(lc_plan_project(cx, table->arena, slot));
    TRY(lc_ids_append(cx, table->arena, &(*slot)->columns, &upper->made));
    upper->columns.count = 0;
    for (size_t i = 0; i < upper->aggregates.count; i++) {
        const lc_aggregate *call = &upper->aggregates.items[i];
        const lc_expr *either[2], *value;
        TRY(lc_column_ref(cx, table, upper->made.items[i], &either[0]));
        TRY(add_column(cx, table, upper, &either[0]));
        upper->made.items[i] = either[0]->index;
        TRY(lc_aggregate_of_no_rows(cx, table->arena, call, &either[1]));
        TRY(lc_expr_call(cx, table->arena, &call->settings, "coalesce", either, 2, &value));
        TRY(LC_ARENA_PUSH(cx, table->arena, &(*slot)->exprs, value));
    }
    return LC_OK;
}

static lc_status add_nodes(lc_ctx *cx, split *self)
{
    lc_arena *arena = self->table->arena;
    lc_plan **input = &self->upper->inputs.items[0];
    if (self->copies > 1) {
        TRY(lc_plan_new(cx, arena, LC_PLAN_EXPAND, *input, input));
        TRY(LC_NEW(cx, arena, self->copies, &self->rows.items));
        self->expand = *input;
        self->expand->columns.count = 0;
        self->expand->count = self->copies;
    }
    TRY(lc_plan_new(cx, arena, LC_PLAN_AGGREGATE, *input, input));
    self->lower = *input;
    self->lower->columns.count = 0;
    return LC_OK;
}

lc_status lc_split_distinct(lc_ctx *cx, lc_column_table *table, lc_plan **aggregate)
{
    lc_plan *upper = *aggregate;
    split self = {table, upper};
    for (size_t i = 0; i < upper->aggregates.count; i++)
        TRY(fold_filter(cx, table->arena, &upper->aggregates.items[i]));
    TRY(survey(cx, &self));
    if (!self.copies)
        return LC_OK;
    if (!upper->exprs.count && self.copies > self.values.count)
        TRY(fill_in_empty_results(cx, table, aggregate));
    TRY(add_nodes(cx, &self));

    const lc_expr *grouped[MOST_COPIES];
    for (size_t i = 0; i < upper->exprs.count; i++)
        TRY(group_below(cx, &self, SIZE_MAX, &upper->exprs.items[i]));
    for (size_t i = 0; i < self.values.count; i++) {
        grouped[i] = self.values.items[i];
        TRY(group_below(cx, &self, i, &grouped[i]));
    }
    for (size_t i = 0; i < upper->aggregates.count; i++) {
        lc_aggregate *call = &upper->aggregates.items[i];
        if (call->distinct)
            call->args.items[0] = grouped[copy_of(&self, call)];
        else
            TRY(compute_below(cx, &self, upper->made.items[upper->exprs.count + i], call));
        call->distinct = false;
    }
    for (size_t copy = 0; self.expand && copy < self.copies; copy++)
        for (size_t i = 0; i < self.rows.items[copy].count; i++)
            TRY(LC_ARENA_PUSH(cx, table->arena, &self.expand->exprs,
                              self.rows.items[copy].items[i]));
    return lc_ids_append(cx, table->arena, &self.lower->made, &self.lower->columns);
}
