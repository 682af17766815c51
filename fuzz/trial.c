/* trial.c: the list of targets, and the engine that each input gets. */
#include "fuzz.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "base/hash.h"

enum { MEMORY_LIMIT = 24 << 20, TEMP_LIMIT = 16 << 20, BATCH_ROWS = 100 };
/* A query may ask for any amount of work, so it is cancelled after this much. */
static const clock_t patience = CLOCKS_PER_SEC / 4;

extern const fuzz_target csv_target, deletion_target, expression_target, json_target,
    kinesis_target, log_target, parquet_target, server_target, snappy_target, sql_target,
    store_target, task_target, thrift_target, variant_target, zone_target;

const fuzz_target *const fuzz_targets[] = {
    &csv_target,     &deletion_target, &expression_target, &json_target, &log_target,
    &parquet_target, &server_target,   &snappy_target,     &sql_target,
#ifdef FUZZ_NETWORK
    &kinesis_target, &store_target,
#endif
    &task_target,    &thrift_target,   &variant_target,    &zone_target, NULL,
};

static clock_t started;
static atomic_uint_fast64_t ticks, draws;

const fuzz_target *fuzz_target_named(const char *name)
{
    for (const fuzz_target *const *target = fuzz_targets; *target; target++)
        if (strcmp((*target)->name, name) == 0)
            return *target;
    (void)fprintf(stderr, "There is no fuzz target \"%s\".\n", name);
    exit(2);
}

void fuzz_fail(const char *file, int line, const char *what, const char *why)
{
    (void)fprintf(stderr, "%s:%d: check failed: %s\n%s\n", file, line, what, why);
    abort();
}

static int64_t tell_time(void *world)
{
    (void)world;
    return INT64_C(1767225600000000) + 1000 * (int64_t)++ticks;
}

static void pass_time(void *world, int64_t micros)
{
    (void)world;
    ticks += (uint64_t)micros / 1000;
}

static void fill_randomly(void *world, void *bytes, size_t size)
{
    (void)world;
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)bytes)[i] = (uint8_t)lc_hash_word(++draws);
}

static bool is_overdue(void *user, uint64_t done, uint64_t total)
{
    (void)done, (void)total;
    return !((trial *)user)->take_seed && clock() - started > patience;
}

void trial_rewind(uint64_t steps)
{
    ticks = draws = steps;
}

void trial_open(trial *t)
{
    /* Spill files have no names, so the working folder stays as it is. */
    lochan_engine_options limits = {sizeof limits, 1, MEMORY_LIMIT, ".", TEMP_LIMIT, ""};
    lochan_connection_options options = {sizeof options, "/lake", .on_progress = is_overdue,
                                         .user = t};
    *t = (trial){.job = {.poll = is_overdue, .user = t}, .cx = &t->context};
    CHECK(!lochan_engine_open(&limits, &t->engine, NULL));
    lc_runtime *runtime = &((lc_engine *)t->engine)->runtime;
    runtime->batch_rows = BATCH_ROWS;
    runtime->now_micros = tell_time;
    runtime->sleep_micros = pass_time;
    runtime->random = fill_randomly;
    lc_ctx_init(t->cx, runtime, &t->job, true);
    CHECK(!lochan_connection_open(t->engine, &options, &t->connection, NULL));
    MUST(files_open_store(t->cx, &t->store));
    trial_rewind(0);
    started = clock();
}

void trial_close(trial *t)
{
    /* One block keeps the memory's count readable after the engine has gone. */
    lc_memory *memory = t->cx->runtime->memory;
    SCOPED_BLOCK lc_store *witness = t->store;
    lc_block_uncharge(witness);
    lc_arena_release(&t->arena);
    lochan_connection_close(t->connection);
    lochan_engine_close(t->engine);
    files_clear();
    size_t leaked_bytes = lc_memory_used(memory);
    CHECK(leaked_bytes == 0);
}

bool fuzz_run(const fuzz_target *target, lc_str input)
{
    if (input.size < target->lead)
        return false;
    trial t;
    trial_open(&t);
    bool is_accepted = target->run(&t, input);
    trial_close(&t);
    return is_accepted;
}

void fuzz_seed(const fuzz_target *target, void (*take)(void *user, lc_str seed), void *user)
{
    trial t;
    trial_open(&t);
    t.take_seed = take;
    t.user = user;
    target->seed(&t);
    trial_close(&t);
}

bool trial_judge(trial *t, lc_status status)
{
    const lc_error *error = &t->cx->error;
    /* raise_error says what it is told, even nothing. */
    if (status && (status == LC_INTERNAL || !error->cause ||
                   (!*error->message && strcmp(error->cause->name, "USER_RAISED_EXCEPTION") != 0)))
        fuzz_fail(__FILE__, __LINE__, "a failure is a proper error", error->message);
    return !status;
}

bool trial_was_cut_short(const trial *t)
{
    return LC_FAILED_WITH(t->cx, OUT_OF_MEMORY) || LC_FAILED_WITH(t->cx, CANCELLED) ||
           LC_FAILED_WITH(t->cx, LIMIT_EXCEEDED);
}

lc_str take_until(lc_str *text, const char *separator)
{
    const char *found =
        text->size ? memmem(text->data, text->size, separator, strlen(separator)) : NULL;
    lc_str taken = {text->data, found ? (size_t)(found - text->data) : text->size};
    if (text->size)
        *text = after(*text, taken.size + (found ? strlen(separator) : 0));
    return taken;
}

const char *trial_text(trial *t, lc_str text)
{
    const char *copy;
    MUST(lc_arena_text(t->cx, &t->arena, text, &copy));
    return copy;
}

const char *trial_printf(trial *t, const char *format, ...)
{
    char *text;
    va_list values;
    va_start(values, format);
    CHECK(vasprintf(&text, format, values) >= 0);
    va_end(values);
    const char *kept = trial_text(t, lc_str_of(text));
    free(text);
    return kept;
}

void add_seed(trial *t, int lead, lc_str rest)
{
    SCOPED(lc_bytes) seed = lc_bytes_make(t->cx);
    lc_bytes_add(&seed, &(char){(char)lead}, lead >= 0);
    lc_bytes_add_str(&seed, rest);
    MUST(lc_bytes_view(t->cx, &seed, &rest));
    t->take_seed(t->user, rest);
}
