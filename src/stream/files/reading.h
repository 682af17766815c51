/* reading.h: some files of a source, opened: their columns, and their rows any number of times.
 *
 * The rows have the columns, then the rescue column if there is one, then _metadata.
 */
#pragma once

#include "stream/copy_rules.h"
#include "stream/files/arrivals.h"

typedef enum {
    LC_READ_DETECTED,
    LC_READ_RECORDS, /* CSV or JSON */
    LC_READ_PARQUET,
    LC_READ_LINES,
    LC_READ_WHOLE_TEXT,
    LC_READ_BINARY,
} lc_read_format;

/* What becomes of a column that is not known yet. */
typedef enum { LC_NEW_ADDED, LC_NEW_RESCUED, LC_NEW_REFUSED, LC_NEW_IGNORED } lc_new_columns;

/* Each level costs more, and is tried when the one before has failed. */
typedef enum {
    LC_CARE_SAMPLE, /* columns are inferred from the first rows */
    LC_CARE_SURVEY, /* from all */
    LC_CARE_VET,    /* and each file is first read alone, to find those that cannot be */
} lc_care;

/* What the options say. */
typedef struct {
    lc_store *store;
    const lc_zone *zone;
    const char *root;
    lc_read_format format;
    lc_pairs text_options;
    const lc_type *declared, *hints; /* or NULL */
    const char *folder_columns;      /* the only ones to take, with commas between; or NULL */
    lc_new_columns new_columns;
    const char *rescue;        /* the name of the column, or NULL to fail instead */
    const lc_copy_rules *copy; /* or NULL */
    /* Set when a reading fails: the care that may get past that. */
    atomic_int wanted_care;
    atomic_bool warns_of_rescue; /* until it has */
} lc_read_rules;

typedef struct {
    lc_entry entry;
    const char *damage;        /* why it cannot be read, or NULL. It then has one row, to say so */
    const lc_dataset *parquet; /* held by the arena */
    /* As wide as the rows: one value of each column that is the same all through the file. */
    lc_vector **constants;
} lc_read_file;

/* An immutable block, which borrows the rules. */
typedef struct {
    lc_read_rules *rules;
    lc_read_format format;
    lc_care care;
    lc_read_file *files;
    size_t file_count;
    const lc_type *columns, *schema;
    const lc_type *text_schema; /* of its batches, under the names that the rows have */
    lc_source *text;            /* of CSV and JSON files, held by the arena; or NULL */
    size_t *text_files;         /* which those are */
    lc_arena arena;
} lc_reading;

/* `known` is the columns so far, or NULL; it is copied, and so are the files. */
LC_MUST_USE lc_status lc_reading_open(lc_ctx *cx, lc_read_rules *rules, lc_read_format format,
                                      const lc_type *known, const lc_arrival_list *files,
                                      lc_care care, lc_reading **out);
/* The care that may get past the failure at hand; LC_CARE_SAMPLE if none would. */
lc_care lc_care_for(lc_ctx *cx, const lc_read_rules *rules, lc_status status);

/* ---- rows.c ---- */

LC_MUST_USE lc_rows_opener lc_reading_rows;

/* ---- parquet.c and plain.c ---- */

/* The rows of one file, with the columns and the rescue column. Those of its constants that it
 * lacks are NULL. */
LC_MUST_USE lc_status lc_parquet_rows(lc_ctx *cx, const lc_reading *reading,
                                      const lc_read_file *file, lc_source **out);
/* Adds the fields that `found` has and `known`, which may be NULL, has not, at any depth. */
LC_MUST_USE lc_status lc_columns_unite(lc_ctx *cx, lc_arena *arena, const lc_type *known,
                                       const lc_type *found, const lc_type **out);

/* Of text and binary files. */
const lc_type *lc_plain_columns(lc_read_format format);
/* Its batches have just those. */
LC_MUST_USE lc_status lc_plain_morsel(lc_ctx *cx, const lc_reading *reading,
                                      const lc_read_file *file, lc_morsel **out);
