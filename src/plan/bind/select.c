/* select.c: the clauses of one SELECT, in the order that they apply. */
#include "plan/bind/select.h"

#include "expr/cast.h"
#include "log/padding.h"

enum { FEW_SEARCHES = 8 };

/* ---- Names ---- */

static bool is_grouping_column(const lc_select_binder *self, const lc_expr *column)
{
    for (size_t i = 0; i < self->aggregate->exprs.count; i++)
        if (lc_expr_equal(column, self->aggregate->exprs.items[i]))
            return true;
    return false;
}

static lc_status find_item(lc_ctx *cx, lc_select_binder *self, const char *name,
                           const lc_expr **out)
{
    TRY(LC_LOOKUP_NAMES(cx, self->binder.arena, &self->item_lookup, self->items.items, name,
                        self->items.count));
    lc_select_item *found = NULL;
    LC_FOR_NAMED (i, &self->item_lookup, name, self->items.count) {
        lc_select_item *item = &self->items.items[i];
        if (!lc_name_equal(item->name, name) || (self->clause == LC_IN_ITEMS && !item->is_aliased))
            continue;
        if (*out && !lc_expr_equal(*out, item->value)) {
            if (self->clause == LC_IN_ITEMS)
                return LC_FAIL(cx, AMBIGUOUS_LATERAL_COLUMN_ALIAS,
                               "more than one column has the alias \"%s\"", name);
            return LC_FAIL(cx, AMBIGUOUS_REFERENCE,
                           "more than one selected column is called \"%s\"", name);
        }
        *out = item->value;
        found = item;
    }
    /* The expression takes the name's place, so it would be computed twice. */
    if (found && found->value->is_volatile && self->clause == LC_IN_ITEMS) {
        TRY(lc_draw_item_early(cx, self, found));
        *out = found->value;
    }
    return LC_OK;
}

/* A binder may serve just one of many expressions over a scope, and should not index it then. */
static lc_status find_column(lc_ctx *cx, lc_select_binder *self, const lc_names *names,
                             size_t *used, const lc_expr **out)
{
    if (++self->searches > FEW_SEARCHES)
        TRY(lc_scope_index(cx, self->planner, &self->from));
    return lc_scope_find(cx, self->planner, &self->from, names, used, out);
}

/* A selected column's name comes first in ORDER BY, and in HAVING unless rows are grouped by a
 * column of that name. Elsewhere, and inside an aggregate, it comes after those of FROM. */
static lc_status resolve(lc_ctx *cx, lc_binder *binder, const lc_names *names, size_t *used,
                         const lc_expr **out)
{
    lc_select_binder *self = (lc_select_binder *)binder;
    const lc_expr *item = NULL;
    bool sorting = self->clause == LC_IN_ORDER_BY && !self->in_aggregate;
    *out = NULL;
    if (sorting && names->count == 1)
        TRY(find_item(cx, self, names->items[0], &item));
    if (!item)
        TRY(find_column(cx, self, names, used, out));
    bool yields = *out && *used == 1 && !self->in_aggregate &&
                  (sorting || (self->clause == LC_IN_HAVING && !is_grouping_column(self, *out)));
    if (!item && (!*out || yields))
        TRY(find_item(cx, self, names->items[0], &item));
    if (item) {
        *out = item;
        *used = 1;
    }
    if (!*out)
        TRY(lc_outer_find(cx, self->planner, names, used, out));
    return *out ? LC_OK : lc_scope_unresolved(cx, &self->from, names);
}

static lc_status expand_star(lc_ctx *cx, lc_binder *binder, const lc_syntax *star, lc_exprs *list)
{
    lc_select_binder *self = (lc_select_binder *)binder;
    return lc_scope_expand(cx, self->planner, &self->from, star, list);
}

static const lc_expr *find_alias(const lc_select_binder *self, const char *name)
{
    for (size_t i = 0; i < self->items.count; i++)
        if (self->items.items[i].is_aliased && lc_name_equal(self->items.items[i].name, name))
            return self->items.items[i].value;
    return NULL;
}

/* An ambiguous name may yet be that of a selected item, and is otherwise reported later. */
static const lc_field *find_field(lc_ctx *cx, lc_binder *binder, const lc_names *names,
                                  size_t *used)
{
    lc_select_binder *self = (lc_select_binder *)binder;
    const lc_outer *outer = self->planner->outer;
    const lc_expr *column;
    if (lc_scope_find(cx, self->planner, &self->from, names, used, &column))
        return NULL;
    if (!column) {
        column = find_alias(self, names->items[0]);
        *used = 1;
    }
    if (!column && outer && lc_scope_find(cx, self->planner, outer->scope, names, used, &column))
        return NULL;
    if (!column || column->kind != LC_EXPR_COLUMN)
        return NULL;
    return &self->planner->table.columns.items[column->index];
}

