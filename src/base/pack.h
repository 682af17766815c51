/* pack.h: values one after another, for a process that runs the same release. Nothing stored may
 * use this: the reader must know what comes next.
 *
 * Failure to unpack is sticky. After the first, everything reads as zero or empty.
 */
#pragma once

#include "base/bytes.h"

void lc_pack_number(lc_bytes *out, uint64_t number);
void lc_pack_str(lc_bytes *out, lc_str bytes);
/* NULL stays NULL. */
void lc_pack_text(lc_bytes *out, const char *text);
void lc_pack_names(lc_bytes *out, const lc_names *names);
void lc_pack_pairs(lc_bytes *out, const lc_pairs *pairs);
/* For a struct of nothing but int64_t, such as counts. */
#define LC_PACK_COUNTS(out, counts) lc_pack_counts(out, counts, sizeof *(counts))
void lc_pack_counts(lc_bytes *out, const void *counts, size_t size);

/* What it gives borrows from the bytes, and ends in a NUL. */
typedef struct {
    lc_str left;
    bool failed;
} lc_unpacker;

uint64_t lc_unpack_number(lc_unpacker *in);
/* Fails unless it is below `end`. */
uint64_t lc_unpack_below(lc_unpacker *in, uint64_t end);
/* Of items that follow, each in at least a byte. */
size_t lc_unpack_count(lc_unpacker *in);
lc_str lc_unpack_str(lc_unpacker *in);
const char *lc_unpack_text(lc_unpacker *in);
/* The same, where NULL was not packed. */
const char *lc_unpack_name(lc_unpacker *in);
LC_MUST_USE lc_status lc_unpack_names(lc_ctx *cx, lc_arena *arena, lc_unpacker *in, lc_names *out);
LC_MUST_USE lc_status lc_unpack_pairs(lc_ctx *cx, lc_arena *arena, lc_unpacker *in, lc_pairs *out);
/* Adds to each of the counts. */
#define LC_UNPACK_COUNTS(in, counts) lc_unpack_counts(in, counts, sizeof *(counts))
void lc_unpack_counts(lc_unpacker *in, void *counts, size_t size);

LC_ERROR_CLASS(MALFORMED_TASK, "22000", LC_INVALID)

/* Fails if anything did, or if bytes are left. */
LC_MUST_USE lc_status lc_unpack_finish(lc_ctx *cx, const lc_unpacker *in);
