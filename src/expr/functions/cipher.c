/* cipher.c: AES, in Spark's layout: the initialization vector, the cipher text, and GCM's tag.
 *
 * No message shows a key or a value.
 */
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/rand.h>

#include "expr/functions/errors.h"
#include "expr/functions/families.h"
#include "expr/node.h"

enum { INPUT, KEY, MODE, PADDING, ENCRYPT_VECTOR, ENCRYPT_HEADER, DECRYPT_HEADER = ENCRYPT_VECTOR };
enum { BLOCK = 16 };

typedef struct {
    const char *name, *padding;
    size_t vector_size, tag_size;
    const EVP_CIPHER *(*by_key[3])(void);
} aes_mode;

static const aes_mode modes[] = {
    {"GCM", "NONE", 12, BLOCK, {EVP_aes_128_gcm, EVP_aes_192_gcm, EVP_aes_256_gcm}},
    {"CBC", "PKCS", BLOCK, 0, {EVP_aes_128_cbc, EVP_aes_192_cbc, EVP_aes_256_cbc}},
    {"ECB", "PKCS", 0, 0, {EVP_aes_128_ecb, EVP_aes_192_ecb, EVP_aes_256_ecb}},
};

typedef struct {
    const aes_mode *mode;
    lc_str key, header; /* which GCM authenticates, and does not encrypt */
    EVP_CIPHER_CTX *context;
} cipher;

static void cipher_release(cipher *self)
{
    EVP_CIPHER_CTX_free(self->context);
}

static lc_str text_or(const lc_call *call, size_t index, const char *otherwise)
{
    return index < call->count ? lc_arg_text(call, index) : lc_str_of(otherwise);
}

static const aes_mode *find_mode(lc_str name, lc_str padding)
{
    for (size_t i = 0; i < LC_COUNT(modes); i++)
        if (lc_str_is_word(name, modes[i].name) &&
            (lc_str_is_word(padding, "DEFAULT") || lc_str_is_word(padding, modes[i].padding)))
            return &modes[i];
    return NULL;
}

static lc_status open_cipher(lc_ctx *cx, const lc_call *call, size_t header, cipher *self)
{
    self->mode = find_mode(text_or(call, MODE, "GCM"), text_or(call, PADDING, "DEFAULT"));
    self->key = lc_arg_text(call, KEY);
    self->header = text_or(call, header, "");
    if (self->key.size != 16 && self->key.size != 24 && self->key.size != 32)
        return LC_FAIL(cx, INVALID_PARAMETER_VALUE_AES_KEY_LENGTH,
                       "a key for AES has 16, 24 or 32 bytes, not %zu", self->key.size);
    if (!self->mode)
        return LC_FAIL(cx, UNSUPPORTED_FEATURE_AES_MODE,
                       "AES takes the mode GCM with the padding NONE, or CBC or ECB with PKCS");
    if (self->header.size && !self->mode->tag_size)
        return LC_FAIL(cx, UNSUPPORTED_FEATURE_AES_MODE_AAD,
                       "the mode %s cannot authenticate additional data", self->mode->name);
    self->context = EVP_CIPHER_CTX_new();
    return self->context ? LC_OK : lc_out_of_memory(cx, 1);
}

/* Appends to `out`, which has room for the input and a block. The tag is written when encrypting,
 * and otherwise checked. */
static bool run_cipher(const cipher *self, bool encrypts, const char *vector, lc_str input,
                       char *tag, lc_bytes *out)
{
    typedef const unsigned char *bytes;
    EVP_CIPHER_CTX *context = self->context;
    unsigned char *to = (unsigned char *)out->data + out->size;
    int size = 0, last = 0, ignored, tag_size = (int)self->mode->tag_size;
    bool done =
        input.size <= INT32_MAX - BLOCK && self->header.size <= INT32_MAX &&
        EVP_CipherInit_ex(context, self->mode->by_key[self->key.size / 8 - 2](), NULL,
                          (bytes)self->key.data, (bytes)vector, encrypts) &&
        (!self->header.size || EVP_CipherUpdate(context, NULL, &ignored, (bytes)self->header.data,
                                                (int)self->header.size)) &&
        EVP_CipherUpdate(context, to, &size, (bytes)input.data, (int)input.size) &&
        (!tag_size || encrypts ||
         EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_GCM_SET_TAG, tag_size, tag)) &&
        EVP_CipherFinal_ex(context, to + size, &last) &&
        (!tag_size || !encrypts ||
         EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_GCM_GET_TAG, tag_size, tag));
    if (!done)
        ERR_clear_error(); /* or this thread's next TLS call would take it for its own */
    out->size += done ? (size_t)size + (size_t)last : 0;
    return done;
}

