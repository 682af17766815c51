/* arrow.h: the Arrow C data interface, in and out. */
#pragma once

#include "lochan.h" /* for the Arrow structs alone */
#include "vector/source.h"

LC_ERROR_CLASS(ARROW_INVALID_INPUT, "22000", LC_BAD_DATA)
LC_ERROR_CLASS(ARROW_STREAM_FAILED, "38000", LC_IO)
LC_ERROR_CLASS(ARROW_VALUE_DOES_NOT_FIT, "22003", LC_BAD_DATA)
LC_ERROR_CLASS(UNSUPPORTED_ARROWTYPE, "0A000", LC_UNSUPPORTED)

/* What becomes of the types that Spark lacks. */
typedef struct {
    /* As the deltalake package has it, so a value may not fit. Otherwise: the next larger type. */
    bool unsigned_keeps_width;
    bool cuts_nanoseconds; /* down to the microsecond */
} lc_arrow_rules;

/* Takes the stream, also on failure. The source owns its schema, and checks each array as it reads
 * it. A number that does not fit is an error, and by default so is a nanosecond. */
LC_MUST_USE lc_status lc_arrow_import(lc_ctx *cx, struct ArrowArrayStream *stream,
                                      lc_arrow_rules rules, lc_source **out);
/* Holds on to all the arrays of such a source, unconverted. Then it is not read itself, but gives
 * any number of sources of the same rows. */
LC_MUST_USE lc_status lc_arrow_keep(lc_ctx *cx, lc_source *imported);
LC_MUST_USE lc_status lc_arrow_read_kept(lc_ctx *cx, lc_source *imported, lc_source **out);

/* What these make borrows nothing, may outlive the engine, and is off the memory budget. */
LC_MUST_USE lc_status lc_arrow_export_schema(lc_ctx *cx, const lc_type *schema,
                                             struct ArrowSchema *out);
/* A block that holds a struct array, and releases it unless it has been moved out. */
LC_MUST_USE lc_status lc_arrow_export_batch(lc_ctx *cx, const lc_batch *batch,
                                            struct ArrowArray **out);
