/* pack.c: a number takes seven bits a byte. Bytes follow their size plus one, or 0 for NULL. */
#include "base/pack.h"

#include "base/bits.h"

void lc_pack_number(lc_bytes *out, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        lc_bytes_add_char(out, (char)(number | 0x80));
    lc_bytes_add_char(out, (char)number);
}

void lc_pack_str(lc_bytes *out, lc_str bytes)
{
    lc_pack_number(out, bytes.size + 1);
    lc_bytes_add_str(out, bytes);
    lc_bytes_add_char(out, '\0');
}

void lc_pack_text(lc_bytes *out, const char *text)
{
    if (text)
        lc_pack_str(out, lc_str_of(text));
    else
        lc_pack_number(out, 0);
}

void lc_pack_names(lc_bytes *out, const lc_names *names)
{
    lc_pack_number(out, names->count);
    for (size_t i = 0; i < names->count; i++)
        lc_pack_text(out, names->items[i]);
}

void lc_pack_pairs(lc_bytes *out, const lc_pairs *pairs)
{
    lc_pack_number(out, pairs->count);
    for (size_t i = 0; i < pairs->count; i++) {
        lc_pack_text(out, pairs->items[i].key);
        lc_pack_text(out, pairs->items[i].value);
    }
}

void lc_pack_counts(lc_bytes *out, const void *counts, size_t size)
{
    for (size_t at = 0; at < size; at += sizeof(int64_t))
        lc_pack_number(out, lc_load64((const char *)counts + at));
}

static uint64_t fail(lc_unpacker *in)
{
    *in = (lc_unpacker){.failed = true};
    return 0;
}

uint64_t lc_unpack_number(lc_unpacker *in)
{
    uint64_t number = 0;
    for (unsigned shift = 0; shift < 64 && in->left.size; shift += 7) {
        uint8_t byte = (uint8_t)*in->left.data++;
        in->left.size--;
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return number;
    }
    return fail(in);
}

uint64_t lc_unpack_below(lc_unpacker *in, uint64_t end)
{
    uint64_t number = lc_unpack_number(in);
    return number < end ? number : fail(in);
}

size_t lc_unpack_count(lc_unpacker *in)
{
    uint64_t count = lc_unpack_number(in);
    return (size_t)(count <= in->left.size ? count : fail(in));
}

static lc_str unpack_bytes(lc_unpacker *in)
{
    size_t size = lc_unpack_count(in);
    if (!size || (in->left.data[size - 1] && !fail(in)))
        return (lc_str){0};
    in->left.data += size;
    in->left.size -= size;
    return (lc_str){in->left.data - size, size - 1};
}

lc_str lc_unpack_str(lc_unpacker *in)
{
    lc_str bytes = unpack_bytes(in);
    return bytes.data ? bytes : (lc_str){"", (size_t)fail(in)};
}

const char *lc_unpack_text(lc_unpacker *in)
{
    return unpack_bytes(in).data;
}

const char *lc_unpack_name(lc_unpacker *in)
{
    return lc_unpack_str(in).data;
}

lc_status lc_unpack_names(lc_ctx *cx, lc_arena *arena, lc_unpacker *in, lc_names *out)
{
    for (size_t left = lc_unpack_count(in); left > 0; left--)
        TRY(LC_ARENA_PUSH(cx, arena, out, lc_unpack_name(in)));
    return LC_OK;
}

lc_status lc_unpack_pairs(lc_ctx *cx, lc_arena *arena, lc_unpacker *in, lc_pairs *out)
{
    for (size_t left = lc_unpack_count(in); left > 0; left--) {
        const char *key = lc_unpack_name(in);
        TRY(LC_ARENA_PUSH(cx, arena, out, (lc_pair){key, lc_unpack_name(in)}));
    }
    return LC_OK;
}

void lc_unpack_counts(lc_unpacker *in, void *counts, size_t size)
{
    for (char *count = counts; count < (char *)counts + size; count += sizeof(int64_t))
        lc_store64(count, lc_load64(count) + lc_unpack_number(in));
}

lc_status lc_unpack_finish(lc_ctx *cx, const lc_unpacker *in)
{
    if (!in->failed && !in->left.size)
        return LC_OK;
    return lc_hint(cx, LC_FAIL(cx, MALFORMED_TASK, "a task, or its outcome, cannot be read"),
                   "The driver and the executors must run the same build of lochan.");
}
