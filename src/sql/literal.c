/* literal.c: the grammar of numbers, strings, typed literals and intervals. */
#include <math.h>

#include "base/calendar.h"
#include "base/number.h"
#include "sql/grammar.h"
#include "sql/interval.h"

static void out_of_range(lc_parser *p, lc_str text, const lc_type *type)
{
    lc_parser_fail(p, &lc_class_INVALID_NUMERIC_LITERAL_RANGE, "%.*s is out of range for %s",
                   LC_SHOW(text), lc_type_name(p->cx, type).text);
}

/* The smallest type that holds every digit written. */
static const lc_type *decimal_type_of(lc_parser *p, lc_str text)
{
    int64_t digits = 0, scale = 0, exponent = 0;
    bool in_fraction = false;
    for (size_t at = 0; at < text.size; at++) {
        char c = text.data[at];
        if (lc_ascii_lower(c) == 'e') {
            if (!lc_parse_int64((lc_str){text.data + at + 1, text.size - at - 1}, &exponent) ||
                exponent != (int32_t)exponent)
                exponent = INT32_MAX;
            break;
        }
        digits += lc_is_digit(c) && (digits > 0 || c != '0');
        scale += in_fraction;
        in_fraction |= c == '.';
    }
    scale -= exponent;
    int64_t precision = LC_MAX(digits, 1);
    precision = scale < 0 ? precision - scale : LC_MAX(precision, scale);
    if (precision <= LC_DECIMAL_MAX_DIGITS)
        return lc_decimal_type((int)precision, (int)LC_MAX(scale, 0));
    lc_parser_fail(p, &lc_class_DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION,
                   "%.*s has more than the 38 digits that a decimal holds", LC_SHOW(text));
    return LC_TYPE(LC_VOID);
}

/* The kind that a number's suffix asks for, which it takes off; VOID if it has none. */
static lc_kind take_suffix(lc_str *text)
{
    static const char letters[] = "yslfd";
    static const lc_kind kinds[] = {LC_BYTE, LC_SHORT, LC_LONG, LC_FLOAT, LC_DOUBLE};
    const char *letter = strchr(letters, lc_ascii_lower(text->data[text->size - 1]));
    if (!letter)
        return LC_VOID;
    bool is_decimal = lc_ascii_lower(text->data[text->size - 2]) == 'b';
    text->size -= 1 + is_decimal;
    return is_decimal ? LC_DECIMAL : kinds[letter - letters];
}

static lc_kind plain_number_kind(const lc_parser *p, lc_str text)
{
    int64_t value;
    bool is_spark = !is_deltalake(p);
    if (lc_parse_int64(text, &value))
        return is_spark && value == (int32_t)value ? LC_INT : LC_LONG;
    bool has_exponent = memchr(text.data, 'e', text.size) || memchr(text.data, 'E', text.size);
    return has_exponent || !is_spark ? LC_DOUBLE : LC_DECIMAL;
}

static bool number_fits(lc_syntax *node, lc_str text)
{
    if (lc_is_integer(node->type)) {
        int shift = 8 * (int)lc_type_width(node->type) - 1;
        return lc_parse_int64(text, &node->integer) &&
               (node->integer >> shift == 0 || node->integer >> shift == -1);
    }
    double value;
    return !lc_is_floating(node->type) ||
           (lc_parse_double(text, &value) &&
            isfinite(node->type->kind == LC_FLOAT ? (float)value : value));
}

/* A minus sign is part of the literal, which makes -2147483648 an INT. */
static lc_syntax *number(lc_parser *p)
{
    lc_position at = here(p);
    bool negative = take(p, "-");
    lc_str text = peek(p, 0)->text;
    lc_kind kind = take_suffix(&text);
    char *kept = (char *)lc_parser_keep(p, (lc_str){text.data - negative, text.size + negative});
    if (p->status)
        return lc_syntax_make(p, LC_SYNTAX_LITERAL, at);
    if (negative)
        kept[0] = '-';
    text = lc_str_of(kept);
    kind = kind == LC_VOID ? plain_number_kind(p, text) : kind;
    const lc_type *type = kind == LC_DECIMAL ? decimal_type_of(p, text) : LC_TYPE(kind);
    lc_syntax *node = lc_syntax_literal(p, type, text, at);
    if (!number_fits(node, text))
        out_of_range(p, text, type);
    advance(p);
    return node;
}

static lc_syntax *binary(lc_parser *p)
{
    lc_position at = here(p);
    size_t start = p->next++;
    lc_str digits = lc_rule_string(p);
    char *bytes = (char *)digits.data; /* each byte is written behind the digits still to read */
    size_t odd = digits.size % 2;
    for (size_t i = 0, value = 0; i < digits.size && !p->status; i++) {
        int digit = lc_hex_digit(digits.data[i]);
        if (digit < 0) {
            p->next = start;
            lc_parser_fail(p, &lc_class_INVALID_TYPED_LITERAL,
                           "a binary literal holds only hexadecimal digits");
        }
        value = value << 4 | (digit & 15);
        if ((i + odd) % 2)
            bytes[i / 2] = (char)value;
    }
    return lc_syntax_literal(p, LC_TYPE(LC_BINARY), (lc_str){bytes, (digits.size + 1) / 2}, at);
}

