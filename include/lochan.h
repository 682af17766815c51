/* lochan.h: Delta Lake tables and Spark SQL, in process.
 *
 * Errors. A function that can fail returns a status. If `error` is not NULL, a failure also sets
 * *error to an object that the caller frees; a success leaves it alone. Outputs are set only on
 * success. After a failed write nothing was committed, unless the status is LOCHAN_UNKNOWN_OUTCOME.
 *
 * Handles. Each is closed once, in any order: a handle keeps alive what it needs, and so does an
 * exported Arrow stream or array. Closing NULL does nothing.
 *
 * Arguments. Text is UTF-8 and ends with a NUL. Pointers are borrowed for the call, unless the
 * function says that it takes something. An options struct begins with its size; NULL or a zeroed
 * member asks for the default: lochan_write_options options = {.size = sizeof options};
 *
 * Threads. Engines, tables and snapshots may be used from many threads at once. A connection or a
 * result is for one thread at a time, though not always the same one. The child of a fork may go
 * on using handles, if no call was running and no result was partly read when it forked.
 */
#ifndef LOCHAN_H
#define LOCHAN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#if defined(__GNUC__)
#define LOCHAN_API __attribute__((visibility("default")))
#else
#define LOCHAN_API
#endif

/* ---- The Arrow C data and stream interfaces, as their specification defines them ---- */

#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE

#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
    const char *format;
    const char *name;
    const char *metadata;
    int64_t flags;
    int64_t n_children;
    struct ArrowSchema **children;
    struct ArrowSchema *dictionary;
    void (*release)(struct ArrowSchema *);
    void *private_data;
};

struct ArrowArray {
    int64_t length;
    int64_t null_count;
    int64_t offset;
    int64_t n_buffers;
    int64_t n_children;
    const void **buffers;
    struct ArrowArray **children;
    struct ArrowArray *dictionary;
    void (*release)(struct ArrowArray *);
    void *private_data;
};

#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE

struct ArrowArrayStream {
    int (*get_schema)(struct ArrowArrayStream *, struct ArrowSchema *out);
    int (*get_next)(struct ArrowArrayStream *, struct ArrowArray *out);
    const char *(*get_last_error)(struct ArrowArrayStream *);
    void (*release)(struct ArrowArrayStream *);
    void *private_data;
};

#endif

/* ---- Errors ---- */

/* More may be added, so treat one that you do not know as a plain failure. */
typedef enum {
    LOCHAN_OK = 0,
    LOCHAN_INVALID = 1,          /* a wrong argument or option */
    LOCHAN_BAD_QUERY = 2,        /* SQL that does not parse, resolve or type-check */
    LOCHAN_BAD_DATA = 3,         /* a value that does not parse, fit or meet a constraint */
    LOCHAN_SCHEMA_MISMATCH = 4,  /* columns that differ from the table's */
    LOCHAN_NOT_FOUND = 5,        /* no such table, version or file */
    LOCHAN_EXISTS = 6,           /* a table or file is already there */
    LOCHAN_UNSUPPORTED = 7,      /* valid, but not implemented */
    LOCHAN_CORRUPT = 8,          /* a damaged file or log */
    LOCHAN_IO = 9,               /* the store, the system or the caller's stream failed */
    LOCHAN_NO_MEMORY = 10,       /* the memory limit or the machine's memory ran out */
    LOCHAN_CONFLICT = 11,        /* lost to another writer; it is safe to try again */
    LOCHAN_UNKNOWN_OUTCOME = 12, /* a commit may or may not have landed */
    LOCHAN_CANCELLED = 13,
    LOCHAN_INTERNAL = 14
} lochan_status;

/* Read-only, and made only by the library. No member is NULL; detail and hint may be empty. */
typedef struct {
    lochan_status status;
    /* Spark's or Delta's where they have one. What comes before any dot is stable; a subclass
     * after it may be added in a later release. */
    const char *error_class;
    const char *sqlstate;
    const char *message, *detail, *hint;
} lochan_error;

LOCHAN_API void lochan_error_free(lochan_error *error);

/* Such as "0.1.0". */
LOCHAN_API const char *lochan_version(void);

/* ---- Engines: one pool of threads and one memory limit ---- */

typedef struct lochan_engine lochan_engine;

typedef struct {
    size_t size;
    size_t threads;        /* default: $LOCHAN_THREADS, else every core */
    uint64_t memory_limit; /* bytes; default: $LOCHAN_MEMORY_LIMIT, else half of the machine's */
    const char *temp_dir;  /* for spilled rows; default: $TMPDIR, else /tmp */
    uint64_t temp_limit;   /* the most bytes there at once; default: no limit */
    /* Keeps what is read from remote stores; default: $LOCHAN_CACHE_DIR. "" is no cache. */
    const char *cache_dir;
    uint64_t cache_limit; /* bytes there; default: $LOCHAN_CACHE_LIMIT, else 10 GB */
} lochan_engine_options;

LOCHAN_API lochan_status lochan_engine_open(const lochan_engine_options *options,
                                            lochan_engine **engine, lochan_error **error);
LOCHAN_API void lochan_engine_close(lochan_engine *engine);

/* Reads "2GB", "512 MiB", "1.5g" or a number of bytes. Units are powers of 1024, as in Spark. */
LOCHAN_API bool lochan_parse_size(const char *text, uint64_t *bytes);

