/* parameters.c: the caller's parameters, and the predicates that use them. */
#include "api/call.h"
#include "expr/cast.h"

static lc_status read_parameter(lc_ctx *cx, lc_arena *arena, const lc_zone *zone,
                                const lochan_parameter *given, lc_parameter *out)
{
    const lc_type *type = LC_TYPE(LC_STRING);
    SCOPED_BLOCK lc_vector *text = NULL;
    SCOPED_BLOCK lc_vector *value = NULL;
    lc_str bytes = {given->value, given->size};
    TRY(lc_arena_copy(cx, arena, given->name, &out->name));
    if (given->type)
        TRY(lc_parse_type(cx, arena, lc_str_of(given->type), &type));
    if (!given->value) {
        TRY(lc_vector_make_nulls(cx, type, 1, &value));
    } else {
        if (type->kind != LC_BINARY && lc_utf8_valid_prefix(bytes) < bytes.size)
            return LC_FAIL(cx, INVALID_ARGUMENT, "the value is not UTF-8");
        if (lc_is_nested(type) || !lc_cast_allowed(LC_TYPE(LC_STRING), type, LC_CAST_ANSI))
            return LC_FAIL(cx, INVALID_ARGUMENT, "text cannot be cast to %s",
                           lc_type_name(cx, type).text);
        TRY(lc_vector_make(cx, LC_TYPE(type->kind == LC_BINARY ? LC_BINARY : LC_STRING), 1, &text));
        TRY(lc_vector_set_text(cx, text, 0, bytes));
        TRY(lc_cast(cx, text, type, LC_CAST_ANSI, zone, &value));
    }
    out->value = value;
    return lc_arena_hold(cx, arena, value);
}

lc_status lc_api_parameters(lc_ctx *cx, lc_arena *arena, const lc_zone *zone,
                            const lochan_parameter *given, size_t count, const lc_parameter **out)
{
    lc_parameter *parameters;
    TRY(LC_NEW(cx, arena, count, &parameters));
    for (size_t i = 0; i < count; i++) {
        TRY(LC_REQUIRE(cx, given));
        TRY(LC_REQUIRE(cx, given[i].name));
        TRY_CTX(cx, read_parameter(cx, arena, zone, &given[i], &parameters[i]), "the parameter :%s",
                given[i].name);
    }
    *out = parameters;
    return LC_OK;
}

lc_status lc_api_list_texts(lc_ctx *cx, lc_arena *arena, const lc_parameter *parameters,
                            size_t count, lc_pairs *out)
{
    *out = (lc_pairs){0};
    for (size_t i = 0; i < count; i++) {
        const lc_vector *value = parameters[i].value;
        lc_pair pair = {parameters[i].name};
        if (value->type->kind != LC_STRING || lc_vector_is_null(value, 0))
            continue;
        lc_str text = lc_vector_text(value, 0);
        if (memchr(text.data, 0, text.size)) /* which no name can hold */
            continue;
        TRY(lc_arena_text(cx, arena, text, &pair.value));
        TRY(LC_ARENA_PUSH(cx, arena, out, pair));
    }
    return LC_OK;
}

lc_status lc_api_dialect(lc_ctx *cx, lochan_dialect given, lc_dialect *out)
{
    if ((unsigned)given > LOCHAN_DIALECT_DELTALAKE)
        return LC_FAIL(cx, INVALID_ARGUMENT, "%d is not a lochan_dialect", (int)given);
    *out = given == LOCHAN_DIALECT_SPARK ? LC_DIALECT_SPARK : LC_DIALECT_DELTALAKE;
    return LC_OK;
}

lc_status lc_api_predicate(lc_ctx *cx, lochan_result *call, const char *text,
                           lochan_dialect dialect, const lochan_parameter *parameters,
                           size_t parameter_count, const lc_syntax **out, lc_binder *binder)
{
    lc_dialect own;
    TRY(lc_api_dialect(cx, dialect, &own));
    *binder = lc_planner_binder(&call->command.planner);
    binder->parameter_count = parameter_count;
    TRY(lc_api_parameters(cx, &call->arena, binder->settings.zone, parameters, parameter_count,
                          &binder->parameters));
    return lc_parse_expression(cx, &call->arena, lc_str_of(text), own, out);
}
