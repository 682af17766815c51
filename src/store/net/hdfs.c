/* hdfs.c: HDFS through WebHDFS. The name node answers for names, and sends bytes to a data node.
 *
 * A file goes up in one request, which can be repeated; an append could not.
 */
#include <stdio.h>
#include <stdlib.h>

#include "store/net/bucket.h"

#define OPTION(name) (bucket->options->of[LC_OPT_HDFS_##name])

static lc_status configure(lc_ctx *cx, lc_bucket *bucket)
{
    bool is_secure = lc_ascii_lower(*bucket->root) == 's';
    lc_str host = lc_url_host(bucket->root);
    if (strpbrk(bucket->host, "@?#"))
        return lc_hint(cx,
                       LC_FAIL(cx, INVALID_ARGUMENT, "a WebHDFS location takes a host and a port"),
                       "Name the user in the storage option hdfs_user.");
    bucket->is_vendors = true;
    /* The scheme asks for plain HTTP, but a token must not travel so unawares. */
    bucket->policy->allows_http |= !is_secure && !OPTION(TOKEN);
    return lc_arena_printf(cx, &bucket->arena, &bucket->url, "http%s://%s%s/webhdfs/v1",
                           is_secure ? "s" : "", bucket->host,
                           host.data[host.size] ? ""
                           : is_secure          ? ":9871"
                                                : ":9870");
}

static lc_status find_credentials(lc_ctx *cx, lc_bucket *bucket, lc_credentials *out)
{
    if ((out->token = OPTION(TOKEN))) {
        out->source = "hdfs_delegation_token";
        return LC_OK;
    }
    TRY(lc_arena_copy(cx, &out->arena, OPTION(USER) ?: getenv("USER") ?: getenv("LOGNAME"), &out->id));
    return out->id ? lc_arena_printf(cx, &out->arena, &out->source, "the user name \"%s\"", out->id)
                   : LC_OK;
}

/* A data node's URL comes with its credentials. */
static lc_status sign(lc_ctx *cx, lc_bucket *bucket, const lc_credentials *credentials,
                      lc_request *request)
{
    (void)bucket;
    if (!request->raw_query) {
        lc_request_query(cx, request, "delegation", credentials->token);
        lc_request_query(cx, request, "user.name", credentials->id);
    }
    return LC_OK;
}

static bool is_transient(const lc_request *request)
{
    return request->status == 403 && (lc_reply_mentions(request, "RetriableException") ||
                                      lc_reply_mentions(request, "RecoveryInProgressException") ||
                                      lc_reply_mentions(request, "AlreadyBeingCreatedException"));
}

static lc_status ask(lc_ctx *cx, lc_bucket *bucket, const char *method, const char *operation,
                     const char *verb, const char *location, lc_request **out)
{
    TRY(lc_bucket_request(cx, bucket, method, verb, location, true, out));
    lc_request_query(cx, *out, "op", operation);
    return LC_OK;
}

/* ---- Reading ---- */

static lc_status ask_range(lc_ctx *cx, lc_bucket *bucket, const char *location, uint64_t offset,
                           size_t size, lc_request **out)
{
    TRY(ask(cx, bucket, "GET", "OPEN", "read", location, out));
    lc_request_query(cx, *out, "offset",
                     lc_request_text(cx, *out, "%llu", (unsigned long long)offset));
    lc_request_query(cx, *out, "length", lc_request_text(cx, *out, "%zu", size));
    (*out)->follows = true;
    return LC_OK;
}

static lc_status read_status(lc_ctx *cx, const lc_request *request, const lc_node *status,
                             lc_entry *out)
{
    int64_t size, millis, id = 0;
    char version[80];
    if (!lc_node_number(status, "length", &size) ||
        !lc_node_number(status, "modificationTime", &millis) || size < 0 || millis < 0 ||
        millis > INT64_MAX / 1000)
        return lc_reply_fail(cx, request, "does not describe a file");
    lc_node_number(status, "fileId", &id);
    snprintf(version, sizeof version, "%lld-%lld-%lld", (long long)id, (long long)millis,
             (long long)size);
    *out = (lc_entry){NULL, (uint64_t)size, millis * 1000, lc_node_is(status, "type", "DIRECTORY"),
                      .tag = lc_tag_of(lc_str_of(version))};
    return LC_OK;
}

static lc_status stat_path(lc_ctx *cx, lc_bucket *bucket, const char *location, lc_entry *out)
{
    SCOPED_BLOCK lc_request *request = NULL;
    const lc_node *reply;
    TRY(ask(cx, bucket, "GET", "GETFILESTATUS", "find", location, &request));
    lc_status status = lc_bucket_call(cx, bucket, request, &reply);
    if (status == LC_IO && lc_reply_mentions(request, "is not a directory"))
        return LC_FAIL(cx, PATH_NOT_FOUND, "there is no file or folder \"%s\"", location);
    return status ?: read_status(cx, request, lc_node_find(reply, "FileStatus"), out);
}

