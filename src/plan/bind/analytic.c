/* analytic.c: tells the calls that only a SELECT can bind apart, and places their nodes. */
#include "plan/bind/analytic.h"

#include "expr/functions/random.h"

const lc_analytic_function lc_group_functions[] = {
    {"grouping",
     "grouping(key): 1 if the row's grouping set leaves the key out, else 0",
     {"SELECT grouping(x) FROM VALUES 1 AS t(x) GROUP BY ROLLUP (x) HAVING x IS NULL", "1"}},
    {"grouping_id",
     "grouping_id([key, …]): the grouping of each key as a bit, the last one lowest",
     {"SELECT grouping_id() FROM VALUES (1, 2) AS t(x, y) GROUP BY CUBE (x, y) ORDER BY 1 DESC "
      "LIMIT 1",
      "3"}},
    {"window_time",
     "window_time(window): the last microsecond of a time window",
     {"SELECT window_time(window(TIMESTAMP '2024-05-01 10:20:00', '1 hour'))",
      "2024-05-01 10:59:59.999999"}},
    {"session_window",
     "session_window(time, gap): in GROUP BY, the (start, end) of a run of rows no further apart "
     "than the gap",
     {"SELECT session_window.end FROM VALUES '2024-05-01 10:20:00' AS t(x) GROUP BY "
      "session_window(x, '1 hour')",
      "2024-05-01 11:20:00"}},
    {"monotonically_increasing_id",
     "monotonically_increasing_id(): the row's place, from 0",
     {"SELECT monotonically_increasing_id() FROM range(5, 8) ORDER BY id DESC LIMIT 1", "2"}},
    {0},
};

lc_status lc_analytics_start(lc_ctx *cx, lc_select_binder *self)
{
    return self->analytics ? LC_OK : LC_NEW(cx, self->binder.arena, 1, &self->analytics);
}

lc_status lc_refuse_analytics(lc_ctx *cx, const lc_select_binder *self, const lc_expr *expr,
                              const char *place)
{
    if (!expr || !self->analytics || !lc_reads_any(expr, &self->analytics->made))
        return LC_OK;
    return lc_hint(cx,
                   LC_FAIL(cx, WINDOW_FUNCTION_NOT_ALLOWED,
                           "%s cannot use the result of a window function or generator", place),
                   "Select it in a subquery.");
}

lc_status lc_bind_call_arguments(lc_ctx *cx, lc_binder *binder, const lc_syntax *node,
                                 lc_exprs *list)
{
    for (size_t i = 0; i < node->args.count; i++) {
        const lc_expr *value;
        TRY(lc_bind(cx, binder, node->args.items[i], &value));
        TRY(LC_ARENA_PUSH(cx, binder->arena, list, value));
    }
    return LC_OK;
}

static lc_status resolve_plainly(lc_ctx *cx, lc_binder *binder, const lc_names *names, size_t *used,
                                 const lc_expr **out)
{
    lc_select_binder *self = (lc_select_binder *)binder;
    TRY(lc_scope_find(cx, self->planner, &self->from, names, used, out));
    if (!*out)
        TRY(lc_outer_find(cx, self->planner, names, used, out));
    return *out ? LC_OK : lc_scope_unresolved(cx, &self->from, names);
}

static lc_status expand_plainly(lc_ctx *cx, lc_binder *binder, const lc_syntax *star,
                                lc_exprs *list)
{
    lc_select_binder *self = (lc_select_binder *)binder;
    return lc_scope_expand(cx, self->planner, &self->from, star, list);
}

void lc_plain_binder(lc_planner *planner, const lc_scope *from, lc_select_binder *out)
{
    *out = (lc_select_binder){.binder = lc_planner_binder(planner),
                              .planner = planner,
                              .from = *from,
                              .clause = LC_IN_ITEMS};
    out->binder.resolve = resolve_plainly;
    out->binder.expand_star = expand_plainly;
}

static bool is_call_of(const lc_syntax *node, const char *name)
{
    return node->kind == LC_SYNTAX_CALL && !node->call && strcmp(node->text, name) == 0;
}

/* The select list can name the column that a time window in GROUP BY makes. */
static lc_status bind_grouped_time_window(lc_ctx *cx, lc_select_binder *self)
{
    const lc_expr *column;
    size_t used;
    const char *name = "window";
    TRY(lc_scope_find(cx, self->planner, &self->from, &(lc_names){&name, 1}, &used, &column));
    for (size_t i = 0; !column && i < self->syntax->group_by.count; i++) {
        const lc_syntax_lists *lists = &self->syntax->group_by.items[i].lists;
        for (size_t j = 0; j < lists->count; j++) {
            const lc_syntax *key = lists->items[j].count == 1 ? lists->items[j].items[0] : NULL;
            if (!key || !is_call_of(key, name) || !key->args.count || self->clause != LC_IN_ITEMS)
                continue;
            self->clause = LC_IN_GROUP_BY; /* so that a `window` in its arguments does not recur */
            TRY(lc_sql_locate(cx, lc_bind_time_window(cx, self, key, &column), key->at));
            self->clause = LC_IN_ITEMS;
        }
    }
    return LC_OK;
}

static lc_status bind_window_time(lc_ctx *cx, lc_select_binder *self, const lc_syntax *node,
                                  const lc_expr **out)
{
    const lc_expr *window;
    if (node->args.count != 1)
        return LC_FAIL(cx, WRONG_NUM_ARGS_WITHOUT_SUGGESTION, "window_time takes one argument");
    TRY(lc_bind(cx, &self->binder, node->args.items[0], &window));
    return lc_window_time(cx, self->binder.arena, window, out);
}

