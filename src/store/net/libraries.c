/* libraries.c: finds the libraries and their functions. They are never unloaded. */
#include "store/net/libraries.h"

#include <dlfcn.h>
#include <pthread.h>

#include "store/errors.h"

static lc_curl curl;
static lc_expat expat;
static bool has_curl, has_expat;

static void *open_first(const char *const *names)
{
    void *library = NULL;
    while (!library && *names)
        library = dlopen(*names++, RTLD_NOW | RTLD_LOCAL);
    return library;
}

static void load_curl(void)
{
    void *library = open_first(
        (const char *[]){"libcurl.so.4", "libcurl-gnutls.so.4", "libcurl.4.dylib", NULL});
    bool is_whole = library != NULL;
#define FIND(name) is_whole = is_whole && (curl.name = dlsym(library, "curl_" #name));
    LC_CURL_FUNCTIONS(FIND)
#undef FIND
    has_curl = is_whole && curl.global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK;
}

static void load_expat(void)
{
    void *library = open_first((const char *[]){"libexpat.so.1", "libexpat.1.dylib", NULL});
    bool is_whole = library != NULL;
#define FIND(name) is_whole = is_whole && (expat.name = dlsym(library, "XML_" #name));
    LC_EXPAT_FUNCTIONS(FIND)
#undef FIND
    has_expat = is_whole;
}

static lc_status fail_missing(lc_ctx *cx, const char *name, const char *package)
{
    return lc_hint(
        cx,
        LC_FAIL(cx, UNSUPPORTED_STORE, "object stores need %s, which could not be loaded", name),
        "Install it; on Debian and Ubuntu the package is %s.", package);
}

lc_status lc_curl_load(lc_ctx *cx, const lc_curl **out)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_curl);
    *out = &curl;
    return has_curl ? LC_OK : fail_missing(cx, "libcurl 7.68 or later", "libcurl4");
}

lc_status lc_expat_load(lc_ctx *cx, const lc_expat **out)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_expat);
    *out = &expat;
    return has_expat ? LC_OK : fail_missing(cx, "libexpat", "libexpat1");
}
