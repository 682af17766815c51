/* format.c: reading and writing the catalog's files. */
#include "catalog/format.h"

#include <inttypes.h>

#include "base/json.h"
#include "base/seal.h"
#include "store/location.h"

enum { FORMAT_VERSION = 2 };

static const char *const kinds[] = {"schema", "table", "view", "files"};

typedef struct {
    lc_ctx *cx;
    lc_catalog *catalog;
    lc_arena *arena;
    lc_json *json;
} reader;

static lc_status read_text(reader *r, const char **out)
{
    lc_str text;
    *out = "";
    return lc_json_string(r->json, &text) ? lc_arena_text(r->cx, r->arena, text, out) : LC_OK;
}

static lc_status read_pairs(reader *r, lc_pairs *out)
{
    lc_str key;
    for (lc_json_enter_object(r->json); lc_json_next_key(r->json, &key);) {
        lc_pair pair;
        TRY(lc_arena_text(r->cx, r->arena, key, &pair.key));
        TRY(read_text(r, &pair.value));
        TRY(LC_ARENA_PUSH(r->cx, r->arena, out, pair));
    }
    return LC_OK;
}

static lc_status read_columns(reader *r, lc_catalog_columns *out)
{
    for (lc_json_enter_array(r->json); lc_json_next_element(r->json);) {
        lc_pairs keys = {0};
        TRY(read_pairs(r, &keys));
        lc_catalog_column column = {lc_pairs_get(&keys, "name"), lc_pairs_get(&keys, "type"),
                                    lc_pairs_get(&keys, "comment"), lc_pairs_get(&keys, "source")};
        if (!column.name || !column.type || !column.source)
            lc_json_reject(r->json, "a column is incomplete");
        TRY(LC_ARENA_PUSH(r->cx, r->arena, out, column));
    }
    return LC_OK;
}

/* DROP TABLE deletes in a managed folder, so it is name or schema.db/name and nothing else. */
static lc_status resolve_folder(reader *r, const char **folder)
{
    static const char letters[] = "abcdefghijklmnopqrstuvwxyz0123456789_-";
    const char *name = *folder + strspn(*folder, letters);
    name = strncmp(name, ".db/", 4) == 0 ? name + 4 : *folder;
    if (!*name || name[strspn(name, letters)] || strcmp(name, "_lochan") == 0)
        lc_json_reject(r->json, "a managed folder is not one of the warehouse");
    return lc_location_join(r->cx, r->arena, r->catalog->warehouse, *folder, folder);
}

static bool has_sound_name(const lc_catalog_entry *entry)
{
    return entry->name && lc_catalog_is_valid_name(entry->name) &&
           (!entry->schema || lc_catalog_is_valid_name(entry->schema));
}

static bool is_complete(const lc_catalog_entry *entry)
{
    switch (entry->kind) {
    case LC_ENTRY_SCHEMA: return !entry->schema && !entry->managed;
    case LC_ENTRY_TABLE: return entry->schema && entry->location;
    case LC_ENTRY_VIEW: return entry->schema && entry->query && !entry->managed;
    case LC_ENTRY_FILES:
        return entry->schema && entry->location && !entry->managed &&
               lc_pairs_get(&entry->options, "format");
    }
    return false;
}

static lc_status read_member(reader *r, lc_str key, lc_catalog_entry *entry, const char **kind)
{
    const char **text = lc_str_is(key, "kind")       ? kind
                        : lc_str_is(key, "schema")   ? &entry->schema
                        : lc_str_is(key, "name")     ? &entry->name
                        : lc_str_is(key, "location") ? &entry->location
                        : lc_str_is(key, "comment")  ? &entry->comment
                        : lc_str_is(key, "query")    ? &entry->query
                                                     : NULL;
    if (text)
        return read_text(r, text);
    if (lc_str_is(key, "properties"))
        return read_pairs(r, &entry->properties);
    if (lc_str_is(key, "options"))
        return read_pairs(r, &entry->options);
    if (lc_str_is(key, "columns"))
        return read_columns(r, &entry->columns);
    if (lc_str_is(key, "managed"))
        lc_json_boolean(r->json, &entry->managed);
    else
        lc_json_skip(r->json);
    return LC_OK;
}

