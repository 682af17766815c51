/* lengths.h: CHAR(n) and VARCHAR(n), which a table keeps as STRING with a note in the metadata. */
#pragma once

#include "vector/vector.h"

LC_ERROR_CLASS(DELTA_EXCEED_CHAR_VARCHAR_LIMIT, "22001", LC_BAD_DATA)

#define LC_LENGTH_KEY "__CHAR_VARCHAR_TYPE_STRING"

/* The limits within one type: a tree of its shape, with NULL where there are none. */
typedef struct lc_length_limits {
    size_t length; /* of a string, in characters */
    bool is_padded;
    struct lc_length_limits **children;
} lc_length_limits;

/* NULL if neither the field's metadata nor that of a field inside it sets any. */
LC_MUST_USE lc_status lc_length_limits_of(lc_ctx *cx, lc_arena *arena, const lc_field *field,
                                          lc_length_limits **out);
/* As Spark does: spaces at the end may go to make a string fit, and CHAR is filled up with them. */
LC_MUST_USE lc_status lc_length_enforce(lc_ctx *cx, const lc_length_limits *limit,
                                        const char *column, const lc_vector *values,
                                        lc_vector **out);

/* A table notes all the limits within a column on that column. The parser notes each on its own
 * string, and so they can be altered. These two go from the first form to the second, and back. */
LC_MUST_USE lc_status lc_lengths_spread(lc_ctx *cx, lc_arena *arena, const lc_type **schema);
LC_MUST_USE lc_status lc_lengths_gather(lc_ctx *cx, lc_arena *arena, const lc_type **schema);
