/* journal.c: reading, writing and compacting the records. */
#include "stream/journal.h"

#include <inttypes.h>

#include "base/number.h"
#include "base/seal.h"
#include "store/location.h"
#include "stream/members.h"

enum { FORMAT = 1, DIGITS = 20, COMPACTION_INTERVAL = 32 };

#define PLAIN ".json"
#define WHOLE ".whole.json"

typedef LC_LIST(lc_record) record_list;

static const lc_record no_record = {.number = LC_NO_BATCH, .after = LC_NO_BATCH};

lc_journal lc_journal_make(lc_store *store, const char *folder)
{
    return (lc_journal){store, folder, no_record, .highest = LC_NO_BATCH};
}

void lc_journal_release(lc_journal *journal)
{
    lc_digest_set_release(&journal->taken);
    lc_arena_release(&journal->arena);
    journal->done = no_record;
}

/* ---- One record ---- */

static lc_status locate(lc_ctx *cx, const lc_journal *journal, int64_t number, const char *suffix,
                        lc_arena *arena, const char **out)
{
    return lc_arena_printf(cx, arena, out, "%s/%0*" PRId64 "%s", journal->folder, DIGITS, number,
                           suffix);
}

static lc_status parse_record(lc_ctx *cx, const char *location, const char *text, lc_arena *arena,
                              lc_record *out)
{
    int64_t format = 0;
    *out = no_record;
    const lc_member_spec members[] = {{"format", LC_MEMBER_NUMBER, &format},
                                      {"id", LC_MEMBER_TEXT, &out->id},
                                      {"number", LC_MEMBER_NUMBER, &out->number},
                                      {"after", LC_MEMBER_NUMBER, &out->after},
                                      {"afterId", LC_MEMBER_TEXT, &out->after_id},
                                      {"sinkVersion", LC_MEMBER_NUMBER, &out->sink_version},
                                      {"time", LC_MEMBER_NUMBER, &out->time},
                                      {"refresh", LC_MEMBER_FLAG, &out->is_refresh},
                                      {"whole", LC_MEMBER_FLAG, &out->is_whole},
                                      {"input", LC_MEMBER_JSON, &out->slice.input},
                                      {"position", LC_MEMBER_JSON, &out->slice.position},
                                      {"state", LC_MEMBER_TEXT, &out->state},
                                      {"taken", LC_MEMBER_DIGESTS, &out->slice.taken},
                                      {0}};
    lc_status status = lc_members_read(cx, arena, text, members);
    if (status == LC_NO_MEMORY)
        return status;
    if (format > FORMAT)
        return LC_FAIL(cx, STREAM_UNKNOWN_FORMAT_VERSION,
                       "\"%s\" has format version %" PRId64 ", which needs a newer lochan",
                       location, format);
    if (status || format < 1 || !out->id || out->after >= out->number || out->after < LC_NO_BATCH ||
        out->sink_version < 0 || (!out->is_whole && (!out->after_id || out->after < 0)))
        return LC_FAIL(cx, STREAM_PROGRESS_DAMAGED, "\"%s\" is not the record of a batch",
                       location);
    return LC_OK;
}

/* Its number is LC_NO_BATCH if it is not there. Without `out`, it is not parsed. */
static lc_status read_record(lc_ctx *cx, const lc_journal *journal, int64_t number,
                             const char *suffix, lc_arena *arena, lc_record *out, bool *found)
{
    SCOPED_BLOCK char *text = NULL;
    const char *location;
    size_t size;
    TRY(locate(cx, journal, number, suffix, arena, &location));
    lc_status status = lc_store_get(cx, journal->store, location, &text, &size);
    *found = status == LC_OK;
    if (status || !out)
        return status == LC_NOT_FOUND ? LC_OK : status;
    TRY(parse_record(cx, location, text, arena, out));
    const char *problem;
    TRY(lc_seal_check_file(cx, location, (lc_str){text, size}, &problem));
    if (problem)
        return LC_FAIL(cx, STREAM_PROGRESS_DAMAGED, "\"%s\" is damaged: %s", location, problem);
    if (out->number != number)
        return LC_FAIL(cx, STREAM_PROGRESS_DAMAGED, "\"%s\" is the record of another batch",
                       location);
    return LC_OK;
}