static lc_status choose_vector(lc_ctx *cx, const aes_mode *mode, lc_str given, char *out)
{
    if (!given.size)
        return !mode->vector_size || RAND_bytes((unsigned char *)out, (int)mode->vector_size) == 1
                   ? LC_OK
                   : LC_FAIL(cx, INTERNAL_ERROR, "OpenSSL has no random bytes for AES");
    if (!mode->vector_size)
        return LC_FAIL(cx, UNSUPPORTED_FEATURE_AES_MODE_IV,
                       "the mode %s takes no initialization vector", mode->name);
    if (given.size != mode->vector_size)
        return LC_FAIL(cx, INVALID_PARAMETER_VALUE_AES_IV_LENGTH,
                       "an initialization vector for %s has %zu bytes, not %zu", mode->name,
                       mode->vector_size, given.size);
    memcpy(out, given.data, given.size);
    return LC_OK;
}

static lc_status aes_encrypt(lc_ctx *cx, lc_call *call)
{
    SCOPED(cipher) self = {0};
    lc_str input = lc_arg_text(call, INPUT);
    char vector[BLOCK] = {0}, tag[BLOCK] = {0};
    TRY(open_cipher(cx, call, ENCRYPT_HEADER, &self));
    TRY(choose_vector(cx, self.mode, text_or(call, ENCRYPT_VECTOR, ""), vector));
    lc_bytes_add(&call->text, vector, self.mode->vector_size);
    lc_bytes_room(&call->text, input.size + BLOCK);
    TRY(lc_bytes_check(cx, &call->text));
    if (!run_cipher(&self, true, vector, input, tag, &call->text))
        return LC_FAIL(cx, INVALID_PARAMETER_VALUE_AES_CRYPTO_ERROR,
                       "OpenSSL could not encrypt a value of %zu bytes", input.size);
    lc_bytes_add(&call->text, tag, self.mode->tag_size);
    return lc_return_written(cx, call);
}

static lc_status aes_decrypt(lc_ctx *cx, lc_call *call)
{
    SCOPED(cipher) self = {0};
    lc_str input = lc_arg_text(call, INPUT);
    char tag[BLOCK];
    TRY(open_cipher(cx, call, DECRYPT_HEADER, &self));
    lc_bytes_room(&call->text, input.size + BLOCK);
    TRY(lc_bytes_check(cx, &call->text));
    size_t start = self.mode->vector_size, tag_size = self.mode->tag_size;
    if (input.size >= start + tag_size) {
        lc_str body = {input.data + start, input.size - start - tag_size};
        memcpy(tag, body.data + body.size, tag_size);
        if ((!body.size && !tag_size) ||
            run_cipher(&self, false, input.data, body, tag, &call->text))
            return lc_return_written(cx, call);
    }
    return lc_hint(cx,
                   LC_FAIL(cx, INVALID_PARAMETER_VALUE_AES_CRYPTO_ERROR,
                           "a value is damaged, or was not encrypted with this key in the mode %s",
                           self.mode->name),
                   "try_aes_decrypt gives NULL for such values.");
}

static lc_str constant_text(const lc_binding *call, size_t index)
{
    bool is_known = index < call->count && lc_expr_is_value(call->args[index]);
    return is_known ? lc_vector_text(call->args[index]->value, 0) : LC_STR("");
}

/* A call that draws no vector gives the same bytes each time, so it can be a key or a filter. */
static lc_status bind_encrypt(lc_ctx *cx, lc_binding *call)
{
    (void)cx;
    static const lc_function steady = {"aes_encrypt", .row = aes_encrypt};
    if (lc_str_is_word(constant_text(call, MODE), "ECB") ||
        constant_text(call, ENCRYPT_VECTOR).size)
        call->function = &steady;
    return LC_OK;
}

#define DECRYPT                                                                     \
    .args = {LC_BINARY, LC_BINARY, LC_STRING, LC_STRING, LC_BINARY}, .optional = 3, \
    .result = LC_BINARY, .row = aes_decrypt

const lc_function lc_cipher_functions[] = {
    {"aes_encrypt", .args = {LC_BINARY, LC_BINARY, LC_STRING, LC_STRING, LC_BINARY, LC_BINARY},
     .optional = 4, .result = LC_BINARY, .is_volatile = true, .bind = bind_encrypt,
     .row = aes_encrypt,
     .example = {"hex(aes_encrypt('a', '1234567890123456', 'ECB'))",
                 "089EAB915272B49699B9E6EC04537848"}},
    {"aes_decrypt", DECRYPT,
     .example = {"aes_decrypt(aes_encrypt('a', repeat('k', 16)), repeat('k', 16))", "a"}},
    {"try_aes_decrypt", DECRYPT, .failure = LC_NULL_ON_FAILURE,
     .example = {"try_aes_decrypt(X'00', repeat('k', 16))", "null"}},
    {0},
};
