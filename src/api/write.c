/* write.c: changing a table through its handle. */
#include "api/call.h"
#include "command/amend.h"
#include "command/register.h"
#include "log/schema.h"
#include "session/transaction.h"

/* One write in the making. */
typedef struct {
    lc_write write;
    lc_table_place place;
    lc_catalog catalog;
    bool is_idempotent; /* by the session's settings */
} target;

static void target_release(target *self)
{
    lc_drop(self->write.snapshot);
    lc_catalog_release(&self->catalog);
}

static lc_status check_base(lc_ctx *cx, lochan_result *self, const lochan_table *table,
                            const lochan_snapshot *base)
{
    if (strcmp(base->snapshot->location, table->place.location) != 0)
        return LC_FAIL(cx, INVALID_ARGUMENT, "the base is a version of \"%s\", not of \"%s\"",
                       base->snapshot->location, table->place.location);
    return lc_arena_hold(cx, &self->arena, base);
}

/* Leaves the snapshot NULL unless the caller gave a base. */
static lc_status aim(lc_ctx *cx, lochan_result *self, lochan_table *table,
                     const lochan_write_options *given, const char *default_mode, target *out)
{
    lochan_write_options options;
    TRY(LC_REQUIRE(cx, table));
    TRY(lc_arena_hold(cx, &self->arena, table));
    TRY(LC_READ_OPTIONS(cx, given, &options));
    options.mode = options.mode ?: default_mode;
    TRY(lc_api_write_options(cx, self, &options, &out->write));
    if (options.base) {
        TRY(check_base(cx, self, table, options.base));
        out->write.snapshot = lc_retain(options.base->snapshot);
        out->write.read_snapshot = true;
    }
    self->environment.store = table->store;
    out->catalog = (lc_catalog){table->store, table->warehouse};
    out->place = table->place;
    out->place.catalog = table->warehouse ? &out->catalog : NULL;
    return LC_OK;
}

static lc_status finish(lc_ctx *cx, lochan_result *self, lochan_table *table, const target *to)
{
    lc_table_remember(table, self->command.written.snapshot);
    return to->is_idempotent ? lc_session_app_version_done(cx, self->session, &self->command)
                             : LC_OK;
}