/* "name" != 'Tim' is always true, and count("id") counts rows. But kind = "name" and map("id", 1)
 * mean the string. */
static void check_constant_operands(lc_ctx *cx, const lc_select_binder *self, const lc_syntax *node)
{
    const lc_syntax_list *args = &node->args;
    if (node->kind == LC_SYNTAX_CALL && args->count > 1)
        return;
    for (size_t i = 0; i < args->count; i++)
        if (args->items[i]->kind != LC_SYNTAX_LITERAL &&
            args->items[i]->kind != LC_SYNTAX_PARAMETER)
            return;
    for (size_t i = 0; i < args->count; i++)
        lc_scope_warn_of_quotes(cx, &self->from, args->items[i]);
}

static lc_status intercept(lc_ctx *cx, lc_binder *binder, const lc_syntax *node,
                           const lc_expr **out)
{
    lc_select_binder *self = (lc_select_binder *)binder;
    check_constant_operands(cx, self, node);
    if (node->query)
        return lc_bind_subquery(cx, self, node, out);
    TRY(lc_bind_padded(cx, binder, find_field, node, out));
    if (*out)
        return LC_OK;
    TRY(lc_sql_locate(cx, lc_bind_analytic_call(cx, self, node, out), node->at));
    return *out ? LC_OK : lc_sql_locate(cx, lc_bind_aggregate_call(cx, self, node, out), node->at);
}

static lc_status start(lc_ctx *cx, lc_planner *planner, lc_select_binder *self)
{
    *self = (lc_select_binder){lc_planner_binder(planner), planner};
    self->binder.resolve = resolve;
    self->binder.expand_star = expand_star;
    self->binder.intercept = intercept;
    TRY(lc_plan_new(cx, planner->table.arena, LC_PLAN_AGGREGATE, NULL, &self->aggregate));
    TRY(lc_plan_new(cx, planner->table.arena, LC_PLAN_SORT, NULL, &self->sort));
    self->sort->count = LC_ALL_ROWS;
    return LC_OK;
}

/* ---- Clauses ---- */

static lc_status bind_source(lc_ctx *cx, lc_select_binder *self, const lc_select *select)
{
    const lc_relation *from = select->from;
    bool found = false;
    if (from->kind == LC_RELATION_TABLE && !from->alias && !from->version && !from->timestamp &&
        !from->stream)
        TRY(lc_sql_locate(cx,
                          lc_bind_information(cx, self->planner, &from->names, select->where,
                                              &self->from, &found),
                          from->at));
    return found ? LC_OK : lc_bind_relation(cx, self->planner, from, &self->from);
}

static lc_status bind_from(lc_ctx *cx, lc_select_binder *self, const lc_select *select)
{
    if (select->from) {
        TRY(bind_source(cx, self, select));
    } else {
        TRY(lc_plan_new(cx, self->binder.arena, LC_PLAN_VALUES, NULL, &self->from.plan));
        self->from.plan->count = 1;
    }
    const lc_expr *condition = NULL;
    const lc_plan *input = self->from.plan;
    self->clause = LC_IN_WHERE;
    if (select->where)
        TRY(lc_bind_predicate(cx, &self->binder, select->where, "WHERE", &condition));
    TRY(lc_settle_unknown(cx, self, &condition));
    TRY(lc_filter_before_numbering(cx, self->binder.arena, self->from.plan, input, &condition));
    TRY(lc_subqueries_attach(cx, self->planner, &self->subqueries, &self->from.plan));
    return lc_plan_filter(cx, self->binder.arena, condition, &self->from.plan);
}

lc_status lc_bind_over_rows(lc_ctx *cx, lc_planner *planner, const lc_scope *scope,
                            const lc_syntax *node, const char *keyword, lc_subqueries *subqueries,
                            const lc_expr **out)
{
    lc_select_binder self;
    TRY(start(cx, planner, &self));
    self.syntax = &(lc_select){0};
    self.from = *scope;
    self.clause = LC_IN_WHERE;
    self.subqueries = *subqueries;
    TRY(keyword ? lc_bind_predicate(cx, &self.binder, node, keyword, out)
                : lc_bind(cx, &self.binder, node, out));
    self.clause = keyword ? LC_IN_WHERE : LC_IN_ITEMS;
    TRY(lc_settle_unknown(cx, &self, out));
    *subqueries = self.subqueries;
    return LC_OK;
}

