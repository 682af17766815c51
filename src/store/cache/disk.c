/* disk.c: finds, reads and writes entries. */
#include "store/cache/disk.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "store/cache/checksum.h"

enum {
    STEP_SIZE = 17,      /* a slash and a digest */
    ROOM_FOR_NAME = 64,  /* of an entry, or of the temporary file that becomes it */
    TOUCH_SECONDS = 2,   /* how exact the time of last use is */
    LOCK_MILLIS = 10000, /* another process may be evicting */
    PAUSE_SECONDS = 60,
};

lc_status lc_cache_open(lc_ctx *cx, const char *folder, uint64_t limit, lc_cache **out)
{
    size_t size = strlen(folder) + sizeof "/lochan-4294967295";
    if (size > LC_CACHE_PATH / 2)
        return LC_FAIL(cx, INVALID_ARGUMENT, "the path of the cache folder is too long: \"%s\"",
                       folder);
    lc_cache *self = *out = lc_alloc_zeroed(cx, 1, sizeof *self + size, NULL);
    if (!self)
        return LC_NO_MEMORY;
    self->limit = limit;
    snprintf(self->root, size, "%s/lochan-%u", folder, (unsigned)geteuid());
    return LC_OK;
}

lc_cache_key lc_key_of(lc_cache_key start, const void *data, size_t size)
{
    XXH128_hash_t own = XXH3_128bits(data, size);
    uint64_t words[] = {start.low, start.high, own.low64, own.high64};
    XXH128_hash_t both = XXH3_128bits_withSeed(words, sizeof words, LC_CACHE_VERSION);
    return (lc_cache_key){both.low64, both.high64};
}

bool lc_cache_locate(const lc_cache *cache, const char *location, lc_cache_path *out)
{
    size_t size = (size_t)snprintf(out->text, sizeof out->text, "%s", cache->root);
    const char *slashes = strstr(location, "://"), *at = slashes ? slashes + 3 : location;
    /* Leaving out the scheme and Azure's account lets a purge reach every spelling of a URL. */
    for (const char *ends = "/@"; *at; ends = "/") {
        if (size + STEP_SIZE + ROOM_FOR_NAME > sizeof out->text)
            return false;
        size += (size_t)snprintf(out->text + size, STEP_SIZE + 1, "/%016" PRIx64,
                                 (uint64_t)XXH3_64bits(at, strcspn(at, ends)));
        at += strcspn(at, "/");
        at += strspn(at, "/");
    }
    return true;
}

static lc_cache_path path_of(lc_cache_entry entry)
{
    lc_cache_path path;
    snprintf(stpcpy(path.text, entry.folder->text), ROOM_FOR_NAME, "/%016" PRIx64 "%016" PRIx64,
             entry.name.high, entry.name.low);
    return path;
}

static uint64_t checksum_of(lc_cache_key key, const void *data, size_t size)
{
#ifdef LC_HAVE_AVX2
    uint64_t sum = lc_has_avx2() ? lc_cache_checksum_avx2(data, size) : XXH3_64bits(data, size);
#else
    uint64_t sum = XXH3_64bits(data, size);
#endif
    return lc_key_of(key, &sum, sizeof sum).low;
}

/* ---- Reading ---- */

bool lc_disk_has(lc_cache_entry entry)
{
    return access(path_of(entry).text, F_OK) == 0;
}

