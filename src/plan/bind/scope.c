/* scope.c: resolving names and stars. */
#include "plan/bind/scope.h"

#include "plan/reads.h"

lc_status lc_scope_add(lc_ctx *cx, lc_planner *planner, lc_scope *scope, const char *name,
                       size_t id)
{
    return LC_ARENA_PUSH(cx, planner->table.arena, &scope->entries,
                         (lc_scope_entry){.name = name, .id = id});
}

struct lc_scope_lookup {
    const lc_scope_entry *entries; /* a copy of the scope may have been given others */
    lc_lookup names;
};

const lc_lookup *lc_scope_lookup(const lc_scope *scope)
{
    bool fits = scope->lookup && scope->lookup->entries == scope->entries.items;
    return fits ? &scope->lookup->names : NULL;
}

lc_status lc_scope_index(lc_ctx *cx, lc_planner *planner, lc_scope *scope)
{
    struct lc_scope_lookup *lookup;
    if (scope->entries.count <= LC_FEW_NAMES || lc_scope_lookup(scope))
        return LC_OK;
    TRY(LC_NEW(cx, planner->table.arena, 1, &lookup));
    lookup->entries = scope->entries.items;
    scope->lookup = lookup;
    return LC_LOOKUP_NAMES(cx, planner->table.arena, &lookup->names, scope->entries.items, name,
                           scope->entries.count);
}

lc_status lc_scope_rename(lc_ctx *cx, lc_scope *scope, lc_names qualifier, const lc_names *columns)
{
    size_t visible = 0;
    scope->lookup = NULL;
    for (size_t i = 0; i < scope->entries.count; i++) {
        lc_scope_entry *entry = &scope->entries.items[i];
        entry->qualifier = qualifier;
        entry->is_using = false;
        if (!entry->hidden && visible++ < columns->count)
            entry->name = columns->items[visible - 1];
    }
    if (columns->count && columns->count != visible)
        return LC_FAIL(cx, ASSIGNMENT_ARITY_MISMATCH, "%zu column names are given for %zu columns",
                       columns->count, visible);
    return LC_OK;
}

static bool is_qualified_by(const lc_scope_entry *entry, const char *const *names, size_t count)
{
    if (count > entry->qualifier.count)
        return false;
    for (size_t i = 0; i < count; i++)
        if (!lc_name_equal(names[i], entry->qualifier.items[entry->qualifier.count - count + i]))
            return false;
    return true;
}

static lc_status refer_to(lc_ctx *cx, lc_planner *planner, const lc_scope_entry *entry,
                          const lc_expr **out)
{
    return lc_expr_column(cx, planner->table.arena, entry->id, entry->name,
                          planner->table.columns.items[entry->id].type, out);
}

static lc_status find_entry(lc_ctx *cx, const lc_scope *scope, const char *const *names,
                            size_t qualifiers, const lc_scope_entry **out)
{
    const lc_scope_entry *found[2] = {NULL, NULL}, *rival[2] = {NULL, NULL}; /* visible, hidden */
    LC_FOR_NAMED (i, lc_scope_lookup(scope), names[qualifiers], scope->entries.count) {
        const lc_scope_entry *entry = &scope->entries.items[i];
        if (!lc_name_equal(entry->name, names[qualifiers]) ||
            !is_qualified_by(entry, names, qualifiers))
            continue;
        if (!found[entry->hidden])
            found[entry->hidden] = entry;
        else if (found[entry->hidden]->id != entry->id)
            rival[entry->hidden] = entry;
    }
    *out = found[!found[0]];
    if (rival[!found[0]])
        return lc_hint(cx,
                       LC_FAIL(cx, AMBIGUOUS_REFERENCE, "more than one column is called \"%s\"",
                               names[qualifiers]),
                       "Put its table's name before it, or give the columns different aliases.");
    return LC_OK;
}

lc_status lc_scope_find(lc_ctx *cx, lc_planner *planner, const lc_scope *scope,
                        const lc_names *names, size_t *used, const lc_expr **out)
{
    *out = NULL;
    for (size_t count = names->count; count > 0; count--) {
        const lc_scope_entry *entry = NULL;
        TRY(find_entry(cx, scope, names->items, count - 1, &entry));
        if (entry) {
            *used = count;
            return refer_to(cx, planner, entry, out);
        }
    }
    return LC_OK;
}

