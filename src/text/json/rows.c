/* rows.c: takes the objects of a JSON chunk apart into cells. */
#include "text/json/quick.h"
#include "text/json/recover.h"
#include "text/rescue.h"

enum { MOST_BATCH_CELLS = 1 << 20, CONTEXT_SIZE = 40, FEW_NODES = 64, FIRST_CELLS = 2048 };

static lc_status shred(lc_ctx *cx, lc_text_records *records, lc_text_node *node);

static lc_status fail_here(lc_ctx *cx, const lc_text_records *records, lc_status status)
{
    if (records->plan->rescues && status == LC_BAD_DATA)
        return status;
    return lc_fail_at(cx, lc_text_records_place(records, records->json.at), status);
}

static lc_status too_many(lc_ctx *cx, const lc_text_records *records, const char *what, int limit)
{
    lc_status status = LC_FAIL(cx, LIMIT_EXCEEDED, "there are more than %d %s", limit, what);
    return fail_here(
        cx, records,
        lc_hint(cx, status, "Give a schema in which that column is a MAP or a STRING."));
}

static lc_status repeated_key(lc_ctx *cx, const lc_text_records *records, lc_str key)
{
    return fail_here(cx, records,
                     LC_FAIL(cx, MALFORMED_JSON_RECORD, "an object has the key \"%s\" twice",
                             lc_text_label(key).text));
}

/* ---- Keys ---- */

static lc_status add_field(lc_ctx *cx, lc_text_records *records, lc_text_node *node,
                           const char *name, lc_text_node **out)
{
    const lc_text_plan *plan = records->plan;
    if (plan->extras == LC_EXTRAS_IGNORED)
        return LC_OK;
    if (!records->surveying && plan->speculative)
        return lc_fail_speculation(cx);
    if (!records->surveying)
        return fail_here(cx, records,
                         LC_FAIL(cx, IO_ERROR, "the key \"%s\" was not there a moment ago", name));
    if (records->node_count > LC_MAX_TEXT_COLUMNS)
        return too_many(cx, records, "different keys", LC_MAX_TEXT_COLUMNS);
    TRY(lc_text_node_make(cx, records, node, NULL, out));
    (*out)->name = name;
    (*out)->hash = lc_name_hash(name);
    return LC_ARENA_PUSH(cx, &records->arena, &node->fields, *out);
}

/* `out` stays NULL for a key that is passed over. */
static lc_status match_key(lc_ctx *cx, lc_text_records *records, lc_text_node *node, lc_str key,
                           lc_text_node **out)
{
    if (memchr(key.data, 0, key.size))
        return fail_here(cx, records, LC_FAIL(cx, MALFORMED_JSON_RECORD, "a key holds a NUL"));
    const char *name;
    TRY(lc_arena_text(cx, &records->arena, key.size ? key : LC_STR("_"), &name));
    uint64_t hash = lc_name_hash(name);
    size_t known = node->column ? node->column->fields.count : 0;
    for (size_t i = 0; i < known; i++) {
        const lc_text_column *column = node->column->fields.items[i];
        if (column->hash != hash || !lc_name_equal(column->field.name, name))
            continue;
        if (node == records->root && !column->seen && records->plan->speculative)
            return lc_fail_speculation(cx);
        return lc_text_node_field(cx, records, node, i, out);
    }
    for (size_t i = known; i < node->fields.count && !*out; i++)
        if (node->fields.items[i]->hash == hash && lc_name_equal(node->fields.items[i]->name, name))
            *out = node->fields.items[i];
    return *out ? LC_OK : add_field(cx, records, node, name, out);
}

