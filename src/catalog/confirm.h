/* confirm.h: whether a name still stands for a folder. */
#pragma once

#include "catalog/catalog.h"

/* Call after opening the table of a name that was found. Fails if the name has been dropped or
 * renamed since, because what was opened may then be another table, or a half-deleted log. */
LC_MUST_USE lc_status lc_catalog_confirm(lc_ctx *cx, lc_catalog *catalog,
                                         const lc_catalog_entry *table);
