/* txn_files.c: a transaction's add, remove and cdc actions, as lines of text. */
#include "base/json.h"
#include "log/action_writer.h"
#include "log/features.h"
#include "log/partition.h"
#include "log/row_ids.h"
#include "log/stats_writer.h"
#include "log/txn_state.h"
#include "parquet/read/reader.h"
#include "store/location.h"

void lc_txn_rearrange(lc_txn *txn)
{
    txn->rearranges = true;
}

void lc_txn_preserve_row_ids(lc_txn *txn)
{
    txn->preserves_row_ids = true;
}

lc_txn_counts lc_txn_count(const lc_txn *txn)
{
    return txn->counts;
}

/* Notes the line that the text has gained since it was `start` long. */
LC_MUST_USE static lc_status end_action(lc_ctx *cx, lc_txn *txn, size_t start, lc_str path,
                                        const lc_deletion_vector *deletion, lc_file_action action)
{
    SCOPED(lc_bytes) scratch = lc_bytes_make(cx);
    action.size = txn->text.size - start;
    action.path_key = lc_path_key(path, &scratch);
    action.key = lc_file_key_of(path, deletion, &scratch);
    TRY(lc_bytes_check(cx, &scratch));
    TRY(lc_bytes_check(cx, &txn->text));
    return LC_PUSH(cx, &txn->actions, action);
}

/* Sizes come from the log, and may be anything. */
static void add_size(int64_t *total, int64_t size)
{
    *total = (int64_t)((uint64_t)*total + (uint64_t)LC_MAX(size, 0));
}

/* ---- New files ---- */

lc_status lc_txn_label_files(lc_ctx *cx, lc_txn *txn, const lc_pairs *tags,
                             const char *clustering_provider)
{
    SCOPED(lc_bytes) json = lc_bytes_make(cx);
    if (tags && tags->count) {
        lc_bytes_add_text(&json, ",\"tags\":");
        lc_json_add_pairs(&json, tags);
    }
    if (clustering_provider) {
        lc_bytes_add_text(&json, ",\"clusteringProvider\":");
        lc_json_add_text(&json, clustering_provider);
    }
    return lc_bytes_keep(cx, &json, &txn->arena, &txn->labels);
}

/* The members that only an add has. */
LC_MUST_USE static lc_status describe_data(lc_ctx *cx, lc_txn *txn, const lc_new_file *file)
{
    SCOPED(lc_bytes) stats = lc_bytes_make(cx);
    lc_bytes *out = &txn->text;
    lc_json_add_key(out, "modificationTime");
    lc_json_add_int64(out, file->modified_millis ?: lc_now_micros(cx) / 1000);
    if (txn->labels)
        lc_bytes_add_text(out, txn->labels);
    if (!file->summary)
        return LC_OK;
    TRY(lc_stats_write(cx, txn->definition, file->schema, file->summary, &stats));
    lc_json_add_key(out, "stats");
    lc_json_add_string(out, (lc_str){stats.data, stats.size});
    return LC_OK;
}

LC_MUST_USE static lc_status add_new(lc_ctx *cx, lc_txn *txn, lc_file_action_kind kind,
                                     const lc_new_file *file)
{
    SCOPED(lc_bytes) encoded = lc_bytes_make(cx);
    lc_bytes *out = &txn->text;
    size_t start = out->size;
    bool is_add = kind == LC_ADD_ACTION;
    lc_file_action action = {.kind = kind,
                             .needs_row_ids = is_add,
                             .file_size = file->size,
                             .records = file->summary ? file->summary->rows : -1};
    lc_str path;
    TRY(lc_arena_copy(cx, &txn->arena, file->name, &action.new_name));
    lc_percent_encode(&encoded, lc_str_of(file->name), "/=-_.~");
    TRY(lc_bytes_view(cx, &encoded, &path));
    lc_bytes_printf(out, "{\"%s\":{\"path\":\"%s\",\"partitionValues\":", is_add ? "add" : "cdc",
                    path.data);
    TRY(lc_partition_to_json(cx, txn->definition, file->partition, file->partition_row, out));
    lc_json_add_key(out, "size");
    lc_json_add_int64(out, file->size);
    lc_json_add_key(out, "dataChange");
    lc_json_add_boolean(out, is_add && !txn->rearranges);
    if (is_add)
        TRY(describe_data(cx, txn, file));
    lc_bytes_add_text(out, "}}\n");
    return end_action(cx, txn, start, path, &(lc_deletion_vector){0}, action);
}

