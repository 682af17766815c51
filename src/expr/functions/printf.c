/* printf.c: format_string, by the rules of Java's Formatter.
 *
 * Spark hands Java its inner values, so a date is its day number, a timestamp is its microseconds,
 * and a decimal suits %s alone.
 */
#include <inttypes.h>
#include <math.h>

#include "expr/functions/chars.h"
#include "expr/functions/families.h"
#include "expr/functions/numeral.h"

enum { MAX_WIDTH = 1000000 };

/* In the order of `flag_marks`. */
enum {
    LEFT = 1,
    ALTERNATE = 2,
    PLUS = 4,
    SPACE = 8,
    ZEROS = 16,
    COMMAS = 32,
    BRACKETS = 64,
    AGAIN = 128
};
static const char flag_marks[] = "-#+ 0,(<";

typedef struct {
    int index, width, precision; /* -1 where not given */
    unsigned flags;
    char conversion; /* a small letter */
    bool in_capitals;
    const lc_vector *value;
    size_t row;
} directive;

static int take_count(lc_str *text)
{
    int count = -1;
    for (; text->size && lc_is_digit(text->data[0]) && count <= MAX_WIDTH;
         *text = lc_str_from(*text, 1))
        count = LC_MAX(count, 0) * 10 + (text->data[0] - '0');
    return count;
}

static bool take(lc_str *text, char c)
{
    bool found = text->size && text->data[0] == c;
    *text = lc_str_from(*text, found);
    return found;
}

static bool is_consistent(const directive *d)
{
    unsigned signs = PLUS | SPACE | BRACKETS, flags = d->flags & ~(unsigned)(AGAIN | LEFT);
    if (d->width > MAX_WIDTH || d->precision > MAX_WIDTH ||
        (d->width < 0 && d->flags & (LEFT | ZEROS)) || (d->flags & LEFT && flags & ZEROS) ||
        (flags & PLUS && flags & SPACE))
        return false;
    switch (d->conversion) {
    case 's':
    case 'b': return !flags;
    case 'c':
    case '%': return !flags && d->precision < 0;
    case 'n': return !d->flags && d->precision < 0 && d->width < 0 && !d->in_capitals;
    case 'd': return !(flags & ALTERNATE) && d->precision < 0 && !d->in_capitals;
    case 'o': return !(flags & (signs | COMMAS)) && d->precision < 0 && !d->in_capitals;
    case 'x': return !(flags & (signs | COMMAS)) && d->precision < 0;
    case 'e': return !(flags & COMMAS);
    case 'f': return !d->in_capitals;
    case 'g': return !(flags & ALTERNATE);
    default: return false;
    }
}

/* [index$][flags][width][.precision]conversion */
static bool take_directive(lc_str *text, directive *d)
{
    lc_str rest = *text;
    *d = (directive){take_count(&rest), .precision = -1};
    if (d->index >= 0 && take(&rest, '$'))
        *text = rest;
    else
        d->index = -1;
    for (const char *mark; text->size && (mark = memchr(flag_marks, text->data[0], 8));) {
        unsigned flag = 1U << (mark - flag_marks);
        if (d->flags & flag)
            return false;
        d->flags |= flag;
        *text = lc_str_from(*text, 1);
    }
    d->width = take_count(text);
    if (take(text, '.')) {
        d->precision = take_count(text);
        if (d->precision < 0)
            return false;
    }
    if (!text->size)
        return false;
    d->conversion = lc_ascii_lower(text->data[0]);
    d->in_capitals = d->conversion != text->data[0];
    *text = lc_str_from(*text, 1);
    return d->index != 0 && is_consistent(d);
}

static void insert_copies(lc_bytes *out, size_t at, char c, int64_t count)
{
    if (count <= 0 || !lc_bytes_room(out, (size_t)count))
        return;
    memmove(out->data + at + count, out->data + at, out->size - at);
    memset(out->data + at, c, (size_t)count);
    out->size += (size_t)count;
}

