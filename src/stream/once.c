/* once.c: a source of one slice, whose record and txn action make any work happen exactly once. */
#include "stream/methods.h"

#define KIND "once"

static lc_status fix_end(lc_ctx *cx, lc_inlet *inlet)
{
    (void)cx, (void)inlet;
    return LC_OK;
}

static lc_status plan(lc_ctx *cx, lc_inlet *inlet, lc_bookmark from, lc_arena *arena, lc_slice *out)
{
    if (from.position)
        return lc_position_check(cx, inlet, from.position, KIND);
    SCOPED(lc_bytes) json = lc_position_begin(cx, KIND);
    out->input = "{}";
    return lc_members_keep(cx, &json, arena, &out->position);
}

static lc_status read_slice(lc_ctx *cx, lc_inlet *inlet, const lc_slice *slice, lc_arena *arena,
                            lc_named_input *out)
{
    (void)cx, (void)inlet, (void)slice, (void)arena, (void)out;
    return LC_OK;
}

static lc_alarm alarm_of(lc_ctx *cx, lc_inlet *inlet)
{
    (void)cx, (void)inlet;
    return (lc_alarm){-1, INT32_MAX};
}

lc_status lc_once_inlet_open(lc_ctx *cx, const lc_inlet_spec *spec, lc_inlet **out)
{
    static const lc_inlet_methods methods = {fix_end, plan, read_slice, alarm_of};
    (void)spec;
    TRY(LC_ALLOC(cx, 1, out));
    **out = (lc_inlet){&methods, "a ONCE flow"};
    return LC_OK;
}
