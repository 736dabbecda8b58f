// Everything that a generated kernel can call.
#pragma once

#include "abi.h"
#include "casts.h"
#include "indices.h"
#include "scalar_math.h"
#include "vector.h"
#include "vector_math.h"
#include "winograd.h"

#define PREFETCH_TO_L2(address) __builtin_prefetch(address, 0, 2)

OUTLINE __attribute__((cold)) void report_fault(gs_call *call, i64 message, i64 a, i64 b) {
    gs_int none = 0;
    if (__atomic_compare_exchange_n(&call->fault, &none, message + 1, 0, __ATOMIC_RELAXED,
                                    __ATOMIC_RELAXED))
        call->shown[0] = a, call->shown[1] = b;
}

// After a fault this gives 0, which is in range: no element is ever taken from an empty axis.
INLINE i64 wrap_index(gs_call *call, i64 message, i64 index, i64 length) {
    i64 wrapped = index < 0 ? index + length : index;
    if (__builtin_expect((u64)wrapped < (u64)length, 1)) return wrapped;
    return report_fault(call, message, index, length), 0;
}

#define NONZERO(call, message, divisor) (divisor ? divisor : (report_fault(call, message, 0, 0), 1))

// Softmax without its division, on rows of whole vectors that lie `step` apart. A row's sum is NaN
// exactly when all of its softmax is; `zero_nan` then gives it weights of 0.
INLINE void soften_rows(f32 *scores, const vf *peaks, f32 *shares, int rows, i64 step, i64 vectors,
                        _Bool zero_nan) {
    for (int r = 0; r < rows; r++) shares[r] = vf_across_max(peaks[r]);
    ROLLED for (int r = 0; r < rows; r++, scores += step) {
        vf sums = 0, peak = shares[r];
        for (f32 *p = scores; p < scores + vectors * GS_LANES; p += GS_LANES) {
            vf weights = vf_exp_nonpositive(vf_load(p) - peak);
            vf_store(p, weights);
            sums += weights;
        }
        f32 sum = vf_across_add(sums);
        if (zero_nan && sum != sum)
            for (i64 i = sum = 0; i < vectors; i++) vf_store(scores + i * GS_LANES, 0);
        shares[r] = sum == 0 ? 0 : 1 / sum;
    }
}

// A key to sort by, and the position that it came from.
typedef struct {
    u64 key;
    i64 position;
} ranked;

// Integers that order as the numbers do. NaN is the largest, and the two zeros are equal.
INLINE u64 rank_of_unsigned(u64 x) { return x; }
INLINE u64 rank_of_signed(i64 x) { return (u64)x ^ 1ull << 63; }
INLINE u64 rank_of_float(f64 x) {
    u64 bits = f64_bits(x + 0.0);
    return x != x ? ~0ull : x < 0 ? ~bits : bits | 1ull << 63;
}

// A stable merge sort. Gives whichever of the two arrays ends up holding the result.
OUTLINE ranked *sort_ranked(ranked *items, ranked *spare, i64 count) {
    for (i64 run = 1; run < count; run *= 2) {
        for (i64 start = 0; start < count; start += 2 * run) {
            i64 middle = dim_min(start + run, count), stop = dim_min(start + 2 * run, count);
            for (i64 out = start, a = start, b = middle; out < stop; out++) {
                _Bool left = b == stop || (a < middle && items[a].key <= items[b].key);
                spare[out] = items[left ? a++ : b++];
            }
        }
        ranked *sorted = spare;
        spare = items, items = sorted;
    }
    return items;
}
