/* signature.c: the signatures of Azure, S3, Google Cloud Storage and CloudFront.
 *
 * Any other parameter may choose the file, as ?day=2 or ?versionId=… does, and taking two files for
 * one would lose rows. So a parameter is left out only beside the signature that it belongs to.
 */
#include "stream/files/signature.h"

#include "store/location.h"

/* The signature comes first. */
static const char *const *const schemes[] = {
    (const char *const[]){"sig",   "sv",    "ss",   "srt", "sr",  "sp",      "st",
                          "se",    "sip",   "spr",  "si",  "sdd", "ses",     "skoid",
                          "sktid", "skt",   "ske",  "sks", "skv", "skdutid", "sduoid",
                          "saoid", "suoid", "scid", NULL},
    (const char *const[]){"X-Amz-Signature", "X-Amz-Algorithm", "X-Amz-Credential", "X-Amz-Date",
                          "X-Amz-Expires", "X-Amz-SignedHeaders", "X-Amz-Security-Token",
                          "X-Amz-Content-Sha256", "X-Amz-Region-Set", "X-Amz-S3session-Token",
                          NULL},
    (const char *const[]){"X-Goog-Signature", "X-Goog-Algorithm", "X-Goog-Credential",
                          "X-Goog-Date", "X-Goog-Expires", "X-Goog-SignedHeaders", NULL},
    (const char *const[]){"Signature", "Expires", "AWSAccessKeyId", "X-Amz-Security-Token",
                          "GoogleAccessId", "Policy", "Key-Pair-Id", NULL},
};

static lc_str name_of(const char *parameter)
{
    return (lc_str){parameter, strcspn(parameter, "=&")};
}

/* NULL after the last. */
static const char *next_parameter(const char *parameter)
{
    const char *separator = strchr(parameter, '&');
    return separator ? separator + 1 : NULL;
}

static bool has_parameter(const char *query, const char *name)
{
    while (query && !lc_str_is_word(name_of(query), name))
        query = next_parameter(query);
    return query != NULL;
}

static bool signs(const char *query, lc_str name)
{
    for (size_t i = 0; i < LC_COUNT(schemes); i++)
        for (const char *const *member = schemes[i]; *member; member++)
            if (lc_str_is_word(name, *member) && has_parameter(query, schemes[i][0]))
                return true;
    return false;
}

void lc_add_unsigned(lc_bytes *out, const char *location)
{
    if (*location == '/' || !lc_location_is_web(location)) {
        lc_bytes_add_text(out, location);
        return;
    }
    const char *host = lc_url_host(location).data, *user = strstr(location, "://");
    const char *password = user ? memchr(user + 1, ':', (size_t)(host - user - 1)) : NULL;
    const char *mark = strchrnul(host, '?'), *query = *mark ? mark + 1 : NULL, *separator = "?";
    lc_bytes_add(out, location, (size_t)((password ?: host) - location));
    lc_bytes_add_text(out, password ? "@" : "");
    lc_bytes_add(out, host, (size_t)(mark - host));
    for (const char *at = query; at; at = next_parameter(at)) {
        if (signs(query, name_of(at)))
            continue;
        lc_bytes_add_text(out, separator);
        lc_bytes_add(out, at, strcspn(at, "&"));
        separator = "&";
    }
}
