/* posix_write.c: the local store's writing half.
 *
 * Invariant: a name that others act on (a commit, a checkpoint) appears only after its contents
 * are on disk. Contents go to a hidden temporary name first; link() then makes the real name
 * without overwriting, and rename() with.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

#include "store/flusher.h"
#include "store/location.h"
#include "store/posix.h"

enum { FLUSH_STEP = 256 << 10, SYNC_STEP = 8 << 20, PARTS_PER_CALL = 64, CREATE_TRIES = 100 };

typedef struct {
    lc_output output;
    int file;
    bool on_disk; /* `path` exists, and is to be deleted unless it is finished */
    bool made_folders;
    lc_input *reader; /* of a scratch file */
    uint64_t flushed;
    lc_flusher flusher;
    char *path; /* where the bytes go: the location, or a temporary name beside it */
    char names[];
} posix_output;

static void copy_path(char path[PATH_MAX], const char *location)
{
    snprintf(path, PATH_MAX, "%s", location);
}

/* Cuts a path back to its folder; false if it is the root already. */
static bool go_up(char *path)
{
    char *slash = strrchr(path, '/');
    if (!slash || (slash == path && !path[1]))
        return false;
    slash[slash == path] = '\0';
    return true;
}

/* Returns an errno. A file system that cannot sync folders has nothing to sync. */
static int sync_folder(const char *path)
{
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return errno;
    int number = fsync(folder) == 0 || errno == EINVAL || errno == ENOTSUP ? 0 : errno;
    close(folder);
    return number;
}

static int sync_folder_of(const char *location)
{
    char path[PATH_MAX];
    copy_path(path, location);
    go_up(path);
    return sync_folder(path);
}

/* Makes the folder that holds `path`, and those above it. Returns an errno. */
static int make_folder_of(char *path)
{
    char *slash = strrchr(path, '/');
    if (!slash || slash == path)
        return 0;
    *slash = '\0';
    int number = mkdir(path, 0777) == 0 ? 0 : errno;
    if (number == ENOENT && (number = make_folder_of(path)) == 0)
        number = mkdir(path, 0777) == 0 ? 0 : errno;
    *slash = '/';
    return number == EEXIST ? 0 : number;
}

