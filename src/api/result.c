/* result.c: reading a result, as Arrow, as text or into a file. */
#include <errno.h>

#include "api/call.h"
#include "parquet/write/writer.h"
#include "store/location.h"
#include "text/writer.h"
#include "vector/arrow/arrow.h"
#include "vector/format.h"
#include "vector/variant_check.h"

void lochan_result_close(lochan_result *result)
{
    lc_drop(result);
}

size_t lochan_result_column_count(const lochan_result *result)
{
    return result->schema->field_count;
}

const char *lochan_result_column_name(const lochan_result *result, size_t column)
{
    return column < result->schema->field_count ? result->schema->fields[column].name : NULL;
}

const char *lochan_result_column_type(const lochan_result *result, size_t column)
{
    return column < result->schema->field_count ? result->type_names[column] : NULL;
}

const lochan_commit *lochan_result_commit(const lochan_result *result)
{
    return result->commit.location ? &result->commit : NULL;
}

const char *lochan_result_metrics(const lochan_result *result)
{
    return result->command.written.metrics;
}

uint64_t lochan_result_progress(const lochan_result *result)
{
    return atomic_load(&result->job.work_done);
}

const lochan_error *lochan_result_error(const lochan_result *result)
{
    return result->failure;
}

/* Frees what produced the rows, as soon as there will be no more. */
static void stop_reading(lochan_result *self)
{
    lc_drop(LC_MOVE(&self->stream));
    lc_drop(LC_MOVE(&self->command.rows));
}

/* Ends a call that reads. Its failure, or an earlier one, stands for good. */
static lochan_status end_reading(lc_ctx *cx, lochan_result *self, lc_status status,
                                 lochan_error **error)
{
    if (status && !self->failure) {
        stop_reading(self);
        lc_api_report(cx, status, &self->failure);
    }
    lc_api_pass_messages(self);
    if (self->failure && error)
        *error = lc_error_copy(self->failure);
    return self->failure ? self->failure->status : LOCHAN_OK;
}

static lc_status read_already(lc_ctx *cx)
{
    return LC_FAIL(cx, INVALID_ARGUMENT, "the result has been read already, in whole or in part");
}

/* ---- As strings ---- */

static bool is_simple(const lc_type *type)
{
    return type->kind == LC_BOOLEAN || lc_is_integer(type) || type->kind == LC_FLOAT ||
           type->kind == LC_DOUBLE || type->kind == LC_STRING || type->kind == LC_BINARY;
}

static lc_status stringify_column(lc_ctx *cx, const lc_vector *values, const lc_zone *zone,
                                  bool as_json, lc_vector **out)
{
    SCOPED(lc_builder) strings = {0};
    SCOPED(lc_bytes) text = lc_bytes_make(cx);
    TRY(lc_check_variants(cx, values, 0, values->length));
    TRY(lc_builder_init(cx, &strings, LC_TYPE(LC_STRING)));
    for (size_t row = 0; row < values->length; row++, text.size = 0) {
        lc_str shown;
        if (lc_vector_is_null(values, row)) {
            TRY(lc_builder_add_nulls(cx, &strings, 1));
            continue;
        }
        (as_json ? lc_json_write_value : lc_display_value)(&text, values, row, zone);
        TRY(lc_bytes_view(cx, &text, &shown));
        TRY(lc_builder_add_text(cx, &strings, shown));
    }
    return lc_builder_finish(cx, &strings, out);
}

static lc_status stringify_batch(lc_ctx *cx, void *zone, lc_batch *batch)
{
    for (size_t i = 0; i < batch->width; i++) {
        SCOPED_BLOCK lc_vector *values = LC_MOVE(&batch->columns[i]);
        TRY(stringify_column(cx, values, zone, false, &batch->columns[i]));
    }
    return LC_OK;
}

static lc_status simplify_batch(lc_ctx *cx, void *zone, lc_batch *batch)
{
    for (size_t i = 0; i < batch->width; i++) {
        if (is_simple(batch->columns[i]->type))
            continue;
        SCOPED_BLOCK lc_vector *values = LC_MOVE(&batch->columns[i]);
        TRY(stringify_column(cx, values, zone, lc_is_nested(values->type), &batch->columns[i]));
    }
    return LC_OK;
}

