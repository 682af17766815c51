/* row_ids.h: a row's stable id and commit version, for the scan and the rewrite path.
 *
 * A file that holds moved rows stores both in hidden columns. Where those are NULL or absent, they
 * follow from the file's action.
 */
#pragma once

#include "log/files.h"

enum { LC_ROW_ID, LC_ROW_COMMIT_VERSION, LC_ROW_ID_COLUMNS };

/* The names are the definition's. */
typedef struct {
    lc_field fields[LC_ROW_ID_COLUMNS];
} lc_row_id_columns;

/* Whether row tracking is enabled, so that ids can be read, and must be kept. */
bool lc_tracks_rows(const lc_definition *definition, lc_row_id_columns *out);

/* What the first row of a file has if it stores nothing; -1 where the action does not say. */
typedef struct {
    int64_t values[LC_ROW_ID_COLUMNS];
} lc_fresh_ids;

/* The batch of files is whole. */
lc_fresh_ids lc_fresh_ids_at(const lc_batch *files, size_t row);

/* One of the two columns, flat, from what the file stores in it at these positions. */
LC_MUST_USE lc_status lc_row_ids_fill(lc_ctx *cx, const lc_fresh_ids *fresh, size_t column,
                                      const lc_vector *stored, const lc_vector *positions,
                                      lc_vector **out);
