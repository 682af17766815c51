/* planner.h: from a query's syntax to an optimized plan. */
#pragma once

#include "catalog/catalog.h"
#include "expr/bind.h"
#include "plan/errors.h"
#include "plan/plan.h"

/* A temporary view is its text, which is bound anew at each use. */
typedef struct {
    const char *name, *text;
    lc_names columns; /* or empty */
    /* The time zone, ANSI mode and schema under which it was made; NULL for the reader's. */
    const lc_expr_settings *settings;
} lc_temp_view;

/* A table that the caller passed in: one of `rows`, `snapshot` and `dataset`. */
typedef struct {
    const char *name;
    lc_one_shot *rows;
    const lc_snapshot *snapshot;
    const lc_dataset *dataset;
} lc_named_input;

struct lc_planner;
struct lc_scope;

LC_ERROR_CLASS(INSUFFICIENT_PERMISSIONS, "42501", LC_INVALID)

/* What the names in a statement can mean. */
typedef struct {
    lc_store *store;
    /* Called when a name needs it, so that other statements never look for a warehouse. */
    lc_status (*open_catalog)(lc_ctx *cx, void *session, lc_catalog **out);
    const lc_temp_view *(*find_view)(void *session, const char *name);
    void (*suggest_view)(void *session, lc_suggestion *near);
    void *session;
    /* Optional: binds each STREAM, and each table in place of lc_bind_named_table. */
    lc_status (*bind_table)(lc_ctx *cx, struct lc_planner *planner, const lc_relation *relation,
                            struct lc_scope *out);
    struct lc_open_txn *open_txn; /* which says what the latest version of a table is; or NULL */
    const lc_named_input *inputs;
    size_t input_count;
    const lc_parameter *parameters;
    size_t parameter_count;
    lc_expr_settings settings;
    bool no_skipping;
    bool refuses_paths;
    bool in_stored_view; /* which sees no temporary view */
    const char *folder;  /* that relative paths start from; NULL for the current one */
} lc_environment;

/* The state of planning one statement. Set `environment` and `table.arena`. */
typedef struct lc_planner {
    const lc_environment *environment;
    lc_column_table table;
    /* The latest version of each table that the statement reads: it sees just one. */
    LC_LIST(const lc_snapshot *) snapshots;
    lc_names feeds; /* the ids of the tables whose changes it reads, up to the latest */
    const struct lc_cte_scope *ctes;
    const struct lc_view_scope *views;
    const char *hidden_view; /* a temporary view that a stored one has named */
    struct lc_outer *outer;  /* the query around the subquery that is being bound; or NULL */
    LC_LIST(struct lc_cte_use *) cte_uses;
    const struct lc_recursion *recursion; /* whose step is being bound; or NULL */
    size_t depth;
    uintptr_t stack_start;
} lc_planner;

/* An optimized plan, and the names and types of its columns. */
typedef struct {
    lc_plan *root;
    const lc_type *schema;
} lc_planned;

LC_MUST_USE lc_status lc_plan_query(lc_ctx *cx, lc_planner *planner, const lc_query *query,
                                    lc_planned *out);
/* The schema of a view as it would be if it were created now. */
LC_MUST_USE lc_status lc_plan_view_schema(lc_ctx *cx, lc_planner *planner, const lc_temp_view *view,
                                          const lc_type **out);

/* The same for a view or a table of files that the catalog holds, or is to hold. */
LC_MUST_USE lc_status lc_plan_stored_schema(lc_ctx *cx, lc_planner *planner,
                                            const lc_catalog_entry *entry, const lc_type **out);
/* Notes in a new view's options what the fields of its structs are called in files, by which one
 * that is renamed is later told from one that took its place. */
LC_MUST_USE lc_status lc_stored_note_fields(lc_ctx *cx, lc_arena *arena, const lc_type *schema,
                                            lc_catalog_entry *view);
/* The columns that such an entry was created with. */
LC_MUST_USE lc_status lc_stored_columns(lc_ctx *cx, lc_arena *arena, const lc_catalog_entry *entry,
                                        const lc_type **out);

/* Fails once planning has taken its share of the stack. Each kind of nesting has a limit of its
 * own, but views and WITH queries multiply them. */
LC_MUST_USE lc_status lc_planner_check_stack(lc_ctx *cx, const lc_planner *planner);

/* A binder for expressions without columns, under the statement's settings and parameters. */
lc_binder lc_planner_binder(const lc_planner *planner);

/* Fails for a column that the schema lacks, and suggests one that it has. */
LC_MUST_USE lc_status lc_unknown_column(lc_ctx *cx, const lc_type *schema, const char *name);

/* Where a table is. delta.`path` is a path, and any other name is the catalog's. */
typedef struct {
    const char *location;
    lc_catalog *catalog; /* NULL for a path */
    lc_catalog_entry entry;
    bool registered;
} lc_table_place;

LC_MUST_USE lc_status lc_planner_catalog(lc_ctx *cx, const lc_planner *planner, lc_catalog **out);
/* Resolves a path or pattern that a statement gives. */
LC_MUST_USE lc_status lc_planner_path(lc_ctx *cx, const lc_planner *planner, const char *path,
                                      const char **out);
/* The entry may be of any kind. */
LC_MUST_USE lc_status lc_planner_find(lc_ctx *cx, lc_planner *planner, const lc_names *name,
                                      lc_table_place *out);
/* The same, where only a Delta table will do, or the place for one. */
LC_MUST_USE lc_status lc_planner_locate(lc_ctx *cx, lc_planner *planner, const lc_names *name,
                                        lc_table_place *out);
/* The version of an existing table that the statement sees. The arena holds it. */
LC_MUST_USE lc_status lc_planner_snapshot(lc_ctx *cx, lc_planner *planner,
                                          const lc_table_place *place, const lc_snapshot **out);
/* A table's name outside SQL: a path if it has a slash, else [schema.]table. */
LC_MUST_USE lc_status lc_table_name_parse(lc_ctx *cx, lc_arena *arena, const char *text,
                                          lc_names *out);
