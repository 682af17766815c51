/* properties.c: SET and UNSET TBLPROPERTIES, and CHECK constraints, which are properties too. */
#include "command/alter/alteration.h"

#include "base/json.h"
#include "log/mapping.h"
#include "log/properties.h"
#include "log/stored.h"
#include "table/write/violation.h"

/* ---- Properties ---- */

static lc_status refuse_reserved(lc_ctx *cx, const char *key)
{
    const char *hint = NULL;
    if (lc_property_suffix(key, LC_CONSTRAINT_PREFIX))
        hint = "Use ALTER TABLE … ADD CONSTRAINT or DROP CONSTRAINT.";
    else if (lc_str_is_word(lc_str_of(key), LC_FEATURE_PREFIX "clustering") ||
             strcmp(key, "clusteringColumns") == 0)
        hint = "Use ALTER TABLE … CLUSTER BY.";
    else if (strcmp(key, "location") == 0 || strcmp(key, "provider") == 0)
        hint = "The name is reserved.";
    if (!hint)
        return LC_OK;
    return lc_hint(cx,
                   LC_FAIL(cx, DELTA_CANNOT_MODIFY_TABLE_PROPERTY,
                           "the table property %s cannot be changed directly", key),
                   "%s", hint);
}

static lc_status apply_properties(lc_ctx *cx, lc_alteration *self)
{
    const lc_pairs *given = &self->syntax->properties;
    bool unmaps = false;
    for (size_t i = 0; i < given->count; i++) {
        lc_pair property = given->items[i];
        unmaps |= self->table->mapping != LC_MAPPING_NONE &&
                  lc_str_is_word(lc_str_of(property.key), LC_MAPPING_MODE_KEY) &&
                  (!property.value || lc_str_is_word(lc_str_of(property.value), "none"));
        TRY(refuse_reserved(cx, property.key));
        if (strcmp(property.key, "comment") == 0) {
            self->spec.description = property.value;
            self->spec.drops_description = !property.value;
        } else {
            TRY(LC_ARENA_PUSH(cx, self->arena, &self->spec.properties, property));
        }
    }
    TRY(unmaps ? lc_alter_remove_mapping(cx, self) : lc_alter_define(cx, self));
    lc_files_spec files = lc_edit_files_spec(self->edit);
    /* A property that another engine left, and that we pass over, must not bar other changes. */
    lc_definition asked = *files.definition;
    asked.metadata.properties = (lc_pairs){0};
    for (size_t i = 0; i < given->count; i++)
        TRY(lc_property_put(cx, self->arena, &asked.metadata.properties, given->items[i]));
    files.definition = &asked;
    return lc_files_spec_check(cx, &files);
}

lc_status lc_alter_set_properties(lc_ctx *cx, lc_alteration *self)
{
    SCOPED(lc_bytes) json = lc_bytes_make(cx);
    TRY(apply_properties(cx, self));
    lc_json_add_pairs(&json, &self->syntax->properties);
    return lc_alter_parameter(cx, self, "properties", &json);
}

lc_status lc_alter_unset_properties(lc_ctx *cx, lc_alteration *self)
{
    const lc_alter_syntax *syntax = self->syntax;
    const lc_pairs *stored = &self->table->metadata.properties;
    lc_names keys = {0};
    for (size_t i = 0; i < syntax->properties.count; i++) {
        const char *key = syntax->properties.items[i].key;
        lc_pairs others = *stored;
        TRY(lc_property_put(cx, self->arena, &others, syntax->properties.items[i]));
        if (!syntax->if_exists && others.count == stored->count && strcmp(key, "comment") != 0)
            lc_warn(cx, "the table has no property %s to unset", key);
        TRY(LC_ARENA_PUSH(cx, self->arena, &keys, key));
    }
    TRY(apply_properties(cx, self));
    TRY(lc_edit_list_parameter(cx, self->edit, "properties", &keys));
    return lc_edit_parameter(cx, self->edit, "ifExists", syntax->if_exists ? "true" : "false");
}

/* ---- Constraints ---- */

