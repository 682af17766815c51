/* statement.h: the syntax trees of statements. */
#pragma once

#include "sql/ast.h"

typedef enum {
    LC_STATEMENT_QUERY,        /* `query` */
    LC_STATEMENT_CREATE_TABLE, /* `name`, `table`, `or_replace`, `if_not_exists`, [`query`] */
    LC_STATEMENT_INSERT,       /* `name`, `insert`, `query` */
    LC_STATEMENT_TRUNCATE,     /* `name` */
    LC_STATEMENT_ALTER_TABLE,  /* `name`, and `syntax` as in alter.h */
    LC_STATEMENT_DELETE,       /* these three: `name`, and `syntax` as in dml.h */
    LC_STATEMENT_UPDATE,
    LC_STATEMENT_MERGE,
    LC_STATEMENT_CREATE_VIEW,       /* a temporary one: `name`, `or_replace`, `view`, `query` */
    LC_STATEMENT_DESCRIBE_HISTORY,  /* `name`, `limit` */
    LC_STATEMENT_DESCRIBE_DETAIL,   /* `name` */
    LC_STATEMENT_DESCRIBE_QUERY,    /* `query` */
    LC_STATEMENT_DESCRIBE_FUNCTION, /* `key`, `extended` */
    LC_STATEMENT_SHOW_FUNCTIONS,    /* `value` is the pattern after LIKE, or NULL */
    LC_STATEMENT_OPTIMIZE,          /* REORG too: `name`, and `syntax` as in optimize.h */
    LC_STATEMENT_INSPECT,           /* `name` */
    LC_STATEMENT_CATALOG,           /* these two: `name`, and `syntax` as in catalog.h */
    LC_STATEMENT_SHOW,
    LC_STATEMENT_USE,   /* `name` */
    LC_STATEMENT_CACHE, /* `query` */
    LC_STATEMENT_CLEAR_CACHE,
    LC_STATEMENT_BEGIN,
    LC_STATEMENT_COMMIT,
    LC_STATEMENT_ROLLBACK,
    LC_STATEMENT_SET,           /* SET [`key` [= `value`]] */
    LC_STATEMENT_SET_TIME_ZONE, /* `value`, or NULL for LOCAL */
    LC_STATEMENT_RESET,         /* RESET [`key`] */
    LC_STATEMENT_EXPLAIN,       /* `inner`, `analyze` */
    LC_STATEMENT_ANALYZE,       /* `name`, `analyzed` */
    LC_STATEMENT_COPY,          /* `name`, and `syntax` as in copy.h */
    LC_STATEMENT_UPKEEP,        /* `name`, and `syntax` as in upkeep.h */
} lc_statement_kind;

typedef struct {
    const char *name; /* in lower case; or NULL */
    const lc_syntax *test;
    const char *text; /* in the dialect of `test` */
} lc_check_syntax;
typedef LC_LIST(lc_check_syntax) lc_check_list;

/* A column's COMMENT, DEFAULT and GENERATED are in its field's metadata, as Delta stores them. */
typedef struct {
    const lc_type *schema; /* with the columns that PARTITIONED BY gives a type; or NULL */
    const char *format;    /* USING, in lower case */
    lc_names partition_by;
    lc_names cluster_by; /* dotted names */
    lc_names like;       /* a table's name */
    lc_check_list checks;
    bool must_exist; /* REPLACE TABLE */
    bool is_external;
    const char *location, *comment;
    lc_pairs properties, options;
} lc_table_syntax;

typedef struct {
    const char *column;
    const lc_syntax *value; /* NULL for a dynamic partition */
} lc_partition_value;

typedef struct {
    bool overwrite, by_name, evolves;
    const lc_syntax *replace_where;
    lc_names columns;
    LC_LIST(lc_partition_value) partition;
} lc_insert_syntax;

typedef struct {
    lc_names columns;
    const char *text; /* of the query alone */
} lc_view_syntax;

struct lc_statement {
    lc_statement_kind kind;
    lc_position at, name_at;
    lc_names name; /* DESCRIBE HISTORY and DETAIL of a 'path' give delta.`path` */
    const lc_query *query;
    bool or_replace, if_not_exists, if_exists, extended, analyze;
    lc_table_syntax table;
    lc_insert_syntax insert;
    lc_view_syntax view;
    lc_names analyzed; /* the columns; empty for all */
    int64_t limit;     /* -1 for none */
    const char *key, *value;
    const lc_statement *inner;
    const void *syntax; /* the rest of a statement that has a header of its own here */
};
