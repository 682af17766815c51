/* transaction.c: BEGIN, COMMIT and ROLLBACK, and what a session adds to a statement that writes. */
#include "session/transaction.h"

#include "base/number.h"
#include "command/change.h"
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

/* ---- Other statements ---- */

static bool changes_rows(const lc_statement *statement)
{
    switch (statement->kind) {
    case LC_STATEMENT_INSERT:
    case LC_STATEMENT_TRUNCATE:
    case LC_STATEMENT_DELETE:
    case LC_STATEMENT_UPDATE:
    case LC_STATEMENT_MERGE: return true;
    default: return false;
    }
}

/* What ROLLBACK could not undo is not among these. */
static bool fits_transaction(const lc_statement *statement)
{
    switch (statement->kind) {
    case LC_STATEMENT_EXPLAIN: return fits_transaction(statement->inner);
    case LC_STATEMENT_QUERY:
    case LC_STATEMENT_CREATE_VIEW:
    case LC_STATEMENT_DESCRIBE_HISTORY:
    case LC_STATEMENT_DESCRIBE_DETAIL:
    case LC_STATEMENT_DESCRIBE_QUERY:
    case LC_STATEMENT_DESCRIBE_FUNCTION:
    case LC_STATEMENT_SHOW_FUNCTIONS:
    case LC_STATEMENT_SHOW:
    case LC_STATEMENT_CACHE:
    case LC_STATEMENT_CLEAR_CACHE:
    case LC_STATEMENT_USE:
    case LC_STATEMENT_SET:
    case LC_STATEMENT_SET_TIME_ZONE:
    case LC_STATEMENT_RESET:
    case LC_STATEMENT_BEGIN:
    case LC_STATEMENT_COMMIT:
    case LC_STATEMENT_ROLLBACK: return true;
    default: return changes_rows(statement);
    }
}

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

lc_status lc_session_run(lc_ctx *cx, lc_session *session, lc_command *command,
                         const lc_statement *statement)
{
    bool creates = statement->kind == LC_STATEMENT_CREATE_TABLE, is_idempotent = false;
    TRY(lc_session_permit(cx, session, statement));
    if (session->transaction && !fits_transaction(statement))
        return lc_hint(cx,
                       LC_FAIL(cx, TRANSACTION_NOT_SUPPORTED,
                               "this statement cannot be part of a transaction, which takes "
                               "queries, INSERT, UPDATE, DELETE, MERGE and TRUNCATE"),
                       "COMMIT or ROLLBACK first.");
    if (changes_rows(statement) || (creates && statement->query))
        TRY(lc_session_take_app_version(cx, command, &command->defaults.settings, &is_idempotent));
    /* The other statements that write know for themselves whether they can run again. */
    lc_status status;
    int runs = 0;
    do
        status = lc_session_dispatch(cx, session, command, statement);
    while (creates && lc_command_runs_again(cx, command, &runs, &status));
    TRY(status);
    return is_idempotent ? lc_session_app_version_done(cx, session, command) : LC_OK;
}
