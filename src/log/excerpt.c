/* excerpt.c: actions travel as the lines that the commit will have, so nothing parses them twice.
 */
#include "log/excerpt.h"

#include <stdio.h>

#include "log/action_writer.h"
#include "log/actions.h"
#include "log/changes.h"
#include "log/commit_reader.h"
#include "log/partition.h"
#include "log/pending.h"
#include "log/txn_state.h"
#include "store/location.h"

void lc_excerpt_begin(lc_bytes *out, const lc_definition *definition)
{
    lc_write_protocol(out, &definition->protocol);
    lc_write_metadata(out, &definition->metadata);
}

void lc_excerpt_add(lc_bytes *out, const lc_batch *files, size_t row)
{
    const lc_vector *adds = files->columns[LC_FILE_ACTION];
    lc_add_changes add = lc_add_unchanged(adds, row);
    int64_t records = lc_file_at(files, row).records;
    char count[48];
    if (!add.stats.size && records >= 0) {
        snprintf(count, sizeof count, "{\"numRecords\":%lld}", (long long)records);
        add.stats = lc_str_of(count);
    }
    lc_write_add(out, adds, row, &add);
}

lc_status lc_excerpt_add_new(lc_ctx *cx, const lc_definition *definition, const lc_new_file *file,
                             lc_bytes *out)
{
    lc_bytes_add_text(out, "{\"add\":{\"path\":\"");
    lc_percent_encode(out, lc_str_of(file->name), "/=-_.~");
    lc_bytes_add_text(out, "\",\"partitionValues\":");
    TRY(lc_partition_to_json(cx, definition, file->partition, file->partition_row, out));
    lc_bytes_printf(out, ",\"size\":%lld,\"modificationTime\":%lld,\"dataChange\":true}}\n",
                    (long long)file->size, (long long)file->modified_millis);
    return lc_bytes_check(cx, out);
}

lc_status lc_excerpt_add_bare(lc_ctx *cx, const lc_definition *definition, const lc_batch *files,
                              size_t row, lc_bytes *out)
{
    lc_data_file file = lc_file_at(files, row);
    lc_batch partition = lc_file_partitions(files);
    lc_bytes_add_text(out, "{\"add\":{\"path\":");
    lc_json_add_string(out, file.path);
    lc_json_add_key(out, "partitionValues");
    TRY(lc_partition_to_json(cx, definition, &partition, row, out));
    lc_bytes_printf(out, ",\"size\":%lld,\"modificationTime\":%lld", (long long)file.size,
                    (long long)file.modified_millis);
    lc_write_deletion(out, &file.deletion);
    lc_bytes_add_text(out, "}}\n");
    return lc_bytes_check(cx, out);
}

lc_status lc_excerpt_files(lc_ctx *cx, const lc_snapshot *table, lc_str lines, lc_arena *arena,
                           const lc_batch **out)
{
    static const lc_field fields[] = {{"add", &lc_add_type}};
    static const lc_type kinds = LC_STRUCT_OF(fields);
    SCOPED(lc_commit_reader) reader = {0};
    SCOPED(lc_actions) actions = {0};
    TRY(lc_commit_reader_init(cx, &reader, &kinds));
    TRY(lc_commit_reader_parse(cx, &reader, lines, table->location));
    TRY(lc_commit_reader_take(cx, &reader, &actions));
    return lc_files_keep(cx, table, actions.of[0], arena, out);
}

lc_status lc_excerpt_open(lc_ctx *cx, lc_store *store, const char *location, int64_t version,
                          lc_str text, lc_snapshot **out)
{
    SCOPED(lc_bytes) commit = lc_bytes_make(cx);
    lc_bytes_add_str(&commit, text);
    TRY(lc_bytes_check(cx, &commit));
    return lc_snapshot_of_text(cx, store, location, version, &commit, out);
}

/* ---- File actions ---- */

static void pack_key(lc_bytes *out, const lc_file_key *key)
{
    for (size_t i = 0; i < LC_COUNT(key->words); i++)
        lc_pack_number(out, key->words[i]);
}

