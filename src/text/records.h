/* records.h: takes a chunk apart, a batch at a time, into a tree with a list of cells in each node.
 *
 * The tree follows the plan's columns, and is made as far as the chunk needs it. Where the rows
 * are to be converted, the fields of a struct have their cells at the same positions as it has,
 * and the elements of arrays follow one another. In a survey, nodes are added for unknown keys,
 * and missing keys leave no cell.
 */
#pragma once

#include "base/json.h"
#include "base/map.h"
#include "text/input/chunk.h"

typedef struct lc_text_node lc_text_node;

/* Objects tend to repeat their keys in order: this text, up to a value, led to this field. */
typedef struct {
    lc_str text;
    lc_text_node *field;
} lc_key_guess;

struct lc_text_node {
    LC_LIST(lc_cell) cells;
    lc_key_guess first_key, next_key;
    bool ignored;
    lc_kind shape; /* what is taken apart: a struct, array or map; LC_VOID for whichever comes */

    const lc_text_column *column; /* NULL for what the plan does not know yet */
    const char *name;
    uint64_t hash;
    size_t depth, first_offset;
    bool seen;
    LC_LIST(lc_text_node *) fields; /* by the numbers of the column's, or NULL; then new ones */
    lc_text_node *key, *element;
    lc_map spellings;
    LC_LIST(lc_text_node *) by_spelling;
    lc_evidence evidence;
    lc_witnesses witnesses;
    lc_text_node *made_before;
};

/* These two are explained in rescue.h. */
typedef struct {
    size_t offset;
    const char *members; /* of a JSON object */
} lc_text_note;

typedef struct {
    size_t offset, rows;
} lc_text_stray;

/* Set `chunk` and `surveying` or `wanted`, and zero the rest. It must stay in place. */
typedef struct {
    lc_text_chunk chunk;
    bool surveying;
    const bool *wanted; /* for each of the plan's columns */

    lc_text_plan *plan;
    lc_arena arena;
    lc_text_node *root, *last_made;
    size_t node_count, rows;
    lc_json json;
    bool in_array;

    lc_csv_index index;
    size_t next_record;
    LC_LIST(uint32_t) row_ends; /* where each row's ends start in the index */
    LC_LIST(lc_cell) spare;     /* one list of cells serves each column in turn */
    ptrdiff_t *field_of;        /* each column's number in the file, or -1 */

    /* Only where the plan rescues. */
    LC_LIST(lc_text_note) notes;
    LC_LIST(lc_text_stray) strays;
    size_t broken;            /* the next byte that is not UTF-8, or the size */
    size_t line, line_offset; /* the last line looked for; 0 before the first */
    /* CSV lines with a quote that is left open, which were blanked: each with its text. */
    LC_LIST(lc_text_note) blanked;
    size_t next_blanked;
} lc_text_records;

void lc_text_records_release(lc_text_records *records);
/* After the last batch: frees all but the text and what the nodes have found. */
void lc_text_records_shrink(lc_text_records *records);
/* Moves on to the next batch. Leaves `rows` 0 at the end. */
LC_MUST_USE lc_status lc_text_records_next(lc_ctx *cx, lc_text_records *records);
/* The node of one column, with its cells for this batch. Call lc_text_records_done after use. */
LC_MUST_USE lc_status lc_text_records_column(lc_ctx *cx, lc_text_records *records, size_t column,
                                             lc_text_node **out);
void lc_text_records_done(lc_text_records *records, lc_text_node *node);
/* Of a cell's data. */
size_t lc_text_records_offset(const lc_text_records *records, const char *at);
lc_text_place lc_text_records_place(const lc_text_records *records, const char *at);

/* `column` may be NULL, and `parent` for the root. */
LC_MUST_USE lc_status lc_text_node_make(lc_ctx *cx, lc_text_records *records,
                                        const lc_text_node *parent, const lc_text_column *column,
                                        lc_text_node **out);
/* The node of the column's field with this number, made if need be. */
LC_MUST_USE lc_status lc_text_node_field(lc_ctx *cx, lc_text_records *records, lc_text_node *node,
                                         size_t number, lc_text_node **out);
/* Adds NULLs for the objects that lacked this key, until there are `count` cells. */
LC_MUST_USE lc_status lc_text_node_pad(lc_ctx *cx, lc_text_node *node, size_t count);

/* ---- csv/rows.c and json/rows.c: what differs between the formats ---- */

LC_MUST_USE lc_status lc_csv_rows_open(lc_ctx *cx, lc_text_records *records, size_t broken);
LC_MUST_USE lc_status lc_csv_rows_next(lc_ctx *cx, lc_text_records *records);
LC_MUST_USE lc_status lc_csv_rows_column(lc_ctx *cx, lc_text_records *records, size_t column,
                                         lc_text_node *node);
LC_MUST_USE lc_status lc_json_rows_open(lc_ctx *cx, lc_text_records *records, size_t broken);
LC_MUST_USE lc_status lc_json_rows_next(lc_ctx *cx, lc_text_records *records);
/* Adds the JSON value in a CSV field to a node. */
LC_MUST_USE lc_status lc_json_rows_embedded(lc_ctx *cx, lc_text_records *records,
                                            lc_text_node *node, const lc_cell *field);
/* Fails because of a byte that is not UTF-8. `column` may be NULL. */
lc_status lc_text_records_broken(lc_ctx *cx, const lc_text_records *records, size_t broken,
                                 const char *column, lc_str value);
