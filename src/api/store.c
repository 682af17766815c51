/* store.c: a store made of an embedder's functions. */
#include "api/call.h"
#include "store/errors.h"
#include "store/location.h"

/* A block. */
typedef struct {
    lc_store base;
    lochan_store own;
} adapter;

struct lochan_store_call {
    lc_ctx *cx;        /* NULL while an upload is being given up */
    const char *url;   /* for errors */
    lc_status trouble; /* ours, in taking a report */
    char message[512];

    lc_entry *entry; /* of a stat; or, of a listing: */
    lc_list_options options;
    const char *prefix;
    lc_arena *arena;
    lc_entries *entries;
};

lochan_status lochan_store_fail(lochan_store_call *call, lochan_status status, const char *message)
{
    strncpy(call->message, message ? message : "", sizeof call->message - 1);
    return status;
}

static lc_status conclude(lochan_store_call *call, lochan_status status, const char *verb)
{
    lc_ctx *cx = call->cx;
    const char *words = *call->message ? call->message : "the store failed";
    switch (call->trouble ? LOCHAN_OK : status) {
    case LOCHAN_OK: return call->trouble;
    case LOCHAN_NOT_FOUND:
        return LC_FAIL(cx, PATH_NOT_FOUND, "could not %s \"%s\": there is no such object", verb,
                       call->url);
    case LOCHAN_EXISTS: return LC_FAIL(cx, FILE_ALREADY_EXISTS, "\"%s\" already exists", call->url);
    case LOCHAN_UNKNOWN_OUTCOME:
        return LC_FAIL(cx, PUT_OUTCOME_UNKNOWN, "\"%s\" may not be stored: %s", call->url, words);
    default: return LC_FAIL(cx, IO_ERROR, "could not %s \"%s\": %s", verb, call->url, words);
    }
}

/* ---- Finding ---- */

static lc_status take_listed(lochan_store_call *call, const char *url, lc_entry entry)
{
    if (!lc_str_starts_with(lc_str_of(url), call->prefix))
        return LC_OK;
    lc_str name = lc_str_of(url + strlen(call->prefix));
    if (!call->options.recursive && strchr(name.data, '/')) {
        name.size = strcspn(name.data, "/");
        entry = (lc_entry){.is_folder = true};
    }
    const char *after = call->options.after;
    if (!name.size || name.data[name.size - 1] == '/' ||
        (after && lc_str_compare(name, lc_str_of(after)) <= 0))
        return LC_OK;
    TRY(lc_arena_text(call->cx, call->arena, name, &entry.name));
    return LC_ARENA_PUSH(call->cx, call->arena, call->entries, entry);
}

void lochan_store_report(lochan_store_call *call, const char *url, uint64_t size, int64_t modified,
                         const char *etag)
{
    lc_entry entry = {call->url, size, modified, .tag = etag ? lc_tag_of(lc_str_of(etag)) : 0};
    if (call->entry)
        *call->entry = entry;
    else if (call->entries && url && !call->trouble)
        call->trouble = take_listed(call, url, entry);
}

static lc_status list(lc_ctx *cx, lc_store *store, const char *folder, lc_list_options options,
                      lc_arena *arena, lc_entries *out)
{
    const lochan_store *own = &((adapter *)store)->own;
    lochan_store_call call = {cx, folder, .options = options, .arena = arena, .entries = out};
    size_t first = out->count;
    const char *after;
    TRY(lc_location_join(cx, arena, folder, "", &call.prefix));
    TRY(lc_location_join(cx, arena, folder, options.after ? options.after : "", &after));
    lochan_status status = own->list(own->user, &call, call.prefix, after);
    TRY(conclude(&call, status == LOCHAN_NOT_FOUND ? LOCHAN_OK : status, "list"));
    lc_entries_sort(out, first);
    lc_entries_drop_repeats(out, first);
    return LC_OK;
}

