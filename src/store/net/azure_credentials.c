/* azure_credentials.c: account keys, shared access signatures, and tokens from Entra ID. */
#include "base/base64.h"
#include "store/location.h"
#include "store/net/azure.h"
#include "store/net/crypto.h"
#include "store/net/tokens.h"

#define OPTION(name) (bucket->options->of[LC_OPT_AZURE_##name])

/* Every emulator takes this key, which Microsoft publishes. */
static const char emulator_key[] =
    "Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1OUzFT50uSRZ6IFsuFq2UVErCz4I6tq/K1SZFPTOtr/KBHBeksoGMGw==";

lc_status lc_azure_connection_field(lc_ctx *cx, const lc_bucket *bucket, lc_arena *arena,
                                    const char *name, const char **out)
{
    size_t name_size = strlen(name);
    *out = NULL;
    for (const char *at = OPTION(CONNECTION_STRING); at && *at;) {
        size_t size = strcspn(at, ";");
        if (size > name_size && at[name_size] == '=' &&
            lc_str_is_word((lc_str){at, name_size}, name))
            return lc_arena_text(cx, arena, (lc_str){at + name_size + 1, size - name_size - 1},
                                 out);
        at += size + strspn(at + size, "; ");
    }
    return LC_OK;
}

bool lc_azure_is_emulated(const lc_bucket *bucket)
{
    return lc_option_flag(bucket->options, LC_OPT_AZURE_EMULATOR, false) ||
           strcasestr(OPTION(CONNECTION_STRING) ?: "", "UseDevelopmentStorage=true");
}

/* ---- Finding ---- */

/* A signature is taken encoded or not, and with or without its question mark. */
static lc_status take_signature(lc_ctx *cx, const char *text, lc_credentials *out)
{
    SCOPED(lc_bytes) query = lc_bytes_make(cx);
    lc_percent_encode(&query, lc_str_of(text + (*text == '?')), "-._~%&=");
    for (size_t at = 0, is_value = 0; at < query.size; at++) {
        bool is_padding = is_value && query.data[at] == '=';
        is_value = query.data[at] == '&' ? 0 : is_value || query.data[at] == '=';
        if (is_padding && lc_bytes_room(&query, 2)) {
            memmove(query.data + at + 3, query.data + at + 1, query.size - at - 1);
            memcpy(query.data + at, "%3D", 3);
            query.size += 2;
        }
    }
    return lc_bytes_keep(cx, &query, &out->arena, &out->signature);
}

static lc_status ask_entra(lc_ctx *cx, lc_bucket *bucket, bool is_federated, lc_credentials *out)
{
    SCOPED_BLOCK lc_request *request = NULL;
    const char *assertion = NULL;
    if (!OPTION(CLIENT_ID) || !OPTION(TENANT))
        return LC_FAIL(cx, STORE_CREDENTIALS,
                       "a service principal needs AZURE_CLIENT_ID and AZURE_TENANT_ID");
    if (is_federated)
        TRY(lc_read_local(cx, &out->arena, OPTION(FEDERATED_TOKEN_FILE), false, &assertion));
    const char *authority = OPTION(AUTHORITY) ?: "login.microsoftonline.com", *path;
    if (!strstr(authority, "://"))
        TRY(lc_arena_printf(cx, &out->arena, &authority, "https://%s", authority));
    TRY(lc_arena_printf(cx, &out->arena, &path, "/%s/oauth2/v2.0/token", OPTION(TENANT)));
    TRY(lc_token_request(cx, bucket, "POST", authority, path, &request));
    lc_pair form[] = {
        {"grant_type", "client_credentials"},
        {"scope", "https://storage.azure.com/.default"},
        {"client_id", OPTION(CLIENT_ID)},
        {"client_secret", assertion ? NULL : OPTION(CLIENT_SECRET)},
        {"client_assertion_type",
         assertion ? "urn:ietf:params:oauth:client-assertion-type:jwt-bearer" : NULL},
        {"client_assertion", assertion},
    };
    lc_token_form(cx, request, form, LC_COUNT(form), assertion);
    return lc_token_fetch(cx, bucket, request,
                          assertion ? "the workload identity" : "the service principal", out);
}

