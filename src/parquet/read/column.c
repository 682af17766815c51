#include "parquet/read/column.h"

#include "parquet/gather.h"
#include "parquet/read/moves.h"

typedef uint8_t step_bitmap[LC_PQR_STEP / 8 + LC_PADDING];
typedef uint8_t step_levels[LC_PQR_STEP + LC_PADDING];

/* Strings are copied out of their pages if fewer than one row in this many is wanted. */
enum { SPARSE = 4 };
/* Picks are read run by run if no more than one row in this many is left out. */
enum { DENSE = 32 };

static lc_status bad_levels(lc_ctx *cx)
{
    return LC_PQR_DAMAGED(cx, "a page is damaged: its levels do not decode");
}

static lc_status bad_row_count(lc_ctx *cx)
{
    return LC_PQR_DAMAGED(cx, "a page holds other rows than the footer or the page index says");
}

lc_pqr_column lc_pqr_column_make(lc_pqr_chunk_state *chunk, size_t window_size)
{
    return (lc_pqr_column){lc_pqr_pages_make(chunk, window_size), chunk->leaf->node,
                           .end_row = chunk->rows};
}

static void close_page(lc_pqr_column *c)
{
    lc_pqr_page_release(&c->page);
    lc_pqr_values_release(&c->values);
    lc_drop(LC_MOVE(&c->page_repetitions));
    lc_drop(LC_MOVE(&c->page_definitions));
    c->left = 0;
}

void lc_pqr_column_release(lc_pqr_column *c)
{
    close_page(c);
    lc_pqr_pages_release(&c->pages);
    lc_drop(c->vector);
    lc_drop(c->repetitions.items);
    lc_drop(c->definitions.items);
    *c = (lc_pqr_column){0};
}

static lc_status load_page(lc_ctx *cx, lc_pqr_column *c, lc_pqr_seam *seam)
{
    TRY(lc_pqr_pages_load(cx, &c->pages, seam, &c->page));
    c->left = c->page.count;
    TRY(lc_pqr_values_open(cx, &c->pages, &c->page, &c->values));
    /* After the last page, the next column can read into the same memory. */
    if (c->pages.at >= c->pages.chunk->end)
        lc_pqr_pages_release(&c->pages);
    return LC_OK;
}

/* Moves to the start of the page that holds a row, and returns how many rows that has. */
static uint64_t jump(lc_pqr_column *c, uint64_t row)
{
    const lc_pqr_chunk_state *chunk = c->pages.chunk;
    size_t page = lc_pqr_chunk_page_of(chunk, row);
    c->pages.at = (uint64_t)chunk->locations[page].offset;
    c->row = (uint64_t)chunk->locations[page].first_row_index;
    return lc_pqr_chunk_page_end(chunk, page) - c->row;
}

static lc_pqr_runs level_runs(const lc_pqr_extent *levels, unsigned greatest)
{
    return greatest ? lc_pqr_runs_make(levels->data, levels->size, lc_pq_bits_for(greatest))
                    : (lc_pqr_runs){0};
}

/* ---- A leaf that is not repeated: a level for each row ---- */

static lc_status open_flat_page(lc_ctx *cx, lc_pqr_column *c, uint64_t row)
{
    const lc_pqr_chunk_state *chunk = c->pages.chunk;
    size_t count = c->left;
    close_page(c);
    if (chunk->locations) {
        uint64_t expected = jump(c, row);
        TRY(lc_pqr_pages_next(cx, &c->pages, &count));
        if (count != expected)
            return bad_row_count(cx);
    }
    while (row >= c->row + count) {
        c->row += count;
        TRY(lc_pqr_pages_next(cx, &c->pages, &count));
    }
    if (count > chunk->rows - c->row)
        return bad_row_count(cx);
    TRY(load_page(cx, c,
                  c->row < c->first_row         ? c->seam_before
                  : c->row + count > c->end_row ? c->seam_after
                                                : NULL));
    c->definition_runs = level_runs(&c->page.definitions, c->node->defined);
    return LC_OK;
}

/* Moves past the levels of some rows, and counts those with a value. `valid` is filled only if
 * that is some of them but not all; `levels` always, unless it is NULL. */
