/* padding.c: the shorter operands are wrapped in rpad, as syntax, and the result is bound. */
#include "log/padding.h"

#include "expr/node.h"
#include "log/lengths.h"

typedef struct {
    enum { OTHER, CONSTANT, CHAR_COLUMN } kind;
    size_t length; /* in characters */
} operand;

static bool compares(const lc_syntax *node)
{
    static const char *const symbols[] = {"=", "!=", "<", "<=", ">", ">=", "<=>"};
    for (size_t i = 0; node->kind == LC_SYNTAX_OPERATOR && i < LC_COUNT(symbols); i++)
        if (strcmp(node->text, symbols[i]) == 0)
            return true;
    if (node->kind == LC_SYNTAX_CALL)
        return strcmp(node->text, "equal_null") == 0;
    return node->kind == LC_SYNTAX_IN || node->kind == LC_SYNTAX_BETWEEN;
}

static bool may_be_constant(const lc_syntax *node)
{
    if (node->kind == LC_SYNTAX_NAME || node->kind == LC_SYNTAX_STAR || node->query || node->call)
        return false;
    for (size_t i = 0; i < node->args.count; i++)
        if (!may_be_constant(node->args.items[i]))
            return false;
    return true;
}

static lc_status measure_column(lc_ctx *cx, lc_binder *binder, lc_column_finder *find,
                                const lc_names *names, operand *out)
{
    lc_length_limits *limits;
    size_t used = 0;
    for (size_t i = 0; i < binder->variables.count; i++)
        if (lc_name_equal(binder->variables.items[i]->name, names->items[0]))
            return LC_OK;
    const lc_field *field = find(cx, binder, names, &used);
    if (!field)
        return LC_OK;
    TRY(lc_length_limits_of(cx, binder->arena, field, &limits));
    for (const lc_type *type = field->type; limits && used < names->count; used++) {
        ptrdiff_t index = type->kind == LC_STRUCT ? lc_type_find(type, names->items[used]) : -1;
        if (index < 0)
            return LC_OK;
        limits = limits->children[index];
        type = type->fields[index].type;
    }
    if (limits && limits->is_padded)
        *out = (operand){CHAR_COLUMN, limits->length};
    return LC_OK;
}

static lc_status measure_constant(lc_ctx *cx, lc_binder *binder, const lc_syntax *node,
                                  operand *out)
{
    const lc_expr *value;
    TRY(lc_bind(cx, binder, node, &value));
    if (lc_expr_is_null_literal(value))
        out->kind = CONSTANT;
    if (!lc_expr_is_value(value) || value->type->kind != LC_STRING)
        return LC_OK;
    *out = (operand){CONSTANT, lc_utf8_length(lc_vector_text(value->value, 0))};
    return LC_OK;
}

static lc_status pad(lc_ctx *cx, lc_arena *arena, size_t length, const lc_syntax **node)
{
    lc_syntax *made;
    TRY(LC_NEW(cx, arena, 2, &made));
    made[0] = (lc_syntax){LC_SYNTAX_CALL, .at = (*node)->at, .text = "rpad"};
    made[1] = (lc_syntax){LC_SYNTAX_LITERAL, .at = (*node)->at, .type = LC_TYPE(LC_INT),
                          .integer = (int64_t)length};
    TRY(lc_arena_printf(cx, arena, &made[1].text, "%zu", length));
    made[1].size = strlen(made[1].text);
    TRY(LC_ARENA_PUSH(cx, arena, &made->args, *node));
    *node = made;
    return LC_ARENA_PUSH(cx, arena, &made->args, &made[1]);
}

/* CASE c WHEN 'x' is bound as CASE WHEN c = 'x'. */
static lc_status bind_case(lc_ctx *cx, lc_binder *binder, lc_column_finder *find,
                           const lc_syntax *node, const lc_expr **out)
{
    const lc_syntax *subject = node->args.items[0];
    operand measured = {OTHER};
    if (subject->kind == LC_SYNTAX_NAME)
        TRY(measure_column(cx, binder, find, &subject->names, &measured));
    if (measured.kind != CHAR_COLUMN)
        return LC_OK;
    lc_syntax searched = {LC_SYNTAX_CASE, .at = node->at};
    for (size_t i = 1; i < node->args.count; i++) {
        const lc_syntax *arg = node->args.items[i];
        if (i % 2 && i + 1 < node->args.count) {
            lc_syntax *test;
            TRY(LC_NEW(cx, binder->arena, 1, &test));
            *test = (lc_syntax){LC_SYNTAX_OPERATOR, .at = arg->at, .text = "="};
            TRY(LC_ARENA_PUSH(cx, binder->arena, &test->args, subject));
            TRY(LC_ARENA_PUSH(cx, binder->arena, &test->args, arg));
            arg = test;
        }
        TRY(LC_ARENA_PUSH(cx, binder->arena, &searched.args, arg));
    }
    return lc_bind(cx, binder, &searched, out);
}

lc_status lc_bind_padded(lc_ctx *cx, lc_binder *binder, lc_column_finder *find,
                         const lc_syntax *node, const lc_expr **out)
{
    SCOPED_BLOCK operand *operands = NULL;
    size_t count = node->args.count, shortest = SIZE_MAX, longest = 0;
    if (node->kind == LC_SYNTAX_CASE && node->has_subject)
        return bind_case(cx, binder, find, node, out);
    if (!compares(node))
        return LC_OK;
    TRY(LC_ALLOC_ZEROED(cx, count, &operands));
    for (size_t i = 0; i < count; i++) {
        if (node->args.items[i]->kind == LC_SYNTAX_NAME)
            TRY(measure_column(cx, binder, find, &node->args.items[i]->names, &operands[i]));
        longest = LC_MAX(longest, operands[i].length);
    }
    for (size_t i = 0; longest && i < count; i++) {
        const lc_syntax *arg = node->args.items[i];
        if (may_be_constant(arg))
            TRY(measure_constant(cx, binder, arg, &operands[i]));
        if (operands[i].kind == OTHER)
            return LC_OK;
        shortest = LC_MIN(shortest, operands[i].length);
        longest = LC_MAX(longest, operands[i].length);
    }
    if (shortest >= longest)
        return LC_OK;
    lc_syntax padded = *node;
    padded.args = (lc_syntax_list){0};
    for (size_t i = 0; i < count; i++) {
        TRY(LC_ARENA_PUSH(cx, binder->arena, &padded.args, node->args.items[i]));
        if (operands[i].length < longest)
            TRY(pad(cx, binder->arena, longest, &padded.args.items[i]));
    }
    return lc_bind(cx, binder, &padded, out);
}

static const lc_field *find_in_schema(lc_ctx *cx, lc_binder *binder, const lc_names *names,
                                      size_t *used)
{
    (void)cx;
    ptrdiff_t index = lc_type_find(binder->schema, names->items[0]);
    *used = 1;
    return index < 0 ? NULL : &binder->schema->fields[index];
}

static lc_status intercept(lc_ctx *cx, lc_binder *binder, const lc_syntax *node,
                           const lc_expr **out)
{
    return lc_bind_padded(cx, binder, find_in_schema, node, out);
}

void lc_binder_use_table(lc_binder *binder, const lc_type *schema)
{
    binder->schema = schema;
    binder->intercept = intercept;
}