/* ---- Stores of the embedder's own ---- */

/* One call of a store's function, valid until that returns. */
typedef struct lochan_store_call lochan_store_call;

/* The functions get whole URLs, not percent-encoded, and are called on many threads at once. Their
 * status for a missing object is LOCHAN_NOT_FOUND. A store without `put` is read-only. */
typedef struct {
    size_t size;
    void *user;
    void (*release_user)(void *user); /* when the engine and all its handles are closed */
    /* Reports one object with lochan_store_report. */
    lochan_status (*stat)(void *user, lochan_store_call *call, const char *url);
    /* Reports, in any order, every object whose URL starts with `prefix`, which ends in a slash. It
     * may leave out those whose URLs do not sort after `after`. */
    lochan_status (*list)(void *user, lochan_store_call *call, const char *prefix,
                          const char *after);
    /* Reads exactly `size` bytes. */
    lochan_status (*read)(void *user, lochan_store_call *call, const char *url, uint64_t offset,
                          size_t size, void *into);
    /* The object appears whole and durably, or not at all. With `if_absent` it must never replace
     * another: that is LOCHAN_EXISTS. If it may have appeared, return LOCHAN_UNKNOWN_OUTCOME. */
    lochan_status (*put)(void *user, lochan_store_call *call, const char *url, const void *data,
                         size_t size, bool if_absent);
    lochan_status (*remove)(void *user, lochan_store_call *call, const char *url);
    /* Optional, all three or none; without them each file is held in memory until it is put. An
     * upload that has begun is ended once: its object then appears as by `put`, if `keep`. */
    lochan_status (*upload_begin)(void *user, lochan_store_call *call, const char *url,
                                  void **upload);
    lochan_status (*upload_write)(void *upload, lochan_store_call *call, const void *data,
                                  size_t size);
    lochan_status (*upload_end)(void *upload, lochan_store_call *call, bool keep);
} lochan_store;

/* Copies `store`, which then serves the URLs of a scheme such as "mem", built in or not.
 * `release_user` is not called if this fails. */
LOCHAN_API lochan_status lochan_engine_register_store(lochan_engine *engine, const char *scheme,
                                                      const lochan_store *store,
                                                      lochan_error **error);
/* `modified` counts microseconds since 1970. `etag` changes whenever the contents do, or is NULL.
 */
LOCHAN_API void lochan_store_report(lochan_store_call *call, const char *url, uint64_t size,
                                    int64_t modified, const char *etag);
/* Gives a failure its words, and returns `status`. */
LOCHAN_API lochan_status lochan_store_fail(lochan_store_call *call, lochan_status status,
                                           const char *message);

/* ---- Connections: settings, temporary views and callbacks. They are cheap to open. ---- */

typedef struct lochan_connection lochan_connection;

typedef struct {
    const char *key, *value;
} lochan_pair;

typedef enum {
    LOCHAN_NOTICE = 0, /* a table or a warehouse was created */
    LOCHAN_WARNING = 1
} lochan_severity;

typedef struct {
    size_t size;
    /* Where named tables live; default: $LOCHAN_WAREHOUSE, else ./lochan-warehouse. */
    const char *warehouse;
    /* Both are called on the thread that called the library, and only during such a call. They
     * must not use the connection or its results. */
    void (*on_message)(void *user, lochan_severity severity, const char *message);
    /* Called some ten times a second during long work, with bytes of input; `total` is 0 if not
     * known. It is also called with two zeros just before a commit. Returning true cancels. */
    bool (*on_progress)(void *user, uint64_t done, uint64_t total);
    /* Must stay valid until `release_user` is called on it: when the connection, its results and
     * their streams are all closed, on whichever thread closed the last. */
    void *user;
    void (*release_user)(void *user);
    /* Endpoints and credentials of object stores, as in docs/storage.md; an unknown key is refused.
     * A table keeps those of the connection that opened it. */
    const lochan_pair *storage_options;
    size_t storage_option_count;
} lochan_connection_options;

/* `release_user` is not called if this fails. */
LOCHAN_API lochan_status lochan_connection_open(lochan_engine *engine,
                                                const lochan_connection_options *options,
                                                lochan_connection **connection,
                                                lochan_error **error);
/* Rolls back a transaction that is open. */
LOCHAN_API void lochan_connection_close(lochan_connection *connection);
/* Whether BEGIN has been run, and no COMMIT or ROLLBACK since. */
LOCHAN_API bool lochan_connection_in_transaction(lochan_connection *connection);
/* As SET key = value. */
LOCHAN_API lochan_status lochan_connection_set(lochan_connection *connection, const char *key,
                                               const char *value, lochan_error **error);

/* Limits for a connection that runs other people's SQL; docs/serving.md lists what each allows. */
typedef enum {
    LOCHAN_READ_ONLY = 1,
    LOCHAN_CATALOG_ONLY = 2,     /* no path or URL, but for those that the catalog holds */
    LOCHAN_HARMLESS_SETTINGS = 4 /* no storage option, for one, can be changed */
} lochan_restriction;

/* Adds some of those, for good. A restricted connection only takes settings and runs SQL: it opens
 * no table handle, and its results cannot be saved. */
