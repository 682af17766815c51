/* touched.c: a bit for each hash, and a function of the keys that tests it. */
#include "stream/pipeline/touched.h"

#include "expr/node.h"
#include "spill/shelf.h"

enum { BITS_FOR_A_KEY = 32 };

struct lc_touched {
    const lc_type *schema;
    size_t keys;
    uint64_t mask;
    uint8_t *bits;
};

static lc_status note_keys(lc_ctx *cx, lc_touched *self, lc_one_shot *kept)
{
    SCOPED_BLOCK lc_source *rows = NULL;
    SCOPED_BLOCK lc_stream *stream = NULL;
    TRY(kept->reopen(cx, kept, &rows));
    TRY(lc_stream_open(cx, rows, &stream));
    for (;;) {
        SCOPED(lc_batch) batch = {0};
        SCOPED_BLOCK uint64_t *hashes = NULL;
        TRY(lc_stream_next(cx, stream, &batch));
        if (!batch.rows)
            return LC_OK;
        TRY(lc_hash_keys(cx, &batch, NULL, self->keys, &hashes));
        for (size_t row = 0; row < batch.rows; row++)
            lc_bit_set(self->bits, hashes[row] & self->mask);
    }
}

lc_status lc_touched_make(lc_ctx *cx, lc_pass *pass, size_t keys, lc_one_shot *const *changes,
                          size_t count, int64_t rows, const lc_touched **out)
{
    lc_touched *self;
    uint64_t wanted = (uint64_t)rows * BITS_FOR_A_KEY / 8, size = 64;
    TRY(LC_NEW(cx, &pass->arena, 1, &self));
    while (size < LC_MIN(wanted, lc_memory_limit(cx->runtime->memory) / 64))
        size *= 2;
    *self = (lc_touched){changes[0]->source->schema, keys, size * 8 - 1};
    TRY(LC_NEW(cx, &pass->arena, size, &self->bits));
    for (size_t i = 0; i < count; i++)
        TRY(note_keys(cx, self, changes[i]));
    *out = self;
    return LC_OK;
}

static lc_status test_keys(lc_ctx *cx, lc_call *call, lc_vector **out)
{
    const lc_touched *self = call->expr->prepared;
    SCOPED_BLOCK uint64_t *hashes = NULL;
    lc_batch keys = {call->rows, call->count, (lc_vector **)call->args};
    TRY(lc_hash_keys(cx, &keys, NULL, keys.width, &hashes));
    TRY(lc_vector_make(cx, LC_TYPE(LC_BOOLEAN), call->rows, out));
    for (size_t row = 0; row < call->rows; row++)
        (*out)->bools[row] = lc_bit(self->bits, hashes[row] & self->mask);
    return LC_OK;
}

static const lc_function is_touched = {"is_touched", .sees_nulls = true, .run = test_keys};

lc_status lc_touched_filter(lc_ctx *cx, lc_pass *pass, const lc_touched *touched,
                            bool wants_touched, lc_scope *state)
{
    const lc_expr **keys, *test;
    TRY(LC_NEW(cx, &pass->arena, touched->keys, &keys));
    for (size_t i = 0; i < touched->keys; i++) {
        TRY(lc_column_ref(cx, &pass->command.planner.table, state->plan->columns.items[i],
                          &keys[i]));
        /* Only values of one type are sure to hash alike. */
        TRY(lc_expr_cast(cx, &pass->arena, NULL, keys[i], touched->schema->fields[i].type,
                         LC_CAST_ANSI, &keys[i]));
    }
    lc_expr node = {LC_EXPR_CALL, LC_TYPE(LC_BOOLEAN),     touched->keys,
                    keys,         .function = &is_touched, .prepared = touched};
    TRY(lc_node_make(cx, &pass->arena, &node, &test));
    if (!wants_touched)
        TRY(lc_expr_not(cx, &pass->arena, test, &test));
    return lc_plan_filter(cx, &pass->arena, test, &state->plan);
}
