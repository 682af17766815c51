/* search.c: functions that find, replace and transform parts of a text. */
#include <utf8proc.h>

#include "expr/functions/chars.h"
#include "expr/functions/families.h"

/* locate(needle, text[, from]). A NULL `from` gives 0. */
static lc_status locate(lc_ctx *cx, lc_call *call)
{
    if (call->count > 2 && lc_arg_is_null(call, 2))
        return lc_return_integer(cx, call, 0);
    if (lc_arg_is_null(call, 0) || lc_arg_is_null(call, 1))
        return lc_return_null(cx, call);
    lc_str needle = lc_arg_text(call, 0), text = lc_arg_text(call, 1);
    int64_t from = lc_arg_integer_or(call, 2, 1);
    if (from < 1 || needle.size == 0)
        return lc_return_integer(cx, call, from >= 1);
    text = lc_str_from(text, lc_char_offset(text, from - 1));
    ptrdiff_t at = lc_str_find(text, needle);
    return lc_return_integer(cx, call,
                             at < 0 ? 0 : from + (int64_t)lc_char_count(lc_str_until(text, at)));
}

/* Takes what comes before the next separator; false once the last part has been taken. An empty
 * separator separates nothing. */
static bool take_part(lc_str *rest, lc_str separator, lc_str *part)
{
    if (!rest->data)
        return false;
    ptrdiff_t at = separator.size ? lc_str_find(*rest, separator) : -1;
    *part = at < 0 ? *rest : lc_str_until(*rest, at);
    *rest = at < 0 ? (lc_str){0} : lc_str_from(*rest, at + separator.size);
    return true;
}

static lc_status replace(lc_ctx *cx, lc_call *call)
{
    lc_str rest = lc_arg_text(call, 0), with = call->count > 2 ? lc_arg_text(call, 2) : LC_STR("");
    for (lc_str part; take_part(&rest, lc_arg_text(call, 1), &part);) {
        lc_bytes_add_str(&call->text, part);
        lc_bytes_add(&call->text, with.data, rest.data ? with.size : 0);
    }
    return lc_return_written(cx, call);
}

static lc_status split_part(lc_ctx *cx, lc_call *call)
{
    lc_str text = lc_arg_text(call, 0), separator = lc_arg_text(call, 1), part;
    int64_t index = lc_arg_integer(call, 2);
    if (index == 0)
        return LC_FAIL(cx, INVALID_INDEX_OF_ZERO, "split_part counts from 1, and 0 is no index");
    if (index < 0) {
        index++;
        for (lc_str rest = text; take_part(&rest, separator, &part);)
            index++;
    }
    while (index > 0 && take_part(&text, separator, &part))
        if (--index == 0)
            return lc_return_text(cx, call, part);
    return lc_return_text(cx, call, LC_STR(""));
}

/* Occurrences may overlap. */
static lc_status substring_index(lc_ctx *cx, lc_call *call)
{
    lc_str text = lc_arg_text(call, 0), separator = lc_arg_text(call, 1);
    int64_t count = lc_arg_integer(call, 2), step = count > 0 ? 1 : -1;
    if (count == 0 || separator.size == 0)
        return lc_return_text(cx, call, LC_STR(""));
    int64_t last = (int64_t)text.size - (int64_t)separator.size;
    for (int64_t at = step > 0 ? 0 : last; at >= 0 && at <= last; at += step)
        if (text.data[at] == separator.data[0] &&
            memcmp(text.data + at, separator.data, separator.size) == 0 && (count -= step) == 0)
            return lc_return_text(cx, call,
                                  step > 0 ? lc_str_until(text, at)
                                           : lc_str_from(text, at + separator.size));
    return lc_return_text(cx, call, text);
}

