/* scope.h: the names that an expression can use. */
#pragma once

#include "plan/planner.h"

typedef struct {
    lc_names qualifier; /* a table's alias or its name; any tail of it may be written */
    const char *name;
    size_t id;
    bool hidden;   /* * leaves it out, and a column of the same name wins over it */
    bool is_using; /* hidden by USING, yet table.* has it */
} lc_scope_entry;

/* A plan, and what its columns are called. */
typedef struct lc_scope {
    lc_plan *plan;
    LC_LIST(lc_scope_entry) entries;
    const struct lc_scope_lookup *lookup; /* or NULL */
} lc_scope;

/* Makes many searches of a wide scope cheap. Entries can still be added, but no longer changed,
 * unless lc_scope_rename follows. */
LC_MUST_USE lc_status lc_scope_index(lc_ctx *cx, lc_planner *planner, lc_scope *scope);
/* For LC_FOR_NAMED over the entries. */
const lc_lookup *lc_scope_lookup(const lc_scope *scope);

LC_MUST_USE lc_status lc_scope_add(lc_ctx *cx, lc_planner *planner, lc_scope *scope,
                                   const char *name, size_t id);
/* Gives every column this qualifier, and unless `columns` is empty, these names. */
LC_MUST_USE lc_status lc_scope_rename(lc_ctx *cx, lc_scope *scope, lc_names qualifier,
                                      const lc_names *columns);

/* Finds the column that the first *used names stand for. *out is NULL if there is none. */
LC_MUST_USE lc_status lc_scope_find(lc_ctx *cx, lc_planner *planner, const lc_scope *scope,
                                    const lc_names *names, size_t *used, const lc_expr **out);
/* Fails for a name that is not there, and suggests one that is. */
LC_MUST_USE lc_status lc_scope_unresolved(lc_ctx *cx, const lc_scope *scope, const lc_names *names);
/* Warns if the node is a "string" that other dialects would read as one of these columns. */
void lc_scope_warn_of_quotes(lc_ctx *cx, const lc_scope *scope, const lc_syntax *node);
/* Appends the columns or fields that a STAR stands for. */
LC_MUST_USE lc_status lc_scope_expand(lc_ctx *cx, lc_planner *planner, const lc_scope *scope,
                                      const lc_syntax *star, lc_exprs *list);
/* The name of one of those. */
const char *lc_expanded_name(const lc_expr *expr);
