/* remote.c: finding, listing and deleting, for every service. */
#include "store/net/remote.h"

#include "store/location.h"

enum { MOST_REMOVALS_IN_FLIGHT = 128 };

/* ---- Finding ---- */

static lc_status start_pages(lc_ctx *cx, lc_bucket *bucket, lc_pages *pages)
{
    const char *key = lc_bucket_key(bucket, pages->folder);
    if (!bucket->service->list_page)
        return LC_FAIL(cx, UNSUPPORTED_STORE,
                       "\"%s\" cannot be listed: a web server offers single files, not folders "
                       "or tables",
                       pages->folder);
    TRY(lc_arena_printf(cx, pages->arena, &pages->prefix, "%s%s", key, *key ? "/" : ""));
    if (pages->options.after)
        TRY(lc_arena_printf(cx, pages->arena, &pages->start, "%s%s", pages->prefix,
                            pages->options.after));
    return LC_OK;
}

static lc_status read_pages(lc_ctx *cx, lc_bucket *bucket, lc_pages *pages)
{
    size_t first = pages->entries->count;
    TRY(start_pages(cx, bucket, pages));
    do {
        const char *before = pages->page;
        TRY(lc_check_cancel(cx));
        TRY(bucket->service->list_page(cx, bucket, pages));
        if (before && pages->page && strcmp(before, pages->page) == 0)
            return LC_FAIL(cx, IO_ERROR, "the listing of \"%s\" repeats a page", pages->folder);
    } while (pages->page && !(pages->wants_one && pages->saw_any) &&
             !(pages->options.enough && pages->entries->count - first >= pages->options.enough));
    return LC_OK;
}

/* A service with real folders lists one at a time. */
static lc_status walk(lc_ctx *cx, lc_store *store, const char *folder, lc_list_options options,
                      lc_arena *arena, lc_entries *out)
{
    lc_names folders = {0};
    TRY(LC_ARENA_PUSH(cx, arena, &folders, ""));
    for (size_t at = 0; at < folders.count; at++) {
        const char *inner = folders.items[at], *location = folder;
        lc_entries entries = {0};
        if (*inner)
            TRY(lc_location_join(cx, arena, folder, inner, &location));
        TRY(store->list(cx, store, location, (lc_list_options){0}, arena, &entries));
        for (size_t i = 0; i < entries.count; i++) {
            lc_entry entry = entries.items[i];
            if (*inner)
                TRY(lc_location_join(cx, arena, inner, entry.name, &entry.name));
            if (entry.is_folder)
                TRY(LC_ARENA_PUSH(cx, arena, &folders, entry.name));
            else if (!options.after || strcmp(entry.name, options.after) > 0)
                TRY(LC_ARENA_PUSH(cx, arena, out, entry));
        }
    }
    return LC_OK;
}

static lc_status list(lc_ctx *cx, lc_store *store, const char *folder, lc_list_options options,
                      lc_arena *arena, lc_entries *out)
{
    lc_bucket *bucket = lc_bucket_of(store);
    lc_pages pages = {folder, .options = options, .arena = arena, .entries = out};
    size_t first = out->count;
    TRY(options.recursive && bucket->service->has_folders
            ? walk(cx, store, folder, options, arena, out)
            : read_pages(cx, bucket, &pages));
    lc_entries_sort(out, first);
    return LC_OK;
}

/* Where keys are flat, a folder is there if anything lies under it. */
static lc_status stat_any(lc_ctx *cx, lc_store *store, const char *location, lc_entry *out)
{
    lc_bucket *bucket = lc_bucket_of(store);
    bool is_flat = bucket->service->list_page && !bucket->service->has_folders;
    bool is_root = is_flat && !*lc_bucket_key(bucket, location);
    lc_status status = is_root ? LC_NOT_FOUND : bucket->service->stat(cx, bucket, location, out);
    out->name = location;
    if (status != LC_NOT_FOUND || !is_flat)
        return status;
    SCOPED(lc_arena) arena = {0};
    lc_pages pages = {location, .wants_one = true, .arena = &arena, .entries = &(lc_entries){0}};
    TRY(read_pages(cx, bucket, &pages));
    *out = (lc_entry){location, .is_folder = true};
    return pages.saw_any || is_root
               ? LC_OK
               : LC_FAIL(cx, PATH_NOT_FOUND, "there is no file or folder \"%s\"", location);
}

/* ---- Deleting ---- */

typedef struct {
    lc_request *slots[MOST_REMOVALS_IN_FLIGHT];
} removals;

static void removals_release(removals *self)
{
    for (size_t i = 0; i < MOST_REMOVALS_IN_FLIGHT; i++)
        lc_drop(self->slots[i]);
}

