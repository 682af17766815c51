/* offline.c: stands in for store/net in a build without the network. */
#include "store/errors.h"
#include "store/net/network.h"

lc_status lc_network_open(lc_ctx *cx, lc_network **out)
{
    (void)cx;
    *out = NULL;
    return LC_OK;
}

lc_status lc_network_store(lc_ctx *cx, lc_network *network, lc_str root, const lc_pairs *options,
                           lc_store **out)
{
    (void)network, (void)options, (void)out;
    return lc_hint(cx,
                   LC_FAIL(cx, UNSUPPORTED_STORE, "%.*s: locations are not supported",
                           (int)strcspn(root.data, ":"), root.data),
                   "This lochan was built with LOCHAN_NETWORK off.");
}
