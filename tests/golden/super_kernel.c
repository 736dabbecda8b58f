// ---- product_282c8db626d5
#include "kernel.h"

INLINE void body(gs_call *call, i64 begin, i64 end, f32 *restrict scratch, f32 *restrict p0, f32 *restrict p1, f32 *restrict p2, f32 *restrict p3, i64 n0, i64 n1) {
    i64 i_0 = begin;
    while (i_0 < end) {
        i64 i_1 = 0;
        i64 i_2 = i_0;
        i64 i_3 = -i_1 + 1;
        i64 i_4 = dim_udiv(i_2, i_3);
        i64 i_5 = dim_umod(i_2, i_3);
        i64 i_6 = dim_min(end - i_0, i_3 - i_5);
        i_0 += i_6;
        i64 i_7 = i_1 * 8 + i_5 * 8;
        i64 i_8 = dim_min(n0, i_6 * 8 + i_7);
        if (i_4 < 2) {
            ROLLED for (i64 i_9 = 0; i_9 < 1; i_9++) {
                __auto_type stored = p0 + (i_4 * 3072);
                __auto_type panel = stored;
                i64 i_10 = i_7;
                for (; i_10 + 8 <= i_8; i_10 += 8) {
                    vf acc[8][3];
                    UNROLL for (int r = 0; r < 8; r++)
                        UNROLL for (int v = 0; v < 3; v++) acc[r][v] = 0;
                    __auto_type b = panel;
                    const f32 *a[8];
                    UNROLL for (i64 i_11 = 0; i_11 < 8; i_11++) {
                        i64 i_12 = i_10 + i_11;
                        a[i_11] = p1 + (n1 * 64 + i_12 * 64);
                    }
                    ROLLED for (i64 i_13 = 0; i_13 < 16; i_13++) {
                        UNROLL for (i64 i_14 = 0; i_14 < 4; i_14++) {
                            UNROLL for (i64 i_15 = 0; i_15 < 8; i_15++) {
                                vf t_16 = a[i_15][i_13 * 4 + i_14];
                                UNROLL for (i64 i_17 = 0; i_17 < 3; i_17++) {
                                    acc[i_15][i_17] = vf_fma(t_16, vf_load(b + i_17 * 16), acc[i_15][i_17]);
                                }
                            }
                            b += 48;
                        }
                    }
                    UNROLL for (i64 i_18 = 0; i_18 < 8; i_18++) {
                        UNROLL for (i64 i_19 = 0; i_19 < 3; i_19++) {
                            i64 i_20 = i_10 + i_18;
                            i64 i_21 = i_4 * 3 + i_19;
                            vf t_22 = vf_load_part(p2 + (i_21 * 16), 16);
                            vf t_23 = vf_add(acc[i_18][i_19], t_22);
                            vf t_24 = 0.0e+00f;
                            vf t_25 = vf_at_least(t_23, t_24);
                            vf_store_part(p3 + (n1 * 128 + i_20 * 128 + i_21 * 16), t_25, 16);
                        }
                    }
                }
                for (; i_10 + 4 <= i_8; i_10 += 4) {
                    vf acc[4][3];
                    UNROLL for (int r = 0; r < 4; r++)
                        UNROLL for (int v = 0; v < 3; v++) acc[r][v] = 0;
                    __auto_type b = panel;
                    const f32 *a[4];
                    UNROLL for (i64 i_26 = 0; i_26 < 4; i_26++) {
                        i64 i_27 = i_10 + i_26;
                        a[i_26] = p1 + (n1 * 64 + i_27 * 64);
                    }
                    ROLLED for (i64 i_28 = 0; i_28 < 16; i_28++) {
                        UNROLL for (i64 i_29 = 0; i_29 < 4; i_29++) {
                            UNROLL for (i64 i_30 = 0; i_30 < 4; i_30++) {
                                vf t_31 = a[i_30][i_28 * 4 + i_29];
                                UNROLL for (i64 i_32 = 0; i_32 < 3; i_32++) {
                                    acc[i_30][i_32] = vf_fma(t_31, vf_load(b + i_32 * 16), acc[i_30][i_32]);
                                }
                            }
                            b += 48;
                        }
                    }
                    UNROLL for (i64 i_33 = 0; i_33 < 4; i_33++) {
                        UNROLL for (i64 i_34 = 0; i_34 < 3; i_34++) {
                            i64 i_35 = i_10 + i_33;
                            i64 i_36 = i_4 * 3 + i_34;
                            vf t_37 = vf_load_part(p2 + (i_36 * 16), 16);
                            vf t_38 = vf_add(acc[i_33][i_34], t_37);
                            vf t_39 = 0.0e+00f;
                            vf t_40 = vf_at_least(t_38, t_39);
                            vf_store_part(p3 + (n1 * 128 + i_35 * 128 + i_36 * 16), t_40, 16);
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
                        a[i_41] = p1 + (n1 * 64 + i_42 * 64);
                    }
                    ROLLED for (i64 i_43 = 0; i_43 < 16; i_43++) {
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
                            vf_store_part(p3 + (n1 * 128 + i_50 * 128 + i_51 * 16), t_55, 16);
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
                        a[i_56] = p1 + (n1 * 64 + i_57 * 64);
                    }
                    ROLLED for (i64 i_58 = 0; i_58 < 16; i_58++) {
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
                            vf_store_part(p3 + (n1 * 128 + i_65 * 128 + i_66 * 16), t_70, 16);
                        }
                    }
                }
            }
        }
        else {
            ROLLED for (i64 i_71 = 0; i_71 < 1; i_71++) {
                __auto_type stored = p0 + (6144);
                __auto_type panel = stored;
                i64 i_72 = i_7;
                for (; i_72 + 8 <= i_8; i_72 += 8) {
                    vf acc[8][2];
                    UNROLL for (int r = 0; r < 8; r++)
                        UNROLL for (int v = 0; v < 2; v++) acc[r][v] = 0;
                    __auto_type b = panel;
                    const f32 *a[8];
                    UNROLL for (i64 i_73 = 0; i_73 < 8; i_73++) {
                        i64 i_74 = i_72 + i_73;
                        a[i_73] = p1 + (n1 * 64 + i_74 * 64);
                    }
                    ROLLED for (i64 i_75 = 0; i_75 < 16; i_75++) {
                        UNROLL for (i64 i_76 = 0; i_76 < 4; i_76++) {
                            UNROLL for (i64 i_77 = 0; i_77 < 8; i_77++) {
                                vf t_78 = a[i_77][i_75 * 4 + i_76];
                                UNROLL for (i64 i_79 = 0; i_79 < 2; i_79++) {
                                    acc[i_77][i_79] = vf_fma(t_78, vf_load(b + i_79 * 16), acc[i_77][i_79]);
                                }
                            }
                            b += 32;
                        }
                    }
                    UNROLL for (i64 i_80 = 0; i_80 < 8; i_80++) {
                        UNROLL for (i64 i_81 = 0; i_81 < 2; i_81++) {
                            i64 i_82 = i_72 + i_80;
                            i64 i_83 = i_81 + 6;
                            vf t_84 = vf_load_part(p2 + (i_83 * 16), 16);
                            vf t_85 = vf_add(acc[i_80][i_81], t_84);
                            vf t_86 = 0.0e+00f;
                            vf t_87 = vf_at_least(t_85, t_86);
                            vf_store_part(p3 + (n1 * 128 + i_82 * 128 + i_83 * 16), t_87, 16);
                        }
                    }
                }
                for (; i_72 + 4 <= i_8; i_72 += 4) {
                    vf acc[4][2];
                    UNROLL for (int r = 0; r < 4; r++)
                        UNROLL for (int v = 0; v < 2; v++) acc[r][v] = 0;
                    __auto_type b = panel;
                    const f32 *a[4];
                    UNROLL for (i64 i_88 = 0; i_88 < 4; i_88++) {
                        i64 i_89 = i_72 + i_88;
                        a[i_88] = p1 + (n1 * 64 + i_89 * 64);
                    }
                    ROLLED for (i64 i_90 = 0; i_90 < 16; i_90++) {
                        UNROLL for (i64 i_91 = 0; i_91 < 4; i_91++) {
                            UNROLL for (i64 i_92 = 0; i_92 < 4; i_92++) {
                                vf t_93 = a[i_92][i_90 * 4 + i_91];
                                UNROLL for (i64 i_94 = 0; i_94 < 2; i_94++) {
                                    acc[i_92][i_94] = vf_fma(t_93, vf_load(b + i_94 * 16), acc[i_92][i_94]);
                                }
                            }
                            b += 32;
                        }
                    }
                    UNROLL for (i64 i_95 = 0; i_95 < 4; i_95++) {
                        UNROLL for (i64 i_96 = 0; i_96 < 2; i_96++) {
                            i64 i_97 = i_72 + i_95;
                            i64 i_98 = i_96 + 6;
                            vf t_99 = vf_load_part(p2 + (i_98 * 16), 16);
                            vf t_100 = vf_add(acc[i_95][i_96], t_99);
                            vf t_101 = 0.0e+00f;
                            vf t_102 = vf_at_least(t_100, t_101);
                            vf_store_part(p3 + (n1 * 128 + i_97 * 128 + i_98 * 16), t_102, 16);
                        }
                    }
                }
                for (; i_72 + 2 <= i_8; i_72 += 2) {
                    vf acc[2][2];
                    UNROLL for (int r = 0; r < 2; r++)
                        UNROLL for (int v = 0; v < 2; v++) acc[r][v] = 0;
                    __auto_type b = panel;
                    const f32 *a[2];
                    UNROLL for (i64 i_103 = 0; i_103 < 2; i_103++) {
                        i64 i_104 = i_72 + i_103;
                        a[i_103] = p1 + (n1 * 64 + i_104 * 64);
                    }
                    ROLLED for (i64 i_105 = 0; i_105 < 16; i_105++) {
                        UNROLL for (i64 i_106 = 0; i_106 < 4; i_106++) {
                            UNROLL for (i64 i_107 = 0; i_107 < 2; i_107++) {
                                vf t_108 = a[i_107][i_105 * 4 + i_106];
                                UNROLL for (i64 i_109 = 0; i_109 < 2; i_109++) {
                                    acc[i_107][i_109] = vf_fma(t_108, vf_load(b + i_109 * 16), acc[i_107][i_109]);
                                }
                            }
                            b += 32;
                        }
                    }
                    UNROLL for (i64 i_110 = 0; i_110 < 2; i_110++) {
                        UNROLL for (i64 i_111 = 0; i_111 < 2; i_111++) {
                            i64 i_112 = i_72 + i_110;
                            i64 i_113 = i_111 + 6;
                            vf t_114 = vf_load_part(p2 + (i_113 * 16), 16);
                            vf t_115 = vf_add(acc[i_110][i_111], t_114);
                            vf t_116 = 0.0e+00f;
                            vf t_117 = vf_at_least(t_115, t_116);
                            vf_store_part(p3 + (n1 * 128 + i_112 * 128 + i_113 * 16), t_117, 16);
                        }
                    }
                }
                for (; i_72 + 1 <= i_8; i_72 += 1) {
                    vf acc[1][2];
                    UNROLL for (int r = 0; r < 1; r++)
                        UNROLL for (int v = 0; v < 2; v++) acc[r][v] = 0;
                    __auto_type b = panel;
                    const f32 *a[1];
                    UNROLL for (i64 i_118 = 0; i_118 < 1; i_118++) {
                        i64 i_119 = i_72 + i_118;
                        a[i_118] = p1 + (n1 * 64 + i_119 * 64);
                    }
                    ROLLED for (i64 i_120 = 0; i_120 < 16; i_120++) {
                        UNROLL for (i64 i_121 = 0; i_121 < 4; i_121++) {
                            UNROLL for (i64 i_122 = 0; i_122 < 1; i_122++) {
                                vf t_123 = a[i_122][i_120 * 4 + i_121];
                                UNROLL for (i64 i_124 = 0; i_124 < 2; i_124++) {
                                    acc[i_122][i_124] = vf_fma(t_123, vf_load(b + i_124 * 16), acc[i_122][i_124]);
                                }
                            }
                            b += 32;
                        }
                    }
                    UNROLL for (i64 i_125 = 0; i_125 < 1; i_125++) {
                        UNROLL for (i64 i_126 = 0; i_126 < 2; i_126++) {
                            i64 i_127 = i_72 + i_125;
                            i64 i_128 = i_126 + 6;
                            vf t_129 = vf_load_part(p2 + (i_128 * 16), 16);
                            vf t_130 = vf_add(acc[i_125][i_126], t_129);
                            vf t_131 = 0.0e+00f;
                            vf t_132 = vf_at_least(t_130, t_131);
                            vf_store_part(p3 + (n1 * 128 + i_127 * 128 + i_128 * 16), t_132, 16);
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

// ---- product_132a7509a1cb
#include "kernel.h"

INLINE void body(gs_call *call, i64 begin, i64 end, f32 *restrict scratch, f32 *restrict p0, f32 *restrict p1, f32 *restrict p2, f32 *restrict p3, i64 n0, i64 n1) {
    i64 i_0 = begin;
    while (i_0 < end) {
        i64 i_1 = 0;
        i64 i_2 = 0;
        i64 i_3 = -i_1 + 1;
        i64 i_4 = dim_udiv(i_2, i_3);
        i64 i_5 = dim_umod(i_2, i_3);
        i64 i_6 = dim_min(end - i_0, i_3 - i_5);
        i_0 += i_6;
        i64 i_7 = i_1 * 8 + i_5 * 8;
        i64 i_8 = dim_min(n0, i_6 * 8 + i_7);
        {
            ROLLED for (i64 i_9 = 0; i_9 < 1; i_9++) {
                __auto_type stored = p0 + (i_4 * 4096);
                __auto_type panel = stored;
                i64 i_10 = i_7;
                for (; i_10 + 8 <= i_8; i_10 += 8) {
                    vf acc[8][2];
                    UNROLL for (int r = 0; r < 8; r++)
                        UNROLL for (int v = 0; v < 2; v++) acc[r][v] = 0;
                    __auto_type b = panel;
                    const f32 *a[8];
                    UNROLL for (i64 i_11 = 0; i_11 < 8; i_11++) {
                        i64 i_12 = i_10 + i_11;
                        a[i_11] = p1 + (n1 * 128 + i_12 * 128);
                    }
                    ROLLED for (i64 i_13 = 0; i_13 < 32; i_13++) {
                        UNROLL for (i64 i_14 = 0; i_14 < 4; i_14++) {
                            UNROLL for (i64 i_15 = 0; i_15 < 8; i_15++) {
                                vf t_16 = a[i_15][i_13 * 4 + i_14];
                                UNROLL for (i64 i_17 = 0; i_17 < 2; i_17++) {
                                    acc[i_15][i_17] = vf_fma(t_16, vf_load(b + i_17 * 16), acc[i_15][i_17]);
                                }
                            }
                            b += 32;
                        }
                    }
                    UNROLL for (i64 i_18 = 0; i_18 < 8; i_18++) {
                        UNROLL for (i64 i_19 = 0; i_19 < 2; i_19++) {
                            i64 i_20 = i_10 + i_18;
                            i64 i_21 = i_4 * 2 + i_19;
                            vf t_22 = vf_load_part(p2 + (i_21 * 16), 16);
                            vf t_23 = vf_add(acc[i_18][i_19], t_22);
                            vf t_24 = 0.0e+00f;
                            vf t_25 = vf_at_least(t_23, t_24);
                            vf_store_part(p3 + (n1 * 32 + i_20 * 32 + i_21 * 16), t_25, 16);
                        }
                    }
                }
                for (; i_10 + 4 <= i_8; i_10 += 4) {
                    vf acc[4][2];
                    UNROLL for (int r = 0; r < 4; r++)
                        UNROLL for (int v = 0; v < 2; v++) acc[r][v] = 0;
                    __auto_type b = panel;
                    const f32 *a[4];
                    UNROLL for (i64 i_26 = 0; i_26 < 4; i_26++) {
                        i64 i_27 = i_10 + i_26;
                        a[i_26] = p1 + (n1 * 128 + i_27 * 128);
                    }
                    ROLLED for (i64 i_28 = 0; i_28 < 32; i_28++) {
                        UNROLL for (i64 i_29 = 0; i_29 < 4; i_29++) {
                            UNROLL for (i64 i_30 = 0; i_30 < 4; i_30++) {
                                vf t_31 = a[i_30][i_28 * 4 + i_29];
                                UNROLL for (i64 i_32 = 0; i_32 < 2; i_32++) {
                                    acc[i_30][i_32] = vf_fma(t_31, vf_load(b + i_32 * 16), acc[i_30][i_32]);
                                }
                            }
                            b += 32;
                        }
                    }
                    UNROLL for (i64 i_33 = 0; i_33 < 4; i_33++) {
                        UNROLL for (i64 i_34 = 0; i_34 < 2; i_34++) {
                            i64 i_35 = i_10 + i_33;
                            i64 i_36 = i_4 * 2 + i_34;
                            vf t_37 = vf_load_part(p2 + (i_36 * 16), 16);
                            vf t_38 = vf_add(acc[i_33][i_34], t_37);
                            vf t_39 = 0.0e+00f;
                            vf t_40 = vf_at_least(t_38, t_39);
                            vf_store_part(p3 + (n1 * 32 + i_35 * 32 + i_36 * 16), t_40, 16);
                        }
                    }
                }
                for (; i_10 + 2 <= i_8; i_10 += 2) {
                    vf acc[2][2];
                    UNROLL for (int r = 0; r < 2; r++)
                        UNROLL for (int v = 0; v < 2; v++) acc[r][v] = 0;
                    __auto_type b = panel;
                    const f32 *a[2];
                    UNROLL for (i64 i_41 = 0; i_41 < 2; i_41++) {
                        i64 i_42 = i_10 + i_41;
                        a[i_41] = p1 + (n1 * 128 + i_42 * 128);
                    }
                    ROLLED for (i64 i_43 = 0; i_43 < 32; i_43++) {
                        UNROLL for (i64 i_44 = 0; i_44 < 4; i_44++) {
                            UNROLL for (i64 i_45 = 0; i_45 < 2; i_45++) {
                                vf t_46 = a[i_45][i_43 * 4 + i_44];
                                UNROLL for (i64 i_47 = 0; i_47 < 2; i_47++) {
                                    acc[i_45][i_47] = vf_fma(t_46, vf_load(b + i_47 * 16), acc[i_45][i_47]);
                                }
                            }
                            b += 32;
                        }
                    }
                    UNROLL for (i64 i_48 = 0; i_48 < 2; i_48++) {
                        UNROLL for (i64 i_49 = 0; i_49 < 2; i_49++) {
                            i64 i_50 = i_10 + i_48;
                            i64 i_51 = i_4 * 2 + i_49;
                            vf t_52 = vf_load_part(p2 + (i_51 * 16), 16);
                            vf t_53 = vf_add(acc[i_48][i_49], t_52);
                            vf t_54 = 0.0e+00f;
                            vf t_55 = vf_at_least(t_53, t_54);
                            vf_store_part(p3 + (n1 * 32 + i_50 * 32 + i_51 * 16), t_55, 16);
                        }
                    }
                }
                for (; i_10 + 1 <= i_8; i_10 += 1) {
                    vf acc[1][2];
                    UNROLL for (int r = 0; r < 1; r++)
                        UNROLL for (int v = 0; v < 2; v++) acc[r][v] = 0;
                    __auto_type b = panel;
                    const f32 *a[1];
                    UNROLL for (i64 i_56 = 0; i_56 < 1; i_56++) {
                        i64 i_57 = i_10 + i_56;
                        a[i_56] = p1 + (n1 * 128 + i_57 * 128);
                    }
                    ROLLED for (i64 i_58 = 0; i_58 < 32; i_58++) {
                        UNROLL for (i64 i_59 = 0; i_59 < 4; i_59++) {
                            UNROLL for (i64 i_60 = 0; i_60 < 1; i_60++) {
                                vf t_61 = a[i_60][i_58 * 4 + i_59];
                                UNROLL for (i64 i_62 = 0; i_62 < 2; i_62++) {
                                    acc[i_60][i_62] = vf_fma(t_61, vf_load(b + i_62 * 16), acc[i_60][i_62]);
                                }
                            }
                            b += 32;
                        }
                    }
                    UNROLL for (i64 i_63 = 0; i_63 < 1; i_63++) {
                        UNROLL for (i64 i_64 = 0; i_64 < 2; i_64++) {
                            i64 i_65 = i_10 + i_63;
                            i64 i_66 = i_4 * 2 + i_64;
                            vf t_67 = vf_load_part(p2 + (i_66 * 16), 16);
                            vf t_68 = vf_add(acc[i_63][i_64], t_67);
                            vf t_69 = 0.0e+00f;
                            vf t_70 = vf_at_least(t_68, t_69);
                            vf_store_part(p3 + (n1 * 32 + i_65 * 32 + i_66 * 16), t_70, 16);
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

// ---- superkernel_fae3113ae667
#include "kernel.h"

INLINE void body(gs_call *call, i64 begin, i64 end, f32 *restrict scratch, f32 *restrict p0, f32 *restrict p1, f32 *restrict p2, f32 *restrict p3, f32 *restrict p4, f32 *restrict p5) {
    gs_kernel product_282c8db626d5, product_132a7509a1cb;
    i64 i_0 = -begin + end;
    i64 i_1 = dim_udiv(i_0 + 7, 8);
    ROLLED for (i64 i_2 = 0; i_2 < i_1; i_2++) {
        i64 i_3 = begin + dim_udiv(i_0 * i_2, i_1);
        i64 i_4 = begin + dim_udiv(i_0 + i_0 * i_2, i_1);
        i64 i_5 = i_3;
        i64 i_6 = -i_5 + dim_min(16, i_4);
        {
            void *buffers[] = {p0, p1, p2, (void *)((u64)scratch + (-i_5 * 512))};
            i64 sizes[] = {i_6, i_5};
            gs_call part = {buffers, sizes};
            i64 t_7 = 3;
            if (t_7 > 0) product_282c8db626d5(&part, 0, t_7, (char *)scratch + 4096);
        }
        i64 i_8 = i_3;
        i64 i_9 = -i_8 + dim_min(16, i_4);
        {
            void *buffers[] = {p3, (void *)((u64)scratch + (-i_5 * 512)), p4, p5};
            i64 sizes[] = {i_9, i_8};
            gs_call part = {buffers, sizes};
            i64 t_10 = 1;
            if (t_10 > 0) product_132a7509a1cb(&part, 0, t_10, (char *)scratch + 4096);
        }
    }
}

void KERNEL(gs_call *call, i64 begin, i64 end, void *scratch) {
    body(call, begin, end, scratch, call->buffers[0], call->buffers[1], call->buffers[2], call->buffers[3], call->buffers[4], call->buffers[5]);
}

// ---- driver
#include "driver.h"

gs_kernel superkernel_fae3113ae667;

static void execute(gs_run *run) {
    i64 n0 = 0;
    if (((run->inputs[0].dims[0]) != 16)) {
        (run->fail(run, 2, (void *)(i64)"dim 0 of input 't0' is \001, but must be \001", (void *)(i64)(i64[]){(run->inputs[0].dims[0]), 16}), 0);
        return;
    }
    if (((run->inputs[0].dims[1]) != 64)) {
        (run->fail(run, 2, (void *)(i64)"dim 1 of input 't0' is \001, but must be \001", (void *)(i64)(i64[]){(run->inputs[0].dims[1]), 64}), 0);
        return;
    }
    if (1) {
        n0 = ((i64)run->output(run, 0, (void *)(i64)(i64[]){16, 32}));
        if ((n0 == 0)) return;
        if ((run->launch(run, (void *)(i64)(i64[]){/* kernel */ (i64)superkernel_fae3113ae667, /* number */ 0, /* tiles */ 16, /* grain */ 8, /* work */ 8064, /* scratch_bytes */ 4096, /* buffers */ (i64)(i64[]){((i64)run->weights + 0), ((i64)run->inputs[0].data), ((i64)run->weights + 32768), ((i64)run->weights + 33280), ((i64)run->weights + 49664), n0}, /* sizes */ 0, /* messages */ 0, /* backward */ 0}))) return;
        return;
    }
}

EXPORTED const i64 graphsink_program[] = {
    /* abi_version */ 1,
    /* instruction_set */ (i64)"x86-64-v4",
    /* input_count */ 1,
    /* output_count */ 1,
    /* inputs */ (i64)(i64[]){/* name */ (i64)"t0", /* dtype */ (i64)"float32", /* item_bytes */ 4, /* rank */ 2, /* lowest */ (i64)(i64[]){16, 64}, /* highest */ (i64)(i64[]){16, 64}},
    /* outputs */ (i64)(i64[]){/* name */ (i64)"y", /* dtype */ (i64)"float32", /* item_bytes */ 4, /* rank */ 2, /* lowest */ (i64)(i64[]){16, 32}, /* highest */ (i64)(i64[]){16, 32}},
    /* gear_count */ 0,
    /* gear_width */ 0,
    /* gears */ 0,
    /* kernel_count */ 2,
    /* slot_count */ 0,
    /* arena_bytes */ 0,
    /* execute */ (i64)execute,
    /* facts */ (i64)(i64[]){(i64)"output.0.name", (i64)"y:0:y", 0},
};
