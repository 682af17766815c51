/* action_writer.c: actions as lines of JSON. */
#include "log/action_writer.h"

#include <inttypes.h>

#include "base/json.h"
#include "log/actions.h"
#include "log/values.h"

static void add_names(lc_bytes *out, const char *key, const lc_names *names)
{
    lc_json_add_key(out, key);
    lc_json_add_names(out, names);
}

void lc_write_protocol_object(lc_bytes *out, const lc_protocol *protocol)
{
    lc_bytes_printf(out, "{\"minReaderVersion\":%d,\"minWriterVersion\":%d",
                    protocol->reader_version, protocol->writer_version);
    if (protocol->reader_version >= LC_READER_LISTS_FEATURES)
        add_names(out, "readerFeatures", &protocol->reader_features);
    if (protocol->writer_version >= LC_WRITER_LISTS_FEATURES)
        add_names(out, "writerFeatures", &protocol->writer_features);
    lc_bytes_add_char(out, '}');
}

void lc_write_protocol(lc_bytes *out, const lc_protocol *protocol)
{
    lc_bytes_add_text(out, "{\"protocol\":");
    lc_write_protocol_object(out, protocol);
    lc_bytes_add_text(out, "}\n");
}

void lc_write_metadata_object(lc_bytes *out, const lc_metadata *metadata)
{
    lc_bytes_add_char(out, '{');
    lc_json_add_member(out, "id", metadata->id);
    lc_json_add_member(out, "name", metadata->name);
    lc_json_add_member(out, "description", metadata->description);
    lc_bytes_add_text(out, ",\"format\":{");
    lc_json_add_member(out, "provider", metadata->provider);
    lc_json_add_key(out, "options");
    lc_json_add_pairs(out, &metadata->format_options);
    lc_bytes_add_char(out, '}');
    lc_json_add_member(out, "schemaString", metadata->schema_json);
    add_names(out, "partitionColumns", &metadata->partition_columns);
    lc_json_add_key(out, "configuration");
    lc_json_add_pairs(out, &metadata->properties);
    if (metadata->created_millis >= 0)
        lc_bytes_printf(out, ",\"createdTime\":%" PRId64, metadata->created_millis);
    lc_bytes_add_char(out, '}');
}

void lc_write_metadata(lc_bytes *out, const lc_metadata *metadata)
{
    lc_bytes_add_text(out, "{\"metaData\":");
    lc_write_metadata_object(out, metadata);
    lc_bytes_add_text(out, "}\n");
}

void lc_write_app_version(lc_bytes *out, const lc_app_version *app)
{
    lc_bytes_add_text(out, "{\"txn\":{");
    lc_json_add_member(out, "appId", app->app_id);
    lc_bytes_printf(out, ",\"version\":%" PRId64, app->version);
    if (app->updated_millis >= 0)
        lc_bytes_printf(out, ",\"lastUpdated\":%" PRId64, app->updated_millis);
    lc_bytes_add_text(out, "}}\n");
}

void lc_write_domain(lc_bytes *out, lc_pair domain)
{
    lc_bytes_add_text(out, "{\"domainMetadata\":{");
    lc_json_add_member(out, "domain", domain.key);
    lc_json_add_member(out, "configuration", domain.value ? domain.value : "{}");
    lc_bytes_printf(out, ",\"removed\":%s}}\n", domain.value ? "false" : "true");
}

static void repeat_fields(lc_bytes *out, const lc_vector *adds, size_t row, const size_t *fields,
                          size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (lc_vector_is_null(adds->children[fields[i]], row))
            continue;
        lc_json_add_key(out, adds->type->fields[fields[i]].name);
        lc_value_to_json(out, adds->children[fields[i]], row);
    }
}

