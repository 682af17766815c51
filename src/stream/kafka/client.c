/* client.c: reads one partition at a time, and goes on fetching it until another is asked for. */
#include "stream/kafka/client.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <librdkafka/rdkafka.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

/* clang-format off */
#define FUNCTIONS(X) \
    X(conf_new) X(conf_set) X(conf_destroy) X(conf_set_log_cb) X(conf_set_error_cb) \
    X(conf_set_opaque) X(new) X(destroy) X(poll) X(err2str) X(last_error) X(topic_new) \
    X(topic_destroy) X(metadata) X(metadata_destroy) X(query_watermark_offsets) \
    X(offsets_for_times) X(topic_partition_list_new) X(topic_partition_list_add) \
    X(topic_partition_list_destroy) X(consume_start) X(consume_stop) X(consume) \
    X(message_destroy) X(message_timestamp) X(message_headers) X(header_get_all)
/* clang-format on */

/* Filled once for the process. */
#define MEMBER(name) __typeof__ (&rd_kafka_##name)(name);
static struct {
    FUNCTIONS(MEMBER)
} library;
static bool has_library;

enum { KEY, VALUE, TOPIC, PARTITION, OFFSET, TIMESTAMP, TIMESTAMP_TYPE, HEADERS };
enum { SLICE_MILLIS = 1000, FETCH_MILLIS = 100, MOST_BATCH_BYTES = 4 << 20 };

struct lc_kafka {
    rd_kafka_t *handle;
    pid_t process;
    int64_t timeout_millis;
    char trouble[512]; /* the last that librdkafka has reported */
    /* The partition being fetched, and the offset from which it has not been read. */
    rd_kafka_topic_t *topic;
    char topic_name[256];
    int64_t partition, next;
};

static void load_library(void)
{
    void *found = dlopen("librdkafka.so.1", RTLD_NOW | RTLD_LOCAL);
    has_library = found != NULL;
#define FIND(name) has_library = has_library && (library.name = dlsym(found, "rd_kafka_" #name));
    FUNCTIONS(FIND)
}

static void stop_fetching(lc_kafka *self)
{
    if (!self->topic)
        return;
    library.consume_stop(self->topic, (int32_t)self->partition);
    library.topic_destroy(LC_MOVE(&self->topic));
}

static void destroy_kafka(void *block)
{
    lc_kafka *self = block;
    if (!self->handle || self->process != getpid()) /* its threads are the parent's */
        return;
    stop_fetching(self);
    library.destroy(self->handle);
}

static void on_log(const rd_kafka_t *handle, int level, const char *facility, const char *text)
{
    (void)handle, (void)level, (void)facility, (void)text;
}

static void on_error(rd_kafka_t *handle, int code, const char *reason, void *user)
{
    lc_kafka *self = user;
    (void)handle;
    if (code != RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN)
        snprintf(self->trouble, sizeof self->trouble, "%s", reason);
}

static lc_status configure(lc_ctx *cx, rd_kafka_conf_t *conf, const lc_pairs *settings)
{
    static const lc_pair defaults[] = {{"client.id", "lochan"},
                                       {"fetch.wait.max.ms", "20"},
                                       {"queued.max.messages.kbytes", "32768"},
                                       {"queued.min.messages", "1000000"}};
    static const lc_pair fixed[] = {
        {"auto.offset.reset", "error"},        {"enable.partition.eof", "true"},
        {"enable.auto.commit", "false"},       {"auto.commit.enable", "false"},
        {"enable.auto.offset.store", "false"}, {"allow.auto.create.topics", "false"}};
    char reason[512];
    for (size_t i = 0; i < LC_COUNT(defaults); i++)
        library.conf_set(conf, defaults[i].key, defaults[i].value, reason, sizeof reason);
    for (size_t i = 0; i < settings->count; i++) {
        lc_pair setting = settings->items[i];
        for (size_t j = 0; j < LC_COUNT(fixed); j++)
            if (strcmp(setting.key, fixed[j].key) == 0)
                return LC_FAIL(
                    cx, INVALID_OPTION,
                    "the option kafka.%s cannot be set: the stream keeps its own offsets",
                    setting.key);
        if (library.conf_set(conf, setting.key, setting.value, reason, sizeof reason))
            return lc_hint(
                cx, LC_FAIL(cx, INVALID_OPTION, "the option kafka.%s: %s", setting.key, reason),
                "Options that start with kafka. are librdkafka's properties.");
    }
    for (size_t i = 0; i < LC_COUNT(fixed); i++)
        library.conf_set(conf, fixed[i].key, fixed[i].value, reason, sizeof reason);
    return LC_OK;
}

