#include "vector/variant.h"

#include <stdlib.h>

enum { PRIMITIVE, SHORT_STRING, OBJECT, ARRAY }; /* the low two bits of a value */
enum { VERSION = 1, LONGEST_SHORT_STRING = 63 };

static size_t load_unsigned(const char *at, size_t width)
{
    uint32_t value = 0;
    memcpy(&value, at, width);
    return value;
}

/* ---- Metadata ---- */

bool lc_variant_names_open(lc_str metadata, lc_variant_names *out)
{
    if (metadata.size < 1 || (metadata.data[0] & 15) != VERSION)
        return false;
    size_t width = ((uint8_t)metadata.data[0] >> 6) + 1u;
    if (metadata.size < 1 + width)
        return false;
    size_t count = load_unsigned(metadata.data + 1, width);
    size_t text = count ? 1 + width * (count + 2) : metadata.size;
    if (text > metadata.size)
        return false;
    *out = (lc_variant_names){
        count, width, metadata.data + 1 + width, {metadata.data + text, metadata.size - text}};
    return true;
}

bool lc_variant_name(const lc_variant_names *names, size_t id, lc_str *out)
{
    if (id >= names->count)
        return false;
    size_t start = load_unsigned(names->offsets + id * names->width, names->width);
    size_t end = load_unsigned(names->offsets + (id + 1) * names->width, names->width);
    if (start > end || end > names->text.size)
        return false;
    *out = (lc_str){names->text.data + start, end - start};
    return true;
}

bool lc_variant_find_name(const lc_variant_names *names, lc_str name, size_t *id)
{
    for (size_t i = 0, at = *id; i < names->count; i++, at++) {
        lc_str found;
        at = at < names->count ? at : 0;
        if (lc_variant_name(names, at, &found) && lc_str_equal(found, name)) {
            *id = at;
            return true;
        }
    }
    return false;
}

/* ---- Values ---- */

static bool set_payload(lc_str bytes, size_t start, size_t size, lc_variant *out)
{
    if (start + size > bytes.size)
        return false;
    out->bytes = (lc_str){bytes.data, start + size};
    out->payload = (lc_str){bytes.data + start, size};
    return true;
}

static bool open_primitive(lc_str bytes, unsigned kind, lc_variant *out)
{
    static const uint8_t sizes[] = {0, 0, 0, 1, 2, 4, 8, 8, 5, 9, 17,
                                    4, 8, 8, 4, 0, 0, 8, 8, 8, 16};
    *out = (lc_variant){(lc_variant_kind)kind};
    if (kind == LC_VARIANT_BINARY || kind == LC_VARIANT_STRING)
        return bytes.size >= 5 && set_payload(bytes, 5, lc_load32(bytes.data + 1), out);
    if (kind >= LC_COUNT(sizes) || !set_payload(bytes, 1, sizes[kind], out))
        return false;
    bool is_decimal = kind >= LC_VARIANT_DECIMAL4 && kind <= LC_VARIANT_DECIMAL16;
    return !is_decimal || (uint8_t)bytes.data[1] <= LC_DECIMAL_MAX_DIGITS;
}

static bool open_container(lc_str bytes, bool is_object, unsigned header, lc_variant *out)
{
    size_t ids = header & (is_object ? 16 : 4) ? 5 : 2;
    if (bytes.size < ids)
        return false;
    *out = (lc_variant){
        .kind = is_object ? LC_VARIANT_OBJECT : LC_VARIANT_ARRAY,
        .count = load_unsigned(bytes.data + 1, ids - 1),
        .id_width = is_object ? (header >> 2 & 3) + 1 : 0,
        .offset_width = (header & 3) + 1,
    };
    size_t offsets = ids + out->count * out->id_width;
    size_t last = offsets + out->count * out->offset_width, start = last + out->offset_width;
    if (start > bytes.size)
        return false;
    out->ids = bytes.data + ids;
    out->offsets = bytes.data + offsets;
    return set_payload(bytes, start, load_unsigned(bytes.data + last, out->offset_width), out);
}

bool lc_variant_open(lc_str bytes, lc_variant *out)
{
    if (bytes.size == 0)
        return false;
    unsigned basic = bytes.data[0] & 3, header = (uint8_t)bytes.data[0] >> 2;
    if (basic == PRIMITIVE)
        return open_primitive(bytes, header, out);
    if (basic != SHORT_STRING)
        return open_container(bytes, basic == OBJECT, header, out);
    *out = (lc_variant){LC_VARIANT_STRING};
    return set_payload(bytes, 1, header, out);
}

bool lc_variant_item(const lc_variant *container, size_t index, lc_variant *out)
{
    size_t width = container->offset_width;
    size_t offset = load_unsigned(container->offsets + index * width, width);
    lc_str all = container->payload;
    return offset < all.size &&
           lc_variant_open((lc_str){all.data + offset, all.size - offset}, out);
}

size_t lc_variant_field_id(const lc_variant *object, size_t index)
{
    return load_unsigned(object->ids + index * object->id_width, object->id_width);
}

