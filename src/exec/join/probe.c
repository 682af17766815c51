/* probe.c: follows a batch's chains in rounds.
 *
 * Each round takes a few candidates for every row whose chain goes on, about a batch of pairs in
 * all, and narrows them by the keys and the rest of the condition. Where only the existence of a
 * match counts, a row leaves as soon as it has one.
 */
#include "exec/join/probe.h"

#include "expr/eval.h"

enum { UNMATCHED, MATCHED, UNKNOWN };
enum { LARGEST_DICTIONARY = 2048 };

/* Rows of the batch and of the table. A side without any is NULL. */
typedef struct {
    const uint32_t *theirs, *ours;
    size_t count;
    const uint8_t *verdicts; /* for each of them, if a mark is put out */
} selection;

static lc_status take_ours(lc_ctx *cx, const lc_vector *column, const selection *rows,
                           lc_vector **out)
{
    if (column->length == 1)
        return lc_vector_make_constant(cx, column, 0, rows->count, out);
    if (column->validity || column->length > LARGEST_DICTIONARY ||
        lc_type_layout(column->type) != LC_AS_VIEW)
        return lc_vector_gather(cx, column, rows->ours, rows->count, out);
    TRY(lc_vector_make_dictionary(cx, column, rows->count, out));
    memcpy((*out)->codes, rows->ours, rows->count * sizeof *rows->ours);
    return LC_OK;
}

static lc_status make_marks(lc_ctx *cx, const selection *rows, lc_vector **out)
{
    TRY(lc_vector_make(cx, LC_TYPE(LC_BOOLEAN), rows->count, out));
    for (size_t i = 0; rows->verdicts && i < rows->count; i++) {
        (*out)->bools[i] = rows->verdicts[i] == MATCHED;
        if (rows->verdicts[i] == UNKNOWN) {
            TRY(lc_vector_add_validity(cx, *out));
            lc_bit_clear((*out)->validity, i);
        }
    }
    return LC_OK;
}

static bool is_whole(const lc_batch *batch, const selection *rows)
{
    if (!rows->theirs || rows->count != batch->rows)
        return false;
    uint32_t differences = 0;
    for (size_t i = 0; i < rows->count; i++)
        differences |= rows->theirs[i] ^ (uint32_t)i;
    return !differences;
}

static lc_status assemble(lc_ctx *cx, const lc_join_table *table, const lc_batch *batch,
                          const lc_join_columns *columns, selection rows, lc_batch *out)
{
    SCOPED(lc_batch) result = {0};
    if (!rows.count)
        return LC_OK;
    bool whole = is_whole(batch, &rows);
    TRY(lc_batch_make(cx, columns->count, rows.count, &result));
    for (size_t i = 0; i < columns->count; i++) {
        lc_join_column column = columns->items[i];
        lc_vector **made = &result.columns[i];
        if (column.side == LC_MARK_COLUMN)
            TRY(make_marks(cx, &rows, made));
        else if (!(column.side == table->side ? rows.ours : rows.theirs))
            TRY(lc_vector_make_null_constant(cx, column.type, rows.count, made));
        else if (column.side == table->side)
            TRY(take_ours(cx, table->rows.columns[column.position], &rows, made));
        else if (whole)
            *made = lc_retain(batch->columns[column.position]);
        else
            TRY(lc_vector_gather(cx, batch->columns[column.position], rows.theirs, rows.count,
                                 made));
    }
    *out = lc_batch_move(&result);
    return LC_OK;
}

void lc_join_probe_release(lc_join_probe *probe)
{
    lc_batch_release(&probe->batch);
    lc_drop(LC_MOVE(&probe->scratch));
    lc_drop(LC_MOVE(&probe->verdicts));
    probe->capacity = 0;
}

static lc_status make_room(lc_ctx *cx, lc_join_probe *probe, size_t rows)
{
    rows = LC_MAX(rows, cx->runtime->batch_rows);
    if (rows <= probe->capacity)
        return LC_OK;
    lc_join_probe_release(probe);
    TRY(LC_ALLOC(cx, 5 * rows, &probe->scratch));
    TRY(LC_ALLOC(cx, rows, &probe->verdicts));
    probe->active = probe->scratch;
    probe->chains = probe->active + rows;
    probe->tags = probe->chains + rows;
    probe->theirs = probe->tags + rows;
    probe->ours = probe->theirs + rows;
    probe->capacity = rows;
    return LC_OK;
}

