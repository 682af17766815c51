/* thrift.h: Thrift's compact protocol, between bytes and plain C structs that a table describes.
 *
 * One table serves both directions. Reading skips fields that the table does not list, or that
 * come with another type, and bounds every length by the input and the nesting by a constant.
 */
#pragma once

#include "base/bytes.h"

/* Beside each kind: the C type of the member. */
typedef enum {
    LC_THRIFT_BOOL,   /* bool */
    LC_THRIFT_I8,     /* int32_t */
    LC_THRIFT_I16,    /* int32_t */
    LC_THRIFT_I32,    /* int32_t, or an enum */
    LC_THRIFT_I64,    /* int64_t */
    LC_THRIFT_DOUBLE, /* double */
    LC_THRIFT_BINARY, /* lc_str, which points into the input */
    LC_THRIFT_STRUCT, /* as `of` describes */
} lc_thrift_kind;

/* An optional field is written if its flag is set. Without a flag it is written unless it is zero,
 * an empty list, a binary whose data is NULL, or a union with no member. */
typedef struct {
    int16_t id; /* ascending within a struct, and below 64 */
    uint8_t kind;
    bool required;
    bool is_list;    /* the member is an LC_LIST of the kind */
    uint16_t offset; /* of the member */
    uint16_t flag;   /* 1 + the offset of a bool that tells whether the field is there; or 0 */
    const struct lc_thrift_type *of; /* NULL for a struct without fields */
} lc_thrift_field;

typedef struct lc_thrift_type {
    size_t size;
    const lc_thrift_field *fields;
    size_t field_count;
    /* A union starts with an int32_t: the id of its member, listed or not, or 0. Members that are
     * structs without fields need not be listed. */
    bool is_union;
} lc_thrift_type;

typedef enum {
    LC_THRIFT_DONE,
    LC_THRIFT_SHORT, /* the input ends too early */
    LC_THRIFT_MALFORMED,
    LC_THRIFT_TOO_DEEP,
    LC_THRIFT_NO_MEMORY, /* the only outcome that sets an error in the context */
} lc_thrift_outcome;

enum { LC_THRIFT_MAX_DEPTH = 32 };

/* Reads one struct from the front of `input` into `out`, and advances `input` past it. Lists go in
 * the arena, which may be NULL for a type that has none. */
LC_MUST_USE lc_thrift_outcome lc_thrift_read(lc_ctx *cx, lc_arena *arena,
                                             const lc_thrift_type *type, lc_str *input, void *out);
void lc_thrift_write(lc_bytes *out, const lc_thrift_type *type, const void *value);

/* Unsigned LEB128, which Parquet's encodings share with Thrift. False if it is cut or too long. */
static inline bool lc_varint_read(const uint8_t **at, const uint8_t *end, uint64_t *out)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && *at < end; shift += 7) {
        uint8_t byte = *(*at)++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            *out = value;
            return true;
        }
    }
    return false;
}

enum { LC_VARINT_MAX_SIZE = 10 };

/* Returns the end of what it wrote. */
static inline uint8_t *lc_varint_write(uint8_t *at, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    *at++ = (uint8_t)value;
    return at;
}

static inline int64_t lc_zigzag_decode(uint64_t value)
{
    return (int64_t)(value >> 1 ^ (0 - (value & 1)));
}

static inline uint64_t lc_zigzag_encode(int64_t value)
{
    return (uint64_t)value << 1 ^ (uint64_t)(value >> 63);
}
