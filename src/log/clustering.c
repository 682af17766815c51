/* clustering.c: the domain holds each column as the list of its physical names. */
#include "log/clustering.h"

#include "base/json.h"
#include "log/definition_errors.h"
#include "log/features.h"
#include "log/properties.h"
#include "log/schema.h"
#include "log/stats_columns.h"
#include "sql/parser.h"

#define DOMAIN "delta.clustering"
enum { MOST_COLUMNS = 4 };

LC_MUST_USE static lc_status read_clustering_column(lc_ctx *cx, lc_json *json, lc_arena *arena,
                                                    const lc_definition *table, lc_names *out)
{
    SCOPED(lc_bytes) dotted = lc_bytes_make(cx);
    const lc_type *logical = table->schema, *physical = table->physical;
    const char *name;
    lc_str part;
    for (lc_json_enter_array(json); lc_json_next_element(json) && lc_json_string(json, &part);) {
        TRY(lc_arena_text(cx, arena, part, &name));
        ptrdiff_t at = lc_type_find(physical, name);
        lc_bytes_add_text(&dotted, dotted.size ? "." : "");
        lc_name_print(&dotted, at < 0 ? name : logical->fields[at].name);
        if (at >= 0) {
            logical = logical->fields[at].type;
            physical = physical->fields[at].type;
        }
    }
    TRY(lc_bytes_keep(cx, &dotted, arena, &name));
    return json->problem ? LC_OK : LC_ARENA_PUSH(cx, arena, out, name);
}

lc_status lc_clustering_columns(lc_ctx *cx, lc_arena *arena, const lc_snapshot *snapshot,
                                lc_names *out)
{
    lc_pairs domains = {0};
    if (lc_protocol_has(&snapshot->definition->protocol, "clustering"))
        TRY(lc_snapshot_domains(cx, snapshot, arena, &domains));
    const char *text = lc_pairs_get(&domains, DOMAIN);
    SCOPED(lc_json) json = lc_json_make(cx, lc_str_of(text ? text : "{}"));
    lc_str key;
    for (lc_json_enter_object(&json); lc_json_next_key(&json, &key);) {
        if (!lc_str_is(key, "clusteringColumns")) {
            lc_json_skip(&json);
            continue;
        }
        for (lc_json_enter_array(&json); lc_json_next_element(&json);)
            TRY(read_clustering_column(cx, &json, arena, snapshot->definition, out));
    }
    return LC_OK;
}

lc_status lc_clustering_request(lc_ctx *cx, lc_arena *arena, lc_pairs *properties)
{
    return lc_property_put(cx, arena, properties,
                           (lc_pair){LC_FEATURE_PREFIX "clustering", "supported"});
}

LC_MUST_USE static lc_status check_column(lc_ctx *cx, const lc_definition *table, const char *name,
                                          lc_field_path path)
{
    const lc_type *type = lc_field_at(table->schema, path)->type;
    if (!lc_type_has_bounds(type) || type->kind == LC_BOOLEAN)
        return LC_FAIL(cx, DELTA_CLUSTERING_COLUMNS_DATATYPE_NOT_SUPPORTED,
                       "a table cannot be clustered by %s, which is of type %s", name,
                       lc_type_name(cx, type).text);
    for (size_t i = 0; i < table->stats_columns.count; i++)
        if (lc_path_starts_with(table->stats_columns.items[i].path, path))
            return LC_OK;
    return lc_hint(cx,
                   LC_FAIL(cx, DELTA_CLUSTERING_COLUMN_MISSING_STATS,
                           "the clustering column %s would have no statistics", name),
                   "Name it in the table property delta.dataSkippingStatsColumns.");
}

LC_MUST_USE static lc_status find_columns(lc_ctx *cx, lc_arena *arena, const lc_definition *table,
                                          const lc_names *columns, lc_field_path *paths)
{
    if (columns->count > MOST_COLUMNS)
        return LC_FAIL(cx, DELTA_CLUSTER_BY_INVALID_NUM_COLUMNS,
                       "a table can be clustered by up to %d columns, not %zu", MOST_COLUMNS,
                       columns->count);
    for (size_t i = 0; i < columns->count; i++) {
        lc_names names = {0};
        TRY(lc_parse_name(cx, arena, lc_str_of(columns->items[i]), &names));
        TRY_CTX(cx, lc_schema_resolve(cx, arena, table->schema, &names, &paths[i]), "CLUSTER BY");
        TRY(check_column(cx, table, columns->items[i], paths[i]));
        for (size_t j = 0; j < i; j++)
            if (lc_path_starts_with(paths[j], paths[i]))
                return LC_FAIL(cx, DELTA_DUPLICATE_COLUMNS_FOUND,
                               "the clustering column %s is named twice", columns->items[i]);
    }
    return LC_OK;
}

lc_status lc_clustering_check(lc_ctx *cx, const lc_definition *table, const lc_names *columns)
{
    SCOPED(lc_arena) arena = {0};
    lc_field_path paths[MOST_COLUMNS];
    return find_columns(cx, &arena, table, columns, paths);
}

lc_status lc_clustering_set(lc_ctx *cx, lc_txn *txn, const lc_names *columns)
{
    const lc_definition *table = lc_txn_definition(txn);
    SCOPED(lc_arena) arena = {0};
    SCOPED(lc_bytes) json = lc_bytes_make(cx);
    lc_field_path paths[MOST_COLUMNS] = {0};
    TRY(find_columns(cx, &arena, table, columns, paths));
    lc_bytes_add_text(&json, "{\"clusteringColumns\":[");
    for (size_t i = 0; i < columns->count; i++) {
        lc_json_add_comma(&json);
        lc_bytes_add_char(&json, '[');
        for (size_t depth = 1; depth <= paths[i].depth; depth++) {
            lc_json_add_comma(&json);
            lc_json_add_text(
                &json, lc_field_at(table->physical, (lc_field_path){paths[i].steps, depth})->name);
        }
        lc_bytes_add_char(&json, ']');
    }
    lc_bytes_add_text(&json, "],\"domainName\":\"" DOMAIN "\"}");
    lc_str text;
    TRY(lc_bytes_view(cx, &json, &text));
    return lc_txn_set_domain(cx, txn, DOMAIN, text.data);
}
