// The elementwise functions of ops/elementwise.py on scalars, named <type>_<function>.
//
// The f64 polynomials are Taylor series, or interpolate at Chebyshev nodes (mpmath's chebyfit, at
// 150 bits). The error above a function is the largest measured against mpmath on random samples.
#pragma once

#include "vector_math.h"

#define UNARY(type, name, result) INLINE type type##_##name(type x) { return result; }
#define BINARY(type, name, result) INLINE type type##_##name(type a, type b) { return result; }

// Integers wrap, so they are computed in u64. A divisor must not be zero. Up to 32 bits, a
// quotient in f64 truncates to the exact one, and is faster than the integer instruction.

INLINE u64 wrapping_power(u64 base, u64 exponent) {
    u64 power = 1;
    for (; exponent; exponent >>= 1, base *= base) power *= exponent & 1 ? base : 1;
    return power;
}

#define INTEGER_FUNCTIONS(type, bits)                                                              \
    UNARY(type, neg, -(u64)x)                                                                      \
    BINARY(type, add, (u64)a + (u64)b)                                                             \
    BINARY(type, sub, (u64)a - (u64)b)                                                             \
    BINARY(type, mul, (u64)a * (u64)b)                                                             \
    BINARY(type, max, a > b ? a : b)                                                               \
    BINARY(type, min, a < b ? a : b)                                                               \
    BINARY(type, shift_left, (u64)b < bits ? (u64)a << b : 0)

