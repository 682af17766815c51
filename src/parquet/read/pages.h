/* pages.h: finds the pages of a column chunk, reads them through a window, checks and unpacks. */
#pragma once

#include "parquet/read/projection.h"

/* One wanted leaf in one row group. The morsels of that row group share it. */
typedef struct {
    const lc_pqr_file *file;
    const lc_pqr_leaf *leaf;
    const lc_pq_chunk *entry;
    uint64_t rows, start, end;
    /* Where the data pages lie, if that is known. Each starts with a new row. */
    const lc_pq_page_location *locations;
    size_t location_count;
    _Atomic(lc_vector *) dictionary; /* as the wanted type, once some morsel has needed it */
    atomic_uint_fast64_t pages_read, bytes_read;
} lc_pqr_chunk_state;

/* Checks the footer's entry. */
LC_MUST_USE lc_status lc_pqr_chunk_init(lc_ctx *cx, const lc_pqr_file *file,
                                        const lc_pqr_leaf *leaf, const lc_pq_row_group *group,
                                        lc_pqr_chunk_state *out);
/* Learns the locations from the offset index. Failing that, and if `by_headers`, it walks over the
 * page headers of a column that is not repeated. */
LC_MUST_USE lc_status lc_pqr_chunk_locate(lc_ctx *cx, lc_arena *arena, lc_pqr_chunk_state *chunk,
                                          bool by_headers);
/* The number of the page that holds a row, by the locations. */
size_t lc_pqr_chunk_page_of(const lc_pqr_chunk_state *chunk, uint64_t row);
/* The row after a page's last. */
uint64_t lc_pqr_chunk_page_end(const lc_pqr_chunk_state *chunk, size_t page);

/* Where two morsels that both need a page leave it for each other, decompressed. */
typedef _Atomic(uint8_t *) lc_pqr_seam;

typedef struct {
    lc_pqr_extent repetitions, definitions; /* in the hybrid encoding, without a length */
    lc_pqr_extent values;
    size_t count; /* of levels */
    lc_pq_encoding encoding;
} lc_pqr_page;

void lc_pqr_page_release(lc_pqr_page *page);

/* A place in a chunk, for one thread. */
typedef struct {
    lc_pqr_chunk_state *chunk;
    uint64_t at;
    lc_pqr_extent window;
    size_t window_size; /* the most to read ahead */
    uint64_t horizon;   /* nothing is read ahead past this */
    lc_pq_page_header header;
    uint64_t body; /* where the body of the page of `header` starts */
} lc_pqr_pages;

lc_pqr_pages lc_pqr_pages_make(lc_pqr_chunk_state *chunk, size_t window_size);
void lc_pqr_pages_release(lc_pqr_pages *pages);

/* Says that no row from `end_row` on is needed for now. */
void lc_pqr_pages_expect(lc_pqr_pages *pages, uint64_t end_row);
/* Makes the first window, for reading from `row` on, and leaves it to the caller to fill `range`,
 * together with those of other columns. Its size is 0 if there is nothing to fill. */
LC_MUST_USE lc_status lc_pqr_pages_open_window(lc_ctx *cx, lc_pqr_pages *pages, uint64_t row,
                                               lc_range *range);

/* Moves past the next data page that is not empty, and tells how many levels it has. */
LC_MUST_USE lc_status lc_pqr_pages_next(lc_ctx *cx, lc_pqr_pages *pages, size_t *count);
/* The page that was moved past last. `seam` may be NULL. */
LC_MUST_USE lc_status lc_pqr_pages_load(lc_ctx *cx, lc_pqr_pages *pages, lc_pqr_seam *seam,
                                        lc_pqr_page *out);
/* The dictionary page, wherever `pages` stands. */
LC_MUST_USE lc_status lc_pqr_pages_load_dictionary(lc_ctx *cx, const lc_pqr_pages *pages,
                                                   lc_pqr_page *out);
