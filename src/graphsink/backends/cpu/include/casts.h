// The casts that C lacks or leaves undefined. Narrow types are stored as ml_dtypes stores them, in
// the low bits of a byte or two, and convert as its `astype` does.
#pragma once

#include "vector.h"

// These truncate and saturate, and NaN gives 0.
INLINE i64 i64_from_f64(f64 x) {
    return x >= 0x1p63 ? __INT64_MAX__ : x >= -0x1p63 ? (i64)x : x < 0 ? -__INT64_MAX__ - 1 : 0;
}
INLINE u64 u64_from_f64(f64 x) { return x >= 0x1p64 ? __UINT64_MAX__ : x > 0 ? (u64)x : 0; }

INLINE u32 f32_bits(f32 x) { return __builtin_bit_cast(u32, x); }
INLINE f32 f32_from_bits(u32 x) { return __builtin_bit_cast(f32, x); }

// bits / 2^count, to the nearest, with ties to even.
INLINE u32 shift_rounding(u32 bits, u32 count) {
    return (bits + (1u << (count - 1)) - 1 + (bits >> count & 1)) >> count;
}

INLINE f32 float16_decode(u16 bits) { return __builtin_bit_cast(_Float16, bits); }
INLINE u16 float16_encode(f32 x) { return __builtin_bit_cast(u16, (_Float16)x); }

INLINE f32 bfloat16_decode(u16 bits) { return f32_from_bits((u32)bits << 16); }
INLINE u16 bfloat16_encode(f32 x) {
    return x != x ? f32_bits(x) >> 16 | 0x40 : shift_rounding(f32_bits(x), 16);
}

// Where a small float keeps its special values.
typedef enum {
    SPECIALS_IEEE,               // the highest exponent holds infinity and NaN
    SPECIALS_NAN_AT_TOP,         // the highest magnitude is NaN; overflow gives NaN
    SPECIALS_NAN_AT_MINUS_ZERO,  // overflow gives NaN
    SPECIALS_NONE,               // overflow saturates; NaN gives the zero of the other sign
} small_float_specials;

typedef struct {
    u32 exponent_bits, mantissa_bits, bias;
    small_float_specials specials;
} small_float;

// The power of two at which one step of an f32 is one step of the format's denormals.
INLINE f32 small_float_rounder(small_float format) {
    return f32_from_bits((127 + 24 - format.bias - format.mantissa_bits) << 23);
}

INLINE f32 small_float_decode(u8 bits, small_float format) {
    u32 sign = 1u << (format.exponent_bits + format.mantissa_bits), code = bits & (sign - 1);
    u32 first_normal = 1u << format.mantissa_bits, infinity = sign - first_normal;
    f32 rounder = small_float_rounder(format);
    f32 y = f32_from_bits((code << (23 - format.mantissa_bits)) + ((127 - format.bias) << 23));
    if (code < first_normal) y = f32_from_bits(f32_bits(rounder) + code) - rounder;
    if (format.specials == SPECIALS_IEEE && code >= infinity) y = code > infinity ? NAN : INFINITY;
    if (format.specials == SPECIALS_NAN_AT_TOP && code == sign - 1) y = NAN;
    if (format.specials == SPECIALS_NAN_AT_MINUS_ZERO && bits == sign) y = NAN;
    return bits >= sign ? -y : y;
}

INLINE u8 small_float_encode(f32 x, small_float format) {
    u32 sign = 1u << (format.exponent_bits + format.mantissa_bits);
    u32 own_sign = f32_bits(x) >> 31 ? sign : 0, infinity = sign - (1u << format.mantissa_bits);
    f32 a = __builtin_fabsf(x), rounder = small_float_rounder(format);
    u32 code = shift_rounding(f32_bits(a) - ((127 - format.bias) << 23), 23 - format.mantissa_bits);
    if (f32_bits(a) < (128 - format.bias) << 23) code = f32_bits(a + rounder) - f32_bits(rounder);
    switch (format.specials) {
    case SPECIALS_IEEE:
        if (x != x) return own_sign | infinity | 1u << (format.mantissa_bits - 1);
        return own_sign | (code < infinity ? code : infinity);
    case SPECIALS_NAN_AT_MINUS_ZERO:
        return code >= sign ? sign : code ? own_sign | code : 0;
    case SPECIALS_NONE:
        if (x != x) return own_sign ^ sign;
        __attribute__((fallthrough));
    case SPECIALS_NAN_AT_TOP:
        return own_sign | (code < sign ? code : sign - 1);
    }
}

#define SMALL_FLOAT(name, ...)                                                                     \
    INLINE f32 name##_decode(u8 x) { return small_float_decode(x, (small_float){__VA_ARGS__}); }   \
    INLINE u8 name##_encode(f32 x) { return small_float_encode(x, (small_float){__VA_ARGS__}); }
SMALL_FLOAT(float8_e4m3fn, 4, 3, 7, SPECIALS_NAN_AT_TOP)
SMALL_FLOAT(float8_e4m3fnuz, 4, 3, 8, SPECIALS_NAN_AT_MINUS_ZERO)
SMALL_FLOAT(float8_e5m2, 5, 2, 15, SPECIALS_IEEE)
SMALL_FLOAT(float8_e5m2fnuz, 5, 2, 16, SPECIALS_NAN_AT_MINUS_ZERO)
SMALL_FLOAT(float6_e2m3fn, 2, 3, 1, SPECIALS_NONE)
SMALL_FLOAT(float6_e3m2fn, 3, 2, 3, SPECIALS_NONE)
SMALL_FLOAT(float4_e2m1fn, 2, 1, 1, SPECIALS_NONE)

// Powers of two alone: no sign and no zero. Ties round up.
INLINE f32 float8_e8m0fnu_decode(u8 bits) {
    return bits == 255 ? NAN : bits == 0 ? 0x1p-127f : f32_from_bits((u32)bits << 23);
}
INLINE u8 float8_e8m0fnu_encode(f32 x) {
    if (!(x > 0 && x < INFINITY)) return 255;
    return x < 0x1.8p-127f ? 0 : (f32_bits(x) + (1u << 22)) >> 23;
}

#define SMALL_INTEGERS(width)                                                                      \
    INLINE i8 int##width##_decode(u8 bits) { return (i8)(bits << (8 - width)) >> (8 - width); }    \
    INLINE u8 int##width##_encode(i8 x) { return x & ((1 << width) - 1); }                         \
    INLINE i8 uint##width##_decode(u8 bits) { return bits & ((1 << width) - 1); }                  \
    INLINE u8 uint##width##_encode(i8 x) { return x & ((1 << width) - 1); }
SMALL_INTEGERS(4)
SMALL_INTEGERS(2)
