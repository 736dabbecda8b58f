// Elementary functions of f32 vectors. Every step is a correctly rounded IEEE operation, so the
// results have the same bits on every target and at every width, NaN payloads aside.
//
// A polynomial marked "minimax" was fitted with Lawson's reweighted least squares on 800 Chebyshev
// nodes, rounding one coefficient at a time to f32 and refitting the rest. The error above each
// function is the largest measured against f64, over every 61st f32 (for pow, random pairs).
#pragma once

#include "vector.h"

// Horner's rule. Coefficients start at the constant term.
#define COEFFICIENTS(type, ...) (const type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__})
#define VF_POLYNOMIAL(x, ...) vf_horner(x, COEFFICIENTS(f32, __VA_ARGS__) / sizeof(f32))
INLINE vf vf_horner(vf x, const f32 *coefficients, int count) {
    vf sum = coefficients[count - 1];
    UNROLL for (int i = count - 2; i >= 0; i--) sum = vf_fma(sum, x, coefficients[i]);
    return sum;
}

// Adding this rounds a small number to an integer, and leaves that integer in the low bits.
#define F32_ROUNDER 0x1.8p23f
#define F64_ROUNDER 0x1.8p52
#define F64_LN2 0.6931471805599453
#define F64_HALF_PI 1.5707963267948966

INLINE u64 f64_bits(f64 x) { return __builtin_bit_cast(u64, x); }
INLINE f64 f64_from_bits(u64 x) { return __builtin_bit_cast(f64, x); }
INLINE vf vf_copysign(vf x, vf sign) { return __builtin_elementwise_copysign(x, sign); }

// 2^(n - 127), for the n in the low bits of `x`. It is 0 for n = 0.
INLINE vf vf_from_exponent(vf x) { return (vf)((vu)x << 23); }

// x * 2^n, rounded once, for x near 1 and a whole n within 250 of zero.
INLINE vf vf_scale(vf x, vf n) {
#if defined(__AVX512F__) && GS_LANES == 16
    return __builtin_ia32_scalefps512_mask(x, n, x, -1, 4);  // all lanes, current rounding
#else
    vu sum = (vu)(n + (F32_ROUNDER + 2 * 127)), half = sum >> 1;
    return x * vf_from_exponent((vf)half) * vf_from_exponent((vf)(sum - half));
#endif
}

// Splits x into n * ln(2) + rest, with |rest| <= 0.347. `biased` has n + bias in its low bits.
typedef struct {
    vf biased, n, rest;
} vf_octaves;

INLINE vf_octaves vf_split_octaves(vf x, f32 bias) {
    vf biased = vf_fma(x, 1.442695f, F32_ROUNDER + bias), n = biased - (F32_ROUNDER + bias);
    return (vf_octaves){biased, n, vf_fma(n, 1.9046542e-9f, vf_fma(n, -0.6931472f, x))};
}

// factor * exp(rest), where the factor is a constant power of two. Minimax, to 9.2e-8 relative.
INLINE vf vf_exp_rest(vf rest, f32 factor) {
    return VF_POLYNOMIAL(rest, factor, factor * 0.9999997f, factor * 0.49999148f,
                         factor * 0.16667649f, factor * 0.041898157f, factor * 0.00828962f);
}

// 2.0 ulp.
INLINE vf vf_exp(vf x) {
    vf_octaves split = vf_split_octaves(vf_at_most(vf_at_least(x, -105.0f), 89.0f), 0);
    return vf_scale(vf_exp_rest(split.rest, 1), split.n);
}

// For x <= 0 or NaN: the bits of vf_exp down to -86.98, and 0 below. It is 2 exp(rest) * 2^(n - 1),
// whose first factor exceeds 1 and whose second is normal or 0, so it makes no slow denormal.
INLINE vf vf_exp_nonpositive(vf x) {
    vf_octaves split = vf_split_octaves(vf_at_least(x, -87.3f), 126);
    return vf_exp_rest(split.rest, 2) * vf_from_exponent(split.biased);
}

