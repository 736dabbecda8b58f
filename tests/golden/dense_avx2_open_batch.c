// ---- product_eac7a960a6d0
#include "kernel.h"

INLINE void body(gs_call *call, i64 begin, i64 end, f32 *restrict scratch, f32 *restrict p0, f32 *restrict p1, f32 *restrict p2, f32 *restrict p3, i64 n0) {
    i64 i_0 = begin;
    while (i_0 < end) {
        i64 i_1 = dim_udiv(i_0, 16);
        i64 i_2 = dim_umod(i_0, 16);
        i64 i_3 = dim_min(16, -i_1 * 16 + dim_udiv(n0 + 3, 4));
        i64 i_4 = dim_udiv(i_2, i_3);
        i64 i_5 = dim_umod(i_2, i_3);
        i64 i_6 = dim_min(end - i_0, i_3 - i_5);
        i_0 += i_6;
        i64 i_7 = i_1 * 64 + i_5 * 4;
        i64 i_8 = dim_min(n0, i_6 * 4 + i_7);
        {
            ROLLED for (i64 i_9 = 0; i_9 < 1; i_9++) {
                __auto_type stored = p0 + (0);
                __auto_type panel = stored;
                i64 i_10 = i_7;
                for (; i_10 + 4 <= i_8; i_10 += 4) {
                    vf acc[4][3];
                    UNROLL for (int r = 0; r < 4; r++)
                        UNROLL for (int v = 0; v < 3; v++) acc[r][v] = 0;
                    __auto_type b = panel;
                    const f32 *a[4];
                    UNROLL for (i64 i_11 = 0; i_11 < 4; i_11++) {
                        i64 i_12 = i_10 + i_11;
                        a[i_11] = p1 + (i_12 * 64);
                    }
                    ROLLED for (i64 i_13 = 0; i_13 < 16; i_13++) {
                        UNROLL for (i64 i_14 = 0; i_14 < 4; i_14++) {
                            UNROLL for (i64 i_15 = 0; i_15 < 4; i_15++) {
                                vf t_16 = a[i_15][i_13 * 4 + i_14];
                                UNROLL for (i64 i_17 = 0; i_17 < 3; i_17++) {
                                    acc[i_15][i_17] = vf_fma(t_16, vf_load(b + i_17 * 8), acc[i_15][i_17]);
                                }
                            }
                            b += 24;
                        }
                    }
                    UNROLL for (i64 i_18 = 0; i_18 < 4; i_18++) {
                        UNROLL for (i64 i_19 = 0; i_19 < 3; i_19++) {
                            i64 i_20 = i_10 + i_18;
                            i64 i_21 = i_19;
                            if (i_21 < 3) {
                                i64 count_22 = dim_min(-i_21 * 8 + 20, 8);
                                vf t_23 = vf_load_part(p2 + (i_21 * 8), count_22);
                                vf t_24 = vf_add(acc[i_18][i_19], t_23);
                                vf t_25 = 0.0e+00f;
                                vf t_26 = vf_at_least(t_24, t_25);
                                vf_store_part(p3 + (i_20 * 20 + i_21 * 8), t_26, count_22);
                            }
                        }
                    }
                }
                for (; i_10 + 2 <= i_8; i_10 += 2) {
                    vf acc[2][3];
                    UNROLL for (int r = 0; r < 2; r++)
                        UNROLL for (int v = 0; v < 3; v++) acc[r][v] = 0;
                    __auto_type b = panel;
                    const f32 *a[2];
                    UNROLL for (i64 i_27 = 0; i_27 < 2; i_27++) {
                        i64 i_28 = i_10 + i_27;
                        a[i_27] = p1 + (i_28 * 64);
                    }
                    ROLLED for (i64 i_29 = 0; i_29 < 16; i_29++) {
                        UNROLL for (i64 i_30 = 0; i_30 < 4; i_30++) {
                            UNROLL for (i64 i_31 = 0; i_31 < 2; i_31++) {
                                vf t_32 = a[i_31][i_29 * 4 + i_30];
                                UNROLL for (i64 i_33 = 0; i_33 < 3; i_33++) {
                                    acc[i_31][i_33] = vf_fma(t_32, vf_load(b + i_33 * 8), acc[i_31][i_33]);
                                }
                            }
                            b += 24;
                        }
                    }
                    UNROLL for (i64 i_34 = 0; i_34 < 2; i_34++) {
                        UNROLL for (i64 i_35 = 0; i_35 < 3; i_35++) {
                            i64 i_36 = i_10 + i_34;
                            i64 i_37 = i_35;
                            if (i_37 < 3) {
                                i64 count_38 = dim_min(-i_37 * 8 + 20, 8);
                                vf t_39 = vf_load_part(p2 + (i_37 * 8), count_38);
                                vf t_40 = vf_add(acc[i_34][i_35], t_39);
                                vf t_41 = 0.0e+00f;
                                vf t_42 = vf_at_least(t_40, t_41);
                                vf_store_part(p3 + (i_36 * 20 + i_37 * 8), t_42, count_38);
                            }
                        }
                    }
                }
                for (; i_10 + 1 <= i_8; i_10 += 1) {
                    vf acc[1][3];
                    UNROLL for (int r = 0; r < 1; r++)
                        UNROLL for (int v = 0; v < 3; v++) acc[r][v] = 0;
                    __auto_type b = panel;
                    const f32 *a[1];
                    UNROLL for (i64 i_43 = 0; i_43 < 1; i_43++) {
                        i64 i_44 = i_10 + i_43;
                        a[i_43] = p1 + (i_44 * 64);
                    }
                    ROLLED for (i64 i_45 = 0; i_45 < 16; i_45++) {
                        UNROLL for (i64 i_46 = 0; i_46 < 4; i_46++) {
                            UNROLL for (i64 i_47 = 0; i_47 < 1; i_47++) {
                                vf t_48 = a[i_47][i_45 * 4 + i_46];
                                UNROLL for (i64 i_49 = 0; i_49 < 3; i_49++) {
                                    acc[i_47][i_49] = vf_fma(t_48, vf_load(b + i_49 * 8), acc[i_47][i_49]);
                                }
                            }
                            b += 24;
                        }
                    }
                    UNROLL for (i64 i_50 = 0; i_50 < 1; i_50++) {
                        UNROLL for (i64 i_51 = 0; i_51 < 3; i_51++) {
                            i64 i_52 = i_10 + i_50;
                            i64 i_53 = i_51;
                            if (i_53 < 3) {
                                i64 count_54 = dim_min(-i_53 * 8 + 20, 8);
                                vf t_55 = vf_load_part(p2 + (i_53 * 8), count_54);
                                vf t_56 = vf_add(acc[i_50][i_51], t_55);
                                vf t_57 = 0.0e+00f;
                                vf t_58 = vf_at_least(t_56, t_57);
                                vf_store_part(p3 + (i_52 * 20 + i_53 * 8), t_58, count_54);
                            }
                        }
                    }
                }
            }
        }
    }
}

