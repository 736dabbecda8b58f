// Runs random task graphs on the pool and its streams, for ThreadSanitizer to watch. Kernels use
// plain loads and stores, so a missing order between two tasks is a reported race.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "streams.h"

enum { STREAMS = 11, LENGTH = 6, TASKS = STREAMS * LENGTH, TILES = 37, SCRATCH = 128 };

// Each tile gives one more than the largest that it reads, all over its two operands.
static void kernel(gs_call *call, gs_int begin, gs_int end, void *scratch) {
    gs_int *result = call->buffers[0], *a = call->buffers[1], *b = call->buffers[2];
    for (gs_int i = begin; i < end; i++) {
        *(gs_int *)scratch = a[TILES - 1 - i] > b[i] ? a[TILES - 1 - i] : b[i];
        result[i] = *(gs_int *)scratch + 1;
    }
}

static void one_round(unsigned seed, gs_int threads) {
    gs_int values[TASKS + 1][TILES] = {0}, expected[TASKS + 1] = {0}, lengths[STREAMS], waits[TASKS];
    void *buffers[TASKS][3];
    gs_launch launches[TASKS];
    gs_task tasks[TASKS];
    for (int step = 0; step < LENGTH; step++)
        for (int stream = 0; stream < STREAMS; stream++) {
            int t = stream * LENGTH + step, before = step ? t - 1 : TASKS;
            waits[t] = step ? rand_r(&seed) % STREAMS * LENGTH + rand_r(&seed) % step : TASKS;
            buffers[t][0] = values[t], buffers[t][1] = values[before], buffers[t][2] = values[waits[t]];
            launches[t] = (gs_launch){.kernel = kernel, .number = t, .tiles = TILES,
                                      .grain = 1 + rand_r(&seed) % 9,
                                      .work = rand_r(&seed) % 2 * 1000000, .buffers = buffers[t]};
            tasks[t] = (gs_task){&launches[t], step > 0, &waits[t]};
            gs_int a = expected[before], b = expected[waits[t]];
            expected[t] = (a > b ? a : b) + 1, lengths[stream] = LENGTH;
        }
    pool *p = pool_acquire(threads);
    _Alignas(64) char scratch[8 * SCRATCH];
    double seconds[TASKS] = {0};
    gs_span spans[50];
    gs_probe probe = {seconds, spans, 50, 0, NULL};
    job_setting setting = {scratch, SCRATCH, seed % 2 ? &probe : NULL};
    job failed;
    streams_run(p, p ? threads : 1, tasks, STREAMS, lengths, &setting, &failed);
    for (int t = 0; t < TASKS; t++) {
        gs_call call = {.buffers = buffers[t]};
        if (t % 3 == 0) pool_run(p, kernel, &call, TILES, 1 + t % 7, t % 2, scratch, SCRATCH);
        for (int i = 0; i < TILES; i++)
            if (values[t][i] != expected[t]) printf("task %d is wrong\n", t), exit(1);
    }
    pool_release(p);
}

static void *rounds(void *first) {
    for (unsigned seed = (size_t)first; seed < (size_t)first + 60; seed++) one_round(seed, 1 + seed % 8);
    return NULL;
}

int main(void) {
    pthread_t other;
    pthread_create(&other, NULL, rounds, (void *)1000);
    rounds(0);
    return pthread_join(other, NULL);
}
