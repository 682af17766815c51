/* widening.h: schemas that grow while the files stay: wider types, and more fields. */
#pragma once

#include "log/definition.h"

/* Records in a struct's field that its type, or the one at `inner` ("element.value"; or NULL),
 * has been widened. */
LC_MUST_USE lc_status lc_widening_note(lc_ctx *cx, lc_arena *arena, lc_field *field,
                                       const char *inner, const lc_type *from, const lc_type *to);

/* The table's schema with the fields that only the rows have at the end of their structs, and VOID
 * replaced. Types widen as delta.enableTypeWidening allows, and TINYINT and SMALLINT up to INT in
 * any table, unless a stored expression depends on them; otherwise they stay. It is the table's
 * schema itself if nothing changes. */
LC_MUST_USE lc_status lc_schema_merge(lc_ctx *cx, lc_arena *arena, const lc_definition *table,
                                      const lc_type *rows, const lc_type **out);
