/* download.c: reads an object by range requests.
 *
 * Each request is a piece. A read is served from the pieces that the input has, and fetches the
 * gaps, all at once. An input has three kinds: the first, which opened it; those that a prefetch
 * holds; and a few loose ones, left by reads that fetched more than they needed.
 */
#include <stdlib.h>

#include "store/location.h"
#include "store/net/piece.h"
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

typedef struct {
    lc_input base;
    lc_bucket *bucket;
    lc_piece *first;
    pthread_mutex_t lock; /* guards the rest */
    lc_pieces held, loose;
    uint64_t last_end; /* of the last read */
    size_t streak;     /* of reads that each began where the last one ended */
    char location[];
} download;

typedef struct {
    uint64_t offset, end;
} span;
typedef LC_LIST(span) span_list;

static void span_list_release(span_list *list)
{
    lc_drop(list->items);
}

/* ---- Planning. The input is locked. ---- */

static lc_status start_piece(lc_ctx *cx, download *self, span wanted, bool is_background,
                             lc_piece **out)
{
    lc_range range = {wanted.offset, (size_t)(wanted.end - wanted.offset)};
    return lc_piece_start(cx, self->bucket, &self->base, range, is_background, out);
}

/* The piece that holds a byte; or NULL, and then `end` is lowered to where the next one starts. */
static lc_piece *find_piece(const download *self, uint64_t offset, uint64_t *end)
{
    size_t held = self->held.count, count = held + self->loose.count;
    for (size_t i = 0; i <= count; i++) {
        lc_piece *part = i == count ? self->first
                         : i < held ? self->held.items[i]
                                    : self->loose.items[i - held];
        if (!part || part->has_failed)
            continue;
        if (lc_piece_holds(part, offset))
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
                        lc_pieces *found, span_list *gaps)
{
    for (const lc_range *range = ranges; range < ranges + count; range++) {
        uint64_t last = LC_MIN(range->offset + range->size, self->base.size);
        for (uint64_t at = range->offset, end; at < last; at = end) {
            end = last;
            lc_piece *part = find_piece(self, at, &end);
            end = part ? part->offset + part->size : end;
            if (!part)
                TRY(LC_PUSH(cx, gaps, (span){at, end}));
            else if (!found->count || found->items[found->count - 1] != part)
                TRY(lc_pieces_add(cx, found, part));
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
                            lc_pieces *out)
{
    for (size_t i = 0; i < gaps->count; i++) {
        span gap = gaps->items[i];
        uint64_t size = gap.end - gap.offset, pieces = (size + LARGEST_PIECE - 1) / LARGEST_PIECE;
        for (uint64_t step = (size + pieces - 1) / pieces; gap.offset < gap.end;
             gap.offset += step) {
            SCOPED_BLOCK lc_piece *part = NULL;
            TRY(start_piece(cx, self, (span){gap.offset, LC_MIN(gap.offset + step, gap.end)},
                            is_background, &part));
            TRY(lc_pieces_add(cx, out, part));
        }
    }
    return LC_OK;
}

static bool has_room(lc_ctx *cx, uint64_t size)
{
    lc_memory *memory = cx->runtime->memory;
    return lc_memory_used(memory) + size < lc_memory_limit(memory) / 5 * 3;
}

static lc_status keep_loose(lc_ctx *cx, download *self, lc_piece *part)
{
    lc_pieces *loose = &self->loose;
    while (loose->count >= MOST_LOOSE || (loose->count && !has_room(cx, 0)))
        lc_pieces_drop_first(loose);
    return lc_pieces_add(cx, loose, part);
}

/* Keeps ahead of a reader that goes straight on, the further the longer it has. */
static lc_status run_ahead(lc_ctx *cx, download *self, const lc_range *range)
{
    self->streak = range->offset == self->last_end ? self->streak + 1 : 0;
    self->last_end = range->offset + range->size;
    bool is_held = false; /* then the reader knows what it needs */
    for (size_t i = 0; i < self->held.count; i++)
        is_held |= lc_piece_holds(self->held.items[i], range->offset);
    if (self->streak < 2 || is_held)
        return LC_OK;
    lc_pieces *loose = &self->loose;
    while (loose->count && loose->items[0]->offset + loose->items[0]->size <= range->offset)
        lc_pieces_drop_first(loose);
    uint64_t reach = LC_MIN(self->streak * range->size * 2, (size_t)FARTHEST_AHEAD * LARGEST_PIECE);
    uint64_t last = LC_MIN(self->last_end + reach, self->base.size);
    for (uint64_t at = self->last_end, end; at < last && loose->count < MOST_LOOSE; at = end) {
        end = LC_MIN(at + LC_MIN(LC_MAX(reach, LEAST_READ), LARGEST_PIECE), self->base.size);
        SCOPED_BLOCK lc_piece *part = lc_retain(find_piece(self, at, &end));
        if (!part && !has_room(cx, end - at))
            break;
        if (!part)
            TRY(start_piece(cx, self, (span){at, end}, true, &part)
                    ?: lc_pieces_add(cx, loose, part));
        end = part->offset + part->size;
    }
    return LC_OK;
}

static lc_status plan_read(lc_ctx *cx, download *self, const lc_range *ranges, size_t count,
                           lc_pieces *out)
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

/* ---- Reading and prefetching ---- */

static lc_status read_ranges(lc_ctx *cx, lc_input *input, const lc_range *ranges, size_t count)
{
    download *self = (download *)input;
    SCOPED(lc_pieces) pieces = {0};
    for (size_t i = 0; i < count; i++)
        TRY(lc_input_check_range(cx, input, &ranges[i]));
    pthread_mutex_lock(&self->lock);
    lc_status status = plan_read(cx, self, ranges, count, &pieces);
    pthread_mutex_unlock(&self->lock);
    TRY(status);
    for (size_t i = 0; i < pieces.count; i++) {
        lc_piece *part = pieces.items[i];
        TRY(lc_piece_await(cx, self->bucket, input, part));
        lc_range held = {part->offset, part->size, (void *)part->data};
        for (size_t j = 0; j < count; j++)
            lc_range_copy_overlap(&held, &ranges[j]);
    }
    return LC_OK;
}

/* A block. */
typedef struct {
    download *input;
    lc_pieces pieces;
    size_t listed; /* how many of them are among the input's held ones */
} hold;

static void destroy_hold(void *block)
{
    hold *self = block;
    lc_pieces *held = &self->input->held;
    pthread_mutex_lock(&self->input->lock);
    for (size_t i = 0; i < self->listed; i++) {
        size_t at = 0;
        while (held->items[at] != self->pieces.items[i])
            at++;
        lc_drop(held->items[at]);
        held->items[at] = held->items[--held->count];
    }
    pthread_mutex_unlock(&self->input->lock);
    lc_pieces_release(&self->pieces);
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
        TRY(lc_pieces_add(cx, &self->input->held, self->pieces.items[self->listed]));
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

/* ---- Opening ---- */

static void destroy_download(void *block)
{
    download *self = block;
    lc_pieces_release(&self->held);
    lc_pieces_release(&self->loose);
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

static lc_status await_known(lc_ctx *cx, lc_input *input)
{
    download *self = (download *)input;
    TRY(lc_piece_await(cx, self->bucket, input, self->first));
    if (!input->tag)
        input->tag = self->first->tag;
    return LC_OK;
}

static lc_status await_unknown(lc_ctx *cx, lc_input *input)
{
    download *self = (download *)input;
    return lc_piece_await_opening(cx, self->bucket, input, self->first);
}

static lc_status start_unknown(lc_ctx *cx, download *self, bool is_background)
{
    self->base.await = await_unknown;
    return start_piece(cx, self, (span){0, FIRST_BYTES}, is_background, &self->first);
}

lc_status lc_download_open(lc_ctx *cx, lc_store *store, const char *location, lc_input **out)
{
    lc_bucket *bucket = lc_bucket_of(store);
    SCOPED_BLOCK download *self = NULL;
    lc_entry entry = {.is_folder = true};
    bool is_root = bucket->service->list_page && !*lc_bucket_key(bucket, location);
    TRY(make_download(cx, bucket, location, &self));
    if (!is_root && !bucket->service->has_bare_ranges) {
        lc_status status = start_unknown(cx, self, false) ?: await_unknown(cx, &self->base);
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
    lc_input_describe(&self->base, &entry);
    *out = &LC_MOVE(&self)->base;
    return LC_OK;
}

/* What a reader of an object of a known size will most likely ask for first. */
static span choose_first(const lc_ctx *cx, const char *location, const lc_entry *known)
{
    /* A file of the log is read more than once, and mostly whole. */
    size_t small = strstr(location, "/_delta_log/") ? SMALL_LOG_FILE : SMALL_OBJECT;
    small = LC_MAX(LC_MIN(small, lc_memory_limit(cx->runtime->memory) / 256), LAST_BYTES);
    uint64_t size = known->wants_no_bytes ? 1 : known->size <= small ? known->size : LAST_BYTES;
    /* A file that a table names comes without a tag, and is Parquet whatever it is called. Others
     * are read from the start. */
    if (known->tag && !strstr(lc_location_name(location), ".parq"))
        return (span){0, LC_MIN(known->size, LC_MAX(size, FIRST_BYTES))};
    return (span){known->size - size, known->size};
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
    lc_input_describe(&self->base, known);
    span first = choose_first(cx, location, known);
    *kept = (size_t)(first.end - first.offset);
    TRY(start_piece(cx, self, first, true, &self->first));
    self->base.await = await_known;
    *out = &LC_MOVE(&self)->base;
    return LC_OK;
}

lc_status lc_download_share(lc_ctx *cx, lc_input *input, lc_input **out)
{
    const download *other = (download *)input;
    download *self;
    *out = NULL;
    if (lc_piece_is_lost(other->first))
        return LC_OK;
    TRY(make_download(cx, other->bucket, other->location, &self));
    lc_input_describe(
        &self->base,
        &(lc_entry){.size = input->size, .modified = input->modified, .tag = input->tag});
    self->first = lc_retain(other->first);
    self->base.await = await_known;
    *out = &self->base;
    return LC_OK;
}
