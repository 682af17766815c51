/* read.c: the results that come from one table: its rows, changes, files and history. */
#include "api/call.h"
#include "log/history.h"
#include "log/padding.h"
#include "log/summary.h"
#include "table/deletion_list.h"
#include "table/errand/reading.h"
#include "table/file_list.h"

static lc_status choose_columns(lc_ctx *cx, lc_arena *arena, const lc_type *all,
                                const lochan_scan_options *options, const lc_type **out)
{
    lc_fields fields = {0};
    *out = all;
    if (!options->columns)
        return LC_OK;
    for (size_t i = 0; i < options->column_count; i++) {
        const char *name = options->columns[i];
        TRY(LC_REQUIRE(cx, name));
        ptrdiff_t at = lc_type_find(all, name);
        if (at < 0)
            return lc_unknown_column(cx, all, name);
        TRY(LC_ARENA_PUSH(cx, arena, &fields, all->fields[at]));
    }
    return lc_nested_type(cx, arena, LC_STRUCT, fields.items, fields.count, out);
}

/* The chosen ones of `columns`, and the filter bound to `table`. */
static lc_status read_options(lc_ctx *cx, lochan_result *self, const lochan_scan_options *given,
                              const lc_type *columns, const lc_type *table, lc_scan_request **out)
{
    lochan_scan_options options;
    TRY(LC_READ_OPTIONS(cx, given, &options));
    TRY(LC_NEW(cx, &self->arena, 1, out));
    (*out)->no_skipping = self->environment.no_skipping;
    TRY(choose_columns(cx, &self->arena, columns, &options, &(*out)->schema));
    if (!options.filter)
        return LC_OK;
    const lc_syntax *filter;
    lc_binder binder;
    TRY(lc_api_predicate(cx, self, options.filter, options.dialect, options.parameters,
                         options.parameter_count, &filter, &binder));
    lc_binder_use_table(&binder, table);
    return lc_bind_predicate(cx, &binder, filter, "the filter", &(*out)->predicate);
}

static lc_status scan_dataset(lc_ctx *cx, lochan_result *self, const lc_dataset *dataset,
                              const lochan_scan_options *options)
{
    lc_scan_request *request;
    TRY(lc_arena_hold(cx, &self->arena, dataset));
    TRY(read_options(cx, self, options, dataset->schema, dataset->schema, &request));
    return lc_scan_open(cx, dataset, request, &self->command.rows);
}

lochan_status lochan_snapshot_scan(lochan_connection *connection, const lochan_snapshot *snapshot,
                                   const lochan_scan_options *options, lochan_result **result,
                                   lochan_error **error)
{
    lc_api_call call;
    SCOPED_BLOCK lc_dataset *dataset = NULL;
    lc_status status = lc_api_begin_on(&call, connection, snapshot) ?: lc_dataset_of_snapshot(&call.cx, snapshot->snapshot, &dataset)
                           ?: scan_dataset(&call.cx, call.result, dataset, options);
    return lc_api_end(&call, status, result, error);
}

lc_status lc_api_split(lc_ctx *cx, lochan_result *self, const lc_dataset *dataset,
                       const lc_expr *predicate, const lochan_split_options *given)
{
    enum { USUAL_SIZE = 128 << 20 };
    lochan_split_options options;
    TRY(LC_READ_OPTIONS(cx, given, &options));
    lc_cutting how = {predicate, options.slots ?: 1, options.target_size ?: USUAL_SIZE};
    return lc_dataset_cut(cx, dataset, &how, &self->command.rows);
}

static lc_status split_snapshot(lc_ctx *cx, lochan_result *self, const lc_snapshot *snapshot,
                                const lochan_scan_options *scan,
                                const lochan_split_options *options)
{
    SCOPED_BLOCK lc_dataset *dataset = NULL;
    lc_scan_request *request;
    TRY(lc_dataset_of_snapshot(cx, snapshot, &dataset));
    TRY(read_options(cx, self, scan, dataset->schema, dataset->schema, &request));
    return lc_api_split(cx, self, dataset, request->no_skipping ? NULL : request->predicate,
                        options);
}

lochan_status lochan_snapshot_split(lochan_connection *connection, const lochan_snapshot *snapshot,
                                    const lochan_scan_options *scan,
                                    const lochan_split_options *options, lochan_result **result,
                                    lochan_error **error)
{
    lc_api_call call;
    lc_status status =
        lc_api_begin_on(&call, connection, snapshot)
            ?: split_snapshot(&call.cx, call.result, snapshot->snapshot, scan, options);
    return lc_api_end(&call, status, result, error);
}

static lc_status scan_split(lc_ctx *cx, lochan_result *self, lochan_bytes split,
                            const lochan_scan_options *options)
{
    const lc_dataset *dataset;
    TRY(LC_REQUIRE(cx, split.data));
    TRY(lc_dataset_of_piece(cx, self->environment.store, (lc_str){split.data, split.size},
                            &self->arena, &dataset));
    return scan_dataset(cx, self, dataset, options);
}

