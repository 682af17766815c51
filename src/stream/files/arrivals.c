/* arrivals.c: listing, watching, and choosing the next files. */
#include "stream/files/arrivals.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/map.h"
#include "store/location.h"
#include "stream/files/signature.h"
#include "stream/watch.h"

enum {
    DEEPEST_FOLDER = 64,
    SCANS_BEFORE_WATCHING = 2,
    LONGEST_WAIT_MICROS = 4000000,
    /* A watched folder is listed all the same, but for no more than this part of the time. */
    RESCAN_POLLS = 5,
    RESCAN_SHARE = 500,
};

void lc_arrivals_release(lc_arrivals *arrivals)
{
    lc_drop(arrivals->waiting.items);
    lc_drop(arrivals->watch);
    lc_digest_set_release(&arrivals->changed);
    lc_arena_release(&arrivals->arena);
}

/* ---- Finding files ---- */

static lc_status make_key(lc_ctx *cx, const lc_entry *entry, const char *location,
                          void (*add)(lc_bytes *, const char *), lc_file_key *out)
{
    SCOPED(lc_bytes) text = lc_bytes_make(cx);
    lc_str version;
    add(&text, location);
    size_t size = text.size;
    lc_bytes_printf(&text, "\n%" PRIu64 "\n%" PRIu64, entry->size,
                    entry->tag ?: (uint64_t)entry->modified);
    TRY(lc_bytes_view(cx, &text, &version));
    *out = (lc_file_key){lc_digest_of((lc_str){version.data, size}), lc_digest_of(version)};
    return LC_OK;
}

static lc_status describe(lc_ctx *cx, const lc_arrivals *self, lc_entry entry, lc_arrival *out)
{
    *out = (lc_arrival){entry};
    TRY(make_key(cx, &entry, entry.name, lc_add_unsigned, &out->key));
    out->signed_key = out->key;
    if (!lc_location_is_web(entry.name))
        return LC_OK;
    TRY(make_key(cx, &entry, self->signed_root ?: entry.name, lc_bytes_add_text, &out->signed_key));
    if (self->takes_overwrites_if_renewed)
        out->key.name = out->signed_key.name;
    return LC_OK;
}

/* Hidden, as in Spark; or named as writers name what they have not finished. */
static bool is_left_out(const char *path)
{
    static const char *const endings[] = {".tmp",        ".temp",       ".part",     ".partial",
                                          ".crdownload", ".inprogress", ".filepart", "._COPYING_"};
    for (const char *step = path; step; step = strchr(step, '/'), step += step != NULL) {
        size_t size = strcspn(step, "/");
        if (*step == '.' || (*step == '_' && !memchr(step, '=', size)))
            return true;
    }
    for (size_t i = 0; i < LC_COUNT(endings); i++)
        if (lc_str_ends_with(lc_str_of(path), endings[i]))
            return true;
    return false;
}

static bool is_in_table(const lc_arrivals *self, const char *location)
{
    for (size_t i = 0; i < self->tables.count; i++)
        if (lc_str_starts_with(lc_str_of(location), self->tables.items[i]))
            return true;
    return false;
}

static bool is_wanted(const lc_arrivals *self, const char *location, bool is_folder)
{
    const char *path = location + strlen(self->root);
    path += *path == '/';
    if (is_left_out(path) || is_in_table(self, location) ||
        (self->is_shallow && (is_folder || strchr(path, '/'))))
        return false;
    return lc_glob_matches(&self->paths, path, is_folder) &&
           (is_folder || lc_glob_matches(&self->names, lc_location_name(location), false));
}

static lc_status add_file(lc_ctx *cx, lc_arrivals *self, lc_entry entry)
{
    lc_arrival arrival;
    if (entry.is_folder || !entry.size || entry.modified <= self->modified_after ||
        entry.modified >= self->modified_before)
        return LC_OK;
    TRY(lc_arena_copy(cx, &self->arena, entry.name, &entry.name));
    TRY(describe(cx, self, entry, &arrival));
    self->is_sorted = false;
    return LC_PUSH(cx, &self->waiting, arrival);
}

/* Notes the Delta table whose log this is or lies in, if any. */
static lc_status note_table(lc_ctx *cx, lc_arrivals *self, const lc_entry *entry)
{
    static const char log[] = "/_delta_log";
    const char *inside =
        entry->name + strlen(self->root) - lc_str_ends_with(lc_str_of(self->root), "/");
    const char *at = strstr(inside, "/_delta_log/"), *table;
    if (!at && entry->is_folder && lc_str_ends_with(lc_str_of(inside), log))
        at = inside + strlen(inside) - strlen(log);
    if (!at || is_in_table(self, entry->name))
        return LC_OK;
    if (at == inside)
        return lc_hint(cx,
                       LC_FAIL(cx, INVALID_ARGUMENT,
                               "\"%s\" is a Delta table, whose files are not all current",
                               self->root),
                       "Read it as delta.`%s`.", self->root);
    TRY(lc_arena_text(cx, &self->arena, (lc_str){entry->name, (size_t)(at + 1 - entry->name)},
                      &table));
    return LC_ARENA_PUSH(cx, &self->arena, &self->tables, table);
}

