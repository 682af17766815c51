/* watch.h: news of local folders, from inotify. A watch is only a hint that saves waiting: it
 * misses what other machines write, so its user still looks now and then. */
#pragma once

#include "base/arena.h"

/* A block. */
typedef struct lc_watch lc_watch;

/* NULL where the system gives none. */
lc_watch *lc_watch_open(lc_ctx *cx);
int lc_watch_descriptor(const lc_watch *watch);
/* False if the folder cannot be watched. Adding it again does no harm. */
bool lc_watch_add(lc_ctx *cx, lc_watch *watch, const char *folder);

typedef struct {
    lc_names files;     /* the paths that were written, made or moved in; with repeats */
    bool is_incomplete; /* a folder came or went, or events were lost */
} lc_news;

/* Takes what has happened since the last call, without waiting. */
LC_MUST_USE lc_status lc_watch_read(lc_ctx *cx, lc_watch *watch, lc_arena *arena, lc_news *out);
