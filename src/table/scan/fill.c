/* fill.c: the values of slots, from what was read and from the split. */
#include "store/location.h"
#include "table/scan/slots.h"
#include "vector/reshape.h"

static lc_status set_name(lc_ctx *cx, lc_metadata_field field, const char *location,
                          lc_vector *value)
{
    SCOPED(lc_arena) arena = {0};
    lc_str path, name;
    TRY(lc_location_shown(cx, &arena, location, &path, &name));
    return lc_vector_set_text(cx, value, 0, field == LC_METADATA_FILE_PATH ? path : name);
}

static lc_status describe_file(lc_ctx *cx, lc_metadata_field field, const lc_split *split,
                               lc_vector **out)
{
    SCOPED_BLOCK lc_vector *value = NULL;
    bool is_id = field >= LC_METADATA_BASE_ROW_ID;
    int64_t id = is_id ? split->fresh_ids.values[field - LC_METADATA_BASE_ROW_ID] : 0;
    if (id < 0)
        return lc_vector_make_nulls(cx, LC_TYPE(LC_LONG), 1, out);
    TRY(lc_vector_make(cx, lc_whole_metadata_type.fields[field].type, 1, &value));
    if (field == LC_METADATA_FILE_PATH || field == LC_METADATA_FILE_NAME)
        TRY(set_name(cx, field, split->location, value));
    else if (is_id)
        value->i64[0] = id;
    else
        value->i64[0] = field == LC_METADATA_FILE_SIZE ? split->size : split->modified;
    *out = LC_MOVE(&value);
    return LC_OK;
}

lc_status lc_slot_constant(lc_ctx *cx, const lc_slot *slot, const lc_split *split, lc_vector **out)
{
    *out = slot->kind == LC_SLOT_COLUMN ? lc_retain(split->constants.columns[slot->index]) : NULL;
    if (slot->kind == LC_SLOT_METADATA_FIELD && !lc_metadata_varies(slot->index))
        return describe_file(cx, (lc_metadata_field)slot->index, split, out);
    return LC_OK;
}

static lc_status fill(lc_ctx *cx, const lc_slot *slot, const lc_split *split, const lc_batch *read,
                      lc_vector **out);

static lc_status fill_metadata(lc_ctx *cx, const lc_type *type, const lc_split *split,
                               const lc_batch *read, lc_vector **out)
{
    TRY(lc_vector_make(cx, type, read->rows, out));
    for (size_t i = 0; i < type->field_count; i++) {
        ptrdiff_t field = lc_type_find(&lc_whole_metadata_type, type->fields[i].name);
        if (field < 0)
            return LC_FAIL(cx, INTERNAL_ERROR, "_metadata has no field \"%s\"",
                           type->fields[i].name);
        lc_slot slot = {LC_SLOT_METADATA_FIELD, type->fields[i].type, (size_t)field};
        SCOPED_BLOCK lc_vector *values = NULL;
        TRY(fill(cx, &slot, split, read, &values));
        TRY(lc_vector_flatten(cx, values, &(*out)->children[i]));
    }
    return LC_OK;
}

static lc_status fill_column(lc_ctx *cx, const lc_slot *slot, const lc_vector *column,
                             lc_vector **out)
{
    SCOPED_BLOCK lc_vector *flat = NULL;
    if (slot->depth > 0) {
        TRY(lc_vector_flatten(cx, column, &flat));
        column = flat;
    }
    for (size_t i = 0; i < slot->depth; i++)
        column = column->children[0];
    if (column->type != slot->type)
        return lc_vector_retype(cx, column, slot->type, out);
    *out = lc_retain(column);
    return LC_OK;
}

static lc_status fill_addresses(lc_ctx *cx, const lc_split *split, const lc_vector *positions,
                                lc_vector **out)
{
    int64_t first = (int64_t)split->number << LC_POSITION_BITS;
    TRY(lc_vector_make(cx, LC_TYPE(LC_LONG), positions->length, out));
    int64_t *restrict addresses = (*out)->i64;
    for (size_t row = 0, rows = positions->length; row < rows; row++)
        addresses[row] = first + positions->i64[row];
    return LC_OK;
}

/* The caller drops `out`, after a failure too. */
static lc_status fill(lc_ctx *cx, const lc_slot *slot, const lc_split *split, const lc_batch *read,
                      lc_vector **out)
{
    SCOPED_BLOCK lc_vector *constant = NULL;
    TRY(lc_slot_constant(cx, slot, split, &constant));
    if (constant)
        return lc_vector_make_constant(cx, constant, 0, read->rows, out);
    if (slot->kind == LC_SLOT_METADATA)
        return fill_metadata(cx, slot->type, split, read, out);
    if (slot->kind == LC_SLOT_COLUMN) {
        SCOPED_BLOCK lc_vector *column = lc_retain(read->columns[slot->read]);
        TRY(lc_chars_fill(cx, slot->chars, &column));
        return fill_column(cx, slot, column, out);
    }
    lc_vector *const *positions = &read->columns[read->width - 1];
    if (slot->kind == LC_SLOT_ADDRESS)
        return fill_addresses(cx, split, *positions, out);
    if (slot->index == LC_METADATA_ROW_INDEX)
        return fill_column(cx, slot, *positions, out);
    size_t column = slot->index - LC_METADATA_ROW_ID;
    return lc_row_ids_fill(cx, &split->fresh_ids, column, (positions - LC_ROW_ID_COLUMNS)[column],
                           *positions, out);
}

lc_status lc_slots_fill(lc_ctx *cx, const lc_slot_list *slots, const lc_split *split,
                        const lc_batch *read, lc_batch *out)
{
    SCOPED(lc_batch) batch = {0};
    TRY(lc_batch_make(cx, slots->count, read->rows, &batch));
    for (size_t i = 0; i < slots->count; i++)
        TRY(fill(cx, &slots->items[i], split, read, &batch.columns[i]));
    *out = lc_batch_move(&batch);
    return LC_OK;
}
