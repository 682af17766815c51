#include "base/seal.h"

#include <libdeflate.h>

#include "base/number.h"

#define MEMBER "\"" LC_SEAL_KEY "\":\""

enum { FORMAT_VERSION = 1, LONGEST_OPENING = 48, SIZE_DIGITS = 12, SUM_DIGITS = 8 };
/* Places in the value. */
enum { SIZE_AT = 2, LINE_AT = SIZE_AT + SIZE_DIGITS + 1, BLOCKS_AT = LINE_AT + SUM_DIGITS + 1 };

static const char digits[] = "0123456789abcdef";
static const char mismatch[] = "its checksum does not match";

static size_t value_size(uint64_t file_size)
{
    return BLOCKS_AT + SUM_DIGITS * (size_t)((file_size + LC_SEAL_BLOCK - 1) / LC_SEAL_BLOCK);
}

static void put_number(char *at, size_t width, uint64_t number)
{
    for (; width-- > 0; number >>= 4)
        at[width] = digits[number & 15];
}

static bool states(const lc_seal *seal, size_t at, size_t width, uint64_t number)
{
    char expected[SIZE_DIGITS];
    put_number(expected, width, number);
    return at + width <= seal->value.size && memcmp(seal->value.data + at, expected, width) == 0;
}

static uint32_t sum_of_start(const lc_seal *seal, lc_str start)
{
    size_t after = LC_MIN(seal->offset + seal->value.size, start.size);
    uint32_t sum = libdeflate_crc32(0, start.data, LC_MIN(seal->offset, start.size));
    return libdeflate_crc32(sum, start.data + after, start.size - after);
}

static uint32_t sum_of_block(const lc_seal *seal, uint64_t offset, lc_str block)
{
    return offset ? libdeflate_crc32(0, block.data, block.size) : sum_of_start(seal, block);
}

static size_t place_of_block(uint64_t offset)
{
    return BLOCKS_AT + SUM_DIGITS * (size_t)(offset / LC_SEAL_BLOCK);
}

void lc_seal_add(lc_bytes *text, const char *opening)
{
    size_t at = strlen(opening), size = 0;
    if (text->refused)
        return;
    lc_str closing = text->data[at] == '}' ? LC_STR("\"") : LC_STR("\",");
    size_t frame = strlen(MEMBER) + closing.size;
    while (size != value_size(text->size + frame + size))
        size = value_size(text->size + frame + size);
    if (!lc_bytes_room(text, frame + size))
        return;
    memmove(text->data + at + frame + size, text->data + at, text->size - at);
    text->size += frame + size;

    char *value = stpcpy(text->data + at, MEMBER);
    lc_seal seal = {{value, size}, (size_t)(value - text->data)};
    memset(value, ':', size);
    memcpy(value + size, closing.data, closing.size);
    value[0] = digits[FORMAT_VERSION];
    put_number(value + SIZE_AT, SIZE_DIGITS, text->size);
    const char *end = memchr(text->data, '\n', text->size);
    lc_str line = {text->data, end ? (size_t)(end - text->data) : text->size};
    put_number(value + LINE_AT, SUM_DIGITS, sum_of_start(&seal, line));
    for (size_t offset = 0; offset < text->size; offset += LC_SEAL_BLOCK) {
        lc_str block = {text->data + offset, LC_MIN(text->size - offset, (size_t)LC_SEAL_BLOCK)};
        put_number(value + place_of_block(offset), SUM_DIGITS, sum_of_block(&seal, offset, block));
    }
}

size_t lc_seal_reach(uint64_t file_size)
{
    return (size_t)LC_MIN(file_size, LONGEST_OPENING + sizeof MEMBER + value_size(file_size));
}

lc_status lc_seal_find(lc_ctx *cx, const char *location, lc_str head, lc_seal *out)
{
    *out = (lc_seal){0};
    size_t at = 0, most = LC_MIN(head.size, (size_t)LONGEST_OPENING);
    for (bool found = false; !found; at++) {
        if (at == most || head.data[at] == ',')
            return LC_OK;
        found = head.data[at] == '{' &&
                lc_str_starts_with((lc_str){head.data + at + 1, head.size - at - 1}, MEMBER);
    }
    at += strlen(MEMBER);
    lc_str value = {head.data + at, head.size - at}, number = {value.data, 0};
    const char *end = memchr(value.data, '"', value.size);
    value.size = end ? (size_t)(end - value.data) : value.size;
    while (number.size < value.size && lc_is_digit(value.data[number.size]))
        number.size++;
    int64_t version;
    if (lc_parse_int64(number, &version) && version > FORMAT_VERSION)
        return lc_hint(cx,
                       LC_FAIL(cx, UNSUPPORTED_FEATURE,
                               "\"%s\" has checksum format %lld, and this release reads up to %d",
                               location, (long long)version, FORMAT_VERSION),
                       "Upgrade lochan.");
    *out = (lc_seal){value, at};
    return LC_OK;
}

const char *lc_seal_check(const lc_seal *seal, uint64_t file_size, uint64_t offset, lc_str part)
{
    if (!seal->offset)
        return NULL;
    if (!states(seal, SIZE_AT, SIZE_DIGITS, file_size))
        return "it is not of the size that it was written with";
    uint64_t at = (offset + LC_SEAL_BLOCK - 1) / LC_SEAL_BLOCK * LC_SEAL_BLOCK;
    for (; at < file_size; at += LC_SEAL_BLOCK) {
        size_t size = (size_t)LC_MIN(file_size - at, (uint64_t)LC_SEAL_BLOCK);
        if (at + size > offset + part.size)
            break;
        if (!states(seal, place_of_block(at), SUM_DIGITS,
                    sum_of_block(seal, at, (lc_str){part.data + (at - offset), size})))
            return mismatch;
    }
    return NULL;
}

const char *lc_seal_check_line(const lc_seal *seal, lc_str line)
{
    return !seal->offset || states(seal, LINE_AT, SUM_DIGITS, sum_of_start(seal, line)) ? NULL
                                                                                        : mismatch;
}

lc_status lc_seal_check_file(lc_ctx *cx, const char *location, lc_str contents,
                             const char **problem)
{
    lc_seal seal;
    TRY(lc_seal_find(cx, location, contents, &seal));
    *problem = lc_seal_check(&seal, contents.size, 0, contents);
    return LC_OK;
}
