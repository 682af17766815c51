/* store.h: the one seam to storage.
 *
 * A location is an absolute path or a URL, not percent-encoded and with no trailing slash. Stores,
 * inputs and outputs are blocks. A store and an input may be used from many threads at once.
 * Errors name the location; a missing object is LC_NOT_FOUND.
 */
#pragma once

#include "base/arena.h"

typedef struct {
    const char *name; /* in a listing: relative to the folder listed */
    uint64_t size;
    int64_t modified; /* microseconds since 1970 */
    bool is_folder;
    bool is_link; /* a symbolic link; only a physical listing tells */
    /* A digest of the ETag or generation: it changes whenever the contents do, and is the same in
     * every process and release. 0 where the store has none, as on a local disk. */
    uint64_t tag;
    bool wants_no_bytes; /* for lc_store_open_ahead: only to learn the tag, and that it opens */
} lc_entry;
typedef LC_LIST(lc_entry) lc_entries;

/* Sorts those from `first` on by name. */
void lc_entries_sort(lc_entries *entries, size_t first);
/* Of those that are then neighbours with one name, keeps one. */
void lc_entries_drop_repeats(lc_entries *entries, size_t first);

typedef struct {
    const char *after; /* only names that sort after this one; or NULL */
    bool recursive;    /* files at every depth, and no folders */
    bool names_only;   /* size and time are not needed, and may be left 0 */
    /* For deleting on a file system: links are listed as themselves and never followed, and a
     * recursive listing has the folders too. Stores without either ignore this. */
    bool physical;
    size_t enough; /* unless 0: the listing may end once it has this many entries */
} lc_list_options;

typedef struct {
    uint64_t offset;
    size_t size;
    void *into;
} lc_range;

/* Copies the bytes of an object that both ranges cover, and returns how many those are. */
size_t lc_range_copy_overlap(const lc_range *from, const lc_range *to);

typedef struct lc_input {
    const char *location;
    uint64_t size;
    int64_t modified;
    /* Fills every range whole, or fails. A remote store fetches them all at once, so ask for as
     * many together as you can. */
    lc_status (*read)(lc_ctx *cx, struct lc_input *input, const lc_range *ranges, size_t count);

    /* The rest is zero on a local disk. */
    uint64_t tag; /* as in lc_entry. Reading fails rather than give bytes of another version */
    /* Starts fetching ranges, whose `into` is not used, and keeps them for later reads until `hold`
     * is dropped: a block, or NULL if memory is too short. Failures are left to those reads. */
    lc_status (*prefetch)(lc_ctx *cx, struct lc_input *input, const lc_range *ranges, size_t count,
                          void **hold);
    /* Of an input that was opened ahead: see lc_store_open_started. */
    lc_status (*await)(lc_ctx *cx, struct lc_input *input);
    struct lc_cached *cached; /* if it reads through a cache: see cache/cache.h */
} lc_input;

/* A new object, written in order by one thread at a time. Dropping it unfinished deletes it. */
typedef struct lc_output {
    const char *location;
    uint64_t size; /* written so far */
    lc_status (*write)(lc_ctx *cx, struct lc_output *output, const lc_str *parts, size_t count);
    /* Waits until the contents are durable. Writing already sends them on their way, so this is
     * quick if other work comes between. */
    lc_status (*finish)(lc_ctx *cx, struct lc_output *output);
    /* Optional: says that nothing more will be written, so that the last bytes can start out. */
    lc_status (*end)(lc_ctx *cx, struct lc_output *output);
    bool is_hint; /* set before writing, if it can be done without: it need not become durable */
} lc_output;

typedef enum {
    LC_CREATE_NEW,     /* the name is fresh; the object may be visible while it is written */
    LC_CREATE_REPLACE, /* it appears whole on finish, in place of any other */
} lc_create_mode;

/* Where an object is, and who reads it, as far as a cache must know. Zeroed if the store cannot
 * say. */
typedef struct {
    uint64_t place;       /* a digest of the endpoint */
    char reader[65];      /* one of that and of the credentials, from which they cannot be learnt */
    int64_t trust_micros; /* for how long having opened an object counts as leave to read it */
    bool has_bare_ranges; /* reading does not tell the tag */
} lc_access;

