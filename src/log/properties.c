/* properties.c: the table properties that Delta defines, and the values that each takes. */
#include "log/properties.h"

#include "base/number.h"
#include "log/erased.h"
#include "log/errors.h"

typedef enum {
    FLAG,
    UNBUILT_FLAG, /* only false is taken, since true would promise what we don't do */
    NUMBER,       /* at least `least` */
    INTERVAL,
    CHOICE, /* one of `choices` */
    TEXT,
    INTERNAL, /* kept by the writer, never by a user */
    UNBUILT,
} property_kind;

typedef struct {
    const char *key;
    property_kind kind;
    int least;
    const char *choices; /* with ", " between */
} property_rule;

static const property_rule rules[] = {
    {"delta.appendOnly", FLAG},
    {"delta.autoOptimize", FLAG},
    {"delta.autoOptimize.autoCompact", FLAG},
    {"delta.autoOptimize.optimizeWrite", FLAG},
    {"delta.checkpoint.writeStatsAsJson", FLAG},
    {"delta.checkpoint.writeStatsAsStruct", FLAG},
    {"delta.checkpointInterval", NUMBER, 1},
    {"delta.checkpointPolicy", CHOICE, .choices = "classic, v2"},
    {"delta.checkpointRetentionDuration", INTERVAL},
    {"delta.columnMapping.maxColumnId", INTERNAL},
    {"delta.columnMapping.mode", CHOICE, .choices = "none, name, id"},
    {"delta.compatibility.symlinkFormatManifest.enabled", FLAG},
    {"delta.dataSkippingNumIndexedCols", NUMBER, -1},
    {"delta.dataSkippingStatsColumns", TEXT},
    {"delta.dataSkippingStringPrefixLength", NUMBER, 0},
    {"delta.deletedFileRetentionDuration", INTERVAL},
    {"delta.dropFeatureTruncateHistory.retentionDuration", INTERVAL},
    {"delta.enableChangeDataFeed", FLAG},
    {"delta.enableDeletionVectors", FLAG},
    {"delta.enableExpiredLogCleanup", FLAG},
    {"delta.enableIcebergCompatV1", UNBUILT_FLAG},
    {"delta.enableIcebergCompatV2", UNBUILT_FLAG},
    {"delta.enableIcebergCompatV3", UNBUILT_FLAG},
    {"delta.enableInCommitTimestamps", FLAG},
    {"delta.enableRowTracking", FLAG},
    {"delta.enableTypeWidening", FLAG},
    {"delta.enableVariantShredding", FLAG},
    {"delta.inCommitTimestampEnablementTimestamp", INTERNAL},
    {"delta.inCommitTimestampEnablementVersion", INTERNAL},
    {"delta.isolationLevel", CHOICE, .choices = "Serializable, WriteSerializable"},
    {"delta.logRetentionDuration", INTERVAL},
    {"delta.minReaderVersion", CHOICE, .choices = "1, 2, 3"},
    {"delta.minWriterVersion", CHOICE, .choices = "1, 2, 3, 4, 5, 6, 7"},
    {"delta.parquet.compression.codec", CHOICE,
     .choices = "snappy, zstd, gzip, lz4, lz4_raw, none, uncompressed"},
    {"delta.parquet.format.version", CHOICE, .choices = "1.0.0"},
    {"delta.randomizeFilePrefixes", FLAG},
    {"delta.randomPrefixLength", NUMBER, 1},
    {"delta.requireCheckpointProtectionBeforeVersion", INTERNAL},
    {"delta.rowTracking.materializedRowCommitVersionColumnName", INTERNAL},
    {"delta.rowTracking.materializedRowIdColumnName", INTERNAL},
    {"delta.rowTrackingSuspended", FLAG},
    {"delta.setTransactionRetentionDuration", INTERVAL},
    {"delta.targetFileSize", TEXT},
    {"delta.universalFormat.enabledFormats", UNBUILT},
};

