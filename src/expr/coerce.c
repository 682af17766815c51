/* coerce.c: Spark's rules for which types convert to which, and what two types have in common. */
#include "expr/node.h"
#include "expr/variant_cast.h"
#include "sql/interval.h"

static bool is_exact(const lc_type *type)
{
    return lc_is_integer(type) || type->kind == LC_DECIMAL;
}

static bool same_shape(const lc_type *a, const lc_type *b)
{
    return lc_is_nested(a) && a->kind == b->kind && a->field_count == b->field_count;
}

bool lc_type_is_ordered(const lc_type *type)
{
    return !lc_type_contains(type, LC_MAP) && !lc_type_contains(type, LC_VARIANT);
}

const lc_type *lc_decimal_type_for(const lc_type *type)
{
    static const int digits[] = {[LC_BYTE] = 3, [LC_SHORT] = 5, [LC_INT] = 10, [LC_LONG] = 20};
    if (lc_is_floating(type))
        return type->kind == LC_FLOAT ? lc_decimal_type(14, 7) : lc_decimal_type(30, 15);
    return lc_is_integer(type) ? lc_decimal_type(digits[type->kind], 0) : type;
}

const lc_type *lc_decimal_operand_type(const lc_expr *operand)
{
    if (lc_is_integer(operand->type) && operand->type->kind != LC_BYTE &&
        lc_expr_is_value(operand) && !operand->is_folded)
        return lc_decimal_type(lc_decimal_digits(lc_vector_integer(operand->value, 0)), 0);
    return lc_decimal_type_for(operand->type);
}

static bool simple_cast_allowed(const lc_type *from, const lc_type *to, lc_cast_mode mode)
{
    if (from->kind == to->kind)
        return true;
    if (from->kind == LC_STRING)
        return to->kind != LC_VOID;
    if (lc_is_numeric(from))
        return lc_is_numeric(to) || to->kind == LC_BOOLEAN || to->kind == LC_TIMESTAMP ||
               (is_exact(from) && lc_is_interval(to)) ||
               (mode == LC_CAST_LEGACY && lc_is_integer(from) && to->kind == LC_BINARY);
    if (from->kind == LC_BOOLEAN)
        return lc_is_numeric(to);
    if (lc_is_datetime(from))
        return lc_is_datetime(to) || (from->kind == LC_TIMESTAMP && lc_is_numeric(to));
    return lc_is_interval(from) && is_exact(to);
}

bool lc_cast_allowed(const lc_type *from, const lc_type *to, lc_cast_mode mode)
{
    if (from->kind == LC_VOID)
        return true;
    if (from->kind == LC_VARIANT || to->kind == LC_VARIANT)
        return from->kind == to->kind ||
               (mode != LC_CAST_LOSSLESS && lc_variant_converts(from, false) &&
                lc_variant_converts(to, true));
    if (to->kind == LC_STRING)
        return true;
    if (!lc_is_nested(from) && !lc_is_nested(to))
        return simple_cast_allowed(from, to, mode);
    if (!same_shape(from, to))
        return false;
    /* A key may not turn into NULL. */
    if (from->kind == LC_MAP && (mode == LC_CAST_TRY || mode == LC_CAST_LEGACY) &&
        lc_cast_can_fail(from->fields[0].type, to->fields[0].type, LC_CAST_ANSI) &&
        (mode == LC_CAST_TRY || !lc_is_integer(from->fields[0].type) ||
         !lc_is_integer(to->fields[0].type)))
        return false;
    for (size_t i = 0; i < from->field_count; i++)
        if (!lc_cast_allowed(from->fields[i].type, to->fields[i].type, mode))
            return false;
    return true;
}

static bool all_fields(const lc_type *from, const lc_type *to,
                       bool (*test)(const lc_type *, const lc_type *))
{
    if (!same_shape(from, to))
        return false;
    for (size_t i = 0; i < from->field_count; i++)
        if (!test(from->fields[i].type, to->fields[i].type))
            return false;
    return true;
}

bool lc_cast_assignable(const lc_type *from, const lc_type *to)
{
    if (from->kind == LC_VOID)
        return true;
    if (lc_is_nested(from))
        return all_fields(from, to, lc_cast_assignable);
    return from->kind == to->kind || to->kind == LC_STRING ||
           (lc_is_numeric(from) && lc_is_numeric(to)) ||
           (lc_is_datetime(from) && lc_is_datetime(to));
}

bool lc_cast_is_widening(const lc_type *from, const lc_type *to)
{
    if (from->kind == LC_VOID)
        return true;
    if (lc_is_nested(from))
        return all_fields(from, to, lc_cast_is_widening);
    if (is_exact(from) && to->kind == LC_DECIMAL) {
        from = from->kind == LC_LONG ? lc_decimal_type(19, 0) : lc_decimal_type_for(from);
        return to->scale >= from->scale &&
               to->precision - to->scale >= from->precision - from->scale;
    }
    if (lc_is_integer(from))
        return (lc_is_integer(to) && to->kind >= from->kind) ||
               (to->kind == LC_FLOAT && from->kind <= LC_SHORT) ||
               (to->kind == LC_DOUBLE && from->kind <= LC_INT);
    return (from->kind == to->kind && to->last_unit >= from->last_unit) ||
           (from->kind == LC_FLOAT && to->kind == LC_DOUBLE) ||
           (from->kind == LC_DATE && to->kind == LC_TIMESTAMP_NTZ);
}

