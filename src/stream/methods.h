/* methods.h: what each kind of inlet implements, and what they share. */
#pragma once

#include "stream/inlet.h"
#include "stream/members.h"

/* How to wait for an inlet. */
typedef struct {
    int descriptor; /* becomes readable on a change; or -1 */
    int64_t micros; /* it should be asked again after this long in any case */
} lc_alarm;

/* The first three are as in inlet.h, and their outputs start zeroed. */
typedef struct lc_inlet_methods {
    lc_status (*fix_end)(lc_ctx *cx, lc_inlet *inlet);
    lc_status (*plan)(lc_ctx *cx, lc_inlet *inlet, lc_bookmark from, lc_arena *arena,
                      lc_slice *out);
    lc_status (*read)(lc_ctx *cx, lc_inlet *inlet, const lc_slice *slice, lc_arena *arena,
                      lc_named_input *out);
    lc_alarm (*alarm)(lc_ctx *cx, lc_inlet *inlet);
    /* Optional: see lc_inlet_explain. */
    lc_status (*explain)(lc_ctx *cx, lc_inlet *inlet, lc_status status);
    /* See lc_inlet_accept. The arena is for scratch. */
    lc_status (*accept)(lc_ctx *cx, lc_inlet *inlet, const char *position, lc_arena *arena);
} lc_inlet_methods;

typedef lc_status lc_inlet_opener(lc_ctx *cx, const lc_inlet_spec *spec, lc_inlet **out);
LC_MUST_USE lc_inlet_opener lc_delta_inlet_open, lc_files_inlet_open, lc_kafka_inlet_open,
    lc_kinesis_inlet_open, lc_once_inlet_open;

/* How often a source that gives no sign is asked, unless the option pollInterval is set. */
enum { LC_POLL_MILLIS = 1000 };

#define LC_NO_LAG ((lc_lag){-1, -1, -1, -1, -1})

/* Fails unless a position is of this kind of source, and in a format that is known. Positions start
 * with lc_position_begin. */
LC_MUST_USE lc_status lc_position_check(lc_ctx *cx, const lc_inlet *inlet, const char *position,
                                        const char *kind);
lc_bytes lc_position_begin(lc_ctx *cx, const char *kind);

/* For the options maxFilesPerTrigger and maxBytesPerTrigger, each -1 if it was not given. */
LC_MUST_USE lc_status lc_limits_settle(lc_ctx *cx, int64_t *most_files, int64_t *most_bytes);
/* An option that is a date or a time, in microseconds. */
LC_MUST_USE lc_status lc_option_instant(lc_ctx *cx, const char *name, const char *value,
                                        const lc_zone *zone, int64_t *out);

/* Wraps a failure that only starting anew can get past. */
lc_status lc_hint_refresh(lc_ctx *cx, lc_status status, const char *other_way);

/* After records were lost: the failure with its hint, or else a warning. */
LC_MUST_USE lc_status lc_bear_loss(lc_ctx *cx, bool fails, lc_status status);

/* For a STRING: a byte that is not UTF-8 becomes U+FFFD. */
LC_MUST_USE lc_status lc_builder_add_valid_text(lc_ctx *cx, lc_builder *builder, lc_str text);

/* An input whose rows `open` gives anew for each reader. `state` is a block, which is retained. */
typedef lc_status lc_rows_opener(lc_ctx *cx, void *state, lc_source **out);
LC_MUST_USE lc_status lc_input_of_opener(lc_ctx *cx, lc_arena *arena, lc_rows_opener *open,
                                         void *state, lc_named_input *out);
