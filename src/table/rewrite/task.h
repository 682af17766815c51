/* task.h: applies the changes of one file. A task touches neither the transaction nor another
 * task: it takes plain values and shelves of rows, and gives the same. */
#pragma once

#include "table/rewrite/carry.h"
#include "table/rewrite/rewrite.h"
#include "table/write/row_rules.h"

/* What the tasks of a statement share. Arrays of flags have an entry for each of the table's
 * columns. */
typedef struct {
    lc_rewrite_table table;
    lc_rewrite_spec spec;
    const lc_row_rules *rules;
    lc_depot *depot;
    bool may_use_vectors;  /* deletion vectors */
    bool must_use_vectors; /* the change feed relies on them */
    bool writes_changes;

    bool *assigned, *changed, *needed; /* as lc_row_rules_plan_update has them */
    bool may_move;                     /* an update may change a row's partition */
    const lc_type *updates;            /* the address, then the assigned columns */
    const lc_type *patches;            /* the address, then the stored columns that change */
    size_t *patched;                   /* those columns, in the format */
    const lc_type *new_rows;           /* the table's columns, then any row ids */
    const lc_type *change_rows;        /* the table's columns, then _change_type */
} lc_rewrite_plan;

typedef enum {
    LC_FILE_UNTOUCHED,
    LC_FILE_REPLACED, /* by what the series has, which may be nothing */
    LC_FILE_MARKED,   /* it gets a new deletion vector */
} lc_file_outcome;

/* Set the first members, and zero the rest. */
typedef struct {
    lc_split *split; /* owned */
    lc_stretch *stretches;
    size_t stretch_count;
    lc_series *series;

    lc_file_outcome outcome;
    int64_t records, deleted, updated, copied;
    lc_bytes vector; /* packed */
    int64_t cardinality;
    lc_shelf new_rows; /* updated rows that leave the file */
    lc_shelf change_rows;
} lc_file_task;

void lc_file_task_release(lc_file_task *task);
LC_MUST_USE lc_status lc_file_task_run(lc_ctx *cx, const lc_rewrite_plan *plan, lc_file_task *task);

/* The first columns of the batch, as many as the table has, and then this type of change. */
LC_MUST_USE lc_status lc_change_rows_make(lc_ctx *cx, const lc_rewrite_plan *plan,
                                          const lc_batch *rows, const char *type, lc_batch *out);