static lc_status read_entries(reader *r, bool names_only, lc_catalog_entries *out)
{
    for (lc_json_enter_array(r->json); lc_json_next_element(r->json);) {
        lc_catalog_entry entry = {0};
        const char *kind = "";
        lc_str key;
        for (lc_json_enter_object(r->json); lc_json_next_key(r->json, &key);)
            TRY(read_member(r, key, &entry, &kind));
        while (entry.kind < LC_COUNT(kinds) && strcmp(kinds[entry.kind], kind) != 0)
            entry.kind++;
        if (!has_sound_name(&entry) || (!names_only && !is_complete(&entry)))
            lc_json_reject(r->json, "an entry is incomplete");
        else if (entry.managed && !names_only)
            TRY(resolve_folder(r, &entry.location));
        TRY(LC_ARENA_PUSH(r->cx, r->arena, out, entry));
    }
    return LC_OK;
}

static lc_status read_folders(reader *r, lc_names *out)
{
    for (lc_json_enter_array(r->json); lc_json_next_element(r->json);) {
        const char *folder;
        TRY(read_text(r, &folder));
        TRY(resolve_folder(r, &folder));
        TRY(LC_ARENA_PUSH(r->cx, r->arena, out, folder));
    }
    return LC_OK;
}

static lc_status read_part(reader *r, lc_str key, lc_catalog_change *out, int64_t *next_version)
{
    if (lc_str_is(key, "put"))
        return read_entries(r, false, &out->put);
    if (lc_str_is(key, "remove"))
        return read_entries(r, true, &out->remove);
    if (lc_str_is(key, "hold"))
        return read_folders(r, &out->hold);
    if (lc_str_is(key, "free"))
        return read_folders(r, &out->free);
    if (!lc_str_is(key, "nextVersion"))
        lc_json_skip(r->json);
    else if (lc_json_int64(r->json, next_version) && (*next_version < 0 || *next_version >> 60))
        lc_json_reject(r->json, "the next version is out of range");
    return LC_OK;
}

/* Read first and by itself, since what else a newer format holds is not ours to judge. */
static lc_status check_format(lc_ctx *cx, lc_json *json, const char *location)
{
    int64_t format = 0;
    lc_str key;
    for (lc_json_enter_object(json); !format && lc_json_next_key(json, &key);) {
        if (lc_str_is(key, "formatVersion"))
            lc_json_int64(json, &format);
        else
            lc_json_skip(json);
    }
    if (format > FORMAT_VERSION)
        return lc_hint(cx,
                       LC_FAIL(cx, CATALOG_FORMAT_TOO_NEW,
                               "\"%s\" has catalog format %" PRId64
                               ", and this release reads up to %d",
                               location, format, FORMAT_VERSION),
                       "Upgrade lochan.");
    if (format < 1)
        lc_json_reject(json, "it has no format version");
    return LC_OK;
}

static lc_status check_seal(lc_ctx *cx, const char *location, lc_str contents)
{
    const char *problem;
    TRY(lc_seal_check_file(cx, location, contents, &problem));
    if (!problem)
        return LC_OK;
    return lc_hint(cx, LC_FAIL(cx, CATALOG_CORRUPT, "\"%s\" is damaged: %s", location, problem),
                   LC_SEAL_HINT);
}

lc_status lc_catalog_parse(lc_ctx *cx, lc_catalog *catalog, const char *location, lc_str contents,
                           lc_catalog_change *out, int64_t *next_version)
{
    SCOPED(lc_json) json = lc_json_make(cx, contents);
    reader r = {cx, catalog, &catalog->arena, &json};
    lc_str key;
    *out = (lc_catalog_change){0};
    *next_version = 0;
    TRY(check_format(cx, &json, location));
    TRY(check_seal(cx, location, contents));
    if (!json.problem)
        lc_json_reset(&json, contents);
    for (lc_json_enter_object(&json); lc_json_next_key(&json, &key);)
        TRY(read_part(&r, key, out, next_version));
    if (!lc_json_finish(&json))
        return LC_JSON_FAIL(cx, &json, CATALOG_CORRUPT, "\"%s\" is damaged: %s", location,
                            json.problem);
    return LC_OK;
}

