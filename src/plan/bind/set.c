/* set.c: VALUES, set operations and DISTINCT: rows that must agree on their types. */
#include "expr/cast.h"
#include "log/lengths.h"
#include "log/schema.h"
#include "plan/bind/generator.h"

static bool differ_only_in_names(const lc_type *a, const lc_type *b)
{
    if (!lc_is_nested(a) || a->kind != b->kind || a->field_count != b->field_count)
        return lc_type_equal(a, b);
    for (size_t i = 0; i < a->field_count; i++)
        if (!differ_only_in_names(a->fields[i].type, b->fields[i].type))
            return false;
    return true;
}

/* A column is a CHAR if it is the same CHAR in the first `inputs`, which its values come from. */
static lc_status keep_lengths(lc_ctx *cx, lc_column_table *table, const lc_plan *all, size_t inputs,
                              size_t column)
{
    const char *first = NULL, *metadata = NULL;
    for (size_t i = 0; i < inputs; i++) {
        const lc_expr *value = all->exprs.items[i * all->columns.count + column];
        const char *note = NULL;
        metadata =
            value->kind == LC_EXPR_COLUMN ? table->columns.items[value->index].metadata : NULL;
        if (metadata)
            TRY(lc_field_get(cx, table->arena, &table->columns.items[value->index], LC_LENGTH_KEY,
                             &note));
        if (!note || (first && strcmp(first, note) != 0))
            return LC_OK;
        first = note;
    }
    table->columns.items[all->columns.items[column]].metadata = metadata;
    return LC_OK;
}

/* Casts a table of expressions, held row after row, to one type for each column, and gives the
 * plan those columns. */
static lc_status unify(lc_ctx *cx, lc_planner *planner, lc_plan *plan, lc_scope *scope)
{
    lc_arena *arena = planner->table.arena;
    const lc_expr_settings *settings = &planner->environment->settings;
    size_t width = scope->entries.count;
    for (size_t column = 0; column < width; column++) {
        const lc_type *type = LC_TYPE(LC_VOID);
        for (size_t i = column; i < plan->exprs.count; i += width) {
            const lc_type *so_far = type, *own = plan->exprs.items[i]->type;
            TRY(lc_common_type(cx, arena, settings, so_far, own, &type));
            if (!type && plan->kind == LC_PLAN_UNION && differ_only_in_names(so_far, own))
                TRY(lc_comparison_type(cx, arena, settings, so_far, own, &type));
            if (!type)
                return LC_FAIL(cx, INCOMPATIBLE_COLUMN_TYPE, "column %zu holds both %s and %s",
                               column + 1, lc_type_name(cx, so_far).text,
                               lc_type_name(cx, own).text);
        }
        for (size_t i = column; i < plan->exprs.count; i += width)
            TRY(lc_expr_cast(cx, arena, settings, plan->exprs.items[i], type,
                             lc_cast_mode_of(settings), &plan->exprs.items[i]));
        lc_scope_entry *entry = &scope->entries.items[column];
        entry->qualifier = (lc_names){0};
        TRY(lc_column_new(cx, &planner->table, entry->name, type, &entry->id));
        TRY(LC_ARENA_PUSH(cx, arena, &plan->columns, entry->id));
    }
    scope->plan = plan;
    return LC_OK;
}

/* To Spark, (a, b) is only another spelling of struct(a, b), so either is a row of two values. */
static const lc_syntax_list *values_of(const lc_query *query, size_t row)
{
    const lc_syntax_list *given = &query->rows.items[row];
    const lc_syntax *first = given->items[0];
    bool is_struct = given->count == 1 && first->kind == LC_SYNTAX_CALL && !first->call &&
                     first->args.count && strcmp(first->text, "struct") == 0;
    return is_struct ? &first->args : given;
}

lc_status lc_bind_values(lc_ctx *cx, lc_planner *planner, const lc_query *query, lc_scope *out)
{
    lc_arena *arena = planner->table.arena;
    lc_binder binder = lc_planner_binder(planner);
    size_t width = values_of(query, 0)->count;
    lc_plan *plan;
    TRY(lc_plan_new(cx, arena, LC_PLAN_VALUES, NULL, &plan));
    plan->count = query->rows.count;
    for (size_t number = 0; number < plan->count; number++) {
        const lc_syntax_list *row = values_of(query, number);
        if (row->count != width)
            return LC_FAIL_AT(cx, row->items[0]->at, INVALID_INLINE_TABLE_NUM_COLUMNS_MISMATCH,
                              "this row has %zu values, but the first has %zu", row->count, width);
        for (size_t i = 0; i < width; i++) {
            const lc_syntax *node = row->items[i];
            const lc_expr *value;
            TRY(lc_bind(cx, &binder, node->kind == LC_SYNTAX_ALIAS ? node->args.items[0] : node,
                        &value));
            TRY(LC_ARENA_PUSH(cx, arena, &plan->exprs, value));
        }
    }
    for (size_t i = 0; i < width; i++) {
        const char *name;
        TRY(lc_arena_printf(cx, arena, &name, "col%zu", i + 1));
        TRY(lc_scope_add(cx, planner, out, name, 0));
    }
    lc_status status = unify(cx, planner, plan, out);
    if (status && LC_FAILED_WITH(cx, INCOMPATIBLE_COLUMN_TYPE))
        return LC_FAIL_AT(cx, query->at, INVALID_INLINE_TABLE, "in VALUES, %s", cx->error.message);
    return status;
}

