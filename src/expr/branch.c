/* branch.c: evaluates AND, OR, CASE and COALESCE, and filters, whose later parts see only the rows
 * that the earlier ones left open. */
#include "expr/eval.h"
#include "expr/ranking.h"

/* Picking rows out costs more than a cheap test on them, unless few are left. */
static bool runs_on_all_rows(const lc_expr *expr, size_t open, size_t rows)
{
    if (open == rows)
        return true;
    if (expr->can_fail || expr->is_volatile)
        return false;
    bool is_cheap = expr->size <= 3 && expr->kind != LC_EXPR_CALL;
    return open >= (is_cheap ? rows / 8 : rows - rows / 4);
}

static size_t rows_marked(const uint8_t *marks, size_t length, uint8_t wanted, uint32_t *rows)
{
    size_t count = 0;
    for (size_t row = 0; row < length; row++) {
        rows[count] = (uint32_t)row;
        count += marks[row] == wanted;
    }
    return count;
}

/* One byte a row in each array. */
typedef struct {
    size_t length, open;
    bool decisive;    /* true for OR */
    uint8_t *decided; /* some operand was `decisive` */
    uint8_t *known;   /* none was NULL */
    uint8_t *marks;
    uint32_t *rows;
} junction;

__attribute__((noinline)) static void merge_all(junction *j, const lc_vector *operand)
{
    size_t length = j->length;
    uint8_t *restrict decided = j->decided, *restrict known = j->known, *restrict marks = j->marks;
    uint32_t closed = 0;
    lc_mark_booleans(operand, j->decisive, marks);
    for (size_t row = 0; row < length; row++) {
        decided[row] |= marks[row];
        closed += decided[row];
    }
    j->open = length - closed;
    if (operand->form == LC_CONSTANT && lc_vector_is_null(operand, 0)) {
        memset(known, 0, length);
    } else if (operand->validity) {
        lc_bits_to_bytes(marks, operand->validity, 0, length);
        for (size_t row = 0; row < length; row++)
            known[row] &= marks[row];
    }
}

static void merge_picked(junction *j, const lc_vector *operand)
{
    lc_mark_booleans(operand, j->decisive, j->marks);
    for (size_t i = 0; i < operand->length; i++) {
        j->decided[j->rows[i]] = j->marks[i];
        j->known[j->rows[i]] &= !lc_vector_is_null(operand, i);
        j->open -= j->marks[i];
    }
}

__attribute__((noinline)) static lc_status junction_result(lc_ctx *cx, const junction *j,
                                                           lc_vector **out)
{
    SCOPED_BLOCK lc_vector *result = NULL;
    size_t length = j->length;
    TRY(lc_vector_make(cx, LC_TYPE(LC_BOOLEAN), length, &result));
    uint8_t *restrict bools = result->bools, *restrict known = j->known, flip = !j->decisive;
    const uint8_t *decided = j->decided;
    for (size_t row = 0; row < length; row++) {
        bools[row] = decided[row] ^ flip;
        known[row] |= decided[row];
    }
    if (memchr(known, 0, length)) {
        TRY(lc_vector_add_validity(cx, result));
        lc_bits_from_bytes(result->validity, known, length);
    }
    *out = LC_MOVE(&result);
    return LC_OK;
}

lc_status lc_eval_junction(lc_ctx *cx, const lc_expr *expr, const lc_frame *frame, lc_vector **out)
{
    size_t length = frame->count;
    SCOPED_BLOCK uint32_t *memory = NULL;
    TRY(LC_ALLOC(cx, 2 * length, &memory));
    uint8_t *bytes = (uint8_t *)(memory + length);
    junction j = {length,
                  length,
                  expr->kind == LC_EXPR_OR,
                  memset(bytes, 0, length),
                  memset(bytes + length, 1, length),
                  bytes + 2 * length,
                  memory};
    lc_turns turns = lc_turns_start(expr, length);
    for (const lc_expr *next; (next = lc_turns_next(&turns, j.open));) {
        SCOPED_BLOCK lc_vector *operand = NULL;
        if (runs_on_all_rows(next, j.open, length)) {
            TRY(lc_eval(cx, next, frame, &operand));
            merge_all(&j, operand);
        } else {
            rows_marked(j.decided, length, 0, j.rows);
            TRY(lc_eval_picked(cx, next, frame, j.rows, j.open, &operand));
            merge_picked(&j, operand);
        }
    }
    return junction_result(cx, &j, out);
}

typedef struct {
    const lc_frame *frame;
    uint32_t *open, *taken; /* rows of the frame */
    size_t open_count, taken_count;
    uint8_t *marks;
    lc_pick *picks;
    lc_batch results; /* a vector for each argument that is a result; their lengths differ */
} choice;

static void choice_release(choice *c)
{
    lc_drop(c->picks);
    lc_batch_release(&c->results);
}

