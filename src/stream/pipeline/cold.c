/* cold.c: finding an aggregate's axis, and where to draw bounds on it. */
#include "stream/pipeline/cold.h"

#include "stream/pipeline/table.h"

enum {
    FEWEST_COLD = 2048, /* groups: fewer cost a batch less than one more file does */
    /* A part is at least this share of all before it, so parts stay few. At first the same share
     * of the span of time is taken to be still changing. */
    SHARE = 16,
};

/* ---- The axis ---- */

static bool is_made_row_by_row(const lc_plan *plan, const lc_plan *aggregation)
{
    while (plan->kind == LC_PLAN_PROJECT || plan->kind == LC_PLAN_FILTER)
        plan = plan->inputs.items[0];
    return plan == aggregation;
}

/* Follows a place in the query's result down to a key; false if it is computed on the way. */
static bool trace(const lc_scope *query, const lc_plan *aggregation, lc_axis_place *place)
{
    size_t id = query->entries.items[place->column].id;
    for (const lc_plan *plan = query->plan; plan != aggregation; plan = plan->inputs.items[0]) {
        if (plan->kind == LC_PLAN_FILTER)
            continue;
        const lc_expr *value = plan->exprs.items[lc_ids_find(&plan->columns, id)];
        if (value->kind == LC_EXPR_FIELD && place->field < 0) {
            place->field = (ptrdiff_t)value->index;
            value = value->args[0];
        }
        if (value->kind != LC_EXPR_COLUMN)
            return false;
        id = value->index;
    }
    place->column = (size_t)lc_ids_find(&aggregation->made, id);
    return place->column < aggregation->exprs.count;
}

/* The first time among the columns, and else the first integer. A window counts by its start. */
static lc_axis choose_axis(const lc_scope *query, const lc_plan *aggregation, const lc_type *rows,
                           const lc_type *table)
{
    lc_axis best = {0};
    for (size_t i = 0; i < rows->field_count && !best.is_time; i++) {
        const lc_type *type = rows->fields[i].type;
        ptrdiff_t column = lc_type_find(table, rows->fields[i].name);
        ptrdiff_t field = type->kind == LC_STRUCT && type->field_count ? 0 : -1;
        if (column < 0 || !lc_type_equal(type, table->fields[column].type))
            continue;
        type = field < 0 ? type : type->fields[field].type;
        lc_axis axis = {"", {i, field}, {(size_t)column, field}, lc_is_datetime(type)};
        if ((axis.is_time || (lc_is_integer(type) && !best.name)) &&
            trace(query, aggregation, &axis.in_state))
            best = axis;
    }
    return best;
}

lc_status lc_axis_find(lc_ctx *cx, lc_pass *pass, const lc_scope *query, const lc_plan *aggregation,
                       const lc_snapshot *table, lc_axis *out)
{
    const lc_type *rows, *wanted, *schema = table->definition->schema;
    *out = (lc_axis){0};
    /* Expectations count over all the rows. */
    if (pass->stage->passage.says->expectations.count || lc_open_end_of(pass, query->plan) ||
        !is_made_row_by_row(query->plan, aggregation))
        return LC_OK;
    TRY(lc_scope_schema(cx, &pass->command.planner, query, &rows));
    TRY(lc_table_columns(cx, &pass->arena, pass->stage, rows, &wanted));
    if (!lc_type_equal(wanted, schema) || rows->field_count != schema->field_count)
        return LC_OK;
    *out = choose_axis(query, aggregation, rows, schema);
    return out->name ? lc_arena_printf(cx, &pass->arena, &out->name, "%zu.%td",
                                       out->in_state.column, out->in_state.field + 1)
                     : LC_OK;
}

static lc_status value_at(lc_ctx *cx, lc_arena *arena, const lc_type *schema, lc_axis_place place,
                          const lc_expr **out)
{
    const lc_field *column = &schema->fields[place.column];
    TRY(lc_expr_column(cx, arena, place.column, column->name, column->type, out));
    return place.field < 0 ? LC_OK : lc_expr_field(cx, arena, *out, (size_t)place.field, out);
}

