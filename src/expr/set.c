#include "expr/set.h"

#include <stdlib.h>

#include "expr/eval.h"
#include "vector/compare.h"

/* Up to this many values, comparing with each in a vector loop beats hashing. */
enum { FEW = 8 };
/* Integers get a bitmap if it is no larger than their hash table would be. */
enum { BITS_PER_VALUE = 256 };

typedef struct {
    const lc_vector *vector;
    uint32_t row;
} member;

static int by_value(const void *left, const void *right)
{
    const member *a = left, *b = right;
    return lc_vector_compare(a->vector, a->row, b->vector, b->row);
}

static lc_status keep_rows(lc_ctx *cx, lc_arena *arena, const lc_vector *flat, const uint32_t *rows,
                           size_t count, const lc_vector **out)
{
    SCOPED_BLOCK lc_vector *kept = NULL;
    TRY(lc_vector_gather(cx, flat, rows, count, &kept));
    *out = kept;
    return lc_arena_hold(cx, arena, kept);
}

static lc_status sort_values(lc_ctx *cx, lc_arena *arena, const lc_vector *flat, lc_set *set)
{
    SCOPED_BLOCK member *members = NULL;
    SCOPED_BLOCK uint32_t *rows = NULL;
    TRY(LC_ALLOC(cx, flat->length, &members));
    TRY(LC_ALLOC(cx, flat->length + 1, &rows));
    for (size_t row = 0; row < flat->length; row++)
        members[row] = (member){flat, (uint32_t)row};
    qsort(members, flat->length, sizeof *members, by_value);
    size_t count = 0;
    for (size_t i = 0; i < flat->length; i++)
        if (lc_vector_is_null(flat, members[i].row))
            set->has_null = true;
        else if (i == 0 || by_value(&members[i - 1], &members[i]) != 0)
            rows[count++] = members[i].row;
    TRY(keep_rows(cx, arena, flat, rows, count, &set->present));
    set->listed = set->present;
    if (!set->has_null)
        return LC_OK;
    rows[count] = members[0].row;
    return keep_rows(cx, arena, flat, rows, count + 1, &set->listed);
}

/* A slot holds the high half of a hash, and a row + 1. */
static lc_status hash_values(lc_ctx *cx, lc_arena *arena, lc_set *set)
{
    size_t count = set->present->length, capacity = 64;
    while (capacity < 4 * count)
        capacity *= 2;
    SCOPED_BLOCK uint64_t *hashes = NULL;
    uint64_t *slots;
    TRY(LC_NEW(cx, arena, capacity, &slots));
    TRY(LC_ALLOC_ZEROED(cx, count, &hashes));
    TRY(lc_vector_hash(cx, set->present, hashes));
    set->slots = slots;
    set->mask = capacity - 1;
    for (size_t row = 0; row < count; row++) {
        size_t at = hashes[row] & set->mask;
        while (slots[at])
            at = (at + 1) & set->mask;
        slots[at] = hashes[row] >> 32 << 32 | (row + 1);
    }
    return LC_OK;
}

static inline uint64_t offset_in(const lc_set *set, const lc_vector *flat, size_t row, bool wide)
{
    return (uint64_t)(wide ? flat->i64[row] : flat->i32[row]) - (uint64_t)set->least;
}

/* Sets `least` and `span`, if the values are many integers that lie close together. */
static bool suits_bitmap(const lc_vector *flat, lc_set *set)
{
    lc_layout layout = lc_type_layout(flat->type);
    size_t least, greatest;
    if ((layout != LC_AS_I32 && layout != LC_AS_I64) || flat->length <= FEW ||
        lc_vector_null_count(flat) || !lc_vector_extremes(flat, &least, &greatest))
        return false;
    set->least = (int64_t)lc_vector_integer(flat, least);
    uint64_t last = offset_in(set, flat, greatest, layout == LC_AS_I64);
    set->span = last + 1;
    return last / BITS_PER_VALUE < flat->length;
}

/* Reading the bitmap back sorts the values. */
static lc_status map_values(lc_ctx *cx, lc_arena *arena, const lc_vector *flat, lc_set *set)
{
    SCOPED_BLOCK lc_vector *sorted = NULL;
    size_t word_count = set->span / 64 + 1, count = 0;
    uint64_t *words;
    TRY(LC_NEW(cx, arena, word_count, &words));
    for (size_t row = 0; row < flat->length; row++) {
        uint64_t at = offset_in(set, flat, row, lc_type_width(flat->type) == 8);
        count += !(words[at / 64] >> at % 64 & 1);
        words[at / 64] |= UINT64_C(1) << at % 64;
    }
    TRY(lc_vector_make(cx, flat->type, count, &sorted));
    for (size_t i = 0, row = 0; i < word_count; i++)
        for (uint64_t word = words[i]; word; word &= word - 1)
            lc_vector_set_integer(sorted, row++,
                                  set->least + (int64_t)i * 64 + __builtin_ctzll(word));
    set->words = words;
    set->listed = set->present = sorted;
    return lc_arena_hold(cx, arena, sorted);
}