LOCHAN_API lochan_status lochan_connection_restrict(lochan_connection *connection,
                                                    unsigned restrictions, lochan_error **error);
/* Cancels the running call and the open results, but no later call. Safe from any thread and from
 * a signal handler. */
LOCHAN_API void lochan_connection_interrupt(lochan_connection *connection);

/* ---- Results: rows that are computed as they are read, and can be read once ---- */

typedef struct lochan_result lochan_result;
typedef struct lochan_snapshot lochan_snapshot;

LOCHAN_API void lochan_result_close(lochan_result *result);

/* A statement that yields no rows, such as INSERT, has no columns. */
LOCHAN_API size_t lochan_result_column_count(const lochan_result *result);
/* These live as long as the result, and are NULL past the last column. A type is SQL: "BIGINT". */
LOCHAN_API const char *lochan_result_column_name(const lochan_result *result, size_t column);
LOCHAN_API const char *lochan_result_column_type(const lochan_result *result, size_t column);

/* What a write did. Read-only, and made only by the library. */
typedef struct {
    const char *location;
    int64_t version;
    bool created;               /* there was no table before */
    int64_t rows, files, bytes; /* of the files that it added, copied rows included */
    const char *operation;      /* as the history names it */
    int64_t removed_files, deletion_vectors;
} lochan_commit;

/* The commit that the statement made, or NULL. It lives as long as the result. */
LOCHAN_API const lochan_commit *lochan_result_commit(const lochan_result *result);
/* What a change measured, also if it found nothing to commit: a JSON object of strings, under the
 * names that the history uses. NULL if there is none. It lives as long as the result. */
LOCHAN_API const char *lochan_result_metrics(const lochan_result *result);
/* The bytes of input worked through so far, as `on_progress` counts them. */
LOCHAN_API uint64_t lochan_result_progress(const lochan_result *result);
/* The version that a change left: the one that it committed, or else the one that it worked on.
 * *snapshot is NULL if the statement was no such change. */
LOCHAN_API lochan_status lochan_result_snapshot(lochan_result *result, lochan_snapshot **snapshot,
                                                lochan_error **error);

/* Makes every column a string for display: as CAST gives it, but binary in hexadecimal. Call it
 * before reading. Column types are still reported as they were. */
LOCHAN_API lochan_status lochan_result_stringify(lochan_result *result, lochan_error **error);
/* The same for programs: booleans, integers, floats and binary stay as they are, nested values
 * become JSON, and the rest is as CAST gives it. */
LOCHAN_API lochan_status lochan_result_simplify(lochan_result *result, lochan_error **error);

/* A struct with a child for each column. The caller releases it. */
LOCHAN_API lochan_status lochan_result_schema(lochan_result *result, struct ArrowSchema *schema,
                                              lochan_error **error);
/* The next batch, which the caller releases. At the end, batch->release is NULL. After a failure,
 * every later read fails in the same way. */
LOCHAN_API lochan_status lochan_result_next(lochan_result *result, struct ArrowArray *batch,
                                            lochan_error **error);
/* A stream over the rows not yet read, which the caller releases. It counts as the result itself
 * when it comes to threads. */
LOCHAN_API void lochan_result_stream(lochan_result *result, struct ArrowArrayStream *stream);
/* Why reading failed, or NULL: the whole error behind a stream's. It lives as long as the result.
 */
LOCHAN_API const lochan_error *lochan_result_error(const lochan_result *result);

/* Some more whole lines of "csv" (the header first) or "jsonl", valid until the next call on the
 * result. At the end, *size is 0. */
LOCHAN_API lochan_status lochan_result_next_text(lochan_result *result, const char *format,
                                                 const char **text, size_t *size,
                                                 lochan_error **error);
/* Writes every row to a .parquet, .csv or .jsonl file, which appears whole or not at all. */
LOCHAN_API lochan_status lochan_result_save(lochan_result *result, const char *path,
                                            lochan_error **error);

/* ---- SQL ---- */

typedef enum {
    LOCHAN_DIALECT_SPARK = 0,
    /* Expressions as the deltalake package reads them: "double quotes" name a column, 7 / 2 is 3.
     * What has no known meaning there is refused. */
    LOCHAN_DIALECT_DELTALAKE = 1
} lochan_dialect;

/* An expression that :name stands for, such as one that your user typed. It is parsed alone, so
 * whatever it holds stays one expression. It may use the parameters. */
typedef struct {
    const char *name, *text;
    lochan_dialect dialect;
} lochan_expression;

/* The value of :name, which is CAST(value AS type). */
typedef struct {
    const char *name;
    const char *value; /* `size` bytes; NULL is NULL */
    size_t size;
    const char *type; /* default: STRING */
} lochan_parameter;

/* A table for the statements of one call. Set one of `stream` and `snapshot`.
 *
 * A statement may change a snapshot's table by this name. It then works on that version, and fails
 * with LOCHAN_CONFLICT if a later commit touched what it read; use that when the statement was
 * computed from the table's rows. A table named in any other way is changed at its latest version,
 * and a statement that loses a conflict runs again. */
typedef struct {
    const char *name;
    /* Taken, also on failure. It is read on the thread that makes the call or reads the result;
     * its arrays may be released on any thread. */
    struct ArrowArrayStream *stream;
    const lochan_snapshot *snapshot;
} lochan_input;

