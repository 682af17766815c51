/* catalog_history.c: tables and views are made, written, renamed and dropped under a few names.
 * After each commit, of the catalog or of a table, a name must stand for what the statements say,
 * and no table may have been touched by a statement that was meant for another. */
#include <inttypes.h>
#include <stdlib.h>

#include "stage.h"
#include "support.h"

enum { NAMES = 3, MOST_TABLES = 40, MOST_ROUNDS = 3, MOST_SEEN = 64, ID_SIZE = 36 };

static const char *const names[NAMES] = {"a", "b", "s.a"};

typedef enum {
    CREATE,
    CREATE_IF_NEW,
    REPLACE,
    CREATE_VIEW,
    DROP,
    DROP_VIEW,
    RENAME,
    DROP_SCHEMA,
    CREATE_SCHEMA,
    /* These leave the names alone. */
    INSERT,
    TRUNCATE,
    ALTER,
    SELECT,
    VERBS
} verb;

/* A table or a view. Each row is a bit of its own, so their sum tells which there are. */
typedef struct {
    char folder[64], id[ID_SIZE + 1]; /* both empty for a view */
    int latest;
    int64_t rows;
    bool is_dropped;
    const char *harm; /* that a stalled writer has done to it */
} table;

typedef struct {
    verb verb;
    int name, other;
    int64_t row;
    bool is_active, is_disturbed; /* by a rival's change of a name */
    int namings, writes;
    /* What the name has stood for since the statement began. */
    struct {
        const table *table;
        int64_t rows;
    } seen[MOST_SEEN];
    int seen_count;
} part;

typedef struct {
    stage stage;
    part parts[ACTORS];
    table tables[MOST_TABLES], *named[NAMES];
    int table_count, row_count;
    bool has_schema;
} history;

static void check_name(history *h, int name)
{
    party *witness = &h->stage.witness;
    const table *expected = h->named[name];
    lochan_status status = party_run(witness, "SELECT sum(v) FROM %s", names[name]);
    if (expected ? status != LOCHAN_OK : status != LOCHAN_NOT_FOUND)
        give_up(&h->stage, "reading %s gives: %s", names[name],
                status ? witness->error->message : "rows, though there is no such name");
    if (expected && strtoll(witness->rows, NULL, 10) != expected->rows)
        give_up(&h->stage, "%s has %s and not %" PRId64, names[name], witness->rows,
                expected->rows);
}

static void note_seen(part *self, const table *now)
{
    assert_true(self->seen_count < MOST_SEEN);
    self->seen[self->seen_count].table = now;
    self->seen[self->seen_count++].rows = now ? now->rows : 0;
}

/* A table that a racing CREATE leaves in a dropped one's folder may be harmed, but never named. */
static void note_change(history *h, int name)
{
    if (h->named[name] && h->named[name]->harm)
        give_up(&h->stage, "%s has %s", names[name], h->named[name]->harm);
    check_name(h, name);
    for (part *each = h->parts; each < h->parts + ACTORS; each++)
        if (each->is_active && each->name == name)
            note_seen(each, h->named[name]);
}

static void copy_member(const char *json, const char *key, char *out, size_t size)
{
    const char *at = strstr(json, key);
    at = at ? at + strlen(key) : "";
    (void)snprintf(out, size, "%.*s", (int)strcspn(at, "\""), at);
}

/* The one that was made there last. */
static table *table_in(history *h, const char *folder)
{
    for (table *each = h->tables + h->table_count; each-- > h->tables;)
        if (strcmp(each->folder, folder) == 0)
            return each;
    return NULL;
}

static table *add_table(history *h, table made)
{
    assert_true(h->table_count < MOST_TABLES);
    h->tables[h->table_count] = made;
    return &h->tables[h->table_count++];
}

/* ---- Commits of the catalog ---- */

static void require(history *h, bool holds)
{
    if (!holds)
        give_up(&h->stage, "the catalog does not allow that change");
}

static void drop_name(history *h, int name)
{
    if (h->named[name])
        h->named[name]->is_dropped = true;
    h->named[name] = NULL;
    note_change(h, name);
}

static void give_name(history *h, int name, table *to)
{
    require(h, to && !to->is_dropped && !h->named[name] && (name != 2 || h->has_schema));
    for (int other = 0; other < NAMES; other++)
        require(h, h->named[other] != to);
    h->named[name] = to;
    note_change(h, name);
}

