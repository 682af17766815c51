/* window.c: sorts the rows, and cuts them into morsels of whole partitions.
 *
 * The sort spills, and so does a morsel: the columns that it only passes on wait on a shelf, and
 * what the window functions read is on tapes.
 */
#include "exec/carried.h"
#include "exec/window/evaluator.h"
#include "exec/window/top.h"
#include "spill/sort.h"
#include "vector/reshape.h"

enum { BATCHES_PER_MORSEL = 4 };

typedef struct {
    lc_source *input; /* the carried columns, the inputs of the calls, and the keys */
    const lc_window_detail *detail;
    lc_type carried, *inputs; /* the latter for each call */
    lc_depot *depot;
} windowing;

/* Apart from the above, which morsels retain, so that no worker drops the stream. */
typedef struct {
    lc_source source;
    windowing *shared;
    lc_stream *stream;
    lc_batch batch;
    lc_vector *marks; /* of its rows */
    size_t row;       /* the first that no morsel has yet */
    bool at_end;
} cutter;

typedef struct {
    lc_morsel morsel;
    windowing *source;
    lc_shelf carried;
    lc_tape marks, *inputs;
    lc_window_evaluator *evaluators;
    size_t emitted;
} window_morsel;

/* ---- Reading a morsel ---- */

static lc_status start_evaluators(lc_ctx *cx, window_morsel *self)
{
    const lc_window_detail *detail = self->source->detail;
    size_t keys = detail->orders.count, partition_keys = detail->detail.partition_count;
    TRY(lc_tape_finish(cx, &self->marks));
    TRY(LC_ALLOC_ZEROED(cx, detail->calls.count, &self->evaluators));
    for (size_t i = 0; i < detail->calls.count; i++) {
        const lc_window_call *call = &detail->calls.items[i];
        lc_window_rows rows = {&self->marks, &self->inputs[i],
                               keys > partition_keys ? detail->orders.items[partition_keys]
                                                     : (lc_order){0}};
        TRY(lc_tape_finish(cx, &self->inputs[i]));
        TRY(lc_window_evaluator_init(cx, &self->evaluators[i], call, rows));
    }
    return LC_OK;
}

static lc_status read_rows(lc_ctx *cx, lc_morsel *morsel, lc_batch *out)
{
    window_morsel *self = (window_morsel *)morsel;
    const windowing *source = self->source;
    size_t step = cx->runtime->batch_rows, width = source->carried.field_count;
    SCOPED(lc_batch) carried = {LC_MIN(step, self->marks.rows - self->emitted)};
    SCOPED(lc_batch) result = {0};
    if (!carried.rows)
        return LC_OK;
    if (!self->evaluators)
        TRY(start_evaluators(cx, self));
    if (width) {
        lc_batch_release(&carried);
        TRY(lc_shelf_take(cx, source->depot, &self->carried, &source->carried, step, &carried));
    }
    TRY(lc_batch_make(cx, width + source->detail->calls.count, carried.rows, &result));
    for (size_t i = 0; i < width; i++)
        result.columns[i] = lc_retain(carried.columns[i]);
    for (size_t i = width; i < result.width; i++)
        TRY(lc_window_evaluate(cx, &self->evaluators[i - width], result.rows, &result.columns[i]));
    self->emitted += result.rows;
    *out = lc_batch_move(&result);
    return LC_OK;
}

static void destroy_morsel(void *block)
{
    window_morsel *self = block;
    for (size_t i = 0; self->evaluators && i < self->source->detail->calls.count; i++)
        lc_window_evaluator_release(&self->evaluators[i]);
    lc_drop(self->evaluators);
    for (size_t i = 0; self->inputs && i < self->source->detail->calls.count; i++)
        lc_tape_release(&self->inputs[i]);
    lc_drop(self->inputs);
    lc_tape_release(&self->marks);
    lc_shelf_release(&self->carried);
    lc_drop(self->source);
}

/* ---- Cutting ---- */

