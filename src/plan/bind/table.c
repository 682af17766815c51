/* table.c: names of tables and files, and time travel. */
#include "catalog/confirm.h"
#include "expr/cast.h"
#include "plan/bind/file_path.h"
#include "store/location.h"
#include "table/open_txn.h"
#include "table/read_files.h"

lc_status lc_bind_scan(lc_ctx *cx, lc_planner *planner, lc_scan_target target, lc_scope *out)
{
    lc_arena *arena = planner->table.arena;
    lc_scan_target *kept;
    TRY(LC_NEW(cx, arena, 1, &kept));
    *kept = target;
    kept->schema = target.dataset ? target.dataset->schema
                   : target.text  ? target.text->schema
                                  : target.rows->source->schema;
    kept->first_id = planner->table.columns.count;
    TRY(lc_plan_new(cx, arena, LC_PLAN_SCAN, NULL, &out->plan));
    out->plan->target = kept;

    size_t count = kept->schema->field_count;
    bool has_metadata = target.dataset && lc_type_find(kept->schema, "_metadata") < 0;
    for (size_t i = 0, id; i < count + has_metadata; i++) {
        lc_field field = i < count
                             ? kept->schema->fields[i]
                             : (lc_field){"_metadata", lc_dataset_metadata_type(target.dataset)};
        TRY(lc_column_new(cx, &planner->table, field.name, field.type, &id));
        planner->table.columns.items[id].metadata = field.metadata; /* for the length of a CHAR */
        TRY(LC_ARENA_PUSH(cx, arena, &out->plan->columns, id));
        TRY(lc_scope_add(cx, planner, out, field.name, id));
        out->entries.items[i].hidden = i == count - (target.rows && target.rows->has_metadata);
    }
    return LC_OK;
}

static lc_status bind_snapshot(lc_ctx *cx, lc_planner *planner, const lc_snapshot *snapshot,
                               lc_scope *out)
{
    SCOPED_BLOCK lc_dataset *dataset = NULL;
    lc_scan_target target = {0};
    if (planner->environment->open_txn)
        lc_open_txn_note_query(planner->environment->open_txn, snapshot);
    TRY(lc_dataset_of_snapshot(cx, snapshot, &dataset));
    TRY(lc_arena_hold(cx, planner->table.arena, dataset));
    TRY(lc_arena_printf(cx, planner->table.arena, &target.label, "delta.`%s` version %lld",
                        snapshot->location, (long long)snapshot->version));
    target.dataset = dataset;
    return lc_bind_scan(cx, planner, target, out);
}

lc_status lc_bind_input(lc_ctx *cx, lc_planner *planner, const lc_named_input *input, lc_scope *out)
{
    if (input->rows)
        input->rows->readers += planner->recursion ? 2 : 1;
    lc_scan_target target = {input->name, .dataset = input->dataset, .rows = input->rows};
    TRY(input->snapshot ? bind_snapshot(cx, planner, input->snapshot, out)
                        : lc_bind_scan(cx, planner, target, out));
    lc_names qualifier = {0};
    TRY(LC_ARENA_PUSH(cx, planner->table.arena, &qualifier, input->name));
    return lc_scope_rename(cx, out, qualifier, &(lc_names){0});
}

lc_status lc_bind_files(lc_ctx *cx, lc_planner *planner, const char *path, lc_pairs options,
                        const lc_type *schema, lc_scope *out)
{
    lc_arena *arena = planner->table.arena;
    lc_text_request *request;
    TRY(LC_NEW(cx, arena, 1, &request));
    *request = (lc_text_request){.store = planner->environment->store,
                                 .options = options,
                                 .zone = planner->environment->settings.zone,
                                 .schema = schema,
                                 .allow_extra = true};
    if (planner->environment->folder || planner->environment->refuses_paths)
        TRY(lc_planner_path(cx, planner, path, &path));
    lc_names paths = {&path, 1, 1};
    lc_loose_files files;
    lc_scan_target target = {0};
    TRY(lc_loose_files_find(cx, arena, &paths, false, request));
    TRY(lc_loose_files_open(cx, arena, &paths, request, &files));
    if (files.parquet && schema)
        return LC_FAIL(cx, INVALID_OPTION,
                       "Parquet files have a schema of their own, and take no option \"schema\"");
    TRY(lc_arena_printf(cx, arena, &target.label,
                        files.parquet ? "parquet.`%s`" : "read_files('%s')", path));
    lc_location_redact((char *)target.label);
    target.dataset = files.parquet;
    target.text = files.text;
    return lc_bind_scan(cx, planner, target, out);
}

