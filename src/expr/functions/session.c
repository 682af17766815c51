/* session.c: where in the catalog the session is. */
#include "expr/functions/families.h"

static lc_status bind_schema(lc_ctx *cx, lc_binding *call)
{
    return lc_expr_string(cx, call->arena, lc_str_of(call->settings->schema ?: "default"),
                          &call->replacement);
}

const lc_function lc_session_functions[] = {
    {"current_schema", "current_database", .bind = bind_schema,
     .example = {"current_schema()", "default"}},
    {"current_catalog", .means = "'spark_catalog'",
     .example = {"current_catalog()", "spark_catalog"}},
    {0},
};