lc_status lc_txn_add_file(lc_ctx *cx, lc_txn *txn, const lc_new_file *file)
{
    txn->counts.files_added++;
    txn->counts.bytes_added += file->size;
    txn->counts.records_added += file->summary ? file->summary->rows : 0;
    return add_new(cx, txn, LC_ADD_ACTION, file);
}

lc_status lc_txn_add_change_file(lc_ctx *cx, lc_txn *txn, const lc_new_file *file)
{
    txn->counts.change_files++;
    return add_new(cx, txn, LC_CDC_ACTION, file);
}

/* ---- Files that a log has already ---- */

static int64_t records_in(lc_ctx *cx, lc_str stats)
{
    SCOPED(lc_json) json = lc_json_make(cx, stats);
    int64_t records;
    lc_str key;
    for (lc_json_enter_object(&json); lc_json_next_key(&json, &key); lc_json_skip(&json))
        if (lc_str_is(key, "numRecords"))
            return lc_json_int64(&json, &records) ? records : -1;
    return -1;
}

static lc_add_changes unchanged(const lc_txn *txn, const lc_vector *adds, size_t row)
{
    lc_add_changes add = lc_add_unchanged(adds, row);
    add.changes_data = !txn->rearranges;
    return add;
}

/* Puts in the count. Statistics that cannot be read are cut down to that. */
static void restate_stats(lc_ctx *cx, lc_str stats, int64_t records, bool widens, lc_bytes *out)
{
    SCOPED(lc_json) json = lc_json_make(cx, stats);
    lc_str key, value;
    json.nonfinite = true;
    lc_bytes_add_text(out, "{\"numRecords\":");
    lc_json_add_int64(out, records);
    size_t counted = out->size;
    for (lc_json_enter_object(&json); lc_json_next_key(&json, &key);) {
        if (!lc_json_raw(&json, &value) || lc_str_is(key, "numRecords") ||
            (widens && lc_str_is(key, "tightBounds")))
            continue;
        lc_json_add_comma(out);
        lc_json_add_string(out, key);
        lc_bytes_add_char(out, ':');
        lc_bytes_add_str(out, value);
    }
    if (!lc_json_finish(&json))
        out->size = counted;
    lc_bytes_add_text(out, widens ? ",\"tightBounds\":false}" : "}");
}

/* A file takes as many row ids as it has rows. Where the log does not say, its footer does. */
LC_MUST_USE static lc_status count_for_row_ids(lc_ctx *cx, const lc_txn *txn, lc_add_changes *add,
                                               lc_bytes *stats)
{
    lc_store *store = txn->log->store;
    SCOPED(lc_arena) arena = {0};
    SCOPED_BLOCK lc_input *input = NULL;
    SCOPED_BLOCK lc_parquet_file *file = NULL;
    const char *location;
    if (add->keeps_row_ids || !lc_assigns_row_ids(txn->definition) ||
        records_in(cx, add->stats) >= 0)
        return LC_OK;
    TRY(lc_file_location(cx, &arena, txn->log->table, add->path, &location));
    TRY_CTX(cx, store->open(cx, store, location, &input) ?: lc_parquet_open(cx, input, &file),
            "counting the rows of a file, to give it row ids");
    restate_stats(cx, add->stats, (int64_t)file->rows, false, stats);
    return lc_bytes_view(cx, stats, &add->stats);
}

LC_MUST_USE static lc_status add_again(lc_ctx *cx, lc_txn *txn, const lc_vector *adds, size_t row,
                                       lc_add_changes *changes)
{
    SCOPED(lc_bytes) stats = lc_bytes_make(cx);
    size_t start = txn->text.size;
    TRY(count_for_row_ids(cx, txn, changes, &stats));
    if (changes->deletion.storage &&
        !lc_protocol_has(&txn->definition->protocol, "deletionVectors"))
        return LC_FAIL(cx, DELTA_ADDING_DELETION_VECTORS_DISALLOWED,
                       "\"%.*s\" has a deletion vector, but the table at \"%s\" does not have the "
                       "feature deletionVectors",
                       LC_SHOW(changes->path), txn->log->table);
    lc_write_add(&txn->text, adds, row, changes);
    return end_action(cx, txn, start, changes->path, &changes->deletion,
                      (lc_file_action){.kind = LC_ADD_ACTION,
                                       .needs_row_ids = !changes->keeps_row_ids,
                                       .records = records_in(cx, changes->stats)});
}

