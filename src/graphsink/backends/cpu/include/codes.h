// Quantised numbers in vectors. A lane of a `vi` is a word: four bytes, or more and narrower codes.
//
// Each function has a portable definition, which gives the same bits as the instruction.
#pragma once

#include "casts.h"
#include "vector.h"

#define WIDE(type, times) type __attribute__((ext_vector_type(times * GS_LANES)))
typedef WIDE(i16, 2) vpair;  // two to a word
typedef WIDE(u16, 2) vupair;
typedef WIDE(char, 4) vquad;
typedef vi unaligned_vi __attribute__((aligned(1), may_alias));
typedef i32 unaligned_i32 __attribute__((aligned(1), may_alias));
#define AS(type, x) __builtin_bit_cast(type, x)

#if GS_LANES == 16 && defined __AVX512BW__
#define X86(name) __builtin_ia32_##name##512
#elif GS_LANES == 8 && defined __AVX2__
#define X86(name) __builtin_ia32_##name##256
#elif GS_LANES == 4 && defined __aarch64__
#define NEON(instruction, sums, a, b)                                                              \
    ({ __asm__(instruction " %0.4s, %1.16b, %2.16b" : "+w"(sums) : "w"(a), "w"(b)); sums; })
#endif

// Clang would regroup a tile's integer additions, until their terms no longer fit in registers.
#ifdef X86
#define IN_ORDER(sums) __asm__ volatile("" : "+v"(sums))
#elif defined NEON
#define IN_ORDER(sums) __asm__ volatile("" : "+w"(sums))
#else
#define IN_ORDER(sums)
#endif

INLINE vi vi_load_words(const void *p) { return *(const unaligned_vi *)p; }
INLINE vi vi_repeat_word(const void *p) { return *(const unaligned_i32 *)p; }
INLINE vf vf_from_i32(vi x) { return __builtin_convertvector(x, vf); }
INLINE vi vi_from_whole(vf x) { return __builtin_convertvector(x, vi); }

OVERLOAD vi vi_load_part(const i32 *p, i64 count) {
    return vf_bits(vf_load_part((const f32 *)p, count));
}
INLINE void vi_store_part(i32 *p, vi x, i64 count) {
    vf_store_part((f32 *)p, vf_from_bits(x), count);
}

// The sum of the two halves of each word.
INLINE vi vi_add_halves(vpair x) {
#ifdef X86
    return X86(pmaddwd)(x, (vpair)1);
#elif defined NEON
    vi sums;
    __asm__("saddlp %0.4s, %1.8h" : "=w"(sums) : "w"(x));
    return sums;
#else
    return (AS(vi, x) << 16 >> 16) + (AS(vi, x) >> 16);
#endif
}

INLINE vpair even_signed(vi x) { return AS(vpair, x) << 8 >> 8; }
INLINE vpair odd_signed(vi x) { return AS(vpair, x) >> 8; }
INLINE vpair even_unsigned(vi x) { return AS(vpair, x) & 255; }
INLINE vpair odd_unsigned(vi x) { return AS(vpair, AS(vupair, x) >> 8); }

// Unsigned bytes times signed ones, added in pairs. A sum beyond 16 bits saturates.
INLINE vpair vpair_dot(vi u, vi s) {
#ifdef X86
    return X86(pmaddubsw)(AS(vquad, u), AS(vquad, s));
#else
    return __builtin_elementwise_add_sat(even_unsigned(u) * even_signed(s),
                                         odd_unsigned(u) * odd_signed(s));
#endif
}

INLINE vpair vpair_add_dot(vi u, vi s, vpair sums) {
    sums += vpair_dot(u, s);
    IN_ORDER(sums);
    return sums;
}

// The product of two numbers that fit in 16 bits. The first has nothing in its upper half.
INLINE vi vi_times_short(vi low_halves, vi shorts) {
#ifdef X86
    return X86(pmaddwd)(AS(vpair, low_halves), AS(vpair, shorts));
#else
    return (low_halves << 16 >> 16) * shorts;
#endif
}

// These add to each lane the products of the four bytes of its words.

// Unsigned by signed, provided that no pair saturates.
INLINE vi vi_dot_pairs(vi u, vi s, vi sums) {
    sums += vi_add_halves(vpair_dot(u, s));
    IN_ORDER(sums);
    return sums;
}

// Unsigned by signed.
INLINE vi vi_dot(vi u, vi s, vi sums) {
#if defined X86 && (GS_LANES == 16 ? defined __AVX512VNNI__ : defined __AVXVNNI__)
    return X86(vpdpbusd)(sums, u, s);
#elif defined X86
    sums += X86(pmaddwd)(even_unsigned(u), even_signed(s));
    sums += X86(pmaddwd)(odd_unsigned(u), odd_signed(s));
    IN_ORDER(sums);
    return sums;
#elif defined NEON && defined __ARM_FEATURE_MATMUL_INT8
    return NEON("usdot", sums, u, s);
#else
    return sums + vi_add_halves(even_unsigned(u) * even_signed(s)) +
           vi_add_halves(odd_unsigned(u) * odd_signed(s));
#endif
}

