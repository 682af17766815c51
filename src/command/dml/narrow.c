/* narrow.c: reads a MERGE's source once, and works out which rows of the target it can reach.
 *
 * Each comparison in ON between a value of the target and one of the source is a key. With the
 * keys replaced by tests against all the values that the source has, and whatever else reads the
 * source by TRUE, ON becomes a predicate on the target that every matching row meets.
 */
#include <pthread.h>

#include "command/dml/dml.h"
#include "command/dml/key_set.h"
#include "expr/node.h"
#include "plan/reads.h"

enum { MOST_KEYS = 32, MOST_VALUES = 1 << 17, BYTES_PER_VALUE = 2048 };

typedef struct {
    const lc_expr *test, *operand, *value; /* `value` is over the source's batches */
    lc_comparison comparison;              /* with the operand on its left */
    lc_key_set set;
    bool has_failed; /* on some row, which the join may never look at */
} key;

/* A block. */
typedef struct {
    const lc_dml *dml;
    lc_arena *arena;
    size_t *positions; /* in the source's batches, by id */
    pthread_mutex_t lock;
    key keys[MOST_KEYS];
    size_t count;
} narrower;

static void destroy_narrower(void *block)
{
    narrower *self = block;
    for (size_t i = 0; i < self->count; i++)
        lc_key_set_release(&self->keys[i].set);
    pthread_mutex_destroy(&self->lock);
}

static bool is_junction(const lc_expr *test)
{
    return test->kind == LC_EXPR_AND || test->kind == LC_EXPR_OR;
}

static bool is_on_target(const narrower *self, const lc_expr *expr)
{
    return !expr->can_fail && lc_reads_table_only(self->dml->scan, expr);
}

static lc_status find_keys(lc_ctx *cx, narrower *self, const lc_expr *test)
{
    const lc_ids *source = &self->dml->spool->plan->columns;
    for (size_t i = 0; is_junction(test) && i < test->arg_count; i++)
        TRY(find_keys(cx, self, test->args[i]));
    if (test->kind != LC_EXPR_COMPARE || test->comparison == LC_NE || self->count == MOST_KEYS)
        return LC_OK;
    bool is_mirrored = lc_reads_any(test->args[0], source);
    const lc_expr *operand = test->args[is_mirrored], *value = test->args[!is_mirrored];
    if (!is_on_target(self, operand) || lc_reads_only(operand, source) ||
        !lc_reads_any(value, source) || !lc_reads_only(value, source) ||
        lc_is_nested(value->type) || lc_is_floating(value->type))
        return LC_OK;
    key *found = &self->keys[self->count++];
    *found = (key){test, operand,
                   .comparison =
                       is_mirrored ? lc_comparison_mirror(test->comparison) : test->comparison};
    TRY(lc_expr_remap(cx, self->arena, value, self->positions, &found->value));
    return lc_key_set_init(cx, &found->set, value->type,
                           LC_MIN(MOST_VALUES, LC_MAX(lc_spill_limit(cx) / BYTES_PER_VALUE, 2)));
}

static lc_status note_keys(lc_ctx *cx, void *state, lc_batch *batch)
{
    narrower *self = state;
    for (size_t i = 0; batch->rows && i < self->count; i++) {
        key *each = &self->keys[i];
        SCOPED_BLOCK lc_vector *values = NULL;
        lc_status status = lc_expr_eval(cx, each->value, batch, &values);
        if (status && status != LC_BAD_DATA)
            return status;
        pthread_mutex_lock(&self->lock);
        each->has_failed |= status != LC_OK;
        status = each->has_failed ? LC_OK : lc_key_set_add(cx, &each->set, values);
        pthread_mutex_unlock(&self->lock);
        TRY(status);
    }
    return LC_OK;
}

static lc_status relax(lc_ctx *cx, narrower *self, const lc_expr *test, const lc_expr **out)
{
    *out = test;
    if (is_on_target(self, test))
        return LC_OK;
    if (is_junction(test)) {
        const lc_expr **operands;
        TRY(LC_NEW(cx, self->arena, test->arg_count, &operands));
        for (size_t i = 0; i < test->arg_count; i++)
            TRY(relax(cx, self, test->args[i], &operands[i]));
        return lc_expr_junction(cx, self->arena, test->kind, operands, test->arg_count, out);
    }
    for (key *each = self->keys; each < self->keys + self->count; each++) {
        if (each->test == test && !each->has_failed) {
            each->test = NULL;
            return lc_key_set_test(cx, self->arena, &each->set, each->comparison, each->operand,
                                   out);
        }
    }
    return lc_expr_integer(cx, self->arena, LC_TYPE(LC_BOOLEAN), true, out);
}

