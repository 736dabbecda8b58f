// Facts about the machine.
#pragma once

#include <stdbool.h>

#include "graphsink.h"

// The cores that this process may use, by its affinity and its cgroup's quota.
gs_int host_cores(void);
// `cores`, or fewer if a cgroup allows less. `process` is the process's folder in /proc.
gs_int within_quota(gs_int cores, const char *process);
// Widens a thread's `cores` to those of its process, if it was OpenMP that narrowed them.
bool undo_openmp_binding(gs_cores *cores);
// Whether threads that this one starts should not inherit its cores, and if so which they get.
bool host_unpinned_cores(gs_cores *cores);
double host_seconds(void);
