/* features.c: DROP FEATURE. It takes several commits, each of which leaves a sound table, so one
 * that is interrupted can be run again.
 *
 * First the feature's traces go. A reader that lacks the feature must then never have to replay a
 * commit from before, so either checkpoints are written and protected, or the history is cut off.
 */
#include "command/alter/alteration.h"

#include "base/json.h"
#include "log/checkpoint.h"
#include "log/features.h"
#include "log/mapping.h"
#include "log/properties.h"
#include "log/row_ids.h"
#include "log/schema.h"
#include "log/timeline.h"
#include "table/upkeep/expire.h"

#define PROTECTION "checkpointProtection"
#define PROTECTED_BEFORE_KEY "delta.requireCheckpointProtectionBeforeVersion"
#define TRUNCATION_KEY "delta.dropFeatureTruncateHistory.retentionDuration"
enum { BARRIER_CHECKPOINTS = 3, TRUNCATION_MILLIS = 24 * 3600 * 1000 };

/* ---- Traces ---- */

static lc_status put_property(lc_ctx *cx, lc_alteration *self, const lc_pair *property)
{
    SCOPED(lc_bytes) json = lc_bytes_make(cx);
    TRY(LC_ARENA_PUSH(cx, self->arena, &self->spec.properties, *property));
    TRY(lc_alter_define(cx, self));
    self->edit->is_needless = lc_txn_definition(self->edit->txn) == self->table;
    if (!property->value)
        return lc_edit_list_parameter(cx, self->edit, "properties",
                                      &(lc_names){(const char *[]){property->key}, 1});
    self->edit->commit.operation = "SET TBLPROPERTIES";
    lc_json_add_pairs(&json, &self->spec.properties);
    return lc_alter_parameter(cx, self, "properties", &json);
}

static lc_status clear_widening(lc_ctx *cx, lc_alteration *self)
{
    bool is_used;
    TRY(lc_schema_has_key(cx, self->table->schema, LC_TYPE_CHANGES_KEY, &is_used));
    self->edit->is_needless = !is_used;
    TRY(lc_schema_strip(cx, self->arena, (const char *[]){LC_TYPE_CHANGES_KEY, NULL},
                        &self->spec.schema));
    return is_used ? lc_alter_define(cx, self) ?: lc_alter_rewrite_files(cx, self) : LC_OK;
}

static lc_status clear_mapping(lc_ctx *cx, lc_alteration *self)
{
    TRY(LC_ARENA_PUSH(cx, self->arena, &self->spec.properties, (lc_pair){LC_MAPPING_MODE_KEY}));
    self->edit->is_needless = self->table->mapping == LC_MAPPING_NONE;
    return self->edit->is_needless ? LC_OK : lc_alter_remove_mapping(cx, self);
}

static lc_status clear_domains(lc_ctx *cx, lc_alteration *self)
{
    lc_pairs domains = {0};
    TRY(lc_snapshot_domains(cx, self->edit->base, self->arena, &domains));
    self->edit->is_needless = !domains.count;
    for (size_t i = 0; i < domains.count; i++)
        TRY(lc_txn_set_domain(cx, self->edit->txn, domains.items[i].key, NULL));
    return LC_OK;
}

typedef struct {
    const char *name;
    bool is_read;       /* readers need it, so its history matters */
    lc_pair switch_off; /* the property to set or remove first */
    const char *operation;
    lc_alter_fn *clear; /* what then removes its traces */
} removable;

static const removable removables[] = {
    {"checkConstraints"},
    {PROTECTION},
    {"columnMapping", true, .operation = "REMOVE COLUMN MAPPING", clear_mapping},
    {"deletionVectors", true, {"delta.enableDeletionVectors"}, "REORG", lc_alter_purge_deletions},
    {"domainMetadata", .operation = "DOMAIN METADATA CLEANUP", clear_domains},
    {"inCommitTimestamp", false, {"delta.enableInCommitTimestamps", "false"}},
    {"rowTracking"},
    {"typeWidening", true, {"delta.enableTypeWidening"}, "REORG", clear_widening},
    {"typeWidening-preview", true, {"delta.enableTypeWidening"}, "REORG", clear_widening},
    {"v2Checkpoint", true, {"delta.checkpointPolicy", "classic"}},
    {"vacuumProtocolCheck", true},
};

