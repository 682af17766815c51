/* assignments.c: what SET, INSERT and * assign to, and the columns that this adds to the table. */
#include "command/dml/dml.h"
#include "log/stored.h"
#include "table/write/row_rules.h"

static lc_status append(lc_ctx *cx, const lc_dml *dml, lc_assignment assignment,
                        lc_dml_clause *clause)
{
    lc_arena *arena = dml->planner->table.arena;
    TRY(lc_lookup_add(cx, arena, &clause->by_column, lc_name_hash(assignment.path.items[0])));
    return LC_ARENA_PUSH(cx, arena, &clause->assignments, assignment);
}

static lc_status add_assignment(lc_ctx *cx, const lc_dml *dml, lc_position at, const char *column,
                                const lc_expr *value, lc_dml_clause *clause)
{
    lc_assignment assignment = {at, .value = value};
    TRY(LC_ARENA_PUSH(cx, dml->planner->table.arena, &assignment.path, column));
    return append(cx, dml, assignment, clause);
}

static lc_status find_column(lc_ctx *cx, const lc_dml *dml, const lc_scope *scope, const char *name,
                             const lc_expr **out)
{
    size_t used;
    return lc_scope_find(cx, dml->planner, scope, &(lc_names){&name, 1}, &used, out);
}

static lc_status check_except(lc_ctx *cx, const lc_dml *dml, const lc_names *except)
{
    for (size_t i = 0; i < except->count; i++) {
        const lc_expr *column;
        TRY(find_column(cx, dml, &dml->target, except->items[i], &column));
        if (!column)
            TRY(find_column(cx, dml, &dml->source, except->items[i], &column));
        if (!column)
            return lc_scope_unresolved(cx, &dml->target, &(lc_names){&except->items[i], 1});
    }
    return LC_OK;
}

/* Every column of the target, or with schema evolution every column of the source. */
static lc_status expand_star(lc_ctx *cx, const lc_dml *dml, lc_dml_clause *clause)
{
    const lc_when_syntax *syntax = clause->syntax;
    const lc_scope *listed = dml->evolves ? &dml->source : &dml->target;
    TRY(check_except(cx, dml, &syntax->except));
    for (size_t i = 0; i < listed->entries.count; i++) {
        const char *name = listed->entries.items[i].name;
        const lc_expr *value;
        bool is_computed = false;
        if (listed->entries.items[i].hidden || lc_names_have(&syntax->except, name))
            continue;
        TRY(find_column(cx, dml, &dml->source, name, &value));
        if (!value) /* so these are the target's, in the table's order */
            TRY(lc_column_is_computed(cx, &dml->edit->base->definition->schema->fields[i],
                                      &is_computed));
        if (is_computed)
            continue;
        if (!value)
            return lc_hint(cx,
                           LC_FAIL(cx, DELTA_MERGE_UNRESOLVED_EXPRESSION,
                                   "* assigns every column, but the source has no \"%s\"", name),
                           "List the columns, or leave this one out with * EXCEPT (%s).", name);
        TRY(add_assignment(cx, dml, syntax->at, name, value, clause));
    }
    return LC_OK;
}

static lc_names names_from(const lc_names *names, size_t first)
{
    return (lc_names){names->items + first, names->count - first};
}

/* A path into an array or a map is refused later. */
static lc_status check_fields(lc_ctx *cx, const lc_type *type, const lc_names *path)
{
    for (size_t i = 1; i < path->count && type->kind != LC_ARRAY && type->kind != LC_MAP; i++) {
        if (type->kind != LC_STRUCT)
            return LC_FAIL(cx, INVALID_EXTRACT_BASE_FIELD_TYPE, "\"%s\" is %s, which has no fields",
                           path->items[i - 1], lc_type_name(cx, type).text);
        ptrdiff_t index = lc_type_find(type, path->items[i]);
        if (index < 0)
            return LC_FAIL(cx, FIELD_NOT_FOUND, "\"%s\" has no field \"%s\": it is %s",
                           path->items[i - 1], path->items[i], lc_type_name(cx, type).text);
        type = type->fields[index].type;
    }
    return LC_OK;
}

/* How many of the names are the target's own, before a column that it does not have yet. */
static size_t qualifier_length(const lc_dml *dml, const lc_names *names)
{
    const lc_names *qualifier = &dml->target.entries.items[0].qualifier;
    return names->count > 1 &&
           lc_name_equal(names->items[0], qualifier->items[qualifier->count - 1]);
}

/* The path without a table's name. With schema evolution, it may be one that only the source has.
 */
static lc_status resolve_path(lc_ctx *cx, const lc_dml *dml, const lc_names *names, lc_names *path)
{
    const lc_expr *column, *incoming = NULL;
    size_t used = 1;
    TRY(lc_scope_find(cx, dml->planner, &dml->target, names, &used, &column));
    if (column && lc_type_find(dml->edit->base->definition->schema, column->name) < 0)
        column = NULL; /* _metadata */
    *path = names_from(names, column ? used - 1 : qualifier_length(dml, names));
    if (dml->evolves)
        TRY(find_column(cx, dml, &dml->source, path->items[0], &incoming));
    if (incoming && (!column || check_fields(cx, column->type, path)))
        column = incoming;
    return column ? check_fields(cx, column->type, path)
                  : lc_scope_unresolved(cx, &dml->target, names);
}

static lc_status bind_value(lc_ctx *cx, const lc_dml *dml, const lc_scope *scope,
                            const lc_syntax *node, lc_subqueries *subqueries, const lc_expr **out)
{
    if (node->kind == LC_SYNTAX_NAME && node->names.count == 1 &&
        lc_name_equal(node->names.items[0], "default"))
        return find_column(cx, dml, scope, "default", out);
    return lc_dml_bind_expression(cx, dml, scope, node, NULL, subqueries, out);
}

