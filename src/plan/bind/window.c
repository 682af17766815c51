/* window.c: calls with OVER. Those with the same partitions and order share a node. */
#include "expr/aggregate/errors.h"
#include "expr/cast.h"
#include "plan/bind/analytic.h"

#define EXAMPLE(call, result)                                                                 \
    {                                                                                         \
        "SELECT " call                                                                        \
        " OVER (ORDER BY x) FROM VALUES 1, 1, 2, 3 AS t(x) ORDER BY x DESC LIMIT 1 OFFSET 1", \
            result                                                                            \
    }

const lc_analytic_function lc_window_functions[] = {
    {"row_number", "row_number(): the row's place in its partition, from 1",
     EXAMPLE("row_number()", "3"), LC_WINDOW_ROW_NUMBER},
    {"rank", "rank(): the place of the first row with the same sort keys", EXAMPLE("rank()", "3"),
     LC_WINDOW_RANK},
    {"dense_rank", "dense_rank(): the rank, without gaps after ties", EXAMPLE("dense_rank()", "2"),
     LC_WINDOW_DENSE_RANK},
    {"percent_rank", "percent_rank(): the rank, scaled to run from 0 to 1",
     EXAMPLE("percent_rank()", "0.6666666666666666"), LC_WINDOW_PERCENT_RANK},
    {"cume_dist", "cume_dist(): the share of the rows that sort before this one or with it",
     EXAMPLE("cume_dist()", "0.75"), LC_WINDOW_CUME_DIST},
    {"ntile", "ntile(n): which of n even parts the row is in, from 1", EXAMPLE("ntile(2)", "2"),
     LC_WINDOW_NTILE, 0, 1},
    {"lag", "lag(x[, rows[, default]]) [IGNORE NULLS]: x in an earlier row", EXAMPLE("lag(x)", "1"),
     LC_WINDOW_SHIFT, 1, 3},
    {"lead", "lead(x[, rows[, default]]) [IGNORE NULLS]: x in a later row",
     EXAMPLE("lead(x, 2, 0)", "0"), LC_WINDOW_SHIFT, 1, 3},
    {"nth_value", "nth_value(x, n) [IGNORE NULLS]: x in the frame's row n, from 1",
     EXAMPLE("nth_value(x, 3)", "2"), LC_WINDOW_NTH_VALUE, 2, 2},
    {0},
};

const lc_analytic_function *lc_window_function_find(const char *name)
{
    for (const lc_analytic_function *function = lc_window_functions; function->name; function++)
        if (strcmp(function->name, name) == 0)
            return function;
    return NULL;
}

/* One call with all that it reads. */
typedef struct {
    lc_exprs keys, inputs;
    lc_window_detail spec; /* without calls */
    lc_window_call call;
} bound_window;

/* ---- The window ---- */

static lc_status find_window(lc_ctx *cx, const lc_select *select, const lc_window_syntax **window)
{
    for (size_t steps = 0; (*window)->base; steps++) {
        const char *name = (*window)->base;
        size_t found = 0;
        for (size_t i = 0; select && steps < select->windows.count && i < select->windows.count;
             i++) {
            if (lc_name_equal(select->windows.items[i].name, name)) {
                *window = select->windows.items[i].window;
                found++;
            }
        }
        if (found != 1)
            return LC_FAIL(cx, MISSING_WINDOW_SPECIFICATION, "WINDOW must define \"%s\" once",
                           name);
    }
    return LC_OK;
}

static lc_status add_key(lc_ctx *cx, lc_binder *binder, const lc_syntax *node, lc_order order,
                         bound_window *out)
{
    const lc_expr *key;
    TRY(lc_bind(cx, binder, node, &key));
    if (!lc_type_is_ordered(key->type))
        return LC_FAIL_AT(cx, node->at, DATATYPE_MISMATCH,
                          "a window cannot be partitioned or ordered by %s, which is %s",
                          lc_expr_label(cx, key).text, lc_type_name(cx, key->type).text);
    TRY(LC_ARENA_PUSH(cx, binder->arena, &out->keys, key));
    return LC_ARENA_PUSH(cx, binder->arena, &out->spec.orders, order);
}

