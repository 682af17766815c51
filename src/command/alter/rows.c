/* rows.c: what an alteration must know about the rows that are there. */
#include "command/alter/alteration.h"

#include "log/schema.h"
#include "log/stored.h"
#include "table/write/violation.h"
#include "vector/compare.h"

/* The commit depends on the rows that are asked for. */
static lc_status open_rows(lc_ctx *cx, lc_alteration *self, const lc_scan_request *request,
                           lc_stream **out)
{
    SCOPED_BLOCK lc_dataset *dataset = NULL;
    SCOPED_BLOCK lc_source *rows = NULL;
    TRY(lc_txn_read(cx, self->edit->txn, request->predicate));
    TRY(lc_dataset_of_snapshot(cx, self->edit->base, &dataset));
    TRY(lc_arena_hold(cx, self->arena, dataset));
    TRY(lc_scan_open(cx, dataset, request, &rows));
    return lc_stream_open(cx, rows, out);
}

lc_status lc_alter_find_violation(lc_ctx *cx, lc_alteration *self, const lc_expr *test,
                                  lc_batch *out)
{
    const lc_expr *ways[2];
    lc_scan_request request = {0};
    SCOPED_BLOCK lc_stream *stream = NULL;
    TRY(lc_expr_not(cx, self->arena, test, &ways[0]));
    TRY(lc_expr_is_null(cx, self->arena, test, &ways[1]));
    TRY(lc_expr_junction(cx, self->arena, LC_EXPR_OR, ways, 2, &request.predicate));
    TRY(open_rows(cx, self, &request, &stream));
    return lc_stream_next(cx, stream, out);
}

lc_status lc_alter_check_not_null(lc_ctx *cx, lc_alteration *self, lc_field_path path)
{
    const lc_type *schema = self->table->schema;
    const lc_field *column = &schema->fields[path.steps[0]];
    const lc_expr *value, *parent = NULL, *ways[2], *test;
    SCOPED(lc_bytes) name = lc_bytes_make(cx);
    lc_field_path_print(&name, schema, path);
    TRY(lc_expr_column(cx, self->arena, path.steps[0], column->name, column->type, &value));
    for (size_t level = 1; level < path.depth; level++) {
        if (value->type->kind != LC_STRUCT)
            return LC_FAIL(cx, DELTA_UNSUPPORTED_ALTER_TABLE_CHANGE_COL_OP,
                           "%s is inside an array or a map, so it cannot be made NOT NULL",
                           lc_label_of(&name).text);
        parent = value;
        TRY(lc_expr_field(cx, self->arena, parent, path.steps[level], &value));
    }
    TRY(lc_expr_is_null(cx, self->arena, value, &value));
    TRY(lc_expr_not(cx, self->arena, value, &ways[0]));
    if (parent)
        TRY(lc_expr_is_null(cx, self->arena, parent, &ways[1]));
    TRY(lc_expr_junction(cx, self->arena, LC_EXPR_OR, ways, parent ? 2 : 1, &test));
    SCOPED(lc_batch) rows = {0};
    TRY(lc_alter_find_violation(cx, self, test, &rows));
    if (!rows.rows)
        return LC_OK;
    lc_status status = LC_FAIL(cx, DELTA_NEW_NOT_NULL_VIOLATION,
                               "%s cannot be made NOT NULL, since it is NULL in a row of the table",
                               lc_label_of(&name).text);
    return lc_show_row(cx, status, schema, &rows, 0);
}

static bool is_past(const lc_identity *identity, lc_i128 value, lc_i128 other)
{
    return identity->step > 0 ? value > other : value < other;
}

/* A value that is off the sequence counts as the next one on it. */
static lc_i128 round_up(const lc_identity *identity, int64_t value)
{
    lc_i128 next = lc_identity_next(&(lc_identity){identity->start, identity->step}, &value);
    return next - identity->step == value ? value : next;
}

lc_status lc_alter_sync_identity(lc_ctx *cx, lc_alteration *self, lc_field *column)
{
    lc_identity identity;
    TRY(lc_identity_of(cx, column, &identity));
    if (!identity.step)
        return LC_FAIL(cx, DELTA_ALTER_TABLE_NON_IDENTITY_COLUMN,
                       "column \"%s\" is not an identity column", column->name);
    lc_scan_request request = {0};
    SCOPED_BLOCK lc_stream *stream = NULL;
    TRY(lc_nested_type(cx, self->arena, LC_STRUCT, column, 1, &request.schema));
    TRY(open_rows(cx, self, &request, &stream));
    for (;;) {
        SCOPED(lc_batch) batch = {0};
        size_t least, greatest;
        TRY(lc_stream_next(cx, stream, &batch));
        if (!batch.rows)
            break;
        if (!lc_vector_extremes(batch.columns[0], &least, &greatest))
            continue;
        lc_i128 value = lc_vector_integer(batch.columns[0], identity.step > 0 ? greatest : least);
        if (is_past(&identity, identity.start, value) ||
            (identity.has_mark && !is_past(&identity, value, identity.mark)))
            continue;
        lc_i128 mark = round_up(&identity, (int64_t)value);
        identity.mark = (int64_t)(mark > INT64_MAX || mark < INT64_MIN ? value : mark);
        identity.has_mark = true;
    }
    return identity.has_mark ? lc_identity_set_mark(cx, self->arena, column, identity.mark) : LC_OK;
}
