/* survey.c: chunks are surveyed in waves, while the next wave is read. Between two waves their
 * findings go into the plan, which nothing changes while tasks look at it. */
#include "text/survey.h"

#include "base/pool.h"
#include "text/columns.h"

/* The first wave is the sample, so its size does not depend on the machine. */
enum { MOST_CHUNKS = 64, SAMPLE_SIZE = 1000 << 10, SIZE_PER_THREAD = 4 << 20, MOST_THREADS = 8 };

typedef struct {
    lc_text_records chunks[MOST_CHUNKS];
    size_t count;
} wave;

typedef struct {
    lc_text_cutter cutter;
    wave waves[2], *current, *next;
} survey;

static void wave_release(wave *chunks)
{
    for (size_t i = 0; i < MOST_CHUNKS; i++)
        lc_text_records_release(&chunks->chunks[i]);
    chunks->count = 0;
}

static void survey_destroy(void *block)
{
    survey *self = block;
    wave_release(&self->waves[0]);
    wave_release(&self->waves[1]);
    lc_text_cutter_release(&self->cutter);
}

/* `in_csv`: where values are never objects, and so inferSchema=false leaves nothing open. */
static bool is_open(const lc_text_plan *plan, const lc_text_column *column, bool in_csv)
{
    if (column->given)
        return lc_is_nested(column->given) || lc_evidence_matters(column->given, &plan->options);
    return !(in_csv && plan->options.infer == LC_NO) && !lc_evidence_complete(&column->evidence);
}

static bool has_more_to_learn(const lc_text_plan *plan)
{
    for (size_t i = 0; i < plan->file_count; i++)
        if (plan->files[i].coding.kind.format == LC_FILE_JSON)
            return true;
    for (size_t i = 0; i < plan->root.fields.count; i++)
        if (plan->root.fields.items[i]->seen && is_open(plan, plan->root.fields.items[i], true))
            return true;
    return false;
}

static void observe(const lc_text_records *records, lc_text_node *node)
{
    if (!node)
        return;
    const lc_text_column *column = node->column;
    if (!column || is_open(records->plan, column, false))
        lc_evidence_add(&node->evidence, &records->chunk.file->style, column ? column->given : NULL,
                        node->cells.items, node->cells.count, &node->witnesses);
    for (size_t i = 0; i < node->fields.count; i++)
        observe(records, node->fields.items[i]);
    observe(records, node->key);
    observe(records, node->element);
}

static lc_status observe_batch(lc_ctx *cx, lc_text_records *records)
{
    const lc_text_plan *plan = records->plan;
    bool csv = records->chunk.file->coding.kind.format == LC_FILE_CSV;
    for (size_t i = 0; i < records->root->fields.count; i++) {
        lc_text_node *node = records->root->fields.items[i];
        if (csv && (records->field_of[i] < 0 || !is_open(plan, plan->root.fields.items[i], false)))
            continue;
        if (csv)
            TRY(lc_text_records_column(cx, records, i, &node));
        observe(records, node);
        if (node)
            lc_text_records_done(records, node);
    }
    return LC_OK;
}

static lc_status read_wave(lc_ctx *cx, survey *self, wave *into, size_t size)
{
    for (size_t total = 0; total < size && into->count < MOST_CHUNKS; into->count++) {
        lc_text_records *records = &into->chunks[into->count];
        records->surveying = true;
        TRY(lc_text_cutter_next(cx, &self->cutter, &records->chunk));
        if (!records->chunk.file)
            break;
        total += records->chunk.size;
    }
    return LC_OK;
}

static lc_status read_ahead(lc_ctx *cx, survey *self)
{
    size_t size = SIZE_PER_THREAD * LC_MIN(cx->runtime->threads, (size_t)MOST_THREADS);
    return read_wave(cx, self, self->next, LC_MIN(size, lc_memory_limit(cx->runtime->memory) / 16));
}

static lc_status survey_chunk(lc_ctx *cx, void *state, size_t index)
{
    lc_text_records *records = &((survey *)state)->current->chunks[index];
    do {
        TRY(lc_text_records_next(cx, records));
        TRY(observe_batch(cx, records));
    } while (records->rows);
    lc_text_records_shrink(records);
    return LC_OK;
}

static lc_status read_or_survey(lc_ctx *cx, void *state, size_t index)
{
    return index ? survey_chunk(cx, state, index - 1) : read_ahead(cx, state);
}

static lc_status merge_wave(lc_ctx *cx, lc_arena *arena, survey *self)
{
    for (size_t i = 0; i < self->current->count; i++)
        TRY(lc_columns_merge(cx, arena, &self->current->chunks[i]));
    wave_release(self->current);
    TRY(lc_check_cancel(cx));
    return lc_columns_check(cx, self->cutter.plan);
}

/* Sorted dates start with days that could be months, so later rows are likely to settle them. */
static bool awaits_order(const lc_text_column *column)
{
    bool found = lc_evidence_decide(&column->evidence).doubt == LC_DOUBT_ORDER;
    for (size_t i = 0; i < column->fields.count && !found; i++)
        found = awaits_order(column->fields.items[i]);
    return found || (column->element && awaits_order(column->element));
}

static bool is_fit_to_speculate(const lc_text_plan *plan)
{
    bool any_seen = false;
    for (size_t i = 0; i < plan->root.fields.count; i++)
        any_seen |= plan->root.fields.items[i]->seen;
    return any_seen && !awaits_order(&plan->root);
}

lc_status lc_text_survey(lc_ctx *cx, lc_arena *arena, lc_text_plan *plan, bool may_stop)
{
    if (!has_more_to_learn(plan))
        return LC_OK;
    SCOPED_BLOCK survey *self = NULL;
    TRY(LC_ALLOC_OBJECT(cx, survey_destroy, &self));
    self->cutter = (lc_text_cutter){plan, .counted = !may_stop};
    self->current = &self->waves[0];
    self->next = &self->waves[1];
    for (size_t i = 0; i < plan->file_count && !may_stop; i++)
        lc_progress_expect(cx, plan->files[i].size);

    TRY(read_wave(cx, self, self->current, SAMPLE_SIZE));
    TRY(lc_parallel_for(cx, self->current->count, survey_chunk, self));
    TRY(merge_wave(cx, arena, self));
    if (lc_text_cutter_ended(&self->cutter) || !has_more_to_learn(plan))
        return LC_OK;
    plan->speculative = may_stop && is_fit_to_speculate(plan);
    if (plan->speculative)
        return LC_OK;
    TRY(read_ahead(cx, self));
    while (self->next->count && has_more_to_learn(plan)) {
        wave *emptied = self->current;
        self->current = self->next;
        self->next = emptied;
        TRY(lc_parallel_for(cx, self->current->count + 1, read_or_survey, self));
        TRY(merge_wave(cx, arena, self));
    }
    return LC_OK;
}
