/* kinesis.c: a Kinesis stream as a source. Kinesis does not tell where a shard ends, so planning
 * reads the records, and keeps them for the batch.
 *
 * A position has the stream's "name" and when it was "created"; "since", where shards without a
 * sequence number start; "asOf", a time before which nothing is unread; and "shards":[{"id":…,
 * "last":…,"drained":true},…]. The input of a slice is the position before it.
 */
#include <inttypes.h>

#include "base/calendar.h"
#include "store/routing.h"
#include "stream/kinesis/client.h"

#define KIND "kinesis"
#define HOUR (INT64_C(3600) * LC_MICROS_PER_SECOND)

enum { DEFAULT_RECORDS = 100000, MOST_BYTES = 128 << 20 };

typedef struct {
    const char *name;
    int64_t created, since, as_of;
    LC_LIST(lc_shard_point) shards;
} point;

/* A block. */
typedef struct {
    lc_batches batches;
    size_t bytes;
    const char *input, *position;
    lc_arena arena;
} fetched;

typedef struct {
    lc_inlet base;
    lc_bucket *stream;
    int64_t start; /* microseconds; 0 for the oldest record, -1 for the latest */
    int64_t end;   /* likewise: no later record is planned */
    int64_t most_records, poll_millis;
    bool fails_on_loss;
    fetched *planned; /* or NULL */
    lc_arena arena;
} kinesis_inlet;

static void destroy_fetched(void *block)
{
    fetched *self = block;
    lc_batches_release(&self->batches);
    lc_arena_release(&self->arena);
}

static void destroy_inlet(void *block)
{
    kinesis_inlet *self = block;
    lc_drop(self->planned);
    lc_drop(self->stream);
    lc_arena_release(&self->arena);
}

static lc_status fix_end(lc_ctx *cx, lc_inlet *inlet)
{
    /* Arrival is timed by another clock. */
    ((kinesis_inlet *)inlet)->end = lc_now_micros(cx) + 2 * LC_MICROS_PER_SECOND;
    return LC_OK;
}

/* ---- Positions ---- */

static lc_status read_point(lc_ctx *cx, kinesis_inlet *self, const char *text, lc_arena *arena,
                            point *out)
{
    const char *list = "", *item;
    *out = (point){""};
    TRY(lc_position_check(cx, &self->base, text, KIND));
    TRY(lc_members_read(cx, arena, text,
                        (lc_member_spec[]){{"name", LC_MEMBER_TEXT, &out->name},
                                           {"created", LC_MEMBER_NUMBER, &out->created},
                                           {"since", LC_MEMBER_NUMBER, &out->since},
                                           {"asOf", LC_MEMBER_NUMBER, &out->as_of},
                                           {"shards", LC_MEMBER_JSON, &list},
                                           {0}}));
    SCOPED(lc_json) json = lc_json_make(cx, lc_str_of(list));
    lc_str raw;
    for (lc_json_enter_array(&json); lc_json_next_element(&json) && lc_json_raw(&json, &raw);) {
        lc_shard_point shard = {""};
        TRY(lc_arena_text(cx, arena, raw, &item));
        TRY(lc_members_read(cx, arena, item,
                            (lc_member_spec[]){{"id", LC_MEMBER_TEXT, &shard.id},
                                               {"last", LC_MEMBER_TEXT, &shard.last},
                                               {"drained", LC_MEMBER_FLAG, &shard.is_drained},
                                               {0}}));
        TRY(LC_ARENA_PUSH(cx, arena, &out->shards, shard));
    }
    return lc_json_finish(&json) ? LC_OK
                                 : LC_JSON_FAIL(cx, &json, STREAM_INVALID_POSITION,
                                                "this is not a position in Kinesis: %.200s", text);
}

