/* copy.c: a copy never has its original's name, since a clone that fails deletes what it made, and
 * that must not be a rival's file. It is called part-<origin>-<random>.parquet, where the origin is
 * a hash by which a later clone knows that it need not copy the file again. */
#include "table/upkeep/copy.h"

#include <inttypes.h>

#include "base/pool.h"
#include "log/partition.h"
#include "store/location.h"
#include "store/waiters.h"
#include "table/upkeep/errors.h"
#include "table/upkeep/walk.h"

enum { ORIGIN_SIZE = 5 + 24, DELETION_ID_SIZE = 20, COPY_SIZE = 1 << 21 };

typedef struct {
    const char *from, *to;
    int64_t size; /* that it must have; or -1 */
} copy_task;

typedef struct {
    int64_t deleted_rows;
    lc_file_key key;
    bool stays;
} earlier_copy;

typedef struct {
    lc_edit *edit;
    const lc_snapshot *source;
    lc_clone_counts counts;
    lc_map origins;                /* of the table's files that are copies */
    LC_LIST(earlier_copy) earlier; /* for each */
    lc_map deletions;              /* the source's files of deletion vectors */
    lc_names deletion_ids;         /* of the copy of each */
    LC_LIST(copy_task) tasks;
    lc_prober prober;
    lc_bytes scratch;
} cloner;

static void cloner_release(cloner *self)
{
    lc_map_release(&self->origins);
    lc_map_release(&self->deletions);
    lc_prober_release(&self->prober);
    lc_bytes_release(&self->scratch);
}

static void count(lc_tally *tally, const lc_data_file *file)
{
    tally->files++;
    tally->bytes += LC_MAX(file->size, 0);
}

/* An absolute one is spelt as Java would, with one slash after "file:" and no more escapes than it
 * needs: to write a deletion vector, Spark compares it as text with its own spelling. */
LC_MUST_USE static lc_status make_uri(lc_ctx *cx, lc_arena *arena, const char *path,
                                      const char **out)
{
    SCOPED(lc_bytes) uri = lc_bytes_make(cx);
    lc_str text = lc_str_of(path);
    bool is_absolute = path[0] == '/' || lc_location_is_url(text);
    bool keeps_letters = is_absolute && lc_utf8_valid_prefix(text) == text.size;
    lc_bytes_add_text(&uri, path[0] == '/' ? "file:" : "");
    for (const char *at = path; *at; at++) {
        if (keeps_letters && (uint8_t)*at >= 0x80)
            lc_bytes_add_char(&uri, *at);
        else
            lc_percent_encode(&uri, (lc_str){at, 1}, is_absolute ? "/=-_.~:@!$&'()*+,;" : "/=-_.~");
    }
    return lc_bytes_keep(cx, &uri, arena, out);
}

/* ---- Shallow ---- */

LC_MUST_USE static lc_status refer_to_files(lc_ctx *cx, void *state, const lc_batch *files)
{
    cloner *self = state;
    for (size_t row = 0; row < files->rows; row++) {
        SCOPED(lc_arena) arena = {0};
        lc_data_file file = lc_file_at(files, row);
        lc_file_changes changes = {.deletion = &file.deletion, .drops_row_ids = true};
        lc_action_files named;
        TRY(lc_action_locate(cx, &arena, self->source->location, files->columns[LC_FILE_ACTION],
                             row, &named));
        TRY(make_uri(cx, &arena, named.data, &changes.path));
        if (named.deletion) {
            TRY(make_uri(cx, &arena, named.deletion, &named.deletion));
            file.deletion.storage = 'p';
            file.deletion.text = lc_str_of(named.deletion);
        }
        TRY(lc_txn_copy_file(cx, self->edit->txn, files, row, &changes));
        count(&self->counts.source, &file);
    }
    return LC_OK;
}

lc_status lc_clone_shallow(lc_ctx *cx, lc_edit *edit, const lc_snapshot *source,
                           lc_clone_counts *out)
{
    SCOPED(cloner) self = {edit, source};
    TRY(lc_each_files(cx, source, refer_to_files, &self));
    *out = self.counts;
    return LC_OK;
}

/* ---- Deep: what an earlier clone left ---- */

static lc_str origin_in(lc_str path)
{
    const char *name = path.data + path.size;
    while (name > path.data && name[-1] != '/')
        name--;
    return (lc_str){name, LC_MIN((size_t)(path.data + path.size - name), ORIGIN_SIZE)};
}

static int64_t deleted_rows(const lc_data_file *file)
{
    return file->deletion.storage ? file->deletion.cardinality : 0;
}

