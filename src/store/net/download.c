/* download.c: reads an object by range requests.
 *
 * Each request is a piece. A read is served from the pieces that the input has, and fetches the
 * gaps, all at once. An input has three kinds: the first, which opened it; those that a prefetch
 * holds; and a few loose ones, left by reads that fetched more than they needed.
 *
 * Invariant: no byte of a piece is used before its reply has shown the input's size and tag.
 */
#include <stdlib.h>

#include "base/number.h"
#include "store/location.h"
#include "store/net/remote.h"

enum {
    FIRST_BYTES = 256 << 10,  /* of an object whose size is not known */
    LAST_BYTES = 64 << 10,    /* of a large one whose size is */
    SMALL_OBJECT = 256 << 10, /* is fetched whole */
    SMALL_LOG_FILE = 4 << 20,
    WIDEST_GAP = 256 << 10, /* costs less to fetch than another request does */
    LARGEST_PIECE = 4 << 20,
    LEAST_READ = 512 << 10,
    MOST_LOOSE = 12,
    FARTHEST_AHEAD = 8, /* pieces, for a reader that goes straight on */
};

/* A block. */
typedef struct {
    uint64_t offset;
    size_t size;
    lc_request *request;
    pthread_mutex_t lock; /* guards the request, and `data` until it is set */
    _Atomic(const char *) data;
    uint64_t tag;
    atomic_bool has_failed;
} piece;
typedef LC_LIST(piece *) piece_list;

typedef struct {
    lc_input base;
    lc_bucket *bucket;
    piece *first;
    pthread_mutex_t lock; /* guards the rest */
    piece_list held, loose;
    uint64_t last_end; /* of the last read */
    size_t streak;     /* of reads that each began where the last one ended */
    char location[];
} download;

typedef struct {
    uint64_t offset, end;
} span;
typedef LC_LIST(span) span_list;

/* ---- Pieces ---- */

static void destroy_piece(void *block)
{
    piece *self = block;
    lc_drop(self->request);
    pthread_mutex_destroy(&self->lock);
}

static void piece_list_release(piece_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        lc_drop(list->items[i]);
    lc_drop(list->items);
}

static void span_list_release(span_list *list)
{
    lc_drop(list->items);
}

static lc_status add_piece(lc_ctx *cx, piece_list *list, piece *added)
{
    TRY(LC_RESERVE(cx, list, 1));
    list->items[list->count++] = lc_retain(added);
    return LC_OK;
}

static lc_status make_piece(lc_ctx *cx, download *self, span wanted, piece **out)
{
    TRY(LC_ALLOC_OBJECT(cx, destroy_piece, out));
    pthread_mutex_init(&(*out)->lock, NULL);
    (*out)->offset = wanted.offset;
    (*out)->size = (size_t)(wanted.end - wanted.offset);
    TRY(self->bucket->service->ask_range(cx, self->bucket, self->location, wanted.offset,
                                         (*out)->size, &(*out)->request));
    (*out)->request->also_fine = 416;
    return LC_OK;
}

static lc_status start_piece(lc_ctx *cx, download *self, span wanted, bool is_background,
                             piece **out)
{
    TRY(make_piece(cx, self, wanted, out));
    lc_request *request = (*out)->request;
    request->is_background = is_background;
    lc_bytes_room(&request->reply, (*out)->size);
    TRY(lc_bytes_check(cx, &request->reply));
    return lc_bucket_send(cx, self->bucket, request);
}

