/* bind.c: the query of a DELETE, UPDATE or MERGE, and the conditions of its clauses. */
#include "command/dml/dml.h"
#include "plan/optimize/optimize.h"
#include "plan/reads.h"
#include "store/location.h"

lc_status lc_dml_unresolved(lc_ctx *cx, const lc_dml *dml, lc_status status)
{
    if (status && dml->kind == LC_STATEMENT_MERGE && lc_error_is(cx, "UNRESOLVED_COLUMN"))
        cx->error.cause = &lc_class_DELTA_MERGE_UNRESOLVED_EXPRESSION;
    return status;
}

lc_status lc_dml_bind_expression(lc_ctx *cx, const lc_dml *dml, const lc_scope *scope,
                                 const lc_syntax *node, const char *keyword,
                                 lc_subqueries *subqueries, const lc_expr **out)
{
    lc_status status = lc_bind_over_rows(cx, dml->planner, scope, node, keyword, subqueries, out);
    if (!status || !LC_FAILED_WITH(cx, INVALID_WHERE_CONDITION))
        return lc_dml_unresolved(cx, dml, status);
    lc_set_error(cx,
                 keyword ? &lc_class_DELTA_AGGREGATION_NOT_SUPPORTED
                         : &lc_class_UNSUPPORTED_EXPR_FOR_OPERATOR,
                 "an aggregate cannot be used where rows are changed one by one");
    return lc_hint(cx, lc_sql_locate(cx, status, node->at), "Compute it in a subquery.");
}

/* For the history: as it was written, or else with the values of its parameters. */
static lc_status condition_text(lc_ctx *cx, const lc_dml *dml, const char *written,
                                const lc_expr *bound, const char **out)
{
    *out = written;
    if (!bound && !written)
        return LC_OK;
    SCOPED(lc_bytes) text = lc_bytes_make(cx);
    if (written)
        lc_bytes_add_text(&text, written);
    else
        lc_expr_print(&text, bound);
    TRY(lc_bytes_keep(cx, &text, dml->planner->table.arena, out));
    if (strcasestr(*out, "read_files") || strchr(*out, '`')) /* it may read from a signed URL */
        lc_location_redact((char *)*out);
    return LC_OK;
}

/* ---- The two sides ---- */

static lc_status qualify_target(lc_ctx *cx, lc_dml *dml, const lc_table_place *place)
{
    lc_arena *arena = dml->planner->table.arena;
    lc_names qualifier = {0};
    if (dml->qualifier.count) {
        qualifier = dml->qualifier;
    } else if (dml->syntax->alias) {
        TRY(LC_ARENA_PUSH(cx, arena, &qualifier, dml->syntax->alias));
    } else if (place->catalog && dml->statement->name.count < 3) {
        TRY(LC_ARENA_PUSH(cx, arena, &qualifier, place->entry.schema));
        TRY(LC_ARENA_PUSH(cx, arena, &qualifier, place->entry.name));
    } else {
        qualifier = dml->statement->name;
    }
    dml->qualifier = qualifier;
    return lc_scope_rename(cx, &dml->target, qualifier, &(lc_names){0});
}

static lc_status bind_target(lc_ctx *cx, lc_dml *dml, const lc_table_place *place)
{
    lc_planner *planner = dml->planner;
    const lc_snapshot *base = dml->edit->base;
    SCOPED_BLOCK lc_dataset *dataset = NULL;
    TRY(lc_dataset_addressed(cx, base, &dataset));
    TRY(lc_arena_hold(cx, planner->table.arena, dataset));
    lc_scan_target target = {.dataset = dataset};
    TRY(lc_arena_printf(cx, planner->table.arena, &target.label, "delta.`%s` version %lld",
                        base->location, (long long)base->version));
    TRY(lc_bind_scan(cx, planner, target, &dml->target));
    dml->scan = dml->target.plan->target;

    /* The address has no name. _metadata, if it follows, takes its entry. */
    lc_scope_entry *address = &dml->target.entries.items[base->definition->schema->field_count];
    planner->table.columns.items[address->id].name = LC_ADDRESS_COLUMN;
    TRY(lc_column_ref(cx, &planner->table, address->id, &dml->address));
    *address = dml->target.entries.items[--dml->target.entries.count];
    return qualify_target(cx, dml, place);
}

