/* stored.c: reading, binding and validating constraints, generated columns and defaults. */
#include "log/stored.h"

#include <inttypes.h>

#include "base/json.h"
#include "base/number.h"
#include "expr/bind.h"
#include "expr/cast.h"
#include "expr/node.h"
#include "log/definition_errors.h"
#include "log/features.h"
#include "log/padding.h"
#include "log/properties.h"
#include "log/schema.h"
#include "sql/lexer.h"

/* ---- Listing ---- */

/* The text is at expression.expression of a JSON object. */
LC_MUST_USE static lc_status unwrap_invariant(lc_ctx *cx, lc_arena *arena, lc_stored *invariant)
{
    for (int level = 0; level < 2 && invariant->text; level++) {
        lc_field wrapper = {invariant->name, .metadata = invariant->text};
        TRY(lc_field_get(cx, arena, &wrapper, "expression", &invariant->text));
    }
    if (invariant->text)
        return LC_OK;
    return LC_FAIL(cx, DELTA_UNRECOGNIZED_INVARIANT,
                   "the invariant of column \"%s\" has no expression", invariant->name);
}

LC_MUST_USE static lc_status add_from_fields(lc_ctx *cx, lc_arena *arena, const lc_type *type,
                                             lc_stored_kind kind, const char *key,
                                             lc_stored_list *out)
{
    for (size_t i = 0; i < type->field_count; i++) {
        const lc_field *field = &type->fields[i];
        lc_stored stored = {kind, field->name, i};
        if (field->metadata)
            TRY(lc_field_get(cx, arena, field, key, &stored.text));
        if (stored.text && kind == LC_STORED_INVARIANT)
            TRY(unwrap_invariant(cx, arena, &stored));
        if (stored.text)
            TRY(LC_ARENA_PUSH(cx, arena, out, stored));
        if (kind == LC_STORED_INVARIANT && field->type->kind == LC_STRUCT)
            TRY(add_from_fields(cx, arena, field->type, kind, key, out));
    }
    return LC_OK;
}

lc_status lc_stored_expressions(lc_ctx *cx, lc_arena *arena, const lc_definition *definition,
                                lc_stored_list *out)
{
    static const struct {
        const char *feature, *key;
        lc_stored_kind kind;
    } places[] = {{"allowColumnDefaults", LC_DEFAULT_KEY, LC_STORED_DEFAULT},
                  {"generatedColumns", LC_GENERATION_KEY, LC_STORED_GENERATION},
                  {"invariants", LC_INVARIANT_KEY, LC_STORED_INVARIANT}};
    for (size_t i = 0; i < LC_COUNT(places); i++)
        if (lc_protocol_has(&definition->protocol, places[i].feature))
            TRY(add_from_fields(cx, arena, definition->schema, places[i].kind, places[i].key, out));
    if (!lc_protocol_has(&definition->protocol, "checkConstraints"))
        return LC_OK;
    const lc_pairs *properties = &definition->metadata.properties;
    for (size_t i = 0; i < properties->count; i++) {
        lc_stored check = {LC_STORED_CHECK,
                           lc_property_suffix(properties->items[i].key, LC_CONSTRAINT_PREFIX),
                           .text = properties->items[i].value};
        if (check.name && check.text)
            TRY(LC_ARENA_PUSH(cx, arena, out, check));
    }
    return LC_OK;
}

lc_label lc_stored_label(lc_ctx *cx, const lc_stored *stored)
{
    static const char *const kinds[] = {"CHECK constraint", "invariant of column",
                                        "generated column", "default of column"};
    SCOPED(lc_bytes) text = lc_bytes_make(cx);
    lc_bytes_printf(&text, "the %s \"%s\" (%s)", kinds[stored->kind], stored->name, stored->text);
    return lc_label_of(&text);
}

/* ---- Binding ---- */

static bool needs_quotes_in_deltalake(const char *name)
{
    return name[strspn(name, "abcdefghijklmnopqrstuvwxyz_0123456789")] ||
           (name[0] >= '0' && name[0] <= '9');
}

static bool names_column_as_spark_does(const lc_type *schema, const char *text)
{
    lc_str rest = lc_str_of(text);
    for (lc_token token; (token = lc_lex(&rest, LC_DIALECT_SPARK)).kind != LC_TOKEN_END;) {
        if (token.kind == LC_TOKEN_QUOTED)
            return true;
        for (size_t i = 0; token.kind == LC_TOKEN_WORD && i < schema->field_count; i++)
            if (lc_str_is_word(token.text, schema->fields[i].name))
                return true;
    }
    return false;
}

