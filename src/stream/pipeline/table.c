/* table.c: creating, amending and emptying the tables of a pipeline. */
#include "stream/pipeline/table.h"

#include "command/alter/alteration.h"
#include "log/clustering.h"
#include "log/features.h"
#include "log/properties.h"
#include "stream/pipeline/cdc.h"
#include "stream/pipeline/roster.h"

#define ROLE "lochan.pipeline.role"
#define GENERATION "lochan.pipeline.generation"

enum { MOST_TRIES = 100 };

const char *lc_table_generation(const lc_snapshot *snapshot)
{
    return lc_pairs_get(&snapshot->definition->metadata.properties, GENERATION);
}

lc_status lc_table_check_generation(lc_ctx *cx, const lc_stage *stage, const lc_snapshot *snapshot)
{
    if (snapshot && strcmp(lc_table_generation(snapshot) ?: "", stage->generation) == 0)
        return LC_OK;
    return LC_FAIL(cx, PIPELINE_NEEDS_FULL_REFRESH, "\"%s\" was dropped or replaced during the run",
                   stage->name);
}

lc_status lc_table_latest_of(lc_ctx *cx, lc_pass *pass, const lc_stage *stage,
                             const lc_snapshot **out)
{
    TRY(lc_pipeline_snapshot(cx, pass->pipeline, stage->location, &pass->arena, out));
    return lc_table_check_generation(cx, stage, *out);
}

lc_status lc_table_columns(lc_ctx *cx, lc_arena *arena, const lc_stage *stage, const lc_type *rows,
                           const lc_type **out)
{
    const lc_fields *renamed = &stage->passage.says->renamed;
    lc_fields fields = {0};
    *out = stage->owner ? rows : stage->passage.statement->table.schema;
    if (*out)
        return LC_OK;
    for (size_t i = 0; i < rows->field_count; i++) {
        lc_field field = {rows->fields[i].name, rows->fields[i].type};
        for (size_t j = 0; j < renamed->count; j++)
            if (lc_name_equal(renamed->items[j].name, field.name))
                field.metadata = renamed->items[j].metadata;
        TRY(LC_ARENA_PUSH(cx, arena, &fields, field));
    }
    return lc_nested_type(cx, arena, LC_STRUCT, fields.items, fields.count, out);
}

/* ---- What the table should be ---- */

static lc_status role_of(lc_ctx *cx, lc_arena *arena, const lc_stage *stage, const char **out)
{
    if (stage->kind == LC_STAGE_CDC)
        return lc_cdc_role(cx, arena, stage->routes.items[0]->passage.says->cdc, out);
    *out = stage->kind == LC_STAGE_APPEND         ? "appended rows"
           : stage->kind == LC_STAGE_AGGREGATE    ? "streaming aggregate"
           : stage->kind == LC_STAGE_MATERIALIZED ? "materialized view"
           : stage == stage->owner->quarantine    ? "quarantine"
                                                  : "state of AUTO CDC";
    return LC_OK;
}

/* Of two lists with ", " between their names. */
static bool has_all(const char *list, const char *wanted)
{
    for (size_t size; *(wanted += strspn(wanted, ", ")); wanted += size) {
        const char *at = list;
        size = strcspn(wanted, ",");
        while (*at && (strcspn(at, ",") != size || strncmp(at, wanted, size) != 0)) {
            at += strcspn(at, ",");
            at += strspn(at, ", ");
        }
        if (!*at)
            return false;
    }
    return true;
}

bool lc_same_role(const char *a, const char *b)
{
    static const char lead[] = " by ";
    const char *keys = strstr(a, lead);
    size_t start = keys ? (size_t)(keys - a) + strlen(lead) : 0;
    return strcmp(a, b) == 0 || (keys && strncmp(a, b, start) == 0 &&
                                 has_all(a + start, b + start) && has_all(b + start, a + start));
}

/* All but the generation and the roster. */
static lc_status describe(lc_ctx *cx, lc_pass *pass, const lc_stage *stage, lc_write *write)
{
    const lc_table_syntax *table =
        stage->owner ? &(lc_table_syntax){0} : &stage->passage.statement->table;
    lc_pairs checks = {0};
    lc_pair role = {ROLE};
    *write = pass->command.defaults;
    write->schema = stage->schema;
    write->partition_columns = table->partition_by;
    write->has_partition_columns = true;
    write->cluster_by = table->cluster_by;
    write->description = table->comment;
    write->properties = table->properties;
    TRY(lc_constraints_add(cx, &pass->arena, stage->schema, &table->properties, &table->checks,
                           &checks));
    TRY(role_of(cx, &pass->arena, stage, &role.value));
    TRY(LC_ARENA_PUSH(cx, &pass->arena, &checks, role));
    for (size_t i = 0; i < checks.count; i++)
        TRY(lc_property_put(cx, &pass->arena, &write->properties, checks.items[i]));
    return LC_OK;
}

