/* parts.c: a write whose parts another engine runs. */
#include "api/call.h"
#include "log/schema.h"
#include "table/errand/writing.h"

static lc_status make_plan(lc_ctx *cx, lochan_result *self, lochan_table *table, const char *schema,
                           const lochan_write_options *given)
{
    lochan_write_options options;
    lc_write write;
    const lc_type *columns;
    SCOPED_BLOCK lc_snapshot *base = NULL;
    SCOPED_BLOCK lc_source *no_rows = NULL;
    TRY(LC_REQUIRE(cx, table));
    TRY(LC_READ_OPTIONS(cx, given, &options));
    if (options.base || options.parameter_count || options.unseen_count)
        return LC_FAIL(cx, INVALID_ARGUMENT, "a write in parts takes no base and no parameters");
    if (options.user_metadata || options.commit_info_count || options.app_version_count ||
        options.checkpoint || options.clean_log || options.max_attempts)
        return LC_FAIL(cx, INVALID_ARGUMENT, "the options of the commit go to lochan_parts_commit");
    options.mode = options.mode ?: "append";
    TRY(lc_api_write_options(cx, self, &options, &write));
    TRY(lc_api_schema(cx, self, schema, &columns));
    TRY(lc_source_of_batches(cx, columns, &(lc_batches){0}, &no_rows));
    TRY(lc_table_refresh(cx, table, &base));
    write.location = table->place.location;
    write.snapshot = base;
    write.source = no_rows;
    write.settings.open_txn = NULL;
    self->outcome = lc_bytes_make(cx);
    return lc_write_plan_make(cx, table->store, &write,
                              (lc_planned_predicate){options.replace_where, options.dialect},
                              &self->outcome);
}

lochan_status lochan_parts_plan(lochan_connection *connection, lochan_table *table,
                                const char *schema, const lochan_write_options *options,
                                lochan_result **result, lochan_error **error)
{
    lc_api_call call;
    lc_status status = lc_api_begin(&call, connection) ?: LC_REQUIRE(&call.cx, result)
                           ?: make_plan(&call.cx, call.result, table, schema, options);
    return lc_api_end(&call, status, result, error);
}

/* `write` gets the command's defaults, and the plan's predicate. */
static lc_status open_plan(lc_ctx *cx, lochan_result *self, lochan_bytes bytes, lc_write_plan *plan,
                           lc_write *write)
{
    lc_str copy = {NULL, bytes.size};
    TRY(LC_REQUIRE(cx, bytes.data));
    TRY(lc_arena_text(cx, &self->arena, (lc_str){bytes.data, bytes.size}, &copy.data));
    TRY(lc_write_plan_unpack(cx, &self->arena, copy, plan));
    *write = self->command.defaults;
    if (!plan->predicate.text)
        return LC_OK;
    return lc_api_predicate(cx, self, plan->predicate.text, (lochan_dialect)plan->predicate.dialect,
                            NULL, 0, &write->replace_where, &write->binder);
}

static lc_status write_part(lc_ctx *cx, lochan_result *self, lochan_bytes bytes,
                            struct ArrowArrayStream *rows, const lochan_task_options *given)
{
    lochan_task_options options;
    lc_write_plan plan;
    lc_write write;
    SCOPED_BLOCK lc_source *source = NULL;
    TRY(LC_READ_OPTIONS(cx, given, &options));
    TRY(open_plan(cx, self, bytes, &plan, &write));
    TRY(lc_api_import(cx, self, rows, false, &source));
    write.source = source;
    self->outcome = lc_bytes_make(cx);
    return lc_write_plan_run(cx, self->environment.store, &plan, &write, options.attempt,
                             &self->outcome);
}

lochan_status lochan_parts_write(lochan_connection *connection, lochan_bytes plan,
                                 struct ArrowArrayStream *rows, const lochan_task_options *options,
                                 lochan_result **result, lochan_error **error)
{
    lc_api_call call;
    lc_status status = lc_api_begin(&call, connection) ?: LC_REQUIRE(&call.cx, result)
                           ?: write_part(&call.cx, call.result, plan, rows, options);
    if (rows && rows->release)
        rows->release(rows);
    return lc_api_end(&call, status, result, error);
}

static lc_status commit_parts(lc_ctx *cx, lochan_result *self, lochan_table *table,
                              lochan_bytes bytes, const lochan_bytes *given, size_t count,
                              const lochan_write_options *write_options)
{
    lochan_write_options options;
    lc_write_plan plan;
    lc_write write;
    lc_str *outcomes;
    TRY(LC_REQUIRE(cx, table));
    TRY(lc_arena_hold(cx, &self->arena, table));
    TRY(LC_READ_OPTIONS(cx, write_options, &options));
    if (options.base || self->environment.open_txn)
        return LC_FAIL(cx, INVALID_ARGUMENT,
                       "a write in parts is committed on no other base, and in no transaction");
    TRY(lc_api_change_options(cx, self, &options, false));
    TRY(open_plan(cx, self, bytes, &plan, &write));
    if (strcmp(plan.errand.location, table->place.location) != 0)
        return LC_FAIL(cx, INVALID_ARGUMENT, "the plan is for \"%s\", not for \"%s\"",
                       plan.errand.location, table->place.location);
    if (count)
        TRY(LC_REQUIRE(cx, given));
    TRY(LC_NEW(cx, &self->arena, count, &outcomes));
    for (size_t i = 0; i < count; i++) {
        TRY(LC_REQUIRE(cx, given[i].data));
        outcomes[i] = (lc_str){given[i].data, given[i].size};
    }
    write.replace_partitions = lc_name_equal(
        lc_pairs_get(&self->command.settings, "spark.sql.sources.partitionOverwriteMode"),
        "dynamic");

    SCOPED(lc_catalog) catalog = {table->store, table->warehouse};
    lc_table_place place = table->place;
    place.catalog = table->warehouse ? &catalog : NULL;
    self->environment.store = table->store;
    self->command.location = place.location;
    TRY(lc_write_plan_commit(cx, table->store, &plan, &write, outcomes, count,
                             &self->command.written));
    lc_table_remember(table, self->command.written.snapshot);
    return lc_command_name_table(cx, &self->command, &place);
}

lochan_status lochan_parts_commit(lochan_connection *connection, lochan_table *table,
                                  lochan_bytes plan, const lochan_bytes *outcomes, size_t count,
                                  const lochan_write_options *options, lochan_result **result,
                                  lochan_error **error)
{
    lc_api_call call;
    lc_status status =
        lc_api_begin(&call, connection)
            ?: commit_parts(&call.cx, call.result, table, plan, outcomes, count, options);
    return lc_api_end(&call, status, result, error);
}

lochan_status lochan_parts_abort(lochan_connection *connection, lochan_bytes plan,
                                 lochan_error **error)
{
    lc_api_call call;
    lc_write_plan opened;
    lc_write unused;
    lc_status status =
        lc_api_begin(&call, connection) ?: open_plan(&call.cx, call.result, plan, &opened, &unused)
            ?: lc_write_plan_abort(&call.cx, call.result->environment.store, &opened);
    return lc_api_end(&call, status, NULL, error);
}
