/* json.h: a strict pull reader of JSON, and helpers that write it.
 *
 *     SCOPED(lc_json) json = lc_json_make(cx, text);
 *     lc_str key;
 *     for (lc_json_enter_object(&json); lc_json_next_key(&json, &key);) {
 *         if (lc_json_null(&json))
 *             continue;
 *         if (lc_str_is(key, "size"))
 *             lc_json_int64(&json, &size);
 *         else
 *             lc_json_skip(&json);
 *     }
 *     if (!lc_json_finish(&json))
 *         return LC_JSON_FAIL(cx, &json, MY_CLASS, "\"%s\" is damaged: %s", path, json.problem);
 *
 * Failure is sticky: after the first, `problem` says what was wrong, every call returns false and
 * empties its output, and so every loop ends. Asking for a value of the wrong kind is a failure;
 * peek first where several will do. Each key or element is followed by reading exactly one value.
 *
 * No byte outside the text is read. The text is not checked to be UTF-8: lc_utf8_valid_prefix does
 * that faster for a whole file.
 */
#pragma once

#include "base/bytes.h"

enum { LC_JSON_MAX_DEPTH = 512 };

typedef enum {
    LC_JSON_NONE, /* the end of the text, a failure, or a byte that starts no value */
    LC_JSON_NULL,
    LC_JSON_BOOLEAN,
    LC_JSON_NUMBER,
    LC_JSON_STRING,
    LC_JSON_ARRAY,
    LC_JSON_OBJECT,
} lc_json_kind;

typedef struct {
    const char *start, *at, *end;
    const char *problem;   /* NULL, or a constant such as "expected a string" */
    size_t problem_offset; /* from `start` */
    unsigned depth;
    bool opened;        /* an object or array has just been entered */
    bool nonfinite;     /* set this to take NaN, Infinity and -Infinity as numbers */
    bool out_of_memory; /* that is the problem */
    char *decoded;      /* a block for the strings that had escapes, made when the first is met */
    lc_memory *memory;
} lc_json;

static inline lc_json lc_json_make(lc_ctx *cx, lc_str text)
{
    const char *end = text.size ? text.data + text.size : text.data;
    return (lc_json){
        .start = text.data, .at = text.data, .end = end, .memory = cx->runtime->memory};
}

/* Starts on another text, reusing the memory. */
void lc_json_reset(lc_json *json, lc_str text);
void lc_json_release(lc_json *json);

/* Records a failure of the caller's own, unless there is one already. Returns false. */
__attribute__((cold)) bool lc_json_reject(lc_json *json, const char *problem);
/* LC_FAIL, unless the reader only ran out of memory, which says nothing about the text. */
#define LC_JSON_FAIL(cx, json, name, ...)                                                \
    ((json)->out_of_memory ? lc_out_of_memory(cx, (size_t)((json)->end - (json)->start)) \
                           : LC_FAIL(cx, name, __VA_ARGS__))

/* Passes white space and returns the next byte, or 0 at the end. */
static inline char lc_json_next_byte(lc_json *json)
{
    for (const char *at = json->at; at < json->end; json->at = ++at) {
        char c = *at;
        if (LC_LIKELY((unsigned char)c > ' ') || (c != ' ' && c != '\n' && c != '\r' && c != '\t'))
            return c;
    }
    return 0;
}

/* The kind of the next value, which is not consumed. */
lc_json_kind lc_json_peek(lc_json *json);
/* Whether all went well and only white space is left; anything else is a failure. */
bool lc_json_finish(lc_json *json);

bool lc_json_enter_object(lc_json *json);
/* False when the object ends, which leaves it. The key lives as long as a string does. */
bool lc_json_next_key(lc_json *json, lc_str *key);
bool lc_json_enter_array(lc_json *json);
/* False when the array ends, which leaves it. */
bool lc_json_next_element(lc_json *json);

/* Consumes a null if one is next. Anything else is no failure. */
bool lc_json_null(lc_json *json);
bool lc_json_boolean(lc_json *json, bool *out);
/* The number as it is written. */
bool lc_json_number(lc_json *json, lc_str *out);
/* A number without fraction or exponent that fits. */
bool lc_json_int64(lc_json *json, int64_t *out);
/* Not NUL-terminated. It points into the text or into `decoded`, and so stays valid until the
 * reader is reset or released. Half of a surrogate pair is a failure. */
bool lc_json_string(lc_json *json, lc_str *out);
/* Checks the next value and passes it. */
bool lc_json_skip(lc_json *json);
/* The same, and gives its text. */
bool lc_json_raw(lc_json *json, lc_str *out);

/* ---- Writing ---- */

/* In quotes, with escapes. A byte that is not UTF-8 becomes U+FFFD, so the result is valid. */
void lc_json_add_string(lc_bytes *out, lc_str text);
/* The same for a C string; NULL is null. */
void lc_json_add_text(lc_bytes *out, const char *text);
void lc_json_add_int64(lc_bytes *out, int64_t value);
/* NaN and the infinities become the strings "NaN", "Infinity" and "-Infinity", as in Spark. */
void lc_json_add_double(lc_bytes *out, double value);
void lc_json_add_float(lc_bytes *out, float value);
void lc_json_add_boolean(lc_bytes *out, bool value);
/* A comma, unless `out` is empty or ends in '{', '[' or a newline: call it before an element. */
void lc_json_add_comma(lc_bytes *out);
/* That comma, the key and a colon. */
void lc_json_add_key(lc_bytes *out, const char *key);
/* A key and its string; nothing if that is NULL. */
void lc_json_add_member(lc_bytes *out, const char *key, const char *text);
/* An array of strings. */
void lc_json_add_names(lc_bytes *out, const lc_names *names);
/* An object of strings. */
void lc_json_add_pairs(lc_bytes *out, const lc_pairs *pairs);
