/* world.h: a store in memory, with a clock and a source of randomness, all from one seed.
 *
 * Each party is a process with an engine of one thread, on which sim:// is the world. The world has
 * no lock: only one party may run at a time.
 */
#pragma once

#include "api/call.h"

typedef struct {
    char *name, *bytes;
    size_t size;
    int64_t modified;
    bool has_durable_bytes, has_durable_name;
} world_object;

typedef struct {
    world_object *objects;
    size_t count;
    int64_t now;
    uint64_t seed;
} world;

world world_make(uint64_t seed);
world world_copy(const world *from);
void world_release(world *self);
/* Whether nothing has been written or deleted since it was copied from that one. */
bool world_is_as(const world *self, const world *original);
/* A durable object that no party has written. */
void world_put(world *self, const char *location, const char *contents);
/* Bytes that were not synced are lost, and so are some of the names that were not. */
void world_cut_power(world *self);
/* Below `bound`. */
uint64_t world_random(world *self, uint64_t bound);

typedef enum {
    CALL_WORKS,
    CALL_FAILS,      /* and does nothing */
    CALL_LOSES_REPLY /* it is done, but reported as failed */
} call_fate;

typedef struct party {
    world *world;
    lochan_engine *engine;
    lochan_connection *connection;
    /* It sees only what a power cut would leave. */
    bool is_after_power_cut;
    /* Optional. The first comes before each store call, and may let others run. */
    call_fate (*before_call)(struct party *self);
    void (*after_put)(struct party *self, const char *location, const char *contents);
    lochan_error *error; /* of the last statement; or NULL */
    char rows[8192];     /* its result, as CSV without the header */
} party;

/* Set the callbacks afterwards. The party must stay in place. */
void party_open(party *self, world *in);
/* Fails the test if its memory has leaked. */
void party_close(party *self);
lc_memory *party_memory(const party *self);
LC_PRINTF(2, 3) lochan_status party_run(party *self, const char *format, ...);
lochan_status party_run_pipeline(party *self, const char *location);
/* Steps a stream from one table into another, until it has no batch left. */
lochan_status party_stream(party *self, const char *source, const char *sink);
