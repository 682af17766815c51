/* import.c: an Arrow stream as a source. Each array is cut into morsels, which convert it. */
#include "vector/arrow/column.h"

#include <errno.h>

enum { BATCHES_PER_MORSEL = 8 };

/* A block. Its dictionaries point into the array, so they are kept apart from it. */
typedef struct {
    lc_arrow_chunk chunk;
    size_t dictionary_count;
    struct ArrowArray *array;
} held_chunk;

typedef struct arrow_source {
    lc_source source;
    struct ArrowArrayStream stream;
    LC_LIST(struct ArrowArray *) kept; /* blocks that the arena holds */
    struct arrow_source *keeper;       /* whose arrays this one reads instead of a stream */
    size_t next_kept;
    lc_arena arena;
    lc_arrow_column root;
    size_t dictionary_count;
    held_chunk *current;
    size_t at;
} arrow_source;

typedef struct {
    lc_morsel morsel;
    arrow_source *source;
    held_chunk *held;
    size_t at, end;
} arrow_morsel;

static void destroy_chunk(void *block)
{
    held_chunk *self = block;
    for (size_t i = 0; i < self->dictionary_count; i++)
        lc_drop(self->chunk.dictionaries[i]);
    lc_drop(self->chunk.dictionaries);
    lc_drop(self->array);
}

static lc_status read_batch(lc_ctx *cx, lc_morsel *morsel, lc_batch *out)
{
    arrow_morsel *self = (arrow_morsel *)morsel;
    const struct ArrowArray *array = self->held->array;
    const lc_arrow_column *root = &self->source->root;
    size_t first = (size_t)array->offset + self->at,
           count = LC_MIN(self->end - self->at, cx->runtime->batch_rows);
    if (!count)
        return LC_OK;
    for (size_t row = first; array->null_count && array->buffers[0] && row < first + count; row++)
        if (!lc_bit(array->buffers[0], row))
            return lc_arrow_invalid(cx, root, "a row that is NULL as a whole");

    SCOPED(lc_batch) batch = {0};
    TRY(lc_batch_make(cx, root->child_count, count, &batch));
    for (size_t i = 0; i < batch.width; i++)
        TRY(lc_arrow_read(cx, &root->children[i], &self->held->chunk,
                          (lc_arrow_rows){array->children[i], first, count}, &batch.columns[i]));
    self->at += count;
    *out = lc_batch_move(&batch);
    return LC_OK;
}

static void destroy_morsel(void *block)
{
    arrow_morsel *self = block;
    lc_drop(self->held);
    lc_drop(self->source);
}

static lc_status stream_failed(lc_ctx *cx, struct ArrowArrayStream *stream, int code)
{
    const char *why = stream->get_last_error ? stream->get_last_error(stream) : NULL;
    if (code == ENOMEM)
        return LC_FAIL(cx, OUT_OF_MEMORY, "the input stream failed: %s", why ?: "out of memory");
    if (why)
        return LC_FAIL(cx, ARROW_STREAM_FAILED, "the input stream failed: %s", why);
    return LC_FAIL(cx, ARROW_STREAM_FAILED, "the input stream failed with error %d", code);
}

/* Leaves `*out` NULL at the end of the stream. */
static lc_status next_array(lc_ctx *cx, arrow_source *self, struct ArrowArray **out)
{
    SCOPED_BLOCK struct ArrowArray *array = NULL;
    if (self->keeper && self->next_kept < self->keeper->kept.count)
        *out = lc_retain(self->keeper->kept.items[self->next_kept++]);
    if (!self->stream.release)
        return LC_OK;
    TRY(LC_ALLOC_OBJECT(cx, lc_arrow_array_destroy, &array));
    int code = self->stream.get_next(&self->stream, array);
    if (code) {
        array->release = NULL;
        return stream_failed(cx, &self->stream, code);
    }
    if (array->release) {
        *out = LC_MOVE(&array);
    } else {
        self->stream.release(&self->stream);
        self->stream.release = NULL;
    }
    return LC_OK;
}

