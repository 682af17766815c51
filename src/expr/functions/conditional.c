/* conditional.c: functions that choose among values, test for NULL, cast, or raise an error. */
#include <math.h>

#include "expr/eval.h"
#include "expr/functions/families.h"
#include "vector/compare.h"

static lc_status bind_coalesce(lc_ctx *cx, lc_binding *call)
{
    return lc_node_coalesce(cx, call->arena, call->settings, call->args, call->count,
                            &call->replacement);
}

/* decode(x, search, result, …[, otherwise]), where NULL matches NULL. */
static lc_status bind_decode(lc_ctx *cx, lc_binding *call)
{
    for (size_t i = 1; i + 1 < call->count; i += 2)
        TRY(lc_expr_compare(cx, call->arena, call->settings, LC_SAME, call->args[0], call->args[i],
                            &call->args[i]));
    return lc_expr_case(cx, call->arena, call->settings, call->args + 1, call->count - 1,
                        &call->replacement);
}

static lc_status bind_extreme(lc_ctx *cx, lc_binding *call)
{
    size_t strings = 0, nulls = 0;
    for (size_t i = 0; i < call->count; i++) {
        strings += call->args[i]->type->kind == LC_STRING;
        nulls += call->args[i]->type->kind == LC_VOID;
    }
    if (strings && strings + nulls < call->count)
        return LC_FAIL(cx, DATATYPE_MISMATCH_DATA_DIFF_TYPES, "%s mixes STRING with another type",
                       call->name);
    TRY(lc_binding_unify(cx, call, 0, 1, &call->type));
    return lc_type_is_ordered(call->type) ? LC_OK : lc_binding_mismatch(cx, call, 0, "ordered");
}

/* Each argument in turn replaces the best so far where it is better, or where that is NULL. */
static lc_status extreme(lc_ctx *cx, lc_call *call, lc_vector **out)
{
    SCOPED_BLOCK lc_vector *best = lc_retain(call->args[0]);
    SCOPED_BLOCK lc_pick *picks = NULL;
    SCOPED_BLOCK uint8_t *marks = NULL;
    TRY(LC_ALLOC(cx, call->rows, &picks));
    TRY(LC_ALLOC(cx, call->rows, &marks));
    for (size_t i = 1; i < call->count; i++) {
        SCOPED_BLOCK lc_vector *is_better = NULL;
        SCOPED_BLOCK lc_vector *before = LC_MOVE(&best);
        TRY(lc_compare_vectors(cx, call->expr->function->variant, call->args[i], before,
                               &is_better));
        lc_mark_booleans(is_better, true, marks);
        for (size_t row = 0; row < call->rows; row++)
            picks[row] = (lc_pick){marks[row] | lc_vector_is_null(before, row), (uint32_t)row};
        TRY(lc_vector_interleave(cx, call->expr->type, (lc_vector *[]){before, call->args[i]}, 2,
                                 picks, call->rows, &best));
    }
    *out = LC_MOVE(&best);
    return LC_OK;
}

static lc_status is_nan(lc_ctx *cx, lc_call *call)
{
    return lc_return_integer(cx, call, !lc_arg_is_null(call, 0) && isnan(lc_arg_double(call, 0)));
}

static lc_status raise_error(lc_ctx *cx, lc_call *call)
{
    lc_str message = lc_arg_is_null(call, 0) ? LC_STR("null") : lc_arg_text(call, 0);
    return LC_FAIL(cx, USER_RAISED_EXCEPTION, "%.*s", (int)message.size, message.data);
}

static lc_status bind_typeof(lc_ctx *cx, lc_binding *call)
{
    SCOPED(lc_bytes) name = lc_bytes_make(cx);
    lc_str text;
    lc_type_print_simple(&name, call->args[0]->type);
    TRY(lc_bytes_view(cx, &name, &text));
    return lc_expr_string(cx, call->arena, text, &call->replacement);
}

#define CAST_TO(name, sql, result)                                                            \
    {                                                                                         \
        name, .args = {LC_ANY}, .variant = LC_SHORT_FOR_CAST, .means = "CAST(a AS " name ")", \
              .example = {                                                                    \
                  sql,                                                                        \
                  result                                                                      \
              }                                                                               \
    }

