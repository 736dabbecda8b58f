// The transforms of Winograd's minimal filtering along one axis: `m` outputs (2 or 4) of a 3-tap
// filter from m + 2 products. kernels/winograd.py has the matching transform of the weights.
//
// They evaluate at 0, +-1 and infinity, or at 0, +-A, +-B and infinity. This A and B, exact in
// binary, round several times less than the textbook 1 and 2.
#pragma once

#include "vector.h"

#define WINOGRAD_A 0.625f
#define WINOGRAD_B 1.5f

// In place, on m + 2 vectors that lie `step` apart.
INLINE void winograd_input(int m, vf *d, int step) {
    const f32 a = WINOGRAD_A, b = WINOGRAD_B, aa = a * a, bb = b * b;
    vf d0 = d[0], d1 = d[step], d2 = d[2 * step], d3 = d[3 * step];
    if (m == 2) {
        d[0] = d2 - d0, d[step] = d2 + d1, d[2 * step] = d2 - d1, d[3 * step] = d3 - d1;
        return;
    }
    vf d4 = d[4 * step], d5 = d[5 * step];
    vf even_a = vf_fma(-bb, d2, d4), odd_a = vf_fma(-bb, d1, d3);
    vf even_b = vf_fma(-aa, d2, d4), odd_b = vf_fma(-aa, d1, d3);
    d[0] = vf_fma(aa * bb, d0, vf_fma(-aa - bb, d2, d4));
    d[step] = vf_fma(a, odd_a, even_a), d[2 * step] = vf_fma(-a, odd_a, even_a);
    d[3 * step] = vf_fma(b, odd_b, even_b), d[4 * step] = vf_fma(-b, odd_b, even_b);
    d[5 * step] = vf_fma(aa * bb, d1, vf_fma(-aa - bb, d3, d5));
}

// In place: the first m of the m + 2 vectors become the outputs.
INLINE void winograd_output(int m, vf *p, int step) {
    const f32 a = WINOGRAD_A, b = WINOGRAD_B;
    vf sum_a = p[step] + p[2 * step], difference_a = p[step] - p[2 * step];
    if (m == 2) {
        p[0] += sum_a, p[step] = difference_a + p[3 * step];
        return;
    }
    vf sum_b = p[3 * step] + p[4 * step], difference_b = p[3 * step] - p[4 * step];
    p[0] += sum_a + sum_b;
    p[step] = vf_fma(a, difference_a, b * difference_b);
    p[2 * step] = vf_fma(a * a, sum_a, b * b * sum_b);
    p[3 * step] = vf_fma(a * a * a, difference_a, vf_fma(b * b * b, difference_b, p[5 * step]));
}

// In place: the first 3 of m + 2 transformed weights become the filter again.
INLINE void winograd_filter(int m, vf *u, int step) {
    const f32 aa = WINOGRAD_A * WINOGRAD_A, bb = WINOGRAD_B * WINOGRAD_B;
    u[0] *= m == 2 ? -1 : aa * bb;
    u[step] = (u[step] - u[2 * step]) * (m == 2 ? 1 : WINOGRAD_A * (aa - bb));
    u[2 * step] = u[(m + 1) * step];
}
