/* format.c: settles a write's settings from its specification and the table's properties. */
#include "table/write/format.h"

#include "base/number.h"
#include "table/errors.h"
#include "table/row_ids.h"
#include "vector/reshape.h"

enum { TARGET_FILE_SIZE = 128 << 20 };

/* ---- Columns ---- */

static lc_status without_voids(lc_ctx *cx, lc_arena *arena, const lc_type *type,
                               const lc_type **out)
{
    *out = type;
    if (type->kind != LC_STRUCT || !lc_type_contains(type, LC_VOID))
        return LC_OK;
    lc_fields kept = {0};
    for (size_t i = 0; i < type->field_count; i++) {
        lc_field field = type->fields[i];
        TRY(without_voids(cx, arena, field.type, &field.type));
        if (field.type->kind != LC_VOID)
            TRY(LC_ARENA_PUSH(cx, arena, &kept, field));
    }
    return lc_nested_type(cx, arena, LC_STRUCT, kept.items, kept.count, out);
}

static lc_status choose_columns(lc_ctx *cx, lc_arena *arena, lc_file_format *format)
{
    const lc_type *physical = format->definition->physical;
    lc_fields stored = {0};
    size_t *columns;
    TRY(LC_NEW(cx, arena, physical->field_count + 2, &columns));
    for (size_t i = 0; i < physical->field_count; i++) {
        lc_field field = physical->fields[i];
        if (field.type->kind == LC_VOID || lc_partition_position(format->definition, i) >= 0)
            continue;
        columns[stored.count] = i;
        TRY(without_voids(cx, arena, field.type, &field.type));
        TRY(LC_ARENA_PUSH(cx, arena, &stored, field));
    }
    lc_row_id_columns hidden;
    format->has_row_ids =
        format->kind == LC_FILES_OF_OLD_ROWS && lc_tracks_rows(format->definition, &hidden);
    for (size_t i = 0; format->has_row_ids && i < LC_COUNT(hidden.fields); i++) {
        columns[stored.count] = physical->field_count + i;
        TRY(LC_ARENA_PUSH(cx, arena, &stored, hidden.fields[i]));
    }
    if (format->kind == LC_FILES_OF_CHANGES) {
        columns[stored.count] = physical->field_count;
        TRY(LC_ARENA_PUSH(cx, arena, &stored, (lc_field){"_change_type", LC_TYPE(LC_STRING)}));
    }
    format->columns = columns;
    return lc_nested_type(cx, arena, LC_STRUCT, stored.items, stored.count, &format->schema);
}

/* Leaving VOID out of a file must not lose where the arrays, maps and structs around it are NULL.
 */
static bool can_leave_out_voids(const lc_type *type)
{
    if (type->kind != LC_STRUCT)
        return !lc_is_nested(type) || !lc_type_contains(type, LC_VOID);
    bool stores_something = type->field_count == 0; /* which Parquet refuses in its own words */
    for (size_t i = 0; i < type->field_count; i++) {
        if (!can_leave_out_voids(type->fields[i].type))
            return false;
        stores_something |= type->fields[i].type->kind != LC_VOID;
    }
    return stores_something;
}

lc_status lc_file_format_check_rows(lc_ctx *cx, const lc_file_format *format)
{
    static const char hint[] = "VOID is the type of a column that has only NULLs. Give it a type.";
    const lc_type *schema = format->definition->schema;
    for (size_t i = 0; i < schema->field_count; i++)
        if (!can_leave_out_voids(schema->fields[i].type))
            return lc_hint(cx,
                           LC_FAIL(cx, DELTA_COMPLEX_TYPE_COLUMN_CONTAINS_NULL_TYPE,
                                   "Delta cannot store column \"%s\" of type %s",
                                   schema->fields[i].name,
                                   lc_type_name(cx, schema->fields[i].type).text),
                           hint);
    if (format->schema->field_count > 0 && format->columns[0] < schema->field_count)
        return LC_OK;
    return lc_hint(
        cx,
        LC_FAIL(cx, DELTA_NON_PARTITION_COLUMN_ABSENT,
                "Delta cannot store rows whose columns are all VOID or partition columns"),
        hint);
}

lc_status lc_file_format_project_column(lc_ctx *cx, const lc_vector *vector, const lc_type *stored,
                                        lc_vector **out)
{
    if (stored->kind != LC_STRUCT || !lc_type_contains(vector->type, LC_VOID)) {
        *out = lc_retain(vector);
        return LC_OK;
    }
    SCOPED_BLOCK lc_vector *flat = NULL;
    TRY(lc_vector_flatten(cx, vector, &flat));
    TRY(lc_vector_make(cx, stored, flat->length, out));
    lc_vector_share_validity(*out, flat);
    for (size_t i = 0, kept = 0; i < flat->child_count; i++) {
        if (flat->children[i]->type->kind == LC_VOID)
            continue;
        TRY(lc_file_format_project_column(cx, flat->children[i], stored->fields[kept].type,
                                          &(*out)->children[kept]));
        kept++;
    }
    return LC_OK;
}

