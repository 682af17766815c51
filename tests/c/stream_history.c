/* stream_history.c: rows arrive in a table and in files, while any of the actors runs a pipeline,
 * steps a stream or copies the files. After each commit a sink must have each row at most once, and
 * those of a table in their order. A run that succeeds must leave all that had arrived before it.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "model.h"
#include "stage.h"
#include "support.h"

enum { MOST_ROUNDS = 2, MOST_ARRIVALS = 32 };

typedef enum { BY_COPY, BY_STEPS, BY_PIPELINE, BY_AGGREGATE, MEANS } means;

static const char *const pipelines[MEANS] = {
    [BY_PIPELINE] = "CREATE OR REFRESH STREAMING TABLE sink AS SELECT * FROM STREAM source",
    [BY_AGGREGATE] = "CREATE OR REFRESH STREAMING TABLE sink AS "
                     "SELECT count(*) AS n, sum(v) AS v FROM STREAM source"};

/* Each row is a bit of its own, so their sum and their number tell which there are. */
typedef struct {
    stage stage;
    means means;
    int64_t arriving[ACTORS];
    int64_t arrived[MOST_ARRIVALS]; /* all the rows so far, after each arrival */
    int arrivals, row_count;
    int64_t taken;
    bool has_sink;
} history;

static void check_sink(history *h)
{
    party *witness = &h->stage.witness;
    char *end;
    if (party_run(witness, "SELECT nvl(%s, 0), nvl(sum(v), 0) FROM delta.`sim://lake/sink`",
                  h->means == BY_AGGREGATE ? "sum(n)" : "count(*)"))
        give_up(&h->stage, "the sink cannot be read: %s", witness->error->message);
    int64_t count = strtoll(witness->rows, &end, 10), rows = strtoll(end + 1, NULL, 10);
    bool is_right = h->means == BY_COPY && !(rows & ~h->arrived[h->arrivals]);
    for (int i = 0; i <= h->arrivals; i++)
        is_right |= rows == h->arrived[i];
    if (!is_right || count != __builtin_popcountll((uint64_t)rows) || (h->taken & ~rows))
        give_up(&h->stage, "the sink had %#" PRIx64 ", and now has %" PRId64 " rows: %#" PRIx64,
                h->taken, count, rows);
    h->taken = rows;
}

static void note_arrival(history *h, int64_t row)
{
    h->arrived[h->arrivals + 1] = h->arrived[h->arrivals] | row;
    h->arrivals++;
}

static void after_put(party *base, const char *location, const char *contents)
{
    actor *by = (actor *)base;
    history *h = (history *)by->stage;
    if (version_of_commit(location) < 0 && !strstr(location, "/_lochan/"))
        return;
    tell(&h->stage, "  %s by %d", location, by->number);
    if (version_of_commit(location) < 0)
        return;
    stage_tally.commits++;
    if (strstr(location, "/source/") && strstr(contents, "\"WRITE\""))
        note_arrival(h, h->arriving[by->number]);
    h->has_sink |= strstr(location, "/sink/") != NULL;
    if (strstr(location, "/sink/"))
        check_sink(h);
}

/* Takes all that is there. */
static lochan_status take(history *h, party *by)
{
    if (h->means == BY_COPY)
        return party_run(by, "COPY INTO sink FROM 'sim://landing' FILEFORMAT = JSON");
    return h->means == BY_STEPS ? party_stream(by, "source", "sink")
                                : party_run_pipeline(by, "sim://flows.sql");
}

static void check_taken(history *h, int64_t due)
{
    if (due & ~h->taken)
        give_up(&h->stage, "the run succeeded, but has left out %#" PRIx64, due & ~h->taken);
}

static void land_file(history *h, int64_t row)
{
    char location[64], text[64];
    (void)snprintf(location, sizeof location, "sim://landing/%" PRId64 ".json", row);
    (void)snprintf(text, sizeof text, "{\"v\":%" PRId64 "}\n", row);
    world_put(&h->stage.world, location, text);
    tell(&h->stage, "%s lands", location);
    note_arrival(h, row);
}

static lochan_status bring_row(history *h, actor *by)
{
    char sql[100];
    int64_t row = h->arriving[by->number] = INT64_C(1) << h->row_count++;
    (void)snprintf(sql, sizeof sql, "INSERT INTO source VALUES (%" PRId64 ")", row);
    if (h->means != BY_COPY)
        return actor_run(by, sql);
    land_file(h, row);
    return LOCHAN_OK;
}

static void act(actor *by)
{
    history *h = (history *)by->stage;
    lochan_status status = LOCHAN_OK;
    if (!happens(&h->stage, 3))
        status = bring_row(h, by);
    if (!status && h->has_sink && happens(&h->stage, 6)) {
        status = actor_run(by, h->means == BY_COPY || happens(&h->stage, 2)
                                   ? "OPTIMIZE delta.`sim://lake/sink`"
                                   : "OPTIMIZE source");
    } else if (!status && !happens(&h->stage, 3)) {
        int64_t due = h->arrived[h->arrivals];
        actor_begin(by, "takes what has arrived");
        status = actor_end(by, take(h, &by->party));
        if (!status)
            check_taken(h, due);
    }
    if (status && !by->has_met_fault)
        give_up(&h->stage, "that failed for no reason");
}

void run_stream_history(uint64_t seed)
{
    history *h = calloc(1, sizeof *h);
    stage *on = &h->stage;
    party *witness = &on->witness;
    stage_open(on, seed, after_put);
    h->means = (means)world_random(&on->world, MEANS);
    h->has_sink = !pipelines[h->means];
    tell(on, "%s", pipelines[h->means] ?: h->means == BY_COPY ? "COPY INTO" : "steps of a stream");
    if (h->means == BY_COPY)
        land_file(h, INT64_C(1) << h->row_count++);
    else
        assert_false(party_run(witness, "CREATE TABLE source (v BIGINT)"));
    if (h->has_sink)
        assert_false(party_run(witness, "CREATE TABLE sink (v BIGINT)"));
    else
        world_put(&on->world, "sim://flows.sql", pipelines[h->means]);
    for (uint64_t left = 1 + world_random(&on->world, MOST_ROUNDS); left; left--)
        stage_round(on, act);

    /* Whatever has happened, one more run without faults catches up. */
    party *last = &on->actors->party;
    last->before_call = NULL;
    tell(on, "the last run");
    if (take(h, last))
        give_up(on, "the last run failed: %s", last->error->message);
    check_sink(h);
    check_taken(h, h->arrived[h->arrivals]);
    stage_close(on);
    free(h);
}
