/* settle.c: turns the evidence about each column into its type. */
#include "text/columns.h"

enum { MOST_COLUMNS_WARNED_OF = 20 };

static void explain_text(lc_ctx *cx, lc_text_plan *plan, const lc_text_column *column)
{
    static const char *const doubts[] = {
        [LC_DOUBT_ORDER] = "its values do not settle whether the day or the month comes first. Set "
                           "the option dateFormat or timestampFormat, as in dateFormat=dd/MM/yyyy",
        [LC_DOUBT_NANOS] = "a TIMESTAMP would lose the digits after the microseconds. Declare it "
                           "in a schema to drop them",
        [LC_DOUBT_MARK] = "the marks between its digits can be read in more than one way. Set the "
                          "option decimalSeparator if it holds numbers",
        [LC_DOUBT_DIGITS] = "no numeric type holds all of its digits",
        [LC_DOUBT_AMOUNT] =
            "its numbers are written as money. Set the option currencySymbol, as in "
            "currencySymbol=$, or accountingNegatives=true for (7.75) and 7.75-",
    };
    const lc_evidence *evidence = &column->evidence;
    lc_doubt doubt = column->verdict.doubt;
    bool stray = column->stray.value && evidence->typed > evidence->texts;
    if ((!doubt && !stray) ||
        atomic_fetch_add(&plan->warnings[LC_WARN_COLUMN], 1) >= MOST_COLUMNS_WARNED_OF)
        return;
    const lc_text_example *example = doubt ? &column->doubtful : &column->stray;
    const char *reason = doubt ? doubts[doubt]
                               : "not all of its values are of one type. A schema or, in CSV, the "
                                 "option nullValue can change that";
    lc_label path = lc_column_path(column);
    if (example->value)
        lc_text_warn(cx, plan, "column \"%s\" is read as text, since %s. See \"%s\" on %s.",
                     path.text, reason, example->value, lc_place_name(cx, example->place).text);
    else
        lc_text_warn(cx, plan, "column \"%s\" is read as text, since %s.", path.text, reason);
}

static lc_status settle(lc_ctx *cx, lc_arena *arena, lc_text_plan *plan, lc_text_column *column);

static lc_status settle_nested(lc_ctx *cx, lc_arena *arena, lc_text_plan *plan,
                               lc_text_column *column, lc_kind kind)
{
    lc_text_column *pair[] = {column->key, column->element};
    lc_text_column **parts = kind == LC_STRUCT ? column->fields.items : pair + (kind == LC_ARRAY);
    size_t count = kind == LC_STRUCT ? column->fields.count : 1 + (kind == LC_MAP);
    SCOPED_BLOCK lc_field *fields = NULL;
    TRY(LC_ALLOC(cx, count, &fields));
    for (size_t i = 0; i < count; i++) {
        TRY(settle(cx, arena, plan, parts[i]));
        fields[i] = parts[i]->field;
    }
    return lc_nested_type(cx, arena, kind, fields, count, &column->field.type);
}

static lc_status settle(lc_ctx *cx, lc_arena *arena, lc_text_plan *plan, lc_text_column *column)
{
    lc_verdict verdict = column->verdict = lc_evidence_decide(&column->evidence);
    lc_kind kind = column->given ? column->given->kind : verdict.kind;
    if (kind == LC_YEAR_MONTH || kind == LC_DAY_TIME)
        return LC_FAIL(cx, UNSUPPORTED_FEATURE,
                       "column \"%s\" is an interval, which cannot be read from CSV or JSON",
                       lc_column_path(column).text);
    /* No file format stores a struct without fields. */
    if (kind == LC_STRUCT && column->fields.count == 0 && !column->given)
        kind = LC_STRING;
    if (kind == LC_STRUCT || kind == LC_ARRAY || kind == LC_MAP)
        return settle_nested(cx, arena, plan, column, kind);
    if (column->given)
        return LC_OK;
    column->field.type =
        kind == LC_DECIMAL ? lc_decimal_type(LC_DECIMAL_MAX_DIGITS, verdict.scale) : LC_TYPE(kind);
    if (kind == LC_STRING)
        explain_text(cx, plan, column);
    return LC_OK;
}

/* A CSV file without even a header is what a failed export leaves. Where the schema was declared,
 * or other files have rows, it is only warned of. */
static bool has_nothing(const lc_text_plan *plan)
{
    for (size_t i = 0; i < plan->file_count; i++)
        if (!lc_text_file_is_blank(&plan->files[i]))
            return plan->root.fields.count == 0;
    return !plan->schema || plan->schema_is_table;
}

static void warn_of_gaps(lc_ctx *cx, lc_text_plan *plan, bool any_seen)
{
    for (lc_text_file *file = plan->files; file < plan->files + plan->file_count; file++)
        if ((lc_text_file_is_blank(file) || !any_seen) && lc_warning_due(file, LC_WARN_EMPTY_FILE))
            lc_text_warn(cx, plan, "\"%s\" has no values for any column", file->location);
    /* A declared column that a header lacks may well be misspelt. */
    lc_text_file *file = &plan->files[0];
    for (size_t i = 0; any_seen && !plan->schema_is_table && i < plan->root.fields.count; i++) {
        const lc_text_column *column = plan->root.fields.items[i];
        if (!column->seen && file->names.count && lc_warning_due(file, LC_WARN_MISSING))
            lc_text_warn(cx, plan, "\"%s\" has no column \"%s\", which is therefore NULL",
                         file->location, column->field.name);
    }
}

lc_status lc_columns_require_any(lc_ctx *cx, const lc_text_plan *plan)
{
    if (!has_nothing(plan))
        return LC_OK;
    return lc_hint(cx,
                   LC_FAIL(cx, UNABLE_TO_INFER_SCHEMA,
                           "\"%s\" is empty, or has no record that names a column",
                           plan->files[0].location),
                   "Declare a schema to read it as no rows.");
}

lc_status lc_columns_settle(lc_ctx *cx, lc_arena *arena, lc_text_plan *plan)
{
    lc_text_column *root = &plan->root;
    bool any_seen = false;
    for (size_t i = 0; i < root->fields.count; i++)
        any_seen |= root->fields.items[i]->seen;
    warn_of_gaps(cx, plan, any_seen);
    for (size_t i = 0; i < root->fields.count; i++) {
        lc_text_column *column = root->fields.items[i];
        column->seen |= !any_seen || !plan->schema_is_table;
        if (column->seen)
            TRY(settle(cx, arena, plan, column));
    }
    return LC_OK;
}
