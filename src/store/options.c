/* options.c: the table of storage options. */
#include "store/options.h"

#include <stdlib.h>

#include "base/number.h"
#include "base/words.h"

enum { ALL = LC_S3 | LC_AZURE | LC_GCS | LC_HDFS | LC_WEB, LONGEST_NAME = 64 };

typedef enum { TEXT, SECRET, FLAG, NUMBER, DURATION } value_kind;

/* Names are separated by spaces, and match in any letter case. Those in capitals are also read from
 * the environment, the first that is set winning. */
static const struct {
    unsigned services;
    value_kind kind;
    const char *names;
    const char *choices; /* likewise; or NULL for any value */
} table[LC_OPTION_COUNT] = {
    [LC_OPT_ALLOW_HTTP] = {ALL, FLAG,
                           "allow_http AWS_ALLOW_HTTP AZURE_ALLOW_HTTP AZURE_STORAGE_ALLOW_HTTP "
                           "AZURE_STORAGE_USE_HTTP GOOGLE_ALLOW_HTTP aws_storage_allow_http"},
    [LC_OPT_ALLOW_INVALID_CERTIFICATES] = {ALL, FLAG, "allow_invalid_certificates"},
    [LC_OPT_ALLOWED_HOSTS] = {ALL, TEXT, "allowed_hosts LOCHAN_ALLOWED_HOSTS"},
    [LC_OPT_CA_BUNDLE] = {ALL, TEXT, "ca_bundle AWS_CA_BUNDLE SSL_CERT_FILE"},
    [LC_OPT_CONNECT_TIMEOUT] = {ALL, DURATION, "connect_timeout"},
    [LC_OPT_TIMEOUT] = {ALL, DURATION, "timeout read_timeout"},
    [LC_OPT_IDLE_TIMEOUT] = {ALL, DURATION, "pool_idle_timeout"},
    [LC_OPT_MAX_RETRIES] = {ALL, NUMBER, "max_retries"},
    [LC_OPT_RETRY_TIMEOUT] = {ALL, DURATION, "retry_timeout"},
    [LC_OPT_CACHE_ACCESS_TTL] = {ALL, DURATION, "cache_access_ttl"},
    [LC_OPT_FIRST_BACKOFF] = {ALL, DURATION, "backoff_config.init_backoff"},
    [LC_OPT_LONGEST_BACKOFF] = {ALL, DURATION, "backoff_config.max_backoff"},
    [LC_OPT_BACKOFF_BASE] = {ALL, NUMBER, "backoff_config.base"},
    [LC_OPT_CONCURRENCY] = {ALL, NUMBER, "concurrency_limit OBJECT_STORE_CONCURRENCY_LIMIT"},
    [LC_OPT_PROXY] = {ALL, SECRET, "proxy_url"},
    [LC_OPT_PROXY_EXCLUDES] = {ALL, TEXT, "proxy_excludes"},
    [LC_OPT_USER_AGENT] = {ALL, TEXT, "user_agent"},
    [LC_OPT_METADATA_LOOKUPS] = {ALL, FLAG, "metadata_lookups LOCHAN_METADATA_LOOKUPS"},
    [LC_OPT_SKIP_SIGNATURE] = {ALL, FLAG,
                               "skip_signature AWS_SKIP_SIGNATURE AZURE_SKIP_SIGNATURE "
                               "GOOGLE_SKIP_SIGNATURE"},
    [LC_OPT_ALLOW_UNSAFE_COMMITS] = {ALL, FLAG, "AWS_S3_ALLOW_UNSAFE_RENAME allow_unsafe_rename"},
    [LC_OPT_BUCKET] = {ALL, TEXT, "bucket bucket_name container_name azure_storage_container_name"},
    [LC_OPT_SATISFIED] = {ALL, FLAG,
                          "http1_only disable_tagging aws_force_credential_load "
                          "mount_allow_unsafe_rename"},

    [LC_OPT_AWS_KEY_ID] = {LC_S3, SECRET, "AWS_ACCESS_KEY_ID access_key_id"},
    [LC_OPT_AWS_SECRET] = {LC_S3, SECRET, "AWS_SECRET_ACCESS_KEY secret_access_key"},
    [LC_OPT_AWS_TOKEN] = {LC_S3, SECRET, "AWS_SESSION_TOKEN aws_token session_token token"},
    [LC_OPT_AWS_REGION] = {LC_S3, TEXT, "AWS_REGION AWS_DEFAULT_REGION region default_region"},
    [LC_OPT_AWS_ENDPOINT] = {LC_S3, TEXT,
                             "AWS_ENDPOINT_URL_S3 AWS_ENDPOINT_URL AWS_ENDPOINT endpoint_url "
                             "endpoint"},
    [LC_OPT_AWS_VIRTUAL_HOSTS] = {LC_S3, FLAG,
                                  "AWS_VIRTUAL_HOSTED_STYLE_REQUEST virtual_hosted_style_request"},
    [LC_OPT_AWS_ADDRESSING] = {LC_S3, TEXT, "AWS_S3_ADDRESSING_STYLE", "path virtual auto"},
    [LC_OPT_AWS_PROFILE] = {LC_S3, TEXT, "AWS_PROFILE AWS_DEFAULT_PROFILE profile"},
    [LC_OPT_AWS_CREDENTIALS_FILE] = {LC_S3, TEXT, "AWS_SHARED_CREDENTIALS_FILE"},
    [LC_OPT_AWS_CONFIG_FILE] = {LC_S3, TEXT, "AWS_CONFIG_FILE"},
    [LC_OPT_AWS_WEB_TOKEN_FILE] = {LC_S3, TEXT,
                                   "AWS_WEB_IDENTITY_TOKEN_FILE web_identity_token_file"},
    [LC_OPT_AWS_WEB_ROLE] = {LC_S3, TEXT, "AWS_ROLE_ARN role_arn"},
    [LC_OPT_AWS_ASSUME_ROLE] = {LC_S3, TEXT, "AWS_IAM_ROLE_ARN AWS_S3_ASSUME_ROLE_ARN"},
    [LC_OPT_AWS_SESSION_NAME] = {LC_S3, TEXT,
                                 "AWS_ROLE_SESSION_NAME AWS_IAM_ROLE_SESSION_NAME "
                                 "AWS_S3_ROLE_SESSION_NAME role_session_name"},
    [LC_OPT_AWS_STS_ENDPOINT] = {LC_S3, TEXT, "AWS_ENDPOINT_URL_STS endpoint_url_sts"},
    [LC_OPT_AWS_CONTAINER_PATH] = {LC_S3, SECRET,
                                   "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI "
                                   "container_credentials_relative_uri"},
    [LC_OPT_AWS_CONTAINER_URL] = {LC_S3, TEXT,
                                  "AWS_CONTAINER_CREDENTIALS_FULL_URI "
                                  "container_credentials_full_uri"},
    [LC_OPT_AWS_CONTAINER_TOKEN] = {LC_S3, SECRET, "AWS_CONTAINER_AUTHORIZATION_TOKEN"},
    [LC_OPT_AWS_CONTAINER_TOKEN_FILE] = {LC_S3, TEXT,
                                         "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE "
                                         "container_authorization_token_file"},
    [LC_OPT_AWS_METADATA_ENDPOINT] = {LC_S3, TEXT,
                                      "AWS_EC2_METADATA_SERVICE_ENDPOINT AWS_METADATA_ENDPOINT "
                                      "metadata_endpoint"},
    [LC_OPT_AWS_METADATA_DISABLED] = {LC_S3, FLAG, "AWS_EC2_METADATA_DISABLED"},
    [LC_OPT_AWS_IMDSV1] = {LC_S3, FLAG, "AWS_IMDSV1_FALLBACK imdsv1_fallback"},
    [LC_OPT_AWS_UNSIGNED_PAYLOAD] = {LC_S3, FLAG, "AWS_UNSIGNED_PAYLOAD unsigned_payload"},
    [LC_OPT_AWS_REQUEST_PAYER] = {LC_S3, FLAG, "AWS_REQUEST_PAYER request_payer"},
    [LC_OPT_AWS_ENCRYPTION] = {LC_S3, TEXT, "AWS_SERVER_SIDE_ENCRYPTION server_side_encryption",
                               "AES256 aws:kms aws:kms:dsse"},
    [LC_OPT_AWS_KMS_KEY] = {LC_S3, TEXT, "AWS_SSE_KMS_KEY_ID sse_kms_key_id"},
    [LC_OPT_AWS_BUCKET_KEY] = {LC_S3, FLAG, "AWS_SSE_BUCKET_KEY_ENABLED sse_bucket_key_enabled"},
    [LC_OPT_AWS_NO_BULK_DELETE] = {LC_S3, FLAG, "AWS_DISABLE_BULK_DELETE disable_bulk_delete"},
    [LC_OPT_AWS_CONDITIONAL_PUT] = {LC_S3, TEXT, "aws_conditional_put conditional_put", "etag"},
    [LC_OPT_AWS_LOCKING] = {LC_S3, TEXT, "AWS_S3_LOCKING_PROVIDER"},

    [LC_OPT_AZURE_ACCOUNT] = {LC_AZURE, TEXT,
                              "AZURE_STORAGE_ACCOUNT_NAME AZURE_STORAGE_ACCOUNT account_name"},
    [LC_OPT_AZURE_KEY] = {LC_AZURE, SECRET,
                          "AZURE_STORAGE_ACCOUNT_KEY AZURE_STORAGE_ACCESS_KEY AZURE_STORAGE_KEY "
                          "AZURE_STORAGE_MASTER_KEY account_key access_key master_key"},
    [LC_OPT_AZURE_SAS] = {LC_AZURE, SECRET,
                          "AZURE_STORAGE_SAS_TOKEN AZURE_STORAGE_SAS_KEY sas_token sas_key"},
    [LC_OPT_AZURE_CONNECTION_STRING] = {LC_AZURE, SECRET,
                                        "AZURE_STORAGE_CONNECTION_STRING connection_string"},
    [LC_OPT_AZURE_TOKEN] = {LC_AZURE, SECRET, "AZURE_STORAGE_TOKEN bearer_token token"},
    [LC_OPT_AZURE_CLIENT_ID] = {LC_AZURE, TEXT,
                                "AZURE_CLIENT_ID AZURE_STORAGE_CLIENT_ID client_id"},
    [LC_OPT_AZURE_CLIENT_SECRET] = {LC_AZURE, SECRET,
                                    "AZURE_CLIENT_SECRET AZURE_STORAGE_CLIENT_SECRET "
                                    "client_secret"},
    [LC_OPT_AZURE_TENANT] = {LC_AZURE, TEXT,
                             "AZURE_TENANT_ID AZURE_STORAGE_TENANT_ID AZURE_STORAGE_AUTHORITY_ID "
                             "AZURE_AUTHORITY_ID tenant_id authority_id"},
    [LC_OPT_AZURE_AUTHORITY] = {LC_AZURE, TEXT,
                                "AZURE_AUTHORITY_HOST AZURE_STORAGE_AUTHORITY_HOST authority_host"},
    [LC_OPT_AZURE_FEDERATED_TOKEN_FILE] = {LC_AZURE, TEXT,
                                           "AZURE_FEDERATED_TOKEN_FILE federated_token_file"},
    [LC_OPT_AZURE_COMMAND] = {LC_AZURE, FLAG, "AZURE_USE_AZURE_CLI use_azure_cli"},
    [LC_OPT_AZURE_IDENTITY_ENDPOINT] = {LC_AZURE, TEXT,
                                        "AZURE_MSI_ENDPOINT AZURE_IDENTITY_ENDPOINT "
                                        "IDENTITY_ENDPOINT msi_endpoint"},
    [LC_OPT_AZURE_IDENTITY_HEADER] = {LC_AZURE, SECRET, "IDENTITY_HEADER"},
    [LC_OPT_AZURE_OBJECT_ID] = {LC_AZURE, TEXT, "AZURE_OBJECT_ID object_id"},
    [LC_OPT_AZURE_RESOURCE_ID] = {LC_AZURE, TEXT, "AZURE_MSI_RESOURCE_ID msi_resource_id"},
    [LC_OPT_AZURE_ENDPOINT] = {LC_AZURE, TEXT, "AZURE_STORAGE_ENDPOINT AZURE_ENDPOINT endpoint"},
    [LC_OPT_AZURE_EMULATOR] = {LC_AZURE, FLAG, "AZURE_STORAGE_USE_EMULATOR use_emulator"},
    [LC_OPT_AZURE_EMULATOR_URL] = {LC_AZURE, TEXT, "AZURITE_BLOB_STORAGE_URL"},
    [LC_OPT_AZURE_FABRIC] = {LC_AZURE, FLAG, "AZURE_USE_FABRIC_ENDPOINT use_fabric_endpoint"},

    [LC_OPT_GCS_KEY] = {LC_GCS, SECRET, "GOOGLE_SERVICE_ACCOUNT_KEY service_account_key"},
    [LC_OPT_GCS_KEY_FILE] = {LC_GCS, SECRET,
                             "GOOGLE_SERVICE_ACCOUNT GOOGLE_SERVICE_ACCOUNT_PATH service_account "
                             "service_account_path"},
    [LC_OPT_GCS_DEFAULTS_FILE] = {LC_GCS, SECRET,
                                  "GOOGLE_APPLICATION_CREDENTIALS application_credentials"},
    [LC_OPT_GCS_CONFIG_FOLDER] = {LC_GCS, TEXT, "CLOUDSDK_CONFIG"},
    [LC_OPT_GCS_TOKEN] = {LC_GCS, SECRET, "GOOGLE_BEARER_TOKEN bearer_token"},
    [LC_OPT_GCS_TOKEN_ENDPOINT] = {LC_GCS, TEXT, "google_token_url"},
    [LC_OPT_GCS_ENDPOINT] = {LC_GCS, TEXT, "GOOGLE_BASE_URL base_url"},
    [LC_OPT_GCS_EMULATOR] = {LC_GCS, TEXT, "STORAGE_EMULATOR_HOST"},
    [LC_OPT_GCS_METADATA_HOST] = {LC_GCS, TEXT,
                                  "GCE_METADATA_HOST GCE_METADATA_ROOT GCE_METADATA_IP"},
    [LC_OPT_GCS_METADATA_DISABLED] = {LC_GCS, FLAG, "NO_GCE_CHECK"},

    [LC_OPT_HDFS_USER] = {LC_HDFS, TEXT, "hdfs_user HADOOP_USER_NAME"},
    [LC_OPT_HDFS_TOKEN] = {LC_HDFS, SECRET, "hdfs_delegation_token"},
};

