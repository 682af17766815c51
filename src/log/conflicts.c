/* conflicts.c: whether a transaction still holds after the commits that got in before it.
 *
 * The checks and their order are Delta-Spark's, with two differences that spare conflicts and keep
 * the history serializable. A file counts as read only if its statistics, too, allow a row that a
 * predicate matches. And a new file with dataChange = false does not count: if it holds a row that
 * was read, its commit also removes a file that was.
 */
#include <inttypes.h>

#include "base/json.h"
#include "base/number.h"
#include "log/actions.h"
#include "log/features.h"
#include "log/properties.h"
#include "log/pruner.h"
#include "log/rival.h"
#include "log/state.h"
#include "vector/reshape.h"

#define HIDDEN_COLUMN_PREFIX "delta.rowTracking.materialized"

/* The most by which a store's clock is taken to differ from ours. */
enum { CLOCK_SLACK_MILLIS = 15 * 60 * 1000 };

static const lc_field rival_fields[] = {{"protocol", &lc_protocol_type},
                                        {"metaData", &lc_metadata_type},
                                        {"txn", &lc_txn_type},
                                        {"domainMetadata", &lc_domain_type},
                                        {"commitInfo", LC_TYPE(LC_STRING)},
                                        {"add", &lc_stats_add_type},
                                        {"remove", &lc_stats_add_type}};
static const lc_type rival_kinds = LC_STRUCT_OF(rival_fields);
/* All that matters to a transaction that depends on no file. */
static const lc_type blind_kinds = {
    .kind = LC_STRUCT, .field_count = LC_RIVAL_ADDS, .fields = rival_fields};

void lc_rival_release(lc_rival *winner)
{
    lc_actions_release(&winner->actions);
    lc_drop(winner->after);
}

