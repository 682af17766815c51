/* amend.c: no row is read, so nothing may be added that the rows already there could break. */
#include "command/amend.h"

#include "base/json.h"
#include "command/change.h"
#include "log/schema.h"
#include "log/stored.h"
#include "table/errors.h"

/* An entry of a field's metadata that writers act on. */
static bool is_reserved(lc_str key)
{
    return lc_str_starts_with(key, "delta.") || lc_str_starts_with(key, "__") ||
           lc_str_is(key, "CURRENT_DEFAULT") || lc_str_is(key, "EXISTS_DEFAULT");
}

static lc_status refuse_key(lc_ctx *cx, const char *column, lc_str key)
{
    return LC_FAIL(cx, INVALID_ARGUMENT, "the metadata \"%.*s\" cannot be set on \"%s\"",
                   LC_SHOW(key), column);
}

static lc_status check_metadata(lc_ctx *cx, const lc_field *field)
{
    SCOPED(lc_json) json = lc_json_make(cx, lc_str_of(field->metadata ?: "{}"));
    lc_str key;
    for (lc_json_enter_object(&json); lc_json_next_key(&json, &key); lc_json_skip(&json))
        if (is_reserved(key))
            return refuse_key(cx, field->name, key);
    for (size_t i = 0; i < field->type->field_count; i++)
        TRY(check_metadata(cx, &field->type->fields[i]));
    return LC_OK;
}

static lc_status add_fields(lc_ctx *cx, lc_arena *arena, const char *name, const lc_type *table,
                            const lc_type *more, const lc_type **out)
{
    *out = table;
    if (lc_type_equal(table, more))
        return LC_OK;
    if (table->kind != more->kind || !lc_is_nested(table))
        return LC_FAIL(cx, DELTA_METADATA_MISMATCH, "\"%s\" is there already as %s, not %s", name,
                       lc_type_name(cx, table).text, lc_type_name(cx, more).text);
    lc_fields fields = {0};
    for (size_t i = 0; i < table->field_count; i++)
        TRY(LC_ARENA_PUSH(cx, arena, &fields, table->fields[i]));
    for (size_t i = 0; i < more->field_count; i++) {
        const lc_field *field = &more->fields[i];
        ptrdiff_t at = table->kind == LC_STRUCT ? lc_type_find(table, field->name) : (ptrdiff_t)i;
        if (at >= 0) {
            TRY(add_fields(cx, arena, table->kind == LC_STRUCT ? field->name : name,
                           table->fields[at].type, field->type, &fields.items[at].type));
            continue;
        }
        if (field->required)
            return LC_FAIL(cx, INVALID_ARGUMENT,
                           "the new column \"%s\" must be nullable: older rows have no value",
                           field->name);
        TRY(check_metadata(cx, field));
        TRY(LC_ARENA_PUSH(cx, arena, &fields, *field));
    }
    return lc_nested_type(cx, arena, table->kind, fields.items, fields.count, out);
}

static lc_status set_entry(lc_ctx *cx, lc_arena *arena, lc_field *field, lc_pair entry)
{
    SCOPED(lc_json) json = lc_json_make(cx, lc_str_of(entry.value));
    if (is_reserved(lc_str_of(entry.key)))
        return refuse_key(cx, field->name, lc_str_of(entry.key));
    if (!lc_json_skip(&json) || !lc_json_finish(&json))
        return LC_JSON_FAIL(cx, &json, INVALID_ARGUMENT, "the metadata \"%s\" is not JSON",
                            entry.key);
    return lc_field_set(cx, arena, field, entry.key, entry.value);
}

static lc_status set_metadata(lc_ctx *cx, lc_arena *arena, const lc_amendment *amendment,
                              const lc_type **schema)
{
    const lc_type *old = *schema;
    lc_fields fields = {0};
    ptrdiff_t at = lc_type_find(old, amendment->column);
    if (at < 0)
        return lc_unknown_column(cx, old, amendment->column);
    for (size_t i = 0; i < old->field_count; i++)
        TRY(LC_ARENA_PUSH(cx, arena, &fields, old->fields[i]));
    for (size_t i = 0; i < amendment->column_metadata.count; i++)
        TRY(set_entry(cx, arena, &fields.items[at], amendment->column_metadata.items[i]));
    return lc_nested_type(cx, arena, LC_STRUCT, fields.items, fields.count, schema);
}

static lc_status attempt(lc_ctx *cx, lc_command *command, const lc_target *target, lc_edit *edit,
                         void *state)
{
    (void)command;
    const lc_amendment *amendment = state;
    const lc_definition *table = target->snapshot->definition;
    lc_table_spec spec = {.schema = table->schema,
                          .partition_columns = table->metadata.partition_columns,
                          .name = amendment->name,
                          .description = amendment->description};
    if (amendment->more_columns)
        TRY(add_fields(cx, &edit->arena, "", spec.schema, amendment->more_columns, &spec.schema));
    if (amendment->column)
        TRY(set_metadata(cx, &edit->arena, amendment, &spec.schema));
    TRY(lc_txn_define(cx, edit->txn, &spec));
    return lc_stored_check_kept(cx, table, lc_txn_definition(edit->txn));
}

lc_status lc_command_amend(lc_ctx *cx, lc_command *command, const lc_names *table,
                           const lc_amendment *amendment)
{
    if (amendment->column_metadata.count && !amendment->column)
        return LC_FAIL(cx, INVALID_ARGUMENT, "column metadata needs a column");
    const char *operation = amendment->more_columns ? "ADD COLUMNS"
                            : amendment->column     ? "UPDATE FIELD METADATA"
                                                    : "UPDATE TABLE METADATA";
    return lc_command_change(cx, command,
                             &(lc_table_change){table, operation, attempt, (void *)amendment});
}
