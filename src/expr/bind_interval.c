/* bind_interval.c: time + make_interval(…) and time - make_interval(…). */
#include "expr/binder.h"
#include "expr/node.h"

enum { FIELDS = 7 };

static bool is_interval_call(const lc_syntax *node)
{
    return node->kind == LC_SYNTAX_CALL && !node->call && node->args.count <= FIELDS &&
           strcmp(node->text, "make_interval") == 0;
}

bool lc_shifts_by_calendar(const lc_syntax *node)
{
    if (node->kind != LC_SYNTAX_OPERATOR || node->args.count != 2)
        return false;
    bool adds = strcmp(node->text, "+") == 0;
    return (adds && is_interval_call(node->args.items[0])) ||
           ((adds || strcmp(node->text, "-") == 0) && is_interval_call(node->args.items[1]));
}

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
