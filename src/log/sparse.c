/* sparse.c: searches commits in waves on the pool, and checkpoints by their statistics. */
#include "log/sparse.h"

#include "base/pool.h"
#include "vector/reshape.h"

enum { MAX_WAVE = 64 };

LC_MUST_USE static lc_status offer(lc_ctx *cx, lc_finder *finder, size_t kind,
                                   const lc_vector *actions)
{
    for (size_t row = actions->length; row-- > 0 && !finder->done;)
        if (!lc_vector_is_null(actions->children[0], row))
            TRY(finder->found(cx, finder, kind, actions, row));
    return LC_OK;
}

lc_status lc_find_in_actions(lc_ctx *cx, lc_finder *finder, const lc_actions *actions)
{
    for (size_t kind = 0; kind < finder->kinds->field_count; kind++)
        TRY(offer(cx, finder, kind, actions->of[kind]));
    return LC_OK;
}

/* ---- JSON ---- */

typedef struct {
    const lc_segment *segment;
    const lc_type *kinds;
    const lc_chunk *chunks;
    lc_actions results[MAX_WAVE];
} wave;

static void wave_release(wave *state)
{
    for (size_t i = 0; i < MAX_WAVE; i++)
        lc_actions_release(&state->results[i]);
}

LC_MUST_USE static lc_status read_chunk(lc_ctx *cx, void *wave_state, size_t index)
{
    wave *state = wave_state;
    const lc_chunk *chunk = &state->chunks[index];
    SCOPED(lc_commit_reader) reader = {0};
    TRY(lc_commit_reader_init(cx, &reader, state->kinds));
    for (size_t i = chunk->first; i < chunk->first + chunk->count; i++)
        TRY(lc_commit_reader_read(cx, &reader, state->segment->log, &state->segment->texts.items[i],
                                  chunk->offset, chunk->size));
    return lc_commit_reader_take(cx, &reader, &state->results[index]);
}

lc_status lc_find_in_texts(lc_ctx *cx, lc_finder *finder, const lc_segment *segment)
{
    SCOPED(lc_arena) arena = {0};
    lc_chunks chunks = {0};
    TRY(lc_segment_fetch_ahead(cx, segment));
    TRY(lc_chunks_plan(cx, &arena, &segment->texts, &chunks));
    for (size_t end = chunks.count, most = 4; end > 0 && !finder->done; most *= 4) {
        most = LC_MIN(most, MAX_WAVE);
        size_t count = LC_MIN(end, most);
        end -= count;
        SCOPED(wave) state = {segment, finder->kinds, chunks.items + end};
        TRY(lc_parallel_for(cx, count, read_chunk, &state));
        while (count-- > 0)
            TRY(lc_find_in_actions(cx, finder, &state.results[count]));
    }
    return LC_OK;
}

/* ---- Parquet ---- */

lc_status lc_prune_absent_actions(lc_ctx *cx, size_t count, lc_zones *zones, uint8_t *keep)
{
    SCOPED_BLOCK uint8_t *present = NULL;
    TRY(LC_ALLOC_ZEROED(cx, zones->count, &present));
    for (size_t column = 0; column < count; column++) {
        SCOPED(lc_bounds) bounds = {0};
        TRY(zones->bounds(cx, zones, (lc_field_path){(size_t[]){column, 0}, 2}, &bounds));
        for (size_t zone = 0; zone < zones->count; zone++)
            present[zone] |= !bounds.all_nulls || lc_vector_is_null(bounds.all_nulls, zone) ||
                             !lc_vector_integer(bounds.all_nulls, zone);
    }
    for (size_t zone = 0; zone < zones->count; zone++)
        keep[zone] &= present[zone];
    return LC_OK;
}

/* What is asked of a file: each kind of action cut down to its first field, which tells the rows
 * that matter at little cost, and then each kind whole. */
typedef struct {
    size_t count;
    size_t kinds[LC_MAX_ACTION_KINDS], columns[LC_MAX_ACTION_KINDS];
    lc_type probes[LC_MAX_ACTION_KINDS];
    lc_field fields[2 * LC_MAX_ACTION_KINDS];
    lc_type schema;
} projection;

