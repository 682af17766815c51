/* results.h: turns what the tasks made into the actions of an edit, and counts them. */
#pragma once

#include "base/map.h"
#include "log/deletion_writer.h"
#include "table/rewrite/rewrite.h"
#include "table/rewrite/task.h"

/* Set the edit, and zero the rest. It must stay in place, and is for the edit's thread. */
typedef struct {
    lc_edit *edit;
    lc_rewrite_counts counts;
    lc_map added_to, removed_from; /* partitions */
    lc_deletion_file vectors;      /* that are yet to be written */
    const char *vectors_location;
} lc_results;

void lc_results_release(lc_results *results);

/* A writer of the edit's, whose files are added and counted. With `is_unbounded` a file never ends
 * for its size. */
LC_MUST_USE lc_status lc_results_open_writer(lc_ctx *cx, lc_results *results, lc_files_kind kind,
                                             bool is_unbounded, lc_files_writer **out);
LC_MUST_USE lc_status lc_results_remove(lc_ctx *cx, lc_results *results, lc_numbered_file file);
/* Gives the file the deletion vector that the task packed. */
LC_MUST_USE lc_status lc_results_mark(lc_ctx *cx, lc_results *results, lc_numbered_file file,
                                      const lc_file_task *task);
/* Writes the last deletion vectors. */
LC_MUST_USE lc_status lc_results_finish(lc_ctx *cx, lc_results *results, lc_rewrite_counts *out);
