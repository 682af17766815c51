/* number_picture.c: to_number and to_char, whose format is a picture such as S$9,990.00. */
#include "expr/functions/chars.h"
#include "expr/functions/errors.h"
#include "expr/functions/families.h"
#include "expr/functions/numeral.h"
#include "expr/node.h"

/* The parts come in the order of these members. */
typedef struct {
    char first_sign; /* 'S', 'M' for MI, or 0 */
    bool has_dollar;
    struct {
        int size;
        bool is_exact; /* it starts with 0 */
    } groups[LC_DECIMAL_MAX_DIGITS];
    int group_count, whole;
    bool has_point;
    int scale;
    char last_sign; /* the same, or 'P' for PR */
} picture;

static bool take_word(lc_str *text, const char *word)
{
    size_t size = strlen(word);
    if (text->size < size || !lc_str_is_word(lc_str_until(*text, size), word))
        return false;
    *text = lc_str_from(*text, size);
    return true;
}

static int take_places(lc_str *text)
{
    int count = 0;
    while (count <= LC_DECIMAL_MAX_DIGITS && (take_word(text, "0") || take_word(text, "9")))
        count++;
    return count;
}

static char take_sign_mark(lc_str *text)
{
    return take_word(text, "S") ? 'S' : take_word(text, "MI") ? 'M' : 0;
}

static bool take_groups(lc_str *text, picture *p)
{
    do {
        bool is_exact = lc_str_starts_with(*text, "0");
        int size = take_places(text);
        if (!size || p->whole + size > LC_DECIMAL_MAX_DIGITS)
            return !size && !p->group_count;
        p->groups[p->group_count].size = size;
        p->groups[p->group_count++].is_exact = is_exact;
        p->whole += size;
    } while (take_word(text, ",") || take_word(text, "G"));
    return true;
}

static bool parse_picture(lc_str text, picture *p)
{
    p->first_sign = take_sign_mark(&text);
    p->has_dollar = take_word(&text, "$");
    if (!take_groups(&text, p))
        return false;
    p->has_point = take_word(&text, ".") || take_word(&text, "D");
    p->scale = take_places(&text);
    p->last_sign = take_word(&text, "PR") ? 'P' : take_sign_mark(&text);
    return !text.size && p->whole + p->scale > 0 && p->whole + p->scale <= LC_DECIMAL_MAX_DIGITS &&
           (!p->first_sign || p->first_sign != p->last_sign);
}

/* For a picture that does not parse. */
static const lc_error_class *fault_of(lc_str text)
{
    static const char *const once[] = {"$", "S", "MI", "PR"};
    size_t counts[LC_COUNT(once)] = {0}, points = 0;
    bool has_digits = false, after_digit = false;
    const lc_error_class *fault =
        text.size ? &lc_class_INVALID_FORMAT_UNEXPECTED_TOKEN : &lc_class_INVALID_FORMAT_EMPTY;
    for (size_t size = 0; text.size && text.size != size;) {
        size = text.size;
        if (take_word(&text, ",") || take_word(&text, "G")) {
            if (points)
                return &lc_class_INVALID_FORMAT_THOUSANDS_SEPS_MUST_BEFORE_DEC;
            if (!after_digit || !take_places(&text))
                return &lc_class_INVALID_FORMAT_CONT_THOUSANDS_SEPS;
            continue;
        }
        has_digits |= after_digit = take_places(&text) > 0;
        if (after_digit)
            continue;
        if (has_digits && lc_str_starts_with(text, "$"))
            fault = &lc_class_INVALID_FORMAT_CUR_MUST_BEFORE_DIGIT;
        points += take_word(&text, ".") || take_word(&text, "D");
        for (size_t i = 0; i < LC_COUNT(once); i++)
            if ((counts[i] += take_word(&text, once[i])) > 1 || points > 1)
                return &lc_class_INVALID_FORMAT_WRONG_NUM_TOKEN;
    }
    return fault;
}

