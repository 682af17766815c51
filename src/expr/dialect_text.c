/* dialect_text.c: the Spark SQL that a table stores for a predicate in any dialect. */
#include "expr/bind.h"
#include "sql/lexer.h"

static lc_status requote(lc_ctx *cx, lc_arena *arena, lc_str text, lc_bytes *out)
{
    char *plain;
    TRY(LC_NEW(cx, arena, text.size + 1, &plain));
    const char *end = NULL;
    for (lc_token token; (token = lc_lex(&text, LC_DIALECT_DELTALAKE)).kind != LC_TOKEN_END;) {
        lc_bytes_add_text(out, end && end < token.text.data ? " " : "");
        end = text.data;
        if (token.kind != LC_TOKEN_QUOTED && token.kind != LC_TOKEN_STRING) {
            lc_bytes_printf(out, "%.*s", (int)token.text.size, token.text.data);
            continue;
        }
        size_t size = lc_token_unquote(&token, LC_DIALECT_DELTALAKE, plain);
        char quote = token.kind == LC_TOKEN_QUOTED ? '`' : '\'';
        lc_bytes_add_char(out, quote);
        for (size_t i = 0; i < size; i++) {
            if (plain[i] == quote || (plain[i] == '\\' && quote == '\''))
                lc_bytes_add_char(out, plain[i]);
            lc_bytes_add_char(out, plain[i]);
        }
        lc_bytes_add_char(out, quote);
    }
    return LC_OK;
}

lc_status lc_bind_portable_text(lc_ctx *cx, lc_arena *arena, const lc_type *schema,
                                const lc_syntax *node, const char *text, const char **out)
{
    *out = text;
    if (node->at.dialect == LC_DIALECT_SPARK)
        return LC_OK;
    SCOPED(lc_bytes) spark = lc_bytes_make(cx);
    lc_binder binder = {arena, .schema = schema};
    const lc_expr *bound;
    TRY(lc_bind(cx, &binder, node, &bound));
    if (binder.has_translated)
        lc_expr_print(&spark, bound);
    else
        TRY(requote(cx, arena, lc_str_of(text), &spark));
    return lc_bytes_keep(cx, &spark, arena, out);
}
