/* commit.c: puts a transaction in the log.
 *
 * Invariant: from the moment that a commit may have landed, the only failure is LC_UNKNOWN_OUTCOME,
 * since after any other the caller deletes the data files. So all that can fail comes before the
 * put, and whatever follows it only warns.
 */
#include <inttypes.h>

#include "base/json.h"
#include "base/seal.h"
#include "log/checkpoint.h"
#include "log/checksum.h"
#include "log/features.h"
#include "log/pending.h"
#include "log/presence.h"
#include "log/properties.h"
#include "log/row_ids.h"
#include "log/snapshot_maker.h"
#include "log/timeline.h"
#include "log/txn_state.h"

#define INFO_OPENING "{\"commitInfo\":{"

enum {
    DEFAULT_CHECKPOINT_INTERVAL = 10,
    MOST_DOUBTS = 6, /* how often to ask a store that won't say whether a commit landed */
    HEAD_SIZE = 256, /* of a commit, after its seal: it holds the txnId */
};

/* One bid for one version. */
typedef struct {
    lc_log_file file;
    char id[LC_UUID_SIZE];
    int64_t millis;
    bool is_stamped;
    lc_bytes text;
    lc_segment *segment;
    lc_snapshot *snapshot;
} attempt;

static void attempt_release(attempt *next)
{
    lc_bytes_release(&next->text);
    lc_drop(next->segment);
    lc_drop(next->snapshot);
}

/* ---- In-commit timestamps ---- */

/* The properties that say where the timestamps start are about this table's own log, whatever
 * metadata the commit brings. A table that has had them from its first version has none. */
LC_MUST_USE static lc_status note_first_stamp(lc_ctx *cx, lc_txn *txn, const attempt *next,
                                              bool was_stamped)
{
    lc_pair version = {LC_TIMESTAMPS_SINCE_VERSION}, time = {LC_TIMESTAMPS_SINCE_TIME};
    if (next->is_stamped && was_stamped) {
        version.value = lc_pairs_get(&txn->base->definition->metadata.properties, version.key);
        time.value = lc_pairs_get(&txn->base->definition->metadata.properties, time.key);
    } else if (next->is_stamped && txn->base) {
        TRY(lc_arena_printf(cx, &txn->arena, &version.value, "%" PRId64, next->file.version));
        TRY(lc_arena_printf(cx, &txn->arena, &time.value, "%" PRId64, next->millis));
    }
    TRY(lc_txn_put_property(cx, txn, version));
    return lc_txn_put_property(cx, txn, time);
}

LC_MUST_USE static lc_status choose_time(lc_ctx *cx, lc_txn *txn, attempt *next)
{
    const lc_snapshot *base = txn->base;
    bool was_stamped = base && lc_feature_is_on(base->definition, "inCommitTimestamp");
    int64_t previous = -1;
    next->is_stamped = lc_feature_is_on(txn->definition, "inCommitTimestamp");
    if (next->is_stamped && was_stamped) {
        lc_log_file last = lc_commit_file(base->version);
        TRY(lc_commit_stamp(cx, txn->log, &last, NULL, &previous));
    } else if (next->is_stamped && base) {
        TRY(lc_snapshot_timestamp(cx, base, &previous));
        previous /= 1000;
    }
    next->millis = lc_now_micros(cx) / 1000;
    next->millis = LC_MAX(next->millis, previous + 1);
    return txn->sets_metadata || txn->sets_protocol ? note_first_stamp(cx, txn, next, was_stamped)
                                                    : LC_OK;
}

/* ---- The text ---- */

