#include "parquet/read/group.h"

#include "parquet/read/decoded.h"
#include "parquet/read/prune.h"

static void group_destroy(void *object)
{
    lc_pqr_group *group = object;
    for (size_t i = 0; group->chunks && i < group->plan->projection.leaves.count; i++)
        lc_drop(atomic_load(&group->chunks[i].dictionary));
    lc_drop(group->fetched);
    lc_drop(group->fetched_to_decode);
    lc_arena_release(&group->arena);
    lc_drop(group->plan);
    pthread_mutex_destroy(&group->lock);
}

lc_status lc_pqr_group_make(lc_ctx *cx, lc_pqr_plan *plan, const lc_pq_row_group *entry,
                            uint64_t first_row, size_t morsels, lc_pqr_group **out)
{
    SCOPED_BLOCK lc_pqr_group *group = NULL;
    TRY(LC_ALLOC_OBJECT(cx, group_destroy, &group));
    *group = (lc_pqr_group){
        lc_retain(plan),      entry, first_row, (uint64_t)entry->num_rows, .is_split = morsels > 1,
        .unfinished = morsels};
    pthread_mutex_init(&group->lock, NULL);
    TRY(LC_NEW(cx, &group->arena, plan->projection.leaves.count, &group->chunks));
    TRY(LC_NEW(cx, &group->arena, plan->projection.leaves.count, &group->keeping));
    for (size_t i = 0; i < plan->projection.leaves.count; i++) {
        const lc_pqr_leaf *leaf = &plan->projection.leaves.items[i];
        TRY_CTX(cx, lc_pqr_chunk_init(cx, plan->file, leaf, entry, &group->chunks[i]),
                "column \"%s\"", lc_pqr_node_path(cx, leaf->node).text);
    }
    if (plan->recipes)
        lc_pqr_decoded_survey(cx, group, false);
    *out = LC_MOVE(&group);
    return LC_OK;
}

/* A chunk that is to be decoded has its index read through the cache, and its pages past it. */
static lc_status locate(lc_ctx *cx, lc_pqr_group *group, size_t leaf, bool may_jump)
{
    lc_pqr_chunk_state *chunk = &group->chunks[leaf];
    lc_pqr_keeping keeping = group->keeping[leaf];
    if (may_jump && keeping == LC_PQR_TO_DECODE)
        TRY(lc_pqr_chunk_locate(cx, &group->arena, chunk, false));
    if (keeping != LC_PQR_UNDECODED)
        chunk->file = &group->plan->uncached_file;
    return may_jump && keeping != LC_PQR_DECODED
               ? lc_pqr_chunk_locate(cx, &group->arena, chunk, group->is_split)
               : LC_OK;
}

static lc_status prepare(lc_ctx *cx, lc_pqr_group *group)
{
    const lc_parquet_request *request = &group->plan->request;
    group->spans.count = 0;
    if (request->filter.prune)
        TRY(lc_pqr_prune_rows(cx, group));
    else
        TRY(LC_ARENA_PUSH(cx, &group->arena, &group->spans, (lc_pqr_span){0, group->rows}));
    const lc_pqr_span *spans = group->spans.items;
    bool may_jump =
        group->spans.count > 0 && (group->is_split || request->filter.test || request->marks.bits ||
                                   spans[0].end - spans[0].first < group->rows);
    if (group->plan->recipes && request->filter.prune)
        lc_pqr_decoded_survey(cx, group, true);
    for (size_t i = 0; i < group->plan->projection.leaves.count; i++)
        TRY(locate(cx, group, i, may_jump));
    return LC_OK;
}

lc_status lc_pqr_group_prepare(lc_ctx *cx, lc_pqr_group *group)
{
    pthread_mutex_lock(&group->lock);
    lc_status status = group->is_prepared ? LC_OK : prepare(cx, group);
    group->is_prepared = status == LC_OK;
    pthread_mutex_unlock(&group->lock);
    return status;
}

/* ---- Fetching ahead ---- */

/* Below this, fetching whole chunks is quicker than waiting for their indexes. */
enum { WORTH_PRUNING = 4 << 20 };

typedef LC_LIST(lc_range) range_list;

static uint64_t page_start(const lc_pqr_chunk_state *chunk, size_t page)
{
    return page < chunk->location_count ? (uint64_t)chunk->locations[page].offset : chunk->end;
}

static lc_status add_ranges(lc_ctx *cx, const lc_pqr_group *group, size_t leaf, lc_arena *arena,
                            range_list *out)
{
    const lc_pqr_chunk_state *chunk = &group->chunks[leaf];
    uint64_t unit = group->keeping[leaf] == LC_PQR_TO_DECODE ? LC_PQR_SLICE_ROWS : 1;
    if (group->is_prepared && !group->spans.count)
        return LC_OK;
    /* The dictionary; or everything, where the pages' places are not known. */
    TRY(LC_ARENA_PUSH(cx, arena, out,
                      (lc_range){chunk->start, page_start(chunk, 0) - chunk->start}));
    for (size_t i = 0, next = 0; chunk->location_count && i < group->spans.count; i++) {
        lc_pqr_span span = group->spans.items[i];
        span.first -= span.first % unit;
        span.end = LC_MIN((span.end + unit - 1) / unit * unit, group->rows);
        uint64_t from = page_start(chunk, LC_MAX(lc_pqr_chunk_page_of(chunk, span.first), next));
        next = lc_pqr_chunk_page_of(chunk, span.end - 1) + 1;
        TRY(LC_ARENA_PUSH(cx, arena, out, (lc_range){from, page_start(chunk, next) - from}));
    }
    return LC_OK;
}

