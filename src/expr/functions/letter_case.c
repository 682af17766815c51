/* letter_case.c: capitals and small letters, as Java has them without a locale. */
#include <utf8proc.h>

#include "expr/functions/chars.h"

static bool is_cased(uint32_t code)
{
    utf8proc_category_t category = utf8proc_category((utf8proc_int32_t)code);
    return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LT;
}

static bool is_passed_over(uint32_t code)
{
    utf8proc_category_t category = utf8proc_category((utf8proc_int32_t)code);
    return category == UTF8PROC_CATEGORY_MN || category == UTF8PROC_CATEGORY_LM ||
           category == UTF8PROC_CATEGORY_CF || code == '\'' || code == '.' || code == ':' ||
           code == 0x2019;
}

static bool letter_follows(lc_str rest)
{
    for (uint32_t code; rest.size;) {
        rest = lc_str_from(rest, lc_utf8_decode(rest, &code));
        if (!is_passed_over(code))
            return is_cased(code);
    }
    return false;
}

/* A small letter whose capital is several letters, like ß, also folds to several. */
static void add_capital(lc_bytes *out, uint32_t code)
{
    utf8proc_int32_t parts[4] = {(utf8proc_int32_t)code};
    utf8proc_ssize_t count = 1;
    if (code >= 0x80 && code != 0x130 && code != 0x1E9E)
        count = utf8proc_decompose_char(parts[0], parts, 4, UTF8PROC_CASEFOLD, NULL);
    if (count < 2 || count > 4) {
        parts[0] = (utf8proc_int32_t)code;
        count = 1;
    }
    for (utf8proc_ssize_t i = 0; i < count; i++)
        lc_add_char(out, utf8proc_toupper(parts[i]));
}

static void add_ascii(lc_bytes *out, lc_str text, bool capitals)
{
    char *to = lc_bytes_room(out, text.size), first = capitals ? 'a' : 'A';
    if (!to)
        return;
    for (size_t at = 0; at < text.size; at++)
        to[at] = (char)(text.data[at] ^ ((uint8_t)(text.data[at] - first) < 26 ? 32 : 0));
    out->size += text.size;
}

void lc_add_in_case(lc_bytes *out, lc_str text, bool capitals)
{
    if (lc_is_ascii(text)) {
        add_ascii(out, text, capitals);
        return;
    }
    for (bool follows_letter = false; text.size;) {
        uint32_t code;
        text = lc_str_from(text, lc_utf8_decode(text, &code));
        if (capitals)
            add_capital(out, code);
        else if (code == 0x130) /* İ keeps its dot */
            lc_bytes_add_text(out, "i\xCC\x87");
        else if (code == 0x3A3 && follows_letter && !letter_follows(text))
            lc_add_char(out, 0x3C2); /* the sigma that ends a word */
        else
            lc_add_char(out, utf8proc_tolower((utf8proc_int32_t)code));
        follows_letter = is_passed_over(code) ? follows_letter : is_cased(code);
    }
}
