/* short_chars.h: Spark stores a CHAR(n) value as it is given, and fills it up with spaces when it
 * is read. So files, their statistics and partition values may hold shorter ones, and whatever
 * reads a table fills them up too. */
#pragma once

#include "log/definition.h"
#include "log/lengths.h"

/* A quick test that spares most tables the rest. */
bool lc_may_have_chars(const lc_definition *definition);
/* The lengths of the CHARs in `part`, which is the field's type or leaves out fields of its
 * structs; NULL if there are none. */
LC_MUST_USE lc_status lc_chars_of(lc_ctx *cx, lc_arena *arena, const lc_field *field,
                                  const lc_type *part, const lc_length_limits **out);
/* The same for each whole column. */
LC_MUST_USE lc_status lc_chars_of_columns(lc_ctx *cx, lc_arena *arena,
                                          const lc_definition *definition,
                                          const lc_length_limits ***out);
/* Whether a path, whose first step is the column that `chars` is of, leads to a CHAR or to
 * something with one inside. `chars` may be NULL. */
bool lc_chars_at(const lc_length_limits *chars, lc_field_path path);
/* Replaces *values if any is short. `chars` may be NULL. */
LC_MUST_USE lc_status lc_chars_fill(lc_ctx *cx, const lc_length_limits *chars, lc_vector **values);
/* Makes bounds of stored strings hold for those strings when they are filled up. */
LC_MUST_USE lc_status lc_chars_widen(lc_ctx *cx, lc_bounds *bounds);