static const struct {
    const char *prefix;
    lc_service_kind service;
} vendors[] = {{"aws_", LC_S3}, {"azure_", LC_AZURE}, {"google_", LC_GCS}};

/* Takes the next word off a list. */
static bool next_word(const char **list, char word[LONGEST_NAME])
{
    size_t size = strcspn(*list, " ");
    memcpy(word, *list, size);
    word[size] = '\0';
    *list += size + ((*list)[size] == ' ');
    return size > 0;
}

/* The services that a name's prefix limits it to, and the name without that prefix. */
static unsigned split_vendor(const char **name)
{
    for (size_t i = 0; i < LC_COUNT(vendors); i++) {
        size_t size = strlen(vendors[i].prefix);
        if (strlen(*name) > size && lc_str_is_word((lc_str){*name, size}, vendors[i].prefix)) {
            *name += size;
            return vendors[i].service;
        }
    }
    return ALL;
}

/* An option of every service may be given with one vendor's prefix. -1 if there is none. */
static int find(const char *key, unsigned services)
{
    const char *bare = key;
    services &= split_vendor(&bare);
    for (int i = 0; i < LC_OPTION_COUNT; i++)
        if ((table[i].services & services) &&
            (lc_is_among_words(lc_str_of(key), table[i].names) ||
             (table[i].services == ALL && lc_is_among_words(lc_str_of(bare), table[i].names))))
            return i;
    return -1;
}

