/* alter.c: ALTER TABLE: the frame of an action, and CLUSTER BY. */
#include "command/alter/alteration.h"

#include "command/catalog/commands.h"
#include "log/clustering.h"
#include "log/features.h"

typedef struct {
    const lc_alter_syntax *syntax;
    lc_alter_fn *action;
} request;

static lc_status attempt(lc_ctx *cx, lc_command *command, const lc_target *target, lc_edit *edit,
                         void *state)
{
    const request *asked = state;
    const lc_definition *table = target->snapshot->definition;
    lc_alteration self = {asked->syntax, &command->planner.environment->settings,
                          edit,          &edit->arena,
                          table,         lc_table_spec_of(table)};
    return asked->action(cx, &self);
}

lc_status lc_alter_run(lc_ctx *cx, lc_command *command, const lc_names *name,
                       const lc_alter_syntax *syntax, const char *operation, lc_alter_fn *action)
{
    request asked = {syntax, action};
    return lc_command_change(
        cx, command, &(lc_table_change){name, operation, attempt, &asked, .keeps_input = true});
}

lc_status lc_alter_define(lc_ctx *cx, lc_alteration *self)
{
    lc_txn *txn = self->edit->txn;
    lc_names columns = {0};
    TRY(lc_txn_define(cx, txn, &self->spec));
    const lc_definition *changed = lc_txn_definition(txn);
    if (self->spec.renames ||
        (lc_same_columns(self->table, changed) &&
         !lc_pairs_get(&self->spec.properties, "delta.dataSkippingStatsColumns") &&
         self->table->stats_columns.count == changed->stats_columns.count))
        return LC_OK;
    TRY(lc_clustering_columns(cx, self->arena, self->edit->base, &columns));
    /* The domain has physical names, which change when column mapping goes. */
    return self->spec.unmaps && columns.count ? lc_clustering_set(cx, txn, &columns)
                                              : lc_clustering_check(cx, changed, &columns);
}

lc_status lc_alter_parameter(lc_ctx *cx, lc_alteration *self, const char *name, lc_bytes *value)
{
    lc_str text;
    TRY(lc_bytes_view(cx, value, &text));
    return lc_edit_parameter(cx, self->edit, name, text.data);
}

static lc_status describe_columns(lc_ctx *cx, lc_alteration *self, const char *name,
                                  const lc_names *columns)
{
    SCOPED(lc_bytes) text = lc_bytes_make(cx);
    for (size_t i = 0; i < columns->count; i++)
        lc_bytes_printf(&text, "%s%s", i ? "," : "", columns->items[i]);
    return lc_alter_parameter(cx, self, name, &text);
}

lc_status lc_alter_cluster_by(lc_ctx *cx, lc_alteration *self)
{
    const lc_names *columns = &self->syntax->cluster_by;
    lc_names before = {0};
    if (!columns->count && !lc_protocol_has(&self->table->protocol, "clustering")) {
        self->edit->is_needless = true;
        return LC_OK;
    }
    if (self->table->partition_count)
        return LC_FAIL(cx, DELTA_ALTER_TABLE_CLUSTER_BY_ON_PARTITIONED_TABLE_NOT_ALLOWED,
                       "a partitioned table cannot be clustered too");
    TRY(lc_clustering_columns(cx, self->arena, self->edit->base, &before));
    TRY(lc_clustering_request(cx, self->arena, &self->spec.properties));
    TRY(lc_txn_define(cx, self->edit->txn, &self->spec));
    TRY(lc_clustering_set(cx, self->edit->txn, columns));
    TRY(describe_columns(cx, self, "oldClusteringColumns", &before));
    return describe_columns(cx, self, "newClusteringColumns", columns);
}

/* A name that cannot be found is reported by the action. */
static bool annotates_files(lc_ctx *cx, lc_command *command, const lc_statement *statement)
{
    const lc_alter_syntax *syntax = statement->syntax;
    lc_table_place place;
    return (syntax->kind == LC_ALTER_SET_PROPERTIES || syntax->kind == LC_ALTER_UNSET_PROPERTIES) &&
           !lc_command_is_local_name(command, &statement->name) &&
           lc_planner_find(cx, &command->planner, &statement->name, &place) == LC_OK &&
           place.entry.kind == LC_ENTRY_FILES;
}

lc_status lc_command_alter_table(lc_ctx *cx, lc_command *command, const lc_statement *statement)
{
    static const struct {
        const char *operation;
        lc_alter_fn *action;
    } actions[] = {
        [LC_ALTER_ADD_COLUMNS] = {"ADD COLUMNS", lc_alter_add_columns},
        [LC_ALTER_DROP_COLUMNS] = {"DROP COLUMNS", lc_alter_drop_columns},
        [LC_ALTER_RENAME_COLUMN] = {"RENAME COLUMN", lc_alter_rename_column},
        [LC_ALTER_CHANGE_COLUMNS] = {"CHANGE COLUMN", lc_alter_change_columns},
        [LC_ALTER_REPLACE_COLUMNS] = {"REPLACE COLUMNS", lc_alter_replace_columns},
        [LC_ALTER_ADD_CONSTRAINTS] = {"ADD CONSTRAINT", lc_alter_add_constraints},
        [LC_ALTER_DROP_CONSTRAINT] = {"DROP CONSTRAINT", lc_alter_drop_constraint},
        [LC_ALTER_SET_PROPERTIES] = {"SET TBLPROPERTIES", lc_alter_set_properties},
        [LC_ALTER_UNSET_PROPERTIES] = {"UNSET TBLPROPERTIES", lc_alter_unset_properties},
        [LC_ALTER_CLUSTER_BY] = {"CLUSTER BY", lc_alter_cluster_by},
    };
    const lc_alter_syntax *syntax = statement->syntax;
    if (annotates_files(cx, command, statement))
        return lc_command_annotate_file_table(cx, command, statement, &syntax->properties);
    if (syntax->kind == LC_ALTER_DROP_FEATURE)
        return lc_alter_drop_feature(cx, command, statement);
    return lc_alter_run(cx, command, &statement->name, syntax, actions[syntax->kind].operation,
                        actions[syntax->kind].action);
}
