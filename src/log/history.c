/* history.c: DESCRIBE HISTORY. A commitInfo may hold anything, so what does not fit is NULL. */
#include "log/history.h"

#include "base/pool.h"
#include "log/actions.h"
#include "log/commit_reader.h"
#include "log/timeline.h"

enum { COMMITS_A_TASK = 32 };

typedef struct {
    const lc_timeline *timeline;
    lc_commit *commits;
    size_t count;
    lc_arena *arenas; /* one for each task */
} history_reader;

LC_MUST_USE static lc_status read_commits(lc_ctx *cx, void *reader_state, size_t task)
{
    history_reader *state = reader_state;
    size_t first = task * COMMITS_A_TASK;
    for (size_t i = first; i < LC_MIN(first + COMMITS_A_TASK, state->count); i++) {
        size_t at = state->timeline->count - 1 - i;
        const lc_log_file *file = lc_timeline_commit(state->timeline, at);
        lc_commit *commit = &state->commits[i];
        commit->version = file->version;
        TRY(lc_commit_read_info(cx, state->timeline->log, file, &state->arenas[task],
                                &commit->info));
        if (commit->info && commit->info[0] != '{')
            commit->info = NULL;
        TRY(lc_timeline_time(cx, state->timeline, at, commit->info, &commit->timestamp));
    }
    return LC_OK;
}

static size_t task_count(const history_reader *state)
{
    return (state->count + COMMITS_A_TASK - 1) / COMMITS_A_TASK;
}

static void history_reader_release(history_reader *state)
{
    for (size_t i = 0; state->arenas && i < task_count(state); i++)
        lc_arena_release(&state->arenas[i]);
}

lc_status lc_history_list(lc_ctx *cx, const lc_snapshot *snapshot, int64_t limit, lc_arena *arena,
                          lc_commits *out)
{
    SCOPED(lc_timeline) timeline = {0};
    TRY(lc_timeline_open(cx, snapshot, &timeline));
    SCOPED(history_reader) state = {&timeline, .count = LC_MIN(timeline.count, (uint64_t)limit)};
    TRY(LC_NEW(cx, arena, state.count, &state.commits));
    TRY(LC_NEW(cx, arena, task_count(&state), &state.arenas));
    if (state.count)
        TRY(lc_log_fetch_ahead(cx, timeline.log,
                               lc_timeline_commit(&timeline, timeline.count - state.count),
                               state.count));
    TRY(lc_parallel_for(cx, task_count(&state), read_commits, &state));
    for (size_t i = 0; i < state.count; i++)
        TRY(lc_arena_copy(cx, arena, state.commits[i].info, &state.commits[i].info));
    *out = (lc_commits){state.commits, state.count, state.count};
    return LC_OK;
}

#define STRING LC_TYPE(LC_STRING)

static const lc_field job_fields[] = {{"jobId", STRING},      {"jobName", STRING},
                                      {"jobRunId", STRING},   {"runId", STRING},
                                      {"jobOwnerId", STRING}, {"triggerType", STRING}};
static const lc_type job_type = LC_STRUCT_OF(job_fields);
static const lc_field notebook_fields[] = {{"notebookId", STRING}};
static const lc_type notebook_type = LC_STRUCT_OF(notebook_fields);

enum { VERSION, TIMESTAMP, FIRST_FROM_INFO };
static const lc_field history_fields[] = {
    {"version", LC_TYPE(LC_LONG)},
    {"timestamp", LC_TYPE(LC_TIMESTAMP)},
    {"userId", STRING},
    {"userName", STRING},
    {"operation", STRING},
    {"operationParameters", &lc_text_map_type},
    {"job", &job_type},
    {"notebook", &notebook_type},
    {"clusterId", STRING},
    {"readVersion", LC_TYPE(LC_LONG)},
    {"isolationLevel", STRING},
    {"isBlindAppend", LC_TYPE(LC_BOOLEAN)},
    {"operationMetrics", &lc_text_map_type},
    {"userMetadata", STRING},
    {"engineInfo", STRING},
};
static const lc_type history_type = LC_STRUCT_OF(history_fields);

static bool fits(const lc_type *type, lc_json *value)
{
    lc_json copy = *value;
    int64_t number;
    switch (type->kind) {
    case LC_STRING: return true;
    case LC_BOOLEAN: return lc_json_peek(value) == LC_JSON_BOOLEAN;
    case LC_LONG: return lc_json_int64(&copy, &number);
    default: return lc_json_peek(value) == LC_JSON_OBJECT;
    }
}

LC_MUST_USE static lc_status add_row(lc_ctx *cx, lc_builder *rows, const lc_commit *commit)
{
    SCOPED(lc_json) json = lc_json_make(cx, lc_str_of(commit->info ? commit->info : "{}"));
    lc_str key;
    TRY(lc_builder_add_integer(cx, &rows->children[VERSION], commit->version));
    TRY(lc_builder_add_integer(cx, &rows->children[TIMESTAMP], commit->timestamp));
    for (lc_json_enter_object(&json); lc_json_next_key(&json, &key);) {
        size_t at = FIRST_FROM_INFO;
        while (at < rows->child_count && !lc_str_is(key, history_fields[at].name))
            at++;
        if (at < rows->child_count && rows->children[at].length == rows->length &&
            fits(history_fields[at].type, &json))
            TRY(lc_json_to_builder(cx, &json, &rows->children[at]));
        else
            lc_json_skip(&json);
    }
    if (json.problem)
        return LC_JSON_FAIL(cx, &json, DELTA_MALFORMED_LOG_FILE,
                            "the commitInfo in \"%s\" is damaged: %s",
                            lc_commit_file(commit->version).name, json.problem);
    for (size_t at = FIRST_FROM_INFO; at < rows->child_count; at++)
        if (rows->children[at].length == rows->length)
            TRY(lc_builder_add_nulls(cx, &rows->children[at], 1));
    return lc_builder_end_row(cx, rows);
}

lc_status lc_history_rows(lc_ctx *cx, const lc_snapshot *snapshot, int64_t limit, lc_source **out)
{
    SCOPED(lc_arena) arena = {0};
    SCOPED(lc_builder) rows = {0};
    SCOPED(lc_batches) batches = {0};
    lc_commits commits;
    TRY(lc_history_list(cx, snapshot, limit, &arena, &commits));
    TRY(lc_builder_init(cx, &rows, &history_type));
    for (size_t i = 0; i < commits.count; i++) {
        TRY(add_row(cx, &rows, &commits.items[i]));
        if (rows.length == cx->runtime->batch_rows || i + 1 == commits.count) {
            SCOPED(lc_batch) batch = {0};
            TRY(lc_builder_finish_batch(cx, &rows, &batch));
            TRY(lc_batches_take(cx, &batches, &batch));
        }
    }
    return lc_source_of_batches(cx, &history_type, &batches, out);
}
