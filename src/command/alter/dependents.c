/* dependents.c: partitioning, clustering, properties and stored expressions all name fields. */
#include "command/alter/alteration.h"

#include "log/clustering.h"
#include "log/schema.h"
#include "log/stats_columns.h"
#include "log/stored.h"

static const char *const fates[] = {"dropped", "renamed", "given another type"};

static lc_label path_label(lc_ctx *cx, const lc_alteration *self, lc_field_path path)
{
    SCOPED(lc_bytes) text = lc_bytes_make(cx);
    lc_field_path_print(&text, self->table->schema, path);
    return lc_label_of(&text);
}

/* Whether a dotted name leads to the field, or into it. `names` gets its parts. */
static lc_status lies_within(lc_ctx *cx, lc_alteration *self, lc_str dotted, lc_field_path path,
                             lc_names *names, bool *out)
{
    lc_field_path named;
    lc_status status =
        lc_parse_name(cx, self->arena, dotted, names)
            ?: lc_schema_resolve(cx, self->arena, self->table->schema, names, &named);
    *out = !status && lc_path_starts_with(named, path);
    return status == LC_BAD_QUERY ? LC_OK : status;
}

static lc_str take_item(const char **list)
{
    const char *start = *list, *at = start;
    for (bool is_quoted = false; *at && (is_quoted || *at != ','); at++)
        is_quoted ^= *at == '`';
    *list = at + (*at == ',');
    return lc_str_trim((lc_str){start, (size_t)(at - start)});
}

/* Renames the field in a property that lists fields, or takes it out if `new_name` is NULL. */
static lc_status update_list(lc_ctx *cx, lc_alteration *self, const char *key, lc_field_path path,
                             const char *new_name)
{
    const char *list = lc_pairs_get(&self->spec.properties, key)
                           ?: lc_pairs_get(&self->table->metadata.properties, key);
    SCOPED(lc_bytes) text = lc_bytes_make(cx);
    bool has_changed = false;
    while (list && *list) {
        lc_str item = take_item(&list);
        lc_names names = {0};
        bool is_affected;
        TRY(lies_within(cx, self, item, path, &names, &is_affected));
        has_changed |= is_affected;
        if (is_affected && !new_name)
            continue;
        lc_bytes_add_text(&text, text.size ? "," : "");
        if (!is_affected)
            lc_bytes_add_str(&text, item);
        for (size_t i = 0; is_affected && i < names.count; i++) {
            lc_bytes_add_text(&text, i ? "." : "");
            lc_name_print(&text, i + 1 == path.depth ? new_name : names.items[i]);
        }
    }
    if (!has_changed)
        return LC_OK;
    lc_pair property = {key};
    TRY(lc_bytes_keep(cx, &text, self->arena, &property.value));
    return LC_ARENA_PUSH(cx, self->arena, &self->spec.properties, property);
}

static lc_status check_droppable(lc_ctx *cx, lc_alteration *self, lc_field_path path)
{
    if (lc_partition_position(self->table, path.steps[0]) >= 0)
        return LC_FAIL(cx, DELTA_UNSUPPORTED_DROP_PARTITION_COLUMN,
                       "%s cannot be dropped, since the table is partitioned by it",
                       path_label(cx, self, path).text);
    lc_names columns = {0};
    TRY(lc_clustering_columns(cx, self->arena, self->edit->base, &columns));
    for (size_t i = 0; i < columns.count; i++) {
        bool is_affected;
        TRY(lies_within(cx, self, lc_str_of(columns.items[i]), path, &(lc_names){0}, &is_affected));
        if (is_affected)
            return lc_hint(cx,
                           LC_FAIL(cx, DELTA_UNSUPPORTED_DROP_CLUSTERING_COLUMN,
                                   "%s cannot be dropped, since the table is clustered by %s",
                                   path_label(cx, self, path).text, columns.items[i]),
                           "Change that first, with ALTER TABLE … CLUSTER BY.");
    }
    return LC_OK;
}

