// ---- product_a9efeb9f2b16
#include "kernel.h"

INLINE void body(gs_call *call, i64 begin, i64 end, f32 *restrict scratch, f32 *p0, f32 *p1, f32 *p2, i64 n0, i64 n1, i64 n2, i64 n3, i64 n4, i64 n5, i64 n6, i64 n7, i64 n8, i64 n9, i64 n10, i64 n11, i64 n12, i64 n13, i64 n14, i64 n15, i64 n16, i64 n17) {
    i64 i_0 = begin;
    while (i_0 < end) {
        i64 i_1 = dim_udiv(i_0, n0 * dim_udiv(n1 + 5, 6) * dim_udiv(n2 + 63, 64));
        i64 i_2 = dim_umod(dim_udiv(i_0, dim_udiv(n1 + 5, 6) * dim_udiv(n2 + 63, 64)), n0);
        i64 i_3 = dim_udiv(dim_umod(i_0, dim_udiv(n1 + 5, 6) * dim_udiv(n2 + 63, 64)), dim_udiv(n2 + 63, 64) * 42);
        i64 i_4 = dim_umod(dim_umod(i_0, dim_udiv(n1 + 5, 6) * dim_udiv(n2 + 63, 64)), dim_udiv(n2 + 63, 64) * 42);
        i64 i_5 = dim_min(42, -i_3 * 42 + dim_udiv(n1 + 5, 6));
        i64 i_6 = dim_udiv(i_4, i_5);
        i64 i_7 = dim_umod(i_4, i_5);
        i64 i_8 = dim_min(end - i_0, i_5 - i_7);
        i_0 += i_8;
        i64 i_9 = i_3 * 252 + i_7 * 6;
        i64 i_10 = dim_min(n1, i_8 * 6 + i_9);
        ROLLED for (i64 i_11 = 0; i_11 < dim_max(1, dim_udiv(n3 + 1023, 1024)); i_11++) {
            f32 *panel = scratch + 48384;
            for (i64 i_12 = i_11 * 1024; i_12 < i_11 * 1024 + dim_min(1024, n3 - i_11 * 1024); i_12++) {
                UNROLL for (i64 i_13 = 0; i_13 < 4; i_13++) {
                    i64 i_14 = i_6 * 4 + i_13;
                    if (i_14 < dim_udiv(n2 + 15, 16)) {
                        i64 count_15 = dim_min(n2 - i_14 * 16, 16);
                        vf t_16 = vf_load_spaced(p0 + (i_1 * n4 + i_2 * n5 + i_12 * n6 + n7 + n8 * i_14 * 16), n8, count_15);
                        vf_store(panel + i_12 * 64 - i_11 * 65536 + i_13 * 16, t_16);
                    }
                    else vf_store(panel + i_12 * 64 - i_11 * 65536 + i_13 * 16, 0);
                }
            }
            i64 i_17 = i_9;
            for (; i_17 + 6 <= i_10; i_17 += 6) {
                vf acc[6][4];
                vd (*totals)[4] = (void *)(scratch + -i_9 * 128 + i_17 * 128 + 16128);
                UNROLL for (int r = 0; r < 6; r++)
                    UNROLL for (int v = 0; v < 4; v++) acc[r][v] = 0;
                if (i_11) {
                    UNROLL for (i64 i_18 = 0; i_18 < 6; i_18++) {
                        UNROLL for (i64 i_19 = 0; i_19 < 4; i_19++) {
                            acc[i_18][i_19] = vf_load(scratch + -i_9 * 64 + i_17 * 64 + i_18 * 64 + i_19 * 16);
                        }
                    }
                }
                __auto_type b = panel;
                i64 i_20 = 0;
                while (i_20 < dim_min(1024, n3 - i_11 * 1024)) {
                    i64 i_21 = i_11 * 1024 + i_20;
                    if (i_21 == 2048) {
                        UNROLL for (int r = 0; r < 6; r++)
                            UNROLL for (int v = 0; v < 4; v++) totals[r][v] = to_double(acc[r][v]), acc[r][v] = 0;
                    }
                    else if (i_21 > 2048 && dim_umod(i_21, 512) == 0) {
                        UNROLL for (int r = 0; r < 6; r++)
                            UNROLL for (int v = 0; v < 4; v++) totals[r][v] += to_double(acc[r][v]), acc[r][v] = 0;
                    }
                    i64 i_22 = dim_min(-i_20 + dim_min(1024, n3 - i_11 * 1024), -i_21 + dim_max(2048, dim_udiv(i_21, 512) * 512 + 512));
                    const f32 *a[6];
                    UNROLL for (i64 i_23 = 0; i_23 < 6; i_23++) {
                        i64 i_24 = i_17 + i_23;
                        a[i_23] = p1 + (i_1 * n9 + i_2 * n10 + i_24 * n11 + n12 + n13 * i_11 * 1024 + n13 * i_20);
                    }
                    ROLLED for (i64 i_25 = 0; i_25 < dim_udiv(i_22, 4); i_25++) {
                        UNROLL for (i64 i_26 = 0; i_26 < 4; i_26++) {
                            UNROLL for (i64 i_27 = 0; i_27 < 6; i_27++) {
                                vf t_28 = a[i_27][n13 * i_25 * 4 + n13 * i_26];
                                UNROLL for (i64 i_29 = 0; i_29 < 4; i_29++) {
                                    acc[i_27][i_29] = vf_fma(t_28, vf_load(b + i_29 * 16), acc[i_27][i_29]);
                                }
                            }
                            b += 64;
                        }
                    }
                    ROLLED for (i64 i_30 = 0; i_30 < dim_umod(i_22, 4); i_30++) {
                        UNROLL for (i64 i_31 = 0; i_31 < 6; i_31++) {
                            vf t_32 = a[i_31][n13 * i_30 + n13 * dim_udiv(i_22, 4) * 4];
                            UNROLL for (i64 i_33 = 0; i_33 < 4; i_33++) {
                                acc[i_31][i_33] = vf_fma(t_32, vf_load(b + i_33 * 16), acc[i_31][i_33]);
                            }
                        }
                        b += 64;
                    }
                    i_20 += i_22;
                }
                if (i_11 + 1 < dim_max(1, dim_udiv(n3 + 1023, 1024))) {
                    UNROLL for (i64 i_34 = 0; i_34 < 6; i_34++) {
                        UNROLL for (i64 i_35 = 0; i_35 < 4; i_35++) {
                            vf_store(scratch + -i_9 * 64 + i_17 * 64 + i_34 * 64 + i_35 * 16, acc[i_34][i_35]);
                        }
                    }
                    continue;
                }
                if (n3 > 2048) {
                    UNROLL for (int r = 0; r < 6; r++)
                        UNROLL for (int v = 0; v < 4; v++) acc[r][v] = vf_from_double(totals[r][v] + to_double(acc[r][v]));
                }
                UNROLL for (i64 i_36 = 0; i_36 < 6; i_36++) {
                    UNROLL for (i64 i_37 = 0; i_37 < 4; i_37++) {
                        i64 i_38 = i_17 + i_36;
                        i64 i_39 = i_6 * 4 + i_37;
                        if (i_39 < dim_udiv(n2 + 15, 16)) {
                            i64 count_40 = dim_min(n2 - i_39 * 16, 16);
                            vf_store_part(p2 + (i_1 * n14 + i_2 * n15 + i_38 * n16 + n17 + i_39 * 16), acc[i_36][i_37], count_40);
                        }
                    }
                }
            }
            for (; i_17 + 3 <= i_10; i_17 += 3) {
                vf acc[3][4];
                vd (*totals)[4] = (void *)(scratch + -i_9 * 128 + i_17 * 128 + 16128);
                UNROLL for (int r = 0; r < 3; r++)
                    UNROLL for (int v = 0; v < 4; v++) acc[r][v] = 0;
                if (i_11) {
                    UNROLL for (i64 i_41 = 0; i_41 < 3; i_41++) {
                        UNROLL for (i64 i_42 = 0; i_42 < 4; i_42++) {
                            acc[i_41][i_42] = vf_load(scratch + -i_9 * 64 + i_17 * 64 + i_41 * 64 + i_42 * 16);
                        }
                    }
                }
                __auto_type b = panel;
                i64 i_43 = 0;
                while (i_43 < dim_min(1024, n3 - i_11 * 1024)) {
                    i64 i_44 = i_11 * 1024 + i_43;
                    if (i_44 == 2048) {
                        UNROLL for (int r = 0; r < 3; r++)
                            UNROLL for (int v = 0; v < 4; v++) totals[r][v] = to_double(acc[r][v]), acc[r][v] = 0;
                    }
                    else if (i_44 > 2048 && dim_umod(i_44, 512) == 0) {
                        UNROLL for (int r = 0; r < 3; r++)
                            UNROLL for (int v = 0; v < 4; v++) totals[r][v] += to_double(acc[r][v]), acc[r][v] = 0;
                    }
                    i64 i_45 = dim_min(-i_43 + dim_min(1024, n3 - i_11 * 1024), -i_44 + dim_max(2048, dim_udiv(i_44, 512) * 512 + 512));
                    const f32 *a[3];
                    UNROLL for (i64 i_46 = 0; i_46 < 3; i_46++) {
                        i64 i_47 = i_17 + i_46;
                        a[i_46] = p1 + (i_1 * n9 + i_2 * n10 + i_47 * n11 + n12 + n13 * i_11 * 1024 + n13 * i_43);
                    }
                    ROLLED for (i64 i_48 = 0; i_48 < dim_udiv(i_45, 4); i_48++) {
                        UNROLL for (i64 i_49 = 0; i_49 < 4; i_49++) {
                            UNROLL for (i64 i_50 = 0; i_50 < 3; i_50++) {
                                vf t_51 = a[i_50][n13 * i_48 * 4 + n13 * i_49];
                                UNROLL for (i64 i_52 = 0; i_52 < 4; i_52++) {
                                    acc[i_50][i_52] = vf_fma(t_51, vf_load(b + i_52 * 16), acc[i_50][i_52]);
                                }
                            }
                            b += 64;
                        }
                    }
                    ROLLED for (i64 i_53 = 0; i_53 < dim_umod(i_45, 4); i_53++) {
                        UNROLL for (i64 i_54 = 0; i_54 < 3; i_54++) {
                            vf t_55 = a[i_54][n13 * i_53 + n13 * dim_udiv(i_45, 4) * 4];
                            UNROLL for (i64 i_56 = 0; i_56 < 4; i_56++) {
                                acc[i_54][i_56] = vf_fma(t_55, vf_load(b + i_56 * 16), acc[i_54][i_56]);
                            }
                        }
                        b += 64;
                    }
                    i_43 += i_45;
                }
                if (i_11 + 1 < dim_max(1, dim_udiv(n3 + 1023, 1024))) {
                    UNROLL for (i64 i_57 = 0; i_57 < 3; i_57++) {
                        UNROLL for (i64 i_58 = 0; i_58 < 4; i_58++) {
                            vf_store(scratch + -i_9 * 64 + i_17 * 64 + i_57 * 64 + i_58 * 16, acc[i_57][i_58]);
                        }
                    }
                    continue;
                }
                if (n3 > 2048) {
                    UNROLL for (int r = 0; r < 3; r++)
                        UNROLL for (int v = 0; v < 4; v++) acc[r][v] = vf_from_double(totals[r][v] + to_double(acc[r][v]));
                }
                UNROLL for (i64 i_59 = 0; i_59 < 3; i_59++) {
                    UNROLL for (i64 i_60 = 0; i_60 < 4; i_60++) {
                        i64 i_61 = i_17 + i_59;
                        i64 i_62 = i_6 * 4 + i_60;
                        if (i_62 < dim_udiv(n2 + 15, 16)) {
                            i64 count_63 = dim_min(n2 - i_62 * 16, 16);
                            vf_store_part(p2 + (i_1 * n14 + i_2 * n15 + i_61 * n16 + n17 + i_62 * 16), acc[i_59][i_60], count_63);
                        }
                    }
                }
            }
            for (; i_17 + 2 <= i_10; i_17 += 2) {
                vf acc[2][4];
                vd (*totals)[4] = (void *)(scratch + -i_9 * 128 + i_17 * 128 + 16128);
                UNROLL for (int r = 0; r < 2; r++)
                    UNROLL for (int v = 0; v < 4; v++) acc[r][v] = 0;
                if (i_11) {
                    UNROLL for (i64 i_64 = 0; i_64 < 2; i_64++) {
                        UNROLL for (i64 i_65 = 0; i_65 < 4; i_65++) {
                            acc[i_64][i_65] = vf_load(scratch + -i_9 * 64 + i_17 * 64 + i_64 * 64 + i_65 * 16);
                        }
                    }
                }
                __auto_type b = panel;
                i64 i_66 = 0;
                while (i_66 < dim_min(1024, n3 - i_11 * 1024)) {
                    i64 i_67 = i_11 * 1024 + i_66;
                    if (i_67 == 2048) {
                        UNROLL for (int r = 0; r < 2; r++)
                            UNROLL for (int v = 0; v < 4; v++) totals[r][v] = to_double(acc[r][v]), acc[r][v] = 0;
                    }
                    else if (i_67 > 2048 && dim_umod(i_67, 512) == 0) {
                        UNROLL for (int r = 0; r < 2; r++)
                            UNROLL for (int v = 0; v < 4; v++) totals[r][v] += to_double(acc[r][v]), acc[r][v] = 0;
                    }
                    i64 i_68 = dim_min(-i_66 + dim_min(1024, n3 - i_11 * 1024), -i_67 + dim_max(2048, dim_udiv(i_67, 512) * 512 + 512));
                    const f32 *a[2];
                    UNROLL for (i64 i_69 = 0; i_69 < 2; i_69++) {
                        i64 i_70 = i_17 + i_69;
                        a[i_69] = p1 + (i_1 * n9 + i_2 * n10 + i_70 * n11 + n12 + n13 * i_11 * 1024 + n13 * i_66);
                    }
                    ROLLED for (i64 i_71 = 0; i_71 < dim_udiv(i_68, 4); i_71++) {
                        UNROLL for (i64 i_72 = 0; i_72 < 4; i_72++) {
                            UNROLL for (i64 i_73 = 0; i_73 < 2; i_73++) {
                                vf t_74 = a[i_73][n13 * i_71 * 4 + n13 * i_72];
                                UNROLL for (i64 i_75 = 0; i_75 < 4; i_75++) {
                                    acc[i_73][i_75] = vf_fma(t_74, vf_load(b + i_75 * 16), acc[i_73][i_75]);
                                }
                            }
                            b += 64;
                        }
                    }
                    ROLLED for (i64 i_76 = 0; i_76 < dim_umod(i_68, 4); i_76++) {
                        UNROLL for (i64 i_77 = 0; i_77 < 2; i_77++) {
                            vf t_78 = a[i_77][n13 * i_76 + n13 * dim_udiv(i_68, 4) * 4];
                            UNROLL for (i64 i_79 = 0; i_79 < 4; i_79++) {
                                acc[i_77][i_79] = vf_fma(t_78, vf_load(b + i_79 * 16), acc[i_77][i_79]);
                            }
                        }
                        b += 64;
                    }
                    i_66 += i_68;
                }
                if (i_11 + 1 < dim_max(1, dim_udiv(n3 + 1023, 1024))) {
                    UNROLL for (i64 i_80 = 0; i_80 < 2; i_80++) {
                        UNROLL for (i64 i_81 = 0; i_81 < 4; i_81++) {
                            vf_store(scratch + -i_9 * 64 + i_17 * 64 + i_80 * 64 + i_81 * 16, acc[i_80][i_81]);
                        }
                    }
                    continue;
                }
                if (n3 > 2048) {
                    UNROLL for (int r = 0; r < 2; r++)
                        UNROLL for (int v = 0; v < 4; v++) acc[r][v] = vf_from_double(totals[r][v] + to_double(acc[r][v]));
                }
                UNROLL for (i64 i_82 = 0; i_82 < 2; i_82++) {
                    UNROLL for (i64 i_83 = 0; i_83 < 4; i_83++) {
                        i64 i_84 = i_17 + i_82;
                        i64 i_85 = i_6 * 4 + i_83;
                        if (i_85 < dim_udiv(n2 + 15, 16)) {
                            i64 count_86 = dim_min(n2 - i_85 * 16, 16);
                            vf_store_part(p2 + (i_1 * n14 + i_2 * n15 + i_84 * n16 + n17 + i_85 * 16), acc[i_82][i_83], count_86);
                        }
                    }
                }
            }
            for (; i_17 + 1 <= i_10; i_17 += 1) {
                vf acc[1][4];
                vd (*totals)[4] = (void *)(scratch + -i_9 * 128 + i_17 * 128 + 16128);
                UNROLL for (int r = 0; r < 1; r++)
                    UNROLL for (int v = 0; v < 4; v++) acc[r][v] = 0;
                if (i_11) {
                    UNROLL for (i64 i_87 = 0; i_87 < 1; i_87++) {
                        UNROLL for (i64 i_88 = 0; i_88 < 4; i_88++) {
                            acc[i_87][i_88] = vf_load(scratch + -i_9 * 64 + i_17 * 64 + i_87 * 64 + i_88 * 16);
                        }
                    }
                }
                __auto_type b = panel;
                i64 i_89 = 0;
                while (i_89 < dim_min(1024, n3 - i_11 * 1024)) {
                    i64 i_90 = i_11 * 1024 + i_89;
                    if (i_90 == 2048) {
                        UNROLL for (int r = 0; r < 1; r++)
                            UNROLL for (int v = 0; v < 4; v++) totals[r][v] = to_double(acc[r][v]), acc[r][v] = 0;
                    }
                    else if (i_90 > 2048 && dim_umod(i_90, 512) == 0) {
                        UNROLL for (int r = 0; r < 1; r++)
                            UNROLL for (int v = 0; v < 4; v++) totals[r][v] += to_double(acc[r][v]), acc[r][v] = 0;
                    }
                    i64 i_91 = dim_min(-i_89 + dim_min(1024, n3 - i_11 * 1024), -i_90 + dim_max(2048, dim_udiv(i_90, 512) * 512 + 512));
                    const f32 *a[1];
                    UNROLL for (i64 i_92 = 0; i_92 < 1; i_92++) {
                        i64 i_93 = i_17 + i_92;
                        a[i_92] = p1 + (i_1 * n9 + i_2 * n10 + i_93 * n11 + n12 + n13 * i_11 * 1024 + n13 * i_89);
                    }
                    ROLLED for (i64 i_94 = 0; i_94 < dim_udiv(i_91, 4); i_94++) {
                        UNROLL for (i64 i_95 = 0; i_95 < 4; i_95++) {
                            UNROLL for (i64 i_96 = 0; i_96 < 1; i_96++) {
                                vf t_97 = a[i_96][n13 * i_94 * 4 + n13 * i_95];
                                UNROLL for (i64 i_98 = 0; i_98 < 4; i_98++) {
                                    acc[i_96][i_98] = vf_fma(t_97, vf_load(b + i_98 * 16), acc[i_96][i_98]);
                                }
                            }
                            b += 64;
                        }
                    }
                    ROLLED for (i64 i_99 = 0; i_99 < dim_umod(i_91, 4); i_99++) {
                        UNROLL for (i64 i_100 = 0; i_100 < 1; i_100++) {
                            vf t_101 = a[i_100][n13 * i_99 + n13 * dim_udiv(i_91, 4) * 4];
                            UNROLL for (i64 i_102 = 0; i_102 < 4; i_102++) {
                                acc[i_100][i_102] = vf_fma(t_101, vf_load(b + i_102 * 16), acc[i_100][i_102]);
                            }
                        }
                        b += 64;
                    }
                    i_89 += i_91;
                }
                if (i_11 + 1 < dim_max(1, dim_udiv(n3 + 1023, 1024))) {
                    UNROLL for (i64 i_103 = 0; i_103 < 1; i_103++) {
                        UNROLL for (i64 i_104 = 0; i_104 < 4; i_104++) {
                            vf_store(scratch + -i_9 * 64 + i_17 * 64 + i_103 * 64 + i_104 * 16, acc[i_103][i_104]);
                        }
                    }
                    continue;
                }
                if (n3 > 2048) {
                    UNROLL for (int r = 0; r < 1; r++)
                        UNROLL for (int v = 0; v < 4; v++) acc[r][v] = vf_from_double(totals[r][v] + to_double(acc[r][v]));
                }
                UNROLL for (i64 i_105 = 0; i_105 < 1; i_105++) {
                    UNROLL for (i64 i_106 = 0; i_106 < 4; i_106++) {
                        i64 i_107 = i_17 + i_105;
                        i64 i_108 = i_6 * 4 + i_106;
                        if (i_108 < dim_udiv(n2 + 15, 16)) {
                            i64 count_109 = dim_min(n2 - i_108 * 16, 16);
                            vf_store_part(p2 + (i_1 * n14 + i_2 * n15 + i_107 * n16 + n17 + i_108 * 16), acc[i_105][i_106], count_109);
                        }
                    }
                }
            }
        }
    }
}

void KERNEL(gs_call *call, i64 begin, i64 end, void *scratch) {
    body(call, begin, end, scratch, call->buffers[0], call->buffers[1], call->buffers[2], call->sizes[0], call->sizes[1], call->sizes[2], call->sizes[3], call->sizes[4], call->sizes[5], call->sizes[6], call->sizes[7], call->sizes[8], call->sizes[9], call->sizes[10], call->sizes[11], call->sizes[12], call->sizes[13], call->sizes[14], call->sizes[15], call->sizes[16], call->sizes[17]);
}
