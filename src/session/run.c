/* run.c: sends each statement to its command, if the session's state allows it. */
#include "command/upkeep/upkeep.h"
#include "session/transaction.h"
#include "stream/copy.h"
#include "table/open_txn.h"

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

static lc_status dispatch(lc_ctx *cx, lc_session *session, lc_command *command,
                          const lc_statement *statement)
{
    switch (statement->kind) {
    case LC_STATEMENT_QUERY: return lc_command_query(cx, command, statement);
    case LC_STATEMENT_EXPLAIN: return lc_command_explain(cx, command, statement);
    case LC_STATEMENT_UPKEEP: return lc_command_upkeep(cx, command, statement);
    case LC_STATEMENT_ANALYZE: return lc_command_analyze(cx, command, statement);
    case LC_STATEMENT_ALTER_TABLE: return lc_command_alter_table(cx, command, statement);
    case LC_STATEMENT_TRUNCATE: return lc_command_truncate(cx, command, statement);
    case LC_STATEMENT_COPY: return lc_command_copy(cx, command, statement);
    case LC_STATEMENT_INSERT: return lc_command_insert(cx, command, statement);
    case LC_STATEMENT_DELETE:
    case LC_STATEMENT_UPDATE:
    case LC_STATEMENT_MERGE: return lc_command_dml(cx, command, statement);
    case LC_STATEMENT_CREATE_TABLE: return lc_command_create_table(cx, command, statement);
    case LC_STATEMENT_CREATE_VIEW: return lc_session_create_view(cx, session, command, statement);
    case LC_STATEMENT_DESCRIBE_HISTORY: return lc_command_describe_history(cx, command, statement);
    case LC_STATEMENT_DESCRIBE_DETAIL: return lc_command_describe_detail(cx, command, statement);
    case LC_STATEMENT_DESCRIBE_QUERY: return lc_command_describe_query(cx, command, statement);
    case LC_STATEMENT_DESCRIBE_FUNCTION:
        return lc_command_describe_function(cx, command, statement);
    case LC_STATEMENT_SHOW_FUNCTIONS: return lc_command_show_functions(cx, command, statement);
    case LC_STATEMENT_OPTIMIZE: return lc_command_optimize(cx, command, statement);
    case LC_STATEMENT_INSPECT: return lc_command_inspect(cx, command, statement);
    case LC_STATEMENT_CATALOG: return lc_session_change_catalog(cx, session, command, statement);
    case LC_STATEMENT_SHOW: return lc_session_show(cx, session, command, statement);
    case LC_STATEMENT_CACHE:
    case LC_STATEMENT_CLEAR_CACHE: return lc_command_cache(cx, command, statement);
    case LC_STATEMENT_USE: return lc_session_use(cx, session, command, statement);
    case LC_STATEMENT_BEGIN:
    case LC_STATEMENT_COMMIT:
    case LC_STATEMENT_ROLLBACK: return lc_session_run_transaction(cx, session, command, statement);
    case LC_STATEMENT_SET:
    case LC_STATEMENT_SET_TIME_ZONE:
    case LC_STATEMENT_RESET: return lc_session_run_set(cx, session, command, statement);
    }
    return LC_FAIL(cx, INTERNAL_ERROR, "a statement of an unknown kind");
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
        status = dispatch(cx, session, command, statement);
    while (creates && lc_command_runs_again(cx, command, &runs, &status));
    TRY(status);
    return is_idempotent ? lc_session_app_version_done(cx, session, command) : LC_OK;
}
