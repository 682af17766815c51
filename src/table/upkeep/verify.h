/* verify.h: finds what is wrong with a table, and changes nothing. */
#pragma once

#include "base/zone.h"
#include "table/errand/dispatch.h"

typedef struct {
    const char *check; /* log, checksum, file, deletion vector, contents, statistics, constraint */
    const char *path, *problem;
} lc_finding;

typedef struct {
    LC_LIST(lc_finding) list;
    int64_t log_files, data_files; /* that were looked at */
    lc_arena arena;
} lc_findings;

static inline void lc_findings_release(lc_findings *findings)
{
    lc_arena_release(&findings->arena);
}

/* Copies the texts. */
LC_PRINTF(5, 6)
LC_MUST_USE lc_status lc_findings_add(lc_ctx *cx, lc_findings *findings, const char *check,
                                      const char *path, const char *format, ...);
/* Makes a finding of a failure that tells of damage. Any other is passed on. */
LC_MUST_USE lc_status lc_findings_absorb(lc_ctx *cx, lc_findings *findings, const char *check,
                                         const char *path, lc_status status);

typedef struct {
    bool is_deep;                /* read every checkpoint, and every live file */
    const lc_zone *zone;         /* for constraints */
    const lc_executor *executor; /* that reads the live files; or NULL */
} lc_verify_options;

/* Damage is no failure. It is one if there is no table, or if it cannot be read here at all. */
LC_MUST_USE lc_status lc_verify(lc_ctx *cx, lc_store *store, const char *location,
                                const lc_verify_options *options, lc_findings *out);

/* Reads the files of an excerpt, and packs what it finds. */
LC_MUST_USE lc_status lc_run_audit_errand(lc_ctx *cx, lc_errand_run *run);

/* What deep verification holds a table's files to. A block, for any number of threads. */
typedef struct lc_audit lc_audit;
LC_MUST_USE lc_status lc_audit_open(lc_ctx *cx, const lc_snapshot *snapshot, const lc_zone *zone,
                                    lc_audit **out);
/* Reads one file of a batch that is whole and has its records. A task for any thread. */
LC_MUST_USE lc_status lc_audit_file(lc_ctx *cx, const lc_audit *audit, const lc_batch *files,
                                    size_t row, lc_findings *out);
