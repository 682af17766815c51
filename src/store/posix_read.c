/* posix_read.c: the local store, and its reading half.
 *
 * Files are read with pread, not mapped: a file cut short under a mapping would kill the host.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "base/disk_budget.h"
#include "store/location.h"
#include "store/posix.h"

enum { DEEPEST_FOLDER = 64, ROOM_FOR_TEMP_NAME = 64 };

typedef struct {
    lc_input input;
    int file;
    lc_disk_budget *budget; /* of a temporary file */
    uint64_t charged;
    char location[];
} posix_input;

lc_status lc_posix_check_path(lc_ctx *cx, const char *location)
{
    if (lc_location_is_url(lc_str_of(location)))
        return lc_hint(cx,
                       LC_FAIL(cx, UNSUPPORTED_STORE, "%.*s: locations are not supported",
                               (int)strcspn(location, ":"), location),
                       "Use a path on a local or mounted file system.");
    if (strlen(location) + ROOM_FOR_TEMP_NAME >= PATH_MAX)
        return lc_fail_errno(cx, ENAMETOOLONG, "could not use \"%.200s...\"", location);
    return LC_OK;
}

static lc_status read_ranges(lc_ctx *cx, lc_input *input, const lc_range *ranges, size_t count)
{
    for (const lc_range *range = ranges; range < ranges + count; range++) {
        for (size_t done = 0; done < range->size;) {
            ssize_t got = pread(((posix_input *)input)->file, (char *)range->into + done,
                                range->size - done, (off_t)(range->offset + done));
            if (got < 0 && errno != EINTR)
                return lc_fail_errno(cx, errno, "could not read \"%s\"", input->location);
            if (got == 0)
                return LC_FAIL(cx, FILE_TRUNCATED, "\"%s\" ends before byte %llu", input->location,
                               (unsigned long long)(range->offset + range->size));
            done += got > 0 ? (size_t)got : 0;
        }
    }
    return LC_OK;
}

static void destroy_input(void *block)
{
    posix_input *self = block;
    close(self->file);
    if (self->budget)
        atomic_fetch_sub(&self->budget->used, self->charged);
}

lc_status lc_posix_charge(lc_ctx *cx, lc_input *input, size_t size)
{
    posix_input *self = (posix_input *)input;
    self->budget = lc_disk_budget_of(cx->runtime->memory);
    self->charged += size;
    uint64_t used = atomic_fetch_add(&self->budget->used, size) + size, limit = self->budget->limit;
    if (!limit || used <= limit)
        return LC_OK;
    return lc_hint(cx,
                   LC_FAIL(cx, LIMIT_EXCEEDED,
                           "the temporary files in \"%s\" would pass their limit of %llu bytes",
                           cx->runtime->temp_dir, (unsigned long long)limit),
                   "Raise that limit, or the memory limit.");
}

lc_status lc_posix_input(lc_ctx *cx, int file, const char *location, lc_input **out)
{
    size_t size = strlen(location) + 1;
    posix_input *self = lc_alloc_zeroed(cx, 1, sizeof *self + size, destroy_input);
    if (!self) {
        close(file);
        return LC_NO_MEMORY;
    }
    self->file = file;
    self->input.location = memcpy(self->location, location, size);
    self->input.read = read_ranges;
    *out = &self->input;
    return LC_OK;
}

/* A path that runs through a file names nothing. */
static int missing_or(int number)
{
    return number == ENOTDIR ? ENOENT : number;
}

