/* store.c: conveniences over any store. */
#include "store/store.h"

#include <stdlib.h>

static int compare_entries(const void *a, const void *b)
{
    return strcmp(((const lc_entry *)a)->name, ((const lc_entry *)b)->name);
}

void lc_entries_sort(lc_entries *entries, size_t first)
{
    if (entries->count > first)
        qsort(entries->items + first, entries->count - first, sizeof(lc_entry), compare_entries);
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