/* What keeps the table's rows from being continued; or NULL. */
static const char *mismatch(const lc_stage *stage, const lc_write *wanted, const lc_snapshot *table)
{
    const lc_metadata *metadata = &table->definition->metadata;
    if (!lc_same_role(lc_pairs_get(&metadata->properties, ROLE) ?: "",
                      lc_pairs_get(&wanted->properties, ROLE)))
        return "is another kind of table, or has other keys, than is now declared";
    if (stage->owner)
        return strcmp(lc_table_generation(table), stage->owner->generation ?: "") ? "is old" : NULL;
    for (size_t i = 0; i < wanted->properties.count; i++) {
        lc_pair property = wanted->properties.items[i];
        if (lc_property_suffix(property.key, LC_CONSTRAINT_PREFIX) &&
            !lc_properties_hold(&metadata->properties, property))
            return "has rows that a new CHECK constraint has not seen";
    }
    return lc_same_column_names(&wanted->partition_columns, &metadata->partition_columns)
               ? NULL
               : "is partitioned in another way than is now declared";
}

/* A materialized view loses nothing by starting again, and nor does a companion. */
static lc_status check_existing(lc_ctx *cx, const lc_stage *stage, const lc_write *wanted,
                                const lc_snapshot *table)
{
    const lc_stage *owner = stage->owner ?: stage;
    const char *role = lc_pairs_get(&table->definition->metadata.properties, ROLE);
    bool is_derived = role && strcmp(role, stage->owner ? lc_pairs_get(&wanted->properties, ROLE)
                                                        : "materialized view") == 0;
    const char *why = !lc_table_generation(table) ? "was not made by a pipeline, or was replaced"
                      : is_derived                ? NULL
                                                  : mismatch(stage, wanted, table);
    if (!why || owner->must_refresh)
        return LC_OK;
    return lc_hint(cx, LC_FAIL(cx, PIPELINE_NEEDS_FULL_REFRESH, "\"%s\" %s", stage->name, why),
                   "A full refresh of %s replaces its rows: --full-refresh %s.", owner->name,
                   owner->name);
}

static void warn_of_columns(lc_ctx *cx, const lc_stage *stage, const lc_snapshot *table)
{
    const lc_type *declared = stage->passage.statement->table.schema;
    const lc_type *schema = table->definition->schema;
    bool widens = lc_feature_is_on(table->definition, "typeWidening");
    for (size_t i = 0; declared && i < declared->field_count; i++) {
        const lc_field *field = &declared->fields[i];
        ptrdiff_t at = lc_type_find(schema, field->name);
        const lc_field *old = at < 0 ? NULL : &schema->fields[at];
        if (field->required && !(old && old->required))
            lc_warn(cx,
                    "%s: the column \"%s\" is declared NOT NULL, but takes NULL until a full "
                    "refresh",
                    stage->name, field->name);
        if (old && !lc_is_nested(field->type) && !lc_type_equal(old->type, field->type) &&
            !(widens && lc_type_widens(old->type, field->type)))
            lc_warn(cx,
                    "%s: the column \"%s\" is declared as %s, but stays %s until a full refresh",
                    stage->name, old->name, lc_type_name(cx, field->type).text,
                    lc_type_name(cx, old->type).text);
    }
}

lc_status lc_table_check(lc_ctx *cx, lc_pass *pass, lc_stage *stage)
{
    SCOPED_BLOCK lc_definition *definition = NULL;
    const lc_snapshot *table;
    lc_write wanted;
    pass->stage->is_misdeclared = true;
    TRY(describe(cx, pass, stage, &wanted));
    lc_table_spec spec = {stage->schema, wanted.partition_columns, wanted.properties};
    TRY(lc_definition_evolve(cx, NULL, &spec, &definition));
    if (wanted.cluster_by.count)
        TRY(lc_clustering_check(cx, definition, &wanted.cluster_by));
    pass->stage->is_misdeclared = false;
    TRY(lc_pipeline_snapshot(cx, pass->pipeline, stage->location, &pass->arena, &table));
    if (!table)
        return LC_OK;
    TRY(check_existing(cx, stage, &wanted, table));
    if (!lc_stage_accumulates(stage) || stage->must_refresh)
        return LC_OK;
    warn_of_columns(cx, stage, table);
    return lc_roster_warn(cx, pass, table);
}

