/* survey.c: bounds and null counts from the values themselves, since footers may lack them or be
 * wrong. */
#include "table/upkeep/survey.h"

#include <math.h>

#include "log/stats_columns.h"
#include "vector/compare.h"
#include "vector/reshape.h"

typedef LC_LIST(lc_parquet_column_summary) summaries;

static void summaries_release(summaries *list)
{
    for (size_t i = 0; i < list->count; i++) {
        lc_drop(list->items[i].min);
        lc_drop(list->items[i].max);
    }
}

LC_MUST_USE static lc_status list_leaves(lc_ctx *cx, lc_arena *arena, const lc_type *type,
                                         summaries *out)
{
    for (const lc_field *field = type->fields; field < type->fields + type->field_count; field++)
        TRY(field->type->kind == LC_STRUCT
                ? list_leaves(cx, arena, field->type, out)
                : LC_ARENA_PUSH(cx, arena, out, (lc_parquet_column_summary){field}));
    return LC_OK;
}

/* `outward` is -1 for a minimum and 1 for a maximum. */
LC_MUST_USE static lc_status push_bound(lc_ctx *cx, const lc_vector *values, size_t row,
                                        int outward, lc_vector **bound)
{
    SCOPED(lc_builder) copy = {0};
    if (*bound && lc_vector_compare(values, row, *bound, 0) * outward <= 0)
        return LC_OK;
    lc_drop_variable(bound);
    TRY(lc_builder_init(cx, &copy, values->type));
    TRY(lc_builder_add_rows(cx, &copy, values, row, 1));
    return lc_builder_finish(cx, &copy, bound);
}

LC_MUST_USE static lc_status add_values(lc_ctx *cx, const lc_vector *values,
                                        lc_parquet_column_summary **next)
{
    if (values->type->kind == LC_STRUCT) {
        SCOPED_BLOCK lc_vector *flat = NULL;
        TRY(lc_vector_flatten(cx, values, &flat));
        for (size_t i = 0; i < flat->child_count; i++)
            TRY(add_values(cx, flat->children[i], next));
        return LC_OK;
    }
    lc_parquet_column_summary *column = (*next)++;
    size_t least, greatest;
    column->null_count += (int64_t)lc_vector_null_count(values);
    if (!lc_type_has_bounds(values->type) || !lc_vector_extremes(values, &least, &greatest))
        return LC_OK;
    column->has_nan |= lc_is_floating(values->type) && isnan(lc_vector_double(values, greatest));
    TRY(push_bound(cx, values, least, -1, &column->min));
    return push_bound(cx, values, greatest, 1, &column->max);
}

LC_MUST_USE static lc_status read_morsel(lc_ctx *cx, lc_morsel *morsel, const lc_survey *survey,
                                         lc_parquet_summary *summary)
{
    for (;;) {
        SCOPED(lc_batch) batch = {0};
        lc_parquet_column_summary *next = summary->columns;
        TRY(lc_check_cancel(cx));
        TRY(morsel->read(cx, morsel, &batch));
        if (!batch.rows)
            return LC_OK;
        summary->rows += (int64_t)batch.rows;
        for (size_t i = 0; i < batch.width; i++)
            TRY(add_values(cx, batch.columns[i], &next));
        if (survey->inspect)
            TRY(survey->inspect(cx, survey->state, &batch));
    }
}

lc_status lc_survey_file(lc_ctx *cx, lc_parquet_file *file, const lc_survey *survey,
                         lc_arena *arena, lc_parquet_summary *out)
{
    SCOPED(summaries) columns = {0};
    SCOPED_BLOCK lc_source *source = NULL;
    lc_parquet_request request = {.schema = survey->schema,
                                  .by_id = survey->by_id,
                                  .marks = survey->marks,
                                  .reports_progress = true};
    TRY(list_leaves(cx, arena, survey->schema, &columns));
    TRY(lc_parquet_read(cx, file, &request, &source));
    *out = (lc_parquet_summary){0, columns.count, columns.items};
    for (;;) {
        SCOPED_BLOCK lc_morsel *morsel = NULL;
        TRY(source->next(cx, source, &morsel));
        if (!morsel)
            break;
        TRY(read_morsel(cx, morsel, survey, out));
    }
    for (size_t i = 0; i < columns.count; i++)
        if (columns.items[i].min) {
            TRY(lc_arena_hold(cx, arena, columns.items[i].min));
            TRY(lc_arena_hold(cx, arena, columns.items[i].max));
        }
    return LC_OK;
}

lc_status lc_data_columns(lc_ctx *cx, lc_arena *arena, const lc_definition *definition,
                          const lc_type **out)
{
    lc_fields fields = {0};
    for (size_t i = 0; i < definition->physical->field_count; i++)
        if (lc_partition_position(definition, i) < 0)
            TRY(LC_ARENA_PUSH(cx, arena, &fields, definition->physical->fields[i]));
    return lc_nested_type(cx, arena, LC_STRUCT, fields.items, fields.count, out);
}
