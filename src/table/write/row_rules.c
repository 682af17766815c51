/* row_rules.c: the rules are bound once for an edit, and then only read, but for the counters of
 * identity columns. */
#include "table/write/row_rules.h"

#include "expr/errors.h"
#include "log/definition_errors.h"
#include "log/features.h"
#include "log/lengths.h"
#include "log/schema.h"
#include "log/stored.h"
#include "log/widening.h"
#include "table/errors.h"
#include "table/write/violation.h"
#include "vector/reshape.h"

typedef struct {
    const lc_field *field;
    const lc_expr *fallback, *generation; /* or NULL */
    const lc_stored *bad_default;         /* one that cannot be bound; or NULL */
    lc_length_limits *limits;
    bool has_required; /* it, or something inside it, is NOT NULL */
    bool nulls_empty;  /* the log turns an empty partition value into NULL */
    lc_identity identity;
    atomic_uint_fast64_t handed_out; /* identity values */
} column_rules;

typedef struct {
    lc_stored stored;
    const lc_expr *test;
    bool *reads; /* for each column */
} row_test;

struct lc_row_rules {
    lc_arena arena;
    lc_edit *edit;
    const lc_type *schema;
    column_rules *columns;
    LC_LIST(row_test) tests; /* those of generated columns compare them with their expressions */
};

/* ---- Binding ---- */

static void destroy_rules(void *block)
{
    lc_arena_release(&((lc_row_rules *)block)->arena);
}

static bool has_required(const lc_field *field)
{
    for (size_t i = 0; field->type->kind != LC_VARIANT && i < field->type->field_count; i++)
        if (has_required(&field->type->fields[i]))
            return true;
    return field->required;
}

/* Maps cannot be compared, but their JSON can. */
static lc_status make_comparison(lc_ctx *cx, lc_arena *arena, const lc_expr_settings *settings,
                                 const lc_field *field, size_t index, const lc_expr **expr)
{
    const lc_expr *sides[] = {NULL, *expr};
    TRY(lc_expr_column(cx, arena, index, field->name, field->type, &sides[0]));
    for (size_t i = 0; i < 2 && lc_type_contains(field->type, LC_MAP); i++)
        TRY(lc_expr_call(cx, arena, settings, "to_json", &(const lc_expr *){sides[i]}, 1,
                         &sides[i]));
    return lc_expr_compare(cx, arena, settings, LC_SAME, sides[0], sides[1], expr);
}

static lc_status null_if_empty(lc_ctx *cx, lc_arena *arena, const lc_expr **expr)
{
    const lc_expr *args[] = {*expr, NULL};
    TRY(lc_expr_string(cx, arena, LC_STR(""), &args[1]));
    TRY(lc_expr_cast(cx, arena, NULL, args[1], args[0]->type, LC_CAST_ANSI, &args[1]));
    return lc_expr_call(cx, arena, NULL, "nullif", args, 2, expr);
}

static lc_status add_stored(lc_ctx *cx, lc_row_rules *rules, const lc_expr_settings *settings,
                            const lc_stored *stored)
{
    lc_arena *arena = &rules->arena;
    column_rules *column =
        stored->kind >= LC_STORED_GENERATION ? &rules->columns[stored->column] : NULL;
    row_test test = {*stored};
    if (column && stored->kind == LC_STORED_DEFAULT) {
        TRY(lc_stored_try_bind(cx, arena, settings, rules->schema, stored, &column->fallback));
        column->bad_default = column->fallback ? NULL : stored;
        return LC_OK;
    }
    TRY(lc_stored_bind(cx, arena, settings, rules->schema, stored, &test.test));
    if (column) {
        column->generation = test.test;
        if (column->nulls_empty)
            TRY(null_if_empty(cx, arena, &test.test));
        TRY(make_comparison(cx, arena, settings, column->field, stored->column, &test.test));
    }
    TRY(LC_NEW(cx, arena, rules->schema->field_count, &test.reads));
    lc_expr_mark_columns(test.test, test.reads);
    return LC_ARENA_PUSH(cx, arena, &rules->tests, test);
}

