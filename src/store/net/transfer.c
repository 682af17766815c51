/* transfer.c: libcurl's options for a request, and which failures deserve another try. */
#include "store/net/transfer.h"

#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/number.h"

enum {
    MOST_REDIRECTS = 8,
    FEW_TRIES = 3,
    LOCAL_CONNECT_MILLIS = 1000,
    LOCAL_STALL_MILLIS = 5000,
    LONGEST_HEADERS = 1 << 20,
};

static void destroy_transfer(void *block)
{
    lc_bytes_release(&((lc_transfer *)block)->url);
}

lc_status lc_transfer_make(lc_ctx *cx, const lc_curl *curl, lc_request *request)
{
    lc_str url;
    if (request->ran_out)
        return lc_out_of_memory(cx, request->body.size);
    if (!request->transfer)
        TRY(LC_ALLOC_OBJECT(cx, destroy_transfer, &request->transfer));
    lc_transfer *self = request->transfer;
    lc_bytes_release(&self->url);
    *self = (lc_transfer){request, .curl = curl, .url = lc_bytes_make(cx), .process = getpid(),
                          .weight = request->body.size};
    request->tries = request->status = 0;
    lc_request_add_url(&self->url, request);
    return lc_bytes_view(cx, &self->url, &url);
}

/* ---- What libcurl calls ---- */

static size_t on_body(char *data, size_t size, size_t count, void *state)
{
    lc_bytes *reply = &((lc_transfer *)state)->request->reply;
    lc_bytes_add(reply, data, size * count);
    return reply->refused ? 0 : size * count;
}

static size_t on_header(char *data, size_t size, size_t count, void *state)
{
    lc_bytes *headers = &((lc_transfer *)state)->request->reply_headers;
    if (lc_str_starts_with((lc_str){data, size * count}, "HTTP/"))
        headers->size = 0;
    lc_bytes_add(headers, data, size * count);
    return headers->refused || headers->size > LONGEST_HEADERS ? 0 : size * count;
}

static size_t on_read(char *into, size_t size, size_t count, void *state)
{
    lc_transfer *self = state;
    lc_request *request = self->request;
    size = (size_t)LC_MIN(size * count, lc_request_body_size(request) - self->sent);
    if (request->body_file) {
        lc_ctx cx;
        lc_ctx_init(&cx, NULL, NULL, false);
        if (lc_input_read(&cx, request->body_file, self->sent, size, into))
            return CURL_READFUNC_ABORT;
    } else if (size) {
        memcpy(into, request->body.data + self->sent, size);
    }
    self->sent += size;
    return size;
}

