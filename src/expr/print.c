/* print.c: bound trees as Spark SQL. */
#include <math.h>

#include "expr/node.h"
#include "sql/interval.h"
#include "sql/parser.h"

static void print_cast_end(lc_bytes *out, const lc_type *type)
{
    lc_bytes_add_text(out, " AS ");
    lc_type_print(out, type);
    lc_bytes_add_char(out, ')');
}

static void print_formatted(lc_bytes *out, const char *before, const lc_vector *vector, size_t row,
                            const char *after)
{
    lc_bytes_add_text(out, before);
    lc_format_value(out, vector, row, NULL);
    lc_bytes_add_text(out, after);
}

static void print_nested(lc_bytes *out, const lc_vector *vector, size_t row)
{
    const lc_type *type = vector->type;
    vector = lc_vector_locate(vector, &row);
    lc_elements items = {vector->children, row, 1};
    if (type->kind != LC_STRUCT)
        items = lc_elements_of(vector, row);
    lc_bytes_printf(out, "%s%s(", items.count ? "" : "CAST(",
                    type->kind == LC_STRUCT ? "named_struct"
                    : type->kind == LC_MAP  ? "map"
                                            : "array");
    for (size_t i = 0; i < items.count; i++)
        for (size_t child = 0; child < type->field_count; child++) {
            lc_bytes_add_text(out, i || child ? ", " : "");
            if (type->kind == LC_STRUCT) {
                lc_sql_quote(out, lc_str_of(type->fields[child].name));
                lc_bytes_add_text(out, ", ");
            }
            lc_literal_print(out, items.children[child], items.first + i);
        }
    lc_bytes_add_char(out, ')');
    if (items.count == 0)
        print_cast_end(out, type);
}

static void print_binary(lc_bytes *out, lc_str bytes)
{
    lc_bytes_add_text(out, "X'");
    for (size_t i = 0; i < bytes.size; i++)
        lc_bytes_printf(out, "%02X", (uint8_t)bytes.data[i]);
    lc_bytes_add_char(out, '\'');
}

static void print_string(lc_bytes *out, lc_str text)
{
    if (lc_utf8_valid_prefix(text) == text.size) {
        lc_sql_quote(out, text);
        return;
    }
    lc_bytes_add_text(out, "CAST(");
    print_binary(out, text);
    print_cast_end(out, LC_TYPE(LC_STRING));
}

static void print_variant(lc_bytes *out, const lc_vector *vector, size_t row)
{
    SCOPED(lc_bytes) json = {.memory = out->memory};
    lc_format_value(&json, vector, row, NULL);
    out->refused = LC_MAX(out->refused, json.refused);
    lc_bytes_add_text(out, "parse_json(");
    lc_sql_quote(out, (lc_str){json.data, json.size});
    lc_bytes_add_char(out, ')');
}

/* Whether the plain digits would read back as this type. */
static bool decimal_is_tight(const lc_vector *vector, size_t row)
{
    int digits = lc_decimal_digits(lc_vector_integer(vector, row));
    return vector->type->precision == LC_MAX(digits, vector->type->scale);
}

/* A cast from a decimal can leave a part of the last unit, which no literal shows. */
static void print_interval(lc_bytes *out, const lc_vector *vector, size_t row)
{
    enum { SCALE = 13 }; /* enough for a microsecond of a day */
    lc_decimal value = {lc_vector_integer(vector, row)};
    lc_decimal unit = {lc_interval_unit_size(vector->type->last_unit)};
    lc_i128 units = 0;
    char digits[LC_DECIMAL_MAX_DIGITS + sizeof "-0."];
    if (value.value % unit.value == 0 || vector->type->last_unit == LC_SECOND) {
        lc_format_value(out, vector, row, NULL);
        return;
    }
    lc_decimal_quotient(value, unit, LC_DECIMAL_MAX_DIGITS, SCALE, &units);
    lc_bytes_printf(out, "CAST(%.*sBD", (int)lc_decimal_format(units, SCALE, digits), digits);
    print_cast_end(out, vector->type);
}

static void print_value(lc_bytes *out, const lc_vector *vector, size_t row)
{
    static const struct {
        const char *before, *after;
    } forms[LC_KIND_COUNT] = {
        [LC_BYTE] = {"", "Y"},
        [LC_SHORT] = {"", "S"},
        [LC_LONG] = {"", "L"},
        [LC_FLOAT] = {"", "F"},
        [LC_DOUBLE] = {"", "D"},
        [LC_DECIMAL] = {"", "BD"},
        [LC_DATE] = {"DATE '", "'"},
        [LC_TIMESTAMP] = {"TIMESTAMP '", "Z'"},
        [LC_TIMESTAMP_NTZ] = {"TIMESTAMP_NTZ '", "'"},
    };
    const lc_type *type = vector->type;
    if ((lc_is_floating(type) && !isfinite(lc_vector_double(vector, row))) ||
        (type->kind == LC_DECIMAL && !decimal_is_tight(vector, row))) {
        print_formatted(out, "CAST('", vector, row, "'");
        print_cast_end(out, type);
    } else if (type->kind == LC_YEAR_MONTH || type->kind == LC_DAY_TIME) {
        print_interval(out, vector, row);
    } else if (forms[type->kind].before) {
        print_formatted(out, forms[type->kind].before, vector, row, forms[type->kind].after);
    } else {
        lc_format_value(out, vector, row, NULL);
    }
}

