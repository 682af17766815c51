/* char_keys.c: a MERGE finds a CHAR key by the string that it was inserted as. The target's value
 * is filled up with spaces, so the source's is too; else each run of an upsert would add the key
 * anew. The target's side stays a bare column, by which files can be ruled out. */
#include "command/dml/dml.h"
#include "expr/function.h"
#include "expr/node.h"
#include "log/short_chars.h"
#include "plan/reads.h"

typedef struct {
    lc_arena *arena;
    const lc_expr_settings *settings;
    const lc_dml *dml;
    const lc_length_limits **chars; /* for each column of the target */
} padder;

/* NULL unless the node is a column of the target, or a field in one, that holds a CHAR. */
static const lc_length_limits *chars_in(const padder *self, const lc_expr *node)
{
    if (node->kind == LC_EXPR_FIELD) {
        const lc_length_limits *outer = chars_in(self, node->args[0]);
        return outer ? outer->children[node->index] : NULL;
    }
    if (node->kind != LC_EXPR_COLUMN || !lc_reads_table_only(self->dml->scan, node))
        return NULL;
    return self->chars[node->index - self->dml->scan->first_id];
}

/* rpad(rtrim(x), greatest(length(rtrim(x)), n)): as x would be stored, but never cut. */
static lc_status pad(lc_ctx *cx, const padder *self, size_t length, const lc_expr **value)
{
    const lc_expr *sizes[2], *args[2];
    TRY(lc_expr_call(cx, self->arena, self->settings, "rtrim", value, 1, &args[0]));
    TRY(lc_expr_call(cx, self->arena, self->settings, "length", args, 1, &sizes[0]));
    TRY(lc_expr_integer(cx, self->arena, LC_TYPE(LC_INT), (lc_i128)length, &sizes[1]));
    TRY(lc_expr_call(cx, self->arena, self->settings, "greatest", sizes, 2, &args[1]));
    return lc_expr_call(cx, self->arena, self->settings, "rpad", args, 2, value);
}

/* The call that makes the row (a, b), whose arguments are names and values in turn; or NULL. */
static const lc_expr *row_of(const lc_expr *node)
{
    if (node->kind == LC_EXPR_CAST)
        node = node->args[0];
    return node->kind == LC_EXPR_CALL && !strcmp(node->function->name, "named_struct") ? node
                                                                                       : NULL;
}

/* Pads what *value has of the source where `key` has a CHAR, and leaves its type as it is. */
static lc_status pad_for(lc_ctx *cx, const padder *self, const lc_expr *key, const lc_expr **value)
{
    const lc_expr *keys = row_of(key), *row = row_of(*value), **args;
    if (key->type->kind == LC_STRING && (*value)->type->kind == LC_STRING) {
        const lc_length_limits *chars = chars_in(self, key);
        bool is_needed = chars && lc_reads_any(*value, &self->dml->source.plan->columns);
        return is_needed ? pad(cx, self, chars->length, value) : LC_OK;
    }
    if (!keys || !row || keys->arg_count != row->arg_count)
        return LC_OK;
    bool has_changed = false;
    TRY(LC_NEW(cx, self->arena, row->arg_count, &args));
    for (size_t i = 0; i < row->arg_count; i++) {
        args[i] = row->args[i];
        TRY(pad_for(cx, self, keys->args[i], &args[i]));
        has_changed |= args[i] != row->args[i];
    }
    if (!has_changed)
        return LC_OK;
    lc_expr padded = *row, cast = **value;
    bool is_cast = row != *value;
    padded.args = args;
    TRY(lc_node_make(cx, self->arena, &padded, &row));
    cast.args = &row;
    *value = row;
    return is_cast ? lc_node_make(cx, self->arena, &cast, value) : LC_OK;
}

static lc_status pad_key(lc_ctx *cx, void *state, const lc_expr *node, const lc_expr **out)
{
    const padder *self = state;
    if (node->kind != LC_EXPR_COMPARE || (node->comparison != LC_EQ && node->comparison != LC_SAME))
        return LC_OK;
    const lc_expr *left = node->args[0], *right = node->args[1];
    TRY(pad_for(cx, self, node->args[1], &left));
    TRY(pad_for(cx, self, node->args[0], &right));
    if (left == node->args[0] && right == node->args[1])
        return LC_OK;
    return lc_expr_compare(cx, self->arena, self->settings, node->comparison, left, right, out);
}

lc_status lc_dml_pad_keys(lc_ctx *cx, lc_dml *dml)
{
    padder self = {dml->planner->table.arena, &dml->planner->environment->settings, dml};
    TRY(lc_chars_of_columns(cx, self.arena, dml->edit->base->definition, &self.chars));
    return lc_expr_rewrite(cx, self.arena, dml->condition, pad_key, &self, &dml->condition);
}
