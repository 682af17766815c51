/* query.c: whole queries: WITH, views, LIMIT, and the kinds of relation. */
#include "plan/bind/bind.h"
#include "plan/optimize/optimize.h"
#include "plan/reads.h"

enum { DEEPEST_QUERY = 256, MOST_COLUMNS = 10 * 1000 * 1000 };

/* The first `count` queries of one WITH, and those around it. */
struct lc_cte_scope {
    const lc_query *query;
    size_t count;
    const struct lc_cte_scope *outer;
    lc_outer *around;        /* what its queries can be correlated with */
    lc_recursion *recursion; /* of the next query, if it may read itself */
};

/* The first use of a WITH query. */
struct lc_cte_use {
    const lc_cte *cte;
    const lc_outer *around;
    lc_scope scope;
};

static lc_status bind_unused(lc_ctx *cx, lc_planner *planner, const struct lc_cte_scope *ctes);

/* The views that are being bound. */
struct lc_view_scope {
    const char *name;
    const struct lc_view_scope *outer;
};

#ifndef __has_feature
#define __has_feature(name) 0
#endif
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
enum { STACK_SHARE = 2048 << 10 };
#else
enum { STACK_SHARE = 256 << 10 };
#endif

lc_status lc_planner_check_stack(lc_ctx *cx, const lc_planner *planner)
{
    if ((uintptr_t)__builtin_frame_address(0) + STACK_SHARE >= planner->stack_start)
        return LC_OK;
    return LC_FAIL(cx, LIMIT_EXCEEDED,
                   "joins, subqueries and views are nested too deeply to plan in %d KB of stack",
                   STACK_SHARE >> 10);
}

lc_binder lc_planner_binder(const lc_planner *planner)
{
    const lc_environment *environment = planner->environment;
    return (lc_binder){.arena = planner->table.arena,
                       .settings = environment->settings,
                       .parameters = environment->parameters,
                       .parameter_count = planner->views ? 0 : environment->parameter_count};
}

lc_status lc_bind_constant(lc_ctx *cx, lc_planner *planner, const lc_syntax *node,
                           const lc_vector **out)
{
    lc_binder binder = lc_planner_binder(planner);
    const lc_expr *expr;
    SCOPED_BLOCK lc_vector *value = NULL;
    TRY(lc_bind(cx, &binder, node, &expr));
    TRY(lc_sql_locate(cx, lc_expr_eval_constant(cx, expr, &value), node->at));
    *out = value;
    return lc_arena_hold(cx, planner->table.arena, value);
}

static lc_status bind_count(lc_ctx *cx, lc_planner *planner, const lc_syntax *node,
                            const char *clause, uint64_t *out)
{
    const lc_vector *value;
    if (!node)
        return LC_OK;
    if (node->query)
        return LC_FAIL_AT(cx, node->at, INVALID_LIMIT_LIKE_EXPRESSION_IS_UNFOLDABLE,
                          "%s takes a constant, not a subquery", clause);
    TRY(lc_bind_constant(cx, planner, node, &value));
    if (!lc_is_integer(value->type) || lc_vector_is_null(value, 0) ||
        lc_vector_integer(value, 0) < 0)
        return LC_FAIL_AT(cx, node->at, INVALID_LIMIT_LIKE_EXPRESSION,
                          "%s takes a whole number that is not negative, not %s", clause,
                          lc_value_label(cx, value, 0).text);
    *out = (uint64_t)lc_vector_integer(value, 0);
    return LC_OK;
}

lc_status lc_bind_limit(lc_ctx *cx, lc_planner *planner, const lc_syntax *limit,
                        const lc_syntax *offset, lc_scope *scope)
{
    uint64_t count = LC_ALL_ROWS, start = 0;
    if (!limit && !offset)
        return LC_OK;
    TRY(bind_count(cx, planner, limit, "LIMIT", &count));
    TRY(bind_count(cx, planner, offset, "OFFSET", &start));
    TRY(lc_plan_new(cx, planner->table.arena, LC_PLAN_LIMIT, scope->plan, &scope->plan));
    scope->plan->count = count;
    scope->plan->start = (int64_t)start;
    return LC_OK;
}