/* Returns where the digits start. */
static size_t open_number(lc_bytes *out, const directive *d, bool is_negative)
{
    if (is_negative)
        lc_bytes_add_char(out, d->flags & BRACKETS ? '(' : '-');
    else if (d->flags & (PLUS | SPACE))
        lc_bytes_add_char(out, d->flags & PLUS ? '+' : ' ');
    return out->size;
}

static void close_number(lc_bytes *out, const directive *d, bool is_negative, size_t start)
{
    if (is_negative && d->flags & BRACKETS)
        lc_bytes_add_char(out, ')');
    if (d->flags & ZEROS)
        insert_copies(out, start, '0', d->width - (int64_t)out->size);
}

static void add_fixed(lc_bytes *out, const directive *d, const lc_digits *number, int places)
{
    lc_digits_add_whole(out, number, LC_MAX(number->point, 1), d->flags & COMMAS ? 3 : 0);
    if (places || d->flags & ALTERNATE)
        lc_bytes_add_char(out, '.');
    lc_digits_add_fraction(out, number, places);
}

static void add_finite(lc_bytes *out, const directive *d, lc_digits number)
{
    int places = d->precision < 0 ? 6 : d->precision;
    places -= d->conversion == 'g' && places;
    lc_digits_round_half_up(&number, d->conversion == 'f' ? places : places + 1 - number.point);
    int exponent = number.count ? number.point - 1 : 0;
    if (d->conversion == 'f') {
        add_fixed(out, d, &number, places);
    } else if (d->conversion == 'g' && exponent >= -4 && exponent <= places) {
        add_fixed(out, d, &number, places - exponent);
    } else {
        number.point -= exponent;
        add_fixed(out, d, &number, places);
        lc_bytes_printf(out, "e%+03d", exponent);
    }
}

static void add_floating(lc_bytes *out, directive d)
{
    double value = lc_vector_double(d.value, d.row);
    if (isnan(value)) {
        lc_bytes_add_text(out, "NaN");
        return;
    }
    size_t start = open_number(out, &d, signbit(value));
    if (isinf(value)) {
        lc_bytes_add_text(out, "Infinity");
        d.flags &= ~(unsigned)ZEROS;
    } else {
        add_finite(out, &d, lc_digits_of_double(value));
    }
    close_number(out, &d, signbit(value), start);
}

static void add_integer(lc_bytes *out, const directive *d)
{
    int64_t value = (int64_t)lc_vector_integer(d->value, d->row);
    if (d->conversion == 'd' || d->conversion == 's') {
        lc_digits number = lc_digits_of_decimal((lc_decimal){value});
        size_t start = open_number(out, d, value < 0);
        add_fixed(out, d, &number, 0);
        close_number(out, d, value < 0, start);
        return;
    }
    uint64_t bits = (uint64_t)value & UINT64_MAX >> (64 - 8 * lc_type_width(d->value->type));
    if (d->flags & ALTERNATE)
        lc_bytes_add_text(out, d->conversion == 'x' ? "0x" : "0");
    size_t start = out->size;
    lc_bytes_printf(out, d->conversion == 'x' ? "%" PRIx64 : "%" PRIo64, bits);
    close_number(out, d, false, start);
}

static bool add_character(lc_bytes *out, const directive *d)
{
    char text[4];
    lc_i128 point = lc_vector_integer(d->value, d->row);
    if (point < 0 || point > 0x10ffff || (point >= 0xd800 && point <= 0xdfff))
        return false;
    lc_bytes_add(out, text, lc_utf8_encode((uint32_t)point, text));
    return true;
}

