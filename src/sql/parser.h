/* parser.h: Spark SQL text to syntax trees.
 *
 * Text that Spark would reject fails with PARSE_SYNTAX_ERROR or a more exact class. Statements and
 * clauses that Spark or Delta have but the tree does not fail with UNSUPPORTED_FEATURE, by name.
 */
#pragma once

#include "sql/ast.h"

/* Past these comes LIMIT_EXCEEDED. They let every recursive pass fit a stack of 512 KB. Lists,
 * chains of AND or OR, and chains of one set operation count as a single level. */
enum {
    LC_SQL_MAX_SIZE = 64 << 20, /* bytes in a statement */
    LC_SQL_MAX_NESTING = 200,   /* parentheses, calls, CASE, subqueries and joins in one another */
    LC_SQL_MAX_HEIGHT = 500,    /* levels of an expression: each + of a + b + c is one */
};

/* An expression that :name stands for. It is parsed alone, so it cannot reach into the statement.
 */
typedef struct {
    const char *name, *text;
    lc_dialect dialect;
} lc_fragment;

/* Statements with semicolons between them. It borrows what it points to. Start `offset` and `line`
 * at zero. */
typedef struct {
    lc_str text;
    size_t offset;
    size_t line; /* the newlines before `offset` */
    lc_dialect dialect;
    const lc_fragment *fragments;
    size_t fragment_count;
    lc_pairs texts;   /* the parameters that are strings, for IDENTIFIER(:name) */
    bool is_pipeline; /* its statements are those of statement/pipeline.h */
} lc_script;

/* Parses the next statement, or yields NULL at the end. It reads no further than that statement,
 * and moves past it even if it fails. Positions count lines from the start of the script. */
LC_MUST_USE lc_status lc_script_next(lc_ctx *cx, lc_arena *arena, lc_script *script,
                                     const lc_statement **out);
/* Whether only space, comments and semicolons are left. */
bool lc_script_at_end(const lc_script *script);
/* Whether the text ends in a semicolon outside quotes and comments, but for space and comments. */
bool lc_sql_is_complete(lc_str text);

/* Each of these takes the whole text. */
LC_MUST_USE lc_status lc_parse_query(lc_ctx *cx, lc_arena *arena, lc_str text,
                                     const lc_query **out);
LC_MUST_USE lc_status lc_parse_expression(lc_ctx *cx, lc_arena *arena, lc_str text,
                                          lc_dialect dialect, const lc_syntax **out);
LC_MUST_USE lc_status lc_parse_type(lc_ctx *cx, lc_arena *arena, lc_str text, const lc_type **out);
/* "id BIGINT NOT NULL, name STRING COMMENT '…'" or "STRUCT<…>", as a struct type. */
LC_MUST_USE lc_status lc_parse_columns(lc_ctx *cx, lc_arena *arena, lc_str text,
                                       const lc_type **out);
/* a.b.`c d`, appended to a list in the arena. */
LC_MUST_USE lc_status lc_parse_name(lc_ctx *cx, lc_arena *arena, lc_str text, lc_names *out);

/* Adds the line and column, and the line with a caret under it, to a failure's detail, unless it
 * has them already: return lc_sql_locate(cx, LC_FAIL(cx, …), node->at). */
lc_status lc_sql_locate(lc_ctx *cx, lc_status status, lc_position at);
/* Whether a place is in the value of a storage option, or in a URL's password or query. The line
 * above has stars there. */
bool lc_sql_is_secret(lc_position at);

/* A string as a quoted SQL literal. */
void lc_sql_quote(lc_bytes *out, lc_str text);
