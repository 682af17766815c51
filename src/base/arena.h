/* arena.h: memory that is freed all at once, for trees and names. One thread at a time. */
#pragma once

#include "base/memory.h"
#include "base/str.h"

/* A zeroed arena is empty and ready. It may be moved by assignment. */
typedef struct {
    struct lc_arena_chunk *chunk;
    char *at, *end;
    struct lc_arena_hold *holds;
} lc_arena;

void lc_arena_release(lc_arena *arena);
/* Frees everything, but keeps one chunk for reuse. */
void lc_arena_reset(lc_arena *arena);

/* `count` zeroed items of *out's type: TRY(LC_NEW(cx, arena, 1, &node)). */
#define LC_NEW(cx, arena, count, out) \
    ((*(out) = lc_arena_alloc(cx, arena, count, sizeof(**(out)))) ? LC_OK : LC_NO_MEMORY)
void *lc_arena_alloc(lc_ctx *cx, lc_arena *arena, size_t count, size_t size);

/* Takes one more reference to a block (a vector, a snapshot) until the arena is released. */
LC_MUST_USE lc_status lc_arena_hold(lc_ctx *cx, lc_arena *arena, const void *block);

/* These make NUL-terminated strings. */
LC_MUST_USE lc_status lc_arena_text(lc_ctx *cx, lc_arena *arena, lc_str text, const char **out);
/* Copies a C string; NULL stays NULL. */
LC_MUST_USE lc_status lc_arena_copy(lc_ctx *cx, lc_arena *arena, const char *text,
                                    const char **out);
/* Replaces the list by a copy, with copies of its strings. */
LC_MUST_USE lc_status lc_arena_copy_pairs(lc_ctx *cx, lc_arena *arena, lc_pairs *pairs);
LC_PRINTF(4, 5)
LC_MUST_USE lc_status lc_arena_printf(lc_ctx *cx, lc_arena *arena, const char **out,
                                      const char *format, ...);

/* LC_PUSH for an LC_LIST whose items live in the arena. */
#define LC_ARENA_PUSH(cx, arena, list, ...)                                                      \
    ((list)->count == (list)->capacity &&                                                        \
             lc_arena_grow(cx, arena, &(list)->items, &(list)->capacity, sizeof(*(list)->items)) \
         ? LC_NO_MEMORY                                                                          \
         : ((list)->items[(list)->count++] = (__VA_ARGS__), LC_OK))
LC_MUST_USE lc_status lc_arena_grow(lc_ctx *cx, lc_arena *arena, void *items_variable,
                                    size_t *capacity, size_t item_size);
