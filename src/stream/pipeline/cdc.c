/* cdc.c: writes and runs the statements of a batch, over __batch, __state and __table. */
#include "stream/pipeline/cdc.h"

#include "stream/pipeline/batch.h"
#include "stream/pipeline/table.h"
#include "table/open_txn.h"
#include "table/write/violation.h"

#define SEQUENCE LC_CDC_SEQUENCE
#define DELETED LC_CDC_DELETED

enum { BATCH, STATE, TABLE }; /* the inputs of the statements */

typedef struct {
    const lc_cdc_syntax *says;
    lc_fields keys, values, tracked;
    lc_fields columns; /* the keys and the values, in the source's order */
    bool may_truncate; /* any flow into the table */
    bool truncates;    /* the batch at hand */
} layout;

static bool keeps_changes(const lc_cdc_syntax *cdc)
{
    return cdc->keeps_history || cdc->ignores_nulls;
}

lc_status lc_cdc_role(lc_ctx *cx, lc_arena *arena, const lc_cdc_syntax *cdc, const char **out)
{
    SCOPED(lc_bytes) text = lc_bytes_make(cx);
    lc_bytes_printf(&text, "SCD type %d%s by ", 1 + cdc->keeps_history,
                    cdc->ignores_nulls ? " ignoring NULL" : "");
    for (size_t i = 0; i < cdc->keys.count; i++) {
        lc_bytes_add_text(&text, i ? ", " : "");
        for (const char *at = cdc->keys.items[i]; *at; at++)
            lc_bytes_add_char(&text, lc_ascii_lower(*at));
    }
    return lc_bytes_keep(cx, &text, arena, out);
}

/* ---- Columns ---- */

static bool is_chosen(const lc_column_choice *choice, const char *name)
{
    return lc_names_have(&choice->names, name) == choice->is_list;
}

static bool has_order(const lc_type *type)
{
    return !lc_type_contains(type, LC_MAP) && !lc_type_contains(type, LC_VARIANT);
}

static lc_status lay_out(lc_ctx *cx, lc_pass *pass, const lc_type *rows, layout *out)
{
    const lc_passage *passage = &pass->route->passage;
    const lc_cdc_syntax *cdc = passage->says->cdc;
    const lc_names *lists[] = {&cdc->keys, &cdc->columns.names, &cdc->tracked.names};
    lc_arena *arena = &pass->arena;
    *out = (layout){cdc};
    for (size_t i = 0; i < pass->stage->routes.count; i++)
        out->may_truncate |= pass->stage->routes.items[i]->passage.says->cdc->truncates;
    for (size_t i = 0; i < LC_COUNT(lists); i++)
        for (size_t j = 0; j < lists[i]->count; j++)
            if (lc_type_find(rows, lists[i]->items[j]) < 0)
                return lc_passage_blame(cx, passage,
                                        lc_unknown_column(cx, rows, lists[i]->items[j]));
    if (!has_order(rows->fields[rows->field_count - 2].type))
        return LC_REFUSE(cx, passage, INVALID_PIPELINE, "SEQUENCE BY needs values with an order");
    for (size_t i = 0; i < rows->field_count - 2; i++) {
        lc_field field = {rows->fields[i].name, rows->fields[i].type};
        bool is_key = lc_names_have(&cdc->keys, field.name);
        if (!is_chosen(&cdc->columns, field.name) && is_key)
            return LC_REFUSE(cx, passage, INVALID_PIPELINE, "COLUMNS leaves out the key \"%s\"",
                             field.name);
        if (!is_chosen(&cdc->columns, field.name))
            continue;
        if (cdc->keeps_history &&
            (lc_name_equal(field.name, "__START_AT") || lc_name_equal(field.name, "__END_AT")))
            return LC_REFUSE(cx, passage, INVALID_PIPELINE,
                             "SCD type 2 adds its own \"%s\": leave the source's out with COLUMNS",
                             field.name);
        bool is_tracked = cdc->keeps_history && !is_key && is_chosen(&cdc->tracked, field.name);
        if ((is_key || is_tracked) && !has_order(field.type))
            return LC_REFUSE(
                cx, passage, INVALID_PIPELINE,
                "\"%s\" is a key or has its history tracked, but %s cannot be compared", field.name,
                lc_type_name(cx, field.type).text);
        TRY(LC_ARENA_PUSH(cx, arena, &out->columns, field));
        TRY(LC_ARENA_PUSH(cx, arena, is_key ? &out->keys : &out->values, field));
        if (is_tracked)
            TRY(LC_ARENA_PUSH(cx, arena, &out->tracked, field));
    }
    return LC_OK;
}