static lc_status walk(lc_ctx *cx, lc_arrivals *self, const char *folder, int depth)
{
    SCOPED(lc_arena) arena = {0};
    lc_entries entries = {0};
    TRY(lc_check_cancel(cx));
    if (depth > DEEPEST_FOLDER)
        return LC_FAIL(cx, LIMIT_EXCEEDED, "\"%s\" lies over %d folders deep", folder,
                       DEEPEST_FOLDER);
    self->is_watched = self->is_watched && lc_watch_add(cx, self->watch, folder);
    lc_list_options options = {.recursive = *folder != '/' && !self->is_shallow};
    TRY(self->store->list(cx, self->store, folder, options, &arena, &entries));
    for (size_t i = 0; i < entries.count; i++) {
        lc_entry *entry = &entries.items[i];
        TRY(lc_location_join(cx, &arena, folder, entry->name, &entry->name));
        TRY(note_table(cx, self, entry));
    }
    for (size_t i = 0; i < entries.count; i++) {
        lc_entry entry = entries.items[i];
        if (is_wanted(self, entry.name, entry.is_folder))
            TRY(entry.is_folder ? walk(cx, self, entry.name, depth + 1)
                                : add_file(cx, self, entry));
    }
    return LC_OK;
}

static lc_status stat_file(lc_ctx *cx, const lc_arrivals *self, const char *location, lc_entry *out)
{
    *out = (lc_entry){0};
    lc_status status = self->store->stat(cx, self->store, location, out);
    out->name = location;
    return status;
}

static lc_status list_all(lc_ctx *cx, lc_arrivals *self)
{
    SCOPED(lc_arena) arena = {0};
    lc_entry entry;
    for (size_t i = 0; i < self->listed.count; i++) {
        const char *location;
        TRY(lc_location_join(cx, &arena, self->root, self->listed.items[i], &location));
        TRY(lc_location_resolve(cx, &arena, location, &location));
        TRY(stat_file(cx, self, location, &entry));
        if (entry.is_folder)
            return LC_FAIL(cx, INVALID_ARGUMENT, "\"%s\" is a folder, not a file", location);
        TRY(add_file(cx, self, entry));
    }
    if (self->listed.count)
        return LC_OK;
    lc_status status = stat_file(cx, self, self->root, &entry);
    /* An object store has no empty folders. */
    if (status == LC_NOT_FOUND && *self->root != '/')
        return LC_OK;
    if (status == LC_NOT_FOUND)
        return LC_FAIL(cx, PATH_NOT_FOUND, "there is no file or folder \"%s\"", self->root);
    TRY(status);
    self->is_watched = self->watch && entry.is_folder;
    return entry.is_folder ? walk(cx, self, self->root, 0) : add_file(cx, self, entry);
}

static void start_watching(lc_ctx *cx, lc_arrivals *self)
{
    if (self->has_tried_watch || *self->root != '/')
        return;
    self->has_tried_watch = self->is_stale = true;
    self->watch = lc_watch_open(cx);
}

static lc_status scan(lc_ctx *cx, lc_arrivals *self)
{
    int64_t start = lc_monotonic_nanos();
    if (self->scans++ >= SCANS_BEFORE_WATCHING)
        start_watching(cx, self);
    self->is_stale = true;
    self->waiting.count = self->known_taken = 0;
    self->tables = (lc_names){0};
    lc_arena_reset(&self->arena);
    TRY(list_all(cx, self));
    int64_t end = lc_monotonic_nanos();
    self->next_scan = end + LC_MAX(LC_MIN(self->poll_millis, INT32_MAX) * RESCAN_POLLS * 1000000,
                                   (end - start) * RESCAN_SHARE);
    self->is_stale = false;
    return LC_OK;
}

