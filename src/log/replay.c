/* replay.c: streams a checkpoint's Parquet files past the tail, and then the tail itself. */
#include "log/replay.h"

#include "log/parsed_stats.h"
#include "log/sparse.h"
#include "log/state.h"
#include "vector/reshape.h"

/* One Parquet file of the checkpoint, and what is asked of it. A block. */
typedef struct {
    const lc_tail *tail;
    lc_pruner *pruner;
    lc_parquet_file *file;
    const lc_type *action_type;
    /* The action, with stats_parsed as a last field if need be; then its partitionValues alone. */
    lc_field fields[2];
    lc_type schema, partitions_type;
    lc_arena arena;
} part;

enum { ACTION_COLUMN, PARTITIONS_COLUMN };

static void destroy_part(void *block)
{
    part *state = block;
    lc_drop(state->tail);
    lc_drop(state->pruner);
    lc_drop(state->file);
    lc_arena_release(&state->arena);
}

LC_MUST_USE static lc_status prune_part(lc_ctx *cx, void *state, lc_zones *zones, uint8_t *keep)
{
    (void)state;
    return lc_prune_absent_actions(cx, 1, zones, keep);
}

LC_MUST_USE static lc_status test_partitions(lc_ctx *cx, void *state, const lc_batch *batch,
                                             lc_vector **out)
{
    SCOPED_BLOCK lc_vector *actions = NULL;
    SCOPED_BLOCK uint32_t *rows = NULL;
    size_t count;
    TRY(lc_vector_flatten(cx, batch->columns[PARTITIONS_COLUMN], &actions));
    TRY(LC_ALLOC(cx, batch->rows, &rows));
    TRY(lc_pruner_by_partition(cx, ((part *)state)->pruner, actions->children[0], rows, &count));
    TRY(lc_vector_make(cx, LC_TYPE(LC_BOOLEAN), batch->rows, out));
    memset((*out)->bools, 0, batch->rows);
    for (size_t i = 0; i < count; i++)
        (*out)->bools[rows[i]] = 1;
    return LC_OK;
}

LC_MUST_USE static lc_status want_parsed_stats(lc_ctx *cx, part *state,
                                               const lc_replay_request *request)
{
    const lc_type *type = state->action_type;
    lc_field fields[LC_ADD_FIELD_COUNT + 1], *last = &fields[type->field_count];
    if (request->side != LC_ADDS || type->field_count <= LC_ADD_STATS)
        return LC_OK;
    memcpy(fields, type->fields, type->field_count * sizeof *fields);
    *last = (lc_field){"stats_parsed"};
    TRY(lc_parsed_stats_choose(cx, &state->arena, state->file, request->definition, request->leaves,
                               &last->type));
    if (!last->type)
        return LC_OK;
    return lc_nested_type(cx, &state->arena, LC_STRUCT, fields, type->field_count + 1,
                          &state->fields[ACTION_COLUMN].type);
}

LC_MUST_USE static lc_status read_part(lc_ctx *cx, part *state, const lc_replay_request *request,
                                       lc_source **out)
{
    const lc_field *action = lc_tail_action(state->tail, request->side);
    lc_parquet_request wanted = {.schema = &state->schema, .filter = {state, prune_part}};
    state->action_type = action->type;
    state->fields[ACTION_COLUMN] = *action;
    state->schema = (lc_type){.kind = LC_STRUCT, .field_count = 1, .fields = state->fields};
    TRY(want_parsed_stats(cx, state, request));
    static const size_t tested[] = {PARTITIONS_COLUMN};
    if (request->pruner && lc_pruner_tests_partitions(request->pruner)) {
        state->pruner = lc_retain(request->pruner);
        state->partitions_type =
            (lc_type){.kind = LC_STRUCT,
                      .field_count = 1,
                      .fields = &action->type->fields[LC_ACTION_PARTITION_VALUES]};
        state->fields[PARTITIONS_COLUMN] = (lc_field){action->name, &state->partitions_type};
        state->schema.field_count = 2;
        wanted.filter = (lc_parquet_filter){state, prune_part, test_partitions, tested, 1};
    }
    return lc_parquet_read(cx, state->file, &wanted, out);
}

