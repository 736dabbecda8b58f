// Runs queued tasks. No thread belongs to a stream: a few workers take the ready stream of the
// highest priority, do one task of it, and choose again. Events and callbacks occupy no worker.
#include "streams.h"

#include <signal.h>

#define MOST_WORKERS 32

struct task {
    task *next;
    action *action;
    pool *pool;
};

struct pool {
    pool *next;
    gs_cores cores;
    bool confined;
    struct { stream *first, *last; } queues[PRIORITIES];
    int ready;  // streams in the queues
    int started, looking, asleep, wakeups;  // workers
    pthread_cond_t wake;
};

static pool *pools;

// A child process has none of its parent's workers.
static void forget_workers(void) {
    for (pool *c = pools; c; c = c->next) {
        c->started = c->looking = c->asleep = c->wakeups = 0;
        pthread_cond_init(&c->wake, NULL);
    }
}

pool *pool_for(const gs_cores *cores, bool confined) {
    for (pool *c = pools; c; c = c->next)
        if (c->confined == confined && !memcmp(&c->cores, cores, sizeof *cores)) return c;
    if (!pools) pthread_atfork(NULL, NULL, forget_workers);
    pool *c = must(malloc(sizeof *c));
    *c = (pool){pools, *cores, confined, .wake = PTHREAD_COND_INITIALIZER};
    return pools = c;
}

int pool_size(const pool *c) {
    int cores = gs_core_count(&c->cores);
    return cores < MOST_WORKERS ? cores : MOST_WORKERS;
}

static stream *take_ready(pool *c) {
    while (!c->ready) {
        c->looking--, c->asleep++;  // whoever wakes a worker undoes this
        while (!c->wakeups) await(&c->wake, FOREVER);
        c->wakeups--;
    }
    int priority = 0;
    while (!c->queues[priority].first) priority++;
    stream *s = c->queues[priority].first;
    c->queues[priority].first = s->next_queued, c->ready--, c->looking--;
    return s;
}

static void *serve(void *argument) {
    pool *c = argument;
    pthread_setname_np(pthread_self(), "acl-stream");
    if (c->confined) gs_confine(&c->cores);
    else sched_setaffinity(0, sizeof c->cores, (cpu_set_t *)&c->cores);  // not its starter's
    for (lock();;) {
        stream *s = take_ready(c);
        const action *a = s->first->action;
        unlock();
        aclError failure = a->perform(a);
        lock();
        if (failure && !s->failure) s->failure = failure, s->failure_message = take_message();
        c->looking++;
        finish_first(s);
    }
    return NULL;
}

static void start_worker(pool *c) {
    sigset_t all, before;  // signals go to the program's own threads
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    if (!pthread_create(&thread, NULL, serve, c))
        pthread_detach(thread), c->started++, c->looking++;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    must(c->started ? c : NULL);
}

static void make_ready(stream *s, pool *c) {
    __auto_type queue = &c->queues[s->priority];
    *(queue->first ? &queue->last->next_queued : &queue->first) = s;
    queue->last = s, s->next_queued = NULL;
    if (++c->ready <= c->looking) return;
    if (c->asleep) c->asleep--, c->looking++, c->wakeups++, pthread_cond_signal(&c->wake);
    else if (c->started < pool_size(c)) start_worker(c);
}

static void pass(mark *m) {
    m->passed = true, m->seconds = now();
    pthread_cond_broadcast(&m->changed);
    for (stream *s; (s = m->waiting);) m->waiting = s->next_queued, finish_first(s);
}

// Gives whether the task is already done.
static bool start_first(stream *s) {
    action *a = s->first->action;
    if (a->kind == WORK) return make_ready(s, s->first->pool), false;
    if (a->kind == RECORD) return pass((mark *)a), true;
    if (a->kind == CALLBACK) return !post_callback(s, (callback *)a);
    mark *m = ((wait_action *)a)->awaited;
    if (m->passed) return true;
    stream **end = &m->waiting;
    while (*end) end = &(*end)->next_queued;
    *end = s, s->next_queued = NULL;
    return false;
}

static bool blocks(const action *a) { return a->kind == CALLBACK && ((callback *)a)->blocks; }

void finish_first(stream *s) {
    do {
        task *done = s->first;
        s->first = done->next, s->blocking_callbacks -= blocks(done->action);
        release(done->action), free(done);
    } while (s->first && start_first(s));
    if (!s->first) release(s);
}

void enqueue(stream *s, action *a, pool *c) {
    task *t = must(malloc(sizeof *t));
    *t = (task){NULL, retain(a), c};
    s->blocking_callbacks += blocks(a);
    *(s->first ? &s->last->next : &s->first) = t, s->last = t;
    if (s->first != t) return;
    retain(s);  // until its queue is empty again
    if (start_first(s)) finish_first(s);
}

mark *enqueue_mark(stream *s) {
    mark *m = create(sizeof *m, NULL);
    m->base.kind = RECORD, m->changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    enqueue(s, &m->base, NULL);
    return m;
}

bool await_mark(mark *m, double deadline) {
    while (!m->passed && await(&m->changed, deadline)) continue;
    return m->passed;
}

aclError perform_here(const action *a, const pool *c) {
    unlock();
    gs_cores before;
    bool was_confined = c->confined && gs_confinement(&before);
    if (c->confined) gs_confine(&c->cores);
    aclError failure = a->perform(a);
    if (c->confined) gs_confine(was_confined ? &before : NULL);
    lock();
    return failure;
}
