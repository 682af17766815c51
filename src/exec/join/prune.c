/* prune.c: sends the range of each key, and its values if they are few, down to the scans. */
#include "exec/join/prune.h"

#include "plan/optimize/optimize.h"
#include "plan/reads.h"

enum { MOST_INTEGERS = 1 << 16, MOST_OTHERS = 1 << 10, MOST_KEYS = 32 };

typedef struct {
    lc_arena *arena;
    const lc_vector *values;
    const lc_expr *least, *greatest; /* made for the first scan that is found */
    bool lists_values;
} key_values;

static lc_status summarize(lc_ctx *cx, key_values *key)
{
    const lc_vector *values = key->values;
    size_t least, greatest;
    if (key->least || !lc_vector_extremes(values, &least, &greatest))
        return LC_OK;
    if (lc_is_integer(values->type) || values->type->kind == LC_DATE) /* else the range says it */
        key->lists_values = values->length <= MOST_INTEGERS &&
                            lc_vector_integer(values, greatest) - lc_vector_integer(values, least) >
                                2 * (lc_i128)values->length;
    else
        key->lists_values = values->length <= MOST_OTHERS;
    TRY(lc_expr_literal(cx, key->arena, values, least, &key->least));
    return lc_expr_literal(cx, key->arena, values, greatest, &key->greatest);
}

typedef struct {
    lc_arena *arena;
    const lc_scan_target *target;
} widening;

/* A scan's condition sees its structs with all their fields. */
static lc_status widen_path(lc_ctx *cx, void *state, const lc_expr *node, const lc_expr **out)
{
    const widening *self = state;
    const lc_expr *base = lc_expr_base(node);
    size_t position = base->index - self->target->first_id;
    if (base->kind != LC_EXPR_COLUMN || position >= self->target->schema->field_count)
        return LC_OK;
    return lc_retype_path(cx, self->arena, node, self->target->schema->fields[position].type, out);
}

static lc_status restrict_scan(lc_ctx *cx, key_values *key, const lc_expr *operand, lc_plan *scan)
{
    lc_exprs all = {0};
    const lc_expr *made;
    TRY(summarize(cx, key));
    if (!key->least)
        return LC_OK;
    TRY(lc_expr_rewrite(cx, key->arena, operand, widen_path, &(widening){key->arena, scan->target},
                        &operand));
    TRY(lc_expr_conjuncts(cx, key->arena, scan->condition, &all));
    if (key->lists_values) {
        TRY(lc_expr_in(cx, key->arena, operand, key->values, &made));
    } else {
        TRY(lc_expr_compare(cx, key->arena, NULL, LC_GE, operand, key->least, &made));
        TRY(LC_ARENA_PUSH(cx, key->arena, &all, made));
        TRY(lc_expr_compare(cx, key->arena, NULL, LC_LE, operand, key->greatest, &made));
    }
    TRY(LC_ARENA_PUSH(cx, key->arena, &all, made));
    return lc_expr_conjoin(cx, key->arena, &all, &scan->condition);
}

static lc_status send_down(lc_ctx *cx, key_values *key, const lc_expr *operand, lc_plan *plan);

static lc_status send_through(lc_ctx *cx, key_values *key, const lc_expr *operand, lc_ids ids,
                              const lc_expr *const *values, lc_plan *input)
{
    if (!lc_reads_only(operand, &ids))
        return LC_OK;
    TRY(lc_replace_columns(cx, key->arena, &ids, values, &operand));
    return send_down(cx, key, operand, input);
}

/* Whether it is a column or a field, perhaps cast: what a scan can skip by. */
static bool is_plain(const lc_expr *operand)
{
    if (operand->can_fail)
        return false;
    while (operand->kind == LC_EXPR_CAST || operand->kind == LC_EXPR_FIELD)
        operand = operand->args[0];
    return operand->kind == LC_EXPR_COLUMN;
}

static lc_status send_down(lc_ctx *cx, key_values *key, const lc_expr *operand, lc_plan *plan)
{
    lc_plan *const *inputs = plan->inputs.items;
    if (!is_plain(operand) || !lc_reads_only(operand, &plan->columns))
        return LC_OK;
    switch (plan->kind) {
    case LC_PLAN_SCAN: return plan->target->dataset ? restrict_scan(cx, key, operand, plan) : LC_OK;
    case LC_PLAN_FILTER: return send_down(cx, key, operand, inputs[0]);
    case LC_PLAN_JOIN:
        if (plan->join == LC_INNER_JOIN)
            TRY(send_down(cx, key, operand, inputs[LC_RIGHT]));
        return plan->join == LC_FULL_JOIN ? LC_OK : send_down(cx, key, operand, inputs[LC_LEFT]);
    case LC_PLAN_AGGREGATE:
        return send_through(cx, key, operand, (lc_ids){plan->made.items, plan->exprs.count},
                            plan->exprs.items, inputs[0]);
    case LC_PLAN_PROJECT:
    case LC_PLAN_UNION:
        for (size_t i = 0; i < plan->inputs.count; i++)
            TRY(send_through(cx, key, operand, plan->columns,
                             plan->exprs.items + i * plan->columns.count, inputs[i]));
        return LC_OK;
    default: return LC_OK;
    }
}

lc_status lc_join_prune(lc_ctx *cx, lc_executor *executor, const lc_join_table *table,
                        lc_plan *other)
{
    const lc_join_shape *shape = table->shape;
    const lc_join_side *ours = &shape->sides[table->side], *theirs = &shape->sides[!table->side];
    if (executor->no_skipping || executor->repeats || theirs->keeps_unmatched || !table->rows.rows)
        return LC_OK;
    for (size_t i = 0; i < LC_MIN(ours->keys.count, (size_t)MOST_KEYS); i++) {
        key_values key = {executor->arena, table->rows.columns[ours->keys.items[i]]};
        if (!lc_is_nested(key.values->type) && !lc_is_floating(key.values->type) &&
            !(shape->null_safe.items[i] && lc_vector_null_count(key.values)))
            TRY(send_down(cx, &key, theirs->values.items[theirs->keys.items[i]], other));
    }
    return LC_OK;
}