LC_MUST_USE static lc_status note_earlier(lc_ctx *cx, void *state, const lc_batch *files)
{
    cloner *self = state;
    const lc_vector *actions = files->columns[LC_FILE_ACTION];
    for (size_t row = 0; row < files->rows; row++) {
        SCOPED(lc_arena) arena = {0};
        lc_data_file file = lc_file_at(files, row);
        lc_action_files named;
        int64_t size, deletion_size = 0;
        bool is_new;
        TRY(lc_action_locate(cx, &arena, self->edit->location, actions, row, &named));
        if (!lc_name_within(self->edit->location, named.data))
            continue;
        TRY(lc_prober_size(cx, &self->prober, named.data, &size));
        if (named.deletion)
            TRY(lc_prober_size(cx, &self->prober, named.deletion, &deletion_size));
        if (size != file.size || deletion_size < 0)
            continue;
        earlier_copy copy = {deleted_rows(&file), lc_action_key(actions, row, &self->scratch)};
        TRY(lc_map_add(cx, &self->origins, origin_in(file.path), NULL, &is_new));
        if (is_new)
            TRY(LC_ARENA_PUSH(cx, &self->edit->arena, &self->earlier, copy));
    }
    return LC_OK;
}

static earlier_copy *find_earlier(const cloner *self, lc_str origin)
{
    size_t number;
    return lc_map_find(&self->origins, origin, &number) ? &self->earlier.items[number] : NULL;
}

LC_MUST_USE static lc_status remove_others(lc_ctx *cx, void *state, const lc_batch *files)
{
    cloner *self = state;
    for (size_t row = 0; row < files->rows; row++) {
        const earlier_copy *copy = find_earlier(self, origin_in(lc_file_at(files, row).path));
        lc_file_key key = lc_action_key(files->columns[LC_FILE_ACTION], row, &self->scratch);
        if (!copy || !copy->stays || memcmp(&key, &copy->key, sizeof key) != 0)
            TRY(lc_txn_remove_file(cx, self->edit->txn, files, row));
    }
    return LC_OK;
}

/* ---- Deep: planning ---- */

LC_MUST_USE static lc_status plan_copy(lc_ctx *cx, cloner *self, copy_task task)
{
    lc_edit *edit = self->edit;
    TRY(lc_arena_copy(cx, &edit->arena, task.from, &task.from));
    lc_progress_expect(cx, (uint64_t)LC_MAX(task.size, 0));
    return LC_ARENA_PUSH(cx, &edit->arena, &self->tasks, task);
}

/* Z85 starts with the digits and the small letters, so any twenty of those are a UUID in it. */
LC_MUST_USE static lc_status plan_deletion(lc_ctx *cx, cloner *self, const char *from,
                                           lc_deletion_vector *deletion)
{
    static const char digits[] = "0123456789abcdefghijklmnopqrstuv";
    lc_edit *edit = self->edit;
    size_t number;
    bool is_new;
    TRY(lc_map_add(cx, &self->deletions, lc_str_of(from), &number, &is_new));
    if (is_new) {
        char *id;
        TRY(LC_NEW(cx, &edit->arena, DELETION_ID_SIZE + 1, &id));
        lc_random(cx, id, DELETION_ID_SIZE);
        for (size_t i = 0; i < DELETION_ID_SIZE; i++)
            id[i] = digits[(uint8_t)id[i] % (sizeof digits - 1)];
        TRY(LC_ARENA_PUSH(cx, &edit->arena, &self->deletion_ids, id));
    }
    deletion->storage = 'u';
    deletion->text = lc_str_of(self->deletion_ids.items[number]);
    copy_task task = {from, .size = -1};
    if (!is_new)
        return LC_OK;
    TRY(lc_deletion_location(cx, &edit->arena, edit->location, deletion, &task.to));
    return plan_copy(cx, self, task);
}

LC_MUST_USE static lc_status name_origin(lc_ctx *cx, cloner *self, const lc_data_file *file,
                                         lc_arena *arena, const char **out)
{
    const char *identity;
    TRY(lc_arena_printf(cx, arena, &identity, "%s %" PRId64 " %" PRId64 " %.*s",
                        self->source->definition->metadata.id, file->size, file->modified_millis,
                        (int)file->path.size, file->path.data));
    lc_file_key key = lc_file_key_of(lc_str_of(identity), &file->deletion, &self->scratch);
    return lc_arena_printf(cx, arena, out, "part-%08" PRIx32 "%08" PRIx32 "%08" PRIx32,
                           key.words[0], key.words[1], key.words[2]);
}

