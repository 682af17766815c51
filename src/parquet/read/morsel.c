/* morsel.c: reads a run of rows of one row group.
 *
 * Rows are looked at a window at a time: first the marks, then the columns that the filter tests.
 * What survives is gathered, over several windows if few rows do, and only then are the other
 * columns read, for those rows alone.
 */
#include "base/pool.h"
#include "parquet/read/assemble.h"
#include "parquet/read/decoded.h"
#include "vector/reshape.h"

enum {
    BATCH_BYTES = 16 << 20,
    READ_AHEAD = 16 << 20, /* of all columns together */
    LEAST_WINDOW = 32 << 10,
    GREATEST_WINDOW = 256 << 10,
    MOST_WINDOWS_GATHERED = 64,
    MANY_ROWS = 16, /* enough survivors to expect more of them further on */
};

typedef struct {
    lc_morsel base;
    lc_pqr_group *group;
    const lc_pqr_plan *plan;
    lc_pqr_piece piece;
    bool has_ended;
    bool has_looked_ahead[2]; /* in the untested columns, and in the tested */
    lc_pqr_column *columns;   /* for each leaf; NULL before the first read */
    size_t batch_rows;
    lc_pqr_slice *slices; /* for each column, where they are kept decoded; else NULL */
    uint64_t slice_end;

    uint64_t row;                        /* the next to look at */
    size_t span;                         /* the group's span that it is in, or the next one */
    uint64_t span_end;                   /* within this morsel */
    uint32_t *unmarked, *passed, *picks; /* room for a batch each */
} morsel;

static void close_columns(morsel *m)
{
    for (size_t i = 0; m->columns && i < m->plan->projection.leaves.count; i++)
        lc_pqr_column_release(&m->columns[i]);
    lc_drop(LC_MOVE(&m->columns));
    for (size_t i = 0; m->slices && i < m->plan->schema->field_count; i++)
        lc_pqr_slice_release(&m->slices[i]);
    lc_drop(LC_MOVE(&m->slices));
    lc_drop(LC_MOVE(&m->piece.seams_before));
    lc_drop(LC_MOVE(&m->piece.seams_after));
}

static void morsel_destroy(void *object)
{
    morsel *m = object;
    close_columns(m);
    lc_drop(m->unmarked);
    lc_drop(m->group);
}

/* Fewer rows than usual if they are very long. */
static size_t choose_batch_rows(const lc_ctx *cx, const lc_pqr_group *group)
{
    double bytes = 1;
    for (size_t i = 0; i < group->plan->projection.leaves.count; i++)
        bytes += (double)LC_MAX(group->chunks[i].entry->meta.total_uncompressed_size, 0);
    size_t share = lc_memory_limit(cx->runtime->memory) / 16 / cx->runtime->threads;
    double fitting = (double)group->rows * (double)LC_MIN(share, (size_t)BATCH_BYTES) / bytes + 1;
    return fitting < (double)cx->runtime->batch_rows ? (size_t)fitting : cx->runtime->batch_rows;
}

static lc_status start(lc_ctx *cx, morsel *m)
{
    size_t leaves = m->plan->projection.leaves.count;
    size_t window = LC_MAX(LC_MIN(READ_AHEAD / (leaves + 1), GREATEST_WINDOW), LEAST_WINDOW);
    const lc_pqr_piece *piece = &m->piece;
    TRY(lc_pqr_group_prepare(cx, m->group));
    m->batch_rows = choose_batch_rows(cx, m->group);
    TRY(LC_ALLOC(cx, 3 * m->batch_rows, &m->unmarked));
    m->passed = m->unmarked + m->batch_rows;
    m->picks = m->passed + m->batch_rows;
    if (m->plan->recipes)
        TRY(LC_ALLOC_ZEROED(cx, m->plan->schema->field_count, &m->slices));
    TRY(LC_ALLOC_ZEROED(cx, leaves, &m->columns));
    for (size_t i = 0; i < leaves; i++) {
        lc_pqr_column *column = &m->columns[i];
        *column = lc_pqr_column_make(&m->group->chunks[i], window);
        column->first_row = piece->rows.first;
        column->end_row = piece->rows.end;
        column->seam_before = piece->seams_before ? &piece->seams_before[i] : NULL;
        column->seam_after = piece->seams_after ? &piece->seams_after[i] : NULL;
    }
    return LC_OK;
}