static lc_status find_in_set(lc_ctx *cx, lc_call *call)
{
    lc_str rest = lc_arg_text(call, 1), part;
    for (int64_t index = 1; take_part(&rest, LC_STR(","), &part); index++)
        if (lc_str_equal(part, lc_arg_text(call, 0)))
            return lc_return_integer(cx, call, index);
    return lc_return_integer(cx, call, 0);
}

static lc_str take_char(lc_str *text)
{
    lc_str character = lc_str_until(*text, text->size ? lc_char_size(*text, 0) : 0);
    *text = lc_str_from(*text, character.size);
    return character;
}

static uint32_t code_of(lc_str character)
{
    uint32_t code = 0;
    if (character.size)
        lc_utf8_decode(character, &code);
    return code;
}

static lc_status translate(lc_ctx *cx, lc_call *call)
{
    lc_str from = lc_arg_text(call, 1), to = lc_arg_text(call, 2);
    for (lc_str rest = lc_arg_text(call, 0); rest.size;) {
        lc_str character = take_char(&rest);
        ptrdiff_t at = lc_str_find(from, character);
        if (at >= 0) {
            lc_str others =
                lc_str_from(to, lc_char_offset(to, lc_char_count(lc_str_until(from, at))));
            character = take_char(&others);
        }
        lc_bytes_add_str(&call->text, character);
    }
    return lc_return_written(cx, call);
}

/* A word begins only after a space. */
static lc_status initcap(lc_ctx *cx, lc_call *call)
{
    SCOPED(lc_bytes) lower = lc_bytes_make(cx);
    lc_str rest, word;
    lc_add_in_case(&lower, lc_arg_text(call, 0), false);
    TRY(lc_bytes_view(cx, &lower, &rest));
    while (take_part(&rest, LC_STR(" "), &word)) {
        lc_str first = take_char(&word);
        size_t start = call->text.size;
        lc_add_in_case(&call->text, first, true);
        if (call->text.size - start > 1 &&
            lc_is_ascii((lc_str){call->text.data + start, call->text.size - start}))
            for (size_t at = start + 1; at < call->text.size; at++) /* ß gives Ss, and ﬁ Fi */
                call->text.data[at] = lc_ascii_lower(call->text.data[at]);
        else if (first.size > 1) {
            call->text.size = start;
            lc_add_char(&call->text, utf8proc_totitle((utf8proc_int32_t)code_of(first)));
        }
        lc_bytes_add_str(&call->text, word);
        lc_bytes_add(&call->text, " ", rest.data != NULL);
    }
    return lc_return_written(cx, call);
}

static lc_status ascii(lc_ctx *cx, lc_call *call)
{
    return lc_return_integer(cx, call, code_of(lc_arg_text(call, 0)));
}

static lc_status chr(lc_ctx *cx, lc_call *call)
{
    if (lc_arg_integer(call, 0) >= 0)
        lc_add_char(&call->text, lc_arg_integer(call, 0) & 0xFF);
    return lc_return_written(cx, call);
}

static lc_status bind_elt(lc_ctx *cx, lc_binding *call)
{
    bool all_binary = true;
    for (size_t i = 1; i < call->count; i++) {
        all_binary &= call->args[i]->type->kind == LC_BINARY;
        if (lc_is_nested(call->args[i]->type))
            return lc_binding_mismatch(cx, call, i, "a string or a binary");
    }
    call->type = LC_TYPE(all_binary ? LC_BINARY : LC_STRING);
    for (size_t i = 1; i < call->count; i++)
        TRY(lc_binding_cast(cx, call, i, call->type));
    return LC_OK;
}

static lc_status elt(lc_ctx *cx, lc_call *call)
{
    if (lc_arg_is_null(call, 0))
        return lc_return_null(cx, call);
    int64_t index = lc_arg_integer(call, 0);
    if (index < 1 || index >= (int64_t)call->count)
        return LC_FAIL(cx, INVALID_ARRAY_INDEX, "elt has %zu values, and no number %lld",
                       call->count - 1, (long long)index);
    return lc_return_row(cx, call, call->args[index], call->row);
}

