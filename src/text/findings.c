/* findings.c: a plan's tree of columns as bytes, so that another process need not survey. */
#include "text/columns.h"

#include "base/json.h"
#include "base/pack.h"

static void pack_column(lc_bytes *out, const lc_text_column *column)
{
    const lc_evidence *evidence = &column->evidence;
    lc_pack_number(out, column->seen);
    lc_pack_number(out, evidence->signs);
    lc_pack_number(out, (uint32_t)evidence->whole);
    lc_pack_number(out, (uint32_t)evidence->scale);
    lc_pack_number(out, evidence->typed);
    lc_pack_number(out, evidence->texts);
    lc_pack_number(out, column->fields.count);
    for (size_t i = 0; i < column->fields.count; i++) {
        lc_pack_text(out, column->fields.items[i]->field.name);
        pack_column(out, column->fields.items[i]);
    }
    if (column->key)
        pack_column(out, column->key);
    lc_pack_number(out, column->element != NULL);
    if (column->element)
        pack_column(out, column->element);
}

void lc_columns_pack(lc_bytes *out, const lc_text_plan *plan)
{
    lc_pack_number(out, plan->speculative);
    pack_column(out, &plan->root);
}

/* The columns that the schema gives are there already, and come first. */
static lc_status unpack_column(lc_ctx *cx, lc_arena *arena, lc_unpacker *in, size_t depth,
                               lc_text_column *column)
{
    lc_evidence *evidence = &column->evidence;
    if (depth > LC_JSON_MAX_DEPTH)
        return LC_FAIL(cx, MALFORMED_TASK, "a task's columns are nested too deeply");
    column->seen = lc_unpack_number(in);
    evidence->signs = (uint32_t)lc_unpack_number(in);
    evidence->whole = (int32_t)lc_unpack_number(in);
    evidence->scale = (int32_t)lc_unpack_number(in);
    evidence->typed = lc_unpack_number(in);
    evidence->texts = lc_unpack_number(in);
    for (size_t i = 0, count = lc_unpack_count(in); i < count; i++) {
        lc_field field = {lc_unpack_name(in)};
        if (i == column->fields.count) {
            lc_text_column *part;
            TRY(lc_column_make(cx, arena, column, field, &part));
            TRY(LC_ARENA_PUSH(cx, arena, &column->fields, part));
        }
        TRY(unpack_column(cx, arena, in, depth + 1, column->fields.items[i]));
    }
    if (column->key)
        TRY(unpack_column(cx, arena, in, depth + 1, column->key));
    if (!lc_unpack_number(in))
        return LC_OK;
    if (!column->element)
        TRY(lc_column_make(cx, arena, column, (lc_field){"element"}, &column->element));
    return unpack_column(cx, arena, in, depth + 1, column->element);
}

lc_status lc_columns_unpack(lc_ctx *cx, lc_arena *arena, lc_str findings, lc_text_plan *plan)
{
    lc_unpacker in = {findings};
    plan->speculative = lc_unpack_number(&in);
    TRY(unpack_column(cx, arena, &in, 0, &plan->root));
    return lc_unpack_finish(cx, &in);
}
