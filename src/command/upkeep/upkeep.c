/* upkeep.c: sends each statement to its file, but for the two that only report. */
#include "command/upkeep/upkeep.h"

#include "command/report.h"
#include "plan/bind/bind.h"
#include "table/upkeep/manifest.h"
#include "table/upkeep/verify.h"

lc_status lc_upkeep_latest(lc_ctx *cx, lc_command *command, const lc_names *name,
                           const lc_snapshot **out)
{
    SCOPED_BLOCK lc_snapshot *latest = NULL;
    lc_target target;
    TRY(lc_command_target(cx, command, name, &target));
    *out = target.snapshot;
    command->location = target.snapshot->location;
    if (!target.is_pinned)
        return LC_OK;
    TRY(lc_snapshot_open(cx, target.snapshot->store, command->location, (lc_as_of){0}, &latest));
    if (!lc_snapshot_continues(latest, target.snapshot))
        return LC_FAIL(cx, DELTA_METADATA_CHANGED,
                       "the table at \"%s\" has been replaced by another", command->location);
    *out = latest;
    return lc_arena_hold(cx, command->planner.table.arena, latest);
}

lc_status lc_upkeep_as_of(lc_ctx *cx, lc_command *command, const lc_upkeep_syntax *syntax,
                          const lc_snapshot *latest, const lc_snapshot **out)
{
    SCOPED_BLOCK lc_snapshot *snapshot = NULL;
    lc_as_of as_of;
    *out = latest;
    if (!syntax->version && !syntax->timestamp)
        return LC_OK;
    TRY(lc_bind_as_of(cx, &command->planner, syntax->version ? syntax->version : syntax->timestamp,
                      syntax->version ? LC_AT_VERSION : LC_AT_TIMESTAMP, &as_of));
    as_of.clamps = syntax->kind == LC_UPKEEP_RESTORE;
    TRY(lc_snapshot_open(cx, latest->store, latest->location, as_of, &snapshot));
    *out = snapshot;
    return lc_arena_hold(cx, command->planner.table.arena, snapshot);
}

LC_MUST_USE static lc_status take_option(lc_ctx *cx, lc_pair given, const lc_upkeep_option *known)
{
    lc_suggestion near = {given.key};
    lc_str value = lc_str_of(given.value);
    for (; known->key && !lc_name_equal(known->key, given.key); known++)
        lc_suggest(&near, known->key);
    if (!known->key) {
        lc_status status = LC_FAIL(cx, INVALID_OPTION, "there is no option \"%s\"", given.key);
        return near.best ? lc_hint(cx, status, "Did you mean %s?", near.best) : status;
    }
    if (known->text)
        *known->text = given.value;
    else if (lc_str_is_word(value, "true") || lc_str_is_word(value, "false"))
        *known->flag = lc_str_is_word(value, "true");
    else
        return LC_FAIL(cx, INVALID_OPTION, "the option %s is true or false, not \"%s\"", known->key,
                       given.value);
    return LC_OK;
}

lc_status lc_upkeep_options(lc_ctx *cx, const lc_pairs *given, const lc_upkeep_option *known)
{
    for (size_t i = 0; i < given->count; i++)
        TRY(take_option(cx, given->items[i], known));
    return LC_OK;
}

lc_status lc_upkeep_figures(lc_ctx *cx, lc_command *command, lc_edit *edit,
                            const lc_figure *figures)
{
    lc_arena *arena = command->planner.table.arena;
    SCOPED(lc_builder) row = {0};
    lc_fields fields = {0};
    const lc_type *schema;
    for (const lc_figure *figure = figures; figure->metric || figure->column; figure++) {
        if (edit && figure->metric)
            TRY(lc_edit_metric(cx, edit, figure->metric, figure->value));
        if (figure->column)
            TRY(LC_ARENA_PUSH(cx, arena, &fields, (lc_field){figure->column, LC_TYPE(LC_LONG)}));
    }
    if (!fields.count)
        return LC_OK;
    TRY(lc_nested_type(cx, arena, LC_STRUCT, fields.items, fields.count, &schema));
    TRY(lc_builder_init(cx, &row, schema));
    for (size_t column = 0; column < fields.count; figures++)
        if (figures->column)
            TRY(lc_builder_add_integer(cx, &row.children[column++], figures->value));
    TRY(lc_builder_end_row(cx, &row));
    lc_drop_variable(&command->rows);
    return lc_source_of_builder(cx, &row, &command->rows);
}