lc_decimal lc_variant_number(const lc_variant *value)
{
    bool scaled = value->kind >= LC_VARIANT_DECIMAL4 && value->kind <= LC_VARIANT_DECIMAL16;
    lc_str digits = {value->payload.data + scaled, value->payload.size - scaled};
    lc_i128 number = digits.data[digits.size - 1] & 0x80 ? -1 : 0;
    memcpy(&number, digits.data, digits.size);
    return (lc_decimal){number, scaled ? (uint8_t)value->payload.data[0] : 0};
}

static bool is_utf8(lc_str text)
{
    return lc_utf8_valid_prefix(text) == text.size;
}

/* Items that overlap could make a small value stand for an enormous one, so their sizes count. */
static bool is_valid(const lc_variant_names *names, const lc_variant *value, size_t depth)
{
    if (value->kind == LC_VARIANT_STRING)
        return is_utf8(value->payload);
    if (value->kind == LC_VARIANT_DECIMAL16)
        return lc_decimal_fits(lc_variant_number(value).value, LC_DECIMAL_MAX_DIGITS);
    size_t size = 0;
    for (size_t i = 0; i < value->count; i++) {
        lc_variant item;
        lc_str name;
        if (depth == LC_VARIANT_MAX_DEPTH || !lc_variant_item(value, i, &item))
            return false;
        size += item.bytes.size;
        if (size > value->payload.size || !is_valid(names, &item, depth + 1))
            return false;
        if (value->kind == LC_VARIANT_OBJECT &&
            !(lc_variant_name(names, lc_variant_field_id(value, i), &name) && is_utf8(name)))
            return false;
    }
    return true;
}

bool lc_variant_is_valid(lc_str metadata, lc_str value)
{
    lc_variant_names names;
    lc_variant top;
    return lc_variant_names_open(metadata, &names) && lc_variant_open(value, &top) &&
           is_valid(&names, &top, 0);
}

/* ---- Building ---- */

void lc_variant_add(lc_bytes *out, lc_variant_kind kind, lc_str payload)
{
    uint32_t size = (uint32_t)payload.size;
    if (kind == LC_VARIANT_STRING && size <= LONGEST_SHORT_STRING) {
        lc_bytes_add_char(out, (char)(size << 2 | SHORT_STRING));
    } else {
        lc_bytes_add_char(out, (char)(kind << 2 | PRIMITIVE));
        if (kind == LC_VARIANT_STRING || kind == LC_VARIANT_BINARY)
            lc_bytes_add(out, &size, sizeof size);
    }
    lc_bytes_add_str(out, payload);
}

void lc_variant_add_decimal(lc_bytes *out, lc_i128 value, const lc_type *type)
{
    unsigned size = type->precision <= 9 ? 0 : type->precision <= LC_DECIMAL64_MAX_DIGITS ? 1 : 2;
    char payload[1 + sizeof value] = {(char)type->scale};
    memcpy(payload + 1, &value, sizeof value);
    lc_variant_add(out, LC_VARIANT_DECIMAL4 + size, (lc_str){payload, 1 + (4u << size)});
}

static size_t width_for(size_t greatest)
{
    return 1 + (greatest > 0xff) + (greatest > 0xffff) + (greatest > 0xffffff);
}

static char *store_unsigned(char *at, size_t value, size_t width)
{
    memcpy(at, &value, width);
    return at + width;
}

static int compare_entries(const void *a, const void *b)
{
    return lc_str_compare(((const lc_variant_entry *)a)->name, ((const lc_variant_entry *)b)->name);
}

void lc_variant_enclose(lc_bytes *out, size_t start, lc_variant_kind kind,
                        lc_variant_entry *entries, size_t count)
{
    bool is_object = kind == LC_VARIANT_OBJECT, is_large = count > 0xff;
    size_t size = out->size - start, offset_width = width_for(size), id_width = is_object;
    if (is_object && count > 1)
        qsort(entries, count, sizeof *entries, compare_entries);
    for (size_t i = 0; is_object && i < count; i++)
        id_width = LC_MAX(id_width, width_for(entries[i].id));
    size_t header_size = (is_large ? 5 : 2) + count * id_width + (count + 1) * offset_width;
    if (!lc_bytes_room(out, header_size))
        return;
    char *at = out->data + start;
    memmove(at + header_size, at, size);
    out->size += header_size;
    size_t header = is_object ? (size_t)is_large << 4 | (id_width - 1) << 2 : (size_t)is_large << 2;
    *at++ = (char)((header | (offset_width - 1)) << 2 | (is_object ? OBJECT : ARRAY));
    at = store_unsigned(at, count, is_large ? 4 : 1);
    for (size_t i = 0; i < count; i++)
        at = store_unsigned(at, entries[i].id, id_width);
    for (size_t i = 0; i < count; i++)
        at = store_unsigned(at, entries[i].offset, offset_width);
    store_unsigned(at, size, offset_width);
}

void lc_variant_add_names(lc_bytes *out, const lc_str *names, size_t count)
{
    size_t size = 0, offset = 0;
    for (size_t i = 0; i < count; i++)
        size += names[i].size;
    size_t width = width_for(LC_MAX(size, count));
    lc_bytes_add_char(out, (char)((width - 1) << 6 | VERSION));
    lc_bytes_add(out, &count, width);
    for (size_t i = 0; i < count; offset += names[i++].size)
        lc_bytes_add(out, &offset, width);
    lc_bytes_add(out, &size, width);
    for (size_t i = 0; i < count; i++)
        lc_bytes_add_str(out, names[i]);
}