lc_status lc_set_make(lc_ctx *cx, lc_arena *arena, const lc_vector *values, const lc_set **out)
{
    SCOPED_BLOCK lc_vector *flat = NULL;
    lc_set *set;
    TRY(LC_NEW(cx, arena, 1, &set));
    TRY(lc_vector_flatten(cx, values, &flat));
    *out = set;
    if (suits_bitmap(flat, set))
        return map_values(cx, arena, flat, set);
    TRY(sort_values(cx, arena, flat, set));
    return hash_values(cx, arena, set);
}

size_t lc_set_lower_bound(const lc_set *set, const lc_vector *vector, size_t row)
{
    size_t low = 0, high = set->present->length;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (lc_vector_compare(set->present, middle, vector, row) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static inline bool same_value(lc_layout layout, const lc_vector *a, size_t a_row,
                              const lc_vector *b, size_t b_row)
{
    switch (layout) {
    case LC_AS_I32: return a->i32[a_row] == b->i32[b_row];
    case LC_AS_I64: return a->i64[a_row] == b->i64[b_row];
    case LC_AS_VIEW: return lc_view_equal(&a->views[a_row], &b->views[b_row]);
    default: return lc_vector_compare(a, a_row, b, b_row) == 0;
    }
}

static lc_status find_by_hash(lc_ctx *cx, const lc_set *set, const lc_vector *flat, uint8_t *found)
{
    SCOPED_BLOCK uint64_t *hashes = NULL;
    TRY(LC_ALLOC_ZEROED(cx, flat->length, &hashes));
    TRY(lc_vector_hash(cx, flat, hashes));
    lc_layout layout = lc_type_layout(flat->type);
    for (size_t row = 0; row < flat->length; row++) {
        uint64_t slot;
        for (size_t at = hashes[row] & set->mask; (slot = set->slots[at]);
             at = (at + 1) & set->mask)
            if ((slot ^ hashes[row]) >> 32 == 0 &&
                same_value(layout, flat, row, set->present, (uint32_t)slot - 1))
                break;
        found[row] = slot != 0;
    }
    return LC_OK;
}

LC_ALWAYS_INLINE void find_in_bitmap(lc_set set, const lc_vector *flat, uint8_t *restrict found,
                                     bool wide)
{
    for (size_t row = 0, length = flat->length; row < length; row++) {
        uint64_t at = LC_MIN(offset_in(&set, flat, row, wide), set.span);
        found[row] = set.words[at / 64] >> at % 64 & 1;
    }
}

static lc_status find_by_comparing(lc_ctx *cx, const lc_set *set, const lc_vector *flat,
                                   uint8_t *restrict found)
{
    size_t length = flat->length;
    memset(found, 0, length);
    for (size_t i = 0; i < set->present->length; i++) {
        SCOPED_BLOCK lc_vector *value = NULL;
        SCOPED_BLOCK lc_vector *equal = NULL;
        TRY(lc_vector_make_constant(cx, set->present, i, length, &value));
        TRY(lc_compare_vectors(cx, LC_EQ, flat, value, &equal));
        const uint8_t *hits = equal->bools;
        for (size_t row = 0; row < length; row++)
            found[row] |= hits[row];
    }
    return LC_OK;
}

lc_status lc_set_test(lc_ctx *cx, const lc_set *set, const lc_vector *vector, lc_vector **out)
{
    SCOPED_BLOCK lc_vector *result = NULL;
    if (vector->form == LC_CONSTANT || lc_prefer_dictionary(vector)) {
        TRY(lc_set_test(cx, set, vector->values, &result));
        return lc_spread_values(cx, vector, result, out);
    }
    SCOPED_BLOCK lc_vector *flat = NULL;
    TRY(lc_vector_flatten(cx, vector, &flat));
    TRY(lc_vector_make(cx, LC_TYPE(LC_BOOLEAN), flat->length, &result));
    bool is_cheap = lc_type_width(flat->type) <= 8 && !lc_is_nested(flat->type);
    if (set->present->length <= (is_cheap ? FEW : 2))
        TRY(find_by_comparing(cx, set, flat, result->bools));
    else if (set->words && lc_type_width(flat->type) == 8)
        find_in_bitmap(*set, flat, result->bools, true);
    else if (set->words)
        find_in_bitmap(*set, flat, result->bools, false);
    else
        TRY(find_by_hash(cx, set, flat, result->bools));
    if (set->has_null) {
        TRY(lc_vector_add_validity(cx, result));
        lc_bits_from_bytes(result->validity, result->bools, result->length);
    }
    TRY(lc_inherit_nulls(cx, result, flat));
    *out = LC_MOVE(&result);
    return LC_OK;
}
