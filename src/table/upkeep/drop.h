/* drop.h: deleting a table's folder. */
#pragma once

#include "store/store.h"

typedef struct {
    int64_t files, bytes;  /* deleted */
    int64_t nested_tables; /* left in place, each with a warning */
    /* A writer may still be at work, so no other table may come here (log/presence.h). */
    bool has_writers;
} lc_dropped;

/* Fails, as lc_table_drop would, unless the log can be read in full. Deletes nothing. */
LC_MUST_USE lc_status lc_table_check_drop(lc_ctx *cx, lc_store *store, const char *location);

/* Deletes the table at a resolved location, and its folder if that leaves it empty. Nothing outside
 * the folder is touched, whatever the log names. A symbolic link is removed and never followed,
 * also if the folder itself is one. A table or warehouse inside it stays, with a warning, and so do
 * files that the table cannot have written. Nothing at all is deleted if the log cannot be read in
 * full. No log is no error. The log goes last, so after a crash this can be called again. */
LC_MUST_USE lc_status lc_table_drop(lc_ctx *cx, lc_store *store, const char *location,
                                    lc_dropped *out);
