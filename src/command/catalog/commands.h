/* commands.h: the statements that change the catalog or show it. */
#pragma once

#include "command/report.h"
#include "sql/statement/catalog.h"

LC_ERROR_CLASS(INVALID_TEMP_OBJ_REFERENCE, "42K0F", LC_BAD_QUERY)
LC_ERROR_CLASS(SCHEMA_NOT_EMPTY, "2BP01", LC_INVALID)
LC_ERROR_CLASS(WRONG_COMMAND_FOR_OBJECT_TYPE, "42809", LC_BAD_QUERY)

/* LC_STATEMENT_CATALOG, but for temporary views, which are the session's. */
LC_MUST_USE lc_command_fn lc_command_change_catalog;
/* LC_STATEMENT_SHOW, with the sorted names of the temporary views. */
LC_MUST_USE lc_status lc_command_show(lc_ctx *cx, lc_command *command,
                                      const lc_statement *statement, const lc_names *views);
/* CREATE TABLE … USING parquet, csv or json. */
LC_MUST_USE lc_command_fn lc_command_create_file_table;
/* Sets the properties of such a table, or removes those without a value. One is "comment". */
LC_MUST_USE lc_status lc_command_annotate_file_table(lc_ctx *cx, lc_command *command,
                                                     const lc_statement *statement,
                                                     const lc_pairs *properties);

/* ---- Between the files of this folder ---- */

typedef struct {
    lc_command *command;
    const lc_statement *statement;
    const lc_catalog_syntax *syntax;
    lc_planner *planner;
    lc_arena *arena;
    const char *current; /* schema */
    lc_catalog_entries dropped;
} lc_catalog_run;

lc_catalog_run lc_catalog_run_make(lc_command *command, const lc_statement *statement);
/* Each takes an lc_catalog_run. */
LC_MUST_USE lc_catalog_plan lc_plan_create_schema, lc_plan_alter_schema, lc_plan_drop_schema,
    lc_plan_create_view, lc_plan_alter_view, lc_plan_drop, lc_plan_rename;
/* Deletes the files of the managed tables among `dropped`, and frees their folders. */
LC_MUST_USE lc_status lc_delete_dropped(lc_ctx *cx, lc_catalog *catalog, lc_catalog_run *run);

/* What the statement names. A path is refused. Under IF EXISTS, or with `may_be_new`, *found may
 * come out false. */
LC_MUST_USE lc_status lc_catalog_run_find(lc_ctx *cx, lc_catalog_run *run, bool may_be_new,
                                          lc_catalog_entry *out, bool *found);
/* Applies the statement's comment and properties. */
LC_MUST_USE lc_status lc_catalog_run_describe(lc_ctx *cx, lc_catalog_run *run,
                                              lc_catalog_entry *entry);
/* Gives an entry these columns. `names` rename them, unless empty. */
LC_MUST_USE lc_status lc_entry_set_columns(lc_ctx *cx, lc_arena *arena, const lc_type *schema,
                                           const lc_names *names, lc_catalog_entry *entry);

/* Anything that can be described. */
typedef struct {
    lc_table_place place;        /* zeroed for a temporary view, an input or a Parquet path */
    const lc_snapshot *snapshot; /* of a Delta table; or NULL */
    const lc_type *schema;
    const char *comment;
    lc_pairs properties; /* sorted */
    lc_names clustering;
} lc_described;

LC_MUST_USE lc_status lc_describe_name(lc_ctx *cx, lc_command *command, const lc_names *name,
                                       lc_position at, lc_described *out);
/* The lines of DESCRIBE EXTENDED, as labels and values. */
LC_MUST_USE lc_status lc_described_facts(lc_ctx *cx, lc_arena *arena, const lc_described *table,
                                         lc_pairs *out);
LC_MUST_USE lc_command_fn lc_command_describe_table, lc_command_describe_schema,
    lc_command_show_columns, lc_command_show_properties, lc_command_show_partitions,
    lc_command_show_create;
