#include "table/rewrite/results.h"

#include "log/partition.h"

enum { VECTOR_FILE_SIZE = 8 << 20 };

void lc_results_release(lc_results *results)
{
    lc_map_release(&results->added_to);
    lc_map_release(&results->removed_from);
    lc_deletion_file_release(&results->vectors);
}

static lc_status note_partition(lc_ctx *cx, const lc_definition *definition, const lc_batch *values,
                                size_t row, lc_map *partitions)
{
    SCOPED(lc_bytes) text = lc_bytes_make(cx);
    lc_str key;
    if (definition->partition_count == 0)
        return LC_OK;
    TRY(lc_partition_to_json(cx, definition, values, row, &text));
    TRY(lc_bytes_view(cx, &text, &key));
    return lc_map_add(cx, partitions, key, NULL, NULL);
}

static lc_status add_data_file(lc_ctx *cx, void *state, const lc_new_file *file)
{
    lc_results *results = state;
    lc_txn *txn = results->edit->txn;
    results->counts.files_added++;
    results->counts.bytes_added += file->size;
    TRY(note_partition(cx, lc_txn_definition(txn), file->partition, file->partition_row,
                       &results->added_to));
    return lc_txn_add_file(cx, txn, file);
}

static lc_status add_change_file(lc_ctx *cx, void *state, const lc_new_file *file)
{
    lc_results *results = state;
    results->counts.change_files++;
    results->counts.change_bytes += file->size;
    return lc_txn_add_change_file(cx, results->edit->txn, file);
}

lc_status lc_results_open_writer(lc_ctx *cx, lc_results *results, lc_files_kind kind,
                                 bool is_unbounded, lc_files_writer **out)
{
    lc_files_spec spec = lc_edit_files_spec(results->edit);
    spec.kind = kind;
    if (is_unbounded)
        spec.options.target_file_size = LC_UNBOUNDED_FILE_SIZE;
    return lc_edit_open_writer(cx, results->edit, &spec,
                               kind == LC_FILES_OF_CHANGES ? add_change_file : add_data_file,
                               results, out);
}

lc_status lc_results_remove(lc_ctx *cx, lc_results *results, lc_numbered_file file)
{
    const lc_batch *files = file.files;
    lc_data_file entry = lc_file_at(files, file.row);
    lc_batch partition = lc_file_partitions(files);
    results->counts.files_removed++;
    results->counts.bytes_removed += entry.size;
    results->counts.vectors_removed += entry.deletion.storage != 0;
    TRY(note_partition(cx, results->edit->base->definition, &partition, file.row,
                       &results->removed_from));
    return lc_txn_remove_file(cx, results->edit->txn, files, file.row);
}

/* ---- Deletion vectors ---- */

static lc_status write_vectors(lc_ctx *cx, lc_results *results)
{
    lc_edit *edit = results->edit;
    const char *location = LC_MOVE(&results->vectors_location);
    SCOPED_BLOCK lc_output *output = NULL;
    lc_str contents;
    if (!location)
        return LC_OK;
    TRY(lc_bytes_view(cx, &results->vectors.contents, &contents));
    TRY(lc_edit_own_file(cx, edit, location));
    TRY(edit->store->create(cx, edit->store, location, LC_CREATE_NEW, &output));
    TRY(lc_output_write(cx, output, contents));
    TRY(output->finish(cx, output));
    return edit->store->sync(cx, edit->store, edit->location, &location, 1);
}

lc_status lc_results_mark(lc_ctx *cx, lc_results *results, lc_numbered_file file,
                          const lc_file_task *task)
{
    lc_edit *edit = results->edit;
    lc_deletion_vector vector;
    if (!results->vectors_location) {
        lc_deletion_file_release(&results->vectors);
        results->vectors = lc_deletion_file_make(cx, edit->settings.files.mark);
    }
    TRY(lc_deletion_file_add(cx, &results->vectors, (lc_str){task->vector.data, task->vector.size},
                             task->cardinality, &vector));
    if (!results->vectors_location)
        TRY(lc_deletion_location(cx, &edit->arena, edit->location, &vector,
                                 &results->vectors_location));
    TRY(lc_txn_set_deletion(cx, edit->txn, file.files, file.row, &vector, task->records));
    bool had_one = task->split->deletion.storage != 0;
    results->counts.vectors_added++;
    results->counts.vectors_removed += had_one;
    results->counts.vectors_updated += had_one;
    return results->vectors.contents.size >= VECTOR_FILE_SIZE ? write_vectors(cx, results) : LC_OK;
}

lc_status lc_results_finish(lc_ctx *cx, lc_results *results, lc_rewrite_counts *out)
{
    TRY(write_vectors(cx, results));
    *out = results->counts;
    out->partitions_added_to = (int64_t)results->added_to.keys.count;
    out->partitions_removed_from = (int64_t)results->removed_from.keys.count;
    return LC_OK;
}
