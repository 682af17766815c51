/* mapping.c: column mapping. */
#include "log/mapping.h"

#include <inttypes.h>

#include "base/json.h"
#include "base/number.h"
#include "log/errors.h"
#include "log/properties.h"
#include "log/schema.h"

#define MAX_ID_KEY "delta.columnMapping.maxColumnId"
#define ID_KEY "delta.columnMapping.id"

static const char *const mode_names[] = {"none", "name", "id"};

lc_status lc_mapping_mode(lc_ctx *cx, const lc_metadata *metadata, lc_column_mapping *out)
{
    const char *text = lc_pairs_get(&metadata->properties, LC_MAPPING_MODE_KEY);
    for (size_t mode = 0; mode < LC_COUNT(mode_names); mode++) {
        *out = (lc_column_mapping)mode;
        if (!text || lc_str_is_word(lc_str_of(text), mode_names[mode]))
            return LC_OK;
    }
    return LC_FAIL(cx, DELTA_UNSUPPORTED_FEATURES_FOR_READ,
                   "the column mapping mode \"%s\" is not supported", text);
}

static bool has_own_fields(const lc_type *type)
{
    return type->field_count && type->kind != LC_VARIANT;
}

LC_MUST_USE static lc_status make_physical(lc_ctx *cx, lc_arena *arena, lc_column_mapping mode,
                                           lc_field *field)
{
    const char *name, *id_text;
    int64_t id = 0;
    TRY(lc_field_get(cx, arena, field, LC_PHYSICAL_NAME_KEY, &name));
    TRY(lc_field_get(cx, arena, field, ID_KEY, &id_text));
    field->has_id =
        id_text && lc_parse_int64(lc_str_of(id_text), &id) && id >= INT32_MIN && id <= INT32_MAX;
    if (!name || (mode == LC_MAPPING_ID && !field->has_id))
        return LC_FAIL(cx, DELTA_MALFORMED_LOG_FILE,
                       "the table maps columns by %s, but column \"%s\" has no %s",
                       mode_names[mode], field->name, name ? ID_KEY : LC_PHYSICAL_NAME_KEY);
    field->name = name;
    field->id = (int32_t)id;
    return LC_OK;
}

lc_status lc_mapping_physical(lc_ctx *cx, lc_arena *arena, const lc_type *schema,
                              lc_column_mapping mode, const lc_type **out)
{
    *out = schema;
    if (mode == LC_MAPPING_NONE || !has_own_fields(schema))
        return LC_OK;
    lc_field *fields;
    TRY(LC_NEW(cx, arena, schema->field_count, &fields));
    for (size_t i = 0; i < schema->field_count; i++) {
        fields[i] = schema->fields[i];
        TRY(lc_mapping_physical(cx, arena, fields[i].type, mode, &fields[i].type));
        if (schema->kind == LC_STRUCT)
            TRY(make_physical(cx, arena, mode, &fields[i]));
    }
    return lc_nested_type(cx, arena, schema->kind, fields, schema->field_count, out);
}

typedef struct {
    lc_arena *arena;
    lc_column_mapping mode;
    int64_t last_id;
    bool renames;
} assigner;

/* The counterpart of a type in the table as it was; both are NULL if it has none. */
typedef struct {
    const lc_type *logical, *physical;
} former_type;

static int64_t highest_id(const lc_type *type)
{
    int64_t highest = 0;
    for (size_t i = 0; i < type->field_count; i++) {
        int64_t inner = highest_id(type->fields[i].type);
        highest = LC_MAX(highest, LC_MAX(inner, type->fields[i].has_id ? type->fields[i].id : 0));
    }
    return highest;
}

