/* checkpoint_rows.h: the state of a table as the rows of a checkpoint. */
#pragma once

#include "log/snapshot.h"
#include "log/tail.h"
#include "vector/source.h"

/* The columns of a table's checkpoint. An immutable block, which must outlive the rows. */
typedef struct lc_checkpoint_layout lc_checkpoint_layout;

/* A sidecar has only the columns of the file actions. */
LC_MUST_USE lc_status lc_checkpoint_layout_make(lc_ctx *cx, const lc_definition *definition,
                                                bool for_sidecar, lc_checkpoint_layout **out);
const lc_type *lc_checkpoint_schema(const lc_checkpoint_layout *layout);

/* What the lines below start with: the place for a seal. */
#define LC_CHECKPOINT_OPENING "{\"checkpointMetadata\":{\"tags\":{"

/* The actions that are not about files: as lines of JSON, and as rows. */
LC_MUST_USE lc_status lc_checkpoint_head_lines(lc_ctx *cx, const lc_definition *definition,
                                               const lc_segment *segment, lc_bytes *out);
LC_MUST_USE lc_status lc_checkpoint_head(lc_ctx *cx, const lc_checkpoint_layout *layout,
                                         const lc_segment *segment, lc_batches *out);
/* The live files, or the tombstones that have not expired, from a tail of whole actions. */
LC_MUST_USE lc_status lc_checkpoint_files(lc_ctx *cx, lc_checkpoint_layout *layout,
                                          const lc_tail *tail, lc_side side, lc_source **out);
