/* files.c: a store in memory. The server's threads use it too, so it has a lock. */
#include "fuzz.h"

#include <stdlib.h>

typedef struct file {
    struct file *next;
    char *name;
    size_t size;
    char bytes[];
} file;

static const int64_t modified = INT64_C(1767225600000000);
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static file *files; /* the oldest first */

static void unlock(pthread_mutex_t **held)
{
    pthread_mutex_unlock(*held);
}

typedef pthread_mutex_t *holding;
#define LOCKED \
    __attribute__((cleanup(unlock), unused)) holding held = (pthread_mutex_lock(&lock), &lock)

static file **find(const char *location)
{
    file **place = &files;
    while (*place && strcmp((*place)->name, location) != 0)
        place = &(*place)->next;
    return place;
}

static void forget(file **place)
{
    file *old = *place;
    if (!old)
        return;
    *place = old->next;
    free(old->name);
    free(old);
}

static bool put(const char *location, lc_str contents, bool replaces)
{
    LOCKED;
    if (*find(location) && !replaces)
        return false;
    forget(find(location));
    file *fresh = malloc(sizeof *fresh + contents.size);
    CHECK(fresh);
    *fresh = (file){NULL, strdup(location), contents.size};
    if (contents.size)
        memcpy(fresh->bytes, contents.data, contents.size);
    *find(location) = fresh;
    return true;
}

void files_put(const char *location, lc_str contents)
{
    put(location, contents, true);
}

void files_clear(void)
{
    LOCKED;
    while (files)
        forget(&files);
}

lc_str files_get(const char *ending)
{
    LOCKED;
    const file *found = files;
    while (found && !lc_str_ends_with(lc_str_of(found->name), ending))
        found = found->next;
    CHECK(found);
    return (lc_str){found->bytes, found->size};
}

void files_pack(lc_bytes *out)
{
    LOCKED;
    for (const file *each = files; each; each = each->next) {
        lc_bytes_printf(out, FILE_MARK "%s\n", each->name);
        lc_bytes_add(out, each->bytes, each->size);
    }
}

void files_unpack(lc_str packed)
{
    for (take_until(&packed, FILE_MARK); packed.size;) {
        lc_str contents = take_until(&packed, FILE_MARK), name = take_until(&contents, "\n");
        char *location = strndup(name.data, name.size);
        lc_str kept = lc_str_of(location);
        if (*location == '/' && !strstr(location, "//") && !lc_str_ends_with(kept, "/"))
            files_put(location, contents);
        free(location);
    }
}

/* ---- The store ---- */

static lc_status fail_missing(lc_ctx *cx, const char *location)
{
    return LC_FAIL(cx, PATH_NOT_FOUND, "there is no file \"%s\"", location);
}

static const char *name_within(const char *folder, const file *each)
{
    size_t size = strlen(folder);
    bool is_within = strncmp(each->name, folder, size) == 0 && each->name[size] == '/';
    return is_within ? each->name + size + 1 : NULL;
}

static lc_status stat_file(lc_ctx *cx, lc_store *store, const char *location, lc_entry *out)
{
    (void)store;
    LOCKED;
    const file *found = *find(location), *inner = files;
    while (inner && !name_within(location, inner))
        inner = inner->next;
    *out = (lc_entry){location, found ? found->size : 0, modified, !found};
    return found || inner ? LC_OK : fail_missing(cx, location);
}

static lc_status list_files(lc_ctx *cx, lc_store *store, const char *folder,
                            lc_list_options options, lc_arena *arena, lc_entries *out)
{
    (void)store;
    LOCKED;
    size_t first = out->count;
    for (const file *each = files; each; each = each->next) {
        const char *name = name_within(folder, each);
        if (!name)
            continue;
        size_t size = options.recursive ? strlen(name) : strcspn(name, "/");
        lc_entry entry = {NULL, each->size, modified, name[size] == '/'};
        TRY(lc_arena_text(cx, arena, (lc_str){name, size}, &entry.name));
        if (!options.after || strcmp(entry.name, options.after) > 0)
            TRY(LC_ARENA_PUSH(cx, arena, out, entry));
    }
    lc_entries_sort(out, first);
    lc_entries_drop_repeats(out, first);
    return LC_OK;
}

/* Its bytes follow it, and then its location. */
static lc_status read_ranges(lc_ctx *cx, lc_input *input, const lc_range *ranges, size_t count)
{
    for (const lc_range *range = ranges; range < ranges + count; range++) {
        TRY(lc_input_check_range(cx, input, range));
        if (range->size)
            memcpy(range->into, (char *)(input + 1) + range->offset, range->size);
    }
    return LC_OK;
}

static lc_status open_file(lc_ctx *cx, lc_store *store, const char *location, lc_input **out)
{
    (void)store;
    LOCKED;
    const file *found = *find(location);
    if (!found)
        return fail_missing(cx, location);
    if (!(*out = lc_alloc(cx, sizeof **out + found->size + strlen(location) + 1, 1)))
        return LC_NO_MEMORY;
    char *name = mempcpy(*out + 1, found->bytes, found->size);
    **out = (lc_input){memcpy(name, location, strlen(location) + 1), found->size, modified,
                       read_ranges};
    return LC_OK;
}

typedef struct {
    lc_output output;
    lc_bytes contents;
    char location[];
} new_file;

static lc_status write_parts(lc_ctx *cx, lc_output *output, const lc_str *parts, size_t count)
{
    lc_bytes *contents = &((new_file *)output)->contents;
    for (size_t i = 0; i < count; i++)
        lc_bytes_add_str(contents, parts[i]);
    output->size = contents->size;
    return lc_bytes_check(cx, contents);
}

static lc_status finish_file(lc_ctx *cx, lc_output *output)
{
    (void)cx;
    files_put(output->location, (lc_str){((new_file *)output)->contents.data, output->size});
    return LC_OK;
}

static void destroy_new_file(void *block)
{
    lc_bytes_release(&((new_file *)block)->contents);
}

static lc_status create_file(lc_ctx *cx, lc_store *store, const char *location, lc_create_mode mode,
                             lc_output **out)
{
    (void)store, (void)mode;
    new_file *self = lc_alloc_zeroed(cx, sizeof *self + strlen(location) + 1, 1, destroy_new_file);
    if (!self)
        return LC_NO_MEMORY;
    self->contents = lc_bytes_make(cx);
    self->output = (lc_output){memcpy(self->location, location, strlen(location)), 0, write_parts,
                               finish_file};
    *out = &self->output;
    return LC_OK;
}

static lc_status put_if_absent(lc_ctx *cx, lc_store *store, const char *location, lc_str contents)
{
    (void)store;
    return put(location, contents, false)
               ? LC_OK
               : LC_FAIL(cx, FILE_ALREADY_EXISTS, "\"%s\" exists", location);
}

static lc_status remove_files(lc_ctx *cx, lc_store *store, const char *root,
                              const char *const *locations, size_t count)
{
    (void)cx, (void)store, (void)root;
    LOCKED;
    for (size_t i = 0; i < count; i++)
        forget(find(locations[i]));
    return LC_OK;
}

lc_status files_open_store(lc_ctx *cx, lc_store **out)
{
    TRY(LC_ALLOC(cx, 1, out));
    **out = (lc_store){stat_file, list_files,    open_file,   create_file,
                       NULL,      put_if_absent, remove_files};
    return LC_OK;
}
