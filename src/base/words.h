/* words.h: short lists of words, written as one string with spaces between: "true yes on". */
#pragma once

#include "base/str.h"

/* Takes the first word off the list, which may be NULL. It is empty at the end. */
lc_str lc_take_word(const char **words);
/* ASCII letters match in either case. */
bool lc_is_among_words(lc_str text, const char *words);
