/* columns.c: the actions on columns, and on fields inside them. None touches a data file.
 *
 * While a schema is being changed, each string carries its own CHAR or VARCHAR length. */
#include "command/alter/draft.h"

#include "base/json.h"
#include "log/features.h"
#include "log/lengths.h"
#include "log/properties.h"
#include "log/schema.h"
#include "log/stored.h"
#include "log/widening.h"

static lc_status need_struct(lc_ctx *cx, const lc_draft_field *field, const char *what)
{
    if (field->parent.type->kind == LC_STRUCT)
        return LC_OK;
    return LC_FAIL(cx, DELTA_UNSUPPORTED_ALTER_TABLE_CHANGE_COL_OP,
                   "%s is part of an array or a map, so it cannot be %s", field->name.text, what);
}

static lc_status begin(lc_ctx *cx, lc_alteration *self)
{
    return lc_lengths_spread(cx, self->arena, &self->spec.schema);
}

static lc_status finish(lc_ctx *cx, lc_alteration *self)
{
    TRY(lc_lengths_gather(cx, self->arena, &self->spec.schema));
    TRY(lc_alter_define(cx, self));
    return lc_alter_check_dependents(cx, self);
}

/* ---- The history ---- */

static lc_status dotted(lc_ctx *cx, lc_alteration *self, const lc_names *path, const char *last,
                        const char **out)
{
    SCOPED(lc_bytes) text = lc_bytes_make(cx);
    for (size_t i = 0; i < path->count; i++) {
        const char *name = i + 1 == path->count && last ? last : path->items[i];
        const char *quote = strchr(name, '.') ? "`" : "";
        lc_bytes_printf(&text, "%s%s%s%s", i ? "." : "", quote, name, quote);
    }
    return lc_bytes_keep(cx, &text, self->arena, out);
}

/* An object that the caller closes. */
static lc_status describe_field(lc_ctx *cx, const char *name, const lc_field *field, lc_bytes *json)
{
    static const char *const kinds[] = {
        [LC_ARRAY] = "array", [LC_MAP] = "map", [LC_STRUCT] = "struct", [LC_VARIANT] = "variant"};
    lc_bytes_add_text(json, "{\"name\":");
    lc_json_add_text(json, name);
    lc_json_add_key(json, "type");
    if (lc_is_nested(field->type))
        lc_json_add_text(json, kinds[field->type->kind]);
    else
        TRY(lc_schema_add_type(cx, field, field->type, json));
    lc_bytes_printf(json, ",\"nullable\":%s,\"metadata\":%s", field->required ? "false" : "true",
                    field->metadata ?: "{}");
    return LC_OK;
}

/* NULL if the change names none. */
static lc_status position_of(lc_ctx *cx, lc_alteration *self, const lc_column_change *change,
                             const char **out)
{
    *out = change->is_first ? "FIRST" : NULL;
    return change->after ? lc_arena_printf(cx, self->arena, out, "AFTER %s", change->after) : LC_OK;
}

static lc_status close_with_position(lc_ctx *cx, lc_alteration *self,
                                     const lc_column_change *change, lc_bytes *json)
{
    const char *position;
    TRY(position_of(cx, self, change, &position));
    if (position) {
        lc_json_add_key(json, "position");
        lc_json_add_text(json, position);
    }
    lc_bytes_add_char(json, '}');
    return LC_OK;
}

/* ---- ADD COLUMNS ---- */

static bool has_required_field(const lc_type *type)
{
    for (size_t i = 0; type->kind != LC_VARIANT && i < type->field_count; i++)
        if ((type->kind == LC_STRUCT && type->fields[i].required) ||
            has_required_field(type->fields[i].type))
            return true;
    return false;
}