/* The source is a shared plan, so that the optimizer leaves it in one piece, to be read first. */
static lc_status bind_source(lc_ctx *cx, lc_dml *dml)
{
    lc_column_table *table = &dml->planner->table;
    lc_plan *second;
    TRY(lc_bind_relation(cx, dml->planner, dml->syntax->source, &dml->source));
    lc_ids columns = {0};
    for (size_t i = 0; i < dml->source.entries.count; i++)
        if (lc_ids_find(&columns, dml->source.entries.items[i].id) < 0)
            TRY(LC_ARENA_PUSH(cx, table->arena, &columns, dml->source.entries.items[i].id));
    TRY(lc_plan_project(cx, table->arena, &dml->source.plan));
    TRY(lc_project_pass(cx, table, dml->source.plan, &columns));
    TRY(lc_plan_share(cx, table, dml->source.plan, &second));
    dml->spool = second->shared;
    return LC_OK;
}

static lc_status both_sides(lc_ctx *cx, const lc_dml *dml, lc_scope *out)
{
    const lc_scope *sides[] = {&dml->target, &dml->source};
    for (size_t side = 0; side < LC_COUNT(sides); side++)
        for (size_t i = 0; i < sides[side]->entries.count; i++)
            TRY(LC_ARENA_PUSH(cx, dml->planner->table.arena, &out->entries,
                              sides[side]->entries.items[i]));
    return LC_OK;
}

/* ---- The join ---- */

/* Each subquery of ON is joined to the side that it reads. */
static lc_status place_subqueries(lc_ctx *cx, lc_dml *dml, const lc_subqueries *subqueries)
{
    for (size_t i = 0; i < subqueries->count; i++) {
        lc_plan *join = subqueries->items[i];
        bool reads_source = lc_node_reads_any(join, &dml->source.plan->columns);
        if (reads_source && lc_node_reads_any(join, &dml->target.plan->columns))
            return LC_FAIL_AT(cx, dml->syntax->condition->at,
                              UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY,
                              "a subquery in ON cannot use both the source and the target");
        TRY(lc_subquery_attach(cx, dml->planner->table.arena, join,
                               reads_source ? &dml->source.plan : &dml->target.plan));
    }
    return LC_OK;
}

/* Gives the source a column that is never NULL, unless the join has found no row of it. */
static lc_status mark_source(lc_ctx *cx, lc_dml *dml, const lc_expr **mark)
{
    lc_column_table *table = &dml->planner->table;
    lc_ids columns = dml->source.plan->columns;
    size_t id;
    TRY(lc_plan_project(cx, table->arena, &dml->source.plan));
    TRY(lc_project_pass(cx, table, dml->source.plan, &columns));
    TRY(lc_expr_integer(cx, table->arena, LC_TYPE(LC_BOOLEAN), true, mark));
    TRY(lc_project_add(cx, table, dml->source.plan, "in_source", *mark, &id));
    return lc_column_ref(cx, table, id, mark);
}

static lc_status tell_kinds_apart(lc_ctx *cx, lc_dml *dml)
{
    lc_arena *arena = dml->planner->table.arena;
    const lc_expr *present[LC_WHEN_COUNT] = {[LC_WHEN_NOT_MATCHED] = dml->address}, *test;
    if (dml->has[LC_WHEN_NOT_MATCHED_BY_SOURCE])
        TRY(mark_source(cx, dml, &present[LC_WHEN_NOT_MATCHED_BY_SOURCE]));
    for (lc_when when = LC_WHEN_NOT_MATCHED; when < LC_WHEN_COUNT; when++) {
        if (!dml->has[when])
            continue;
        TRY(lc_expr_is_null(cx, arena, present[when], &dml->is_when[when]));
        TRY(lc_expr_not(cx, arena, dml->is_when[when], &test));
        TRY(lc_condition_add(cx, arena, test, &dml->is_when[LC_WHEN_MATCHED]));
    }
    return LC_OK;
}

