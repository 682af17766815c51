/* totals.c: text is kept to one byte more than a summary holds. Cutting at a fixed size keeps the
 * order, and that byte tells whether there was more. */
#include "parquet/write/totals.h"

static lc_view cut(lc_view view)
{
    view.size = LC_MIN(view.size, (uint32_t)LC_PARQUET_BOUND_SIZE + 1);
    return view;
}

/* Copies text that `value` has just taken over from a batch. */
static lc_status keep_text(lc_ctx *cx, lc_arena *arena, lc_view *value, const lc_view *borrowed)
{
    if (value->size <= LC_VIEW_INLINE || value->pointer != borrowed->pointer)
        return LC_OK;
    return lc_arena_text(cx, arena, lc_view_str(value), &value->pointer);
}

lc_status lc_pq_extremes_keep(lc_ctx *cx, lc_arena *arena, lc_layout layout,
                              lc_pq_extremes *extremes)
{
    if (layout != LC_AS_VIEW || !extremes->has_values)
        return LC_OK;
    lc_view *min = &extremes->min.view, *max = &extremes->max.view;
    *min = cut(*min);
    *max = cut(*max);
    TRY(keep_text(cx, arena, min, min));
    return keep_text(cx, arena, max, max);
}

lc_status lc_pq_total_add(lc_ctx *cx, lc_arena *arena, const lc_pq_written_leaf *leaf,
                          const lc_pq_encoded_chunk *chunk, lc_pq_total *total)
{
    total->null_count += chunk->summary_null_count;
    if (leaf->summary_depth != leaf->depth)
        return LC_OK;
    lc_pq_extremes found = chunk->extremes;
    bool is_text = leaf->layout == LC_AS_VIEW && found.has_values;
    if (is_text) {
        found.min.view = cut(found.min.view);
        found.max.view = cut(found.max.view);
    }
    lc_pq_extremes_merge(&total->extremes, leaf->layout, &found);
    if (!is_text)
        return LC_OK;
    TRY(keep_text(cx, arena, &total->extremes.min.view, &found.min.view));
    return keep_text(cx, arena, &total->extremes.max.view, &found.max.view);
}

lc_status lc_pq_totals_add(lc_ctx *cx, lc_arena *arena, const lc_pq_layout *layout,
                           const lc_pq_encoded_chunk *chunks, lc_pq_total *totals)
{
    for (size_t i = 0; i < layout->leaves.count; i++)
        TRY(lc_pq_total_add(cx, arena, &layout->leaves.items[i], &chunks[i], &totals[i]));
    return LC_OK;
}

static lc_status make_bound(lc_ctx *cx, lc_arena *arena, const lc_pq_written_leaf *leaf,
                            const lc_pq_value *value, lc_vector **out)
{
    SCOPED_BLOCK lc_vector *bound = NULL;
    TRY(lc_vector_make(cx, leaf->field->type, 1, &bound));
    if (leaf->layout == LC_AS_VIEW) {
        lc_str text = lc_view_str(&value->view);
        text.size = lc_pq_prefix_size(leaf, text, LC_PARQUET_BOUND_SIZE);
        TRY(lc_vector_set_text(cx, bound, 0, text));
    } else if (leaf->layout == LC_AS_I32) {
        lc_vector_set_integer(bound, 0, value->i32);
    } else {
        memcpy(bound->data, value, leaf->width);
    }
    *out = bound;
    return lc_arena_hold(cx, arena, bound);
}

lc_status lc_pq_totals_summarize(lc_ctx *cx, lc_arena *arena, const lc_pq_layout *layout,
                                 const lc_pq_total *totals, lc_parquet_summary *out)
{
    out->column_count = 0;
    TRY(LC_NEW(cx, arena, layout->leaves.count, &out->columns));
    for (size_t i = 0; i < layout->leaves.count; i++) {
        const lc_pq_written_leaf *leaf = &layout->leaves.items[i];
        const lc_pq_extremes *extremes = &totals[i].extremes;
        if (!leaf->summary_depth)
            continue;
        lc_parquet_column_summary *column = &out->columns[out->column_count++];
        column->field = leaf->steps[leaf->summary_depth - 1].field;
        column->null_count = totals[i].null_count;
        column->has_nan = extremes->has_nan;
        if (!extremes->has_values)
            continue;
        column->max_is_cut =
            leaf->layout == LC_AS_VIEW && extremes->max.view.size > LC_PARQUET_BOUND_SIZE;
        TRY(make_bound(cx, arena, leaf, &extremes->min, &column->min));
        TRY(make_bound(cx, arena, leaf, &extremes->max, &column->max));
    }
    return LC_OK;
}
