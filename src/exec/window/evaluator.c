/* evaluator.c: window functions of three sorts: those that follow from a row's place, those that
 * pick another row's value, and aggregates. */
#include "exec/window/evaluator.h"

#include "vector/reshape.h"

static int picks_of(const lc_window_call *call)
{
    return call->kind == LC_WINDOW_AGGREGATE ? (int)call->aggregate.method->picks : LC_PICKS_END;
}

/* ---- The rows that count ---- */

static bool counts(const lc_window_call *call, lc_vector *const *inputs, size_t row)
{
    size_t width = call->kind == LC_WINDOW_AGGREGATE ? call->aggregate.args.count : 1;
    if (call->aggregate.filter &&
        (lc_vector_is_null(inputs[width], row) || !inputs[width]->bools[row]))
        return false;
    if (picks_of(call) == LC_PICKS_END)
        return !call->ignore_nulls || !lc_vector_is_null(inputs[0], row);
    if (picks_of(call) == LC_PICKS_EXTREME)
        return !lc_vector_is_null(inputs[width - 1], row);
    for (size_t i = 0; i < width && !call->aggregate.method->sees_nulls; i++)
        if (lc_vector_is_null(inputs[i], row))
            return false;
    return true;
}

static lc_status find_whether_all_count(lc_ctx *cx, const lc_window_call *call,
                                        const lc_tape *inputs, bool *all)
{
    SCOPED(lc_tape_reader) reader = {inputs};
    *all = true;
    for (size_t row = 0; *all && row < inputs->rows; row++) {
        size_t at = row;
        TRY(lc_tape_seek(cx, &reader, &at));
        *all = counts(call, reader.page.batch.columns, at);
    }
    return LC_OK;
}

/* `before` starts with the second row, and so has an entry for the end. */
static lc_status keep_counting(lc_ctx *cx, lc_window_evaluator *self, const lc_batch *page)
{
    SCOPED_BLOCK uint32_t *rows = NULL;
    SCOPED_BLOCK lc_vector *before = NULL;
    SCOPED(lc_batch) kept = {0};
    size_t count = 0;
    TRY(LC_ALLOC(cx, page->rows, &rows));
    TRY(lc_vector_make(cx, LC_TYPE(LC_INT), page->rows, &before));
    for (size_t row = 0; row < page->rows; row++) {
        rows[count] = (uint32_t)row;
        count += counts(self->call, page->columns, row);
        before->i32[row] = (int32_t)(self->kept.rows + count);
    }
    TRY(lc_tape_add(cx, &self->before, &before, 0, page->rows));
    if (!count)
        return LC_OK;
    TRY(lc_batch_gather(cx, page, rows, count, &kept));
    return lc_tape_add(cx, &self->kept, kept.columns, 0, count);
}

static lc_status choose_rows(lc_ctx *cx, lc_window_evaluator *self, const lc_tape *inputs)
{
    static const lc_field field = {"", LC_TYPE(LC_INT)};
    static const lc_type counts = {LC_STRUCT, .field_count = 1, .fields = &field};
    SCOPED(lc_tape_reader) reader = {inputs};
    TRY(lc_tape_init(cx, &self->kept, inputs->depot, inputs->schema));
    TRY(lc_tape_init(cx, &self->before, inputs->depot, &counts));
    while (self->before.rows < inputs->rows) {
        TRY(lc_tape_turn(cx, &reader, self->before.rows));
        TRY(keep_counting(cx, self, &reader.page.batch));
    }
    self->before_first.tape = self->before_end.tape = self->before_own.tape = &self->before;
    TRY(lc_tape_finish(cx, &self->kept));
    return lc_tape_finish(cx, &self->before);
}

/* Turns a row into the number of rows before it that count. */
static inline lc_status count_before(lc_ctx *cx, lc_tape_reader *before, size_t *row)
{
    if (!before->tape || !*row)
        return LC_OK;
    --*row;
    TRY(lc_tape_seek(cx, before, row));
    *row = (size_t)lc_tape_column(before, 0)->i32[*row];
    return LC_OK;
}

static inline lc_status find_counted(lc_ctx *cx, lc_window_evaluator *self, lc_span span,
                                     lc_span *out)
{
    *out = span;
    TRY(count_before(cx, &self->before_first, &out->first));
    return count_before(cx, &self->before_end, &out->end);
}

lc_status lc_window_evaluator_init(lc_ctx *cx, lc_window_evaluator *self,
                                   const lc_window_call *call, lc_window_rows rows)
{
    bool all_count;
    self->call = call;
    self->place = lc_window_place_make(call, rows);
    if (call->kind < LC_WINDOW_SHIFT)
        return LC_OK;
    TRY(find_whether_all_count(cx, call, rows.inputs, &all_count));
    if (!all_count)
        TRY(choose_rows(cx, self, rows.inputs));
    const lc_tape *args = all_count ? rows.inputs : &self->kept;
    self->picked.tape = self->entering.tape = self->rival.tape = args;
    return picks_of(call) ? LC_OK : lc_slider_init(cx, &self->slider, &call->aggregate, args);
}