static lc_status check_comparable(lc_ctx *cx, const char *name, const lc_type *type)
{
    if (lc_type_is_ordered(type))
        return LC_OK;
    lc_status status =
        LC_FAIL(cx, UNSUPPORTED_FEATURE, "rows cannot be compared, because \"%s\" is %s", name,
                lc_type_name(cx, type).text);
    return lc_type_contains(type, LC_MAP)
               ? LC_AS_CLASS(cx, UNSUPPORTED_FEATURE_SET_OPERATION_ON_MAP_TYPE, status)
               : status;
}

lc_status lc_bind_distinct(lc_ctx *cx, lc_planner *planner, lc_scope *scope)
{
    lc_arena *arena = planner->table.arena;
    TRY(lc_plan_new(cx, arena, LC_PLAN_AGGREGATE, scope->plan, &scope->plan));
    lc_plan *plan = scope->plan;
    for (size_t i = 0; i < scope->entries.count; i++) {
        lc_scope_entry *entry = &scope->entries.items[i];
        const lc_expr *key;
        TRY(lc_column_ref(cx, &planner->table, entry->id, &key));
        TRY(check_comparable(cx, entry->name, key->type));
        TRY(LC_ARENA_PUSH(cx, arena, &plan->exprs, key));
        TRY(lc_column_for(cx, &planner->table, entry->name, key, &entry->id));
        TRY(LC_ARENA_PUSH(cx, arena, &plan->made, entry->id));
    }
    plan->columns.count = 0;
    return lc_ids_append(cx, arena, &plan->columns, &plan->made);
}

static lc_status bind_union(lc_ctx *cx, lc_planner *planner, const lc_query *query, lc_scope *out)
{
    lc_arena *arena = planner->table.arena;
    lc_plan *plan;
    TRY(lc_plan_new(cx, arena, LC_PLAN_UNION, NULL, &plan));
    for (size_t i = 0; i < query->inputs.count; i++) {
        lc_scope input;
        TRY(lc_bind_query(cx, planner, query->inputs.items[i], &input));
        if (!i)
            *out = input;
        if (input.entries.count != out->entries.count)
            return LC_FAIL_AT(cx, query->inputs.items[i]->at, NUM_COLUMNS_MISMATCH,
                              "this query has %zu columns, but the first has %zu",
                              input.entries.count, out->entries.count);
        TRY(LC_ARENA_PUSH(cx, arena, &plan->inputs, input.plan));
        for (size_t column = 0; column < input.entries.count; column++) {
            const lc_expr *value;
            TRY(lc_column_ref(cx, &planner->table, input.entries.items[column].id, &value));
            TRY(LC_ARENA_PUSH(cx, arena, &plan->exprs, value));
        }
    }
    TRY(lc_sql_locate(cx, unify(cx, planner, plan, out), query->at));
    size_t inputs = query->kind == LC_QUERY_UNION ? query->inputs.count : 1;
    for (size_t column = 0; column < plan->columns.count; column++)
        TRY(keep_lengths(cx, &planner->table, plan, inputs, column));
    return LC_OK;
}

/* One input of a union by itself, cast to the common types. */
static lc_status take_input(lc_ctx *cx, lc_planner *planner, const lc_plan *all, size_t index,
                            lc_plan **out)
{
    size_t width = all->columns.count;
    *out = all->inputs.items[index];
    TRY(lc_plan_project(cx, planner->table.arena, out));
    for (size_t i = 0; i < width; i++) {
        lc_field column = planner->table.columns.items[all->columns.items[i]];
        size_t id = all->columns.items[i];
        TRY(check_comparable(cx, column.name, column.type));
        if (index)
            TRY(lc_column_new(cx, &planner->table, column.name, column.type, &id));
        TRY(LC_ARENA_PUSH(cx, planner->table.arena, &(*out)->exprs,
                          all->exprs.items[index * width + i]));
        TRY(LC_ARENA_PUSH(cx, planner->table.arena, &(*out)->columns, id));
    }
    return LC_OK;
}

static lc_status match_rows(lc_ctx *cx, lc_planner *planner, lc_join_type type, lc_plan *right,
                            lc_plan **plan)
{
    lc_exprs conjuncts = {0};
    const lc_expr *a, *b, *condition;
    for (size_t i = 0; i < right->columns.count; i++) {
        TRY(lc_column_ref(cx, &planner->table, (*plan)->columns.items[i], &a));
        TRY(lc_column_ref(cx, &planner->table, right->columns.items[i], &b));
        TRY(lc_expr_compare(cx, planner->table.arena, NULL, LC_SAME, a, b, &condition));
        TRY(LC_ARENA_PUSH(cx, planner->table.arena, &conjuncts, condition));
    }
    TRY(lc_expr_conjoin(cx, planner->table.arena, &conjuncts, &condition));
    return lc_plan_join(cx, planner->table.arena, type, right, condition, plan);
}

