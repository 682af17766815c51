/* fields.c: narrows a scan's structs to the fields that are read.
 *
 * The column's type changes, and every expression over it with it, but for the scan's own
 * condition, which is bound to the table's whole schema.
 */
#include "plan/optimize/optimize.h"

/* How much of a value is read. */
typedef struct usage {
    bool is_whole;
    struct usage *fields; /* one for each; NULL if none is read by itself */
} usage;

typedef struct {
    lc_column_table *table;
    usage *columns; /* by id */
    bool *narrowed; /* likewise */
    bool any_narrowed;
} narrowing;

static lc_status usage_of(lc_ctx *cx, narrowing *self, const lc_expr *path, usage **out)
{
    if (path->kind == LC_EXPR_COLUMN) {
        *out = &self->columns[path->index];
        return LC_OK;
    }
    TRY(usage_of(cx, self, path->args[0], out));
    if (!(*out)->fields)
        TRY(LC_NEW(cx, self->table->arena, path->args[0]->type->field_count, &(*out)->fields));
    *out = &(*out)->fields[path->index];
    return LC_OK;
}

static lc_status note_path(lc_ctx *cx, void *state, const lc_expr *node, const lc_expr **out)
{
    usage *read;
    if (lc_expr_base(node)->kind != LC_EXPR_COLUMN)
        return LC_OK;
    TRY(usage_of(cx, state, node, &read));
    read->is_whole = true;
    *out = node;
    return LC_OK;
}

static lc_status note_slot(lc_ctx *cx, void *state, const lc_expr **slot)
{
    return lc_expr_rewrite(cx, ((narrowing *)state)->table->arena, *slot, note_path, state, slot);
}

static lc_status narrow_type(lc_ctx *cx, lc_arena *arena, const usage *read, const lc_type **type)
{
    lc_fields kept = {0};
    if (read->is_whole || !read->fields)
        return LC_OK;
    for (size_t i = 0; i < (*type)->field_count; i++) {
        lc_field field = (*type)->fields[i];
        TRY(narrow_type(cx, arena, &read->fields[i], &field.type));
        if (read->fields[i].is_whole || read->fields[i].fields)
            TRY(LC_ARENA_PUSH(cx, arena, &kept, field));
    }
    return lc_nested_type(cx, arena, LC_STRUCT, kept.items, kept.count, type);
}

static lc_status narrow_scan(lc_ctx *cx, narrowing *self, const lc_plan *scan)
{
    for (size_t i = 0; scan->target->dataset && i < scan->columns.count; i++) {
        size_t id = scan->columns.items[i];
        if (self->columns[id].is_whole || !self->columns[id].fields ||
            id - scan->target->first_id >= scan->target->schema->field_count)
            continue;
        TRY(narrow_type(cx, self->table->arena, &self->columns[id],
                        &self->table->columns.items[id].type));
        self->narrowed[id] = self->any_narrowed = true;
    }
    return LC_OK;
}

/* From the root down, so that all uses of a column are known at its scan. */
static lc_status note_plan(lc_ctx *cx, narrowing *self, lc_plan *plan)
{
    if (plan->kind == LC_PLAN_SCAN)
        return narrow_scan(cx, self, plan);
    for (size_t i = 0; plan->kind == LC_PLAN_PROJECT && i < plan->exprs.count; i++)
        if (plan->exprs.items[i]->kind != LC_EXPR_COLUMN ||
            plan->exprs.items[i]->index != plan->columns.items[i])
            TRY(note_slot(cx, self, &plan->exprs.items[i]));
    if (plan->kind != LC_PLAN_PROJECT)
        TRY(lc_plan_each_expr(cx, plan, note_slot, self));
    for (size_t i = 0; i < plan->inputs.count; i++)
        TRY(note_plan(cx, self, plan->inputs.items[i]));
    return LC_OK;
}

lc_status lc_retype_path(lc_ctx *cx, lc_arena *arena, const lc_expr *path, const lc_type *type,
                         const lc_expr **out)
{
    if (path->kind == LC_EXPR_COLUMN)
        return lc_expr_column(cx, arena, path->index, path->name, type, out);
    const char *name = path->args[0]->type->fields[path->index].name;
    TRY(lc_retype_path(cx, arena, path->args[0], type, out));
    return lc_expr_field(cx, arena, *out, (size_t)lc_type_find((*out)->type, name), out);
}

static lc_status retype_node(lc_ctx *cx, void *state, const lc_expr *node, const lc_expr **out)
{
    const narrowing *self = state;
    const lc_expr *base = lc_expr_base(node);
    if (base->kind != LC_EXPR_COLUMN || !self->narrowed[base->index])
        return LC_OK;
    return lc_retype_path(cx, self->table->arena, node,
                          self->table->columns.items[base->index].type, out);
}

static lc_status retype_slot(lc_ctx *cx, void *state, const lc_expr **slot)
{
    return lc_expr_rewrite(cx, ((narrowing *)state)->table->arena, *slot, retype_node, state, slot);
}

static lc_status retype_plan(lc_ctx *cx, narrowing *self, lc_plan *plan)
{
    for (size_t i = 0; i < plan->inputs.count; i++)
        TRY(retype_plan(cx, self, plan->inputs.items[i]));
    return plan->kind == LC_PLAN_SCAN ? LC_OK : lc_plan_each_expr(cx, plan, retype_slot, self);
}

lc_status lc_prune_fields(lc_ctx *cx, lc_planner *planner, const lc_roots *roots)
{
    narrowing self = {&planner->table};
    TRY(LC_NEW(cx, self.table->arena, self.table->columns.count, &self.columns));
    TRY(LC_NEW(cx, self.table->arena, self.table->columns.count, &self.narrowed));
    for (size_t i = roots->count; i-- > 0;) {
        lc_plan *root = *roots->items[i];
        for (size_t column = 0; column < root->columns.count; column++)
            self.columns[root->columns.items[column]].is_whole = true;
        TRY(note_plan(cx, &self, root));
    }
    for (size_t i = 0; self.any_narrowed && i < roots->count; i++)
        TRY(retype_plan(cx, &self, *roots->items[i]));
    return LC_OK;
}
