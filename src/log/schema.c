/* schema.c: Delta's JSON form of a schema. */
#include "log/schema.h"

#include "base/json.h"
#include "base/number.h"
#include "expr/bind.h"
#include "log/errors.h"

static const char *const simple_names[LC_KIND_COUNT] = {
    [LC_VOID] = "void",           [LC_BOOLEAN] = "boolean", [LC_BYTE] = "byte",
    [LC_SHORT] = "short",         [LC_INT] = "integer",     [LC_LONG] = "long",
    [LC_FLOAT] = "float",         [LC_DOUBLE] = "double",   [LC_DATE] = "date",
    [LC_TIMESTAMP] = "timestamp", [LC_STRING] = "string",   [LC_TIMESTAMP_NTZ] = "timestamp_ntz",
    [LC_BINARY] = "binary",       [LC_VARIANT] = "variant",
};

static const lc_type *decimal_named(lc_str name)
{
    const char *comma = memchr(name.data, ',', name.size);
    if (!lc_str_starts_with(name, "decimal(") || !lc_str_ends_with(name, ")") || !comma)
        return NULL;
    const char *first = name.data + strlen("decimal("), *end = name.data + name.size - 1;
    int64_t precision, scale;
    if (!lc_parse_int64(lc_str_trim((lc_str){first, (size_t)(comma - first)}), &precision) ||
        !lc_parse_int64(lc_str_trim((lc_str){comma + 1, (size_t)(end - comma - 1)}), &scale) ||
        precision < 1 || precision > LC_DECIMAL_MAX_DIGITS || scale < 0 || scale > precision)
        return NULL;
    return lc_decimal_type((int)precision, (int)scale);
}

const lc_type *lc_schema_type_named(lc_str name)
{
    for (size_t kind = 0; kind < LC_KIND_COUNT; kind++)
        if (simple_names[kind] && lc_str_is(name, simple_names[kind]))
            return LC_TYPE(kind);
    if (lc_str_starts_with(name, "varchar(") || lc_str_starts_with(name, "char("))
        return LC_TYPE(LC_STRING);
    if (lc_str_is(name, "decimal"))
        return lc_decimal_type(10, 0);
    return name.size ? decimal_named(name) : NULL;
}

/* Once the JSON reader has failed, the functions that take this return LC_OK and no type. */
typedef struct {
    lc_json *json;
    lc_arena *arena;
    int depth;
} schema_reader;

LC_MUST_USE static lc_status read_type(lc_ctx *cx, schema_reader *reader, const lc_type **out);

LC_MUST_USE static lc_status read_field(lc_ctx *cx, schema_reader *reader, lc_field *field)
{
    lc_json *json = reader->json;
    lc_str key, text;
    bool nullable = true;
    for (lc_json_enter_object(json); lc_json_next_key(json, &key);) {
        if (lc_json_null(json))
            continue;
        if (lc_str_is(key, "name") && lc_json_string(json, &text)) {
            TRY(lc_arena_text(cx, reader->arena, text, &field->name));
        } else if (lc_str_is(key, "type")) {
            TRY(read_type(cx, reader, &field->type));
        } else if (lc_str_is(key, "nullable")) {
            lc_json_boolean(json, &nullable);
        } else if (lc_str_is(key, "metadata") && lc_json_peek(json) == LC_JSON_OBJECT) {
            if (lc_json_raw(json, &text) && !lc_str_is(text, "{}"))
                TRY(lc_arena_text(cx, reader->arena, text, &field->metadata));
        } else {
            lc_json_skip(json);
        }
    }
    field->required = !nullable;
    if (!field->name || !field->type)
        lc_json_reject(json, "a field lacks its name or type");
    return LC_OK;
}

/* The members of a nested type, which may come in any order. */
typedef struct {
    lc_str kind;
    lc_fields fields;
    const lc_type *key, *value; /* an array's element is its value */
    bool value_nullable;
} type_parts;