// Two ways to the exact sums where a pair can saturate: afterwards, or by one half at a time.
INLINE vi vi_undo_saturation(vi u, vi s, vi sums) {
    return vi_dot(u, s, sums) - vi_add_halves(vpair_dot(u, s));
}
INLINE vi vi_even_bytes_if(vi s, u8 flag) {
    static const i32 masks[] = {-1, 0x00ff00ff};
    return s & masks[flag];
}
INLINE vi vi_dot_odd_bytes(vi u, vi s, vi sums) { return vi_dot_pairs(u, s & ~0x00ff00ff, sums); }

// Unsigned bytes less 128.
INLINE vi vi_signed_bytes(vi u) { return u ^ (i32)0x80808080; }

// Unsigned bytes less 128, by signed ones above -128. With the signs on one side, no pair saturates.
INLINE vi vi_dot_centred(vi u, vi s, vi sums) {
    typedef WIDE(i8, 4) bytes;
    bytes centred = AS(bytes, vi_signed_bytes(u));
#if defined X86 && GS_LANES == 8
    s = AS(vi, X86(psignb)(AS(vquad, s), AS(vquad, centred)));
#else
    s = AS(vi, centred < 0 ? -AS(bytes, s) : AS(bytes, s));
#endif
    return vi_dot_pairs(AS(vi, __builtin_elementwise_abs(centred)), s, sums);
}

// Signed by signed.
INLINE vi vi_dot_signed(vi a, vi b, vi sums) {
#if defined NEON && defined __ARM_FEATURE_DOTPROD
    return NEON("sdot", sums, a, b);
#else
    sums += vi_add_halves(even_signed(a) * even_signed(b));
    sums += vi_add_halves(odd_signed(a) * odd_signed(b));
    IN_ORDER(sums);
    return sums;
#endif
}

// Each lane's word gets its byte of each of up to four rows. Any further bytes hold anything.
INLINE vi vi_interleave(const u8 *const rows[], int height, i64 offset, i64 count) {
    vi words = 0;
#if defined X86 && GS_LANES == 16
    if (count == GS_LANES) {  // a load can repeat 16 bytes for free, which leaves one shuffle a row
        vi row, order = vi_lanes() * 0x01010101;
        UNROLL for (int r = 0; r < height; r++) {
            const unaligned_vbyte *bytes = (const void *)(rows[r] + offset);
            __asm__("vbroadcasti32x4 %1, %0" : "=v"(row) : "m"(*bytes));
            if (r == 0) __asm__("vpshufb %2, %1, %0" : "=v"(words) : "v"(row), "v"(order));
            else __asm__("vpshufb %2, %1, %0%{%3%}"
                         : "+v"(words) : "v"(row), "v"(order), "Yk"(0x1111111111111111ull << r));
        }
        return words;
    }
#endif
    UNROLL for (int r = 0; r < height; r++) {
        vbyte bytes = vbyte_load_spaced(rows[r] + offset, 1, count);
        words |= __builtin_convertvector(bytes, vi) << 8 * r;
    }
    return words;
}

// A word holds 32 / bits consecutive codes. Code `term` lies in byte `term % 4`, so that one shift
// and one mask leave four consecutive codes as bytes.
INLINE vi vi_four_codes(vi words, int bits, int quad) {
    return bits == 8 ? words : (vi)((vu)words >> quad * bits) & (0x01010101 * ((1 << bits) - 1));
}
INLINE vi vi_signed_code(vi words, int bits, int term) {
    return words << (32 - bits - term % 4 * 8 - term / 4 * bits) >> (32 - bits);
}
INLINE vi vi_code_lowest(vi words, int bits, int term) {
    return (vi)((vu)words >> (term % 4 * 8 + term / 4 * bits));
}
INLINE vi vi_unsigned_code(vi words, int bits, int term) {
    return vi_code_lowest(words, bits, term) & ((1 << bits) - 1);
}

// By the lowest four bits of each lane.
INLINE vf vf_look_up(const f32 table[16], vi codes) {
#if defined X86 && GS_LANES == 16
    return X86(permvarsf)(vf_load(table), codes);
#elif defined X86
    vf low = X86(permvarsf)(vf_load(table), codes), high = X86(permvarsf)(vf_load(table + 8), codes);
    return vf_where(codes << 28, high, low);
#else
    vf values;
    UNROLL for (int lane = 0; lane < GS_LANES; lane++) values[lane] = table[codes[lane] & 15];
    return values;
#endif
}

// A decoder of casts.h on each lane, in a loop that Clang vectorises.
#define VF_DECODE(decode, vector) ({                                                               \
    i32 codes[GS_LANES];                                                                           \
    f32 values[GS_LANES];                                                                          \
    *(unaligned_vi *)codes = vector;                                                               \
    _Pragma("clang loop vectorize_width(GS_LANES) unroll(disable)")                                \
    for (int lane = 0; lane < GS_LANES; lane++) values[lane] = decode(codes[lane]);                \
    vf_load(values);                                                                               \
})

