/* transaction.c: gathers what a commit will say about the table, and what it depends on. */
#include "log/transaction.h"

#include "expr/copy.h"
#include "log/action_writer.h"
#include "log/features.h"
#include "log/properties.h"
#include "log/row_ids.h"
#include "log/txn_state.h"

static void destroy_txn(void *block)
{
    lc_txn *txn = block;
    lc_drop(txn->log);
    lc_drop(txn->origin);
    lc_drop(txn->base);
    lc_drop(txn->actions.items);
    lc_bytes_release(&txn->text);
    lc_map_release(&txn->read);
    lc_map_release(&txn->removed);
    lc_arena_release(&txn->arena);
}

lc_status lc_txn_begin(lc_ctx *cx, lc_store *store, const char *location, const lc_snapshot *base,
                       lc_txn **out)
{
    SCOPED_BLOCK lc_txn *txn = NULL;
    lc_log *log;
    TRY(LC_ALLOC_OBJECT(cx, destroy_txn, &txn));
    TRY(lc_log_make(cx, store, location, &log));
    txn->log = log;
    txn->text = lc_bytes_make(cx);
    txn->origin = lc_retain(base);
    txn->base = lc_retain(base);
    txn->began_millis = lc_now_micros(cx) / 1000;
    if (base) {
        TRY_CTX(cx, lc_definition_check_write(cx, base->definition), "cannot write to \"%s\"",
                location);
        TRY(lc_txn_adopt(cx, txn, base->definition));
    }
    *out = LC_MOVE(&txn);
    return LC_OK;
}

/* ---- The definition ---- */

const lc_definition *lc_txn_definition(const lc_txn *txn)
{
    return txn->definition;
}

lc_status lc_txn_adopt(lc_ctx *cx, lc_txn *txn, const lc_definition *definition)
{
    TRY(lc_arena_hold(cx, &txn->arena, definition));
    txn->definition = definition;
    return LC_OK;
}

lc_status lc_txn_redefine(lc_ctx *cx, lc_txn *txn, const lc_definition *definition)
{
    const lc_definition *old = txn->base ? txn->base->definition : NULL;
    txn->sets_protocol = !old || !lc_same_protocol(&old->protocol, &definition->protocol);
    txn->sets_metadata = !old || !lc_same_metadata(old, definition);
    return lc_txn_adopt(cx, txn, txn->sets_protocol || txn->sets_metadata ? definition : old);
}

lc_status lc_txn_put_property(lc_ctx *cx, lc_txn *txn, lc_pair property)
{
    lc_metadata metadata = txn->definition->metadata;
    SCOPED_BLOCK lc_definition *changed = NULL;
    if (property.value ? lc_properties_hold(&metadata.properties, property)
                       : !lc_pairs_get(&metadata.properties, property.key))
        return LC_OK;
    TRY(lc_property_put(cx, &txn->arena, &metadata.properties, property));
    TRY(lc_definition_make(cx, &txn->definition->protocol, &metadata, &changed));
    return lc_txn_redefine(cx, txn, changed);
}

LC_MUST_USE static lc_status take_definition(lc_ctx *cx, lc_txn *txn, const lc_definition *changed)
{
    const lc_definition *before = txn->definition;
    TRY(lc_txn_redefine(cx, txn, changed));
    return lc_row_ids_name_columns(cx, txn, before);
}

lc_status lc_txn_define(lc_ctx *cx, lc_txn *txn, const lc_table_spec *spec)
{
    SCOPED_BLOCK lc_definition *changed = NULL;
    TRY(lc_definition_evolve(cx, txn->definition, spec, &changed));
    return take_definition(cx, txn, changed);
}

lc_status lc_txn_set_definition(lc_ctx *cx, lc_txn *txn, const lc_definition *definition)
{
    TRY_CTX(cx, lc_definition_check_write(cx, definition), "cannot write to \"%s\"",
            txn->log->table);
    return take_definition(cx, txn, definition);
}

/* ---- Domains and applications ---- */

lc_status lc_txn_set_domain(lc_ctx *cx, lc_txn *txn, const char *domain, const char *configuration)
{
    lc_pair pair;
    TRY(lc_arena_copy(cx, &txn->arena, domain, &pair.key));
    TRY(lc_arena_copy(cx, &txn->arena, configuration, &pair.value));
    for (size_t i = 0; i < txn->domains.count; i++) {
        if (strcmp(txn->domains.items[i].key, domain) == 0) {
            txn->domains.items[i] = pair;
            return LC_OK;
        }
    }
    return LC_ARENA_PUSH(cx, &txn->arena, &txn->domains, pair);
}