/* ---- Reading the tested columns, or the others ---- */

typedef struct {
    morsel *morsel;
    bool tested;
    const lc_pqr_rows *rows;
    lc_batch *batch;
} stage;

/* Tells the columns how far to read ahead. Their first bytes are fetched in one request. */
static lc_status look_ahead(lc_ctx *cx, const stage *s, uint64_t end_row)
{
    morsel *m = s->morsel;
    const lc_pqr_projection *projection = &m->plan->projection;
    SCOPED_BLOCK lc_range *ranges = NULL;
    size_t count = 0;
    if (!m->has_looked_ahead[s->tested])
        TRY(LC_ALLOC(cx, projection->leaves.count, &ranges));
    m->has_looked_ahead[s->tested] = true;
    for (size_t i = 0; i < projection->root.type->field_count; i++) {
        const lc_pqr_binding *binding = &projection->root.children[i];
        for (size_t j = 0; m->plan->is_tested[i] == s->tested && j < binding->leaf_count; j++) {
            if (m->group->keeping[binding->first_leaf] != LC_PQR_UNDECODED)
                break;
            lc_pqr_pages *pages = &m->columns[binding->first_leaf + j].pages;
            lc_pqr_pages_expect(pages, end_row);
            if (ranges) {
                TRY(lc_pqr_pages_open_window(cx, pages, lc_pqr_rows_at(s->rows, 0),
                                             &ranges[count]));
                count += ranges[count].size > 0;
            }
        }
    }
    lc_input *input = m->plan->file->base.input;
    return count ? input->read(cx, input, ranges, count) : LC_OK;
}

static lc_status make_row_index(lc_ctx *cx, const morsel *m, const lc_pqr_rows *rows,
                                lc_vector **out)
{
    TRY(lc_vector_make(cx, LC_TYPE(LC_LONG), rows->count, out));
    for (size_t i = 0; i < rows->count; i++)
        (*out)->i64[i] = (int64_t)(m->group->first_row + lc_pqr_rows_at(rows, i));
    return LC_OK;
}

static lc_status read_column(lc_ctx *cx, void *state, size_t index)
{
    const stage *s = state;
    const morsel *m = s->morsel;
    const lc_pqr_binding *root = &m->plan->projection.root;
    lc_vector **out = &s->batch->columns[index];
    if (m->plan->is_tested[index] != s->tested)
        return LC_OK;
    if (index == root->type->field_count)
        return make_row_index(cx, m, s->rows, out);
    if (m->slices)
        TRY(lc_pqr_slice_read(cx, m->group, index, m->columns, &m->slices[index], s->rows, out));
    return *out ? LC_OK : lc_pqr_assemble(cx, &root->children[index], m->columns, s->rows, out);
}

static uint64_t end_of_slice(uint64_t row)
{
    return row - row % LC_PQR_SLICE_ROWS + LC_PQR_SLICE_ROWS;
}

static lc_status read_stage(lc_ctx *cx, morsel *m, bool tested, const lc_pqr_rows *rows,
                            lc_batch *out)
{
    stage s = {m, tested, rows, out};
    bool expects_more = tested || rows->count >= MANY_ROWS || m->batch_rows < MANY_ROWS;
    if (m->slices && rows->first >= m->slice_end) {
        m->slice_end = end_of_slice(rows->first);
        TRY(lc_pqr_slices_enter(cx, m->group, rows->first, m->columns, m->slices));
    }
    TRY(look_ahead(cx, &s, expects_more ? m->span_end : lc_pqr_rows_at(rows, rows->count - 1) + 1));
    TRY(lc_batch_make(cx, m->plan->schema->field_count, rows->count, out));
    if (m->piece.spreads_columns)
        return lc_parallel_for(cx, out->width, read_column, &s);
    for (size_t i = 0; i < out->width; i++)
        TRY(read_column(cx, &s, i));
    return LC_OK;
}

