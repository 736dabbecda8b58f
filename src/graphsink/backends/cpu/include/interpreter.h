// Runs a driver that is linked in as data; see driver_data.py, which also defines OPERATIONS.
#pragma once

#include "driver.h"

enum { STOP, CONSTANT, SKIP_UNLESS };

typedef struct {
    i64 operation, result, a, b, c;
} instruction;

// Adds an address to the word at `position`: that of a function, or the data's own if `entry` < 0.
typedef struct {
    i64 position, entry;
} relocation;

typedef struct {
    const gs_program *descriptor;
    const instruction *code;
    i64 variable_count, temporary_count;
    i64 first_relocation, relocation_count;
} header;

#define HIDDEN __attribute__((visibility("hidden")))
extern HIDDEN i64 _binary_driver_bin_start[];
extern HIDDEN const i64 gs_entries[];  // each function's distance from here

EXPORTED gs_program graphsink_program;

__attribute__((constructor)) static void relocate(void) {
    i64 *words = _binary_driver_bin_start;
    const header *data = (header *)words;
    const relocation *r = (relocation *)(words + data->first_relocation);
    for (i64 left = data->relocation_count; left; left--, r++)
        words[r->position] += r->entry < 0 ? (i64)words : (i64)gs_entries + gs_entries[r->entry];
    graphsink_program = *data->descriptor;
}

#define RESULT frame[next->result]
#define A frame[next->a]
#define B frame[next->b]
#define C frame[next->c]

void execute(gs_run *run) {
    const header *data = (header *)_binary_driver_bin_start;
    i64 words[data->variable_count + data->temporary_count], *frame = words + data->variable_count;
    for (i64 i = 0; i < data->variable_count; i++) words[i] = 0;
    for (const instruction *next = data->code;; next++) switch (next->operation) {
            case STOP: return;
            case CONSTANT: RESULT = next->a; break;
            case SKIP_UNLESS: next += A ? 0 : next->b; break;
            OPERATIONS
        }
}