bool lc_cast_can_fail(const lc_type *from, const lc_type *to, lc_cast_mode mode)
{
    if (mode != LC_CAST_TRY && lc_type_contains(from, LC_VARIANT) && !lc_type_equal(from, to))
        return true;
    if (mode == LC_CAST_TRY || mode == LC_CAST_LEGACY || from->kind == LC_VOID)
        return false;
    if (same_shape(from, to)) {
        for (size_t i = 0; i < from->field_count; i++)
            if (lc_cast_can_fail(from->fields[i].type, to->fields[i].type, mode))
                return true;
        return false;
    }
    if (from->kind != LC_DATE && lc_cast_is_widening(from, to))
        return false;
    return mode == LC_CAST_LOSSLESS ||
           !(to->kind == LC_STRING || to->kind == LC_BINARY ||
             (lc_is_interval(from) && lc_is_interval(to)) ||
             (lc_is_numeric(from) && (lc_is_floating(to) || to->kind == LC_BOOLEAN)) ||
             (lc_is_datetime(from) && to->kind == LC_DATE));
}

/* Past 38 digits the fraction gives way. */
static const lc_type *wider_decimal(const lc_type *a, const lc_type *b)
{
    int whole = LC_MAX(a->precision - a->scale, b->precision - b->scale);
    int scale = LC_MIN(LC_MAX(a->scale, b->scale), LC_DECIMAL_MAX_DIGITS - whole);
    return lc_decimal_type(whole + scale, scale);
}

/* `a` is not after `b` in the order of kinds. */
static const lc_type *common_number(const lc_type *a, const lc_type *b, bool ansi)
{
    if (b->kind == LC_DECIMAL)
        return lc_is_floating(a) ? LC_TYPE(LC_DOUBLE) : wider_decimal(lc_decimal_type_for(a), b);
    return ansi && b->kind == LC_FLOAT && a->kind != LC_FLOAT ? LC_TYPE(LC_DOUBLE) : b;
}

typedef struct {
    bool ansi, is_comparison;
} rules;

static const lc_type *common_with_string(const lc_type *other, rules by)
{
    if (lc_is_nested(other) || (by.ansi && lc_is_interval(other)))
        return NULL;
    if (by.ansi)
        return lc_is_integer(other)   ? LC_TYPE(LC_LONG)
               : lc_is_numeric(other) ? LC_TYPE(LC_DOUBLE)
                                      : other;
    if (by.is_comparison)
        return other->kind == LC_DECIMAL ? LC_TYPE(LC_DOUBLE) : other;
    return other->kind == LC_BOOLEAN || other->kind == LC_BINARY ? NULL : LC_TYPE(LC_STRING);
}

static const lc_type *common_simple(const lc_type *a, const lc_type *b, rules by)
{
    if (a->kind > b->kind)
        return common_simple(b, a, by);
    if (a->kind == LC_STRING || b->kind == LC_STRING)
        return common_with_string(a->kind == LC_STRING ? b : a, by);
    if (lc_is_numeric(a) && lc_is_numeric(b))
        return common_number(a, b, by.ansi);
    if (lc_is_datetime(a) && lc_is_datetime(b))
        return a->kind == LC_DATE ? b : a;
    if (lc_is_interval(a) && a->kind == b->kind)
        return lc_interval_type(LC_MIN(a->first_unit, b->first_unit),
                                LC_MAX(a->last_unit, b->last_unit));
    return NULL;
}

static lc_status common(lc_ctx *cx, lc_arena *arena, rules by, const lc_type *a, const lc_type *b,
                        const lc_type **out)
{
    if (a->kind == LC_VOID || b->kind == LC_VOID || (!lc_is_nested(a) && lc_type_identical(a, b)) ||
        a == b) {
        *out = a->kind == LC_VOID ? b : a;
        return LC_OK;
    }
    *out = common_simple(a, b, by);
    if (!same_shape(a, b))
        return LC_OK;
    SCOPED_BLOCK lc_field *fields = NULL;
    TRY(LC_ALLOC_ZEROED(cx, a->field_count, &fields));
    for (size_t i = 0; i < a->field_count; i++) {
        const lc_field *x = &a->fields[i], *y = &b->fields[i];
        fields[i] = (lc_field){x->name, .required = x->required && y->required};
        TRY(common(cx, arena, by, x->type, y->type, &fields[i].type));
        if (!fields[i].type ||
            (a->kind == LC_STRUCT && !by.is_comparison && !lc_name_equal(x->name, y->name)))
            return LC_OK;
    }
    return lc_nested_type(cx, arena, a->kind, fields, a->field_count, out);
}

lc_status lc_common_type(lc_ctx *cx, lc_arena *arena, const lc_expr_settings *settings,
                         const lc_type *a, const lc_type *b, const lc_type **out)
{
    return common(cx, arena, (rules){!lc_settings_or_default(settings)->ansi_off}, a, b, out);
}

lc_status lc_comparison_type(lc_ctx *cx, lc_arena *arena, const lc_expr_settings *settings,
                             const lc_type *a, const lc_type *b, const lc_type **out)
{
    return common(cx, arena, (rules){!lc_settings_or_default(settings)->ansi_off, true}, a, b, out);
}
