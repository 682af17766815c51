/* stage.c: actors are coroutines, since handing over between threads would take a third of the
 * time. */
#include "stage.h"

#include <inttypes.h>
#include <stdlib.h>
#include <ucontext.h>

#include "support.h"

enum { STACK_SIZE = 2 << 20, MOST_ACTIONS = 3 };

tally stage_tally;

/* ---- Coroutines, of which the sanitizers must be told ---- */

#define WEAK __attribute__((weak))
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
WEAK void __sanitizer_start_switch_fiber(void **fake_stack, const void *stack, size_t size);
WEAK void __sanitizer_finish_switch_fiber(void *fake_stack, const void **stack, size_t *size);
WEAK void *__tsan_get_current_fiber(void);
WEAK void *__tsan_create_fiber(unsigned flags);
WEAK void __tsan_switch_to_fiber(void *fiber, unsigned flags);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

typedef struct fiber {
    ucontext_t context;
    const void *stack;
    size_t stack_size;
    void *traced;
    actor *actor;
} fiber;

/* They last for all histories. */
static fiber director, fibers[ACTORS], *running = &director, *previous;

static void arrive(void *fake_stack)
{
    if (__sanitizer_finish_switch_fiber)
        __sanitizer_finish_switch_fiber(fake_stack, &previous->stack, &previous->stack_size);
}

static void switch_to(fiber *next)
{
    void *fake_stack = NULL;
    if (next == running)
        return;
    previous = running;
    running = next;
    if (__sanitizer_start_switch_fiber)
        __sanitizer_start_switch_fiber(&fake_stack, next->stack, next->stack_size);
    if (__tsan_switch_to_fiber)
        __tsan_switch_to_fiber(next->traced, 0);
    swapcontext(&previous->context, &next->context);
    arrive(fake_stack);
}

static void hand_on(stage *self)
{
    size_t first = world_random(&self->world, ACTORS);
    fiber *next = &director;
    for (size_t i = 0; i < ACTORS && next == &director; i++)
        if (self->actors[(first + i) % ACTORS].is_running)
            next = self->actors[(first + i) % ACTORS].fiber;
    switch_to(next);
}

static void play(void)
{
    arrive(NULL);
    for (;;) {
        actor *self = running->actor;
        for (uint64_t left = 1 + world_random(&self->stage->world, MOST_ACTIONS); left; left--)
            self->stage->act(self);
        self->is_running = false;
        hand_on(self->stage);
    }
}

static void start_fiber(fiber *self)
{
    self->stack = malloc(STACK_SIZE);
    self->stack_size = STACK_SIZE;
    getcontext(&self->context);
    self->context.uc_stack = (stack_t){.ss_sp = (void *)self->stack, .ss_size = STACK_SIZE};
    makecontext(&self->context, play, 0);
    if (__tsan_create_fiber) {
        director.traced = __tsan_get_current_fiber();
        self->traced = __tsan_create_fiber(0);
    }
}

/* ---- The story ---- */

bool happens(stage *self, uint64_t odds)
{
    return odds && world_random(&self->world, odds) == 0;
}

void tell(stage *self, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    (void)vfprintf(self->teller, format, values);
    va_end(values);
    (void)fputc('\n', self->teller);
}

/* cmocka cannot jump from an actor's stack. */
void give_up(stage *self, const char *format, ...)
{
    va_list values;
    (void)fflush(self->teller);
    (void)fprintf(stderr, "%s\nLOCHAN_SEED=%" PRIu64 " fails: ", self->story, self->seed);
    va_start(values, format);
    (void)vfprintf(stderr, format, values);
    va_end(values);
    (void)fputc('\n', stderr);
    _Exit(1);
}

/* ---- Faults ---- */

static void cut_power(stage *self)
{
    tell(self, "the power is cut");
    stage_tally.power_cuts++;
    world_cut_power(&self->world);
    for (actor *a = self->actors; a < self->actors + ACTORS; a++)
        a->has_crashed = a->has_met_fault = true;
}

static call_fate before_call(party *base)
{
    actor *self = (actor *)base;
    stage *on = self->stage;
    if (!self->has_crashed && happens(on, on->switch_odds))
        hand_on(on);
    if (self->has_crashed)
        return CALL_FAILS;
    if (!happens(on, on->fault_odds))
        return CALL_WORKS;
    stage_tally.faults++;
    if (happens(on, 10)) {
        cut_power(on);
        return CALL_FAILS;
    }
    self->has_met_fault = true;
    self->has_crashed = happens(on, 3);
    return happens(on, 2) ? CALL_FAILS : CALL_LOSES_REPLY;
}

void actor_begin(actor *self, const char *what)
{
    self->has_crashed = self->has_met_fault = false;
    stage_tally.actions++;
    tell(self->stage, "%d: %s", self->number, what);
}

lochan_status actor_end(actor *self, lochan_status status)
{
    tell(self->stage, "%d ends%s: %s", self->number,
         self->has_crashed     ? " in a crash"
         : self->has_met_fault ? " after a fault"
                               : "",
         status ? self->party.error->message : "done");
    if (status == LOCHAN_INTERNAL)
        give_up(self->stage, "an internal error");
    return status;
}

lochan_status actor_run(actor *self, const char *sql)
{
    actor_begin(self, sql);
    return actor_end(self, party_run(&self->party, "%s", sql));
}

int version_of_commit(const char *location)
{
    const char *name = strstr(location, "/_delta_log/");
    name = name ? name + strlen("/_delta_log/") : "";
    return strspn(name, "0123456789") == 20 && strcmp(name + 20, ".json") == 0
               ? (int)strtol(name, NULL, 10)
               : -1;
}

/* ---- A history ---- */

void stage_open(stage *self, uint64_t seed,
                void (*after_put)(party *self, const char *location, const char *contents))
{
    *self = (stage){seed, world_make(seed)};
    self->teller = open_memstream(&self->story, &self->story_size);
    self->fault_odds = (uint64_t[]){0, 300, 60}[world_random(&self->world, 3)];
    self->switch_odds = (uint64_t[]){1, 4, 25}[world_random(&self->world, 3)];
    party_open(&self->witness, &self->world);
    self->witness.is_after_power_cut = true;
    for (int i = 0; i < ACTORS; i++) {
        actor *a = &self->actors[i];
        *a = (actor){.stage = self, i, &fibers[i]};
        party_open(&a->party, &self->world);
        a->party.before_call = before_call;
        a->party.after_put = after_put;
        fibers[i].actor = a;
        if (!fibers[i].stack)
            start_fiber(&fibers[i]);
    }
    stage_tally.histories++;
}

void stage_close(stage *self)
{
    for (actor *a = self->actors; a < self->actors + ACTORS; a++)
        party_close(&a->party);
    party_close(&self->witness);
    world_release(&self->world);
    (void)fclose(self->teller);
    free(self->story);
}

void stage_round(stage *self, void (*act)(actor *self))
{
    self->act = act;
    for (actor *a = self->actors; a < self->actors + ACTORS; a++)
        a->is_running = true;
    hand_on(self);
    int64_t hours = (int64_t[]){0, -2, 24 * 8, 24 * 40}[world_random(&self->world, 4)];
    tell(self, "the clock moves by %" PRId64 " hours", hours);
    self->world.now += hours * 3600 * 1000000;
}
