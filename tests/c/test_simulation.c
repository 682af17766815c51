/* Several writers and readers on one table, interleaved at each store call, with failed calls, lost
 * replies, crashes and jumps of the clock. Each version is read as a power cut just after its
 * commit would leave it, and must be what running the statements one by one gives.
 *
 * LOCHAN_HISTORIES says how many histories to run, from the seed LOCHAN_SEED on. */
#include <inttypes.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>

#include "model.h"
#include "support.h"

enum { ACTORS = 3, ROUNDS = 3, STEPS = 3, MOST_VERSIONS = 128 };

typedef struct history history;

typedef struct {
    party party;
    history *history;
    pthread_t thread;
    sem_t turn;
    bool is_running, has_crashed, has_met_fault;
    step step;
    int effects; /* the commits that the step has made, chores aside */
} actor;

struct history {
    uint64_t seed;
    world world;
    actor actors[ACTORS];
    party witness;
    sem_t ended;
    uint64_t fault_odds, switch_odds; /* one call in so many; 0 for none */
    bool erases;
    table_model versions[MOST_VERSIONS];
    int latest;
    char *story;
    size_t story_size;
    FILE *teller;
};

/* On an actor's thread, from which cmocka cannot jump. */
LC_PRINTF(2, 3) static void give_up(history *h, const char *format, ...)
{
    va_list values;
    (void)fflush(h->teller);
    (void)fprintf(stderr, "%s\nLOCHAN_SEED=%" PRIu64 " fails: ", h->story, h->seed);
    va_start(values, format);
    (void)vfprintf(stderr, format, values);
    va_end(values);
    (void)fputc('\n', stderr);
    _Exit(1);
}

static bool happens(history *h, uint64_t odds)
{
    return odds && world_random(&h->world, odds) == 0;
}

static void hand_on(history *h)
{
    size_t first = world_random(&h->world, ACTORS);
    for (size_t i = 0; i < ACTORS; i++)
        if (h->actors[(first + i) % ACTORS].is_running) {
            sem_post(&h->actors[(first + i) % ACTORS].turn);
            return;
        }
    sem_post(&h->ended);
}

static call_fate before_call(party *base)
{
    actor *self = (actor *)base;
    history *h = self->history;
    if (self->has_crashed)
        return CALL_FAILS;
    if (happens(h, h->switch_odds)) {
        hand_on(h);
        sem_wait(&self->turn);
    }
    if (!happens(h, h->fault_odds))
        return CALL_WORKS;
    self->has_met_fault = true;
    self->has_crashed = happens(h, 3);
    return happens(h, 2) ? CALL_FAILS : CALL_LOSES_REPLY;
}

static void check_latest(history *h)
{
    char expected[8192];
    if (party_run(&h->witness, "%s", MODEL_QUERY))
        give_up(h, "version %d cannot be read: %s", h->latest, h->witness.error->message);
    if (!model_matches(&h->versions[h->latest], h->witness.rows))
        give_up(h, "version %d has\n%sinstead of\n%s", h->latest, h->witness.rows,
                model_show(&h->versions[h->latest], expected, sizeof expected));
}

static void after_put(party *base, const char *location, const char *contents)
{
    actor *self = (actor *)base;
    history *h = self->history;
    char next[64];
    const char *name = strstr(location, "_delta_log/");
    if (!name || strlen(name) != strlen("_delta_log/.json") + 20 || !strstr(name, ".json"))
        return;
    (void)snprintf(next, sizeof next, "_delta_log/%020d.json", h->latest + 1);
    if (strcmp(name, next) != 0 || h->latest + 1 == MOST_VERSIONS)
        give_up(h, "%s was committed after version %d", name, h->latest);
    const table_model *before = &h->versions[h->latest++];
    bool is_chore = self->step.kind >= STEP_SELECT || strstr(contents, "\"OPTIMIZE\"");
    /* ERASE takes several commits, and is judged when it ends. */
    bool is_erasure = self->step.kind == STEP_ERASE;
    if (is_erasure && !party_run(&h->witness, "%s", MODEL_QUERY))
        is_chore = model_matches(before, h->witness.rows);
    (void)fprintf(h->teller, "  version %d by %td\n", h->latest, self - h->actors);
    h->versions[h->latest] = is_chore ? *before : step_apply(&self->step, before, h->versions);
    if (!is_chore && !is_erasure && ++self->effects > 1)
        give_up(h, "one statement was committed twice");
    check_latest(h);
}

static step choose_step(history *h)
{
    world *w = &h->world;
    step_kind kind = happens(h, 5) ? STEP_INSERT : (step_kind)world_random(w, STEP_KINDS);
    if (kind == STEP_ERASE && !h->erases)
        kind = STEP_UPSERT;
    int key = (int)world_random(w, kind == STEP_RESTORE ? (uint64_t)h->latest + 1 : KEYS);
    int other = (int)world_random(w, KEYS);
    return step_make(kind, key, other, (int64_t)world_random(w, 1000) + 1);
}

