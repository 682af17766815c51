/* ast.h: the syntax tree of Spark SQL. It lives in an arena, with a copy of its text.
 *
 * Names are as written, without their quotes. An absent part is NULL or an empty list. The parser
 * accepts more than may be implemented above it, so whoever reads a node must refuse any part of
 * it that it does not handle.
 */
#pragma once

#include "vector/type.h"

typedef enum {
    LC_DIALECT_SPARK,
    /* Expressions as the deltalake package reads them: "double quotes" name a column, and a
     * backslash in a string is itself. The binder has the differences in meaning. */
    LC_DIALECT_DELTALAKE,
} lc_dialect;

/* A place in a NUL-terminated text, whose first line is line `first_line` + 1 of its script. */
typedef struct {
    const char *text;
    uint32_t offset, first_line;
    lc_dialect dialect; /* of the text */
} lc_position;

typedef struct lc_syntax lc_syntax;
typedef struct lc_query lc_query;
typedef LC_LIST(const lc_syntax *) lc_syntax_list;

/* ---- Expressions ---- */

typedef enum {
    LC_SYNTAX_LITERAL,   /* of `type`: see `text` and `integer` */
    LC_SYNTAX_NAME,      /* `names`: a.b.c */
    LC_SYNTAX_STAR,      /* `names`.* EXCEPT (`args`, which are names) */
    LC_SYNTAX_PARAMETER, /* :`text` */
    LC_SYNTAX_CALL,      /* `text`(`args`) and `call`; a row (a, b) is a call of struct */
    LC_SYNTAX_OPERATOR,  /* `text` on one to three args: + - * / % div & | ^ ~ << >> >>> ||
                            = != < <= > >= <=> like ilike rlike; like's third is its ESCAPE */
    LC_SYNTAX_AND,       /* two or more args */
    LC_SYNTAX_OR,
    LC_SYNTAX_NOT, /* also of NOT IN, NOT LIKE, IS NOT NULL, IS DISTINCT FROM and so on */
    LC_SYNTAX_IS_NULL,
    LC_SYNTAX_BETWEEN,  /* value, low, high */
    LC_SYNTAX_IN,       /* args[0] IN (the other args) */
    LC_SYNTAX_CASE,     /* [subject,] when, then, when, then, …[, else] */
    LC_SYNTAX_CAST,     /* args[0] AS `type` */
    LC_SYNTAX_FIELD,    /* args[0].`text`, where args[0] is not a name */
    LC_SYNTAX_INDEX,    /* args[0][args[1]] */
    LC_SYNTAX_PATH,     /* args[0]:path into a variant; `text` is like $.a[0] */
    LC_SYNTAX_LAMBDA,   /* `names` -> args[0] */
    LC_SYNTAX_ALIAS,    /* args[0] AS `names`; several only for a generator */
    LC_SYNTAX_ARGUMENT, /* `text` => args[0] */
    LC_SYNTAX_SUBQUERY, /* (`query`) */
    LC_SYNTAX_EXISTS,   /* EXISTS (`query`) */
    LC_SYNTAX_IN_QUERY, /* args[0] IN (`query`) */
} lc_syntax_kind;

/* There is no type for an interval of both months and days, so CAST(x AS INTERVAL) comes as a call
 * of this name. */
#define LC_CALENDAR_CAST "CAST AS INTERVAL"

typedef struct {
    const lc_syntax *value;
    bool descending, nulls_last; /* with Spark's default filled in */
} lc_sort_item;
typedef LC_LIST(lc_sort_item) lc_sort_items;

typedef enum {
    LC_UNBOUNDED_PRECEDING,
    LC_PRECEDING,
    LC_CURRENT_ROW,
    LC_FOLLOWING,
    LC_UNBOUNDED_FOLLOWING,
} lc_frame_edge_kind;

typedef struct {
    lc_frame_edge_kind kind;
    const lc_syntax *offset;
} lc_frame_edge;

typedef struct {
    const char *base; /* OVER name */
    lc_syntax_list partition_by;
    lc_sort_items order_by;
    enum { LC_FRAME_DEFAULT, LC_FRAME_ROWS, LC_FRAME_RANGE } frame;
    lc_frame_edge start, end;
} lc_window_syntax;

/* What only an aggregate or a window function may carry. */
typedef struct {
    bool distinct, ignore_nulls, respect_nulls;
    const lc_syntax *filter;
    lc_sort_items within_group;
    const lc_window_syntax *window;
} lc_call_syntax;

struct lc_syntax {
    lc_syntax_kind kind;
    uint16_t height;
    bool has_subject; /* of CASE */
    bool is_try;      /* of CAST */
    lc_position at;
    lc_syntax_list args;
    lc_names names;
    /* Functions and operators are in lower case. A literal's text is its value as a cast would
     * read it, `size` bytes long; a TIMESTAMP's is for the session's zone. */
    const char *text;
    size_t size;
    int64_t integer; /* the value of an integer, BOOLEAN or interval literal */
    const lc_type *type;
    lc_str source;              /* a subquery as it was written */
    const lc_call_syntax *call; /* NULL for a plain call; count(*) has a STAR among its args */
    const lc_query *query;
};