/* Whether `word` is what the parser takes of `name` if that has no backticks, as E of E-Mail. */
static bool is_first_word(const char *word, const char *name)
{
    size_t size = strcspn(name, " -/(");
    return name[size] && lc_str_is_word((lc_str){name, size}, word);
}

/* For t.id where there is an id, but not in t. */
static lc_label qualified_names(lc_ctx *cx, const lc_scope *scope, const char *name)
{
    SCOPED(lc_bytes) text = lc_bytes_make(cx);
    for (size_t i = 0; i < scope->entries.count; i++) {
        const lc_scope_entry *entry = &scope->entries.items[i];
        if (entry->qualifier.count && lc_name_equal(entry->name, name))
            lc_bytes_printf(&text, "%s`%s`.`%s`", text.size ? " or " : "",
                            entry->qualifier.items[entry->qualifier.count - 1], entry->name);
    }
    return lc_label_of(&text);
}

lc_status lc_scope_unresolved(lc_ctx *cx, const lc_scope *scope, const lc_names *names)
{
    lc_suggestion near = {names->items[names->count - 1]};
    const char *longer = NULL;
    for (size_t i = 0; i < scope->entries.count; i++) {
        const char *name = scope->entries.items[i].name;
        lc_suggest(&near, name);
        longer = !longer && is_first_word(near.wanted, name) ? name : longer;
    }
    lc_status status = lc_unresolved_column(cx, names, near.best);
    lc_label qualified = qualified_names(cx, scope, near.wanted);
    if (names->count > 1 && *qualified.text)
        return lc_hint(cx, status, "Did you mean %s?", qualified.text);
    return longer
               ? lc_hint(cx, status, "Did you mean `%s`? Such a name needs the backticks.", longer)
               : status;
}

void lc_scope_warn_of_quotes(lc_ctx *cx, const lc_scope *scope, const lc_syntax *node)
{
    if (node->kind != LC_SYNTAX_LITERAL || node->type->kind != LC_STRING || !node->at.text ||
        node->at.text[node->at.offset] != '"')
        return;
    for (size_t i = 0; i < scope->entries.count; i++) {
        const char *name = scope->entries.items[i].name;
        if (lc_name_equal(name, node->text)) {
            lc_warn(cx,
                    "\"%s\" is a string, as in Spark. For the column write `%s`, and for the "
                    "string '%s'.",
                    node->text, name, node->text);
            return;
        }
    }
}

const char *lc_expanded_name(const lc_expr *expr)
{
    return expr->kind == LC_EXPR_FIELD ? expr->args[0]->type->fields[expr->index].name : expr->name;
}

static lc_status expand_struct(lc_ctx *cx, lc_planner *planner, const lc_scope *scope,
                               const lc_names *names, lc_exprs *list)
{
    lc_arena *arena = planner->table.arena;
    const lc_expr *value, *field;
    size_t used = 0;
    TRY(lc_scope_find(cx, planner, scope, names, &used, &value));
    for (; value && value->type->kind == LC_STRUCT && used < names->count; used++) {
        ptrdiff_t index = lc_type_find(value->type, names->items[used]);
        if (index < 0)
            break;
        TRY(lc_expr_field(cx, arena, value, (size_t)index, &value));
    }
    if (!value || used < names->count || value->type->kind != LC_STRUCT)
        return LC_FAIL(cx, CANNOT_RESOLVE_STAR_EXPAND, "\"%s\" is neither a table nor a struct",
                       names->items[names->count - 1]);
    for (size_t i = 0; i < value->type->field_count; i++) {
        TRY(lc_expr_field(cx, arena, value, i, &field));
        TRY(LC_ARENA_PUSH(cx, arena, list, field));
    }
    return LC_OK;
}

