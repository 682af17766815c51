/* files.c: without partitions there is one series of files; with them, a router feeds many. */
#include "table/write/files.h"

#include "table/write/router.h"

struct lc_files_writer {
    lc_ledger ledger;
    lc_router *router;
    bool has_rows;
};

static void destroy_writer(void *object)
{
    lc_files_writer *writer = object;
    lc_drop(writer->router);
    lc_ledger_release(&writer->ledger);
    lc_drop(writer->ledger.plan.store);
}

void lc_mark_id(char id[LC_UUID_SIZE], uint64_t mark)
{
    uint8_t bytes[16] = {0};
    char whole[LC_UUID_SIZE];
    lc_store64(bytes, __builtin_bswap64(mark));
    lc_format_uuid(bytes, whole);
    memcpy(id, whole, LC_UUID_SIZE / 2);
}

lc_status lc_files_writer_open(lc_ctx *cx, lc_store *store, const lc_files_spec *spec,
                               lc_new_file_fn *on_file, void *state, lc_files_writer **out)
{
    SCOPED_BLOCK lc_files_writer *writer = NULL;
    TRY(LC_ALLOC_OBJECT(cx, destroy_writer, &writer));
    lc_ledger *ledger = &writer->ledger;
    *ledger = (lc_ledger){{lc_retain(store), spec->location}, on_file, state};
    lc_random_uuid(cx, ledger->plan.id);
    if (spec->options.mark)
        lc_mark_id(ledger->plan.id, spec->options.mark);
    TRY(lc_file_format_make(cx, &ledger->arena, spec, &ledger->plan.format));
    if (spec->definition->partition_count > 0)
        TRY(lc_router_open(cx, ledger, &writer->router));
    else
        TRY(lc_ledger_add_series(cx, ledger, NULL, 0));
    *out = LC_MOVE(&writer);
    return LC_OK;
}

lc_status lc_files_writer_add(lc_ctx *cx, lc_files_writer *writer, lc_batch *batch)
{
    SCOPED(lc_batch) rows = lc_batch_move(batch);
    lc_ledger *ledger = &writer->ledger;
    if (rows.rows == 0)
        return LC_OK;
    if (!writer->has_rows)
        TRY(lc_file_format_check_rows(cx, &ledger->plan.format));
    writer->has_rows = true;

    SCOPED(lc_batch) stored = {0};
    TRY(lc_file_format_project(cx, &ledger->plan.format, &rows, &stored));
    if (writer->router)
        return lc_router_add(cx, writer->router, &rows, &stored);
    TRY(lc_series_add(cx, &ledger->series.items[0], &stored));
    return lc_ledger_report(cx, ledger, 0, NULL, 0);
}

lc_status lc_files_writer_finish(lc_ctx *cx, lc_files_writer *writer)
{
    lc_ledger *ledger = &writer->ledger;
    if (writer->router) {
        TRY(lc_router_finish(cx, writer->router));
    } else {
        TRY(lc_series_end_file(cx, &ledger->series.items[0]));
        TRY(lc_ledger_report(cx, ledger, 0, NULL, 0));
    }
    return lc_ledger_sync(cx, ledger);
}

void lc_files_writer_abandon(lc_ctx *cx, lc_files_writer *writer)
{
    lc_drop_variable(&writer->router);
    lc_ledger_abandon(cx, &writer->ledger);
}

lc_ledger *lc_files_writer_ledger(lc_files_writer *writer)
{
    return &writer->ledger;
}
