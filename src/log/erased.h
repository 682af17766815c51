/* erased.h: the commits that ERASE has emptied.
 *
 * They are not deleted, since a writer that has stalled would then find its version free, commit
 * into it and be told that all went well. Each keeps the name and the time of its operation, and
 * asks for a reader feature that no engine has, so that none takes it for a commit that did
 * nothing:
 *
 *     {"commitInfo":{"lochanErased":1,"timestamp":…,"operation":"WRITE","operationParameters":{}}}
 *     {"protocol":{"minReaderVersion":3,…,"readerFeatures":["lochanErasedVersion"],…}}
 */
#pragma once

#include "base/bytes.h"

/* What such a commit starts with. The version of the format follows. */
#define LC_ERASED_MARK "{\"commitInfo\":{\"lochanErased\":"
/* A table property: no version up to this one can be restored. */
#define LC_ERASED_PROPERTY "lochan.erasedThroughVersion"

/* `info` is the JSON of the commit's commitInfo, or NULL. */
void lc_write_erased_commit(lc_ctx *cx, const char *info, lc_bytes *out);