static lc_status join_inputs(lc_ctx *cx, lc_planner *planner, const lc_query *query, lc_scope *out)
{
    const lc_plan *all = out->plan;
    lc_join_type type = query->kind == LC_QUERY_EXCEPT ? LC_ANTI_JOIN : LC_SEMI_JOIN;
    TRY(take_input(cx, planner, all, 0, &out->plan));
    for (size_t i = 1; i < all->inputs.count; i++) {
        lc_plan *right;
        TRY(take_input(cx, planner, all, i, &right));
        TRY(match_rows(cx, planner, type, right, &out->plan));
        out->plan->columns.count = all->columns.count;
    }
    return LC_OK;
}

/* Gives a union one more column: the number of the input, or as `signs` 1 for the first and -1 for
 * the others. */
static lc_status tag_inputs(lc_ctx *cx, lc_planner *planner, lc_plan *all, bool signs,
                            const lc_expr **out)
{
    lc_arena *arena = planner->table.arena;
    size_t width = all->columns.count, id;
    lc_exprs values = {0};
    for (size_t input = 0; input < all->inputs.count; input++) {
        const lc_expr *tag;
        int64_t sign = input ? -1 : 1;
        for (size_t i = 0; i < width; i++)
            TRY(LC_ARENA_PUSH(cx, arena, &values, all->exprs.items[input * width + i]));
        TRY(lc_expr_integer(cx, arena, LC_TYPE(LC_INT), signs ? sign : (int64_t)input, &tag));
        TRY(LC_ARENA_PUSH(cx, arena, &values, tag));
    }
    all->exprs = values;
    TRY(lc_column_new(cx, &planner->table, "side", LC_TYPE(LC_INT), &id));
    TRY(LC_ARENA_PUSH(cx, arena, &all->columns, id));
    return lc_column_ref(cx, &planner->table, id, out);
}

static lc_status add_count(lc_ctx *cx, lc_planner *planner, lc_plan *groups, const char *function,
                           const lc_expr *argument, lc_exprs *counts)
{
    lc_arena *arena = planner->table.arena;
    lc_aggregate call = {lc_aggregate_find(function), planner->environment->settings};
    const lc_expr *count;
    size_t id;
    TRY(LC_ARENA_PUSH(cx, arena, &call.args, argument));
    TRY(lc_aggregate_bind(cx, arena, &call));
    TRY(LC_ARENA_PUSH(cx, arena, &groups->aggregates, call));
    TRY(lc_column_new(cx, &planner->table, "copies", LC_TYPE(LC_LONG), &id));
    TRY(LC_ARENA_PUSH(cx, arena, &groups->made, id));
    TRY(LC_ARENA_PUSH(cx, arena, &groups->columns, id));
    TRY(lc_column_ref(cx, &planner->table, id, &count));
    return LC_ARENA_PUSH(cx, arena, counts, count);
}

/* With ALL, one aggregation counts each distinct row's copies, and those that remain are made. */
static lc_status count_inputs(lc_ctx *cx, lc_planner *planner, const lc_query *query, lc_scope *out)
{
    lc_arena *arena = planner->table.arena;
    bool subtracts = query->kind == LC_QUERY_EXCEPT;
    const lc_expr *tag, *copies = NULL;
    lc_exprs counts = {0};
    TRY(tag_inputs(cx, planner, out->plan, subtracts, &tag));
    TRY(lc_bind_distinct(cx, planner, out));
    if (subtracts) {
        TRY(add_count(cx, planner, out->plan, "sum", tag, &counts));
        copies = counts.items[0];
    }
    for (size_t i = 0; !subtracts && i < query->inputs.count; i++) {
        const lc_expr *number, *is_own;
        TRY(lc_expr_integer(cx, arena, LC_TYPE(LC_INT), (int64_t)i, &number));
        TRY(lc_expr_compare(cx, arena, NULL, LC_SAME, tag, number, &is_own));
        TRY(add_count(cx, planner, out->plan, "count_if", is_own, &counts));
    }
    if (!subtracts)
        TRY(lc_expr_call(cx, arena, NULL, "least", counts.items, counts.count, &copies));
    TRY(lc_plan_repeat(cx, planner, copies, &out->plan));
    out->plan->columns.count = out->entries.count; /* without the counts */
    return LC_OK;
}

lc_status lc_bind_set_operation(lc_ctx *cx, lc_planner *planner, const lc_query *query,
                                lc_scope *out)
{
    TRY(bind_union(cx, planner, query, out));
    if (query->kind != LC_QUERY_UNION)
        TRY(lc_sql_locate(cx, (query->all ? count_inputs : join_inputs)(cx, planner, query, out),
                          query->at));
    return query->all ? LC_OK : lc_bind_distinct(cx, planner, out);
}
