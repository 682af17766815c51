/* options.h: storage options, under the names that deltalake and the vendors' tools give them. */
#pragma once

#include "base/arena.h"

/* Bits, so that an option can name the services that it is for. */
typedef enum {
    LC_S3 = 1,
    LC_AZURE = 2,
    LC_GCS = 4,
    LC_HDFS = 8,
    LC_WEB = 16,
} lc_service_kind;

typedef enum {
    LC_OPT_ALLOW_HTTP,
    LC_OPT_ALLOW_INVALID_CERTIFICATES,
    LC_OPT_ALLOWED_HOSTS,
    LC_OPT_CA_BUNDLE,
    LC_OPT_CONNECT_TIMEOUT,
    LC_OPT_TIMEOUT,
    LC_OPT_IDLE_TIMEOUT,
    LC_OPT_MAX_RETRIES,
    LC_OPT_RETRY_TIMEOUT,
    LC_OPT_CACHE_ACCESS_TTL,
    LC_OPT_FIRST_BACKOFF,
    LC_OPT_LONGEST_BACKOFF,
    LC_OPT_BACKOFF_BASE,
    LC_OPT_CONCURRENCY,
    LC_OPT_PROXY,
    LC_OPT_PROXY_EXCLUDES,
    LC_OPT_USER_AGENT,
    LC_OPT_METADATA_LOOKUPS,
    LC_OPT_SKIP_SIGNATURE,
    LC_OPT_ALLOW_UNSAFE_COMMITS,
    LC_OPT_BUCKET,
    LC_OPT_SATISFIED, /* switches that ask for what lochan does anyway */

    LC_OPT_AWS_KEY_ID,
    LC_OPT_AWS_SECRET,
    LC_OPT_AWS_TOKEN,
    LC_OPT_AWS_REGION,
    LC_OPT_AWS_ENDPOINT,
    LC_OPT_AWS_VIRTUAL_HOSTS,
    LC_OPT_AWS_ADDRESSING,
    LC_OPT_AWS_PROFILE,
    LC_OPT_AWS_CREDENTIALS_FILE,
    LC_OPT_AWS_CONFIG_FILE,
    LC_OPT_AWS_WEB_TOKEN_FILE,
    LC_OPT_AWS_WEB_ROLE,
    LC_OPT_AWS_ASSUME_ROLE,
    LC_OPT_AWS_SESSION_NAME,
    LC_OPT_AWS_STS_ENDPOINT,
    LC_OPT_AWS_CONTAINER_PATH,
    LC_OPT_AWS_CONTAINER_URL,
    LC_OPT_AWS_CONTAINER_TOKEN,
    LC_OPT_AWS_CONTAINER_TOKEN_FILE,
    LC_OPT_AWS_METADATA_ENDPOINT,
    LC_OPT_AWS_METADATA_DISABLED,
    LC_OPT_AWS_IMDSV1,
    LC_OPT_AWS_UNSIGNED_PAYLOAD,
    LC_OPT_AWS_REQUEST_PAYER,
    LC_OPT_AWS_ENCRYPTION,
    LC_OPT_AWS_KMS_KEY,
    LC_OPT_AWS_BUCKET_KEY,
    LC_OPT_AWS_NO_BULK_DELETE,
    LC_OPT_AWS_CONDITIONAL_PUT,
    LC_OPT_AWS_LOCKING,

    LC_OPT_AZURE_ACCOUNT,
    LC_OPT_AZURE_KEY,
    LC_OPT_AZURE_SAS,
    LC_OPT_AZURE_CONNECTION_STRING,
    LC_OPT_AZURE_TOKEN,
    LC_OPT_AZURE_CLIENT_ID,
    LC_OPT_AZURE_CLIENT_SECRET,
    LC_OPT_AZURE_TENANT,
    LC_OPT_AZURE_AUTHORITY,
    LC_OPT_AZURE_FEDERATED_TOKEN_FILE,
    LC_OPT_AZURE_COMMAND,
    LC_OPT_AZURE_IDENTITY_ENDPOINT,
    LC_OPT_AZURE_IDENTITY_HEADER,
    LC_OPT_AZURE_OBJECT_ID,
    LC_OPT_AZURE_RESOURCE_ID,
    LC_OPT_AZURE_ENDPOINT,
    LC_OPT_AZURE_EMULATOR,
    LC_OPT_AZURE_EMULATOR_URL,
    LC_OPT_AZURE_FABRIC,

    LC_OPT_GCS_KEY,
    LC_OPT_GCS_KEY_FILE,
    LC_OPT_GCS_DEFAULTS_FILE,
    LC_OPT_GCS_CONFIG_FOLDER,
    LC_OPT_GCS_TOKEN,
    LC_OPT_GCS_TOKEN_ENDPOINT,
    LC_OPT_GCS_ENDPOINT,
    LC_OPT_GCS_EMULATOR,
    LC_OPT_GCS_METADATA_HOST,
    LC_OPT_GCS_METADATA_DISABLED,

    LC_OPT_HDFS_USER,
    LC_OPT_HDFS_TOKEN,
    LC_OPTION_COUNT,
} lc_option;

/* Refuses a key that no service knows, and a value of the wrong kind. A NULL value passes. */
LC_MUST_USE lc_status lc_option_check(lc_ctx *cx, const char *key, const char *value);
/* The value, or a stand-in for it if it is a secret. */
const char *lc_option_shown(const char *key, const char *value);
bool lc_option_is_secret(lc_option option);

/* The options in force for one service. */
typedef struct {
    const char *of[LC_OPTION_COUNT]; /* NULL where not set */
    bool is_given[LC_OPTION_COUNT];  /* rather than found in the environment */
} lc_options;

/* A later pair overrules an earlier one, and both the environment. */
LC_MUST_USE lc_status lc_options_resolve(lc_ctx *cx, lc_arena *arena, lc_service_kind service,
                                         const lc_pairs *given, lc_options *out);
bool lc_options_equal(const lc_options *a, const lc_options *b);

/* Keeps those of some options that are set, with the given ones before those of the environment
 * and otherwise in order. Returns how many they are. */
size_t lc_options_rank(const lc_options *options, const lc_option *wanted, size_t count,
                       lc_option *out);

bool lc_option_flag(const lc_options *options, lc_option option, bool fallback);
double lc_option_number(const lc_options *options, lc_option option, double fallback);
int64_t lc_option_millis(const lc_options *options, lc_option option, int64_t fallback);
