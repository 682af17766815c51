/* pending.c: joins transactions, and shows one that is not committed as a version of its table.
 *
 * Invariant: the joint transaction has at most one add and one remove for a path, as a commit must.
 * A remove of a file that it added itself undoes that add, and is not kept.
 */
#include "log/pending.h"

#include "log/features.h"
#include "log/row_ids.h"
#include "log/snapshot_maker.h"
#include "log/state.h"
#include "log/txn_state.h"
#include "store/location.h"

/* ---- The preview ---- */

typedef struct {
    lc_input input;
    lc_bytes text;
} text_input;

static void destroy_input(void *block)
{
    lc_bytes_release(&((text_input *)block)->text);
}

LC_MUST_USE static lc_status read_text(lc_ctx *cx, lc_input *input, const lc_range *ranges,
                                       size_t count)
{
    (void)cx;
    for (size_t i = 0; i < count; i++)
        memcpy(ranges[i].into, ((text_input *)input)->text.data + ranges[i].offset, ranges[i].size);
    return LC_OK;
}

/* `base`, or nothing if that is NULL, followed by a commit whose text this takes. */
LC_MUST_USE static lc_status extend_by_text(lc_ctx *cx, lc_store *store, const char *table,
                                            const lc_segment *base, int64_t version, lc_bytes *text,
                                            lc_segment **out)
{
    SCOPED_BLOCK lc_log *log = NULL;
    lc_log_file file = lc_commit_file(version);
    text_input *commit;
    TRY(lc_log_make(cx, store, table, &log));
    TRY(lc_arena_copy(cx, &log->arena, file.name, &log->pending_name));
    TRY(LC_ALLOC_OBJECT(cx, destroy_input, &commit));
    log->pending = &commit->input;
    file.size = text->size;
    file.modified = lc_now_micros(cx);
    commit->text = *text;
    *text = (lc_bytes){0};
    commit->input = (lc_input){.location = base ? "the open transaction" : "the task",
                               .size = file.size,
                               .modified = file.modified,
                               .read = read_text};
    return lc_segment_extend(cx, log, base, &file, 1, out);
}

lc_status lc_txn_preview(lc_ctx *cx, const lc_txn *txn, lc_snapshot **out)
{
    SCOPED(lc_bytes) text = lc_bytes_make(cx);
    SCOPED_BLOCK lc_segment *segment = NULL;
    lc_bytes_add_text(&text, "{\"commitInfo\":{}}\n");
    TRY(lc_txn_write_actions(cx, txn, &text));
    TRY(extend_by_text(cx, txn->log->store, txn->log->table, txn->base->segment,
                       txn->base->version + 1, &text, &segment));
    TRY(lc_snapshot_make(cx, segment, txn->definition, out));
    (*out)->is_frozen = true;
    return LC_OK;
}

lc_status lc_snapshot_of_text(lc_ctx *cx, lc_store *store, const char *location, int64_t version,
                              lc_bytes *text, lc_snapshot **out)
{
    SCOPED_BLOCK lc_segment *segment = NULL;
    SCOPED_BLOCK lc_definition *definition = NULL;
    TRY(extend_by_text(cx, store, location, NULL, version, text, &segment));
    TRY(lc_state_definition(cx, segment, NULL, &definition));
    TRY(lc_snapshot_make(cx, segment, definition, out));
    (*out)->is_frozen = true;
    return LC_OK;
}

lc_status lc_snapshot_freeze(lc_ctx *cx, const lc_snapshot *snapshot, lc_snapshot **out)
{
    TRY(lc_snapshot_make(cx, snapshot->segment, snapshot->definition, out));
    (*out)->is_frozen = true;
    return LC_OK;
}

lc_status lc_txn_changes(lc_ctx *cx, const lc_txn *part, const lc_snapshot *after, lc_changes **out)
{
    return lc_changes_of_lines(cx, after, (lc_str){part->text.data, part->text.size}, out);
}

/* ---- Absorbing ---- */

lc_status lc_txn_check_absorbable(lc_ctx *cx, const lc_txn *part)
{
    static const char *const switches[] = {"changeDataFeed", "rowTracking"};
    bool is_apart = part->rearranges || part->copies_files;
    for (size_t i = 0; i < LC_COUNT(switches); i++)
        is_apart |= lc_feature_is_on(part->definition, switches[i]) !=
                    lc_feature_is_on(part->base->definition, switches[i]);
    return is_apart ? LC_FAIL(cx, TRANSACTION_NOT_SUPPORTED,
                              "this change needs a commit to itself, so it cannot be part of a "
                              "transaction")
                    : LC_OK;
}

LC_MUST_USE static lc_status add_keys(lc_ctx *cx, lc_map *to, const lc_map *from)
{
    for (size_t i = 0; i < from->keys.count; i++)
        TRY(lc_map_add(cx, to, from->keys.items[i], NULL, NULL));
    return LC_OK;
}

LC_MUST_USE static lc_status absorb_reads(lc_ctx *cx, lc_txn *joint, const lc_txn *part)
{
    joint->reads_all |= part->reads_all;
    for (size_t i = 0; i < part->predicates.count; i++)
        TRY(lc_txn_read(cx, joint, part->predicates.items[i]));
    TRY(add_keys(cx, &joint->read, &part->read));
    return add_keys(cx, &joint->removed, &part->removed);
}