typedef struct lc_store {
    lc_status (*stat)(lc_ctx *cx, struct lc_store *store, const char *location, lc_entry *out);
    /* Appends entries, sorted by name, to a list in the arena. A missing folder is empty. */
    lc_status (*list)(lc_ctx *cx, struct lc_store *store, const char *folder,
                      lc_list_options options, lc_arena *arena, lc_entries *out);
    lc_status (*open)(lc_ctx *cx, struct lc_store *store, const char *location, lc_input **out);
    /* Makes the folders that it needs. */
    lc_status (*create)(lc_ctx *cx, struct lc_store *store, const char *location,
                        lc_create_mode mode, lc_output **out);
    /* Makes the names of finished objects durable: every folder from theirs up to `root`. */
    lc_status (*sync)(lc_ctx *cx, struct lc_store *store, const char *root,
                      const char *const *locations, size_t count);
    /* The commit primitive: the object appears whole and durably, or not at all. LC_EXISTS: another
     * is there. LC_UNKNOWN_OUTCOME: it may have appeared. Any other failure: it has not. */
    lc_status (*put_if_absent)(lc_ctx *cx, struct lc_store *store, const char *location,
                               lc_str contents);
    /* Deletes objects; a missing one is no error. With a `root`, also the folders that this leaves
     * empty, up to and including that one. Works in a cancelled job and without memory. */
    lc_status (*remove)(lc_ctx *cx, struct lc_store *store, const char *root,
                        const char *const *locations, size_t count);
    /* Optional: put_if_absent for an object that can be done without. It need not be durable, and
     * may be empty after a power cut. */
    lc_status (*put_hint)(lc_ctx *cx, struct lc_store *store, const char *location,
                          lc_str contents);
    /* Optional: see lc_store_open_ahead. */
    lc_status (*open_ahead)(lc_ctx *cx, struct lc_store *store, const char *location,
                            const lc_entry *known, lc_input **out);
    /* Optional: see lc_store_identify. */
    lc_status (*identify)(lc_ctx *cx, struct lc_store *store, const char *location, lc_access *out);
    struct lc_cache *cache; /* that its remote inputs read through; or NULL */
} lc_store;

LC_MUST_USE lc_status lc_store_identify(lc_ctx *cx, lc_store *store, const char *location,
                                        lc_access *out);

/* Starts to open an object without waiting: a remote store fetches the part that is read
 * first, or all of a small one. `known` has its size, or is NULL. With a tag, the store also
 * remembers those bytes for a while, so the input may be dropped and asked for again. `*out` is
 * NULL where nothing is gained, as on a local disk.
 */
LC_MUST_USE lc_status lc_store_open_ahead(lc_ctx *cx, lc_store *store, const char *location,
                                          const lc_entry *known, lc_input **out);
/* As `open`, but takes up what lc_store_open_ahead gave, if the object is as it was known. */
LC_MUST_USE lc_status lc_store_open_started(lc_ctx *cx, lc_store *store, const char *location,
                                            lc_input *started, lc_input **out);
/* Both of those: it saves a remote store a round trip. */
LC_MUST_USE lc_status lc_store_open_known(lc_ctx *cx, lc_store *store, const char *location,
                                          const lc_entry *known, lc_input **out);
/* Opens one of some entries that are read in turn, perhaps in several passes, and starts on those
 * that follow it. Their names are locations. */
LC_MUST_USE lc_status lc_store_open_listed(lc_ctx *cx, lc_store *store, const lc_entries *entries,
                                           size_t index, lc_input **out);
/* The tag for an ETag, with or without its quotes. */
uint64_t lc_tag_of(lc_str etag);

/* The local file system. */
LC_MUST_USE lc_status lc_posix_store_open(lc_ctx *cx, lc_store **out);

LC_MUST_USE lc_status lc_input_read(lc_ctx *cx, lc_input *input, uint64_t offset, size_t size,
                                    void *into);
/* Fails for a range that the input does not hold. */
LC_MUST_USE lc_status lc_input_check_range(lc_ctx *cx, const lc_input *input,
                                           const lc_range *range);
LC_MUST_USE lc_status lc_output_write(lc_ctx *cx, lc_output *output, lc_str bytes);
/* A whole object, as a NUL-terminated block. */
LC_MUST_USE lc_status lc_store_get(lc_ctx *cx, lc_store *store, const char *location, char **block,
                                   size_t *size);
/* Replaces an object atomically. */
LC_MUST_USE lc_status lc_store_put(lc_ctx *cx, lc_store *store, const char *location,
                                   lc_str contents);
/* By put_hint, or else by put_if_absent. */
LC_MUST_USE lc_status lc_store_put_hint(lc_ctx *cx, lc_store *store, const char *location,
                                        lc_str contents);

/* A temporary file for spills and spooled input. It has no name, so it cannot outlive the process.
 * Append through `output` (finish does nothing); `input` reads what has been appended. */
LC_MUST_USE lc_status lc_scratch_open(lc_ctx *cx, lc_output **output, lc_input **input);