static lc_status stat_object(lc_ctx *cx, lc_store *store, const char *location, lc_entry *out)
{
    const lochan_store *own = &((adapter *)store)->own;
    lochan_store_call call = {cx, location, .entry = out};
    *out = (lc_entry){0};
    TRY(conclude(&call, own->stat(own->user, &call, location), "find"));
    return out->name ? LC_OK
                     : LC_FAIL(cx, IO_ERROR, "the store reported nothing about \"%s\"", location);
}

static lc_status stat_any(lc_ctx *cx, lc_store *store, const char *location, lc_entry *out)
{
    lc_status status = stat_object(cx, store, location, out);
    if (status != LC_NOT_FOUND)
        return status;
    SCOPED(lc_arena) arena = {0};
    lc_entries inside = {0};
    TRY(list(cx, store, location, (lc_list_options){.names_only = true}, &arena, &inside));
    *out = (lc_entry){location, .is_folder = true};
    return inside.count ? LC_OK : status;
}

/* ---- Reading ---- */

typedef struct {
    lc_input base;
    adapter *store;
    char location[];
} input;

static void destroy_input(void *block)
{
    lc_drop(((input *)block)->store);
}

static lc_status read_ranges(lc_ctx *cx, lc_input *base, const lc_range *ranges, size_t count)
{
    const lochan_store *own = &((input *)base)->store->own;
    for (const lc_range *range = ranges; range < ranges + count; range++) {
        lochan_store_call call = {cx, base->location};
        if (!range->size)
            continue;
        TRY(lc_input_check_range(cx, base, range));
        TRY(conclude(&call,
                     own->read(own->user, &call, call.url, range->offset, range->size, range->into),
                     "read"));
    }
    return LC_OK;
}

static lc_status open_object(lc_ctx *cx, lc_store *store, const char *location, lc_input **out)
{
    lc_entry entry;
    TRY(stat_object(cx, store, location, &entry));
    size_t size = strlen(location) + 1;
    input *self = lc_alloc_zeroed(cx, 1, sizeof *self + size, destroy_input);
    if (!self)
        return LC_NO_MEMORY;
    self->store = lc_retain(store);
    self->base = (lc_input){memcpy(self->location, location, size), entry.size, entry.modified,
                            read_ranges, entry.tag};
    *out = &self->base;
    return LC_OK;
}

/* ---- Writing ---- */

typedef struct {
    lc_output base;
    adapter *store;
    lc_bytes contents; /* if the store takes no uploads */
    void *upload;
    bool is_uploading;
    char location[];
} output;

static lc_status check_writable(lc_ctx *cx, const lochan_store *own, const char *location)
{
    return own->put ? LC_OK
                    : LC_FAIL(cx, STORE_READ_ONLY, "the store of \"%s\" is read-only", location);
}

static void destroy_output(void *block)
{
    output *self = block;
    if (self->is_uploading)
        self->store->own.upload_end(self->upload, &(lochan_store_call){0}, false);
    lc_bytes_release(&self->contents);
    lc_drop(self->store);
}

static lc_status write_parts(lc_ctx *cx, lc_output *base, const lc_str *parts, size_t count)
{
    output *self = (output *)base;
    const lochan_store *own = &self->store->own;
    for (const lc_str *part = parts; part < parts + count; base->size += part++->size) {
        lochan_store_call call = {cx, base->location};
        if (!self->is_uploading)
            lc_bytes_add_str(&self->contents, *part);
        else if (part->size)
            TRY(conclude(&call, own->upload_write(self->upload, &call, part->data, part->size),
                         "write"));
    }
    return lc_bytes_check(cx, &self->contents);
}

static lc_status finish(lc_ctx *cx, lc_output *base)
{
    output *self = (output *)base;
    const lochan_store *own = &self->store->own;
    lochan_store_call call = {cx, base->location};
    lc_str contents;
    TRY(lc_bytes_view(cx, &self->contents, &contents));
    lochan_status status = self->is_uploading ? own->upload_end(self->upload, &call, true)
                                              : own->put(own->user, &call, call.url, contents.data,
                                                         contents.size, false);
    self->is_uploading = false;
    /* Only a commit has an outcome to be in doubt about. */
    return conclude(&call, status == LOCHAN_UNKNOWN_OUTCOME ? LOCHAN_IO : status, "write");
}

