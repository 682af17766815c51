/* row_ids.c: base row ids, their high-water mark, and the hidden columns. */
#include "log/row_ids.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/json.h"
#include "log/action_writer.h"
#include "log/features.h"
#include "log/properties.h"
#include "log/txn_state.h"

bool lc_assigns_row_ids(const lc_definition *definition)
{
    return lc_protocol_has(&definition->protocol, "rowTracking") &&
           !lc_property_flag(&definition->metadata, "delta.rowTrackingSuspended", false);
}

bool lc_row_ids_are_preserved(const lc_txn *txn)
{
    return txn->preserves_row_ids || txn->removes_all || !txn->counts.files_added ||
           !lc_txn_removes(txn);
}

/* ---- Switching it on ---- */

/* Names that came with another table's metadata are not taken: its files, which a clone shares,
 * hold that table's ids under them. */
lc_status lc_row_ids_name_columns(lc_ctx *cx, lc_txn *txn, const lc_definition *before)
{
    static const lc_pair columns[] = {{LC_ROW_ID_COLUMN_KEY, "_row-id-col-"},
                                      {LC_ROW_VERSION_COLUMN_KEY, "_row-commit-version-col-"}};
    bool is_on = lc_feature_is_on(txn->definition, "rowTracking");
    if (is_on && !lc_assigns_row_ids(txn->definition) && txn->sets_metadata)
        return LC_FAIL(
            cx, DELTA_VIOLATE_TABLE_PROPERTY_VALIDATION_FAILED,
            "delta.enableRowTracking and delta.rowTrackingSuspended cannot both be true");
    for (size_t i = 0; i < LC_COUNT(columns); i++) {
        lc_pair name = {columns[i].key};
        char id[LC_UUID_SIZE];
        if (!is_on && !lc_pairs_get(&txn->definition->metadata.properties, name.key))
            continue;
        name.value = before ? lc_pairs_get(&before->metadata.properties, name.key) : NULL;
        if (!name.value) {
            lc_random_uuid(cx, id);
            TRY(lc_arena_printf(cx, &txn->arena, &name.value, "%s%s", columns[i].value, id));
        }
        if (lc_type_find(txn->definition->physical, name.value) >= 0)
            return LC_FAIL(cx, DELTA_DUPLICATE_COLUMNS_FOUND,
                           "the name \"%s\" is kept for a hidden column of row tracking",
                           name.value);
        TRY(lc_txn_put_property(cx, txn, name));
    }
    return LC_OK;
}

lc_status lc_row_ids_backfill(lc_ctx *cx, lc_txn *txn)
{
    SCOPED_BLOCK lc_files *files = NULL;
    SCOPED(lc_bytes) scratch = lc_bytes_make(cx);
    if (!txn->base || txn->removes_all || txn->restores_row_ids ||
        !lc_feature_is_on(txn->definition, "rowTracking") ||
        lc_feature_is_on(txn->base->definition, "rowTracking"))
        return LC_OK;
    txn->reads_all = true;
    TRY(lc_files_open(cx, txn->base, &(lc_files_request){.whole = true}, &files));
    for (;;) {
        SCOPED(lc_batch) batch = {0};
        TRY(lc_files_next(cx, files, &batch));
        if (!batch.rows)
            return lc_bytes_check(cx, &scratch);
        for (size_t row = 0; row < batch.rows; row++) {
            lc_file_key key = lc_path_key(lc_file_at(&batch, row).path, &scratch);
            if (!lc_map_find(&txn->removed, lc_file_key_bytes(&key), NULL))
                TRY(lc_txn_renumber_file(cx, txn, &batch, row));
        }
    }
}

/* ---- Giving ids out ---- */

