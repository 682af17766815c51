/* listing.c: the names in _delta_log, and what they mean. */
#include "log/listing.h"

#include "base/json.h"
#include "base/number.h"
#include "store/location.h"

enum { VERSION_DIGITS = 20, PART_DIGITS = 10 };

static void destroy_log(void *block)
{
    lc_log *log = block;
    lc_drop(log->store);
    lc_drop(log->pending);
    lc_arena_release(&log->arena);
}

lc_status lc_log_make(lc_ctx *cx, lc_store *store, const char *table, lc_log **out)
{
    SCOPED_BLOCK lc_log *log = NULL;
    TRY(LC_ALLOC_OBJECT(cx, destroy_log, &log));
    log->store = lc_retain(store);
    TRY(lc_arena_copy(cx, &log->arena, table, &log->table));
    TRY(lc_location_join(cx, &log->arena, table, "_delta_log", &log->folder));
    *out = LC_MOVE(&log);
    return LC_OK;
}

lc_status lc_log_locate(lc_ctx *cx, const lc_log *log, const char *name, char **out)
{
    size_t folder_size = strlen(log->folder), name_size = strlen(name);
    TRY(LC_ALLOC(cx, folder_size + name_size + 2, out));
    memcpy(*out, log->folder, folder_size);
    (*out)[folder_size] = '/';
    memcpy(*out + folder_size + 1, name, name_size + 1);
    return LC_OK;
}

lc_status lc_log_open(lc_ctx *cx, const lc_log *log, const char *name, lc_input **out)
{
    SCOPED_BLOCK char *location = NULL;
    if (log->pending && strcmp(name, log->pending_name) == 0) {
        *out = lc_retain(log->pending);
        return LC_OK;
    }
    TRY(lc_log_locate(cx, log, name, &location));
    return log->store->open(cx, log->store, location, out);
}

static lc_entry entry_of(const lc_log_file *file)
{
    return (lc_entry){.size = file->size, .modified = file->modified, .tag = file->tag};
}

lc_status lc_log_open_file(lc_ctx *cx, const lc_log *log, const lc_log_file *file, lc_input **out)
{
    SCOPED_BLOCK char *location = NULL;
    lc_entry known = entry_of(file);
    if (!file->tag)
        return lc_log_open(cx, log, file->name, out);
    TRY(lc_log_locate(cx, log, file->name, &location));
    return lc_store_open_known(cx, log->store, location, &known, out);
}

lc_status lc_log_fetch_ahead(lc_ctx *cx, const lc_log *log, const lc_log_file *files, size_t count)
{
    enum { MOST_BYTES = 48 << 20, LARGEST_FETCH = 4 << 20, BYTES_OF_A_REQUEST = 12 << 10 };
    uint64_t most = LC_MIN(lc_memory_limit(cx->runtime->memory) / 24, (size_t)MOST_BYTES);
    for (uint64_t bytes = 0; count-- > 0 && bytes < most;) {
        SCOPED_BLOCK char *location = NULL;
        SCOPED_BLOCK lc_input *input = NULL;
        lc_entry known = entry_of(&files[count]);
        if (!known.tag)
            continue;
        bytes += LC_MIN(known.size, LARGEST_FETCH) + BYTES_OF_A_REQUEST;
        TRY(lc_log_locate(cx, log, files[count].name, &location));
        TRY(lc_store_open_ahead(cx, log->store, location, &known, &input));
    }
    return LC_OK;
}

lc_log_file lc_log_file_named(lc_log_kind kind, int64_t version, const char *suffix)
{
    lc_log_file file = {.kind = kind, .first = version, .version = version, .part = 1, .parts = 1};
    for (int at = VERSION_DIGITS - 1; at >= 0; at--, version /= 10)
        file.name[at] = (char)('0' + version % 10);
    memcpy(file.name + VERSION_DIGITS, suffix, strlen(suffix) + 1);
    return file;
}

lc_log_file lc_commit_file(int64_t version)
{
    return lc_log_file_named(LC_LOG_COMMIT, version, ".json");
}

lc_log_file lc_checkpoint_file(int64_t version)
{
    return lc_log_file_named(LC_LOG_CHECKPOINT, version, ".checkpoint.parquet");
}

lc_log_file lc_checksum_file(int64_t version)
{
    return lc_log_file_named(LC_LOG_CHECKSUM, version, ".crc");
}

