/* arrivals.h: the files of a folder that have not been taken, and which of them are complete.
 *
 * A local folder that is asked again and again is watched, so that a new file costs the same
 * however many old ones lie beside it.
 */
#pragma once

#include "stream/files/glob.h"
#include "stream/methods.h"

typedef struct {
    lc_digest name, version; /* of a location; and of that with the file's size and time */
} lc_file_key;

typedef struct {
    lc_entry entry;         /* its name is its location */
    lc_file_key key;        /* by that without a signature */
    lc_file_key signed_key; /* with one, as older records have it */
    bool is_put_off;        /* it was not complete when the end was fixed */
} lc_arrival;
typedef LC_LIST(lc_arrival) lc_arrival_list;

typedef enum { LC_ENDS_ANYHOW, LC_ENDS_BY_NAME, LC_ENDS_AS_JSON, LC_ENDS_AS_PARQUET } lc_file_end;

/* Set the first group, and zero the rest. */
typedef struct {
    lc_store *store;  /* borrowed, as are the texts */
    const char *root; /* a folder, or one file */
    lc_glob paths;    /* relative to it */
    lc_glob names;
    lc_names listed; /* if there are any, only these files: relative to it */
    int64_t modified_after, modified_before;
    int64_t least_age_millis; /* -1 for the default */
    int64_t poll_millis;
    lc_file_end ending;
    bool is_shallow, takes_overwrites;
    bool takes_overwrites_if_renewed; /* under a signature other than the one it was taken by */
    const char *signed_root;          /* the root as an older position has it, or NULL */

    lc_arrival_list waiting;
    lc_names tables; /* the Delta tables below the root, each with its last slash */
    lc_arena arena;  /* of the names in both */
    bool is_sorted, has_end, is_stale, has_tried_watch, is_watched;
    lc_digest_set changed; /* the names of the files that it has warned of */
    size_t scans, known_taken;
    int64_t next_scan; /* by lc_monotonic_nanos */
    int64_t due;       /* likewise: when a waiting file may be complete; or 0 */
    struct lc_watch *watch;
} lc_arrivals;

void lc_arrivals_release(lc_arrivals *arrivals);

/* Looks for new files now. With `fixes_end`, none are looked for until the next such call. */
LC_MUST_USE lc_status lc_arrivals_look(lc_ctx *cx, lc_arrivals *self, bool fixes_end);

typedef struct {
    const lc_digest_set *taken;
    int64_t most_files, most_bytes;
} lc_arrivals_request;

/* The oldest complete files, copied to the arena. `lag` gets what is left. */
LC_MUST_USE lc_status lc_arrivals_next(lc_ctx *cx, lc_arrivals *self, lc_arrivals_request request,
                                       lc_arena *arena, lc_arrival_list *out, lc_lag *lag);
/* The files that have these versions. Fails with STREAM_SLICE_OUTDATED if one is gone. */
LC_MUST_USE lc_status lc_arrivals_find(lc_ctx *cx, lc_arrivals *self, const lc_digests *versions,
                                       lc_arena *arena, lc_arrival_list *out);
lc_alarm lc_arrivals_alarm(lc_ctx *cx, lc_arrivals *self);

/* ---- complete.c ---- */

/* 0 if the file seems complete; else how many microseconds to wait before asking again. `reason` is
 * then why, or NULL if the file is only too young to tell. */
int64_t lc_file_wait(lc_ctx *cx, const lc_arrivals *arrivals, const lc_entry *file,
                     const char **reason);
