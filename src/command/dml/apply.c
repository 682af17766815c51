/* apply.c: hands each row of the query to its clause, and what that makes of it to the rewrite. */
#include "command/dml/dml.h"
#include "table/write/violation.h"

typedef struct {
    const lc_dml *dml;
    lc_rewrite *rewrite;
    lc_profile *profile;                           /* of the target's scan */
    atomic_int_fast64_t unmatched[LC_THEN_INSERT]; /* target rows, by what became of them */
    const lc_type *schema;                         /* of the query */
    /* The first target row whose new value could not be computed, and why. */
    atomic_bool has_failed;
    int64_t failed_address;
    lc_error failure;
} applier;

/* Some rows of a batch, ascending. */
typedef struct {
    const lc_batch *batch;
    uint32_t *rows;
    size_t count, lane;
} selection;

static lc_status evaluate(lc_ctx *cx, const lc_expr *expr, const selection *some, lc_vector **out)
{
    return some->count == some->batch->rows
               ? lc_expr_eval(cx, expr, some->batch, out)
               : lc_expr_eval_rows(cx, expr, some->batch, some->rows, some->count, out);
}

/* Fills the gaps in an update's values, and takes their inputs away. */
static lc_status generate(lc_ctx *cx, const applier *self, const lc_dml_clause *clause,
                          lc_batch *values)
{
    const lc_ids *updated = &self->dml->updated;
    size_t width = lc_txn_definition(self->dml->edit->txn)->schema->field_count;
    SCOPED(lc_batch) given = lc_batch_move(values);
    SCOPED(lc_batch) rows = {0};
    TRY(lc_batch_make(cx, width, given.rows, &rows));
    for (size_t i = 0; i < updated->count; i++)
        rows.columns[updated->items[i]] = LC_MOVE(&given.columns[i]);
    for (size_t i = 0; i < clause->inputs.count; i++)
        rows.columns[clause->inputs.items[i]] = LC_MOVE(&given.columns[updated->count + i]);
    TRY(lc_row_rules_generate(cx, lc_rewrite_rules(self->rewrite), updated->items, updated->count,
                              &rows));
    TRY(lc_batch_make(cx, updated->count, rows.rows, values));
    for (size_t i = 0; i < updated->count; i++)
        values->columns[i] = LC_MOVE(&rows.columns[updated->items[i]]);
    return LC_OK;
}

static lc_status compute(lc_ctx *cx, const applier *self, const lc_dml_clause *clause,
                         const selection *some, lc_batch *values)
{
    TRY(lc_batch_make(cx, clause->values.count, some->count, values));
    for (size_t i = 0; i < values->width; i++)
        if (clause->values.items[i])
            TRY(evaluate(cx, clause->values.items[i], some, &values->columns[i]));
    return clause->generates ? generate(cx, self, clause, values) : LC_OK;
}

typedef struct {
    const applier *applier;
    const lc_dml_clause *clause;
    const selection *some;
} value_trial;

static lc_status try_rows(lc_ctx *cx, const void *state, size_t first, size_t count)
{
    const value_trial *self = state;
    SCOPED(lc_batch) values = {0};
    return compute(cx, self->applier, self->clause,
                   &(selection){self->some->batch, self->some->rows + first, count}, &values);
}

/* A new row is shown as the source has it. */
static lc_status show_source_row(lc_ctx *cx, const applier *self, const lc_dml_clause *clause,
                                 const lc_batch *batch, size_t row)
{
    SCOPED_BLOCK bool *shown = NULL;
    TRY(LC_ALLOC_ZEROED(cx, batch->width, &shown));
    for (size_t i = 0; i < clause->values.count; i++)
        if (clause->values.items[i])
            lc_expr_mark_columns(clause->values.items[i], shown);
    return lc_detail(cx, LC_BAD_DATA, "The source row has %s.",
                     lc_row_label(cx, self->schema, batch, row, shown).text);
}