static void change_names(history *h, part *self, const char *contents)
{
    table *old = h->named[self->name];
    char folder[64];
    if (++self->namings > 1)
        give_up(&h->stage, "one statement changed the catalog twice");
    if (self->verb == DROP_SCHEMA || self->verb == CREATE_SCHEMA) {
        require(h, h->has_schema == (self->verb == DROP_SCHEMA));
        h->has_schema = !h->has_schema;
        drop_name(h, 2);
    } else if (self->verb == DROP || self->verb == DROP_VIEW) {
        require(h, old && !*old->folder == (self->verb == DROP_VIEW));
        drop_name(h, self->name);
    } else if (self->verb == RENAME) {
        h->named[self->name] = NULL;
        give_name(h, self->other, old);
        note_change(h, self->name);
    } else if (self->verb == CREATE_VIEW) {
        give_name(h, self->name, add_table(h, (table){.rows = self->row}));
    } else {
        require(h, self->verb <= REPLACE);
        copy_member(contents, "\"location\":\"", folder, sizeof folder);
        give_name(h, self->name, table_in(h, folder));
    }
}

/* ---- Commits of tables ---- */

static bool has_seen(const part *self, const table *written)
{
    for (int i = 0; i < self->seen_count; i++)
        if (self->seen[i].table == written)
            return true;
    return false;
}

static void change_table(history *h, part *self, table *written, int version)
{
    if (self->writes && written->is_dropped) /* its reply was lost, and DROP has deleted it */
        return;
    if (++self->writes > 1)
        give_up(&h->stage, "one statement was committed twice");
    /* REPLACE also takes over a table that has no name. */
    if (version && !has_seen(self, written) && self->verb != REPLACE)
        written->harm = "a commit that was meant for another table";
    if (version && version != written->latest + 1)
        written->harm = "a gap in its log";
    written->latest = version;
    written->rows = self->verb == INSERT     ? written->rows + self->row
                    : self->verb == TRUNCATE ? 0
                    : self->verb == ALTER    ? written->rows
                                             : self->row;
}

static void note_table(history *h, const table *written)
{
    for (int name = 0; name < NAMES; name++)
        if (h->named[name] == written)
            note_change(h, name);
    /* Statements that found it before it was dropped count as having come before that. */
    for (part *each = h->parts; written->is_dropped && each < h->parts + ACTORS; each++)
        if (each->is_active && has_seen(each, written))
            note_seen(each, written);
}

static void after_put(party *base, const char *location, const char *contents)
{
    actor *by = (actor *)base;
    history *h = (history *)by->stage;
    part *self = &h->parts[by->number];
    const char *folder = location + strlen("sim://lake/"), *log = strstr(folder, "/_delta_log/");
    int version = version_of_commit(location);
    table found = {0};
    tell(&h->stage, "  %s by %d", folder, by->number);
    stage_tally.commits += !log || version >= 0;
    if (!log) {
        if (strstr(contents, "\"name\""))
            change_names(h, self, contents);
        return;
    }
    (void)snprintf(found.folder, sizeof found.folder, "%.*s", (int)(log - folder), folder);
    copy_member(contents, "\"id\":\"", found.id, sizeof found.id);
    table *written = table_in(h, found.folder);
    if (version == 0 && written && !written->is_dropped)
        written->harm = "been deleted";
    if (version == 0 && written)
        note_table(h, written);
    written = version == 0 ? add_table(h, found) : written;
    if (*found.id && strcmp(found.id, written->id) != 0)
        written->harm = "a file of an earlier table";
    if (version >= 0)
        change_table(h, self, written, version);
    if (version >= 0 || written->harm)
        note_table(h, written);
}

/* ---- Statements ---- */

