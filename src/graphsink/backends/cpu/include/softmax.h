// The parts of attention that do not depend on where its operands lie.
#pragma once

#include "vector_math.h"

// The lanes from `first` to below `end`, either of which may lie far outside the vector.
INLINE vi vi_between(i64 first, i64 end) {
    i64 low = first < 0 ? 0 : first > GS_LANES ? GS_LANES : first;
    return vi_first(end < 0 ? 0 : end > GS_LANES ? GS_LANES : end) & ~vi_first(low);
}

// Lane i gets the sum of the lanes of `rows[i]`. Overwrites the rows.
#define SUM_ROUND(bit)                                                                             \
    UNROLL for (int i = 0; i < bit; i++)                                                           \
        rows[i] = __builtin_shufflevector(rows[i], rows[i + bit], EACH_LANE(LOW_HALVES, bit)) +    \
                  __builtin_shufflevector(rows[i], rows[i + bit], EACH_LANE(HIGH_HALVES, bit));
INLINE vf vf_sum_each(vf rows[GS_LANES]) {
#if GS_LANES > 8
    SUM_ROUND(8)
#endif
#if GS_LANES > 4
    SUM_ROUND(4)
#endif
    SUM_ROUND(2)
    SUM_ROUND(1)
    return rows[0];
}

INLINE _Bool all_finite(const f32 *p, i64 vectors) {
    vi beyond = 0;
    for (i64 i = 0; i < vectors; i++) beyond |= ~(vf_abs(vf_load(p + i * GS_LANES)) < INFINITY);
    return !vi_any(beyond);
}

// Of the vectors from `low` to `high`, masks all but the scores from `first` to `end`. Gives peaks.
INLINE vf limit_row(f32 *scores, i64 low, i64 high, i64 first, i64 end) {
    i64 inner_low = first / GS_LANES + 1, inner_high = (end - 1) / GS_LANES;
    vf peaks = -INFINITY;
    ROLLED for (i64 i = low; i < high; i++) {
        if (i == inner_low)
            for (; i < inner_high; i++) peaks = vf_at_least(peaks, vf_load(scores + i * GS_LANES));
        vi seen = vi_between(first - i * GS_LANES, end - i * GS_LANES);
        vf kept = vf_where(seen, vf_load(scores + i * GS_LANES), -INFINITY);
        vf_store(scores + i * GS_LANES, kept);
        peaks = vf_at_least(peaks, kept);
    }
    return peaks;
}

// Softmax without its division, on the vectors from `first` to `end` of rows that lie `step` apart.
// A row's sum is NaN exactly when all of its softmax is; `zero_nan` then gives it weights of 0.
INLINE void softmax_rows(f32 *scores, const vf *peaks, f32 *shares, int rows, i64 step, i64 first,
                         i64 end, _Bool zero_nan) {
    for (int r = 0; r < rows; r++) shares[r] = vf_across_max(peaks[r]);
    ROLLED for (int r = 0; r < rows; r++, scores += step) {
        vf sums = 0, peak = shares[r];
        vd totals = 0;  // a long row is summed in blocks, as in codegen/sums.py
        for (i64 i = first; i < end; i++) {
            vf weights = vf_exp_nonpositive(vf_load(scores + i * GS_LANES) - peak);
            vf_store(scores + i * GS_LANES, weights);
            sums += weights;
            if (UNLIKELY(i % 256 == 255)) totals += to_double(sums), sums = 0;
        }
        if (end > 255) sums = vf_from_double(totals + to_double(sums));
        f32 sum = vf_across_add(sums);
        if (zero_nan && sum != sum) {
            for (i64 i = first; i < end; i++) vf_store(scores + i * GS_LANES, 0);
            sum = 0;
        }
        shares[r] = sum == 0 ? 0 : 1 / sum;
    }
}

// The same for a chunk of one row, which may be wholly masked. `statistics` gets its peak and sum.
INLINE void softmax_chunk(f32 *scores, i64 vectors, f32 *statistics) {
    vf peaks = -INFINITY, sums = 0;
    ROLLED for (i64 i = 0; i < vectors; i++) peaks = vf_at_least(peaks, vf_load(scores + i * GS_LANES));
    f32 peak = vf_across_max(peaks), shift = peak == -INFINITY ? 0 : peak;
    ROLLED for (i64 i = 0; i < vectors; i++) {
        vf weights = vf_exp_nonpositive(vf_load(scores + i * GS_LANES) - shift);
        vf_store(scores + i * GS_LANES, weights);
        sums += weights;
    }
    statistics[0] = peak, statistics[1] = vf_across_add(sums);
}

// Gives each chunk the weight that brings it to the peak of all. Returns the sum of the whole row.
INLINE f32 weigh_chunks(const f32 *statistics, i64 step, i64 chunks, f32 *weights) {
    f32 peak = -INFINITY;
    f64 total = 0;
    ROLLED for (i64 i = 0; i < chunks; i++)
        peak = statistics[i * step] > peak ? statistics[i * step] : peak;
    ROLLED for (i64 i = 0; i < chunks; i++) {
        weights[i] = vf_exp_nonpositive(statistics[i * step] - peak)[0];
        total += weights[i] * statistics[i * step + 1];
    }
    return total;
}
