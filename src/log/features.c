/* features.c: the table of features, and what follows from it. */
#include "log/features.h"

#include "log/errors.h"
#include "log/properties.h"
#include "log/schema.h"

typedef struct {
    const char *name;
    int reader, writer;     /* the least versions that have it */
    const char *flag;       /* the property that switches it on */
    const char *field_key;  /* the field metadata that uses it */
    const char *stands_for; /* an earlier name of that feature */
    const char *needs;      /* a feature that must come with it */
} feature_rule;

/* All of these can be read and written. Sorted by name. */
static const feature_rule features[] = {
    {"allowColumnDefaults", 1, 7, .field_key = "CURRENT_DEFAULT"},
    {"appendOnly", 1, 2, "delta.appendOnly"},
    {"changeDataFeed", 1, 4, "delta.enableChangeDataFeed"},
    {"checkConstraints", 1, 3},
    {"checkpointProtection", 1, 7},
    {"clustering", 1, 7, .needs = "domainMetadata"},
    {"columnMapping", 2, 5},
    {"deletionVectors", 3, 7, "delta.enableDeletionVectors"},
    {"domainMetadata", 1, 7},
    {"generatedColumns", 1, 4, .field_key = "delta.generationExpression"},
    {"identityColumns", 1, 6, .field_key = "delta.identity.start"},
    {"inCommitTimestamp", 1, 7, "delta.enableInCommitTimestamps"},
    {"invariants", 1, 2, .field_key = "delta.invariants"},
    {"rowTracking", 1, 7, "delta.enableRowTracking", .needs = "domainMetadata"},
    {"timestampNtz", 3, 7},
    {"typeWidening", 3, 7, "delta.enableTypeWidening", "delta.typeChanges"},
    {"typeWidening-preview", 3, 7, .stands_for = "typeWidening"},
    {"v2Checkpoint", 3, 7},
    {"vacuumProtocolCheck", 3, 7},
    {"variantShredding", 3, 7, "delta.enableVariantShredding", .needs = "variantType"},
    {"variantShredding-preview", 3, 7, .stands_for = "variantShredding"},
    {"variantType", 3, 7},
    {"variantType-preview", 3, 7, .stands_for = "variantType"},
};
static const feature_rule *const features_end = features + LC_COUNT(features);

static const feature_rule *find_feature(const char *name)
{
    for (const feature_rule *rule = features; rule != features_end; rule++)
        if (lc_str_is_word(lc_str_of(name), rule->name))
            return rule;
    return NULL;
}

static bool is_listed(const lc_names *names, const char *name)
{
    for (size_t i = 0; i < names->count; i++)
        if (lc_str_is_word(lc_str_of(names->items[i]), name))
            return true;
    return false;
}

static bool has_exactly(const lc_protocol *protocol, const feature_rule *rule)
{
    if (is_listed(&protocol->writer_features, rule->name) ||
        is_listed(&protocol->reader_features, rule->name))
        return true;
    return protocol->writer_version < LC_WRITER_LISTS_FEATURES &&
           protocol->writer_version >= rule->writer && protocol->reader_version >= rule->reader;
}

bool lc_protocol_has(const lc_protocol *protocol, const char *feature)
{
    for (const feature_rule *rule = features; rule != features_end; rule++)
        if ((strcmp(rule->name, feature) == 0 ||
             (rule->stands_for && strcmp(rule->stands_for, feature) == 0)) &&
            has_exactly(protocol, rule))
            return true;
    return false;
}

lc_status lc_protocol_features(lc_ctx *cx, lc_arena *arena, const lc_protocol *protocol,
                               lc_names *out)
{
    for (const feature_rule *rule = features; rule != features_end; rule++)
        if (has_exactly(protocol, rule))
            TRY(LC_ARENA_PUSH(cx, arena, out, rule->name));
    for (size_t i = 0; i < protocol->writer_features.count; i++) {
        const char *name = protocol->writer_features.items[i];
        if (find_feature(name))
            continue;
        TRY(LC_ARENA_PUSH(cx, arena, out, name));
        size_t at = out->count - 1;
        for (; at > 0 && strcmp(out->items[at - 1], name) > 0; at--)
            out->items[at] = out->items[at - 1];
        out->items[at] = name;
    }
    return LC_OK;
}