/* With a third argument, -1 stands for any distance above that. */
static lc_status levenshtein(lc_ctx *cx, lc_call *call)
{
    lc_str a = lc_arg_text(call, 0), b = lc_arg_text(call, 1);
    size_t width = lc_char_count(b);
    SCOPED_BLOCK uint32_t *costs = NULL;
    TRY(LC_ALLOC(cx, 2 * width + 1, &costs));
    uint32_t *codes = costs + width + 1;
    for (size_t j = 0; j <= width; j++)
        costs[j] = (uint32_t)j;
    for (size_t j = 0; j < width; j++)
        codes[j] = code_of(take_char(&b));
    while (a.size) {
        if (width > 4096)
            TRY(lc_check_cancel(cx));
        uint32_t code = code_of(take_char(&a)), diagonal = costs[0]++;
        for (size_t j = 0; j < width; j++) {
            uint32_t changed = diagonal + (code != codes[j]),
                     nearer = LC_MIN(costs[j], costs[j + 1]) + 1;
            diagonal = costs[j + 1];
            costs[j + 1] = LC_MIN(changed, nearer);
        }
    }
    int64_t distance = costs[width];
    return lc_return_integer(cx, call,
                             distance > lc_arg_integer_or(call, 2, INT64_MAX) ? -1 : distance);
}

/* Vowels (0) and what is not a letter part two like sounds; H and W (7) do not. */
static lc_status soundex(lc_ctx *cx, lc_call *call)
{
    static const char sounds[] = "01230127022455012623017202";
    lc_str text = lc_arg_text(call, 0);
    char first = text.size ? lc_ascii_lower(text.data[0]) : '\0';
    if (first < 'a' || first > 'z')
        return lc_return_text(cx, call, text);
    char code[] = {(char)(first - 32), '0', '0', '0'}, last = sounds[first - 'a'];
    for (size_t at = 1, size = 1; at < text.size && size < 4; at++) {
        char c = lc_ascii_lower(text.data[at]),
             sound = c >= 'a' && c <= 'z' ? sounds[c - 'a'] : '0';
        if (sound != '0' && sound != '7' && sound != last)
            code[size++] = sound;
        last = sound == '7' ? last : sound;
    }
    return lc_return_text(cx, call, (lc_str){code, 4});
}

static lc_status bind_mask(lc_ctx *cx, lc_binding *call)
{
    for (size_t i = 1; i < call->count; i++) {
        const lc_vector *value;
        TRY(lc_binding_constant(cx, call, i, &value));
        if (!lc_vector_is_null(value, 0) && lc_char_count(lc_vector_text(value, 0)) != 1)
            return LC_MISMATCH(cx, INPUT_SIZE_NOT_ONE, call, i,
                               "one character, or NULL to keep that kind");
    }
    return LC_OK;
}

/* mask(text, capital, small, digit, other) */
static lc_status mask(lc_ctx *cx, lc_call *call)
{
    if (lc_arg_is_null(call, 0))
        return lc_return_null(cx, call);
    for (lc_str rest = lc_arg_text(call, 0); rest.size;) {
        lc_str character = take_char(&rest);
        utf8proc_category_t category = utf8proc_category((utf8proc_int32_t)code_of(character));
        size_t kind = category == UTF8PROC_CATEGORY_LU   ? 1
                      : category == UTF8PROC_CATEGORY_LL ? 2
                      : category == UTF8PROC_CATEGORY_ND ? 3
                                                         : 4;
        if (kind < call->count && !lc_arg_is_null(call, kind))
            character = lc_arg_text(call, kind);
        else if (kind >= call->count && kind < 4)
            character = (lc_str){&" Xxn"[kind], 1};
        lc_bytes_add_str(&call->text, character);
    }
    return lc_return_written(cx, call);
}

