/* posix.h: the parts of the local store. Each is the lc_store member of the same name. */
#pragma once

#include <sys/stat.h>

#include "store/errors.h"
#include "store/store.h"

LC_MUST_USE lc_status lc_posix_open(lc_ctx *cx, lc_store *store, const char *location,
                                    lc_input **out);
LC_MUST_USE lc_status lc_posix_create(lc_ctx *cx, lc_store *store, const char *location,
                                      lc_create_mode mode, lc_output **out);
LC_MUST_USE lc_status lc_posix_sync(lc_ctx *cx, lc_store *store, const char *root,
                                    const char *const *locations, size_t count);
LC_MUST_USE lc_status lc_posix_put_hint(lc_ctx *cx, lc_store *store, const char *location,
                                        lc_str contents);
LC_MUST_USE lc_status lc_posix_put_if_absent(lc_ctx *cx, lc_store *store, const char *location,
                                             lc_str contents);
LC_MUST_USE lc_status lc_posix_remove(lc_ctx *cx, lc_store *store, const char *root,
                                      const char *const *locations, size_t count);

/* Refuses a URL, and a path too long for the system. */
LC_MUST_USE lc_status lc_posix_check_path(lc_ctx *cx, const char *location);
/* An input that takes over an open file. */
LC_MUST_USE lc_status lc_posix_input(lc_ctx *cx, int file, const char *location, lc_input **out);
/* Counts more bytes of such an input, a temporary file, against the disk budget until it is gone.
 */
LC_MUST_USE lc_status lc_posix_charge(lc_ctx *cx, lc_input *input, size_t size);

static inline int64_t lc_posix_modified(const struct stat *facts)
{
    return (int64_t)facts->st_mtim.tv_sec * 1000000 + facts->st_mtim.tv_nsec / 1000;
}