static int on_seek(void *state, curl_off_t offset, int origin)
{
    ((lc_transfer *)state)->sent = (uint64_t)offset;
    return origin == SEEK_SET ? CURL_SEEKFUNC_OK : CURL_SEEKFUNC_CANTSEEK;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the type is libcurl's */
static int on_send(void *state, char *peer, char *own, int peer_port, int own_port)
{
    (void)peer, (void)own, (void)peer_port, (void)own_port;
    ((lc_transfer *)state)->sends++;
    return CURL_PREREQFUNC_OK;
}

/* ---- Starting ---- */

#define SET(option, value) self->curl->easy_setopt(self->handle, CURLOPT_##option, value)

/* A value ends at a line break, so it cannot start another header. */
static bool add_header(lc_transfer *self, const char *name, const char *value)
{
    SCOPED(lc_bytes) line = {.memory = self->url.memory};
    lc_bytes_printf(&line, "%s:%s%.*s", name, *value ? " " : "", (int)strcspn(value, "\r\n"),
                    value);
    struct curl_slist *longer =
        line.refused ? NULL : self->curl->slist_append(self->headers, line.data);
    self->headers = longer ? longer : self->headers;
    return longer != NULL;
}

static bool set_headers(lc_transfer *self)
{
    const lc_pairs *headers = &self->request->headers;
    bool is_whole = add_header(self, "Expect", ""); /* which would cost a round trip */
    const char *agent = self->request->policy->options.of[LC_OPT_USER_AGENT];
    is_whole &= add_header(self, "User-Agent", agent ?: "lochan/" LOCHAN_BUILD_VERSION);
    for (const lc_pair *at = headers->items; at && at < headers->items + headers->count; at++)
        if (!self->redirects || strcmp(at->key, "range") == 0)
            is_whole &= add_header(self, at->key, at->value);
    return is_whole && SET(HTTPHEADER, self->headers) == CURLE_OK;
}

static void set_method(lc_transfer *self)
{
    const char *method = self->request->method;
    if (strcmp(method, "HEAD") == 0) {
        SET(NOBODY, 1L);
    } else if (strcmp(method, "GET") != 0) {
        SET(CUSTOMREQUEST, method);
        SET(UPLOAD, (long)(*method == 'P'));
        SET(INFILESIZE_LARGE, (curl_off_t)lc_request_body_size(self->request));
        SET(UPLOAD_BUFFERSIZE, (long)LC_MIN(lc_request_body_size(self->request), 512 << 10));
    }
    /* Without that count, only a new connection is sure to be used once. */
    if (SET(PREREQFUNCTION, on_send) != CURLE_OK || SET(PREREQDATA, self) != CURLE_OK) {
        SET(FRESH_CONNECT, (long)self->request->is_commit);
        self->sends = 1;
    }
}

static void set_trust(lc_transfer *self, const lc_options *options)
{
    const char *bundle = options->of[LC_OPT_CA_BUNDLE];
    if (bundle)
        SET(CAINFO, bundle);
#if CURL_AT_LEAST_VERSION(7, 84, 0)
    else
        self->curl->easy_getinfo(self->handle, CURLINFO_CAINFO, &bundle);
#endif
    /* Given a folder of certificates too, libcurl parses the bundle anew for each connection. */
    if (bundle && access(bundle, R_OK) == 0)
        SET(CAPATH, NULL);
    if (lc_option_flag(options, LC_OPT_ALLOW_INVALID_CERTIFICATES, false)) {
        SET(SSL_VERIFYPEER, 0L);
        SET(SSL_VERIFYHOST, 0L);
    }
}

static void set_connection(lc_transfer *self)
{
    const lc_policy *policy = self->request->policy;
    const lc_options *options = &policy->options;
    bool is_local = self->request->is_local;
    SET(NOSIGNAL, 1L);
    SET(PATH_AS_IS, 1L);
    SET(HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1); /* many connections outrun one shared */
    SET(TCP_KEEPALIVE, 1L);
    SET(BUFFERSIZE, (long)LC_MAX(LC_MIN(self->request->reply.capacity, 256 << 10), 16 << 10));
    SET(CONNECTTIMEOUT_MS, (long)(is_local ? LOCAL_CONNECT_MILLIS : policy->connect_millis));
    SET(LOW_SPEED_LIMIT, 1L);
    SET(LOW_SPEED_TIME,
        (long)((is_local ? LOCAL_STALL_MILLIS : policy->stall_millis) + 999) / 1000);
    SET(MAXAGE_CONN, (long)(lc_option_millis(options, LC_OPT_IDLE_TIMEOUT, 15000) / 1000));
    if (options->of[LC_OPT_PROXY])
        SET(PROXY, options->of[LC_OPT_PROXY]);
    if (is_local || options->of[LC_OPT_PROXY_EXCLUDES])
        SET(NOPROXY, is_local ? "*" : options->of[LC_OPT_PROXY_EXCLUDES]);
    set_trust(self, options);
}

bool lc_transfer_start(lc_transfer *self, int64_t now)
{
    lc_request *request = self->request;
    const char *objection = lc_policy_objection(request->policy, self->url.data, request->is_local);
    self->first_try = request->tries++ ? self->first_try : now;
    self->sent = 0;
    self->sends = request->status = 0;
    request->reply.size = request->reply_headers.size = 0;
    request->is_forbidden = objection != NULL;
    if (objection) {
        lc_str host = lc_url_host(self->url.data);
        snprintf(request->problem, sizeof request->problem, "the host \"%.*s\" %s",
                 (int)LC_MIN(host.size, 120), host.data, objection);
        return false;
    }
    snprintf(request->problem, sizeof request->problem, "libcurl could not start the request");
    if (!(self->handle = self->curl->easy_init()) || !set_headers(self) ||
        SET(URL, self->url.data) != CURLE_OK)
        return false;
    SET(PRIVATE, self);
    SET(ERRORBUFFER, request->problem);
    SET(WRITEFUNCTION, on_body);
    SET(WRITEDATA, self);
    SET(HEADERFUNCTION, on_header);
    SET(HEADERDATA, self);
    SET(READFUNCTION, on_read);
    SET(READDATA, self);
    SET(SEEKFUNCTION, on_seek);
    SET(SEEKDATA, self);
    set_method(self);
    set_connection(self);
    return true;
}

void lc_transfer_stop(lc_transfer *self)
{
    if (self->handle)
        self->curl->easy_cleanup(self->handle);
    self->curl->slist_free_all(self->headers);
    self->handle = NULL;
    self->headers = NULL;
}

/* ---- Judging ---- */

static bool is_passing_fault(const lc_request *request, CURLcode result)
{
    switch (result) {
    case CURLE_OK: break;
    case CURLE_COULDNT_RESOLVE_PROXY:
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_CONNECT:
    case CURLE_PARTIAL_FILE:
    case CURLE_OPERATION_TIMEDOUT:
    case CURLE_SSL_CONNECT_ERROR:
    case CURLE_GOT_NOTHING:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
    case CURLE_SEND_FAIL_REWIND: return true;
    default: return false;
    }
    int status = request->status;
    return status == 408 || status == 429 ||
           (status >= 500 && status != 501 && status != 505 && status != 507) ||
           (request->policy->is_transient && request->policy->is_transient(request));
}

static bool follow_redirect(lc_transfer *self)
{
    lc_request *request = self->request;
    const char *target = NULL;
    if (!request->follows || request->status / 100 != 3 || self->redirects == MOST_REDIRECTS ||
        self->curl->easy_getinfo(self->handle, CURLINFO_REDIRECT_URL, &target) || !target)
        return false;
    self->url.size = 0;
    lc_bytes_printf(&self->url, "%s", target);
    self->redirects++;
    request->tries--;
    return !self->url.refused;
}

static int64_t choose_pause(const lc_transfer *self)
{
    const lc_options *options = &self->request->policy->options;
    double longest = (double)lc_option_millis(options, LC_OPT_LONGEST_BACKOFF, 15000);
    double pause = (double)lc_option_millis(options, LC_OPT_FIRST_BACKOFF, 100) *
                   pow(lc_option_number(options, LC_OPT_BACKOFF_BASE, 2), self->request->tries - 1);
    double chance = (double)(lc_hash_word((uint64_t)lc_monotonic_nanos()) % 1024) / 1024;
    int64_t asked;
    pause = LC_MIN(pause, longest) * (1 + chance) / 2;
    if (lc_parse_int64(lc_reply_header(self->request, "retry-after"), &asked))
        pause = LC_MAX(pause, LC_MIN((double)asked * 1000, longest));
    return (int64_t)pause;
}

static bool plan_retry(lc_transfer *self, int64_t now)
{
    lc_request *request = self->request;
    lc_policy *policy = request->policy;
    bool is_hopeless = policy->is_down || (!policy->has_answered && !self->sends);
    int most = request->is_local && !request->status ? 1 : policy->most_retries + 1;
    most = is_hopeless || request->is_local ? LC_MIN(most, FEW_TRIES) : most;
    self->not_before = now + choose_pause(self);
    if (request->tries >= most || self->not_before - self->first_try > policy->deadline_millis) {
        policy->is_down |= !request->is_local;
        return false;
    }
    if (self->redirects) { /* the first host may now name another */
        self->url.size = 0;
        self->redirects = 0;
        lc_request_add_url(&self->url, request);
        lc_bytes_add_char(&self->url, '\0');
    }
    return !self->url.refused;
}

bool lc_transfer_judge(lc_transfer *self, CURLcode result, int64_t now)
{
    lc_request *request = self->request;
    long status = 0;
    if (result == CURLE_OK)
        self->curl->easy_getinfo(self->handle, CURLINFO_RESPONSE_CODE, &status);
    else if (!*request->problem)
        snprintf(request->problem, sizeof request->problem, "%s",
                 self->curl->easy_strerror(result));
    request->status = (int)status;
    request->is_unverified = result == CURLE_PEER_FAILED_VERIFICATION;
    bool is_passing = is_passing_fault(request, result);
    request->is_doubtful |=
        self->sends > 1 || (self->sends && (!status || status >= 500 || status == 408));
    if (status && !request->is_local)
        request->policy->has_answered = true;
    if (status && !is_passing)
        request->policy->is_down = false;
    return is_passing ? plan_retry(self, now) : follow_redirect(self);
}
