/* columns.h: the pieces of a table's definition that CREATE and ALTER share. */
#pragma once

#include "sql/statement/rules.h"

/* What follows a column's name: its type and options, which go to its metadata as Delta stores
 * them. `checks` gets its CHECK constraints; without that list, none may come. */
void lc_rule_column_definition(lc_parser *p, lc_field *column, lc_check_list *checks);
/* A name and that, onto a list which must not have the name yet. */
void lc_rule_table_column(lc_parser *p, lc_fields *columns, lc_check_list *checks);

/* Whether a constraint comes next, rather than a column. */
bool lc_parser_sees_constraint(const lc_parser *p);
/* [CONSTRAINT name] CHECK (…) */
void lc_rule_constraint(lc_parser *p, lc_check_list *checks);
/* What follows DEFAULT, as the text to store. */
const char *lc_rule_default(lc_parser *p);
/* USING, PARTITIONED BY, LOCATION and the others that follow the columns. */
void lc_rule_table_clauses(lc_parser *p, lc_table_syntax *table, lc_fields *columns);
/* What follows CLUSTER BY: dotted names, with backticks where they need them. */
lc_names lc_rule_cluster_by(lc_parser *p);
