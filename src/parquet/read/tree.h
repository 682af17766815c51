/* tree.h: a file's schema as a tree of the types that it means, and the inside of an open file.
 *
 * The wrapper groups of lists and maps, in every legacy form, are gone from the tree. What is left
 * of them is each node's levels.
 */
#pragma once

#include "parquet/errors.h"
#include "parquet/read/reader.h"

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

/* Some bytes of the file, and the block that they lie in. */
typedef struct {
    uint8_t *block;
    const uint8_t *data;
    uint64_t offset;
    size_t size;
} lc_pqr_extent;

static inline void lc_pqr_extent_release(lc_pqr_extent *extent)
{
    lc_drop(extent->block);
    *extent = (lc_pqr_extent){0};
}

static inline bool lc_pqr_extent_holds(const lc_pqr_extent *extent, uint64_t offset, size_t size)
{
    return offset >= extent->offset && offset + size <= extent->offset + extent->size;
}

typedef struct {
    lc_parquet_file base;
    lc_arena arena;
    lc_pqr_node root;
    lc_pqr_extent tail; /* the footer and what lies before it: all of a small file */
    uint64_t data_end;  /* where the footer starts */
    /* Written by Spark in its old calendar, in the zone named. */
    bool julian, julian_int96;
    lc_str julian_zone;
} lc_pqr_file;

/* Whether a stretch that the footer names lies between the magic and the footer. */
static inline bool lc_pqr_file_holds(const lc_pqr_file *file, int64_t offset, int64_t size)
{
    return offset >= 4 && size >= 0 && (uint64_t)offset + (uint64_t)size <= file->data_end;
}

/* Reads bytes that the file holds, unless the tail has them. */
LC_MUST_USE lc_status lc_pqr_fetch(lc_ctx *cx, const lc_pqr_file *file, uint64_t offset,
                                   size_t size, lc_pqr_extent *out);
/* Reads a chunk's column index or offset index, as `type` says, into the arena. One that is absent
 * or damaged is not `found`, since the rows can be read without it. */
LC_MUST_USE lc_status lc_pqr_fetch_index(lc_ctx *cx, const lc_pqr_file *file, lc_arena *arena,
                                         const lc_thrift_type *type, const lc_pq_chunk *chunk,
                                         void *out, bool *found);