lochan_status lochan_split_scan(lochan_connection *connection, lochan_bytes split,
                                const lochan_scan_options *options, lochan_result **result,
                                lochan_error **error)
{
    lc_api_call call;
    lc_status status =
        lc_api_begin(&call, connection) ?: scan_split(&call.cx, call.result, split, options);
    return lc_api_end(&call, status, result, error);
}

static lc_status scan_changes(lc_ctx *cx, lochan_result *self, lochan_table *table,
                              const lochan_as_of *first, const lochan_as_of *last,
                              const lochan_scan_options *options)
{
    lc_as_of ends[2];
    SCOPED_BLOCK lc_changes *changes = NULL;
    SCOPED_BLOCK lc_dataset *dataset = NULL;
    TRY(LC_REQUIRE(cx, table));
    TRY(LC_REQUIRE(cx, first));
    TRY(lc_arena_hold(cx, &self->arena, table));
    TRY(lc_api_as_of(cx, first, &ends[0]));
    TRY(lc_api_as_of(cx, last, &ends[1]));
    TRY(lc_changes_open(cx, table->store, table->place.location, ends[0], ends[1], &changes));
    TRY(lc_dataset_of_changes(cx, changes, &dataset));
    return scan_dataset(cx, self, dataset, options);
}

lochan_status lochan_table_changes(lochan_connection *connection, lochan_table *table,
                                   const lochan_as_of *first, const lochan_as_of *last,
                                   const lochan_scan_options *options, lochan_result **result,
                                   lochan_error **error)
{
    lc_api_call call;
    lc_status status = lc_api_begin(&call, connection)
                           ?: scan_changes(&call.cx, call.result, table, first, last, options);
    return lc_api_end(&call, status, result, error);
}

static lc_status list_files(lc_ctx *cx, lochan_result *self, const lc_snapshot *snapshot,
                            const lochan_scan_options *options)
{
    lc_scan_request *request;
    TRY(read_options(cx, self, options, &lc_file_list_type, snapshot->definition->schema,
                     &request));
    return lc_file_list_open(cx, snapshot, request->schema, request->predicate,
                             &self->command.rows);
}

lochan_status lochan_snapshot_files(lochan_connection *connection, const lochan_snapshot *snapshot,
                                    const lochan_scan_options *options, lochan_result **result,
                                    lochan_error **error)
{
    lc_api_call call;
    lc_status status = lc_api_begin_on(&call, connection, snapshot)
                           ?: list_files(&call.cx, call.result, snapshot->snapshot, options);
    return lc_api_end(&call, status, result, error);
}

lochan_status lochan_snapshot_add_actions(lochan_connection *connection,
                                          const lochan_snapshot *snapshot, bool flatten,
                                          lochan_result **result, lochan_error **error)
{
    lc_api_call call;
    lc_status status =
        lc_api_begin_on(&call, connection, snapshot)
            ?: lc_snapshot_add_actions(&call.cx, snapshot->snapshot, flatten, &call.result->arena,
                                       &call.result->command.rows);
    return lc_api_end(&call, status, result, error);
}

lochan_status lochan_snapshot_deletions(lochan_connection *connection,
                                        const lochan_snapshot *snapshot, lochan_result **result,
                                        lochan_error **error)
{
    lc_api_call call;
    lc_status status =
        lc_api_begin_on(&call, connection, snapshot)
            ?: lc_deletion_list_open(&call.cx, snapshot->snapshot, &call.result->command.rows);
    return lc_api_end(&call, status, result, error);
}

static lc_status list_commits(lc_ctx *cx, lochan_result *self, const lc_snapshot *snapshot,
                              int64_t limit)
{
    static const lc_field columns[] = {{"version", LC_TYPE(LC_LONG)},
                                       {"timestamp", LC_TYPE(LC_TIMESTAMP)},
                                       {"commit_info", LC_TYPE(LC_STRING)}};
    static const lc_type schema = {LC_STRUCT, .field_count = LC_COUNT(columns), .fields = columns};
    lc_commits commits = {0};
    SCOPED(lc_builder) rows = {0};
    TRY(lc_history_list(cx, snapshot, limit, &self->arena, &commits));
    TRY(lc_builder_init(cx, &rows, &schema));
    for (size_t i = 0; i < commits.count; i++) {
        const lc_commit *commit = &commits.items[i];
        TRY(lc_builder_add_integer(cx, &rows.children[0], commit->version));
        TRY(lc_builder_add_integer(cx, &rows.children[1], commit->timestamp));
        TRY(commit->info ? lc_builder_add_text(cx, &rows.children[2], lc_str_of(commit->info))
                         : lc_builder_add_nulls(cx, &rows.children[2], 1));
        TRY(lc_builder_end_row(cx, &rows));
    }
    return lc_source_of_builder(cx, &rows, &self->command.rows);
}

lochan_status lochan_snapshot_history(lochan_connection *connection,
                                      const lochan_snapshot *snapshot, int64_t limit,
                                      lochan_result **result, lochan_error **error)
{
    lc_api_call call;
    lc_status status = lc_api_begin_on(&call, connection, snapshot)
                           ?: list_commits(&call.cx, call.result, snapshot->snapshot, limit);
    return lc_api_end(&call, status, result, error);
}
