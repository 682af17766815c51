/* tail.c: parses the commits in parallel, then settles which actions stand in one hash table. */
#include "log/tail.h"

#include "base/pool.h"
#include "log/commit_reader.h"
#include "vector/reshape.h"

/* The most JSON whose actions are kept. */
enum { MOST_KEPT = 96 << 20 };

typedef struct {
    lc_file_key key;
    uint32_t rank; /* the higher stands; 0 once it is overruled */
} event;

typedef struct {
    lc_actions actions;       /* by side, if they are kept */
    LC_LIST(event) events[2]; /* by side, one for each action */
} tail_piece;

struct lc_tail {
    const lc_segment *segment;
    lc_field fields[2];
    lc_type kinds;
    bool keeps_actions;
    lc_chunks chunks;
    tail_piece *pieces; /* one for each chunk */
    event **slots;      /* the event that stands for each key */
    size_t slot_count;
    lc_arena arena;
};

static void destroy_tail(void *block)
{
    lc_tail *tail = block;
    for (size_t i = 0; tail->pieces && i < tail->chunks.count; i++) {
        lc_actions_release(&tail->pieces[i].actions);
        lc_drop(tail->pieces[i].events[LC_ADDS].items);
        lc_drop(tail->pieces[i].events[LC_REMOVES].items);
    }
    lc_drop(tail->slots);
    lc_drop(tail->segment);
    lc_arena_release(&tail->arena);
}

LC_MUST_USE static lc_status read_text(lc_ctx *cx, const lc_tail *tail, const lc_chunk *chunk,
                                       size_t file, lc_commit_reader *reader)
{
    return lc_commit_reader_read(cx, reader, tail->segment->log, &tail->segment->texts.items[file],
                                 chunk->offset, chunk->size);
}

/* Gives the actions that the reader has gained the rank of their file. */
LC_MUST_USE static lc_status rank_new(lc_ctx *cx, tail_piece *piece, const lc_commit_reader *reader,
                                      size_t file)
{
    for (lc_side side = LC_ADDS; side <= LC_REMOVES; side++) {
        size_t count = reader->builders[side].length;
        TRY(LC_RESERVE(cx, &piece->events[side], count - piece->events[side].count));
        while (piece->events[side].count < count)
            piece->events[side].items[piece->events[side].count++].rank =
                (uint32_t)(2 * file + 1 + (side == LC_ADDS));
    }
    return LC_OK;
}

LC_MUST_USE static lc_status parse_piece(lc_ctx *cx, void *state, size_t index)
{
    static const lc_field brief_fields[] = {{"add", &lc_brief_add_type},
                                            {"remove", &lc_brief_add_type}};
    static const lc_type brief_kinds = LC_STRUCT_OF(brief_fields);
    lc_tail *tail = state;
    const lc_chunk *chunk = &tail->chunks.items[index];
    tail_piece *piece = &tail->pieces[index];
    SCOPED(lc_commit_reader) reader = {0};
    SCOPED(lc_bytes) scratch = lc_bytes_make(cx);
    TRY(lc_commit_reader_init(cx, &reader, tail->keeps_actions ? &tail->kinds : &brief_kinds));
    for (size_t file = chunk->first; file < chunk->first + chunk->count; file++) {
        TRY(read_text(cx, tail, chunk, file, &reader));
        TRY(rank_new(cx, piece, &reader, file));
    }
    TRY(lc_commit_reader_take(cx, &reader, &piece->actions));
    for (lc_side side = LC_ADDS; side <= LC_REMOVES; side++)
        for (size_t row = 0; row < piece->events[side].count; row++)
            piece->events[side].items[row].key =
                lc_action_key(piece->actions.of[side], row, &scratch);
    if (!tail->keeps_actions)
        lc_actions_release(&piece->actions);
    return lc_bytes_check(cx, &scratch);
}

static size_t home_slot(const lc_tail *tail, lc_file_key key)
{
    return (size_t)((uint64_t)key.words[0] * tail->slot_count >> 32);
}

static event **find_slot(const lc_tail *tail, lc_file_key key)
{
    size_t at = home_slot(tail, key);
    while (tail->slots[at] && memcmp(&tail->slots[at]->key, &key, sizeof key) != 0)
        at = at + 1 < tail->slot_count ? at + 1 : 0;
    return &tail->slots[at];
}

static const lc_log_file *file_of(const lc_tail *tail, const event *action)
{
    return &tail->segment->texts.items[(action->rank - 1) / 2];
}

LC_MUST_USE static lc_status settle_events(lc_ctx *cx, lc_tail *tail, event *events, size_t count)
{
    enum { AHEAD = 16 };
    for (size_t i = 0; i < count; i++) {
        if (i + AHEAD < count)
            __builtin_prefetch(&tail->slots[home_slot(tail, events[i + AHEAD].key)]);
        event **slot = find_slot(tail, events[i].key);
        const lc_log_file *file = file_of(tail, &events[i]);
        if (*slot && file_of(tail, *slot) == file && file->kind == LC_LOG_COMPACTION)
            return LC_FAIL(cx, DELTA_MALFORMED_LOG_FILE,
                           "\"%s/%s\" has two actions for one file, and no order between them",
                           tail->segment->log->folder, file->name);
        if (*slot && (*slot)->rank > events[i].rank) {
            events[i].rank = 0;
            continue;
        }
        if (*slot)
            (*slot)->rank = 0;
        *slot = &events[i];
    }
    return LC_OK;
}

