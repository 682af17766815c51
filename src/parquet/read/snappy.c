#include "parquet/read/snappy.h"

#include "base/bits.h"
#include "base/thrift.h"

enum { LITERAL, COPY_1, COPY_2, COPY_4 }; /* the low two bits of a tag */
enum {
    LONGEST_SHORT_LITERAL = 60,
    WORD = 8,
    STRIDE = 16,
    LONGEST = 64, /* of a short element, in the input or the output */
};

typedef struct {
    const uint8_t *in, *in_end;
    uint8_t *out_start, *out, *out_end;
    bool goes_wide; /* many elements have been longer than a stride */
} stream;

static inline void copy_stride(uint8_t *to, const uint8_t *from)
{
    uint8_t bytes[STRIDE];
    memcpy(bytes, from, STRIDE);
    memcpy(to, bytes, STRIDE);
}

typedef uint8_t wide_step __attribute__((vector_size(2 * STRIDE), aligned(1), may_alias));

LC_ALWAYS_INLINE void copy_step(uint8_t *to, const uint8_t *from, size_t width)
{
    if (width == STRIDE) {
        copy_stride(to, from);
        return;
    }
    wide_step bytes = *(const wide_step *)from;
    *(wide_step *)to = bytes;
}

static bool take_number(stream *s, size_t width, size_t *out)
{
    if (width > (size_t)(s->in_end - s->in))
        return false;
    for (size_t i = 0; i < width; i++)
        *out |= (size_t)*s->in++ << 8 * i;
    return true;
}

/* Any one element, with every bound checked. */
static bool take_element(stream *s)
{
    size_t tag = *s->in++, kind = tag & 3, length = (tag >> 2) + 1, number = 0;
    size_t room = (size_t)(s->out_end - s->out);
    if (kind == LITERAL) {
        if (length > LONGEST_SHORT_LITERAL) {
            if (!take_number(s, length - LONGEST_SHORT_LITERAL, &number))
                return false;
            length = number + 1;
        }
        if (length > room || length > (size_t)(s->in_end - s->in))
            return false;
        memcpy(s->out, s->in, length);
        s->in += length;
    } else {
        if (kind == COPY_1) {
            length = (tag >> 2 & 7) + 4;
            number = tag >> 5 << 8;
        }
        if (!take_number(s, kind == COPY_4 ? 4 : kind, &number) || length > room || number == 0 ||
            number > (size_t)(s->out - s->out_start))
            return false;
        for (size_t i = 0; i < length; i++)
            s->out[i] = (s->out - number)[i];
    }
    s->out += length;
    return true;
}

/* A copy that overlaps what it writes repeats its first `distance` bytes. */
static inline void repeat(uint8_t *out, size_t distance, size_t length)
{
    const uint8_t *from = out - distance, *end = out + length;
    for (; out < end && out - from < STRIDE; out += out - from)
        copy_stride(out, from);
    for (; out < end; out += STRIDE, from += STRIDE)
        copy_stride(out, from);
}

/* What a tag says. A copy's distance is `distance` plus the masked bytes that follow. A literal has
 * one that passes every check, and what take_element must see to has one that fails. */
typedef struct {
    uint32_t distance;
    uint16_t mask;
    uint8_t length;
} element;

#define ELEMENT(t)                                                                     \
    {                                                                                  \
        (t) % 4 == LITERAL  ? ((t) / 4 < LONGEST_SHORT_LITERAL ? LONGEST : UINT32_MAX) \
        : (t) % 4 == COPY_1 ? (t) / 32 * 256                                           \
        : (t) % 4 == COPY_2 ? 0                                                        \
                            : UINT32_MAX,                                              \
            (t) % 4 == COPY_1   ? 0xff                                                 \
            : (t) % 4 == COPY_2 ? 0xffff                                               \
                                : 0,                                                   \
            (t) % 4 == COPY_1 ? (t) / 4 % 8 + 4 : (t) / 4 + 1                          \
    }
#define ELEMENTS_4(t) ELEMENT(t), ELEMENT((t) + 1), ELEMENT((t) + 2), ELEMENT((t) + 3)
#define ELEMENTS_16(t) ELEMENTS_4(t), ELEMENTS_4((t) + 4), ELEMENTS_4((t) + 8), ELEMENTS_4((t) + 12)
#define ELEMENTS_64(t) \
    ELEMENTS_16(t), ELEMENTS_16((t) + 16), ELEMENTS_16((t) + 32), ELEMENTS_16((t) + 48)
static const element elements[256] = {ELEMENTS_64(0), ELEMENTS_64(64), ELEMENTS_64(128),
                                      ELEMENTS_64(192)};

typedef struct {
    const uint8_t *from, *next;
    size_t next_tag;
} step;

