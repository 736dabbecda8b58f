// ---- product_17aa8cbface7
#include "kernel.h"

INLINE void body(gs_call *call, i64 begin, i64 end, f32 *restrict scratch, f32 *restrict p0, f32 *restrict p1, f32 *restrict p2) {
    i64 i_0 = begin;
    while (i_0 < end) {
        i64 i_1 = 0;
        i64 i_2 = 0;
        i64 i_3 = -i_1 + 1;
        i64 i_4 = dim_udiv(i_2, i_3);
        i64 i_5 = dim_umod(i_2, i_3);
        i64 i_6 = dim_min(end - i_0, i_3 - i_5);
        i_0 += i_6;
        i64 i_7 = i_1 + i_5;
        i64 i_8 = dim_min(1, i_6 + i_7);
        {
            ROLLED for (i64 i_9 = 0; i_9 < 1; i_9++) {
                __auto_type stored = p0 + (i_4 * 44800);
                __auto_type panel = stored;
                i64 i_10 = i_7;
                for (; i_10 + 1 <= i_8; i_10 += 1) {
                    vf acc[1][4];
                    UNROLL for (int r = 0; r < 1; r++)
                        UNROLL for (int v = 0; v < 4; v++) acc[r][v] = 0;
                    __auto_type b = panel;
                    const f32 *a[1];
                    UNROLL for (i64 i_11 = 0; i_11 < 1; i_11++) {
                        i64 i_12 = i_10 + i_11;
                        a[i_11] = p1 + (0);
                    }
                    ROLLED for (i64 i_13 = 0; i_13 < 175; i_13++) {
                        UNROLL for (i64 i_14 = 0; i_14 < 4; i_14++) {
                            UNROLL for (i64 i_15 = 0; i_15 < 1; i_15++) {
                                vf t_16 = a[i_15][i_13 * 4 + i_14];
                                UNROLL for (i64 i_17 = 0; i_17 < 4; i_17++) {
                                    acc[i_15][i_17] = vf_fma(t_16, vf_load(b + i_17 * 16), acc[i_15][i_17]);
                                }
                            }
                            b += 64;
                        }
                    }
                    UNROLL for (i64 i_18 = 0; i_18 < 1; i_18++) {
                        UNROLL for (i64 i_19 = 0; i_19 < 4; i_19++) {
                            i64 i_20 = i_10 + i_18;
                            i64 i_21 = i_4 * 4 + i_19;
                            vf_store_part(p2 + (i_21 * 16), acc[i_18][i_19], 16);
                        }
                    }
                }
            }
        }
    }
}

void KERNEL(gs_call *call, i64 begin, i64 end, void *scratch) {
    body(call, begin, end, scratch, call->buffers[0], call->buffers[1], call->buffers[2]);
}

// ---- product_27d1d32b6243
#include "kernel.h"

