// ---- attend_ba2befb5fea7
#include "kernel.h"

INLINE void body(gs_call *call, i64 begin, i64 end, f32 *restrict scratch, f32 *restrict p0, f32 *restrict p1, f32 *restrict p2, f32 *restrict p3) {
    f32 *keys = scratch, *values = keys + 768;
    f32 *scores = values + 640;
    i64 i_0 = begin;
    while (i_0 < end) {
        i64 i_1 = dim_udiv(i_0, 2);
        i64 i_2 = dim_umod(i_0, 2);
        i64 i_3 = dim_min(-i_2 + 2, end - i_0);
        i_0 += i_3;
        ROLLED for (i64 i_4 = 0; i_4 < 1; i_4++) {
            {
                ROLLED for (i64 i_5 = 0; i_5 < 3; i_5++) {
                    ROLLED for (i64 i_6 = 0; i_6 < 1; i_6++) {
                        vf square[GS_LANES];
                        UNROLL for (i64 i_7 = 0; i_7 < 16; i_7++) {
                            square[i_7] = i_5 * 16 + i_7 < 40 ? vf_load_part(p0 + (i_1 * 640 + i_5 * 256 + i_6 * 16 + i_7 * 16), -i_6 * 16 + 16) : (vf)0;
                        }
                        vf_transpose(square);
                        UNROLL for (i64 i_8 = 0; i_8 < 16; i_8++) {
                            if (i_8 < -i_6 * 16 + 16) {
                                vf_store(keys + 0 + i_5 * 16 + i_6 * 768 + i_8 * 48, square[i_8]);
                            }
                        }
                    }
                }
            }
        }
        ROLLED for (i64 i_9 = 0; i_9 < 1; i_9++) {
            {
                for (i64 i_10 = 0; i_10 < 40; i_10++) {
                    UNROLL for (i64 i_11 = 0; i_11 < 1; i_11++) {
                        i64 i_12 = i_9 + i_11;
                        {
                            vf t_13 = vf_load_part(p1 + (i_1 * 640 + i_10 * 16 + i_12 * 16), 16);
                            vf_store(values + i_9 * 640 + i_10 * 16 + i_11 * 16, t_13);
                        }
                    }
                }
            }
        }
        i64 i_14 = dim_min(12, i_2 * 6 + i_3 * 6);
        i64 i_15 = i_2 * 6;
        for (; i_15 + 6 <= i_14; i_15 += 6) {
            vf peaks[6];
            UNROLL for (int r = 0; r < 6; r++) peaks[r] = -INFINITY;
            ROLLED for (i64 i_16 = 0; i_16 < 1; i_16++) {
                {
                    vf acc[6][3];
                    UNROLL for (int r = 0; r < 6; r++)
                        UNROLL for (int v = 0; v < 3; v++) acc[r][v] = 0;
                    const f32 *b = keys + 0;
                    const f32 *a[6];
                    UNROLL for (i64 i_17 = 0; i_17 < 6; i_17++) {
                        i64 i_18 = i_15 + i_17;
                        a[i_17] = p2 + (i_1 * 192 + i_18 * 16);
                    }
                    ROLLED for (i64 i_19 = 0; i_19 < 4; i_19++) {
                        UNROLL for (i64 i_20 = 0; i_20 < 4; i_20++) {
                            UNROLL for (i64 i_21 = 0; i_21 < 6; i_21++) {
                                vf t_22 = a[i_21][i_19 * 4 + i_20];
                                UNROLL for (i64 i_23 = 0; i_23 < 3; i_23++) {
                                    acc[i_21][i_23] = vf_fma(t_22, vf_load(b + i_23 * 16), acc[i_21][i_23]);
                                }
                            }
                            b += 48;
                        }
                    }
                    UNROLL for (i64 i_24 = 0; i_24 < 6; i_24++) {
                        UNROLL for (i64 i_25 = 0; i_25 < 3; i_25++) {
                            i64 i_26 = i_15 + i_24;
                            i64 i_27 = i_25;
                            if (i_27 < 3) {
                                i64 count_28 = dim_min(-i_27 * 16 + 40, 16);
                                vf t_29 = 2.5e-01f;
                                vf t_30 = vf_mul(acc[i_24][i_25], t_29);
                                vf t_31 = vf_where(vi_first(count_28), t_30, -INFINITY);
                                vf_store(scores + i_27 * 16 + i_24 * 48, t_31);
                                peaks[i_24] = vf_at_least(peaks[i_24], t_31);
                            }
                        }
                    }
                }
            }
            f32 shares[6];
            softmax_rows(scores, peaks, shares, 6, 48, 3, 0);
            ROLLED for (i64 i_32 = 0; i_32 < 1; i_32++) {
                {
                    vf acc[6][1];
                    UNROLL for (int r = 0; r < 6; r++)
                        UNROLL for (int v = 0; v < 1; v++) acc[r][v] = 0;
                    const f32 *b = values + i_32 * 640;
                    const f32 *a[] = {scores + 0, scores + 48, scores + 96, scores + 144, scores + 192, scores + 240};
                    ROLLED for (i64 i_33 = 0; i_33 < 10; i_33++) {
                        UNROLL for (i64 i_34 = 0; i_34 < 4; i_34++) {
                            UNROLL for (i64 i_35 = 0; i_35 < 6; i_35++) {
                                vf t_36 = a[i_35][i_33 * 4 + i_34];
                                UNROLL for (i64 i_37 = 0; i_37 < 1; i_37++) {
                                    acc[i_35][i_37] = vf_fma(t_36, vf_load(b + i_37 * 16), acc[i_35][i_37]);
                                }
                            }
                            b += 16;
                        }
                    }
                    UNROLL for (i64 i_38 = 0; i_38 < 6; i_38++) {
                        UNROLL for (i64 i_39 = 0; i_39 < 1; i_39++) {
                            acc[i_38][i_39] *= shares[i_38];
                        }
                    }
                    UNROLL for (i64 i_40 = 0; i_40 < 6; i_40++) {
                        UNROLL for (i64 i_41 = 0; i_41 < 1; i_41++) {
                            i64 i_42 = i_15 + i_40;
                            i64 i_43 = i_32 + i_41;
                            vf_store_part(p3 + (i_1 * 192 + i_42 * 16 + i_43 * 16), acc[i_40][i_41], 16);
                        }
                    }
                }
            }
        }
    }
}

