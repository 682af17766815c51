/* detect.c: compression, encoding and format. */
#include "text/input/detect.h"

#include "base/json.h"
#include "store/location.h"
#include "text/input/feed.h"

enum { HEAD_SIZE = 4096 };

#define BYTES(literal)               \
    {                                \
        literal, sizeof(literal) - 1 \
    }

static bool strip_suffix(lc_str *name, const char *suffix)
{
    size_t size = strlen(suffix);
    if (name->size < size ||
        !lc_str_is_word((lc_str){name->data + name->size - size, size}, suffix))
        return false;
    name->size -= size;
    return true;
}

bool lc_has_extension(const char *location, const char *extension)
{
    lc_str name = {location, strcspn(location, lc_location_is_web(location) ? "?#" : "")};
    if (!strip_suffix(&name, ".gz") && !strip_suffix(&name, ".zst"))
        strip_suffix(&name, ".zstd");
    return strip_suffix(&name, extension);
}

static lc_file_compression compression_of(lc_str head)
{
    if (lc_str_has_prefix(head, LC_STR("\x1f\x8b")))
        return LC_FILE_GZIP;
    bool skippable_frame = head.size >= 4 && lc_load32(head.data) >> 4 == 0x184d2a5;
    return skippable_frame || lc_str_has_prefix(head, LC_STR("\x28\xb5\x2f\xfd")) ? LC_FILE_ZSTD
                                                                                  : LC_FILE_PLAIN;
}

static lc_status refuse_foreign(lc_ctx *cx, const char *location, lc_str head)
{
    static const struct {
        lc_str magic;
        size_t offset;
        const char *what;
    } foreign[] = {
        {BYTES("PK\3\4"), 0, "a ZIP archive or a spreadsheet"},
        {BYTES("\xd0\xcf\x11\xe0"), 0, "a spreadsheet"},
        {BYTES("1AY&SY"), 4, "compressed with bzip2"},
        {BYTES("\3757zXZ"), 0, "compressed with xz"},
        {BYTES("\4\"M\30"), 0, "compressed with lz4"},
        {BYTES("\x1f\x8b"), 0, "compressed twice"},
        {BYTES("ustar\0"), 257, "a tar archive"},
        {BYTES("ustar  \0"), 257, "a tar archive"},
        {BYTES("Obj\1"), 0, "an Avro file"},
        {BYTES("ARROW1\0"), 0, "an Arrow file"},
        {BYTES("SQLite format 3\0"), 0, "a SQLite database"},
        {BYTES("%PDF-"), 0, "a PDF document"},
        {BYTES("<?xml "), 0, "an XML document"},
        {BYTES("<!DOCTYPE "), 0, "a web page"},
        {BYTES("<!doctype "), 0, "a web page"},
        {BYTES("<html"), 0, "a web page"},
    };
    bool orc = lc_str_has_prefix(head, LC_STR("ORC")) && lc_has_extension(location, ".orc");
    const char *what = orc ? "an ORC file" : NULL;
    for (size_t i = 0; i < LC_COUNT(foreign) && !what; i++) {
        size_t offset = LC_MIN(foreign[i].offset, head.size);
        if (lc_str_has_prefix((lc_str){head.data + offset, head.size - offset}, foreign[i].magic))
            what = foreign[i].what;
    }
    if (!what)
        return LC_OK;
    return lc_hint(cx, LC_FAIL(cx, UNSUPPORTED_FEATURE, "\"%s\" is %s", location, what),
                   "Parquet, CSV and JSON can be read, the last two also under gzip or zstd.");
}

/* Without a byte-order mark, UTF-16 shows by the zeros in its first characters. */
static const char *wide_encoding(lc_str head)
{
    if (lc_str_has_prefix(head, LC_STR("\xff\xfe\0\0")))
        return "UTF-32LE";
    if (lc_str_has_prefix(head, LC_STR("\0\0\xfe\xff")))
        return "UTF-32BE";
    size_t zeros[2] = {0}, size = LC_MIN(head.size, 256);
    for (size_t i = 0; i < size; i++)
        zeros[i % 2] += head.data[i] == 0;
    if (lc_str_has_prefix(head, LC_STR("\xff\xfe")) ||
        (zeros[1] > size / 4 && zeros[0] <= size / 32))
        return "UTF-16LE";
    if (lc_str_has_prefix(head, LC_STR("\xfe\xff")) ||
        (zeros[0] > size / 4 && zeros[1] <= size / 32))
        return "UTF-16BE";
    return NULL;
}

