// Thread pools. Models that ask for the same number of threads, on the same cores, share one.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "abi.h"

#define OWN_LINE _Alignas(128)  // neighbouring cache lines are fetched in pairs

typedef struct pool pool;

// Takes the pool of `threads` threads, the caller included, and wakes its workers. Gives null if
// another run holds it; a null pool runs everything on the caller. A confined caller gets at most
// one thread for each of its cores.
pool *pool_acquire(gs_int threads);
void pool_release(pool *);
gs_int pool_threads(const pool *);

// Runs tiles [0, tiles) and returns when all are done. Thread i gets `scratch + i * scratch_step`.
void pool_run(pool *, gs_kernel *, gs_call *, gs_int tiles, gs_int grain, bool backward,
              char *scratch, gs_int scratch_step);

// Unclaimed tiles: the first in the low half, the end in the high half.
typedef _Atomic uint64_t tile_range;

// Takes tiles from one end: about a third of them for their owner, else about half.
bool claim_tiles(tile_range *, bool from_back, bool own, uint32_t grain, uint32_t *first,
                 uint32_t *last);
static inline uint32_t grain_within(gs_int grain, gs_int tiles) {
    return grain < 1 || tiles < 1 ? 1 : grain < tiles ? grain : tiles;
}

// One turn of a spin loop. Every so often it lets other threads run.
void relax(unsigned spins);
