/* rows.c: a row from text. */
#include "vector/rows.h"

#include <stdlib.h>

lc_status lc_builder_add_texts(lc_ctx *cx, lc_builder *rows, const char *const *texts)
{
    for (size_t i = 0; i < rows->child_count; i++) {
        lc_builder *column = &rows->children[i];
        if (!texts[i])
            TRY(lc_builder_add_nulls(cx, column, 1));
        else if (column->type->kind == LC_BOOLEAN)
            TRY(lc_builder_add_integer(cx, column, strcmp(texts[i], "true") == 0));
        else if (lc_is_integer(column->type))
            TRY(lc_builder_add_integer(cx, column, strtoll(texts[i], NULL, 10)));
        else
            TRY(lc_builder_add_text(cx, column, lc_str_of(texts[i])));
    }
    return lc_builder_end_row(cx, rows);
}
