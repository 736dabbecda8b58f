// Told to bind its threads, GNU OpenMP pins the thread that loads it, as `import torch` does, to the
// first of its places. That is no limit on the process. The places together are one: OpenMP has
// drawn them from the cores that taskset or a cpuset allowed.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "host.h"

typedef struct {
    int skipped;
    char path[PATH_MAX];
} search;

static int find_openmp(struct dl_phdr_info *library, size_t size, void *data) {
    (void)size;
    search *s = data;
    if (!strstr(library->dlpi_name, "libgomp") || s->skipped--) return 0;
    return snprintf(s->path, sizeof s->path, "%s", library->dlpi_name);
}

// Adds the cores of all places, if `own` is the first of them.
static void add_places(void *library, const cpu_set_t *own, cpu_set_t *cores) {
    int (*count_places)(void) = dlsym(library, "omp_get_num_places");
    int (*count_cores)(int) = dlsym(library, "omp_get_place_num_procs");
    void (*list_cores)(int, int *) = dlsym(library, "omp_get_place_proc_ids");
    if (!count_places || !count_cores || !list_cores) return;
    cpu_set_t found = {0};
    for (int place = 0; place < count_places(); place++) {
        int count = count_cores(place), numbers[count + 1];
        list_cores(place, numbers);
        for (int i = 0; i < count; i++) CPU_SET(numbers[i], &found);
        if (place == 0 && !CPU_EQUAL(&found, own)) return;
    }
    CPU_OR(cores, cores, &found);
}

bool undo_openmp_binding(gs_cores *cores) {
    if (!getenv("OMP_PROC_BIND") && !getenv("OMP_PLACES") && !getenv("GOMP_CPU_AFFINITY"))
        return false;
    gs_cores own = *cores;
    // Wheels bring copies of their own. dlopen could deadlock inside dl_iterate_phdr.
    for (int copy = 0;; copy++) {
        search s = {.skipped = copy};
        if (!dl_iterate_phdr(find_openmp, &s)) return memcmp(&own, cores, sizeof own);
        void *library = dlopen(s.path, RTLD_LAZY | RTLD_NOLOAD);
        if (library) add_places(library, (cpu_set_t *)&own, (cpu_set_t *)cores), dlclose(library);
    }
}