/* A failed writer may remove the folder again between our making it and using it. */
static lc_status create_file(lc_ctx *cx, posix_output *self)
{
    int number = ENOENT;
    for (int tries = 0; number == ENOENT && tries < CREATE_TRIES; tries++) {
        self->file = open(self->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        self->on_disk = self->file >= 0;
        if (self->on_disk)
            return LC_OK;
        if ((number = errno) == ENOENT) {
            int refusal = make_folder_of(self->path);
            self->made_folders = true;
            number = refusal ? refusal : ENOENT;
        }
    }
    return lc_fail_errno(cx, number, "could not create \"%s\"", self->output.location);
}

static int write_all(int file, struct iovec *parts, size_t count)
{
    while (count) {
        ssize_t written = writev(file, parts, (int)count);
        if (written < 0 && errno != EINTR)
            return errno;
        size_t left = written < 0 ? 0 : (size_t)written;
        for (; count && left >= parts->iov_len; parts++, count--)
            left -= parts->iov_len;
        if (count)
            *parts = (struct iovec){(char *)parts->iov_base + left, parts->iov_len - left};
    }
    return 0;
}

/* Starts the disk on the whole pages written so far, so that the final sync has little to do. */
static void start_flush(posix_output *self)
{
#ifdef __linux__
    uint64_t end = self->output.size / FLUSH_STEP * FLUSH_STEP;
    if (end > self->flushed)
        sync_file_range(self->file, (off_t)self->flushed, (off_t)(end - self->flushed),
                        SYNC_FILE_RANGE_WRITE);
    self->flushed = end;
#else
    (void)self;
#endif
}

/* Syncing any file empties the device's cache, so the bytes of all outputs count together. */
static void sync_now_and_then(lc_ctx *cx, posix_output *self, size_t size)
{
    if (atomic_fetch_add(&cx->job->unsynced, size) + size >= SYNC_STEP &&
        lc_flusher_start(&self->flusher, self->file))
        atomic_store(&cx->job->unsynced, 0);
}

static lc_status write_parts(lc_ctx *cx, lc_output *output, const lc_str *parts, size_t count)
{
    posix_output *self = (posix_output *)output;
    uint64_t size_before = output->size;
    for (size_t first = 0; first < count; first += PARTS_PER_CALL) {
        struct iovec call[PARTS_PER_CALL];
        size_t taken = LC_MIN(count - first, (size_t)PARTS_PER_CALL), size = 0;
        for (size_t i = 0; i < taken; i++) {
            call[i] = (struct iovec){(void *)parts[first + i].data, parts[first + i].size};
            size += parts[first + i].size;
        }
        if (self->reader)
            TRY(lc_posix_charge(cx, self->reader, size));
        int number = write_all(self->file, call, taken);
        if (number)
            return lc_fail_errno(cx, number, "could not write \"%s\"", output->location);
        output->size += size;
    }
    if (self->reader) {
        self->reader->size = output->size;
        return LC_OK;
    }
    if (output->is_hint)
        return LC_OK;
    start_flush(self);
    sync_now_and_then(cx, self, (size_t)(output->size - size_before));
    return LC_OK;
}

static lc_status sync_and_close(lc_ctx *cx, posix_output *self)
{
    int number = self->output.is_hint || fsync(self->file) == 0 ? 0 : errno;
    int earlier = lc_flusher_wait(&self->flusher);
    number = earlier ? earlier : number;
    if (close(self->file) != 0 && errno != EINTR && !number)
        number = errno;
    self->file = -1;
    return number ? lc_fail_errno(cx, number, "could not write \"%s\"", self->output.location)
                  : LC_OK;
}

static lc_status finish(lc_ctx *cx, lc_output *output)
{
    posix_output *self = (posix_output *)output;
    if (self->reader)
        return LC_OK;
    TRY(sync_and_close(cx, self));
    if (self->path != output->location && rename(self->path, output->location) != 0)
        return lc_fail_errno(cx, errno, "could not create \"%s\"", output->location);
    self->on_disk = false;
    return LC_OK;
}

static void destroy_output(void *block)
{
    posix_output *self = block;
    lc_flusher_wait(&self->flusher);
    if (self->file >= 0)
        close(self->file);
    if (self->on_disk)
        unlink(self->path);
    lc_drop(self->reader);
}

static lc_status make_output(lc_ctx *cx, const char *location, bool temporary, posix_output **out)
{
    TRY(lc_posix_check_path(cx, location));
    size_t size = strlen(location) + 1, temp_size = size + LC_UUID_SIZE + sizeof "..tmp";
    posix_output *self = lc_alloc_zeroed(cx, 1, sizeof *self + size + temp_size, destroy_output);
    if (!self)
        return LC_NO_MEMORY;
    self->file = -1;
    self->path = memcpy(self->names, location, size);
    self->output = (lc_output){.location = self->names, .write = write_parts, .finish = finish};
    if (temporary) {
        char unique[LC_UUID_SIZE];
        lc_random_uuid(cx, unique);
        self->path += size;
        snprintf(self->path, temp_size, "%.*s.%s.tmp", (int)(lc_location_name(location) - location),
                 location, unique);
    }
    *out = self;
    return LC_OK;
}

lc_status lc_posix_create(lc_ctx *cx, lc_store *store, const char *location, lc_create_mode mode,
                          lc_output **out)
{
    (void)store;
    SCOPED_BLOCK posix_output *self = NULL;
    TRY(make_output(cx, location, mode == LC_CREATE_REPLACE, &self));
    TRY(create_file(cx, self));
    *out = &LC_MOVE(&self)->output;
    return LC_OK;
}

lc_status lc_scratch_open(lc_ctx *cx, lc_output **output, lc_input **input)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/lochan-spill-XXXXXX", cx->runtime->temp_dir);
    SCOPED_BLOCK posix_output *self = NULL;
    TRY(make_output(cx, path, false, &self));
#ifdef O_TMPFILE
    self->file = open(cx->runtime->temp_dir, O_RDWR | O_TMPFILE | O_CLOEXEC, 0600);
#endif
    if (self->file < 0 && (self->file = mkostemp(path, O_CLOEXEC)) >= 0)
        unlink(path);
    int reader = self->file < 0 ? -1 : fcntl(self->file, F_DUPFD_CLOEXEC, 0);
    if (reader < 0)
        return lc_fail_errno(cx, errno, "could not create a temporary file in \"%s\"",
                             cx->runtime->temp_dir);
    TRY(lc_posix_input(cx, reader, self->output.location, &self->reader));
    *input = lc_retain(self->reader);
    *output = &LC_MOVE(&self)->output;
    return LC_OK;
}

static bool is_within(const char *path, const char *folder)
{
    size_t size = strlen(folder);
    return strncmp(path, folder, size) == 0 && (path[size] == '/' || !path[size]);
}

