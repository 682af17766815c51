#include "command/errands.h"

#include "sql/statement/upkeep.h"
#include "table/errand/load.h"
#include "table/optimize/errands.h"
#include "table/upkeep/verify.h"

lc_status lc_statement_check_sendable(lc_ctx *cx, const lc_statement *statement)
{
    lc_statement_kind kind = statement->kind;
    const lc_upkeep_syntax *upkeep = kind == LC_STATEMENT_UPKEEP ? statement->syntax : NULL;
    if (kind == LC_STATEMENT_OPTIMIZE || kind == LC_STATEMENT_DELETE ||
        kind == LC_STATEMENT_UPDATE ||
        (upkeep && (upkeep->kind == LC_UPKEEP_CONVERT || upkeep->kind == LC_UPKEEP_VERIFY)))
        return LC_OK;
    return lc_hint(cx,
                   LC_FAIL(cx, UNSUPPORTED_ON_EXECUTOR, "this statement cannot run on an executor"),
                   "OPTIMIZE, REORG, DELETE, UPDATE, CONVERT and VERIFY can, and loading files.");
}

lc_status lc_command_run_errand(lc_ctx *cx, lc_command *command, const lc_statement *statement,
                                lc_errand_run *run)
{
    switch (run->errand->kind) {
    case LC_ERRAND_REGROUP: return lc_run_regroup_errand(cx, run);
    case LC_ERRAND_SAMPLE: return lc_run_sample_errand(cx, run);
    case LC_ERRAND_DML: return lc_run_dml_errand(cx, command, statement, run);
    case LC_ERRAND_LOAD: return lc_run_load_errand(cx, run);
    case LC_ERRAND_CONVERT: return lc_run_convert_errand(cx, run);
    case LC_ERRAND_AUDIT: return lc_run_audit_errand(cx, run);
    case LC_ERRAND_READ:
    case LC_ERRAND_WRITE:
        return LC_FAIL(cx, MALFORMED_TASK, "a split, or the plan of a write, is no task to run");
    case LC_ERRAND_KIND_COUNT: break;
    }
    return LC_FAIL(cx, INTERNAL_ERROR, "a task of an unknown kind");
}
