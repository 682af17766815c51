/* client.c: Kinesis as one more service of store/net, which only signs and sends. */
#include "stream/kinesis/client.h"

#include <stdio.h>

#include "base/base64.h"
#include "base/number.h"
#include "store/net/aws.h"

enum { MOST_RECORDS = 10000 };

static lc_status configure(lc_ctx *cx, lc_bucket *bucket)
{
    SCOPED(lc_arena) arena = {0};
    lc_pairs profile = {0};
    TRY(lc_bucket_check_name(cx, bucket, "stream", bucket->name));
    TRY(lc_aws_read_profile(cx, bucket, NULL, &arena, &profile));
    const char *region = bucket->options->of[LC_OPT_AWS_REGION] ?: lc_pairs_get(&profile, "region");
    const char *endpoint =
        bucket->options->of[LC_OPT_AWS_ENDPOINT] ?: lc_pairs_get(&profile, "endpoint_url");
    snprintf(bucket->region, sizeof bucket->region, "%s", region ?: "us-east-1");
    TRY(lc_bucket_check_name(cx, bucket, "region", bucket->region));
    if (!endpoint)
        TRY(lc_arena_printf(cx, &arena, &endpoint, "https://kinesis.%s.%s", bucket->region,
                            lc_aws_domain(bucket->region)));
    return lc_bucket_set_url(cx, bucket, endpoint, "");
}

static lc_status sign(lc_ctx *cx, lc_bucket *bucket, const lc_credentials *credentials,
                      lc_request *request)
{
    return credentials->id ? lc_aws_sign(cx, credentials, "kinesis", bucket->region, true, request)
                           : LC_OK;
}

static bool is_transient(const lc_request *request)
{
    return request->status == 400 &&
           (lc_reply_mentions(request, "ProvisionedThroughputExceededException") ||
            lc_reply_mentions(request, "LimitExceededException") ||
            lc_reply_mentions(request, "ThrottlingException"));
}

lc_status lc_kinesis_open(lc_ctx *cx, const char *stream, const lc_pairs *options, lc_bucket **out)
{
    static const lc_service service = {.kind = LC_S3,
                                       .noun = "stream",
                                       .configure = configure,
                                       .find_credentials = lc_aws_find_credentials,
                                       .sign = sign,
                                       .is_transient = is_transient};
    SCOPED(lc_arena) arena = {0};
    SCOPED_BLOCK lc_client *client = NULL;
    const char *root;
    TRY(lc_arena_printf(cx, &arena, &root, "kinesis://%s", stream));
    TRY(lc_client_open(cx, &client));
    return lc_bucket_open(cx, client, &service, lc_str_of(root), options, out);
}

lc_bytes lc_kinesis_body(lc_ctx *cx, const lc_bucket *stream)
{
    lc_bytes body = lc_bytes_make(cx);
    lc_bytes_add_char(&body, '{');
    lc_json_add_member(&body, "StreamName", stream ? stream->name : NULL);
    return body;
}

lc_status lc_kinesis_call(lc_ctx *cx, lc_bucket *stream, const char *action, lc_bytes *body,
                          lc_arena *arena, const lc_node **reply)
{
    SCOPED_BLOCK lc_request *request = NULL;
    lc_bytes_add_char(body, '}');
    TRY(lc_bytes_check(cx, body));
    TRY(lc_bucket_request(cx, stream, "POST", "read", stream->root, false, &request));
    lc_request_header(cx, request, "content-type", "application/x-amz-json-1.1");
    lc_request_header(cx, request, "x-amz-target",
                      lc_request_text(cx, request, "Kinesis_20131202.%s", action));
    lc_request_body(request, body);
    request->also_fine = 400;
    TRY(lc_bucket_call(cx, stream, request, reply));
    if (request->status != 400)
        return lc_arena_hold(cx, arena, request);
    if (lc_reply_mentions(request, "ResourceNotFoundException"))
        return LC_FAIL(cx, PATH_NOT_FOUND, "Kinesis has no stream \"%s\" in %s, or not that shard",
                       stream->name, stream->region);
    return LC_FAIL(cx, STREAM_SOURCE_UNREACHABLE, "could not read \"%s\": %s: %s", stream->root,
                   lc_node_text(*reply, "__type") ?: action,
                   lc_node_text(*reply, "message") ?: lc_node_text(*reply, "Message") ?: "refused");
}

int64_t lc_kinesis_time(const lc_node *node, const char *path)
{
    double seconds;
    return lc_parse_double(lc_str_of(lc_node_text(node, path) ?: ""), &seconds) && seconds > 0 &&
                   seconds < 1e12
               ? (int64_t)(seconds * 1000 + 0.5) * 1000
               : 0;
}