static lc_status fail_changed(lc_ctx *cx, const download *self)
{
    return LC_FAIL(cx, STORE_OBJECT_CHANGED, "\"%s\" was replaced while it was being read",
                   self->location);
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

static lc_status accept_reply(lc_ctx *cx, download *self, piece *part)
{
    const lc_request *request = part->request;
    lc_entry entry = {.size = self->base.size, .tag = self->base.tag};
    uint64_t start = part->offset;
    if (request->status == 416)
        return fail_changed(cx, self);
    if (!self->bucket->service->has_bare_ranges) {
        start = (uint64_t)start_of_reply(request);
        if (!lc_reply_describe(self->bucket, request, &entry))
            return lc_reply_fail(cx, request, "gives no size");
    }
    if (entry.size != self->base.size ||
        (self->base.tag && entry.tag && entry.tag != self->base.tag))
        return fail_changed(cx, self);
    if (start > part->offset || start + request->reply.size < part->offset + part->size)
        return self->bucket->service->has_bare_ranges
                   ? fail_changed(cx, self)
                   : lc_reply_fail(cx, request, "has other bytes than were asked for");
    part->tag = entry.tag;
    part->data = request->reply.size ? request->reply.data + (part->offset - start) : "";
    return LC_OK;
}

static lc_status settle(lc_ctx *cx, download *self, piece *part)
{
    if (part->data)
        return LC_OK;
    while (pthread_mutex_trylock(&part->lock) != 0) { /* another thread is waiting for it */
        TRY(lc_client_pause(cx, self->bucket->client, part->request));
        if (part->data)
            return LC_OK;
    }
    lc_status status = part->data ? LC_OK
                                  : lc_bucket_await(cx, self->bucket, part->request)
                                        ?: accept_reply(cx, self, part);
    part->has_failed = status && status != LC_CANCELLED;
    pthread_mutex_unlock(&part->lock);
    return status;
}

/* ---- Planning. The input is locked. ---- */

static bool holds(const piece *part, uint64_t offset)
{
    return part && offset >= part->offset && offset - part->offset < part->size;
}

/* The piece that holds a byte; or NULL, and then `end` is lowered to where the next one starts. */
static piece *find_piece(const download *self, uint64_t offset, uint64_t *end)
{
    size_t held = self->held.count, count = held + self->loose.count;
    for (size_t i = 0; i <= count; i++) {
        piece *part = i == count ? self->first
                      : i < held ? self->held.items[i]
                                 : self->loose.items[i - held];
        if (!part || part->has_failed)
            continue;
        if (holds(part, offset))
            return part;
        if (part->offset > offset)
            *end = LC_MIN(*end, part->offset);
    }
    return NULL;
}

static int compare_spans(const void *a, const void *b)
{
    uint64_t x = ((const span *)a)->offset, y = ((const span *)b)->offset;
    return (x > y) - (x < y);
}

/* Adds the pieces that hold parts of the ranges, and gives the gaps, with near ones merged. */
static lc_status survey(lc_ctx *cx, const download *self, const lc_range *ranges, size_t count,
                        piece_list *found, span_list *gaps)
{
    for (const lc_range *range = ranges; range < ranges + count; range++) {
        uint64_t last = LC_MIN(range->offset + range->size, self->base.size);
        for (uint64_t at = range->offset, end; at < last; at = end) {
            end = last;
            piece *part = find_piece(self, at, &end);
            end = part ? part->offset + part->size : end;
            if (!part)
                TRY(LC_PUSH(cx, gaps, (span){at, end}));
            else if (!found->count || found->items[found->count - 1] != part)
                TRY(add_piece(cx, found, part));
        }
    }
    if (!gaps->count)
        return LC_OK;
    qsort(gaps->items, gaps->count, sizeof(span), compare_spans);
    span *last = gaps->items;
    for (const span *gap = last + 1; gap < gaps->items + gaps->count; gap++) {
        if (gap->offset <= last->end + WIDEST_GAP)
            last->end = LC_MAX(last->end, gap->end);
        else
            *++last = *gap;
    }
    gaps->count = (size_t)(last + 1 - gaps->items);
    return LC_OK;
}

/* One connection is slow, so a long gap is cut into even pieces that come side by side. */
static lc_status fetch_gaps(lc_ctx *cx, download *self, const span_list *gaps, bool is_background,
                            piece_list *out)
{
    for (size_t i = 0; i < gaps->count; i++) {
        span gap = gaps->items[i];
        uint64_t size = gap.end - gap.offset, pieces = (size + LARGEST_PIECE - 1) / LARGEST_PIECE;
        for (uint64_t step = (size + pieces - 1) / pieces; gap.offset < gap.end;
             gap.offset += step) {
            SCOPED_BLOCK piece *part = NULL;
            TRY(start_piece(cx, self, (span){gap.offset, LC_MIN(gap.offset + step, gap.end)},
                            is_background, &part));
            TRY(add_piece(cx, out, part));
        }
    }
    return LC_OK;
}

static bool has_room(lc_ctx *cx, uint64_t size)
{
    lc_memory *memory = cx->runtime->memory;
    return lc_memory_used(memory) + size < lc_memory_limit(memory) / 5 * 3;
}

static lc_status keep_loose(lc_ctx *cx, download *self, piece *part)
{
    piece_list *loose = &self->loose;
    while (loose->count >= MOST_LOOSE || (loose->count && !has_room(cx, 0))) {
        lc_drop(loose->items[0]);
        memmove(loose->items, loose->items + 1, --loose->count * sizeof(piece *));
    }
    return add_piece(cx, loose, part);
}

/* Keeps ahead of a reader that goes straight on, the further the longer it has. */
static lc_status run_ahead(lc_ctx *cx, download *self, const lc_range *range)
{
    self->streak = range->offset == self->last_end ? self->streak + 1 : 0;
    self->last_end = range->offset + range->size;
    bool is_held = false; /* then the reader knows what it needs */
    for (size_t i = 0; i < self->held.count; i++)
        is_held |= holds(self->held.items[i], range->offset);
    if (self->streak < 2 || is_held)
        return LC_OK;
    piece_list *loose = &self->loose;
    while (loose->count && loose->items[0]->offset + loose->items[0]->size <= range->offset) {
        lc_drop(loose->items[0]);
        memmove(loose->items, loose->items + 1, --loose->count * sizeof(piece *));
    }
    uint64_t reach = LC_MIN(self->streak * range->size * 2, (size_t)FARTHEST_AHEAD * LARGEST_PIECE);
    uint64_t last = LC_MIN(self->last_end + reach, self->base.size);
    for (uint64_t at = self->last_end, end; at < last && loose->count < MOST_LOOSE; at = end) {
        end = LC_MIN(at + LC_MIN(LC_MAX(reach, LEAST_READ), LARGEST_PIECE), self->base.size);
        SCOPED_BLOCK piece *part = lc_retain(find_piece(self, at, &end));
        if (!part && !has_room(cx, end - at))
            break;
        if (!part)
            TRY(start_piece(cx, self, (span){at, end}, true, &part) ?: add_piece(cx, loose, part));
        end = part->offset + part->size;
    }
    return LC_OK;
}

static lc_status plan_read(lc_ctx *cx, download *self, const lc_range *ranges, size_t count,
                           piece_list *out)
{
    SCOPED(span_list) gaps = {0};
    TRY(survey(cx, self, ranges, count, out, &gaps));
    span *last = gaps.count ? &gaps.items[gaps.count - 1] : NULL;
    bool overshoots = last && last->end - last->offset < LEAST_READ && has_room(cx, LEAST_READ);
    if (overshoots) {
        uint64_t end = LC_MIN(last->offset + LEAST_READ, self->base.size);
        if (!find_piece(self, last->end, &end))
            last->end = end;
    }
    TRY(fetch_gaps(cx, self, &gaps, false, out));
    if (overshoots)
        TRY(keep_loose(cx, self, out->items[out->count - 1]));
    return count == 1 ? run_ahead(cx, self, ranges) : LC_OK;
}

/* ---- The input ---- */

static lc_status read_ranges(lc_ctx *cx, lc_input *input, const lc_range *ranges, size_t count)
{
    download *self = (download *)input;
    SCOPED(piece_list) pieces = {0};
    for (size_t i = 0; i < count; i++)
        TRY(lc_input_check_range(cx, input, &ranges[i]));
    pthread_mutex_lock(&self->lock);
    lc_status status = plan_read(cx, self, ranges, count, &pieces);
    pthread_mutex_unlock(&self->lock);
    TRY(status);
    for (size_t i = 0; i < pieces.count; i++) {
        const piece *part = pieces.items[i];
        TRY(settle(cx, self, pieces.items[i]));
        for (const lc_range *range = ranges; range < ranges + count; range++) {
            uint64_t from = LC_MAX(range->offset, part->offset);
            uint64_t end = LC_MIN(range->offset + range->size, part->offset + part->size);
            if (from < end)
                memcpy((char *)range->into + (from - range->offset),
                       part->data + (from - part->offset), end - from);
        }
    }
    return LC_OK;
}

/* A block. */
typedef struct {
    download *input;
    piece_list pieces;
    size_t listed; /* how many of them are among the input's held ones */
} hold;

static void destroy_hold(void *block)
{
    hold *self = block;
    piece_list *held = &self->input->held;
    pthread_mutex_lock(&self->input->lock);
    for (size_t i = 0; i < self->listed; i++) {
        size_t at = 0;
        while (held->items[at] != self->pieces.items[i])
            at++;
        lc_drop(held->items[at]);
        held->items[at] = held->items[--held->count];
    }
    pthread_mutex_unlock(&self->input->lock);
    piece_list_release(&self->pieces);
    lc_drop(self->input);
}

static lc_status fill_hold(lc_ctx *cx, hold *self, const lc_range *ranges, size_t count)
{
    SCOPED(span_list) gaps = {0};
    uint64_t size = 0;
    TRY(survey(cx, self->input, ranges, count, &self->pieces, &gaps));
    for (size_t i = 0; i < gaps.count; i++)
        size += gaps.items[i].end - gaps.items[i].offset;
    if (!has_room(cx, size))
        return LC_OK;
    TRY(fetch_gaps(cx, self->input, &gaps, true, &self->pieces));
    for (; self->listed < self->pieces.count; self->listed++)
        TRY(add_piece(cx, &self->input->held, self->pieces.items[self->listed]));
    return LC_OK;
}

static lc_status prefetch(lc_ctx *cx, lc_input *input, const lc_range *ranges, size_t count,
                          void **out)
{
    SCOPED_BLOCK hold *self = NULL;
    TRY(LC_ALLOC_OBJECT(cx, destroy_hold, &self));
    self->input = lc_retain(input);
    pthread_mutex_lock(&self->input->lock);
    lc_status status = fill_hold(cx, self, ranges, count);
    pthread_mutex_unlock(&self->input->lock);
    *out = !status && self->listed ? LC_MOVE(&self) : NULL;
    return status;
}

static lc_status await_first(lc_ctx *cx, lc_input *input)
{
    download *self = (download *)input;
    TRY(settle(cx, self, self->first));
    if (!input->tag)
        input->tag = self->first->tag;
    return LC_OK;
}

static void destroy_download(void *block)
{
    download *self = block;
    piece_list_release(&self->held);
    piece_list_release(&self->loose);
    lc_drop(self->first);
    lc_drop(self->bucket);
    pthread_mutex_destroy(&self->lock);
}

static lc_status make_download(lc_ctx *cx, lc_bucket *bucket, const char *location, download **out)
{
    size_t size = strlen(location) + 1;
    download *self = *out = lc_alloc_zeroed(cx, 1, sizeof *self + size, destroy_download);
    if (!self)
        return LC_NO_MEMORY;
    pthread_mutex_init(&self->lock, NULL);
    self->bucket = lc_retain(bucket);
    self->base = (lc_input){memcpy(self->location, location, size), .read = read_ranges,
                            .prefetch = prefetch};
    return LC_OK;
}

static void describe(download *self, const lc_entry *entry)
{
    self->base.size = entry->size;
    self->base.modified = entry->modified;
    self->base.tag = entry->tag;
}

/* The first range tells the size too, unless the object is empty or the server does not say. */
static lc_status await_start(lc_ctx *cx, lc_input *input)
{
    download *self = (download *)input;
    lc_request *request = self->first->request;
    lc_entry entry;
    if (self->first->data)
        return LC_OK;
    TRY(lc_bucket_await(cx, self->bucket, request));
    if (request->status == 416 || !lc_reply_describe(self->bucket, request, &entry) ||
        entry.is_folder)
        return fail_changed(cx, self);
    describe(self, &entry);
    self->first->size = request->reply.size;
    return accept_reply(cx, self, self->first);
}

static lc_status start_unknown(lc_ctx *cx, download *self, bool is_background)
{
    TRY(make_piece(cx, self, (span){0, FIRST_BYTES}, &self->first));
    self->first->request->is_background = is_background;
    self->base.await = await_start;
    return lc_bucket_send(cx, self->bucket, self->first->request);
}

lc_status lc_download_open(lc_ctx *cx, lc_store *store, const char *location, lc_input **out)
{
    lc_bucket *bucket = lc_bucket_of(store);
    SCOPED_BLOCK download *self = NULL;
    lc_entry entry = {.is_folder = true};
    bool is_root = bucket->service->list_page && !*lc_bucket_key(bucket, location);
    TRY(make_download(cx, bucket, location, &self));
    if (!is_root && !bucket->service->has_bare_ranges) {
        lc_status status = start_unknown(cx, self, false) ?: await_start(cx, &self->base);
        if (!status)
            *out = &LC_MOVE(&self)->base;
        if (!status || !LC_FAILED_WITH(cx, STORE_OBJECT_CHANGED))
            return status;
        lc_drop_variable(&self->first);
        self->base.await = NULL;
    }
    if (!is_root)
        TRY(bucket->service->stat(cx, bucket, location, &entry));
    if (entry.is_folder)
        return LC_FAIL(cx, IO_ERROR, "\"%s\" is a folder, not a file", location);
    describe(self, &entry);
    *out = &LC_MOVE(&self)->base;
    return LC_OK;
}

lc_status lc_download_start(lc_ctx *cx, lc_bucket *bucket, const char *location,
                            const lc_entry *known, lc_input **out, size_t *kept)
{
    SCOPED_BLOCK download *self = NULL;
    TRY(make_download(cx, bucket, location, &self));
    if (!known) {
        *kept = FIRST_BYTES;
        TRY(start_unknown(cx, self, true));
        *out = &LC_MOVE(&self)->base;
        return LC_OK;
    }
    describe(self, known);
    /* A file of the log is read more than once, and mostly whole. */
    size_t small = strstr(location, "/_delta_log/") ? SMALL_LOG_FILE : SMALL_OBJECT;
    small = LC_MAX(LC_MIN(small, lc_memory_limit(cx->runtime->memory) / 256), LAST_BYTES);
    *kept = known->wants_no_bytes ? 1 : known->size <= small ? known->size : LAST_BYTES;
    /* What a table names is Parquet, whatever it is called. Other files are read from the start. */
    bool is_text = known->tag && !strstr(lc_location_name(location), ".parq");
    *kept = is_text ? LC_MIN(known->size, LC_MAX(*kept, FIRST_BYTES)) : *kept;
    uint64_t offset = is_text ? 0 : known->size - *kept;
    TRY(start_piece(cx, self, (span){offset, offset + *kept}, true, &self->first));
    self->base.await = await_first;
    *out = &LC_MOVE(&self)->base;
    return LC_OK;
}

lc_status lc_download_share(lc_ctx *cx, lc_input *input, lc_input **out)
{
    const download *other = (download *)input;
    const lc_request *request = other->first->request;
    download *self;
    *out = NULL;
    /* Whoever holds the piece's lock is waiting for it, and will see to a failure. */
    if (!other->first->data && pthread_mutex_trylock(&other->first->lock) == 0) {
        bool has_failed =
            other->first->has_failed || (request->is_done && request->status / 100 != 2);
        pthread_mutex_unlock(&other->first->lock);
        if (has_failed)
            return LC_OK;
    }
    TRY(make_download(cx, other->bucket, other->location, &self));
    describe(self,
             &(lc_entry){.size = input->size, .modified = input->modified, .tag = input->tag});
    self->first = lc_retain(other->first);
    self->base.await = await_first;
    *out = &self->base;
    return LC_OK;
}
