/* random.c: random values, and values that follow from a row's place.
 *
 * With a seed, rand gives what Spark gives in its first partition: a xorshift sequence, two steps
 * to a row. A step is linear in the state's bits, so a thread can leap to any row.
 */
#include "expr/functions/random.h"

#include <math.h>
#include <stdlib.h>

#include "expr/functions/families.h"
#include "expr/node.h"

enum { UNIFORM, NORMAL };
enum { BITS = 64 };

/* SplitMix64. A hash table's hash would leave neighbours correlated. */
static uint64_t bits_at(uint64_t seed, uint64_t index)
{
    uint64_t bits = seed + (index + 1) * 0x9E3779B97F4A7C15u;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9u;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBu;
    return bits ^ bits >> 31;
}

static double unit_of(uint64_t bits)
{
    return (double)(bits >> 11) * 0x1p-53;
}

/* Box and Muller's method. */
static double normal_of(uint64_t seed, uint64_t place)
{
    double radius = sqrt(-2 * log(1 - unit_of(bits_at(seed, 2 * place))));
    return radius * cos(2 * M_PI * unit_of(bits_at(seed, 2 * place + 1)));
}

/* ---- With a seed ---- */

typedef struct {
    uint64_t start;
    uint64_t leaps[BITS][BITS]; /* what each bit of a state becomes 2^i rows on */
} sequence;

static uint64_t step(uint64_t state)
{
    state ^= state << 21;
    state ^= state >> 35;
    return state ^ state << 4;
}

static uint64_t leap(const uint64_t *images, uint64_t state)
{
    uint64_t next = 0;
    for (; state; state &= state - 1)
        next ^= images[__builtin_ctzll(state)];
    return next;
}

static void start_sequence(sequence *self, int64_t seed)
{
    uint64_t bytes = __builtin_bswap64((uint64_t)seed);
    uint64_t low = lc_murmur3(&bytes, sizeof bytes, 0x3c074a61);
    self->start = lc_murmur3(&bytes, sizeof bytes, low) << 32 | low;
    for (int i = 0; i < BITS; i++)
        for (int bit = 0; bit < BITS; bit++)
            self->leaps[i][bit] = i ? leap(self->leaps[i - 1], self->leaps[i - 1][bit])
                                    : step(step((uint64_t)1 << bit));
}

/* The state after so many pairs of steps. */
static uint64_t skip(const sequence *self, uint64_t state, uint64_t pairs)
{
    for (; pairs; pairs &= pairs - 1)
        state = leap(self->leaps[__builtin_ctzll(pairs)], state);
    return state;
}

static const char alphabet[] = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
enum { LETTERS = sizeof alphabet - 1 };

/* Of the length, the seed and the place. Each letter takes one step. */
static lc_status seeded_text(lc_ctx *cx, lc_call *call)
{
    const sequence *self = call->expr->prepared;
    uint64_t size = (uint64_t)lc_arg_integer(call, 0),
             steps = size * (uint64_t)lc_arg_integer(call, 2);
    uint64_t state = skip(self, steps % 2 ? step(self->start) : self->start, steps / 2);
    for (uint64_t i = 0; i < size && !call->text.refused; i++) {
        state = step(state);
        lc_bytes_add_char(&call->text, alphabet[abs((int32_t)state % LETTERS)]);
    }
    return lc_return_written(cx, call);
}

static lc_status seeded_doubles(lc_ctx *cx, lc_call *call, lc_vector **out)
{
    const sequence *self = call->expr->prepared;
    uint64_t state = self->start, reached = 0;
    TRY(lc_vector_make(cx, LC_TYPE(LC_DOUBLE), call->rows, out));
    for (size_t row = 0; row < call->rows; row++) {
        uint64_t place = (uint64_t)lc_vector_integer(call->args[1], row);
        if (call->expr->function->variant == NORMAL) {
            (*out)->f64[row] = normal_of(self->start, place);
            continue;
        }
        if (place < reached) {
            state = self->start;
            reached = 0;
        }
        uint64_t high = step(skip(self, state, place - reached));
        state = step(high);
        reached = place + 1;
        (*out)->f64[row] = unit_of((high & 0x3FFFFFF) << 38 | (state & 0x7FFFFFF) << 11);
    }
    return LC_OK;
}

bool lc_function_reads_place(const char *name, size_t count)
{
    static const char *const names[] = {"monotonically_increasing_id", "rand random randn",
                                        "randstr", "uniform"};
    return count < LC_COUNT(names) && lc_is_among_words(lc_str_of(name), names[count]);
}