typedef struct {
    size_t size;
    const lochan_parameter *parameters;
    size_t parameter_count;
    const lochan_input *inputs;
    size_t input_count;

    const lochan_expression *expressions;
    size_t expression_count;
    lochan_dialect dialect; /* of the statements themselves */
    /* How files are written and commits made. What the statement itself says (the mode, schema,
     * partitioning, base and predicate) must not be set; nor may the name, description and
     * properties, but for CONVERT TO DELTA. With app versions there must be just one statement. */
    const struct lochan_write_options *write;
    /* Optional, for each input: its stream's arrays are all in memory already. They are then held
     * for the whole call, so that INSERT and CREATE TABLE can run again after a conflict. */
    const bool *inputs_in_memory;
} lochan_sql_options;

/* Runs the statements in order, up to the first that fails, and gives the last one's result. Each
 * commits by itself, unless it follows BEGIN; a failure rolls back a transaction that this call
 * began. If `result` is NULL, the last one's rows are computed and dropped too. */
LOCHAN_API lochan_status lochan_sql(lochan_connection *connection, const char *statements,
                                    const lochan_sql_options *options, lochan_result **result,
                                    lochan_error **error);

/* Set `text` and `length`, and zero the rest. `offset` reaches `length` with the last statement. */
typedef struct {
    const char *text;
    size_t length, offset, line;
} lochan_script;

/* Runs the next statement, and moves past it even if it fails. *result is NULL if there is none. */
LOCHAN_API lochan_status lochan_sql_step(lochan_connection *connection, lochan_script *script,
                                         const lochan_sql_options *options, lochan_result **result,
                                         lochan_error **error);
/* Whether the text ends with a statement's semicolon: for a shell. */
LOCHAN_API bool lochan_sql_is_complete(const char *text);

/* ---- Tables and their snapshots ---- */

typedef struct lochan_table lochan_table;

/* A name with a slash in it is a path or URL; any other is looked up in the warehouse. The table
 * need not exist yet. The handle remembers the newest version that it has seen, so that later
 * calls read only the commits after it. Use it with connections of the same engine. */
LOCHAN_API lochan_status lochan_table_open(lochan_connection *connection, const char *name,
                                           lochan_table **table, lochan_error **error);
LOCHAN_API void lochan_table_close(lochan_table *table);
/* An absolute path or a URL, which lives as long as the table. */
LOCHAN_API const char *lochan_table_location(const lochan_table *table);

typedef enum { LOCHAN_AT_LATEST = 0, LOCHAN_AT_VERSION = 1, LOCHAN_AT_TIMESTAMP = 2 } lochan_at;

typedef struct {
    lochan_at at;
    int64_t value; /* a version, or microseconds since 1970 in UTC */
    bool clamp;    /* a time after the last commit means the latest version, and is no error */
} lochan_as_of;

/* One version, which later commits do not change. A NULL `as_of` is the latest. Where there is no
 * table, the error's class is DELTA_MISSING_DELTA_TABLE. */
LOCHAN_API lochan_status lochan_table_snapshot(lochan_connection *connection, lochan_table *table,
                                               const lochan_as_of *as_of,
                                               lochan_snapshot **snapshot, lochan_error **error);
LOCHAN_API void lochan_snapshot_close(lochan_snapshot *snapshot);
LOCHAN_API int64_t lochan_snapshot_version(const lochan_snapshot *snapshot);
/* {"protocol": …, "metaData": …}, as in Delta's log. It lives as long as the snapshot. */
LOCHAN_API const char *lochan_snapshot_json(const lochan_snapshot *snapshot);
/* The caller releases it. */
LOCHAN_API lochan_status lochan_snapshot_schema(lochan_connection *connection,
                                                const lochan_snapshot *snapshot,
                                                struct ArrowSchema *schema, lochan_error **error);
/* The last version that an idempotent writer recorded; *found says whether there is one. */
LOCHAN_API lochan_status lochan_snapshot_app_version(lochan_connection *connection,
                                                     const lochan_snapshot *snapshot,
                                                     const char *app_id, int64_t *version,
                                                     bool *found, lochan_error **error);

typedef struct {
    size_t size;
    const char *const *columns; /* names as they are, with no quoting; NULL for all */
    size_t column_count;
    const char *filter; /* a predicate */
    const lochan_parameter *parameters;
    size_t parameter_count;
    lochan_dialect dialect; /* of the filter */
} lochan_scan_options;

LOCHAN_API lochan_status lochan_snapshot_scan(lochan_connection *connection,
                                              const lochan_snapshot *snapshot,
                                              const lochan_scan_options *options,
                                              lochan_result **result, lochan_error **error);
/* The data files that may hold rows that pass the filter: location, path (as in the log),
 * size_bytes, modification_time (milliseconds) and partition_values (a map of the log's texts).
 * `columns` chooses among these. A filter on partition columns alone is exact. */
LOCHAN_API lochan_status lochan_snapshot_files(lochan_connection *connection,
                                               const lochan_snapshot *snapshot,
                                               const lochan_scan_options *options,
                                               lochan_result **result, lochan_error **error);
/* Each data file with its statistics and partition values: path, size_bytes, modification_time,
 * num_records and the structs null_count, min, max and partition, or with `flatten` their leaves.
 */
