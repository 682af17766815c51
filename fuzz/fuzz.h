/* fuzz.h: a fuzz target, and the trial in which it is given one input.
 *
 * A trial has an engine of its own, with one thread, little memory, a fixed clock and fixed
 * randomness. It is a finding if the engine leaks, reports an internal error or breaks a CHECK, and
 * under libFuzzer also if it hangs or allocates much outside its budget. outside.c keeps the
 * library from the disk and the network.
 */
#pragma once

#include "api/call.h"

typedef struct {
    lochan_engine *engine;
    lochan_connection *connection;
    lc_job job;
    lc_ctx context, *cx;
    lc_arena arena;
    lc_store *store; /* the files in memory */
    /* Where a target's `seed` function sends what it makes. */
    void (*take_seed)(void *user, lc_str seed);
    void *user;
} trial;

/* What the inputs look like after their first `lead` bytes, so that mutations can keep that. */
typedef enum {
    SHAPE_BYTES,
    SHAPE_TEXT,
    SHAPE_SQL,
    SHAPE_PARQUET,
    SHAPE_FOLDER,
    SHAPE_PACKED
} input_shape;

typedef struct {
    const char *name;
    /* Returns whether the parser accepted the input, which has at least `lead` bytes. */
    bool (*run)(trial *t, lc_str input);
    void (*seed)(trial *t);
    input_shape shape;
    size_t lead; /* bytes that choose what is done with the rest */
    size_t longest;
} fuzz_target;

/* Ends with NULL. */
extern const fuzz_target *const fuzz_targets[];
/* Ends the program if there is none. */
const fuzz_target *fuzz_target_named(const char *name);
bool fuzz_run(const fuzz_target *target, lc_str input);
/* `take` may not start a trial. */
void fuzz_seed(const fuzz_target *target, void (*take)(void *user, lc_str seed), void *user);

/* The trial must stay in place. */
void trial_open(trial *t);
void trial_close(trial *t);
/* Sets the clock and the source of randomness to this many steps after their start. */
void trial_rewind(uint64_t steps);

_Noreturn void fuzz_fail(const char *file, int line, const char *what, const char *why);
#define CHECK(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition, ""))
/* These expect a `trial *t` in scope. MUST is for calls that no input can make fail. */
#define MUST(call) ((call) ? fuzz_fail(__FILE__, __LINE__, #call, t->cx->error.message) : (void)0)
#define WORKS(call) trial_judge(t, call)
/* Whether a call succeeded. A failure must be a proper error. */
bool trial_judge(trial *t, lc_status status);
/* Whether the last failure was for lack of memory or time, or at a limit. */
bool trial_was_cut_short(const trial *t);

static inline lc_str after(lc_str text, size_t count)
{
    return (lc_str){text.data + count, text.size - count};
}

/* Takes what comes before the separator, or all, off the front. */
lc_str take_until(lc_str *text, const char *separator);
/* These live as long as the trial. */
const char *trial_text(trial *t, lc_str text);
LC_PRINTF(2, 3) const char *trial_printf(trial *t, const char *format, ...);
/* A seed of one leading byte and the rest; a negative `lead` is none. */
void add_seed(trial *t, int lead, lc_str rest);

/* ---- rows.c. Each reads only so many rows, and checks them. ---- */

/* `lines` may be NULL; otherwise it gets the rows as JSON Lines. */
bool read_source(trial *t, lc_source *source, lc_bytes *lines);
/* Runs every statement, and returns whether all succeeded. `options` may be NULL. */
bool run_sql(trial *t, const char *script, const lochan_sql_options *options);
/* For statements that must succeed. */
void prepare_sql(trial *t, const char *script);
/* The rows of a query, which live as long as the trial. */
lc_source *query_source(trial *t, const char *query);
/* A query with some rows of every type that can be stored, the extreme values among them. */
extern const char every_type_query[];

/* ---- files.c: the files in memory, which stand in for the local disk ---- */

LC_MUST_USE lc_status files_open_store(lc_ctx *cx, lc_store **out);
void files_clear(void);
void files_put(const char *location, lc_str contents);
/* The first whose name ends so. It is valid until the files change. */
lc_str files_get(const char *ending);

/* Many files as one text: for each this mark, its location, a newline and its contents. */
#define FILE_MARK "\n\f\f"
void files_pack(lc_bytes *out);
void files_unpack(lc_str packed);

/* ---- outside.c ---- */

/* The replies that requests get, in turn, with this mark between them. After them none comes. */
#define REPLY_MARK "\f"
void expect_replies(lc_str given);