static lc_row_mark mark_of(const lc_window_detail *detail, const lc_batch *before,
                           size_t before_row, const lc_batch *batch, size_t row)
{
    size_t first = batch->width - detail->orders.count;
    for (size_t i = first; i < batch->width; i++)
        if (lc_vector_compare(before->columns[i], before_row, batch->columns[i], row))
            return i - first < detail->detail.partition_count ? LC_NEW_PARTITION : LC_NEW_KEY;
    return LC_PEER;
}

static lc_status load_batch(lc_ctx *cx, cutter *self)
{
    const lc_window_detail *detail = self->shared->detail;
    SCOPED(lc_batch) before = lc_batch_move(&self->batch);
    lc_drop(LC_MOVE(&self->marks));
    self->row = 0;
    TRY(lc_check_cancel(cx));
    TRY(lc_stream_next(cx, self->stream, &self->batch));
    self->at_end = !self->batch.rows;
    if (self->at_end)
        return LC_OK;
    TRY(lc_vector_make(cx, LC_TYPE(LC_BYTE), self->batch.rows, &self->marks));
    self->marks->bools[0] =
        before.rows ? mark_of(detail, &before, before.rows - 1, &self->batch, 0) : LC_NEW_PARTITION;
    for (size_t row = 1; row < self->batch.rows; row++)
        self->marks->bools[row] = mark_of(detail, &self->batch, row - 1, &self->batch, row);
    return LC_OK;
}

/* Gives the morsel the batch's rows up to `end`. */
static lc_status hand_over(lc_ctx *cx, cutter *self, window_morsel *morsel, size_t end)
{
    size_t width = self->shared->carried.field_count, first = self->row, count = end - first;
    if (morsel->marks.rows + count > INT32_MAX)
        return LC_FAIL(cx, LIMIT_EXCEEDED, "a window's partition has over %d rows", INT32_MAX);
    TRY(lc_tape_add(cx, &morsel->marks, &self->marks, first, count));
    self->row = end;
    for (size_t i = 0, column = width; i < self->shared->detail->calls.count; i++) {
        TRY(lc_tape_add(cx, &morsel->inputs[i], self->batch.columns + column, first, count));
        column += self->shared->inputs[i].field_count;
    }
    if (!width)
        return LC_OK;
    SCOPED(lc_batch) carried = {0};
    TRY(lc_batch_slice(cx, &(lc_batch){self->batch.rows, width, self->batch.columns}, first, count,
                       &carried));
    return lc_shelf_put(cx, self->shared->depot, &morsel->carried, &carried,
                        cx->runtime->batch_rows);
}

static lc_status fill(lc_ctx *cx, cutter *self, window_morsel *morsel)
{
    while (!self->at_end) {
        if (self->row == self->batch.rows) {
            TRY(load_batch(cx, self));
            continue;
        }
        const uint8_t *marks = self->marks->bools, *cut = NULL;
        if (morsel->marks.rows >= BATCHES_PER_MORSEL * cx->runtime->batch_rows)
            cut = memchr(marks + self->row, LC_NEW_PARTITION, self->batch.rows - self->row);
        if (cut != marks + self->row)
            TRY(hand_over(cx, self, morsel, cut ? (size_t)(cut - marks) : self->batch.rows));
        if (cut)
            break;
    }
    return LC_OK;
}

static lc_status open_sorted(lc_ctx *cx, windowing *self, lc_stream **out)
{
    const lc_window_detail *detail = self->detail;
    SCOPED_BLOCK lc_source *rows = LC_MOVE(&self->input);
    if (detail->top) {
        SCOPED_BLOCK lc_source *all = LC_MOVE(&rows);
        TRY(lc_window_keep_top(cx, detail, self->depot, all, &rows));
    }
    if (detail->orders.count) {
        SCOPED_BLOCK lc_source *unsorted = LC_MOVE(&rows);
        lc_sort sort = {unsorted->schema, detail->orders.items, detail->orders.count, LC_ALL_ROWS};
        TRY(lc_sort_open(cx, unsorted, &sort, &rows));
    }
    return lc_stream_open(cx, rows, out);
}

