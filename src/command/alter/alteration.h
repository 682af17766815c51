/* alteration.h: what the actions of ALTER TABLE share. */
#pragma once

#include "command/change.h"
#include "log/definition_errors.h"
#include "sql/statement/alter.h"
#include "table/scan/scan.h"

typedef enum { LC_FIELD_DROPPED, LC_FIELD_RENAMED, LC_FIELD_RETYPED } lc_field_fate;

typedef struct {
    lc_field_path path;
    lc_field_fate fate;
} lc_affected_field;

/* A type of the new schema that the action has copied, and may go on changing. */
typedef struct {
    lc_type *type;
    lc_field *fields;
    size_t room;
} lc_draft_type;

/* One attempt at an action. */
typedef struct {
    const lc_alter_syntax *syntax;
    const lc_expr_settings *settings;
    lc_edit *edit;
    lc_arena *arena;
    const lc_definition *table; /* as it was */
    lc_table_spec spec;         /* as it shall be; this starts out as no change */
    LC_LIST(lc_affected_field) affected;
    LC_LIST(lc_draft_type) drafts;
} lc_alteration;

/* Each defines the table in the edit's transaction, and describes the operation. */
typedef lc_status lc_alter_fn(lc_ctx *cx, lc_alteration *self);
LC_MUST_USE lc_alter_fn lc_alter_add_columns, lc_alter_drop_columns, lc_alter_rename_column,
    lc_alter_change_columns, lc_alter_replace_columns, lc_alter_add_constraints,
    lc_alter_drop_constraint, lc_alter_set_properties, lc_alter_unset_properties,
    lc_alter_cluster_by;

LC_MUST_USE lc_command_fn lc_alter_drop_feature;

/* Runs an action as a commit of its own, and again after a conflict. */
LC_MUST_USE lc_status lc_alter_run(lc_ctx *cx, lc_command *command, const lc_names *name,
                                   const lc_alter_syntax *syntax, const char *operation,
                                   lc_alter_fn *action);
/* Gives the transaction `spec`. Fails if that takes the statistics of a clustering column away. */
LC_MUST_USE lc_status lc_alter_define(lc_ctx *cx, lc_alteration *self);
LC_MUST_USE lc_status lc_alter_parameter(lc_ctx *cx, lc_alteration *self, const char *name,
                                         lc_bytes *value);

/* ---- The rows that are there (rows.c) ---- */

/* A batch that starts with a row for which `test` is false or NULL; or none. The commit depends on
 * there being no such row. */
LC_MUST_USE lc_status lc_alter_find_violation(lc_ctx *cx, lc_alteration *self, const lc_expr *test,
                                              lc_batch *out);
/* Fails if a field of the table is NULL where the struct around it is not. */
LC_MUST_USE lc_status lc_alter_check_not_null(lc_ctx *cx, lc_alteration *self, lc_field_path path);
/* Moves the high-water mark of an identity column past the values that the table holds. */
LC_MUST_USE lc_status lc_alter_sync_identity(lc_ctx *cx, lc_alteration *self, lc_field *column);

/* ---- Writing files anew ---- */

/* Every file, for the table as it is now defined, whose columns have the types that they had. */
LC_MUST_USE lc_alter_fn lc_alter_rewrite_files;
/* Defines the table by `spec`, which turns column mapping off, and then does that. */
LC_MUST_USE lc_alter_fn lc_alter_remove_mapping;
/* The files that have a deletion vector. */
LC_MUST_USE lc_alter_fn lc_alter_purge_deletions;
bool lc_files_have_deletions(const lc_batch *files);

/* ---- What depends on a field (dependents.c) ---- */

/* Notes what happens to a field, given by its path in the table as it was. Fails if the table is
 * partitioned or clustered by one that is dropped, and updates the properties that name it. */
LC_MUST_USE lc_status lc_alter_affect(lc_ctx *cx, lc_alteration *self, lc_field_path path,
                                      lc_field_fate fate, const char *new_name);
/* Once the table is defined: fails if an expression that it still has reads an affected field,
 * or would otherwise change its meaning. */
LC_MUST_USE lc_status lc_alter_check_dependents(lc_ctx *cx, lc_alteration *self);

/* ---- For CREATE TABLE too ---- */

/* Appends the property of each constraint, and names those that have no name. */
LC_MUST_USE lc_status lc_constraints_add(lc_ctx *cx, lc_arena *arena, const lc_type *schema,
                                         const lc_pairs *existing, const lc_check_list *checks,
                                         lc_pairs *out);