/* The type of one bound, not one that is wide enough for both. */
static const lc_type *uniform_type(const lc_type *a, const lc_type *b)
{
    if (lc_is_floating(a) != lc_is_floating(b))
        return lc_is_floating(a) ? a : b;
    if (a->kind == LC_DECIMAL && b->kind == LC_DECIMAL)
        return lc_cast_is_widening(b, a) ? a : b;
    return a->kind > b->kind ? a : b;
}

/* Spreads a draw from [0, 1) between the first two arguments. */
static lc_status spread(lc_ctx *cx, lc_binding *call, const lc_expr *draw)
{
    const lc_vector *bound;
    for (size_t i = 0; i < 2; i++) {
        if (call->args[i]->type->kind == LC_VOID)
            TRY(lc_binding_cast(cx, call, i, LC_TYPE(LC_DOUBLE)));
        if (!lc_is_numeric(call->args[i]->type))
            return lc_binding_mismatch(cx, call, i, "a number");
        TRY(lc_binding_constant(cx, call, i, &bound));
    }
    call->args[2] = draw;
    call->count = 3;
    TRY(lc_binding_expand(cx, call, "double(a) + (double(b) - double(a)) * c"));
    return lc_expr_cast(cx, call->arena, call->settings, call->replacement,
                        uniform_type(call->args[0]->type, call->args[1]->type), LC_CAST_ANSI,
                        &call->replacement);
}

/* A length of NULL is 0. */
static lc_status check_length(lc_ctx *cx, lc_binding *call)
{
    const lc_vector *value;
    TRY(lc_binding_constant(cx, call, 0, &value));
    lc_i128 length = lc_vector_is_null(value, 0) ? 0 : lc_vector_integer(value, 0);
    if (length < 0)
        return LC_FAIL(cx, INVALID_PARAMETER_VALUE_LENGTH, "randstr cannot make %d letters",
                       (int)length);
    return lc_expr_integer(cx, call->arena, LC_TYPE(LC_INT), length, &call->args[0]);
}

static lc_status prepare_sequence(lc_ctx *cx, lc_arena *arena, const char *name,
                                  const lc_expr *seed, const void **out)
{
    if (seed->kind != LC_EXPR_LITERAL ||
        !(lc_is_integer(seed->type) || seed->type->kind == LC_VOID))
        return LC_FAIL(cx, SEED_EXPRESSION_IS_UNFOLDABLE,
                       "the seed of %s must be a constant integer, not %s", name,
                       lc_expr_label(cx, seed).text);
    sequence *numbers;
    TRY(LC_NEW(cx, arena, 1, &numbers));
    start_sequence(numbers,
                   lc_expr_is_value(seed) ? (int64_t)lc_vector_integer(seed->value, 0) : 0);
    *out = numbers;
    return LC_OK;
}

lc_status lc_expr_call_at_place(lc_ctx *cx, lc_arena *arena, const char *name, const lc_exprs *args,
                                const lc_expr *place, const lc_expr **out)
{
    static const lc_function seeded[] = {
        {"rand", .sees_nulls = true, SAFE, .run = seeded_doubles},
        {"randn", .sees_nulls = true, SAFE, .variant = NORMAL, .run = seeded_doubles}};
    static const lc_function text = {"randstr", .sees_nulls = true, SAFE, .row = seeded_text};
    *out = place;
    if (!args->count)
        return LC_OK;
    const lc_expr *seed = args->items[args->count - 1];
    lc_expr node = {LC_EXPR_CALL, LC_TYPE(LC_DOUBLE), 2, (const lc_expr *[]){seed, place},
                    .function = &seeded[strcmp(name, "randn") == 0]};
    TRY(prepare_sequence(cx, arena, name, seed, &node.prepared));
    if (args->count == 1)
        return lc_node_make(cx, arena, &node, out);
    lc_binding call;
    TRY(lc_binding_begin(cx, arena, NULL, name, args->items, args->count, &call));
    if (strcmp(name, "uniform") == 0) {
        TRY(lc_node_make(cx, arena, &node, out));
        TRY(spread(cx, &call, *out));
        *out = call.replacement;
        return LC_OK;
    }
    TRY(check_length(cx, &call));
    return lc_node_make(cx, arena,
                        &(lc_expr){LC_EXPR_CALL, call.type, 3,
                                   (const lc_expr *[]){call.args[0], seed, place},
                                   .function = &text, .prepared = node.prepared},
                        out);
}