void lc_window_evaluator_release(lc_window_evaluator *self)
{
    lc_tape_reader *readers[] = {&self->before_first, &self->before_end, &self->before_own,
                                 &self->picked,       &self->entering,   &self->rival};
    for (size_t i = 0; i < LC_COUNT(readers); i++)
        lc_tape_reader_release(readers[i]);
    lc_window_place_release(&self->place);
    lc_slider_release(&self->slider);
    lc_tape_release(&self->kept);
    lc_tape_release(&self->before);
    lc_drop(self->rivals.items);
    lc_drop(self->last_results);
}

/* ---- Ranks ---- */

/* The first tiles take one row more than the others. */
static size_t tile_of(size_t index, size_t rows, size_t tiles)
{
    size_t size = rows / tiles, larger = rows % tiles, in_larger = larger * (size + 1);
    return index < in_larger || !size ? index / (size + 1) : larger + (index - in_larger) / size;
}

static lc_status rank_rows(lc_ctx *cx, lc_window_evaluator *self, size_t count, lc_vector **out)
{
    const lc_window_place *place = &self->place;
    TRY(lc_vector_make(cx, self->call->type, count, out));
    lc_vector *result = *out;
    for (size_t i = 0; i < count; i++, self->row++) {
        TRY(lc_window_advance(cx, &self->place, self->row));
        size_t first = place->partition.first, rows = place->partition.end - first;
        size_t index = self->row - first, ahead = place->peers.first - first;
        switch (self->call->kind) {
        case LC_WINDOW_ROW_NUMBER: result->i32[i] = (int32_t)index + 1; break;
        case LC_WINDOW_RANK: result->i32[i] = (int32_t)ahead + 1; break;
        case LC_WINDOW_DENSE_RANK: result->i32[i] = (int32_t)place->dense_rank; break;
        case LC_WINDOW_PERCENT_RANK:
            result->f64[i] = ahead ? (double)ahead / (double)(rows - 1) : 0;
            break;
        case LC_WINDOW_CUME_DIST:
            result->f64[i] = (double)(place->peers.end - first) / (double)rows;
            break;
        default: result->i32[i] = (int32_t)tile_of(index, rows, (size_t)self->call->number) + 1;
        }
    }
    return LC_OK;
}

/* ---- Picks ---- */

/* The vectors that one batch of results is picked from. The first is NULL, and gives NULLs. */
typedef struct {
    LC_LIST(lc_vector *) vectors;
    uint32_t last_counted, last_own;
} sources;

static void sources_release(sources *self)
{
    for (size_t i = 0; i < self->vectors.count; i++)
        lc_drop(self->vectors.items[i]);
    lc_drop(self->vectors.items);
}

/* `last` is the source that this reader gave last time. */
static inline lc_status pick_from(lc_ctx *cx, sources *from, uint32_t *last, lc_tape_reader *reader,
                                  size_t column, size_t row, lc_pick *out)
{
    TRY(lc_tape_seek(cx, reader, &row));
    lc_vector *vector = lc_tape_column(reader, column);
    if (from->vectors.items[*last] != vector) {
        *last = (uint32_t)from->vectors.count;
        TRY(LC_PUSH(cx, &from->vectors, vector));
        lc_retain(vector);
    }
    *out = (lc_pick){*last, (uint32_t)row};
    return LC_OK;
}

static bool is_within(lc_span span, int64_t at)
{
    return at >= (int64_t)span.first && at < (int64_t)span.end;
}

static lc_status pick_shifted(lc_ctx *cx, lc_window_evaluator *self, sources *from, lc_pick *out)
{
    int64_t shift = self->call->number;
    size_t base = self->row + (shift > 0);
    if (self->row == self->place.partition.first)
        TRY(find_counted(cx, self, self->place.partition, &self->counted_partition));
    TRY(count_before(cx, &self->before_own, &base));
    int64_t at = (int64_t)base + shift - (shift > 0);
    if (shift && is_within(self->counted_partition, at))
        return pick_from(cx, from, &from->last_counted, &self->picked, 0, (size_t)at, out);
    if (shift && self->call->arg_count == 1)
        return LC_OK;
    return pick_from(cx, from, &from->last_own, &self->place.own_row, shift != 0, self->row, out);
}