/* ---- Making it so ---- */

static lc_status plan_schema(lc_ctx *cx, lc_catalog *catalog, void *state,
                             lc_catalog_change *change)
{
    lc_pass *pass = state;
    lc_catalog_entry schema = {LC_ENTRY_SCHEMA, .name = pass->stage->path.items[0]};
    return lc_catalog_find(catalog, NULL, schema.name)
               ? LC_OK
               : LC_ARENA_PUSH(cx, &pass->arena, &change->put, schema);
}

static lc_status place_table(lc_ctx *cx, lc_pass *pass, lc_stage *stage, lc_table_place *place)
{
    lc_statement statement = {.name = stage->path, .or_replace = true};
    *place = (lc_table_place){stage->location};
    if (lc_stage_is_private(stage))
        return LC_OK;
    statement.table.location = stage->owner ? NULL : stage->passage.statement->table.location;
    lc_status status = lc_command_place_table(cx, &pass->command, &statement, place);
    if (status && LC_FAILED_WITH(cx, SCHEMA_NOT_FOUND)) {
        lc_catalog *catalog;
        TRY(lc_planner_catalog(cx, &pass->command.planner, &catalog));
        TRY(lc_catalog_commit(cx, catalog, plan_schema, pass));
        status = lc_command_place_table(cx, &pass->command, &statement, place);
    }
    TRY(status);
    if (strcmp(stage->location ?: "", place->location) == 0)
        return LC_OK;
    return lc_arena_copy(cx, pass->pipeline->arena, place->location, &stage->location);
}

/* AUTO CDC cannot go on without what it has remembered. */
static lc_status check_is_unused(lc_ctx *cx, lc_pass *pass, const lc_stage *owner)
{
    const lc_snapshot *table;
    lc_app_versions apps = {0};
    TRY(lc_table_latest_of(cx, pass, owner, &table));
    TRY(lc_snapshot_app_versions(cx, table, &pass->arena, &apps));
    for (size_t i = 0; i < apps.count; i++)
        if (strstr(apps.items[i].app_id, owner->generation))
            return lc_hint(cx,
                           LC_FAIL(cx, PIPELINE_NEEDS_FULL_REFRESH,
                                   "\"%s\" was dropped or replaced", owner->cdc_state->name),
                           "A full refresh reads the source again: --full-refresh %s.",
                           owner->name);
    return LC_OK;
}

/* Creates the table, or with `old` replaces it. */
static lc_status define(lc_ctx *cx, lc_pass *pass, const lc_stage *stage,
                        const lc_table_place *place, const lc_snapshot *old, lc_write write)
{
    char fresh[LC_UUID_SIZE];
    if (stage->owner && stage == stage->owner->cdc_state)
        TRY(check_is_unused(cx, pass, stage->owner));
    if (lc_stage_accumulates(stage))
        TRY(lc_roster_put(cx, pass, NULL, &write.properties));
    lc_random_uuid(cx, fresh);
    TRY(lc_property_put(cx, &pass->arena, &write.properties,
                        (lc_pair){GENERATION, stage->owner ? stage->owner->generation : fresh}));
    write.mode = old ? LC_WRITE_OVERWRITE : LC_WRITE_IGNORE;
    write.operation = old ? "REPLACE TABLE" : "CREATE TABLE";
    if (old) {
        write.snapshot = (lc_snapshot *)old;
        write.read_snapshot = write.replace = true;
        write.schema_mode = LC_SCHEMA_OVERWRITE;
    }
    TRY(lc_command_write(cx, &pass->command, place, &write));
    return lc_pipeline_remember(cx, pass->pipeline, pass->command.written.snapshot);
}

