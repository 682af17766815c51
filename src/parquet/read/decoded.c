#include "parquet/read/decoded.h"

#include "parquet/read/assemble.h"
#include "vector/reshape.h"

enum {
    SMALL_FILE = 256 << 10, /* costs less to decode than its columns would to open */
    BYTES_OF_A_VALUE = 16,
    LARGEST_SLICE = 64 << 20,
};

/* ---- Planning ---- */

static void describe_binding(lc_bytes *out, const lc_pqr_binding *binding)
{
    const lc_pqr_node *node = binding->node;
    lc_bytes_printf(out, "(%zu", node && node->is_leaf ? node->column + 2 : node != NULL);
    size_t children = binding->type->kind == LC_VARIANT ? 1 : binding->type->field_count;
    for (size_t i = 0; node && binding->children && i < children; i++)
        describe_binding(out, &binding->children[i]);
    lc_bytes_add_char(out, ')');
}

/* None for a column whose values depend on a time zone, or that warns of what it loses. */
static lc_status write_recipe(lc_ctx *cx, lc_pqr_plan *plan, const lc_pqr_binding *binding,
                              const char **out)
{
    SCOPED(lc_bytes) recipe = lc_bytes_make(cx);
    lc_bytes_add_text(&recipe, LOCHAN_BUILD_VERSION " ");
    lc_type_print(&recipe, binding->type);
    describe_binding(&recipe, binding);
    for (size_t i = 0; i < binding->leaf_count; i++) {
        const lc_pqr_leaf *leaf = &plan->projection.leaves.items[binding->first_leaf + i];
        if (leaf->conversion.julian_micros || leaf->conversion.from_nanos)
            return LC_OK;
        lc_bytes_printf(&recipe, " %zu", leaf->node->column);
    }
    return binding->leaf_count ? lc_bytes_keep(cx, &recipe, &plan->arena, out) : LC_OK;
}

lc_status lc_pqr_decoded_plan(lc_ctx *cx, lc_pqr_plan *plan)
{
    const lc_pqr_binding *root = &plan->projection.root;
    const lc_input *input = plan->file->base.input;
    if (!input->cached || input->size <= SMALL_FILE || !root->type->field_count)
        return LC_OK;
    TRY(LC_NEW(cx, &plan->arena, root->type->field_count, &plan->recipes));
    for (size_t i = 0; i < root->type->field_count; i++)
        TRY(write_recipe(cx, plan, &root->children[i], &plan->recipes[i]));
    plan->uncached_file = *plan->file;
    plan->uncached_file.base.input = lc_cached_origin(input->cached);
    return LC_OK;
}

static lc_cached *cache_of(const lc_pqr_group *group)
{
    return group->plan->file->base.input->cached;
}

static lc_cache_key key_of(const lc_pqr_group *group, size_t index, uint64_t row)
{
    return lc_product_key(cache_of(group), lc_str_of(group->plan->recipes[index]),
                          group->first_row + row - row % LC_PQR_SLICE_ROWS);
}

static bool keeps_span(lc_ctx *cx, const lc_pqr_group *group, size_t index, lc_pqr_span span)
{
    for (uint64_t row = span.first - span.first % LC_PQR_SLICE_ROWS; row < span.end;
         row += LC_PQR_SLICE_ROWS)
        if (!lc_product_is_kept(cx, cache_of(group), key_of(group, index, row)))
            return false;
    return true;
}

/* About what a slice of the column takes while it is decoded. */
static double slice_size(const lc_pqr_group *group, const lc_pqr_binding *binding)
{
    double size = 0;
    for (size_t i = 0; i < binding->leaf_count; i++) {
        const lc_pq_column_meta *meta = &group->chunks[binding->first_leaf + i].entry->meta;
        size += (double)LC_MAX(meta->total_uncompressed_size, 0) +
                (double)LC_MAX(meta->num_values, 0) * BYTES_OF_A_VALUE;
    }
    return size * LC_MIN((double)LC_PQR_SLICE_ROWS / (double)group->rows, 1.0);
}

static size_t room_of_a_thread(const lc_ctx *cx)
{
    return lc_memory_limit(cx->runtime->memory) / 8 / cx->runtime->threads;
}

