// ---- product_c2d87649fb42
#include "kernel.h"

INLINE void body(gs_call *call, i64 begin, i64 end, f32 *restrict scratch, u16 *restrict p0, f32 *restrict p1, u16 *restrict p2, u16 *restrict p3, i64 n0, i64 n1) {
    i64 i_0 = begin;
    while (i_0 < end) {
        i64 i_1 = dim_udiv(i_0, 11);
        i64 i_2 = dim_umod(i_0, 11);
        i64 i_3 = dim_min(11, -i_1 * 11 + dim_udiv(n0 + 8, 9));
        i64 i_4 = dim_udiv(i_2, i_3);
        i64 i_5 = dim_umod(i_2, i_3);
        i64 i_6 = dim_min(end - i_0, i_3 - i_5);
        i_0 += i_6;
        i64 i_7 = i_1 * 99 + i_5 * 9;
        i64 i_8 = dim_min(n0, i_6 * 9 + i_7);
        {
            ROLLED for (i64 i_9 = 0; i_9 < 1; i_9++) {
                __auto_type stored = p0 + (i_4 * 1920);
                __auto_type panel = stored;
                i64 i_10 = i_7;
                for (; i_10 + 9 <= i_8; i_10 += 9) {
                    vf acc[9][3];
                    UNROLL for (int r = 0; r < 9; r++)
                        UNROLL for (int v = 0; v < 3; v++) acc[r][v] = 0;
                    __auto_type b = panel;
                    const f32 *a[9];
                    UNROLL for (i64 i_11 = 0; i_11 < 9; i_11++) {
                        i64 i_12 = i_10 + i_11;
                        a[i_11] = p1 + (n1 * 40 + i_12 * 40);
                    }
                    ROLLED for (i64 i_13 = 0; i_13 < 10; i_13++) {
                        UNROLL for (i64 i_14 = 0; i_14 < 4; i_14++) {
                            UNROLL for (i64 i_15 = 0; i_15 < 9; i_15++) {
                                vf t_16 = a[i_15][i_13 * 4 + i_14];
                                UNROLL for (i64 i_17 = 0; i_17 < 3; i_17++) {
                                    acc[i_15][i_17] = vf_fma(t_16, vf_load(b + i_17 * 16), acc[i_15][i_17]);
                                }
                            }
                            b += 48;
                        }
                    }
                    UNROLL for (i64 i_18 = 0; i_18 < 9; i_18++) {
                        UNROLL for (i64 i_19 = 0; i_19 < 3; i_19++) {
                            i64 i_20 = i_10 + i_18;
                            i64 i_21 = i_4 * 3 + i_19;
                            vf t_22 = vf_load_part(p2 + (i_21 * 16), 16);
                            vf t_23 = vf_add(acc[i_18][i_19], t_22);
                            vf t_24 = 0.0e+00f;
                            vf t_25 = vf_at_least(t_23, t_24);
                            vf_store_part(p3 + (n1 * 48 + i_20 * 48 + i_21 * 16), t_25, 16);
                        }
                    }
                }
                for (; i_10 + 6 <= i_8; i_10 += 6) {
                    vf acc[6][3];
                    UNROLL for (int r = 0; r < 6; r++)
                        UNROLL for (int v = 0; v < 3; v++) acc[r][v] = 0;
                    __auto_type b = panel;
                    const f32 *a[6];
                    UNROLL for (i64 i_26 = 0; i_26 < 6; i_26++) {
                        i64 i_27 = i_10 + i_26;
                        a[i_26] = p1 + (n1 * 40 + i_27 * 40);
                    }
                    ROLLED for (i64 i_28 = 0; i_28 < 10; i_28++) {
                        UNROLL for (i64 i_29 = 0; i_29 < 4; i_29++) {
                            UNROLL for (i64 i_30 = 0; i_30 < 6; i_30++) {
                                vf t_31 = a[i_30][i_28 * 4 + i_29];
                                UNROLL for (i64 i_32 = 0; i_32 < 3; i_32++) {
                                    acc[i_30][i_32] = vf_fma(t_31, vf_load(b + i_32 * 16), acc[i_30][i_32]);
                                }
                            }
                            b += 48;
                        }
                    }
                    UNROLL for (i64 i_33 = 0; i_33 < 6; i_33++) {
                        UNROLL for (i64 i_34 = 0; i_34 < 3; i_34++) {
                            i64 i_35 = i_10 + i_33;
                            i64 i_36 = i_4 * 3 + i_34;
                            vf t_37 = vf_load_part(p2 + (i_36 * 16), 16);
                            vf t_38 = vf_add(acc[i_33][i_34], t_37);
                            vf t_39 = 0.0e+00f;
                            vf t_40 = vf_at_least(t_38, t_39);
                            vf_store_part(p3 + (n1 * 48 + i_35 * 48 + i_36 * 16), t_40, 16);
                        }
                    }
                }
                for (; i_10 + 2 <= i_8; i_10 += 2) {
                    vf acc[2][3];
                    UNROLL for (int r = 0; r < 2; r++)
                        UNROLL for (int v = 0; v < 3; v++) acc[r][v] = 0;
                    __auto_type b = panel;
                    const f32 *a[2];
                    UNROLL for (i64 i_41 = 0; i_41 < 2; i_41++) {
                        i64 i_42 = i_10 + i_41;
                        a[i_41] = p1 + (n1 * 40 + i_42 * 40);
                    }
                    ROLLED for (i64 i_43 = 0; i_43 < 10; i_43++) {
                        UNROLL for (i64 i_44 = 0; i_44 < 4; i_44++) {
                            UNROLL for (i64 i_45 = 0; i_45 < 2; i_45++) {
                                vf t_46 = a[i_45][i_43 * 4 + i_44];
                                UNROLL for (i64 i_47 = 0; i_47 < 3; i_47++) {
                                    acc[i_45][i_47] = vf_fma(t_46, vf_load(b + i_47 * 16), acc[i_45][i_47]);
                                }
                            }
                            b += 48;
                        }
                    }
                    UNROLL for (i64 i_48 = 0; i_48 < 2; i_48++) {
                        UNROLL for (i64 i_49 = 0; i_49 < 3; i_49++) {
                            i64 i_50 = i_10 + i_48;
                            i64 i_51 = i_4 * 3 + i_49;
                            vf t_52 = vf_load_part(p2 + (i_51 * 16), 16);
                            vf t_53 = vf_add(acc[i_48][i_49], t_52);
                            vf t_54 = 0.0e+00f;
                            vf t_55 = vf_at_least(t_53, t_54);
                            vf_store_part(p3 + (n1 * 48 + i_50 * 48 + i_51 * 16), t_55, 16);
                        }
                    }
                }
                for (; i_10 + 1 <= i_8; i_10 += 1) {
                    vf acc[1][3];
                    UNROLL for (int r = 0; r < 1; r++)
                        UNROLL for (int v = 0; v < 3; v++) acc[r][v] = 0;
                    __auto_type b = panel;
                    const f32 *a[1];
                    UNROLL for (i64 i_56 = 0; i_56 < 1; i_56++) {
                        i64 i_57 = i_10 + i_56;
                        a[i_56] = p1 + (n1 * 40 + i_57 * 40);
                    }
                    ROLLED for (i64 i_58 = 0; i_58 < 10; i_58++) {
                        UNROLL for (i64 i_59 = 0; i_59 < 4; i_59++) {
                            UNROLL for (i64 i_60 = 0; i_60 < 1; i_60++) {
                                vf t_61 = a[i_60][i_58 * 4 + i_59];
                                UNROLL for (i64 i_62 = 0; i_62 < 3; i_62++) {
                                    acc[i_60][i_62] = vf_fma(t_61, vf_load(b + i_62 * 16), acc[i_60][i_62]);
                                }
                            }
                            b += 48;
                        }
                    }
                    UNROLL for (i64 i_63 = 0; i_63 < 1; i_63++) {
                        UNROLL for (i64 i_64 = 0; i_64 < 3; i_64++) {
                            i64 i_65 = i_10 + i_63;
                            i64 i_66 = i_4 * 3 + i_64;
                            vf t_67 = vf_load_part(p2 + (i_66 * 16), 16);
                            vf t_68 = vf_add(acc[i_63][i_64], t_67);
                            vf t_69 = 0.0e+00f;
                            vf t_70 = vf_at_least(t_68, t_69);
                            vf_store_part(p3 + (n1 * 48 + i_65 * 48 + i_66 * 16), t_70, 16);
                        }
                    }
                }
            }
        }
    }
}

