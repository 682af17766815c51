/* detail.c: the row of DESCRIBE DETAIL. */
#include "log/summary.h"

#include "base/json.h"
#include "log/actions.h"
#include "log/clustering.h"
#include "log/features.h"
#include "vector/builder.h"

#define STRING LC_TYPE(LC_STRING)

static const lc_field detail_fields[] = {
    {"format", STRING},
    {"id", STRING},
    {"name", STRING},
    {"description", STRING},
    {"location", STRING},
    {"createdAt", LC_TYPE(LC_TIMESTAMP)},
    {"lastModified", LC_TYPE(LC_TIMESTAMP)},
    {"partitionColumns", &lc_text_list_type},
    {"clusteringColumns", &lc_text_list_type},
    {"numFiles", LC_TYPE(LC_LONG)},
    {"sizeInBytes", LC_TYPE(LC_LONG)},
    {"properties", &lc_text_map_type},
    {"minReaderVersion", LC_TYPE(LC_INT)},
    {"minWriterVersion", LC_TYPE(LC_INT)},
    {"tableFeatures", &lc_text_list_type},
};
static const lc_type detail_type = LC_STRUCT_OF(detail_fields);

LC_MUST_USE static lc_status add_text(lc_ctx *cx, lc_builder *column, const char *text)
{
    return text ? lc_builder_add_text(cx, column, lc_str_of(text))
                : lc_builder_add_nulls(cx, column, 1);
}

LC_MUST_USE static lc_status add_names(lc_ctx *cx, lc_builder *column, const lc_names *names)
{
    for (size_t i = 0; i < names->count; i++)
        TRY(add_text(cx, &column->children[0], names->items[i]));
    return lc_builder_end_row(cx, column);
}

LC_MUST_USE static lc_status add_pairs(lc_ctx *cx, lc_builder *column, const lc_pairs *pairs)
{
    for (size_t i = 0; i < pairs->count; i++) {
        TRY(add_text(cx, &column->children[0], pairs->items[i].key));
        TRY(add_text(cx, &column->children[1], pairs->items[i].value));
    }
    return lc_builder_end_row(cx, column);
}

LC_MUST_USE static lc_status add_detail(lc_ctx *cx, const lc_snapshot *snapshot, const char *name,
                                        lc_arena *arena, lc_builder *column)
{
    const lc_metadata *metadata = &snapshot->definition->metadata;
    const lc_protocol *protocol = &snapshot->definition->protocol;
    const char *texts[] = {"delta", metadata->id, name ? name : metadata->name,
                           metadata->description, snapshot->location};
    lc_names clustering = {0}, features = {0};
    lc_file_counts counts;
    int64_t created, modified;
    TRY(lc_clustering_columns(cx, arena, snapshot, &clustering));
    TRY(lc_protocol_features(cx, arena, protocol, &features));
    TRY(lc_count_files(cx, snapshot, &counts));
    TRY(lc_snapshot_timestamp(cx, snapshot, &modified));
    for (size_t i = 0; i < LC_COUNT(texts); i++)
        TRY(add_text(cx, column++, texts[i]));
    if (metadata->created_millis < 0 ||
        __builtin_mul_overflow(metadata->created_millis, 1000, &created))
        TRY(lc_builder_add_nulls(cx, column++, 1));
    else
        TRY(lc_builder_add_integer(cx, column++, created));
    TRY(lc_builder_add_integer(cx, column++, modified));
    TRY(add_names(cx, column++, &metadata->partition_columns));
    TRY(add_names(cx, column++, &clustering));
    TRY(lc_builder_add_integer(cx, column++, (int64_t)counts.files_kept));
    TRY(lc_builder_add_integer(cx, column++, (int64_t)counts.bytes_kept));
    TRY(add_pairs(cx, column++, &metadata->properties));
    TRY(lc_builder_add_integer(cx, column++, protocol->reader_version));
    TRY(lc_builder_add_integer(cx, column++, protocol->writer_version));
    return add_names(cx, column, &features);
}

lc_status lc_snapshot_detail(lc_ctx *cx, const lc_snapshot *snapshot, const char *name,
                             lc_arena *arena, lc_source **out)
{
    SCOPED(lc_builder) row = {0};
    SCOPED(lc_batch) batch = {0};
    SCOPED(lc_batches) batches = {0};
    TRY(lc_builder_init(cx, &row, &detail_type));
    TRY(add_detail(cx, snapshot, name, arena, row.children));
    TRY(lc_builder_end_row(cx, &row));
    TRY(lc_builder_finish_batch(cx, &row, &batch));
    TRY(lc_batches_take(cx, &batches, &batch));
    return lc_source_of_batches(cx, &detail_type, &batches, out);
}
