// Intel's AMX: eight registers of up to 16 rows of 16 words. They serve one product, of up to 32
// rows by two strips of packed weights.
//
//            right 6   right 7
//   left 4   sums 0    sums 1
//   left 5   sums 2    sums 3
//
// The portable definition keeps the registers in memory. Its float sums round in another order.
#pragma once

#include "indices.h"
#include "pairs.h"

typedef struct {
    u8 palette, start_row, reserved[14];  // as ldtilecfg reads it
    u16 row_bytes[16];
    u8 rows[16];
    i64 height;
#ifndef __AMX_INT8__
    vi registers[8][16];
#endif
} amx;

// For `height` rows, `words` of the depth at a time. This is slow, so it skips a repetition; a kernel
// has only one `words`. Sums 2 and 3 and left 5 get a row even if unused, since 0 rows are invalid.
INLINE void amx_configure(amx *unit, i64 height, int words) {
    if (unit->height == height) return;
    u8 upper = dim_min(height, 16), lower = height > 16 ? height - 16 : 1;
    u8 rows[] = {upper, upper, lower, lower, upper, lower, words, words};
    unit->palette = 1, unit->height = height;
    UNROLL for (int i = 0; i < 8; i++)
        unit->rows[i] = rows[i], unit->row_bytes[i] = i == 4 || i == 5 ? 4 * words : 64;
#ifdef __AMX_INT8__
    __asm__ volatile("ldtilecfg %0" ::"m"(*unit));
#endif
}

#ifdef __AMX_INT8__
// Otherwise the system would save the registers at every switch of threads.
#define AMX_RELEASE() __builtin_ia32_tilerelease()
#define AMX_ZERO(unit, n) __builtin_ia32_tilezero(n)
#define AMX_LOAD(unit, n, from, step) __builtin_ia32_tileloadd64(n, from, step)
#define AMX_STORE(unit, n, to, step) __builtin_ia32_tilestored64(n, to, step)
#define AMX_DOT_BYTES(unit, sums, left, right) __builtin_ia32_tdpbusd(sums, left, right)
#define AMX_DOT_PAIRS(unit, sums, left, right) __builtin_ia32_tdpbf16ps(sums, left, right)
#else
#define AMX_RELEASE()

OUTLINE void AMX_ZERO(amx *unit, int n) {
    ROLLED for (int r = 0; r < unit->rows[n]; r++) unit->registers[n][r] = 0;
}
OUTLINE void AMX_LOAD(amx *unit, int n, const void *from, i64 step) {
    ROLLED for (int r = 0; r < unit->rows[n]; r++, from += step)
        unit->registers[n][r] = vi_load_part((const i32 *)from, unit->row_bytes[n] / 4);
}
OUTLINE void AMX_STORE(amx *unit, int n, void *to, i64 step) {
    ROLLED for (int r = 0; r < unit->rows[n]; r++, to += step) *(vi *)to = unit->registers[n][r];
}
#define AMX_DOT(name, dot, type)                                                                   \
    OUTLINE void name(amx *unit, int sums, int left, int right) {                                  \
        ROLLED for (int r = 0; r < unit->rows[sums]; r++)                                          \
            ROLLED for (int word = 0; word < unit->rows[right]; word++) {                          \
                vi *sum = &unit->registers[sums][r], a = unit->registers[left][r][word];           \
                *sum = (vi)dot(a, unit->registers[right][word], (type)*sum);                       \
            }                                                                                      \
    }
AMX_DOT(AMX_DOT_BYTES, vi_dot, vi)
AMX_DOT(AMX_DOT_PAIRS, vf_dot, vf)
#endif

INLINE void copy_words(void *to, const void *from, i64 words) {
    for (; words > 0; words -= GS_LANES, to += 4 * GS_LANES, from += 4 * GS_LANES) {
        i64 count = dim_min(words, GS_LANES);
        vi_store_part(to, vi_load_part((const i32 *)from, count), count);
    }
}
