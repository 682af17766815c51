/* like.c: LIKE, ILIKE, startswith, endswith and contains. */
#include "expr/functions/like.h"

#include "expr/functions/chars.h"
#include "expr/functions/families.h"
#include "expr/node.h"

typedef enum { EQUALS, STARTS, ENDS, CONTAINS, GENERAL } shape;
enum { PLAIN, ANY_ONE, ANY_RUN };

/* `text` is the pattern without its escapes, and roles[i] says what text[i] is. */
typedef struct {
    shape shape;
    lc_str needle; /* for GENERAL, what comes before the first wildcard */
    size_t size;
    char *text;
    uint8_t roles[];
} like_pattern;

static void classify(like_pattern *p)
{
    size_t first = 0, end = p->size, plain = 0;
    while (first < end && p->roles[first] == ANY_RUN)
        first++;
    while (end > first && p->roles[end - 1] == ANY_RUN)
        end--;
    while (first + plain < end && p->roles[first + plain] == PLAIN)
        plain++;
    p->needle = (lc_str){p->text + first, plain};
    p->shape = first ? end < p->size ? CONTAINS : ENDS : end < p->size ? STARTS : EQUALS;
    if (first + plain < end) {
        p->shape = GENERAL;
        p->needle.size = first ? 0 : plain;
    }
}

static lc_status compile_like(lc_ctx *cx, const lc_expr *call, lc_str source, void **out)
{
    lc_str escape = call->arg_count > 2 ? lc_vector_text(call->args[2]->value, 0) : LC_STR("\\");
    SCOPED_BLOCK like_pattern *p = lc_alloc_zeroed(cx, 1, sizeof *p + 2 * source.size, NULL);
    if (!p)
        return LC_NO_MEMORY;
    p->text = (char *)p->roles + source.size;
    for (size_t at = 0; at < source.size;) {
        bool is_escaped = lc_str_has_prefix(lc_str_from(source, at), escape);
        at += is_escaped ? escape.size : 0;
        char c = at < source.size ? source.data[at] : '\0';
        if (is_escaped && at == source.size)
            return LC_FAIL(cx, INVALID_FORMAT_ESC_AT_THE_END,
                           "the LIKE pattern '%.*s' ends in the escape character", LC_SHOW(source));
        if (is_escaped && c != '%' && c != '_' &&
            !lc_str_has_prefix(lc_str_from(source, at), escape))
            return LC_FAIL(
                cx, INVALID_FORMAT_ESC_IN_THE_MIDDLE,
                "in the LIKE pattern '%.*s', the escape character must come before %%, _ or itself",
                LC_SHOW(source));
        for (size_t end = at + lc_char_size(source, at); at < end; at++) {
            p->roles[p->size] = is_escaped ? PLAIN
                                : c == '%' ? ANY_RUN
                                : c == '_' ? ANY_ONE
                                           : PLAIN;
            p->text[p->size++] = source.data[at];
        }
    }
    classify(p);
    *out = LC_MOVE(&p);
    return LC_OK;
}

/* After a mismatch only the latest % needs to take one more character. */
static bool matches_general(const like_pattern *p, lc_str text)
{
    size_t at = 0, step = 0, retry_at = 0, retry_step = 0;
    while (at < text.size) {
        if (step < p->size && p->roles[step] == ANY_RUN) {
            retry_step = ++step;
            retry_at = at;
        } else if (step < p->size &&
                   (p->roles[step] == ANY_ONE || p->text[step] == text.data[at])) {
            at += p->roles[step++] == ANY_ONE ? lc_char_size(text, at) : 1;
        } else if (retry_step == 0) {
            return false;
        } else {
            at = retry_at += lc_char_size(text, retry_at);
            step = retry_step;
        }
    }
    while (step < p->size && p->roles[step] == ANY_RUN)
        step++;
    return step == p->size;
}

static inline bool has_shape(shape wanted, lc_str text, lc_str needle)
{
    if (text.size < needle.size)
        return false;
    switch (wanted) {
    case EQUALS: return lc_str_equal(text, needle);
    case STARTS: return lc_str_has_prefix(text, needle);
    case ENDS: return lc_str_has_prefix(lc_str_from(text, text.size - needle.size), needle);
    default: return lc_str_find(text, needle) >= 0;
    }
}