void KERNEL(gs_call *call, i64 begin, i64 end, void *scratch) {
    body(call, begin, end, scratch, call->buffers[0], call->buffers[1], call->buffers[2], call->buffers[3]);
}

// ---- driver
#include "driver.h"

gs_kernel attend_ba2befb5fea7;

static void execute(gs_run *run) {
    i64 n0 = 0;
    if (((run->inputs[0].dims[0]) != 2)) {
        (run->fail(run, 2, (void *)(i64)"dim 0 of input 't0' is \001, but must be \001", (void *)(i64)(i64[]){(run->inputs[0].dims[0]), 2}), 0);
        return;
    }
    if (((run->inputs[0].dims[1]) != 12)) {
        (run->fail(run, 2, (void *)(i64)"dim 1 of input 't0' is \001, but must be \001", (void *)(i64)(i64[]){(run->inputs[0].dims[1]), 12}), 0);
        return;
    }
    if (((run->inputs[0].dims[2]) != 16)) {
        (run->fail(run, 2, (void *)(i64)"dim 2 of input 't0' is \001, but must be \001", (void *)(i64)(i64[]){(run->inputs[0].dims[2]), 16}), 0);
        return;
    }
    if (((run->inputs[1].dims[0]) != 2)) {
        (run->fail(run, 2, (void *)(i64)"dim 0 of input 't1' is \001, but must be \001", (void *)(i64)(i64[]){(run->inputs[1].dims[0]), 2}), 0);
        return;
    }
    if (((run->inputs[1].dims[1]) != 40)) {
        (run->fail(run, 2, (void *)(i64)"dim 1 of input 't1' is \001, but must be \001", (void *)(i64)(i64[]){(run->inputs[1].dims[1]), 40}), 0);
        return;
    }
    if (((run->inputs[1].dims[2]) != 16)) {
        (run->fail(run, 2, (void *)(i64)"dim 2 of input 't1' is \001, but must be \001", (void *)(i64)(i64[]){(run->inputs[1].dims[2]), 16}), 0);
        return;
    }
    if (((run->inputs[2].dims[0]) != 2)) {
        (run->fail(run, 2, (void *)(i64)"dim 0 of input 't7' is \001, but must be \001", (void *)(i64)(i64[]){(run->inputs[2].dims[0]), 2}), 0);
        return;
    }
    if (((run->inputs[2].dims[1]) != 40)) {
        (run->fail(run, 2, (void *)(i64)"dim 1 of input 't7' is \001, but must be \001", (void *)(i64)(i64[]){(run->inputs[2].dims[1]), 40}), 0);
        return;
    }
    if (((run->inputs[2].dims[2]) != 16)) {
        (run->fail(run, 2, (void *)(i64)"dim 2 of input 't7' is \001, but must be \001", (void *)(i64)(i64[]){(run->inputs[2].dims[2]), 16}), 0);
        return;
    }
    if (1) {
        n0 = ((i64)run->output(run, 0, (void *)(i64)(i64[]){2, 12, 16}));
        if ((n0 == 0)) return;
        if ((run->launch(run, (void *)(i64)(i64[]){/* kernel */ (i64)attend_ba2befb5fea7, /* number */ 0, /* tiles */ 4, /* grain */ 2, /* work */ 2624, /* scratch_bytes */ 6784, /* buffers */ (i64)(i64[]){((i64)run->inputs[1].data), ((i64)run->inputs[2].data), ((i64)run->inputs[0].data), n0}, /* sizes */ 0, /* messages */ 0, /* backward */ 0}))) return;
        return;
    }
}

