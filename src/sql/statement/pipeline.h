/* pipeline.h: the statements of a pipeline. Each has `name`, and one of these as its `syntax`. */
#pragma once

#include "sql/statement/statement.h"

typedef enum { LC_EXPECT_WARN, LC_EXPECT_DROP, LC_EXPECT_FAIL, LC_EXPECT_QUARANTINE } lc_reaction;

typedef struct {
    const char *name;
    const lc_syntax *test;
    lc_reaction reaction;
    double warn_above, fail_above; /* percent of a batch's rows; negative for none */
} lc_expectation;

/* A list of columns, or all but those. A zeroed one is all. */
typedef struct {
    lc_names names;
    bool is_list;
} lc_column_choice;

/* The query of an AUTO CDC flow gives the source's columns, and then these two. The second is NULL
 * for a change that truncates. */
#define LC_CDC_SEQUENCE "__sequence"
#define LC_CDC_DELETED "__deleted"

typedef struct {
    lc_names keys;
    lc_column_choice columns, tracked;
    bool ignores_nulls, keeps_history, truncates;
} lc_cdc_syntax;

typedef enum {
    LC_DECLARE_STREAMING_TABLE,   /* `table`, [`query`] */
    LC_DECLARE_MATERIALIZED_VIEW, /* `table`, `query` */
    LC_DECLARE_VIEW,              /* `query` */
    LC_DECLARE_FLOW,              /* `query`; the statement's name is the target's */
    LC_DECLARE_SCHEMA,            /* USE */
    LC_DECLARE_CATALOG,
    LC_DECLARE_SETTING, /* the statement is a SET with a value */
} lc_declaration_kind;

typedef struct {
    lc_declaration_kind kind;
    lc_str text;       /* the whole statement */
    lc_fields renamed; /* a list of columns without types: their names and comments */
    LC_LIST(lc_expectation) expectations;
    const char *flow;         /* its name, or NULL */
    const lc_cdc_syntax *cdc; /* or NULL */
    bool is_private, is_once;
} lc_declaration;
