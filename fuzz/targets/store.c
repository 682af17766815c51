/* store.c: what object stores and token services reply. A byte chooses the service and its
 * credentials, and one the call. No request is sent: see outside.c. */
#include "fuzz.h"

#include "store/net/remote.h"

#define NOWHERE "http://127.0.0.1:1"

enum { S3, S3_CONTAINER, S3_ROLE, AZURE, AZURE_LOGIN, GCS, GCS_LOGIN, HDFS, WEB, SERVICE_COUNT };
enum { STAT, LIST, READ, COMMIT, UPLOAD, REMOVE, CALL_COUNT };
enum { MOST_OPTIONS = 5 };

static const struct {
    const lc_service *service;
    const char *root;
    lc_pair options[MOST_OPTIONS];
} services[SERVICE_COUNT] = {
    {&lc_s3_service,
     "s3://b",
     {{"endpoint", NOWHERE}, {"access_key_id", "id"}, {"secret_access_key", "key"}}},
    {&lc_s3_service,
     "s3://b",
     {{"endpoint", NOWHERE}, {"container_credentials_full_uri", NOWHERE}}},
    {&lc_s3_service,
     "s3://b",
     {{"endpoint", NOWHERE},
      {"access_key_id", "id"},
      {"secret_access_key", "key"},
      {"aws_iam_role_arn", "role"},
      {"endpoint_url_sts", NOWHERE}}},
    {&lc_azure_service,
     "az://b",
     {{"endpoint", NOWHERE}, {"account_name", "a"}, {"account_key", "a2V5"}}},
    {&lc_azure_service,
     "az://b",
     {{"endpoint", NOWHERE}, {"account_name", "a"}, {"msi_endpoint", NOWHERE}}},
    {&lc_gcs_service, "gs://b", {{"base_url", NOWHERE}, {"google_bearer_token", "token"}}},
    {&lc_gcs_service,
     "gs://b",
     {{"base_url", NOWHERE},
      {"google_token_url", NOWHERE},
      {"service_account_key", "{\"type\":\"authorized_user\",\"refresh_token\":\"r\","
                              "\"client_id\":\"c\",\"client_secret\":\"s\"}"}}},
    {&lc_hdfs_service, "webhdfs://127.0.0.1:1", {{"hdfs_user", "user"}}},
    {&lc_web_service, NOWHERE},
};

static lc_status list(trial *t, lc_store *store, const char *folder)
{
    lc_entries entries = {0};
    TRY(store->list(t->cx, store, folder, (lc_list_options){0}, &t->arena, &entries));
    for (size_t i = 1; i < entries.count; i++)
        CHECK(strcmp(entries.items[i - 1].name, entries.items[i].name) <= 0);
    return LC_OK;
}

static lc_status read_ends(trial *t, lc_store *store, const char *location)
{
    SCOPED_BLOCK lc_input *input = NULL;
    char first[4], last[4];
    TRY(store->open(t->cx, store, location, &input));
    size_t size = LC_MIN(input->size, sizeof first);
    return input->read(t->cx, input,
                       (lc_range[]){{0, size, first}, {input->size - size, size, last}}, 2);
}

/* A store would need megabytes to get this far. */
static lc_status upload_in_parts(trial *t, lc_bucket *bucket, lc_upload *upload)
{
    const lc_service *service = bucket->service;
    TRY(service->begin_upload(t->cx, bucket, upload));
    for (size_t number = 1; number <= 2; number++) {
        SCOPED_BLOCK lc_request *part = NULL;
        TRY(service->ask_part(t->cx, bucket, upload, number, 4, number == 2, &part));
        upload->size += 4;
        TRY(lc_bucket_call(t->cx, bucket, part, NULL));
        TRY(service->took_part ? service->took_part(t->cx, bucket, upload, part) : LC_OK);
    }
    return service->complete_upload ? service->complete_upload(t->cx, bucket, upload, 2) : LC_OK;
}