static bool looks_like_parquet(const char *location, lc_str head)
{
    if (!lc_str_has_prefix(head, LC_STR("PAR1")) && !lc_str_has_prefix(head, LC_STR("PARE")))
        return lc_has_extension(location, ".parquet");
    /* A header may start with those letters too, but no control character follows them. */
    for (size_t i = 4; i < LC_MIN(head.size, 32); i++)
        if ((unsigned char)head.data[i] < ' ' && !memchr("\t\n\r", head.data[i], 3))
            return true;
    return lc_has_extension(location, ".parquet");
}

static bool looks_like_json(lc_ctx *cx, const char *location, lc_str head)
{
    if (lc_has_extension(location, ".json") || lc_has_extension(location, ".jsonl") ||
        lc_has_extension(location, ".ndjson"))
        return true;
    lc_json json = lc_json_make(cx, head);
    char first = lc_json_next_byte(&json);
    if (first != '{' && first != '[')
        return false;
    json.at++;
    char second = lc_json_next_byte(&json);
    return first == '{' ? second == '"' || second == '}' : second == '{' || second == ']';
}

static lc_status read_head(lc_ctx *cx, lc_input *input, const lc_text_coding *coding,
                           lc_bytes *buffer, lc_str *head)
{
    SCOPED_BLOCK lc_feed *feed = NULL;
    TRY(lc_feed_open(cx, input, coding->kind.compression, coding->encoding, false, &feed));
    buffer->size = 0;
    TRY(lc_feed_fill(cx, feed, HEAD_SIZE, buffer));
    return lc_bytes_view(cx, buffer, head);
}

static void choose_encoding(const char *named, lc_str head, lc_text_coding *out)
{
    lc_str name = lc_str_of(named ? named : "");
    out->surely_utf8 = lc_str_is_word(name, "utf-8") || lc_str_is_word(name, "utf8") ||
                       lc_str_is_word(name, "utf-8-sig");
    out->encoding = out->surely_utf8 ? NULL : named;
    if (!named || (lc_str_is_word(name, "utf-16") && wide_encoding(head)))
        out->encoding = wide_encoding(head);
}

lc_status lc_text_detect(lc_ctx *cx, lc_input *input, const lc_text_options *options,
                         lc_text_coding *out)
{
    *out = (lc_text_coding){0};
    SCOPED(lc_bytes) buffer = lc_bytes_make(cx);
    lc_str head;
    TRY(read_head(cx, input, out, &buffer, &head));
    out->kind.compression = compression_of(head);
    if (out->kind.compression != LC_FILE_PLAIN)
        TRY(read_head(cx, input, out, &buffer, &head));
    if (!options->has_format || memchr(head.data, 0, head.size))
        TRY(refuse_foreign(cx, input->location, head));
    if (looks_like_parquet(input->location, head)) {
        out->kind.format = LC_FILE_PARQUET;
        return LC_OK;
    }
    choose_encoding(options->encoding, head, out);
    if (out->encoding)
        TRY(read_head(cx, input, out, &buffer, &head));
    out->mark_size = lc_str_has_prefix(head, LC_STR("\xef\xbb\xbf")) ? 3 : 0;
    out->surely_utf8 |= out->mark_size || out->encoding;
    head = (lc_str){head.data + out->mark_size, head.size - out->mark_size};
    if (options->has_format)
        out->kind.format = options->format;
    else
        out->kind.format = looks_like_json(cx, input->location, head) ? LC_FILE_JSON : LC_FILE_CSV;
    return LC_OK;
}

lc_status lc_file_detect(lc_ctx *cx, lc_input *input, lc_file_kind *out)
{
    lc_text_coding coding;
    TRY(lc_text_detect(cx, input, &(lc_text_options){0}, &coding));
    *out = coding.kind;
    if (out->format == LC_FILE_PARQUET && out->compression != LC_FILE_PLAIN)
        return lc_hint(cx,
                       LC_FAIL(cx, UNSUPPORTED_FEATURE,
                               "\"%s\" is a Parquet file that is compressed as a whole",
                               input->location),
                       "Decompress it first.");
    return LC_OK;
}
