/* function.h: the table of scalar functions, and what a function is written against.
 *
 * A row is one overload. A call takes the row of its name that needs the fewest implicit casts, the
 * first of them on a tie. NULL in gives NULL out unless `sees_nulls`. Casts, NULLs, constants and
 * dictionaries are handled once, by the caller, and every example runs as a test.
 */
#pragma once

#include "expr/cast.h"
#include "expr/errors.h"
#include "vector/builder.h"
#include "vector/format.h"

/* Parameters and results are an lc_kind or one of these. A parameter of a kind that has variants
 * (DECIMAL, ARRAY, MAP, STRUCT, the intervals) takes any of them as it is. */
enum {
    LC_ANY = LC_KIND_COUNT,
    LC_NUMBER,   /* any number as it is; text becomes DOUBLE */
    LC_INTEGRAL, /* TINYINT to BIGINT as it is */
    LC_ANY_TIME, /* TIMESTAMP or TIMESTAMP_NTZ as it is; a date or text becomes TIMESTAMP */
    LC_LAMBDA,
    LC_TYPE_OF_FIRST, /* a result */
};

enum { LC_MAX_PARAMETERS = 7, LC_MAX_LAMBDA_VARIABLES = 3 };

/* A call on its way into the tree. The arguments have been cast as the row asks. */
typedef struct {
    lc_arena *arena;
    const lc_expr_settings *settings; /* never NULL */
    const struct lc_function *function;
    const char *name; /* as it was called */
    const lc_expr **args;
    size_t count;
    const lc_type *type;        /* of the result; `bind` may set it */
    const lc_expr *replacement; /* or `bind` may set this, to stand for the whole call */
    const void *prepared;       /* anything in the arena that follows from the constant arguments */
} lc_binding;

/* A call at work on some rows. */
typedef struct {
    const lc_expr *expr;
    lc_vector *const *args; /* in any form; NULL for a lambda */
    size_t count, rows;
    const struct lc_frame *frame;
    const void *compiled; /* see `compile` */
    /* For `row` alone. */
    size_t row;
    lc_builder out;
    lc_bytes text; /* scratch, empty at the start of each row */
    void *scratch; /* a block or NULL, kept from row to row and then dropped */
} lc_call;

typedef enum {
    LC_RAISES,            /* a failure on a value ends the statement */
    LC_NEVER_FAILS,       /* which lets the call be moved, and run on rows that don't need it */
    LC_NULL_ON_FAILURE,   /* LC_BAD_DATA from `row` gives NULL: the try_ functions */
    LC_NULL_WITHOUT_ANSI, /* the same, but only with ANSI mode off */
} lc_failure_rule;

typedef struct lc_function {
    const char *name;
    const char *aliases; /* with spaces between */
    uint8_t args[LC_MAX_PARAMETERS];
    uint8_t optional; /* how many of the last may be left out */
    bool variadic;    /* the last may repeat */
    uint8_t result;
    bool sees_nulls, is_volatile;
    bool commutes; /* its two arguments may change places */
    lc_failure_rule failure;
    int variant; /* tells apart the rows that share code */
    double (*math)(double);

    /* A function that others define: SQL over the arguments a, b, c, … Nothing below applies. */
    const char *means;
    /* Or one that stands for this column of what the query reads. It has no example. */
    const char *column;
    /* Optional: checks and casts what `args` cannot say, and types the result. */
    lc_status (*bind)(lc_ctx *cx, lc_binding *call);
    /* With LC_LAMBDA: the types of a lambda's `count` variables. The arguments before it are bound
     * and cast. Fails if it cannot have so many. */
    lc_status (*variables)(lc_ctx *cx, lc_binding *call, size_t index, size_t count,
                           const lc_type **types);
    /* Optional: turns the STRING argument `pattern`, if it is given, into a block that is safe to
     * share between threads. Runs once for a constant, and else whenever the text changes. */
    lc_status (*compile)(lc_ctx *cx, const lc_expr *call, lc_str text, void **out);
    uint8_t pattern;
    /* Optional: the argument in which the result never decreases, the others being these
     * constants, in a time zone whose offset is fixed; or -1. */
    int (*keeps_order)(const lc_expr *call);

    /* One of these does the work. `row` appends one value to call->out, and if it fails on a value
     * has appended nothing. `run` makes the whole result, and sees to NULLs itself. */
    lc_status (*row)(lc_ctx *cx, lc_call *call);
    lc_status (*run)(lc_ctx *cx, lc_call *call, lc_vector **out);
    /* Optional, with `row`: a tight loop over flat arguments, NULL rows and all, that fills the
     * data of `result`; views may point into the first argument. Returns false to leave the whole
     * batch to `row`, as on an overflow. */
    bool (*kernel)(const lc_call *call, lc_vector *result);

    struct {
        const char *sql, *result; /* as a cast to STRING shows it, with NULL as null */
    } example;
} lc_function;

/* Whether a call has a pattern that is compiled only when the rows come. */
static inline bool lc_compiles_late(const lc_expr *expr)
{
    return expr->function->compile && expr->function->pattern < expr->arg_count && !expr->prepared;
}

/* ---- The table ---- */

