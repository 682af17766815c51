/* google_credentials.c: a key, then the application defaults, then the machine's own account. */
#include "base/calendar.h"
#include "base/json.h"
#include "store/net/crypto.h"
#include "store/net/google.h"
#include "store/net/tokens.h"

#define OPTION(name) (bucket->options->of[LC_OPT_GCS_##name])

static lc_status read_key_text(lc_ctx *cx, const lc_bucket *bucket, lc_arena *arena,
                               const char **out)
{
    static const lc_option order[] = {LC_OPT_GCS_KEY, LC_OPT_GCS_KEY_FILE,
                                      LC_OPT_GCS_DEFAULTS_FILE};
    lc_option set[LC_COUNT(order)];
    if (lc_options_rank(bucket->options, order, LC_COUNT(order), set) > 0) {
        *out = bucket->options->of[set[0]];
        return set[0] == LC_OPT_GCS_KEY ? LC_OK : lc_read_local(cx, arena, *out, false, out);
    }
    const char *path = OPTION(CONFIG_FOLDER);
    if (!path)
        TRY(lc_home_path(cx, arena, ".config/gcloud", &path));
    if (path)
        TRY(lc_arena_printf(cx, arena, &path, "%s/application_default_credentials.json", path));
    return lc_read_local(cx, arena, path, true, out);
}

lc_status lc_google_read_key(lc_ctx *cx, const lc_bucket *bucket, lc_arena *arena,
                             const lc_node **out)
{
    const char *text;
    *out = NULL;
    TRY(read_key_text(cx, bucket, arena, &text));
    if (text)
        TRY(lc_document_parse(cx, arena, lc_str_of(text), out));
    return text && !*out ? LC_FAIL(cx, STORE_CREDENTIALS, "the Google credentials are not JSON")
                         : LC_OK;
}

static const char *token_url(const lc_bucket *bucket, const lc_node *key)
{
    return OPTION(TOKEN_ENDPOINT) ?: lc_node_text(key, "token_uri")
                                         ?: "https://oauth2.googleapis.com/token";
}

static lc_status use_service_account(lc_ctx *cx, lc_bucket *bucket, const lc_node *key,
                                     lc_credentials *out)
{
    SCOPED(lc_bytes) claims = lc_bytes_make(cx);
    SCOPED(lc_bytes) token = lc_bytes_make(cx);
    SCOPED_BLOCK lc_request *request = NULL;
    const char *email = lc_node_text(key, "client_email"), *source;
    long long now = lc_now_micros(cx) / LC_MICROS_PER_SECOND;
    lc_str text;
    if (!email || !lc_node_text(key, "private_key"))
        return LC_FAIL(cx, STORE_CREDENTIALS,
                       "a service account's key needs client_email and private_key");
    TRY(lc_arena_printf(cx, &out->arena, &source, "the service account %s", email));
    lc_bytes_add_text(&claims, "{\"iss\":");
    lc_json_add_text(&claims, email);
    lc_json_add_key(&claims, "aud");
    lc_json_add_text(&claims, token_url(bucket, key));
    lc_bytes_printf(&claims, ",\"scope\":\"%s\",\"iat\":%lld,\"exp\":%lld}",
                    "https://www.googleapis.com/auth/devstorage.read_write", now, now + 3600);
    TRY(lc_bytes_view(cx, &claims, &text));
    TRY_CTX(cx, lc_add_signed_token(cx, &token, text, lc_node_text(key, "private_key")), "%s",
            source);
    TRY(lc_bytes_view(cx, &token, &text));
    TRY(lc_token_request(cx, bucket, "POST", token_url(bucket, key), "", &request));
    lc_pair form[] = {{"grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer"},
                      {"assertion", text.data}};
    lc_token_form(cx, request, form, LC_COUNT(form), text.data);
    return lc_token_fetch(cx, bucket, request, source, out);
}

static lc_status use_login(lc_ctx *cx, lc_bucket *bucket, const lc_node *key, lc_credentials *out)
{
    SCOPED_BLOCK lc_request *request = NULL;
    lc_pair form[] = {
        {"refresh_token", lc_node_text(key, "refresh_token")},
        {"grant_type", "refresh_token"},
        {"client_id", lc_node_text(key, "client_id")},
        {"client_secret", lc_node_text(key, "client_secret")},
    };
    TRY(lc_token_request(cx, bucket, "POST", token_url(bucket, key), "", &request));
    lc_token_form(cx, request, form, LC_COUNT(form), form[0].value);
    return lc_token_fetch(cx, bucket, request, "the application default login", out);
}

static lc_status ask_machine(lc_ctx *cx, lc_bucket *bucket, lc_credentials *out)
{
    SCOPED_BLOCK lc_request *request = NULL;
    const char *endpoint;
    TRY(lc_arena_printf(cx, &out->arena, &endpoint, "http://%s",
                        OPTION(METADATA_HOST) ?: "metadata.google.internal"));
    TRY(lc_token_request(cx, bucket, "GET", endpoint,
                         "/computeMetadata/v1/instance/service-accounts/default/token", &request));
    request->is_local = true;
    lc_request_header(cx, request, "metadata-flavor", "Google");
    return lc_token_fetch(cx, bucket, request, "the machine's service account", out);
}

lc_status lc_google_find_credentials(lc_ctx *cx, lc_bucket *bucket, lc_credentials *out)
{
    SCOPED(lc_arena) arena = {0};
    const lc_node *key;
    if ((out->token = OPTION(TOKEN)))
        out->source = "google_bearer_token";
    if (out->token || OPTION(EMULATOR))
        return LC_OK;
    TRY(lc_google_read_key(cx, bucket, &arena, &key));
    const char *type = lc_node_text(key, "type") ?: "service_account";
    if (lc_node_is(key, "disable_oauth", "true"))
        return LC_OK;
    if (key && strcmp(type, "service_account") == 0)
        return use_service_account(cx, bucket, key, out);
    if (key && strcmp(type, "authorized_user") == 0)
        return use_login(cx, bucket, key, out);
    if (key)
        return lc_hint(cx,
                       LC_FAIL(cx, STORE_CREDENTIALS,
                               "Google credentials of the type %.60s are not supported", type),
                       "Give a service account's key, or a token in google_bearer_token.");
    bool may_ask = lc_may_ask_metadata(bucket) &&
                   !lc_option_flag(bucket->options, LC_OPT_GCS_METADATA_DISABLED, false);
    lc_status status = may_ask ? ask_machine(cx, bucket, out) : LC_OK;
    if (may_ask && !status)
        return LC_OK;
    return lc_fail_no_credentials(cx, status, "Google",
                                  "Set GOOGLE_APPLICATION_CREDENTIALS, or run "
                                  "\"gcloud auth application-default login\".");
}
