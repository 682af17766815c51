/* repack.c: each bin is a piece of work with a series of its own. Small files in a row are one
 * source, so that the pool opens and decodes them ahead. */
#include "table/rewrite/repack.h"

#include "table/rewrite/carry.h"
#include "table/rewrite/crew.h"
#include "table/scan/ahead.h"
#include "table/scan/deferred.h"
#include "table/write/ledger.h"

enum { SMALL_FILE = 1 << 20 };

/* A block. */
typedef struct {
    lc_rewrite_table table;
    lc_carry_options options;
    const lc_repack_options *asked;
    atomic_int_fast64_t spliced;
} repacking;

/* ---- Small files ---- */

typedef struct {
    lc_source base;
    const repacking *shared;
    const lc_numbered_file *next, *end;
    lc_ahead ahead;
} small_files;

static void small_files_destroy(void *block)
{
    lc_ahead_release(&((small_files *)block)->ahead);
}

static lc_status open_small_file(lc_ctx *cx, const void *shared, void *split, lc_source **out)
{
    SCOPED_BLOCK lc_old_file *old = NULL;
    TRY(lc_old_file_open(cx, &((const repacking *)shared)->table, split, &old));
    lc_progress_advance(cx, (uint64_t)old->split->size);
    return lc_carry_decoded(cx, old, out);
}

static lc_status next_small_file(lc_ctx *cx, lc_source *base, lc_morsel **out)
{
    small_files *self = (small_files *)base;
    const lc_snapshot *table = self->shared->table.base;
    while (self->next < self->end && lc_ahead_wants_split(cx, &self->ahead)) {
        SCOPED_BLOCK lc_split *later = NULL;
        TRY(lc_old_file_describe(cx, &self->shared->table, *self->next++, &later));
        TRY(lc_ahead_add_split(cx, &self->ahead, table->store, NULL, later));
    }
    SCOPED_BLOCK lc_split *split = lc_ahead_take_split(&self->ahead);
    *out = NULL;
    return split ? lc_morsel_deferred(cx, open_small_file, self->shared, split, out) : LC_OK;
}

static lc_status carry_small_files(lc_ctx *cx, const repacking *shared,
                                   const lc_numbered_file *first, const lc_numbered_file *end,
                                   lc_series *series)
{
    SCOPED_BLOCK small_files *source = NULL;
    TRY(LC_ALLOC_OBJECT(cx, small_files_destroy, &source));
    *source = (small_files){{shared->table.format->schema, next_small_file}, shared, first, end};
    return lc_carry_source(cx, &source->base, series);
}

/* ---- Bins ---- */

static uint64_t size_of(const lc_numbered_file *file)
{
    return (uint64_t)lc_file_at(file->files, file->row).size;
}

static lc_status carry_large_file(lc_ctx *cx, repacking *shared, const lc_numbered_file *file,
                                  lc_series *series)
{
    SCOPED_BLOCK lc_split *split = NULL;
    SCOPED_BLOCK lc_old_file *old = NULL;
    int64_t spliced = 0;
    TRY(lc_old_file_describe(cx, &shared->table, *file, &split));
    TRY(lc_old_file_open(cx, &shared->table, split, &old));
    TRY(lc_carry_file(cx, old, NULL, shared->options, series, &spliced));
    shared->spliced += spliced;
    lc_progress_advance(cx, size_of(file));
    return LC_OK;
}

typedef struct {
    repacking *shared;
    const lc_bin *bins;
    lc_series *series;
} wave;

static lc_status repack_bin(lc_ctx *cx, void *state, size_t index)
{
    const wave *w = state;
    const lc_numbered_file *next = w->bins[index].files, *end = next + w->bins[index].count;
    const lc_repack_options *asked = w->shared->asked;
    if (asked->fill) {
        TRY(asked->fill(cx, asked->state, &w->bins[index], &w->series[index]));
        for (; next < end; next++)
            lc_progress_advance(cx, size_of(next));
    }
    while (next < end) {
        const lc_numbered_file *first = next;
        while (next < end && size_of(next) <= SMALL_FILE)
            next++;
        TRY(next > first ? carry_small_files(cx, w->shared, first, next, &w->series[index])
                         : carry_large_file(cx, w->shared, next++, &w->series[index]));
    }
    return lc_series_end_file(cx, &w->series[index]);
}