static lc_status join_sides(lc_ctx *cx, lc_dml *dml)
{
    bool keeps_source = dml->has[LC_WHEN_NOT_MATCHED];
    bool keeps_target = dml->has[LC_WHEN_NOT_MATCHED_BY_SOURCE];
    lc_join_type type = keeps_source && keeps_target   ? LC_FULL_JOIN
                        : keeps_source || keeps_target ? LC_LEFT_JOIN
                                                       : LC_INNER_JOIN;
    if (lc_dml_only_inserts(dml)) {
        type = LC_ANTI_JOIN;
        dml->address = NULL;
    } else {
        TRY(tell_kinds_apart(cx, dml));
    }
    dml->root = keeps_source ? dml->source.plan : dml->target.plan;
    return lc_plan_join(cx, dml->planner->table.arena, type,
                        keeps_source ? dml->target.plan : dml->source.plan, dml->condition,
                        &dml->root);
}

static lc_status bind_rows(lc_ctx *cx, lc_dml *dml, const lc_scope *both)
{
    const lc_dml_syntax *syntax = dml->syntax;
    lc_arena *arena = dml->planner->table.arena;
    lc_subqueries subqueries = {0};
    if (syntax->condition)
        TRY(lc_dml_bind_expression(cx, dml, both, syntax->condition,
                                   syntax->source ? "ON" : "WHERE", &subqueries, &dml->condition));
    TRY(condition_text(cx, dml, syntax->condition_text, dml->condition, &dml->condition_text));
    if (!syntax->source) {
        dml->root = dml->target.plan;
        TRY(lc_subqueries_attach(cx, dml->planner, &subqueries, &dml->root));
        return lc_plan_filter(cx, arena, dml->condition, &dml->root);
    }
    if (dml->condition->is_volatile)
        return LC_FAIL_AT(cx, syntax->condition->at, DELTA_NON_DETERMINISTIC_FUNCTION_NOT_SUPPORTED,
                          "the ON of a MERGE cannot use a random value");
    TRY(lc_dml_pad_keys(cx, dml));
    for (size_t i = 0; i < dml->edit->base->definition->schema->field_count; i++)
        if (lc_reads_any(dml->condition, &(lc_ids){&(size_t){dml->scan->first_id + i}, 1}))
            TRY(LC_ARENA_PUSH(cx, arena, &dml->keys, i));
    TRY(place_subqueries(cx, dml, &subqueries));
    return join_sides(cx, dml);
}

/* ---- Clauses ---- */

static lc_status bind_clause(lc_ctx *cx, lc_dml *dml, const lc_scope *scope,
                             const lc_when_syntax *syntax)
{
    lc_dml_clause clause = {syntax};
    lc_subqueries subqueries = {0};
    if (syntax->condition)
        TRY(lc_dml_bind_expression(cx, dml, scope, syntax->condition, "WHEN", &subqueries,
                                   &clause.condition));
    TRY(condition_text(cx, dml, syntax->condition_text, clause.condition, &clause.condition_text));
    TRY(lc_dml_bind_assignments(cx, dml, scope, &subqueries, &clause));
    TRY(lc_subqueries_attach(cx, dml->planner, &subqueries, &dml->root));
    return LC_ARENA_PUSH(cx, dml->planner->table.arena, &dml->clauses, clause);
}

/* Which rows of the target some NOT MATCHED BY SOURCE clause could take, by their own values. */
static lc_status find_needed_unmatched(lc_ctx *cx, lc_dml *dml)
{
    lc_arena *arena = dml->planner->table.arena;
    lc_exprs options = {0};
    for (size_t i = 0; i < dml->clauses.count; i++) {
        const lc_expr *own;
        if (dml->clauses.items[i].syntax->when != LC_WHEN_NOT_MATCHED_BY_SOURCE)
            continue;
        TRY(lc_table_conjuncts(cx, arena, dml->scan, dml->clauses.items[i].condition, &own));
        if (!own)
            return lc_expr_integer(cx, arena, LC_TYPE(LC_BOOLEAN), true, &dml->needed_unmatched);
        TRY(LC_ARENA_PUSH(cx, arena, &options, own));
    }
    return lc_expr_junction(cx, arena, LC_EXPR_OR, options.items, options.count,
                            &dml->needed_unmatched);
}

