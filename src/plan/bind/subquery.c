/* subquery.c: scalar, EXISTS and IN subqueries.
 *
 * Each becomes a join that adds one column to the rows around it, and the expression reads that.
 */
#include "plan/bind/select.h"
#include "sql/lexer.h"

lc_status lc_outer_find(lc_ctx *cx, lc_planner *planner, const lc_names *names, size_t *used,
                        const lc_expr **out)
{
    const lc_expr *column = NULL;
    *out = NULL;
    if (planner->outer)
        TRY(lc_scope_find(cx, planner, planner->outer->scope, names, used, &column));
    return column ? lc_outer_pass(cx, planner, column, out) : LC_OK;
}

lc_status lc_outer_pass(lc_ctx *cx, lc_planner *planner, const lc_expr *column, const lc_expr **out)
{
    lc_plan *join = planner->outer->join;
    for (size_t i = 0; i < join->arguments.count; i++)
        if (lc_expr_equal(column, join->arguments.items[i]))
            return lc_column_ref(cx, &planner->table, join->parameters.items[i], out);
    size_t id;
    TRY(lc_column_new(cx, &planner->table, column->name, column->type, &id));
    TRY(LC_ARENA_PUSH(cx, planner->table.arena, &join->parameters, id));
    TRY(LC_ARENA_PUSH(cx, planner->table.arena, &join->arguments, column));
    return lc_column_ref(cx, &planner->table, id, out);
}

static lc_status bind_inner(lc_ctx *cx, lc_select_binder *self, const lc_query *query,
                            lc_plan *join, lc_scope *out)
{
    lc_planner *planner = self->planner;
    lc_outer *around = planner->outer, *outer;
    TRY(LC_NEW(cx, planner->table.arena, 1, &outer));
    *outer = (lc_outer){&self->from, join, self->clause == LC_IN_HAVING ? self : NULL, around};
    planner->outer = outer;
    lc_status status = lc_bind_query(cx, planner, query, out);
    planner->outer = around;
    return status;
}

static bool is_row_syntax(const lc_syntax *node)
{
    return node->kind == LC_SYNTAX_CALL && !strcmp(node->text, "struct");
}

/* A row is compared field by field, unless the subquery has just one column. Any other operand has
 * been bound already, as `sought`. */
static lc_status bind_test(lc_ctx *cx, lc_select_binder *self, const lc_syntax *operand,
                           const lc_expr *sought, const lc_scope *inner, lc_plan *join)
{
    lc_arena *arena = self->binder.arena;
    size_t width = inner->entries.count;
    bool is_row = width > 1 && is_row_syntax(operand);
    size_t count = is_row ? operand->args.count : 1;
    if (count != width)
        return LC_FAIL(cx, DATATYPE_MISMATCH_IN_SUBQUERY_LENGTH_MISMATCH,
                       "IN compares %zu values with a query of %zu columns", count, width);
    const lc_expr *test = NULL, *value = sought, *column, *equal;
    for (size_t i = 0; i < width; i++) {
        if (!sought)
            TRY(lc_bind(cx, &self->binder, is_row ? operand->args.items[i] : operand, &value));
        if (value->is_volatile)
            return LC_FAIL(cx, UNSUPPORTED_FEATURE,
                           "a random value cannot be sought in a subquery");
        TRY(lc_column_ref(cx, &self->planner->table, inner->entries.items[i].id, &column));
        TRY(lc_expr_compare(cx, arena, &self->binder.settings, LC_EQ, value, column, &equal));
        TRY(lc_condition_add(cx, arena, equal, &test));
    }
    return test ? LC_ARENA_PUSH(cx, arena, &join->exprs, test) : LC_OK;
}

static lc_status make_scalar(lc_ctx *cx, const lc_scope *inner, lc_plan *join, size_t *result)
{
    if (inner->entries.count != 1)
        return LC_FAIL(
            cx, INVALID_SUBQUERY_EXPRESSION_SCALAR_SUBQUERY_RETURN_MORE_THAN_ONE_OUTPUT_COLUMN,
            "a subquery that is used as a value has one column, not %zu", inner->entries.count);
    join->join = lc_plan_is_total(inner->plan) ? LC_INNER_JOIN : LC_SINGLE_JOIN;
    *result = inner->entries.items[0].id;
    return LC_OK;
}