#define INTEGER_TYPES(bits)                                                                        \
    INTEGER_FUNCTIONS(u##bits, bits)                                                               \
    UNARY(u##bits, abs, x)                                                                         \
    BINARY(u##bits, div, a / b)                                                                    \
    BINARY(u##bits, rem, a % b)                                                                    \
    BINARY(u##bits, pow, wrapping_power(a, b))                                                     \
    BINARY(u##bits, shift_right, b < bits ? a >> b : 0)                                            \
    INTEGER_FUNCTIONS(i##bits, bits)                                                               \
    UNARY(i##bits, abs, x < 0 ? i##bits##_neg(x) : x)                                              \
    BINARY(i##bits, div, bits < 64 ? (i64)((f64)a / b) : b == -1 ? i##bits##_neg(a) : a / b)       \
    BINARY(i##bits, rem, b == -1 ? 0 : a % b)                                                      \
    BINARY(i##bits, pow, b >= 0 || a == 1 || a == -1 ? wrapping_power(a, b) : 0)                   \
    BINARY(i##bits, shift_right, a >> ((u64)b < bits ? b : bits - 1))

INTEGER_TYPES(8)
INTEGER_TYPES(16)
INTEGER_TYPES(32)
INTEGER_TYPES(64)

#define FLOAT_FUNCTIONS(type)                                                                      \
    UNARY(type, neg, -x)                                                                           \
    UNARY(type, abs, __builtin_elementwise_abs(x))                                                 \
    UNARY(type, floor, __builtin_elementwise_floor(x))                                             \
    UNARY(type, ceil, __builtin_elementwise_ceil(x))                                               \
    UNARY(type, trunc, __builtin_elementwise_trunc(x))                                             \
    UNARY(type, round, __builtin_elementwise_roundeven(x))                                         \
    UNARY(type, sqrt, __builtin_elementwise_sqrt(x))                                               \
    BINARY(type, add, a + b)                                                                       \
    BINARY(type, sub, a - b)                                                                       \
    BINARY(type, mul, a * b)                                                                       \
    BINARY(type, div, a / b)                                                                       \
    BINARY(type, max, b != b || b > a ? b : a)                                                     \
    BINARY(type, min, b != b || b < a ? b : a)

FLOAT_FUNCTIONS(f32)
FLOAT_FUNCTIONS(f64)

// One lane of the vector function, so that scalar and vector code agree to the bit.
#define FROM_VECTOR(name) UNARY(f32, name, vf_##name(x)[0])
FROM_VECTOR(exp)
FROM_VECTOR(expm1)
FROM_VECTOR(log)
FROM_VECTOR(log1p)
FROM_VECTOR(log2)
FROM_VECTOR(log10)
FROM_VECTOR(sin)
FROM_VECTOR(cos)
FROM_VECTOR(tan)
FROM_VECTOR(atan)
FROM_VECTOR(tanh)
FROM_VECTOR(erf)
FROM_VECTOR(sigmoid)
FROM_VECTOR(gelu)
FROM_VECTOR(fast_exp)
FROM_VECTOR(fast_tanh)
FROM_VECTOR(fast_erf)
FROM_VECTOR(fast_sigmoid)
FROM_VECTOR(fast_gelu)
INLINE f32 f32_fma(f32 a, f32 b, f32 c) { return __builtin_fmaf(a, b, c); }
BINARY(f32, pow, vf_pow(a, b)[0])
BINARY(f32, rem, f64_rem(a, b))

#undef UNARY
#undef BINARY
#undef INTEGER_FUNCTIONS
#undef INTEGER_TYPES
#undef FLOAT_FUNCTIONS
#undef FROM_VECTOR

#define F64_LN2_LOW 2.3190468138462996e-17  // ln(2) - F64_LN2

INLINE f64 f64_fma(f64 a, f64 b, f64 c) { return __builtin_fma(a, b, c); }
INLINE f64 f64_power_of_two(i64 n) { return f64_from_bits((u64)(n + 1023) << 52); }

#define F64_POLYNOMIAL(x, ...) f64_horner(x, COEFFICIENTS(f64, __VA_ARGS__) / sizeof(f64))
INLINE f64 f64_horner(f64 x, const f64 *coefficients, int count) {
    f64 sum = coefficients[count - 1];
    UNROLL for (int i = count - 2; i >= 0; i--) sum = f64_fma(sum, x, coefficients[i]);
    return sum;
}

// The unevaluated sum high + low, which has twice the precision of an f64.
typedef struct {
    f64 high, low;
} f64_pair;

// Exact if |large| >= |small|, or if `large` is 0.
INLINE f64_pair f64_exact_sum(f64 large, f64 small) {
    f64 high = large + small;
    return (f64_pair){high, small - (high - large)};
}

INLINE f64_pair f64_exact_product(f64 a, f64 b) {
    return (f64_pair){a * b, f64_fma(a, b, -(a * b))};
}

// exp(x) / 2^n - 1, for the whole n nearest to x / ln(2).
INLINE f64_pair f64_exp_rest(f64_pair x, i64 *n) {
    f64 octaves = f64_round(x.high * (1 / F64_LN2));
    f64 r = f64_fma(octaves, -F64_LN2, x.high), low = f64_fma(octaves, -F64_LN2_LOW, x.low);
    f64 p = F64_POLYNOMIAL(r, 1.0 / 6, 1.0 / 24, 1.0 / 120, 1.0 / 720, 1.0 / 5040, 1.0 / 40320,
                           1.0 / 362880, 1.0 / 3628800, 1.0 / 39916800, 1.0 / 479001600,
                           1.0 / 6227020800, 1.0 / 87178291200);
    // The first two terms are kept exact, so that 10^-5 rounds to 1e-5.
    f64_pair second = f64_exact_product(r, r / 2), head = f64_exact_sum(r, second.high);
    f64 tail = f64_fma(r * r * r, p, head.low + second.low);
    *n = octaves;
    return (f64_pair){head.high, f64_fma(low, 1 + head.high + tail, tail)};
}

OUTLINE f64 f64_exp_of_pair(f64_pair x) {
    if (!(x.high < 710)) return x.high + INFINITY;
    if (x.high < -746) return 0;
    i64 n;
    f64_pair rest = f64_exp_rest(x, &n), sum = f64_exact_sum(1, rest.high);
    f64 y = sum.high + (sum.low + rest.low);
    return y * f64_power_of_two(n / 2) * f64_power_of_two(n - n / 2);
}

// 0.6 ulp.
INLINE f64 f64_exp(f64 x) { return f64_exp_of_pair((f64_pair){x, 0}); }

// For |x| <= 40. It has no branch, so that loops over it vectorise.
INLINE f64 f64_expm1_in_range(f64 x) {
    i64 n;
    f64_pair rest = f64_exp_rest((f64_pair){x, 0}, &n);
    f64 scale = f64_power_of_two(n);
    return f64_fma(scale, rest.high + rest.low, scale - 1);
}

// 1.3 ulp.
OUTLINE f64 f64_expm1(f64 x) {
    return x == 0 ? x : f64_abs(x) < 40 ? f64_expm1_in_range(x) : f64_exp(x) - 1;
}

// 2.0 ulp.
OUTLINE f64 f64_sigmoid(f64 x) {
    f64 e = f64_exp(-f64_abs(x));
    return (x < 0 ? e : 1) / (1 + e);
}

// 2.3 ulp.
INLINE f64 f64_tanh(f64 x) {
    f64 e = f64_expm1_in_range(f64_abs(x) < 20 ? 2 * f64_abs(x) : 40);
    return x != x ? x : __builtin_copysign(e / (e + 2), x);
}

// log(x) to about 64 bits, which pow needs. With x = 2^n * m and s = (m - 1) / (m + 1), it is
// n ln(2) + 2 (s + s^3/3 + s^5/5 + ...).
OUTLINE f64_pair f64_log_as_pair(f64 x) {
    if (!(x > 0 && x < INFINITY)) return (f64_pair){x == 0 ? -INFINITY : x < 0 ? NAN : x, 0};
    _Bool denormal = x < 0x1p-1022;
    u64 bits = f64_bits(denormal ? x * 0x1p52 : x);
    i64 exponent = (i64)(bits - f64_bits(0.7071067811865476)) >> 52;
    f64 n = exponent - 52 * denormal, f = f64_from_bits(bits - ((u64)exponent << 52)) - 1;

    f64_pair divisor = f64_exact_sum(2, f);
    f64 s = f / divisor.high, z = s * s;
    f64 s_low = (f64_fma(-s, divisor.high, f) - s * divisor.low) / divisor.high;
    f64_pair cube = f64_exact_product(z, s);
    f64 third = cube.high / 3;
    f64 third_low = (f64_fma(-3, third, cube.high) + cube.low + f64_fma(s, s, -z) * s) / 3;
    f64 p = F64_POLYNOMIAL(z, 1.0 / 5, 1.0 / 7, 1.0 / 9, 1.0 / 11, 1.0 / 13, 1.0 / 15, 1.0 / 17,
                           1.0 / 19, 1.0 / 21, 1.0 / 23, 1.0 / 25);
    f64_pair series = f64_exact_sum(s, third);
    series.low = f64_fma(cube.high * z, p, series.low + third_low + s_low / (1 - z));

    f64_pair octaves = f64_exact_product(n, F64_LN2);
    f64_pair sum = f64_exact_sum(octaves.high, 2 * series.high);
    return f64_exact_sum(sum.high, sum.low + octaves.low + n * F64_LN2_LOW + 2 * series.low);
}

// 0.5 ulp.
INLINE f64 f64_log(f64 x) { return f64_log_as_pair(x).high; }

// log(x) * factor, rounded once, so that a whole result is exact.
OUTLINE f64 f64_scaled_log(f64 x, f64_pair factor) {
    f64_pair y = f64_log_as_pair(x);
    if (!(f64_abs(y.high) < INFINITY)) return y.high;
    return f64_fma(y.high, factor.high, y.high * factor.low + y.low * factor.high);
}

// 0.5 ulp each.
INLINE f64 f64_log2(f64 x) {
    return f64_scaled_log(x, (f64_pair){1.4426950408889634, 2.0355273740931033e-17});
}

INLINE f64 f64_log10(f64 x) {
    return f64_scaled_log(x, (f64_pair){0.4342944819032518, 1.098319650216765e-17});
}

// 0.6 ulp.
OUTLINE f64 f64_log1p(f64 x) {
    if (x == 0 || x == INFINITY) return x;
    if (x == -1) return -INFINITY;
    f64 sum = 1 + x, lost = x - (sum - 1);
    f64_pair y = f64_log_as_pair(sum);
    return y.high + (y.low + lost / sum);
}

// 0.6 ulp.
OUTLINE f64 f64_pow(f64 a, f64 b) {
    if (b == 0 || a == 1 || (a == -1 && f64_abs(b) == INFINITY)) return 1;
    _Bool whole = f64_trunc(b) == b, odd = whole && f64_trunc(b / 2) != b / 2;
    if (a < 0 && a > -INFINITY && !whole) return NAN;
    f64_pair logarithm = f64_log_as_pair(f64_abs(a));
    f64_pair exponent = f64_exact_product(logarithm.high, b);
    exponent.low += logarithm.low * b;
    f64 y = f64_exp_of_pair(exponent);
    return odd ? __builtin_copysign(y, a) : y;
}

// sin(a + shift * pi/2) for a >= 0.
OUTLINE f64 f64_shifted_sin(f64 a, u32 shift) {
    f64_angle angle = f64_split_angle(a);
    u32 quarters = angle.quarters + shift;
    f64 r = angle.rest, z = r * r;
    f64 cosine = F64_POLYNOMIAL(-z, 1, 1.0 / 2, 1.0 / 24, 1.0 / 720, 1.0 / 40320, 1.0 / 3628800,
                                1.0 / 479001600, 1.0 / 87178291200, 1.0 / 20922789888000);
    f64 p = F64_POLYNOMIAL(-z, 1.0 / 6, 1.0 / 120, 1.0 / 5040, 1.0 / 362880, 1.0 / 39916800,
                           1.0 / 6227020800, 1.0 / 1307674368000, 1.0 / 355687428096000);
    f64 y = quarters & 1 ? cosine : f64_fma(-r * z, p, r);
    return quarters & 2 ? -y : y;
}

// 1.5 ulp each.
INLINE f64 f64_sin(f64 x) { return f64_shifted_sin(f64_abs(x), 0) * __builtin_copysign(1, x); }
INLINE f64 f64_cos(f64 x) { return f64_shifted_sin(f64_abs(x), 1); }

// 3 ulp.
INLINE f64 f64_tan(f64 x) { return f64_sin(x) / f64_cos(x); }

// 1.5 ulp. Interpolated up to tan(pi/8), to 3.2e-17.
OUTLINE f64 f64_atan(f64 x) {
    f64 a = f64_abs(x), eighths = a > 2.4142 ? 2 : a > 0.4142 ? 1 : 0;
    f64 t = eighths == 2 ? -1 / a : eighths == 1 ? (a - 1) / (a + 1) : a, z = t * t;
    f64 p = F64_POLYNOMIAL(z, -0.3333333333333333, 0.19999999999995513, -0.1428571428466518,
                           0.11111111015146714, -0.0909090457366906, 0.07692183087342026,
                           -0.06664509989818045, 0.058581362519061465, -0.05085383488842831,
                           0.03922974453661223, -0.019174543572021332);
    return __builtin_copysign(f64_fma(eighths, F64_HALF_PI / 2, f64_fma(t * z, p, t)), x);
}

// erf(x) for |x| <= 1/2. Interpolated, to 4.3e-18.
INLINE f64 f64_erf_near_zero(f64 x) {
    f64 p = F64_POLYNOMIAL(x * x, 0.12837916709551256, -0.37612638903183476, 0.11283791670925353,
                           -0.026866170632887928, 0.00522397737302147, -0.0008548297753674966,
                           0.00012053335124353741, -1.4845849259707869e-5, 1.4725865480556744e-6);
    return f64_fma(x, p, x);
}

// The polynomial interpolates erfc(a) exp(a^2) (a + 1/2) for a from 1/2 to 28, to 2.7e-17.
OUTLINE f64 f64_erfc(f64 x) {
    f64 a = f64_min(f64_abs(x), 28);
    if (a < 0.5) return 1 - f64_erf_near_zero(x);
    f64 p = F64_POLYNOMIAL(
        (a - 3) / (a + 3), 0.6265040291348648, -0.06781055306229042, -0.02378114717671692,
        0.06482257935135909, -0.059636831708187954, 0.03415401367278701, -0.011885257446226939,
        0.0012646958937080185, 0.0009443450154466568, -0.00038991598938353746, -5.2578707458275e-5,
        6.254874547584198e-5, 2.4693987671217202e-6, -1.00464916522943e-5, -3.50623148658175e-7,
        1.7262598508076522e-6, 1.515370355154669e-7, -2.920373775955022e-7, -4.212759786999622e-8,
        3.562122515286398e-8, 4.3178407071539185e-9);
    f64 y = p / (a + 0.5) * f64_exp_of_pair(f64_exact_product(-a, a));
    return x < 0 ? 2 - y : y;
}

// 1.7 ulp.
OUTLINE f64 f64_erf(f64 x) {
    if (f64_abs(x) < 0.5) return f64_erf_near_zero(x);
    return __builtin_copysign(1 - f64_erfc(f64_abs(x)), x);
}

// 2.9 ulp, given x / sqrt(2) rounded as the reference rounds it.
INLINE f64 f64_gelu(f64 x) { return 0.5 * x * f64_erfc(-x / 1.4142135623730951); }
