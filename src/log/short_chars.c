#include "log/short_chars.h"

#include "vector/reshape.h"

bool lc_may_have_chars(const lc_definition *definition)
{
    return strstr(definition->metadata.schema_json, LC_LENGTH_KEY) != NULL;
}

static lc_status narrow(lc_ctx *cx, lc_arena *arena, lc_length_limits *limits, const lc_type *whole,
                        const lc_type *part, lc_length_limits **out)
{
    *out = limits && limits->is_padded ? limits : NULL;
    for (size_t i = 0; limits && limits->children && i < part->field_count; i++) {
        ptrdiff_t at =
            part->kind == LC_STRUCT ? lc_type_find(whole, part->fields[i].name) : (ptrdiff_t)i;
        lc_length_limits *inner = NULL;
        if (at >= 0)
            TRY(narrow(cx, arena, limits->children[at], whole->fields[at].type,
                       part->fields[i].type, &inner));
        if (inner && !*out) {
            TRY(LC_NEW(cx, arena, 1, out));
            TRY(LC_NEW(cx, arena, part->field_count, &(*out)->children));
        }
        if (inner)
            (*out)->children[i] = inner;
    }
    return LC_OK;
}

lc_status lc_chars_of(lc_ctx *cx, lc_arena *arena, const lc_field *field, const lc_type *part,
                      const lc_length_limits **out)
{
    lc_length_limits *limits, *chars;
    *out = NULL;
    lc_status status = lc_length_limits_of(cx, arena, field, &limits);
    if (status) /* a note that makes no sense bars writing, but not reading */
        return LC_FAILED_WITH(cx, UNSUPPORTED_FEATURE) ? LC_OK : status;
    TRY(narrow(cx, arena, limits, field->type, part, &chars));
    *out = chars;
    return LC_OK;
}

lc_status lc_chars_of_columns(lc_ctx *cx, lc_arena *arena, const lc_definition *definition,
                              const lc_length_limits ***out)
{
    const lc_type *schema = definition->schema;
    TRY(LC_NEW(cx, arena, schema->field_count, out));
    if (!lc_may_have_chars(definition))
        return LC_OK;
    for (size_t i = 0; i < schema->field_count; i++)
        TRY(lc_chars_of(cx, arena, &schema->fields[i], schema->fields[i].type, &(*out)[i]));
    return LC_OK;
}

bool lc_chars_at(const lc_length_limits *chars, lc_field_path path)
{
    for (size_t i = 1; chars && i < path.depth; i++)
        chars = chars->children[path.steps[i]];
    return chars != NULL;
}

static size_t spaces_lacking(const lc_vector *strings, size_t row, size_t length)
{
    if (lc_vector_is_null(strings, row))
        return 0;
    size_t stored = lc_utf8_length(lc_view_str(&strings->views[row]));
    return length - LC_MIN(stored, length);
}

static bool has_short(const lc_length_limits *chars, const lc_vector *values)
{
    if (values->values)
        return has_short(chars, values->values);
    for (size_t i = 0; chars->children && i < values->child_count; i++)
        if (chars->children[i] && has_short(chars->children[i], values->children[i]))
            return true;
    for (size_t row = 0; !chars->children && row < values->length; row++)
        if (spaces_lacking(values, row, chars->length))
            return true;
    return false;
}

static lc_status set_extended(lc_ctx *cx, lc_vector *strings, size_t row, lc_str text, char byte,
                              size_t count)
{
    char *longer;
    TRY(lc_vector_heap_alloc(cx, strings, text.size + count, &longer));
    memcpy(longer, text.data, text.size);
    memset(longer + text.size, byte, count);
    strings->views[row] = lc_view_make(longer, text.size + count);
    return LC_OK;
}

/* The caller drops `out`, after a failure too. */
static lc_status fill_strings(lc_ctx *cx, size_t length, const lc_vector *flat, lc_vector **out)
{
    TRY(lc_vector_make(cx, flat->type, flat->length, out));
    TRY(lc_vector_share_heaps(cx, *out, flat));
    for (size_t row = 0; row < flat->length; row++) {
        size_t spaces = spaces_lacking(flat, row, length);
        (*out)->views[row] = flat->views[row];
        if (spaces)
            TRY(set_extended(cx, *out, row, lc_view_str(&flat->views[row]), ' ', spaces));
    }
    return LC_OK;
}

lc_status lc_chars_fill(lc_ctx *cx, const lc_length_limits *chars, lc_vector **values)
{
    if (!chars || !has_short(chars, *values))
        return LC_OK;
    SCOPED_BLOCK lc_vector *flat = NULL;
    SCOPED_BLOCK lc_vector *filled = NULL;
    TRY(lc_vector_flatten(cx, *values, &flat));
    TRY(chars->children
            ? lc_vector_borrow(cx, flat->type, flat->length, flat->data, flat->data_owner, &filled)
            : fill_strings(cx, chars->length, flat, &filled));
    lc_vector_share_validity(filled, flat);
    for (size_t i = 0; chars->children && i < flat->child_count; i++) {
        filled->children[i] = lc_retain(flat->children[i]);
        TRY(lc_chars_fill(cx, chars->children[i], &filled->children[i]));
    }
    lc_drop(*values);
    *values = LC_MOVE(&filled);
    return LC_OK;
}

/* Spaces only raise a value, so minima hold. "a" may rise above the maximum "a\tb", so a maximum is
 * cut before anything lower than a space, and then ends in a byte higher than any of UTF-8. */
lc_status lc_chars_widen(lc_ctx *cx, lc_bounds *bounds)
{
    if (!bounds->max || bounds->max->type->kind != LC_STRING)
        return LC_OK;
    SCOPED_BLOCK lc_vector *flat = NULL;
    SCOPED_BLOCK lc_vector *wider = NULL;
    TRY(lc_vector_flatten(cx, bounds->max, &flat));
    TRY(lc_vector_make(cx, flat->type, flat->length, &wider));
    lc_vector_share_validity(wider, flat);
    for (size_t row = 0; row < flat->length; row++) {
        lc_str text = lc_view_str(&flat->views[row]), kept = {text.data, 0};
        while (kept.size < text.size && (unsigned char)text.data[kept.size] >= ' ')
            kept.size++;
        TRY(set_extended(cx, wider, row, kept, (char)0xff, 1));
    }
    lc_drop(bounds->max);
    bounds->max = LC_MOVE(&wider);
    return LC_OK;
}
