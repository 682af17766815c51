#include "base/thrift.h"

#include "base/bits.h"

/* The types as they are tagged in the bytes. A boolean field has its value in its tag. */
enum {
    WIRE_STOP,
    WIRE_TRUE,
    WIRE_FALSE,
    WIRE_I8,
    WIRE_I16,
    WIRE_I32,
    WIRE_I64,
    WIRE_DOUBLE,
    WIRE_BINARY,
    WIRE_LIST,
    WIRE_SET,
    WIRE_MAP,
    WIRE_STRUCT,
    WIRE_UUID,
};

static const uint8_t wire_of_kind[] = {WIRE_TRUE, WIRE_I8,     WIRE_I16,    WIRE_I32,
                                       WIRE_I64,  WIRE_DOUBLE, WIRE_BINARY, WIRE_STRUCT};
static const lc_thrift_type no_fields = {0};

typedef LC_LIST(char) any_list;

static const lc_thrift_type *type_of(const lc_thrift_field *field)
{
    return field->of ? field->of : &no_fields;
}

static size_t member_size(const lc_thrift_field *field)
{
    static const uint8_t sizes[] = {sizeof(bool), 4, 4, 4, 8, 8, sizeof(lc_str)};
    return field->kind == LC_THRIFT_STRUCT ? type_of(field)->size : sizes[field->kind];
}

/* ---- Reading ---- */

/* After a failure the reader stands at the end, where every read yields zeros and stops. */
typedef struct {
    lc_ctx *cx;
    lc_arena *arena;
    const uint8_t *at, *end;
    int depth;
    lc_thrift_outcome outcome;
} reader;

static void stop(reader *r, lc_thrift_outcome outcome)
{
    if (r->outcome == LC_THRIFT_DONE)
        r->outcome = outcome;
    r->at = r->end;
}

static uint8_t read_byte(reader *r)
{
    if (LC_LIKELY(r->at < r->end))
        return *r->at++;
    stop(r, LC_THRIFT_SHORT);
    return 0;
}

static uint64_t read_varint(reader *r)
{
    uint64_t value = 0;
    if (LC_UNLIKELY(!lc_varint_read(&r->at, r->end, &value)))
        stop(r, r->at == r->end ? LC_THRIFT_SHORT : LC_THRIFT_MALFORMED);
    return value;
}

/* A number of things that take at least a byte each. */
static size_t bounded(reader *r, uint64_t count)
{
    if (LC_LIKELY(count <= (uint64_t)(r->end - r->at)))
        return count;
    stop(r, LC_THRIFT_SHORT);
    return 0;
}

static lc_str read_bytes(reader *r, uint64_t size)
{
    size_t available = bounded(r, size);
    lc_str bytes = {(const char *)r->at, available};
    r->at += available;
    return bytes;
}

static size_t read_list_header(reader *r, uint8_t *wire)
{
    uint8_t header = read_byte(r);
    *wire = header & 15;
    return bounded(r, header >> 4 == 15 ? read_varint(r) : header >> 4);
}

static bool is_bool(uint8_t wire)
{
    return wire == WIRE_TRUE || wire == WIRE_FALSE;
}

static bool enter(reader *r)
{
    if (++r->depth > LC_THRIFT_MAX_DEPTH)
        stop(r, LC_THRIFT_TOO_DEEP);
    return r->outcome == LC_THRIFT_DONE;
}

static void read_struct(reader *r, const lc_thrift_type *type, char *out);
static void skip_value(reader *r, uint8_t wire);

static void skip_container(reader *r, bool is_map)
{
    uint8_t wires = 0;
    size_t count = is_map ? bounded(r, read_varint(r)) : read_list_header(r, &wires);
    if (is_map && count)
        wires = read_byte(r);
    if (!enter(r))
        return;
    for (size_t i = 0; i < count && !r->outcome; i++) {
        if (is_map)
            skip_value(r, wires >> 4);
        skip_value(r, wires & 15);
    }
    r->depth--;
}

static void skip_value(reader *r, uint8_t wire)
{
    switch (wire) {
    case WIRE_TRUE:
    case WIRE_FALSE:
    case WIRE_I8: read_byte(r); break;
    case WIRE_I16:
    case WIRE_I32:
    case WIRE_I64: read_varint(r); break;
    case WIRE_DOUBLE: read_bytes(r, 8); break;
    case WIRE_UUID: read_bytes(r, 16); break;
    case WIRE_BINARY: read_bytes(r, read_varint(r)); break;
    case WIRE_LIST:
    case WIRE_SET:
    case WIRE_MAP: skip_container(r, wire == WIRE_MAP); break;
    case WIRE_STRUCT: read_struct(r, &no_fields, NULL); break;
    default: stop(r, LC_THRIFT_MALFORMED);
    }
}