static const removable *find_removable(const char *name)
{
    for (size_t i = 0; i < LC_COUNT(removables); i++)
        if (lc_str_is_word(lc_str_of(name), removables[i].name))
            return &removables[i];
    return NULL;
}

static lc_status switch_off(lc_ctx *cx, lc_alteration *self)
{
    const lc_pair *property = &find_removable(self->syntax->name)->switch_off;
    self->edit->is_needless = !lc_pairs_get(&self->table->metadata.properties, property->key);
    return self->edit->is_needless ? LC_OK : put_property(cx, self, property);
}

static lc_status has_deletions(lc_ctx *cx, const lc_snapshot *snapshot, bool *out)
{
    SCOPED_BLOCK lc_files *files = NULL;
    TRY(lc_files_open(cx, snapshot, &(lc_files_request){0}, &files));
    for (bool more = true; more && !*out;) {
        SCOPED(lc_batch) batch = {0};
        TRY(lc_files_next(cx, files, &batch));
        more = batch.rows > 0;
        *out = lc_files_have_deletions(&batch);
    }
    return LC_OK;
}

/* Those of row tracking go in the last commit. */
static lc_status has_traces(lc_ctx *cx, const lc_snapshot *snapshot, const removable *feature,
                            bool *out)
{
    SCOPED(lc_arena) arena = {0};
    lc_pairs domains = {0};
    *out = false;
    if (strcmp(feature->name, "rowTracking") != 0)
        TRY(lc_feature_is_used(cx, snapshot->definition, feature->name, out));
    if (feature->clear == clear_domains)
        TRY(lc_snapshot_domains(cx, snapshot, &arena, &domains));
    *out |= domains.count > 0;
    return feature->clear == lc_alter_purge_deletions ? has_deletions(cx, snapshot, out) : LC_OK;
}

/* ---- The protocol ---- */

static lc_status forget_row_ids(lc_ctx *cx, lc_alteration *self)
{
    SCOPED_BLOCK lc_files *files = NULL;
    lc_txn *txn = self->edit->txn;
    lc_txn_rearrange(txn);
    TRY(lc_txn_set_domain(cx, txn, LC_ROW_TRACKING_DOMAIN, NULL));
    TRY(lc_files_open(cx, self->edit->base, &(lc_files_request){.whole = true}, &files));
    for (;;) {
        SCOPED(lc_batch) batch = {0};
        TRY(lc_files_next(cx, files, &batch));
        if (!batch.rows)
            return LC_OK;
        for (size_t row = 0; row < batch.rows; row++)
            TRY(lc_txn_copy_file(cx, txn, &batch, row, &(lc_file_changes){.drops_row_ids = true}));
    }
}

static lc_status choose_properties(lc_ctx *cx, lc_alteration *self, const char *feature,
                                   bool protects, lc_pairs *properties)
{
    static const lc_pair leftovers[] = {{"rowTracking", "delta.enableRowTracking"},
                                        {"rowTracking", "delta.rowTrackingSuspended"},
                                        {"rowTracking", LC_ROW_ID_COLUMN_KEY},
                                        {"rowTracking", LC_ROW_VERSION_COLUMN_KEY},
                                        {PROTECTION, PROTECTED_BEFORE_KEY}};
    for (size_t i = 0; i < LC_COUNT(leftovers); i++)
        if (strcmp(leftovers[i].key, feature) == 0)
            TRY(lc_property_put(cx, self->arena, properties, (lc_pair){leftovers[i].value}));
    if (!protects)
        return LC_OK;
    lc_pair before = {PROTECTED_BEFORE_KEY};
    TRY(lc_arena_printf(cx, self->arena, &before.value, "%lld",
                        (long long)self->edit->base->version + 1));
    return lc_property_put(cx, self->arena, properties, before);
}

