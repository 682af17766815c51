/* insert.c: INSERT.
 *
 * This only decides which column each value is for. Values convert as they would by CAST, except
 * that one that would change (10.75 into an INT) is an error, where Spark would cut it.
 */
#include "command/change.h"
#include "command/insert_values.h"
#include "expr/cast.h"
#include "log/lengths.h"
#include "plan/bind/bind.h"
#include "table/write/overwrite.h"
#include "table/write/violation.h"

/* Where a column of the written rows comes from. */
typedef struct {
    size_t input;              /* a column of the query, */
    const lc_vector *constant; /* unless PARTITION gives this */
} origin;

/* One attempt. A block, so that it can be the state of a source. */
typedef struct {
    lc_planner *planner;
    lc_arena *arena;
    const lc_insert_syntax *syntax;
    const lc_definition *table;
    bool evolves;
    lc_names targets;  /* for each of the query's columns */
    bool *is_left_out; /* for each of those: it says DEFAULT for a column that the table computes */
    lc_fields fields;  /* of the written rows */
    LC_LIST(origin) origins;
    lc_exprs partition_tests; /* of the constants */
    const lc_zone *zone;
} insertion;

typedef struct {
    const lc_field *field;
    const lc_zone *zone;
} destination;

static lc_status convert(lc_ctx *cx, destination to, const lc_vector *values, lc_vector **out)
{
    const lc_type *type = to.field->type;
    TRY_CTX(cx, lc_hint_cast(cx, lc_cast(cx, values, type, LC_CAST_LOSSLESS, to.zone, out), type),
            "column \"%s\"", to.field->name);
    return LC_OK;
}

static lc_status try_values(lc_ctx *cx, const void *to, const lc_vector *values)
{
    SCOPED_BLOCK lc_vector *converted = NULL;
    return convert(cx, *(const destination *)to, values, &converted);
}

static lc_status assign(lc_ctx *cx, void *state, lc_batch *batch)
{
    const insertion *self = state;
    SCOPED(lc_batch) given = {0};
    SCOPED(lc_batch) result = {0};
    lc_type names = {LC_STRUCT, .field_count = self->fields.count, .fields = self->fields.items};
    TRY(lc_batch_make(cx, self->fields.count, batch->rows, &given));
    TRY(lc_batch_make(cx, self->fields.count, batch->rows, &result));
    for (size_t i = 0; i < given.width; i++) {
        origin from = self->origins.items[i];
        if (from.constant)
            TRY(lc_vector_make_constant(cx, from.constant, 0, batch->rows, &given.columns[i]));
        else
            given.columns[i] = lc_retain(batch->columns[from.input]);
    }
    for (size_t i = 0; i < given.width; i++) {
        destination to = {&self->fields.items[i], self->zone};
        lc_status status = convert(cx, to, given.columns[i], &result.columns[i]);
        TRY(lc_show_bad_value(cx, status, &names, &given, i, try_values, &to));
    }
    lc_batch_release(batch);
    *batch = lc_batch_move(&result);
    return LC_OK;
}

/* ---- The targets ---- */

static bool is_constant(const lc_insert_syntax *insert, const char *name)
{
    for (size_t i = 0; i < insert->partition.count; i++)
        if (insert->partition.items[i].value &&
            lc_name_equal(insert->partition.items[i].column, name))
            return true;
    return false;
}

/* Those that the statement implies. BY NAME leaves them to the query. */
static lc_status list_targets(lc_ctx *cx, insertion *self)
{
    const lc_insert_syntax *insert = self->syntax;
    const lc_type *table = self->table->schema;
    for (size_t i = 0; i < insert->columns.count; i++)
        TRY(LC_ARENA_PUSH(cx, self->arena, &self->targets, insert->columns.items[i]));
    for (size_t i = 0; !insert->by_name && !insert->columns.count && i < table->field_count; i++)
        if (!is_constant(insert, table->fields[i].name))
            TRY(LC_ARENA_PUSH(cx, self->arena, &self->targets, table->fields[i].name));
    return LC_NEW(cx, self->arena, self->targets.count, &self->is_left_out);
}

/* The query's other columns go by their own names, where that is allowed. */
static lc_status complete_targets(lc_ctx *cx, insertion *self, const lc_type *query)
{
    if (self->syntax->by_name || (self->evolves && !self->syntax->columns.count))
        for (size_t i = self->targets.count; i < query->field_count; i++)
            TRY(LC_ARENA_PUSH(cx, self->arena, &self->targets, query->fields[i].name));
    if (self->targets.count == query->field_count)
        return LC_OK;
    return lc_hint(cx,
                   LC_FAIL(cx, INSERT_COLUMN_ARITY_MISMATCH,
                           "INSERT has %zu columns to fill, but is given %zu", self->targets.count,
                           query->field_count),
                   "Name the columns, as in INSERT INTO t (a, b), or use INSERT INTO t BY NAME.");
}

