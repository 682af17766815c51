/* record.c: options, schemas and simple values of records in JSON and CSV. */
#include "expr/functions/record.h"

#include "expr/cell.h"
#include "expr/convert.h"
#include "expr/functions/errors.h"
#include "expr/functions/families.h"
#include "sql/parser.h"
#include "vector/variant_check.h"

/* ---- Options ---- */

static lc_status read_pairs(lc_ctx *cx, lc_binding *call, size_t index, const char *known,
                            lc_pairs *out)
{
    const lc_vector *map;
    const lc_type *type = call->args[index]->type;
    TRY(lc_binding_constant(cx, call, index, &map));
    if (type->kind != LC_MAP || type->fields[0].type->kind != LC_STRING ||
        type->fields[1].type->kind != LC_STRING || lc_vector_is_null(map, 0) ||
        lc_vector_null_count(map->children[1]))
        return LC_FAIL(cx, INVALID_OPTIONS_NON_STRING_TYPE,
                       "the options of %s must be a map of strings", call->name);
    lc_elements entries = lc_elements_of(map, 0);
    for (size_t at = entries.first; at < entries.first + entries.count; at++) {
        lc_pair pair;
        TRY(lc_arena_text(cx, call->arena, lc_vector_text(entries.children[0], at), &pair.key));
        TRY(lc_arena_text(cx, call->arena, lc_vector_text(entries.children[1], at), &pair.value));
        if (!lc_is_among_words(lc_str_of(pair.key), known))
            return lc_hint(cx,
                           LC_FAIL(cx, UNSUPPORTED_FEATURE,
                                   "the option '%s' of %s is not supported", pair.key, call->name),
                           "It takes these, in any letter case: %s.", known);
        TRY(LC_ARENA_PUSH(cx, call->arena, out, pair));
    }
    return LC_OK;
}

static lc_status bind_times(lc_ctx *cx, lc_arena *arena, bool for_reading, lc_record_options *out)
{
    static const char *const names[] = {"dateFormat", "timestampFormat", "timestampNTZFormat"};
    static const char *const usual[] = {NULL, "yyyy-MM-dd'T'HH:mm:ss.SSSXXX",
                                        "yyyy-MM-dd'T'HH:mm:ss.SSS"};
    for (size_t i = 0; i < LC_COUNT(names); i++) {
        const char *text = lc_pairs_get(&out->given, names[i]);
        SCOPED_BLOCK lc_time_pattern *pattern = NULL;
        text = text || for_reading ? text : usual[i];
        if (!text)
            continue;
        TRY(lc_time_pattern_compile(cx, lc_str_of(text), for_reading, &pattern));
        TRY(lc_arena_hold(cx, arena, pattern));
        out->patterns[i] = pattern;
    }
    const char *name = lc_pairs_get(&out->given, "timeZone");
    SCOPED_BLOCK lc_zone *zone = NULL;
    if (!name)
        return LC_OK;
    TRY(lc_zone_open(cx, lc_str_of(name), &zone));
    out->zone = zone;
    return zone ? lc_arena_hold(cx, arena, zone) : LC_OK;
}

static lc_status bind_mode(lc_ctx *cx, const lc_binding *call, lc_record_options *out)
{
    const char *mode = lc_pairs_get(&out->given, "mode");
    if (mode && !lc_is_among_words(lc_str_of(mode), "permissive failfast"))
        return LC_FAIL(cx, PARSE_MODE_UNSUPPORTED,
                       "the mode of %s is PERMISSIVE or FAILFAST, not '%s'", call->name, mode);
    out->fails_fast = mode && lc_str_is_word(lc_str_of(mode), "failfast");
    const char *name = lc_pairs_get(&out->given, "columnNameOfCorruptRecord");
    for (size_t i = 0; call->type->kind == LC_STRUCT && i < call->type->field_count; i++) {
        const lc_field *field = &call->type->fields[i];
        if (strcmp(field->name, name ? name : "_corrupt_record") != 0)
            continue;
        if (field->type->kind != LC_STRING)
            return LC_FAIL(cx, INVALID_SCHEMA,
                           "the field `%s` for corrupt records must be a STRING", field->name);
        out->corrupt_field = (ptrdiff_t)i;
    }
    return LC_OK;
}

lc_status lc_record_options_bind(lc_ctx *cx, lc_binding *call, size_t index, const char *known,
                                 bool for_reading, lc_record_options *out)
{
    *out = (lc_record_options){call->settings->zone, .corrupt_field = -1};
    if (index < call->count)
        TRY(read_pairs(cx, call, index, known, &out->given));
    TRY(bind_times(cx, call->arena, for_reading, out));
    return bind_mode(cx, call, out);
}

lc_status lc_record_flag(lc_ctx *cx, const lc_record_options *options, const char *name,
                         bool *value)
{
    const char *text = lc_pairs_get(&options->given, name);
    if (text && !lc_is_among_words(lc_str_of(text), "true false"))
        return LC_FAIL(cx, INVALID_OPTIONS, "the option %s is true or false, not '%s'", name, text);
    *value = text ? lc_str_is_word(lc_str_of(text), "true") : *value;
    return LC_OK;
}

/* ---- Schemas ---- */

static lc_status make_nullable(lc_ctx *cx, lc_arena *arena, const lc_type **type)
{
    const lc_type *old = *type;
    lc_field *fields;
    if (!old->field_count || old->kind == LC_VARIANT)
        return LC_OK;
    TRY(LC_NEW(cx, arena, old->field_count, &fields));
    for (size_t i = 0; i < old->field_count; i++) {
        fields[i] = old->fields[i];
        fields[i].required = old->kind == LC_MAP && i == 0;
        TRY(make_nullable(cx, arena, &fields[i].type));
    }
    return lc_nested_type(cx, arena, old->kind, fields, old->field_count, type);
}