lc_status lc_cdc_columns(lc_ctx *cx, lc_pass *pass, lc_arena *arena, const lc_type *rows,
                         const lc_type **table, const lc_type **state)
{
    const lc_field *own = &rows->fields[rows->field_count - 2];
    lc_field span[] = {{"__START_AT", own->type}, {"__END_AT", own->type}}, latest = {"__latest"};
    const lc_type *columns, *keys;
    layout self;
    TRY(lay_out(cx, pass, rows, &self));
    TRY(lc_nested_type(cx, arena, LC_STRUCT, self.columns.items, self.columns.count, &columns));
    TRY(lc_schema_extend(cx, arena, columns, span, self.says->keeps_history ? 2 : 0, table));
    if (keeps_changes(self.says))
        return lc_schema_extend(cx, arena, columns, own, 2, state);
    TRY(lc_nested_type(cx, arena, LC_STRUCT, self.keys.items, self.keys.count, &keys));
    TRY(lc_nested_type(cx, arena, LC_STRUCT, own, 2, &latest.type));
    return lc_schema_extend(cx, arena, keys, &latest, 1, state);
}

/* ---- Statements ---- */

/* Writes the pattern for each field, with its name in place of each @. */
static void each(lc_bytes *sql, const lc_fields *fields, const char *pattern, const char *between)
{
    for (size_t i = 0; i < fields->count; i++) {
        lc_bytes_add_text(sql, i ? between : "");
        for (const char *at = pattern; *at; at++) {
            if (*at != '@') {
                lc_bytes_add_char(sql, *at);
                continue;
            }
            lc_bytes_add_char(sql, '`');
            for (const char *c = fields->items[i].name; *c; c++)
                lc_bytes_add(sql, *c == '`' ? "``" : c, 1 + (*c == '`'));
            lc_bytes_add_char(sql, '`');
        }
    }
}

/* Writes a template in which $k is the keys, $c the columns, $t those that are tracked, and $= the
 * equality of the keys of t and s. */
static void put(lc_bytes *sql, const layout *self, const char *text)
{
    for (; *text; text++) {
        if (*text != '$')
            lc_bytes_add_char(sql, *text);
        else if (*++text == '=')
            each(sql, &self->keys, "t.@ <=> s.@", " AND ");
        else
            each(sql,
                 *text == 'k'   ? &self->keys
                 : *text == 'c' ? &self->columns
                                : &self->tracked,
                 "@", ", ");
    }
}

/* Of two changes with one sequence, a delete wins. A truncation is kept apart from its key's row.
 */
static void print_remembering(lc_bytes *sql, const layout *self)
{
    if (keeps_changes(self->says)) {
        put(sql, self, "SELECT $c, " SEQUENCE ", " DELETED " FROM __batch");
        return;
    }
    put(sql, self,
        "MERGE INTO __state t USING (SELECT $k, max(struct(" SEQUENCE ", " DELETED
        ")) AS __latest FROM __batch GROUP BY $k");
    put(sql, self,
        self->may_truncate ? ", " DELETED " IS NULL) s ON $= AND (t.__latest." DELETED
                             " IS NULL) = (s.__latest." DELETED " IS NULL)"
                           : ") s ON $=");
    put(sql, self,
        " WHEN MATCHED AND s.__latest > t.__latest THEN UPDATE SET __latest = s.__latest "
        "WHEN NOT MATCHED THEN INSERT *");
}

