/* files.c: the live files that a predicate leaves, and recovery from a damaged checkpoint. */
#include "log/files.h"

#include "base/map.h"
#include "log/partition.h"
#include "log/replay.h"
#include "log/state.h"
#include "store/location.h"
#include "vector/reshape.h"

/* No store holds a larger one. It keeps a damaged log's sizes from overflowing their sums. */
#define LARGEST_FILE (INT64_C(1) << 46)

lc_data_file lc_file_at(const lc_batch *files, size_t row)
{
    const lc_vector *actions = files->columns[LC_FILE_ACTION];
    const lc_vector *records = files->columns[LC_FILE_RECORDS];
    int64_t size = lc_long_or(actions->children[LC_ACTION_SIZE], row, -1);
    return (lc_data_file){
        .path = lc_text_or_empty(actions->children[LC_ACTION_PATH], row),
        .size = LC_MAX(LC_MIN(size, LARGEST_FILE), -1),
        .modified_millis = lc_long_or(actions->children[LC_ACTION_TIME], row, 0),
        .records = lc_long_or(records, row, -1),
        .deletion = lc_action_deletion(actions, row),
    };
}

lc_status lc_file_location(lc_ctx *cx, lc_arena *arena, const char *table_location, lc_str path,
                           const char **out)
{
    SCOPED(lc_bytes) text = lc_bytes_make(cx);
    if (lc_str_starts_with(path, "file:/")) {
        TRY(lc_arena_text(cx, arena, path, out));
        return lc_location_resolve(cx, arena, *out, out);
    }
    if (lc_str_starts_with(path, "/")) {
        /* On the table's own store: after the scheme and the host, if it has them. */
        const char *host = strstr(table_location, "://");
        if (host && lc_location_is_url(lc_str_of(table_location)))
            lc_bytes_add(&text, table_location,
                         (size_t)(host + 3 - table_location) + strcspn(host + 3, "/"));
    } else if (!lc_location_is_url(path)) {
        lc_bytes_add_text(&text, table_location);
        lc_bytes_add_char(&text, '/');
    }
    lc_percent_decode(&text, path);
    if (text.size && memchr(text.data, '\0', text.size))
        return LC_FAIL(cx, DELTA_MALFORMED_LOG_FILE,
                       "the log names the file \"%.*s\", whose path holds a NUL", LC_SHOW(path));
    return lc_bytes_keep(cx, &text, arena, out);
}

lc_status lc_files_of_actions(lc_ctx *cx, const lc_definition *definition, const lc_vector *actions,
                              const lc_vector *records, lc_batch *out)
{
    TRY(lc_batch_make(cx, LC_FILE_PARTITIONS + definition->partition_count, actions->length, out));
    out->columns[LC_FILE_ACTION] = lc_retain(actions);
    out->columns[LC_FILE_RECORDS] = lc_retain(records);
    if (!records)
        TRY(lc_vector_make_nulls(cx, LC_TYPE(LC_LONG), actions->length,
                                 &out->columns[LC_FILE_RECORDS]));
    for (size_t i = 0; i < definition->partition_count; i++)
        TRY(lc_partition_parse(cx, definition, i, actions->children[LC_ACTION_PARTITION_VALUES],
                               &out->columns[LC_FILE_PARTITIONS + i]));
    return LC_OK;
}

/* ---- Skipping, on the pool ---- */

typedef struct {
    const lc_definition *definition;
    lc_pruner *pruner;
    const lc_stats_plan *plan; /* NULL if statistics are not read */
    atomic_uint_fast64_t files_skipped, bytes_skipped;
    lc_arena arena;
} sieve;

static void destroy_sieve(void *block)
{
    sieve *state = block;
    lc_arena_release(&state->arena);
    lc_drop(state->pruner);
    lc_drop(state->definition);
}

static uint64_t total_size(const lc_vector *actions)
{
    uint64_t total = 0;
    for (size_t row = 0; row < actions->length; row++)
        total += (uint64_t)lc_long_or(actions->children[LC_ACTION_SIZE], row, 0);
    return total;
}

LC_MUST_USE static lc_status keep_rows(lc_ctx *cx, lc_vector **vector, const uint32_t *rows,
                                       size_t count)
{
    if (count == (*vector)->length)
        return LC_OK;
    SCOPED_BLOCK lc_vector *all = LC_MOVE(vector);
    return lc_vector_gather(cx, all, rows, count, vector);
}

