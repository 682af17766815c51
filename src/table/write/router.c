/* router.c: rows wait in partition buffers. When those are full, the largest partitions each write
 * a row group to a file that stays open for more. A partition with too few rows for that, or for
 * which no more files may be opened, is spilled and written later. So a partition gets one file,
 * up to the target size, however many partitions there are and however their rows are mixed.
 *
 * Input that stays in one partition for long skips the buffers: that partition is "direct".
 *
 * Invariant: a partition's rows in its series come before those in the buffers.
 */
#include "table/write/router.h"

#include <stdlib.h>

#include "base/pool.h"
#include "spill/partitions.h"
#include "table/errors.h"
#include "vector/groups.h"
#include "vector/reshape.h"

enum {
    BUFFER_BYTES = 192 << 20,
    LEAST_ROW_GROUP_BYTES = 1 << 20,
    BYTES_BEFORE_DIRECT = 4 << 20,
    WRITER_BYTES = 64 << 20, /* about the most that writing one partition holds at a time */
};
static const size_t none = SIZE_MAX;

typedef struct {
    size_t number, size;
} candidate;

struct lc_router {
    lc_ledger *ledger;
    lc_groups groups;
    lc_partitions *buffers;
    size_t budget, most_open;
    LC_LIST(uint32_t) numbers; /* of the batch at hand */

    size_t streak_number, streak_size; /* of the latest batches, if all their rows are of one */
    size_t direct;

    size_t reliefs;            /* how often the buffers have been full */
    LC_LIST(size_t) last_seen; /* that count when each partition last got rows */
    LC_LIST(size_t) chosen;    /* the partitions to write next */
    size_t chosen_size;
};

static void destroy_router(void *object)
{
    lc_router *router = object;
    lc_drop(router->buffers);
    lc_groups_release(&router->groups);
    lc_drop(router->numbers.items);
    lc_drop(router->last_seen.items);
    lc_drop(router->chosen.items);
}

lc_status lc_router_open(lc_ctx *cx, lc_ledger *ledger, lc_router **out)
{
    const lc_file_format *format = &ledger->plan.format;
    SCOPED_BLOCK lc_router *router = NULL;
    TRY(LC_ALLOC_OBJECT(cx, destroy_router, &router));
    router->ledger = ledger;
    router->budget = LC_MIN((size_t)BUFFER_BYTES, lc_memory_limit(cx->runtime->memory) / 4);
    router->most_open = lc_most_open_files();
    router->streak_number = router->direct = none;
    TRY(lc_groups_init(cx, &router->groups, format->definition->partition_schema));
    TRY(lc_partitions_open(cx, format->schema, &router->buffers));
    *out = LC_MOVE(&router);
    return LC_OK;
}

static lc_series *series_of(const lc_router *router, size_t number)
{
    return &router->ledger->series.items[number];
}

/* The values of every partition so far, by number. They are valid until rows are added. */
static lc_status peek_keys(lc_ctx *cx, const lc_router *router, lc_batch *out)
{
    TRY(lc_batch_make(cx, router->groups.width, router->groups.count, out));
    for (size_t i = 0; i < out->width; i++)
        out->columns[i] = lc_retain(router->groups.keys[i].vector);
    return LC_OK;
}

static lc_status report(lc_ctx *cx, lc_router *router, size_t number)
{
    if (series_of(router, number)->ended.count == 0)
        return LC_OK;
    SCOPED(lc_batch) keys = {0};
    TRY(peek_keys(cx, router, &keys));
    return lc_ledger_report(cx, router->ledger, number, &keys, number);
}

/* ---- Writing buffered partitions, on all threads ---- */

/* Stops early after some files, which hold descriptors until they are reported. */
static lc_status drain(lc_ctx *cx, lc_router *router, size_t number, bool *is_empty)
{
    lc_series *series = series_of(router, number);
    *is_empty = false;
    while (!*is_empty && series->ended.count == 0) {
        SCOPED(lc_batch) batch = {0};
        TRY(lc_check_cancel(cx));
        TRY(lc_partitions_take(cx, router->buffers, number, &batch));
        *is_empty = batch.rows == 0;
        TRY(lc_series_add(cx, series, &batch));
    }
    return LC_OK;
}

typedef struct {
    lc_router *router;
    bool ends_files;
} round_of_writes;

static lc_status write_partition(lc_ctx *cx, void *state, size_t index)
{
    const round_of_writes *round = state;
    size_t number = round->router->chosen.items[index];
    lc_series *series = series_of(round->router, number);
    bool is_empty;
    TRY(drain(cx, round->router, number, &is_empty));
    if (!is_empty)
        return LC_OK;
    return round->ends_files ? lc_series_end_file(cx, series) : lc_series_flush(cx, series);
}

