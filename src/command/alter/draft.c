#include "command/alter/draft.h"

#include "log/schema.h"

lc_status lc_draft_open_type(lc_ctx *cx, lc_alteration *self, const lc_type **type,
                             lc_draft_place *out)
{
    size_t count = (*type)->field_count, at = 0;
    while (at < self->drafts.count && self->drafts.items[at].type != *type)
        at++;
    if (at == self->drafts.count)
        TRY(LC_ARENA_PUSH(cx, self->arena, &self->drafts, (lc_draft_type){0}));
    lc_draft_type *draft = &self->drafts.items[at];
    if (draft->fields != (*type)->fields || draft->room <= count) {
        draft->room = 2 * count + 1;
        TRY(LC_NEW(cx, self->arena, 1, &draft->type));
        TRY(LC_NEW(cx, self->arena, draft->room, &draft->fields));
        for (size_t i = 0; i < count; i++)
            draft->fields[i] = (*type)->fields[i];
        *draft->type = **type;
        draft->type->fields = draft->fields;
    }
    *type = out->type = draft->type;
    out->fields = draft->fields;
    return LC_OK;
}

lc_status lc_draft_step_in(lc_ctx *cx, lc_arena *arena, size_t index, lc_draft_place *at)
{
    if (at->type->kind == LC_STRUCT) {
        at->owner = &at->fields[index];
        at->inner = NULL;
        return LC_OK;
    }
    return lc_arena_printf(cx, arena, &at->inner, "%s%s%s", at->inner ?: "", at->inner ? "." : "",
                           at->fields[index].name);
}

lc_status lc_draft_open_parent(lc_ctx *cx, lc_alteration *self, const lc_column_change *change,
                               lc_draft_place *out)
{
    lc_names names = {change->path.items, change->path.count - 1};
    lc_field_path path;
    *out = (lc_draft_place){0};
    TRY(lc_schema_resolve(cx, self->arena, self->spec.schema, &names, &path));
    TRY(lc_draft_open_type(cx, self, &self->spec.schema, out));
    for (size_t level = 0; level < path.depth; level++) {
        TRY(lc_draft_step_in(cx, self->arena, path.steps[level], out));
        TRY(lc_draft_open_type(cx, self, &out->fields[path.steps[level]].type, out));
    }
    return LC_OK;
}

lc_status lc_draft_locate(lc_ctx *cx, lc_alteration *self, const lc_column_change *change,
                          lc_draft_field *out)
{
    lc_field_path now;
    SCOPED(lc_bytes) name = lc_bytes_make(cx);
    TRY(lc_schema_resolve(cx, self->arena, self->table->schema, &change->path, &out->path));
    TRY(lc_schema_resolve(cx, self->arena, self->spec.schema, &change->path, &now));
    lc_field_path_print(&name, self->table->schema, out->path);
    out->name = lc_label_of(&name);
    out->index = now.steps[now.depth - 1];
    return lc_draft_open_parent(cx, self, change, &out->parent);
}

lc_field lc_draft_take_out(lc_draft_place *at, size_t index)
{
    lc_field field = at->fields[index];
    memmove(&at->fields[index], &at->fields[index + 1],
            (--at->type->field_count - index) * sizeof field);
    return field;
}

lc_status lc_draft_put_in(lc_ctx *cx, lc_draft_place *at, const lc_column_change *change,
                          lc_field field)
{
    size_t count = at->type->field_count, index = change->is_first ? 0 : count;
    if (change->after) {
        ptrdiff_t before = lc_type_find(at->type, change->after);
        if (before < 0)
            return lc_unknown_column(cx, at->type, change->after);
        index = (size_t)before + 1;
    }
    memmove(&at->fields[index + 1], &at->fields[index], (count - index) * sizeof field);
    at->fields[index] = field;
    at->type->field_count++;
    return LC_OK;
}

lc_status lc_draft_locate_child(lc_ctx *cx, lc_alteration *self, const lc_draft_place *parent,
                                lc_field_path outer, size_t index, lc_draft_field *out)
{
    size_t *steps;
    SCOPED(lc_bytes) name = lc_bytes_make(cx);
    TRY(LC_NEW(cx, self->arena, outer.depth + 1, &steps));
    for (size_t level = 0; level < outer.depth; level++)
        steps[level] = outer.steps[level];
    steps[outer.depth] = index;
    *out = (lc_draft_field){{steps, outer.depth + 1}, .parent = *parent, .index = index};
    lc_field_path_print(&name, self->table->schema, out->path);
    out->name = lc_label_of(&name);
    return LC_OK;
}