static lc_status check_cte_names(lc_ctx *cx, const lc_query *query)
{
    for (size_t i = 0; i < query->with.count; i++)
        for (size_t j = 0; j < i; j++)
            if (lc_name_equal(query->with.items[i].name, query->with.items[j].name))
                return LC_FAIL_AT(cx, query->with.items[i].at, DUPLICATED_CTE_NAMES,
                                  "WITH defines \"%s\" twice", query->with.items[i].name);
    return LC_OK;
}

static lc_status bind_body(lc_ctx *cx, lc_planner *planner, const lc_query *query, lc_scope *out)
{
    TRY(check_cte_names(cx, query));
    lc_recursion *recursion = planner->ctes->outer ? planner->ctes->outer->recursion : NULL;
    if (query->kind == LC_QUERY_SELECT) {
        TRY(lc_bind_select(cx, planner, &query->select, &query->order_by, out));
    } else if (query->kind == LC_QUERY_UNION && recursion) {
        TRY(lc_bind_recursion(cx, planner, recursion, out));
        TRY(lc_bind_order(cx, planner, &query->order_by, out));
    } else {
        TRY(query->kind == LC_QUERY_VALUES ? lc_bind_values(cx, planner, query, out)
            : query->kind == LC_QUERY_NESTED
                ? lc_bind_query(cx, planner, query->inputs.items[0], out)
                : lc_bind_set_operation(cx, planner, query, out));
        TRY(lc_bind_order(cx, planner, &query->order_by, out));
    }
    return lc_bind_limit(cx, planner, query->limit, query->offset, out);
}

lc_status lc_bind_query(lc_ctx *cx, lc_planner *planner, const lc_query *query, lc_scope *out)
{
    TRY(lc_check_cancel(cx));
    if (!planner->depth)
        planner->stack_start = (uintptr_t)__builtin_frame_address(0);
    TRY(lc_planner_check_stack(cx, planner));
    if (planner->depth >= DEEPEST_QUERY)
        return LC_FAIL(cx, LIMIT_EXCEEDED, "queries and views are nested over %d deep",
                       DEEPEST_QUERY);
    if (planner->table.columns.count > MOST_COLUMNS)
        return LC_FAIL(cx, LIMIT_EXCEEDED,
                       "with its views written out, the query has over %d columns", MOST_COLUMNS);
    struct lc_cte_scope ctes = {query, query->with.count, planner->ctes, planner->outer};
    *out = (lc_scope){0};
    planner->ctes = &ctes;
    planner->depth++;
    lc_status status = bind_body(cx, planner, query, out);
    if (!status)
        status = bind_unused(cx, planner, &ctes);
    planner->depth--;
    planner->ctes = ctes.outer;
    return status;
}

lc_status lc_bind_under(lc_ctx *cx, lc_planner *planner, const lc_query *with,
                        lc_status (*bind)(lc_ctx *cx, void *state), void *state)
{
    struct lc_cte_scope ctes = {with ? with : &(lc_query){0}, with ? with->with.count : 0};
    TRY(check_cte_names(cx, ctes.query));
    planner->stack_start = (uintptr_t)__builtin_frame_address(0);
    planner->ctes = &ctes;
    planner->depth++;
    lc_status status = bind(cx, state);
    if (!status)
        status = bind_unused(cx, planner, &ctes);
    planner->depth--;
    planner->ctes = NULL;
    return status;
}

