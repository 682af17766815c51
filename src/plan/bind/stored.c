/* stored.c: the views and the tables of loose files that the catalog holds.
 *
 * Each keeps the columns that it was created with: they are found by name in whatever its query or
 * its files have now, as are their fields, and cast to the types that they had then.
 */
#include "base/json.h"
#include "expr/node.h"
#include "log/mapping.h"
#include "log/schema.h"
#include "plan/bind/bind.h"
#include "vector/reshape.h"

/* A stored view means the same to everyone, so it sees nothing of the session that reads it. */
static lc_status view_environment(lc_ctx *cx, const lc_planner *planner,
                                  const lc_catalog_entry *view, const lc_environment **out)
{
    lc_arena *arena = planner->table.arena;
    const char *zone_name = lc_pairs_get(&view->options, "timeZone");
    const char *ansi = lc_pairs_get(&view->options, "ansi");
    SCOPED_BLOCK lc_zone *zone = NULL;
    lc_environment *own;
    if (zone_name && strcmp(zone_name, "UTC") != 0) {
        TRY(lc_zone_open(cx, lc_str_of(zone_name), &zone));
        TRY(lc_arena_hold(cx, arena, zone));
    }
    TRY(LC_NEW(cx, arena, 1, &own));
    *own = *planner->environment;
    own->in_stored_view = true;
    /* It has its maker's rights. A path may be computed, so one check at the making would not do.
     */
    own->refuses_paths = lc_pairs_get(&view->options, "catalogOnly") != NULL;
    own->folder = lc_pairs_get(&view->options, "folder");
    own->settings.schema = lc_pairs_get(&view->options, "schema");
    own->settings.zone = zone;
    own->settings.ansi_off = ansi && strcmp(ansi, "false") == 0;
    *out = own;
    return LC_OK;
}

static lc_status bind_view(lc_ctx *cx, lc_planner *planner, const lc_catalog_entry *entry,
                           lc_scope *out)
{
    const lc_environment *outer = planner->environment;
    lc_temp_view view = {.text = entry->query};
    TRY(lc_arena_printf(cx, planner->table.arena, &view.name, "%s.%s", entry->schema, entry->name));
    TRY(view_environment(cx, planner, entry, &planner->environment));
    lc_status status = lc_bind_view(cx, planner, &view, out);
    planner->environment = outer;
    return status;
}

lc_status lc_stored_columns(lc_ctx *cx, lc_arena *arena, const lc_catalog_entry *entry,
                            const lc_type **out)
{
    lc_fields fields = {0};
    for (size_t i = 0; i < entry->columns.count; i++) {
        const lc_catalog_column *column = &entry->columns.items[i];
        lc_field field = {column->name};
        TRY(lc_parse_type(cx, arena, lc_str_of(column->type), &field.type));
        if (column->comment) {
            SCOPED(lc_bytes) json = lc_bytes_make(cx);
            const char *comment;
            lc_json_add_text(&json, column->comment);
            TRY(lc_bytes_keep(cx, &json, arena, &comment));
            TRY(lc_field_set(cx, arena, &field, "comment", comment));
        }
        TRY(LC_ARENA_PUSH(cx, arena, &fields, field));
    }
    return lc_nested_type(cx, arena, LC_STRUCT, fields.items, fields.count, out);
}

/* ---- Fields ---- */

#define FIELD_KEY "field"

static lc_status note_fields(lc_ctx *cx, lc_arena *arena, const lc_type *type, const char *key,
                             bool are_columns, lc_pairs *notes)
{
    for (size_t i = 0; i < type->field_count; i++) {
        lc_pair note = {0};
        TRY(lc_arena_printf(cx, arena, &note.key, "%s.%zu", key, i));
        if (!are_columns)
            TRY(lc_field_get(cx, arena, &type->fields[i], LC_PHYSICAL_NAME_KEY, &note.value));
        if (note.value)
            TRY(LC_ARENA_PUSH(cx, arena, notes, note));
        TRY(note_fields(cx, arena, type->fields[i].type, note.key, false, notes));
    }
    return LC_OK;
}

lc_status lc_stored_note_fields(lc_ctx *cx, lc_arena *arena, const lc_type *schema,
                                lc_catalog_entry *view)
{
    return note_fields(cx, arena, schema, FIELD_KEY, true, &view->options);
}

/* Where a type lies in an entry's columns. */
typedef struct {
    const lc_catalog_entry *entry;
    const char *key;
} field_place;

/* `given` has the place of a kept field, but not its name. A field that was there before column
 * mapping has its old name for a physical one. */