/* Whether a literal or a copy comes next cannot be predicted, and x86 compilers would branch. */
static inline step choose(size_t kind, step literal, step copy)
{
#ifdef LC_HAVE_AVX2
    __asm__("test %3, %3\n\tcmovz %4, %0\n\tcmovz %5, %1\n\tcmovz %6, %2"
            : "+&r"(copy.next_tag), "+&r"(copy.next), "+&r"(copy.from)
            : "r"(kind), "r"(literal.next_tag), "r"(literal.next), "r"(literal.from)
            : "cc");
    return copy;
#else
    return kind == LITERAL ? literal : copy;
#endif
}

/* Rising 64-bit numbers come as a few new bytes, then a copy of the rest of an earlier number.
 * Writing each as one word spares the next load a wait for the two stores that it would span.
 * Takes up to `count` such pairs, and returns how many are left of that. */
static inline size_t take_words(const uint8_t **input, uint8_t **output, const uint8_t *out_start,
                                size_t count)
{
    const uint8_t *in = *input;
    uint8_t *out = *output;
    for (; count > 0 && (*in & ~0x0cu) == LITERAL; count--) {
        size_t fresh = *in / 4 + 1u, copy = lc_load32(in + 1 + fresh);
        size_t distance = (copy & 0xe0) << 3 | (copy >> 8 & 0xff);
        if ((copy & 0x1f) != ((4 - fresh) << 2 | COPY_1) || distance < WORD ||
            distance > (size_t)(out - out_start))
            break;
        uint64_t old = UINT64_MAX << 8 * fresh;
        lc_store64(out, (lc_load64(out - distance) & old) | (lc_load64(in + 1) & ~old));
        out += WORD;
        in += fresh + 3;
    }
    *input = in;
    *output = out;
    return count;
}

/* Takes up to `count` short elements, for which both buffers have room, copying `width` bytes at a
 * time. Returns whether it did. */
LC_ALWAYS_INLINE bool take_in_steps(stream *s, size_t count, size_t width)
{
    const uint8_t *in = s->in;
    size_t asked = count, longer = 0;
    uint8_t *out = s->out, *out_start = s->out_start;
    for (size_t tag = *in; count > 0; count--) {
        const element *e = &elements[tag];
        size_t kind = tag & 3, length = e->length;
        size_t distance = (size_t)(lc_load32(in + 1) & e->mask) + e->distance;
        if (LC_UNLIKELY(distance > (size_t)(out - out_start)))
            break;
        step taken = choose(kind, (step){in + 1, in + 2 + tag / 4, in[2 + tag / 4]},
                            (step){out - distance, in + 1 + kind, in[1 + kind]});
        if (LC_UNLIKELY(distance < length)) {
            if (distance == 0)
                break;
            repeat(out, distance, length);
        } else {
            copy_step(out, taken.from, width);
            if (length > width) {
                for (size_t i = width; i < LONGEST; i += width)
                    copy_step(out + i, taken.from + i, width);
                longer++;
            }
        }
        out += length;
        in = taken.next;
        tag = taken.next_tag;
        if (LC_UNLIKELY(distance == WORD)) {
            count = take_words(&in, &out, out_start, count - 1) + 1;
            tag = *in;
        }
    }
    s->in = in;
    s->out = out;
    s->goes_wide |= longer > (asked - count) / 16 + 16;
    return count == 0;
}

#ifdef LC_HAVE_AVX2
/* Slower on short elements, but it spares text a branch that cannot be predicted. */
LC_AVX2 static bool take_in_wide_steps(stream *s, size_t count)
{
    return take_in_steps(s, count, sizeof(wide_step));
}
#endif

static bool take_short_elements(stream *s, size_t count)
{
#ifdef LC_HAVE_AVX2
    if (s->goes_wide && lc_has_avx2())
        return take_in_wide_steps(s, count);
#endif
    return take_in_steps(s, count, STRIDE);
}

static size_t safe_count(const stream *s)
{
    size_t room = (size_t)LC_MIN(s->in_end - s->in, s->out_end - s->out);
    return room > LONGEST ? room / LONGEST - 1 : 0;
}

bool lc_pqr_unpack_snappy(lc_str packed, uint8_t *out, size_t size)
{
    const uint8_t *in = (const uint8_t *)packed.data;
    stream s = {in, in + packed.size, out, out, out + size};
    uint64_t claimed;
    if (!lc_varint_read(&s.in, s.in_end, &claimed) || claimed != size)
        return false;
    while (s.in < s.in_end) {
        size_t count = safe_count(&s);
        if (!(count > 0 && take_short_elements(&s, count)) && !take_element(&s))
            return false;
    }
    return s.out == s.out_end;
}
