/* evolve.c: from what a user says about a table to a valid protocol and metadata. */
#include "log/definition.h"

#include "log/definition_errors.h"
#include "log/erased.h"
#include "log/features.h"
#include "log/mapping.h"
#include "log/properties.h"
#include "log/schema.h"
#include "log/stats_columns.h"
#include "log/stored.h"

/* Other readers' Thrift refuses a Parquet schema of more. */
enum { MOST_COLUMNS = 1000 * 1000 };

/* Replaces the schema by a copy, which is measured and indexed. A table that has too many columns
 * already can still be changed in other ways. */
LC_MUST_USE static lc_status check_size(lc_ctx *cx, lc_arena *arena, const lc_definition *base,
                                        const lc_type **schema)
{
    TRY(lc_type_copy(cx, arena, *schema, schema));
    if ((*schema)->depth > LC_MAX_TYPE_DEPTH)
        return LC_FAIL(cx, LIMIT_EXCEEDED, "a table's columns can nest %d levels deep, not %u",
                       LC_MAX_TYPE_DEPTH - 1, (*schema)->depth - 1);
    if ((*schema)->all_fields > LC_MAX(MOST_COLUMNS, base ? base->schema->all_fields : 0))
        return LC_FAIL(cx, LIMIT_EXCEEDED,
                       "a table can have %d columns, nested ones included, not %u", MOST_COLUMNS,
                       (*schema)->all_fields);
    return LC_OK;
}

LC_MUST_USE static lc_status check_names(lc_ctx *cx, const lc_type *type)
{
    for (size_t i = 0; i < type->field_count; i++) {
        const char *name = type->fields[i].name;
        if (lc_utf8_valid_prefix(lc_str_of(name)) != strlen(name))
            return LC_FAIL(cx, INVALID_ARGUMENT, "the name of column %zu is not UTF-8", i + 1);
        ptrdiff_t namesake = lc_type_namesake(type, i);
        if (namesake >= 0)
            return LC_FAIL(cx, DELTA_DUPLICATE_COLUMNS_FOUND,
                           "the columns \"%s\" and \"%s\" have the same name, and a Delta "
                           "table ignores letter case",
                           type->fields[namesake].name, name);
        TRY(check_names(cx, type->fields[i].type));
    }
    return LC_OK;
}

LC_MUST_USE static lc_status choose_partitions(lc_ctx *cx, lc_arena *arena,
                                               const lc_table_spec *spec, lc_names *out)
{
    *out = (lc_names){0};
    for (size_t i = 0; i < spec->partition_columns.count; i++) {
        const char *name = spec->partition_columns.items[i];
        ptrdiff_t at = lc_type_find(spec->schema, name);
        if (at < 0)
            return LC_FAIL(cx, DELTA_PARTITION_COLUMN_NOT_FOUND,
                           "the partition column \"%s\" is not among the columns %s", name,
                           lc_type_name(cx, spec->schema).text);
        const lc_field *field = &spec->schema->fields[at];
        if (lc_is_nested(field->type) || field->type->kind == LC_VOID)
            return LC_FAIL(cx, DELTA_INVALID_PARTITION_COLUMN_TYPE,
                           "a table cannot be partitioned by \"%s\", which is of type %s", name,
                           lc_type_name(cx, field->type).text);
        for (size_t j = 0; j < i; j++)
            if (out->items[j] == field->name)
                return LC_FAIL(cx, DELTA_DUPLICATE_COLUMNS_FOUND,
                               "the partition column \"%s\" is named twice", name);
        TRY(LC_ARENA_PUSH(cx, arena, out, field->name));
    }
    if (out->count == spec->schema->field_count)
        return LC_FAIL(cx, DELTA_CANNOT_USE_ALL_COLUMNS_FOR_PARTITION,
                       "a table cannot be partitioned by all of its columns");
    return LC_OK;
}

/* What describes the table's past, rather than its contents, outlives a replacement. */
static bool is_lasting(const char *key)
{
    return lc_property_suffix(key, "delta.columnMapping.") ||
           strcmp(key, LC_ERASED_PROPERTY) == 0 ||
           lc_property_suffix(key, "delta.inCommitTimestampEnablement") ||
           lc_property_suffix(key, "delta.enableInCommitTimestamps") ||
           lc_property_suffix(key, "delta.requireCheckpointProtectionBeforeVersion");
}

/* A property whose feature the protocol lacks has no effect. It is dropped, or else raising the
 * protocol would bring it to life. */
static bool is_dormant(const lc_definition *base, const char *key)
{
    return base->mapping == LC_MAPPING_NONE && lc_property_suffix(key, "delta.columnMapping.") &&
           !lc_property_is(&base->metadata, "delta.columnMapping.mode", "none");
}