/* ---- Choosing rows ---- */

/* No rows at the end. */
static lc_pqr_rows next_window(morsel *m, size_t most)
{
    for (; m->span < m->group->spans.count; m->span++) {
        lc_pqr_span span = m->group->spans.items[m->span];
        uint64_t first = LC_MAX(span.first, m->row), end = LC_MIN(span.end, m->piece.rows.end);
        if (first < end) {
            m->span_end = end;
            end = m->slices ? LC_MIN(end, end_of_slice(first)) : end;
            m->row = first + LC_MIN(end - first, most);
            return (lc_pqr_rows){first, NULL, m->row - first};
        }
    }
    return (lc_pqr_rows){0};
}

/* The marks of the 56 rows from `row` on, or of more. */
static uint64_t marks_at(const lc_row_marks *marks, uint64_t row)
{
    if (row >= marks->count || !marks->bits)
        return 0;
    uint64_t bits = lc_load64(marks->bits + row / 8) >> row % 8, left = marks->count - row;
    return left < 64 ? bits & ((UINT64_C(1) << left) - 1) : bits;
}

static void apply_marks(morsel *m, lc_pqr_rows *rows)
{
    enum { STEP = 56 };
    const lc_row_marks *marks = &m->plan->request.marks;
    uint64_t first = m->group->first_row + rows->first, any = marks->keep;
    for (size_t i = 0; marks->bits && i < rows->count && !any; i += STEP)
        any = marks_at(marks, first + i);
    if (!any)
        return;
    size_t count = 0;
    for (size_t i = 0; i < rows->count; i += STEP) {
        uint64_t kept = marks->keep ? marks_at(marks, first + i) : ~marks_at(marks, first + i);
        kept &= (UINT64_C(1) << LC_MIN(rows->count - i, STEP)) - 1;
        for (; kept; kept &= kept - 1)
            m->unmarked[count++] = (uint32_t)(i + (size_t)__builtin_ctzll(kept));
    }
    rows->picks = count < rows->count ? m->unmarked : NULL;
    rows->count = count;
}

/* Narrows the rows, and adds the tested columns of those that are left to `tested`. */
static lc_status apply_test(lc_ctx *cx, morsel *m, lc_pqr_rows *rows, lc_batches *tested)
{
    const lc_parquet_filter *filter = &m->plan->request.filter;
    SCOPED(lc_batch) batch = {0};
    SCOPED_BLOCK lc_vector *condition = NULL;
    TRY(read_stage(cx, m, true, rows, &batch));
    TRY(filter->test(cx, filter->state, &batch, &condition));
    rows->count = lc_vector_true_rows(condition, m->passed);
    if (rows->count == 0)
        return LC_OK;
    if (rows->count < batch.rows) {
        for (size_t i = 0; i < batch.width; i++) {
            SCOPED_BLOCK lc_vector *all = LC_MOVE(&batch.columns[i]);
            if (all)
                TRY(lc_vector_gather(cx, all, m->passed, rows->count, &batch.columns[i]));
        }
        batch.rows = rows->count;
        for (size_t i = 0; rows->picks && i < rows->count; i++)
            m->passed[i] = rows->picks[m->passed[i]];
        rows->picks = m->passed;
    }
    return lc_batches_take(cx, tested, &batch);
}

static void add_rows(morsel *m, lc_pqr_rows *to, const lc_pqr_rows *rows)
{
    uint32_t *out = m->picks + to->count, shift = (uint32_t)(rows->first - to->first);
    for (size_t i = 0, count = rows->count; i < count; i++)
        out[i] = shift + (rows->picks ? rows->picks[i] : (uint32_t)i);
    to->picks = m->picks;
    to->count += rows->count;
}

