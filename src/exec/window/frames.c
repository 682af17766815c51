/* frames.c: finding the ends of partitions, peer groups and frames, in constant time a row. */
#include "exec/window/frames.h"

lc_window_place lc_window_place_make(const lc_window_call *call, lc_window_rows rows)
{
    return (lc_window_place){
        call, rows.order, {rows.marks}, {rows.inputs}, {{rows.inputs}, {rows.inputs}}};
}

void lc_window_place_release(lc_window_place *place)
{
    lc_tape_reader_release(&place->marks);
    lc_tape_reader_release(&place->own_row);
    lc_tape_reader_release(&place->edges[0]);
    lc_tape_reader_release(&place->edges[1]);
}

static lc_status find_span(lc_ctx *cx, lc_tape_reader *marks, size_t first, lc_row_mark until,
                           lc_span *out)
{
    size_t end = first + 1;
    for (; end < marks->tape->rows; end++) {
        size_t at = end;
        TRY(lc_tape_seek(cx, marks, &at));
        if (lc_tape_column(marks, 0)->bools[at] >= until)
            break;
    }
    *out = (lc_span){first, end};
    return LC_OK;
}

static int compare_in_order(const lc_vector *keys, size_t row, const lc_vector *edges, size_t edge,
                            lc_order order)
{
    int nulls = lc_vector_is_null(keys, row) - lc_vector_is_null(edges, edge);
    if (nulls)
        return order.nulls_last ? nulls : -nulls;
    int sign = lc_vector_compare(keys, row, edges, edge);
    return order.descending ? -sign : sign;
}

static lc_status pass_keys(lc_ctx *cx, lc_window_place *place, size_t input, bool is_end,
                           size_t row, size_t *edge)
{
    lc_tape_reader *keys = &place->edges[is_end];
    TRY(lc_tape_seek(cx, &place->own_row, &row));
    for (; *edge < place->partition.end; ++*edge) {
        size_t at = *edge;
        TRY(lc_tape_seek(cx, keys, &at));
        if (compare_in_order(lc_tape_column(keys, input), at,
                             lc_tape_column(&place->own_row, input + 1), row,
                             place->order) >= is_end)
            break;
    }
    return LC_OK;
}

/* Moves *at on to the frame's first row, or with `is_end` to the row after its last. */
LC_ALWAYS_INLINE lc_status move_edge(lc_ctx *cx, lc_window_place *place, bool is_end, size_t row,
                                     size_t *at)
{
    const lc_window_edge *edge = is_end ? &place->call->end : &place->call->start;
    if (edge->kind == LC_UNBOUNDED_PRECEDING)
        return LC_OK;
    if (edge->kind == LC_UNBOUNDED_FOLLOWING) {
        *at = place->partition.end;
    } else if (!place->call->is_range) {
        int64_t wanted = (int64_t)row + edge->rows + is_end;
        *at = wanted < (int64_t)*at ? *at : LC_MIN((size_t)wanted, place->partition.end);
    } else if (edge->kind == LC_CURRENT_ROW) {
        *at = LC_MAX(*at, is_end ? place->peers.end : place->peers.first);
    } else {
        return pass_keys(cx, place, edge->input, is_end, row, at);
    }
    return LC_OK;
}

lc_status lc_window_advance(lc_ctx *cx, lc_window_place *place, size_t row)
{
    lc_span *frame = &place->frame;
    if (row == place->partition.end) {
        TRY(find_span(cx, &place->marks, row, LC_NEW_PARTITION, &place->partition));
        place->peers = *frame = (lc_span){row, row};
        place->dense_rank = 0;
    }
    if (row == place->peers.end) {
        TRY(find_span(cx, &place->marks, row, LC_NEW_KEY, &place->peers));
        place->dense_rank++;
    }
    if (place->call->kind < LC_WINDOW_NTH_VALUE)
        return LC_OK;
    TRY(move_edge(cx, place, false, row, &frame->first));
    frame->end = LC_MAX(frame->first, frame->end);
    return move_edge(cx, place, true, row, &frame->end);
}
