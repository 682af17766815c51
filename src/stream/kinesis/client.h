/* client.h: the calls to Kinesis, with the credentials and retries of the object stores. */
#pragma once

#include "store/net/bucket.h"
#include "stream/methods.h"

/* `options` are storage options. The bucket stands for the stream, and is a block. */
LC_MUST_USE lc_status lc_kinesis_open(lc_ctx *cx, const char *stream, const lc_pairs *options,
                                      lc_bucket **out);

/* `body` is a JSON object that is not closed yet. The arena holds the reply. */
LC_MUST_USE lc_status lc_kinesis_call(lc_ctx *cx, lc_bucket *stream, const char *action,
                                      lc_bytes *body, lc_arena *arena, const lc_node **reply);
/* Starts such a body with the stream's name. */
lc_bytes lc_kinesis_body(lc_ctx *cx, const lc_bucket *stream);
/* A time in a reply, in microseconds; 0 if it has none. */
int64_t lc_kinesis_time(const lc_node *node, const char *path);

/* How far a shard has been read. */
typedef struct {
    const char *id;
    const char *last; /* the sequence number, or NULL for none yet */
    bool is_drained;  /* it is closed, and all of it was read */
} lc_shard_point;

/* Goes through a shard. Set the first three, and zero the rest. */
typedef struct {
    lc_bucket *stream;
    lc_shard_point at;
    int64_t since; /* without `at.last`: microseconds, or 0 for the oldest record */
    const char *iterator;
    bool is_caught_up;
} lc_shard_cursor;

/* The next records, as a list of nodes; there may be none. Does not move `at`. */
LC_MUST_USE lc_status lc_shard_fetch(lc_ctx *cx, lc_shard_cursor *cursor, int64_t most,
                                     lc_arena *arena, const lc_node **records);

/* Databricks' columns. */
extern const lc_type lc_kinesis_columns;
LC_MUST_USE lc_status lc_kinesis_add_record(lc_ctx *cx, const lc_shard_cursor *cursor,
                                            const lc_node *record, lc_builder *rows);
