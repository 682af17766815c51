/* files.c: the objects in a table's folder, as bytes. The log is neither read nor written. */
#include "api/call.h"
#include "store/location.h"

static lc_status locate(lc_ctx *cx, lochan_result *call, const lochan_table *table,
                        const char *path, const char **out)
{
    TRY(LC_REQUIRE(cx, table));
    TRY(LC_REQUIRE(cx, path));
    for (const char *part = path; *part;) {
        size_t size = strcspn(part, "/");
        bool is_dots = size <= 2 && strspn(part, ".") >= size; /* or empty */
        part += size;
        if (is_dots || (*part && !*++part))
            return LC_FAIL(cx, INVALID_ARGUMENT, "\"%s\" is not a plain path inside the table",
                           path);
    }
    *out = table->place.location;
    return *path ? lc_location_join(cx, &call->arena, *out, path, out) : LC_OK;
}

static lochan_file_info info_of(const lc_entry *entry, const char *name)
{
    return (lochan_file_info){name, entry->size, entry->modified, entry->is_folder};
}

static lc_status stat_file(lc_ctx *cx, lochan_result *call, lochan_table *table, const char *path,
                           lochan_file_info *info)
{
    const char *location;
    lc_entry entry;
    TRY(LC_REQUIRE(cx, info));
    TRY(locate(cx, call, table, path, &location));
    TRY(table->store->stat(cx, table->store, location, &entry));
    *info = info_of(&entry, path);
    return LC_OK;
}

lochan_status lochan_file_stat(lochan_connection *connection, lochan_table *table, const char *path,
                               lochan_file_info *info, lochan_error **error)
{
    lc_api_call call;
    lc_status status =
        lc_api_begin(&call, connection) ?: stat_file(&call.cx, call.result, table, path, info);
    return lc_api_end(&call, status, NULL, error);
}

static lc_status list_files(lc_ctx *cx, lochan_result *call, lochan_table *table,
                            const char *folder, bool recursive, lochan_file_visitor *visit,
                            void *user)
{
    const char *location;
    lc_entries entries = {0};
    TRY(LC_REQUIRE(cx, visit));
    TRY(locate(cx, call, table, folder, &location));
    TRY(table->store->list(cx, table->store, location, (lc_list_options){.recursive = recursive},
                           &call->arena, &entries));
    for (size_t i = 0; i < entries.count; i++) {
        lochan_file_info info = info_of(&entries.items[i], entries.items[i].name);
        visit(user, &info);
    }
    return LC_OK;
}

lochan_status lochan_file_list(lochan_connection *connection, lochan_table *table,
                               const char *folder, bool recursive, lochan_file_visitor *visit,
                               void *user, lochan_error **error)
{
    lc_api_call call;
    lc_status status =
        lc_api_begin(&call, connection)
            ?: list_files(&call.cx, call.result, table, folder, recursive, visit, user);
    return lc_api_end(&call, status, NULL, error);
}

static lc_status read_file(lc_ctx *cx, lochan_result *call, lochan_table *table, const char *path,
                           lc_range range)
{
    const char *location;
    SCOPED_BLOCK lc_input *input = NULL;
    if (range.size)
        TRY(LC_REQUIRE(cx, range.into));
    TRY(locate(cx, call, table, path, &location));
    TRY(table->store->open(cx, table->store, location, &input));
    return lc_input_read(cx, input, range.offset, range.size, range.into);
}

lochan_status lochan_file_read(lochan_connection *connection, lochan_table *table, const char *path,
                               uint64_t offset, size_t size, void *into, lochan_error **error)
{
    lc_api_call call;
    lc_status status =
        lc_api_begin(&call, connection)
            ?: read_file(&call.cx, call.result, table, path, (lc_range){offset, size, into});
    return lc_api_end(&call, status, NULL, error);
}

static lc_status put_file(lc_ctx *cx, lochan_result *call, lochan_table *table, const char *path,
                          const void *data, size_t size)
{
    const char *location;
    if (size)
        TRY(LC_REQUIRE(cx, data));
    TRY(locate(cx, call, table, path, &location));
    return lc_store_put(cx, table->store, location, (lc_str){data ?: "", size});
}

lochan_status lochan_file_put(lochan_connection *connection, lochan_table *table, const char *path,
                              const void *data, size_t size, lochan_error **error)
{
    lc_api_call call;
    lc_status status =
        lc_api_begin(&call, connection) ?: put_file(&call.cx, call.result, table, path, data, size);
    return lc_api_end(&call, status, NULL, error);
}

static lc_status remove_file(lc_ctx *cx, lochan_result *call, lochan_table *table, const char *path)
{
    const char *location;
    TRY(locate(cx, call, table, path, &location));
    return table->store->remove(cx, table->store, NULL, &location, 1);
}

lochan_status lochan_file_remove(lochan_connection *connection, lochan_table *table,
                                 const char *path, lochan_error **error)
{
    lc_api_call call;
    lc_status status =
        lc_api_begin(&call, connection) ?: remove_file(&call.cx, call.result, table, path);
    return lc_api_end(&call, status, NULL, error);
}