static lc_status write_point(lc_ctx *cx, const point *at, lc_arena *arena, const char **out)
{
    SCOPED(lc_bytes) json = lc_position_begin(cx, KIND);
    lc_json_add_member(&json, "name", at->name);
    lc_member_add_number(&json, "created", at->created);
    lc_member_add_number(&json, "since", at->since);
    lc_member_add_number(&json, "asOf", at->as_of);
    lc_member_add_json(&json, "shards", "[");
    for (size_t i = 0; i < at->shards.count; i++) {
        lc_json_add_comma(&json);
        lc_bytes_add_char(&json, '{');
        lc_json_add_member(&json, "id", at->shards.items[i].id);
        lc_json_add_member(&json, "last", at->shards.items[i].last);
        lc_member_add_flag(&json, "drained", at->shards.items[i].is_drained);
        lc_bytes_add_char(&json, '}');
    }
    lc_bytes_add_char(&json, ']');
    return lc_members_keep(cx, &json, arena, out);
}

static lc_shard_point *find_shard(const point *at, const char *id)
{
    for (size_t i = 0; id && i < at->shards.count; i++)
        if (strcmp(at->shards.items[i].id, id) == 0)
            return &at->shards.items[i];
    return NULL;
}

static lc_status another_stream(lc_ctx *cx, const kinesis_inlet *self)
{
    return lc_hint_refresh(cx,
                           LC_FAIL(cx, STREAM_SOURCE_CHANGED,
                                   "\"%s\" is not the Kinesis stream that was read so far: it was "
                                   "made again, or the source now names another",
                                   self->stream->name),
                           NULL);
}

static lc_status accept_position(lc_ctx *cx, lc_inlet *inlet, const char *position, lc_arena *arena)
{
    kinesis_inlet *self = (kinesis_inlet *)inlet;
    point at;
    TRY(read_point(cx, self, position, arena, &at));
    return strcmp(at.name, self->stream->name) == 0 ? LC_OK : another_stream(cx, self);
}

/* Kinesis goes on silently after records that have expired, so that is told by the time. */
static lc_status find_start(lc_ctx *cx, kinesis_inlet *self, const char *position, lc_arena *arena,
                            point *out)
{
    SCOPED(lc_bytes) body = lc_kinesis_body(cx, self->stream);
    const lc_node *reply;
    int64_t now = lc_now_micros(cx), hours = 24;
    TRY(lc_kinesis_call(cx, self->stream, "DescribeStreamSummary", &body, arena, &reply));
    reply = lc_node_find(reply, "StreamDescriptionSummary");
    lc_node_number(reply, "RetentionPeriodHours", &hours);
    int64_t created = lc_kinesis_time(reply, "StreamCreationTimestamp");
    *out = (point){self->stream->name, created, self->start < 0 ? now : self->start, now};
    if (!position)
        return LC_OK;
    TRY(read_point(cx, self, position, arena, out));
    if (strcmp(out->name, self->stream->name) != 0 || out->created != created)
        return another_stream(cx, self);
    if (now - LC_MAX(out->as_of, 0) < LC_MIN(LC_MAX(hours, 0), 1 << 20) * HOUR)
        return LC_OK;
    lc_status status =
        LC_FAIL(cx, STREAM_DATA_LOSS,
                "\"%s\" keeps records for %" PRId64 " hours, and the stream is further "
                "behind than that, so some may have expired unread",
                self->stream->name, hours);
    return lc_bear_loss(cx, self->fails_on_loss, status);
}

/* ---- Fetching ---- */

typedef struct {
    const char *last; /* to stop at; or NULL */
    int64_t records, end;
    int64_t time; /* is set to that of the last record taken */
} limits;