lc_status lc_row_rules_of(lc_ctx *cx, const lc_definition *table, const lc_zone *zone,
                          lc_row_rules **out)
{
    SCOPED_BLOCK lc_row_rules *rules = NULL;
    TRY(LC_ALLOC_OBJECT(cx, destroy_rules, &rules));
    rules->schema = table->schema;
    TRY(LC_NEW(cx, &rules->arena, table->schema->field_count, &rules->columns));
    bool has_identities = lc_protocol_has(&table->protocol, "identityColumns");
    for (size_t i = 0; i < table->schema->field_count; i++) {
        column_rules *column = &rules->columns[i];
        column->field = &table->schema->fields[i];
        column->has_required = has_required(column->field);
        column->nulls_empty = lc_type_layout(column->field->type) == LC_AS_VIEW &&
                              lc_partition_position(table, i) >= 0;
        TRY(lc_length_limits_of(cx, &rules->arena, column->field, &column->limits));
        if (has_identities)
            TRY(lc_identity_of(cx, column->field, &column->identity));
    }
    lc_expr_settings settings = {zone, .now = lc_now_micros(cx)};
    lc_stored_list stored = {0};
    TRY(lc_stored_expressions(cx, &rules->arena, table, &stored));
    for (size_t i = 0; i < stored.count; i++)
        TRY(add_stored(cx, rules, &settings, &stored.items[i]));
    *out = LC_MOVE(&rules);
    return LC_OK;
}

lc_status lc_row_rules_open(lc_ctx *cx, lc_edit *edit, lc_row_rules **out)
{
    TRY(lc_row_rules_of(cx, lc_txn_definition(edit->txn), edit->settings.zone, out));
    (*out)->edit = edit;
    return LC_OK;
}

bool lc_row_rules_number_rows(const lc_row_rules *rules)
{
    for (size_t i = 0; i < rules->schema->field_count; i++)
        if (rules->columns[i].identity.step)
            return true;
    return false;
}

/* ---- Completing ---- */

static lc_i128 identity_value(const column_rules *column, uint64_t number)
{
    return lc_identity_next(&column->identity, NULL) + (lc_i128)number * column->identity.step;
}

static lc_status hand_out(lc_ctx *cx, column_rules *column, size_t count, lc_vector **out)
{
    uint64_t taken = atomic_fetch_add(&column->handed_out, count);
    lc_i128 last = identity_value(column, taken + count - 1);
    if (last > INT64_MAX || last < INT64_MIN)
        return LC_FAIL(cx, ARITHMETIC_OVERFLOW,
                       "the identity column \"%s\" has run out of BIGINT values",
                       column->field->name);
    TRY(lc_vector_make(cx, column->field->type, count, out));
    uint64_t first = (uint64_t)identity_value(column, taken);
    for (size_t row = 0; row < count; row++)
        (*out)->i64[row] = (int64_t)(first + row * (uint64_t)column->identity.step);
    return LC_OK;
}

static lc_status fill(lc_ctx *cx, column_rules *column, const lc_batch *rows, lc_vector **out)
{
    if (column->identity.step)
        return hand_out(cx, column, rows->rows, out);
    if (column->fallback)
        return lc_expr_eval(cx, column->fallback, rows, out);
    SCOPED_BLOCK lc_vector *null = NULL;
    TRY(lc_vector_make_nulls(cx, column->field->type, 1, &null));
    return lc_vector_make_constant(cx, null, 0, rows->rows, out);
}

static bool may_have_empty(const lc_vector *strings)
{
    const lc_vector *flat = strings->form == LC_FLAT ? strings : strings->values;
    bool found = false;
    for (size_t row = 0; row < flat->length; row++)
        found |= flat->views[row].size == 0;
    return found;
}

static lc_status mask_empty(lc_ctx *cx, lc_vector **strings)
{
    SCOPED_BLOCK lc_vector *given = LC_MOVE(strings);
    SCOPED_BLOCK uint8_t *keep = NULL;
    TRY(LC_ALLOC_ZEROED(cx, given->length / 8 + 1, &keep));
    for (size_t row = 0; row < given->length; row++)
        keep[row / 8] |= (uint8_t)((lc_vector_text(given, row).size > 0) << row % 8);
    return lc_vector_mask(cx, given, keep, strings);
}