static lc_status blame_row(lc_ctx *cx, applier *self, const lc_dml_clause *clause,
                           const selection *some)
{
    SCOPED_BLOCK lc_vector *address = NULL;
    ptrdiff_t at = lc_find_bad_row(cx, some->count, try_rows, &(value_trial){self, clause, some});
    if (at < 0)
        return LC_BAD_DATA;
    if (clause->syntax->then == LC_THEN_INSERT)
        return show_source_row(cx, self, clause, some->batch, some->rows[at]);
    lc_error failure = cx->error;
    TRY(evaluate(cx, self->dml->address, &(selection){some->batch, some->rows + at, 1}, &address));
    if (!atomic_exchange(&self->has_failed, true)) {
        self->failed_address = (int64_t)lc_vector_integer(address, 0);
        self->failure = failure;
    }
    cx->error = failure;
    return LC_BAD_DATA;
}

static lc_status act(lc_ctx *cx, applier *self, const lc_dml_clause *clause, const selection *some)
{
    SCOPED(lc_batch) values = {0};
    SCOPED_BLOCK lc_vector *addresses = NULL;
    lc_then then = clause->syntax->then;
    lc_status status = compute(cx, self, clause, some, &values);
    TRY(status == LC_BAD_DATA ? blame_row(cx, self, clause, some) : status);
    if (then == LC_THEN_INSERT)
        return lc_rewrite_insert(cx, self->rewrite, some->lane, &values);
    if (clause->syntax->when == LC_WHEN_NOT_MATCHED_BY_SOURCE)
        atomic_fetch_add(&self->unmatched[then], (int64_t)some->count);
    TRY(evaluate(cx, self->dml->address, some, &addresses));
    return then == LC_THEN_DELETE
               ? lc_rewrite_delete(cx, self->rewrite, some->lane, addresses)
               : lc_rewrite_update(cx, self->rewrite, some->lane, addresses, &values);
}

static void take_away(selection *from, const selection *taken)
{
    size_t kept = 0;
    for (size_t i = 0, next = 0; i < from->count; i++) {
        if (next < taken->count && taken->rows[next] == from->rows[i])
            next++;
        else
            from->rows[kept++] = from->rows[i];
    }
    from->count = kept;
}

/* `scratch` has room for the rows of `left`, which loses those that a clause takes. */
static lc_status offer(lc_ctx *cx, applier *self, lc_when when, selection *left, uint32_t *scratch)
{
    for (size_t i = 0; left->count && i < self->dml->clauses.count; i++) {
        const lc_dml_clause *clause = &self->dml->clauses.items[i];
        if (clause->syntax->when != when)
            continue;
        selection taken = *left;
        taken.rows = memcpy(scratch, left->rows, left->count * sizeof *scratch);
        if (clause->condition)
            TRY(lc_expr_refine(cx, clause->condition, taken.batch, taken.rows, &taken.count));
        if (taken.count)
            TRY(act(cx, self, clause, &taken));
        take_away(left, &taken);
    }
    return LC_OK;
}

static lc_status apply_batch(lc_ctx *cx, void *state, lc_origin origin, lc_batch *batch)
{
    applier *self = state;
    const lc_dml *dml = self->dml;
    SCOPED_BLOCK uint32_t *rows = NULL;
    TRY(LC_ALLOC(cx, 2 * batch->rows, &rows));
    for (lc_when when = 0; when < LC_WHEN_COUNT; when++) {
        selection left = {batch, rows, 0, origin.lane};
        SCOPED_BLOCK lc_vector *addresses = NULL;
        if (dml->is_when[when])
            TRY(lc_expr_select(cx, dml->is_when[when], batch, rows, &left.count));
        else if (dml->has[when])
            for (; left.count < batch->rows; left.count++)
                rows[left.count] = (uint32_t)left.count;
        TRY(offer(cx, self, when, &left, rows + batch->rows));
        if (when == LC_WHEN_MATCHED && left.count) {
            TRY(evaluate(cx, dml->address, &left, &addresses));
            TRY(lc_rewrite_keep(cx, self->rewrite, origin.lane, addresses));
        }
    }
    return LC_OK;
}