/* Sets `is_over` at a limit. */
static lc_status take_records(lc_ctx *cx, lc_shard_cursor *cursor, const lc_node *record,
                              limits *limit, fetched *into, bool *is_over)
{
    SCOPED(lc_builder) rows = {0};
    SCOPED(lc_batch) batch = {0};
    const char *last = NULL;
    TRY(lc_builder_init(cx, &rows, &lc_kinesis_columns));
    for (; record && !*is_over; record = lc_node_next(record)) {
        int64_t time = lc_kinesis_time(record, "ApproximateArrivalTimestamp");
        if ((*is_over = time > limit->end))
            break;
        TRY(lc_kinesis_add_record(cx, cursor, record, &rows));
        last = lc_node_text(record, "SequenceNumber");
        limit->time = time;
        *is_over = --limit->records <= 0 || (limit->last && strcmp(last, limit->last) == 0);
    }
    if (!last)
        return LC_OK;
    TRY(lc_arena_copy(cx, &into->arena, last, &cursor->at.last));
    TRY(lc_builder_finish_batch(cx, &rows, &batch));
    into->bytes += lc_batch_size(&batch);
    return lc_batches_take(cx, &into->batches, &batch);
}

static lc_status fetch_shard(lc_ctx *cx, lc_shard_cursor *cursor, limits *limit, fetched *into)
{
    for (bool is_over = false; !is_over && !cursor->is_caught_up;) {
        SCOPED(lc_arena) reply = {0};
        const lc_node *records;
        TRY(lc_shard_fetch(cx, cursor, limit->records, &reply, &records));
        TRY(take_records(cx, cursor, records, limit, into, &is_over));
        TRY(lc_arena_copy(cx, &into->arena, cursor->iterator, &cursor->iterator));
        cursor->is_caught_up &= !is_over;
        is_over |= !limit->last && into->bytes > MOST_BYTES;
    }
    return LC_OK;
}

typedef LC_LIST(const lc_node *) shard_list;

static lc_status list_shards(lc_ctx *cx, kinesis_inlet *self, lc_arena *arena, shard_list *out)
{
    const char *page = NULL;
    do {
        SCOPED(lc_bytes) body = lc_kinesis_body(cx, page ? NULL : self->stream);
        const lc_node *reply;
        lc_json_add_member(&body, "NextToken", page);
        TRY(lc_kinesis_call(cx, self->stream, "ListShards", &body, arena, &reply));
        for (const lc_node *shard = lc_node_find(reply, "Shards"); shard;
             shard = lc_node_next(shard))
            if (lc_node_text(shard, "ShardId"))
                TRY(LC_ARENA_PUSH(cx, arena, out, shard));
        page = lc_node_text(reply, "NextToken");
    } while (page && *page && strcmp(page, "null") != 0);
    return LC_OK;
}

/* The records of one key stay in order only if a shard's parents are read first. They are listed
 * before it, unless they have expired. */
static bool awaits_parent(const point *at, const lc_node *shard)
{
    const lc_shard_point *parents[] = {
        find_shard(at, lc_node_text(shard, "ParentShardId")),
        find_shard(at, lc_node_text(shard, "AdjacentParentShardId"))};
    return (parents[0] && !parents[0]->is_drained) || (parents[1] && !parents[1]->is_drained);
}

static lc_status plan_shards(lc_ctx *cx, kinesis_inlet *self, const point *from, lc_arena *arena,
                             fetched *into, point *to)
{
    shard_list shards = {0};
    *to = (point){from->name, from->created, from->since, LC_MIN(lc_now_micros(cx), self->end)};
    TRY(list_shards(cx, self, arena, &shards));
    for (size_t i = 0; i < shards.count; i++) {
        const lc_node *shard = shards.items[i];
        const char *id = lc_node_text(shard, "ShardId");
        const lc_shard_point *known = find_shard(from, id);
        lc_shard_cursor cursor = {self->stream, known ? *known : (lc_shard_point){id}, from->since};
        limits limit = {NULL, LC_MAX(self->most_records / (int64_t)shards.count, 1), self->end,
                        from->as_of};
        if (!cursor.at.is_drained && !awaits_parent(to, shard)) {
            TRY(fetch_shard(cx, &cursor, &limit, into));
            cursor.at.is_drained =
                cursor.is_caught_up &&
                (!cursor.iterator ||
                 lc_node_find(shard, "SequenceNumberRange/EndingSequenceNumber"));
            to->as_of = cursor.is_caught_up ? to->as_of : LC_MIN(to->as_of, limit.time);
        }
        TRY(LC_ARENA_PUSH(cx, arena, &to->shards, cursor.at));
    }
    return LC_OK;
}

