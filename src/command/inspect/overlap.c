/* overlap.c: how well each column clusters: the share of the files whose range of values meets that
 * of an average file. It is 1 for random values, and one file's share for sorted ones. */
#include <stdlib.h>

#include "command/inspect/inspection.h"
#include "log/actions.h"
#include "log/stats.h"
#include "vector/compare.h"

enum { MOST_SAMPLED = 5000 };

typedef struct {
    LC_LIST(lc_str) ends[2]; /* the sort keys of the minimums, and of the maximums */
    size_t unbounded;        /* files that may hold any value */
} ranges;

static lc_status add_range(lc_ctx *cx, lc_arena *arena, const lc_stats *stats, size_t leaf,
                           size_t row, ranges *out)
{
    const lc_leaf_stats *own = &stats->leaves[leaf];
    if (!own->min)
        return LC_OK;
    if (lc_vector_is_null(own->min, row) || lc_vector_is_null(own->max, row)) {
        out->unbounded +=
            lc_long_or(own->null_count, row, -1) != lc_long_or(stats->records, row, -2);
        return LC_OK;
    }
    for (size_t end = 0; end < 2; end++) {
        SCOPED(lc_bytes) bytes = lc_bytes_make(cx);
        lc_str key;
        lc_sort_key_add(&bytes, end ? own->max : own->min, row, (lc_order){0});
        key.size = bytes.size;
        TRY(lc_bytes_keep(cx, &bytes, arena, &key.data));
        TRY(LC_ARENA_PUSH(cx, arena, &out->ends[end], key));
    }
    return LC_OK;
}

static int compare_keys(const void *a, const void *b)
{
    return lc_str_compare(*(const lc_str *)a, *(const lc_str *)b);
}

static double overlap_of(ranges *column)
{
    size_t count = column->ends[0].count, apart = 0;
    const lc_str *mins = column->ends[0].items, *maxes = column->ends[1].items;
    for (size_t end = 0; end < 2; end++)
        qsort(column->ends[end].items, count, sizeof(lc_str), compare_keys);
    for (size_t i = 0, before = 0; i < count; i++) {
        while (before < count && lc_str_compare(maxes[before], mins[i]) < 0)
            before++;
        apart += 2 * before;
    }
    double files = (double)(count + column->unbounded);
    return 1 - (double)apart / (files * files);
}

static lc_status add_column(lc_ctx *cx, lc_inspection *self, lc_field_path path, ranges *column)
{
    SCOPED(lc_bytes) text = lc_bytes_make(cx);
    const lc_type *type = self->table->definition->schema;
    const char *name;
    for (size_t i = 0; i < path.depth; type = type->fields[path.steps[i++]].type) {
        lc_bytes_add_text(&text, i ? "." : "");
        lc_name_print(&text, type->fields[path.steps[i]].name);
    }
    TRY(lc_bytes_keep(cx, &text, self->arena, &name));
    double overlap = overlap_of(column);
    return lc_add_finding(cx, self, "overlap of files", name, overlap, "%d%%",
                          (int)LC_MAX(overlap * 100 + 0.5, 1));
}

lc_status lc_inspect_clustering(lc_ctx *cx, lc_inspection *self)
{
    const lc_definition *table = self->table->definition;
    const lc_leaves *leaves = &table->stats_columns;
    size_t step = self->inventory.file_count / MOST_SAMPLED + 1, seen = 0;
    const lc_stats_plan *plan;
    ranges *columns;
    if (self->inventory.file_count < 2 || !leaves->count)
        return LC_OK;
    TRY(lc_stats_plan_make(cx, self->arena, table, leaves, &plan));
    TRY(LC_NEW(cx, self->arena, leaves->count, &columns));
    for (size_t i = 0; i + 1 < self->inventory.batches.count; i++) {
        const lc_batch *files = self->inventory.batches.items[i];
        SCOPED(lc_stats) stats = {0};
        TRY(lc_stats_parse(cx, plan, files->columns[LC_FILE_ACTION]->children[LC_ADD_STATS],
                           &stats));
        for (size_t row = 0; row < files->rows; row++, seen++)
            for (size_t leaf = 0; seen % step == 0 && leaf < leaves->count; leaf++)
                TRY(add_range(cx, self->arena, &stats, leaf, row, &columns[leaf]));
    }
    for (size_t leaf = 0; leaf < leaves->count; leaf++)
        if (columns[leaf].ends[0].count)
            TRY(add_column(cx, self, leaves->items[leaf].path, &columns[leaf]));
    return LC_OK;
}
