/* inlet.c: what is the same for every kind of inlet. */
#include <inttypes.h>
#include <poll.h>

#include "expr/cast.h"
#include "stream/methods.h"

enum { POSITION_FORMAT = 1, DEFAULT_FILES = 1000, CANCEL_CHECK_MILLIS = 100 };

lc_status lc_inlet_open(lc_ctx *cx, const lc_inlet_spec *spec, lc_inlet **out)
{
    static lc_inlet_opener *const openers[] = {
        [LC_INLET_DELTA] = lc_delta_inlet_open, [LC_INLET_FILES] = lc_files_inlet_open,
        [LC_INLET_KAFKA] = lc_kafka_inlet_open, [LC_INLET_KINESIS] = lc_kinesis_inlet_open,
        [LC_INLET_ONCE] = lc_once_inlet_open,
    };
    TRY(openers[spec->kind](cx, spec, out));
    (*out)->lag = LC_NO_LAG;
    return LC_OK;
}

lc_status lc_inlet_fix_end(lc_ctx *cx, lc_inlet *inlet)
{
    return inlet->methods->fix_end(cx, inlet);
}

lc_status lc_inlet_accept(lc_ctx *cx, lc_inlet *inlet, const char *position)
{
    SCOPED(lc_arena) arena = {0};
    return inlet->methods->accept ? inlet->methods->accept(cx, inlet, position, &arena) : LC_OK;
}

lc_status lc_inlet_plan(lc_ctx *cx, lc_inlet *inlet, lc_bookmark from, lc_arena *arena,
                        lc_slice *out)
{
    *out = (lc_slice){0};
    return inlet->methods->plan(cx, inlet, from, arena, out);
}

lc_status lc_inlet_read(lc_ctx *cx, lc_inlet *inlet, const lc_slice *slice, lc_arena *arena,
                        lc_named_input *out)
{
    *out = (lc_named_input){out->name};
    TRY(lc_arena_hold(cx, arena, inlet));
    return inlet->methods->read(cx, inlet, slice, arena, out);
}

lc_status lc_inlet_explain(lc_ctx *cx, lc_inlet *inlet, lc_status status)
{
    return status && inlet->methods->explain ? inlet->methods->explain(cx, inlet, status) : status;
}

/* ---- Options ---- */

lc_status lc_limits_settle(lc_ctx *cx, int64_t *most_files, int64_t *most_bytes)
{
    if (!*most_files || !*most_bytes)
        return LC_FAIL(cx, INVALID_OPTION, "the option max%sPerTrigger must be more than 0",
                       *most_files ? "Bytes" : "Files");
    if (*most_files < 0)
        *most_files = *most_bytes < 0 ? DEFAULT_FILES : INT64_MAX;
    if (*most_bytes < 0)
        *most_bytes = INT64_MAX;
    return LC_OK;
}

lc_status lc_option_instant(lc_ctx *cx, const char *name, const char *value, const lc_zone *zone,
                            int64_t *out)
{
    SCOPED_BLOCK lc_vector *text = NULL;
    SCOPED_BLOCK lc_vector *instant = NULL;
    TRY(lc_vector_make(cx, LC_TYPE(LC_STRING), 1, &text));
    TRY(lc_vector_set_text(cx, text, 0, lc_str_of(value)));
    TRY(lc_cast(cx, text, LC_TYPE(LC_TIMESTAMP), LC_CAST_TRY, zone, &instant));
    if (lc_vector_is_null(instant, 0))
        return LC_FAIL(cx, INVALID_OPTION, "the option %s must be a date or a time, not \"%s\"",
                       name, value);
    *out = (int64_t)lc_vector_integer(instant, 0);
    return LC_OK;
}

/* ---- Positions ---- */

lc_bytes lc_position_begin(lc_ctx *cx, const char *kind)
{
    lc_bytes json = lc_bytes_make(cx);
    lc_bytes_add_char(&json, '{');
    lc_member_add_number(&json, "format", POSITION_FORMAT);
    lc_json_add_member(&json, "source", kind);
    return json;
}

lc_status lc_hint_refresh(lc_ctx *cx, lc_status status, const char *other_way)
{
    return lc_hint(cx, status, "%s%s again from the beginning: in a pipeline, with --full-refresh.",
                   other_way ?: "Start", other_way ? " Or start" : "");
}

lc_status lc_bear_loss(lc_ctx *cx, bool fails, lc_status status)
{
    if (fails)
        return lc_hint_refresh(cx, status,
                               "To go on without those records, set the option failOnDataLoss to "
                               "false.");
    lc_warn(cx, "%s", cx->error.message);
    return LC_OK;
}