LC_MUST_USE static lc_status sift(lc_ctx *cx, void *sieve_state, lc_batch *batch)
{
    sieve *state = sieve_state;
    SCOPED_BLOCK lc_vector *actions = lc_retain(batch->columns[0]);
    SCOPED_BLOCK uint32_t *rows = NULL;
    SCOPED(lc_stats) stats = {0};
    size_t seen = batch->rows, count = seen;
    uint64_t seen_size = total_size(actions);
    lc_batch_release(batch);
    TRY(LC_ALLOC(cx, seen, &rows));
    if (lc_pruner_tests_partitions(state->pruner)) {
        TRY(lc_pruner_by_partition(cx, state->pruner, actions->children[LC_ACTION_PARTITION_VALUES],
                                   rows, &count));
        TRY(keep_rows(cx, &actions, rows, count));
    }
    if (state->plan && count) {
        TRY(lc_stats_parse(cx, state->plan, actions->children[LC_ADD_STATS], &stats));
        TRY(lc_pruner_by_stats(cx, state->pruner, actions->children[LC_ACTION_PARTITION_VALUES],
                               &stats, rows, &count));
        TRY(keep_rows(cx, &actions, rows, count));
        TRY(keep_rows(cx, &stats.records, rows, count));
    }
    atomic_fetch_add(&state->files_skipped, seen - count);
    atomic_fetch_add(&state->bytes_skipped, seen_size - total_size(actions));
    return count ? lc_files_of_actions(cx, state->definition, actions, stats.records, batch)
                 : LC_OK;
}

/* ---- The stream ---- */

struct lc_files {
    const lc_segment *segment;
    lc_files_request request;
    sieve *sieve;
    const lc_type *schema;
    lc_stream *stream;
    uint64_t pulled; /* the rows that the stream has given */
    /* The files handed out from a checkpoint that then proved damaged; they don't come again. */
    lc_map delivered;
    lc_file_counts counts;
    bool has_ended;
};

static void destroy_files(void *block)
{
    lc_files *files = block;
    lc_drop(files->stream);
    lc_drop(files->sieve);
    lc_drop(files->segment);
    lc_map_release(&files->delivered);
}

static const lc_type *action_type(const lc_files *files)
{
    if (files->request.whole)
        return &lc_add_type;
    return files->sieve->plan ? &lc_stats_add_type : &lc_brief_add_type;
}

LC_MUST_USE static lc_status start(lc_ctx *cx, lc_files *files)
{
    sieve *state = files->sieve;
    SCOPED_BLOCK lc_tail *tail = NULL;
    SCOPED_BLOCK lc_source *actions = NULL;
    SCOPED_BLOCK lc_source *sifted = NULL;
    lc_drop_variable(&files->stream);
    files->pulled = 0;
    atomic_store(&state->files_skipped, 0);
    atomic_store(&state->bytes_skipped, 0);
    lc_replay_request request = {.side = LC_ADDS,
                                 .definition = state->definition,
                                 .leaves =
                                     files->request.whole ? NULL : lc_pruner_leaves(state->pruner),
                                 .pruner = files->request.counts ? NULL : state->pruner};
    TRY(lc_tail_open(cx, files->segment, action_type(files), &lc_brief_add_type, &tail));
    TRY(lc_replay_open(cx, tail, &request, &actions));
    TRY(lc_source_map(cx, actions, files->schema, sift, state, &sifted));
    return lc_stream_open(cx, sifted, &files->stream);
}

LC_MUST_USE static lc_status start_sound(lc_ctx *cx, lc_files *files)
{
    for (lc_status status; (status = start(cx, files));)
        TRY(lc_segment_repair(cx, status, &files->segment));
    return LC_OK;
}

LC_MUST_USE static lc_status make_schema(lc_ctx *cx, lc_files *files)
{
    const lc_type *partitions = files->sieve->definition->partition_schema;
    lc_arena *arena = &files->sieve->arena;
    lc_fields fields = {0};
    TRY(LC_ARENA_PUSH(cx, arena, &fields, (lc_field){"add", action_type(files)}));
    TRY(LC_ARENA_PUSH(cx, arena, &fields, (lc_field){"numRecords", LC_TYPE(LC_LONG)}));
    for (size_t i = 0; i < partitions->field_count; i++)
        TRY(LC_ARENA_PUSH(cx, arena, &fields, partitions->fields[i]));
    return lc_nested_type(cx, arena, LC_STRUCT, fields.items, fields.count, &files->schema);
}

lc_status lc_files_open(lc_ctx *cx, const lc_snapshot *snapshot, const lc_files_request *request,
                        lc_files **out)
{
    SCOPED_BLOCK lc_files *files = NULL;
    TRY(LC_ALLOC_OBJECT(cx, destroy_files, &files));
    TRY(LC_ALLOC_OBJECT(cx, destroy_sieve, &files->sieve));
    sieve *state = files->sieve;
    files->segment = lc_retain(snapshot->segment);
    files->request = *request;
    state->definition = lc_retain(snapshot->definition);
    TRY(lc_pruner_open(cx, state->definition, request->no_skipping ? NULL : request->predicate,
                       &state->pruner));
    const lc_leaves *leaves = lc_pruner_leaves(state->pruner);
    if (request->records || leaves->count)
        TRY(lc_stats_plan_make(cx, &state->arena, state->definition, leaves, &state->plan));
    TRY(make_schema(cx, files));
    TRY(start_sound(cx, files));
    *out = LC_MOVE(&files);
    return LC_OK;
}

