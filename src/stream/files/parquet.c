/* parquet.c: one Parquet file under the columns of a reading. What does not convert is rescued. */
#include "store/location.h"
#include "stream/files/reading.h"
#include "table/write/conform.h"
#include "text/writer.h"
#include "vector/reshape.h"

/* How one column of the file gets into the reading. */
typedef struct {
    ptrdiff_t target;        /* or -1 */
    lc_conformer *conformer; /* of it alone; NULL if no value can convert. The arena holds it */
} route;

/* A block. */
typedef struct {
    const lc_reading *reading;
    const lc_read_file *file;
    route *routes;
    lc_arena arena;
} converter;

static void destroy_converter(void *block)
{
    converter *self = block;
    lc_arena_release(&self->arena);
    lc_drop(self->reading);
}

static lc_status convert(lc_ctx *cx, const route *way, const lc_vector *values, lc_vector **out)
{
    SCOPED(lc_batch) batch = {0};
    TRY(lc_batch_make(cx, 1, values->length, &batch));
    batch.columns[0] = lc_retain(values);
    TRY(lc_conform(cx, way->conformer, &batch));
    *out = LC_MOVE(&batch.columns[0]);
    return LC_OK;
}

/* Text that is no number or date at all counts as a mismatch of types. */
static bool is_misfit(lc_status status)
{
    return status == LC_BAD_DATA || status == LC_SCHEMA_MISMATCH;
}

/* Gives the values that convert, and leaves in `misfits` the others. */
static lc_status convert_each(lc_ctx *cx, const route *way, const lc_type *type,
                              lc_vector **misfits, lc_vector **out)
{
    SCOPED_BLOCK lc_vector *values = LC_MOVE(misfits);
    SCOPED_BLOCK uint8_t *failed = NULL;
    SCOPED(lc_builder) column = {0};
    TRY(LC_ALLOC_ZEROED(cx, lc_bitmap_size(values->length), &failed));
    TRY(lc_builder_init(cx, &column, type));
    for (size_t row = 0; row < values->length; row++) {
        SCOPED_BLOCK lc_vector *one = NULL;
        SCOPED_BLOCK lc_vector *converted = NULL;
        TRY(lc_vector_slice(cx, values, row, 1, &one));
        lc_status status = convert(cx, way, one, &converted);
        if (status && !is_misfit(status))
            return status;
        if (status)
            lc_bit_set(failed, row);
        TRY(status ? lc_builder_add_nulls(cx, &column, 1)
                   : lc_builder_add_rows(cx, &column, converted, 0, 1));
    }
    TRY(lc_vector_mask(cx, values, failed, misfits));
    return lc_builder_finish(cx, &column, out);
}

/* `misfits` has the file's columns, with NULL pointers for those that went in whole. */
static lc_status make_rescued(lc_ctx *cx, const converter *self, const lc_batch *misfits,
                              lc_vector **out)
{
    const lc_type *schema = self->file->parquet->schema;
    SCOPED(lc_bytes) json = lc_bytes_make(cx);
    TRY(lc_vector_make_nulls(cx, LC_TYPE(LC_STRING), misfits->rows, out));
    for (size_t row = 0; row < misfits->rows; row++) {
        lc_str text;
        json.size = 0;
        lc_bytes_add_char(&json, '{');
        for (size_t i = 0; i < misfits->width; i++) {
            if (!misfits->columns[i] || lc_vector_is_null(misfits->columns[i], row))
                continue;
            lc_json_add_key(&json, schema->fields[i].name);
            lc_json_write_value(&json, misfits->columns[i], row, self->reading->rules->zone);
        }
        if (json.size == 1)
            continue;
        lc_json_add_redacted(&json, "_file_path", self->file->entry.name);
        lc_bytes_add_char(&json, '}');
        TRY(lc_bytes_view(cx, &json, &text));
        lc_bit_set((*out)->validity, row);
        TRY(lc_vector_set_text(cx, *out, row, text));
    }
    return LC_OK;
}

