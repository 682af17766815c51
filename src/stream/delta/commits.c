/* commits.c: which commits of a source a stream can take, pass over, or neither. */
#include <inttypes.h>

#include "log/actions.h"
#include "log/segment.h"
#include "log/state.h"
#include "stream/delta/delta.h"

static lc_status lost_version(lc_ctx *cx, const lc_delta_inlet *self, int64_t version,
                              const char *how)
{
    return lc_hint_refresh(cx,
                           LC_FAIL(cx, DELTA_MISSING_FILES_UNEXPECTED_VERSION,
                                   "the stream needs version %" PRId64 " of \"%s\", which %s",
                                   version, self->location, how),
                           NULL);
}

static lc_status check_erased(lc_ctx *cx, const lc_delta_inlet *self, int64_t version,
                              lc_status status)
{
    return status && LC_FAILED_WITH(cx, DELTA_VERSION_ERASED)
               ? lost_version(cx, self, version, "ERASE has emptied")
               : status;
}

lc_status lc_delta_read_commit(lc_ctx *cx, const lc_delta_inlet *self, int64_t version,
                               lc_log_file *file, lc_actions *out)
{
    static const lc_field fields[] = {{"add", &lc_add_type},
                                      {"remove", &lc_change_type},
                                      {"cdc", &lc_change_type},
                                      {"protocol", &lc_protocol_type},
                                      {"metaData", &lc_metadata_type}};
    static const lc_type kinds = LC_STRUCT_OF(fields);
    const lc_log *log = self->latest->segment->log;
    bool found;
    *file = lc_commit_file(version);
    TRY(lc_check_cancel(cx));
    TRY(lc_log_probe(cx, log, file, &found));
    if (!found)
        return lc_bear_loss(cx, true,
                            lost_version(cx, self, version, "has been cleaned from its log"));
    return check_erased(cx, self, version, lc_commit_read(cx, log, file, &kinds, out));
}

lc_status lc_delta_open_version(lc_ctx *cx, const lc_delta_inlet *self, int64_t version,
                                lc_snapshot **out)
{
    if (version == self->latest->version) {
        *out = lc_retain(self->latest);
        return LC_OK;
    }
    lc_status status =
        lc_snapshot_open(cx, self->store, self->location, (lc_as_of){LC_AT_VERSION, version}, out);
    return status == LC_NOT_FOUND ? lost_version(cx, self, version, "its log no longer has")
                                  : check_erased(cx, self, version, status);
}

/* Whether the commits at hand show that nothing was redefined after a version. */
static bool is_unchanged_since(lc_ctx *cx, const lc_snapshot *latest, int64_t version)
{
    const lc_log_files *texts = &latest->segment->texts;
    SCOPED_BLOCK lc_segment *since = NULL;
    SCOPED_BLOCK lc_definition *result = NULL;
    size_t first = texts->count;
    while (first && texts->items[first - 1].version > version)
        first--;
    return latest->segment->checkpoint.version <= version &&
           !lc_segment_extend(cx, latest->segment->log, NULL, texts->items + first,
                              texts->count - first, &since) &&
           !lc_state_definition(cx, since, latest->definition, &result) &&
           result == latest->definition;
}

lc_status lc_delta_definition_at(lc_ctx *cx, const lc_delta_inlet *self, int64_t version,
                                 lc_definition **out)
{
    SCOPED_BLOCK lc_snapshot *then = NULL;
    if (!is_unchanged_since(cx, self->latest, version))
        TRY(lc_delta_open_version(cx, self, version, &then));
    *out = lc_retain((then ?: self->latest)->definition);
    return LC_OK;
}

static bool any_changes_data(const lc_vector *actions)
{
    for (size_t row = 0; row < actions->length; row++)
        if (lc_action_is_change(actions, row))
            return true;
    return false;
}

/* ---- Schemas ---- */

typedef struct {
    const lc_delta_inlet *inlet;
    bool is_mapped;
    const char *column, *fate;
} comparison;

