/* imitate.c: the definition that RESTORE takes from an earlier version, and CLONE from another
 * table. */
#include <inttypes.h>

#include "command/upkeep/upkeep.h"
#include "log/erased.h"
#include "log/features.h"
#include "log/properties.h"
#include "log/schema.h"
#include "log/stored.h"

#define CLUSTERING_DOMAIN "delta.clustering"
#define MAX_COLUMN_ID "delta.columnMapping.maxColumnId"

LC_MUST_USE static lc_status keep_past(lc_ctx *cx, lc_arena *arena, const lc_metadata *own,
                                       lc_metadata *metadata)
{
    static const char *const keys[] = {LC_TIMESTAMPS_SINCE_VERSION, LC_TIMESTAMPS_SINCE_TIME,
                                       "delta.requireCheckpointProtectionBeforeVersion",
                                       LC_ERASED_PROPERTY};
    for (size_t i = 0; i < LC_COUNT(keys); i++) {
        const char *value = lc_pairs_get(&own->properties, keys[i]);
        if (value || lc_pairs_get(&metadata->properties, keys[i]))
            TRY(lc_property_put(cx, arena, &metadata->properties, (lc_pair){keys[i], value}));
    }
    if (lc_property_number(own, MAX_COLUMN_ID, 0) <=
        lc_property_number(metadata, MAX_COLUMN_ID, INT64_MAX))
        return LC_OK;
    return lc_property_put(cx, arena, &metadata->properties,
                           (lc_pair){MAX_COLUMN_ID, lc_pairs_get(&own->properties, MAX_COLUMN_ID)});
}

/* A value that was handed out may live on outside the table, so it is never handed out again. */
LC_MUST_USE static lc_status keep_identity_marks(lc_ctx *cx, lc_arena *arena,
                                                 const lc_definition *own,
                                                 const lc_definition *model, lc_metadata *metadata)
{
    lc_type schema = *model->schema;
    lc_field *fields;
    bool has_moved = false;
    TRY(LC_NEW(cx, arena, schema.field_count, &fields));
    for (size_t i = 0; i < schema.field_count; i++) {
        ptrdiff_t at = lc_type_find(own->physical, model->physical->fields[i].name);
        lc_identity then, now = {0};
        fields[i] = schema.fields[i];
        TRY(lc_identity_of(cx, &fields[i], &then));
        if (at >= 0)
            TRY(lc_identity_of(cx, &own->schema->fields[at], &now));
        if (!now.has_mark || now.step != then.step || now.start != then.start ||
            (then.has_mark && (now.step > 0 ? now.mark <= then.mark : now.mark >= then.mark)))
            continue;
        TRY(lc_identity_set_mark(cx, arena, &fields[i], now.mark));
        has_moved = true;
    }
    schema.fields = fields;
    return has_moved ? lc_schema_to_json(cx, arena, &schema, &metadata->schema_json) : LC_OK;
}

/* Raises `protocol` until it has every feature of `other` too. */
LC_MUST_USE static lc_status merge_protocols(lc_ctx *cx, lc_arena *arena, const lc_protocol *other,
                                             lc_protocol *protocol)
{
    lc_names features = {0};
    lc_metadata requests = {0};
    TRY(lc_protocol_features(cx, arena, other, &features));
    for (size_t i = 0; i < features.count; i++) {
        lc_pair request = {.value = "supported"};
        if (lc_protocol_has(protocol, features.items[i]))
            continue;
        TRY(lc_arena_printf(cx, arena, &request.key, LC_FEATURE_PREFIX "%s", features.items[i]));
        TRY(LC_ARENA_PUSH(cx, arena, &requests.properties, request));
    }
    if (!requests.properties.count)
        return LC_OK;
    return lc_protocol_raise(cx, arena, &(lc_type){LC_STRUCT}, &requests, protocol);
}

LC_MUST_USE static lc_status clustering_of(lc_ctx *cx, lc_arena *arena, const lc_snapshot *snapshot,
                                           const char **out)
{
    lc_pairs domains = {0};
    if (snapshot && lc_protocol_has(&snapshot->definition->protocol, "clustering"))
        TRY(lc_snapshot_domains(cx, snapshot, arena, &domains));
    *out = lc_pairs_get(&domains, CLUSTERING_DOMAIN);
    return LC_OK;
}

LC_MUST_USE static lc_status copy_clustering(lc_ctx *cx, lc_edit *edit, const lc_snapshot *model)
{
    const char *own, *wanted;
    TRY(clustering_of(cx, &edit->arena, edit->base, &own));
    TRY(clustering_of(cx, &edit->arena, model, &wanted));
    if (!lc_protocol_has(&lc_txn_definition(edit->txn)->protocol, "domainMetadata"))
        return LC_OK;
    if (own && !wanted) /* as Spark says "no columns" */
        wanted = "{\"clusteringColumns\":[],\"domainName\":\"" CLUSTERING_DOMAIN "\"}";
    if (!wanted || (own && strcmp(own, wanted) == 0))
        return LC_OK;
    return lc_txn_set_domain(cx, edit->txn, CLUSTERING_DOMAIN, wanted);
}

lc_status lc_upkeep_imitate(lc_ctx *cx, lc_edit *edit, const lc_snapshot *model,
                            lc_metadata metadata, bool lowers_protocol)
{
    const lc_definition *own = edit->base ? edit->base->definition : NULL;
    lc_protocol protocol = model->definition->protocol;
    SCOPED_BLOCK lc_definition *definition = NULL;
    TRY_CTX(cx, lc_protocol_check_known(cx, &protocol), "version %" PRId64 " of \"%s\"",
            model->version, model->location);
    TRY(keep_past(cx, &edit->arena, own ? &own->metadata : &(lc_metadata){0}, &metadata));
    if (own)
        TRY(keep_identity_marks(cx, &edit->arena, own, model->definition, &metadata));
    if (own && !lowers_protocol) {
        protocol = own->protocol;
        TRY(merge_protocols(cx, &edit->arena, &model->definition->protocol, &protocol));
    }
    /* A mode that had no effect, for want of the feature, must not come to life. */
    if (model->definition->mapping == LC_MAPPING_NONE &&
        !lc_property_is(&metadata, "delta.columnMapping.mode", "none"))
        TRY(lc_property_put(cx, &edit->arena, &metadata.properties,
                            (lc_pair){"delta.columnMapping.mode"}));
    TRY(lc_definition_make(cx, &protocol, &metadata, &definition));
    TRY(lc_txn_set_definition(cx, edit->txn, definition));
    return copy_clustering(cx, edit, model);
}

lc_status lc_upkeep_refuse_constraints(lc_ctx *cx, const lc_pairs *properties)
{
    for (size_t i = 0; i < properties->count; i++)
        if (lc_property_suffix(properties->items[i].key, LC_CONSTRAINT_PREFIX))
            return lc_hint(cx,
                           LC_FAIL(cx, UNSUPPORTED_FEATURE,
                                   "%s cannot be set here, since the rows are not read",
                                   properties->items[i].key),
                           "Use ALTER TABLE … ADD CONSTRAINT afterwards, which checks the rows.");
    return LC_OK;
}