/* The deltalake package stores its own SQL, in which "name" is a column. But it prints a constraint
 * with no needless quotes, so kind <> "name" is Spark's, and has a string. */
LC_MUST_USE static lc_status requote_columns(lc_ctx *cx, lc_arena *arena, const lc_type *schema,
                                             lc_stored_kind kind, const char **text)
{
    bool may_be_sparks = kind == LC_STORED_CHECK && names_column_as_spark_does(schema, *text);
    SCOPED(lc_bytes) result = lc_bytes_make(cx);
    const char *copied = *text;
    lc_str rest = lc_str_of(*text);
    for (lc_token token; (token = lc_lex(&rest, LC_DIALECT_SPARK)).kind != LC_TOKEN_END;) {
        if (token.kind != LC_TOKEN_STRING || token.text.data[0] != '"')
            continue;
        const char *name;
        TRY(lc_arena_text(cx, arena, (lc_str){token.text.data + 1, token.text.size - 2}, &name));
        ptrdiff_t at = lc_type_find(schema, name);
        bool follows_dot = token.text.data > *text && token.text.data[-1] == '.';
        bool is_column = at >= 0 && strcmp(schema->fields[at].name, name) == 0 &&
                         (!may_be_sparks || needs_quotes_in_deltalake(name));
        if (!follows_dot && !is_column)
            continue;
        lc_bytes_add(&result, copied, (size_t)(token.text.data - copied));
        lc_name_print(&result, name);
        copied = token.text.data + token.text.size;
    }
    lc_bytes_add_text(&result, copied);
    return lc_bytes_keep(cx, &result, arena, text);
}

LC_MUST_USE static lc_status bind_as_written(lc_ctx *cx, lc_arena *arena,
                                             const lc_expr_settings *settings,
                                             const lc_type *schema, const lc_stored *stored,
                                             const lc_expr **out)
{
    const char *text = stored->text;
    lc_binder binder = {arena, *lc_settings_or_default(settings)};
    const lc_syntax *node;
    if (stored->kind != LC_STORED_DEFAULT)
        lc_binder_use_table(&binder, schema);
    if (binder.schema && strchr(text, '"'))
        TRY(requote_columns(cx, arena, schema, stored->kind, &text));
    TRY_CTX(cx,
            lc_parse_expression(cx, arena, lc_str_of(text), LC_DIALECT_SPARK, &node)
                ?: lc_bind(cx, &binder, node, out),
            "%s", lc_stored_label(cx, stored).text);
    return LC_OK;
}

static bool is_test(const lc_stored *stored)
{
    return stored->kind == LC_STORED_CHECK || stored->kind == LC_STORED_INVARIANT;
}

lc_status lc_stored_bind(lc_ctx *cx, lc_arena *arena, const lc_expr_settings *settings,
                         const lc_type *schema, const lc_stored *stored, const lc_expr **out)
{
    TRY(bind_as_written(cx, arena, settings, schema, stored, out));
    const lc_type *given = (*out)->type;
    if (is_test(stored) && given->kind != LC_BOOLEAN)
        return LC_FAIL(cx, DELTA_NON_BOOLEAN_CHECK_CONSTRAINT, "%s is %s, not BOOLEAN",
                       lc_stored_label(cx, stored).text, lc_type_name(cx, given).text);
    if (is_test(stored))
        return LC_OK;
    const lc_type *type = schema->fields[stored->column].type;
    TRY_CTX(cx, lc_expr_cast(cx, arena, settings, *out, type, LC_CAST_ANSI, out), "%s",
            lc_stored_label(cx, stored).text);
    return LC_OK;
}

lc_status lc_stored_try_bind(lc_ctx *cx, lc_arena *arena, const lc_expr_settings *settings,
                             const lc_type *schema, const lc_stored *stored, const lc_expr **out)
{
    lc_status status = lc_stored_bind(cx, arena, settings, schema, stored, out);
    if (status != LC_BAD_QUERY && status != LC_UNSUPPORTED)
        return status;
    *out = NULL;
    return LC_OK;
}

typedef struct {
    lc_field_path path;
    bool around, found;
} field_search;

static bool find_field(void *state, const lc_expr *node)
{
    field_search *search = state;
    size_t depth = 1;
    const lc_expr *root = node;
    for (; root->kind == LC_EXPR_FIELD; root = root->args[0])
        depth++;
    if (root->kind != LC_EXPR_COLUMN)
        return true;
    bool matches = search->around || depth >= search->path.depth;
    for (; matches && depth-- > 0; node = depth ? node->args[0] : node)
        matches = depth >= search->path.depth || search->path.steps[depth] == node->index;
    search->found |= matches;
    return false;
}

