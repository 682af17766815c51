/* groups.c: a hash table over columns.
 *
 * A batch is looked up by hash alone first, and the keys are then checked a column at a time. The
 * rare row whose hash matched another key is looked up again, carefully.
 */
#include "vector/groups.h"

#include "base/map.h"
#include "vector/compare.h"
#include "vector/reshape.h"

enum { PREFETCH_DISTANCE = 16, UNSEEN = -1 };

lc_status lc_groups_init(lc_ctx *cx, lc_groups *groups, const lc_type *schema)
{
    *groups = (lc_groups){0};
    TRY(LC_ALLOC_ZEROED(cx, schema->field_count, &groups->keys));
    groups->width = schema->field_count;
    for (size_t i = 0; i < groups->width; i++)
        TRY(lc_builder_init(cx, &groups->keys[i], schema->fields[i].type));
    return LC_OK;
}

void lc_groups_release(lc_groups *groups)
{
    for (size_t i = 0; i < groups->width; i++)
        lc_builder_release(&groups->keys[i]);
    lc_drop(groups->keys);
    lc_drop(groups->slots);
    *groups = (lc_groups){0};
}

/* A builder's vector has no children yet, so nested keys are compared here. */
static bool key_equal(const lc_builder *keys, size_t group, const lc_vector *vector, size_t row)
{
    if (!lc_is_nested(keys->type))
        return lc_vector_compare(keys->vector, group, vector, row) == 0;
    bool null = lc_vector_is_null(vector, row);
    if (null || lc_vector_is_null(keys->vector, group))
        return null == lc_vector_is_null(keys->vector, group);
    vector = lc_vector_locate(vector, &row);
    size_t count = 1;
    if (lc_type_layout(keys->type) == LC_AS_LIST) {
        const int32_t *ours = keys->vector->offsets + group, *theirs = vector->offsets + row;
        if (ours[1] - ours[0] != theirs[1] - theirs[0])
            return false;
        count = (size_t)(ours[1] - ours[0]);
        group = (size_t)ours[0];
        row = (size_t)theirs[0];
    }
    for (size_t child = 0; child < keys->child_count; child++)
        for (size_t i = 0; i < count; i++)
            if (!key_equal(&keys->children[child], group + i, vector->children[child], row + i))
                return false;
    return true;
}

static bool row_equal(const lc_groups *groups, size_t group, const lc_batch *keys, size_t row)
{
    for (size_t i = 0; i < groups->width; i++)
        if (!key_equal(&groups->keys[i], group, keys->columns[i], row))
            return false;
    return true;
}

/* Finds a row's group: by the hash alone, unless `keys` is given. Returns whether it is a new one,
 * whose key is then still to be stored. */
LC_ALWAYS_INLINE bool look_up(lc_groups *groups, const lc_batch *keys, size_t row, uint32_t hash,
                              uint32_t *number)
{
    for (size_t at = hash;; at++) {
        uint64_t *slot = &groups->slots[at & groups->mask];
        bool is_new = !*slot;
        if (is_new)
            *slot = (uint64_t)hash << 32 | ++groups->count;
        *number = (uint32_t)*slot - 1;
        if (is_new || (*slot >> 32 == hash && (!keys || row_equal(groups, *number, keys, row))))
            return is_new;
    }
}

/* The rows ascend. */
static lc_status store_keys(lc_ctx *cx, lc_groups *groups, const lc_batch *keys,
                            const uint32_t *rows, size_t count)
{
    SCOPED(lc_batch) fresh = {0};
    if (!count)
        return LC_OK;
    TRY(count < keys->rows ? lc_batch_gather(cx, keys, rows, count, &fresh)
                           : lc_batch_share(cx, keys, &fresh));
    TRY(lc_batch_flatten(cx, &fresh));
    for (size_t i = 0; i < groups->width; i++)
        TRY(lc_builder_add_rows(cx, &groups->keys[i], fresh.columns[i], 0, count));
    return LC_OK;
}

/* Flags the rows that may differ from their group's key; equal bytes are sure to be equal keys. */
LC_ALWAYS_INLINE void check_width(const lc_vector *known, const lc_vector *column,
                                  const uint32_t *numbers, uint8_t *restrict doubtful, size_t width,
                                  bool views)
{
    for (size_t i = 0, count = column->length; i < count; i++) {
        size_t row = i;
        const lc_vector *flat = lc_vector_locate(column, &row);
        bool null = lc_vector_is_null(column, i);
        bool same = views ? lc_view_equal(&known->views[numbers[i]], &flat->views[row])
                          : memcmp(known->bools + numbers[i] * width, flat->bools + row * width,
                                   width) == 0;
        doubtful[i] |= (null != lc_vector_is_null(known, numbers[i])) | (!null & !same);
    }
}

static void check_column(const lc_builder *keys, const lc_vector *column, const uint32_t *numbers,
                         uint8_t *doubtful)
{
    if (lc_type_layout(keys->type) == LC_AS_VIEW)
        check_width(keys->vector, column, numbers, doubtful, 16, true);
    else if (keys->width == 8)
        check_width(keys->vector, column, numbers, doubtful, 8, false);
    else if (keys->width == 4)
        check_width(keys->vector, column, numbers, doubtful, 4, false);
    else if (keys->width)
        check_width(keys->vector, column, numbers, doubtful, keys->width, false);
    else
        memset(doubtful, 1, column->length);
}