LC_MUST_USE static lc_status generate(lc_ctx *cx, lc_command *command,
                                      const lc_statement *statement)
{
    const lc_snapshot *snapshot;
    lc_manifest_counts counts;
    TRY(lc_upkeep_latest(cx, command, &statement->name, &snapshot));
    TRY(lc_manifests_write(cx, snapshot, &counts));
    lc_notice(cx, "manifests in %s/" LC_MANIFEST_FOLDER ": %lld written, %lld deleted",
              snapshot->location, (long long)counts.written, (long long)counts.deleted);
    return LC_OK;
}

/* A table that cannot be opened is a finding, so only its location is looked up. */
LC_MUST_USE static lc_status locate_damaged(lc_ctx *cx, lc_command *command, const lc_names *name,
                                            lc_store **store, const char **out)
{
    lc_target target;
    lc_status status = lc_command_target(cx, command, name, &target);
    if (status == LC_CORRUPT)
        status = lc_planner_locate(cx, &command->planner, name, &target.place);
    else if (!status)
        *store = target.snapshot->store;
    TRY(status);
    *out = target.place.location;
    return LC_OK;
}

LC_MUST_USE static lc_status verify(lc_ctx *cx, lc_command *command, const lc_statement *statement)
{
    const lc_upkeep_syntax *syntax = statement->syntax;
    lc_store *store = command->planner.environment->store;
    SCOPED(lc_findings) findings = {0};
    SCOPED(lc_builder) report = {0};
    const char *location;
    TRY(locate_damaged(cx, command, &statement->name, &store, &location));
    TRY(lc_verify(cx, store, location,
                  &(lc_verify_options){syntax->is_deep, command->defaults.settings.zone,
                                       command->defaults.settings.executor},
                  &findings));
    TRY(lc_report_start(cx, command, "`check` STRING, path STRING, problem STRING", &report));
    for (size_t i = 0; i < findings.list.count; i++) {
        const lc_finding *found = &findings.list.items[i];
        TRY(LC_REPORT(cx, &report, found->check, found->path, found->problem));
    }
    lc_notice(cx, "verified %s: %lld log files, %lld data files%s, %zu problem%s", location,
              (long long)findings.log_files, (long long)findings.data_files,
              syntax->is_deep ? " with their contents" : "", findings.list.count,
              findings.list.count == 1 ? "" : "s");
    return lc_source_of_builder(cx, &report, &command->rows);
}

lc_status lc_command_upkeep(lc_ctx *cx, lc_command *command, const lc_statement *statement)
{
    static lc_command_fn *const commands[] = {
        [LC_UPKEEP_VACUUM] = lc_command_vacuum,
        [LC_UPKEEP_VACUUM_LOG] = lc_command_vacuum_log,
        [LC_UPKEEP_RESTORE] = lc_command_restore,
        [LC_UPKEEP_CLONE] = lc_command_clone,
        [LC_UPKEEP_CONVERT] = lc_command_convert,
        [LC_UPKEEP_GENERATE] = generate,
        [LC_UPKEEP_FSCK] = lc_command_fsck,
        [LC_UPKEEP_ERASE] = lc_command_erase,
        [LC_UPKEEP_VERIFY] = verify,
    };
    const lc_upkeep_syntax *syntax = statement->syntax;
    return commands[syntax->kind](cx, command, statement);
}
