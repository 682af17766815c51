/* crypto.h: the digests and signatures that the services ask for, from OpenSSL. */
#pragma once

#include "base/bytes.h"

enum { LC_SHA256_SIZE = 32 };

typedef struct {
    char bytes[LC_SHA256_SIZE];
} lc_sha256;

#define LC_SHA256_STR(digest) ((lc_str){(digest).bytes, LC_SHA256_SIZE})

LC_MUST_USE lc_status lc_sha256_hex(lc_ctx *cx, lc_str text, char out[2 * LC_SHA256_SIZE + 1]);
LC_MUST_USE lc_status lc_hmac(lc_ctx *cx, lc_str key, lc_str text, lc_sha256 *out);
void lc_sha256_to_hex(const lc_sha256 *digest, char out[2 * LC_SHA256_SIZE + 1]);
LC_MUST_USE lc_status lc_add_md5_base64(lc_ctx *cx, lc_bytes *out, lc_str text);
/* A JSON Web Token for these claims, signed by RS256 with a key in PEM form. */
LC_MUST_USE lc_status lc_add_signed_token(lc_ctx *cx, lc_bytes *out, lc_str claims,
                                          const char *private_key);
