/* partition.h: partition values as the text of the log, and as folder names. */
#pragma once

#include "log/definition.h"

/* Appends the folder of one partition, relative to the table and ending in a slash; nothing for a
 * table without partitions. `values` has the partition columns in the order of partitioning. Fails
 * on a value that the log cannot hold. An empty string is NULL there. */
LC_MUST_USE lc_status lc_partition_folder(lc_ctx *cx, const lc_definition *definition,
                                          const lc_batch *values, size_t row, lc_bytes *out);
/* Appends the JSON object of an action's partitionValues. */
LC_MUST_USE lc_status lc_partition_to_json(lc_ctx *cx, const lc_definition *definition,
                                           const lc_batch *values, size_t row, lc_bytes *out);
/* The typed values of the partition column at `position`, from a flat vector of partitionValues. */
LC_MUST_USE lc_status lc_partition_parse(lc_ctx *cx, const lc_definition *definition,
                                         size_t position, const lc_vector *maps, lc_vector **out);
/* The same, but a short CHAR is not filled up. */
LC_MUST_USE lc_status lc_partition_parse_stored(lc_ctx *cx, const lc_definition *definition,
                                                size_t position, const lc_vector *maps,
                                                lc_vector **out);