/* Remembering every file would take memory in proportion. Instead, on the rare day that they are
 * needed, the stream is read again as far as it had got. */
LC_MUST_USE static lc_status recall_delivered(lc_ctx *cx, lc_files *files)
{
    SCOPED(lc_bytes) scratch = lc_bytes_make(cx);
    uint64_t left = files->pulled;
    if (left)
        TRY(start(cx, files));
    while (left) {
        SCOPED(lc_batch) batch = {0};
        TRY(lc_stream_next(cx, files->stream, &batch));
        if (!batch.rows)
            return LC_FAIL(cx, DELTA_MALFORMED_LOG_FILE, "\"%s\" changed while it was being read",
                           files->segment->log->folder);
        for (size_t row = 0; row < batch.rows && left; row++, left--) {
            lc_file_key key = lc_action_key(batch.columns[LC_FILE_ACTION], row, &scratch);
            TRY(lc_map_add(cx, &files->delivered, lc_file_key_bytes(&key), NULL, NULL));
        }
    }
    return lc_bytes_check(cx, &scratch);
}

LC_MUST_USE static lc_status recover(lc_ctx *cx, lc_files *files, lc_status status)
{
    SCOPED_BLOCK const lc_segment *other = lc_retain(files->segment);
    TRY(lc_segment_repair(cx, status, &other));
    TRY(recall_delivered(cx, files));
    lc_drop(files->segment);
    files->segment = LC_MOVE(&other);
    return start_sound(cx, files);
}

LC_MUST_USE static lc_status drop_delivered(lc_ctx *cx, const lc_files *files, lc_batch *batch)
{
    SCOPED(lc_bytes) scratch = lc_bytes_make(cx);
    SCOPED_BLOCK lc_vector *is_new = NULL;
    TRY(lc_vector_make(cx, LC_TYPE(LC_BOOLEAN), batch->rows, &is_new));
    for (size_t row = 0; row < batch->rows; row++) {
        lc_file_key key = lc_action_key(batch->columns[LC_FILE_ACTION], row, &scratch);
        is_new->bools[row] = !lc_map_find(&files->delivered, lc_file_key_bytes(&key), NULL);
    }
    TRY(lc_bytes_check(cx, &scratch));
    return lc_batch_filter(cx, batch, is_new);
}

LC_MUST_USE static lc_status finish(lc_ctx *cx, lc_files *files)
{
    bool skip = files->has_ended || (files->request.predicate && !files->request.no_skipping);
    files->has_ended = true;
    return skip ? LC_OK
                : lc_state_check_totals(cx, files->segment, files->counts.files_kept,
                                        files->counts.bytes_kept);
}

lc_status lc_files_next(lc_ctx *cx, lc_files *files, lc_batch *out)
{
    while (!out->rows) {
        SCOPED(lc_batch) batch = {0};
        lc_status status = lc_stream_next(cx, files->stream, &batch);
        if (status) {
            TRY(recover(cx, files, status));
            continue;
        }
        if (!batch.rows)
            return finish(cx, files);
        files->pulled += batch.rows;
        if (files->delivered.keys.count)
            TRY(drop_delivered(cx, files, &batch));
        if (batch.rows)
            *out = lc_batch_move(&batch);
    }
    files->counts.files_kept += out->rows;
    files->counts.bytes_kept += total_size(out->columns[LC_FILE_ACTION]);
    return LC_OK;
}

lc_file_counts lc_files_counts(const lc_files *files)
{
    lc_file_counts counts = files->counts;
    if (files->request.counts) {
        counts.files_skipped = atomic_load(&files->sieve->files_skipped);
        counts.bytes_skipped = atomic_load(&files->sieve->bytes_skipped);
    }
    return counts;
}

bool lc_files_are_exact(const lc_files *files)
{
    return !(files->request.no_skipping && files->request.predicate) &&
           lc_pruner_is_exact(files->sieve->pruner);
}

const lc_type *lc_files_schema(const lc_files *files)
{
    return files->schema;
}

lc_status lc_count_files(lc_ctx *cx, const lc_snapshot *snapshot, lc_file_counts *out)
{
    SCOPED_BLOCK lc_files *files = NULL;
    TRY(lc_files_open(cx, snapshot, &(lc_files_request){0}, &files));
    for (bool more = true; more;) {
        SCOPED(lc_batch) batch = {0};
        TRY(lc_files_next(cx, files, &batch));
        more = batch.rows > 0;
    }
    *out = lc_files_counts(files);
    return LC_OK;
}
