/* feed.c: a stack of feeds: the input, a decompressor, and iconv. */
#include "text/input/feed.h"

#include <errno.h>
#include <iconv.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

enum { PULL_SIZE = 128 << 10, CHARACTER_ROOM = 16 };

lc_status lc_feed_fill(lc_ctx *cx, lc_feed *feed, size_t size, lc_bytes *text)
{
    if (!lc_bytes_room(text, size - LC_MIN(size, text->size)))
        return lc_bytes_check(cx, text);
    while (!feed->ended && text->size + CHARACTER_ROOM <= size) {
        size_t got = 0;
        TRY(feed->read(cx, feed, text->data + text->size, size - text->size, &got));
        text->size += got;
        feed->ended = got == 0;
    }
    return LC_OK;
}

size_t lc_count_line_ends(lc_str text, char before)
{
    if (text.size == 0)
        return 0;
    size_t count = text.data[0] == '\r' || (text.data[0] == '\n' && before != '\r');
    for (size_t i = 1; i < text.size;) {
        uint8_t some = 0; /* a narrow count lets the compiler take many bytes at once */
        for (size_t end = LC_MIN(i + 224, text.size); i < end; i++)
            some += (text.data[i] == '\r') | ((text.data[i] == '\n') & (text.data[i - 1] != '\r'));
        count += some;
    }
    return count;
}

/* ---- The input ---- */

typedef struct {
    lc_feed feed;
    lc_input *input;
    uint64_t offset;
    bool counted;
} plain_feed;

static void plain_destroy(void *block)
{
    lc_drop(((plain_feed *)block)->input);
}

static lc_status plain_read(lc_ctx *cx, lc_feed *feed, char *into, size_t room, size_t *size)
{
    plain_feed *self = (plain_feed *)feed;
    *size = (size_t)LC_MIN((uint64_t)room, self->input->size - self->offset);
    if (*size)
        TRY(lc_input_read(cx, self->input, self->offset, *size, into));
    self->offset += *size;
    if (self->counted)
        lc_progress_advance(cx, *size);
    return LC_OK;
}

/* ---- Decoders ---- */

typedef struct {
    char *from, *into;
    size_t left, room;
} flow;

typedef struct decoder {
    lc_feed feed;
    /* Decodes what it can, and moves the flow on. */
    lc_status (*step)(lc_ctx *cx, struct decoder *self, flow *bytes);
    const char *coding;
    lc_feed *below;
    lc_bytes pulled;
    size_t used;
    bool midway; /* within a frame or a character */
    z_stream gzip;
    ZSTD_DStream *zstd;
    iconv_t recoder;
    size_t lines;
    char last;
} decoder;

static void decoder_destroy(void *block)
{
    decoder *self = block;
    if (self->gzip.state)
        inflateEnd(&self->gzip);
    ZSTD_freeDStream(self->zstd);
    if (self->recoder)
        iconv_close(self->recoder);
    lc_bytes_release(&self->pulled);
    lc_drop(self->below);
}

static void advance(flow *bytes, size_t taken, size_t made)
{
    *bytes =
        (flow){bytes->from + taken, bytes->into + made, bytes->left - taken, bytes->room - made};
}

static lc_status damaged(lc_ctx *cx, const decoder *self, const char *cause)
{
    return LC_FAIL(cx, FAILED_DECOMPRESSION, "the %s file \"%s\" is damaged: %s", self->coding,
                   self->feed.location, cause);
}

static lc_status gzip_step(lc_ctx *cx, decoder *self, flow *bytes)
{
    /* Tape archivers and the like pad the last member with zeros. */
    while (!self->midway && bytes->left && *bytes->from == 0)
        advance(bytes, 1, 0);
    if (!self->midway && !bytes->left)
        return LC_OK;
    z_stream *stream = &self->gzip;
    stream->next_in = (Bytef *)bytes->from;
    stream->avail_in = (uInt)bytes->left;
    stream->next_out = (Bytef *)bytes->into;
    stream->avail_out = (uInt)bytes->room;
    int result = inflate(stream, Z_NO_FLUSH);
    advance(bytes, bytes->left - stream->avail_in, bytes->room - stream->avail_out);
    self->midway = result != Z_STREAM_END;
    if (result == Z_STREAM_END)
        result = inflateReset(stream);
    if (result == Z_MEM_ERROR)
        return lc_out_of_memory(cx, (size_t)1 << MAX_WBITS);
    if (result != Z_OK && result != Z_BUF_ERROR)
        return damaged(cx, self, stream->msg ? stream->msg : "invalid data");
    return LC_OK;
}

static lc_status zstd_step(lc_ctx *cx, decoder *self, flow *bytes)
{
    if (!self->midway && !bytes->left)
        return LC_OK;
    ZSTD_inBuffer in = {bytes->from, bytes->left, 0};
    ZSTD_outBuffer out = {bytes->into, bytes->room, 0};
    size_t result = ZSTD_decompressStream(self->zstd, &out, &in);
    if (ZSTD_getErrorCode(result) == ZSTD_error_frameParameter_windowTooLarge)
        return lc_hint(cx,
                       LC_FAIL(cx, LIMIT_EXCEEDED,
                               "the zstd file \"%s\" needs a window of more than 128 MB",
                               self->feed.location),
                       "Compress it again with --long=27 or less.");
    if (ZSTD_isError(result))
        return damaged(cx, self, ZSTD_getErrorName(result));
    advance(bytes, in.pos, out.pos);
    self->midway = result != 0;
    return LC_OK;
}