lc_status lc_arrivals_look(lc_ctx *cx, lc_arrivals *self, bool fixes_end)
{
    SCOPED(lc_arena) arena = {0};
    lc_news news;
    bool was_stale = self->is_stale;
    self->has_end |= fixes_end;
    self->is_stale = true; /* until the news has been taken in */
    TRY(lc_watch_read(cx, self->watch, &arena, &news));
    if (!self->is_watched || was_stale || news.is_incomplete ||
        lc_monotonic_nanos() > self->next_scan)
        return scan(cx, self);
    for (size_t i = 0; i < self->waiting.count; i++)
        self->waiting.items[i].is_put_off = false;
    for (size_t i = 0; i < news.files.count; i++) {
        lc_entry entry;
        if (is_wanted(self, news.files.items[i], false) &&
            stat_file(cx, self, news.files.items[i], &entry) == LC_OK)
            TRY(add_file(cx, self, entry));
    }
    self->is_stale = false;
    return LC_OK;
}

/* ---- Choosing ---- */

static int by_name(const void *left, const void *right)
{
    const lc_arrival *a = left, *b = right;
    return strcmp(a->entry.name, b->entry.name)
               ?: (a->entry.modified < b->entry.modified) - (a->entry.modified > b->entry.modified);
}

static int by_time(const void *left, const void *right)
{
    const lc_arrival *a = left, *b = right;
    return (a->entry.modified > b->entry.modified) - (a->entry.modified < b->entry.modified)
               ?: by_name(left, right);
}

static bool has_version(const lc_digest_set *taken, const lc_arrival *file)
{
    return lc_digest_set_has(taken, file->key.version) ||
           lc_digest_set_has(taken, file->signed_key.version);
}

static bool is_taken(const lc_arrivals *self, const lc_digest_set *taken, const lc_arrival *file)
{
    return has_version(taken, file) ||
           (!self->takes_overwrites && (lc_digest_set_has(taken, file->key.name) ||
                                        lc_digest_set_has(taken, file->signed_key.name)));
}

/* Of each file once, and of all that are found together in one message. */
static lc_status warn_of_changes(lc_ctx *cx, lc_arrivals *self, const lc_digest_set *taken)
{
    const char *first = NULL;
    size_t count = 0;
    for (size_t i = 0; i < self->waiting.count; i++) {
        lc_arrival *file = &self->waiting.items[i];
        if (has_version(taken, file) || !is_taken(self, taken, file) ||
            lc_digest_set_has(&self->changed, file->key.name))
            continue;
        TRY(lc_digest_set_add(cx, &self->changed, &(lc_digests){&file->key.name, 1, 1}));
        first = first ?: file->entry.name;
        count++;
    }
    if (count == 1)
        lc_warn(cx, "\"%s\" has changed since it was loaded, and is not loaded again", first);
    else if (count)
        lc_warn(cx,
                "\"%s\" has changed since it was loaded, and is not loaded again: one of %zu such "
                "files",
                first, count);
    return LC_OK;
}

/* Leaves each file that is not taken once, oldest first. */
static lc_status drop_taken(lc_ctx *cx, lc_arrivals *self, const lc_digest_set *taken)
{
    lc_arrival *files = self->waiting.items;
    size_t kept = 0;
    TRY(warn_of_changes(cx, self, taken));
    for (size_t i = 0; i < self->waiting.count; i++)
        if (!is_taken(self, taken, &files[i]))
            files[kept++] = files[i];
    self->waiting.count = kept;
    self->known_taken = taken ? taken->count : 0;
    if (self->is_sorted || !kept)
        return LC_OK;
    qsort(files, kept, sizeof *files, by_name);
    kept = 1;
    for (size_t i = 1; i < self->waiting.count; i++)
        if (strcmp(files[i].entry.name, files[kept - 1].entry.name) != 0)
            files[kept++] = files[i];
    qsort(files, kept, sizeof *files, by_time);
    self->waiting.count = kept;
    self->is_sorted = true;
    return LC_OK;
}

/* Takes the file's size and time anew. One that is gone gets no size. */
static lc_status refresh(lc_ctx *cx, const lc_arrivals *self, lc_arrival *file)
{
    lc_entry entry;
    if (file->entry.tag)
        return LC_OK;
    lc_status status = stat_file(cx, self, file->entry.name, &entry);
    return status && status != LC_NOT_FOUND ? status : describe(cx, self, entry, file);
}

/* With a fixed end, a file that is only young is waited for, once. */
static lc_status check_complete(lc_ctx *cx, lc_arrivals *self, lc_arrival *file, bool *is_complete)
{
    const char *reason = NULL;
    *is_complete = false;
    TRY(refresh(cx, self, file));
    int64_t wait = file->entry.size ? lc_file_wait(cx, self, &file->entry, &reason) : 0;
    if (wait && self->has_end && !reason && wait <= LONGEST_WAIT_MICROS) {
        lc_sleep_micros(cx, wait + 1000);
        TRY(lc_check_cancel(cx));
        TRY(refresh(cx, self, file));
        wait = file->entry.size ? lc_file_wait(cx, self, &file->entry, &reason) : 0;
    }
    *is_complete = !wait && file->entry.size;
    if (wait && self->has_end) {
        file->is_put_off = true;
        lc_warn(cx, "\"%s\" is left for a later run, since %s", file->entry.name,
                reason ?: "it has only just changed");
    } else if (wait) {
        int64_t due = lc_monotonic_nanos() + LC_MIN(wait, LONGEST_WAIT_MICROS) * 1000;
        self->due = self->due ? LC_MIN(self->due, due) : due;
    }
    return LC_OK;
}

