/* file.h: the inside of an open file, and how its bytes are fetched. */
#pragma once

#include "parquet/read/reader.h"
#include "parquet/read/tree.h"

/* Some bytes of the file, and the block that they lie in. */
typedef struct {
    uint8_t *block;
    const uint8_t *data;
    uint64_t offset;
    size_t size;
} lc_pqr_extent;

static inline void lc_pqr_extent_release(lc_pqr_extent *extent)
{
    lc_drop(extent->block);
    *extent = (lc_pqr_extent){0};
}

static inline bool lc_pqr_extent_holds(const lc_pqr_extent *extent, uint64_t offset, size_t size)
{
    return offset >= extent->offset && offset + size <= extent->offset + extent->size;
}

typedef struct {
    lc_parquet_file base;
    lc_arena arena;
    lc_pqr_node root;
    lc_pqr_extent tail; /* the footer and what lies before it: all of a small file */
    uint64_t data_end;  /* where the footer starts */
    /* Dates and times, or INT96 times, were written by Spark in its old calendar, in this zone. */
    bool julian, julian_int96;
    lc_str julian_zone;
} lc_pqr_file;

/* Whether a stretch that the footer names lies between the magic and the footer. */
static inline bool lc_pqr_file_holds(const lc_pqr_file *file, int64_t offset, int64_t size)
{
    return offset >= LC_PQ_MAGIC_SIZE && size >= 0 &&
           (uint64_t)offset + (uint64_t)size <= file->data_end;
}

/* Reads bytes that the file holds, unless the tail has them. */
LC_MUST_USE lc_status lc_pqr_fetch(lc_ctx *cx, const lc_pqr_file *file, uint64_t offset,
                                   size_t size, lc_pqr_extent *out);
/* Reads a chunk's column index or offset index, as `kind` says, into the arena. One that is absent
 * or damaged is not `found`, since the rows can be read without it. */
LC_MUST_USE lc_status lc_pqr_fetch_index(lc_ctx *cx, const lc_pqr_file *file, lc_arena *arena,
                                         const lc_pq_chunk *chunk, lc_pq_index_kind kind, void *out,
                                         bool *found);