LC_MUST_USE static lc_status read_part(lc_ctx *cx, schema_reader *reader, lc_str key,
                                       type_parts *parts)
{
    lc_json *json = reader->json;
    if (lc_str_is(key, "type")) {
        lc_json_string(json, &parts->kind);
    } else if (lc_str_is(key, "fields")) {
        for (lc_json_enter_array(json); lc_json_next_element(json);) {
            lc_field field = {0};
            TRY(read_field(cx, reader, &field));
            TRY(LC_ARENA_PUSH(cx, reader->arena, &parts->fields, field));
        }
    } else if (lc_str_is(key, "keyType")) {
        TRY(read_type(cx, reader, &parts->key));
    } else if (lc_str_is(key, "elementType") || lc_str_is(key, "valueType") ||
               lc_str_is(key, "sqlType")) {
        TRY(read_type(cx, reader, &parts->value));
    } else if (lc_str_is(key, "containsNull") || lc_str_is(key, "valueContainsNull")) {
        lc_json_boolean(json, &parts->value_nullable);
    } else {
        lc_json_skip(json);
    }
    return LC_OK;
}

LC_MUST_USE static lc_status assemble(lc_ctx *cx, schema_reader *reader, const type_parts *parts,
                                      const lc_type **out)
{
    lc_field children[] = {
        {.name = "key", .type = parts->key, .required = true},
        {.name = "value", .type = parts->value, .required = !parts->value_nullable}};
    if (lc_str_is(parts->kind, "struct"))
        return lc_nested_type(cx, reader->arena, LC_STRUCT, parts->fields.items,
                              parts->fields.count, out);
    if (lc_str_is(parts->kind, "map") && parts->key && parts->value)
        return lc_nested_type(cx, reader->arena, LC_MAP, children, 2, out);
    if (lc_str_is(parts->kind, "array") && parts->value) {
        children[1].name = "element";
        return lc_nested_type(cx, reader->arena, LC_ARRAY, &children[1], 1, out);
    }
    if (lc_str_is(parts->kind, "udt") && parts->value)
        *out = parts->value;
    else
        lc_json_reject(reader->json, "a nested type is unknown or incomplete");
    return LC_OK;
}

static lc_status read_type(lc_ctx *cx, schema_reader *reader, const lc_type **out)
{
    lc_json *json = reader->json;
    lc_str text;
    *out = NULL;
    if (lc_json_peek(json) == LC_JSON_STRING && lc_json_string(json, &text)) {
        *out = lc_schema_type_named(text);
        return *out ? LC_OK
                    : LC_FAIL(cx, DELTA_UNSUPPORTED_DATA_TYPES,
                              "the schema has the type \"%.*s\", which is not supported",
                              LC_SHOW(text));
    }
    if (++reader->depth > LC_MAX_TYPE_DEPTH)
        return LC_FAIL(cx, LIMIT_EXCEEDED, "the schema nests more than %d levels deep",
                       LC_MAX_TYPE_DEPTH - 1);
    type_parts parts = {.value_nullable = true};
    for (lc_json_enter_object(json); lc_json_next_key(json, &text);)
        TRY(read_part(cx, reader, text, &parts));
    reader->depth--;
    return json->problem ? LC_OK : assemble(cx, reader, &parts, out);
}

lc_status lc_schema_from_json(lc_ctx *cx, lc_arena *arena, lc_str text, const lc_type **out)
{
    SCOPED(lc_json) json = lc_json_make(cx, text);
    json.nonfinite = true;
    TRY(read_type(cx, &(schema_reader){.json = &json, .arena = arena}, out));
    if (*out && (*out)->kind != LC_STRUCT)
        lc_json_reject(&json, "it is not a struct");
    if (!lc_json_finish(&json))
        return LC_JSON_FAIL(cx, &json, DELTA_MALFORMED_LOG_FILE,
                            "the schema is damaged at byte %zu: %s", json.problem_offset,
                            json.problem);
    return LC_OK;
}

