#include "table/scan/split.h"

static const lc_field metadata_fields[LC_METADATA_FIELD_COUNT] = {
    {"file_path", LC_TYPE(LC_STRING), .required = true},
    {"file_name", LC_TYPE(LC_STRING), .required = true},
    {"file_size", LC_TYPE(LC_LONG), .required = true},
    {"file_modification_time", LC_TYPE(LC_TIMESTAMP), .required = true},
    {"row_index", LC_TYPE(LC_LONG), .required = true},
    {"row_id", LC_TYPE(LC_LONG)},
    {"row_commit_version", LC_TYPE(LC_LONG)},
    {"base_row_id", LC_TYPE(LC_LONG)},
    {"default_row_commit_version", LC_TYPE(LC_LONG)},
};

const lc_type lc_whole_metadata_type = {LC_STRUCT, .field_count = LC_METADATA_FIELD_COUNT,
                                        .fields = metadata_fields};

const lc_type *lc_dataset_metadata_type(const lc_dataset *dataset)
{
    static const lc_type untracked = {LC_STRUCT, .field_count = LC_METADATA_ROW_ID,
                                      .fields = metadata_fields};
    return ((const lc_dataset_core *)dataset)->tracks_rows ? &lc_whole_metadata_type : &untracked;
}

static void split_destroy(void *object)
{
    lc_split *split = object;
    lc_batch_release(&split->constants);
    lc_drop(split->started);
    lc_drop(split->started_deletions);
    lc_arena_release(&split->arena);
}

lc_status lc_split_make(lc_ctx *cx, const lc_dataset *dataset, lc_split **out)
{
    SCOPED_BLOCK lc_split *split = NULL;
    TRY(LC_ALLOC_OBJECT(cx, split_destroy, &split));
    TRY(lc_batch_make(cx, dataset->schema->field_count, 1, &split->constants));
    *out = LC_MOVE(&split);
    return LC_OK;
}

lc_status lc_split_of_file(lc_ctx *cx, const lc_dataset *dataset, const char *table_location,
                           const lc_definition *definition, const lc_batch *files, size_t row,
                           lc_split **out)
{
    lc_data_file file = lc_file_at(files, row);
    SCOPED_BLOCK lc_split *split = NULL;
    TRY(lc_split_make(cx, dataset, &split));
    TRY(lc_file_location(cx, &split->arena, table_location, file.path, &split->location));
    split->size = file.size;
    split->modified = (int64_t)((uint64_t)file.modified_millis * 1000);
    split->deletion = file.deletion;
    if (file.deletion.storage)
        TRY(lc_arena_text(cx, &split->arena, file.deletion.text, &split->deletion.text.data));
    for (size_t i = 0; i < definition->partition_count; i++)
        TRY(lc_vector_make_constant(cx, files->columns[LC_FILE_PARTITIONS + i], row, 1,
                                    &split->constants.columns[definition->partition_columns[i]]));
    *out = LC_MOVE(&split);
    return LC_OK;
}

void lc_dataset_core_destroy(void *core)
{
    lc_dataset_core *dataset = core;
    lc_arena_release(&dataset->arena);
    lc_drop(dataset->numbering);
    lc_drop(dataset->store);
    lc_drop(dataset->table);
    lc_drop(dataset->changes);
}