static lc_status write_record(lc_ctx *cx, const lc_journal *journal, const lc_record *record,
                              const char *suffix)
{
    SCOPED(lc_arena) arena = {0};
    SCOPED(lc_bytes) json = lc_bytes_make(cx);
    lc_bytes_add_char(&json, '{');
    lc_member_add_number(&json, "format", FORMAT);
    lc_json_add_member(&json, "id", record->id);
    lc_member_add_number(&json, "number", record->number);
    lc_member_add_number(&json, "after", record->after);
    lc_json_add_member(&json, "afterId", record->after_id);
    lc_member_add_number(&json, "sinkVersion", record->sink_version);
    lc_member_add_number(&json, "time", record->time);
    lc_member_add_flag(&json, "refresh", record->is_refresh);
    lc_member_add_flag(&json, "whole", record->is_whole);
    lc_member_add_json(&json, "input", record->slice.input);
    lc_member_add_json(&json, "position", record->slice.position);
    lc_json_add_member(&json, "state", record->state);
    if (record->slice.taken.count) {
        lc_json_add_key(&json, "taken");
        lc_digests_write(&json, &record->slice.taken);
    }
    lc_bytes_add_text(&json, "}\n");
    lc_seal_add(&json, "{");
    const char *location;
    lc_str text;
    TRY(lc_bytes_view(cx, &json, &text));
    TRY(locate(cx, journal, record->number, suffix, &arena, &location));
    return journal->is_dispensable
               ? lc_store_put_hint(cx, journal->store, location, text)
               : journal->store->put_if_absent(cx, journal->store, location, text);
}

lc_status lc_journal_put(lc_ctx *cx, lc_journal *journal, const lc_record *record)
{
    lc_status status = write_record(cx, journal, record, PLAIN);
    if (status == LC_OK || status == LC_EXISTS)
        journal->highest = LC_MAX(journal->highest, record->number);
    /* No row is committed yet, and if the record is there the next try finds it. */
    if (status == LC_UNKNOWN_OUTCOME)
        return LC_FAIL(cx, IO_ERROR, "%s", cx->error.message);
    return status;
}

/* ---- The folder ---- */

/* LC_NO_BATCH for any other name. */
static int64_t number_in(const char *name, const char *suffix)
{
    int64_t number;
    return strlen(name) > DIGITS && strcmp(name + DIGITS, suffix) == 0 && lc_is_digit(*name) &&
                   lc_parse_int64((lc_str){name, DIGITS}, &number) && number < INT64_MAX / 2
               ? number
               : LC_NO_BATCH;
}

static lc_status list_folder(lc_ctx *cx, lc_journal *journal, lc_arena *arena, lc_entries *out)
{
    TRY(journal->store->list(cx, journal->store, journal->folder,
                             (lc_list_options){.names_only = true}, arena, out));
    for (size_t i = 0; i < out->count; i++)
        journal->highest = LC_MAX(journal->highest, number_in(out->items[i].name, PLAIN));
    journal->is_listed = true;
    return LC_OK;
}

static lc_status keep_done(lc_ctx *cx, lc_journal *journal, lc_record record)
{
    SCOPED(lc_arena) arena = {0};
    const char **texts[] = {&record.id, &record.after_id, &record.state, &record.slice.position};
    for (size_t i = 0; i < LC_COUNT(texts); i++)
        TRY(lc_arena_copy(cx, &arena, *texts[i], texts[i]));
    lc_arena old = journal->arena;
    journal->arena = arena;
    arena = old;
    record.slice = (lc_slice){.position = record.slice.position};
    journal->done = record;
    journal->highest = LC_MAX(journal->highest, record.number);
    return LC_OK;
}

lc_status lc_journal_accept(lc_ctx *cx, lc_journal *journal, const lc_record *record)
{
    if (record->is_whole)
        lc_digest_set_release(&journal->taken);
    lc_status status = lc_digest_set_add(cx, &journal->taken, &record->slice.taken)
                           ?: keep_done(cx, journal, *record);
    if (status)
        lc_journal_release(journal);
    return status;
}

static bool is_parent(const lc_record *parent, const lc_record *child)
{
    return parent->number == child->after && strcmp(parent->id, child->after_id) == 0;
}

