/* write.c: writing Arrow streams and files to a table. */
#include "api/call.h"
#include "vector/arrow/arrow.h"

static lc_status read_names(lc_ctx *cx, const char *const *names, size_t count, lc_names *out)
{
    for (size_t i = 0; i < count; i++)
        if (!names || !names[i])
            return LC_FAIL(cx, INVALID_ARGUMENT, "a name in a list is NULL");
    *out = (lc_names){(const char **)names, count, count};
    return LC_OK;
}

static lc_status read_pairs(lc_ctx *cx, lc_arena *arena, const lochan_pair *pairs, size_t count,
                            lc_pairs *out)
{
    for (size_t i = 0; i < count; i++) {
        if (!pairs || !pairs[i].key || !pairs[i].value)
            return LC_FAIL(cx, INVALID_ARGUMENT, "a key or a value in a list is NULL");
        TRY(LC_ARENA_PUSH(cx, arena, out, (lc_pair){pairs[i].key, pairs[i].value}));
    }
    return LC_OK;
}

static lc_status read_options(lc_ctx *cx, lochan_result *self, const lochan_write_options *given,
                              lc_write *write)
{
    lochan_write_options options;
    TRY(LC_READ_OPTIONS(cx, given, &options));
    if ((unsigned)options.schema_mode > LOCHAN_SCHEMA_OVERWRITE)
        return LC_FAIL(cx, INVALID_ARGUMENT, "%d is not a lochan_schema_mode",
                       (int)options.schema_mode);
    *write = self->command.defaults;
    write->schema_mode = (lc_schema_mode)options.schema_mode;
    write->has_partition_columns = options.partition_by != NULL;
    write->name = options.name;
    write->description = options.description;
    write->settings.files.codec = options.compression ?: write->settings.files.codec;
    write->settings.files.codec_level = options.compression_level;
    write->settings.files.target_file_size = options.target_file_size;
    write->settings.files.row_group_rows = options.row_group_rows;
    write->settings.user_metadata = options.user_metadata ?: write->settings.user_metadata;
    write->merge_schema_flag = options.merge_schema_hint ?: "LOCHAN_SCHEMA_MERGE";
    write->overwrite_schema_flag = options.overwrite_schema_hint ?: "LOCHAN_SCHEMA_OVERWRITE";
    TRY(lc_write_mode_parse(cx, options.mode ?: "append", &write->mode));
    TRY(read_names(cx, options.partition_by, options.partition_by_count,
                   &write->partition_columns));
    TRY(read_names(cx, options.bloom_filter_columns, options.bloom_filter_column_count,
                   &write->settings.files.bloom_columns));
    return read_pairs(cx, &self->arena, options.properties, options.property_count,
                      &write->properties);
}

/* One write in the making. */
typedef struct {
    lc_write write;
    lc_table_place place;
    lc_catalog catalog;
} target;

static void target_release(target *self)
{
    lc_drop(self->write.snapshot);
    lc_catalog_release(&self->catalog);
}

static lc_status aim(lc_ctx *cx, lochan_result *self, lochan_table *table,
                     const lochan_write_options *options, target *out)
{
    TRY(LC_REQUIRE(cx, table));
    TRY(lc_arena_hold(cx, &self->arena, table));
    TRY(read_options(cx, self, options, &out->write));
    out->catalog = (lc_catalog){table->store, table->warehouse};
    out->place = table->place;
    out->place.catalog = table->warehouse ? &out->catalog : NULL;
    return LC_OK;
}

static lc_status write_stream(lc_ctx *cx, lochan_result *self, lochan_table *table,
                              struct ArrowArrayStream *rows, const lochan_write_options *options)
{
    SCOPED(target) to = {0};
    SCOPED_BLOCK lc_source *source = NULL;
    TRY(aim(cx, self, table, options, &to));
    self->environment.store = table->store;
    to.write.snapshot = lc_table_latest(table);
    if (!to.write.snapshot)
        TRY(lc_table_refresh(cx, table, &to.write.snapshot));
    /* Where the table's types decide, an unsigned value need only fit those. */
    bool defines_types = !to.write.snapshot || to.write.schema_mode == LC_SCHEMA_OVERWRITE;
    TRY(lc_arrow_import(cx, rows, defines_types ? LC_UNSIGNED_KEEPS_WIDTH : LC_UNSIGNED_WIDENS,
                        &source));
    to.write.source = source;
    TRY(lc_command_write(cx, &self->command, &to.place, &to.write));
    lc_table_remember(table, self->command.written.snapshot);
    return LC_OK;
}

lochan_status lochan_table_write(lochan_connection *connection, lochan_table *table,
                                 struct ArrowArrayStream *rows, const lochan_write_options *options,
                                 lochan_result **result, lochan_error **error)
{
    lc_api_call call;
    lc_status status = lc_api_begin(&call, connection)
                           ?: write_stream(&call.cx, call.result, table, rows, options);
    if (rows && rows->release)
        rows->release(rows);
    return lc_api_end(&call, status, result, error);
}

static lc_status load_files(lc_ctx *cx, lochan_result *self, lochan_table *table,
                            const char *const *paths, size_t path_count,
                            const lochan_load_options *given,
                            const lochan_write_options *write_options)
{
    SCOPED(target) to = {0};
    lochan_load_options options;
    TRY(aim(cx, self, table, write_options, &to));
    TRY(LC_READ_OPTIONS(cx, given, &options));
    lc_load load = {.schema = options.schema};
    TRY(read_names(cx, paths, path_count, &load.paths));
    TRY(read_pairs(cx, &self->arena, options.options, options.option_count, &load.options));
    TRY(lc_table_refresh(cx, table, &to.write.snapshot));
    TRY(lc_command_load(cx, &self->command, &to.place, &load, &to.write));
    lc_table_remember(table, self->command.written.snapshot);
    return LC_OK;
}

lochan_status lochan_table_load(lochan_connection *connection, lochan_table *table,
                                const char *const *paths, size_t path_count,
                                const lochan_load_options *load,
                                const lochan_write_options *options, lochan_result **result,
                                lochan_error **error)
{
    lc_api_call call;
    lc_status status =
        lc_api_begin(&call, connection)
            ?: load_files(&call.cx, call.result, table, paths, path_count, load, options);
    return lc_api_end(&call, status, result, error);
}
