/* records.c: the tree of nodes, and what CSV and JSON share. */
#include "text/records.h"

void lc_text_records_shrink(lc_text_records *records)
{
    for (lc_text_node *node = records->last_made; node; node = node->made_before)
        lc_drop_variable(&node->cells.items);
    lc_drop_variable(&records->row_ends.items);
    lc_drop_variable(&records->spare.items);
    lc_csv_index_release(&records->index);
    records->index = (lc_csv_index){0};
}

void lc_text_records_release(lc_text_records *records)
{
    lc_text_records_shrink(records);
    for (lc_text_node *node = records->last_made; node; node = node->made_before)
        lc_map_release(&node->spellings);
    lc_json_release(&records->json);
    lc_drop(records->notes.items);
    lc_drop(records->strays.items);
    lc_arena_release(&records->arena);
    lc_text_chunk_release(&records->chunk);
    *records = (lc_text_records){0};
}

static lc_kind shape_of(const lc_text_records *records, const lc_text_column *column)
{
    if (!records->surveying)
        return column->field.type->kind;
    return column && column->given ? column->given->kind : LC_VOID;
}

lc_status lc_text_node_make(lc_ctx *cx, lc_text_records *records, const lc_text_node *parent,
                            const lc_text_column *column, lc_text_node **out)
{
    TRY(LC_NEW(cx, &records->arena, 1, out));
    lc_text_node *node = *out;
    node->column = column;
    node->shape = parent ? shape_of(records, column) : LC_STRUCT;
    if (node->shape == LC_VOID && column && column->given)
        node->shape = LC_STRING;
    node->depth = parent ? parent->depth + 1 : 0;
    node->made_before = records->last_made;
    records->last_made = node;
    records->node_count++;
    if (!column)
        return LC_OK;
    node->name = column->field.name;
    node->hash = column->hash;
    node->fields.count = node->fields.capacity = column->fields.count;
    return node->fields.count ? LC_NEW(cx, &records->arena, node->fields.count, &node->fields.items)
                              : LC_OK;
}

lc_status lc_text_node_field(lc_ctx *cx, lc_text_records *records, lc_text_node *node,
                             size_t number, lc_text_node **out)
{
    lc_text_node **field = &node->fields.items[number];
    if (!*field) {
        TRY(lc_text_node_make(cx, records, node, node->column->fields.items[number], field));
        (*field)->ignored = node == records->root && records->wanted && !records->wanted[number];
    }
    *out = *field;
    return LC_OK;
}

lc_status lc_text_node_pad(lc_ctx *cx, lc_text_node *node, size_t count)
{
    if (node->cells.count >= count)
        return LC_OK;
    size_t missing = count - node->cells.count;
    TRY(LC_RESERVE(cx, &node->cells, missing));
    memset(node->cells.items + node->cells.count, 0, missing * sizeof(lc_cell));
    node->cells.count = count;
    return LC_OK;
}

static bool is_csv(const lc_text_records *records)
{
    return records->chunk.file->coding.kind.format == LC_FILE_CSV;
}

static lc_status open_records(lc_ctx *cx, lc_text_records *records)
{
    size_t broken;
    records->plan = records->chunk.file->plan;
    TRY(lc_text_chunk_prepare(cx, &records->chunk, &broken));
    records->broken = broken;
    if (records->plan->rescues && broken < records->chunk.size) {
        records->broken = lc_utf8_valid_prefix((lc_str){records->chunk.text, records->chunk.size});
        broken = records->chunk.size;
    }
    records->json = lc_json_make(cx, (lc_str){records->chunk.text, records->chunk.size});
    records->json.nonfinite = true;
    TRY(lc_text_node_make(cx, records, NULL, &records->plan->root, &records->root));
    return is_csv(records) ? lc_csv_rows_open(cx, records, broken)
                           : lc_json_rows_open(cx, records, broken);
}

lc_status lc_text_records_next(lc_ctx *cx, lc_text_records *records)
{
    if (!records->root)
        TRY(open_records(cx, records));
    records->rows = records->root->cells.count = 0;
    records->notes.count = records->strays.count = 0;
    return is_csv(records) ? lc_csv_rows_next(cx, records) : lc_json_rows_next(cx, records);
}

lc_status lc_text_records_column(lc_ctx *cx, lc_text_records *records, size_t column,
                                 lc_text_node **out)
{
    TRY(lc_text_node_field(cx, records, records->root, column, out));
    if (is_csv(records))
        return lc_csv_rows_column(cx, records, column, *out);
    return lc_text_node_pad(cx, *out, records->rows);
}

static void clear(lc_text_node *node)
{
    if (!node)
        return;
    node->cells.count = 0;
    for (size_t i = 0; i < node->fields.count; i++)
        clear(node->fields.items[i]);
    clear(node->key);
    clear(node->element);
}

void lc_text_records_done(lc_text_records *records, lc_text_node *node)
{
    clear(node);
    if (is_csv(records) && !records->spare.items) {
        records->spare.capacity = node->cells.capacity;
        records->spare.items = LC_MOVE(&node->cells.items);
        node->cells.capacity = 0;
    }
}

size_t lc_text_records_offset(const lc_text_records *records, const char *at)
{
    /* Unescaped JSON strings lie in another block, at the offset that they have in the chunk. */
    size_t offset = (uintptr_t)at - (uintptr_t)records->chunk.text;
    if (offset > records->chunk.size)
        offset = (uintptr_t)at - (uintptr_t)records->json.decoded;
    return offset;
}

lc_text_place lc_text_records_place(const lc_text_records *records, const char *at)
{
    return lc_text_chunk_place(&records->chunk, lc_text_records_offset(records, at));
}

lc_status lc_text_records_broken(lc_ctx *cx, const lc_text_records *records, size_t broken,
                                 const char *column, lc_str value)
{
    lc_label shown = lc_text_label(value);
    lc_status status =
        column ? LC_FAIL(cx, MALFORMED_CHARACTER_CODING,
                         "the value \"%s\" in column \"%s\" is not valid UTF-8", shown.text, column)
               : LC_FAIL(cx, MALFORMED_CHARACTER_CODING, "\"%s\" is not valid UTF-8", shown.text);
    lc_detail(cx, status, "The byte 0x%02X is no part of a character.",
              (unsigned char)records->chunk.text[broken]);
    lc_hint(cx, status, "If the file is in another encoding, name it in the option encoding.");
    return lc_fail_at(cx, lc_text_chunk_place(&records->chunk, broken), status);
}
