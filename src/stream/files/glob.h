/* glob.h: tests one path against a pattern, with the wildcards of lc_store_expand. */
#pragma once

#include "base/arena.h"

/* The pattern with its {a,b} spelt out. An empty one matches everything. */
typedef lc_names lc_glob;

LC_MUST_USE lc_status lc_glob_parse(lc_ctx *cx, lc_arena *arena, const char *pattern, lc_glob *out);
/* Whether it matches the path or a folder above it; for a folder, also whether it may match
 * something inside. */
bool lc_glob_matches(const lc_glob *glob, const char *path, bool is_folder);