static lc_status check_renamed(lc_ctx *cx, lc_arena *arena, field_place place, const char *kept,
                               const lc_field *given)
{
    const char *noted = lc_pairs_get(&place.entry->options, place.key), *physical;
    TRY(lc_field_get(cx, arena, given, LC_PHYSICAL_NAME_KEY, &physical));
    if (physical && lc_name_equal(physical, noted ?: kept))
        return LC_OK;
    if (physical && noted)
        return LC_FAIL(cx, INCOMPATIBLE_VIEW_SCHEMA_CHANGE,
                       "the field \"%s\" is gone, and \"%s\" in its place is another", kept,
                       given->name);
    lc_warn(cx,
            "\"%s.%s\" shows the field \"%s\" as \"%s\", whose place it has; if that was no "
            "rename, create it again",
            place.entry->schema, place.entry->name, given->name, kept);
    return LC_OK;
}

/* The child of `given` that stands for one of `kept`, or -1. */
static ptrdiff_t find_child(const lc_type *given, const lc_type *kept, size_t child)
{
    const char *name = kept->fields[child].name;
    if (kept->kind != LC_STRUCT ||
        (child < given->field_count && lc_name_equal(given->fields[child].name, name)))
        return (ptrdiff_t)child;
    return lc_type_find(given, name);
}

static lc_status pick_children(lc_ctx *cx, const lc_vector *given, const lc_type *type,
                               lc_vector **out)
{
    if (given->type == type || !lc_type_contains(type, LC_STRUCT))
        return lc_vector_flatten(cx, given, out);
    SCOPED_BLOCK lc_vector *flat = NULL;
    SCOPED_BLOCK lc_vector *result = NULL;
    TRY(lc_vector_flatten(cx, given, &flat));
    TRY(lc_vector_borrow(cx, type, flat->length, flat->data, flat->data_owner, &result));
    lc_vector_share_validity(result, flat);
    for (size_t i = 0; i < result->child_count; i++)
        TRY(pick_children(cx, flat->children[find_child(flat->type, type, i)], type->fields[i].type,
                          &result->children[i]));
    *out = LC_MOVE(&result);
    return LC_OK;
}

static lc_status run_pick(lc_ctx *cx, lc_call *call, lc_vector **out)
{
    return pick_children(cx, call->args[0], call->expr->type, out);
}

static const lc_function pick = {.name = "pick_fields", .sees_nulls = true, .run = run_pick};

/* Narrows a type to the fields that are kept, in their order. A struct whose fields are all in
 * their places may have been given new names. */
static lc_status choose_fields(lc_ctx *cx, lc_arena *arena, field_place place, const lc_type *kept,
                               const lc_type **type)
{
    const lc_type *given = *type;
    if (given->kind != kept->kind || !lc_type_contains(kept, LC_STRUCT))
        return LC_OK;
    bool is_in_place = given->field_count == kept->field_count;
    for (size_t i = 0; i < kept->field_count; i++) {
        ptrdiff_t at = find_child(given, kept, i);
        is_in_place &= at < 0 || (size_t)at == i;
    }
    lc_field *fields;
    TRY(LC_NEW(cx, arena, kept->field_count, &fields));
    for (size_t i = 0; i < kept->field_count; i++) {
        ptrdiff_t at = is_in_place ? (ptrdiff_t)i : find_child(given, kept, i);
        if (at < 0)
            return LC_FAIL(cx, INCOMPATIBLE_VIEW_SCHEMA_CHANGE, "%s lacks the field \"%s\"",
                           lc_type_name(cx, given).text, kept->fields[i].name);
        fields[i] = given->fields[at];
        field_place inner = {place.entry};
        TRY(lc_arena_printf(cx, arena, &inner.key, "%s.%zu", place.key, i));
        if (find_child(given, kept, i) < 0)
            TRY(check_renamed(cx, arena, inner, kept->fields[i].name, &fields[i]));
        TRY(choose_fields(cx, arena, inner, kept->fields[i].type, &fields[i].type));
    }
    return lc_nested_type(cx, arena, given->kind, fields, kept->field_count, type);
}

/* A cast alone would pair fields up by position. */
static lc_status keep_type(lc_ctx *cx, lc_planner *planner, field_place place, const lc_type *kept,
                           const lc_expr **value)
{
    lc_arena *arena = planner->table.arena;
    const lc_expr_settings *settings = &planner->environment->settings;
    const lc_expr *given = *value;
    lc_expr node = {.kind = LC_EXPR_CALL,
                    .type = given->type,
                    .arg_count = 1,
                    .args = &given,
                    .function = &pick,
                    .settings = *settings};
    TRY(choose_fields(cx, arena, place, kept, &node.type));
    if (!lc_type_equal(node.type, given->type))
        TRY(lc_node_make(cx, arena, &node, value));
    return lc_expr_cast(cx, arena, settings, *value, kept, LC_CAST_LOSSLESS, value);
}