bool lc_expr_reads_field(const lc_expr *expr, lc_field_path path, bool around)
{
    field_search search = {path, around};
    lc_expr_walk(expr, find_field, &search);
    return search.found;
}

/* ---- Identity columns ---- */

LC_MUST_USE static lc_status read_number(lc_ctx *cx, lc_arena *arena, const lc_field *column,
                                         const char *key, int64_t *out, bool *found)
{
    const char *text;
    TRY(lc_field_get(cx, arena, column, key, &text));
    *found = text != NULL;
    if (!text || lc_parse_int64(lc_str_of(text), out))
        return LC_OK;
    return LC_FAIL(cx, DELTA_MALFORMED_LOG_FILE, "the %s of column \"%s\" is %s, not a BIGINT", key,
                   column->name, text);
}

lc_status lc_identity_of(lc_ctx *cx, const lc_field *column, lc_identity *out)
{
    SCOPED(lc_arena) arena = {0};
    const char *allows;
    bool found = false;
    *out = (lc_identity){0};
    if (column->metadata)
        TRY(read_number(cx, &arena, column, LC_IDENTITY_START_KEY, &out->start, &found));
    if (!found)
        return LC_OK;
    TRY(read_number(cx, &arena, column, LC_IDENTITY_STEP_KEY, &out->step, &found));
    TRY(read_number(cx, &arena, column, LC_IDENTITY_MARK_KEY, &out->mark, &out->has_mark));
    TRY(lc_field_get(cx, &arena, column, LC_IDENTITY_EXPLICIT_KEY, &allows));
    out->allows_values = allows && strcmp(allows, "true") == 0;
    if (!out->step)
        return LC_FAIL(cx, DELTA_IDENTITY_COLUMNS_ILLEGAL_STEP,
                       "the identity column \"%s\" cannot have a step of 0", column->name);
    if (column->type->kind != LC_LONG)
        return LC_FAIL(cx, DELTA_IDENTITY_COLUMNS_UNSUPPORTED_DATA_TYPE,
                       "the identity column \"%s\" must be BIGINT, not %s", column->name,
                       lc_type_name(cx, column->type).text);
    return LC_OK;
}

static lc_i128 steps_past(const lc_identity *identity, int64_t value)
{
    lc_i128 distance = (lc_i128)value - identity->start;
    return distance && (distance < 0) != (identity->step < 0) ? 0 : distance / identity->step + 1;
}

lc_i128 lc_identity_next(const lc_identity *identity, const int64_t *value)
{
    lc_i128 past_mark = identity->has_mark ? steps_past(identity, identity->mark) : 0;
    lc_i128 past_value = value ? steps_past(identity, *value) : 0;
    return identity->start + LC_MAX(past_mark, past_value) * identity->step;
}

lc_status lc_identity_set_mark(lc_ctx *cx, lc_arena *arena, lc_field *column, int64_t mark)
{
    const char *text;
    TRY(lc_arena_printf(cx, arena, &text, "%" PRId64, mark));
    return lc_field_set(cx, arena, column, LC_IDENTITY_MARK_KEY, text);
}

lc_status lc_column_is_computed(lc_ctx *cx, const lc_field *column, bool *out)
{
    SCOPED(lc_arena) arena = {0};
    const char *generation = NULL, *start = NULL;
    if (column->metadata) {
        TRY(lc_field_get(cx, &arena, column, LC_GENERATION_KEY, &generation));
        TRY(lc_field_get(cx, &arena, column, LC_IDENTITY_START_KEY, &start));
    }
    *out = generation || start;
    return LC_OK;
}

/* ---- Validating ---- */

lc_status lc_stored_widen_generations(lc_ctx *cx, lc_arena *arena, const lc_type **schema)
{
    const lc_type *given = *schema;
    lc_stored_list list = {0};
    lc_field *fields;
    TRY(add_from_fields(cx, arena, given, LC_STORED_GENERATION, LC_GENERATION_KEY, &list));
    if (!list.count)
        return LC_OK;
    TRY(LC_NEW(cx, arena, given->field_count, &fields));
    memcpy(fields, given->fields, given->field_count * sizeof *fields);
    for (size_t i = 0; i < list.count; i++) {
        lc_field *column = &fields[list.items[i].column];
        const lc_expr *expr;
        const char *text;
        /* What does not bind is reported once the columns are known. */
        if (bind_as_written(cx, arena, NULL, given, &list.items[i], &expr) ||
            lc_is_nested(column->type) || lc_type_equal(expr->type, column->type) ||
            !lc_cast_is_widening(expr->type, column->type))
            continue;
        TRY(lc_arena_printf(cx, arena, &text, "CAST(%s AS %s)", list.items[i].text,
                            lc_type_name(cx, column->type).text));
        TRY(lc_field_set_text(cx, arena, column, LC_GENERATION_KEY, text));
    }
    return lc_nested_type(cx, arena, LC_STRUCT, fields, given->field_count, schema);
}

