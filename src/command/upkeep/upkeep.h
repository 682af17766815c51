/* upkeep.h: the statements that look after a table, and what they share. */
#pragma once

#include "command/change.h"
#include "sql/statement/upkeep.h"
#include "table/upkeep/errors.h"

LC_ERROR_CLASS(DELTA_CANNOT_RESTORE_TABLE_VERSION, "22003", LC_NOT_FOUND)
LC_ERROR_CLASS(DELTA_CLONE_UNSUPPORTED_SOURCE, "0AKDC", LC_UNSUPPORTED)
LC_ERROR_CLASS(DELTA_CONVERSION_UNSUPPORTED_COLUMN_MAPPING, "0AKDC", LC_UNSUPPORTED)
LC_ERROR_CLASS(DELTA_CONVERT_NON_PARQUET_TABLE, "0AKDC", LC_UNSUPPORTED)
LC_ERROR_CLASS(DELTA_RESTORE_MISSING_FILES, "42K03", LC_NOT_FOUND)
LC_ERROR_CLASS(DELTA_UNEXPECTED_NUM_PARTITION_COLUMNS_FROM_FILE_NAME, "KD009", LC_SCHEMA_MISMATCH)
LC_ERROR_CLASS(DELTA_UNEXPECTED_PARTITION_COLUMN_FROM_FILE_NAME, "KD009", LC_SCHEMA_MISMATCH)
LC_ERROR_CLASS(DELTA_UNSUPPORTED_CLONE_REPLACE_SAME_TABLE, "0AKDC", LC_UNSUPPORTED)
LC_ERROR_CLASS(DELTA_UNSUPPORTED_NON_EMPTY_CLONE, "0AKDC", LC_UNSUPPORTED)
LC_ERROR_CLASS(DELTA_VACUUM_RETENTION_PERIOD_NEGATIVE, "22003", LC_INVALID)
LC_ERROR_CLASS(DELTA_VACUUM_RETENTION_PERIOD_TOO_SHORT, "22003", LC_INVALID)
LC_ERROR_CLASS(ERASE_INCOMPLETE, "55000", LC_IO)

LC_MUST_USE lc_command_fn lc_command_upkeep;
LC_MUST_USE lc_command_fn lc_command_vacuum, lc_command_vacuum_log, lc_command_restore,
    lc_command_clone, lc_command_convert, lc_command_fsck, lc_command_erase;

/* The latest version of the statement's table, whichever version the caller passed. */
LC_MUST_USE lc_status lc_upkeep_latest(lc_ctx *cx, lc_command *command, const lc_names *name,
                                       const lc_snapshot **out);
/* The version that the statement's AS OF means, or else `latest`. The planner's arena holds it. */
LC_MUST_USE lc_status lc_upkeep_as_of(lc_ctx *cx, lc_command *command,
                                      const lc_upkeep_syntax *syntax, const lc_snapshot *latest,
                                      const lc_snapshot **out);

/* One of OPTIONS (…). Either output is set only if it is given. */
typedef struct {
    const char *key;
    bool *flag;
    const char **text;
} lc_upkeep_option;
/* `known` ends with a zeroed entry. Any other option is refused. */
LC_MUST_USE lc_status lc_upkeep_options(lc_ctx *cx, const lc_pairs *given,
                                        const lc_upkeep_option *known);

/* A figure for the history, under its name there, and for the result. */
typedef struct {
    const char *metric, *column;
    int64_t value;
} lc_figure;
/* `figures` ends with a zeroed entry. Sets the result to one row of those with a column, and gives
 * the edit, unless that is NULL, those with a metric. */
LC_MUST_USE lc_status lc_upkeep_figures(lc_ctx *cx, lc_command *command, lc_edit *edit,
                                        const lc_figure *figures);

/* Gives the edit the schema, partitioning, clustering and properties of `model`, under the other
 * members of `metadata`. What only ever grows stays as the edit's table has it: the protocol unless
 * `lowers_protocol`, identity marks, column ids, and the properties that describe its past. */
LC_MUST_USE lc_status lc_upkeep_imitate(lc_ctx *cx, lc_edit *edit, const lc_snapshot *model,
                                        lc_metadata metadata, bool lowers_protocol);

/* For the properties of a table that takes over files unread. */
LC_MUST_USE lc_status lc_upkeep_refuse_constraints(lc_ctx *cx, const lc_pairs *properties);
