/* analysis.c: reading and writing the file. */
#include "table/analysis.h"

#include <inttypes.h>

#include "base/json.h"
#include "store/location.h"

enum { FORMAT_VERSION = 1 };

static const char file_name[] = "_lochan/statistics.json";

static lc_status read_columns(lc_ctx *cx, lc_json *json, const lc_type *schema, lc_arena *arena,
                              lc_column_analysis *columns)
{
    lc_str name, key;
    for (lc_json_enter_object(json); lc_json_next_key(json, &name);) {
        lc_column_analysis column = {0};
        for (lc_json_enter_object(json); lc_json_next_key(json, &key);) {
            if (lc_str_is(key, "rows") || lc_str_is(key, "distinct"))
                lc_json_int64(json, lc_str_is(key, "rows") ? &column.rows : &column.distinct);
            else
                lc_json_skip(json);
        }
        TRY(lc_arena_text(cx, arena, name, &name.data));
        ptrdiff_t at = lc_type_find(schema, name.data);
        if (at >= 0 && column.rows > 0 && column.distinct >= 0)
            columns[at] = column;
    }
    return LC_OK;
}

static lc_status refuse_format(lc_ctx *cx, const char *location, int64_t format)
{
    return lc_hint(cx,
                   LC_FAIL(cx, UNSUPPORTED_FEATURE,
                           "\"%s\" has statistics format %" PRId64
                           ", and this release reads up to %d",
                           location, format, FORMAT_VERSION),
                   "Upgrade lochan, or delete that file.");
}

static lc_status read_file(lc_ctx *cx, const lc_snapshot *snapshot, bool to_write, lc_arena *arena,
                           lc_column_analysis **out)
{
    const lc_definition *table = snapshot->definition;
    SCOPED_BLOCK char *text = NULL;
    const char *location;
    size_t size = 0;
    TRY(LC_NEW(cx, arena, table->schema->field_count, out));
    TRY(lc_location_join(cx, arena, snapshot->location, file_name, &location));
    lc_status status = lc_store_get(cx, snapshot->store, location, &text, &size);
    bool passes_over = status == LC_IO && !to_write;
    if (passes_over)
        lc_warn(cx, "passing over the table's statistics: %s", cx->error.message);
    if (status)
        return status == LC_NOT_FOUND || passes_over ? LC_OK : status;

    SCOPED(lc_json) json = lc_json_make(cx, (lc_str){text, size});
    lc_str key, id = {0};
    int64_t format = 0;
    for (lc_json_enter_object(&json); lc_json_next_key(&json, &key);) {
        if (lc_str_is(key, "formatVersion") && lc_json_int64(&json, &format) &&
            format != FORMAT_VERSION)
            lc_json_reject(&json, "it is in the format of a later release");
        else if (lc_str_is(key, "tableId"))
            lc_json_string(&json, &id);
        else if (lc_str_is(key, "columns"))
            TRY(read_columns(cx, &json, table->physical, arena, *out));
        else if (!lc_str_is(key, "formatVersion"))
            lc_json_skip(&json);
    }
    if (to_write && format > FORMAT_VERSION)
        return refuse_format(cx, location, format);
    if (!lc_json_finish(&json))
        lc_warn(cx, "passing over \"%s\": %s", location, json.problem);
    if (json.problem || !lc_str_is(id, table->metadata.id))
        memset(*out, 0, table->schema->field_count * sizeof **out);
    return LC_OK;
}

lc_status lc_analysis_read(lc_ctx *cx, const lc_snapshot *snapshot, lc_arena *arena,
                           lc_column_analysis **out)
{
    return read_file(cx, snapshot, false, arena, out);
}

lc_status lc_analysis_read_to_write(lc_ctx *cx, const lc_snapshot *snapshot, lc_arena *arena,
                                    lc_column_analysis **out)
{
    return read_file(cx, snapshot, true, arena, out);
}

lc_status lc_analysis_write(lc_ctx *cx, const lc_snapshot *snapshot,
                            const lc_column_analysis *columns)
{
    const lc_definition *table = snapshot->definition;
    SCOPED(lc_arena) arena = {0};
    SCOPED(lc_bytes) json = lc_bytes_make(cx);
    lc_bytes_printf(&json, "{\"formatVersion\":%d,\"tableId\":", FORMAT_VERSION);
    lc_json_add_text(&json, table->metadata.id);
    lc_bytes_add_text(&json, ",\"columns\":{");
    for (size_t i = 0; i < table->schema->field_count; i++) {
        if (!columns[i].rows)
            continue;
        lc_json_add_key(&json, table->physical->fields[i].name);
        lc_bytes_printf(&json, "{\"rows\":%" PRId64 ",\"distinct\":%" PRId64 "}", columns[i].rows,
                        columns[i].distinct);
    }
    lc_bytes_add_text(&json, "}}\n");
    const char *location;
    lc_str text;
    TRY(lc_bytes_view(cx, &json, &text));
    TRY(lc_location_join(cx, &arena, snapshot->location, file_name, &location));
    return lc_store_put(cx, snapshot->store, location, text);
}