static lc_status find_iterator(lc_ctx *cx, lc_shard_cursor *cursor, lc_arena *arena)
{
    SCOPED(lc_bytes) body = lc_kinesis_body(cx, cursor->stream);
    const lc_node *reply;
    const char *last = cursor->at.last;
    lc_json_add_member(&body, "ShardId", cursor->at.id);
    lc_json_add_member(&body, "ShardIteratorType",
                       last            ? "AFTER_SEQUENCE_NUMBER"
                       : cursor->since ? "AT_TIMESTAMP"
                                       : "TRIM_HORIZON");
    lc_json_add_member(&body, "StartingSequenceNumber", last);
    if (!last && cursor->since)
        lc_bytes_printf(&body, ",\"Timestamp\":%lld.%03d", (long long)(cursor->since / 1000000),
                        (int)(cursor->since / 1000 % 1000));
    TRY(lc_kinesis_call(cx, cursor->stream, "GetShardIterator", &body, arena, &reply));
    cursor->iterator = lc_node_text(reply, "ShardIterator");
    return cursor->iterator ? LC_OK
                            : LC_FAIL(cx, STREAM_SOURCE_UNREACHABLE,
                                      "\"%s\" gave no shard iterator", cursor->stream->root);
}

lc_status lc_shard_fetch(lc_ctx *cx, lc_shard_cursor *cursor, int64_t most, lc_arena *arena,
                         const lc_node **records)
{
    SCOPED(lc_bytes) body = lc_kinesis_body(cx, NULL);
    const lc_node *reply;
    int64_t behind = 0;
    if (!cursor->iterator)
        TRY(find_iterator(cx, cursor, arena));
    lc_json_add_member(&body, "ShardIterator", cursor->iterator);
    lc_member_add_number(&body, "Limit", LC_MIN(most, MOST_RECORDS));
    TRY(lc_kinesis_call(cx, cursor->stream, "GetRecords", &body, arena, &reply));
    *records = lc_node_find(reply, "Records");
    cursor->iterator = lc_node_text(reply, "NextShardIterator");
    if (cursor->iterator && (!*cursor->iterator || strcmp(cursor->iterator, "null") == 0))
        cursor->iterator = NULL;
    lc_node_number(reply, "MillisBehindLatest", &behind);
    cursor->is_caught_up = !cursor->iterator || (behind <= 0 && !*records);
    return LC_OK;
}

static const lc_field fields[] = {
    {"partitionKey", LC_TYPE(LC_STRING)},   {"data", LC_TYPE(LC_BINARY)},
    {"stream", LC_TYPE(LC_STRING)},         {"shardId", LC_TYPE(LC_STRING)},
    {"sequenceNumber", LC_TYPE(LC_STRING)}, {"approximateArrivalTimestamp", LC_TYPE(LC_TIMESTAMP)}};
const lc_type lc_kinesis_columns = {LC_STRUCT, .field_count = LC_COUNT(fields), .fields = fields};

lc_status lc_kinesis_add_record(lc_ctx *cx, const lc_shard_cursor *cursor, const lc_node *record,
                                lc_builder *rows)
{
    SCOPED_BLOCK char *data = NULL;
    lc_builder *columns = rows->children;
    lc_str encoded = lc_str_of(lc_node_text(record, "Data") ?: "");
    const char *number = lc_node_text(record, "SequenceNumber");
    size_t size;
    TRY(LC_ALLOC(cx, encoded.size + 1, &data));
    if (!number || !lc_base64_decode(encoded, data, &size))
        return LC_FAIL(cx, STREAM_SOURCE_UNREACHABLE, "\"%s\" gave a malformed record",
                       cursor->stream->root);
    TRY(lc_builder_add_valid_text(cx, &columns[0],
                                  lc_str_of(lc_node_text(record, "PartitionKey") ?: "")));
    TRY(lc_builder_add_text(cx, &columns[1], (lc_str){data, size}));
    TRY(lc_builder_add_valid_text(cx, &columns[2], lc_str_of(cursor->stream->name)));
    TRY(lc_builder_add_valid_text(cx, &columns[3], lc_str_of(cursor->at.id)));
    TRY(lc_builder_add_valid_text(cx, &columns[4], lc_str_of(number)));
    TRY(lc_builder_add_integer(cx, &columns[5],
                               lc_kinesis_time(record, "ApproximateArrivalTimestamp")));
    return lc_builder_end_row(cx, rows);
}
