#include "expr/functions/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "expr/functions/chars.h"
#include "expr/functions/regex_syntax.h"

struct lc_regex {
    pcre2_code *code;
    uint32_t groups;
};

struct lc_matcher {
    lc_regex *regex;
    pcre2_match_data *data;
    lc_str text;
    size_t next;
};

static void destroy_regex(void *regex)
{
    pcre2_code_free(((lc_regex *)regex)->code);
}

lc_status lc_regex_compile(lc_ctx *cx, lc_str pattern, lc_regex **out)
{
    SCOPED(lc_bytes) bytes = lc_bytes_make(cx);
    SCOPED_BLOCK lc_regex *regex = NULL;
    lc_str text;
    TRY(lc_regex_translate(cx, pattern, &bytes));
    TRY(lc_bytes_view(cx, &bytes, &text));
    TRY(LC_ALLOC_OBJECT(cx, destroy_regex, &regex));
    int error;
    PCRE2_SIZE offset;
    regex->code = pcre2_compile((PCRE2_SPTR)text.data, text.size,
                                PCRE2_UTF | PCRE2_MATCH_INVALID_UTF | PCRE2_NEVER_BACKSLASH_C,
                                &error, &offset, NULL);
    if (!regex->code) {
        PCRE2_UCHAR message[160];
        pcre2_get_error_message(error, message, sizeof message);
        return LC_FAIL(cx, INVALID_PARAMETER_VALUE_PATTERN,
                       "'%.*s' is not a valid regular expression: %s", LC_SHOW(pattern), message);
    }
    pcre2_jit_compile(regex->code, PCRE2_JIT_COMPLETE); /* where it cannot, PCRE2 interprets */
    pcre2_pattern_info(regex->code, PCRE2_INFO_CAPTURECOUNT, &regex->groups);
    *out = LC_MOVE(&regex);
    return LC_OK;
}

size_t lc_regex_group_count(const lc_regex *regex)
{
    return regex->groups;
}

int lc_regex_group_named(const lc_regex *regex, lc_str name)
{
    char text[64] = "";
    if (name.size >= sizeof text)
        return -1;
    memcpy(text, name.data, name.size);
    int group = pcre2_substring_number_from_name(regex->code, (PCRE2_SPTR)text);
    return LC_MAX(group, -1);
}

static void destroy_matcher(void *block)
{
    lc_matcher *matcher = block;
    pcre2_match_data_free(matcher->data);
    lc_drop(matcher->regex);
}

lc_status lc_matcher_start(lc_ctx *cx, const lc_regex *regex, lc_str text, lc_matcher **matcher)
{
    if (!*matcher || (*matcher)->regex != regex) {
        lc_drop(LC_MOVE(matcher));
        TRY(LC_ALLOC_OBJECT(cx, destroy_matcher, matcher));
        if (!((*matcher)->data = pcre2_match_data_create_from_pattern(regex->code, NULL)))
            return lc_out_of_memory(cx, 2 * sizeof(PCRE2_SIZE) * (regex->groups + 1));
        (*matcher)->regex = lc_retain(regex);
    }
    (*matcher)->text = text;
    (*matcher)->next = 0;
    return LC_OK;
}

lc_status lc_matcher_find(lc_ctx *cx, lc_matcher *matcher, bool *found)
{
    lc_str text = matcher->text;
    int result = matcher->next > text.size ? PCRE2_ERROR_NOMATCH : PCRE2_ERROR_JIT_STACKLIMIT;
    for (int attempt = 0; attempt < 2 && result == PCRE2_ERROR_JIT_STACKLIMIT; attempt++)
        result = pcre2_match(matcher->regex->code, (PCRE2_SPTR)text.data, text.size, matcher->next,
                             attempt ? PCRE2_NO_JIT : 0, matcher->data, NULL);
    *found = result > 0;
    if (result == PCRE2_ERROR_NOMATCH)
        return LC_OK;
    const PCRE2_SIZE *ends = pcre2_get_ovector_pointer(matcher->data);
    if (result <= 0 || ends[0] > ends[1] || ends[0] < matcher->next)
        return LC_FAIL(cx, LIMIT_EXCEEDED,
                       "a regular expression needs too many steps for the text '%.*s'",
                       LC_SHOW(text));
    matcher->next = ends[1] + (ends[0] < ends[1]     ? 0
                               : ends[1] < text.size ? lc_char_size(text, ends[1])
                                                     : 1);
    return LC_OK;
}

lc_str lc_matcher_group(const lc_matcher *matcher, size_t group)
{
    const PCRE2_SIZE *ends = pcre2_get_ovector_pointer(matcher->data) + 2 * group;
    return ends[0] == PCRE2_UNSET ? LC_STR("")
                                  : (lc_str){matcher->text.data + ends[0], ends[1] - ends[0]};
}
