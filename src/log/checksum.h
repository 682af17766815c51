/* checksum.h: a version's checksum file, n.crc, which states its definition and totals. */
#pragma once

#include "log/snapshot.h"

/* The totals that are known without reading the list of files, if any. */
LC_MUST_USE lc_status lc_checksum_recall(lc_ctx *cx, const lc_snapshot *snapshot, lc_totals *out);
/* The totals, by reading that list. */
LC_MUST_USE lc_status lc_checksum_count(lc_ctx *cx, const lc_snapshot *snapshot, lc_totals *out);
/* Writes the file of a snapshot whose totals are known, unless it has one. `stamp` is the commit's
 * inCommitTimestamp, or -1. */
LC_MUST_USE lc_status lc_checksum_write(lc_ctx *cx, const lc_snapshot *snapshot, const char *txn_id,
                                        int64_t stamp);
