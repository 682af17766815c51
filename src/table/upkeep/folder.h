/* folder.h: what lies in a table's folder.
 *
 * Invariant: whatever upkeep deletes is an entry of this listing, which follows no link. A path
 * from the log is only ever looked up in it, so no log can make us delete anything elsewhere.
 */
#pragma once

#include "base/map.h"
#include "store/store.h"

#define LC_LOG_FOLDER "_delta_log"

typedef enum {
    LC_ROLE_DATA,    /* data files, deletion vectors, change files, and strays among them */
    LC_ROLE_LOG,     /* _delta_log and all in it */
    LC_ROLE_HIDDEN,  /* by a name that starts with "_" or "." */
    LC_ROLE_FOREIGN, /* part of another table, or of a warehouse */
} lc_role;

typedef struct {
    lc_store *store;
    const char *location;
    lc_entries entries; /* files, links and folders at every depth, sorted by name */
    lc_role *roles;     /* for each */
    lc_map numbers;     /* of the entries, by name */
    lc_map nested;      /* the names of the folders that are foreign */
    lc_arena arena;
} lc_folder;

/* Borrows the store and the location. */
LC_MUST_USE lc_status lc_folder_read(lc_ctx *cx, lc_store *store, const char *location,
                                     lc_folder *out);
void lc_folder_release(lc_folder *folder);

static inline bool lc_entry_is_file(const lc_entry *entry)
{
    return !entry->is_folder && !entry->is_link;
}

/* Whether a relative name, or a folder on the way, is one that engines pass over. */
bool lc_name_is_hidden(const char *name);
/* The name of a location inside a folder, going by the text alone; or NULL. */
const char *lc_name_within(const char *folder, const char *location);
/* Whether the last step of a location is a symbolic link. */
LC_MUST_USE lc_status lc_location_is_link(lc_ctx *cx, lc_store *store, const char *location,
                                          bool *out);

/* Numbers of a folder's entries, in its arena. */
typedef LC_LIST(size_t) lc_picks;

typedef struct {
    int64_t files, bytes;
} lc_tally;

LC_MUST_USE lc_status lc_folder_pick(lc_ctx *cx, lc_folder *folder, size_t entry, lc_picks *picks);
lc_tally lc_folder_tally(const lc_folder *folder, const lc_picks *picks);
/* Deletes entries in this order, with Hadoop's checksum of each and the folders that end up empty.
 * A folder among them goes only if it is empty. Advances the job by their sizes. */
LC_MUST_USE lc_status lc_folder_delete(lc_ctx *cx, const lc_folder *folder, const lc_picks *picks);

/* Replaces a file. Hadoop's checksum of it goes first, or Spark would take it for corrupt. */
LC_MUST_USE lc_status lc_replace_file(lc_ctx *cx, lc_store *store, const char *location,
                                      lc_str contents);

/* Finds files that a log names. Where many are asked for in a remote table, it lists the table once
 * instead of asking for each. Set the store and the location of `folder`. */
typedef struct {
    lc_folder folder;
    size_t asked;
} lc_prober;

void lc_prober_release(lc_prober *prober);
/* `size` is -1 if there is no such file. */
LC_MUST_USE lc_status lc_prober_size(lc_ctx *cx, lc_prober *prober, const char *location,
                                     int64_t *size);
