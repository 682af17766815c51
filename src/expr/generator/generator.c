/* generator.c: the table of generators, and those that take arrays, maps, JSON and variants. */
#include "expr/generator/generator.h"

#include "expr/function.h"
#include "expr/functions/json_text.h"
#include "expr/variant_cast.h"
#include "vector/rewind.h"

static lc_status add_column(lc_ctx *cx, lc_arena *arena, lc_generator_call *call, const char *name,
                            const lc_type *type)
{
    return LC_ARENA_PUSH(cx, arena, &call->columns, (lc_field){name, type});
}

lc_status lc_generator_refuse(lc_ctx *cx, const lc_generator_call *call, size_t arg,
                              const char *wanted)
{
    return lc_refuse_argument(cx, call->function->name, arg, call->args.items[arg], wanted);
}

/* ---- Arrays and maps ---- */

static lc_status explode_bind(lc_ctx *cx, lc_arena *arena, lc_generator_call *call)
{
    const lc_type *type = call->args.items[0]->type;
    if (type->kind == LC_ARRAY)
        return add_column(cx, arena, call, "col", type->fields[0].type);
    if (type->kind != LC_MAP)
        return lc_generator_refuse(cx, call, 0, "an array or a map");
    TRY(add_column(cx, arena, call, "key", type->fields[0].type));
    return add_column(cx, arena, call, "value", type->fields[1].type);
}

static lc_status explode(lc_ctx *cx, const lc_batch *args, size_t row, lc_builder *columns,
                         size_t width)
{
    if (lc_vector_is_null(args->columns[0], row))
        return LC_OK;
    lc_elements elements = lc_elements_of(args->columns[0], row);
    for (size_t i = 0; i < width; i++)
        TRY(lc_builder_add_rows(cx, &columns[i], elements.children[i], elements.first,
                                elements.count));
    return LC_OK;
}

static lc_status posexplode_bind(lc_ctx *cx, lc_arena *arena, lc_generator_call *call)
{
    TRY(add_column(cx, arena, call, "pos", LC_TYPE(LC_INT)));
    return explode_bind(cx, arena, call);
}

static lc_status posexplode(lc_ctx *cx, const lc_batch *args, size_t row, lc_builder *columns,
                            size_t width)
{
    TRY(explode(cx, args, row, columns + 1, width - 1));
    for (int32_t position = 0; columns[0].length < columns[1].length; position++)
        TRY(lc_builder_add(cx, columns, &position, sizeof position));
    return LC_OK;
}

static lc_status inline_bind(lc_ctx *cx, lc_arena *arena, lc_generator_call *call)
{
    const lc_type *type = call->args.items[0]->type;
    if (type->kind != LC_ARRAY || type->fields[0].type->kind != LC_STRUCT ||
        !type->fields[0].type->field_count)
        return lc_generator_refuse(cx, call, 0, "an array of structs");
    type = type->fields[0].type;
    for (size_t i = 0; i < type->field_count; i++)
        TRY(add_column(cx, arena, call, type->fields[i].name, type->fields[i].type));
    return LC_OK;
}

static lc_status inline_structs(lc_ctx *cx, const lc_batch *args, size_t row, lc_builder *columns,
                                size_t width)
{
    if (lc_vector_is_null(args->columns[0], row))
        return LC_OK;
    lc_elements elements = lc_elements_of(args->columns[0], row);
    for (size_t i = 0; i < width; i++)
        TRY(lc_builder_add_rows(cx, &columns[i], elements.children[0]->children[i], elements.first,
                                elements.count));
    return LC_OK;
}

/* ---- Rows of arguments. Once bound, those are the values alone, row after row. ---- */

static lc_status stack_rows(lc_ctx *cx, const lc_batch *args, size_t row, lc_builder *columns,
                            size_t width)
{
    for (size_t i = 0; i < args->width; i++)
        TRY(lc_builder_add_rows(cx, &columns[i % width], args->columns[i], row, 1));
    return LC_OK;
}

static lc_status add_stacked_column(lc_ctx *cx, lc_arena *arena, lc_generator_call *call,
                                    size_t width)
{
    const lc_type *type = LC_TYPE(LC_VOID);
    const char *name;
    for (size_t i = 1 + call->columns.count; i < call->args.count; i += width) {
        const lc_type *own = call->args.items[i]->type;
        if (type->kind == LC_VOID)
            type = own;
        if (own->kind != LC_VOID && !lc_type_equal(type, own))
            return LC_FAIL(cx, DATATYPE_MISMATCH_STACK_COLUMN_DIFF_TYPES,
                           "argument %zu of stack is %s, but the column that it goes to is %s",
                           i + 1, lc_type_name(cx, own).text, lc_type_name(cx, type).text);
    }
    TRY(lc_arena_printf(cx, arena, &name, "col%zu", call->columns.count));
    return add_column(cx, arena, call, name, type);
}

