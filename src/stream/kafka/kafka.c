/* kafka.c: Kafka topics as a source.
 *
 * A position has "partitions":[{"topic":…,"partition":…,"from":…,"to":…},…], where "to" is the next
 * offset to read. The input of a slice is its position.
 */
#include <inttypes.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/number.h"
#include "log/properties.h"
#include "stream/kafka/client.h"

#define KIND "kafka"

enum { DEFAULT_RECORDS = 1000000, POLL_MILLIS = 250, TIMEOUT_MILLIS = 30000 };
enum { EARLIEST = -2, LATEST = -1 };

typedef struct {
    lc_inlet base;
    lc_kafka *kafka;
    lc_names topics;
    pcre2_code *pattern;
    lc_kafka_ranges assigned; /* if there are any, the only partitions of the topics to read */
    int64_t start;            /* EARLIEST or LATEST */
    const char *start_json;   /* offsets by topic and partition, in Spark's form; or NULL */
    int64_t start_micros;     /* or INT64_MIN */
    int64_t most_records, poll_millis;
    bool fails_on_loss, has_headers, has_end;
    lc_kafka_ranges extents; /* of every partition, when last asked */
    lc_arena arena, extents_arena;
} kafka_inlet;

static void destroy_inlet(void *block)
{
    kafka_inlet *self = block;
    lc_drop(self->kafka);
    pcre2_code_free(self->pattern);
    lc_arena_release(&self->arena);
    lc_arena_release(&self->extents_arena);
}

static const lc_kafka_range *find_range(const lc_kafka_ranges *ranges, const lc_kafka_range *like)
{
    for (size_t i = 0; i < ranges->count; i++)
        if (ranges->items[i].partition == like->partition &&
            strcmp(ranges->items[i].topic, like->topic) == 0)
            return &ranges->items[i];
    return NULL;
}

static bool is_subscribed(const kafka_inlet *self, const lc_kafka_range *partition)
{
    const char *topic = partition->topic;
    if (self->assigned.count)
        return find_range(&self->assigned, partition);
    for (size_t i = 0; i < self->topics.count; i++)
        if (strcmp(self->topics.items[i], topic) == 0)
            return true;
    if (!self->pattern || lc_str_starts_with(lc_str_of(topic), "__"))
        return false;
    pcre2_match_data *data = pcre2_match_data_create(1, NULL);
    bool matches =
        pcre2_match(self->pattern, (PCRE2_SPTR)topic, strlen(topic), 0, 0, data, NULL) >= 0;
    pcre2_match_data_free(data);
    return matches;
}

static lc_status look(lc_ctx *cx, kafka_inlet *self)
{
    lc_arena *arena = &self->extents_arena;
    lc_kafka_ranges all = {0}, extents = {0};
    self->extents = extents;
    lc_arena_reset(arena);
    for (size_t i = 0; i < LC_MAX(self->topics.count, 1); i++)
        TRY(lc_kafka_partitions(cx, self->kafka, self->pattern ? NULL : self->topics.items[i],
                                arena, &all));
    for (size_t i = 0; i < all.count; i++) {
        if (!is_subscribed(self, &all.items[i]) || find_range(&extents, &all.items[i]))
            continue;
        TRY(lc_kafka_extent(cx, self->kafka, &all.items[i]));
        TRY(LC_ARENA_PUSH(cx, arena, &extents, all.items[i]));
    }
    for (size_t i = 0; i < self->assigned.count; i++)
        if (!find_range(&extents, &self->assigned.items[i]))
            return LC_FAIL(cx, INVALID_OPTION, "the topic \"%s\" has no partition %" PRId64,
                           self->assigned.items[i].topic, self->assigned.items[i].partition);
    self->extents = extents;
    return LC_OK;
}

static lc_status fix_end(lc_ctx *cx, lc_inlet *inlet)
{
    kafka_inlet *self = (kafka_inlet *)inlet;
    self->has_end = true;
    return look(cx, self);
}

/* ---- Positions ---- */

