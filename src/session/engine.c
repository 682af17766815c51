/* engine.c: opening an engine. It lives in a block of its own memory. */
#include <stdlib.h>

#include "base/number.h"
#include "session/session.h"
#include "store/cache/cache.h"
#include "store/location.h"

enum { MOST_THREADS = 1024, LEAST_MEMORY = 1 << 20, LEAST_CACHE = 4 << 20 };

bool lc_parse_size(const char *text, uint64_t *bytes)
{
    static const char units[] = "kmgt";
    lc_str whole = lc_str_trim(lc_str_of(text));
    size_t digits = strspn(whole.data, "0123456789.");
    lc_str unit = lc_str_trim((lc_str){whole.data + digits, whole.size - digits});
    const char *prefix = unit.size ? strchr(units, lc_ascii_lower(*unit.data)) : NULL;
    if (prefix)
        unit = (lc_str){unit.data + 1, unit.size - 1};
    double number;
    if (!lc_parse_double((lc_str){whole.data, digits}, &number) ||
        (unit.size && !lc_str_is_word(unit, "b") && !(prefix && lc_str_is_word(unit, "ib"))))
        return false;
    number *= (double)(UINT64_C(1) << (prefix ? 10 * (prefix - units + 1) : 0));
    if (number >= 0x1p63)
        return false;
    *bytes = (uint64_t)number;
    return true;
}

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static lc_status read_environment(lc_ctx *cx, size_t *threads, uint64_t *memory_limit)
{
    const char *text = *threads ? NULL : variable("LOCHAN_THREADS");
    int64_t number;
    if (text) {
        if (!lc_parse_int64(lc_str_of(text), &number) || number < 1)
            return LC_FAIL(cx, INVALID_ARGUMENT,
                           "LOCHAN_THREADS is \"%s\", not a number of threads", text);
        *threads = (size_t)number;
    }
    text = *memory_limit ? NULL : variable("LOCHAN_MEMORY_LIMIT");
    if (text && (!lc_parse_size(text, memory_limit) || !*memory_limit))
        return LC_FAIL(cx, INVALID_ARGUMENT,
                       "LOCHAN_MEMORY_LIMIT is \"%s\", not a size such as 2GB", text);
    if (*threads > MOST_THREADS)
        return LC_FAIL(cx, INVALID_ARGUMENT, "an engine can have up to %d threads, not %zu",
                       MOST_THREADS, *threads);
    if (*memory_limit && *memory_limit < LEAST_MEMORY)
        return LC_FAIL(cx, INVALID_ARGUMENT,
                       "a memory limit of %zu bytes is too small; give a size such as 2GB",
                       (size_t)*memory_limit);
    return LC_OK;
}

static void destroy_engine(void *block)
{
    lc_engine *engine = block;
    lc_drop(engine->stores);
    lc_runtime_release(&engine->runtime);
}

lc_status lc_engine_open(lc_ctx *cx, size_t threads, uint64_t memory_limit, const char *temp_dir,
                         lc_engine **out)
{
    SCOPED(lc_runtime) runtime = {0};
    TRY(read_environment(cx, &threads, &memory_limit));
    if (!lc_runtime_init(&runtime, threads, memory_limit))
        return LC_FAIL(cx, OUT_OF_MEMORY, "there is no memory for an engine");
    if (!temp_dir)
        temp_dir = variable("TMPDIR") ? variable("TMPDIR") : runtime.temp_dir;

    cx->runtime = &runtime;
    size_t size = strlen(temp_dir) + 1;
    SCOPED_BLOCK lc_engine *engine = lc_alloc_zeroed(cx, 1, sizeof *engine + size, destroy_engine);
    lc_status status = engine ? lc_stores_open(cx, &engine->stores) : LC_NO_MEMORY;
    cx->runtime = NULL;
    TRY(status);
    engine->runtime = runtime;
    engine->runtime.temp_dir = memcpy(engine->temp_dir, temp_dir, size);
    runtime = (lc_runtime){0};
    *out = LC_MOVE(&engine);
    return LC_OK;
}

static lc_status open_cache(lc_ctx *cx, lc_engine *engine, const char *folder, uint64_t limit)
{
    SCOPED(lc_arena) arena = {0};
    SCOPED_BLOCK lc_cache *cache = NULL;
    TRY_CTX(cx, lc_location_resolve(cx, &arena, folder, &folder), "the cache folder");
    if (*folder != '/')
        return LC_FAIL(cx, INVALID_ARGUMENT, "the cache folder must be a local path, not a URL");
    TRY(lc_cache_open(cx, folder, limit ? limit : UINT64_C(10) << 30, &cache));
    lc_stores_use_cache(engine->stores, cache);
    return LC_OK;
}

lc_status lc_engine_open_cache(lc_ctx *cx, lc_engine *engine, const char *folder, uint64_t limit)
{
    const char *text = limit ? NULL : variable("LOCHAN_CACHE_LIMIT");
    if (text && (!lc_parse_size(text, &limit) || !limit))
        return LC_FAIL(cx, INVALID_ARGUMENT,
                       "LOCHAN_CACHE_LIMIT is \"%s\", not a size such as 50GB", text);
    if (limit && limit < LEAST_CACHE)
        return LC_FAIL(cx, INVALID_ARGUMENT,
                       "a cache limit of %zu bytes is too small; the least is 4MB", (size_t)limit);
    folder = folder ? folder : variable("LOCHAN_CACHE_DIR");
    if (!folder || !*folder)
        return LC_OK;
    cx->runtime = &engine->runtime;
    lc_status status = open_cache(cx, engine, folder, limit);
    cx->runtime = NULL;
    return status;
}