/* The rows that are there get NULL in a new field. */
static lc_status check_addable(lc_ctx *cx, lc_alteration *self, const lc_field *field)
{
    const char *fallback, *invariant;
    bool is_computed;
    TRY(lc_field_get(cx, self->arena, field, LC_DEFAULT_KEY, &fallback));
    TRY(lc_field_get(cx, self->arena, field, LC_INVARIANT_KEY, &invariant));
    TRY(lc_column_is_computed(cx, field, &is_computed));
    bool is_required = field->required || invariant || has_required_field(field->type);
    if (!is_required && !fallback && !is_computed)
        return LC_OK;
    lc_status status = LC_FAIL(
        cx, DELTA_OPERATION_NOT_ALLOWED,
        "\"%s\" cannot be added %s, since the table's rows would have NULL there", field->name,
        is_required ? "with NOT NULL"
        : fallback  ? "with a DEFAULT"
                    : "as a generated column");
    return is_computed ? status
                       : lc_hint(cx, status, "Add it without, then use ALTER COLUMN … SET %s.",
                                 is_required ? "NOT NULL once it is filled" : "DEFAULT");
}

static lc_status add_column(lc_ctx *cx, lc_alteration *self, const lc_column_change *change,
                            lc_bytes *json)
{
    const char *name;
    lc_draft_place parent;
    TRY(dotted(cx, self, &change->path, NULL, &name));
    TRY(check_addable(cx, self, &change->field));
    TRY(lc_draft_open_parent(cx, self, change, &parent));
    if (parent.type->kind != LC_STRUCT)
        return lc_hint(cx,
                       LC_FAIL(cx, DELTA_ADD_COLUMN_PARENT_NOT_STRUCT,
                               "%s cannot be added to %s, which is not a struct", name,
                               lc_type_name(cx, parent.type).text),
                       "A struct in an array or a map is named as in a.element.x or m.value.x.");
    if (lc_type_find(parent.type, change->field.name) >= 0)
        return LC_FAIL(cx, FIELD_ALREADY_EXISTS, "the table has a column %s already", name);
    TRY(lc_draft_put_in(cx, &parent, change, change->field));
    lc_json_add_comma(json);
    lc_bytes_add_text(json, "{\"column\":");
    TRY(describe_field(cx, name, &change->field, json));
    lc_bytes_add_char(json, '}');
    return close_with_position(cx, self, change, json);
}

lc_status lc_alter_add_columns(lc_ctx *cx, lc_alteration *self)
{
    SCOPED(lc_bytes) json = lc_bytes_make(cx);
    TRY(begin(cx, self));
    lc_bytes_add_char(&json, '[');
    for (size_t i = 0; i < self->syntax->columns.count; i++)
        TRY(add_column(cx, self, &self->syntax->columns.items[i], &json));
    lc_bytes_add_char(&json, ']');
    TRY(finish(cx, self));
    return lc_alter_parameter(cx, self, "columns", &json);
}

/* ---- DROP COLUMNS and RENAME COLUMN ---- */

lc_status lc_alter_drop_columns(lc_ctx *cx, lc_alteration *self)
{
    lc_names dropped = {0};
    TRY(begin(cx, self));
    for (size_t i = 0; i < self->syntax->columns.count; i++) {
        const lc_column_change *change = &self->syntax->columns.items[i];
        const char *name;
        lc_draft_field field;
        lc_status status = lc_draft_locate(cx, self, change, &field);
        if (status && self->syntax->if_exists && LC_FAILED_WITH(cx, UNRESOLVED_COLUMN))
            continue;
        TRY(status ?: need_struct(cx, &field, "dropped"));
        TRY(lc_alter_affect(cx, self, field.path, LC_FIELD_DROPPED, NULL));
        if (field.parent.type->field_count == 1)
            return LC_FAIL(cx, DELTA_UNSUPPORTED_DROP_COLUMN,
                           "%s cannot be dropped, since it is the only %s", field.name.text,
                           field.path.depth > 1 ? "field of its struct" : "column");
        lc_draft_take_out(&field.parent, field.index);
        TRY(dotted(cx, self, &change->path, NULL, &name));
        TRY(LC_ARENA_PUSH(cx, self->arena, &dropped, name));
    }
    self->edit->is_needless = !dropped.count;
    TRY(finish(cx, self));
    return lc_edit_list_parameter(cx, self->edit, "columns", &dropped);
}

