/* string.c: functions that measure, cut, join and pad text. Most take BINARY too, by bytes. */
#include "expr/functions/chars.h"
#include "expr/functions/families.h"
#include "expr/node.h"

static bool is_binary(const lc_call *call)
{
    return lc_arg_type(call, 0)->kind == LC_BINARY;
}

static size_t length_of(lc_str text, bool in_bytes)
{
    return in_bytes ? text.size : lc_char_count(text);
}

static size_t offset_of(lc_str text, size_t count, bool in_bytes)
{
    return in_bytes ? LC_MIN(count, text.size) : lc_char_offset(text, count);
}

/* The variant is the bits that a byte counts for, or 0 to count characters. */
static int64_t measure(const lc_call *call, lc_str text)
{
    int64_t factor = call->expr->function->variant;
    return factor ? factor * (int64_t)text.size : (int64_t)length_of(text, is_binary(call));
}

static lc_status length_row(lc_ctx *cx, lc_call *call)
{
    return lc_return_integer(cx, call, measure(call, lc_arg_text(call, 0)));
}

static bool length_kernel(const lc_call *call, lc_vector *result)
{
    for (size_t row = 0; row < call->rows; row++)
        result->i32[row] = (int32_t)measure(call, lc_view_str(&call->args[0]->views[row]));
    return true;
}

static lc_status change_case(lc_ctx *cx, lc_call *call)
{
    lc_add_in_case(&call->text, lc_arg_text(call, 0), call->expr->function->variant);
    return lc_return_written(cx, call);
}

/* Positions count from 1, or back from the end; 0 is taken for 1. */
static inline lc_str substring_of(lc_str text, int64_t position, int64_t length, bool in_bytes)
{
    int64_t start = position > 0   ? position - 1
                    : position < 0 ? (int64_t)length_of(text, in_bytes) + position
                                   : 0;
    length += LC_MIN(start, 0);
    text = lc_str_from(text, offset_of(text, LC_MAX(start, 0), in_bytes));
    return lc_str_until(text, offset_of(text, LC_MAX(length, 0), in_bytes));
}

static lc_status substring_row(lc_ctx *cx, lc_call *call)
{
    return lc_return_text(cx, call,
                          substring_of(lc_arg_text(call, 0), lc_arg_integer(call, 1),
                                       lc_arg_integer_or(call, 2, INT32_MAX), is_binary(call)));
}

static bool substring_kernel(const lc_call *call, lc_vector *result)
{
    bool in_bytes = is_binary(call);
    for (size_t row = 0; row < call->rows; row++) {
        lc_str part = substring_of(lc_view_str(&call->args[0]->views[row]), call->args[1]->i32[row],
                                   call->count > 2 ? call->args[2]->i32[row] : INT32_MAX, in_bytes);
        result->views[row] = lc_view_make(part.data, part.size);
    }
    return true;
}

static int prefix_keeps_order(const lc_expr *call)
{
    if (!lc_expr_is_value(call->args[1]))
        return -1;
    lc_i128 position = lc_vector_integer(call->args[1]->value, 0);
    return position == 0 || position == 1 ? 0 : -1;
}

static lc_status overlay(lc_ctx *cx, lc_call *call)
{
    lc_str text = lc_arg_text(call, 0), patch = lc_arg_text(call, 1);
    bool in_bytes = is_binary(call);
    int64_t position = lc_arg_integer(call, 2), length = lc_arg_integer_or(call, 3, -1);
    length = length < 0 ? (int64_t)length_of(patch, in_bytes) : length;
    lc_bytes_add_str(&call->text, substring_of(text, 1, position - 1, in_bytes));
    lc_bytes_add_str(&call->text, patch);
    lc_bytes_add_str(&call->text,
                     substring_of(text, (int32_t)(position + length), INT32_MAX, in_bytes));
    return lc_return_written(cx, call);
}

/* concat joins arrays if it is given any, bytes if it is given nothing else, and otherwise text. */
static lc_status bind_concat(lc_ctx *cx, lc_binding *call)
{
    size_t binaries = 0, arrays = 0;
    for (size_t i = 0; i < call->count; i++) {
        binaries += call->args[i]->type->kind == LC_BINARY;
        arrays += call->args[i]->type->kind == LC_ARRAY;
    }
    if (arrays)
        return lc_binding_unify(cx, call, 0, 1, &call->type);
    call->type = LC_TYPE(binaries && binaries == call->count ? LC_BINARY : LC_STRING);
    for (size_t i = 0; i < call->count; i++) {
        if (lc_is_nested(call->args[i]->type) && call->args[i]->type->kind != LC_VARIANT)
            return lc_binding_mismatch(cx, call, i, "a string, a binary or an array");
        TRY(lc_binding_cast(cx, call, i, call->type));
    }
    return LC_OK;
}

static lc_status concat(lc_ctx *cx, lc_call *call)
{
    if (call->expr->type->kind != LC_ARRAY) {
        for (size_t i = 0; i < call->count; i++)
            lc_bytes_add_str(&call->text, lc_arg_text(call, i));
        return lc_return_written(cx, call);
    }
    for (size_t i = 0; i < call->count; i++) {
        lc_elements array = lc_arg_elements(call, i);
        TRY(lc_builder_add_rows(cx, call->out.children, array.children[0], array.first,
                                array.count));
    }
    return lc_builder_end_row(cx, &call->out);
}