LC_MUST_USE static lc_status select_standing(lc_ctx *cx, const part *state,
                                             const lc_vector *actions, uint32_t *rows,
                                             size_t *count)
{
    SCOPED(lc_bytes) scratch = lc_bytes_make(cx);
    bool has_tail = !lc_tail_is_empty(state->tail);
    *count = 0;
    for (size_t row = 0; row < actions->length; row++) {
        if (lc_vector_is_null(actions, row))
            continue;
        if (lc_vector_is_null(actions->children[LC_ACTION_PATH], row))
            return LC_FAIL(cx, DELTA_MALFORMED_LOG_FILE, "\"%s\" has a file action without a path",
                           state->file->input->location);
        if (!has_tail || !lc_tail_overrules(state->tail, lc_action_key(actions, row, &scratch)))
            rows[(*count)++] = (uint32_t)row;
    }
    return lc_bytes_check(cx, &scratch);
}

LC_MUST_USE static lc_status fold_parsed_stats(lc_ctx *cx, const lc_type *type,
                                               const lc_vector *actions, lc_vector **out)
{
    TRY(lc_struct_of(cx, type, actions->length, actions->children, out));
    if (actions->child_count == type->field_count)
        return LC_OK;
    lc_drop_variable(&(*out)->children[LC_ADD_STATS]);
    return lc_parsed_stats_to_json(cx, actions->children[LC_ADD_STATS],
                                   actions->children[type->field_count],
                                   &(*out)->children[LC_ADD_STATS]);
}

/* Leaves `out` empty if no action of the batch stands. */
LC_MUST_USE static lc_status reconcile(lc_ctx *cx, const part *state, const lc_batch *batch,
                                       lc_batch *out)
{
    SCOPED_BLOCK lc_vector *all = NULL;
    SCOPED_BLOCK lc_vector *standing = NULL;
    SCOPED_BLOCK lc_vector *folded = NULL;
    SCOPED_BLOCK uint32_t *rows = NULL;
    size_t count;
    TRY(lc_vector_flatten(cx, batch->columns[ACTION_COLUMN], &all));
    TRY(LC_ALLOC(cx, batch->rows, &rows));
    TRY(select_standing(cx, state, all, rows, &count));
    if (!count)
        return LC_OK;
    if (count < batch->rows)
        TRY(lc_vector_gather(cx, all, rows, count, &standing));
    TRY(fold_parsed_stats(cx, state->action_type, standing ? standing : all, &folded));
    return lc_batch_share(cx, &(lc_batch){count, 1, &folded}, out);
}

/* ---- Morsels ---- */

typedef struct {
    lc_morsel morsel;
    lc_morsel *rows; /* of `part`; or NULL, for a piece of the tail */
    part *part;
    const lc_tail *tail;
    size_t piece;
    lc_side side;
} replay_morsel;

static void destroy_morsel(void *block)
{
    replay_morsel *morsel = block;
    lc_drop(morsel->rows);
    lc_drop(morsel->part);
    lc_drop(morsel->tail);
}

LC_MUST_USE static lc_status read_standing(lc_ctx *cx, replay_morsel *morsel, lc_batch *out)
{
    while (!out->rows) {
        SCOPED(lc_batch) batch = {0};
        TRY(morsel->rows->read(cx, morsel->rows, &batch));
        if (!batch.rows)
            break;
        TRY(reconcile(cx, morsel->part, &batch, out));
    }
    return LC_OK;
}

LC_MUST_USE static lc_status read_checkpoint(lc_ctx *cx, lc_morsel *morsel, lc_batch *out)
{
    return lc_blame_checkpoint(cx, read_standing(cx, (replay_morsel *)morsel, out));
}

LC_MUST_USE static lc_status read_tail(lc_ctx *cx, lc_morsel *base, lc_batch *out)
{
    replay_morsel *morsel = (replay_morsel *)base;
    SCOPED_BLOCK const lc_tail *tail = LC_MOVE(&morsel->tail);
    SCOPED_BLOCK lc_vector *actions = NULL;
    if (tail)
        TRY(lc_tail_read(cx, tail, morsel->piece, morsel->side, &actions));
    if (!actions || !actions->length)
        return LC_OK;
    return lc_batch_share(cx, &(lc_batch){actions->length, 1, &actions}, out);
}

/* ---- The source ---- */

typedef struct {
    lc_source source;
    lc_type schema;
    const lc_tail *tail;
    lc_replay_request request;
    size_t next_part, next_sidecar, next_piece;
    lc_names sidecars;
    part *part; /* the one being read, with its rows; or NULL */
    lc_source *rows;
    lc_arena arena;
} replay;

