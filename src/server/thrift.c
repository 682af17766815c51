#include "server/thrift.h"

#include <stdlib.h>
#include <string.h>

enum { VERSION_1 = 0x8001, CALL = 1, REPLY = 2, EXCEPTION = 3 };
enum { DEEPEST = 16, MOST_VALUES = 4096 };

size_t srv_type_width(srv_type type)
{
    switch (type) {
    case SRV_BOOL:
    case SRV_BYTE: return 1;
    case SRV_I16: return 2;
    case SRV_I32: return 4;
    case SRV_DOUBLE:
    case SRV_I64: return 8;
    default: return 0;
    }
}

/* ---- Reading ---- */

static bool read_bytes(srv_reader *reader, void *into, size_t size)
{
    if (size > reader->bytes_left)
        return false;
    reader->bytes_left -= size;
    return reader->read(reader->source, into, size);
}

static bool read_integer(srv_reader *reader, size_t width, int64_t *out)
{
    uint8_t bytes[8] = {0};
    if (!read_bytes(reader, bytes, width))
        return false;
    uint64_t value = bytes[0] & 0x80 ? UINT64_MAX : 0;
    for (size_t i = 0; i < width; i++)
        value = value << 8 | bytes[i];
    *out = (int64_t)value;
    return true;
}

static bool read_value(srv_reader *reader, int64_t type, int depth, srv_value **out);

static bool read_fields(srv_reader *reader, int depth, srv_value **tail)
{
    for (int64_t type, id; read_integer(reader, 1, &type); tail = &(*tail)->next) {
        if (type == SRV_STOP)
            return true;
        if (!read_integer(reader, 2, &id) || !read_value(reader, type, depth, tail))
            return false;
        (*tail)->id = (int)id;
    }
    return false;
}

static bool read_elements(srv_reader *reader, bool is_map, int depth, srv_value **tail)
{
    int64_t types[2] = {0}, count;
    if (!read_integer(reader, 1, &types[0]) || (is_map && !read_integer(reader, 1, &types[1])) ||
        !read_integer(reader, 4, &count) || count < 0)
        return false;
    for (int64_t i = 0; i < count << is_map; i++, tail = &(*tail)->next)
        if (!read_value(reader, types[is_map && i % 2], depth, tail))
            return false;
    return true;
}

static bool read_value(srv_reader *reader, int64_t type, int depth, srv_value **out)
{
    int64_t size = 0;
    if (depth > DEEPEST || ++reader->values > MOST_VALUES)
        return false;
    if (type == SRV_STRING &&
        (!read_integer(reader, 4, &size) || (uint64_t)size > reader->bytes_left))
        return false;
    srv_value *value = *out = calloc(1, sizeof *value + (size_t)size + 1);
    if (!value)
        return false;
    value->type = (srv_type)type;
    value->number = size;
    switch (type) {
    case SRV_STRING: return read_bytes(reader, value->text, (size_t)size);
    case SRV_STRUCT: return read_fields(reader, depth + 1, &value->first);
    case SRV_MAP:
    case SRV_SET:
    case SRV_LIST: return read_elements(reader, type == SRV_MAP, depth + 1, &value->first);
    default:
        return srv_type_width(value->type) &&
               read_integer(reader, srv_type_width(value->type), &value->number);
    }
}

bool srv_message_read(srv_reader *reader, srv_message *message)
{
    int64_t header, sequence;
    if (!read_integer(reader, 4, &header) ||
        (uint32_t)header != ((uint32_t)VERSION_1 << 16 | CALL) ||
        !read_value(reader, SRV_STRING, 0, &message->name) || !read_integer(reader, 4, &sequence))
        return false;
    message->sequence = (int32_t)sequence;
    return read_value(reader, SRV_STRUCT, 0, &message->arguments);
}

static void free_values(srv_value *value)
{
    for (srv_value *next; value; value = next) {
        next = value->next;
        free_values(value->first);
        free(value);
    }
}

void srv_message_release(srv_message *message)
{
    free_values(message->name);
    free_values(message->arguments);
}

const srv_value *srv_field(const srv_value *parent, int id, srv_type type)
{
    for (const srv_value *field = parent ? parent->first : NULL; field; field = field->next)
        if (field->id == id && field->type == type)
            return field;
    return NULL;
}

int64_t srv_field_number(const srv_value *parent, int id, srv_type type)
{
    const srv_value *field = srv_field(parent, id, type);
    return field ? field->number : 0;
}

const char *srv_field_text(const srv_value *parent, int id)
{
    const srv_value *field = srv_field(parent, id, SRV_STRING);
    return field ? field->text : NULL;
}