void KERNEL(gs_call *call, i64 begin, i64 end, void *scratch) {
    body(call, begin, end, scratch, call->buffers[0], call->buffers[1], call->buffers[2], call->buffers[3], call->sizes[0], call->sizes[1]);
}

// ---- product_6ea9da41b318
#include "kernel.h"

INLINE void body(gs_call *call, i64 begin, i64 end, f32 *restrict scratch, u16 *restrict p0, u16 *restrict p1, u16 *restrict p2, f32 *restrict p3, i64 n0, i64 n1) {
    i64 i_0 = begin;
    while (i_0 < end) {
        i64 i_1 = dim_udiv(i_0, 6);
        i64 i_2 = dim_umod(i_0, 6);
        i64 i_3 = dim_min(6, -i_1 * 6 + dim_udiv(n0 + 13, 14));
        i64 i_4 = dim_udiv(i_2, i_3);
        i64 i_5 = dim_umod(i_2, i_3);
        i64 i_6 = dim_min(end - i_0, i_3 - i_5);
        i_0 += i_6;
        i64 i_7 = i_1 * 84 + i_5 * 14;
        i64 i_8 = dim_min(n0, i_6 * 14 + i_7);
        {
            ROLLED for (i64 i_9 = 0; i_9 < 1; i_9++) {
                __auto_type stored = p0 + (i_4 * 768);
                __auto_type panel = stored;
                i64 i_10 = i_7;
                for (; i_10 + 14 <= i_8; i_10 += 14) {
                    vf acc[14][1];
                    UNROLL for (int r = 0; r < 14; r++)
                        UNROLL for (int v = 0; v < 1; v++) acc[r][v] = 0;
                    __auto_type b = panel;
                    const u16 *a[14];
                    UNROLL for (i64 i_11 = 0; i_11 < 14; i_11++) {
                        i64 i_12 = i_10 + i_11;
                        a[i_11] = p1 + (n1 * 48 + i_12 * 48);
                    }
                    _Alignas(vf) f32 wide[14][GS_LANES];
                    ROLLED for (i64 i_13 = 0; i_13 < 3; i_13++) {
                        UNROLL for (i64 i_14 = 0; i_14 < 14; i_14++) {
                            vf_store(wide[i_14], vf_load_spaced(a[i_14] + i_13 * 16, 1, 16));
                        }
                        ROLLED for (i64 i_15 = 0; i_15 < 4; i_15++) {
                            UNROLL for (i64 i_16 = 0; i_16 < 4; i_16++) {
                                UNROLL for (i64 i_17 = 0; i_17 < 14; i_17++) {
                                    vf t_18 = wide[i_17][i_15 * 4 + i_16];
                                    UNROLL for (i64 i_19 = 0; i_19 < 1; i_19++) {
                                        acc[i_17][i_19] = vf_fma(t_18, vf_load(b + i_19 * 16), acc[i_17][i_19]);
                                    }
                                }
                                b += 16;
                            }
                        }
                    }
                    UNROLL for (i64 i_20 = 0; i_20 < 14; i_20++) {
                        UNROLL for (i64 i_21 = 0; i_21 < 1; i_21++) {
                            i64 i_22 = i_10 + i_20;
                            i64 i_23 = i_4 + i_21;
                            vf t_24 = vf_load_part(p2 + (i_23 * 16), 16);
                            vf t_25 = vf_add(acc[i_20][i_21], t_24);
                            vf t_26 = 0.0e+00f;
                            vf t_27 = vf_at_least(t_25, t_26);
                            vf t_28 = vf_from_half(vf_to_half(t_27));
                            vf_store_part(p3 + (n1 * 16 + i_22 * 16 + i_23 * 16), t_28, 16);
                        }
                    }
                }
                for (; i_10 + 10 <= i_8; i_10 += 10) {
                    vf acc[10][1];
                    UNROLL for (int r = 0; r < 10; r++)
                        UNROLL for (int v = 0; v < 1; v++) acc[r][v] = 0;
                    __auto_type b = panel;
                    const u16 *a[10];
                    UNROLL for (i64 i_29 = 0; i_29 < 10; i_29++) {
                        i64 i_30 = i_10 + i_29;
                        a[i_29] = p1 + (n1 * 48 + i_30 * 48);
                    }
                    _Alignas(vf) f32 wide[10][GS_LANES];
                    ROLLED for (i64 i_31 = 0; i_31 < 3; i_31++) {
                        UNROLL for (i64 i_32 = 0; i_32 < 10; i_32++) {
                            vf_store(wide[i_32], vf_load_spaced(a[i_32] + i_31 * 16, 1, 16));
                        }
                        ROLLED for (i64 i_33 = 0; i_33 < 4; i_33++) {
                            UNROLL for (i64 i_34 = 0; i_34 < 4; i_34++) {
                                UNROLL for (i64 i_35 = 0; i_35 < 10; i_35++) {
                                    vf t_36 = wide[i_35][i_33 * 4 + i_34];
                                    UNROLL for (i64 i_37 = 0; i_37 < 1; i_37++) {
                                        acc[i_35][i_37] = vf_fma(t_36, vf_load(b + i_37 * 16), acc[i_35][i_37]);
                                    }
                                }
                                b += 16;
                            }
                        }
                    }
                    UNROLL for (i64 i_38 = 0; i_38 < 10; i_38++) {
                        UNROLL for (i64 i_39 = 0; i_39 < 1; i_39++) {
                            i64 i_40 = i_10 + i_38;
                            i64 i_41 = i_4 + i_39;
                            vf t_42 = vf_load_part(p2 + (i_41 * 16), 16);
                            vf t_43 = vf_add(acc[i_38][i_39], t_42);
                            vf t_44 = 0.0e+00f;
                            vf t_45 = vf_at_least(t_43, t_44);
                            vf t_46 = vf_from_half(vf_to_half(t_45));
                            vf_store_part(p3 + (n1 * 16 + i_40 * 16 + i_41 * 16), t_46, 16);
                        }
                    }
                }
                for (; i_10 + 2 <= i_8; i_10 += 2) {
                    vf acc[2][1];
                    UNROLL for (int r = 0; r < 2; r++)
                        UNROLL for (int v = 0; v < 1; v++) acc[r][v] = 0;
                    __auto_type b = panel;
                    const u16 *a[2];
                    UNROLL for (i64 i_47 = 0; i_47 < 2; i_47++) {
                        i64 i_48 = i_10 + i_47;
                        a[i_47] = p1 + (n1 * 48 + i_48 * 48);
                    }
                    _Alignas(vf) f32 wide[2][GS_LANES];
                    ROLLED for (i64 i_49 = 0; i_49 < 3; i_49++) {
                        UNROLL for (i64 i_50 = 0; i_50 < 2; i_50++) {
                            vf_store(wide[i_50], vf_load_spaced(a[i_50] + i_49 * 16, 1, 16));
                        }
                        ROLLED for (i64 i_51 = 0; i_51 < 4; i_51++) {
                            UNROLL for (i64 i_52 = 0; i_52 < 4; i_52++) {
                                UNROLL for (i64 i_53 = 0; i_53 < 2; i_53++) {
                                    vf t_54 = wide[i_53][i_51 * 4 + i_52];
                                    UNROLL for (i64 i_55 = 0; i_55 < 1; i_55++) {
                                        acc[i_53][i_55] = vf_fma(t_54, vf_load(b + i_55 * 16), acc[i_53][i_55]);
                                    }
                                }
                                b += 16;
                            }
                        }
                    }
                    UNROLL for (i64 i_56 = 0; i_56 < 2; i_56++) {
                        UNROLL for (i64 i_57 = 0; i_57 < 1; i_57++) {
                            i64 i_58 = i_10 + i_56;
                            i64 i_59 = i_4 + i_57;
                            vf t_60 = vf_load_part(p2 + (i_59 * 16), 16);
                            vf t_61 = vf_add(acc[i_56][i_57], t_60);
                            vf t_62 = 0.0e+00f;
                            vf t_63 = vf_at_least(t_61, t_62);
                            vf t_64 = vf_from_half(vf_to_half(t_63));
                            vf_store_part(p3 + (n1 * 16 + i_58 * 16 + i_59 * 16), t_64, 16);
                        }
                    }
                }
                for (; i_10 + 1 <= i_8; i_10 += 1) {
                    vf acc[1][1];
                    UNROLL for (int r = 0; r < 1; r++)
                        UNROLL for (int v = 0; v < 1; v++) acc[r][v] = 0;
                    __auto_type b = panel;
                    const u16 *a[1];
                    UNROLL for (i64 i_65 = 0; i_65 < 1; i_65++) {
                        i64 i_66 = i_10 + i_65;
                        a[i_65] = p1 + (n1 * 48 + i_66 * 48);
                    }
                    _Alignas(vf) f32 wide[1][GS_LANES];
                    ROLLED for (i64 i_67 = 0; i_67 < 3; i_67++) {
                        UNROLL for (i64 i_68 = 0; i_68 < 1; i_68++) {
                            vf_store(wide[i_68], vf_load_spaced(a[i_68] + i_67 * 16, 1, 16));
                        }
                        ROLLED for (i64 i_69 = 0; i_69 < 4; i_69++) {
                            UNROLL for (i64 i_70 = 0; i_70 < 4; i_70++) {
                                UNROLL for (i64 i_71 = 0; i_71 < 1; i_71++) {
                                    vf t_72 = wide[i_71][i_69 * 4 + i_70];
                                    UNROLL for (i64 i_73 = 0; i_73 < 1; i_73++) {
                                        acc[i_71][i_73] = vf_fma(t_72, vf_load(b + i_73 * 16), acc[i_71][i_73]);
                                    }
                                }
                                b += 16;
                            }
                        }
                    }
                    UNROLL for (i64 i_74 = 0; i_74 < 1; i_74++) {
                        UNROLL for (i64 i_75 = 0; i_75 < 1; i_75++) {
                            i64 i_76 = i_10 + i_74;
                            i64 i_77 = i_4 + i_75;
                            vf t_78 = vf_load_part(p2 + (i_77 * 16), 16);
                            vf t_79 = vf_add(acc[i_74][i_75], t_78);
                            vf t_80 = 0.0e+00f;
                            vf t_81 = vf_at_least(t_79, t_80);
                            vf t_82 = vf_from_half(vf_to_half(t_81));
                            vf_store_part(p3 + (n1 * 16 + i_76 * 16 + i_77 * 16), t_82, 16);
                        }
                    }
                }
            }
        }
    }
}

