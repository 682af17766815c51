#include "parquet/read/shredded.h"

#include "vector/variant.h"
#include "vector/variant_check.h"

/* A group of `value` and `typed_value`, either of which may be missing, with its vectors. */
typedef struct part {
    lc_str name;    /* of a field of an object */
    size_t last_id; /* where the metadata last had that name */
    const lc_vector *value, *typed;
    lc_variant_kind kind; /* of the typed values */
    struct part *parts;   /* an object's fields, or the one element of an array */
    size_t part_count;
} part;

typedef struct {
    lc_ctx *cx;
    lc_arena arena;
    lc_bytes bytes;
    lc_variant_names names;
    LC_LIST(lc_variant_entry) entries; /* of the objects and arrays that are open */
} merger;

static void merger_release(merger *m)
{
    lc_arena_release(&m->arena);
    lc_bytes_release(&m->bytes);
    lc_drop(m->entries.items);
}

#define MALFORMED(m, ...) LC_FAIL((m)->cx, MALFORMED_VARIANT, __VA_ARGS__)

/* ---- The parts ---- */

static lc_variant_kind timed_kind(const lc_pq_logical *logical)
{
    if (logical->kind == LC_PQ_LOGICAL_TIME)
        return logical->unit == LC_PQ_MICROS ? LC_VARIANT_TIME : LC_VARIANT_NULL;
    return logical->is_adjusted_to_utc ? LC_VARIANT_TIMESTAMP_NANOS
                                       : LC_VARIANT_TIMESTAMP_NTZ_NANOS;
}

/* LC_VARIANT_NULL for a type that nothing is shredded to. */
static lc_variant_kind kind_of(const lc_pqr_node *node)
{
    static const lc_variant_kind kinds[LC_KIND_COUNT] = {
        [LC_BOOLEAN] = LC_VARIANT_TRUE,  [LC_BYTE] = LC_VARIANT_INT8,
        [LC_SHORT] = LC_VARIANT_INT16,   [LC_INT] = LC_VARIANT_INT32,
        [LC_LONG] = LC_VARIANT_INT64,    [LC_FLOAT] = LC_VARIANT_FLOAT,
        [LC_DOUBLE] = LC_VARIANT_DOUBLE, [LC_DECIMAL] = LC_VARIANT_DECIMAL16,
        [LC_DATE] = LC_VARIANT_DATE,     [LC_TIMESTAMP] = LC_VARIANT_TIMESTAMP,
        [LC_STRING] = LC_VARIANT_STRING, [LC_TIMESTAMP_NTZ] = LC_VARIANT_TIMESTAMP_NTZ,
        [LC_BINARY] = LC_VARIANT_BINARY, [LC_ARRAY] = LC_VARIANT_ARRAY,
        [LC_STRUCT] = LC_VARIANT_OBJECT,
    };
    const lc_pq_logical *logical = &node->logical;
    if (node->is_leaf && node->element->type == LC_PQ_INT64 &&
        (logical->kind == LC_PQ_LOGICAL_TIME || logical->unit == LC_PQ_NANOS))
        return timed_kind(logical);
    if (node->is_leaf && node->element->type == LC_PQ_FIXED_LEN_BYTE_ARRAY &&
        node->field.type->kind != LC_DECIMAL)
        return logical->kind == LC_PQ_LOGICAL_UUID && node->element->type_length == 16
                   ? LC_VARIANT_UUID
                   : LC_VARIANT_NULL;
    if (logical->kind == LC_PQ_LOGICAL_INTEGER && !logical->is_signed)
        return LC_VARIANT_NULL;
    return kinds[node->field.type->kind];
}

static const lc_vector *vector_of(const lc_pqr_node *child, const lc_vector *group)
{
    return child ? group->children[child - child->parent->children] : NULL;
}