lc_status lc_bind_join_condition(lc_ctx *cx, lc_planner *planner, const lc_scope *scope,
                                 const lc_syntax *node, lc_subqueries *subqueries,
                                 const lc_expr **out)
{
    return lc_bind_over_rows(cx, planner, scope, node, "ON", subqueries, out);
}

static lc_status bind_star(lc_ctx *cx, lc_select_binder *self, const lc_syntax *star)
{
    lc_exprs list = {0};
    TRY(lc_sql_locate(cx, expand_star(cx, &self->binder, star, &list), star->at));
    for (size_t i = 0; i < list.count; i++)
        TRY(LC_ARENA_PUSH(
            cx, self->binder.arena, &self->items,
            (lc_select_item){lc_expanded_name(list.items[i]), list.items[i], star->at}));
    return LC_OK;
}

static lc_status bind_item(lc_ctx *cx, lc_select_binder *self, const lc_syntax *node)
{
    if (node->kind == LC_SYNTAX_STAR)
        return bind_star(cx, self, node);
    bool is_generator = false;
    TRY(lc_sql_locate(cx, lc_bind_generator_item(cx, self, node, &is_generator), node->at));
    if (is_generator)
        return LC_OK;
    lc_select_item item = {.at = node->at, .is_aliased = node->kind == LC_SYNTAX_ALIAS};
    const lc_syntax *value = item.is_aliased ? node->args.items[0] : node;
    lc_scope_warn_of_quotes(cx, &self->from, value);
    TRY(lc_bind(cx, &self->binder, value, &item.value));
    TRY(lc_settle_unknown(cx, self, &item.value));
    if (item.is_aliased && node->names.count > 1)
        return LC_FAIL_AT(cx, node->at, ASSIGNMENT_ARITY_MISMATCH,
                          "one column cannot have %zu aliases", node->names.count);
    TRY(lc_bind_item_name(cx, self, node, &item.name));
    return LC_ARENA_PUSH(cx, self->binder.arena, &self->items, item);
}

static lc_status add_sort_key(lc_ctx *cx, lc_select_binder *self, const lc_sort_item *item,
                              const lc_expr *key)
{
    if (!lc_type_is_ordered(key->type))
        return LC_FAIL_AT(cx, item->value->at, DATATYPE_MISMATCH_INVALID_ORDERING_TYPE,
                          "rows cannot be ordered by %s, which is %s", lc_expr_label(cx, key).text,
                          lc_type_name(cx, key->type).text);
    TRY(LC_ARENA_PUSH(cx, self->binder.arena, &self->sort->exprs, key));
    return LC_ARENA_PUSH(cx, self->binder.arena, &self->sort->orders,
                         (lc_order){item->descending, item->nulls_last});
}

static lc_status bind_sort_item(lc_ctx *cx, lc_select_binder *self, const lc_sort_item *item,
                                bool alone)
{
    const lc_syntax *node = item->value;
    const lc_expr *key;
    if (lc_is_ordinal(node)) {
        if (node->integer < 1 || (uint64_t)node->integer > self->items.count)
            return LC_FAIL_AT(cx, node->at, ORDER_BY_POS_OUT_OF_RANGE,
                              "ORDER BY %lld, but the query has %zu columns",
                              (long long)node->integer, self->items.count);
        return add_sort_key(cx, self, item, self->items.items[node->integer - 1].value);
    }
    lc_scope_warn_of_quotes(cx, &self->from, node);
    lc_status status = lc_bind(cx, &self->binder, node, &key);
    if (!status)
        return add_sort_key(cx, self, item, key);
    if (status != LC_BAD_QUERY || !alone || node->kind != LC_SYNTAX_NAME || node->names.count > 1 ||
        !lc_name_equal(node->names.items[0], "all"))
        return status;
    for (size_t i = 0; i < self->items.count; i++)
        TRY(add_sort_key(cx, self, item, self->items.items[i].value));
    return LC_OK;
}

static lc_status bind_order_by(lc_ctx *cx, lc_select_binder *self, const lc_sort_items *order_by)
{
    self->clause = LC_IN_ORDER_BY;
    for (size_t i = 0; i < order_by->count; i++)
        TRY(bind_sort_item(cx, self, &order_by->items[i], order_by->count == 1));
    return LC_OK;
}

/* ---- The top of the plan ---- */

typedef struct {
    lc_select_binder *select;
    lc_plan *project;
    const lc_scope *result;
    bool distinct;
    lc_lookup values; /* of the items */
} sort_context;

