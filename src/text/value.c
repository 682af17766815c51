/* value.c: one cell as a value of its column's type, or the error that says why it is not. */
#include <math.h>

#include "base/base64.h"
#include "base/number.h"
#include "base/words.h"
#include "text/convert.h"
#include "text/rescue.h"
#include "vector/variant.h"

lc_status lc_text_check_verdict(lc_ctx *cx, lc_text_conversion *job, size_t first, size_t count)
{
    const lc_text_column *column = job->column;
    if (!job->records->plan->speculative || column->verdict.final || count == 0)
        return LC_OK;
    /* Objects without keys are read as text, unlike any other object. */
    if (!column->given && column->verdict.kind == LC_STRUCT) {
        for (size_t row = first; row < first + count; row++)
            if (job->cells[row].kind && !lc_str_is(lc_cell_text(&job->cells[row]), "{}"))
                return lc_fail_speculation(cx);
        return LC_OK;
    }
    for (size_t row = first; row < first + count && !column->given; row++)
        if (job->cells[row].kind == LC_CELL_RAW)
            return lc_fail_speculation(cx);
    lc_evidence_add(&job->evidence, &job->records->chunk.file->style, column->given,
                    job->cells + first, count, &(lc_witnesses){0});
    if (!lc_verdict_equal(lc_evidence_decide(&job->evidence), column->verdict))
        return lc_fail_speculation(cx);
    return LC_OK;
}

static lc_status fail_in_row(lc_ctx *cx, const lc_text_conversion *job, size_t row,
                             lc_status status)
{
    return lc_fail_at(cx, lc_text_records_place(job->records, job->cells[row].data), status);
}

lc_status lc_text_mismatch(lc_ctx *cx, const lc_text_conversion *job, size_t row,
                           const char *reason)
{
    if (job->records->plan->speculative && !job->column->given)
        return lc_fail_speculation(cx);
    if (job->records->plan->rescues && !job->column->field.required) {
        lc_cell cell = job->cells[row];
        TRY(lc_rescue_value(cx, job->records, cell.data, job->column, (lc_str){0}, cell));
        return lc_text_set_null(cx, job->vector, row);
    }
    return fail_in_row(cx, job, row,
                       LC_FAIL(cx, FILE_VALUE_MISMATCH,
                               "the value \"%s\" in column \"%s\" does not fit its type, %s%s%s",
                               lc_text_label(lc_cell_text(&job->cells[row])).text,
                               lc_column_path(job->column).text,
                               lc_type_name(cx, job->vector->type).text, *reason ? ": " : "",
                               reason));
}

/* `hint` may be NULL. */
static lc_status unreadable(lc_ctx *cx, const lc_text_conversion *job, size_t row, const char *hint)
{
    lc_str text = lc_str_trim(lc_cell_text(&job->cells[row]));
    lc_status status = lc_text_mismatch(cx, job, row, "");
    if (job->cells[row].kind == LC_CELL_FIELD && lc_is_among_words(text, "total total: totals sum"))
        hint = "A row of totals is not data. Take it out first: sed '$d' FILE drops a last line.";
    if (job->cells[row].kind == LC_CELL_FIELD &&
        lc_is_among_words(text, "null na n/a #n/a \\n none nan -"))
        return lc_hint(cx, status, "If it means NULL, set the option nullValue=%.*s.",
                       LC_SHOW(text));
    return hint ? lc_hint(cx, status, "%s", hint) : status;
}

static lc_status set_boolean(lc_ctx *cx, lc_text_conversion *job, size_t row, lc_str text)
{
    job->vector->bools[row] = lc_is_among_words(text, "true t yes y 1");
    if (job->vector->bools[row] || lc_is_among_words(text, "false f no n 0"))
        return LC_OK;
    return unreadable(cx, job, row, NULL);
}

static lc_status set_exact(lc_ctx *cx, lc_text_conversion *job, size_t row, lc_str text)
{
    const lc_type *type = job->vector->type;
    bool integer = lc_is_integer(type);
    lc_i128 value = 0, limit = integer ? (lc_i128)1 << (8 * lc_type_width(type) - 1) : 0;
    lc_fit fit = lc_decimal_parse(text, integer ? LC_DECIMAL_MAX_DIGITS : type->precision,
                                  integer ? 0 : type->scale, &value);
    if (fit == LC_FIT_ROUNDED)
        return lc_text_mismatch(cx, job, row,
                                integer ? "it is not a whole number" : "it has too many decimals");
    if (fit != LC_FIT_EXACT || (integer && (value >= limit || value < -limit)))
        return lc_text_mismatch(cx, job, row, "it is out of range");
    lc_vector_set_integer(job->vector, row, value);
    return LC_OK;
}

