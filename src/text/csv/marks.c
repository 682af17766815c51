/* marks.c: in a file with semicolons, the numbers that leave no doubt say how to read those that
 * do. One 2,5 in the last row puts every 1.234 above it in doubt, so the search ends only at such a
 * number or at the end of the file. It looks at the text around each mark and parses no rows: a
 * number between two semicolons of a quoted text counts too. */
#include "text/csv/marks.h"

enum { PIECE_SIZE = 256 << 10, LONGEST_FIELD = 256 };

typedef struct {
    lc_numeral_style undecided;
    bool comma, sure_comma, sure_point;
} sightings;

static bool ends_field(char c)
{
    return c == ';' || c == '\n' || c == '\r';
}

static lc_str field_around(lc_str text, const char *at)
{
    const char *first = at, *end = at;
    while (first > text.data && !ends_field(first[-1]))
        first--;
    while (end < text.data + text.size && !ends_field(*end))
        end++;
    return (lc_str){first, (size_t)(end - first)};
}

static void note_field(const lc_csv_dialect *dialect, lc_str field, sightings *seen)
{
    lc_numeral number;
    bool quoted;
    field = lc_str_trim(field);
    if (!lc_csv_unquote(dialect, &field, NULL, &quoted) ||
        lc_numeral_read(lc_str_trim(field), seen->undecided, &number) != LC_NUMERAL)
        return;
    /* 1.234.567 speaks for decimal commas, though not surely: it may be an address. */
    bool groups_only = number.grouped && !number.mark;
    seen->comma |= number.mark == ',' || (groups_only && memchr(field.data, '.', field.size));
    seen->sure_point |= groups_only && memchr(field.data, ',', field.size);
    seen->sure_comma |= number.mark == ',' && !number.open_to_doubt;
    seen->sure_point |= number.mark == '.' && !number.open_to_doubt;
}

/* `text` holds whole fields. */
static void note_marks(const lc_csv_dialect *dialect, lc_str text, char mark, sightings *seen)
{
    const bool *sure = mark == ',' ? &seen->sure_comma : &seen->sure_point;
    const char *at = text.data, *end = text.data + text.size;
    while (!*sure && (at = memchr(at, mark, (size_t)(end - at))) && ++at < end) {
        if (!lc_is_digit(*at))
            continue;
        lc_str field = field_around(text, at);
        note_field(dialect, field, seen);
        at = field.data + field.size;
    }
}

/* Leaves out a field that may go on in the next piece, unless it is too long for a number. */
static size_t whole_fields(lc_str text)
{
    for (size_t size = text.size; text.size - size < LONGEST_FIELD; size--)
        if (size == 0 || ends_field(text.data[size - 1]))
            return size;
    return text.size;
}

static lc_status search(lc_ctx *cx, const lc_text_file *file, lc_feed *feed, lc_bytes *text,
                        sightings *seen)
{
    for (size_t start = file->start;; start = 0) {
        lc_str piece = {text->data + start, text->size - start};
        if (!feed->ended)
            piece.size = whole_fields(piece);
        note_marks(&file->dialect, piece, ',', seen);
        note_marks(&file->dialect, piece, '.', seen);
        if (seen->sure_comma || feed->ended)
            return LC_OK;
        text->size -= start + piece.size;
        memmove(text->data, piece.data + piece.size, text->size);
        TRY(lc_check_cancel(cx));
        TRY(lc_feed_fill(cx, feed, PIECE_SIZE, text));
    }
}

lc_status lc_csv_find_marks(lc_ctx *cx, lc_text_file *file, lc_feed *feed, lc_bytes *text)
{
    lc_numeral_style *style = &file->style.numerals;
    const lc_text_options *options = &file->plan->options;
    int declared = options->decimal_mark;
    *style = declared ? (lc_numeral_style){(char)declared, .declared = true} : LC_PLAIN_NUMERALS;
    style->currency = options->currency;
    style->accounting = options->accounting == LC_YES;
    if (declared || file->dialect.separator != ';')
        return LC_OK;
    style->semicolons = style->either_mark = true;
    sightings seen = {*style};
    TRY(search(cx, file, feed, text, &seen));
    style->mark = seen.sure_comma || (seen.comma && !seen.sure_point) ? ',' : '.';
    style->either_mark = !seen.comma && !seen.sure_point;
    return LC_OK;
}