LC_MUST_USE static lc_status check_generation(lc_ctx *cx, const lc_type *schema,
                                              const lc_stored *stored, const lc_expr *expr)
{
    const lc_type *type = schema->fields[stored->column].type;
    for (size_t i = 0; i < schema->field_count; i++) {
        bool is_computed = false;
        if (lc_expr_reads_field(expr, (lc_field_path){&i, 1}, false))
            TRY(lc_column_is_computed(cx, &schema->fields[i], &is_computed));
        if (is_computed)
            return LC_FAIL(cx, DELTA_INVALID_GENERATED_COLUMN_REFERENCES,
                           "%s cannot use \"%s\", which is generated too",
                           lc_stored_label(cx, stored).text, schema->fields[i].name);
    }
    if (type->kind == LC_VARIANT)
        return LC_FAIL(cx, DELTA_UNSUPPORTED_DATA_TYPE_IN_GENERATED_COLUMN,
                       "%s cannot be a VARIANT", lc_stored_label(cx, stored).text);
    if (lc_type_equal(expr->type, type))
        return LC_OK;
    return lc_hint(cx,
                   LC_FAIL(cx, DELTA_GENERATED_COLUMNS_EXPR_TYPE_MISMATCH,
                           "%s is %s, but its expression is %s", lc_stored_label(cx, stored).text,
                           lc_type_name(cx, type).text, lc_type_name(cx, expr->type).text),
                   "Write CAST(%s AS %s).", stored->text, lc_type_name(cx, type).text);
}

LC_MUST_USE static lc_status check_default(lc_ctx *cx, const lc_field *column,
                                           const lc_stored *stored, const lc_expr *expr)
{
    SCOPED_BLOCK lc_vector *value = NULL;
    SCOPED_BLOCK lc_vector *fitted = NULL;
    bool is_computed;
    TRY(lc_column_is_computed(cx, column, &is_computed));
    if (is_computed)
        return LC_FAIL(cx, INVALID_DEFAULT_VALUE,
                       "column \"%s\" is generated, so it takes no default", column->name);
    if (!lc_cast_assignable(expr->type, column->type) &&
        (expr->type->kind != LC_STRING || lc_is_nested(column->type)))
        return LC_FAIL(cx, INVALID_DEFAULT_VALUE, "%s is %s, but the column is %s",
                       lc_stored_label(cx, stored).text, lc_type_name(cx, expr->type).text,
                       lc_type_name(cx, column->type).text);
    TRY_CTX(cx,
            lc_expr_eval_constant(cx, expr, &value)
                ?: lc_cast(cx, value, column->type, LC_CAST_LOSSLESS, NULL, &fitted),
            "%s", lc_stored_label(cx, stored).text);
    return LC_OK;
}

LC_MUST_USE static lc_status check_expression(lc_ctx *cx, lc_arena *arena, const lc_type *schema,
                                              const lc_stored *stored)
{
    const lc_expr *expr;
    TRY((is_test(stored) ? lc_stored_bind : bind_as_written)(cx, arena, NULL, schema, stored,
                                                             &expr));
    if (expr->is_volatile)
        return LC_FAIL(cx, DELTA_NON_DETERMINISTIC_EXPRESSION_IN_GENERATED_COLUMN,
                       "%s is not deterministic", lc_stored_label(cx, stored).text);
    if (stored->kind == LC_STORED_DEFAULT)
        return check_default(cx, &schema->fields[stored->column], stored, expr);
    return is_test(stored) ? LC_OK : check_generation(cx, schema, stored, expr);
}

static const lc_stored *find_among(const lc_stored_list *list, const lc_stored *stored)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].kind == stored->kind && strcmp(list->items[i].name, stored->name) == 0 &&
            strcmp(list->items[i].text, stored->text) == 0)
            return &list->items[i];
    return NULL;
}

