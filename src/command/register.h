/* register.h: commits data files that the caller wrote. */
#pragma once

#include "command/command.h"

typedef struct {
    const char *path; /* relative to the table, and not encoded */
    int64_t size, modified_millis;
    const char *statistics; /* or NULL */
    lc_pairs partition_values;
} lc_foreign_file;

typedef struct {
    lc_foreign_file *items;
    size_t count;
    bool keeps_rows; /* the commit only moves rows between files */
} lc_foreign_files;

/* The write has a schema and no source; its `snapshot` is the version to build on, or NULL if there
 * is no table. */
LC_MUST_USE lc_status lc_command_register(lc_ctx *cx, lc_command *command,
                                          const lc_table_place *place, lc_write *write,
                                          const lc_foreign_files *files);
