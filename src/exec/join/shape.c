/* shape.c: finds the keys in a join's condition, and lays out its columns. */
#include "exec/join/shape.h"

#include "plan/lookup.h"
#include "plan/reads.h"

typedef struct {
    lc_executor *executor;
    const lc_plan *plan;
    lc_join_shape *shape;
    lc_ids tested;
    lc_lookup values[2];
} layout;

static lc_status place_value(lc_ctx *cx, layout *self, int side, const lc_expr *value, size_t *at)
{
    lc_exprs *values = &self->shape->sides[side].values;
    *at = lc_lookup_expr(&self->values[side], values, value);
    if (*at != SIZE_MAX)
        return LC_OK;
    *at = values->count;
    TRY(lc_lookup_add(cx, self->executor->arena, &self->values[side], lc_expr_hash(value)));
    return LC_ARENA_PUSH(cx, self->executor->arena, values, value);
}

static lc_status add_key(lc_ctx *cx, layout *self, const lc_expr *conjunct, bool *added)
{
    const lc_expr *operands[2];
    *added = lc_is_join_key(conjunct, &self->plan->inputs.items[LC_LEFT]->columns,
                            &self->plan->inputs.items[LC_RIGHT]->columns, operands);
    if (!*added)
        return LC_OK;
    lc_arena *arena = self->executor->arena;
    for (int side = LC_LEFT; side <= LC_RIGHT; side++) {
        size_t at;
        TRY(place_value(cx, self, side, operands[side], &at));
        TRY(LC_ARENA_PUSH(cx, arena, &self->shape->sides[side].keys, at));
    }
    return LC_ARENA_PUSH(cx, arena, &self->shape->null_safe, conjunct->comparison == LC_SAME);
}

static lc_status add_column(lc_ctx *cx, layout *self, size_t id, lc_join_columns *list)
{
    const lc_expr *value;
    TRY(lc_column_ref(cx, self->executor->table, id, &value));
    lc_join_column column = {LC_MARK_COLUMN, .type = value->type};
    if (lc_ids_find(&self->plan->made, id) < 0) {
        column.side = lc_ids_find(&self->plan->inputs.items[LC_LEFT]->columns, id) < 0;
        TRY(place_value(cx, self, column.side, value, &column.position));
    }
    return LC_ARENA_PUSH(cx, self->executor->arena, list, column);
}

static lc_status place_tested(lc_ctx *cx, void *state, const lc_expr *node, const lc_expr **out)
{
    layout *self = state;
    if (node->kind != LC_EXPR_COLUMN)
        return LC_OK;
    if (lc_ids_find(&self->tested, node->index) < 0) {
        TRY(LC_ARENA_PUSH(cx, self->executor->arena, &self->tested, node->index));
        TRY(add_column(cx, self, node->index, &self->shape->tested));
    }
    return lc_expr_column(cx, self->executor->arena,
                          (size_t)lc_ids_find(&self->tested, node->index), node->name, node->type,
                          out);
}

static lc_status split_condition(lc_ctx *cx, layout *self)
{
    lc_arena *arena = self->executor->arena;
    lc_join_shape *shape = self->shape;
    lc_exprs conjuncts = {0}, rest = {0};
    TRY(lc_expr_conjuncts(cx, arena, self->plan->condition, &conjuncts));
    for (size_t i = 0; i < conjuncts.count; i++) {
        bool is_key;
        TRY(add_key(cx, self, conjuncts.items[i], &is_key));
        if (!is_key)
            TRY(LC_ARENA_PUSH(cx, arena, &rest, conjuncts.items[i]));
    }
    TRY(lc_expr_conjoin(cx, arena, &rest, &shape->residual));
    if (shape->residual)
        TRY(lc_expr_rewrite(cx, arena, shape->residual, place_tested, self, &shape->residual));
    if (!self->plan->exprs.count)
        return LC_OK;
    const lc_expr *test = self->plan->exprs.items[0];
    if (!conjuncts.count && test->kind == LC_EXPR_COMPARE && test->comparison == LC_EQ)
        TRY(add_key(cx, self, test, &shape->is_null_aware));
    return shape->is_null_aware
               ? LC_OK
               : lc_expr_rewrite(cx, arena, test, place_tested, self, &shape->test);
}

static lc_status make_schema(lc_ctx *cx, lc_arena *arena, lc_join_side *side)
{
    lc_fields fields = {0};
    for (size_t i = 0; i < side->values.count; i++)
        TRY(LC_ARENA_PUSH(cx, arena, &fields, (lc_field){"", side->values.items[i]->type}));
    return lc_nested_type(cx, arena, LC_STRUCT, fields.items, fields.count, &side->schema);
}

lc_status lc_join_shape_make(lc_ctx *cx, lc_executor *executor, const lc_plan *plan,
                             lc_join_shape *out)
{
    lc_join_type type = plan->join;
    *out = (lc_join_shape){.keeps_pairs = lc_join_has_pairs(type),
                           .is_single = type == LC_SINGLE_JOIN,
                           .builds_right = type == LC_SINGLE_JOIN || plan->exprs.count};
    out->sides[LC_LEFT].keeps_matched = type == LC_SEMI_JOIN || type == LC_MARK_JOIN;
    out->sides[LC_LEFT].keeps_unmatched = type != LC_INNER_JOIN && type != LC_SEMI_JOIN;
    out->sides[LC_RIGHT].keeps_unmatched = type == LC_FULL_JOIN;
    layout self = {executor, plan, out};
    TRY(split_condition(cx, &self));
    for (size_t i = 0; i < plan->columns.count; i++)
        TRY(add_column(cx, &self, plan->columns.items[i], &out->output));
    TRY(make_schema(cx, executor->arena, &out->sides[LC_LEFT]));
    return make_schema(cx, executor->arena, &out->sides[LC_RIGHT]);
}
