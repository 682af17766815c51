/* session.c: GROUP BY session_window(time, gap), as three windows over the other keys.
 *
 * A row opens a session unless an earlier one reaches its time. A session's start is the time of
 * the last row that opened one, and its end is the furthest that the rows with that start reach.
 */
#include "expr/cast.h"
#include "plan/bind/analytic.h"
#include "sql/interval.h"

typedef struct lc_session_window {
    const lc_expr *time, *reach, *column;
} session_window;

static const char name[] = "session_window";

/* Text is read here, so it may be chosen by CASE but not computed. */
static lc_status bind_gap(lc_ctx *cx, lc_binder *binder, const lc_expr **gap)
{
    const lc_expr *given = *gap;
    lc_interval_sum sum = {0};
    if (given->type->kind == LC_DAY_TIME)
        return LC_OK;
    if (given->kind == LC_EXPR_CASE) {
        lc_exprs args = {0};
        for (size_t i = 0; i < given->arg_count; i++) {
            TRY(LC_ARENA_PUSH(cx, binder->arena, &args, given->args[i]));
            if (i % 2 || i + 1 == given->arg_count)
                TRY(bind_gap(cx, binder, &args.items[i]));
        }
        return lc_expr_case(cx, binder->arena, &binder->settings, args.items, args.count, gap);
    }
    if (given->kind == LC_EXPR_LITERAL && lc_vector_is_null(given->value, 0))
        return lc_expr_null(cx, binder->arena, LC_TYPE(LC_DAY_TIME), gap);
    if (given->kind != LC_EXPR_LITERAL || given->type->kind != LC_STRING ||
        !lc_interval_add_terms(&sum, lc_vector_text(given->value, 0)) || sum.months)
        return LC_FAIL(cx, DATATYPE_MISMATCH_UNEXPECTED_INPUT_TYPE,
                       "a session's gap must be a span without months, like '5 minutes', not %s",
                       lc_expr_label(cx, given).text);
    return lc_expr_integer(cx, binder->arena, LC_TYPE(LC_DAY_TIME), sum.micros, gap);
}

static lc_status bind_arguments(lc_ctx *cx, lc_select_binder *self, const lc_syntax *node,
                                session_window *out)
{
    lc_select_binder plain;
    lc_binder *binder = &plain.binder;
    lc_exprs args = {0};
    if (node->args.count != 2 || node->call)
        return LC_FAIL(cx, WRONG_NUM_ARGS_WITHOUT_SUGGESTION, "%s takes a time and a gap", name);
    lc_plain_binder(self->planner, &self->from, &plain);
    TRY(lc_bind_call_arguments(cx, binder, node, &args));
    lc_kind kind = args.items[0]->type->kind;
    if (kind == LC_DATE || kind == LC_STRING)
        TRY(lc_expr_cast(cx, binder->arena, &binder->settings, args.items[0], LC_TYPE(LC_TIMESTAMP),
                         lc_cast_mode_of(&binder->settings), &args.items[0]));
    else if (kind != LC_TIMESTAMP && kind != LC_TIMESTAMP_NTZ)
        return LC_FAIL(cx, DATATYPE_MISMATCH_UNEXPECTED_INPUT_TYPE, "%s needs a timestamp, not %s",
                       name, lc_expr_label(cx, args.items[0]).text);
    TRY(bind_gap(cx, binder, &args.items[1]));
    out->time = args.items[0];
    return lc_expr_call(cx, binder->arena, &binder->settings, "+", args.items, 2, &out->reach);
}

