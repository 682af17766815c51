/* layout.h: the first lines of a CSV file as one dialect sees them, and how well it fits. */
#pragma once

#include "text/plan.h"

/* A record that is neither blank nor a comment. */
typedef struct {
    size_t record, fields;
    size_t filled, reach;  /* how many fields hold something, and the last of those plus one */
    size_t typed, matches; /* how many are numbers or dates, and names in the request's schema */
    size_t periods;        /* how many are years or dates */
    bool malformed, after_blank;
    bool prose;                         /* a space follows a separator */
    bool first_empty, labelled, spaced; /* its first field: empty, ends in a colon, has a space */
} lc_csv_line;

typedef struct {
    lc_csv_dialect dialect;
    lc_str text;
    lc_csv_index index;
    LC_LIST(lc_csv_line) lines;
    size_t header; /* the first line of the table; those above it are titles */
    size_t score;
} lc_csv_layout;

void lc_csv_layout_release(lc_csv_layout *layout);
/* Set `dialect` and `text` first. Unless the text is `whole`, its last record is left out. */
LC_MUST_USE lc_status lc_csv_layout_read(lc_ctx *cx, const lc_text_plan *plan, bool whole,
                                         lc_csv_layout *layout);
/* The commonest number of fields from this line on. */
size_t lc_csv_usual_fields(const lc_csv_layout *layout, size_t first);
/* A field as it stands in the file. */
lc_str lc_csv_layout_field(const lc_csv_layout *layout, const lc_csv_line *line, size_t field);
