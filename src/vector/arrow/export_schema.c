/* export_schema.c: types as Arrow schemas. Each node owns its strings, so a child can be moved. */
#include "base/json.h"
#include "vector/arrow/column.h"

typedef struct {
    lc_arena arena;
    struct ArrowSchema *children;
    size_t child_count;
} node;

static void destroy_node(void *block)
{
    node *self = block;
    for (size_t i = 0; i < self->child_count; i++)
        if (self->children[i].release)
            self->children[i].release(&self->children[i]);
    lc_arena_release(&self->arena);
}

static void release_schema(struct ArrowSchema *schema)
{
    lc_drop(schema->private_data);
    schema->release = NULL;
}

static void add_sized(lc_bytes *out, lc_str text)
{
    lc_bytes_add(out, &(uint32_t){(uint32_t)text.size}, 4);
    lc_bytes_add_str(out, text);
}

/* Another writer may have left the mark of an extension type that needs a fixed size. No type of
 * ours has one, so consumers would refuse the whole schema. */
static bool is_false_mark(lc_str key, lc_str value)
{
    return lc_str_is(key, LC_ARROW_EXTENSION_KEY) &&
           (lc_str_is(value, "arrow.uuid") || lc_str_is(value, "arrow.fixed_shape_tensor") ||
            lc_str_is(value, "arrow.variable_shape_tensor"));
}

/* A value that is not a string goes as its JSON. */
static lc_status export_metadata(lc_ctx *cx, lc_arena *arena, const lc_field *field,
                                 const char **out)
{
    SCOPED(lc_bytes) bytes = lc_bytes_make(cx);
    SCOPED(lc_json) json = lc_json_make(cx, lc_str_of(field->metadata ? field->metadata : "{}"));
    uint32_t count = 0;
    lc_str key, value;
    lc_bytes_add(&bytes, &count, sizeof count);
    for (lc_json_enter_object(&json); lc_json_next_key(&json, &key);) {
        (lc_json_peek(&json) == LC_JSON_STRING ? lc_json_string : lc_json_raw)(&json, &value);
        if (is_false_mark(key, value))
            continue;
        add_sized(&bytes, key);
        add_sized(&bytes, value);
        count++;
    }
    if (!lc_json_finish(&json))
        return LC_JSON_FAIL(cx, &json, INTERNAL_ERROR, "the metadata of \"%s\" is not JSON",
                            field->name);
    if (field->type->kind == LC_VARIANT) {
        add_sized(&bytes, LC_STR(LC_ARROW_EXTENSION_KEY));
        add_sized(&bytes, LC_STR(LC_ARROW_VARIANT));
        count++;
    }
    TRY(lc_bytes_check(cx, &bytes));
    lc_store32(bytes.data, count);
    return count ? lc_bytes_keep(cx, &bytes, arena, out) : LC_OK;
}

static lc_status export_field(lc_ctx *cx, const lc_field *field, struct ArrowSchema *out)
{
    static const char *const formats[LC_KIND_COUNT] = {
        "n",       "b",    "c",   "s",   "i", "l", "f",  "g",  "d",  "tdD",
        "tsu:UTC", "tsu:", "tiM", "tDu", "u", "z", "+l", "+m", "+s", "+s"};
    const lc_type *type = field->type;
    SCOPED_BLOCK node *self = NULL;
    TRY(LC_ALLOC_OBJECT(cx, destroy_node, &self));
    struct ArrowSchema schema = {.format = formats[type->kind],
                                 .flags = field->required ? 0 : ARROW_FLAG_NULLABLE};
    if (type->kind == LC_DECIMAL)
        TRY(lc_arena_printf(cx, &self->arena, &schema.format, "d:%d,%d", type->precision,
                            type->scale));
    TRY(lc_arena_copy(cx, &self->arena, field->name, &schema.name));
    if (field->metadata || type->kind == LC_VARIANT)
        TRY(export_metadata(cx, &self->arena, field, &schema.metadata));

    lc_field pair[2];
    const lc_type entry = {.kind = LC_STRUCT, .field_count = 2, .fields = pair};
    const lc_field entries = {"entries", &entry, .required = true}, *fields = type->fields;
    size_t count = type->field_count;
    if (type->kind == LC_MAP) {
        memcpy(pair, type->fields, sizeof pair);
        pair[0].required = true;
        fields = &entries;
        count = 1;
    }
    TRY(LC_NEW(cx, &self->arena, count, &self->children));
    TRY(LC_NEW(cx, &self->arena, count, &schema.children));
    self->child_count = count;
    for (size_t i = 0; i < count; i++) {
        schema.children[i] = &self->children[i];
        TRY(export_field(cx, &fields[i], &self->children[i]));
    }
    schema.n_children = (int64_t)count;
    schema.release = release_schema;
    schema.private_data = LC_MOVE(&self);
    *out = schema;
    return LC_OK;
}

lc_status lc_arrow_export_schema(lc_ctx *cx, const lc_type *schema, struct ArrowSchema *out)
{
    return export_field(cx, &(lc_field){"", schema, .required = true}, out);
}
