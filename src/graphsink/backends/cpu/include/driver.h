// What a model's driver needs. The driver is the code that launches the kernels.
#pragma once

#include "abi.h"
#include "indices.h"

#define EXPORTED __attribute__((visibility("default")))

typedef gs_int i64;

// There is no C library, but Clang may turn a loop or an initialiser into a call to these.
void *memcpy(void *restrict to, const void *restrict from, __SIZE_TYPE__ bytes) {
    typedef struct __attribute__((may_alias)) {
        char bytes[32];
    } block;
    char *out = to;
    const char *in = from;
    for (; bytes >= 32; bytes -= 32, out += 32, in += 32) *(block *)out = *(const block *)in;
    while (bytes--) *out++ = *in++;
    return to;
}

void *memset(void *to, int byte, __SIZE_TYPE__ bytes) {
    for (char *out = to; bytes--;) *out++ = byte;
    return to;
}

// Where the next buffer may start. An absurd size stays absurd, so that obtaining it fails.
DIM_FUNCTION end_of(gs_int offset, gs_int bytes) {
    gs_int absurd = (gs_int)1 << 60;
    return bytes < 0 || bytes > absurd ? absurd : dim_min(offset + (bytes + 63) / 64 * 64, absurd);
}
