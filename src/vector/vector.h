/* vector.h: a column of values, and a batch of columns.
 *
 * A vector is a block (lc_retain, lc_drop, SCOPED_BLOCK) and is immutable once its maker has
 * handed it on. It borrows its type, but dropping it never reads the type.
 *
 * Invariants:
 * - Children are flat, and so are the `values` of a constant or a dictionary.
 * - Offsets start at 0 and end at the children's length. A NULL array or map has no elements.
 * - Where a struct or variant is NULL, so is each of its children.
 * - A dictionary's values hold no NULL and at least one row; every code is in range, at NULL
 *   rows too.
 * - Data at a NULL row is initialized but means nothing. A view there can be read, and a
 *   boolean is 0 or 1.
 * - Buffers may be the caller's or part of a larger one: they have no padding unless you have
 *   just made the vector, and validity bits past `length` mean nothing.
 */
#pragma once

#include "vector/type.h"
#include "vector/view.h"

typedef enum {
    LC_FLAT,
    LC_CONSTANT,   /* every row is values[0], which may be NULL */
    LC_DICTIONARY, /* a row is NULL by `validity`, else values[codes[row]] */
} lc_form;

typedef struct lc_vector {
    const lc_type *type;
    lc_form form;
    size_t length;
    uint8_t *validity; /* a set bit for each row that is not NULL; NULL if all are, or a constant */
    union {
        void *data;
        uint8_t *bools;
        int8_t *i8;
        int16_t *i16;
        int32_t *i32;
        int64_t *i64;
        lc_i128 *i128;
        float *f32;
        double *f64;
        lc_view *views;
        int32_t *offsets; /* length + 1 of them */
        uint32_t *codes;
    };
    struct lc_vector *values;
    size_t child_count;
    struct lc_vector **children;
    /* The blocks that keep the memory above alive. */
    void *data_owner, *validity_owner;
    LC_LIST(void *) heaps; /* what long views point into */
    char *heap_at, *heap_end;
} lc_vector;

/* ---- Making ---- */

/* A flat vector without NULLs, whose data is yet to be written. For a nested type the caller
 * fills the offsets and sets each of `children`, giving up a reference. */
LC_MUST_USE lc_status lc_vector_make(lc_ctx *cx, const lc_type *type, size_t length,
                                     lc_vector **out);
/* The same, but its data lies in the block `owner`, which it retains. */
LC_MUST_USE lc_status lc_vector_borrow(lc_ctx *cx, const lc_type *type, size_t length,
                                       const void *data, const void *owner, lc_vector **out);
/* Flat, and all NULL. */
LC_MUST_USE lc_status lc_vector_make_nulls(lc_ctx *cx, const lc_type *type, size_t length,
                                           lc_vector **out);
/* `length` times the row of `source`, in constant form. */
LC_MUST_USE lc_status lc_vector_make_constant(lc_ctx *cx, const lc_vector *source, size_t row,
                                              size_t length, lc_vector **out);
/* `length` NULLs, in constant form. */
LC_MUST_USE lc_status lc_vector_make_null_constant(lc_ctx *cx, const lc_type *type, size_t length,
                                                   lc_vector **out);
/* A dictionary over `values`, which it retains; its codes are yet to be written. */
LC_MUST_USE lc_status lc_vector_make_dictionary(lc_ctx *cx, const lc_vector *values, size_t length,
                                                lc_vector **out);

/* Gives a vector under construction a bitmap of its own, all valid, unless it has one. */
LC_MUST_USE lc_status lc_vector_add_validity(lc_ctx *cx, lc_vector *vector);
/* Gives it the bitmap of a flat or dictionary vector, shared: clear no bit in it. */
void lc_vector_share_validity(lc_vector *vector, const lc_vector *from);
/* Keeps a block alive for the views that point into it. */
LC_MUST_USE lc_status lc_vector_hold(lc_ctx *cx, lc_vector *vector, const void *block);
/* Keeps alive all that the views of `from` point into. */
LC_MUST_USE lc_status lc_vector_share_heaps(lc_ctx *cx, lc_vector *vector, const lc_vector *from);
/* `size` bytes that live as long as the vector, for a view to point to. */
LC_MUST_USE lc_status lc_vector_heap_alloc(lc_ctx *cx, lc_vector *vector, size_t size, char **out);
/* Copies the text in. */
LC_MUST_USE lc_status lc_vector_set_text(lc_ctx *cx, lc_vector *vector, size_t row, lc_str text);
/* Sets an integer, date, timestamp, interval, boolean or decimal of any width. */
void lc_vector_set_integer(lc_vector *vector, size_t row, lc_i128 value);

/* ---- Reading one row: for cold paths ---- */

/* The flat vector and row that hold a row's value. Check for NULL first. */
static inline const lc_vector *lc_vector_locate(const lc_vector *vector, size_t *row)
{
    if (vector->form == LC_FLAT)
        return vector;
    *row = vector->form == LC_CONSTANT ? 0 : vector->codes[*row];
    return vector->values;
}

static inline bool lc_vector_is_null(const lc_vector *vector, size_t row)
{
    if (vector->form == LC_CONSTANT)
        return vector->values->validity && !lc_bit(vector->values->validity, 0);
    return vector->validity && !lc_bit(vector->validity, row);
}

static inline lc_str lc_vector_text(const lc_vector *vector, size_t row)
{
    vector = lc_vector_locate(vector, &row);
    return lc_view_str(&vector->views[row]);
}

lc_i128 lc_vector_integer(const lc_vector *vector, size_t row);
/* Of a FLOAT or DOUBLE. */
double lc_vector_double(const lc_vector *vector, size_t row);
size_t lc_vector_null_count(const lc_vector *vector);
/* About the bytes that the rows take, long strings included. Reads every view. */
size_t lc_vector_size(const lc_vector *vector);

/* ---- Batches ---- */

/* Columns of equal length; there may be none. A zeroed batch is empty, and a batch without rows
 * marks the end of a stream. Functions that put out a batch expect an empty one. */
typedef struct {
    size_t rows, width;
    lc_vector **columns;
} lc_batch;

/* The caller sets each of `columns`, giving up a reference. */
LC_MUST_USE lc_status lc_batch_make(lc_ctx *cx, size_t width, size_t rows, lc_batch *out);
/* Another batch of the same vectors. */
LC_MUST_USE lc_status lc_batch_share(lc_ctx *cx, const lc_batch *batch, lc_batch *out);
/* Leaves it empty. */
void lc_batch_release(lc_batch *batch);
size_t lc_batch_size(const lc_batch *batch);

static inline lc_batch lc_batch_move(lc_batch *batch)
{
    lc_batch moved = *batch;
    *batch = (lc_batch){0};
    return moved;
}

typedef LC_LIST(lc_batch) lc_batches;
/* Moves the batch to the end of the list. */
LC_MUST_USE lc_status lc_batches_take(lc_ctx *cx, lc_batches *list, lc_batch *batch);
void lc_batches_release(lc_batches *list);
