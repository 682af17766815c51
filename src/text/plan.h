/* plan.h: all that is known about a set of files once it has been opened.
 *
 * Opening fills the plan in: input/file.c reads each file's head, survey.c its values, and
 * columns.c settles the types. After that only its atomic and locked parts change.
 */
#pragma once

#include <pthread.h>

#include "text/csv/scan.h"
#include "text/input/detect.h"
#include "text/input/feed.h"
#include "text/values/evidence.h"

enum { LC_MAX_TEXT_COLUMNS = 20000, LC_MAX_RECORD_SIZE = 128 << 20 };

typedef struct lc_text_plan lc_text_plan;

typedef struct {
    lc_text_plan *plan;
    const char *location;
    lc_input *input; /* only if the caller gave one: thousands of files cannot all stay open */
    uint64_t size;
    lc_text_coding coding;
    lc_text_style style;
    uint64_t start;     /* of the first record, in the feed */
    atomic_int legacy;  /* lc_choice: whether it is Windows-1252 */
    atomic_uint warned; /* a bit for each lc_text_warning given */

    lc_csv_dialect dialect;
    lc_names names;      /* of its fields */
    size_t usual_fields; /* more than there are names, if rows end in separators */
    uint64_t header_offset;
    ptrdiff_t *columns; /* for each name, its number among the plan's columns, or -1 */
    lc_arena arena;
} lc_text_file;

/* Lines are not counted while all goes well. A place is enough to find its line later. */
typedef struct {
    const lc_text_file *file;
    uint64_t offset; /* in the feed */
    size_t lines;    /* further on */
} lc_text_place;

typedef struct {
    lc_text_place place;
    const char *value; /* as a message shows it; NULL if there is no example */
} lc_text_example;

/* A column, or a part of a nested one. The root is the struct of all columns. */
typedef struct lc_text_column {
    lc_field field;       /* its type is set when the plan is settled */
    const lc_type *given; /* by the request's schema; NULL if it is inferred */
    uint64_t hash;        /* lc_name_hash */
    struct lc_text_column *parent;
    LC_LIST(struct lc_text_column *) fields;
    struct lc_text_column *key, *element; /* a map's values are its elements */

    bool seen; /* in some file */
    lc_text_place first;
    lc_evidence evidence;
    lc_text_example stray, doubtful;
    lc_verdict verdict;
} lc_text_column;

typedef enum { LC_EXTRAS_INFERRED, LC_EXTRAS_IGNORED, LC_EXTRAS_REFUSED } lc_text_extras;

typedef enum {
    LC_WARN_COLUMN, /* about no one file */
    LC_WARN_LEGACY,
    LC_WARN_TITLE,
    LC_WARN_HEADER,
    LC_WARN_MISSING,
    LC_WARN_EMPTY_FILE,
    LC_WARN_EMPTY_ROWS,
    LC_WARN_SEPARATORS,
    LC_WARN_NANOS,
    LC_WARN_COUNT,
} lc_text_warning;

/* A block. Its columns lie in the arena that the source was opened with. */
struct lc_text_plan {
    lc_store *store;
    lc_entries listed; /* the request's, one for each file */
    lc_zone *zone;
    lc_text_options options;
    lc_text_file *files;
    size_t file_count;

    const lc_type *schema; /* the request's */
    bool schema_is_table;
    lc_text_extras extras;
    const char *extra_hint;
    const char *rescues;
    bool rescues_extras;
    lc_text_column root;
    size_t column_count; /* at every depth */
    bool speculative;    /* the survey did not reach the end */

    atomic_uint warnings[LC_WARN_COUNT];
    pthread_mutex_t lock; /* of the next two */
    bool holding;
    lc_bytes held; /* warnings, each with its NUL */
};

/* ---- input/file.c ---- */

static inline bool lc_text_file_is_blank(const lc_text_file *file)
{
    return file->coding.kind.format == LC_FILE_CSV && file->names.count == 0;
}

/* Finds the file's coding and, for CSV, its dialect and header. */
LC_MUST_USE lc_status lc_text_file_examine(lc_ctx *cx, lc_text_file *file);
LC_MUST_USE lc_status lc_text_file_feed(lc_ctx *cx, const lc_text_file *file, bool counted,
                                        lc_feed **out);
/* For a part of the file that is not UTF-8. If the file is Windows-1252, appends the part's UTF-8
 * form. `done` is how far that got: the whole size, or else to a byte that is not a character. */
LC_MUST_USE lc_status lc_text_file_recode(lc_ctx *cx, lc_text_file *file, lc_str text,
                                          lc_bytes *out, size_t *done);

/* ---- report.c ---- */

/* Adds the number of lines that end before the place's offset. */
LC_MUST_USE lc_status lc_count_lines_before(lc_ctx *cx, lc_text_place place, size_t *lines);
/* line 3 of "a.csv". This reads the file up to there, and leaves the context's error as it is. */
typedef struct {
    char text[600];
} lc_place_label;
lc_place_label lc_place_name(lc_ctx *cx, lc_text_place place);
/* Puts the place before a failure's message. */
lc_status lc_fail_at(lc_ctx *cx, lc_text_place place, lc_status status);
lc_status lc_fail_speculation(lc_ctx *cx);

/* Cut to fit a message, with \xNN for control characters and for bytes that are not UTF-8. */
lc_label lc_text_label(lc_str text);
/* a.b[].c */
lc_label lc_column_path(const lc_text_column *column);

/* Whether to give this warning: once for a file, and for a few files only. */
bool lc_warning_due(lc_text_file *file, lc_text_warning warning);
/* lc_warn, unless warnings are being held. */
LC_PRINTF(3, 4) void lc_text_warn(lc_ctx *cx, lc_text_plan *plan, const char *format, ...);
/* Gives the warnings that were held, and holds no more. */
void lc_text_release_warnings(lc_ctx *cx, lc_text_plan *plan);