/* Whether a change is no later than the last truncation. `in` leads to a change in the state. */
static void print_is_truncated(lc_bytes *sql, const char *sequence, const char *in)
{
    lc_bytes_printf(sql,
                    "coalesce(%s <= (SELECT max(%s" SEQUENCE ") FROM __state WHERE %s" DELETED
                    " IS NULL), false)",
                    sequence, in, in);
}

/* Every change of the batch's keys, one for each sequence. One that is truncated is a delete. */
static void print_changes(lc_bytes *sql, const layout *self)
{
    put(sql, self, "WITH __kept AS (SELECT $c, " SEQUENCE ", " DELETED);
    if (self->may_truncate) {
        put(sql, self, " OR ");
        print_is_truncated(sql, SEQUENCE, "");
    }
    put(sql, self,
        " AS " DELETED " FROM __state WHERE " DELETED " IS NOT NULL), __all AS (SELECT t.*, "
        "row_number() OVER (PARTITION BY $k, " SEQUENCE " ORDER BY " DELETED
        " DESC) AS __n FROM __kept t");
    put(sql, self, self->truncates ? "), " : " SEMI JOIN __batch s ON $=), ");
    if (!self->says->ignores_nulls) {
        put(sql, self, "__changes AS (SELECT * FROM __all WHERE __n = 1) ");
        return;
    }
    put(sql, self,
        "__lives AS (SELECT *, count_if(" DELETED ") OVER (PARTITION BY $k ORDER BY " SEQUENCE
        ") AS __life FROM __all WHERE __n = 1), __changes AS (SELECT $k, ");
    each(sql, &self->values, "last(@, true) OVER w AS @, ", "");
    put(sql, self,
        SEQUENCE ", " DELETED " FROM __lives WINDOW w AS (PARTITION BY $k, __life, " DELETED
                 " ORDER BY " SEQUENCE ")) ");
}

/* A row for each change. One that begins no version counts as deleted, in case it once did. */
static void print_versions(lc_bytes *sql, const layout *self)
{
    put(sql, self,
        ", __marked AS (SELECT *, lead(" SEQUENCE ") OVER w AS __next, " DELETED
        " OR coalesce(lag(" DELETED ") OVER w, true)");
    if (self->tracked.count)
        put(sql, self, " OR NOT (struct($t) <=> lag(struct($t)) OVER w)");
    put(sql, self,
        " AS __begins FROM __changes WINDOW w AS (PARTITION BY $k ORDER BY " SEQUENCE ")), "
        "__versions AS (SELECT *, count_if(__begins) OVER (PARTITION BY $k ORDER BY " SEQUENCE
        ") AS __version FROM __marked) SELECT $k, ");
    each(sql, &self->values, "last(@) OVER w AS @, ", "");
    put(sql, self,
        SEQUENCE " AS __START_AT, last(__next) OVER w AS __END_AT, " DELETED
                 " OR NOT __begins AS " DELETED " FROM __versions WINDOW w AS (PARTITION BY $k, "
                 "__version ORDER BY " SEQUENCE
                 " ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)");
}

/* The batch's changes that are the latest of their keys, and a delete for each key it truncates. */
static void print_latest(lc_bytes *sql, const layout *self)
{
    put(sql, self, "SELECT $k, ");
    each(sql, &self->values, "@, ", "");
    put(sql, self,
        DELETED " FROM (SELECT *, row_number() OVER (PARTITION BY $k ORDER BY " SEQUENCE
                ") AS __n FROM __batch s SEMI JOIN __state t ON $= AND t.__latest." SEQUENCE
                " = s." SEQUENCE " AND t.__latest." DELETED " = s." DELETED ") WHERE __n = 1");
    if (self->may_truncate) {
        put(sql, self, " AND NOT ");
        print_is_truncated(sql, SEQUENCE, "__latest.");
    }
    if (!self->truncates)
        return;
    put(sql, self, " UNION ALL SELECT $k, ");
    each(sql, &self->values, "NULL, ", "");
    put(sql, self, "true FROM __state WHERE __latest." DELETED " IS NOT NULL AND ");
    print_is_truncated(sql, "__latest." SEQUENCE, "__latest.");
}

