/* change.c: a statement that loses a conflict has done nothing, so running it again on the newer
 * version is as if it had started later. */
#include "command/change.h"

#include "base/number.h"

enum { FIRST_PAUSE_MICROS = 500, LONGEST_PAUSE_MICROS = 500000 };

static const lc_named_input *find_input(const lc_environment *environment, const lc_names *name)
{
    for (size_t i = 0; name->count == 1 && i < environment->input_count; i++)
        if (lc_name_equal(environment->inputs[i].name, name->items[0]))
            return &environment->inputs[i];
    return NULL;
}

bool lc_command_is_local_name(const lc_command *command, const lc_names *name)
{
    const lc_environment *environment = command->planner.environment;
    return find_input(environment, name) ||
           (name->count == 1 && environment->find_view(environment->session, name->items[0]));
}

lc_status lc_command_target(lc_ctx *cx, lc_command *command, const lc_names *name, lc_target *out)
{
    lc_planner *planner = &command->planner;
    const lc_environment *environment = planner->environment;
    const lc_named_input *input = find_input(environment, name);
    if (input && input->snapshot) {
        *out = (lc_target){{input->snapshot->location}, input->snapshot, .is_pinned = true};
        return LC_ARENA_PUSH(cx, planner->table.arena, &planner->snapshots, input->snapshot);
    }
    if (lc_command_is_local_name(command, name))
        return LC_FAIL(cx, UNSUPPORTED_FEATURE, "\"%s\" is a view, and this needs a table",
                       name->items[0]);
    *out = (lc_target){0};
    TRY(lc_planner_locate(cx, planner, name, &out->place));
    return lc_planner_snapshot(cx, planner, &out->place, &out->snapshot);
}

static lc_status run_once(lc_ctx *cx, lc_command *command, const lc_table_change *change,
                          const lc_target *target)
{
    const lc_snapshot *base = target->snapshot;
    SCOPED(lc_edit) edit = {0};
    command->location = base->location;
    lc_command_release(command);
    TRY(lc_edit_begin(cx, base->store, base->location, base, &command->defaults.settings, &edit));
    edit.commit.operation = change->operation;
    if (!edit.is_needless)
        TRY(change->attempt(cx, command, target, &edit, change->state));
    if (command->before_commit.run && !edit.is_repeat)
        TRY(command->before_commit.run(cx, command->before_commit.state));
    return lc_edit_commit(cx, &edit, &command->written);
}

static bool has_streams(const lc_environment *environment)
{
    for (size_t i = 0; i < environment->input_count; i++)
        if (environment->inputs[i].rows && !environment->inputs[i].rows->reopen)
            return true;
    return false;
}

/* A caller's limit on attempts at the commit holds for runs too. */
static bool start_again(lc_ctx *cx, lc_command *command, int *runs, lc_status *status)
{
    const char *setting = lc_pairs_get(&command->settings, LC_RERUNS_SETTING);
    int64_t most = 0, attempts = command->defaults.settings.max_attempts;
    if (*status != LC_CONFLICT || command->written.committed ||
        !lc_parse_int64(lc_str_of(setting ? setting : ""), &most))
        return false;
    if (++*runs > most || (attempts && *runs >= attempts)) {
        if (*runs > 1)
            *status = lc_detail(cx, *status, "The statement was run %d times.", *runs);
        return false;
    }
    lc_back_off(cx, LC_MIN(FIRST_PAUSE_MICROS << LC_MIN(*runs, 16), LONGEST_PAUSE_MICROS));
    lc_command_release(command);
    command->planner.snapshots.count = 0;
    *status = lc_check_cancel_now(cx);
    return *status == LC_OK;
}

static bool has_snapshot_of(const lc_environment *environment, const char *location)
{
    for (size_t i = 0; location && i < environment->input_count; i++) {
        const lc_snapshot *snapshot = environment->inputs[i].snapshot;
        if (snapshot && strcmp(snapshot->location, location) == 0)
            return true;
    }
    return false;
}

/* A stream has been used up, and a snapshot of the target is a version that the caller chose. */
bool lc_command_runs_again(lc_ctx *cx, lc_command *command, int *runs, lc_status *status)
{
    const lc_environment *environment = command->planner.environment;
    return !has_streams(environment) && !has_snapshot_of(environment, command->location) &&
           start_again(cx, command, runs, status);
}

lc_status lc_command_change(lc_ctx *cx, lc_command *command, const lc_table_change *change)
{
    bool has_input = change->keeps_input || !has_streams(command->planner.environment);
    command->planner.snapshots.count = 0;
    for (int runs = 0;;) {
        lc_target target;
        TRY(lc_command_target(cx, command, change->name, &target));
        lc_status status = run_once(cx, command, change, &target);
        bool can_repeat = has_input && !change->runs_once; /* which the attempt may have set */
        if (!can_repeat || target.is_pinned || !start_again(cx, command, &runs, &status))
            return status;
    }
}
