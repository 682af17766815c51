/* document.c: builds the tree, with expat or the JSON reader. */
#include "store/net/document.h"

#include "base/json.h"
#include "base/number.h"
#include "store/net/libraries.h"

enum { DEEPEST = 32 };

typedef struct {
    lc_ctx *cx;
    lc_arena *arena;
    lc_status status;
    lc_node *open[DEEPEST + 1], **link[DEEPEST + 1];
    size_t depth;
} tree;

static bool enter(tree *self, lc_str name)
{
    lc_node *node;
    if (self->status || self->depth == DEEPEST ||
        (self->status = LC_NEW(self->cx, self->arena, 1, &node)
                            ?: lc_arena_text(self->cx, self->arena, name, &node->name)))
        return false;
    node->text = "";
    *self->link[self->depth] = node;
    self->link[self->depth++] = &node->next;
    self->open[self->depth] = node;
    self->link[self->depth] = &node->first;
    return true;
}

static void leave(tree *self, lc_str text)
{
    lc_node *node = self->open[self->depth--];
    if (!node->first && !self->status)
        self->status = lc_arena_text(self->cx, self->arena, text, &node->text);
}

/* ---- XML ---- */

typedef struct {
    tree *tree;
    const lc_expat *expat;
    XML_Parser parser;
    lc_bytes text;
    bool has_stopped;
} xml_reader;

static void on_start(void *state, const XML_Char *name, const XML_Char **attributes)
{
    (void)attributes;
    xml_reader *self = state;
    self->text.size = 0;
    if (!self->has_stopped && (self->has_stopped = !enter(self->tree, lc_str_of(name))))
        self->expat->StopParser(self->parser, XML_FALSE);
}

static void on_end(void *state, const XML_Char *name)
{
    (void)name;
    xml_reader *self = state;
    if (!self->has_stopped)
        leave(self->tree, (lc_str){self->text.data, self->text.size});
}

static void on_text(void *state, const XML_Char *text, int size)
{
    lc_bytes_add(&((xml_reader *)state)->text, text, (size_t)size);
}

static lc_status parse_xml(lc_ctx *cx, tree *built, lc_str text, bool *is_sound)
{
    xml_reader self = {built, .text = lc_bytes_make(cx)};
    TRY(lc_expat_load(cx, &self.expat));
    if (!(self.parser = self.expat->ParserCreate(NULL)))
        return lc_out_of_memory(cx, text.size);
    self.expat->SetUserData(self.parser, &self);
    self.expat->SetElementHandler(self.parser, on_start, on_end);
    self.expat->SetCharacterDataHandler(self.parser, on_text);
    *is_sound = text.size < INT32_MAX &&
                self.expat->Parse(self.parser, text.data, (int)text.size, true) == XML_STATUS_OK;
    self.expat->ParserFree(self.parser);
    lc_status status = lc_bytes_check(cx, &self.text);
    lc_bytes_release(&self.text);
    return status;
}

/* ---- JSON ---- */

static void read_value(tree *self, lc_json *json, lc_str name, bool is_element)
{
    lc_str text = {0}, key;
    lc_json_kind kind = lc_json_peek(json);
    if (kind == LC_JSON_NULL || (kind == LC_JSON_ARRAY && is_element)) {
        lc_json_skip(json);
    } else if (kind == LC_JSON_ARRAY) {
        for (lc_json_enter_array(json); lc_json_next_element(json);)
            read_value(self, json, name, true);
    } else if (enter(self, name)) {
        if (kind == LC_JSON_OBJECT)
            for (lc_json_enter_object(json); lc_json_next_key(json, &key);)
                read_value(self, json, key, false);
        else
            (kind == LC_JSON_STRING ? lc_json_string : lc_json_raw)(json, &text);
        leave(self, text);
    } else {
        lc_json_reject(json, "too deep");
    }
}

lc_status lc_document_parse(lc_ctx *cx, lc_arena *arena, lc_str text, const lc_node **out)
{
    lc_node *root = NULL;
    tree built = {cx, arena, .link = {&root}};
    bool is_sound = false;
    if (lc_str_starts_with(text, "\xEF\xBB\xBF"))
        text = (lc_str){text.data + 3, text.size - 3};
    text = lc_str_trim(text);
    if (lc_str_starts_with(text, "<")) {
        TRY(parse_xml(cx, &built, text, &is_sound));
    } else if (lc_str_starts_with(text, "{")) {
        SCOPED(lc_json) json = lc_json_make(cx, text);
        read_value(&built, &json, LC_STR(""), false);
        is_sound = lc_json_finish(&json);
    }
    *out = is_sound ? root : NULL;
    return built.status;
}

/* ---- Looking up ---- */

static const lc_node *first_named(const lc_node *node, lc_str name)
{
    while (node && !lc_str_is(name, node->name))
        node = node->next;
    return node;
}

const lc_node *lc_node_find(const lc_node *node, const char *path)
{
    while (node && *path) {
        lc_str step = {path, strcspn(path, "/")};
        node = first_named(node->first, step);
        path += step.size + (path[step.size] == '/');
    }
    return node;
}

const char *lc_node_text(const lc_node *node, const char *path)
{
    node = lc_node_find(node, path);
    return node && *node->text ? node->text : NULL;
}

const lc_node *lc_node_next(const lc_node *node)
{
    return node ? first_named(node->next, lc_str_of(node->name)) : NULL;
}

bool lc_node_is(const lc_node *node, const char *path, const char *text)
{
    const char *found = lc_node_text(node, path);
    return found && lc_str_is_word(lc_str_of(found), text);
}

bool lc_node_number(const lc_node *node, const char *path, int64_t *out)
{
    const char *found = lc_node_text(node, path);
    return found && lc_parse_int64(lc_str_of(found), out);
}