static lc_status read_ranges(lc_ctx *cx, kafka_inlet *self, const char *position, lc_arena *arena,
                             lc_kafka_ranges *out)
{
    const char *list = "", *item;
    TRY(lc_position_check(cx, &self->base, position, KIND));
    TRY(lc_members_read(cx, arena, position,
                        (lc_member_spec[]){{"partitions", LC_MEMBER_JSON, &list}, {0}}));
    SCOPED(lc_json) json = lc_json_make(cx, lc_str_of(list));
    lc_str text;
    for (lc_json_enter_array(&json); lc_json_next_element(&json) && lc_json_raw(&json, &text);) {
        lc_kafka_range range = {""};
        TRY(lc_arena_text(cx, arena, text, &item));
        TRY(lc_members_read(cx, arena, item,
                            (lc_member_spec[]){{"topic", LC_MEMBER_TEXT, &range.topic},
                                               {"partition", LC_MEMBER_NUMBER, &range.partition},
                                               {"from", LC_MEMBER_NUMBER, &range.from},
                                               {"to", LC_MEMBER_NUMBER, &range.to},
                                               {0}}));
        TRY(LC_ARENA_PUSH(cx, arena, out, range));
    }
    return lc_json_finish(&json)
               ? LC_OK
               : LC_JSON_FAIL(cx, &json, STREAM_INVALID_POSITION,
                              "this is not a position in Kafka: %.200s", position);
}

static lc_status accept_position(lc_ctx *cx, lc_inlet *inlet, const char *position, lc_arena *arena)
{
    return read_ranges(cx, (kafka_inlet *)inlet, position, arena, &(lc_kafka_ranges){0});
}

static lc_status write_ranges(lc_ctx *cx, const lc_kafka_ranges *ranges, lc_arena *arena,
                              const char **out)
{
    SCOPED(lc_bytes) json = lc_position_begin(cx, KIND);
    lc_member_add_json(&json, "partitions", "[");
    for (const lc_kafka_range *range = ranges->items; range < ranges->items + ranges->count;
         range++) {
        lc_json_add_comma(&json);
        lc_bytes_add_char(&json, '{');
        lc_json_add_member(&json, "topic", range->topic);
        lc_member_add_number(&json, "partition", range->partition);
        lc_member_add_number(&json, "from", range->from);
        lc_member_add_number(&json, "to", range->to);
        lc_bytes_add_char(&json, '}');
    }
    lc_bytes_add_char(&json, ']');
    return lc_members_keep(cx, &json, arena, out);
}

/* ---- Planning ---- */

static lc_status find_start(lc_ctx *cx, kafka_inlet *self, const lc_kafka_range *extent,
                            lc_arena *arena, int64_t *out)
{
    const char *offsets = "{}", *partition;
    *out = self->start;
    if (self->start_micros != INT64_MIN)
        return lc_kafka_offset_at(cx, self->kafka, extent, self->start_micros / 1000, out);
    if (self->start_json) {
        *out = INT64_MIN;
        TRY(lc_arena_printf(cx, arena, &partition, "%" PRId64, extent->partition));
        lc_status status =
            lc_members_read(cx, arena, self->start_json,
                            (lc_member_spec[]){{extent->topic, LC_MEMBER_JSON, &offsets}, {0}})
                ?: lc_members_read(cx, arena, offsets,
                                   (lc_member_spec[]){{partition, LC_MEMBER_NUMBER, out}, {0}});
        if (status || *out < EARLIEST)
            return LC_FAIL(cx, INVALID_OPTION,
                           "the option startingOffsets has no offset for partition %s of \"%s\"",
                           partition, extent->topic);
    }
    *out = *out == EARLIEST ? extent->from : *out == LATEST ? extent->to : *out;
    return LC_OK;
}

/* Makes the range all that is left of a partition from its `from` on. */
static lc_status reach_end(lc_ctx *cx, kafka_inlet *self, lc_kafka_range extent,
                           lc_kafka_range *range)
{
    range->to = LC_MAX(extent.to, range->from);
    if (range->from > extent.to) /* a rival may have read past our end */
        TRY(lc_kafka_extent(cx, self->kafka, &extent));
    if (range->from >= extent.from && range->from <= extent.to)
        return LC_OK;
    TRY(lc_bear_loss(cx, self->fails_on_loss,
                     LC_FAIL(cx, STREAM_DATA_LOSS,
                             "the stream is at offset %" PRId64 " in partition %" PRId64
                             " of \"%s\", which runs from %" PRId64 " to %" PRId64 ": %s",
                             range->from, range->partition, range->topic, extent.from, extent.to,
                             range->from < extent.from ? "records have expired unread"
                                                       : "the topic was made again or cut back")));
    *range = extent;
    return LC_OK;
}