static void print_text(lc_bytes *out, const char *key, const char *text)
{
    if (!text)
        return;
    lc_json_add_key(out, key);
    lc_json_add_text(out, text);
}

static void print_pairs(lc_bytes *out, const char *key, const lc_pairs *pairs)
{
    if (!pairs->count)
        return;
    lc_json_add_key(out, key);
    lc_json_add_pairs(out, pairs);
}

/* Goes before each element of a list; end_list follows them. An empty list is left out. */
static void next_element(lc_bytes *out, const char *key, size_t index)
{
    if (!index)
        lc_json_add_key(out, key);
    lc_bytes_add_char(out, index ? ',' : '[');
}

static void end_list(lc_bytes *out, size_t count)
{
    if (count)
        lc_bytes_add_char(out, ']');
}

static const char *relative(const lc_catalog *catalog, const char *folder)
{
    const char *rest = folder + strlen(catalog->warehouse);
    return rest + (*rest == '/');
}

static void print_details(lc_bytes *out, const lc_catalog *catalog, const lc_catalog_entry *entry)
{
    print_text(out, "kind", kinds[entry->kind]);
    print_text(out, "location",
               entry->managed ? relative(catalog, entry->location) : entry->location);
    if (entry->kind == LC_ENTRY_TABLE) {
        lc_json_add_key(out, "managed");
        lc_json_add_boolean(out, entry->managed);
    }
    print_text(out, "comment", entry->comment);
    print_text(out, "query", entry->query);
    print_pairs(out, "properties", &entry->properties);
    print_pairs(out, "options", &entry->options);
    for (size_t i = 0; i < entry->columns.count; i++) {
        const lc_catalog_column *column = &entry->columns.items[i];
        next_element(out, "columns", i);
        lc_bytes_add_char(out, '{');
        print_text(out, "name", column->name);
        print_text(out, "type", column->type);
        print_text(out, "comment", column->comment);
        print_text(out, "source", column->source);
        lc_bytes_add_char(out, '}');
    }
    end_list(out, entry->columns.count);
}

static void print_entries(lc_bytes *out, const lc_catalog *catalog, const char *key,
                          const lc_catalog_entries *entries, bool names_only)
{
    for (size_t i = 0; i < entries->count; i++) {
        next_element(out, key, i);
        lc_bytes_add_char(out, '{');
        print_text(out, "schema", entries->items[i].schema);
        print_text(out, "name", entries->items[i].name);
        if (!names_only)
            print_details(out, catalog, &entries->items[i]);
        lc_bytes_add_char(out, '}');
    }
    end_list(out, entries->count);
}

static void print_folders(lc_bytes *out, const lc_catalog *catalog, const char *key,
                          const lc_names *folders)
{
    for (size_t i = 0; i < folders->count; i++) {
        next_element(out, key, i);
        lc_json_add_text(out, relative(catalog, folders->items[i]));
    }
    end_list(out, folders->count);
}

void lc_catalog_print(lc_bytes *out, const lc_catalog *catalog, const lc_catalog_change *change,
                      int64_t next_version)
{
    bool is_plain = !change->remove.count && !change->hold.count && !change->free.count;
    for (size_t i = 0; i < change->put.count; i++)
        is_plain &= change->put.items[i].kind <= LC_ENTRY_TABLE;
    lc_bytes_printf(out, "{\"formatVersion\":%d", is_plain ? 1 : FORMAT_VERSION);
    if (next_version)
        lc_bytes_printf(out, ",\"nextVersion\":%" PRId64, next_version);
    print_entries(out, catalog, "remove", &change->remove, true);
    print_entries(out, catalog, "put", &change->put, false);
    print_folders(out, catalog, "hold", &change->hold);
    print_folders(out, catalog, "free", &change->free);
    lc_bytes_add_text(out, "}\n");
    lc_seal_add(out, "{");
}
