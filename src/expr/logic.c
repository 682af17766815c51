/* logic.c: makes predicates and conditionals. */
#include "expr/node.h"
#include "expr/set.h"
#include "vector/compare.h"
#include "vector/reshape.h"

#define BOOLEAN LC_TYPE(LC_BOOLEAN)

static bool is_boolean_literal(const lc_expr *expr, bool value)
{
    return lc_expr_is_value(expr) && expr->type->kind == LC_BOOLEAN &&
           expr->value->bools[0] == value;
}

bool lc_expr_is_true(const lc_expr *expr)
{
    return is_boolean_literal(expr, true);
}

/* The logical operators take text too, which a CASE or a WHERE does not. */
static lc_status as_operand(lc_ctx *cx, lc_arena *arena, const char *user, const lc_expr **expr)
{
    if ((*expr)->type->kind == LC_STRING)
        return lc_node_coerce(cx, arena, NULL, BOOLEAN, expr);
    return lc_node_condition(cx, arena, user, expr);
}

lc_status lc_expr_junction(lc_ctx *cx, lc_arena *arena, lc_expr_kind kind,
                           const lc_expr *const *operands, size_t count, const lc_expr **out)
{
    bool decisive = kind == LC_EXPR_OR, is_decided = false;
    lc_exprs kept = {0};
    for (size_t i = 0; i < count; i++) {
        const lc_expr *operand = operands[i];
        TRY(as_operand(cx, arena, decisive ? "OR" : "AND", &operand));
        is_decided |= is_boolean_literal(operand, decisive);
        if (operand->kind == kind)
            for (size_t j = 0; j < operand->arg_count; j++)
                TRY(LC_ARENA_PUSH(cx, arena, &kept, operand->args[j]));
        else if (!is_boolean_literal(operand, !decisive))
            TRY(LC_ARENA_PUSH(cx, arena, &kept, operand));
    }
    if (is_decided || kept.count == 0)
        return lc_expr_integer(cx, arena, BOOLEAN, is_decided == decisive, out);
    *out = kept.items[0];
    if (kept.count == 1)
        return LC_OK;
    return lc_node_make(cx, arena, &(lc_expr){kind, BOOLEAN, kept.count, kept.items}, out);
}

lc_status lc_expr_not(lc_ctx *cx, lc_arena *arena, const lc_expr *operand, const lc_expr **out)
{
    TRY(as_operand(cx, arena, "NOT", &operand));
    if (operand->kind != LC_EXPR_NOT)
        return lc_node_make(cx, arena, &(lc_expr){LC_EXPR_NOT, BOOLEAN, 1, &operand}, out);
    *out = operand->args[0];
    return LC_OK;
}

lc_status lc_expr_is_null(lc_ctx *cx, lc_arena *arena, const lc_expr *operand, const lc_expr **out)
{
    return lc_node_make(cx, arena, &(lc_expr){LC_EXPR_IS_NULL, BOOLEAN, 1, &operand}, out);
}

const char *lc_comparison_symbol(lc_comparison comparison)
{
    static const char *const symbols[] = {"=", "!=", "<", "<=", ">", ">=", "<=>"};
    return symbols[comparison];
}

lc_comparison lc_comparison_mirror(lc_comparison comparison)
{
    static const lc_comparison mirrors[] = {LC_EQ, LC_NE, LC_GT, LC_GE, LC_LT, LC_LE, LC_SAME};
    return mirrors[comparison];
}

static lc_status check_comparable(lc_ctx *cx, const lc_expr *left, const lc_expr *right,
                                  const lc_type *common)
{
    if (common && lc_type_is_ordered(common))
        return LC_OK;
    if (common)
        return LC_FAIL(cx, DATATYPE_MISMATCH_INVALID_ORDERING_TYPE,
                       "values of the type %s cannot be compared", lc_type_name(cx, common).text);
    return LC_FAIL(cx, DATATYPE_MISMATCH_BINARY_OP_DIFF_TYPES,
                   "cannot compare %s, which is %s, with %s, which is %s",
                   lc_expr_label(cx, left).text, lc_type_name(cx, left->type).text,
                   lc_expr_label(cx, right).text, lc_type_name(cx, right->type).text);
}

static bool is_widening_cast(const lc_expr *expr)
{
    return expr->kind == LC_EXPR_CAST && lc_is_numeric(expr->args[0]->type) &&
           lc_cast_is_widening(expr->args[0]->type, expr->type);
}

