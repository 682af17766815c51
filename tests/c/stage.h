/* stage.h: one simulated history: processes that take turns at each store call, with failed calls,
 * lost replies, crashes, power cuts and jumps of the clock, all from one seed. */
#pragma once

#include <stdio.h>

#include "world.h"

enum { ACTORS = 3 };

typedef struct stage stage;

typedef struct {
    party party;
    stage *stage;
    int number;
    struct fiber *fiber;
    bool is_running;
    bool has_crashed, has_met_fault; /* in its last action */
} actor;

/* The first member of a history's own state. */
struct stage {
    uint64_t seed;
    world world;
    actor actors[ACTORS];
    party witness; /* meets no fault, and sees only what a power cut would leave */
    uint64_t fault_odds, switch_odds; /* one call in so many; 0 for none */
    void (*act)(actor *self);
    char *story;
    size_t story_size;
    FILE *teller;
};

typedef struct {
    uint64_t histories, actions, commits, faults, power_cuts;
} tally;
extern tally stage_tally;

/* `after_put` is called for each object that an actor makes by put-if-absent. */
void stage_open(stage *self, uint64_t seed,
                void (*after_put)(party *self, const char *location, const char *contents));
void stage_close(stage *self);
/* Each actor acts some times. Then the clock may leap, since no action may outlast a retention. */
void stage_round(stage *self, void (*act)(actor *self));

bool happens(stage *self, uint64_t odds);
/* Adds a line to the story. */
LC_PRINTF(2, 3) void tell(stage *self, const char *format, ...);
/* Prints the story and the seed, and exits. */
LC_PRINTF(2, 3) _Noreturn void give_up(stage *self, const char *format, ...);

/* Around an action. The second fails on an internal error. */
void actor_begin(actor *self, const char *what);
lochan_status actor_end(actor *self, lochan_status status);
lochan_status actor_run(actor *self, const char *sql);

/* The version, if this is the location of a table's commit; or else -1. */
int version_of_commit(const char *location);

/* The kinds of history. */
void run_table_history(uint64_t seed);
void run_catalog_history(uint64_t seed);
void run_stream_history(uint64_t seed);
