/* splice.c: the tasks of a spliced row group, one for each column. */
#include "parquet/write/donor.h"
#include "parquet/write/row_group.h"
#include "parquet/write/totals.h"
#include "vector/reshape.h"
#include "vector/text_check.h"

/* A leaf of the task's column, for batches that have that column alone. */
static lc_status leaf_alone(lc_ctx *cx, lc_pq_encode_task *task, size_t index,
                            lc_pq_written_leaf *out)
{
    lc_pq_step *steps;
    *out = task->group->layout->leaves.items[index];
    TRY(LC_NEW(cx, &task->pages.arena, out->depth, &steps));
    memcpy(steps, out->steps, out->depth * sizeof *steps);
    steps[0].index = 0;
    out->steps = steps;
    return LC_OK;
}

typedef struct {
    lc_pq_encode_task *task;
    lc_pq_written_leaf *leaves;
    lc_pq_total *totals;
    size_t count;
    lc_batches batches;
} column_work;

static void column_work_release(column_work *work)
{
    lc_batches_release(&work->batches);
}

static lc_status add_to_totals(lc_ctx *cx, column_work *work, size_t leaf,
                               const lc_pq_encoded_chunk *chunk)
{
    return lc_pq_total_add(cx, &work->task->pages.arena, &work->leaves[leaf], chunk,
                           &work->totals[leaf]);
}

/* A column that is copied is only looked at, and never held. */
static lc_status take_rows(lc_ctx *cx, column_work *work, const lc_batch *read)
{
    SCOPED(lc_batch) batch = {0};
    const lc_vector *column = read->columns[0];
    TRY(lc_check_texts(cx, work->leaves->steps->field->name, column));
    TRY(lc_batch_make(cx, 1, read->rows, &batch));
    if (lc_is_nested(column->type) && !lc_pq_is_constant_null(column))
        TRY(lc_vector_flatten(cx, column, &batch.columns[0]));
    else
        batch.columns[0] = lc_retain(column);
    if (!work->task->is_copied)
        return lc_batches_take(cx, &work->batches, &batch);
    for (size_t i = 0; i < work->count; i++) {
        lc_pq_encoded_chunk found = lc_pq_chunk_survey(&work->leaves[i], &batch);
        TRY(add_to_totals(cx, work, i, &found));
    }
    return LC_OK;
}

static lc_status read_column(lc_ctx *cx, column_work *work)
{
    const lc_pq_open_group *group = work->task->group;
    SCOPED_BLOCK lc_source *source = NULL;
    size_t rows = 0;
    TRY(group->splice.read(cx, group->splice.state, (size_t)(work->task - group->tasks), &source));
    for (;;) {
        SCOPED_BLOCK lc_morsel *morsel = NULL;
        TRY(source->next(cx, source, &morsel));
        if (!morsel)
            break;
        for (size_t before = SIZE_MAX; before != rows;) {
            SCOPED(lc_batch) batch = {0};
            TRY(lc_check_cancel(cx));
            TRY(morsel->read(cx, morsel, &batch));
            before = rows;
            rows += batch.rows;
            if (batch.rows > 0)
                TRY(take_rows(cx, work, &batch));
        }
    }
    if (rows == group->rows)
        return LC_OK;
    return LC_FAIL(cx, INTERNAL_ERROR, "a column has %zu rows, in a row group of %zu", rows,
                   group->rows);
}

static lc_status work_on_column(lc_ctx *cx, lc_task *pool_task)
{
    lc_pq_encode_task *task = (lc_pq_encode_task *)pool_task;
    const lc_parquet_write_options *options = task->group->options;
    SCOPED(lc_pq_encoder) encoder = {{options->codec, options->level}, options->page_rows};
    SCOPED(column_work) work = {task, .count = task->end_leaf - task->first_leaf};
    TRY(LC_NEW(cx, &task->pages.arena, work.count, &work.leaves));
    TRY(LC_NEW(cx, &task->pages.arena, work.count, &work.totals));
    for (size_t i = 0; i < work.count; i++)
        TRY(leaf_alone(cx, task, task->first_leaf + i, &work.leaves[i]));
    TRY(read_column(cx, &work));
    for (size_t i = 0; i < work.count; i++) {
        lc_pq_encoded_chunk *chunk = &task->group->chunks[task->first_leaf + i];
        if (task->is_copied) {
            chunk->extremes = work.totals[i].extremes;
            chunk->summary_null_count = work.totals[i].null_count;
        } else {
            TRY(lc_pq_chunk_encode(cx, &encoder, &work.leaves[i], &work.batches, &task->pages,
                                   chunk));
            TRY(lc_pq_extremes_keep(cx, &task->pages.arena, work.leaves[i].layout,
                                    &chunk->extremes));
        }
    }
    return LC_OK;
}

lc_status lc_pq_group_splice(lc_ctx *cx, lc_pq_open_group *group, const lc_parquet_splice *splice,
                             lc_group *tasks)
{
    const lc_parquet_donor *donor = splice->donor;
    size_t columns = donor->projection.root.type->field_count;
    group->splice = (lc_parquet_splice){lc_retain(donor), splice->group, NULL,
                                        lc_retain(splice->state), splice->read};
    group->rows = (size_t)donor->file->base.footer.row_groups.items[splice->group].num_rows;
    TRY(LC_ALLOC_ZEROED(cx, group->layout->leaves.count, &group->chunks));
    TRY(LC_ALLOC_ZEROED(cx, columns, &group->tasks));
    group->task_count = columns;
    for (size_t column = 0; column < columns; column++) {
        lc_parquet_offer offer = lc_parquet_donor_offer(donor, splice->group, column);
        lc_pq_encode_task *task = &group->tasks[column];
        task->group = group;
        task->first_leaf = donor->first_leaves[column];
        task->end_leaf = donor->first_leaves[column + 1];
        task->is_copied = offer.can_copy && !splice->changed[column];
        bool is_done = task->is_copied;
        for (size_t leaf = task->first_leaf; is_done && leaf < task->end_leaf; leaf++)
            is_done = lc_pq_donor_summary(donor, splice->group, leaf, &group->chunks[leaf]);
        group->size += task->is_copied ? 0 : offer.decoded;
        if (is_done)
            continue;
        task->task.run = work_on_column;
        group->submitted++;
        lc_group_submit(cx, tasks, &task->task);
    }
    return LC_OK;
}
