/* variant_unpack.c: variants to values of other types. */
#include "expr/cell.h"
#include "expr/functions/errors.h"
#include "expr/variant_cast.h"
#include "vector/variant_check.h"

bool lc_variant_converts(const lc_type *type, bool with_objects)
{
    switch (type->kind) {
    case LC_VOID:
    case LC_YEAR_MONTH:
    case LC_DAY_TIME: return false;
    case LC_MAP:
    case LC_STRUCT:
        if (!with_objects || (type->kind == LC_MAP && type->fields[0].type->kind != LC_STRING))
            return false;
        break;
    default: break;
    }
    for (size_t i = 0; i < type->field_count; i++)
        if (!lc_variant_converts(type->fields[i].type, with_objects))
            return false;
    return true;
}

lc_status lc_variant_row_open(lc_ctx *cx, const lc_vector *vector, size_t row, lc_variant_row *out)
{
    vector = lc_vector_locate(vector, &row);
    lc_str value = lc_vector_text(vector->children[1], row);
    out->metadata = lc_vector_text(vector->children[0], row);
    if (lc_variant_is_valid(out->metadata, value) &&
        lc_variant_names_open(out->metadata, &out->names) && lc_variant_open(value, &out->value))
        return LC_OK;
    return LC_FAIL(cx, MALFORMED_VARIANT,
                   "a variant's bytes are malformed, or nest more than %d levels deep",
                   LC_VARIANT_MAX_DEPTH);
}

bool lc_variant_find_field(const lc_variant_names *names, const lc_variant *object, lc_str name,
                           lc_variant *out)
{
    lc_variant parent = *object;
    lc_str key;
    for (size_t i = 0; parent.kind == LC_VARIANT_OBJECT && i < parent.count; i++)
        if (lc_variant_name(names, lc_variant_field_id(&parent, i), &key) &&
            lc_str_equal(key, name))
            return lc_variant_item(&parent, i, out);
    return false;
}

/* As in Spark, a decimal loses the zeros that end its fraction. */
static lc_scalar decimal_of(const lc_variant *value)
{
    lc_decimal number = lc_variant_number(value);
    for (; number.scale > 0 && number.value % 10 == 0; number.scale--)
        number.value /= 10;
    int precision = LC_MAX(lc_decimal_digits(number.value), number.scale);
    if (precision > LC_DECIMAL_MAX_DIGITS)
        return (lc_scalar){0};
    return (lc_scalar){lc_decimal_type(precision, number.scale), .integer = number.value};
}

static lc_scalar scalar_of(const lc_variant *value)
{
    lc_scalar scalar = {0};
    lc_kind kind;
    switch (value->kind) {
    case LC_VARIANT_NULL: return (lc_scalar){LC_TYPE(LC_VOID)};
    case LC_VARIANT_TRUE:
    case LC_VARIANT_FALSE:
        return (lc_scalar){LC_TYPE(LC_BOOLEAN), .integer = value->kind == LC_VARIANT_TRUE};
    case LC_VARIANT_DECIMAL4:
    case LC_VARIANT_DECIMAL8:
    case LC_VARIANT_DECIMAL16: return decimal_of(value);
    case LC_VARIANT_STRING: return lc_scalar_of_text(LC_STRING, value->payload);
    case LC_VARIANT_BINARY: return lc_scalar_of_text(LC_BINARY, value->payload);
    case LC_VARIANT_FLOAT:
    case LC_VARIANT_DOUBLE:
        scalar.type = LC_TYPE(value->kind == LC_VARIANT_FLOAT ? LC_FLOAT : LC_DOUBLE);
        memcpy(&scalar.integer, value->payload.data, value->payload.size);
        return scalar;
    case LC_VARIANT_INT8:
    case LC_VARIANT_INT16:
    case LC_VARIANT_INT32:
    case LC_VARIANT_INT64: kind = LC_LONG; break;
    case LC_VARIANT_DATE: kind = LC_DATE; break;
    case LC_VARIANT_TIMESTAMP: kind = LC_TIMESTAMP; break;
    case LC_VARIANT_TIMESTAMP_NTZ: kind = LC_TIMESTAMP_NTZ; break;
    default: return scalar;
    }
    return (lc_scalar){LC_TYPE(kind), .integer = lc_variant_number(value).value};
}

const lc_type *lc_variant_simple_type(const lc_variant *value)
{
    return scalar_of(value).type;
}

lc_status lc_variant_append(lc_ctx *cx, lc_str metadata, lc_str value, lc_builder *out)
{
    TRY(lc_builder_add_text(cx, &out->children[0], metadata));
    TRY(lc_builder_add_text(cx, &out->children[1], value));
    return lc_builder_end_row(cx, out);
}

typedef struct {
    lc_ctx *cx;
    const lc_variant_row *from;
    bool is_forgiving;
    const lc_zone *zone;
} unpacker;

static lc_status unpack(const unpacker *u, const lc_variant *value, lc_builder *out);