lc_status lc_stored_check_new(lc_ctx *cx, const lc_definition *base,
                              const lc_definition *definition)
{
    SCOPED(lc_arena) arena = {0};
    lc_stored_list before = {0}, after = {0};
    if (base)
        TRY(lc_stored_expressions(cx, &arena, base, &before));
    TRY(lc_stored_expressions(cx, &arena, definition, &after));
    for (size_t i = 0; i < after.count; i++)
        if (!find_among(&before, &after.items[i]))
            TRY(check_expression(cx, &arena, definition->schema, &after.items[i]));
    for (size_t i = 0; i < definition->schema->field_count; i++) {
        lc_identity identity;
        TRY(lc_identity_of(cx, &definition->schema->fields[i], &identity));
        if (identity.step && lc_partition_position(definition, i) >= 0)
            return LC_FAIL(cx, DELTA_IDENTITY_COLUMNS_PARTITION_NOT_SUPPORTED,
                           "a table cannot be partitioned by the identity column \"%s\"",
                           definition->schema->fields[i].name);
    }
    return LC_OK;
}

/* ---- Under other columns ---- */

static bool keeps_order(const lc_type *old, const lc_type *now)
{
    for (size_t i = 0; i < old->field_count; i++) {
        ptrdiff_t at = old->kind == LC_STRUCT ? lc_type_find(now, old->fields[i].name) : -1;
        if ((at >= 0 && (size_t)at != i) ||
            (i < now->field_count && !keeps_order(old->fields[i].type, now->fields[i].type)))
            return false;
    }
    return true;
}

/* Structs are compared, and cast to structs, by the positions of their fields. */
static bool list_paired(void *list, const lc_expr *node)
{
    bool pairs = node->kind == LC_EXPR_COMPARE || node->kind == LC_EXPR_IN ||
                 (node->kind == LC_EXPR_CAST && lc_type_contains(node->type, LC_STRUCT));
    for (size_t i = 0; pairs && i < node->arg_count; i++)
        if (lc_type_contains(node->args[i]->type, LC_STRUCT))
            lc_type_print_simple(list, node->args[i]->type);
    return true;
}

/* What an expression's meaning rests on, besides its text. */
LC_MUST_USE static lc_status describe_meaning(lc_ctx *cx, lc_arena *arena, const lc_type *schema,
                                              const lc_expr *expr, const char **out)
{
    SCOPED(lc_bytes) text = lc_bytes_make(cx);
    size_t count = 0;
    bool *reads;
    TRY(LC_NEW(cx, arena, schema->field_count, &reads));
    lc_expr_mark_columns(expr, reads);
    for (size_t i = 0; i < schema->field_count; i++)
        count += reads[i];
    lc_bytes_printf(&text, "%zu", count); /* a new column may be named as "text" or current_date */
    lc_expr_walk(expr, list_paired, &text);
    return lc_bytes_keep(cx, &text, arena, out);
}

LC_MUST_USE static lc_status check_kept(lc_ctx *cx, lc_arena *arena, const lc_type *old,
                                        const lc_stored *was, const lc_type *now,
                                        const lc_stored *kept)
{
    const lc_expr *before, *after;
    const char *meant, *means;
    TRY(lc_stored_try_bind(cx, arena, NULL, old, was, &before));
    if (!before)
        return LC_OK;
    TRY_CTX(cx, lc_stored_bind(cx, arena, NULL, now, kept, &after),
            "the change would break an expression");
    TRY(describe_meaning(cx, arena, old, before, &meant));
    TRY(describe_meaning(cx, arena, now, after, &means));
    bool is_same = kept->kind == LC_STORED_DEFAULT || strcmp(meant, means) == 0;
    if (!is_test(kept) && !lc_name_equal(kept->text, "null"))
        is_same &= keeps_order(old->fields[was->column].type, now->fields[kept->column].type);
    if (is_same)
        return LC_OK;
    return lc_hint(cx,
                   LC_FAIL(cx, DELTA_OPERATION_NOT_ALLOWED, "the change would alter what %s means",
                           lc_stored_label(cx, kept).text),
                   "Drop that first.");
}

lc_status lc_stored_check_kept(lc_ctx *cx, const lc_definition *base, const lc_definition *changed)
{
    SCOPED(lc_arena) arena = {0};
    lc_stored_list before = {0}, after = {0};
    TRY(lc_stored_expressions(cx, &arena, base, &before));
    TRY(lc_stored_expressions(cx, &arena, changed, &after));
    for (size_t i = 0; i < after.count; i++) {
        const lc_stored *was = find_among(&before, &after.items[i]);
        if (was)
            TRY(check_kept(cx, &arena, base->schema, was, changed->schema, &after.items[i]));
    }
    return LC_OK;
}
