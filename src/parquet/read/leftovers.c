/* leftovers.c: reads a chunk's codes until it has met every entry of the dictionary. */
#include "parquet/read/leftovers.h"

#include "parquet/read/moves.h"
#include "parquet/read/pages.h"
#include "parquet/read/runs.h"

enum { WINDOW = 256 << 10 };

typedef struct {
    lc_pqr_pages pages;
    bool *is_used; /* for each entry; NULL until the dictionary has been read */
    size_t entries, unused;
} census;

static void census_release(census *self)
{
    lc_pqr_pages_release(&self->pages);
    lc_drop(self->is_used);
}

static lc_status count_entries(lc_ctx *cx, census *self)
{
    SCOPED(lc_pqr_page) dictionary = {0};
    if (self->is_used)
        return LC_OK;
    TRY(lc_pqr_pages_load_dictionary(cx, &self->pages, &dictionary));
    self->entries = self->unused = dictionary.count;
    return LC_ALLOC_ZEROED(cx, self->entries + 1, &self->is_used);
}

/* Those that are not NULL. The bits that fill up a page's last run are no codes. */
static size_t count_values(const lc_pqr_page *page, uint8_t defined)
{
    uint8_t levels[LC_PQR_STEP + LC_PADDING];
    size_t values = 0;
    if (!defined)
        return page->count;
    lc_pqr_runs runs =
        lc_pqr_runs_make(page->definitions.data, page->definitions.size, lc_pq_bits_for(defined));
    for (size_t at = 0; at < page->count; at += LC_PQR_STEP) {
        size_t step = LC_MIN(page->count - at, (size_t)LC_PQR_STEP);
        values +=
            lc_pqr_count_at_least(levels, lc_pqr_runs_read_bytes(&runs, step, levels), defined);
    }
    return values;
}

static lc_status mark_codes(lc_ctx *cx, census *self, const lc_pqr_page *page)
{
    uint32_t codes[LC_PQR_STEP + LC_PADDING / sizeof(uint32_t)];
    size_t left = count_values(page, self->pages.chunk->leaf->node->defined);
    if (!left)
        return LC_OK;
    TRY(count_entries(cx, self));
    if (!page->values.size || page->values.data[0] > 32)
        return LC_PQR_DAMAGED(cx, "a page is damaged: its codes have no width");
    lc_pqr_runs runs =
        lc_pqr_runs_make(page->values.data + 1, page->values.size - 1, page->values.data[0]);
    for (size_t step; left && self->unused; left -= step) {
        step = LC_MIN(left, (size_t)LC_PQR_STEP);
        if (!lc_pqr_runs_read(&runs, step, codes) || !lc_pqr_all_below(codes, step, self->entries))
            return LC_PQR_DAMAGED(cx, "a page is damaged: its codes do not fit its dictionary");
        for (size_t i = 0; i < step; i++) {
            self->unused -= !self->is_used[codes[i]];
            self->is_used[codes[i]] = true;
        }
    }
    return LC_OK;
}

static lc_status search_chunk(lc_ctx *cx, lc_pqr_chunk_state *chunk, bool *found)
{
    const lc_pq_column_meta *meta = &chunk->entry->meta;
    SCOPED(census) self = {lc_pqr_pages_make(chunk, WINDOW)};
    bool may_have_codes = lc_pq_names_dictionary(meta);
    if (may_have_codes)
        TRY(count_entries(cx, &self));
    for (size_t i = 0; i < meta->encodings.count; i++)
        may_have_codes |= lc_pq_is_coded(meta->encodings.items[i]);
    for (int64_t left = meta->num_values;
         may_have_codes && left > 0 && (self.unused || !self.is_used);) {
        SCOPED(lc_pqr_page) page = {0};
        size_t count;
        TRY(lc_check_cancel(cx));
        TRY(lc_pqr_pages_next(cx, &self.pages, &count));
        TRY(lc_pqr_pages_load(cx, &self.pages, NULL, &page));
        if (lc_pq_is_coded(page.encoding))
            TRY(mark_codes(cx, &self, &page));
        left -= (int64_t)count;
    }
    *found = self.unused > 0;
    return LC_OK;
}

static lc_status search_node(lc_ctx *cx, const lc_pqr_file *file, const lc_pqr_node *node,
                             bool *found)
{
    const lc_pq_footer *footer = &file->base.footer;
    for (size_t i = 0; !node->is_leaf && !*found && i < node->child_count; i++)
        TRY(search_node(cx, file, &node->children[i], found));
    for (size_t i = 0; node->is_leaf && !*found && i < footer->row_groups.count; i++) {
        const lc_pq_row_group *group = &footer->row_groups.items[i];
        lc_pqr_leaf leaf = {node};
        lc_pqr_chunk_state chunk;
        if (!group->num_rows && !group->columns.items[node->column].meta.total_compressed_size)
            continue;
        TRY(lc_pqr_chunk_init(cx, file, &leaf, group, &chunk));
        TRY(search_chunk(cx, &chunk, found));
    }
    return LC_OK;
}

lc_status lc_parquet_has_leftovers(lc_ctx *cx, const lc_parquet_file *file, bool *out)
{
    const lc_pqr_file *inside = (const lc_pqr_file *)file;
    *out = false;
    TRY_CTX(cx, search_node(cx, inside, &inside->root, out), "reading \"%s\"",
            file->input->location);
    return LC_OK;
}
