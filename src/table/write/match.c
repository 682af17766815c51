/* match.c: schema enforcement. */
#include "table/write/match.h"

#include "log/schema.h"
#include "log/stored.h"
#include "table/errors.h"

enum { MOST_DIFFERENCES_SHOWN = 16 };

typedef struct {
    lc_arena *arena;
    lc_bytes lines; /* one for each difference */
    size_t difference_count, extra_count;
    const char *first_path;
} matcher;

static void matcher_release(matcher *m)
{
    lc_bytes_release(&m->lines);
}

static bool has_named_children(const lc_type *type)
{
    return lc_is_nested(type) && type->kind != LC_VARIANT;
}

/* The table's field for one of the rows', or -1. They are mostly in the same order. */
static ptrdiff_t counterpart(const lc_type *table, const lc_type *rows, size_t index)
{
    const char *name = rows->fields[index].name;
    if (table->kind != LC_STRUCT ||
        (index < table->field_count && strcmp(table->fields[index].name, name) == 0))
        return (ptrdiff_t)index;
    return lc_type_find(table, name);
}

static bool is_temporal(const lc_type *type)
{
    return type->kind == LC_DATE || type->kind == LC_TIMESTAMP || type->kind == LC_TIMESTAMP_NTZ;
}

/* Whether values can keep their meaning; each is still checked. A number is no time or truth. */
static bool can_convert(const lc_type *from, const lc_type *to)
{
    if (from->kind == LC_VOID || from->kind == to->kind)
        return true;
    if (lc_is_nested(from) || lc_is_nested(to) || to->kind == LC_VOID)
        return false;
    return from->kind == LC_STRING || to->kind == LC_STRING ||
           (lc_is_numeric(from) && lc_is_numeric(to)) || (is_temporal(from) && is_temporal(to));
}

static void note_difference(lc_ctx *cx, matcher *m, const char *path, const lc_type *in_rows,
                            const lc_type *in_table)
{
    m->first_path = m->first_path ? m->first_path : path;
    m->extra_count += !in_table || in_table->kind == LC_VOID;
    if (++m->difference_count > MOST_DIFFERENCES_SHOWN)
        return;
    lc_bytes_printf(&m->lines, "%s\"%s\" ", m->lines.size ? "\n" : "", path);
    if (!in_table)
        lc_bytes_printf(&m->lines, "(%s) is not in the table.", lc_type_name(cx, in_rows).text);
    else if (!in_rows)
        lc_bytes_printf(&m->lines, "(%s NOT NULL) is missing from the data.",
                        lc_type_name(cx, in_table).text);
    else
        lc_bytes_printf(&m->lines, "is %s in the data, but %s in the table.",
                        lc_type_name(cx, in_rows).text, lc_type_name(cx, in_table).text);
}

static lc_status make_path(lc_ctx *cx, matcher *m, const char *parent, const char *name,
                           const char **out)
{
    *out = name;
    return parent ? lc_arena_printf(cx, m->arena, out, "%s.%s", parent, name) : LC_OK;
}

static lc_status pair_fields(lc_ctx *cx, matcher *m, const lc_type *rows, const lc_type *table,
                             const char *parent, lc_match *matches)
{
    for (size_t i = 0; i < table->field_count; i++) {
        matches[i] = (lc_match){.field = &table->fields[i], .source = -1};
        TRY(make_path(cx, m, parent, table->fields[i].name, &matches[i].path));
    }
    for (size_t i = 0; i < rows->field_count; i++) {
        ptrdiff_t index = counterpart(table, rows, i);
        if (index < 0) {
            const char *path;
            TRY(make_path(cx, m, parent, rows->fields[i].name, &path));
            note_difference(cx, m, path, rows->fields[i].type, NULL);
        } else if (matches[index].source >= 0) {
            return LC_FAIL(cx, DELTA_DUPLICATE_COLUMNS_FOUND,
                           "the data has column \"%s\" twice, as \"%s\" and \"%s\"",
                           matches[index].path, rows->fields[matches[index].source].name,
                           rows->fields[i].name);
        } else {
            matches[index].source = (ptrdiff_t)i;
        }
    }
    return LC_OK;
}

static lc_status note_missing(lc_ctx *cx, matcher *m, const lc_match *match, bool is_column)
{
    bool is_computed;
    const char *fallback;
    TRY(lc_column_is_computed(cx, match->field, &is_computed));
    TRY(lc_field_get(cx, m->arena, match->field, LC_DEFAULT_KEY, &fallback));
    if (!is_column || (!is_computed && !fallback))
        note_difference(cx, m, match->path, NULL, match->field->type);
    return LC_OK;
}

