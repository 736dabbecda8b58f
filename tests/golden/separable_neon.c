// ---- product_007d15903716
#include "kernel.h"

INLINE void body(gs_call *call, i64 begin, i64 end, f32 *restrict scratch, f32 *restrict p0, f32 *restrict p1, f32 *restrict p2, i64 n0, i64 n1) {
    i64 i_0 = begin;
    while (i_0 < end) {
        i64 i_1 = 0;
        i64 i_2 = i_0;
        i64 i_3 = -i_1 * 455 + dim_udiv(n0 * 32 + 5, 6);
        i64 i_4 = dim_udiv(i_2, i_3);
        i64 i_5 = dim_umod(i_2, i_3);
        i64 i_6 = dim_min(end - i_0, i_3 - i_5);
        i_0 += i_6;
        i64 i_7 = i_1 * 2730 + i_5 * 6;
        i64 i_8 = dim_min(n0 * 32, i_6 * 6 + i_7);
        {
            ROLLED for (i64 i_9 = 0; i_9 < 1; i_9++) {
                __auto_type stored = p0 + (i_4 * 48);
                __auto_type panel = stored;
                i64 i_10 = i_7;
                for (; i_10 + 6 <= i_8; i_10 += 6) {
                    vf acc[6][4];
                    UNROLL for (int r = 0; r < 6; r++)
                        UNROLL for (int v = 0; v < 4; v++) acc[r][v] = 0;
                    __auto_type b = panel;
                    const f32 *a[6];
                    UNROLL for (i64 i_11 = 0; i_11 < 6; i_11++) {
                        i64 i_12 = i_10 + i_11;
                        a[i_11] = p1 + (n1 * 32 + i_12);
                    }
                    ROLLED for (i64 i_13 = 0; i_13 < 1; i_13++) {
                        UNROLL for (i64 i_14 = 0; i_14 < 3; i_14++) {
                            UNROLL for (i64 i_15 = 0; i_15 < 6; i_15++) {
                                vf t_16 = a[i_15][i_13 * 3072 + i_14 * 1024];
                                UNROLL for (i64 i_17 = 0; i_17 < 4; i_17++) {
                                    acc[i_15][i_17] = vf_fma(t_16, vf_load(b + i_17 * 4), acc[i_15][i_17]);
                                }
                            }
                            b += 16;
                        }
                    }
                    UNROLL for (i64 i_18 = 0; i_18 < 6; i_18++) {
                        UNROLL for (i64 i_19 = 0; i_19 < 4; i_19++) {
                            i64 i_20 = i_10 + i_18;
                            i64 i_21 = i_4 * 4 + i_19;
                            vf t_22 = 0.0e+00f;
                            vf t_23 = vf_at_least(acc[i_18][i_19], t_22);
                            vf_store_part(p2 + (n1 * 1024 + i_20 * 32 + i_21 * 4), t_23, 4);
                        }
                    }
                }
                for (; i_10 + 3 <= i_8; i_10 += 3) {
                    vf acc[3][4];
                    UNROLL for (int r = 0; r < 3; r++)
                        UNROLL for (int v = 0; v < 4; v++) acc[r][v] = 0;
                    __auto_type b = panel;
                    const f32 *a[3];
                    UNROLL for (i64 i_24 = 0; i_24 < 3; i_24++) {
                        i64 i_25 = i_10 + i_24;
                        a[i_24] = p1 + (n1 * 32 + i_25);
                    }
                    ROLLED for (i64 i_26 = 0; i_26 < 1; i_26++) {
                        UNROLL for (i64 i_27 = 0; i_27 < 3; i_27++) {
                            UNROLL for (i64 i_28 = 0; i_28 < 3; i_28++) {
                                vf t_29 = a[i_28][i_26 * 3072 + i_27 * 1024];
                                UNROLL for (i64 i_30 = 0; i_30 < 4; i_30++) {
                                    acc[i_28][i_30] = vf_fma(t_29, vf_load(b + i_30 * 4), acc[i_28][i_30]);
                                }
                            }
                            b += 16;
                        }
                    }
                    UNROLL for (i64 i_31 = 0; i_31 < 3; i_31++) {
                        UNROLL for (i64 i_32 = 0; i_32 < 4; i_32++) {
                            i64 i_33 = i_10 + i_31;
                            i64 i_34 = i_4 * 4 + i_32;
                            vf t_35 = 0.0e+00f;
                            vf t_36 = vf_at_least(acc[i_31][i_32], t_35);
                            vf_store_part(p2 + (n1 * 1024 + i_33 * 32 + i_34 * 4), t_36, 4);
                        }
                    }
                }
                for (; i_10 + 2 <= i_8; i_10 += 2) {
                    vf acc[2][4];
                    UNROLL for (int r = 0; r < 2; r++)
                        UNROLL for (int v = 0; v < 4; v++) acc[r][v] = 0;
                    __auto_type b = panel;
                    const f32 *a[2];
                    UNROLL for (i64 i_37 = 0; i_37 < 2; i_37++) {
                        i64 i_38 = i_10 + i_37;
                        a[i_37] = p1 + (n1 * 32 + i_38);
                    }
                    ROLLED for (i64 i_39 = 0; i_39 < 1; i_39++) {
                        UNROLL for (i64 i_40 = 0; i_40 < 3; i_40++) {
                            UNROLL for (i64 i_41 = 0; i_41 < 2; i_41++) {
                                vf t_42 = a[i_41][i_39 * 3072 + i_40 * 1024];
                                UNROLL for (i64 i_43 = 0; i_43 < 4; i_43++) {
                                    acc[i_41][i_43] = vf_fma(t_42, vf_load(b + i_43 * 4), acc[i_41][i_43]);
                                }
                            }
                            b += 16;
                        }
                    }
                    UNROLL for (i64 i_44 = 0; i_44 < 2; i_44++) {
                        UNROLL for (i64 i_45 = 0; i_45 < 4; i_45++) {
                            i64 i_46 = i_10 + i_44;
                            i64 i_47 = i_4 * 4 + i_45;
                            vf t_48 = 0.0e+00f;
                            vf t_49 = vf_at_least(acc[i_44][i_45], t_48);
                            vf_store_part(p2 + (n1 * 1024 + i_46 * 32 + i_47 * 4), t_49, 4);
                        }
                    }
                }
                for (; i_10 + 1 <= i_8; i_10 += 1) {
                    vf acc[1][4];
                    UNROLL for (int r = 0; r < 1; r++)
                        UNROLL for (int v = 0; v < 4; v++) acc[r][v] = 0;
                    __auto_type b = panel;
                    const f32 *a[1];
                    UNROLL for (i64 i_50 = 0; i_50 < 1; i_50++) {
                        i64 i_51 = i_10 + i_50;
                        a[i_50] = p1 + (n1 * 32 + i_51);
                    }
                    ROLLED for (i64 i_52 = 0; i_52 < 1; i_52++) {
                        UNROLL for (i64 i_53 = 0; i_53 < 3; i_53++) {
                            UNROLL for (i64 i_54 = 0; i_54 < 1; i_54++) {
                                vf t_55 = a[i_54][i_52 * 3072 + i_53 * 1024];
                                UNROLL for (i64 i_56 = 0; i_56 < 4; i_56++) {
                                    acc[i_54][i_56] = vf_fma(t_55, vf_load(b + i_56 * 4), acc[i_54][i_56]);
                                }
                            }
                            b += 16;
                        }
                    }
                    UNROLL for (i64 i_57 = 0; i_57 < 1; i_57++) {
                        UNROLL for (i64 i_58 = 0; i_58 < 4; i_58++) {
                            i64 i_59 = i_10 + i_57;
                            i64 i_60 = i_4 * 4 + i_58;
                            vf t_61 = 0.0e+00f;
                            vf t_62 = vf_at_least(acc[i_57][i_58], t_61);
                            vf_store_part(p2 + (n1 * 1024 + i_59 * 32 + i_60 * 4), t_62, 4);
                        }
                    }
                }
            }
        }
    }
}

