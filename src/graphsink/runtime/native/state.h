// A state, as the executor uses it.
#pragma once

#include <pthread.h>

#include "model.h"

typedef struct {
    gs_tensor now;  // as it is stored; its `data` is null until it has a shape
    gs_int room;
    char *spare;  // takes the next value, unless that is made in place
    gs_int spare_room;
    bool is_new;  // the run in flight gave it its shape
} held_tensor;

struct gs_state {
    const gs_model *model;
    const gs_program *program;
    pthread_rwlock_t lock;  // only ever tried, so that no caller waits
    char *journal;  // the bytes that the run in flight overwrote
    gs_int journal_bytes, journal_room;
    gs_tensor *inputs, *outputs;  // of that run: the caller's, then the state's
    held_tensor tensors[];
};

// Takes the state for one run, and fills its `inputs` and `outputs`.
gs_status state_begin(gs_state *, const gs_program *, const gs_tensor *inputs,
                      const gs_tensor *outputs, char *error);
// Memory for the next value of a tensor. Null if there is none.
char *state_memory(gs_state *, gs_int index, gs_int bytes, bool in_place);
bool state_note_rows(gs_state *, gs_int index, const gs_int *rows, gs_int count, gs_int row_bytes);
// Keeps the run's changes or undoes them, and hands the caller's `outputs` back.
void state_end(gs_state *, bool keep, gs_tensor *outputs);
