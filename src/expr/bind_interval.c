/* bind_interval.c: a time plus or minus make_interval(…) or CAST(text AS INTERVAL). */
#include "expr/binder.h"
#include "expr/functions/clock.h"
#include "expr/functions/errors.h"
#include "expr/node.h"
#include "sql/interval.h"

enum { FIELDS = 7 };

static bool is_interval_call(const lc_syntax *node)
{
    return node->kind == LC_SYNTAX_CALL && !node->call && node->args.count <= FIELDS &&
           (strcmp(node->text, "make_interval") == 0 || strcmp(node->text, LC_CALENDAR_CAST) == 0);
}

bool lc_shifts_by_calendar(const lc_syntax *node)
{
    if (node->kind != LC_SYNTAX_OPERATOR || node->args.count != 2)
        return false;
    bool adds = strcmp(node->text, "+") == 0;
    return (adds && is_interval_call(node->args.items[0])) ||
           ((adds || strcmp(node->text, "-") == 0) && is_interval_call(node->args.items[1]));
}

/* ---- By text ---- */

/* As in Spark, text that is no interval gives NULL in either mode. */
static lc_status shift_by_text(lc_ctx *cx, lc_call *call)
{
    lc_interval_sum sum = {0};
    if (!lc_interval_add_terms(&sum, lc_arg_text(call, 1)) || sum.days != (int32_t)sum.days)
        return lc_return_null(cx, call);
    int64_t sign = call->expr->function->variant, time = lc_arg_integer(call, 0);
    int64_t months = sign * sum.months, days = sign * (int64_t)sum.days;
    lc_i128 micros = sign * (sum.micros - sum.days * LC_MICROS_PER_DAY);
    if (call->expr->type->kind == LC_DATE)
        return micros ? LC_FAIL(cx, INVALID_INTERVAL_WITH_MICROSECONDS_ADDITION,
                                "cannot add %s to a DATE: cast it to TIMESTAMP",
                                lc_arg_label(cx, call, 1).text)
                      : lc_return_time(cx, call, (lc_i128)lc_add_months(time, months) + days);
    if (!lc_add_to_time(lc_arg_zone(call, 0), time, months, days, micros, &time))
        return LC_FAIL(cx, DATETIME_OVERFLOW, "the interval %s takes %s out of range",
                       lc_arg_label(cx, call, 1).text, lc_arg_label(cx, call, 0).text);
    return lc_return_integer(cx, call, time);
}

lc_status lc_refuse_calendar_cast(lc_ctx *cx)
{
    return lc_hint(
        cx,
        LC_FAIL(cx, UNSUPPORTED_FEATURE,
                "a cast to INTERVAL without units is supported only where it is added to "
                "or subtracted from a date or a timestamp"),
        "Name the units, as in INTERVAL DAY TO SECOND.");
}

static lc_status bind_shift_by_text(lc_ctx *cx, lc_binder *binder, const lc_expr *time, bool adds,
                                    const lc_syntax *text, const lc_expr **out)
{
    static const lc_function shifts[] = {{LC_CALENDAR_CAST, .variant = -1, .row = shift_by_text},
                                         {LC_CALENDAR_CAST, .variant = 1, .row = shift_by_text}};
    const lc_expr *args[2] = {time};
    TRY(lc_bind(cx, binder, text, &args[1]));
    if (!lc_is_datetime(time->type))
        return lc_refuse_calendar_cast(cx);
    if (args[1]->type->kind != LC_STRING && args[1]->type->kind != LC_VOID)
        return LC_FAIL(cx, DATATYPE_MISMATCH_CAST_WITHOUT_SUGGESTION,
                       "cannot cast %s from %s to INTERVAL without units",
                       lc_expr_label(cx, args[1]).text, lc_type_name(cx, args[1]->type).text);
    TRY(lc_node_coerce(cx, binder->arena, &binder->settings, LC_TYPE(LC_STRING), &args[1]));
    lc_expr node = {
        LC_EXPR_CALL, time->type, 2, args, .function = &shifts[adds], .settings = binder->settings};
    return lc_node_make(cx, binder->arena, &node, out);
}

/* ---- By fields ---- */

/* a is the time, b to h are the fields from years to seconds, and i is the sign. */
#define MONTHS "i * (b * 12 + c)"
#define DAYS "i * (d * 7 + e)"
#define MICROS "i * (f * 3600000000 + g * 60000000L + bigint(CAST(h AS DECIMAL(18,6)) * 1000000))"

static const char *meaning(const lc_binding *call)
{
    if (call->args[0]->type->kind != LC_DATE)
        return "timestampadd(MICROSECOND, " MICROS ", timestampadd(DAY, " DAYS
               ", timestampadd(MONTH, " MONTHS ", a)))";
    return "CASE WHEN " MICROS " = 0 THEN date_add(add_months(a, " MONTHS "), " DAYS ") "
           "WHEN a IS NOT NULL AND " MICROS " != 0 THEN "
           "raise_error('cannot add hours, minutes or seconds to a DATE: cast it to TIMESTAMP') "
           "END";
}

lc_status lc_bind_calendar_shift(lc_ctx *cx, lc_binder *binder, const lc_syntax *node,
                                 const lc_expr **out)
{
    size_t side = is_interval_call(node->args.items[1]);
    const lc_syntax_list *fields = &node->args.items[side]->args;
    const lc_expr *args[FIELDS + 2];
    TRY(lc_bind(cx, binder, node->args.items[!side], &args[0]));
    if (strcmp(node->args.items[side]->text, LC_CALENDAR_CAST) == 0)
        return bind_shift_by_text(cx, binder, args[0], node->text[0] == '+', fields->items[0], out);
    for (size_t i = 0; i <= FIELDS; i++)
        TRY(i < fields->count ? lc_bind(cx, binder, fields->items[i], &args[i + 1])
                              : lc_expr_integer(cx, binder->arena, LC_TYPE(LC_INT),
                                                i < FIELDS             ? 0
                                                : node->text[0] == '+' ? 1
                                                                       : -1,
                                                &args[i + 1]));
    lc_binding call;
    TRY(lc_binding_begin(cx, binder->arena, &binder->settings, "make_interval", args + 1, FIELDS,
                         &call));
    memcpy(args + 1, call.args, FIELDS * sizeof *args);
    call.args = args;
    call.count = LC_COUNT(args);
    if (!lc_is_datetime(args[0]->type))
        return call.function->bind(cx, &call); /* which refuses */
    TRY(lc_binding_expand(cx, &call, meaning(&call)));
    *out = call.replacement;
    return LC_OK;
}
