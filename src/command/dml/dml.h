/* dml.h: one attempt at a DELETE, UPDATE or MERGE.
 *
 * The statement is a query and a list of clauses. The query finds the rows that a clause could
 * apply to, with their addresses. Each row then goes to the first clause of its kind whose
 * condition it meets, and from there to the rewrite path. So a value is computed only for the rows
 * that get it, and every condition and value just once.
 */
#pragma once

#include "command/change.h"
#include "command/dml/errors.h"
#include "exec/stock.h"
#include "plan/bind/bind.h"
#include "sql/statement/dml.h"
#include "table/rewrite/rewrite.h"

typedef struct {
    lc_position at;
    lc_names path;          /* a column of the table, then fields in it */
    const lc_expr *value;   /* NULL for DEFAULT */
    const lc_syntax *given; /* the value as it was written; NULL for a star */
} lc_assignment;

typedef struct {
    const lc_when_syntax *syntax;
    const lc_expr *condition; /* or NULL */
    const char *condition_text;
    LC_LIST(lc_assignment) assignments;
    lc_lookup by_column; /* of the assignments */
    /* For an update, one for each of `updated` and then of `inputs`. For an insert, one for each
     * column of the table. A NULL pointer where the table supplies it. */
    lc_exprs values;
    bool generates; /* an update leaves some to the table, */
    lc_ids inputs;  /* whose expressions read these other columns */
} lc_dml_clause;

typedef LC_LIST(const lc_scan_target *) lc_scan_targets;

/* All of it lives in the planner's arena. */
typedef struct {
    lc_statement_kind kind;
    const lc_statement *statement;
    const lc_dml_syntax *syntax;
    lc_planner *planner;
    lc_edit *edit;
    bool evolves;
    bool leaves_no_trace; /* as in lc_rewrite_spec */

    lc_names qualifier; /* of the target's columns; binding finds it, unless it is set */
    lc_scope target, source;
    const lc_scan_target *scan; /* of the target */
    const lc_expr *condition;   /* WHERE or ON; or NULL */
    const char *condition_text;
    LC_LIST(lc_dml_clause) clauses;
    bool has[LC_WHEN_COUNT];
    lc_ids updated; /* positions in the table as the edit defines it */
    lc_ids keys;    /* the positions of the target's columns that the condition reads */

    /* The query. Once it is optimized, these expressions and the clauses' are over its batches. */
    lc_plan *root;
    lc_shared_rows *spool;                 /* the source; or NULL */
    uint64_t spool_rows;                   /* once it has been read */
    const lc_expr *address;                /* NULL if rows are only inserted */
    const lc_expr *is_when[LC_WHEN_COUNT]; /* a row's kind; NULL if all rows are of one */
    const lc_expr *needed_unmatched;       /* see lc_dml_narrow */
    lc_scan_targets own_scans;             /* all that read the table itself */
    bool source_reads_table;
} lc_dml;

static inline bool lc_dml_only_inserts(const lc_dml *dml)
{
    return !dml->has[LC_WHEN_MATCHED] && !dml->has[LC_WHEN_NOT_MATCHED_BY_SOURCE];
}

/* Whether it does not matter how many source rows match one of the target. */
static inline bool lc_dml_deletes_matches(const lc_dml *dml)
{
    for (size_t i = 0; i < dml->syntax->clauses.count; i++) {
        const lc_when_syntax *first = &dml->syntax->clauses.items[i];
        if (first->when == LC_WHEN_MATCHED)
            return first->then == LC_THEN_DELETE && !first->condition;
    }
    return false;
}

/* ---- Planning. Set the members up to `evolves`. ---- */

/* Resolves names, changes the edit's schema if it evolves, and makes the query. */
LC_MUST_USE lc_status lc_dml_bind(lc_ctx *cx, lc_dml *dml, const lc_table_place *place);
LC_MUST_USE lc_status lc_dml_optimize(lc_ctx *cx, lc_dml *dml);

/* Fills a clause's assignments. Their values may use the names of `scope`. */
LC_MUST_USE lc_status lc_dml_bind_assignments(lc_ctx *cx, lc_dml *dml, const lc_scope *scope,
                                              lc_subqueries *subqueries, lc_dml_clause *clause);