static void print_source(lc_bytes *sql, const layout *self)
{
    if (!keeps_changes(self->says)) {
        print_latest(sql, self);
        return;
    }
    print_changes(sql, self);
    if (self->says->keeps_history)
        print_versions(sql, self);
    else
        put(sql, self,
            "SELECT * FROM (SELECT *, row_number() OVER (PARTITION BY $k ORDER BY " SEQUENCE
            " DESC) AS __age FROM __changes) WHERE __age = 1");
}

/* Not so while the merge has yet to add the column, or a field inside it. */
static bool has_alike(const lc_named_input *table, const lc_field *column)
{
    const lc_type *schema = table->snapshot->definition->schema;
    ptrdiff_t at = lc_type_find(schema, column->name);
    return at >= 0 &&
           (!lc_is_nested(column->type) || lc_type_equal(schema->fields[at].type, column->type));
}

static lc_status print_merge(lc_ctx *cx, lc_pass *pass, const layout *self, const lc_type *table,
                             lc_bytes *sql)
{
    lc_fields all = {(lc_field *)table->fields, table->field_count}, set = {0};
    bool evolves = !pass->stage->passage.statement->table.schema, can_compare = has_order(table);
    for (size_t i = 0; i < all.count; i++) {
        can_compare &= has_alike(&pass->environment.inputs[TABLE], &all.items[i]);
        if (!lc_names_have(&self->says->keys, all.items[i].name))
            TRY(LC_ARENA_PUSH(cx, &pass->arena, &set, all.items[i]));
    }
    lc_bytes_printf(sql, "MERGE %sINTO __table t USING (", evolves ? "WITH SCHEMA EVOLUTION " : "");
    print_source(sql, self);
    put(sql, self,
        self->says->keeps_history ? ") s ON $= AND t.__START_AT = s.__START_AT" : ") s ON $=");
    put(sql, self, " WHEN MATCHED AND s." DELETED " THEN DELETE");
    if (set.count) {
        put(sql, self, " WHEN MATCHED");
        if (can_compare && self->says->keeps_history) {
            put(sql, self, " AND NOT (");
            each(sql, &set, "t.@ <=> s.@", " AND ");
            put(sql, self, ")");
        }
        put(sql, self, " THEN UPDATE SET ");
        each(sql, &set, "t.@ = s.@", ", ");
    }
    put(sql, self, " WHEN NOT MATCHED AND NOT s." DELETED " THEN INSERT (");
    each(sql, &all, "@", ", ");
    put(sql, self, ") VALUES (");
    each(sql, &all, "s.@", ", ");
    put(sql, self, ")");
    return LC_OK;
}

/* ---- A batch ---- */

typedef struct {
    lc_one_shot *rows;
    int64_t count;
    bool truncates;
} kept_batch;

/* A block. */
typedef struct {
    const lc_type *schema;
    atomic_bool truncates;
} inspection;

static lc_status inspect_changes(lc_ctx *cx, void *state, lc_batch *batch)
{
    inspection *self = state;
    if (batch->rows && lc_vector_null_count(batch->columns[batch->width - 1]))
        self->truncates = true;
    const lc_vector *sequence = batch->rows ? batch->columns[batch->width - 2] : NULL;
    size_t row = 0;
    if (!sequence || !lc_vector_null_count(sequence))
        return LC_OK;
    while (!lc_vector_is_null(sequence, row))
        row++;
    lc_status status = LC_FAIL(cx, NULL_SEQUENCE_VALUE, "a change has NULL for SEQUENCE BY");
    return lc_hint(cx, lc_show_row(cx, status, self->schema, batch, row),
                   "Leave such rows out with WHERE or an expectation, or give them a sequence.");
}

static lc_status keep_batch(lc_ctx *cx, lc_pass *pass, lc_gate *gate, lc_source *rows,
                            kept_batch *out)
{
    SCOPED_BLOCK lc_source *good = NULL;
    SCOPED_BLOCK lc_source *ordered = NULL;
    SCOPED_BLOCK inspection *found = NULL;
    TRY(LC_ALLOC_ZEROED(cx, 1, &found));
    found->schema = rows->schema;
    TRY(lc_gate_apply(cx, gate, rows, &good));
    TRY(lc_source_map(cx, good, rows->schema, inspect_changes, found, &ordered));
    TRY(lc_gate_close(cx, gate, lc_pass_keep(cx, pass, ordered, &out->rows, &out->count)));
    out->truncates = found->truncates;
    return LC_OK;
}

