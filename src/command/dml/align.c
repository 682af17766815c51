/* align.c: from a clause's assignments to a whole new value for each column that it changes. */
#include "command/dml/assignment_cast.h"
#include "command/dml/dml.h"
#include "expr/dialect.h"
#include "log/features.h"
#include "log/schema.h"
#include "log/stored.h"
#include "table/write/row_rules.h"

typedef LC_LIST(const lc_assignment *) assignments;

typedef struct {
    const lc_dml *dml;
    lc_arena *arena;
    const lc_type *schema; /* as the edit defines it */
    lc_assignment_rules storing;
    const lc_dml_clause *clause;
} aligner;

/* A column or a field, with the assignments to it or to what is in it. */
typedef struct {
    const lc_field *field;
    const char *path;
    size_t depth;       /* the names in that */
    const lc_expr *old; /* what the row has there, in the type that it had; NULL if it is new */
    assignments assigned;
} place;

static lc_status member(lc_ctx *cx, const aligner *self, const lc_expr *parent, const char *name,
                        const lc_expr **out)
{
    ptrdiff_t index =
        parent && parent->type->kind == LC_STRUCT ? lc_type_find(parent->type, name) : -1;
    *out = NULL;
    return index < 0 ? LC_OK : lc_expr_field(cx, self->arena, parent, (size_t)index, out);
}

static lc_status choose_assigned(lc_ctx *cx, const aligner *self, const lc_assignment *assignment,
                                 place *at)
{
    if (!lc_name_equal(assignment->path.items[at->depth - 1], at->field->name))
        return LC_OK;
    return LC_ARENA_PUSH(cx, self->arena, &at->assigned, assignment);
}

static lc_status column_place(lc_ctx *cx, const aligner *self, size_t column, place *out)
{
    const lc_dml *dml = self->dml;
    *out = (place){&self->schema->fields[column], self->schema->fields[column].name, 1};
    if (column < dml->edit->base->definition->schema->field_count)
        TRY(lc_column_ref(cx, &dml->planner->table, dml->scan->first_id + column, &out->old));
    LC_FOR_NAMED (i, &self->clause->by_column, out->field->name, self->clause->assignments.count)
        TRY(choose_assigned(cx, self, &self->clause->assignments.items[i], out));
    return LC_OK;
}

static lc_status field_place(lc_ctx *cx, const aligner *self, const place *parent, size_t index,
                             place *out)
{
    *out = (place){&parent->field->type->fields[index], .depth = parent->depth + 1};
    TRY(lc_arena_printf(cx, self->arena, &out->path, "%s.%s", parent->path, out->field->name));
    for (size_t i = 0; i < parent->assigned.count; i++)
        if (parent->assigned.items[i]->path.count > parent->depth)
            TRY(choose_assigned(cx, self, parent->assigned.items[i], out));
    return member(cx, self, parent->old, out->field->name, &out->old);
}

static lc_status unchanged(lc_ctx *cx, const aligner *self, const place *at, const lc_expr **out)
{
    *out = at->old;
    return at->old ? lc_cast_for_assignment(cx, &self->storing, at->path, at->field->type, out)
                   : lc_expr_null(cx, self->arena, at->field->type, out);
}

static lc_status add_field(lc_ctx *cx, const aligner *self, const place *at, const lc_expr *value,
                           lc_exprs *args)
{
    const lc_expr *name;
    TRY(lc_expr_string(cx, self->arena, lc_str_of(at->field->name), &name));
    TRY(LC_ARENA_PUSH(cx, self->arena, args, name));
    return LC_ARENA_PUSH(cx, self->arena, args, value);
}

static lc_status make_struct(lc_ctx *cx, const aligner *self, const lc_exprs *args,
                             const lc_expr **out)
{
    return lc_expr_call(cx, self->arena, self->storing.settings, "named_struct", args->items,
                        args->count, out);
}

static bool lacks_fields(const lc_type *given, const lc_type *wanted)
{
    if (given->kind != LC_STRUCT || wanted->kind != LC_STRUCT)
        return false;
    for (size_t i = 0; i < wanted->field_count; i++) {
        ptrdiff_t index = lc_type_find(given, wanted->fields[i].name);
        if (index < 0 || lacks_fields(given->fields[index].type, wanted->fields[i].type))
            return true;
    }
    return false;
}

/* For UPDATE SET *: the fields that the source's struct lacks stay as they are. */
static lc_status overlay(lc_ctx *cx, const aligner *self, const place *at, const lc_expr **value)
{
    const lc_type *type = at->field->type;
    if (!at->old || !lacks_fields((*value)->type, type))
        return lc_cast_for_assignment(cx, &self->storing, at->path, type, value);
    lc_exprs args = {0};
    for (size_t i = 0; i < type->field_count; i++) {
        place inner;
        const lc_expr *part;
        TRY(field_place(cx, self, at, i, &inner));
        TRY(member(cx, self, *value, inner.field->name, &part));
        TRY(part ? overlay(cx, self, &inner, &part) : unchanged(cx, self, &inner, &part));
        TRY(add_field(cx, self, &inner, part, &args));
    }
    const lc_expr *are_null[2], *branch[2];
    TRY(lc_expr_is_null(cx, self->arena, *value, &are_null[0]));
    TRY(lc_expr_is_null(cx, self->arena, at->old, &are_null[1]));
    TRY(lc_expr_junction(cx, self->arena, LC_EXPR_AND, are_null, 2, &branch[0]));
    TRY(lc_expr_not(cx, self->arena, branch[0], &branch[0]));
    TRY(make_struct(cx, self, &args, &branch[1]));
    return lc_expr_case(cx, self->arena, self->storing.settings, branch, 2, value);
}

