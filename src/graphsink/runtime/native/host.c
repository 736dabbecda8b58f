#define _GNU_SOURCE
#include "host.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "graphsink.h"

#ifdef __x86_64__
#include <cpuid.h>

static bool has_all(unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; }

const char *gs_host_instruction_set(void) {
    unsigned a, b, c, d, saved;
    unsigned v3 = bit_AVX | bit_FMA | bit_F16C | bit_MOVBE | bit_OSXSAVE;
    if (!__get_cpuid(1, &a, &b, &c, &d) || !has_all(c, v3)) return "x86-64";
    __asm__("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));  // the registers that the kernel saves
    if (!__get_cpuid_count(7, 0, &a, &b, &c, &d)) return "x86-64";
    if (!has_all(saved, 0x06) || !has_all(b, bit_AVX2 | bit_BMI | bit_BMI2)) return "x86-64";
    unsigned v4 = bit_AVX512F | bit_AVX512BW | bit_AVX512CD | bit_AVX512DQ | bit_AVX512VL;
    return has_all(saved, 0xe6) && has_all(b, v4) ? "x86-64-v4" : "x86-64-v3";
}

#define CRC_TARGET __attribute__((target("crc32")))
#define crc_of_word __builtin_ia32_crc32di
#define crc_of_byte __builtin_ia32_crc32qi
#else
const char *gs_host_instruction_set(void) { return "aarch64"; }

#define CRC_TARGET __attribute__((target("crc")))
#define crc_of_word __builtin_arm_crc32cd
#define crc_of_byte __builtin_arm_crc32cb
#endif

CRC_TARGET uint32_t gs_crc32c(const void *data, gs_int length) {
    const unsigned char *next = data, *end = next + length;
    uint64_t crc = UINT32_MAX, word;
    for (; end - next >= 8; next += 8) {
        memcpy(&word, next, 8);
        crc = crc_of_word(crc, word);
    }
    while (next < end) crc = crc_of_byte(crc, *next++);
    return ~crc;
}

bool host_runs(const char *instruction_set) {
    const char *host = gs_host_instruction_set();
    bool older = !strcmp(host, "x86-64-v4") && !strcmp(instruction_set, "x86-64-v3");
    return older || !strcmp(host, instruction_set);
}

// Reads up to two numbers from a cgroup file; a missing file or the word "max" gives none.
static int read_numbers(const char *folder, const char *name, long *first, long *second) {
    char path[PATH_MAX + 64];
    snprintf(path, sizeof path, "/sys/fs/cgroup%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file) return 0;
    int count = fscanf(file, "%ld %ld", first, second);
    fclose(file);
    return count;
}

static gs_int within_quota(gs_int cores, long quota, long period) {
    gs_int allowed = quota > 0 && period > 0 ? (quota + period - 1) / period : cores;
    return allowed < cores ? allowed : cores;
}

gs_int host_cores(void) {
    gs_cores usable;
    gs_usable_cores(&usable);
    gs_int cores = gs_core_count(&usable);
    long quota, period, unused;
    if (read_numbers("/cpu", "cpu.cfs_quota_us", &quota, &unused) > 0 &&
        read_numbers("/cpu", "cpu.cfs_period_us", &period, &unused) > 0)
        cores = within_quota(cores, quota, period);

    // In cgroup v2, every group from this process's own up to the root may set a quota.
    char line[PATH_MAX], group[PATH_MAX] = "";
    FILE *file = fopen("/proc/self/cgroup", "re");
    while (file && fgets(line, sizeof line, file)) sscanf(line, "0::%[^\n]", group);
    if (file) fclose(file);
    for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
        *end = '\0';
        if (read_numbers(group, "cpu.max", &quota, &period) == 2)
            cores = within_quota(cores, quota, period);
    }
    return cores;
}

double host_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + 1e-9 * now.tv_nsec;
}