static lc_status end_removal(lc_ctx *cx, lc_bucket *bucket, lc_request **slot)
{
    SCOPED_BLOCK lc_request *request = LC_MOVE(slot);
    lc_status status = request ? lc_bucket_await(cx, bucket, request) : LC_NOT_FOUND;
    if (!status && bucket->service->check_removal)
        return bucket->service->check_removal(cx, bucket, request);
    return status == LC_NOT_FOUND ? LC_OK : status;
}

static lc_status remove_all(lc_ctx *cx, lc_bucket *bucket, const char *const *locations,
                            size_t count)
{
    SCOPED(removals) flying = {0};
    for (size_t done = 0, turn = 0, taken; done < count; done += taken, turn++) {
        lc_request **slot = &flying.slots[turn % MOST_REMOVALS_IN_FLIGHT];
        taken = count - done;
        TRY(end_removal(cx, bucket, slot));
        TRY(bucket->service->ask_remove(cx, bucket, locations + done, &taken, slot));
        TRY(lc_bucket_send(cx, bucket, *slot));
    }
    for (size_t i = 0; i < MOST_REMOVALS_IN_FLIGHT; i++)
        TRY(end_removal(cx, bucket, &flying.slots[i]));
    return LC_OK;
}

/* Deleting a folder fails unless it is empty. */
static void remove_folders(lc_ctx *cx, lc_bucket *bucket, const char *root,
                           const char *const *locations, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        SCOPED(lc_arena) arena = {0};
        const char *folder = locations[i], *next = i + 1 < count ? locations[i + 1] : "";
        if (!lc_str_starts_with(lc_str_of(folder), root) || folder[strlen(root)] != '/')
            continue;
        for (size_t size; (size = (size_t)(lc_location_name(folder) - folder)) > strlen(root);)
            if (strncmp(folder, next, size) == 0 || /* its turn comes with the next */
                lc_arena_text(cx, &arena, (lc_str){folder, size - 1}, &folder) ||
                remove_all(cx, bucket, &folder, 1))
                break;
    }
}

static lc_status remove_objects(lc_ctx *cx, lc_store *store, const char *root,
                                const char *const *locations, size_t count)
{
    lc_chore chore;
    lc_bucket *bucket = lc_bucket_of(store);
    lc_status status = remove_all(lc_chore_begin(&chore, bucket), bucket, locations, count);
    if (status)
        cx->error = chore.cx.error;
    else if (root && bucket->service->has_folders)
        remove_folders(&chore.cx, bucket, root, locations, count);
    return status;
}

void lc_remote_discard(lc_bucket *bucket, const char *location)
{
    lc_chore chore;
    remove_all(lc_chore_begin(&chore, bucket), bucket, &location, 1);
}

/* ---- The store ---- */

static lc_status refuse_writing(lc_ctx *cx, const char *location)
{
    return LC_FAIL(cx, STORE_READ_ONLY, "\"%s\" is on a web server, which can only be read",
                   location);
}

static lc_status refuse_create(lc_ctx *cx, lc_store *store, const char *location,
                               lc_create_mode mode, lc_output **out)
{
    (void)store, (void)mode, (void)out;
    return refuse_writing(cx, location);
}

static lc_status refuse_put(lc_ctx *cx, lc_store *store, const char *location, lc_str contents)
{
    (void)store, (void)contents;
    return refuse_writing(cx, location);
}

static lc_status refuse_remove(lc_ctx *cx, lc_store *store, const char *root,
                               const char *const *locations, size_t count)
{
    (void)store, (void)root;
    return count ? refuse_writing(cx, *locations) : LC_OK;
}

static lc_status identify(lc_ctx *cx, lc_store *store, const char *location, lc_access *out)
{
    TRY_CTX(cx, lc_bucket_identify(cx, lc_bucket_of(store), out), "could not read \"%s\"",
            location);
    return LC_OK;
}

static void destroy_remote(void *block)
{
    lc_remote *self = block;
    lc_drop(self->recent);
    lc_drop(self->bucket);
}

lc_status lc_remote_open(lc_ctx *cx, lc_bucket *bucket, lc_store **out)
{
    SCOPED_BLOCK lc_remote *self = NULL;
    TRY(LC_ALLOC_OBJECT(cx, destroy_remote, &self));
    TRY(lc_recent_open(cx, &self->recent));
    bool writes = bucket->service->ask_put != NULL;
    self->bucket = lc_retain(bucket);
    self->store = (lc_store){
        .stat = stat_any,
        .list = list,
        .open = lc_download_open,
        .create = writes ? lc_upload_create : refuse_create,
        .put_if_absent = writes ? lc_remote_put_if_absent : refuse_put,
        .remove = writes ? remove_objects : refuse_remove,
        .put_hint = writes ? lc_remote_put_hint : NULL,
        .open_ahead = bucket->service->list_page ? lc_recent_open_ahead : NULL,
        .identify = identify,
    };
    *out = &LC_MOVE(&self)->store;
    return LC_OK;
}