void KERNEL(gs_call *call, i64 begin, i64 end, void *scratch) {
    body(call, begin, end, scratch, call->buffers[0], call->buffers[1], call->buffers[2], call->buffers[3], call->sizes[0], call->sizes[1]);
}

// ---- superkernel_d628987a43a8
#include "kernel.h"

INLINE void body(gs_call *call, i64 begin, i64 end, f32 *restrict scratch, u16 *restrict p0, f32 *restrict p1, u16 *restrict p2, u16 *restrict p3, u16 *restrict p4, f32 *restrict p5) {
    gs_kernel product_c2d87649fb42, product_6ea9da41b318;
    i64 i_0 = -begin + end;
    i64 i_1 = dim_udiv(i_0 + 149, 150);
    ROLLED for (i64 i_2 = 0; i_2 < i_1; i_2++) {
        i64 i_3 = begin + dim_udiv(i_0 * i_2, i_1);
        i64 i_4 = begin + dim_udiv(i_0 + i_0 * i_2, i_1);
        i64 i_5 = i_3;
        i64 i_6 = -i_5 + dim_min(300, i_4);
        {
            void *buffers[] = {p0, p1, p2, (void *)((u64)scratch + (-i_5 * 96))};
            i64 sizes[] = {i_6, i_5};
            gs_call part = {buffers, sizes};
            i64 t_7 = dim_udiv(i_6 + 8, 9);
            if (t_7 > 0) product_c2d87649fb42(&part, 0, t_7, (char *)scratch + 14400);
        }
        i64 i_8 = i_3;
        i64 i_9 = -i_8 + dim_min(300, i_4);
        {
            void *buffers[] = {p3, (void *)((u64)scratch + (-i_5 * 96)), p4, p5};
            i64 sizes[] = {i_9, i_8};
            gs_call part = {buffers, sizes};
            i64 t_10 = dim_udiv(i_9 + 13, 14);
            if (t_10 > 0) product_6ea9da41b318(&part, 0, t_10, (char *)scratch + 14400);
        }
    }
}

