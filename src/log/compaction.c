/* compaction.c: reconciles a run of commits. Tombstones all stay, of files and of domains alike,
 * since they must still overrule the versions before the run. */
#include "log/compaction.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/map.h"
#include "base/memory.h"
#include "base/seal.h"
#include "log/features.h"
#include "log/presence.h"
#include "log/sparse.h"
#include "log/tail.h"
#include "log/values.h"

enum { PROTOCOL, METADATA, APP, DOMAIN_METADATA, KIND_COUNT };
static const lc_field record_fields[KIND_COUNT] = {{"protocol", &lc_protocol_type},
                                                   {"metaData", &lc_metadata_type},
                                                   {"txn", &lc_txn_type},
                                                   {"domainMetadata", &lc_domain_type}};
static const lc_type record_kinds = LC_STRUCT_OF(record_fields);

typedef struct {
    lc_finder finder;
    lc_map seen[KIND_COUNT];
    lc_bytes text;
} compactor;

static void compactor_release(compactor *state)
{
    for (size_t i = 0; i < KIND_COUNT; i++)
        lc_map_release(&state->seen[i]);
    lc_bytes_release(&state->text);
}

static void add_line(lc_bytes *out, const char *kind, const lc_vector *actions, size_t row)
{
    lc_bytes_printf(out, "{\"%s\":", kind);
    lc_value_to_json(out, actions, row);
    lc_bytes_add_text(out, "}\n");
}

LC_MUST_USE static lc_status keep_newest(lc_ctx *cx, lc_finder *finder, size_t kind,
                                         const lc_vector *actions, size_t row)
{
    compactor *state = (compactor *)finder;
    lc_str key = kind < APP ? LC_STR("the one") : lc_vector_text(actions->children[0], row);
    bool is_newest;
    TRY(lc_map_add(cx, &state->seen[kind], key, NULL, &is_newest));
    if (is_newest)
        add_line(&state->text, record_fields[kind].name, actions, row);
    return LC_OK;
}

LC_MUST_USE static lc_status flush(lc_ctx *cx, lc_bytes *text, lc_output *output)
{
    lc_str lines;
    TRY(lc_bytes_view(cx, text, &lines));
    text->size = 0;
    return lc_output_write(cx, output, lines);
}

/* The checksum goes into the first action, as one more field. */
static void seal(lc_bytes *text)
{
    char opening[32] = {0};
    if (!text->size || text->refused)
        return;
    const char *brace = memchr(text->data + 1, '{', text->size - 1);
    memcpy(opening, text->data, (size_t)(brace + 1 - text->data));
    lc_seal_add(text, opening);
}

/* A text that is too large to be held whole goes without a checksum. */
LC_MUST_USE static lc_status write_actions(lc_ctx *cx, const lc_segment *commits, lc_output *output)
{
    SCOPED(compactor) state = {{&record_kinds, keep_newest}, .text = lc_bytes_make(cx)};
    SCOPED_BLOCK lc_tail *tail = NULL;
    TRY(lc_find_in_texts(cx, &state.finder, commits));
    TRY(lc_tail_open(cx, commits, &lc_add_type, &lc_remove_type, &tail));
    for (size_t piece = 0; piece < lc_tail_piece_count(tail); piece++) {
        for (lc_side side = LC_ADDS; side <= LC_REMOVES; side++) {
            SCOPED_BLOCK lc_vector *actions = NULL;
            TRY(lc_tail_read(cx, tail, piece, side, &actions));
            for (size_t row = 0; row < actions->length; row++)
                add_line(&state.text, lc_tail_action(tail, side)->name, actions, row);
        }
        if (output->size || state.text.size > lc_memory_limit(cx->runtime->memory) / 8)
            TRY(flush(cx, &state.text, output));
    }
    if (!output->size)
        seal(&state.text);
    return flush(cx, &state.text, output);
}

LC_MUST_USE static lc_status find_commits(lc_ctx *cx, const lc_log *log, int64_t first,
                                          int64_t last, lc_segment **out)
{
    SCOPED(lc_listing) listing = {0};
    TRY(lc_listing_read(cx, log, first, &listing));
    const lc_log_files *commits = &listing.of[LC_LOG_COMMIT];
    size_t count = (size_t)(last - first) + 1;
    for (size_t i = 0; i < count; i++)
        if (i == commits->count || commits->items[i].version != first + (int64_t)i)
            return LC_FAIL(cx, DELTA_VERSION_NOT_FOUND,
                           "the log of \"%s\" no longer has version %" PRId64, log->table,
                           first + (int64_t)i);
    return lc_segment_extend(cx, log, NULL, commits->items, count, out);
}

lc_status lc_compaction_write(lc_ctx *cx, const lc_snapshot *snapshot, int64_t first, int64_t last)
{
    const lc_log *log = snapshot->segment->log;
    SCOPED(lc_presence) presence = {0};
    SCOPED_BLOCK lc_segment *commits = NULL;
    SCOPED_BLOCK char *location = NULL;
    SCOPED_BLOCK lc_output *output = NULL;
    char name[LC_LOG_NAME_SIZE];
    if (first < 0 || first >= last || last > snapshot->version)
        return LC_FAIL(cx, INVALID_ARGUMENT,
                       "cannot compact versions %" PRId64 " to %" PRId64 " of \"%s\": that takes "
                       "two or more, from 0 to %" PRId64,
                       first, last, log->table, snapshot->version);
    TRY_CTX(cx, lc_protocol_check_known(cx, &snapshot->definition->protocol),
            "cannot compact the log of \"%s\"", log->table);
    TRY(lc_presence_enter(cx, snapshot, &presence));
    TRY(find_commits(cx, log, first, last, &commits));
    snprintf(name, sizeof name, "%020" PRId64 ".%020" PRId64 ".compacted.json", first, last);
    TRY(lc_log_locate(cx, log, name, &location));
    TRY(log->store->create(cx, log->store, location, LC_CREATE_REPLACE, &output));
    TRY(write_actions(cx, commits, output));
    /* Readers take an empty file for a damaged one. */
    return output->size ? output->finish(cx, output) : LC_OK;
}