/* The adds of the joint transaction that stand, by their keys. */
typedef struct {
    lc_map keys;
    LC_LIST(size_t) places;
} add_index;

static void add_index_release(add_index *index)
{
    lc_map_release(&index->keys);
    lc_drop(index->places.items);
}

LC_MUST_USE static lc_status index_adds(lc_ctx *cx, const lc_txn *joint, add_index *out)
{
    for (size_t i = 0; i < joint->actions.count; i++) {
        const lc_file_action *action = &joint->actions.items[i];
        bool is_new = false;
        if (action->kind == LC_ADD_ACTION && !action->is_undone)
            TRY(lc_map_add(cx, &out->keys, lc_file_key_bytes(&action->key), NULL, &is_new));
        if (is_new)
            TRY(LC_PUSH(cx, &out->places, i));
    }
    return LC_OK;
}

static void undo_add(lc_txn *joint, lc_file_action *add, const lc_file_action *remove)
{
    add->is_undone = true;
    /* Its rows may have taken along the ids of the preview, which a rival would use too. */
    joint->no_rebase |= add->needs_row_ids && lc_assigns_row_ids(joint->definition);
    if (!add->new_name || remove->only_hides)
        return;
    joint->counts.files_added--;
    joint->counts.files_removed--;
    joint->counts.bytes_added -= add->file_size;
    joint->counts.bytes_removed -= add->file_size;
    joint->counts.records_added -= add->records;
}

LC_MUST_USE static lc_status absorb_files(lc_ctx *cx, lc_txn *joint, const lc_txn *part)
{
    SCOPED(add_index) adds = {0};
    const char *line = part->text.data;
    if (lc_txn_removes(part))
        TRY(index_adds(cx, joint, &adds));
    for (size_t i = 0; i < part->actions.count; line += part->actions.items[i++].size) {
        lc_file_action action = part->actions.items[i];
        size_t number;
        if (action.kind == LC_REMOVE_ACTION && adds.places.count &&
            lc_map_find(&adds.keys, lc_file_key_bytes(&action.key), &number)) {
            undo_add(joint, &joint->actions.items[adds.places.items[number]], &action);
            continue;
        }
        TRY(lc_arena_copy(cx, &joint->arena, action.new_name, &action.new_name));
        TRY(LC_PUSH(cx, &joint->actions, action));
        lc_bytes_add(&joint->text, line, action.size);
    }
    return lc_bytes_check(cx, &joint->text);
}

static void add_counts(lc_txn_counts *total, const lc_txn_counts *more)
{
    total->files_added += more->files_added;
    total->bytes_added += more->bytes_added;
    total->records_added += more->records_added;
    total->files_removed += more->files_removed;
    total->bytes_removed =
        (int64_t)((uint64_t)total->bytes_removed + (uint64_t)more->bytes_removed);
    total->deletions_set += more->deletions_set;
    total->change_files += more->change_files;
}

/* The highest version stands, or else its statement would be applied again. */
LC_MUST_USE static lc_status absorb_app(lc_ctx *cx, lc_txn *joint, const lc_app_version *app)
{
    for (size_t i = 0; i < joint->apps.count; i++)
        if (strcmp(joint->apps.items[i].app_id, app->app_id) == 0 &&
            joint->apps.items[i].version > app->version)
            return LC_OK;
    return lc_txn_set_app_version(cx, joint, app->app_id, app->version);
}

lc_status lc_txn_absorb(lc_ctx *cx, lc_txn *joint, const lc_txn *part)
{
    joint->preserves_row_ids = lc_row_ids_are_preserved(joint) && lc_row_ids_are_preserved(part);
    if (part->sets_protocol || part->sets_metadata)
        TRY(lc_txn_redefine(cx, joint, part->definition));
    for (size_t i = 0; i < part->apps.count; i++)
        TRY(absorb_app(cx, joint, &part->apps.items[i]));
    for (size_t i = 0; i < part->domains.count; i++)
        TRY(lc_txn_set_domain(cx, joint, part->domains.items[i].key, part->domains.items[i].value));
    /* The caller may keep it open for any time, and a VACUUM need leave no commit. */
    joint->doubts_files = true;
    joint->began_millis = LC_MIN(joint->began_millis, part->began_millis);
    add_counts(&joint->counts, &part->counts);
    TRY(absorb_reads(cx, joint, part));
    return absorb_files(cx, joint, part);
}

/* ---- Files ---- */

lc_status lc_txn_new_files(lc_ctx *cx, const lc_txn *txn, bool only_unused, lc_arena *arena,
                           lc_names *out)
{
    SCOPED(lc_map) used = {0};
    for (size_t i = 0; i < txn->actions.count && only_unused; i++) {
        const lc_file_action *action = &txn->actions.items[i];
        if (!action->is_undone)
            TRY(lc_map_add(cx, &used, lc_file_key_bytes(&action->path_key), NULL, NULL));
    }
    for (size_t i = 0; i < txn->actions.count; i++) {
        const lc_file_action *action = &txn->actions.items[i];
        const char *location;
        if (!action->new_name || lc_map_find(&used, lc_file_key_bytes(&action->path_key), NULL))
            continue;
        TRY(lc_location_join(cx, arena, txn->log->table, action->new_name, &location));
        TRY(LC_ARENA_PUSH(cx, arena, out, location));
    }
    return LC_OK;
}
