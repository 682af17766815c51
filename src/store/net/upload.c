/* upload.c: writes an object with one request, or in parts that go up while the next is filled.
 *
 * Memory is bounded twice. The client holds a writer back while too many bytes are waiting to go
 * out; and when memory is short, the part that is being filled waits in a scratch file.
 */
#include "store/net/remote.h"

enum {
    PART_SIZE = 8 << 20, /* some stores want all parts alike, so it grows only near their limit */
    EVEN_PARTS = 5000,
    PARTS_PER_DOUBLING = 800,
    LEAST_BUFFER = 16 << 10,
    LARGEST_BUFFER = 32 << 20,
    LEAST_SPOOLED = 256 << 10,
};

typedef struct {
    lc_output base;
    lc_bucket *bucket;
    lc_create_mode mode;
    lc_bytes buffer;
    lc_output *spool; /* with the start of the part, if that did not fit; or NULL */
    lc_input *spooled;
    size_t filled; /* of the part, in both */

    lc_request *whole; /* the one request of a small object */
    lc_upload upload;
    LC_LIST(lc_request *) parts; /* NULL once accepted */
    size_t accepted;
    bool has_ended, is_finished;
} output;

static size_t part_size(const output *self)
{
    size_t count = self->parts.count;
    size_t doublings = count < EVEN_PARTS ? 0 : 1 + (count - EVEN_PARTS) / PARTS_PER_DOUBLING;
    return self->bucket->service->begin_upload ? (size_t)PART_SIZE << LC_MIN(doublings, 7)
                                               : SIZE_MAX;
}

/* ---- The part that is being filled ---- */

static lc_status resize_buffer(lc_ctx *cx, output *self, size_t capacity)
{
    lc_bytes *buffer = &self->buffer;
    char *data;
    TRY(LC_ALLOC(cx, capacity + 1, &data));
    if (buffer->size)
        memcpy(data, buffer->data, buffer->size);
    lc_drop(buffer->data);
    buffer->data = data;
    buffer->capacity = capacity + 1;
    return LC_OK;
}

static lc_status fill(lc_ctx *cx, output *self, lc_str bytes)
{
    lc_bytes *buffer = &self->buffer;
    lc_memory *memory = cx->runtime->memory;
    size_t needed = buffer->size + bytes.size;
    if (!self->spool && needed >= buffer->capacity) {
        size_t wanted = self->parts.count ? SIZE_MAX : LC_MAX(needed * 2, LEAST_BUFFER);
        wanted = LC_MIN(wanted, part_size(self));
        bool fits = wanted <= LARGEST_BUFFER &&
                    lc_memory_used(memory) + wanted < lc_memory_limit(memory) / 3;
        if (wanted < LEAST_SPOOLED || fits) {
            TRY(resize_buffer(cx, self, wanted));
        } else {
            TRY(lc_scratch_open(cx, &self->spool, &self->spooled));
            TRY(lc_output_write(cx, self->spool, (lc_str){buffer->data, buffer->size}));
            lc_bytes_release(buffer);
        }
    }
    self->filled += bytes.size;
    if (self->spool)
        return lc_output_write(cx, self->spool, bytes);
    lc_bytes_add_str(buffer, bytes);
    return lc_bytes_check(cx, buffer);
}

static lc_status send_filled(lc_ctx *cx, output *self, lc_request *request)
{
    request->body_file = LC_MOVE(&self->spooled);
    lc_request_body(request, &self->buffer);
    request->is_background = true;
    lc_drop_variable(&self->spool);
    lc_bytes_release(&self->buffer);
    self->filled = 0;
    return lc_bucket_send(cx, self->bucket, request);
}

/* ---- Parts ---- */

/* Takes in the parts that are done, waiting until at most `most` are not. */
static lc_status accept_parts(lc_ctx *cx, output *self, size_t most)
{
    const lc_service *service = self->bucket->service;
    for (; self->accepted < self->parts.count; self->accepted++) {
        lc_request **part = &self->parts.items[self->accepted];
        if (self->parts.count - self->accepted <= most && !(*part)->is_done)
            break;
        TRY(lc_bucket_await(cx, self->bucket, *part));
        if (service->took_part)
            TRY(service->took_part(cx, self->bucket, &self->upload, *part));
        lc_drop_variable(part);
    }
    return LC_OK;
}

