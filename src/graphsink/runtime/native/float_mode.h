// A thread's floating-point mode: its rounding, flushing of denormals, traps and exception flags.
// Threads inherit it and any library may change it, so work that must not depend on it sets its own.
#pragma once

#include <stdint.h>

typedef uint64_t float_mode;

#ifdef __x86_64__
// MXCSR in the low half. The high half is the x87 control word, by which libc rounds.
#define DEFAULT_FLOAT_MODE ((float_mode)0x037f << 32 | 0x1f80)
#define EXCEPTION_FLAGS ((float_mode)0x3f)

static inline float_mode read_float_mode(void) {
    uint32_t sse;
    uint16_t x87;
    __asm__ volatile("stmxcsr %0; fnstcw %1" : "=m"(sse), "=m"(x87) : : "memory");
    return (float_mode)x87 << 32 | sse;
}

static inline void write_float_mode(float_mode mode) {
    uint32_t sse = mode;
    uint16_t x87 = mode >> 32;
    __asm__ volatile("ldmxcsr %0" : : "m"(sse) : "memory");
    // An x87 flag that is left set would trap as soon as it is unmasked.
    if (x87 != read_float_mode() >> 32) __asm__ volatile("fnclex; fldcw %0" : : "m"(x87) : "memory");
}
#else
// FPSR in the low half, and FPCR in the high half.
#define DEFAULT_FLOAT_MODE ((float_mode)0)
#define EXCEPTION_FLAGS ((float_mode)UINT32_MAX)

static inline float_mode read_float_mode(void) {
    uint64_t control, status;
    __asm__ volatile("mrs %0, fpcr; mrs %1, fpsr" : "=r"(control), "=r"(status) : : "memory");
    return control << 32 | status;
}

static inline void write_float_mode(float_mode mode) {
    uint64_t control = mode >> 32, status = (uint32_t)mode;
    __asm__ volatile("msr fpcr, %0; msr fpsr, %1" : : "r"(control), "r"(status) : "memory");
}
#endif

// Gives the mode that was in force. A write stalls the core, so the usual caller is spared it.
static inline float_mode reset_float_mode(void) {
    float_mode mode = read_float_mode();
    if ((mode & ~EXCEPTION_FLAGS) != DEFAULT_FLOAT_MODE) write_float_mode(DEFAULT_FLOAT_MODE);
    return mode;
}

static inline void restore_float_mode(float_mode mode) {
    if (mode != read_float_mode()) write_float_mode(mode);
}
