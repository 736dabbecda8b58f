// One launch in flight, with the measuring that a probe asks for.
#pragma once

#include "graphsink.h"
#include "host.h"

#define WORK_WORTH_SHARING 8000  // cycles; handing out less than this costs more than it saves

// What the launches of one run share. Thread i has the scratch at `scratch + i * scratch_step`.
typedef struct {
    char *scratch;
    gs_int scratch_step;
    gs_probe *probe;
} job_setting;

typedef struct {
    gs_call call;  // first, so that the two convert
    const gs_launch *launch;
    const job_setting *setting;
    double start;
} job;

static inline job job_start(const gs_launch *launch, const job_setting *setting) {
    double now = setting->probe && setting->probe->seconds ? host_seconds() : 0;
    return (job){{.buffers = launch->buffers, .sizes = launch->sizes}, launch, setting, now};
}

static inline void job_run_traced(gs_call *call, gs_int begin, gs_int end, void *scratch) {
    const job *j = (job *)call;
    gs_probe *probe = j->setting->probe;
    gs_int thread = ((char *)scratch - j->setting->scratch) / j->setting->scratch_step;
    double start = host_seconds();
    j->launch->kernel(call, begin, end, scratch);
    gs_span span = {j->launch->number, thread, start, host_seconds()};
    gs_int place = __atomic_fetch_add(&probe->count, 1, __ATOMIC_RELAXED);
    if (place < probe->capacity) probe->spans[place] = span;
}

// The function to call with `&j->call`.
static inline gs_kernel *job_kernel(const job *j) {
    return j->setting->probe && j->setting->probe->spans ? job_run_traced : j->launch->kernel;
}

static inline void job_finish(const job *j) {
    gs_probe *probe = j->setting->probe;
    if (j->start) probe->seconds[j->launch->number] += host_seconds() - j->start;
    if (probe && probe->finished) probe->finished(j->launch->number, j->launch->buffers);
}
