/* windows.c: computes only the window functions that are read, and only the ranks that are kept. */
#include "plan/analytic.h"
#include "plan/optimize/optimize.h"

enum { HIGHEST_TOP = 256 };

/* A plan can be copied without its detail, so that is never changed in place. */
static lc_status own_detail(lc_ctx *cx, lc_arena *arena, lc_plan *window, lc_window_detail **out)
{
    TRY(LC_NEW(cx, arena, 1, out));
    **out = *(const lc_window_detail *)window->detail;
    window->detail = &(*out)->detail;
    return LC_OK;
}

lc_status lc_drop_unused_calls(lc_ctx *cx, lc_arena *arena, lc_plan *window, const bool *needed)
{
    const lc_plan old = *window;
    const lc_window_detail *before = (const lc_window_detail *)old.detail;
    lc_window_detail *detail;
    TRY(own_detail(cx, arena, window, &detail));
    detail->calls = (lc_window_calls){0};
    window->made = (lc_ids){0};
    window->exprs = (lc_exprs){0};
    for (size_t i = 0; i < detail->orders.count; i++)
        TRY(LC_ARENA_PUSH(cx, arena, &window->exprs, old.exprs.items[i]));
    for (size_t i = 0; i < old.made.count; i++) {
        lc_window_call call = before->calls.items[i];
        const lc_expr **inputs = old.exprs.items;
        size_t first = call.first_input;
        if (!needed[old.made.items[i]])
            continue;
        call.first_input = window->exprs.count;
        for (size_t input = first; input < first + call.input_count; input++)
            TRY(LC_ARENA_PUSH(cx, arena, &window->exprs, inputs[input]));
        TRY(LC_ARENA_PUSH(cx, arena, &detail->calls, call));
        TRY(LC_ARENA_PUSH(cx, arena, &window->made, old.made.items[i]));
    }
    return LC_OK;
}

/* The highest value of a column that a conjunct lets through, or 0 if it is no such bound. */
static lc_i128 bound_of(const lc_expr *conjunct, size_t id)
{
    if (conjunct->kind != LC_EXPR_COMPARE)
        return 0;
    bool is_mirrored = conjunct->args[0]->kind == LC_EXPR_LITERAL;
    const lc_expr *column = conjunct->args[is_mirrored], *bound = conjunct->args[!is_mirrored];
    if (column->kind == LC_EXPR_CAST && column->type->kind == LC_LONG)
        column = column->args[0];
    if (column->kind != LC_EXPR_COLUMN || column->index != id || bound->kind != LC_EXPR_LITERAL ||
        !lc_is_integer(bound->type) || lc_vector_is_null(bound->value, 0))
        return 0;
    lc_i128 value = lc_vector_integer(bound->value, 0);
    if (conjunct->comparison == (is_mirrored ? LC_GT : LC_LT))
        return value - 1;
    bool includes =
        conjunct->comparison == LC_EQ || conjunct->comparison == (is_mirrored ? LC_GE : LC_LE);
    return includes ? value : 0;
}

lc_status lc_limit_ranks(lc_ctx *cx, lc_arena *arena, const lc_plan *filter)
{
    lc_plan *window = filter->inputs.items[0];
    lc_exprs conjuncts = {0};
    while (window->kind == LC_PLAN_PROJECT)
        window = window->inputs.items[0];
    if (window->kind != LC_PLAN_WINDOW)
        return LC_OK;
    const lc_window_calls *calls = &((const lc_window_detail *)window->detail)->calls;
    for (size_t i = 0; i < calls->count; i++) /* the others look at later rows */
        if (calls->items[i].kind > LC_WINDOW_DENSE_RANK)
            return LC_OK;
    TRY(lc_expr_conjuncts(cx, arena, filter->condition, &conjuncts));
    for (size_t i = 0; i < calls->count * conjuncts.count; i++) {
        size_t call = i % calls->count;
        lc_i128 top = bound_of(conjuncts.items[i / calls->count], window->made.items[call]);
        if (top < 1 || top > HIGHEST_TOP)
            continue;
        lc_window_detail *detail;
        TRY(own_detail(cx, arena, window, &detail));
        detail->top = (size_t)top;
        detail->top_is_dense = calls->items[call].kind == LC_WINDOW_DENSE_RANK;
        break;
    }
    return LC_OK;
}