/* A NULL pointer for the DEFAULT of a generated or identity column. */
static lc_status assigned_value(lc_ctx *cx, const aligner *self, const place *at,
                                const lc_expr **out)
{
    const lc_when_syntax *syntax = self->clause->syntax;
    *out = at->assigned.items[0]->value;
    if (!*out)
        return lc_column_default(cx, self->arena, self->storing.settings, at->field, out);
    if (syntax->is_star && syntax->then == LC_THEN_UPDATE && self->dml->evolves)
        return overlay(cx, self, at, out);
    const lc_syntax *given = at->assigned.items[0]->given;
    if (given && given->at.dialect == LC_DIALECT_DELTALAKE) {
        lc_binder binder = {self->arena, *self->storing.settings};
        bool is_computed = given->kind != LC_SYNTAX_NAME && given->kind != LC_SYNTAX_LITERAL;
        TRY(lc_deltalake_before_store(cx, &binder, at->field->type, is_computed, out));
    }
    return lc_cast_for_assignment(cx, &self->storing, at->path, at->field->type, out);
}

static lc_status new_value(lc_ctx *cx, const aligner *self, const place *at, const lc_expr **out)
{
    if (!at->assigned.count)
        return unchanged(cx, self, at, out);
    lc_position last = at->assigned.items[at->assigned.count - 1]->at;
    for (size_t i = 0; i < at->assigned.count; i++) {
        if (at->assigned.items[i]->path.count > at->depth)
            continue;
        if (at->assigned.count > 1)
            return LC_FAIL_AT(cx, last, DELTA_CONFLICT_SET_COLUMN,
                              "\"%s\", or a part of it, is set twice", at->path);
        return lc_sql_locate(cx, assigned_value(cx, self, at, out), last);
    }
    const lc_type *type = at->field->type;
    if (type->kind != LC_STRUCT)
        return LC_FAIL_AT(cx, last, DELTA_UNSUPPORTED_FIELD_UPDATE_NON_STRUCT,
                          "only the fields of a struct can be set, and \"%s\" is %s", at->path,
                          lc_type_name(cx, type).text);
    lc_exprs args = {0};
    for (size_t i = 0; i < type->field_count; i++) {
        place inner;
        const lc_expr *value;
        TRY(field_place(cx, self, at, i, &inner));
        TRY(new_value(cx, self, &inner, &value));
        TRY(add_field(cx, self, &inner, value, &args));
    }
    return make_struct(cx, self, &args, out);
}

static lc_status align_insert(lc_ctx *cx, const aligner *self, lc_exprs *values)
{
    for (size_t i = 0; i < self->schema->field_count; i++) {
        place at;
        const lc_expr *value = NULL;
        TRY(column_place(cx, self, i, &at));
        if (at.assigned.count > 1)
            return LC_FAIL_AT(cx, at.assigned.items[1]->at, DELTA_DUPLICATE_COLUMNS_ON_INSERT,
                              "INSERT names the column \"%s\" twice", at.path);
        if (at.assigned.count && at.assigned.items[0]->path.count > 1)
            return LC_FAIL_AT(cx, at.assigned.items[0]->at,
                              DELTA_UNSUPPORTED_NESTED_FIELD_IN_OPERATION,
                              "INSERT takes whole columns, not a field of \"%s\"", at.path);
        if (at.assigned.count && at.assigned.items[0]->value)
            TRY(new_value(cx, self, &at, &value));
        TRY(LC_ARENA_PUSH(cx, self->arena, values, value));
    }
    return LC_OK;
}

/* Marks the columns that a generated column reads. */
static lc_status find_inputs(lc_ctx *cx, const aligner *self, size_t column, bool *is_generated,
                             bool *is_input)
{
    const lc_field *field = &self->schema->fields[column];
    lc_stored stored = {LC_STORED_GENERATION, field->name, column};
    const lc_expr *expr;
    if (lc_protocol_has(&lc_txn_definition(self->dml->edit->txn)->protocol, "generatedColumns"))
        TRY(lc_field_get(cx, self->arena, field, LC_GENERATION_KEY, &stored.text));
    *is_generated = stored.text != NULL;
    if (!stored.text)
        return LC_OK;
    TRY(lc_stored_bind(cx, self->arena, self->storing.settings, self->schema, &stored, &expr));
    lc_expr_mark_columns(expr, is_input);
    return LC_OK;
}