static lc_status list_page(lc_ctx *cx, lc_bucket *bucket, lc_pages *pages)
{
    SCOPED_BLOCK lc_request *request = NULL;
    const lc_node *reply;
    const char *name = NULL;
    int64_t left;
    TRY(ask(cx, bucket, "GET", "LISTSTATUS_BATCH", "list", pages->folder, &request));
    lc_request_query(cx, request, "startAfter", pages->page ?: pages->options.after);
    pages->page = NULL;
    lc_status status = lc_bucket_call(cx, bucket, request, &reply);
    if (status == LC_NOT_FOUND
            ? lc_reply_mentions(request, "FileNotFoundException")
            : status == LC_IO && lc_reply_mentions(request, "is not a directory"))
        return LC_OK;
    if (status == LC_NOT_FOUND ||
        (!status && !lc_node_number(reply, "DirectoryListing/remainingEntries", &left)))
        return lc_reply_fail(cx, request, "is not a listing");
    TRY(status);
    for (const lc_node *node =
             lc_node_find(reply, "DirectoryListing/partialListing/FileStatuses/FileStatus");
         node; node = lc_node_next(node)) {
        lc_entry entry;
        name = lc_node_text(node, "pathSuffix") ?: ""; /* a file lists itself, without a name */
        TRY(read_status(cx, request, node, &entry));
        TRY(lc_pages_add(cx, pages, lc_request_text(cx, request, "%s%s", pages->prefix, name),
                         entry, NULL, NULL));
    }
    return lc_arena_copy(cx, pages->arena, left > 0 ? name : NULL, &pages->page);
}

/* ---- Writing ---- */

static lc_status ask_put(lc_ctx *cx, lc_bucket *bucket, const char *location, bool if_absent,
                         lc_request **out)
{
    (void)if_absent; /* that is left to renaming */
    SCOPED_BLOCK lc_request *request = NULL;
    TRY(ask(cx, bucket, "PUT", "CREATE", "write", location, &request));
    lc_request_query(cx, request, "overwrite", "true");
    request->also_fine = 307;
    TRY(lc_bucket_call(cx, bucket, request, NULL));
    lc_str target = lc_reply_header(request, "location");
    if (request->status != 307 || !target.size)
        return lc_reply_fail(cx, request, "names no data node");
    TRY(lc_bucket_request_url(cx, bucket, "PUT", "write", location,
                              lc_request_text(cx, request, "%.*s", (int)target.size, target.data),
                              out));
    lc_request_header(cx, *out, "content-type", "application/octet-stream");
    return LC_OK;
}

/* A plain rename never overwrites, and tells of failure by a false in a reply that says 200. */
static lc_status rename_file(lc_ctx *cx, lc_bucket *bucket, const char *from, const char *to,
                             bool replaces, bool *is_doubtful)
{
    SCOPED_BLOCK lc_request *request = NULL;
    const lc_node *reply = NULL;
    lc_entry entry;
    TRY(ask(cx, bucket, "PUT", "RENAME", "rename", from, &request));
    lc_request_query(cx, request, "destination",
                     lc_request_text(cx, request, "/%s", lc_bucket_key(bucket, to)));
    lc_request_query(cx, request, "renameoptions", replaces ? "OVERWRITE" : NULL);
    request->is_commit = !replaces;
    TRY(lc_bucket_send(cx, bucket, request));
    lc_status status = lc_bucket_await(cx, bucket, request);
    *is_doubtful = !request->is_done || request->is_doubtful;
    if (replaces || status)
        return status == LC_NOT_FOUND && replaces && *is_doubtful ? LC_OK : status;
    status = lc_document_parse(cx, &request->arena, lc_reply_body(request), &reply);
    if (lc_node_is(reply, "boolean", "true"))
        return LC_OK;
    *is_doubtful |= !lc_node_is(reply, "boolean", "false");
    status = status ?: stat_path(cx, bucket, to, &entry);
    if (status == LC_NOT_FOUND)
        return LC_FAIL(cx, IO_ERROR, "the name node would not rename a file to \"%s\"", to);
    return status ?: LC_FAIL(cx, FILE_ALREADY_EXISTS, "\"%s\" already exists", to);
}

/* It is not recursive, so it deletes a folder only if that is empty. */
static lc_status ask_remove(lc_ctx *cx, lc_bucket *bucket, const char *const *locations,
                            size_t *count, lc_request **out)
{
    *count = 1;
    return ask(cx, bucket, "DELETE", "DELETE", "delete", *locations, out);
}

const lc_service lc_hdfs_service = {
    .kind = LC_HDFS,
    .noun = "name node",
    .configure = configure,
    .find_credentials = find_credentials,
    .sign = sign,
    .is_transient = is_transient,
    .ask_range = ask_range,
    .has_bare_ranges = true,
    .stat = stat_path,
    .list_page = list_page,
    .has_folders = true,
    .ask_put = ask_put,
    .rename = rename_file,
    .ask_remove = ask_remove,
};