/* A partition that is not read keeps its offset, in case it is subscribed to again. */
static lc_status keep_others(lc_ctx *cx, const kafka_inlet *self, const lc_kafka_ranges *before,
                             lc_arena *arena, lc_kafka_ranges *ranges, bool *has_moved)
{
    for (size_t i = 0; i < before->count; i++) {
        lc_kafka_range old = before->items[i];
        old.from = old.to;
        if (find_range(&self->extents, &old))
            continue;
        if (!is_subscribed(self, &old) || self->has_end) {
            TRY(LC_ARENA_PUSH(cx, arena, ranges, old));
            continue;
        }
        TRY(lc_bear_loss(cx, self->fails_on_loss,
                         LC_FAIL(cx, STREAM_DATA_LOSS,
                                 "partition %" PRId64
                                 " of \"%s\" is gone, maybe with unread records",
                                 old.partition, old.topic)));
        *has_moved = true;
    }
    return LC_OK;
}

/* Each partition gets its share. Returns how many offsets are taken. */
static int64_t limit_ranges(kafka_inlet *self, lc_kafka_ranges *ranges)
{
    int64_t total = 0, taken = 0;
    for (size_t i = 0; i < ranges->count; i++)
        total += ranges->items[i].to - ranges->items[i].from;
    for (lc_kafka_range *range = ranges->items; range < ranges->items + ranges->count; range++) {
        int64_t size = range->to - range->from;
        if (size && total > self->most_records)
            size = LC_MAX((int64_t)((lc_i128)size * self->most_records / total), 1);
        range->to = range->from + size;
        taken += size;
    }
    self->base.lag = LC_NO_LAG;
    self->base.lag.records = total - taken;
    return taken;
}

static lc_status plan(lc_ctx *cx, lc_inlet *inlet, lc_bookmark from, lc_arena *arena, lc_slice *out)
{
    kafka_inlet *self = (kafka_inlet *)inlet;
    lc_kafka_ranges before = {0}, ranges = {0};
    bool has_moved = !from.position;
    if (from.position)
        TRY(read_ranges(cx, self, from.position, arena, &before));
    if (!self->has_end)
        TRY(look(cx, self));
    for (size_t i = 0; i < self->extents.count; i++) {
        lc_kafka_range extent = self->extents.items[i], range = extent;
        const lc_kafka_range *known = find_range(&before, &extent);
        if (known)
            range.from = known->to;
        else if (!from.position)
            TRY(find_start(cx, self, &extent, arena, &range.from));
        TRY(reach_end(cx, self, extent, &range));
        has_moved |= !known || range.from != known->to;
        TRY(LC_ARENA_PUSH(cx, arena, &ranges, range));
    }
    TRY(keep_others(cx, self, &before, arena, &ranges, &has_moved));
    bool has_rows = limit_ranges(self, &ranges) > 0;
    if (has_rows || has_moved)
        TRY(write_ranges(cx, &ranges, arena, &out->position));
    out->input = has_rows ? out->position : NULL;
    out->must_keep = has_moved;
    return LC_OK;
}

/* ---- Reading ---- */

/* A block. The arena of the input holds what it points to. */
typedef struct {
    lc_source base;
    kafka_inlet *inlet;
    lc_kafka_ranges ranges;
    size_t started;
    lc_kafka_range rest;
} kafka_rows;

static lc_status next_morsel(lc_ctx *cx, lc_source *source, lc_morsel **out)
{
    kafka_rows *self = (kafka_rows *)source;
    SCOPED(lc_builder) rows = {0};
    SCOPED(lc_batch) batch = {0};
    *out = NULL;
    TRY(lc_builder_init(cx, &rows, source->schema));
    while (!rows.length) {
        if (self->rest.from < self->rest.to)
            TRY(lc_kafka_fetch(cx, self->inlet->kafka, &self->rest, &rows));
        else if (self->started < self->ranges.count)
            self->rest = self->ranges.items[self->started++];
        else
            return LC_OK;
    }
    TRY(lc_builder_finish_batch(cx, &rows, &batch));
    return lc_morsel_of_batch(cx, &batch, out);
}