lc_status lc_declare_session_window(lc_ctx *cx, lc_select_binder *self)
{
    const lc_syntax *call = NULL;
    for (size_t i = 0; i < self->syntax->group_by.count; i++) {
        const lc_group_item *item = &self->syntax->group_by.items[i];
        if (item->kind != LC_GROUP_PLAIN)
            return LC_OK;
        const lc_syntax *key = item->lists.items[0].items[0];
        if (key->kind == LC_SYNTAX_CALL && strcmp(key->text, name) == 0)
            call = key;
    }
    if (!call)
        return LC_OK;
    lc_column_table *table = &self->planner->table;
    session_window *window;
    const lc_type *type;
    lc_scope_entry entry = {.name = name, .hidden = true};
    TRY(LC_NEW(cx, table->arena, 1, &window));
    TRY(lc_sql_locate(cx, bind_arguments(cx, self, call, window), call->at));
    lc_field ends[] = {{"start", window->time->type}, {"end", window->time->type}};
    TRY(lc_nested_type(cx, table->arena, LC_STRUCT, ends, LC_COUNT(ends), &type));
    TRY(lc_column_new(cx, table, name, type, &entry.id));
    TRY(lc_column_ref(cx, table, entry.id, &window->column));
    TRY(lc_analytics_start(cx, self));
    self->analytics->session_window = window;
    return LC_ARENA_PUSH(cx, table->arena, &self->from.entries, entry);
}

lc_status lc_bind_session_window(lc_ctx *cx, lc_select_binder *self, const lc_syntax *node,
                                 const lc_expr **out)
{
    const session_window *grouped = self->analytics ? self->analytics->session_window : NULL;
    session_window own;
    if (!grouped)
        return LC_FAIL(cx, UNSUPPORTED_FEATURE, "%s must be a key of a plain GROUP BY", name);
    TRY(bind_arguments(cx, self, node, &own));
    if (!lc_expr_equal(own.reach, grouped->reach))
        return LC_FAIL(cx, MULTIPLE_TIME_WINDOWS, "a SELECT cannot have different time windows");
    *out = grouped->column;
    return LC_OK;
}

static lc_status find_ends(lc_ctx *cx, lc_select_binder *self, lc_exprs *keys,
                           const lc_expr **start, const lc_expr **end)
{
    const session_window *window = self->analytics->session_window;
    lc_column_table *table = &self->planner->table;
    lc_plan **plan = &self->from.plan;
    const lc_expr *test, *reached, *opening[3] = {[2] = window->time};
    TRY(lc_expr_compare(cx, table->arena, NULL, LC_GT, window->reach, window->time, &test));
    TRY(lc_plan_filter(cx, table->arena, test, plan));
    TRY(lc_plan_window_max(cx, table, keys, window->time, (lc_window_edge){LC_PRECEDING, -1},
                           window->reach, plan, &reached));
    TRY(lc_expr_compare(cx, table->arena, NULL, LC_GE, reached, window->time, &opening[0]));
    TRY(lc_expr_null(cx, table->arena, window->time->type, &opening[1]));
    TRY(lc_expr_case(cx, table->arena, NULL, opening, 3, start));
    TRY(lc_plan_window_max(cx, table, keys, window->time, (lc_window_edge){LC_CURRENT_ROW}, *start,
                           plan, start));
    TRY(LC_ARENA_PUSH(cx, table->arena, keys, *start));
    return lc_plan_window_max(cx, table, keys, NULL, (lc_window_edge){LC_UNBOUNDED_FOLLOWING},
                              window->reach, plan, end);
}

lc_status lc_place_session_window(lc_ctx *cx, lc_select_binder *self)
{
    const lc_expr *column = self->analytics->session_window->column, *fields[4], *value;
    const lc_ids id = {&(size_t){column->index}, 1};
    lc_arena *arena = self->binder.arena;
    lc_exprs keys = {0};
    for (size_t i = 0; i < self->aggregate->exprs.count; i++)
        if (!lc_reads_any(self->aggregate->exprs.items[i], &id))
            TRY(LC_ARENA_PUSH(cx, arena, &keys, self->aggregate->exprs.items[i]));
    TRY(find_ends(cx, self, &keys, &fields[1], &fields[3]));
    TRY(lc_expr_string(cx, arena, LC_STR("start"), &fields[0]));
    TRY(lc_expr_string(cx, arena, LC_STR("end"), &fields[2]));
    TRY(lc_expr_call(cx, arena, NULL, "named_struct", fields, 4, &value));
    return lc_node_replace_columns(cx, arena, &id, &value, self->aggregate);
}
