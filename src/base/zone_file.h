/* zone_file.h: a zone from the contents of a TZif file. */
#pragma once

#include "base/zone.h"

LC_MUST_USE lc_status lc_zone_of_file(lc_ctx *cx, lc_str name, lc_str contents, lc_zone **out);