/* A SELECT takes over the calls that need a place, so these have none. */
static lc_status refuse_place(lc_ctx *cx, lc_binding *call)
{
    if (!lc_function_reads_place(call->function->name, call->count))
        return LC_OK;
    return lc_hint(cx,
                   LC_FAIL(cx, UNSUPPORTED_FEATURE, "%s%s is not supported here", call->name,
                           call->count ? " with a seed" : ""),
                   "Select it in a subquery.");
}

/* ---- Without ---- */

static lc_status random_doubles(lc_ctx *cx, lc_call *call, lc_vector **out)
{
    uint64_t seed;
    bool is_normal = call->expr->function->variant == NORMAL;
    lc_random(cx, &seed, sizeof seed);
    TRY(lc_vector_make(cx, LC_TYPE(LC_DOUBLE), call->rows, out));
    for (size_t row = 0; row < call->rows; row++)
        (*out)->f64[row] = is_normal ? normal_of(seed, row) : unit_of(bits_at(seed, row));
    return LC_OK;
}

static lc_status bind_uniform(lc_ctx *cx, lc_binding *call)
{
    const lc_expr *draw;
    TRY(refuse_place(cx, call));
    TRY(lc_expr_call(cx, call->arena, call->settings, "rand", NULL, 0, &draw));
    return spread(cx, call, draw);
}

static lc_status bind_text(lc_ctx *cx, lc_binding *call)
{
    TRY(refuse_place(cx, call));
    return check_length(cx, call);
}

static lc_status random_text(lc_ctx *cx, lc_call *call)
{
    uint64_t seed, size = (uint64_t)lc_arg_integer(call, 0);
    lc_random(cx, &seed, sizeof seed);
    for (uint64_t i = 0; i < size && !call->text.refused; i++)
        lc_bytes_add_char(&call->text, alphabet[bits_at(seed, i) % LETTERS]);
    return lc_return_written(cx, call);
}

static lc_status random_uuid(lc_ctx *cx, lc_call *call)
{
    char text[LC_UUID_SIZE];
    lc_random_uuid(cx, text);
    return lc_return_text(cx, call, lc_str_of(text));
}

static lc_status shuffle(lc_ctx *cx, lc_call *call)
{
    lc_elements array = lc_arg_elements(call, 0);
    SCOPED_BLOCK size_t *order = NULL;
    uint64_t seed;
    lc_random(cx, &seed, sizeof seed);
    TRY(LC_ALLOC_ZEROED(cx, array.count, &order));
    for (size_t i = 0; i < array.count; i++) {
        size_t other = bits_at(seed, i) % (i + 1);
        order[i] = order[other];
        order[other] = array.first + i;
    }
    for (size_t i = 0; i < array.count; i++)
        TRY(lc_builder_add_rows(cx, call->out.children, array.children[0], order[i], 1));
    return lc_builder_end_row(cx, &call->out);
}

#define RANDOM .is_volatile = true, SAFE
#define SEEDED                                                                           \
    .args = {LC_LONG}, .optional = 1, .result = LC_DOUBLE, RANDOM, .bind = refuse_place, \
    .run = random_doubles

const lc_function lc_random_functions[] = {
    {"rand", "random", SEEDED, .example = {"rand() < 1", "true"}},
    {"randn", SEEDED, .variant = NORMAL, .example = {"abs(randn()) < 9", "true"}},
    {"uniform", .args = {LC_ANY, LC_ANY, LC_LONG}, .optional = 1, .bind = bind_uniform,
     .example = {"uniform(10, 20) BETWEEN 10 AND 19", "true"}},
    {"randstr", .args = {LC_INT, LC_LONG}, .optional = 1, .result = LC_STRING, RANDOM,
     .bind = bind_text, .row = random_text, .example = {"length(randstr(8))", "8"}},
    {"uuid", .result = LC_STRING, RANDOM, .row = random_uuid, .example = {"length(uuid())", "36"}},
    {"shuffle", .args = {LC_ARRAY}, .result = LC_TYPE_OF_FIRST, RANDOM, .row = shuffle,
     .example = {"sort_array(shuffle(array(1, 2, 3)))", "[1, 2, 3]"}},
    {"input_file_name", .result = LC_STRING, .column = "_metadata.file_path"},
    {"spark_partition_id", .means = "0", .example = {"spark_partition_id()", "0"}},
    {0},
};
