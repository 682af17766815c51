#include "parquet/read/codec.h"

#include <brotli/decode.h>
#include <libdeflate.h>
#include <lz4.h>
#include <lz4frame.h>
#include <zstd.h>

#include "parquet/read/snappy.h"
#include "parquet/read/tree.h"

/* A page may hold several gzip members, or a zlib stream. */
static bool unpack_gzip(lc_str packed, uint8_t *out, size_t size)
{
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    if (!inflater)
        return false;
    while (size > 0) {
        size_t taken, written;
        bool is_gzip = lc_str_starts_with(packed, "\x1f\x8b");
        if ((is_gzip ? libdeflate_gzip_decompress_ex : libdeflate_zlib_decompress_ex)(
                inflater, packed.data, packed.size, out, size, &taken, &written))
            break;
        packed = (lc_str){packed.data + taken, packed.size - taken};
        out += written;
        size -= written;
    }
    libdeflate_free_decompressor(inflater);
    return size == 0;
}

static bool unpack_brotli(lc_str packed, uint8_t *out, size_t size)
{
    size_t written = size;
    return BrotliDecoderDecompress(packed.size, (const uint8_t *)packed.data, &written, out) ==
               BROTLI_DECODER_RESULT_SUCCESS &&
           written == size;
}

static bool unpack_lz4_block(lc_str packed, uint8_t *out, size_t size)
{
    return LZ4_decompress_safe(packed.data, (char *)out, (int)packed.size, (int)size) == (int)size;
}

static bool take_big_endian(lc_str *bytes, size_t *out)
{
    if (bytes->size < 4)
        return false;
    *out = __builtin_bswap32(lc_load32(bytes->data));
    *bytes = (lc_str){bytes->data + 4, bytes->size - 4};
    return true;
}

/* Hadoop gives the size of a stretch, then the blocks that make it up, each after its own size. */
static bool unpack_lz4_hadoop(lc_str packed, uint8_t *out, size_t size)
{
    for (size_t stretch = 0, block; size > 0;) {
        if (stretch == 0 && (!take_big_endian(&packed, &stretch) || stretch > size))
            return false;
        if (!take_big_endian(&packed, &block) || block > packed.size)
            return false;
        int written = LZ4_decompress_safe(packed.data, (char *)out, (int)block, (int)stretch);
        if (written < 0)
            return false;
        packed = (lc_str){packed.data + block, packed.size - block};
        out += written;
        stretch -= (size_t)written;
        size -= (size_t)written;
    }
    return true;
}

static bool unpack_lz4_frame(lc_str packed, uint8_t *out, size_t size)
{
    LZ4F_dctx *frame;
    if (LZ4F_isError(LZ4F_createDecompressionContext(&frame, LZ4F_VERSION)))
        return false;
    size_t written = size;
    size_t wanted = LZ4F_decompress(frame, out, &written, packed.data, &packed.size, NULL);
    LZ4F_freeDecompressionContext(frame);
    return wanted == 0 && written == size;
}

lc_status lc_pqr_decompress(lc_ctx *cx, lc_pq_codec codec, lc_str packed, uint8_t *out, size_t size)
{
    bool done;
    if (size == 0)
        return LC_OK;
    switch (codec) {
    case LC_PQ_SNAPPY: done = lc_pqr_unpack_snappy(packed, out, size); break;
    case LC_PQ_GZIP: done = unpack_gzip(packed, out, size); break;
    case LC_PQ_BROTLI: done = unpack_brotli(packed, out, size); break;
    case LC_PQ_ZSTD: done = ZSTD_decompress(out, size, packed.data, packed.size) == size; break;
    case LC_PQ_LZ4_RAW: done = unpack_lz4_block(packed, out, size); break;
    case LC_PQ_LZ4: /* writers have meant three things by it */
        done = unpack_lz4_hadoop(packed, out, size) || unpack_lz4_frame(packed, out, size) ||
               unpack_lz4_block(packed, out, size);
        break;
    case LC_PQ_LZO: return LC_FAIL(cx, UNSUPPORTED_FEATURE, "LZO compression is not supported");
    default:
        return LC_FAIL(cx, UNSUPPORTED_FEATURE, "compression codec %d is not known", (int)codec);
    }
    return done ? LC_OK : LC_PQR_DAMAGED(cx, "a page is damaged: it does not decompress");
}

/* What the formats allow, rounded up. Brotli has no bound worth the name. */
static unsigned greatest_growth(lc_pq_codec codec)
{
    switch (codec) {
    case LC_PQ_SNAPPY: return 32;
    case LC_PQ_LZ4:
    case LC_PQ_LZ4_RAW: return 256;
    case LC_PQ_GZIP: return 1040;
    case LC_PQ_ZSTD: return 1 << 20;
    default: return 0;
    }
}

lc_status lc_pqr_check_growth(lc_ctx *cx, lc_pq_codec codec, size_t packed, size_t size)
{
    unsigned growth = greatest_growth(codec);
    if (!growth || size / growth <= packed)
        return LC_OK;
    return LC_PQR_DAMAGED(cx,
                          "a page is damaged: it does not decompress from %zu bytes to %zu, since "
                          "its codec cannot pack over %u bytes in one",
                          packed, size, growth);
}
