/* commit_reader.c: one action a line, decoded straight into columns. */
#include "log/commit_reader.h"

#include <inttypes.h>

#include "base/seal.h"
#include "log/actions.h"
#include "log/erased.h"

enum {
    CHUNK_SIZE = LC_SEAL_BLOCK,
    FILE_COST = 16 << 10, /* opening a file takes as long as reading this much */
    OVERSHOOT = 8 << 10,  /* how much to read past a stretch, hoping for the end of its line */
};

/* ---- Values ---- */

/* Fields mostly come in the order of the type, so the search starts after the last one found. */
static ptrdiff_t find_key(const lc_type *type, lc_str key, size_t start)
{
    for (size_t tried = 0, at = start; tried < type->field_count && key.size; tried++, at++) {
        at = at < type->field_count ? at : 0;
        const char *name = type->fields[at].name;
        if (name[0] == key.data[0] && lc_str_is(key, name))
            return (ptrdiff_t)at;
    }
    return -1;
}

LC_MUST_USE static lc_status read_struct(lc_ctx *cx, lc_json *json, lc_builder *builder)
{
    lc_str key;
    size_t next = 0;
    for (lc_json_enter_object(json); lc_json_next_key(json, &key);) {
        ptrdiff_t at = find_key(builder->type, key, next);
        if (at < 0 || builder->children[at].length > builder->length) {
            lc_json_skip(json);
            continue;
        }
        TRY(lc_json_to_builder(cx, json, &builder->children[at]));
        next = (size_t)at + 1;
    }
    if (json->problem)
        return LC_OK;
    for (size_t i = 0; i < builder->child_count; i++)
        if (builder->children[i].length == builder->length)
            TRY(lc_builder_add_nulls(cx, &builder->children[i], 1));
    return lc_builder_end_row(cx, builder);
}

LC_MUST_USE static lc_status read_list(lc_ctx *cx, lc_json *json, lc_builder *builder)
{
    lc_str key;
    if (builder->type->kind == LC_ARRAY) {
        for (lc_json_enter_array(json); lc_json_next_element(json);)
            TRY(lc_json_to_builder(cx, json, &builder->children[0]));
    } else {
        for (lc_json_enter_object(json); lc_json_next_key(json, &key);) {
            TRY(lc_builder_add_text(cx, &builder->children[0], key));
            TRY(lc_json_to_builder(cx, json, &builder->children[1]));
        }
    }
    return json->problem ? LC_OK : lc_builder_end_row(cx, builder);
}

lc_status lc_json_to_builder(lc_ctx *cx, lc_json *json, lc_builder *builder)
{
    char first = lc_json_next_byte(json);
    lc_str text;
    int64_t number;
    bool flag;
    if (first == 'n' && lc_json_null(json))
        return lc_builder_add_nulls(cx, builder, 1);
    switch (builder->type->kind) {
    case LC_STRING:
        if (first == '"' ? lc_json_string(json, &text) : lc_json_raw(json, &text))
            return lc_builder_add_text(cx, builder, text);
        return LC_OK;
    case LC_BOOLEAN: lc_json_boolean(json, &flag); return lc_builder_add(cx, builder, &flag, 1);
    case LC_LONG:
        lc_json_int64(json, &number);
        return lc_builder_add(cx, builder, &number, sizeof number);
    case LC_INT:
        if (lc_json_int64(json, &number) && number != (int32_t)number)
            lc_json_reject(json, "a number is too large");
        return lc_builder_add(cx, builder, &(int32_t){(int32_t)number}, sizeof(int32_t));
    case LC_STRUCT: return read_struct(cx, json, builder);
    default: return read_list(cx, json, builder);
    }
}

/* ---- Lines ---- */

lc_status lc_commit_reader_init(lc_ctx *cx, lc_commit_reader *reader, const lc_type *kinds)
{
    *reader = (lc_commit_reader){.kinds = kinds,
                                 .json = lc_json_make(cx, LC_STR("")),
                                 .wants_adds = find_key(kinds, LC_STR("add"), 0) >= 0,
                                 .wants_removes = find_key(kinds, LC_STR("remove"), 0) >= 0};
    for (size_t i = 0; i < kinds->field_count; i++)
        TRY(lc_builder_init(cx, &reader->builders[i], kinds->fields[i].type));
    return LC_OK;
}

void lc_commit_reader_release(lc_commit_reader *reader)
{
    for (size_t i = 0; i < LC_MAX_ACTION_KINDS; i++)
        lc_builder_release(&reader->builders[i]);
    lc_json_release(&reader->json);
}

/* Most lines are file actions, and those can be passed over unread, unless they look cut short. */
static bool is_unwanted(const lc_commit_reader *reader, lc_str line)
{
    return ((!reader->wants_adds && lc_str_has_prefix(line, LC_STR("{\"add\":{"))) ||
            (!reader->wants_removes && lc_str_has_prefix(line, LC_STR("{\"remove\":{")))) &&
           memcmp(line.data + line.size - 2, "}}", 2) == 0;
}

