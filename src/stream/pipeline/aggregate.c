/* aggregate.c: the state's columns are k0, k1, … for the keys, p0 for the count of rows, and p1,
 * p2, … for the calls: a count; a sum and a count; or the call's own result, as for min. */
#include "stream/pipeline/aggregate.h"

#include "expr/cast.h"
#include "expr/errors.h"
#include "expr/node.h"

typedef enum { UNSPLIT, COUNT, SUM, AVERAGE, ITSELF } call_kind;

static bool can_be_stored(const lc_type *type)
{
    return !lc_type_contains(type, LC_VOID) && !lc_type_contains(type, LC_YEAR_MONTH) &&
           !lc_type_contains(type, LC_DAY_TIME);
}

static call_kind kind_of(const lc_aggregate *call)
{
    const char *name = call->function->name;
    if (call->distinct || !can_be_stored(call->type))
        return UNSPLIT;
    if (strcmp(name, "count") == 0 || strcmp(name, "count_if") == 0)
        return COUNT;
    if (strcmp(name, "sum") == 0)
        return SUM;
    if (strcmp(name, "avg") == 0 || strcmp(name, "mean") == 0)
        return AVERAGE;
    return call->method->combines_results && !call->method->needs_order && call->args.count == 1
               ? ITSELF
               : UNSPLIT;
}

/* avg turns integers into DOUBLE, but their exact sum can be taken from again. */
static const lc_expr *summand_of(const lc_aggregate *call)
{
    const lc_expr *arg = call->args.items[0];
    bool was_integer = arg->kind == LC_EXPR_CAST && lc_is_integer(arg->args[0]->type);
    return was_integer && arg->type->kind == LC_DOUBLE && kind_of(call) == AVERAGE ? arg->args[0]
                                                                                   : arg;
}

lc_status lc_aggregate_judge(lc_ctx *cx, lc_arena *arena, lc_shape *shape)
{
    const lc_plan *plan = shape->aggregate;
    SCOPED(lc_bytes) text = lc_bytes_make(cx);
    for (size_t i = 0; i < plan->exprs.count; i++)
        if (!can_be_stored(plan->exprs.items[i]->type))
            return lc_arena_printf(cx, arena, &shape->obstacle, "a key of type %s cannot be stored",
                                   lc_type_name(cx, plan->exprs.items[i]->type).text);
    for (size_t i = 0; i < plan->aggregates.count; i++, text.size = 0) {
        const lc_aggregate *call = &plan->aggregates.items[i];
        call_kind kind = kind_of(call);
        lc_aggregate_print(&text, call);
        if (kind == UNSPLIT)
            return lc_arena_printf(cx, arena, &shape->obstacle, "%s needs all the rows of a group",
                                   lc_label_of(&text).text);
        if (!shape->one_way &&
            (kind == ITSELF || (kind != COUNT && lc_is_floating(summand_of(call)->type))))
            TRY(lc_bytes_keep(cx, &text, arena, &shape->one_way));
    }
    return LC_OK;
}

/* ---- Partial results of a batch ---- */

static lc_status add_column(lc_ctx *cx, lc_pass *pass, lc_scope *scope, char letter, size_t number,
                            const lc_type *type)
{
    lc_planner *planner = &pass->command.planner;
    const char *name;
    size_t id;
    TRY(lc_arena_printf(cx, &pass->arena, &name, "%c%zu", letter, number));
    TRY(lc_column_new(cx, &planner->table, name, type, &id));
    TRY(LC_ARENA_PUSH(cx, &pass->arena, &scope->plan->made, id));
    TRY(LC_ARENA_PUSH(cx, &pass->arena, &scope->plan->columns, id));
    return lc_scope_add(cx, planner, scope, name, id);
}

static lc_status add_call(lc_ctx *cx, lc_pass *pass, lc_scope *scope, const lc_aggregate *call)
{
    TRY(add_column(cx, pass, scope, 'p', scope->plan->aggregates.count, call->type));
    return LC_ARENA_PUSH(cx, &pass->arena, &scope->plan->aggregates, *call);
}