static lc_status bind_window(lc_ctx *cx, lc_binder *binder, const lc_window_syntax *window,
                             bound_window *out)
{
    lc_exprs sort_keys = {0};
    out->spec.detail.partition_count = window->partition_by.count;
    for (size_t i = 0; i < window->partition_by.count; i++)
        TRY(add_key(cx, binder, window->partition_by.items[i], (lc_order){0}, out));
    for (size_t i = 0; i < window->order_by.count; i++) {
        const lc_sort_item *item = &window->order_by.items[i];
        TRY(add_key(cx, binder, item->value, (lc_order){item->descending, item->nulls_last}, out));
        TRY(LC_ARENA_PUSH(cx, binder->arena, &sort_keys, out->keys.items[out->keys.count - 1]));
    }
    out->call.arg_count = out->inputs.count;
    TRY(lc_bind_frame(cx, binder, window, &sort_keys, &out->call, &out->inputs));
    out->call.input_count = out->inputs.count;
    return LC_OK;
}

/* ---- The function ---- */

static lc_status read_number(lc_ctx *cx, const lc_exprs *args, size_t arg, lc_window_call *call)
{
    int64_t least = call->kind == LC_WINDOW_SHIFT ? INT32_MIN : 1;
    call->number = 1;
    if (arg >= args->count)
        return LC_OK;
    const lc_expr *value = args->items[arg];
    if (value->kind != LC_EXPR_LITERAL)
        return LC_FAIL(cx, DATATYPE_MISMATCH_NON_FOLDABLE_INPUT,
                       "argument %zu of %s must be a constant", arg + 1, call->name);
    if (!lc_is_integer(value->type) || lc_vector_is_null(value->value, 0) ||
        lc_vector_integer(value->value, 0) < least ||
        lc_vector_integer(value->value, 0) > INT32_MAX)
        return LC_FAIL(cx, DATATYPE_MISMATCH_VALUE_OUT_OF_RANGE,
                       "argument %zu of %s must be an INT%s, not %s", arg + 1, call->name,
                       least == 1 ? " above 0" : "", lc_expr_label(cx, value).text);
    call->number = (int64_t)lc_vector_integer(value->value, 0);
    return LC_OK;
}

static lc_status bind_own_function(lc_ctx *cx, lc_binder *binder, const lc_syntax *node,
                                   const lc_analytic_function *function, bound_window *out)
{
    lc_window_call *call = &out->call;
    const lc_call_syntax *clauses = node->call;
    bool takes_value = function->kind >= LC_WINDOW_SHIFT;
    lc_exprs args = {0};
    if (node->args.count < function->min_args || node->args.count > function->max_args)
        return lc_hint(cx,
                       LC_FAIL(cx, WRONG_NUM_ARGS_WITHOUT_SUGGESTION,
                               "%s does not take %zu arguments", node->text, node->args.count),
                       "%s", function->usage);
    if (clauses->filter || clauses->within_group.count ||
        (!takes_value && (clauses->ignore_nulls || clauses->respect_nulls)))
        return lc_hint(cx,
                       LC_FAIL(cx, INVALID_SQL_SYNTAX, "%s does not take that clause", node->text),
                       "%s", function->usage);
    call->kind = function->kind;
    call->ignore_nulls = clauses->ignore_nulls;
    TRY(lc_bind_call_arguments(cx, binder, node, &args));
    TRY(read_number(cx, &args, takes_value, call));
    if (strcmp(node->text, "lag") == 0)
        call->number = -call->number;
    bool is_share = call->kind == LC_WINDOW_PERCENT_RANK || call->kind == LC_WINDOW_CUME_DIST;
    call->type = LC_TYPE(is_share ? LC_DOUBLE : LC_INT);
    if (!takes_value || !args.count)
        return LC_OK;
    call->type = args.items[0]->type;
    TRY(LC_ARENA_PUSH(cx, binder->arena, &out->inputs, args.items[0]));
    if (args.count < 3)
        return LC_OK;
    TRY(lc_expr_cast(cx, binder->arena, &binder->settings, args.items[2], call->type,
                     lc_cast_mode_of(&binder->settings), &args.items[2]));
    return LC_ARENA_PUSH(cx, binder->arena, &out->inputs, args.items[2]);
}