/* `former` is the physical field that this one continues, or NULL. */
LC_MUST_USE static lc_status label_field(lc_ctx *cx, assigner *state, const lc_field *former,
                                         lc_field *field)
{
    const char *name = NULL, *id = NULL;
    if (state->mode != LC_MAPPING_NONE) {
        char fresh[4 + LC_UUID_SIZE] = "col-";
        SCOPED(lc_bytes) quoted = lc_bytes_make(cx);
        if (!former)
            lc_random_uuid(cx, fresh + 4);
        lc_json_add_text(&quoted, former ? former->name : fresh);
        TRY(lc_bytes_keep(cx, &quoted, state->arena, &name));
        int64_t number = former && former->has_id ? former->id : ++state->last_id;
        TRY(lc_arena_printf(cx, state->arena, &id, "%" PRId64, number));
    }
    TRY(lc_field_set(cx, state->arena, field, ID_KEY, id));
    return lc_field_set(cx, state->arena, field, LC_PHYSICAL_NAME_KEY, name);
}

LC_MUST_USE static lc_status assign(lc_ctx *cx, assigner *state, former_type former,
                                    const lc_type **type)
{
    const lc_type *given = *type;
    if (!has_own_fields(given))
        return LC_OK;
    lc_field *fields;
    TRY(LC_NEW(cx, state->arena, given->field_count, &fields));
    for (size_t i = 0; i < given->field_count; i++) {
        fields[i] = given->fields[i];
        ptrdiff_t at = -1;
        if (former.logical && former.logical->kind == given->kind)
            at = given->kind == LC_STRUCT ? lc_type_find(former.logical, fields[i].name)
                                          : (ptrdiff_t)i;
        if (state->renames && former.physical && given->kind == LC_STRUCT) {
            const char *label;
            TRY(lc_field_get(cx, state->arena, &fields[i], LC_PHYSICAL_NAME_KEY, &label));
            at = label ? lc_type_find(former.physical, label) : -1;
        }
        const lc_field *physical = at < 0 ? NULL : &former.physical->fields[at];
        bool keeps_label = physical && physical->has_id && fields[i].metadata &&
                           strcmp(fields[i].metadata, physical->metadata) == 0;
        if (given->kind == LC_STRUCT && !keeps_label &&
            (state->mode != LC_MAPPING_NONE || fields[i].metadata))
            TRY(label_field(cx, state, physical, &fields[i]));
        former_type inner = {0};
        if (physical)
            inner = (former_type){former.logical->fields[at].type, physical->type};
        TRY(assign(cx, state, inner, &fields[i].type));
    }
    return lc_nested_type(cx, state->arena, given->kind, fields, given->field_count, type);
}

lc_status lc_mapping_assign(lc_ctx *cx, lc_arena *arena, const lc_definition *base,
                            const lc_table_spec *spec, lc_metadata *metadata,
                            const lc_type **schema)
{
    assigner state = {.arena = arena, .renames = spec->renames};
    former_type former = {0};
    TRY(lc_mapping_mode(cx, metadata, &state.mode));
    if (base && spec->unmaps) {
        TRY(lc_property_put(cx, arena, &metadata->properties, (lc_pair){MAX_ID_KEY}));
    } else if (base) {
        if (base->mapping != state.mode &&
            (base->mapping != LC_MAPPING_NONE || state.mode != LC_MAPPING_NAME))
            return LC_FAIL(cx, DELTA_UNSUPPORTED_COLUMN_MAPPING_MODE_CHANGE,
                           "the column mapping mode cannot change from %s to %s",
                           mode_names[base->mapping], mode_names[state.mode]);
        int64_t recorded = lc_property_number(&base->metadata, MAX_ID_KEY, 0);
        int64_t highest = highest_id(base->physical);
        state.last_id = LC_MIN(LC_MAX(recorded, highest), INT32_MAX);
        former = (former_type){base->schema, base->physical};
    }
    TRY(assign(cx, &state, former, schema));
    if (state.mode == LC_MAPPING_NONE)
        return LC_OK;
    lc_pair last = {.key = MAX_ID_KEY};
    TRY(lc_arena_printf(cx, arena, &last.value, "%" PRId64, state.last_id));
    return lc_property_put(cx, arena, &metadata->properties, last);
}
