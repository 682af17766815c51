/* page_index.c: the offset index and the column index. */
#include "parquet/write/page_index.h"

#include "parquet/write/pages.h"

enum { BOUND_SIZE = 64 };

static void note_direction(lc_pq_page_index *index, lc_layout layout, const lc_pq_extremes *page)
{
    if (index->previous.has_values) {
        int mins = lc_pq_value_compare(layout, &page->min, &index->previous.min);
        int maxes = lc_pq_value_compare(layout, &page->max, &index->previous.max);
        index->rises |= mins > 0 || maxes > 0;
        index->falls |= mins < 0 || maxes < 0;
    }
    index->previous = *page;
}

lc_status lc_pq_page_index_add(lc_ctx *cx, lc_arena *arena, lc_pq_page_index *index,
                               const lc_pq_written_leaf *leaf, lc_pq_page_location location,
                               const lc_pq_extremes *extremes, size_t null_count)
{
    TRY(LC_ARENA_PUSH(cx, arena, &index->offsets.page_locations, location));
    lc_pq_stored_bounds stored = {LC_STR(""), LC_STR("")};
    size_t most = LC_MIN(leaf->limits.bound_bytes ?: BOUND_SIZE, (size_t)BOUND_SIZE);
    if (extremes->has_values)
        TRY(lc_pq_extremes_store(cx, arena, leaf, extremes, most, &stored));
    index->is_unbounded |=
        extremes->has_nan || !stored.max.data || leaf->tuning.bounds > LC_BOUNDS_OF_PAGES;
    if (index->is_unbounded)
        return LC_OK;

    lc_pq_extremes page = *extremes;
    if (leaf->layout == LC_AS_VIEW) {
        page.min.view = lc_view_make(stored.min.data, stored.min.size);
        page.max.view = lc_view_make(stored.max.data, stored.max.size);
    }
    if (page.has_values)
        note_direction(index, leaf->layout, &page);
    TRY(LC_ARENA_PUSH(cx, arena, &index->bounds.null_pages, !page.has_values));
    TRY(LC_ARENA_PUSH(cx, arena, &index->bounds.min_values, stored.min));
    TRY(LC_ARENA_PUSH(cx, arena, &index->bounds.max_values, stored.max));
    return LC_ARENA_PUSH(cx, arena, &index->bounds.null_counts, (int64_t)null_count);
}

lc_status lc_pq_page_index_bounds(lc_ctx *cx, lc_arena *arena, lc_pq_page_index *index, lc_str *out)
{
    *out = (lc_str){0};
    if (index->is_unbounded)
        return LC_OK;
    index->bounds.boundary_order = !index->falls   ? LC_PQ_ASCENDING
                                   : !index->rises ? LC_PQ_DESCENDING
                                                   : LC_PQ_UNORDERED;
    return lc_pq_serialize(cx, arena, &lc_pq_column_index_thrift, &index->bounds, out);
}
