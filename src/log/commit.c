/* commit.c: puts a transaction in the log.
 *
 * Invariant: from the moment that a commit may have landed, the only failure is LC_UNKNOWN_OUTCOME,
 * since after any other the caller deletes the data files. So all that can fail comes before the
 * put, and whatever follows it only warns.
 */
#include <inttypes.h>

#include "base/json.h"
#include "log/action_writer.h"
#include "log/checkpoint.h"
#include "log/features.h"
#include "log/properties.h"
#include "log/snapshot_maker.h"
#include "log/timeline.h"
#include "log/txn_state.h"

enum {
    DEFAULT_CHECKPOINT_INTERVAL = 10,
    MOST_DOUBTS = 6, /* how often to ask a store that won't say whether a commit landed */
    HEAD_SIZE = 256, /* of a commit: it holds the txnId */
};

/* One bid for one version. */
typedef struct {
    lc_log_file file;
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

/* Records where the timestamps start, or forgets it if `first` is NULL. */
LC_MUST_USE static lc_status note_first_stamp(lc_ctx *cx, lc_txn *txn, const attempt *first)
{
    lc_metadata metadata = txn->definition->metadata;
    lc_pair version = {LC_TIMESTAMPS_SINCE_VERSION}, time = {LC_TIMESTAMPS_SINCE_TIME};
    SCOPED_BLOCK lc_definition *changed = NULL;
    if (first) {
        TRY(lc_arena_printf(cx, &txn->arena, &version.value, "%" PRId64, first->file.version));
        TRY(lc_arena_printf(cx, &txn->arena, &time.value, "%" PRId64, first->millis));
    }
    TRY(lc_property_put(cx, &txn->arena, &metadata.properties, version));
    TRY(lc_property_put(cx, &txn->arena, &metadata.properties, time));
    TRY(lc_definition_make(cx, &txn->definition->protocol, &metadata, &changed));
    txn->sets_metadata = true;
    return lc_txn_adopt(cx, txn, changed);
}

LC_MUST_USE static lc_status choose_time(lc_ctx *cx, lc_txn *txn, attempt *next)
{
    const lc_snapshot *base = txn->base;
    bool was_stamped = base && lc_feature_is_on(base->definition, "inCommitTimestamp");
    int64_t previous;
    next->millis = lc_now_micros(cx) / 1000;
    next->is_stamped = lc_feature_is_on(txn->definition, "inCommitTimestamp");
    if (!base || !next->is_stamped)
        return was_stamped ? note_first_stamp(cx, txn, NULL) : LC_OK;
    if (was_stamped) {
        lc_log_file last = lc_commit_file(base->version);
        TRY(lc_commit_stamp(cx, txn->log, &last, NULL, &previous));
    } else {
        TRY(lc_snapshot_timestamp(cx, base, &previous));
        previous /= 1000;
    }
    next->millis = LC_MAX(next->millis, previous + 1);
    return was_stamped ? LC_OK : note_first_stamp(cx, txn, next);
}

/* ---- The text ---- */

static void write_info(lc_ctx *cx, const lc_txn *txn, const lc_commit_options *options,
                       attempt *next)
{
    lc_bytes *out = &next->text;
    char id[LC_UUID_SIZE];
    lc_random_uuid(cx, id);
    lc_bytes_add_text(out, "{\"commitInfo\":{");
    if (next->is_stamped)
        lc_bytes_printf(out, "\"inCommitTimestamp\":%" PRId64 ",", next->millis);
    lc_bytes_printf(out, "\"timestamp\":%" PRId64 ",\"txnId\":\"%s\"", next->millis, id);
    lc_json_add_key(out, "operation");
    lc_json_add_text(out, options->operation);
    lc_json_add_key(out, "operationParameters");
    lc_json_add_pairs(out, &options->parameters);
    if (txn->read_version >= 0)
        lc_bytes_printf(out, ",\"readVersion\":%" PRId64, txn->read_version);
    lc_bytes_add_text(out, ",\"isolationLevel\":\"Serializable\",\"isBlindAppend\":");
    lc_json_add_boolean(out, lc_txn_is_blind(txn));
    lc_json_add_key(out, "operationMetrics");
    lc_json_add_pairs(out, &options->metrics);
    if (options->user_metadata) {
        lc_json_add_key(out, "userMetadata");
        lc_json_add_text(out, options->user_metadata);
    }
    lc_bytes_add_text(out, ",\"engineInfo\":\"lochan/" LOCHAN_BUILD_VERSION "\"");
    for (size_t i = 0; i < options->extra.count; i++) {
        lc_json_add_key(out, options->extra.items[i].key);
        lc_bytes_add_text(out, options->extra.items[i].value);
    }
    lc_bytes_add_text(out, "}}\n");
}

/* A second entry of one name, or a broken line, would make the log unreadable to others. */
LC_MUST_USE static lc_status check_extras(lc_ctx *cx, const lc_commit_options *options)
{
    static const char *const own[] = {
        "inCommitTimestamp",   "timestamp",   "txnId",          "operation",
        "operationParameters", "readVersion", "isolationLevel", "isBlindAppend",
        "operationMetrics",    "engineInfo"};
    for (size_t i = 0; i < options->extra.count; i++) {
        lc_pair entry = options->extra.items[i];
        lc_str value = lc_str_of(entry.value);
        bool is_taken = options->user_metadata && strcmp(entry.key, "userMetadata") == 0;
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
    if (txn->sets_protocol)
        lc_write_protocol(&next->text, &txn->definition->protocol);
    if (txn->sets_metadata)
        lc_write_metadata(&next->text, &txn->definition->metadata);
    for (size_t i = 0; i < txn->apps.count; i++)
        lc_write_app_version(&next->text, &txn->apps.items[i]);
    lc_bytes_add(&next->text, txn->file_actions.data, txn->file_actions.size);
    TRY(lc_bytes_check(cx, &next->text));
    next->file.size = next->text.size;
    next->file.modified = next->millis * 1000;
    TRY(lc_segment_extend(cx, txn->log, base ? base->segment : NULL, &next->file, 1,
                          &next->segment));
    return lc_snapshot_make(cx, next->segment, txn->definition, &next->snapshot);
}

/* ---- The put ---- */

/* Whether the commit in the log is ours. LC_NOT_FOUND if there is none. */
LC_MUST_USE static lc_status read_back(lc_ctx *cx, const lc_log *log, const attempt *next,
                                       bool *is_ours)
{
    SCOPED_BLOCK lc_input *input = NULL;
    char head[HEAD_SIZE];
    size_t size = LC_MIN(next->text.size, sizeof head);
    *is_ours = false;
    TRY(lc_log_open(cx, log, next->file.name, &input));
    if (input->size != next->text.size)
        return LC_OK;
    TRY(lc_input_read(cx, input, 0, size, head));
    *is_ours = memcmp(head, next->text.data, size) == 0;
    return LC_OK;
}

static void back_off(lc_ctx *cx, int64_t most_micros)
{
    uint32_t random;
    lc_random(cx, &random, sizeof random);
    lc_sleep_micros(cx, random % most_micros);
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
        back_off(cx, INT64_C(20000) << doubts);
    }
    status = LC_FAIL(cx, DELTA_COMMIT_OUTCOME_UNKNOWN,
                     "version %" PRId64 " of \"%s\" may or may not have been committed: %s",
                     next->file.version, log->table, cx->error.message);
    return lc_hint(cx, status, "Look at the table's history before you run the statement again.");
}

static void follow_up(lc_ctx *cx, const lc_commit_options *options, lc_snapshot **snapshot)
{
    const lc_metadata *metadata = &(*snapshot)->definition->metadata;
    int64_t version = (*snapshot)->version;
    int64_t interval = lc_property_number(metadata, "delta.checkpointInterval", 0);
    if (options->no_checkpoint || version == 0 ||
        version % (interval > 0 ? interval : DEFAULT_CHECKPOINT_INTERVAL) != 0)
        return;
    lc_snapshot *shorter = NULL;
    if (lc_checkpoint_write(cx, *snapshot, &shorter)) {
        lc_warn(cx, "version %" PRId64 " was committed, but its checkpoint was not written: %s",
                version, cx->error.message);
        return;
    }
    lc_drop(*snapshot);
    *snapshot = shorter;
}

lc_status lc_txn_commit(lc_ctx *cx, lc_txn *txn, const lc_commit_options *options,
                        lc_snapshot **out)
{
    if (!txn->definition)
        return LC_FAIL(cx, INVALID_ARGUMENT, "a new table at \"%s\" needs a schema",
                       txn->log->table);
    TRY(check_extras(cx, options));
    for (int64_t lost = 0; !options->max_attempts || lost < options->max_attempts; lost++) {
        SCOPED(attempt) next = {.text = lc_bytes_make(cx)};
        bool won;
        if (lost > 1)
            back_off(cx, INT64_C(500) << LC_MIN(lost, 7));
        TRY(lc_txn_catch_up(cx, txn, options->may_join));
        TRY(prepare(cx, txn, options, &next));
        TRY(lc_check_cancel_now(cx));
        TRY(put(cx, txn->log, &next, &won));
        if (won) {
            lc_snapshot_seal(cx, next.snapshot);
            *out = LC_MOVE(&next.snapshot);
            follow_up(cx, options, out);
            return LC_OK;
        }
    }
    return lc_hint(cx,
                   LC_FAIL(cx, DELTA_CONCURRENT_WRITE,
                           "could not commit to \"%s\": other writers came first %" PRId64 " times",
                           txn->log->table, options->max_attempts),
                   "Nothing was committed. Run the statement again.");
}