/* Start from a zeroed cursor. Yields every row, then NULL. */
typedef struct {
    size_t family, row;
} lc_function_cursor;
const lc_function *lc_function_next(lc_function_cursor *cursor);
/* The first row with this name or alias, in any letter case; or NULL. */
const lc_function *lc_function_find(const char *name);
bool lc_function_is_named(const lc_function *function, const char *name);
/* Every name and alias, sorted, appended to a list in the arena. */
LC_MUST_USE lc_status lc_function_names(lc_ctx *cx, lc_arena *arena, lc_names *names);
/* substring(STRING, INT[, INT]) */
void lc_function_print(lc_bytes *out, const lc_function *function, const char *name);
/* Fails for a name that is not in the table: with a suggestion, or saying that Spark has it. */
LC_MUST_USE lc_status lc_unknown_function(lc_ctx *cx, const char *name);

/* ---- For `bind` ---- */

/* Casts an argument, as the session's mode has it. */
LC_MUST_USE lc_status lc_binding_cast(lc_ctx *cx, lc_binding *call, size_t index,
                                      const lc_type *type);
/* Casts every `step`th argument from `first` on to their common type. */
LC_MUST_USE lc_status lc_binding_unify(lc_ctx *cx, lc_binding *call, size_t first, size_t step,
                                       const lc_type **type);
/* The value of an argument that has to be constant; it may be NULL. */
LC_MUST_USE lc_status lc_binding_constant(lc_ctx *cx, lc_binding *call, size_t index,
                                          const lc_vector **value);
/* Replaces the call with this SQL over the arguments a, b, c, … */
LC_MUST_USE lc_status lc_binding_expand(lc_ctx *cx, lc_binding *call, const char *sql);
/* Fails: the argument should be `wanted`, as in "an array of strings". */
LC_MUST_USE lc_status lc_binding_mismatch(lc_ctx *cx, const lc_binding *call, size_t index,
                                          const char *wanted);

/* The same, with another subclass of DATATYPE_MISMATCH than UNEXPECTED_INPUT_TYPE. */
#define LC_MISMATCH(cx, subclass, ...) \
    LC_AS_CLASS(cx, DATATYPE_MISMATCH_##subclass, lc_binding_mismatch(cx, __VA_ARGS__))

/* ---- For `row` ---- */

static inline bool lc_arg_is_null(const lc_call *call, size_t index)
{
    return lc_vector_is_null(call->args[index], call->row);
}

static inline const lc_type *lc_arg_type(const lc_call *call, size_t index)
{
    return call->args[index]->type;
}

static inline lc_str lc_arg_text(const lc_call *call, size_t index)
{
    return lc_vector_text(call->args[index], call->row);
}

/* Of anything that is stored as an integer of up to 64 bits. */
static inline int64_t lc_arg_integer(const lc_call *call, size_t index)
{
    size_t row = call->row;
    const lc_vector *vector = lc_vector_locate(call->args[index], &row);
    switch (lc_type_layout(vector->type)) {
    case LC_AS_I64: return vector->i64[row];
    case LC_AS_I32: return vector->i32[row];
    case LC_AS_I16: return vector->i16[row];
    default: return vector->i8[row];
    }
}

static inline int64_t lc_arg_integer_or(const lc_call *call, size_t index, int64_t otherwise)
{
    return index < call->count ? lc_arg_integer(call, index) : otherwise;
}

static inline double lc_arg_double(const lc_call *call, size_t index)
{
    size_t row = call->row;
    const lc_vector *vector = lc_vector_locate(call->args[index], &row);
    return vector->type->kind == LC_FLOAT ? vector->f32[row] : vector->f64[row];
}

/* Of a decimal or an integer. */
static inline lc_decimal lc_arg_decimal(const lc_call *call, size_t index)
{
    return (lc_decimal){lc_vector_integer(call->args[index], call->row),
                        lc_arg_type(call, index)->scale};
}

/* The elements of an array, or the entries of a map: rows of the children. */
typedef struct {
    lc_vector *const *children;
    size_t first, count;
} lc_elements;

static inline lc_elements lc_elements_of(const lc_vector *vector, size_t row)
{
    vector = lc_vector_locate(vector, &row);
    return (lc_elements){vector->children, vector->offsets[row],
                         vector->offsets[row + 1] - vector->offsets[row]};
}

static inline lc_elements lc_arg_elements(const lc_call *call, size_t index)
{
    return lc_elements_of(call->args[index], call->row);
}

static inline lc_label lc_arg_label(lc_ctx *cx, const lc_call *call, size_t index)
{
    return lc_value_label(cx, call->args[index], call->row);
}

LC_MUST_USE static inline lc_status lc_return_null(lc_ctx *cx, lc_call *call)
{
    return lc_builder_add_nulls(cx, &call->out, 1);
}

/* Keeps as many of the low bytes as the result's type has. */
LC_MUST_USE static inline lc_status lc_return_integer(lc_ctx *cx, lc_call *call, lc_i128 value)
{
    return lc_builder_add_integer(cx, &call->out, value);
}

LC_MUST_USE static inline lc_status lc_return_double(lc_ctx *cx, lc_call *call, double value)
{
    return lc_builder_add_double(cx, &call->out, value);
}

LC_MUST_USE static inline lc_status lc_return_text(lc_ctx *cx, lc_call *call, lc_str text)
{
    return lc_builder_add_text(cx, &call->out, text);
}

/* What was written to call->text. */
LC_MUST_USE static inline lc_status lc_return_written(lc_ctx *cx, lc_call *call)
{
    lc_str text;
    TRY(lc_bytes_view(cx, &call->text, &text));
    return lc_return_text(cx, call, text);
}

/* A row of a vector of the result's type. */
LC_MUST_USE static inline lc_status lc_return_row(lc_ctx *cx, lc_call *call, const lc_vector *from,
                                                  size_t row)
{
    return lc_builder_add_rows(cx, &call->out, from, row, 1);
}
