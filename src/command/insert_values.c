#include "command/insert_values.h"

#include "log/schema.h"
#include "log/stored.h"
#include "sql/parser.h"

static bool is_default(const lc_syntax *node)
{
    return node->kind == LC_SYNTAX_NAME && node->names.count == 1 &&
           lc_name_equal(node->names.items[0], "default") &&
           lc_ascii_lower(node->at.text[node->at.offset]) == 'd';
}

static lc_status parse_default(lc_ctx *cx, lc_arena *arena, const lc_field *column,
                               const lc_syntax **out)
{
    const char *text;
    lc_syntax *cast;
    TRY(lc_field_get(cx, arena, column, LC_DEFAULT_KEY, &text));
    TRY(lc_parse_expression(cx, arena, lc_str_of(text ? text : "NULL"), LC_DIALECT_SPARK, out));
    if (!text)
        return LC_OK;
    TRY(LC_NEW(cx, arena, 1, &cast));
    *cast = (lc_syntax){LC_SYNTAX_CAST, (*out)->height + 1, .at = (*out)->at, .type = column->type};
    TRY(LC_ARENA_PUSH(cx, arena, &cast->args, *out));
    *out = cast;
    return LC_OK;
}

/* Replaces the keyword at one position of each row. The rows are copies. */
static lc_status fill_position(lc_ctx *cx, const lc_insert_targets *self, size_t position,
                               lc_syntax_list *rows, size_t row_count)
{
    ptrdiff_t index = lc_type_find(self->schema, self->names.items[position]);
    lc_field column = index < 0 ? (lc_field){0} : self->schema->fields[index];
    const lc_syntax *value = NULL;
    size_t count = 0;
    for (size_t row = 0; row < row_count; row++) {
        if (position >= rows[row].count || !is_default(rows[row].items[position]))
            continue;
        if (!count++)
            TRY(parse_default(cx, self->arena, &column, &value));
        rows[row].items[position] = value;
    }
    if (count)
        TRY(lc_column_is_computed(cx, &column, &self->is_left_out[position]));
    if (!self->is_left_out[position] || count == row_count)
        return LC_OK;
    return LC_FAIL(cx, UNSUPPORTED_FEATURE,
                   "the generated column \"%s\" must be DEFAULT in every row, or in none",
                   column.name);
}

static lc_status copy_row(lc_ctx *cx, lc_arena *arena, const lc_syntax_list *row,
                          lc_syntax_list *out)
{
    lc_syntax_list copy = {.count = row->count, .capacity = row->count};
    TRY(LC_NEW(cx, arena, row->count, &copy.items));
    for (size_t i = 0; i < row->count; i++)
        copy.items[i] = row->items[i];
    *out = copy;
    return LC_OK;
}

static size_t count_before_star(const lc_syntax_list *items)
{
    size_t count = 0;
    while (count < items->count && items->items[count]->kind != LC_SYNTAX_STAR)
        count++;
    return count;
}

static bool has_default(const lc_syntax_list *rows, size_t count)
{
    for (size_t row = 0; row < count; row++)
        for (size_t i = 0; i < rows[row].count; i++)
            if (is_default(rows[row].items[i]))
                return true;
    return false;
}

bool lc_insert_default_may_be_column(const lc_query *query)
{
    while (query->kind == LC_QUERY_NESTED)
        query = query->inputs.items[0];
    return query->select.from && has_default(&query->select.items, 1);
}

static lc_status fill_defaults(lc_ctx *cx, const lc_insert_targets *self, const lc_query **query)
{
    const lc_query *given = *query;
    bool is_values = given->kind == LC_QUERY_VALUES;
    const lc_syntax_list *rows = is_values ? given->rows.items : &given->select.items;
    size_t count = is_values ? given->rows.count : 1;
    if (given->kind != LC_QUERY_NESTED && !has_default(rows, count))
        return LC_OK;
    lc_query *copy;
    TRY(LC_NEW(cx, self->arena, 1, &copy));
    *copy = *given;
    *query = copy;
    if (given->kind == LC_QUERY_NESTED) {
        TRY(LC_NEW(cx, self->arena, 1, &copy->inputs.items));
        copy->inputs.items[0] = given->inputs.items[0];
        return fill_defaults(cx, self, &copy->inputs.items[0]);
    }
    if (is_values)
        TRY(LC_NEW(cx, self->arena, count, &copy->rows.items));
    lc_syntax_list *copies = is_values ? copy->rows.items : &copy->select.items;
    for (size_t row = 0; row < count; row++)
        TRY(copy_row(cx, self->arena, &rows[row], &copies[row]));
    size_t width = LC_MIN(count_before_star(rows), self->names.count);
    for (size_t position = 0; position < width; position++)
        TRY(fill_position(cx, self, position, copies, count));
    return LC_OK;
}

/* In VALUES, a lone struct(a, b) is a row of two values, unless the one target is a struct. An
 * alias keeps it whole. */
static lc_status keep_structs(lc_ctx *cx, const lc_insert_targets *self, const lc_query **query)
{
    const lc_query *given = *query;
    const lc_type *schema = self->schema;
    ptrdiff_t index = self->names.count == 1 ? lc_type_find(schema, self->names.items[0]) : -1;
    if (given->kind != LC_QUERY_VALUES || index < 0 ||
        schema->fields[index].type->kind != LC_STRUCT)
        return LC_OK;
    lc_query *copy;
    TRY(LC_NEW(cx, self->arena, 1, &copy));
    *copy = *given;
    *query = copy;
    TRY(LC_NEW(cx, self->arena, given->rows.count, &copy->rows.items));
    for (size_t row = 0; row < given->rows.count; row++) {
        const lc_syntax *value = given->rows.items[row].items[0];
        lc_syntax *alias;
        TRY(copy_row(cx, self->arena, &given->rows.items[row], &copy->rows.items[row]));
        if (value->kind != LC_SYNTAX_CALL)
            continue;
        TRY(LC_NEW(cx, self->arena, 1, &alias));
        *alias = (lc_syntax){LC_SYNTAX_ALIAS, value->height + 1, .at = value->at};
        TRY(LC_ARENA_PUSH(cx, self->arena, &alias->args, value));
        copy->rows.items[row].items[0] = alias;
    }
    return LC_OK;
}

lc_status lc_insert_prepare_values(lc_ctx *cx, const lc_insert_targets *targets,
                                   const lc_query **query)
{
    TRY(fill_defaults(cx, targets, query));
    return keep_structs(cx, targets, query);
}
