/* network.h: the stores that are reached over HTTP. A build without them has store/offline.c. */
#pragma once

#include "store/store.h"

/* An engine's connections, and the buckets that it has used. A block. Opening one loads no library
 * and starts no thread. */
typedef struct lc_network lc_network;

LC_MUST_USE lc_status lc_network_open(lc_ctx *cx, lc_network **out);
/* The store for the URLs that start with `root`, such as "s3://lake". Callers with the same options
 * share one, and with it its credentials. Sends nothing. */
LC_MUST_USE lc_status lc_network_store(lc_ctx *cx, lc_network *network, lc_str root,
                                       const lc_pairs *options, lc_store **out);
