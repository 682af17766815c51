/* report.c: places, names and values for messages; and warnings. */
#include <stdarg.h>
#include <stdio.h>

#include "text/plan.h"

enum { MOST_FILES_WARNED_OF = 5, LONGEST_VALUE = 100, PIECE_SIZE = 256 << 10, LONGEST_PATH = 560 };

lc_status lc_count_lines_before(lc_ctx *cx, lc_text_place place, size_t *lines)
{
    SCOPED_BLOCK lc_feed *feed = NULL;
    SCOPED(lc_bytes) piece = lc_bytes_make(cx);
    TRY(lc_text_file_feed(cx, place.file, false, &feed));
    char before = 0;
    for (uint64_t left = place.offset; left && !feed->ended;) {
        piece.size = 0;
        TRY(lc_check_cancel(cx));
        TRY(lc_feed_fill(cx, feed, PIECE_SIZE, &piece));
        size_t size = (size_t)LC_MIN((uint64_t)piece.size, left);
        *lines += lc_count_line_ends((lc_str){piece.data, size}, before);
        before = size ? piece.data[size - 1] : before;
        left -= size;
    }
    return LC_OK;
}

lc_place_label lc_place_name(lc_ctx *cx, lc_text_place place)
{
    lc_ctx aside;
    lc_ctx_init(&aside, cx->runtime, cx->job, cx->drives_job);
    lc_place_label label;
    size_t line = place.lines + 1;
    if (lc_count_lines_before(&aside, place, &line) == LC_OK)
        snprintf(label.text, sizeof label.text, "line %zu of \"%.*s\"", line, LONGEST_PATH,
                 place.file->location);
    else
        snprintf(label.text, sizeof label.text, "\"%.*s\"", LONGEST_PATH, place.file->location);
    return label;
}

lc_status lc_fail_at(lc_ctx *cx, lc_text_place place, lc_status status)
{
    lc_add_context(cx, "%s", lc_place_name(cx, place).text);
    return lc_failed(status);
}

lc_status lc_fail_speculation(lc_ctx *cx)
{
    return LC_FAIL(cx, TEXT_SPECULATION_FAILED, "the first rows did not show the whole schema");
}

static void append(lc_label *label, const char *text)
{
    size_t size = strlen(label->text);
    lc_str part = {text, LC_MIN(strlen(text), sizeof label->text - 1 - size)};
    part.size = lc_utf8_valid_prefix(part);
    memcpy(label->text + size, part.data, part.size);
    label->text[size + part.size] = 0;
}

lc_label lc_text_label(lc_str text)
{
    lc_label label = {""};
    while (text.size && strlen(label.text) < LONGEST_VALUE) {
        uint32_t point;
        size_t size = lc_utf8_decode(text, &point);
        char shown[8] = "";
        if (point == '\n' || point == '\t')
            memcpy(shown, point == '\n' ? "\\n" : "\\t", 3);
        else if (size == 1 && (point < ' ' || point >= 0x7f))
            snprintf(shown, sizeof shown, "\\x%02X", (unsigned char)*text.data);
        else
            memcpy(shown, text.data, size);
        append(&label, shown);
        text = (lc_str){text.data + size, text.size - size};
    }
    append(&label, text.size ? "..." : "");
    return label;
}

lc_label lc_column_path(const lc_text_column *column)
{
    const lc_text_column *parent = column->parent;
    if (!parent)
        return (lc_label){""};
    lc_label label = lc_column_path(parent);
    bool in_array = column == parent->element && !parent->key;
    append(&label, in_array ? "[]" : parent->parent ? "." : "");
    append(&label, in_array ? "" : lc_text_label(lc_str_of(column->field.name)).text);
    return label;
}

bool lc_warning_due(lc_text_file *file, lc_text_warning warning)
{
    unsigned bit = 1u << warning;
    return !(atomic_load(&file->warned) & bit) && !(atomic_fetch_or(&file->warned, bit) & bit) &&
           atomic_fetch_add(&file->plan->warnings[warning], 1) < MOST_FILES_WARNED_OF;
}

void lc_text_warn(lc_ctx *cx, lc_text_plan *plan, const char *format, ...)
{
    char message[sizeof cx->error.message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    pthread_mutex_lock(&plan->lock);
    if (plan->holding)
        lc_bytes_add(&plan->held, message, strlen(message) + 1);
    bool held = plan->holding && !plan->held.refused;
    pthread_mutex_unlock(&plan->lock);
    if (!held)
        lc_warn(cx, "%s", message);
}

void lc_text_release_warnings(lc_ctx *cx, lc_text_plan *plan)
{
    pthread_mutex_lock(&plan->lock);
    size_t size = plan->holding ? plan->held.size : 0;
    plan->holding = false;
    pthread_mutex_unlock(&plan->lock);
    for (size_t at = 0; at < size; at += strlen(plan->held.data + at) + 1)
        lc_warn(cx, "%s", plan->held.data + at);
}