lc_status lc_join_probe_start(lc_ctx *cx, lc_join_probe *probe, const lc_join_table *table,
                              lc_batch *batch)
{
    const lc_ids *keys = &table->shape->sides[!table->side].keys;
    size_t rows = batch->rows, count = 0;
    TRY(make_room(cx, probe, rows));
    probe->batch = lc_batch_move(batch);
    for (size_t i = 0; i < keys->count; i++) {
        lc_vector **key = &probe->batch.columns[keys->items[i]];
        SCOPED_BLOCK lc_vector *any_form = LC_MOVE(key);
        TRY(lc_vector_flatten(cx, any_form, key));
    }
    TRY(lc_join_table_find(cx, table, &probe->batch, probe->chains, probe->tags));
    memset(probe->verdicts, UNMATCHED, rows);
    for (size_t row = 0; row < rows; row++) {
        probe->active[count] = (uint32_t)row;
        count += probe->chains[row] != 0;
    }
    probe->active_count = count;
    probe->quota = table->shape->keeps_pairs ? probe->capacity : 1;
    return LC_OK;
}

static void retire_matched(lc_join_probe *probe)
{
    size_t remaining = 0;
    for (size_t i = 0; i < probe->active_count; i++) {
        uint32_t row = probe->active[i];
        probe->active[remaining] = row;
        remaining += probe->verdicts[row] != MATCHED;
    }
    probe->active_count = remaining;
}

void lc_join_probe_resume(lc_join_probe *probe, const lc_join_table *table, const uint8_t *verdicts)
{
    memcpy(probe->verdicts, verdicts, probe->batch.rows);
    if (!table->shape->keeps_pairs)
        retire_matched(probe);
}

static size_t take_candidates(lc_join_probe *probe, const lc_join_table *table)
{
    const lc_join_link *links = table->links;
    size_t count = 0, remaining = 0, active = probe->active_count;
    if (!links) {
        memcpy(probe->theirs, probe->active, active * sizeof *probe->theirs);
        for (size_t i = 0; i < active; i++)
            probe->ours[i] = probe->chains[probe->active[i]] - 1;
        probe->active_count = 0;
        return active;
    }
    size_t quota = LC_MIN(probe->quota, probe->capacity / active);
    for (size_t i = 0; i < active; i++) {
        uint32_t row = probe->active[i], link = probe->chains[row];
        for (size_t taken = 0; link && taken < quota; taken++) {
            probe->theirs[count] = row;
            probe->ours[count++] = link - 1;
            do
                link = links[link - 1].next;
            while (link && !table->is_exact && links[link - 1].tag != probe->tags[row]);
        }
        probe->chains[row] = link;
        probe->active[remaining] = row;
        remaining += link != 0;
    }
    probe->active_count = remaining;
    probe->quota = LC_MIN(2 * probe->quota, probe->capacity);
    return count;
}

/* Keeps the pairs for which the predicate is true. With `notes_unknown`, a NULL leaves its trace.
 */
static lc_status narrow(lc_ctx *cx, lc_join_probe *probe, const lc_join_table *table,
                        const lc_expr *predicate, bool notes_unknown, size_t *count)
{
    SCOPED(lc_batch) pairs = {0};
    SCOPED_BLOCK lc_vector *truth = NULL;
    SCOPED_BLOCK uint32_t *kept = NULL;
    if (!predicate || !*count)
        return LC_OK;
    TRY(assemble(cx, table, &probe->batch, &table->shape->tested,
                 (selection){probe->theirs, probe->ours, *count}, &pairs));
    TRY(LC_ALLOC(cx, *count, &kept));
    if (notes_unknown) {
        TRY(lc_expr_eval(cx, predicate, &pairs, &truth));
        for (size_t i = 0; i < *count; i++)
            if (lc_vector_is_null(truth, i))
                probe->verdicts[probe->theirs[i]] = UNKNOWN;
        *count = lc_vector_true_rows(truth, kept);
    } else {
        TRY(lc_expr_select(cx, predicate, &pairs, kept, count));
    }
    for (size_t i = 0; i < *count; i++) {
        probe->theirs[i] = probe->theirs[kept[i]];
        probe->ours[i] = probe->ours[kept[i]];
    }
    return LC_OK;
}

/* If keys alone decide, then whichever row first reached a table's row goes on down the chain, and
 * one that comes later has nothing to add. It then marks none of its further candidates, or the
 * first row, on another thread, would leave too, and the rest of the chain stay unmarked. */