lc_status lc_posix_sync(lc_ctx *cx, lc_store *store, const char *root, const char *const *locations,
                        size_t count)
{
    (void)store;
    for (size_t i = 0; i < count; i++) {
        char path[PATH_MAX];
        copy_path(path, locations[i]);
        /* The folders above the previous file have been synced. */
        while (go_up(path) && !(i && is_within(locations[i - 1], path))) {
            int number = sync_folder(path);
            if (number)
                return lc_fail_errno(cx, number, "could not sync the folder \"%s\"", path);
            if (!is_within(path, root) || strcmp(path, root) == 0)
                break;
        }
    }
    return LC_OK;
}

/* A new table's own folder, and any made above it, must outlast a power cut too. Those that we
 * cannot open were not made by us. */
static lc_status sync_ancestors(lc_ctx *cx, const char *location)
{
    char path[PATH_MAX];
    copy_path(path, location);
    go_up(path);
    while (go_up(path)) {
        int number = sync_folder(path);
        if (number == EIO || number == ENOSPC)
            return lc_fail_errno(cx, number, "could not sync the folder \"%s\"", path);
    }
    return LC_OK;
}

/* Returns an errno. Over NFS a link that was made can be reported as failed, so look again. */
static int link_in_place(posix_output *self)
{
    if (link(self->path, self->output.location) == 0)
        return 0;
    int number = errno;
    struct stat facts;
    if (stat(self->path, &facts) == 0 && facts.st_nlink > 1)
        return 0;
#ifdef RENAME_NOREPLACE
    if (number == EPERM || number == ENOTSUP || number == ENOSYS) { /* no hard links here */
        if (renameat2(AT_FDCWD, self->path, AT_FDCWD, self->output.location, RENAME_NOREPLACE) == 0)
            return 0;
        return errno == EEXIST ? EEXIST : number;
    }
#endif
    return number;
}

static lc_status fail_unknown(lc_ctx *cx, int number, const char *location)
{
    if (lc_fail_errno(cx, number, "\"%s\" may not be on disk", location))
        cx->error.cause = &lc_class_PUT_OUTCOME_UNKNOWN;
    return LC_UNKNOWN_OUTCOME;
}

static lc_status fail_exists(lc_ctx *cx, const char *location)
{
    return LC_FAIL(cx, FILE_ALREADY_EXISTS, "\"%s\" already exists", location);
}

lc_status lc_posix_put_if_absent(lc_ctx *cx, lc_store *store, const char *location, lc_str contents)
{
    (void)store;
    SCOPED_BLOCK posix_output *self = NULL;
    TRY(make_output(cx, location, true, &self));
    if (access(location, F_OK) == 0) /* spares the loser of a race a sync */
        return fail_exists(cx, location);
    TRY(create_file(cx, self));
    if (self->made_folders)
        TRY(sync_ancestors(cx, location));
    TRY(lc_output_write(cx, &self->output, contents));
    TRY(sync_and_close(cx, self));

    int number = link_in_place(self);
    if (number == EEXIST)
        return fail_exists(cx, location);
    if (number == EIO || number == ETIMEDOUT)
        return fail_unknown(cx, number, location);
    if (number)
        return lc_fail_errno(cx, number, "could not link \"%s\" into place", location);
    lc_drop(LC_MOVE(&self));
    number = sync_folder_of(location);
    return number ? fail_unknown(cx, number, location) : LC_OK;
}

lc_status lc_posix_put_hint(lc_ctx *cx, lc_store *store, const char *location, lc_str contents)
{
    (void)store;
    SCOPED_BLOCK posix_output *self = NULL;
    TRY(make_output(cx, location, true, &self));
    self->output.is_hint = true;
    TRY(create_file(cx, self));
    TRY(lc_output_write(cx, &self->output, contents));
    int number = link_in_place(self);
    if (number == EEXIST)
        return fail_exists(cx, location);
    return number ? lc_fail_errno(cx, number, "could not link \"%s\" into place", location) : LC_OK;
}

lc_status lc_posix_remove(lc_ctx *cx, lc_store *store, const char *root,
                          const char *const *locations, size_t count)
{
    (void)store;
    lc_status status = LC_OK;
    for (size_t i = 0; i < count; i++) {
        TRY(lc_posix_check_path(cx, locations[i]));
        if (unlink(locations[i]) != 0 && errno != ENOENT && errno != ENOTDIR &&
            errno != ENAMETOOLONG)
            status = lc_fail_errno(cx, errno, "could not delete \"%s\"", locations[i]);
        char path[PATH_MAX];
        copy_path(path, locations[i]);
        while (root && go_up(path) && is_within(path, root))
            if (rmdir(path) != 0 && errno != ENOENT && errno != ENAMETOOLONG)
                break;
    }
    return status;
}