// Rounds a number below 2**22 in magnitude to the nearest integer, with ties to even.
INLINE vi vi_nearest(vf x) {
#if defined X86 && GS_LANES == 16
    return __builtin_ia32_cvtps2dq512_mask(x, (vi)0, -1, 4);  // all lanes, current rounding
#elif defined X86
    return X86(cvtps2dq)(x);
#else
    return vi_from_whole(vf_round(x));
#endif
}

// `round(steps) + zero`, within the 256 codes from `lowest` on. NaN gives `lowest`.
INLINE vf vf_clamp_steps(vf steps, vf zero, f32 lowest) {
    vf low = lowest - zero;
    return vf_at_most(steps > low ? steps : low, lowest + 255 - zero);
}
INLINE vf vf_quantize(vf steps, vf zero, f32 lowest) {
    return vf_round(vf_clamp_steps(steps, zero, lowest)) + zero;
}
INLINE vbyte vbyte_quantize(vf steps, vf zero, f32 lowest) {
#if defined X86 && GS_LANES == 16  // narrowing saturates, also what the conversion could not hold
    if (lowest == 0) {
        vi codes = vi_nearest(steps > -zero ? steps : -zero) + vi_from_whole(zero);
        return __builtin_convertvector(__builtin_elementwise_min((vu)codes, (vu)255), vbyte);
    }
#elif defined X86  // so does packing, which Clang finds; such a number then counts as negative
    if (lowest == 0) {
        vi codes = vi_nearest(vf_at_most(steps, 256)) + vi_from_whole(zero);
        codes = __builtin_elementwise_min(__builtin_elementwise_max(codes, (vi)0), (vi)255);
        return __builtin_convertvector(codes, vbyte);
    }
#endif
    vi codes = vi_nearest(vf_clamp_steps(steps, zero, lowest)) + vi_from_whole(zero);
    return __builtin_convertvector(codes, vbyte);
}
INLINE i32 i32_quantize(f32 steps, f32 zero, f32 lowest) {
    f32 code = __builtin_elementwise_roundeven(steps) + zero;
    return code > lowest ? code < lowest + 255 ? code : lowest + 255 : lowest;
}

// The range of floats and 0, by their bits, so that it is the same in any order. As signed integers
// the highest float comes last, and as unsigned ones the lowest. NaN lies beyond either.
typedef struct {
    vu lowest;
    vi highest;
} vector_range;

INLINE void range_take(vector_range *range, vf x, i64 count) {
    vi bits = vf_bits(x) & vi_first(count);
    range->lowest = __builtin_elementwise_max(range->lowest, (vu)bits);
    range->highest = __builtin_elementwise_max(range->highest, bits);
}

INLINE void range_merge(f32 ends[2], vector_range range) {
    u32 *lowest = (u32 *)ends, low = __builtin_reduce_max(range.lowest);
    i32 *highest = (i32 *)ends + 1, high = __builtin_reduce_max(range.highest);
    if (low > __atomic_load_n(lowest, __ATOMIC_RELAXED))
        __atomic_fetch_max(lowest, low, __ATOMIC_RELAXED);
    if (high > __atomic_load_n(highest, __ATOMIC_RELAXED))
        __atomic_fetch_max(highest, high, __ATOMIC_RELAXED);
}

// For numbers that fit.
INLINE void store_as_bytes(i8 *bytes, const vi *x, int vectors) {
#if defined X86 && GS_LANES == 8  // packing works within each half of a vector
    if (vectors == 4) {
        vi words = AS(vi, X86(packsswb)(X86(packssdw)(x[0], x[1]), X86(packssdw)(x[2], x[3])));
        *(unaligned_vi *)bytes = __builtin_shufflevector(words, words, 0, 4, 1, 5, 2, 6, 3, 7);
        return;
    }
#endif
    UNROLL for (int i = 0; i < vectors; i++)
        *(unaligned_vbyte *)(bytes + i * GS_LANES) = __builtin_convertvector(x[i], vbyte);
}

// Rounds `vectors` of floats to int8 codes on one scale, which it gives. `sum` gets their sum.
// The scale is NaN or infinite if a float is.
INLINE f32 quantize_block(const vf *x, int vectors, i8 *codes, i32 *sum) {
    vi sizes = 0, sums = 0;  // magnitudes sort as their bits do, with NaN on top
    UNROLL for (int i = 0; i < vectors; i++)
        sizes = __builtin_elementwise_max(sizes, vf_bits(vf_abs(x[i])));
    f32 largest = f32_from_bits(__builtin_reduce_max(sizes));
    f32 ratio = largest > 0x1p-120f ? 127 / largest : 0;
    vi whole[32 / GS_LANES];
    UNROLL for (int i = 0; i < vectors; i++)
        sums += whole[i] = largest < INFINITY ? vi_nearest(x[i] * ratio) : 0;
    store_as_bytes(codes, whole, vectors);
    *sum = __builtin_reduce_add(sums);
    return largest * (1.f / 127);
}
