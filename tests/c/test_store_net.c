/* What the network stores work out before they send anything. Nothing here sends: the buckets have
 * no client. */
#include <stdlib.h>

#include "store/location.h"
#include "store/net/aws.h"
#include "support.h"

static lc_status open_bucket(fixture *f, const lc_service *service, const char *location,
                             lc_pair option, lc_bucket **out)
{
    lc_pair options[] = {{"aws_config_file", "/dev/null"},
                         {"aws_shared_credentials_file", "/dev/null"},
                         {"cloudsdk_config", "/dev/null"},
                         option};
    return lc_bucket_open(f->cx, NULL, service, lc_location_root(location),
                          &(lc_pairs){options, option.key ? 4 : 3}, out);
}

static void urls_name_the_vendors_hosts(void **state)
{
    fixture *f = *state;
    const struct {
        const lc_service *service;
        const char *location, *url;
        lc_pair option;
    } cases[] = {
        {&lc_s3_service, "s3://lake/a=1/b+c:d",
         "https://lake.s3.us-east-1.amazonaws.com/a%3D1/b%2Bc%3Ad"},
        {&lc_s3_service,
         "s3a://my.lake/a",
         "https://s3.eu-west-1.amazonaws.com/my.lake/a",
         {"Region", "eu-west-1"}},
        {&lc_s3_service,
         "s3://lake/a",
         "https://lake.s3.cn-north-1.amazonaws.com.cn/a",
         {"AWS_DEFAULT_REGION", "cn-north-1"}},
        {&lc_s3_service, "s3://lake/a", "https://r2.example/lake/a", {"endpoint", "r2.example/"}},
        {&lc_azure_service,
         "az://lake/a",
         "https://acme.blob.core.windows.net/lake/a",
         {"account_name", "acme"}},
        {&lc_azure_service, "abfss://lake@acme.dfs.core.windows.net/a",
         "https://acme.blob.core.windows.net/lake/a"},
        {&lc_azure_service, "abfs://lake@onelake.dfs.fabric.microsoft.com/a",
         "https://onelake.blob.fabric.microsoft.com/lake/a"},
        {&lc_azure_service,
         "az://lake/a",
         "http://127.0.0.1:10000/devstoreaccount1/lake/a",
         {"use_emulator", "1"}},
        {&lc_gcs_service, "gs://lake/a/b",
         "https://storage.googleapis.com/storage/v1/b/lake/o/a%2Fb?alt=media"},
        {&lc_hdfs_service, "webhdfs://name/a",
         "http://name:9870/webhdfs/v1/a?op=OPEN&offset=0&length=1"},
        {&lc_hdfs_service, "swebhdfs://name:7/a",
         "https://name:7/webhdfs/v1/a?op=OPEN&offset=0&length=1"},
        {&lc_web_service, "https://files.example/a b%2B?s=1#c",
         "https://files.example/a%20b%2B?s=1"},
    };
    for (size_t i = 0; i < LC_COUNT(cases); i++) {
        SCOPED_BLOCK lc_bucket *bucket = NULL;
        SCOPED_BLOCK lc_request *request = NULL;
        SCOPED(lc_bytes) url = lc_bytes_make(f->cx);
        lc_str text;
        OK(open_bucket(f, cases[i].service, cases[i].location, cases[i].option, &bucket));
        OK(cases[i].service->ask_range(f->cx, bucket, cases[i].location, 0, 1, &request));
        lc_request_add_url(&url, request);
        OK(lc_bytes_view(f->cx, &url, &text));
        assert_string_equal(text.data, cases[i].url);
    }
}

static void a_location_cannot_lead_credentials_elsewhere(void **state)
{
    fixture *f = *state;
    lc_bucket *bucket;
    FAILS(open_bucket(f, &lc_azure_service, "abfss://c@acme.dfs.example/a", (lc_pair){0}, &bucket),
          INVALID_ARGUMENT, "no host of Azure");
    FAILS(open_bucket(f, &lc_s3_service, "s3://other.example#/a", (lc_pair){0}, &bucket),
          INVALID_ARGUMENT, "only letters");
    FAILS(open_bucket(f, &lc_azure_service, "az://lake/a", (lc_pair){0}, &bucket), INVALID_OPTION,
          "no storage account");
}

