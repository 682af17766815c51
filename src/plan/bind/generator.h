/* generator.h: generators such as explode, in FROM. */
#pragma once

#include "plan/bind/bind.h"

bool lc_is_generator_relation(const lc_relation *relation);
/* Puts the generator on top of the scope's plan, whose columns its arguments may read, and appends
 * its columns under the relation's alias and column names. */
LC_MUST_USE lc_status lc_bind_generator_relation(lc_ctx *cx, lc_planner *planner,
                                                 const lc_relation *relation, lc_scope *scope);

/* Puts out each row as often as the BIGINT `copies` says, and not at all if that is below 1. */
LC_MUST_USE lc_status lc_plan_repeat(lc_ctx *cx, lc_planner *planner, const lc_expr *copies,
                                     lc_plan **plan);