static lc_status add_subquery(lc_ctx *cx, lc_select_binder *self, const lc_syntax *node,
                              const lc_expr *sought, const lc_expr **out)
{
    lc_column_table *table = &self->planner->table;
    lc_plan *join;
    lc_scope inner;
    size_t result;
    TRY(lc_plan_new(cx, table->arena, LC_PLAN_JOIN, NULL, &join));
    TRY(bind_inner(cx, self, node->query, join, &inner));
    if (node->kind == LC_SYNTAX_SUBQUERY) {
        TRY(make_scalar(cx, &inner, join, &result));
    } else {
        bool is_in = node->kind == LC_SYNTAX_IN_QUERY;
        if (is_in)
            TRY(bind_test(cx, self, node->args.items[0], sought, &inner, join));
        join->join = LC_MARK_JOIN;
        TRY(lc_column_new(cx, table, is_in ? "found" : "exists", LC_TYPE(LC_BOOLEAN), &result));
        TRY(LC_ARENA_PUSH(cx, table->arena, &join->made, result));
    }
    TRY(LC_ARENA_PUSH(cx, table->arena, &join->inputs, NULL));
    TRY(LC_ARENA_PUSH(cx, table->arena, &join->inputs, inner.plan));
    TRY(LC_ARENA_PUSH(cx, table->arena, &join->columns, result));
    TRY(LC_ARENA_PUSH(cx, table->arena, &self->subqueries, join));
    return lc_column_ref(cx, table, result, out);
}

static const lc_expr *find_selected(const lc_select_binder *self,
                                    const lc_selected_subquery *wanted)
{
    for (size_t i = 0; i < self->selected_subqueries.count; i++) {
        const lc_selected_subquery *selected = &self->selected_subqueries.items[i];
        if (selected->node->kind == wanted->node->kind &&
            lc_same_tokens(selected->node->source, wanted->node->source,
                           wanted->node->at.dialect) &&
            (!wanted->sought || lc_expr_equal(selected->sought, wanted->sought)))
            return selected->result;
    }
    return NULL;
}

lc_status lc_bind_subquery(lc_ctx *cx, lc_select_binder *self, const lc_syntax *node,
                           const lc_expr **out)
{
    if (self->binder.variables.count)
        return LC_FAIL(cx, UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY,
                       "a subquery cannot be used inside a lambda function");
    lc_selected_subquery subquery = {node};
    if (node->kind == LC_SYNTAX_IN_QUERY) {
        if (is_row_syntax(node->args.items[0]))
            return add_subquery(cx, self, node, NULL, out);
        TRY(lc_bind(cx, &self->binder, node->args.items[0], &subquery.sought));
    }
    if (self->clause == LC_IN_GROUP_BY && (*out = find_selected(self, &subquery)))
        return LC_OK;
    TRY(add_subquery(cx, self, node, subquery.sought, out));
    subquery.result = *out;
    return self->clause == LC_IN_ITEMS && !self->in_aggregate
               ? LC_ARENA_PUSH(cx, self->binder.arena, &self->selected_subqueries, subquery)
               : LC_OK;
}

typedef struct {
    lc_select_binder *select;
    bool is_negated;
} settling;

static bool is_result_of_in(const lc_subqueries *list, const lc_expr *node)
{
    for (size_t i = 0; node->kind == LC_EXPR_COLUMN && i < list->count; i++)
        if (list->items[i]->exprs.count && list->items[i]->made.items[0] == node->index)
            return true;
    return false;
}

static lc_status settle(lc_ctx *cx, void *state, const lc_expr *node, const lc_expr **out)
{
    const settling *self = state;
    lc_arena *arena = self->select->binder.arena;
    settling flipped = {self->select, !self->is_negated};
    if (is_result_of_in(&self->select->subqueries, node)) {
        const lc_expr *args[2] = {node};
        TRY(lc_expr_integer(cx, arena, node->type, self->is_negated, &args[1]));
        return lc_expr_call(cx, arena, NULL, "coalesce", args, 2, out);
    }
    if (node->kind == LC_EXPR_NOT) {
        TRY(lc_expr_rewrite(cx, arena, node->args[0], settle, &flipped, out));
        if (*out != node->args[0])
            return lc_expr_not(cx, arena, *out, out);
        *out = node;
    } else if (self->is_negated && node->kind != LC_EXPR_AND && node->kind != LC_EXPR_OR) {
        return lc_expr_rewrite(cx, arena, node, settle, &flipped, out);
    }
    return LC_OK;
}

/* To a filter NULL is as good as false, and a bare result can become a semi join. */
static lc_status settle_operands(lc_ctx *cx, void *state, const lc_expr *node, const lc_expr **out)
{
    if (node->kind == LC_EXPR_AND || node->kind == LC_EXPR_OR || node->kind == LC_EXPR_NOT ||
        node->kind == LC_EXPR_COLUMN)
        return LC_OK;
    return lc_expr_rewrite(cx, ((settling *)state)->select->binder.arena, node, settle, state, out);
}