LC_MUST_USE static lc_status write_struct(lc_ctx *cx, const lc_type *type, lc_bytes *out)
{
    lc_bytes_add_text(out, "{\"type\":\"struct\",\"fields\":[");
    for (const lc_field *field = type->fields; field != type->fields + type->field_count; field++) {
        lc_json_add_comma(out);
        lc_bytes_add_text(out, "{\"name\":");
        lc_json_add_text(out, field->name);
        lc_json_add_key(out, "type");
        TRY(lc_schema_add_type(cx, field, field->type, out));
        lc_json_add_key(out, "nullable");
        lc_json_add_boolean(out, !field->required);
        lc_json_add_key(out, "metadata");
        lc_bytes_add_text(out, field->metadata ? field->metadata : "{}");
        lc_bytes_add_char(out, '}');
    }
    lc_bytes_add_text(out, "]}");
    return LC_OK;
}

LC_MUST_USE static lc_status write_list(lc_ctx *cx, const lc_field *owner, const lc_type *type,
                                        lc_bytes *out)
{
    bool is_map = type->kind == LC_MAP;
    lc_bytes_add_text(out, is_map ? "{\"type\":\"map\",\"keyType\":"
                                  : "{\"type\":\"array\",\"elementType\":");
    TRY(lc_schema_add_type(cx, owner, type->fields[0].type, out));
    if (is_map) {
        lc_json_add_key(out, "valueType");
        TRY(lc_schema_add_type(cx, owner, type->fields[1].type, out));
    }
    lc_json_add_key(out, is_map ? "valueContainsNull" : "containsNull");
    lc_json_add_boolean(out, !type->fields[is_map].required);
    lc_bytes_add_char(out, '}');
    return LC_OK;
}

lc_status lc_schema_add_type(lc_ctx *cx, const lc_field *owner, const lc_type *type, lc_bytes *out)
{
    if (type->kind == LC_STRUCT)
        return write_struct(cx, type, out);
    if (type->kind == LC_ARRAY || type->kind == LC_MAP)
        return write_list(cx, owner, type, out);
    if (type->kind == LC_DECIMAL)
        lc_bytes_printf(out, "\"decimal(%d,%d)\"", type->precision, type->scale);
    else if (simple_names[type->kind])
        lc_json_add_text(out, simple_names[type->kind]);
    else
        return LC_FAIL(cx, DELTA_UNSUPPORTED_DATA_TYPES,
                       "column \"%s\" is of type %s, which a Delta table cannot hold", owner->name,
                       lc_type_name(cx, type).text);
    return LC_OK;
}

lc_status lc_schema_to_json(lc_ctx *cx, lc_arena *arena, const lc_type *schema, const char **out)
{
    SCOPED(lc_bytes) text = lc_bytes_make(cx);
    TRY(write_struct(cx, schema, &text));
    return lc_bytes_keep(cx, &text, arena, out);
}

static lc_json metadata_reader(lc_ctx *cx, const lc_field *field)
{
    lc_json json = lc_json_make(cx, lc_str_of(field->metadata ? field->metadata : "{}"));
    json.nonfinite = true;
    return json;
}

LC_MUST_USE static lc_status finish_metadata(lc_ctx *cx, lc_json *json, const lc_field *field)
{
    if (lc_json_finish(json))
        return LC_OK;
    return LC_JSON_FAIL(cx, json, INVALID_ARGUMENT,
                        "the metadata of column \"%s\" is not a JSON object: %s", field->name,
                        json->problem);
}

lc_status lc_field_get(lc_ctx *cx, lc_arena *arena, const lc_field *field, const char *key,
                       const char **out)
{
    SCOPED(lc_json) json = metadata_reader(cx, field);
    lc_str name, text;
    *out = NULL;
    for (lc_json_enter_object(&json); lc_json_next_key(&json, &name);) {
        if (lc_json_null(&json))
            continue;
        if (!lc_str_is(name, key))
            lc_json_skip(&json);
        else if (lc_json_peek(&json) == LC_JSON_STRING ? lc_json_string(&json, &text)
                                                       : lc_json_raw(&json, &text))
            TRY(lc_arena_text(cx, arena, text, out));
    }
    return finish_metadata(cx, &json, field);
}

