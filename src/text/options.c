/* options.c: the table of options. */
#include "text/options.h"

#include "base/number.h"
#include "text/values/moment.h"

typedef enum { FORMAT, WORD, PATTERN, CHOICE, BYTE, COUNT, NULL_WORD, MULTILINE, MODE } option_kind;

typedef struct {
    const char *name;
    option_kind kind;
    size_t offset;
    bool for_csv;
} option;

#define AT(member) offsetof(lc_text_options, member)

static const option known[] = {
    {"format", FORMAT},
    {"encoding", WORD, AT(encoding)},
    {"charset", WORD, AT(encoding)},
    {"timeZone", WORD, AT(zone)},
    {"dateFormat", PATTERN, AT(date_format)},
    {"timestampFormat", PATTERN, AT(timestamp_format)},
    {"timestampNTZFormat", PATTERN, AT(local_format)},
    {"inferSchema", CHOICE, AT(infer)},
    {"inferColumnTypes", CHOICE, AT(infer)},
    {"multiLine", MULTILINE},
    {"mode", MODE},
    {"sep", BYTE, AT(separator), true},
    {"delimiter", BYTE, AT(separator), true},
    {"quote", BYTE, AT(quote), true},
    {"escape", BYTE, AT(escape), true},
    {"comment", BYTE, AT(comment), true},
    {"decimalSeparator", BYTE, AT(decimal_mark), true},
    {"currencySymbol", WORD, AT(currency), true},
    {"accountingNegatives", CHOICE, AT(accounting), true},
    {"header", CHOICE, AT(header), true},
    {"ignoreLeadingWhiteSpace", CHOICE, AT(trim_left), true},
    {"ignoreTrailingWhiteSpace", CHOICE, AT(trim_right), true},
    {"skipEmptyRows", CHOICE, AT(skip_empty_rows), true},
    {"skipRows", COUNT, AT(skip_rows), true},
    {"nullValue", NULL_WORD, 0, true},
};

lc_status lc_input_format_parse(lc_ctx *cx, const char *name, lc_input_format *out)
{
    static const struct {
        const char *name;
        lc_input_format format;
    } formats[] = {{"csv", LC_FILE_CSV},    {"tsv", LC_FILE_CSV},     {"json", LC_FILE_JSON},
                   {"jsonl", LC_FILE_JSON}, {"ndjson", LC_FILE_JSON}, {"parquet", LC_FILE_PARQUET}};
    for (size_t i = 0; i < LC_COUNT(formats); i++) {
        if (lc_str_is_word(lc_str_of(name), formats[i].name)) {
            *out = formats[i].format;
            return LC_OK;
        }
    }
    return lc_hint(cx, LC_FAIL(cx, INVALID_OPTION, "unknown file format \"%s\"", name),
                   "The formats are csv, tsv, json, jsonl and parquet.");
}

static lc_status refuse(lc_ctx *cx, lc_pair pair, const char *wanted)
{
    return LC_FAIL(cx, INVALID_OPTION, "the option %s must be %s, not \"%s\"", pair.key, wanted,
                   pair.value);
}

static lc_status parse_choice(lc_ctx *cx, lc_pair pair, lc_choice *out)
{
    lc_str value = lc_str_of(pair.value);
    *out = lc_str_is_word(value, "true") ? LC_YES : LC_NO;
    if (*out == LC_NO && !lc_str_is_word(value, "false"))
        return refuse(cx, pair, "true or false");
    return LC_OK;
}

static lc_status parse_byte(lc_ctx *cx, lc_pair pair, int *out)
{
    lc_str value = lc_str_of(pair.value);
    unsigned char first = (unsigned char)value.data[0];
    if (value.size == 0 || lc_str_is(value, "\\u0000"))
        *out = LC_NO_BYTE;
    else if (lc_str_is(value, "\\t") || lc_str_is_word(value, "tab"))
        *out = '\t';
    else if (value.size == 6 && lc_str_starts_with(value, "\\u000") && value.data[5] > '0' &&
             value.data[5] <= '9')
        *out = value.data[5] - '0';
    else if (value.size == 1 && first < 128 && first != '\n' && first != '\r')
        *out = first;
    else
        return refuse(cx, pair, "one ASCII character");
    return LC_OK;
}

