// Facts about the machine.
#pragma once

#include <stdbool.h>

#include "abi.h"

bool host_runs(const char *instruction_set);
// The cores that this process may use, by its affinity and its cgroup's quota.
gs_int host_cores(void);
double host_seconds(void);