const lc_function lc_conditional_functions[] = {
    {"coalesce", .args = {LC_ANY}, .variadic = true, .bind = bind_coalesce,
     .example = {"coalesce(NULL, 2, 1 / 0)", "2.0"}},
    {"nvl", "ifnull", .args = {LC_ANY, LC_ANY}, .bind = bind_coalesce,
     .example = {"nvl(NULL, 'x')", "x"}},
    {"if", .args = {LC_ANY, LC_ANY, LC_ANY}, .means = "CASE WHEN a THEN b ELSE c END",
     .example = {"if(1 < 2, 'yes', 'no')", "yes"}},
    {"nvl2", .args = {LC_ANY, LC_ANY, LC_ANY}, .means = "if(a IS NOT NULL, b, c)",
     .example = {"nvl2(NULL, 1, 2)", "2"}},
    {"nullif", .args = {LC_ANY, LC_ANY}, .means = "if(a = b, NULL, a)",
     .example = {"nullif(2, 2)", "null"}},
    {"nullifzero", .args = {LC_ANY}, .means = "nullif(a, 0)",
     .example = {"nullifzero(0.0)", "null"}},
    {"zeroifnull", .args = {LC_ANY}, .means = "coalesce(a, 0)",
     .example = {"zeroifnull(NULL)", "0"}},
    {"decode", .args = {LC_ANY, LC_ANY, LC_ANY}, .variadic = true, .bind = bind_decode,
     .example = {"decode(2, 1, 'one', 2, 'two', 'many')", "two"}},
    {"isnull", .args = {LC_ANY}, .means = "a IS NULL", .example = {"isnull(1)", "false"}},
    {"isnotnull", .args = {LC_ANY}, .means = "a IS NOT NULL", .example = {"isnotnull(1)", "true"}},
    {"equal_null", .args = {LC_ANY, LC_ANY}, .means = "a <=> b",
     .example = {"equal_null(NULL, NULL)", "true"}},
    {"isnan", .args = {LC_DOUBLE}, .result = LC_BOOLEAN, .sees_nulls = true, SAFE, .row = is_nan,
     .example = {"isnan(double('NaN'))", "true"}},
    {"nanvl", .args = {LC_DOUBLE, LC_DOUBLE}, .means = "if(isnan(a), b, a)",
     .example = {"nanvl(double('NaN'), 0)", "0.0"}},
    {"nanvl", .args = {LC_DOUBLE, LC_FLOAT}, .means = "if(isnan(a), b, a)",
     .example = {"nanvl(1, 2F)", "1.0"}},
    {"nanvl", .args = {LC_FLOAT, LC_FLOAT}, .means = "if(isnan(a), b, a)",
     .example = {"nanvl(1F, 2F)", "1.0"}},
    {"nanvl", .args = {LC_FLOAT, LC_DOUBLE}, .means = "if(isnan(a), b, a)",
     .example = {"nanvl(1F, 2)", "1.0"}},
    {"greatest", .args = {LC_ANY, LC_ANY}, .variadic = true, .sees_nulls = true, SAFE,
     .variant = LC_GT, .bind = bind_extreme, .run = extreme,
     .example = {"greatest(1, NULL, 3)", "3"}},
    {"least", .args = {LC_ANY, LC_ANY}, .variadic = true, .sees_nulls = true, SAFE,
     .variant = LC_LT, .bind = bind_extreme, .run = extreme,
     .example = {"least('b', NULL, 'a')", "a"}},
    {"raise_error", .args = {LC_STRING}, .result = LC_VOID, .sees_nulls = true, .row = raise_error,
     .example = {"if(1 < 2, 1, raise_error('odd'))", "1"}},
    {"assert_true", .args = {LC_BOOLEAN}, .means = "assert_true(a, 'the condition is not true')",
     .example = {"assert_true(1 < 2)", "null"}},
    {"assert_true", .args = {LC_BOOLEAN, LC_STRING}, .means = "if(a, NULL, raise_error(b))",
     .example = {"assert_true(1 < 2, 'odd')", "null"}},
    {"typeof", .args = {LC_ANY}, .bind = bind_typeof, .example = {"typeof(1.50)", "decimal(3,2)"}},
    CAST_TO("boolean", "boolean('yes')", "true"),
    CAST_TO("tinyint", "tinyint('7')", "7"),
    CAST_TO("smallint", "smallint('7')", "7"),
    CAST_TO("int", "int(7.9)", "7"),
    CAST_TO("bigint", "bigint('7')", "7"),
    CAST_TO("float", "float(7)", "7.0"),
    CAST_TO("double", "double('1e3')", "1000.0"),
    CAST_TO("decimal", "decimal(7.5)", "8"),
    CAST_TO("date", "date('2024-3-1')", "2024-03-01"),
    CAST_TO("timestamp", "timestamp('2024-03-01')", "2024-03-01 00:00:00"),
    CAST_TO("string", "string(1e7)", "1.0E7"),
    CAST_TO("binary", "binary('abc')", "abc"),
    {0},
};
