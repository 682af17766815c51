/* files.c: findings on the sizes of files and partitions, and on deleted rows. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "command/inspect/inspection.h"
#include "log/clustering.h"
#include "table/optimize/optimize.h"
#include "vector/format.h"

enum { SIZE_CLASSES = 9, SMALLEST_CLASS = 64 << 10, SHOWN_PARTITIONS = 10, WORTH_SAVING = 8 };

typedef struct {
    const lc_file_group *files;
    double bytes;
} partition;

typedef struct {
    double bytes, rows, deleted;
    bool lacks_counts;
    int64_t classes[SIZE_CLASSES];
    partition *partitions;
} totals;

static void add_file(totals *sum, partition *home, lc_data_file file)
{
    size_t class = 0;
    while (class + 1 < SIZE_CLASSES && file.size >= (int64_t)SMALLEST_CLASS << 2 * class)
        class ++;
    sum->classes[class]++;
    sum->bytes += (double)file.size;
    home->bytes += (double)file.size;
    sum->rows += (double)file.records;
    sum->lacks_counts |= file.records < 0;
    sum->deleted += file.deletion.storage ? (double)file.deletion.cardinality : 0;
}

static lc_status add_summary(lc_ctx *cx, lc_inspection *self, const totals *sum)
{
    size_t files = self->inventory.file_count;
    double live = sum->rows - sum->deleted, share = sum->deleted / LC_MAX(sum->rows, 1);
    TRY(sum->lacks_counts
            ? lc_add_finding(cx, self, "table", "rows", NAN, "not in the log")
            : lc_add_finding(cx, self, "table", "rows", live, "%" PRId64, (int64_t)live));
    TRY(lc_add_finding(cx, self, "table", "size", sum->bytes, "%s",
                       lc_size_label(sum->bytes).text));
    TRY(lc_add_finding(cx, self, "table", "files", (double)files, "%zu, of %s on average", files,
                       lc_size_label(sum->bytes / (double)LC_MAX(files, 1)).text));
    if (sum->lacks_counts)
        return LC_OK;
    TRY(lc_add_finding(cx, self, "table", "deleted share", share,
                       "%d%%: %" PRId64 " rows are behind deletion vectors",
                       (int)(share * 100 + 0.5), (int64_t)sum->deleted));
    if (share <= 0.05)
        return LC_OK;
    return lc_advise(cx, self, "REORG TABLE", "APPLY (PURGE)",
                     "%d%% of the stored rows are deleted, and scans still pass over them.",
                     (int)(share * 100 + 0.5));
}

static lc_status add_classes(lc_ctx *cx, lc_inspection *self, const totals *sum)
{
    size_t first = 0, end = SIZE_CLASSES;
    while (first < end && !sum->classes[first])
        first++;
    while (end > first && !sum->classes[end - 1])
        end--;
    for (size_t i = first; i < end; i++) {
        bool is_last = i + 1 == SIZE_CLASSES;
        const char *item;
        TRY(lc_arena_printf(
            cx, self->arena, &item, "%s %s", is_last ? "from" : "under",
            lc_size_label((double)((int64_t)SMALLEST_CLASS << 2 * (i - is_last))).text));
        TRY(lc_add_finding(cx, self, "file sizes", item, (double)sum->classes[i],
                           "%" PRId64 " file%s", sum->classes[i], sum->classes[i] == 1 ? "" : "s"));
    }
    return LC_OK;
}

static int compare_partitions(const void *left, const void *right)
{
    const partition *a = left, *b = right;
    return a->bytes != b->bytes ? (a->bytes < b->bytes ? 1 : -1) : (a->files < b->files ? -1 : 1);
}

static lc_status add_partition(lc_ctx *cx, lc_inspection *self, const partition *part)
{
    const lc_type *columns = self->table->definition->partition_schema;
    lc_numbered_file file = part->files->items[0];
    SCOPED(lc_bytes) text = lc_bytes_make(cx);
    const char *item;
    for (size_t i = 0; i < columns->field_count; i++)
        lc_bytes_printf(
            &text, "%s%s = %s", i ? ", " : "", columns->fields[i].name,
            lc_value_label(cx, file.files->columns[LC_FILE_PARTITIONS + i], file.row).text);
    TRY(lc_bytes_keep(cx, &text, self->arena, &item));
    return lc_add_finding(cx, self, "largest partitions", item, part->bytes, "%s in %zu file%s",
                          lc_size_label(part->bytes).text, part->files->count,
                          part->files->count == 1 ? "" : "s");
}

static lc_status advise_on_layout(lc_ctx *cx, lc_inspection *self)
{
    lc_optimization request = {LC_OPTIMIZE_COMPACT};
    lc_names clustering = {0};
    lc_bins bins = {0};
    TRY(lc_clustering_columns(cx, self->arena, self->table, &clustering));
    TRY(lc_optimization_settle(cx, self->arena,
                               &(lc_files_spec){self->table->location, self->table->definition},
                               &request));
    request.deleted_share = 1; /* that has advice of its own */
    size_t files = 0, oversized = 0;
    for (size_t i = 0; i < self->inventory.partitions.count; i++) {
        const lc_file_group *group = &self->inventory.partitions.items[i];
        for (size_t j = 0; clustering.count && j < group->count; j++)
            files += !lc_file_clustering_provider(group->items[j]).size;
        if (!clustering.count)
            TRY(lc_choose_bins(cx, self->arena, self->table, &request, group, &bins));
    }
    if (files)
        return lc_advise(cx, self, "OPTIMIZE", "", "%zu of the files are not clustered yet.",
                         files);
    for (size_t i = 0; i < bins.count; i++) {
        files += bins.items[i].count;
        oversized += bins.items[i].count == 1;
    }
    if (oversized)
        return lc_advise(cx, self, "OPTIMIZE", "",
                         "%zu of the files are over twice the target size.", oversized);
    if (files < bins.count + WORTH_SAVING)
        return LC_OK;
    return lc_advise(cx, self, "OPTIMIZE", "", "%zu small files would become %zu.", files,
                     bins.count);
}

lc_status lc_inspect_files(lc_ctx *cx, lc_inspection *self)
{
    size_t count = self->inventory.partitions.count;
    bool is_partitioned = self->table->definition->partition_count && count;
    totals sum = {0};
    TRY(LC_NEW(cx, self->arena, count + 1, &sum.partitions));
    for (size_t i = 0; i < count; i++) {
        const lc_file_group *files = sum.partitions[i].files = &self->inventory.partitions.items[i];
        for (size_t j = 0; j < files->count; j++)
            add_file(&sum, &sum.partitions[i],
                     lc_file_at(files->items[j].files, files->items[j].row));
    }
    qsort(sum.partitions, count, sizeof *sum.partitions, compare_partitions);
    TRY(add_summary(cx, self, &sum));
    if (is_partitioned) {
        double skew = sum.partitions[0].bytes / LC_MAX(sum.partitions[count / 2].bytes, 1);
        int64_t tenths = (int64_t)(skew * 10 + 0.5);
        TRY(lc_add_finding(cx, self, "table", "partitions", (double)count, "%zu", count));
        TRY(lc_add_finding(cx, self, "table", "partition skew", skew,
                           "the largest is %" PRId64 ".%d times the median", tenths / 10,
                           (int)(tenths % 10)));
    }
    TRY(add_classes(cx, self, &sum));
    for (size_t i = 0; is_partitioned && i < LC_MIN(count, (size_t)SHOWN_PARTITIONS); i++)
        TRY(add_partition(cx, self, &sum.partitions[i]));
    return advise_on_layout(cx, self);
}
