#include "parquet/read/tree.h"

/* ---- Leaves ---- */

static lc_pq_logical integer(int bit_width, bool is_signed)
{
    return (lc_pq_logical){LC_PQ_LOGICAL_INTEGER, .bit_width = bit_width, .is_signed = is_signed};
}

static lc_pq_logical timed(lc_pq_logical_kind kind, lc_pq_time_unit unit)
{
    return (lc_pq_logical){kind, .is_adjusted_to_utc = true, .unit = unit};
}

static lc_pq_logical annotation(const lc_pq_schema_element *element)
{
    lc_pq_logical_kind kind = element->logical.kind;
    bool known = kind >= LC_PQ_LOGICAL_STRING && kind <= LC_PQ_LOGICAL_VARIANT;
    if (known)
        return element->logical;
    lc_pq_converted converted = element->converted_type;
    if (!element->has_converted_type)
        return (lc_pq_logical){0};
    if (converted >= LC_PQ_CONVERTED_UINT_8 && converted <= LC_PQ_CONVERTED_INT_64)
        return integer(8 << (converted - LC_PQ_CONVERTED_UINT_8) % 4,
                       converted >= LC_PQ_CONVERTED_INT_8);
    switch (converted) {
    case LC_PQ_CONVERTED_UTF8:
    case LC_PQ_CONVERTED_ENUM:
    case LC_PQ_CONVERTED_JSON: return (lc_pq_logical){LC_PQ_LOGICAL_STRING};
    case LC_PQ_CONVERTED_MAP:
    case LC_PQ_CONVERTED_MAP_KEY_VALUE: return (lc_pq_logical){LC_PQ_LOGICAL_MAP};
    case LC_PQ_CONVERTED_LIST: return (lc_pq_logical){LC_PQ_LOGICAL_LIST};
    case LC_PQ_CONVERTED_DECIMAL:
        return (lc_pq_logical){LC_PQ_LOGICAL_DECIMAL, element->scale, element->precision};
    case LC_PQ_CONVERTED_DATE: return (lc_pq_logical){LC_PQ_LOGICAL_DATE};
    case LC_PQ_CONVERTED_TIME_MILLIS: return timed(LC_PQ_LOGICAL_TIME, LC_PQ_MILLIS);
    case LC_PQ_CONVERTED_TIME_MICROS: return timed(LC_PQ_LOGICAL_TIME, LC_PQ_MICROS);
    case LC_PQ_CONVERTED_TIMESTAMP_MILLIS: return timed(LC_PQ_LOGICAL_TIMESTAMP, LC_PQ_MILLIS);
    case LC_PQ_CONVERTED_TIMESTAMP_MICROS: return timed(LC_PQ_LOGICAL_TIMESTAMP, LC_PQ_MICROS);
    default: return (lc_pq_logical){0};
    }
}

static const lc_type *integer_type(lc_pq_physical physical, const lc_pq_logical *logical)
{
    if (physical == LC_PQ_INT64 && logical->bit_width == 64)
        return logical->is_signed ? LC_TYPE(LC_LONG) : lc_decimal_type(20, 0);
    for (int size = 0; size < 3 && physical == LC_PQ_INT32; size++)
        if (logical->bit_width == 8 << size)
            return LC_TYPE(LC_BYTE + size + !logical->is_signed);
    return NULL;
}

static const lc_type *decimal_type(lc_pq_physical physical, const lc_pq_logical *logical)
{
    bool stored =
        physical == LC_PQ_INT32 || physical == LC_PQ_INT64 || physical >= LC_PQ_BYTE_ARRAY;
    if (!stored || logical->precision < 1 || logical->precision > LC_DECIMAL_MAX_DIGITS ||
        logical->scale < 0 || logical->scale > logical->precision)
        return NULL;
    return lc_decimal_type(logical->precision, logical->scale);
}

/* NULL if Spark has no such type, or the annotation does not go with the physical type. */
static const lc_type *annotated_type(const lc_pqr_node *leaf, const lc_type *plain)
{
    lc_pq_physical physical = leaf->element->type;
    const lc_pq_logical *logical = &leaf->logical;
    switch (logical->kind) {
    case LC_PQ_LOGICAL_NONE: return plain;
    case LC_PQ_LOGICAL_STRING:
    case LC_PQ_LOGICAL_ENUM:
    case LC_PQ_LOGICAL_JSON: return physical >= LC_PQ_BYTE_ARRAY ? LC_TYPE(LC_STRING) : NULL;
    case LC_PQ_LOGICAL_BSON:
    case LC_PQ_LOGICAL_UUID: return physical >= LC_PQ_BYTE_ARRAY ? plain : NULL;
    case LC_PQ_LOGICAL_DECIMAL: return decimal_type(physical, logical);
    case LC_PQ_LOGICAL_INTEGER: return integer_type(physical, logical);
    case LC_PQ_LOGICAL_DATE: return physical == LC_PQ_INT32 ? LC_TYPE(LC_DATE) : NULL;
    case LC_PQ_LOGICAL_UNKNOWN: return LC_TYPE(LC_VOID);
    case LC_PQ_LOGICAL_TIMESTAMP:
        if (physical != LC_PQ_INT64 || logical->unit < LC_PQ_MILLIS || logical->unit > LC_PQ_NANOS)
            return NULL;
        return LC_TYPE(logical->is_adjusted_to_utc ? LC_TIMESTAMP : LC_TIMESTAMP_NTZ);
    case LC_PQ_LOGICAL_FLOAT16:
        return physical == LC_PQ_FIXED_LEN_BYTE_ARRAY && leaf->element->type_length == 2
                   ? LC_TYPE(LC_FLOAT)
                   : NULL;
    default: return NULL;
    }
}