lc_status lc_axis_test(lc_ctx *cx, lc_arena *arena, const lc_type *schema, lc_axis_place place,
                       int64_t bound, const lc_expr **out)
{
    const lc_expr *value, *edge, *either[2];
    TRY(value_at(cx, arena, schema, place, &value));
    TRY(lc_expr_integer(cx, arena, value->type, bound, &edge));
    TRY(lc_expr_compare(cx, arena, NULL, LC_GE, value, edge, &either[0]));
    TRY(lc_expr_is_null(cx, arena, value, &either[1]));
    return lc_expr_junction(cx, arena, LC_EXPR_OR, either, 2, out);
}

/* ---- Bounds ---- */

typedef struct {
    int64_t least, most, below;
} spread;

static lc_status survey(lc_ctx *cx, const lc_axis *axis, lc_one_shot *rows, int64_t bound,
                        spread *out)
{
    SCOPED(lc_arena) arena = {0};
    SCOPED_BLOCK lc_source *source = NULL;
    SCOPED_BLOCK lc_stream *stream = NULL;
    const lc_expr *axis_value;
    *out = (spread){INT64_MAX, INT64_MIN};
    TRY(value_at(cx, &arena, rows->source->schema, axis->in_state, &axis_value));
    TRY(rows->reopen(cx, rows, &source));
    TRY(lc_stream_open(cx, source, &stream));
    for (;;) {
        SCOPED(lc_batch) batch = {0};
        SCOPED_BLOCK lc_vector *values = NULL;
        TRY(lc_stream_next(cx, stream, &batch));
        if (!batch.rows)
            return LC_OK;
        TRY(lc_expr_eval(cx, axis_value, &batch, &values));
        for (size_t row = 0; row < batch.rows; row++) {
            if (lc_vector_is_null(values, row))
                continue;
            int64_t value = (int64_t)lc_vector_integer(values, row);
            out->least = LC_MIN(out->least, value);
            out->most = LC_MAX(out->most, value);
            out->below += value < bound;
        }
    }
}

lc_status lc_axis_lower(lc_ctx *cx, const lc_axis *axis, lc_one_shot *partials, int64_t *least)
{
    spread found;
    TRY(survey(cx, axis, partials, LC_NO_BOUND, &found));
    *least = LC_MIN(*least, found.least);
    return LC_OK;
}

lc_status lc_cold_choose(lc_ctx *cx, const lc_axis *axis, const lc_cold_parts *cold,
                         lc_one_shot *state, int64_t groups, int64_t unchanged, lc_cold_part *out)
{
    int64_t fewest = 0;
    spread found;
    *out = (lc_cold_part){.below = unchanged};
    for (size_t i = 0; i < cold->count; i++)
        fewest += cold->items[i].groups / SHARE;
    fewest = LC_MAX(LC_MAX(fewest, groups / 2), FEWEST_COLD);
    if (groups < fewest || unchanged == INT64_MAX || (unchanged == LC_NO_BOUND && !axis->is_time))
        return LC_OK;
    TRY(survey(cx, axis, state, unchanged, &found));
    if (unchanged == LC_NO_BOUND && found.least < found.most) {
        out->below = (int64_t)(found.most - ((lc_i128)found.most - found.least) / SHARE);
        TRY(survey(cx, axis, state, out->below, &found));
    }
    out->groups = found.below >= fewest ? found.below : 0;
    return LC_OK;
}

lc_status lc_cold_bind(lc_ctx *cx, lc_pass *pass, const lc_axis *axis, lc_one_shot *state,
                       int64_t bound, bool wants_cold, lc_scope *out)
{
    const lc_expr *test;
    *out = (lc_scope){0};
    TRY(lc_bind_scan(cx, &pass->command.planner, (lc_scan_target){"kept", .rows = state}, out));
    TRY(lc_axis_test(cx, &pass->arena, state->source->schema, axis->in_state, bound, &test));
    TRY(lc_expr_remap(cx, &pass->arena, test, out->plan->columns.items, &test));
    if (wants_cold)
        TRY(lc_expr_not(cx, &pass->arena, test, &test));
    return lc_plan_filter(cx, &pass->arena, test, &out->plan);
}
