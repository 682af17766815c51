/* commit.c: put-if-absent, for every service: by a condition, or by renaming.
 *
 * A try whose reply was lost may have taken effect. After one, no failure is reported as such
 * unless the object has been read back and is another's.
 */
#include "store/location.h"
#include "store/net/remote.h"

enum { NOT_IMPLEMENTED = 501 };

/* What there is to know of a put, besides how it ended. */
typedef struct {
    bool is_doubtful;
    int http_status;
} attempt;

lc_status lc_remote_temporary(lc_ctx *cx, lc_arena *arena, const char *location, const char **out)
{
    char unique[LC_UUID_SIZE];
    lc_random_uuid(cx, unique);
    return lc_arena_printf(cx, arena, out, "%.*s.%s.tmp",
                           (int)(lc_location_name(location) - location), location, unique);
}

static lc_status put_by_renaming(lc_ctx *cx, lc_bucket *bucket, const char *location,
                                 lc_str contents, bool *is_doubtful)
{
    SCOPED_BLOCK lc_request *request = NULL;
    SCOPED(lc_arena) arena = {0};
    const char *temporary;
    TRY(lc_remote_temporary(cx, &arena, location, &temporary));
    TRY(bucket->service->ask_put(cx, bucket, temporary, false, &request));
    SCOPED(lc_bytes) body = lc_bytes_make(cx);
    lc_bytes_add_str(&body, contents);
    lc_request_body(request, &body);
    lc_status status =
        lc_bucket_call(cx, bucket, request, NULL)
            ?: bucket->service->rename(cx, bucket, temporary, location, false, is_doubtful);
    if (status)
        lc_remote_discard(bucket, temporary);
    return status;
}

static lc_status put_once(lc_ctx *cx, lc_bucket *bucket, const char *location, lc_str contents,
                          attempt *out)
{
    SCOPED_BLOCK lc_request *request = NULL;
    SCOPED(lc_bytes) body = lc_bytes_make(cx);
    *out = (attempt){0};
    if (bucket->service->rename)
        return put_by_renaming(cx, bucket, location, contents, &out->is_doubtful);
    TRY(bucket->service->ask_put(cx, bucket, location, true, &request));
    if (bucket->service->wrap_commit)
        bucket->service->wrap_commit(cx, bucket, request, contents, &body);
    else
        lc_bytes_add_str(&body, contents); /* the request may outlive this call */
    lc_request_body(request, &body);
    request->is_commit = true;
    TRY(lc_bucket_send(cx, bucket, request));
    lc_status status = lc_bucket_await(cx, bucket, request);
    *out = request->is_done ? (attempt){request->is_doubtful, request->status} : (attempt){true};
    return status;
}

static lc_status refuse_store(lc_ctx *cx, const lc_bucket *bucket, const char *location,
                              const char *fault)
{
    return lc_hint(cx,
                   LC_FAIL(cx, STORE_CANNOT_COMMIT,
                           "will not write \"%s\": the store at %.*s %s conditional writes, so two "
                           "writers could overwrite each other's commits",
                           location, LC_SHOW(lc_url_host(bucket->url)), fault),
                   "Upgrade the store. If there is only ever one writer, set the storage option "
                   "allow_unsafe_rename to true.");
}

/* Puts one scratch object twice. Only a store that refuses the second can keep commits apart. */
static lc_status check_conditions(lc_ctx *cx, lc_bucket *bucket, const char *location)
{
    if (bucket->is_vendors || bucket->keeps_conditions)
        return LC_OK;
    SCOPED(lc_arena) arena = {0};
    const char *probe;
    attempt last;
    TRY(lc_remote_temporary(cx, &arena, location, &probe));
    lc_status status = put_once(cx, bucket, probe, LC_STR("1"), &last);
    bool may_be_there = !status || last.is_doubtful;
    if (!status)
        status = put_once(cx, bucket, probe, LC_STR("2"), &last);
    else if (status == LC_EXISTS && !last.is_doubtful)
        status = refuse_store(cx, bucket, location, "turns away all");
    if (may_be_there)
        lc_remote_discard(bucket, probe);
    if (!status || last.http_status == NOT_IMPLEMENTED)
        return refuse_store(cx, bucket, location, status ? "does not implement" : "ignores");
    bucket->keeps_conditions = status == LC_EXISTS;
    return status == LC_EXISTS ? LC_OK : status;
}

/* After a try whose outcome is in doubt. `status` is how the last one went: if that found an object
 * with our contents, the object is ours. */
static lc_status settle(lc_ctx *cx, lc_store *store, const char *location, lc_str contents,
                        lc_status status)
{
    SCOPED_BLOCK char *stored = NULL;
    size_t size;
    if (!status)
        return LC_OK;
    if (status == LC_EXISTS && !lc_store_get(cx, store, location, &stored, &size))
        return lc_str_equal((lc_str){stored, size}, contents)
                   ? LC_OK
                   : LC_FAIL(cx, FILE_ALREADY_EXISTS, "\"%s\" already exists", location);
    return LC_FAIL(cx, PUT_OUTCOME_UNKNOWN, "\"%s\" may or may not have been written: %s", location,
                   cx->error.message);
}

/* The user has promised that nobody else writes. */
static lc_status put_unsafely(lc_ctx *cx, lc_store *store, const char *location, lc_str contents)
{
    lc_bucket *bucket = lc_bucket_of(store);
    lc_entry entry;
    lc_status status = bucket->service->stat(cx, bucket, location, &entry);
    if (status != LC_NOT_FOUND)
        return status ?: LC_FAIL(cx, FILE_ALREADY_EXISTS, "\"%s\" already exists", location);
    status = lc_store_put(cx, store, location, contents);
    return settle(cx, store, location, contents, status);
}

lc_status lc_remote_put_if_absent(lc_ctx *cx, lc_store *store, const char *location,
                                  lc_str contents)
{
    lc_bucket *bucket = lc_bucket_of(store);
    const char *locking = bucket->options->of[LC_OPT_AWS_LOCKING];
    if (locking && !lc_str_is_word(lc_str_of(locking), "none"))
        return lc_hint(cx,
                       LC_FAIL(cx, STORE_CANNOT_COMMIT,
                               "will not write \"%s\": AWS_S3_LOCKING_PROVIDER is %s, and lochan "
                               "takes no such lock",
                               location, locking),
                       "Move every writer to conditional writes, then remove that option.");
    lc_status status = check_conditions(cx, bucket, location);
    if (status && LC_FAILED_WITH(cx, STORE_CANNOT_COMMIT) &&
        lc_option_flag(bucket->options, LC_OPT_ALLOW_UNSAFE_COMMITS, false))
        return put_unsafely(cx, store, location, contents);
    TRY(status);
    attempt put;
    status = put_once(cx, bucket, location, contents, &put);
    return put.is_doubtful ? settle(cx, store, location, contents, status) : status;
}

lc_status lc_remote_put_hint(lc_ctx *cx, lc_store *store, const char *location, lc_str contents)
{
    return put_once(cx, lc_bucket_of(store), location, contents, &(attempt){0});
}