static bool has_column(const lc_type *rows, const char *name, lc_kind kind)
{
    ptrdiff_t at = lc_type_find(rows, name);
    return at >= 0 && rows->fields[at].type->kind == kind;
}

/* In a change feed, a row that a commit removes comes before the one that it adds with that key,
 * whatever their sequence says. So the first must not win a tie. */
static lc_status drop_replaced(lc_ctx *cx, lc_pass *pass, const layout *self, lc_one_shot **rows)
{
    const lc_type *schema = (*rows)->source->schema;
    SCOPED(lc_bytes) sql = lc_bytes_make(cx);
    lc_scope scope;
    if (!has_column(schema, "_change_type", LC_STRING))
        return LC_OK;
    bool has_version = has_column(schema, "_commit_version", LC_LONG);
    lc_bytes_printf(&sql,
                    "SELECT * EXCEPT (__replaced) FROM (SELECT *, _change_type IN "
                    "('update_preimage'%s) AND bool_or(_change_type IN ('update_postimage'%s)) "
                    "OVER (PARTITION BY %s",
                    has_version ? ", 'delete'" : "", has_version ? ", 'insert'" : "",
                    has_version ? "_commit_version, " : "");
    put(&sql, self,
        "$k, " SEQUENCE ") AS __replaced FROM __batch) WHERE __replaced IS NOT TRUE OR " DELETED
        " IS NULL");
    TRY(lc_pass_bind_sql(cx, pass, &sql, &scope));
    return lc_pass_settle(cx, pass, &scope, rows, NULL);
}

static lc_status run_merge(lc_ctx *cx, lc_pass *pass, lc_bytes *sql)
{
    lc_script script = {0};
    const lc_statement *statement;
    TRY(lc_bytes_view(cx, sql, &script.text));
    TRY(lc_script_next(cx, &pass->arena, &script, &statement));
    return lc_command_dml(cx, &pass->command, statement);
}

static lc_status append_changes(lc_ctx *cx, lc_pass *pass, lc_bytes *sql, const lc_snapshot *state)
{
    SCOPED_BLOCK lc_source *rows = NULL;
    lc_write write = pass->command.defaults;
    lc_scope scope;
    TRY(lc_pass_bind_sql(cx, pass, sql, &scope));
    TRY(lc_pass_open(cx, pass, &scope, &rows));
    write.source = rows;
    write.snapshot = (lc_snapshot *)state;
    write.schema_mode = LC_SCHEMA_MERGE;
    return lc_table_write(cx, state->store, &write, &pass->command.written);
}

/* What is committed only once the merge into the table has proved possible. */
typedef struct {
    lc_ctx *cx;
    lc_pass *pass;
    lc_flow_batch *batch;
    lc_gate *gate;
    lc_write_settings settings;                      /* the pass's own */
    __typeof__(((lc_planner *)0)->snapshots) joined; /* the tables that the query has read */
    lc_open_txn *state;
} held_back;

static void held_back_release(held_back *self)
{
    if (self->state)
        lc_open_txn_roll_back(self->cx, self->state);
    lc_drop(self->state);
    lc_drop(self->gate);
}