/* Takes the next run of characters that are not in `separators` off the front. */
static lc_str next_word(const char **text, const char *separators)
{
    *text += strspn(*text, separators);
    lc_str word = {*text, strcspn(*text, separators)};
    *text += word.size;
    return word;
}

static int64_t unit_micros(lc_str word)
{
    static const struct {
        const char *name;
        int64_t micros;
    } units[] = {{"microsecond", 1},    {"millisecond", 1000}, {"second", 1000000},
                 {"minute", 60000000},  {"hour", 3600000000},  {"day", 86400000000},
                 {"week", 604800000000}};
    if (word.size && lc_ascii_lower(word.data[word.size - 1]) == 's')
        word.size--;
    for (size_t i = 0; i < LC_COUNT(units); i++)
        if (lc_str_is_word(word, units[i].name))
            return units[i].micros;
    return 0;
}

static bool parse_interval(const char *text, int64_t *millis)
{
    lc_str word = next_word(&text, " \t");
    if (lc_str_is_word(word, "interval"))
        word = next_word(&text, " \t");
    int64_t total = 0, count;
    do {
        int64_t unit = unit_micros(next_word(&text, " \t"));
        if (!unit || !lc_parse_int64(word, &count) || count < 0 ||
            __builtin_mul_overflow(count, unit, &count) ||
            __builtin_add_overflow(total, count, &total))
            return false;
        word = next_word(&text, " \t");
    } while (word.size);
    *millis = total / 1000;
    return true;
}

static bool parse_flag(const char *text, bool *out)
{
    *out = lc_str_is_word(lc_str_of(text), "true");
    return *out || lc_str_is_word(lc_str_of(text), "false");
}

bool lc_property_flag(const lc_metadata *metadata, const char *key, bool fallback)
{
    const char *text = lc_pairs_get(&metadata->properties, key);
    bool value;
    return text && parse_flag(text, &value) ? value : fallback;
}

int64_t lc_property_number(const lc_metadata *metadata, const char *key, int64_t fallback)
{
    const char *text = lc_pairs_get(&metadata->properties, key);
    int64_t value;
    return text && lc_parse_int64(lc_str_of(text), &value) ? value : fallback;
}

int64_t lc_property_millis(const lc_metadata *metadata, const char *key, int64_t fallback)
{
    const char *text = lc_pairs_get(&metadata->properties, key);
    int64_t value;
    return text && parse_interval(text, &value) ? value : fallback;
}

bool lc_property_is(const lc_metadata *metadata, const char *key, const char *word)
{
    const char *text = lc_pairs_get(&metadata->properties, key);
    return text && lc_str_is_word(lc_str_of(text), word);
}

const char *lc_property_suffix(const char *key, const char *prefix)
{
    size_t size = strlen(prefix);
    return strlen(key) >= size && lc_str_is_word((lc_str){key, size}, prefix) ? key + size : NULL;
}

LC_MUST_USE static lc_status refuse_value(lc_ctx *cx, const lc_pair *property, const char *wanted,
                                          const char *more)
{
    return LC_FAIL(cx, DELTA_VIOLATE_TABLE_PROPERTY_VALIDATION_FAILED,
                   "the table property %s must be %s%s, not \"%s\"", property->key, wanted, more,
                   property->value);
}

LC_MUST_USE static lc_status refuse_unbuilt(lc_ctx *cx, const lc_pair *property)
{
    return LC_FAIL(cx, DELTA_UNSUPPORTED_FEATURES_IN_CONFIG,
                   "the table property %s = %s asks for a feature that lochan does not write",
                   property->key, property->value);
}