/* Hive's way to write grouping_id(). Without grouping sets it is a name like any other. */
static bool is_grouping_id_name(const lc_select_binder *self, const lc_syntax *node)
{
    if (node->kind != LC_SYNTAX_NAME || node->names.count > 1 || !self->syntax ||
        !lc_name_equal(node->names.items[0], "grouping__id"))
        return false;
    for (size_t i = 0; i < self->syntax->group_by.count; i++)
        if (self->syntax->group_by.items[i].kind != LC_GROUP_PLAIN)
            return true;
    return false;
}

lc_status lc_bind_analytic_call(lc_ctx *cx, lc_select_binder *self, const lc_syntax *node,
                                const lc_expr **out)
{
    if (node->kind == LC_SYNTAX_NAME && self->syntax &&
        lc_name_equal(node->names.items[0], "window"))
        return bind_grouped_time_window(cx, self);
    if (is_grouping_id_name(self, node))
        return lc_bind_grouping_call(
            cx, self, &(lc_syntax){LC_SYNTAX_CALL, .at = node->at, .text = "grouping_id"}, out);
    if (node->kind != LC_SYNTAX_CALL)
        return LC_OK;
    if (node->call && node->call->window)
        return lc_bind_window_call(cx, self, node, out);
    if (lc_window_function_find(node->text))
        return LC_FAIL(cx, WINDOW_FUNCTION_WITHOUT_OVER_CLAUSE, "%s needs OVER (…)", node->text);
    if (lc_generator_find(node->text))
        return self->clause == LC_IN_ITEMS
                   ? LC_FAIL(cx, UNSUPPORTED_GENERATOR_NESTED_IN_EXPRESSIONS,
                             "%s cannot be part of an expression", node->text)
                   : LC_FAIL(cx, UNSUPPORTED_GENERATOR_OUTSIDE_SELECT,
                             "%s belongs in the select list or in FROM", node->text);
    if (is_call_of(node, "grouping") || is_call_of(node, "grouping_id"))
        return lc_bind_grouping_call(cx, self, node, out);
    if (!node->call && lc_function_reads_place(node->text, node->args.count))
        return lc_bind_call_at_place(cx, self, node, out);
    if (is_call_of(node, "session_window"))
        return lc_bind_session_window(cx, self, node, out);
    if (is_call_of(node, "window"))
        return lc_bind_time_window(cx, self, node, out);
    return is_call_of(node, "window_time") ? bind_window_time(cx, self, node, out) : LC_OK;
}

lc_status lc_draw_item_early(lc_ctx *cx, lc_select_binder *self, lc_select_item *item)
{
    lc_column_table *table = &self->planner->table;
    const lc_select *select = self->syntax;
    if (self->in_aggregate || select->group_by.count || select->group_by_all || select->having)
        return lc_hint(
            cx,
            LC_FAIL(cx, UNSUPPORTED_FEATURE,
                    "the alias \"%s\" of a random value cannot be used in its own SELECT, "
                    "since that aggregates",
                    item->name),
            "Select it in a subquery.");
    lc_plan *node;
    size_t id;
    TRY(lc_analytics_start(cx, self));
    TRY(lc_plan_new(cx, table->arena, LC_PLAN_PROJECT, NULL, &node));
    TRY(lc_project_add(cx, table, node, item->name, item->value, &id));
    TRY(LC_ARENA_PUSH(cx, table->arena, &self->analytics->nodes, node));
    TRY(LC_ARENA_PUSH(cx, table->arena, &self->analytics->made, id));
    return lc_column_ref(cx, table, id, &item->value);
}

static lc_status place_node(lc_ctx *cx, lc_select_binder *self, lc_plan *node)
{
    lc_arena *arena = self->binder.arena;
    TRY(LC_ARENA_PUSH(cx, arena, &node->inputs, self->from.plan));
    if (node->kind == LC_PLAN_PROJECT) {
        self->from.plan = node;
        return lc_project_pass(cx, &self->planner->table, node, &node->inputs.items[0]->columns);
    }
    TRY(lc_ids_append(cx, arena, &node->columns, &self->from.plan->columns));
    self->from.plan = node;
    return lc_ids_append(cx, arena, &node->columns, &node->made);
}

/* As in Spark, windows see the generated rows, unless the generator takes a window's result. */
lc_status lc_bind_analytics(lc_ctx *cx, lc_select_binder *self)
{
    const lc_analytics *analytics = self->analytics;
    if (!analytics)
        return LC_OK;
    if (analytics->groupings.count && !analytics->sets.count)
        return LC_FAIL(cx, UNSUPPORTED_GROUPING_EXPRESSION,
                       "grouping and grouping_id need ROLLUP, CUBE or GROUPING SETS");
    TRY(lc_refuse_analytics(cx, self, self->having, "HAVING"));
    for (size_t i = 0; i < analytics->nodes.count; i++) {
        lc_plan *node = analytics->nodes.items[i];
        bool is_early = node->kind == LC_PLAN_GENERATE;
        for (size_t arg = 0; arg < node->exprs.count; arg++)
            is_early &= !lc_reads_any(node->exprs.items[arg], &analytics->made);
        if (is_early)
            TRY(place_node(cx, self, node));
    }
    for (size_t i = 0; i < analytics->nodes.count; i++)
        if (!analytics->nodes.items[i]->inputs.count)
            TRY(place_node(cx, self, analytics->nodes.items[i]));
    return LC_OK;
}