static lc_status stack_bind(lc_ctx *cx, lc_arena *arena, lc_generator_call *call)
{
    enum { MOST_ROWS = 100000 };
    const lc_expr *first = call->args.items[0], *value;
    if (first->kind != LC_EXPR_LITERAL || first->type->kind != LC_INT ||
        lc_vector_is_null(first->value, 0) || first->value->i32[0] < 1 ||
        first->value->i32[0] > MOST_ROWS)
        return lc_generator_refuse(cx, call, 0, "a constant INT from 1 to 100000");
    size_t rows = (size_t)first->value->i32[0], width = (call->args.count + rows - 2) / rows;
    while (call->columns.count < width)
        TRY(add_stacked_column(cx, arena, call, width));
    lc_exprs values = {0};
    for (size_t i = 0; i < rows * width; i++) {
        const lc_type *type = call->columns.items[i % width].type;
        TRY(i + 1 < call->args.count
                ? lc_expr_cast(cx, arena, &call->settings, call->args.items[i + 1], type,
                               LC_CAST_ANSI, &value)
                : lc_expr_null(cx, arena, type, &value));
        TRY(LC_ARENA_PUSH(cx, arena, &values, value));
    }
    call->args = values;
    return LC_OK;
}

/* ---- JSON ---- */

static lc_status json_tuple_bind(lc_ctx *cx, lc_arena *arena, lc_generator_call *call)
{
    for (size_t i = 0; i < call->args.count; i++)
        if (call->args.items[i]->type->kind != LC_STRING)
            return LC_AS_CLASS(cx, DATATYPE_MISMATCH_NON_STRING_TYPE,
                               lc_generator_refuse(cx, call, i, "STRING"));
    for (size_t i = 1; i < call->args.count; i++) {
        const char *name;
        TRY(lc_arena_printf(cx, arena, &name, "c%zu", i - 1));
        TRY(add_column(cx, arena, call, name, LC_TYPE(LC_STRING)));
    }
    return LC_OK;
}

typedef struct {
    lc_vector *const *keys;
    lc_builder *columns;
    size_t width, row, length; /* the columns have `length` rows before this one */
} tuple;

static bool wants(const tuple *self, size_t column, lc_str key)
{
    return !lc_vector_is_null(self->keys[column], self->row) &&
           lc_str_equal(lc_vector_text(self->keys[column], self->row), key);
}

static void forget_members(const tuple *self)
{
    for (size_t i = 0; i < self->width; i++)
        lc_builder_rewind(&self->columns[i], self->length);
}

static lc_status read_member(lc_ctx *cx, lc_json *json, const tuple *self, lc_str key)
{
    SCOPED(lc_bytes) copy = lc_bytes_make(cx);
    lc_str value;
    if (lc_json_peek(json) == LC_JSON_STRING) {
        lc_json_string(json, &value);
    } else {
        lc_json_copy(json, &copy);
        TRY(lc_bytes_view(cx, &copy, &value));
    }
    for (size_t i = 0; i < self->width; i++) {
        if (wants(self, i, key)) {
            lc_builder_rewind(&self->columns[i], self->length);
            TRY(lc_builder_add_text(cx, &self->columns[i], value));
        }
    }
    return LC_OK;
}

static lc_status read_members(lc_ctx *cx, lc_json *json, void *state)
{
    const tuple *self = state;
    lc_str key;
    forget_members(self);
    for (lc_json_enter_object(json); lc_json_next_key(json, &key);) {
        size_t column = 0;
        while (column < self->width && !wants(self, column, key))
            column++;
        if (column == self->width)
            lc_json_skip(json);
        else if (!lc_json_null(json))
            TRY(read_member(cx, json, self, key));
    }
    return LC_OK;
}

static lc_status json_tuple(lc_ctx *cx, const lc_batch *args, size_t row, lc_builder *columns,
                            size_t width)
{
    tuple self = {args->columns + 1, columns, width, row, columns->length};
    const char *problem = NULL;
    if (!lc_vector_is_null(args->columns[0], row))
        TRY(lc_json_visit(cx, lc_vector_text(args->columns[0], row), true, read_members, &self,
                          &problem));
    if (problem)
        forget_members(&self);
    for (size_t i = 0; i < width; i++)
        if (columns[i].length == self.length)
            TRY(lc_builder_add_nulls(cx, &columns[i], 1));
    return LC_OK;
}

/* ---- Variants ---- */

static lc_status variant_bind(lc_ctx *cx, lc_arena *arena, lc_generator_call *call)
{
    if (call->args.items[0]->type->kind != LC_VARIANT)
        return lc_generator_refuse(cx, call, 0, "VARIANT");
    TRY(add_column(cx, arena, call, "pos", LC_TYPE(LC_INT)));
    TRY(add_column(cx, arena, call, "key", LC_TYPE(LC_STRING)));
    return add_column(cx, arena, call, "value", LC_TYPE(LC_VARIANT));
}

