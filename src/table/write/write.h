/* write.h: a whole write of rows to a table, in one commit.
 *
 * Rows are conformed to the table's schema (conform.h), pass its rules (row_rules.h), become data
 * files (files.h), and are committed. After any failure but LC_UNKNOWN_OUTCOME nothing is
 * committed, and the files and folders that the write made are gone.
 */
#pragma once

#include "expr/bind.h"
#include "table/edit.h"
#include "vector/source.h"

/* What to do when the table exists. Every mode creates one that does not. */
typedef enum { LC_WRITE_APPEND, LC_WRITE_OVERWRITE, LC_WRITE_ERROR, LC_WRITE_IGNORE } lc_write_mode;

/* append, overwrite, error (or errorifexists) or ignore, in any letter case. */
LC_MUST_USE lc_status lc_write_mode_parse(lc_ctx *cx, const char *name, lc_write_mode *out);

typedef enum {
    LC_SCHEMA_ENFORCE,
    LC_SCHEMA_MERGE,     /* columns and fields that the table lacks are added to it */
    LC_SCHEMA_OVERWRITE, /* the rows' schema replaces the table's; with LC_WRITE_OVERWRITE only */
} lc_schema_mode;

/* Zero asks for the default throughout. */
typedef struct {
    const char *location;
    /* The table as last seen, which saves reading its log again; or NULL. Newer commits are looked
     * for first, unless the rows were read from it. */
    lc_snapshot *snapshot;
    bool read_snapshot; /* the rows came from `snapshot`, so this is no blind append */

    lc_source *source; /* NULL writes no rows */
    /* Optional: has the source's rows written elsewhere, once the edit has defined the table. */
    lc_status (*send)(lc_ctx *cx, const void *state, lc_edit *edit);
    const void *send_state;
    const lc_batch
        *sent_files;       /* what `send` adds, as a batch of files: for `replace_partitions` */
    const lc_type *schema; /* of a new table, if not the source's; needed without a source */
    lc_write_mode mode;
    lc_schema_mode schema_mode;
    bool replace; /* with LC_WRITE_OVERWRITE: define the table anew, as CREATE OR REPLACE does */

    /* With LC_WRITE_OVERWRITE, either the first two or the third narrow what is overwritten. */
    const lc_syntax *replace_where; /* the rows that match, as every new row must */
    const lc_expr *replace_bound;   /* the same, bound to the table; new rows are not tested */
    bool replace_partitions;        /* the partitions that get new rows */
    lc_binder binder; /* the settings and parameters of `replace_where`, if it needs any */
    /* Optional, and bound to the table: in a write that replaces no part of it, the rows that
     * match get files of their own. */
    const lc_expr *set_apart;

    /* If given, these must be an existing table's own, unless its schema is overwritten. */
    lc_names partition_columns;
    bool has_partition_columns; /* they are given even if there are none */
    lc_names cluster_by;        /* dotted names, for a table that is defined anew */
    /* Set by creating or overwriting a table. In an append, a value that differs is an error. */
    lc_pairs properties;
    const char *name, *description;

    lc_write_settings settings;

    /* For the history. The default is WRITE, with its mode and partitioning as parameters. */
    const char *operation;
    lc_pairs parameters;

    /* How the caller's users ask for a schema mode, for hints: "--merge-schema". */
    const char *merge_schema_flag, *overwrite_schema_flag;
} lc_write;

/* Fails if its members contradict each other. */
LC_MUST_USE lc_status lc_write_check(lc_ctx *cx, const lc_write *write);
LC_MUST_USE lc_status lc_table_write(lc_ctx *cx, lc_store *store, const lc_write *write,
                                     lc_write_result *out);
/* All of a write but its commit, within an edit that the caller has begun. */
LC_MUST_USE lc_status lc_edit_write(lc_ctx *cx, lc_edit *edit, const lc_write *write);
