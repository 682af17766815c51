/* analytic.h: what WINDOW and GENERATE nodes know beyond their expressions. */
#pragma once

#include "expr/generator/generator.h"
#include "plan/plan.h"
#include "sql/ast.h"

typedef enum {
    LC_WINDOW_ROW_NUMBER,
    LC_WINDOW_RANK,
    LC_WINDOW_DENSE_RANK,
    LC_WINDOW_PERCENT_RANK,
    LC_WINDOW_CUME_DIST,
    LC_WINDOW_NTILE,     /* into `number` tiles */
    LC_WINDOW_SHIFT,     /* the first input `number` rows on, or else the second */
    LC_WINDOW_NTH_VALUE, /* the input in row `number` of the frame */
    LC_WINDOW_AGGREGATE, /* the inputs are the arguments of `aggregate`, and then its filter */
} lc_window_kind;

typedef struct {
    lc_frame_edge_kind kind;
    int64_t rows; /* of a ROWS frame: how far on, negative for back */
    size_t input; /* of a RANGE offset: the sort key, and next to it the key's value at the edge */
} lc_window_edge;

/* Inputs count from the call's first: its `arg_count` own, then those of its edges. */
typedef struct {
    const char *name;
    lc_window_kind kind;
    const lc_type *type;
    size_t first_input, input_count, arg_count;
    int64_t number;
    bool ignore_nulls, is_range;
    lc_window_edge start, end;
    lc_aggregate aggregate;
} lc_window_call;
typedef LC_LIST(lc_window_call) lc_window_calls;

/* The node's expressions are the partition keys, the sort keys, and the inputs of its calls. */
typedef struct {
    lc_plan_detail detail;
    LC_LIST(lc_order) orders; /* of all the keys */
    lc_window_calls calls;    /* one for each of `made` */
    size_t top;               /* unless 0: a filter above drops the rows of a higher rank */
    bool top_is_dense;
} lc_window_detail;

/* Divides a WINDOW node's partitions by these keys too. */
LC_MUST_USE lc_status lc_window_partition_by(lc_ctx *cx, lc_arena *arena, lc_plan *plan,
                                             const lc_exprs *keys);

/* The node's expressions are the generator's arguments. */
typedef struct {
    lc_plan_detail detail;
    const lc_generator *function;
    bool outer;
} lc_generate_detail;

/* The functions that only a SELECT can bind, but for aggregates and generators. */
typedef struct {
    const char *name;
    const char *usage;
    struct {
        const char *query, *result;
    } example;
    lc_window_kind kind;
    uint8_t min_args, max_args;
} lc_analytic_function;

/* Each ends with a zeroed row. Those of groups have no kind or counts. */
extern const lc_analytic_function lc_window_functions[], lc_group_functions[];
