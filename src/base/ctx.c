/* ctx.c: cancellation, progress, and the injected clock and randomness. */
#include "base/ctx.h"

#include <time.h>

enum { POLL_MILLIS = 100 };

void lc_ctx_init(lc_ctx *cx, lc_runtime *runtime, lc_job *job, bool drives_job)
{
    cx->runtime = runtime;
    cx->job = job;
    cx->drives_job = drives_job;
    cx->error.cause = NULL;
    cx->error.message[0] = cx->error.detail[0] = cx->error.hint[0] = '\0';
}

int64_t lc_monotonic_nanos(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static void poll_if_due(lc_job *job)
{
    int64_t millis = lc_monotonic_nanos() / 1000000;
    if (millis < job->next_poll)
        return;
    bool first = job->next_poll == 0; /* short work is never polled */
    job->next_poll = millis + POLL_MILLIS;
    if (!first && job->poll(job->user, atomic_load(&job->work_done), atomic_load(&job->work_total)))
        atomic_store(&job->cancelled, true);
}

lc_status lc_check_cancel(lc_ctx *cx)
{
    lc_job *job = cx->job;
    if (cx->drives_job && job->poll)
        poll_if_due(job);
    if (atomic_load_explicit(&job->cancelled, memory_order_relaxed) ||
        (job->interrupts &&
         atomic_load_explicit(job->interrupts, memory_order_relaxed) != job->interrupts_before))
        return LC_FAIL(cx, CANCELLED, "interrupted");
    return LC_OK;
}

lc_status lc_check_cancel_now(lc_ctx *cx)
{
    if (cx->drives_job && cx->job->poll && cx->job->poll(cx->job->user, 0, 0))
        atomic_store(&cx->job->cancelled, true);
    return lc_check_cancel(cx);
}

void lc_progress_expect(lc_ctx *cx, uint64_t bytes)
{
    atomic_fetch_add_explicit(&cx->job->work_total, bytes, memory_order_relaxed);
}

void lc_progress_advance(lc_ctx *cx, uint64_t bytes)
{
    atomic_fetch_add_explicit(&cx->job->work_done, bytes, memory_order_relaxed);
}

int64_t lc_now_micros(lc_ctx *cx)
{
    return cx->runtime->now_micros(cx->runtime->world);
}

void lc_sleep_micros(lc_ctx *cx, int64_t micros)
{
    cx->runtime->sleep_micros(cx->runtime->world, micros);
}

void lc_random(lc_ctx *cx, void *bytes, size_t size)
{
    cx->runtime->random(cx->runtime->world, bytes, size);
}

void lc_format_uuid(const uint8_t bytes[16], char text[LC_UUID_SIZE])
{
    for (size_t i = 0; i < 16; i++) {
        if (i == 4 || i == 6 || i == 8 || i == 10)
            *text++ = '-';
        *text++ = "0123456789abcdef"[bytes[i] >> 4];
        *text++ = "0123456789abcdef"[bytes[i] & 15];
    }
    *text = '\0';
}

void lc_random_uuid(lc_ctx *cx, char text[LC_UUID_SIZE])
{
    uint8_t bytes[16];
    lc_random(cx, bytes, sizeof bytes);
    bytes[6] = (bytes[6] & 0x0f) | 0x40; /* version 4 */
    bytes[8] = (bytes[8] & 0x3f) | 0x80;
    lc_format_uuid(bytes, text);
}

void lc_back_off(lc_ctx *cx, int64_t most_micros)
{
    uint32_t random;
    lc_random(cx, &random, sizeof random);
    lc_sleep_micros(cx, random % most_micros);
}