static lc_status bind_picture(lc_ctx *cx, lc_binding *call)
{
    const lc_vector *format;
    picture *p;
    TRY(lc_binding_constant(cx, call, 1, &format));
    TRY(LC_NEW(cx, call->arena, 1, &p));
    bool is_null = lc_vector_is_null(format, 0);
    if (!is_null && !parse_picture(lc_vector_text(format, 0), p))
        return lc_hint(cx,
                       lc_error_reclass(cx,
                                        LC_FAIL(cx, INVALID_FORMAT, "%s is not a number format",
                                                lc_value_label(cx, format, 0).text),
                                        fault_of(lc_vector_text(format, 0))),
                       "A format has, in this order: S or MI, $, up to 38 of 0 and 9 with commas "
                       "and a point among them, and S, MI or PR.");
    if (call->type->kind == LC_DECIMAL)
        call->type = lc_decimal_type(is_null ? 10 : p->whole + p->scale, p->scale);
    call->prepared = p;
    return LC_OK;
}

/* ---- Reading ---- */

/* Passes white space among them. Returns their number, or more than any format has room for. */
static int take_digits(lc_str *text, lc_i128 *value)
{
    int count = 0;
    for (; text->size; *text = lc_str_from(*text, 1)) {
        char c = text->data[0];
        if (c == ' ' || (c >= '\t' && c <= '\r'))
            continue;
        if (!lc_is_digit(c))
            break;
        if (*value >= lc_pow10[LC_DECIMAL_MAX_DIGITS - 1] || count > LC_DECIMAL_MAX_DIGITS)
            return LC_DECIMAL_MAX_DIGITS + 1;
        *value = *value * 10 + (c - '0');
        count++;
    }
    return count;
}

/* The groups of the text match the last ones of the picture. */
static bool take_whole(lc_str *text, const picture *p, lc_i128 *value, int *digits)
{
    int sizes[LC_DECIMAL_MAX_DIGITS], count = 0;
    do {
        if (count == p->group_count)
            return false;
        *digits += sizes[count++] = take_digits(text, value);
    } while (take_word(text, ","));
    for (int i = p->group_count - 1; i >= 0; i--) {
        int size = count ? sizes[--count] : 0;
        if (p->groups[i].is_exact ? size != p->groups[i].size : size > p->groups[i].size)
            return false;
    }
    return true;
}

static bool take_minus(lc_str *text, char mark)
{
    return (mark == 'M' || (mark == 'S' && !take_word(text, "+"))) && take_word(text, "-");
}

static bool read_number(lc_str text, const picture *p, lc_i128 *value)
{
    bool in_brackets = p->last_sign == 'P' && take_word(&text, "<");
    bool is_negative = take_minus(&text, p->first_sign) != in_brackets;
    int whole = 0, places = 0;
    if ((p->has_dollar && !take_word(&text, "$")) ||
        (p->group_count && !take_whole(&text, p, value, &whole)))
        return false;
    if (p->has_point && take_word(&text, "."))
        places = take_digits(&text, value);
    is_negative ^= take_minus(&text, p->last_sign);
    if ((in_brackets && !take_word(&text, ">")) || text.size || places > p->scale)
        return false;
    *value *= lc_pow10[p->scale - places] * (is_negative ? -1 : 1);
    return whole + places > 0;
}

static lc_status to_number(lc_ctx *cx, lc_call *call)
{
    lc_i128 value = 0;
    if (read_number(lc_arg_text(call, 0), call->expr->prepared, &value))
        return lc_return_integer(cx, call, value);
    return lc_hint(cx,
                   LC_FAIL(cx, INVALID_FORMAT_MISMATCH_INPUT, "%s does not match the format %s",
                           lc_arg_label(cx, call, 0).text, lc_arg_label(cx, call, 1).text),
                   "try_to_number gives NULL for such values.");
}

/* ---- Writing ---- */

typedef struct {
    char text[2 * LC_DECIMAL_MAX_DIGITS + 8];
    size_t size;
} line;

/* A sign keeps next to the digits, so a space goes in before it. */
static void put(line *out, char c)
{
    size_t at = out->size++;
    for (; c == ' ' && at && strchr("+-<", out->text[at - 1]); at--)
        out->text[at] = out->text[at - 1];
    out->text[at] = c;
}

/* And a sign goes in before the spaces that follow the digits. */
static void put_sign(line *out, char mark, bool is_negative)
{
    size_t at = out->size;
    if (!is_negative && mark != 'S') {
        for (int i = mark == 'P' ? 2 : mark == 'M'; i > 0; i--)
            out->text[out->size++] = ' ';
    } else if (mark) {
        for (out->text[out->size++] = ' '; at && out->text[at - 1] == ' ';)
            at--;
        out->text[at] = mark == 'P' ? '>' : is_negative ? '-' : '+';
    }
}

