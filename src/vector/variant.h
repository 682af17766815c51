/* variant.h: the binary encoding of variants: a value, and metadata with the names of its fields.
 * Everything that reads is safe on any bytes, and returns false where they are malformed. */
#pragma once

#include "base/json.h"
#include "base/zone.h"
#include "vector/type.h"

/* The primitive kinds have the numbers of the encoding. */
typedef enum {
    LC_VARIANT_NULL,
    LC_VARIANT_TRUE,
    LC_VARIANT_FALSE,
    LC_VARIANT_INT8,
    LC_VARIANT_INT16,
    LC_VARIANT_INT32,
    LC_VARIANT_INT64,
    LC_VARIANT_DOUBLE,
    LC_VARIANT_DECIMAL4, /* a byte for the scale, then the digits */
    LC_VARIANT_DECIMAL8,
    LC_VARIANT_DECIMAL16,
    LC_VARIANT_DATE,
    LC_VARIANT_TIMESTAMP,
    LC_VARIANT_TIMESTAMP_NTZ,
    LC_VARIANT_FLOAT,
    LC_VARIANT_BINARY,
    LC_VARIANT_STRING, /* short or long */
    LC_VARIANT_TIME,
    LC_VARIANT_TIMESTAMP_NANOS,
    LC_VARIANT_TIMESTAMP_NTZ_NANOS,
    LC_VARIANT_UUID,
    LC_VARIANT_OBJECT,
    LC_VARIANT_ARRAY,
} lc_variant_kind;

/* ---- Reading ---- */

typedef struct {
    size_t count, width;
    const char *offsets;
    lc_str text;
} lc_variant_names;

LC_MUST_USE bool lc_variant_names_open(lc_str metadata, lc_variant_names *out);
LC_MUST_USE bool lc_variant_name(const lc_variant_names *names, size_t id, lc_str *out);
/* Looks at *id first. */
LC_MUST_USE bool lc_variant_find_name(const lc_variant_names *names, lc_str name, size_t *id);

typedef struct {
    lc_variant_kind kind;
    lc_str bytes;   /* the whole value, and nothing after it */
    lc_str payload; /* what follows its header, size and offsets */
    size_t count;   /* of fields or elements */
    const char *ids, *offsets;
    size_t id_width, offset_width;
} lc_variant;

/* The value that `bytes` start with. What it contains is checked as it is opened in turn. */
LC_MUST_USE bool lc_variant_open(lc_str bytes, lc_variant *out);
/* A field or element; `index` is below the count. */
LC_MUST_USE bool lc_variant_item(const lc_variant *container, size_t index, lc_variant *out);
size_t lc_variant_field_id(const lc_variant *object, size_t index);
/* Of an integer, a decimal, a date or a time of any kind; only a decimal has a scale. */
lc_decimal lc_variant_number(const lc_variant *value);

/* Whether all of it is well-formed, strings and names too. */
bool lc_variant_is_valid(lc_str metadata, lc_str value);
enum { LC_VARIANT_MAX_DEPTH = 1000 };
/* As Spark's to_json has it. What is not valid comes out as <malformed variant>. */
void lc_variant_to_json(lc_bytes *out, lc_str metadata, lc_str value, const lc_zone *zone);

/* ---- Building ---- */

/* A primitive. The payload has the size that its kind asks for, if it asks for one. */
void lc_variant_add(lc_bytes *out, lc_variant_kind kind, lc_str payload);
void lc_variant_add_decimal(lc_bytes *out, lc_i128 value, const lc_type *type);

typedef struct {
    lc_str name; /* with `id`, of a field */
    size_t id;
    size_t offset; /* of its value, from the first one's */
} lc_variant_entry;

/* Makes an object or an array of the values that were added from `start` on. Sorts the fields. */
void lc_variant_enclose(lc_bytes *out, size_t start, lc_variant_kind kind,
                        lc_variant_entry *entries, size_t count);

/* The metadata that gives each name its place in the list as its id. */
void lc_variant_add_names(lc_bytes *out, const lc_str *names, size_t count);

/* Reads the next JSON value, as Spark's parse_json does, and appends its two parts. Malformed JSON
 * and a key that an object has twice are left in the reader as its problem. */
LC_MUST_USE lc_status lc_variant_from_json(lc_ctx *cx, lc_json *json, lc_bytes *metadata,
                                           lc_bytes *value);