static lc_status send_part(lc_ctx *cx, output *self, bool is_last)
{
    enum { MOST_PARTS_IN_FLIGHT = 16 };
    const lc_service *service = self->bucket->service;
    SCOPED_BLOCK lc_request *part = NULL;
    if (!self->upload.id)
        TRY(service->begin_upload(cx, self->bucket, &self->upload));
    TRY(accept_parts(cx, self, service->has_serial_parts ? 0 : MOST_PARTS_IN_FLIGHT - 1));
    TRY(LC_RESERVE(cx, &self->parts, 1));
    TRY(service->ask_part(cx, self->bucket, &self->upload, self->parts.count + 1, self->filled,
                          is_last, &part));
    self->upload.size += self->filled;
    TRY(send_filled(cx, self, part));
    self->parts.items[self->parts.count++] = LC_MOVE(&part);
    return LC_OK;
}

/* ---- The output ---- */

/* A full part is sent only once more comes, so the last is never empty, and is known to be last. */
static lc_status write_parts(lc_ctx *cx, lc_output *base, const lc_str *parts, size_t count)
{
    output *self = (output *)base;
    for (size_t i = 0; i < count; i++) {
        for (lc_str rest = parts[i]; rest.size;) {
            if (self->filled == part_size(self))
                TRY(send_part(cx, self, false));
            size_t size = LC_MIN(rest.size, part_size(self) - self->filled);
            TRY(fill(cx, self, (lc_str){rest.data, size}));
            rest = (lc_str){rest.data + size, rest.size - size};
            base->size += size;
        }
    }
    return LC_OK;
}

static lc_status send_last(lc_ctx *cx, output *self)
{
    SCOPED_BLOCK lc_request *whole = NULL;
    if (self->has_ended)
        return LC_OK;
    if (self->upload.id) {
        TRY(send_part(cx, self, true));
    } else {
        TRY(self->bucket->service->ask_put(cx, self->bucket, self->upload.location, false, &whole));
        TRY(send_filled(cx, self, whole));
        self->whole = LC_MOVE(&whole);
    }
    self->has_ended = true;
    return LC_OK;
}

static lc_status end(lc_ctx *cx, lc_output *base)
{
    output *self = (output *)base;
    return self->mode == LC_CREATE_NEW ? send_last(cx, self) : LC_OK;
}

static lc_status finish(lc_ctx *cx, lc_output *base)
{
    output *self = (output *)base;
    const lc_service *service = self->bucket->service;
    TRY(send_last(cx, self));
    if (self->whole) {
        TRY(lc_bucket_await(cx, self->bucket, self->whole));
    } else {
        TRY(accept_parts(cx, self, 0));
        if (service->complete_upload)
            TRY(service->complete_upload(cx, self->bucket, &self->upload, self->parts.count));
    }
    bool is_doubtful;
    if (self->upload.location != base->location)
        TRY(service->rename(cx, self->bucket, self->upload.location, base->location, true,
                            &is_doubtful));
    self->is_finished = true;
    return LC_OK;
}

/* Requests in flight are cancelled first. One that the store has received whole may still take
 * effect afterwards; that leaves a file which no commit names, and which VACUUM deletes. */
static void give_up(output *self)
{
    lc_chore chore;
    lc_ctx *cx = lc_chore_begin(&chore, self->bucket);
    const lc_service *service = self->bucket->service;
    for (size_t i = self->accepted; i < self->parts.count; i++)
        lc_drop_variable(&self->parts.items[i]);
    lc_drop_variable(&self->whole);
    if (self->upload.id && service->abort_upload)
        service->abort_upload(cx, self->bucket, &self->upload);
    if (self->has_ended && (self->mode == LC_CREATE_NEW || service->rename))
        lc_remote_discard(self->bucket, self->upload.location);
}

static void destroy_output(void *block)
{
    output *self = block;
    if (!self->is_finished)
        give_up(self);
    lc_drop(self->parts.items);
    lc_drop(self->whole);
    lc_drop(self->spool);
    lc_drop(self->spooled);
    lc_bytes_release(&self->buffer);
    lc_arena_release(&self->upload.arena);
    lc_drop(self->bucket);
}

lc_status lc_upload_create(lc_ctx *cx, lc_store *store, const char *location, lc_create_mode mode,
                           lc_output **out)
{
    SCOPED_BLOCK output *self = NULL;
    TRY(LC_ALLOC_OBJECT(cx, destroy_output, &self));
    self->bucket = lc_retain(lc_bucket_of(store));
    self->mode = mode;
    self->buffer = lc_bytes_make(cx);
    TRY(lc_arena_copy(cx, &self->upload.arena, location, &self->upload.location));
    self->base = (lc_output){self->upload.location, 0, write_parts, finish, end};
    if (mode == LC_CREATE_REPLACE && self->bucket->service->rename)
        TRY(lc_remote_temporary(cx, &self->upload.arena, location, &self->upload.location));
    *out = &LC_MOVE(&self)->base;
    return LC_OK;
}