lc_status lc_alter_rename_column(lc_ctx *cx, lc_alteration *self)
{
    const lc_column_change *change = &self->syntax->columns.items[0];
    const char *name = change->field.name, *before, *after;
    lc_draft_field field;
    TRY(begin(cx, self));
    TRY(lc_draft_locate(cx, self, change, &field));
    TRY(need_struct(cx, &field, "renamed"));
    TRY(dotted(cx, self, &change->path, NULL, &before));
    TRY(dotted(cx, self, &change->path, name, &after));
    ptrdiff_t namesake = lc_type_find(field.parent.type, name);
    if (namesake >= 0 && (size_t)namesake != field.index)
        return LC_FAIL(cx, FIELD_ALREADY_EXISTS, "the table has a column %s already", after);
    TRY(lc_alter_affect(cx, self, field.path, LC_FIELD_RENAMED, name));
    field.parent.fields[field.index].name = name;
    self->spec.renames = true;
    TRY(finish(cx, self));
    TRY(lc_edit_parameter(cx, self->edit, "oldColumnPath", before));
    return lc_edit_parameter(cx, self->edit, "newColumnPath", after);
}

/* ---- Types ---- */

static lc_status copy_note(lc_ctx *cx, lc_arena *arena, const lc_field *from, const char *key,
                           lc_field *to)
{
    const char *text;
    TRY(lc_field_get(cx, arena, from, key, &text));
    return lc_field_set_text(cx, arena, to, key, text);
}

/* Every string that fits the old length must fit the new one as it is. */
static lc_status change_length(lc_ctx *cx, lc_alteration *self, const lc_draft_field *at,
                               const lc_field *wanted, lc_field *field)
{
    lc_length_limits *from, *to;
    TRY(lc_length_limits_of(cx, self->arena, field, &from));
    TRY(lc_length_limits_of(cx, self->arena, wanted, &to));
    if (to && (!from || (to->is_padded ? !from->is_padded || to->length != from->length
                                       : to->length < from->length)))
        return LC_FAIL(cx, DELTA_UNSUPPORTED_ALTER_TABLE_CHANGE_COL_OP,
                       "%s cannot become %s(%zu): a string can only become a longer VARCHAR, or "
                       "STRING",
                       at->name.text, to->is_padded ? "CHAR" : "VARCHAR", to->length);
    return copy_note(cx, self->arena, wanted, LC_LENGTH_KEY, field);
}

static lc_status refuse_type(lc_ctx *cx, const lc_draft_field *at, const lc_type *from,
                             const lc_type *to, const char *hint)
{
    return lc_hint(cx,
                   LC_FAIL(cx, DELTA_UNSUPPORTED_ALTER_TABLE_CHANGE_COL_OP,
                           "%s cannot change from %s to %s", at->name.text,
                           lc_type_name(cx, from).text, lc_type_name(cx, to).text),
                   "%s", hint);
}

static lc_status retype(lc_ctx *cx, lc_alteration *self, const lc_draft_field *at,
                        const lc_field *wanted)
{
    lc_field *field = &at->parent.fields[at->index];
    const lc_type *from = field->type, *to = wanted->type;
    if (lc_type_equal(from, to))
        return from->kind == LC_STRING ? change_length(cx, self, at, wanted, field) : LC_OK;
    bool is_computed;
    TRY(lc_column_is_computed(cx, &self->table->schema->fields[at->path.steps[0]], &is_computed));
    if (is_computed)
        return refuse_type(cx, at, from, to, "A generated or identity column keeps its type.");
    if (lc_is_nested(from))
        return refuse_type(cx, at, from, to, "Alter its parts, as in s.x, a.element or m.value.");
    if (!lc_type_widens(from, to))
        return refuse_type(cx, at, from, to,
                           "Only wider types can be read from the same files. Write the table "
                           "anew, with CREATE OR REPLACE TABLE … AS SELECT.");
    TRY(lc_alter_affect(cx, self, at->path, LC_FIELD_RETYPED, NULL));
    field->type = to;
    if (from->kind == LC_VOID)
        return copy_note(cx, self->arena, wanted, LC_LENGTH_KEY, field);
    if (!lc_feature_is_on(self->table, "typeWidening"))
        return refuse_type(cx, at, from, to,
                           "Allow it with ALTER TABLE … SET TBLPROPERTIES "
                           "('delta.enableTypeWidening' = 'true').");
    lc_draft_place inside = at->parent;
    TRY(lc_draft_step_in(cx, self->arena, at->index, &inside));
    return lc_widening_note(cx, self->arena, inside.owner, inside.inner, from, to);
}

