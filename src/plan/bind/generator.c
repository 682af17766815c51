/* generator.c: generators in the select list and in FROM, and time windows. */
#include "plan/bind/generator.h"

#include "plan/bind/analytic.h"

static void describe(lc_bytes *out, const lc_plan *plan)
{
    const lc_generate_detail *detail = (const lc_generate_detail *)plan->detail;
    lc_bytes_printf(out, "Generate %s%s(", detail->outer ? "outer " : "", detail->function->name);
    for (size_t i = 0; i < plan->exprs.count; i++) {
        lc_bytes_add_text(out, i ? ", " : "");
        lc_expr_print(out, plan->exprs.items[i]);
    }
    lc_bytes_add_char(out, ')');
}

static lc_status bind_call(lc_ctx *cx, lc_binder *binder, const lc_generator *function,
                           const lc_syntax *node, lc_generator_call *out)
{
    *out = (lc_generator_call){function, binder->settings};
    if (node->call)
        return LC_FAIL(cx, INVALID_SQL_SYNTAX, "%s takes nothing but arguments", node->text);
    TRY(lc_bind_call_arguments(cx, binder, node, &out->args));
    return lc_sql_locate(cx, lc_generator_bind(cx, binder->arena, out), node->at);
}

/* With a NULL input, its columns are left for later. */
static lc_status make_node(lc_ctx *cx, lc_planner *planner, const lc_generator_call *call,
                           const lc_names *names, bool outer, lc_plan *input, lc_plan **out)
{
    lc_arena *arena = planner->table.arena;
    lc_generate_detail *detail;
    if (names->count && names->count != call->columns.count)
        return LC_FAIL(cx, UDTF_ALIAS_NUMBER_MISMATCH,
                       "%s makes %zu columns, but %zu names are given", call->function->name,
                       call->columns.count, names->count);
    TRY(LC_NEW(cx, arena, 1, &detail));
    *detail = (lc_generate_detail){{describe}, call->function, outer || call->function->outer};
    TRY(lc_plan_new(cx, arena, LC_PLAN_GENERATE, input, out));
    lc_plan *plan = *out;
    plan->detail = &detail->detail;
    plan->exprs = call->args;
    for (size_t i = 0, id; i < call->columns.count; i++) {
        const lc_field *column = &call->columns.items[i];
        TRY(lc_column_new(cx, &planner->table, names->count ? names->items[i] : column->name,
                          column->type, &id));
        TRY(LC_ARENA_PUSH(cx, arena, &plan->made, id));
    }
    return input ? lc_ids_append(cx, arena, &plan->columns, &plan->made) : LC_OK;
}

/* ---- Repeating rows ---- */

/* Cuts the first argument into pieces no larger than the second, and yields their sizes. */
static lc_status cut_number(lc_ctx *cx, const lc_batch *args, size_t row, lc_builder *columns,
                            size_t width)
{
    (void)width;
    int64_t most = (int64_t)lc_vector_integer(args->columns[1], row);
    for (int64_t rest = (int64_t)lc_vector_integer(args->columns[0], row); rest > 0; rest -= most)
        TRY(lc_builder_add_integer(cx, columns, LC_MIN(rest, most)));
    return LC_OK;
}

/* In two steps, because all that a generator makes of one row must fit in memory. */
lc_status lc_plan_repeat(lc_ctx *cx, lc_planner *planner, const lc_expr *copies, lc_plan **plan)
{
    static const lc_generator pieces = {"pieces", .generate = cut_number};
    static const int64_t sizes[] = {8192, 1};
    lc_arena *arena = planner->table.arena;
    for (size_t i = 0; i < LC_COUNT(sizes); i++) {
        lc_generator_call call = {&pieces};
        const lc_expr *size;
        TRY(lc_expr_integer(cx, arena, LC_TYPE(LC_LONG), sizes[i], &size));
        TRY(LC_ARENA_PUSH(cx, arena, &call.args, copies));
        TRY(LC_ARENA_PUSH(cx, arena, &call.args, size));
        TRY(LC_ARENA_PUSH(cx, arena, &call.columns, (lc_field){"copies", LC_TYPE(LC_LONG)}));
        TRY(make_node(cx, planner, &call, &(lc_names){0}, false, *plan, plan));
        TRY(lc_column_ref(cx, &planner->table, (*plan)->made.items[0], &copies));
    }
    return LC_OK;
}

/* ---- In FROM ---- */

bool lc_is_generator_relation(const lc_relation *relation)
{
    return relation->kind == LC_RELATION_FUNCTION && lc_generator_find(relation->function->text);
}

