/* settings.c: SET and RESET. An unknown key is refused, unless it only tunes Spark. */
#include "base/number.h"
#include "command/change.h"
#include "command/report.h"
#include "parquet/write/writer.h"
#include "session/transaction.h"

enum { MOST_BATCH_ROWS = 1 << 20 };

/* Each checks a value, and may replace it by its usual spelling. */
static lc_status check_flag(lc_ctx *cx, const char **value)
{
    lc_str text = lc_str_of(*value);
    if (!lc_str_is_word(text, "true") && !lc_str_is_word(text, "false"))
        return LC_FAIL(cx, INVALID_CONF_VALUE, "\"%s\" is neither true nor false", *value);
    *value = lc_str_is_word(text, "true") ? "true" : "false";
    return LC_OK;
}

static lc_status check_batch_rows(lc_ctx *cx, const char **value)
{
    int64_t rows;
    if (!lc_parse_int64(lc_str_of(*value), &rows) || rows < 1 || rows > MOST_BATCH_ROWS)
        return LC_FAIL(cx, INVALID_CONF_VALUE, "\"%s\" is not a number from 1 to %d", *value,
                       MOST_BATCH_ROWS);
    return LC_OK;
}

static lc_status check_count(lc_ctx *cx, const char **value)
{
    int64_t count;
    if (!lc_parse_int64(lc_str_of(*value), &count) || count < 0)
        return LC_FAIL(cx, INVALID_CONF_VALUE, "\"%s\" is not a whole number of 0 or more", *value);
    return LC_OK;
}

static lc_status check_overwrite_mode(lc_ctx *cx, const char **value)
{
    lc_str text = lc_str_of(*value);
    if (!lc_str_is_word(text, "static") && !lc_str_is_word(text, "dynamic"))
        return LC_FAIL(cx, INVALID_CONF_VALUE, "\"%s\" is neither static nor dynamic", *value);
    return LC_OK;
}

static lc_status check_codec(lc_ctx *cx, const char **value)
{
    lc_codec codec;
    return lc_codec_parse(cx, *value, &codec);
}

static const struct {
    const char *key, *fallback;
    lc_status (*check)(lc_ctx *cx, const char **value);
} settings[] = {
    [LC_SETTING_BATCH_ROWS] = {"lochan.batchRows", "8192", check_batch_rows},
    [LC_SETTING_ESCAPE_FORMULAS] = {"lochan.csv.escapeFormulas", "false", check_flag},
    [LC_SETTING_FORCE_SPILL] = {"lochan.forceSpill", "false", check_flag},
    [LC_SETTING_SKIPPING] = {"lochan.skipping", "true", check_flag},
    [LC_SETTING_USER_METADATA] = {"spark.databricks.delta.commitInfo.userMetadata"},
    [LC_SETTING_ANSI] = {"spark.sql.ansi.enabled", "true", check_flag},
    [LC_SETTING_CODEC] = {"spark.sql.parquet.compression.codec", "snappy", check_codec},
    [LC_SETTING_ZONE] = {"spark.sql.session.timeZone", "UTC"},
    {"spark.databricks.delta.schema.autoMerge.enabled", "false", check_flag},
    {"spark.databricks.delta.retentionDurationCheck.enabled", "true", check_flag},
    {"spark.databricks.delta.vacuum.logging.enabled", "true", check_flag},
    {"spark.sql.sources.partitionOverwriteMode", "static", check_overwrite_mode},
    {"spark.databricks.delta.optimize.maxFileSize", NULL, check_count},
    {"spark.databricks.delta.optimize.minFileSize", NULL, check_count},
    {"spark.databricks.delta.optimizeWrite.enabled", NULL, check_flag},
    {"spark.databricks.delta.autoCompact.enabled", NULL, check_flag},
    {"spark.databricks.delta.autoCompact.minNumFiles", NULL, check_count},
    {"spark.databricks.delta.autoCompact.maxFileSize", NULL, check_count},
    {"lochan.truncateNanoseconds", "false", check_flag},
    {LC_RERUNS_SETTING, "200", check_count},
    {LC_TXN_APP_ID_SETTING},
    {LC_TXN_VERSION_SETTING, NULL, check_count},
    {LC_TXN_RESET_SETTING, "false", check_flag},
};

enum { SETTING_COUNT = LC_COUNT(settings) };
_Static_assert((int)SETTING_COUNT <= (int)LC_MOST_SETTINGS, "a session has room for each");

const char *lc_session_setting(const lc_session *session, int setting)
{
    return session->settings[setting] ? session->settings[setting] : settings[setting].fallback;
}