/* Objects and arrays as JSON, and the other kinds that have no type without their quotes. */
static lc_status unpack_as_text(const unpacker *u, const lc_variant *value, lc_builder *out)
{
    SCOPED(lc_bytes) json = lc_bytes_make(u->cx);
    lc_str text;
    lc_variant_to_json(&json, u->from->metadata, value->bytes, u->zone);
    TRY(lc_bytes_view(u->cx, &json, &text));
    size_t quote = text.data[0] == '"';
    return lc_builder_add_text(u->cx, out, (lc_str){text.data + quote, text.size - 2 * quote});
}

static lc_status unpack_list(const unpacker *u, const lc_variant *value, lc_builder *out)
{
    bool is_map = out->type->kind == LC_MAP;
    lc_variant item;
    lc_str key;
    for (size_t i = 0; i < value->count && lc_variant_item(value, i, &item); i++) {
        if (is_map && !lc_variant_name(&u->from->names, lc_variant_field_id(value, i), &key))
            break;
        if (is_map)
            TRY(lc_builder_add_text(u->cx, &out->children[0], key));
        TRY(unpack(u, &item, &out->children[is_map]));
    }
    return lc_builder_end_row(u->cx, out);
}

static lc_status unpack_struct(const unpacker *u, const lc_variant *value, lc_builder *out)
{
    lc_variant item;
    for (size_t i = 0; i < out->child_count; i++)
        if (lc_variant_find_field(&u->from->names, value, lc_str_of(out->type->fields[i].name),
                                  &item))
            TRY(unpack(u, &item, &out->children[i]));
        else
            TRY(lc_builder_add_nulls(u->cx, &out->children[i], 1));
    return lc_builder_end_row(u->cx, out);
}

static lc_status refuse_value(const unpacker *u, const lc_variant *value, const lc_type *type)
{
    SCOPED(lc_bytes) json = lc_bytes_make(u->cx);
    lc_variant_to_json(&json, u->from->metadata, value->bytes, u->zone);
    return lc_hint(u->cx,
                   LC_FAIL(u->cx, INVALID_VARIANT_CAST, "the variant %s cannot be cast to %s",
                           lc_label_of(&json).text, lc_type_name(u->cx, type).text),
                   "try_variant_get gives NULL for such values.");
}

static lc_status unpack(const unpacker *u, const lc_variant *value, lc_builder *out)
{
    lc_kind kind = out->type->kind;
    if (kind == LC_VARIANT)
        return lc_variant_append(u->cx, u->from->metadata, value->bytes, out);
    if (value->kind == LC_VARIANT_NULL)
        return lc_builder_add_nulls(u->cx, out, 1);
    if (lc_is_nested(out->type) &&
        value->kind == (kind == LC_ARRAY ? LC_VARIANT_ARRAY : LC_VARIANT_OBJECT))
        return (kind == LC_STRUCT ? unpack_struct : unpack_list)(u, value, out);
    lc_scalar scalar = scalar_of(value);
    if (!scalar.type && kind == LC_STRING)
        return unpack_as_text(u, value, out);
    size_t before = out->length;
    /* CAST would saturate a number of seconds that is too large. */
    bool overflows = kind == LC_TIMESTAMP && scalar.type && scalar.type->kind == LC_LONG &&
                     (scalar.integer > INT64_MAX / LC_MICROS_PER_SECOND ||
                      scalar.integer < INT64_MIN / LC_MICROS_PER_SECOND);
    if (scalar.type && !overflows)
        TRY(lc_builder_try_cast(u->cx, out, scalar, u->zone));
    if (out->length > before)
        return LC_OK;
    return u->is_forgiving ? lc_builder_add_nulls(u->cx, out, 1)
                           : refuse_value(u, value, out->type);
}

lc_status lc_variant_unpack(lc_ctx *cx, const lc_variant_row *from, bool is_forgiving,
                            const lc_zone *zone, lc_builder *out)
{
    return unpack(&(unpacker){cx, from, is_forgiving, zone}, &from->value, out);
}

lc_status lc_variant_cast(lc_ctx *cx, const lc_vector *flat, const lc_type *to, lc_cast_mode mode,
                          const lc_zone *zone, lc_vector **out)
{
    SCOPED(lc_builder) result = {0};
    TRY(lc_builder_init(cx, &result, to));
    for (size_t row = 0; row < flat->length; row++) {
        lc_variant_row from;
        if (lc_vector_is_null(flat, row)) {
            TRY(lc_builder_add_nulls(cx, &result, 1));
        } else if (to->kind == LC_VARIANT) {
            TRY(lc_variant_pack(cx, flat, row, &result));
        } else {
            TRY(lc_variant_row_open(cx, flat, row, &from));
            TRY(lc_variant_unpack(cx, &from, mode == LC_CAST_TRY, zone, &result));
        }
    }
    return lc_builder_finish(cx, &result, out);
}
