/* recover.h: goes on after a malformed JSON record. */
#pragma once

#include "text/records.h"

/* Takes back the cells of the record that starts at this offset, rescues it, and moves past it. */
LC_MUST_USE lc_status lc_json_recover(lc_ctx *cx, lc_text_records *records, size_t offset,
                                      const char *problem);
/* Whether the text is exactly one value. */
bool lc_json_is_value(lc_ctx *cx, lc_str text);