LC_MUST_USE static lc_status choose_properties(lc_ctx *cx, lc_arena *arena,
                                               const lc_definition *base, const lc_table_spec *spec,
                                               lc_pairs *out)
{
    const lc_pairs *old = base ? &base->metadata.properties : &(lc_pairs){0};
    *out = (lc_pairs){0};
    for (size_t i = 0; i < old->count; i++)
        if ((!spec->replaces || is_lasting(old->items[i].key)) &&
            !is_dormant(base, old->items[i].key))
            TRY(LC_ARENA_PUSH(cx, arena, out, old->items[i]));
    for (size_t i = 0; i < spec->properties.count; i++) {
        lc_pair property = spec->properties.items[i];
        if (!lc_properties_hold(old, property))
            TRY(lc_property_check(cx, arena, &property));
        TRY(lc_property_put(cx, arena, out, property));
    }
    return LC_OK;
}

LC_MUST_USE static lc_status check_result(lc_ctx *cx, lc_arena *arena, const lc_table_spec *spec,
                                          const lc_definition *definition)
{
    static const char *const reserved[] = {"_change_type", "_commit_version", "_commit_timestamp"};
    for (size_t i = 0; i < LC_COUNT(reserved); i++)
        if (lc_feature_is_on(definition, "changeDataFeed") &&
            lc_type_find(definition->schema, reserved[i]) >= 0)
            return LC_FAIL(cx, DELTA_TABLE_ALREADY_CONTAINS_CDC_COLUMNS,
                           "a table with a change feed cannot have a column named \"%s\"",
                           reserved[i]);
    if (spec->properties.count &&
        lc_property_flag(&definition->metadata, "delta.compatibility.symlinkFormatManifest.enabled",
                         false) &&
        (definition->mapping != LC_MAPPING_NONE || lc_feature_is_on(definition, "deletionVectors")))
        return LC_FAIL(cx, DELTA_VIOLATE_TABLE_PROPERTY_VALIDATION_FAILED,
                       "a table that keeps symlink manifests cannot use %s, since their readers "
                       "would get wrong rows",
                       definition->mapping != LC_MAPPING_NONE ? "column mapping"
                                                              : "deletion vectors");
    if (definition->partition_count &&
        lc_pairs_get(&spec->properties, LC_FEATURE_PREFIX "clustering"))
        return LC_FAIL(cx, DELTA_CLUSTERING_WITH_PARTITIONED_BY,
                       "a clustered table cannot be partitioned too");
    if (lc_pairs_get(&spec->properties, "delta.dataSkippingStatsColumns"))
        TRY(lc_stats_columns_choose(cx, arena, definition, true, &(lc_leaves){0}));
    return lc_definition_check_write(cx, definition);
}

lc_status lc_definition_evolve(lc_ctx *cx, const lc_definition *base, const lc_table_spec *spec,
                               lc_definition **out)
{
    SCOPED(lc_arena) arena = {0};
    char id[LC_UUID_SIZE];
    lc_protocol protocol = {0};
    lc_metadata metadata = {.id = id, .provider = "parquet"};
    if (base) {
        TRY(lc_protocol_check_known(cx, &base->protocol));
        protocol = base->protocol;
        metadata = base->metadata;
    } else {
        lc_random_uuid(cx, id);
        metadata.created_millis = lc_now_micros(cx) / 1000;
    }
    if (spec->name || spec->replaces)
        metadata.name = spec->name;
    if (spec->description || spec->replaces || spec->drops_description)
        metadata.description = spec->description;

    const lc_type *schema = spec->schema;
    if (!schema->field_count)
        return LC_FAIL(cx, DELTA_EMPTY_DATA, "a table needs at least one column");
    TRY(check_size(cx, &arena, base, &schema));
    TRY(check_names(cx, schema));
    TRY(choose_partitions(cx, &arena, spec, &metadata.partition_columns));
    TRY(choose_properties(cx, &arena, base, spec, &metadata.properties));
    TRY(lc_mapping_assign(cx, &arena, base, spec, &metadata, &schema));
    TRY(lc_schema_to_json(cx, &arena, schema, &metadata.schema_json));
    TRY(lc_protocol_raise(cx, &arena, schema, &metadata, &protocol));

    SCOPED_BLOCK lc_definition *definition = NULL;
    TRY(lc_definition_make(cx, &protocol, &metadata, &definition));
    TRY(check_result(cx, &arena, spec, definition));
    TRY(lc_stored_check_new(cx, spec->replaces ? NULL : base, definition));
    *out = LC_MOVE(&definition);
    return LC_OK;
}