static const char *refusal_of(const lc_pqr_node *leaf)
{
    if (leaf->logical.kind == LC_PQ_LOGICAL_TIME)
        return "times of day";
    if (leaf->logical.kind == LC_PQ_LOGICAL_DECIMAL &&
        leaf->logical.precision > LC_DECIMAL_MAX_DIGITS)
        return "decimals of more than 38 digits";
    return "values whose annotation does not fit their physical type";
}

/* ---- The tree ---- */

typedef struct {
    lc_ctx *cx;
    lc_arena *arena;
    const lc_pq_schema_element *at, *end;
    size_t columns, depth;
} builder;

#define ILLEGAL(b, node, what)                                       \
    LC_FAIL((b)->cx, PARQUET_TYPE_ILLEGAL, "the field \"%s\" " what, \
            lc_pqr_node_path((b)->cx, node).text)

static bool is_leaf(const lc_pq_schema_element *element)
{
    return element->has_type && element->num_children == 0;
}

/* A column that cannot be read keeps its physical type, so that the others can. */
static lc_status build_leaf(builder *b, lc_pqr_node *leaf)
{
    static const lc_kind plain_kinds[] = {LC_BOOLEAN, LC_INT,    LC_LONG,   LC_TIMESTAMP,
                                          LC_FLOAT,   LC_DOUBLE, LC_BINARY, LC_BINARY};
    const lc_pq_schema_element *element = leaf->element;
    if ((uint32_t)element->type >= LC_COUNT(plain_kinds) ||
        (element->type == LC_PQ_FIXED_LEN_BYTE_ARRAY && element->type_length < 0))
        return ILLEGAL(b, leaf, "has no valid physical type");
    const lc_type *plain = LC_TYPE(plain_kinds[element->type]);
    const lc_type *type = annotated_type(leaf, plain);
    leaf->field.type = type ? type : plain;
    leaf->refusal = type ? NULL : refusal_of(leaf);
    if (element->has_converted_type && element->converted_type == LC_PQ_CONVERTED_INTERVAL)
        leaf->refusal = "intervals of months, days and milliseconds";
    leaf->is_leaf = true;
    leaf->column = b->columns++;
    return LC_OK;
}

static lc_status add_children(builder *b, lc_pqr_node *node, size_t count, bool repeated)
{
    if (count > (size_t)(b->end - b->at) + 1)
        return ILLEGAL(b, node, "has more fields than the schema lists");
    TRY(LC_NEW(b->cx, b->arena, count, &node->children));
    node->child_count = count;
    for (size_t i = 0; i < count; i++)
        node->children[i] = (lc_pqr_node){
            .field.name = "",
            .parent = node,
            .present = repeated ? node->defined + 1 : node->present,
            .defined = node->defined + repeated,
            .repetition = node->repetition + repeated,
        };
    return LC_OK;
}

static lc_status set_nested_type(builder *b, lc_pqr_node *node, lc_kind kind)
{
    SCOPED_BLOCK lc_field *fields = NULL;
    TRY(LC_ALLOC(b->cx, node->child_count, &fields));
    for (size_t i = 0; i < node->child_count; i++)
        fields[i] = node->children[i].field;
    if (kind == LC_ARRAY)
        fields[0].name = "element";
    if (kind == LC_MAP) {
        fields[0].name = "key";
        fields[0].required = true;
        fields[1].name = "value";
    }
    return lc_nested_type(b->cx, b->arena, kind, fields, node->child_count, &node->field.type);
}

static lc_status take_element(builder *b, lc_pqr_node *node)
{
    if (b->at == b->end)
        return ILLEGAL(b, node->parent, "has more fields than the schema lists");
    const lc_pq_schema_element *element = node->element = b->at++;
    if (lc_utf8_valid_prefix(element->name) != element->name.size ||
        (uint32_t)element->repetition > LC_PQ_REPEATED || element->num_children < 0)
        return ILLEGAL(b, node->parent, "has a malformed field");
    node->field.required = element->repetition != LC_PQ_OPTIONAL;
    node->field.has_id = element->has_field_id;
    node->field.id = element->field_id;
    node->logical = annotation(element);
    return lc_arena_text(b->cx, b->arena, element->name, &node->field.name);
}

static lc_status build_value(builder *b, lc_pqr_node *node);