/* False if the value does not suit the conversion. */
static bool add_value(lc_bytes *out, const directive *d)
{
    const lc_type *type = d->value->type;
    bool is_null = lc_vector_is_null(d->value, d->row);
    bool is_whole = lc_is_integer(type) || (type->kind >= LC_DATE && type->kind <= LC_DAY_TIME);
    if (d->conversion == 'b') {
        bool truth = !is_null && (type->kind != LC_BOOLEAN || lc_vector_integer(d->value, d->row));
        lc_bytes_add_text(out, truth ? "true" : "false");
    } else if (is_null || (d->conversion == 's' && !is_whole && type->kind < LC_BINARY)) {
        lc_format_value(out, d->value, d->row, NULL);
    } else if (d->conversion == 'c') {
        return is_whole && lc_type_width(type) < 8 && add_character(out, d);
    } else if (is_whole && strchr("sdox", d->conversion)) {
        add_integer(out, d);
    } else if (lc_is_floating(type) && strchr("efg", d->conversion)) {
        add_floating(out, *d);
    } else {
        return false;
    }
    return true;
}

static lc_status add_directive(lc_ctx *cx, lc_bytes *out, const directive *d, lc_bytes *piece)
{
    lc_str text = d->conversion == 'n' ? LC_STR("\n") : LC_STR("%");
    if (d->value) {
        piece->size = 0;
        if (!add_value(piece, d))
            return LC_FAIL(cx, INVALID_PARAMETER_VALUE, "%%%c cannot show the %s value %s",
                           d->conversion, lc_type_name(cx, d->value->type).text,
                           lc_value_label(cx, d->value, d->row).text);
        TRY(lc_bytes_view(cx, piece, &text));
        if (d->precision >= 0 &&
            (strchr("sb", d->conversion) || lc_vector_is_null(d->value, d->row)))
            text.size = lc_char_offset(text, (size_t)d->precision);
    }
    size_t start = out->size;
    if (d->in_capitals)
        lc_add_in_case(out, text, true);
    else
        lc_bytes_add_str(out, text);
    insert_copies(out, d->flags & LEFT ? out->size : start, ' ',
                  d->width - (int64_t)lc_char_count(text));
    return LC_OK;
}

static lc_status refuse_format(lc_ctx *cx, const lc_call *call, const char *problem)
{
    return LC_FAIL(cx, INVALID_PARAMETER_VALUE, "the format %s %s", lc_arg_label(cx, call, 0).text,
                   problem);
}

static lc_status format_string(lc_ctx *cx, lc_call *call)
{
    if (lc_arg_is_null(call, 0))
        return lc_return_null(cx, call);
    SCOPED(lc_bytes) piece = lc_bytes_make(cx);
    lc_str format = lc_arg_text(call, 0);
    size_t used = 0, index = 0;
    for (ptrdiff_t at; (at = lc_str_find(format, LC_STR("%"))) >= 0;) {
        directive d;
        lc_bytes_add(&call->text, format.data, (size_t)at);
        format = lc_str_from(format, (size_t)at + 1);
        if (lc_str_starts_with(format, "0$"))
            return LC_AS_CLASS(cx, INVALID_PARAMETER_VALUE_ZERO_INDEX,
                               refuse_format(cx, call, "has %0$, but arguments count from 1"));
        if (!take_directive(&format, &d))
            return refuse_format(cx, call, "has a % that is malformed or not supported");
        if (d.conversion != '%' && d.conversion != 'n') {
            index = d.flags & AGAIN ? index : d.index > 0 ? (size_t)d.index : ++used;
            if (index == 0 || index >= call->count)
                return refuse_format(cx, call, "asks for an argument that is not there");
            d.value = call->args[index];
            d.row = call->row;
        }
        TRY(add_directive(cx, &call->text, &d, &piece));
    }
    lc_bytes_add_str(&call->text, format);
    return lc_return_written(cx, call);
}

const lc_function lc_printf_functions[] = {
    {"format_string", "printf", .args = {LC_STRING, LC_ANY}, .optional = 1, .variadic = true,
     .result = LC_STRING, .sees_nulls = true, .row = format_string,
     .example = {"format_string('%s-%04d at %.1f', 'lot', 7, 2.25D)", "lot-0007 at 2.3"}},
    {0},
};