LOCHAN_API lochan_status lochan_snapshot_add_actions(lochan_connection *connection,
                                                     const lochan_snapshot *snapshot, bool flatten,
                                                     lochan_result **result, lochan_error **error);
/* Each data file that has a deletion vector: filepath, its URL, and selection_vector, an array that
 * says for each of its rows whether it is still in the table. */
LOCHAN_API lochan_status lochan_snapshot_deletions(lochan_connection *connection,
                                                   const lochan_snapshot *snapshot,
                                                   lochan_result **result, lochan_error **error);
/* The commits up to this one, newest first: version, timestamp and commit_info (its JSON, or
 * NULL). A negative limit is none. DESCRIBE HISTORY has the same in columns. */
LOCHAN_API lochan_status lochan_snapshot_history(lochan_connection *connection,
                                                 const lochan_snapshot *snapshot, int64_t limit,
                                                 lochan_result **result, lochan_error **error);
LOCHAN_API lochan_status lochan_snapshot_checkpoint(lochan_connection *connection,
                                                    const lochan_snapshot *snapshot,
                                                    lochan_error **error);

/* Writes one file that stands for the commits from `first` to `last`, for readers to take instead.
 */
LOCHAN_API lochan_status lochan_snapshot_compact_log(lochan_connection *connection,
                                                     const lochan_snapshot *snapshot, int64_t first,
                                                     int64_t last, lochan_error **error);

/* The change feed, as table_changes gives it, with both ends included. A NULL `last`, or one past
 * the end, is the latest version. With first->clamp, a start after the last commit gives no rows,
 * and is no error. */
LOCHAN_API lochan_status lochan_table_changes(lochan_connection *connection, lochan_table *table,
                                              const lochan_as_of *first, const lochan_as_of *last,
                                              const lochan_scan_options *options,
                                              lochan_result **result, lochan_error **error);

/* ---- Writing ---- */

typedef enum {
    LOCHAN_SCHEMA_ENFORCE = 0,
    LOCHAN_SCHEMA_MERGE = 1,    /* add the columns and fields that the table lacks */
    LOCHAN_SCHEMA_OVERWRITE = 2 /* replace the table's schema; with the mode "overwrite" only */
} lochan_schema_mode;

/* How far an idempotent writer has got. */
typedef struct {
    const char *app_id;
    int64_t version;
    int64_t updated; /* milliseconds since 1970; 0 for now */
} lochan_app_version;

typedef enum { LOCHAN_DEFAULT = 0, LOCHAN_YES = 1, LOCHAN_NO = 2 } lochan_choice;

/* What Parquet itself keeps bounds for. The table's log has them for each file either way. */
typedef enum {
    LOCHAN_STATISTICS_DEFAULT = 0,
    LOCHAN_STATISTICS_PAGE = 1,
    LOCHAN_STATISTICS_CHUNK = 2,
    LOCHAN_STATISTICS_NONE = 3
} lochan_statistics;

/* How a column is written. Zero leaves a matter to an earlier entry, or to the default. */
typedef struct {
    const char *name;         /* a dot leads into a struct; NULL for every column */
    lochan_choice dictionary; /* whether it may have one, which it gets where that is smaller */
    lochan_statistics statistics;
    lochan_choice bloom_filter;
    double bloom_filter_error;  /* the share of absent values that may pass; default: 0.01 */
    size_t bloom_filter_values; /* the distinct ones to make room for; default: those written */
} lochan_column_options;

/* Commits up to a base that the caller had not seen when it computed a change. The version that a
 * change leaves can lie past other writers' commits. To make a second change from the same read,
 * take that version as the base and list those commits: they then conflict as later ones do. */
typedef struct {
    const lochan_snapshot *base;
    int64_t first, last;
} lochan_unseen_commits;

typedef struct lochan_write_options {
    size_t size;
    /* If the table exists: "append" (the default), "overwrite", "error" or "ignore". */
    const char *mode;
    lochan_schema_mode schema_mode;
    const char *const *partition_by; /* NULL keeps an existing table's partitioning */
    size_t partition_by_count;

    /* For a new table. An existing one must have the same. */
    const char *name, *description;
    const lochan_pair *properties;
    size_t property_count;

    /* Each defaults to the table's property. A table may also be written with "brotli". */
    const char *compression; /* "snappy", "zstd", "gzip", "lz4" or "none" */
    int compression_level;
    uint64_t target_file_size;
    size_t row_group_rows;
    const char *const *bloom_filter_columns;
    size_t bloom_filter_column_count;

    const char *user_metadata; /* for the history */
    /* How your users ask for each schema mode, for the hints of errors: "--merge-schema". */
    const char *merge_schema_hint, *overwrite_schema_hint;

    /* The version that the change was computed from. It is made on that one, and fails with
     * LOCHAN_CONFLICT if a later commit changed what it depends on: for rows, all of the table. */
    const lochan_snapshot *base;
    /* With the mode "overwrite": a predicate. Only rows that pass it are replaced, and every new
     * row must pass it. */
    const char *replace_where;
    const lochan_parameter *parameters;
    size_t parameter_count;
    lochan_dialect dialect; /* of `replace_where` */

    lochan_choice checkpoint; /* whether to write one that is due */
    lochan_choice clean_log;  /* whether to delete expired commits after it */
    /* At the commit, when others commit first; default: no limit. With 1, any commit after the
     * version that the change began on is a conflict. */
    uint32_t max_attempts;
    const lochan_pair *commit_info; /* more entries for the history; each value is JSON */
    size_t commit_info_count;
    /* Recorded with the commit. If the table is that far with all of them, nothing is done. */
    const lochan_app_version *app_versions;
    size_t app_version_count;

    /* The most rows and bytes in a page, and bytes in a dictionary and in a string's bound. */
    size_t page_rows, page_bytes, dictionary_bytes, bound_bytes;
    const lochan_column_options *columns;
    size_t column_count;

    /* For lochan_table_add_files alone: the commit only moves rows between files, so streams and
     * the change feed pass it by. Nothing checks that this is true. */
    bool keeps_rows;
    /* For pages without a dictionary: a column, or NULL for all, and Parquet's name for an encoding
     * that suits its type. A later one overrides an earlier. Not every engine reads them all. */
    const lochan_pair *encodings;
    size_t encoding_count;

    /* Each counts if its snapshot is `base`, or the input that a statement changes. */
    const lochan_unseen_commits *unseen;
    size_t unseen_count;

    /* Does the work of OPTIMIZE, REORG, DELETE, UPDATE, CONVERT, VERIFY or a load. All else refuses
     * it. */
    const struct lochan_executor *executor;
} lochan_write_options;