lc_status lc_table_name_parse(lc_ctx *cx, lc_arena *arena, const char *text, lc_names *out)
{
    if (strchr(text, '/')) {
        TRY(LC_ARENA_PUSH(cx, arena, out, "delta"));
        return LC_ARENA_PUSH(cx, arena, out, text);
    }
    for (const char *rest = text, *part;; rest++) {
        size_t size = strcspn(rest, ".");
        TRY(lc_arena_text(cx, arena, (lc_str){rest, size}, &part));
        TRY(LC_ARENA_PUSH(cx, arena, out, size ? part : text));
        rest += size;
        if (!*rest)
            break;
    }
    if (out->count == 2 && lc_name_equal(out->items[0], "delta"))
        return LC_FAIL(cx, INVALID_SCHEMA_OR_RELATION_NAME,
                       "\"%s\" names no table: a path has a slash in it", text);
    return LC_OK;
}

lc_status lc_planner_catalog(lc_ctx *cx, const lc_planner *planner, lc_catalog **out)
{
    return planner->environment->open_catalog(cx, planner->environment->session, out);
}

lc_status lc_planner_path(lc_ctx *cx, const lc_planner *planner, const char *path, const char **out)
{
    const char *folder = planner->environment->folder;
    if (planner->environment->refuses_paths)
        return LC_FAIL(cx, INSUFFICIENT_PERMISSIONS,
                       "only catalog tables can be reached from here, and \"%s\" is a path", path);
    if (folder && *path && *path != '/' && !lc_location_is_url(lc_str_of(path)))
        TRY(lc_location_join(cx, planner->table.arena, folder, path, &path));
    return lc_location_resolve(cx, planner->table.arena, path, out);
}

lc_status lc_planner_find(lc_ctx *cx, lc_planner *planner, const lc_names *name,
                          lc_table_place *out)
{
    const lc_environment *environment = planner->environment;
    *out = (lc_table_place){0};
    if (name->count == 2 && lc_name_equal(name->items[0], "delta"))
        return lc_planner_path(cx, planner, name->items[1], &out->location);
    if (lc_is_file_path(name))
        return LC_FAIL(cx, UNSUPPORTED_FEATURE,
                       "%s.`%s` is not a Delta table, and can only be queried", name->items[0],
                       name->items[1]);
    TRY(lc_planner_catalog(cx, planner, &out->catalog));
    TRY(lc_catalog_locate(cx, out->catalog, environment->settings.schema, name,
                          planner->table.arena, &out->entry, &out->registered));
    out->location = out->entry.location;
    return LC_OK;
}

static lc_status require_delta(lc_ctx *cx, const lc_table_place *place)
{
    const lc_catalog_entry *entry = &place->entry;
    if (entry->kind == LC_ENTRY_VIEW)
        return LC_FAIL(cx, EXPECT_TABLE_NOT_VIEW, "\"%s.%s\" is a view, and this needs a table",
                       entry->schema, entry->name);
    if (entry->kind == LC_ENTRY_FILES)
        return LC_FAIL(cx, UNSUPPORTED_FEATURE,
                       "\"%s.%s\" is a table USING %s, which can only be queried as it is now",
                       entry->schema, entry->name, lc_catalog_entry_format(entry));
    return LC_OK;
}

lc_status lc_planner_locate(lc_ctx *cx, lc_planner *planner, const lc_names *name,
                            lc_table_place *out)
{
    TRY(lc_planner_find(cx, planner, name, out));
    return require_delta(cx, out);
}

static const lc_snapshot *already_seen(const lc_planner *planner, const char *location)
{
    for (size_t i = 0; i < planner->snapshots.count; i++)
        if (strcmp(planner->snapshots.items[i]->location, location) == 0)
            return planner->snapshots.items[i];
    return NULL;
}

static lc_status open_snapshot(lc_ctx *cx, lc_planner *planner, const lc_table_place *place,
                               lc_as_of as_of, const lc_snapshot **out)
{
    if (place->catalog && !place->registered)
        return lc_catalog_not_found(cx, place->catalog, &place->entry);
    SCOPED_BLOCK lc_snapshot *snapshot = NULL;
    const lc_environment *environment = planner->environment;
    TRY(environment->open_txn && as_of.kind == LC_AT_LATEST
            ? lc_open_txn_view(cx, environment->open_txn, environment->store, place->location,
                               &snapshot)
            : lc_snapshot_open(cx, environment->store, place->location, as_of, &snapshot));
    if (place->catalog)
        TRY(lc_catalog_confirm(cx, place->catalog, &place->entry));
    *out = snapshot;
    return lc_arena_hold(cx, planner->table.arena, snapshot);
}

