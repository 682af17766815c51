/* digest.c: checksums and cryptographic digests. */
#include <libdeflate.h>
#include <openssl/evp.h>

#include "expr/functions/families.h"

typedef struct {
    EVP_MD *algorithm;
    EVP_MD_CTX *context;
    const char *name;
} digester;

static void destroy_digester(void *block)
{
    digester *self = block;
    EVP_MD_CTX_free(self->context);
    EVP_MD_free(self->algorithm);
}

/* Looking an algorithm up costs more than hashing a short value, so it is kept between rows. */
static lc_status keep_digester(lc_ctx *cx, lc_call *call, const char *name)
{
    digester *self = call->scratch;
    if (self && self->name == name)
        return LC_OK;
    lc_drop_variable(&call->scratch);
    TRY(LC_ALLOC_OBJECT(cx, destroy_digester, &self));
    call->scratch = self;
    *self = (digester){EVP_MD_fetch(NULL, name, NULL), EVP_MD_CTX_new(), name};
    if (!self->algorithm || !self->context)
        return LC_FAIL(cx, UNSUPPORTED_FEATURE, "OpenSSL does not provide %s here", name);
    return LC_OK;
}

static lc_status return_digest(lc_ctx *cx, lc_call *call, const char *name)
{
    TRY(keep_digester(cx, call, name));
    digester *self = call->scratch;
    lc_str bytes = lc_arg_text(call, 0);
    unsigned char digest[EVP_MAX_MD_SIZE];
    unsigned size = 0;
    if (!EVP_DigestInit_ex(self->context, self->algorithm, NULL) ||
        !EVP_DigestUpdate(self->context, bytes.data, bytes.size) ||
        !EVP_DigestFinal_ex(self->context, digest, &size))
        return LC_FAIL(cx, INTERNAL_ERROR, "OpenSSL could not compute %s", name);
    char text[2 * EVP_MAX_MD_SIZE];
    for (size_t i = 0; i < size; i++) {
        text[2 * i] = "0123456789abcdef"[digest[i] >> 4];
        text[2 * i + 1] = "0123456789abcdef"[digest[i] & 15];
    }
    return lc_return_text(cx, call, (lc_str){text, 2 * (size_t)size});
}

static lc_status md5(lc_ctx *cx, lc_call *call)
{
    return return_digest(cx, call, "MD5");
}

static lc_status sha1(lc_ctx *cx, lc_call *call)
{
    return return_digest(cx, call, "SHA1");
}

static lc_status sha2(lc_ctx *cx, lc_call *call)
{
    switch (lc_arg_integer(call, 1)) {
    case 224: return return_digest(cx, call, "SHA224");
    case 0:
    case 256: return return_digest(cx, call, "SHA256");
    case 384: return return_digest(cx, call, "SHA384");
    case 512: return return_digest(cx, call, "SHA512");
    default: return lc_return_null(cx, call);
    }
}

static lc_status checksum(lc_ctx *cx, lc_call *call)
{
    lc_str bytes = lc_arg_text(call, 0);
    return lc_return_integer(cx, call, libdeflate_crc32(0, bytes.data, bytes.size));
}

const lc_function lc_digest_functions[] = {
    {"md5", .args = {LC_BINARY}, .result = LC_STRING, SAFE, .row = md5,
     .example = {"md5('abc')", "900150983cd24fb0d6963f7d28e17f72"}},
    {"sha1", "sha", .args = {LC_BINARY}, .result = LC_STRING, SAFE, .row = sha1,
     .example = {"sha1('abc')", "a9993e364706816aba3e25717850c26c9cd0d89d"}},
    {"sha2", .args = {LC_BINARY, LC_INT}, .result = LC_STRING, SAFE, .row = sha2,
     .example = {"left(sha2('abc', 256), 16)", "ba7816bf8f01cfea"}},
    {"crc32", .args = {LC_BINARY}, .result = LC_LONG, SAFE, .row = checksum,
     .example = {"crc32('abc')", "891568578"}},
    {0},
};
