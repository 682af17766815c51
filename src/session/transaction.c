/* transaction.c: BEGIN, COMMIT and ROLLBACK, and the application versions of the settings. */
#include "session/transaction.h"

#include "base/number.h"
#include "table/open_txn.h"

void lc_session_roll_back(lc_session *session)
{
    SCOPED_BLOCK lc_open_txn *txn = LC_MOVE(&session->transaction);
    lc_job job = {0};
    lc_ctx cx;
    if (!txn)
        return;
    lc_ctx_init(&cx, &session->engine->runtime, &job, false);
    lc_open_txn_roll_back(&cx, txn);
}

LC_MUST_USE static lc_status commit(lc_ctx *cx, lc_session *session, lc_command *command)
{
    SCOPED_BLOCK lc_open_txn *txn = LC_MOVE(&session->transaction);
    if (!txn)
        return lc_hint(cx, LC_FAIL(cx, TRANSACTION_NOT_OPEN, "there is no transaction to commit"),
                       "Without BEGIN, each statement commits by itself.");
    lc_status status = lc_open_txn_commit(cx, txn, &command->written);
    if (status == LC_UNKNOWN_OUTCOME)
        return status;
    if (status)
        return lc_hint(cx, status, "The transaction was rolled back. Run it again from BEGIN.");
    if (command->written.snapshot)
        command->location = command->written.snapshot->location;
    return LC_OK;
}

lc_status lc_session_run_transaction(lc_ctx *cx, lc_session *session, lc_command *command,
                                     const lc_statement *statement)
{
    if (statement->kind == LC_STATEMENT_COMMIT)
        return commit(cx, session, command);
    if (statement->kind == LC_STATEMENT_BEGIN && session->transaction)
        return lc_hint(cx, LC_FAIL(cx, TRANSACTION_ALREADY_OPEN, "a transaction is open already"),
                       "COMMIT or ROLLBACK first.");
    if (statement->kind == LC_STATEMENT_BEGIN)
        return lc_open_txn_begin(cx, &session->transaction);
    /* A caller that cleans up after a failure need not know whether that has ended it. */
    if (!session->transaction)
        lc_notice(cx, "there is no transaction to roll back");
    lc_session_roll_back(session);
    return LC_OK;
}

/* ---- Idempotent writes ---- */

lc_status lc_session_take_app_version(lc_ctx *cx, const lc_command *command,
                                      lc_write_settings *settings, bool *taken)
{
    const char *version = lc_pairs_get(&command->settings, LC_TXN_VERSION_SETTING);
    lc_app_version app = {lc_pairs_get(&command->settings, LC_TXN_APP_ID_SETTING)};
    lc_app_versions *apps = &settings->apps;
    if (apps->count || (!app.app_id && !version))
        return LC_OK;
    if (!app.app_id || !version || !lc_parse_int64(lc_str_of(version), &app.version))
        return LC_FAIL(cx, DELTA_INVALID_IDEMPOTENT_WRITES_OPTIONS,
                       "an idempotent write needs both " LC_TXN_APP_ID_SETTING
                       " and " LC_TXN_VERSION_SETTING);
    *taken = true;
    return LC_ARENA_PUSH(cx, command->planner.table.arena, apps, app);
}

lc_status lc_session_app_version_done(lc_ctx *cx, lc_session *session, const lc_command *command)
{
    const char *resets = lc_pairs_get(&command->settings, LC_TXN_RESET_SETTING);
    return strcmp(resets, "true") == 0 ? lc_session_set(cx, session, LC_TXN_VERSION_SETTING, NULL)
                                       : LC_OK;
}
