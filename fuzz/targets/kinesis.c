/* kinesis.c: what Kinesis replies while a stream is planned and read, twice. See outside.c. */
#include "fuzz.h"

#include "stream/inlet.h"

static lc_status take_slice(trial *t, lc_inlet *inlet, lc_bookmark *from)
{
    SCOPED_BLOCK lc_source *rows = NULL;
    lc_slice slice = {0};
    lc_named_input input = {0};
    TRY(lc_inlet_plan(t->cx, inlet, *from, &t->arena, &slice));
    TRY(lc_inlet_read(t->cx, inlet, &slice, &t->arena, &input));
    TRY(lc_input_rows(t->cx, &input, &t->arena, &rows));
    read_source(t, rows, NULL);
    from->position = slice.position ?: from->position;
    return LC_OK;
}

static bool run(trial *t, lc_str input)
{
    static lc_pair options[] = {
        {"streamName", "s"},           {"initialPosition", "earliest"},
        {"awsAccessKey", "id"},        {"awsSecretKey", "key"},
        {"maxRecordsPerTrigger", "3"}, {"endpoint", "https://127.0.0.1:1"},
    };
    SCOPED_BLOCK lc_inlet *inlet = NULL;
    lc_inlet_spec spec = {LC_INLET_KINESIS, lc_session_of(t->connection)->store,
                          .options = {options, LC_COUNT(options)}};
    lc_bookmark from = {0};
    MUST(lc_inlet_open(t->cx, &spec, &inlet));
    expect_replies(input);
    bool works = WORKS(take_slice(t, inlet, &from));
    if (works)
        WORKS(take_slice(t, inlet, &from));
    expect_replies((lc_str){0});
    return works;
}

#define REPLY(json) "200\r\n\r\n" json REPLY_MARK
#define SUMMARY                                                         \
    REPLY("{\"StreamDescriptionSummary\":{\"RetentionPeriodHours\":24," \
          "\"StreamCreationTimestamp\":1.7e9}}")
#define SHARDS                                                       \
    REPLY("{\"Shards\":[{\"ShardId\":\"a\",\"SequenceNumberRange\":" \
          "{\"EndingSequenceNumber\":\"9\"}}],\"NextToken\":\"n\"}") \
    REPLY("{\"Shards\":[{\"ShardId\":\"b\",\"ParentShardId\":\"a\"}]}")
#define ITERATOR REPLY("{\"ShardIterator\":\"i\"}")
#define RECORDS(next)                                                                         \
    REPLY("{\"Records\":[{\"SequenceNumber\":\"1\",\"PartitionKey\":\"k\",\"Data\":\"YWJj\"," \
          "\"ApproximateArrivalTimestamp\":1767225000.5}],\"NextShardIterator\":" next "}")
#define CAUGHT_UP REPLY("{\"Records\":[],\"NextShardIterator\":\"i\",\"MillisBehindLatest\":0}")

#define FIRST_SLICE SUMMARY SHARDS ITERATOR RECORDS("null") ITERATOR RECORDS("\"i\"") CAUGHT_UP
#define REFUSAL(type) "400\r\n\r\n{\"__type\":\"" type "\",\"message\":\"no\"}" REPLY_MARK

static void seed(trial *t)
{
    add_seed(t, -1, LC_STR(FIRST_SLICE SUMMARY SHARDS ITERATOR CAUGHT_UP));
    add_seed(t, -1, LC_STR(FIRST_SLICE REFUSAL("ThrottlingException") REFUSAL("Other")));
}

const fuzz_target kinesis_target = {"kinesis", run, seed, SHAPE_TEXT, 0, 2048};
