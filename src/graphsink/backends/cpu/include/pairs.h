// Products of bfloat16. A lane of a `vi` is a word of two terms, with the earlier in its low half.
#pragma once

#include "codes.h"

INLINE vf vf_of_pair(vi words, int term) { return (vf)(term ? words & -65536 : words << 16); }

// Adds to each lane the two products of its words. The three forms differ in their last bits: both
// instructions take denormals as zero and flush denormal results; vdpbf16ps rounds to the nearest,
// and bfdot rounds to odd.
INLINE vf vf_dot(vi a, vi b, vf sums) {
#if GS_LANES == 16 && defined __AVX512BF16__
    typedef WIDE(__bf16, 2) terms;
    return __builtin_ia32_dpbf16ps_512(sums, AS(terms, a), AS(terms, b));
#elif GS_LANES == 4 && defined __ARM_FEATURE_BF16_VECTOR_ARITHMETIC
    __asm__("bfdot %0.4s, %1.8h, %2.8h" : "+w"(sums) : "w"(a), "w"(b));
    return sums;
#else
    sums = vf_fma(vf_of_pair(a, 0), vf_of_pair(b, 0), sums);
    return vf_fma(vf_of_pair(a, 1), vf_of_pair(b, 1), sums);
#endif
}
