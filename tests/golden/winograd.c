// ---- map_04a7340b11a9
#include "kernel.h"

INLINE void body(gs_call *call, i64 begin, i64 end, f32 *restrict scratch, f32 *restrict p0, f32 *restrict p1) {
    for (i64 i_0 = begin; i_0 < end; i_0++) {
        i64 i_1 = i_0;
        i64 i_2 = 0;
        ROLLED for (i64 i_3 = i_1 * 8; i_3 < i_1 * 8 + 8; i_3++) {
            ROLLED for (i64 i_4 = i_2 * 8; i_4 < 4; i_4++) {
                vf square_5[GS_LANES];
                UNROLL for (i64 i_6 = 0; i_6 < 16; i_6++) {
                    square_5[i_6] = 0;
                    if (i_6 < 16) {
                        i64 i_7 = i_4 * 16 + i_6;
                        vf t_8 = vf_load_part(p0 + (i_7 * 256 + i_3 * 16), 16);
                        square_5[i_6] = t_8;
                        PREFETCH_TO_L2(p0 + (i_7 * 256 + i_3 * 16) + 32);
                    }
                }
                vf_transpose(square_5);
                i64 i_9 = 16;
                ROLLED for (i64 i_10 = 0; i_10 < i_9; i_10++) {
                    i64 i_11 = i_3 * 16 + i_10;
                    PREFETCH_TO_WRITE(p1 + (i_11 * 64 + i_4 * 16) + 32);
                    vf_store_part(p1 + (i_11 * 64 + i_4 * 16), square_5[i_10], 16);
                }
            }
        }
    }
}

void KERNEL(gs_call *call, i64 begin, i64 end, void *scratch) {
    body(call, begin, end, scratch, call->buffers[0], call->buffers[1]);
}

// ---- stencil_523da48fc2b0
#include "kernel.h"