static lc_status check_rows(lc_ctx *cx, lc_alteration *self, const lc_stored *check)
{
    const lc_type *schema = self->table->schema;
    const lc_expr *test;
    SCOPED(lc_batch) rows = {0};
    lc_expr_settings settings = {self->settings->zone, .now = self->settings->now};
    TRY(lc_stored_bind(cx, self->arena, &settings, schema, check, &test));
    TRY(lc_alter_find_violation(cx, self, test, &rows));
    if (!rows.rows)
        return LC_OK;
    bool *reads;
    TRY(LC_NEW(cx, self->arena, schema->field_count, &reads));
    lc_expr_mark_columns(test, reads);
    lc_status status = LC_FAIL(
        cx, DELTA_NEW_CHECK_CONSTRAINT_VIOLATION, "%s is violated by a row of the table, with %s",
        lc_stored_label(cx, check).text, lc_row_label(cx, schema, &rows, 0, reads).text);
    return lc_show_row(cx, status, schema, &rows, 0);
}

lc_status lc_alter_add_constraints(lc_ctx *cx, lc_alteration *self)
{
    lc_pairs *added = &self->spec.properties;
    TRY(lc_constraints_add(cx, self->arena, self->table->schema, &self->table->metadata.properties,
                           &self->syntax->checks, added));
    TRY(lc_alter_define(cx, self));
    SCOPED(lc_bytes) names = lc_bytes_make(cx);
    SCOPED(lc_bytes) texts = lc_bytes_make(cx);
    for (size_t i = 0; i < added->count; i++) {
        lc_stored check = {LC_STORED_CHECK,
                           lc_property_suffix(added->items[i].key, LC_CONSTRAINT_PREFIX),
                           .text = added->items[i].value};
        TRY(check_rows(cx, self, &check));
        lc_bytes_printf(&names, "%s%s", i ? ", " : "", check.name);
        lc_bytes_printf(&texts, "%s%s", i ? ", " : "", check.text);
    }
    TRY(lc_alter_parameter(cx, self, "name", &names));
    return lc_alter_parameter(cx, self, "expr", &texts);
}

lc_status lc_alter_drop_constraint(lc_ctx *cx, lc_alteration *self)
{
    const char *name = self->syntax->name;
    lc_pair property = {0};
    TRY(lc_arena_printf(cx, self->arena, &property.key, LC_CONSTRAINT_PREFIX "%s", name));
    const char *text = lc_pairs_get(&self->table->metadata.properties, property.key);
    if (!text && !self->syntax->if_exists)
        return lc_hint(cx,
                       LC_FAIL(cx, DELTA_CONSTRAINT_DOES_NOT_EXIST,
                               "the table has no constraint named \"%s\"", name),
                       "SHOW TBLPROPERTIES lists those that it has.");
    TRY(LC_ARENA_PUSH(cx, self->arena, &self->spec.properties, property));
    TRY(lc_alter_define(cx, self));
    TRY(lc_edit_parameter(cx, self->edit, "name", name));
    if (text)
        TRY(lc_edit_parameter(cx, self->edit, "expr", text));
    return lc_edit_parameter(cx, self->edit, "existed", text ? "true" : "false");
}

lc_status lc_constraints_add(lc_ctx *cx, lc_arena *arena, const lc_type *schema,
                             const lc_pairs *existing, const lc_check_list *checks, lc_pairs *out)
{
    for (size_t i = 0, number = 0; i < checks->count; i++) {
        const lc_check_syntax *check = &checks->items[i];
        lc_pair property = {.value = check->text};
        const char *taken;
        do {
            TRY(check->name ? lc_arena_printf(cx, arena, &property.key, LC_CONSTRAINT_PREFIX "%s",
                                              check->name)
                            : lc_arena_printf(cx, arena, &property.key,
                                              LC_CONSTRAINT_PREFIX "check_%zu", ++number));
            taken = lc_pairs_get(existing, property.key) ?: lc_pairs_get(out, property.key);
        } while (taken && !check->name);
        if (taken)
            return LC_FAIL(cx, DELTA_CONSTRAINT_ALREADY_EXISTS,
                           "there is a constraint named \"%s\" already: CHECK (%s)", check->name,
                           taken);
        if (check->test->at.dialect != LC_DIALECT_SPARK)
            TRY(lc_bind_portable_text(cx, arena, schema, check->test, check->text,
                                      &property.value));
        TRY(LC_ARENA_PUSH(cx, arena, out, property));
    }
    return LC_OK;
}
