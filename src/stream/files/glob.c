/* glob.c: step by step, each by fnmatch. */
#include "stream/files/glob.h"

#include <fnmatch.h>

#include "store/location.h"

enum { MOST_ALTERNATIVES = 1000, LONGEST_STEP = 1024, LONGEST_PATTERN = 4096 };

lc_status lc_glob_parse(lc_ctx *cx, lc_arena *arena, const char *pattern, lc_glob *out)
{
    if (out->count > MOST_ALTERNATIVES || strlen(pattern) > LONGEST_PATTERN)
        return LC_FAIL(cx, LIMIT_EXCEEDED, "a pattern is too long, or has over %d alternatives",
                       MOST_ALTERNATIVES);
    const char *brace = strchr(pattern, '{'), *last = brace, *one;
    while (last && *last != '}')
        last = lc_end_of_alternative(last + 1);
    if (!last) {
        TRY(lc_arena_copy(cx, arena, pattern, &one));
        return LC_ARENA_PUSH(cx, arena, out, one);
    }
    for (const char *at = brace, *end; at != last; at = end) {
        end = lc_end_of_alternative(at + 1);
        TRY(lc_arena_printf(cx, arena, &one, "%.*s%.*s%s", (int)(brace - pattern), pattern,
                            (int)(end - at - 1), at + 1, last + 1));
        TRY(lc_glob_parse(cx, arena, one, out));
    }
    return LC_OK;
}

static const char *after_step(const char *path)
{
    path += strcspn(path, "/");
    return path + (*path == '/');
}

__attribute__((noinline)) static bool step_matches(const char *pattern, const char *path)
{
    char wanted[LONGEST_STEP + 1] = "", name[LONGEST_STEP + 1] = "";
    memcpy(wanted, pattern, LC_MIN(strcspn(pattern, "/"), (size_t)LONGEST_STEP));
    memcpy(name, path, LC_MIN(strcspn(path, "/"), (size_t)LONGEST_STEP));
    return fnmatch(wanted, name, 0) == 0;
}

static bool matches(const char *pattern, const char *path, bool is_folder)
{
    for (; *pattern && *path; path = after_step(path)) {
        if (strncmp(pattern, "**", 2) == 0 && (pattern[2] == '/' || !pattern[2])) {
            if (matches(after_step(pattern), path, is_folder))
                return true;
        } else if (step_matches(pattern, path)) {
            pattern = after_step(pattern);
        } else {
            return false;
        }
    }
    return !*pattern || is_folder;
}

bool lc_glob_matches(const lc_glob *glob, const char *path, bool is_folder)
{
    for (size_t i = 0; i < glob->count; i++)
        if (matches(glob->items[i], path, is_folder))
            return true;
    return !glob->count;
}
