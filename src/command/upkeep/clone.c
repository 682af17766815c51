/* clone.c: CREATE TABLE … CLONE. A shallow clone names the source's files; a deep one has copies.
 */
#include <inttypes.h>

#include "catalog/confirm.h"
#include "command/upkeep/upkeep.h"
#include "table/upkeep/copy.h"

LC_MUST_USE static lc_status check_target(lc_ctx *cx, const lc_statement *statement,
                                          const lc_snapshot *source, const lc_table_place *place,
                                          const lc_snapshot *existing)
{
    const lc_upkeep_syntax *syntax = statement->syntax;
    if (strcmp(place->location, source->location) == 0 ||
        (existing &&
         strcmp(existing->definition->metadata.id, source->definition->metadata.id) == 0))
        return lc_hint(cx,
                       LC_FAIL(cx, DELTA_UNSUPPORTED_CLONE_REPLACE_SAME_TABLE,
                               "\"%s\" cannot be cloned onto itself", source->location),
                       "RESTORE takes a table back to an earlier version.");
    if (existing && !statement->or_replace)
        return lc_hint(cx,
                       LC_FAIL(cx, TABLE_OR_VIEW_ALREADY_EXISTS,
                               "there is a table at \"%s\" already", place->location),
                       "Use CREATE OR REPLACE TABLE, or CREATE TABLE IF NOT EXISTS.");
    if (!existing && statement->table.must_exist)
        return LC_FAIL(cx, TABLE_OR_VIEW_NOT_FOUND, "there is no table at \"%s\" to replace",
                       place->location);
    if (!existing || syntax->is_deep)
        return LC_OK;
    SCOPED_BLOCK lc_files *files = NULL;
    SCOPED(lc_batch) batch = {0};
    TRY(lc_files_open(cx, existing, &(lc_files_request){0}, &files));
    TRY(lc_files_next(cx, files, &batch));
    if (!batch.rows)
        return LC_OK;
    return lc_hint(cx,
                   LC_FAIL(cx, DELTA_UNSUPPORTED_NON_EMPTY_CLONE,
                           "a shallow clone cannot replace \"%s\", which has rows",
                           place->location),
                   "Delete them first, or make a DEEP CLONE.");
}

LC_MUST_USE static lc_status define(lc_ctx *cx, lc_edit *edit, const lc_snapshot *source,
                                    const lc_pairs *properties)
{
    char id[LC_UUID_SIZE];
    lc_metadata fresh = {.id = id, .created_millis = lc_now_micros(cx) / 1000};
    const lc_metadata *own = edit->base ? &edit->base->definition->metadata : &fresh;
    lc_metadata metadata = source->definition->metadata;
    lc_random_uuid(cx, id);
    metadata.id = own->id;
    metadata.name = own->name;
    metadata.description = own->description ? own->description : metadata.description;
    metadata.created_millis = own->created_millis;
    TRY(lc_upkeep_imitate(cx, edit, source, metadata, false));
    TRY(lc_upkeep_refuse_constraints(cx, properties));
    if (!properties->count)
        return LC_OK;
    const lc_definition *table = lc_txn_definition(edit->txn);
    return lc_txn_define(
        cx, edit->txn,
        &(lc_table_spec){table->schema, table->metadata.partition_columns, *properties});
}

LC_MUST_USE static lc_status describe(lc_ctx *cx, lc_command *command, lc_edit *edit,
                                      const lc_snapshot *source, bool is_deep,
                                      const lc_clone_counts *counts)
{
    lc_txn_counts own = lc_txn_count(edit->txn);
    const char *name, *version;
    TRY(lc_arena_printf(cx, &edit->arena, &name, "delta.`%s`", source->location));
    TRY(lc_arena_printf(cx, &edit->arena, &version, "%" PRId64, source->version));
    edit->commit.operation = "CLONE";
    TRY(lc_edit_parameter(cx, edit, "source", name));
    TRY(lc_edit_parameter(cx, edit, "sourceVersion", version));
    TRY(lc_edit_parameter(cx, edit, "isShallow", is_deep ? "false" : "true"));
    return lc_upkeep_figures(
        cx, command, edit,
        (const lc_figure[]){{"sourceTableSize", "source_table_size", counts->source.bytes},
                            {"sourceNumOfFiles", "source_num_of_files", counts->source.files},
                            {"numRemovedFiles", "num_removed_files", own.files_removed},
                            {"numCopiedFiles", "num_copied_files", counts->copied.files},
                            {"removedFilesSize", "removed_files_size", own.bytes_removed},
                            {"copiedFilesSize", "copied_files_size", counts->copied.bytes},
                            {0}});
}

LC_MUST_USE static lc_status clone_into(lc_ctx *cx, lc_command *command,
                                        const lc_statement *statement, const lc_snapshot *source,
                                        const lc_table_place *place, const lc_snapshot *existing)
{
    bool is_deep = ((const lc_upkeep_syntax *)statement->syntax)->is_deep;
    SCOPED(lc_edit) edit = {0};
    lc_clone_counts counts;
    TRY(lc_edit_begin(cx, command->planner.environment->store, place->location, existing,
                      &command->defaults.settings, &edit));
    if (!edit.is_needless) {
        edit.commit.no_rebase = true;
        TRY(lc_txn_read(cx, edit.txn, NULL));
        TRY(define(cx, &edit, source, &statement->table.properties));
        TRY(is_deep ? lc_clone_deep(cx, &edit, source, &counts)
                    : lc_clone_shallow(cx, &edit, source, &counts));
        TRY(describe(cx, command, &edit, source, is_deep, &counts));
    }
    command->location = place->location;
    TRY(lc_edit_commit(cx, &edit, &command->written));
    return lc_command_name_table(cx, command, place);
}

lc_status lc_command_clone(lc_ctx *cx, lc_command *command, const lc_statement *statement)
{
    const lc_upkeep_syntax *syntax = statement->syntax;
    SCOPED_BLOCK lc_snapshot *existing = NULL;
    const lc_snapshot *source;
    lc_table_place place;
    lc_target named;
    if (syntax->source.count == 2 && lc_name_equal(syntax->source.items[0], "parquet"))
        return lc_hint(cx,
                       LC_FAIL(cx, DELTA_CLONE_UNSUPPORTED_SOURCE,
                               "parquet.`%s` is not a Delta table", syntax->source.items[1]),
                       "Use CONVERT TO DELTA, or CREATE TABLE … AS SELECT.");
    TRY(lc_command_place_table(cx, command, statement, &place));
    TRY(lc_snapshot_find(cx, command->planner.environment->store, place.location, &existing));
    if (place.catalog && place.registered)
        TRY(lc_catalog_confirm(cx, place.catalog, &place.entry));
    if (existing && statement->if_not_exists && (!place.catalog || place.registered))
        return LC_OK;
    TRY(lc_command_target(cx, command, &syntax->source, &named));
    TRY(lc_upkeep_as_of(cx, command, syntax, named.snapshot, &source));
    TRY(check_target(cx, statement, source, &place, existing));
    return clone_into(cx, command, statement, source, &place, existing);
}