bool lc_feature_is_on(const lc_definition *definition, const char *feature)
{
    return lc_protocol_has(&definition->protocol, feature) &&
           lc_property_flag(&definition->metadata, find_feature(feature)->flag, false);
}

static void add_name(lc_bytes *names, const char *name)
{
    lc_bytes_printf(names, "%s%s", names->size ? ", " : "", name);
}

static void add_unknown(lc_bytes *names, const lc_names *listed)
{
    for (size_t i = 0; i < listed->count; i++)
        if (!find_feature(listed->items[i]))
            add_name(names, listed->items[i]);
}

lc_status lc_protocol_check_read(lc_ctx *cx, const lc_protocol *protocol)
{
    static const char *const managed[] = {"catalogManaged", "catalogOwned-preview",
                                          "coordinatedCommits-preview"};
    if (protocol->reader_version < 1 || protocol->reader_version > LC_READER_LISTS_FEATURES)
        return LC_FAIL(cx, DELTA_INVALID_PROTOCOL_VERSION,
                       "the table needs reader version %d, and lochan reads versions 1 to %d",
                       protocol->reader_version, LC_READER_LISTS_FEATURES);
    for (size_t i = 0; i < LC_COUNT(managed); i++)
        if (is_listed(&protocol->reader_features, managed[i]) ||
            is_listed(&protocol->writer_features, managed[i]))
            return LC_FAIL(cx, DELTA_PATH_BASED_ACCESS_TO_CATALOG_MANAGED_TABLE_BLOCKED,
                           "the table has the feature %s: its newest commits may be known only to "
                           "its catalog, so it cannot be used by path",
                           managed[i]);
    SCOPED(lc_bytes) names = lc_bytes_make(cx);
    add_unknown(&names, &protocol->reader_features);
    if (names.size)
        return LC_FAIL(cx, DELTA_UNSUPPORTED_FEATURES_FOR_READ,
                       "the table has reader features that lochan does not support: %.*s",
                       (int)names.size, names.data);
    return lc_bytes_check(cx, &names);
}

LC_MUST_USE static lc_status refuse_writing(lc_ctx *cx, const lc_bytes *names)
{
    if (!names->size)
        return lc_bytes_check(cx, names);
    return lc_hint(cx,
                   LC_FAIL(cx, DELTA_UNSUPPORTED_FEATURES_FOR_WRITE,
                           "lochan cannot write a table with these writer features: %.*s",
                           (int)names->size, names->data),
                   "Nothing was committed. Such a table can still be read.");
}

lc_status lc_protocol_check_known(lc_ctx *cx, const lc_protocol *protocol)
{
    if (protocol->writer_version < 1 || protocol->writer_version > LC_WRITER_LISTS_FEATURES)
        return LC_FAIL(cx, DELTA_INVALID_PROTOCOL_VERSION,
                       "the table needs writer version %d, and lochan writes versions 1 to %d",
                       protocol->writer_version, LC_WRITER_LISTS_FEATURES);
    SCOPED(lc_bytes) names = lc_bytes_make(cx);
    add_unknown(&names, &protocol->writer_features);
    return refuse_writing(cx, &names);
}

static bool has_constraint(const lc_metadata *metadata)
{
    for (size_t i = 0; i < metadata->properties.count; i++)
        if (lc_property_suffix(metadata->properties.items[i].key, LC_CONSTRAINT_PREFIX))
            return true;
    return false;
}