static lc_status explode_variant(lc_ctx *cx, const lc_batch *args, size_t row, lc_builder *columns,
                                 size_t width)
{
    (void)width;
    if (lc_vector_is_null(args->columns[0], row))
        return LC_OK;
    lc_variant_row from;
    TRY(lc_variant_row_open(cx, args->columns[0], row, &from));
    const lc_variant *whole = &from.value;
    bool is_object = whole->kind == LC_VARIANT_OBJECT;
    for (size_t i = 0; (is_object || whole->kind == LC_VARIANT_ARRAY) && i < whole->count; i++) {
        lc_variant item;
        lc_str key = {0};
        if (!lc_variant_item(whole, i, &item) ||
            (is_object && !lc_variant_name(&from.names, lc_variant_field_id(whole, i), &key)))
            return LC_FAIL(cx, INTERNAL_ERROR, "a variant that was checked is malformed");
        TRY(lc_builder_add_integer(cx, &columns[0], i));
        TRY(is_object ? lc_builder_add_text(cx, &columns[1], key)
                      : lc_builder_add_nulls(cx, &columns[1], 1));
        TRY(lc_variant_append(cx, from.metadata, item.bytes, &columns[2]));
    }
    return LC_OK;
}

/* ---- The table ---- */

const lc_generator lc_generators[] = {
    {"explode", 1, 1, explode_bind, explode,
     .usage = "explode(array or map): a row for each element (col) or entry (key, value)",
     .example = {"SELECT sum(col) FROM explode(array(1, 2))", "3"}},
    {"explode_outer", 1, 1, explode_bind, explode, true,
     .usage = "explode_outer(array or map): as explode, with a row of NULLs if it is empty",
     .example = {"SELECT count(*) FROM explode_outer(array())", "1"}},
    {"posexplode", 1, 1, posexplode_bind, posexplode,
     .usage = "posexplode(array or map): as explode, after a position (pos) from 0",
     .example = {"SELECT max(pos) FROM posexplode(array('a', 'b'))", "1"}},
    {"posexplode_outer", 1, 1, posexplode_bind, posexplode, true,
     .usage = "posexplode_outer(array or map): as posexplode, with a row of NULLs if it is empty",
     .example = {"SELECT pos IS NULL FROM posexplode_outer(array())", "true"}},
    {"inline", 1, 1, inline_bind, inline_structs,
     .usage = "inline(array of structs): a row for each struct, and a column for each field",
     .example = {"SELECT b FROM inline(array(struct(1 AS a, 2 AS b)))", "2"}},
    {"inline_outer", 1, 1, inline_bind, inline_structs, true,
     .usage = "inline_outer(array of structs): as inline, with a row of NULLs if it is empty",
     .example = {"SELECT a FROM inline_outer(array(struct(1 AS a)))", "1"}},
    {"stack", 2, SIZE_MAX, stack_bind, stack_rows,
     .usage = "stack(n, x, …): the values dealt into n rows (col0, col1, …)",
     .example = {"SELECT sum(col1) FROM stack(2, 'a', 1, 'b', 2)", "3"}},
    {"json_tuple", 2, SIZE_MAX, json_tuple_bind, json_tuple,
     .usage = "json_tuple(json, key, …): one row with these members as text (c0, c1, …)",
     .example = {"SELECT c1 FROM json_tuple('{\"a\": 1, \"b\": 2}', 'a', 'b')", "2"}},
    {"variant_explode", 1, 1, variant_bind, explode_variant,
     .usage = "variant_explode(variant): a row (pos, key, value) for each field or element",
     .example = {"SELECT key FROM variant_explode(parse_json('{\"a\": 1}'))", "a"}},
    {"variant_explode_outer", 1, 1, variant_bind, explode_variant, true,
     .usage =
         "variant_explode_outer(variant): as variant_explode, with a row of NULLs if there is none",
     .example = {"SELECT count(*) FROM variant_explode_outer(parse_json('1'))", "1"}},
    {0},
};

const lc_generator *lc_generator_find(const char *name)
{
    for (const lc_generator *function = lc_generators; function->name; function++)
        if (strcmp(function->name, name) == 0)
            return function;
    return NULL;
}

lc_status lc_generator_bind(lc_ctx *cx, lc_arena *arena, lc_generator_call *call)
{
    const lc_generator *function = call->function;
    size_t count = call->args.count;
    if (count < function->min_args || count > function->max_args)
        return lc_refuse_argument_count(cx, function->name, count, function->usage);
    return function->bind(cx, arena, call);
}