/* ---- Columns ---- */

/* A query may have one name several times. */
static const lc_scope_entry *find_source(const lc_scope *scope, const lc_catalog_columns *columns,
                                         const lc_lookup *sources, size_t index)
{
    const char *name = columns->items[index].source;
    size_t earlier = 0;
    LC_FOR_NAMED (i, sources, name, index)
        earlier += lc_name_equal(columns->items[i].source, name);
    LC_FOR_NAMED (i, lc_scope_lookup(scope), name, scope->entries.count)
        if (lc_name_equal(scope->entries.items[i].name, name) && earlier-- == 0)
            return &scope->entries.items[i];
    return NULL;
}

static lc_status keep_columns(lc_ctx *cx, lc_planner *planner, const lc_catalog_entry *entry,
                              const lc_type *schema, lc_scope *scope)
{
    lc_arena *arena = planner->table.arena;
    lc_scope kept = {scope->plan};
    lc_lookup sources = {0};
    TRY(LC_LOOKUP_NAMES(cx, arena, &sources, entry->columns.items, source, entry->columns.count));
    TRY(lc_scope_index(cx, planner, scope));
    TRY(lc_plan_project(cx, arena, &kept.plan));
    for (size_t i = 0, id; i < schema->field_count; i++) {
        const lc_field *field = &schema->fields[i];
        const lc_scope_entry *source = find_source(scope, &entry->columns, &sources, i);
        const lc_expr *value;
        if (!source)
            return LC_FAIL(cx, INCOMPATIBLE_VIEW_SCHEMA_CHANGE,
                           "\"%s.%s\" is defined with the column \"%s\", which its %s not have",
                           entry->schema, entry->name, entry->columns.items[i].source,
                           entry->query ? "query does" : "files do");
        TRY(lc_column_ref(cx, &planner->table, source->id, &value));
        field_place place = {entry};
        TRY(lc_arena_printf(cx, arena, &place.key, FIELD_KEY ".%zu", i));
        TRY_CTX(cx, keep_type(cx, planner, place, field->type, &value),
                "in the column \"%s\" of \"%s.%s\"", field->name, entry->schema, entry->name);
        TRY(lc_project_add(cx, &planner->table, kept.plan, field->name, value, &id));
        TRY(lc_scope_add(cx, planner, &kept, field->name, id));
    }
    for (size_t i = 0; !entry->query && i < scope->entries.count; i++) {
        if (!scope->entries.items[i].hidden)
            continue;
        TRY(lc_project_pass(cx, &planner->table, kept.plan,
                            &(lc_ids){&scope->entries.items[i].id, 1}));
        TRY(LC_ARENA_PUSH(cx, arena, &kept.entries, scope->entries.items[i]));
    }
    *scope = kept;
    return LC_OK;
}

lc_status lc_bind_stored(lc_ctx *cx, lc_planner *planner, const lc_catalog_entry *entry,
                         lc_scope *out)
{
    const lc_type *schema = NULL;
    if (entry->columns.count)
        TRY(lc_stored_columns(cx, planner->table.arena, entry, &schema));
    if (entry->kind == LC_ENTRY_VIEW) {
        TRY(bind_view(cx, planner, entry, out));
    } else {
        bool is_parquet = strcmp(lc_catalog_entry_format(entry), "parquet") == 0;
        const lc_environment *outer = planner->environment;
        lc_environment *own;
        TRY(LC_NEW(cx, planner->table.arena, 1, &own));
        *own = *outer;
        own->refuses_paths = false; /* this one is the catalog's */
        planner->environment = own;
        lc_status status = lc_bind_files(cx, planner, entry->location, entry->options,
                                         is_parquet ? NULL : schema, out);
        planner->environment = outer;
        TRY(status);
    }
    return schema ? keep_columns(cx, planner, entry, schema, out) : LC_OK;
}

lc_status lc_plan_stored_schema(lc_ctx *cx, lc_planner *planner, const lc_catalog_entry *entry,
                                const lc_type **out)
{
    lc_scope scope = {0};
    lc_fields fields = {0};
    TRY(lc_bind_stored(cx, planner, entry, &scope));
    for (size_t i = 0; i < scope.entries.count; i++) {
        const lc_scope_entry *column = &scope.entries.items[i];
        if (!column->hidden)
            TRY(LC_ARENA_PUSH(
                cx, planner->table.arena, &fields,
                (lc_field){column->name, planner->table.columns.items[column->id].type}));
    }
    return lc_nested_type(cx, planner->table.arena, LC_STRUCT, fields.items, fields.count, out);
}
