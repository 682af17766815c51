/* bins.c: which files to compact or purge, and which of them go together. */
#include "table/optimize/optimize.h"

#include "base/pool.h"
#include "parquet/read/reader.h"
#include "store/waiters.h"

static bool has_extra_field(const lc_type *stored, const lc_type *wanted, bool is_top)
{
    if (stored->kind != wanted->kind || stored->kind == LC_VARIANT || !lc_is_nested(stored))
        return false;
    for (size_t i = 0; i < stored->field_count; i++) {
        const lc_field *field = &stored->fields[i];
        ptrdiff_t at = stored->kind == LC_STRUCT ? lc_type_find(wanted, field->name) : (ptrdiff_t)i;
        for (size_t j = 0; at < 0 && field->has_id && j < wanted->field_count; j++)
            if (wanted->fields[j].has_id && wanted->fields[j].id == field->id)
                at = (ptrdiff_t)j;
        bool is_hidden = is_top && (lc_str_starts_with(lc_str_of(field->name), "_row-") ||
                                    strcmp(field->name, "_change_type") == 0);
        if (at < 0 ? !is_hidden : has_extra_field(field->type, wanted->fields[at].type, false))
            return true;
    }
    return false;
}

typedef struct {
    const lc_snapshot *table;
    const lc_optimization *request;
    const lc_file_group *files;
    enum { STAYS, JOINS, MUST_GO } * verdicts;
} judging;

static lc_status find_dropped_columns(lc_ctx *cx, void *state, size_t index)
{
    const judging *self = state;
    lc_store *store = self->table->store;
    lc_numbered_file file = self->files->items[index];
    SCOPED(lc_arena) arena = {0};
    SCOPED_BLOCK lc_input *input = NULL;
    SCOPED_BLOCK lc_parquet_file *parquet = NULL;
    const char *location;
    if (self->verdicts[index] == MUST_GO)
        return LC_OK;
    TRY(lc_file_location(cx, &arena, self->table->location, lc_file_at(file.files, file.row).path,
                         &location));
    TRY(store->open(cx, store, location, &input));
    TRY(lc_parquet_open(cx, input, &parquet));
    if (has_extra_field(parquet->schema, self->table->definition->physical, true))
        self->verdicts[index] = MUST_GO;
    return LC_OK;
}

static lc_status judge(lc_ctx *cx, judging *self)
{
    const lc_optimization *request = self->request;
    int64_t small = 0;
    for (size_t i = 0; i < self->files->count; i++) {
        lc_numbered_file file = self->files->items[i];
        lc_data_file facts = lc_file_at(file.files, file.row);
        bool is_small = (uint64_t)facts.size < request->small_size;
        if (request->kind == LC_OPTIMIZE_PURGE)
            self->verdicts[i] = facts.deletion.storage ? MUST_GO : STAYS;
        else if (request->kind == LC_OPTIMIZE_AUTO)
            self->verdicts[i] = is_small && !lc_file_clustering_provider(file).size ? JOINS : STAYS;
        else if ((uint64_t)facts.size / 2 > request->file_size && facts.records != 1)
            self->verdicts[i] = MUST_GO;
        else if (lc_deleted_share(&facts) > request->deleted_share)
            self->verdicts[i] = MUST_GO;
        else
            self->verdicts[i] = is_small ? JOINS : STAYS;
        small += self->verdicts[i] == JOINS;
    }
    for (size_t i = 0; small < request->fewest_files && i < self->files->count; i++)
        self->verdicts[i] = STAYS;
    if (request->kind == LC_OPTIMIZE_PURGE && self->table->definition->mapping)
        return lc_for_each_file(cx, self->table->location, LC_MOST_WAITERS, self->files->count,
                                find_dropped_columns, self);
    return LC_OK;
}

/* Files are joined in the order of the log, so that rows which came together stay together. */
lc_status lc_choose_bins(lc_ctx *cx, lc_arena *arena, const lc_snapshot *table,
                         const lc_optimization *request, const lc_file_group *files, lc_bins *out)
{
    judging self = {table, request, files};
    TRY(LC_NEW(cx, arena, files->count, &self.verdicts));
    TRY(judge(cx, &self));
    for (size_t next = 0; next < files->count;) {
        lc_file_group bin = {0};
        bool is_needed = false;
        for (uint64_t size = 0; next < files->count; next++) {
            if (self.verdicts[next] == STAYS)
                continue;
            size += lc_live_size(files->items[next]);
            if (bin.count && size > request->file_size)
                break;
            is_needed |= bin.count || self.verdicts[next] == MUST_GO;
            TRY(LC_ARENA_PUSH(cx, arena, &bin, files->items[next]));
        }
        if (is_needed)
            TRY(LC_ARENA_PUSH(cx, arena, out, (lc_bin){bin.items, bin.count}));
    }
    return LC_OK;
}
