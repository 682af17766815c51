/* listing.h: the files in a table's _delta_log folder. */
#pragma once

#include "log/errors.h"
#include "store/store.h"

/* Where a log is. An immutable block. */
typedef struct {
    lc_store *store;
    const char *table, *folder;
    /* A commit that an open transaction has yet to make, which lc_log_open gives in place of the
     * file of that name; or NULL. */
    const char *pending_name;
    lc_input *pending;
    lc_arena arena;
} lc_log;

LC_MUST_USE lc_status lc_log_make(lc_ctx *cx, lc_store *store, const char *table, lc_log **out);
/* The location of a name in the log's folder, as a block. */
LC_MUST_USE lc_status lc_log_locate(lc_ctx *cx, const lc_log *log, const char *name, char **out);
LC_MUST_USE lc_status lc_log_open(lc_ctx *cx, const lc_log *log, const char *name, lc_input **out);

typedef enum {
    LC_LOG_COMMIT,
    LC_LOG_COMPACTION,
    LC_LOG_CHECKPOINT,
    LC_LOG_CHECKSUM,
    LC_LOG_KIND_COUNT,
} lc_log_kind;

enum { LC_LOG_NAME_SIZE = 96 };

typedef struct {
    lc_log_kind kind;
    int64_t first, version; /* the versions that it covers; they differ only in a compaction */
    int64_t part, parts;    /* of a checkpoint; 1 of 1 unless it has several */
    uint64_t size;
    int64_t modified;
    char name[LC_LOG_NAME_SIZE];
    uint64_t tag; /* the store's, if it has those and the file has been seen there */
} lc_log_file;
typedef LC_LIST(lc_log_file) lc_log_files;

/* The commit, single-file checkpoint or checksum of a version; without its size and time. */
lc_log_file lc_commit_file(int64_t version);
lc_log_file lc_checkpoint_file(int64_t version);
lc_log_file lc_checksum_file(int64_t version);
/* The same for any other name that starts with the version. */
lc_log_file lc_log_file_named(lc_log_kind kind, int64_t version, const char *suffix);
/* Fills in the size and the time, if the file is there. */
LC_MUST_USE lc_status lc_log_probe(lc_ctx *cx, const lc_log *log, lc_log_file *file, bool *found);

/* Opens a file as it was listed, which a remote store may have at hand. */
LC_MUST_USE lc_status lc_log_open_file(lc_ctx *cx, const lc_log *log, const lc_log_file *file,
                                       lc_input **out);
/* Has a remote store start on files that are about to be read: the last ones, if they are many. */
LC_MUST_USE lc_status lc_log_fetch_ahead(lc_ctx *cx, const lc_log *log, const lc_log_file *files,
                                         size_t count);

/* Wraps the reading of a checkpoint: a failure that says it is damaged gets the class by which
 * lc_segment_repair knows it. */
LC_MUST_USE lc_status lc_blame_checkpoint(lc_ctx *cx, lc_status status);

typedef struct {
    lc_log_files of[LC_LOG_KIND_COUNT]; /* each sorted by name */
    int64_t latest;                     /* of the commits and whole checkpoints; -1 if none */
} lc_listing;

void lc_listing_release(lc_listing *listing);
/* Replaces the listing with the files of version `from` and later. */
LC_MUST_USE lc_status lc_listing_read(lc_ctx *cx, const lc_log *log, int64_t from, lc_listing *out);
/* The same from a checkpoint's version on, without reading all of a long local folder. It may
 * lack checkpoints and compactions whose names cannot be guessed. */
LC_MUST_USE lc_status lc_listing_since_checkpoint(lc_ctx *cx, const lc_log *log, int64_t version,
                                                  lc_listing *out);
/* A log of so many versions is dearer to list than to search by name. */
enum { LC_LONG_LOG = 2000 };
/* The position of the first file that starts at this version or a later one. */
size_t lc_log_files_seek(const lc_log_files *files, int64_t version);
/* Whether this entry of the checkpoints is the last part of one that has all its parts. */
bool lc_listing_ends_checkpoint(const lc_listing *listing, size_t at);
/* The earliest version from which every version up to `last` can be rebuilt, in a whole listing;
 * above `last` if there is none. */
int64_t lc_listing_earliest(const lc_listing *listing, int64_t last);
/* The version that _last_checkpoint names; 0 if it is missing or makes no sense. */
LC_MUST_USE lc_status lc_log_read_hint(lc_ctx *cx, const lc_log *log, int64_t *version);
