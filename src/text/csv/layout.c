/* layout.c: tells titles from the header.
 *
 * Mistaking rows for titles would lose them, while mistaking a title for the header ends in an
 * error that names skipRows. So lines are passed over only on good evidence.
 */
#include "text/csv/layout.h"

#include "base/number.h"

enum { MOST_LINES = 1000, MOST_TITLES = 40, LONGEST_NAME = 255 };
enum { FIRST_YEAR = 1900, LAST_YEAR = 2100 };

void lc_csv_layout_release(lc_csv_layout *layout)
{
    lc_csv_index_release(&layout->index);
    lc_drop(layout->lines.items);
    *layout = (lc_csv_layout){0};
}

lc_str lc_csv_layout_field(const lc_csv_layout *layout, const lc_csv_line *line, size_t field)
{
    return lc_csv_between(layout->text.data,
                          lc_csv_record_ends(&layout->index, line->record) + field, 1);
}

/* The same without quotes and space, though still with its escapes. */
static lc_str value_of(const lc_csv_layout *layout, const lc_csv_line *line, size_t field)
{
    lc_str text = lc_csv_layout_field(layout, line, field);
    bool quoted;
    lc_csv_unquote(&layout->dialect, &text, NULL, &quoted);
    return lc_str_trim(text);
}

static bool is_typed(lc_str text)
{
    lc_numeral number;
    lc_moment moment;
    return lc_numeral_read(text, LC_PLAIN_NUMERALS, &number) != LC_NO_NUMERAL ||
           lc_moment_read(text, false, &moment);
}

static bool is_period(lc_str text)
{
    int64_t year;
    lc_moment moment;
    return lc_parse_int64(text, &year) ? year >= FIRST_YEAR && year <= LAST_YEAR
                                       : lc_moment_read(text, false, &moment);
}

static bool is_in_schema(const lc_type *schema, lc_str text)
{
    char name[LONGEST_NAME + 1];
    if (!schema || text.size > LONGEST_NAME)
        return false;
    memcpy(name, text.data, text.size);
    name[text.size] = 0;
    return lc_type_find(schema, name) >= 0;
}

static void describe(const lc_csv_layout *layout, lc_csv_line *line)
{
    for (size_t i = 0; i < line->fields; i++) {
        lc_str text = lc_csv_layout_field(layout, line, i);
        bool quoted;
        line->prose |= i > 0 && text.size > 1 && text.data[0] == ' ';
        line->malformed |= !lc_csv_unquote(&layout->dialect, &text, NULL, &quoted);
        text = lc_str_trim(text);
        if (i == 0) {
            line->first_empty = text.size == 0;
            line->labelled = lc_str_ends_with(text, ":");
            line->spaced = memchr(text.data, ' ', text.size);
        }
        if (text.size == 0)
            continue;
        line->filled++;
        line->reach = i + 1;
        bool typed = layout->lines.count <= MOST_TITLES && is_typed(text);
        line->typed += typed;
        line->periods += typed && is_period(text);
    }
}

static lc_status read_lines(lc_ctx *cx, bool whole, lc_csv_layout *layout)
{
    size_t records = lc_csv_record_count(&layout->index);
    bool after_blank = false;
    layout->lines.count = 0;
    for (size_t r = 0; r + !whole < records && layout->lines.count < MOST_LINES; r++) {
        lc_csv_line line = {r, lc_csv_field_count(&layout->index, r), .after_blank = after_blank};
        const char *first = lc_csv_layout_field(layout, &line, 0).data;
        if ((r > 0 && first[0] == '\n' && first[-1] == '\r') ||
            (unsigned char)*first == layout->dialect.comment)
            continue;
        describe(layout, &line);
        after_blank = line.filled == 0;
        if (line.filled)
            TRY(LC_PUSH(cx, &layout->lines, line));
    }
    return LC_OK;
}

size_t lc_csv_usual_fields(const lc_csv_layout *layout, size_t first)
{
    const lc_csv_line *lines = layout->lines.items;
    size_t end = LC_MIN(layout->lines.count, first + 4 * MOST_TITLES), usual = 0, most = 0;
    for (size_t i = first; i < end; i++) {
        /* Wide lines weigh more, so that a short table outweighs its titles. */
        size_t weight = 0;
        for (size_t j = i; j < end && lines[i].fields != usual; j++)
            weight += lines[j].fields == lines[i].fields ? lines[i].fields : 0;
        if (weight > most) {
            most = weight;
            usual = lines[i].fields;
        }
    }
    return usual;
}

