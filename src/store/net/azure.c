/* azure.c: Azure Blob Storage, and Data Lake Storage through the same endpoint.
 *
 * An upload cannot be aborted there: blocks that were never committed are no blob, and the service
 * drops them after a week.
 */
#include "store/net/azure.h"

#include <stdio.h>

#include "base/base64.h"
#include "store/location.h"

#define OPTION(name) (bucket->options->of[LC_OPT_AZURE_##name])

/* ---- Addressing ---- */

/* Credentials are sent to the host that a URL names, and a table's log can name any URL. */
static bool is_microsofts(const char *domain)
{
    static const char *const domains[] = {".core.windows.net", ".core.usgovcloudapi.net",
                                          ".core.chinacloudapi.cn", ".fabric.microsoft.com",
                                          ".storage.azure.net"};
    for (size_t i = 0; i < LC_COUNT(domains); i++)
        if (lc_str_ends_with(lc_str_of(domain), domains[i]))
            return true;
    return false;
}

/* Takes "container@account.dfs.core.windows.net" apart. `*endpoint` is that host's for blobs. */
static lc_status read_long_form(lc_ctx *cx, lc_bucket *bucket, const char **endpoint)
{
    const char *host = strchr(bucket->host, '@') + 1, *kind = strstr(host, ".dfs.");
    TRY(lc_bucket_check_name(cx, bucket, "host", host));
    TRY(lc_arena_text(cx, &bucket->arena, (lc_str){bucket->host, (size_t)(host - 1 - bucket->host)},
                      &bucket->name));
    TRY(lc_arena_text(cx, &bucket->arena, (lc_str){host, strcspn(host, ".")}, &bucket->account));
    if (!is_microsofts(host))
        return LC_OK;
    return lc_arena_printf(cx, &bucket->arena, endpoint, "https://%.*s%s%s",
                           (int)(kind ? (size_t)(kind - host) : strlen(host)), host,
                           kind ? ".blob." : "", kind ? kind + strlen(".dfs.") : "");
}

static lc_status choose_endpoint(lc_ctx *cx, lc_bucket *bucket, const char *of_url,
                                 const char **out)
{
    const char *suffix;
    TRY(lc_azure_connection_field(cx, bucket, &bucket->arena, "BlobEndpoint", out));
    TRY(lc_azure_connection_field(cx, bucket, &bucket->arena, "EndpointSuffix", &suffix));
    if ((*out = OPTION(ENDPOINT) ?: *out))
        return LC_OK;
    if (lc_azure_is_emulated(bucket)) {
        TRY(lc_bucket_set_url(cx, bucket, OPTION(EMULATOR_URL) ?: "http://127.0.0.1:10000",
                              bucket->account));
        *out = bucket->url;
        return LC_OK;
    }
    bucket->is_vendors = true;
    if ((*out = of_url))
        return LC_OK;
    if (bucket->name != bucket->host && strchr(strchr(bucket->host, '@'), '.'))
        return lc_hint(cx,
                       LC_FAIL(cx, INVALID_ARGUMENT, "\"%s\" is no host of Azure", bucket->root),
                       "Name another service in the storage option azure_storage_endpoint.");
    if (lc_option_flag(bucket->options, LC_OPT_AZURE_FABRIC, false))
        suffix = "fabric.microsoft.com";
    return lc_arena_printf(cx, &bucket->arena, out, "https://%s.blob.%s", bucket->account,
                           suffix ?: "core.windows.net");
}

static lc_status configure(lc_ctx *cx, lc_bucket *bucket)
{
    const char *endpoint = NULL, *protocol;
    TRY(lc_azure_connection_field(cx, bucket, &bucket->arena, "AccountName", &bucket->account));
    TRY(lc_azure_connection_field(cx, bucket, &bucket->arena, "DefaultEndpointsProtocol",
                                  &protocol));
    bucket->account = OPTION(ACCOUNT) ?: bucket->account;
    if (strchr(bucket->host, '@'))
        TRY(read_long_form(cx, bucket, &endpoint));
    TRY(lc_bucket_check_name(cx, bucket, "container", bucket->name));
    if (!bucket->account && lc_azure_is_emulated(bucket))
        bucket->account = "devstoreaccount1";
    if (!bucket->account)
        return lc_hint(cx,
                       LC_FAIL(cx, INVALID_OPTION, "\"%s\" names no storage account", bucket->root),
                       "Set AZURE_STORAGE_ACCOUNT_NAME, or write "
                       "abfss://container@account.dfs.core.windows.net/path.");
    TRY(lc_bucket_check_name(cx, bucket, "account", bucket->account));
    bucket->policy->allows_http |=
        lc_azure_is_emulated(bucket) || lc_str_is_word(lc_str_of(protocol ?: ""), "http");
    TRY(choose_endpoint(cx, bucket, endpoint, &endpoint));
    return lc_bucket_set_url(cx, bucket, endpoint, bucket->name);
}

/* ---- Listing ---- */

static lc_status add_blob(lc_ctx *cx, lc_pages *pages, const lc_node *blob)
{
    int64_t size = 0;
    lc_node_number(blob, "Properties/Content-Length", &size);
    lc_entry entry = {.size = (uint64_t)size,
                      .is_folder = lc_node_is(blob, "Properties/ResourceType", "directory") ||
                                   lc_node_is(blob, "Metadata/hdi_isfolder", "true")};
    return lc_pages_add(cx, pages, lc_node_text(blob, "Name"), entry,
                        lc_node_text(blob, "Properties/Last-Modified"),
                        lc_node_text(blob, "Properties/Etag"));
}