static lc_status bind_concat_ws(lc_ctx *cx, lc_binding *call)
{
    const lc_type *strings;
    TRY(lc_array_type(cx, call->arena, LC_TYPE(LC_STRING), &strings));
    for (size_t i = 1; i < call->count; i++) {
        const lc_type *type = call->args[i]->type->kind == LC_ARRAY ? strings : LC_TYPE(LC_STRING);
        if (!lc_cast_assignable(call->args[i]->type, type))
            return lc_binding_mismatch(cx, call, i, "a string or an array of strings");
        TRY(lc_binding_cast(cx, call, i, type));
    }
    return LC_OK;
}

static lc_status concat_ws(lc_ctx *cx, lc_call *call)
{
    if (lc_arg_is_null(call, 0))
        return lc_return_null(cx, call);
    lc_str separator = LC_STR("");
    for (size_t i = 1; i < call->count; i++) {
        lc_elements parts = {&call->args[i], call->row, 1};
        if (lc_arg_type(call, i)->kind == LC_ARRAY && !lc_arg_is_null(call, i))
            parts = lc_arg_elements(call, i);
        for (size_t at = parts.first; at < parts.first + parts.count; at++) {
            if (lc_vector_is_null(parts.children[0], at))
                continue;
            lc_bytes_add_str(&call->text, separator);
            lc_bytes_add_str(&call->text, lc_vector_text(parts.children[0], at));
            separator = lc_arg_text(call, 0);
        }
    }
    return lc_return_written(cx, call);
}

enum { LEFT = 1, RIGHT = 2 };

static bool is_among(lc_str character, lc_str set)
{
    return character.size == 1 && set.size == 1 ? *character.data == *set.data
                                                : lc_str_find(set, character) >= 0;
}

static lc_str trimmed(lc_str text, lc_str set, int sides)
{
    while ((sides & LEFT) && text.size && is_among(lc_str_until(text, lc_char_size(text, 0)), set))
        text = lc_str_from(text, lc_char_size(text, 0));
    while ((sides & RIGHT) && text.size) {
        size_t last = text.size - 1;
        while (last > 0 && ((uint8_t)text.data[last] & 0xC0) == 0x80)
            last--;
        if (!is_among(lc_str_from(text, last), set))
            break;
        text.size = last;
    }
    return text;
}

/* The characters to take off come first. */
static lc_status trim(lc_ctx *cx, lc_call *call)
{
    lc_str set = call->count > 1 ? lc_arg_text(call, 0) : LC_STR(" ");
    return lc_return_text(
        cx, call, trimmed(lc_arg_text(call, call->count - 1), set, call->expr->function->variant));
}

static lc_status add_copies(lc_ctx *cx, lc_call *call, lc_str text, int64_t count)
{
    if (count <= 0 || text.size == 0)
        return LC_OK;
    TRY(lc_check_text_size(cx, call, (lc_i128)text.size * count));
    if (!lc_bytes_room(&call->text, text.size * count))
        return lc_bytes_check(cx, &call->text);
    while (count-- > 0)
        lc_bytes_add_str(&call->text, text);
    return LC_OK;
}

static lc_status pad(lc_ctx *cx, lc_call *call)
{
    bool in_bytes = is_binary(call), on_left = call->expr->function->variant == LEFT;
    lc_str text = lc_arg_text(call, 0);
    lc_str filler = call->count > 2 ? lc_arg_text(call, 2) : (lc_str){in_bytes ? "" : " ", 1};
    int64_t wanted = lc_arg_integer(call, 1), missing = wanted - (int64_t)length_of(text, in_bytes);
    if (missing <= 0 || filler.size == 0)
        return lc_return_text(cx, call, substring_of(text, 1, wanted, in_bytes));
    int64_t each = (int64_t)length_of(filler, in_bytes);
    lc_bytes_add_str(&call->text, on_left ? LC_STR("") : text);
    TRY(add_copies(cx, call, filler, missing / each));
    lc_bytes_add_str(&call->text, substring_of(filler, 1, missing % each, in_bytes));
    lc_bytes_add_str(&call->text, on_left ? text : LC_STR(""));
    return lc_return_written(cx, call);
}

static lc_status repeat(lc_ctx *cx, lc_call *call)
{
    TRY(add_copies(cx, call, lc_arg_text(call, 0), lc_arg_integer(call, 1)));
    return lc_return_written(cx, call);
}

static lc_status reverse(lc_ctx *cx, lc_call *call)
{
    lc_str text = lc_arg_text(call, 0);
    char *to = lc_bytes_room(&call->text, text.size);
    for (size_t at = 0, size; to && at < text.size; at += size) {
        size = lc_char_size(text, at);
        memcpy(to + text.size - at - size, text.data + at, size);
        call->text.size += size;
    }
    return lc_return_written(cx, call);
}

