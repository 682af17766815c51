/* slider.c: a frame that only grows is added to. One whose start moves is computed afresh if it
 * is short, which rounds as Spark does, or if states cannot be combined. Otherwise it is split in
 * two: suffixes of the older rows have states of their own, and newer rows go to a running state,
 * so each row is added at most three times and nothing is ever subtracted. */
#include "exec/window/slider.h"

#include "vector/reshape.h"

enum { SHORT_FRAME = 32, STEP = 1024 };

lc_status lc_slider_init(lc_ctx *cx, lc_slider *self, const lc_aggregate *call, const lc_tape *args)
{
    *self = (lc_slider){{args}, {args}, .tail = {call}, .blocks = {call}, .heads = {call}};
    self->part.width = call->args.count;
    TRY(LC_ALLOC_ZEROED(cx, call->args.count, &self->views));
    TRY(LC_ALLOC_ZEROED(cx, call->args.count, &self->part.columns));
    self->sum = lc_alloc(cx, 1, call->method->state_size);
    return self->sum ? lc_accumulator_grow(cx, &self->tail, 1) : LC_NO_MEMORY;
}

void lc_slider_release(lc_slider *self)
{
    lc_accumulator_release(&self->tail);
    lc_accumulator_release(&self->blocks);
    lc_accumulator_release(&self->heads);
    lc_tape_reader_release(&self->newer);
    lc_tape_reader_release(&self->older);
    lc_drop(self->part.columns);
    lc_drop(self->views);
    lc_drop(self->sum);
}

/* Most calls add a single row, so plain columns are viewed in place, without allocating. */
static lc_status add_from_page(lc_ctx *cx, lc_slider *self, lc_accumulator *to,
                               const lc_batch *page, size_t first, size_t count,
                               const uint32_t *groups)
{
    const lc_aggregate_method *method = to->call->method;
    bool is_plain = !method->sees_nulls;
    for (size_t i = 0; i < self->part.width; i++) {
        const lc_vector *column = page->columns[i];
        size_t width = lc_type_width(column->type);
        is_plain &= width != 0;
        self->views[i].type = column->type;
        self->views[i].length = count;
        self->views[i].data = width ? column->bools + first * width : NULL;
        self->part.columns[i] = &self->views[i];
    }
    self->part.rows = count;
    if (is_plain)
        return method->add(cx, to, &self->part, groups);
    SCOPED(lc_batch) slice = {0};
    TRY(lc_batch_slice(cx, &(lc_batch){page->rows, self->part.width, page->columns}, first, count,
                       &slice));
    return method->add(cx, to, &slice, groups);
}

static lc_status add_rows(lc_ctx *cx, lc_slider *self, lc_accumulator *to, size_t first,
                          size_t count, const uint32_t *groups)
{
    lc_tape_reader *reader = to == &self->tail ? &self->newer : &self->older;
    for (size_t done = 0, step; done < count; done += step) {
        size_t at = first + done;
        TRY(lc_tape_seek(cx, reader, &at));
        step = LC_MIN(count - done, reader->page.batch.rows - at);
        TRY(add_from_page(cx, self, to, &reader->page.batch, at, step, groups + done));
    }
    return LC_OK;
}

static void restart_tail(lc_slider *self, size_t row)
{
    const lc_aggregate_method *method = self->tail.call->method;
    if (method->release)
        method->release(self->tail.states);
    memset(self->tail.states, 0, method->state_size);
    self->held = (lc_span){row, row};
}

/* Makes each state take in all the later ones. */
static void combine_suffixes(lc_accumulator *states)
{
    for (size_t i = states->count - 1; i > 0; i--)
        states->call->method->combine(states->call, lc_state_at(states, i - 1),
                                      lc_state_at(states, i));
}

/* The first block's own state is never needed. */
static lc_status make_blocks(lc_ctx *cx, lc_slider *self, lc_span frame)
{
    uint32_t groups[STEP];
    restart_tail(self, frame.end);
    self->first_block = frame.first;
    self->headed = (lc_span){frame.first, frame.first};
    self->blocks.count = 0;
    TRY(lc_accumulator_grow(cx, &self->blocks, (frame.end - frame.first + STEP - 1) / STEP));
    for (size_t block = 1; block < self->blocks.count; block++) {
        size_t first = frame.first + block * STEP;
        for (size_t i = 0; i < STEP; i++)
            groups[i] = (uint32_t)block;
        TRY(add_rows(cx, self, &self->blocks, first, LC_MIN(frame.end - first, (size_t)STEP),
                     groups));
    }
    combine_suffixes(&self->blocks);
    return LC_OK;
}

/* From a row to the end of its block. */
static lc_status make_heads(lc_ctx *cx, lc_slider *self, size_t row)
{
    const lc_aggregate *call = self->heads.call;
    size_t next = (row - self->first_block) / STEP + 1;
    size_t count = LC_MIN(self->first_block + next * STEP, self->held.first) - row;
    uint32_t groups[STEP];
    self->headed = (lc_span){row, row + count};
    self->heads.count = 0;
    TRY(lc_accumulator_grow(cx, &self->heads, count));
    for (size_t i = 0; i < count; i++)
        groups[i] = (uint32_t)i;
    TRY(add_rows(cx, self, &self->heads, row, count, groups));
    if (next < self->blocks.count)
        call->method->combine(call, lc_state_at(&self->heads, count - 1),
                              lc_state_at(&self->blocks, next));
    combine_suffixes(&self->heads);
    return LC_OK;
}

lc_status lc_slider_result(lc_ctx *cx, lc_slider *self, lc_span frame, lc_builder *out)
{
    static const uint32_t only_group[STEP];
    const lc_aggregate *call = self->tail.call;
    const lc_aggregate_method *method = call->method;
    if (frame.first > self->held.first) {
        if (method->combine && frame.first < self->held.end &&
            frame.end - frame.first > SHORT_FRAME)
            TRY(make_blocks(cx, self, frame));
        else
            restart_tail(self, frame.first);
    }
    while (self->held.end < frame.end) {
        size_t step = LC_MIN(frame.end - self->held.end, (size_t)STEP);
        TRY(add_rows(cx, self, &self->tail, self->held.end, step, only_group));
        self->held.end += step;
        if (step == STEP)
            TRY(lc_check_cancel(cx));
    }
    if (frame.first == self->held.first)
        return method->result(cx, call, self->tail.states, out);
    if (frame.first >= self->headed.end)
        TRY(make_heads(cx, self, frame.first));
    memcpy(self->sum, lc_state_at(&self->heads, frame.first - self->headed.first),
           method->state_size);
    method->combine(call, self->sum, self->tail.states);
    return method->result(cx, call, self->sum, out);
}