lc_status lc_kafka_open(lc_ctx *cx, const lc_pairs *settings, int64_t timeout_millis,
                        lc_kafka **out)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    SCOPED_BLOCK lc_kafka *self = NULL;
    pthread_once(&once, load_library);
    if (!has_library)
        return lc_hint(
            cx,
            LC_FAIL(cx, UNSUPPORTED_FEATURE, "Kafka needs librdkafka, which could not be loaded"),
            "Install it; on Debian and Ubuntu the package is librdkafka1.");
    TRY(LC_ALLOC_OBJECT(cx, destroy_kafka, &self));
    *self = (lc_kafka){.process = getpid(), .timeout_millis = timeout_millis};
    rd_kafka_conf_t *conf = library.conf_new();
    library.conf_set_log_cb(conf, on_log);
    library.conf_set_error_cb(conf, on_error);
    library.conf_set_opaque(conf, self);
    lc_status status = configure(cx, conf, settings);
    if (!status)
        self->handle = library.new(RD_KAFKA_CONSUMER, conf, self->trouble, sizeof self->trouble);
    if (!self->handle) {
        library.conf_destroy(conf);
        return status ?: LC_FAIL(cx, INVALID_OPTION, "Kafka cannot be used so: %s", self->trouble);
    }
    *out = LC_MOVE(&self);
    return LC_OK;
}

/* ---- Asking ---- */

/* Each try may take twice as long as the last, so that the first ones can be interrupted. */
typedef struct {
    int64_t start;
    int millis;
} patience;

static patience patience_make(void)
{
    return (patience){lc_monotonic_nanos(), SLICE_MILLIS};
}

/* LC_OK means: try again. */
static lc_status after_failure(lc_ctx *cx, lc_kafka *self, rd_kafka_resp_err_t code,
                               const char *topic, patience *wait)
{
    library.poll(self->handle, code == RD_KAFKA_RESP_ERR__TIMED_OUT ? 0 : FETCH_MILLIS);
    TRY(lc_check_cancel_now(cx));
    wait->millis = LC_MIN(wait->millis * 2, 4 * SLICE_MILLIS);
    bool is_refused = code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED ||
                      code == RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION;
    if (!is_refused && (lc_monotonic_nanos() - wait->start) / 1000000 < self->timeout_millis)
        return LC_OK;
    lc_status status =
        LC_FAIL(cx, STREAM_SOURCE_UNREACHABLE, "could not read %s%s%s from Kafka: %s",
                topic ? "the topic \"" : "the topics", topic ?: "", topic ? "\"" : "",
                library.err2str(code));
    return *self->trouble ? lc_detail(cx, status, "%s", self->trouble) : status;
}

static lc_status add_partitions(lc_ctx *cx, const rd_kafka_metadata_t *found, lc_arena *arena,
                                lc_kafka_ranges *out)
{
    for (int i = 0; i < found->topic_cnt; i++) {
        lc_kafka_range range = {0};
        TRY(lc_arena_copy(cx, arena, found->topics[i].topic, &range.topic));
        for (; range.partition < found->topics[i].partition_cnt; range.partition++)
            TRY(LC_ARENA_PUSH(cx, arena, out, range));
    }
    return LC_OK;
}

lc_status lc_kafka_partitions(lc_ctx *cx, lc_kafka *self, const char *topic, lc_arena *arena,
                              lc_kafka_ranges *out)
{
    for (patience wait = patience_make();;) {
        const rd_kafka_metadata_t *found = NULL;
        rd_kafka_topic_t *only = topic ? library.topic_new(self->handle, topic, NULL) : NULL;
        if (topic && !only)
            return LC_FAIL(cx, INVALID_OPTION, "\"%s\" cannot be the name of a topic", topic);
        rd_kafka_resp_err_t code =
            library.metadata(self->handle, !topic, only, &found, wait.millis);
        if (!code && topic && found->topic_cnt)
            code = found->topics[0].err;
        lc_status status = code ? LC_OK : add_partitions(cx, found, arena, out);
        if (found)
            library.metadata_destroy(found);
        if (only)
            library.topic_destroy(only);
        if (code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART)
            return LC_FAIL(cx, PATH_NOT_FOUND, "Kafka has no topic \"%s\"", topic);
        if (!code) {
            library.poll(self->handle, 0);
            return status;
        }
        TRY(after_failure(cx, self, code, topic, &wait));
    }
}