static lc_status move_column(lc_ctx *cx, const converter *self, const route *way,
                             lc_vector **values, lc_batch *out)
{
    const lc_reading *reading = self->reading;
    if (way->conformer) {
        const lc_field *field = &reading->schema->fields[way->target];
        lc_status status = convert(cx, way, *values, &out->columns[way->target]);
        if (is_misfit(status) && reading->rules->rescue)
            return convert_each(cx, way, field->type, values, &out->columns[way->target]);
        TRY_CTX(cx, status, "reading \"%s\"", self->file->entry.name);
    }
    if (way->conformer || (way->target < 0 && reading->rules->new_columns == LC_NEW_IGNORED))
        lc_drop_variable(values);
    return LC_OK;
}

static lc_status convert_batch(lc_ctx *cx, void *state, lc_batch *batch)
{
    const converter *self = state;
    const lc_reading *reading = self->reading;
    SCOPED(lc_batch) stored = lc_batch_move(batch);
    bool has_misfits = false;
    TRY(lc_batch_make(cx, reading->schema->field_count - 1, stored.rows, batch));
    for (size_t i = 0; i < stored.width; i++) {
        TRY(move_column(cx, self, &self->routes[i], &stored.columns[i], batch));
        has_misfits |= stored.columns[i] != NULL;
    }
    if (has_misfits && reading->rules->rescue)
        TRY(make_rescued(cx, self, &stored, &batch->columns[batch->width - 1]));
    for (size_t i = 0; i < batch->width; i++)
        if (!batch->columns[i])
            TRY(lc_vector_make_nulls(cx, reading->schema->fields[i].type, batch->rows,
                                     &batch->columns[i]));
    return LC_OK;
}

static lc_status find_route(lc_ctx *cx, converter *self, const lc_field *field, route *out)
{
    const lc_reading *reading = self->reading;
    const lc_type *from, *to;
    SCOPED_BLOCK lc_conformer *conformer = NULL;
    out->target = lc_type_find(reading->columns, field->name);
    if (out->target < 0)
        return LC_OK;
    TRY(lc_nested_type(cx, &self->arena, LC_STRUCT, field, 1, &from));
    TRY(lc_nested_type(cx, &self->arena, LC_STRUCT, &reading->columns->fields[out->target], 1,
                       &to));
    lc_status status =
        lc_conformer_open(cx, from, to, reading->rules->zone, (lc_schema_flags){0}, &conformer);
    if (status == LC_SCHEMA_MISMATCH && reading->rules->rescue)
        return LC_OK;
    TRY_CTX(cx, status, "reading \"%s\"", self->file->entry.name);
    out->conformer = conformer;
    return lc_arena_hold(cx, &self->arena, conformer);
}

lc_status lc_parquet_rows(lc_ctx *cx, const lc_reading *reading, const lc_read_file *file,
                          lc_source **out)
{
    static const lc_scan_request everything = {0};
    const lc_type *stored = file->parquet->schema, *schema;
    SCOPED_BLOCK converter *self = NULL;
    SCOPED_BLOCK lc_source *scan = NULL;
    TRY(LC_ALLOC_OBJECT(cx, destroy_converter, &self));
    *self = (converter){lc_retain(reading), file};
    TRY(LC_NEW(cx, &self->arena, stored->field_count + 1, &self->routes));
    for (size_t i = 0; i < stored->field_count; i++)
        TRY(find_route(cx, self, &stored->fields[i], &self->routes[i]));
    TRY(lc_nested_type(cx, &self->arena, LC_STRUCT, reading->schema->fields,
                       reading->schema->field_count - 1, &schema));
    TRY(lc_scan_open(cx, file->parquet, &everything, &scan));
    return lc_source_map(cx, scan, schema, convert_batch, self, out);
}