static void write_info(lc_ctx *cx, const lc_txn *txn, const lc_commit_options *options,
                       attempt *next)
{
    static const char *const levels[] = {"Serializable", "WriteSerializable", "SnapshotIsolation"};
    lc_bytes *out = &next->text;
    lc_random_uuid(cx, next->id);
    lc_bytes_add_text(out, INFO_OPENING);
    if (next->is_stamped)
        lc_bytes_printf(out, "\"inCommitTimestamp\":%" PRId64 ",", next->millis);
    lc_bytes_printf(out, "\"timestamp\":%" PRId64 ",\"txnId\":\"%s\"", next->millis, next->id);
    lc_json_add_key(out, "operation");
    lc_json_add_text(out, options->operation);
    lc_json_add_key(out, "operationParameters");
    lc_json_add_pairs(out, &options->parameters);
    if (txn->origin)
        lc_bytes_printf(out, ",\"readVersion\":%" PRId64, txn->origin->version);
    lc_bytes_printf(out,
                    ",\"isolationLevel\":\"%s\",\"isBlindAppend\":", levels[lc_txn_isolation(txn)]);
    lc_json_add_boolean(out, lc_txn_is_blind(txn));
    lc_json_add_key(out, "operationMetrics");
    lc_json_add_pairs(out, &options->metrics);
    if (options->user_metadata) {
        lc_json_add_key(out, "userMetadata");
        lc_json_add_text(out, options->user_metadata);
    }
    if (lc_feature_is_on(txn->definition, "rowTracking"))
        lc_bytes_printf(out, ",\"tags\":{\"delta.rowTracking.preserved\":\"%s\"}",
                        lc_row_ids_are_preserved(txn) ? "true" : "false");
    lc_bytes_add_text(out, ",\"engineInfo\":\"lochan/" LOCHAN_BUILD_VERSION "\"");
    for (size_t i = 0; i < options->extra.count; i++) {
        lc_json_add_key(out, options->extra.items[i].key);
        lc_bytes_add_text(out, options->extra.items[i].value);
    }
    lc_bytes_add_text(out, "}}\n");
}

/* A second entry of one name, or a broken line, would make the log unreadable to others. */
LC_MUST_USE static lc_status check_extras(lc_ctx *cx, const lc_txn *txn,
                                          const lc_commit_options *options)
{
    static const char *const own[] = {
        "inCommitTimestamp",   "timestamp",   "txnId",          "operation",
        "operationParameters", "readVersion", "isolationLevel", "isBlindAppend",
        "operationMetrics",    "engineInfo",  LC_SEAL_KEY};
    for (size_t i = 0; i < options->extra.count; i++) {
        lc_pair entry = options->extra.items[i];
        lc_str value = lc_str_of(entry.value);
        bool is_taken = options->user_metadata && strcmp(entry.key, "userMetadata") == 0;
        is_taken |=
            strcmp(entry.key, "tags") == 0 && lc_feature_is_on(txn->definition, "rowTracking");
        for (size_t j = 0; j < LC_COUNT(own); j++)
            is_taken |= strcmp(entry.key, own[j]) == 0;
        if (is_taken)
            return LC_FAIL(cx, INVALID_ARGUMENT, "the commit's own \"%s\" cannot be replaced",
                           entry.key);
        SCOPED(lc_json) json = lc_json_make(cx, value);
        if (!lc_json_skip(&json) || !lc_json_finish(&json) || strpbrk(entry.value, "\r\n") ||
            lc_utf8_valid_prefix(value) != value.size)
            return LC_JSON_FAIL(cx, &json, INVALID_ARGUMENT,
                                "the commit's \"%s\" must be JSON on one line", entry.key);
    }
    return LC_OK;
}

LC_MUST_USE static lc_status prepare(lc_ctx *cx, lc_txn *txn, const lc_commit_options *options,
                                     attempt *next)
{
    const lc_snapshot *base = txn->base;
    next->file = lc_commit_file(base ? base->version + 1 : 0);
    TRY(choose_time(cx, txn, next));
    write_info(cx, txn, options, next);
    TRY(lc_txn_write_actions(cx, txn, &next->text));
    lc_seal_add(&next->text, INFO_OPENING);
    TRY(lc_bytes_check(cx, &next->text));
    next->file.size = next->text.size;
    next->file.modified = next->millis * 1000;
    TRY(lc_segment_extend(cx, txn->log, base ? base->segment : NULL, &next->file, 1,
                          &next->segment));
    return lc_snapshot_make(cx, next->segment, txn->definition, &next->snapshot);
}

/* ---- The commit's own files ---- */