/* The same for `current`. */
static lc_status fetch_chunk(lc_ctx *cx, arrow_source *self)
{
    SCOPED_BLOCK held_chunk *held = NULL;
    TRY(LC_ALLOC_OBJECT(cx, destroy_chunk, &held));
    TRY(LC_ALLOC_ZEROED(cx, self->dictionary_count, &held->chunk.dictionaries));
    held->dictionary_count = self->dictionary_count;
    TRY(next_array(cx, self, &held->array));
    if (!held->array)
        return LC_OK;
    held->chunk.owner = held->array;
    TRY(lc_arrow_prepare(cx, &self->root, held->array, &held->chunk));
    self->current = LC_MOVE(&held);
    self->at = 0;
    return LC_OK;
}

static lc_status next_morsel(lc_ctx *cx, lc_source *source, lc_morsel **out)
{
    arrow_source *self = (arrow_source *)source;
    *out = NULL;
    while (!self->current || self->at == (size_t)self->current->array->length) {
        lc_drop(LC_MOVE(&self->current));
        TRY(lc_check_cancel(cx));
        TRY(fetch_chunk(cx, self));
        if (!self->current)
            return LC_OK;
    }
    size_t count = LC_MIN((size_t)self->current->array->length - self->at,
                          BATCHES_PER_MORSEL * cx->runtime->batch_rows);
    arrow_morsel *morsel;
    TRY(LC_ALLOC_OBJECT(cx, destroy_morsel, &morsel));
    *morsel = (arrow_morsel){
        {read_batch}, lc_retain(self), lc_retain(self->current), self->at, self->at + count};
    self->at += count;
    *out = &morsel->morsel;
    return LC_OK;
}

static void destroy_source(void *block)
{
    arrow_source *self = block;
    lc_drop(self->current);
    lc_drop(self->keeper);
    if (self->stream.release)
        self->stream.release(&self->stream);
    lc_arena_release(&self->arena);
}

lc_status lc_arrow_import(lc_ctx *cx, struct ArrowArrayStream *stream, lc_arrow_rules rules,
                          lc_source **out)
{
    if (!stream || !stream->release)
        return LC_FAIL(cx, INVALID_ARGUMENT, "the Arrow stream is missing or has been released");
    SCOPED_BLOCK arrow_source *self = NULL;
    if (LC_ALLOC_OBJECT(cx, destroy_source, &self)) {
        stream->release(stream);
        return LC_NO_MEMORY;
    }
    self->stream = *stream;
    stream->release = NULL;

    struct ArrowSchema schema = {0};
    int code = self->stream.get_schema(&self->stream, &schema);
    if (code)
        return stream_failed(cx, &self->stream, code);
    lc_status status = lc_arrow_read_schema(cx, &self->arena, &schema, rules, &self->root,
                                            &self->dictionary_count);
    if (schema.release)
        schema.release(&schema);
    TRY(status);
    self->source = (lc_source){self->root.type, next_morsel};
    *out = &LC_MOVE(&self)->source;
    return LC_OK;
}

lc_status lc_arrow_keep(lc_ctx *cx, lc_source *imported)
{
    arrow_source *self = (arrow_source *)imported;
    for (;;) {
        SCOPED_BLOCK struct ArrowArray *array = NULL;
        TRY(lc_check_cancel(cx));
        TRY(next_array(cx, self, &array));
        if (!array)
            return LC_OK;
        TRY(lc_arena_hold(cx, &self->arena, array));
        TRY(LC_ARENA_PUSH(cx, &self->arena, &self->kept, array));
    }
}

lc_status lc_arrow_read_kept(lc_ctx *cx, lc_source *imported, lc_source **out)
{
    arrow_source *keeper = (arrow_source *)imported, *self;
    TRY(LC_ALLOC_OBJECT(cx, destroy_source, &self));
    *self = (arrow_source){.source = keeper->source,
                           .keeper = lc_retain(keeper),
                           .root = keeper->root,
                           .dictionary_count = keeper->dictionary_count};
    *out = &self->source;
    return LC_OK;
}