static inline bool matches(const like_pattern *p, lc_str text)
{
    return p->shape == GENERAL ? matches_general(p, text) : has_shape(p->shape, text, p->needle);
}

static lc_status like_row(lc_ctx *cx, lc_call *call)
{
    return lc_return_integer(cx, call, matches(call->compiled, lc_arg_text(call, 0)));
}

static bool like_kernel(const lc_call *call, lc_vector *result)
{
    const like_pattern *p = call->compiled;
    const lc_view *views = call->args[0]->views;
    /* The first four bytes are in the view, and settle most rows. */
    uint32_t head = 0, mask = 0;
    if (p->shape != ENDS && p->shape != CONTAINS) {
        memcpy(&head, p->needle.data, LC_MIN(p->needle.size, 4));
        memset(&mask, 0xFF, LC_MIN(p->needle.size, 4));
    }
    for (size_t row = 0; row < call->rows; row++)
        result->bools[row] =
            (lc_load32(views[row].prefix) & mask) == head && matches(p, lc_view_str(&views[row]));
    return true;
}

static lc_status bind_like(lc_ctx *cx, lc_binding *call)
{
    if (call->count == 2)
        return LC_OK;
    const lc_expr *escape = call->args[2];
    if (!lc_expr_is_value(escape) || lc_char_count(lc_vector_text(escape->value, 0)) != 1)
        return lc_binding_mismatch(cx, call, 2, "one constant character");
    return LC_OK;
}

static lc_status affix_row(lc_ctx *cx, lc_call *call)
{
    return lc_return_integer(
        cx, call,
        has_shape(call->expr->function->variant, lc_arg_text(call, 0), lc_arg_text(call, 1)));
}

static bool affix_kernel(const lc_call *call, lc_vector *result)
{
    shape wanted = call->expr->function->variant;
    for (size_t row = 0; row < call->rows; row++)
        result->bools[row] = has_shape(wanted, lc_view_str(&call->args[0]->views[row]),
                                       lc_view_str(&call->args[1]->views[row]));
    return true;
}

bool lc_required_prefix(const lc_expr *expr, lc_str *prefix, bool *is_whole_test)
{
    if (expr->kind != LC_EXPR_CALL)
        return false;
    if (expr->function->row == affix_row) {
        if (expr->function->variant != STARTS || !lc_expr_is_value(expr->args[1]))
            return false;
        *prefix = lc_vector_text(expr->args[1]->value, 0);
        *is_whole_test = true;
        return true;
    }
    const like_pattern *p = expr->function->row == like_row ? expr->prepared : NULL;
    if (!p || p->shape == ENDS || p->shape == CONTAINS || p->needle.size == 0)
        return false;
    *prefix = p->needle;
    *is_whole_test = p->shape == STARTS;
    return true;
}

#define AFFIX(kind, wanted)                                                                  \
    .args = {kind, kind}, .result = LC_BOOLEAN, SAFE, .variant = (wanted), .row = affix_row, \
    .kernel = affix_kernel

const lc_function lc_like_functions[] = {
    {"like", .args = {LC_STRING, LC_STRING, LC_STRING}, .optional = 1, .result = LC_BOOLEAN, SAFE,
     .bind = bind_like, .compile = compile_like, .pattern = 1, .row = like_row,
     .kernel = like_kernel, .example = {"'café' LIKE 'c%f_'", "true"}},
    {"ilike", .args = {LC_STRING, LC_STRING}, .means = "like(lower(a), lower(b))",
     .example = {"'Café' ILIKE 'CAFÉ%'", "true"}},
    {"ilike", .args = {LC_STRING, LC_STRING, LC_STRING}, .means = "like(lower(a), lower(b), c)",
     .example = {"'A_' ILIKE 'a!_' ESCAPE '!'", "true"}},
    {"startswith", AFFIX(LC_STRING, STARTS), .example = {"startswith('lochan', 'loch')", "true"}},
    {"endswith", AFFIX(LC_STRING, ENDS), .example = {"endswith('lochan', 'loch')", "false"}},
    {"contains", AFFIX(LC_STRING, CONTAINS), .example = {"contains('lochan', 'ch')", "true"}},
    {0},
};
