/* errands.c: the driver removes the old files itself, and the errands only add. */
#include "table/optimize/errands.h"

#include "table/errand/dispatch.h"

/* The most that an errand is asked to sort, which it may have to spill to its own disk. */
#define LARGEST_PART (UINT64_C(4) << 30)

static void pack_request(lc_bytes *out, const lc_optimization *request)
{
    lc_pack_number(out, request->kind);
    lc_pack_number(out, request->file_size);
    lc_pack_names(out, &request->columns);
}

/* ---- The driver ---- */

typedef struct {
    lc_dispatch dispatch;
    const lc_regrouping *regrouping;
    lc_repack_counts *counts;
    LC_LIST(struct large_bin) large;
    lc_arena arena;
} job;

typedef struct large_bin {
    uint64_t size;
    lc_bins parts;
    size_t runs, sample_room;
    lc_sample sample;
    lc_curve *curve;
    lc_bytes *adds; /* of each run's interim files */
} large_bin;

static void job_release(job *self)
{
    lc_dispatch_release(&self->dispatch);
    for (size_t i = 0; i < self->large.count; i++) {
        large_bin *bin = &self->large.items[i];
        lc_sample_release(&bin->sample);
        lc_drop(bin->curve);
        for (size_t run = 0; bin->adds && run < bin->runs; run++)
            lc_bytes_release(&bin->adds[run]);
    }
    lc_arena_release(&self->arena);
}

static void add_files(lc_dispatch *dispatch, const lc_bin *bin)
{
    for (size_t i = 0; i < bin->count; i++)
        lc_dispatch_add_file(dispatch, bin->files[i].files, bin->files[i].row);
}

static lc_status take_counts(lc_ctx *cx, void *state, const lc_outcome *outcome, lc_unpacker *in)
{
    (void)cx, (void)outcome;
    lc_repack_counts *total = state, more = {0};
    LC_UNPACK_COUNTS(in, &more);
    if (more.files_added && (!total->files_added || more.smallest_added < total->smallest_added))
        total->smallest_added = more.smallest_added;
    total->largest_added = LC_MAX(total->largest_added, more.largest_added);
    total->files_added += more.files_added;
    total->bytes_added += more.bytes_added;
    total->rows += more.rows;
    total->groups_copied += more.groups_copied;
    return LC_OK;
}

/* The details of an errand: the regrouping, and then how many files are in each of its bins. No
 * bins stand for one of all files. */
static void pack_regrouping(job *self, const char *cube, const lc_curve *curve, size_t runs)
{
    lc_bytes *out = &self->dispatch.details;
    pack_request(out, self->regrouping->request);
    lc_pack_text(out, cube);
    lc_pack_number(out, curve != NULL);
    if (!curve)
        return;
    lc_curve_pack(out, curve);
    lc_pack_number(out, runs);
}

static lc_status send_whole(lc_ctx *cx, job *self, const lc_bins *bins)
{
    lc_dispatch *dispatch = &self->dispatch;
    uint64_t total = 0;
    for (size_t i = 0; i < bins->count; i++)
        for (size_t j = 0; j < bins->items[i].count; j++)
            total += lc_file_weight((int64_t)lc_live_size(bins->items[i].files[j]));
    for (size_t i = 0; i < bins->count; i++) {
        if (!dispatch->file_count)
            pack_regrouping(self, NULL, NULL, 0);
        lc_pack_number(&dispatch->details, bins->items[i].count);
        add_files(dispatch, &bins->items[i]);
        if (dispatch->weight >= lc_dispatch_share(dispatch, total) || i + 1 == bins->count)
            TRY(lc_dispatch_send(cx, dispatch, LC_ERRAND_REGROUP,
                                 (lc_receipt){take_counts, self->counts}));
    }
    return LC_OK;
}

static lc_status cut_parts(lc_ctx *cx, job *self, const lc_bin *whole, size_t count, large_bin *out)
{
    uint64_t done = 0;
    for (size_t first = 0, end = 1; end <= whole->count; end++) {
        done += lc_live_size(whole->files[end - 1]);
        if (done < out->size / count * (out->parts.count + 1) && end < whole->count)
            continue;
        TRY(LC_ARENA_PUSH(cx, &self->arena, &out->parts,
                          (lc_bin){whole->files + first, end - first}));
        first = end;
    }
    return LC_OK;
}

