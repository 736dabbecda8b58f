// Two loops that run at the machine's limits; roofline.py times them.
#pragma once

#include "vector.h"

#define EXPORTED __attribute__((visibility("default")))
#define CHAINS 12  // enough independent sums to fill every FMA port

// Gives the floating-point operations done.
EXPORTED i64 multiply_and_add(f32 *data, i64 rounds) {
    vf sums[CHAINS], x = vf_load(data), y = vf_load(data + GS_LANES);
    UNROLL for (int i = 0; i < CHAINS; i++) sums[i] = data[i];
    for (i64 round = 0; round < rounds; round++)
        UNROLL for (int i = 0; i < CHAINS; i++) sums[i] = vf_fma(x, y, sums[i]);
    UNROLL for (int i = 0; i < CHAINS; i++) vf_store(data + i * GS_LANES, sums[i]);
    return rounds * CHAINS * GS_LANES * 2;
}

// Gives the bytes read. Reading at four places keeps more cache misses in flight than at one.
EXPORTED i64 read_memory(f32 *data, i64 bytes, i64 rounds) {
    vi seen[4] = {0};
    i64 quarter = bytes / 4 / sizeof(vf) * GS_LANES;
    for (i64 round = 0; round < rounds; round++) {
        for (i64 i = 0; i < quarter; i += GS_LANES)
            UNROLL for (int s = 0; s < 4; s++) seen[s] |= vf_bits(vf_load(data + s * quarter + i));
        vf_store(data, vf_from_bits(seen[0] | seen[1] | seen[2] | seen[3]));
    }
    return rounds * quarter * 4 * sizeof(f32);
}
