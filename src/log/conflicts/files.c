/* files.c: conflicts over the files that a transaction has read or removes.
 *
 * Two differences from Delta-Spark spare conflicts and keep the history serializable. A file counts
 * as read only if its statistics, too, allow a row that a predicate matches. And a new file with
 * dataChange = false does not count: if it holds a row that was read, its commit also removes a
 * file that was.
 */
#include "log/conflicts/rival.h"
#include "log/pruner.h"
#include "vector/reshape.h"

static bool minds_new_rows(lc_ctx *cx, const lc_txn *txn, const lc_rival *winner)
{
    lc_isolation level = lc_txn_isolation(txn);
    if (level == LC_WRITE_SERIALIZABLE)
        return txn->sets_metadata || !lc_str_is(lc_rival_info(cx, winner, "isBlindAppend"), "true");
    return level == LC_SERIALIZABLE;
}

/* Sets keep[row] for each add that may hold a row which the predicate matches. */
LC_MUST_USE static lc_status mark_matches(lc_ctx *cx, const lc_txn *txn, const lc_expr *predicate,
                                          const lc_vector *adds, bool *keep)
{
    const lc_definition *table = txn->origin->definition;
    const lc_vector *maps = adds->children[LC_ACTION_PARTITION_VALUES];
    SCOPED_BLOCK lc_pruner *pruner = NULL;
    SCOPED_BLOCK uint32_t *rows = NULL;
    SCOPED_BLOCK uint32_t *passed = NULL;
    SCOPED_BLOCK lc_vector *left = NULL;
    SCOPED(lc_arena) arena = {0};
    SCOPED(lc_stats) stats = {0};
    const lc_stats_plan *plan;
    size_t count;
    TRY(LC_ALLOC(cx, adds->length, &rows));
    TRY(LC_ALLOC(cx, adds->length, &passed));
    TRY(lc_pruner_open(cx, table, predicate, &pruner));
    TRY(lc_pruner_by_partition(cx, pruner, maps, rows, &count));
    if (!count)
        return LC_OK;
    TRY(lc_vector_gather(cx, adds, rows, count, &left));
    TRY(lc_stats_plan_make(cx, &arena, table, lc_pruner_leaves(pruner), &plan));
    TRY(lc_stats_parse(cx, plan, left->children[LC_ADD_STATS], &stats));
    TRY(lc_pruner_by_stats(cx, pruner, left->children[LC_ACTION_PARTITION_VALUES], &stats, passed,
                           &count));
    for (size_t i = 0; i < count; i++)
        keep[rows[passed[i]]] = true;
    return LC_OK;
}

lc_status lc_txn_mark_read(lc_ctx *cx, const lc_txn *txn, const lc_vector *adds, bool **out)
{
    TRY(LC_ALLOC(cx, adds->length, out));
    memset(*out, txn->reads_all, adds->length);
    for (size_t i = 0; i < txn->predicates.count && adds->length && !txn->reads_all; i++)
        TRY(mark_matches(cx, txn, txn->predicates.items[i], adds, *out));
    return LC_OK;
}

/* Gives the row of an add that may hold a row that was read, or -1. */
LC_MUST_USE static lc_status find_new_rows(lc_ctx *cx, const lc_txn *txn, const lc_vector *adds,
                                           ptrdiff_t *out)
{
    SCOPED_BLOCK bool *matches = NULL;
    *out = -1;
    TRY(lc_txn_mark_read(cx, txn, adds, &matches));
    for (size_t row = 0; row < adds->length && *out < 0; row++)
        if (matches[row] && lc_action_is_change(adds, row))
            *out = (ptrdiff_t)row;
    return LC_OK;
}

lc_status lc_find_path(lc_ctx *cx, const lc_map *paths, const lc_vector *actions, ptrdiff_t *out)
{
    SCOPED(lc_bytes) scratch = lc_bytes_make(cx);
    *out = -1;
    for (size_t row = 0; row < actions->length && *out < 0; row++) {
        lc_file_key key =
            lc_path_key(lc_vector_text(actions->children[LC_ACTION_PATH], row), &scratch);
        if (lc_map_find(paths, lc_file_key_bytes(&key), NULL))
            *out = (ptrdiff_t)row;
    }
    return lc_bytes_check(cx, &scratch);
}