lc_status lc_bind_generator_relation(lc_ctx *cx, lc_planner *planner, const lc_relation *relation,
                                     lc_scope *scope)
{
    lc_arena *arena = planner->table.arena;
    const lc_generator *function = lc_generator_find(relation->function->text);
    if (!function)
        return LC_FAIL_AT(cx, relation->function->at, UNSUPPORTED_GENERATOR_NOT_GENERATOR,
                          "%s is not a generator such as explode", relation->function->text);
    lc_select_binder plain;
    lc_generator_call call;
    lc_names qualifier = {0};
    lc_plain_binder(planner, scope, &plain);
    TRY(bind_call(cx, &plain.binder, function, relation->function, &call));
    TRY(make_node(cx, planner, &call, &relation->columns, relation->outer, scope->plan,
                  &scope->plan));
    if (relation->alias)
        TRY(LC_ARENA_PUSH(cx, arena, &qualifier, relation->alias));
    for (size_t i = 0; i < scope->plan->made.count; i++) {
        size_t id = scope->plan->made.items[i];
        TRY(LC_ARENA_PUSH(cx, arena, &scope->entries,
                          (lc_scope_entry){qualifier, planner->table.columns.items[id].name, id}));
    }
    return LC_OK;
}

lc_status lc_bind_lateral_view(lc_ctx *cx, lc_planner *planner, const lc_relation *relation,
                               lc_scope *out)
{
    TRY(lc_bind_relation(cx, planner, relation->left, out));
    return lc_bind_generator_relation(cx, planner, relation, out);
}

/* ---- Time windows ---- */

static bool has_arguments(const lc_plan *node, const lc_exprs *args)
{
    for (size_t i = 0; i < args->count; i++)
        if (!lc_expr_equal(node->exprs.items[i], args->items[i]))
            return false;
    return true;
}

static bool note_foreign_column(void *state, const lc_expr *node)
{
    const lc_plan **plan = state;
    if (*plan && node->kind == LC_EXPR_COLUMN && lc_ids_find(&(*plan)->columns, node->index) < 0)
        *plan = NULL;
    return true;
}

lc_status lc_bind_time_window(lc_ctx *cx, lc_select_binder *self, const lc_syntax *node,
                              const lc_expr **out)
{
    lc_generator_call call;
    TRY(lc_analytics_start(cx, self));
    TRY(bind_call(cx, &self->binder, &lc_time_window, node, &call));
    const lc_plan *below = self->from.plan, **window = &self->analytics->time_window;
    lc_expr_walk(call.args.items[0], note_foreign_column, &below);
    if (!below || self->binder.variables.count)
        return LC_FAIL(cx, UNSUPPORTED_FEATURE, "a time window can use only the columns of FROM");
    if (*window && !has_arguments(*window, &call.args))
        return LC_FAIL(cx, MULTIPLE_TIME_WINDOWS, "a SELECT cannot have different time windows");
    if (!*window) {
        TRY(make_node(cx, self->planner, &call, &(lc_names){0}, false, self->from.plan,
                      &self->from.plan));
        *window = self->from.plan;
        TRY(LC_ARENA_PUSH(
            cx, self->binder.arena, &self->from.entries,
            (lc_scope_entry){.name = "window", .id = (*window)->made.items[0], .hidden = true}));
    }
    return lc_column_ref(cx, &self->planner->table, (*window)->made.items[0], out);
}

/* ---- In the select list ---- */

static lc_status add_generated_items(lc_ctx *cx, lc_select_binder *self,
                                     const lc_generator *function, const lc_syntax *node,
                                     const lc_names *names)
{
    lc_arena *arena = self->binder.arena;
    lc_generator_call call;
    lc_plan *plan;
    TRY(lc_analytics_start(cx, self));
    TRY(bind_call(cx, &self->binder, function, node, &call));
    TRY(make_node(cx, self->planner, &call, names, false, NULL, &plan));
    TRY(LC_ARENA_PUSH(cx, arena, &self->analytics->nodes, plan));
    for (size_t i = 0; i < plan->made.count; i++) {
        const lc_expr *column;
        TRY(lc_column_ref(cx, &self->planner->table, plan->made.items[i], &column));
        TRY(LC_ARENA_PUSH(cx, arena, &self->items,
                          (lc_select_item){column->name, column, node->at, true}));
    }
    return lc_ids_append(cx, arena, &self->analytics->made, &plan->made);
}

lc_status lc_bind_generator_item(lc_ctx *cx, lc_select_binder *self, const lc_syntax *node,
                                 bool *found)
{
    bool is_aliased = node->kind == LC_SYNTAX_ALIAS;
    const lc_syntax *call = is_aliased ? node->args.items[0] : node;
    const lc_generator *function =
        call->kind == LC_SYNTAX_CALL ? lc_generator_find(call->text) : NULL;
    *found = function || (node->kind == LC_SYNTAX_CALL && strcmp(node->text, "window") == 0);
    if (function)
        return add_generated_items(cx, self, function, call,
                                   is_aliased ? &node->names : &(lc_names){0});
    if (!*found)
        return LC_OK;
    lc_select_item item = {"window", .at = node->at};
    TRY(lc_bind_time_window(cx, self, node, &item.value));
    return LC_ARENA_PUSH(cx, self->binder.arena, &self->items, item);
}