lc_status lc_log_probe(lc_ctx *cx, const lc_log *log, lc_log_file *file, bool *found)
{
    SCOPED_BLOCK char *location = NULL;
    lc_entry entry = {0};
    TRY(lc_log_locate(cx, log, file->name, &location));
    /* For an object store, a stat that finds no file goes on to look for a folder. */
    SCOPED_BLOCK lc_input *input = NULL;
    lc_status status = *location == '/' ? log->store->stat(cx, log->store, location, &entry)
                                        : log->store->open(cx, log->store, location, &input);
    if (input)
        entry = (lc_entry){.size = input->size, .modified = input->modified, .tag = input->tag};
    file->tag = entry.tag;
    *found = status == LC_OK;
    file->size = entry.size;
    file->modified = entry.modified;
    return status == LC_NOT_FOUND ? LC_OK : status;
}

lc_status lc_blame_checkpoint(lc_ctx *cx, lc_status status)
{
    if (status != LC_CORRUPT && status != LC_NOT_FOUND && status != LC_BAD_DATA &&
        status != LC_SCHEMA_MISMATCH && status != LC_UNSUPPORTED)
        return status;
    return LC_FAIL(cx, DELTA_DAMAGED_CHECKPOINT, "%s", cx->error.message);
}

/* Takes so many digits and a dot off the front. */
static bool take_number(lc_str *text, size_t digits, int64_t *out)
{
    if (text->size <= digits || text->data[digits] != '.' || !lc_is_digit(text->data[0]) ||
        !lc_parse_int64((lc_str){text->data, digits}, out) || *out == INT64_MAX)
        return false;
    *text = (lc_str){text->data + digits + 1, text->size - digits - 1};
    return true;
}

/* `rest` follows "checkpoint.". */
static bool parse_checkpoint_name(lc_str rest, lc_log_file *file)
{
    if (take_number(&rest, PART_DIGITS, &file->part))
        return take_number(&rest, PART_DIGITS, &file->parts) && lc_str_is(rest, "parquet") &&
               file->part >= 1 && file->part <= file->parts;
    const char *dot = memchr(rest.data, '.', rest.size);
    if (!dot)
        return lc_str_is(rest, "parquet");
    return strcmp(dot, ".parquet") == 0 || strcmp(dot, ".json") == 0;
}

static bool parse_name(const lc_entry *entry, lc_log_file *file)
{
    lc_str rest = lc_str_of(entry->name);
    *file = (lc_log_file){.part = 1, .parts = 1, .size = entry->size, .modified = entry->modified};
    file->tag = entry->tag;
    if (entry->is_folder || rest.size >= sizeof file->name)
        return false;
    memcpy(file->name, rest.data, rest.size);
    if (!take_number(&rest, VERSION_DIGITS, &file->first))
        return false;
    file->version = file->first;
    if (lc_str_is(rest, "json") || lc_str_is(rest, "crc")) {
        file->kind = rest.data[0] == 'j' ? LC_LOG_COMMIT : LC_LOG_CHECKSUM;
        return true;
    }
    if (lc_str_starts_with(rest, "checkpoint.")) {
        file->kind = LC_LOG_CHECKPOINT;
        return parse_checkpoint_name(lc_str_of(rest.data + strlen("checkpoint.")), file);
    }
    file->kind = LC_LOG_COMPACTION;
    return take_number(&rest, VERSION_DIGITS, &file->version) &&
           lc_str_is(rest, "compacted.json") && file->version >= file->first;
}

void lc_listing_release(lc_listing *listing)
{
    for (size_t kind = 0; kind < LC_LOG_KIND_COUNT; kind++)
        lc_drop(listing->of[kind].items);
    *listing = (lc_listing){0};
}

static int64_t latest_version(const lc_listing *listing)
{
    const lc_log_files *commits = &listing->of[LC_LOG_COMMIT];
    const lc_log_files *checkpoints = &listing->of[LC_LOG_CHECKPOINT];
    int64_t latest = commits->count ? commits->items[commits->count - 1].version : -1;
    for (size_t at = checkpoints->count; at-- > 0 && checkpoints->items[at].version > latest;)
        if (lc_listing_ends_checkpoint(listing, at))
            latest = checkpoints->items[at].version;
    const lc_log_files *compactions = &listing->of[LC_LOG_COMPACTION];
    for (size_t at = 0; at < compactions->count; at++)
        if (compactions->items[at].first <= latest + 1)
            latest = LC_MAX(latest, compactions->items[at].version);
    return latest;
}