static lc_status prefetch(lc_ctx *cx, lc_pqr_group *group, lc_pqr_keeping keeping, lc_input *input,
                          void **hold)
{
    const lc_pqr_plan *plan = group->plan;
    SCOPED(lc_arena) arena = {0};
    range_list ranges = {0};
    for (size_t i = 0; i < plan->projection.leaves.count; i++)
        if (group->keeping[i] == keeping)
            TRY(add_ranges(cx, group, i, &arena, &ranges));
    for (size_t i = 0; plan->request.bytes_ahead && i < ranges.count; i++)
        *plan->request.bytes_ahead += ranges.items[i].size;
    return ranges.count ? input->prefetch(cx, input, ranges.items, ranges.count, hold) : LC_OK;
}

lc_status lc_pqr_group_prefetch(lc_ctx *cx, lc_pqr_group *group)
{
    const lc_pqr_plan *plan = group->plan;
    lc_input *input = plan->file->base.input;
    uint64_t whole = 0;
    if (!input->prefetch)
        return LC_OK;
    for (size_t i = 0; i < plan->projection.leaves.count; i++)
        if (group->keeping[i] != LC_PQR_DECODED)
            whole += group->chunks[i].end - group->chunks[i].start;
    /* Of a group of several slices, the cache may have just those that pruning leaves. */
    bool may_be_kept = whole && plan->recipes && group->rows > LC_PQR_SLICE_ROWS;
    if (plan->request.filter.prune && (whole > WORTH_PRUNING || may_be_kept))
        TRY(lc_pqr_group_prepare(cx, group));
    TRY(prefetch(cx, group, LC_PQR_UNDECODED, input, &group->fetched));
    return prefetch(cx, group, LC_PQR_TO_DECODE, plan->uncached_file.base.input,
                    &group->fetched_to_decode);
}

/* ---- Counting ---- */

/* 0 if the footer does not say. */
static uint64_t data_pages(const lc_pq_column_meta *meta)
{
    uint64_t pages = 0;
    for (size_t i = 0; i < meta->encoding_stats.count; i++) {
        const lc_pq_encoding_stats *stats = &meta->encoding_stats.items[i];
        if (stats->page_type == LC_PQ_DATA_PAGE || stats->page_type == LC_PQ_DATA_PAGE_V2)
            pages += (uint32_t)stats->count;
    }
    return pages;
}

void lc_pqr_count_skipped(const lc_pqr_plan *plan, const lc_pq_row_group *entry)
{
    lc_parquet_counters *counters = plan->request.counters;
    if (!counters)
        return;
    counters->row_groups_skipped++;
    for (size_t i = 0; i < plan->projection.leaves.count; i++) {
        const lc_pq_chunk *chunk =
            &entry->columns.items[plan->projection.leaves.items[i].node->column];
        counters->pages_skipped += data_pages(&chunk->meta);
        counters->bytes_skipped += (uint64_t)chunk->meta.total_compressed_size;
    }
}

static void count_chunk(lc_parquet_counters *counters, lc_pqr_chunk_state *chunk)
{
    const lc_pq_column_meta *meta = &chunk->entry->meta;
    uint64_t pages = chunk->locations ? chunk->location_count : data_pages(meta);
    uint64_t bytes = (uint64_t)meta->total_compressed_size;
    uint64_t pages_read = chunk->pages_read, bytes_read = chunk->bytes_read;
    /* What two morsels share, both have counted; and the tail came with the footer. */
    pages_read = pages ? LC_MIN(pages_read, pages) : pages_read;
    bytes_read = pages_read && !bytes_read ? bytes : LC_MIN(bytes_read, bytes);
    counters->pages_read += pages_read;
    counters->pages_skipped += pages ? pages - pages_read : 0;
    counters->bytes_read += bytes_read;
    counters->bytes_skipped += bytes - bytes_read;
}

void lc_pqr_group_finish(lc_pqr_group *group)
{
    lc_parquet_counters *counters = group->plan->request.counters;
    if (!counters || atomic_fetch_sub(&group->unfinished, 1) > 1)
        return;
    ++*(group->spans.count ? &counters->row_groups_read : &counters->row_groups_skipped);
    for (size_t i = 0; i < group->plan->projection.leaves.count; i++)
        if (group->keeping[i] != LC_PQR_DECODED || !group->spans.count)
            count_chunk(counters, &group->chunks[i]);
}

void lc_pqr_report_rows(lc_ctx *cx, const lc_pqr_plan *plan, uint64_t first, uint64_t end)
{
    const lc_parquet_file *file = &plan->file->base;
    lc_u128 size = file->input->size;
    if (plan->request.reports_progress && file->rows > 0)
        lc_progress_advance(cx, (uint64_t)(size * end / file->rows - size * first / file->rows));
}
