/* raw_text.h: whether an engine has made strings of bytes that nobody checked.
 *
 * Strings are checked to be UTF-8 where they come in, so only a cast from binary can make one that
 * is not. Until an engine has run such a cast, its writers need not check again. */
#pragma once

#include "base/ctx.h"

void lc_note_raw_text(lc_ctx *cx);
bool lc_has_raw_text(const lc_ctx *cx);