/* Whether it has written any that DROP would take for the sign of a writer. */
static bool has_telling_files(const lc_txn *txn, const lc_commit_options *options)
{
    for (size_t i = 0; i < txn->actions.count; i++)
        if (txn->actions.items[i].new_name)
            return true;
    return txn->counts.deletions_set && options->other_files.count;
}

LC_MUST_USE static lc_status check_own_files(lc_ctx *cx, lc_txn *txn,
                                             const lc_commit_options *options)
{
    lc_store *store = txn->log->store;
    SCOPED(lc_arena) arena = {0};
    lc_names files = {0};
    if (!txn->base || (!txn->doubts_files && !options->checks_files))
        return LC_OK;
    txn->doubts_files = false;
    TRY(lc_txn_new_files(cx, txn, false, &arena, &files));
    for (size_t i = 0; i < options->other_files.count; i++)
        TRY(LC_ARENA_PUSH(cx, &arena, &files, options->other_files.items[i]));
    for (size_t i = 0; i < files.count; i++) {
        lc_status status = store->stat(cx, store, files.items[i], &(lc_entry){0});
        if (status == LC_NOT_FOUND)
            return lc_hint(cx,
                           LC_FAIL(cx, DELTA_CONCURRENT_WRITE,
                                   "could not commit to \"%s\": its new file \"%s\" has been "
                                   "deleted, as by a VACUUM with too short a retention",
                                   txn->log->table, files.items[i]),
                           "Nothing was committed. Run the statement again.");
        TRY(status);
    }
    return LC_OK;
}

/* ---- The put ---- */

/* Whether the commit in the log is ours. LC_NOT_FOUND if there is none. */
LC_MUST_USE static lc_status read_back(lc_ctx *cx, const lc_log *log, const attempt *next,
                                       bool *is_ours)
{
    SCOPED_BLOCK lc_input *input = NULL;
    SCOPED_BLOCK char *head = NULL;
    size_t size = LC_MIN(next->text.size, lc_seal_reach(next->text.size) + HEAD_SIZE);
    *is_ours = false;
    TRY(lc_log_open(cx, log, next->file.name, &input));
    if (input->size != next->text.size)
        return LC_OK;
    TRY(LC_ALLOC(cx, size, &head));
    TRY(lc_input_read(cx, input, 0, size, head));
    *is_ours = memcmp(head, next->text.data, size) == 0;
    return LC_OK;
}

/* A store that retries can answer "exists" about our own first try, so that is checked too. */
LC_MUST_USE static lc_status put(lc_ctx *cx, const lc_log *log, const attempt *next, bool *won)
{
    lc_store *store = log->store;
    lc_str text = {next->text.data, next->text.size};
    SCOPED_BLOCK char *location = NULL;
    TRY(lc_log_locate(cx, log, next->file.name, &location));
    lc_status status = store->put_if_absent(cx, store, location, text);
    *won = status == LC_OK;
    if (status != LC_EXISTS && status != LC_UNKNOWN_OUTCOME)
        return status;
    for (int doubts = 0; doubts < MOST_DOUBTS; doubts++) {
        status = read_back(cx, log, next, won);
        if (status == LC_OK && *won)
            status = store->sync(cx, store, log->table, (const char *[]){location}, 1);
        else if (status == LC_NOT_FOUND)
            *won = (status = store->put_if_absent(cx, store, location, text)) == LC_OK;
        if (status == LC_OK)
            return LC_OK;
        lc_back_off(cx, INT64_C(20000) << doubts);
    }
    status = LC_FAIL(cx, DELTA_COMMIT_OUTCOME_UNKNOWN,
                     "version %" PRId64 " of \"%s\" may or may not have been committed: %s",
                     next->file.version, log->table, cx->error.message);
    return lc_hint(cx, status, "Look at the table's history before you run the statement again.");
}

/* ---- Afterwards ---- */

static bool is_checkpoint_due(const lc_snapshot *snapshot)
{
    int64_t interval =
        lc_property_number(&snapshot->definition->metadata, "delta.checkpointInterval", 0);
    return snapshot->version > 0 &&
           snapshot->version % (interval > 0 ? interval : DEFAULT_CHECKPOINT_INTERVAL) == 0;
}

