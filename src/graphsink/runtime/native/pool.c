// Each thread starts on its own share of a kernel's tiles, so that it keeps the rows it produced,
// and then steals from the ends of the others. The caller waits only for tiles that were claimed,
// never for a worker as such, so a worker that is asleep or descheduled delays nothing.
#define _GNU_SOURCE
#include "pool.h"

#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "float_mode.h"
#include "host.h"

#define SPINS_PER_YIELD 512
#define SECONDS_BEFORE_SLEEP 0.0005

typedef struct {
    OWN_LINE tile_range range;
    pool *owner;
} share;

struct pool {
    pool *next;
    gs_int threads;
    gs_cores cores;  // none unless it is confined; the workers inherit them from their starter
    atomic_flag held;

    // The job. It may be read only while holding tiles of it, which keeps it from being replaced.
    OWN_LINE _Atomic uint32_t epoch;
    _Atomic uint32_t grain;
    atomic_bool backward;
    gs_kernel *kernel;
    gs_call *call;
    char *scratch;
    gs_int scratch_step;

    OWN_LINE _Atomic gs_int unfinished;
    OWN_LINE _Atomic int sleepers;
    share shares[];
};

static pool *pools;
static pthread_mutex_t pools_lock = PTHREAD_MUTEX_INITIALIZER;

void relax(unsigned spins) {
#ifdef __x86_64__
    __builtin_ia32_pause();
#else
    __asm__ volatile("isb");
#endif
    if (spins % SPINS_PER_YIELD == 0) sched_yield();
}

bool claim_tiles(tile_range *from, bool from_back, bool own, uint32_t grain, uint32_t *first,
                 uint32_t *last) {
    uint64_t range = atomic_load_explicit(from, memory_order_relaxed), rest;
    do {
        uint32_t begin = range, end = range >> 32;
        if (begin >= end) return false;
        uint32_t count = (end - begin) / (own ? 3 : 2) + (own || (end - begin) % 2);
        // The cut moves on to a whole grain. Only the owner may take everything for that.
        uint32_t cut = from_back ? end - count : begin + count;
        uint32_t whole = from_back ? cut / grain * grain : (cut + grain - 1) / grain * grain;
        cut = whole >= begin && whole <= end ? whole : !own ? cut : from_back ? begin : end;
        *first = from_back ? cut : begin, *last = from_back ? end : cut;
        rest = from_back ? (uint64_t)cut << 32 | begin : (uint64_t)end << 32 | cut;
    } while (!atomic_compare_exchange_weak(from, &range, rest));
    return true;
}

static void work(pool *p, gs_int self) {
    gs_int done = 0;
    uint32_t first, last, grain = atomic_load_explicit(&p->grain, memory_order_relaxed);
    bool backward = atomic_load_explicit(&p->backward, memory_order_relaxed);
    for (gs_int i = 0; i < p->threads; i++) {
        tile_range *range = &p->shares[(self + i) % p->threads].range;
        while (claim_tiles(range, backward != (i > 0), i == 0, grain, &first, &last)) {
            p->kernel(p->call, first, last, p->scratch + self * p->scratch_step);
            done += last - first;
        }
    }
    if (done) atomic_fetch_sub(&p->unfinished, done);
}

static void *serve(void *argument) {
    share *own = argument;
    pool *p = own->owner;
    reset_float_mode();
    for (;;) {
        uint32_t seen = p->epoch;
        work(p, own - p->shares);
        double deadline = 0;
        for (unsigned spins = 1; p->epoch == seen; spins++) {
            relax(spins);
            if (spins % SPINS_PER_YIELD) continue;
            if (!deadline) deadline = host_seconds() + SECONDS_BEFORE_SLEEP;
            if (host_seconds() < deadline) continue;
            p->sleepers++;
            syscall(SYS_futex, &p->epoch, FUTEX_WAIT_PRIVATE, seen, NULL, NULL, 0);
            p->sleepers--;
        }
    }
    return NULL;
}

static void announce(pool *p) {
    p->epoch++;
    if (p->sleepers) syscall(SYS_futex, &p->epoch, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}

// The workers get the cores `unpinned`, if that is not null.
static pool *create(gs_int threads, const gs_cores *cores, const gs_cores *unpinned) {
    size_t bytes = sizeof(pool) + threads * sizeof(share);
    pool *p = aligned_alloc(_Alignof(pool), bytes);
    if (!p) return NULL;
    memset(p, 0, bytes);
    p->threads = threads, p->cores = *cores, p->grain = 1, p->next = pools;
    sigset_t all, before;  // signals go to the program's own threads
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    for (gs_int i = 1; i < threads; i++) {
        pthread_t thread;  // if one cannot start, the others steal its share
        p->shares[i].owner = p;
        if (pthread_create(&thread, NULL, serve, &p->shares[i])) continue;
        if (unpinned) pthread_setaffinity_np(thread, sizeof *unpinned, (const cpu_set_t *)unpinned);
        pthread_detach(thread);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return pools = p;
}

// A child process has none of its parent's workers.
static void forget_pools(void) {
    pools = NULL;
    pthread_mutex_init(&pools_lock, NULL);
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(NULL, NULL, forget_pools);
}

pool *pool_acquire(gs_int threads) {
    if (threads < 2) return NULL;
    gs_cores cores = {0};
    if (gs_confinement(&cores) && gs_core_count(&cores) < threads) threads = gs_core_count(&cores);
    if (threads < 2) return NULL;
    pthread_mutex_lock(&pools_lock);
    pool *p = pools;
    while (p && (p->threads != threads || memcmp(&p->cores, &cores, sizeof cores))) p = p->next;
    gs_cores unpinned;
    if (!p) p = create(threads, &cores, host_unpinned_cores(&unpinned) ? &unpinned : NULL);
    pthread_mutex_unlock(&pools_lock);
    return p && !atomic_flag_test_and_set(&p->held) ? p : NULL;
}

void pool_release(pool *p) {
    if (p) atomic_flag_clear(&p->held);
}

gs_int pool_threads(const pool *p) { return p ? p->threads : 1; }

void pool_run(pool *p, gs_kernel *kernel, gs_call *call, gs_int tiles, gs_int grain, bool backward,
              char *scratch, gs_int scratch_step) {
    if (!p || tiles < 2 || tiles > INT32_MAX) return kernel(call, 0, tiles, scratch);
    grain = grain_within(grain, tiles);
    p->kernel = kernel, p->call = call, p->scratch = scratch, p->scratch_step = scratch_step;
    atomic_store_explicit(&p->grain, grain, memory_order_relaxed);
    atomic_store_explicit(&p->backward, backward, memory_order_relaxed);
    atomic_store_explicit(&p->unfinished, tiles, memory_order_relaxed);
    // Shares end on whole grains where that hardly unbalances them.
    uint64_t unit = tiles >= 16 * grain * p->threads ? grain : 1, begin = 0;
    for (gs_int i = 1; i <= p->threads; i++) {
        uint64_t end = i == p->threads ? (uint64_t)tiles : tiles * i / p->threads / unit * unit;
        atomic_store_explicit(&p->shares[i - 1].range, end << 32 | begin, memory_order_release);
        begin = end;
    }
    announce(p);
    work(p, 0);
    for (unsigned spins = 1; p->unfinished; spins++) relax(spins);
}
