/* accumulator.c: what all aggregates share: FILTER, NULLs, DISTINCT and partial results. */
#include "expr/aggregate/aggregate.h"
#include "vector/reshape.h"

enum { LARGEST_COMBINED_STATE = 512 };

void lc_accumulator_release(lc_accumulator *self)
{
    for (size_t i = 0; i < self->count && self->call->method->release; i++)
        self->call->method->release(lc_state_at(self, i));
    lc_drop(self->states);
    lc_groups_release(&self->seen);
    *self = (lc_accumulator){self->call};
}

lc_status lc_accumulator_grow(lc_ctx *cx, lc_accumulator *self, size_t groups)
{
    size_t size = self->call->method->state_size;
    if (groups <= self->count)
        return LC_OK;
    if (groups > self->capacity)
        TRY(lc_list_grow(cx, &self->states, &self->capacity, self->count, groups - self->count,
                         size));
    memset(lc_state_at(self, self->count), 0, (groups - self->count) * size);
    self->count = groups;
    return LC_OK;
}

/* Some rows of the arguments, with their groups as one more column. */
static lc_status keep_rows(lc_ctx *cx, lc_batch *rows, const uint32_t *kept, size_t count)
{
    if (count == rows->rows)
        return LC_OK;
    lc_batch gathered = {0};
    TRY(lc_batch_gather(cx, rows, kept, count, &gathered));
    lc_batch_release(rows);
    *rows = gathered;
    return LC_OK;
}

static lc_status drop_nulls(lc_ctx *cx, lc_batch *rows, uint32_t *kept)
{
    for (size_t i = 0; i + 1 < rows->width; i++) {
        const lc_vector *column = rows->columns[i];
        if (!lc_vector_null_count(column))
            continue;
        size_t count = 0;
        for (size_t row = 0; column->validity && row < column->length; row++) {
            kept[count] = (uint32_t)row;
            count += lc_bit(column->validity, row);
        }
        TRY(keep_rows(cx, rows, kept, count));
    }
    return LC_OK;
}

static lc_status drop_repeats(lc_ctx *cx, lc_accumulator *self, lc_batch *rows, uint32_t *kept)
{
    if (!self->seen.keys) {
        SCOPED_BLOCK lc_field *fields = NULL;
        TRY(LC_ALLOC_ZEROED(cx, rows->width, &fields));
        for (size_t i = 0; i < rows->width; i++)
            fields[i].type =
                i < self->call->args.count ? self->call->args.items[i]->type : LC_TYPE(LC_INT);
        TRY(lc_groups_init(cx, &self->seen,
                           &(lc_type){LC_STRUCT, .field_count = rows->width, .fields = fields}));
    }
    SCOPED_BLOCK bool *taken = NULL;
    size_t known = self->seen.count, count = 0;
    TRY(LC_ALLOC_ZEROED(cx, rows->rows, &taken));
    TRY(lc_groups_add(cx, &self->seen, rows, kept));
    for (size_t row = 0; row < rows->rows; row++) {
        if (kept[row] >= known && !taken[kept[row] - known]) {
            taken[kept[row] - known] = true;
            kept[count++] = (uint32_t)row;
        }
    }
    return keep_rows(cx, rows, kept, count);
}

static lc_status add_rows(lc_ctx *cx, lc_accumulator *self, const lc_batch *args,
                          const lc_vector *filter, const uint32_t *groups)
{
    SCOPED(lc_batch) rows = {0};
    SCOPED_BLOCK uint32_t *kept = NULL;
    TRY(lc_batch_make(cx, args->width + 1, args->rows, &rows));
    for (size_t i = 0; i < args->width; i++)
        rows.columns[i] = lc_retain(args->columns[i]);
    TRY(lc_vector_borrow(cx, LC_TYPE(LC_INT), args->rows, groups, NULL,
                         &rows.columns[args->width]));
    TRY(LC_ALLOC(cx, args->rows, &kept));

    if (filter)
        TRY(keep_rows(cx, &rows, kept, lc_vector_true_rows(filter, kept)));
    if (!self->call->method->sees_nulls)
        TRY(drop_nulls(cx, &rows, kept));
    if (self->call->distinct)
        TRY(drop_repeats(cx, self, &rows, kept));
    TRY(lc_batch_flatten(cx, &rows));
    if (!rows.rows)
        return LC_OK;
    return self->call->method->add(cx, self, &(lc_batch){rows.rows, args->width, rows.columns},
                                   rows.columns[args->width]->codes);
}

lc_status lc_accumulator_add(lc_ctx *cx, lc_accumulator *self, const lc_batch *inputs,
                             const uint32_t *groups)
{
    size_t count = self->call->args.count;
    return add_rows(cx, self, &(lc_batch){inputs->rows, count, inputs->columns},
                    self->call->filter ? inputs->columns[count] : NULL, groups);
}

const lc_type *lc_aggregate_partial_type(const lc_aggregate *call)
{
    const lc_aggregate_method *method = call->method;
    if (call->distinct)
        return NULL;
    if (method->combine && method->state_size <= LARGEST_COMBINED_STATE)
        return LC_TYPE(LC_BINARY);
    return method->combines_results ? call->type : NULL;
}

lc_status lc_accumulator_partials(lc_ctx *cx, lc_accumulator *self, lc_vector **out)
{
    if (!self->call->method->combine)
        return lc_accumulator_results(cx, self, 0, self->count, out);
    SCOPED_BLOCK lc_vector *partials = NULL;
    TRY(lc_vector_make(cx, LC_TYPE(LC_BINARY), self->count, &partials));
    TRY(lc_vector_hold(cx, partials, self->states));
    for (size_t i = 0; i < self->count; i++)
        partials->views[i] = lc_view_make(lc_state_at(self, i), self->call->method->state_size);
    *out = LC_MOVE(&partials);
    return LC_OK;
}

lc_status lc_accumulator_merge(lc_ctx *cx, lc_accumulator *self, const lc_vector *partials,
                               const uint32_t *groups)
{
    const lc_aggregate_method *method = self->call->method;
    if (!method->combine)
        return add_rows(cx, self, &(lc_batch){partials->length, 1, (lc_vector **)&partials}, NULL,
                        groups);
    for (size_t row = 0; row < partials->length; row++) {
        _Alignas(16) char aligned[LARGEST_COMBINED_STATE];
        memcpy(aligned, lc_vector_text(partials, row).data, method->state_size);
        method->combine(self->call, lc_state_at(self, groups[row]), aligned);
    }
    return LC_OK;
}

lc_status lc_accumulator_results(lc_ctx *cx, lc_accumulator *self, size_t first, size_t count,
                                 lc_vector **out)
{
    SCOPED(lc_builder) results = {0};
    TRY(lc_builder_init(cx, &results, self->call->type));
    TRY(lc_builder_reserve(cx, &results, count));
    for (size_t i = first; i < first + count; i++)
        TRY(self->call->method->result(cx, self->call, lc_state_at(self, i), &results));
    return lc_builder_finish(cx, &results, out);
}

lc_status lc_aggregate_of_no_rows(lc_ctx *cx, lc_arena *arena, const lc_aggregate *call,
                                  const lc_expr **out)
{
    SCOPED(lc_accumulator) empty = {call};
    SCOPED_BLOCK lc_vector *result = NULL;
    TRY(lc_accumulator_grow(cx, &empty, 1));
    TRY(lc_accumulator_results(cx, &empty, 0, 1, &result));
    return lc_expr_literal(cx, arena, result, 0, out);
}
