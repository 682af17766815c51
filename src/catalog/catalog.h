/* catalog.h: what the names in a warehouse stand for.
 *
 * The catalog is a log in the warehouse: _lochan/catalog/<20 digits>.json, numbered from 0 and
 * committed by put-if-absent, so it needs no server and no lock. A commit is
 *
 *     {"formatVersion": 2,
 *      "remove": [{"schema": "sales", "name": "old"}],
 *      "put": [{"kind": "table", "schema": "sales", "name": "orders",
 *               "location": "sales.db/orders", "managed": true}],
 *      "hold": ["sales.db/old"], "free": []}
 *
 * An entry's keys are the members of lc_catalog_entry. A managed location is relative to the
 * warehouse, which can therefore be moved. Names are stored in lower case, and the schema "default"
 * always exists. Unknown keys are ignored; a change that old readers must not ignore raises the
 * version. Format 1 has only "put", of schemas and tables, and is written where it is enough.
 * Each file starts with a checksum (base/seal.h), which one of an earlier release lacks.
 *
 * Invariant: a managed folder belongs to one name at a time. A renamed table keeps its folder, and
 * a dropped table's is held until its files are gone, so a new table never starts among old files
 * or under a deletion.
 *
 * state.json beside the commits is the same form with a "nextVersion": the sum of the commits
 * before that one. It only saves reading them, and may be stale or missing.
 */
#pragma once

#include "base/map.h"
#include "store/store.h"

LC_ERROR_CLASS(CATALOG_CORRUPT, "XX001", LC_CORRUPT)
LC_ERROR_CLASS(CATALOG_FORMAT_TOO_NEW, "0A000", LC_UNSUPPORTED)
LC_ERROR_CLASS(INVALID_SCHEMA_OR_RELATION_NAME, "42602", LC_INVALID)
LC_ERROR_CLASS(SCHEMA_ALREADY_EXISTS, "42P06", LC_EXISTS)
LC_ERROR_CLASS(SCHEMA_NOT_FOUND, "42704", LC_NOT_FOUND)
LC_ERROR_CLASS(TABLE_OR_VIEW_ALREADY_EXISTS, "42P07", LC_EXISTS)
LC_ERROR_CLASS(TABLE_OR_VIEW_NOT_FOUND, "42P01", LC_NOT_FOUND)

#define LC_CATALOG_NAME "spark_catalog"
#define LC_DEFAULT_SCHEMA "default"

typedef enum { LC_ENTRY_SCHEMA, LC_ENTRY_TABLE, LC_ENTRY_VIEW, LC_ENTRY_FILES } lc_entry_kind;

typedef struct {
    const char *name;
    const char *type;    /* in SQL */
    const char *comment; /* or NULL */
    const char *source;  /* its name in the view's query, or in the files */
} lc_catalog_column;
typedef LC_LIST(lc_catalog_column) lc_catalog_columns;

typedef struct {
    lc_entry_kind kind;
    const char *schema; /* NULL if this is a schema */
    const char *name;
    const char *location; /* of a table or of files; resolved */
    bool managed;
    /* A Delta table has these three in its own log. */
    const char *comment;
    lc_pairs properties;
    lc_catalog_columns columns;
    const char *query; /* of a view */
    /* How files are read, with their "format". For a view, what its query was written under: the
     * current "schema" and "folder", the "timeZone" and "ansi"; and as "field.2.0" the
     * physical name of the first field in its third column, under column mapping. */
    lc_pairs options;
} lc_catalog_entry;
typedef LC_LIST(lc_catalog_entry) lc_catalog_entries;

/* The catalog as last read; for one thread at a time. Set the first two members to start. */
typedef struct {
    lc_store *store;
    const char *warehouse;
    int64_t next_version;
    lc_catalog_entries entries; /* one that was removed has no name */
    lc_map numbers;             /* of the entries, by qualified name */
    lc_names held;              /* folders; resolved */
    lc_arena arena;
} lc_catalog;

void lc_catalog_release(lc_catalog *catalog);
/* Reads the commits that are new since the last call. */
LC_MUST_USE lc_status lc_catalog_refresh(lc_ctx *cx, lc_catalog *catalog);
/* By stored names; a NULL schema finds a schema. Valid until the next refresh. */
const lc_catalog_entry *lc_catalog_find(const lc_catalog *catalog, const char *schema,
                                        const char *name);
bool lc_catalog_is_valid_name(const char *name);

typedef struct {
    lc_catalog_entries remove, put;
    lc_names hold, free;
} lc_catalog_change;

/* Decides on a change, which starts empty, from the catalog as it is now. */
typedef lc_status lc_catalog_plan(lc_ctx *cx, lc_catalog *catalog, void *state,
                                  lc_catalog_change *change);
/* Commits a change atomically, unless it is empty. Plans again if another writer came first. */
LC_MUST_USE lc_status lc_catalog_commit(lc_ctx *cx, lc_catalog *catalog, lc_catalog_plan *plan,
                                        void *state);

/* ---- Names, as users write them. Results live in the arena. ---- */

/* Fails unless the name is one that can be stored. */
LC_MUST_USE lc_status lc_catalog_name(lc_ctx *cx, lc_arena *arena, const char *name,
                                      const char **out);
/* The stored form of [spark_catalog.]schema, which need not exist; `current` if that is empty. */
LC_MUST_USE lc_status lc_catalog_schema_name(lc_ctx *cx, lc_arena *arena, const char *current,
                                             const lc_names *name, const char **out);
/* Fails if there is no such schema. */
LC_MUST_USE lc_status lc_catalog_schema(lc_ctx *cx, lc_catalog *catalog, const char *name,
                                        lc_arena *arena, lc_catalog_entry *out);
/* What [[spark_catalog.]schema.]name stands for. If nothing, *found is false and `out` says where a
 * managed table would go. The schema, which is `current` unless given, must exist. */
LC_MUST_USE lc_status lc_catalog_locate(lc_ctx *cx, lc_catalog *catalog, const char *current,
                                        const lc_names *name, lc_arena *arena,
                                        lc_catalog_entry *out, bool *found);
/* Fails for a table that lc_catalog_locate did not find, and suggests a near name. */
LC_MUST_USE lc_status lc_catalog_not_found(lc_ctx *cx, const lc_catalog *catalog,
                                           const lc_catalog_entry *wanted);
LC_MUST_USE lc_status lc_catalog_already_exists(lc_ctx *cx, const lc_catalog_entry *entry);
/* Appends what a schema holds, or with NULL the schemas, in the order of their names. */
LC_MUST_USE lc_status lc_catalog_list(lc_ctx *cx, lc_catalog *catalog, const char *schema,
                                      lc_arena *arena, lc_catalog_entries *out);
/* The folder of a schema's managed tables. */
LC_MUST_USE lc_status lc_catalog_schema_folder(lc_ctx *cx, const lc_catalog *catalog,
                                               const char *schema, lc_arena *arena,
                                               const char **out);
/* "MANAGED", "EXTERNAL" or "VIEW". */
const char *lc_catalog_entry_type(const lc_catalog_entry *entry);
/* "delta", the format of files, or NULL. */
const char *lc_catalog_entry_format(const lc_catalog_entry *entry);

/* Succeeds too if another writer has just recorded the same table at the same location. */
LC_MUST_USE lc_status lc_catalog_add_table(lc_ctx *cx, lc_catalog *catalog,
                                           const lc_catalog_entry *table);
