/* recent.c: remembers the first request of objects that were opened by their tag.
 *
 * A statement opens each file of the log several times, and the next statement again. The tag comes
 * from a fresh listing, so what is remembered under it cannot be stale.
 */
#include "base/hash.h"
#include "store/net/remote.h"

enum { SLOTS = 4096, MOST_BYTES = 64 << 20, BYTES_OF_AN_INPUT = 8 << 10 };

typedef struct {
    uint64_t key, tag;
    lc_input *input;
    size_t bytes;
} slot;

/* A ring, from which the oldest go first. */
struct lc_recent {
    pthread_mutex_t lock;
    slot *slots; /* made at first need */
    size_t first, count, bytes;
};

static void forget_oldest(lc_recent *self)
{
    slot *oldest = &self->slots[self->first];
    self->bytes -= oldest->bytes;
    lc_drop(oldest->input);
    self->first = (self->first + 1) % SLOTS;
    self->count--;
}

static void destroy_recent(void *block)
{
    lc_recent *self = block;
    while (self->count)
        forget_oldest(self);
    lc_drop(self->slots);
    pthread_mutex_destroy(&self->lock);
}

lc_status lc_recent_open(lc_ctx *cx, lc_recent **out)
{
    TRY(LC_ALLOC_OBJECT(cx, destroy_recent, out));
    pthread_mutex_init(&(*out)->lock, NULL);
    return LC_OK;
}

static lc_input *recall(lc_recent *self, slot wanted, const char *location)
{
    lc_input *found = NULL;
    pthread_mutex_lock(&self->lock);
    for (size_t i = self->count; !found && i-- > 0;) {
        const slot *at = &self->slots[(self->first + i) % SLOTS];
        if (at->key == wanted.key && at->tag == wanted.tag &&
            strcmp(at->input->location, location) == 0)
            found = lc_retain(at->input);
    }
    pthread_mutex_unlock(&self->lock);
    return found;
}

static lc_status remember(lc_ctx *cx, lc_recent *self, slot added)
{
    size_t most = LC_MIN(lc_memory_limit(cx->runtime->memory) / 16, (size_t)MOST_BYTES);
    pthread_mutex_lock(&self->lock);
    lc_status status = self->slots ? LC_OK : LC_ALLOC(cx, SLOTS, &self->slots);
    while (self->count == SLOTS || (self->count && self->bytes + added.bytes > most))
        forget_oldest(self);
    if (!status && added.bytes <= most) {
        lc_retain(added.input);
        self->slots[(self->first + self->count++) % SLOTS] = added;
        self->bytes += added.bytes;
    }
    pthread_mutex_unlock(&self->lock);
    return status;
}

lc_status lc_recent_open_ahead(lc_ctx *cx, lc_store *store, const char *location,
                               const lc_entry *known, lc_input **out)
{
    lc_remote *remote = (lc_remote *)store;
    slot wanted = {lc_hash_bytes(location, strlen(location)), known ? known->tag : 0};
    *out = NULL;
    /* No range of it would confirm an empty object, or tell the size that is not known. */
    if (known ? !known->size : remote->bucket->service->has_bare_ranges)
        return LC_OK;
    if (!wanted.tag || known->wants_no_bytes)
        return lc_download_start(cx, remote->bucket, location, known, out, &wanted.bytes);
    SCOPED_BLOCK lc_input *input = recall(remote->recent, wanted, location);
    if (input)
        TRY(lc_download_share(cx, input, out));
    if (*out)
        return LC_OK;
    lc_drop_variable(&input);
    TRY(lc_download_start(cx, remote->bucket, location, known, &input, &wanted.bytes));
    wanted.input = input;
    wanted.bytes += BYTES_OF_AN_INPUT;
    TRY(remember(cx, remote->recent, wanted));
    return lc_download_share(cx, input, out);
}