/* Writes a stream of struct arrays in one commit, and creates the table if there is none. It takes
 * the stream, also on failure, and reads it on the calling thread; its arrays may be released on
 * any thread. `result` may be NULL; it has no columns, and tells of the commit. */
LOCHAN_API lochan_status lochan_table_write(lochan_connection *connection, lochan_table *table,
                                            struct ArrowArrayStream *rows,
                                            const lochan_write_options *options,
                                            lochan_result **result, lochan_error **error);

typedef struct {
    size_t size;
    const char *schema;         /* "id BIGINT, …"; default: the table's, or inferred */
    const lochan_pair *options; /* as read_files takes them: format, sep, dateFormat, … */
    size_t option_count;
} lochan_load_options;

/* The same from CSV, JSON or Parquet files, folders and globs. "-" is standard input. */
LOCHAN_API lochan_status lochan_table_load(lochan_connection *connection, lochan_table *table,
                                           const char *const *paths, size_t path_count,
                                           const lochan_load_options *load,
                                           const lochan_write_options *options,
                                           lochan_result **result, lochan_error **error);

/* Makes a table without rows. `schema` is Delta's JSON, with any metadata on its fields. The mode
 * is "error" (the default here), "ignore", or "overwrite" to replace a table but for its history.
 */
LOCHAN_API lochan_status lochan_table_create(lochan_connection *connection, lochan_table *table,
                                             const char *schema,
                                             const lochan_write_options *options,
                                             lochan_result **result, lochan_error **error);

/* A Parquet file that you wrote. Nothing reads it before the commit, so all of this must be true.
 */
typedef struct {
    const char *path; /* relative to the table, and not percent-encoded */
    int64_t size;
    int64_t modified;                    /* milliseconds since 1970 */
    const lochan_pair *partition_values; /* as the log has them; a NULL value is NULL */
    size_t partition_value_count;
    const char *statistics; /* as the log has them; or NULL */
} lochan_data_file;

/* As lochan_table_write, for files that are in place and have the columns of `schema`.
 * `replace_where` may name only partition columns. A table whose rows must be checked or completed
 * (constraints, generated and identity columns, column mapping) is refused. */
LOCHAN_API lochan_status lochan_table_add_files(lochan_connection *connection, lochan_table *table,
                                                const char *schema, const lochan_data_file *files,
                                                size_t file_count,
                                                const lochan_write_options *options,
                                                lochan_result **result, lochan_error **error);

/* What ALTER TABLE has no words for. NULL changes nothing. */
typedef struct {
    size_t size;
    const char *name, *description;
    /* A schema in Delta's JSON. The columns and fields that the table lacks are added. */
    const char *add_columns;
    /* Sets entries of one column's metadata; each value is JSON. Delta's own are refused. */
    const char *column;
    const lochan_pair *column_metadata;
    size_t column_metadata_count;
} lochan_alter_options;

/* In one commit. `options` is as for a statement, but may have a base. */
LOCHAN_API lochan_status lochan_table_alter(lochan_connection *connection, lochan_table *table,
                                            const lochan_alter_options *changes,
                                            const lochan_write_options *options,
                                            lochan_result **result, lochan_error **error);

/* ---- Executors: work that is cut into tasks, run in other processes, and committed here ----
 *
 * Tasks and their outcomes are bytes that only the same release reads. They hold no credentials. */

typedef struct {
    const void *data;
    size_t size;
} lochan_bytes;

/* One call of an executor's function, valid until that returns, and for its thread alone. */
typedef struct lochan_executor_call lochan_executor_call;

typedef struct lochan_executor {
    size_t size;
    void *user;
    size_t slots; /* how many tasks it runs at once, which guides how finely work is cut */
    /* Has lochan_task_run called on each task, anywhere and as often as it takes, and reports an
     * outcome of each. Called on the calling thread, perhaps several times; it must not use the
     * connection. After a failure nothing is committed and the tasks' files are deleted, so it
     * should return only when none is running. */
    lochan_status (*run)(void *user, lochan_executor_call *call, const lochan_bytes *tasks,
                         size_t count);
} lochan_executor;

