/* plan.c: making plans and visiting their expressions. */
#include "plan/plan.h"

#include "plan/errors.h"

enum { DEEPEST_PLAN = 600 };

lc_status lc_column_new(lc_ctx *cx, lc_column_table *table, const char *name, const lc_type *type,
                        size_t *id)
{
    *id = table->columns.count;
    return LC_ARENA_PUSH(cx, table->arena, &table->columns, (lc_field){name, type});
}

lc_status lc_column_for(lc_ctx *cx, lc_column_table *table, const char *name, const lc_expr *value,
                        size_t *id)
{
    TRY(lc_column_new(cx, table, name, value->type, id));
    if (value->kind == LC_EXPR_COLUMN)
        table->columns.items[*id].metadata = table->columns.items[value->index].metadata;
    return LC_OK;
}

lc_status lc_column_ref(lc_ctx *cx, lc_column_table *table, size_t id, const lc_expr **out)
{
    const lc_field *column = &table->columns.items[id];
    return lc_expr_column(cx, table->arena, id, column->name, column->type, out);
}

lc_status lc_columns_schema(lc_ctx *cx, lc_column_table *table, const lc_ids *ids,
                            const lc_type **out)
{
    lc_field *fields;
    TRY(LC_NEW(cx, table->arena, ids->count, &fields));
    for (size_t i = 0; i < ids->count; i++)
        fields[i] = table->columns.items[ids->items[i]];
    return lc_nested_type(cx, table->arena, LC_STRUCT, fields, ids->count, out);
}

ptrdiff_t lc_ids_find(const lc_ids *ids, size_t id)
{
    /* The columns of a wide table are numbered in a row. */
    if (ids->count > LC_FEW_NAMES && id - ids->items[0] < ids->count &&
        ids->items[id - ids->items[0]] == id)
        return (ptrdiff_t)(id - ids->items[0]);
    for (size_t i = 0; i < ids->count; i++)
        if (ids->items[i] == id)
            return (ptrdiff_t)i;
    return -1;
}

lc_status lc_ids_append(lc_ctx *cx, lc_arena *arena, lc_ids *to, const lc_ids *from)
{
    for (size_t i = 0; i < from->count; i++)
        TRY(LC_ARENA_PUSH(cx, arena, to, from->items[i]));
    return LC_OK;
}

lc_status lc_plan_new(lc_ctx *cx, lc_arena *arena, lc_plan_kind kind, lc_plan *input, lc_plan **out)
{
    lc_plan *plan;
    TRY(LC_NEW(cx, arena, 1, &plan));
    plan->kind = kind;
    if (input) {
        TRY(LC_ARENA_PUSH(cx, arena, &plan->inputs, input));
        TRY(lc_ids_append(cx, arena, &plan->columns, &input->columns));
    }
    *out = plan;
    return LC_OK;
}

lc_status lc_plan_filter(lc_ctx *cx, lc_arena *arena, const lc_expr *condition, lc_plan **plan)
{
    if (!condition || lc_expr_is_true(condition))
        return LC_OK;
    TRY(lc_plan_new(cx, arena, LC_PLAN_FILTER, *plan, plan));
    (*plan)->condition = condition;
    return LC_OK;
}

lc_status lc_plan_project(lc_ctx *cx, lc_arena *arena, lc_plan **plan)
{
    TRY(lc_plan_new(cx, arena, LC_PLAN_PROJECT, *plan, plan));
    (*plan)->columns.count = 0;
    return LC_OK;
}

lc_status lc_project_add(lc_ctx *cx, lc_column_table *table, lc_plan *project, const char *name,
                         const lc_expr *value, size_t *id)
{
    size_t own = value->index;
    if (value->kind != LC_EXPR_COLUMN)
        TRY(lc_column_new(cx, table, name, value->type, &own));
    if (id)
        *id = own;
    TRY(LC_ARENA_PUSH(cx, table->arena, &project->exprs, value));
    return LC_ARENA_PUSH(cx, table->arena, &project->columns, own);
}

lc_status lc_project_pass(lc_ctx *cx, lc_column_table *table, lc_plan *project, const lc_ids *ids)
{
    for (size_t i = 0; i < ids->count; i++) {
        const lc_expr *column;
        TRY(lc_column_ref(cx, table, ids->items[i], &column));
        TRY(lc_project_add(cx, table, project, column->name, column, NULL));
    }
    return LC_OK;
}

lc_status lc_plan_join(lc_ctx *cx, lc_arena *arena, lc_join_type type, lc_plan *right,
                       const lc_expr *condition, lc_plan **plan)
{
    TRY(lc_plan_new(cx, arena, LC_PLAN_JOIN, *plan, plan));
    (*plan)->join = type;
    (*plan)->condition = condition;
    TRY(LC_ARENA_PUSH(cx, arena, &(*plan)->inputs, right));
    return lc_join_has_pairs(type) ? lc_ids_append(cx, arena, &(*plan)->columns, &right->columns)
                                   : LC_OK;
}

