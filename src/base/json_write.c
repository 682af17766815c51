/* json_write.c: values as JSON text. */
#include <math.h>

#include "base/json.h"
#include "base/number.h"

static void add_escape(lc_bytes *out, unsigned char c)
{
    static const char letters[] = {['\b'] = 'b', ['\f'] = 'f', ['\n'] = 'n', ['\r'] = 'r',
                                   ['\t'] = 't', ['"'] = '"',  ['\\'] = '\\'};
    if (letters[c])
        lc_bytes_add(out, (char[]){'\\', letters[c]}, 2);
    else
        lc_bytes_printf(out, "\\u%04X", c);
}

static void add_valid(lc_bytes *out, const char *text, size_t size)
{
    size_t copied = 0;
    for (size_t i = 0; i < size; i++) {
        unsigned char c = (unsigned char)text[i];
        if (LC_LIKELY(c >= ' ' && c != '"' && c != '\\'))
            continue;
        lc_bytes_add(out, text + copied, i - copied);
        add_escape(out, c);
        copied = i + 1;
    }
    lc_bytes_add(out, text + copied, size - copied);
}

void lc_json_add_string(lc_bytes *out, lc_str text)
{
    lc_bytes_add_char(out, '"');
    while (text.size) {
        size_t valid = lc_utf8_valid_prefix(text);
        add_valid(out, text.data, valid);
        if (valid == text.size)
            break;
        lc_bytes_add_text(out, "\xef\xbf\xbd");
        text = (lc_str){text.data + valid + 1, text.size - valid - 1};
    }
    lc_bytes_add_char(out, '"');
}

void lc_json_add_text(lc_bytes *out, const char *text)
{
    if (text)
        lc_json_add_string(out, lc_str_of(text));
    else
        lc_bytes_add_text(out, "null");
}

void lc_json_add_int64(lc_bytes *out, int64_t value)
{
    char *room = lc_bytes_room(out, LC_NUMBER_TEXT_SIZE);
    if (room)
        out->size += lc_format_int64(value, room);
}

static void add_floating(lc_bytes *out, lc_str text, bool finite)
{
    if (finite)
        lc_bytes_add_str(out, text);
    else
        lc_json_add_string(out, text);
}

void lc_json_add_double(lc_bytes *out, double value)
{
    char text[LC_NUMBER_TEXT_SIZE];
    add_floating(out, (lc_str){text, lc_format_double(value, text)}, isfinite(value));
}

void lc_json_add_float(lc_bytes *out, float value)
{
    char text[LC_NUMBER_TEXT_SIZE];
    add_floating(out, (lc_str){text, lc_format_float(value, text)}, isfinite(value));
}

void lc_json_add_boolean(lc_bytes *out, bool value)
{
    lc_bytes_add_text(out, value ? "true" : "false");
}

void lc_json_add_comma(lc_bytes *out)
{
    char last = out->size ? out->data[out->size - 1] : '\n';
    if (last != '{' && last != '[' && last != '\n')
        lc_bytes_add_char(out, ',');
}

void lc_json_add_key(lc_bytes *out, const char *key)
{
    lc_json_add_comma(out);
    lc_json_add_string(out, lc_str_of(key));
    lc_bytes_add_char(out, ':');
}

void lc_json_add_pairs(lc_bytes *out, const lc_pairs *pairs)
{
    lc_bytes_add_char(out, '{');
    for (size_t i = 0; i < pairs->count; i++) {
        lc_json_add_key(out, pairs->items[i].key);
        lc_json_add_text(out, pairs->items[i].value);
    }
    lc_bytes_add_char(out, '}');
}

void lc_json_add_member(lc_bytes *out, const char *key, const char *text)
{
    if (!text)
        return;
    lc_json_add_key(out, key);
    lc_json_add_text(out, text);
}

void lc_json_add_names(lc_bytes *out, const lc_names *names)
{
    lc_bytes_add_char(out, '[');
    for (size_t i = 0; i < names->count; i++) {
        lc_json_add_comma(out);
        lc_json_add_text(out, names->items[i]);
    }
    lc_bytes_add_char(out, ']');
}
