/* changes.h: the files that make up the change feed of a range of versions. */
#pragma once

#include "log/files.h"

typedef enum {
    LC_CHANGE_RECORDED, /* a cdc file, whose column _change_type says what happened to each row */
    LC_CHANGE_INSERT,
    LC_CHANGE_DELETE,
} lc_change_kind;

typedef struct {
    lc_change_kind kind;
    int64_t version, timestamp; /* microseconds */
    const lc_batch *files;      /* as in files.h: the file and its partition values are at `row` */
    size_t row;
    /* The commit only changed the file's deletion vector: the rows meant are those that `other`
     * deletes and the file's own vector does not. */
    bool is_difference;
    lc_deletion_vector other;
} lc_change;

/* An immutable block. */
typedef struct {
    const lc_snapshot *snapshot; /* the range's last version: read every file with its schema */
    LC_LIST(lc_change) list;     /* by version */
    lc_arena arena;
} lc_changes;

/* Both ends are included. A time means the first commit at or after it for `first`, and the last
 * at or before it for `last`. An end past the latest version means the latest. A start past it is
 * an error, unless `first.clamps`: then there are no changes. */
LC_MUST_USE lc_status lc_changes_open(lc_ctx *cx, lc_store *store, const char *location,
                                      lc_as_of first, lc_as_of last, lc_changes **out);
/* The changes of some versions up to the snapshot's, to be read with its schema. The log is not
 * listed. Fails for a commit whose changes were not recorded and cannot be told from its files. */
LC_MUST_USE lc_status lc_changes_of_versions(lc_ctx *cx, const lc_snapshot *snapshot, int64_t first,
                                             int64_t last, lc_changes **out);
/* None yet: the caller fills the list. */
LC_MUST_USE lc_status lc_changes_make(lc_ctx *cx, const lc_snapshot *snapshot, lc_changes **out);
/* As lc_files_of_actions, for a batch that the arena holds. */
LC_MUST_USE lc_status lc_files_keep(lc_ctx *cx, const lc_snapshot *snapshot,
                                    const lc_vector *actions, lc_arena *arena,
                                    const lc_batch **out);
/* The changes of a commit that is not in the log: its lines, and the version that it makes. */
LC_MUST_USE lc_status lc_changes_of_lines(lc_ctx *cx, const lc_snapshot *snapshot, lc_str lines,
                                          lc_changes **out);
/* Which of the `rows` rows of the file belong to the change, on any thread. The caller drops
 * out->bits. */
LC_MUST_USE lc_status lc_change_marks(lc_ctx *cx, const lc_changes *changes,
                                      const lc_change *change, uint64_t rows, lc_row_marks *out);
