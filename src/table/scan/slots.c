#include "table/scan/slots.h"

typedef struct {
    lc_ctx *cx;
    lc_arena *arena;
    const lc_dataset_core *dataset;
    lc_slots *out;
    bool may_have_chars;
    lc_fields wanted;
    LC_LIST(const lc_expr *)
    references; /* for each input: the column or field that it stands for */
    /* Of the conjunct being rewritten. */
    bool varies, names_metadata;
} planner;

/* ---- What to read ---- */

/* The shape of `pruned`, which is a part of `logical`, under the names and ids of `physical`. */
static lc_status to_physical(planner *p, const lc_type *pruned, const lc_type *logical,
                             const lc_type *physical, const lc_type **out)
{
    *out = pruned;
    if (logical == physical || !lc_is_nested(pruned) || pruned->kind == LC_VARIANT)
        return LC_OK;
    lc_field *fields;
    TRY(LC_NEW(p->cx, p->arena, pruned->field_count, &fields));
    for (size_t i = 0; i < pruned->field_count; i++) {
        ptrdiff_t at = pruned->kind == LC_STRUCT ? lc_type_find(logical, pruned->fields[i].name)
                                                 : (ptrdiff_t)i;
        if (at < 0)
            return LC_FAIL(p->cx, INTERNAL_ERROR, "the scan has no field \"%s\"",
                           pruned->fields[i].name);
        fields[i] = physical->fields[at];
        TRY(to_physical(p, pruned->fields[i].type, logical->fields[at].type, fields[i].type,
                        &fields[i].type));
    }
    return lc_nested_type(p->cx, p->arena, pruned->kind, fields, pruned->field_count, out);
}

/* Has the slot's column read, as `type`. */
static lc_status want(planner *p, const lc_type *type, lc_slot *slot)
{
    lc_field field = p->dataset->physical->fields[slot->index];
    const lc_field *logical = &p->dataset->base.schema->fields[slot->index];
    TRY(to_physical(p, type, logical->type, field.type, &field.type));
    if (p->may_have_chars)
        TRY(lc_chars_of(p->cx, p->arena, logical, type, &slot->chars));
    slot->read = p->wanted.count;
    return LC_ARENA_PUSH(p->cx, p->arena, &p->wanted, field);
}

/* Whether the slot has any of these fields of _metadata. */
static bool has_metadata(const lc_slot *slot, lc_metadata_field first, lc_metadata_field last)
{
    for (size_t i = first; slot->kind == LC_SLOT_METADATA && i <= last; i++)
        if (lc_type_find(slot->type, lc_whole_metadata_type.fields[i].name) >= 0)
            return true;
    return slot->kind == LC_SLOT_METADATA_FIELD && slot->index >= first && slot->index <= last;
}

static bool has_row_ids(const lc_slot *slot)
{
    return has_metadata(slot, LC_METADATA_ROW_ID, LC_METADATA_DEFAULT_ROW_COMMIT_VERSION);
}

static bool has_row_index(const lc_slot *slot)
{
    return slot->kind == LC_SLOT_ADDRESS ||
           has_metadata(slot, LC_METADATA_ROW_INDEX, LC_METADATA_ROW_COMMIT_VERSION);
}

static lc_slot_kind kind_of_column(const planner *p, size_t column)
{
    bool is_last = column + 1 == p->dataset->base.schema->field_count;
    return is_last && p->dataset->numbering ? LC_SLOT_ADDRESS : LC_SLOT_COLUMN;
}

static bool is_read(const planner *p, const lc_slot *slot)
{
    return slot->kind == LC_SLOT_COLUMN && !p->dataset->is_constant[slot->index];
}

/* Tries `next` first, since columns mostly come in their order, and there may be thousands. */
static lc_status add_output(planner *p, const lc_field *field, size_t *next)
{
    const lc_type *all = p->dataset->base.schema;
    bool is_next = *next < all->field_count && strcmp(all->fields[*next].name, field->name) == 0;
    ptrdiff_t column = is_next ? (ptrdiff_t)*next : lc_type_find(all, field->name);
    *next = (size_t)column + 1;
    if (column < 0 && !lc_name_equal(field->name, "_metadata"))
        return LC_FAIL(p->cx, INTERNAL_ERROR, "the scan has no column \"%s\"", field->name);
    lc_slot slot = {column < 0 ? LC_SLOT_METADATA : kind_of_column(p, (size_t)column), field->type,
                    (size_t)column};
    if (is_read(p, &slot))
        TRY(want(p, slot.type, &slot));
    p->out->row_index |= has_row_index(&slot);
    p->out->row_ids |= has_row_ids(&slot);
    return LC_ARENA_PUSH(p->cx, p->arena, &p->out->outputs, slot);
}

/* ---- The predicate: each column, or field of one, becomes an input of its own ---- */

static const lc_expr *column_under(const lc_expr *node)
{
    while (node->kind == LC_EXPR_FIELD)
        node = node->args[0];
    return node->kind == LC_EXPR_COLUMN ? node : NULL;
}

