/* mark.c: reading a table's commits, newest first. */
#include "stream/pipeline/mark.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/json.h"

enum { FARTHEST_MARK = 20 };

/* Reads one action of a commit. */
static void read_action(lc_json *json, lc_mark *mark, bool *changes_rows)
{
    lc_str kind, key, text;
    for (lc_json_enter_object(json); lc_json_next_key(json, &kind);) {
        if (lc_json_null(json))
            continue;
        for (lc_json_enter_object(json); lc_json_next_key(json, &key);) {
            bool flag = false;
            if (lc_str_is(kind, "commitInfo") && lc_str_is(key, LC_MARK_KEY)) {
                if (lc_json_string(json, &text))
                    (void)snprintf(mark->text, sizeof mark->text, "%.*s", LC_SHOW(text));
            } else if (lc_str_is(key, "dataChange") && lc_json_peek(json) == LC_JSON_BOOLEAN) {
                lc_json_boolean(json, &flag);
            } else {
                lc_json_skip(json);
            }
            *changes_rows |= flag || (lc_str_is(kind, "metaData"));
        }
    }
}

lc_status lc_mark_read(lc_ctx *cx, lc_pass *pass, const lc_snapshot *table)
{
    lc_stage *stage = pass->stage;
    lc_mark mark = {""};
    bool changes_rows = false;
    for (int64_t version = table->version; !*mark.text && !changes_rows; version--) {
        SCOPED_BLOCK char *text = NULL;
        const char *location;
        size_t size;
        if (version < 0 || version < table->version - FARTHEST_MARK)
            break;
        if (version == stage->marked_version) {
            mark = stage->mark;
            break;
        }
        TRY(lc_arena_printf(cx, &pass->arena, &location, "%s/_delta_log/%020" PRId64 ".json",
                            table->location, version));
        lc_status status = lc_store_get(cx, table->store, location, &text, &size);
        if (status == LC_NOT_FOUND)
            break;
        TRY(status);
        SCOPED(lc_json) json = lc_json_make(cx, (lc_str){text, size});
        while (lc_json_peek(&json) == LC_JSON_OBJECT)
            read_action(&json, &mark, &changes_rows);
        changes_rows |= !lc_json_finish(&json);
    }
    stage->mark = mark;
    stage->marked_version = table->version;
    return LC_OK;
}