static lc_status plan(lc_ctx *cx, lc_inlet *inlet, lc_bookmark bookmark, lc_arena *arena,
                      lc_slice *out)
{
    kinesis_inlet *self = (kinesis_inlet *)inlet;
    SCOPED_BLOCK fetched *found = NULL;
    point from, to;
    lc_drop_variable(&self->planned);
    TRY(LC_ALLOC_OBJECT(cx, destroy_fetched, &found));
    TRY(find_start(cx, self, bookmark.position, arena, &from));
    TRY(plan_shards(cx, self, &from, arena, found, &to));
    inlet->lag.since = to.as_of;
    out->must_keep = !bookmark.position || to.as_of - HOUR > from.as_of;
    if (found->batches.count || out->must_keep)
        TRY(write_point(cx, &to, arena, &out->position));
    if (!found->batches.count)
        return LC_OK;
    TRY(write_point(cx, &from, arena, &out->input));
    TRY(lc_arena_copy(cx, &found->arena, out->input, &found->input));
    TRY(lc_arena_copy(cx, &found->arena, out->position, &found->position));
    self->planned = LC_MOVE(&found);
    return LC_OK;
}

/* ---- Reading ---- */

static lc_status fetch_again(lc_ctx *cx, kinesis_inlet *self, const lc_slice *slice,
                             lc_arena *arena, fetched *into)
{
    point from, to;
    TRY(find_start(cx, self, slice->input, arena, &from));
    TRY(read_point(cx, self, slice->position ?: "", arena, &to));
    for (size_t i = 0; i < to.shards.count; i++) {
        lc_shard_point end = to.shards.items[i];
        const lc_shard_point *known = find_shard(&from, end.id);
        lc_shard_cursor cursor = {self->stream, {end.id, known ? known->last : NULL}, from.since};
        if (!end.last || strcmp(cursor.at.last ?: "", end.last) == 0)
            continue;
        TRY(fetch_shard(cx, &cursor, &(limits){end.last, INT64_MAX, INT64_MAX}, into));
        if (strcmp(cursor.at.last ?: "", end.last) != 0)
            return LC_FAIL(cx, STREAM_SLICE_OUTDATED, "records of \"%s\" have expired",
                           self->stream->name);
    }
    return LC_OK;
}

static lc_status open_rows(lc_ctx *cx, void *state, lc_source **out)
{
    const fetched *self = state;
    SCOPED(lc_batches) copies = {0};
    for (size_t i = 0; i < self->batches.count; i++) {
        SCOPED(lc_batch) copy = {0};
        TRY(lc_batch_share(cx, &self->batches.items[i], &copy));
        TRY(lc_batches_take(cx, &copies, &copy));
    }
    return lc_source_of_batches(cx, &lc_kinesis_columns, &copies, out);
}

static lc_status read_slice(lc_ctx *cx, lc_inlet *inlet, const lc_slice *slice, lc_arena *arena,
                            lc_named_input *out)
{
    kinesis_inlet *self = (kinesis_inlet *)inlet;
    SCOPED_BLOCK fetched *rows = NULL;
    if (slice->input && self->planned && strcmp(slice->input, self->planned->input) == 0 &&
        strcmp(slice->position ?: "", self->planned->position) == 0)
        return lc_input_of_opener(cx, arena, open_rows, self->planned, out);
    TRY(LC_ALLOC_OBJECT(cx, destroy_fetched, &rows));
    if (slice->input)
        TRY(fetch_again(cx, self, slice, arena, rows));
    return lc_input_of_opener(cx, arena, open_rows, rows, out);
}

static lc_alarm alarm_of(lc_ctx *cx, lc_inlet *inlet)
{
    (void)cx;
    return (lc_alarm){-1, ((kinesis_inlet *)inlet)->poll_millis * 1000};
}