static lc_status find_field(lc_ctx *cx, lc_text_records *records, lc_text_node *node, lc_str key,
                            lc_text_node **out)
{
    size_t number;
    if (lc_map_find(&node->spellings, key, &number)) {
        *out = node->by_spelling.items[number];
        return LC_OK;
    }
    lc_text_node *field = NULL;
    TRY(match_key(cx, records, node, key, &field));
    if (field && !field->seen) {
        field->seen = true;
        field->first_offset = (size_t)(records->json.at - records->chunk.text);
        if (!field->ignored && records->node_count < FEW_NODES)
            TRY(LC_RESERVE(cx, &field->cells, LC_MIN(records->chunk.size / 64, FIRST_CELLS)));
    }
    *out = field;
    TRY(lc_map_add(cx, &node->spellings, key, NULL, NULL));
    return LC_ARENA_PUSH(cx, &records->arena, &node->by_spelling, field);
}

/* Both texts lie in the chunk, so that reading past them is safe. */
LC_ALWAYS_INLINE bool is_guessed(const char *at, const char *end, const lc_key_guess *guess)
{
    size_t size = guess->text.size;
    if (size - 1 >= (size_t)(end - at))
        return false;
    const char *expected = guess->text.data;
    uint64_t different = 0;
    for (; size > 8; size -= 8, at += 8, expected += 8)
        different |= lc_load64(at) ^ lc_load64(expected);
    return !(different | (lc_load64(at) ^ lc_load64(expected)) << (64 - 8 * size));
}

static lc_status pass_member(lc_ctx *cx, lc_text_records *records, const lc_text_node *node,
                             lc_str key)
{
    lc_str value;
    if (!lc_json_raw(&records->json, &value) || !records->plan->rescues_extras ||
        records->surveying)
        return LC_OK;
    return lc_rescue_value(cx, records, value.data, node->column, key,
                           (lc_cell){value.data, (uint32_t)value.size, LC_CELL_RAW});
}

/* Reads the next key that has a field, and makes it the guess. At the end, `out` is NULL. */
static lc_status read_key(lc_ctx *cx, lc_text_records *records, lc_text_node *node,
                          lc_key_guess *guess, lc_text_node **out)
{
    lc_json *json = &records->json;
    const char *first = json->at;
    lc_str key;
    for (*out = NULL; lc_json_next_key(json, &key); first = NULL) {
        TRY(find_field(cx, records, node, key, out));
        if (!*out) {
            TRY(pass_member(cx, records, node, key));
            continue;
        }
        lc_json_next_byte(json);
        if (first)
            *guess = (lc_key_guess){{first, (size_t)(json->at - first)}, *out};
        break;
    }
    return LC_OK;
}

/* ---- Values ---- */

LC_ALWAYS_INLINE lc_status add_cell(lc_ctx *cx, lc_text_node *node, const char *data, size_t size,
                                    lc_cell_kind kind)
{
    return LC_PUSH(cx, &node->cells, (lc_cell){data, (uint32_t)size, kind});
}

static lc_status shred_value(lc_ctx *cx, lc_text_records *records, lc_text_node *node)
{
    lc_json *json = &records->json;
    lc_cell cell = {0};
    lc_json_next_byte(json);
    const char *stop = lc_quick_json_value(json->at, &cell);
    if (!stop || stop > json->end || node->shape == LC_VARIANT)
        return shred(cx, records, node);
    json->at = stop;
    return LC_PUSH(cx, &node->cells, cell);
}

/* Takes members for as long as their keys are as guessed and their values are simple. Nearly all
 * of a file passes through this loop. Returns the guess at which it stopped. */
static lc_key_guess *take_members(lc_text_records *records, lc_key_guess *guess, size_t row)
{
    const char *at = records->json.at, *end = records->json.end;
    while (is_guessed(at, end, guess)) {
        lc_text_node *field = guess->field;
        lc_cell cell = {0};
        const char *stop = lc_quick_json_value(at + guess->text.size, &cell);
        if (!stop || stop > end)
            break;
        if (!field->ignored) {
            size_t count = field->cells.count;
            if ((count != row && !records->surveying) || count == field->cells.capacity ||
                field->shape == LC_VARIANT)
                break;
            field->cells.items[count] = cell;
            field->cells.count = count + 1;
        }
        at = stop;
        guess = &field->next_key;
    }
    records->json.opened &= at == records->json.at;
    records->json.at = at;
    return guess;
}

