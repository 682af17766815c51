/* sequence.c: arrays of evenly spaced integers, dates or timestamps. */
#include "expr/functions/clock.h"
#include "expr/functions/families.h"
#include "expr/functions/lists.h"

static lc_status bind_sequence(lc_ctx *cx, lc_binding *call)
{
    const lc_type *type;
    lc_binding ends = *call;
    ends.count = call->count == 3 && lc_is_integer(call->args[2]->type) ? 3 : 2;
    TRY(lc_binding_unify(cx, &ends, 0, 1, &type));
    bool is_time = lc_is_datetime(type);
    if (!is_time && !lc_is_integer(type))
        return lc_binding_mismatch(cx, call, 0, "an integer, a date or a timestamp");
    lc_kind step = call->count > ends.count ? call->args[2]->type->kind : LC_VOID;
    if (step != LC_VOID && (!is_time || (step != LC_YEAR_MONTH && step != LC_DAY_TIME)))
        return lc_binding_mismatch(cx, call, 2, is_time ? "an interval" : "an integer");
    return lc_array_type(cx, call->arena, type, &call->type);
}

/* Each value is reckoned from the start, so a month's 31st comes back after a shorter month. */
static bool sequence_value(const lc_call *call, lc_i128 start, int64_t step, int64_t index,
                           lc_i128 *value)
{
    lc_kind kind = lc_arg_type(call, 0)->kind;
    lc_i128 distance = (lc_i128)step * index;
    *value = start + distance;
    if (kind < LC_DATE)
        return true;
    bool is_months = call->count > 2 && lc_arg_type(call, 2)->kind == LC_YEAR_MONTH;
    int64_t micros = is_months ? 0 : step;
    int64_t time;
    bool fits =
        start == (int64_t)start && distance == (int64_t)distance &&
        lc_add_to_time(lc_arg_zone(call, 0), (int64_t)start, is_months ? (int64_t)distance : 0,
                       micros / LC_MICROS_PER_DAY * index,
                       (lc_i128)(micros % LC_MICROS_PER_DAY) * index, &time);
    *value = fits ? time : 0;
    return fits;
}

static lc_status sequence(lc_ctx *cx, lc_call *call)
{
    lc_kind kind = lc_arg_type(call, 0)->kind;
    int64_t scale = kind == LC_DATE ? LC_MICROS_PER_DAY : 1,
            unit = kind < LC_DATE ? 1 : LC_MICROS_PER_DAY;
    lc_i128 start = (lc_i128)lc_arg_integer(call, 0) * scale,
            stop = (lc_i128)lc_arg_integer(call, 1) * scale;
    lc_i128 step = lc_arg_integer_or(call, 2, start <= stop ? unit : -unit), value;
    if (start != stop && (step == 0 || (step > 0) != (start < stop)))
        return LC_FAIL(cx, INVALID_PARAMETER_VALUE,
                       "the step of a sequence never leads from %s to %s",
                       lc_arg_label(cx, call, 0).text, lc_arg_label(cx, call, 1).text);
    bool by_months = call->count == 3 && lc_arg_type(call, 2)->kind == LC_YEAR_MONTH;
    if (kind == LC_DATE && !by_months && step / LC_MICROS_PER_DAY == 0)
        return LC_FAIL(cx, INVALID_PARAMETER_VALUE,
                       "a sequence of dates needs a step of at least a day");
    if (step && !by_months)
        TRY(lc_check_element_count(cx, call, (stop - start) / step + 1));
    for (int64_t index = 0; sequence_value(call, start, (int64_t)step, index, &value); index++) {
        if (step > 0 ? value > stop : value < stop)
            break;
        TRY(lc_builder_add_integer(cx, call->out.children,
                                   scale > 1 ? lc_floor_div((int64_t)value, scale) : value));
        if (step == 0)
            break;
    }
    return lc_builder_end_row(cx, &call->out);
}

const lc_function lc_sequence_functions[] = {
    {"sequence", .args = {LC_ANY, LC_ANY, LC_ANY}, .optional = 1, .bind = bind_sequence,
     .row = sequence, .example = {"sequence(1, 7, 3)", "[1, 4, 7]"}},
    {0},
};
