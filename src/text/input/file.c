/* file.c: opens one file of a plan, and tells Windows-1252 from damaged UTF-8. */
#include "text/csv/sniff.h"

enum { PIECE_SIZE = 256 << 10, LONGEST_CHARACTER = 4 };

static lc_status open_input(lc_ctx *cx, const lc_text_file *file, lc_input **out)
{
    lc_store *store = file->plan->store;
    *out = lc_retain(file->input);
    return *out ? LC_OK
                : lc_store_open_listed(cx, store, &file->plan->listed,
                                       (size_t)(file - file->plan->files), out);
}

lc_status lc_text_file_feed(lc_ctx *cx, const lc_text_file *file, bool counted, lc_feed **out)
{
    SCOPED_BLOCK lc_input *input = NULL;
    TRY(open_input(cx, file, &input));
    return lc_feed_open(cx, input, file->coding.kind.compression, file->coding.encoding, counted,
                        out);
}

lc_status lc_text_file_examine(lc_ctx *cx, lc_text_file *file)
{
    const lc_text_options *options = &file->plan->options;
    SCOPED_BLOCK lc_input *input = NULL;
    TRY(open_input(cx, file, &input));
    TRY(lc_text_detect(cx, input, options, &file->coding));
    file->size = input->size;
    file->start = file->coding.mark_size;
    file->style = (lc_text_style){options, LC_PLAIN_NUMERALS};
    file->legacy = file->coding.surely_utf8 ? LC_NO : LC_DETECT;
    if (file->coding.kind.format == LC_FILE_PARQUET)
        return LC_FAIL(cx, INVALID_ARGUMENT, "\"%s\" is a Parquet file, not CSV or JSON",
                       file->location);
    if (file->coding.kind.format == LC_FILE_JSON)
        return LC_OK;
    SCOPED_BLOCK lc_feed *feed = NULL;
    TRY(lc_feed_open(cx, input, file->coding.kind.compression, file->coding.encoding, false,
                     &feed));
    return lc_csv_sniff(cx, file, feed);
}

static bool has_sequence(lc_str text)
{
    uint32_t point;
    for (size_t i = 0; i < text.size; i++)
        if ((unsigned char)text.data[i] >= 0xc2 &&
            lc_utf8_decode((lc_str){text.data + i, text.size - i}, &point) > 1)
            return true;
    return false;
}

/* Morsels that ask at the same time each read the file, rather than wait for one another. */
static lc_status find_legacy(lc_ctx *cx, lc_text_file *file)
{
    SCOPED_BLOCK lc_feed *feed = NULL;
    SCOPED(lc_bytes) piece = lc_bytes_make(cx);
    TRY(lc_text_file_feed(cx, file, false, &feed));
    while (file->legacy == LC_DETECT) {
        TRY(lc_check_cancel(cx));
        TRY(lc_feed_fill(cx, feed, PIECE_SIZE, &piece));
        if (has_sequence((lc_str){piece.data, piece.size}))
            file->legacy = LC_NO;
        else if (feed->ended)
            file->legacy = LC_YES;
        size_t kept = LC_MIN(piece.size, (size_t)LONGEST_CHARACTER - 1);
        memmove(piece.data, piece.data + piece.size - kept, kept);
        piece.size = kept;
    }
    return LC_OK;
}

lc_status lc_text_file_recode(lc_ctx *cx, lc_text_file *file, lc_str text, lc_bytes *out,
                              size_t *done)
{
    if (file->legacy == LC_DETECT)
        TRY(find_legacy(cx, file));
    if (file->legacy == LC_NO) {
        *done = lc_utf8_valid_prefix(text);
        return LC_OK;
    }
    TRY(lc_recode_legacy(cx, text, out, done));
    if (*done == text.size && lc_warning_due(file, LC_WARN_LEGACY))
        lc_text_warn(cx, file->plan,
                     "\"%s\" is not UTF-8, and is read as Windows-1252. Set the option encoding if "
                     "it is something else.",
                     file->location);
    return LC_OK;
}