static lc_status run_wave(lc_ctx *cx, repacking *shared, lc_ledger *ledger, const lc_bin *bins,
                          size_t count)
{
    size_t first_series = ledger->series.count;
    SCOPED_BLOCK uint64_t *sizes = NULL;
    TRY(LC_ALLOC_ZEROED(cx, count, &sizes));
    for (size_t i = 0; i < count; i++) {
        lc_batch partition = lc_file_partitions(bins[i].files->files);
        TRY(lc_ledger_add_series(cx, ledger, &partition, bins[i].files->row));
        for (size_t file = 0; file < bins[i].count; file++)
            sizes[i] += size_of(&bins[i].files[file]);
    }
    wave w = {shared, bins, ledger->series.items + first_series};
    ledger->plan.format.parquet.takes_turns = count >= cx->runtime->threads;
    lc_status status = lc_crew_run(cx, ledger->plan.location, sizes, count, repack_bin, &w);
    /* Their writers' tasks read what the caller owns. */
    for (size_t i = 0; status && i < count; i++)
        lc_series_stop(&w.series[i]);
    TRY(status);
    for (size_t i = 0; i < count; i++) {
        lc_batch partition = lc_file_partitions(bins[i].files->files);
        TRY(lc_ledger_report(cx, ledger, first_series + i, &partition, bins[i].files->row));
    }
    return LC_OK;
}

/* ---- The log ---- */

typedef struct {
    lc_txn *txn;
    lc_repack_counts *counts;
} recorder;

static lc_status add_file(lc_ctx *cx, void *state, const lc_new_file *file)
{
    const recorder *self = state;
    lc_repack_counts *counts = self->counts;
    counts->smallest_added =
        counts->files_added++ ? LC_MIN(counts->smallest_added, file->size) : file->size;
    counts->largest_added = LC_MAX(counts->largest_added, file->size);
    counts->bytes_added += file->size;
    counts->rows += file->summary->rows;
    return lc_txn_add_file(cx, self->txn, file);
}

lc_status lc_repack_remove(lc_ctx *cx, lc_txn *txn, const lc_bin *bin, lc_repack_counts *counts)
{
    if (bin->count == 0)
        return LC_FAIL(cx, INTERNAL_ERROR, "a bin to repack has no file");
    for (size_t i = 0; i < bin->count; i++) {
        lc_data_file entry = lc_file_at(bin->files[i].files, bin->files[i].row);
        counts->files_removed++;
        counts->bytes_removed += entry.size;
        counts->vectors_removed += entry.deletion.storage != 0;
        counts->rows_purged += entry.deletion.storage ? entry.deletion.cardinality : 0;
        TRY(lc_txn_remove_file(cx, txn, bin->files[i].files, bin->files[i].row));
    }
    return LC_OK;
}

/* Files that are to get other physical names are decoded under those that they have. */
static lc_status read_as_base(lc_ctx *cx, lc_edit *edit, lc_files_spec spec, repacking *shared)
{
    lc_file_format *format;
    spec.definition = edit->base->definition;
    TRY(LC_NEW(cx, &edit->arena, 1, &format));
    TRY(lc_file_format_make(cx, &edit->arena, &spec, format));
    if (format->schema->field_count != shared->table.format->schema->field_count)
        return LC_FAIL(cx, UNSUPPORTED_FEATURE,
                       "column mapping cannot be removed together with other changes");
    shared->table.format = format;
    shared->options.decodes_all = true;
    return LC_OK;
}

lc_status lc_repack_more(lc_ctx *cx, lc_edit *edit, const lc_bin *bins, size_t bin_count,
                         const lc_repack_options *options, lc_repack_counts *out)
{
    lc_files_writer *writer;
    SCOPED_BLOCK repacking *shared = NULL;
    recorder record = {edit->txn, out};
    lc_files_spec spec = lc_edit_files_spec(edit);
    spec.kind = LC_FILES_OF_OLD_ROWS;
    spec.options.target_file_size =
        options->file_size ? options->file_size : LC_UNBOUNDED_FILE_SIZE;
    int64_t removed_before = out->bytes_removed;
    lc_txn_rearrange(edit->txn);
    for (size_t i = 0; i < bin_count; i++)
        TRY(lc_repack_remove(cx, edit->txn, &bins[i], out));
    lc_progress_expect(cx, (uint64_t)(out->bytes_removed - removed_before));
    TRY(lc_edit_open_writer(cx, edit, &spec, add_file, &record, &writer));
    lc_ledger *ledger = lc_files_writer_ledger(writer);
    TRY(LC_ALLOC_ZEROED(cx, 1, &shared));
    shared->asked = options;
    shared->table = (lc_rewrite_table){edit->base, &ledger->plan.format};
    shared->options = (lc_carry_options){options->decodes_all, .joins_small_groups = true};
    if (spec.definition->mapping != edit->base->definition->mapping)
        TRY(read_as_base(cx, edit, spec, shared));
    for (size_t first = 0, most = lc_most_open_files(); first < bin_count; first += most)
        TRY(run_wave(cx, shared, ledger, bins + first, LC_MIN(most, bin_count - first)));
    if (ledger->plan.format.has_row_ids)
        lc_txn_preserve_row_ids(edit->txn);
    out->groups_copied += shared->spliced;
    return lc_ledger_sync(cx, ledger);
}

lc_status lc_repack(lc_ctx *cx, lc_edit *edit, const lc_bin *bins, size_t bin_count,
                    const lc_repack_options *options, lc_repack_counts *out)
{
    *out = (lc_repack_counts){0};
    return lc_repack_more(cx, edit, bins, bin_count, options, out);
}
