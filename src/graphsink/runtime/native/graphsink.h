// The runtime: opens .om files and runs them. A function that fails writes a message into `error`,
// which must hold GS_ERROR_BYTES.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "abi.h"

#ifdef __cplusplus
extern "C" {
#endif

#define GS_API __attribute__((visibility("default")))
#define GS_ERROR_BYTES 2048
#define GS_TARGET_BYTES 64

typedef struct gs_model gs_model;

// Some tiles of a kernel, as one thread ran them.
typedef struct {
    gs_int kernel, thread;
    double start, end;  // seconds on the monotonic clock
} gs_span;

// What to measure in a run. Any pointer may be null. A SuperKernel counts as its first kernel.
typedef struct {
    double *seconds;  // each kernel's time is added to its entry
    gs_span *spans;
    gs_int capacity, count;  // of spans; `count` goes on past the capacity
    // Sees a kernel's buffers once it has finished, and before any other can write to them.
    void (*finished)(gs_int kernel, void *const *buffers);
} gs_probe;

// Maps the file behind `fd` and verifies its checksums. The caller keeps `fd`. `folder` is
// where the file lies, for its external weights; it may be null.
GS_API gs_model *gs_open(int fd, const char *folder, gs_int threads, char *error);
GS_API const char *gs_file_bytes(const gs_model *, gs_int *length);
// Each target that the file holds code for, the best first; null after the last.
GS_API const char *gs_held_target(const gs_model *, gs_int index);
// The first of those that this CPU runs, or failing that the very first; its code; its manifest.
GS_API const char *gs_target(const gs_model *);
GS_API const char *gs_code(const gs_model *, gs_int *length);
GS_API const char *gs_manifest(const gs_model *, gs_int *length);
// The weights of all targets.
GS_API const char *gs_weights(const gs_model *, gs_int *length);
// `copy` has room for `gs_weights`. The parts that only other targets read are left untouched.
GS_API void gs_copy_weights(const gs_model *, char *copy);

// Loads the model's code, if this CPU can run it. Needed once, before the first run.
GS_API const gs_program *gs_load(gs_model *, char *error);

// Thread-safe. For an output whose `data` is null the runtime allocates, and the caller must
// `gs_free`. `probe` may be null. Gives GS_BAD_FILE if the model's files were overwritten.
GS_API gs_status gs_execute(gs_model *, const gs_tensor *inputs, gs_tensor *outputs, gs_probe *probe,
                            char *error);

#define GS_WORK_ALIGNMENT 128

// Memory of the caller's for one run. Where a pointer is null or `work` runs out, the runtime uses
// its own.
typedef struct {
    char *weights;  // a copy of `gs_weights`, aligned to GS_WORK_ALIGNMENT
    char *work;
    gs_int work_bytes;
} gs_memory;

GS_API gs_status gs_execute_in(gs_model *, const gs_memory *, const gs_tensor *inputs,
                               gs_tensor *outputs, gs_probe *probe, char *error);

// The tensors that a model keeps between runs; see docs/state.md. Several threads may read a state
// at once. A call that clashes with another thread's fails, and changes nothing. An error's hint
// follows a newline.
typedef struct gs_state gs_state;

GS_API gs_int gs_state_count(const gs_program *);
// After `gs_load`.
GS_API gs_status gs_state_new(const gs_model *, gs_state **made, char *error);
// Like `gs_execute_in`; `memory` may be null. A run that fails leaves the state as it was.
GS_API gs_status gs_execute_with(gs_model *, gs_state *, const gs_memory *memory,
                                 const gs_tensor *inputs, gs_tensor *outputs, gs_probe *probe,
                                 char *error);
GS_API gs_status gs_state_copy(gs_state *, gs_state **made, char *error);
GS_API gs_status gs_state_reset(gs_state *, char *error);
// The most positions in any tensor that grows; and keeping only the first `length` of each.
GS_API gs_status gs_state_length(gs_state *, gs_int *length, char *error);
GS_API gs_status gs_state_truncate(gs_state *, gs_int length, char *error);
// These copy a tensor, in its stored dtype and the model's order of axes. `copy` is like an output.
GS_API gs_status gs_state_get(gs_state *, gs_int index, gs_tensor *copy, char *error);
GS_API gs_status gs_state_set(gs_state *, gs_int index, const gs_tensor *value, char *error);
// Before its model is closed.
GS_API void gs_state_free(gs_state *);

GS_API void gs_free(void *data);
GS_API void gs_close(gs_model *);

#define GS_MOST_GROUPS 128

// A set of cores, laid out as a cpu_set_t.
typedef struct {
    uint64_t bits[16];
} gs_cores;

// The cores that this thread may use when it is not confined.
GS_API void gs_usable_cores(gs_cores *);
GS_API int gs_core_count(const gs_cores *);
// Reads GRAPHSINK_GROUPS into `groups`, which holds GS_MOST_GROUPS. Gives their number, or 0.
GS_API int gs_groups(gs_cores *groups, char *error);
// Keeps this thread, and the workers of the runs that it starts, on `cores`. Null sets it free.
GS_API void gs_confine(const gs_cores *cores);
// Whether this thread is confined, and if so to which cores.
GS_API int gs_confinement(gs_cores *cores);

GS_API gs_int gs_threads(const gs_model *);
// The best of "x86-64-v4", "x86-64-v3" and "aarch64" that this CPU runs, else "x86-64".
GS_API const char *gs_host_instruction_set(void);
// Whether this CPU runs code for an instruction set and its features, as in "x86-64-v4+vnni".
GS_API int gs_host_runs(const char *target);
GS_API uint32_t gs_crc32c(const void *data, gs_int length);

#ifdef __cplusplus
}
#endif