LC_MUST_USE static lc_status is_used(lc_ctx *cx, const feature_rule *rule, const lc_type *schema,
                                     const lc_metadata *metadata, bool *out)
{
    lc_str name = lc_str_of(rule->name);
    *out = (rule->flag && lc_property_flag(metadata, rule->flag, false)) ||
           (lc_str_is(name, "checkConstraints") && has_constraint(metadata)) ||
           (lc_str_is(name, "timestampNtz") && lc_type_contains(schema, LC_TIMESTAMP_NTZ)) ||
           (lc_str_is(name, "variantType") && lc_type_contains(schema, LC_VARIANT)) ||
           (lc_str_is(name, "v2Checkpoint") &&
            lc_property_is(metadata, "delta.checkpointPolicy", "v2")) ||
           (lc_str_is(name, "columnMapping") &&
            (lc_property_is(metadata, "delta.columnMapping.mode", "name") ||
             lc_property_is(metadata, "delta.columnMapping.mode", "id")));
    return *out || !rule->field_key ? LC_OK : lc_schema_has_key(cx, schema, rule->field_key, out);
}

lc_status lc_definition_check_write(lc_ctx *cx, const lc_definition *definition)
{
    return lc_protocol_check_known(cx, &definition->protocol);
}

/* ---- Choosing a protocol ---- */

/* A bit for each row of the table. */
typedef uint32_t feature_set;
_Static_assert(LC_COUNT(features) <= 32, "a feature_set is too narrow");

static feature_set bit_of(const feature_rule *rule)
{
    return (feature_set)1 << (rule - features);
}

static bool has_required_field(const lc_type *type)
{
    for (size_t i = 0; i < type->field_count; i++)
        if ((type->kind == LC_STRUCT && type->fields[i].required) ||
            has_required_field(type->fields[i].type))
            return true;
    return false;
}

LC_MUST_USE static lc_status add_used(lc_ctx *cx, const lc_type *schema,
                                      const lc_metadata *metadata, feature_set *set)
{
    for (const feature_rule *rule = features; rule != features_end; rule++) {
        bool used;
        TRY(is_used(cx, rule, schema, metadata, &used));
        *set |= used ? bit_of(rule) : 0;
    }
    if (has_required_field(schema))
        *set |= bit_of(find_feature("invariants"));
    for (const feature_rule *rule = features; rule != features_end; rule++)
        if (rule->needs && *set & bit_of(rule))
            *set |= bit_of(find_feature(rule->needs));
    return LC_OK;
}

LC_MUST_USE static lc_status take_requests(lc_ctx *cx, lc_arena *arena, lc_metadata *metadata,
                                           feature_set *set)
{
    lc_pairs kept = {0};
    for (size_t i = 0; i < metadata->properties.count; i++) {
        lc_pair property = metadata->properties.items[i];
        const char *name = lc_property_suffix(property.key, LC_FEATURE_PREFIX);
        const feature_rule *rule = name ? find_feature(name) : NULL;
        if (name && !rule)
            return LC_FAIL(cx, DELTA_UNSUPPORTED_FEATURES_IN_CONFIG,
                           "lochan does not write the table feature %s", name);
        if (rule)
            *set |= bit_of(rule);
        else if (!lc_str_is_word(lc_str_of(property.key), "delta.minReaderVersion") &&
                 !lc_str_is_word(lc_str_of(property.key), "delta.minWriterVersion"))
            TRY(LC_ARENA_PUSH(cx, arena, &kept, property));
    }
    metadata->properties = kept;
    return LC_OK;
}

/* What the old protocol had is kept, since earlier versions of the table may have used it. */
LC_MUST_USE static lc_status list_features(lc_ctx *cx, lc_arena *arena, const lc_protocol *old,
                                           feature_set missing, lc_protocol *raised)
{
    for (const feature_rule *rule = features; rule != features_end; rule++) {
        if (!(missing & bit_of(rule)) && !has_exactly(old, rule))
            continue;
        TRY(LC_ARENA_PUSH(cx, arena, &raised->writer_features, rule->name));
        if (rule->reader > 1 && raised->reader_version == LC_READER_LISTS_FEATURES)
            TRY(LC_ARENA_PUSH(cx, arena, &raised->reader_features, rule->name));
    }
    return LC_OK;
}

