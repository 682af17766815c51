/* json_query.c: looking into JSON text. Text that is no JSON gives NULL. */
#include "expr/functions/families.h"
#include "expr/functions/json_text.h"
#include "expr/functions/lists.h"
#include "expr/functions/path.h"
#include "vector/rewind.h"

/* How a match is written: a string without its quotes, as JSON, or an array as its elements. */
typedef enum { BARE, QUOTED, FLATTENED } style;

static bool follow(lc_json *json, const lc_path_step *path, style how, lc_bytes *out);

/* Returns how many elements had a match. */
static size_t follow_elements(lc_json *json, const lc_path_step *path, style how, lc_bytes *out)
{
    size_t matches = 0;
    for (lc_json_enter_array(json); lc_json_next_element(json);)
        matches += follow(json, path, how, out);
    return matches;
}

/* The matches make an array, but the outermost [*] leaves a single match as it is. */
static bool follow_each(lc_json *json, const lc_path_step *rest, style how, lc_bytes *out)
{
    bool is_double = rest->kind == LC_STEP_EACH;
    size_t before = out->size;
    lc_json_add_comma(out);
    size_t bracket = out->size;
    lc_bytes_add_char(out, '[');
    size_t matches = follow_elements(json, rest + is_double,
                                     is_double || how == FLATTENED ? FLATTENED : QUOTED, out);
    if (matches > 1 || is_double || how == QUOTED || out->refused)
        lc_bytes_add_char(out, ']');
    else if (matches)
        memmove(out->data + bracket, out->data + bracket + 1, --out->size - bracket);
    else
        out->size = before;
    return matches > 0;
}

static bool follow_index(lc_json *json, const lc_path_step *path, style how, lc_bytes *out)
{
    bool found = false;
    int64_t index = 0;
    for (lc_json_enter_array(json); lc_json_next_element(json); index++)
        if (index == path->index)
            found = follow(json, path + 1, path[1].kind == LC_STEP_EACH ? QUOTED : how, out);
        else
            lc_json_skip(json);
    return found;
}

static bool follow_key(lc_json *json, const lc_path_step *path, style how, lc_bytes *out)
{
    bool found = false;
    lc_str key;
    for (lc_json_enter_object(json); lc_json_next_key(json, &key);)
        if (found || !lc_str_equal(key, path->key))
            lc_json_skip(json);
        else if (!lc_json_null(json))
            found = follow(json, path + 1, how, out);
    return found;
}

static bool add_match(lc_json *json, const lc_path_step *end, style how, lc_bytes *out)
{
    lc_str text;
    lc_json_kind kind = lc_json_peek(json);
    if (kind == LC_JSON_ARRAY && how == FLATTENED)
        return follow_elements(json, end, how, out) > 0;
    if (kind == LC_JSON_STRING && how == BARE && lc_json_string(json, &text)) {
        lc_bytes_add_str(out, text);
    } else {
        lc_json_add_comma(out);
        lc_json_copy(json, out);
    }
    return true;
}

/* Reads one value, and returns whether the path led anywhere in it. */
static bool follow(lc_json *json, const lc_path_step *path, style how, lc_bytes *out)
{
    if (path->kind == LC_STEP_END)
        return add_match(json, path, how, out);
    if (lc_json_peek(json) != (path->kind == LC_STEP_KEY ? LC_JSON_OBJECT : LC_JSON_ARRAY)) {
        lc_json_skip(json);
        return false;
    }
    if (path->kind == LC_STEP_EACH)
        return follow_each(json, path + 1, how, out);
    return (path->kind == LC_STEP_KEY ? follow_key : follow_index)(json, path, how, out);
}

/* What is no path compiles to an index that nothing has. */
static lc_status compile_path(lc_ctx *cx, const lc_expr *call, lc_str text, void **out)
{
    (void)call;
    lc_path_step *path;
    TRY(lc_path_compile(cx, text, false, &path));
    if (!path) {
        TRY(LC_ALLOC(cx, 1, &path));
        *path = (lc_path_step){LC_STEP_INDEX, .index = -1};
    }
    *out = path;
    return LC_OK;
}

/* Each of these may append a value to the call's result, in place of one from an earlier try. */

static lc_status visit_path(lc_ctx *cx, lc_json *json, void *state)
{
    lc_call *call = state;
    lc_builder_rewind(&call->out, call->row);
    call->text.size = 0;
    return follow(json, call->compiled, BARE, &call->text) ? lc_return_written(cx, call) : LC_OK;
}

static lc_status visit_elements(lc_ctx *cx, lc_json *json, void *state)
{
    lc_call *call = state;
    lc_builder_rewind(&call->out, call->row);
    int64_t count = 0;
    for (lc_json_enter_array(json); lc_json_next_element(json); count++)
        lc_json_skip(json);
    return lc_return_integer(cx, call, count);
}

static lc_status visit_keys(lc_ctx *cx, lc_json *json, void *state)
{
    lc_call *call = state;
    lc_builder_rewind(&call->out, call->row);
    lc_str key;
    for (lc_json_enter_object(json); lc_json_next_key(json, &key); lc_json_skip(json))
        TRY(lc_builder_add_text(cx, call->out.children, key));
    return lc_builder_end_row(cx, &call->out);
}

enum { PATH, ELEMENTS, KEYS };

/* The variant chooses the visitor. */
static lc_status query(lc_ctx *cx, lc_call *call)
{
    static lc_json_visitor *const visitors[] = {
        [PATH] = visit_path, [ELEMENTS] = visit_elements, [KEYS] = visit_keys};
    const char *problem;
    TRY(lc_json_visit(cx, lc_arg_text(call, 0), true, visitors[call->expr->function->variant], call,
                      &problem));
    if (!problem && call->out.length > call->row)
        return LC_OK;
    lc_builder_rewind(&call->out, call->row);
    return lc_return_null(cx, call);
}

#define QUERY(visitor) SAFE, .variant = (visitor), .row = query

const lc_function lc_json_query_functions[] = {
    {"get_json_object", .args = {LC_STRING, LC_STRING}, .result = LC_STRING, QUERY(PATH),
     .compile = compile_path, .pattern = 1,
     .example = {"get_json_object('{\"a\": [{\"b\": 1}, {\"b\": 2}]}', '$.a[*].b')", "[1,2]"}},
    {"json_array_length", .args = {LC_STRING}, .result = LC_INT, QUERY(ELEMENTS),
     .example = {"json_array_length('[1, [2, 3]]')", "2"}},
    {"json_object_keys", .args = {LC_STRING}, QUERY(KEYS), .bind = lc_bind_array_of_strings,
     .example = {"json_object_keys('{\"a\": 1, \"b\": 2}')", "[a, b]"}},
    {0},
};
