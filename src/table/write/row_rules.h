/* row_rules.h: what a table demands of each row that is new or changed. Every path that writes such
 * rows applies these; rows that are only copied need not pass again.
 *
 * In this order: columns that are left out get their default, an identity value or NULL; CHAR and
 * VARCHAR lengths are enforced; generated columns are computed, or checked if they are given; then
 * NOT NULL at every depth, invariants and CHECK constraints. A failure shows the row.
 *
 * Batches have the table's columns, in its order and of exactly its types (conform.h gives them
 * that). A column that is a NULL pointer is left out.
 */
#pragma once

#include "expr/expr.h"
#include "table/edit.h"

/* A block, which must not outlive its edit. Many threads may apply it at once. */
typedef struct lc_row_rules lc_row_rules;

/* For the table as the edit's transaction now defines it, so change the schema first. Fails if a
 * stored expression cannot be evaluated here; a default fails only the rows that need it. */
LC_MUST_USE lc_status lc_row_rules_open(lc_ctx *cx, lc_edit *edit, lc_row_rules **out);

/* Whether there are identity columns, whose values follow the order in which batches come. */
bool lc_row_rules_number_rows(const lc_row_rules *rules);

/* Completes and checks new rows, in place. Refuses values for a GENERATED ALWAYS identity column.
 */
LC_MUST_USE lc_status lc_row_rules_insert(lc_ctx *cx, lc_row_rules *rules, lc_batch *rows);

/* Rules that can only check, for a definition that outlives them. */
LC_MUST_USE lc_status lc_row_rules_of(lc_ctx *cx, const lc_definition *table, const lc_zone *zone,
                                      lc_row_rules **out);
/* Checks rows that are in the table already, with all their columns. */
LC_MUST_USE lc_status lc_row_rules_check(lc_ctx *cx, const lc_row_rules *rules,
                                         const lc_batch *rows);

/* Plans an update. The arrays have an entry for each column, and entries are only ever set.
 * `changed` gets the assigned columns and the generated ones that follow from them; `needed` gets
 * the columns that lc_row_rules_update reads. Refuses to assign an identity column. */
LC_MUST_USE lc_status lc_row_rules_plan_update(lc_ctx *cx, const lc_row_rules *rules,
                                               const bool *assigned, bool *changed, bool *needed);
/* `rows` holds the rows as they are after the assignments: at least the assigned and the needed
 * columns. Puts the changed generated columns in place, and checks what the change can break. */
LC_MUST_USE lc_status lc_row_rules_update(lc_ctx *cx, const lc_row_rules *rules,
                                          const bool *assigned, lc_batch *rows);

/* Before that, for an update that assigns generated columns and gives them no value: computes those
 * of the `assigned` columns that `rows` leaves out. It must hold what their expressions read. */
LC_MUST_USE lc_status lc_row_rules_generate(lc_ctx *cx, const lc_row_rules *rules,
                                            const size_t *assigned, size_t count, lc_batch *rows);

/* Call on the edit's thread after the last rows, before the commit: records the identity values
 * that were handed out. That changes the metadata, so two writers who do so conflict. */
LC_MUST_USE lc_status lc_row_rules_finish(lc_ctx *cx, lc_row_rules *rules);

/* What the keyword DEFAULT stands for in a column: an expression of its type that reads no column,
 * and is NULL without a default. For a generated or identity column `out` is a NULL pointer: leave
 * such a column out, or unassigned. */
LC_MUST_USE lc_status lc_column_default(lc_ctx *cx, lc_arena *arena,
                                        const lc_expr_settings *settings, const lc_field *column,
                                        const lc_expr **out);

/* Schema evolution: merges a struct of the incoming columns (for MERGE, those that it assigns) into
 * the table's, in the edit's transaction, before any file is written. New columns and fields go
 * last, inside structs, arrays and maps too, and get their column mapping ids. VOID takes a type.
 * Types widen as far as the table allows, and otherwise stay, so cast to the result, which is
 * lc_txn_definition(edit->txn). Files of the base read under it as they are. */
LC_MUST_USE lc_status lc_edit_merge_schema(lc_ctx *cx, lc_edit *edit, const lc_type *incoming);
