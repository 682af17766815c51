/* bucket.c: a bucket's life, and the round of a request: sign, send, wait, renew. */
#include "store/net/bucket.h"

#include "base/calendar.h"
#include "store/net/crypto.h"

enum { SPARE_MEMORY = 256 << 20, MOST_RESENDS = 2 };

#define RENEWAL_MARGIN (300 * LC_MICROS_PER_SECOND)
#define RENEWAL_PAUSE (10 * LC_MICROS_PER_SECOND)

static void destroy_bucket(void *block)
{
    lc_bucket *self = block;
    lc_drop(self->credentials);
    lc_drop(self->policy);
    lc_drop(self->client);
    lc_memory_close(self->spare.memory);
    lc_arena_release(&self->arena);
    pthread_mutex_destroy(&self->lock);
    pthread_mutex_destroy(&self->renewal);
}

lc_status lc_bucket_open(lc_ctx *cx, lc_client *client, const lc_service *service, lc_str root,
                         const lc_pairs *options, lc_bucket **out)
{
    SCOPED_BLOCK lc_bucket *self = NULL;
    TRY(LC_ALLOC_OBJECT(cx, destroy_bucket, &self));
    pthread_mutex_init(&self->lock, NULL);
    pthread_mutex_init(&self->renewal, NULL);
    self->service = service;
    self->client = lc_retain(client);
    self->spare = *cx->runtime;
    self->spare.pool = NULL;
    self->spare.temp_dir = NULL;
    if (!(self->spare.memory = lc_memory_open(SPARE_MEMORY)))
        return lc_out_of_memory(cx, sizeof *self);
    TRY(lc_policy_make(cx, service->kind, options, &self->policy));
    self->policy->is_transient = service->is_transient;
    self->options = &self->policy->options;
    TRY(lc_arena_text(cx, &self->arena, root, &self->root));
    const char *slashes = strstr(self->root, "://");
    if (!slashes || !slashes[3])
        return LC_FAIL(cx, INVALID_ARGUMENT, "a URL that starts with \"%s\" names no %s",
                       self->root, service->noun);
    self->name = self->host = slashes + 3;
    TRY(service->configure(cx, self));
    const char *named = self->options->of[LC_OPT_BUCKET];
    if (named && (service->kind & (LC_S3 | LC_AZURE | LC_GCS)) && strcmp(named, self->name) != 0)
        return LC_FAIL(cx, INVALID_OPTION, "the storage options name the %s \"%s\", not \"%s\"",
                       service->noun, named, self->name);
    *out = LC_MOVE(&self);
    return LC_OK;
}

const char *lc_bucket_key(const lc_bucket *bucket, const char *location)
{
    location += strlen(bucket->root);
    return location + (*location == '/');
}

lc_ctx *lc_chore_begin(lc_chore *chore, lc_bucket *bucket)
{
    chore->job = (lc_job){0};
    lc_ctx_init(&chore->cx, &bucket->spare, &chore->job, false);
    return &chore->cx;
}

/* ---- Credentials ---- */

static void destroy_credentials(void *block)
{
    lc_arena_release(&((lc_credentials *)block)->arena);
}

static lc_status renew(lc_ctx *cx, lc_bucket *self, int64_t now)
{
    SCOPED_BLOCK lc_credentials *found = NULL;
    TRY(LC_ALLOC_OBJECT(cx, destroy_credentials, &found));
    if (self->service->find_credentials &&
        !lc_option_flag(self->options, LC_OPT_SKIP_SIGNATURE, false))
        TRY(self->service->find_credentials(cx, self, found));
    if (found->expires)
        self->renew_at = found->expires - LC_MIN(RENEWAL_MARGIN, (found->expires - now) / 2);
    else
        self->renew_at = found->may_change ? now + RENEWAL_MARGIN : INT64_MAX;
    lc_drop(self->credentials);
    self->credentials = LC_MOVE(&found);
    return LC_OK;
}

/* `refused` are credentials that must not be given again; or NULL. */
static lc_status get_credentials(lc_ctx *cx, lc_bucket *self, const lc_credentials *refused,
                                 const lc_credentials **out)
{
    pthread_mutex_lock(&self->renewal);
    const lc_credentials *old = self->credentials;
    int64_t now = lc_now_micros(cx);
    lc_status status = LC_OK;
    if (!old || old == refused || now >= self->renew_at)
        status = renew(cx, self, now);
    if (status && status != LC_CANCELLED && old && old != refused && now < old->expires) {
        self->renew_at = LC_MIN(now + RENEWAL_PAUSE, old->expires);
        status = LC_OK;
    }
    *out = status ? NULL : lc_retain(self->credentials);
    pthread_mutex_unlock(&self->renewal);
    return status;
}