static lc_status write_chosen(lc_ctx *cx, lc_router *router, bool ends_files)
{
    while (router->chosen.count > 0) {
        size_t count = router->chosen.count, unfinished = 0;
        TRY(lc_parallel_for(cx, count, write_partition, &(round_of_writes){router, ends_files}));
        for (size_t i = 0; i < count; i++) {
            size_t number = router->chosen.items[i];
            if (series_of(router, number)->ended.count > 0)
                router->chosen.items[unfinished++] = number;
            TRY(report(cx, router, number));
        }
        router->chosen.count = unfinished;
    }
    router->chosen_size = 0;
    return LC_OK;
}

static lc_status choose(lc_ctx *cx, lc_router *router, size_t number, bool ends_files)
{
    uint64_t spilled = lc_partitions_size_of(router->buffers, number).spilled;
    TRY(LC_PUSH(cx, &router->chosen, number));
    router->chosen_size += LC_MIN(spilled, (uint64_t)WRITER_BYTES);
    if (router->chosen.count < router->most_open && router->chosen_size < router->budget / 2)
        return LC_OK;
    return write_chosen(cx, router, ends_files);
}

/* ---- Making room ---- */

/* Ends the files of partitions that got no rows while the buffers filled up, if others need their
 * place, as they do when the input is sorted. Tells how many more files may be opened. */
static lc_status count_free_files(lc_ctx *cx, lc_router *router, size_t *out)
{
    size_t count = router->groups.count, open = 0;
    for (size_t number = 0; number < count; number++)
        open += series_of(router, number)->writer != NULL;
    bool is_short = 2 * open > router->most_open;
    for (size_t number = 0; is_short && number < count; number++) {
        if (series_of(router, number)->writer &&
            router->last_seen.items[number] < router->reliefs) {
            TRY(choose(cx, router, number, true));
            open--;
        }
    }
    *out = router->most_open - LC_MIN(open, router->most_open);
    return write_chosen(cx, router, true);
}

static int largest_first(const void *a, const void *b)
{
    const candidate *x = a, *y = b;
    if (x->size != y->size)
        return x->size > y->size ? -1 : 1;
    return x->number < y->number ? -1 : 1;
}

static lc_status rank_partitions(lc_ctx *cx, const lc_router *router, candidate **out)
{
    size_t count = router->groups.count;
    TRY(LC_ALLOC(cx, count, out));
    for (size_t number = 0; number < count; number++)
        (*out)[number] = (candidate){number, lc_partitions_size_of(router->buffers, number).held};
    qsort(*out, count, sizeof **out, largest_first);
    return LC_OK;
}

/* Frees only a part of the buffers, so that the other partitions grow on: row groups then reach
 * nearly twice a partition's even share. */
static lc_status relieve(lc_ctx *cx, lc_router *router)
{
    TRY(lc_partitions_settle(cx, router->buffers));
    size_t free_files;
    TRY(count_free_files(cx, router, &free_files));
    SCOPED_BLOCK candidate *ranked = NULL;
    TRY(rank_partitions(cx, router, &ranked));
    size_t held = lc_partitions_held(router->buffers), wanted = router->budget / 4 * 3;
    for (size_t i = 0; i < router->groups.count && held > wanted; i++) {
        bool is_open = series_of(router, ranked[i].number)->writer != NULL;
        if (ranked[i].size >= LEAST_ROW_GROUP_BYTES && (is_open || free_files > 0)) {
            free_files -= !is_open;
            TRY(choose(cx, router, ranked[i].number, false));
        } else {
            TRY(lc_partitions_spill(cx, router->buffers, ranked[i].number));
        }
        held -= ranked[i].size;
    }
    router->reliefs++;
    return write_chosen(cx, router, false);
}

/* ---- The direct partition ---- */

static lc_status end_direct(lc_ctx *cx, lc_router *router)
{
    size_t number = router->direct;
    router->direct = none;
    return number == none ? LC_OK : lc_series_flush(cx, series_of(router, number));
}

static lc_status begin_direct(lc_ctx *cx, lc_router *router, size_t number)
{
    TRY(lc_partitions_settle(cx, router->buffers));
    size_t free_files;
    TRY(count_free_files(cx, router, &free_files));
    if (free_files == 0 && !series_of(router, number)->writer) {
        router->streak_size = 0;
        return LC_OK;
    }
    for (bool is_empty = false; !is_empty;) {
        TRY(drain(cx, router, number, &is_empty));
        TRY(report(cx, router, number));
    }
    router->direct = number;
    return LC_OK;
}

