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

static lc_status find_file(lc_ctx *cx, lc_pass *pass, const char *name, lc_entries *files)
{
    lc_store *store = pass->environment.store;
    const char *location;
    lc_entry file;
    TRY(locate_state(cx, pass, name, &location));
    lc_status status = store->stat(cx, store, location, &file);
    if (status == LC_NOT_FOUND)
        return needs_refresh(cx, pass, "the state of the aggregates was erased or deleted");
    TRY(status);
    file.name = location;
    return LC_ARENA_PUSH(cx, &pass->arena, files, file);
}

lc_status lc_state_bind(lc_ctx *cx, lc_pass *pass, const lc_memo *memo, size_t skipped,
                        const lc_mark *mark, size_t count, lc_scope *out)
{
    SCOPED_BLOCK lc_dataset *dataset = NULL;
    lc_entries files = {0};
    if (!memo->file || strcmp(memo->mark ?: "", mark->text) != 0)
        return needs_refresh(cx, pass, "the table has been aggregated by other keys or functions");
    for (size_t i = skipped; i < memo->cold.count; i++)
        TRY(find_file(cx, pass, memo->cold.items[i].file, &files));
    TRY(find_file(cx, pass, memo->file, &files));
    TRY(lc_dataset_of_files(cx, pass->environment.store, NULL, &files, &dataset));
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
    const lc_state_file *self = (lc_state_file *)task;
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

lc_status lc_state_save(lc_ctx *cx, lc_pass *pass, int64_t batch, lc_source *rows,
                        int64_t row_count, lc_saving *saving, const char **file)
{
    lc_state_file *self = &saving->files[saving->count++];
    char id[LC_UUID_SIZE];
    *self = (lc_state_file){{write_state},
                            pass->environment.store,
                            pass->stage->location,
                            .rows = lc_retain(rows),
                            row_count,
                            pass->stage->kind == LC_STAGE_MATERIALIZED};
    lc_random_uuid(cx, id);
    TRY(lc_arena_printf(cx, &pass->arena, file, "%020" PRId64 "-%.8s-%s.parquet", batch,
                        pass->stage->generation, id));
    TRY(locate_state(cx, pass, *file, &self->location));
    lc_group_submit(cx, &saving->group, &self->task);
    return LC_OK;
}

void lc_saving_release(lc_saving *saving)
{
    lc_group_release(&saving->group);
    while (saving->count)
        lc_drop(saving->files[--saving->count].rows);
}

static bool is_among(const lc_cold_parts *parts, const char *file)
{
    for (size_t i = 0; i < parts->count; i++)
        if (strcmp(parts->items[i].file, file) == 0)
            return true;
    return false;
}

lc_status lc_states_sweep(lc_ctx *cx, lc_pass *pass, int64_t batch, const lc_cold_parts *kept)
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
            is_among(kept, name) ||
            (strtoll(name, NULL, 10) >= batch &&
             strncmp(name + GENERATION_AT, pass->stage->generation, GENERATION_SIZE) == 0))
            continue;
        TRY(locate_state(cx, pass, name, &location));
        TRY(LC_ARENA_PUSH(cx, &pass->arena, &old, location));
    }
    return old.count ? store->remove(cx, store, NULL, old.items, old.count) : LC_OK;
}
