/* match.h: pairs the columns of some rows with a table's, by name, at every depth. */
#pragma once

#include "vector/type.h"

/* How one field of the table gets its values. */
typedef struct lc_match {
    const lc_field *field;
    const char *path;          /* for messages: "address.lines.element" */
    ptrdiff_t source;          /* the rows' field in the same parent; -1 if they have none */
    bool is_verbatim;          /* that field's vectors serve as they are */
    struct lc_match *children; /* for each field of its type, if that is an array, map or struct */
} lc_match;

/* How a user asks for the schema to be merged or overwritten. Either may be NULL. */
typedef struct {
    const char *merge, *overwrite;
} lc_schema_flags;

/* Wraps a failure with the hint for data whose types the table cannot take. */
lc_status lc_hint_overwrite(lc_ctx *cx, lc_status status, lc_schema_flags flags);

/* A match for each column of the table. Fails, listing every difference, unless the rows have only
 * fields that the table has, of types that can convert, and all that are NOT NULL and that the
 * table cannot fill. */
LC_MUST_USE lc_status lc_match_columns(lc_ctx *cx, lc_arena *arena, const lc_type *rows,
                                       const lc_type *table, lc_schema_flags flags, lc_match **out);
