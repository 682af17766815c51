#include "expr/functions/regex_syntax.h"

#include "expr/functions/chars.h"

enum { FIRST_HIGH = 0xd800, FIRST_LOW = 0xdc00, LAST_LOW = 0xdfff, LAST_POINT = 0x10ffff };

#define NOT_INSIDE_CRLF "(?!(?<=\\r)\\n)"

typedef struct {
    size_t class_start;                    /* of the class that is open, or 0 */
    bool ignores_case, knows_unicode_case; /* here */
    /* The same around each open group, of which PCRE2 allows 250. */
    bool around[UINT8_MAX + 1][2];
    uint8_t depth;
} syntax_state;

/* Part of a class. PCRE2 lets no surrogate be written, and no text here holds one. */
static void add_range(lc_bytes *out, uint32_t first, uint32_t last)
{
    first = first >= FIRST_HIGH && first <= LAST_LOW ? LAST_LOW + 1 : first;
    bool ends_in_surrogate = last >= FIRST_HIGH && last <= LAST_LOW;
    if (ends_in_surrogate && first > last)
        lc_bytes_add_text(out, "\\p{Cs}");
    else
        lc_bytes_printf(out, "\\x{%x}-\\x{%x}", first, ends_in_surrogate ? FIRST_HIGH - 1 : last);
}

/* \p{InCyrillic}, for the commoner blocks of Unicode. */
static bool add_block(lc_bytes *out, lc_str name, bool negated, bool in_class)
{
    static const struct {
        const char *name;
        uint32_t first, last;
    } blocks[] = {
        {"BasicLatin", 0, 0x7f},
        {"Latin1Supplement", 0x80, 0xff},
        {"LatinExtendedA", 0x100, 0x17f},
        {"LatinExtendedB", 0x180, 0x24f},
        {"CombiningDiacriticalMarks", 0x300, 0x36f},
        {"Greek", 0x370, 0x3ff},
        {"Cyrillic", 0x400, 0x4ff},
        {"Hebrew", 0x590, 0x5ff},
        {"Arabic", 0x600, 0x6ff},
        {"Devanagari", 0x900, 0x97f},
        {"Thai", 0xe00, 0xe7f},
        {"GeneralPunctuation", 0x2000, 0x206f},
        {"Hiragana", 0x3040, 0x309f},
        {"Katakana", 0x30a0, 0x30ff},
        {"CJKUnifiedIdeographs", 0x4e00, 0x9fff},
        {"HangulSyllables", 0xac00, 0xd7af},
        {"Emoticons", 0x1f600, 0x1f64f},
    };
    char letters[32];
    size_t size = 0;
    for (size_t at = 0; at < name.size && size < sizeof letters; at++)
        if (!strchr(" _-", name.data[at]))
            letters[size++] = name.data[at];
    for (size_t i = 0; i < LC_COUNT(blocks); i++) {
        if (!lc_str_is_word((lc_str){letters, size}, blocks[i].name))
            continue;
        lc_bytes_add_text(out, in_class ? "" : "(?-i:[");
        if (negated && blocks[i].first)
            add_range(out, 0, blocks[i].first - 1);
        add_range(out, negated ? blocks[i].last + 1 : blocks[i].first,
                  negated ? LAST_POINT : blocks[i].last);
        lc_bytes_add_text(out, in_class ? "" : "])");
        return true;
    }
    return false;
}

/* Reads \uXXXX or \xXX, and returns its size or 0. */
static size_t read_unit(lc_str text, uint32_t *unit)
{
    size_t size = lc_str_starts_with(text, "\\u") ? 6 : lc_str_starts_with(text, "\\x") ? 4 : 0;
    if (text.size < size)
        return 0;
    *unit = 0;
    for (size_t at = 2; at < size; at++) {
        int digit = lc_hex_digit(text.data[at]);
        if (digit < 0)
            return 0;
        *unit = *unit << 4 | (uint32_t)digit;
    }
    return size;
}

/* The same for a character, which may be a surrogate pair, or up to 0377 in octal after \0. */
static size_t read_point(lc_str text, uint32_t *point)
{
    uint32_t low;
    size_t size = 2;
    if (lc_str_starts_with(text, "\\0")) {
        for (*point = 0; size < LC_MIN(text.size, (size_t)5) && *point < 040 &&
                         text.data[size] >= '0' && text.data[size] <= '7';
             size++)
            *point = *point * 8 + (uint32_t)(text.data[size] - '0');
        return size > 2 ? size : 0;
    }
    size = read_unit(text, point);
    if (!size || *point < FIRST_HIGH || *point >= FIRST_LOW ||
        !read_unit(lc_str_from(text, size), &low) || low < FIRST_LOW || low > LAST_LOW)
        return size;
    *point = 0x10000 + ((*point - FIRST_HIGH) << 10) + (low - FIRST_LOW);
    return 2 * size;
}

