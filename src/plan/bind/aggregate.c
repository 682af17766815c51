/* aggregate.c: aggregate calls, GROUP BY, and what may be selected beside them. */
#include "expr/cast.h"
#include "expr/functions/map_order.h"
#include "plan/bind/analytic.h"
#include "plan/reads.h"

static lc_status bind_arguments(lc_ctx *cx, lc_select_binder *self, const lc_syntax *node,
                                lc_aggregate *call)
{
    bool is_count = strcmp(node->text, "count") == 0;
    if (is_count && !node->args.count)
        return lc_hint(cx, LC_FAIL(cx, WRONG_NUM_ARGS, "count needs an argument"),
                       "count(*) counts the rows.");
    for (size_t i = 0; i < node->args.count; i++) {
        const lc_syntax *arg = node->args.items[i];
        const lc_expr *value;
        if (arg->kind != LC_SYNTAX_STAR) {
            TRY(lc_bind(cx, &self->binder, arg, &value));
            TRY(LC_ARENA_PUSH(cx, self->binder.arena, &call->args, value));
        } else if (!is_count || call->distinct || node->args.count > 1 || arg->args.count) {
            TRY(lc_scope_expand(cx, self->planner, &self->from, arg, &call->args));
        } else if (arg->names.count) {
            return lc_hint(cx, LC_FAIL(cx, UNSUPPORTED_FEATURE, "count(table.*) is not allowed"),
                           "Write count(*), or name the columns.");
        }
    }
    for (size_t i = 0; node->call && i < node->call->within_group.count; i++) {
        const lc_sort_item *item = &node->call->within_group.items[i];
        const lc_expr *key;
        TRY(lc_bind(cx, &self->binder, item->value, &key));
        TRY(LC_ARENA_PUSH(cx, self->binder.arena, &call->args, key));
        TRY(LC_ARENA_PUSH(cx, self->binder.arena, &call->orders,
                          (lc_order){item->descending, item->nulls_last}));
    }
    if (node->call && node->call->filter)
        TRY(lc_bind_predicate(cx, &self->binder, node->call->filter, "FILTER", &call->filter));
    return LC_OK;
}

static lc_status check_place(lc_ctx *cx, const lc_select_binder *self, const lc_syntax *node)
{
    if (self->in_aggregate)
        return LC_FAIL(cx, NESTED_AGGREGATE_FUNCTION, "%s cannot be used inside another aggregate",
                       node->text);
    if (self->clause == LC_IN_WHERE)
        return lc_hint(
            cx,
            LC_FAIL(cx, INVALID_WHERE_CONDITION, "WHERE cannot use the aggregate %s", node->text),
            "Use HAVING.");
    if (self->clause == LC_IN_GROUP_BY)
        return LC_FAIL(cx, GROUP_BY_AGGREGATE, "GROUP BY cannot use the aggregate %s", node->text);
    return LC_OK;
}

lc_status lc_bind_aggregate(lc_ctx *cx, lc_select_binder *self, const lc_syntax *node,
                            lc_aggregate *call)
{
    const lc_call_syntax *clauses = node->call ? node->call : &(lc_call_syntax){0};
    if ((clauses->ignore_nulls || clauses->respect_nulls) && !call->function->takes_null_clause)
        return LC_FAIL(cx, INVALID_SQL_SYNTAX, "%s does not take IGNORE NULLS or RESPECT NULLS",
                       node->text);
    call->settings = self->binder.settings;
    call->distinct = clauses->distinct;
    call->ignore_nulls = clauses->ignore_nulls;
    TRY(bind_arguments(cx, self, node, call));
    return lc_aggregate_bind(cx, self->binder.arena, call);
}

static bool find_variable(void *found, const lc_expr *node)
{
    *(bool *)found |= node->kind == LC_EXPR_VARIABLE || node->kind == LC_EXPR_LAMBDA;
    return !*(bool *)found;
}

static lc_status check_input(lc_ctx *cx, const lc_select_binder *self, const lc_syntax *node,
                             const lc_expr *input)
{
    bool has_variable = false;
    if (self->binder.variables.count)
        lc_expr_walk(input, find_variable, &has_variable);
    if (has_variable)
        return LC_FAIL(cx, UNSUPPORTED_FEATURE,
                       "inside a lambda function, %s cannot take a lambda or its variables",
                       node->text);
    bool is_nested = lc_reads_any(input, &self->call_ids);
    for (size_t i = 0; self->analytics && i < self->analytics->groupings.count; i++)
        is_nested |= lc_reads_any(input, &(lc_ids){&self->analytics->groupings.items[i].id, 1});
    if (is_nested)
        return LC_FAIL(cx, NESTED_AGGREGATE_FUNCTION,
                       "%s cannot take the result of another aggregate", node->text);
    return lc_refuse_analytics(cx, self, input, "an aggregate");
}

