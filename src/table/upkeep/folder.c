/* folder.c: lists a table's folder, tells its parts apart, and deletes from it. */
#include "table/upkeep/folder.h"

#include "store/location.h"

enum { DELETES_AT_ONCE = 1000, MOST_REMOTE_PROBES = 32 };

static lc_str first_step(const char *name)
{
    return (lc_str){name, strcspn(name, "/")};
}

bool lc_name_is_hidden(const char *name)
{
    for (const char *at = name;; at++) {
        lc_str step = first_step(at);
        at += step.size;
        bool is_partition = *at && memchr(step.data, '=', step.size);
        if ((*step.data == '_' || *step.data == '.') && !is_partition &&
            !lc_str_is(step, "_change_data") && !lc_str_is(step, "_delta_index"))
            return true;
        if (!*at)
            return false;
    }
}

const char *lc_name_within(const char *folder, const char *location)
{
    size_t size = strlen(folder);
    return strncmp(location, folder, size) == 0 && location[size] == '/' ? location + size + 1
                                                                         : NULL;
}

lc_status lc_location_is_link(lc_ctx *cx, lc_store *store, const char *location, bool *out)
{
    SCOPED(lc_arena) arena = {0};
    const char *name = lc_location_name(location), *parent;
    lc_entries siblings = {0};
    *out = false;
    if (location[0] != '/')
        return LC_OK;
    TRY(lc_arena_text(cx, &arena, (lc_str){location, LC_MAX((size_t)(name - location), 2) - 1},
                      &parent));
    TRY(store->list(cx, store, parent, (lc_list_options){.names_only = true, .physical = true},
                    &arena, &siblings));
    for (size_t i = 0; i < siblings.count; i++)
        *out |= siblings.items[i].is_link && strcmp(siblings.items[i].name, name) == 0;
    return LC_OK;
}

/* ---- Listing ---- */

/* The folder before `marker`, if the name runs through that; else empty. */
static lc_str folder_marked_by(const char *name, const char *marker)
{
    for (const char *at = name; (at = strstr(at, marker)); at++)
        if (at[strlen(marker)] == '/' || !at[strlen(marker)])
            return (lc_str){name, (size_t)(at - name)};
    return LC_STR("");
}

LC_MUST_USE static lc_status note_nested(lc_ctx *cx, lc_folder *folder, const char *name)
{
    static const char catalog[] = "_lochan/catalog";
    lc_str root = folder_marked_by(name, "/" LC_LOG_FOLDER);
    if (!root.size)
        root = folder_marked_by(name, "/_lochan/catalog");
    if (!root.size && lc_name_within(catalog, name))
        root = LC_STR("_lochan/catalog");
    return root.size ? lc_map_add(cx, &folder->nested, root, NULL, NULL) : LC_OK;
}

static lc_role role_of(const lc_folder *folder, const char *name)
{
    for (size_t size = 0; folder->nested.keys.count; size++) {
        size += first_step(name + size).size;
        if (lc_map_find(&folder->nested, (lc_str){name, size}, NULL))
            return LC_ROLE_FOREIGN;
        if (!name[size])
            break;
    }
    if (lc_str_is(first_step(name), LC_LOG_FOLDER))
        return LC_ROLE_LOG;
    return lc_name_is_hidden(name) ? LC_ROLE_HIDDEN : LC_ROLE_DATA;
}

lc_status lc_folder_read(lc_ctx *cx, lc_store *store, const char *location, lc_folder *out)
{
    lc_entries listed = {0};
    *out = (lc_folder){store, location};
    TRY(store->list(cx, store, location, (lc_list_options){.recursive = true, .physical = true},
                    &out->arena, &listed));
    out->entries = (lc_entries){listed.items, 0, listed.capacity};
    for (size_t i = 0; i < listed.count; i++) {
        bool is_new;
        TRY(lc_map_add(cx, &out->numbers, lc_str_of(listed.items[i].name), NULL, &is_new));
        TRY(note_nested(cx, out, listed.items[i].name));
        if (is_new) /* a listing that is made during changes may repeat a name */
            out->entries.items[out->entries.count++] = listed.items[i];
    }
    TRY(LC_NEW(cx, &out->arena, out->entries.count + 1, &out->roles));
    for (size_t i = 0; i < out->entries.count; i++)
        out->roles[i] = role_of(out, out->entries.items[i].name);
    return LC_OK;
}

