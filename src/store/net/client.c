/* client.c: the queue of requests, and the thread that works through it. */
#include "store/net/client.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

#include "store/net/transfer.h"

enum {
    MOST_OUTGOING = 128 << 20,
    IDLE_CONNECTIONS = 128,
    WAIT_MILLIS = 50,
    SWEEP_MILLIS = 500,
    IDLE_MILLIS = 3600000,
    COMMIT_GRACE_MILLIS = 3000,
};

struct lc_client {
    atomic_int process; /* whose the rest is; 0 while that is changing */
    pthread_mutex_t lock;
    pthread_cond_t progress;
    const lc_curl *curl;
    CURLM *multi; /* NULL while there is no thread */
    pthread_t thread;
    bool is_closing;
    lc_request *queue, **queue_end; /* each retained */
    size_t outgoing;                /* bytes of bodies, queued or in flight */

    lc_request *flying; /* the thread's own */
    size_t flying_count;
};

static int64_t now_millis(void)
{
    return lc_monotonic_nanos() / 1000000;
}

static void start_afresh(lc_client *self)
{
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->progress, NULL);
    self->multi = NULL;
    self->queue = self->flying = NULL;
    self->queue_end = &self->queue;
    self->outgoing = self->flying_count = 0;
    atomic_store(&self->process, getpid());
}

/* The child of a fork leaves the parent's connections untouched: even closing one would speak on
 * it. */
static void lock_client(lc_client *self)
{
    for (int process = getpid(), owner; (owner = atomic_load(&self->process)) != process;)
        if (owner && atomic_compare_exchange_strong(&self->process, &owner, 0))
            start_afresh(self);
    pthread_mutex_lock(&self->lock);
}

/* ---- The thread, which holds the lock except while libcurl works ---- */

static void enqueue(lc_client *self, lc_request *request)
{
    lc_request **link = request->is_background ? self->queue_end : &self->queue;
    request->transfer->next = *link;
    *link = request;
    if (!request->transfer->next)
        self->queue_end = &request->transfer->next;
}

static void conclude(lc_client *self, lc_request *request)
{
    self->outgoing -= request->transfer->weight;
    if (request->status / 100 == 2) {
        lc_drop_variable(&request->body_block);
        request->body = (lc_str){0};
    }
    atomic_store(&request->is_done, true);
    pthread_cond_broadcast(&self->progress);
    lc_drop(request);
}

static bool is_wanted(const lc_client *self, const lc_request *request)
{
    return !self->is_closing && lc_block_is_shared(request);
}

static void launch(lc_client *self, lc_request *request, int64_t now)
{
    lc_transfer *transfer = request->transfer;
    if (is_wanted(self, request) && lc_transfer_start(transfer, now) &&
        self->curl->multi_add_handle(self->multi, transfer->handle) == CURLM_OK) {
        transfer->next = self->flying;
        self->flying = request;
        self->flying_count++;
        return;
    }
    lc_transfer_stop(transfer);
    conclude(self, request);
}

/* Returns how long nothing in the queue can start. */
static int64_t launch_due(lc_client *self)
{
    int64_t now = now_millis(), rest = IDLE_MILLIS;
    for (lc_request **link = &self->queue, *request; (request = *link);) {
        size_t most = request->policy->most_in_flight;
        int64_t delay = request->transfer->not_before - now;
        most += request->is_background ? 0 : most / 4; /* someone is waiting for this one */
        if (is_wanted(self, request) && (delay > 0 || self->flying_count >= most)) {
            rest = LC_MIN(rest, delay > 0 ? LC_MIN(delay, SWEEP_MILLIS) : SWEEP_MILLIS);
            if (delay <= 0 && request->is_background)
                break;
            link = &request->transfer->next;
            continue;
        }
        if (!(*link = request->transfer->next))
            self->queue_end = link;
        launch(self, request, now);
    }
    return self->flying ? LC_MIN(rest, SWEEP_MILLIS) : rest;
}

static void land(lc_client *self, lc_request *request, bool goes_again)
{
    lc_request **link = &self->flying;
    while (*link != request)
        link = &(*link)->transfer->next;
    *link = request->transfer->next;
    self->flying_count--;
    self->curl->multi_remove_handle(self->multi, request->transfer->handle);
    lc_transfer_stop(request->transfer);
    if (goes_again) {
        request->is_background = false;
        enqueue(self, request);
    } else {
        conclude(self, request);
    }
}

static void land_ended(lc_client *self)
{
    int left;
    for (const CURLMsg *message; (message = self->curl->multi_info_read(self->multi, &left));) {
        lc_transfer *transfer;
        if (message->msg != CURLMSG_DONE)
            continue;
        self->curl->easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &transfer);
        land(self, transfer->request,
             lc_transfer_judge(transfer, message->data.result, now_millis()));
    }
    for (lc_request *request = self->flying, *next; request; request = next) {
        next = request->transfer->next;
        if (!is_wanted(self, request))
            land(self, request, false);
    }
}

