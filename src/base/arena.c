/* arena.c: bump allocation from a list of chunks. */
#include "base/arena.h"

#include <stdarg.h>
#include <stdio.h>

/* The sanitizer is told which bytes have been handed out, and a gap follows each allocation. */
#ifdef LOCHAN_SANITIZED
#include <sanitizer/asan_interface.h>
enum { GAP = 8, LEAST_ALIGNMENT = 8 };
#else
#define ASAN_POISON_MEMORY_REGION(bytes, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(bytes, size) ((void)0)
enum { GAP = 0, LEAST_ALIGNMENT = 1 };
#endif

enum { FIRST_CHUNK = 1024, LARGEST_CHUNK = 1 << 20 };

struct lc_arena_chunk {
    struct lc_arena_chunk *older;
    _Alignas(16) char bytes[];
};

struct lc_arena_hold {
    struct lc_arena_hold *older;
    const void *block;
};

void lc_arena_reset(lc_arena *arena)
{
    for (; arena->holds; arena->holds = arena->holds->older)
        lc_drop(arena->holds->block);
    if (!arena->chunk)
        return;
    for (struct lc_arena_chunk *chunk = LC_MOVE(&arena->chunk->older), *older; chunk;
         chunk = older) {
        older = chunk->older;
        lc_drop(chunk);
    }
    arena->at = arena->chunk->bytes;
    ASAN_POISON_MEMORY_REGION(arena->at, (size_t)(arena->end - arena->at));
}

void lc_arena_release(lc_arena *arena)
{
    lc_arena_reset(arena);
    lc_drop(arena->chunk);
    *arena = (lc_arena){0};
}

static bool add_chunk(lc_ctx *cx, lc_arena *arena, size_t needed)
{
    size_t size =
        arena->chunk ? LC_MIN(lc_block_size(arena->chunk) * 2, LARGEST_CHUNK) : FIRST_CHUNK;
    size = LC_MAX(size, needed + sizeof *arena->chunk);
    struct lc_arena_chunk *chunk = lc_alloc(cx, size, 1);
    if (!chunk)
        return false;
    chunk->older = arena->chunk;
    arena->chunk = chunk;
    arena->at = chunk->bytes;
    arena->end = (char *)chunk + size;
    ASAN_POISON_MEMORY_REGION(arena->at, (size_t)(arena->end - arena->at));
    return true;
}

static char *take(lc_ctx *cx, lc_arena *arena, size_t size, size_t alignment)
{
    size_t lead = -(uintptr_t)arena->at & (LC_MAX(alignment, (size_t)LEAST_ALIGNMENT) - 1);
    if (!arena->chunk || size + lead + GAP > (size_t)(arena->end - arena->at)) {
        if (!add_chunk(cx, arena, size + GAP))
            return NULL;
        lead = 0;
    }
    char *bytes = arena->at + lead;
    arena->at = bytes + size + GAP;
    ASAN_UNPOISON_MEMORY_REGION(bytes, size);
    return bytes;
}

void *lc_arena_alloc(lc_ctx *cx, lc_arena *arena, size_t count, size_t size)
{
    size_t total;
    if (__builtin_mul_overflow(count, size, &total) || total > SIZE_MAX / 2)
        total = SIZE_MAX / 2;
    char *bytes = take(cx, arena, total, size % 16 == 0 ? 16 : 8);
    return bytes ? memset(bytes, 0, total) : NULL;
}

lc_status lc_arena_hold(lc_ctx *cx, lc_arena *arena, const void *block)
{
    struct lc_arena_hold *hold;
    TRY(LC_NEW(cx, arena, 1, &hold));
    *hold = (struct lc_arena_hold){arena->holds, lc_retain(block)};
    arena->holds = hold;
    return LC_OK;
}

lc_status lc_arena_text(lc_ctx *cx, lc_arena *arena, lc_str text, const char **out)
{
    char *copy = take(cx, arena, text.size + 1, 1);
    if (!copy)
        return LC_NO_MEMORY;
    if (text.size)
        memcpy(copy, text.data, text.size);
    copy[text.size] = '\0';
    *out = copy;
    return LC_OK;
}

lc_status lc_arena_copy(lc_ctx *cx, lc_arena *arena, const char *text, const char **out)
{
    if (text)
        return lc_arena_text(cx, arena, lc_str_of(text), out);
    *out = NULL;
    return LC_OK;
}

lc_status lc_arena_printf(lc_ctx *cx, lc_arena *arena, const char **out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int size = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    if (size < 0)
        return LC_FAIL(cx, LIMIT_EXCEEDED, "a text is longer than 2 GB");
    char *text = take(cx, arena, (size_t)size + 1, 1);
    if (!text)
        return LC_NO_MEMORY;
    va_start(arguments, format);
    vsnprintf(text, (size_t)size + 1, format, arguments);
    va_end(arguments);
    *out = text;
    return LC_OK;
}

lc_status lc_arena_grow(lc_ctx *cx, lc_arena *arena, void *items_variable, size_t *capacity,
                        size_t item_size)
{
    size_t wanted = LC_MAX(*capacity * 2, 4);
    void *items = lc_arena_alloc(cx, arena, wanted, item_size);
    if (!items)
        return LC_NO_MEMORY;
    void *old = lc_move_variable(items_variable);
    if (*capacity)
        memcpy(items, old, *capacity * item_size);
    memcpy(items_variable, &items, sizeof items);
    *capacity = wanted;
    return LC_OK;
}

lc_status lc_arena_copy_pairs(lc_ctx *cx, lc_arena *arena, lc_pairs *pairs)
{
    lc_pairs copy = {0};
    for (size_t i = 0; i < pairs->count; i++) {
        lc_pair pair;
        TRY(lc_arena_copy(cx, arena, pairs->items[i].key, &pair.key));
        TRY(lc_arena_copy(cx, arena, pairs->items[i].value, &pair.value));
        TRY(LC_ARENA_PUSH(cx, arena, &copy, pair));
    }
    *pairs = copy;
    return LC_OK;
}