/* ---- Writing ---- */

void srv_buffer_release(srv_buffer *out)
{
    free(out->data);
    *out = (srv_buffer){0};
}

void srv_put(srv_buffer *out, const void *data, size_t size)
{
    if (out->failed || !size)
        return;
    if (size > out->capacity - out->size) {
        size_t capacity = 2 * out->capacity + size + 256;
        char *grown = realloc(out->data, capacity);
        out->failed = !grown;
        if (!grown)
            return;
        out->data = grown;
        out->capacity = capacity;
    }
    memcpy(out->data + out->size, data, size);
    out->size += size;
}

void srv_put_integer(srv_buffer *out, int64_t value, size_t width)
{
    uint8_t bytes[8];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (uint8_t)((uint64_t)value >> (56 - 8 * i));
    srv_put(out, bytes + sizeof bytes - width, width);
}

void srv_put_string(srv_buffer *out, const void *data, size_t size)
{
    srv_put_integer(out, (int64_t)size, 4);
    srv_put(out, data, size);
}

/* The size of the character at `text`, or 0 if there is none. */
static size_t character_size(const uint8_t *text, size_t left)
{
    uint8_t first = text[0];
    if (first < 0x80)
        return 1;
    size_t size = first < 0xC2 ? 0 : first < 0xE0 ? 2 : first < 0xF0 ? 3 : first < 0xF5 ? 4 : 0;
    uint8_t least = first == 0xE0 ? 0xA0 : first == 0xF0 ? 0x90 : 0x80;
    uint8_t most = first == 0xED ? 0x9F : first == 0xF4 ? 0x8F : 0xBF;
    if (!size || size > left || text[1] < least || text[1] > most)
        return 0;
    for (size_t i = 2; i < size; i++)
        if ((text[i] & 0xC0) != 0x80)
            return 0;
    return size;
}

void srv_put_utf8(srv_buffer *out, const void *data, size_t size)
{
    static const char replacement[] = "\xEF\xBF\xBD";
    const uint8_t *text = data;
    size_t faults = 0;
    for (size_t at = 0, step; at < size; at += step ?: 1) {
        step = character_size(text + at, size - at);
        faults += !step;
    }
    if (!faults) {
        srv_put_string(out, data, size);
        return;
    }
    srv_put_integer(out, (int64_t)(size + faults * (strlen(replacement) - 1)), 4);
    for (size_t at = 0, step; at < size; at += step ?: 1) {
        step = character_size(text + at, size - at);
        srv_put(out, step ? (const void *)(text + at) : replacement, step ?: strlen(replacement));
    }
}

void srv_put_stop(srv_buffer *out)
{
    srv_put_integer(out, SRV_STOP, 1);
}

void srv_put_field(srv_buffer *out, int id, srv_type type)
{
    srv_put_integer(out, type, 1);
    srv_put_integer(out, id, 2);
}

void srv_put_list(srv_buffer *out, int id, srv_type element, size_t count)
{
    srv_put_field(out, id, SRV_LIST);
    srv_put_integer(out, element, 1);
    srv_put_integer(out, (int64_t)count, 4);
}

void srv_put_map(srv_buffer *out, int id, srv_type value, size_t count)
{
    srv_put_field(out, id, SRV_MAP);
    srv_put_integer(out, SRV_STRING, 1);
    srv_put_integer(out, value, 1);
    srv_put_integer(out, (int64_t)count, 4);
}

void srv_put_number(srv_buffer *out, int id, srv_type type, int64_t value)
{
    srv_put_field(out, id, type);
    srv_put_integer(out, value, srv_type_width(type));
}

void srv_put_text(srv_buffer *out, int id, const char *text)
{
    srv_put_field(out, id, SRV_STRING);
    srv_put_utf8(out, text, strlen(text));
}

static void put_header(srv_buffer *out, const srv_message *message, int kind)
{
    srv_put_integer(out, (int64_t)VERSION_1 << 16 | kind, 4);
    srv_put_string(out, message->name->text, (size_t)message->name->number);
    srv_put_integer(out, message->sequence, 4);
}

void srv_put_reply(srv_buffer *out, const srv_message *message)
{
    put_header(out, message, REPLY);
    srv_put_field(out, 0, SRV_STRUCT);
}

void srv_put_exception(srv_buffer *out, const srv_message *message, srv_exception kind,
                       const char *text)
{
    put_header(out, message, EXCEPTION);
    srv_put_text(out, 1, text);
    srv_put_number(out, 2, SRV_I32, kind);
    srv_put_stop(out);
}