static lc_status write_stream(lc_ctx *cx, lochan_result *self, lochan_table *table,
                              struct ArrowArrayStream *rows, const lochan_write_options *options)
{
    SCOPED(target) to = {0};
    SCOPED_BLOCK lc_source *source = NULL;
    TRY(aim(cx, self, table, options, "append", &to));
    to.write.snapshot = to.write.snapshot ?: lc_table_latest(table);
    if (!to.write.snapshot)
        TRY(lc_table_refresh(cx, table, &to.write.snapshot));
    /* Where the table's types decide, an unsigned value need only fit those. */
    bool defines_types = !to.write.snapshot || to.write.schema_mode == LC_SCHEMA_OVERWRITE;
    TRY(lc_api_import(cx, self, rows, defines_types, &source));
    to.write.source = source;
    TRY(lc_session_take_app_version(cx, &self->command, &to.write.settings, &to.is_idempotent));
    TRY(lc_command_write(cx, &self->command, &to.place, &to.write));
    return finish(cx, self, table, &to);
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
    lochan_write_options write;
    TRY(LC_READ_OPTIONS(cx, write_options, &write));
    const lochan_executor *executor = LC_MOVE(&write.executor); /* which other writes refuse */
    write.size = sizeof write;
    TRY(aim(cx, self, table, &write, "append", &to));
    if (executor)
        TRY(lc_api_use_executor(cx, self, executor, (lc_str){0}, NULL, &to.write.settings));
    TRY(LC_READ_OPTIONS(cx, given, &options));
    lc_load load = {.schema = options.schema};
    TRY(lc_api_names(cx, paths, path_count, &load.paths));
    TRY(lc_api_pairs(cx, &self->arena, options.options, options.option_count, &load.options));
    if (!to.write.snapshot)
        TRY(lc_table_refresh(cx, table, &to.write.snapshot));
    TRY(lc_session_take_app_version(cx, &self->command, &to.write.settings, &to.is_idempotent));
    TRY(lc_command_load(cx, &self->command, &to.place, &load, &to.write));
    return finish(cx, self, table, &to);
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

lc_status lc_api_schema(lc_ctx *cx, lochan_result *self, const char *schema, const lc_type **out)
{
    TRY(LC_REQUIRE(cx, schema));
    lc_status status = lc_schema_from_json(cx, &self->arena, lc_str_of(schema), out);
    if (status != LC_CORRUPT)
        return status;
    lc_error cause = cx->error;
    return LC_FAIL(cx, INVALID_ARGUMENT, "%s", cause.message);
}

static lc_status create_table(lc_ctx *cx, lochan_result *self, lochan_table *table,
                              const char *schema, const lochan_write_options *options)
{
    SCOPED(target) to = {0};
    TRY(aim(cx, self, table, options, "error", &to));
    TRY(lc_api_schema(cx, self, schema, &to.write.schema));
    if (to.write.mode == LC_WRITE_APPEND || to.write.schema_mode || to.write.replace_where)
        return LC_FAIL(cx, INVALID_ARGUMENT,
                       "a table is not created with the mode append, a schema mode or a predicate");
    to.write.replace = to.write.mode == LC_WRITE_OVERWRITE;
    to.write.operation = to.write.replace ? "CREATE OR REPLACE TABLE" : "CREATE TABLE";
    TRY(lc_command_write(cx, &self->command, &to.place, &to.write));
    return finish(cx, self, table, &to);
}

lochan_status lochan_table_create(lochan_connection *connection, lochan_table *table,
                                  const char *schema, const lochan_write_options *options,
                                  lochan_result **result, lochan_error **error)
{
    lc_api_call call;
    lc_status status = lc_api_begin(&call, connection)
                           ?: create_table(&call.cx, call.result, table, schema, options);
    return lc_api_end(&call, status, result, error);
}

static lc_status read_file(lc_ctx *cx, lc_arena *arena, const lochan_data_file *file,
                           lc_foreign_file *out)
{
    TRY(LC_REQUIRE(cx, file->path));
    *out = (lc_foreign_file){file->path, file->size, file->modified, file->statistics};
    for (size_t i = 0; i < file->partition_value_count; i++) {
        TRY(LC_REQUIRE(cx, file->partition_values));
        const lochan_pair *value = &file->partition_values[i];
        TRY(LC_REQUIRE(cx, value->key));
        TRY(LC_ARENA_PUSH(cx, arena, &out->partition_values, (lc_pair){value->key, value->value}));
    }
    return LC_OK;
}

static lc_status add_files(lc_ctx *cx, lochan_result *self, lochan_table *table, const char *schema,
                           const lochan_data_file *given, size_t count,
                           const lochan_write_options *write_options)
{
    SCOPED(target) to = {0};
    lochan_write_options options;
    TRY(LC_READ_OPTIONS(cx, write_options, &options));
    lc_foreign_files files = {.count = count, .keeps_rows = options.keeps_rows};
    options.size = sizeof options;
    options.keeps_rows = false; /* which every other write refuses */
    TRY(aim(cx, self, table, &options, "append", &to));
    TRY(lc_api_schema(cx, self, schema, &to.write.schema));
    if (count)
        TRY(LC_REQUIRE(cx, given));
    TRY(LC_NEW(cx, &self->arena, count, &files.items));
    for (size_t i = 0; i < count; i++)
        TRY(read_file(cx, &self->arena, &given[i], &files.items[i]));
    if (!to.write.snapshot)
        TRY(lc_table_refresh(cx, table, &to.write.snapshot));
    TRY(lc_command_register(cx, &self->command, &to.place, &to.write, &files));
    return finish(cx, self, table, &to);
}

lochan_status lochan_table_add_files(lochan_connection *connection, lochan_table *table,
                                     const char *schema, const lochan_data_file *files,
                                     size_t file_count, const lochan_write_options *options,
                                     lochan_result **result, lochan_error **error)
{
    lc_api_call call;
    lc_status status =
        lc_api_begin(&call, connection)
            ?: add_files(&call.cx, call.result, table, schema, files, file_count, options);
    return lc_api_end(&call, status, result, error);
}

/* The name by which a command finds the table, or its base. */
static lc_status name_target(lc_ctx *cx, lochan_result *self, const lochan_table *table,
                             const lochan_snapshot *base, lc_names *out)
{
    if (!base) {
        TRY(LC_ARENA_PUSH(cx, &self->arena, out, "delta"));
        return LC_ARENA_PUSH(cx, &self->arena, out, table->place.location);
    }
    lc_named_input *input;
    TRY(check_base(cx, self, table, base));
    TRY(LC_NEW(cx, &self->arena, 1, &input));
    *input = (lc_named_input){"base", .snapshot = base->snapshot};
    self->environment.inputs = input;
    self->environment.input_count = 1;
    return LC_ARENA_PUSH(cx, &self->arena, out, input->name);
}

static lc_status alter_table(lc_ctx *cx, lochan_result *self, lochan_table *table,
                             const lochan_alter_options *given,
                             const lochan_write_options *write_options)
{
    lochan_alter_options changes;
    lochan_write_options options;
    lc_names name = {0};
    TRY(LC_REQUIRE(cx, table));
    TRY(lc_arena_hold(cx, &self->arena, table));
    TRY(LC_READ_OPTIONS(cx, given, &changes));
    TRY(LC_READ_OPTIONS(cx, write_options, &options));
    TRY(lc_api_change_options(cx, self, &options, false));
    self->environment.store = table->store;
    TRY(name_target(cx, self, table, options.base, &name));
    lc_amendment amendment = {changes.name, changes.description, .column = changes.column};
    if (changes.add_columns)
        TRY(lc_api_schema(cx, self, changes.add_columns, &amendment.more_columns));
    TRY(lc_api_pairs(cx, &self->arena, changes.column_metadata, changes.column_metadata_count,
                     &amendment.column_metadata));
    return lc_command_amend(cx, &self->command, &name, &amendment);
}

lochan_status lochan_table_alter(lochan_connection *connection, lochan_table *table,
                                 const lochan_alter_options *changes,
                                 const lochan_write_options *options, lochan_result **result,
                                 lochan_error **error)
{
    lc_api_call call;
    lc_status status = lc_api_begin(&call, connection)
                           ?: alter_table(&call.cx, call.result, table, changes, options);
    return lc_api_end(&call, status, result, error);
}
