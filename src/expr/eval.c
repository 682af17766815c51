/* eval.c: walks a tree over a frame of rows. */
#include "expr/eval.h"

#include "expr/set.h"

void lc_frame_release(lc_frame *frame)
{
    lc_batch_release(&frame->variables);
    lc_drop(frame->owned_rows);
}

/* The frame of these rows of another. It may borrow `picks`. */
static lc_status pick_rows(lc_ctx *cx, const lc_frame *frame, const uint32_t *picks, size_t count,
                           lc_frame *out)
{
    *out = (lc_frame){frame->batch, picks, count};
    if (frame->rows) {
        TRY(LC_ALLOC(cx, count, &out->owned_rows));
        for (size_t i = 0; i < count; i++)
            out->owned_rows[i] = frame->rows[picks[i]];
        out->rows = out->owned_rows;
    }
    if (frame->variables.width)
        TRY(lc_batch_gather(cx, &frame->variables, picks, count, &out->variables));
    return LC_OK;
}

lc_status lc_eval_picked(lc_ctx *cx, const lc_expr *expr, const lc_frame *frame,
                         const uint32_t *picks, size_t count, lc_vector **out)
{
    if (count == frame->count)
        return lc_eval(cx, expr, frame, out);
    if (expr->kind == LC_EXPR_LITERAL)
        return lc_vector_make_constant(cx, expr->value, 0, count, out);
    SCOPED(lc_frame) picked = {0};
    TRY(pick_rows(cx, frame, picks, count, &picked));
    return lc_eval(cx, expr, &picked, out);
}

lc_status lc_eval_lambda(lc_ctx *cx, const lc_expr *lambda, const lc_frame *frame,
                         const uint32_t *owners, const lc_batch *variables, lc_vector **out)
{
    SCOPED(lc_frame) inner = {0};
    TRY(pick_rows(cx, frame, owners, variables->rows, &inner));
    SCOPED(lc_batch) outer = lc_batch_move(&inner.variables);
    TRY(lc_batch_make(cx, lambda->index + variables->width, variables->rows, &inner.variables));
    for (size_t i = 0; i < LC_MIN(lambda->index, outer.width); i++)
        inner.variables.columns[i] = lc_retain(outer.columns[i]);
    for (size_t i = outer.width; i < lambda->index; i++) /* numbers that nothing inside reads */
        inner.variables.columns[i] = lc_retain(variables->columns[0]);
    for (size_t i = 0; i < variables->width; i++)
        inner.variables.columns[lambda->index + i] = lc_retain(variables->columns[i]);
    return lc_eval(cx, lambda->args[0], &inner, out);
}

/* After a failure: tries again on the rows where no earlier argument is NULL. */
__attribute__((cold, noinline)) static lc_status eval_where_needed(lc_ctx *cx, const lc_expr *arg,
                                                                   const lc_frame *frame,
                                                                   lc_batch *args, size_t index)
{
    SCOPED_BLOCK uint32_t *rows = NULL;
    SCOPED_BLOCK lc_pick *picks = NULL;
    TRY(LC_ALLOC(cx, frame->count, &rows));
    TRY(LC_ALLOC(cx, frame->count, &picks));
    size_t count = 0;
    for (size_t row = 0; row < frame->count; row++) {
        bool is_null = false;
        for (size_t i = 0; i < index; i++)
            is_null |= args->columns[i] && lc_vector_is_null(args->columns[i], row);
        picks[row] = (lc_pick){is_null, is_null ? 0 : (uint32_t)count};
        rows[count] = (uint32_t)row;
        count += !is_null;
    }
    if (count == frame->count)
        return LC_BAD_DATA;
    SCOPED_BLOCK lc_vector *values = NULL;
    TRY(lc_eval_picked(cx, arg, frame, rows, count, &values));
    return lc_vector_interleave(cx, arg->type, (lc_vector *[]){values, NULL}, 2, picks,
                                frame->count, &args->columns[index]);
}

lc_status lc_eval_arguments(lc_ctx *cx, const lc_expr *expr, const lc_frame *frame, bool strict,
                            lc_batch *out)
{
    TRY(lc_batch_make(cx, expr->arg_count, frame->count, out));
    for (size_t i = 0; i < expr->arg_count; i++) {
        if (expr->args[i]->kind == LC_EXPR_LAMBDA)
            continue;
        lc_status status = lc_eval(cx, expr->args[i], frame, &out->columns[i]);
        if (status == LC_BAD_DATA && strict)
            status = eval_where_needed(cx, expr->args[i], frame, out, i);
        TRY(status);
    }
    return LC_OK;
}

static lc_status take_field(lc_ctx *cx, const lc_vector *parent, size_t index, lc_vector **out)
{
    if (parent->form != LC_FLAT)
        return lc_spread_values(cx, parent, parent->values->children[index], out);
    *out = lc_retain(parent->children[index]);
    return LC_OK;
}

/* A column or a field inside one, for every row of the batch; NULL for anything else. Reaching a
 * field this way spares gathering its siblings. */
static const lc_vector *stored_vector(const lc_expr *expr, const lc_batch *batch)
{
    if (expr->kind == LC_EXPR_COLUMN)
        return batch->columns[expr->index];
    const lc_vector *parent =
        expr->kind == LC_EXPR_FIELD ? stored_vector(expr->args[0], batch) : NULL;
    return parent && parent->form == LC_FLAT ? parent->children[expr->index] : NULL;
}