/* The new conjuncts go last, so that those which can fail see the rows that they would have. */
static lc_status restrict_scan(lc_ctx *cx, void *state, lc_plan *scan)
{
    narrower *self = state;
    const lc_dml *dml = self->dml;
    const lc_expr *options[2] = {dml->needed_unmatched}, *needed;
    lc_exprs conjuncts = {0};
    if (scan->target != dml->scan)
        return LC_OK;
    if (dml->spool_rows)
        TRY(relax(cx, self, dml->condition, &options[1]));
    TRY(lc_expr_junction(cx, self->arena, LC_EXPR_OR, options, dml->spool_rows ? 2 : 1, &needed));
    lc_exprs known = {0};
    TRY(lc_expr_conjuncts(cx, self->arena, scan->condition, &known));
    TRY(lc_expr_conjuncts(cx, self->arena, needed, &conjuncts));
    for (size_t i = 0; i < conjuncts.count; i++) {
        size_t same = 0;
        while (same < known.count && !lc_expr_equal(known.items[same], conjuncts.items[i]))
            same++;
        if (same == known.count)
            TRY(LC_ARENA_PUSH(cx, self->arena, &known, conjuncts.items[i]));
    }
    return lc_expr_conjoin(cx, self->arena, &known, &scan->condition);
}

/* The join builds its table of the side that it takes to be smaller. */
static bool correct_estimate(const lc_dml *dml, lc_plan *plan)
{
    bool is_source = plan->shared == dml->spool;
    for (size_t i = 0; plan->shared != dml->spool && i < plan->inputs.count; i++)
        is_source = correct_estimate(dml, plan->inputs.items[i]) && plan->inputs.count == 1;
    if (is_source)
        plan->rows = (double)LC_MAX(dml->spool_rows, 1);
    return is_source;
}

static lc_status read_source(lc_ctx *cx, narrower *self, bool profile, lc_stock **spool)
{
    lc_planner *planner = self->dml->planner;
    lc_planned query = {self->dml->spool->plan};
    SCOPED_BLOCK lc_source *rows = NULL;
    SCOPED_BLOCK lc_source *watched = NULL;
    TRY(lc_columns_schema(cx, &planner->table, &query.root->columns, &query.schema));
    if (*spool && !lc_type_equal((*spool)->schema, query.schema))
        return LC_FAIL(cx, DELTA_METADATA_CHANGED,
                       "another writer changed the columns of \"%s\" during the MERGE",
                       self->dml->edit->location);
    TRY(*spool ? lc_stock_reread(cx, *spool, &rows)
               : lc_exec_query(cx, planner, &query, profile, &rows));
    TRY(lc_source_map(cx, rows, query.schema, note_keys, self, &watched));
    return *spool ? lc_exec_discard(cx, watched) : lc_stock_fill(cx, watched, NULL, 0, spool);
}

lc_status lc_dml_narrow(lc_ctx *cx, lc_dml *dml, bool profile, lc_stock **spool)
{
    const lc_column_table *table = &dml->planner->table;
    const lc_ids *source = &dml->spool->plan->columns;
    bool skips = !dml->planner->environment->no_skipping && !lc_expr_is_true(dml->needed_unmatched);
    SCOPED_BLOCK narrower *self = NULL;
    TRY(LC_ALLOC_OBJECT(cx, destroy_narrower, &self));
    pthread_mutex_init(&self->lock, NULL);
    self->dml = dml;
    self->arena = table->arena;
    TRY(LC_NEW(cx, table->arena, table->columns.count, &self->positions));
    for (size_t i = 0; i < source->count; i++)
        self->positions[source->items[i]] = i;
    if (skips)
        TRY(find_keys(cx, self, dml->condition));
    TRY(read_source(cx, self, profile, spool));
    dml->spool->stock = *spool;
    dml->spool_rows = (*spool)->shelves[0].rows;
    correct_estimate(dml, dml->root);
    return skips ? lc_each_scan(cx, dml->root, restrict_scan, self) : LC_OK;
}