// 1.6 ulp. Minimax, to 1.4e-8 relative.
INLINE vf vf_expm1(vf x) {
    vf_octaves split = vf_split_octaves(vf_at_most(vf_at_least(x, -18.0f), 89.0f), 126);
    vf r = split.rest, half = vf_from_exponent(split.biased);  // 2^n itself can overflow
    vf p = VF_POLYNOMIAL(r, 0.49999997f, 0.16666546f, 0.041667435f, 0.00836626f, 0.0013870645f);
    vf y = 2 * vf_fma(half, vf_fma(r * r, p, r), half - 0.5f);
    return vf_where(vf_abs(x) < 0x1p-25f, x, y);
}

// 3.3 ulp.
INLINE vf vf_sigmoid(vf x) {
    vf_octaves split = vf_split_octaves(vf_at_least(-vf_abs(x), -105.0f), 0);
    vf e = vf_scale(vf_exp_rest(split.rest, 1), split.n);
    return vf_where(x < 0, e, 1.0f) / (1 + e);
}

// 2.5 ulp.
INLINE vf vf_tanh(vf x) {
    vf e = vf_expm1(2 * vf_at_most(vf_abs(x), 10.0f));
    return vf_copysign(e / (e + 2), x);
}

// 1.1 ulp. Minimax: erf below 1, to 1.6e-9 relative; log(erfc) above, to 1e-8 of the result.
INLINE vf vf_erf(vf x) {
    vf a = vf_at_most(vf_abs(x), 4.0f);
    vf near = VF_POLYNOMIAL(a * a, 0.12837917f, -0.37612626f, 0.11283579f, -0.026853345f,
                            0.0051871524f, -0.0007997693f, 7.806075e-5f);
    vf far = VF_POLYNOMIAL(a - 1, -1.8496056f, -2.6389627f, -0.84317386f, -0.041248757f,
                           0.009416518f, -0.0014446827f, 7.798982e-5f);
    return vf_copysign(vf_where(a < 1, vf_fma(a, near, a), 1 - vf_exp_nonpositive(far)), x);
}

// The normal distribution's tail is root^8, and counts as 0 from `end` on. With a polynomial for
// the root, that needs neither exp nor a division.
INLINE vf vf_gelu_of_root(vf x, vf root, f32 end) {
    vf square = vf_where(vf_abs(x) < end, root * root, 0.0f), fourth = square * square;
    return x * vf_where(x < 0, fourth * fourth, vf_fma(-fourth, fourth, 1.0f));
}

// Within 1.6e-7 * max(1, |x|). Minimax, to 3e-8 of the tail, which is below that at 5.4.
INLINE vf vf_gelu(vf x) {
    vf a = vf_abs(x);
    vf root = VF_POLYNOMIAL(a, 0.91700405f, -0.091458246f, -0.031922724f, -0.0006868997f,
                            0.0015253328f, 1.847388e-5f, -5.3790016e-5f, 6.139106e-6f,
                            -1.861555e-7f);
    return vf_gelu_of_root(x, root, 5.4f);
}

// The cheaper forms that op_precision_mode can choose. They treat NaN, infinity and -0 as above.

// 2^rest for |rest| <= 1/2. Minimax, and exact at 0.
INLINE vf vf_fast_exp2_rest(vf rest) {
    return VF_POLYNOMIAL(rest, 1, 0.69328314f, 0.24221121f, 0.055007346f);
}

// 1.1e-4 relative.
INLINE vf vf_fast_exp(vf x) {
    x = vf_at_most(vf_at_least(x, -105.0f), 89.0f);
    vf n = vf_fma(x, 1.442695f, F32_ROUNDER) - F32_ROUNDER;
    return vf_scale(vf_fast_exp2_rest(vf_fma(x, 1.442695f, -n)), n);
}

// 1.1e-4 relative, and 0 below -88.3, where 2^n becomes infinite.
INLINE vf vf_fast_sigmoid(vf x) {
    x = vf_at_most(vf_at_least(x, -89.0f), 87.0f);
    vf biased = vf_fma(x, -1.442695f, F32_ROUNDER + 127);
    vf rest = vf_fma(x, -1.442695f, (F32_ROUNDER + 127) - biased);
    return 1 / vf_fma(vf_fast_exp2_rest(rest), vf_from_exponent(biased), 1.0f);
}

