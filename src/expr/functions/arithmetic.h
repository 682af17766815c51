/* arithmetic.h: what the operators on numbers share with those on times and intervals. */
#pragma once

#include "expr/function.h"

/* The `variant` of a row. */
typedef enum {
    LC_ADD,
    LC_SUBTRACT,
    LC_MULTIPLY,
    LC_DIVIDE,
    LC_DIV,
    LC_REMAINDER,
    LC_PMOD
} lc_operator;

static inline bool lc_is_temporal(const lc_type *type)
{
    return type->kind >= LC_DATE && type->kind <= LC_DAY_TIME;
}

/* For an operator with a date, a timestamp or an interval on either side. */
LC_MUST_USE lc_status lc_bind_time_arithmetic(lc_ctx *cx, lc_binding *call);
LC_MUST_USE lc_status lc_time_arithmetic(lc_ctx *cx, lc_call *call);

LC_MUST_USE lc_status lc_refuse_operands(lc_ctx *cx, const lc_binding *call);
/* Fails, showing the call with the values of this row. */
LC_MUST_USE lc_status lc_fail_on_values(lc_ctx *cx, const lc_call *call,
                                        const lc_error_class *cause, const char *problem);
#define LC_FAIL_ON_VALUES(cx, call, name, problem) \
    lc_fail_on_values(cx, call, &lc_class_##name, problem)

/* Fails on overflow, or with ANSI mode off wraps. */
LC_MUST_USE lc_status lc_return_checked(lc_ctx *cx, lc_call *call, lc_i128 value);
