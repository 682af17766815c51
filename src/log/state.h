/* state.h: the actions of a segment that are not about files. They are few, and the newest wins. */
#pragma once

#include "log/segment.h"
#include "log/snapshot.h"
#include "parquet/read/reader.h"

/* The definition that a segment leaves. What it does not set is taken from `earlier`, which is NULL
 * for a segment that is a whole version. */
LC_MUST_USE lc_status lc_state_definition(lc_ctx *cx, const lc_segment *segment,
                                          const lc_definition *earlier, lc_definition **out);
/* `earlier` after the last of some protocol and metaData actions; either vector may be empty. */
LC_MUST_USE lc_status lc_state_apply(lc_ctx *cx, const lc_definition *earlier,
                                     const lc_vector *protocols, const lc_vector *metadatas,
                                     lc_definition **out);

/* The live txn and domainMetadata actions. Either output may be NULL. */
LC_MUST_USE lc_status lc_state_records(lc_ctx *cx, const lc_segment *segment,
                                       const lc_definition *definition, lc_arena *arena,
                                       lc_app_versions *apps, lc_pairs *domains);

/* What the version's own checksum file says, if it has a sound one. */
LC_MUST_USE lc_status lc_state_totals(lc_ctx *cx, const lc_segment *segment, lc_totals *out);
/* Warns if the version has a checksum file that disagrees with these totals of its live files. */
LC_MUST_USE lc_status lc_state_check_totals(lc_ctx *cx, const lc_segment *segment, uint64_t files,
                                            uint64_t bytes);

/* Appends the locations of the sidecars that a checkpoint names. `parquet` is the file opened, or
 * NULL if it is JSON. */
LC_MUST_USE lc_status lc_state_sidecars(lc_ctx *cx, const lc_log *log, const lc_log_file *file,
                                        lc_parquet_file *parquet, lc_arena *arena, lc_names *out);