/* `number` is the partition of all the batch's rows, or none. */
static lc_status follow_streak(lc_ctx *cx, lc_router *router, size_t number, size_t size)
{
    if (number != router->streak_number) {
        router->streak_number = number;
        router->streak_size = 0;
        TRY(end_direct(cx, router));
    }
    if (number == none || number == router->direct)
        return LC_OK;
    router->streak_size += size;
    return router->streak_size < BYTES_BEFORE_DIRECT ? LC_OK : begin_direct(cx, router, number);
}

/* ---- Adding ---- */

/* The log cannot tell an empty partition value from NULL. */
static lc_status check_not_empty(lc_ctx *cx, const lc_type *schema, const lc_batch *keys,
                                 size_t row)
{
    for (size_t i = 0; i < keys->width; i++) {
        const lc_field *field = &schema->fields[i];
        if (field->required && lc_type_layout(field->type) == LC_AS_VIEW &&
            lc_vector_text(keys->columns[i], row).size == 0)
            return LC_FAIL(cx, DELTA_NOT_NULL_CONSTRAINT_VIOLATED,
                           "partition column \"%s\" is NOT NULL, and Delta stores an empty "
                           "partition value as NULL",
                           field->name);
    }
    return LC_OK;
}

static lc_status add_new_partitions(lc_ctx *cx, lc_router *router)
{
    lc_ledger *ledger = router->ledger;
    SCOPED(lc_batch) keys = {0};
    TRY(peek_keys(cx, router, &keys));
    for (size_t number = ledger->series.count; number < keys.rows; number++) {
        TRY(check_not_empty(cx, ledger->plan.format.definition->partition_schema, &keys, number));
        TRY(lc_ledger_add_series(cx, ledger, &keys, number));
        TRY(LC_PUSH(cx, &router->last_seen, router->reliefs));
    }
    return LC_OK;
}

static lc_status number_rows(lc_ctx *cx, lc_router *router, const lc_batch *rows)
{
    const lc_definition *definition = router->ledger->plan.format.definition;
    SCOPED(lc_batch) keys = {0};
    TRY(lc_batch_make(cx, definition->partition_count, rows->rows, &keys));
    for (size_t i = 0; i < keys.width; i++)
        keys.columns[i] = lc_retain(rows->columns[definition->partition_columns[i]]);
    TRY(LC_RESERVE(cx, &router->numbers, rows->rows));
    TRY(lc_groups_add(cx, &router->groups, &keys, router->numbers.items));
    return router->groups.count > router->last_seen.count ? add_new_partitions(cx, router) : LC_OK;
}

/* Returns the partition of all rows, or none if they differ. */
static size_t note_seen(lc_router *router, size_t rows)
{
    const uint32_t *numbers = router->numbers.items;
    size_t *last_seen = router->last_seen.items, now = router->reliefs;
    uint32_t differences = 0;
    for (size_t i = 0; i < rows; i++) {
        last_seen[numbers[i]] = now;
        differences |= numbers[i] ^ numbers[0];
    }
    return differences ? none : numbers[0];
}

/* Buffering copies rows, so a huge batch goes in by slices, with room made between them. */
static lc_status buffer_rows(lc_ctx *cx, lc_router *router, lc_batch *batch, size_t size)
{
    size_t rows = batch->rows, step = rows / (size / (router->budget / 8 + 1) + 1) + 1;
    for (size_t first = 0; first < rows; first += step) {
        size_t count = LC_MIN(step, rows - first);
        SCOPED(lc_batch) slice = {0};
        if (count == rows)
            slice = lc_batch_move(batch);
        else
            TRY(lc_batch_slice(cx, batch, first, count, &slice));
        TRY(lc_partitions_add(cx, router->buffers, &slice, size / rows * count,
                              router->numbers.items + first, router->groups.count));
        if (lc_partitions_held(router->buffers) > router->budget) {
            TRY(relieve(cx, router));
            note_seen(router, rows);
        }
    }
    return LC_OK;
}

lc_status lc_router_add(lc_ctx *cx, lc_router *router, const lc_batch *rows, lc_batch *stored)
{
    TRY(number_rows(cx, router, rows));
    size_t number = note_seen(router, rows->rows);
    size_t size = number != none && number == router->direct ? 0 : lc_batch_size(stored);
    TRY(follow_streak(cx, router, number, size));
    if (router->direct == none)
        return buffer_rows(cx, router, stored, size);
    TRY(lc_series_add(cx, series_of(router, number), stored));
    return report(cx, router, number);
}

lc_status lc_router_finish(lc_ctx *cx, lc_router *router)
{
    TRY(lc_partitions_settle(cx, router->buffers));
    for (size_t number = 0; number < router->groups.count; number++)
        TRY(choose(cx, router, number, true));
    return write_chosen(cx, router, true);
}
