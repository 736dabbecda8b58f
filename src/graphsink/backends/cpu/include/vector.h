// Vectors of GS_LANES floats, for AVX-512, AVX2 and NEON. Any width works on any of them, since
// Clang splits a vector that is wider than the registers.
//
// No load or store needs alignment. The `_part` forms touch only the first `count` lanes, where
// 0 <= count <= GS_LANES; the other lanes load as zero. Through a pointer to u16 they convert from
// and to float16, and through one to bf16 from and to bfloat16.
#pragma once

typedef __INT8_TYPE__ i8;
typedef __INT16_TYPE__ i16;
typedef __INT32_TYPE__ i32;
typedef __INT64_TYPE__ i64;
typedef __UINT8_TYPE__ u8;
typedef __UINT16_TYPE__ u16;
typedef __UINT32_TYPE__ u32;
typedef __UINT64_TYPE__ u64;
typedef unsigned _BitInt(16) bf16;  // bits, in a type that overloads tell from u16
typedef float f32;
typedef double f64;

#define INLINE static inline __attribute__((always_inline, unused))
#define OVERLOAD INLINE __attribute__((overloadable))
#define OUTLINE static __attribute__((noinline, unused))
#define UNROLL _Pragma("clang loop unroll(full)")
#define ROLLED _Pragma("clang loop unroll(disable) vectorize(disable) interleave(disable)")
#define UNLIKELY(test) __builtin_expect(test, 0)
#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")

#define VECTOR(type) type __attribute__((ext_vector_type(GS_LANES)))
typedef VECTOR(f32) vf;
typedef VECTOR(i32) vi;  // as a mask, each lane is 0 or -1
typedef VECTOR(u32) vu;
typedef VECTOR(u8) vbyte;
typedef VECTOR(i8) vchar;
typedef VECTOR(i64) vlong;
typedef VECTOR(_Bool) vbool;
typedef VECTOR(_Float16) vhalf;
typedef VECTOR(u16) vshort;
typedef VECTOR(f64) aligned_vd;
typedef aligned_vd vd __attribute__((aligned(4)));  // so that it can lie anywhere in scratch
typedef vhalf unaligned_vhalf __attribute__((aligned(1), may_alias));
typedef vshort unaligned_vshort __attribute__((aligned(1), may_alias));
typedef vf unaligned_vf __attribute__((aligned(1), may_alias));
typedef vbyte unaligned_vbyte __attribute__((aligned(1), may_alias));

#if GS_LANES == 16
#define EACH_LANE(f, ...) EACH_OF_8(f, 0, __VA_ARGS__), EACH_OF_8(f, 8, __VA_ARGS__)
#elif GS_LANES == 8
#define EACH_LANE(f, ...) EACH_OF_8(f, 0, __VA_ARGS__)
#else
#define EACH_LANE(f, ...) EACH_OF_4(f, 0, __VA_ARGS__)
#endif
#define EACH_OF_8(f, i, ...) EACH_OF_4(f, i, __VA_ARGS__), EACH_OF_4(f, i + 4, __VA_ARGS__)
#define EACH_OF_4(f, i, a) f((i), a), f((i + 1), a), f((i + 2), a), f((i + 3), a)
#define LANE_XOR(lane, bit) (lane ^ bit)

INLINE vf vf_splat(f32 x) { return x; }
INLINE vi vi_lanes(void) { return (vi){EACH_LANE(LANE_XOR, 0)}; }
INLINE vi vi_first(i64 count) { return vi_lanes() < (i32)count; }
INLINE vi vf_bits(vf x) { return __builtin_bit_cast(vi, x); }
INLINE vf vf_from_bits(vi x) { return __builtin_bit_cast(vf, x); }
INLINE vf vf_where(vi mask, vf a, vf b) { return mask < 0 ? a : b; }
INLINE vf vf_fma(vf a, vf b, vf c) { return __builtin_elementwise_fma(a, b, c); }
INLINE _Bool vi_any(vi mask) { return __builtin_reduce_or(mask) < 0; }

OVERLOAD f64 to_double(f64 x) { return x; }
OVERLOAD vd to_double(vf x) { return __builtin_convertvector(x, vd); }
INLINE vf vf_from_double(vd x) { return __builtin_convertvector(x, vf); }