void *lc_disk_load(lc_ctx *cx, lc_cache_entry entry)
{
    lc_cache_path path = path_of(entry);
    int file = open(path.text, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (file < 0)
        return NULL;
    struct stat facts;
    uint64_t sum;
    SCOPED_BLOCK char *block = NULL;
    bool is_sound =
        fstat(file, &facts) == 0 && facts.st_uid == geteuid() && facts.st_size >= (off_t)sizeof sum;
    size_t size = is_sound ? (size_t)facts.st_size - sizeof sum : 0;
    if (is_sound && (block = lc_memory_alloc(cx->runtime->memory, size))) {
        struct iovec parts[] = {{&sum, sizeof sum}, {block, size}};
        is_sound =
            readv(file, parts, 2) == facts.st_size && sum == checksum_of(entry.key, block, size);
    }
    if (!is_sound)
        unlink(path.text);
    else if (time(NULL) - facts.st_mtime >= TOUCH_SECONDS)
        futimens(file, NULL);
    close(file);
    return is_sound ? LC_MOVE(&block) : NULL;
}

/* ---- Writing ---- */

/* Makes the file at its full size, so that whoever counts the folder meanwhile counts it right. */
static lc_status make_file(lc_ctx *cx, lc_cache *cache, const char *folder, const char *path,
                           uint64_t size, int *file)
{
    SCOPED(lc_cache_ledger) ledger = {0};
    size_t steps = (strlen(folder) - strlen(cache->root)) / STEP_SIZE;
    TRY(lc_cache_ledger_lock(cx, cache, LOCK_MILLIS, &ledger));
    /* Eviction may take the folders, but leaves far more room than they need. */
    uint64_t for_folders = access(folder, F_OK) ? steps * lc_disk_footprint(1) : 0;
    TRY(lc_cache_ledger_reserve(cx, cache, &ledger, lc_disk_footprint(size) + for_folders));
    int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
    *file = open(path, flags, 0600);
    if (*file < 0 && errno == ENOENT && !(errno = lc_cache_make_folders(folder)))
        *file = open(path, flags, 0600);
    if (*file < 0 || ftruncate(*file, (off_t)size) != 0)
        return lc_fail_errno(cx, errno, "could not make a file");
    return LC_OK;
}

static lc_status write_all(lc_ctx *cx, int file, const char *data, size_t size)
{
    while (size > 0) {
        ssize_t written = write(file, data, size);
        if (written < 0 && errno != EINTR)
            return lc_fail_errno(cx, errno, "could not write");
        data += LC_MAX(written, 0);
        size -= (size_t)LC_MAX(written, 0);
    }
    return LC_OK;
}

static lc_status write_entry(lc_ctx *cx, lc_cache *cache, lc_cache_entry entry, lc_str contents)
{
    uint64_t sum = checksum_of(entry.key, contents.data, contents.size);
    lc_cache_key unique;
    lc_random(cx, &unique, sizeof unique);
    lc_cache_path temporary = path_of((lc_cache_entry){entry.folder, unique});
    int file = -1;
    lc_status status =
        make_file(cx, cache, entry.folder->text, temporary.text, sizeof sum + contents.size, &file)
            ?: write_all(cx, file, (const char *)&sum, sizeof sum)
            ?: write_all(cx, file, contents.data, contents.size);
    if (file >= 0 && close(file) != 0 && !status)
        status = lc_fail_errno(cx, errno, "could not write");
    /* A file that is gone has been evicted or purged already. */
    if (!status && rename(temporary.text, path_of(entry).text) != 0 && errno != ENOENT)
        status = lc_fail_errno(cx, errno, "could not rename a file");
    if (status && file >= 0)
        unlink(temporary.text);
    return status;
}

bool lc_disk_is_paused(const lc_cache *cache)
{
    return lc_monotonic_nanos() < cache->paused_until;
}

bool lc_disk_keep(lc_ctx *cx, lc_cache *cache, lc_cache_entry entry, lc_str contents)
{
    if (lc_disk_is_paused(cache) || contents.size > cache->limit / 4)
        return false;
    lc_status status = write_entry(cx, cache, entry, contents);
    if (!status || status == LC_CANCELLED || status == LC_NO_MEMORY)
        return !status;
    int64_t now = lc_monotonic_nanos();
    if (atomic_exchange(&cache->paused_until, now + PAUSE_SECONDS * INT64_C(1000000000)) <= now)
        lc_warn(cx, "nothing is added to the cache in \"%s\" for now: %s", cache->root,
                cx->error.message);
    return false;
}
