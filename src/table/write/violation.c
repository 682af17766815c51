/* violation.c: whole vectors are tested first, and rows only once one is known to fail. */
#include "table/write/violation.h"

#include "expr/errors.h"
#include "vector/format.h"
#include "vector/reshape.h"

enum { MOST_COLUMNS_SHOWN = 24 };

lc_status lc_find_failing_row(lc_ctx *cx, const lc_expr *predicate, const lc_batch *rows,
                              ptrdiff_t *out)
{
    SCOPED_BLOCK uint32_t *passing = NULL;
    size_t count, row = 0;
    TRY(LC_ALLOC(cx, rows->rows, &passing));
    TRY(lc_expr_select(cx, predicate, rows, passing, &count));
    while (count < rows->rows && row < count && passing[row] == row)
        row++;
    *out = count < rows->rows ? (ptrdiff_t)row : -1;
    return LC_OK;
}

/* `parent` is the struct around the field, or NULL. */
static lc_status find_null(lc_ctx *cx, const lc_field *field, const lc_vector *values,
                           const lc_vector *parent, lc_bytes *path, ptrdiff_t *out)
{
    size_t nulls = lc_vector_null_count(values), start = path->size;
    lc_bytes_printf(path, "%s%s", start ? "." : "", field->name);
    if (field->required && nulls > (parent ? lc_vector_null_count(parent) : 0)) {
        size_t row = 0;
        while (!lc_vector_is_null(values, row) || (parent && lc_vector_is_null(parent, row)))
            row++;
        *out = (ptrdiff_t)row;
        return LC_OK;
    }
    const lc_type *type = field->type;
    SCOPED_BLOCK lc_vector *flat = NULL;
    if (type->field_count && type->kind != LC_VARIANT && nulls < values->length)
        TRY(lc_vector_flatten(cx, values, &flat));
    for (size_t i = 0; flat && i < type->field_count; i++) {
        bool is_struct = type->kind == LC_STRUCT;
        TRY(find_null(cx, &type->fields[i], flat->children[i], is_struct ? flat : NULL, path, out));
        if (*out < 0)
            continue;
        ptrdiff_t row = 0;
        while (!is_struct && flat->offsets[row + 1] <= *out)
            row++;
        *out = is_struct ? *out : row;
        return LC_OK;
    }
    path->size = LC_MIN(path->size, start);
    return LC_OK;
}

lc_status lc_find_forbidden_null(lc_ctx *cx, const lc_field *column, const lc_vector *values,
                                 lc_bytes *path, ptrdiff_t *out)
{
    *out = -1;
    return find_null(cx, column, values, NULL, path, out);
}

static void print_row(lc_ctx *cx, const lc_type *schema, const lc_batch *rows, size_t row,
                      const bool *shown, lc_bytes *out)
{
    size_t count = 0;
    for (size_t i = 0; i < schema->field_count; i++) {
        if (!rows->columns[i] || (shown && !shown[i]))
            continue;
        if (count == MOST_COLUMNS_SHOWN) {
            lc_bytes_add_text(out, ", …");
            return;
        }
        lc_bytes_add_text(out, count++ ? ", " : "");
        lc_name_print(out, schema->fields[i].name);
        lc_bytes_printf(out, " = %s", lc_value_label(cx, rows->columns[i], row).text);
    }
    if (!count)
        lc_bytes_add_text(out, "any values");
}

lc_label lc_row_label(lc_ctx *cx, const lc_type *schema, const lc_batch *rows, size_t row,
                      const bool *shown)
{
    SCOPED(lc_bytes) text = lc_bytes_make(cx);
    print_row(cx, schema, rows, row, shown, &text);
    return lc_label_of(&text);
}

lc_status lc_show_row(lc_ctx *cx, lc_status status, const lc_type *schema, const lc_batch *rows,
                      size_t row)
{
    SCOPED(lc_bytes) text = lc_bytes_make(cx);
    print_row(cx, schema, rows, row, NULL, &text);
    return text.refused ? status
                        : lc_detail(cx, status, "The row has %.*s.", (int)text.size, text.data);
}

ptrdiff_t lc_find_bad_row(lc_ctx *cx, size_t count, lc_rows_trial *trial, const void *state)
{
    lc_error whole = cx->error;
    size_t first = 0;
    while (count > 1) {
        size_t half = count / 2;
        bool passes = trial(cx, state, first, half) == LC_OK;
        first += passes ? half : 0;
        count = passes ? count - half : half;
    }
    if (count && trial(cx, state, first, 1) == LC_BAD_DATA)
        return (ptrdiff_t)first;
    cx->error = whole;
    return -1;
}

typedef struct {
    const lc_vector *values;
    lc_values_trial *trial;
    const void *state;
} column_trial;

static lc_status try_slice(lc_ctx *cx, const void *state, size_t first, size_t count)
{
    const column_trial *self = state;
    SCOPED_BLOCK lc_vector *slice = NULL;
    SCOPED_BLOCK lc_vector *flat = NULL;
    TRY(lc_vector_slice(cx, self->values, first, count, &slice));
    TRY(lc_vector_flatten(cx, slice, &flat));
    return self->trial(cx, self->state, flat);
}

lc_status lc_show_bad_value(lc_ctx *cx, lc_status status, const lc_type *schema,
                            const lc_batch *rows, size_t column, lc_values_trial *trial,
                            const void *state)
{
    if (status != LC_BAD_DATA)
        return status;
    ptrdiff_t row = lc_find_bad_row(cx, rows->rows, try_slice,
                                    &(column_trial){rows->columns[column], trial, state});
    return row < 0 ? status : lc_show_row(cx, status, schema, rows, (size_t)row);
}

lc_status lc_hint_cast(lc_ctx *cx, lc_status status, const lc_type *type)
{
    if (status != LC_BAD_DATA)
        return status;
    lc_label name = lc_type_name(cx, type);
    if (LC_FAILED_WITH(cx, CAST_LOSES_VALUE) && type->kind == LC_DECIMAL)
        return lc_hint(
            cx, status,
            "Nothing is rounded unasked. Write round(…, %d) or CAST(… AS %s) around the value.",
            type->scale, name.text);
    if (LC_FAILED_WITH(cx, CAST_LOSES_VALUE))
        return lc_hint(cx, status,
                       "Nothing is rounded or cut unasked. Write CAST(… AS %s) around the value.",
                       name.text);
    return lc_hint(cx, status, "TRY_CAST(… AS %s) gives NULL for such a value.", name.text);
}
