/* snapshot.h: one version of a table. A snapshot is an immutable block, for any number of threads.
 * Opening one reads the protocol and the metadata, never the list of files. */
#pragma once

#include "log/definition.h"
#include "log/errors.h"
#include "store/store.h"

typedef enum { LC_AT_LATEST, LC_AT_VERSION, LC_AT_TIMESTAMP } lc_as_of_kind;

/* A zeroed value is the latest version. */
typedef struct {
    lc_as_of_kind kind;
    int64_t value; /* a version, or microseconds since 1970 */
    /* A time after the last commit means the latest version, rather than an error. */
    bool clamps;
} lc_as_of;

/* Of a version's live files. */
typedef struct {
    bool are_known;
    uint64_t files, bytes;
} lc_totals;

typedef struct lc_snapshot {
    lc_store *store;
    const char *location;
    int64_t version;
    const lc_definition *definition;
    const struct lc_segment *segment; /* the log files that make up this version */
    uint64_t fingerprint;             /* of the last of them */
    lc_totals totals;                 /* known mostly in a version that was just committed */
    /* It is a table as an open transaction sees it, so it never advances. */
    bool is_frozen;
} lc_snapshot;

/* `location` is resolved already. Where there is no table the class is DELTA_MISSING_DELTA_TABLE;
 * a damaged log never has that class. Retains the store. */
LC_MUST_USE lc_status lc_snapshot_open(lc_ctx *cx, lc_store *store, const char *location,
                                       lc_as_of as_of, lc_snapshot **out);
/* The latest version, or NULL where there is no table. */
LC_MUST_USE lc_status lc_snapshot_find(lc_ctx *cx, lc_store *store, const char *location,
                                       lc_snapshot **out);
/* As lc_snapshot_find, but reads only the commits after `known`, and gives `known` again (retained)
 * if there are none. A table that was deleted and made again is opened afresh. */
LC_MUST_USE lc_status lc_snapshot_advance(lc_ctx *cx, const lc_snapshot *known, lc_snapshot **out);

/* Whether `later`, which may be NULL, is the same table as `earlier` and no older. */
bool lc_snapshot_continues(const lc_snapshot *later, const lc_snapshot *earlier);

typedef struct {
    const char *app_id;
    int64_t version;
    int64_t updated_millis; /* -1 if not recorded */
} lc_app_version;
typedef LC_LIST(lc_app_version) lc_app_versions;

/* These read the log, and leave out what has expired or was removed. */
LC_MUST_USE lc_status lc_snapshot_app_versions(lc_ctx *cx, const lc_snapshot *snapshot,
                                               lc_arena *arena, lc_app_versions *out);
/* Each domain with its configuration. */
LC_MUST_USE lc_status lc_snapshot_domains(lc_ctx *cx, const lc_snapshot *snapshot, lc_arena *arena,
                                          lc_pairs *out);
/* The time of the snapshot's own commit, in microseconds. */
LC_MUST_USE lc_status lc_snapshot_timestamp(lc_ctx *cx, const lc_snapshot *snapshot, int64_t *out);
