/* ranks.h: where a value stands among a sample of its column. */
#pragma once

#include "base/pack.h"
#include "vector/source.h"

/* Orders as its value does: by `text` if that is a string or binary, else by `number`. */
typedef struct {
    uint64_t number; /* 0 for NULL alone */
    lc_str text;
} lc_ordinal;

/* Some rows of a source, taken evenly. */
typedef struct {
    size_t rows, width;
    lc_ordinal *values; /* row after row */
    lc_arena arena;
} lc_sample;

/* Takes every row, or else between `wanted` and twice as many. */
LC_MUST_USE lc_status lc_sample_take(lc_ctx *cx, lc_source *source, size_t wanted, lc_sample *out);
void lc_sample_release(lc_sample *sample);
/* Packs at most `most` of the rows. */
void lc_sample_pack(lc_bytes *out, const lc_sample *sample, size_t most);
/* Adds rows to a sample that has its width, and room for `most` in all. */
LC_MUST_USE lc_status lc_sample_unpack(lc_ctx *cx, lc_unpacker *in, size_t most, lc_sample *sample);

/* Ranges of values, each with the rank of its middle. */
typedef struct {
    size_t count;
    bool is_text;
    uint64_t *numbers; /* the lowest of each range */
    lc_str *texts;
    uint32_t *ranks;
} lc_ranks;

/* Ranks have `bits` bits. */
LC_MUST_USE lc_status lc_ranks_make(lc_ctx *cx, lc_arena *arena, const lc_sample *sample,
                                    size_t column, const lc_type *type, unsigned bits,
                                    lc_ranks *out);
void lc_ranks_pack(lc_bytes *out, const lc_ranks *ranks);
/* The texts stay in the packed bytes. */
LC_MUST_USE lc_status lc_ranks_unpack(lc_ctx *cx, lc_arena *arena, lc_unpacker *in, lc_ranks *out);
uint32_t lc_rank_of(const lc_ranks *ranks, lc_ordinal value);
/* Writes each row's rank, `stride` apart. */
LC_MUST_USE lc_status lc_ranks_of(lc_ctx *cx, const lc_ranks *ranks, const lc_vector *vector,
                                  uint32_t *out, size_t stride);