static bool is_true(const char *value)
{
    return lc_is_among_words(lc_str_of(value), "true 1 on yes y requester");
}

/* "30s", "1m 30s", "250 ms", or a bare number of seconds. */
static bool parse_duration(const char *text, double *millis)
{
    static const struct {
        const char *names;
        double millis;
    } units[] = {{"ms msec millis milliseconds", 1},
                 {"s sec secs second seconds", 1e3},
                 {"m min mins minute minutes", 6e4},
                 {"h hr hour hours", 36e5}};
    *millis = 0;
    do {
        double number;
        char unit[LONGEST_NAME] = "s";
        size_t digits = strspn(text, "0123456789."), at = 0;
        if (!lc_parse_double((lc_str){text, digits}, &number))
            return false;
        text += digits + strspn(text + digits, " ");
        size_t letters = strcspn(text, "0123456789 ");
        if (letters >= sizeof unit)
            return false;
        memcpy(unit, text, letters);
        while (at < LC_COUNT(units) && !lc_is_among_words(lc_str_of(unit), units[at].names))
            at++;
        if (at == LC_COUNT(units))
            return false;
        *millis += number * units[at].millis;
        text += letters + strspn(text + letters, " ");
    } while (*text);
    return *millis < 1e12;
}

static lc_status check_value(lc_ctx *cx, int option, const char *key, const char *value)
{
    double number;
    const char *wanted = NULL;
    value_kind kind = table[option].kind;
    if (kind == FLAG && !is_true(value) && !lc_is_among_words(lc_str_of(value), "false 0 off no n"))
        wanted = "true or false";
    if (kind == NUMBER &&
        !(lc_parse_double(lc_str_of(value), &number) && number >= 0 && number < 1e9))
        wanted = "a number";
    if (kind == DURATION && !parse_duration(value, &number))
        wanted = "a duration such as 30s";
    if (wanted)
        return LC_FAIL(cx, INVALID_OPTION, "the storage option %s is \"%s\", not %s", key, value,
                       wanted);
    if (table[option].choices && !lc_is_among_words(lc_str_of(value), table[option].choices))
        return LC_FAIL(cx, INVALID_OPTION, "the storage option %s is \"%s\"; it can be: %s", key,
                       value, table[option].choices);
    return LC_OK;
}

