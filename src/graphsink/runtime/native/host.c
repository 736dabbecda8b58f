#define _GNU_SOURCE
#include "host.h"

#include <string.h>
#include <time.h>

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

gs_int host_cores(void) {
    gs_cores usable;
    gs_usable_cores(&usable);
    return within_quota(gs_core_count(&usable), "/proc/self");
}

double host_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + 1e-9 * now.tv_nsec;
}