static lc_status refer_to_all(lc_ctx *cx, lc_column_table *table, const lc_ids *ids, lc_exprs *list)
{
    for (size_t i = 0; i < ids->count; i++) {
        TRY(LC_ARENA_PUSH(cx, table->arena, list, NULL));
        TRY(lc_column_ref(cx, table, ids->items[i], &list->items[list->count - 1]));
    }
    return LC_OK;
}

lc_status lc_plan_number(lc_ctx *cx, lc_column_table *table, const lc_ids *keys, lc_plan **plan,
                         const lc_expr **number)
{
    size_t id;
    TRY(lc_plan_new(cx, table->arena, LC_PLAN_NUMBER, *plan, plan));
    TRY(refer_to_all(cx, table, keys, &(*plan)->exprs));
    TRY(lc_column_new(cx, table, "number", LC_TYPE(LC_LONG), &id));
    TRY(LC_ARENA_PUSH(cx, table->arena, &(*plan)->made, id));
    TRY(LC_ARENA_PUSH(cx, table->arena, &(*plan)->columns, id));
    return lc_column_ref(cx, table, id, number);
}

static lc_status read_shared(lc_ctx *cx, lc_column_table *table, lc_shared_rows *shared,
                             lc_ids columns, lc_plan *out)
{
    *out = (lc_plan){LC_PLAN_SHARED, .shared = shared};
    TRY(lc_ids_append(cx, table->arena, &out->columns, &columns));
    return refer_to_all(cx, table, &columns, &out->exprs);
}

static bool reads_level(const lc_plan *plan)
{
    for (size_t i = 0; i < plan->inputs.count - (plan->kind == LC_PLAN_RECURSION); i++)
        if (reads_level(plan->inputs.items[i]))
            return true;
    return plan->shared && plan->shared->is_level;
}

lc_status lc_plan_share(lc_ctx *cx, lc_column_table *table, lc_plan *plan, lc_plan **second)
{
    lc_shared_rows *shared = plan->shared;
    if (!shared && reads_level(plan))
        return LC_FAIL(cx, UNSUPPORTED_FEATURE,
                       "the step of a recursive query would need one of its results twice");
    if (!shared) {
        TRY(LC_NEW(cx, table->arena, 1, &shared));
        TRY(LC_NEW(cx, table->arena, 1, &shared->plan));
        *shared->plan = *plan;
        TRY(read_shared(cx, table, shared, plan->columns, plan));
    }
    TRY(LC_NEW(cx, table->arena, 1, second));
    TRY(read_shared(cx, table, shared, plan->columns, *second));
    for (size_t i = 0; i < plan->exprs.count; i++)
        (*second)->exprs.items[i] = plan->exprs.items[i];
    return LC_OK;
}

/* Inlined into itself, it would take a large frame. */
__attribute__((noinline)) static bool is_within(const lc_plan *plan, size_t depth)
{
    for (size_t i = 0; depth && i < plan->inputs.count; i++)
        if (!is_within(plan->inputs.items[i], depth - 1))
            return false;
    return depth > 0;
}

lc_status lc_plan_check_depth(lc_ctx *cx, const lc_plan *plan)
{
    if (is_within(plan, DEEPEST_PLAN))
        return LC_OK;
    return LC_FAIL(cx, LIMIT_EXCEEDED, "the query's joins and subqueries are over %d steps deep",
                   DEEPEST_PLAN);
}

lc_status lc_condition_add(lc_ctx *cx, lc_arena *arena, const lc_expr *conjunct,
                           const lc_expr **condition)
{
    lc_exprs all = {0};
    TRY(lc_expr_conjuncts(cx, arena, *condition, &all));
    TRY(lc_expr_conjuncts(cx, arena, conjunct, &all));
    return lc_expr_conjoin(cx, arena, &all, condition);
}

static lc_status each_of(lc_ctx *cx, lc_exprs *exprs, const lc_expr **optional, lc_slot_fn *visit,
                         void *state)
{
    for (size_t i = 0; i < exprs->count; i++)
        TRY(visit(cx, state, &exprs->items[i]));
    return *optional ? visit(cx, state, optional) : LC_OK;
}

lc_status lc_plan_each_expr(lc_ctx *cx, lc_plan *plan, lc_slot_fn *visit, void *state)
{
    TRY(each_of(cx, &plan->exprs, &plan->condition, visit, state));
    TRY(each_of(cx, &plan->arguments, &(const lc_expr *){NULL}, visit, state));
    for (size_t i = 0; i < plan->aggregates.count; i++)
        TRY(each_of(cx, &plan->aggregates.items[i].args, &plan->aggregates.items[i].filter, visit,
                    state));
    return LC_OK;
}