/* The values in a narrower type; NULL unless every one of them has an equal there. */
static lc_status narrow_values(lc_ctx *cx, const lc_vector *values, const lc_type *type,
                               lc_vector **out)
{
    SCOPED_BLOCK lc_vector *narrow = NULL;
    SCOPED_BLOCK lc_vector *back = NULL;
    TRY(lc_cast(cx, values, type, LC_CAST_TRY, NULL, &narrow));
    TRY(lc_cast(cx, narrow, values->type, LC_CAST_TRY, NULL, &back));
    for (size_t row = 0; row < values->length; row++)
        if (lc_vector_compare(values, row, back, row) != 0)
            return LC_OK;
    *out = LC_MOVE(&narrow);
    return LC_OK;
}

/* CAST(small AS BIGINT) = 7L becomes small = 7, which needs no cast and can use a bloom filter. */
static lc_status unwrap_cast(lc_ctx *cx, lc_arena *arena, const lc_expr **operand,
                             const lc_expr **literal)
{
    if (!is_widening_cast(*operand) || (*literal)->kind != LC_EXPR_LITERAL)
        return LC_OK;
    SCOPED_BLOCK lc_vector *narrow = NULL;
    TRY(narrow_values(cx, (*literal)->value, (*operand)->args[0]->type, &narrow));
    if (!narrow)
        return LC_OK;
    *operand = (*operand)->args[0];
    return lc_expr_literal(cx, arena, narrow, 0, literal);
}

static const lc_type *operand_type(const lc_expr *operand, const lc_expr *other)
{
    bool meets_decimal = other->type->kind == LC_DECIMAL && lc_is_integer(operand->type);
    return meets_decimal ? lc_decimal_operand_type(operand) : operand->type;
}

/* With ANSI mode off, a boolean is 1 or 0 when it is tested for equality with a number. */
static lc_status boolean_as_number(lc_ctx *cx, lc_arena *arena, const lc_expr_settings *settings,
                                   const lc_expr *other, const lc_expr **operand)
{
    if (!settings || !settings->ansi_off || (*operand)->type->kind != LC_BOOLEAN ||
        !lc_is_numeric(other->type))
        return LC_OK;
    return lc_node_coerce(cx, arena, settings, LC_TYPE(LC_BYTE), operand);
}

lc_status lc_expr_compare(lc_ctx *cx, lc_arena *arena, const lc_expr_settings *settings,
                          lc_comparison comparison, const lc_expr *left, const lc_expr *right,
                          const lc_expr **out)
{
    const lc_type *type;
    if (comparison == LC_EQ || comparison == LC_NE || comparison == LC_SAME) {
        TRY(boolean_as_number(cx, arena, settings, right, &left));
        TRY(boolean_as_number(cx, arena, settings, left, &right));
    }
    TRY(lc_comparison_type(cx, arena, settings, operand_type(left, right),
                           operand_type(right, left), &type));
    TRY(check_comparable(cx, left, right, type));
    if (lc_expr_is_null_literal(left) || lc_expr_is_null_literal(right))
        return comparison == LC_SAME
                   ? lc_expr_is_null(cx, arena, lc_expr_is_null_literal(left) ? right : left, out)
                   : lc_expr_null(cx, arena, BOOLEAN, out);
    const lc_expr *args[] = {left, right};
    TRY(lc_node_coerce(cx, arena, settings, type, &args[0]));
    TRY(lc_node_coerce(cx, arena, settings, type, &args[1]));
    TRY(unwrap_cast(cx, arena, &args[0], &args[1]));
    TRY(unwrap_cast(cx, arena, &args[1], &args[0]));
    return lc_node_make(
        cx, arena, &(lc_expr){LC_EXPR_COMPARE, BOOLEAN, 2, args, .comparison = comparison}, out);
}

lc_status lc_expr_in(lc_ctx *cx, lc_arena *arena, const lc_expr *operand, const lc_vector *values,
                     const lc_expr **out)
{
    if (values->length == 0)
        return lc_expr_integer(cx, arena, BOOLEAN, false, out);
    SCOPED_BLOCK lc_vector *narrow = NULL;
    if (is_widening_cast(operand))
        TRY(narrow_values(cx, values, operand->args[0]->type, &narrow));
    const lc_set *set;
    TRY(lc_set_make(cx, arena, narrow ? narrow : values, &set));
    lc_expr node = {LC_EXPR_IN,           BOOLEAN,        1, narrow ? operand->args : &operand,
                    .value = set->listed, .prepared = set};
    return lc_node_make(cx, arena, &node, out);
}

static lc_status list_type(lc_ctx *cx, lc_arena *arena, const lc_expr_settings *settings,
                           const lc_expr *const *args, size_t count, const lc_type **out)
{
    const lc_type *type = LC_TYPE(LC_VOID);
    for (size_t i = 0; i < count; i++) {
        if (lc_is_nested(args[i]->type))
            TRY(lc_comparison_type(cx, arena, settings, type, args[i]->type, &type));
        else
            TRY(lc_common_type(cx, arena, settings, type, args[i]->type, &type));
        TRY(check_comparable(cx, args[0], args[i], type));
    }
    *out = type;
    return LC_OK;
}