static lc_status stringify(lc_ctx *cx, lochan_result *self, bool keeps_simple)
{
    if (self->form != LC_AS_UNREAD)
        return read_already(cx);
    if (!self->command.rows)
        return LC_OK;
    lc_fields fields = {0};
    for (size_t i = 0; i < self->schema->field_count; i++) {
        lc_field field = {self->schema->fields[i].name, self->schema->fields[i].type};
        if (!keeps_simple || !is_simple(field.type))
            field.type = LC_TYPE(LC_STRING);
        TRY(LC_ARENA_PUSH(cx, &self->arena, &fields, field));
    }
    TRY(lc_nested_type(cx, &self->arena, LC_STRUCT, fields.items, fields.count, &self->schema));
    SCOPED_BLOCK lc_source *typed = LC_MOVE(&self->command.rows);
    return lc_source_map(cx, typed, self->schema, keeps_simple ? simplify_batch : stringify_batch,
                         (void *)self->environment.settings.zone, &self->command.rows);
}

lochan_status lochan_result_stringify(lochan_result *result, lochan_error **error)
{
    lc_ctx cx;
    lc_api_resume(&cx, result);
    return end_reading(&cx, result, stringify(&cx, result, false), error);
}

lochan_status lochan_result_simplify(lochan_result *result, lochan_error **error)
{
    lc_ctx cx;
    lc_api_resume(&cx, result);
    return end_reading(&cx, result, stringify(&cx, result, true), error);
}

/* ---- In blocks ---- */

typedef struct {
    lc_result_form form;
    const lc_type *schema;
    const lc_zone *zone;
    bool escapes_formulas;
} packing;

static void destroy_text(void *block)
{
    lc_bytes_release(block);
}

/* A block that is an lc_bytes: of the batch's rows, or without a batch of the header. */
static lc_status pack_text(lc_ctx *cx, const packing *how, const lc_batch *batch, void **block)
{
    SCOPED_BLOCK lc_bytes *text = NULL;
    TRY(LC_ALLOC_OBJECT(cx, destroy_text, &text));
    *text = lc_bytes_make(cx);
    for (size_t i = 0; batch && i < batch->width; i++)
        TRY_CTX(cx, lc_check_variants(cx, batch->columns[i], 0, batch->rows), "column \"%s\"",
                how->schema->fields[i].name);
    if (!batch)
        lc_csv_write_header(text, how->schema, how->escapes_formulas);
    else if (how->form == LC_AS_CSV)
        lc_csv_write_rows(text, batch, how->zone, how->escapes_formulas);
    else
        lc_jsonl_write_rows(text, how->schema, batch, how->zone);
    TRY(lc_bytes_check(cx, text));
    *block = LC_MOVE(&text);
    return LC_OK;
}

static lc_status pack(lc_ctx *cx, void *state, const lc_batch *batch, void **block)
{
    const packing *how = state;
    if (how->form == LC_AS_ARROW)
        return lc_arrow_export_batch(cx, batch, (struct ArrowArray **)block);
    return pack_text(cx, how, batch, block);
}

/* NULL at the end. */
static lc_status next_block(lc_ctx *cx, lochan_result *self, lc_result_form form, void **block)
{
    bool first = self->form == LC_AS_UNREAD;
    if (!first && self->form != form)
        return read_already(cx);
    self->form = form;
    if (!self->command.rows)
        return LC_OK;
    SCOPED_BLOCK packing *how = NULL;
    if (first) {
        TRY(LC_ALLOC(cx, 1, &how));
        *how =
            (packing){form, self->schema, self->environment.settings.zone, self->escapes_formulas};
        TRY(lc_stream_open_packed(cx, self->command.rows, pack, how, &self->stream));
    }
    if (self->first_text) {
        *block = LC_MOVE(&self->first_text);
        return LC_OK;
    }
    TRY(lc_stream_next_packed(cx, self->stream, block));
    if (first &&
        form == LC_AS_CSV) { /* the header waited, so that a query that fails prints none */
        self->first_text = LC_MOVE(block);
        return pack_text(cx, how, NULL, block);
    }
    if (!*block)
        stop_reading(self);
    return LC_OK;
}

lochan_status lochan_result_schema(lochan_result *result, struct ArrowSchema *schema,
                                   lochan_error **error)
{
    lc_ctx cx;
    lc_api_resume(&cx, result);
    return lc_api_report(
        &cx, LC_REQUIRE(&cx, schema) ?: lc_arrow_export_schema(&cx, result->schema, schema), error);
}

lochan_status lochan_result_next(lochan_result *result, struct ArrowArray *batch,
                                 lochan_error **error)
{
    lc_ctx cx;
    SCOPED_BLOCK struct ArrowArray *array = NULL;
    lc_api_resume(&cx, result);
    if (!batch)
        return lc_api_report(&cx, LC_REQUIRE(&cx, batch), error);
    lc_status status = next_block(&cx, result, LC_AS_ARROW, (void **)&array);
    *batch = array ? *array : (struct ArrowArray){0};
    if (array)
        array->release = NULL;
    return end_reading(&cx, result, status, error);
}