lc_status lc_session_settings(lc_ctx *cx, const lc_session *session, lc_arena *arena, lc_pairs *out)
{
    for (int i = 0; i < SETTING_COUNT; i++) {
        lc_pair pair = {settings[i].key, settings[i].fallback};
        if (session->settings[i])
            TRY(lc_arena_copy(cx, arena, session->settings[i], &pair.value));
        if (pair.value)
            TRY(LC_ARENA_PUSH(cx, arena, out, pair));
    }
    return LC_OK;
}

static lc_status find_setting(lc_ctx *cx, const char *key, int *out)
{
    lc_suggestion near = {key};
    for (*out = 0; *out < SETTING_COUNT; ++*out)
        if (lc_name_equal(settings[*out].key, key))
            return LC_OK;
    for (int i = 0; i < SETTING_COUNT; i++)
        lc_suggest(&near, settings[i].key);
    lc_status status = LC_FAIL(cx, SQL_CONF_NOT_FOUND, "there is no setting \"%s\"", key);
    return lc_failed(near.best ? lc_hint(cx, status, "Did you mean %s?", near.best)
                               : lc_hint(cx, status, "SET lists the settings."));
}

lc_status lc_session_set(lc_ctx *cx, lc_session *session, const char *key, const char *value)
{
    int setting;
    SCOPED_BLOCK lc_zone *zone = NULL;
    char *copy;
    const char *fixed = lc_setting_fixed_value(key);
    if (fixed && (!value || lc_name_equal(value, fixed)))
        return LC_OK;
    if (!lc_session_may_set(session, key))
        return LC_FAIL(cx, INSUFFICIENT_PERMISSIONS, "this connection may not set \"%s\"", key);
    if (lc_storage_option_of(key))
        return lc_session_set_storage(cx, session, lc_storage_option_of(key), value);
    if (lc_setting_only_tunes_spark(key)) {
        if (value)
            lc_warn(cx, "the setting %s only tunes Spark, and has no effect here", key);
        return LC_OK;
    }
    TRY(find_setting(cx, key, &setting));
    if (value && settings[setting].check)
        TRY_CTX(cx, settings[setting].check(cx, &value), "setting %s", key);
    if (value && setting == LC_SETTING_ZONE && strcmp(value, "UTC") != 0)
        TRY(lc_zone_open(cx, lc_str_of(value), &zone));
    TRY(lc_text_block(cx, value, &copy));
    lc_drop(session->settings[setting]);
    session->settings[setting] = copy;
    if (setting == LC_SETTING_ZONE) {
        lc_drop(session->zone);
        session->zone = LC_MOVE(&zone);
    }
    return LC_OK;
}

static lc_status show(lc_ctx *cx, const lc_session *session, lc_command *command, const char *key)
{
    int only = -1;
    SCOPED(lc_builder) report = {0};
    const char *option = key ? lc_storage_option_of(key) : NULL;
    bool is_foreign = key && (lc_setting_fixed_value(key) || lc_setting_only_tunes_spark(key));
    if (key && !option && !is_foreign)
        TRY(find_setting(cx, key, &only));
    TRY(lc_report_start(cx, command, "key STRING, value STRING", &report));
    if (is_foreign)
        TRY(LC_REPORT(cx, &report, key, lc_setting_fixed_value(key)));
    for (int i = 0; i < SETTING_COUNT; i++)
        if (!key || i == only)
            TRY(LC_REPORT(cx, &report, settings[i].key, lc_session_setting(session, i)));
    if (!key || option)
        TRY(lc_session_report_storage(cx, session, option, &report));
    return lc_source_of_builder(cx, &report, &command->rows);
}

lc_status lc_session_run_set(lc_ctx *cx, lc_session *session, lc_command *command,
                             const lc_statement *statement)
{
    if (statement->kind == LC_STATEMENT_SET_TIME_ZONE && !statement->value)
        return lc_hint(cx, LC_FAIL(cx, UNSUPPORTED_FEATURE, "SET TIME ZONE LOCAL is not supported"),
                       "Name the zone, as in 'Europe/Oslo'.");
    if (statement->kind == LC_STATEMENT_SET_TIME_ZONE)
        return lc_session_set(cx, session, settings[LC_SETTING_ZONE].key, statement->value);
    if (statement->kind == LC_STATEMENT_SET && !statement->value)
        return show(cx, session, command, statement->key);
    if (statement->key)
        return lc_session_set(cx, session, statement->key, statement->value);
    for (int i = 0; i < SETTING_COUNT; i++)
        if (lc_session_may_set(session, settings[i].key))
            TRY(lc_session_set(cx, session, settings[i].key, NULL));
    if (!session->has_harmless_settings)
        lc_session_reset_storage(session);
    return LC_OK;
}