/* In any order; of several outcomes of one task, the first counts. If this fails, as it does once
 * the work is cancelled, return its status. */
LOCHAN_API lochan_status lochan_executor_report(lochan_executor_call *call, lochan_bytes outcome);
/* Gives a failure its words, and returns the status to return. */
LOCHAN_API lochan_status lochan_executor_fail(lochan_executor_call *call, const char *message);

typedef struct {
    size_t size;
    /* How often the task was started before. If the outcome that counts has more than 0, the driver
     * looks for files that those attempts left. */
    uint32_t attempt;
} lochan_task_options;

/* Runs a task, with the connection's storage options but the driver's settings. It commits nothing,
 * and after a failure leaves no file. Another release's is TASK_VERSION_MISMATCH. */
LOCHAN_API lochan_status lochan_task_run(lochan_connection *connection, lochan_bytes task,
                                         const lochan_task_options *options, lochan_result **result,
                                         lochan_error **error);
/* What to report of it. It lives as long as the result. */
LOCHAN_API lochan_bytes lochan_result_outcome(const lochan_result *result);

/* ---- Streams: a table's rows in batches, and then those that are added to it ---- */

/* For one thread at a time. */
typedef struct lochan_stream lochan_stream;

typedef struct {
    size_t size;
    const lochan_pair *options; /* startingVersion, readChangeFeed, …: see docs/streaming.md */
    size_t option_count;
    /* For lochan_stream_next: what lochan_stream_position gave; NULL for the start. */
    const char *position;
    /* For lochan_stream_step: a table that exists and keeps the progress, under a name that tells
     * the streams into it apart. */
    lochan_table *sink;
    const char *name;
} lochan_stream_options;

LOCHAN_API lochan_status lochan_stream_open(lochan_connection *connection, lochan_table *table,
                                            const lochan_stream_options *options,
                                            lochan_stream **stream, lochan_error **error);
LOCHAN_API void lochan_stream_close(lochan_stream *stream);
/* The rows of the next batch; NULL if there is none yet. */
LOCHAN_API lochan_status lochan_stream_next(lochan_connection *connection, lochan_stream *stream,
                                            lochan_result **result, lochan_error **error);
/* A text for the place after that batch, valid until the next one; NULL before the first. */
LOCHAN_API const char *lochan_stream_position(const lochan_stream *stream);

typedef struct {
    lochan_result *rows; /* the function closes it */
    /* A write that has this among its options happens at most once in each table. Write to the sink
     * last: that ends the batch. Until then the same rows come again, with the same version. */
    lochan_app_version app_version;
} lochan_batch;
/* Returns false to give the batch up, which is LOCHAN_CANCELLED. It may use the connection. */
typedef bool lochan_batch_function(void *user, const lochan_batch *batch);
/* Runs the function on the next batch, if there is one. If that does not write to the sink, the
 * batch is ended by an empty commit. Any number of processes may step the same stream. */
LOCHAN_API lochan_status lochan_stream_step(lochan_connection *connection, lochan_stream *stream,
                                            lochan_batch_function *function, void *user, bool *ran,
                                            lochan_error **error);
/* Returns when there may be a new batch, and after `millis` at the latest. */
LOCHAN_API lochan_status lochan_stream_wait(lochan_connection *connection, lochan_stream *stream,
                                            int64_t millis, lochan_error **error);

/* ---- For another engine, whose own tasks read and write the rows ----
 *
 * Splits, plans and outcomes are bytes, as an executor's tasks are. Each call may be made in
 * another process, with that connection's storage options and settings. */

typedef struct {
    size_t size;
    size_t slots;         /* how many splits to make at least, as far as there are files */
    uint64_t target_size; /* in bytes of files, which are never divided; default: 128 MB */
} lochan_split_options;

/* The files that may hold rows that pass the scan's filter, as rows of one BINARY column. */
LOCHAN_API lochan_status lochan_snapshot_split(lochan_connection *connection,
                                               const lochan_snapshot *snapshot,
                                               const lochan_scan_options *scan,
                                               const lochan_split_options *options,
                                               lochan_result **result, lochan_error **error);
/* As lochan_stream_next, but gives a text for the batch and not its rows: NULL if there is none
 * yet. The text may be stored, and is valid until the next call on the stream. */
LOCHAN_API lochan_status lochan_stream_pass(lochan_connection *connection, lochan_stream *stream,
                                            const char **batch, lochan_error **error);
/* The splits of such a batch, from any stream with the same table and options. */
LOCHAN_API lochan_status lochan_stream_split(lochan_connection *connection, lochan_stream *stream,
                                             const char *batch, const lochan_split_options *options,
                                             lochan_result **result, lochan_error **error);
/* Reads no log. A split has no filter of its own, so give it again. */
LOCHAN_API lochan_status lochan_split_scan(lochan_connection *connection, lochan_bytes split,
                                           const lochan_scan_options *options,
                                           lochan_result **result, lochan_error **error);

/* Plans a write of rows with the columns of `schema`, which is Delta's JSON. The options are those
 * of lochan_table_write, but for a base, parameters and those of the commit. The plan is the
 * result's outcome; it is empty if the mode is "ignore" and there is a table. */
