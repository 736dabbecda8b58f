// A run instance: the tasks that were recorded from a stream.
#pragma once

#include "streams.h"

// Which scopes cover a task: a bit for each name, and a last one for the null name.
typedef struct {
    uint64_t bits[SCOPE_NAMES / 64 + 1];
} scope_set;

typedef struct {
    action *action;
    scope_set scopes;
} step;

struct capture {
    object base;
    step *steps;
    size_t count;
    bool has_scopes, optimized;

    // While it is being recorded.
    stream *origin;
    aclmdlRICaptureMode mode;
    pthread_t thread;
    capture *next_recording;
};

// scopes.c
scope_set open_scopes(const stream *);
void close_scopes(stream *);
