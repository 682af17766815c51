/* segment.h: the log files that make up one version: a checkpoint, if any, and all that follows.
 * A segment is an immutable block, and has no gap. */
#pragma once

#include "log/listing.h"

typedef struct lc_segment {
    const lc_log *log;
    int64_t version;
    lc_log_file checkpoint; /* its last part; the version is -1 if there is none */
    lc_log_files parts;     /* the checkpoint, if it is Parquet */
    /* JSON, oldest first: the checkpoint if it is that, then commits, with compactions for any that
     * are gone. */
    lc_log_files texts;
    lc_log_file checksum; /* one no older than the checkpoint; the version is -1 if there is none */
    bool is_repaired; /* so no newer checkpoint is looked for, which could go round in circles */
} lc_segment;

/* Finds a version in the log; a negative one is the latest. `*out` is NULL if there is no log. */
LC_MUST_USE lc_status lc_segment_find(lc_ctx *cx, const lc_log *log, int64_t version,
                                      lc_segment **out);
/* A version from a whole listing. */
LC_MUST_USE lc_status lc_segment_from_listing(lc_ctx *cx, const lc_log *log,
                                              const lc_listing *listing, int64_t version,
                                              lc_segment **out);
/* `base`, or nothing if that is NULL, followed by some commits. */
LC_MUST_USE lc_status lc_segment_extend(lc_ctx *cx, const lc_log *log, const lc_segment *base,
                                        const lc_log_file *commits, size_t count, lc_segment **out);
/* The latest version, from a listing that starts at `base`'s. `news` gets just the commits that
 * follow `base`. */
LC_MUST_USE lc_status lc_segment_advance(lc_ctx *cx, const lc_segment *base,
                                         const lc_listing *listing, lc_segment **news,
                                         lc_segment **out);
/* The version of a checkpoint in one Parquet file. */
LC_MUST_USE lc_status lc_segment_of_checkpoint(lc_ctx *cx, const lc_log *log,
                                               const lc_log_file *checkpoint, lc_segment **out);

/* Call this when reading `*segment` has failed with `status`. If a damaged checkpoint is to blame
 * and the log can do without it, warns and replaces the segment with another of the same version.
 * So too, silently, if its files were cleaned up or erased and a newer checkpoint stands for them.
 * Otherwise fails as the reading did. */
LC_MUST_USE lc_status lc_segment_repair(lc_ctx *cx, lc_status status, const lc_segment **segment);

/* The file that vouches for the version: the last commit, or else what stands for it. */
const lc_log_file *lc_segment_last_file(const lc_segment *segment);

/* Has a remote store start on the segment's files, all at once. */
LC_MUST_USE lc_status lc_segment_fetch_ahead(lc_ctx *cx, const lc_segment *segment);