static lc_status rename_partition(lc_ctx *cx, lc_alteration *self, size_t column, const char *name)
{
    const lc_names *old = &self->table->metadata.partition_columns;
    lc_names renamed = {0};
    for (size_t i = 0; i < old->count; i++)
        TRY(LC_ARENA_PUSH(cx, self->arena, &renamed,
                          self->table->partition_columns[i] == column ? name : old->items[i]));
    self->spec.partition_columns = renamed;
    return LC_OK;
}

lc_status lc_alter_affect(lc_ctx *cx, lc_alteration *self, lc_field_path path, lc_field_fate fate,
                          const char *new_name)
{
    TRY(LC_ARENA_PUSH(cx, self->arena, &self->affected, (lc_affected_field){path, fate}));
    if (fate == LC_FIELD_RETYPED)
        return LC_OK;
    if (self->table->mapping == LC_MAPPING_NONE) {
        lc_set_error(cx,
                     fate == LC_FIELD_DROPPED ? &lc_class_DELTA_UNSUPPORTED_DROP_COLUMN
                                              : &lc_class_DELTA_UNSUPPORTED_RENAME_COLUMN,
                     "%s cannot be %s, since the table has no column mapping",
                     path_label(cx, self, path).text, fates[fate]);
        return lc_hint(cx, LC_INVALID,
                       "Turn it on with ALTER TABLE … SET TBLPROPERTIES "
                       "('delta.columnMapping.mode' = 'name'). Every reader must then support it.");
    }
    TRY(fate == LC_FIELD_DROPPED ? check_droppable(cx, self, path)
                                 : rename_partition(cx, self, path.steps[0], new_name));
    TRY(update_list(cx, self, "delta.dataSkippingStatsColumns", path, new_name));
    return update_list(cx, self, "lochan.bloomFilterColumns", path, new_name);
}

static lc_status check_expression(lc_ctx *cx, lc_alteration *self, const lc_stored *stored)
{
    const lc_expr *expr;
    TRY(lc_stored_bind(cx, self->arena, NULL, self->table->schema, stored, &expr));
    for (size_t i = 0; i < self->affected.count; i++) {
        lc_affected_field field = self->affected.items[i];
        if (!lc_expr_reads_field(expr, field.path, field.fate == LC_FIELD_RETYPED))
            continue;
        bool is_generation = stored->kind == LC_STORED_GENERATION;
        lc_set_error(cx,
                     is_generation ? &lc_class_DELTA_GENERATED_COLUMNS_DEPENDENT_COLUMN_CHANGE
                                   : &lc_class_DELTA_CONSTRAINT_DEPENDENT_COLUMN_CHANGE,
                     "%s cannot be %s, since %s depends on it",
                     path_label(cx, self, field.path).text, fates[field.fate],
                     lc_stored_label(cx, stored).text);
        return lc_hint(cx, LC_INVALID, "Drop that first.");
    }
    return LC_OK;
}

lc_status lc_alter_check_dependents(lc_ctx *cx, lc_alteration *self)
{
    const lc_definition *changed = lc_txn_definition(self->edit->txn);
    lc_stored_list before = {0}, after = {0};
    if (!self->affected.count)
        return lc_stored_check_kept(cx, self->table, changed);
    TRY(lc_stored_expressions(cx, self->arena, self->table, &before));
    TRY(lc_stored_expressions(cx, self->arena, changed, &after));
    for (size_t i = 0; i < after.count; i++) {
        const lc_stored *kept = &after.items[i];
        const lc_expr *expr;
        if (kept->kind == LC_STORED_DEFAULT) /* which reads no column */
            continue;
        for (size_t j = 0; j < before.count; j++)
            if (before.items[j].kind == kept->kind && strcmp(before.items[j].text, kept->text) == 0)
                TRY(check_expression(cx, self, &before.items[j]));
        /* It may also name a field in a way that its bound form no longer shows. */
        TRY_CTX(cx, lc_stored_bind(cx, self->arena, NULL, changed->schema, kept, &expr),
                "the change would break an expression");
    }
    return self->spec.renames ? LC_OK : lc_stored_check_kept(cx, self->table, changed);
}