static lc_status find_parts(merger *m, const lc_pqr_node *node, const lc_vector *group, part *out)
{
    const lc_pqr_node *value = lc_pqr_node_child(node, "value");
    const lc_pqr_node *typed = lc_pqr_node_child(node, "typed_value");
    if (group->type->kind != LC_STRUCT || (!value && !typed) ||
        (value && value->field.type->kind != LC_BINARY))
        return MALFORMED(m, "\"%s\" is not a group of a binary value and a typed_value",
                         lc_pqr_node_path(m->cx, node).text);
    *out = (part){lc_str_of(node->field.name), .value = vector_of(value, group),
                  .typed = vector_of(typed, group)};
    if (!typed)
        return LC_OK;
    out->kind = kind_of(typed);
    if (out->kind == LC_VARIANT_NULL)
        return MALFORMED(m, "\"%s\" has a type that a variant cannot be shredded to",
                         lc_pqr_node_path(m->cx, typed).text);
    out->part_count = typed->child_count;
    TRY(LC_NEW(m->cx, &m->arena, out->part_count, &out->parts));
    for (size_t i = 0; i < out->part_count; i++)
        TRY(find_parts(m, &typed->children[i], out->typed->children[i], &out->parts[i]));
    return LC_OK;
}

/* ---- One row ---- */

static bool has(const lc_vector *vector, size_t row)
{
    return vector && !lc_vector_is_null(vector, row);
}

static lc_status add_value(merger *m, part *p, size_t row);

static lc_status add_entry(merger *m, lc_str name, size_t id, size_t start)
{
    return LC_PUSH(m->cx, &m->entries, (lc_variant_entry){name, id, m->bytes.size - start});
}

static bool is_shredded(const part *object, lc_str name)
{
    for (size_t i = 0; i < object->part_count; i++)
        if (lc_str_equal(object->parts[i].name, name))
            return true;
    return false;
}

/* The fields that were left in `value`. Where both have a name, the shredded field counts. */
static lc_status add_other_fields(merger *m, const part *p, size_t row, size_t start)
{
    lc_variant object, field;
    if (!lc_variant_open(lc_vector_text(p->value, row), &object) ||
        object.kind != LC_VARIANT_OBJECT)
        return MALFORMED(m, "a variant has shredded fields beside a value that is no object");
    for (size_t i = 0; i < object.count; i++) {
        size_t id = lc_variant_field_id(&object, i);
        lc_str name;
        if (!lc_variant_item(&object, i, &field) || !lc_variant_name(&m->names, id, &name))
            return MALFORMED(m, "an object in a variant is damaged");
        if (is_shredded(p, name))
            continue;
        TRY(add_entry(m, name, id, start));
        lc_bytes_add_str(&m->bytes, field.bytes);
    }
    return LC_OK;
}

static lc_status add_fields(merger *m, const part *p, size_t row, size_t start)
{
    for (part *field = p->parts; field < p->parts + p->part_count; field++) {
        if (!has(field->value, row) && !has(field->typed, row))
            continue;
        if (!lc_variant_find_name(&m->names, field->name, &field->last_id))
            return MALFORMED(m, "the metadata of a variant lacks the name \"%.*s\"",
                             LC_SHOW(field->name));
        TRY(add_entry(m, field->name, field->last_id, start));
        TRY(add_value(m, field, row));
    }
    return has(p->value, row) ? add_other_fields(m, p, row, start) : LC_OK;
}

static lc_status add_container(merger *m, const part *p, size_t row)
{
    size_t start = m->bytes.size, first = m->entries.count;
    TRY(LC_RESERVE(m->cx, &m->entries, 1));
    if (p->kind == LC_VARIANT_OBJECT) {
        TRY(add_fields(m, p, row, start));
    } else {
        for (int32_t i = p->typed->offsets[row]; i < p->typed->offsets[row + 1]; i++) {
            TRY(add_entry(m, (lc_str){0}, 0, start));
            TRY(add_value(m, p->parts, (size_t)i));
        }
    }
    lc_variant_enclose(&m->bytes, start, p->kind, m->entries.items + first,
                       m->entries.count - first);
    m->entries.count = first;
    return LC_OK;
}