/* Makes a struct anew without the field at `path`, under the same name. */
static lc_status drop_field(lc_ctx *cx, lc_planner *planner, const char *const *path, size_t depth,
                            const lc_expr **value)
{
    lc_arena *arena = planner->table.arena;
    const lc_type *type = (*value)->type;
    const char *name = lc_expanded_name(*value);
    ptrdiff_t dropped = type->kind == LC_STRUCT ? lc_type_find(type, path[0]) : -1;
    if (dropped < 0)
        return LC_FAIL(cx, FIELD_NOT_FOUND, "\"%s\" is no struct with a field \"%s\"", name,
                       path[0]);
    lc_exprs args = {0};
    for (size_t i = 0; i < type->field_count; i++) {
        const lc_expr *label, *field;
        if ((ptrdiff_t)i == dropped && depth == 1)
            continue;
        TRY(lc_expr_string(cx, arena, lc_str_of(type->fields[i].name), &label));
        TRY(lc_expr_field(cx, arena, *value, i, &field));
        if ((ptrdiff_t)i == dropped)
            TRY(drop_field(cx, planner, path + 1, depth - 1, &field));
        TRY(LC_ARENA_PUSH(cx, arena, &args, label));
        TRY(LC_ARENA_PUSH(cx, arena, &args, field));
    }
    lc_expr *named;
    TRY(lc_expr_call(cx, arena, &planner->environment->settings, "named_struct", args.items,
                     args.count, value));
    TRY(LC_NEW(cx, arena, 1, &named));
    *named = **value;
    named->name = name;
    *value = named;
    return LC_OK;
}

static lc_status leave_out(lc_ctx *cx, lc_planner *planner, const lc_scope *scope,
                           const lc_names *names, lc_exprs *list, size_t first)
{
    const lc_expr *column = NULL;
    size_t used = 1, kept = first;
    bool found = false;
    if (names->count > 1)
        TRY(lc_scope_find(cx, planner, scope, names, &used, &column));
    for (size_t i = first; i < list->count; i++) {
        const lc_expr *item = list->items[i];
        bool named = lc_name_equal(lc_expanded_name(item), names->items[used - 1]) &&
                     (used == 1 || lc_reads_any(item, &(lc_ids){&(size_t){column->index}, 1}));
        found |= named;
        if (named && used < names->count)
            TRY(drop_field(cx, planner, names->items + used, names->count - used, &item));
        if (!named || used < names->count)
            list->items[kept++] = item;
    }
    list->count = kept;
    return found ? LC_OK : lc_scope_unresolved(cx, scope, names);
}

static lc_status expand_entries(lc_ctx *cx, lc_planner *planner, const lc_scope *scope,
                                const lc_names *qualifier, bool hidden, lc_exprs *list)
{
    for (size_t i = 0; i < scope->entries.count; i++) {
        const lc_scope_entry *entry = &scope->entries.items[i];
        const lc_expr *column;
        if (entry->hidden != hidden || (hidden && !(entry->is_using && qualifier->count)) ||
            !is_qualified_by(entry, qualifier->items, qualifier->count))
            continue;
        TRY(refer_to(cx, planner, entry, &column));
        TRY(LC_ARENA_PUSH(cx, planner->table.arena, list, column));
    }
    return LC_OK;
}

lc_status lc_scope_expand(lc_ctx *cx, lc_planner *planner, const lc_scope *scope,
                          const lc_syntax *star, lc_exprs *list)
{
    size_t first = list->count;
    TRY(expand_entries(cx, planner, scope, &star->names, true, list));
    TRY(expand_entries(cx, planner, scope, &star->names, false, list));
    if (list->count == first && !star->names.count)
        return LC_FAIL(cx, CANNOT_RESOLVE_STAR_EXPAND, "* needs a FROM clause with columns");
    if (list->count == first)
        TRY(expand_struct(cx, planner, scope, &star->names, list));
    for (size_t i = 0; i < star->args.count; i++)
        TRY(lc_sql_locate(cx,
                          leave_out(cx, planner, scope, &star->args.items[i]->names, list, first),
                          star->args.items[i]->at));
    return LC_OK;
}

lc_status lc_unknown_column(lc_ctx *cx, const lc_type *schema, const char *name)
{
    lc_suggestion near = {name};
    for (size_t i = 0; i < schema->field_count; i++)
        lc_suggest(&near, schema->fields[i].name);
    return lc_unresolved_column(cx, &(lc_names){&name, 1}, near.best);
}