/* `arg` and `filter` may be NULL. */
static lc_status add_new_call(lc_ctx *cx, lc_pass *pass, lc_scope *scope, const char *function,
                              const lc_expr *arg, const lc_expr *filter)
{
    lc_aggregate call = {lc_aggregate_find(function), .filter = filter};
    if (arg)
        TRY(LC_ARENA_PUSH(cx, &pass->arena, &call.args, arg));
    TRY(lc_aggregate_bind(cx, &pass->arena, &call));
    return add_call(cx, pass, scope, &call);
}

static lc_status begin_aggregation(lc_ctx *cx, lc_pass *pass, lc_plan *input, lc_scope *out)
{
    *out = (lc_scope){0};
    TRY(lc_plan_new(cx, &pass->arena, LC_PLAN_AGGREGATE, NULL, &out->plan));
    return LC_ARENA_PUSH(cx, &pass->arena, &out->plan->inputs, input);
}

lc_status lc_aggregate_split(lc_ctx *cx, lc_pass *pass, const lc_plan *whole, lc_scope *out)
{
    TRY(begin_aggregation(cx, pass, whole->inputs.items[0], out));
    out->plan->exprs = whole->exprs;
    for (size_t i = 0; i < whole->exprs.count; i++)
        TRY(add_column(cx, pass, out, 'k', i, whole->exprs.items[i]->type));
    TRY(add_new_call(cx, pass, out, "count", NULL, NULL));
    for (size_t i = 0; i < whole->aggregates.count; i++) {
        const lc_aggregate *call = &whole->aggregates.items[i];
        if (kind_of(call) == COUNT || kind_of(call) == ITSELF) {
            TRY(add_call(cx, pass, out, call));
            continue;
        }
        const lc_expr *summand = summand_of(call);
        if (summand->type->kind == LC_LONG && kind_of(call) == AVERAGE)
            TRY(lc_expr_cast(cx, &pass->arena, NULL, summand, lc_decimal_type(20, 0), LC_CAST_ANSI,
                             &summand));
        TRY(add_new_call(cx, pass, out, "sum", summand, call->filter));
        TRY(add_new_call(cx, pass, out, "count", summand, call->filter));
    }
    return LC_OK;
}

lc_status lc_aggregate_locate(lc_ctx *cx, lc_pass *pass, lc_batch_part part, lc_scope *whole,
                              lc_plan **out)
{
    lc_shape shape;
    pass->part = part;
    TRY(lc_pass_bind(cx, pass, whole));
    TRY(lc_shape_of(cx, pass, whole->plan, &shape));
    *out = shape.aggregate;
    if (shape.aggregate && !shape.obstacle)
        return LC_OK;
    return LC_FAIL(cx, UNSUPPORTED_STREAMING_QUERY,
                   "with the columns that its source has now, the query cannot be run batch by "
                   "batch: %s",
                   shape.obstacle ?: "it has no aggregate");
}

/* ---- The state ---- */

static bool adds_up(const lc_aggregate *partial)
{
    return kind_of(partial) != ITSELF;
}

/* An exact sum gets all the digits there are. */
static const lc_type *stored_type(const lc_aggregate *partial)
{
    const lc_type *type = partial->type;
    return kind_of(partial) == SUM && !lc_is_floating(type)
               ? lc_decimal_type(LC_DECIMAL_MAX_DIGITS, type->kind == LC_DECIMAL ? type->scale : 0)
               : type;
}

static void select_partials(lc_bytes *sql, const lc_plan *partials, const char *sign,
                            const char *from)
{
    lc_bytes_add_text(sql, "SELECT ");
    for (size_t i = 0; i < partials->exprs.count; i++)
        lc_bytes_printf(sql, "k%zu, ", i);
    for (size_t i = 0; i < partials->aggregates.count; i++) {
        const lc_aggregate *partial = &partials->aggregates.items[i];
        lc_bytes_add_text(sql, i ? ", " : "");
        if (adds_up(partial)) {
            lc_bytes_printf(sql, "%sCAST(p%zu AS ", sign, i);
            lc_type_print(sql, stored_type(partial));
            lc_bytes_add_text(sql, ") AS ");
        }
        lc_bytes_printf(sql, "p%zu", i);
    }
    lc_bytes_printf(sql, " FROM %s", from);
}

