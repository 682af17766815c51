/* catch_up.c: whether a transaction still holds after the commits that got in before it. The checks
 * and their order are Delta-Spark's. */
#include "base/number.h"
#include "log/conflicts/rival.h"
#include "log/features.h"
#include "log/state.h"

/* The most by which a store's clock is taken to differ from ours. */
enum { CLOCK_SLACK_MILLIS = 15 * 60 * 1000 };

LC_MUST_USE static lc_status check_apps(lc_ctx *cx, const lc_txn *txn, const lc_rival *winner)
{
    const lc_vector *ids = winner->actions.of[LC_RIVAL_APPS]->children[0];
    for (size_t row = 0; row < ids->length; row++)
        for (size_t i = 0; i < txn->apps.count; i++)
            if (lc_str_is(lc_vector_text(ids, row), txn->apps.items[i].app_id))
                return LC_LOSE_TO(cx, txn, winner, DELTA_CONCURRENT_TRANSACTION,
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
                return LC_LOSE_TO(cx, txn, winner, DELTA_CONCURRENT_TRANSACTION,
                                  "set the domain \"%s\", as this commit would",
                                  txn->domains.items[i].key);
    return LC_OK;
}

/* A VACUUM spares the files of every commit before its start, and may still be deleting. */
LC_MUST_USE static lc_status check_vacuum(lc_ctx *cx, lc_txn *txn, const lc_rival *winner)
{
    int64_t newest;
    if (!txn->has_own_files ||
        !lc_str_starts_with(lc_rival_info(cx, winner, "operation"), "\"VACUUM"))
        return LC_OK;
    txn->doubts_files = true;
    if (!lc_parse_int64(lc_rival_info(cx, winner, LC_NEWEST_STRAY_KEY), &newest) ||
        newest < txn->began_millis - CLOCK_SLACK_MILLIS)
        return LC_OK;
    return LC_LOSE_TO(
        cx, txn, winner, DELTA_CONCURRENT_WRITE,
        "began a VACUUM whose retention is too short to spare this commit's new files");
}

/* Moves `*definition` on to what the commit leaves. */
LC_MUST_USE static lc_status check_commit(lc_ctx *cx, lc_txn *txn, int64_t version, bool may_join,
                                          const lc_definition **definition)
{
    SCOPED(lc_rival) winner = {version, .before = *definition};
    bool is_blind = lc_txn_is_blind(txn);
    TRY(lc_rival_read(cx, txn, !is_blind, &winner));
    TRY(lc_state_apply(cx, winner.before, winner.actions.of[LC_RIVAL_PROTOCOLS],
                       winner.actions.of[LC_RIVAL_METADATAS], &winner.after));
    TRY(lc_rival_check_definition(cx, txn, &winner, may_join));
    TRY(check_domains(cx, txn, &winner));
    TRY(check_apps(cx, txn, &winner));
    TRY(check_vacuum(cx, txn, &winner));
    if (!is_blind)
        TRY(lc_rival_check_files(cx, txn, &winner));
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
