/* stored.h: what a table's definition says about the values of its rows: the expressions that it
 * stores as Spark SQL, and its identity columns. */
#pragma once

#include "expr/expr.h"
#include "log/definition.h"

/* Keys of a field's metadata. */
#define LC_DEFAULT_KEY "CURRENT_DEFAULT"
#define LC_GENERATION_KEY "delta.generationExpression"
#define LC_INVARIANT_KEY "delta.invariants"
#define LC_IDENTITY_START_KEY "delta.identity.start"
#define LC_IDENTITY_STEP_KEY "delta.identity.step"
#define LC_IDENTITY_MARK_KEY "delta.identity.highWaterMark"
#define LC_IDENTITY_EXPLICIT_KEY "delta.identity.allowExplicitInsert"

typedef enum {
    LC_STORED_CHECK,
    LC_STORED_INVARIANT,
    LC_STORED_GENERATION,
    LC_STORED_DEFAULT,
} lc_stored_kind;

typedef struct {
    lc_stored_kind kind;
    const char *name; /* of the constraint, or else of the column or field */
    size_t column;    /* that is generated, or has the default */
    const char *text;
} lc_stored;
typedef LC_LIST(lc_stored) lc_stored_list;

/* Appends the expressions whose feature the protocol has. */
LC_MUST_USE lc_status lc_stored_expressions(lc_ctx *cx, lc_arena *arena,
                                            const lc_definition *definition, lc_stored_list *out);
/* Binds one to the table's columns. It is BOOLEAN, or of its column's type. */
LC_MUST_USE lc_status lc_stored_bind(lc_ctx *cx, lc_arena *arena, const lc_expr_settings *settings,
                                     const lc_type *schema, const lc_stored *stored,
                                     const lc_expr **out);
/* The same, but gives a NULL pointer for one that cannot be evaluated here. */
LC_MUST_USE lc_status lc_stored_try_bind(lc_ctx *cx, lc_arena *arena,
                                         const lc_expr_settings *settings, const lc_type *schema,
                                         const lc_stored *stored, const lc_expr **out);
/* For messages: the CHECK constraint positive (id > 0). */
lc_label lc_stored_label(lc_ctx *cx, const lc_stored *stored);
/* Spark wants a generated column's expression to be of exactly its type. This wraps those of a
 * narrower type in a CAST. */
LC_MUST_USE lc_status lc_stored_widen_generations(lc_ctx *cx, lc_arena *arena,
                                                  const lc_type **schema);
/* Fails unless the expressions and identity columns that `base` lacks are ones that any engine can
 * honour. `base` may be NULL. */
LC_MUST_USE lc_status lc_stored_check_new(lc_ctx *cx, const lc_definition *base,
                                          const lc_definition *definition);

/* Fails if an expression that `changed` keeps from `base` would stop working under its columns, or
 * would mean something else. Fields must have kept their names. */
LC_MUST_USE lc_status lc_stored_check_kept(lc_ctx *cx, const lc_definition *base,
                                           const lc_definition *changed);

/* Whether the tree names this field or one inside it; or, with `around`, one that holds it. */
bool lc_expr_reads_field(const lc_expr *expr, lc_field_path path, bool around);

typedef struct {
    int64_t start, step; /* the step is 0 if the column is no identity column */
    int64_t mark;        /* the last value handed out */
    bool has_mark, allows_values;
} lc_identity;

LC_MUST_USE lc_status lc_identity_of(lc_ctx *cx, const lc_field *column, lc_identity *out);
/* The first value of the sequence that lies past both the mark and `value`, if that is not NULL. It
 * may be outside BIGINT. */
lc_i128 lc_identity_next(const lc_identity *identity, const int64_t *value);
LC_MUST_USE lc_status lc_identity_set_mark(lc_ctx *cx, lc_arena *arena, lc_field *column,
                                           int64_t mark);

/* Whether the table makes the column's values itself: it is generated, or an identity column. */
LC_MUST_USE lc_status lc_column_is_computed(lc_ctx *cx, const lc_field *column, bool *out);
