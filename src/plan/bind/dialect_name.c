/* dialect_name.c: the deltalake package's default names for the columns of a select list, such as
 * sum(t.x) and t.x + Int64(1). Scripts look their results up by them. */
#include "plan/bind/select.h"

typedef struct {
    lc_ctx *cx;
    lc_select_binder *select;
    lc_bytes text;
} namer;

static void namer_release(namer *n)
{
    lc_bytes_release(&n->text);
}

static bool put_column(namer *n, const lc_names *names)
{
    const lc_scope *scope = &n->select->from;
    const lc_expr *column;
    size_t used;
    if (lc_scope_find(n->cx, n->select->planner, scope, names, &used, &column) || !column)
        return false;
    for (size_t i = 0; i < scope->entries.count; i++) {
        const lc_scope_entry *entry = &scope->entries.items[i];
        if (entry->id != column->index)
            continue;
        for (size_t part = 0; part < entry->qualifier.count; part++)
            lc_bytes_printf(&n->text, "%s.", entry->qualifier.items[part]);
        lc_bytes_add_text(&n->text, entry->name);
        for (; used < names->count; used++)
            lc_bytes_printf(&n->text, "[%s]", names->items[used]);
        return true;
    }
    return false;
}

static bool put_literal(namer *n, const lc_syntax *node)
{
    int size = (int)node->size;
    switch (node->type->kind) {
    case LC_LONG: lc_bytes_printf(&n->text, "Int64(%lld)", (long long)node->integer); return true;
    case LC_BOOLEAN: lc_bytes_printf(&n->text, "Boolean(%s)", node->text); return true;
    case LC_STRING: lc_bytes_printf(&n->text, "Utf8(\"%s\")", node->text); return true;
    case LC_DOUBLE:
        if (!strchr(node->text, '.') || strpbrk(node->text, "eE"))
            return false;
        while (node->text[size - 1] == '0')
            size--;
        lc_bytes_printf(&n->text, "Float64(%.*s)", size - (node->text[size - 1] == '.'),
                        node->text);
        return true;
    default: return false;
    }
}

static bool put(namer *n, const lc_syntax *node);

static bool put_joined(namer *n, const lc_syntax_list *list, const char *space, const char *joint)
{
    for (size_t i = 0; i < list->count; i++) {
        if (i > 0)
            lc_bytes_printf(&n->text, "%s%s%s", space, joint, space);
        if (!put(n, list->items[i]))
            return false;
    }
    return true;
}

static bool put_call(namer *n, const lc_syntax *node)
{
    const lc_call_syntax *clauses = node->call;
    if (clauses && (clauses->window || clauses->filter || clauses->within_group.count))
        return false;
    lc_bytes_printf(&n->text, "%s(%s", node->text, clauses && clauses->distinct ? "DISTINCT " : "");
    bool is_known = put_joined(n, &node->args, "", ",");
    lc_bytes_add_char(&n->text, ')');
    return is_known;
}

/* False for a form whose name there we do not know. */
static bool put(namer *n, const lc_syntax *node)
{
    switch (node->kind) {
    case LC_SYNTAX_NAME: return put_column(n, &node->names);
    case LC_SYNTAX_LITERAL: return put_literal(n, node);
    case LC_SYNTAX_CAST: return put(n, node->args.items[0]);
    case LC_SYNTAX_CALL: return put_call(n, node);
    case LC_SYNTAX_AND: return put_joined(n, &node->args, " ", "AND");
    case LC_SYNTAX_OR: return put_joined(n, &node->args, " ", "OR");
    case LC_SYNTAX_OPERATOR:
        return node->args.count == 2 && strchr("+-*/%<>=!|", node->text[0]) &&
               put_joined(n, &node->args, " ", node->text);
    case LC_SYNTAX_STAR: lc_bytes_add_char(&n->text, '*'); return true;
    default: return false;
    }
}

lc_status lc_bind_item_name(lc_ctx *cx, lc_select_binder *self, const lc_syntax *node,
                            const char **out)
{
    SCOPED(namer) n = {cx, self, lc_bytes_make(cx)};
    if (node->at.dialect == LC_DIALECT_SPARK || node->kind == LC_SYNTAX_NAME || !put(&n, node))
        return lc_bind_name(cx, &self->binder, node, out);
    return lc_bytes_keep(cx, &n.text, self->binder.arena, out);
}