void lc_aggregate_print_merge(lc_bytes *sql, const lc_plan *partials, bool has_state,
                              bool has_removed)
{
    size_t keys = partials->exprs.count;
    lc_bytes_add_text(sql, has_state && keys ? "SELECT * FROM __untouched UNION ALL " : "");
    lc_bytes_add_text(sql, "SELECT * FROM (SELECT ");
    for (size_t i = 0; i < keys; i++)
        lc_bytes_printf(sql, "k%zu, ", i);
    for (size_t i = 0; i < partials->aggregates.count; i++) {
        const lc_aggregate *partial = &partials->aggregates.items[i];
        size_t twin = 0; /* sum(x) and avg(x) have the same parts, which are merged once */
        while (twin < i && !lc_aggregate_equal(&partials->aggregates.items[twin], partial))
            twin++;
        lc_bytes_printf(sql, "%s%s(p%zu) AS p%zu", i ? ", " : "",
                        adds_up(partial) ? "sum" : partial->function->name, twin, i);
    }
    lc_bytes_add_text(sql, " FROM (");
    select_partials(sql, partials, "", "__added");
    if (has_removed) {
        lc_bytes_add_text(sql, " UNION ALL ");
        select_partials(sql, partials, "-", "__removed");
    }
    lc_bytes_add_text(sql, has_state ? " UNION ALL SELECT * FROM __state)" : ")");
    for (size_t i = 0; i < keys; i++)
        lc_bytes_printf(sql, "%s k%zu", i ? "," : " GROUP BY", i);
    lc_bytes_add_text(sql, keys ? ") WHERE p0 > 0" : ")");
}

/* In a mark, the unit of timestampadd and timestampdiff has quotes. */
static void quote_units(lc_bytes *out, const char *text)
{
    for (const char *at = text; (at = strstr(at, "timestamp"));) {
        at += strlen("timestamp");
        if (strncmp(at, "add(", 4) != 0 && strncmp(at, "diff(", 5) != 0)
            continue;
        at = strchr(at, '(') + 1;
        int size = (int)strcspn(at, ",");
        lc_bytes_printf(out, "%.*s'%.*s'", (int)(at - text), text, size, at);
        text = at += size;
    }
    lc_bytes_add_text(out, text);
}

/* A streaming table cannot go back, so only what its state means counts. The mark is stored: a
 * change in how these expressions bind or print would ask such a table for a full refresh, which is
 * safe but breaks a promise. tests/formats/aggregates holds it still. */
lc_status lc_aggregate_mark(lc_ctx *cx, lc_pass *pass, const lc_plan *partials, lc_mark *out)
{
    SCOPED(lc_bytes) layout = lc_bytes_make(cx);
    lc_str text;
    if (pass->stage->kind == LC_STAGE_MATERIALIZED)
        return lc_pass_mark(cx, pass, pass->stage->source_mark.text, out);
    for (const lc_plan *plan = partials; plan && plan->kind != LC_PLAN_SCAN;
         plan = plan->inputs.count == 1 ? plan->inputs.items[0] : NULL)
        for (size_t i = 0; plan->kind != LC_PLAN_PROJECT && i < plan->exprs.count; i++) {
            lc_expr_print(&layout, plan->exprs.items[i]);
            lc_type_print(&layout, plan->exprs.items[i]->type);
        }
    for (size_t i = 0; i < partials->aggregates.count; i++) {
        lc_aggregate_print(&layout, &partials->aggregates.items[i]);
        lc_type_print(&layout, stored_type(&partials->aggregates.items[i]));
    }
    SCOPED(lc_bytes) quoted = lc_bytes_make(cx);
    TRY(lc_bytes_view(cx, &layout, &text));
    if (strlen(text.data) == text.size) {
        quote_units(&quoted, text.data);
        TRY(lc_bytes_view(cx, &quoted, &text));
    }
    *out = lc_mark_of(text);
    return LC_OK;
}

/* ---- Results from the state ---- */

