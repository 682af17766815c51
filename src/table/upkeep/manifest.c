/* manifest.c: manifests in the folders and the spelling that Spark gives them, so that either can
 * keep the other's current. */
#include "table/upkeep/manifest.h"

#include "base/pool.h"
#include "store/location.h"
#include "store/waiters.h"
#include "table/upkeep/errors.h"
#include "table/upkeep/folder.h"
#include "table/upkeep/walk.h"

enum { MOST_ROUNDS = 10 };

typedef struct {
    const lc_snapshot *snapshot;
    const char *root;
    bool is_whole;           /* every partition is wanted, and not only those in `names` */
    lc_map names;            /* of the manifests, relative to the root */
    LC_LIST(lc_bytes) texts; /* for each */
    lc_arena arena;
} manifests;

static void manifests_release(manifests *self)
{
    for (size_t i = 0; i < self->texts.count; i++)
        lc_bytes_release(&self->texts.items[i]);
    lc_map_release(&self->names);
    lc_arena_release(&self->arena);
}

/* ---- Gathering ---- */

static void add_escaped(lc_bytes *out, lc_str text)
{
    for (size_t i = 0; i < text.size; i++) {
        unsigned char c = (unsigned char)text.data[i];
        if (c < ' ' || c == 0x7f || strchr("\"#%'*/:=?\\{[]^", c))
            lc_bytes_printf(out, "%%%02X", c);
        else
            lc_bytes_add_char(out, (char)c);
    }
}

static lc_str partition_text(const lc_vector *maps, size_t row, const char *column)
{
    for (size_t at = (size_t)maps->offsets[row]; at < (size_t)maps->offsets[row + 1]; at++)
        if (lc_str_is_word(lc_vector_text(maps->children[0], at), column))
            return lc_text_or_empty(maps->children[1], at);
    return LC_STR("");
}

LC_MUST_USE static lc_status name_of(lc_ctx *cx, const manifests *self, const lc_vector *actions,
                                     size_t row, lc_bytes *buffer, lc_str *out)
{
    const lc_type *columns = self->snapshot->definition->partition_schema;
    buffer->size = 0;
    for (size_t i = 0; i < columns->field_count; i++) {
        const char *column = columns->fields[i].name;
        lc_str value = partition_text(actions->children[LC_ACTION_PARTITION_VALUES], row, column);
        add_escaped(buffer, lc_str_of(column));
        lc_bytes_add_char(buffer, '=');
        add_escaped(buffer, value.size ? value : LC_STR("__HIVE_DEFAULT_PARTITION__"));
        lc_bytes_add_char(buffer, '/');
    }
    lc_bytes_add_text(buffer, "manifest");
    return lc_bytes_view(cx, buffer, out);
}

LC_MUST_USE static lc_status want(lc_ctx *cx, manifests *self, lc_str name)
{
    bool is_new;
    TRY(lc_map_add(cx, &self->names, name, NULL, &is_new));
    return is_new ? LC_ARENA_PUSH(cx, &self->arena, &self->texts, lc_bytes_make(cx)) : LC_OK;
}

LC_MUST_USE static lc_status add_line(lc_ctx *cx, const char *table, const lc_vector *adds,
                                      size_t row, lc_arena *arena, lc_bytes *text)
{
    lc_action_files files;
    if (lc_action_deletion(adds, row).storage)
        return lc_hint(cx,
                       LC_FAIL(cx, DELTA_UNSUPPORTED_GENERATE_WITH_DELETION_VECTORS,
                               "\"%s\" has deletion vectors, so readers of a manifest would see "
                               "deleted rows",
                               table),
                       "Set delta.enableDeletionVectors to false, and rewrite those files with "
                       "REORG TABLE … APPLY (PURGE).");
    TRY(lc_action_locate(cx, arena, table, adds, row, &files));
    if (strpbrk(files.data, "\r\n"))
        return LC_FAIL(cx, UNSUPPORTED_FEATURE,
                       "a manifest cannot name \"%s\", whose path has a line break", files.data);
    lc_bytes_printf(text, "%s%s\n", files.data[0] == '/' ? "file:" : "", files.data);
    return LC_OK;
}

LC_MUST_USE static lc_status on_live(lc_ctx *cx, void *state, const lc_vector *adds)
{
    manifests *self = state;
    SCOPED(lc_bytes) buffer = lc_bytes_make(cx);
    SCOPED(lc_arena) arena = {0};
    for (size_t row = 0, number; row < adds->length; row++) {
        lc_str name;
        TRY(name_of(cx, self, adds, row, &buffer, &name));
        if (self->is_whole)
            TRY(want(cx, self, name));
        if (lc_map_find(&self->names, name, &number))
            TRY(add_line(cx, self->snapshot->location, adds, row, &arena,
                         &self->texts.items[number]));
    }
    return LC_OK;
}

LC_MUST_USE static lc_status on_files(lc_ctx *cx, void *state, const lc_batch *files)
{
    return on_live(cx, state, files->columns[LC_FILE_ACTION]);
}

LC_MUST_USE static lc_status want_partitions(lc_ctx *cx, manifests *self, const lc_vector *actions)
{
    SCOPED(lc_bytes) buffer = lc_bytes_make(cx);
    const lc_vector *values = actions->children[LC_ACTION_PARTITION_VALUES];
    for (size_t row = 0; row < actions->length; row++) {
        lc_str name;
        /* A remove need not say where its file was. */
        self->is_whole |= values->offsets[row] == values->offsets[row + 1];
        TRY(name_of(cx, self, actions, row, &buffer, &name));
        TRY(want(cx, self, name));
    }
    return LC_OK;
}