/* Binds a query that was defined elsewhere, among the WITH queries that it could see there. */
static lc_status bind_definition(lc_ctx *cx, lc_planner *planner, const lc_query *query,
                                 const struct lc_cte_scope *ctes, const char *name,
                                 const lc_names *columns, lc_scope *out)
{
    const struct lc_cte_scope *current = planner->ctes;
    lc_outer *around = planner->outer;
    planner->ctes = ctes;
    planner->outer = ctes ? ctes->around : NULL;
    lc_status status = lc_bind_query(cx, planner, query, out);
    planner->ctes = current;
    planner->outer = around;
    TRY(status);
    lc_names qualifier = {0};
    TRY(LC_ARENA_PUSH(cx, planner->table.arena, &qualifier, name));
    return lc_scope_rename(cx, out, qualifier, columns);
}

static const struct lc_cte_use *first_use(const lc_planner *planner,
                                          const struct lc_cte_scope *ctes, size_t index)
{
    for (size_t i = 0; i < planner->cte_uses.count; i++) {
        const struct lc_cte_use *use = planner->cte_uses.items[i];
        if (use->cte == &ctes->query->with.items[index] && use->around == ctes->around)
            return use;
    }
    return NULL;
}

static lc_status copy_scope(lc_ctx *cx, lc_arena *arena, const lc_scope *scope, lc_scope *out)
{
    *out = (lc_scope){scope->plan};
    for (size_t i = 0; i < scope->entries.count; i++)
        TRY(LC_ARENA_PUSH(cx, arena, &out->entries, scope->entries.items[i]));
    return LC_OK;
}

/* The rows of the first use again, under new ids. */
static lc_status share_rows(lc_ctx *cx, lc_planner *planner, const lc_scope *first, lc_scope *out)
{
    TRY(copy_scope(cx, planner->table.arena, first, out));
    TRY(lc_plan_share(cx, &planner->table, first->plan, &out->plan));
    for (size_t i = 0; i < out->entries.count; i++) {
        lc_scope_entry *entry = &out->entries.items[i];
        const lc_expr *same;
        TRY(lc_column_ref(cx, &planner->table, entry->id, &same));
        TRY(lc_column_for(cx, &planner->table, entry->name, same, &entry->id));
        out->plan->columns.items[i] = entry->id;
    }
    return LC_OK;
}

static size_t count_nodes(const lc_plan *plan)
{
    size_t count = 1;
    for (size_t i = 0; i < plan->inputs.count; i++)
        count += count_nodes(plan->inputs.items[i]);
    return count;
}

/* Queries that each use the one before twice would otherwise double the plan at every step. */
static bool is_too_large_to_copy(const lc_planner *planner, const struct lc_cte_use *use)
{
    enum { MOST_NODES = 128 };
    return !use->around && !planner->recursion && count_nodes(use->scope.plan) > MOST_NODES;
}

/* Each use has a plan of its own, which its filters can go into, unless two runs could differ. */
static lc_status bind_cte(lc_ctx *cx, lc_planner *planner, const struct lc_cte_scope *ctes,
                          size_t index, lc_scope *out)
{
    lc_arena *arena = planner->table.arena;
    const lc_cte *cte = &ctes->query->with.items[index];
    const struct lc_cte_use *first = first_use(planner, ctes, index);
    if (first && (first->scope.plan->shared || lc_plan_may_vary(first->scope.plan) ||
                  is_too_large_to_copy(planner, first))) {
        if (ctes->around && lc_plan_reads_any(first->scope.plan, &ctes->around->join->parameters))
            return LC_FAIL(cx, UNSUPPORTED_FEATURE,
                           "\"%s\" reads the outer query and could give other rows each time, so "
                           "it can be used only once",
                           cte->name);
        return share_rows(cx, planner, &first->scope, out);
    }
    lc_recursion recursion = {cte};
    struct lc_cte_scope earlier = {ctes->query, index, ctes->outer, ctes->around,
                                   ctes->query->recursive ? &recursion : NULL};
    TRY(bind_definition(cx, planner, cte->query, &earlier, cte->name, &cte->columns, out));
    if (first)
        return LC_OK;
    struct lc_cte_use *use;
    TRY(lc_plan_check_depth(cx, out->plan));
    TRY(LC_NEW(cx, arena, 1, &use));
    *use = (struct lc_cte_use){cte, ctes->around};
    TRY(copy_scope(cx, arena, out, &use->scope));
    return LC_ARENA_PUSH(cx, arena, &planner->cte_uses, use);
}

