/* addresses.h: a version of a table whose rows say where they are, for the rewrite path.
 *
 * An address is a BIGINT: a file's number, then the row's position in that file. Files are
 * numbered as scans come to them, and keep their numbers in every scan of the same dataset.
 */
#pragma once

#include "table/scan/scan.h"

#define LC_ADDRESS_COLUMN "__lochan_address"
enum { LC_POSITION_BITS = 36 };

static inline size_t lc_address_file(int64_t address)
{
    return (size_t)(address >> LC_POSITION_BITS);
}

static inline uint64_t lc_address_position(int64_t address)
{
    return (uint64_t)address & ((UINT64_C(1) << LC_POSITION_BITS) - 1);
}

/* The table's columns, then LC_ADDRESS_COLUMN; and as ever _metadata after those. */
LC_MUST_USE lc_status lc_dataset_addressed(lc_ctx *cx, const lc_snapshot *snapshot,
                                           lc_dataset **out);

/* A row of a batch of files (log/files.h) that is whole. */
typedef struct {
    const lc_batch *files;
    size_t row;
} lc_numbered_file;

/* On any thread. The dataset holds the batches. */
size_t lc_addressed_count(const lc_dataset *dataset);
lc_numbered_file lc_addressed_file(const lc_dataset *dataset, size_t number);

/* The table's rows in these of its files, which are borrowed. */
LC_MUST_USE lc_status lc_dataset_of_chosen(lc_ctx *cx, const lc_snapshot *snapshot,
                                           const lc_numbered_file *files, size_t count,
                                           lc_dataset **out);
