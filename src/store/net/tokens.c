/* tokens.c: local files with secrets, and calls to the services that hand out tokens. */
#include "store/net/tokens.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/calendar.h"
#include "store/posix.h"

enum { LARGEST_FILE = 16 << 20, USUAL_LIFE_SECONDS = 3600, LONGEST_LIFE_SECONDS = 86400 };

/* A key or a token that was given in place of its file's name, and that no error may show. */
static bool is_a_text(const char *path)
{
    return strpbrk(path, "{\n") || (strlen(path) > NAME_MAX && access(path, F_OK) != 0);
}

lc_status lc_read_local(lc_ctx *cx, lc_arena *arena, const char *path, bool may_be_missing,
                        const char **out)
{
    SCOPED_BLOCK lc_input *input = NULL;
    struct stat facts;
    char *text;
    *out = NULL;
    if (may_be_missing && (!path || stat(path, &facts) != 0 || !S_ISREG(facts.st_mode)))
        return LC_OK;
    if (is_a_text(path))
        return LC_FAIL(cx, STORE_CREDENTIALS, "an option that should name a file holds a text");
    lc_status status = lc_posix_open(cx, NULL, path, &input);
    if (status) /* which must not pass for a missing object */
        return status == LC_NO_MEMORY ? status
                                      : LC_FAIL(cx, STORE_CREDENTIALS, "%s", cx->error.message);
    if (input->size > LARGEST_FILE)
        return LC_FAIL(cx, STORE_CREDENTIALS, "\"%s\" is too large for credentials", path);
    TRY(LC_NEW(cx, arena, input->size + 1, &text));
    TRY(lc_input_read(cx, input, 0, input->size, text));
    return lc_arena_text(cx, arena, lc_str_trim((lc_str){text, input->size}), out);
}

lc_status lc_home_path(lc_ctx *cx, lc_arena *arena, const char *name, const char **out)
{
    const char *home = getenv("HOME");
    *out = NULL;
    return home && *home ? lc_arena_printf(cx, arena, out, "%s/%s", home, name) : LC_OK;
}

bool lc_may_ask_metadata(const lc_bucket *bucket)
{
    return lc_option_flag(bucket->options, LC_OPT_METADATA_LOOKUPS, true);
}

lc_status lc_token_request(lc_ctx *cx, lc_bucket *bucket, const char *method, const char *endpoint,
                           const char *path, lc_request **out)
{
    SCOPED(lc_arena) arena = {0};
    const char *url;
    int size = (int)strlen(endpoint) - (*path && lc_str_ends_with(lc_str_of(endpoint), "/"));
    TRY(lc_arena_printf(cx, &arena, &url, "%.*s%s", size, endpoint, path));
    return lc_bucket_request_url(cx, bucket, method, "reach", bucket->root, url, out);
}

void lc_token_form(lc_ctx *cx, lc_request *request, const lc_pair *pairs, size_t count,
                   const char *secret)
{
    SCOPED(lc_bytes) body = lc_bytes_make(cx);
    lc_add_form(&body, &(lc_pairs){(lc_pair *)pairs, count});
    lc_request_body(request, &body);
    lc_request_header(cx, request, "content-type", "application/x-www-form-urlencoded");
    request->secret = secret ? lc_request_text(cx, request, "%s", secret) : NULL;
}

lc_status lc_token_call(lc_ctx *cx, lc_bucket *bucket, lc_request *request, const char *source,
                        const lc_node **reply)
{
    lc_refusal refusal;
    TRY(lc_client_send(cx, bucket->client, request));
    TRY(lc_client_wait(cx, bucket->client, request));
    if (request->status / 100 != 2) {
        TRY(lc_reply_refusal(cx, request, &refusal));
        return LC_FAIL(cx, STORE_CREDENTIALS, "%s gave no credentials (%s)", source, refusal.words);
    }
    return reply ? lc_document_parse(cx, &request->arena, lc_reply_body(request), reply) : LC_OK;
}

lc_status lc_token_fetch(lc_ctx *cx, lc_bucket *bucket, lc_request *request, const char *source,
                         lc_credentials *out)
{
    const lc_node *reply;
    TRY(lc_token_call(cx, bucket, request, source, &reply));
    return lc_token_take(cx, reply, source, out);
}

lc_status lc_token_run(lc_ctx *cx, const char *command, const char *source, lc_arena *arena,
                       const lc_node **reply)
{
    SCOPED(lc_bytes) text = lc_bytes_make(cx);
    lc_str whole;
    char chunk[4096];
    FILE *pipe = popen(command, "re"); /* NOLINT(cert-env33-c): the user's own set-up names it */
    for (size_t size; pipe && !text.refused && (size = fread(chunk, 1, sizeof chunk, pipe));)
        lc_bytes_add(&text, chunk, size);
    /* -1 also comes to a host that reaps its children itself, so the output decides then. */
    if (!pipe || pclose(pipe) > 0)
        return LC_FAIL(cx, STORE_CREDENTIALS, "%s failed", source);
    TRY(lc_bytes_view(cx, &text, &whole));
    return lc_document_parse(cx, arena, whole, reply);
}

lc_status lc_token_take(lc_ctx *cx, const lc_node *reply, const char *source, lc_credentials *out)
{
    int64_t now = lc_now_micros(cx) / LC_MICROS_PER_SECOND, life = USUAL_LIFE_SECONDS, end;
    const char *token = lc_node_text(reply, "access_token") ?: lc_node_text(reply, "accessToken");
    TRY(lc_arena_copy(cx, &out->arena, token, &out->token));
    if (!out->token)
        return LC_FAIL(cx, STORE_CREDENTIALS, "the reply of %s has no access token", source);
    if (lc_node_number(reply, "expires_on", &end) && end > 0)
        life = end - now;
    else if (lc_node_number(reply, "expires_in", &end))
        life = end;
    out->expires = (now + LC_MAX(LC_MIN(life, LONGEST_LIFE_SECONDS), 0)) * LC_MICROS_PER_SECOND;
    out->source = source;
    out->may_change = true;
    return LC_OK;
}

lc_status lc_fail_no_credentials(lc_ctx *cx, lc_status status, const char *vendor, const char *hint)
{
    if (status && status != LC_IO)
        return status;
    lc_error cause = cx->error;
    lc_status failure = LC_FAIL(cx, STORE_CREDENTIALS, "no %s credentials were found", vendor);
    lc_detail(cx, failure, "%s", status ? cause.message : "Metadata services are switched off.");
    return lc_hint(cx, failure,
                   "%s For public data, set the storage option skip_signature to true.", hint);
}

void lc_sign_as_bearer(lc_ctx *cx, const lc_credentials *credentials, lc_request *request)
{
    if (credentials->token)
        lc_request_header(cx, request, "authorization",
                          lc_request_text(cx, request, "Bearer %s", credentials->token));
}
