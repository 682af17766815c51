/* libraries.h: libcurl and expat, loaded when first needed. Linking libcurl would make every
 * process load some thirty libraries, which takes longer than a small query. */
#pragma once

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>
#include <expat.h>

#include "base/ctx.h"

/* clang-format off */
#define LC_CURL_FUNCTIONS(X) \
    X(global_init) X(easy_init) X(easy_cleanup) X(easy_setopt) X(easy_getinfo) X(easy_strerror) \
    X(slist_append) X(slist_free_all) X(multi_init) X(multi_cleanup) X(multi_setopt) \
    X(multi_add_handle) X(multi_remove_handle) X(multi_perform) X(multi_poll) X(multi_wakeup) \
    X(multi_info_read)
#define LC_EXPAT_FUNCTIONS(X) \
    X(ParserCreate) X(ParserFree) X(Parse) X(StopParser) X(SetUserData) X(SetElementHandler) \
    X(SetCharacterDataHandler)
/* clang-format on */

#define LC_CURL_MEMBER(name) __typeof__ (&curl_##name)(name);
#define LC_EXPAT_MEMBER(name) __typeof__ (&XML_##name)(name);
typedef struct {
    LC_CURL_FUNCTIONS(LC_CURL_MEMBER)
} lc_curl;
typedef struct {
    LC_EXPAT_FUNCTIONS(LC_EXPAT_MEMBER)
} lc_expat;

/* The tables are filled once for the process, and never change. */
LC_MUST_USE lc_status lc_curl_load(lc_ctx *cx, const lc_curl **out);
LC_MUST_USE lc_status lc_expat_load(lc_ctx *cx, const lc_expat **out);
