/* tree.h: a file's schema as a tree of the types that it means.
 *
 * The wrapper groups of lists and maps, in every legacy form, are gone from the tree. What is left
 * of them is each node's levels.
 */
#pragma once

#include "parquet/errors.h"
#include "parquet/metadata.h"
#include "vector/vector.h"

#define LC_PQR_DAMAGED(cx, ...) LC_FAIL(cx, MALFORMED_PARQUET_FILE, __VA_ARGS__)

typedef struct lc_pqr_node {
    lc_field field;
    const lc_pq_schema_element *element;
    lc_pq_logical logical; /* also where the file has only the older converted type */
    const char *refusal;   /* what the leaf holds, if no Spark type does; else NULL */
    /* An entry of a column below belongs to a row of this node's vector if its definition level is
     * at least `present`, and starts that row if its repetition level is at most `repetition`. The
     * row is not NULL if the definition level is at least `defined`. */
    uint8_t present, defined, repetition;
    const struct lc_pqr_node *parent;
    struct lc_pqr_node *children; /* of a variant: the fields of its group */
    size_t child_count;
    size_t column; /* of a leaf: its place in each row group */
    bool is_leaf;
} lc_pqr_node;

/* Returns the number of leaves in `columns`. */
LC_MUST_USE lc_status lc_pqr_tree_build(lc_ctx *cx, lc_arena *arena, const lc_pq_footer *footer,
                                        lc_pqr_node *root, size_t *columns);
/* The dotted names from the root down, for messages. */
lc_label lc_pqr_node_path(lc_ctx *cx, const lc_pqr_node *node);
/* The child with exactly this name, or NULL. */
const lc_pqr_node *lc_pqr_node_child(const lc_pqr_node *node, const char *name);
