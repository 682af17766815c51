/* members.c: both are read by a table of names and kinds. */
#include "stream/members.h"

#include "base/base64.h"
#include "base/number.h"
#include "stream/errors.h"

static lc_status read_digests(lc_ctx *cx, lc_arena *arena, lc_json *json, lc_digests *out)
{
    lc_str text;
    size_t size = 0;
    lc_json_string(json, &text);
    TRY(LC_NEW(cx, arena, text.size / sizeof(lc_digest) + 1, &out->items));
    if (!lc_base64_decode(text, (char *)out->items, &size) || size % sizeof(lc_digest))
        lc_json_reject(json, "expected digests");
    out->count = out->capacity = size / sizeof(lc_digest);
    return LC_OK;
}

static lc_status read_member(lc_ctx *cx, lc_arena *arena, lc_json *json,
                             const lc_member_spec *member)
{
    lc_str text;
    switch (member->kind) {
    case LC_MEMBER_FLAG: lc_json_boolean(json, member->into); return LC_OK;
    case LC_MEMBER_DIGESTS: return read_digests(cx, arena, json, member->into);
    case LC_MEMBER_TEXT: lc_json_string(json, &text); break;
    case LC_MEMBER_JSON: lc_json_raw(json, &text); break;
    default: lc_json_int64(json, member->into); return LC_OK;
    }
    return lc_arena_text(cx, arena, text, member->into);
}

lc_status lc_members_read(lc_ctx *cx, lc_arena *arena, const char *text,
                          const lc_member_spec *members)
{
    SCOPED(lc_json) json = lc_json_make(cx, lc_str_of(text));
    lc_str key;
    for (lc_json_enter_object(&json); lc_json_next_key(&json, &key);) {
        const lc_member_spec *member = members;
        while (member->name && !lc_str_is(key, member->name))
            member++;
        if (!member->name)
            lc_json_skip(&json);
        else if (!lc_json_null(&json))
            TRY(read_member(cx, arena, &json, member));
    }
    if (lc_json_finish(&json))
        return LC_OK;
    return LC_JSON_FAIL(cx, &json, STREAM_INVALID_POSITION,
                        "the position of a stream cannot be read: %s", json.problem);
}

/* ---- Options ---- */

typedef struct {
    const char *name;
    int64_t factor;
} unit;

static const unit no_units[] = {{"", 1}, {0}};
static const unit size_units[] = {{"", 1},
                                  {"b", 1},
                                  {"k", 1 << 10},
                                  {"kb", 1 << 10},
                                  {"m", 1 << 20},
                                  {"mb", 1 << 20},
                                  {"g", 1 << 30},
                                  {"gb", 1 << 30},
                                  {"t", 1L << 40},
                                  {"tb", 1L << 40},
                                  {0}};
static const unit time_units[] = {{"ms", 1},
                                  {"millisecond", 1},
                                  {"milliseconds", 1},
                                  {"s", 1000},
                                  {"second", 1000},
                                  {"seconds", 1000},
                                  {"m", 60000},
                                  {"minute", 60000},
                                  {"minutes", 60000},
                                  {"h", 3600000},
                                  {"hour", 3600000},
                                  {"hours", 3600000},
                                  {0}};

static bool parse_amount(lc_str text, const unit *units, int64_t *out)
{
    size_t digits = 0;
    while (digits < text.size && lc_is_digit(text.data[digits]))
        digits++;
    lc_str name = lc_str_trim((lc_str){text.data + digits, text.size - digits});
    if (!lc_parse_int64((lc_str){text.data, digits}, out))
        return false;
    /* Times are also counted in microseconds. */
    int64_t most = units == time_units ? INT64_MAX / 4000 : INT64_MAX;
    for (; units->name; units++)
        if (lc_str_is_word(name, units->name))
            return !__builtin_mul_overflow(*out, units->factor, out) && *out <= most;
    return *out == 0 && !name.size;
}

static lc_status read_option(lc_ctx *cx, lc_arena *arena, const lc_member_spec *member,
                             const char *text)
{
    lc_str value = lc_str_trim(lc_str_of(text));
    const char *wanted = "a whole number that is not negative";
    const unit *units = no_units;
    switch (member->kind) {
    case LC_MEMBER_TEXT: return lc_arena_copy(cx, arena, text, member->into);
    case LC_MEMBER_FLAG:
        *(bool *)member->into = lc_str_is_word(value, "true");
        if (*(bool *)member->into || lc_str_is_word(value, "false"))
            return LC_OK;
        wanted = "true or false";
        units = NULL;
        break;
    case LC_MEMBER_SIZE:
        wanted = "a size such as 500m or 10g";
        units = size_units;
        break;
    case LC_MEMBER_MILLIS:
        wanted = "a time such as 500 ms or 2 minutes";
        units = time_units;
        break;
    default: break;
    }
    if (units && parse_amount(value, units, member->into))
        return LC_OK;
    return LC_FAIL(cx, INVALID_OPTION, "the option %s must be %s, not \"%s\"", member->name, wanted,
                   text);
}

static lc_status unknown_option(lc_ctx *cx, const lc_member_spec *members, const char *owner,
                                const char *name)
{
    lc_suggestion near = {name};
    SCOPED(lc_bytes) names = lc_bytes_make(cx);
    for (const lc_member_spec *member = members; member->name; member++) {
        lc_suggest(&near, member->name);
        lc_bytes_printf(&names, "%s%s", member == members ? "" : ", ", member->name);
    }
    lc_str list;
    TRY(lc_bytes_view(cx, &names, &list));
    lc_status status = LC_FAIL(cx, INVALID_OPTION, "%s has no option \"%s\"", owner, name);
    return near.best ? lc_hint(cx, status, "Did you mean %s?", near.best)
                     : lc_hint(cx, status, "The options are %s.", list.data);
}

lc_status lc_options_read(lc_ctx *cx, lc_arena *arena, const lc_pairs *options,
                          const lc_member_spec *members, const char *owner, lc_pairs *rest)
{
    for (size_t i = 0; i < options->count; i++) {
        lc_pair option = {options->items[i].key, options->items[i].value ?: ""};
        const lc_member_spec *member = members;
        while (member->name && !lc_str_is_word(lc_str_of(option.key), member->name))
            member++;
        if (member->name) {
            TRY(read_option(cx, arena, member, option.value));
            continue;
        }
        if (!rest)
            return unknown_option(cx, members, owner, option.key);
        TRY(lc_arena_copy(cx, arena, option.key, &option.key));
        TRY(lc_arena_copy(cx, arena, option.value, &option.value));
        TRY(LC_ARENA_PUSH(cx, arena, rest, option));
    }
    return LC_OK;
}

/* ---- Writing ---- */

void lc_member_add_number(lc_bytes *out, const char *key, int64_t value)
{
    lc_json_add_key(out, key);
    lc_json_add_int64(out, value);
}

void lc_member_add_json(lc_bytes *out, const char *key, const char *json)
{
    if (!json)
        return;
    lc_json_add_key(out, key);
    lc_bytes_add_text(out, json);
}

void lc_member_add_flag(lc_bytes *out, const char *key, bool flag)
{
    lc_member_add_json(out, key, flag ? "true" : NULL);
}

lc_status lc_members_keep(lc_ctx *cx, lc_bytes *object, lc_arena *arena, const char **out)
{
    lc_bytes_add_char(object, '}');
    return lc_bytes_keep(cx, object, arena, out);
}
