/* char_keys.c: a MERGE finds a CHAR key by the string that it was inserted as. The target's value
 * is filled up with spaces, so the source's is too; else each run of an upsert would add the key
 * anew. The target's side stays a bare column, by which files can be ruled out. */
#include "command/dml/dml.h"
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

static lc_status pad_key(lc_ctx *cx, void *state, const lc_expr *node, const lc_expr **out)
{
    const padder *self = state;
    if (node->kind != LC_EXPR_COMPARE || node->args[0]->type->kind != LC_STRING ||
        (node->comparison != LC_EQ && node->comparison != LC_SAME))
        return LC_OK;
    for (size_t side = 0; side < 2; side++) {
        const lc_length_limits *key = chars_in(self, node->args[side]);
        const lc_expr *args[] = {node->args[0], node->args[1]};
        if (!key || !lc_reads_any(args[!side], &self->dml->source.plan->columns))
            continue;
        TRY(pad(cx, self, key->length, &args[!side]));
        return lc_expr_compare(cx, self->arena, self->settings, node->comparison, args[0], args[1],
                               out);
    }
    return LC_OK;
}

lc_status lc_dml_pad_keys(lc_ctx *cx, lc_dml *dml)
{
    padder self = {dml->planner->table.arena, &dml->planner->environment->settings, dml};
    TRY(lc_chars_of_columns(cx, self.arena, dml->edit->base->definition, &self.chars));
    return lc_expr_rewrite(cx, self.arena, dml->condition, pad_key, &self, &dml->condition);
}