static lc_status refuse_key(lc_ctx *cx, const char *key)
{
    char words[2][LONGEST_NAME], *word = words[0];
    lc_suggestion near = {key};
    for (int i = 0; i < LC_OPTION_COUNT; i++) {
        for (const char *names = table[i].names; next_word(&names, word);) {
            lc_suggest(&near, word);
            if (near.best == word)
                word = words[word == words[0]];
        }
    }
    lc_status status = LC_FAIL(cx, INVALID_OPTION, "there is no storage option \"%s\"", key);
    return near.best ? lc_hint(cx, status, "Did you mean %s?", near.best) : status;
}

lc_status lc_option_check(lc_ctx *cx, const char *key, const char *value)
{
    int option = find(key, ALL);
    if (option < 0)
        return refuse_key(cx, key);
    return value && *value ? check_value(cx, option, key, value) : LC_OK;
}

const char *lc_option_shown(const char *key, const char *value)
{
    int option = find(key, ALL);
    return value && (option < 0 || table[option].kind == SECRET) ? "*********(redacted)" : value;
}

bool lc_option_is_secret(lc_option option)
{
    return table[option].kind == SECRET;
}

static lc_status read_environment(lc_ctx *cx, lc_arena *arena, lc_service_kind service, int option,
                                  const char **out)
{
    char name[LONGEST_NAME];
    for (const char *names = table[option].names; next_word(&names, name);) {
        const char *bare = name, *value = *name <= 'Z' ? getenv(name) : NULL;
        if (value && *value && (split_vendor(&bare) & service)) {
            TRY(check_value(cx, option, name, value));
            return lc_arena_copy(cx, arena, value, out);
        }
    }
    return LC_OK;
}