lc_status lc_txn_copy_file(lc_ctx *cx, lc_txn *txn, const lc_batch *files, size_t row,
                           const lc_file_changes *changes)
{
    const lc_vector *adds = files->columns[LC_FILE_ACTION];
    lc_add_changes add = unchanged(txn, adds, row);
    if (changes && changes->path)
        add.path = lc_str_of(changes->path);
    if (changes && changes->deletion)
        add.deletion = *changes->deletion;
    add.keeps_row_ids &= !changes || !changes->drops_row_ids;
    TRY(add_again(cx, txn, adds, row, &add));
    txn->copies_files = true;
    txn->counts.files_added++;
    add_size(&txn->counts.bytes_added, lc_file_at(files, row).size);
    add_size(&txn->counts.records_added, txn->actions.items[txn->actions.count - 1].records);
    return LC_OK;
}

lc_status lc_txn_renumber_file(lc_ctx *cx, lc_txn *txn, const lc_batch *files, size_t row)
{
    lc_add_changes add = unchanged(txn, files->columns[LC_FILE_ACTION], row);
    add.changes_data = false;
    return add.keeps_row_ids ? LC_OK
                             : add_again(cx, txn, files->columns[LC_FILE_ACTION], row, &add);
}

lc_status lc_txn_restore_row_ids(lc_ctx *cx, lc_txn *txn, const lc_batch *files, size_t row)
{
    lc_add_changes add = unchanged(txn, files->columns[LC_FILE_ACTION], row);
    add.changes_data = false;
    txn->copies_files = true;
    return add_again(cx, txn, files->columns[LC_FILE_ACTION], row, &add);
}

/* ---- Removing ---- */

lc_status lc_txn_check_removes(lc_ctx *cx, const lc_txn *txn)
{
    if (!txn->rearranges && lc_feature_is_on(txn->base->definition, "appendOnly"))
        return LC_FAIL(cx, DELTA_CANNOT_MODIFY_APPEND_ONLY,
                       "the table at \"%s\" only takes appends, since it has the property "
                       "delta.appendOnly = true",
                       txn->log->table);
    return LC_OK;
}

LC_MUST_USE static lc_status remove_file(lc_ctx *cx, lc_txn *txn, const lc_batch *files, size_t row)
{
    TRY(lc_txn_check_removes(cx, txn));
    SCOPED(lc_bytes) scratch = lc_bytes_make(cx);
    lc_data_file file = lc_file_at(files, row);
    size_t start = txn->text.size;
    lc_write_remove(&txn->text, files->columns[LC_FILE_ACTION], row, lc_now_micros(cx) / 1000,
                    !txn->rearranges);
    if (!txn->removes_all) {
        lc_file_key key = lc_path_key(file.path, &scratch);
        TRY(lc_bytes_check(cx, &scratch));
        TRY(lc_map_add(cx, &txn->removed, lc_file_key_bytes(&key), NULL, NULL));
    }
    return end_action(cx, txn, start, file.path, &file.deletion,
                      (lc_file_action){.kind = LC_REMOVE_ACTION});
}

lc_status lc_txn_remove_file(lc_ctx *cx, lc_txn *txn, const lc_batch *files, size_t row)
{
    txn->counts.files_removed++;
    add_size(&txn->counts.bytes_removed, lc_file_at(files, row).size);
    return remove_file(cx, txn, files, row);
}

lc_status lc_txn_remove_files(lc_ctx *cx, lc_txn *txn, const lc_batch *files)
{
    for (size_t row = 0; row < files->rows; row++)
        TRY(lc_txn_remove_file(cx, txn, files, row));
    return LC_OK;
}

lc_status lc_txn_remove_all(lc_ctx *cx, lc_txn *txn)
{
    SCOPED_BLOCK lc_files *files = NULL;
    txn->reads_all = txn->removes_all = true;
    if (!txn->base)
        return LC_OK;
    TRY(lc_files_open(cx, txn->base, &(lc_files_request){.whole = true}, &files));
    for (;;) {
        SCOPED(lc_batch) batch = {0};
        TRY(lc_files_next(cx, files, &batch));
        if (!batch.rows)
            return LC_OK;
        TRY(lc_txn_remove_files(cx, txn, &batch));
    }
}

lc_status lc_txn_set_deletion(lc_ctx *cx, lc_txn *txn, const lc_batch *files, size_t row,
                              const lc_deletion_vector *deletion, int64_t records)
{
    const lc_vector *adds = files->columns[LC_FILE_ACTION];
    SCOPED(lc_bytes) stats = lc_bytes_make(cx);
    lc_add_changes add = unchanged(txn, adds, row);
    add.deletion = *deletion;
    restate_stats(cx, add.stats, records, true, &stats);
    TRY(lc_bytes_view(cx, &stats, &add.stats));
    txn->counts.deletions_set++;
    TRY(remove_file(cx, txn, files, row));
    txn->actions.items[txn->actions.count - 1].only_hides = true;
    return add_again(cx, txn, adds, row, &add);
}
