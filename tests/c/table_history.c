/* table_history.c: writers and readers on one table. Each version is read as a power cut just after
 * its commit would leave it, and must be what running the statements one by one gives. */
#include <stdlib.h>

#include "model.h"
#include "stage.h"
#include "support.h"

enum { MOST_ROUNDS = 3, MOST_VERSIONS = 128 };

typedef struct {
    step step;
    int effects; /* the commits that the step has made, chores aside */
} part;

typedef struct {
    stage stage;
    part parts[ACTORS];
    bool is_rough; /* ERASE and a forced VACUUM may take files from under others */
    int latest;
    table_model versions[MOST_VERSIONS];
} history;

static void check_latest(history *h)
{
    party *witness = &h->stage.witness;
    char expected[8192];
    if (party_run(witness, "%s", MODEL_QUERY))
        give_up(&h->stage, "version %d cannot be read: %s", h->latest, witness->error->message);
    if (!model_matches(&h->versions[h->latest], witness->rows))
        give_up(&h->stage, "version %d has\n%sinstead of\n%s", h->latest, witness->rows,
                model_show(&h->versions[h->latest], expected, sizeof expected));
}

static void after_put(party *base, const char *location, const char *contents)
{
    actor *by = (actor *)base;
    history *h = (history *)by->stage;
    part *self = &h->parts[by->number];
    int version = version_of_commit(location);
    if (version < 0)
        return;
    if (version != h->latest + 1 || version == MOST_VERSIONS)
        give_up(&h->stage, "%s was committed after version %d", location, h->latest);
    const table_model *before = &h->versions[h->latest++];
    bool is_chore = self->step.kind >= STEP_SELECT || strstr(contents, "\"OPTIMIZE\"");
    /* ERASE takes several commits, and is judged when it ends. */
    bool is_erasure = self->step.kind == STEP_ERASE;
    if (is_erasure && !party_run(&h->stage.witness, "%s", MODEL_QUERY))
        is_chore = model_matches(before, h->stage.witness.rows);
    tell(&h->stage, "  version %d by %d", version, by->number);
    stage_tally.commits++;
    h->versions[version] = is_chore ? *before : step_apply(&self->step, before, h->versions);
    if (!is_chore && !is_erasure && ++self->effects > 1)
        give_up(&h->stage, "one statement was committed twice");
    check_latest(h);
}

static step choose_step(history *h)
{
    world *w = &h->stage.world;
    step_kind kind = happens(&h->stage, 5) ? STEP_INSERT : (step_kind)world_random(w, STEP_KINDS);
    if ((kind == STEP_ERASE || kind == STEP_FORCED_VACUUM) && !h->is_rough)
        kind = STEP_UPSERT;
    int key = (int)world_random(w, kind == STEP_RESTORE ? (uint64_t)h->latest + 1 : KEYS);
    int other = (int)world_random(w, KEYS);
    return step_make(kind, key, other, (int64_t)world_random(w, 1000) + 1);
}

/* Whether some version since `first` explains a step that committed nothing. */
static bool is_explained(const history *h, const actor *by, int first)
{
    const step *change = &h->parts[by->number].step;
    for (int version = first; version <= h->latest; version++) {
        char rows[8192];
        table_model after = step_apply(change, &h->versions[version], h->versions);
        if (model_matches(&h->versions[version], change->kind == STEP_SELECT
                                                     ? by->party.rows
                                                     : model_show(&after, rows, sizeof rows)))
            return true;
    }
    return false;
}

static void act(actor *by)
{
    history *h = (history *)by->stage;
    part *self = &h->parts[by->number];
    int first = h->latest;
    *self = (part){choose_step(h)};
    step_kind kind = self->step.kind;
    lochan_status status = actor_run(by, self->step.sql);
    if (status == LOCHAN_OK && !self->effects && !is_explained(h, by, first))
        give_up(&h->stage, "the statement succeeded, but no version has its result");
    if (status && status != LOCHAN_UNKNOWN_OUTCOME && self->effects)
        give_up(&h->stage, "the statement was refused, but is committed");
    /* VACUUM refuses a log that a rival cleans up while it reads. */
    bool meets_clean_up = kind >= STEP_VACUUM && status == LOCHAN_NOT_FOUND;
    bool may_fail = by->has_met_fault || h->is_rough || kind == STEP_RESTORE || meets_clean_up ||
                    status == LOCHAN_CONFLICT;
    if (status && !may_fail)
        give_up(&h->stage, "the statement failed for no reason");
}

void run_table_history(uint64_t seed)
{
    static history h;
    stage *on = &h.stage;
    stage_open(on, seed, after_put);
    h.latest = 0;
    h.is_rough = happens(on, 3);
    unsigned features = (unsigned)world_random(&on->world, 1 << MODEL_FEATURES);
    tell(on, "features %#x", features);
    model_create(&on->witness, features);
    for (actor *a = on->actors; a < on->actors + ACTORS; a++)
        assert_false(lochan_connection_set(
            a->party.connection, "spark.databricks.delta.autoCompact.minNumFiles", "4", NULL));
    for (uint64_t left = 1 + world_random(&on->world, MOST_ROUNDS); left; left--) {
        stage_round(on, act);
        check_latest(&h);
    }
    stage_close(on);
}
