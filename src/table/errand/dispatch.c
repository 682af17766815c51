/* dispatch.c: waves bound what the driver, and the executor's own driver, hold at once. */
#include "table/errand/dispatch.h"

#include "table/errand/marks.h"

/* A wave grows past WAVE_SIZE only to have an errand for every slot. */
enum { WAVE_SIZE = 32 << 20, LARGEST_WAVE = 128 << 20, WAVE_ERRANDS = 8192, ERRANDS_A_SLOT = 2 };
/* Opening a file costs about as much as reading FILE_WEIGHT bytes of it. */
enum { LARGEST_SHARE = 1 << 30, FILE_WEIGHT = 128 << 10 };

typedef struct lc_sent_errand {
    lc_bytes errand, outcome;
    uint64_t weight;
    lc_receipt receipt;
} sent;

static lc_status begin(lc_ctx *cx, lc_dispatch *self, const lc_definition *definition)
{
    self->cx = cx;
    self->excerpt = self->details = lc_bytes_make(cx);
    self->common.files.mark = lc_mark_make(cx);
    self->common.context = self->executor->context;
    lc_excerpt_begin(&self->excerpt, definition);
    self->definition_size = self->excerpt.size;
    return lc_bytes_check(cx, &self->excerpt);
}

lc_status lc_dispatch_begin(lc_ctx *cx, lc_edit *edit, lc_dispatch *out)
{
    *out = (lc_dispatch){.executor = edit->settings.executor, .edit = edit, .store = edit->store};
    out->common = (lc_errand){.files = edit->settings.files,
                              .location = edit->location,
                              .version = edit->base ? edit->base->version : 0};
    return begin(cx, out, lc_txn_definition(edit->txn));
}

lc_status lc_dispatch_begin_reading(lc_ctx *cx, const lc_executor *executor,
                                    const lc_snapshot *table, lc_dispatch *out)
{
    *out = (lc_dispatch){.executor = executor, .store = table->store};
    out->common = (lc_errand){.location = table->location, .version = table->version};
    return begin(cx, out, table->definition);
}

static void empty_wave(lc_dispatch *self)
{
    for (; self->wave.count > 0; self->wave.count--) {
        lc_bytes_release(&self->wave.items[self->wave.count - 1].errand);
        lc_bytes_release(&self->wave.items[self->wave.count - 1].outcome);
    }
    self->wave_size = 0;
}

void lc_dispatch_release(lc_dispatch *self)
{
    empty_wave(self);
    if (self->edit && self->has_run && !self->is_finished)
        lc_sweep_marked(self->cx, self->store, self->common.location, self->common.files.mark,
                        NULL);
    lc_drop(self->wave.items);
    lc_bytes_release(&self->excerpt);
    lc_bytes_release(&self->details);
    lc_map_release(&self->kept);
    lc_map_release(&self->warnings);
    lc_arena_release(&self->arena);
}

/* ---- Cutting ---- */

uint64_t lc_dispatch_share(const lc_dispatch *self, uint64_t total)
{
    return LC_MIN(total / (self->executor->slots * ERRANDS_A_SLOT), (uint64_t)LARGEST_SHARE);
}

uint64_t lc_file_weight(int64_t size)
{
    return (uint64_t)LC_MAX(size, 0) + FILE_WEIGHT;
}

void lc_dispatch_add_file(lc_dispatch *self, const lc_batch *files, size_t row)
{
    lc_excerpt_add(&self->excerpt, files, row);
    self->weight += lc_file_weight(lc_file_at(files, row).size);
    self->file_count++;
}

lc_status lc_dispatch_send(lc_ctx *cx, lc_dispatch *self, lc_errand_kind kind, lc_receipt receipt)
{
    lc_errand errand = self->common;
    errand.kind = kind;
    errand.number += self->wave.count;
    TRY(lc_bytes_view(cx, &self->excerpt, &errand.excerpt));
    TRY(lc_bytes_view(cx, &self->details, &errand.details));
    TRY(LC_PUSH(cx, &self->wave,
                (sent){lc_bytes_make(cx), lc_bytes_make(cx), self->weight, receipt}));
    lc_bytes *packed = &self->wave.items[self->wave.count - 1].errand;
    TRY(lc_errand_pack(cx, &errand, packed));
    lc_progress_expect(cx, self->weight);
    self->wave_size += packed->size;
    self->excerpt.size = self->definition_size;
    self->details.size = self->weight = self->file_count = 0;
    size_t most = self->wave.count < self->executor->slots ? LARGEST_WAVE : WAVE_SIZE;
    bool is_full = self->wave_size >= most || self->wave.count >= WAVE_ERRANDS;
    return is_full ? lc_dispatch_wait(cx, self) : LC_OK;
}

lc_status lc_weigh_files(lc_ctx *cx, const lc_snapshot *table, const struct lc_expr *predicate,
                         uint64_t *out)
{
    SCOPED_BLOCK lc_files *files = NULL;
    TRY(lc_files_open(cx, table, &(lc_files_request){predicate}, &files));
    for (bool is_last = false; !is_last;) {
        SCOPED(lc_batch) batch = {0};
        TRY(lc_files_next(cx, files, &batch));
        is_last = !batch.rows;
    }
    lc_file_counts counts = lc_files_counts(files);
    *out = counts.bytes_kept + counts.files_kept * FILE_WEIGHT;
    return LC_OK;
}