static void *work(void *state)
{
    lc_client *self = state;
    pthread_mutex_lock(&self->lock);
    for (int running;;) {
        land_ended(self);
        int64_t rest = launch_due(self);
        if (self->is_closing && !self->flying && !self->queue)
            break;
        pthread_mutex_unlock(&self->lock);
        self->curl->multi_poll(self->multi, NULL, 0, (int)rest, NULL);
        self->curl->multi_perform(self->multi, &running);
        pthread_mutex_lock(&self->lock);
    }
    pthread_mutex_unlock(&self->lock);
    self->curl->multi_cleanup(self->multi);
    return NULL;
}

static lc_status start_thread(lc_ctx *cx, lc_client *self, const lc_curl *curl)
{
    self->curl = curl;
    if (!(self->multi = curl->multi_init()))
        return LC_FAIL(cx, IO_ERROR, "libcurl could not start");
    curl->multi_setopt(self->multi, CURLMOPT_MAXCONNECTS, (long)IDLE_CONNECTIONS);
    sigset_t all, before; /* the host's signals belong on the host's threads */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int number = pthread_create(&self->thread, NULL, work, self);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!number)
        return LC_OK;
    curl->multi_cleanup(LC_MOVE(&self->multi));
    return lc_fail_errno(cx, number, "could not start a thread for the network");
}

/* ---- Other threads ---- */

static void destroy_client(void *block)
{
    lc_client *self = block;
    lock_client(self);
    self->is_closing = true;
    if (self->multi)
        self->curl->multi_wakeup(self->multi);
    pthread_mutex_unlock(&self->lock);
    if (self->multi)
        pthread_join(self->thread, NULL);
    pthread_cond_destroy(&self->progress);
    pthread_mutex_destroy(&self->lock);
}

lc_status lc_client_open(lc_ctx *cx, lc_client **out)
{
    TRY(LC_ALLOC_OBJECT(cx, destroy_client, out));
    start_afresh(*out);
    return LC_OK;
}

static void wait_a_little(lc_client *self)
{
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_nsec += WAIT_MILLIS * 1000000L;
    until.tv_sec += until.tv_nsec / 1000000000;
    until.tv_nsec %= 1000000000;
    pthread_cond_timedwait(&self->progress, &self->lock, &until);
}

/* The check may call the host, so it is made without the lock. */
static lc_status check_cancel(lc_ctx *cx, lc_client *self)
{
    pthread_mutex_unlock(&self->lock);
    lc_status status = lc_check_cancel(cx);
    lock_client(self);
    return status;
}

lc_status lc_client_send(lc_ctx *cx, lc_client *self, lc_request *request)
{
    const lc_curl *curl;
    TRY(lc_curl_load(cx, &curl));
    TRY(lc_transfer_make(cx, curl, request));
    size_t weight = request->transfer->weight;
    size_t most = LC_MIN(lc_memory_limit(cx->runtime->memory) / 8, (size_t)MOST_OUTGOING);
    lock_client(self);
    lc_status status = self->multi ? LC_OK : start_thread(cx, self, curl);
    while (!status && request->is_background && weight && self->outgoing &&
           self->outgoing + weight > most) {
        wait_a_little(self);
        status = check_cancel(cx, self);
    }
    if (!status) {
        atomic_store(&request->is_done, false);
        self->outgoing += weight;
        enqueue(self, lc_retain(request));
        curl->multi_wakeup(self->multi);
    }
    pthread_mutex_unlock(&self->lock);
    return status;
}

lc_status lc_client_wait(lc_ctx *cx, lc_client *self, lc_request *request)
{
    if (atomic_load(&request->is_done))
        return LC_OK;
    int64_t patient_until = now_millis() + (request->is_commit ? COMMIT_GRACE_MILLIS : 0);
    lc_status status = LC_OK;
    lock_client(self);
    if (!request->is_done && request->transfer->process != getpid()) { /* sent before a fork */
        pthread_mutex_unlock(&self->lock);
        return lc_client_send(cx, self, request) ?: lc_client_wait(cx, self, request);
    }
    while (!status && !request->is_done) {
        wait_a_little(self);
        if (!request->is_done && now_millis() >= patient_until)
            status = check_cancel(cx, self);
    }
    pthread_mutex_unlock(&self->lock);
    return status;
}

lc_status lc_client_pause(lc_ctx *cx, lc_client *self, const lc_request *request)
{
    lock_client(self);
    if (!request->is_done)
        wait_a_little(self);
    pthread_mutex_unlock(&self->lock);
    sched_yield();
    return lc_check_cancel(cx);
}