LOCHAN_API lochan_status lochan_parts_plan(lochan_connection *connection, lochan_table *table,
                                           const char *schema, const lochan_write_options *options,
                                           lochan_result **result, lochan_error **error);
/* Checks some of the rows and writes their files. It takes the stream, as lochan_table_write does.
 * The result has an outcome; a failure leaves no file. */
LOCHAN_API lochan_status lochan_parts_write(lochan_connection *connection, lochan_bytes plan,
                                            struct ArrowArrayStream *rows,
                                            const lochan_task_options *options,
                                            lochan_result **result, lochan_error **error);
/* Commits the parts with these outcomes. `options` is as for a statement, and an overwrite follows
 * the setting partitionOverwriteMode. A plan whose files are committed already changes nothing. If
 * the commit is refused, or an app version makes it needless, the parts' files are deleted. */
LOCHAN_API lochan_status lochan_parts_commit(lochan_connection *connection, lochan_table *table,
                                             lochan_bytes plan, const lochan_bytes *outcomes,
                                             size_t count, const lochan_write_options *options,
                                             lochan_result **result, lochan_error **error);
/* Deletes the files of all its parts so far, unless they are committed. Never call it while a
 * commit of the plan runs, or after one whose outcome is unknown. */
LOCHAN_API lochan_status lochan_parts_abort(lochan_connection *connection, lochan_bytes plan,
                                            lochan_error **error);

/* ---- The objects in a table's folder, as bytes. The log is neither read nor written. ----
 *
 * A path is relative to the folder and not percent-encoded. It has no empty part, "." or "..". */

typedef struct {
    const char *name;
    uint64_t size;
    int64_t modified; /* microseconds since 1970 */
    bool is_folder;
} lochan_file_info;

/* A missing one is LOCHAN_NOT_FOUND. The name is `path` itself. */
LOCHAN_API lochan_status lochan_file_stat(lochan_connection *connection, lochan_table *table,
                                          const char *path, lochan_file_info *info,
                                          lochan_error **error);
/* `info` is valid until this returns, and its name is relative to the folder listed. */
typedef void lochan_file_visitor(void *user, const lochan_file_info *info);
/* Visits, in name order and on the calling thread, what a folder holds: with `recursive`, the files
 * at every depth and no folders. "" is the table's own, and a missing one is empty. */
LOCHAN_API lochan_status lochan_file_list(lochan_connection *connection, lochan_table *table,
                                          const char *folder, bool recursive,
                                          lochan_file_visitor *visit, void *user,
                                          lochan_error **error);
/* Reads exactly `size` bytes. */
LOCHAN_API lochan_status lochan_file_read(lochan_connection *connection, lochan_table *table,
                                          const char *path, uint64_t offset, size_t size,
                                          void *into, lochan_error **error);
/* The object appears whole, in place of any other. It is no way to commit. */
LOCHAN_API lochan_status lochan_file_put(lochan_connection *connection, lochan_table *table,
                                         const char *path, const void *data, size_t size,
                                         lochan_error **error);
/* A missing one is no error. */
LOCHAN_API lochan_status lochan_file_remove(lochan_connection *connection, lochan_table *table,
                                            const char *path, lochan_error **error);

/* ---- Pipelines: tables that SQL files declare, as in docs/pipelines.md ---- */

/* What a run has done to one table so far. Read-only, and made only by the library. */
typedef struct {
    const char *name;
    const char *state;   /* queued, running, current, waiting, failed or skipped */
    const char *message; /* why it is one of the last three; else NULL */
    int64_t batches, rows_written, rows_dropped, rows_quarantined, rows_late;
    int64_t lag_micros; /* the age of the oldest input not yet read; -1 before the first batch */
} lochan_pipeline_table;

typedef struct {
    size_t size;
    const char *name; /* in the event log; default: the file's or the folder's */
    const lochan_parameter *parameters;
    size_t parameter_count;
    /* With neither, a run takes what is there and returns. With one, it goes on until it is
     * interrupted, which is LOCHAN_CANCELLED, or until no table is left that has not failed. */
    bool continuous;
    int64_t interval_micros;
    /* Computes every table anew; or only those named, and what depends on them. */
    bool full_refresh;
    const char *const *refresh;
    size_t refresh_count;
    /* Both are called on the calling thread, and must not use the connection. An event is a row of
     * the event log; its kind is start, batch, expectation, alert, failure or end. */
    void (*on_event)(void *user, const char *kind, const char *json);
    void (*on_status)(void *user, const lochan_pipeline_table *const *tables, size_t count);
    void *user;
} lochan_pipeline_options;

/* `path` is a file, or a folder of .sql files. Checks it without writing, and gives a row for each
 * table and view. */
LOCHAN_API lochan_status lochan_pipeline_plan(lochan_connection *connection, const char *path,
                                              const lochan_pipeline_options *options,
                                              lochan_result **result, lochan_error **error);
/* Gives a row of counts for each table; `result` may be NULL. If a table fails, those that do not
 * depend on it go on, and the call then fails with its error. What was committed stands. */
LOCHAN_API lochan_status lochan_pipeline_run(lochan_connection *connection, const char *path,
                                             const lochan_pipeline_options *options,
                                             lochan_result **result, lochan_error **error);

#ifdef __cplusplus
}
#endif

#endif