/* The totals follow from the version before. Where they don't, a commit that has read files counts
 * them, and a blind append leaves it to the next checkpoint. */
LC_MUST_USE static lc_status find_totals(lc_ctx *cx, const lc_txn *txn, lc_snapshot *snapshot)
{
    lc_totals totals = {.are_known = !txn->base};
    if (txn->base && !txn->copies_files)
        TRY(lc_checksum_recall(cx, txn->base, &totals));
    if (!totals.are_known)
        return lc_txn_is_blind(txn) ? LC_OK : lc_checksum_count(cx, snapshot, &snapshot->totals);
    totals.files += (uint64_t)txn->counts.files_added - (uint64_t)txn->counts.files_removed;
    totals.bytes += (uint64_t)txn->counts.bytes_added - (uint64_t)txn->counts.bytes_removed;
    snapshot->totals = totals;
    return LC_OK;
}

LC_MUST_USE static lc_status write_checksum(lc_ctx *cx, const lc_txn *txn, const attempt *done)
{
    if (!done->snapshot->totals.are_known)
        TRY(find_totals(cx, txn, done->snapshot));
    if (!done->snapshot->totals.are_known)
        return LC_OK;
    return lc_checksum_write(cx, done->snapshot, done->id, done->is_stamped ? done->millis : -1);
}

static void follow_up(lc_ctx *cx, const lc_txn *txn, const lc_commit_options *options,
                      attempt *done)
{
    lc_snapshot *shorter = NULL;
    lc_snapshot_seal(cx, done->snapshot);
    if (!options->no_checkpoint && is_checkpoint_due(done->snapshot) &&
        lc_checkpoint_write(cx, done->snapshot, &shorter))
        lc_warn(cx, "version %" PRId64 " was committed, but its checkpoint was not written: %s",
                done->file.version, cx->error.message);
    if (shorter) {
        lc_drop(done->snapshot);
        done->snapshot = shorter;
    }
    if (write_checksum(cx, txn, done))
        lc_warn(cx, "version %" PRId64 " was committed, but its checksum was not written: %s",
                done->file.version, cx->error.message);
}

lc_status lc_txn_commit(lc_ctx *cx, lc_txn *txn, const lc_commit_options *options,
                        lc_snapshot **out)
{
    if (!txn->definition)
        return LC_FAIL(cx, INVALID_ARGUMENT, "a new table at \"%s\" needs a schema",
                       txn->log->table);
    if (txn->origin && txn->origin->is_frozen)
        return LC_FAIL(cx, INTERNAL_ERROR, "a commit past the open transaction on \"%s\"",
                       txn->log->table);
    TRY(check_extras(cx, txn, options));
    TRY(lc_row_ids_backfill(cx, txn));
    TRY(lc_txn_check_unseen(cx, txn));
    SCOPED(lc_presence) presence = {0};
    bool is_told = has_telling_files(txn, options);
    if (txn->base && !is_told)
        TRY(lc_presence_show(cx, txn->log, &presence));
    txn->has_own_files = is_told || options->other_files.count;
    txn->no_rebase |= options->no_rebase;
    for (int64_t lost = 0; !options->max_attempts || lost < options->max_attempts; lost++) {
        SCOPED(attempt) next = {.text = lc_bytes_make(cx)};
        bool won;
        if (lost > 1)
            lc_back_off(cx, INT64_C(500) << LC_MIN(lost, 7));
        TRY(lc_txn_catch_up(cx, txn, options->may_join));
        TRY(check_own_files(cx, txn, options));
        TRY(prepare(cx, txn, options, &next));
        TRY(lc_check_cancel_now(cx));
        TRY(put(cx, txn->log, &next, &won));
        if (won) {
            follow_up(cx, txn, options, &next);
            *out = LC_MOVE(&next.snapshot);
            return LC_OK;
        }
    }
    return lc_hint(cx,
                   LC_FAIL(cx, DELTA_CONCURRENT_WRITE,
                           "could not commit to \"%s\": other writers came first %" PRId64 " times",
                           txn->log->table, options->max_attempts),
                   "Nothing was committed. Run the statement again.");
}
