#define _GNU_SOURCE
#include "host.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

#ifdef __x86_64__
#include <cpuid.h>
#include <sys/syscall.h>
#include <unistd.h>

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

// Linux lends AMX's registers only to a process that has asked. It refuses if a signal stack of the
// process is too small to save them.
static bool has_amx(unsigned flags) {
    enum { BF16 = 1 << 22, TILE = 1 << 24, INT8 = 1 << 25 };
    enum { REQUEST_PERMISSION = 0x1023, TILE_DATA = 18 };
    return has_all(flags, BF16 | TILE | INT8) &&
           !syscall(SYS_arch_prctl, REQUEST_PERMISSION, TILE_DATA);
}

// With 256-bit vectors, VNNI is AVX-VNNI, which some CPUs with AVX512-VNNI lack.
static bool has_feature(const char *base, const char *feature) {
    unsigned subleaves, a = 0, b, c, d;
    __cpuid_count(7, 0, subleaves, b, c, d);
    bool wide = !strcmp(base, "x86-64-v4"), wide_vnni = c & bit_AVX512VNNI;
    if (!strcmp(feature, "amx")) return wide && has_amx(d);
    if (subleaves >= 1) __cpuid_count(7, 1, a, b, c, d);
    if (!strcmp(feature, "vnni")) return wide ? wide_vnni : a & bit_AVXVNNI;
    return !strcmp(feature, "bf16") && wide && a & bit_AVX512BF16;
}

#define CRC_TARGET __attribute__((target("crc32")))
#define crc_of_word __builtin_ia32_crc32di
#define crc_of_byte __builtin_ia32_crc32qi
#else
#include <asm/hwcap.h>
#include <sys/auxv.h>

const char *gs_host_instruction_set(void) { return "aarch64"; }

static bool has_feature(const char *base, const char *feature) {
    (void)base;
    if (!strcmp(feature, "dotprod")) return getauxval(AT_HWCAP) & HWCAP_ASIMDDP;
    if (!strcmp(feature, "i8mm")) return getauxval(AT_HWCAP2) & HWCAP2_I8MM;
    return !strcmp(feature, "bf16") && getauxval(AT_HWCAP2) & HWCAP2_BF16;
}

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

static bool has_base(const char *instruction_set) {
    const char *host = gs_host_instruction_set();
    bool older = !strcmp(host, "x86-64-v4") && !strcmp(instruction_set, "x86-64-v3");
    return older || !strcmp(host, instruction_set);
}

int gs_host_runs(const char *target) {
    char parts[GS_TARGET_BYTES], *rest = parts;
    if (snprintf(parts, sizeof parts, "%s", target) >= GS_TARGET_BYTES) return false;
    const char *base = strsep(&rest, "+");
    bool runs = has_base(base);
    while (runs && rest) runs = has_feature(base, strsep(&rest, "+"));
    return runs;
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