static lc_status run_query(lc_ctx *cx, applier *self)
{
    SCOPED_BLOCK lc_source *rows = NULL;
    TRY(lc_exec_plan(cx, self->dml->planner, self->dml->root, false, &rows));
    self->schema = rows->schema;
    return lc_source_drain(cx, rows, apply_batch, self);
}

static lc_status read_row(lc_ctx *cx, const lc_dml *dml, int64_t address, lc_batch *out)
{
    lc_arena *arena = dml->planner->table.arena;
    const lc_dataset *dataset = dml->scan->dataset;
    const lc_expr *column, *wanted;
    lc_scan_request request = {0};
    SCOPED_BLOCK lc_source *rows = NULL;
    SCOPED_BLOCK lc_stream *stream = NULL;
    TRY(lc_expr_column(cx, arena, (size_t)lc_type_find(dataset->schema, LC_ADDRESS_COLUMN),
                       LC_ADDRESS_COLUMN, LC_TYPE(LC_LONG), &column));
    TRY(lc_expr_integer(cx, arena, LC_TYPE(LC_LONG), address, &wanted));
    TRY(lc_expr_compare(cx, arena, NULL, LC_EQ, column, wanted, &request.predicate));
    TRY(lc_scan_open(cx, dataset, &request, &rows));
    TRY(lc_stream_open(cx, rows, &stream));
    return lc_stream_next(cx, stream, out);
}

/* The query read only the columns that it needs, and those seldom say which row it is. */
static lc_status show_target_row(lc_ctx *cx, const applier *self)
{
    SCOPED(lc_batch) row = {0};
    bool is_read = read_row(cx, self->dml, self->failed_address, &row) == LC_OK && row.rows;
    cx->error = self->failure;
    return is_read
               ? lc_show_row(cx, LC_BAD_DATA, self->dml->edit->base->definition->schema, &row, 0)
               : LC_BAD_DATA;
}

static lc_status count_files(lc_ctx *cx, void *state, lc_plan *scan)
{
    (void)cx;
    const applier *self = state;
    if (scan->target == self->dml->scan)
        scan->profile = self->profile;
    return LC_OK;
}

lc_status lc_dml_apply(lc_ctx *cx, const lc_dml *dml, lc_dml_counts *counts, lc_rewrite **out)
{
    SCOPED_BLOCK lc_rewrite *rewrite = NULL;
    lc_rewrite_spec spec = {.updated = dml->updated.items,
                            .updated_count = dml->updated.count,
                            .repeats_deletes = lc_dml_deletes_matches(dml),
                            .leaves_no_trace = dml->leaves_no_trace,
                            .shown = dml->keys.items,
                            .shown_count = dml->keys.count};
    TRY(lc_rewrite_open(cx, dml->edit, dml->scan->dataset, &spec, &rewrite));
    applier self = {dml, rewrite};
    int64_t start = lc_monotonic_nanos();
    TRY(LC_NEW(cx, dml->planner->table.arena, 1, &self.profile));
    if (dml->spool)
        TRY(lc_each_scan(cx, dml->root, count_files, &self));
    lc_status status = run_query(cx, &self);
    TRY(status == LC_BAD_DATA && self.has_failed ? show_target_row(cx, &self) : status);
    counts->files_before =
        (int64_t)(self.profile->scan.files_read + self.profile->scan.files_skipped);
    counts->scan_millis = lc_millis_since(start);
    counts->unmatched_updated = self.unmatched[LC_THEN_UPDATE];
    counts->unmatched_deleted = self.unmatched[LC_THEN_DELETE];
    *out = LC_MOVE(&rewrite);
    return LC_OK;
}