static lc_status check_droppable(lc_ctx *cx, const lc_definition *table,
                                 const lc_alter_syntax *syntax)
{
    const removable *feature = find_removable(syntax->name);
    const char *name = feature ? feature->name : syntax->name;
    if (!lc_protocol_lists(&table->protocol, name))
        return lc_hint(cx,
                       LC_FAIL(cx, DELTA_FEATURE_DROP_FEATURE_NOT_PRESENT,
                               "the table does not have a feature named %s", name),
                       "DESCRIBE DETAIL lists those that it has.");
    if (!feature)
        return LC_FAIL(cx, DELTA_FEATURE_DROP_NONREMOVABLE_FEATURE,
                       "the feature %s cannot be dropped from a table", name);
    bool is_protection = strcmp(name, PROTECTION) == 0, has_checks = false;
    if (syntax->truncates_history && !feature->is_read && !is_protection)
        return LC_FAIL(cx, DELTA_FEATURE_DROP_HISTORY_TRUNCATION_NOT_ALLOWED,
                       "the feature %s can be dropped without TRUNCATE HISTORY", name);
    if (is_protection && !syntax->truncates_history)
        return LC_FAIL(cx,
                       DELTA_FEATURE_CAN_ONLY_DROP_CHECKPOINT_PROTECTION_WITH_HISTORY_TRUNCATION,
                       "the feature %s can be dropped only with TRUNCATE HISTORY", name);
    const char *dependent = lc_protocol_dependent(&table->protocol, name);
    if (dependent)
        return LC_FAIL(cx, DELTA_FEATURE_DROP_DEPENDENT_FEATURE,
                       "the feature %s cannot be dropped, since %s needs it", name, dependent);
    if (strcmp(name, "checkConstraints") == 0)
        TRY(lc_feature_is_used(cx, table, name, &has_checks));
    if (has_checks)
        return lc_hint(cx,
                       LC_FAIL(cx, DELTA_CANNOT_DROP_CHECK_CONSTRAINT_FEATURE,
                               "the feature %s cannot be dropped while the table has any", name),
                       "Use ALTER TABLE … DROP CONSTRAINT first.");
    return LC_OK;
}

static lc_status downgrade(lc_ctx *cx, lc_alteration *self)
{
    const removable *feature = find_removable(self->syntax->name);
    bool truncates = self->syntax->truncates_history, protects = feature->is_read && !truncates;
    bool is_back;
    self->edit->commit.no_rebase = true;
    TRY(check_droppable(cx, self->table, self->syntax));
    TRY(has_traces(cx, self->edit->base, feature, &is_back));
    if (is_back)
        return lc_hint(cx,
                       LC_FAIL(cx, DELTA_FEATURE_DROP_CONFLICT_REVALIDATION_FAIL,
                               "another writer used the feature %s while it was being dropped",
                               feature->name),
                       "Run the statement again.");
    lc_protocol protocol = self->table->protocol;
    lc_metadata metadata = self->table->metadata;
    SCOPED_BLOCK lc_definition *lowered = NULL;
    TRY(lc_protocol_lower(cx, self->arena, feature->name, protects ? PROTECTION : NULL, &protocol));
    TRY(choose_properties(cx, self, feature->name, protects, &metadata.properties));
    TRY(lc_definition_make(cx, &protocol, &metadata, &lowered));
    TRY(lc_txn_set_definition(cx, self->edit->txn, lowered));
    if (strcmp(feature->name, "rowTracking") == 0)
        TRY(forget_row_ids(cx, self));
    TRY(lc_edit_parameter(cx, self->edit, "featureName", feature->name));
    return lc_edit_parameter(cx, self->edit, "truncateHistory", truncates ? "true" : "false");
}

/* ---- The history ---- */

typedef struct {
    lc_command *command;
    const lc_names *name;
    const lc_alter_syntax *syntax;
    const removable *feature;
} dropping;

static lc_status run(lc_ctx *cx, const dropping *self, const char *operation, lc_alter_fn *action)
{
    return lc_alter_run(cx, self->command, self->name, self->syntax, operation, action);
}

static lc_status change_nothing(lc_ctx *cx, lc_alteration *self)
{
    (void)cx, (void)self;
    return LC_OK;
}

static lc_status add_checkpoint(lc_ctx *cx, const dropping *self)
{
    TRY(run(cx, self, "Empty Commit", change_nothing));
    return lc_checkpoint_add(cx, self->command->written.snapshot);
}

