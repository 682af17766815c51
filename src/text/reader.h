/* reader.h: CSV and JSON files as a source of rows. docs/files.md has the options and rules. */
#pragma once

#include "base/zone.h"
#include "store/store.h"
#include "text/errors.h"
#include "vector/source.h"

typedef enum { LC_FILE_CSV, LC_FILE_JSON, LC_FILE_PARQUET } lc_input_format;
typedef enum { LC_FILE_PLAIN, LC_FILE_GZIP, LC_FILE_ZSTD } lc_file_compression;

typedef struct {
    lc_input_format format;
    lc_file_compression compression;
} lc_file_kind;

/* From the first bytes, and from the name where they leave doubt. A format that is recognized but
 * not read (a spreadsheet, ORC, bzip2, …) is refused by name. */
LC_MUST_USE lc_status lc_file_detect(lc_ctx *cx, lc_input *input, lc_file_kind *out);
/* "csv", "tsv", "json", "jsonl", "ndjson" or "parquet", in any letter case. */
LC_MUST_USE lc_status lc_input_format_parse(lc_ctx *cx, const char *name, lc_input_format *out);

/* Copies all that a descriptor yields to a scratch file. Messages call the input `name`. */
LC_MUST_USE lc_status lc_text_spool(lc_ctx *cx, int descriptor, const char *name, lc_input **out);

typedef struct {
    lc_store *store;
    lc_entries files; /* names are locations */
    /* NULL, or one for each file: an input that is open already, or NULL to open the location. */
    lc_input *const *inputs;
    lc_pairs options;
    const lc_zone *zone; /* of times that name none, unless the option timeZone is set */

    /* NULL to infer everything. Otherwise these columns are parsed as these types, and NOT NULL is
     * checked. Names match in any letter case and order, and come out spelt as here. */
    const lc_type *schema;
    /* False: the schema is declared, and the source has exactly its columns. True: it is the
     * target table's, and the source has those of its columns that some file has, in its order,
     * and then any others. Structs always have all of the table's fields, and then any others. */
    bool schema_is_table;
    /* Whether a file may have columns and fields that the schema lacks. Beside a table's they are
     * inferred, and beside a declared schema passed over. If it may not, they are an error whose
     * hint is `extra_hint`, such as "Pass --merge-schema to add them." */
    bool allow_extra;
    const char *extra_hint;

    /* Infer from the first rows only, to spare a pass. If a later row would have changed the
     * result, reading fails with TEXT_SPECULATION_FAILED: throw the rows away and open again
     * without this. Any other failure is final. Only for callers that read every row and column.
     * Warnings are held back until the last row has been read, so that they come once. */
    bool speculate;

    /* The name of one more column, the last; or NULL. A value that does not fit its type is then
     * NULL, and so is all of a malformed record, and that column keeps them as JSON, with the file
     * and the line. The source has every column of the schema, none of which may be NOT NULL. */
    const char *rescues;
    bool rescues_extras; /* it also keeps the columns and fields that are passed over */

    /* Optional: from lc_text_pack_findings, for the same request with more files. Nothing is then
     * inferred, and whether the read is speculative is as it was there. */
    lc_str findings;
} lc_text_request;

/* Reads the headers, and as much as inference needs. The schema is put in `arena`. The source
 * retains the store, inputs and zone, and borrows the request's strings and schema. */
LC_MUST_USE lc_status lc_text_open(lc_ctx *cx, lc_arena *arena, const lc_text_request *request,
                                   lc_source **out);

/* What opening such a source has learnt of its columns. */
void lc_text_pack_findings(const lc_source *opened, lc_bytes *out);
/* The warnings of opening it, for a source whose rows have been read elsewhere. */
void lc_text_give_warnings(lc_ctx *cx, const lc_source *opened);

/* Which of the request's files a morsel of such a source is from, until it has been read. */
size_t lc_text_morsel_file(const lc_morsel *morsel);

/* A new source over the files of one that lc_text_open made, from their first row, with only these
 * of its columns (distinct, in any order; there may be none). Nothing is inferred again, so a
 * query opens once to learn the schema and calls this for each scan. With `speculate` or
 * `rescues` they must be all of them, in order. */
LC_MUST_USE lc_status lc_text_project(lc_ctx *cx, lc_arena *arena, const lc_source *opened,
                                      const size_t *columns, size_t count, lc_source **out);
