/* json_text.h: JSON as Spark's functions read and copy it. */
#pragma once

#include "base/json.h"
#include "vector/builder.h"

/* Reads one value. If it leaves a problem in the reader, it may be called again. */
typedef lc_status lc_json_visitor(lc_ctx *cx, lc_json *json, void *state);

/* Has `visit` read the first value of the text; what follows that is ignored. Strings may be in
 * single quotes, and hold raw control characters if `with_controls`. *problem is NULL, or says why
 * the text is no JSON. */
LC_MUST_USE lc_status lc_json_visit(lc_ctx *cx, lc_str text, bool with_controls,
                                    lc_json_visitor *visit, void *state, const char **problem);

bool lc_json_is_whole(lc_str number);
/* The next value without white space, and with its numbers and strings written anew. */
void lc_json_copy(lc_json *json, lc_bytes *out);
/* Appends the next value to a builder of variants, unless the reader finds a problem. */
LC_MUST_USE lc_status lc_json_to_variant(lc_ctx *cx, lc_json *json, lc_builder *out);