static lc_status match_fields(lc_ctx *cx, matcher *m, const lc_type *rows, const lc_type *table,
                              const lc_match *parent, lc_match **out);

static lc_status match_types(lc_ctx *cx, matcher *m, const lc_type *from, lc_match *match)
{
    const lc_type *to = match->field->type;
    if (!can_convert(from, to)) {
        note_difference(cx, m, match->path, from, to);
        return LC_OK;
    }
    if (!has_named_children(from)) {
        match->is_verbatim = lc_type_equal(from, to);
        return LC_OK;
    }
    TRY(match_fields(cx, m, from, to, match, &match->children));
    match->is_verbatim = true;
    for (size_t i = 0; i < to->field_count; i++) {
        const lc_match *child = &match->children[i];
        match->is_verbatim &= child->is_verbatim && child->source == (ptrdiff_t)i;
    }
    return LC_OK;
}

/* What a period of pandas counts, as JSON; NULL for any other field. */
static lc_status period_unit(lc_ctx *cx, matcher *m, const lc_field *field, const char **out)
{
    const char *name;
    *out = NULL;
    TRY(lc_field_get(cx, m->arena, field, "ARROW:extension:name", &name));
    if (!name || strcmp(name, "pandas.period") != 0)
        return LC_OK;
    return lc_field_get(cx, m->arena, field, "ARROW:extension:metadata", out);
}

static lc_status match_periods(lc_ctx *cx, matcher *m, const lc_field *given, const lc_match *match)
{
    const char *from, *to;
    TRY(period_unit(cx, m, given, &from));
    TRY(period_unit(cx, m, match->field, &to));
    if (!from || !to || strcmp(from, to) == 0)
        return LC_OK;
    return LC_FAIL(cx, DELTA_METADATA_MISMATCH,
                   "column \"%s\" has periods of %s in the data, but of %s in the table",
                   match->path, from, to);
}

static lc_status match_fields(lc_ctx *cx, matcher *m, const lc_type *rows, const lc_type *table,
                              const lc_match *parent, lc_match **out)
{
    TRY(LC_NEW(cx, m->arena, table->field_count, out));
    TRY(pair_fields(cx, m, rows, table, parent ? parent->path : NULL, *out));
    for (size_t i = 0; i < table->field_count; i++) {
        lc_match *match = &(*out)[i];
        if (match->source >= 0 && rows->fields[match->source].metadata)
            TRY(match_periods(cx, m, &rows->fields[match->source], match));
        if (match->source >= 0)
            TRY(match_types(cx, m, rows->fields[match->source].type, match));
        else if (match->field->required)
            TRY(note_missing(cx, m, match, !parent));
    }
    return LC_OK;
}

lc_status lc_hint_overwrite(lc_ctx *cx, lc_status status, lc_schema_flags flags)
{
    if (!flags.overwrite)
        return status;
    return lc_hint(cx, status, "Change the data, or use %s to replace the table's rows and schema.",
                   flags.overwrite);
}

static lc_status fail_mismatch(lc_ctx *cx, matcher *m, lc_schema_flags flags)
{
    size_t count = m->difference_count;
    if (count > MOST_DIFFERENCES_SHOWN)
        lc_bytes_printf(&m->lines, "\n%zu more differ.", count - MOST_DIFFERENCES_SHOWN);
    lc_str lines;
    TRY(lc_bytes_view(cx, &m->lines, &lines));
    lc_status status =
        count == 1
            ? LC_FAIL(cx, DELTA_METADATA_MISMATCH,
                      "schema mismatch: column \"%s\" differs between the data and the table",
                      m->first_path)
            : LC_FAIL(cx, DELTA_METADATA_MISMATCH,
                      "schema mismatch: column \"%s\" and %zu more differ between the data "
                      "and the table",
                      m->first_path, count - 1);
    lc_detail(cx, status, "%s", lines.data);
    if (m->extra_count == count && flags.merge)
        return lc_hint(cx, status, "Use %s to add the new columns to the table.", flags.merge);
    return lc_hint_overwrite(cx, status, flags);
}

lc_status lc_match_columns(lc_ctx *cx, lc_arena *arena, const lc_type *rows, const lc_type *table,
                           lc_schema_flags flags, lc_match **out)
{
    SCOPED(matcher) m = {arena, lc_bytes_make(cx)};
    TRY(match_fields(cx, &m, rows, table, NULL, out));
    return m.difference_count ? fail_mismatch(cx, &m, flags) : LC_OK;
}