/* Spreading a bin writes it twice, so it pays only for one well above an even share. */
static lc_status sort_out(lc_ctx *cx, job *self, const lc_bins *bins, lc_bins *whole)
{
    const lc_arrangement *how = &self->regrouping->how;
    uint64_t total = 0;
    for (size_t i = 0; i < bins->count; i++)
        total += lc_bin_size(&bins->items[i]);
    uint64_t part = LC_MIN(total / self->dispatch.executor->slots + 1, LARGEST_PART);
    for (size_t i = 0; i < bins->count; i++) {
        large_bin bin = {lc_bin_size(&bins->items[i])};
        bin.runs = LC_MIN((bin.size + part / 2) / part, lc_arrangement_cells(how, bin.size));
        if (!how->columns.count || bin.runs < 2) {
            TRY(LC_ARENA_PUSH(cx, &self->arena, whole, bins->items[i]));
            continue;
        }
        TRY(cut_parts(cx, self, &bins->items[i], bin.runs, &bin));
        TRY(LC_ARENA_PUSH(cx, &self->arena, &self->large, bin));
    }
    return LC_OK;
}

static lc_status take_sample(lc_ctx *cx, void *state, const lc_outcome *outcome, lc_unpacker *in)
{
    (void)outcome;
    large_bin *bin = state;
    return lc_sample_unpack(cx, in, bin->sample_room, &bin->sample);
}

static lc_status send_samples(lc_ctx *cx, job *self, large_bin *bin)
{
    const lc_arrangement *how = &self->regrouping->how;
    size_t width = bin->sample.width = how->columns.count;
    double wanted = (double)lc_curve_sample_size(cx, width, lc_arrangement_cells(how, bin->size));
    bin->sample_room = (size_t)wanted + 2 * bin->parts.count;
    TRY(LC_ALLOC(cx, bin->sample_room * width, &bin->sample.values));
    for (size_t i = 0; i < bin->parts.count; i++) {
        double share = (double)lc_bin_size(&bin->parts.items[i]) / (double)bin->size;
        add_files(&self->dispatch, &bin->parts.items[i]);
        pack_request(&self->dispatch.details, self->regrouping->request);
        lc_pack_number(&self->dispatch.details, (uint64_t)(wanted * share) + 1);
        TRY(lc_dispatch_send(cx, &self->dispatch, LC_ERRAND_SAMPLE,
                             (lc_receipt){take_sample, bin}));
    }
    return LC_OK;
}

/* The outcome has an add for each run that it names, in the same order. */
static lc_status take_interim(lc_ctx *cx, void *state, const lc_outcome *outcome, lc_unpacker *in)
{
    large_bin *bin = state;
    lc_str lines = lc_packed_files_text(outcome->actions);
    for (size_t run = 0; run < bin->runs; run++) {
        const char *end = lines.size ? memchr(lines.data, '\n', lines.size) : NULL;
        if (!lc_unpack_number(in))
            continue;
        size_t size = end ? (size_t)(end + 1 - lines.data) : 0;
        in->failed |= !end;
        lc_bytes_add(&bin->adds[run], lines.data, size);
        TRY(lc_bytes_check(cx, &bin->adds[run]));
        lines = (lc_str){lines.data + size, lines.size - size};
    }
    in->failed |= lines.size > 0;
    return LC_OK;
}

static lc_status send_parts(lc_ctx *cx, job *self, large_bin *bin)
{
    const lc_arrangement *how = &self->regrouping->how;
    TRY(lc_curve_fit(cx, &bin->sample, &how->columns, how->curve,
                     lc_arrangement_cells(how, bin->size), &bin->curve));
    lc_sample_release(&bin->sample);
    TRY(LC_NEW(cx, &self->arena, bin->runs, &bin->adds));
    for (size_t run = 0; run < bin->runs; run++)
        bin->adds[run] = lc_bytes_make(cx);
    for (size_t i = 0; i < bin->parts.count; i++) {
        add_files(&self->dispatch, &bin->parts.items[i]);
        pack_regrouping(self, NULL, bin->curve, bin->runs);
        TRY(lc_dispatch_send(cx, &self->dispatch, LC_ERRAND_REGROUP,
                             (lc_receipt){take_interim, bin, .is_interim = true}));
    }
    return LC_OK;
}

static lc_status send_runs(lc_ctx *cx, job *self, large_bin *bin)
{
    char cube[LC_UUID_SIZE];
    lc_random_uuid(cx, cube);
    for (size_t run = 0; run < bin->runs; run++) {
        if (!bin->adds[run].size)
            continue;
        lc_bytes_add(&self->dispatch.excerpt, bin->adds[run].data, bin->adds[run].size);
        self->dispatch.weight = bin->size / bin->runs;
        pack_regrouping(self, cube, bin->curve, 0);
        TRY(lc_dispatch_send(cx, &self->dispatch, LC_ERRAND_REGROUP,
                             (lc_receipt){take_counts, self->counts}));
    }
    return LC_OK;
}