LC_MUST_USE static lc_status want_changed(lc_ctx *cx, manifests *self, int64_t version)
{
    static const lc_field fields[] = {{"add", &lc_brief_add_type},
                                      {"remove", &lc_brief_add_type},
                                      {"metaData", LC_TYPE(LC_STRING)}};
    static const lc_type kinds = LC_STRUCT_OF(fields);
    SCOPED(lc_actions) actions = {0};
    lc_log_file commit = lc_commit_file(version);
    TRY(lc_commit_read(cx, self->snapshot->segment->log, &commit, &kinds, &actions));
    self->is_whole |= actions.of[2]->length > 0;
    TRY(want_partitions(cx, self, actions.of[0]));
    return want_partitions(cx, self, actions.of[1]);
}

/* ---- Writing ---- */

/* A table without partitions has its one manifest even if that is empty. */
static bool is_due(const manifests *self, size_t number)
{
    return self->texts.items[number].size || !self->snapshot->definition->partition_count;
}

LC_MUST_USE static lc_status write_one(lc_ctx *cx, void *state, size_t number)
{
    manifests *self = state;
    lc_store *store = self->snapshot->store;
    SCOPED(lc_arena) arena = {0};
    const char *location;
    lc_str text;
    TRY(lc_check_cancel(cx));
    TRY(lc_bytes_view(cx, &self->texts.items[number], &text));
    TRY(lc_location_join(cx, &arena, self->root, self->names.keys.items[number].data, &location));
    lc_progress_advance(cx, text.size);
    return is_due(self, number) ? lc_replace_file(cx, store, location, text) : LC_OK;
}

LC_MUST_USE static lc_status delete_stale(lc_ctx *cx, const manifests *self, int64_t *deleted)
{
    SCOPED(lc_folder) folder = {0};
    lc_picks picks = {0};
    TRY(lc_folder_read(cx, self->snapshot->store, self->root, &folder));
    for (size_t i = 0, number; i < folder.entries.count; i++) {
        const lc_entry *entry = &folder.entries.items[i];
        if (lc_entry_is_file(entry) && strcmp(lc_location_name(entry->name), "manifest") == 0 &&
            (lc_map_find(&self->names, lc_str_of(entry->name), &number) ? !is_due(self, number)
                                                                        : self->is_whole))
            TRY(lc_folder_pick(cx, &folder, i, &picks));
    }
    *deleted += (int64_t)picks.count;
    return lc_folder_delete(cx, &folder, &picks);
}

/* For the partitions that the commits from `first` on changed; for all if that is negative. */
LC_MUST_USE static lc_status write_round(lc_ctx *cx, const lc_snapshot *snapshot, int64_t first,
                                         lc_manifest_counts *counts)
{
    SCOPED(manifests) self = {snapshot, .is_whole = first < 0};
    if (snapshot->definition->mapping != LC_MAPPING_NONE)
        return LC_FAIL(cx, DELTA_UNSUPPORTED_MANIFEST_GENERATION_WITH_COLUMN_MAPPING,
                       "\"%s\" uses column mapping, so readers of a manifest would not find its "
                       "columns in the files",
                       snapshot->location);
    TRY(lc_location_join(cx, &self.arena, snapshot->location, LC_MANIFEST_FOLDER, &self.root));
    for (int64_t version = first; !self.is_whole && version <= snapshot->version; version++)
        TRY(want_changed(cx, &self, version));
    if (self.is_whole && !snapshot->definition->partition_count)
        TRY(want(cx, &self, LC_STR("manifest")));
    if (!self.is_whole && !self.texts.count)
        return LC_OK;
    TRY(lc_each_files(cx, snapshot, on_files, &self));
    size_t due = 0;
    for (size_t i = 0; i < self.texts.count; i++) {
        due += is_due(&self, i);
        lc_progress_expect(cx, self.texts.items[i].size);
    }
    TRY(lc_for_each_file(cx, snapshot->location, LC_MOST_WAITERS, self.texts.count, write_one,
                         &self));
    counts->written += (int64_t)due;
    return self.is_whole || due < self.texts.count ? delete_stale(cx, &self, &counts->deleted)
                                                   : LC_OK;
}

/* Ours may have overwritten those of a later commit, so go on until the table stands still. */
LC_MUST_USE static lc_status write_latest(lc_ctx *cx, const lc_snapshot *known, int64_t first,
                                          lc_manifest_counts *counts)
{
    SCOPED_BLOCK const lc_snapshot *written = lc_retain(known);
    for (int round = 0; round < MOST_ROUNDS; round++) {
        SCOPED_BLOCK lc_snapshot *latest = NULL;
        TRY(lc_snapshot_advance(cx, written, &latest));
        if (!lc_snapshot_continues(latest, written) ||
            (round && latest->version == written->version))
            return LC_OK;
        TRY(write_round(cx, latest, round ? written->version + 1 : first, counts));
        lc_drop(written);
        written = LC_MOVE(&latest);
    }
    lc_warn(cx, "the manifests of \"%s\" may lag behind, since other writers keep changing it",
            known->location);
    return LC_OK;
}

lc_status lc_manifests_write(lc_ctx *cx, const lc_snapshot *known, lc_manifest_counts *out)
{
    *out = (lc_manifest_counts){0};
    return write_latest(cx, known, -1, out);
}

lc_status lc_manifests_update(lc_ctx *cx, const lc_snapshot *snapshot)
{
    SCOPED(lc_arena) arena = {0};
    lc_entries found = {0};
    const char *root;
    TRY(lc_location_join(cx, &arena, snapshot->location, LC_MANIFEST_FOLDER, &root));
    TRY(snapshot->store->list(cx, snapshot->store, root, (lc_list_options){.names_only = true},
                              &arena, &found));
    return write_latest(cx, snapshot, found.count ? snapshot->version : -1,
                        &(lc_manifest_counts){0});
}