/* The highest id given out; -1 if there is none. */
LC_MUST_USE static lc_status read_mark(lc_ctx *cx, const lc_snapshot *base, int64_t *out)
{
    SCOPED(lc_arena) arena = {0};
    lc_pairs domains = {0};
    *out = -1;
    if (base)
        TRY(lc_snapshot_domains(cx, base, &arena, &domains));
    const char *text = lc_pairs_get(&domains, LC_ROW_TRACKING_DOMAIN);
    if (!base || !text)
        return LC_OK;
    SCOPED(lc_json) json = lc_json_make(cx, lc_str_of(text));
    lc_str key;
    for (lc_json_enter_object(&json); lc_json_next_key(&json, &key); lc_json_skip(&json))
        if (lc_str_is(key, "rowIdHighWaterMark") && lc_json_int64(&json, out) && *out >= -1)
            return LC_OK;
    return LC_JSON_FAIL(cx, &json, DELTA_MALFORMED_LOG_FILE,
                        "the domain " LC_ROW_TRACKING_DOMAIN
                        " of \"%s\" has no high-water mark: %s",
                        base->location, text);
}

lc_status lc_row_ids_restore(lc_ctx *cx, lc_txn *txn, const lc_snapshot *old)
{
    static const char *const keys[] = {LC_ROW_ID_COLUMN_KEY, LC_ROW_VERSION_COLUMN_KEY};
    for (size_t i = 0; i < LC_COUNT(keys); i++) {
        const char *name = lc_pairs_get(&old->definition->metadata.properties, keys[i]);
        if (name)
            TRY(lc_txn_put_property(cx, txn, (lc_pair){keys[i], name}));
    }
    txn->restores_row_ids = true;
    return read_mark(cx, old, &txn->restored_mark);
}

LC_MUST_USE static lc_status take_ids(lc_ctx *cx, const lc_txn *txn, const lc_file_action *action,
                                      lc_str line, int64_t *mark)
{
    if (action->records < 0)
        return lc_detail(cx,
                         LC_FAIL(cx, DELTA_ROW_ID_ASSIGNMENT_WITHOUT_STATS,
                                 "a file of \"%s\" cannot be given row ids, since the log does not "
                                 "say how many rows it has",
                                 txn->log->table),
                         "Its action is %.*s", LC_SHOW(line));
    if (__builtin_add_overflow(*mark, action->records, mark) || *mark == INT64_MAX)
        return LC_FAIL(cx, LIMIT_EXCEEDED, "\"%s\" has run out of row ids", txn->log->table);
    return LC_OK;
}

static bool wants_ids(const lc_txn *txn)
{
    for (size_t i = 0; i < txn->actions.count; i++)
        if (txn->actions.items[i].needs_row_ids)
            return lc_assigns_row_ids(txn->definition);
    return false;
}

/* An action that was undone takes its ids all the same, since its rows may live on with them. */
lc_status lc_row_ids_write_files(lc_ctx *cx, const lc_txn *txn, lc_bytes *out)
{
    bool assigns = wants_ids(txn);
    const char *at = txn->text.data;
    int64_t mark = -1;
    if (assigns || txn->restores_row_ids)
        TRY(read_mark(cx, txn->base, &mark));
    bool catches_up = txn->restores_row_ids && txn->restored_mark > mark;
    if (catches_up)
        mark = txn->restored_mark;
    for (size_t i = 0; i < txn->actions.count; i++) {
        const lc_file_action *action = &txn->actions.items[i];
        lc_str line = {at, action->size};
        int64_t first = mark + 1;
        at += line.size;
        if (assigns && action->needs_row_ids)
            TRY(take_ids(cx, txn, action, line, &mark));
        if (action->is_undone)
            continue;
        if (!assigns || !action->needs_row_ids) {
            lc_bytes_add_str(out, line);
            continue;
        }
        lc_bytes_add(out, line.data, line.size - strlen("}}\n"));
        lc_bytes_printf(out,
                        ",\"baseRowId\":%" PRId64 ",\"defaultRowCommitVersion\":%" PRId64 "}}\n",
                        first, txn->base ? txn->base->version + 1 : 0);
    }
    if (assigns || catches_up) {
        char text[64];
        snprintf(text, sizeof text, "{\"rowIdHighWaterMark\":%" PRId64 "}", mark);
        lc_write_domain(out, (lc_pair){LC_ROW_TRACKING_DOMAIN, text});
    }
    return LC_OK;
}