static void mark_ours(lc_join_probe *probe, const lc_join_table *table, size_t count)
{
    bool can_leave = !table->shape->keeps_pairs && !table->shape->residual;
    for (size_t i = 0; i < count; i++) {
        atomic_uchar *matched = &table->matched[probe->ours[i]];
        if (can_leave && probe->verdicts[probe->theirs[i]] == MATCHED)
            continue;
        if (!atomic_load_explicit(matched, memory_order_relaxed))
            atomic_store_explicit(matched, MATCHED, memory_order_relaxed);
        else if (can_leave)
            probe->verdicts[probe->theirs[i]] = MATCHED;
    }
}

static lc_status note_matches(lc_ctx *cx, lc_join_probe *probe, const lc_join_table *table,
                              size_t count)
{
    const lc_join_shape *shape = table->shape;
    const lc_join_side *side = &shape->sides[!table->side];
    if (table->matched)
        mark_ours(probe, table, count);
    for (size_t i = 0; (side->keeps_matched || side->keeps_unmatched) && i < count; i++) {
        if (shape->is_single && probe->verdicts[probe->theirs[i]])
            return LC_FAIL(cx, SCALAR_SUBQUERY_TOO_MANY_ROWS,
                           "a subquery that is used as a value gave more than one row");
        probe->verdicts[probe->theirs[i]] = MATCHED;
    }
    if (!shape->keeps_pairs)
        retire_matched(probe);
    return LC_OK;
}

static bool is_kept(const lc_join_side *side, uint8_t verdict)
{
    return verdict == MATCHED ? side->keeps_matched : side->keeps_unmatched;
}

static lc_status put_out_alone(lc_ctx *cx, lc_join_probe *probe, const lc_join_table *table,
                               lc_batch *out)
{
    SCOPED(lc_batch) batch = lc_batch_move(&probe->batch);
    const lc_join_side *side = &table->shape->sides[!table->side];
    size_t count = 0;
    for (size_t row = 0; table->shape->is_null_aware && row < batch.rows; row++)
        if (!probe->verdicts[row] &&
            table->other_is_unknown[lc_vector_is_null(batch.columns[side->keys.items[0]], row)])
            probe->verdicts[row] = UNKNOWN;
    for (size_t row = 0; (side->keeps_matched || side->keeps_unmatched) && row < batch.rows;
         row++) {
        probe->theirs[count] = (uint32_t)row;
        count += is_kept(side, probe->verdicts[row]);
    }
    return assemble(cx, table, &batch, &table->shape->output,
                    (selection){probe->theirs, NULL, count, probe->verdicts}, out);
}

lc_status lc_join_probe_next(lc_ctx *cx, lc_join_probe *probe, const lc_join_table *table,
                             lc_batch *out)
{
    const lc_join_shape *shape = table->shape;
    while (probe->active_count) {
        TRY(lc_check_cancel(cx));
        size_t count = take_candidates(probe, table);
        count = lc_join_table_verify(table, &probe->batch, probe->theirs, probe->ours, count);
        TRY(narrow(cx, probe, table, shape->residual, false, &count));
        TRY(narrow(cx, probe, table, shape->test, true, &count));
        TRY(note_matches(cx, probe, table, count));
        if (count && shape->keeps_pairs)
            return assemble(cx, table, &probe->batch, &shape->output,
                            (selection){probe->theirs, probe->ours, count}, out);
    }
    return probe->batch.rows && !probe->defers ? put_out_alone(cx, probe, table, out) : LC_OK;
}

lc_status lc_join_leftovers(lc_ctx *cx, lc_join_probe *probe, const lc_join_table *table,
                            lc_batch *out)
{
    size_t count = 0;
    if (!table->matched)
        return LC_OK;
    TRY(make_room(cx, probe, 0));
    for (; probe->leftovers_at < table->rows.rows && count < cx->runtime->batch_rows;
         probe->leftovers_at++) {
        uint8_t verdict =
            atomic_load_explicit(&table->matched[probe->leftovers_at], memory_order_relaxed);
        probe->ours[count] = (uint32_t)probe->leftovers_at;
        probe->verdicts[count] = verdict;
        count += is_kept(&table->shape->sides[table->side], verdict);
    }
    return assemble(cx, table, &probe->batch, &table->shape->output,
                    (selection){NULL, probe->ours, count, probe->verdicts}, out);
}