static lc_status make_call(trial *t, lc_store *store, int call)
{
    lc_bucket *bucket = lc_bucket_of(store);
    const char *location = trial_printf(t, "%s/t", bucket->root);
    lc_upload upload = {location};
    lc_entry entry;
    lc_status status;
    switch (call) {
    case STAT: return store->stat(t->cx, store, location, &entry);
    case LIST: return list(t, store, location);
    case READ: return read_ends(t, store, location);
    case COMMIT: return store->put_if_absent(t->cx, store, location, LC_STR("{}"));
    case REMOVE: return store->remove(t->cx, store, NULL, (const char *[]){location, location}, 2);
    default:
        status = bucket->service->begin_upload ? upload_in_parts(t, bucket, &upload)
                                               : lc_store_put(t->cx, store, location, LC_STR("{}"));
        lc_arena_release(&upload.arena);
        return status;
    }
}

static bool run(trial *t, lc_str input)
{
    SCOPED_BLOCK lc_client *client = NULL;
    SCOPED_BLOCK lc_bucket *bucket = NULL;
    SCOPED_BLOCK lc_store *store = NULL;
    size_t chosen = (uint8_t)input.data[0] % SERVICE_COUNT;
    lc_pair pairs[MOST_OPTIONS + 2] = {{"allow_http", "true"}, {"metadata_lookups", "false"}};
    lc_pairs options = {pairs, 2};
    for (size_t i = 0; i < MOST_OPTIONS && services[chosen].options[i].key; i++)
        pairs[options.count++] = services[chosen].options[i];
    MUST(lc_client_open(t->cx, &client));
    MUST(lc_bucket_open(t->cx, client, services[chosen].service, lc_str_of(services[chosen].root),
                        &options, &bucket));
    MUST(lc_remote_open(t->cx, bucket, &store));
    bucket->keeps_conditions = (uint8_t)input.data[1] < 128;
    expect_replies(after(input, 2));
    bool works = WORKS(make_call(t, store, (uint8_t)input.data[1] % 128 % CALL_COUNT));
    expect_replies((lc_str){0});
    return works;
}

#define BODY "\r\n\r\n"
#define THEN REPLY_MARK
#define WEB_TIME "Fri, 25 Dec 2026 11:15:38 GMT"
#define ISO_TIME "2026-12-25T11:15:38.5Z"
#define FACTS "\r\nETag: \"e\"\r\nx-goog-generation: 1\r\nLast-Modified: " WEB_TIME
#define HEAD "200\r\nContent-Length: 8" FACTS BODY
#define RANGE "206\r\nContent-Range: bytes 0-7/8" FACTS BODY "12345678"
#define TOKEN "200" BODY "{\"access_token\":\"t\",\"expires_in\":3600,\"expires_on\":\"0\"}" THEN
#define GCS_OBJECT \
    "{\"name\":\"t/a\",\"size\":\"8\",\"generation\":\"1\",\"updated\":\"" ISO_TIME "\"}"
#define HDFS_FILE \
    "{\"pathSuffix\":\"a\",\"type\":\"FILE\",\"length\":8,\"modificationTime\":1,\"fileId\":1}"
#define HDFS_STAT "200" BODY "{\"FileStatus\":" HDFS_FILE "}"
#define HDFS_PUT "201" BODY THEN "200" BODY "{\"boolean\":true}"

