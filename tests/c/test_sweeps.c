/* Fails the Nth store call, or the Nth allocation, of each kind of statement: once, and from then
 * on. The statement either fails clearly and leaves things as they were, or succeeds. Or a rival
 * does its worst just before the Nth call.
 *
 * Only a part of the calls and allocations is tried, unless LOCHAN_STRIDE is 1. LOCHAN_ONLY keeps
 * to the statements with that text in them. */
#include <stdio.h>
#include <stdlib.h>

#include "base/sabotage.h"
#include "support.h"
#include "swept.h"

typedef enum { STORE_FAILS, STORE_LOSES_REPLY, MEMORY_FAILS, RIVAL_COMES } trouble;

typedef struct {
    party party;
    trouble kind;
    uint64_t left; /* calls before the one that fails */
    bool lasts, has_struck;
    const char *rival;
} victim;

typedef struct {
    char text[sizeof((party *)0)->rows];
} answer;

typedef struct {
    const world *start;
    swept statement;
    answer before, after, result;
    int tries, faults;
} subject;

static bool run_rival(world *in, const char *sql)
{
    party rival;
    party_open(&rival, in);
    lochan_status status = party_run(&rival, "%s", sql);
    if (status)
        print_error("%s: %s\n", sql, rival.error->message);
    party_close(&rival);
    return status == LOCHAN_OK;
}

static call_fate before_call(party *base)
{
    victim *self = (victim *)base;
    if (self->has_struck)
        return self->lasts ? CALL_FAILS : CALL_WORKS;
    self->has_struck = self->left-- == 0;
    if (self->has_struck && self->kind == RIVAL_COMES)
        assert_true(run_rival(base->world, self->rival));
    return !self->has_struck || self->kind == RIVAL_COMES ? CALL_WORKS
           : self->kind == STORE_FAILS                    ? CALL_FAILS
                                                          : CALL_LOSES_REPLY;
}

/* As a power cut would leave things. */
static void ask(world *in, const char *probe, answer *out)
{
    party witness;
    party_open(&witness, in);
    witness.is_after_power_cut = true;
    lochan_status status = party_run(&witness, "%s", probe ? probe : "SELECT 1");
    (void)snprintf(out->text, sizeof out->text, "%s",
                   status ? witness.error->error_class : witness.rows);
    party_close(&witness);
}

static bool is_same(const answer *a, const answer *b)
{
    return strcmp(a->text, b->text) == 0;
}

static void rehearse(subject *self)
{
    world copy = world_copy(self->start);
    party runner;
    ask(&copy, self->statement.probe, &self->before);
    party_open(&runner, &copy);
    if (swept_run(&runner, self->statement.text))
        fail_msg("%s: %s", self->statement.text, runner.error->message);
    memcpy(self->result.text, runner.rows, sizeof runner.rows);
    party_close(&runner);
    ask(&copy, self->statement.probe, &self->after);
    world_release(&copy);
}

static const char *finish_by_remedy(const subject *self, world *in)
{
    party runner;
    answer now;
    party_open(&runner, in);
    lochan_status status = swept_run(&runner, self->statement.remedy ?: self->statement.text);
    party_close(&runner);
    ask(in, self->statement.probe, &now);
    return !status && is_same(&now, &self->after) ? NULL : "running it again does not finish it";
}

static const char *find_fault(const subject *self, const victim *v, lochan_status status)
{
    world *in = v->party.world;
    answer now;
    if (status && status != (v->kind == MEMORY_FAILS ? LOCHAN_NO_MEMORY : LOCHAN_IO) &&
        status != LOCHAN_UNKNOWN_OUTCOME)
        return "the error does not name the cause";
    if (!status && strcmp(v->party.rows, self->result.text) != 0)
        return "the query gave other rows";
    if (status && world_is_as(in, self->start))
        return NULL;
    ask(in, self->statement.probe, &now);
    if (!status)
        return is_same(&now, &self->after) ? NULL : "it succeeded, but has not happened";
    if (self->statement.has_stages)
        return is_same(&now, &self->after) ? NULL : finish_by_remedy(self, in);
    if (status == LOCHAN_UNKNOWN_OUTCOME && is_same(&now, &self->after))
        return NULL;
    if (!is_same(&now, &self->before))
        return "it failed, but has changed something";
    bool can_tidy = (!v->lasts || v->kind == MEMORY_FAILS) && status != LOCHAN_UNKNOWN_OUTCOME;
    return can_tidy && in->count > self->start->count ? "files were left behind" : NULL;
}

/* Whether the statement got as far as the trouble. */
static bool try_once(subject *self, victim *v,
                     const char *(*judge)(const subject *, const victim *, lochan_status))
{
    world copy = world_copy(self->start);
    uint64_t number = v->left;
    party_open(&v->party, &copy);
    if (v->kind == MEMORY_FAILS)
        lc_memory_sabotage(party_memory(&v->party), (int64_t)number, v->lasts);
    else
        v->party.before_call = before_call;
    lochan_status status = swept_run(&v->party, self->statement.text);
    if (v->kind == MEMORY_FAILS)
        v->has_struck = lc_memory_sabotage(party_memory(&v->party), -1, false);
    const char *fault = v->has_struck ? judge(self, v, status) : NULL;
    if (fault && ++self->faults <= 3)
        print_error("%s: trouble %d %s call %d of %s: %s\n", fault, v->kind,
                    v->lasts ? "from" : "at", (int)number, self->statement.text,
                    status ? v->party.error->message : "it succeeded");
    party_close(&v->party);
    world_release(&copy);
    self->tries += v->has_struck;
    return v->has_struck;
}

