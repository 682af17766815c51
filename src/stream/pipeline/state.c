/* state.c: a state's file is named <batch>-<generation>-<random>.parquet. */
#include "stream/pipeline/state.h"

#include <inttypes.h>
#include <stdlib.h>

#include "parquet/write/writer.h"
#include "table/upkeep/purge.h"

enum { FEWEST_TO_COMPRESS = 1 << 15 }; /* groups */

static lc_status locate_state(lc_ctx *cx, lc_pass *pass, const char *file, const char **out)
{
    return lc_arena_printf(cx, &pass->arena, out, "%s/" LC_AGGREGATE_FOLDER "%s%s",
                           pass->stage->location, file ? "/" : "", file ?: "");
}

static lc_status needs_refresh(lc_ctx *cx, const lc_pass *pass, const char *why)
{
    return lc_hint(cx, LC_FAIL(cx, PIPELINE_NEEDS_FULL_REFRESH, "%s", why),
                   "A full refresh reads the source again: --full-refresh %s.", pass->stage->name);
}

lc_status lc_state_bind(lc_ctx *cx, lc_pass *pass, const lc_memo *memo, const lc_mark *mark,
                        size_t count, lc_scope *out)
{
    lc_store *store = pass->environment.store;
    SCOPED_BLOCK lc_dataset *dataset = NULL;
    const char *location;
    lc_entry file;
    if (!memo->file || strcmp(memo->mark ?: "", mark->text) != 0)
        return needs_refresh(cx, pass, "the table has been aggregated by other keys or functions");
    TRY(locate_state(cx, pass, memo->file, &location));
    lc_status status = store->stat(cx, store, location, &file);
    if (status == LC_NOT_FOUND)
        return needs_refresh(cx, pass, "the state of the aggregates was erased or deleted");
    TRY(status);
    file.name = location;
    TRY(lc_dataset_of_files(cx, store, NULL, &(lc_entries){&file, 1}, &dataset));
    TRY(lc_arena_hold(cx, &pass->arena, dataset));
    for (size_t i = 0; i < count; i++) {
        out[i] = (lc_scope){0};
        TRY(lc_bind_scan(cx, &pass->command.planner, (lc_scan_target){"state", .dataset = dataset},
                         &out[i]));
    }
    return LC_OK;
}

static lc_status write_state(lc_ctx *cx, lc_task *task)
{
    static const lc_column_tuning unmeasured = {.bounds = LC_NO_BOUNDS};
    const lc_saving *self = (lc_saving *)task;
    lc_parquet_write_options options = {
        .codec = self->row_count < FEWEST_TO_COMPRESS ? LC_CODEC_NONE : LC_CODEC_SNAPPY,
        .tuning = {.columns = &unmeasured, .column_count = 1}};
    SCOPED_BLOCK lc_output *output = NULL;
    TRY(self->store->create(cx, self->store, self->location, LC_CREATE_NEW, &output));
    output->is_hint = self->is_dispensable;
    TRY(lc_parquet_write_source(cx, self->rows, output, &options, NULL));
    if (self->is_dispensable)
        return LC_OK;
    return self->store->sync(cx, self->store, self->table, &self->location, 1);
}

lc_status lc_state_save(lc_ctx *cx, lc_pass *pass, int64_t batch, lc_scope *scope,
                        lc_saving *saving, const char **file)
{
    lc_one_shot *kept;
    char id[LC_UUID_SIZE];
    *saving = (lc_saving){{write_state},
                          .store = pass->environment.store,
                          pass->stage->location,
                          .is_dispensable = pass->stage->kind == LC_STAGE_MATERIALIZED};
    lc_random_uuid(cx, id);
    TRY(lc_arena_printf(cx, &pass->arena, file, "%020" PRId64 "-%.8s-%s.parquet", batch,
                        pass->stage->generation, id));
    TRY(locate_state(cx, pass, *file, &saving->location));
    TRY(lc_pass_settle(cx, pass, scope, &kept, &saving->row_count));
    TRY(kept->reopen(cx, kept, &saving->rows));
    lc_group_submit(cx, &saving->group, &saving->task);
    return LC_OK;
}

void lc_saving_release(lc_saving *saving)
{
    lc_group_release(&saving->group);
    lc_drop(saving->rows);
}

lc_status lc_states_sweep(lc_ctx *cx, lc_pass *pass, int64_t batch)
{
    enum { GENERATION_AT = 21, GENERATION_SIZE = 8 };
    lc_store *store = pass->environment.store;
    lc_entries files = {0};
    lc_names old = {0};
    const char *location;
    TRY(locate_state(cx, pass, NULL, &location));
    TRY(store->list(cx, store, location, (lc_list_options){.names_only = true}, &pass->arena,
                    &files));
    for (size_t i = 0; i < files.count; i++) {
        const char *name = files.items[i].name;
        if (strlen(name) < GENERATION_AT + GENERATION_SIZE || !lc_is_digit(*name) ||
            (strtoll(name, NULL, 10) >= batch &&
             strncmp(name + GENERATION_AT, pass->stage->generation, GENERATION_SIZE) == 0))
            continue;
        TRY(locate_state(cx, pass, name, &location));
        TRY(LC_ARENA_PUSH(cx, &pass->arena, &old, location));
    }
    return old.count ? store->remove(cx, store, NULL, old.items, old.count) : LC_OK;
}