static lc_status take_levels(lc_ctx *cx, lc_pqr_column *c, size_t rows, uint8_t *valid,
                             uint8_t *levels, size_t *values)
{
    lc_pqr_runs *runs = &c->definition_runs;
    step_levels own;
    *values = rows;
    c->row += rows;
    c->left -= rows;
    if (c->node->defined == 0)
        return LC_OK;
    if (lc_pqr_runs_take_repeat(runs, rows)) {
        if (runs->value > c->node->defined)
            return bad_levels(cx);
        *values = runs->value == c->node->defined ? rows : 0;
        if (levels)
            memset(levels, (int)runs->value, rows);
    } else if (c->node->defined == 1 && !levels) {
        if (!lc_pqr_runs_read_bits(runs, rows, valid))
            return bad_levels(cx);
        *values = lc_bits_count(valid, rows);
    } else {
        levels = levels ? levels : own;
        if (lc_pqr_runs_read_bytes(runs, rows, levels) < rows)
            return bad_levels(cx);
        *values = lc_pqr_levels_to_bits(levels, rows, c->node->defined, valid);
    }
    return LC_OK;
}

static lc_status seek_flat(lc_ctx *cx, lc_pqr_column *c, uint64_t row)
{
    if (row >= c->row + c->left)
        TRY(open_flat_page(cx, c, row));
    size_t passed = 0, values;
    for (step_bitmap valid; c->row < row; passed += values)
        TRY(take_levels(cx, c, LC_MIN(row - c->row, LC_PQR_STEP), valid, NULL, &values));
    return lc_pqr_values_skip(cx, &c->values, passed);
}

static lc_status read_flat(lc_ctx *cx, lc_pqr_column *c, const lc_pqr_rows *rows, uint8_t *levels,
                           lc_pqr_output *output)
{
    step_bitmap valid;
    for (size_t done = 0; done < rows->count;) {
        TRY(seek_flat(cx, c, rows->first + done));
        size_t step = LC_MIN(LC_MIN(rows->count - done, c->left), LC_PQR_STEP), values;
        TRY(take_levels(cx, c, step, valid, levels ? levels + done : NULL, &values));
        TRY(lc_pqr_values_read(cx, &c->values, &(lc_pqr_segment){values, NULL, values, step, valid},
                               output));
        done += step;
    }
    return LC_OK;
}

/* Turns the places of rows into those of their values, and notes which rows have one. */
LC_ALWAYS_INLINE size_t rank_rows(const uint8_t *valid, uint32_t *places, size_t count,
                                  uint8_t *picked_valid)
{
    size_t values = 0, word = 0, before = 0;
    uint64_t picked = 0;
    for (size_t i = 0; i < count; i++) {
        size_t place = places[i];
        for (; word < place / 64; word++)
            before += (size_t)__builtin_popcountll(lc_load64(valid + word * 8));
        uint64_t upto = lc_load64(valid + word * 8) << (63 - place % 64);
        places[values] = (uint32_t)(before + (size_t)__builtin_popcountll(upto) - 1);
        values += upto >> 63;
        picked = (i % 64 ? picked : 0) | upto >> 63 << i % 64;
        lc_store64(picked_valid + i / 64 * 8, picked);
    }
    return values;
}

#ifdef LC_HAVE_AVX2
LC_AVX2 static size_t rank_rows_popcnt(const uint8_t *valid, uint32_t *places, size_t count,
                                       uint8_t *picked_valid)
{
    return rank_rows(valid, places, count, picked_valid);
}
#endif

static size_t rank(const uint8_t *valid, uint32_t *places, size_t count, uint8_t *picked_valid)
{
#ifdef LC_HAVE_AVX2
    if (lc_has_avx2())
        return rank_rows_popcnt(valid, places, count, picked_valid);
#endif
    return rank_rows(valid, places, count, picked_valid);
}

/* Reads the picks that lie within a step of the first, and in its page. */
static lc_status pick_step(lc_ctx *cx, lc_pqr_column *c, const lc_pqr_rows *rows, uint8_t *levels,
                           lc_pqr_output *output, size_t *taken)
{
    uint32_t places[LC_PQR_STEP];
    step_bitmap valid, picked_valid;
    step_levels all_levels;
    TRY(seek_flat(cx, c, lc_pqr_rows_at(rows, 0)));
    size_t reach = LC_MIN(c->left, LC_PQR_STEP), count = 0;
    for (; count < rows->count && rows->picks[count] - rows->picks[0] < reach; count++)
        places[count] = rows->picks[count] - rows->picks[0];
    size_t span = places[count - 1] + 1;
    lc_pqr_segment segment = {.picks = places, .rows = count, .valid = picked_valid};
    TRY(take_levels(cx, c, span, valid, levels ? all_levels : NULL, &segment.span));
    if (levels)
        lc_pq_gather(all_levels, places, count, 1, levels);
    if (segment.span > 0)
        segment.count = segment.span == span ? count : rank(valid, places, count, picked_valid);
    *taken = count;
    return lc_pqr_values_read(cx, &c->values, &segment, output);
}

