#include "parquet/read/prune.h"

#include <stdlib.h>

#include "parquet/read/decoded.h"
#include "parquet/read/probe.h"
#include "parquet/read/statistics.h"

/* The row groups of a file; or else stretches of one, within which no consulted page ends. */
typedef struct {
    lc_zones base;
    lc_pqr_plan *plan;
    lc_pqr_group *group;
    const uint64_t *starts; /* of the stretches; NULL for the whole row group */
} zones;

/* NULL for a path that leads into a list or a variant. A missing field stands for all inside it. */
static const lc_pqr_binding *follow(const lc_pqr_plan *plan, lc_field_path path)
{
    const lc_pqr_binding *binding = &plan->projection.root;
    for (size_t i = 0; i < path.depth && binding->node; i++) {
        if (binding->type->kind != LC_STRUCT || path.steps[i] >= binding->type->field_count)
            return NULL;
        binding = &binding->children[path.steps[i]];
    }
    return binding;
}

static lc_status everywhere(lc_ctx *cx, size_t count, lc_vector **out)
{
    TRY(lc_vector_make(cx, LC_TYPE(LC_BOOLEAN), count, out));
    memset((*out)->bools, 1, count);
    return LC_OK;
}

static lc_status describe_pages(lc_ctx *cx, lc_arena *scratch, const zones *z,
                                const lc_pqr_chunk_state *chunk, lc_pqr_facts *facts)
{
    lc_pq_column_index index;
    bool found;
    TRY(lc_pqr_fetch_index(cx, chunk->file, scratch, chunk->entry, LC_PQ_COLUMN_INDEX, &index,
                           &found));
    size_t pages = chunk->location_count;
    if (!found || pages == 0 || index.null_pages.count != pages ||
        index.min_values.count != pages || index.max_values.count != pages)
        return LC_OK;
    for (size_t i = 0; i < z->base.count; i++)
        facts[i] = lc_pqr_page_facts(chunk, &index, lc_pqr_chunk_page_of(chunk, z->starts[i]));
    return LC_OK;
}

static lc_status leaf_bounds(lc_ctx *cx, const zones *z, size_t number, lc_bounds *out)
{
    const lc_pqr_file *file = z->plan->file;
    const lc_pqr_leaf *leaf = &z->plan->projection.leaves.items[number];
    SCOPED(lc_arena) scratch = {0};
    lc_pqr_facts *facts;
    TRY(LC_NEW(cx, &scratch, z->base.count, &facts));
    for (size_t i = 0; i < z->base.count; i++)
        facts[i] = lc_pqr_chunk_facts(
            file, leaf->node, z->group ? z->group->entry : &file->base.footer.row_groups.items[i]);
    if (z->starts)
        TRY(describe_pages(cx, &scratch, z, &z->group->chunks[number], facts));
    if (!z->group)
        z->plan->is_consulted[number] = true;
    return lc_pqr_bounds_make(cx, leaf, facts, z->base.count, out);
}

static lc_status bounds(lc_ctx *cx, lc_zones *base, lc_field_path path, lc_bounds *out)
{
    zones *z = (zones *)base;
    const lc_pqr_binding *binding = follow(z->plan, path);
    if (!binding)
        return LC_OK;
    if (!binding->node)
        return everywhere(cx, base->count, &out->all_nulls);
    if (!binding->node->is_leaf)
        return LC_OK;
    SCOPED(lc_bounds) made = {0};
    TRY(leaf_bounds(cx, z, binding->first_leaf, &made));
    *out = made;
    made = (lc_bounds){0};
    return LC_OK;
}

static lc_status probe(lc_ctx *cx, lc_zones *base, lc_field_path path, const lc_vector *values,
                       uint8_t *keep)
{
    zones *z = (zones *)base;
    const lc_pqr_binding *binding = follow(z->plan, path);
    if (!keep[0] || !binding || !binding->node || !binding->node->is_leaf)
        return LC_OK;
    /* Its values are at hand, and its dictionary page is not. */
    if (z->group->keeping[binding->first_leaf] == LC_PQR_DECODED)
        return LC_OK;
    bool may_hold;
    TRY_CTX(cx, lc_pqr_probe(cx, &z->group->chunks[binding->first_leaf], values, &may_hold),
            "column \"%s\"", lc_pqr_node_path(cx, binding->node).text);
    keep[0] = may_hold;
    return LC_OK;
}

static lc_status ask(lc_ctx *cx, zones *z, uint8_t *keep)
{
    const lc_parquet_filter *filter = &z->plan->request.filter;
    return filter->prune(cx, filter->state, &z->base, keep);
}

lc_status lc_pqr_prune_groups(lc_ctx *cx, lc_pqr_plan *plan, uint8_t *keep)
{
    zones z = {{plan->file->base.footer.row_groups.count, bounds}, plan};
    return z.base.count ? ask(cx, &z, keep) : LC_OK;
}

/* ---- Within a row group ---- */

typedef LC_LIST(uint64_t) row_list;

static int compare_rows(const void *a, const void *b)
{
    uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;
    return (x > y) - (x < y);
}

/* Each row at which a page of a consulted column starts, in order. */
static lc_status find_starts(lc_ctx *cx, lc_arena *scratch, lc_pqr_group *group, row_list *starts)
{
    TRY(LC_ARENA_PUSH(cx, scratch, starts, 0));
    for (size_t i = 0; i < group->plan->projection.leaves.count; i++) {
        lc_pqr_chunk_state *chunk = &group->chunks[i];
        if (!group->plan->is_consulted[i] || chunk->entry->column_index_length == 0)
            continue;
        TRY(lc_pqr_chunk_locate(cx, &group->arena, chunk, false));
        for (size_t page = 1; page < chunk->location_count; page++)
            TRY(LC_ARENA_PUSH(cx, scratch, starts,
                              (uint64_t)chunk->locations[page].first_row_index));
    }
    qsort(starts->items, starts->count, sizeof *starts->items, compare_rows);
    size_t distinct = 1;
    for (size_t i = 1; i < starts->count; i++)
        if (starts->items[i] != starts->items[distinct - 1])
            starts->items[distinct++] = starts->items[i];
    starts->count = distinct;
    return LC_OK;
}

lc_status lc_pqr_prune_rows(lc_ctx *cx, lc_pqr_group *group)
{
    uint8_t whole = 1, *keep;
    TRY(ask(cx, &(zones){{1, bounds, probe}, group->plan, group}, &whole));
    if (!whole)
        return LC_OK;
    SCOPED(lc_arena) scratch = {0};
    row_list starts = {0};
    TRY(find_starts(cx, &scratch, group, &starts));
    TRY(LC_NEW(cx, &scratch, starts.count, &keep));
    memset(keep, 1, starts.count);
    if (starts.count > 1)
        TRY(ask(cx, &(zones){{starts.count, bounds}, group->plan, group, starts.items}, keep));
    for (size_t i = 0; i < starts.count; i++) {
        lc_pqr_span span = {starts.items[i],
                            i + 1 < starts.count ? starts.items[i + 1] : group->rows};
        if (keep[i] && i > 0 && keep[i - 1])
            group->spans.items[group->spans.count - 1].end = span.end;
        else if (keep[i])
            TRY(LC_ARENA_PUSH(cx, &group->arena, &group->spans, span));
    }
    return LC_OK;
}