/* The given type, under the table's names for the fields at the same positions. */
static lc_status name_by_position(lc_ctx *cx, lc_arena *arena, const lc_type *table,
                                  const lc_type **type)
{
    const lc_type *given = *type;
    if (!lc_type_contains(given, LC_STRUCT) || given->kind != table->kind)
        return LC_OK;
    lc_field *fields;
    TRY(LC_NEW(cx, arena, given->field_count, &fields));
    for (size_t i = 0; i < given->field_count; i++) {
        fields[i] = given->fields[i];
        if (i >= table->field_count)
            continue;
        fields[i].name = table->fields[i].name;
        TRY(name_by_position(cx, arena, table->fields[i].type, &fields[i].type));
    }
    return lc_nested_type(cx, arena, given->kind, fields, given->field_count, type);
}

/* The type that values are cast to here. A cast matches a struct's fields by position; whatever
 * keeps its own type is left to the write path, which matches by name and merges schemas. */
static lc_status choose_type(lc_ctx *cx, insertion *self, const lc_field *column, bool by_name,
                             const lc_type **type)
{
    const lc_type *given = *type;
    if (by_name && lc_type_contains(given, LC_STRUCT))
        return LC_OK;
    if (self->evolves && (lc_is_nested(given) || column->type->kind == LC_VOID ||
                          lc_type_widens(column->type, given)))
        return name_by_position(cx, self->arena, column->type, type);
    *type = column->type;
    if (lc_cast_assignable(given, column->type) ||
        (given->kind == LC_STRING && !lc_is_nested(column->type) &&
         lc_cast_allowed(given, column->type, LC_CAST_ANSI)))
        return LC_OK;
    return lc_hint(cx,
                   LC_FAIL(cx, DATATYPE_MISMATCH, "column \"%s\" is %s, but is given %s",
                           column->name, lc_type_name(cx, column->type).text,
                           lc_type_name(cx, given).text),
                   "Check the order of the columns, or CAST the value.");
}

/* For a listed column, a struct such as (1, 'a'), which has none of its names, goes by position. */
static bool goes_by_name(const insertion *self, const lc_type *column, const lc_type *given)
{
    if (!self->syntax->columns.count)
        return self->syntax->by_name;
    while (given->kind == column->kind &&
           (given->kind == LC_ARRAY ||
            (given->kind == LC_MAP && !lc_type_contains(given->fields[0].type, LC_STRUCT)))) {
        column = column->fields[column->field_count - 1].type;
        given = given->fields[given->field_count - 1].type;
    }
    if (self->evolves || column->kind != LC_STRUCT || given->kind != LC_STRUCT)
        return true;
    for (size_t i = 0; i < given->field_count; i++)
        if (lc_type_find(column, given->fields[i].name) >= 0)
            return true;
    return given->field_count != column->field_count;
}

static lc_status add_target(lc_ctx *cx, insertion *self, lc_field given, origin from)
{
    const lc_type *table = self->table->schema;
    ptrdiff_t index = lc_type_find(table, given.name);
    if (index < 0 && !self->evolves)
        return lc_unknown_column(cx, table, given.name);
    if (index >= 0) {
        given.name = table->fields[index].name;
        TRY(choose_type(cx, self, &table->fields[index],
                        goes_by_name(self, table->fields[index].type, given.type), &given.type));
    }
    TRY(LC_ARENA_PUSH(cx, self->arena, &self->fields, given));
    return LC_ARENA_PUSH(cx, self->arena, &self->origins, from);
}

static lc_status add_partition_value(lc_ctx *cx, insertion *self, const lc_partition_value *given)
{
    const lc_type *table = self->table->schema;
    if (lc_type_find(self->table->partition_schema, given->column) < 0)
        return LC_FAIL(cx, NON_PARTITION_COLUMN, "the table is not partitioned by \"%s\"",
                       given->column);
    if (!given->value)
        return LC_OK;
    size_t index = (size_t)lc_type_find(table, given->column);
    const lc_vector *constant;
    const lc_expr *test;
    lc_length_limits *limits;
    SCOPED_BLOCK lc_vector *padded = NULL;
    SCOPED_BLOCK lc_vector *value = NULL;
    TRY(lc_bind_constant(cx, self->planner, given->value, &constant));
    TRY(add_target(cx, self, (lc_field){given->column, constant->type},
                   (origin){.constant = constant}));
    TRY_CTX(cx,
            lc_cast(cx, constant, table->fields[index].type, LC_CAST_LOSSLESS, self->zone, &value),
            "column \"%s\"", given->column);
    TRY(lc_length_limits_of(cx, self->arena, &table->fields[index], &limits));
    if (limits)
        TRY(lc_length_enforce(cx, limits, given->column, value, &padded));
    TRY(lc_partition_test(cx, self->arena, table, index, padded ? padded : value, 0, &test));
    return LC_ARENA_PUSH(cx, self->arena, &self->partition_tests, test);
}