/* How many picks follow each other from the first on. They ascend, so a search finds the gap. */
static size_t run_length(const uint32_t *picks, size_t count)
{
    size_t low = 1, step = DENSE;
    while (low + step <= count && picks[low + step - 1] - picks[0] == low + step - 1)
        low += step;
    for (step /= 2; step > 0; step /= 2)
        low += low + step <= count && picks[low + step - 1] - picks[0] == low + step - 1 ? step : 0;
    return low;
}

static lc_status read_runs(lc_ctx *cx, lc_pqr_column *c, const lc_pqr_rows *rows, uint8_t *levels,
                           lc_pqr_output *output)
{
    for (size_t done = 0; done < rows->count;) {
        lc_pqr_rows run = {lc_pqr_rows_at(rows, done), NULL,
                           run_length(rows->picks + done, rows->count - done)};
        TRY(read_flat(cx, c, &run, levels ? levels + done : NULL, output));
        done += run.count;
    }
    return LC_OK;
}

static lc_status pick_flat(lc_ctx *cx, lc_pqr_column *c, const lc_pqr_rows *rows, uint8_t *levels,
                           lc_pqr_output *output)
{
    size_t left_out = rows->picks[rows->count - 1] - rows->picks[0] + 1 - rows->count;
    if (left_out * DENSE <= rows->count)
        return read_runs(cx, c, rows, levels, output);
    for (size_t done = 0, taken; done < rows->count; done += taken) {
        lc_pqr_rows rest = {rows->first, rows->picks + done, rows->count - done};
        TRY(pick_step(cx, c, &rest, levels ? levels + done : NULL, output, &taken));
    }
    return LC_OK;
}

/* ---- A repeated leaf: any number of levels for a row, which may go on in the next page ---- */

static lc_status decode_levels(lc_ctx *cx, const lc_pqr_extent *levels, size_t count,
                               uint8_t greatest, uint8_t **out)
{
    lc_pqr_runs runs = level_runs(levels, greatest);
    TRY(LC_ALLOC(cx, count, out));
    if (lc_pqr_runs_read_bytes(&runs, count, *out) < count)
        return bad_levels(cx);
    return lc_pqr_count_at_least(*out, count, greatest + 1) ? bad_levels(cx) : LC_OK;
}

/* The page that holds the row if pages can be located, else the next one. */
static lc_status open_repeated_page(lc_ctx *cx, lc_pqr_column *c, uint64_t row)
{
    bool located = c->pages.chunk->locations;
    uint64_t expected = located ? jump(c, row) : 0;
    size_t count;
    close_page(c);
    TRY(lc_pqr_pages_next(cx, &c->pages, &count));
    TRY(load_page(cx, c, NULL));
    TRY(decode_levels(cx, &c->page.repetitions, count, c->node->repetition, &c->page_repetitions));
    TRY(decode_levels(cx, &c->page.definitions, count, c->node->defined, &c->page_definitions));
    uint64_t rows = count - lc_pqr_count_at_least(c->page_repetitions, count, 1);
    if ((located && rows != expected) || rows > c->pages.chunk->rows - c->row ||
        ((located || c->levels_seen == 0) && c->page_repetitions[0] != 0))
        return bad_row_count(cx);
    c->levels_seen += count;
    return LC_OK;
}

/* How many of the page's next levels lie before the start of the row `end`. */
static size_t levels_before(lc_pqr_column *c, uint64_t end)
{
    const uint8_t *levels = c->page_repetitions + (c->page.count - c->left);
    size_t count = 0;
    for (size_t step; (step = LC_MIN(end - c->row, c->left - count)) > 0; count += step)
        c->row += step - lc_pqr_count_at_least(levels + count, step, 1);
    while (count < c->left && levels[count] != 0)
        count++;
    return count;
}

static lc_status append_levels(lc_ctx *cx, lc_pqr_levels *to, const uint8_t *levels, size_t count)
{
    TRY(LC_RESERVE(cx, to, count));
    memcpy(to->items + to->count, levels, count);
    to->count += count;
    return LC_OK;
}