/* App Service and its kin have an endpoint and a header of their own. */
static lc_status ask_identity(lc_ctx *cx, lc_bucket *bucket, lc_credentials *out)
{
    SCOPED_BLOCK lc_request *request = NULL;
    const char *header = OPTION(IDENTITY_HEADER);
    TRY(lc_token_request(cx, bucket, "GET",
                         OPTION(IDENTITY_ENDPOINT)
                             ?: "http://169.254.169.254/metadata/identity/oauth2/token",
                         "", &request));
    request->is_local = true;
    lc_request_header(cx, request, "metadata", "true");
    lc_request_header(cx, request, "x-identity-header", header);
    lc_request_query(cx, request, "api-version", header ? "2019-08-01" : "2018-02-01");
    lc_request_query(cx, request, "resource", "https://storage.azure.com");
    if (OPTION(RESOURCE_ID))
        lc_request_query(cx, request, header ? "mi_res_id" : "msi_res_id", OPTION(RESOURCE_ID));
    else if (OPTION(OBJECT_ID))
        lc_request_query(cx, request, "object_id", OPTION(OBJECT_ID));
    else
        lc_request_query(cx, request, "client_id", OPTION(CLIENT_ID));
    return lc_token_fetch(cx, bucket, request, "the managed identity", out);
}

static lc_status ask_command(lc_ctx *cx, lc_credentials *out)
{
    static const char source[] = "the command \"az account get-access-token\"";
    const lc_node *reply;
    TRY(lc_token_run(cx,
                     "az account get-access-token --output json --resource "
                     "https://storage.azure.com 2>/dev/null </dev/null",
                     source, &out->arena, &reply));
    return lc_token_take(cx, reply, source, out);
}

static lc_status use_option(lc_ctx *cx, lc_bucket *bucket, lc_option option, lc_credentials *out)
{
    const char *value = bucket->options->of[option];
    switch (option) {
    case LC_OPT_AZURE_TOKEN: out->token = value; return LC_OK;
    case LC_OPT_AZURE_KEY: out->secret = value; return LC_OK;
    case LC_OPT_AZURE_SAS: return take_signature(cx, value, out);
    case LC_OPT_AZURE_CLIENT_SECRET: return ask_entra(cx, bucket, false, out);
    case LC_OPT_AZURE_FEDERATED_TOKEN_FILE: return ask_entra(cx, bucket, true, out);
    case LC_OPT_AZURE_IDENTITY_ENDPOINT: return ask_identity(cx, bucket, out);
    case LC_OPT_AZURE_COMMAND:
        return lc_option_flag(bucket->options, option, false) ? ask_command(cx, out) : LC_OK;
    default:
        TRY(lc_azure_connection_field(cx, bucket, &out->arena, "AccountKey", &out->secret));
        TRY(lc_azure_connection_field(cx, bucket, &out->arena, "SharedAccessSignature", &value));
        return value && !out->secret ? take_signature(cx, value, out) : LC_OK;
    }
}

/* What the storage options ask for comes before anything in the environment. */
lc_status lc_azure_find_credentials(lc_ctx *cx, lc_bucket *bucket, lc_credentials *out)
{
    static const lc_option order[] = {
        LC_OPT_AZURE_TOKEN,         LC_OPT_AZURE_KEY,
        LC_OPT_AZURE_SAS,           LC_OPT_AZURE_CONNECTION_STRING,
        LC_OPT_AZURE_CLIENT_SECRET, LC_OPT_AZURE_FEDERATED_TOKEN_FILE,
        LC_OPT_AZURE_COMMAND,       LC_OPT_AZURE_IDENTITY_ENDPOINT,
    };
    lc_option set[LC_COUNT(order)];
    size_t count = lc_options_rank(bucket->options, order, LC_COUNT(order), set);
    for (size_t i = 0; i < count; i++) {
        out->source = bucket->options->is_given[set[i]] ? "the storage options" : "the environment";
        TRY(use_option(cx, bucket, set[i], out));
        if (out->token || out->secret || out->signature)
            return LC_OK;
    }
    out->source = "the emulator's default";
    if ((out->secret = lc_azure_is_emulated(bucket) ? emulator_key : NULL))
        return LC_OK;
    bool may_ask = lc_may_ask_metadata(bucket);
    lc_status status = may_ask ? ask_identity(cx, bucket, out) : LC_OK;
    if (may_ask && !status)
        return LC_OK;
    return lc_fail_no_credentials(cx, status, "Azure",
                                  "Set AZURE_STORAGE_ACCOUNT_KEY, AZURE_STORAGE_SAS_TOKEN, or "
                                  "AZURE_CLIENT_ID with its secret and tenant.");
}