static lc_status bind_function(lc_ctx *cx, lc_select_binder *self, const lc_syntax *node,
                               bound_window *out)
{
    const lc_analytic_function *function = lc_window_function_find(node->text);
    lc_aggregate *aggregate = &out->call.aggregate;
    if (node->call->distinct)
        return LC_FAIL(cx, DISTINCT_WINDOW_FUNCTION_UNSUPPORTED, "%s(DISTINCT …) cannot have OVER",
                       node->text);
    if (function)
        return bind_own_function(cx, &self->binder, node, function, out);
    aggregate->function = lc_aggregate_find(node->text);
    if (!aggregate->function)
        return LC_FAIL(cx, UNSUPPORTED_EXPR_FOR_WINDOW,
                       "%s is no window function or aggregate, so it cannot have OVER", node->text);
    TRY(lc_bind_aggregate(cx, self, node, aggregate));
    out->call.kind = LC_WINDOW_AGGREGATE;
    out->call.type = aggregate->type;
    out->call.ignore_nulls = aggregate->ignore_nulls;
    for (size_t i = 0; i < aggregate->args.count; i++)
        TRY(LC_ARENA_PUSH(cx, self->binder.arena, &out->inputs, aggregate->args.items[i]));
    return aggregate->filter
               ? LC_ARENA_PUSH(cx, self->binder.arena, &out->inputs, aggregate->filter)
               : LC_OK;
}

/* ---- The node ---- */

static void describe(lc_bytes *out, const lc_plan *plan)
{
    const lc_window_detail *detail = (const lc_window_detail *)plan->detail;
    for (size_t i = 0; i < detail->calls.count; i++)
        lc_bytes_printf(out, "%s %s", i ? "," : "Window", detail->calls.items[i].name);
    for (size_t i = 0; i < detail->orders.count; i++) {
        lc_bytes_add_text(out, i == detail->detail.partition_count ? " ordered by "
                               : i                                 ? ", "
                                                                   : " for each ");
        lc_expr_print(out, plan->exprs.items[i]);
        lc_bytes_add_text(out, detail->orders.items[i].descending ? " DESC" : "");
    }
    if (detail->top)
        lc_bytes_printf(out, ", top %zu", detail->top);
}

static bool has_exprs(const lc_plan *node, size_t first, const lc_exprs *exprs)
{
    for (size_t i = 0; i < exprs->count; i++)
        if (!lc_expr_equal(node->exprs.items[first + i], exprs->items[i]))
            return false;
    return true;
}

static bool can_share(const lc_analytics *analytics, const lc_plan *node,
                      const bound_window *window)
{
    const lc_window_detail *detail = (const lc_window_detail *)node->detail;
    size_t keys = window->keys.count;
    if (node->kind != LC_PLAN_WINDOW || detail->orders.count != keys ||
        detail->detail.partition_count != window->spec.detail.partition_count)
        return false;
    for (size_t i = 0; i < window->inputs.count; i++)
        if (lc_reads_any(window->inputs.items[i], &analytics->made))
            return false;
    return has_exprs(node, 0, &window->keys) &&
           (!keys ||
            memcmp(detail->orders.items, window->spec.orders.items, keys * sizeof(lc_order)) == 0);
}

static bool is_same_call(const lc_plan *node, const lc_window_call *a, const bound_window *window)
{
    const lc_window_call *b = &window->call;
    return strcmp(a->name, b->name) == 0 && a->number == b->number &&
           a->ignore_nulls == b->ignore_nulls && a->is_range == b->is_range &&
           a->start.kind == b->start.kind && a->start.rows == b->start.rows &&
           a->end.kind == b->end.kind && a->end.rows == b->end.rows &&
           a->input_count == b->input_count && has_exprs(node, a->first_input, &window->inputs) &&
           (a->kind != LC_WINDOW_AGGREGATE || lc_aggregate_equal(&a->aggregate, &b->aggregate));
}

static lc_status find_node(lc_ctx *cx, lc_select_binder *self, const bound_window *window,
                           lc_plan **out)
{
    lc_arena *arena = self->binder.arena;
    lc_window_detail *detail;
    TRY(lc_analytics_start(cx, self));
    for (size_t i = 0; i < self->analytics->nodes.count; i++) {
        *out = self->analytics->nodes.items[i];
        if (can_share(self->analytics, *out, window))
            return LC_OK;
    }
    TRY(lc_plan_new(cx, arena, LC_PLAN_WINDOW, NULL, out));
    TRY(LC_NEW(cx, arena, 1, &detail));
    *detail = window->spec;
    detail->detail.describe = describe;
    (*out)->detail = &detail->detail;
    (*out)->exprs = window->keys;
    return LC_ARENA_PUSH(cx, arena, &self->analytics->nodes, *out);
}

