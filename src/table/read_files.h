/* read_files.h: the rows of loose files, whatever their format: for read_files and for loads. */
#pragma once

#include "table/scan/scan.h"
#include "text/reader.h"

/* One of the first two is set. Both are blocks that the arena holds. */
typedef struct {
    const lc_dataset *parquet;
    lc_source *text;
    const char *pattern; /* of Parquet files, as lc_dataset_of_files had it */
} lc_loose_files;

/* Finds the files that the paths stand for, and sets request->files and request->inputs. With
 * `streams`, "-" is standard input, and it and pipes are copied to scratch files. */
LC_MUST_USE lc_status lc_loose_files_find(lc_ctx *cx, lc_arena *arena, const lc_names *paths,
                                          bool streams, lc_text_request *request);
/* Opens them. Parquet takes no option but `format`, and has a schema of its own whatever the
 * request's. */
LC_MUST_USE lc_status lc_loose_files_open(lc_ctx *cx, lc_arena *arena, const lc_names *paths,
                                          const lc_text_request *request, lc_loose_files *out);