// 7.3e-5 relative. A minimax quotient that has passed 1 at the end of its range.
INLINE vf vf_fast_tanh(vf x) {
    vf a = vf_at_most(vf_abs(x), 5.3f), z = a * a;
    vf y = a * VF_POLYNOMIAL(z, 0.9999283f, 0.10147925f, 0.0006422194f) /
           VF_POLYNOMIAL(z, 1, 0.43439275f, 0.012534956f);
    return vf_copysign(vf_at_most(y, 1.0f), x);
}

// 6.8e-5 relative, in the same way.
INLINE vf vf_fast_erf(vf x) {
    vf a = vf_at_most(vf_abs(x), 3.0f), z = a * a;
    vf y = a * VF_POLYNOMIAL(z, 1.1283035f, 0.20033856f, 0.029876312f) /
           VF_POLYNOMIAL(z, 1, 0.50984615f, 0.098975144f, 0.003358359f);
    return vf_copysign(vf_at_most(y, 1.0f), x);
}

// Within 9e-5.
INLINE vf vf_fast_gelu(vf x) {
    vf root = VF_POLYNOMIAL(vf_abs(x), 0.9169837f, -0.09093721f, -0.033834096f, 0.0014836004f,
                            0.00071954704f);
    return vf_gelu_of_root(x, root, 5.0f);
}

// Splits a positive finite x into 2^n * (1 + rest), with 1 + rest between sqrt(1/2) and sqrt(2).
INLINE vf vf_split_exponent(vf x, vf *n) {
    vi denormal = x < 0x1p-126f;
    vu bits = (vu)vf_where(denormal, x * 0x1p23f, x);
    vi exponent = (vi)(bits - (vu)vf_splat(0.70710677f)) >> 23;
    *n = __builtin_convertvector(exponent - (denormal & 23), vf);
    return (vf)(bits - ((vu)exponent << 23)) - 1;
}

// (log(1 + r) - r) / r^2, for the rest of that split. Minimax, to 3e-8 of the logarithm.
INLINE vf vf_log_series(vf r) {
    return VF_POLYNOMIAL(r, -0.4999999f, 0.3333395f, -0.25001794f, 0.19962054f, -0.16569693f,
                         0.14917447f, -0.14312838f, 0.08742566f);
}

// A logarithm of x, given the y that it is if x is positive and finite.
INLINE vf vf_log_or_special(vf x, vf y) {
    y = vf_where(x > 0, y, vf_where(x == 0, -INFINITY, NAN));
    return vf_where(x == INFINITY, x, y);
}

// log(x) + nudge, for a nudge near the rounding error.
INLINE vf vf_log_plus(vf x, vf nudge) {
    vf n, r = vf_split_exponent(x, &n);
    vf small = vf_fma(r * r, vf_log_series(r), vf_fma(n, -1.9046542e-9f, nudge));
    return vf_log_or_special(x, vf_fma(n, 0.6931472f, r + small));
}

// 1.2 ulp.
INLINE vf vf_log(vf x) { return vf_log_plus(x, -0.0f); }

// 1.2 ulp.
INLINE vf vf_log1p(vf x) {
    vf sum = 1 + x, lost = x - (sum - 1);
    return vf_where(x == 0, x, vf_log_plus(sum, lost / sum));
}

// 1.3 ulp, and exact at powers of 2. 1 / ln(2) is split in two parts.
INLINE vf vf_log2(vf x) {
    vf n, r = vf_split_exponent(x, &n);
    vf small = r * vf_fma(r * 1.442695f, vf_log_series(r), 1.925963e-8f);
    return vf_log_or_special(x, n + vf_fma(r, 1.442695f, small));
}