/* ---- Relations ---- */

typedef enum {
    LC_RELATION_TABLE,        /* `names`; delta.`path` is two names */
    LC_RELATION_FUNCTION,     /* `function`, a CALL */
    LC_RELATION_QUERY,        /* (`query`), and VALUES */
    LC_RELATION_JOIN,         /* `left`, `right`, `join`; a comma is a cross join */
    LC_RELATION_LATERAL_VIEW, /* `left` LATERAL VIEW [OUTER] `function` `alias` AS `columns` */
    LC_RELATION_PIVOT,        /* `left`, `pivot` */
    LC_RELATION_UNPIVOT,      /* `left`, `pivot` */
    LC_RELATION_SAMPLE,       /* `left`, `sample` */
} lc_relation_kind;

typedef enum {
    LC_JOIN_INNER,
    LC_JOIN_CROSS,
    LC_JOIN_LEFT,
    LC_JOIN_RIGHT,
    LC_JOIN_FULL,
    LC_JOIN_SEMI,
    LC_JOIN_ANTI,
} lc_join_kind;

/* PIVOT (values FOR keys IN (items)), or UNPIVOT (values FOR keys IN (items)). Values and items
 * may be ALIAS nodes, and an item of several parts is a call of struct. */
typedef struct {
    lc_syntax_list values, keys, items;
    bool include_nulls;
} lc_pivot_syntax;

/* TABLESAMPLE: the first `rows`, or each row with the chance `share`, a DOUBLE. */
typedef struct {
    const lc_syntax *rows, *share, *seed;
} lc_sample_syntax;

/* STREAM before a table or a function, which only a pipeline can have. */
typedef struct {
    lc_pairs options;                    /* WITH (…) */
    const lc_syntax *event_time, *delay; /* WATERMARK; the time may be an ALIAS */
} lc_stream_syntax;

typedef struct lc_relation {
    lc_relation_kind kind;
    lc_position at;
    const char *alias;
    lc_names columns; /* AS alias (columns) */
    lc_names names;
    const lc_syntax *version, *timestamp; /* … AS OF */
    const lc_syntax *function;
    const lc_query *query;
    bool lateral, outer, natural;
    const struct lc_relation *left, *right;
    lc_join_kind join;
    const lc_syntax *on;
    lc_names using_columns;
    const lc_pivot_syntax *pivot;
    const lc_sample_syntax *sample;
    const lc_stream_syntax *stream;
} lc_relation;

/* ---- Queries ---- */

typedef LC_LIST(lc_syntax_list) lc_syntax_lists;

/* One item of GROUP BY. A plain expression is one list of one. For ROLLUP and CUBE each list is
 * an element, and for GROUPING SETS a set. WITH ROLLUP and WITH CUBE come as ROLLUP and CUBE. */
typedef struct {
    enum { LC_GROUP_PLAIN, LC_GROUP_ROLLUP, LC_GROUP_CUBE, LC_GROUP_SETS } kind;
    lc_syntax_lists lists;
    lc_syntax_lists keys; /* of GROUP BY a, b GROUPING SETS (…): a list for each of a and b */
} lc_group_item;

typedef struct {
    const char *name;
    const lc_window_syntax *window;
} lc_named_window;

typedef struct {
    bool distinct;
    lc_syntax_list items; /* expressions, ALIAS and STAR nodes */
    const lc_relation *from;
    const lc_syntax *where;
    LC_LIST(lc_group_item) group_by;
    bool group_by_all;
    const lc_syntax *having;
    LC_LIST(lc_named_window) windows;
} lc_select;

typedef struct {
    lc_position at;
    const char *name;
    lc_names columns;
    const lc_query *query;
    uint64_t max_level; /* MAX RECURSION LEVEL; or 0 */
} lc_cte;

typedef enum {
    LC_QUERY_SELECT, /* `select`; TABLE t comes as SELECT * FROM t */
    LC_QUERY_VALUES, /* `rows`, which may differ in length */
    LC_QUERY_NESTED, /* inputs[0], in parentheses, under more clauses of its own */
    LC_QUERY_UNION,  /* two or more `inputs` */
    LC_QUERY_INTERSECT,
    LC_QUERY_EXCEPT, /* the first input, less each of the others in turn */
} lc_query_kind;

struct lc_query {
    lc_query_kind kind;
    lc_position at;
    LC_LIST(lc_cte) with;
    bool recursive;
    lc_select select;
    lc_syntax_lists rows;
    LC_LIST(const lc_query *) inputs;
    bool all;               /* UNION ALL and the like */
    lc_sort_items order_by; /* ORDER BY ALL is the NAME "all", which a column may shadow */
    const lc_syntax *limit, *offset;
};

/* See statement/statement.h. */
typedef struct lc_statement lc_statement;
