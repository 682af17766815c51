/* chunk.h: cuts the files of a plan into stretches of whole records, to be parsed in parallel. */
#pragma once

#include "text/plan.h"

typedef struct {
    lc_text_file *file; /* NULL when there are no more */
    char *text;         /* a block of its own, which parsing may change; NULL until it is read */
    size_t size;
    uint64_t offset; /* in the file's feed */
    bool last;       /* of its file */
    bool in_array;   /* it starts after an element of a JSON array */
    bool counted;    /* in the job's progress */
    /* Only where the plan rescues: the lines since the first record, and the last byte of those. */
    size_t lines;
    char before;
} lc_text_chunk;

void lc_text_chunk_release(lc_text_chunk *chunk);
/* On any thread, before parsing: makes the text UTF-8 and puts a NUL after it. `broken` is the
 * offset of a byte that is no part of a character, or else the size. */
LC_MUST_USE lc_status lc_text_chunk_prepare(lc_ctx *cx, lc_text_chunk *chunk, size_t *broken);
lc_text_place lc_text_chunk_place(const lc_text_chunk *chunk, size_t offset);

/* Set `plan` and `counted`, and zero the rest. */
typedef struct {
    lc_text_plan *plan;
    bool counted;
    size_t files_begun;
    lc_feed *feed;
    lc_bytes rest; /* read, but in no chunk yet */
    uint64_t offset;
    bool in_array;
    size_t lines;
    char before;
} lc_text_cutter;

void lc_text_cutter_release(lc_text_cutter *cutter);
LC_MUST_USE lc_status lc_text_cutter_next(lc_ctx *cx, lc_text_cutter *cutter, lc_text_chunk *out);

static inline bool lc_text_cutter_ended(const lc_text_cutter *cutter)
{
    return !cutter->feed && cutter->files_begun == cutter->plan->file_count;
}
