/* register.c: the files are not opened, so all that can be checked is what is said of them. */
#include "command/register.h"

#include "base/json.h"
#include "log/actions.h"
#include "log/padding.h"
#include "log/partition.h"
#include "log/properties.h"
#include "log/schema.h"
#include "store/location.h"
#include "table/errors.h"
#include "vector/builder.h"

static lc_status check_table(lc_ctx *cx, const lc_definition *table, const lc_type *schema)
{
    static const char *const rules[] = {"delta.invariants", "delta.generationExpression",
                                        "delta.identity.start"};
    bool has_rules = table->mapping != LC_MAPPING_NONE;
    for (size_t i = 0; !has_rules && i < LC_COUNT(rules); i++)
        TRY(lc_schema_has_key(cx, table->schema, rules[i], &has_rules));
    for (size_t i = 0; i < table->metadata.properties.count; i++)
        has_rules |=
            !!lc_property_suffix(table->metadata.properties.items[i].key, LC_CONSTRAINT_PREFIX);
    if (has_rules)
        return LC_FAIL(cx, UNSUPPORTED_FEATURE,
                       "files cannot be added unread to a table with constraints, generated or "
                       "identity columns, or column mapping");
    if (!lc_type_equal(table->schema, schema))
        return LC_FAIL(cx, DELTA_METADATA_MISMATCH, "the files have %s, but the table has %s",
                       lc_type_name(cx, schema).text, lc_type_name(cx, table->schema).text);
    return LC_OK;
}

static lc_status check_file(lc_ctx *cx, const lc_definition *table, const lc_foreign_file *file)
{
    if (!*file->path || file->size < 0)
        return LC_FAIL(cx, INVALID_ARGUMENT, "its path is empty, or its size negative");
    SCOPED(lc_json) json = lc_json_make(cx, lc_str_of(file->statistics ?: "{}"));
    if (lc_json_peek(&json) != LC_JSON_OBJECT || !lc_json_skip(&json) || !lc_json_finish(&json))
        return LC_JSON_FAIL(cx, &json, INVALID_ARGUMENT, "its statistics are not a JSON object");
    const lc_names *columns = &table->metadata.partition_columns;
    bool is_complete = file->partition_values.count == columns->count;
    for (size_t i = 0; i < columns->count; i++) {
        bool is_given = false;
        for (size_t j = 0; j < file->partition_values.count; j++)
            is_given |= strcmp(file->partition_values.items[j].key, columns->items[i]) == 0;
        is_complete &= is_given;
    }
    return is_complete ? LC_OK
                       : LC_FAIL(cx, INVALID_ARGUMENT,
                                 "it needs a value for each partition column, and for no other");
}

static lc_status add_text(lc_ctx *cx, lc_builder *out, const char *text)
{
    return text ? lc_builder_add_text(cx, out, lc_str_of(text)) : lc_builder_add_nulls(cx, out, 1);
}

static lc_status add_action(lc_ctx *cx, const lc_foreign_file *file, lc_builder *actions)
{
    lc_builder *fields = actions->children, *values = &fields[LC_ACTION_PARTITION_VALUES];
    SCOPED(lc_bytes) encoded = lc_bytes_make(cx);
    lc_str path;
    lc_percent_encode(&encoded, lc_str_of(file->path), "/=-_.~");
    TRY(lc_bytes_view(cx, &encoded, &path));
    TRY(lc_builder_add_text(cx, &fields[LC_ACTION_PATH], path));
    for (size_t i = 0; i < file->partition_values.count; i++) {
        TRY(add_text(cx, &values->children[0], file->partition_values.items[i].key));
        TRY(add_text(cx, &values->children[1], file->partition_values.items[i].value));
    }
    TRY(lc_builder_end_row(cx, values));
    TRY(lc_builder_add_integer(cx, &fields[LC_ACTION_SIZE], file->size));
    TRY(lc_builder_add_integer(cx, &fields[LC_ACTION_TIME], file->modified_millis));
    TRY(lc_builder_add_nulls(cx, &fields[LC_ACTION_DELETION], 1));
    TRY(lc_builder_add_integer(cx, &fields[LC_ACTION_DATA_CHANGE], true));
    TRY(add_text(cx, &fields[LC_ADD_STATS], file->statistics));
    for (size_t i = LC_ADD_STATS + 1; i < LC_ADD_FIELD_COUNT; i++)
        TRY(lc_builder_add_nulls(cx, &fields[i], 1));
    return lc_builder_end_row(cx, actions);
}

