#include "server/tls.h"

#include "server/failure.h"

#include <dlfcn.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <unistd.h>

/* The command may have a libcrypto of its own linked in, so errors are asked of libssl's. */
/* clang-format off */
#define FUNCTIONS(X) \
    X(ERR_clear_error) X(ERR_get_error) X(ERR_reason_error_string) X(TLS_server_method) \
    X(SSL_CTX_new) X(SSL_CTX_free) X(SSL_CTX_ctrl) X(SSL_CTX_use_certificate_chain_file) \
    X(SSL_CTX_use_PrivateKey_file) X(SSL_CTX_check_private_key) X(SSL_new) X(SSL_free) \
    X(SSL_set_fd) X(SSL_set_accept_state) X(SSL_read) X(SSL_write) X(SSL_get_error) \
    X(SSL_shutdown)
/* clang-format on */

#define DECLARE(name) __typeof__(name) *(name);
static struct {
    FUNCTIONS(DECLARE)
} ssl;

#define QUOTE(text) #text
#define LIBRARY_OF(version) "libssl.so." QUOTE(version)

static bool load(void)
{
    void *library = dlopen(LIBRARY_OF(OPENSSL_SHLIB_VERSION), RTLD_NOW | RTLD_LOCAL);
    size_t missing = 0;
    if (!library)
        return false;
#define FIND(name) missing += !(ssl.name = dlsym(library, #name));
    FUNCTIONS(FIND)
    return missing == 0;
}

srv_tls *srv_tls_open(const char *certificate, const char *key, srv_failure *failure)
{
    const char *unreadable = access(certificate, R_OK) ? certificate
                             : access(key, R_OK)       ? key
                                                       : NULL;
    if (unreadable) {
        srv_fail_system(failure, "read", unreadable);
        return NULL;
    }
    if (!load()) {
        srv_fail(failure, SRV_UNSUPPORTED, "TLS needs %s, which could not be loaded",
                 LIBRARY_OF(OPENSSL_SHLIB_VERSION));
        return NULL;
    }
    SSL_CTX *tls = ssl.SSL_CTX_new(ssl.TLS_server_method());
    if (tls && ssl.SSL_CTX_ctrl(tls, SSL_CTRL_SET_MIN_PROTO_VERSION, TLS1_2_VERSION, NULL) == 1 &&
        ssl.SSL_CTX_use_certificate_chain_file(tls, certificate) == 1 &&
        ssl.SSL_CTX_use_PrivateKey_file(tls, key, SSL_FILETYPE_PEM) == 1 &&
        ssl.SSL_CTX_check_private_key(tls) == 1)
        return tls;
    srv_fail(failure, SRV_BAD_OPTION,
             "\"%s\" and \"%s\" are not a certificate and its key in PEM: %s", certificate, key,
             ssl.ERR_reason_error_string(ssl.ERR_get_error()) ?: "unreadable");
    srv_tls_close(tls);
    return NULL;
}

void srv_tls_close(srv_tls *tls)
{
    if (tls)
        ssl.SSL_CTX_free(tls);
}

srv_tls_stream *srv_tls_accept(srv_tls *tls, int fd)
{
    SSL *stream = ssl.SSL_new(tls);
    if (!stream || ssl.SSL_set_fd(stream, fd) != 1) {
        ssl.SSL_free(stream);
        return NULL;
    }
    ssl.SSL_set_accept_state(stream);
    return stream;
}

void srv_tls_end(srv_tls_stream *stream)
{
    if (!stream)
        return;
    ssl.SSL_shutdown(stream);
    ssl.SSL_free(stream);
}

ssize_t srv_tls_transfer(srv_tls_stream *stream, bool writes, void *data, int size, short *wanted)
{
    ssl.ERR_clear_error();
    int moved = writes ? ssl.SSL_write(stream, data, size) : ssl.SSL_read(stream, data, size);
    int cause = ssl.SSL_get_error(stream, moved);
    *wanted = (short)(cause == SSL_ERROR_WANT_READ    ? POLLIN
                      : cause == SSL_ERROR_WANT_WRITE ? POLLOUT
                                                      : 0);
    return moved;
}
