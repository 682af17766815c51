/* piece.h: one range request for an object, whose bytes any number of threads may wait for.
 *
 * Invariant: no byte of a piece is used before its reply has shown the object's size and tag.
 */
#pragma once

#include "store/net/bucket.h"

/* A block. */
typedef struct {
    uint64_t offset;
    size_t size;
    lc_request *request;
    pthread_mutex_t lock; /* guards the request, and `data` until it is set */
    _Atomic(const char *) data;
    uint64_t tag;
    atomic_bool has_failed;
} lc_piece;

/* It retains them. */
typedef LC_LIST(lc_piece *) lc_pieces;

void lc_pieces_release(lc_pieces *list);
LC_MUST_USE lc_status lc_pieces_add(lc_ctx *cx, lc_pieces *list, lc_piece *added);
void lc_pieces_drop_first(lc_pieces *list);

/* Sends the request. `object` gives the location, and the size if that is known: unless it is 0,
 * the reply's memory is set aside at once. The caller drops `*out`, after a failure too. */
LC_MUST_USE lc_status lc_piece_start(lc_ctx *cx, lc_bucket *bucket, const lc_input *object,
                                     lc_range range, bool is_background, lc_piece **out);
/* Waits for the reply, and sets `data` if it is from the version that `object` describes. */
LC_MUST_USE lc_status lc_piece_await(lc_ctx *cx, lc_bucket *bucket, const lc_input *object,
                                     lc_piece *piece);
/* The same for the piece that opens an object, on one thread. It describes `object` instead, and
 * takes the size of what came. STORE_OBJECT_CHANGED if the reply does not tell enough. */
LC_MUST_USE lc_status lc_piece_await_opening(lc_ctx *cx, lc_bucket *bucket, lc_input *object,
                                             lc_piece *piece);
/* Whether it is known by now to be of no use. It does not wait. */
bool lc_piece_is_lost(lc_piece *piece);

static inline bool lc_piece_holds(const lc_piece *piece, uint64_t offset)
{
    return offset >= piece->offset && offset - piece->offset < piece->size;
}

static inline void lc_input_describe(lc_input *input, const lc_entry *entry)
{
    input->size = entry->size;
    input->modified = entry->modified;
    input->tag = entry->tag;
}