void KERNEL(gs_call *call, i64 begin, i64 end, void *scratch) {
    body(call, begin, end, scratch, call->buffers[0], call->buffers[1], call->buffers[2], call->sizes[0], call->sizes[1]);
}

// ---- depthwise_ec497ab264e0
#include "kernel.h"

INLINE void body(gs_call *call, i64 begin, i64 end, f32 *restrict scratch, f32 *restrict p0, f32 *restrict p1, f32 *restrict p2, i64 n0) {
    for (i64 i_0 = begin; i_0 < end; i_0++) {
        i64 i_1 = dim_udiv(i_0, 4);
        i64 i_2 = dim_umod(i_0, 4);
        if (i_2 * 8 - 1 >= 0 && -i_2 * 8 + 23 >= 0) {
            ROLLED for (i64 i_3 = 0; i_3 < 8; i_3++) {
                vf acc[8][1];
                UNROLL for (int r = 0; r < 8; r++)
                    UNROLL for (int v = 0; v < 1; v++) acc[r][v] = 0;
                for (i64 i_4 = 0; i_4 < 3; i_4++) {
                    if (!(i_4 + n0 + i_1 - 1 >= 0 && -i_4 - n0 - i_1 + 32 >= 0)) continue;
                    vf t_5 = vf_load_part(p0 + (i_4 * 96 + i_3 * 4), 4);
                    vf t_6 = vf_load_part(p0 + (i_4 * 96 + i_3 * 4 + 32), 4);
                    vf t_7 = vf_load_part(p0 + (i_4 * 96 + i_3 * 4 + 64), 4);
                    vf t_8 = vf_load_part(p1 + (i_4 * 1024 + n0 * 1024 + i_1 * 1024 + i_2 * 256 + i_3 * 4 - 1056), 4);
                    acc[0][0] = vf_fma(t_8, t_5, acc[0][0]);
                    vf t_9 = vf_load_part(p1 + (i_4 * 1024 + n0 * 1024 + i_1 * 1024 + i_2 * 256 + i_3 * 4 - 1024), 4);
                    acc[0][0] = vf_fma(t_9, t_6, acc[0][0]);
                    acc[1][0] = vf_fma(t_9, t_5, acc[1][0]);
                    vf t_10 = vf_load_part(p1 + (i_4 * 1024 + n0 * 1024 + i_1 * 1024 + i_2 * 256 + i_3 * 4 - 992), 4);
                    acc[0][0] = vf_fma(t_10, t_7, acc[0][0]);
                    acc[1][0] = vf_fma(t_10, t_6, acc[1][0]);
                    acc[2][0] = vf_fma(t_10, t_5, acc[2][0]);
                    vf t_11 = vf_load_part(p1 + (i_4 * 1024 + n0 * 1024 + i_1 * 1024 + i_2 * 256 + i_3 * 4 - 960), 4);
                    acc[1][0] = vf_fma(t_11, t_7, acc[1][0]);
                    acc[2][0] = vf_fma(t_11, t_6, acc[2][0]);
                    acc[3][0] = vf_fma(t_11, t_5, acc[3][0]);
                    vf t_12 = vf_load_part(p1 + (i_4 * 1024 + n0 * 1024 + i_1 * 1024 + i_2 * 256 + i_3 * 4 - 928), 4);
                    acc[2][0] = vf_fma(t_12, t_7, acc[2][0]);
                    acc[3][0] = vf_fma(t_12, t_6, acc[3][0]);
                    acc[4][0] = vf_fma(t_12, t_5, acc[4][0]);
                    vf t_13 = vf_load_part(p1 + (i_4 * 1024 + n0 * 1024 + i_1 * 1024 + i_2 * 256 + i_3 * 4 - 896), 4);
                    acc[3][0] = vf_fma(t_13, t_7, acc[3][0]);
                    acc[4][0] = vf_fma(t_13, t_6, acc[4][0]);
                    acc[5][0] = vf_fma(t_13, t_5, acc[5][0]);
                    vf t_14 = vf_load_part(p1 + (i_4 * 1024 + n0 * 1024 + i_1 * 1024 + i_2 * 256 + i_3 * 4 - 864), 4);
                    acc[4][0] = vf_fma(t_14, t_7, acc[4][0]);
                    acc[5][0] = vf_fma(t_14, t_6, acc[5][0]);
                    acc[6][0] = vf_fma(t_14, t_5, acc[6][0]);
                    vf t_15 = vf_load_part(p1 + (i_4 * 1024 + n0 * 1024 + i_1 * 1024 + i_2 * 256 + i_3 * 4 - 832), 4);
                    acc[5][0] = vf_fma(t_15, t_7, acc[5][0]);
                    acc[6][0] = vf_fma(t_15, t_6, acc[6][0]);
                    acc[7][0] = vf_fma(t_15, t_5, acc[7][0]);
                    vf t_16 = vf_load_part(p1 + (i_4 * 1024 + n0 * 1024 + i_1 * 1024 + i_2 * 256 + i_3 * 4 - 800), 4);
                    acc[6][0] = vf_fma(t_16, t_7, acc[6][0]);
                    acc[7][0] = vf_fma(t_16, t_6, acc[7][0]);
                    vf t_17 = vf_load_part(p1 + (i_4 * 1024 + n0 * 1024 + i_1 * 1024 + i_2 * 256 + i_3 * 4 - 768), 4);
                    acc[7][0] = vf_fma(t_17, t_7, acc[7][0]);
                }
                i64 i_18 = i_3;
                UNROLL for (i64 i_19 = 0; i_19 < 8; i_19++) {
                    UNROLL for (i64 i_20 = 0; i_20 < 1; i_20++) {
                        i64 i_21 = i_2 * 8 + i_19;
                        i64 i_22 = i_18 + i_20;
                        if (1) {
                            vf_store_part(p2 + (i_21 * 32 + n0 * 1024 + i_1 * 1024 + i_22 * 4), acc[i_19][i_20], 4);
                        }
                    }
                }
            }
            continue;
        }
        ROLLED for (i64 i_23 = 0; i_23 < 8; i_23++) {
            vf acc[8][1];
            UNROLL for (int r = 0; r < 8; r++)
                UNROLL for (int v = 0; v < 1; v++) acc[r][v] = 0;
            for (i64 i_24 = 0; i_24 < 3; i_24++) {
                if (!(i_24 + n0 + i_1 - 1 >= 0 && -i_24 - n0 - i_1 + 32 >= 0)) continue;
                vf t_25 = vf_load_part(p0 + (i_24 * 96 + i_23 * 4), 4);
                vf t_26 = vf_load_part(p0 + (i_24 * 96 + i_23 * 4 + 32), 4);
                vf t_27 = vf_load_part(p0 + (i_24 * 96 + i_23 * 4 + 64), 4);
                vf t_28;
                if (i_2 * 8 - 1 >= 0) {
                    vf t_29 = vf_load_part(p1 + (i_24 * 1024 + n0 * 1024 + i_1 * 1024 + i_2 * 256 + i_23 * 4 - 1056), 4);
                    t_28 = t_29;
                }
                else {
                    vf t_30 = 0.0e+00f;
                    t_28 = t_30;
                }
                acc[0][0] = vf_fma(t_28, t_25, acc[0][0]);
                vf t_31 = vf_load_part(p1 + (i_24 * 1024 + n0 * 1024 + i_1 * 1024 + i_2 * 256 + i_23 * 4 - 1024), 4);
                acc[0][0] = vf_fma(t_31, t_26, acc[0][0]);
                acc[1][0] = vf_fma(t_31, t_25, acc[1][0]);
                vf t_32 = vf_load_part(p1 + (i_24 * 1024 + n0 * 1024 + i_1 * 1024 + i_2 * 256 + i_23 * 4 - 992), 4);
                acc[0][0] = vf_fma(t_32, t_27, acc[0][0]);
                acc[1][0] = vf_fma(t_32, t_26, acc[1][0]);
                acc[2][0] = vf_fma(t_32, t_25, acc[2][0]);
                vf t_33 = vf_load_part(p1 + (i_24 * 1024 + n0 * 1024 + i_1 * 1024 + i_2 * 256 + i_23 * 4 - 960), 4);
                acc[1][0] = vf_fma(t_33, t_27, acc[1][0]);
                acc[2][0] = vf_fma(t_33, t_26, acc[2][0]);
                acc[3][0] = vf_fma(t_33, t_25, acc[3][0]);
                vf t_34 = vf_load_part(p1 + (i_24 * 1024 + n0 * 1024 + i_1 * 1024 + i_2 * 256 + i_23 * 4 - 928), 4);
                acc[2][0] = vf_fma(t_34, t_27, acc[2][0]);
                acc[3][0] = vf_fma(t_34, t_26, acc[3][0]);
                acc[4][0] = vf_fma(t_34, t_25, acc[4][0]);
                vf t_35 = vf_load_part(p1 + (i_24 * 1024 + n0 * 1024 + i_1 * 1024 + i_2 * 256 + i_23 * 4 - 896), 4);
                acc[3][0] = vf_fma(t_35, t_27, acc[3][0]);
                acc[4][0] = vf_fma(t_35, t_26, acc[4][0]);
                acc[5][0] = vf_fma(t_35, t_25, acc[5][0]);
                vf t_36 = vf_load_part(p1 + (i_24 * 1024 + n0 * 1024 + i_1 * 1024 + i_2 * 256 + i_23 * 4 - 864), 4);
                acc[4][0] = vf_fma(t_36, t_27, acc[4][0]);
                acc[5][0] = vf_fma(t_36, t_26, acc[5][0]);
                acc[6][0] = vf_fma(t_36, t_25, acc[6][0]);
                vf t_37 = vf_load_part(p1 + (i_24 * 1024 + n0 * 1024 + i_1 * 1024 + i_2 * 256 + i_23 * 4 - 832), 4);
                acc[5][0] = vf_fma(t_37, t_27, acc[5][0]);
                acc[6][0] = vf_fma(t_37, t_26, acc[6][0]);
                acc[7][0] = vf_fma(t_37, t_25, acc[7][0]);
                vf t_38 = vf_load_part(p1 + (i_24 * 1024 + n0 * 1024 + i_1 * 1024 + i_2 * 256 + i_23 * 4 - 800), 4);
                acc[6][0] = vf_fma(t_38, t_27, acc[6][0]);
                acc[7][0] = vf_fma(t_38, t_26, acc[7][0]);
                vf t_39;
                if (-i_2 * 8 + 23 >= 0) {
                    vf t_40 = vf_load_part(p1 + (i_24 * 1024 + n0 * 1024 + i_1 * 1024 + i_2 * 256 + i_23 * 4 - 768), 4);
                    t_39 = t_40;
                }
                else {
                    vf t_41 = 0.0e+00f;
                    t_39 = t_41;
                }
                acc[7][0] = vf_fma(t_39, t_27, acc[7][0]);
            }
            i64 i_42 = i_23;
            UNROLL for (i64 i_43 = 0; i_43 < 8; i_43++) {
                UNROLL for (i64 i_44 = 0; i_44 < 1; i_44++) {
                    i64 i_45 = i_2 * 8 + i_43;
                    i64 i_46 = i_42 + i_44;
                    if (-i_45 + 31 >= 0) {
                        vf_store_part(p2 + (i_45 * 32 + n0 * 1024 + i_1 * 1024 + i_46 * 4), acc[i_43][i_44], 4);
                    }
                }
            }
        }
    }
}