static void put_digits(line *out, const picture *p, const lc_digits *number)
{
    bool fits = lc_whole_digits(number) <= p->whole && lc_fraction_digits(number) <= p->scale;
    int power = p->whole;
    for (int group = 0; group < p->group_count; group++) {
        if (group)
            put(out, lc_is_digit(out->text[out->size - 1]) ? ',' : ' ');
        for (int i = 0; i < p->groups[group].size; i++) {
            bool is_shown = --power < number->point || p->groups[group].is_exact;
            put(out, !fits ? '#' : is_shown ? lc_digit_at(number, power) : ' ');
        }
    }
    if (!p->has_point)
        return;
    if (out->size && out->text[out->size - 1] == ' ')
        out->text[out->size - 1] = '0';
    put(out, p->scale ? '.' : ' ');
    while (power > -p->scale) {
        power--;
        put(out, fits ? lc_digit_at(number, power) : '#');
    }
}

static lc_status to_char(lc_ctx *cx, lc_call *call)
{
    const picture *p = call->expr->prepared;
    lc_digits number = lc_digits_of_decimal(lc_arg_decimal(call, 0));
    line out = {0};
    if (p->last_sign == 'P' && number.is_negative)
        put(&out, '<');
    put_sign(&out, p->first_sign, number.is_negative);
    if (p->has_dollar)
        put(&out, '$');
    put_digits(&out, p, &number);
    put_sign(&out, p->last_sign, number.is_negative);
    return lc_return_text(cx, call, (lc_str){out.text, out.size});
}

static lc_status bind_binary_to_char(lc_ctx *cx, lc_binding *call)
{
    static const lc_pair meanings[] = {
        {"base64", "base64(a)"}, {"hex", "hex(a)"}, {"utf-8", "decode(a, 'utf-8')"}};
    const lc_vector *format;
    TRY(lc_binding_constant(cx, call, 1, &format));
    for (size_t i = 0; i < LC_COUNT(meanings) && !lc_vector_is_null(format, 0); i++)
        if (lc_str_is_word(lc_str_trim(lc_vector_text(format, 0)), meanings[i].key))
            return lc_binding_expand(cx, call, meanings[i].value);
    return LC_FAIL(cx, INVALID_PARAMETER_VALUE_BINARY_FORMAT,
                   "the format of binary is 'base64', 'hex' or 'utf-8', not %s",
                   lc_value_label(cx, format, 0).text);
}

static lc_status bind_to_char(lc_ctx *cx, lc_binding *call)
{
    const lc_type *type = call->args[0]->type;
    if (type->kind == LC_BINARY)
        return bind_binary_to_char(cx, call);
    if (lc_is_datetime(type))
        return lc_binding_expand(cx, call, "date_format(a, b)");
    if (lc_is_floating(type))
        TRY(lc_binding_cast(cx, call, 0, lc_decimal_type_for(type)));
    else if (type->kind == LC_STRING || type->kind == LC_VOID)
        TRY(lc_binding_cast(cx, call, 0, lc_decimal_type(38, 18)));
    else if (!lc_is_numeric(type))
        return lc_binding_mismatch(cx, call, 0, "a number, a time or binary");
    return bind_picture(cx, call);
}

#define TO_NUMBER(rule)                                                                            \
    .args = {LC_STRING, LC_STRING}, .result = LC_DECIMAL, .failure = (rule), .bind = bind_picture, \
    .row = to_number

const lc_function lc_number_picture_functions[] = {
    {"to_number", TO_NUMBER(LC_RAISES),
     .example = {"to_number('$1,250.5-', '$9,999.99S')", "-1250.50"}},
    {"try_to_number", TO_NUMBER(LC_NULL_ON_FAILURE),
     .example = {"try_to_number('1250', '999')", "null"}},
    {"to_char", "to_varchar", .args = {LC_ANY, LC_STRING}, .result = LC_STRING, SAFE,
     .bind = bind_to_char, .row = to_char,
     .example = {"to_char(1250.5, '$00,000.00')", "$01,250.50"}},
    {0},
};