lc_status lc_txn_set_app_version(lc_ctx *cx, lc_txn *txn, const char *app_id, int64_t version)
{
    lc_app_version app = {.version = version, .updated_millis = lc_now_micros(cx) / 1000};
    TRY(lc_arena_copy(cx, &txn->arena, app_id, &app.app_id));
    for (size_t i = 0; i < txn->apps.count; i++) {
        if (strcmp(txn->apps.items[i].app_id, app_id) == 0) {
            txn->apps.items[i] = app;
            return LC_OK;
        }
    }
    return LC_ARENA_PUSH(cx, &txn->arena, &txn->apps, app);
}

/* ---- What was read ---- */

typedef struct {
    const lc_type *schema;
    bool fits;
} column_check;

static bool check_column(void *state, const lc_expr *node)
{
    column_check *check = state;
    if (node->kind == LC_EXPR_COLUMN)
        check->fits &= node->index < check->schema->field_count &&
                       lc_type_equal(node->type, check->schema->fields[node->index].type);
    return check->fits;
}

static bool fits_columns(const lc_expr *predicate, const lc_type *schema)
{
    column_check check = {schema, true};
    if (predicate)
        lc_expr_walk(predicate, check_column, &check);
    return check.fits;
}

lc_status lc_txn_read(lc_ctx *cx, lc_txn *txn, const lc_expr *predicate)
{
    /* Rivals' files are tested by the columns that the table began with. */
    if (!txn->origin || !fits_columns(predicate, txn->origin->definition->schema))
        predicate = NULL;
    TRY(lc_predicate_keep(cx, &txn->arena, predicate, &predicate));
    txn->reads_all |= !predicate;
    return predicate ? LC_ARENA_PUSH(cx, &txn->arena, &txn->predicates, predicate) : LC_OK;
}

lc_status lc_txn_overlook(lc_ctx *cx, lc_txn *txn, int64_t first, int64_t last)
{
    int64_t before = txn->unseen.count ? txn->unseen.items[txn->unseen.count - 1].last : -1;
    if (first <= before || last < first || last > txn->origin->version)
        return LC_FAIL(cx, INVALID_ARGUMENT,
                       "the unseen commits must be in order, and none later than their base");
    return LC_ARENA_PUSH(cx, &txn->arena, &txn->unseen, (lc_version_range){first, last});
}

lc_isolation lc_txn_isolation(const lc_txn *txn)
{
    if (txn->rearranges && !txn->sets_protocol && !txn->sets_metadata)
        return LC_SNAPSHOT_ISOLATION;
    return lc_property_is(&txn->definition->metadata, "delta.isolationLevel", "WriteSerializable")
               ? LC_WRITE_SERIALIZABLE
               : LC_SERIALIZABLE;
}

/* ---- The text ---- */

LC_MUST_USE static lc_status write_domains(lc_ctx *cx, const lc_txn *txn, lc_bytes *out)
{
    for (size_t i = 0; i < txn->domains.count; i++) {
        lc_pair domain = txn->domains.items[i];
        if (domain.value && !lc_protocol_has(&txn->definition->protocol, "domainMetadata"))
            return LC_FAIL(cx, DELTA_DOMAIN_METADATA_NOT_SUPPORTED,
                           "the domain \"%s\" needs the table feature domainMetadata, which \"%s\" "
                           "does not have",
                           domain.key, txn->log->table);
        if (strcmp(domain.key, LC_ROW_TRACKING_DOMAIN) == 0 && lc_assigns_row_ids(txn->definition))
            return LC_FAIL(cx, INVALID_ARGUMENT, "the domain \"%s\" cannot be set", domain.key);
        lc_write_domain(out, domain);
    }
    return LC_OK;
}

lc_status lc_txn_write_actions(lc_ctx *cx, const lc_txn *txn, lc_bytes *out)
{
    if (txn->sets_protocol)
        lc_write_protocol(out, &txn->definition->protocol);
    if (txn->sets_metadata)
        lc_write_metadata(out, &txn->definition->metadata);
    for (size_t i = 0; i < txn->apps.count; i++)
        lc_write_app_version(out, &txn->apps.items[i]);
    TRY(write_domains(cx, txn, out));
    TRY(lc_row_ids_write_files(cx, txn, out));
    return lc_bytes_check(cx, out);
}
