/* tape.c: writing pages, and finding them again. */
#include "spill/tape.h"

#include "vector/reshape.h"

enum { TAPES_PER_SHARE = 8, PAGE_SIZE = 256 << 10 };

lc_status lc_tape_init(lc_ctx *cx, lc_tape *tape, lc_depot *depot, const lc_type *schema)
{
    *tape = (lc_tape){depot, schema};
    return lc_builder_init(cx, &tape->pending, schema);
}

void lc_tape_release(lc_tape *tape)
{
    lc_builder_release(&tape->pending);
    lc_batch_release(&tape->whole);
    lc_shelf_release(&tape->pages);
    lc_drop(tape->ends.items);
    *tape = (lc_tape){0};
}

static size_t paged_rows(const lc_tape *tape)
{
    return tape->ends.count ? tape->ends.items[tape->ends.count - 1] : 0;
}

static lc_status take_pending(lc_ctx *cx, lc_tape *tape, lc_batch *out)
{
    TRY(lc_batch_make(cx, tape->pending.child_count, tape->rows - paged_rows(tape), out));
    for (size_t i = 0; i < out->width; i++)
        TRY(lc_builder_finish(cx, &tape->pending.children[i], &out->columns[i]));
    return LC_OK;
}

static lc_status write_pages(lc_ctx *cx, lc_tape *tape)
{
    SCOPED(lc_batch) rows = {0};
    if (tape->rows == paged_rows(tape))
        return LC_OK;
    TRY(take_pending(cx, tape, &rows));
    size_t page_rows = PAGE_SIZE / (tape->size / rows.rows + 1) + 1;
    TRY(lc_shelf_put(cx, tape->depot, &tape->pages, &rows,
                     LC_MIN(page_rows, cx->runtime->batch_rows)));
    tape->size = 0;
    while (tape->ends.count < tape->pages.parcels.count) {
        size_t end = paged_rows(tape) + tape->pages.parcels.items[tape->ends.count].rows;
        TRY(LC_PUSH(cx, &tape->ends, end));
    }
    return LC_OK;
}

lc_status lc_tape_add(lc_ctx *cx, lc_tape *tape, lc_vector *const *columns, size_t first,
                      size_t count)
{
    for (size_t i = 0; i < tape->pending.child_count; i++) {
        SCOPED_BLOCK lc_vector *slice = NULL;
        TRY(lc_vector_slice(cx, columns[i], first, count, &slice));
        TRY(lc_builder_add_rows(cx, &tape->pending.children[i], slice, 0, count));
        tape->size += lc_vector_size(slice);
    }
    tape->rows += count;
    bool is_full = tape->ends.count || tape->size > lc_spill_share(cx) / TAPES_PER_SHARE;
    return is_full ? write_pages(cx, tape) : LC_OK;
}

lc_status lc_tape_finish(lc_ctx *cx, lc_tape *tape)
{
    return tape->ends.count || !tape->rows ? LC_OK : take_pending(cx, tape, &tape->whole);
}

void lc_tape_reader_release(lc_tape_reader *reader)
{
    lc_batch_release(&reader->page.batch);
    lc_batch_release(&reader->previous.batch);
}

lc_status lc_tape_turn(lc_ctx *cx, lc_tape_reader *reader, size_t row)
{
    const lc_tape *tape = reader->tape;
    lc_tape_page other = reader->previous;
    reader->previous = reader->page;
    reader->page = other;
    if (row - other.first < other.batch.rows)
        return LC_OK;
    lc_batch_release(&reader->page.batch);
    reader->page.first = 0;
    if (!tape->ends.count)
        return lc_batch_share(cx, &tape->whole, &reader->page.batch);
    size_t low = 0;
    for (size_t high = tape->ends.count - 1; low < high;) {
        size_t middle = (low + high) / 2;
        if (tape->ends.items[middle] > row)
            high = middle;
        else
            low = middle + 1;
    }
    reader->page.first = low ? tape->ends.items[low - 1] : 0;
    TRY(lc_check_cancel(cx));
    return lc_shelf_peek(cx, tape->depot, &tape->pages, low, tape->schema, &reader->page.batch);
}
