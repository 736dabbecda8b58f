// The CPU quota of this process's cgroup. In both versions, every group above it may set one too.
#define _GNU_SOURCE
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "host.h"

static FILE *open_in(const char *folder, const char *name) {
    char path[2 * PATH_MAX];
    return snprintf(path, sizeof path, "%s/%s", folder, name) < PATH_MAX ? fopen(path, "re") : NULL;
}

// Reads up to two numbers; a missing file or the word "max" gives none.
static void read_numbers(const char *folder, const char *name, long *first, long *second) {
    FILE *file = open_in(folder, name);
    if (!file) return;
    if (fscanf(file, "%ld %ld", first, second) < 1) *first = 0;
    fclose(file);
}

static gs_int within_own_quota(gs_int cores, const char *folder, bool v2) {
    long quota = 0, period = 0, unused;
    read_numbers(folder, v2 ? "cpu.max" : "cpu.cfs_quota_us", &quota, &period);
    if (!v2 && quota > 0) read_numbers(folder, "cpu.cfs_period_us", &period, &unused);
    gs_int allowed = quota > 0 && period > 0 ? (quota - 1) / period + 1 : cores;
    return allowed < cores ? allowed : cores;
}

static bool lists_cpu(char *names) {
    for (char *name; (name = strsep(&names, ","));)
        if (!strcmp(name, "cpu")) return true;
    return false;
}

// A line is "number:controllers:group", and version 2 names no controllers.
static bool find_group(const char *process, bool v2, char group[PATH_MAX]) {
    FILE *file = open_in(process, "cgroup");
    char line[PATH_MAX];
    bool found = false;
    while (file && !found && fgets(line, sizeof line, file)) {
        char *rest = line;
        strsep(&rest, ":");
        char *controllers = strsep(&rest, ":");
        found = rest && (v2 ? !*controllers : lists_cpu(controllers));
        if (found) strcpy(group, strsep(&rest, "\n"));
    }
    if (file) fclose(file);
    return found;
}

// mountinfo writes blanks and backslashes in octal, as in "\040".
static char *unescaped(char *path) {
    for (char *next = path; (next = strchr(next, '\\')) && strlen(next) >= 4; next++) {
        *next = (next[1] - '0') * 64 + (next[2] - '0') * 8 + (next[3] - '0');
        memmove(next + 1, next + 4, strlen(next + 4) + 1);
    }
    return path;
}

// The mount shows the group `top` at `place`. In a container, `top` is often not the root.
static gs_int within_mount(gs_int cores, const char *group, const char *top, const char *place,
                           bool v2) {
    size_t hidden = strcmp(top, "/") ? strlen(top) : 0;
    if (strncmp(group, top, hidden) || (group[hidden] && group[hidden] != '/')) return cores;
    char folder[PATH_MAX];
    if (snprintf(folder, sizeof folder, "%s%s", place, group + hidden) >= PATH_MAX) return cores;
    char *below = folder + strlen(place);
    for (char *end = below + strlen(below); end; end = strrchr(below, '/')) {
        *end = '\0';
        cores = within_own_quota(cores, folder, v2);
    }
    return cores;
}

gs_int within_quota(gs_int cores, const char *process) {
    FILE *mounts = open_in(process, "mountinfo");
    char *line = NULL, group[PATH_MAX];
    // A line is "id parent device top place options... - type source controllers".
    for (size_t room = 0; mounts && getline(&line, &room, mounts) > 0;) {
        char *rest = strstr(line, " - cgroup"), *start = line, *head[5], *tail[5];
        if (!rest) continue;
        for (int i = 0; i < 5; i++) tail[i] = strsep(&rest, " \n");
        for (int i = 0; i < 5; i++) head[i] = strsep(&start, " ");
        bool v2 = !strcmp(tail[2], "cgroup2");
        if (head[4] && (v2 || lists_cpu(tail[4])) && find_group(process, v2, group))
            cores = within_mount(cores, group, unescaped(head[3]), unescaped(head[4]), v2);
    }
    free(line);
    if (mounts) fclose(mounts);
    return cores;
}