static void write_sql(const part *self, char *sql, size_t size)
{
    const char *name = names[self->name];
    int64_t row = self->row;
#define SAY(...) (void)snprintf(sql, size, __VA_ARGS__)
#define ROW "AS SELECT %" PRId64 "L AS v"
    switch (self->verb) {
    case CREATE: SAY("CREATE TABLE %s " ROW, name, row); break;
    case CREATE_IF_NEW: SAY("CREATE TABLE IF NOT EXISTS %s " ROW, name, row); break;
    case REPLACE: SAY("CREATE OR REPLACE TABLE %s " ROW, name, row); break;
    case CREATE_VIEW: SAY("CREATE VIEW %s " ROW, name, row); break;
    case DROP: SAY("DROP TABLE %s", name); break;
    case DROP_VIEW: SAY("DROP VIEW %s", name); break;
    case RENAME:
        SAY("ALTER TABLE %s RENAME TO %s", name,
            self->other == 2 ? names[2]
            : self->other    ? "default.b"
                             : "default.a");
        break;
    case DROP_SCHEMA: SAY("DROP SCHEMA s CASCADE"); break;
    case CREATE_SCHEMA: SAY("CREATE SCHEMA s"); break;
    case INSERT: SAY("INSERT INTO %s VALUES (%" PRId64 ")", name, row); break;
    case TRUNCATE: SAY("TRUNCATE TABLE %s", name); break;
    case ALTER: SAY("ALTER TABLE %s SET TBLPROPERTIES (n = %" PRId64 ")", name, row); break;
    default: SAY("SELECT sum(v) FROM %s", name);
    }
}

/* Whether something that the name has stood for explains a success without a commit. */
static bool is_explained(const part *self, const char *rows)
{
    for (int i = 0; i < self->seen_count; i++) {
        int64_t expected = self->verb == SELECT ? strtoll(rows, NULL, 10) : 0;
        if (self->seen[i].table &&
            (self->verb == CREATE_IF_NEW ||
             ((self->verb == SELECT || self->verb == TRUNCATE) && self->seen[i].rows == expected)))
            return true;
    }
    return false;
}

static void judge(history *h, const actor *by, lochan_status status)
{
    const part *self = &h->parts[by->number];
    const table *found = self->seen[0].table;
    /* A new table is nothing until it has its name. */
    bool is_done = self->verb >= INSERT || (self->verb == REPLACE && !self->namings && found)
                       ? self->writes
                       : self->namings;
    bool has_twin = self->verb <= REPLACE && self->writes && self->seen_count > 1;
    if (!status && !is_done && !has_twin && !is_explained(self, by->party.rows))
        give_up(&h->stage, "the statement succeeded, but has no result");
    if (status && status != LOCHAN_UNKNOWN_OUTCOME && is_done && !(has_twin && self->is_disturbed))
        give_up(&h->stage, "the statement was refused, but is committed");
    bool must_work = found && *found->folder && (self->verb >= INSERT || self->verb == DROP);
    if (status && must_work && !by->has_met_fault && !self->is_disturbed)
        give_up(&h->stage, "the statement failed for no reason");
}

static void act(actor *by)
{
    static const verb usual[] = {CREATE, DROP, INSERT, ALTER};
    history *h = (history *)by->stage;
    world *w = &h->stage.world;
    part *self = &h->parts[by->number];
    char sql[200];
    *self = (part){.row = INT64_C(1) << h->row_count++, .is_active = true};
    self->verb = happens(&h->stage, 2) ? usual[world_random(w, LC_COUNT(usual))]
                                       : (verb)world_random(w, VERBS);
    self->name = happens(&h->stage, 2) ? 0 : (int)world_random(w, NAMES);
    self->other = (int)world_random(w, NAMES);
    for (part *other = h->parts; other < h->parts + ACTORS; other++) {
        other->is_disturbed |= other != self && self->verb < INSERT;
        self->is_disturbed |= other != self && other->is_active && other->verb < INSERT;
    }
    note_seen(self, h->named[self->name]);
    write_sql(self, sql, sizeof sql);
    judge(h, by, actor_run(by, sql));
    self->is_active = false;
}

void run_catalog_history(uint64_t seed)
{
    history *h = calloc(1, sizeof *h);
    stage *on = &h->stage;
    stage_open(on, seed, after_put);
    /* The first actor begins alone, and meets no fault. */
    party *first = &on->actors->party;
    call_fate (*before_call)(party *) = LC_MOVE(&first->before_call);
    h->parts[0] = (part){CREATE, .row = INT64_C(1) << h->row_count++};
    assert_false(party_run(first, "CREATE TABLE a AS SELECT 1L AS v"));
    first->before_call = before_call;
    for (uint64_t left = 1 + world_random(&on->world, MOST_ROUNDS); left; left--) {
        stage_round(on, act);
        for (int name = 0; name < NAMES; name++)
            check_name(h, name);
    }
    stage_close(on);
    free(h);
}