void lc_folder_release(lc_folder *folder)
{
    lc_map_release(&folder->numbers);
    lc_map_release(&folder->nested);
    lc_arena_release(&folder->arena);
}

/* ---- Deleting ---- */

lc_status lc_folder_pick(lc_ctx *cx, lc_folder *folder, size_t entry, lc_picks *picks)
{
    return LC_ARENA_PUSH(cx, &folder->arena, picks, entry);
}

lc_tally lc_folder_tally(const lc_folder *folder, const lc_picks *picks)
{
    lc_tally tally = {0};
    for (size_t i = 0; i < picks->count; i++) {
        const lc_entry *entry = &folder->entries.items[picks->items[i]];
        tally.files += !entry->is_folder;
        tally.bytes += entry->is_folder ? 0 : (int64_t)entry->size;
    }
    return tally;
}

LC_MUST_USE static lc_status hadoop_checksum_of(lc_ctx *cx, lc_arena *arena, const char *location,
                                                const char **out)
{
    const char *name = lc_location_name(location);
    return lc_arena_printf(cx, arena, out, "%.*s.%s.crc", (int)(name - location), location, name);
}

LC_MUST_USE static lc_status add_doomed(lc_ctx *cx, lc_arena *arena, const lc_folder *folder,
                                        const lc_entry *entry, lc_names *locations)
{
    const char *location, *checksum;
    size_t number;
    /* A store removes a folder by way of a file in it, which need not exist. */
    char absent[LC_UUID_SIZE] = "";
    if (entry->is_folder)
        lc_random_uuid(cx, absent);
    TRY(lc_arena_printf(cx, arena, &location, "%s/%s%s%s", folder->location, entry->name,
                        entry->is_folder ? "/." : "", absent));
    TRY(hadoop_checksum_of(cx, arena, location, &checksum));
    if (lc_map_find(&folder->numbers, lc_str_of(lc_name_within(folder->location, checksum)),
                    &number) &&
        lc_entry_is_file(&folder->entries.items[number]))
        TRY(LC_ARENA_PUSH(cx, arena, locations, checksum));
    return LC_ARENA_PUSH(cx, arena, locations, location);
}

lc_status lc_folder_delete(lc_ctx *cx, const lc_folder *folder, const lc_picks *picks)
{
    for (size_t first = 0; first < picks->count; first += DELETES_AT_ONCE) {
        SCOPED(lc_arena) arena = {0};
        lc_picks some = {picks->items + first, LC_MIN(picks->count - first, DELETES_AT_ONCE)};
        lc_names locations = {0};
        TRY(lc_check_cancel(cx));
        for (size_t i = 0; i < some.count; i++)
            TRY(add_doomed(cx, &arena, folder, &folder->entries.items[some.items[i]], &locations));
        TRY(folder->store->remove(cx, folder->store, folder->location, locations.items,
                                  locations.count));
        lc_progress_advance(cx, (uint64_t)lc_folder_tally(folder, &some).bytes);
    }
    return LC_OK;
}

lc_status lc_replace_file(lc_ctx *cx, lc_store *store, const char *location, lc_str contents)
{
    SCOPED(lc_arena) arena = {0};
    const char *checksum;
    if (location[0] == '/') {
        TRY(hadoop_checksum_of(cx, &arena, location, &checksum));
        TRY(store->remove(cx, store, NULL, &checksum, 1));
    }
    return lc_store_put(cx, store, location, contents);
}

/* ---- Probing ---- */

void lc_prober_release(lc_prober *prober)
{
    lc_folder_release(&prober->folder);
}

lc_status lc_prober_size(lc_ctx *cx, lc_prober *prober, const char *location, int64_t *size)
{
    lc_folder *folder = &prober->folder;
    const char *name = lc_name_within(folder->location, location);
    size_t number;
    lc_entry entry = {0};
    if (name && location[0] != '/' && ++prober->asked == MOST_REMOTE_PROBES)
        TRY(lc_folder_read(cx, folder->store, folder->location, folder));
    if (name && lc_map_find(&folder->numbers, lc_str_of(name), &number)) {
        *size = (int64_t)folder->entries.items[number].size;
        return LC_OK;
    }
    lc_status status = folder->store->stat(cx, folder->store, location, &entry);
    *size = status || entry.is_folder ? -1 : (int64_t)entry.size;
    return status == LC_NOT_FOUND ? LC_OK : status;
}