static bool set_floating(lc_vector *vector, size_t row, lc_str text)
{
    return vector->type->kind == LC_FLOAT ? lc_parse_float(text, &vector->f32[row])
                                          : lc_parse_double(text, &vector->f64[row]);
}

static lc_status set_number(lc_ctx *cx, lc_text_conversion *job, size_t row, lc_str text)
{
    lc_vector *vector = job->vector;
    lc_numeral number;
    lc_numeral_style style = lc_cell_numerals(&job->cells[row], &job->records->chunk.file->style);
    lc_numeral_result result = lc_numeral_read(text, style, &number);
    /* Nobody writes the integer 1 as 1.000, unless the file is known to have such decimals. */
    if (result == LC_AMBIGUOUS_NUMERAL || (result == LC_NUMERAL && number.open_to_doubt &&
                                           style.either_mark && lc_is_integer(vector->type)))
        return lc_hint(
            cx, lc_text_mismatch(cx, job, row, "its mark may start decimals or group digits"),
            "For CSV, set the option decimalSeparator to \".\" or \",\".");
    bool floating = lc_is_floating(vector->type);
    if (result == LC_NO_NUMERAL && job->cells[row].kind == LC_CELL_FIELD &&
        lc_numeral_is_amount(text, style))
        return unreadable(cx, job, row,
                          "For money, set the option currencySymbol, as in currencySymbol=$, or "
                          "accountingNegatives=true for (7.75) and 7.75-.");
    if (result == LC_NO_NUMERAL) {
        bool is_word = !lc_is_digit(text.data[text.size - 1]) && text.data[text.size - 1] != '.';
        return floating && is_word && set_floating(vector, row, text)
                   ? LC_OK
                   : unreadable(cx, job, row, NULL);
    }
    if (!floating)
        return set_exact(cx, job, row, number.plain);
    if (!set_floating(vector, row, number.plain) || isinf(lc_vector_double(vector, row)))
        return lc_text_mismatch(cx, job, row, "it is out of range");
    return LC_OK;
}

static lc_status apply_order(lc_ctx *cx, const lc_text_conversion *job, size_t row,
                             lc_moment *moment)
{
    lc_date_order order = job->column->verdict.order;
    if (order == LC_MONTH_FIRST)
        moment->date = (lc_civil){moment->date.year, moment->date.day, moment->date.month};
    if (order != LC_NO_ORDER)
        return LC_OK;
    lc_status status = LC_FAIL(cx, AMBIGUOUS_DATE_ORDER,
                               "the value \"%s\" in column \"%s\" may have the day or the month "
                               "first, and the other values do not settle which",
                               lc_text_label(lc_cell_text(&job->cells[row])).text,
                               lc_column_path(job->column).text);
    lc_hint(cx, status, "Set the option %s.",
            moment->has_time ? "timestampFormat, as in timestampFormat=dd/MM/yyyy HH:mm:ss"
                             : "dateFormat, as in dateFormat=dd/MM/yyyy or dateFormat=MM/dd/yyyy");
    return fail_in_row(cx, job, row, status);
}

static lc_status set_timestamp(lc_ctx *cx, lc_text_conversion *job, size_t row, int64_t days,
                               const lc_moment *moment)
{
    lc_text_records *records = job->records;
    bool is_instant = job->vector->type->kind == LC_TIMESTAMP;
    if (moment->has_offset && !is_instant)
        return lc_text_mismatch(cx, job, row, "it has a time zone");
    lc_i128 micros =
        (lc_i128)days * LC_MICROS_PER_DAY + moment->time - moment->offset * LC_MICROS_PER_SECOND;
    if (micros != (int64_t)micros)
        return lc_text_mismatch(cx, job, row, "it is out of range");
    job->vector->i64[row] = is_instant && !moment->has_offset
                                ? lc_zone_to_instant(records->plan->zone, (int64_t)micros)
                                : (int64_t)micros;
    if (moment->truncated && lc_warning_due(records->chunk.file, LC_WARN_NANOS))
        lc_text_warn(cx, records->plan, "times in column \"%s\" are cut to microseconds, as on %s",
                     lc_column_path(job->column).text,
                     lc_place_name(cx, lc_text_records_place(records, job->cells[row].data)).text);
    return LC_OK;
}

