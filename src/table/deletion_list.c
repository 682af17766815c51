/* deletion_list.c: unpacks one deletion vector for each batch, since each can be large. */
#include "table/deletion_list.h"

#include "log/actions.h"
#include "log/errors.h"
#include "log/files.h"
#include "store/location.h"
#include "vector/builder.h"

static const lc_field element[] = {{"item", LC_TYPE(LC_BOOLEAN), .required = true}};
static const lc_type flags_type = {LC_ARRAY, .field_count = 1, .fields = element};
static const lc_field columns[] = {{"filepath", LC_TYPE(LC_STRING), .required = true},
                                   {"selection_vector", &flags_type, .required = true}};
static const lc_type list_type = LC_STRUCT_OF(columns);

typedef struct {
    lc_source source;
    const lc_snapshot *snapshot;
    lc_files *files;
    lc_batch batch;
    size_t row;
} deletion_list;

static lc_status add_url(lc_ctx *cx, const char *location, lc_builder *out)
{
    SCOPED(lc_bytes) url = lc_bytes_make(cx);
    lc_str text;
    lc_bytes_add_text(&url, location[0] == '/' ? "file://" : "");
    lc_percent_encode(&url, lc_str_of(location), "/-_.~!$&'()*+,;=:@");
    TRY(lc_bytes_view(cx, &url, &text));
    return lc_builder_add_text(cx, out, text);
}

static lc_status describe_file(lc_ctx *cx, const lc_snapshot *snapshot, const lc_data_file *file,
                               lc_batch *out)
{
    SCOPED(lc_arena) scratch = {0};
    SCOPED(lc_builder) row = {0};
    const char *location;
    lc_row_marks marks;
    TRY(lc_file_location(cx, &scratch, snapshot->location, file->path, &location));
    if (file->records < 0)
        return LC_FAIL(cx, DELTA_MALFORMED_LOG_FILE,
                       "\"%s\" has a deletion vector, but no numRecords", location);
    TRY(lc_deletion_load(cx, snapshot->store, snapshot->location, &file->deletion,
                         (uint64_t)file->records, &marks));
    SCOPED_BLOCK const uint8_t *deleted = marks.bits;
    TRY(lc_builder_init(cx, &row, &list_type));
    TRY(add_url(cx, location, &row.children[0]));
    for (uint64_t i = 0; i < (uint64_t)file->records; i++) {
        uint8_t is_live = !deleted || i >= marks.count || !(deleted[i / 8] >> i % 8 & 1);
        TRY(lc_builder_add(cx, &row.children[1].children[0], &is_live, 1));
    }
    TRY(lc_builder_end_row(cx, &row.children[1]));
    TRY(lc_builder_end_row(cx, &row));
    return lc_builder_finish_batch(cx, &row, out);
}

static lc_status next_deletion(lc_ctx *cx, lc_source *source, lc_morsel **out)
{
    deletion_list *self = (deletion_list *)source;
    SCOPED(lc_batch) batch = {0};
    *out = NULL;
    while (!batch.rows) {
        if (self->row == self->batch.rows) {
            lc_batch_release(&self->batch);
            self->batch = (lc_batch){0};
            self->row = 0;
            TRY(lc_files_next(cx, self->files, &self->batch));
            if (!self->batch.rows)
                return LC_OK;
        }
        lc_data_file file = lc_file_at(&self->batch, self->row++);
        if (file.deletion.storage)
            TRY(describe_file(cx, self->snapshot, &file, &batch));
    }
    return lc_morsel_of_batch(cx, &batch, out);
}

static void destroy_list(void *block)
{
    deletion_list *self = block;
    lc_batch_release(&self->batch);
    lc_drop(self->files);
}

lc_status lc_deletion_list_open(lc_ctx *cx, const lc_snapshot *snapshot, lc_source **out)
{
    SCOPED_BLOCK deletion_list *self = NULL;
    TRY(LC_ALLOC_OBJECT(cx, destroy_list, &self));
    *self = (deletion_list){{&list_type, next_deletion}, snapshot};
    TRY(lc_files_open(cx, snapshot, &(lc_files_request){.records = true}, &self->files));
    *out = &LC_MOVE(&self)->source;
    return LC_OK;
}
