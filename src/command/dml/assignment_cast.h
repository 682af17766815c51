/* assignment_cast.h: converting a value for the column or field that it is assigned to.
 *
 * Values convert as by CAST, with two differences. One that would change (10.75 into an INT) is an
 * error, and the fields of structs pair up by name, inside arrays and maps too.
 */
#pragma once

#include "expr/expr.h"

typedef struct {
    lc_arena *arena;
    const lc_expr_settings *settings;
    bool fills_fields; /* a struct may lack fields, which are then NULL */
} lc_assignment_rules;

/* `path` names the place in messages, and is borrowed. Fails if no value could convert. */
LC_MUST_USE lc_status lc_cast_for_assignment(lc_ctx *cx, const lc_assignment_rules *how,
                                             const char *path, const lc_type *type,
                                             const lc_expr **value);