INLINE void body(gs_call *call, i64 begin, i64 end, f32 *restrict scratch, f32 *restrict p0, f32 *restrict p1, f32 *restrict p2, f32 *restrict p3) {
    i64 i_0 = begin;
    while (i_0 < end) {
        i64 i_1 = 0;
        i64 i_2 = i_0;
        i64 i_3 = -i_1 * 2 + 2;
        i64 i_4 = dim_udiv(i_2, i_3);
        i64 i_5 = dim_umod(i_2, i_3);
        i64 i_6 = dim_min(end - i_0, i_3 - i_5);
        i_0 += i_6;
        i64 i_7 = i_1 * 28 + i_5 * 14;
        i64 i_8 = dim_min(20, i_6 * 14 + i_7);
        {
            ROLLED for (i64 i_9 = 0; i_9 < 5; i_9++) {
                f32 *panel = scratch + 2688;
                for (i64 i_10 = i_9 * 1800; i_10 < i_9 * 1800 + 1800; i_10++) {
                    UNROLL for (i64 i_11 = 0; i_11 < 2; i_11++) {
                        i64 i_12 = i_4 * 2 + i_11;
                        {
                            vf t_13 = vf_load_part(p0 + (i_10 * 64 + i_12 * 16), 16);
                            vf_store(panel + i_10 * 32 - i_9 * 57600 + i_11 * 16, t_13);
                        }
                    }
                }
                i64 i_14 = i_7;
                for (; i_14 + 14 <= i_8; i_14 += 14) {
                    vf acc[14][2];
                    vd (*totals)[2] = (void *)(scratch + -i_7 * 64 + i_14 * 64 + 896);
                    UNROLL for (int r = 0; r < 14; r++)
                        UNROLL for (int v = 0; v < 2; v++) acc[r][v] = 0;
                    if (i_9) {
                        UNROLL for (i64 i_15 = 0; i_15 < 14; i_15++) {
                            UNROLL for (i64 i_16 = 0; i_16 < 2; i_16++) {
                                acc[i_15][i_16] = vf_load(scratch + -i_7 * 32 + i_14 * 32 + i_15 * 32 + i_16 * 16);
                            }
                        }
                    }
                    __auto_type b = panel;
                    i64 i_17 = 0;
                    while (i_17 < 1800) {
                        i64 i_18 = i_9 * 1800 + i_17;
                        if (i_18 == 2048) {
                            UNROLL for (int r = 0; r < 14; r++)
                                UNROLL for (int v = 0; v < 2; v++) totals[r][v] = to_double(acc[r][v]), acc[r][v] = 0;
                        }
                        else if (i_18 > 2048 && dim_umod(i_18, 512) == 0) {
                            UNROLL for (int r = 0; r < 14; r++)
                                UNROLL for (int v = 0; v < 2; v++) totals[r][v] += to_double(acc[r][v]), acc[r][v] = 0;
                        }
                        i64 i_19 = dim_min(-i_17 + 1800, -i_18 + dim_max(2048, dim_udiv(i_18, 512) * 512 + 512));
                        const f32 *a[14];
                        UNROLL for (i64 i_20 = 0; i_20 < 14; i_20++) {
                            i64 i_21 = i_14 + i_20;
                            a[i_20] = p1 + (i_21 * 9000 + i_9 * 1800 + i_17);
                        }
                        ROLLED for (i64 i_22 = 0; i_22 < dim_udiv(i_19, 4); i_22++) {
                            UNROLL for (i64 i_23 = 0; i_23 < 4; i_23++) {
                                UNROLL for (i64 i_24 = 0; i_24 < 14; i_24++) {
                                    vf t_25 = a[i_24][i_22 * 4 + i_23];
                                    UNROLL for (i64 i_26 = 0; i_26 < 2; i_26++) {
                                        acc[i_24][i_26] = vf_fma(t_25, vf_load(b + i_26 * 16), acc[i_24][i_26]);
                                    }
                                }
                                b += 32;
                            }
                        }
                        ROLLED for (i64 i_27 = 0; i_27 < dim_umod(i_19, 4); i_27++) {
                            UNROLL for (i64 i_28 = 0; i_28 < 14; i_28++) {
                                vf t_29 = a[i_28][i_27 + dim_udiv(i_19, 4) * 4];
                                UNROLL for (i64 i_30 = 0; i_30 < 2; i_30++) {
                                    acc[i_28][i_30] = vf_fma(t_29, vf_load(b + i_30 * 16), acc[i_28][i_30]);
                                }
                            }
                            b += 32;
                        }
                        i_17 += i_19;
                    }
                    if (i_9 + 1 < 5) {
                        UNROLL for (i64 i_31 = 0; i_31 < 14; i_31++) {
                            UNROLL for (i64 i_32 = 0; i_32 < 2; i_32++) {
                                vf_store(scratch + -i_7 * 32 + i_14 * 32 + i_31 * 32 + i_32 * 16, acc[i_31][i_32]);
                            }
                        }
                        continue;
                    }
                    if (9000 > 2048) {
                        UNROLL for (int r = 0; r < 14; r++)
                            UNROLL for (int v = 0; v < 2; v++) acc[r][v] = vf_from_double(totals[r][v] + to_double(acc[r][v]));
                    }
                    UNROLL for (i64 i_33 = 0; i_33 < 14; i_33++) {
                        UNROLL for (i64 i_34 = 0; i_34 < 2; i_34++) {
                            i64 i_35 = i_14 + i_33;
                            i64 i_36 = i_4 * 2 + i_34;
                            vf t_37 = vf_load_part(p2 + (i_36 * 16), 16);
                            vf t_38 = vf_add(acc[i_33][i_34], t_37);
                            vf_store_part(p3 + (i_35 * 64 + i_36 * 16), t_38, 16);
                        }
                    }
                }
                for (; i_14 + 6 <= i_8; i_14 += 6) {
                    vf acc[6][2];
                    vd (*totals)[2] = (void *)(scratch + -i_7 * 64 + i_14 * 64 + 896);
                    UNROLL for (int r = 0; r < 6; r++)
                        UNROLL for (int v = 0; v < 2; v++) acc[r][v] = 0;
                    if (i_9) {
                        UNROLL for (i64 i_39 = 0; i_39 < 6; i_39++) {
                            UNROLL for (i64 i_40 = 0; i_40 < 2; i_40++) {
                                acc[i_39][i_40] = vf_load(scratch + -i_7 * 32 + i_14 * 32 + i_39 * 32 + i_40 * 16);
                            }
                        }
                    }
                    __auto_type b = panel;
                    i64 i_41 = 0;
                    while (i_41 < 1800) {
                        i64 i_42 = i_9 * 1800 + i_41;
                        if (i_42 == 2048) {
                            UNROLL for (int r = 0; r < 6; r++)
                                UNROLL for (int v = 0; v < 2; v++) totals[r][v] = to_double(acc[r][v]), acc[r][v] = 0;
                        }
                        else if (i_42 > 2048 && dim_umod(i_42, 512) == 0) {
                            UNROLL for (int r = 0; r < 6; r++)
                                UNROLL for (int v = 0; v < 2; v++) totals[r][v] += to_double(acc[r][v]), acc[r][v] = 0;
                        }
                        i64 i_43 = dim_min(-i_41 + 1800, -i_42 + dim_max(2048, dim_udiv(i_42, 512) * 512 + 512));
                        const f32 *a[6];
                        UNROLL for (i64 i_44 = 0; i_44 < 6; i_44++) {
                            i64 i_45 = i_14 + i_44;
                            a[i_44] = p1 + (i_45 * 9000 + i_9 * 1800 + i_41);
                        }
                        ROLLED for (i64 i_46 = 0; i_46 < dim_udiv(i_43, 4); i_46++) {
                            UNROLL for (i64 i_47 = 0; i_47 < 4; i_47++) {
                                UNROLL for (i64 i_48 = 0; i_48 < 6; i_48++) {
                                    vf t_49 = a[i_48][i_46 * 4 + i_47];
                                    UNROLL for (i64 i_50 = 0; i_50 < 2; i_50++) {
                                        acc[i_48][i_50] = vf_fma(t_49, vf_load(b + i_50 * 16), acc[i_48][i_50]);
                                    }
                                }
                                b += 32;
                            }
                        }
                        ROLLED for (i64 i_51 = 0; i_51 < dim_umod(i_43, 4); i_51++) {
                            UNROLL for (i64 i_52 = 0; i_52 < 6; i_52++) {
                                vf t_53 = a[i_52][i_51 + dim_udiv(i_43, 4) * 4];
                                UNROLL for (i64 i_54 = 0; i_54 < 2; i_54++) {
                                    acc[i_52][i_54] = vf_fma(t_53, vf_load(b + i_54 * 16), acc[i_52][i_54]);
                                }
                            }
                            b += 32;
                        }
                        i_41 += i_43;
                    }
                    if (i_9 + 1 < 5) {
                        UNROLL for (i64 i_55 = 0; i_55 < 6; i_55++) {
                            UNROLL for (i64 i_56 = 0; i_56 < 2; i_56++) {
                                vf_store(scratch + -i_7 * 32 + i_14 * 32 + i_55 * 32 + i_56 * 16, acc[i_55][i_56]);
                            }
                        }
                        continue;
                    }
                    if (9000 > 2048) {
                        UNROLL for (int r = 0; r < 6; r++)
                            UNROLL for (int v = 0; v < 2; v++) acc[r][v] = vf_from_double(totals[r][v] + to_double(acc[r][v]));
                    }
                    UNROLL for (i64 i_57 = 0; i_57 < 6; i_57++) {
                        UNROLL for (i64 i_58 = 0; i_58 < 2; i_58++) {
                            i64 i_59 = i_14 + i_57;
                            i64 i_60 = i_4 * 2 + i_58;
                            vf t_61 = vf_load_part(p2 + (i_60 * 16), 16);
                            vf t_62 = vf_add(acc[i_57][i_58], t_61);
                            vf_store_part(p3 + (i_59 * 64 + i_60 * 16), t_62, 16);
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

gs_kernel product_17aa8cbface7;
gs_kernel product_27d1d32b6243;

static void execute(gs_run *run) {
    i64 n0 = 0;
    i64 n1 = 0;
    if (((run->inputs[0].dims[0]) != 20)) {
        (run->fail(run, 2, (void *)(i64)"dim 0 of input 't0' is \001, but must be \001", (void *)(i64)(i64[]){(run->inputs[0].dims[0]), 20}), 0);
        return;
    }
    if (((run->inputs[0].dims[1]) != 9000)) {
        (run->fail(run, 2, (void *)(i64)"dim 1 of input 't0' is \001, but must be \001", (void *)(i64)(i64[]){(run->inputs[0].dims[1]), 9000}), 0);
        return;
    }
    if (((run->inputs[1].dims[0]) != 9000)) {
        (run->fail(run, 2, (void *)(i64)"dim 0 of input 't1' is \001, but must be \001", (void *)(i64)(i64[]){(run->inputs[1].dims[0]), 9000}), 0);
        return;
    }
    if (((run->inputs[1].dims[1]) != 64)) {
        (run->fail(run, 2, (void *)(i64)"dim 1 of input 't1' is \001, but must be \001", (void *)(i64)(i64[]){(run->inputs[1].dims[1]), 64}), 0);
        return;
    }
    if (((run->inputs[2].dims[0]) != 1)) {
        (run->fail(run, 2, (void *)(i64)"dim 0 of input 't3' is \001, but must be \001", (void *)(i64)(i64[]){(run->inputs[2].dims[0]), 1}), 0);
        return;
    }
    if (((run->inputs[2].dims[1]) != 700)) {
        (run->fail(run, 2, (void *)(i64)"dim 1 of input 't3' is \001, but must be \001", (void *)(i64)(i64[]){(run->inputs[2].dims[1]), 700}), 0);
        return;
    }
    if (1) {
        n0 = ((i64)run->output(run, 0, (void *)(i64)(i64[]){20, 64}));
        if ((n0 == 0)) return;
        n1 = ((i64)run->reserve(run, 0, 256, 0));
        if ((n1 == 0)) return;
        if ((run->launch(run, (void *)(i64)(i64[]){/* kernel */ (i64)product_17aa8cbface7, /* number */ 0, /* tiles */ 1, /* grain */ 1, /* work */ 2864, /* scratch_bytes */ 0, /* buffers */ (i64)(i64[]){((i64)run->weights + 0), ((i64)run->inputs[2].data), (n1 + 0)}, /* sizes */ 0, /* messages */ 0, /* backward */ 0}))) return;
        if ((run->launch(run, (void *)(i64)(i64[]){/* kernel */ (i64)product_27d1d32b6243, /* number */ 1, /* tiles */ 4, /* grain */ 2, /* work */ 504896, /* scratch_bytes */ 241152, /* buffers */ (i64)(i64[]){((i64)run->inputs[1].data), ((i64)run->inputs[0].data), (n1 + 0), n0}, /* sizes */ 0, /* messages */ 0, /* backward */ 0}))) return;
        return;
    }
}

EXPORTED const i64 graphsink_program[] = {
    /* abi_version */ 1,
    /* instruction_set */ (i64)"x86-64-v4",
    /* input_count */ 3,
    /* output_count */ 1,
    /* inputs */ (i64)(i64[]){/* name */ (i64)"t0", /* dtype */ (i64)"float32", /* item_bytes */ 4, /* rank */ 2, /* lowest */ (i64)(i64[]){20, 9000}, /* highest */ (i64)(i64[]){20, 9000}, /* name */ (i64)"t1", /* dtype */ (i64)"float32", /* item_bytes */ 4, /* rank */ 2, /* lowest */ (i64)(i64[]){9000, 64}, /* highest */ (i64)(i64[]){9000, 64}, /* name */ (i64)"t3", /* dtype */ (i64)"float32", /* item_bytes */ 4, /* rank */ 2, /* lowest */ (i64)(i64[]){1, 700}, /* highest */ (i64)(i64[]){1, 700}},
    /* outputs */ (i64)(i64[]){/* name */ (i64)"y", /* dtype */ (i64)"float32", /* item_bytes */ 4, /* rank */ 2, /* lowest */ (i64)(i64[]){20, 64}, /* highest */ (i64)(i64[]){20, 64}},
    /* gear_count */ 0,
    /* gear_width */ 0,
    /* gears */ 0,
    /* kernel_count */ 2,
    /* slot_count */ 1,
    /* arena_bytes */ 256,
    /* execute */ (i64)execute,
    /* facts */ (i64)(i64[]){(i64)"output.0.name", (i64)"y:0:y", 0},
};
