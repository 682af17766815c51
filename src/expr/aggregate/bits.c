/* bits.c: aggregates whose state is a pattern of bits: bit_and and its kin, and HyperLogLog. */
#include <math.h>

#include "expr/aggregate/aggregate.h"
#include "expr/cast.h"

enum { AND, OR, XOR };

typedef struct {
    int64_t bits;
    bool is_set;
} bit_state;

static void bit_combine(const lc_aggregate *call, void *state, const void *later)
{
    bit_state *self = state;
    const bit_state *other = later;
    int operation = call->function->variant;
    if (!self->is_set)
        *self = *other;
    else if (other->is_set)
        self->bits = operation == AND  ? self->bits & other->bits
                     : operation == OR ? self->bits | other->bits
                                       : self->bits ^ other->bits;
}

static lc_status bit_add(lc_ctx *cx, lc_accumulator *self, const lc_batch *args,
                         const uint32_t *groups)
{
    (void)cx;
    for (size_t row = 0; row < args->rows; row++)
        bit_combine(self->call, (bit_state *)self->states + groups[row],
                    &(bit_state){(int64_t)lc_vector_integer(args->columns[0], row), true});
    return LC_OK;
}

static lc_status bit_result(lc_ctx *cx, const lc_aggregate *call, void *state, lc_builder *out)
{
    (void)call;
    const bit_state *self = state;
    return self->is_set ? lc_builder_add_integer(cx, out, self->bits)
                        : lc_builder_add_nulls(cx, out, 1);
}

static lc_status bit_bind(lc_ctx *cx, lc_arena *arena, lc_aggregate *call)
{
    static const lc_aggregate_method method = {sizeof(bit_state), bit_add, bit_result, bit_combine,
                                               .combines_results = true};
    if (call->args.items[0]->type->kind == LC_VOID)
        TRY(lc_aggregate_cast(cx, arena, call, 0, LC_TYPE(LC_INT)));
    call->type = call->args.items[0]->type;
    call->method = &method;
    return lc_is_integer(call->type) ? LC_OK : lc_aggregate_refuse(cx, call, 0, "an integer");
}

/* ---- Counting distinct values. The state is a byte for each register. ----
 *
 * The hash and the registers are Spark's, and so is the estimate, but for counts from about 0.8 to
 * 5 times the number of registers, which Spark corrects from a table of measured biases. */

enum { FEWEST_INDEX_BITS = 4, MOST_INDEX_BITS = 24 };

static lc_status sketch_add(lc_ctx *cx, lc_accumulator *self, const lc_batch *args,
                            const uint32_t *groups)
{
    (void)cx;
    size_t size = self->call->method->state_size;
    int bits = __builtin_ctzll(size);
    for (size_t row = 0; row < args->rows; row++) {
        uint64_t hash = (uint64_t)args->columns[0]->i64[row];
        uint8_t *slot = (uint8_t *)self->states + groups[row] * size + (hash >> (64 - bits));
        uint8_t rank = (uint8_t)(__builtin_clzll(hash << bits | size >> 1) + 1);
        *slot = LC_MAX(*slot, rank);
    }
    return LC_OK;
}

static void sketch_combine(const lc_aggregate *call, void *state, const void *later)
{
    uint8_t *own = state;
    const uint8_t *other = later;
    for (size_t i = 0, size = call->method->state_size; i < size; i++)
        own[i] = LC_MAX(own[i], other[i]);
}

static lc_status sketch_result(lc_ctx *cx, const lc_aggregate *call, void *state, lc_builder *out)
{
    const uint8_t *registers = state;
    double m = (double)call->method->state_size, sum = 0, empty = 0;
    for (size_t i = 0; i < call->method->state_size; i++) {
        sum += 1 / (double)(1ULL << registers[i]);
        empty += !registers[i];
    }
    double estimate = 0.7213 / (1 + 1.079 / m) * m * m / sum;
    if (empty > 0 && estimate <= 2.5 * m)
        estimate = m * log(m / empty);
    return lc_builder_add_integer(cx, out, llround(estimate));
}

static lc_status hash_unless_null(lc_ctx *cx, lc_arena *arena, lc_aggregate *call)
{
    const lc_expr *parts[3];
    TRY(lc_expr_is_null(cx, arena, call->args.items[0], &parts[0]));
    TRY(lc_expr_null(cx, arena, LC_TYPE(LC_LONG), &parts[1]));
    TRY(lc_expr_call(cx, arena, &call->settings, "xxhash64", call->args.items, 1, &parts[2]));
    return lc_expr_case(cx, arena, &call->settings, parts, 3, &call->args.items[0]);
}

static lc_status sketch_bind(lc_ctx *cx, lc_arena *arena, lc_aggregate *call)
{
    double deviation = 0.05;
    if (call->args.count == 2) {
        TRY(lc_aggregate_constant(cx, arena, call, 1, LC_TYPE(LC_DOUBLE)));
        deviation = call->args.items[1]->value->f64[0];
    }
    double bits = ceil(2 * log2(1.106 / deviation));
    if (!(bits >= FEWEST_INDEX_BITS && bits <= MOST_INDEX_BITS))
        return lc_aggregate_refuse(cx, call, 1, "between 0.0003 and 0.39");
    lc_aggregate_method *method;
    TRY(LC_NEW(cx, arena, 1, &method));
    *method =
        (lc_aggregate_method){(size_t)1 << (int)bits, sketch_add, sketch_result, sketch_combine};
    call->type = LC_TYPE(LC_LONG);
    call->method = method;
    return hash_unless_null(cx, arena, call);
}

#define NUMBERS " FROM VALUES 3, 5, 5 AS t(x)"

const lc_aggregate_function lc_bit_aggregates[] = {
    {"bit_and", 1, 1, bit_bind, AND, .usage = "bit_and(x): the bits that are set in all",
     .example = {"SELECT bit_and(x)" NUMBERS, "1"}},
    {"bit_or", 1, 1, bit_bind, OR, .usage = "bit_or(x): the bits that are set in any",
     .example = {"SELECT bit_or(x)" NUMBERS, "7"}},
    {"bit_xor", 1, 1, bit_bind, XOR,
     .usage = "bit_xor(x): the bits that are set an odd number of times",
     .example = {"SELECT bit_xor(x)" NUMBERS, "3"}},
    {"approx_count_distinct", 1, 2, sketch_bind,
     .usage = "approx_count_distinct(x[, deviation]): about how many values there are; the "
              "relative standard deviation is 0.05 unless given",
     .example = {"SELECT approx_count_distinct(x)" NUMBERS, "2"}},
    {0},
};