lc_status lc_file_format_project(lc_ctx *cx, const lc_file_format *format, const lc_batch *batch,
                                 lc_batch *out)
{
    TRY(lc_batch_make(cx, format->schema->field_count, batch->rows, out));
    for (size_t i = 0; i < out->width; i++)
        TRY(lc_file_format_project_column(cx, batch->columns[format->columns[i]],
                                          format->schema->fields[i].type, &out->columns[i]));
    return LC_OK;
}

/* ---- Bloom filters ---- */

static const lc_field *stored_field(const lc_type *stored, const lc_field *physical)
{
    ptrdiff_t index = lc_type_find(stored, physical->name);
    return index < 0 ? NULL : &stored->fields[index];
}

/* The field of `stored` that a name stands for, or NULL. A dot leads into a struct, unless a field
 * has it in its name. `name` is changed meanwhile. */
static const lc_field *find_field(const lc_type *logical, const lc_type *physical,
                                  const lc_type *stored, char *name)
{
    ptrdiff_t index = lc_type_find(logical, name);
    if (index >= 0)
        return stored_field(stored, &physical->fields[index]);
    for (char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.')) {
        *dot = '\0';
        index = lc_type_find(logical, name);
        *dot = '.';
        const lc_field *outer = index < 0 ? NULL : stored_field(stored, &physical->fields[index]);
        if (outer && outer->type->kind == LC_STRUCT)
            return find_field(logical->fields[index].type, physical->fields[index].type,
                              outer->type, dot + 1);
    }
    return NULL;
}

static lc_status refuse_bloom_column(lc_ctx *cx, const lc_definition *definition, const char *name)
{
    if (definition->partition_count > 0 && lc_type_find(definition->partition_schema, name) >= 0)
        return LC_FAIL(cx, DELTA_UNSUPPORTED_PARTITION_COLUMN_IN_BLOOM_FILTER,
                       "partition column \"%s\" cannot have a bloom filter", name);
    return LC_FAIL(cx, DELTA_CANNOT_CREATE_BLOOM_FILTER_NON_EXISTING_COL,
                   "there is no column \"%s\" to keep a bloom filter for", name);
}

static lc_status split_names(lc_ctx *cx, lc_arena *arena, const char *list, lc_names *out)
{
    while (list && *list) {
        size_t size = strcspn(list, ",");
        const char *name;
        TRY(lc_arena_text(cx, arena, lc_str_trim((lc_str){list, size}), &name));
        if (*name)
            TRY(LC_ARENA_PUSH(cx, arena, out, name));
        list += size + (list[size] == ',');
    }
    return LC_OK;
}

/* Another engine may have dropped or renamed a column that the property names. */
static lc_status choose_bloom_fields(lc_ctx *cx, lc_arena *arena, const lc_files_spec *spec,
                                     bool is_strict, lc_file_format *format)
{
    const lc_definition *definition = spec->definition;
    lc_names names = spec->options.bloom_columns;
    if (names.count == 0)
        TRY(split_names(cx, arena,
                        lc_pairs_get(&definition->metadata.properties, "lochan.bloomFilterColumns"),
                        &names));
    LC_LIST(const lc_field *) fields = {0};
    for (size_t i = 0; i < names.count; i++) {
        const char *name;
        TRY(lc_arena_copy(cx, arena, names.items[i], &name));
        const lc_field *field =
            find_field(definition->schema, definition->physical, format->schema, (char *)name);
        if (field)
            TRY(LC_ARENA_PUSH(cx, arena, &fields, field));
        else if (is_strict || spec->options.bloom_columns.count > 0)
            return refuse_bloom_column(cx, definition, name);
        else
            lc_warn(cx, "lochan.bloomFilterColumns names \"%s\", which is no stored column", name);
    }
    format->parquet.bloom_fields = fields.items;
    format->parquet.bloom_field_count = fields.count;
    return LC_OK;
}