lc_status lc_kafka_extent(lc_ctx *cx, lc_kafka *self, lc_kafka_range *range)
{
    for (patience wait = patience_make();;) {
        rd_kafka_resp_err_t code =
            library.query_watermark_offsets(self->handle, range->topic, (int32_t)range->partition,
                                            &range->from, &range->to, wait.millis);
        if (!code)
            return LC_OK;
        TRY(after_failure(cx, self, code, range->topic, &wait));
    }
}

lc_status lc_kafka_offset_at(lc_ctx *cx, lc_kafka *self, const lc_kafka_range *range,
                             int64_t millis, int64_t *out)
{
    for (patience wait = patience_make();;) {
        rd_kafka_topic_partition_list_t *list = library.topic_partition_list_new(1);
        library.topic_partition_list_add(list, range->topic, (int32_t)range->partition)->offset =
            LC_MAX(millis, 0);
        rd_kafka_resp_err_t code =
            library.offsets_for_times(self->handle, list, wait.millis) ?: list->elems[0].err;
        *out = list->elems[0].offset < 0 ? range->to : LC_MIN(list->elems[0].offset, range->to);
        library.topic_partition_list_destroy(list);
        if (!code)
            return LC_OK;
        TRY(after_failure(cx, self, code, range->topic, &wait));
    }
}

/* ---- Records ---- */

const lc_type *lc_kafka_columns(bool has_headers)
{
    static const lc_field pair[] = {{"key", LC_TYPE(LC_STRING)}, {"value", LC_TYPE(LC_BINARY)}};
    static const lc_type header = {LC_STRUCT, .field_count = LC_COUNT(pair), .fields = pair};
    static const lc_field element = {"element", &header};
    static const lc_type headers = {LC_ARRAY, .field_count = 1, .fields = &element};
    static const lc_field fields[] = {
        {"key", LC_TYPE(LC_BINARY)},        {"value", LC_TYPE(LC_BINARY)},
        {"topic", LC_TYPE(LC_STRING)},      {"partition", LC_TYPE(LC_INT)},
        {"offset", LC_TYPE(LC_LONG)},       {"timestamp", LC_TYPE(LC_TIMESTAMP)},
        {"timestampType", LC_TYPE(LC_INT)}, {"headers", &headers}};
    static const lc_type types[] = {{LC_STRUCT, .field_count = HEADERS, .fields = fields},
                                    {LC_STRUCT, .field_count = HEADERS + 1, .fields = fields}};
    return &types[has_headers];
}

static lc_status add_bytes(lc_ctx *cx, lc_builder *column, const void *data, size_t size)
{
    return data ? lc_builder_add_text(cx, column, (lc_str){data, size})
                : lc_builder_add_nulls(cx, column, 1);
}

static lc_status add_headers(lc_ctx *cx, const rd_kafka_message_t *message, lc_builder *column)
{
    rd_kafka_headers_t *headers;
    lc_builder *pairs = &column->children[0];
    const char *name;
    const void *value;
    if (library.message_headers(message, &headers))
        return lc_builder_add_nulls(cx, column, 1);
    for (size_t i = 0, size; !library.header_get_all(headers, i, &name, &value, &size); i++) {
        TRY(lc_builder_add_valid_text(cx, &pairs->children[0], lc_str_of(name)));
        TRY(add_bytes(cx, &pairs->children[1], value, size));
        TRY(lc_builder_end_row(cx, pairs));
    }
    return lc_builder_end_row(cx, column);
}