static lc_status miscoded(lc_ctx *cx, const decoder *self)
{
    return lc_hint(cx,
                   LC_FAIL(cx, MALFORMED_CHARACTER_CODING, "line %zu of \"%s\" is not valid %s",
                           self->lines + 1, self->feed.location, self->coding),
                   "If the file is in another encoding, name it in the option encoding.");
}

static lc_status recode_step(lc_ctx *cx, decoder *self, flow *bytes)
{
    char *first = bytes->into;
    size_t result = iconv(self->recoder, &bytes->from, &bytes->left, &bytes->into, &bytes->room);
    bool invalid = result == (size_t)-1 && errno == EILSEQ;
    self->lines += lc_count_line_ends((lc_str){first, (size_t)(bytes->into - first)}, self->last);
    if (bytes->into > first)
        self->last = bytes->into[-1];
    self->midway = bytes->left != 0;
    return invalid ? miscoded(cx, self) : LC_OK;
}

static lc_status decoder_read(lc_ctx *cx, lc_feed *feed, char *into, size_t room, size_t *size)
{
    decoder *self = (decoder *)feed;
    for (;;) {
        size_t left = self->pulled.size - self->used;
        flow bytes = {self->pulled.data + self->used, into, left, room};
        TRY(self->step(cx, self, &bytes));
        self->used += left - bytes.left;
        *size = room - bytes.room;
        if (*size)
            return LC_OK;
        if (bytes.left < left)
            continue;
        if (self->below->ended)
            break;
        memmove(self->pulled.data, bytes.from, left);
        self->pulled.size = left;
        self->used = 0;
        TRY(lc_check_cancel(cx));
        TRY(lc_feed_fill(cx, self->below, left + PULL_SIZE, &self->pulled));
    }
    if (!self->midway)
        return LC_OK;
    return self->recoder ? miscoded(cx, self) : damaged(cx, self, "it ends too early");
}

/* Puts a decoder on top of `*feed`, in its place. */
static lc_status stack(lc_ctx *cx, lc_feed **feed, const char *coding, decoder **out)
{
    TRY(LC_ALLOC_OBJECT(cx, decoder_destroy, out));
    decoder *self = *out;
    self->feed = (lc_feed){decoder_read, (*feed)->location};
    self->coding = coding;
    self->below = *feed;
    self->pulled = lc_bytes_make(cx);
    *feed = &self->feed;
    return lc_feed_fill(cx, self->below, PULL_SIZE, &self->pulled);
}

static lc_status stack_decompressor(lc_ctx *cx, lc_feed **feed, lc_file_compression compression)
{
    bool gzip = compression == LC_FILE_GZIP;
    decoder *self;
    TRY(stack(cx, feed, gzip ? "gzip" : "zstd", &self));
    self->step = gzip ? gzip_step : zstd_step;
    if (!gzip)
        self->zstd = ZSTD_createDStream();
    bool made = gzip ? inflateInit2(&self->gzip, 16 + MAX_WBITS) == Z_OK : self->zstd != NULL;
    return made ? LC_OK : lc_out_of_memory(cx, PULL_SIZE);
}

static lc_status open_recoder(lc_ctx *cx, const char *encoding, iconv_t *out)
{
    /* An empty name would mean the locale's, and a slash starts iconv's own options. */
    bool plain = *encoding && !strchr(encoding, '/');
    iconv_t recoder = plain ? iconv_open("UTF-8", encoding) : (iconv_t)-1;
    if (recoder == (iconv_t)-1)
        return LC_FAIL(cx, INVALID_OPTION, "this system knows no encoding \"%s\"", encoding);
    *out = recoder;
    return LC_OK;
}

lc_status lc_feed_open(lc_ctx *cx, lc_input *input, lc_file_compression compression,
                       const char *encoding, bool counted, lc_feed **out)
{
    plain_feed *plain;
    TRY(LC_ALLOC_OBJECT(cx, plain_destroy, &plain));
    *plain = (plain_feed){{plain_read, input->location}, lc_retain(input), .counted = counted};
    SCOPED_BLOCK lc_feed *feed = &plain->feed;
    if (compression != LC_FILE_PLAIN)
        TRY(stack_decompressor(cx, &feed, compression));
    if (encoding) {
        decoder *self;
        TRY(stack(cx, &feed, encoding, &self));
        self->step = recode_step;
        TRY(open_recoder(cx, encoding, &self->recoder));
    }
    *out = LC_MOVE(&feed);
    return LC_OK;
}

lc_status lc_recode_legacy(lc_ctx *cx, lc_str text, lc_bytes *out, size_t *done)
{
    size_t room = text.size;
    for (size_t i = 0; i < text.size; i++)
        room += text.data[i] & 0x80 ? 2 : 0;
    flow bytes = {(char *)text.data, lc_bytes_room(out, room), text.size, room};
    TRY(lc_bytes_check(cx, out));
    iconv_t recoder;
    TRY(open_recoder(cx, "WINDOWS-1252", &recoder));
    iconv(recoder, &bytes.from, &bytes.left, &bytes.into, &bytes.room);
    iconv_close(recoder);
    out->size += room - bytes.room;
    *done = text.size - bytes.left;
    return LC_OK;
}
