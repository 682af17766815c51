/* policy.h: the rules under which a bucket's requests are sent: where to, how many at once, and
 * with how much patience. */
#pragma once

#include <stdatomic.h>

#include "store/options.h"

typedef struct lc_request lc_request;

/* A block, which never changes but for its atomics. */
typedef struct {
    lc_options options;
    bool allows_http;
    int64_t connect_millis, stall_millis, deadline_millis;
    int most_retries;
    size_t most_in_flight;
    /* Optional: whether a reply that is not plainly a passing fault is one all the same. */
    bool (*is_transient)(const lc_request *request);
    /* A host that has never answered, or has just outlasted a deadline, gets few tries. */
    atomic_bool has_answered, is_down;
    lc_arena arena;
} lc_policy;

/* `given` are the storage options. The caller drops `*out`, after a failure too. */
LC_MUST_USE lc_status lc_policy_make(lc_ctx *cx, lc_service_kind service, const lc_pairs *given,
                                     lc_policy **out);
/* Why the policy forbids a URL; or NULL. */
const char *lc_policy_objection(const lc_policy *policy, const char *url, bool is_local);
