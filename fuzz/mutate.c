#include "mutate.h"

#include <stdlib.h>

#include "base/hash.h"
#include "expr/function.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

/* A stretch of the input that is being changed, and may grow into the room after it. */
typedef struct {
    char *data;
    size_t size, room;
    uint64_t seed;
} subject;

/* Words have a space between them, and a tilde stands for one within a word. */
static const char numbers[] =
    "0 1 -1 2 7 38 39 63 64 127 128 255 256 32767 65536 1000000 2147483647 -2147483648 2147483648 "
    "4294967295 4294967296 9223372036854775807 -9223372036854775808 9223372036854775 "
    "-9223372036854775 18446744073709551615 99999999999999999999999999999999999999 0.5 -0.0 1e308 "
    "-1e308 1e-320 1e999 0.00000000000000000000000000000000000001";
static const char json_values[] =
    "null true false {} [] [null] \"\" \"\\u0000\" \"\\ud800\" \"..\" \"/\" \"%\" \"a\" \"NaN\" "
    "\"long\" \"string\" \"variant\" \"void\" \"binary\" \"date\" \"timestamp\" \"boolean\" "
    "\"byte\" \"double\" \"decimal(38,38)\" \"0001-01-01\" \"+999999-12-31T23:59:59Z\"";
static const char sql_values[] =
    "NULL true '' '~' 'a' '\\u0000' '%' '\xf0\x9f\x98\x80' X'' X'FF' -128Y -32768S 1.5F "
    "double('NaN') double('-Infinity') array() array(NULL) map() struct() array(array(1)) "
    "DATE~'-5877641-06-23' DATE~'+5881580-07-11' timestamp_micros(9223372036854775807) "
    "timestamp_micros(-9223372036854775808) 'Europe/Oslo' '-18:00' INTERVAL~'-178956970-8'~YEAR~TO~"
    "MONTH INTERVAL~'106751991~04:00:54.775807'~DAY~TO~SECOND i s l ti si b f d m w day ts ntz bin "
    "a mp st j v ym dt id n g * INT BIGINT TINYINT STRING BINARY DOUBLE DATE TIMESTAMP VARIANT "
    "DECIMAL(38,38) DECIMAL(1,0) ARRAY<INT> BOOLEAN";

static size_t below(subject *self, size_t bound)
{
    return bound ? lc_hash_word(self->seed++) % bound : 0;
}

static void replace(subject *self, size_t at, size_t size, lc_str with)
{
    if (self->size - size + with.size > self->room)
        return;
    char *copy = malloc(with.size + 1); /* it may lie in the subject */
    memcpy(copy, with.data, with.size);
    memmove(self->data + at + with.size, self->data + at + size, self->size - at - size);
    memcpy(self->data + at, copy, with.size);
    self->size += with.size - size;
    free(copy);
}

/* Changes only the given part, which grows by `growth` at most. Returns its new size. */
static size_t change_part(subject *self, size_t at, size_t size, size_t growth,
                          void (*change)(subject *))
{
    size_t room = size + LC_MIN(growth, self->room - self->size);
    subject part = {malloc(room + 1), size, room, lc_hash_word(self->seed++)};
    memcpy(part.data, self->data + at, size);
    if (room)
        change(&part);
    replace(self, at, size, (lc_str){part.data, part.size});
    free(part.data);
    return part.size;
}

static void change_bytes(subject *self)
{
    self->size = LLVMFuzzerMutate((uint8_t *)self->data, self->size, self->room);
}

/* ---- Text ---- */

static bool is_in_word(char c)
{
    return lc_is_digit(c) || c == '_' || (lc_ascii_lower(c) >= 'a' && lc_ascii_lower(c) <= 'z');
}

/* A word or number, with its quotes if it has them. It is empty if none was found. */
static lc_str pick_token(subject *self)
{
    size_t start = below(self, self->size);
    while (start < self->size && !is_in_word(self->data[start]))
        start++;
    size_t end = start;
    while (start && is_in_word(self->data[start - 1]))
        start--;
    while (end < self->size && is_in_word(self->data[end]))
        end++;
    if (start && end < self->size && self->data[start - 1] == self->data[end] &&
        (self->data[end] == '"' || self->data[end] == '\''))
        start--, end++;
    return (lc_str){self->data + start, end - start};
}