lc_status lc_settle_unknown(lc_ctx *cx, lc_select_binder *self, const lc_expr **value)
{
    if (!self->subqueries.count)
        return LC_OK;
    bool is_value = self->clause == LC_IN_ITEMS || self->clause == LC_IN_GROUP_BY;
    return lc_expr_rewrite(cx, self->binder.arena, *value, is_value ? settle : settle_operands,
                           &(settling){self}, value);
}

lc_status lc_subquery_attach(lc_ctx *cx, lc_arena *arena, lc_plan *join, lc_plan **plan)
{
    TRY(lc_plan_check_depth(cx, *plan));
    join->inputs.items[0] = *plan;
    TRY(lc_ids_append(cx, arena, &join->columns, &(*plan)->columns));
    *plan = join;
    return LC_OK;
}

/* The result of a window function is computed only after the subqueries. */
static lc_status check_test(lc_ctx *cx, lc_planner *planner, const lc_plan *join)
{
    lc_ids known = {0};
    if (!join->exprs.count)
        return LC_OK;
    TRY(lc_ids_append(cx, planner->table.arena, &known, &join->columns));
    TRY(lc_ids_append(cx, planner->table.arena, &known, &join->inputs.items[1]->columns));
    if (planner->outer)
        TRY(lc_ids_append(cx, planner->table.arena, &known, &planner->outer->join->parameters));
    if (lc_reads_only(join->exprs.items[0], &known))
        return LC_OK;
    return lc_hint(cx,
                   LC_FAIL(cx, UNSUPPORTED_FEATURE,
                           "the result of a window or a generator cannot be sought in a subquery"),
                   "Select it in an inner query first.");
}

lc_status lc_subqueries_attach(lc_ctx *cx, lc_planner *planner, lc_subqueries *list, lc_plan **plan)
{
    for (size_t i = 0; i < list->count; i++) {
        TRY(lc_subquery_attach(cx, planner->table.arena, list->items[i], plan));
        TRY(check_test(cx, planner, *plan));
    }
    list->count = 0;
    return LC_OK;
}

/* Moves to `early` the subqueries that the keys or the aggregates need, perhaps through others. */
static lc_status find_early(lc_ctx *cx, lc_select_binder *self, lc_subqueries *early)
{
    lc_subqueries *all = &self->subqueries;
    bool *needed;
    TRY(LC_NEW(cx, self->binder.arena, all->count, &needed));
    for (size_t i = all->count; i-- > 0;) {
        const lc_ids *result = &all->items[i]->columns;
        needed[i] = lc_node_reads_any(self->aggregate, result);
        for (size_t later = i + 1; later < all->count && !needed[i]; later++)
            needed[i] = needed[later] && lc_node_reads_any(all->items[later], result);
    }
    size_t count = all->count;
    all->count = 0;
    for (size_t i = 0; i < count; i++) {
        lc_plan *join = all->items[i];
        TRY(LC_ARENA_PUSH(cx, self->binder.arena, needed[i] ? early : all, join));
    }
    return LC_OK;
}

/* The expressions of a later subquery pose as selected items, to be rewritten over the keys. */
static lc_status lend(lc_ctx *cx, void *state, const lc_expr **slot)
{
    lc_select_binder *self = state;
    return LC_ARENA_PUSH(cx, self->binder.arena, &self->items,
                         (lc_select_item){"", *slot, self->items.items[0].at});
}

static lc_status take_back(lc_ctx *cx, void *next, const lc_expr **slot)
{
    (void)cx;
    *slot = (*(lc_select_item **)next)++->value;
    return LC_OK;
}

lc_status lc_aggregate_with_subqueries(lc_ctx *cx, lc_select_binder *self)
{
    lc_subqueries early = {0}, *late = &self->subqueries;
    size_t count = self->items.count;
    TRY(find_early(cx, self, &early));
    TRY(lc_subqueries_attach(cx, self->planner, &early, &self->from.plan));
    for (size_t i = 0; i < late->count; i++)
        TRY(lc_plan_each_expr(cx, late->items[i], lend, self));
    TRY(lc_bind_aggregation(cx, self, self->syntax));
    lc_select_item *next = self->items.items + count;
    self->items.count = count;
    for (size_t i = 0; i < late->count; i++)
        TRY(lc_plan_each_expr(cx, late->items[i], take_back, &next));

    const lc_expr *having = NULL;
    if (self->from.plan->kind == LC_PLAN_FILTER) {
        having = self->from.plan->condition;
        self->from.plan = self->from.plan->inputs.items[0];
    }
    TRY(lc_subqueries_attach(cx, self->planner, late, &self->from.plan));
    return lc_plan_filter(cx, self->binder.arena, having, &self->from.plan);
}
