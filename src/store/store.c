/* store.c: conveniences over any store. */
#include "store/store.h"

#include <stdlib.h>
#include <xxhash.h>

#include "store/errors.h"

static int compare_entries(const void *a, const void *b)
{
    return strcmp(((const lc_entry *)a)->name, ((const lc_entry *)b)->name);
}

void lc_entries_sort(lc_entries *entries, size_t first)
{
    if (entries->count > first)
        qsort(entries->items + first, entries->count - first, sizeof(lc_entry), compare_entries);
}

void lc_entries_drop_repeats(lc_entries *entries, size_t first)
{
    size_t kept = first;
    for (size_t i = first; i < entries->count; i++)
        if (kept == first || strcmp(entries->items[kept - 1].name, entries->items[i].name) != 0)
            entries->items[kept++] = entries->items[i];
    entries->count = kept;
}

size_t lc_range_copy_overlap(const lc_range *from, const lc_range *to)
{
    uint64_t start = LC_MAX(from->offset, to->offset);
    uint64_t end = LC_MIN(from->offset + from->size, to->offset + to->size);
    if (start >= end)
        return 0;
    memcpy((char *)to->into + (start - to->offset), (char *)from->into + (start - from->offset),
           end - start);
    return end - start;
}

lc_status lc_input_check_range(lc_ctx *cx, const lc_input *input, const lc_range *range)
{
    if (range->offset <= input->size && range->size <= input->size - range->offset)
        return LC_OK;
    return LC_FAIL(cx, FILE_TRUNCATED, "\"%s\" ends before byte %llu", input->location,
                   (unsigned long long)(range->offset + range->size));
}

lc_status lc_input_read(lc_ctx *cx, lc_input *input, uint64_t offset, size_t size, void *into)
{
    return input->read(cx, input, &(lc_range){offset, size, into}, 1);
}

lc_status lc_output_write(lc_ctx *cx, lc_output *output, lc_str bytes)
{
    return output->write(cx, output, &bytes, 1);
}

lc_status lc_store_get(lc_ctx *cx, lc_store *store, const char *location, char **block,
                       size_t *size)
{
    SCOPED_BLOCK lc_input *input = NULL;
    SCOPED_BLOCK char *contents = NULL;
    TRY(store->open(cx, store, location, &input));
    TRY(LC_ALLOC(cx, input->size + 1, &contents));
    TRY(lc_input_read(cx, input, 0, input->size, contents));
    contents[input->size] = '\0';
    *size = input->size;
    *block = LC_MOVE(&contents);
    return LC_OK;
}

lc_status lc_store_put(lc_ctx *cx, lc_store *store, const char *location, lc_str contents)
{
    SCOPED_BLOCK lc_output *output = NULL;
    TRY(store->create(cx, store, location, LC_CREATE_REPLACE, &output));
    TRY(lc_output_write(cx, output, contents));
    return output->finish(cx, output);
}

lc_status lc_store_put_hint(lc_ctx *cx, lc_store *store, const char *location, lc_str contents)
{
    return (store->put_hint ? store->put_hint : store->put_if_absent)(cx, store, location,
                                                                      contents);
}

lc_status lc_store_open_ahead(lc_ctx *cx, lc_store *store, const char *location,
                              const lc_entry *known, lc_input **out)
{
    *out = NULL;
    return store->open_ahead ? store->open_ahead(cx, store, location, known, out) : LC_OK;
}

lc_status lc_store_open_started(lc_ctx *cx, lc_store *store, const char *location,
                                lc_input *started, lc_input **out)
{
    lc_status status = started && started->await ? started->await(cx, started) : LC_OK;
    if (!started || (status && LC_FAILED_WITH(cx, STORE_OBJECT_CHANGED)))
        return store->open(cx, store, location, out);
    TRY(status);
    *out = lc_retain(started);
    return LC_OK;
}

lc_status lc_store_open_known(lc_ctx *cx, lc_store *store, const char *location,
                              const lc_entry *known, lc_input **out)
{
    SCOPED_BLOCK lc_input *started = NULL;
    TRY(lc_store_open_ahead(cx, store, location, known, &started));
    return lc_store_open_started(cx, store, location, started, out);
}

lc_status lc_store_open_listed(lc_ctx *cx, lc_store *store, const lc_entries *entries, size_t index,
                               lc_input **out)
{
    enum { STEP = 16, MEMORY_FOR_A_STEP = 384 << 20 };
    const lc_entry *entry = &entries->items[index];
    if (!entry->tag)
        return store->open(cx, store, entry->name, out);
    size_t steps = LC_MIN(lc_memory_limit(cx->runtime->memory) / MEMORY_FOR_A_STEP, 4);
    for (size_t i = index; index % STEP == 0 && i < LC_MIN(index + steps * STEP, entries->count);
         i++) {
        SCOPED_BLOCK lc_input *later = NULL;
        if (entries->items[i].tag)
            TRY(lc_store_open_ahead(cx, store, entries->items[i].name, &entries->items[i], &later));
    }
    return lc_store_open_known(cx, store, entry->name, entry, out);
}

lc_status lc_store_identify(lc_ctx *cx, lc_store *store, const char *location, lc_access *out)
{
    *out = (lc_access){0};
    return store->identify ? store->identify(cx, store, location, out) : LC_OK;
}

uint64_t lc_tag_of(lc_str etag)
{
    if (etag.size >= 2 && etag.data[0] == '"' && etag.data[etag.size - 1] == '"')
        etag = (lc_str){etag.data + 1, etag.size - 2};
    return etag.size ? XXH64(etag.data, etag.size, 0) | 1 : 0;
}