void KERNEL(gs_call *call, i64 begin, i64 end, void *scratch) {
    body(call, begin, end, scratch, call->buffers[0], call->buffers[1], call->buffers[2], call->sizes[0]);
}

// ---- map_8c4c23e9b0ea
#include "kernel.h"

INLINE void body(gs_call *call, i64 begin, i64 end, f32 *restrict scratch, f32 *restrict p0, f32 *restrict p1) {
    for (i64 i_0 = begin; i_0 < end; i_0++) {
        i64 i_1 = 0;
        i64 i_2 = i_0;
        ROLLED for (i64 i_3 = i_1 * 32; i_3 < 8; i_3++) {
            ROLLED for (i64 i_4 = i_2 * 32; i_4 < i_2 * 32 + 32; i_4++) {
                vf square_5[GS_LANES];
                UNROLL for (i64 i_6 = 0; i_6 < 4; i_6++) {
                    square_5[i_6] = 0;
                    if (i_6 < 4) {
                        i64 i_7 = i_4 * 4 + i_6;
                        vf t_8 = vf_load_part(p0 + (i_7 * 32 + i_3 * 4), 4);
                        square_5[i_6] = t_8;
                        PREFETCH_TO_L2(p0 + (i_7 * 32 + i_3 * 4) + 32);
                    }
                }
                vf_transpose(square_5);
                i64 i_9 = 4;
                ROLLED for (i64 i_10 = 0; i_10 < i_9; i_10++) {
                    i64 i_11 = i_3 * 4 + i_10;
                    PREFETCH_TO_WRITE(p1 + (i_11 * 1024 + i_4 * 4) + 32);
                    vf_store_part(p1 + (i_11 * 1024 + i_4 * 4), square_5[i_10], 4);
                }
            }
        }
    }
}

