/* ledger.c: the lock that processes share, the count of bytes, eviction and purging.
 *
 * The count only grows between walks, so a crash or a deleted entry leaves it too high, never too
 * low. When it reaches the limit, a walk counts afresh and evicts down to four fifths.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "store/cache/disk.h"

enum { DISK_BLOCK = 4096, PURGE_MILLIS = 60000, FIRST_PAUSE = 20000, LONGEST_PAUSE = 5000000 };

#define LEDGER "ledger"
#define HEADING "lochan cache "
#define NOT_COUNTED (UINT64_MAX / 2)

uint64_t lc_disk_footprint(uint64_t size)
{
    return (size + DISK_BLOCK - 1) / DISK_BLOCK * DISK_BLOCK;
}

int lc_cache_make_folders(const char *folder)
{
    if (mkdir(folder, 0700) == 0 || errno == EEXIST)
        return 0;
    const char *slash = strrchr(folder, '/');
    if (errno != ENOENT || !slash || slash == folder)
        return errno;
    lc_cache_path above;
    snprintf(above.text, sizeof above.text, "%.*s", (int)(slash - folder), folder);
    return lc_cache_make_folders(above.text)
               ?: (mkdir(folder, 0700) == 0 || errno == EEXIST ? 0 : errno);
}

/* ---- The ledger ---- */

void lc_cache_ledger_release(lc_cache_ledger *ledger)
{
    if (!ledger->is_open)
        return;
    flock(ledger->file, LOCK_UN); /* closing would not do, if a child of fork has a copy */
    close(ledger->file);
}

static lc_status check_root(lc_ctx *cx, const char *root)
{
    struct stat facts;
    if (lstat(root, &facts) != 0 && ((errno = lc_cache_make_folders(root)) || lstat(root, &facts)))
        return lc_fail_errno(cx, errno, "could not make the folder");
    if (!S_ISDIR(facts.st_mode) || facts.st_uid != geteuid())
        return LC_FAIL(cx, IO_ERROR, "it is not a folder of this user's");
    if (facts.st_mode & 077 && chmod(root, facts.st_mode & 0700) != 0)
        return lc_fail_errno(cx, errno, "could not make the folder private");
    return LC_OK;
}

static lc_status wait_for_lock(lc_ctx *cx, int file, int64_t patience_millis)
{
    int64_t deadline = lc_monotonic_nanos() + patience_millis * 1000000;
    for (long pause = FIRST_PAUSE; flock(file, LOCK_EX | LOCK_NB) != 0;
         pause = LC_MIN(pause * 2, (long)LONGEST_PAUSE)) {
        if (errno != EWOULDBLOCK && errno != EINTR)
            return lc_fail_errno(cx, errno, "could not lock it");
        if (lc_monotonic_nanos() > deadline)
            return LC_FAIL(cx, IO_ERROR, "another process keeps it locked");
        TRY(lc_check_cancel(cx));
        nanosleep(&(struct timespec){0, pause}, NULL);
    }
    return LC_OK;
}

static lc_status read_ledger(lc_ctx *cx, lc_cache_ledger *ledger)
{
    char text[64] = "", *end;
    ledger->bytes = NOT_COUNTED;
    if (pread(ledger->file, text, sizeof text - 1, 0) <= 0 ||
        !lc_str_starts_with(lc_str_of(text), HEADING))
        return LC_OK;
    uint64_t version = strtoull(text + strlen(HEADING), &end, 10), bytes = strtoull(end, &end, 10);
    if (version > LC_CACHE_VERSION)
        return LC_FAIL(cx, UNSUPPORTED_FEATURE,
                       "it has format version %" PRIu64 ", and this release knows version %d",
                       version, LC_CACHE_VERSION);
    if (*end == '\n')
        ledger->bytes = LC_MIN(bytes, NOT_COUNTED);
    return LC_OK;
}

static lc_status write_ledger(lc_ctx *cx, lc_cache_ledger *ledger, uint64_t bytes)
{
    char text[64];
    int size = snprintf(text, sizeof text, HEADING "%d %020" PRIu64 "\n", LC_CACHE_VERSION, bytes);
    ledger->bytes = bytes;
    errno = ENOSPC;
    return pwrite(ledger->file, text, (size_t)size, 0) == size
               ? LC_OK
               : lc_fail_errno(cx, errno, "could not write its ledger");
}