static lc_status bind_listed(lc_ctx *cx, const lc_dml *dml, const lc_scope *scope,
                             lc_subqueries *subqueries, lc_dml_clause *clause)
{
    const lc_when_syntax *syntax = clause->syntax;
    const lc_type *table = dml->edit->base->definition->schema;
    for (size_t i = 0; i < syntax->assignments.count; i++) {
        const lc_assignment_syntax *given = &syntax->assignments.items[i];
        lc_assignment assignment = {given->at, .given = given->value};
        if (!given->path.count && syntax->assignments.count != table->field_count)
            return LC_FAIL(cx, INSERT_COLUMN_ARITY_MISMATCH,
                           "INSERT has %zu columns to fill, but is given %zu", table->field_count,
                           syntax->assignments.count);
        TRY(bind_value(cx, dml, scope, given->value, subqueries, &assignment.value));
        if (!given->path.count) {
            TRY(add_assignment(cx, dml, given->at, table->fields[i].name, assignment.value,
                               clause));
            continue;
        }
        TRY(lc_sql_locate(cx, resolve_path(cx, dml, &given->path, &assignment.path), given->at));
        TRY(append(cx, dml, assignment, clause));
    }
    return LC_OK;
}

lc_status lc_dml_bind_assignments(lc_ctx *cx, lc_dml *dml, const lc_scope *scope,
                                  lc_subqueries *subqueries, lc_dml_clause *clause)
{
    lc_status status = clause->syntax->is_star ? expand_star(cx, dml, clause)
                                               : bind_listed(cx, dml, scope, subqueries, clause);
    return lc_sql_locate(cx, lc_dml_unresolved(cx, dml, status), clause->syntax->at);
}

/* ---- Schema evolution ---- */

typedef enum { UNASSIGNED, PARTLY_ASSIGNED, ASSIGNED } coverage;

static coverage coverage_of(const lc_dml *dml, const lc_names *path)
{
    coverage most = UNASSIGNED;
    for (size_t i = 0; i < dml->clauses.count; i++) {
        const lc_dml_clause *clause = &dml->clauses.items[i];
        if (clause->syntax->when == LC_WHEN_NOT_MATCHED_BY_SOURCE)
            continue;
        LC_FOR_NAMED (j, &clause->by_column, path->items[0], clause->assignments.count) {
            const lc_names *assigned = &clause->assignments.items[j].path;
            size_t same = 0;
            while (same < LC_MIN(path->count, assigned->count) &&
                   lc_name_equal(path->items[same], assigned->items[same]))
                same++;
            if (same == assigned->count)
                return ASSIGNED;
            if (same == path->count)
                most = PARTLY_ASSIGNED;
        }
    }
    return most;
}

/* Narrows a struct, which is at `path` in the source, to the fields that are assigned. */
static lc_status keep_assigned(lc_ctx *cx, const lc_dml *dml, lc_names *path, const lc_type **type)
{
    lc_arena *arena = dml->planner->table.arena;
    lc_fields kept = {0};
    for (size_t i = 0; i < (*type)->field_count; i++) {
        lc_field field = {(*type)->fields[i].name, (*type)->fields[i].type};
        TRY(LC_ARENA_PUSH(cx, arena, path, field.name));
        coverage assigned = coverage_of(dml, path);
        if (assigned == PARTLY_ASSIGNED && field.type->kind == LC_STRUCT)
            TRY(keep_assigned(cx, dml, path, &field.type));
        if (assigned != UNASSIGNED)
            TRY(LC_ARENA_PUSH(cx, arena, &kept, field));
        path->count--;
    }
    return lc_nested_type(cx, arena, LC_STRUCT, kept.items, kept.count, type);
}

static lc_status check_paths(lc_ctx *cx, const lc_type *schema, const lc_dml_clause *clause)
{
    for (size_t i = 0; i < clause->assignments.count; i++) {
        const lc_assignment *assignment = &clause->assignments.items[i];
        ptrdiff_t column = lc_type_find(schema, assignment->path.items[0]);
        TRY(lc_sql_locate(cx,
                          column < 0
                              ? lc_unknown_column(cx, schema, assignment->path.items[0])
                              : check_fields(cx, schema->fields[column].type, &assignment->path),
                          assignment->at));
    }
    return LC_OK;
}

lc_status lc_dml_evolve(lc_ctx *cx, const lc_dml *dml)
{
    const lc_column_table *table = &dml->planner->table;
    lc_fields columns = {0};
    const lc_type *incoming;
    for (size_t i = 0; i < dml->source.entries.count; i++) {
        const lc_scope_entry *entry = &dml->source.entries.items[i];
        if (!entry->hidden)
            TRY(LC_ARENA_PUSH(cx, table->arena, &columns,
                              (lc_field){entry->name, table->columns.items[entry->id].type}));
    }
    TRY(lc_nested_type(cx, table->arena, LC_STRUCT, columns.items, columns.count, &incoming));
    TRY(keep_assigned(cx, dml, &(lc_names){0}, &incoming));
    if (incoming->field_count)
        TRY(lc_edit_merge_schema(cx, dml->edit, incoming));
    /* A BY SOURCE clause adds nothing, but may set what another has added. */
    const lc_type *evolved = lc_txn_definition(dml->edit->txn)->schema;
    for (size_t i = 0; i < dml->clauses.count; i++)
        TRY(lc_dml_unresolved(cx, dml, check_paths(cx, evolved, &dml->clauses.items[i])));
    return LC_OK;
}