static void project(projection *wanted, const lc_type *kinds, const lc_type *available)
{
    for (size_t kind = 0; kind < kinds->field_count; kind++)
        if (lc_type_find(available, kinds->fields[kind].name) >= 0)
            wanted->kinds[wanted->count++] = kind;
    for (size_t i = 0; i < wanted->count; i++) {
        const lc_field *action = &kinds->fields[wanted->kinds[i]];
        wanted->columns[i] = i;
        wanted->probes[i] = *action->type;
        wanted->probes[i].field_count = 1;
        wanted->fields[i] = (lc_field){action->name, &wanted->probes[i]};
        wanted->fields[wanted->count + i] = *action;
    }
    wanted->schema =
        (lc_type){.kind = LC_STRUCT, .field_count = 2 * wanted->count, .fields = wanted->fields};
}

LC_MUST_USE static lc_status prune_rows(lc_ctx *cx, void *state, lc_zones *zones, uint8_t *keep)
{
    return lc_prune_absent_actions(cx, ((const projection *)state)->count, zones, keep);
}

LC_MUST_USE static lc_status test_rows(lc_ctx *cx, void *state, const lc_batch *batch,
                                       lc_vector **out)
{
    TRY(lc_vector_make(cx, LC_TYPE(LC_BOOLEAN), batch->rows, out));
    uint8_t *keep = (*out)->bools;
    memset(keep, 0, batch->rows);
    for (size_t i = 0; i < ((const projection *)state)->count; i++) {
        const lc_vector *actions = batch->columns[i];
        if (lc_vector_null_count(actions) < batch->rows)
            for (size_t row = 0; row < batch->rows; row++)
                keep[row] |= !lc_vector_is_null(actions, row);
    }
    return LC_OK;
}

LC_MUST_USE static lc_status search_morsel(lc_ctx *cx, lc_finder *finder, const projection *wanted,
                                           lc_morsel *morsel)
{
    while (!finder->done) {
        SCOPED(lc_batch) batch = {0};
        TRY(morsel->read(cx, morsel, &batch));
        if (!batch.rows)
            break;
        for (size_t i = 0; i < wanted->count; i++) {
            SCOPED_BLOCK lc_vector *actions = NULL;
            TRY(lc_vector_flatten(cx, batch.columns[wanted->count + i], &actions));
            TRY(offer(cx, finder, wanted->kinds[i], actions));
        }
    }
    return LC_OK;
}

lc_status lc_find_in_parquet(lc_ctx *cx, lc_finder *finder, lc_parquet_file *file)
{
    SCOPED_BLOCK projection *wanted = NULL;
    SCOPED_BLOCK lc_source *source = NULL;
    TRY(LC_ALLOC_ZEROED(cx, 1, &wanted));
    project(wanted, finder->kinds, file->schema);
    if (!wanted->count)
        return LC_OK;
    lc_parquet_request request = {
        .schema = &wanted->schema,
        .filter = {wanted, prune_rows, test_rows, wanted->columns, wanted->count}};
    TRY(lc_parquet_read(cx, file, &request, &source));
    while (!finder->done) {
        SCOPED_BLOCK lc_morsel *morsel = NULL;
        TRY(lc_check_cancel(cx));
        TRY(source->next(cx, source, &morsel));
        if (!morsel)
            break;
        TRY(search_morsel(cx, finder, wanted, morsel));
    }
    return LC_OK;
}

LC_MUST_USE static lc_status search_part(lc_ctx *cx, lc_finder *finder, const lc_log *log,
                                         const lc_log_file *part)
{
    SCOPED_BLOCK lc_input *input = NULL;
    SCOPED_BLOCK lc_parquet_file *file = NULL;
    TRY(lc_log_open_file(cx, log, part, &input));
    TRY(lc_parquet_open(cx, input, &file));
    return lc_find_in_parquet(cx, finder, file);
}

lc_status lc_find_in_parts(lc_ctx *cx, lc_finder *finder, const lc_segment *segment)
{
    for (size_t i = 0; i < segment->parts.count && !finder->done; i++)
        TRY(lc_blame_checkpoint(cx,
                                search_part(cx, finder, segment->log, &segment->parts.items[i])));
    return LC_OK;
}