/* Writers disagree on the width of some integers, and all of those are coded alike. */
static bool wire_fits(uint8_t wire, lc_thrift_kind kind)
{
    if (kind >= LC_THRIFT_I16 && kind <= LC_THRIFT_I64)
        return wire >= WIRE_I16 && wire <= WIRE_I64;
    return kind == LC_THRIFT_BOOL ? is_bool(wire) : wire == wire_of_kind[kind];
}

static void read_value(reader *r, const lc_thrift_field *field, void *out)
{
    switch ((lc_thrift_kind)field->kind) {
    case LC_THRIFT_BOOL: *(bool *)out = read_byte(r) == WIRE_TRUE; break;
    case LC_THRIFT_I8: *(int32_t *)out = (read_byte(r) ^ 0x80) - 0x80; break;
    case LC_THRIFT_I16:
    case LC_THRIFT_I32: {
        int64_t value = lc_zigzag_decode(read_varint(r));
        if (value != (int32_t)value)
            stop(r, LC_THRIFT_MALFORMED);
        *(int32_t *)out = (int32_t)value;
        break;
    }
    case LC_THRIFT_I64: *(int64_t *)out = lc_zigzag_decode(read_varint(r)); break;
    case LC_THRIFT_DOUBLE: {
        lc_str bytes = read_bytes(r, 8);
        memcpy(out, bytes.data, bytes.size);
        break;
    }
    case LC_THRIFT_BINARY: *(lc_str *)out = read_bytes(r, read_varint(r)); break;
    case LC_THRIFT_STRUCT: read_struct(r, type_of(field), out); break;
    }
}

static bool read_list(reader *r, const lc_thrift_field *field, any_list *out)
{
    const uint8_t *start = r->at;
    uint8_t wire;
    size_t count = read_list_header(r, &wire), size = member_size(field);
    if (count == 0)
        return true;
    if (!wire_fits(wire, field->kind)) {
        r->at = start;
        skip_container(r, false);
        return false;
    }
    char *items = lc_arena_alloc(r->cx, r->arena, count, size);
    if (!items) {
        stop(r, LC_THRIFT_NO_MEMORY);
        return false;
    }
    for (size_t i = 0; i < count && !r->outcome; i++)
        read_value(r, field, items + i * size);
    *out = (any_list){items, count, count};
    return true;
}

/* Returns whether the field was taken. `field` may be NULL. */
static bool read_field(reader *r, const lc_thrift_field *field, uint8_t wire, char *out)
{
    if (!field || !(field->is_list ? wire == WIRE_LIST : wire_fits(wire, field->kind))) {
        if (!is_bool(wire))
            skip_value(r, wire);
        return false;
    }
    if (field->flag)
        *(bool *)(out + field->flag - 1) = true;
    if (field->is_list)
        return read_list(r, field, (any_list *)(out + field->offset));
    if (is_bool(wire))
        *(bool *)(out + field->offset) = wire == WIRE_TRUE;
    else
        read_value(r, field, out + field->offset);
    return true;
}

static const lc_thrift_field *find_field(const lc_thrift_type *type, int64_t id)
{
    if (id >= 1 && (size_t)id <= type->field_count && type->fields[id - 1].id == id)
        return &type->fields[id - 1];
    for (size_t i = 0; i < type->field_count; i++)
        if (type->fields[i].id == id)
            return &type->fields[i];
    return NULL;
}

static void read_struct(reader *r, const lc_thrift_type *type, char *out)
{
    if (!enter(r))
        return;
    uint64_t seen = 0;
    int16_t id = 0;
    for (uint8_t header; (header = read_byte(r)) != WIRE_STOP;) {
        id = (int16_t)(header >> 4 ? id + (header >> 4) : lc_zigzag_decode(read_varint(r)));
        if (read_field(r, find_field(type, id), header & 15, out))
            seen |= UINT64_C(1) << id;
        if (type->is_union)
            *(int32_t *)out = id;
    }
    for (size_t i = 0; i < type->field_count; i++)
        if (type->fields[i].required && !(seen >> type->fields[i].id & 1))
            stop(r, LC_THRIFT_MALFORMED);
    r->depth--;
}

