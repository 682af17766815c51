/* watch.c: inotify. */
#include "stream/watch.h"

#include <sys/inotify.h>
#include <unistd.h>

#include "store/location.h"

typedef struct {
    int number;
    char *path; /* a block */
} watched;

struct lc_watch {
    int descriptor;
    LC_LIST(watched) folders; /* by number, which only rises */
};

static void destroy_watch(void *block)
{
    lc_watch *self = block;
    if (self->descriptor >= 0)
        close(self->descriptor);
    for (size_t i = 0; i < self->folders.count; i++)
        lc_drop(self->folders.items[i].path);
    lc_drop(self->folders.items);
}

lc_watch *lc_watch_open(lc_ctx *cx)
{
    SCOPED_BLOCK lc_watch *self = NULL;
    if (LC_ALLOC_OBJECT(cx, destroy_watch, &self))
        return NULL;
    self->descriptor = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    return self->descriptor < 0 ? NULL : LC_MOVE(&self);
}

int lc_watch_descriptor(const lc_watch *watch)
{
    return watch ? watch->descriptor : -1;
}

static watched *find_folder(const lc_watch *watch, int number)
{
    for (size_t low = 0, high = watch->folders.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (watch->folders.items[middle].number == number)
            return &watch->folders.items[middle];
        if (watch->folders.items[middle].number < number)
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}

bool lc_watch_add(lc_ctx *cx, lc_watch *watch, const char *folder)
{
    SCOPED_BLOCK char *path = NULL;
    int number =
        inotify_add_watch(watch->descriptor, folder,
                          IN_CREATE | IN_CLOSE_WRITE | IN_MOVED_TO | IN_MOVE_SELF | IN_ONLYDIR);
    if (number < 0 || LC_ALLOC(cx, strlen(folder) + 1, &path) || LC_RESERVE(cx, &watch->folders, 1))
        return false;
    memcpy(path, folder, strlen(folder) + 1);
    watched *known = find_folder(watch, number);
    if (known)
        lc_drop(known->path);
    else
        known = &watch->folders.items[watch->folders.count++];
    *known = (watched){number, LC_MOVE(&path)};
    return true;
}

static lc_status take_event(lc_ctx *cx, lc_watch *watch, const struct inotify_event *event,
                            lc_arena *arena, lc_news *out)
{
    watched *folder = find_folder(watch, event->wd);
    if (folder && event->mask & IN_IGNORED) {
        lc_drop(folder->path);
        const watched *end = watch->folders.items + --watch->folders.count;
        memmove(folder, folder + 1, (size_t)(end - folder) * sizeof *folder);
    }
    if (!folder || !event->len || event->mask & IN_ISDIR) {
        out->is_incomplete = true;
        return LC_OK;
    }
    const char *path;
    TRY(lc_location_join(cx, arena, folder->path, event->name, &path));
    return LC_ARENA_PUSH(cx, arena, &out->files, path);
}

lc_status lc_watch_read(lc_ctx *cx, lc_watch *watch, lc_arena *arena, lc_news *out)
{
    _Alignas(struct inotify_event) char buffer[4096];
    *out = (lc_news){0};
    for (ssize_t size; watch && (size = read(watch->descriptor, buffer, sizeof buffer)) > 0;) {
        for (const char *at = buffer; at < buffer + size;) {
            const struct inotify_event *event = (const struct inotify_event *)at;
            TRY(take_event(cx, watch, event, arena, out));
            at += sizeof *event + event->len;
        }
    }
    return LC_OK;
}