/* Each side is a type under its logical and its physical names. Sets `fate` on a difference. */
static void compare(comparison *self, const lc_type *old, const lc_type *old_stored,
                    const lc_type *now, const lc_type *now_stored)
{
    bool is_leaf = old->kind == LC_VOID || !lc_is_nested(old);
    if (is_leaf ? !lc_type_widens(old, now) : old->kind != now->kind)
        self->fate = "has changed its type";
    for (size_t i = 0; !is_leaf && !self->fate && i < old->field_count; i++) {
        ptrdiff_t at = lc_type_find(now_stored, old_stored->fields[i].name);
        if (old->kind == LC_STRUCT)
            self->column = old->fields[i].name;
        if (at < 0 && !(self->is_mapped && self->inlet->allows_drops))
            self->fate = "was dropped";
        else if (at >= 0 && !self->inlet->allows_renames &&
                 !lc_name_equal(old->fields[i].name, now->fields[at].name))
            self->fate = "was renamed";
        else if (at >= 0)
            compare(self, old->fields[i].type, old_stored->fields[i].type, now->fields[at].type,
                    now_stored->fields[at].type);
    }
}

lc_status lc_delta_check_definition(lc_ctx *cx, const lc_delta_inlet *self,
                                    const lc_definition *old)
{
    const lc_definition *now = self->latest->definition;
    comparison found = {self, now->mapping != LC_MAPPING_NONE};
    if (old == now)
        return LC_OK;
    compare(&found, old->schema, old->physical, now->schema, now->physical);
    if (found.fate)
        return lc_hint_refresh(
            cx,
            LC_FAIL(
                cx, DELTA_SCHEMA_CHANGED_WITH_VERSION,
                "the column \"%s\" of \"%s\" %s, so the stream cannot go on at version %" PRId64,
                found.column, self->location, found.fate, self->latest->version),
            found.is_mapped && *found.fate == 'w'
                ? "To go on with the new columns, set the option allowSourceColumnRename or "
                  "allowSourceColumnDrop to always."
                : NULL);
    if (lc_same_partitioning(old, now))
        return LC_OK;
    return lc_hint_refresh(cx,
                           LC_FAIL(cx, DELTA_SCHEMA_CHANGED_WITH_VERSION,
                                   "the partition columns of \"%s\" have changed, so the stream "
                                   "cannot go on at version %" PRId64,
                                   self->location, self->latest->version),
                           NULL);
}

/* ---- Commits ---- */

lc_status lc_delta_admit(lc_ctx *cx, const lc_delta_inlet *self, int64_t version,
                         const lc_actions *actions, bool *takes)
{
    SCOPED_BLOCK lc_definition *then = NULL;
    TRY(lc_state_apply(cx, self->latest->definition, actions->of[LC_COMMIT_PROTOCOLS],
                       actions->of[LC_COMMIT_METADATAS], &then));
    TRY(lc_delta_check_definition(cx, self, then));
    bool adds = any_changes_data(actions->of[LC_COMMIT_ADDS]);
    bool removes = any_changes_data(actions->of[LC_COMMIT_REMOVES]);
    *takes = self->reads_feed ? adds || removes || actions->of[LC_COMMIT_CDCS]->length
                              : adds && !(removes && self->skips_changes);
    if (!removes || self->reads_feed || self->skips_changes || self->ignores_changes ||
        (!adds && self->ignores_deletes))
        return LC_OK;
    if (!adds)
        return lc_hint_refresh(cx,
                               LC_FAIL(cx, DELTA_SOURCE_IGNORE_DELETE,
                                       "version %" PRId64 " of \"%s\" deletes rows, and the stream "
                                       "takes only appends",
                                       version, self->location),
                               "Set the option ignoreDeletes or skipChangeCommits to pass over it, "
                               "or readChangeFeed to get the deletes.");
    return lc_hint_refresh(cx,
                           LC_FAIL(cx, DELTA_SOURCE_TABLE_IGNORE_CHANGES,
                                   "version %" PRId64 " of \"%s\" updates, deletes or overwrites "
                                   "rows, and the stream takes only appends",
                                   version, self->location),
                           "Set the option skipChangeCommits to pass over such commits, or "
                           "readChangeFeed to get the changes.");
}