lc_status lc_field_set(lc_ctx *cx, lc_arena *arena, lc_field *field, const char *key,
                       const char *value)
{
    SCOPED(lc_json) json = metadata_reader(cx, field);
    SCOPED(lc_bytes) text = lc_bytes_make(cx);
    lc_str name, entry;
    lc_bytes_add_char(&text, '{');
    for (lc_json_enter_object(&json); lc_json_next_key(&json, &name);) {
        if (!lc_json_raw(&json, &entry) || lc_str_is(name, key))
            continue;
        lc_json_add_comma(&text);
        lc_json_add_string(&text, name);
        lc_bytes_add_char(&text, ':');
        lc_bytes_add_str(&text, entry);
    }
    TRY(finish_metadata(cx, &json, field));
    if (value) {
        lc_json_add_key(&text, key);
        lc_bytes_add_text(&text, value);
    }
    lc_bytes_add_char(&text, '}');
    field->metadata = NULL;
    return text.size == 2 ? lc_bytes_check(cx, &text)
                          : lc_bytes_keep(cx, &text, arena, &field->metadata);
}

lc_status lc_field_set_text(lc_ctx *cx, lc_arena *arena, lc_field *field, const char *key,
                            const char *text)
{
    SCOPED(lc_bytes) json = lc_bytes_make(cx);
    lc_str value;
    lc_json_add_text(&json, text);
    TRY(lc_bytes_view(cx, &json, &value));
    return lc_field_set(cx, arena, field, key, text ? value.data : NULL);
}

lc_status lc_schema_has_key(lc_ctx *cx, const lc_type *schema, const char *key, bool *out)
{
    SCOPED(lc_arena) arena = {0};
    *out = false;
    for (size_t i = 0; i < schema->field_count && !*out; i++) {
        const char *value = NULL;
        if (schema->fields[i].metadata)
            TRY(lc_field_get(cx, &arena, &schema->fields[i], key, &value));
        if (value)
            *out = true;
        else
            TRY(lc_schema_has_key(cx, schema->fields[i].type, key, out));
    }
    return LC_OK;
}

const lc_field *lc_field_at(const lc_type *schema, lc_field_path path)
{
    const lc_field *field = &schema->fields[path.steps[0]];
    for (size_t i = 1; i < path.depth; i++)
        field = &field->type->fields[path.steps[i]];
    return field;
}

lc_status lc_schema_strip(lc_ctx *cx, lc_arena *arena, const char *const *keys,
                          const lc_type **schema)
{
    const lc_type *type = *schema;
    if (!type->field_count || type->kind == LC_VARIANT)
        return LC_OK;
    lc_field *fields;
    TRY(LC_NEW(cx, arena, type->field_count, &fields));
    for (size_t i = 0; i < type->field_count; i++) {
        fields[i] = type->fields[i];
        for (const char *const *key = keys; *key && fields[i].metadata; key++)
            if (strstr(fields[i].metadata, *key))
                TRY(lc_field_set(cx, arena, &fields[i], *key, NULL));
        TRY(lc_schema_strip(cx, arena, keys, &fields[i].type));
    }
    return lc_nested_type(cx, arena, type->kind, fields, type->field_count, schema);
}

lc_status lc_schema_resolve(lc_ctx *cx, lc_arena *arena, const lc_type *schema,
                            const lc_names *names, lc_field_path *out)
{
    size_t *steps;
    TRY(LC_NEW(cx, arena, names->count, &steps));
    for (size_t level = 0; level < names->count; level++) {
        ptrdiff_t at = schema->kind == LC_VARIANT ? -1 : lc_type_find(schema, names->items[level]);
        if (at < 0) {
            lc_suggestion nearest = {names->items[level]};
            for (size_t i = 0; schema->kind != LC_VARIANT && i < schema->field_count; i++)
                lc_suggest(&nearest, schema->fields[i].name);
            return lc_failed(lc_unresolved_column(cx, names, nearest.best));
        }
        steps[level] = (size_t)at;
        schema = schema->fields[at].type;
    }
    *out = (lc_field_path){steps, names->count};
    return LC_OK;
}

void lc_field_path_print(lc_bytes *out, const lc_type *schema, lc_field_path path)
{
    for (size_t level = 0; level < path.depth; level++) {
        const lc_field *field = &schema->fields[path.steps[level]];
        lc_bytes_add_text(out, level ? "." : "");
        lc_name_print(out, field->name);
        schema = field->type;
    }
}
