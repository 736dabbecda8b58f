// Thread pools. Models that ask for the same number of threads share one.
#pragma once

#include "abi.h"

typedef struct pool pool;

// Takes the pool of `threads` threads, the caller included, and wakes its workers. Gives null if
// another run holds it; a null pool runs everything on the caller.
pool *pool_acquire(gs_int threads);
void pool_release(pool *);

// Runs tiles [0, tiles) and returns when all are done. Thread i gets `scratch + i * scratch_step`.
void pool_run(pool *, gs_kernel *, gs_call *, gs_int tiles, gs_int grain, char *scratch,
              gs_int scratch_step);
