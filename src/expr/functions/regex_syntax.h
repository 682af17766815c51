/* regex_syntax.h: Java's regular expressions, spelled for PCRE2. */
#pragma once

#include "expr/function.h"

/* Refuses what PCRE2 would read in another way. */
LC_MUST_USE lc_status lc_regex_translate(lc_ctx *cx, lc_str pattern, lc_bytes *out);