static lc_status copy_out(lc_ctx *cx, lc_arrival file, lc_arena *arena, lc_arrival_list *out)
{
    TRY(lc_arena_copy(cx, arena, file.entry.name, &file.entry.name));
    return LC_ARENA_PUSH(cx, arena, out, file);
}

lc_status lc_arrivals_next(lc_ctx *cx, lc_arrivals *self, lc_arrivals_request request,
                           lc_arena *arena, lc_arrival_list *out, lc_lag *lag)
{
    /* A reader that has started again needs the files that were forgotten. */
    self->is_stale |= (request.taken ? request.taken->count : 0) < self->known_taken;
    if (!self->is_stale)
        TRY(drop_taken(cx, self, request.taken));
    if (self->is_stale || (!self->has_end && (self->is_watched || self->due ||
                                              (int64_t)self->waiting.count < request.most_files))) {
        TRY(lc_arrivals_look(cx, self, false));
        TRY(drop_taken(cx, self, request.taken));
    }
    *lag = (lc_lag){-1, 0, 0, -1, -1};
    self->due = 0;
    int64_t bytes = 0;
    bool is_full = false;
    for (size_t i = 0; i < self->waiting.count; i++) {
        lc_arrival *file = &self->waiting.items[i];
        bool takes = false;
        is_full |= out->count && ((int64_t)out->count == request.most_files ||
                                  (int64_t)file->entry.size > request.most_bytes - bytes);
        if (!is_full && !file->is_put_off)
            TRY(check_complete(cx, self, file, &takes));
        if (takes && !is_taken(self, request.taken, file)) {
            bytes += (int64_t)file->entry.size;
            TRY(copy_out(cx, *file, arena, out));
        } else if (file->entry.size) {
            lag->since = lag->files++ ? lag->since : file->entry.modified;
            lag->bytes += (int64_t)file->entry.size;
        }
    }
    return LC_OK;
}

static bool find_version(const lc_map *wanted, const lc_file_key *key, size_t *at)
{
    return lc_map_find(wanted, (lc_str){(const char *)&key->version, sizeof(lc_digest)}, at);
}

static lc_status find_among_waiting(lc_ctx *cx, const lc_arrivals *self, const lc_digests *versions,
                                    lc_arena *arena, lc_arrival_list *out)
{
    SCOPED(lc_map) wanted = {0};
    TRY(LC_NEW(cx, arena, versions->count + 1, &out->items));
    out->count = 0;
    for (size_t i = 0; i < versions->count; i++)
        TRY(lc_map_add(cx, &wanted, (lc_str){(char *)&versions->items[i], sizeof(lc_digest)}, NULL,
                       NULL));
    for (size_t i = 0, at; i < self->waiting.count; i++) {
        lc_arrival file = self->waiting.items[i];
        if (!(find_version(&wanted, &file.key, &at) ||
              find_version(&wanted, &file.signed_key, &at)) ||
            out->items[at].entry.name)
            continue;
        TRY(lc_arena_copy(cx, arena, file.entry.name, &file.entry.name));
        out->items[at] = file;
        out->count++;
    }
    return LC_OK;
}

lc_status lc_arrivals_find(lc_ctx *cx, lc_arrivals *self, const lc_digests *versions,
                           lc_arena *arena, lc_arrival_list *out)
{
    TRY(scan(cx, self));
    TRY(find_among_waiting(cx, self, versions, arena, out));
    if (out->count == versions->count)
        return LC_OK;
    return LC_FAIL(cx, STREAM_SLICE_OUTDATED, "files in \"%s\" keep changing while they are read",
                   self->root);
}

lc_alarm lc_arrivals_alarm(lc_ctx *cx, lc_arrivals *self)
{
    bool was_watching = self->has_tried_watch;
    start_watching(cx, self);
    if (self->has_tried_watch != was_watching)
        return (lc_alarm){-1, 0};
    lc_alarm alarm = {lc_watch_descriptor(self->watch), self->poll_millis * 1000};
    if (self->due)
        alarm.micros = LC_MIN(alarm.micros, (self->due - lc_monotonic_nanos()) / 1000 + 1000);
    return alarm;
}