static lc_status shred_member(lc_ctx *cx, lc_text_records *records, lc_text_node *field, size_t row)
{
    if (field->ignored) {
        lc_json_skip(&records->json);
        return LC_OK;
    }
    if (!records->surveying && field->cells.count > row)
        return repeated_key(cx, records, lc_str_of(field->name));
    if (!records->surveying)
        TRY(lc_text_node_pad(cx, field, row));
    return shred_value(cx, records, field);
}

static lc_status shred_struct(lc_ctx *cx, lc_text_records *records, lc_text_node *node)
{
    lc_json *json = &records->json;
    size_t row = node->cells.count;
    TRY(add_cell(cx, node, json->at, 0, LC_CELL_OBJECT));
    lc_json_enter_object(json);
    for (lc_key_guess *guess = &node->first_key;;) {
        guess = take_members(records, guess, row);
        lc_text_node *field = guess->field;
        if (is_guessed(json->at, json->end, guess)) {
            json->at += guess->text.size;
            json->opened = false;
        } else {
            TRY(read_key(cx, records, node, guess, &field));
            if (!field)
                return LC_OK;
        }
        TRY(shred_member(cx, records, field, row));
        guess = &field->next_key;
    }
}

static lc_status check_keys(lc_ctx *cx, const lc_text_records *records, const lc_cell *keys,
                            size_t count)
{
    SCOPED(lc_map) seen = {0};
    for (size_t i = 0; i < count; i++) {
        bool added = true;
        if (count > 16)
            TRY(lc_map_add(cx, &seen, lc_cell_text(&keys[i]), NULL, &added));
        for (size_t j = 0; count <= 16 && j < i; j++)
            added &= !lc_str_equal(lc_cell_text(&keys[i]), lc_cell_text(&keys[j]));
        if (!added)
            return repeated_key(cx, records, lc_cell_text(&keys[i]));
    }
    return LC_OK;
}

static lc_status shred_map(lc_ctx *cx, lc_text_records *records, lc_text_node *node)
{
    lc_json *json = &records->json;
    if (!node->element) {
        TRY(lc_text_node_make(cx, records, node, node->column->key, &node->key));
        TRY(lc_text_node_make(cx, records, node, node->column->element, &node->element));
    }
    const char *first = json->at;
    size_t before = node->key->cells.count, count = 0;
    lc_str key;
    for (lc_json_enter_object(json); lc_json_next_key(json, &key); count++) {
        TRY(add_cell(cx, node->key, key.data, key.size, LC_CELL_STRING));
        TRY(shred_value(cx, records, node->element));
    }
    if (count > 1 && !json->problem)
        TRY(check_keys(cx, records, node->key->cells.items + before, count));
    return add_cell(cx, node, first, count, LC_CELL_OBJECT);
}

static lc_status shred_array(lc_ctx *cx, lc_text_records *records, lc_text_node *node)
{
    lc_json *json = &records->json;
    if (!node->element)
        TRY(lc_text_node_make(cx, records, node, node->column ? node->column->element : NULL,
                              &node->element));
    const char *first = json->at;
    size_t count = 0;
    for (lc_json_enter_array(json); lc_json_next_element(json); count++)
        TRY(shred_value(cx, records, node->element));
    return add_cell(cx, node, first, count, LC_CELL_ARRAY);
}