OVERLOAD vf vf_load(const f32 *p) { return *(const unaligned_vf *)p; }
OVERLOAD void vf_store(f32 *p, vf x) { *(unaligned_vf *)p = x; }

OVERLOAD vf vf_load_part(const f32 *p, i64 count) {
    if (__builtin_constant_p(count) && count == GS_LANES) return vf_load(p);
#ifndef __AVX512F__  // elsewhere masked access is slow enough to be worth a branch
    if (count == GS_LANES) return vf_load(p);
#endif
    return __builtin_masked_load(__builtin_convertvector(vi_first(count), vbool), p, (vf)0);
}

OVERLOAD void vf_store_part(f32 *p, vf x, i64 count) {
    if (__builtin_constant_p(count) && count == GS_LANES) return vf_store(p, x);
#ifndef __AVX512F__
    if (count == GS_LANES) return vf_store(p, x);
#endif
    __builtin_masked_store(__builtin_convertvector(vi_first(count), vbool), x, p);
}

INLINE vf vf_from_half(vhalf x) { return __builtin_convertvector(x, vf); }
INLINE vhalf vf_to_half(vf x) { return __builtin_convertvector(x, vhalf); }

INLINE vf vf_from_bfloat16(vshort x) { return (vf)(__builtin_convertvector(x, vu) << 16); }
// To the nearest, with ties to even. The CPUs' own conversions may flush denormals to zero.
INLINE vshort vf_to_bfloat16(vf x) {
    vu bits = (vu)x, nearest = bits + 0x7fff + (bits >> 16 & 1);
    return __builtin_convertvector((x != x ? bits | 0x400000 : nearest) >> 16, vshort);
}

// For AVX-512, Clang turns a masked store of one narrowed lane into a store of all its 32 bits.
INLINE void vshort_store_part(u16 *p, vshort x, i64 count) {
    if (count == 1) *p = x[0];
    else __builtin_masked_store(__builtin_convertvector(vi_first(count), vbool), x, p);
}

