#include "store/net/policy.h"

#include "store/location.h"

enum { MOST_IN_FLIGHT = 512 };

static void destroy_policy(void *block)
{
    lc_arena_release(&((lc_policy *)block)->arena);
}

lc_status lc_policy_make(lc_ctx *cx, lc_service_kind service, const lc_pairs *given,
                         lc_policy **out)
{
    TRY(LC_ALLOC_OBJECT(cx, destroy_policy, out));
    lc_policy *policy = *out;
    const lc_options *options = &policy->options;
    TRY(lc_options_resolve(cx, &policy->arena, service, given, &policy->options));
    policy->allows_http = lc_option_flag(options, LC_OPT_ALLOW_HTTP, false);
    policy->connect_millis = lc_option_millis(options, LC_OPT_CONNECT_TIMEOUT, 5000);
    policy->stall_millis = lc_option_millis(options, LC_OPT_TIMEOUT, 30000);
    policy->deadline_millis = lc_option_millis(options, LC_OPT_RETRY_TIMEOUT, 180000);
    policy->most_retries = (int)lc_option_number(options, LC_OPT_MAX_RETRIES, 10);
    size_t in_flight = (size_t)lc_option_number(options, LC_OPT_CONCURRENCY, 64);
    policy->most_in_flight = LC_MAX(LC_MIN(in_flight, (size_t)MOST_IN_FLIGHT), 1);
    return LC_OK;
}

/* Hosts have commas between them, and one that starts with a dot stands for all under it. */
static bool is_listed(lc_str host, const char *list)
{
    while (*list) {
        size_t size = strcspn(list, ",");
        lc_str entry = lc_str_trim((lc_str){list, size});
        list += size + (list[size] == ',');
        bool fits = host.size == entry.size || (host.size > entry.size && *entry.data == '.');
        if (entry.size && fits &&
            strncasecmp(host.data + host.size - entry.size, entry.data, entry.size) == 0)
            return true;
    }
    return false;
}

const char *lc_policy_objection(const lc_policy *policy, const char *url, bool is_local)
{
    const char *hosts = policy->options.of[LC_OPT_ALLOWED_HOSTS];
    bool is_plain = strncasecmp(url, "http://", strlen("http://")) == 0;
    if (!is_plain && strncasecmp(url, "https://", strlen("https://")) != 0)
        return "is reached by neither https:// nor http://";
    if (is_plain && !policy->allows_http && !is_local)
        return "is reached by plain HTTP, which needs the storage option allow_http = true";
    if (hosts && !is_listed(lc_url_host(url), hosts))
        return "is not among the allowed_hosts";
    return NULL;
}