static void put_word(subject *self, lc_str token, const char *words)
{
    char word[128];
    const char *start = words + below(self, strlen(words));
    for (size_t hops = below(self, 8) + 1; hops--;) /* so that short words are not rare */
        start = strchr(start, ' ') ? strchr(start, ' ') + 1 : words;
    size_t size = strcspn(start, " ");
    for (size_t i = 0; i < size; i++)
        word[i] = start[i] == '~' ? ' ' : start[i];
    replace(self, (size_t)(token.data - self->data), token.size, (lc_str){word, size});
}

static void change_token(subject *self, const char *values)
{
    lc_str token = pick_token(self);
    for (int tries = (int)below(self, 2) * 8; tries-- && !(token.size && lc_is_digit(*token.data));)
        token = pick_token(self);
    if (token.size && lc_is_digit(*token.data) && below(self, 4))
        put_word(self, token, numbers);
    else if (below(self, 3))
        put_word(self, token, below(self, 4) ? values : numbers);
    else
        replace(self, (size_t)(token.data - self->data), token.size, pick_token(self));
}

static void change_text(subject *self)
{
    if (below(self, 2))
        change_token(self, json_values);
    else
        change_bytes(self);
}

static const char *pick_function(subject *self)
{
    const char *name = NULL;
    lc_function_cursor cursor = {0};
    size_t seen = 0;
    for (const lc_function *function; (function = lc_function_next(&cursor));)
        name = below(self, ++seen) ? name : function->name;
    return name;
}

static void change_sql(subject *self)
{
    lc_str token = pick_token(self);
    size_t at = (size_t)(token.data - self->data), end = at + token.size;
    if (end < self->size && self->data[end] == '(' && below(self, 2))
        replace(self, at, token.size, lc_str_of(pick_function(self)));
    else if (below(self, 4))
        change_token(self, sql_values);
    else
        change_bytes(self);
}

/* ---- Files ---- */

static void change_in_place(subject *self)
{
    size_t at = below(self, self->size), size = LC_MIN(self->size - at, 16);
    if (size)
        LLVMFuzzerMutate((uint8_t *)self->data + at, size, size);
}

/* Most parts follow their size. */
static void change_packed(subject *self)
{
    (below(self, 4) ? change_in_place : change_bytes)(self);
}

/* Pages are found by their offsets, so only the footer may change its size. */
static void change_parquet(subject *self)
{
    size_t footer = self->size >= 12 ? lc_load32(self->data + self->size - 8) : SIZE_MAX;
    if (self->size < 12 || footer > self->size - 12) {
        change_bytes(self);
    } else if (below(self, 4)) {
        change_in_place(self);
    } else {
        footer = change_part(self, self->size - 8 - footer, footer, 16, change_bytes);
        lc_store32(self->data + self->size - 8, (uint32_t)footer);
    }
}

/* One file, and seldom a data file. */
static void change_folder(subject *self)
{
    lc_str rest = {self->data, self->size}, chosen = {0}, name = {0};
    size_t total = 0;
    for (take_until(&rest, FILE_MARK); rest.size;) {
        lc_str contents = take_until(&rest, FILE_MARK), own = take_until(&contents, "\n");
        size_t weight = memmem(own.data, own.size, "_delta_log", 10) ? 8 : 1;
        if (below(self, total += weight) < weight)
            chosen = contents, name = own;
    }
    if (!chosen.data || !below(self, 16))
        change_bytes(self);
    else
        change_part(self, (size_t)(chosen.data - self->data), chosen.size, 256,
                    lc_str_ends_with(name, ".parquet") ? change_parquet : change_text);
}

size_t mutate(const fuzz_target *target, char *data, size_t size, size_t room, uint64_t seed)
{
    static void (*const changes[])(subject *) = {
        [SHAPE_BYTES] = change_bytes,   [SHAPE_TEXT] = change_text,
        [SHAPE_SQL] = change_sql,       [SHAPE_PARQUET] = change_parquet,
        [SHAPE_FOLDER] = change_folder, [SHAPE_PACKED] = change_packed,
    };
    subject self = {data, size, room, lc_hash_word(seed)};
    if (size <= target->lead)
        change_bytes(&self);
    else if (target->lead && !below(&self, 8))
        LLVMFuzzerMutate((uint8_t *)data, target->lead, target->lead);
    else
        change_part(&self, target->lead, size - target->lead, size + 64, changes[target->shape]);
    return self.size;
}