static void destroy_replay(void *block)
{
    replay *state = block;
    lc_drop(state->rows);
    lc_drop(state->part);
    lc_drop(state->tail);
    lc_drop(state->request.pruner);
    lc_drop(state->request.definition);
    lc_arena_release(&state->arena);
}

/* A checkpoint may leave out any column, but a file with none of these is something else. */
LC_MUST_USE static lc_status check_columns(lc_ctx *cx, const lc_parquet_file *file)
{
    static const char *const actions[] = {"add",      "remove", "protocol",
                                          "metaData", "txn",    "domainMetadata"};
    for (size_t i = 0; i < LC_COUNT(actions); i++)
        if (lc_type_find(file->schema, actions[i]) >= 0)
            return LC_OK;
    return LC_FAIL(cx, DELTA_MALFORMED_LOG_FILE, "\"%s\" has no column of actions",
                   file->input->location);
}

/* Leaves state->rows NULL if there is no other file. */
LC_MUST_USE static lc_status open_next_part(lc_ctx *cx, replay *state)
{
    const lc_segment *segment = lc_tail_segment(state->tail);
    lc_store *store = segment->log->store;
    const lc_log_file *named = NULL;
    SCOPED_BLOCK lc_input *input = NULL;
    lc_drop_variable(&state->rows);
    lc_drop_variable(&state->part);
    if (state->next_part < segment->parts.count) {
        named = &segment->parts.items[state->next_part++];
        TRY(lc_log_open_file(cx, segment->log, named, &input));
    } else if (state->next_sidecar < state->sidecars.count) {
        TRY(store->open(cx, store, state->sidecars.items[state->next_sidecar++], &input));
    } else {
        return LC_OK;
    }
    TRY(LC_ALLOC_OBJECT(cx, destroy_part, &state->part));
    state->part->tail = lc_retain(state->tail);
    TRY(lc_parquet_open(cx, input, &state->part->file));
    TRY(check_columns(cx, state->part->file));
    if (named)
        TRY(lc_state_sidecars(cx, segment->log, named, state->part->file, &state->arena,
                              &state->sidecars));
    return read_part(cx, state->part, &state->request, &state->rows);
}

LC_MUST_USE static lc_status next_rows(lc_ctx *cx, replay *state, lc_morsel **out)
{
    do {
        if (state->rows)
            TRY(state->rows->next(cx, state->rows, out));
        if (!*out)
            TRY(open_next_part(cx, state));
    } while (!*out && state->rows);
    return LC_OK;
}

LC_MUST_USE static lc_status next_morsel(lc_ctx *cx, lc_source *source, lc_morsel **out)
{
    replay *state = (replay *)source;
    SCOPED_BLOCK replay_morsel *morsel = NULL;
    *out = NULL;
    TRY(LC_ALLOC_OBJECT(cx, destroy_morsel, &morsel));
    TRY(lc_blame_checkpoint(cx, next_rows(cx, state, &morsel->rows)));
    if (morsel->rows) {
        morsel->morsel.read = read_checkpoint;
        morsel->part = lc_retain(state->part);
    } else if (state->next_piece < lc_tail_piece_count(state->tail)) {
        morsel->morsel.read = read_tail;
        morsel->tail = lc_retain(state->tail);
        morsel->piece = state->next_piece++;
        morsel->side = state->request.side;
    } else {
        return LC_OK;
    }
    *out = &LC_MOVE(&morsel)->morsel;
    return LC_OK;
}

lc_status lc_replay_open(lc_ctx *cx, const lc_tail *tail, const lc_replay_request *request,
                         lc_source **out)
{
    const lc_segment *segment = lc_tail_segment(tail);
    SCOPED_BLOCK replay *state = NULL;
    TRY(LC_ALLOC_OBJECT(cx, destroy_replay, &state));
    state->schema = (lc_type){
        .kind = LC_STRUCT, .field_count = 1, .fields = lc_tail_action(tail, request->side)};
    state->source = (lc_source){&state->schema, next_morsel};
    state->tail = lc_retain(tail);
    state->request = *request;
    lc_retain(request->pruner);
    lc_retain(request->definition);
    if (segment->checkpoint.version >= 0 && !segment->parts.count)
        TRY(lc_state_sidecars(cx, segment->log, &segment->checkpoint, NULL, &state->arena,
                              &state->sidecars));
    *out = &LC_MOVE(&state)->source;
    return LC_OK;
}