/* For their errors alone. */
static lc_status bind_unused(lc_ctx *cx, lc_planner *planner, const struct lc_cte_scope *ctes)
{
    for (size_t i = ctes->count; i-- > 0;)
        if (!first_use(planner, ctes, i))
            TRY(bind_cte(cx, planner, ctes, i, &(lc_scope){0}));
    return LC_OK;
}

lc_status lc_bind_view(lc_ctx *cx, lc_planner *planner, const lc_temp_view *view, lc_scope *out)
{
    lc_arena *arena = planner->table.arena;
    for (const struct lc_view_scope *open = planner->views; open; open = open->outer)
        if (lc_name_equal(open->name, view->name))
            return LC_FAIL(cx, RECURSIVE_VIEW, "the view \"%s\" would be defined by itself",
                           view->name);
    /* The view may be dropped while a result still reads from this plan. */
    const char *name;
    lc_names columns = {0};
    TRY(lc_arena_copy(cx, arena, view->name, &name));
    for (size_t i = 0; i < view->columns.count; i++) {
        TRY(LC_ARENA_PUSH(cx, arena, &columns, NULL));
        TRY(lc_arena_copy(cx, arena, view->columns.items[i], &columns.items[i]));
    }
    const lc_query *query;
    TRY(lc_parse_query(cx, arena, lc_str_of(view->text), &query));

    struct lc_view_scope views = {name, planner->views};
    const lc_environment *outer = planner->environment;
    lc_environment *own;
    TRY(LC_NEW(cx, arena, 1, &own));
    *own = *outer;
    if (view->settings) {
        own->settings.zone = view->settings->zone;
        own->settings.ansi_off = view->settings->ansi_off;
        TRY(lc_arena_copy(cx, arena, view->settings->schema, &own->settings.schema));
        if (own->settings.zone)
            TRY(lc_arena_hold(cx, arena, own->settings.zone));
    }
    planner->environment = own;
    planner->views = &views;
    lc_status status = bind_definition(cx, planner, query, NULL, name, &columns, out);
    planner->views = views.outer;
    planner->environment = outer;
    TRY_CTX(cx, status, "in the view \"%s\"", name);
    return LC_OK;
}

lc_status lc_bind_named_query(lc_ctx *cx, lc_planner *planner, const char *name, lc_scope *out,
                              bool *found)
{
    *found = true;
    for (const struct lc_cte_scope *ctes = planner->ctes; ctes; ctes = ctes->outer) {
        for (size_t i = 0; i < ctes->count; i++)
            if (lc_name_equal(ctes->query->with.items[i].name, name))
                return bind_cte(cx, planner, ctes, i, out);
        if (ctes->recursion && lc_name_equal(ctes->recursion->cte->name, name))
            return lc_bind_last_level(cx, planner, ctes->recursion, out);
    }
    const lc_environment *environment = planner->environment;
    for (size_t i = 0; !planner->views && i < environment->input_count; i++)
        if (lc_name_equal(environment->inputs[i].name, name))
            return lc_bind_input(cx, planner, &environment->inputs[i], out);
    if (planner->views && lc_name_equal(planner->views->name, name))
        return LC_FAIL(cx, RECURSIVE_VIEW, "the view \"%s\" would be defined by itself", name);
    const lc_temp_view *view = environment->find_view(environment->session, name);
    if (view && environment->in_stored_view) {
        if (!planner->views->outer)
            planner->hidden_view = view->name;
        view = NULL;
    }
    *found = view != NULL;
    return view ? lc_bind_view(cx, planner, view, out) : LC_OK;
}