static bool lacks_first_field(const lc_builder *action)
{
    return action->type->kind == LC_STRUCT &&
           lc_vector_is_null(action->children[0].vector, action->length - 1);
}

/* Leaves any fault in the JSON reader. */
LC_MUST_USE static lc_status parse_line(lc_ctx *cx, lc_commit_reader *reader, lc_str line)
{
    lc_json *json = &reader->json;
    lc_str key;
    lc_json_reset(json, line);
    if (!lc_json_next_byte(json) && json->at == json->end)
        return LC_OK;
    if (lc_utf8_valid_prefix(line) != line.size)
        lc_json_reject(json, "the text is not UTF-8");
    for (lc_json_enter_object(json); lc_json_next_key(json, &key);) {
        ptrdiff_t at = find_key(reader->kinds, key, 0);
        if (at < 0) {
            lc_json_skip(json);
        } else if (!lc_json_null(json)) {
            TRY(lc_json_to_builder(cx, json, &reader->builders[at]));
            if (!json->problem && lacks_first_field(&reader->builders[at]))
                lc_json_reject(json, "an action lacks a field that it must have");
        }
    }
    lc_json_finish(json);
    return LC_OK;
}

/* `offset` is that of the lines in their file. */
LC_MUST_USE static lc_status parse_lines(lc_ctx *cx, lc_commit_reader *reader, lc_str lines,
                                         const char *source, uint64_t offset)
{
    for (size_t at = 0, number = 1; at < lines.size; number++) {
        const char *end = memchr(lines.data + at, '\n', lines.size - at);
        lc_str line = {lines.data + at, end ? (size_t)(end - lines.data) - at : lines.size - at};
        if (!is_unwanted(reader, line))
            TRY(parse_line(cx, reader, line));
        if (reader->json.problem)
            return LC_JSON_FAIL(
                cx, &reader->json, DELTA_MALFORMED_LOG_FILE,
                "\"%s\" is damaged at %s %" PRIu64 ": %s", source, offset ? "byte" : "line",
                offset ? offset + at + reader->json.problem_offset : number, reader->json.problem);
        at += line.size + 1;
    }
    return LC_OK;
}

lc_status lc_commit_reader_parse(lc_ctx *cx, lc_commit_reader *reader, lc_str lines,
                                 const char *source)
{
    return parse_lines(cx, reader, lines, source, 0);
}

/* ---- Files ---- */

LC_MUST_USE static lc_status read_more(lc_ctx *cx, lc_input *input, uint64_t start, size_t size,
                                       lc_bytes *text)
{
    size = LC_MIN(size, input->size - start - text->size);
    char *room = lc_bytes_room(text, size);
    TRY(lc_bytes_check(cx, text));
    TRY(lc_input_read(cx, input, start + text->size, size, room));
    text->size += size;
    return LC_OK;
}

/* `text` is what was read from `start` on, and `own` how much of it is the stretch. One that is
 * less than a block stands for the first line. */
LC_MUST_USE static lc_status check_seal(lc_ctx *cx, lc_input *input, uint64_t start, lc_str text,
                                        size_t own)
{
    SCOPED(lc_bytes) head = lc_bytes_make(cx);
    lc_seal seal;
    if (start)
        TRY(read_more(cx, input, 0, lc_seal_reach(input->size), &head));
    TRY(lc_seal_find(cx, input->location, start ? (lc_str){head.data, head.size} : text, &seal));
    const char *problem = !start && own < LC_MIN(input->size, CHUNK_SIZE)
                              ? lc_seal_check_line(&seal, text)
                              : lc_seal_check(&seal, input->size, start, (lc_str){text.data, own});
    if (!problem)
        return LC_OK;
    return lc_hint(
        cx,
        LC_FAIL(cx, DELTA_MALFORMED_LOG_FILE, "\"%s\" is damaged: %s", input->location, problem),
        LC_SEAL_HINT);
}

/* A line belongs to the stretch that holds the newline before it, so reading starts a byte early.
 */