void KERNEL(gs_call *call, i64 begin, i64 end, void *scratch) {
    body(call, begin, end, scratch, call->buffers[0], call->buffers[1]);
}

// ---- superkernel_fefd433192d1
#include "kernel.h"

INLINE void body(gs_call *call, i64 begin, i64 end, f32 *restrict scratch, f32 *restrict p0, f32 *restrict p1, f32 *restrict p2, f32 *restrict p3) {
    gs_kernel product_007d15903716, depthwise_ec497ab264e0;
    i64 i_0 = -begin + end;
    i64 i_1 = dim_udiv(i_0 + 15, 16);
    ROLLED for (i64 i_2 = 0; i_2 < i_1; i_2++) {
        i64 i_3 = begin + dim_udiv(i_0 * i_2, i_1);
        i64 i_4 = begin + dim_udiv(i_0 + i_0 * i_2, i_1);
        i64 i_5 = dim_max(0, i_3 - 1);
        i64 i_6 = -i_5 + dim_min(32, i_4 + 1);
        {
            void *buffers[] = {p0, p1, (void *)((u64)scratch + (-i_5 * 4096))};
            i64 sizes[] = {i_6, i_5};
            gs_call part = {buffers, sizes};
            i64 t_7 = dim_udiv(i_6 * 32 + 5, 6) * 2;
            if (t_7 > 0) product_007d15903716(&part, 0, t_7, (char *)scratch + 73728);
        }
        i64 i_8 = i_3;
        i64 i_9 = -i_8 + dim_min(32, i_4);
        {
            void *buffers[] = {p2, (void *)((u64)scratch + (-i_5 * 4096)), p3};
            i64 sizes[] = {i_8};
            gs_call part = {buffers, sizes};
            i64 t_10 = i_9 * 4;
            if (t_10 > 0) depthwise_ec497ab264e0(&part, 0, t_10, (char *)scratch + 73728);
        }
    }
}

