#include "parquet/read/projection.h"

typedef struct {
    lc_ctx *cx;
    lc_arena *arena;
    const lc_pqr_file *file;
    bool by_id;
    lc_pqr_projection *out;
} binder;

static bool has_ids(const lc_pqr_node *group)
{
    for (size_t i = 0; i < group->child_count; i++)
        if (group->children[i].field.has_id)
            return true;
    return false;
}

/* 2 for the same id or the very same name, 1 for the name in another letter case. */
static int likeness(const lc_field *found, const lc_field *wanted, bool by_id)
{
    if (by_id)
        return found->has_id && found->id == wanted->id ? 2 : 0;
    return strcmp(found->name, wanted->name) == 0 ? 2 : lc_name_equal(found->name, wanted->name);
}

/* Tries `*next` first, since fields are mostly wanted in the file's order. */
static lc_status find_child(binder *b, const lc_pqr_node *group, const lc_field *wanted, bool by_id,
                            size_t *next, const lc_pqr_node **out)
{
    if (*next < group->child_count && likeness(&group->children[*next].field, wanted, by_id) == 2) {
        *out = &group->children[(*next)++];
        return LC_OK;
    }
    size_t alike = 0, same = SIZE_MAX;
    const lc_lookup *lookup = by_id ? NULL : lc_type_lookup(group->field.type);
    LC_FOR_NAMED (at, lookup, wanted->name, group->child_count) {
        int like = likeness(&group->children[at].field, wanted, by_id);
        if (like == 1)
            *out = &group->children[at];
        if (like == 2 && (same == SIZE_MAX || at > *next))
            same = at;
        if (like == 2 && at > *next)
            break;
        alike += like == 1;
    }
    if (same != SIZE_MAX) {
        *out = &group->children[same];
        *next = same + 1;
        return LC_OK;
    }
    if (alike > 1)
        return LC_FAIL(b->cx, PARQUET_COLUMN_DATA_TYPE_MISMATCH,
                       "%zu columns are called \"%s\" but for letter case", alike, wanted->name);
    return LC_OK;
}

static const lc_pqr_node *first_leaf(const lc_pqr_node *node)
{
    const lc_pqr_node *leaf = node->is_leaf ? node : NULL;
    for (size_t i = 0; i < node->child_count && !leaf; i++)
        leaf = first_leaf(&node->children[i]);
    return leaf;
}

/* Even if none of its fields is read, some leaf must tell where a nested field is NULL or empty. */
static lc_status settle_shape(binder *b, lc_pqr_binding *binding)
{
    const lc_pqr_node *node = binding->node;
    if (b->out->leaves.count == binding->first_leaf) {
        const lc_pqr_node *leaf = first_leaf(node);
        if (!leaf) {
            binding->node = NULL;
            return LC_OK;
        }
        TRY(LC_ARENA_PUSH(b->cx, b->arena, &b->out->leaves, (lc_pqr_leaf){leaf}));
    }
    b->out->leaves.items[binding->first_leaf].keeps_levels |= node->defined > 0;
    binding->leaf_count = b->out->leaves.count - binding->first_leaf;
    return LC_OK;
}

static lc_status bind_leaf(binder *b, bool as_stored, lc_pqr_binding *out)
{
    const lc_pqr_node *node = out->node;
    lc_pqr_leaf leaf = {node};
    /* Variants have times of day and nanoseconds, which Spark's types lack. */
    if (as_stored && node->element->type == LC_PQ_INT64 &&
        (node->logical.kind == LC_PQ_LOGICAL_TIME || node->logical.unit == LC_PQ_NANOS))
        leaf.conversion = lc_pqr_conversion_of_int64();
    else
        TRY(lc_pqr_conversion_plan(b->cx, b->arena, b->file, node, out->type, &leaf.conversion));
    out->leaf_count = 1;
    return LC_ARENA_PUSH(b->cx, b->arena, &b->out->leaves, leaf);
}

/* All of a node, under its own types, but with a variant as the struct that stores it. */
static lc_status bind_as_stored(binder *b, const lc_pqr_node *node, lc_pqr_binding *out)
{
    *out = (lc_pqr_binding){node->field.type, node, .first_leaf = b->out->leaves.count};
    if (node->is_leaf)
        return bind_leaf(b, true, out);
    lc_field *fields;
    TRY(LC_NEW(b->cx, b->arena, node->child_count, &fields));
    TRY(LC_NEW(b->cx, b->arena, node->child_count, &out->children));
    for (size_t i = 0; i < node->child_count; i++) {
        TRY(bind_as_stored(b, &node->children[i], &out->children[i]));
        fields[i] = (lc_field){node->children[i].field.name, out->children[i].type};
    }
    lc_kind kind = out->type->kind == LC_VARIANT ? LC_STRUCT : out->type->kind;
    TRY(lc_nested_type(b->cx, b->arena, kind, fields, node->child_count, &out->type));
    return settle_shape(b, out);
}

static lc_status bind_variant(binder *b, lc_pqr_binding *out)
{
    const lc_pqr_node *metadata = lc_pqr_node_child(out->node, "metadata");
    if (!metadata || metadata->field.type->kind != LC_BINARY)
        return lc_pqr_fail_mismatch(b->cx, out->node, out->type);
    TRY(LC_NEW(b->cx, b->arena, 1, &out->children));
    TRY(bind_as_stored(b, out->node, out->children));
    out->leaf_count = out->children->leaf_count;
    return LC_OK;
}

static lc_status bind(binder *b, const lc_pqr_node *node, const lc_type *type, lc_pqr_binding *out);

static lc_status bind_children(binder *b, lc_pqr_binding *out)
{
    const lc_pqr_node *node = out->node;
    /* A writer that knew nothing of ids has at least kept the names. */
    bool by_id = b->by_id && has_ids(node);
    TRY(LC_NEW(b->cx, b->arena, out->type->field_count, &out->children));
    for (size_t i = 0, next = 0; i < out->type->field_count; i++) {
        const lc_field *field = &out->type->fields[i];
        const lc_pqr_node *child = NULL;
        if (out->type->kind == LC_STRUCT)
            TRY(find_child(b, node, field, by_id && field->has_id, &next, &child));
        else
            child = &node->children[i];
        TRY(bind(b, child, field->type, &out->children[i]));
    }
    return LC_OK;
}

static lc_status bind(binder *b, const lc_pqr_node *node, const lc_type *type, lc_pqr_binding *out)
{
    *out = (lc_pqr_binding){type, .first_leaf = b->out->leaves.count};
    if (!node || type->kind == LC_VOID || node->field.type->kind == LC_VOID)
        return LC_OK;
    out->node = node;
    const lc_type *found = node->field.type;
    if (node->is_leaf && !lc_is_nested(type))
        return bind_leaf(b, false, out);
    bool both_groups =
        lc_type_layout(found) == LC_AS_STRUCT && lc_type_layout(type) == LC_AS_STRUCT;
    if (found->kind != type->kind && !both_groups)
        return lc_pqr_fail_mismatch(b->cx, node, type);
    if (type->kind == LC_VARIANT)
        return bind_variant(b, out);
    TRY(bind_children(b, out));
    return settle_shape(b, out);
}

lc_status lc_pqr_project(lc_ctx *cx, lc_arena *arena, const lc_pqr_file *file,
                         const lc_type *wanted, bool by_id, lc_pqr_projection *out)
{
    binder b = {cx, arena, file, by_id, out};
    *out = (lc_pqr_projection){.root = {wanted, &file->root}};
    return bind_children(&b, &out->root);
}
