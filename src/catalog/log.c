/* log.c: replaying the catalog's log, and appending to it. */
#include <inttypes.h>

#include "catalog/confirm.h"
#include "catalog/format.h"
#include "store/location.h"

enum { LONGEST_NAME = 128, COMMITS_PER_STATE = 16 };

void lc_catalog_release(lc_catalog *catalog)
{
    lc_map_release(&catalog->numbers);
    lc_arena_release(&catalog->arena);
    *catalog = (lc_catalog){0};
}

bool lc_catalog_is_valid_name(const char *name)
{
    size_t size = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_");
    return size && size <= LONGEST_NAME && !name[size];
}

typedef struct {
    char text[2 * LONGEST_NAME + 2];
} entry_key;

static lc_str key_of(const char *schema, const char *name, entry_key *key)
{
    char *end = stpcpy(key->text, schema ? schema : "");
    *end++ = '.';
    return (lc_str){key->text, (size_t)(stpcpy(end, name) - key->text)};
}

const lc_catalog_entry *lc_catalog_find(const lc_catalog *catalog, const char *schema,
                                        const char *name)
{
    entry_key key;
    size_t number;
    if (!lc_map_find(&catalog->numbers, key_of(schema, name, &key), &number))
        return NULL;
    return catalog->entries.items[number].name ? &catalog->entries.items[number] : NULL;
}

static lc_status remember(lc_ctx *cx, lc_catalog *catalog, const lc_catalog_entry *entry,
                          bool is_removed)
{
    entry_key key;
    size_t number = catalog->entries.count;
    TRY(LC_ARENA_PUSH(cx, &catalog->arena, &catalog->entries, *entry));
    catalog->entries.count--;
    TRY(lc_map_add(cx, &catalog->numbers, key_of(entry->schema, entry->name, &key), &number, NULL));
    catalog->entries.items[number] = is_removed ? (lc_catalog_entry){0} : *entry;
    catalog->entries.count = catalog->numbers.keys.count;
    return LC_OK;
}

static lc_status apply(lc_ctx *cx, lc_catalog *catalog, const lc_catalog_change *change)
{
    lc_names *held = &catalog->held;
    for (size_t i = 0; i < change->remove.count; i++)
        TRY(remember(cx, catalog, &change->remove.items[i], true));
    for (size_t i = 0; i < change->put.count; i++)
        TRY(remember(cx, catalog, &change->put.items[i], false));
    for (size_t i = 0; i < change->hold.count; i++)
        TRY(LC_ARENA_PUSH(cx, &catalog->arena, held, change->hold.items[i]));
    for (size_t i = 0; i < change->free.count; i++)
        for (size_t j = held->count; j-- > 0;)
            if (strcmp(held->items[j], change->free.items[i]) == 0)
                held->items[j] = held->items[--held->count];
    return LC_OK;
}

/* Of a commit, or for -1 of the state. */
static lc_status file_location(lc_ctx *cx, lc_arena *arena, const lc_catalog *catalog,
                               int64_t version, const char **out)
{
    if (version < 0)
        return lc_location_join(cx, arena, catalog->warehouse, "_lochan/catalog/state.json", out);
    return lc_arena_printf(cx, arena, out, "%s/_lochan/catalog/%020" PRId64 ".json",
                           catalog->warehouse, version);
}

static lc_status read_input(lc_ctx *cx, lc_catalog *catalog, lc_input *input, int64_t *next_version)
{
    SCOPED_BLOCK char *contents = NULL;
    lc_catalog_change change;
    TRY(LC_ALLOC(cx, input->size, &contents));
    TRY(lc_input_read(cx, input, 0, input->size, contents));
    TRY(lc_catalog_parse(cx, catalog, input->location, (lc_str){contents, input->size}, &change,
                         next_version));
    return apply(cx, catalog, &change);
}

static lc_status read_file(lc_ctx *cx, lc_catalog *catalog, const char *location,
                           int64_t *next_version)
{
    SCOPED_BLOCK lc_input *input = NULL;
    TRY(catalog->store->open(cx, catalog->store, location, &input));
    return read_input(cx, catalog, input, next_version);
}

static lc_status read_state(lc_ctx *cx, lc_catalog *catalog)
{
    SCOPED(lc_arena) arena = {0};
    const char *location;
    int64_t next_version = 0;
    TRY(remember(cx, catalog, &(lc_catalog_entry){.name = LC_DEFAULT_SCHEMA}, false));
    TRY(file_location(cx, &arena, catalog, -1, &location));
    lc_status status = read_file(cx, catalog, location, &next_version);
    if (!status)
        catalog->next_version = next_version;
    return status == LC_NOT_FOUND || status == LC_CORRUPT ? LC_OK : status;
}

/* The commits from the one that is to be read next on, with their locations as names. */
static lc_status list_commits(lc_ctx *cx, const lc_catalog *catalog, lc_arena *arena,
                              lc_entries *out)
{
    const char *next, *folder, *number;
    lc_entries all = {0};
    TRY(file_location(cx, arena, catalog, catalog->next_version, &next));
    const char *name = lc_location_name(next);
    TRY(lc_arena_text(cx, arena, (lc_str){next, (size_t)(name - 1 - next)}, &folder));
    TRY(lc_arena_text(cx, arena, (lc_str){name, strcspn(name, ".")}, &number));
    TRY(catalog->store->list(cx, catalog->store, folder,
                             (lc_list_options){number, .names_only = *folder == '/'}, arena, &all));
    for (size_t i = 0; i < all.count; i++) {
        lc_entry entry = all.items[i];
        if (!lc_is_digit(*entry.name) || strlen(entry.name) != strlen(name))
            continue;
        TRY(lc_location_join(cx, arena, folder, entry.name, &entry.name));
        TRY(LC_ARENA_PUSH(cx, arena, out, entry));
    }
    return LC_OK;
}

