#include "vector/text_check.h"

#include "base/raw_text.h"
#include "vector/reshape.h"
#include "vector/variant_check.h"

static lc_status check_text(lc_ctx *cx, lc_str text)
{
    size_t valid = lc_utf8_valid_prefix(text);
    if (valid == text.size)
        return LC_OK;
    lc_str before = {text.data, valid};
    return lc_hint(cx,
                   LC_FAIL(cx, INVALID_UTF8_STRING,
                           "a string is not valid UTF-8: it has the byte 0x%02X after \"%.*s\"",
                           (uint8_t)text.data[valid], LC_SHOW(before)),
                   "Keep the column BINARY, or decode it from the character set that it has.");
}

static lc_status check_vector(lc_ctx *cx, const lc_vector *vector)
{
    if (vector->type->kind == LC_STRING) {
        for (size_t row = 0; row < vector->length; row++)
            if (!lc_vector_is_null(vector, row))
                TRY(check_text(cx, lc_vector_text(vector, row)));
    } else if (lc_type_contains(vector->type, LC_STRING)) {
        SCOPED_BLOCK lc_vector *flat = NULL;
        TRY(lc_vector_flatten(cx, vector, &flat));
        for (size_t i = 0; i < flat->child_count; i++)
            TRY(check_vector(cx, flat->children[i]));
    }
    return LC_OK;
}

lc_status lc_check_texts(lc_ctx *cx, const char *name, const lc_vector *column)
{
    if (lc_has_raw_text(cx))
        TRY_CTX(cx, check_vector(cx, column) ?: lc_check_variants(cx, column, 0, column->length),
                "column \"%s\"", name);
    return LC_OK;
}