static lc_status set_moment(lc_ctx *cx, lc_text_conversion *job, size_t row, lc_str text)
{
    lc_kind kind = job->vector->type->kind;
    lc_moment moment;
    if (!lc_cell_moment(text, &job->records->plan->options, kind, &moment))
        return unreadable(
            cx, job, row,
            kind == LC_DATE
                ? "The option dateFormat gives the pattern, such as dd.MM.yy."
                : "The option timestampFormat gives the pattern, such as dd.MM.yy HH:mm.");
    if (moment.order == LC_EITHER_ORDER && job->column->verdict.order == LC_NO_ORDER &&
        job->records->plan->rescues)
        return lc_text_mismatch(cx, job, row, "");
    if (moment.order == LC_EITHER_ORDER)
        TRY(apply_order(cx, job, row, &moment));
    int64_t days = lc_days_from_civil(moment.date);
    if (kind != LC_DATE)
        return set_timestamp(cx, job, row, days, &moment);
    if (moment.time || moment.truncated)
        return lc_text_mismatch(cx, job, row, "it has a time of day");
    job->vector->i32[row] = (int32_t)days;
    return days == (int32_t)days ? LC_OK : lc_text_mismatch(cx, job, row, "it is out of range");
}

static lc_status set_binary(lc_ctx *cx, lc_text_conversion *job, size_t row, lc_str text)
{
    char *bytes;
    size_t size;
    TRY(lc_vector_heap_alloc(cx, job->vector, text.size, &bytes));
    if (!lc_base64_decode(text, bytes, &size))
        return lc_text_mismatch(cx, job, row, "it is not base64");
    job->vector->views[row] = lc_view_make(bytes, size);
    return LC_OK;
}

lc_status lc_text_convert_cell(lc_ctx *cx, lc_text_conversion *job, size_t row)
{
    TRY(lc_text_check_verdict(cx, job, row, 1));
    const lc_type *type = job->vector->type;
    lc_str text = lc_str_trim(lc_cell_text(&job->cells[row]));
    if (type->kind == LC_BINARY)
        return set_binary(cx, job, row, text);
    if (text.size == 0)
        return lc_text_set_null(cx, job->vector, row);
    if (lc_is_numeric(type))
        return set_number(cx, job, row, text);
    if (type->kind == LC_BOOLEAN)
        return set_boolean(cx, job, row, text);
    return type->kind == LC_VOID ? unreadable(cx, job, row, NULL) : set_moment(cx, job, row, text);
}

static lc_status set_variant(lc_ctx *cx, lc_text_conversion *job, size_t row)
{
    SCOPED(lc_json) json = lc_json_make(cx, lc_cell_text(&job->cells[row]));
    SCOPED(lc_bytes) metadata = lc_bytes_make(cx);
    SCOPED(lc_bytes) value = lc_bytes_make(cx);
    TRY(lc_variant_from_json(cx, &json, &metadata, &value));
    if (json.out_of_memory)
        return lc_out_of_memory(cx, job->cells[row].size);
    if (json.problem)
        return lc_text_mismatch(cx, job, row, json.problem);
    lc_bytes *parts[] = {&metadata, &value};
    for (size_t i = 0; i < LC_COUNT(parts); i++) {
        lc_str bytes;
        TRY(lc_bytes_view(cx, parts[i], &bytes));
        TRY(lc_vector_set_text(cx, job->vector->children[i], row, bytes));
    }
    return LC_OK;
}

lc_status lc_text_convert_variants(lc_ctx *cx, lc_text_conversion *job)
{
    lc_vector *vector = job->vector;
    for (size_t i = 0; i < vector->child_count; i++) {
        TRY(lc_vector_make(cx, LC_TYPE(LC_BINARY), vector->length, &vector->children[i]));
        memset(vector->children[i]->views, 0, vector->length * sizeof(lc_view));
    }
    for (size_t row = 0; row < vector->length; row++)
        TRY(job->cells[row].kind == LC_CELL_NULL ? lc_text_set_null(cx, vector, row)
                                                 : set_variant(cx, job, row));
    for (size_t i = 0; i < vector->child_count; i++)
        lc_vector_share_validity(vector->children[i], vector);
    return LC_OK;
}
