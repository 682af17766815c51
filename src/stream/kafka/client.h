/* client.h: a connection to Kafka, through librdkafka, which is loaded when first needed. It joins
 * no consumer group and commits no offset. */
#pragma once

#include "stream/methods.h"

typedef struct {
    const char *topic;
    int64_t partition;
    int64_t from, to; /* offsets; `to` is past the last */
} lc_kafka_range;
typedef LC_LIST(lc_kafka_range) lc_kafka_ranges;

/* A block, for one thread at a time. */
typedef struct lc_kafka lc_kafka;

/* `settings` are librdkafka's. This checks them, and waits for no broker. */
LC_MUST_USE lc_status lc_kafka_open(lc_ctx *cx, const lc_pairs *settings, int64_t timeout_millis,
                                    lc_kafka **out);

/* Appends the partitions of a topic, or of all if it is NULL, without their offsets. */
LC_MUST_USE lc_status lc_kafka_partitions(lc_ctx *cx, lc_kafka *kafka, const char *topic,
                                          lc_arena *arena, lc_kafka_ranges *out);
/* Sets the offsets to those that the partition has now. */
LC_MUST_USE lc_status lc_kafka_extent(lc_ctx *cx, lc_kafka *kafka, lc_kafka_range *range);
/* The first offset at or after a time; the range's end if there is none. */
LC_MUST_USE lc_status lc_kafka_offset_at(lc_ctx *cx, lc_kafka *kafka, const lc_kafka_range *range,
                                         int64_t millis, int64_t *out);

/* Spark's columns. */
const lc_type *lc_kafka_columns(bool has_headers);
/* Adds about a batch of records to the builder of those, and moves `from` past them. */
LC_MUST_USE lc_status lc_kafka_fetch(lc_ctx *cx, lc_kafka *kafka, lc_kafka_range *range,
                                     lc_builder *rows);