LC_MUST_USE static lc_status settle(lc_ctx *cx, lc_tail *tail)
{
    enum { FEW = 1 << 16 }; /* a table for these is roomy, since most searches of it miss */
    size_t count = 0;
    for (size_t i = 0; i < tail->chunks.count; i++)
        count += tail->pieces[i].events[LC_ADDS].count + tail->pieces[i].events[LC_REMOVES].count;
    if (count > INT32_MAX)
        return LC_FAIL(cx, LIMIT_EXCEEDED, "the log has %zu file actions since its checkpoint",
                       count);
    if (!count)
        return LC_OK;
    tail->slot_count = count + count / 2 + 4 * LC_MIN(count, FEW);
    TRY(LC_ALLOC_ZEROED(cx, tail->slot_count, &tail->slots));
    for (size_t i = 0; i < tail->chunks.count; i++)
        for (lc_side side = LC_ADDS; side <= LC_REMOVES; side++)
            TRY(settle_events(cx, tail, tail->pieces[i].events[side].items,
                              tail->pieces[i].events[side].count));
    return LC_OK;
}

lc_status lc_tail_open(lc_ctx *cx, const lc_segment *segment, const lc_type *add_type,
                       const lc_type *remove_type, lc_tail **out)
{
    SCOPED_BLOCK lc_tail *tail = NULL;
    TRY(LC_ALLOC_OBJECT(cx, destroy_tail, &tail));
    tail->segment = lc_retain(segment);
    tail->fields[LC_ADDS] = (lc_field){"add", add_type};
    tail->fields[LC_REMOVES] = (lc_field){"remove", remove_type};
    tail->kinds = (lc_type)LC_STRUCT_OF(tail->fields);
    uint64_t size = 0;
    for (size_t i = 0; i < segment->texts.count; i++)
        size += segment->texts.items[i].size;
    tail->keeps_actions = size <= LC_MIN(MOST_KEPT, lc_memory_limit(cx->runtime->memory) / 16);
    TRY(lc_segment_fetch_ahead(cx, segment));
    TRY(lc_chunks_plan(cx, &tail->arena, &segment->texts, &tail->chunks));
    TRY(LC_NEW(cx, &tail->arena, tail->chunks.count, &tail->pieces));
    TRY(lc_parallel_for(cx, tail->chunks.count, parse_piece, tail));
    TRY(settle(cx, tail));
    *out = LC_MOVE(&tail);
    return LC_OK;
}

const lc_segment *lc_tail_segment(const lc_tail *tail)
{
    return tail->segment;
}

const lc_field *lc_tail_action(const lc_tail *tail, lc_side side)
{
    return &tail->fields[side];
}

bool lc_tail_is_empty(const lc_tail *tail)
{
    return !tail->slots;
}

bool lc_tail_overrules(const lc_tail *tail, lc_file_key key)
{
    return tail->slots && *find_slot(tail, key);
}

size_t lc_tail_piece_count(const lc_tail *tail)
{
    return tail->chunks.count;
}

LC_MUST_USE static lc_status parse_again(lc_ctx *cx, const lc_tail *tail, size_t piece,
                                         lc_side side, lc_vector **out)
{
    const lc_chunk *chunk = &tail->chunks.items[piece];
    lc_type kinds = {.kind = LC_STRUCT, .field_count = 1, .fields = &tail->fields[side]};
    SCOPED(lc_commit_reader) reader = {0};
    TRY(lc_commit_reader_init(cx, &reader, &kinds));
    for (size_t file = chunk->first; file < chunk->first + chunk->count; file++)
        TRY(read_text(cx, tail, chunk, file, &reader));
    if (reader.builders[0].length != tail->pieces[piece].events[side].count)
        return LC_FAIL(cx, DELTA_MALFORMED_LOG_FILE, "\"%s\" changed while it was being read",
                       tail->segment->log->folder);
    return lc_builder_finish(cx, &reader.builders[0], out);
}

lc_status lc_tail_read(lc_ctx *cx, const lc_tail *tail, size_t piece, lc_side side, lc_vector **out)
{
    const event *events = tail->pieces[piece].events[side].items;
    size_t count = tail->pieces[piece].events[side].count, standing = 0;
    SCOPED_BLOCK uint32_t *rows = NULL;
    TRY(LC_ALLOC(cx, count, &rows));
    for (size_t row = 0; row < count; row++)
        if (events[row].rank)
            rows[standing++] = (uint32_t)row;
    if (!standing)
        return lc_vector_make_nulls(cx, tail->fields[side].type, 0, out);

    SCOPED_BLOCK lc_vector *actions = lc_retain(tail->pieces[piece].actions.of[side]);
    if (!actions)
        TRY(parse_again(cx, tail, piece, side, &actions));
    if (standing < count)
        return lc_vector_gather(cx, actions, rows, standing, out);
    *out = LC_MOVE(&actions);
    return LC_OK;
}