/* Sort keys read the selected columns where they can. Any other column is carried along. */
static lc_status use_items(lc_ctx *cx, void *state, const lc_expr *node, const lc_expr **out)
{
    const sort_context *context = state;
    lc_select_binder *self = context->select;
    uint64_t hash = lc_expr_hash(node);
    for (size_t i = SIZE_MAX;
         node->kind != LC_EXPR_LITERAL && lc_lookup_next(&context->values, hash, &i);)
        if (lc_expr_equal(node, self->items.items[i].value))
            return lc_column_ref(cx, &self->planner->table, context->result->entries.items[i].id,
                                 out);
    if (node->kind != LC_EXPR_COLUMN)
        return LC_OK;
    if (context->distinct)
        return LC_FAIL(cx, UNRESOLVED_COLUMN_WITH_SUGGESTION,
                       "SELECT DISTINCT cannot be ordered by \"%s\", which it does not select",
                       node->name);
    return lc_project_add(cx, &self->planner->table, context->project, node->name, node, NULL);
}

static lc_status rewrite_over_items(lc_ctx *cx, void *state, const lc_expr **slot)
{
    return lc_expr_rewrite(cx, ((sort_context *)state)->select->binder.arena, *slot, use_items,
                           state, slot);
}

static lc_status finish(lc_ctx *cx, lc_select_binder *self, bool distinct, lc_scope *out)
{
    lc_arena *arena = self->binder.arena;
    *out = (lc_scope){self->from.plan};
    TRY(lc_plan_project(cx, arena, &out->plan));
    sort_context context = {self, out->plan, out, distinct};
    for (size_t i = 0, id; i < self->items.count; i++) {
        const lc_select_item *item = &self->items.items[i];
        TRY(lc_project_add(cx, &self->planner->table, out->plan, item->name, item->value, &id));
        if (self->planner->outer && lc_ids_find(&self->planner->outer->join->parameters, id) >= 0) {
            TRY(lc_column_for(cx, &self->planner->table, item->name, item->value, &id));
            out->plan->columns.items[i] = id;
        }
        TRY(lc_scope_add(cx, self->planner, out, item->name, id));
    }
    if (distinct)
        TRY(lc_bind_distinct(cx, self->planner, out));
    if (!self->sort->exprs.count)
        return LC_OK;

    for (size_t i = 0; i < self->items.count; i++)
        TRY(lc_lookup_add(cx, arena, &context.values, lc_expr_hash(self->items.items[i].value)));
    TRY(lc_plan_each_expr(cx, self->sort, rewrite_over_items, &context));
    TRY(LC_ARENA_PUSH(cx, arena, &self->sort->inputs, out->plan));
    for (size_t i = 0; i < out->entries.count; i++)
        TRY(LC_ARENA_PUSH(cx, arena, &self->sort->columns, out->entries.items[i].id));
    out->plan = self->sort;
    return LC_OK;
}

lc_status lc_bind_select(lc_ctx *cx, lc_planner *planner, const lc_select *select,
                         const lc_sort_items *order_by, lc_scope *out)
{
    lc_select_binder self;
    TRY(start(cx, planner, &self));
    self.syntax = select;
    TRY(bind_from(cx, &self, select));
    TRY(lc_declare_session_window(cx, &self));
    self.clause = LC_IN_ITEMS;
    for (size_t i = 0; i < select->items.count; i++)
        TRY(bind_item(cx, &self, select->items.items[i]));
    TRY(lc_bind_group_by(cx, &self, select));
    self.clause = LC_IN_HAVING;
    if (select->having) {
        TRY(lc_bind_predicate(cx, &self.binder, select->having, "HAVING", &self.having));
        TRY(lc_settle_unknown(cx, &self, &self.having));
    }
    TRY(bind_order_by(cx, &self, order_by));
    if (self.aggregates)
        TRY(lc_aggregate_with_subqueries(cx, &self));
    TRY(lc_subqueries_attach(cx, planner, &self.subqueries, &self.from.plan));
    TRY(lc_bind_analytics(cx, &self));
    return finish(cx, &self, select->distinct, out);
}

lc_status lc_bind_order(lc_ctx *cx, lc_planner *planner, const lc_sort_items *order_by,
                        lc_scope *scope)
{
    if (!order_by->count)
        return LC_OK;
    lc_select_binder self;
    TRY(start(cx, planner, &self));
    self.binder.intercept = NULL;
    self.from = *scope;
    TRY(bind_star(cx, &self, &(lc_syntax){LC_SYNTAX_STAR, .at = order_by->items[0].value->at}));
    TRY(bind_order_by(cx, &self, order_by));
    return finish(cx, &self, false, scope);
}