static void an_unchosen_region_follows_the_bucket(void **state)
{
    fixture *f = *state;
    for (int is_chosen = 0; is_chosen < 2; is_chosen++) {
        SCOPED_BLOCK lc_bucket *bucket = NULL;
        SCOPED_BLOCK lc_request *request = NULL;
        lc_pair region = {is_chosen ? "region" : NULL, "us-east-1"};
        OK(open_bucket(f, &lc_s3_service, "s3://lake", region, &bucket));
        OK(lc_plain_ask_range(f->cx, bucket, "s3://lake/a", 0, 1, &request));
        request->status = 301;
        lc_bytes_add_text(&request->reply_headers, "X-Amz-Bucket-Region: eu-north-1\r\n");
        assert_int_equal(lc_s3_service.learn(bucket, request), !is_chosen);
        OK(lc_s3_service.sign(f->cx, bucket, &(lc_credentials){0}, request));
        if (is_chosen)
            FAILS(lc_bucket_fail(f->cx, bucket, request), STORE_WRONG_REGION, "to eu-north-1");
        else
            assert_string_equal(request->origin, "https://lake.s3.eu-north-1.amazonaws.com");
    }
}

static void options_are_checked(void **state)
{
    fixture *f = *state;
    lc_options options;
    lc_pair given[] = {{"AWS_TIMEOUT", "1m 30.5s"}, {"token", "t"}, {"google_allow_http", "yes"}};
    OK(lc_options_resolve(f->cx, &f->arena, LC_S3, &(lc_pairs){given, 3}, &options));
    assert_int_equal(lc_option_millis(&options, LC_OPT_TIMEOUT, 0), 90500);
    assert_string_equal(options.of[LC_OPT_AWS_TOKEN], "t");
    assert_null(options.of[LC_OPT_ALLOW_HTTP]);
    FAILS(lc_option_check(f->cx, "aws_regoin", "x"), INVALID_OPTION, "AWS_REGION?");
    FAILS(lc_option_check(f->cx, "timeout", "3 fortnights"), INVALID_OPTION, "a duration");
    FAILS(lc_option_check(f->cx, "allow_http", "maybe"), INVALID_OPTION, "true or false");
    FAILS(lc_option_check(f->cx, "conditional_put", "dynamo:t"), INVALID_OPTION, "etag");
}

static void times_and_documents_are_read(void **state)
{
    fixture *f = *state;
    static const char *const times[] = {"Sun, 06 Nov 1994 08:49:37 GMT", "1994-11-06T08:49:37.000Z",
                                        "1994-11-06T07:19:37-01:30"};
    char text[LC_WEB_TIME_SIZE];
    for (size_t i = 0; i < LC_COUNT(times); i++) {
        int64_t micros;
        assert_true(lc_parse_web_time(lc_str_of(times[i]), &micros));
        assert_int_equal(micros, INT64_C(784111777000000));
        lc_format_web_time(micros, text);
        assert_string_equal(text, times[0]);
    }
    const char *texts[] = {"<r><a><b>x&amp;</b></a> <c/><a><b>2</b></a></r>",
                           "{\"a\":[{\"b\":\"x&\"},{\"b\":2}],\"c\":null}"};
    for (size_t i = 0; i < LC_COUNT(texts); i++) {
        const lc_node *root;
        OK(lc_document_parse(f->cx, &f->arena, lc_str_of(texts[i]), &root));
        assert_string_equal(lc_node_text(root, "a/b"), "x&");
        assert_string_equal(lc_node_text(lc_node_next(lc_node_find(root, "a")), "b"), "2");
        for (size_t size = 0; size < strlen(texts[i]); size++) {
            OK(lc_document_parse(f->cx, &f->arena, (lc_str){texts[i], size}, &root));
            assert_null(root);
        }
    }
}

static void urls_lose_their_secrets(void **state)
{
    (void)state;
    char text[] = "no \"https://me:pw@a.example/b?sig=1&c\" or s3://b/why?not: http://c?";
    lc_location_redact(text);
    assert_string_equal(text, "no \"https://*@a.example/b?*\" or s3://b/why?not: http://c?");
    char quoted[] = "f('http://a/b?c='d') s3://id:key@b/c abfs://c@a/d x://h:1/@ 'https://e?***'";
    lc_location_redact(quoted);
    assert_string_equal(quoted,
                        "f('http://a/b?*') s3://*@b/c abfs://c@a/d x://h:1/@ 'https://e?***'");
}

int main(void)
{
    clearenv();
    const struct CMUnitTest tests[] = {
        TEST(urls_name_the_vendors_hosts),
        TEST(a_location_cannot_lead_credentials_elsewhere),
        TEST(an_unchosen_region_follows_the_bucket),
        TEST(options_are_checked),
        TEST(times_and_documents_are_read),
        TEST(urls_lose_their_secrets),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