/* ---- Options ---- */

static lc_status read_start(lc_ctx *cx, kinesis_inlet *self, const char *text, const lc_zone *zone)
{
    const char *time = NULL;
    self->start = lc_name_equal(text, "latest") ? -1 : 0;
    if (self->start || lc_name_equal(text, "trim_horizon") || lc_name_equal(text, "earliest"))
        return LC_OK;
    if (lc_members_read(cx, &self->arena, text,
                        (lc_member_spec[]){{"at_timestamp", LC_MEMBER_TEXT, &time}, {0}}) ||
        !time)
        return LC_FAIL(cx, INVALID_OPTION,
                       "the option initialPosition must be latest, trim_horizon, earliest or "
                       "{\"at_timestamp\": \"…\"}, not \"%s\"",
                       text);
    TRY(lc_option_instant(cx, "initialPosition", time, zone, &self->start));
    self->start = LC_MAX(self->start, 0);
    return LC_OK;
}

static lc_status read_options(lc_ctx *cx, kinesis_inlet *self, const lc_inlet_spec *spec)
{
    const char *name = NULL, *start = "latest";
    lc_pair own[] = {{"aws_region"},
                     {"aws_endpoint_url"},
                     {"aws_access_key_id"},
                     {"aws_secret_access_key"},
                     {"aws_session_token"}};
    const lc_member_spec members[] = {
        {"streamName", LC_MEMBER_TEXT, &name},
        {"initialPosition", LC_MEMBER_TEXT, &start},
        {"region", LC_MEMBER_TEXT, &own[0].value},
        {"endpoint", LC_MEMBER_TEXT, &own[1].value},
        {"awsAccessKey", LC_MEMBER_TEXT, &own[2].value},
        {"awsSecretKey", LC_MEMBER_TEXT, &own[3].value},
        {"awsSessionToken", LC_MEMBER_TEXT, &own[4].value},
        {"maxRecordsPerTrigger", LC_MEMBER_NUMBER, &self->most_records},
        {"failOnDataLoss", LC_MEMBER_FLAG, &self->fails_on_loss},
        {"pollInterval", LC_MEMBER_MILLIS, &self->poll_millis},
        {0}};
    TRY(lc_options_read(cx, &self->arena, &spec->options, members, "read_kinesis", NULL));
    if (!name || strchr(name, ','))
        return LC_FAIL(cx, INVALID_OPTION, "read_kinesis needs one name in the option streamName");
    if (!self->most_records)
        return LC_FAIL(cx, INVALID_OPTION, "the option maxRecordsPerTrigger must be more than 0");
    TRY(lc_arena_printf(cx, &self->arena, &self->base.label, "read_kinesis('%s')", name));
    TRY(read_start(cx, self, start, spec->zone));
    const lc_pairs *stored = lc_routing_options(spec->store);
    lc_pairs options = {0};
    for (size_t i = 0; i < stored->count + LC_COUNT(own); i++) {
        lc_pair option = i < stored->count ? stored->items[i] : own[i - stored->count];
        if (option.value)
            TRY(LC_ARENA_PUSH(cx, &self->arena, &options, option));
    }
    return lc_kinesis_open(cx, name, &options, &self->stream);
}

lc_status lc_kinesis_inlet_open(lc_ctx *cx, const lc_inlet_spec *spec, lc_inlet **out)
{
    static const lc_inlet_methods methods = {fix_end, plan, read_slice, alarm_of,
                                             .accept = accept_position};
    SCOPED_BLOCK kinesis_inlet *self = NULL;
    TRY(LC_ALLOC_OBJECT(cx, destroy_inlet, &self));
    *self = (kinesis_inlet){{&methods},
                            .end = INT64_MAX,
                            .most_records = DEFAULT_RECORDS,
                            .poll_millis = LC_POLL_MILLIS,
                            .fails_on_loss = true};
    TRY(read_options(cx, self, spec));
    *out = &LC_MOVE(&self)->base;
    return LC_OK;
}