static lc_status text_form(lc_ctx *cx, const char *format, lc_result_form *out)
{
    TRY(LC_REQUIRE(cx, format));
    if (!lc_name_equal(format, "csv") && !lc_name_equal(format, "jsonl"))
        return LC_FAIL(cx, INVALID_ARGUMENT, "\"%s\" is neither csv nor jsonl", format);
    *out = lc_name_equal(format, "csv") ? LC_AS_CSV : LC_AS_JSONL;
    return LC_OK;
}

lochan_status lochan_result_next_text(lochan_result *result, const char *format, const char **text,
                                      size_t *size, lochan_error **error)
{
    lc_ctx cx;
    lc_result_form form = LC_AS_UNREAD;
    lc_api_resume(&cx, result);
    lc_drop(LC_MOVE(&result->text));
    lc_status status =
        text_form(&cx, format, &form) ?: next_block(&cx, result, form, &result->text);
    const lc_bytes *bytes = status ? NULL : result->text;
    *text = bytes ? bytes->data : "";
    *size = bytes ? bytes->size : 0;
    return end_reading(&cx, result, status, error);
}

/* ---- Into a file ---- */

static lc_status save_text(lc_ctx *cx, lochan_result *self, lc_result_form form, lc_output *output)
{
    for (;;) {
        SCOPED_BLOCK lc_bytes *text = NULL;
        TRY(next_block(cx, self, form, (void **)&text));
        if (!text)
            return output->finish(cx, output);
        TRY(lc_output_write(cx, output, (lc_str){text->data, text->size}));
    }
}

static lc_status save(lc_ctx *cx, lochan_result *self, const char *path)
{
    TRY(LC_REQUIRE(cx, path));
    TRY(lc_api_require_unrestricted(cx, self->session));
    const char *dot = strrchr(lc_location_name(path), '.'), *location;
    lc_result_form form = LC_AS_SAVED;
    if (!dot || (!lc_name_equal(dot, ".parquet") && text_form(cx, dot + 1, &form)))
        return LC_FAIL(cx, INVALID_ARGUMENT, "\"%s\" does not end in .parquet, .csv or .jsonl",
                       path);
    if (self->form != LC_AS_UNREAD)
        return read_already(cx);
    if (!self->command.rows)
        return LC_FAIL(cx, INVALID_ARGUMENT, "the statement gives no rows to write to \"%s\"",
                       path);

    lc_store *store = self->environment.store;
    SCOPED_BLOCK lc_output *output = NULL;
    TRY(lc_location_resolve(cx, &self->arena, path, &location));
    TRY(store->create(cx, store, location, LC_CREATE_REPLACE, &output));
    if (form != LC_AS_SAVED)
        return save_text(cx, self, form, output);
    lc_parquet_write_options options = {0};
    self->form = form;
    if (self->command.defaults.settings.files.codec)
        TRY(lc_codec_parse(cx, self->command.defaults.settings.files.codec, &options.codec));
    return lc_parquet_write_source(cx, self->command.rows, output, &options, NULL);
}

lochan_status lochan_result_save(lochan_result *result, const char *path, lochan_error **error)
{
    lc_ctx cx;
    lc_api_resume(&cx, result);
    return end_reading(&cx, result, save(&cx, result, path), error);
}

/* ---- As an Arrow stream ---- */

static int errno_of(lochan_status status)
{
    switch (status) {
    case LOCHAN_OK: return 0;
    case LOCHAN_NO_MEMORY: return ENOMEM;
    case LOCHAN_UNSUPPORTED: return ENOSYS;
    case LOCHAN_CANCELLED: return EINTR;
    case LOCHAN_IO:
    case LOCHAN_CORRUPT:
    case LOCHAN_NOT_FOUND: return EIO;
    default: return EINVAL;
    }
}

static int stream_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out)
{
    return errno_of(lochan_result_schema(stream->private_data, out, NULL));
}

static int stream_next(struct ArrowArrayStream *stream, struct ArrowArray *out)
{
    return errno_of(lochan_result_next(stream->private_data, out, NULL));
}

static const char *stream_error(struct ArrowArrayStream *stream)
{
    lochan_result *self = stream->private_data;
    lc_ctx cx;
    const char *text;
    lc_api_resume(&cx, self);
    if (!self->failure)
        return NULL;
    if (lc_arena_printf(&cx, &self->arena, &text, "[%s] %s", self->failure->error_class,
                        self->failure->message))
        return self->failure->message;
    return text;
}

static void stream_release(struct ArrowArrayStream *stream)
{
    lc_drop(stream->private_data);
    stream->release = NULL;
}

void lochan_result_stream(lochan_result *result, struct ArrowArrayStream *stream)
{
    *stream = (struct ArrowArrayStream){stream_schema, stream_next, stream_error, stream_release,
                                        lc_retain(result)};
}