/* Commits a comment, properties or clustering that have changed. */
static lc_status amend(lc_ctx *cx, lc_pass *pass, const lc_snapshot *table, const lc_write *wanted)
{
    SCOPED(lc_edit) edit = {0};
    SCOPED(lc_write_result) result = {0};
    lc_table_spec spec = lc_table_spec_of(table->definition);
    lc_names clustering = {0};
    spec.properties = wanted->properties;
    spec.description = wanted->description;
    if (lc_stage_accumulates(pass->stage))
        TRY(lc_roster_put(cx, pass, table, &spec.properties));
    TRY(lc_clustering_columns(cx, &pass->arena, table, &clustering));
    bool clusters =
        wanted->cluster_by.count && !lc_same_column_names(&clustering, &wanted->cluster_by);
    if (clusters)
        TRY(lc_clustering_request(cx, &pass->arena, &spec.properties));
    for (size_t i = 0; i < spec.properties.count; i++) {
        const char *key = spec.properties.items[i].key;
        if (lc_name_equal(key, "delta.columnMapping.mode") && table->definition->mapping &&
            lc_name_equal(spec.properties.items[i].value, "none"))
            return LC_FAIL(cx, PIPELINE_NEEDS_FULL_REFRESH, "column mapping cannot be turned off");
    }
    TRY(lc_edit_begin(cx, table->store, table->location, table, &wanted->settings, &edit));
    TRY(lc_txn_define(cx, edit.txn, &spec));
    if (clusters)
        TRY(lc_clustering_set(cx, edit.txn, &wanted->cluster_by));
    const lc_definition *now = lc_txn_definition(edit.txn);
    edit.commit.operation = clusters ? "CLUSTER BY" : "SET TBLPROPERTIES";
    edit.is_needless = !clusters && lc_same_metadata(now, table->definition) &&
                       lc_same_protocol(&now->protocol, &table->definition->protocol);
    return lc_edit_commit(cx, &edit, &result);
}

static lc_status try_set_up(lc_ctx *cx, lc_pipeline *pipeline, lc_stage *stage, bool resets)
{
    SCOPED(lc_pass) pass = {0};
    lc_table_place place;
    const lc_snapshot *table;
    lc_write wanted;
    lc_pass_begin(cx, pipeline, stage, NULL, &pass);
    TRY(place_table(cx, &pass, stage, &place));
    TRY(describe(cx, &pass, stage, &wanted));
    TRY(lc_pipeline_snapshot(cx, pipeline, stage->location, &pass.arena, &table));
    if (!table || (place.catalog && !place.registered)) {
        TRY(define(cx, &pass, stage, &place, NULL, wanted));
        place.registered = true;
        TRY(lc_pipeline_snapshot(cx, pipeline, stage->location, &pass.arena, &table));
        TRY(table ? LC_OK : lc_table_check_generation(cx, stage, NULL));
    }
    TRY(check_existing(cx, stage, &wanted, table));
    if (resets || !lc_table_generation(table) || mismatch(stage, &wanted, table)) {
        TRY(define(cx, &pass, stage, &place, table, wanted));
        table = pass.command.written.snapshot;
    } else {
        TRY(amend(cx, &pass, table, &wanted));
    }
    return lc_arena_copy(cx, pipeline->arena, lc_table_generation(table), &stage->generation);
}

static lc_status set_up(lc_ctx *cx, lc_pipeline *pipeline, lc_stage *stage, bool resets)
{
    lc_status status = LC_CONFLICT;
    for (int tries = 0; status == LC_CONFLICT && tries < MOST_TRIES; tries++)
        status = try_set_up(cx, pipeline, stage, resets);
    return status;
}

static lc_status set_up_all(lc_ctx *cx, lc_pipeline *pipeline, lc_stage *stage, bool resets)
{
    lc_stage *companions[] = {stage->quarantine, stage->cdc_state};
    lc_status status = set_up(cx, pipeline, stage, resets);
    for (size_t i = 0; !status && i < LC_COUNT(companions); i++)
        if (companions[i] && companions[i]->schema)
            status = set_up(cx, pipeline, companions[i], false);
    if (status)
        stage->generation = NULL;
    return status;
}

lc_status lc_table_set_up(lc_ctx *cx, lc_pipeline *pipeline, lc_stage *stage)
{
    return set_up_all(cx, pipeline, stage, false);
}

lc_status lc_table_reset(lc_ctx *cx, lc_pipeline *pipeline, lc_stage *stage)
{
    SCOPED(lc_arena) arena = {0};
    const lc_snapshot *table;
    TRY(lc_pipeline_snapshot(cx, pipeline, stage->location, &arena, &table));
    if (table && !stage->schema)
        return lc_hint(cx,
                       LC_FAIL(cx, UNABLE_TO_INFER_SCHEMA, "\"%s\" cannot be refreshed: %s",
                               stage->name, stage->reason),
                       "Nothing was emptied.");
    return table ? set_up_all(cx, pipeline, stage, true) : LC_OK;
}