/* A remote store fetches listed commits all at once. It stops short at a gap. */
static lc_status read_listed(lc_ctx *cx, lc_catalog *catalog, bool *is_whole)
{
    SCOPED(lc_arena) arena = {0};
    lc_entries commits = {0};
    *is_whole = false;
    TRY(list_commits(cx, catalog, &arena, &commits));
    for (size_t i = 0; i < commits.count; i++, catalog->next_version++) {
        SCOPED_BLOCK lc_input *input = NULL;
        const char *location;
        TRY(file_location(cx, &arena, catalog, catalog->next_version, &location));
        if (strcmp(location, commits.items[i].name) != 0)
            return LC_OK;
        TRY(lc_store_open_listed(cx, catalog->store, &commits, i, &input));
        TRY(read_input(cx, catalog, input, &(int64_t){0}));
    }
    *is_whole = true;
    return LC_OK;
}

lc_status lc_catalog_refresh(lc_ctx *cx, lc_catalog *catalog)
{
    if (!catalog->entries.count)
        TRY(read_state(cx, catalog));
    bool is_whole = false;
    if (*catalog->warehouse != '/')
        TRY(read_listed(cx, catalog, &is_whole));
    if (is_whole)
        return LC_OK;
    /* A commit that is missing while a later one exists may only just have been made. */
    for (bool must_exist = false;;) {
        SCOPED(lc_arena) arena = {0};
        const char *location;
        TRY(file_location(cx, &arena, catalog, catalog->next_version, &location));
        lc_status status = read_file(cx, catalog, location, &(int64_t){0});
        if (status == LC_NOT_FOUND) {
            if (must_exist)
                return LC_FAIL(cx, CATALOG_CORRUPT,
                               "the catalog's log has a gap: \"%s\" is missing", location);
            lc_entries later = {0};
            TRY(list_commits(cx, catalog, &arena, &later));
            must_exist = later.count > 0;
            if (!must_exist)
                return LC_OK;
            continue;
        }
        TRY(status);
        catalog->next_version++;
        must_exist = false;
    }
}

lc_status lc_catalog_confirm(lc_ctx *cx, lc_catalog *catalog, const lc_catalog_entry *table)
{
    SCOPED(lc_arena) arena = {0};
    const char *next;
    if (!table->managed) /* whose files DROP leaves alone */
        return LC_OK;
    TRY(file_location(cx, &arena, catalog, catalog->next_version, &next));
    lc_status status = catalog->store->stat(cx, catalog->store, next, &(lc_entry){0});
    if (status != LC_NOT_FOUND)
        TRY(status ?: lc_catalog_refresh(cx, catalog));
    const lc_catalog_entry *now = lc_catalog_find(catalog, table->schema, table->name);
    if (now && now->location && strcmp(now->location, table->location) == 0)
        return LC_OK;
    return LC_FAIL(cx, TABLE_OR_VIEW_NOT_FOUND,
                   "the table \"%s.%s\" has just been dropped or renamed", table->schema,
                   table->name);
}

static lc_status write_state(lc_ctx *cx, lc_catalog *catalog)
{
    SCOPED(lc_arena) arena = {0};
    SCOPED(lc_bytes) text = lc_bytes_make(cx);
    const char *location;
    lc_str contents;
    TRY(lc_catalog_refresh(cx, catalog));
    lc_catalog_change all = {.hold = catalog->held};
    for (size_t i = 0; i < catalog->entries.count; i++)
        if (catalog->entries.items[i].name)
            TRY(LC_ARENA_PUSH(cx, &arena, &all.put, catalog->entries.items[i]));
    lc_catalog_print(&text, catalog, &all, catalog->next_version);
    TRY(lc_bytes_view(cx, &text, &contents));
    TRY(file_location(cx, &arena, catalog, -1, &location));
    return lc_store_put(cx, catalog->store, location, contents);
}

static lc_status put_commit(lc_ctx *cx, lc_catalog *catalog, int64_t version,
                            const lc_catalog_change *change)
{
    SCOPED(lc_arena) arena = {0};
    SCOPED(lc_bytes) text = lc_bytes_make(cx);
    const char *location;
    lc_str contents;
    lc_catalog_print(&text, catalog, change, 0);
    TRY(lc_bytes_view(cx, &text, &contents));
    TRY(file_location(cx, &arena, catalog, version, &location));
    TRY(catalog->store->put_if_absent(cx, catalog->store, location, contents));
    if (version == 0)
        lc_notice(cx, "created the warehouse %s", catalog->warehouse);
    if ((version + 1) % COMMITS_PER_STATE == 0 && write_state(cx, catalog))
        lc_warn(cx, "the catalog was changed, but its summary could not be written");
    return LC_OK;
}

lc_status lc_catalog_commit(lc_ctx *cx, lc_catalog *catalog, lc_catalog_plan *plan, void *state)
{
    for (;;) {
        lc_catalog_change change = {0};
        TRY(lc_catalog_refresh(cx, catalog));
        /* The plan may refresh again. If it then sees more, this version is taken. */
        int64_t version = catalog->next_version;
        TRY(plan(cx, catalog, state, &change));
        if (!change.put.count && !change.remove.count && !change.hold.count && !change.free.count)
            return LC_OK;
        lc_status status = put_commit(cx, catalog, version, &change);
        if (status != LC_EXISTS)
            return status;
        TRY(lc_check_cancel_now(cx));
    }
}
