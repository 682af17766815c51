/* Fails the Nth store call, or the Nth allocation, of each kind of statement: once, and from then
 * on. The statement either fails clearly and leaves the table as it was, or succeeds.
 *
 * Only a part of the calls and allocations is tried, unless LOCHAN_STRIDE is 1. */
#include <stdio.h>

#include "base/sabotage.h"
#include "model.h"
#include "support.h"

typedef enum { STORE_FAILS, STORE_LOSES_REPLY, MEMORY_FAILS } trouble;

typedef struct {
    party party;
    trouble kind;
    uint64_t left; /* calls before the one that fails */
    bool lasts, has_struck;
} victim;

typedef struct {
    world world;
    table_model versions[6];
    int latest;
} starting_point;

static call_fate before_call(party *base)
{
    victim *self = (victim *)base;
    if (self->has_struck)
        return self->lasts ? CALL_FAILS : CALL_WORKS;
    self->has_struck = self->left-- == 0;
    return !self->has_struck           ? CALL_WORKS
           : self->kind == STORE_FAILS ? CALL_FAILS
                                       : CALL_LOSES_REPLY;
}

/* The next version is due for a checkpoint. */
static void prepare(starting_point *start, unsigned features)
{
    const step steps[] = {step_make(STEP_INSERT, 1, 2, 10), step_make(STEP_INSERT, 1, 3, 20),
                          step_make(STEP_INSERT, 4, 5, 30), step_make(STEP_INSERT, 2, 6, 40),
                          step_make(STEP_DELETE, 6, 0, 0)};
    party maker;
    *start = (starting_point){world_make(features)};
    party_open(&maker, &start->world);
    model_create(&maker, features);
    for (const step *next = steps; next < steps + LC_COUNT(steps); next++, start->latest++) {
        assert_int_equal(party_run(&maker, "%s", next->sql), LOCHAN_OK);
        start->versions[start->latest + 1] =
            step_apply(next, &start->versions[start->latest], start->versions);
    }
    party_close(&maker);
    start->world.now += INT64_C(40) * 24 * 3600 * 1000000;
}

static const char *find_fault(const starting_point *start, const step *change, const victim *v,
                              lochan_status status)
{
    const table_model *before = &start->versions[start->latest];
    table_model after = step_apply(change, before, start->versions);
    party witness;
    party_open(&witness, v->party.world);
    witness.is_after_power_cut = true;
    bool is_read = party_run(&witness, "%s", MODEL_QUERY) == LOCHAN_OK;
    bool is_before = model_matches(before, witness.rows);
    bool is_after = model_matches(&after, witness.rows);
    party_close(&witness);
    bool is_open = status == LOCHAN_UNKNOWN_OUTCOME || change->kind == STEP_ERASE;
    if (!is_read)
        return "the table cannot be read";
    if (status && !is_open ? !is_before : !is_after && !(status && is_before))
        return "the table has other rows than it should";
    if (!status)
        return change->kind != STEP_SELECT || model_matches(before, v->party.rows)
                   ? NULL
                   : "the query gave other rows";
    if (status != (v->kind == MEMORY_FAILS ? LOCHAN_NO_MEMORY : LOCHAN_IO) &&
        status != LOCHAN_UNKNOWN_OUTCOME)
        return "the error does not name the cause";
    bool can_tidy = !v->lasts || v->kind == MEMORY_FAILS;
    if (can_tidy && !is_open && change->kind != STEP_VACUUM &&
        v->party.world->count > start->world.count)
        return "files were left behind";
    return NULL;
}

/* Whether the statement got as far as the fault. */
static bool try_once(const starting_point *start, const step *change, victim *v, int *faults)
{
    world copy = world_copy(&start->world);
    uint64_t number = v->left;
    party_open(&v->party, &copy);
    if (v->kind == MEMORY_FAILS)
        lc_memory_sabotage(party_memory(&v->party), (int64_t)number, v->lasts);
    else
        v->party.before_call = before_call;
    lochan_status status = party_run(&v->party, "%s", change->sql);
    if (v->kind == MEMORY_FAILS)
        v->has_struck = lc_memory_sabotage(party_memory(&v->party), -1, false);
    const char *fault = find_fault(start, change, v, status);
    if (fault && ++*faults <= 20)
        print_error("%s: trouble %d %s call %d of %s: %s\n", fault, v->kind,
                    v->lasts ? "from" : "at", (int)number, change->sql,
                    status ? v->party.error->message : "it succeeded");
    party_close(&v->party);
    world_release(&copy);
    return v->has_struck;
}

static void sweep(trouble kind, uint64_t stride)
{
    static const unsigned tables[] = {0, (1 << MODEL_FEATURES) - 1};
    int faults = 0, tries = 0;
    for (size_t i = 0; i < LC_COUNT(tables); i++) {
        starting_point start;
        prepare(&start, tables[i]);
        for (int run = 0; run < 2 * STEP_KINDS; run++) {
            step change = step_make((step_kind)(run / 2), run / 2 == STEP_RESTORE ? 2 : 1, 4, 7);
            for (uint64_t n = (uint64_t)run % stride;
                 try_once(&start, &change, &(victim){.kind = kind, n, run % 2}, &faults);
                 n += stride)
                tries++;
        }
        world_release(&start.world);
    }
    print_message("%d runs met their fault\n", tries);
    assert_true(tries > 4 * STEP_KINDS);
    assert_int_equal(faults, 0);
}

static void a_store_call_fails(void **state)
{
    (void)state;
    sweep(STORE_FAILS, number_from_environment("LOCHAN_STRIDE", 7));
}

static void a_reply_is_lost(void **state)
{
    (void)state;
    sweep(STORE_LOSES_REPLY, number_from_environment("LOCHAN_STRIDE", 7));
}

static void an_allocation_fails(void **state)
{
    (void)state;
    sweep(MEMORY_FAILS, number_from_environment("LOCHAN_STRIDE", 151));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_store_call_fails),
                                       cmocka_unit_test(a_reply_is_lost),
                                       cmocka_unit_test(an_allocation_fails)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
