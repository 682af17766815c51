/* table.c: table handles and their snapshots. */
#include "api/call.h"
#include "log/action_writer.h"
#include "log/checkpoint.h"
#include "log/compaction.h"
#include "vector/arrow/arrow.h"

static void destroy_table(void *block)
{
    lochan_table *table = block;
    pthread_mutex_destroy(&table->lock);
    lc_drop(table->latest);
    lc_arena_release(&table->arena);
    lc_drop(table->store);
    lc_drop(table->engine);
}

static lc_status open_table(lc_ctx *cx, lochan_result *call, const char *name, lochan_table **table)
{
    TRY(LC_REQUIRE(cx, name));
    TRY(LC_REQUIRE(cx, table));
    SCOPED_BLOCK lochan_table *self = NULL;
    TRY(LC_ALLOC_OBJECT(cx, destroy_table, &self));
    pthread_mutex_init(&self->lock, NULL);
    self->engine = lc_retain(call->session->engine);
    self->store = lc_retain(call->environment.store);

    lc_planner planner = {&call->environment, {&self->arena}};
    lc_names parts = {0};
    TRY(lc_table_name_parse(cx, &self->arena, name, &parts));
    TRY(lc_planner_locate(cx, &planner, &parts, &self->place));
    if (self->place.catalog)
        TRY(lc_arena_copy(cx, &self->arena, self->place.catalog->warehouse, &self->warehouse));
    self->place.catalog = NULL;
    *table = LC_MOVE(&self);
    return LC_OK;
}

lochan_status lochan_table_open(lochan_connection *connection, const char *name,
                                lochan_table **table, lochan_error **error)
{
    lc_api_call call;
    return lc_api_end(
        &call, lc_api_begin(&call, connection) ?: open_table(&call.cx, call.result, name, table),
        NULL, error);
}

void lochan_table_close(lochan_table *table)
{
    lc_drop(table);
}

const char *lochan_table_location(const lochan_table *table)
{
    return table->place.location;
}

lc_snapshot *lc_table_latest(lochan_table *table)
{
    pthread_mutex_lock(&table->lock);
    lc_snapshot *latest = lc_retain(table->latest);
    pthread_mutex_unlock(&table->lock);
    return latest;
}

void lc_table_remember(lochan_table *table, lc_snapshot *snapshot)
{
    pthread_mutex_lock(&table->lock);
    lc_snapshot *old = table->latest;
    table->latest = lc_retain(snapshot);
    pthread_mutex_unlock(&table->lock);
    lc_drop(old);
}

lc_status lc_table_refresh(lc_ctx *cx, lochan_table *table, lc_snapshot **out)
{
    SCOPED_BLOCK lc_snapshot *known = lc_table_latest(table);
    TRY(known ? lc_snapshot_advance(cx, known, out)
              : lc_snapshot_find(cx, table->store, table->place.location, out));
    lc_table_remember(table, *out);
    return LC_OK;
}

lc_status lc_api_as_of(lc_ctx *cx, const lochan_as_of *given, lc_as_of *out)
{
    if (given && (unsigned)given->at > LOCHAN_AT_TIMESTAMP)
        return LC_FAIL(cx, INVALID_ARGUMENT, "%d is not a lochan_at", (int)given->at);
    *out = given ? (lc_as_of){(lc_as_of_kind)given->at, given->value, given->clamp} : (lc_as_of){0};
    return LC_OK;
}

static void destroy_snapshot(void *block)
{
    lochan_snapshot *self = block;
    lc_drop(self->json);
    lc_drop(self->snapshot);
    lc_drop(self->engine);
}

/* Joins the two actions, each an object on a line of its own, into one object. */
static lc_status describe(lc_ctx *cx, const lc_definition *definition, char **out)
{
    SCOPED(lc_bytes) text = lc_bytes_make(cx);
    lc_str json;
    lc_write_protocol(&text, &definition->protocol);
    size_t joint = text.size;
    lc_write_metadata(&text, &definition->metadata);
    TRY(lc_bytes_view(cx, &text, &json));
    memcpy(text.data + joint - 2, " , ", 3);
    *out = lc_retain(text.data);
    return LC_OK;
}

static lc_status wrap_snapshot(lc_ctx *cx, lc_engine *engine, lc_snapshot *version,
                               lochan_snapshot **out)
{
    SCOPED_BLOCK lochan_snapshot *self = NULL;
    TRY(LC_ALLOC_OBJECT(cx, destroy_snapshot, &self));
    self->engine = lc_retain(engine);
    self->snapshot = lc_retain(version);
    TRY(describe(cx, version->definition, &self->json));
    *out = LC_MOVE(&self);
    return LC_OK;
}

