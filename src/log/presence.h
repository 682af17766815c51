/* presence.h: a writer shows that it is at work in a table's log.
 *
 * Names in a log are the same in every table, and no store can make a put or a delete depend on
 * another object. So a writer that stalls while its table is dropped would go on in the log of the
 * next table in that folder. Instead, DROP keeps a folder from being used again if it finds a sign
 * of a writer there (table/upkeep/drop.h).
 *
 * Invariant: a writer leaves its sign first, and then checks that the table is still there. The
 * sign is a data file that no commit names yet, or a commit whose checksum file is still to come,
 * or else an empty file, _delta_log/.<uuid>.writing.tmp.
 */
#pragma once

#include "log/listing.h"
#include "log/snapshot.h"

/* Releasing it deletes the file. */
typedef struct {
    lc_ctx *cx;
    const lc_log *log;
    char *location;
} lc_presence;

/* The caller then checks the table. */
LC_MUST_USE lc_status lc_presence_show(lc_ctx *cx, const lc_log *log, lc_presence *out);
/* The same, and fails if the snapshot's table has been dropped. */
LC_MUST_USE lc_status lc_presence_enter(lc_ctx *cx, const lc_snapshot *snapshot, lc_presence *out);
void lc_presence_release(lc_presence *presence);

bool lc_is_presence_file(const char *name);