static lc_status must_wait(lc_ctx *cx, const dropping *self, const lc_error_class *cause)
{
    lc_set_error(cx, cause,
                 "the feature %s is no longer used, but the table's history still has it",
                 self->feature->name);
    return lc_hint(cx, cause->status,
                   "Run the statement again in 24 hours (" TRUNCATION_KEY "). It then deletes the "
                   "log from before, and with it time travel.");
}

/* Whether a version that can still be read has traces, or lies under a protected checkpoint. */
static lc_status history_has_feature(lc_ctx *cx, const dropping *self, const lc_snapshot *latest,
                                     bool *out)
{
    SCOPED(lc_timeline) timeline = {0};
    TRY(lc_timeline_open(cx, latest, &timeline));
    *out = !self->feature->is_read && timeline.count &&
           lc_timeline_commit(&timeline, 0)->version <
               lc_property_number(&latest->definition->metadata, PROTECTED_BEFORE_KEY, 0);
    for (size_t at = 0; self->feature->is_read && at < timeline.count && !*out; at++) {
        SCOPED_BLOCK lc_snapshot *past = NULL;
        lc_as_of version = {LC_AT_VERSION, lc_timeline_commit(&timeline, at)->version};
        TRY(lc_snapshot_open(cx, latest->store, latest->location, version, &past));
        TRY(has_traces(cx, past, self->feature, out));
    }
    return LC_OK;
}

static lc_status truncate_history(lc_ctx *cx, const dropping *self, bool had_traces)
{
    TRY(add_checkpoint(cx, self));
    if (had_traces)
        return must_wait(cx, self, &lc_class_DELTA_FEATURE_DROP_WAIT_FOR_RETENTION_PERIOD);
    const lc_snapshot *latest = self->command->written.snapshot;
    SCOPED(lc_expired) expired = {0};
    bool remains;
    TRY(lc_expired_find_past(
        cx, latest,
        lc_property_millis(&latest->definition->metadata, TRUNCATION_KEY, TRUNCATION_MILLIS),
        &expired));
    TRY(lc_expired_delete(cx, latest, &expired));
    TRY(history_has_feature(cx, self, latest, &remains));
    if (!remains)
        return LC_OK;
    return must_wait(cx, self,
                     self->feature->is_read
                         ? &lc_class_DELTA_FEATURE_DROP_HISTORICAL_VERSIONS_EXIST
                         : &lc_class_DELTA_FEATURE_DROP_WAIT_FOR_RETENTION_PERIOD);
}

lc_status lc_alter_drop_feature(lc_ctx *cx, lc_command *command, const lc_statement *statement)
{
    const lc_alter_syntax *syntax = statement->syntax;
    lc_target target;
    bool had_traces;
    TRY(lc_command_target(cx, command, &statement->name, &target));
    TRY(check_droppable(cx, target.snapshot->definition, syntax));
    /* Each commit builds on the one before, whatever version the caller passed in. */
    lc_names path = {(const char *[]){"delta", target.snapshot->location}, 2};
    dropping self = {command, &path, syntax, find_removable(syntax->name)};
    command->defaults.settings.apps = (lc_app_versions){0};
    TRY(has_traces(cx, target.snapshot, self.feature, &had_traces));
    if (self.feature->switch_off.key)
        TRY(run(cx, &self, "UNSET TBLPROPERTIES", switch_off));
    if (self.feature->clear)
        TRY(run(cx, &self, self.feature->operation, self.feature->clear));
    if (syntax->truncates_history)
        TRY(truncate_history(cx, &self, had_traces));
    bool protects = self.feature->is_read && !syntax->truncates_history;
    for (int i = 0; protects && i < BARRIER_CHECKPOINTS; i++)
        TRY(add_checkpoint(cx, &self));
    TRY(run(cx, &self, "DROP FEATURE", downgrade));
    if (self.feature->is_read && lc_checkpoint_add(cx, command->written.snapshot))
        lc_warn(cx, "readers need the feature until the next checkpoint: %s", cx->error.message);
    return LC_OK;
}
