/* write.c: a write from its first look at the table to its commit, or to cleaning up. */
#include "table/write/write.h"

#include "store/location.h"
#include "table/errors.h"
#include "table/write/conform.h"
#include "table/write/define.h"
#include "table/write/overwrite.h"
#include "table/write/row_rules.h"

static const struct {
    const char *name, *in_history;
} modes[] = {
    [LC_WRITE_APPEND] = {"append", "Append"},
    [LC_WRITE_OVERWRITE] = {"overwrite", "Overwrite"},
    [LC_WRITE_ERROR] = {"error", "ErrorIfExists"},
    [LC_WRITE_IGNORE] = {"ignore", "Ignore"},
};

lc_status lc_write_mode_parse(lc_ctx *cx, const char *name, lc_write_mode *out)
{
    for (size_t i = 0; i < LC_COUNT(modes); i++) {
        if (lc_str_is_word(lc_str_of(name), modes[i].name) ||
            lc_str_is_word(lc_str_of(name), modes[i].in_history)) {
            *out = (lc_write_mode)i;
            return LC_OK;
        }
    }
    return lc_hint(cx, LC_FAIL(cx, INVALID_OPTION, "\"%s\" is not a write mode", name),
                   "Choose append, overwrite, error or ignore.");
}

/* ---- Before ---- */

lc_status lc_write_check(lc_ctx *cx, const lc_write *write)
{
    if (!write->source && !write->schema)
        return LC_FAIL(cx, INVALID_ARGUMENT, "a write needs rows or a schema");
    int narrowings = (write->replace_where || write->replace_bound) + write->replace_partitions;
    if (narrowings > 1)
        return LC_FAIL(cx, INVALID_OPTION,
                       "a write can replace by a predicate or by partition, but not both");
    if (narrowings && (write->mode != LC_WRITE_OVERWRITE || !write->source))
        return LC_FAIL(cx, INVALID_OPTION,
                       "replacing part of a table needs rows and the mode overwrite");
    if (narrowings && write->send)
        return LC_FAIL(cx, UNSUPPORTED_FEATURE, "an executor cannot replace part of a table");
    if (narrowings && (write->schema_mode == LC_SCHEMA_OVERWRITE || write->replace))
        return LC_FAIL(cx, INVALID_OPTION,
                       "the schema cannot be overwritten while only part of the table is");
    if (write->mode == LC_WRITE_OVERWRITE ||
        (write->schema_mode != LC_SCHEMA_OVERWRITE && !write->replace))
        return LC_OK;
    return LC_FAIL(cx, INVALID_OPTION, "overwriting the schema needs the mode overwrite, not %s",
                   modes[write->mode].name);
}

static lc_status find_base(lc_ctx *cx, lc_store *store, const char *location, const lc_write *write,
                           lc_snapshot **out)
{
    if (!write->snapshot)
        return lc_snapshot_find(cx, store, location, out);
    if (!write->read_snapshot)
        return lc_snapshot_advance(cx, write->snapshot, out);
    *out = lc_retain(write->snapshot);
    return LC_OK;
}

/* ---- The rows ---- */

/* A block. */
typedef struct {
    lc_conformer *conformer;
    lc_row_rules *rules;
    const lc_overwrite *overwrite;
} preparation;

static void destroy_preparation(void *block)
{
    preparation *self = block;
    lc_drop(self->conformer);
    lc_drop(self->rules);
}

static lc_status prepare(lc_ctx *cx, void *state, lc_batch *batch)
{
    const preparation *self = state;
    TRY(lc_conform(cx, self->conformer, batch));
    TRY(lc_row_rules_insert(cx, self->rules, batch));
    return lc_overwrite_check(cx, self->overwrite, batch);
}

static lc_status write_rows(lc_ctx *cx, lc_edit *edit, const lc_write *write,
                            lc_overwrite *overwrite)
{
    const lc_type *schema = lc_txn_definition(edit->txn)->schema;
    lc_schema_flags flags = {write->merge_schema_flag, write->overwrite_schema_flag};
    SCOPED_BLOCK preparation *steps = NULL;
    SCOPED_BLOCK lc_source *rows = NULL;
    SCOPED_BLOCK lc_stream *stream = NULL;
    TRY(LC_ALLOC_OBJECT(cx, destroy_preparation, &steps));
    steps->overwrite = overwrite;
    TRY(lc_conformer_open(cx, write->source->schema, schema, write->settings.zone, flags,
                          &steps->conformer));
    if (write->send)
        return write->send(cx, write->send_state, edit) ?: lc_overwrite_finish(cx, overwrite);
    TRY(lc_row_rules_open(cx, edit, &steps->rules));
    /* Identity values follow the order of the rows only if this thread hands them out. */
    bool is_serial = lc_row_rules_number_rows(steps->rules);
    if (!is_serial)
        TRY(lc_source_map(cx, write->source, schema, prepare, steps, &rows));
    TRY(lc_stream_open(cx, is_serial ? write->source : rows, &stream));
    for (;;) {
        SCOPED(lc_batch) batch = {0};
        TRY(lc_stream_next(cx, stream, &batch));
        if (batch.rows == 0)
            return lc_overwrite_finish(cx, overwrite) ?: lc_row_rules_finish(cx, steps->rules);
        if (is_serial)
            TRY(prepare(cx, steps, &batch));
        TRY(lc_overwrite_add(cx, overwrite, &batch));
    }
}

