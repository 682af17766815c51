/* digests.h: what stands for a file that has been taken, and a compact set of those. Digests are
 * stored, so they never change. They give no name away. */
#pragma once

#include "base/bytes.h"

typedef struct {
    uint8_t bytes[16];
} lc_digest;
typedef LC_LIST(lc_digest) lc_digests;

lc_digest lc_digest_of(lc_str text);

/* A zeroed set is empty and ready. */
typedef struct lc_digest_set {
    lc_digest *slots; /* an empty one is all zeros, which no digest is */
    size_t count, capacity;
} lc_digest_set;

void lc_digest_set_release(lc_digest_set *set);
/* The set may be NULL. */
bool lc_digest_set_has(const lc_digest_set *set, lc_digest digest);
LC_MUST_USE lc_status lc_digest_set_add(lc_ctx *cx, lc_digest_set *set, const lc_digests *digests);
/* Appends its members, in no order. */
LC_MUST_USE lc_status lc_digest_set_list(lc_ctx *cx, const lc_digest_set *set, lc_arena *arena,
                                         lc_digests *out);

/* As a JSON string, in base64. */
void lc_digests_write(lc_bytes *out, const lc_digests *digests);