INLINE void body(gs_call *call, i64 begin, i64 end, f32 *restrict scratch, f32 *restrict p0, f32 *restrict p1, f32 *restrict p2) {
    static const f32 zeros[64];
    f32 *inputs = scratch, *products = scratch + 37440;
    for (i64 i_0 = begin; i_0 < end; i_0++) {
        i64 i_1 = 0;
        i64 i_2 = i_0;
        i64 i_3 = -i_1 + 16;
        if (i_0 == begin || i_2 == 0) {
            ROLLED for (i64 i_4 = 0; i_4 < i_3; i_4++) {
                i64 i_5 = 0;
                i64 i_6 = dim_udiv(i_1 + i_4, 4) * 4;
                i64 i_7 = dim_umod(i_1 + i_4, 4) * 4;
                const f32 *pixels[6][6];
                UNROLL for (i64 i_8 = 0; i_8 < 6; i_8++) {
                    UNROLL for (i64 i_9 = 0; i_9 < 6; i_9++) {
                        pixels[i_8][i_9] = i_6 + i_8 - 1 >= 0 && -i_6 - i_8 + 16 >= 0 && i_7 + i_9 - 1 >= 0 && -i_7 - i_9 + 16 >= 0 ? p0 + (i_6 * 1024 + i_7 * 64 + i_8 * 1024 + i_9 * 64 - 1088) : zeros;
                    }
                }
                ROLLED for (i64 i_10 = 0; i_10 < 4; i_10++) {
                    vf square[6][6];
                    UNROLL for (i64 i_11 = 0; i_11 < 6; i_11++) {
                        UNROLL for (i64 i_12 = 0; i_12 < 6; i_12++) {
                            square[i_11][i_12] = vf_load_part(pixels[i_11][i_12] + i_10 * 16, 16);
                        }
                    }
                    UNROLL for (i64 i_13 = 0; i_13 < 6; i_13++) {
                        winograd_input(4, &square[0][i_13], 6);
                    }
                    UNROLL for (i64 i_14 = 0; i_14 < 6; i_14++) {
                        winograd_input(4, square[i_14], 1);
                    }
                    UNROLL for (i64 i_15 = 0; i_15 < 6; i_15++) {
                        UNROLL for (i64 i_16 = 0; i_16 < 6; i_16++) {
                            vf_store(inputs + i_4 * 64 + i_15 * 6240 + i_16 * 1040 + i_10 * 16, square[i_15][i_16]);
                        }
                    }
                }
            }
        }
        {
            __auto_type panel = p1 + (i_2 * 73728);
            ROLLED for (i64 i_17 = 0; i_17 < 36; i_17++) {
                __auto_type weights = panel + i_17 * 2048;
                const char *ahead = (const char *)weights + 65536;
                const i64 ahead_step = 64;
                i64 i_18 = 0;
                for (; i_18 + 10 <= i_3; i_18 += 10) {
                    vf acc[10][2];
                    UNROLL for (int r = 0; r < 10; r++)
                        UNROLL for (int v = 0; v < 2; v++) acc[r][v] = 0;
                    __auto_type b = weights;
                    const f32 *a[] = {inputs + i_17 * 1040 + i_18 * 64, inputs + i_17 * 1040 + i_18 * 64 + 64, inputs + i_17 * 1040 + i_18 * 64 + 128, inputs + i_17 * 1040 + i_18 * 64 + 192, inputs + i_17 * 1040 + i_18 * 64 + 256, inputs + i_17 * 1040 + i_18 * 64 + 320, inputs + i_17 * 1040 + i_18 * 64 + 384, inputs + i_17 * 1040 + i_18 * 64 + 448, inputs + i_17 * 1040 + i_18 * 64 + 512, inputs + i_17 * 1040 + i_18 * 64 + 576};
                    ROLLED for (i64 i_19 = 0; i_19 < 16; i_19++) {
                        PREFETCH_TO_L2(ahead), ahead += ahead_step;
                        PREFETCH_TO_L2(ahead), ahead += ahead_step;
                        PREFETCH_TO_L2(ahead), ahead += ahead_step;
                        PREFETCH_TO_L2(ahead), ahead += ahead_step;
                        UNROLL for (i64 i_20 = 0; i_20 < 4; i_20++) {
                            UNROLL for (i64 i_21 = 0; i_21 < 10; i_21++) {
                                vf t_22 = a[i_21][i_19 * 4 + i_20];
                                UNROLL for (i64 i_23 = 0; i_23 < 2; i_23++) {
                                    acc[i_21][i_23] = vf_fma(t_22, vf_load(b + i_23 * 16), acc[i_21][i_23]);
                                }
                            }
                            b += 32;
                        }
                    }
                    UNROLL for (i64 i_24 = 0; i_24 < 10; i_24++) {
                        UNROLL for (i64 i_25 = 0; i_25 < 2; i_25++) {
                            vf_store(products + i_17 * 528 + i_18 * 32 + i_24 * 32 + i_25 * 16, acc[i_24][i_25]);
                        }
                    }
                }
                for (; i_18 + 6 <= i_3; i_18 += 6) {
                    vf acc[6][2];
                    UNROLL for (int r = 0; r < 6; r++)
                        UNROLL for (int v = 0; v < 2; v++) acc[r][v] = 0;
                    __auto_type b = weights;
                    const f32 *a[] = {inputs + i_17 * 1040 + i_18 * 64, inputs + i_17 * 1040 + i_18 * 64 + 64, inputs + i_17 * 1040 + i_18 * 64 + 128, inputs + i_17 * 1040 + i_18 * 64 + 192, inputs + i_17 * 1040 + i_18 * 64 + 256, inputs + i_17 * 1040 + i_18 * 64 + 320};
                    ROLLED for (i64 i_26 = 0; i_26 < 16; i_26++) {
                        PREFETCH_TO_L2(ahead), ahead += ahead_step;
                        PREFETCH_TO_L2(ahead), ahead += ahead_step;
                        PREFETCH_TO_L2(ahead), ahead += ahead_step;
                        PREFETCH_TO_L2(ahead), ahead += ahead_step;
                        UNROLL for (i64 i_27 = 0; i_27 < 4; i_27++) {
                            UNROLL for (i64 i_28 = 0; i_28 < 6; i_28++) {
                                vf t_29 = a[i_28][i_26 * 4 + i_27];
                                UNROLL for (i64 i_30 = 0; i_30 < 2; i_30++) {
                                    acc[i_28][i_30] = vf_fma(t_29, vf_load(b + i_30 * 16), acc[i_28][i_30]);
                                }
                            }
                            b += 32;
                        }
                    }
                    UNROLL for (i64 i_31 = 0; i_31 < 6; i_31++) {
                        UNROLL for (i64 i_32 = 0; i_32 < 2; i_32++) {
                            vf_store(products + i_17 * 528 + i_18 * 32 + i_31 * 32 + i_32 * 16, acc[i_31][i_32]);
                        }
                    }
                }
            }
            ROLLED for (i64 i_33 = 0; i_33 < i_3; i_33++) {
                i64 i_34 = 0;
                i64 i_35 = dim_udiv(i_1 + i_33, 4) * 4;
                i64 i_36 = dim_umod(i_1 + i_33, 4) * 4;
                ROLLED for (i64 i_37 = 0; i_37 < 2; i_37++) {
                    vf square[6][6], results[4][4];
                    UNROLL for (i64 i_38 = 0; i_38 < 6; i_38++) {
                        UNROLL for (i64 i_39 = 0; i_39 < 6; i_39++) {
                            square[i_38][i_39] = vf_load(products + i_37 * 16 + i_33 * 32 + i_38 * 3168 + i_39 * 528);
                        }
                    }
                    UNROLL for (i64 i_40 = 0; i_40 < 6; i_40++) {
                        winograd_output(4, &square[0][i_40], 6);
                    }
                    UNROLL for (i64 i_41 = 0; i_41 < 4; i_41++) {
                        winograd_output(4, square[i_41], 1);
                    }
                    UNROLL for (i64 i_42 = 0; i_42 < 4; i_42++) {
                        UNROLL for (i64 i_43 = 0; i_43 < 4; i_43++) {
                            results[i_42][i_43] = square[i_42][i_43];
                        }
                    }
                    i64 i_44 = i_2 * 2 + i_37;
                    vf total = 0;
                    UNROLL for (i64 i_45 = 0; i_45 < 4; i_45++) {
                        UNROLL for (i64 i_46 = 0; i_46 < 4; i_46++) {
                            total += vf_abs(results[i_45][i_46]);
                        }
                    }
                    vi suspects = 0;
                    UNROLL for (i64 i_47 = 0; i_47 < 4; i_47++) {
                        UNROLL for (i64 i_48 = 0; i_48 < 4; i_48++) {
                            if (-i_47 + 3 >= 0 && -i_48 + 3 >= 0) suspects -= vf_abs(results[i_47][i_48]) < total * 0x1.0000000000000p-15f;
                        }
                    }
                    if (UNLIKELY(vi_any(total - total != 0) || __builtin_reduce_add(suspects) >= dim_min(16, 4))) {
                        const f32 *pixels[6][6];
                        ROLLED for (i64 i_49 = 0; i_49 < 6; i_49++) {
                            ROLLED for (i64 i_50 = 0; i_50 < 6; i_50++) {
                                pixels[i_49][i_50] = i_35 + i_49 - 1 >= 0 && -i_35 - i_49 + 16 >= 0 && i_36 + i_50 - 1 >= 0 && -i_36 - i_50 + 16 >= 0 ? p0 + (i_35 * 1024 + i_36 * 64 + i_49 * 1024 + i_50 * 64 - 1088) : zeros;
                            }
                        }
                        vf acc[4][4];
                        UNROLL for (int r = 0; r < 4; r++)
                            UNROLL for (int v = 0; v < 4; v++) acc[r][v] = 0;
                        ROLLED for (i64 i_51 = 0; i_51 < 64; i_51++) {
                            vf filter[6][6];
                            UNROLL for (i64 i_52 = 0; i_52 < 6; i_52++) {
                                UNROLL for (i64 i_53 = 0; i_53 < 6; i_53++) {
                                    filter[i_52][i_53] = vf_load(panel + i_51 * 32 + i_37 * 16 + i_52 * 12288 + i_53 * 2048);
                                }
                            }
                            UNROLL for (i64 i_54 = 0; i_54 < 6; i_54++) {
                                winograd_filter(4, &filter[0][i_54], 6);
                            }
                            UNROLL for (i64 i_55 = 0; i_55 < 3; i_55++) {
                                winograd_filter(4, filter[i_55], 1);
                            }
                            ROLLED for (i64 i_56 = 0; i_56 < 9; i_56++) {
                                UNROLL for (i64 i_57 = 0; i_57 < 4; i_57++) {
                                    UNROLL for (i64 i_58 = 0; i_58 < 4; i_58++) {
                                        acc[i_57][i_58] = vf_fma(pixels[i_57 + dim_udiv(i_56, 3)][i_58 + dim_umod(i_56, 3)][i_51], filter[dim_udiv(i_56, 3)][dim_umod(i_56, 3)], acc[i_57][i_58]);
                                    }
                                }
                            }
                        }
                        __builtin_memcpy(results, acc, sizeof results);
                    }
                    ROLLED for (i64 i_59 = 0; i_59 < 4; i_59++) {
                        ROLLED for (i64 i_60 = 0; i_60 < 4; i_60++) {
                            i64 i_61 = i_34 * 256 + i_35 * 16 + i_36 + i_59 * 16 + i_60;
                            vf_store_part(p2 + (i_61 * 64 + i_44 * 16), results[i_59][i_60], 16);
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

// ---- map_82596f7657c0
#include "kernel.h"

INLINE void body(gs_call *call, i64 begin, i64 end, f32 *restrict scratch, f32 *restrict p0, f32 *restrict p1) {
    for (i64 i_0 = begin; i_0 < end; i_0++) {
        i64 i_1 = 0;
        i64 i_2 = i_0;
        ROLLED for (i64 i_3 = i_1 * 8; i_3 < 4; i_3++) {
            ROLLED for (i64 i_4 = i_2 * 8; i_4 < i_2 * 8 + 8; i_4++) {
                vf square_5[GS_LANES];
                UNROLL for (i64 i_6 = 0; i_6 < 16; i_6++) {
                    square_5[i_6] = 0;
                    if (i_6 < 16) {
                        i64 i_7 = i_4 * 16 + i_6;
                        vf t_8 = vf_load_part(p0 + (i_7 * 64 + i_3 * 16), 16);
                        square_5[i_6] = t_8;
                        PREFETCH_TO_L2(p0 + (i_7 * 64 + i_3 * 16) + 32);
                    }
                }
                vf_transpose(square_5);
                i64 i_9 = 16;
                ROLLED for (i64 i_10 = 0; i_10 < i_9; i_10++) {
                    i64 i_11 = i_3 * 16 + i_10;
                    PREFETCH_TO_WRITE(p1 + (i_11 * 256 + i_4 * 16) + 32);
                    vf_store_part(p1 + (i_11 * 256 + i_4 * 16), square_5[i_10], 16);
                }
            }
        }
    }
}

void KERNEL(gs_call *call, i64 begin, i64 end, void *scratch) {
    body(call, begin, end, scratch, call->buffers[0], call->buffers[1]);
}

// ---- driver
#include "driver.h"

gs_kernel map_04a7340b11a9;
gs_kernel stencil_523da48fc2b0;
gs_kernel map_82596f7657c0;

static void execute(gs_run *run) {
    i64 n0 = 0;
    i64 n1 = 0;
    if (((run->inputs[0].dims[0]) != 1)) {
        (run->fail(run, 2, (void *)(i64)"dim 0 of input 't0' is \001, but must be \001", (void *)(i64)(i64[]){(run->inputs[0].dims[0]), 1}), 0);
        return;
    }
    if (((run->inputs[0].dims[1]) != 64)) {
        (run->fail(run, 2, (void *)(i64)"dim 1 of input 't0' is \001, but must be \001", (void *)(i64)(i64[]){(run->inputs[0].dims[1]), 64}), 0);
        return;
    }
    if (((run->inputs[0].dims[2]) != 16)) {
        (run->fail(run, 2, (void *)(i64)"dim 2 of input 't0' is \001, but must be \001", (void *)(i64)(i64[]){(run->inputs[0].dims[2]), 16}), 0);
        return;
    }
    if (((run->inputs[0].dims[3]) != 16)) {
        (run->fail(run, 2, (void *)(i64)"dim 3 of input 't0' is \001, but must be \001", (void *)(i64)(i64[]){(run->inputs[0].dims[3]), 16}), 0);
        return;
    }
    if (1) {
        n0 = ((i64)run->output(run, 0, (void *)(i64)(i64[]){1, 64, 16, 16}));
        if ((n0 == 0)) return;
        n1 = ((i64)run->reserve(run, 0, 131072, 0));
        if ((n1 == 0)) return;
        if ((run->launch(run, (void *)(i64)(i64[]){/* kernel */ (i64)map_04a7340b11a9, /* number */ 0, /* tiles */ 2, /* grain */ 1, /* work */ 16384, /* scratch_bytes */ 0, /* buffers */ (i64)(i64[]){((i64)run->inputs[0].data), (n1 + 0)}, /* sizes */ 0, /* messages */ 0, /* backward */ 0}))) return;
        if ((run->launch(run, (void *)(i64)(i64[]){/* kernel */ (i64)stencil_523da48fc2b0, /* number */ 1, /* tiles */ 2, /* grain */ 2, /* work */ 73728, /* scratch_bytes */ 225792, /* buffers */ (i64)(i64[]){(n1 + 0), ((i64)run->weights + 0), (n1 + 65536)}, /* sizes */ 0, /* messages */ 0, /* backward */ 0}))) return;
        if ((run->launch(run, (void *)(i64)(i64[]){/* kernel */ (i64)map_82596f7657c0, /* number */ 2, /* tiles */ 2, /* grain */ 1, /* work */ 16384, /* scratch_bytes */ 0, /* buffers */ (i64)(i64[]){(n1 + 65536), n0}, /* sizes */ 0, /* messages */ 0, /* backward */ 0}))) return;
        return;
    }
}

EXPORTED const i64 graphsink_program[] = {
    /* abi_version */ 1,
    /* instruction_set */ (i64)"x86-64-v4",
    /* input_count */ 1,
    /* output_count */ 1,
    /* inputs */ (i64)(i64[]){/* name */ (i64)"t0", /* dtype */ (i64)"float32", /* item_bytes */ 4, /* rank */ 4, /* lowest */ (i64)(i64[]){1, 64, 16, 16}, /* highest */ (i64)(i64[]){1, 64, 16, 16}},
    /* outputs */ (i64)(i64[]){/* name */ (i64)"y", /* dtype */ (i64)"float32", /* item_bytes */ 4, /* rank */ 4, /* lowest */ (i64)(i64[]){1, 64, 16, 16}, /* highest */ (i64)(i64[]){1, 64, 16, 16}},
    /* gear_count */ 0,
    /* gear_width */ 0,
    /* gears */ 0,
    /* kernel_count */ 3,
    /* slot_count */ 1,
    /* arena_bytes */ 131072,
    /* execute */ (i64)execute,
    /* facts */ (i64)(i64[]){(i64)"output.0.name", (i64)"y:0:y", 0},
};
