/* manifest.h: _symlink_format_manifest, which lists the live files of each partition for engines
 * that do not read the log. Each manifest is replaced atomically, but not all of them at once. */
#pragma once

#include "log/snapshot.h"

#define LC_MANIFEST_FOLDER "_symlink_format_manifest"
#define LC_MANIFEST_PROPERTY "delta.compatibility.symlinkFormatManifest.enabled"

typedef struct {
    int64_t written, deleted; /* manifests */
} lc_manifest_counts;

/* Writes those of the latest version, from `known` on, and deletes all others. */
LC_MUST_USE lc_status lc_manifests_write(lc_ctx *cx, const lc_snapshot *known,
                                         lc_manifest_counts *out);
/* The same for just the partitions that the snapshot's own commit changed. */
LC_MUST_USE lc_status lc_manifests_update(lc_ctx *cx, const lc_snapshot *snapshot);
