/* erased.c: only what is known to be harmless is kept, since commitInfo may hold anything. */
#include "log/erased.h"

#include "base/json.h"

static bool is_kept(lc_str key, lc_json_kind kind)
{
    if (lc_str_is(key, "operation"))
        return kind == LC_JSON_STRING;
    return kind == LC_JSON_NUMBER &&
           (lc_str_is(key, "timestamp") || lc_str_is(key, "inCommitTimestamp"));
}

void lc_write_erased_commit(lc_ctx *cx, const char *info, lc_bytes *out)
{
    SCOPED(lc_json) json = lc_json_make(cx, lc_str_of(info ? info : "{}"));
    lc_str key, value;
    lc_bytes_add_text(out, LC_ERASED_MARK "1");
    for (lc_json_enter_object(&json); lc_json_next_key(&json, &key);) {
        bool keeps = is_kept(key, lc_json_peek(&json));
        if (lc_json_raw(&json, &value) && keeps)
            lc_bytes_printf(out, ",\"%.*s\":%.*s", (int)key.size, key.data, (int)value.size,
                            value.data);
    }
    lc_bytes_add_text(out, ",\"operationParameters\":{}}}\n"
                           "{\"protocol\":{\"minReaderVersion\":3,\"minWriterVersion\":7,"
                           "\"readerFeatures\":[\"lochanErasedVersion\"],"
                           "\"writerFeatures\":[\"lochanErasedVersion\"]}}\n");
}