static lc_status start_tapes(lc_ctx *cx, window_morsel *self)
{
    static const lc_field mark = {"", LC_TYPE(LC_BYTE)};
    static const lc_type marks = {LC_STRUCT, .field_count = 1, .fields = &mark};
    const windowing *source = self->source;
    TRY(LC_ALLOC_ZEROED(cx, source->detail->calls.count, &self->inputs));
    for (size_t i = 0; i < source->detail->calls.count; i++)
        TRY(lc_tape_init(cx, &self->inputs[i], source->depot, &source->inputs[i]));
    return lc_tape_init(cx, &self->marks, source->depot, &marks);
}

static lc_status next_morsel(lc_ctx *cx, lc_source *source, lc_morsel **out)
{
    cutter *self = (cutter *)source;
    SCOPED_BLOCK window_morsel *morsel = NULL;
    if (!self->stream)
        TRY(open_sorted(cx, self->shared, &self->stream));
    TRY(LC_ALLOC_OBJECT(cx, destroy_morsel, &morsel));
    *morsel = (window_morsel){{read_rows}, lc_retain(self->shared)};
    TRY(start_tapes(cx, morsel));
    TRY(fill(cx, self, morsel));
    *out = morsel->marks.rows ? &LC_MOVE(&morsel)->morsel : NULL;
    return LC_OK;
}

static void destroy_cutter(void *block)
{
    cutter *self = block;
    lc_drop(self->stream);
    lc_batch_release(&self->batch);
    lc_drop(self->marks);
    lc_drop(self->shared);
}

static void destroy_windowing(void *block)
{
    lc_drop(((windowing *)block)->input);
    lc_drop(((windowing *)block)->depot);
}

/* ---- Opening ---- */

static lc_status open_input(lc_ctx *cx, lc_executor *executor, lc_plan *plan, lc_exprs *exprs,
                            windowing *self)
{
    size_t carried = exprs->count, keys = self->detail->orders.count, count = plan->exprs.count;
    for (size_t i = 0; i < count; i++)
        TRY(LC_ARENA_PUSH(cx, executor->arena, exprs, plan->exprs.items[(keys + i) % count]));
    TRY(lc_exec_compute(cx, executor, plan->inputs.items[0], exprs, &self->input));
    const lc_field *fields = self->input->schema->fields;
    self->carried = (lc_type){LC_STRUCT, .field_count = carried, .fields = fields};
    TRY(LC_NEW(cx, executor->arena, self->detail->calls.count, &self->inputs));
    for (size_t i = 0; i < self->detail->calls.count; i++) {
        const lc_window_call *call = &self->detail->calls.items[i];
        self->inputs[i] = (lc_type){LC_STRUCT, .field_count = call->input_count};
        if (call->input_count)
            self->inputs[i].fields = fields + carried + call->first_input - keys;
    }
    return LC_OK;
}

lc_status lc_exec_window(lc_ctx *cx, lc_executor *executor, lc_plan *plan, lc_source **out)
{
    SCOPED_BLOCK cutter *self = NULL;
    lc_ids layout = {0};
    lc_exprs exprs = {0};
    TRY(LC_ALLOC_OBJECT(cx, destroy_cutter, &self));
    TRY(LC_ALLOC_OBJECT(cx, destroy_windowing, &self->shared));
    self->source.next = next_morsel;
    self->shared->detail = (const lc_window_detail *)plan->detail;
    TRY(lc_exec_carried(cx, executor, plan, &layout, &exprs));
    TRY(lc_columns_schema(cx, executor->table, &layout, &self->source.schema));
    TRY(lc_depot_open(cx, &self->shared->depot));
    TRY(open_input(cx, executor, plan, &exprs, self->shared));
    return lc_exec_choose(cx, executor, &self->source, &layout, &plan->columns, out);
}