static lc_status add_call(lc_ctx *cx, lc_select_binder *self, const lc_aggregate *call,
                          const lc_expr **out)
{
    lc_column_table *table = &self->planner->table;
    uint64_t hash = call->filter ? lc_expr_hash(call->filter) : 0;
    for (size_t i = 0; i < call->args.count; i++)
        hash += lc_expr_hash(call->args.items[i]);
    for (size_t i = SIZE_MAX; lc_lookup_next(&self->call_lookup, hash, &i);)
        if (lc_aggregate_equal(call, &self->aggregate->aggregates.items[i]))
            return lc_column_ref(cx, table, self->call_ids.items[i], out);

    SCOPED(lc_bytes) text = lc_bytes_make(cx);
    const char *name;
    size_t id;
    lc_aggregate_print(&text, call);
    TRY(lc_bytes_keep(cx, &text, table->arena, &name));
    TRY(lc_column_new(cx, table, name, call->type, &id));
    TRY(LC_ARENA_PUSH(cx, table->arena, &self->aggregate->aggregates, *call));
    TRY(LC_ARENA_PUSH(cx, table->arena, &self->call_ids, id));
    TRY(lc_lookup_add(cx, table->arena, &self->call_lookup, hash));
    return lc_column_ref(cx, table, id, out);
}

/* Whether all the names in an expression are columns of the query around; counts them. */
static lc_status find_outer_names(lc_ctx *cx, lc_select_binder *self, const lc_syntax *node,
                                  size_t *count, bool *are_all)
{
    const lc_expr *inner = NULL, *outer = NULL;
    size_t used;
    if (node->kind == LC_SYNTAX_NAME) {
        TRY(lc_scope_find(cx, self->planner, &self->from, &node->names, &used, &inner));
        TRY(lc_scope_find(cx, self->planner, self->planner->outer->scope, &node->names, &used,
                          &outer));
        *are_all &= !inner && outer;
        ++*count;
    }
    *are_all &= !node->query && node->kind != LC_SYNTAX_STAR;
    for (size_t i = 0; *are_all && i < node->args.count; i++)
        TRY(find_outer_names(cx, self, node->args.items[i], count, are_all));
    return node->call && node->call->filter
               ? find_outer_names(cx, self, node->call->filter, count, are_all)
               : LC_OK;
}

/* In a subquery of HAVING, an aggregate of just the outer columns is the outer query's. */
static lc_status bind_outer_call(lc_ctx *cx, lc_select_binder *self, const lc_syntax *node,
                                 const lc_expr **out)
{
    lc_planner *planner = self->planner;
    lc_outer *outer = planner->outer;
    const lc_expr *result = NULL;
    size_t count = 0;
    bool are_all = outer && outer->select && !self->in_aggregate;
    if (are_all)
        TRY(find_outer_names(cx, self, node, &count, &are_all));
    if (!are_all || !count)
        return LC_OK;
    planner->outer = outer->around;
    lc_status status = lc_bind(cx, &outer->select->binder, node, &result);
    planner->outer = outer;
    TRY(status);
    return lc_outer_pass(cx, planner, result, out);
}

lc_status lc_bind_aggregate_call(lc_ctx *cx, lc_select_binder *self, const lc_syntax *node,
                                 const lc_expr **out)
{
    if (node->kind != LC_SYNTAX_CALL || (node->call && node->call->window))
        return LC_OK;
    lc_aggregate call = {lc_aggregate_find(node->text), self->binder.settings};
    if (!call.function)
        return LC_OK;
    TRY(bind_outer_call(cx, self, node, out));
    if (*out)
        return LC_OK;
    TRY(check_place(cx, self, node));
    self->in_aggregate = true;
    lc_status status = lc_bind_aggregate(cx, self, node, &call);
    self->in_aggregate = false;
    TRY(status);
    for (size_t i = 0; i < call.args.count; i++)
        TRY(check_input(cx, self, node, call.args.items[i]));
    if (call.filter)
        TRY(check_input(cx, self, node, call.filter));
    self->aggregates = true;
    return add_call(cx, self, &call, out);
}

