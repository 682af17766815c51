/* gate.c: counts, drops and sets aside the rows that break expectations. A test that gives NULL is
 * broken. A row that one rule drops and another quarantines is quarantined. */
#include "stream/pipeline/gate.h"

#include <inttypes.h>
#include <pthread.h>

#include "exec/stock.h"
#include "stream/pipeline/events.h"
#include "table/errors.h"
#include "table/write/violation.h"
#include "vector/reshape.h"

#define VIOLATIONS "_violations"

typedef struct {
    const lc_expectation *says;
    const lc_expr *is_broken;
    atomic_int_fast64_t broken;
} rule;

struct lc_gate {
    lc_pass *pass;
    const lc_type *schema, *quarantine_schema;
    rule *rules;
    size_t count;
    atomic_int_fast64_t rows, dropped, quarantined;
    pthread_mutex_t lock; /* guards the shelf */
    lc_depot *depot;
    lc_shelf shelf;
};

const char *lc_reaction_name(lc_reaction reaction)
{
    static const char *const names[] = {"warn", "drop", "fail", "quarantine"};
    return names[reaction];
}

/* The rows of AUTO CDC end in two columns of our own. */
static size_t own_width(const lc_stage *stage, const lc_type *rows)
{
    return rows->field_count - (stage->kind == LC_STAGE_CDC ? 2 : 0);
}

lc_status lc_quarantine_columns(lc_ctx *cx, lc_arena *arena, const lc_stage *stage,
                                const lc_type *rows, const lc_type **out)
{
    lc_field names = {VIOLATIONS};
    if (lc_type_find(rows, VIOLATIONS) >= 0)
        return lc_hint(cx,
                       LC_REFUSE(cx, &stage->passage, INVALID_PIPELINE,
                                 "a table with a quarantine cannot have a column " VIOLATIONS),
                       "Rename it, or select * EXCEPT (" VIOLATIONS ").");
    TRY(lc_array_type(cx, arena, LC_TYPE(LC_STRING), &names.type));
    TRY(lc_nested_type(cx, arena, LC_STRUCT, rows->fields, own_width(stage, rows), out));
    return lc_schema_extend(cx, arena, *out, &names, 1, out);
}

static void destroy_gate(void *block)
{
    lc_gate *self = block;
    lc_shelf_release(&self->shelf);
    lc_drop(self->depot);
    pthread_mutex_destroy(&self->lock);
}

/* A delete of AUTO CDC need carry nothing but its keys, so it is not tested. */
static lc_status bind_rule(lc_ctx *cx, lc_gate *self, rule *each)
{
    lc_arena *arena = &self->pass->arena;
    lc_binder binder = lc_planner_binder(&self->pass->command.planner);
    const lc_expr *fine[2], *test, *yes;
    size_t count = 0;
    binder.schema = self->schema;
    if (self->pass->stage->kind == LC_STAGE_CDC)
        TRY(lc_expr_column(cx, arena, self->schema->field_count - 1, LC_CDC_DELETED,
                           LC_TYPE(LC_BOOLEAN), &fine[count++]));
    TRY(lc_bind_predicate(cx, &binder, each->says->test, "EXPECT", &test));
    TRY(lc_expr_integer(cx, arena, LC_TYPE(LC_BOOLEAN), true, &yes));
    TRY(lc_expr_compare(cx, arena, NULL, LC_SAME, test, yes, &fine[count++]));
    TRY(lc_expr_junction(cx, arena, LC_EXPR_OR, fine, count, &test));
    return lc_expr_not(cx, arena, test, &each->is_broken);
}

lc_status lc_gate_open(lc_ctx *cx, lc_pass *pass, const lc_type *rows, lc_gate **out)
{
    const lc_passage *passage = &pass->stage->passage;
    SCOPED_BLOCK lc_gate *self = NULL;
    TRY(LC_ALLOC_OBJECT(cx, destroy_gate, &self));
    pthread_mutex_init(&self->lock, NULL);
    self->pass = pass;
    self->schema = rows;
    self->count = passage->says->expectations.count;
    TRY(LC_NEW(cx, &pass->arena, self->count, &self->rules));
    for (size_t i = 0; i < self->count; i++) {
        self->rules[i].says = &passage->says->expectations.items[i];
        TRY_CTX(cx, lc_passage_blame(cx, passage, bind_rule(cx, self, &self->rules[i])),
                "in the expectation %s", self->rules[i].says->name);
    }
    if (pass->stage->quarantine) {
        TRY(lc_depot_open(cx, &self->depot));
        TRY(lc_quarantine_columns(cx, &pass->arena, pass->stage, rows, &self->quarantine_schema));
    }
    *out = LC_MOVE(&self);
    return LC_OK;
}

