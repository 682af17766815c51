/* conform.c: converts batches, as a match says. */
#include "table/write/conform.h"

#include "expr/cast.h"
#include "table/errors.h"
#include "table/write/violation.h"
#include "vector/reshape.h"

struct lc_conformer {
    lc_arena arena;
    const lc_type *given, *schema;
    lc_match *matches;
    const lc_zone *zone;
    lc_schema_flags flags;
};

static void destroy_conformer(void *object)
{
    lc_conformer *c = object;
    lc_arena_release(&c->arena);
    lc_drop(c->zone);
}

/* Text that is not of the column's type says more about the schema than about the one value. */
static lc_status fail_misfit(lc_ctx *cx, const lc_conformer *c, const lc_match *match,
                             const lc_type *from)
{
    lc_set_error(cx,
                 from->kind == LC_STRING ? &lc_class_DELTA_METADATA_MISMATCH
                                         : &lc_class_DELTA_CAST_OVERFLOW_IN_TABLE_WRITE,
                 "column \"%s\" is %s in the data, but %s in the table: %s", match->path,
                 lc_type_name(cx, from).text, lc_type_name(cx, match->field->type).text,
                 cx->error.message);
    return lc_hint_overwrite(cx, cx->error.cause->status, c->flags);
}

static lc_status convert_simple(lc_ctx *cx, const lc_conformer *c, const lc_match *match,
                                const lc_vector *vector, lc_vector **out)
{
    lc_status status = lc_cast(cx, vector, match->field->type, LC_CAST_LOSSLESS, c->zone, out);
    return status == LC_BAD_DATA ? fail_misfit(cx, c, match, vector->type) : status;
}

static lc_status convert(lc_ctx *cx, const lc_conformer *c, const lc_match *match,
                         lc_vector *const *sources, size_t length, lc_vector **out);

static lc_status convert_nested(lc_ctx *cx, const lc_conformer *c, const lc_match *match,
                                const lc_vector *vector, lc_vector **out)
{
    SCOPED_BLOCK lc_vector *flat = NULL;
    SCOPED_BLOCK lc_vector *result = NULL;
    TRY(lc_vector_flatten(cx, vector, &flat));
    TRY(lc_vector_borrow(cx, match->field->type, flat->length, flat->data, flat->data_owner,
                         &result));
    lc_vector_share_validity(result, flat);
    size_t length = flat->type->kind == LC_STRUCT ? flat->length : flat->children[0]->length;
    for (size_t i = 0; i < result->child_count; i++) {
        SCOPED_BLOCK lc_vector *child = NULL;
        TRY(convert(cx, c, &match->children[i], flat->children, length, &child));
        TRY(lc_vector_flatten(cx, child, &result->children[i]));
    }
    *out = LC_MOVE(&result);
    return LC_OK;
}

static lc_status convert(lc_ctx *cx, const lc_conformer *c, const lc_match *match,
                         lc_vector *const *sources, size_t length, lc_vector **out)
{
    const lc_vector *vector = match->source < 0 ? NULL : sources[match->source];
    if (match->is_verbatim) {
        *out = lc_retain(vector);
        return LC_OK;
    }
    if (!vector || vector->type->kind == LC_VOID)
        return lc_vector_make_null_constant(cx, match->field->type, length, out);
    return match->children ? convert_nested(cx, c, match, vector, out)
                           : convert_simple(cx, c, match, vector, out);
}

typedef struct {
    const lc_conformer *conformer;
    lc_match match; /* whose source is the first */
} column_trial;

static lc_status try_values(lc_ctx *cx, const void *state, const lc_vector *values)
{
    const column_trial *self = state;
    SCOPED_BLOCK lc_vector *source = lc_retain(values);
    SCOPED_BLOCK lc_vector *converted = NULL;
    return convert(cx, self->conformer, &self->match, &source, values->length, &converted);
}

static lc_status convert_column(lc_ctx *cx, const lc_conformer *c, const lc_match *match,
                                const lc_batch *batch, lc_vector **out)
{
    lc_status status = convert(cx, c, match, batch->columns, batch->rows, out);
    column_trial trial = {c, *match};
    trial.match.source = 0;
    return lc_show_bad_value(cx, status, c->given, batch, (size_t)match->source, try_values,
                             &trial);
}

lc_status lc_conform(lc_ctx *cx, const lc_conformer *conformer, lc_batch *batch)
{
    SCOPED(lc_batch) result = {0};
    TRY(lc_batch_make(cx, conformer->schema->field_count, batch->rows, &result));
    for (size_t i = 0; i < result.width; i++)
        if (conformer->matches[i].source >= 0)
            TRY(convert_column(cx, conformer, &conformer->matches[i], batch, &result.columns[i]));
    lc_batch_release(batch);
    *batch = lc_batch_move(&result);
    return LC_OK;
}

lc_status lc_conformer_open(lc_ctx *cx, const lc_type *rows, const lc_type *table,
                            const lc_zone *zone, lc_schema_flags flags, lc_conformer **out)
{
    SCOPED_BLOCK lc_conformer *c = NULL;
    TRY(LC_ALLOC_OBJECT(cx, destroy_conformer, &c));
    TRY(lc_type_copy(cx, &c->arena, rows, &c->given));
    c->schema = table;
    c->zone = lc_retain(zone);
    c->flags = flags;
    TRY(lc_match_columns(cx, &c->arena, rows, table, flags, &c->matches));
    *out = LC_MOVE(&c);
    return LC_OK;
}
