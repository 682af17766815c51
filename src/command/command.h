/* command.h: the statements. Each takes its syntax, and gives rows or a commit. */
#pragma once

#include "exec/exec.h"
#include "sql/statement/statement.h"
#include "table/write/write.h"

LC_ERROR_CLASS(DELTA_CREATE_TABLE_SCHEME_MISMATCH, "42KD7", LC_SCHEMA_MISMATCH)
LC_ERROR_CLASS(EMPTY_INPUT, "22000", LC_BAD_DATA)
LC_ERROR_CLASS(INVALID_TABLE_DEFINITION, "42P16", LC_BAD_QUERY)
LC_ERROR_CLASS(INSERT_COLUMN_ARITY_MISMATCH, "21S01", LC_SCHEMA_MISMATCH)
LC_ERROR_CLASS(NON_PARTITION_COLUMN, "42000", LC_BAD_QUERY)

typedef struct {
    lc_status (*run)(lc_ctx *cx, void *state);
    void *state;
} lc_commit_hook;

/* One statement in the making. Its types and strings live in the planner's arena. */
typedef struct {
    lc_planner planner;
    lc_write defaults; /* what the session's settings say about writes */
    lc_pairs settings; /* all that are in force, for lc_pairs_get */

    lc_source *rows; /* NULL if it yields none */
    lc_write_result written;
    const char *location; /* of the table written */

    /* Optional, for lc_command_change: runs when the change is made but for its commit. */
    lc_commit_hook before_commit;
} lc_command;

#define LC_AUTO_MERGE_SETTING "spark.databricks.delta.schema.autoMerge.enabled"

void lc_command_release(lc_command *command);
/* Whether a setting is in force with this value, in any letter case. */
bool lc_command_setting_is(const lc_command *command, const char *key, const char *word);

typedef lc_status lc_command_fn(lc_ctx *cx, lc_command *command, const lc_statement *statement);
LC_MUST_USE lc_command_fn lc_command_query, lc_command_explain, lc_command_analyze,
    lc_command_optimize, lc_command_inspect, lc_command_insert, lc_command_create_table,
    lc_command_describe_history, lc_command_describe_detail, lc_command_describe_query,
    lc_command_describe_function, lc_command_show_functions;

LC_MUST_USE lc_command_fn lc_command_alter_table, lc_command_truncate;
/* CACHE SELECT and CLEAR CACHE. */
LC_MUST_USE lc_command_fn lc_command_cache;
/* DELETE, UPDATE and MERGE. */
LC_MUST_USE lc_command_fn lc_command_dml;

/* Writes to a table, and records a new one in the catalog if it goes by a name. */
LC_MUST_USE lc_status lc_command_write(lc_ctx *cx, lc_command *command, const lc_table_place *place,
                                       lc_write *write);
/* The second half of that, after command->written has been set. */
LC_MUST_USE lc_status lc_command_name_table(lc_ctx *cx, lc_command *command,
                                            const lc_table_place *place);
/* Where the table goes that a statement creates, by its name and its LOCATION. */
LC_MUST_USE lc_status lc_command_place_table(lc_ctx *cx, lc_command *command,
                                             const lc_statement *statement, lc_table_place *place);
/* Plans a query and makes it the write's source, noting whether it reads the table too. */
LC_MUST_USE lc_status lc_command_feed(lc_ctx *cx, lc_command *command, const lc_table_place *place,
                                      const lc_query *query, lc_write *write, lc_source **out);

typedef struct {
    lc_names paths;
    const char *schema; /* DDL, or NULL */
    lc_pairs options;
} lc_load;

/* Loads files. The write has all but its source; its `snapshot` is the latest, or NULL for none. */
LC_MUST_USE lc_status lc_command_load(lc_ctx *cx, lc_command *command, const lc_table_place *place,
                                      const lc_load *load, lc_write *write);