/* The constants make one set, and each other item an equality beside it. */
lc_status lc_node_in_list(lc_ctx *cx, lc_arena *arena, const lc_expr_settings *settings,
                          const lc_expr *const *args, size_t count, const lc_expr **out)
{
    const lc_type *type;
    const lc_expr *operand = args[0];
    lc_exprs tests = {0};
    SCOPED(lc_builder) constants = {0};
    TRY(list_type(cx, arena, settings, args, count, &type));
    TRY(lc_node_coerce(cx, arena, settings, type, &operand));
    TRY(lc_builder_init(cx, &constants, type));
    TRY(LC_ARENA_PUSH(cx, arena, &tests, NULL));
    for (size_t i = 1; i < count; i++) {
        const lc_expr *item = args[i];
        TRY(lc_node_coerce(cx, arena, settings, type, &item));
        if (item->kind == LC_EXPR_LITERAL) {
            TRY(lc_builder_add_rows(cx, &constants, item->value, 0, 1));
        } else {
            TRY(lc_expr_compare(cx, arena, settings, LC_EQ, operand, item, &item));
            TRY(LC_ARENA_PUSH(cx, arena, &tests, item));
        }
    }
    SCOPED_BLOCK lc_vector *values = NULL;
    TRY(lc_builder_finish(cx, &constants, &values));
    TRY(lc_expr_in(cx, arena, operand, values, &tests.items[0]));
    TRY(lc_expr_junction(cx, arena, LC_EXPR_OR, tests.items, tests.count, out));
    return lc_node_draw_once(cx, arena, operand, out);
}

/* Drops the branches that no row takes. A choice that is left with one result is that result. */
static lc_status make_choice(lc_ctx *cx, lc_arena *arena, lc_expr_kind kind, const lc_expr **args,
                             size_t count, const lc_expr **out)
{
    size_t kept = 0, step = kind == LC_EXPR_CASE ? 2 : 1;
    const lc_expr *last = args[count - 1];
    for (size_t i = 0; i + 1 < count; i += step) {
        if (args[i]->kind != LC_EXPR_LITERAL) {
            memmove(args + kept, args + i, step * sizeof *args);
            kept += step;
        } else if (kind == LC_EXPR_CASE ? lc_expr_is_true(args[i]) : lc_expr_is_value(args[i])) {
            last = args[i + step - 1];
            break;
        }
    }
    *out = args[kept++] = last;
    if (kept == 1)
        return lc_node_mark_folded(cx, arena, out);
    return lc_node_make(cx, arena, &(lc_expr){kind, last->type, kept, args}, out);
}

static lc_status copy_args(lc_ctx *cx, const lc_expr *const *args, size_t count,
                           const lc_expr ***out)
{
    TRY(LC_ALLOC(cx, count + 2, out));
    memcpy(*out, args, count * sizeof *args);
    return LC_OK;
}

lc_status lc_expr_case(lc_ctx *cx, lc_arena *arena, const lc_expr_settings *settings,
                       const lc_expr *const *args, size_t count, const lc_expr **out)
{
    SCOPED_BLOCK const lc_expr **parts = NULL;
    TRY(copy_args(cx, args, count, &parts));
    if (count % 2 == 0)
        TRY(lc_expr_null(cx, arena, LC_TYPE(LC_VOID), &parts[count++]));
    for (size_t i = 0; i + 1 < count; i += 2)
        TRY(lc_node_condition(cx, arena, "a condition", &parts[i]));
    /* With the ELSE moved one place on, the results are every second part. */
    parts[count] = parts[count - 1];
    lc_binding results = {arena, lc_settings_or_default(settings), .name = "CASE", parts,
                          count + 1};
    const lc_type *type;
    TRY(lc_binding_unify(cx, &results, 1, 2, &type));
    parts[count - 1] = parts[count];
    return make_choice(cx, arena, LC_EXPR_CASE, parts, count, out);
}

lc_status lc_node_coalesce(lc_ctx *cx, lc_arena *arena, const lc_expr_settings *settings,
                           const lc_expr *const *args, size_t count, const lc_expr **out)
{
    SCOPED_BLOCK const lc_expr **parts = NULL;
    TRY(copy_args(cx, args, count, &parts));
    lc_binding values = {arena, lc_settings_or_default(settings), .name = "coalesce", parts, count};
    const lc_type *type;
    TRY(lc_binding_unify(cx, &values, 0, 1, &type));
    return make_choice(cx, arena, LC_EXPR_COALESCE, parts, count, out);
}