/* Levels below `present` stand for an empty or NULL list above, and have no row in the leaf. */
static lc_status read_elements(lc_ctx *cx, lc_pqr_column *c, const uint8_t *levels, size_t count,
                               lc_pqr_output *output)
{
    step_levels elements;
    step_bitmap valid;
    uint8_t present = c->node->present;
    size_t rows = lc_pqr_count_at_least(levels, count, present);
    if (rows < count) {
        for (size_t i = 0, at = 0; i < count; at += levels[i++] >= present)
            elements[at] = levels[i];
        levels = elements;
    }
    size_t values = lc_pqr_levels_to_bits(levels, rows, c->node->defined, valid);
    return lc_pqr_values_read(cx, &c->values, &(lc_pqr_segment){values, NULL, values, rows, valid},
                              output);
}

static lc_status take_entries(lc_ctx *cx, lc_pqr_column *c, size_t count, lc_pqr_output *output)
{
    size_t at = c->page.count - c->left;
    const uint8_t *levels = c->page_definitions + at;
    c->left -= count;
    if (!output)
        return lc_pqr_values_skip(cx, &c->values,
                                  lc_pqr_count_at_least(levels, count, c->node->defined));
    TRY(append_levels(cx, &c->repetitions, c->page_repetitions + at, count));
    TRY(append_levels(cx, &c->definitions, levels, count));
    for (size_t done = 0; done < count; done += LC_PQR_STEP)
        TRY(read_elements(cx, c, levels + done, LC_MIN(count - done, LC_PQR_STEP), output));
    return LC_OK;
}

/* Goes on to the start of the row `end`; without an output, past the values. */
static lc_status advance_repeated(lc_ctx *cx, lc_pqr_column *c, uint64_t end, lc_pqr_output *output)
{
    const lc_pqr_chunk_state *chunk = c->pages.chunk;
    for (;;) {
        size_t count = c->left ? levels_before(c, end) : 0;
        if (count > 0)
            TRY(take_entries(cx, c, count, output));
        bool may_go_on = c->left == 0 && c->row > 0 && !chunk->locations &&
                         c->levels_seen < (uint64_t)chunk->entry->meta.num_values;
        if (c->row == end && !may_go_on)
            return LC_OK;
        TRY(open_repeated_page(cx, c, c->row));
    }
}

static lc_status read_repeated(lc_ctx *cx, lc_pqr_column *c, const lc_pqr_rows *rows,
                               lc_pqr_output *output)
{
    const lc_pqr_chunk_state *chunk = c->pages.chunk;
    for (size_t i = 0, run; i < rows->count; i += run) {
        uint64_t first = lc_pqr_rows_at(rows, i);
        run = rows->picks ? 1 : rows->count;
        while (i + run < rows->count && lc_pqr_rows_at(rows, i + run) == first + run)
            run++;
        if (chunk->locations && first > c->row &&
            (uint64_t)chunk->locations[lc_pqr_chunk_page_of(chunk, first)].first_row_index >=
                c->row)
            TRY(open_repeated_page(cx, c, first));
        TRY(advance_repeated(cx, c, first, NULL));
        TRY(advance_repeated(cx, c, first + run, output));
    }
    return LC_OK;
}

lc_status lc_pqr_column_read(lc_ctx *cx, lc_pqr_column *c, const lc_pqr_rows *rows)
{
    const lc_pqr_leaf *leaf = c->pages.chunk->leaf;
    const lc_type *type = leaf->conversion.type;
    uint64_t span = lc_pqr_rows_at(rows, rows->count - 1) + 1 - LC_MAX(c->row, c->first_row);
    SCOPED(lc_pqr_output) output = {
        .type = type,
        .expected = LC_MAX(rows->count, c->definitions.count + c->definitions.count / 8),
        .takes_codes = type && lc_type_layout(type) == LC_AS_VIEW && !c->node->parent->parent,
        .copies_strings = rows->count < span / SPARSE,
    };
    lc_drop(LC_MOVE(&c->vector));
    c->repetitions.count = c->definitions.count = 0;
    if (c->node->repetition > 0) {
        TRY(read_repeated(cx, c, rows, &output));
    } else {
        output.expected = rows->count;
        if (leaf->keeps_levels) {
            TRY(LC_RESERVE(cx, &c->definitions, rows->count));
            c->definitions.count = rows->count;
        }
        TRY((rows->picks ? pick_flat : read_flat)(cx, c, rows, c->definitions.items, &output));
    }
    return type ? lc_pqr_output_finish(cx, &output, &c->vector) : LC_OK;
}
