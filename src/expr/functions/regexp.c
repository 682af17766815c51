/* regexp.c: the functions that take a regular expression. */
#include "expr/functions/chars.h"
#include "expr/functions/families.h"
#include "expr/functions/lists.h"
#include "expr/functions/regex.h"

static lc_status compile(lc_ctx *cx, const lc_expr *call, lc_str text, void **out)
{
    (void)call;
    return lc_regex_compile(cx, text, (lc_regex **)out);
}

/* Looks for the first match in `text`; call->scratch is then the matcher. */
static lc_status find_first(lc_ctx *cx, lc_call *call, lc_str text, bool *found)
{
    TRY(lc_matcher_start(cx, call->compiled, text, (lc_matcher **)&call->scratch));
    return lc_matcher_find(cx, call->scratch, found);
}

static lc_status is_match(lc_ctx *cx, lc_call *call)
{
    bool found;
    TRY(find_first(cx, call, lc_arg_text(call, 0), &found));
    return lc_return_integer(cx, call, found);
}

static lc_status count_matches(lc_ctx *cx, lc_call *call)
{
    bool found;
    int64_t count = 0;
    TRY(find_first(cx, call, lc_arg_text(call, 0), &found));
    for (; found; count++)
        TRY(lc_matcher_find(cx, call->scratch, &found));
    return lc_return_integer(cx, call, count);
}

static lc_status match_position(lc_ctx *cx, lc_call *call)
{
    bool found;
    lc_str text = lc_arg_text(call, 0);
    TRY(find_first(cx, call, text, &found));
    if (!found)
        return lc_return_integer(cx, call, 0);
    return lc_return_integer(
        cx, call,
        1 + lc_char_count(lc_str_until(text, lc_matcher_group(call->scratch, 0).data - text.data)));
}

static lc_status check_group(lc_ctx *cx, const lc_call *call, int64_t group)
{
    size_t count = lc_regex_group_count(call->compiled);
    if (group >= 0 && group <= (int64_t)count)
        return LC_OK;
    return LC_FAIL(cx, INVALID_PARAMETER_VALUE_REGEX_GROUP_INDEX,
                   "the regular expression %s has %zu groups, and no group %lld",
                   lc_arg_label(cx, call, 1).text, count, (long long)group);
}

static lc_status extract(lc_ctx *cx, lc_call *call)
{
    bool found, takes_all = call->expr->type->kind == LC_ARRAY;
    int64_t group = lc_arg_integer_or(call, 2, 1);
    TRY(find_first(cx, call, lc_arg_text(call, 0), &found));
    if (found)
        TRY(check_group(cx, call, group));
    if (!takes_all)
        return lc_return_text(cx, call,
                              found ? lc_matcher_group(call->scratch, group) : LC_STR(""));
    while (found) {
        TRY(lc_builder_add_text(cx, call->out.children, lc_matcher_group(call->scratch, group)));
        TRY(lc_matcher_find(cx, call->scratch, &found));
    }
    return lc_builder_end_row(cx, &call->out);
}

/* What follows a $: {name}, or as many digits as still make the number of a group. -1 if neither.
 */
static int64_t take_group(const lc_regex *regex, lc_str *rest)
{
    ptrdiff_t end = lc_str_starts_with(*rest, "{") ? lc_str_find(*rest, LC_STR("}")) : -1;
    if (end > 0) {
        int group = lc_regex_group_named(regex, (lc_str){rest->data + 1, end - 1});
        *rest = lc_str_from(*rest, end + 1);
        return group;
    }
    int64_t group = -1, count = (int64_t)lc_regex_group_count(regex);
    while (rest->size && lc_is_digit(rest->data[0])) {
        int64_t longer = LC_MAX(group, 0) * 10 + (rest->data[0] - '0');
        if (longer > count)
            break;
        group = longer;
        *rest = lc_str_from(*rest, 1);
    }
    return group;
}

static lc_status add_replacement(lc_ctx *cx, lc_call *call)
{
    for (lc_str rest = lc_arg_text(call, 2); rest.size;) {
        char c = rest.data[0];
        rest = lc_str_from(rest, 1);
        int64_t group = c == '$' ? take_group(call->compiled, &rest) : 0;
        if (group < 0 || (c == '\\' && rest.size == 0))
            return LC_FAIL(cx, INVALID_REGEXP_REPLACE,
                           "the replacement %s has a $ that names no group, or ends in a backslash",
                           lc_arg_label(cx, call, 2).text);
        if (c == '$') {
            lc_bytes_add_str(&call->text, lc_matcher_group(call->scratch, group));
        } else {
            lc_bytes_add_char(&call->text, c == '\\' ? rest.data[0] : c);
            rest = lc_str_from(rest, c == '\\');
        }
    }
    return LC_OK;
}