/* Gathers at least half a batch of rows, if they are near enough to each other. */
static lc_status choose_rows(lc_ctx *cx, morsel *m, lc_pqr_rows *out, lc_batches *tested)
{
    uint64_t reach = MOST_WINDOWS_GATHERED * m->batch_rows;
    while (out->count * 2 < m->batch_rows) {
        lc_pqr_rows rows = next_window(m, m->batch_rows - out->count);
        if (rows.count == 0)
            break;
        if (out->count > 0 && (rows.first - out->first > reach ||
                               (m->slices && rows.first >= end_of_slice(out->first)))) {
            m->row = rows.first;
            break;
        }
        apply_marks(m, &rows);
        if (rows.count > 0 && m->plan->request.filter.test) {
            TRY(lc_check_cancel(cx));
            TRY(apply_test(cx, m, &rows, tested));
        }
        if (out->count == 0 && rows.count * 2 >= m->batch_rows) {
            *out = rows;
            break;
        }
        if (out->count == 0)
            out->first = rows.first;
        add_rows(m, out, &rows);
    }
    if (out->count > 0 && out->picks &&
        out->picks[out->count - 1] - out->picks[0] == out->count - 1)
        *out = (lc_pqr_rows){out->first + out->picks[0], NULL, out->count};
    return LC_OK;
}

/* Sets the tested columns of the batch, from their parts. */
static lc_status join_tested(lc_ctx *cx, const morsel *m, const lc_batches *parts, lc_batch *out)
{
    SCOPED_BLOCK lc_pick *picks = NULL;
    SCOPED_BLOCK lc_vector **sources = NULL;
    if (parts->count > 1) {
        TRY(LC_ALLOC(cx, out->rows, &picks));
        TRY(LC_ALLOC(cx, parts->count, &sources));
        for (size_t part = 0, at = 0; part < parts->count; part++)
            for (size_t row = 0; row < parts->items[part].rows; row++)
                picks[at++] = (lc_pick){(uint32_t)part, (uint32_t)row};
    }
    for (size_t i = 0; i < out->width; i++) {
        if (!m->plan->is_tested[i])
            continue;
        for (size_t part = 0; sources && part < parts->count; part++)
            sources[part] = parts->items[part].columns[i];
        if (sources)
            TRY(lc_vector_interleave(cx, m->plan->schema->fields[i].type, sources, parts->count,
                                     picks, out->rows, &out->columns[i]));
        else
            out->columns[i] = lc_retain(parts->items[0].columns[i]);
    }
    return LC_OK;
}

static lc_status read_batch(lc_ctx *cx, morsel *m, lc_batch *out)
{
    SCOPED(lc_batches) tested = {0};
    SCOPED(lc_batch) batch = {0};
    lc_pqr_rows rows = {0};
    if (!m->columns)
        TRY(start(cx, m));
    TRY(choose_rows(cx, m, &rows, &tested));
    if (rows.count == 0)
        return LC_OK;
    TRY(read_stage(cx, m, false, &rows, &batch));
    TRY(join_tested(cx, m, &tested, &batch));
    *out = lc_batch_move(&batch);
    return LC_OK;
}

static lc_status morsel_read(lc_ctx *cx, lc_morsel *base, lc_batch *out)
{
    morsel *m = (morsel *)base;
    if (m->has_ended)
        return LC_OK;
    uint64_t first = m->group->first_row, from = m->row;
    TRY_CTX(cx, read_batch(cx, m, out), "reading \"%s\"", m->plan->file->base.input->location);
    m->has_ended = out->rows == 0;
    lc_pqr_report_rows(cx, m->plan, first + from,
                       first + (m->has_ended ? m->piece.rows.end : m->row));
    if (m->has_ended) {
        close_columns(m);
        lc_pqr_group_finish(m->group);
    }
    return LC_OK;
}

lc_status lc_pqr_morsel_make(lc_ctx *cx, lc_pqr_group *group, const lc_pqr_piece *piece,
                             lc_morsel **out)
{
    morsel *m;
    TRY(LC_ALLOC_OBJECT(cx, morsel_destroy, &m));
    *m = (morsel){{morsel_read}, lc_retain(group), group->plan, *piece, .row = piece->rows.first};
    lc_retain(piece->seams_before);
    lc_retain(piece->seams_after);
    *out = &m->base;
    return LC_OK;
}