/* Whether some version since `first` explains a step that committed nothing. */
static bool is_explained(const actor *self, int first)
{
    const history *h = self->history;
    for (int version = first; version <= h->latest; version++) {
        char rows[8192];
        table_model after = step_apply(&self->step, &h->versions[version], h->versions);
        if (model_matches(&h->versions[version], self->step.kind == STEP_SELECT
                                                     ? self->party.rows
                                                     : model_show(&after, rows, sizeof rows)))
            return true;
    }
    return false;
}

static void judge(actor *self, lochan_status status, int first)
{
    history *h = self->history;
    step_kind kind = self->step.kind;
    if (status == LOCHAN_OK && !self->effects && !is_explained(self, first))
        give_up(h, "the statement succeeded, but no version has its result");
    if (status && status != LOCHAN_UNKNOWN_OUTCOME && self->effects)
        give_up(h, "the statement was refused, but is committed");
    if (status == LOCHAN_INTERNAL)
        give_up(h, "an internal error");
    /* VACUUM refuses a log that a rival cleans up while it reads. */
    bool meets_clean_up = kind >= STEP_VACUUM && status == LOCHAN_NOT_FOUND;
    bool may_fail = self->has_met_fault || h->erases || kind == STEP_RESTORE || meets_clean_up ||
                    status == LOCHAN_CONFLICT;
    if (status && !may_fail)
        give_up(h, "the statement failed for no reason");
}

static void *act(void *state)
{
    actor *self = state;
    history *h = self->history;
    sem_wait(&self->turn);
    for (int i = 0; i < STEPS; i++) {
        int first = h->latest;
        self->step = choose_step(h);
        self->effects = 0;
        self->has_crashed = self->has_met_fault = false;
        (void)fprintf(h->teller, "%td: %s\n", self - h->actors, self->step.sql);
        lochan_status status = party_run(&self->party, "%s", self->step.sql);
        (void)fprintf(h->teller, "%td ends%s: %s\n", self - h->actors,
                      self->has_crashed     ? " in a crash"
                      : self->has_met_fault ? " after a fault"
                                            : "",
                      status ? self->party.error->message : "done");
        judge(self, status, first);
    }
    self->is_running = false;
    hand_on(h);
    return NULL;
}

static void run_round(history *h)
{
    for (actor *a = h->actors; a < h->actors + ACTORS; a++) {
        a->is_running = true;
        assert_int_equal(pthread_create(&a->thread, NULL, act, a), 0);
    }
    hand_on(h);
    sem_wait(&h->ended);
    for (actor *a = h->actors; a < h->actors + ACTORS; a++)
        pthread_join(a->thread, NULL);
    check_latest(h);
    /* No statement may outlast the retention, so the clock leaps only here. */
    int64_t hours = (int64_t[]){0, -2, 24 * 8, 24 * 40}[world_random(&h->world, 4)];
    (void)fprintf(h->teller, "the clock moves by %" PRId64 " hours\n", hours);
    h->world.now += hours * 3600 * 1000000;
}

static int run_history(uint64_t seed)
{
    history *h = calloc(1, sizeof *h);
    h->seed = seed;
    h->world = world_make(seed);
    h->teller = open_memstream(&h->story, &h->story_size);
    h->fault_odds = (uint64_t[]){0, 300, 60}[world_random(&h->world, 3)];
    h->switch_odds = (uint64_t[]){1, 4, 25}[world_random(&h->world, 3)];
    h->erases = happens(h, 4);
    unsigned features = (unsigned)world_random(&h->world, 1 << MODEL_FEATURES);
    (void)fprintf(h->teller, "features %#x\n", features);
    sem_init(&h->ended, 0, 0);
    party_open(&h->witness, &h->world);
    model_create(&h->witness, features);
    h->witness.is_after_power_cut = true;
    for (actor *a = h->actors; a < h->actors + ACTORS; a++) {
        party_open(&a->party, &h->world);
        assert_false(
            party_run(&a->party, "SET spark.databricks.delta.autoCompact.minNumFiles = 4"));
        a->party.before_call = before_call;
        a->party.after_put = after_put;
        a->history = h;
        sem_init(&a->turn, 0, 0);
    }
    for (int round = 0; round < ROUNDS; round++)
        run_round(h);

    int versions = h->latest;
    for (actor *a = h->actors; a < h->actors + ACTORS; a++)
        party_close(&a->party);
    party_close(&h->witness);
    world_release(&h->world);
    (void)fclose(h->teller);
    free(h->story);
    free(h);
    return versions;
}

static void every_history_is_serial(void **state)
{
    (void)state;
    uint64_t first = number_from_environment("LOCHAN_SEED", 1), versions = 0;
    uint64_t count = number_from_environment("LOCHAN_HISTORIES", 60);
    for (uint64_t seed = first; seed < first + count; seed++)
        versions += (uint64_t)run_history(seed);
    print_message("%" PRIu64 " histories made %" PRIu64 " versions\n", count, versions);
    assert_true(versions > 3 * count);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_history_is_serial)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
