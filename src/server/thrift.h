/* thrift.h: Thrift's binary protocol. A request is read whole into a tree; a reply is appended. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
    SRV_STOP = 0,
    SRV_BOOL = 2,
    SRV_BYTE = 3,
    SRV_DOUBLE = 4,
    SRV_I16 = 6,
    SRV_I32 = 8,
    SRV_I64 = 10,
    SRV_STRING = 11,
    SRV_STRUCT = 12,
    SRV_MAP = 13,
    SRV_SET = 14,
    SRV_LIST = 15,
} srv_type;

/* The bytes of a value of this type; 0 if that varies. */
size_t srv_type_width(srv_type type);

/* ---- Reading ---- */

typedef struct srv_value {
    srv_type type;
    int id;                         /* in the struct around it */
    int64_t number;                 /* of a string: its size */
    struct srv_value *first, *next; /* children; a map has keys and values by turns */
    char text[];                    /* ends with a NUL, and is empty unless this is a string */
} srv_value;

typedef struct {
    bool (*read)(void *source, void *into, size_t size);
    void *source;
    uint64_t bytes_left; /* that the message may still have */
    size_t values;
} srv_reader;

typedef struct {
    srv_value *name, *arguments;
    int32_t sequence;
} srv_message;

/* Fails for what is malformed, too large or cut short. The message needs releasing either way. */
bool srv_message_read(srv_reader *reader, srv_message *message);
void srv_message_release(srv_message *message);

/* A field that is missing or has another type is NULL or 0, as is any field of NULL. */
const srv_value *srv_field(const srv_value *parent, int id, srv_type type);
int64_t srv_field_number(const srv_value *parent, int id, srv_type type);
const char *srv_field_text(const srv_value *parent, int id);

/* ---- Writing. Once memory has run out, `failed` is set and nothing more is added. ---- */

typedef struct {
    char *data;
    size_t size, capacity;
    bool failed;
} srv_buffer;

void srv_buffer_release(srv_buffer *out);
void srv_put(srv_buffer *out, const void *data, size_t size);
/* The low `width` bytes, most significant first. */
void srv_put_integer(srv_buffer *out, int64_t value, size_t width);
void srv_put_string(srv_buffer *out, const void *data, size_t size);
/* A string with U+FFFD for each byte that is not UTF-8, which a client could not decode. */
void srv_put_utf8(srv_buffer *out, const void *data, size_t size);
void srv_put_stop(srv_buffer *out);

/* Each of these starts a field, or is one. */
void srv_put_field(srv_buffer *out, int id, srv_type type);
void srv_put_list(srv_buffer *out, int id, srv_type element, size_t count);
void srv_put_map(srv_buffer *out, int id, srv_type value, size_t count); /* keyed by strings */
void srv_put_number(srv_buffer *out, int id, srv_type type, int64_t value);
void srv_put_text(srv_buffer *out, int id, const char *text);

/* Starts the reply to a message, up to the fields of its response. Two stops end it. */
void srv_put_reply(srv_buffer *out, const srv_message *message);
/* Thrift's numbers. After the second, clients try an older or newer call. */
typedef enum { SRV_REFUSED_CALL = 0, SRV_UNKNOWN_CALL = 1 } srv_exception;
/* A whole reply that says that the call could not be made. */
void srv_put_exception(srv_buffer *out, const srv_message *message, srv_exception kind,
                       const char *text);
