/* catalog.h: the syntax of the statements that change the catalog or show it. */
#pragma once

#include "sql/statement/rules.h"

typedef enum {
    /* LC_STATEMENT_CATALOG */
    LC_CREATE_SCHEMA,      /* `comment`, `properties` */
    LC_ALTER_SCHEMA,       /* `properties`, or `sets_comment` and `comment` */
    LC_DROP_SCHEMA,        /* `cascades` */
    LC_CREATE_STORED_VIEW, /* `comment`, `properties`, `column_comments`; the statement's `view` */
    LC_REDEFINE_VIEW,      /* the statement's `view` */
    LC_ALTER_VIEW,         /* as LC_ALTER_SCHEMA */
    LC_DROP_TABLE,
    LC_DROP_VIEW,
    LC_RENAME_TABLE, /* `other` */
    LC_RENAME_VIEW,  /* `other` */
    /* LC_STATEMENT_SHOW */
    LC_SHOW_CATALOGS,
    LC_SHOW_CURRENT,
    LC_SHOW_SCHEMAS,         /* `pattern` */
    LC_SHOW_TABLES,          /* `pattern`; the statement's `name` is the schema, or empty */
    LC_SHOW_TABLES_EXTENDED, /* likewise */
    LC_SHOW_VIEWS,           /* likewise */
    LC_SHOW_COLUMNS,
    LC_SHOW_PROPERTIES, /* the statement's `key`, or NULL for all */
    LC_SHOW_PARTITIONS,
    LC_SHOW_CREATE,
    LC_DESCRIBE_SCHEMA,
    LC_DESCRIBE_TABLE, /* `other` is a column, or empty */
    LC_REFRESH_TABLE,
} lc_catalog_verb;

typedef struct {
    lc_catalog_verb verb;
    lc_names other;
    const char *comment, *pattern;
    lc_pairs properties; /* a NULL value removes one */
    lc_names column_comments;
    bool sets_comment, cascades;
} lc_catalog_syntax;

/* Makes the statement an LC_STATEMENT_CATALOG with this verb. */
lc_catalog_syntax *lc_parser_catalog_syntax(lc_parser *p, lc_statement *statement,
                                            lc_catalog_verb verb);