static lc_status shred(lc_ctx *cx, lc_text_records *records, lc_text_node *node)
{
    lc_json *json = &records->json;
    lc_json_kind kind = lc_json_peek(json);
    bool any_shape = node->shape == LC_VOID;
    if (kind >= LC_JSON_ARRAY && any_shape && node->depth >= LC_MAX_TYPE_DEPTH / 2)
        return too_many(cx, records, "levels of nesting", LC_MAX_TYPE_DEPTH / 2);
    if (kind == LC_JSON_OBJECT && (any_shape || node->shape == LC_STRUCT))
        return shred_struct(cx, records, node);
    if (kind == LC_JSON_OBJECT && node->shape == LC_MAP)
        return shred_map(cx, records, node);
    if (kind == LC_JSON_ARRAY && (any_shape || node->shape == LC_ARRAY))
        return shred_array(cx, records, node);
    lc_str text;
    if (kind == LC_JSON_STRING && node->shape != LC_VARIANT) {
        lc_json_string(json, &text);
        return add_cell(cx, node, text.data, text.size, LC_CELL_STRING);
    }
    lc_json_raw(json, &text);
    return add_cell(cx, node, text.data, text.size,
                    kind == LC_JSON_NULL      ? LC_CELL_NULL
                    : kind == LC_JSON_NUMBER  ? LC_CELL_NUMBER
                    : kind == LC_JSON_BOOLEAN ? LC_CELL_BOOLEAN
                                              : LC_CELL_RAW);
}

/* ---- Records ---- */

/* A part of the line around an offset. */
static lc_str context_of(const lc_text_chunk *chunk, size_t offset)
{
    size_t first = offset, end = offset;
    while (first > 0 && chunk->text[first - 1] != '\n' &&
           (offset - first < CONTEXT_SIZE || (chunk->text[first] & 0xc0) == 0x80) &&
           offset - first < CONTEXT_SIZE + 3)
        first--;
    while (end < chunk->size && chunk->text[end] != '\n' && end - offset < CONTEXT_SIZE * 2)
        end++;
    return lc_str_trim((lc_str){chunk->text + first, end - first});
}

/* A record that is cut short is noticed only where the next one starts, so both lines are named. */
static lc_status malformed(lc_ctx *cx, const lc_text_records *records, const char *record)
{
    const lc_json *json = &records->json;
    const lc_text_chunk *chunk = &records->chunk;
    if (json->out_of_memory)
        return lc_out_of_memory(cx, chunk->size);
    size_t offset = json->problem_offset, before = offset;
    while (before > 0 && (unsigned char)chunk->text[before - 1] <= ' ')
        before--;
    lc_text_place start = lc_text_records_place(records, record);
    if (offset == chunk->size ||
        (chunk->text + before > record && lc_text_chunk_place(chunk, before).lines == start.lines))
        offset = before;
    lc_text_place place = lc_text_chunk_place(chunk, offset);
    lc_status status = LC_FAIL(cx, MALFORMED_JSON_RECORD, "invalid JSON: %s", json->problem);
    lc_detail(cx, status, "The text there is: %s", lc_text_label(context_of(chunk, offset)).text);
    if (start.lines < place.lines)
        lc_detail(cx, status, "The record starts on %s.", lc_place_name(cx, start).text);
    return lc_fail_at(cx, place, status);
}

lc_status lc_json_rows_open(lc_ctx *cx, lc_text_records *records, size_t broken)
{
    const lc_text_chunk *chunk = &records->chunk;
    records->in_array = chunk->in_array;
    records->json.depth = chunk->in_array;
    if (broken == chunk->size)
        return LC_OK;
    /* The byte is most likely in a string, and the string before that its key. */
    const char *value = memrchr(chunk->text, '"', broken);
    const char *end = memchr(chunk->text + broken, '"', chunk->size - broken);
    const char *key_end = value ? memrchr(chunk->text, '"', (size_t)(value - chunk->text)) : NULL;
    const char *key = key_end ? memrchr(chunk->text, '"', (size_t)(key_end - chunk->text)) : NULL;
    if (!key || !end || !memchr(key_end, ':', (size_t)(value - key_end)))
        return lc_text_records_broken(cx, records, broken, NULL, context_of(chunk, broken));
    lc_label name = lc_text_label((lc_str){key + 1, (size_t)(key_end - key - 1)});
    return lc_text_records_broken(cx, records, broken, name.text,
                                  (lc_str){value + 1, (size_t)(end - value - 1)});
}