/* A character that is written as a number, or a range of two. Returns its size or 0. */
static size_t add_numbered(lc_bytes *out, lc_str rest, const syntax_state *state)
{
    uint32_t first, last;
    size_t size = read_point(rest, &first), more;
    if (!size)
        return 0;
    if (state->class_start && size < rest.size && rest.data[size] == '-' &&
        (more = read_point(lc_str_from(rest, size + 1), &last))) {
        add_range(out, first, last);
        return size + 1 + more;
    }
    bool keeps_case =
        first >= 0x80 && !state->class_start && state->ignores_case && !state->knows_unicode_case;
    if (first >= FIRST_HIGH && first <= LAST_LOW)
        add_range(out, first, first);
    else
        lc_bytes_printf(out, keeps_case ? "(?-i:\\x{%x})" : "\\x{%x}", first);
    return size;
}

/* What PCRE2 calls a category or a script. */
static lc_str category_of(lc_str name, const syntax_state *state)
{
    static const lc_pair names[] = {
        {"IsLetter", "L"}, {"IsDigit", "Nd"}, {"IsPunctuation", "P"}, {"IsControl", "Cc"}};
    for (size_t i = 0; i < LC_COUNT(names); i++)
        if (lc_str_is(name, names[i].key))
            return lc_str_of(names[i].value);
    name = lc_str_from(name, lc_str_starts_with(name, "Is") ? 2 : 0);
    bool is_a_case = lc_str_is(name, "Lu") || lc_str_is(name, "Ll") || lc_str_is(name, "Lt");
    return is_a_case && state->ignores_case ? LC_STR("L&") : name;
}

/* The POSIX classes, which Java spells \p{Alpha}, and the prefixes Is and In. */
static size_t add_property(lc_bytes *out, lc_str rest, const syntax_state *state)
{
    bool in_class = state->class_start;
    static const lc_pair classes[] = {
        {"Lower", "lower"}, {"Upper", "upper"}, {"ASCII", "ascii"}, {"Alpha", "alpha"},
        {"Digit", "digit"}, {"Alnum", "alnum"}, {"Punct", "punct"}, {"Graph", "graph"},
        {"Print", "print"}, {"Blank", "blank"}, {"Cntrl", "cntrl"}, {"XDigit", "xdigit"},
        {"Space", "space"},
    };
    ptrdiff_t end = lc_str_find(rest, LC_STR("}"));
    if (end < 3 || rest.data[2] != '{')
        return 0;
    lc_str name = {rest.data + 3, end - 3};
    for (size_t i = 0; i < LC_COUNT(classes); i++)
        if (lc_str_is(name, classes[i].key)) {
            lc_bytes_printf(out, in_class ? "[:%s%s:]" : "[[:%s%s:]]",
                            rest.data[1] == 'P' ? "^" : "", classes[i].value);
            return end + 1;
        }
    if (lc_str_starts_with(name, "In") &&
        add_block(out, lc_str_from(name, 2), rest.data[1] == 'P', in_class))
        return end + 1;
    name = category_of(name, state);
    lc_bytes_printf(out, "\\%c{%.*s}", rest.data[1], (int)name.size, name.data);
    return end + 1;
}

/* Writes the escape at the front of `rest` as PCRE2 spells it, and returns its size. */
static size_t add_escape(lc_bytes *out, lc_str rest, const syntax_state *state)
{
    bool in_class = state->class_start;
    char letter = rest.size > 1 ? rest.data[1] : '\0';
    size_t size = letter == 'p' || letter == 'P' ? add_property(out, rest, state)
                                                 : add_numbered(out, rest, state);
    if (size)
        return size;
    if (in_class && letter && strchr("wWdDsS", letter) && rest.size > 2 && rest.data[2] == '-') {
        lc_bytes_printf(out, "\\%c\\-", letter); /* which cannot begin a range */
        return 3;
    }
    /* Over text that may be invalid UTF-8, the JIT of PCRE2 10.42 lets these match ASCII alone. */
    if (!in_class && letter && strchr("DSW", letter)) {
        lc_bytes_printf(out, "[^\\%c]", lc_ascii_lower(letter));
        return 2;
    }
    if (!in_class && (letter == 'b' || letter == 'B')) { /* unlike \w, these know every script */
        static const char word[] = "[\\p{L}\\p{Nd}_]";
        lc_bytes_printf(out, "(?(?<=%s)(?%c%s)|(?%c%s))", word, letter == 'b' ? '!' : '=', word,
                        letter == 'b' ? '=' : '!', word);
        return 2;
    }
    if (!in_class && letter == 'Z') {
        lc_bytes_add_text(out, "\\Z" NOT_INSIDE_CRLF);
        return 2;
    }
    ptrdiff_t end = letter == 'Q' ? lc_str_find(rest, LC_STR("\\E")) : 0;
    size = end < 0 ? rest.size : LC_MIN((size_t)end + 2, rest.size);
    lc_bytes_add(out, rest.data, size);
    return size;
}

