/* document.h: a small XML or JSON text as a tree. The elements of a JSON array become children of
 * one name, as XML would have them, and numbers and booleans become their text. */
#pragma once

#include "base/arena.h"

typedef struct lc_node {
    const char *name, *text; /* the text is "" where there are children */
    struct lc_node *first, *next;
} lc_node;

/* `*out` is the outermost element or object; NULL if the text is neither XML nor JSON. */
LC_MUST_USE lc_status lc_document_parse(lc_ctx *cx, lc_arena *arena, lc_str text,
                                        const lc_node **out);

/* These take a NULL node, and give NULL for what is not there. A path is names with "/" between. */
const lc_node *lc_node_find(const lc_node *node, const char *path);
const char *lc_node_text(const lc_node *node, const char *path);
/* The next of the same name. */
const lc_node *lc_node_next(const lc_node *node);
bool lc_node_is(const lc_node *node, const char *path, const char *text);
bool lc_node_number(const lc_node *node, const char *path, int64_t *out);
