/* options.c: the caller's write options, as the commands take them. */
#include "api/call.h"
#include "table/errand/dispatch.h"

lc_status lc_api_names(lc_ctx *cx, const char *const *names, size_t count, lc_names *out)
{
    for (size_t i = 0; i < count; i++)
        if (!names || !names[i])
            return LC_FAIL(cx, INVALID_ARGUMENT, "a name in a list is NULL");
    *out = (lc_names){(const char **)names, count, count};
    return LC_OK;
}

lc_status lc_api_pairs(lc_ctx *cx, lc_arena *arena, const lochan_pair *pairs, size_t count,
                       lc_pairs *out)
{
    for (size_t i = 0; i < count; i++) {
        if (!pairs || !pairs[i].key || !pairs[i].value)
            return LC_FAIL(cx, INVALID_ARGUMENT, "a key or a value in a list is NULL");
        TRY(LC_ARENA_PUSH(cx, arena, out, (lc_pair){pairs[i].key, pairs[i].value}));
    }
    return LC_OK;
}

static lc_status read_choice(lc_ctx *cx, lochan_choice given, int *out)
{
    if ((unsigned)given > LOCHAN_NO)
        return LC_FAIL(cx, INVALID_ARGUMENT, "%d is not a lochan_choice", (int)given);
    *out = given == LOCHAN_NO ? -1 : given == LOCHAN_YES;
    return LC_OK;
}

static lc_status read_tuning(lc_ctx *cx, lc_arena *arena, const lochan_write_options *options,
                             lc_parquet_tuning *out)
{
    lc_column_tuning *columns;
    size_t count = options->column_count + options->encoding_count;
    TRY(LC_NEW(cx, arena, count, &columns));
    for (size_t i = 0; i < options->encoding_count; i++) {
        TRY(LC_REQUIRE(cx, options->encodings));
        const lochan_pair *given = &options->encodings[i];
        TRY(LC_REQUIRE(cx, given->value));
        columns[options->column_count + i] =
            (lc_column_tuning){given->key, .encoding = given->value};
    }
    for (size_t i = 0; i < options->column_count; i++) {
        TRY(LC_REQUIRE(cx, options->columns));
        const lochan_column_options *given = &options->columns[i];
        if ((unsigned)given->statistics > LOCHAN_STATISTICS_NONE)
            return LC_FAIL(cx, INVALID_ARGUMENT, "%d is not a lochan_statistics",
                           (int)given->statistics);
        if (!(given->bloom_filter_error >= 0 && given->bloom_filter_error < 1))
            return LC_FAIL(cx, INVALID_ARGUMENT, "bloom_filter_error must be between 0 and 1");
        columns[i] = (lc_column_tuning){given->name, .bounds = (lc_bounds_kept)given->statistics,
                                        .bloom_error = given->bloom_filter_error,
                                        .bloom_values = given->bloom_filter_values};
        TRY(read_choice(cx, given->dictionary, &columns[i].dictionary));
        TRY(read_choice(cx, given->bloom_filter, &columns[i].bloom));
    }
    *out = (lc_parquet_tuning){options->page_bytes, options->dictionary_bytes, options->bound_bytes,
                               columns, count};
    return LC_OK;
}

static lc_status read_file_options(lc_ctx *cx, lc_arena *arena, const lochan_write_options *options,
                                   lc_file_options *out)
{
    if (options->compression) /* saving a result reads it after the call */
        TRY(lc_arena_copy(cx, arena, options->compression, &out->codec));
    out->codec_level = options->compression_level;
    out->target_file_size = options->target_file_size ?: out->target_file_size;
    out->row_group_rows = options->row_group_rows;
    out->page_rows = options->page_rows;
    TRY(read_tuning(cx, arena, options, &out->tuning));
    return lc_api_names(cx, options->bloom_filter_columns, options->bloom_filter_column_count,
                        &out->bloom_columns);
}

static lc_status read_apps(lc_ctx *cx, lc_arena *arena, const lochan_write_options *options,
                           lc_app_versions *out)
{
    for (size_t i = 0; i < options->app_version_count; i++) {
        TRY(LC_REQUIRE(cx, options->app_versions));
        const lochan_app_version *app = &options->app_versions[i];
        TRY(LC_REQUIRE(cx, app->app_id));
        TRY(LC_ARENA_PUSH(cx, arena, out,
                          (lc_app_version){app->app_id, app->version, app->updated ?: -1}));
    }
    return LC_OK;
}