/* Makes values what they will be read back as. */
static lc_status fit(lc_ctx *cx, const column_rules *column, lc_vector **values)
{
    if (column->limits) {
        SCOPED_BLOCK lc_vector *given = LC_MOVE(values);
        TRY(lc_length_enforce(cx, column->limits, column->field->name, given, values));
    }
    return column->nulls_empty && may_have_empty(*values) ? mask_empty(cx, values) : LC_OK;
}

static lc_status try_fit(lc_ctx *cx, const void *column, const lc_vector *values)
{
    SCOPED_BLOCK lc_vector *fitted = lc_retain(values);
    return fit(cx, column, &fitted);
}

static lc_status fit_column(lc_ctx *cx, const lc_row_rules *rules, size_t index, lc_batch *rows)
{
    const column_rules *column = &rules->columns[index];
    SCOPED_BLOCK lc_vector *values = lc_retain(rows->columns[index]);
    TRY(lc_show_bad_value(cx, fit(cx, column, &values), rules->schema, rows, index, try_fit,
                          column));
    lc_drop(rows->columns[index]);
    rows->columns[index] = LC_MOVE(&values);
    return LC_OK;
}

static lc_status generate(lc_ctx *cx, const lc_row_rules *rules, size_t index, lc_batch *rows)
{
    const column_rules *column = &rules->columns[index];
    lc_drop(LC_MOVE(&rows->columns[index]));
    TRY_CTX(cx, lc_expr_eval(cx, column->generation, rows, &rows->columns[index]),
            "generating column \"%s\"", column->field->name);
    return fit_column(cx, rules, index, rows);
}

/* ---- Checking ---- */

static lc_status check_not_null(lc_ctx *cx, const lc_row_rules *rules, size_t index,
                                const lc_batch *rows)
{
    const column_rules *column = &rules->columns[index];
    if (!column->has_required)
        return LC_OK;
    SCOPED(lc_bytes) path = lc_bytes_make(cx);
    ptrdiff_t row;
    TRY(lc_find_forbidden_null(cx, column->field, rows->columns[index], &path, &row));
    if (row < 0)
        return LC_OK;
    lc_status status = LC_FAIL(cx, DELTA_NOT_NULL_CONSTRAINT_VIOLATED,
                               "column \"%s\" is NOT NULL, but the data has a NULL in it",
                               lc_label_of(&path).text);
    return lc_show_row(cx, status, rules->schema, rows, (size_t)row);
}

static lc_status run_test(lc_ctx *cx, const lc_row_rules *rules, const row_test *test,
                          const lc_batch *rows)
{
    ptrdiff_t row;
    TRY_CTX(cx, lc_find_failing_row(cx, test->test, rows, &row), "%s",
            lc_stored_label(cx, &test->stored).text);
    if (row < 0)
        return LC_OK;
    lc_status status =
        LC_FAIL(cx, DELTA_VIOLATE_CONSTRAINT_WITH_VALUES, "%s is violated by a row with %s",
                lc_stored_label(cx, &test->stored).text,
                lc_row_label(cx, rules->schema, rows, (size_t)row, test->reads).text);
    if (test->stored.kind == LC_STORED_GENERATION)
        status = lc_hint(cx, status, "Leave the column out, and it is computed.");
    return lc_show_row(cx, status, rules->schema, rows, (size_t)row);
}

/* ---- New rows ---- */

/* Binding it again says what is wrong with it. */
static lc_status refuse_default(lc_ctx *cx, const lc_row_rules *rules, const lc_stored *stored)
{
    SCOPED(lc_arena) arena = {0};
    const lc_expr *expr;
    lc_status status = lc_stored_bind(cx, &arena, NULL, rules->schema, stored, &expr);
    return lc_failed(lc_hint(cx, status, "Give the column a value."));
}