// 1.3 ulp, and whole at the f32 nearest to any power of 10. log10(2) and 1 / ln(10) are split.
INLINE vf vf_log10(vf x) {
    vf n, r = vf_split_exponent(x, &n);
    vf small = r * vf_fma(r * 0.4342945f, vf_log_series(r), -1.010305e-8f);
    vf rest = vf_fma(r, 0.4342945f, vf_fma(n, -1.4320989e-8f, small));
    return vf_log_or_special(x, vf_fma(n, 0.30103f, rest));
}

// 1.9 ulp. Minimax on [0, 1], to 1.7e-8 relative.
INLINE vf vf_atan(vf x) {
    vf a = vf_abs(x), t = vf_where(a > 1, 1 / a, a), z = t * t;
    vf p = VF_POLYNOMIAL(z, -0.33333153f, 0.19993769f, -0.14211024f, 0.10665893f, -0.075519934f,
                         0.043209426f, -0.01636652f, 0.0029203598f);
    vf y = vf_fma(t * z, p, t);
    return vf_copysign(vf_where(a > 1, 1.5707964f - y, y), x);
}

// Splits x >= 0 into quarters * pi/2 + rest, with |rest| <= pi/4 and `quarters` right modulo 4.
// This is Payne and Hanek's method: only 192 bits of 2/pi, chosen by the exponent, matter.
typedef struct {
    f64 rest;
    u32 quarters;
} f64_angle;

OUTLINE f64_angle f64_split_angle(f64 x) {
    static const u64 two_over_pi[] = {
        0x0000000000000000, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041,
        0xfe5163abdebbc561, 0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e,
        0xe88235f52ebb4484, 0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b,
        0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d,
        0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab,
    };
    if (!(x < INFINITY)) return (f64_angle){NAN, 0};
    if (x <= F64_HALF_PI / 2) return (f64_angle){x, 0};
    u64 mantissa = f64_bits(x) << 12 >> 12 | 1ull << 52;
    u64 first = (f64_bits(x) >> 52) - 1013;  // earlier bits only add whole turns
    const u64 *words = two_over_pi + first / 64;
    __uint128_t part[3];
    for (int i = 0; i < 3; i++) {
        u64 window = words[i] << first % 64 | words[i + 1] >> 1 >> (63 - first % 64);
        part[i] = (__uint128_t)mantissa * window;
    }
    __uint128_t turns = (part[0] << 64) + part[1] + (part[2] >> 64), fraction = turns << 2;
    u32 round_up = fraction >> 127;
    if (round_up) fraction = -fraction;
    f64 high = (u64)(fraction >> 75) * 0x1p-53, low = (u64)(fraction >> 11) * 0x1p-117;
    f64 rest = __builtin_fma(high, F64_HALF_PI, low * F64_HALF_PI + high * 6.123233995736766e-17);
    return (f64_angle){round_up ? -rest : rest, (u32)(turns >> 126) + round_up};
}

// The same split of a vector.
typedef struct {
    vf rest;
    vu quarters;
} vf_angle;

INLINE vf_angle vf_split_angle(vf a) {
    vf rounded = vf_fma(a, 0.63661975f, F32_ROUNDER), n = rounded - F32_ROUNDER;
    vf r = vf_fma(n, 1.7151245e-15f, vf_fma(n, 4.371139e-8f, vf_fma(n, -1.5707964f, a)));
    vu quarters = (vu)rounded;
    vi huge = a > 1e5f;
    if (__builtin_expect(vi_any(huge), 0)) {
        ROLLED for (int lane = 0; lane < GS_LANES; lane++) {
            if (!huge[lane]) continue;
            f64_angle angle = f64_split_angle(a[lane]);
            r[lane] = angle.rest;
            quarters[lane] = angle.quarters;
        }
    }
    return (vf_angle){r, quarters};
}

// sin(a + shift * pi/2) for a >= 0. Minimax: sin to 4.6e-9 relative, cos to 1.6e-10.
INLINE vf vf_shifted_sin(vf a, u32 shift) {
    vf_angle angle = vf_split_angle(a);
    vu quarters = angle.quarters + shift;
    vf r = angle.rest, z = r * r;
    vf sine = vf_fma(r * z, VF_POLYNOMIAL(z, -0.16666654f, 0.008332095f, -0.0001950554f), r);
    vf cosine = VF_POLYNOMIAL(z, 1, -0.5f, 0.04166664f, -0.0013887141f, 2.4414057e-5f);
    return (vf)((vu)vf_where((vi)(quarters << 31), cosine, sine) ^ (quarters >> 1 << 31));
}