static lc_status add_files(lc_ctx *cx, lc_edit *edit, const lc_foreign_files *files)
{
    const lc_definition *table = lc_txn_definition(edit->txn);
    SCOPED(lc_builder) builder = {0};
    SCOPED_BLOCK lc_vector *actions = NULL;
    SCOPED(lc_batch) batch = {0};
    TRY(lc_builder_init(cx, &builder, &lc_add_type));
    for (size_t i = 0; i < files->count; i++) {
        TRY_CTX(cx, check_file(cx, table, &files->items[i]), "the file \"%s\"",
                files->items[i].path);
        TRY(add_action(cx, &files->items[i], &builder));
    }
    TRY(lc_builder_finish(cx, &builder, &actions));
    TRY(lc_files_of_actions(cx, table, actions, NULL, &batch)); /* which parses the values */
    for (size_t row = 0; row < files->count; row++)
        TRY(lc_txn_copy_file(cx, edit->txn, &batch, row, NULL));
    return LC_OK;
}

static lc_status remove_partitions(lc_ctx *cx, lc_edit *edit, const lc_write *write)
{
    lc_files_request request = {.whole = true};
    lc_binder binder = write->binder;
    SCOPED_BLOCK lc_files *files = NULL;
    lc_binder_use_table(&binder, edit->base->definition->schema);
    TRY(lc_bind_predicate(cx, &binder, write->replace_where, "the predicate", &request.predicate));
    TRY(lc_txn_read(cx, edit->txn, request.predicate));
    TRY(lc_files_open(cx, edit->base, &request, &files));
    for (;;) {
        SCOPED(lc_batch) batch = {0};
        TRY(lc_files_next(cx, files, &batch));
        if (!batch.rows)
            return LC_OK;
        if (!lc_files_are_exact(files))
            return LC_FAIL(cx, NON_PARTITION_COLUMN,
                           "the predicate must choose whole files, by their partition columns");
        TRY(lc_txn_remove_files(cx, edit->txn, &batch));
    }
}

static lc_status make_change(lc_ctx *cx, lc_edit *edit, const lc_write *write,
                             const lc_foreign_files *files)
{
    lc_write frame = *write;
    bool is_partial = edit->base && write->replace_where;
    frame.replace_where = NULL;
    frame.read_snapshot &= !is_partial;
    frame.mode = is_partial ? LC_WRITE_APPEND : write->mode;
    frame.operation = "WRITE";
    TRY(lc_edit_parameter(cx, edit, "mode",
                          write->mode == LC_WRITE_OVERWRITE ? "Overwrite" : "Append"));
    if (files->keeps_rows)
        lc_txn_rearrange(edit->txn);
    TRY(lc_edit_write(cx, edit, &frame));
    TRY(check_table(cx, lc_txn_definition(edit->txn), write->schema));
    if (is_partial)
        TRY(remove_partitions(cx, edit, write));
    return files->count ? add_files(cx, edit, files) : LC_OK;
}

lc_status lc_command_register(lc_ctx *cx, lc_command *command, const lc_table_place *place,
                              lc_write *write, const lc_foreign_files *files)
{
    if (place->catalog && !write->snapshot)
        return LC_FAIL(cx, UNSUPPORTED_FEATURE,
                       "files can be added to a new table only by its path");
    if (write->schema_mode == LC_SCHEMA_OVERWRITE &&
        (write->mode != LC_WRITE_OVERWRITE || write->replace_where))
        return LC_FAIL(cx, INVALID_OPTION, "the schema is overwritten only with the whole table");
    /* A plain write is what yields to a table that exists. */
    if (write->snapshot && (write->mode == LC_WRITE_ERROR || write->mode == LC_WRITE_IGNORE))
        return lc_command_write(cx, command, place, write);
    SCOPED(lc_edit) edit = {0};
    command->location = place->location;
    TRY(lc_edit_begin(cx, command->planner.environment->store, place->location, write->snapshot,
                      &write->settings, &edit));
    if (!edit.is_needless)
        TRY(make_change(cx, &edit, write, files));
    return lc_edit_commit(cx, &edit, &command->written);
}