lc_status lc_cache_ledger_lock(lc_ctx *cx, const lc_cache *cache, int64_t patience_millis,
                               lc_cache_ledger *out)
{
    lc_cache_path path;
    TRY(check_root(cx, cache->root));
    snprintf(path.text, sizeof path.text, "%s/" LEDGER, cache->root);
    /* Opened each time, since only then does the lock keep threads apart too. */
    out->file = open(path.text, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (out->file < 0)
        return lc_fail_errno(cx, errno, "could not open its ledger");
    out->is_open = true;
    TRY(wait_for_lock(cx, out->file, patience_millis));
    return read_ledger(cx, out);
}

/* ---- Walking. It takes no memory, and follows no link. ---- */

enum { AGE_CLASSES = 1024, CLASSES_OF_A_DOUBLING = 16 };

typedef struct {
    int64_t now;                   /* microseconds */
    size_t doomed;                 /* older classes go whole, and this one in part */
    uint64_t quota;                /* the bytes to take from that one */
    uint64_t kept;                 /* bytes */
    uint64_t classes[AGE_CLASSES]; /* the bytes that were kept, by age */
    int trouble;                   /* errno */
} walk;

/* Ages in one class differ by a sixteenth at most. */
static size_t class_of(const walk *self, const struct stat *facts)
{
    int64_t used = (int64_t)facts->st_mtim.tv_sec * 1000000 + facts->st_mtim.tv_nsec / 1000;
    uint64_t age = (uint64_t)LC_MAX(self->now - used, 0) + CLASSES_OF_A_DOUBLING;
    size_t shift = (size_t)(59 - __builtin_clzll(age));
    return shift * CLASSES_OF_A_DOUBLING + (age >> shift) - CLASSES_OF_A_DOUBLING;
}

static void visit_file(walk *self, int folder, const char *name, const struct stat *facts)
{
    uint64_t size = lc_disk_footprint((uint64_t)facts->st_size);
    size_t age = class_of(self, facts);
    if (age > self->doomed || (age == self->doomed && self->quota > 0)) {
        self->quota -= age == self->doomed ? LC_MIN(size, self->quota) : 0;
        if (unlinkat(folder, name, 0) == 0 || errno == ENOENT)
            return;
        self->trouble = errno;
    }
    self->kept += size;
    self->classes[age] += size;
}

static void visit_folder(walk *self, int above, const char *name, bool is_root)
{
    int file = openat(above, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *folder = file < 0 ? NULL : fdopendir(file);
    if (!folder) {
        self->trouble = errno == ENOENT ? self->trouble : errno;
        if (file >= 0)
            close(file);
        return;
    }
    uint64_t kept_before = self->kept;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        struct stat facts;
        if (*entry->d_name == '.' || strcmp(entry->d_name, LEDGER) == 0 ||
            fstatat(file, entry->d_name, &facts, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        if (S_ISDIR(facts.st_mode))
            visit_folder(self, file, entry->d_name, false);
        else
            visit_file(self, file, entry->d_name, &facts);
    }
    closedir(folder);
    if (is_root)
        return;
    /* A writer that renames its file during a purge may be missed, and then this fails. */
    if (self->kept > kept_before || unlinkat(above, name, AT_REMOVEDIR) != 0)
        self->kept += DISK_BLOCK;
}

static walk walk_from_now(size_t doomed, uint64_t quota)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now); /* the clock of files, which cannot be injected */
    return (walk){(int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000, doomed, quota};
}

/* Returns the bytes that are left. */
static uint64_t evict(const lc_cache *cache, uint64_t wanted)
{
    walk census = walk_from_now(AGE_CLASSES, 0);
    visit_folder(&census, AT_FDCWD, cache->root, true);
    if (census.kept + wanted <= cache->limit / 10 * 9)
        return census.kept;
    walk cull = {census.now, AGE_CLASSES - 1, census.kept + wanted - cache->limit / 5 * 4};
    for (; cull.doomed > 0 && census.classes[cull.doomed] < cull.quota; cull.doomed--)
        cull.quota -= census.classes[cull.doomed];
    visit_folder(&cull, AT_FDCWD, cache->root, true);
    return cull.kept;
}

lc_status lc_cache_ledger_reserve(lc_ctx *cx, const lc_cache *cache, lc_cache_ledger *ledger,
                                  uint64_t bytes)
{
    if (ledger->bytes + bytes > cache->limit || ledger->bytes == NOT_COUNTED)
        ledger->bytes = evict(cache, bytes);
    if (ledger->bytes + bytes > cache->limit)
        return LC_FAIL(cx, IO_ERROR, "it is full, and old entries cannot be deleted");
    return write_ledger(cx, ledger, ledger->bytes + bytes);
}

/* ---- Purging ---- */

static lc_status purge_tree(lc_ctx *cx, const lc_cache *cache, const char *path)
{
    enum { MOST_WALKS = 8 };
    SCOPED(lc_cache_ledger) ledger = {0};
    TRY(lc_cache_ledger_lock(cx, cache, PURGE_MILLIS, &ledger));
    for (int turn = 1;; turn++) {
        walk cull = walk_from_now(0, UINT64_MAX);
        visit_folder(&cull, AT_FDCWD, path, strcmp(path, cache->root) == 0);
        if (!cull.kept && !cull.trouble)
            return LC_OK;
        if (cull.trouble || turn == MOST_WALKS)
            return lc_fail_errno(cx, cull.trouble ?: ENOTEMPTY, "could not delete an entry");
    }
}

lc_status lc_cache_purge(lc_ctx *cx, lc_cache *cache, const char *location)
{
    lc_cache_path path;
    if (!lc_cache_locate(cache, location ? location : "", &path) ||
        (access(path.text, F_OK) != 0 && (errno == ENOENT || errno == ENOTDIR)))
        return LC_OK;
    TRY_CTX(cx, purge_tree(cx, cache, path.text), "purging the cache in \"%s\"", cache->root);
    cache->paused_until = 0;
    return LC_OK;
}

void lc_cache_forget(lc_ctx *cx, lc_store *store, const char *location)
{
    if (!store->cache || *location == '/')
        return;
    lc_spares_clear(cx->runtime->memory);
    if (lc_cache_purge(cx, store->cache, location))
        lc_warn(cx, "rows of \"%s\" may be left on this machine: %s", location, cx->error.message);
}