lc_status lc_send_regrouping(lc_ctx *cx, lc_edit *edit, const lc_regrouping *regrouping,
                             const lc_bins *bins, lc_repack_counts *counts)
{
    static lc_status (*const rounds[])(lc_ctx *, job *, large_bin *) = {send_samples, send_parts,
                                                                        send_runs};
    SCOPED(job) self = {.regrouping = regrouping, .counts = counts};
    lc_bins whole = {0};
    TRY(lc_dispatch_begin(cx, edit, &self.dispatch));
    TRY(sort_out(cx, &self, bins, &whole));
    for (size_t round = 0; round < LC_COUNT(rounds); round++) {
        TRY(lc_dispatch_wait(cx, &self.dispatch));
        for (size_t i = 0; i < self.large.count; i++)
            TRY(rounds[round](cx, &self, &self.large.items[i]));
    }
    TRY(send_whole(cx, &self, &whole));
    TRY(lc_dispatch_finish(cx, &self.dispatch));
    for (size_t i = 0; i < bins->count; i++)
        TRY(lc_repack_remove(cx, edit->txn, &bins->items[i], counts));
    return LC_OK;
}

/* ---- The runner ---- */

static lc_status unpack_regrouping(lc_ctx *cx, lc_arena *arena, lc_errand_run *run,
                                   lc_regrouping *out)
{
    lc_optimization *request;
    TRY(LC_NEW(cx, arena, 1, &request));
    request->kind = (lc_optimize_kind)lc_unpack_below(&run->details, LC_OPTIMIZE_CLUSTER + 1);
    request->file_size = lc_unpack_number(&run->details) ?: 1;
    TRY(lc_unpack_names(cx, arena, &run->details, &request->columns));
    return lc_regrouping_make(cx, arena, run->excerpt->definition, request, out);
}

lc_status lc_run_sample_errand(lc_ctx *cx, lc_errand_run *run)
{
    SCOPED(lc_arena) arena = {0};
    SCOPED_BLOCK lc_dataset *dataset = NULL;
    SCOPED(lc_sample) sample = {0};
    lc_regrouping regrouping;
    TRY(unpack_regrouping(cx, &arena, run, &regrouping));
    size_t wanted = lc_unpack_below(&run->details, UINT32_MAX) ?: 1;
    TRY(lc_unpack_finish(cx, &run->details));
    TRY(lc_dataset_of_snapshot(cx, run->excerpt, &dataset));
    TRY(lc_arrangement_sample(cx, dataset, &regrouping.how.columns, wanted, &sample));
    lc_sample_pack(&run->reply, &sample, wanted);
    return LC_OK;
}

static lc_status unpack_curve(lc_ctx *cx, lc_arena *arena, lc_unpacker *in, lc_arrangement *how)
{
    SCOPED_BLOCK lc_curve *curve = NULL;
    if (!lc_unpack_number(in) || !how->columns.count)
        return LC_OK;
    TRY(lc_curve_unpack(cx, in, how->curve, how->columns.count, &curve));
    TRY(lc_arena_hold(cx, arena, curve));
    how->fitted = curve;
    how->runs = lc_unpack_below(in, UINT32_MAX);
    return LC_NEW(cx, arena, how->runs + 1, &how->filled);
}

/* The driver sends the bins of a partition one after another. */
static lc_status unpack_bins(lc_ctx *cx, lc_unpacker *in, lc_inventory *inventory, lc_bins *out)
{
    bool is_one = !in->left.size;
    for (size_t i = 0; i < inventory->partitions.count; i++) {
        const lc_file_group *files = &inventory->partitions.items[i];
        for (size_t first = 0, count; first < files->count; first += count) {
            size_t left = files->count - first;
            count = (is_one ? 0 : lc_unpack_below(in, left + 1)) ?: left;
            TRY(LC_ARENA_PUSH(cx, &inventory->arena, out, (lc_bin){files->items + first, count}));
        }
    }
    return lc_unpack_finish(cx, in);
}

lc_status lc_run_regroup_errand(lc_ctx *cx, lc_errand_run *run)
{
    SCOPED(lc_inventory) inventory = {0};
    lc_repack_counts counts = {0};
    lc_bins bins = {0};
    lc_regrouping regrouping;
    TRY(lc_errand_begin_edit(cx, run));
    TRY(unpack_regrouping(cx, &run->edit.arena, run, &regrouping));
    regrouping.cube = lc_unpack_text(&run->details);
    TRY(unpack_curve(cx, &run->edit.arena, &run->details, &regrouping.how));
    TRY(lc_inventory_take(cx, run->excerpt, NULL, &inventory));
    TRY(unpack_bins(cx, &run->details, &inventory, &bins));
    TRY(lc_regroup(cx, &run->edit, &regrouping, &bins, &counts));
    for (size_t i = 0; i < regrouping.how.runs; i++)
        lc_pack_number(&run->reply, regrouping.how.filled[i]);
    if (!regrouping.how.runs)
        LC_PACK_COUNTS(&run->reply, &counts);
    return LC_OK;
}
