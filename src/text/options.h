/* options.h: the options of the text reader, checked and parsed. */
#pragma once

#include "text/reader.h"

typedef enum { LC_DETECT, LC_NO, LC_YES } lc_choice;

/* Where a byte is chosen: find it out from the file, or do without. */
enum { LC_DETECT_BYTE = 0, LC_NO_BYTE = -1 };
enum { LC_MAX_NULL_WORDS = 16 };

typedef struct {
    bool has_format;
    lc_input_format format;
    const char *encoding, *zone;
    const char *date_format, *timestamp_format, *local_format;
    lc_choice infer;

    const char *for_csv; /* the name of one of the following that was set, or NULL */
    int separator, quote, escape, comment, decimal_mark;
    const char *currency;
    lc_choice accounting, header, trim_left, trim_right, skip_empty_rows;
    int64_t skip_rows; /* -1 to detect title lines */
    lc_str null_words[LC_MAX_NULL_WORDS];
    size_t null_word_count;
} lc_text_options;

/* The result borrows the strings. */
LC_MUST_USE lc_status lc_text_options_parse(lc_ctx *cx, const lc_pairs *pairs,
                                            lc_text_options *out);
