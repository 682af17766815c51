/* compress.c: the codecs. */
#include "parquet/write/compress.h"

#include <brotli/encode.h>
#include <libdeflate.h>
#include <lz4.h>
#include <zstd.h>

enum {
    DEFAULT_ZSTD_LEVEL = 1,
    DEFAULT_GZIP_LEVEL = 4,
    DEFAULT_BROTLI_LEVEL = 1,
    HIGHEST_GZIP_LEVEL = 12
};

static const struct {
    const char *name, *alias, *suffix;
    lc_pq_codec number;
} codecs[] = {
    [LC_CODEC_SNAPPY] = {"snappy", "snappy", ".snappy", LC_PQ_SNAPPY},
    [LC_CODEC_ZSTD] = {"zstd", "zstd", ".zstd", LC_PQ_ZSTD},
    [LC_CODEC_GZIP] = {"gzip", "gzip", ".gz", LC_PQ_GZIP},
    [LC_CODEC_LZ4] = {"lz4", "lz4_raw", ".lz4raw", LC_PQ_LZ4_RAW},
    [LC_CODEC_NONE] = {"none", "uncompressed", "", LC_PQ_UNCOMPRESSED},
    [LC_CODEC_BROTLI] = {"brotli", "brotli", ".br", LC_PQ_BROTLI},
};

lc_status lc_codec_parse(lc_ctx *cx, const char *name, lc_codec *out)
{
    for (size_t i = 0; i < LC_CODEC_BROTLI; i++) {
        if (lc_str_is_word(lc_str_of(name), codecs[i].name) ||
            lc_str_is_word(lc_str_of(name), codecs[i].alias)) {
            *out = (lc_codec)i;
            return LC_OK;
        }
    }
    return lc_hint(cx, LC_FAIL(cx, INVALID_OPTION, "cannot write with compression \"%s\"", name),
                   "Choose snappy, zstd, gzip, lz4 or none.");
}

const char *lc_codec_suffix(lc_codec codec)
{
    return codecs[codec].suffix;
}

lc_pq_codec lc_pq_codec_of(lc_codec codec)
{
    return codecs[codec].number;
}

lc_status lc_pq_check_level(lc_ctx *cx, lc_codec codec, int level)
{
    int highest = codec == LC_CODEC_ZSTD     ? ZSTD_maxCLevel()
                  : codec == LC_CODEC_GZIP   ? HIGHEST_GZIP_LEVEL
                  : codec == LC_CODEC_BROTLI ? BROTLI_MAX_QUALITY
                                             : 0;
    if (level >= 0 && level <= highest)
        return LC_OK;
    if (highest == 0)
        return LC_FAIL(cx, INVALID_OPTION, "compression %s has no levels", codecs[codec].name);
    return LC_FAIL(cx, INVALID_OPTION, "the levels of %s are 1 to %d, not %d", codecs[codec].name,
                   highest, level);
}

void lc_pq_compressor_release(lc_pq_compressor *compressor)
{
    if (compressor->codec == LC_CODEC_ZSTD)
        ZSTD_freeCCtx(compressor->library_state);
    else if (compressor->codec == LC_CODEC_GZIP)
        libdeflate_free_compressor(compressor->library_state);
    compressor->library_state = NULL;
}

size_t lc_pq_compress_bound(lc_codec codec, size_t size)
{
    switch (codec) {
    case LC_CODEC_SNAPPY: return lc_snappy_bound(size);
    case LC_CODEC_ZSTD: return ZSTD_compressBound(size);
    case LC_CODEC_GZIP: return libdeflate_gzip_compress_bound(NULL, size);
    case LC_CODEC_LZ4: return (size_t)LZ4_compressBound((int)size);
    case LC_CODEC_BROTLI: return BrotliEncoderMaxCompressedSize(size);
    default: return size;
    }
}

void lc_pq_compressor_restart(lc_pq_compressor *compressor)
{
    compressor->method_pages = 0;
}

static size_t compress_snappy(lc_pq_compressor *compressor, const lc_pq_raw_page *page,
                              uint8_t *out)
{
    if (compressor->method_pages == 0) {
        compressor->method = lc_snappy_choose(page, out);
        /* The library is never wrong, and a page too small to judge gets it too. */
        compressor->method_pages = compressor->method.kind == LC_SNAPPY_LIBRARY ? 4 : 8;
    }
    compressor->method_pages--;
    return lc_snappy_compress(compressor->method, page, out);
}

/* These return 0 on failure. With room enough, only a lack of memory can cause one. */
static size_t compress_zstd(lc_pq_compressor *compressor, const lc_pq_raw_page *page, uint8_t *out,
                            size_t room)
{
    if (!compressor->library_state && !(compressor->library_state = ZSTD_createCCtx()))
        return 0;
    size_t size = ZSTD_compressCCtx(compressor->library_state, out, room, page->data, page->size,
                                    compressor->level ? compressor->level : DEFAULT_ZSTD_LEVEL);
    return ZSTD_isError(size) ? 0 : size;
}

static size_t compress_gzip(lc_pq_compressor *compressor, const lc_pq_raw_page *page, uint8_t *out,
                            size_t room)
{
    int level = compressor->level ? compressor->level : DEFAULT_GZIP_LEVEL;
    if (!compressor->library_state &&
        !(compressor->library_state = libdeflate_alloc_compressor(level)))
        return 0;
    return libdeflate_gzip_compress(compressor->library_state, page->data, page->size, out, room);
}

static size_t compress_brotli(int level, const lc_pq_raw_page *page, uint8_t *out, size_t room)
{
    return BrotliEncoderCompress(level ? level : DEFAULT_BROTLI_LEVEL, BROTLI_DEFAULT_WINDOW,
                                 BROTLI_MODE_GENERIC, page->size, page->data, &room, out)
               ? room
               : 0;
}

lc_status lc_pq_compress(lc_ctx *cx, lc_pq_compressor *compressor, const lc_pq_raw_page *page,
                         uint8_t *out, size_t *size)
{
    size_t room = lc_pq_compress_bound(compressor->codec, page->size);
    switch (compressor->codec) {
    case LC_CODEC_SNAPPY: *size = compress_snappy(compressor, page, out); break;
    case LC_CODEC_ZSTD: *size = compress_zstd(compressor, page, out, room); break;
    case LC_CODEC_GZIP: *size = compress_gzip(compressor, page, out, room); break;
    case LC_CODEC_BROTLI: *size = compress_brotli(compressor->level, page, out, room); break;
    case LC_CODEC_LZ4:
        *size = (size_t)LZ4_compress_default((const char *)page->data, (char *)out, (int)page->size,
                                             (int)room);
        break;
    default:
        memcpy(out, page->data, page->size);
        *size = page->size;
        break;
    }
    return *size ? LC_OK : lc_out_of_memory(cx, room);
}