lochan_status lochan_result_snapshot(lochan_result *result, lochan_snapshot **snapshot,
                                     lochan_error **error)
{
    lc_ctx cx;
    lc_snapshot *after = result->command.written.snapshot;
    lc_api_resume(&cx, result);
    lc_status status = LC_REQUIRE(&cx, snapshot);
    if (!status && after)
        status = wrap_snapshot(&cx, result->session->engine, after, snapshot);
    else if (!status)
        *snapshot = NULL;
    return lc_api_report(&cx, status, error);
}

static lc_status open_snapshot(lc_ctx *cx, lochan_table *table, const lochan_as_of *given,
                               lochan_snapshot **snapshot)
{
    lc_as_of as_of;
    SCOPED_BLOCK lc_snapshot *version = NULL;
    TRY(LC_REQUIRE(cx, table));
    TRY(LC_REQUIRE(cx, snapshot));
    TRY(lc_api_as_of(cx, given, &as_of));
    if (as_of.kind == LC_AT_LATEST)
        TRY(lc_table_refresh(cx, table, &version));
    if (!version)
        TRY(lc_snapshot_open(cx, table->store, table->place.location, as_of, &version));
    return wrap_snapshot(cx, table->engine, version, snapshot);
}

lochan_status lochan_table_snapshot(lochan_connection *connection, lochan_table *table,
                                    const lochan_as_of *as_of, lochan_snapshot **snapshot,
                                    lochan_error **error)
{
    lc_api_call call;
    return lc_api_end(
        &call, lc_api_begin(&call, connection) ?: open_snapshot(&call.cx, table, as_of, snapshot),
        NULL, error);
}

void lochan_snapshot_close(lochan_snapshot *snapshot)
{
    lc_drop(snapshot);
}

int64_t lochan_snapshot_version(const lochan_snapshot *snapshot)
{
    return snapshot->snapshot->version;
}

const char *lochan_snapshot_json(const lochan_snapshot *snapshot)
{
    return snapshot->json;
}

lc_status lc_api_begin_on(lc_api_call *call, lochan_connection *connection,
                          const lochan_snapshot *snapshot)
{
    TRY(lc_api_begin(call, connection));
    TRY(LC_REQUIRE(&call->cx, snapshot));
    return lc_arena_hold(&call->cx, &call->result->arena, snapshot);
}

lochan_status lochan_snapshot_schema(lochan_connection *connection, const lochan_snapshot *snapshot,
                                     struct ArrowSchema *schema, lochan_error **error)
{
    lc_api_call call;
    lc_status status =
        lc_api_begin_on(&call, connection, snapshot)
            ?: LC_REQUIRE(&call.cx, schema)
 ?: lc_arrow_export_schema(&call.cx, snapshot->snapshot->definition->schema, schema);
    return lc_api_end(&call, status, NULL, error);
}

static lc_status find_app_version(lc_ctx *cx, lc_arena *arena, const lc_snapshot *snapshot,
                                  const char *app_id, int64_t *version, bool *found)
{
    lc_app_versions apps = {0};
    TRY(LC_REQUIRE(cx, app_id));
    TRY(LC_REQUIRE(cx, version));
    TRY(LC_REQUIRE(cx, found));
    TRY(lc_snapshot_app_versions(cx, snapshot, arena, &apps));
    *found = false;
    for (size_t i = 0; i < apps.count; i++) {
        if (strcmp(apps.items[i].app_id, app_id) == 0) {
            *version = apps.items[i].version;
            *found = true;
        }
    }
    return LC_OK;
}

lochan_status lochan_snapshot_app_version(lochan_connection *connection,
                                          const lochan_snapshot *snapshot, const char *app_id,
                                          int64_t *version, bool *found, lochan_error **error)
{
    lc_api_call call;
    lc_status status = lc_api_begin_on(&call, connection, snapshot)
                           ?: find_app_version(&call.cx, &call.result->arena, snapshot->snapshot,
                                               app_id, version, found);
    return lc_api_end(&call, status, NULL, error);
}

lochan_status lochan_snapshot_checkpoint(lochan_connection *connection,
                                         const lochan_snapshot *snapshot, lochan_error **error)
{
    lc_api_call call;
    lc_status status = lc_api_begin_on(&call, connection, snapshot)
                           ?: lc_checkpoint_add(&call.cx, snapshot->snapshot);
    return lc_api_end(&call, status, NULL, error);
}

lochan_status lochan_snapshot_compact_log(lochan_connection *connection,
                                          const lochan_snapshot *snapshot, int64_t first,
                                          int64_t last, lochan_error **error)
{
    lc_api_call call;
    lc_status status = lc_api_begin_on(&call, connection, snapshot)
                           ?: lc_compaction_write(&call.cx, snapshot->snapshot, first, last);
    return lc_api_end(&call, status, NULL, error);
}
