/* network.c: which service a scheme means, and the buckets that an engine has used. */
#include "store/net/network.h"

#include "store/net/remote.h"

enum { MOST_BUCKETS = 16 };

struct lc_network {
    lc_client *client;
    pthread_mutex_t lock;
    lc_store *stores[MOST_BUCKETS]; /* the last used first; NULL past the end */
};

static const struct {
    const char *scheme;
    const lc_service *service;
} schemes[] = {
    {"s3", &lc_s3_service},         {"s3a", &lc_s3_service},      {"s3n", &lc_s3_service},
    {"az", &lc_azure_service},      {"azure", &lc_azure_service}, {"abfs", &lc_azure_service},
    {"abfss", &lc_azure_service},   {"wasb", &lc_azure_service},  {"wasbs", &lc_azure_service},
    {"gs", &lc_gcs_service},        {"gcs", &lc_gcs_service},     {"webhdfs", &lc_hdfs_service},
    {"swebhdfs", &lc_hdfs_service}, {"https", &lc_web_service},   {"http", &lc_web_service},
};

static void destroy_network(void *block)
{
    lc_network *self = block;
    for (size_t i = 0; i < MOST_BUCKETS; i++)
        lc_drop(self->stores[i]);
    lc_drop(self->client);
    pthread_mutex_destroy(&self->lock);
}

lc_status lc_network_open(lc_ctx *cx, lc_network **out)
{
    TRY(LC_ALLOC_OBJECT(cx, destroy_network, out));
    pthread_mutex_init(&(*out)->lock, NULL);
    return lc_client_open(cx, &(*out)->client);
}

static lc_status find_service(lc_ctx *cx, lc_str root, const lc_service **out)
{
    lc_str scheme = {root.data, strcspn(root.data, ":")};
    for (size_t i = 0; i < LC_COUNT(schemes); i++) {
        *out = schemes[i].service;
        if (lc_str_is_word(scheme, schemes[i].scheme))
            return LC_OK;
    }
    lc_status status =
        LC_FAIL(cx, UNSUPPORTED_STORE, "%.*s: locations are not supported", LC_SHOW(scheme));
    if (lc_str_is_word(scheme, "hdfs"))
        return lc_hint(cx, status, "Use webhdfs:// with the name node's HTTP port.");
    return lc_hint(cx, status,
                   "Use a path, or s3://, az://, abfss://, gs://, webhdfs:// or https://.");
}

/* Puts `fresh`, or a store that is its equal, first. */
static lc_store *use(lc_network *self, lc_store *fresh)
{
    const lc_bucket *wanted = lc_bucket_of(fresh);
    lc_store *store = NULL, *oldest = NULL;
    size_t at = 0;
    pthread_mutex_lock(&self->lock);
    for (; !store && at < MOST_BUCKETS && self->stores[at]; at++) {
        const lc_bucket *known = lc_bucket_of(self->stores[at]);
        if (strcmp(known->root, wanted->root) == 0 && strcmp(known->url, wanted->url) == 0 &&
            lc_options_equal(known->options, wanted->options))
            store = self->stores[at];
    }
    at = store ? at - 1 : LC_MIN(at, MOST_BUCKETS - 1);
    if (!store) {
        oldest = self->stores[at];
        store = lc_retain(fresh);
    }
    memmove(self->stores + 1, self->stores, at * sizeof(lc_store *));
    self->stores[0] = lc_retain(store);
    pthread_mutex_unlock(&self->lock);
    lc_drop(oldest);
    return store;
}

lc_status lc_network_store(lc_ctx *cx, lc_network *network, lc_str root, const lc_pairs *options,
                           lc_store **out)
{
    const lc_service *service;
    SCOPED_BLOCK lc_bucket *bucket = NULL;
    SCOPED_BLOCK lc_store *fresh = NULL;
    TRY(find_service(cx, root, &service));
    TRY(lc_bucket_open(cx, network->client, service, root, options, &bucket));
    TRY(lc_remote_open(cx, bucket, &fresh));
    *out = use(network, fresh);
    return LC_OK;
}