void lc_write_deletion(lc_bytes *out, const lc_deletion_vector *deletion)
{
    if (!deletion->storage)
        return;
    lc_bytes_add_text(out, ",\"deletionVector\":{\"storageType\":");
    lc_json_add_string(out, (lc_str){&deletion->storage, 1});
    lc_json_add_key(out, "pathOrInlineDv");
    lc_json_add_string(out, deletion->text);
    if (deletion->offset >= 0)
        lc_bytes_printf(out, ",\"offset\":%" PRId64, deletion->offset);
    lc_bytes_printf(out, ",\"sizeInBytes\":%" PRId64 ",\"cardinality\":%" PRId64 "}",
                    deletion->size, deletion->cardinality);
}

static void end_file_action(lc_bytes *out, bool changes_data)
{
    lc_json_add_key(out, "dataChange");
    lc_json_add_boolean(out, changes_data);
    lc_bytes_add_text(out, "}}\n");
}

void lc_write_remove(lc_bytes *out, const lc_vector *adds, size_t row, int64_t now_millis,
                     bool changes_data)
{
    static const size_t repeated[] = {LC_ACTION_PATH,     LC_ACTION_PARTITION_VALUES,
                                      LC_ACTION_SIZE,     LC_ADD_TAGS,
                                      LC_ADD_BASE_ROW_ID, LC_ADD_ROW_COMMIT_VERSION};
    lc_deletion_vector deletion = lc_action_deletion(adds, row);
    lc_bytes_add_text(out, "{\"remove\":{");
    repeat_fields(out, adds, row, repeated, LC_COUNT(repeated));
    lc_write_deletion(out, &deletion);
    lc_json_add_key(out, "deletionTimestamp");
    lc_json_add_int64(out, now_millis);
    lc_json_add_key(out, "extendedFileMetadata");
    lc_json_add_boolean(out, !lc_vector_is_null(adds->children[LC_ACTION_PARTITION_VALUES], row) &&
                                 !lc_vector_is_null(adds->children[LC_ACTION_SIZE], row));
    end_file_action(out, changes_data);
}

lc_add_changes lc_add_unchanged(const lc_vector *adds, size_t row)
{
    return (lc_add_changes){.path = lc_vector_text(adds->children[LC_ACTION_PATH], row),
                            .deletion = lc_action_deletion(adds, row),
                            .stats = lc_text_or_empty(adds->children[LC_ADD_STATS], row),
                            .changes_data = true,
                            .keeps_row_ids =
                                !lc_vector_is_null(adds->children[LC_ADD_BASE_ROW_ID], row) &&
                                !lc_vector_is_null(adds->children[LC_ADD_ROW_COMMIT_VERSION], row)};
}

void lc_write_add(lc_bytes *out, const lc_vector *adds, size_t row, const lc_add_changes *changes)
{
    static const size_t repeated[] = {LC_ACTION_PARTITION_VALUES, LC_ACTION_SIZE, LC_ADD_TAGS,
                                      LC_ADD_CLUSTERING_PROVIDER};
    static const size_t row_ids[] = {LC_ADD_BASE_ROW_ID, LC_ADD_ROW_COMMIT_VERSION};
    lc_bytes_add_text(out, "{\"add\":{\"path\":");
    lc_json_add_string(out, changes->path);
    if (lc_vector_is_null(adds->children[LC_ACTION_PARTITION_VALUES], row))
        lc_bytes_add_text(out, ",\"partitionValues\":{}");
    repeat_fields(out, adds, row, repeated, LC_COUNT(repeated));
    lc_json_add_key(out, "modificationTime");
    lc_json_add_int64(out, lc_long_or(adds->children[LC_ACTION_TIME], row, 0));
    if (changes->keeps_row_ids)
        repeat_fields(out, adds, row, row_ids, LC_COUNT(row_ids));
    lc_write_deletion(out, &changes->deletion);
    if (changes->stats.size) {
        lc_json_add_key(out, "stats");
        lc_json_add_string(out, changes->stats);
    }
    end_file_action(out, changes->changes_data);
}
