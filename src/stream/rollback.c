/* rollback.c: reads the operations in the sink's history, as far as the log still has them. */
#include "stream/rollback.h"

#include <inttypes.h>

#include "base/number.h"
#include "log/actions.h"
#include "log/commit_reader.h"
#include "log/segment.h"
#include "store/location.h"
#include "stream/methods.h"

enum { INFOS, TXNS };

typedef struct {
    bool is_gone, is_batch; /* a batch of this flow */
    const char *operation;
    int64_t restored;   /* the version, or -1 */
    const char *source; /* of a clone */
} event;

/* Another writer's commitInfo may have any shape, and then says nothing. */
static lc_status read_info(lc_ctx *cx, lc_arena *arena, const char *info, event *out)
{
    const char *parameters = NULL, *version = NULL;
    lc_status status =
        lc_members_read(cx, arena, info,
                        (lc_member_spec[]){{"operation", LC_MEMBER_TEXT, &out->operation},
                                           {"operationParameters", LC_MEMBER_JSON, &parameters},
                                           {0}});
    if (!status && parameters)
        status = lc_members_read(cx, arena, parameters,
                                 (lc_member_spec[]){{"version", LC_MEMBER_JSON, &version},
                                                    {"source", LC_MEMBER_TEXT, &out->source},
                                                    {0}});
    version = version ? version + (*version == '"') : "";
    if (!lc_parse_int64((lc_str){version, strcspn(version, "\"")}, &out->restored))
        out->restored = -1;
    return status == LC_NO_MEMORY ? status : LC_OK;
}

/* Without `app_id`, only the start of the commit is read. */
static lc_status read_event(lc_ctx *cx, const lc_snapshot *sink, int64_t version,
                            const char *app_id, lc_arena *arena, event *out)
{
    static const lc_field fields[] = {{"commitInfo", LC_TYPE(LC_STRING)}, {"txn", &lc_txn_type}};
    static const lc_type kinds = LC_STRUCT_OF(fields);
    SCOPED(lc_actions) actions = {0};
    lc_log_file file = lc_commit_file(version);
    const char *info = NULL;
    bool found;
    lc_arena_reset(arena);
    TRY(lc_log_probe(cx, sink->segment->log, &file, &found));
    *out = (event){!found, .operation = "", .restored = -1};
    if (found)
        TRY(lc_commit_read_info(cx, sink->segment->log, &file, arena, &info));
    if (info)
        TRY(read_info(cx, arena, info, out));
    if (!found || !app_id)
        return LC_OK;
    lc_status status = lc_commit_read(cx, sink->segment->log, &file, &kinds, &actions);
    if (status) /* an emptied commit still names its operation */
        return LC_FAILED_WITH(cx, DELTA_VERSION_ERASED) ? LC_OK : status;
    for (size_t row = 0; row < actions.of[TXNS]->length; row++)
        out->is_batch |=
            lc_str_is(lc_text_or_empty(lc_member(actions.of[TXNS], "appId"), row), app_id);
    return LC_OK;
}

static bool may_roll_back(const event *commit)
{
    const char *name = commit->operation;
    return strcmp(name, "RESTORE") == 0 || strcmp(name, "CLONE") == 0 ||
           strstr(name, "REPLACE TABLE");
}

static lc_status rolled_back(lc_ctx *cx, const lc_snapshot *sink, int64_t version,
                             const char *operation)
{
    return lc_hint_refresh(cx,
                           LC_FAIL(cx, STREAM_SINK_ROLLED_BACK,
                                   "version %" PRId64 " of \"%s\" is a %s, so the table may lack "
                                   "rows that the stream has written",
                                   version, sink->location, operation),
                           NULL);
}

/* Goes back through the history. A RESTORE does no harm if it undoes no batch, and then nothing
 * that it undoes does either. */
static lc_status trace(lc_ctx *cx, const lc_snapshot *sink, const char *app_id,
                       const lc_record *done)
{
    SCOPED(lc_arena) arena = {0};
    int64_t restore = -1, restored = INT64_MAX;
    for (int64_t version = sink->version; version > LC_MIN(done->sink_version, restored);
         version--) {
        event commit;
        TRY(read_event(cx, sink, version, app_id, &arena, &commit));
        if (version > restored && (commit.is_batch || commit.is_gone))
            return rolled_back(cx, sink, restore, "RESTORE");
        if (commit.is_gone || (commit.is_batch && (done->is_refresh || done->after < 0)))
            break;
        if (version > restored || commit.is_batch || !may_roll_back(&commit))
            continue;
        if (strcmp(commit.operation, "RESTORE") != 0 || commit.restored < 0)
            return rolled_back(cx, sink, version, commit.operation);
        restore = version;
        restored = commit.restored;
    }
    return LC_OK;
}

lc_status lc_rollback_check(lc_ctx *cx, const lc_snapshot *sink, const char *app_id,
                            const lc_record *done, int64_t checked)
{
    SCOPED(lc_arena) arena = {0};
    event commit = {0};
    for (int64_t version = sink->version;
         version > LC_MAX(checked, done->sink_version) && !commit.is_gone; version--) {
        TRY(lc_check_cancel(cx));
        TRY(read_event(cx, sink, version, NULL, &arena, &commit));
        if (may_roll_back(&commit))
            return trace(cx, sink, app_id, done);
    }
    return LC_OK;
}

static bool has_flow(const lc_app_versions *apps, const char *prefix)
{
    for (size_t i = 0; i < apps->count; i++)
        if (lc_str_starts_with(lc_str_of(apps->items[i].app_id), prefix))
            return true;
    return false;
}

/* A source that is gone, or is known only by a name, cannot tell. */
static lc_status source_has_flow(lc_ctx *cx, const lc_snapshot *sink, const char *name,
                                 const char *prefix, bool *out)
{
    SCOPED(lc_arena) arena = {0};
    SCOPED_BLOCK lc_snapshot *source = NULL;
    lc_app_versions apps = {0};
    lc_str path = lc_str_of(name);
    if (!lc_str_starts_with(path, "delta.`") || !lc_str_ends_with(path, "`") || path.size < 9)
        return LC_OK;
    TRY(lc_arena_text(cx, &arena, (lc_str){path.data + 7, path.size - 8}, &name));
    lc_status status = lc_location_resolve(cx, &arena, name, &name)
                           ?: lc_snapshot_find(cx, sink->store, name, &source);
    if (!status && source)
        status = lc_snapshot_app_versions(cx, source, &arena, &apps);
    *out = !status && has_flow(&apps, prefix);
    return status == LC_CANCELLED || status == LC_NO_MEMORY ? status : LC_OK;
}

lc_status lc_rollback_check_origin(lc_ctx *cx, const lc_snapshot *sink, const lc_app_versions *apps,
                                   const char *prefix)
{
    SCOPED(lc_arena) arena = {0};
    event first;
    bool is_copy = has_flow(apps, prefix);
    TRY(read_event(cx, sink, 0, NULL, &arena, &first));
    if (!is_copy && strcmp(first.operation, "CLONE") == 0 && first.source)
        TRY(source_has_flow(cx, sink, first.source, prefix, &is_copy));
    if (!is_copy)
        return LC_OK;
    return lc_hint_refresh(cx,
                           LC_FAIL(cx, STREAM_SINK_ROLLED_BACK,
                                   "\"%s\" is a clone of a table that the stream has written to, "
                                   "or has replaced one, and does not say how far it came",
                                   sink->location),
                           NULL);
}
