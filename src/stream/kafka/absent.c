/* absent.c: stands in for this folder in a build without it. */
#include "stream/methods.h"

lc_status lc_kafka_inlet_open(lc_ctx *cx, const lc_inlet_spec *spec, lc_inlet **out)
{
    (void)spec, (void)out;
    return LC_FAIL(cx, UNSUPPORTED_FEATURE, "Kafka needs a lochan built with LOCHAN_KAFKA on");
}
