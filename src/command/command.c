/* command.c: queries, and what the statements that write have in common. */
#include "command/command.h"

void lc_command_release(lc_command *command)
{
    lc_drop(LC_MOVE(&command->rows));
    lc_write_result_release(&command->written);
}

bool lc_command_setting_is(const lc_command *command, const char *key, const char *word)
{
    const char *value = lc_pairs_get(&command->settings, key);
    return value && lc_str_is_word(lc_str_of(value), word);
}

static lc_status open_query(lc_ctx *cx, lc_command *command, const lc_query *query, lc_source **out)
{
    lc_planned planned;
    TRY(lc_plan_query(cx, &command->planner, query, &planned));
    return lc_exec_query(cx, &command->planner, &planned, false, out);
}

lc_status lc_command_query(lc_ctx *cx, lc_command *command, const lc_statement *statement)
{
    return open_query(cx, command, statement->query, &command->rows);
}

lc_status lc_command_feed(lc_ctx *cx, lc_command *command, const lc_table_place *place,
                          const lc_query *query, lc_write *write, lc_source **out)
{
    /* A WITH that an earlier attempt bound would give that attempt's rows. */
    command->planner.cte_uses.count = 0;
    command->planner.feeds = (lc_names){0};
    TRY(open_query(cx, command, query, out));
    write->source = *out;
    /* The table may have been read under another path, through a link, so ids are compared too. */
    for (size_t i = 0; i < command->planner.snapshots.count; i++) {
        const lc_snapshot *read = command->planner.snapshots.items[i];
        if (strcmp(read->location, place->location) == 0) {
            write->snapshot = (lc_snapshot *)read;
            write->read_snapshot = true;
        } else if (write->snapshot) { /* which was opened first, so it is no newer */
            write->read_snapshot |= strcmp(read->definition->metadata.id,
                                           write->snapshot->definition->metadata.id) == 0;
        }
    }
    for (size_t i = 0; write->snapshot && i < command->planner.feeds.count; i++)
        write->read_snapshot |=
            strcmp(command->planner.feeds.items[i], write->snapshot->definition->metadata.id) == 0;
    return LC_OK;
}

lc_status lc_command_write(lc_ctx *cx, lc_command *command, const lc_table_place *place,
                           lc_write *write)
{
    write->location = command->location = place->location;
    lc_write_result_release(&command->written);
    TRY(lc_table_write(cx, command->planner.environment->store, write, &command->written));
    return lc_command_name_table(cx, command, place);
}

/* It may be what a crash left between a first commit and its name, or somebody else's table. */
static lc_status warn_of_adoption(lc_ctx *cx, const lc_table_place *place)
{
    const lc_catalog_entry *entry = &place->entry;
    TRY(lc_catalog_refresh(cx, place->catalog));
    if (!lc_catalog_find(place->catalog, entry->schema, entry->name))
        lc_warn(cx,
                "there was a table at \"%s\" already; as the managed table \"%s.%s\", its files "
                "are deleted by DROP TABLE",
                place->location, entry->schema, entry->name);
    return LC_OK;
}

lc_status lc_command_name_table(lc_ctx *cx, lc_command *command, const lc_table_place *place)
{
    /* If a table that had a name was created all the same, a rival has just dropped it. */
    if (place->catalog && (!place->registered || command->written.created)) {
        bool adopts = place->entry.managed && !command->written.created;
        lc_status status = (adopts ? warn_of_adoption(cx, place) : LC_OK)
                               ?: lc_catalog_add_table(cx, place->catalog, &place->entry);
        if (status && command->written.committed) {
            lc_add_context(
                cx,
                "version %lld was committed at \"%s\", but the table could not be given its name",
                (long long)command->written.version, place->location);
            status = lc_hint(cx, status, "CREATE TABLE name USING DELTA LOCATION '%s' names it.",
                             place->location);
        }
        TRY(status);
    }
    if (command->written.created)
        lc_notice(cx, "created the table %s", place->location);
    return LC_OK;
}