LC_MUST_USE static lc_status read_stretch(lc_ctx *cx, lc_commit_reader *reader, lc_input *input,
                                          uint64_t offset, size_t size)
{
    SCOPED(lc_bytes) text = lc_bytes_make(cx);
    uint64_t start = offset ? offset - 1 : 0;
    size_t own = (size_t)(LC_MIN(offset + size, input->size) - start);
    const char *end = NULL;
    for (size_t more = own + OVERSHOOT; !end; more = text.size) {
        TRY(read_more(cx, input, start, more, &text));
        end = memchr(text.data + own - 1, '\n', text.size - own + 1);
        if (!end && start + text.size == input->size)
            end = text.data + text.size;
    }
    const char *first = text.data;
    TRY(check_seal(cx, input, start, (lc_str){first, (size_t)(end - first)}, own));
    if (!offset && lc_str_starts_with((lc_str){text.data, text.size}, LC_ERASED_MARK) &&
        (reader->kinds->field_count > 1 || find_key(reader->kinds, LC_STR("commitInfo"), 0) < 0))
        return lc_hint(cx,
                       LC_FAIL(cx, DELTA_VERSION_ERASED,
                               "ERASE has emptied \"%s\", so what rests on it cannot be read",
                               input->location),
                       "The table's history shows the first version after the erasure.");
    if (offset) {
        first = memchr(text.data, '\n', own - 1);
        if (!first++)
            return LC_OK;
    }
    return parse_lines(cx, reader, (lc_str){first, (size_t)(end - first)}, input->location,
                       start + (size_t)(first - text.data));
}

LC_MUST_USE static lc_status read_file(lc_ctx *cx, lc_commit_reader *reader, const lc_log *log,
                                       const lc_log_file *file, uint64_t offset, size_t size)
{
    SCOPED_BLOCK lc_input *input = NULL;
    TRY(lc_log_open_file(cx, log, file, &input));
    if (input->size <= offset)
        return LC_FAIL(cx, DELTA_MALFORMED_LOG_FILE, "\"%s\" is %s", input->location,
                       offset ? "shorter than it was" : "empty");
    uint64_t end = size ? LC_MIN(offset + size, input->size) : input->size;
    for (; offset < end; offset += CHUNK_SIZE) {
        TRY(lc_check_cancel(cx));
        TRY(read_stretch(cx, reader, input, offset, LC_MIN(end - offset, CHUNK_SIZE)));
    }
    return LC_OK;
}

lc_status lc_commit_reader_read(lc_ctx *cx, lc_commit_reader *reader, const lc_log *log,
                                const lc_log_file *file, uint64_t offset, size_t size)
{
    lc_status status = read_file(cx, reader, log, file, offset, size);
    return file->kind == LC_LOG_CHECKPOINT ? lc_blame_checkpoint(cx, status) : status;
}

void lc_actions_release(lc_actions *actions)
{
    for (size_t i = 0; i < LC_MAX_ACTION_KINDS; i++)
        lc_drop_variable(&actions->of[i]);
}

lc_status lc_commit_reader_take(lc_ctx *cx, lc_commit_reader *reader, lc_actions *out)
{
    for (size_t i = 0; i < reader->kinds->field_count; i++)
        TRY(lc_builder_finish(cx, &reader->builders[i], &out->of[i]));
    return LC_OK;
}

lc_status lc_commit_read(lc_ctx *cx, const lc_log *log, const lc_log_file *file,
                         const lc_type *kinds, lc_actions *out)
{
    SCOPED(lc_commit_reader) reader = {0};
    TRY(lc_commit_reader_init(cx, &reader, kinds));
    TRY(lc_commit_reader_read(cx, &reader, log, file, 0, 0));
    return lc_commit_reader_take(cx, &reader, out);
}

lc_status lc_commit_read_info(lc_ctx *cx, const lc_log *log, const lc_log_file *file,
                              lc_arena *arena, const char **out)
{
    static const lc_field fields[] = {{"commitInfo", LC_TYPE(LC_STRING)}};
    static const lc_type kinds = LC_STRUCT_OF(fields);
    SCOPED(lc_commit_reader) reader = {0};
    SCOPED(lc_actions) actions = {0};
    TRY(lc_commit_reader_init(cx, &reader, &kinds));
    TRY(lc_commit_reader_read(cx, &reader, log, file, 0, 1));
    if (!reader.builders[0].length)
        TRY(lc_commit_reader_read(cx, &reader, log, file, 0, 0));
    TRY(lc_commit_reader_take(cx, &reader, &actions));
    *out = NULL;
    return actions.of[0]->length ? lc_text_keep(cx, arena, actions.of[0], 0, out) : LC_OK;
}

lc_status lc_chunks_plan(lc_ctx *cx, lc_arena *arena, const lc_log_files *files, lc_chunks *out)
{
    uint64_t room = 0; /* in the last chunk */
    for (size_t i = 0; i < files->count; i++) {
        uint64_t size = files->items[i].size, cost = size + FILE_COST;
        if (size > CHUNK_SIZE) {
            for (uint64_t offset = 0; offset < size; offset += CHUNK_SIZE)
                TRY(LC_ARENA_PUSH(cx, arena, out, (lc_chunk){i, 1, offset, CHUNK_SIZE}));
            room = 0;
        } else if (cost <= room) {
            out->items[out->count - 1].count++;
            room -= cost;
        } else {
            TRY(LC_ARENA_PUSH(cx, arena, out, (lc_chunk){.first = i, .count = 1}));
            room = CHUNK_SIZE - LC_MIN(cost, CHUNK_SIZE);
        }
    }
    return LC_OK;
}