lc_status lc_protocol_raise(lc_ctx *cx, lc_arena *arena, const lc_type *schema,
                            lc_metadata *metadata, lc_protocol *protocol)
{
    int64_t reader = lc_property_number(metadata, "delta.minReaderVersion", 1);
    int64_t writer =
        lc_property_number(metadata, "delta.minWriterVersion", protocol->writer_version ? 1 : 2);
    feature_set missing = 0;
    TRY(take_requests(cx, arena, metadata, &missing));
    TRY(add_used(cx, schema, metadata, &missing));
    for (const feature_rule *rule = features; rule != features_end; rule++) {
        if (lc_protocol_has(protocol, rule->name))
            missing &= ~bit_of(rule);
        if (missing & bit_of(rule)) {
            reader = LC_MAX(reader, rule->reader);
            writer = LC_MAX(writer, rule->writer);
        }
    }
    if (!missing && reader <= protocol->reader_version && writer <= protocol->writer_version)
        return LC_OK;

    lc_protocol raised = {.reader_version = (int32_t)LC_MAX(reader, protocol->reader_version),
                          .writer_version = (int32_t)LC_MAX(writer, protocol->writer_version)};
    if (raised.reader_version == LC_READER_LISTS_FEATURES)
        raised.writer_version = LC_WRITER_LISTS_FEATURES;
    if (raised.writer_version == LC_WRITER_LISTS_FEATURES)
        TRY(list_features(cx, arena, protocol, missing, &raised));
    *protocol = raised;
    return LC_OK;
}

/* ---- Dropping a feature ---- */

bool lc_protocol_lists(const lc_protocol *protocol, const char *feature)
{
    const feature_rule *rule = find_feature(feature);
    return rule ? has_exactly(protocol, rule) : is_listed(&protocol->writer_features, feature);
}

const char *lc_protocol_dependent(const lc_protocol *protocol, const char *feature)
{
    for (const feature_rule *rule = features; rule != features_end; rule++)
        if (rule->needs && strcmp(rule->needs, feature) == 0 && has_exactly(protocol, rule))
            return rule->name;
    return NULL;
}

lc_status lc_feature_is_used(lc_ctx *cx, const lc_definition *definition, const char *feature,
                             bool *out)
{
    const feature_rule *rule = find_feature(feature);
    return is_used(cx, rule->stands_for ? find_feature(rule->stands_for) : rule, definition->schema,
                   &definition->metadata, out);
}

static feature_set set_of(const lc_protocol *protocol)
{
    feature_set set = 0;
    for (const feature_rule *rule = features; rule != features_end; rule++)
        set |= has_exactly(protocol, rule) ? bit_of(rule) : 0;
    return set;
}

lc_status lc_protocol_lower(lc_ctx *cx, lc_arena *arena, const char *dropped, const char *added,
                            lc_protocol *protocol)
{
    feature_set kept = set_of(protocol) & ~bit_of(find_feature(dropped));
    kept |= added ? bit_of(find_feature(added)) : 0;
    *protocol = (lc_protocol){1, 1};
    for (const feature_rule *rule = features; rule != features_end; rule++) {
        if (kept & bit_of(rule)) {
            protocol->reader_version = LC_MAX(protocol->reader_version, rule->reader);
            protocol->writer_version = LC_MAX(protocol->writer_version, rule->writer);
        }
    }
    if (protocol->writer_version < LC_WRITER_LISTS_FEATURES && set_of(protocol) == kept)
        return LC_OK;
    protocol->writer_version = LC_WRITER_LISTS_FEATURES;
    return list_features(cx, arena, &(lc_protocol){0}, kept, protocol);
}