static lc_status complete(lc_ctx *cx, lc_row_rules *rules, size_t index, lc_batch *rows)
{
    column_rules *column = &rules->columns[index];
    lc_vector **values = &rows->columns[index];
    if (*values && column->identity.step && !column->identity.allows_values)
        return lc_hint(
            cx,
            LC_FAIL(cx, DELTA_IDENTITY_COLUMNS_EXPLICIT_INSERT_NOT_SUPPORTED,
                    "column \"%s\" is GENERATED ALWAYS AS IDENTITY, so it takes no values",
                    column->field->name),
            "Leave the column out.");
    if (!*values && column->bad_default)
        return refuse_default(cx, rules, column->bad_default);
    if (!*values && !column->generation)
        TRY(fill(cx, column, rows, values));
    return *values ? fit_column(cx, rules, index, rows) : LC_OK;
}

lc_status lc_row_rules_insert(lc_ctx *cx, lc_row_rules *rules, lc_batch *rows)
{
    if (!rows->rows)
        return LC_OK;
    for (size_t i = 0; i < rules->schema->field_count; i++)
        TRY(complete(cx, rules, i, rows));
    /* Generated columns come first among the tests. */
    for (size_t i = 0; i < rules->tests.count; i++) {
        const row_test *test = &rules->tests.items[i];
        if (test->stored.kind != LC_STORED_GENERATION)
            break;
        TRY(rows->columns[test->stored.column] ? run_test(cx, rules, test, rows)
                                               : generate(cx, rules, test->stored.column, rows));
    }
    for (size_t i = 0; i < rules->schema->field_count; i++)
        TRY(check_not_null(cx, rules, i, rows));
    for (size_t i = 0; i < rules->tests.count; i++)
        if (rules->tests.items[i].stored.kind != LC_STORED_GENERATION)
            TRY(run_test(cx, rules, &rules->tests.items[i], rows));
    return LC_OK;
}

/* ---- Updated rows ---- */

/* Whether a test may come out otherwise than before. A generated column that reads no other, such
 * as now(), changes with every update. */
static bool is_touched(const lc_row_rules *rules, const row_test *test, const bool *changed)
{
    bool stands_alone = test->stored.kind == LC_STORED_GENERATION;
    for (size_t i = 0; i < rules->schema->field_count; i++) {
        if (test->reads[i] && changed[i])
            return true;
        stands_alone &= !test->reads[i] || i == test->stored.column;
    }
    return stands_alone;
}

static void mark_changed(const lc_row_rules *rules, const bool *assigned, bool *changed)
{
    for (size_t i = 0; i < rules->schema->field_count; i++)
        changed[i] |= assigned[i];
    for (size_t i = 0; i < rules->tests.count; i++) {
        const row_test *test = &rules->tests.items[i];
        if (test->stored.kind == LC_STORED_GENERATION && is_touched(rules, test, assigned))
            changed[test->stored.column] = true;
    }
}

lc_status lc_row_rules_check(lc_ctx *cx, const lc_row_rules *rules, const lc_batch *rows)
{
    SCOPED_BLOCK bool *changed = NULL;
    TRY(LC_ALLOC_ZEROED(cx, rules->schema->field_count, &changed));
    for (size_t i = 0; i < rules->schema->field_count; i++) {
        SCOPED_BLOCK lc_vector *values = lc_retain(rows->columns[i]);
        TRY(fit(cx, &rules->columns[i], &values));
        TRY(check_not_null(cx, rules, i, rows));
    }
    for (size_t i = 0; i < rules->tests.count; i++)
        if (!is_touched(rules, &rules->tests.items[i], changed))
            TRY(run_test(cx, rules, &rules->tests.items[i], rows));
    return LC_OK;
}

lc_status lc_row_rules_plan_update(lc_ctx *cx, const lc_row_rules *rules, const bool *assigned,
                                   bool *changed, bool *needed)
{
    size_t width = rules->schema->field_count;
    for (size_t i = 0; i < width; i++)
        if (assigned[i] && rules->columns[i].identity.step)
            return LC_FAIL(cx, DELTA_IDENTITY_COLUMNS_UPDATE_NOT_SUPPORTED,
                           "the identity column \"%s\" cannot be updated",
                           rules->schema->fields[i].name);
    mark_changed(rules, assigned, changed);
    for (size_t t = 0; t < rules->tests.count; t++) {
        if (!is_touched(rules, &rules->tests.items[t], changed))
            continue;
        for (size_t i = 0; i < width; i++)
            needed[i] |= rules->tests.items[t].reads[i] && !changed[i];
    }
    return LC_OK;
}