EXPORTED const i64 graphsink_program[] = {
    /* abi_version */ 1,
    /* instruction_set */ (i64)"x86-64-v4",
    /* input_count */ 3,
    /* output_count */ 1,
    /* inputs */ (i64)(i64[]){/* name */ (i64)"t0", /* dtype */ (i64)"float32", /* item_bytes */ 4, /* rank */ 3, /* lowest */ (i64)(i64[]){2, 12, 16}, /* highest */ (i64)(i64[]){2, 12, 16}, /* name */ (i64)"t1", /* dtype */ (i64)"float32", /* item_bytes */ 4, /* rank */ 3, /* lowest */ (i64)(i64[]){2, 40, 16}, /* highest */ (i64)(i64[]){2, 40, 16}, /* name */ (i64)"t7", /* dtype */ (i64)"float32", /* item_bytes */ 4, /* rank */ 3, /* lowest */ (i64)(i64[]){2, 40, 16}, /* highest */ (i64)(i64[]){2, 40, 16}},
    /* outputs */ (i64)(i64[]){/* name */ (i64)"y", /* dtype */ (i64)"float32", /* item_bytes */ 4, /* rank */ 3, /* lowest */ (i64)(i64[]){2, 12, 16}, /* highest */ (i64)(i64[]){2, 12, 16}},
    /* gear_count */ 0,
    /* gear_width */ 0,
    /* gears */ 0,
    /* kernel_count */ 1,
    /* slot_count */ 0,
    /* arena_bytes */ 0,
    /* execute */ (i64)execute,
    /* facts */ (i64)(i64[]){(i64)"output.0.name", (i64)"y:0:y", 0},
};
