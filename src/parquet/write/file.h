/* file.h: puts encoded row groups in a file, and keeps what its footer will say of them. */
#pragma once

#include "parquet/write/row_group.h"

/* The index of one chunk. It is written just before the footer, where readers fetch all at once. */
typedef struct {
    lc_str column_index, offset_index;
} lc_pq_chunk_indexes;

/* Set the first three members, and zero the rest. */
typedef struct {
    lc_output *output;
    const lc_pq_layout *layout;
    const lc_parquet_write_options *options;
    lc_arena arena;
    lc_pq_footer footer;
    LC_LIST(lc_pq_chunk_indexes) indexes; /* for each chunk of each row group */
    /* A copied chunk has none. Then no chunk gets one, since some readers want all or none. */
    bool lacks_an_index;
} lc_pq_file_writer;

void lc_pq_file_writer_release(lc_pq_file_writer *file);
LC_MUST_USE lc_status lc_pq_file_add_group(lc_ctx *cx, lc_pq_file_writer *file,
                                           lc_pq_open_group *group);
LC_MUST_USE lc_status lc_pq_file_end(lc_ctx *cx, lc_pq_file_writer *file);