/* A column that one clause sets needs a value in all. If it is generated, that is computed from
 * the row's new values, once those are known as they will be stored. */
static lc_status align_update(lc_ctx *cx, const aligner *self, lc_dml_clause *clause)
{
    const lc_ids *updated = &self->dml->updated;
    const lc_expr **row;
    bool *is_input;
    TRY(LC_NEW(cx, self->arena, self->schema->field_count, &row));
    TRY(LC_NEW(cx, self->arena, self->schema->field_count, &is_input));
    for (size_t i = 0; i < self->schema->field_count; i++) {
        place at;
        TRY(column_place(cx, self, i, &at));
        TRY(new_value(cx, self, &at, &row[i]));
    }
    for (size_t i = 0; i < updated->count; i++) {
        size_t column = updated->items[i];
        bool is_generated = false;
        place at;
        TRY(column_place(cx, self, column, &at));
        if (!at.assigned.count || !row[column])
            TRY(find_inputs(cx, self, column, &is_generated, is_input));
        clause->generates |= is_generated;
        /* The rewrite refuses the DEFAULT of an identity column. */
        const lc_expr *value = row[column] ?: at.old;
        TRY(LC_ARENA_PUSH(cx, self->arena, &clause->values, is_generated ? NULL : value));
    }
    for (size_t i = 0; i < self->schema->field_count; i++) {
        if (!is_input[i] || lc_ids_find(updated, i) >= 0)
            continue;
        TRY(LC_ARENA_PUSH(cx, self->arena, &clause->inputs, i));
        TRY(LC_ARENA_PUSH(cx, self->arena, &clause->values, row[i]));
    }
    return LC_OK;
}

/* Whether ON says that a matched row has this value already, as it has its key in UPDATE SET *. */
static bool is_matched_on(const lc_expr *condition, size_t id, const lc_expr *value)
{
    for (size_t i = 0; condition->kind == LC_EXPR_AND && i < condition->arg_count; i++)
        if (is_matched_on(condition->args[i], id, value))
            return true;
    if (condition->kind != LC_EXPR_COMPARE || lc_is_nested(value->type) ||
        lc_is_floating(value->type) ||
        (condition->comparison != LC_EQ && condition->comparison != LC_SAME))
        return false;
    for (size_t side = 0; side < 2; side++)
        if (condition->args[side]->kind == LC_EXPR_COLUMN && condition->args[side]->index == id &&
            lc_expr_equal(condition->args[!side], value))
            return true;
    return false;
}

/* Whether some clause assigns the column, and whether that can change it. */
static lc_status find_updates(lc_ctx *cx, aligner *self, size_t column, bool *is_assigned,
                              bool *changes)
{
    const lc_dml *dml = self->dml;
    bool is_computed;
    TRY(lc_column_is_computed(cx, &self->schema->fields[column], &is_computed));
    for (size_t i = 0; i < dml->clauses.count; i++) {
        place at;
        self->clause = &dml->clauses.items[i];
        TRY(column_place(cx, self, column, &at));
        if (self->clause->syntax->then != LC_THEN_UPDATE || !at.assigned.count)
            continue;
        const lc_expr *value = at.assigned.items[0]->value;
        *is_assigned = true;
        *changes |= is_computed || !value || !at.old || !dml->spool ||
                    self->clause->syntax->when != LC_WHEN_MATCHED ||
                    !lc_type_equal(at.old->type, at.field->type) ||
                    !is_matched_on(dml->condition, at.old->index, value);
    }
    return LC_OK;
}

/* An update that changes no value still counts, so one of its columns stays. */
static lc_status list_updated(lc_ctx *cx, aligner *self, lc_ids *updated)
{
    ptrdiff_t last = -1;
    for (size_t i = 0; i < self->schema->field_count; i++) {
        bool is_assigned = false, changes = false;
        TRY(find_updates(cx, self, i, &is_assigned, &changes));
        last = is_assigned ? (ptrdiff_t)i : last;
        if (changes)
            TRY(LC_ARENA_PUSH(cx, self->arena, updated, i));
    }
    return updated->count || last < 0 ? LC_OK
                                      : LC_ARENA_PUSH(cx, self->arena, updated, (size_t)last);
}

lc_status lc_dml_align(lc_ctx *cx, lc_dml *dml)
{
    lc_arena *arena = dml->planner->table.arena;
    aligner self = {dml, arena,
                    .storing = {arena, &dml->planner->environment->settings, dml->evolves}};
    /* Expressions outlive the edit, in the plan's arena. */
    TRY(lc_type_copy(cx, arena, lc_txn_definition(dml->edit->txn)->schema, &self.schema));
    TRY(list_updated(cx, &self, &dml->updated));
    for (size_t i = 0; i < dml->clauses.count; i++) {
        lc_dml_clause *clause = &dml->clauses.items[i];
        self.clause = clause;
        if (clause->syntax->then == LC_THEN_INSERT)
            TRY(align_insert(cx, &self, &clause->values));
        else if (clause->syntax->then == LC_THEN_UPDATE)
            TRY(align_update(cx, &self, clause));
    }
    return LC_OK;
}