static lc_status add_key(lc_ctx *cx, lc_select_binder *self, const lc_expr *key, lc_position at,
                         size_t *place)
{
    lc_column_table *table = &self->planner->table;
    if (lc_reads_any(key, &self->call_ids))
        return LC_FAIL_AT(cx, at, GROUP_BY_AGGREGATE,
                          "GROUP BY cannot use an aggregate, as %s does",
                          lc_expr_label(cx, key).text);
    if (lc_type_contains(key->type, LC_VARIANT))
        return LC_FAIL_AT(cx, at, GROUP_EXPRESSION_TYPE_IS_NOT_ORDERABLE,
                          "rows cannot be grouped by %s, which is %s", lc_expr_label(cx, key).text,
                          lc_type_name(cx, key->type).text);
    TRY(lc_sql_locate(cx, lc_refuse_analytics(cx, self, key, "GROUP BY"), at));
    for (size_t i = 0; self->analytics && i < self->analytics->groupings.count; i++)
        if (lc_reads_any(key, &(lc_ids){&self->analytics->groupings.items[i].id, 1}))
            return LC_FAIL_AT(cx, at, UNSUPPORTED_GROUPING_EXPRESSION,
                              "GROUP BY cannot use grouping or grouping_id");
    *place = lc_lookup_expr(&self->key_lookup, &self->aggregate->exprs, key);
    if (*place != SIZE_MAX)
        return LC_OK;
    *place = self->key_ids.count;
    TRY(lc_lookup_add(cx, table->arena, &self->key_lookup, lc_expr_hash(key)));
    const char *name;
    size_t id;
    TRY(lc_arena_copy(cx, table->arena,
                      key->kind == LC_EXPR_COLUMN ? key->name : lc_expr_label(cx, key).text,
                      &name));
    TRY(lc_column_for(cx, table, name, key, &id));
    TRY(LC_ARENA_PUSH(cx, table->arena, &self->aggregate->exprs, key));
    return LC_ARENA_PUSH(cx, table->arena, &self->key_ids, id);
}

static bool is_selected(const lc_select_binder *self, const lc_expr *value)
{
    for (size_t i = 0; i < self->items.count; i++)
        if (self->items.items[i].value == value)
            return true;
    return false;
}

lc_status lc_bind_group_key(lc_ctx *cx, lc_select_binder *self, const lc_syntax *node,
                            size_t *place)
{
    const lc_expr *key;
    if (!lc_is_ordinal(node)) {
        TRY(lc_bind(cx, &self->binder, node, &key));
        if (!is_selected(self, key))
            TRY(lc_settle_unknown(cx, self, &key));
    } else if (node->integer >= 1 && (uint64_t)node->integer <= self->items.count) {
        key = self->items.items[node->integer - 1].value;
    } else {
        return LC_FAIL_AT(cx, node->at, GROUP_BY_POS_OUT_OF_RANGE,
                          "GROUP BY %lld, but the query has %zu columns", (long long)node->integer,
                          self->items.count);
    }
    return add_key(cx, self, key, node->at, place);
}

lc_status lc_bind_group_by(lc_ctx *cx, lc_select_binder *self, const lc_select *select)
{
    size_t place;
    self->clause = LC_IN_GROUP_BY;
    self->aggregates |= select->group_by.count || select->group_by_all || select->having;
    for (size_t i = 0; select->group_by_all && i < self->items.count; i++)
        if (!lc_reads_any(self->items.items[i].value, &self->call_ids) &&
            !(self->analytics && lc_reads_any(self->items.items[i].value, &self->analytics->made)))
            TRY(add_key(cx, self, self->items.items[i].value, self->items.items[i].at, &place));
    for (size_t i = 0; i < select->group_by.count; i++)
        if (select->group_by.items[i].kind != LC_GROUP_PLAIN)
            return lc_bind_grouping_sets(cx, self, select);
    for (size_t i = 0; i < select->group_by.count; i++)
        TRY(lc_bind_group_key(cx, self, select->group_by.items[i].lists.items[0].items[0], &place));
    return LC_OK;
}

static lc_status use_keys(lc_ctx *cx, void *state, const lc_expr *node, const lc_expr **out)
{
    lc_select_binder *self = state;
    size_t key = lc_lookup_expr(&self->key_lookup, &self->aggregate->exprs, node);
    if (key != SIZE_MAX && node->kind != LC_EXPR_LITERAL)
        return lc_column_ref(cx, &self->planner->table, self->key_ids.items[key], out);
    if (node->kind != LC_EXPR_COLUMN || lc_ids_find(&self->from.plan->columns, node->index) < 0)
        return LC_OK;
    if (!self->key_ids.count)
        return lc_hint(cx,
                       LC_FAIL(cx, MISSING_GROUP_BY,
                               "\"%s\" is selected beside an aggregate, but there is no GROUP BY",
                               node->name),
                       "Add GROUP BY ALL.");
    return lc_hint(cx,
                   LC_FAIL(cx, MISSING_AGGREGATION,
                           "\"%s\" is neither in GROUP BY nor inside an aggregate", node->name),
                   "Add it to GROUP BY, or take any_value of it.");
}

static lc_status rewrite_over_keys(lc_ctx *cx, void *state, const lc_expr **slot)
{
    lc_select_binder *self = state;
    return lc_expr_rewrite(cx, self->binder.arena, *slot, use_keys, self, slot);
}

typedef struct {
    lc_arena *arena;
    const lc_expr *old, *new;
} succession;

