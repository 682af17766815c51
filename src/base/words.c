#include "base/words.h"

lc_str lc_take_word(const char **words)
{
    lc_str word = {*words, *words ? strcspn(*words, " ") : 0};
    if (word.size)
        *words += word.size + (word.data[word.size] == ' ');
    return word;
}

static bool same_letters(lc_str a, lc_str b)
{
    for (size_t at = 0; at < a.size; at++)
        if (lc_ascii_lower(a.data[at]) != lc_ascii_lower(b.data[at]))
            return false;
    return true;
}

bool lc_is_among_words(lc_str text, const char *words)
{
    for (lc_str word; (word = lc_take_word(&words)).size;)
        if (word.size == text.size && same_letters(word, text))
            return true;
    return false;
}
