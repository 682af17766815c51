/* decorrelate.c: runs a correlated subquery once, for all values of its parameters.
 *
 * If only its last filters read the parameters, they move into the join's condition. Otherwise the
 * parameters become columns, here called keys, that every node carries and keeps apart by, and the
 * join matches them. The keys start at a filter that equates each parameter with a value of the
 * subquery's own; failing that, from a cross join with the distinct arguments of the left input.
 */
#include "expr/cast.h"
#include "plan/analytic.h"
#include "plan/optimize/optimize.h"
#include "plan/reads.h"

typedef struct {
    lc_column_table *table;
    lc_arena *arena;
    lc_plan *left;
    lc_ids parameters;
    lc_exprs arguments;
} unnesting;

static lc_status refuse(lc_ctx *cx, const char *place)
{
    return LC_FAIL(cx, UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY,
                   "a subquery cannot use a column of the outer query %s", place);
}

static bool is_correlated(const unnesting *self, lc_plan *plan)
{
    return lc_plan_reads_any(plan, &self->parameters);
}

/* ---- Lifting filters ---- */

static bool can_lift(const unnesting *self, lc_plan *plan)
{
    while (plan->kind == LC_PLAN_FILTER ||
           (plan->kind == LC_PLAN_PROJECT && !lc_node_reads_any(plan, &self->parameters)))
        plan = plan->inputs.items[0];
    return !is_correlated(self, plan);
}

static lc_status lift(lc_ctx *cx, const unnesting *self, lc_plan **slot, const lc_expr **condition)
{
    lc_plan *plan = *slot;
    if (!is_correlated(self, plan))
        return LC_OK;
    TRY(lift(cx, self, &plan->inputs.items[0], condition));
    if (plan->kind == LC_PLAN_PROJECT)
        return lc_project_pass(cx, self->table, plan, &plan->inputs.items[0]->columns);
    lc_exprs conjuncts = {0};
    const lc_expr *local = NULL;
    TRY(lc_factor_conjuncts(cx, self->arena, plan->condition, &conjuncts));
    for (size_t i = 0; i < conjuncts.count; i++)
        TRY(lc_condition_add(cx, self->arena, conjuncts.items[i],
                             lc_reads_any(conjuncts.items[i], &self->parameters) ? condition
                                                                                 : &local));
    *slot = plan->inputs.items[0];
    return lc_plan_filter(cx, self->arena, local, slot);
}

/* ---- Keys. Each function that makes them fills an empty list with a column for each parameter. */

static lc_status add_keyed(lc_ctx *cx, const unnesting *self, lc_plan **slot, lc_exprs *keys);

static lc_status new_key(lc_ctx *cx, const unnesting *self, size_t index, lc_ids *columns,
                         lc_exprs *keys)
{
    lc_field field = self->table->columns.items[self->parameters.items[index]];
    const lc_expr *key;
    size_t id;
    TRY(lc_column_new(cx, self->table, field.name, field.type, &id));
    TRY(lc_column_ref(cx, self->table, id, &key));
    TRY(LC_ARENA_PUSH(cx, self->arena, columns, id));
    return LC_ARENA_PUSH(cx, self->arena, keys, key);
}

static lc_status append_all(lc_ctx *cx, lc_arena *arena, lc_exprs *to, const lc_expr *const *from,
                            size_t count)
{
    for (size_t i = 0; i < count; i++)
        TRY(LC_ARENA_PUSH(cx, arena, to, from[i]));
    return LC_OK;
}

static lc_status add_ids(lc_ctx *cx, lc_arena *arena, lc_ids *to, const lc_exprs *keys)
{
    for (size_t i = 0; i < keys->count; i++)
        TRY(LC_ARENA_PUSH(cx, arena, to, keys->items[i]->index));
    return LC_OK;
}

static lc_status match_keys(lc_ctx *cx, lc_arena *arena, const lc_exprs *a, const lc_exprs *b,
                            const lc_expr **condition)
{
    for (size_t i = 0; i < a->count; i++) {
        const lc_expr *same;
        TRY(lc_expr_compare(cx, arena, NULL, LC_SAME, a->items[i], b->items[i], &same));
        TRY(lc_condition_add(cx, arena, same, condition));
    }
    return LC_OK;
}