#define CONVERTING_ACCESS(type, vector, name)                                                      \
    OVERLOAD vf vf_load(const type *p) { return vf_from_##name(*(const unaligned_##vector *)p); }  \
    OVERLOAD void vf_store(type *p, vf x) { *(unaligned_##vector *)p = vf_to_##name(x); }          \
    OVERLOAD vf vf_load_part(const type *p, i64 count) {                                           \
        if (count == GS_LANES) return vf_load(p);                                                  \
        vbool mask = __builtin_convertvector(vi_first(count), vbool);                              \
        vshort bits = __builtin_masked_load(mask, (const u16 *)p, (vshort)0);                      \
        return vf_from_##name(__builtin_bit_cast(vector, bits));                                   \
    }                                                                                              \
    OVERLOAD void vf_store_part(type *p, vf x, i64 count) {                                        \
        if (count == GS_LANES) return vf_store(p, x);                                              \
        vshort_store_part((u16 *)p, __builtin_bit_cast(vshort, vf_to_##name(x)), count);           \
    }
CONVERTING_ACCESS(u16, vhalf, half)
CONVERTING_ACCESS(bf16, vshort, bfloat16)

INLINE vf vf_neg(vf x) { return -x; }
INLINE vf vf_add(vf a, vf b) { return a + b; }
INLINE vf vf_sub(vf a, vf b) { return a - b; }
INLINE vf vf_mul(vf a, vf b) { return a * b; }
INLINE vf vf_div(vf a, vf b) { return a / b; }
INLINE vf vf_abs(vf x) { return __builtin_elementwise_abs(x); }
INLINE vf vf_sqrt(vf x) { return __builtin_elementwise_sqrt(x); }
INLINE vf vf_floor(vf x) { return __builtin_elementwise_floor(x); }
INLINE vf vf_ceil(vf x) { return __builtin_elementwise_ceil(x); }
INLINE vf vf_trunc(vf x) { return __builtin_elementwise_trunc(x); }
INLINE vf vf_round(vf x) { return __builtin_elementwise_roundeven(x); }

// A NaN in `x` is kept; one in `bound` is dropped. These are one instruction on x86.
INLINE vf vf_at_least(vf x, vf bound) { return bound > x ? bound : x; }
INLINE vf vf_at_most(vf x, vf bound) { return bound < x ? bound : x; }
// A NaN in either operand is kept.
INLINE vf vf_max(vf a, vf b) { return b != b ? b : vf_at_least(a, b); }
INLINE vf vf_min(vf a, vf b) { return b != b ? b : vf_at_most(a, b); }

// Folds the lanes pairwise, in the same order on every run.
#define SWAP_LANES(x, bit) __builtin_shufflevector(x, x, EACH_LANE(LANE_XOR, (bit) % GS_LANES))
#define ACROSS_LANES(name)                                                                         \
    INLINE f32 vf_across_##name(vf x) {                                                            \
        if (GS_LANES > 8) x = vf_##name(x, SWAP_LANES(x, 8));                                      \
        if (GS_LANES > 4) x = vf_##name(x, SWAP_LANES(x, 4));                                      \
        x = vf_##name(x, SWAP_LANES(x, 2));                                                        \
        return vf_##name(x, SWAP_LANES(x, 1))[0];                                                  \
    }
ACROSS_LANES(add)
ACROSS_LANES(mul)
ACROSS_LANES(max)
ACROSS_LANES(min)

// Transposes a square block in registers. Each round swaps one bit of the row and lane numbers.
#define LOW_HALVES(lane, bit) (lane & bit ? GS_LANES + lane - bit : lane)
#define HIGH_HALVES(lane, bit) (lane & bit ? GS_LANES + lane : lane + bit)
#define TRANSPOSE_ROUND(bit)                                                                       \
    UNROLL for (int i = 0; i < GS_LANES; i++) if (!(i & bit)) {                                    \
        vf a = rows[i], b = rows[i + bit];                                                         \
        rows[i] = __builtin_shufflevector(a, b, EACH_LANE(LOW_HALVES, bit));                       \
        rows[i + bit] = __builtin_shufflevector(a, b, EACH_LANE(HIGH_HALVES, bit));                \
    }
INLINE void vf_transpose(vf rows[GS_LANES]) {
    TRANSPOSE_ROUND(1)
    TRANSPOSE_ROUND(2)
#if GS_LANES > 4
    TRANSPOSE_ROUND(4)
#endif
#if GS_LANES > 8
    TRANSPOSE_ROUND(8)
#endif
}

// Lanes that lie `step` elements apart. With a constant count, none goes through memory, where
// a vector must wait for the stores of its lanes.
#define AT_STEP(lane, step) (lane < count ? p[lane * step] : 0)
#define EVEN_LANE(lane, _) (2 * lane + (2 * lane >= GS_LANES))
#define LOAD_SPACED(type, vector)                                                                  \
    OVERLOAD vf vf_load_spaced(const type *p, i64 step, i64 count) {                               \
        if (step == 1) return vf_load_part(p, count);                                              \
        if (step == 2 && count == GS_LANES) /* the two loads overlap, to end at the last lane */   \
            return __builtin_shufflevector(vf_load(p), vf_load(p + GS_LANES - 1),                  \
                                           EACH_LANE(EVEN_LANE, 0));                               \
        type lanes[GS_LANES] = {0};                                                                \
        if (count == GS_LANES || __builtin_constant_p(count)) {                                    \
            vector whole = {EACH_LANE(AT_STEP, step)};                                             \
            __builtin_memcpy(lanes, &whole, sizeof lanes);                                         \
        } else ROLLED for (i64 lane = 0; lane < count; lane++) lanes[lane] = p[lane * step];       \
        return vf_load(lanes);                                                                     \
    }
LOAD_SPACED(f32, vf)
LOAD_SPACED(u16, vshort)
LOAD_SPACED(bf16, vshort)

// The bytes at `p[at(lane, argument)]`, which must rise with the lane. Two loads of `width` bytes
// cover them from either end, so nothing beyond the last one is read.
#define PICK_BYTES(width, at, argument) ({                                                         \
    typedef u8 part __attribute__((ext_vector_type(width), aligned(1), may_alias));                \
    enum { WIDTH = width, SECOND = at((GS_LANES - 1), argument) + 1 - WIDTH };                     \
    __builtin_shufflevector(*(const part *)p, *(const part *)(p + SECOND),                         \
                            EACH_LANE(IN_PARTS_##at, argument));                                   \
})
#define SPACED(lane, step) (lane * step)
#define PAIRED(lane, phase) ((lane + phase) / 2 * 2)
#define IN_PARTS(place) (place < WIDTH ? place : place - SECOND + WIDTH)
#define IN_PARTS_SPACED(lane, step) IN_PARTS(SPACED(lane, step))
#define IN_PARTS_PAIRED(lane, phase) IN_PARTS(PAIRED(lane, phase))

INLINE vbyte vbyte_load_spaced(const void *start, i64 step, i64 count) {
    const u8 *p = start;
    if (count == GS_LANES) {
        if (step == 1) return *(const unaligned_vbyte *)p;
        if (step == 2) return PICK_BYTES(GS_LANES, SPACED, 2);
        if (step == 3) return PICK_BYTES(2 * GS_LANES, SPACED, 3);
        if (step == 4) return PICK_BYTES(2 * GS_LANES, SPACED, 4);
    }
#ifdef __AVX512BW__
    vbool mask = __builtin_convertvector(vi_first(count), vbool);
    if (step == 1) return __builtin_masked_load(mask, p, (vbyte)0);
#endif
    u8 lanes[GS_LANES] = {0};
    ROLLED for (i64 lane = 0; lane < count; lane++) lanes[lane] = p[lane * step];
    return *(const unaligned_vbyte *)lanes;
}

// Each byte serves two lanes, and the next lies `step` further. At phase 1 the first serves one.
INLINE vbyte vbyte_load_paired(const void *start, i64 step, i64 phase, i64 count) {
    const u8 *p = start;
    if (count == GS_LANES && step == 2)
        return phase ? PICK_BYTES(GS_LANES, PAIRED, 1) : PICK_BYTES(GS_LANES / 2, PAIRED, 0);
    u8 lanes[GS_LANES] = {0};
    ROLLED for (i64 lane = 0; lane < count; lane++) lanes[lane] = p[(lane + phase) / 2 * step];
    return *(const unaligned_vbyte *)lanes;
}

// The bytes at `offsets`. Where those follow one of the patterns above, no lane loads alone.
INLINE vbyte vbyte_load_at(const void *start, const i64 *offsets, i64 count) {
    const u8 *p = start;
    if (count == GS_LANES) {
        vlong given, lane = __builtin_convertvector(vi_lanes(), vlong);
        __builtin_memcpy(&given, offsets, sizeof given);
        i64 first = offsets[0], step = offsets[1] - first, phase = step == 2;
        if (offsets[2] - first == 2 && step != 1) {
            if (!__builtin_reduce_or((given - first) ^ ((lane + phase) & -2)))
                return vbyte_load_paired(p + first, 2, phase, GS_LANES);
        } else if (!__builtin_reduce_or((given - first) ^ (lane * step))) {
            return vbyte_load_spaced(p + first, step, GS_LANES);
        }
    }
    u8 lanes[GS_LANES] = {0};
    ROLLED for (i64 lane = 0; lane < count; lane++) lanes[lane] = p[offsets[lane]];
    return *(const unaligned_vbyte *)lanes;
}

INLINE void vbyte_store_part(void *start, vbyte x, i64 count) {
    if (count == GS_LANES) *(unaligned_vbyte *)start = x;
    else if (count == 1) *(u8 *)start = x[0];  // see vshort_store_part
    else __builtin_masked_store(__builtin_convertvector(vi_first(count), vbool), x, (u8 *)start);
}

// Bools, one to a byte, as a mask.
OVERLOAD vi vi_load_part(const u8 *p, i64 count) {
    return __builtin_convertvector(vbyte_load_spaced(p, 1, count), vi) != 0;
}

INLINE vf vf_from_u8(vbyte x) { return __builtin_convertvector(x, vf); }
INLINE vf vf_from_i8(vbyte x) { return __builtin_convertvector(__builtin_bit_cast(vchar, x), vf); }
INLINE vbyte vf_to_byte(vf whole) {
    return __builtin_convertvector(__builtin_convertvector(whole, vi), vbyte);
}

// As a scalar cast does: truncates, saturates at 64 bits, then wraps. From 2**31 on, a float is a
// multiple of 256.
INLINE vbyte vf_wrap_to_byte(vf x) {
    return vf_to_byte(vf_where(vf_abs(x) < 0x1p31f, x, vf_where(x >= 0x1p63f, -1, 0)));
}
