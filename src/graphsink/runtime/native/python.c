// Runs a model for Python: without the GIL, yet letting its signal handlers run and raise.
#define _GNU_SOURCE
#include <sys/syscall.h>
#include <unistd.h>

#include "model.h"

// Handed over at import, so that this library needs no libpython.
static void *(*save_thread)(void);
static void (*restore_thread)(void *);
static int (*check_signals)(void);

GS_API void gs_python_bind(void *(*save)(void), void (*restore)(void *), int (*check)(void)) {
    save_thread = save, restore_thread = restore, check_signals = check;
}

static bool handler_raised(void *thread) {
    if (syscall(SYS_gettid) != getpid()) return false;  // only the main thread runs handlers
    restore_thread(thread);
    bool raised = check_signals();
    save_thread();
    return raised;
}

// Called with the GIL. A handler's exception stays set, for the caller to find. `model` is null if
// another thread has just closed it.
GS_API gs_status gs_python_execute(gs_model *model, const gs_tensor *inputs, gs_tensor *outputs,
                                   gs_probe *probe, char *error) {
    if (!model) return GS_BAD_FILE;
    watcher signals = {handler_raised, save_thread()};
    gs_status status = execute(model, &(gs_memory){0}, signals, inputs, outputs, probe, error);
    restore_thread(signals.context);
    return status;
}