lc_thrift_outcome lc_thrift_read(lc_ctx *cx, lc_arena *arena, const lc_thrift_type *type,
                                 lc_str *input, void *out)
{
    const uint8_t *start = (const uint8_t *)input->data;
    reader r = {.cx = cx, .arena = arena, .at = start, .end = start + input->size};
    memset(out, 0, type->size);
    read_struct(&r, type, out);
    if (r.outcome == LC_THRIFT_DONE)
        *input = (lc_str){(const char *)r.at, (size_t)(r.end - r.at)};
    return r.outcome;
}

/* ---- Writing ---- */

static void write_varint(lc_bytes *out, uint64_t value)
{
    uint8_t bytes[LC_VARINT_MAX_SIZE];
    lc_bytes_add(out, bytes, (size_t)(lc_varint_write(bytes, value) - bytes));
}

static void write_value(lc_bytes *out, const lc_thrift_field *field, const void *value)
{
    switch ((lc_thrift_kind)field->kind) {
    case LC_THRIFT_BOOL:
        lc_bytes_add_char(out, *(const bool *)value ? WIRE_TRUE : WIRE_FALSE);
        break;
    case LC_THRIFT_I8: lc_bytes_add_char(out, (char)*(const int32_t *)value); break;
    case LC_THRIFT_I16:
    case LC_THRIFT_I32: write_varint(out, lc_zigzag_encode(*(const int32_t *)value)); break;
    case LC_THRIFT_I64: write_varint(out, lc_zigzag_encode(*(const int64_t *)value)); break;
    case LC_THRIFT_DOUBLE: lc_bytes_add(out, value, 8); break;
    case LC_THRIFT_BINARY:
        write_varint(out, ((const lc_str *)value)->size);
        lc_bytes_add_str(out, *(const lc_str *)value);
        break;
    case LC_THRIFT_STRUCT: lc_thrift_write(out, type_of(field), value); break;
    }
}

static void write_list(lc_bytes *out, const lc_thrift_field *field, const any_list *list)
{
    lc_bytes_add_char(out, (char)(LC_MIN(list->count, 15) << 4 | wire_of_kind[field->kind]));
    if (list->count >= 15)
        write_varint(out, list->count);
    for (size_t i = 0; i < list->count; i++)
        write_value(out, field, list->items + i * member_size(field));
}

static void write_field(lc_bytes *out, const lc_thrift_field *field, int previous, const char *from)
{
    const void *value = from + field->offset;
    uint8_t wire = field->is_list ? WIRE_LIST : wire_of_kind[field->kind];
    if (wire == WIRE_TRUE && !*(const bool *)value)
        wire = WIRE_FALSE;
    int step = field->id - previous;
    bool near = step >= 1 && step <= 15;
    lc_bytes_add_char(out, (char)(near ? step << 4 | wire : wire));
    if (!near)
        write_varint(out, lc_zigzag_encode(field->id));
    if (field->is_list)
        write_list(out, field, value);
    else if (!is_bool(wire))
        write_value(out, field, value);
}

static bool is_present(const lc_thrift_field *field, const char *from)
{
    const void *value = from + field->offset;
    if (field->required)
        return true;
    if (field->flag)
        return *(const bool *)(from + field->flag - 1);
    if (field->is_list)
        return ((const any_list *)value)->count > 0;
    switch ((lc_thrift_kind)field->kind) {
    case LC_THRIFT_BOOL: return *(const bool *)value;
    case LC_THRIFT_BINARY: return ((const lc_str *)value)->data != NULL;
    case LC_THRIFT_I64:
    case LC_THRIFT_DOUBLE: return lc_load64(value) != 0;
    default: return lc_load32(value) != 0;
    }
}

static void write_union_member(lc_bytes *out, const lc_thrift_type *type, const void *value)
{
    lc_thrift_field empty = {.id = (int16_t)lc_load32(value), .kind = LC_THRIFT_STRUCT};
    const lc_thrift_field *listed = find_field(type, empty.id);
    write_field(out, listed ? listed : &empty, 0, value);
}

void lc_thrift_write(lc_bytes *out, const lc_thrift_type *type, const void *value)
{
    int previous = 0;
    if (type->is_union)
        write_union_member(out, type, value);
    for (size_t i = 0; i < type->field_count && !type->is_union; i++) {
        if (is_present(&type->fields[i], value)) {
            write_field(out, &type->fields[i], previous, value);
            previous = type->fields[i].id;
        }
    }
    lc_bytes_add_char(out, WIRE_STOP);
}