static lc_status build_field(builder *b, lc_pqr_node *node)
{
    TRY(take_element(b, node));
    node->defined += !node->field.required;
    if (node->element->repetition != LC_PQ_REPEATED)
        return build_value(b, node);
    /* A repeated field outside a list is a list of itself. */
    TRY(add_children(b, node, 1, true));
    lc_pqr_node *item = node->children;
    item->element = node->element;
    item->logical = node->logical;
    item->field = (lc_field){"element", .required = true};
    b->depth++;
    TRY(build_value(b, item));
    b->depth--;
    return set_nested_type(b, node, LC_ARRAY);
}

static lc_status build_struct(builder *b, lc_pqr_node *node)
{
    TRY(add_children(b, node, (size_t)node->element->num_children, false));
    for (size_t i = 0; i < node->child_count; i++)
        TRY(build_field(b, &node->children[i]));
    return set_nested_type(b, node, LC_STRUCT);
}

static bool has_one_repeated_field(const builder *b, const lc_pq_schema_element *group)
{
    return group->num_children == 1 && group + 1 < b->end && group[1].repetition == LC_PQ_REPEATED;
}

/* Whether the repeated field of a list is the element itself, rather than a wrapper around it. */
static bool is_element(const builder *b, const lc_pq_schema_element *repeated, lc_str list_name)
{
    lc_str name = repeated->name;
    bool is_tuple = name.size == list_name.size + strlen("_tuple") &&
                    lc_str_ends_with(name, "_tuple") &&
                    lc_str_equal((lc_str){name.data, list_name.size}, list_name);
    return repeated->num_children != 1 || has_one_repeated_field(b, repeated) ||
           lc_str_is(name, "array") || is_tuple;
}

static lc_status build_list(builder *b, lc_pqr_node *node)
{
    if (!has_one_repeated_field(b, node->element))
        return ILLEGAL(b, node, "is a list without a single repeated field");
    TRY(add_children(b, node, 1, true));
    if (is_element(b, b->at, node->element->name)) {
        TRY(take_element(b, node->children));
        TRY(build_value(b, node->children));
    } else {
        b->at++;
        TRY(build_field(b, node->children));
    }
    return set_nested_type(b, node, LC_ARRAY);
}

/* A map may lack values, and is then a list of its keys. */
static lc_status build_map(builder *b, lc_pqr_node *node)
{
    if (!has_one_repeated_field(b, node->element) || b->at->num_children < 1 ||
        b->at->num_children > 2)
        return ILLEGAL(b, node, "is a map without a repeated key and value");
    TRY(add_children(b, node, (size_t)b->at++->num_children, true));
    for (size_t i = 0; i < node->child_count; i++)
        TRY(build_field(b, &node->children[i]));
    return set_nested_type(b, node, node->child_count == 2 ? LC_MAP : LC_ARRAY);
}

static lc_status build_value(builder *b, lc_pqr_node *node)
{
    if (is_leaf(node->element))
        return build_leaf(b, node);
    if (++b->depth >= LC_MAX_TYPE_DEPTH)
        return LC_FAIL(b->cx, LIMIT_EXCEEDED, "the schema nests more than %d levels deep",
                       LC_MAX_TYPE_DEPTH - 1);
    switch (node->logical.kind) {
    case LC_PQ_LOGICAL_LIST: TRY(build_list(b, node)); break;
    case LC_PQ_LOGICAL_MAP: TRY(build_map(b, node)); break;
    default: TRY(build_struct(b, node));
    }
    if (node->logical.kind == LC_PQ_LOGICAL_VARIANT)
        node->field.type = LC_TYPE(LC_VARIANT);
    b->depth--;
    return LC_OK;
}

lc_status lc_pqr_tree_build(lc_ctx *cx, lc_arena *arena, const lc_pq_footer *footer,
                            lc_pqr_node *root, size_t *columns)
{
    if (footer->schema.count == 0 || footer->schema.items->num_children < 0)
        return LC_FAIL(cx, PARQUET_TYPE_ILLEGAL, "the schema has no root");
    const lc_pq_schema_element *elements = footer->schema.items;
    builder b = {cx, arena, elements + 1, elements + footer->schema.count};
    *root = (lc_pqr_node){.field.name = "", .element = elements};
    TRY(build_struct(&b, root));
    if (b.at != b.end)
        return LC_FAIL(cx, PARQUET_TYPE_ILLEGAL, "the schema lists fields outside its root");
    *columns = b.columns;
    return LC_OK;
}

static void print_path(lc_bytes *out, const lc_pqr_node *node)
{
    if (node->parent && node->parent->parent) {
        print_path(out, node->parent);
        lc_bytes_add_char(out, '.');
    }
    lc_bytes_add_text(out, node->field.name);
}

lc_label lc_pqr_node_path(lc_ctx *cx, const lc_pqr_node *node)
{
    SCOPED(lc_bytes) path = lc_bytes_make(cx);
    print_path(&path, node);
    return lc_label_of(&path);
}

const lc_pqr_node *lc_pqr_node_child(const lc_pqr_node *node, const char *name)
{
    for (size_t i = 0; i < node->child_count; i++)
        if (strcmp(node->children[i].field.name, name) == 0)
            return &node->children[i];
    return NULL;
}