/* ---- ALTER COLUMN ---- */

static lc_status set_note(lc_ctx *cx, lc_alteration *self, const lc_draft_field *at, lc_pair note)
{
    lc_field *field = &at->parent.fields[at->index];
    TRY(need_struct(cx, at, "given a comment or a default"));
    if (lc_property_suffix(note.key, "delta.") || strcmp(note.key, LC_LENGTH_KEY) == 0)
        return LC_FAIL(cx, DELTA_UNSUPPORTED_ALTER_TABLE_CHANGE_COL_OP,
                       "the metadata %s of a column is kept by the table, and cannot be changed",
                       note.key);
    if (at->path.depth > 1 && strcmp(note.key, LC_DEFAULT_KEY) == 0)
        return LC_FAIL(cx, DELTA_UNSUPPORTED_ALTER_TABLE_CHANGE_COL_OP,
                       "%s is a field of a struct, and only a column has a default", at->name.text);
    return lc_field_set_text(cx, self->arena, field, note.key, note.value);
}

static lc_status change_column(lc_ctx *cx, lc_alteration *self, const lc_column_change *change,
                               lc_bytes *json)
{
    const char *name;
    lc_draft_field at;
    TRY(lc_draft_locate(cx, self, change, &at));
    lc_field *field = &at.parent.fields[at.index];
    if (change->field.type)
        TRY(retype(cx, self, &at, &change->field));
    for (size_t i = 0; i < change->notes.count; i++)
        TRY(set_note(cx, self, &at, change->notes.items[i]));
    if (change->sets_not_null || change->drops_not_null) {
        TRY(need_struct(cx, &at, "made NOT NULL or nullable"));
        if (change->sets_not_null && !field->required)
            TRY(lc_alter_check_not_null(cx, self, at.path));
        field->required = change->sets_not_null;
    }
    if (change->syncs_identity)
        TRY(lc_alter_sync_identity(cx, self, field));
    TRY(dotted(cx, self, &change->path, NULL, &name));
    TRY(describe_field(cx, name, field, json));
    if (!change->is_first && (!change->after || lc_name_equal(change->after, field->name)))
        return LC_OK;
    TRY(need_struct(cx, &at, "moved"));
    return lc_draft_put_in(cx, &at.parent, change, lc_draft_take_out(&at.parent, at.index));
}

lc_status lc_alter_change_columns(lc_ctx *cx, lc_alteration *self)
{
    const lc_column_change *changes = self->syntax->columns.items;
    size_t count = self->syntax->columns.count;
    SCOPED(lc_bytes) json = lc_bytes_make(cx);
    TRY(begin(cx, self));
    if (count == 1) {
        const char *position;
        TRY(change_column(cx, self, changes, &json));
        lc_bytes_add_char(&json, '}');
        TRY(lc_alter_parameter(cx, self, "column", &json));
        TRY(position_of(cx, self, changes, &position));
        if (position)
            TRY(lc_edit_parameter(cx, self->edit, "position", position));
        return finish(cx, self);
    }
    self->edit->commit.operation = "CHANGE COLUMNS";
    lc_bytes_add_char(&json, '[');
    for (size_t i = 0; i < count; i++) {
        lc_json_add_comma(&json);
        TRY(change_column(cx, self, &changes[i], &json));
        TRY(close_with_position(cx, self, &changes[i], &json));
    }
    lc_bytes_add_char(&json, ']');
    TRY(lc_alter_parameter(cx, self, "columns", &json));
    return finish(cx, self);
}