static lc_status add_call(lc_ctx *cx, lc_select_binder *self, bound_window *window, size_t *id)
{
    lc_arena *arena = self->binder.arena;
    lc_plan *node;
    TRY(find_node(cx, self, window, &node));
    lc_window_detail *detail = (lc_window_detail *)node->detail;
    for (size_t i = 0; i < detail->calls.count; i++) {
        *id = node->made.items[i];
        if (is_same_call(node, &detail->calls.items[i], window))
            return LC_OK;
    }
    window->call.first_input = node->exprs.count;
    for (size_t i = 0; i < window->inputs.count; i++)
        TRY(LC_ARENA_PUSH(cx, arena, &node->exprs, window->inputs.items[i]));
    TRY(LC_ARENA_PUSH(cx, arena, &detail->calls, window->call));
    TRY(lc_column_new(cx, &self->planner->table, window->call.name, window->call.type, id));
    TRY(LC_ARENA_PUSH(cx, arena, &node->made, *id));
    return LC_ARENA_PUSH(cx, arena, &self->analytics->made, *id);
}

lc_status lc_bind_window_call(lc_ctx *cx, lc_select_binder *self, const lc_syntax *node,
                              const lc_expr **out)
{
    if (self->in_aggregate || self->binder.variables.count ||
        (self->clause != LC_IN_ITEMS && self->clause != LC_IN_ORDER_BY))
        return lc_hint(cx,
                       LC_FAIL(cx, WINDOW_FUNCTION_NOT_ALLOWED,
                               "a window function belongs in the select list or ORDER BY, outside "
                               "any aggregate or lambda"),
                       "Select it in a subquery.");
    const lc_window_syntax *syntax = node->call->window;
    bound_window window = {.call = {node->text}};
    size_t id;
    TRY(find_window(cx, self->syntax, &syntax));
    TRY(bind_function(cx, self, node, &window));
    TRY(bind_window(cx, &self->binder, syntax, &window));
    TRY(add_call(cx, self, &window, &id));
    return lc_column_ref(cx, &self->planner->table, id, out);
}

lc_status lc_plan_window_max(lc_ctx *cx, lc_column_table *table, const lc_exprs *keys,
                             const lc_expr *order, lc_window_edge end, const lc_expr *value,
                             lc_plan **plan, const lc_expr **out)
{
    lc_arena *arena = table->arena;
    lc_window_detail *detail;
    lc_window_call call = {"max",
                           LC_WINDOW_AGGREGATE,
                           value->type,
                           .input_count = 1,
                           .arg_count = 1,
                           .end = end,
                           .aggregate = {lc_aggregate_find("max")}};
    size_t id;
    TRY(LC_NEW(cx, arena, 1, &detail));
    TRY(lc_plan_new(cx, arena, LC_PLAN_WINDOW, *plan, plan));
    lc_plan *node = *plan;
    detail->detail = (lc_plan_detail){describe, keys->count};
    node->detail = &detail->detail;
    for (size_t i = 0; i < keys->count + (order != NULL); i++) {
        TRY(LC_ARENA_PUSH(cx, arena, &node->exprs, i < keys->count ? keys->items[i] : order));
        TRY(LC_ARENA_PUSH(cx, arena, &detail->orders, (lc_order){0}));
    }
    call.first_input = node->exprs.count;
    TRY(LC_ARENA_PUSH(cx, arena, &node->exprs, value));
    TRY(LC_ARENA_PUSH(cx, arena, &call.aggregate.args, value));
    TRY(lc_aggregate_bind(cx, arena, &call.aggregate));
    TRY(LC_ARENA_PUSH(cx, arena, &detail->calls, call));
    TRY(lc_column_new(cx, table, call.name, call.type, &id));
    TRY(LC_ARENA_PUSH(cx, arena, &node->made, id));
    TRY(LC_ARENA_PUSH(cx, arena, &node->columns, id));
    return lc_column_ref(cx, table, id, out);
}
