/* collections.c: aggregates that keep every value: lists, sets, joined text and the mode. */
#include "expr/aggregate/errors.h"
#include "expr/aggregate/pile.h"
#include "expr/cast.h"

/* ---- Lists and sets ---- */

static lc_status collect_result(lc_ctx *cx, const lc_aggregate *call, void *state, lc_builder *out)
{
    SCOPED(lc_pile_view) view = {0};
    TRY(lc_pile_read(cx, state, (lc_pile_order)call->function->variant, &view));
    for (size_t i = 0; i < view.count; i++)
        TRY(lc_builder_add_rows(cx, out->children, view.values, view.order[i], 1));
    return lc_builder_end_row(cx, out);
}

static lc_status collect_bind(lc_ctx *cx, lc_arena *arena, lc_aggregate *call)
{
    static const lc_aggregate_method list = {sizeof(lc_pile), lc_pile_add, collect_result,
                                             .release = lc_pile_release, .needs_order = true};
    static const lc_aggregate_method set = {sizeof(lc_pile), lc_pile_add, collect_result,
                                            .release = lc_pile_release};
    const lc_type *type = call->args.items[0]->type;
    bool is_set = call->function->variant == LC_ASCENDING_UNIQUE;
    if (is_set && !lc_type_is_ordered(type))
        return LC_FAIL(cx, DATATYPE_MISMATCH_UNSUPPORTED_INPUT_TYPE,
                       "collect_set cannot compare values of %s", lc_type_name(cx, type).text);
    call->distinct |= is_set;
    call->method = is_set ? &set : &list;
    return lc_array_type(cx, arena, type, &call->type);
}

/* ---- Joined text ---- */

static lc_status join_result(lc_ctx *cx, const lc_aggregate *call, void *state, lc_builder *out)
{
    SCOPED(lc_pile_view) view = {0};
    SCOPED(lc_bytes) text = lc_bytes_make(cx);
    lc_str delimiter = LC_STR(""), joined;
    if (call->args.count - call->orders.count == 2 &&
        !lc_vector_is_null(call->args.items[1]->value, 0))
        delimiter = lc_vector_text(call->args.items[1]->value, 0);
    TRY(lc_pile_read(cx, state, LC_AS_ADDED, &view));
    if (!view.count)
        return lc_builder_add_nulls(cx, out, 1);
    for (size_t i = 0; i < view.count; i++) {
        lc_bytes_add(&text, delimiter.data, i ? delimiter.size : 0);
        lc_bytes_add_str(&text, lc_vector_text(view.values, view.order[i]));
    }
    TRY(lc_bytes_view(cx, &text, &joined));
    return lc_builder_add_text(cx, out, joined);
}

static lc_status join_bind(lc_ctx *cx, lc_arena *arena, lc_aggregate *call)
{
    static const lc_aggregate_method method = {sizeof(lc_pile),    lc_pile_add,
                                               join_result,        .release = lc_pile_release,
                                               .sees_nulls = true, .needs_order = true};
    const lc_expr *const *args = call->args.items;
    size_t count = call->args.count - call->orders.count;
    if (lc_is_nested(args[0]->type))
        return lc_aggregate_refuse(cx, call, 0, "STRING or BINARY");
    for (size_t i = count; call->distinct && i < call->args.count; i++)
        if (!lc_expr_equal(args[0], args[i]))
            return LC_FAIL(cx, INVALID_WITHIN_GROUP_EXPRESSION_MISMATCH_WITH_DISTINCT_INPUT,
                           "%s(DISTINCT …) can be ordered only by its own argument",
                           call->function->name);
    call->type = LC_TYPE(args[0]->type->kind == LC_BINARY ? LC_BINARY : LC_STRING);
    call->method = &method;
    for (size_t i = 0; i < count; i++)
        TRY(lc_aggregate_cast(cx, arena, call, i, call->type));
    if (count == 2 && args[1]->kind != LC_EXPR_LITERAL)
        return lc_aggregate_refuse(cx, call, 1, "a constant");
    return LC_OK;
}

/* ---- The mode: of equally frequent values, the first in order ---- */