static lc_status read_unseen(lc_ctx *cx, lc_arena *arena, const lochan_write_options *options,
                             lc_write_settings *out)
{
    for (size_t i = 0; i < options->unseen_count; i++) {
        TRY(LC_REQUIRE(cx, options->unseen));
        const lochan_unseen_commits *unseen = &options->unseen[i];
        TRY(LC_REQUIRE(cx, unseen->base));
        TRY(LC_ARENA_PUSH(
            cx, arena, &out->unseen,
            (lc_unseen_commits){unseen->base->snapshot, unseen->first, unseen->last}));
    }
    return LC_OK;
}

static lc_status read_settings(lc_ctx *cx, lc_arena *arena, const lochan_write_options *options,
                               lc_write_settings *out)
{
    int checkpoints;
    if (options->keeps_rows)
        return LC_FAIL(cx, INVALID_ARGUMENT, "the write option keeps_rows does not apply here");
    if (options->executor)
        return LC_FAIL(cx, UNSUPPORTED_ON_EXECUTOR, "this call cannot run on an executor");
    TRY(read_choice(cx, options->checkpoint, &checkpoints));
    TRY(read_choice(cx, options->clean_log, &out->cleans_log));
    out->user_metadata = options->user_metadata ?: out->user_metadata;
    out->max_attempts = options->max_attempts ?: out->max_attempts;
    out->no_checkpoint = checkpoints < 0;
    TRY(lc_api_pairs(cx, arena, options->commit_info, options->commit_info_count,
                     &out->commit_info));
    TRY(read_apps(cx, arena, options, &out->apps));
    TRY(read_unseen(cx, arena, options, out));
    return read_file_options(cx, arena, options, &out->files);
}

static lc_status read_predicate(lc_ctx *cx, lochan_result *call,
                                const lochan_write_options *options, lc_write *out)
{
    if (out->mode != LC_WRITE_OVERWRITE)
        return LC_FAIL(cx, INVALID_OPTION, "a predicate needs the mode overwrite");
    return lc_api_predicate(cx, call, options->replace_where, options->dialect, options->parameters,
                            options->parameter_count, &out->replace_where, &out->binder);
}

lc_status lc_api_write_options(lc_ctx *cx, lochan_result *call, const lochan_write_options *options,
                               lc_write *out)
{
    if ((unsigned)options->schema_mode > LOCHAN_SCHEMA_OVERWRITE)
        return LC_FAIL(cx, INVALID_ARGUMENT, "%d is not a lochan_schema_mode",
                       (int)options->schema_mode);
    *out = call->command.defaults;
    out->schema_mode = (lc_schema_mode)options->schema_mode;
    out->has_partition_columns = options->partition_by != NULL;
    out->name = options->name;
    out->description = options->description;
    out->merge_schema_flag = options->merge_schema_hint ?: "LOCHAN_SCHEMA_MERGE";
    out->overwrite_schema_flag = options->overwrite_schema_hint ?: "LOCHAN_SCHEMA_OVERWRITE";
    TRY(lc_write_mode_parse(cx, options->mode, &out->mode));
    TRY(lc_api_names(cx, options->partition_by, options->partition_by_count,
                     &out->partition_columns));
    TRY(lc_api_pairs(cx, &call->arena, options->properties, options->property_count,
                     &out->properties));
    if (options->replace_where)
        TRY(read_predicate(cx, call, options, out));
    return read_settings(cx, &call->arena, options, &out->settings);
}

lc_status lc_api_change_options(lc_ctx *cx, lochan_result *call,
                                const lochan_write_options *options, bool defines)
{
    lc_write *defaults = &call->command.defaults;
    const char *stray = options->mode              ? "mode"
                        : options->schema_mode     ? "schema_mode"
                        : options->partition_by    ? "partition_by"
                        : options->replace_where   ? "replace_where"
                        : options->parameter_count ? "parameters"
                        : defines                  ? NULL
                        : options->name            ? "name"
                        : options->description     ? "description"
                        : options->property_count  ? "properties"
                                                   : NULL;
    if (stray)
        return LC_FAIL(cx, INVALID_ARGUMENT, "the write option %s does not apply here", stray);
    defaults->name = options->name;
    defaults->description = options->description;
    TRY(lc_api_pairs(cx, &call->arena, options->properties, options->property_count,
                     &defaults->properties));
    return read_settings(cx, &call->arena, options, &defaults->settings);
}