typedef struct {
    trouble kind;
    uint64_t stride;
    int statements, tries, faults;
} sweep;

static void sweep_statement(sweep *self, const world *start, swept statement)
{
    subject one = {start, statement};
    if (!strstr(statement.text, getenv("LOCHAN_ONLY") ?: ""))
        return;
    rehearse(&one);
    for (int lasts = 0; lasts < 2; lasts++)
        for (uint64_t n = (uint64_t)(2 * self->statements + lasts) % self->stride;
             try_once(&one, &(victim){.kind = self->kind, n, lasts}, find_fault);)
            n += self->stride;
    self->statements++;
    self->tries += one.tries;
    self->faults += one.faults;
}

static step step_of_kind(step_kind kind)
{
    return step_make(kind, kind == STEP_RESTORE ? 2 : 1, 4, 7);
}

static void sweep_all(trouble kind, uint64_t usual_stride)
{
    sweep self = {kind, number_from_environment("LOCHAN_STRIDE", usual_stride)};
    for (unsigned features = 0; features < 1 << MODEL_FEATURES;
         features += (1 << MODEL_FEATURES) - 1) {
        world start = swept_world(features, false);
        for (step_kind each = 0; each < STEP_KINDS; each++) {
            step change = step_of_kind(each);
            bool has_stages =
                each == STEP_ERASE || each == STEP_VACUUM || each == STEP_FORCED_VACUUM;
            sweep_statement(&self, &start, (swept){change.sql, MODEL_QUERY, has_stages});
        }
        world_release(&start);
    }
    world start = swept_world(0, true);
    for (size_t i = 0; i < other_statement_count; i++)
        sweep_statement(&self, &start, other_statements[i]);
    world_release(&start);
    print_message("%d runs of %d statements met their fault\n", self.tries, self.statements);
    assert_true(self.tries > self.statements);
    assert_int_equal(self.faults, 0);
}

static void a_store_call_fails(void **state)
{
    (void)state;
    sweep_all(STORE_FAILS, 7);
}

static void a_reply_is_lost(void **state)
{
    (void)state;
    sweep_all(STORE_LOSES_REPLY, 7);
}

static void an_allocation_fails(void **state)
{
    (void)state;
    sweep_all(MEMORY_FAILS, 151);
}

/* ---- Rivals ---- */

static void sweep_rival(const char *rival,
                        const char *(*judge)(const subject *, const victim *, lochan_status))
{
    uint64_t stride = number_from_environment("LOCHAN_STRIDE", 3);
    world start = swept_world(2, false);
    int tries = 0, faults = 0;
    for (step_kind kind = 0; kind < STEP_KINDS; kind++) {
        step change = step_of_kind(kind);
        subject self = {&start, {change.sql, MODEL_QUERY}};
        rehearse(&self);
        for (uint64_t n = kind % stride;
             try_once(&self, &(victim){.kind = RIVAL_COMES, n, .rival = rival}, judge);)
            n += stride;
        tries += self.tries;
        faults += self.faults;
    }
    world_release(&start);
    print_message("%d runs met their rival\n", tries);
    assert_true(tries > STEP_KINDS);
    assert_int_equal(faults, 0);
}

/* The new table has other columns, so what runs again on it cannot change its rows. */
static const char *judge_new_table(const subject *self, const victim *v, lochan_status status)
{
    answer now;
    (void)status;
    bool empties =
        strstr(self->statement.text, "TRUNCATE TABLE") || strstr(self->statement.text, "RESTORE");
    if (!run_rival(v->party.world, "INSERT INTO t VALUES ('b'); INSERT INTO t VALUES ('c')"))
        return "the new table cannot be written";
    ask(v->party.world, "SELECT * FROM t ORDER BY name", &now);
    return strcmp(now.text, "a\nb\nc\n") == 0 || (empties && strcmp(now.text, "b\nc\n") == 0)
               ? NULL
               : "the new table has been harmed";
}

static void the_table_is_dropped_and_made_again(void **state)
{
    (void)state;
    /* Up to the version that the old one had. */
    sweep_rival("DROP TABLE t; CREATE TABLE t (name STRING); COMMENT ON TABLE t IS '1';"
                "COMMENT ON TABLE t IS '2'; COMMENT ON TABLE t IS '3'; COMMENT ON TABLE t IS '4';"
                "INSERT INTO t VALUES ('a')",
                judge_new_table);
}

static const char *judge_rows(const subject *self, const victim *v, lochan_status status)
{
    answer now;
    ask(v->party.world, MODEL_QUERY, &now);
    return is_same(&now, status ? &self->before : &self->after) ||
                   (strstr(self->statement.text, "ERASE") && is_same(&now, &self->after))
               ? NULL
               : "the table has other rows than it should";
}

static void a_forced_vacuum_comes_between(void **state)
{
    (void)state;
    sweep_rival(step_of_kind(STEP_FORCED_VACUUM).sql, judge_rows);
}

int main(int count, char **arguments)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_store_call_fails),
                                       cmocka_unit_test(a_reply_is_lost),
                                       cmocka_unit_test(an_allocation_fails),
                                       cmocka_unit_test(the_table_is_dropped_and_made_again),
                                       cmocka_unit_test(a_forced_vacuum_comes_between)};
    if (count > 1)
        cmocka_set_test_filter(arguments[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