static lc_status bind_all(lc_ctx *cx, void *state)
{
    lc_dml *dml = state;
    lc_scope both = {0};
    const lc_scope *scopes[LC_WHEN_COUNT] = {&both, &dml->source, &dml->target};
    if (dml->syntax->source)
        TRY(bind_source(cx, dml));
    TRY(both_sides(cx, dml, &both));
    TRY(lc_scope_index(cx, dml->planner, &dml->target));
    TRY(lc_scope_index(cx, dml->planner, &dml->source));
    TRY(lc_scope_index(cx, dml->planner, &both));
    TRY(bind_rows(cx, dml, &both));
    for (size_t i = 0; i < dml->syntax->clauses.count; i++) {
        const lc_when_syntax *clause = &dml->syntax->clauses.items[i];
        TRY(bind_clause(cx, dml, scopes[clause->when], clause));
    }
    return find_needed_unmatched(cx, dml);
}

lc_status lc_dml_bind(lc_ctx *cx, lc_dml *dml, const lc_table_place *place)
{
    for (size_t i = 0; i < dml->syntax->clauses.count; i++)
        dml->has[dml->syntax->clauses.items[i].when] = true;
    dml->planner->cte_uses.count = 0; /* an earlier attempt's */
    TRY(bind_target(cx, dml, place));
    TRY(lc_bind_under(cx, dml->planner, dml->syntax->with, bind_all, dml));
    if (dml->evolves)
        TRY(lc_dml_evolve(cx, dml));
    return lc_dml_align(cx, dml);
}

/* ---- The query's columns ---- */

static lc_status each_expr(lc_ctx *cx, lc_dml *dml, lc_slot_fn *visit, void *state)
{
    TRY(visit(cx, state, &dml->address));
    for (lc_when when = 0; when < LC_WHEN_COUNT; when++)
        TRY(visit(cx, state, &dml->is_when[when]));
    for (size_t i = 0; i < dml->clauses.count; i++) {
        lc_dml_clause *clause = &dml->clauses.items[i];
        TRY(visit(cx, state, &clause->condition));
        for (size_t j = 0; j < clause->values.count; j++)
            TRY(visit(cx, state, &clause->values.items[j]));
    }
    return LC_OK;
}

typedef struct {
    lc_arena *arena;
    bool *is_read;     /* by id */
    size_t *positions; /* likewise */
} layout;

static lc_status mark_columns(lc_ctx *cx, void *state, const lc_expr **slot)
{
    (void)cx;
    if (*slot)
        lc_expr_mark_columns(*slot, ((layout *)state)->is_read);
    return LC_OK;
}

static lc_status place_columns(lc_ctx *cx, void *state, const lc_expr **slot)
{
    const layout *self = state;
    return *slot ? lc_expr_remap(cx, self->arena, *slot, self->positions, slot) : LC_OK;
}

lc_status lc_dml_optimize(lc_ctx *cx, lc_dml *dml)
{
    lc_column_table *table = &dml->planner->table;
    layout self = {table->arena};
    lc_ids read = {0};
    TRY(LC_NEW(cx, table->arena, table->columns.count, &self.is_read));
    TRY(LC_NEW(cx, table->arena, table->columns.count, &self.positions));
    TRY(each_expr(cx, dml, mark_columns, &self));
    for (size_t id = 0; id < table->columns.count; id++) {
        self.positions[id] = read.count;
        if (self.is_read[id])
            TRY(LC_ARENA_PUSH(cx, table->arena, &read, id));
    }
    TRY(each_expr(cx, dml, place_columns, &self));
    TRY(lc_plan_project(cx, table->arena, &dml->root));
    TRY(lc_project_pass(cx, table, dml->root, &read));
    TRY(lc_dml_find_own_scans(cx, dml));
    return lc_optimize(cx, dml->planner, &dml->root);
}