static bool fits_under(const lc_csv_line *line, const lc_csv_line *header)
{
    return !line->malformed && line->fields >= header->reach && line->reach <= header->fields;
}

static bool about(size_t fields, size_t usual)
{
    return fields == usual || (fields > 1 && fields + 1 >= usual && fields <= usual + 1);
}

/* The first line that mostly names columns of the schema. */
static bool header_by_names(lc_csv_layout *layout, const lc_type *schema, size_t usual)
{
    for (size_t h = 0; schema && h < LC_MIN(layout->lines.count, (size_t)MOST_TITLES); h++) {
        lc_csv_line *line = &layout->lines.items[h];
        for (size_t i = 0; i < line->reach; i++)
            line->matches += is_in_schema(schema, value_of(layout, line, i));
        layout->header = h;
        if (2 * line->matches > line->filled && (line->filled > 1 || usual == 1))
            return true;
    }
    return false;
}

/* Below one bare word, and with no number to tell a header from rows, the lines might as well be
 * one column of lists or phrases. Those are seldom so regular. */
static bool is_regular(const lc_csv_layout *layout, const lc_csv_line *header)
{
    for (const lc_csv_line *line = header; line < layout->lines.items + layout->lines.count; line++)
        if (line->fields != header->fields)
            return false;
    return !header->prose && (layout->dialect.separator != '|' || header->fields > 2);
}

static size_t header_by_shape(const lc_csv_layout *layout, size_t usual)
{
    const lc_csv_line *lines = layout->lines.items;
    size_t count = LC_MIN(layout->lines.count, (size_t)MOST_TITLES), breadth = 0, h = 0;
    for (size_t i = 0; i < count; i++)
        if (about(lines[i].fields, usual))
            breadth = LC_MAX(breadth, lines[i].filled);
    bool needs_blank = false;
    for (; h < count; h++) {
        const lc_csv_line *line = &lines[h];
        /* Only its first column is without a name where a data frame was saved with its index. */
        bool indexed = line->first_empty && line->filled + 1 == breadth;
        bool sparse = 2 * line->filled <= breadth;
        bool detail = line->filled == 2 && (breadth > 2 || line->labelled);
        bool phrase = line->prose && !lines[count - 1].prose;
        if (indexed || !(sparse || detail || phrase))
            break;
        needs_blank |= !sparse && !line->labelled && !(phrase && line->fields != usual);
    }
    if (h == 0 || h + 1 >= layout->lines.count || h == count)
        return 0;
    const lc_csv_line *header = &lines[h], *row = header + 1;
    if (!about(header->fields, usual) || !fits_under(row, header))
        return 0;
    if (header->after_blank)
        return header->typed < header->filled && (!header->typed || row->typed) ? h : 0;
    bool stands_out =
        row->typed || lines[0].spaced || (lines[0].filled == 1 && is_regular(layout, header));
    /* A pivot table names its columns after years or dates, and has other numbers below them. */
    bool pivot = header->periods == header->typed && row->typed >= header->typed &&
                 2 * row->periods < header->periods && header->periods > 1;
    return !needs_blank && (!header->typed || pivot) && stands_out ? h : 0;
}

lc_status lc_csv_layout_read(lc_ctx *cx, const lc_text_plan *plan, bool whole,
                             lc_csv_layout *layout)
{
    TRY(lc_csv_scan(cx, &layout->dialect, layout->text, &layout->index));
    TRY(read_lines(cx, whole, layout));
    size_t usual = lc_csv_usual_fields(layout, 0);
    if (!header_by_names(layout, plan->schema, usual))
        layout->header = header_by_shape(layout, usual);
    if (plan->options.header == LC_NO || plan->options.skip_rows >= 0)
        layout->header = 0;
    layout->score = 0;
    if (layout->lines.count == 0)
        return LC_OK;
    const lc_csv_line *header = &layout->lines.items[layout->header];
    if (header->fields == 1)
        return LC_OK;
    for (size_t i = layout->header; i < layout->lines.count; i++)
        layout->score += 2 * fits_under(&layout->lines.items[i], header);
    layout->score += (layout->header == 0 && !header->malformed) + 2 * header->matches;
    return LC_OK;
}