static lc_status mode_result(lc_ctx *cx, const lc_aggregate *call, void *state, lc_builder *out)
{
    (void)call;
    SCOPED(lc_pile_view) view = {0};
    TRY(lc_pile_read(cx, state, LC_ASCENDING, &view));
    if (!view.count)
        return lc_builder_add_nulls(cx, out, 1);
    size_t best = 0, longest = 0;
    for (size_t i = 0, start = 0; i < view.count; i++) {
        if (lc_vector_compare(view.values, view.order[start], view.values, view.order[i]))
            start = i;
        if (i - start > longest) {
            longest = i - start;
            best = start;
        }
    }
    return lc_builder_add_rows(cx, out, view.values, view.order[best], 1);
}

static lc_status mode_of_sorted(lc_ctx *cx, const lc_aggregate *call, lc_sorted_rows *rows,
                                lc_builder *out)
{
    bool last_wins = call->orders.count && call->orders.items[0].descending;
    SCOPED_BLOCK lc_vector *best = NULL;
    SCOPED(lc_batch) batch = {0};
    size_t best_row = 0;
    uint64_t run = 0, longest = 0;
    do {
        SCOPED(lc_batch) before = lc_batch_move(&batch);
        TRY(rows->next(cx, rows, &batch));
        for (size_t row = 0; row < batch.rows; row++) {
            const lc_batch *last = row ? &batch : &before;
            bool repeats = last->rows && !lc_vector_compare(batch.columns[0], row, last->columns[0],
                                                            (row ? row : before.rows) - 1);
            run = repeats ? run + 1 : 1;
            if (run < longest || (run == longest && !last_wins))
                continue;
            longest = run;
            best_row = row;
            lc_drop(best);
            best = lc_retain(batch.columns[0]);
        }
    } while (batch.rows);
    return best ? lc_builder_add_rows(cx, out, best, best_row, 1)
                : lc_builder_add_nulls(cx, out, 1);
}

static lc_status mode_bind(lc_ctx *cx, lc_arena *arena, lc_aggregate *call)
{
    static const lc_aggregate_method method = {sizeof(lc_pile), lc_pile_add, mode_result,
                                               .release = lc_pile_release,
                                               .result_of_sorted = mode_of_sorted};
    if (!call->args.count || (call->orders.count && (call->args.count > 1 || call->distinct)))
        return LC_FAIL(cx, INVALID_WITHIN_GROUP_EXPRESSION,
                       "mode takes either an argument or WITHIN GROUP with one key");
    if (call->args.count == 2)
        TRY(lc_aggregate_constant(cx, arena, call, 1, LC_TYPE(LC_BOOLEAN)));
    call->args.count = 1;
    call->type = call->args.items[0]->type;
    call->method = &method;
    return lc_type_is_ordered(call->type)
               ? LC_OK
               : lc_aggregate_refuse(cx, call, 0, "of a type with an order");
}

#define LETTERS " FROM VALUES 'b', 'a', NULL, 'b' AS t(x)"

const lc_aggregate_function lc_collection_aggregates[] = {
    {"collect_list", 1, 1, collect_bind, LC_AS_ADDED,
     .usage = "collect_list(x): an array of the values, without NULLs",
     .example = {"SELECT collect_list(x)" LETTERS, "[b, a, b]"}},
    {"array_agg", 1, 1, collect_bind, LC_AS_ADDED,
     .usage = "array_agg(x): the same as collect_list",
     .example = {"SELECT array_agg(x)" LETTERS, "[b, a, b]"}},
    {"collect_set", 1, 1, collect_bind, LC_ASCENDING_UNIQUE,
     .usage = "collect_set(x): an array of the distinct values, without NULL",
     .example = {"SELECT collect_set(x)" LETTERS, "[a, b]"}},
    {"listagg", 1, 2, join_bind,
     .usage = "listagg(x[, delimiter]) [WITHIN GROUP (ORDER BY key, …)]: the values joined",
     .example = {"SELECT listagg(x, '-') WITHIN GROUP (ORDER BY x)" LETTERS, "a-b-b"},
     .within_group = LC_ORDER_OPTIONAL},
    {"string_agg", 1, 2, join_bind, .usage = "string_agg(x[, delimiter]): the same as listagg",
     .example = {"SELECT string_agg(x)" LETTERS, "bab"}, .within_group = LC_ORDER_OPTIONAL},
    {"mode", 0, 2, mode_bind,
     .usage = "mode(x[, deterministic]) or mode() WITHIN GROUP (ORDER BY x): the most frequent "
              "value, and of several the first in order",
     .example = {"SELECT mode(x)" LETTERS, "b"}, .within_group = LC_ORDER_OPTIONAL},
    {0},
};