// 1.6 ulp each.
INLINE vf vf_sin(vf x) { return vf_shifted_sin(vf_abs(x), 0) * vf_copysign(1.0f, x); }
INLINE vf vf_cos(vf x) { return vf_shifted_sin(vf_abs(x), 1); }

// 2.8 ulp. Unlike sin / cos, it is 1 at pi/4. Minimax, to 1.3e-9 relative.
INLINE vf vf_tan(vf x) {
    vf_angle angle = vf_split_angle(vf_abs(x));
    vf r = angle.rest, z = r * r;
    vf p = VF_POLYNOMIAL(z, 0.3333335f, 0.13332675f, 0.054058906f, 0.02128629f, 0.010827125f,
                         9.877109e-5f, 0.0043723844f);
    vf y = vf_fma(r * z, p, r);
    return vf_where((vi)(angle.quarters << 31), -1 / y, y) * vf_copysign(1.0f, x);
}

// a^b for a >= 0. 0.51 ulp: Taylor series in f64 keep exact powers, such as 3^2, exact.
INLINE vf vf_pow_magnitude(vf a, vf b) {
    typedef VECTOR(f64) wide;
    typedef VECTOR(u64) wide_bits;
    vf octaves, rest = vf_split_exponent(a, &octaves);
    octaves = vf_where(a == 0, -INFINITY, vf_where(a < INFINITY, octaves, a));

    wide f = __builtin_convertvector(rest, wide), s = f / (f + 2), series = 2.0 / 13;
    UNROLL for (int k = 11; k > 0; k -= 2) {
        series = __builtin_elementwise_fma(series, s * s, (wide)(2.0 / k));
    }
    wide y = __builtin_convertvector(octaves, wide) + s * series * (1 / F64_LN2);
    y *= __builtin_convertvector(b, wide);
    y = y < -200 ? (wide)-200 : y;
    y = y > 200 ? (wide)200 : y;

    wide biased = y + (F64_ROUNDER + 1023), r = (y - (biased - (F64_ROUNDER + 1023))) * F64_LN2;
    f64 coefficient = 1.0 / 362880;  // 1 / 9!
    wide power = coefficient;
    UNROLL for (int k = 9; k > 0; k--) {
        power = __builtin_elementwise_fma(power, r, (wide)(coefficient *= k));
    }
    return __builtin_convertvector(power * (wide)((wide_bits)biased << 52), vf);
}

INLINE vf vf_pow(vf a, vf b) {
    vi whole = vf_trunc(b) == b, odd = whole & (vf_trunc(b * 0.5f) != b * 0.5f);
    vf y = vf_pow_magnitude(vf_abs(a), b);
    y = vf_where(odd, vf_copysign(y, a), y);
    y = vf_where((a < 0) & (a > -INFINITY) & ~whole, NAN, y);
    return vf_where((b == 0) | (a == 1) | ((a == -1) & (vf_abs(b) == INFINITY)), 1.0f, y);
}

// C's fmod, which is exact: long division, with 50 bits to a digit.
OUTLINE f64 f64_rem(f64 a, f64 b) {
    f64 rest = __builtin_fabs(a), divisor = __builtin_fabs(b);
    if (!(rest < INFINITY && divisor > 0)) return NAN;
    while (rest >= divisor) {
        f64 step = divisor;
        while (step * 0x1p50 <= rest) step *= 0x1p50;
        rest = __builtin_fma(-__builtin_trunc(rest / step), step, rest);
        if (rest < 0) rest += step;  // the quotient had rounded up to a whole number
    }
    return __builtin_copysign(rest, a);
}

INLINE vf vf_rem(vf a, vf b) {
    ROLLED for (int lane = 0; lane < GS_LANES; lane++) a[lane] = f64_rem(a[lane], b[lane]);
    return a;
}
