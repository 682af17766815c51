/* column.h: how one column of an imported stream is laid out, and reading its arrays. */
#pragma once

#include "vector/arrow/arrow.h"

#define LC_ARROW_EXTENSION "ARROW:extension:"
#define LC_ARROW_EXTENSION_KEY LC_ARROW_EXTENSION "name"
#define LC_ARROW_VARIANT "arrow.parquet.variant"

typedef enum {
    LC_ARROW_NULL,
    LC_ARROW_BITS,
    LC_ARROW_SIGNED, /* also dates, times and decimals */
    LC_ARROW_UNSIGNED,
    LC_ARROW_FLOAT,
    LC_ARROW_BYTES, /* offsets of `width` bytes */
    LC_ARROW_FIXED_BYTES,
    LC_ARROW_BYTE_VIEWS,
    LC_ARROW_LIST, /* offsets of `width` bytes; maps too */
    LC_ARROW_FIXED_LIST,
    LC_ARROW_LIST_VIEWS,
    LC_ARROW_STRUCT,
    LC_ARROW_RUNS,
} lc_arrow_encoding;

typedef struct lc_arrow_column {
    const char *path; /* for messages */
    const lc_type *type;
    lc_arrow_encoding encoding;
    size_t width;             /* the bytes of a value or an offset, or a fixed size */
    int64_t multiply, divide; /* to the type's unit */
    bool rounds_down;         /* a remainder of that division is no error */
    size_t child_count;
    struct lc_arrow_column *children;
    struct lc_arrow_column *dictionary; /* if set, the encoding above is that of the codes */
    size_t dictionary_number;           /* among those of the schema */
} lc_arrow_column;

LC_MUST_USE lc_status lc_arrow_read_schema(lc_ctx *cx, lc_arena *arena,
                                           const struct ArrowSchema *schema, lc_arrow_rules rules,
                                           lc_arrow_column *out, size_t *dictionaries);

/* One array of the stream. Vectors that point into it retain `owner`, the block that holds it. */
typedef struct {
    const void *owner;
    lc_vector **dictionaries; /* by number */
} lc_arrow_chunk;

/* Some rows of an array. Those whose bit in `outer` is clear are NULL, whatever they hold. */
typedef struct {
    const struct ArrowArray *array;
    size_t first, count;
    const uint8_t *outer;
} lc_arrow_rows;

/* Checks the array's shape against the schema, and reads its dictionaries. */
LC_MUST_USE lc_status lc_arrow_prepare(lc_ctx *cx, const lc_arrow_column *column,
                                       const struct ArrowArray *array, lc_arrow_chunk *chunk);
LC_MUST_USE lc_status lc_arrow_read(lc_ctx *cx, const lc_arrow_column *column,
                                    const lc_arrow_chunk *chunk, lc_arrow_rows rows,
                                    lc_vector **out);

/* For a column without children, whose rows are checked. `rows.outer` is its whole validity. */
LC_MUST_USE lc_status lc_arrow_read_values(lc_ctx *cx, const lc_arrow_column *column,
                                           const lc_arrow_chunk *chunk, lc_arrow_rows rows,
                                           lc_vector **out);

LC_MUST_USE static inline lc_status lc_arrow_invalid(lc_ctx *cx, const lc_arrow_column *column,
                                                     const char *problem)
{
    return LC_FAIL(cx, ARROW_INVALID_INPUT, "the Arrow array for \"%s\" has %s", column->path,
                   problem);
}

static inline bool lc_arrow_is_null(lc_arrow_rows rows, size_t row)
{
    return rows.outer && !lc_bit(rows.outer, row);
}

/* Buffers need not be aligned. */
static inline int64_t lc_arrow_integer(const void *buffer, size_t width, size_t index)
{
    const uint8_t *at = (const uint8_t *)buffer + index * width;
    switch (width) {
    case 1: return (int8_t)at[0];
    case 2: return (int16_t)(at[0] | at[1] << 8);
    case 4: return (int32_t)lc_load32(at);
    default: return (int64_t)lc_load64(at);
    }
}

static inline uint64_t lc_arrow_unsigned(const void *buffer, size_t width, size_t index)
{
    return (uint64_t)lc_arrow_integer(buffer, width, index) & UINT64_MAX >> (64 - 8 * width);
}

/* The destructor of a block that is an ArrowArray. */
static inline void lc_arrow_array_destroy(void *block)
{
    struct ArrowArray *array = block;
    if (array->release)
        array->release(array);
}
