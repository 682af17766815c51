/* binder.h: what the parts of the binder share. */
#pragma once

#include "expr/bind.h"

/* Through the binder's callback or its schema. */
LC_MUST_USE lc_status lc_binder_resolve(lc_ctx *cx, lc_binder *binder, const lc_names *names,
                                        size_t *used, const lc_expr **out);
/* Whether the name is a function that needs no parentheses, unless a column has it. */
bool lc_is_bare_function(const lc_names *names);
/* The one field of a struct with this name. */
LC_MUST_USE lc_status lc_find_field(lc_ctx *cx, const lc_type *type, const char *name,
                                    size_t *index);

LC_MUST_USE lc_status lc_bind_call(lc_ctx *cx, lc_binder *binder, const lc_syntax *node,
                                   const lc_expr **out);
/* Whether the node adds make_interval(…) or CAST(… AS INTERVAL) to a value or subtracts it, and
 * binding that. There is no type for an interval of both months and days, so that is the one place
 * where it can stand. */
bool lc_shifts_by_calendar(const lc_syntax *node);
LC_MUST_USE lc_status lc_bind_calendar_shift(lc_ctx *cx, lc_binder *binder, const lc_syntax *node,
                                             const lc_expr **out);
LC_MUST_USE lc_status lc_refuse_calendar_cast(lc_ctx *cx);

/* ---- The deltalake dialect. Each refuses what is not known to mean the same there. ---- */

/* For every call, aggregates and windows included, before it is bound. */
LC_MUST_USE lc_status lc_deltalake_check_call(lc_ctx *cx, const lc_syntax *node);
/* A function or an operator. */
LC_MUST_USE lc_status lc_deltalake_call(lc_ctx *cx, lc_binder *binder, const char *name,
                                        const lc_exprs *args, const lc_expr **out);
/* Brings a value to where Spark's cast to `type` gives that package's answer. */
LC_MUST_USE lc_status lc_deltalake_before_cast(lc_ctx *cx, lc_binder *binder, const lc_type *type,
                                               const lc_expr **value);
/* The same for values that the first of them is compared with. */
LC_MUST_USE lc_status lc_deltalake_before_compare(lc_ctx *cx, lc_binder *binder, lc_exprs *args);