lc_status lc_position_check(lc_ctx *cx, const lc_inlet *inlet, const char *position,
                            const char *kind)
{
    SCOPED(lc_arena) arena = {0};
    int64_t format = 0;
    const char *source = NULL;
    TRY(lc_members_read(cx, &arena, position,
                        (lc_member_spec[]){{"format", LC_MEMBER_NUMBER, &format},
                                           {"source", LC_MEMBER_TEXT, &source},
                                           {0}}));
    if (format > POSITION_FORMAT)
        return LC_FAIL(cx, STREAM_UNKNOWN_FORMAT_VERSION,
                       "the position in %s has format version %" PRId64
                       ", which needs a newer lochan",
                       inlet->label, format);
    if (format < 1 || !source)
        return LC_FAIL(cx, STREAM_INVALID_POSITION, "this is not the position of a stream: %.200s",
                       position);
    if (strcmp(source, kind) == 0)
        return LC_OK;
    return lc_hint_refresh(cx,
                           LC_FAIL(cx, STREAM_SOURCE_CHANGED,
                                   "the stream has read a source of the kind \"%s\" so far, and "
                                   "cannot go on with %s",
                                   source, inlet->label),
                           NULL);
}

/* ---- Inputs ---- */

lc_status lc_builder_add_valid_text(lc_ctx *cx, lc_builder *builder, lc_str text)
{
    SCOPED(lc_bytes) mended = lc_bytes_make(cx);
    for (size_t valid; (valid = lc_utf8_valid_prefix(text)) < text.size;) {
        lc_bytes_add(&mended, text.data, valid);
        lc_bytes_add_text(&mended, "\uFFFD");
        text = (lc_str){text.data + valid + 1, text.size - valid - 1};
    }
    if (mended.size || mended.refused) {
        lc_bytes_add_str(&mended, text);
        TRY(lc_bytes_view(cx, &mended, &text));
    }
    return lc_builder_add_text(cx, builder, text);
}

typedef struct {
    lc_one_shot rows;
    lc_rows_opener *open;
    void *state;
} reopened;

static void destroy_reopened(void *block)
{
    reopened *self = block;
    lc_drop(self->rows.source);
    lc_drop(self->state);
}

static lc_status reopen(lc_ctx *cx, lc_one_shot *rows, lc_source **out)
{
    reopened *self = (reopened *)rows;
    return self->open(cx, self->state, out);
}

lc_status lc_input_of_opener(lc_ctx *cx, lc_arena *arena, lc_rows_opener *open, void *state,
                             lc_named_input *out)
{
    SCOPED_BLOCK reopened *self = NULL;
    TRY(LC_ALLOC_OBJECT(cx, destroy_reopened, &self));
    *self = (reopened){{.reopen = reopen}, open, lc_retain(state)};
    TRY(open(cx, state, &self->rows.source));
    out->rows = &self->rows;
    return lc_arena_hold(cx, arena, self);
}

static lc_status drop_last_column(lc_ctx *cx, void *state, lc_batch *batch)
{
    (void)cx, (void)state;
    lc_drop(batch->columns[--batch->width]);
    return LC_OK;
}

lc_status lc_input_rows(lc_ctx *cx, const lc_named_input *input, lc_arena *arena, lc_source **out)
{
    static const lc_scan_request everything = {0};
    if (input->dataset)
        return lc_scan_open(cx, input->dataset, &everything, out);
    if (!input->rows->has_metadata)
        return input->rows->reopen(cx, input->rows, out);
    SCOPED_BLOCK lc_source *all = NULL;
    const lc_type *schema = input->rows->source->schema;
    TRY(input->rows->reopen(cx, input->rows, &all));
    TRY(lc_nested_type(cx, arena, LC_STRUCT, schema->fields, schema->field_count - 1, &schema));
    return lc_source_map(cx, all, schema, drop_last_column, NULL, out);
}

/* ---- Waiting ---- */

lc_status lc_inlets_wait(lc_ctx *cx, lc_inlet *const *inlets, size_t count, int64_t micros)
{
    SCOPED_BLOCK struct pollfd *polls = NULL;
    TRY(LC_ALLOC(cx, count + 1, &polls));
    for (size_t i = 0; i < count; i++) {
        lc_alarm alarm = inlets[i]->methods->alarm(cx, inlets[i]);
        polls[i] = (struct pollfd){alarm.descriptor, POLLIN};
        micros = LC_MIN(micros, alarm.micros);
    }
    for (int64_t start = lc_monotonic_nanos();;) {
        TRY(lc_check_cancel_now(cx));
        int64_t left = micros - (lc_monotonic_nanos() - start) / 1000;
        if (left <= 0 || poll(polls, count, (int)LC_MIN(left / 1000 + 1, CANCEL_CHECK_MILLIS)) > 0)
            return LC_OK;
    }
}