static lc_status bind_replace(lc_ctx *cx, lc_binding *call)
{
    const lc_vector *from;
    if (call->count < 4)
        return LC_OK;
    TRY(lc_binding_constant(cx, call, 3, &from));
    return lc_vector_is_null(from, 0) || from->i32[0] > 0
               ? LC_OK
               : lc_binding_mismatch(cx, call, 3, "above 0");
}

static lc_status replace(lc_ctx *cx, lc_call *call)
{
    lc_str text = lc_arg_text(call, 0);
    size_t from = lc_char_offset(text, lc_arg_integer_or(call, 3, 1) - 1);
    bool found = false;
    if (from < text.size || lc_arg_integer_or(call, 3, 1) == 1)
        TRY(find_first(cx, call, lc_str_from(text, from), &found));
    while (found) {
        lc_str match = lc_matcher_group(call->scratch, 0);
        lc_bytes_add(&call->text, text.data, match.data - text.data);
        text = lc_str_from(text, match.data + match.size - text.data);
        TRY(add_replacement(cx, call));
        TRY(lc_matcher_find(cx, call->scratch, &found));
    }
    lc_bytes_add_str(&call->text, text);
    return lc_return_written(cx, call);
}

/* An empty pattern gives the characters, without an empty last part. */
static lc_status split(lc_ctx *cx, lc_call *call)
{
    lc_str text = lc_arg_text(call, 0), rest = text;
    int64_t limit = lc_arg_integer_or(call, 2, -1), parts = 1;
    bool found, by_characters = lc_arg_text(call, 1).size == 0;
    TRY(find_first(cx, call, text, &found));
    while (found && parts != limit) {
        lc_str match = lc_matcher_group(call->scratch, 0);
        bool is_skipped =
            match.size == 0 &&
            (match.data == text.data || (by_characters && match.data == text.data + text.size));
        if (!is_skipped) {
            TRY(lc_builder_add_text(cx, call->out.children,
                                    lc_str_until(rest, match.data - rest.data)));
            rest = lc_str_from(rest, match.data + match.size - rest.data);
            parts++;
        }
        TRY(lc_matcher_find(cx, call->scratch, &found));
    }
    TRY(lc_builder_add_text(cx, call->out.children, rest));
    return lc_builder_end_row(cx, &call->out);
}

#define REGEX(function) .compile = compile, .pattern = 1, .row = (function)

const lc_function lc_regexp_functions[] = {
    {"rlike", "regexp regexp_like", .args = {LC_STRING, LC_STRING}, .result = LC_BOOLEAN, SAFE,
     REGEX(is_match), .example = {"'a12' RLIKE '[0-9]+$'", "true"}},
    {"regexp_count", .args = {LC_STRING, LC_STRING}, .result = LC_INT, SAFE, REGEX(count_matches),
     .example = {"regexp_count('banana', 'an')", "2"}},
    {"regexp_instr", .args = {LC_STRING, LC_STRING, LC_INT}, .optional = 1, .result = LC_INT, SAFE,
     REGEX(match_position), .example = {"regexp_instr('banana', 'n.')", "3"}},
    {"regexp_extract", .args = {LC_STRING, LC_STRING, LC_INT}, .optional = 1, .result = LC_STRING,
     REGEX(extract), .example = {"regexp_extract('ab-12', '-([0-9]+)')", "12"}},
    {"regexp_extract_all", .args = {LC_STRING, LC_STRING, LC_INT}, .optional = 1,
     .bind = lc_bind_array_of_strings, REGEX(extract),
     .example = {"regexp_extract_all('a1 b22', '[0-9]+', 0)", "[1, 22]"}},
    {"regexp_substr", .args = {LC_STRING, LC_STRING},
     .means = "nullif(regexp_extract(a, b, 0), '')",
     .example = {"regexp_substr('ab-12', '[0-9]+')", "12"}},
    {"regexp_replace", .args = {LC_STRING, LC_STRING, LC_STRING, LC_INT}, .optional = 1,
     .result = LC_STRING, .bind = bind_replace, REGEX(replace),
     .example = {"regexp_replace('ab-12', '(.+)-(.+)', '$2-$1')", "12-ab"}},
    {"split", .args = {LC_STRING, LC_STRING, LC_INT}, .optional = 1, SAFE,
     .bind = lc_bind_array_of_strings, REGEX(split),
     .example = {"split('a, b,c', ', *')", "[a, b, c]"}},
    {0},
};
