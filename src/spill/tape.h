/* tape.h: rows that are written once and then read by their number, in several places at once.
 * While they are few they are one batch in memory. Otherwise they are pages on a shelf. */
#pragma once

#include "spill/shelf.h"
#include "vector/builder.h"

/* For one thread at a time. */
typedef struct {
    lc_depot *depot; /* borrowed, as the schema is */
    const lc_type *schema;
    size_t rows, size;
    lc_builder pending;
    lc_batch whole;
    lc_shelf pages;
    LC_LIST(size_t) ends; /* of the pages */
} lc_tape;

LC_MUST_USE lc_status lc_tape_init(lc_ctx *cx, lc_tape *tape, lc_depot *depot,
                                   const lc_type *schema);
void lc_tape_release(lc_tape *tape);
/* Copies rows from a vector, in any form, for each field. */
LC_MUST_USE lc_status lc_tape_add(lc_ctx *cx, lc_tape *tape, lc_vector *const *columns,
                                  size_t first, size_t count);
/* Ends the writing. */
LC_MUST_USE lc_status lc_tape_finish(lc_ctx *cx, lc_tape *tape);

typedef struct {
    lc_batch batch; /* flat */
    size_t first;   /* the tape's row at which it starts */
} lc_tape_page;

/* Start from (lc_tape_reader){tape}. It keeps two pages, so going back and forth costs nothing. */
typedef struct {
    const lc_tape *tape;
    lc_tape_page page, previous;
} lc_tape_reader;

void lc_tape_reader_release(lc_tape_reader *reader);
LC_MUST_USE lc_status lc_tape_turn(lc_ctx *cx, lc_tape_reader *reader, size_t row);

/* Makes `page` the one that has a row, and turns *row into its place there. */
LC_MUST_USE static inline lc_status lc_tape_seek(lc_ctx *cx, lc_tape_reader *reader, size_t *row)
{
    if (LC_UNLIKELY(*row - reader->page.first >= reader->page.batch.rows))
        TRY(lc_tape_turn(cx, reader, *row));
    *row -= reader->page.first;
    return LC_OK;
}

static inline lc_vector *lc_tape_column(const lc_tape_reader *reader, size_t column)
{
    return reader->page.batch.columns[column];
}