lc_status lc_row_rules_update(lc_ctx *cx, const lc_row_rules *rules, const bool *assigned,
                              lc_batch *rows)
{
    size_t width = rules->schema->field_count;
    SCOPED_BLOCK bool *changed = NULL;
    if (!rows->rows)
        return LC_OK;
    TRY(LC_ALLOC_ZEROED(cx, width, &changed));
    mark_changed(rules, assigned, changed);
    for (size_t i = 0; i < width; i++)
        if (assigned[i])
            TRY(fit_column(cx, rules, i, rows));
    for (size_t i = 0; i < width; i++) {
        if (changed[i] && !assigned[i])
            TRY(generate(cx, rules, i, rows));
        if (changed[i])
            TRY(check_not_null(cx, rules, i, rows));
    }
    for (size_t i = 0; i < rules->tests.count; i++) {
        const row_test *test = &rules->tests.items[i];
        if (test->stored.kind == LC_STORED_GENERATION ? assigned[test->stored.column]
                                                      : is_touched(rules, test, changed))
            TRY(run_test(cx, rules, test, rows));
    }
    return LC_OK;
}

lc_status lc_row_rules_generate(lc_ctx *cx, const lc_row_rules *rules, const size_t *assigned,
                                size_t count, lc_batch *rows)
{
    for (size_t i = 0; i < count; i++)
        if (rows->columns[assigned[i]])
            TRY(fit(cx, &rules->columns[assigned[i]], &rows->columns[assigned[i]]));
    for (size_t i = 0; i < count; i++)
        if (!rows->columns[assigned[i]])
            TRY(generate(cx, rules, assigned[i], rows));
    return LC_OK;
}

/* ---- The definition ---- */

lc_status lc_row_rules_finish(lc_ctx *cx, lc_row_rules *rules)
{
    lc_table_spec spec = lc_table_spec_of(lc_txn_definition(rules->edit->txn));
    size_t width = rules->schema->field_count;
    lc_field *fields;
    bool has_moved = false;
    TRY(LC_NEW(cx, &rules->arena, width, &fields));
    for (size_t i = 0; i < width; i++) {
        const column_rules *column = &rules->columns[i];
        uint64_t count = atomic_load(&column->handed_out);
        fields[i] = spec.schema->fields[i];
        if (count)
            TRY(lc_identity_set_mark(cx, &rules->arena, &fields[i],
                                     (int64_t)identity_value(column, count - 1)));
        has_moved |= count > 0;
    }
    if (!has_moved)
        return LC_OK;
    TRY(lc_nested_type(cx, &rules->arena, LC_STRUCT, fields, width, &spec.schema));
    return lc_txn_define(cx, rules->edit->txn, &spec);
}

lc_status lc_column_default(lc_ctx *cx, lc_arena *arena, const lc_expr_settings *settings,
                            const lc_field *column, const lc_expr **out)
{
    bool is_computed;
    lc_stored stored = {LC_STORED_DEFAULT, column->name};
    *out = NULL;
    TRY(lc_column_is_computed(cx, column, &is_computed));
    if (is_computed)
        return LC_OK;
    TRY(lc_field_get(cx, arena, column, LC_DEFAULT_KEY, &stored.text));
    if (!stored.text)
        return lc_expr_null(cx, arena, column->type, out);
    lc_type alone = {LC_STRUCT, .field_count = 1, .fields = column};
    return lc_stored_bind(cx, arena, settings, &alone, &stored, out);
}

lc_status lc_edit_merge_schema(lc_ctx *cx, lc_edit *edit, const lc_type *incoming)
{
    SCOPED(lc_arena) arena = {0};
    const lc_definition *table = lc_txn_definition(edit->txn);
    lc_table_spec spec = lc_table_spec_of(table);
    TRY(lc_schema_merge(cx, &arena, table, incoming, &spec.schema));
    if (spec.schema == table->schema)
        return LC_OK;
    TRY(lc_lengths_gather(cx, &arena, &spec.schema));
    TRY(lc_txn_define(cx, edit->txn, &spec));
    return lc_stored_check_kept(cx, table, lc_txn_definition(edit->txn));
}
