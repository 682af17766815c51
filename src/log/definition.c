/* definition.c: from a protocol and metadata to a table that can be read. */
#include "log/definition.h"

#include "base/json.h"
#include "log/errors.h"
#include "log/features.h"
#include "log/mapping.h"
#include "log/properties.h"
#include "log/schema.h"
#include "log/stats_columns.h"

LC_MUST_USE static lc_status copy_names(lc_ctx *cx, lc_arena *arena, lc_names *names)
{
    lc_names copy = {0};
    for (size_t i = 0; i < names->count; i++) {
        const char *name;
        TRY(lc_arena_copy(cx, arena, names->items[i], &name));
        TRY(LC_ARENA_PUSH(cx, arena, &copy, name));
    }
    *names = copy;
    return LC_OK;
}

LC_MUST_USE static lc_status own_members(lc_ctx *cx, lc_definition *definition)
{
    lc_arena *arena = &definition->arena;
    lc_metadata *metadata = &definition->metadata;
    const char **texts[] = {&metadata->id, &metadata->name, &metadata->description,
                            &metadata->provider, &metadata->schema_json};
    for (size_t i = 0; i < LC_COUNT(texts); i++)
        TRY(lc_arena_copy(cx, arena, *texts[i], texts[i]));
    TRY(lc_arena_copy_pairs(cx, arena, &metadata->format_options));
    TRY(lc_arena_copy_pairs(cx, arena, &metadata->properties));
    TRY(copy_names(cx, arena, &metadata->partition_columns));
    TRY(copy_names(cx, arena, &definition->protocol.reader_features));
    return copy_names(cx, arena, &definition->protocol.writer_features);
}

/* The digits before the point that a decimal needs to stand for the type. */
static int whole_digits(const lc_type *type)
{
    if (type->kind == LC_DECIMAL)
        return type->precision - type->scale;
    return type->kind == LC_LONG ? 20 : 10;
}

bool lc_type_widens(const lc_type *from, const lc_type *to)
{
    if (to->kind == LC_DECIMAL && (from->kind == LC_DECIMAL || lc_is_integer(from)))
        return whole_digits(to) >= whole_digits(from) && to->scale >= from->scale;
    if (from->kind == to->kind || from->kind == LC_VOID)
        return true;
    if (lc_is_integer(from))
        return lc_is_integer(to) ? to->kind > from->kind
                                 : to->kind == LC_DOUBLE && from->kind != LC_LONG;
    return (from->kind == LC_FLOAT && to->kind == LC_DOUBLE) ||
           (from->kind == LC_DATE && to->kind == LC_TIMESTAMP_NTZ);
}

LC_MUST_USE static lc_status check_change_list(lc_ctx *cx, const lc_field *field, const char *list)
{
    SCOPED(lc_json) json = lc_json_make(cx, lc_str_of(list));
    for (lc_json_enter_array(&json); lc_json_next_element(&json);) {
        lc_str key, from = LC_STR(""), to = LC_STR("");
        for (lc_json_enter_object(&json); lc_json_next_key(&json, &key);) {
            if (lc_str_is(key, "fromType") || lc_str_is(key, "toType"))
                lc_json_string(&json, key.data[0] == 'f' ? &from : &to);
            else
                lc_json_skip(&json);
        }
        const lc_type *before = lc_schema_type_named(from), *after = lc_schema_type_named(to);
        if (!json.problem && (!before || !after || !lc_type_widens(before, after)))
            return LC_FAIL(cx, DELTA_UNSUPPORTED_TYPE_CHANGE_IN_SCHEMA,
                           "column \"%s\" was changed from %.*s to %.*s, which typeWidening does "
                           "not allow",
                           field->name, LC_SHOW(from), LC_SHOW(to));
    }
    if (!lc_json_finish(&json))
        return LC_JSON_FAIL(cx, &json, DELTA_MALFORMED_LOG_FILE,
                            "the delta.typeChanges of column \"%s\" are damaged: %s", field->name,
                            json.problem);
    return LC_OK;
}

LC_MUST_USE static lc_status check_type_changes(lc_ctx *cx, lc_arena *arena, const lc_type *type)
{
    for (size_t i = 0; i < type->field_count; i++) {
        const char *list;
        TRY(lc_field_get(cx, arena, &type->fields[i], "delta.typeChanges", &list));
        if (list)
            TRY(check_change_list(cx, &type->fields[i], list));
        TRY(check_type_changes(cx, arena, type->fields[i].type));
    }
    return LC_OK;
}

LC_MUST_USE static lc_status find_partitions(lc_ctx *cx, lc_definition *definition)
{
    const lc_names *names = &definition->metadata.partition_columns;
    size_t *columns;
    lc_field *fields;
    TRY(LC_NEW(cx, &definition->arena, names->count, &columns));
    TRY(LC_NEW(cx, &definition->arena, names->count, &fields));
    for (size_t i = 0; i < names->count; i++) {
        ptrdiff_t at = lc_type_find(definition->schema, names->items[i]);
        if (at < 0 || lc_is_nested(definition->schema->fields[at].type))
            return LC_FAIL(cx, DELTA_MALFORMED_LOG_FILE, "the partition column \"%s\" is %s",
                           names->items[i], at < 0 ? "not in the schema" : "of a nested type");
        columns[i] = (size_t)at;
        fields[i] = definition->schema->fields[at];
    }
    definition->partition_columns = columns;
    definition->partition_count = names->count;
    return lc_nested_type(cx, &definition->arena, LC_STRUCT, fields, names->count,
                          &definition->partition_schema);
}

