/* deletion_writer.h: packs deletion vectors, and puts several in a file. */
#pragma once

#include "log/deletion.h"

/* Appends the marked rows as a portable Roaring bitmap. On any thread. */
LC_MUST_USE lc_status lc_deletion_pack(lc_ctx *cx, const lc_row_marks *marks, lc_bytes *out);

enum { LC_DELETION_NAME_SIZE = 20 };

/* A file in the table's own folder, as it is gathered. */
typedef struct {
    char name[LC_DELETION_NAME_SIZE]; /* its UUID, as the log has it */
    lc_bytes contents;
} lc_deletion_file;

/* A `mark` other than 0 is the first half of its UUID. */
lc_deletion_file lc_deletion_file_make(lc_ctx *cx, uint64_t mark);
void lc_deletion_file_release(lc_deletion_file *file);
/* Adds a packed vector. `out` borrows the file's name, and gives its location. */
LC_MUST_USE lc_status lc_deletion_file_add(lc_ctx *cx, lc_deletion_file *file, lc_str packed,
                                           int64_t cardinality, lc_deletion_vector *out);
