/* definition.c: conflicts over the protocol, the schema and the properties. */
#include "log/conflicts/rival.h"
#include "log/features.h"
#include "log/properties.h"

#define HIDDEN_COLUMN_PREFIX "delta.rowTracking.materialized"

/* Whether files that were written for one new table serve another. They have not been tested
 * against its constraints, and their identity values would be its own again. */
static bool can_join(const lc_definition *ours, const lc_definition *theirs)
{
    const lc_pairs *wanted = &ours->metadata.properties, *found = &theirs->metadata.properties;
    bool fits =
        lc_same_columns(ours, theirs) && !strstr(ours->metadata.schema_json, "\"delta.identity.");
    for (size_t i = 0; i < wanted->count; i++)
        fits &= lc_properties_hold(found, wanted->items[i]) ||
                lc_property_suffix(wanted->items[i].key, HIDDEN_COLUMN_PREFIX);
    for (size_t i = 0; i < found->count; i++)
        fits &= !lc_property_suffix(found->items[i].key, LC_CONSTRAINT_PREFIX) ||
                lc_properties_hold(wanted, found->items[i]);
    return fits;
}

LC_MUST_USE static lc_status check_creation(lc_ctx *cx, lc_txn *txn, const lc_rival *winner,
                                            bool may_join)
{
    if (!may_join || !can_join(txn->definition, winner->after))
        return LC_LOSE_TO(cx, txn, winner, DELTA_PROTOCOL_CHANGED, "created the table first%s",
                          may_join ? ", with other columns, partitions or properties" : "");
    txn->sets_protocol = txn->sets_metadata = false;
    return LC_OK;
}

LC_MUST_USE static lc_status check_protocol(lc_ctx *cx, const lc_txn *txn, const lc_rival *winner)
{
    SCOPED(lc_arena) arena = {0};
    lc_names features = {0};
    if (!winner->actions.of[LC_RIVAL_PROTOCOLS]->length)
        return LC_OK;
    if (txn->sets_protocol)
        return LC_LOSE_TO(cx, txn, winner, DELTA_PROTOCOL_CHANGED,
                          "changed the protocol, as this commit would");
    TRY(lc_protocol_features(cx, &arena, &winner->before->protocol, &features));
    for (size_t i = 0; i < features.count; i++)
        if (!lc_protocol_has(&winner->after->protocol, features.items[i]))
            return LC_LOSE_TO(cx, txn, winner, DELTA_PROTOCOL_CHANGED, "dropped the feature %s",
                              features.items[i]);
    return LC_OK;
}

/* Switching these on changes nothing about the files that a rival has written already. */
static bool is_harmless(lc_pair property)
{
    static const lc_pair harmless[] = {{"delta.enableDeletionVectors", "true"},
                                       {"delta.checkpointPolicy", "v2"},
                                       {"delta.enableInCommitTimestamps", "true"}};
    lc_pairs list = {(lc_pair *)harmless, LC_COUNT(harmless)};
    return lc_properties_hold(&list, property) ||
           lc_property_suffix(property.key, "delta.inCommitTimestampEnablement");
}

/* Passes over an identity column's high-water mark, if the schema's JSON has one here. */
static const char *skip_mark(const char *at)
{
    static const char key[] = ",\"delta.identity.highWaterMark\":";
    if (strncmp(at, key, strlen(key)) != 0)
        return at;
    return at + strlen(key) + strspn(at + strlen(key), "-0123456789");
}

static bool same_but_for_marks(const char *a, const char *b)
{
    for (;; a++, b++) {
        a = skip_mark(a);
        b = skip_mark(b);
        if (*a != *b || !*a)
            return *a == *b;
    }
}

static bool only_moves_marks(const lc_definition *before, const lc_definition *after)
{
    lc_definition unmoved = *after;
    unmoved.metadata.schema_json = before->metadata.schema_json;
    return !lc_same_columns(before, after) && lc_same_metadata(before, &unmoved) &&
           same_but_for_marks(before->metadata.schema_json, after->metadata.schema_json);
}

/* New files get their row ids at the commit, but copied rows would have had to keep theirs. */
static bool starts_row_tracking(lc_pair property)
{
    return lc_property_suffix(property.key, HIDDEN_COLUMN_PREFIX) ||
           (strcmp(property.key, "delta.enableRowTracking") == 0 &&
            lc_str_is_word(lc_str_of(property.value), "true"));
}

static bool only_enables_features(const lc_txn *txn, const lc_definition *before,
                                  const lc_definition *after)
{
    const lc_pairs *old = &before->metadata.properties, *now = &after->metadata.properties;
    for (size_t i = 0; i < now->count; i++)
        if (!lc_properties_hold(old, now->items[i]) && !is_harmless(now->items[i]) &&
            (lc_txn_removes(txn) || !starts_row_tracking(now->items[i])))
            return false;
    for (size_t i = 0; i < old->count; i++)
        if (!lc_pairs_get(now, old->items[i].key))
            return false;
    return !lc_same_properties(&before->metadata, &after->metadata) &&
           lc_same_columns(before, after) && strcmp(before->metadata.id, after->metadata.id) == 0;
}

lc_status lc_rival_check_definition(lc_ctx *cx, lc_txn *txn, const lc_rival *winner, bool may_join)
{
    if (!winner->before)
        return check_creation(cx, txn, winner, may_join);
    TRY(check_protocol(cx, txn, winner));
    if (winner->actions.of[LC_RIVAL_METADATAS]->length &&
        (txn->sets_metadata || !(only_enables_features(txn, winner->before, winner->after) ||
                                 only_moves_marks(winner->before, winner->after))))
        return LC_LOSE_TO(cx, txn, winner, DELTA_METADATA_CHANGED,
                          "changed the table's schema or properties");
    return LC_OK;
}