static void add_primitive(lc_bytes *out, const part *p, size_t row)
{
    const lc_vector *typed = p->typed;
    switch (p->kind) {
    case LC_VARIANT_TRUE:
        lc_variant_add(out, typed->bools[row] ? LC_VARIANT_TRUE : LC_VARIANT_FALSE, (lc_str){0});
        break;
    case LC_VARIANT_DECIMAL16:
        lc_variant_add_decimal(out, lc_vector_integer(typed, row), typed->type);
        break;
    case LC_VARIANT_STRING:
    case LC_VARIANT_BINARY:
    case LC_VARIANT_UUID: lc_variant_add(out, p->kind, lc_vector_text(typed, row)); break;
    default: {
        size_t width = lc_type_width(typed->type);
        lc_variant_add(out, p->kind, (lc_str){(const char *)typed->data + row * width, width});
    }
    }
}

/* A value that is missing where one is needed is the variant null. */
static lc_status add_value(merger *m, part *p, size_t row)
{
    if (!has(p->typed, row)) {
        if (has(p->value, row))
            lc_bytes_add_str(&m->bytes, lc_vector_text(p->value, row));
        else
            lc_variant_add(&m->bytes, LC_VARIANT_NULL, (lc_str){0});
        return LC_OK;
    }
    if (has(p->value, row) && p->kind != LC_VARIANT_OBJECT)
        return MALFORMED(m, "a variant has both a value and a typed_value");
    if (p->kind == LC_VARIANT_OBJECT || p->kind == LC_VARIANT_ARRAY)
        return add_container(m, p, row);
    add_primitive(&m->bytes, p, row);
    return LC_OK;
}

/* ---- All rows ---- */

static lc_status merge_rows(merger *m, part *top, const lc_vector *metadata, lc_vector **out)
{
    TRY(lc_vector_make(m->cx, LC_TYPE(LC_BINARY), metadata->length, out));
    lc_vector_share_validity(*out, metadata);
    for (size_t row = 0; row < metadata->length; row++) {
        lc_str merged = {0};
        if (has(metadata, row)) {
            if (!lc_variant_names_open(lc_vector_text(metadata, row), &m->names))
                return MALFORMED(m, "the metadata of a variant is damaged");
            m->bytes.size = 0;
            TRY(add_value(m, top, row));
            TRY(lc_bytes_view(m->cx, &m->bytes, &merged));
        }
        TRY(lc_vector_set_text(m->cx, *out, row, merged));
    }
    return LC_OK;
}

lc_status lc_pqr_merge_variant(lc_ctx *cx, const lc_pqr_node *node, const lc_vector *stored,
                               const lc_type *type, lc_vector **out)
{
    SCOPED(merger) m = {cx, .bytes = lc_bytes_make(cx)};
    part top;
    TRY(find_parts(&m, node, stored, &top));
    const lc_vector *metadata = vector_of(lc_pqr_node_child(node, "metadata"), stored);
    bool is_whole = top.value;
    for (size_t row = 0; row < stored->length; row++) {
        if (!has(metadata, row) && (has(top.value, row) || has(top.typed, row)))
            return MALFORMED(&m, "a variant has no metadata");
        is_whole &= !has(top.typed, row) && has(top.value, row) == has(metadata, row);
    }
    SCOPED_BLOCK lc_vector *variant = NULL;
    TRY(lc_vector_make(cx, type, stored->length, &variant));
    lc_vector_share_validity(variant, metadata);
    variant->children[0] = lc_retain(metadata);
    if (is_whole)
        variant->children[1] = lc_retain(top.value);
    else
        TRY(merge_rows(&m, &top, metadata, &variant->children[1]));
    *out = LC_MOVE(&variant);
    return LC_OK;
}
