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

void lc_dataset_core_destroy(void *core)
{
    lc_dataset_core *dataset = core;
    lc_arena_release(&dataset->arena);
    lc_drop(dataset->numbering);
    lc_drop(dataset->store);
    lc_drop(dataset->table);
    lc_drop(dataset->changes);
}