void KERNEL(gs_call *call, i64 begin, i64 end, void *scratch) {
    body(call, begin, end, scratch, call->buffers[0], call->buffers[1], call->buffers[2], call->buffers[3], call->buffers[4], call->buffers[5]);
}

// ---- driver
#include "driver.h"

gs_kernel superkernel_d628987a43a8;

static void execute(gs_run *run) {
    i64 n0 = 0;
    if (((run->inputs[0].dims[0]) != 300)) {
        (run->fail(run, 2, (void *)(i64)"dim 0 of input 't0' is \001, but must be \001", (void *)(i64)(i64[]){(run->inputs[0].dims[0]), 300}), 0);
        return;
    }
    if (((run->inputs[0].dims[1]) != 40)) {
        (run->fail(run, 2, (void *)(i64)"dim 1 of input 't0' is \001, but must be \001", (void *)(i64)(i64[]){(run->inputs[0].dims[1]), 40}), 0);
        return;
    }
    if (1) {
        n0 = ((i64)run->output(run, 0, (void *)(i64)(i64[]){300, 16}));
        if ((n0 == 0)) return;
        if ((run->launch(run, (void *)(i64)(i64[]){/* kernel */ (i64)superkernel_d628987a43a8, /* number */ 0, /* tiles */ 300, /* grain */ 150, /* work */ 34608, /* scratch_bytes */ 14400, /* buffers */ (i64)(i64[]){((i64)run->weights + 0), ((i64)run->inputs[0].data), ((i64)run->weights + 3840), ((i64)run->weights + 3968), ((i64)run->weights + 5504), n0}, /* sizes */ 0, /* messages */ 0, /* backward */ 0}))) return;
        return;
    }
}

EXPORTED const i64 graphsink_program[] = {
    /* abi_version */ 1,
    /* instruction_set */ (i64)"x86-64-v4",
    /* input_count */ 1,
    /* output_count */ 1,
    /* inputs */ (i64)(i64[]){/* name */ (i64)"t0", /* dtype */ (i64)"float32", /* item_bytes */ 4, /* rank */ 2, /* lowest */ (i64)(i64[]){300, 40}, /* highest */ (i64)(i64[]){300, 40}},
    /* outputs */ (i64)(i64[]){/* name */ (i64)"y", /* dtype */ (i64)"float32", /* item_bytes */ 4, /* rank */ 2, /* lowest */ (i64)(i64[]){300, 16}, /* highest */ (i64)(i64[]){300, 16}},
    /* gear_count */ 0,
    /* gear_width */ 0,
    /* gears */ 0,
    /* kernel_count */ 2,
    /* slot_count */ 0,
    /* arena_bytes */ 0,
    /* execute */ (i64)execute,
    /* facts */ (i64)(i64[]){(i64)"output.0.name", (i64)"y:0:y", 0},
};