/* ---- Signing ---- */

static void add_text_to_sign(lc_bytes *text, const lc_bucket *bucket, const lc_request *request)
{
    static const char *const standard[] = {"content-md5",         "content-type", "date",
                                           "if-modified-since",   "if-match",     "if-none-match",
                                           "if-unmodified-since", "range"};
    lc_bytes_printf(text, "%s\n\n\n", request->method);
    if (lc_request_body_size(request))
        lc_bytes_printf(text, "%llu", (unsigned long long)lc_request_body_size(request));
    lc_bytes_add_char(text, '\n');
    for (size_t i = 0; i < LC_COUNT(standard); i++)
        lc_bytes_printf(text, "%s\n", lc_pairs_get(&request->headers, standard[i]) ?: "");
    for (size_t i = 0; i < request->headers.count; i++)
        if (lc_str_starts_with(lc_str_of(request->headers.items[i].key), "x-ms-"))
            lc_bytes_printf(text, "%s:%s\n", request->headers.items[i].key,
                            request->headers.items[i].value);
    lc_bytes_printf(text, "/%s%s", bucket->account, request->path);
    for (size_t i = 0; i < request->query.count; i++) {
        lc_bytes_add_char(text, '\n');
        for (const char *at = request->query.items[i].key; *at; at++)
            lc_bytes_add_char(text, lc_ascii_lower(*at));
        lc_bytes_printf(text, ":%s", request->query.items[i].value);
    }
}

static lc_status sign_with_key(lc_ctx *cx, const lc_bucket *bucket, const char *secret,
                               lc_request *request)
{
    SCOPED(lc_bytes) text = lc_bytes_make(cx);
    SCOPED_BLOCK char *key = NULL;
    size_t key_size;
    lc_str whole;
    lc_sha256 signature;
    TRY(LC_ALLOC(cx, strlen(secret), &key));
    if (!lc_base64_decode(lc_str_of(secret), key, &key_size))
        return LC_FAIL(cx, STORE_CREDENTIALS, "the key of the Azure account \"%s\" is not base64",
                       bucket->account);
    lc_request_sort(request);
    add_text_to_sign(&text, bucket, request);
    TRY(lc_bytes_view(cx, &text, &whole));
    TRY(lc_hmac(cx, (lc_str){key, key_size}, whole, &signature));
    text.size = 0;
    lc_bytes_printf(&text, "SharedKey %s:", bucket->account);
    lc_base64_encode(&text, LC_SHA256_STR(signature));
    TRY(lc_bytes_view(cx, &text, &whole));
    lc_request_header(cx, request, "authorization", whole.data);
    return LC_OK;
}

lc_status lc_azure_sign(lc_ctx *cx, lc_bucket *bucket, const lc_credentials *credentials,
                        lc_request *request)
{
    char time[LC_WEB_TIME_SIZE];
    lc_format_web_time(lc_now_micros(cx), time);
    lc_request_header(cx, request, "x-ms-date", time);
    lc_request_header(cx, request, "x-ms-version", "2023-11-03");
    request->raw_query = credentials->signature;
    lc_sign_as_bearer(cx, credentials, request);
    return credentials->secret ? sign_with_key(cx, bucket, credentials->secret, request) : LC_OK;
}