/* ---- The commit ---- */

static lc_status describe_parameters(lc_ctx *cx, lc_edit *edit, const lc_write *write)
{
    edit->commit.operation = write->operation ? write->operation : "WRITE";
    if (!write->operation) {
        TRY(lc_edit_parameter(cx, edit, "mode", modes[write->mode].in_history));
        TRY(lc_edit_list_parameter(cx, edit, "partitionBy",
                                   &lc_txn_definition(edit->txn)->metadata.partition_columns));
    }
    for (size_t i = 0; i < write->parameters.count; i++)
        TRY(lc_edit_parameter(cx, edit, write->parameters.items[i].key,
                              write->parameters.items[i].value));
    return LC_OK;
}

static void warn_of_new_voids(lc_ctx *cx, const lc_edit *edit)
{
    const lc_type *schema = lc_txn_definition(edit->txn)->schema;
    if (edit->base && lc_type_contains(edit->base->definition->schema, LC_VOID))
        return;
    for (size_t i = 0; i < schema->field_count; i++)
        if (lc_type_contains(schema->fields[i].type, LC_VOID))
            lc_warn(
                cx,
                "column \"%s\" has NULLs without a type (VOID), and delta-rs cannot open such a "
                "table. Give it a type, now or in a later write that merges the schema.",
                schema->fields[i].name);
}

lc_status lc_edit_write(lc_ctx *cx, lc_edit *edit, const lc_write *write)
{
    TRY(lc_write_define(cx, edit, write));
    if (write->properties.count > 0) {
        lc_files_spec spec = lc_edit_files_spec(edit);
        TRY(lc_files_spec_check(cx, &spec));
    }
    if (edit->base && write->read_snapshot)
        TRY(lc_txn_read(cx, edit->txn, NULL));
    TRY(describe_parameters(cx, edit, write));
    SCOPED_BLOCK lc_overwrite *overwrite = NULL;
    TRY(lc_overwrite_open(cx, edit, write, &overwrite));
    edit->commit.may_join = !edit->base && write->mode == LC_WRITE_APPEND;
    if (write->source)
        TRY(write_rows(cx, edit, write, overwrite));
    warn_of_new_voids(cx, edit);
    return LC_OK;
}

static lc_status write_and_commit(lc_ctx *cx, lc_store *store, const char *location,
                                  const lc_snapshot *base, const lc_write *write,
                                  lc_write_result *out)
{
    SCOPED(lc_edit) edit = {0};
    TRY(lc_edit_begin(cx, store, location, base, &write->settings, &edit));
    if (!edit.is_needless)
        TRY(lc_edit_write(cx, &edit, write));
    return lc_edit_commit(cx, &edit, out);
}

/* ---- Not writing ---- */

static bool wants_no_table(const lc_write *write)
{
    return write->mode == LC_WRITE_ERROR || write->mode == LC_WRITE_IGNORE;
}

static lc_status yield_to_table(lc_ctx *cx, const lc_write *write, lc_snapshot *table,
                                lc_write_result *out)
{
    if (write->mode == LC_WRITE_ERROR)
        return lc_hint(
            cx, LC_FAIL(cx, DELTA_PATH_EXISTS, "a table already exists at \"%s\"", table->location),
            "Append to it or overwrite it, or choose another location.");
    *out = (lc_write_result){.snapshot = lc_retain(table), .version = table->version};
    return LC_OK;
}

lc_status lc_table_write(lc_ctx *cx, lc_store *store, const lc_write *write, lc_write_result *out)
{
    SCOPED(lc_arena) arena = {0};
    SCOPED_BLOCK lc_snapshot *base = NULL;
    const char *location = write->snapshot ? write->snapshot->location : NULL;
    TRY(lc_write_check(cx, write));
    if (!location)
        TRY(lc_location_resolve(cx, &arena, write->location, &location));
    TRY(find_base(cx, store, location, write, &base));
    if (base && wants_no_table(write))
        return yield_to_table(cx, write, base, out);

    lc_status status = write_and_commit(cx, store, location, base, write, out);
    if (status == LC_OK || status == LC_UNKNOWN_OUTCOME)
        return status;
    if (status == LC_CONFLICT && wants_no_table(write)) { /* a rival created the table first */
        TRY(lc_snapshot_find(cx, store, location, &base));
        if (base)
            return yield_to_table(cx, write, base, out);
    }
    lc_add_context(cx, "could not write to \"%s\"", location);
    return status;
}