/* ---- REPLACE COLUMNS: fields are matched by name, and keep their values ---- */

static lc_status replace_fields(lc_ctx *cx, lc_alteration *self, lc_draft_place *parent,
                                lc_field_path path, const lc_type *wanted);

static lc_status replace_field(lc_ctx *cx, lc_alteration *self, const lc_draft_field *at,
                               const lc_field *wanted)
{
    lc_field *field = &at->parent.fields[at->index];
    if (at->parent.type->kind == LC_STRUCT) {
        if (wanted->required && !field->required)
            TRY(lc_alter_check_not_null(cx, self, at->path));
        field->required = wanted->required;
        TRY(copy_note(cx, self->arena, wanted, "comment", field));
    }
    if (field->type->kind != wanted->type->kind || !lc_is_nested(field->type) ||
        field->type->kind == LC_VARIANT)
        return retype(cx, self, at, wanted);
    lc_draft_place inside = at->parent;
    TRY(lc_draft_step_in(cx, self->arena, at->index, &inside));
    TRY(lc_draft_open_type(cx, self, &field->type, &inside));
    return replace_fields(cx, self, &inside, at->path, wanted->type);
}

static lc_status replace_fields(lc_ctx *cx, lc_alteration *self, lc_draft_place *parent,
                                lc_field_path path, const lc_type *wanted)
{
    const char *dropped = NULL;
    for (size_t i = 0; i < parent->type->field_count; i++) {
        lc_draft_field at;
        ptrdiff_t match = lc_type_find(wanted, parent->fields[i].name);
        TRY(lc_draft_locate_child(cx, self, parent, path, i, &at));
        TRY(match < 0 ? lc_alter_affect(cx, self, at.path, LC_FIELD_DROPPED, NULL)
                      : replace_field(cx, self, &at, &wanted->fields[match]));
        dropped = match < 0 ? parent->fields[i].name : dropped;
    }
    lc_field *fields;
    TRY(LC_NEW(cx, self->arena, wanted->field_count, &fields));
    for (size_t i = 0; i < wanted->field_count; i++) {
        ptrdiff_t match = lc_type_find(parent->type, wanted->fields[i].name);
        fields[i] = match < 0 ? wanted->fields[i] : parent->fields[match];
        if (match < 0 && dropped)
            return lc_hint(cx,
                           LC_FAIL(cx, DELTA_UNSUPPORTED_ALTER_TABLE_REPLACE_COL_OP,
                                   "REPLACE COLUMNS would drop \"%s\" and add \"%s\", which may "
                                   "be meant as a new name",
                                   dropped, fields[i].name),
                           "Use RENAME COLUMN, or DROP COLUMN and then ADD COLUMN.");
        if (match < 0)
            TRY(check_addable(cx, self, &fields[i]));
    }
    parent->type->fields = fields;
    parent->type->field_count = wanted->field_count;
    return LC_OK;
}

lc_status lc_alter_replace_columns(lc_ctx *cx, lc_alteration *self)
{
    const lc_type *wanted = self->syntax->schema;
    SCOPED(lc_bytes) json = lc_bytes_make(cx);
    lc_draft_place top = {0};
    TRY(begin(cx, self));
    TRY(lc_draft_open_type(cx, self, &self->spec.schema, &top));
    TRY(replace_fields(cx, self, &top, (lc_field_path){0}, wanted));
    lc_bytes_add_char(&json, '[');
    for (size_t i = 0; i < wanted->field_count; i++) {
        lc_json_add_comma(&json);
        TRY(describe_field(cx, wanted->fields[i].name, &wanted->fields[i], &json));
        lc_bytes_add_char(&json, '}');
    }
    lc_bytes_add_char(&json, ']');
    TRY(lc_alter_parameter(cx, self, "columns", &json));
    return finish(cx, self);
}