/* ---- Rows ---- */

/* `broken` has a byte for each rule and row, rule after rule. */
static lc_status set_aside(lc_ctx *cx, lc_gate *self, const lc_batch *batch, const uint8_t *broken,
                           const uint32_t *rows, size_t count)
{
    size_t width = self->quarantine_schema->field_count - 1;
    SCOPED(lc_builder) names = {0};
    SCOPED(lc_batch) kept = {0};
    TRY(lc_builder_init(cx, &names, self->quarantine_schema->fields[width].type));
    for (size_t i = 0; i < count; i++) {
        for (size_t r = 0; r < self->count; r++)
            if (broken[r * batch->rows + rows[i]])
                TRY(lc_builder_add_text(cx, names.children, lc_str_of(self->rules[r].says->name)));
        TRY(lc_builder_end_row(cx, &names));
    }
    TRY(lc_batch_make(cx, width + 1, count, &kept));
    for (size_t i = 0; i < width; i++)
        TRY(lc_vector_gather(cx, batch->columns[i], rows, count, &kept.columns[i]));
    TRY(lc_builder_finish(cx, &names, &kept.columns[width]));
    pthread_mutex_lock(&self->lock);
    lc_status status = lc_shelf_put(cx, self->depot, &self->shelf, &kept, cx->runtime->batch_rows);
    pthread_mutex_unlock(&self->lock);
    self->quarantined += (int64_t)count;
    return status;
}

static size_t rows_with_fate(const uint8_t *fates, size_t count, uint8_t fate, uint32_t *rows)
{
    size_t found = 0;
    for (size_t row = 0; row < count; row++) {
        rows[found] = (uint32_t)row;
        found += fates[row] == fate;
    }
    return found;
}

static lc_status remove_broken(lc_ctx *cx, lc_gate *self, lc_batch *batch, const uint8_t *broken,
                               const uint8_t *fates, uint32_t *rows)
{
    SCOPED(lc_batch) good = {0};
    size_t aside = rows_with_fate(fates, batch->rows, LC_EXPECT_QUARANTINE, rows);
    if (aside)
        TRY(set_aside(cx, self, batch, broken, rows, aside));
    size_t kept = rows_with_fate(fates, batch->rows, LC_EXPECT_WARN, rows);
    self->dropped += (int64_t)(batch->rows - kept - aside);
    TRY(lc_batch_gather(cx, batch, rows, kept, &good));
    lc_batch_release(batch);
    *batch = lc_batch_move(&good);
    return LC_OK;
}

static lc_status test_rows(lc_ctx *cx, void *state, lc_batch *batch)
{
    lc_gate *self = state;
    SCOPED_BLOCK uint32_t *rows = NULL;
    SCOPED_BLOCK uint8_t *broken = NULL;
    bool removes = false;
    self->rows += (int64_t)batch->rows;
    if (!self->count || !batch->rows)
        return LC_OK;
    TRY(LC_ALLOC(cx, batch->rows, &rows));
    TRY(LC_ALLOC_ZEROED(cx, (self->count + 1) * batch->rows, &broken));
    uint8_t *fates = broken + self->count * batch->rows;
    for (size_t r = 0, count; r < self->count; r++) {
        const lc_expectation *says = self->rules[r].says;
        TRY_CTX(cx, lc_expr_select(cx, self->rules[r].is_broken, batch, rows, &count),
                "in the expectation %s", says->name);
        self->rules[r].broken += (int64_t)count;
        if (count && says->reaction == LC_EXPECT_FAIL)
            return lc_show_row(
                cx,
                LC_FAIL(cx, EXPECTATION_VIOLATION, "a row breaks the expectation %s", says->name),
                self->schema, batch, rows[0]);
        for (size_t i = 0; i < count; i++) {
            broken[r * batch->rows + rows[i]] = true;
            fates[rows[i]] = LC_MAX(fates[rows[i]], (uint8_t)says->reaction);
        }
        removes |= count && says->reaction != LC_EXPECT_WARN;
    }
    return removes ? remove_broken(cx, self, batch, broken, fates, rows) : LC_OK;
}