void lc_literal_print(lc_bytes *out, const lc_vector *vector, size_t row)
{
    if (vector->type->kind == LC_VOID) {
        lc_bytes_add_text(out, "NULL");
    } else if (lc_vector_is_null(vector, row)) {
        lc_bytes_add_text(out, "CAST(NULL");
        print_cast_end(out, vector->type);
    } else if (vector->type->kind == LC_STRING) {
        print_string(out, lc_vector_text(vector, row));
    } else if (vector->type->kind == LC_BINARY) {
        print_binary(out, lc_vector_text(vector, row));
    } else if (vector->type->kind == LC_VARIANT) {
        print_variant(out, vector, row);
    } else if (lc_is_nested(vector->type)) {
        print_nested(out, vector, row);
    } else {
        print_value(out, vector, row);
    }
}

static void print_list(lc_bytes *out, const char *open, const lc_expr *expr, const char *separator,
                       const char *close)
{
    lc_bytes_add_text(out, open);
    for (size_t i = 0; i < expr->arg_count; i++) {
        lc_bytes_add_text(out, i ? separator : "");
        lc_expr_print(out, expr->args[i]);
    }
    lc_bytes_add_text(out, close);
}

static void print_infix(lc_bytes *out, const lc_expr *expr, const char *symbol)
{
    lc_bytes_add_char(out, '(');
    if (expr->arg_count == 2) {
        lc_expr_print(out, expr->args[0]);
        lc_bytes_add_char(out, ' ');
    }
    lc_bytes_printf(out, "%s ", symbol);
    lc_expr_print(out, expr->args[expr->arg_count - 1]);
    lc_bytes_add_char(out, ')');
}

static void print_call(lc_bytes *out, const lc_expr *expr)
{
    const char *name = expr->function->name;
    if (strcmp(name, "[]") == 0) {
        print_list(out, "", expr, "[", "]");
    } else if (strcmp(name, LC_CALENDAR_CAST) == 0) {
        print_list(out, "(", expr, expr->function->variant < 0 ? " - CAST(" : " + CAST(",
                   " AS INTERVAL))");
    } else if (name[0] < 'a' || name[0] > 'z') {
        print_infix(out, expr, name);
    } else if ((strcmp(name, "timestampadd") == 0 || strcmp(name, "timestampdiff") == 0) &&
               expr->args[0]->kind == LC_EXPR_LITERAL) {
        lc_expr rest = {.arg_count = expr->arg_count - 1, .args = expr->args + 1};
        lc_bytes_printf(out, "%s(", name);
        lc_format_value(out, expr->args[0]->value, 0, NULL); /* a unit has no quotes */
        print_list(out, ", ", &rest, ", ", ")");
    } else {
        lc_bytes_add_text(out, name);
        print_list(out, "(", expr, ", ", ")");
    }
}

static void print_case(lc_bytes *out, const lc_expr *expr)
{
    lc_bytes_add_text(out, "CASE");
    for (size_t i = 0; i < expr->arg_count; i++) {
        lc_bytes_add_text(out, i % 2 ? " THEN " : i + 1 < expr->arg_count ? " WHEN " : " ELSE ");
        lc_expr_print(out, expr->args[i]);
    }
    lc_bytes_add_text(out, " END");
}

static void print_in(lc_bytes *out, const lc_expr *expr)
{
    print_list(out, "(", expr, "", " IN (");
    for (size_t row = 0; row < expr->value->length; row++) {
        lc_bytes_add_text(out, row ? ", " : "");
        lc_literal_print(out, expr->value, row);
    }
    lc_bytes_add_text(out, "))");
}

static void print_name(lc_bytes *out, const lc_expr *expr)
{
    if (expr->name)
        lc_name_print(out, expr->name);
    else
        lc_bytes_printf(out, "_c%zu", expr->index);
}

void lc_expr_print(lc_bytes *out, const lc_expr *expr)
{
    switch (expr->kind) {
    case LC_EXPR_COLUMN:
    case LC_EXPR_VARIABLE: print_name(out, expr); break;
    case LC_EXPR_LITERAL: lc_literal_print(out, expr->value, 0); break;
    case LC_EXPR_FIELD:
        print_list(out, "", expr, "", ".");
        print_name(out, expr);
        break;
    case LC_EXPR_CAST:
        print_list(out, expr->mode == LC_CAST_TRY ? "TRY_CAST(" : "CAST(", expr, "", "");
        print_cast_end(out, expr->type);
        break;
    case LC_EXPR_AND: print_list(out, "(", expr, " AND ", ")"); break;
    case LC_EXPR_OR: print_list(out, "(", expr, " OR ", ")"); break;
    case LC_EXPR_NOT:
        if (expr->args[0]->kind == LC_EXPR_IS_NULL)
            print_list(out, "(", expr->args[0], "", " IS NOT NULL)");
        else
            print_infix(out, expr, "NOT");
        break;
    case LC_EXPR_IS_NULL: print_list(out, "(", expr, "", " IS NULL)"); break;
    case LC_EXPR_COMPARE: print_infix(out, expr, lc_comparison_symbol(expr->comparison)); break;
    case LC_EXPR_IN: print_in(out, expr); break;
    case LC_EXPR_CASE: print_case(out, expr); break;
    case LC_EXPR_COALESCE: print_list(out, "coalesce(", expr, ", ", ")"); break;
    case LC_EXPR_CALL: print_call(out, expr); break;
    case LC_EXPR_LAMBDA:
        lc_bytes_printf(out, "(%s)", expr->name); /* which lists its variables */
        print_list(out, " -> ", expr, "", "");
        break;
    }
}

lc_label lc_expr_label(lc_ctx *cx, const lc_expr *expr)
{
    SCOPED(lc_bytes) text = lc_bytes_make(cx);
    lc_expr_print(&text, expr);
    return lc_label_of(&text);
}