#define CONFLICT(cx, txn, winner, name, format, ...)                             \
    LC_FAIL(cx, name, "could not commit to \"%s\": version %" PRId64 " " format, \
            (txn)->log->table, (winner)->version, ##__VA_ARGS__)

/* ---- The definition, applications and domains ---- */

/* Whether files that were written for one new table serve another. They have not been tested
 * against its constraints, and their identity values would be its own again. */
static bool can_join(const lc_definition *ours, const lc_definition *theirs)
{
    const lc_pairs *wanted = &ours->metadata.properties, *found = &theirs->metadata.properties;
    bool fits =
        lc_same_columns(ours, theirs) && !strstr(ours->metadata.schema_json, "\"delta.identity.");
    for (size_t i = 0; i < wanted->count; i++)
        fits &= lc_properties_hold(found, wanted->items[i]) ||
                lc_property_suffix(wanted->items[i].key, HIDDEN_COLUMN_PREFIX);
    for (size_t i = 0; i < found->count; i++)
        fits &= !lc_property_suffix(found->items[i].key, LC_CONSTRAINT_PREFIX) ||
                lc_properties_hold(wanted, found->items[i]);
    return fits;
}

LC_MUST_USE static lc_status check_creation(lc_ctx *cx, lc_txn *txn, const lc_rival *winner,
                                            bool may_join)
{
    if (!may_join || !can_join(txn->definition, winner->after))
        return CONFLICT(cx, txn, winner, DELTA_PROTOCOL_CHANGED, "created the table first%s",
                        may_join ? ", with other columns, partitions or properties" : "");
    txn->sets_protocol = txn->sets_metadata = false;
    return LC_OK;
}

LC_MUST_USE static lc_status check_protocol(lc_ctx *cx, const lc_txn *txn, const lc_rival *winner)
{
    SCOPED(lc_arena) arena = {0};
    lc_names features = {0};
    if (!winner->actions.of[LC_RIVAL_PROTOCOLS]->length)
        return LC_OK;
    if (txn->sets_protocol)
        return CONFLICT(cx, txn, winner, DELTA_PROTOCOL_CHANGED,
                        "changed the protocol, as this commit would");
    TRY(lc_protocol_features(cx, &arena, &winner->before->protocol, &features));
    for (size_t i = 0; i < features.count; i++)
        if (!lc_protocol_has(&winner->after->protocol, features.items[i]))
            return CONFLICT(cx, txn, winner, DELTA_PROTOCOL_CHANGED, "dropped the feature %s",
                            features.items[i]);
    return LC_OK;
}

/* Switching these on changes nothing about the files that a rival has written already. */
static bool is_harmless(lc_pair property)
{
    static const lc_pair harmless[] = {{"delta.enableDeletionVectors", "true"},
                                       {"delta.checkpointPolicy", "v2"},
                                       {"delta.enableInCommitTimestamps", "true"}};
    lc_pairs list = {(lc_pair *)harmless, LC_COUNT(harmless)};
    return lc_properties_hold(&list, property) ||
           lc_property_suffix(property.key, "delta.inCommitTimestampEnablement");
}

/* Passes over an identity column's high-water mark, if the schema's JSON has one here. */
static const char *skip_mark(const char *at)
{
    static const char key[] = ",\"delta.identity.highWaterMark\":";
    if (strncmp(at, key, strlen(key)) != 0)
        return at;
    return at + strlen(key) + strspn(at + strlen(key), "-0123456789");
}

static bool same_but_for_marks(const char *a, const char *b)
{
    for (;; a++, b++) {
        a = skip_mark(a);
        b = skip_mark(b);
        if (*a != *b || !*a)
            return *a == *b;
    }
}

static bool only_moves_marks(const lc_definition *before, const lc_definition *after)
{
    lc_definition unmoved = *after;
    unmoved.metadata.schema_json = before->metadata.schema_json;
    return !lc_same_columns(before, after) && lc_same_metadata(before, &unmoved) &&
           same_but_for_marks(before->metadata.schema_json, after->metadata.schema_json);
}

/* New files get their row ids at the commit, but copied rows would have had to keep theirs. */
static bool starts_row_tracking(lc_pair property)
{
    return lc_property_suffix(property.key, HIDDEN_COLUMN_PREFIX) ||
           (strcmp(property.key, "delta.enableRowTracking") == 0 &&
            lc_str_is_word(lc_str_of(property.value), "true"));
}

static bool only_enables_features(const lc_txn *txn, const lc_definition *before,
                                  const lc_definition *after)
{
    const lc_pairs *old = &before->metadata.properties, *now = &after->metadata.properties;
    for (size_t i = 0; i < now->count; i++)
        if (!lc_properties_hold(old, now->items[i]) && !is_harmless(now->items[i]) &&
            (lc_txn_removes(txn) || !starts_row_tracking(now->items[i])))
            return false;
    for (size_t i = 0; i < old->count; i++)
        if (!lc_pairs_get(now, old->items[i].key))
            return false;
    return !lc_same_properties(&before->metadata, &after->metadata) &&
           lc_same_columns(before, after) && strcmp(before->metadata.id, after->metadata.id) == 0;
}

LC_MUST_USE static lc_status check_definition(lc_ctx *cx, lc_txn *txn, const lc_rival *winner,
                                              bool may_join)
{
    if (!winner->before)
        return check_creation(cx, txn, winner, may_join);
    TRY(check_protocol(cx, txn, winner));
    if (winner->actions.of[LC_RIVAL_METADATAS]->length &&
        (txn->sets_metadata || !(only_enables_features(txn, winner->before, winner->after) ||
                                 only_moves_marks(winner->before, winner->after))))
        return CONFLICT(cx, txn, winner, DELTA_METADATA_CHANGED,
                        "changed the table's schema or properties");
    return LC_OK;
}

LC_MUST_USE static lc_status check_apps(lc_ctx *cx, const lc_txn *txn, const lc_rival *winner)
{
    const lc_vector *ids = winner->actions.of[LC_RIVAL_APPS]->children[0];
    for (size_t row = 0; row < ids->length; row++)
        for (size_t i = 0; i < txn->apps.count; i++)
            if (lc_str_is(lc_vector_text(ids, row), txn->apps.items[i].app_id))
                return CONFLICT(cx, txn, winner, DELTA_CONCURRENT_TRANSACTION,
                                "was written by the same application, \"%s\"",
                                txn->apps.items[i].app_id);
    return LC_OK;
}

LC_MUST_USE static lc_status check_domains(lc_ctx *cx, const lc_txn *txn, const lc_rival *winner)
{
    const lc_vector *names = winner->actions.of[LC_RIVAL_DOMAINS]->children[0];
    for (size_t row = 0; row < names->length; row++)
        for (size_t i = 0; i < txn->domains.count; i++)
            if (lc_str_is(lc_vector_text(names, row), txn->domains.items[i].key))
                return CONFLICT(cx, txn, winner, DELTA_CONCURRENT_TRANSACTION,
                                "set the domain \"%s\", as this commit would",
                                txn->domains.items[i].key);
    return LC_OK;
}

/* ---- Files ---- */

lc_str lc_info_member(lc_ctx *cx, lc_str object, const char *name)
{
    SCOPED(lc_json) json = lc_json_make(cx, object);
    lc_str key, value;
    for (lc_json_enter_object(&json); lc_json_next_key(&json, &key); lc_json_skip(&json))
        if (lc_str_is(key, name))
            return lc_json_raw(&json, &value) ? value : LC_STR("");
    return LC_STR("");
}

static lc_str info_of(lc_ctx *cx, const lc_rival *winner, const char *name)
{
    const lc_vector *infos = winner->actions.of[LC_RIVAL_INFOS];
    return lc_info_member(cx, infos->length ? lc_text_or_empty(infos, 0) : LC_STR(""), name);
}

/* A VACUUM spares the files of every commit before its start, and may still be deleting. */
LC_MUST_USE static lc_status check_vacuum(lc_ctx *cx, lc_txn *txn, const lc_rival *winner)
{
    int64_t newest;
    if (!txn->has_own_files || !lc_str_starts_with(info_of(cx, winner, "operation"), "\"VACUUM"))
        return LC_OK;
    txn->doubts_files = true;
    if (!lc_parse_int64(info_of(cx, winner, LC_NEWEST_STRAY_KEY), &newest) ||
        newest < txn->began_millis - CLOCK_SLACK_MILLIS)
        return LC_OK;
    return CONFLICT(cx, txn, winner, DELTA_CONCURRENT_WRITE,
                    "began a VACUUM whose retention is too short to spare this commit's new files");
}

static bool minds_new_rows(lc_ctx *cx, const lc_txn *txn, const lc_rival *winner)
{
    lc_isolation level = lc_txn_isolation(txn);
    if (level == LC_WRITE_SERIALIZABLE)
        return txn->sets_metadata || !lc_str_is(info_of(cx, winner, "isBlindAppend"), "true");
    return level == LC_SERIALIZABLE;
}

/* Sets keep[row] for each add that may hold a row which the predicate matches. */
LC_MUST_USE static lc_status mark_matches(lc_ctx *cx, const lc_txn *txn, const lc_expr *predicate,
                                          const lc_vector *adds, bool *keep)
{
    const lc_definition *table = txn->origin->definition;
    const lc_vector *maps = adds->children[LC_ACTION_PARTITION_VALUES];
    SCOPED_BLOCK lc_pruner *pruner = NULL;
    SCOPED_BLOCK uint32_t *rows = NULL;
    SCOPED_BLOCK uint32_t *passed = NULL;
    SCOPED_BLOCK lc_vector *left = NULL;
    SCOPED(lc_arena) arena = {0};
    SCOPED(lc_stats) stats = {0};
    const lc_stats_plan *plan;
    size_t count;
    TRY(LC_ALLOC(cx, adds->length, &rows));
    TRY(LC_ALLOC(cx, adds->length, &passed));
    TRY(lc_pruner_open(cx, table, predicate, &pruner));
    TRY(lc_pruner_by_partition(cx, pruner, maps, rows, &count));
    if (!count)
        return LC_OK;
    TRY(lc_vector_gather(cx, adds, rows, count, &left));
    TRY(lc_stats_plan_make(cx, &arena, table, lc_pruner_leaves(pruner), &plan));
    TRY(lc_stats_parse(cx, plan, left->children[LC_ADD_STATS], &stats));
    TRY(lc_pruner_by_stats(cx, pruner, left->children[LC_ACTION_PARTITION_VALUES], &stats, passed,
                           &count));
    for (size_t i = 0; i < count; i++)
        keep[rows[passed[i]]] = true;
    return LC_OK;
}

lc_status lc_txn_mark_read(lc_ctx *cx, const lc_txn *txn, const lc_vector *adds, bool **out)
{
    TRY(LC_ALLOC(cx, adds->length, out));
    memset(*out, txn->reads_all, adds->length);
    for (size_t i = 0; i < txn->predicates.count && adds->length && !txn->reads_all; i++)
        TRY(mark_matches(cx, txn, txn->predicates.items[i], adds, *out));
    return LC_OK;
}

/* These three give the row of some action that conflicts, or -1. */
LC_MUST_USE static lc_status find_new_rows(lc_ctx *cx, const lc_txn *txn, const lc_vector *adds,
                                           ptrdiff_t *out)
{
    SCOPED_BLOCK bool *matches = NULL;
    *out = -1;
    TRY(lc_txn_mark_read(cx, txn, adds, &matches));
    for (size_t row = 0; row < adds->length && *out < 0; row++)
        if (matches[row] && lc_action_is_change(adds, row))
            *out = (ptrdiff_t)row;
    return LC_OK;
}

lc_status lc_find_path(lc_ctx *cx, const lc_map *paths, const lc_vector *actions, ptrdiff_t *out)
{
    SCOPED(lc_bytes) scratch = lc_bytes_make(cx);
    *out = -1;
    for (size_t row = 0; row < actions->length && *out < 0; row++) {
        lc_file_key key =
            lc_path_key(lc_vector_text(actions->children[LC_ACTION_PATH], row), &scratch);
        if (lc_map_find(paths, lc_file_key_bytes(&key), NULL))
            *out = (ptrdiff_t)row;
    }
    return lc_bytes_check(cx, &scratch);
}

lc_status lc_note_path(lc_ctx *cx, lc_str path, lc_map *paths)
{
    SCOPED(lc_bytes) scratch = lc_bytes_make(cx);
    lc_file_key key = lc_path_key(path, &scratch);
    TRY(lc_bytes_check(cx, &scratch));
    return lc_map_add(cx, paths, lc_file_key_bytes(&key), NULL, NULL);
}

lc_status lc_note_reached(lc_ctx *cx, const lc_snapshot *table, const lc_expr *predicate,
                          lc_map *paths)
{
    SCOPED_BLOCK lc_files *files = NULL;
    TRY(lc_files_open(cx, table, &(lc_files_request){predicate}, &files));
    for (;;) {
        SCOPED(lc_batch) batch = {0};
        TRY(lc_files_next(cx, files, &batch));
        if (!batch.rows)
            return LC_OK;
        for (size_t row = 0; row < batch.rows; row++)
            TRY(lc_note_path(cx, lc_file_at(&batch, row).path, paths));
    }
}

/* A remove need not have statistics, or even partition values. So the files that the predicates
 * reach are listed, once, when a rival has first removed any. */
LC_MUST_USE static lc_status find_read(lc_ctx *cx, lc_txn *txn, const lc_vector *removes,
                                       ptrdiff_t *out)
{
    *out = removes->length ? 0 : -1;
    if (txn->reads_all || !removes->length)
        return LC_OK;
    while (txn->predicates_resolved < txn->predicates.count)
        TRY(lc_note_reached(cx, txn->origin, txn->predicates.items[txn->predicates_resolved++],
                            &txn->read));
    return lc_find_path(cx, &txn->read, removes, out);
}

LC_MUST_USE static lc_status name_file(lc_ctx *cx, lc_status status, const lc_vector *actions,
                                       ptrdiff_t row)
{
    lc_str path = lc_vector_text(actions->children[LC_ACTION_PATH], (size_t)row);
    return lc_detail(cx, status, "The file is \"%.*s\".", LC_SHOW(path));
}

lc_status lc_rival_check_new_rows(lc_ctx *cx, const lc_txn *txn, const lc_rival *winner)
{
    const lc_vector *adds = winner->actions.of[LC_RIVAL_ADDS];
    ptrdiff_t found = -1;
    if (minds_new_rows(cx, txn, winner))
        TRY(find_new_rows(cx, txn, adds, &found));
    if (found >= 0)
        return name_file(cx,
                         CONFLICT(cx, txn, winner, DELTA_CONCURRENT_APPEND,
                                  "added a file to the part of the table that this commit read"),
                         adds, found);
    return LC_OK;
}

lc_status lc_rival_removed_read_file(lc_ctx *cx, const lc_txn *txn, const lc_rival *winner,
                                     ptrdiff_t row)
{
    return name_file(cx,
                     CONFLICT(cx, txn, winner, DELTA_CONCURRENT_DELETE_READ,
                              "removed a file that this commit read"),
                     winner->actions.of[LC_RIVAL_REMOVES], row);
}

LC_MUST_USE static lc_status check_files(lc_ctx *cx, lc_txn *txn, const lc_rival *winner)
{
    const lc_vector *adds = winner->actions.of[LC_RIVAL_ADDS],
                    *removes = winner->actions.of[LC_RIVAL_REMOVES];
    ptrdiff_t found;
    TRY(lc_rival_check_new_rows(cx, txn, winner));
    TRY(find_read(cx, txn, removes, &found));
    if (found >= 0)
        return lc_rival_removed_read_file(cx, txn, winner, found);
    TRY(lc_find_path(cx, &txn->removed, removes, &found));
    if (found >= 0)
        return name_file(cx,
                         CONFLICT(cx, txn, winner, DELTA_CONCURRENT_DELETE_DELETE,
                                  "removed a file that this commit removes"),
                         removes, found);
    /* It may have given the file row ids, which our actions would not repeat. */
    TRY(lc_find_path(cx, &txn->removed, adds, &found));
    if (found >= 0)
        return name_file(cx,
                         CONFLICT(cx, txn, winner, DELTA_CONCURRENT_APPEND,
                                  "added again a file that this commit removes"),
                         adds, found);
    return LC_OK;
}

lc_status lc_rival_read(lc_ctx *cx, const lc_txn *txn, bool with_files, lc_rival *winner)
{
    lc_log_file file = lc_commit_file(winner->version);
    lc_status status = lc_commit_read(cx, txn->log, &file, with_files ? &rival_kinds : &blind_kinds,
                                      &winner->actions);
    if (status == LC_NOT_FOUND)
        return CONFLICT(cx, txn, winner, DELTA_CONCURRENT_WRITE,
                        "came first, and is no longer in the log to be checked");
    return status;
}

/* ---- Catching up ---- */

/* Moves `*definition` on to what the commit leaves. */
LC_MUST_USE static lc_status check_commit(lc_ctx *cx, lc_txn *txn, int64_t version, bool may_join,
                                          const lc_definition **definition)
{
    SCOPED(lc_rival) winner = {version, .before = *definition};
    bool is_blind = lc_txn_is_blind(txn);
    TRY(lc_rival_read(cx, txn, !is_blind, &winner));
    TRY(lc_state_apply(cx, winner.before, winner.actions.of[LC_RIVAL_PROTOCOLS],
                       winner.actions.of[LC_RIVAL_METADATAS], &winner.after));
    TRY(check_definition(cx, txn, &winner, may_join));
    TRY(check_domains(cx, txn, &winner));
    TRY(check_apps(cx, txn, &winner));
    TRY(check_vacuum(cx, txn, &winner));
    if (!is_blind)
        TRY(check_files(cx, txn, &winner));
    lc_drop(*definition);
    *definition = LC_MOVE(&winner.after);
    return LC_OK;
}

LC_MUST_USE static lc_status check_since_base(lc_ctx *cx, lc_txn *txn, const lc_snapshot *latest,
                                              bool may_join)
{
    const lc_snapshot *base = txn->base;
    if (base && !lc_snapshot_continues(latest, base))
        return LC_FAIL(cx, DELTA_METADATA_CHANGED, "could not commit to \"%s\": the table was %s",
                       txn->log->table, latest ? "replaced by another" : "deleted");
    if (txn->no_rebase && (!base || latest->version > base->version))
        return LC_FAIL(cx, DELTA_CONCURRENT_WRITE,
                       "could not commit to \"%s\": another writer has made version %" PRId64,
                       txn->log->table, latest->version);
    SCOPED_BLOCK const lc_definition *definition = base ? lc_retain(base->definition) : NULL;
    for (int64_t version = base ? base->version + 1 : 0; version <= latest->version; version++)
        TRY(check_commit(cx, txn, version, may_join, &definition));
    return LC_OK;
}

/* Puts the transaction's own changes on top of the table as it now is. */
LC_MUST_USE static lc_status rebase_definition(lc_ctx *cx, lc_txn *txn, const lc_definition *latest)
{
    SCOPED_BLOCK lc_definition *merged = NULL;
    if (txn->sets_protocol || txn->sets_metadata)
        TRY(lc_definition_make(cx, &(txn->sets_protocol ? txn->definition : latest)->protocol,
                               &(txn->sets_metadata ? txn->definition : latest)->metadata,
                               &merged));
    TRY(lc_txn_adopt(cx, txn, merged ? merged : latest));
    TRY_CTX(cx, lc_definition_check_write(cx, txn->definition), "cannot write to \"%s\"",
            txn->log->table);
    return LC_OK;
}

lc_status lc_txn_catch_up(lc_ctx *cx, lc_txn *txn, bool may_join)
{
    SCOPED_BLOCK lc_snapshot *latest = NULL;
    TRY(txn->base ? lc_snapshot_advance(cx, txn->base, &latest)
                  : lc_snapshot_find(cx, txn->log->store, txn->log->table, &latest));
    if (latest == txn->base)
        return LC_OK;
    lc_status status = check_since_base(cx, txn, latest, may_join);
    if (status == LC_CONFLICT) {
        if (txn->origin)
            status = lc_detail(cx, status, "This commit began at version %" PRId64 ".",
                               txn->origin->version);
        return lc_hint(cx, status, "Nothing was committed. Run the statement again.");
    }
    TRY(status);
    if (!txn->base || latest->definition != txn->base->definition)
        TRY(rebase_definition(cx, txn, latest->definition));
    lc_drop(txn->base);
    txn->base = LC_MOVE(&latest);
    return LC_OK;
}