static void destroy_definition(void *block)
{
    lc_arena_release(&((lc_definition *)block)->arena);
}

lc_status lc_definition_make(lc_ctx *cx, const lc_protocol *protocol, const lc_metadata *metadata,
                             lc_definition **out)
{
    TRY(lc_protocol_check_read(cx, protocol));
    if (!metadata->schema_json)
        return LC_FAIL(cx, DELTA_MALFORMED_LOG_FILE, "the table's metadata has no schema");
    if (!lc_str_is_word(lc_str_of(metadata->provider), "parquet"))
        return LC_FAIL(cx, UNSUPPORTED_FEATURE, "the table's data files are %s, not Parquet",
                       metadata->provider);
    SCOPED_BLOCK lc_definition *definition = NULL;
    TRY(LC_ALLOC_OBJECT(cx, destroy_definition, &definition));
    lc_arena *arena = &definition->arena;
    definition->protocol = *protocol;
    definition->metadata = *metadata;
    TRY(own_members(cx, definition));
    TRY(lc_schema_from_json(cx, arena, lc_str_of(metadata->schema_json), &definition->schema));
    if (lc_protocol_has(protocol, "typeWidening"))
        TRY(check_type_changes(cx, arena, definition->schema));
    if (protocol->reader_version == 2 || lc_protocol_has(protocol, "columnMapping"))
        TRY(lc_mapping_mode(cx, metadata, &definition->mapping));
    TRY(lc_mapping_physical(cx, arena, definition->schema, definition->mapping,
                            &definition->physical));
    TRY(find_partitions(cx, definition));
    TRY(lc_stats_columns_choose(cx, arena, definition, false, &definition->stats_columns));
    *out = LC_MOVE(&definition);
    return LC_OK;
}

ptrdiff_t lc_partition_position(const lc_definition *definition, size_t column)
{
    for (size_t i = 0; i < definition->partition_count; i++)
        if (definition->partition_columns[i] == column)
            return (ptrdiff_t)i;
    return -1;
}

static bool same_names(const lc_names *a, const lc_names *b)
{
    for (size_t i = 0; i < a->count && a->count == b->count; i++)
        if (strcmp(a->items[i], b->items[i]) != 0)
            return false;
    return a->count == b->count;
}

static bool same_text(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static bool same_type(const lc_type *a, const lc_type *b)
{
    if (a->kind != b->kind || a->precision != b->precision || a->scale != b->scale ||
        a->field_count != b->field_count)
        return false;
    for (size_t i = 0; i < a->field_count; i++) {
        const lc_field *x = &a->fields[i], *y = &b->fields[i];
        if (!same_text(x->name, y->name) || x->required != y->required ||
            !same_text(x->metadata, y->metadata) || !same_type(x->type, y->type))
            return false;
    }
    return true;
}

bool lc_same_protocol(const lc_protocol *a, const lc_protocol *b)
{
    return a->reader_version == b->reader_version && a->writer_version == b->writer_version &&
           same_names(&a->reader_features, &b->reader_features) &&
           same_names(&a->writer_features, &b->writer_features);
}

bool lc_same_columns(const lc_definition *a, const lc_definition *b)
{
    return same_type(a->schema, b->schema) && same_type(a->partition_schema, b->partition_schema);
}

bool lc_same_column_names(const lc_names *a, const lc_names *b)
{
    bool is_same = a->count == b->count;
    for (size_t i = 0; is_same && i < a->count; i++)
        is_same = lc_name_equal(a->items[i], b->items[i]);
    return is_same;
}

bool lc_same_partitioning(const lc_definition *a, const lc_definition *b)
{
    bool is_same = a->partition_count == b->partition_count;
    for (size_t i = 0; is_same && i < a->partition_count; i++)
        is_same = lc_name_equal(a->physical->fields[a->partition_columns[i]].name,
                                b->physical->fields[b->partition_columns[i]].name);
    return is_same;
}

bool lc_same_properties(const lc_metadata *a, const lc_metadata *b)
{
    for (size_t i = 0; i < a->properties.count; i++)
        if (!lc_properties_hold(&b->properties, a->properties.items[i]))
            return false;
    return a->properties.count == b->properties.count;
}

bool lc_same_metadata(const lc_definition *a, const lc_definition *b)
{
    const lc_metadata *x = &a->metadata, *y = &b->metadata;
    return same_text(x->id, y->id) && same_text(x->name, y->name) &&
           same_text(x->description, y->description) && lc_same_properties(x, y) &&
           lc_same_columns(a, b);
}