lc_status lc_dispatch_files(lc_ctx *cx, lc_dispatch *self, const lc_snapshot *table,
                            const struct lc_expr *predicate, lc_errand_kind kind,
                            lc_receipt receipt)
{
    SCOPED_BLOCK lc_files *files = NULL;
    size_t details = self->details.size;
    uint64_t total;
    TRY(lc_weigh_files(cx, table, predicate, &total));
    TRY(lc_files_open(cx, table, &(lc_files_request){predicate, .whole = true}, &files));
    for (;;) {
        SCOPED(lc_batch) batch = {0};
        TRY(lc_files_next(cx, files, &batch));
        if (!batch.rows)
            return self->file_count ? lc_dispatch_send(cx, self, kind, receipt) : LC_OK;
        for (size_t row = 0; row < batch.rows; row++) {
            lc_dispatch_add_file(self, &batch, row);
            if (self->weight < lc_dispatch_share(self, total))
                continue;
            TRY(lc_dispatch_send(cx, self, kind, receipt));
            self->details.size = details;
        }
    }
}

/* ---- Outcomes ---- */

lc_status lc_dispatch_report(lc_ctx *cx, lc_dispatch *self, lc_str bytes)
{
    SCOPED(lc_arena) arena = {0};
    lc_outcome outcome;
    TRY(lc_outcome_unpack(cx, &arena, bytes, &outcome));
    if (outcome.mark != self->common.files.mark ||
        outcome.number >= self->common.number + self->wave.count)
        return LC_FAIL(cx, MALFORMED_TASK, "the executor gave the outcome of another job's task");
    sent *errand = outcome.number < self->common.number
                       ? NULL
                       : &self->wave.items[outcome.number - self->common.number];
    bool is_repeat = !errand || errand->outcome.size;
    self->has_strays |= is_repeat || outcome.attempt > 0;
    if (is_repeat)
        return LC_OK;
    lc_bytes_add_str(&errand->outcome, bytes);
    lc_progress_advance(cx, errand->weight);
    return lc_bytes_check(cx, &errand->outcome) ?: lc_check_cancel(cx);
}

/* The files that CONVERT adds are the user's, and have no mark. */
static lc_status take_files(lc_ctx *cx, lc_dispatch *self, const lc_outcome *outcome,
                            bool is_interim)
{
    for (size_t i = 0; i < outcome->made.count; i++) {
        const char *location = outcome->made.items[i];
        if (!lc_has_mark(location, outcome->mark))
            continue;
        if (is_interim) {
            TRY(lc_arena_copy(cx, &self->arena, location, &location));
            TRY(LC_ARENA_PUSH(cx, &self->arena, &self->interim, location));
        } else {
            TRY(lc_map_add(cx, &self->kept, lc_str_of(location), NULL, NULL));
            TRY(lc_edit_own_file(cx, self->edit, location));
        }
    }
    return is_interim ? LC_OK : lc_txn_unpack_files(cx, self->edit->txn, outcome->actions);
}

static lc_status take_outcome(lc_ctx *cx, lc_dispatch *self, const sent *errand)
{
    SCOPED(lc_arena) arena = {0};
    lc_outcome outcome;
    if (!errand->outcome.size)
        return LC_FAIL(cx, TASK_FAILED, "the executor gave no outcome for one of its %zu tasks",
                       self->wave.count);
    TRY(lc_outcome_unpack(cx, &arena, (lc_str){errand->outcome.data, errand->outcome.size},
                          &outcome));
    for (size_t i = 0; i < outcome.warnings.count; i++) {
        bool is_new;
        TRY(lc_map_add(cx, &self->warnings, lc_str_of(outcome.warnings.items[i]), NULL, &is_new));
        if (is_new)
            lc_warn(cx, "%s", outcome.warnings.items[i]);
    }
    if (self->edit && outcome.actions.size)
        TRY(take_files(cx, self, &outcome, errand->receipt.is_interim));
    lc_unpacker details = {outcome.details};
    if (errand->receipt.take)
        TRY(errand->receipt.take(cx, errand->receipt.state, &outcome, &details));
    return lc_unpack_finish(cx, &details);
}

lc_status lc_dispatch_wait(lc_ctx *cx, lc_dispatch *self)
{
    SCOPED_BLOCK lc_str *errands = NULL;
    size_t count = self->wave.count;
    if (!count)
        return LC_OK;
    TRY(lc_check_cancel(cx));
    TRY(LC_ALLOC(cx, count, &errands));
    for (size_t i = 0; i < count; i++)
        errands[i] = (lc_str){self->wave.items[i].errand.data, self->wave.items[i].errand.size};
    self->has_run = true;
    TRY(self->executor->run(cx, self->executor, self, errands, count));
    for (size_t i = 0; i < count; i++)
        TRY(take_outcome(cx, self, &self->wave.items[i]));
    self->common.number += count;
    empty_wave(self);
    return LC_OK;
}

lc_status lc_dispatch_finish(lc_ctx *cx, lc_dispatch *self)
{
    const char *table = self->common.location;
    TRY(lc_dispatch_wait(cx, self));
    if (self->edit && self->has_strays)
        lc_sweep_marked(cx, self->store, table, self->common.files.mark, &self->kept);
    else if (self->interim.count &&
             self->store->remove(cx, self->store, table, self->interim.items, self->interim.count))
        lc_warn(cx, "temporary files remain until VACUUM: %s", cx->error.message);
    self->is_finished = true;
    return LC_OK;
}
