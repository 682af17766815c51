/* alter.h: the syntax of ALTER TABLE and COMMENT ON, behind a statement's `syntax`. */
#pragma once

#include "sql/statement/statement.h"

typedef enum {
    LC_ALTER_ADD_COLUMNS,      /* `columns`, each with `field` */
    LC_ALTER_DROP_COLUMNS,     /* `columns`, `if_exists` */
    LC_ALTER_RENAME_COLUMN,    /* one of `columns`, with field.name */
    LC_ALTER_CHANGE_COLUMNS,   /* `columns` */
    LC_ALTER_REPLACE_COLUMNS,  /* `schema` */
    LC_ALTER_ADD_CONSTRAINTS,  /* `checks` */
    LC_ALTER_DROP_CONSTRAINT,  /* `name`, `if_exists` */
    LC_ALTER_SET_PROPERTIES,   /* `properties` */
    LC_ALTER_UNSET_PROPERTIES, /* the keys of `properties`, `if_exists` */
    LC_ALTER_CLUSTER_BY,       /* `cluster_by`, which is empty for NONE */
    LC_ALTER_DROP_FEATURE,     /* `name`, `truncates_history` */
} lc_alter_kind;

/* What is said of one column, or of a field inside one. */
typedef struct {
    lc_names path;
    lc_position at;
    lc_field field; /* in a change: the new type and its length, or no type */
    bool is_first;
    const char *after;
    bool sets_not_null, drops_not_null, syncs_identity;
    lc_pairs notes; /* strings for its metadata, such as its comment; a NULL value removes one */
} lc_column_change;

typedef struct {
    lc_alter_kind kind;
    LC_LIST(lc_column_change) columns;
    const lc_type *schema;
    lc_check_list checks;
    lc_pairs properties;
    lc_names cluster_by;
    const char *name;
    bool if_exists, truncates_history;
} lc_alter_syntax;
