/* transaction.c: BEGIN, COMMIT and ROLLBACK. */
#include "sql/statement/rules.h"

void lc_rule_transaction(lc_parser *p, lc_statement *statement)
{
    lc_parser_refuse(p, "BEGIN ATOMIC");
    if (take(p, "BEGIN|START"))
        statement->kind = LC_STATEMENT_BEGIN;
    else if (take(p, "COMMIT"))
        statement->kind = LC_STATEMENT_COMMIT;
    else if (take(p, "ROLLBACK"))
        statement->kind = LC_STATEMENT_ROLLBACK;
    take(p, "TRANSACTION|WORK");
    lc_parser_refuse(p, "ISOLATION LEVEL|READ ONLY|READ WRITE|AND CHAIN|TO SAVEPOINT|TO");
}