lc_status lc_note_path(lc_ctx *cx, lc_str path, lc_map *paths)
{
    SCOPED(lc_bytes) scratch = lc_bytes_make(cx);
    lc_file_key key = lc_path_key(path, &scratch);
    TRY(lc_bytes_check(cx, &scratch));
    return lc_map_add(cx, paths, lc_file_key_bytes(&key), NULL, NULL);
}

lc_status lc_note_reached(lc_ctx *cx, const lc_snapshot *table, const lc_expr *predicate,
                          lc_map *paths)
{
    SCOPED_BLOCK lc_files *files = NULL;
    TRY(lc_files_open(cx, table, &(lc_files_request){predicate}, &files));
    for (;;) {
        SCOPED(lc_batch) batch = {0};
        TRY(lc_files_next(cx, files, &batch));
        if (!batch.rows)
            return LC_OK;
        for (size_t row = 0; row < batch.rows; row++)
            TRY(lc_note_path(cx, lc_file_at(&batch, row).path, paths));
    }
}

/* A remove need not have statistics, or even partition values. So the files that the predicates
 * reach are listed, once, when a rival has first removed any. */
LC_MUST_USE static lc_status find_read(lc_ctx *cx, lc_txn *txn, const lc_vector *removes,
                                       ptrdiff_t *out)
{
    *out = removes->length ? 0 : -1;
    if (txn->reads_all || !removes->length)
        return LC_OK;
    while (txn->predicates_resolved < txn->predicates.count)
        TRY(lc_note_reached(cx, txn->origin, txn->predicates.items[txn->predicates_resolved++],
                            &txn->read));
    return lc_find_path(cx, &txn->read, removes, out);
}

LC_MUST_USE static lc_status name_file(lc_ctx *cx, lc_status status, const lc_vector *actions,
                                       ptrdiff_t row)
{
    lc_str path = lc_vector_text(actions->children[LC_ACTION_PATH], (size_t)row);
    return lc_detail(cx, status, "The file is \"%.*s\".", LC_SHOW(path));
}

lc_status lc_rival_check_new_rows(lc_ctx *cx, const lc_txn *txn, const lc_rival *winner)
{
    const lc_vector *adds = winner->actions.of[LC_RIVAL_ADDS];
    ptrdiff_t found = -1;
    if (minds_new_rows(cx, txn, winner))
        TRY(find_new_rows(cx, txn, adds, &found));
    if (found >= 0)
        return name_file(cx,
                         LC_LOSE_TO(cx, txn, winner, DELTA_CONCURRENT_APPEND,
                                    "added a file to the part of the table that this commit read"),
                         adds, found);
    return LC_OK;
}

lc_status lc_rival_removed_read_file(lc_ctx *cx, const lc_txn *txn, const lc_rival *winner,
                                     ptrdiff_t row)
{
    return name_file(cx,
                     LC_LOSE_TO(cx, txn, winner, DELTA_CONCURRENT_DELETE_READ,
                                "removed a file that this commit read"),
                     winner->actions.of[LC_RIVAL_REMOVES], row);
}

lc_status lc_rival_check_files(lc_ctx *cx, lc_txn *txn, const lc_rival *winner)
{
    const lc_vector *adds = winner->actions.of[LC_RIVAL_ADDS],
                    *removes = winner->actions.of[LC_RIVAL_REMOVES];
    ptrdiff_t found;
    TRY(lc_rival_check_new_rows(cx, txn, winner));
    TRY(find_read(cx, txn, removes, &found));
    if (found >= 0)
        return lc_rival_removed_read_file(cx, txn, winner, found);
    TRY(lc_find_path(cx, &txn->removed, removes, &found));
    if (found >= 0)
        return name_file(cx,
                         LC_LOSE_TO(cx, txn, winner, DELTA_CONCURRENT_DELETE_DELETE,
                                    "removed a file that this commit removes"),
                         removes, found);
    /* It may have given the file row ids, which our actions would not repeat. */
    TRY(lc_find_path(cx, &txn->removed, adds, &found));
    if (found >= 0)
        return name_file(cx,
                         LC_LOSE_TO(cx, txn, winner, DELTA_CONCURRENT_APPEND,
                                    "added again a file that this commit removes"),
                         adds, found);
    return LC_OK;
}
