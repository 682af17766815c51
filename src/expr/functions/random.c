/* random.c: random values, and values that follow from a row's place.
 *
 * With a seed, rand gives what Spark gives in its first partition: a xorshift sequence, two steps
 * to a row. A step is linear in the state's bits, so a thread can leap to any row.
 */
#include "expr/functions/random.h"

#include <math.h>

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
        for (uint64_t gap = place - reached; gap; gap &= gap - 1)
            state = leap(self->leaps[__builtin_ctzll(gap)], state);
        uint64_t high = step(state);
        state = step(high);
        reached = place + 1;
        (*out)->f64[row] = unit_of((high & 0x3FFFFFF) << 38 | (state & 0x7FFFFFF) << 11);
    }
    return LC_OK;
}

bool lc_function_reads_place(const char *name, size_t count)
{
    return count ? count == 1 && lc_is_among_words(lc_str_of(name), "rand random randn")
                 : strcmp(name, "monotonically_increasing_id") == 0;
}

lc_status lc_expr_call_at_place(lc_ctx *cx, lc_arena *arena, const char *name, const lc_exprs *args,
                                const lc_expr *place, const lc_expr **out)
{
    static const lc_function seeded[] = {
        {"rand", .sees_nulls = true, SAFE, .run = seeded_doubles},
        {"randn", .sees_nulls = true, SAFE, .variant = NORMAL, .run = seeded_doubles}};
    *out = place;
    if (!args->count)
        return LC_OK;
    const lc_expr *seed = args->items[0];
    if (seed->kind != LC_EXPR_LITERAL ||
        !(lc_is_integer(seed->type) || seed->type->kind == LC_VOID))
        return LC_FAIL(cx, SEED_EXPRESSION_IS_UNFOLDABLE,
                       "the seed of %s must be a constant integer, not %s", name,
                       lc_expr_label(cx, seed).text);
    sequence *numbers;
    TRY(LC_NEW(cx, arena, 1, &numbers));
    start_sequence(numbers,
                   lc_expr_is_value(seed) ? (int64_t)lc_vector_integer(seed->value, 0) : 0);
    lc_expr node = {LC_EXPR_CALL,
                    LC_TYPE(LC_DOUBLE),
                    2,
                    (const lc_expr *[]){seed, place},
                    .function = &seeded[strcmp(name, "randn") == 0],
                    .prepared = numbers};
    return lc_node_make(cx, arena, &node, out);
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
    {"uuid", .result = LC_STRING, RANDOM, .row = random_uuid, .example = {"length(uuid())", "36"}},
    {"shuffle", .args = {LC_ARRAY}, .result = LC_TYPE_OF_FIRST, RANDOM, .row = shuffle,
     .example = {"sort_array(shuffle(array(1, 2, 3)))", "[1, 2, 3]"}},
    {"input_file_name", .result = LC_STRING, .column = "_metadata.file_path"},
    {"spark_partition_id", .means = "0", .example = {"spark_partition_id()", "0"}},
    {0},
};