static lc_status open_rows(lc_ctx *cx, void *unread, lc_source **out)
{
    kafka_rows *self;
    TRY(LC_ALLOC(cx, 1, &self));
    *self = *(kafka_rows *)unread;
    *out = &self->base;
    return LC_OK;
}

static lc_status read_slice(lc_ctx *cx, lc_inlet *inlet, const lc_slice *slice, lc_arena *arena,
                            lc_named_input *out)
{
    kafka_inlet *self = (kafka_inlet *)inlet;
    SCOPED_BLOCK kafka_rows *rows = NULL;
    TRY(LC_ALLOC(cx, 1, &rows));
    *rows = (kafka_rows){{lc_kafka_columns(self->has_headers), next_morsel}, self};
    if (slice->input)
        TRY(read_ranges(cx, self, slice->input, arena, &rows->ranges));
    return lc_input_of_opener(cx, arena, open_rows, rows, out);
}

static lc_alarm alarm_of(lc_ctx *cx, lc_inlet *inlet)
{
    (void)cx;
    return (lc_alarm){-1, ((kafka_inlet *)inlet)->poll_millis * 1000};
}

/* Planning again must see which offsets have expired. */
static lc_status explain(lc_ctx *cx, lc_inlet *inlet, lc_status status)
{
    lc_error cause = cx->error;
    if (LC_FAILED_WITH(cx, STREAM_SLICE_OUTDATED))
        TRY(look(cx, (kafka_inlet *)inlet));
    cx->error = cause;
    return status;
}

/* ---- Options ---- */

/* "a, b", or '["a", "b"]'. */
static lc_status read_list(lc_ctx *cx, kafka_inlet *self, const char *list)
{
    static const char between[] = ", []\"";
    for (const char *at = list, *topic; *(at += strspn(at, between)); at += strlen(topic)) {
        TRY(lc_arena_text(cx, &self->arena, (lc_str){at, strcspn(at, between)}, &topic));
        TRY(LC_ARENA_PUSH(cx, &self->arena, &self->topics, topic));
    }
    return self->topics.count ? LC_OK
                              : LC_FAIL(cx, INVALID_OPTION, "the option subscribe names no topic");
}

static lc_status read_assignment(lc_ctx *cx, kafka_inlet *self, const char *text)
{
    SCOPED(lc_json) json = lc_json_make(cx, lc_str_of(text));
    lc_kafka_range range = {0};
    lc_str topic;
    for (lc_json_enter_object(&json); lc_json_next_key(&json, &topic);) {
        TRY(lc_arena_text(cx, &self->arena, topic, &range.topic));
        TRY(LC_ARENA_PUSH(cx, &self->arena, &self->topics, range.topic));
        for (lc_json_enter_array(&json);
             lc_json_next_element(&json) && lc_json_int64(&json, &range.partition);)
            TRY(LC_ARENA_PUSH(cx, &self->arena, &self->assigned, range));
    }
    if (lc_json_finish(&json) && self->assigned.count)
        return LC_OK;
    return LC_FAIL(cx, INVALID_OPTION,
                   "the option assign must be like {\"topic\":[0,1]}, not \"%s\"", text);
}

static lc_status read_topics(lc_ctx *cx, kafka_inlet *self, const char *list, const char *pattern,
                             const char *assignment)
{
    if (!!list + !!pattern + !!assignment != 1)
        return LC_FAIL(
            cx, INVALID_OPTION,
            "read_kafka needs one of the options subscribe, subscribePattern and assign");
    TRY(lc_arena_printf(cx, &self->arena, &self->base.label, "read_kafka('%s')", list ?: pattern ?: assignment));
    if (assignment)
        return read_assignment(cx, self, assignment);
    if (list)
        return read_list(cx, self, list);
    int code;
    PCRE2_SIZE offset;
    self->pattern = pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED,
                                  PCRE2_ANCHORED | PCRE2_ENDANCHORED, &code, &offset, NULL);
    return self->pattern
               ? LC_OK
               : LC_FAIL(cx, INVALID_OPTION,
                         "the option subscribePattern is not a regular expression: %s", pattern);
}

