/* rules.h: what the grammars of statements share. */
#pragma once

#include "sql/grammar.h"
#include "sql/statement/statement.h"

/* Reads one statement, and sets its kind. */
typedef void lc_statement_rule(lc_parser *p, lc_statement *statement);
lc_statement_rule lc_rule_create;
lc_statement_rule lc_rule_insert, lc_rule_truncate, lc_rule_copy;
lc_statement_rule lc_rule_alter_table, lc_rule_comment_on_table, lc_rule_comment_on_column;
lc_statement_rule lc_rule_transaction;
/* A WITH that came before one of these is in the statement's `query`. */
lc_statement_rule lc_rule_delete, lc_rule_update, lc_rule_merge;
lc_statement_rule lc_rule_describe, lc_rule_show, lc_rule_refresh;
lc_statement_rule lc_rule_create_schema, lc_rule_alter_schema, lc_rule_create_view,
    lc_rule_alter_view, lc_rule_drop, lc_rule_comment_on_name, lc_rule_use;
/* After ALTER TABLE and its target: reads RENAME TO, if that comes next. */
bool lc_rule_rename_table(lc_parser *p, lc_statement *statement);
lc_statement_rule lc_rule_optimize, lc_rule_reorg;
lc_statement_rule lc_rule_set, lc_rule_reset;
/* False, with nothing taken, unless one of the statements of upkeep.h comes next. */
bool lc_rule_upkeep(lc_parser *p, lc_statement *statement);

/* Sets the statement's `name`. */
void lc_rule_target(lc_parser *p, lc_statement *statement);
/* The same, where a 'path' in quotes may stand for delta.`path`. */
void lc_rule_target_or_path(lc_parser *p, lc_statement *statement);
/* Sets the statement's `if_not_exists`, which its `or_replace` forbids. */
void lc_rule_if_not_exists(lc_parser *p, lc_statement *statement);
/* a.b.c, as one text. */
const char *lc_rule_key(lc_parser *p);
const char *lc_rule_key_or_text(lc_parser *p);
/* a.`b c`, as one text that keeps the backticks it needs. */
const char *lc_rule_column_path(lc_parser *p);
/* (key, …), as pairs without values. */
void lc_rule_property_keys(lc_parser *p, lc_pairs *pairs);
/* (key = value, …) */
void lc_rule_properties(lc_parser *p, lc_pairs *pairs);
/* A lone string or quoted name without its quotes, or else the rest as it stands. */
const char *lc_rule_free_text(lc_parser *p);

/* Takes a clause's keywords, and fails if the clause has been given before. */
bool lc_parser_take_once(lc_parser *p, const char *clause, bool is_given);
/* Takes a keyword, unless it is all that is left: then it names a table. */
bool lc_parser_take_before_name(lc_parser *p, const char *words);
