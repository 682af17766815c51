/* ctx.h: what every fallible function takes first.
 *
 * A runtime is shared by an engine, a job by the threads that run one statement, and a context
 * belongs to one thread. Never store a context: the next call may come from another thread.
 */
#pragma once

#include <stdatomic.h>

#include "base/errors.h"

typedef struct lc_memory lc_memory;
typedef struct lc_pool lc_pool;

typedef struct lc_runtime {
    lc_memory *memory;
    lc_pool *pool;
    size_t threads;       /* how many run at once, the caller included */
    size_t batch_rows;    /* the rows that a source puts in one batch */
    bool forces_spill;    /* operators act as if there were next to no memory */
    const char *temp_dir; /* for spill files */
    /* The clock and randomness, replaceable so that a history can be replayed. Thread-safe. */
    int64_t (*now_micros)(void *world);
    void (*random)(void *world, void *bytes, size_t size);
    void (*sleep_micros)(void *world, int64_t micros);
    void *world;
} lc_runtime;

typedef struct lc_job {
    atomic_bool cancelled;
    /* Optional: the job is also cancelled once this count differs from `interrupts_before`. */
    const atomic_uint *interrupts;
    unsigned interrupts_before;
    atomic_uint_fast64_t work_done, work_total; /* in bytes of input; the total may be 0 */
    /* Called on the driving thread alone, some ten times a second. Returns true to cancel. */
    bool (*poll)(void *user, uint64_t done, uint64_t total);
    int64_t next_poll;
    /* Both are called on any thread. */
    void (*warn)(void *user, const char *message);
    void (*notice)(void *user, const char *message);
    void *user;
    _Atomic(const char *) said_once; /* the last message given to lc_warn_once */
    atomic_size_t unsynced; /* bytes written to local files since a background sync last started */
} lc_job;

typedef struct {
    const lc_error_class *cause; /* NULL until something fails */
    char message[1024];
    char detail[2048];
    char hint[512];
} lc_error;

typedef struct lc_ctx {
    lc_runtime *runtime;
    lc_job *job;
    bool drives_job; /* this is the thread that the user called on */
    lc_error error;
} lc_ctx;

/* Zero threads or memory_limit ask for the defaults: every core, and half of the memory. */
LC_MUST_USE bool lc_runtime_init(lc_runtime *runtime, size_t threads, size_t memory_limit);
void lc_runtime_release(lc_runtime *runtime);

void lc_ctx_init(lc_ctx *cx, lc_runtime *runtime, lc_job *job, bool drives_job);

/* return LC_FAIL(cx, PATH_NOT_FOUND, "no file at \"%s\"", path); */
#define LC_FAIL(cx, name, ...) \
    (lc_set_error(cx, &lc_class_##name, __VA_ARGS__), lc_failed(lc_class_##name.status))
/* Whether the last failure in this context was of this class, or of a subclass of it. */
#define LC_FAILED_WITH(cx, class_name) lc_error_is(cx, lc_class_##class_name.name)

/* Replaces the error, dropping its detail and hint. The arguments may point into the old one. */
LC_PRINTF(3, 4)
__attribute__((cold)) void lc_set_error(lc_ctx *cx, const lc_error_class *cause, const char *format,
                                        ...);
bool lc_error_is(const lc_ctx *cx, const char *name);

/* These wrap a failure: return lc_hint(cx, LC_FAIL(cx, ...), "Pass --merge-schema."); */
LC_PRINTF(3, 4) lc_status lc_hint(lc_ctx *cx, lc_status status, const char *format, ...);
/* Adds a line to the detail. */
LC_PRINTF(3, 4) lc_status lc_detail(lc_ctx *cx, lc_status status, const char *format, ...);
/* Puts "<context>: " before the message. */
LC_PRINTF(2, 3) void lc_add_context(lc_ctx *cx, const char *format, ...);
/* Fails with "<what>: <errno's text>", in the class that fits the number. */
LC_PRINTF(3, 4)
LC_MUST_USE lc_status lc_fail_errno(lc_ctx *cx, int number, const char *format, ...);

/* Tells the compiler that a failure's status is never LC_OK. */
static inline lc_status lc_failed(lc_status status)
{
    if (status == LC_OK)
        __builtin_unreachable();
    return status;
}

LC_PRINTF(2, 3) void lc_warn(lc_ctx *cx, const char *format, ...);
/* For a constant message that every batch or file might raise: it is not repeated. */
void lc_warn_once(lc_ctx *cx, const char *message);
/* Tells the user of something that went well but that they should know, such as a new table. */
LC_PRINTF(2, 3) void lc_notice(lc_ctx *cx, const char *format, ...);

/* Call this once a batch or so in long loops. Morsel drivers already do. */
LC_MUST_USE lc_status lc_check_cancel(lc_ctx *cx);
/* The same just before a commit. It polls whether or not that is due, with no progress to tell. */
LC_MUST_USE lc_status lc_check_cancel_now(lc_ctx *cx);
void lc_progress_expect(lc_ctx *cx, uint64_t bytes);
void lc_progress_advance(lc_ctx *cx, uint64_t bytes);

/* For measuring only: it is not the injected clock. */
int64_t lc_monotonic_nanos(void);

static inline int64_t lc_millis_since(int64_t nanos)
{
    return (lc_monotonic_nanos() - nanos) / 1000000;
}

int64_t lc_now_micros(lc_ctx *cx);
void lc_sleep_micros(lc_ctx *cx, int64_t micros);
/* For a random time below that, so that rivals fall out of step. */
void lc_back_off(lc_ctx *cx, int64_t most_micros);
void lc_random(lc_ctx *cx, void *bytes, size_t size);
enum { LC_UUID_SIZE = 37 }; /* with the NUL */
void lc_random_uuid(lc_ctx *cx, char text[LC_UUID_SIZE]);
void lc_format_uuid(const uint8_t bytes[16], char text[LC_UUID_SIZE]);