static lc_status set_option(lc_ctx *cx, const option *entry, lc_pair pair, lc_text_options *out)
{
    void *member = (char *)out + entry->offset;
    lc_str value = lc_str_of(pair.value);
    lc_choice either;
    switch (entry->kind) {
    case FORMAT: out->has_format = true; return lc_input_format_parse(cx, pair.value, &out->format);
    case WORD:
    case PATTERN:
        *(const char **)member = pair.value;
        return entry->kind == PATTERN ? lc_moment_check_pattern(cx, pair) : LC_OK;
    case CHOICE: return parse_choice(cx, pair, member);
    case BYTE: return parse_byte(cx, pair, member);
    case COUNT:
        if (!lc_parse_int64(value, member) || *(int64_t *)member < 0)
            return refuse(cx, pair, "a number of lines");
        return LC_OK;
    case NULL_WORD:
        if (out->null_word_count == LC_MAX_NULL_WORDS)
            return LC_FAIL(cx, INVALID_OPTION, "nullValue may be given at most %d times",
                           LC_MAX_NULL_WORDS);
        out->null_words[out->null_word_count++] = value;
        return LC_OK;
    /* Records are always read whole, over however many lines. */
    case MULTILINE: return parse_choice(cx, pair, &either);
    default: return lc_str_is_word(value, "failfast") ? LC_OK : refuse(cx, pair, "FAILFAST");
    }
}

static lc_status unknown_option(lc_ctx *cx, const char *name)
{
    lc_suggestion suggestion = {.wanted = name};
    SCOPED(lc_bytes) names = lc_bytes_make(cx);
    for (size_t i = 0; i < LC_COUNT(known); i++) {
        lc_suggest(&suggestion, known[i].name);
        lc_bytes_printf(&names, "%s%s", i ? ", " : "", known[i].name);
    }
    lc_str list;
    TRY(lc_bytes_view(cx, &names, &list));
    lc_status status =
        LC_FAIL(cx, INVALID_OPTION, "CSV and JSON files have no option \"%s\"", name);
    if (suggestion.best)
        return lc_hint(cx, status, "Did you mean %s?", suggestion.best);
    return lc_hint(cx, status, "The options are %s.", list.data);
}

static lc_status check_bytes(lc_ctx *cx, const lc_text_options *options)
{
    int separator = options->separator, mark = options->decimal_mark;
    if (separator == LC_NO_BYTE)
        return LC_FAIL(cx, INVALID_OPTION, "the option sep cannot be empty");
    if (separator != LC_DETECT_BYTE &&
        (separator == options->quote || separator == options->escape ||
         separator == options->comment))
        return LC_FAIL(cx, INVALID_OPTION, "sep must differ from quote, escape and comment");
    if (mark != LC_DETECT_BYTE && mark != '.' && mark != ',')
        return LC_FAIL(cx, INVALID_OPTION, "the option decimalSeparator must be \".\" or \",\"");
    const char *currency = options->currency;
    if (currency && (!currency[strspn(currency, ".,' ")] || strpbrk(currency, "0123456789+-()")))
        return refuse(cx, (lc_pair){"currencySymbol", currency}, "a symbol such as $ or EUR");
    return LC_OK;
}

lc_status lc_text_options_parse(lc_ctx *cx, const lc_pairs *pairs, lc_text_options *out)
{
    *out = (lc_text_options){.quote = '"', .comment = LC_NO_BYTE, .skip_rows = -1};
    for (size_t i = 0; i < pairs->count; i++) {
        lc_pair pair = pairs->items[i];
        const option *entry = known;
        while (!lc_str_is_word(lc_str_of(pair.key), entry->name))
            if (++entry == known + LC_COUNT(known))
                return unknown_option(cx, pair.key);
        TRY(set_option(cx, entry, (lc_pair){entry->name, pair.value ? pair.value : ""}, out));
        if (entry->for_csv)
            out->for_csv = entry->name;
    }
    const char *format = lc_pairs_get(pairs, "format");
    if (format && lc_str_is_word(lc_str_of(format), "tsv") && out->separator == LC_DETECT_BYTE)
        out->separator = '\t';
    return check_bytes(cx, out);
}
