/* row_group.c: shares a row group's leaves out among tasks. */
#include "parquet/write/row_group.h"

/* Less than this, as in memory, is not worth waking a thread for. */
enum { TASK_SIZE = 256 << 10 };

static void destroy_group(void *object)
{
    lc_pq_open_group *group = object;
    lc_batches_release(&group->batches);
    for (size_t i = 0; i < group->task_count; i++)
        lc_pq_pages_release(&group->tasks[i].pages);
    lc_drop(group->tasks);
    lc_drop(group->chunks);
    lc_drop(group->splice.donor);
    lc_drop(group->splice.state);
}

lc_status lc_pq_group_make(lc_ctx *cx, const lc_pq_layout *layout,
                           const lc_parquet_write_options *options, lc_pq_open_group **out)
{
    TRY(LC_ALLOC_OBJECT(cx, destroy_group, out));
    (*out)->layout = layout;
    (*out)->options = options;
    return LC_OK;
}

static lc_status encode_leaves(lc_ctx *cx, lc_task *pool_task)
{
    lc_pq_encode_task *task = (lc_pq_encode_task *)pool_task;
    lc_pq_open_group *group = task->group;
    const lc_parquet_write_options *options = group->options;
    SCOPED(lc_pq_encoder) encoder = {{options->codec, options->level}, options->page_rows};
    TRY(lc_check_cancel(cx));
    for (size_t i = task->first_leaf; i < task->end_leaf; i++)
        TRY(lc_pq_chunk_encode(cx, &encoder, &group->layout->leaves.items[i], &group->batches,
                               &task->pages, &group->chunks[i]));
    return LC_OK;
}

lc_status lc_pq_group_start(lc_ctx *cx, lc_pq_open_group *group, lc_group *tasks)
{
    size_t leaves = group->layout->leaves.count, count = group->size / TASK_SIZE + 1;
    count = LC_MIN(LC_MIN(count, leaves), 16 * cx->runtime->threads);
    TRY(LC_ALLOC(cx, leaves, &group->chunks));
    TRY(LC_ALLOC_ZEROED(cx, count, &group->tasks));
    group->task_count = group->submitted = count;
    for (size_t i = 0; i < count; i++) {
        lc_pq_encode_task *task = &group->tasks[i];
        task->group = group;
        task->first_leaf = leaves * i / count;
        task->end_leaf = leaves * (i + 1) / count;
        if (group->size < TASK_SIZE)
            return encode_leaves(cx, &task->task);
        task->task.run = encode_leaves;
        lc_group_submit(cx, tasks, &task->task);
    }
    return LC_OK;
}

bool lc_pq_group_has_ended(const lc_pq_open_group *group)
{
    for (size_t i = 0; i < group->task_count; i++)
        if (!lc_task_ended(&group->tasks[i].task))
            return false;
    return true;
}

lc_status lc_pq_group_wait(lc_ctx *cx, lc_pq_open_group *group, lc_group *tasks)
{
    for (size_t i = 0; i < group->task_count; i++)
        if (group->tasks[i].task.run)
            TRY(lc_group_wait_for(cx, tasks, &group->tasks[i].task));
    return LC_OK;
}