void KERNEL(gs_call *call, i64 begin, i64 end, void *scratch) {
    body(call, begin, end, scratch, call->buffers[0], call->buffers[1], call->buffers[2], call->buffers[3]);
}

// ---- driver
#include "driver.h"

gs_kernel superkernel_fefd433192d1;
gs_kernel map_8c4c23e9b0ea;

static void execute(gs_run *run) {
    i64 n0 = 0;
    i64 n1 = 0;
    if (((run->inputs[0].dims[0]) != 1)) {
        (run->fail(run, 2, (void *)(i64)"dim 0 of input 't0' is \001, but must be \001", (void *)(i64)(i64[]){(run->inputs[0].dims[0]), 1}), 0);
        return;
    }
    if (((run->inputs[0].dims[1]) != 3)) {
        (run->fail(run, 2, (void *)(i64)"dim 1 of input 't0' is \001, but must be \001", (void *)(i64)(i64[]){(run->inputs[0].dims[1]), 3}), 0);
        return;
    }
    if (((run->inputs[0].dims[2]) != 32)) {
        (run->fail(run, 2, (void *)(i64)"dim 2 of input 't0' is \001, but must be \001", (void *)(i64)(i64[]){(run->inputs[0].dims[2]), 32}), 0);
        return;
    }
    if (((run->inputs[0].dims[3]) != 32)) {
        (run->fail(run, 2, (void *)(i64)"dim 3 of input 't0' is \001, but must be \001", (void *)(i64)(i64[]){(run->inputs[0].dims[3]), 32}), 0);
        return;
    }
    if (1) {
        n0 = ((i64)run->output(run, 0, (void *)(i64)(i64[]){1, 32, 32, 32}));
        if ((n0 == 0)) return;
        n1 = ((i64)run->reserve(run, 0, 131072, 0));
        if ((n1 == 0)) return;
        if ((run->launch(run, (void *)(i64)(i64[]){/* kernel */ (i64)superkernel_fefd433192d1, /* number */ 0, /* tiles */ 32, /* grain */ 16, /* work */ 184320, /* scratch_bytes */ 73728, /* buffers */ (i64)(i64[]){((i64)run->weights + 0), ((i64)run->inputs[0].data), ((i64)run->weights + 384), (n1 + 0)}, /* sizes */ 0, /* messages */ 0, /* backward */ 0}))) return;
        if ((run->launch(run, (void *)(i64)(i64[]){/* kernel */ (i64)map_8c4c23e9b0ea, /* number */ 2, /* tiles */ 8, /* grain */ 1, /* work */ 32768, /* scratch_bytes */ 0, /* buffers */ (i64)(i64[]){(n1 + 0), n0}, /* sizes */ 0, /* messages */ 0, /* backward */ 0}))) return;
        return;
    }
}

EXPORTED const i64 graphsink_program[] = {
    /* abi_version */ 1,
    /* instruction_set */ (i64)"aarch64",
    /* input_count */ 1,
    /* output_count */ 1,
    /* inputs */ (i64)(i64[]){/* name */ (i64)"t0", /* dtype */ (i64)"float32", /* item_bytes */ 4, /* rank */ 4, /* lowest */ (i64)(i64[]){1, 3, 32, 32}, /* highest */ (i64)(i64[]){1, 3, 32, 32}},
    /* outputs */ (i64)(i64[]){/* name */ (i64)"y", /* dtype */ (i64)"float32", /* item_bytes */ 4, /* rank */ 4, /* lowest */ (i64)(i64[]){1, 32, 32, 32}, /* highest */ (i64)(i64[]){1, 32, 32, 32}},
    /* gear_count */ 0,
    /* gear_width */ 0,
    /* gears */ 0,
    /* kernel_count */ 3,
    /* slot_count */ 1,
    /* arena_bytes */ 131072,
    /* execute */ (i64)execute,
    /* facts */ (i64)(i64[]){(i64)"output.0.name", (i64)"y:0:y", 0},
};
