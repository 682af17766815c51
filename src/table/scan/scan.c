/* scan.c: turns a dataset's splits into morsels.
 *
 * A large file is opened here, so that its row groups go to all threads. A small one is a morsel
 * by itself, and is opened by the thread that reads it. Every remote file is opened here, well
 * before its turn.
 */
#include "table/scan/ahead.h"
#include "table/scan/deferred.h"
#include "table/scan/reading.h"

enum { SMALL_FILE = 2 << 20 };

static lc_status open_split(lc_ctx *cx, const void *plan, void *split, lc_source **out)
{
    return lc_split_read(cx, plan, split, out);
}

typedef struct {
    lc_source base;
    lc_scan_plan *plan;
    lc_splits *splits; /* NULL after the end */
    lc_source *large;  /* the file whose morsels are being handed out; or NULL */
    lc_split *split;   /* that file's */
    lc_ahead ahead;
} scan;

static lc_status test_file(lc_ctx *cx, const lc_slots *slots, const lc_split *split, bool *passes)
{
    *passes = true;
    if (!slots->file_test)
        return LC_OK;
    SCOPED(lc_batch) inputs = {0};
    TRY(lc_batch_make(cx, slots->inputs.count, 1, &inputs));
    for (size_t i = 0; i < inputs.width; i++)
        TRY(lc_slot_constant(cx, &slots->inputs.items[i], split, &inputs.columns[i]));
    uint32_t row[LC_PADDING];
    size_t count;
    TRY(lc_expr_select(cx, slots->file_test, &inputs, row, &count));
    *passes = count > 0;
    return LC_OK;
}

static void count_skipped(lc_ctx *cx, lc_scan_counters *counters, const lc_split *split)
{
    uint64_t size = (uint64_t)LC_MAX(split->size, 0);
    lc_progress_advance(cx, size);
    if (counters) {
        counters->files_skipped++;
        counters->parquet.bytes_skipped += size;
    }
}

static lc_status queue_splits(lc_ctx *cx, scan *self)
{
    while (self->splits && lc_ahead_wants_split(cx, &self->ahead)) {
        SCOPED_BLOCK lc_split *split = NULL;
        bool passes;
        TRY(lc_check_cancel(cx));
        TRY(self->splits->next(cx, self->splits, &split));
        if (!split) {
            lc_drop(LC_MOVE(&self->splits));
            break;
        }
        TRY(test_file(cx, &self->plan->slots, split, &passes));
        if (passes)
            TRY(lc_ahead_add_split(cx, &self->ahead, self->plan->dataset->store,
                                   self->plan->dataset->table, split));
        else
            count_skipped(cx, self->plan->request.counters, split);
    }
    return LC_OK;
}

/* NULL at the end. */
static lc_status make_morsel(lc_ctx *cx, scan *self, lc_morsel **out)
{
    for (*out = NULL;;) {
        if (self->large)
            TRY(self->large->next(cx, self->large, out));
        if (*out)
            return LC_OK;
        lc_drop_variable(&self->large);
        lc_drop_variable(&self->split);
        TRY(queue_splits(cx, self));
        lc_split *split = self->split = lc_ahead_take_split(&self->ahead);
        if (!split)
            return LC_OK;
        if (split->size <= SMALL_FILE && !split->started)
            return lc_morsel_deferred(cx, open_split, self->plan, split, out);
        TRY(lc_split_read(cx, self->plan, split, &self->large));
    }
}

static lc_status scan_next(lc_ctx *cx, lc_source *base, lc_morsel **out)
{
    scan *self = (scan *)base;
    while (lc_ahead_wants_morsel(cx, &self->ahead)) {
        lc_morsel *morsel;
        TRY(make_morsel(cx, self, &morsel));
        if (!morsel)
            break;
        size_t bytes = self->large ? self->split->bytes_ahead : 0;
        if (bytes)
            self->split->bytes_ahead = 0;
        lc_ahead_add_morsel(&self->ahead, morsel, bytes);
    }
    *out = lc_ahead_take_morsel(&self->ahead);
    return LC_OK;
}

static void plan_destroy(void *object)
{
    lc_scan_plan *plan = object;
    lc_arena_release(&plan->arena);
    lc_drop(plan->dataset);
}

static void scan_destroy(void *object)
{
    scan *self = object;
    lc_ahead_release(&self->ahead);
    lc_drop(self->large);
    lc_drop(self->split);
    lc_drop(self->splits);
    lc_drop(self->plan);
}

lc_status lc_scan_open(lc_ctx *cx, const lc_dataset *dataset, const lc_scan_request *request,
                       lc_source **out)
{
    SCOPED_BLOCK scan *self = NULL;
    TRY(LC_ALLOC_OBJECT(cx, scan_destroy, &self));
    TRY(LC_ALLOC_OBJECT(cx, plan_destroy, &self->plan));
    lc_scan_plan *plan = self->plan;
    *plan = (lc_scan_plan){lc_retain(dataset), *request};
    TRY(lc_slots_plan(cx, &plan->arena, plan->dataset, request, &plan->slots));
    lc_listing_request listing = {plan->slots.listing_test, plan->slots.row_ids, request->counters};
    TRY(plan->dataset->list(cx, plan->dataset, &listing, &self->splits));
    self->base = (lc_source){plan->slots.schema, scan_next};
    *out = &LC_MOVE(&self)->base;
    return LC_OK;
}
