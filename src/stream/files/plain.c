/* plain.c: files as lines of text, as one text, or as bytes. */
#include "store/location.h"
#include "stream/files/reading.h"
#include "text/input/detect.h"
#include "text/input/feed.h"

enum { PIECE_SIZE = 1 << 20, LARGEST_VALUE = 1 << 30 };

typedef struct {
    lc_morsel base;
    const lc_reading *reading;
    const lc_read_file *file;
    lc_feed *feed;
    lc_bytes text;
    size_t used; /* of `text` */
    bool has_ended;
} plain_morsel;

const lc_type *lc_plain_columns(lc_read_format format)
{
    static const lc_field text[] = {{"value", LC_TYPE(LC_STRING)}};
    static const lc_field binary[] = {{"path", LC_TYPE(LC_STRING)},
                                      {"modificationTime", LC_TYPE(LC_TIMESTAMP)},
                                      {"length", LC_TYPE(LC_LONG)},
                                      {"content", LC_TYPE(LC_BINARY)}};
    static const lc_type types[] = {{LC_STRUCT, .field_count = LC_COUNT(text), .fields = text},
                                    {LC_STRUCT, .field_count = LC_COUNT(binary), .fields = binary}};
    return &types[format == LC_READ_BINARY];
}

static void destroy_morsel(void *block)
{
    plain_morsel *self = block;
    lc_drop(self->feed);
    lc_bytes_release(&self->text);
    lc_drop(self->reading);
}

static lc_status open_feed(lc_ctx *cx, plain_morsel *self)
{
    const lc_read_rules *rules = self->reading->rules;
    SCOPED_BLOCK lc_input *input = NULL;
    lc_text_coding coding = {0};
    lc_text_options options = {true, .encoding = lc_pairs_get(&rules->text_options, "encoding")};
    TRY(rules->store->open(cx, rules->store, self->file->entry.name, &input));
    if (self->reading->format != LC_READ_BINARY)
        TRY(lc_text_detect(cx, input, &options, &coding));
    TRY(lc_feed_open(cx, input, coding.kind.compression, coding.encoding, false, &self->feed));
    self->used = coding.mark_size;
    return lc_feed_fill(cx, self->feed, PIECE_SIZE, &self->text);
}

static lc_str unused_text(const plain_morsel *self)
{
    return (lc_str){self->text.data + self->used, self->text.size - self->used};
}

static lc_status read_more(lc_ctx *cx, plain_morsel *self)
{
    lc_str rest = unused_text(self);
    if (rest.size >= LARGEST_VALUE)
        return LC_FAIL(cx, LIMIT_EXCEEDED, "\"%s\" has a value of more than 1 GB",
                       self->file->entry.name);
    memmove(self->text.data, rest.data, rest.size);
    self->text.size = rest.size;
    self->used = 0;
    TRY(lc_check_cancel(cx));
    return lc_feed_fill(cx, self->feed, rest.size + LC_MAX(rest.size, (size_t)PIECE_SIZE),
                        &self->text);
}

static lc_status add_whole(lc_ctx *cx, plain_morsel *self, lc_builder *columns)
{
    while (!self->feed->ended)
        TRY(read_more(cx, self));
    self->has_ended = true;
    lc_str text = unused_text(self);
    if (self->reading->format != LC_READ_BINARY)
        return lc_builder_add_valid_text(cx, &columns[0], text);
    SCOPED(lc_arena) arena = {0};
    lc_str path, name;
    TRY(lc_location_shown(cx, &arena, self->file->entry.name, &path, &name));
    TRY(lc_builder_add_valid_text(cx, &columns[0], path));
    TRY(lc_builder_add_integer(cx, &columns[1], self->file->entry.modified));
    TRY(lc_builder_add_integer(cx, &columns[2], text.size));
    return lc_builder_add_text(cx, &columns[3], text);
}

static lc_status add_line(lc_ctx *cx, plain_morsel *self, lc_builder *columns)
{
    lc_str text = unused_text(self);
    const char *end;
    while (!(end = memchr(text.data, '\n', text.size)) && !self->feed->ended) {
        TRY(read_more(cx, self));
        text = unused_text(self);
    }
    self->has_ended = !end;
    if (!text.size)
        return LC_OK;
    text.size = end ? (size_t)(end - text.data) : text.size;
    self->used += text.size + 1;
    text.size -= lc_str_ends_with(text, "\r");
    return lc_builder_add_valid_text(cx, &columns[0], text);
}

static lc_status read_morsel(lc_ctx *cx, lc_morsel *morsel, lc_batch *out)
{
    plain_morsel *self = (plain_morsel *)morsel;
    SCOPED(lc_builder) rows = {0};
    if (!self->feed)
        TRY(open_feed(cx, self));
    TRY(lc_builder_init(cx, &rows, lc_plain_columns(self->reading->format)));
    while (!self->has_ended && rows.length < cx->runtime->batch_rows) {
        TRY((self->reading->format == LC_READ_LINES ? add_line : add_whole)(cx, self,
                                                                            rows.children));
        if (rows.children[0].length > rows.length)
            TRY(lc_builder_end_row(cx, &rows));
    }
    return rows.length ? lc_builder_finish_batch(cx, &rows, out) : LC_OK;
}

lc_status lc_plain_morsel(lc_ctx *cx, const lc_reading *reading, const lc_read_file *file,
                          lc_morsel **out)
{
    plain_morsel *self;
    TRY(LC_ALLOC_OBJECT(cx, destroy_morsel, &self));
    *self = (plain_morsel){{read_morsel}, lc_retain(reading), file, .text = lc_bytes_make(cx)};
    *out = &self->base;
    return LC_OK;
}