void lc_pqr_decoded_survey(lc_ctx *cx, lc_pqr_group *group, bool is_pruned)
{
    const lc_pqr_plan *plan = group->plan;
    const lc_pqr_span *spans = is_pruned ? group->spans.items : &(lc_pqr_span){0, group->rows};
    size_t span_count = is_pruned ? group->spans.count : 1;
    bool may_decode = plan->request.keeps_decoded && lc_cached_has_room(cache_of(group));
    double room = (double)room_of_a_thread(cx);
    for (size_t i = 0; i < plan->projection.root.type->field_count; i++) {
        const lc_pqr_binding *binding = &plan->projection.root.children[i];
        double size = slice_size(group, binding);
        if (!plan->recipes[i] || size > LC_MIN(room, (double)LARGEST_SLICE))
            continue;
        room -= size;
        bool is_kept = true;
        for (size_t j = 0; is_kept && j < span_count; j++)
            is_kept = group->keeping[binding->first_leaf] == LC_PQR_DECODED ||
                      keeps_span(cx, group, i, spans[j]);
        memset(group->keeping + binding->first_leaf,
               is_kept      ? LC_PQR_DECODED
               : may_decode ? LC_PQR_TO_DECODE
                            : LC_PQR_UNDECODED,
               binding->leaf_count);
    }
}

/* ---- Reading ---- */

void lc_pqr_slice_release(lc_pqr_slice *slice)
{
    lc_packed_release(&slice->packed);
    lc_drop_variable(&slice->vector);
}

static lc_pqr_keeping keeping_of(const lc_pqr_group *group, size_t index, const lc_pqr_slice *slice)
{
    const lc_pqr_binding *binding = &group->plan->projection.root.children[index];
    return binding->leaf_count && !slice->has_given_up ? group->keeping[binding->first_leaf]
                                                       : LC_PQR_UNDECODED;
}

static void restart(lc_pqr_column *column)
{
    lc_pqr_column fresh = lc_pqr_column_make(column->pages.chunk, column->pages.window_size);
    lc_pqr_column_release(column);
    *column = fresh;
}

static lc_status decode(lc_ctx *cx, lc_pqr_group *group, size_t index, uint64_t row,
                        lc_pqr_column *columns, lc_pqr_slice *slice)
{
    const lc_pqr_binding *binding = &group->plan->projection.root.children[index];
    lc_pqr_rows rows = {row - row % LC_PQR_SLICE_ROWS};
    rows.count = LC_MIN(group->rows - rows.first, (uint64_t)LC_PQR_SLICE_ROWS);
    for (size_t i = 0; i < binding->leaf_count; i++)
        lc_pqr_pages_expect(&columns[binding->first_leaf + i].pages, rows.first + rows.count);
    lc_status status = lc_pqr_assemble(cx, binding, columns, &rows, &slice->vector);
    if (status == LC_CANCELLED || status == LC_IO)
        return status;
    slice->has_given_up = status != LC_OK;
    for (size_t i = 0; status && i < binding->leaf_count; i++)
        restart(&columns[binding->first_leaf + i]);
    SCOPED_BLOCK void *block = NULL;
    size_t most = LC_MIN(room_of_a_thread(cx), (size_t)LARGEST_SLICE);
    if (!status && !lc_vector_pack(cx, slice->vector, most, &block))
        lc_product_keep(cx, cache_of(group), key_of(group, index, row), block);
    return LC_OK;
}

lc_status lc_pqr_slices_enter(lc_ctx *cx, lc_pqr_group *group, uint64_t row, lc_pqr_column *columns,
                              lc_pqr_slice *slices)
{
    for (size_t i = 0; i < group->plan->projection.root.type->field_count; i++) {
        lc_pqr_slice_release(&slices[i]);
        if (keeping_of(group, i, &slices[i]) == LC_PQR_TO_DECODE &&
            !lc_product_is_kept(cx, cache_of(group), key_of(group, i, row)))
            TRY(decode(cx, group, i, row, columns, &slices[i]));
    }
    return LC_OK;
}

lc_status lc_pqr_slice_read(lc_ctx *cx, lc_pqr_group *group, size_t index, lc_pqr_column *columns,
                            lc_pqr_slice *slice, const lc_pqr_rows *rows, lc_vector **out)
{
    uint64_t row = lc_pqr_rows_at(rows, 0);
    if (keeping_of(group, index, slice) == LC_PQR_UNDECODED)
        return LC_OK;
    if (!slice->vector && !slice->packed.block) {
        slice->packed = (lc_packed){lc_product_load(cx, cache_of(group), key_of(group, index, row)),
                                    group->plan->projection.root.children[index].type};
        if (!slice->packed.block) /* evicted meanwhile, or damaged */
            TRY(decode(cx, group, index, row, columns, slice));
    }
    size_t first = rows->first % LC_PQR_SLICE_ROWS;
    if (slice->packed.block)
        return lc_packed_take(cx, &slice->packed, first, rows->picks, rows->count, out);
    if (!slice->vector)
        return LC_OK;
    if (!rows->picks)
        return lc_vector_slice(cx, slice->vector, first, rows->count, out);
    SCOPED_BLOCK lc_vector *window = NULL;
    TRY(lc_vector_slice(cx, slice->vector, first, rows->picks[rows->count - 1] + 1, &window));
    return lc_vector_gather(cx, window, rows->picks, rows->count, out);
}