static const struct {
    char service, call;
    const char *replies;
} conversations[] = {
    {S3, STAT, HEAD},
    {S3, READ, RANGE},
    {S3, LIST,
     "200" BODY "<ListBucketResult><EncodingType>url</EncodingType><IsTruncated>true"
     "</IsTruncated><NextContinuationToken>n</NextContinuationToken><Contents><Key>t/a%20b+c</Key>"
     "<Size>8</Size><ETag>e</ETag><LastModified>" ISO_TIME "</LastModified></Contents>"
     "</ListBucketResult>" THEN "200" BODY "<ListBucketResult><CommonPrefixes><Prefix>t/f/</Prefix>"
     "</CommonPrefixes></ListBucketResult>"},
    {S3, COMMIT, "500" BODY THEN "206\r\nContent-Range: bytes 0-1/2" FACTS BODY "{}"},
    {S3, (char)(128 + COMMIT), "200" BODY THEN "412" BODY THEN "204" BODY THEN "200" BODY},
    {S3, UPLOAD,
     "200" BODY "<R><UploadId>u</UploadId></R>" THEN HEAD THEN HEAD THEN "200" BODY
     "<CompleteMultipartUploadResult/>"},
    {S3, REMOVE, "200" BODY "<R><Error><Key>t</Key><Code>NoSuchKey</Code></Error></R>"},
    {S3, READ,
     "301\r\nx-amz-bucket-region: eu-north-1" BODY THEN "403" BODY "<Error><Code>"
     "ExpiredToken</Code><Message>key</Message><Region>r</Region></Error>"},
    {S3_CONTAINER, STAT,
     "200" BODY "{\"AccessKeyId\":\"i\",\"SecretAccessKey\":\"s\","
     "\"Token\":\"t\",\"Expiration\":\"" ISO_TIME "\"}" THEN HEAD},
    {S3_ROLE, STAT,
     "200" BODY "<R><AssumeRoleResult><Credentials><AccessKeyId>i</AccessKeyId>"
     "<SecretAccessKey>s</SecretAccessKey><Expiration>" ISO_TIME "</Expiration></Credentials>"
     "</AssumeRoleResult></R>" THEN HEAD},
    {AZURE, LIST,
     "200" BODY "<EnumerationResults><Blobs><Blob><Name>t/a</Name><Properties>"
     "<Content-Length>8</Content-Length><Last-Modified>" WEB_TIME "</Last-Modified><Etag>e</Etag>"
     "</Properties></Blob><BlobPrefix><Name>t/f/</Name></BlobPrefix></Blobs><NextMarker/>"
     "</EnumerationResults>"},
    {AZURE, UPLOAD, "201" BODY THEN "201" BODY THEN "201" BODY},
    {AZURE, COMMIT, "409\r\nx-ms-error-code: BlobAlreadyExists" BODY},
    {AZURE_LOGIN, READ, TOKEN RANGE},
    {GCS, LIST,
     "200" BODY "{\"kind\":\"storage#objects\",\"prefixes\":[\"t/f/\"],\"items\":[" GCS_OBJECT
     "]}"},
    {GCS, UPLOAD,
     "200\r\nLocation: " NOWHERE "/u?id=1" BODY THEN "308\r\nRange: bytes=0-3" BODY THEN
     "200" BODY GCS_OBJECT},
    {GCS, REMOVE, "204" BODY THEN "403" BODY "{\"error\":{\"code\":403,\"message\":\"no\"}}"},
    {GCS_LOGIN, STAT, TOKEN "200" BODY GCS_OBJECT},
    {HDFS, READ, HDFS_STAT THEN "200" BODY "12345678" THEN HDFS_STAT},
    {HDFS, LIST,
     "200" BODY "{\"DirectoryListing\":{\"remainingEntries\":0,\"partialListing\":"
     "{\"FileStatuses\":{\"FileStatus\":[" HDFS_FILE "]}}}}"},
    {HDFS, COMMIT, "307\r\nLocation: " NOWHERE "/d?op=CREATE" BODY THEN HDFS_PUT},
    {HDFS, STAT, "404" BODY "{\"RemoteException\":{\"exception\":\"FileNotFoundException\"}}"},
    {WEB, READ, "200\r\nContent-Length: 8" FACTS BODY "12345678"},
    {WEB, READ, "206\r\nContent-Range: bytes 0-7/900000" FACTS BODY "12345678" THEN RANGE},
};

static void seed(trial *t)
{
    for (size_t i = 0; i < LC_COUNT(conversations); i++) {
        SCOPED(lc_bytes) rest = lc_bytes_make(t->cx);
        lc_bytes_add_char(&rest, conversations[i].call);
        lc_bytes_add_text(&rest, conversations[i].replies);
        add_seed(t, conversations[i].service, (lc_str){rest.data, rest.size});
    }
}

const fuzz_target store_target = {"store", run, seed, SHAPE_TEXT, 2, 2048};