static bool sees_interval_term(const lc_parser *p, size_t ahead)
{
    ahead += lc_parser_match(p, ahead, "+|-");
    lc_token_kind kind = peek(p, ahead)->kind;
    return (kind == LC_TOKEN_NUMBER || kind == LC_TOKEN_STRING) &&
           peek(p, ahead + 1)->kind == LC_TOKEN_WORD &&
           lc_interval_is_term_unit(peek(p, ahead + 1)->text);
}

static bool interval_terms(lc_parser *p, lc_interval_sum *sum)
{
    if (!sees_interval_term(p, 0))
        return lc_interval_add_terms(sum, lc_rule_string(p));
    while (sees_interval_term(p, 0)) {
        bool negated = !take(p, "+") && take(p, "-");
        lc_str amount = peek(p, 0)->kind == LC_TOKEN_STRING ? lc_rule_string(p) : advance(p)->text;
        if (!lc_interval_add_term(sum, amount, negated, advance(p)->text))
            return false;
    }
    return true;
}

/* [-]'1-6' YEAR TO MONTH */
static bool interval_fields(lc_parser *p, lc_syntax *node)
{
    bool negated = !take(p, "+") && take(p, "-");
    lc_str text = lc_rule_string(p);
    const lc_type *type = lc_rule_interval_units(p);
    if (p->status || !lc_interval_parse(text, type, &node->integer))
        return false;
    node->type = type;
    if (!negated)
        return true;
    if (node->integer == (type->kind == LC_DAY_TIME ? INT64_MIN : INT32_MIN))
        return false;
    node->integer = -node->integer;
    return true;
}

static lc_syntax *interval(lc_parser *p)
{
    size_t start = p->next;
    lc_syntax *node = lc_syntax_literal(p, NULL, LC_STR(""), here(p));
    advance(p);
    bool valid;
    if (lc_parser_match(p, 2 + lc_parser_match(p, 0, "+|-"), "TO")) {
        valid = interval_fields(p, node);
    } else {
        lc_interval_sum sum = {0};
        valid = interval_terms(p, &sum);
        node->type = valid ? lc_interval_sum_type(&sum) : NULL;
        node->integer = sum.months ? sum.months : sum.micros;
    }
    if (p->status || (valid && node->type))
        return node;
    lc_str text = lc_parser_span(p, start);
    p->next = start;
    lc_parser_fail(p,
                   valid ? &lc_class_PARSE_SYNTAX_ERROR
                         : &lc_class_INVALID_INTERVAL_FORMAT_INTERVAL_PARSING,
                   "%.*s %s", LC_SHOW(text),
                   valid ? "mixes years or months with days or time: add two intervals instead"
                         : "is malformed or out of range");
    return node;
}

static lc_syntax *typed_string(lc_parser *p)
{
    lc_position at = here(p);
    if (looking_at(p, "X"))
        return binary(p);
    lc_parser_refuse(p, "TIME");
    static const char cast_names[] = "TIMESTAMP|TIMESTAMPTZ|BOOLEAN|TINYINT|SMALLINT|INT|INTEGER|"
                                     "BIGINT|FLOAT|REAL|DOUBLE|DECIMAL|STRING|TEXT|VARCHAR";
    if (is_deltalake(p) && looking_at(p, cast_names)) {
        const lc_type *type = lc_rule_type(p);
        lc_syntax *node = lc_syntax_over(
            p, LC_SYNTAX_CAST, at, lc_syntax_literal(p, LC_TYPE(LC_STRING), lc_rule_string(p), at));
        node->type = type;
        return node;
    }
    lc_kind kind = take(p, "DATE")                      ? LC_DATE
                   : take(p, "TIMESTAMP|TIMESTAMP_LTZ") ? LC_TIMESTAMP
                   : take(p, "TIMESTAMP_NTZ")           ? LC_TIMESTAMP_NTZ
                                                        : LC_VOID;
    return kind == LC_VOID ? NULL : lc_syntax_literal(p, LC_TYPE(kind), lc_rule_string(p), at);
}

lc_syntax *lc_rule_literal(lc_parser *p)
{
    lc_position at = here(p);
    if (peek(p, looking_at(p, "-"))->kind == LC_TOKEN_NUMBER)
        return number(p);
    if (peek(p, 0)->kind == LC_TOKEN_STRING)
        return lc_syntax_literal(p, LC_TYPE(LC_STRING), lc_rule_string(p), at);
    if (take(p, "NULL"))
        return lc_syntax_literal(p, LC_TYPE(LC_VOID), LC_STR("NULL"), at);
    if (take(p, "FALSE"))
        return lc_syntax_literal(p, LC_TYPE(LC_BOOLEAN), LC_STR("false"), at);
    if (take(p, "TRUE")) {
        lc_syntax *node = lc_syntax_literal(p, LC_TYPE(LC_BOOLEAN), LC_STR("true"), at);
        node->integer = 1;
        return node;
    }
    bool before_string = peek(p, 1)->kind == LC_TOKEN_STRING;
    if (looking_at(p, "INTERVAL") && (before_string || sees_interval_term(p, 1)))
        return interval(p);
    return before_string ? typed_string(p) : NULL;
}