LC_MUST_USE static lc_status name_copy(lc_ctx *cx, const cloner *self, const lc_batch *files,
                                       size_t row, const char *origin, lc_arena *arena,
                                       const char **out)
{
    SCOPED(lc_bytes) name = lc_bytes_make(cx);
    lc_batch values = lc_file_partitions(files);
    char unique[LC_UUID_SIZE];
    lc_random_uuid(cx, unique);
    TRY(lc_partition_folder(cx, self->source->definition, &values, row, &name));
    lc_bytes_printf(&name, "%s-%s.parquet", origin, unique);
    return lc_bytes_keep(cx, &name, arena, out);
}

LC_MUST_USE static lc_status plan_file(lc_ctx *cx, cloner *self, const lc_batch *files, size_t row)
{
    SCOPED(lc_arena) arena = {0};
    lc_edit *edit = self->edit;
    lc_data_file file = lc_file_at(files, row);
    lc_file_changes changes = {.deletion = &file.deletion, .drops_row_ids = true};
    lc_action_files named;
    const char *origin, *name, *location;
    count(&self->counts.source, &file);
    TRY(name_origin(cx, self, &file, &arena, &origin));
    /* Rows that were deleted in the clone itself since then would add to the count. */
    earlier_copy *earlier = find_earlier(self, lc_str_of(origin));
    if (earlier && earlier->deleted_rows == deleted_rows(&file)) {
        earlier->stays = true;
        return LC_OK;
    }
    TRY(lc_action_locate(cx, &arena, self->source->location, files->columns[LC_FILE_ACTION], row,
                         &named));
    TRY(name_copy(cx, self, files, row, origin, &arena, &name));
    TRY(make_uri(cx, &arena, name, &changes.path));
    TRY(lc_location_join(cx, &edit->arena, edit->location, name, &location));
    TRY(plan_copy(cx, self, (copy_task){named.data, location, file.size}));
    if (named.deletion)
        TRY(plan_deletion(cx, self, named.deletion, &file.deletion));
    count(&self->counts.copied, &file);
    return lc_txn_copy_file(cx, edit->txn, files, row, &changes);
}

LC_MUST_USE static lc_status plan_files(lc_ctx *cx, void *state, const lc_batch *files)
{
    for (size_t row = 0; row < files->rows; row++)
        TRY(plan_file(cx, state, files, row));
    return LC_OK;
}

/* ---- Deep: copying ---- */

LC_MUST_USE static lc_status copy_file(lc_ctx *cx, void *state, size_t index)
{
    const cloner *self = state;
    const copy_task *task = &self->tasks.items[index];
    lc_store *from = self->source->store, *to = self->edit->store;
    SCOPED_BLOCK lc_input *input = NULL;
    SCOPED_BLOCK lc_output *output = NULL;
    SCOPED_BLOCK char *buffer = NULL;
    TRY(from->open(cx, from, task->from, &input));
    if (task->size >= 0 && input->size != (uint64_t)task->size)
        return LC_FAIL(cx, DELTA_CHECKSUM_MISMATCH,
                       "\"%s\" has %" PRIu64 " bytes, but the log says %" PRId64, task->from,
                       input->size, task->size);
    TRY(LC_ALLOC(cx, LC_MIN(input->size, COPY_SIZE) + 1, &buffer));
    TRY(to->create(cx, to, task->to, LC_CREATE_NEW, &output));
    for (uint64_t offset = 0; offset < input->size; offset += COPY_SIZE) {
        size_t size = LC_MIN(input->size - offset, COPY_SIZE);
        TRY(lc_check_cancel(cx));
        TRY(lc_input_read(cx, input, offset, size, buffer));
        TRY(lc_output_write(cx, output, (lc_str){buffer, size}));
        lc_progress_advance(cx, task->size < 0 ? 0 : size);
    }
    return output->finish(cx, output);
}

lc_status lc_clone_deep(lc_ctx *cx, lc_edit *edit, const lc_snapshot *source, lc_clone_counts *out)
{
    SCOPED(cloner) self = {edit, source, .prober = {{edit->store, edit->location}},
                           .scratch = lc_bytes_make(cx)};
    lc_names made = {0};
    if (edit->base)
        TRY(lc_each_files(cx, edit->base, note_earlier, &self));
    TRY(lc_each_files(cx, source, plan_files, &self));
    if (edit->base)
        TRY(lc_each_files(cx, edit->base, remove_others, &self));
    TRY(lc_bytes_check(cx, &self.scratch));
    for (size_t i = 0; i < self.tasks.count; i++) {
        TRY(lc_edit_own_file(cx, edit, self.tasks.items[i].to));
        TRY(LC_ARENA_PUSH(cx, &edit->arena, &made, self.tasks.items[i].to));
    }
    TRY(lc_for_each_file(cx, *edit->location == '/' ? source->location : edit->location,
                         LC_MOST_WAITERS, self.tasks.count, copy_file, &self));
    *out = self.counts;
    return edit->store->sync(cx, edit->store, edit->location, made.items, made.count);
}