/* Groups an aggregation by `values` too. */
static lc_status group_by(lc_ctx *cx, const unnesting *self, lc_plan *plan, const lc_exprs *values,
                          lc_exprs *keys)
{
    lc_ids made = {0};
    lc_exprs exprs = {0};
    for (size_t i = 0; i < values->count; i++)
        TRY(new_key(cx, self, i, &made, keys));
    TRY(lc_ids_append(cx, self->arena, &plan->columns, &made));
    TRY(lc_ids_append(cx, self->arena, &made, &plan->made));
    TRY(append_all(cx, self->arena, &exprs, values->items, values->count));
    TRY(append_all(cx, self->arena, &exprs, plan->exprs.items, plan->exprs.count));
    plan->made = made;
    plan->exprs = exprs;
    return LC_OK;
}

static lc_status distinct_arguments(lc_ctx *cx, const unnesting *self, lc_plan **out,
                                    lc_exprs *keys)
{
    lc_plan *reader;
    TRY(lc_plan_share(cx, self->table, self->left, &reader));
    TRY(lc_plan_new(cx, self->arena, LC_PLAN_AGGREGATE, reader, out));
    (*out)->columns.count = 0;
    return group_by(cx, self, *out, &self->arguments, keys);
}

static const lc_expr *equated_with(const unnesting *self, const lc_exprs *conjuncts, size_t id)
{
    for (size_t i = 0; i < conjuncts->count; i++) {
        const lc_expr *conjunct = conjuncts->items[i];
        if (conjunct->kind != LC_EXPR_COMPARE || conjunct->is_volatile ||
            (conjunct->comparison != LC_EQ && conjunct->comparison != LC_SAME))
            continue;
        for (int side = 0; side < 2; side++) {
            const lc_expr *own = conjunct->args[side], *other = conjunct->args[!side];
            if (own->kind == LC_EXPR_COLUMN && own->index == id && !lc_is_floating(own->type) &&
                !lc_reads_any(other, &self->parameters))
                return other;
        }
    }
    return NULL;
}

/* Leaves `keys` empty unless the filter equates every parameter with a value. */
static lc_status keys_of_filter(lc_ctx *cx, const unnesting *self, lc_plan *filter, lc_exprs *keys)
{
    lc_exprs conjuncts = {0};
    lc_plan **below = &filter->inputs.items[0];
    TRY(lc_factor_conjuncts(cx, self->arena, filter->condition, &conjuncts));
    for (size_t i = 0; i < self->parameters.count; i++)
        if (!equated_with(self, &conjuncts, self->parameters.items[i]))
            return LC_OK;
    lc_ids columns = (*below)->columns;
    TRY(lc_plan_project(cx, self->arena, below));
    TRY(lc_project_pass(cx, self->table, *below, &columns));
    for (size_t i = 0, id; i < self->parameters.count; i++) {
        const lc_expr *value = equated_with(self, &conjuncts, self->parameters.items[i]);
        TRY(lc_project_add(cx, self->table, *below, "key", value, &id));
        TRY(lc_column_ref(cx, self->table, id, &value));
        TRY(LC_ARENA_PUSH(cx, self->arena, keys, value));
    }
    return LC_OK;
}

static lc_status use_keys(lc_ctx *cx, const unnesting *self, lc_plan *plan, const lc_exprs *keys)
{
    return lc_node_replace_columns(cx, self->arena, &self->parameters, keys->items, plan);
}

static lc_status key_groups(lc_ctx *cx, const unnesting *self, lc_plan *plan, lc_exprs *keys)
{
    lc_plan calls = {.aggregates = plan->aggregates};
    lc_exprs below = {0};
    if (lc_node_reads_any(&calls, &self->parameters))
        return refuse(cx, "inside an aggregate");
    TRY(add_keyed(cx, self, &plan->inputs.items[0], &below));
    TRY(use_keys(cx, self, plan, &below));
    return group_by(cx, self, plan, &below, keys);
}

/* *out stays NULL if the call's result over no rows is NULL. */
static lc_status result_of_none(lc_ctx *cx, lc_arena *arena, const lc_aggregate *call,
                                const lc_expr **out)
{
    const lc_expr *result;
    TRY(lc_aggregate_of_no_rows(cx, arena, call, &result));
    *out = lc_vector_is_null(result->value, 0) ? *out : result;
    return LC_OK;
}

