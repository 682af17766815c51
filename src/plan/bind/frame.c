/* frame.c: the ROWS and RANGE frames of windows. */
#include "expr/cast.h"
#include "plan/bind/analytic.h"

static lc_status bind_rows_edge(lc_ctx *cx, const lc_expr *offset, lc_window_edge *edge)
{
    if (!lc_is_integer(offset->type) ||
        lc_vector_integer(offset->value, 0) != (int32_t)lc_vector_integer(offset->value, 0))
        return LC_FAIL(cx, DATATYPE_MISMATCH, "an edge of a ROWS frame must be an INT, not %s",
                       lc_expr_label(cx, offset).text);
    edge->rows =
        (int64_t)lc_vector_integer(offset->value, 0) * (edge->kind == LC_PRECEDING ? -1 : 1);
    return LC_OK;
}

/* As in Spark, a number is cast to the key's type, and beside a date it counts days. */
static lc_status fit_offset(lc_ctx *cx, lc_binder *binder, const lc_type *key,
                            const lc_expr **offset)
{
    const lc_type *type = (*offset)->type;
    bool is_time = lc_is_datetime(key);
    bool is_span = lc_is_interval(type);
    if (is_span && (is_time || type->kind == key->kind))
        return LC_OK;
    if (!is_time && !lc_is_numeric(key) && key->kind != LC_YEAR_MONTH && key->kind != LC_DAY_TIME)
        return LC_FAIL(cx, DATATYPE_MISMATCH_SPECIFIED_WINDOW_FRAME_UNACCEPTED_TYPE,
                       "a RANGE frame over %s cannot have an offset", lc_type_name(cx, key).text);
    if (!lc_is_numeric(type) || (!lc_is_numeric(key) && key->kind != LC_DATE))
        return LC_FAIL(cx, DATATYPE_MISMATCH_RANGE_FRAME_INVALID_TYPE,
                       "a RANGE frame over %s cannot have the offset %s, which is %s",
                       lc_type_name(cx, key).text, lc_expr_label(cx, *offset).text,
                       lc_type_name(cx, type).text);
    return lc_expr_cast(cx, binder->arena, &binder->settings, *offset,
                        is_time ? LC_TYPE(LC_INT) : key, LC_CAST_ANSI, offset);
}

/* The type in which a key's edges are worked out: small integers get room to grow, and the widest
 * decimals give up a leading digit, since their sum would lose a trailing one. */
static const lc_type *type_with_room(const lc_type *key)
{
    enum { SCALE_ALWAYS_KEPT = 6 };
    if (key->kind == LC_DECIMAL && key->precision == LC_DECIMAL_MAX_DIGITS &&
        key->scale > SCALE_ALWAYS_KEPT && key->scale < key->precision)
        return lc_decimal_type(key->precision - 1, key->scale);
    return lc_is_integer(key) ? LC_TYPE(LC_LONG) : key;
}

static lc_status bind_range_edge(lc_ctx *cx, lc_binder *binder, const lc_expr *key,
                                 const lc_expr *offset, bool descending, lc_window_edge *edge,
                                 lc_exprs *inputs)
{
    TRY(lc_expr_cast(cx, binder->arena, &binder->settings, key, type_with_room(key->type),
                     LC_CAST_ANSI, &key));
    const lc_expr *args[2] = {key, offset}, *value;
    TRY(fit_offset(cx, binder, key->type, &args[1]));
    TRY(lc_expr_call(cx, binder->arena, &binder->settings,
                     (edge->kind == LC_PRECEDING) != descending ? "-" : "+", args, 2, &value));
    if (key->type->kind == LC_DECIMAL && value->type->scale < key->type->scale)
        return LC_FAIL(cx, UNSUPPORTED_FEATURE, "a RANGE offset over %s is not supported",
                       lc_type_name(cx, key->type).text);
    TRY(lc_expr_cast(cx, binder->arena, &binder->settings, key, value->type, LC_CAST_ANSI, &key));
    edge->input = inputs->count;
    TRY(LC_ARENA_PUSH(cx, binder->arena, inputs, key));
    return LC_ARENA_PUSH(cx, binder->arena, inputs, value);
}

static lc_status bind_edge(lc_ctx *cx, lc_binder *binder, const lc_window_syntax *window,
                           const lc_exprs *sort_keys, lc_frame_edge syntax, lc_window_edge *edge,
                           lc_exprs *inputs)
{
    const lc_expr *offset;
    edge->kind = syntax.kind;
    if (!syntax.offset)
        return LC_OK;
    TRY(lc_bind(cx, binder, syntax.offset, &offset));
    if (offset->kind != LC_EXPR_LITERAL || lc_vector_is_null(offset->value, 0))
        return LC_FAIL_AT(cx, syntax.offset->at, INVALID_SQL_SYNTAX,
                          "an edge of a frame must be a constant other than NULL");
    if (window->frame == LC_FRAME_ROWS)
        return bind_rows_edge(cx, offset, edge);
    if (!sort_keys->count)
        return LC_FAIL(cx, DATATYPE_MISMATCH_RANGE_FRAME_WITHOUT_ORDER,
                       "a RANGE frame with an offset needs ORDER BY");
    if (sort_keys->count > 1)
        return LC_FAIL(cx, DATATYPE_MISMATCH_RANGE_FRAME_MULTI_ORDER,
                       "a RANGE frame with an offset needs one key in ORDER BY, not %zu",
                       sort_keys->count);
    return bind_range_edge(cx, binder, sort_keys->items[0], offset,
                           window->order_by.items[0].descending, edge, inputs);
}

static bool runs_backwards(const lc_window_call *call)
{
    lc_frame_edge_kind start = call->start.kind, end = call->end.kind;
    if (start == LC_UNBOUNDED_FOLLOWING || end == LC_UNBOUNDED_PRECEDING)
        return true;
    if (start == LC_UNBOUNDED_PRECEDING || end == LC_UNBOUNDED_FOLLOWING)
        return false;
    return start != LC_CURRENT_ROW && end != LC_CURRENT_ROW && call->start.rows > call->end.rows;
}

lc_status lc_bind_frame(lc_ctx *cx, lc_binder *binder, const lc_window_syntax *window,
                        const lc_exprs *sort_keys, lc_window_call *call, lc_exprs *inputs)
{
    if (call->kind != LC_WINDOW_AGGREGATE && !sort_keys->count)
        return LC_FAIL(cx, INVALID_SQL_SYNTAX, "%s needs ORDER BY in its window", call->name);
    call->is_range = window->frame != LC_FRAME_ROWS;
    if (window->frame == LC_FRAME_DEFAULT) {
        call->start.kind = LC_UNBOUNDED_PRECEDING;
        call->end.kind = LC_CURRENT_ROW;
        return LC_OK;
    }
    TRY(bind_edge(cx, binder, window, sort_keys, window->start, &call->start, inputs));
    TRY(bind_edge(cx, binder, window, sort_keys, window->end, &call->end, inputs));
    if (runs_backwards(call))
        return LC_FAIL(cx, DATATYPE_MISMATCH_SPECIFIED_WINDOW_FRAME_WRONG_COMPARISON,
                       "the frame of %s ends before it starts", call->name);
    bool is_running =
        call->start.kind == LC_UNBOUNDED_PRECEDING && call->end.kind == LC_CURRENT_ROW;
    if (call->kind == LC_WINDOW_SHIFT || (call->kind < LC_WINDOW_SHIFT && !is_running))
        return LC_FAIL(cx, INVALID_SQL_SYNTAX, "%s does not take a frame", call->name);
    return LC_OK;
}