static void unpack_key(lc_unpacker *in, lc_file_key *key)
{
    for (size_t i = 0; i < LC_COUNT(key->words); i++)
        key->words[i] = (uint32_t)lc_unpack_number(in);
}

static void pack_action(lc_bytes *out, const lc_file_action *action)
{
    lc_pack_number(out, action->size);
    pack_key(out, &action->key);
    pack_key(out, &action->path_key);
    lc_pack_number(out, action->kind);
    lc_pack_number(out, action->needs_row_ids);
    lc_pack_number(out, action->only_hides);
    lc_pack_number(out, (uint64_t)action->file_size);
    lc_pack_number(out, (uint64_t)action->records);
    lc_pack_text(out, action->new_name);
}

static lc_file_action unpack_action(lc_unpacker *in, size_t text_left)
{
    lc_file_action action = {.size = (size_t)lc_unpack_below(in, text_left + 1)};
    unpack_key(in, &action.key);
    unpack_key(in, &action.path_key);
    action.kind = (lc_file_action_kind)lc_unpack_below(in, LC_CDC_ACTION + 1);
    action.needs_row_ids = lc_unpack_number(in);
    action.only_hides = lc_unpack_number(in);
    action.file_size = (int64_t)lc_unpack_number(in);
    action.records = (int64_t)lc_unpack_number(in);
    action.new_name = lc_unpack_text(in);
    return action;
}

lc_status lc_txn_pack_files(lc_ctx *cx, const lc_txn *txn, lc_bytes *out)
{
    if (txn->sets_protocol || txn->sets_metadata || txn->domains.count || txn->copies_files)
        return LC_FAIL(cx, INTERNAL_ERROR, "a task has changed more than files");
    SCOPED(lc_bytes) text = lc_bytes_make(cx);
    SCOPED(lc_bytes) actions = lc_bytes_make(cx);
    lc_txn_counts counts = txn->counts;
    const char *line = txn->text.data;
    for (size_t i = 0; i < txn->actions.count; line += txn->actions.items[i++].size) {
        const lc_file_action *action = &txn->actions.items[i];
        if (txn->rearranges && action->kind == LC_REMOVE_ACTION)
            continue;
        lc_bytes_add(&text, line, action->size);
        pack_action(&actions, action);
    }
    if (txn->rearranges)
        counts.files_removed = counts.bytes_removed = 0;
    TRY(lc_bytes_check(cx, &text));
    TRY(lc_bytes_check(cx, &actions));
    lc_pack_str(out, (lc_str){text.data, text.size});
    LC_PACK_COUNTS(out, &counts);
    lc_pack_number(out, txn->preserves_row_ids);
    lc_bytes_add(out, actions.data, actions.size);
    return lc_bytes_check(cx, out);
}

lc_status lc_txn_unpack_files(lc_ctx *cx, lc_txn *txn, lc_str packed)
{
    lc_unpacker in = {packed};
    lc_str text = lc_unpack_str(&in);
    LC_UNPACK_COUNTS(&in, &txn->counts);
    txn->preserves_row_ids |= lc_unpack_number(&in) != 0;
    for (size_t left = text.size; left > 0 && !in.failed;) {
        lc_file_action action = unpack_action(&in, left);
        TRY(lc_arena_copy(cx, &txn->arena, action.new_name, &action.new_name));
        TRY(LC_PUSH(cx, &txn->actions, action));
        if (action.kind == LC_REMOVE_ACTION)
            TRY(lc_map_add(cx, &txn->removed, lc_file_key_bytes(&action.path_key), NULL, NULL));
        left -= action.size;
    }
    TRY(lc_unpack_finish(cx, &in));
    lc_bytes_add_str(&txn->text, text);
    return lc_bytes_check(cx, &txn->text);
}

void lc_txn_backdate(lc_txn *txn, int64_t millis)
{
    txn->began_millis = LC_MIN(txn->began_millis, millis);
}

lc_str lc_packed_files_text(lc_str packed)
{
    return lc_unpack_str(&(lc_unpacker){packed});
}