/* Binds a value, or if `keyword` names its place, a predicate. Adds to `subqueries`. */
LC_MUST_USE lc_status lc_dml_bind_expression(lc_ctx *cx, const lc_dml *dml, const lc_scope *scope,
                                             const lc_syntax *node, const char *keyword,
                                             lc_subqueries *subqueries, const lc_expr **out);
/* Gives a failure for an unknown name the class that it has in a MERGE. */
lc_status lc_dml_unresolved(lc_ctx *cx, const lc_dml *dml, lc_status status);
/* Where ON equates a CHAR of the target with a string of the source, fills that string up. */
LC_MUST_USE lc_status lc_dml_pad_keys(lc_ctx *cx, lc_dml *dml);
/* Adds the source's columns and fields that are assigned to the table. */
LC_MUST_USE lc_status lc_dml_evolve(lc_ctx *cx, const lc_dml *dml);
/* Turns every clause's assignments into its values, and sets `updated`. */
LC_MUST_USE lc_status lc_dml_align(lc_ctx *cx, lc_dml *dml);

/* ---- Running ---- */

/* Gives each of the caller's streams one more reader, so that it keeps its rows for another run. */
LC_MUST_USE lc_status lc_dml_keep_streams(lc_ctx *cx, const lc_dml *dml);

/* Reads a MERGE's source into *spool, unless an earlier attempt has left it there. Then restricts
 * the target's scan to the rows that the source's keys can match, and those for which
 * `needed_unmatched` holds. */
LC_MUST_USE lc_status lc_dml_narrow(lc_ctx *cx, lc_dml *dml, bool profile, lc_stock **spool);

typedef struct {
    lc_rewrite_counts rewrite;
    int64_t unmatched_updated, unmatched_deleted; /* by NOT MATCHED BY SOURCE */
    int64_t source_millis, scan_millis, total_millis;
    int64_t files_before; /* of the target, skipped ones too */
} lc_dml_counts;

/* Before the query is optimized: sets `done` if the log alone could do a DELETE. */
LC_MUST_USE lc_status lc_dml_delete_files(lc_ctx *cx, const lc_dml *dml, bool *done,
                                          lc_dml_counts *counts);
/* Runs the query, and gives its changes to a rewrite, which the caller finishes. */
LC_MUST_USE lc_status lc_dml_apply(lc_ctx *cx, const lc_dml *dml, lc_dml_counts *counts,
                                   lc_rewrite **out);

/* On the edit's executor, in place of optimizing, applying and finishing. */
LC_MUST_USE lc_status lc_dml_check_sendable(lc_ctx *cx, const lc_dml *dml);
LC_MUST_USE lc_status lc_dml_send(lc_ctx *cx, lc_dml *dml, lc_dml_counts *counts);

/* The operation's parameters and metrics. */
LC_MUST_USE lc_status lc_dml_record_history(lc_ctx *cx, const lc_dml *dml,
                                            const lc_dml_counts *counts);
/* The statement's one row of counts. */
LC_MUST_USE lc_status lc_dml_report(lc_ctx *cx, lc_command *command, lc_statement_kind kind,
                                    const lc_rewrite_counts *counts);

/* ---- What is read ---- */

/* Before the query is optimized: sets `own_scans` and `source_reads_table`. */
LC_MUST_USE lc_status lc_dml_find_own_scans(lc_ctx *cx, lc_dml *dml);
/* After it has run: tells the transaction what those scans have read. */
LC_MUST_USE lc_status lc_dml_record_reads(lc_ctx *cx, const lc_dml *dml);

/* Whether a value follows from the table's own columns in the scan, and from nothing else. */
bool lc_reads_table_only(const lc_scan_target *scan, const lc_expr *expr);
/* The conjuncts of a predicate that do, and that cannot fail. Either may be NULL. */
LC_MUST_USE lc_status lc_table_conjuncts(lc_ctx *cx, lc_arena *arena, const lc_scan_target *scan,
                                         const lc_expr *predicate, const lc_expr **out);

/* Those of a scan's condition, over the positions of the table's columns. */
LC_MUST_USE lc_status lc_scan_reach(lc_ctx *cx, lc_arena *arena, const lc_plan *scan,
                                    const lc_expr **out);

/* Calls `visit` on each scan of a plan, those of its shared plans too. */
typedef lc_status lc_scan_visitor(lc_ctx *cx, void *state, lc_plan *scan);
LC_MUST_USE lc_status lc_each_scan(lc_ctx *cx, lc_plan *plan, lc_scan_visitor *visit, void *state);