/* Gathers records, newest first, as far as a whole one or one that follows `done`. */
static lc_status walk_back(lc_ctx *cx, const lc_journal *journal, int64_t number, int64_t whole,
                           lc_arena *arena, record_list *out)
{
    for (;;) {
        lc_record record;
        bool found;
        TRY(read_record(cx, journal, number, number == whole ? WHOLE : PLAIN, arena, &record,
                        &found));
        if (!found || (out->count && !is_parent(&record, &out->items[out->count - 1])))
            return LC_FAIL(cx, STREAM_PROGRESS_DAMAGED,
                           "the record of batch %" PRId64 " is missing from \"%s\"", number,
                           journal->folder);
        TRY(LC_ARENA_PUSH(cx, arena, out, record));
        if (record.is_whole || is_parent(&journal->done, &record))
            return LC_OK;
        number = record.after;
    }
}

/* With no batch done, every record must be a first one. */
static lc_status check_unstarted(lc_ctx *cx, lc_journal *journal, lc_arena *arena)
{
    lc_record last = no_record;
    bool found;
    if (journal->highest != LC_NO_BATCH)
        TRY(read_record(cx, journal, journal->highest, PLAIN, arena, &last, &found));
    if (last.after == LC_NO_BATCH)
        return LC_OK;
    return LC_FAIL(cx, STREAM_PROGRESS_DAMAGED,
                   "\"%s\" says that batch %" PRId64
                   " is done, but the table has no txn action for it",
                   journal->folder, last.after);
}

lc_status lc_journal_settle(lc_ctx *cx, lc_journal *journal, int64_t committed)
{
    SCOPED(lc_arena) arena = {0};
    lc_entries entries = {0};
    record_list chain = {0};
    if (journal->is_listed && committed == journal->done.number && committed != LC_NO_BATCH)
        return LC_OK;
    if (!journal->is_listed || committed != journal->done.number)
        TRY(list_folder(cx, journal, &arena, &entries));
    if (committed == LC_NO_BATCH) {
        lc_journal_release(journal);
        return check_unstarted(cx, journal, &arena);
    }
    int64_t whole = LC_NO_BATCH;
    for (size_t i = 0; i < entries.count; i++)
        if (number_in(entries.items[i].name, WHOLE) <= committed)
            whole = LC_MAX(whole, number_in(entries.items[i].name, WHOLE));
    TRY(walk_back(cx, journal, committed, whole, &arena, &chain));
    while (chain.count)
        TRY(lc_journal_accept(cx, journal, &chain.items[--chain.count]));
    return LC_OK;
}

lc_status lc_journal_look_ahead(lc_ctx *cx, lc_journal *journal, int64_t committed, lc_arena *arena,
                                lc_record *out)
{
    bool found = true;
    if (!journal->is_listed)
        TRY(list_folder(cx, journal, arena, &(lc_entries){0}));
    journal->highest = LC_MAX(journal->highest, committed);
    for (; found; journal->highest += found)
        TRY(read_record(cx, journal, journal->highest + 1, PLAIN, arena, NULL, &found));
    if (!out)
        return LC_OK;
    found = true;
    for (int64_t number = journal->highest; number > committed && found; number--) {
        TRY(read_record(cx, journal, number, PLAIN, arena, out, &found));
        if (found && out->after == committed)
            return LC_OK;
    }
    *out = no_record;
    return LC_OK;
}

lc_status lc_journal_compact(lc_ctx *cx, lc_journal *journal)
{
    SCOPED(lc_arena) arena = {0};
    lc_record whole = journal->done;
    if (whole.number / COMPACTION_INTERVAL == whole.after / COMPACTION_INTERVAL)
        return LC_OK;
    if (!whole.is_whole) {
        whole.is_whole = true;
        TRY(lc_digest_set_list(cx, &journal->taken, &arena, &whole.slice.taken));
        lc_status status = write_record(cx, journal, &whole, WHOLE);
        if (status)
            return status == LC_EXISTS ? LC_OK : status;
    }
    lc_entries entries = {0};
    lc_names old = {0};
    TRY(list_folder(cx, journal, &arena, &entries));
    for (size_t i = 0; i < entries.count; i++) {
        const char *name = entries.items[i].name;
        int64_t number = LC_MAX(number_in(name, PLAIN), number_in(name, WHOLE));
        if (number == LC_NO_BATCH || number >= whole.number)
            continue;
        TRY(lc_location_join(cx, &arena, journal->folder, name, &name));
        TRY(LC_ARENA_PUSH(cx, &arena, &old, name));
    }
    return journal->store->remove(cx, journal->store, NULL, old.items, old.count);
}