static lc_status read_start(lc_ctx *cx, kafka_inlet *self, const char *offsets, const char *time,
                            const lc_zone *zone)
{
    int64_t millis;
    if (offsets && time)
        return LC_FAIL(cx, INVALID_OPTION, "give startingOffsets or startingTimestamp, not both");
    if (time && lc_parse_int64(lc_str_of(time), &millis) && millis >= 0 &&
        millis < INT64_MAX / 1000)
        self->start_micros = millis * 1000;
    else if (time)
        return lc_option_instant(cx, "startingTimestamp", time, zone, &self->start_micros);
    else if (offsets && lc_name_equal(offsets, "earliest"))
        self->start = EARLIEST;
    else if (offsets && *offsets == '{')
        self->start_json = offsets;
    else if (offsets && !lc_name_equal(offsets, "latest"))
        return LC_FAIL(cx, INVALID_OPTION,
                       "the option startingOffsets must be earliest, latest or JSON, not \"%s\"",
                       offsets);
    return LC_OK;
}

static lc_status read_options(lc_ctx *cx, kafka_inlet *self, const lc_inlet_spec *spec)
{
    const char *servers = NULL, *list = NULL, *pattern = NULL, *offsets = NULL, *time = NULL;
    const char *assignment = NULL;
    int64_t timeout = TIMEOUT_MILLIS;
    lc_pairs own = {0}, settings = {0};
    for (size_t i = 0; i < spec->options.count; i++) {
        lc_pair option = spec->options.items[i];
        const char *key = lc_property_suffix(option.key, "kafka.");
        TRY(LC_ARENA_PUSH(cx, &self->arena, key ? &settings : &own,
                          (lc_pair){key ?: option.key, option.value ?: ""}));
    }
    const lc_member_spec members[] = {
        {"bootstrapServers", LC_MEMBER_TEXT, &servers},
        {"subscribe", LC_MEMBER_TEXT, &list},
        {"subscribePattern", LC_MEMBER_TEXT, &pattern},
        {"assign", LC_MEMBER_TEXT, &assignment},
        {"startingOffsets", LC_MEMBER_TEXT, &offsets},
        {"startingTimestamp", LC_MEMBER_TEXT, &time},
        {"maxOffsetsPerTrigger", LC_MEMBER_NUMBER, &self->most_records},
        {"failOnDataLoss", LC_MEMBER_FLAG, &self->fails_on_loss},
        {"includeHeaders", LC_MEMBER_FLAG, &self->has_headers},
        {"pollInterval", LC_MEMBER_MILLIS, &self->poll_millis},
        {"timeout", LC_MEMBER_MILLIS, &timeout},
        {0}};
    TRY(lc_options_read(cx, &self->arena, &own, members, "read_kafka", NULL));
    if (servers)
        TRY(LC_ARENA_PUSH(cx, &self->arena, &settings, (lc_pair){"bootstrap.servers", servers}));
    if (!lc_pairs_get(&settings, "bootstrap.servers"))
        return LC_FAIL(cx, INVALID_OPTION, "read_kafka needs the option bootstrapServers");
    if (!self->most_records)
        return LC_FAIL(cx, INVALID_OPTION, "the option maxOffsetsPerTrigger must be more than 0");
    TRY(read_topics(cx, self, list, pattern, assignment));
    TRY(read_start(cx, self, offsets, time, spec->zone));
    return lc_kafka_open(cx, &settings, timeout, &self->kafka);
}

lc_status lc_kafka_inlet_open(lc_ctx *cx, const lc_inlet_spec *spec, lc_inlet **out)
{
    static const lc_inlet_methods methods = {fix_end,  plan,    read_slice,
                                             alarm_of, explain, accept_position};
    SCOPED_BLOCK kafka_inlet *self = NULL;
    TRY(LC_ALLOC_OBJECT(cx, destroy_inlet, &self));
    *self = (kafka_inlet){{&methods},
                          .start = LATEST,
                          .start_micros = INT64_MIN,
                          .most_records = DEFAULT_RECORDS,
                          .poll_millis = POLL_MILLIS,
                          .fails_on_loss = true};
    TRY(read_options(cx, self, spec));
    *out = &LC_MOVE(&self)->base;
    return LC_OK;
}
