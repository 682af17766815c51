/* format.h: the JSON of the catalog's files, which catalog.h describes. */
#pragma once

#include "base/bytes.h"
#include "catalog/catalog.h"

/* Managed locations and folders come out resolved. *next_version is 0 unless the file has one. */
LC_MUST_USE lc_status lc_catalog_parse(lc_ctx *cx, lc_catalog *catalog, const char *location,
                                       lc_str contents, lc_catalog_change *out,
                                       int64_t *next_version);
/* A commit, or with a `next_version` other than 0 the state. */
void lc_catalog_print(lc_bytes *out, const lc_catalog *catalog, const lc_catalog_change *change,
                      int64_t next_version);
