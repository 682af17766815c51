/* checkpoint.h: writes the state of a table at one version. */
#pragma once

#include "log/snapshot.h"

/* Writes the checkpoint of this version, unless it has a sound one, and then _last_checkpoint.
 * `out` may be NULL; it gets the same version, resting on that checkpoint. */
LC_MUST_USE lc_status lc_checkpoint_write(lc_ctx *cx, const lc_snapshot *snapshot,
                                          lc_snapshot **out);
/* Writes one without tombstones, as the single file lc_checkpoint_file and in place of any of that
 * name. Checkpoints of the version under other names stay, and readers may still choose those. */
LC_MUST_USE lc_status lc_checkpoint_write_bare(lc_ctx *cx, const lc_snapshot *snapshot);
/* lc_checkpoint_write at any other time than just after the commit: see presence.h. */
LC_MUST_USE lc_status lc_checkpoint_add(lc_ctx *cx, const lc_snapshot *snapshot);