#define LENGTH(kind, bits)                                                        \
    .args = {kind}, .result = LC_INT, SAFE, .variant = (bits), .row = length_row, \
    .kernel = length_kernel
#define SUBSTRING(kind)                                                                          \
    .args = {kind, LC_INT, LC_INT}, .optional = 1, .result = (kind), SAFE, .row = substring_row, \
    .kernel = substring_kernel, .keeps_order = prefix_keeps_order
#define TRIM(sides)                                                                               \
    .args = {LC_STRING, LC_STRING}, .optional = 1, .result = LC_STRING, SAFE, .variant = (sides), \
    .row = trim
#define PAD(kind, side) \
    .args = {kind, LC_INT, kind}, .optional = 1, .result = (kind), .variant = (side), .row = pad
#define LENGTH_NAMES "length", "len char_length character_length"

const lc_function lc_string_functions[] = {
    {LENGTH_NAMES, LENGTH(LC_STRING, 0), .example = {"length('café')", "4"}},
    {LENGTH_NAMES, LENGTH(LC_BINARY, 0), .example = {"length(X'C3A9')", "2"}},
    {"octet_length", LENGTH(LC_STRING, 1), .example = {"octet_length('café')", "5"}},
    {"bit_length", LENGTH(LC_STRING, 8), .example = {"bit_length('café')", "40"}},
    {"upper", "ucase", .args = {LC_STRING}, .result = LC_STRING, SAFE, .variant = true,
     .row = change_case, .example = {"upper('straße')", "STRASSE"}},
    {"lower", "lcase", .args = {LC_STRING}, .result = LC_STRING, SAFE, .row = change_case,
     .example = {"lower('ÉCLAIR')", "éclair"}},
    {"substring", "substr", SUBSTRING(LC_STRING), .example = {"substring('lochan', 2, 3)", "och"}},
    {"substring", "substr", SUBSTRING(LC_BINARY), .example = {"substring(X'616263', -2)", "bc"}},
    {"left", .args = {LC_STRING, LC_INT}, .means = "substring(a, 1, b)",
     .example = {"left('lochan', 4)", "loch"}},
    {"left", .args = {LC_BINARY, LC_INT}, .means = "substring(a, 1, b)",
     .example = {"left(X'6162', 1)", "a"}},
    {"right", .args = {LC_STRING, LC_INT}, .means = "substring(a, -greatest(b, 0), b)",
     .example = {"right('lochan', 2)", "an"}},
    {"overlay", .args = {LC_STRING, LC_STRING, LC_INT, LC_INT}, .optional = 1, .result = LC_STRING,
     SAFE, .row = overlay, .example = {"overlay('lochan' PLACING '--' FROM 2 FOR 3)", "l--an"}},
    {"overlay", .args = {LC_BINARY, LC_BINARY, LC_INT, LC_INT}, .optional = 1, .result = LC_BINARY,
     SAFE, .row = overlay, .example = {"overlay(X'616263', X'78', 2)", "axc"}},
    {"concat", "||", .args = {LC_ANY}, .optional = 1, .variadic = true, SAFE, .bind = bind_concat,
     .row = concat, .example = {"concat('No. ', 7)", "No. 7"}},
    {"concat_ws", .args = {LC_STRING, LC_ANY}, .optional = 1, .variadic = true, .result = LC_STRING,
     .sees_nulls = true, SAFE, .bind = bind_concat_ws, .row = concat_ws,
     .example = {"concat_ws('-', 'a', NULL, array('b', 'c'))", "a-b-c"}},
    {"trim", TRIM(LEFT | RIGHT), .example = {"trim(BOTH 'x' FROM 'xxaxx')", "a"}},
    {"ltrim", TRIM(LEFT), .example = {"ltrim('  a')", "a"}},
    {"rtrim", TRIM(RIGHT), .example = {"rtrim('a  ')", "a"}},
    {"btrim", .args = {LC_STRING}, .means = "trim(a)", .example = {"btrim(' a ')", "a"}},
    {"btrim", .args = {LC_STRING, LC_STRING}, .means = "trim(b, a)",
     .example = {"btrim('-a-', '-')", "a"}},
    {"lpad", PAD(LC_STRING, LEFT), .example = {"lpad('7', 3, '0')", "007"}},
    {"lpad", PAD(LC_BINARY, LEFT), .example = {"lpad(X'61', 2, X'62')", "ba"}},
    {"rpad", PAD(LC_STRING, RIGHT), .example = {"rpad('a', 4, 'xy')", "axyx"}},
    {"rpad", PAD(LC_BINARY, RIGHT), .example = {"rpad(X'61', 2, X'62')", "ab"}},
    {"repeat", .args = {LC_STRING, LC_INT}, .result = LC_STRING, .row = repeat,
     .example = {"repeat('ab', 2)", "abab"}},
    {"space", .args = {LC_INT}, .means = "repeat(' ', a)",
     .example = {"'a' || space(2) || 'b'", "a  b"}},
    {"reverse", .args = {LC_STRING}, .result = LC_STRING, SAFE, .row = reverse,
     .example = {"reverse('café')", "éfac"}},
    {0},
};
