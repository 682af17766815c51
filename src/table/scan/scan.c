/* scan.c: turns a dataset's splits into morsels.
 *
 * A large file is opened here, so that its row groups go to all threads. A small one is a morsel
 * by itself, and is opened by the thread that reads it.
 */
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

/* Gives a morsel, or opens a large file, or skips a file, or finds the end. */
static lc_status take_split(lc_ctx *cx, scan *self, lc_morsel **out)
{
    SCOPED_BLOCK lc_split *split = NULL;
    bool passes;
    TRY(lc_check_cancel(cx));
    TRY(self->splits->next(cx, self->splits, &split));
    if (!split) {
        lc_drop(LC_MOVE(&self->splits));
        return LC_OK;
    }
    TRY(test_file(cx, &self->plan->slots, split, &passes));
    if (!passes) {
        count_skipped(cx, self->plan->request.counters, split);
        return LC_OK;
    }
    return split->size > SMALL_FILE ? lc_split_read(cx, self->plan, split, &self->large)
                                    : lc_morsel_deferred(cx, open_split, self->plan, split, out);
}

static lc_status scan_next(lc_ctx *cx, lc_source *base, lc_morsel **out)
{
    scan *self = (scan *)base;
    for (*out = NULL; !*out && self->splits;) {
        if (!self->large) {
            TRY(take_split(cx, self, out));
            continue;
        }
        TRY(self->large->next(cx, self->large, out));
        if (!*out)
            lc_drop(LC_MOVE(&self->large));
    }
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
    lc_drop(self->large);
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