lc_status lc_options_resolve(lc_ctx *cx, lc_arena *arena, lc_service_kind service,
                             const lc_pairs *given, lc_options *out)
{
    *out = (lc_options){0};
    for (size_t i = 0; i < given->count; i++) {
        const lc_pair *pair = &given->items[i];
        int option = find(pair->key, service);
        if (option < 0 || !*pair->value)
            continue;
        out->is_given[option] = true;
        TRY(lc_arena_copy(cx, arena, pair->value, &out->of[option]));
    }
    for (int i = 0; i < LC_OPTION_COUNT; i++)
        if (!out->is_given[i] && (table[i].services & service))
            TRY(read_environment(cx, arena, service, i, &out->of[i]));
    return LC_OK;
}

bool lc_options_equal(const lc_options *a, const lc_options *b)
{
    for (int i = 0; i < LC_OPTION_COUNT; i++)
        if (a->is_given[i] != b->is_given[i] || !a->of[i] != !b->of[i] ||
            (a->of[i] && strcmp(a->of[i], b->of[i]) != 0))
            return false;
    return true;
}

size_t lc_options_rank(const lc_options *options, const lc_option *wanted, size_t count,
                       lc_option *out)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (options->is_given[wanted[i]])
            out[kept++] = wanted[i];
    for (size_t i = 0; i < count; i++)
        if (options->of[wanted[i]] && !options->is_given[wanted[i]])
            out[kept++] = wanted[i];
    return kept;
}

bool lc_option_flag(const lc_options *options, lc_option option, bool fallback)
{
    return options->of[option] ? is_true(options->of[option]) : fallback;
}

double lc_option_number(const lc_options *options, lc_option option, double fallback)
{
    double number;
    const char *text = options->of[option];
    return text && lc_parse_double(lc_str_of(text), &number) ? number : fallback;
}

int64_t lc_option_millis(const lc_options *options, lc_option option, int64_t fallback)
{
    double millis;
    const char *text = options->of[option];
    return text && parse_duration(text, &millis) ? (int64_t)millis : fallback;
}
