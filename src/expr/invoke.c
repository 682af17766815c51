/* invoke.c: runs a function of the table, seeing to NULLs, constants, dictionaries and patterns. */
#include "expr/eval.h"

typedef struct {
    lc_call call;
    void *compiled; /* of a pattern that is not constant, for the text `compiled_from` */
    lc_str compiled_from;
} invocation;

static void invocation_release(invocation *run)
{
    lc_builder_release(&run->call.out);
    lc_bytes_release(&run->call.text);
    lc_drop(run->call.scratch);
    lc_drop(run->compiled);
}

static lc_status compile_for_row(lc_ctx *cx, invocation *run)
{
    lc_call *call = &run->call;
    const lc_function *function = call->expr->function;
    if (lc_arg_is_null(call, function->pattern))
        return LC_OK;
    lc_str text = lc_arg_text(call, function->pattern);
    if (run->compiled_from.data && lc_str_equal(text, run->compiled_from))
        return LC_OK;
    lc_drop(LC_MOVE(&run->compiled));
    run->compiled_from.data = NULL;
    TRY(function->compile(cx, call->expr, text, &run->compiled));
    run->compiled_from = text;
    call->compiled = run->compiled;
    return LC_OK;
}

/* A vector whose validity says where no argument is NULL. */
static lc_status combine_nulls(lc_ctx *cx, const lc_call *call, const lc_type *type,
                               lc_vector **out)
{
    TRY(lc_vector_make(cx, type, call->rows, out));
    for (size_t i = 0; i < call->count && !call->expr->function->sees_nulls; i++)
        if (call->args[i])
            TRY(lc_inherit_nulls(cx, *out, call->args[i]));
    return LC_OK;
}

static lc_status run_rows(lc_ctx *cx, invocation *run, lc_vector **out)
{
    lc_call *call = &run->call;
    const lc_function *function = call->expr->function;
    bool is_late = lc_compiles_late(call->expr);
    bool forgives = function->failure == LC_NULL_ON_FAILURE ||
                    (function->failure == LC_NULL_WITHOUT_ANSI && call->expr->settings.ansi_off);
    SCOPED_BLOCK lc_vector *nulls = NULL;
    TRY(combine_nulls(cx, call, LC_TYPE(LC_BOOLEAN), &nulls));
    TRY(lc_builder_init(cx, &call->out, call->expr->type));
    TRY(lc_builder_reserve(cx, &call->out, call->rows));
    for (call->row = 0; call->row < call->rows; call->row++) {
        if (nulls->validity && !lc_bit(nulls->validity, call->row)) {
            TRY(lc_return_null(cx, call));
            continue;
        }
        if (is_late)
            TRY(compile_for_row(cx, run));
        call->text.size = 0;
        lc_status status = function->row(cx, call);
        TRY(status == LC_BAD_DATA && forgives ? lc_return_null(cx, call) : status);
    }
    return lc_builder_finish(cx, &call->out, out);
}

/* Leaves *out NULL if the kernel declines. */
static lc_status run_kernel(lc_ctx *cx, lc_call call, lc_vector **out)
{
    const lc_function *function = call.expr->function;
    SCOPED(lc_batch) flat = {0};
    SCOPED_BLOCK lc_vector *result = NULL;
    TRY(combine_nulls(cx, &call, call.expr->type, &result));
    TRY(lc_batch_make(cx, call.count, call.rows, &flat));
    for (size_t i = 0; i < call.count; i++)
        if (function->compile && i == function->pattern)
            flat.columns[i] = lc_retain(call.args[i]);
        else
            TRY(lc_vector_flatten(cx, call.args[i], &flat.columns[i]));
    call.args = flat.columns;
    if (!function->kernel(&call, result))
        return LC_OK;
    if (lc_type_layout(result->type) == LC_AS_VIEW)
        TRY(lc_vector_share_heaps(cx, result, flat.columns[0]));
    *out = LC_MOVE(&result);
    return LC_OK;
}

static lc_status invoke(lc_ctx *cx, const lc_expr *expr, const lc_frame *frame,
                        const lc_batch *args, lc_vector **out)
{
    const lc_function *function = expr->function;
    SCOPED(invocation) run = {.call = {expr, args->columns, args->width, args->rows, frame,
                                       expr->prepared, .text = lc_bytes_make(cx)}};
    if (function->run)
        return function->run(cx, &run.call, out);
    *out = NULL;
    if (function->kernel && !lc_compiles_late(expr))
        TRY(run_kernel(cx, run.call, out));
    return *out ? LC_OK : run_rows(cx, &run, out);
}

/* The argument on whose values alone the function can run: a dictionary among constants, or one of
 * nothing but constants. */
static const lc_vector *driving_argument(const lc_function *function, const lc_batch *args)
{
    const lc_vector *driver = NULL;
    for (size_t i = 0; i < args->width; i++) {
        const lc_vector *arg = args->columns[i];
        if (!arg || (arg->form != LC_CONSTANT && (driver || !lc_prefer_dictionary(arg))))
            return NULL;
        driver = arg->form == LC_CONSTANT ? driver : arg;
    }
    if (function->is_volatile || args->width == 0 || args->rows == 1 ||
        (driver && driver->validity && function->sees_nulls))
        return NULL;
    return driver ? driver : args->columns[0];
}

static lc_status invoke_on_values(lc_ctx *cx, const lc_expr *expr, const lc_batch *args,
                                  const lc_vector *driver, lc_vector **out)
{
    SCOPED(lc_batch) values = {0};
    SCOPED_BLOCK lc_vector *results = NULL;
    TRY(lc_batch_make(cx, args->width, driver->values->length, &values));
    for (size_t i = 0; i < args->width; i++)
        if (args->columns[i]->form == LC_DICTIONARY)
            values.columns[i] = lc_retain(driver->values);
        else
            TRY(lc_vector_make_constant(cx, args->columns[i], 0, values.rows, &values.columns[i]));
    TRY(invoke(cx, expr, NULL, &values, &results));
    return lc_spread_values(cx, driver, results, out);
}

/* Not inlined, which keeps the frames of the recursion small. */
__attribute__((noinline)) static lc_status
apply(lc_ctx *cx, const lc_expr *expr, const lc_frame *frame, const lc_batch *args, lc_vector **out)
{
    for (size_t i = 0; i < args->width && !expr->function->sees_nulls; i++) {
        const lc_vector *arg = args->columns[i];
        if (arg && arg->form == LC_CONSTANT && lc_vector_is_null(arg, 0))
            return lc_vector_make_null_constant(cx, expr->type, args->rows, out);
    }
    const lc_vector *driver = driving_argument(expr->function, args);
    if (driver) {
        lc_status status = invoke_on_values(cx, expr, args, driver, out);
        if ((status != LC_BAD_DATA && status != LC_BAD_QUERY) || driver->form == LC_CONSTANT)
            return status; /* or else the value that failed may be one that no row has */
    }
    return invoke(cx, expr, frame, args, out);
}

lc_status lc_eval_call(lc_ctx *cx, const lc_expr *expr, const lc_frame *frame, lc_vector **out)
{
    SCOPED(lc_batch) args = {0};
    TRY(lc_eval_arguments(cx, expr, frame, !expr->function->sees_nulls, &args));
    return apply(cx, expr, frame, &args, out);
}