static lc_status add_record(lc_ctx *cx, const char *topic, const rd_kafka_message_t *message,
                            lc_builder *rows)
{
    lc_builder *columns = rows->children;
    rd_kafka_timestamp_type_t kind;
    int64_t millis = library.message_timestamp(message, &kind);
    TRY(add_bytes(cx, &columns[KEY], message->key, message->key_len));
    TRY(add_bytes(cx, &columns[VALUE], message->payload, message->len));
    TRY(lc_builder_add_text(cx, &columns[TOPIC], lc_str_of(topic)));
    TRY(lc_builder_add_integer(cx, &columns[PARTITION], message->partition));
    TRY(lc_builder_add_integer(cx, &columns[OFFSET], message->offset));
    TRY(millis < 0 || millis > INT64_MAX / 1000
            ? lc_builder_add_nulls(cx, &columns[TIMESTAMP], 1)
            : lc_builder_add_integer(cx, &columns[TIMESTAMP], (lc_i128)millis * 1000));
    TRY(lc_builder_add_integer(cx, &columns[TIMESTAMP_TYPE], (int)kind - 1));
    if (rows->child_count > HEADERS)
        TRY(add_headers(cx, message, &columns[HEADERS]));
    return lc_builder_end_row(cx, rows);
}

static lc_status start_fetching(lc_ctx *cx, lc_kafka *self, const lc_kafka_range *range)
{
    if (self->topic && strcmp(self->topic_name, range->topic) == 0 &&
        self->partition == range->partition && self->next == range->from)
        return LC_OK;
    stop_fetching(self);
    rd_kafka_topic_t *topic = library.topic_new(self->handle, range->topic, NULL);
    if (!topic || library.consume_start(topic, (int32_t)range->partition, range->from) != 0) {
        lc_status status =
            LC_FAIL(cx, STREAM_SOURCE_UNREACHABLE, "could not read the topic \"%s\": %s",
                    range->topic, library.err2str(library.last_error()));
        if (topic)
            library.topic_destroy(topic);
        return status;
    }
    self->topic = topic;
    self->partition = range->partition;
    snprintf(self->topic_name, sizeof self->topic_name, "%s", range->topic);
    return LC_OK;
}

static void message_release(rd_kafka_message_t **message)
{
    if (*message)
        library.message_destroy(*message);
}

/* Compaction and transactions leave offsets without records, so a range may end in a gap. */
lc_status lc_kafka_fetch(lc_ctx *cx, lc_kafka *self, lc_kafka_range *range, lc_builder *rows)
{
    TRY(start_fetching(cx, self, range));
    self->next = -1; /* unless this ends where the next fetch can go on */
    patience wait = patience_make();
    for (size_t bytes = 0; range->from < range->to && rows->length < cx->runtime->batch_rows &&
                           bytes < MOST_BATCH_BYTES;) {
        __attribute__((cleanup(message_release))) rd_kafka_message_t *message =
            library.consume(self->topic, (int32_t)range->partition, FETCH_MILLIS);
        rd_kafka_resp_err_t code = message ? message->err : RD_KAFKA_RESP_ERR__TIMED_OUT;
        bool is_end = code == RD_KAFKA_RESP_ERR__PARTITION_EOF;
        if (code == RD_KAFKA_RESP_ERR_OFFSET_OUT_OF_RANGE ||
            code == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET)
            return LC_FAIL(cx, STREAM_SLICE_OUTDATED,
                           "offset %" PRId64 " of the topic \"%s\" has expired", range->from,
                           range->topic);
        if (code == RD_KAFKA_RESP_ERR__BAD_MSG || code == RD_KAFKA_RESP_ERR__BAD_COMPRESSION ||
            code == RD_KAFKA_RESP_ERR__NOT_IMPLEMENTED) /* librdkafka would go on after it */
            return LC_FAIL(cx, IO_ERROR,
                           "offset %" PRId64 " of the topic \"%s\" cannot be read: %s", range->from,
                           range->topic, library.err2str(code));
        if ((!code || is_end) && message->offset >= range->to) {
            range->from = range->to;
            return LC_OK;
        }
        if (code && !is_end)
            TRY(after_failure(cx, self, code, range->topic, &wait));
        if (code || message->offset < range->from)
            continue;
        TRY(add_record(cx, range->topic, message, rows));
        range->from = message->offset + 1;
        bytes += message->len + message->key_len;
        wait = patience_make();
    }
    self->next = range->from;
    return LC_OK;
}