static lc_status choice_init(lc_ctx *cx, choice *c, size_t sources)
{
    size_t length = c->frame->count;
    TRY(lc_batch_make(cx, sources, length, &c->results));
    TRY(LC_ALLOC(cx, 3 * length + 1, &c->picks)); /* with room for the three other arrays */
    c->open = (uint32_t *)(c->picks + length);
    c->taken = c->open + length;
    c->marks = (uint8_t *)(c->taken + length);
    for (size_t row = 0; row < length; row++)
        c->open[row] = (uint32_t)row;
    c->open_count = length;
    return LC_OK;
}

/* Moves the marked rows from `open` to `taken`. They read the result `source`, which has a row for
 * each taken row, or else for each row that was open. */
static void take_marked(choice *c, uint32_t source, bool by_taken)
{
    size_t open = 0, taken = 0;
    for (size_t i = 0; i < c->open_count; i++) {
        uint32_t row = c->open[i];
        uint8_t mark = c->marks[i];
        c->picks[row] = (lc_pick){source, (uint32_t)(by_taken ? taken : i)};
        c->taken[taken] = c->open[open] = row;
        taken += mark;
        open += !mark;
    }
    c->open_count = open;
    c->taken_count = taken;
}

static lc_status take_branch(lc_ctx *cx, choice *c, const lc_expr *const *args, uint32_t index)
{
    SCOPED_BLOCK lc_vector *condition = NULL;
    TRY(lc_eval_picked(cx, args[index - 1], c->frame, c->open, c->open_count, &condition));
    lc_mark_booleans(condition, true, c->marks);
    take_marked(c, index, true);
    if (c->taken_count == 0)
        return LC_OK;
    return lc_eval_picked(cx, args[index], c->frame, c->taken, c->taken_count,
                          &c->results.columns[index]);
}

static lc_status take_values(lc_ctx *cx, choice *c, const lc_expr *arg, uint32_t index,
                             bool is_last)
{
    TRY(lc_eval_picked(cx, arg, c->frame, c->open, c->open_count, &c->results.columns[index]));
    const lc_vector *values = c->results.columns[index];
    if (is_last || values->form == LC_CONSTANT || !values->validity)
        memset(c->marks, is_last || !lc_vector_is_null(values, 0), c->open_count);
    else
        lc_bits_to_bytes(c->marks, values->validity, 0, c->open_count);
    take_marked(c, index, false);
    return LC_OK;
}

lc_status lc_eval_choice(lc_ctx *cx, const lc_expr *expr, const lc_frame *frame, lc_vector **out)
{
    SCOPED(choice) c = {frame};
    TRY(choice_init(cx, &c, expr->arg_count));
    for (uint32_t i = 0; c.open_count; i++) {
        bool is_last = i + 1 == expr->arg_count;
        if (expr->kind == LC_EXPR_CASE && !is_last)
            TRY(take_branch(cx, &c, expr->args, ++i));
        else
            TRY(take_values(cx, &c, expr->args[i], i, is_last));
        if (c.taken_count == frame->count) {
            *out = LC_MOVE(&c.results.columns[i]);
            return LC_OK;
        }
    }
    return lc_vector_interleave(cx, expr->type, c.results.columns, expr->arg_count, c.picks,
                                frame->count, out);
}

/* While *count is all of the batch's rows, `rows` need not list them. */
static lc_status refine_by_each(lc_ctx *cx, const lc_expr *conjunction, const lc_batch *batch,
                                uint32_t *rows, size_t *count)
{
    lc_turns turns = lc_turns_start(conjunction, *count);
    for (const lc_expr *next; (next = lc_turns_next(&turns, *count));)
        TRY(lc_expr_refine(cx, next, batch, rows, count));
    return LC_OK;
}

lc_status lc_expr_select(lc_ctx *cx, const lc_expr *predicate, const lc_batch *batch,
                         uint32_t *rows, size_t *count)
{
    *count = batch->rows;
    if (predicate->kind == LC_EXPR_AND)
        return refine_by_each(cx, predicate, batch, rows, count);
    SCOPED_BLOCK lc_vector *condition = NULL;
    TRY(lc_expr_eval(cx, predicate, batch, &condition));
    *count = lc_vector_true_rows(condition, rows);
    return LC_OK;
}

lc_status lc_expr_refine(lc_ctx *cx, const lc_expr *predicate, const lc_batch *batch,
                         uint32_t *rows, size_t *count)
{
    if (*count == 0)
        return LC_OK;
    if (*count == batch->rows)
        return lc_expr_select(cx, predicate, batch, rows, count);
    if (predicate->kind == LC_EXPR_AND)
        return refine_by_each(cx, predicate, batch, rows, count);
    bool on_all = runs_on_all_rows(predicate, *count, batch->rows);
    SCOPED_BLOCK lc_vector *condition = NULL;
    SCOPED_BLOCK uint8_t *marks = NULL;
    TRY(lc_expr_eval_rows(cx, predicate, batch, on_all ? NULL : rows, on_all ? batch->rows : *count,
                          &condition));
    TRY(LC_ALLOC(cx, condition->length, &marks));
    lc_mark_booleans(condition, true, marks);
    size_t kept = 0;
    for (size_t i = 0, end = *count; i < end; i++) {
        uint32_t row = rows[i];
        rows[kept] = row;
        kept += marks[on_all ? row : i];
    }
    *count = kept;
    return LC_OK;
}