static lc_status use_successor(lc_ctx *cx, void *state, const lc_expr *node, const lc_expr **out)
{
    (void)cx;
    const succession *item = state;
    *out = node == item->old ? item->new : NULL;
    return LC_OK;
}

static lc_status follow_item(lc_ctx *cx, void *state, const lc_expr **slot)
{
    return lc_expr_rewrite(cx, ((succession *)state)->arena, *slot, use_successor, state, slot);
}

/* A volatile tree equals only itself, so HAVING and the sort keys that name such an item must get
 * the very tree that it becomes. Otherwise they would draw values of their own. */
static lc_status succeed(lc_ctx *cx, lc_select_binder *self, const lc_expr *old, const lc_expr *new)
{
    succession item = {self->binder.arena, old, new};
    if (self->having)
        TRY(follow_item(cx, &item, &self->having));
    return lc_plan_each_expr(cx, self->sort, follow_item, &item);
}

static lc_status rewrite_item(lc_ctx *cx, lc_select_binder *self, lc_select_item *item)
{
    const lc_expr *old = item->value;
    TRY(lc_sql_locate(cx, rewrite_over_keys(cx, self, &item->value), item->at));
    return item->value->is_volatile ? succeed(cx, self, old, item->value) : LC_OK;
}

/* HAVING may name a random item, which is therefore drawn before it. */
static lc_status draw_item(lc_ctx *cx, lc_select_binder *self, lc_select_item *item)
{
    lc_column_table *table = &self->planner->table;
    const lc_expr *random = item->value;
    lc_ids columns = self->from.plan->columns;
    size_t id;
    if (!random->is_volatile || !lc_reads_only(random, &columns))
        return LC_OK;
    TRY(lc_plan_project(cx, self->binder.arena, &self->from.plan));
    TRY(lc_project_pass(cx, table, self->from.plan, &columns));
    TRY(lc_project_add(cx, table, self->from.plan, item->name, random, &id));
    TRY(lc_column_ref(cx, table, id, &item->value));
    return succeed(cx, self, random, item->value);
}

/* A selected constant that is a key is NULL too, in the sets that leave it out. */
static lc_status use_constant_keys(lc_ctx *cx, lc_select_binder *self)
{
    for (size_t i = 0; i < self->items.count; i++) {
        const lc_expr **value = &self->items.items[i].value;
        for (size_t key = 0; (*value)->kind == LC_EXPR_LITERAL && key < self->key_ids.count; key++)
            if (lc_expr_equal(*value, self->aggregate->exprs.items[key]))
                TRY(lc_column_ref(cx, &self->planner->table, self->key_ids.items[key], value));
    }
    return LC_OK;
}

lc_status lc_bind_aggregation(lc_ctx *cx, lc_select_binder *self, const lc_select *select)
{
    lc_arena *arena = self->binder.arena;
    for (size_t i = 0; i < self->items.count; i++)
        TRY(rewrite_item(cx, self, &self->items.items[i]));
    lc_status status = self->having ? rewrite_over_keys(cx, self, &self->having) : LC_OK;
    if (status && LC_FAILED_WITH(cx, MISSING_AGGREGATION))
        status = LC_AS_CLASS(cx, UNRESOLVED_COLUMN_WITH_SUGGESTION, status);
    if (status)
        return lc_sql_locate(cx, status, select->having->at);
    TRY_CTX(cx, lc_plan_each_expr(cx, self->sort, rewrite_over_keys, self), "in ORDER BY");
    for (size_t i = 0; self->analytics && i < self->analytics->nodes.count; i++)
        TRY(lc_plan_each_expr(cx, self->analytics->nodes.items[i], rewrite_over_keys, self));
    bool has_sets = self->analytics && self->analytics->sets.count;
    lc_plan *plan = self->aggregate;
    if (has_sets)
        TRY(use_constant_keys(cx, self));
    for (size_t i = 0; i < plan->exprs.count; i++)
        TRY(lc_expr_sort_maps(cx, arena, plan->exprs.items[i], &plan->exprs.items[i]));
    if (has_sets)
        TRY(lc_expand_grouping_sets(cx, self));
    if (self->analytics && self->analytics->session_window)
        TRY(lc_place_session_window(cx, self));

    TRY(LC_ARENA_PUSH(cx, arena, &plan->inputs, self->from.plan));
    TRY(lc_ids_append(cx, arena, &plan->made, &self->key_ids));
    TRY(lc_ids_append(cx, arena, &plan->made, &self->call_ids));
    TRY(lc_ids_append(cx, arena, &plan->columns, &plan->made));
    self->from.plan = plan;
    for (size_t i = 0; self->having && self->having->is_volatile && i < self->items.count; i++)
        TRY(draw_item(cx, self, &self->items.items[i]));
    return lc_plan_filter(cx, arena, self->having, &self->from.plan);
}
