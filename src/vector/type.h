/* type.h: Spark's data types. A schema is a struct type.
 *
 * Types are immutable trees in an arena, or constants. Whatever is handed a type borrows it.
 */
#pragma once

#include "base/bytes.h"
#include "base/decimal.h"
#include "base/lookup.h"

enum {
    LC_MAX_TYPE_DEPTH = 100,      /* of a type that is stored or imported */
    LC_MAX_COMPUTED_DEPTH = 1000, /* of any type */
    LC_MAX_TYPE_FIELDS = 10 * 1000 * 1000,
};

/* Beside each kind: how a flat vector stores one value. */
typedef enum {
    LC_VOID,          /* one byte; always NULL */
    LC_BOOLEAN,       /* uint8_t, 0 or 1 */
    LC_BYTE,          /* int8_t */
    LC_SHORT,         /* int16_t */
    LC_INT,           /* int32_t */
    LC_LONG,          /* int64_t */
    LC_FLOAT,         /* float */
    LC_DOUBLE,        /* double */
    LC_DECIMAL,       /* int64_t up to precision 18, else lc_i128 */
    LC_DATE,          /* int32_t days */
    LC_TIMESTAMP,     /* int64_t microseconds, an instant */
    LC_TIMESTAMP_NTZ, /* int64_t microseconds, a local time */
    LC_YEAR_MONTH,    /* int32_t months */
    LC_DAY_TIME,      /* int64_t microseconds */
    LC_STRING,        /* lc_view */
    LC_BINARY,        /* lc_view */
    LC_ARRAY,         /* offsets, and the child "element" */
    LC_MAP,           /* offsets, and the children "key" and "value" */
    LC_STRUCT,        /* a child for each field */
    LC_VARIANT,       /* the binary children "metadata" and "value" */
    LC_KIND_COUNT,
} lc_kind;

/* Kernels switch on this, not on the kind. */
typedef enum {
    LC_AS_I8,
    LC_AS_I16,
    LC_AS_I32,
    LC_AS_I64,
    LC_AS_I128,
    LC_AS_F32,
    LC_AS_F64,
    LC_AS_VIEW,
    LC_AS_LIST,   /* arrays and maps */
    LC_AS_STRUCT, /* structs and variants */
} lc_layout;

typedef enum { LC_YEAR, LC_MONTH, LC_DAY, LC_HOUR, LC_MINUTE, LC_SECOND } lc_interval_unit;

typedef struct lc_field {
    const char *name;
    const struct lc_type *type;
    bool required;        /* NOT NULL */
    bool has_id;          /* whether `id` is set */
    int32_t id;           /* Parquet's field id */
    const char *metadata; /* the text of a JSON object, as in Delta's schema; or NULL */
} lc_field;
typedef LC_LIST(lc_field) lc_fields;

typedef struct lc_type {
    lc_kind kind;
    uint8_t precision, scale;      /* of a decimal */
    uint8_t first_unit, last_unit; /* of an interval: lc_interval_unit */
    size_t field_count;            /* the children named above; 0 unless nested */
    const lc_field *fields;
    /* Set by lc_nested_type, and otherwise zero. A type may hold another many times, so only these
     * bound the work of walking it. */
    uint32_t depth, all_fields;
    const struct lc_field_lookup *lookup;
} lc_type;

extern const lc_type lc_simple_types[LC_KIND_COUNT];
/* The type of a kind that needs no parameter: LC_TYPE(LC_LONG). Usable in static initializers. */
#define LC_TYPE(kind) (&lc_simple_types[kind])
/* A constant too. 1 <= precision <= 38 and 0 <= scale <= precision. */
const lc_type *lc_decimal_type(int precision, int scale);

/* These copy the array of fields, but borrow the names and types in it. */
LC_MUST_USE lc_status lc_nested_type(lc_ctx *cx, lc_arena *arena, lc_kind kind,
                                     const lc_field *fields, size_t count, const lc_type **out);
LC_MUST_USE lc_status lc_array_type(lc_ctx *cx, lc_arena *arena, const lc_type *element,
                                    const lc_type **out);
