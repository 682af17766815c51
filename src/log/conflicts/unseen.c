/* unseen.c: conflicts with commits up to the base that the changes were computed without. The
 * changes build on those commits, so only their rows matter. */
#include "log/conflicts/rival.h"
#include "log/snapshot_maker.h"

typedef struct {
    /* Once a rival has removed rows: each file since then that the predicates reach. */
    lc_map reached;
    bool is_listed;
} hindsight;

static void hindsight_release(hindsight *self)
{
    lc_map_release(&self->reached);
}

/* The predicates are on today's columns, which may be more than that version had. */
LC_MUST_USE static lc_status list_reached(lc_ctx *cx, const lc_txn *txn, int64_t version,
                                          hindsight *self)
{
    const lc_definition *today = txn->origin->definition;
    SCOPED_BLOCK lc_snapshot *then = NULL;
    SCOPED_BLOCK lc_snapshot *view = NULL;
    TRY(lc_snapshot_open(cx, txn->log->store, txn->log->table, (lc_as_of){LC_AT_VERSION, version},
                         &then));
    self->is_listed = true;
    if (!lc_type_equal(then->definition->partition_schema, today->partition_schema))
        return lc_note_reached(cx, then, NULL, &self->reached);
    TRY(lc_snapshot_make(cx, then->segment, today, &view));
    for (size_t i = 0; i < txn->predicates.count; i++)
        TRY(lc_note_reached(cx, view, txn->predicates.items[i], &self->reached));
    return LC_OK;
}

LC_MUST_USE static lc_status check_lost_rows(lc_ctx *cx, const lc_txn *txn, const lc_rival *winner,
                                             hindsight *self)
{
    const lc_vector *removes = winner->actions.of[LC_RIVAL_REMOVES];
    ptrdiff_t found = -1;
    for (size_t row = 0; row < removes->length && found < 0; row++)
        found = lc_action_is_change(removes, row) ? (ptrdiff_t)row : -1;
    if (found >= 0 && !txn->reads_all) {
        lc_status status =
            self->is_listed ? LC_OK : list_reached(cx, txn, winner->version - 1, self);
        if (status) /* without that version, any file may have been read */
            return status == LC_NOT_FOUND ? lc_rival_removed_read_file(cx, txn, winner, found)
                                          : status;
        TRY(lc_find_path(cx, &self->reached, removes, &found));
    }
    return found < 0 ? LC_OK : lc_rival_removed_read_file(cx, txn, winner, found);
}

/* A commit that ERASE has emptied still says what it was. */
static bool is_upkeep(lc_ctx *cx, const lc_txn *txn, int64_t version)
{
    SCOPED(lc_arena) arena = {0};
    lc_error conflict = cx->error;
    lc_log_file file = lc_commit_file(version);
    const char *info = NULL;
    bool is_known = lc_commit_read_info(cx, txn->log, &file, &arena, &info) == LC_OK && info;
    lc_str operation = lc_info_member(cx, lc_str_of(is_known ? info : ""), "operation");
    cx->error = conflict;
    return lc_str_is(operation, "\"OPTIMIZE\"") || lc_str_starts_with(operation, "\"VACUUM");
}

LC_MUST_USE static lc_status look_back_at(lc_ctx *cx, const lc_txn *txn, int64_t version,
                                          bool is_unseen, hindsight *self)
{
    SCOPED(lc_rival) winner = {version};
    SCOPED_BLOCK bool *matches = NULL;
    lc_status status = lc_rival_read(cx, txn, true, &winner);
    if (status == LC_CONFLICT && !self->is_listed && is_upkeep(cx, txn, version))
        return LC_OK;
    TRY(status);
    if (is_unseen) {
        TRY(lc_rival_check_new_rows(cx, txn, &winner));
        TRY(check_lost_rows(cx, txn, &winner, self));
    }
    if (!self->is_listed)
        return LC_OK;
    const lc_vector *adds = winner.actions.of[LC_RIVAL_ADDS];
    TRY(lc_txn_mark_read(cx, txn, adds, &matches));
    for (size_t row = 0; row < adds->length; row++)
        if (matches[row])
            TRY(lc_note_path(cx, lc_vector_text(adds->children[LC_ACTION_PATH], row),
                             &self->reached));
    return LC_OK;
}

lc_status lc_txn_check_unseen(lc_ctx *cx, lc_txn *txn)
{
    SCOPED(hindsight) self = {0};
    int64_t next = 0;
    for (size_t i = 0; i < txn->unseen.count && (txn->reads_all || txn->predicates.count); i++) {
        lc_version_range range = txn->unseen.items[i];
        for (next = self.is_listed ? next : range.first; next <= range.last; next++) {
            lc_status status = look_back_at(cx, txn, next, next >= range.first, &self);
            if (status == LC_CONFLICT)
                return lc_hint(cx, status, "Nothing was committed. Read the table again.");
            TRY(status);
        }
    }
    return LC_OK;
}