lc_status lc_posix_open(lc_ctx *cx, lc_store *store, const char *location, lc_input **out)
{
    (void)store;
    TRY(lc_posix_check_path(cx, location));
    int file = open(location, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* a pipe must not hang us */
    if (file < 0)
        return lc_fail_errno(cx, missing_or(errno), "could not open \"%s\"", location);
    SCOPED_BLOCK lc_input *input = NULL;
    TRY(lc_posix_input(cx, file, location, &input));
    struct stat facts;
    if (fstat(file, &facts) != 0)
        return lc_fail_errno(cx, errno, "could not open \"%s\"", location);
    if (!S_ISREG(facts.st_mode))
        return LC_FAIL(cx, IO_ERROR, "\"%s\" is %s, not a file", location,
                       S_ISDIR(facts.st_mode) ? "a folder" : "a pipe or a device");
    input->size = (uint64_t)facts.st_size;
    input->modified = lc_posix_modified(&facts);
    *out = LC_MOVE(&input);
    return LC_OK;
}

static lc_entry entry_of(const char *name, const struct stat *facts)
{
    return (lc_entry){name, (uint64_t)facts->st_size, lc_posix_modified(facts),
                      S_ISDIR(facts->st_mode), S_ISLNK(facts->st_mode)};
}

static lc_status stat_path(lc_ctx *cx, lc_store *store, const char *location, lc_entry *out)
{
    (void)store;
    TRY(lc_posix_check_path(cx, location));
    struct stat facts;
    if (stat(location, &facts) != 0)
        return lc_fail_errno(cx, missing_or(errno), "could not find \"%s\"", location);
    *out = entry_of(location, &facts);
    return LC_OK;
}

typedef struct {
    const char *root;
    lc_list_options options;
    lc_arena *arena;
    lc_entries *out;
} listing;

typedef DIR *open_folder;

static void open_folder_release(open_folder *folder)
{
    if (*folder)
        closedir(*folder);
}

static lc_status list_folder(lc_ctx *cx, const listing *self, const char *prefix, int depth);

static lc_status list_entry(lc_ctx *cx, const listing *self, DIR *folder,
                            const struct dirent *found, const char *prefix, int depth)
{
    lc_list_options options = self->options;
    if (!options.recursive && options.after && strcmp(found->d_name, options.after) <= 0)
        return LC_OK;
    lc_entry entry = {.is_folder = found->d_type == DT_DIR};
    if (!options.names_only || (found->d_type != DT_DIR && found->d_type != DT_REG)) {
        struct stat facts;
        int flags = options.physical ? AT_SYMLINK_NOFOLLOW : 0;
        if (fstatat(dirfd(folder), found->d_name, &facts, flags) != 0) {
            if (errno == ENOENT) /* deleted meanwhile, or a dangling link */
                return LC_OK;
            return lc_fail_errno(cx, errno, "could not list \"%s/%s%s\"", self->root, prefix,
                                 found->d_name);
        }
        entry = entry_of(NULL, &facts);
    }
    bool descend = entry.is_folder && options.recursive;
    if (*prefix || descend)
        TRY(lc_arena_printf(cx, self->arena, &entry.name, "%s%s%s", prefix, found->d_name,
                            descend ? "/" : ""));
    else
        TRY(lc_arena_copy(cx, self->arena, found->d_name, &entry.name));
    if (descend) {
        TRY(list_folder(cx, self, entry.name, depth + 1));
        if (!options.physical)
            return LC_OK;
        TRY(lc_arena_text(cx, self->arena, (lc_str){entry.name, strlen(entry.name) - 1},
                          &entry.name));
    }
    if (options.after && strcmp(entry.name, options.after) <= 0)
        return LC_OK;
    return LC_ARENA_PUSH(cx, self->arena, self->out, entry);
}

static lc_status list_folder(lc_ctx *cx, const listing *self, const char *prefix, int depth)
{
    const char *path;
    TRY(lc_arena_printf(cx, self->arena, &path, "%s/%s", self->root, prefix));
    if (depth > DEEPEST_FOLDER)
        return LC_FAIL(cx, LIMIT_EXCEEDED, "\"%s\" lies over %d folders deep", path,
                       DEEPEST_FOLDER);
    TRY(lc_check_cancel(cx));
    SCOPED(open_folder) folder = opendir(path);
    if (!folder)
        return missing_or(errno) == ENOENT
                   ? LC_OK
                   : lc_fail_errno(cx, errno, "could not list \"%s\"", path);
    for (;;) {
        errno = 0;
        const struct dirent *found = readdir(folder);
        if (!found)
            return errno ? lc_fail_errno(cx, errno, "could not list \"%s\"", path) : LC_OK;
        if (strcmp(found->d_name, ".") != 0 && strcmp(found->d_name, "..") != 0)
            TRY(list_entry(cx, self, folder, found, prefix, depth));
    }
}

static lc_status list(lc_ctx *cx, lc_store *store, const char *folder, lc_list_options options,
                      lc_arena *arena, lc_entries *out)
{
    (void)store;
    TRY(lc_posix_check_path(cx, folder));
    size_t first = out->count;
    TRY(list_folder(cx, &(listing){folder, options, arena, out}, "", 0));
    lc_entries_sort(out, first);
    return LC_OK;
}

lc_status lc_posix_store_open(lc_ctx *cx, lc_store **out)
{
    TRY(LC_ALLOC(cx, 1, out));
    **out = (lc_store){
        .stat = stat_path,
        .list = list,
        .open = lc_posix_open,
        .create = lc_posix_create,
        .sync = lc_posix_sync,
        .put_if_absent = lc_posix_put_if_absent,
        .put_hint = lc_posix_put_hint,
        .remove = lc_posix_remove,
    };
    return LC_OK;
}
