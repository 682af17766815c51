/* crypto.c: calls into OpenSSL. */
#include "store/net/crypto.h"

#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/pem.h>

#include "base/base64.h"
#include "store/errors.h"

enum { LONGEST_SIGNATURE = 2048 };

static lc_status check(lc_ctx *cx, bool has_worked, const char *name)
{
    return has_worked ? LC_OK : LC_FAIL(cx, IO_ERROR, "OpenSSL could not compute %s", name);
}

void lc_sha256_to_hex(const lc_sha256 *digest, char out[2 * LC_SHA256_SIZE + 1])
{
    for (size_t i = 0; i < LC_SHA256_SIZE; i++) {
        *out++ = "0123456789abcdef"[(uint8_t)digest->bytes[i] >> 4];
        *out++ = "0123456789abcdef"[digest->bytes[i] & 15];
    }
    *out = '\0';
}

lc_status lc_sha256_hex(lc_ctx *cx, lc_str text, char out[2 * LC_SHA256_SIZE + 1])
{
    lc_sha256 digest;
    TRY(check(cx,
              EVP_Digest(text.data, text.size, (uint8_t *)digest.bytes, NULL, EVP_sha256(), NULL),
              "SHA-256"));
    lc_sha256_to_hex(&digest, out);
    return LC_OK;
}

lc_status lc_hmac(lc_ctx *cx, lc_str key, lc_str text, lc_sha256 *out)
{
    lc_sha256 digest;
    TRY(check(cx,
              HMAC(EVP_sha256(), key.data, (int)key.size, (const uint8_t *)text.data, text.size,
                   (uint8_t *)digest.bytes, NULL) != NULL,
              "an HMAC"));
    *out = digest;
    return LC_OK;
}

lc_status lc_add_md5_base64(lc_ctx *cx, lc_bytes *out, lc_str text)
{
    uint8_t digest[EVP_MAX_MD_SIZE];
    unsigned size;
    TRY(check(cx, EVP_Digest(text.data, text.size, digest, &size, EVP_md5(), NULL), "MD5"));
    lc_base64_encode(out, (lc_str){(const char *)digest, size});
    return LC_OK;
}

static void add_base64url(lc_bytes *out, lc_str bytes)
{
    size_t first = out->size;
    lc_base64_encode(out, bytes);
    while (out->size > first && out->data[out->size - 1] == '=')
        out->size--;
    for (size_t i = first; i < out->size; i++)
        if (out->data[i] == '+' || out->data[i] == '/')
            out->data[i] = out->data[i] == '+' ? '-' : '_';
}

lc_status lc_add_signed_token(lc_ctx *cx, lc_bytes *out, lc_str claims, const char *private_key)
{
    size_t first = out->size, size = LONGEST_SIGNATURE;
    uint8_t signature[LONGEST_SIGNATURE];
    add_base64url(out, LC_STR("{\"alg\":\"RS256\",\"typ\":\"JWT\"}"));
    lc_bytes_add_char(out, '.');
    add_base64url(out, claims);
    TRY(lc_bytes_check(cx, out));

    BIO *text = BIO_new_mem_buf(private_key, -1);
    /* The empty pass phrase keeps OpenSSL from asking for one on the terminal. */
    EVP_PKEY *key = text ? PEM_read_bio_PrivateKey(text, NULL, NULL, (void *)"") : NULL;
    EVP_MD_CTX *signer = EVP_MD_CTX_new();
    bool is_signed = key && signer &&
                     EVP_DigestSignInit(signer, NULL, EVP_sha256(), NULL, key) > 0 &&
                     EVP_DigestSign(signer, signature, &size, (const uint8_t *)out->data + first,
                                    out->size - first) > 0;
    EVP_MD_CTX_free(signer);
    EVP_PKEY_free(key);
    BIO_free(text);
    ERR_clear_error();
    if (!is_signed)
        return LC_FAIL(cx, STORE_CREDENTIALS, "the private key is not an RSA key in PEM form");
    lc_bytes_add_char(out, '.');
    add_base64url(out, (lc_str){(const char *)signature, size});
    return lc_bytes_check(cx, out);
}