lc_status lc_gate_apply(lc_ctx *cx, lc_gate *gate, lc_source *rows, lc_source **out)
{
    return lc_source_map(cx, rows, rows->schema, test_rows, gate, out);
}

lc_status lc_gate_quarantined(lc_ctx *cx, lc_gate *gate, lc_source **out)
{
    return lc_shelf_source(cx, gate->depot, &gate->shelf, gate->quarantine_schema, out);
}

/* ---- Counts ---- */

lc_gate_counts lc_gate_count(const lc_gate *gate)
{
    return (lc_gate_counts){gate->rows, gate->dropped, gate->quarantined};
}

static bool is_above(const lc_gate *self, const rule *each, double percent)
{
    return percent >= 0 && (double)each->broken * 100 > percent * (double)self->rows;
}

static lc_status log_rule(lc_ctx *cx, const lc_gate *self, const rule *each, const char *kind,
                          const char *action, double threshold, const char *message)
{
    const lc_pass *pass = self->pass;
    return LC_LOG_EVENT(cx, pass->pipeline, kind, pass->stage, {"flow", pass->route->name},
                        {"expectation", each->says->name}, {"action", action},
                        {"rows_checked", LC_NUMBER_FACT(self->rows)},
                        {"rows_failed", LC_NUMBER_FACT(each->broken)},
                        {"threshold_percent", .has_number = threshold >= 0, .real = threshold},
                        {"message", message});
}

static lc_status alert(lc_ctx *cx, const lc_gate *self, const rule *each, const char *action,
                       double threshold, const char **message)
{
    TRY(lc_arena_printf(cx, &self->pass->arena, message,
                        "%" PRId64 " of %" PRId64 " rows break the expectation %s%s",
                        (int64_t)each->broken, (int64_t)self->rows, each->says->name,
                        threshold >= 0 ? ", which is above its threshold" : ""));
    return log_rule(cx, self, each, "alert", action, threshold, *message);
}

lc_status lc_gate_close(lc_ctx *cx, lc_gate *gate, lc_status status)
{
    static const char hint[] =
        "Nothing of the batch was committed, and the next run tries it again. Correct the query or "
        "the expectation; ON VIOLATION QUARANTINE keeps such rows aside.";
    const char *message;
    if (status && !*cx->error.hint &&
        (LC_FAILED_WITH(cx, DELTA_CAST_OVERFLOW_IN_TABLE_WRITE) ||
         LC_FAILED_WITH(cx, DELTA_METADATA_MISMATCH)))
        return lc_hint(cx, status,
                       "Make the query fit the table. Or, to make the table anew with other "
                       "columns, use --full-refresh %s.",
                       gate->pass->stage->name);
    for (const rule *each = gate->rules; each < gate->rules + gate->count; each++) {
        if (status && LC_FAILED_WITH(cx, EXPECTATION_VIOLATION) && each->broken &&
            each->says->reaction == LC_EXPECT_FAIL) {
            TRY(alert(cx, gate, each, "fail", -1, &message));
            return lc_hint(cx, status, hint);
        }
        if (!status && is_above(gate, each, each->says->fail_above)) {
            TRY(alert(cx, gate, each, "fail", each->says->fail_above, &message));
            return lc_hint(cx, LC_FAIL(cx, EXPECTATION_THRESHOLD_EXCEEDED, "%s", message), hint);
        }
    }
    return status;
}

lc_status lc_gate_report(lc_ctx *cx, const lc_gate *gate)
{
    const char *message;
    for (const rule *each = gate->rules; gate->rows && each < gate->rules + gate->count; each++) {
        TRY(log_rule(cx, gate, each, "expectation", lc_reaction_name(each->says->reaction), -1,
                     NULL));
        if (is_above(gate, each, each->says->warn_above)) {
            TRY(alert(cx, gate, each, "warn", each->says->warn_above, &message));
            lc_warn(cx, "%s: %s", gate->pass->stage->name, message);
        }
    }
    return LC_OK;
}