/* Reads only the way to the field, unless an output is just that already. */
static lc_status want_reference(planner *p, const lc_expr *node, lc_slot *slot)
{
    const lc_type *type = node->type;
    for (; node->kind == LC_EXPR_FIELD; node = node->args[0], slot->depth++) {
        lc_field field = {node->args[0]->type->fields[node->index].name, type};
        TRY(lc_nested_type(p->cx, p->arena, LC_STRUCT, &field, 1, &type));
    }
    for (size_t i = 0; i < p->out->outputs.count; i++) {
        const lc_slot *output = &p->out->outputs.items[i];
        if (output->kind == LC_SLOT_COLUMN && output->index == slot->index &&
            lc_type_equal(output->type, type)) {
            slot->read = output->read;
            slot->chars = output->chars;
            return LC_OK;
        }
    }
    return want(p, type, slot);
}

static lc_status add_input(planner *p, const lc_expr *node, const lc_expr *column)
{
    lc_slot slot = {kind_of_column(p, column->index), node->type, column->index};
    if (column->index == p->dataset->base.schema->field_count)
        slot = (lc_slot){node == column ? LC_SLOT_METADATA : LC_SLOT_METADATA_FIELD, node->type,
                         node->index};
    if (is_read(p, &slot))
        TRY(want_reference(p, node, &slot));
    TRY(LC_ARENA_PUSH(p->cx, p->arena, &p->references, node));
    return LC_ARENA_PUSH(p->cx, p->arena, &p->out->inputs, slot);
}

static lc_status to_input(lc_ctx *cx, void *state, const lc_expr *node, const lc_expr **out)
{
    planner *p = state;
    const lc_expr *column = column_under(node);
    if (!column)
        return LC_OK;
    size_t input = 0;
    while (input < p->references.count && !lc_expr_equal(p->references.items[input], node))
        input++;
    if (input == p->references.count)
        TRY(add_input(p, node, column));
    const lc_slot *slot = &p->out->inputs.items[input];
    p->varies |= is_read(p, slot) || has_row_index(slot) || slot->kind == LC_SLOT_METADATA;
    p->names_metadata |= slot->kind != LC_SLOT_COLUMN;
    return lc_expr_column(cx, p->arena, input, column->name, node->type, out);
}

static lc_status split_predicate(planner *p, const lc_scan_request *request)
{
    lc_exprs all = {0}, for_files = {0}, for_rows = {0}, for_listing = {0};
    TRY(lc_expr_conjuncts(p->cx, p->arena, request->predicate, &all));
    for (size_t i = 0; i < all.count; i++) {
        const lc_expr *given = all.items[i], *rewritten;
        p->varies = given->can_fail || given->is_volatile || request->no_skipping;
        p->names_metadata = false;
        TRY(lc_expr_rewrite(p->cx, p->arena, given, to_input, p, &rewritten));
        TRY(LC_ARENA_PUSH(p->cx, p->arena, p->varies ? &for_rows : &for_files, rewritten));
        if (!p->names_metadata && !given->is_volatile && !request->no_skipping)
            TRY(LC_ARENA_PUSH(p->cx, p->arena, &for_listing, given));
    }
    TRY(lc_expr_conjoin(p->cx, p->arena, &for_files, &p->out->file_test));
    TRY(lc_expr_conjoin(p->cx, p->arena, &for_rows, &p->out->row_test));
    return lc_expr_conjoin(p->cx, p->arena, &for_listing, &p->out->listing_test);
}

static lc_status list_tested(planner *p)
{
    bool tests_row_index = false, tests_row_ids = false;
    for (size_t i = 0; i < p->out->inputs.count; i++) {
        const lc_slot *slot = &p->out->inputs.items[i];
        if (is_read(p, slot))
            TRY(LC_ARENA_PUSH(p->cx, p->arena, &p->out->tested, slot->read));
        tests_row_index |= has_row_index(slot);
        tests_row_ids |= has_row_ids(slot);
    }
    p->out->row_ids |= tests_row_ids;
    for (size_t i = 0; p->out->row_ids && i < LC_ROW_ID_COLUMNS; i++) {
        if (tests_row_ids)
            TRY(LC_ARENA_PUSH(p->cx, p->arena, &p->out->tested, p->wanted.count));
        TRY(LC_ARENA_PUSH(p->cx, p->arena, &p->wanted, p->dataset->row_id_columns.fields[i]));
    }
    p->out->row_index |= tests_row_index;
    return tests_row_index ? LC_ARENA_PUSH(p->cx, p->arena, &p->out->tested, p->wanted.count)
                           : LC_OK;
}

lc_status lc_slots_plan(lc_ctx *cx, lc_arena *arena, const lc_dataset_core *dataset,
                        const lc_scan_request *request, lc_slots *out)
{
    planner p = {cx, arena, dataset, out,
                 dataset->table && lc_may_have_chars(dataset->table->definition)};
    *out = (lc_slots){request->schema ? request->schema : dataset->base.schema};
    for (size_t i = 0, next = 0; i < out->schema->field_count; i++)
        TRY(add_output(&p, &out->schema->fields[i], &next));
    TRY(split_predicate(&p, request));
    TRY(list_tested(&p));
    return lc_nested_type(cx, arena, LC_STRUCT, p.wanted.items, p.wanted.count, &out->wanted);
}