/* Every second digit from the right counts double, with the digits of that added up. */
static lc_status luhn_check(lc_ctx *cx, lc_call *call)
{
    lc_str text = lc_arg_text(call, 0);
    size_t sum = 0;
    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[text.size - 1 - i];
        if (!lc_is_digit(c))
            return lc_return_integer(cx, call, false);
        size_t value = (size_t)(c - '0') << i % 2;
        sum += value / 10 + value % 10;
    }
    return lc_return_integer(cx, call, text.size && sum % 10 == 0);
}

const lc_function lc_search_functions[] = {
    {"locate", "position", .args = {LC_STRING, LC_STRING, LC_INT}, .optional = 1, .result = LC_INT,
     .sees_nulls = true, SAFE, .row = locate, .example = {"locate('a', 'banana', 3)", "4"}},
    {"instr", .args = {LC_STRING, LC_STRING}, .means = "locate(b, a)",
     .example = {"instr('banana', 'n')", "3"}},
    {"replace", .args = {LC_STRING, LC_STRING, LC_STRING}, .optional = 1, .result = LC_STRING, SAFE,
     .row = replace, .example = {"replace('banana', 'an', 'o')", "booa"}},
    {"split_part", .args = {LC_STRING, LC_STRING, LC_INT}, .result = LC_STRING, .row = split_part,
     .example = {"split_part('a.b.c', '.', -1)", "c"}},
    {"substring_index", .args = {LC_STRING, LC_STRING, LC_INT}, .result = LC_STRING, SAFE,
     .row = substring_index, .example = {"substring_index('a.b.c', '.', 2)", "a.b"}},
    {"find_in_set", .args = {LC_STRING, LC_STRING}, .result = LC_INT, SAFE, .row = find_in_set,
     .example = {"find_in_set('b', 'a,b,c')", "2"}},
    {"translate", .args = {LC_STRING, LC_STRING, LC_STRING}, .result = LC_STRING, SAFE,
     .row = translate, .example = {"translate('café', 'éc', 'e')", "afe"}},
    {"initcap", .args = {LC_STRING}, .result = LC_STRING, SAFE, .row = initcap,
     .example = {"initcap('loch NESS')", "Loch Ness"}},
    {"ascii", .args = {LC_STRING}, .result = LC_INT, SAFE, .row = ascii,
     .example = {"ascii('é')", "233"}},
    {"chr", "char", .args = {LC_LONG}, .result = LC_STRING, SAFE, .row = chr,
     .example = {"chr(65)", "A"}},
    {"elt", .args = {LC_INT, LC_ANY}, .variadic = true, .sees_nulls = true,
     .failure = LC_NULL_WITHOUT_ANSI, .bind = bind_elt, .row = elt,
     .example = {"elt(2, 'a', 'b')", "b"}},
    {"levenshtein", .args = {LC_STRING, LC_STRING, LC_INT}, .optional = 1, .result = LC_INT, SAFE,
     .row = levenshtein, .example = {"levenshtein('loch', 'lake')", "3"}},
    {"soundex", .args = {LC_STRING}, .result = LC_STRING, SAFE, .row = soundex,
     .example = {"soundex('Robert')", "R163"}},
    {"mask", .args = {LC_STRING, LC_STRING, LC_STRING, LC_STRING, LC_STRING}, .optional = 4,
     .result = LC_STRING, .sees_nulls = true, SAFE, .bind = bind_mask, .row = mask,
     .example = {"mask('Ab-12')", "Xx-nn"}},
    {"luhn_check", .args = {LC_STRING}, .result = LC_BOOLEAN, SAFE, .row = luhn_check,
     .example = {"luhn_check('79927398713')", "true"}},
    {"quote", .args = {LC_STRING},
     .means = "concat(chr(39), replace(a, chr(39), chr(92) || chr(39)), chr(39))",
     .example = {"quote('a')", "'a'"}},
    {0},
};