static lc_status list_page(lc_ctx *cx, lc_bucket *bucket, lc_pages *pages)
{
    SCOPED_BLOCK lc_request *request = NULL;
    const lc_node *reply;
    /* Only the storage service itself is known to start a listing where it is asked to. */
    bool can_skip = bucket->is_vendors && !strstr(bucket->url, ".fabric.");
    TRY(lc_bucket_request(cx, bucket, "GET", "list", pages->folder, false, &request));
    lc_request_query(cx, request, "restype", "container");
    lc_request_query(cx, request, "comp", "list");
    lc_request_query(cx, request, "include", "metadata");
    lc_request_query(cx, request, "prefix", *pages->prefix ? pages->prefix : NULL);
    lc_request_query(cx, request, "delimiter", pages->options.recursive ? NULL : "/");
    lc_request_query(cx, request, "marker", pages->page);
    lc_request_query(cx, request, "startFrom", can_skip && !pages->page ? pages->start : NULL);
    lc_request_query(cx, request, "maxresults", pages->wants_one ? "1" : NULL);
    TRY(lc_bucket_call(cx, bucket, request, &reply));
    if (strcmp(reply->name, "EnumerationResults") != 0)
        return lc_reply_fail(cx, request, "is not a listing");
    const lc_node *blobs = lc_node_find(reply, "Blobs");
    for (const lc_node *node = blobs ? blobs->first : NULL; node; node = node->next)
        TRY(add_blob(cx, pages, node));
    return lc_arena_copy(cx, pages->arena, lc_node_text(reply, "NextMarker"), &pages->page);
}

/* ---- Writing ---- */

static lc_status ask_put(lc_ctx *cx, lc_bucket *bucket, const char *location, bool if_absent,
                         lc_request **out)
{
    TRY(lc_bucket_request(cx, bucket, "PUT", "write", location, true, out));
    lc_request_header(cx, *out, "x-ms-blob-type", "BlockBlob");
    lc_request_header(cx, *out, "if-none-match", if_absent ? "*" : NULL);
    return LC_OK;
}

/* Two writers of one checkpoint share the blob's blocks, so their ids must differ. */
static lc_status begin_upload(lc_ctx *cx, lc_bucket *bucket, lc_upload *upload)
{
    (void)bucket;
    char unique[LC_UUID_SIZE];
    lc_random_uuid(cx, unique);
    return lc_arena_copy(cx, &upload->arena, unique, &upload->id);
}

static void add_block_id(lc_bytes *out, const lc_upload *upload, size_t number)
{
    char id[LC_UUID_SIZE + 24];
    snprintf(id, sizeof id, "%.36s%06zu", upload->id, number);
    lc_base64_encode(out, lc_str_of(id));
}

static lc_status ask_part(lc_ctx *cx, lc_bucket *bucket, const lc_upload *upload, size_t number,
                          size_t size, bool is_last, lc_request **out)
{
    (void)size, (void)is_last;
    SCOPED(lc_bytes) id = lc_bytes_make(cx);
    lc_str text;
    add_block_id(&id, upload, number);
    TRY(lc_bytes_view(cx, &id, &text));
    TRY(lc_bucket_request(cx, bucket, "PUT", "write", upload->location, true, out));
    lc_request_query(cx, *out, "comp", "block");
    lc_request_query(cx, *out, "blockid", text.data);
    return LC_OK;
}

static lc_status complete_upload(lc_ctx *cx, lc_bucket *bucket, lc_upload *upload, size_t parts)
{
    SCOPED_BLOCK lc_request *request = NULL;
    SCOPED(lc_bytes) body = lc_bytes_make(cx);
    lc_bytes_add_text(&body, "<?xml version=\"1.0\" encoding=\"utf-8\"?><BlockList>");
    for (size_t number = 1; number <= parts; number++) {
        lc_bytes_add_text(&body, "<Latest>");
        add_block_id(&body, upload, number);
        lc_bytes_add_text(&body, "</Latest>");
    }
    lc_bytes_add_text(&body, "</BlockList>");
    TRY(lc_bucket_request(cx, bucket, "PUT", "write", upload->location, true, &request));
    lc_request_query(cx, request, "comp", "blocklist");
    lc_request_body(request, &body);
    return lc_bucket_call(cx, bucket, request, NULL);
}

static lc_status ask_remove(lc_ctx *cx, lc_bucket *bucket, const char *const *locations,
                            size_t *count, lc_request **out)
{
    *count = 1;
    return lc_bucket_request(cx, bucket, "DELETE", "delete", *locations, true, out);
}

const lc_service lc_azure_service = {
    .kind = LC_AZURE,
    .noun = "container",
    .configure = configure,
    .find_credentials = lc_azure_find_credentials,
    .sign = lc_azure_sign,
    .ask_range = lc_plain_ask_range,
    .stat = lc_plain_stat,
    .list_page = list_page,
    .ask_put = ask_put,
    .begin_upload = begin_upload,
    .ask_part = ask_part,
    .complete_upload = complete_upload,
    .ask_remove = ask_remove,
};
