#include "store/net/piece.h"

#include "base/number.h"

enum { RANGE_NOT_SATISFIABLE = 416 };

/* ---- Lists ---- */

void lc_pieces_release(lc_pieces *list)
{
    for (size_t i = 0; i < list->count; i++)
        lc_drop(list->items[i]);
    lc_drop(list->items);
}

lc_status lc_pieces_add(lc_ctx *cx, lc_pieces *list, lc_piece *added)
{
    TRY(LC_RESERVE(cx, list, 1));
    list->items[list->count++] = lc_retain(added);
    return LC_OK;
}

void lc_pieces_drop_first(lc_pieces *list)
{
    lc_drop(list->items[0]);
    memmove(list->items, list->items + 1, --list->count * sizeof(lc_piece *));
}

/* ---- Asking ---- */

static void destroy_piece(void *block)
{
    lc_piece *self = block;
    lc_drop(self->request);
    pthread_mutex_destroy(&self->lock);
}

lc_status lc_piece_start(lc_ctx *cx, lc_bucket *bucket, const lc_input *object, lc_range range,
                         bool is_background, lc_piece **out)
{
    TRY(LC_ALLOC_OBJECT(cx, destroy_piece, out));
    lc_piece *self = *out;
    pthread_mutex_init(&self->lock, NULL);
    self->offset = range.offset;
    self->size = range.size;
    TRY(bucket->service->ask_range(cx, bucket, object->location, range.offset, range.size,
                                   &self->request));
    self->request->also_fine = RANGE_NOT_SATISFIABLE;
    self->request->is_background = is_background;
    if (object->size)
        lc_bytes_room(&self->request->reply, range.size);
    TRY(lc_bytes_check(cx, &self->request->reply));
    return lc_bucket_send(cx, bucket, self->request);
}

/* ---- Taking the reply ---- */

static lc_status fail_changed(lc_ctx *cx, const lc_input *object)
{
    return LC_FAIL(cx, STORE_OBJECT_CHANGED, "\"%s\" was replaced while it was being read",
                   object->location);
}

/* Where in the object the reply's body starts; -1 if it does not say. A server may ignore the range
 * and send everything. */
static int64_t start_of_reply(const lc_request *request)
{
    lc_str range = lc_reply_header(request, "content-range");
    const char *dash = memchr(range.data, '-', range.size);
    size_t skipped = strlen("bytes ");
    int64_t start = 0;
    if (request->status == 206 &&
        (!dash || !lc_str_starts_with(range, "bytes ") ||
         !lc_parse_int64((lc_str){range.data + skipped, (size_t)(dash - range.data) - skipped},
                         &start)))
        return -1;
    return start;
}

static lc_status accept_reply(lc_ctx *cx, const lc_bucket *bucket, const lc_input *object,
                              lc_piece *self)
{
    const lc_request *request = self->request;
    bool is_bare = bucket->service->has_bare_ranges;
    lc_entry entry = {.size = object->size, .tag = object->tag};
    if (request->status == RANGE_NOT_SATISFIABLE)
        return fail_changed(cx, object);
    if (!is_bare && !lc_reply_describe(bucket, request, &entry))
        return lc_reply_fail(cx, request, "gives no size");
    if (entry.size != object->size || (object->tag && entry.tag && entry.tag != object->tag))
        return fail_changed(cx, object);
    uint64_t start = is_bare ? self->offset : (uint64_t)start_of_reply(request);
    if (start > self->offset || start + request->reply.size < self->offset + self->size)
        return is_bare ? fail_changed(cx, object)
                       : lc_reply_fail(cx, request, "has other bytes than were asked for");
    self->tag = entry.tag;
    self->data = request->reply.size ? request->reply.data + (self->offset - start) : "";
    return LC_OK;
}

lc_status lc_piece_await(lc_ctx *cx, lc_bucket *bucket, const lc_input *object, lc_piece *piece)
{
    if (piece->data)
        return LC_OK;
    while (pthread_mutex_trylock(&piece->lock) != 0) { /* another thread is waiting for it */
        TRY(lc_client_pause(cx, bucket->client, piece->request));
        if (piece->data)
            return LC_OK;
    }
    lc_status status = LC_OK;
    if (!piece->data)
        status =
            lc_bucket_await(cx, bucket, piece->request) ?: accept_reply(cx, bucket, object, piece);
    piece->has_failed = status && status != LC_CANCELLED;
    pthread_mutex_unlock(&piece->lock);
    return status;
}

/* The first range tells the size too, unless the object is empty or the server does not say. */
lc_status lc_piece_await_opening(lc_ctx *cx, lc_bucket *bucket, lc_input *object, lc_piece *piece)
{
    lc_request *request = piece->request;
    lc_entry entry;
    if (piece->data)
        return LC_OK;
    TRY(lc_bucket_await(cx, bucket, request));
    if (request->status == RANGE_NOT_SATISFIABLE || !lc_reply_describe(bucket, request, &entry) ||
        entry.is_folder)
        return fail_changed(cx, object);
    lc_input_describe(object, &entry);
    piece->size = request->reply.size;
    return accept_reply(cx, bucket, object, piece);
}

bool lc_piece_is_lost(lc_piece *piece)
{
    /* Whoever holds the lock is waiting for it, and will see to a failure. */
    if (piece->data || pthread_mutex_trylock(&piece->lock) != 0)
        return false;
    const lc_request *request = piece->request;
    bool is_lost = piece->has_failed || (request->is_done && request->status / 100 != 2);
    pthread_mutex_unlock(&piece->lock);
    return is_lost;
}