/* Passes brackets and commas up to the next record. False at the end or on a failure. */
static bool find_record(lc_text_records *records)
{
    lc_json *json = &records->json;
    for (;;) {
        char next = lc_json_next_byte(json);
        if (json->at == json->end && !(records->in_array && records->chunk.last))
            return false;
        if (records->in_array) {
            records->in_array = lc_json_next_element(json);
            if (!records->in_array)
                continue;
        } else if (next == '[') {
            records->in_array = lc_json_enter_array(json);
            continue;
        }
        return lc_json_next_byte(json) == '{' ||
               lc_json_reject(json, json->at == json->end ? "the text ends too early"
                                                          : "expected an object for each row");
    }
}

/* A survey cannot take back what it has seen of a record, so it checks each one first. */
static lc_status take_or_rescue(lc_ctx *cx, lc_text_records *records, bool *is_more)
{
    lc_json *json = &records->json;
    bool found = find_record(records);
    *is_more = found || json->problem;
    if (!found)
        return *is_more ? lc_json_recover(cx, records, json->problem_offset, json->problem) : LC_OK;
    const char *record = json->at;
    size_t notes = records->notes.count, offset = (size_t)(record - json->start);
    if (records->surveying && lc_json_skip(json)) {
        if (records->broken < (size_t)(json->at - json->start))
            return lc_json_recover(cx, records, offset, "the text is not UTF-8");
        json->at = record;
    }
    lc_status status = json->problem ? LC_OK : shred_struct(cx, records, records->root);
    if (status && !LC_FAILED_WITH(cx, MALFORMED_JSON_RECORD))
        return status;
    if (!status && !json->problem && records->broken >= (size_t)(json->at - json->start)) {
        records->rows++;
        return LC_OK;
    }
    records->notes.count = notes;
    return lc_json_recover(cx, records, offset,
                           status ? cx->error.message : json->problem ?: "the text is not UTF-8");
}

lc_status lc_json_rows_next(lc_ctx *cx, lc_text_records *records)
{
    lc_json *json = &records->json;
    /* Every column gets a cell in every row, however few keys the objects have. */
    size_t width =
        records->surveying ? 1 : records->plan->column_count + records->root->fields.count;
    size_t most = LC_MIN(cx->runtime->batch_rows, MOST_BATCH_CELLS / (width + 1) + 1);
    for (bool is_more = true; records->plan->rescues;) {
        if (!is_more || records->rows + records->strays.count >= most)
            return LC_OK;
        TRY(take_or_rescue(cx, records, &is_more));
    }
    while (records->rows < most) {
        if (!find_record(records))
            return json->problem ? malformed(cx, records, json->start + json->problem_offset)
                                 : LC_OK;
        const char *record = json->at;
        TRY(shred_struct(cx, records, records->root));
        if (json->problem)
            return malformed(cx, records, record);
        records->rows++;
    }
    return LC_OK;
}

lc_status lc_json_rows_embedded(lc_ctx *cx, lc_text_records *records, lc_text_node *node,
                                const lc_cell *field)
{
    if (field->kind == LC_CELL_NULL || lc_str_trim(lc_cell_text(field)).size == 0)
        return add_cell(cx, node, field->data, 0, LC_CELL_NULL);
    lc_json *json = &records->json;
    if (!json->decoded)
        TRY(LC_ALLOC(cx, records->chunk.size, &json->decoded));
    if (records->plan->rescues && !lc_json_is_value(cx, lc_cell_text(field))) {
        if (!records->surveying)
            TRY(lc_rescue_value(cx, records, field->data, node->column, (lc_str){0}, *field));
        return add_cell(cx, node, field->data, 0, LC_CELL_NULL);
    }
    json->at = field->data;
    json->end = field->data + field->size;
    TRY(shred_value(cx, records, node));
    if (lc_json_finish(json))
        return LC_OK;
    return lc_fail_at(cx, lc_text_records_place(records, field->data),
                      LC_FAIL(cx, FILE_VALUE_MISMATCH,
                              "the value \"%s\" in column \"%s\" is not the JSON that %s needs: %s",
                              lc_text_label(lc_cell_text(field)).text, node->name,
                              lc_type_name(cx, node->column->given).text, json->problem));
}