lc_status lc_record_schema_bind(lc_ctx *cx, lc_binding *call)
{
    const lc_vector *schema;
    TRY(lc_binding_constant(cx, call, 1, &schema));
    if (lc_vector_is_null(schema, 0))
        return LC_FAIL(cx, INVALID_SCHEMA_NON_STRING_LITERAL, "the schema of %s is NULL",
                       call->name);
    lc_str text = lc_vector_text(schema, 0);
    if (lc_str_starts_with(lc_str_trim(text), "{"))
        return lc_hint(cx, LC_FAIL(cx, UNSUPPORTED_FEATURE, "a schema in JSON is not supported"),
                       "Write it as in SQL: 'id INT, name STRING'.");
    lc_status status = lc_parse_type(cx, call->arena, text, &call->type);
    TRY(status && status != LC_NO_MEMORY ? lc_parse_columns(cx, call->arena, text, &call->type)
                                         : status);
    return make_nullable(cx, call->arena, &call->type);
}

/* ---- Reading ---- */

static lc_status read_time(lc_ctx *cx, const lc_record_options *options, lc_str text,
                           lc_builder *out)
{
    lc_kind kind = out->type->kind;
    const lc_time_pattern *pattern = options->patterns[kind - LC_DATE];
    lc_parsed_time time;
    if (!pattern) {
        if (kind == LC_TIMESTAMP_NTZ && lc_parse_time(text, &time) && time.zone.size)
            return LC_OK;
        return lc_builder_try_cast(cx, out, lc_scalar_of_text(LC_STRING, text), options->zone);
    }
    lc_status status = lc_time_pattern_parse(cx, pattern, text, &time);
    if (!status && kind == LC_TIMESTAMP)
        status = lc_zone_resolve(cx, &time, options->zone, &time.local);
    if (status || (kind == LC_TIMESTAMP_NTZ && time.zone.size))
        return status == LC_BAD_DATA ? LC_OK : status;
    return lc_builder_add_integer(
        cx, out, kind == LC_DATE ? lc_floor_div(time.local, LC_MICROS_PER_DAY) : time.local);
}

/* Commas are dropped, wherever they are. */
static lc_status read_decimal(lc_ctx *cx, lc_str text, lc_builder *out)
{
    SCOPED(lc_bytes) plain = lc_bytes_make(cx);
    if (text.size && memchr(text.data, ',', text.size)) {
        for (size_t at = 0; at < text.size; at++)
            lc_bytes_add(&plain, text.data + at, text.data[at] != ',');
        TRY(lc_bytes_view(cx, &plain, &text));
    }
    lc_i128 value;
    lc_fit fit = lc_decimal_parse(text, out->type->precision, out->type->scale, &value);
    return fit <= LC_FIT_ROUNDED ? lc_builder_add_integer(cx, out, value) : LC_OK;
}

lc_status lc_record_read_value(lc_ctx *cx, const lc_record_options *options, lc_str text,
                               lc_builder *out)
{
    switch (out->type->kind) {
    case LC_DECIMAL: return read_decimal(cx, text, out);
    case LC_DATE:
    case LC_TIMESTAMP:
    case LC_TIMESTAMP_NTZ: return read_time(cx, options, text, out);
    case LC_YEAR_MONTH:
    case LC_DAY_TIME: return lc_builder_try_cast(cx, out, lc_scalar_of_text(LC_STRING, text), NULL);
    default: return LC_OK;
    }
}

lc_status lc_record_end(lc_ctx *cx, const lc_record_options *options, lc_str corrupt,
                        lc_builder *out)
{
    for (size_t i = 0; i < out->child_count; i++) {
        lc_builder *field = &out->children[i];
        if (field->length > out->length)
            continue;
        TRY(corrupt.data && (ptrdiff_t)i == options->corrupt_field
                ? lc_builder_add_text(cx, field, corrupt)
                : lc_builder_add_nulls(cx, field, 1));
    }
    return lc_builder_end_row(cx, out);
}

lc_status lc_record_refuse(lc_ctx *cx, const lc_call *call, const char *problem)
{
    return lc_hint(cx,
                   LC_FAIL(cx, MALFORMED_RECORD_IN_PARSING_WITHOUT_SUGGESTION,
                           "the record %s is malformed: %s", lc_arg_label(cx, call, 0).text,
                           problem),
                   "In the mode PERMISSIVE, what cannot be read is NULL.");
}

/* ---- Writing ---- */

lc_status lc_record_write_value(lc_ctx *cx, const lc_record_options *options,
                                const lc_vector *vector, size_t row, lc_bytes *out)
{
    lc_kind kind = vector->type->kind;
    if (lc_is_datetime(vector->type) && options->patterns[kind - LC_DATE]) {
        lc_i128 time = lc_vector_integer(vector, row) * (kind == LC_DATE ? LC_MICROS_PER_DAY : 1);
        if (time != (int64_t)time)
            return LC_FAIL(cx, DATETIME_OVERFLOW, "the date %s is too far off for a format",
                           lc_value_label(cx, vector, row).text);
        return lc_time_pattern_format(cx, options->patterns[kind - LC_DATE], (int64_t)time,
                                      kind == LC_TIMESTAMP ? options->zone : NULL, out);
    }
    if (lc_is_nested(vector->type))
        TRY(lc_check_variants(cx, vector, row, 1));
    if (kind != LC_DECIMAL || !lc_add_tiny_decimal(out, (lc_decimal){lc_vector_integer(vector, row),
                                                                     vector->type->scale}))
        lc_format_value(out, vector, row, options->zone);
    return LC_OK;
}