static lc_status divide_decimal(lc_ctx *cx, lc_call *call)
{
    const lc_type *type = call->expr->type;
    lc_decimal sum = {lc_vector_integer(call->args[0], call->row), call->args[0]->type->scale};
    lc_decimal count = {lc_vector_integer(call->args[1], call->row)};
    lc_i128 mean;
    if (lc_decimal_quotient(sum, count, type->precision, type->scale, &mean) == LC_FIT_OVERFLOW)
        return LC_FAIL(cx, ARITHMETIC_OVERFLOW, "an average does not fit %s",
                       lc_type_name(cx, type).text);
    return lc_builder_add_integer(cx, &call->out, mean);
}

/* SQL's division would round twice. */
static const lc_function decimal_average = {"avg", .row = divide_decimal};

static lc_status finish_sum(lc_ctx *cx, lc_arena *arena, const lc_aggregate *call,
                            const lc_expr *sum, const lc_expr *count, const lc_expr **out)
{
    const lc_expr *zero, *parts[] = {sum, count}, *choice[2];
    TRY(lc_expr_integer(cx, arena, count->type, 0, &zero));
    TRY(lc_expr_compare(cx, arena, NULL, LC_GT, count, zero, &choice[0]));
    if (kind_of(call) == AVERAGE && call->type->kind == LC_DECIMAL) {
        lc_expr node = {LC_EXPR_CALL, call->type, 2, parts, .function = &decimal_average};
        TRY(lc_node_make(cx, arena, &node, &choice[1]));
    } else {
        TRY(lc_expr_cast(cx, arena, &call->settings, sum, call->type,
                         lc_cast_mode_of(&call->settings), &parts[0]));
        choice[1] = parts[0];
        if (kind_of(call) == AVERAGE)
            TRY(lc_expr_call(cx, arena, NULL, "/", parts, 2, &choice[1]));
    }
    return lc_expr_case(cx, arena, NULL, choice, 2, out);
}

lc_status lc_aggregate_replace(lc_ctx *cx, lc_pass *pass, const lc_scope *state, lc_plan *plan)
{
    lc_column_table *table = &pass->command.planner.table;
    const size_t *ids = state->plan->columns.items;
    lc_plan *results = state->plan;
    TRY(lc_plan_project(cx, &pass->arena, &results));
    results->columns = plan->columns;
    for (size_t i = 0, keys = plan->exprs.count; i < plan->columns.count; i++) {
        const lc_aggregate *call = i < keys ? NULL : &plan->aggregates.items[i - keys];
        const lc_expr *value, *count;
        ids += i == keys; /* past the count of rows */
        TRY(lc_column_ref(cx, table, *ids++, &value));
        if (call && (kind_of(call) == SUM || kind_of(call) == AVERAGE)) {
            TRY(lc_column_ref(cx, table, *ids++, &count));
            TRY(finish_sum(cx, &pass->arena, call, value, count, &value));
        }
        TRY(lc_expr_cast(cx, &pass->arena, NULL, value,
                         table->columns.items[plan->columns.items[i]].type, LC_CAST_ANSI, &value));
        TRY(LC_ARENA_PUSH(cx, &pass->arena, &results->exprs, value));
    }
    *plan = *results;
    return LC_OK;
}

/* ---- The watermark ---- */

lc_status lc_aggregate_advance(lc_ctx *cx, lc_pass *pass, int64_t *watermark)
{
    SCOPED_BLOCK lc_source *rows = NULL;
    SCOPED(lc_batches) found = {0};
    lc_scope scope;
    lc_plan *aggregation;
    TRY(lc_aggregate_locate(cx, pass, LC_ADDED_ROWS, &scope, &aggregation));
    TRY(begin_aggregation(cx, pass, pass->timed, &scope));
    TRY(add_new_call(cx, pass, &scope, "max", pass->event_time, NULL));
    TRY(add_new_call(cx, pass, &scope, "count_if", pass->is_late, NULL));
    TRY(lc_pass_open(cx, pass, &scope, &rows));
    TRY(lc_source_collect(cx, rows, &found));
    lc_vector *const *row = found.items[0].columns;
    pass->late_rows = (int64_t)lc_vector_integer(row[1], 0);
    if (!lc_vector_is_null(row[0], 0))
        *watermark = (int64_t)LC_MAX(*watermark, lc_vector_integer(row[0], 0) - pass->delay);
    return LC_OK;
}
