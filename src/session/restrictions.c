/* restrictions.c: what a restricted session may do. Each list names what is allowed, so whatever is
 * added later is refused until it is put here. Paths are refused where they are bound. */
#include "session/session.h"
#include "sql/statement/catalog.h"
#include "sql/statement/upkeep.h"

static bool only_reads(const lc_statement *statement)
{
    switch (statement->kind) {
    case LC_STATEMENT_EXPLAIN: return only_reads(statement->inner);
    case LC_STATEMENT_QUERY:
    case LC_STATEMENT_CREATE_VIEW: /* a temporary one */
    case LC_STATEMENT_DESCRIBE_HISTORY:
    case LC_STATEMENT_DESCRIBE_DETAIL:
    case LC_STATEMENT_DESCRIBE_QUERY:
    case LC_STATEMENT_DESCRIBE_FUNCTION:
    case LC_STATEMENT_SHOW_FUNCTIONS:
    case LC_STATEMENT_SHOW:
    case LC_STATEMENT_INSPECT:
    case LC_STATEMENT_USE:
    case LC_STATEMENT_BEGIN:
    case LC_STATEMENT_COMMIT:
    case LC_STATEMENT_ROLLBACK:
    case LC_STATEMENT_SET:
    case LC_STATEMENT_SET_TIME_ZONE:
    case LC_STATEMENT_RESET: return true;
    default: return false;
    }
}

/* Whether each path that the statement may name passes through lc_planner_path. */
static bool binds_its_paths(const lc_statement *statement)
{
    const lc_upkeep_syntax *upkeep = statement->syntax;
    switch (statement->kind) {
    case LC_STATEMENT_EXPLAIN: return binds_its_paths(statement->inner);
    case LC_STATEMENT_UPKEEP:
        return upkeep->kind == LC_UPKEEP_VACUUM || upkeep->kind == LC_UPKEEP_RESTORE ||
               upkeep->kind == LC_UPKEEP_CLONE;
    case LC_STATEMENT_CREATE_TABLE:
    case LC_STATEMENT_INSERT:
    case LC_STATEMENT_TRUNCATE:
    case LC_STATEMENT_ALTER_TABLE:
    case LC_STATEMENT_DELETE:
    case LC_STATEMENT_UPDATE:
    case LC_STATEMENT_MERGE:
    case LC_STATEMENT_OPTIMIZE:
    case LC_STATEMENT_ANALYZE:
    case LC_STATEMENT_CATALOG: return true;
    default: return only_reads(statement);
    }
}

static bool drops_temporary_view(const lc_session *session, const lc_statement *statement)
{
    const lc_catalog_syntax *syntax = statement->syntax;
    return statement->kind == LC_STATEMENT_CATALOG && statement->name.count == 1 &&
           (syntax->verb == LC_DROP_VIEW || syntax->verb == LC_DROP_TABLE) &&
           lc_session_find_view((void *)session, statement->name.items[0]);
}

lc_status lc_session_permit(lc_ctx *cx, const lc_session *session, const lc_statement *statement)
{
    if (session->is_read_only && !only_reads(statement) &&
        !drops_temporary_view(session, statement))
        return LC_FAIL(
            cx, READ_ONLY_CONNECTION,
            "this connection is read-only, and the statement is not one that only reads");
    if (session->is_catalog_only && !binds_its_paths(statement))
        return LC_FAIL(
            cx, INSUFFICIENT_PERMISSIONS,
            "this connection reaches catalog tables only, and may not run the statement");
    return LC_OK;
}

bool lc_session_may_set(const lc_session *session, const char *key)
{
    static const char *const harmless[] = {"spark.sql.ansi.enabled", "spark.sql.session.timeZone",
                                           "spark.sql.sources.partitionOverwriteMode",
                                           "spark.databricks.delta.commitInfo.userMetadata",
                                           "spark.databricks.delta.schema.autoMerge.enabled"};
    for (size_t i = 0; i < LC_COUNT(harmless); i++)
        if (lc_name_equal(key, harmless[i]))
            return true;
    return !session->has_harmless_settings || lc_setting_only_tunes_spark(key);
}