static lc_status create(lc_ctx *cx, lc_store *store, const char *location, lc_create_mode mode,
                        lc_output **out)
{
    (void)mode;
    const lochan_store *own = &((adapter *)store)->own;
    TRY(check_writable(cx, own, location));
    size_t size = strlen(location) + 1;
    SCOPED_BLOCK output *self = lc_alloc_zeroed(cx, 1, sizeof *self + size, destroy_output);
    if (!self)
        return LC_NO_MEMORY;
    self->store = lc_retain(store);
    self->contents = lc_bytes_make(cx);
    self->base = (lc_output){memcpy(self->location, location, size), 0, write_parts, finish};
    lochan_store_call call = {cx, location};
    if (own->upload_begin)
        TRY(conclude(&call, own->upload_begin(own->user, &call, location, &self->upload), "write"));
    self->is_uploading = own->upload_begin != NULL;
    *out = &LC_MOVE(&self)->base;
    return LC_OK;
}

static lc_status put_if_absent(lc_ctx *cx, lc_store *store, const char *location, lc_str contents)
{
    const lochan_store *own = &((adapter *)store)->own;
    lochan_store_call call = {cx, location};
    TRY(check_writable(cx, own, location));
    return conclude(&call, own->put(own->user, &call, location, contents.data, contents.size, true),
                    "write");
}

static lc_status remove_objects(lc_ctx *cx, lc_store *store, const char *root,
                                const char *const *locations, size_t count)
{
    (void)root;
    const lochan_store *own = &((adapter *)store)->own;
    lc_status outcome = LC_OK;
    for (size_t i = 0; i < count; i++) {
        lochan_store_call call = {cx, locations[i]};
        TRY(check_writable(cx, own, call.url));
        lochan_status status = own->remove(own->user, &call, call.url);
        if (status != LOCHAN_NOT_FOUND)
            outcome = conclude(&call, status, "delete") ?: outcome;
    }
    return outcome;
}

/* ---- Registering ---- */

static void destroy_adapter(void *block)
{
    const lochan_store *own = &((adapter *)block)->own;
    if (own->release_user)
        own->release_user(own->user);
}

static lc_status register_store(lc_ctx *cx, lc_engine *engine, const char *scheme,
                                const lochan_store *given)
{
    lochan_store store;
    SCOPED_BLOCK adapter *self = NULL;
    TRY(LC_REQUIRE(cx, engine));
    TRY(LC_REQUIRE(cx, scheme));
    TRY(LC_READ_OPTIONS(cx, given, &store));
    if (!store.stat || !store.list || !store.read || !store.put != !store.remove)
        return LC_FAIL(cx, INVALID_ARGUMENT,
                       "a store needs stat, list and read, and both or neither of put and remove");
    if (!store.upload_begin != !store.upload_write || !store.upload_begin != !store.upload_end)
        return LC_FAIL(cx, INVALID_ARGUMENT, "a store has all three upload functions, or none");
    TRY(LC_ALLOC_OBJECT(cx, destroy_adapter, &self));
    *self = (adapter){{stat_any, list, open_object, create, NULL, put_if_absent, remove_objects},
                      store};
    lc_status status = lc_stores_register(cx, engine->stores, scheme, &self->base);
    if (status)
        self->own.release_user = NULL;
    return status;
}

lochan_status lochan_engine_register_store(lochan_engine *engine, const char *scheme,
                                           const lochan_store *store, lochan_error **error)
{
    lc_engine *own = (lc_engine *)engine;
    lc_ctx cx;
    lc_ctx_init(&cx, own ? &own->runtime : NULL, NULL, true);
    return lc_api_report(&cx, register_store(&cx, own, scheme, store), error);
}