static lc_status add_by_hash(lc_ctx *cx, lc_groups *groups, const lc_batch *keys, uint32_t *numbers)
{
    SCOPED_BLOCK uint64_t *hashes = NULL;
    SCOPED_BLOCK uint8_t *doubtful = NULL;
    SCOPED_BLOCK uint32_t *new_rows = NULL;
    size_t new_count = 0;
    TRY(LC_ALLOC(cx, keys->rows, &new_rows));
    TRY(LC_ALLOC_ZEROED(cx, keys->rows + PREFETCH_DISTANCE, &hashes));
    TRY(LC_ALLOC_ZEROED(cx, keys->rows, &doubtful));
    TRY(lc_slots_grow(cx, &groups->slots, &groups->mask, groups->count + keys->rows));
    for (size_t i = 0; i < groups->width; i++)
        TRY(lc_vector_hash(cx, keys->columns[i], hashes));

    for (size_t row = 0; row < keys->rows; row++) {
        __builtin_prefetch(&groups->slots[hashes[row + PREFETCH_DISTANCE] & groups->mask]);
        if (look_up(groups, NULL, row, (uint32_t)hashes[row], &numbers[row]))
            new_rows[new_count++] = (uint32_t)row;
    }
    TRY(store_keys(cx, groups, keys, new_rows, new_count));
    if (new_count == keys->rows)
        return LC_OK;
    for (size_t i = 0; i < groups->width; i++)
        check_column(&groups->keys[i], keys->columns[i], numbers, doubtful);
    for (uint32_t row = 0; row < keys->rows; row++)
        if (LC_UNLIKELY(doubtful[row]) &&
            look_up(groups, keys, row, (uint32_t)hashes[row], &numbers[row]))
            TRY(store_keys(cx, groups, keys, &row, 1));
    return LC_OK;
}

/* How many values a column can have in this batch, NULL included; 0 if that is not known. */
static size_t code_range(const lc_vector *column)
{
    return column->form == LC_CONSTANT     ? 1
           : column->form == LC_DICTIONARY ? column->values->length + 1
                                           : 0;
}

static void combine_codes(const lc_vector *column, uint32_t *restrict combined)
{
    uint32_t range = (uint32_t)code_range(column);
    for (size_t i = 0; column->form == LC_DICTIONARY && i < column->length; i++) {
        bool null = column->validity && !lc_bit(column->validity, i);
        combined[i] = combined[i] * range + (null ? range - 1 : column->codes[i]);
    }
}

/* With few combinations of dictionary codes, only the first row of each is looked up. */
static lc_status add_by_codes(lc_ctx *cx, lc_groups *groups, const lc_batch *keys, size_t range,
                              uint32_t *numbers)
{
    SCOPED_BLOCK uint32_t *scratch = NULL;
    TRY(LC_ALLOC(cx, 3 * range, &scratch));
    uint32_t *rank = scratch, *first_rows = scratch + range, *found = scratch + 2 * range;
    memset(rank, UNSEEN, range * sizeof *rank);
    memset(numbers, 0, keys->rows * sizeof *numbers);
    for (size_t i = 0; i < groups->width; i++)
        combine_codes(keys->columns[i], numbers);

    uint32_t seen = 0;
    for (size_t row = 0; row < keys->rows; row++) {
        if (LC_UNLIKELY(rank[numbers[row]] == (uint32_t)UNSEEN)) {
            rank[numbers[row]] = seen;
            first_rows[seen++] = (uint32_t)row;
        }
        numbers[row] = rank[numbers[row]];
    }
    SCOPED(lc_batch) firsts = {0};
    TRY(lc_batch_gather(cx, keys, first_rows, seen, &firsts));
    TRY(add_by_hash(cx, groups, &firsts, found));
    for (size_t row = 0; row < keys->rows; row++)
        numbers[row] = found[numbers[row]];
    return LC_OK;
}

lc_status lc_groups_add(lc_ctx *cx, lc_groups *groups, const lc_batch *keys, uint32_t *numbers)
{
    if (!keys->rows)
        return LC_OK;
    size_t range = 1;
    for (size_t i = 0; i < groups->width && range <= keys->rows; i++)
        range *= code_range(keys->columns[i]);
    if (range && range <= keys->rows / 2)
        return add_by_codes(cx, groups, keys, range, numbers);
    return add_by_hash(cx, groups, keys, numbers);
}

lc_status lc_groups_finish(lc_ctx *cx, lc_groups *groups, lc_batch *out)
{
    SCOPED(lc_batch) keys = {0};
    lc_drop(LC_MOVE(&groups->slots));
    TRY(lc_batch_make(cx, groups->width, groups->count, &keys));
    for (size_t i = 0; i < groups->width; i++)
        TRY(lc_builder_finish(cx, &groups->keys[i], &keys.columns[i]));
    *out = lc_batch_move(&keys);
    return LC_OK;
}