LC_MUST_USE lc_status lc_map_type(lc_ctx *cx, lc_arena *arena, const lc_type *key,
                                  const lc_type *value, const lc_type **out);
/* A copy that borrows nothing. */
LC_MUST_USE lc_status lc_type_copy(lc_ctx *cx, lc_arena *arena, const lc_type *type,
                                   const lc_type **out);

/* Ignores NOT NULL, ids, metadata and the letter case of names. */
bool lc_type_equal(const lc_type *a, const lc_type *b);
/* The same, but the letter case of names counts: they differ in nothing that shows in a result. */
bool lc_type_identical(const lc_type *a, const lc_type *b);
/* Whether this type, or any inside it, is of the kind. */
bool lc_type_contains(const lc_type *type, lc_kind kind);
/* The field with exactly this name, else the first in another letter case, else -1. */
ptrdiff_t lc_type_find(const lc_type *type, const char *name);
/* For LC_FOR_NAMED over the fields. */
const lc_lookup *lc_type_lookup(const lc_type *type);
/* The first field before this one that has its name in any letter case, or -1. */
ptrdiff_t lc_type_namesake(const lc_type *type, size_t field);

/* As in DDL: BIGINT, DECIMAL(12,2), ARRAY<STRUCT<a: INT>>. */
void lc_type_print(lc_bytes *out, const lc_type *type);
/* As Spark's typeof has it: bigint, array<struct<a:int>>. */
void lc_type_print_simple(lc_bytes *out, const lc_type *type);
/* A name, in backticks if SQL would need them. */
void lc_name_print(lc_bytes *out, const char *name);
/* For messages: LC_FAIL(cx, X, "not %s", lc_type_name(cx, type).text). Long ones are cut. */
typedef struct {
    char text[200];
} lc_label;
lc_label lc_type_name(lc_ctx *cx, const lc_type *type);
lc_label lc_label_of(const lc_bytes *text);

static inline bool lc_is_integer(const lc_type *type)
{
    return type->kind >= LC_BYTE && type->kind <= LC_LONG;
}

static inline bool lc_is_floating(const lc_type *type)
{
    return type->kind == LC_FLOAT || type->kind == LC_DOUBLE;
}

static inline bool lc_is_numeric(const lc_type *type)
{
    return type->kind >= LC_BYTE && type->kind <= LC_DECIMAL;
}

/* A date or a timestamp. */
static inline bool lc_is_datetime(const lc_type *type)
{
    return type->kind >= LC_DATE && type->kind <= LC_TIMESTAMP_NTZ;
}

static inline bool lc_is_interval(const lc_type *type)
{
    return type->kind == LC_YEAR_MONTH || type->kind == LC_DAY_TIME;
}

static inline bool lc_is_nested(const lc_type *type)
{
    return type->kind >= LC_ARRAY;
}

static inline lc_layout lc_type_layout(const lc_type *type)
{
    switch (type->kind) {
    case LC_SHORT: return LC_AS_I16;
    case LC_INT:
    case LC_DATE:
    case LC_YEAR_MONTH: return LC_AS_I32;
    case LC_LONG:
    case LC_TIMESTAMP:
    case LC_TIMESTAMP_NTZ:
    case LC_DAY_TIME: return LC_AS_I64;
    case LC_DECIMAL: return type->precision <= LC_DECIMAL64_MAX_DIGITS ? LC_AS_I64 : LC_AS_I128;
    case LC_FLOAT: return LC_AS_F32;
    case LC_DOUBLE: return LC_AS_F64;
    case LC_STRING:
    case LC_BINARY: return LC_AS_VIEW;
    case LC_ARRAY:
    case LC_MAP: return LC_AS_LIST;
    case LC_STRUCT:
    case LC_VARIANT: return LC_AS_STRUCT;
    default: return LC_AS_I8;
    }
}

/* The bytes of one value in a flat vector; 0 for nested types. */
static inline size_t lc_type_width(const lc_type *type)
{
    static const uint8_t widths[] = {1, 2, 4, 8, 16, 4, 8, 16, 0, 0};
    return widths[lc_type_layout(type)];
}
