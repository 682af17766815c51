/* assignment_cast.c: a function that SQL has no name for, and the check of its types. */
#include "command/dml/assignment_cast.h"

#include "command/dml/errors.h"
#include "expr/node.h"
#include "table/write/violation.h"
#include "vector/reshape.h"

static bool have_same_shape(const lc_type *a, const lc_type *b)
{
    return a->kind == b->kind && lc_is_nested(a) && a->kind != LC_VARIANT;
}

/* The child of `from` that a child of `to` gets its values from, or -1. */
static ptrdiff_t origin(const lc_type *from, const lc_type *to, size_t child)
{
    return to->kind == LC_STRUCT ? lc_type_find(from, to->fields[child].name) : (ptrdiff_t)child;
}

static lc_status convert(lc_ctx *cx, const lc_vector *vector, const lc_type *to,
                         const lc_zone *zone, lc_vector **out)
{
    if (!have_same_shape(vector->type, to))
        return lc_cast(cx, vector, to, LC_CAST_LOSSLESS, zone, out);
    SCOPED_BLOCK lc_vector *flat = NULL;
    SCOPED_BLOCK lc_vector *result = NULL;
    TRY(lc_vector_flatten(cx, vector, &flat));
    TRY(lc_vector_borrow(cx, to, flat->length, flat->data, flat->data_owner, &result));
    lc_vector_share_validity(result, flat);
    for (size_t i = 0; i < result->child_count; i++) {
        SCOPED_BLOCK lc_vector *child = NULL;
        ptrdiff_t from = origin(flat->type, to, i);
        TRY(from < 0 ? lc_vector_make_nulls(cx, to->fields[i].type, flat->length, &child)
                     : convert(cx, flat->children[from], to->fields[i].type, zone, &child));
        TRY(lc_vector_flatten(cx, child, &result->children[i]));
    }
    *out = LC_MOVE(&result);
    return LC_OK;
}

static lc_status run_store(lc_ctx *cx, lc_call *call, lc_vector **out)
{
    const lc_expr *expr = call->expr;
    const lc_type *from = expr->args[0]->type;
    lc_status status = convert(cx, call->args[0], expr->type, expr->settings.zone, out);
    if (status != LC_BAD_DATA)
        return status;
    lc_hint_cast(cx, status, expr->type);
    lc_error cause = cx->error;
    bool is_malformed = LC_FAILED_WITH(cx, CAST_INVALID_INPUT);
    lc_set_error(cx, is_malformed ? cause.cause : &lc_class_DELTA_CAST_OVERFLOW_IN_TABLE_WRITE,
                 "column \"%s\" is %s, and cannot hold this %s value: %s",
                 (const char *)expr->prepared, lc_type_name(cx, expr->type).text,
                 lc_type_name(cx, from).text, cause.message);
    return lc_hint(cx, status, "%s", cause.hint);
}

static const lc_function store = {.name = "store", .sees_nulls = true, .run = run_store};

static lc_status check_fields(lc_ctx *cx, const lc_assignment_rules *how, const char *path,
                              const lc_type *from, const lc_type *to)
{
    const char *problem = NULL, *field = NULL;
    for (size_t i = 0; !how->fills_fields && i < to->field_count; i++)
        if (origin(from, to, i) < 0)
            problem = "lacks the field", field = to->fields[i].name;
    for (size_t i = 0; i < from->field_count; i++) {
        ptrdiff_t place = origin(to, from, i);
        if (place < 0 || origin(from, to, (size_t)place) != (ptrdiff_t)i)
            problem = "has the extra field", field = from->fields[i].name;
    }
    if (!problem)
        return LC_OK;
    return lc_hint(cx,
                   LC_FAIL(cx, DELTA_UPDATE_SCHEMA_MISMATCH_EXPRESSION,
                           "the value for column \"%s\" %s \"%s\": %s is not %s", path, problem,
                           field, lc_type_name(cx, from).text, lc_type_name(cx, to).text),
                   "Fields pair up by name, as named_struct gives them. MERGE WITH SCHEMA "
                   "EVOLUTION adds new ones and fills in missing ones.");
}

static lc_status check(lc_ctx *cx, const lc_assignment_rules *how, const char *path,
                       const lc_type *from, const lc_type *to)
{
    if (!have_same_shape(from, to))
        return lc_cast_allowed(from, to, LC_CAST_ANSI)
                   ? LC_OK
                   : LC_FAIL(cx, DATATYPE_MISMATCH_CAST_WITHOUT_SUGGESTION,
                             "column \"%s\" takes %s, but is given %s", path,
                             lc_type_name(cx, to).text, lc_type_name(cx, from).text);
    if (to->kind == LC_STRUCT)
        TRY(check_fields(cx, how, path, from, to));
    for (size_t i = 0; i < to->field_count; i++) {
        ptrdiff_t child = origin(from, to, i);
        if (child >= 0)
            TRY(check(cx, how, path, from->fields[child].type, to->fields[i].type));
    }
    return LC_OK;
}

lc_status lc_cast_for_assignment(lc_ctx *cx, const lc_assignment_rules *how, const char *path,
                                 const lc_type *type, const lc_expr **value)
{
    const lc_expr *given = *value;
    if (lc_type_identical(given->type, type))
        return LC_OK;
    TRY(check(cx, how, path, given->type, type));
    lc_expr node = {.kind = LC_EXPR_CALL,
                    .type = type,
                    .arg_count = 1,
                    .args = &given,
                    .function = &store,
                    .settings = *how->settings,
                    .prepared = path};
    return lc_node_make(cx, how->arena, &node, value);
}