lc_status lc_planner_snapshot(lc_ctx *cx, lc_planner *planner, const lc_table_place *place,
                              const lc_snapshot **out)
{
    *out = already_seen(planner, place->location);
    if (*out)
        return LC_OK;
    TRY(open_snapshot(cx, planner, place, (lc_as_of){0}, out));
    return LC_ARENA_PUSH(cx, planner->table.arena, &planner->snapshots, *out);
}

lc_status lc_bind_as_of(lc_ctx *cx, lc_planner *planner, const lc_syntax *node, lc_as_of_kind kind,
                        lc_as_of *out)
{
    const lc_vector *value;
    TRY(lc_bind_constant(cx, planner, node, &value));
    lc_kind given = value->type->kind;
    if (kind == LC_AT_LATEST) /* the type decides */
        kind = lc_is_integer(value->type) ? LC_AT_VERSION : LC_AT_TIMESTAMP;
    bool version = kind == LC_AT_VERSION;
    SCOPED_BLOCK lc_vector *cast = NULL;
    if (given == LC_STRING || (version ? lc_is_integer(value->type) : lc_is_datetime(value->type)))
        TRY(lc_cast(cx, value, LC_TYPE(version ? LC_LONG : LC_TIMESTAMP), LC_CAST_TRY,
                    planner->environment->settings.zone, &cast));
    if (!cast || lc_vector_is_null(cast, 0))
        return LC_FAIL_AT(cx, node->at, INVALID_TIME_TRAVEL_SPEC, "%s is not a %s",
                          lc_value_label(cx, value, 0).text, version ? "version" : "timestamp");
    *out = (lc_as_of){kind, (int64_t)lc_vector_integer(cast, 0)};
    return LC_OK;
}

static lc_status bind_delta(lc_ctx *cx, lc_planner *planner, const lc_relation *relation,
                            const lc_table_place *place, lc_scope *out)
{
    const lc_snapshot *snapshot;
    lc_as_of as_of = {0};
    TRY(require_delta(cx, place));
    if (relation->version)
        TRY(lc_bind_as_of(cx, planner, relation->version, LC_AT_VERSION, &as_of));
    else if (relation->timestamp)
        TRY(lc_bind_as_of(cx, planner, relation->timestamp, LC_AT_TIMESTAMP, &as_of));
    TRY(as_of.kind ? open_snapshot(cx, planner, place, as_of, &snapshot)
                   : lc_planner_snapshot(cx, planner, place, &snapshot));
    return bind_snapshot(cx, planner, snapshot, out);
}

lc_status lc_bind_named_table(lc_ctx *cx, lc_planner *planner, const lc_relation *relation,
                              lc_scope *out)
{
    lc_table_place place;
    TRY(lc_planner_find(cx, planner, &relation->names, &place));
    TRY(place.entry.kind > LC_ENTRY_TABLE && !relation->version && !relation->timestamp
            ? lc_bind_stored(cx, planner, &place.entry, out)
            : bind_delta(cx, planner, relation, &place, out));

    lc_names qualifier = {0};
    if (place.catalog) {
        TRY(LC_ARENA_PUSH(cx, planner->table.arena, &qualifier, LC_CATALOG_NAME));
        TRY(LC_ARENA_PUSH(cx, planner->table.arena, &qualifier, place.entry.schema));
        TRY(LC_ARENA_PUSH(cx, planner->table.arena, &qualifier, place.entry.name));
    }
    return lc_scope_rename(cx, out, place.catalog ? qualifier : relation->names, &(lc_names){0});
}

lc_status lc_bind_table(lc_ctx *cx, lc_planner *planner, const lc_relation *relation, lc_scope *out)
{
    const lc_names *names = &relation->names;
    const char *first = names->items[0];
    bool found = false;
    if (names->count == 1) {
        TRY(lc_bind_named_query(cx, planner, first, out, &found));
    } else if (lc_is_file_path(names)) {
        TRY(lc_bind_file_path(cx, planner, names, out));
        found = true;
    } else {
        TRY(lc_bind_information(cx, planner, names, NULL, out, &found));
    }
    if (!found)
        return (planner->environment->bind_table ?: lc_bind_named_table)(cx, planner, relation,
                                                                         out);
    if (relation->version || relation->timestamp)
        return LC_FAIL(cx, INVALID_TIME_TRAVEL_SPEC,
                       "\"%s\" is not a Delta table, so it has no versions",
                       names->items[names->count - 1]);
    return LC_OK;
}
