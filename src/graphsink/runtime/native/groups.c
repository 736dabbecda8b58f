// Compute groups: sets of cores, and keeping a thread's work on one of them.
#define _GNU_SOURCE
#include <ctype.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "host.h"

_Static_assert(sizeof(gs_cores) == sizeof(cpu_set_t), "the two convert");

static _Thread_local struct {
    bool on;
    gs_cores cores, before;
} confinement;

int gs_core_count(const gs_cores *cores) { return CPU_COUNT((const cpu_set_t *)cores); }

static void unconfined_affinity(gs_cores *cores) {
    if (confinement.on) *cores = confinement.before;
    // That call fails on a machine with more cores than a set holds.
    else if (sched_getaffinity(0, sizeof *cores, (cpu_set_t *)cores))
        memset(cores, 0xff, sizeof *cores);
}

void gs_usable_cores(gs_cores *cores) {
    unconfined_affinity(cores);
    undo_openmp_binding(cores);
}

bool host_unpinned_cores(gs_cores *cores) {
    unconfined_affinity(cores);
    return !confinement.on && undo_openmp_binding(cores);
}

void gs_confine(const gs_cores *cores) {
    unconfined_affinity(&confinement.before);
    confinement.on = cores, confinement.cores = cores ? *cores : confinement.before;
    sched_setaffinity(0, sizeof(cpu_set_t), (cpu_set_t *)&confinement.cores);
}

int gs_confinement(gs_cores *cores) {
    if (confinement.on) *cores = confinement.cores;
    return confinement.on;
}

static const char *after_blanks(const char *text) {
    while (isspace((unsigned char)*text)) text++;
    return text;
}

// Gives -1 if there is none.
static long read_number(const char **text) {
    char *end;
    if (!isdigit((unsigned char)*(*text = after_blanks(*text)))) return -1;
    long number = strtol(*text, &end, 10);
    *text = after_blanks(end);
    return number;
}

#define REFUSE(format, ...) \
    (snprintf(error, GS_ERROR_BYTES, "GRAPHSINK_GROUPS='%.1000s' " format, value, __VA_ARGS__), 0)

int gs_groups(gs_cores *groups, char *error) {
    gs_cores usable;
    gs_usable_cores(&usable);
    const char *value = getenv("GRAPHSINK_GROUPS"), *next = value;
    if (!value || !*after_blanks(value)) return groups[0] = usable, 1;
    int count = 0;
    for (char separator = ';'; separator && (separator != ';' || *after_blanks(next));) {
        if (separator == ';' && count == GS_MOST_GROUPS) return REFUSE("has over %d groups", count);
        if (separator == ';') groups[count++] = (gs_cores){0};
        long first = read_number(&next), last = *next == '-' ? next++, read_number(&next) : first;
        if (first < 0 || last < first || !strchr(",;", separator = *next))
            return REFUSE("is malformed at character %td; write it as in 0-3,8;4-7",
                          next - value + 1);
        for (long core = first; core <= last; core++) {
            if (!CPU_ISSET(core, (cpu_set_t *)&usable))
                return REFUSE("names core %ld, which this process may not use", core);
            CPU_SET(core, (cpu_set_t *)&groups[count - 1]);
        }
        next++;
    }
    return count;
}