/* Other engines take only the spelling that they write, so that is the one stored. */
LC_MUST_USE static lc_status check_value(lc_ctx *cx, lc_arena *arena, const property_rule *rule,
                                         lc_pair *property)
{
    bool flag;
    int64_t number;
    switch (rule->kind) {
    case FLAG:
    case UNBUILT_FLAG:
        if (!parse_flag(property->value, &flag))
            return refuse_value(cx, property, "true or false", "");
        property->value = flag ? "true" : "false";
        return flag && rule->kind == UNBUILT_FLAG ? refuse_unbuilt(cx, property) : LC_OK;
    case NUMBER:
        if (lc_parse_int64(lc_str_of(property->value), &number) && number >= rule->least &&
            number <= INT32_MAX)
            return LC_OK;
        return LC_FAIL(cx, DELTA_VIOLATE_TABLE_PROPERTY_VALIDATION_FAILED,
                       "the table property %s must be a whole number from %d up, not \"%s\"",
                       property->key, rule->least, property->value);
    case INTERVAL:
        if (parse_interval(property->value, &number))
            return LC_OK;
        return refuse_value(cx, property, "an interval such as \"interval 7 days\"",
                            ", without months or years");
    case CHOICE:
        for (const char *rest = rule->choices; *rest;) {
            lc_str choice = next_word(&rest, ", ");
            if (lc_str_is_word(choice, property->value))
                return lc_arena_text(cx, arena, choice, &property->value);
        }
        return refuse_value(cx, property, "one of: ", rule->choices);
    case UNBUILT: return refuse_unbuilt(cx, property);
    default: return LC_OK;
    }
}

bool lc_property_is_internal(const char *key)
{
    for (const property_rule *rule = rules; rule != rules + LC_COUNT(rules); rule++)
        if (rule->kind == INTERNAL && lc_str_is_word(lc_str_of(key), rule->key))
            return true;
    return strcmp(key, LC_ERASED_PROPERTY) == 0;
}

lc_status lc_property_check(lc_ctx *cx, lc_arena *arena, lc_pair *property)
{
    if (!lc_property_suffix(property->key, "delta.") ||
        lc_property_suffix(property->key, LC_CONSTRAINT_PREFIX))
        return LC_OK;
    if (lc_property_suffix(property->key, LC_FEATURE_PREFIX)) {
        property_rule rule = {.kind = CHOICE, .choices = "supported, enabled"};
        return property->value ? check_value(cx, arena, &rule, property) : LC_OK;
    }
    for (const property_rule *rule = rules; rule != rules + LC_COUNT(rules); rule++) {
        if (!lc_str_is_word(lc_str_of(property->key), rule->key))
            continue;
        property->key = rule->key;
        if (rule->kind == INTERNAL)
            return LC_FAIL(cx, DELTA_CANNOT_MODIFY_TABLE_PROPERTY,
                           "the table property %s is kept by the table, and cannot be changed",
                           rule->key);
        return property->value ? check_value(cx, arena, rule, property) : LC_OK;
    }
    lc_suggestion nearest = {.wanted = property->key};
    for (size_t i = 0; i < LC_COUNT(rules); i++)
        lc_suggest(&nearest, rules[i].key);
    if (!property->value)
        return LC_OK;
    lc_status status =
        LC_FAIL(cx, DELTA_UNKNOWN_CONFIGURATION, "unknown table property %s", property->key);
    return nearest.best ? lc_hint(cx, status, "Did you mean %s?", nearest.best) : status;
}

/* Delta's own keys are the same in any letter case; a user's are not. */
static bool same_key(const char *a, const char *b)
{
    return lc_property_suffix(a, "delta.") ? lc_str_is_word(lc_str_of(a), b) : strcmp(a, b) == 0;
}

lc_status lc_property_put(lc_ctx *cx, lc_arena *arena, lc_pairs *properties, lc_pair property)
{
    lc_pairs changed = {0};
    for (size_t i = 0; i < properties->count; i++)
        if (!same_key(properties->items[i].key, property.key))
            TRY(LC_ARENA_PUSH(cx, arena, &changed, properties->items[i]));
    if (property.value)
        TRY(LC_ARENA_PUSH(cx, arena, &changed, property));
    *properties = changed;
    return LC_OK;
}

bool lc_properties_hold(const lc_pairs *properties, lc_pair property)
{
    for (size_t i = 0; i < properties->count && property.value; i++)
        if (same_key(properties->items[i].key, property.key))
            return strcmp(properties->items[i].value, property.value) == 0;
    return false;
}