static lc_status find_tuned_fields(lc_ctx *cx, lc_arena *arena, const lc_files_spec *spec,
                                   lc_file_format *format)
{
    const lc_definition *definition = spec->definition;
    LC_LIST(lc_column_tuning) found = {0};
    for (size_t i = 0; i < spec->options.tuning.column_count; i++) {
        lc_column_tuning column = spec->options.tuning.columns[i];
        const char *name;
        TRY(lc_arena_copy(cx, arena, column.name, &name));
        TRY(lc_arena_copy(cx, arena, column.encoding, &column.encoding));
        if (name)
            column.field =
                find_field(definition->schema, definition->physical, format->schema, (char *)name);
        if (!name || column.field)
            TRY(LC_ARENA_PUSH(cx, arena, &found, column));
        else if (column.bloom > 0)
            return refuse_bloom_column(cx, definition, name);
        else if (lc_type_find(definition->schema, name) < 0) /* else it is in no file */
            return LC_FAIL(cx, INVALID_OPTION, "there is no column \"%s\" to set options for",
                           name);
    }
    format->parquet.tuning.columns = found.items;
    format->parquet.tuning.column_count = found.count;
    return LC_OK;
}

/* ---- Codec and size. A property that another engine set to what we cannot do is only advice. */

static lc_status choose_codec(lc_ctx *cx, const lc_files_spec *spec, bool is_strict,
                              lc_file_format *format)
{
    const char *name = spec->options.codec ? spec->options.codec
                                           : lc_pairs_get(&spec->definition->metadata.properties,
                                                          "delta.parquet.compression.codec");
    bool asks_for_brotli = spec->options.codec && lc_name_equal(name, "brotli");
    if (asks_for_brotli)
        format->parquet.codec = LC_CODEC_BROTLI;
    lc_status status =
        name && !asks_for_brotli ? lc_codec_parse(cx, name, &format->parquet.codec) : LC_OK;
    format->codec_is_asked = name && !status;
    if (!status || spec->options.codec || is_strict)
        return status;
    lc_warn(cx, "the table asks for compression \"%s\"; writing snappy instead", name);
    return LC_OK;
}

/* Digits and an optional unit, as in "104857600" and "100mb". */
static bool parse_size(lc_str text, uint64_t *out)
{
    static const char *const units[][2] = {
        {"", "b"}, {"k", "kb"}, {"m", "mb"}, {"g", "gb"}, {"t", "tb"}};
    size_t digits = 0;
    while (digits < text.size && lc_is_digit(text.data[digits]))
        digits++;
    lc_str unit = lc_str_trim((lc_str){text.data + digits, text.size - digits});
    int64_t number;
    if (!lc_parse_int64((lc_str){text.data, digits}, &number) || number == 0)
        return false;
    for (size_t i = 0; i < LC_COUNT(units); i++)
        if (lc_str_is_word(unit, units[i][0]) || lc_str_is_word(unit, units[i][1]))
            return !__builtin_mul_overflow(number, INT64_C(1) << (10 * i), out);
    return false;
}

static lc_status choose_size(lc_ctx *cx, const lc_files_spec *spec, bool is_strict, uint64_t *out)
{
    const char *text = lc_pairs_get(&spec->definition->metadata.properties, "delta.targetFileSize");
    *out = spec->options.target_file_size;
    if (*out || (text && parse_size(lc_str_trim(lc_str_of(text)), out)))
        return LC_OK;
    *out = TARGET_FILE_SIZE;
    if (text && is_strict)
        return LC_FAIL(cx, INVALID_OPTION,
                       "delta.targetFileSize is \"%s\", not a size such as 1048576 or 100mb", text);
    if (text)
        lc_warn(cx, "delta.targetFileSize is \"%s\", which is no size; using 128mb", text);
    return LC_OK;
}

static lc_status settle(lc_ctx *cx, lc_arena *arena, const lc_files_spec *spec, bool is_strict,
                        lc_file_format *out)
{
    *out = (lc_file_format){.definition = spec->definition,
                            .kind = spec->kind,
                            .parquet = {.level = spec->options.codec_level,
                                        .row_group_rows = spec->options.row_group_rows,
                                        .page_rows = spec->options.page_rows,
                                        .bare_variants = true,
                                        .tuning = spec->options.tuning}};
    TRY(choose_columns(cx, arena, out));
    TRY(choose_codec(cx, spec, is_strict, out));
    TRY(choose_size(cx, spec, is_strict, &out->target_size));
    TRY(find_tuned_fields(cx, arena, spec, out));
    return choose_bloom_fields(cx, arena, spec, is_strict, out);
}

lc_status lc_file_format_make(lc_ctx *cx, lc_arena *arena, const lc_files_spec *spec,
                              lc_file_format *out)
{
    return settle(cx, arena, spec, false, out);
}

lc_status lc_files_spec_check(lc_ctx *cx, const lc_files_spec *spec)
{
    SCOPED(lc_arena) arena = {0};
    lc_file_format format;
    return settle(cx, &arena, spec, true, &format);
}