/* The catalog knows only its own names, so a near WITH query, input or view is suggested here. */
static lc_status bind_table(lc_ctx *cx, lc_planner *planner, const lc_relation *relation,
                            lc_scope *out)
{
    lc_status status = lc_bind_table(cx, planner, relation, out);
    if (!status || !lc_error_is(cx, "TABLE_OR_VIEW_NOT_FOUND") || relation->names.count > 1)
        return status;
    const lc_environment *environment = planner->environment;
    lc_suggestion near = {relation->names.items[0]};
    for (const struct lc_cte_scope *ctes = planner->ctes; ctes; ctes = ctes->outer)
        for (size_t i = 0; i < ctes->count; i++)
            lc_suggest(&near, ctes->query->with.items[i].name);
    for (size_t i = 0; i < environment->input_count; i++)
        lc_suggest(&near, environment->inputs[i].name);
    environment->suggest_view(environment->session, &near);
    /* At no distance the name was found, and the missing table is inside its definition. */
    return near.distance ? lc_hint(cx, status, "Did you mean \"%s\"?", near.best) : status;
}

static lc_status bind_unnamed(lc_ctx *cx, lc_planner *planner, const lc_relation *relation,
                              lc_scope *out)
{
    if (relation->stream)
        return planner->environment->bind_table(cx, planner, relation, out);
    switch (relation->kind) {
    case LC_RELATION_TABLE: return bind_table(cx, planner, relation, out);
    case LC_RELATION_FUNCTION: return lc_bind_table_function(cx, planner, relation->function, out);
    case LC_RELATION_QUERY: return lc_bind_query(cx, planner, relation->query, out);
    case LC_RELATION_JOIN: return lc_bind_join(cx, planner, relation, out);
    case LC_RELATION_LATERAL_VIEW: return lc_bind_lateral_view(cx, planner, relation, out);
    case LC_RELATION_SAMPLE: return lc_bind_sample(cx, planner, relation, out);
    default: return lc_bind_pivot(cx, planner, relation, out);
    }
}

lc_status lc_bind_relation(lc_ctx *cx, lc_planner *planner, const lc_relation *relation,
                           lc_scope *out)
{
    *out = (lc_scope){0};
    TRY(lc_sql_locate(cx, bind_unnamed(cx, planner, relation, out), relation->at));
    if (!relation->alias || relation->kind == LC_RELATION_LATERAL_VIEW)
        return LC_OK;
    lc_names qualifier = {0};
    TRY(LC_ARENA_PUSH(cx, planner->table.arena, &qualifier, relation->alias));
    return lc_sql_locate(cx, lc_scope_rename(cx, out, qualifier, &relation->columns), relation->at);
}

lc_status lc_scope_schema(lc_ctx *cx, lc_planner *planner, const lc_scope *scope,
                          const lc_type **out)
{
    lc_fields fields = {0};
    for (size_t i = 0; i < scope->entries.count; i++) {
        const lc_scope_entry *entry = &scope->entries.items[i];
        TRY(LC_ARENA_PUSH(cx, planner->table.arena, &fields,
                          (lc_field){entry->name, planner->table.columns.items[entry->id].type}));
    }
    return lc_nested_type(cx, planner->table.arena, LC_STRUCT, fields.items, fields.count, out);
}

lc_status lc_plan_view_schema(lc_ctx *cx, lc_planner *planner, const lc_temp_view *view,
                              const lc_type **out)
{
    lc_scope scope;
    TRY(lc_bind_view(cx, planner, view, &scope));
    return lc_scope_schema(cx, planner, &scope, out);
}

lc_status lc_plan_scope(lc_ctx *cx, lc_planner *planner, const lc_scope *scope, lc_planned *out)
{
    TRY(lc_scope_schema(cx, planner, scope, &out->schema));
    out->root = scope->plan;
    return lc_optimize(cx, planner, &out->root);
}

lc_status lc_plan_query(lc_ctx *cx, lc_planner *planner, const lc_query *query, lc_planned *out)
{
    lc_scope scope;
    TRY(lc_bind_query(cx, planner, query, &scope));
    return lc_plan_scope(cx, planner, &scope, out);
}