/* Gives each row of *plan the totals for its `values`, also where they are those of no rows. */
static lc_status join_totals(lc_ctx *cx, const unnesting *self, lc_plan *totals,
                             const lc_exprs *values, lc_plan **plan)
{
    lc_exprs keys = {0};
    lc_ids columns = (*plan)->columns;
    const lc_expr *condition = NULL;
    TRY(key_groups(cx, self, totals, &keys));
    TRY(match_keys(cx, self->arena, values, &keys, &condition));
    lc_exprs results = {0};
    lc_ids ids = {0};
    for (size_t i = 0; i < totals->aggregates.count; i++) {
        size_t *id = &totals->made.items[keys.count + i];
        lc_field field = self->table->columns.items[*id];
        const lc_expr *args[2] = {NULL, NULL};
        TRY(LC_ARENA_PUSH(cx, self->arena, &ids, *id));
        TRY(result_of_none(cx, self->arena, &totals->aggregates.items[i], &args[1]));
        if (args[1])
            TRY(lc_column_new(cx, self->table, field.name, field.type, id));
        TRY(lc_column_ref(cx, self->table, *id, &args[0]));
        if (args[1])
            TRY(lc_expr_call(cx, self->arena, NULL, "coalesce", args, 2, &args[0]));
        TRY(LC_ARENA_PUSH(cx, self->arena, &results, args[0]));
    }
    totals->columns.count = 0;
    TRY(lc_ids_append(cx, self->arena, &totals->columns, &totals->made));
    TRY(lc_plan_join(cx, self->arena, LC_LEFT_JOIN, totals, condition, plan));
    TRY(lc_plan_project(cx, self->arena, plan));
    (*plan)->exprs = results;
    (*plan)->columns = ids;
    return lc_project_pass(cx, self->table, *plan, &columns);
}

static lc_status key_limit(lc_ctx *cx, const unnesting *self, lc_plan **slot, const lc_exprs *keys)
{
    const lc_plan *limit = *slot;
    const lc_expr *number, *bound, *test, *condition;
    lc_ids ids = {0};
    *slot = limit->inputs.items[0];
    TRY(add_ids(cx, self->arena, &ids, keys));
    TRY(lc_plan_number(cx, self->table, &ids, slot, &number));
    TRY(lc_expr_integer(cx, self->arena, number->type, limit->start, &bound));
    TRY(lc_expr_compare(cx, self->arena, NULL, LC_GE, number, bound, &condition));
    lc_i128 end = LC_MIN((lc_i128)limit->start + limit->count, (lc_i128)INT64_MAX);
    TRY(lc_expr_integer(cx, self->arena, number->type, end, &bound));
    TRY(lc_expr_compare(cx, self->arena, NULL, LC_LT, number, bound, &test));
    TRY(lc_condition_add(cx, self->arena, test, &condition));
    return lc_plan_filter(cx, self->arena, condition, slot);
}

/* UNION and EXPAND, whose expressions are a table with a row for each input or copy. */
static lc_status key_rows(lc_ctx *cx, const unnesting *self, lc_plan *plan, lc_exprs *keys)
{
    size_t width = plan->columns.count;
    lc_exprs table = {0}, below = {0};
    for (size_t row = 0; row < (plan->kind == LC_PLAN_UNION ? plan->inputs.count : plan->count);
         row++) {
        if (row < plan->inputs.count) {
            below = (lc_exprs){0};
            TRY(add_keyed(cx, self, &plan->inputs.items[row], &below));
        }
        TRY(append_all(cx, self->arena, &table, plan->exprs.items + row * width, width));
        TRY(append_all(cx, self->arena, &table, below.items, below.count));
    }
    plan->exprs = table;
    for (size_t i = 0; i < self->parameters.count; i++)
        TRY(new_key(cx, self, i, &plan->columns, keys));
    return use_keys(cx, self, plan, &below);
}

