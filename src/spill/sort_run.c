/* sort_run.c: a radix sort from the most significant byte, on eight bytes of each key at a time.
 * Keys are distinct and none is a prefix of another. */
#include "spill/sort_run.h"

enum { FEW = 24 };

typedef struct {
    uint64_t word; /* the eight bytes of the key that are being sorted on */
    lc_pick pick;
} entry;

/* Entries that agree on all bytes before `word`, which is at `depth`. */
typedef struct {
    size_t first, count, depth;
    bool loaded;
} range;

typedef struct {
    const lc_batches *batches;
    entry *entries, *spare;
    LC_LIST(range) todo;
} sorter;

static void sorter_release(sorter *self)
{
    lc_drop(self->entries);
    lc_drop(self->spare);
    lc_drop(self->todo.items);
}

static const lc_view *key_of(const sorter *self, lc_pick pick)
{
    const lc_batch *batch = &self->batches->items[pick.source];
    return &batch->columns[batch->width - 1]->views[pick.row];
}

static void load_words(const sorter *self, entry *entries, size_t count, size_t depth)
{
    for (size_t i = 0; i < count; i++)
        entries[i].word = lc_key_word(lc_view_str(key_of(self, entries[i].pick)), depth);
}

static void insertion_sort(const sorter *self, entry *entries, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        entry moved = entries[i];
        size_t at = i;
        for (; at > 0; at--) {
            const entry *before = &entries[at - 1];
            if (before->word != moved.word
                    ? before->word < moved.word
                    : lc_view_compare(key_of(self, before->pick), key_of(self, moved.pick)) < 0)
                break;
            entries[at] = *before;
        }
        entries[at] = moved;
    }
}

/* Splits a range on the first eight bits in which its words differ. */
static lc_status split(lc_ctx *cx, sorter *self, range part, uint64_t differing)
{
    entry *entries = self->entries + part.first;
    int shift = LC_MAX(56 - __builtin_clzll(differing), 0);
    size_t ends[257] = {0};
    for (size_t i = 0; i < part.count; i++)
        ends[(entries[i].word >> shift & 255) + 1]++;
    for (size_t i = 1; i < 256; i++)
        ends[i] += ends[i - 1];
    for (size_t i = 0; i < part.count; i++)
        self->spare[ends[entries[i].word >> shift & 255]++] = entries[i];
    memcpy(entries, self->spare, part.count * sizeof *entries);

    for (size_t i = 0, first = 0; i < 256; first = ends[i++]) {
        if (ends[i] - first > FEW)
            TRY(LC_PUSH(cx, &self->todo,
                        (range){part.first + first, ends[i] - first, part.depth, true}));
        else
            insertion_sort(self, entries + first, ends[i] - first);
    }
    return LC_OK;
}

static lc_status sort_range(lc_ctx *cx, sorter *self, range part)
{
    entry *entries = self->entries + part.first;
    for (;; part.loaded = false) {
        if (!part.loaded)
            load_words(self, entries, part.count, part.depth);
        uint64_t differing = 0;
        for (size_t i = 1; i < part.count; i++)
            differing |= entries[i].word ^ entries[0].word;
        size_t same = differing ? (size_t)__builtin_clzll(differing) / 8 : 8;
        /* Words that start past what all have in common, such as the high bytes of small numbers,
         * spare the small ranges a look at each key. */
        if (differing && (same < 2 || part.loaded))
            return split(cx, self, part, differing);
        if (!differing && part.depth + 8 >= key_of(self, entries[0].pick)->size)
            return LC_OK;
        part.depth += same;
    }
}

lc_status lc_sort_batches(lc_ctx *cx, const lc_batches *batches, size_t rows, lc_pick **order)
{
    SCOPED(sorter) self = {batches};
    TRY(LC_ALLOC(cx, rows, &self.entries));
    TRY(LC_ALLOC(cx, rows, &self.spare));
    size_t at = 0;
    for (uint32_t source = 0; source < batches->count; source++)
        for (uint32_t row = 0; row < batches->items[source].rows; row++)
            self.entries[at++].pick = (lc_pick){source, row};
    if (rows > 1)
        TRY(LC_PUSH(cx, &self.todo, (range){0, rows}));
    while (self.todo.count)
        TRY(sort_range(cx, &self, self.todo.items[--self.todo.count]));

    *order = (lc_pick *)LC_MOVE(&self.spare);
    for (size_t i = 0; i < rows; i++)
        (*order)[i] = self.entries[i].pick;
    return LC_OK;
}

static lc_status pick_columns(lc_ctx *cx, const lc_batches *batches, size_t width,
                              const lc_pick *picks, size_t count, bool consumes, lc_batch *out)
{
    SCOPED(lc_batch) picked = {0};
    SCOPED_BLOCK lc_vector **sources = NULL;
    TRY(lc_batch_make(cx, width, count, &picked));
    TRY(LC_ALLOC(cx, batches->count, &sources));
    for (size_t column = 0; column < width; column++) {
        for (size_t i = 0; i < batches->count; i++)
            sources[i] = batches->items[i].columns[column];
        TRY(lc_vector_interleave(cx, sources[0]->type, sources, batches->count, picks, count,
                                 &picked.columns[column]));
        for (size_t i = 0; consumes && i < batches->count; i++)
            lc_drop_variable(&batches->items[i].columns[column]);
    }
    *out = lc_batch_move(&picked);
    return LC_OK;
}

lc_status lc_batches_pick(lc_ctx *cx, const lc_batches *batches, size_t width, const lc_pick *picks,
                          size_t count, lc_batch *out)
{
    return pick_columns(cx, batches, width, picks, count, false, out);
}

lc_status lc_batches_reorder(lc_ctx *cx, lc_batches *batches, const lc_pick *picks, size_t count,
                             lc_batch *out)
{
    lc_status status = pick_columns(cx, batches, batches->items->width, picks, count, true, out);
    lc_batches_release(batches);
    return status;
}