static lc_status test_null(lc_ctx *cx, const lc_vector *vector, lc_vector **out)
{
    SCOPED_BLOCK lc_vector *result = NULL;
    size_t length = vector->length;
    if (vector->form == LC_CONSTANT || !vector->validity) {
        TRY(lc_vector_make(cx, LC_TYPE(LC_BOOLEAN), 1, &result));
        result->bools[0] = lc_vector_is_null(vector, 0);
        return lc_vector_make_constant(cx, result, 0, length, out);
    }
    TRY(lc_vector_make(cx, LC_TYPE(LC_BOOLEAN), length, &result));
    uint8_t *bools = result->bools;
    lc_bits_to_bytes(bools, vector->validity, 0, length);
    for (size_t row = 0; row < length; row++)
        bools[row] ^= 1;
    *out = LC_MOVE(&result);
    return LC_OK;
}

static lc_status negate(lc_ctx *cx, const lc_vector *vector, lc_vector **out)
{
    SCOPED_BLOCK lc_vector *result = NULL;
    if (vector->form == LC_CONSTANT) {
        TRY(negate(cx, vector->values, &result));
        return lc_spread_values(cx, vector, result, out);
    }
    TRY(lc_vector_make(cx, LC_TYPE(LC_BOOLEAN), vector->length, &result));
    lc_mark_booleans(vector, false, result->bools);
    lc_vector_share_validity(result, vector);
    *out = LC_MOVE(&result);
    return LC_OK;
}

__attribute__((noinline)) static lc_status apply_unary(lc_ctx *cx, const lc_expr *expr,
                                                       const lc_vector *operand, lc_vector **out)
{
    switch (expr->kind) {
    case LC_EXPR_FIELD: return take_field(cx, operand, expr->index, out);
    case LC_EXPR_CAST:
        return lc_cast(cx, operand, expr->type, expr->mode, expr->settings.zone, out);
    case LC_EXPR_NOT: return negate(cx, operand, out);
    case LC_EXPR_IS_NULL: return test_null(cx, operand, out);
    default: return lc_set_test(cx, expr->prepared, operand, out);
    }
}

static lc_status eval_unary(lc_ctx *cx, const lc_expr *expr, const lc_frame *frame, lc_vector **out)
{
    const lc_vector *stored = stored_vector(expr, frame->batch);
    if (stored && frame->rows)
        return lc_vector_gather(cx, stored, frame->rows, frame->count, out);
    if (stored) {
        *out = lc_retain(stored);
        return LC_OK;
    }
    if (expr->kind == LC_EXPR_COLUMN)
        return LC_FAIL(cx, INTERNAL_ERROR, "column %zu is needed but was not read", expr->index);
    SCOPED_BLOCK lc_vector *operand = NULL;
    TRY(lc_eval(cx, expr->args[0], frame, &operand));
    return apply_unary(cx, expr, operand, out);
}

static lc_status eval_compare(lc_ctx *cx, const lc_expr *expr, const lc_frame *frame,
                              lc_vector **out)
{
    SCOPED(lc_batch) args = {0};
    TRY(lc_eval_arguments(cx, expr, frame, expr->comparison != LC_SAME, &args));
    return lc_compare_vectors(cx, expr->comparison, args.columns[0], args.columns[1], out);
}

lc_status lc_eval(lc_ctx *cx, const lc_expr *expr, const lc_frame *frame, lc_vector **out)
{
    if (frame->count == 0)
        return lc_vector_make_nulls(cx, expr->type, 0, out);
    switch (expr->kind) {
    case LC_EXPR_LITERAL: return lc_vector_make_constant(cx, expr->value, 0, frame->count, out);
    case LC_EXPR_VARIABLE: *out = lc_retain(frame->variables.columns[expr->index]); return LC_OK;
    case LC_EXPR_AND:
    case LC_EXPR_OR: return lc_eval_junction(cx, expr, frame, out);
    case LC_EXPR_CASE:
    case LC_EXPR_COALESCE: return lc_eval_choice(cx, expr, frame, out);
    case LC_EXPR_COMPARE: return eval_compare(cx, expr, frame, out);
    case LC_EXPR_CALL: return lc_eval_call(cx, expr, frame, out);
    default: return eval_unary(cx, expr, frame, out);
    }
}

lc_status lc_expr_eval(lc_ctx *cx, const lc_expr *expr, const lc_batch *batch, lc_vector **out)
{
    return lc_eval(cx, expr, &(lc_frame){batch, NULL, batch->rows}, out);
}

lc_status lc_expr_eval_rows(lc_ctx *cx, const lc_expr *expr, const lc_batch *batch,
                            const uint32_t *rows, size_t count, lc_vector **out)
{
    return lc_eval(cx, expr, &(lc_frame){batch, rows, count}, out);
}

lc_status lc_expr_eval_constant(lc_ctx *cx, const lc_expr *expr, lc_vector **out)
{
    SCOPED_BLOCK lc_vector *value = NULL;
    TRY(lc_expr_eval(cx, expr, &(lc_batch){.rows = 1}, &value));
    return lc_vector_flatten(cx, value, out);
}