static lc_status key_join(lc_ctx *cx, const unnesting *self, lc_plan *join, lc_exprs *keys)
{
    lc_plan **inputs = join->inputs.items;
    lc_exprs right = {0};
    if (join->join == LC_FULL_JOIN)
        return refuse(cx, "in or below a FULL JOIN");
    if (is_correlated(self, inputs[1]))
        TRY(add_keyed(cx, self, &inputs[1], &right));
    if (right.count && join->join == LC_INNER_JOIN && !is_correlated(self, inputs[0]))
        *keys = right;
    else
        TRY(add_keyed(cx, self, &inputs[0], keys));
    if (right.count && keys->items != right.items)
        TRY(match_keys(cx, self->arena, keys, &right, &join->condition));
    TRY(use_keys(cx, self, join, keys));
    return add_ids(cx, self->arena, &join->columns, keys);
}

static lc_status add_keyed(lc_ctx *cx, const unnesting *self, lc_plan **slot, lc_exprs *keys)
{
    lc_plan *plan = *slot, *domain;
    if (!is_correlated(self, plan)) {
        TRY(distinct_arguments(cx, self, &domain, keys));
        return lc_plan_join(cx, self->arena, LC_INNER_JOIN, domain, NULL, slot);
    }
    switch (plan->kind) {
    case LC_PLAN_JOIN: return key_join(cx, self, plan, keys);
    case LC_PLAN_UNION:
    case LC_PLAN_EXPAND: return key_rows(cx, self, plan, keys);
    case LC_PLAN_RECURSION: return refuse(cx, "in a recursive query");
    case LC_PLAN_AGGREGATE:
        if (plan->exprs.count)
            return key_groups(cx, self, plan, keys);
        TRY(distinct_arguments(cx, self, slot, keys));
        return join_totals(cx, self, plan, keys, slot);
    case LC_PLAN_FILTER:
        if (!is_correlated(self, plan->inputs.items[0]))
            TRY(keys_of_filter(cx, self, plan, keys));
        break;
    default:
        if (!plan->inputs.count)
            return refuse(cx, "in VALUES");
    }
    if (!keys->count)
        TRY(add_keyed(cx, self, &plan->inputs.items[0], keys));
    if (plan->kind == LC_PLAN_LIMIT)
        return key_limit(cx, self, slot, keys);
    TRY(use_keys(cx, self, plan, keys));
    if (plan->kind == LC_PLAN_WINDOW)
        TRY(lc_window_partition_by(cx, self->arena, plan, keys));
    if (plan->kind == LC_PLAN_PROJECT || plan->kind == LC_PLAN_NUMBER)
        TRY(append_all(cx, self->arena, &plan->exprs, keys->items, keys->count));
    return add_ids(cx, self->arena, &plan->columns, keys);
}

/* For a subquery with exactly one row: its totals are joined, and the rest is computed above. */
static lc_status hoist(lc_ctx *cx, const unnesting *self, lc_plan **slot)
{
    lc_plan *plan = *slot;
    if (plan->kind == LC_PLAN_AGGREGATE) {
        *slot = self->left;
        return join_totals(cx, self, plan, &self->arguments, slot);
    }
    TRY(hoist(cx, self, &plan->inputs.items[0]));
    TRY(use_keys(cx, self, plan, &self->arguments));
    return lc_project_pass(cx, self->table, plan, &self->left->columns);
}

lc_status lc_decorrelate(lc_ctx *cx, lc_planner *planner, lc_plan **slot)
{
    lc_plan *join = *slot, **right = &join->inputs.items[1];
    unnesting self = {&planner->table, planner->table.arena, join->inputs.items[0],
                      join->parameters, join->arguments};
    join->parameters = (lc_ids){0};
    join->arguments = (lc_exprs){0};
    if (can_lift(&self, *right)) {
        TRY(lift(cx, &self, right, &join->condition));
        return use_keys(cx, &self, join, &self.arguments);
    }
    for (size_t i = 0; i < self.arguments.count; i++)
        if (!lc_type_is_ordered(self.arguments.items[i]->type))
            return refuse(cx, "that holds a map or a variant, except in its last WHERE");
    if (lc_join_has_pairs(join->join) && !join->condition && lc_plan_is_total(*right)) {
        *slot = *right;
        return hoist(cx, &self, slot);
    }
    lc_exprs keys = {0};
    TRY(add_keyed(cx, &self, right, &keys));
    return match_keys(cx, self.arena, &self.arguments, &keys, &join->condition);
}