/* Writes the flags of (?iu) or (?i:, but for u, which PCRE2 has always on; returns their size. */
static size_t add_flags(lc_bytes *out, lc_str rest, syntax_state *state)
{
    size_t size = 2;
    bool is_on = true;
    lc_bytes_add_text(out, "(?");
    for (; size < rest.size && rest.data[size] && strchr("imsux-", rest.data[size]); size++) {
        is_on &= rest.data[size] != '-';
        if (rest.data[size] == 'i')
            state->ignores_case = is_on;
        if (rest.data[size] == 'u')
            state->knows_unicode_case = is_on;
        lc_bytes_add(out, rest.data + size, rest.data[size] != 'u');
        lc_bytes_add(out, "x", rest.data[size] == 'x'); /* which skips spaces in classes too */
    }
    if (size == rest.size || rest.data[size] != ')')
        return size;
    state->depth--; /* it was no group, so its flags hold on */
    lc_bytes_add_char(out, ')');
    return size + 1;
}

static void follow_groups(char c, syntax_state *state)
{
    if (c == '(') {
        state->around[state->depth][0] = state->ignores_case;
        state->around[state->depth++][1] = state->knows_unicode_case;
    } else if (c == ')' && state->depth) {
        state->ignores_case = state->around[--state->depth][0];
        state->knows_unicode_case = state->around[state->depth][1];
    }
}

static const char *unsupported_part(lc_str rest, const syntax_state *state)
{
    if (!state->class_start)
        return lc_str_starts_with(rest, "(?") && rest.size > 2 &&
                       (rest.data[2] == 'U' || lc_str_starts_with(rest, "(?iU"))
                   ? "the flag U"
                   : NULL;
    if (rest.data[0] == '[' || lc_str_starts_with(rest, "&&"))
        return "a class inside a class";
    if ((uint8_t)rest.data[0] >= 0x80 && state->ignores_case && !state->knows_unicode_case)
        return "a class beyond ASCII under (?i) without (?iu)";
    return NULL;
}

/* Without the flag u, Java ignores the case of ASCII letters alone. */
lc_status lc_regex_translate(lc_ctx *cx, lc_str pattern, lc_bytes *out)
{
    syntax_state state = {0};
    /* PCRE2 begins no match between CR and LF, unless the pattern names one of them. The flag keeps
     * a stray quantifier an error. */
    lc_bytes_add_text(out, "(*ANYCRLF)(*BSR_UNICODE)\\r{0}(?-s)");
    for (size_t at = 0, size; at < pattern.size; at += size) {
        lc_str rest = lc_str_from(pattern, at);
        const char *problem = unsupported_part(rest, &state);
        if (problem)
            return LC_FAIL(cx, UNSUPPORTED_FEATURE,
                           "the regular expression '%.*s' has %s, which is not supported",
                           LC_SHOW(pattern), problem);
        size = lc_char_size(rest, 0);
        if (!state.class_start)
            follow_groups(rest.data[0], &state);
        if (rest.data[0] == '\\')
            size = add_escape(out, rest, &state);
        else if (!state.class_start && lc_str_starts_with(rest, "(?"))
            size = add_flags(out, rest, &state);
        else if (!state.class_start && strchr("^$", rest.data[0]) && rest.data[0])
            lc_bytes_printf(out, "%c" NOT_INSIDE_CRLF, rest.data[0]);
        else if (size > 1 && state.ignores_case && !state.knows_unicode_case)
            lc_bytes_printf(out, "(?-i:%.*s)", (int)size, rest.data);
        else
            lc_bytes_add(out, rest.data, size);
        if (!state.class_start && rest.data[0] == '[')
            state.class_start = at + 1 + lc_str_starts_with(rest, "[^");
        else if (rest.data[0] == ']' && at > state.class_start)
            state.class_start = 0;
    }
    return LC_OK;
}