lc_status lc_bucket_identify(lc_ctx *cx, lc_bucket *bucket, lc_access *out)
{
    enum { TRUST_MILLIS = 300000 };
    SCOPED_BLOCK const lc_credentials *credentials = NULL;
    SCOPED(lc_bytes) facts = lc_bytes_make(cx);
    lc_str text;
    TRY(get_credentials(cx, bucket, NULL, &credentials));
    const char *parts[] = {bucket->url, credentials->id, credentials->secret, credentials->token,
                           credentials->signature};
    for (size_t i = 0; i < LC_COUNT(parts); i++)
        lc_bytes_add(&facts, parts[i] ? parts[i] : "", parts[i] ? strlen(parts[i]) + 1 : 1);
    TRY(lc_bytes_view(cx, &facts, &text));
    out->place = lc_tag_of(lc_str_of(bucket->url));
    out->has_bare_ranges = bucket->service->has_bare_ranges;
    if (!out->has_bare_ranges)
        out->trust_micros =
            lc_option_millis(bucket->options, LC_OPT_CACHE_ACCESS_TTL, TRUST_MILLIS) * 1000;
    return lc_sha256_hex(cx, text, out->reader);
}

/* ---- Requests ---- */

lc_status lc_bucket_request_url(lc_ctx *cx, lc_bucket *bucket, const char *method, const char *verb,
                                const char *location, const char *url, lc_request **out)
{
    TRY(lc_request_make(cx, bucket->policy, method, url, out));
    (*out)->verb = verb;
    (*out)->location = lc_request_text(cx, *out, "%s", location);
    return LC_OK;
}

lc_status lc_bucket_request(lc_ctx *cx, lc_bucket *bucket, const char *method, const char *verb,
                            const char *location, bool names_key, lc_request **out)
{
    TRY(lc_bucket_request_url(cx, bucket, method, verb, location, bucket->url, out));
    if (names_key)
        lc_request_add_path(cx, *out, lc_bucket_key(bucket, location), true);
    return LC_OK;
}

static lc_status sign_and_send(lc_ctx *cx, lc_bucket *bucket, lc_request *request,
                               const lc_credentials *refused)
{
    const lc_credentials *credentials;
    TRY_CTX(cx, get_credentials(cx, bucket, refused, &credentials), "could not %s \"%s\"",
            request->verb, request->location);
    lc_drop(request->credentials);
    request->credentials = credentials;
    if (bucket->service->sign)
        TRY(bucket->service->sign(cx, bucket, credentials, request));
    return lc_client_send(cx, bucket->client, request);
}

lc_status lc_bucket_send(lc_ctx *cx, lc_bucket *bucket, lc_request *request)
{
    return sign_and_send(cx, bucket, request, NULL);
}

static bool is_fine(const lc_request *request)
{
    return request->status / 100 == 2 || (request->status && request->status == request->also_fine);
}

static bool may_have_lapsed(const lc_request *request)
{
    return ((const lc_credentials *)request->credentials)->may_change &&
           (request->status == 401 || lc_reply_mentions(request, "ExpiredToken") ||
            lc_reply_mentions(request, "InvalidAccessKeyId") ||
            lc_reply_mentions(request, "InvalidToken") ||
            (request->status == 403 && !request->reply.size));
}

lc_status lc_bucket_await(lc_ctx *cx, lc_bucket *bucket, lc_request *request)
{
    bool has_renewed = false;
    for (int resends = 0;; resends++) {
        TRY(lc_client_wait(cx, bucket->client, request));
        if (is_fine(request))
            return LC_OK;
        if (resends == MOST_RESENDS || !request->status)
            break;
        bool has_learnt = bucket->service->learn && bucket->service->learn(bucket, request);
        if (!has_learnt && (has_renewed || !may_have_lapsed(request)))
            break;
        has_renewed |= !has_learnt;
        request->is_background = false;
        TRY(sign_and_send(cx, bucket, request, has_learnt ? NULL : request->credentials));
    }
    return lc_bucket_fail(cx, bucket, request);
}

lc_status lc_bucket_call(lc_ctx *cx, lc_bucket *bucket, lc_request *request, const lc_node **reply)
{
    TRY(lc_bucket_send(cx, bucket, request));
    TRY(lc_bucket_await(cx, bucket, request));
    if (!reply)
        return LC_OK;
    TRY(lc_document_parse(cx, &request->arena, lc_reply_body(request), reply));
    return *reply ? LC_OK : lc_reply_fail(cx, request, "is neither XML nor JSON");
}