lc_status lc_listing_read(lc_ctx *cx, const lc_log *log, int64_t from, lc_listing *out)
{
    SCOPED(lc_arena) arena = {0};
    lc_entries entries = {0};
    lc_log_file file = lc_log_file_named(LC_LOG_COMMIT, from, "");
    lc_listing_release(out);
    TRY(log->store->list(cx, log->store, log->folder, (lc_list_options){.after = file.name}, &arena,
                         &entries));
    TRY(LC_RESERVE(cx, &out->of[LC_LOG_COMMIT], entries.count));
    for (size_t i = 0; i < entries.count; i++)
        if (parse_name(&entries.items[i], &file))
            TRY(LC_PUSH(cx, &out->of[file.kind], file));
    out->latest = latest_version(out);
    return LC_OK;
}

/* A missing commit is the log's end only if so many after it are missing too. */
enum { WIDEST_GAP = 128, MOST_PROBED_VERSIONS = 500 };

/* `*is_whole` stays false wherever a listing could tell more. */
LC_MUST_USE static lc_status probe_from(lc_ctx *cx, const lc_log *log, int64_t first,
                                        lc_listing *out, bool *is_whole)
{
    out->latest = first - 1;
    for (int64_t version = first; version <= out->latest + WIDEST_GAP; version++) {
        lc_log_file files[] = {lc_commit_file(version), lc_checkpoint_file(version),
                               lc_checksum_file(version)};
        bool is_next = version == out->latest + 1;
        for (size_t i = 0; i < LC_COUNT(files); i++) {
            bool found, is_checksum = files[i].kind == LC_LOG_CHECKSUM;
            if (is_checksum && version > out->latest)
                break;
            TRY(lc_log_probe(cx, log, &files[i], &found));
            if (found && files[i].kind == LC_LOG_COMMIT && is_next)
                out->latest = version;
            bool is_odd = found ? version > out->latest || (!files[i].size && !is_checksum)
                                : version == first && !is_checksum;
            if (is_odd || out->latest - first > MOST_PROBED_VERSIONS)
                return LC_OK;
            if (found && files[i].size)
                TRY(LC_PUSH(cx, &out->of[files[i].kind], files[i]));
        }
    }
    /* A log is cleaned from its old end, so none was cleaned away ahead of the search. */
    lc_log_file last = lc_commit_file(out->latest);
    return lc_log_probe(cx, log, &last, is_whole);
}

lc_status lc_listing_since_checkpoint(lc_ctx *cx, const lc_log *log, int64_t version,
                                      lc_listing *out)
{
    bool is_whole = false;
    lc_listing_release(out);
    if (*log->folder == '/' && version >= LC_LONG_LOG && version < INT64_MAX / 2)
        TRY(probe_from(cx, log, version, out, &is_whole));
    return is_whole ? LC_OK : lc_listing_read(cx, log, version, out);
}

size_t lc_log_files_seek(const lc_log_files *files, int64_t version)
{
    size_t low = 0, high = files->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (files->items[middle].first < version)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool lc_listing_ends_checkpoint(const lc_listing *listing, size_t at)
{
    const lc_log_file *files = listing->of[LC_LOG_CHECKPOINT].items, *last = &files[at];
    if (last->part != last->parts)
        return false;
    int64_t found = 1;
    while (found < last->parts && at-- > 0 && files[at].version == last->version)
        found += files[at].parts == last->parts;
    return found == last->parts;
}

int64_t lc_listing_earliest(const lc_listing *listing, int64_t last)
{
    const lc_log_files *commits = &listing->of[LC_LOG_COMMIT];
    const lc_log_files *checkpoints = &listing->of[LC_LOG_CHECKPOINT];
    int64_t first = last + 1; /* where the unbroken run of commits starts */
    for (size_t at = lc_log_files_seek(commits, first);
         at-- > 0 && commits->items[at].version == first - 1;)
        first--;
    if (first == 0)
        return 0;
    for (size_t at = lc_log_files_seek(checkpoints, first - 1); at < checkpoints->count; at++)
        if (lc_listing_ends_checkpoint(listing, at))
            return checkpoints->items[at].version;
    return last + 1;
}

lc_status lc_log_read_hint(lc_ctx *cx, const lc_log *log, int64_t *version)
{
    SCOPED_BLOCK char *location = NULL;
    SCOPED_BLOCK char *text = NULL;
    size_t size;
    *version = 0;
    TRY(lc_log_locate(cx, log, "_last_checkpoint", &location));
    lc_status status = lc_store_get(cx, log->store, location, &text, &size);
    if (status)
        return status == LC_CANCELLED ? status : LC_OK;
    SCOPED(lc_json) json = lc_json_make(cx, (lc_str){text, size});
    lc_str key;
    for (lc_json_enter_object(&json); lc_json_next_key(&json, &key); lc_json_skip(&json))
        if (lc_str_is(key, "version") && lc_json_int64(&json, version))
            break;
    *version = LC_MAX(*version, 0);
    return LC_OK;
}