static lc_status assign_columns(lc_ctx *cx, insertion *self, lc_source *query, lc_source **out)
{
    size_t listed = self->targets.count;
    const lc_type *schema;
    TRY(complete_targets(cx, self, query->schema));
    for (size_t i = 0; i < self->targets.count; i++)
        if (i >= listed || !self->is_left_out[i])
            TRY(add_target(cx, self,
                           (lc_field){self->targets.items[i], query->schema->fields[i].type},
                           (origin){i}));
    for (size_t i = 0; i < self->syntax->partition.count; i++)
        TRY(add_partition_value(cx, self, &self->syntax->partition.items[i]));
    TRY(lc_nested_type(cx, self->arena, LC_STRUCT, self->fields.items, self->fields.count,
                       &schema));
    return lc_source_map(cx, query, schema, assign, self, out);
}

/* ---- The statement ---- */

static lc_status open_query(lc_ctx *cx, lc_command *command, const insertion *self,
                            const lc_table_place *place, const lc_query *query, lc_write *write,
                            lc_source **out)
{
    if (lc_insert_default_may_be_column(query)) {
        lc_status status = lc_command_feed(cx, command, place, query, write, out);
        if (!status || !lc_error_is(cx, "UNRESOLVED_COLUMN"))
            return status;
    }
    lc_insert_targets targets = {self->arena, self->table->schema, self->targets,
                                 self->is_left_out};
    TRY(lc_insert_prepare_values(cx, &targets, &query));
    return lc_command_feed(cx, command, place, query, write, out);
}

static lc_status choose_mode(lc_ctx *cx, const lc_command *command, insertion *self,
                             lc_write *write)
{
    const lc_insert_syntax *insert = self->syntax;
    write->mode = insert->overwrite || insert->replace_where ? LC_WRITE_OVERWRITE : LC_WRITE_APPEND;
    write->schema_mode = self->evolves ? LC_SCHEMA_MERGE : LC_SCHEMA_ENFORCE;
    write->merge_schema_flag = "INSERT WITH SCHEMA EVOLUTION";
    write->replace_where = insert->replace_where;
    write->binder = lc_planner_binder(self->planner);
    if (write->mode == LC_WRITE_APPEND)
        return LC_OK;
    /* A partition that is named in full is replaced even by no rows. */
    write->replace_partitions =
        insert->overwrite &&
        lc_command_setting_is(command, "spark.sql.sources.partitionOverwriteMode", "dynamic") &&
        self->partition_tests.count < self->table->partition_count;
    return write->replace_partitions
               ? LC_OK
               : lc_expr_conjoin(cx, self->arena, &self->partition_tests, &write->replace_bound);
}

static lc_status attempt_insert(lc_ctx *cx, lc_command *command, const lc_target *target,
                                lc_edit *edit, void *state)
{
    const lc_statement *statement = state;
    lc_planner *planner = &command->planner;
    SCOPED_BLOCK insertion *self = NULL;
    TRY(LC_ALLOC_ZEROED(cx, 1, &self));
    *self = (insertion){planner, planner->table.arena, &statement->insert,
                        target->snapshot->definition, .zone = planner->environment->settings.zone};
    self->evolves =
        statement->insert.evolves || lc_command_setting_is(command, LC_AUTO_MERGE_SETTING, "true");
    TRY(list_targets(cx, self));

    lc_write write = command->defaults;
    SCOPED_BLOCK lc_source *given = NULL;
    SCOPED_BLOCK lc_source *rows = NULL;
    write.snapshot = (lc_snapshot *)target->snapshot;
    write.read_snapshot = target->is_pinned;
    planner->snapshots.count = 0; /* being the target is not being read */
    TRY(open_query(cx, command, self, &target->place, statement->query, &write, &given));
    TRY(assign_columns(cx, self, given, &rows));
    write.source = rows;
    TRY(choose_mode(cx, command, self, &write));
    TRY_CTX(cx, lc_edit_write(cx, edit, &write), "could not write to \"%s\"", edit->location);
    return LC_OK;
}

lc_status lc_command_insert(lc_ctx *cx, lc_command *command, const lc_statement *statement)
{
    lc_table_change change = {&statement->name, "WRITE", attempt_insert, (void *)statement};
    return lc_command_change(cx, command, &change);
}
