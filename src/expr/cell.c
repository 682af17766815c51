/* cell.c: casts one value. */
#include "expr/cell.h"

#include "base/raw_text.h"
#include "vector/format.h"

static void lc_conversion_release(lc_conversion *c)
{
    lc_bytes_release(&c->text);
}

lc_status lc_builder_try_cast(lc_ctx *cx, lc_builder *builder, lc_scalar value, const lc_zone *zone)
{
    const lc_type *type = builder->type;
    if (lc_is_nested(type) || !lc_cast_allowed(value.type, type, LC_CAST_ANSI))
        return LC_OK;
    lc_scalar result = {type};
    lc_vector from = {value.type, LC_FLAT, 1, .data = &value.integer};
    lc_vector to = {type, LC_FLAT, 1, .data = &result.integer};
    SCOPED(lc_conversion) c = {cx, &from, &to, zone, LC_CAST_ANSI, lc_bytes_make(cx)};
    if (lc_type_layout(type) == LC_AS_VIEW) {
        lc_str text;
        if (value.type->kind == LC_BINARY && type->kind == LC_STRING)
            lc_note_raw_text(cx);
        if (lc_type_layout(value.type) == LC_AS_VIEW)
            return lc_builder_add_text(cx, builder, lc_view_str(&value.view));
        lc_format_value(&c.text, &from, 0, zone);
        TRY(lc_bytes_view(cx, &c.text, &text));
        return lc_builder_add_text(cx, builder, text);
    }
    if (lc_type_equal(value.type, type))
        return lc_builder_add(cx, builder, from.data, builder->width);
    lc_fit fit = lc_converter_for(value.type, type)(&c, 0);
    TRY(c.status);
    return fit <= LC_FIT_ROUNDED ? lc_builder_add(cx, builder, to.data, builder->width) : LC_OK;
}