/* Of equal keys the last wins, as it does in max_by. */
static lc_status enter_rival(lc_ctx *cx, lc_window_evaluator *self)
{
    const lc_window_call *call = self->call;
    size_t key = call->aggregate.args.count - 1, own = self->entered;
    TRY(lc_tape_seek(cx, &self->entering, &own));
    for (; self->rivals.count > self->first_rival; self->rivals.count--) {
        size_t other = self->rivals.items[self->rivals.count - 1];
        TRY(lc_tape_seek(cx, &self->rival, &other));
        int order = lc_vector_compare(lc_tape_column(&self->entering, key), own,
                                      lc_tape_column(&self->rival, key), other);
        if (order * call->aggregate.function->variant < 0)
            break;
    }
    /* A row that is beaten has its turn only once the winner has left the frame. */
    if (self->rivals.count > self->first_rival && call->start.kind == LC_UNBOUNDED_PRECEDING)
        return LC_OK;
    return LC_PUSH(cx, &self->rivals, (uint32_t)self->entered);
}

/* Sets *best to -1 if the frame is empty. */
static lc_status find_extreme(lc_ctx *cx, lc_window_evaluator *self, lc_span frame, int64_t *best)
{
    while (self->first_rival < self->rivals.count &&
           self->rivals.items[self->first_rival] < frame.first)
        self->first_rival++;
    if (self->first_rival > self->rivals.count / 2) {
        self->rivals.count -= self->first_rival;
        memmove(self->rivals.items, self->rivals.items + self->first_rival,
                self->rivals.count * sizeof *self->rivals.items);
        self->first_rival = 0;
    }
    for (self->entered = LC_MAX(self->entered, frame.first); self->entered < frame.end;
         self->entered++)
        TRY(enter_rival(cx, self));
    *best = self->first_rival < self->rivals.count ? (int64_t)self->rivals.items[self->first_rival]
                                                   : -1;
    return LC_OK;
}

static lc_status pick_in_frame(lc_ctx *cx, lc_window_evaluator *self, sources *from, lc_pick *out)
{
    const lc_window_call *call = self->call;
    lc_span frame;
    TRY(find_counted(cx, self, self->place.frame, &frame));
    int64_t at = (int64_t)frame.first;
    if (call->kind == LC_WINDOW_NTH_VALUE)
        at += call->number - 1;
    else if (picks_of(call) == LC_PICKS_EXTREME)
        TRY(find_extreme(cx, self, frame, &at));
    else if (call->aggregate.function->variant > 0)
        at = (int64_t)frame.end - 1;
    return is_within(frame, at)
               ? pick_from(cx, from, &from->last_counted, &self->picked, 0, (size_t)at, out)
               : LC_OK;
}

static lc_status pick_rows(lc_ctx *cx, lc_window_evaluator *self, size_t count, lc_vector **out)
{
    SCOPED(sources) from = {0};
    SCOPED_BLOCK lc_pick *picks = NULL;
    TRY(LC_PUSH(cx, &from.vectors, NULL));
    TRY(LC_ALLOC_ZEROED(cx, count, &picks));
    for (size_t i = 0; i < count; i++, self->row++) {
        TRY(lc_window_advance(cx, &self->place, self->row));
        TRY(self->call->kind == LC_WINDOW_SHIFT ? pick_shifted(cx, self, &from, &picks[i])
                                                : pick_in_frame(cx, self, &from, &picks[i]));
    }
    return lc_vector_interleave(cx, self->call->type, from.vectors.items, from.vectors.count, picks,
                                count, out);
}

/* ---- Aggregates. Rows with the same frame share one result. ---- */

static lc_status aggregate_rows(lc_ctx *cx, lc_window_evaluator *self, size_t count,
                                lc_vector **out)
{
    SCOPED(lc_builder) results = {0};
    SCOPED_BLOCK uint32_t *shared = NULL;
    TRY(lc_builder_init(cx, &results, self->call->type));
    TRY(LC_ALLOC(cx, count, &shared));
    for (size_t i = 0; i < count; i++, self->row++) {
        lc_span frame;
        TRY(lc_window_advance(cx, &self->place, self->row));
        TRY(find_counted(cx, self, self->place.frame, &frame));
        if (!self->row || frame.first != self->last_frame.first ||
            frame.end != self->last_frame.end)
            TRY(lc_slider_result(cx, &self->slider, frame, &results));
        else if (!i)
            TRY(lc_builder_add_rows(cx, &results, self->last_results,
                                    self->last_results->length - 1, 1));
        self->last_frame = frame;
        shared[i] = (uint32_t)results.length - 1;
    }
    lc_drop(LC_MOVE(&self->last_results));
    TRY(lc_builder_finish(cx, &results, &self->last_results));
    if (self->last_results->length == 1)
        return lc_vector_make_constant(cx, self->last_results, 0, count, out);
    return lc_vector_gather(cx, self->last_results, shared, count, out);
}

lc_status lc_window_evaluate(lc_ctx *cx, lc_window_evaluator *self, size_t count, lc_vector **out)
{
    if (self->call->kind < LC_WINDOW_SHIFT)
        return rank_rows(cx, self, count, out);
    return picks_of(self->call) ? pick_rows(cx, self, count, out)
                                : aggregate_rows(cx, self, count, out);
}
