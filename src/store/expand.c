/* expand.c: the files that a path, a folder or a glob stands for. */
#include <fnmatch.h>

#include "store/location.h"

enum { DEEPEST_FOLDER = 64, MOST_ALTERNATIVES = 10000 };

typedef struct {
    lc_store *store;
    lc_arena *arena;
    lc_entries *out;
    size_t alternatives;
} search;

/* As in Spark, "_day=1" is a partition and not hidden. `name` ends at a slash. */
static bool is_hidden(const char *name)
{
    return *name == '.' || (*name == '_' && name[strcspn(name, "=/")] != '=');
}

static lc_status match(lc_ctx *cx, search *self, lc_entry found, const char *rest, int depth);

/* Goes on in each entry of a folder that `step` matches; a NULL step matches all. */
static lc_status match_entries(lc_ctx *cx, search *self, const char *folder, const char *step,
                               const char *rest, int depth)
{
    if (depth > DEEPEST_FOLDER)
        return LC_FAIL(cx, LIMIT_EXCEEDED, "\"%s\" lies over %d folders deep", folder,
                       DEEPEST_FOLDER);
    lc_entries entries = {0};
    TRY(self->store->list(cx, self->store, folder, (lc_list_options){0}, self->arena, &entries));
    for (size_t i = 0; i < entries.count; i++) {
        lc_entry entry = entries.items[i];
        bool asked_for = step && *step == *entry.name;
        if ((is_hidden(entry.name) && !asked_for) || (step && fnmatch(step, entry.name, 0) != 0))
            continue;
        TRY(lc_location_join(cx, self->arena, folder, entry.name, &entry.name));
        TRY(match(cx, self, entry, rest, depth + 1));
    }
    return LC_OK;
}

/* On a remote store one deep listing does for a round trip to each folder. */
static lc_status match_all_under(lc_ctx *cx, search *self, const char *folder)
{
    lc_entries entries = {0};
    TRY(self->store->list(cx, self->store, folder, (lc_list_options){.recursive = true},
                          self->arena, &entries));
    for (size_t i = 0; i < entries.count; i++) {
        lc_entry entry = entries.items[i];
        const char *step = entry.name;
        while (*step && !is_hidden(step))
            step += strcspn(step, "/") + (strchr(step, '/') != NULL);
        if (*step)
            continue;
        TRY(lc_location_join(cx, self->arena, folder, entry.name, &entry.name));
        TRY(LC_ARENA_PUSH(cx, self->arena, self->out, entry));
    }
    return LC_OK;
}

static lc_status stat_if_there(lc_ctx *cx, search *self, const char *location, lc_entry *entry,
                               bool *there)
{
    lc_status status = self->store->stat(cx, self->store, location, entry);
    entry->name = location;
    *there = status == LC_OK;
    return status == LC_NOT_FOUND ? LC_OK : status;
}

/* `found` matches the pattern up to `rest`. */
static lc_status match(lc_ctx *cx, search *self, lc_entry found, const char *rest, int depth)
{
    if (!found.is_folder)
        return *rest && strcmp(rest, "**") != 0 ? LC_OK
                                                : LC_ARENA_PUSH(cx, self->arena, self->out, found);
    if (!*rest && *found.name != '/')
        return match_all_under(cx, self, found.name);
    if (!*rest)
        return match_entries(cx, self, found.name, NULL, "", depth);

    size_t size = strcspn(rest, "/");
    const char *step, *after = rest + size + (rest[size] == '/'), *location;
    TRY(lc_arena_text(cx, self->arena, (lc_str){rest, size}, &step));
    if (strcmp(step, "**") == 0) {
        if (*after)
            TRY(match(cx, self, found, after, depth));
        return match_entries(cx, self, found.name, NULL, rest, depth);
    }
    bool there; /* a name that exists as typed is no pattern, whatever characters it has */
    TRY(lc_location_join(cx, self->arena, found.name, step, &location));
    lc_entry exact = {0};
    TRY(stat_if_there(cx, self, location, &exact, &there));
    if (there)
        return match(cx, self, exact, after, depth);
    return strpbrk(step, "*?[\\") ? match_entries(cx, self, found.name, step, after, depth) : LC_OK;
}

const char *lc_end_of_alternative(const char *at)
{
    for (int depth = 0; *at; at++) {
        if (!depth && (*at == ',' || *at == '}'))
            return at;
        depth += (*at == '{') - (*at == '}');
    }
    return NULL;
}

static lc_status match_pattern(lc_ctx *cx, search *self, const char *pattern)
{
    if (++self->alternatives > MOST_ALTERNATIVES)
        return LC_FAIL(cx, LIMIT_EXCEEDED, "a path has over %d alternatives", MOST_ALTERNATIVES);
    const char *brace = strchr(pattern, '{'), *last = brace;
    while (last && *last != '}')
        last = lc_end_of_alternative(last + 1);
    if (!last) {
        size_t fixed = strcspn(pattern, "*?[");
        while (fixed && pattern[fixed] != '/')
            fixed--;
        lc_entry start = {.is_folder = true};
        TRY(lc_arena_text(cx, self->arena, (lc_str){pattern, LC_MAX(fixed, (size_t)1)},
                          &start.name));
        return match(cx, self, start, pattern + fixed + 1, 0);
    }
    for (const char *at = brace, *end, *one; at != last; at = end) {
        end = lc_end_of_alternative(at + 1);
        TRY(lc_arena_printf(cx, self->arena, &one, "%.*s%.*s%s", (int)(brace - pattern), pattern,
                            (int)(end - at - 1), at + 1, last + 1));
        TRY(match_pattern(cx, self, one));
    }
    return LC_OK;
}

lc_status lc_store_expand(lc_ctx *cx, lc_store *store, lc_arena *arena, const char *pattern,
                          lc_entries *out)
{
    search self = {store, arena, out};
    size_t first = out->count;
    const char *location;
    lc_entry exact = {0};
    bool there;
    TRY(lc_location_resolve(cx, arena, pattern, &location));
    TRY(stat_if_there(cx, &self, location, &exact, &there));
    bool is_glob = !there && !lc_location_is_web(location) && strpbrk(pattern, "*?[{");
    if (!there && !is_glob)
        return LC_FAIL(cx, PATH_NOT_FOUND, "there is no file or folder \"%s\"", location);
    TRY(there ? match(cx, &self, exact, "", 0) : match_pattern(cx, &self, location));
    if (out->count == first)
        return LC_FAIL(cx, PATH_NOT_FOUND, "%s \"%s\"",
                       is_glob ? "no file matches" : "there are no files in the folder", location);
    lc_entries_sort(out, first);
    lc_entries_drop_repeats(out, first);
    return LC_OK;
}
