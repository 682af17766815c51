/* rows.c: puts each file's rows under the columns of its reading, whatever its format. */
#include "store/location.h"
#include "stream/files/reading.h"
#include "text/reader.h"

typedef struct {
    lc_source base;
    const lc_reading *reading;
    lc_source *current; /* of all CSV and JSON files, or of one Parquet file; or NULL */
    size_t next_file;
    lc_arena arena;
} file_rows;

typedef struct {
    lc_morsel base;
    file_rows *rows;
    lc_morsel *inner;
    const lc_type *schema; /* of its batches */
    const lc_read_file *file;
} file_morsel;

static lc_status note_failure(lc_ctx *cx, const lc_reading *reading, lc_status status)
{
    lc_care care = status ? lc_care_for(cx, reading->rules, status) : LC_CARE_SAMPLE;
    if (care > reading->care)
        reading->rules->wanted_care = care;
    return status;
}

/* ---- Morsels ---- */

static void destroy_morsel(void *block)
{
    file_morsel *self = block;
    lc_drop(self->inner);
    lc_drop(self->rows);
}

static lc_status fill_column(lc_ctx *cx, const file_morsel *self, const lc_batch *batch,
                             size_t column, lc_vector **out)
{
    const lc_field *field = &self->rows->base.schema->fields[column];
    SCOPED_BLOCK lc_vector *value = lc_retain(self->file->constants[column]);
    bool is_in_place =
        column < batch->width && strcmp(self->schema->fields[column].name, field->name) == 0;
    ptrdiff_t at = value         ? -1
                   : is_in_place ? (ptrdiff_t)column
                                 : lc_type_find(self->schema, field->name);
    if (at >= 0) {
        *out = lc_retain(batch->columns[at]);
        return LC_OK;
    }
    if (!value)
        TRY(lc_vector_make_nulls(cx, field->type, 1, &value));
    return lc_vector_make_constant(cx, value, 0, batch->rows, out);
}

static void warn_of_rescue(lc_ctx *cx, const file_morsel *self, const lc_batch *batch)
{
    lc_read_rules *rules = self->rows->reading->rules;
    const lc_vector *notes = batch->columns[batch->width - 2];
    if (lc_vector_null_count(notes) < batch->rows &&
        atomic_exchange(&rules->warns_of_rescue, false))
        lc_warn(cx,
                "\"%s\" has records or values that do not fit the stream's columns. They are "
                "lost, as those of later files will be, since the query leaves out the column %s",
                self->file->entry.name, rules->rescue);
}

static lc_status read_morsel(lc_ctx *cx, lc_morsel *morsel, lc_batch *out)
{
    const file_morsel *self = (file_morsel *)morsel;
    SCOPED(lc_batch) batch = {0};
    SCOPED(lc_batch) filled = {0};
    TRY(note_failure(cx, self->rows->reading, self->inner->read(cx, self->inner, &batch)));
    if (!batch.rows)
        return LC_OK;
    TRY(lc_batch_make(cx, self->rows->base.schema->field_count, batch.rows, &filled));
    for (size_t i = 0; i < filled.width; i++)
        TRY(fill_column(cx, self, &batch, i, &filled.columns[i]));
    if (self->rows->reading->rules->warns_of_rescue)
        warn_of_rescue(cx, self, &filled);
    *out = lc_batch_move(&filled);
    return LC_OK;
}

/* One row, with just the rescue column. */
static lc_status report_damage(lc_ctx *cx, file_morsel *out)
{
    const lc_type *schema = out->rows->base.schema;
    SCOPED(lc_bytes) json = lc_bytes_make(cx);
    SCOPED(lc_batch) batch = {0};
    lc_str text;
    lc_bytes_add_char(&json, '{');
    lc_json_add_redacted(&json, "_error", out->file->damage);
    lc_json_add_redacted(&json, "_file_path", out->file->entry.name);
    lc_bytes_add_char(&json, '}');
    TRY(lc_bytes_view(cx, &json, &text));
    TRY(lc_batch_make(cx, 1, 1, &batch));
    TRY(lc_vector_make(cx, LC_TYPE(LC_STRING), 1, &batch.columns[0]));
    TRY(lc_vector_set_text(cx, batch.columns[0], 0, text));
    TRY(lc_nested_type(cx, &out->rows->arena, LC_STRUCT, &schema->fields[schema->field_count - 2],
                       1, &out->schema));
    lc_warn(cx, "a file cannot be read, and is noted in %s: %s", out->rows->reading->rules->rescue,
            out->file->damage);
    return lc_morsel_of_batch(cx, &batch, &out->inner);
}

/* ---- The source ---- */

static void destroy_rows(void *block)
{
    file_rows *self = block;
    lc_drop(self->current);
    lc_arena_release(&self->arena);
    lc_drop(self->reading);
}

static lc_status next_of_current(lc_ctx *cx, file_rows *self, file_morsel *out)
{
    const lc_reading *reading = self->reading;
    TRY(self->current->next(cx, self->current, &out->inner));
    if (!out->inner) {
        lc_drop_variable(&self->current);
        return LC_OK;
    }
    out->schema = reading->text ? reading->text_schema : reading->schema;
    out->file = &reading->files[reading->text ? reading->text_files[lc_text_morsel_file(out->inner)]
                                              : self->next_file - 1];
    return LC_OK;
}

static lc_status start_file(lc_ctx *cx, file_rows *self, file_morsel *out)
{
    const lc_reading *reading = self->reading;
    out->file = &reading->files[self->next_file++];
    if (out->file->damage)
        return report_damage(cx, out);
    if (reading->format == LC_READ_PARQUET)
        return lc_parquet_rows(cx, reading, out->file, &self->current);
    if (reading->format == LC_READ_RECORDS)
        return LC_OK;
    out->schema = lc_plain_columns(reading->format);
    return lc_plain_morsel(cx, reading, out->file, &out->inner);
}

static lc_status next_morsel(lc_ctx *cx, lc_source *source, lc_morsel **out)
{
    file_rows *self = (file_rows *)source;
    SCOPED_BLOCK file_morsel *morsel = NULL;
    TRY(LC_ALLOC_OBJECT(cx, destroy_morsel, &morsel));
    *morsel = (file_morsel){{read_morsel}, lc_retain(self)};
    while (!morsel->inner && (self->current || self->next_file < self->reading->file_count))
        TRY(note_failure(cx, self->reading,
                         (self->current ? next_of_current : start_file)(cx, self, morsel)));
    *out = morsel->inner ? &LC_MOVE(&morsel)->base : NULL;
    return LC_OK;
}

lc_status lc_reading_rows(lc_ctx *cx, void *state, lc_source **out)
{
    const lc_reading *reading = state;
    SCOPED_BLOCK file_rows *self = NULL;
    TRY(LC_ALLOC_OBJECT(cx, destroy_rows, &self));
    *self = (file_rows){{reading->schema, next_morsel}, lc_retain(reading)};
    if (reading->text) {
        size_t count = reading->text->schema->field_count, *columns;
        TRY(LC_NEW(cx, &self->arena, count + 1, &columns));
        for (size_t i = 0; i < count; i++)
            columns[i] = i;
        TRY(lc_text_project(cx, &self->arena, reading->text, columns, count, &self->current));
    }
    *out = &LC_MOVE(&self)->base;
    return LC_OK;
}