void KERNEL(gs_call *call, i64 begin, i64 end, void *scratch) {
    body(call, begin, end, scratch, call->buffers[0], call->buffers[1], call->buffers[2], call->buffers[3], call->sizes[0]);
}

// ---- driver
#include "driver.h"

gs_kernel product_eac7a960a6d0;

static void execute(gs_run *run) {
    i64 n0 = 0;
    i64 n1 = 0;
    n0 = (run->inputs[0].dims[0]);
    if (((n0 < 0) || (2147483647 < n0))) {
        (run->fail(run, 2, (void *)(i64)"dim 0 of input 't0' is \001, but must be from 0 to 2147483647", (void *)(i64)(i64[]){(run->inputs[0].dims[0])}), 0);
        return;
    }
    if (((run->inputs[0].dims[1]) != 64)) {
        (run->fail(run, 2, (void *)(i64)"dim 1 of input 't0' is \001, but must be \001", (void *)(i64)(i64[]){(run->inputs[0].dims[1]), 64}), 0);
        return;
    }
    if (1) {
        n1 = ((i64)run->output(run, 0, (void *)(i64)(i64[]){n0, 20}));
        if ((n1 == 0)) return;
        if ((run->launch(run, (void *)(i64)(i64[]){/* kernel */ (i64)product_eac7a960a6d0, /* number */ 0, /* tiles */ (dim_udiv(n0 + 3, 4)), /* grain */ (dim_min(16, dim_udiv(n0 + 3, 4))), /* work */ (dim_udiv(n0 + 3, 4) * 480), /* scratch_bytes */ 0, /* buffers */ (i64)(i64[]){((i64)run->weights + 0), ((i64)run->inputs[0].data), ((i64)run->weights + 6144), n1}, /* sizes */ (i64)(i64[]){n0}, /* messages */ 0, /* backward */ 0}))) return;
        return;
    }
}

EXPORTED const i64 graphsink_program[] = {
    /* abi_version */ 1,
    /* instruction_set */ (i64)"x86-64-v3",
    /* input_count */ 1,
    /* output_count */ 1,
    /* inputs */ (i64)(i64[]){/* name */ (i64)"t0", /* dtype */ (i64)"float32", /* item_bytes */ 4, /* rank */ 2, /* lowest */ (i64)(i64[]){0, 64}, /* highest */ (i64)(i64[]){-1, 64}},
    /* outputs */ (i64)(i64[]){/* name */ (i64)"y", /* dtype */ (i64)"float32", /* item_bytes */ 4, /* rank */ 2, /* lowest */ (i64)(i64[]){0, 20}, /* highest */ (i64)(i64[]){-1, 20}},
    /* gear_count */ 0,
    /* gear_width */ 0,
    /* gears */ 0,
    /* kernel_count */ 1,
    /* slot_count */ 0,
    /* arena_bytes */ 0,
    /* execute */ (i64)execute,
    /* facts */ (i64)(i64[]){(i64)"output.0.name", (i64)"y:0:y", 0},
};