/* Makes `input` the state with the batch in it. */
static lc_status remember(lc_ctx *cx, held_back *held, const layout *self, lc_named_input *input)
{
    lc_pass *pass = held->pass;
    lc_command *command = &pass->command;
    SCOPED(lc_bytes) sql = lc_bytes_make(cx);
    SCOPED_BLOCK lc_snapshot *view = NULL;
    const lc_snapshot *state;
    TRY(lc_table_latest_of(cx, pass, pass->stage->cdc_state, &state));
    TRY(lc_open_txn_begin(cx, &held->state));
    TRY(lc_open_txn_view_of(cx, held->state, state, &view));
    TRY(lc_arena_hold(cx, &pass->arena, view));
    input->snapshot = view;

    command->defaults.settings.open_txn = held->state;
    lc_flow_stamp(held->batch, false, &command->defaults.settings);
    print_remembering(&sql, self);
    lc_status status = keeps_changes(self->says) ? append_changes(cx, pass, &sql, view)
                                                 : run_merge(cx, pass, &sql);
    command->defaults.settings = held->settings;
    if (status == LC_BAD_DATA || status == LC_SCHEMA_MISMATCH)
        return lc_hint(cx, status,
                       "AUTO CDC keeps the types that its columns and its sequence had at first. "
                       "Cast to those; or to wider ones in every flow, with --full-refresh %s.",
                       pass->stage->name);
    TRY(status);
    input->snapshot = command->written.snapshot;
    return lc_arena_hold(cx, &pass->arena, input->snapshot);
}

static lc_status commit_held_back(lc_ctx *cx, void *state)
{
    held_back *self = state;
    lc_pass *pass = self->pass;
    SCOPED(lc_write_result) result = {0};
    pass->command.defaults.settings = self->settings;
    pass->command.planner.snapshots = self->joined;
    TRY(lc_batch_record(cx, pass, self->batch, (lc_memo){0}));
    TRY(lc_deliver_quarantine(cx, pass, self->gate, self->batch));
    TRY(lc_open_txn_commit(cx, self->state, &result));
    return result.snapshot ? lc_pipeline_remember(cx, pass->pipeline, result.snapshot) : LC_OK;
}

static bool has_several_flows(const lc_stage *stage)
{
    return stage->routes.count > 1 || stage->routes.items[0]->taps.count > 1;
}

static lc_status merge_into_table(lc_ctx *cx, held_back *held, const layout *self,
                                  const lc_type *columns)
{
    lc_pass *pass = held->pass;
    lc_command *command = &pass->command;
    SCOPED(lc_bytes) sql = lc_bytes_make(cx);
    TRY(print_merge(cx, pass, self, columns, &sql));
    lc_flow_stamp(held->batch, true, &command->defaults.settings);
    /* Another flow may have changed the state and no row, as by deleting a key that is not there
     * yet. No rule of Delta's sees that conflict, so every rival commit counts as one. */
    if (has_several_flows(pass->stage))
        command->defaults.settings.max_attempts = 1;
    command->before_commit = (lc_commit_hook){commit_held_back, held};
    lc_status status = run_merge(cx, pass, &sql);
    command->before_commit = (lc_commit_hook){0};
    return status;
}

lc_status lc_cdc_batch(lc_ctx *cx, lc_pass *pass, lc_flow_batch *batch, lc_source *rows)
{
    lc_planner *planner = &pass->command.planner;
    SCOPED(held_back) held = {cx, pass, batch, .settings = pass->command.defaults.settings};
    lc_named_input inputs[] = {
        [BATCH] = {"__batch"}, [STATE] = {"__state"}, [TABLE] = {"__table", NULL, batch->sink}};
    const lc_type *table_columns, *state_columns;
    kept_batch kept;
    layout self;
    TRY(lay_out(cx, pass, rows->schema, &self));
    TRY(lc_cdc_columns(cx, pass, &pass->arena, rows->schema, &table_columns, &state_columns));
    TRY(lc_gate_open(cx, pass, rows->schema, &held.gate));
    TRY(keep_batch(cx, pass, held.gate, rows, &kept));
    inputs[BATCH].rows = kept.rows;
    self.truncates = kept.truncates;
    held.joined = planner->snapshots;
    planner->snapshots = (__typeof__(held.joined)){0}; /* which statements overwrite */

    pass->environment.inputs = inputs;
    pass->environment.input_count = LC_COUNT(inputs);
    TRY(drop_replaced(cx, pass, &self, &inputs[BATCH].rows));
    TRY(remember(cx, &held, &self, &inputs[STATE]));
    TRY(merge_into_table(cx, &held, &self, table_columns));
    return lc_delivery_report(cx, pass, held.gate, batch, pass->stage->strategy, kept.count);
}
