/* define.h: what a write does to a table's definition. */
#pragma once

#include "table/write/write.h"

/* Creates or changes the definition in the transaction as the write asks, or fails where the write
 * contradicts it. */
LC_MUST_USE lc_status lc_write_define(lc_ctx *cx, lc_edit *edit, const lc_write *write);
