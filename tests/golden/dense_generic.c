// ---- product_55f461c8cfa1
#include "kernel.h"

INLINE void body(gs_call *call, i64 begin, i64 end, f32 *restrict scratch, f32 *in_1, f32 *in_2, f32 *out_1, i64 n0, i64 n1, i64 n2, i64 n3, i64 n4, i64 n5, i64 n6, i64 n7, i64 n8, i64 n9, i64 n10, i64 n11, i64 n12, i64 n13, i64 n14, i64 n15, i64 n16, i64 n17) {
    i64 tile_1 = begin;
    while (tile_1 < end) {
        i64 batch_1 = dim_udiv(tile_1, n0 * dim_udiv(n1 + 5, 6) * dim_udiv(n2 + 63, 64));
        i64 batch_2 = dim_umod(dim_udiv(tile_1, dim_udiv(n1 + 5, 6) * dim_udiv(n2 + 63, 64)), n0);
        i64 row_block_1 = dim_udiv(dim_umod(tile_1, dim_udiv(n1 + 5, 6) * dim_udiv(n2 + 63, 64)), dim_udiv(n2 + 63, 64) * 42);
        i64 place_1 = dim_umod(dim_umod(tile_1, dim_udiv(n1 + 5, 6) * dim_udiv(n2 + 63, 64)), dim_udiv(n2 + 63, 64) * 42);
        i64 block_tiles_1 = dim_min(42, -row_block_1 * 42 + dim_udiv(n1 + 5, 6));
        i64 panel_1 = dim_udiv(place_1, block_tiles_1);
        i64 first_tile_1 = dim_umod(place_1, block_tiles_1);
        i64 tiles_1 = dim_min(end - tile_1, block_tiles_1 - first_tile_1);
        tile_1 += tiles_1;
        i64 first_row_1 = row_block_1 * 252 + first_tile_1 * 6;
        i64 end_row_1 = dim_min(n1, tiles_1 * 6 + first_row_1);
        ROLLED for (i64 depth_piece_1 = 0; depth_piece_1 < dim_max(1, dim_udiv(n3 + 1023, 1024)); depth_piece_1++) {
            f32 *panel = scratch + 48384;
            for (i64 depth_1 = depth_piece_1 * 1024; depth_1 < depth_piece_1 * 1024 + dim_min(1024, n3 - depth_piece_1 * 1024); depth_1++) {
                UNROLL for (i64 v_1 = 0; v_1 < 4; v_1++) {
                    i64 column_vector_1 = panel_1 * 4 + v_1;
                    if (column_vector_1 < dim_udiv(n2 + 15, 16)) {
                        i64 count_1 = dim_min(n2 - column_vector_1 * 16, 16);
                        vf load_1 = vf_load_spaced(in_1 + (batch_1 * n4 + batch_2 * n5 + depth_1 * n6 + n7 + n8 * column_vector_1 * 16), n8, count_1);
                        vf_store(panel + depth_1 * 64 - depth_piece_1 * 65536 + v_1 * 16, load_1);
                    }
                    else vf_store(panel + depth_1 * 64 - depth_piece_1 * 65536 + v_1 * 16, 0);
                }
            }
            i64 top_1 = first_row_1;
            for (; top_1 + 6 <= end_row_1; top_1 += 6) {
                vf acc[6][4];
                vd (*totals)[4] = (void *)(scratch + -first_row_1 * 128 + top_1 * 128 + 16128);
                UNROLL for (int r = 0; r < 6; r++)
                    UNROLL for (int v = 0; v < 4; v++) acc[r][v] = 0;
                if (depth_piece_1) {
                    UNROLL for (i64 r_1 = 0; r_1 < 6; r_1++) {
                        UNROLL for (i64 v_2 = 0; v_2 < 4; v_2++) {
                            acc[r_1][v_2] = vf_load(scratch + -first_row_1 * 64 + top_1 * 64 + r_1 * 64 + v_2 * 16);
                        }
                    }
                }
                __auto_type b = panel;
                i64 done_1 = 0;
                while (done_1 < dim_min(1024, n3 - depth_piece_1 * 1024)) {
                    i64 term_1 = depth_piece_1 * 1024 + done_1;
                    if (term_1 == 2048) {
                        UNROLL for (int r = 0; r < 6; r++)
                            UNROLL for (int v = 0; v < 4; v++) totals[r][v] = to_double(acc[r][v]), acc[r][v] = 0;
                    }
                    else if (term_1 > 2048 && dim_umod(term_1, 512) == 0) {
                        UNROLL for (int r = 0; r < 6; r++)
                            UNROLL for (int v = 0; v < 4; v++) totals[r][v] += to_double(acc[r][v]), acc[r][v] = 0;
                    }
                    i64 terms_1 = dim_min(-done_1 + dim_min(1024, n3 - depth_piece_1 * 1024), -term_1 + dim_max(2048, dim_udiv(term_1, 512) * 512 + 512));
                    const f32 *a[6];
                    UNROLL for (i64 r_2 = 0; r_2 < 6; r_2++) {
                        i64 row_1 = top_1 + r_2;
                        a[r_2] = in_2 + (batch_1 * n9 + batch_2 * n10 + row_1 * n11 + n12 + n13 * depth_piece_1 * 1024 + n13 * done_1);
                    }
                    ROLLED for (i64 round_1 = 0; round_1 < dim_udiv(terms_1, 4); round_1++) {
                        UNROLL for (i64 step_1 = 0; step_1 < 4; step_1++) {
                            UNROLL for (i64 r_3 = 0; r_3 < 6; r_3++) {
                                vf left_1 = a[r_3][n13 * round_1 * 4 + n13 * step_1];
                                UNROLL for (i64 v_3 = 0; v_3 < 4; v_3++) {
                                    acc[r_3][v_3] = vf_fma(left_1, vf_load(b + v_3 * 16), acc[r_3][v_3]);
                                }
                            }
                            b += 64;
                        }
                    }
                    ROLLED for (i64 step_2 = 0; step_2 < dim_umod(terms_1, 4); step_2++) {
                        UNROLL for (i64 r_4 = 0; r_4 < 6; r_4++) {
                            vf left_2 = a[r_4][n13 * step_2 + n13 * dim_udiv(terms_1, 4) * 4];
                            UNROLL for (i64 v_4 = 0; v_4 < 4; v_4++) {
                                acc[r_4][v_4] = vf_fma(left_2, vf_load(b + v_4 * 16), acc[r_4][v_4]);
                            }
                        }
                        b += 64;
                    }
                    done_1 += terms_1;
                }
                if (depth_piece_1 + 1 < dim_max(1, dim_udiv(n3 + 1023, 1024))) {
                    UNROLL for (i64 r_5 = 0; r_5 < 6; r_5++) {
                        UNROLL for (i64 v_5 = 0; v_5 < 4; v_5++) {
                            vf_store(scratch + -first_row_1 * 64 + top_1 * 64 + r_5 * 64 + v_5 * 16, acc[r_5][v_5]);
                        }
                    }
                    continue;
                }
                if (n3 > 2048) {
                    UNROLL for (int r = 0; r < 6; r++)
                        UNROLL for (int v = 0; v < 4; v++) acc[r][v] = vf_from_double(totals[r][v] + to_double(acc[r][v]));
                }
                UNROLL for (i64 r_6 = 0; r_6 < 6; r_6++) {
                    UNROLL for (i64 v_6 = 0; v_6 < 4; v_6++) {
                        i64 row_2 = top_1 + r_6;
                        i64 column_vector_2 = panel_1 * 4 + v_6;
                        if (column_vector_2 < dim_udiv(n2 + 15, 16)) {
                            i64 count_2 = dim_min(n2 - column_vector_2 * 16, 16);
                            vf_store_part(out_1 + (batch_1 * n14 + batch_2 * n15 + row_2 * n16 + n17 + column_vector_2 * 16), acc[r_6][v_6], count_2);
                        }
                    }
                }
            }
            for (; top_1 + 3 <= end_row_1; top_1 += 3) {
                vf acc[3][4];
                vd (*totals)[4] = (void *)(scratch + -first_row_1 * 128 + top_1 * 128 + 16128);
                UNROLL for (int r = 0; r < 3; r++)
                    UNROLL for (int v = 0; v < 4; v++) acc[r][v] = 0;
                if (depth_piece_1) {
                    UNROLL for (i64 r_7 = 0; r_7 < 3; r_7++) {
                        UNROLL for (i64 v_7 = 0; v_7 < 4; v_7++) {
                            acc[r_7][v_7] = vf_load(scratch + -first_row_1 * 64 + top_1 * 64 + r_7 * 64 + v_7 * 16);
                        }
                    }
                }
                __auto_type b = panel;
                i64 done_2 = 0;
                while (done_2 < dim_min(1024, n3 - depth_piece_1 * 1024)) {
                    i64 term_2 = depth_piece_1 * 1024 + done_2;
                    if (term_2 == 2048) {
                        UNROLL for (int r = 0; r < 3; r++)
                            UNROLL for (int v = 0; v < 4; v++) totals[r][v] = to_double(acc[r][v]), acc[r][v] = 0;
                    }
                    else if (term_2 > 2048 && dim_umod(term_2, 512) == 0) {
                        UNROLL for (int r = 0; r < 3; r++)
                            UNROLL for (int v = 0; v < 4; v++) totals[r][v] += to_double(acc[r][v]), acc[r][v] = 0;
                    }
                    i64 terms_2 = dim_min(-done_2 + dim_min(1024, n3 - depth_piece_1 * 1024), -term_2 + dim_max(2048, dim_udiv(term_2, 512) * 512 + 512));
                    const f32 *a[3];
                    UNROLL for (i64 r_8 = 0; r_8 < 3; r_8++) {
                        i64 row_3 = top_1 + r_8;
                        a[r_8] = in_2 + (batch_1 * n9 + batch_2 * n10 + row_3 * n11 + n12 + n13 * depth_piece_1 * 1024 + n13 * done_2);
                    }
                    ROLLED for (i64 round_2 = 0; round_2 < dim_udiv(terms_2, 4); round_2++) {
                        UNROLL for (i64 step_3 = 0; step_3 < 4; step_3++) {
                            UNROLL for (i64 r_9 = 0; r_9 < 3; r_9++) {
                                vf left_3 = a[r_9][n13 * round_2 * 4 + n13 * step_3];
                                UNROLL for (i64 v_8 = 0; v_8 < 4; v_8++) {
                                    acc[r_9][v_8] = vf_fma(left_3, vf_load(b + v_8 * 16), acc[r_9][v_8]);
                                }
                            }
                            b += 64;
                        }
                    }
                    ROLLED for (i64 step_4 = 0; step_4 < dim_umod(terms_2, 4); step_4++) {
                        UNROLL for (i64 r_10 = 0; r_10 < 3; r_10++) {
                            vf left_4 = a[r_10][n13 * step_4 + n13 * dim_udiv(terms_2, 4) * 4];
                            UNROLL for (i64 v_9 = 0; v_9 < 4; v_9++) {
                                acc[r_10][v_9] = vf_fma(left_4, vf_load(b + v_9 * 16), acc[r_10][v_9]);
                            }
                        }
                        b += 64;
                    }
                    done_2 += terms_2;
                }
                if (depth_piece_1 + 1 < dim_max(1, dim_udiv(n3 + 1023, 1024))) {
                    UNROLL for (i64 r_11 = 0; r_11 < 3; r_11++) {
                        UNROLL for (i64 v_10 = 0; v_10 < 4; v_10++) {
                            vf_store(scratch + -first_row_1 * 64 + top_1 * 64 + r_11 * 64 + v_10 * 16, acc[r_11][v_10]);
                        }
                    }
                    continue;
                }
                if (n3 > 2048) {
                    UNROLL for (int r = 0; r < 3; r++)
                        UNROLL for (int v = 0; v < 4; v++) acc[r][v] = vf_from_double(totals[r][v] + to_double(acc[r][v]));
                }
                UNROLL for (i64 r_12 = 0; r_12 < 3; r_12++) {
                    UNROLL for (i64 v_11 = 0; v_11 < 4; v_11++) {
                        i64 row_4 = top_1 + r_12;
                        i64 column_vector_3 = panel_1 * 4 + v_11;
                        if (column_vector_3 < dim_udiv(n2 + 15, 16)) {
                            i64 count_3 = dim_min(n2 - column_vector_3 * 16, 16);
                            vf_store_part(out_1 + (batch_1 * n14 + batch_2 * n15 + row_4 * n16 + n17 + column_vector_3 * 16), acc[r_12][v_11], count_3);
                        }
                    }
                }
            }
            for (; top_1 + 2 <= end_row_1; top_1 += 2) {
                vf acc[2][4];
                vd (*totals)[4] = (void *)(scratch + -first_row_1 * 128 + top_1 * 128 + 16128);
                UNROLL for (int r = 0; r < 2; r++)
                    UNROLL for (int v = 0; v < 4; v++) acc[r][v] = 0;
                if (depth_piece_1) {
                    UNROLL for (i64 r_13 = 0; r_13 < 2; r_13++) {
                        UNROLL for (i64 v_12 = 0; v_12 < 4; v_12++) {
                            acc[r_13][v_12] = vf_load(scratch + -first_row_1 * 64 + top_1 * 64 + r_13 * 64 + v_12 * 16);
                        }
                    }
                }
                __auto_type b = panel;
                i64 done_3 = 0;
                while (done_3 < dim_min(1024, n3 - depth_piece_1 * 1024)) {
                    i64 term_3 = depth_piece_1 * 1024 + done_3;
                    if (term_3 == 2048) {
                        UNROLL for (int r = 0; r < 2; r++)
                            UNROLL for (int v = 0; v < 4; v++) totals[r][v] = to_double(acc[r][v]), acc[r][v] = 0;
                    }
                    else if (term_3 > 2048 && dim_umod(term_3, 512) == 0) {
                        UNROLL for (int r = 0; r < 2; r++)
                            UNROLL for (int v = 0; v < 4; v++) totals[r][v] += to_double(acc[r][v]), acc[r][v] = 0;
                    }
                    i64 terms_3 = dim_min(-done_3 + dim_min(1024, n3 - depth_piece_1 * 1024), -term_3 + dim_max(2048, dim_udiv(term_3, 512) * 512 + 512));
                    const f32 *a[2];
                    UNROLL for (i64 r_14 = 0; r_14 < 2; r_14++) {
                        i64 row_5 = top_1 + r_14;
                        a[r_14] = in_2 + (batch_1 * n9 + batch_2 * n10 + row_5 * n11 + n12 + n13 * depth_piece_1 * 1024 + n13 * done_3);
                    }
                    ROLLED for (i64 round_3 = 0; round_3 < dim_udiv(terms_3, 4); round_3++) {
                        UNROLL for (i64 step_5 = 0; step_5 < 4; step_5++) {
                            UNROLL for (i64 r_15 = 0; r_15 < 2; r_15++) {
                                vf left_5 = a[r_15][n13 * round_3 * 4 + n13 * step_5];
                                UNROLL for (i64 v_13 = 0; v_13 < 4; v_13++) {
                                    acc[r_15][v_13] = vf_fma(left_5, vf_load(b + v_13 * 16), acc[r_15][v_13]);
                                }
                            }
                            b += 64;
                        }
                    }
                    ROLLED for (i64 step_6 = 0; step_6 < dim_umod(terms_3, 4); step_6++) {
                        UNROLL for (i64 r_16 = 0; r_16 < 2; r_16++) {
                            vf left_6 = a[r_16][n13 * step_6 + n13 * dim_udiv(terms_3, 4) * 4];
                            UNROLL for (i64 v_14 = 0; v_14 < 4; v_14++) {
                                acc[r_16][v_14] = vf_fma(left_6, vf_load(b + v_14 * 16), acc[r_16][v_14]);
                            }
                        }
                        b += 64;
                    }
                    done_3 += terms_3;
                }
                if (depth_piece_1 + 1 < dim_max(1, dim_udiv(n3 + 1023, 1024))) {
                    UNROLL for (i64 r_17 = 0; r_17 < 2; r_17++) {
                        UNROLL for (i64 v_15 = 0; v_15 < 4; v_15++) {
                            vf_store(scratch + -first_row_1 * 64 + top_1 * 64 + r_17 * 64 + v_15 * 16, acc[r_17][v_15]);
                        }
                    }
                    continue;
                }
                if (n3 > 2048) {
                    UNROLL for (int r = 0; r < 2; r++)
                        UNROLL for (int v = 0; v < 4; v++) acc[r][v] = vf_from_double(totals[r][v] + to_double(acc[r][v]));
                }
                UNROLL for (i64 r_18 = 0; r_18 < 2; r_18++) {
                    UNROLL for (i64 v_16 = 0; v_16 < 4; v_16++) {
                        i64 row_6 = top_1 + r_18;
                        i64 column_vector_4 = panel_1 * 4 + v_16;
                        if (column_vector_4 < dim_udiv(n2 + 15, 16)) {
                            i64 count_4 = dim_min(n2 - column_vector_4 * 16, 16);
                            vf_store_part(out_1 + (batch_1 * n14 + batch_2 * n15 + row_6 * n16 + n17 + column_vector_4 * 16), acc[r_18][v_16], count_4);
                        }
                    }
                }
            }
            for (; top_1 + 1 <= end_row_1; top_1 += 1) {
                vf acc[1][4];
                vd (*totals)[4] = (void *)(scratch + -first_row_1 * 128 + top_1 * 128 + 16128);
                UNROLL for (int r = 0; r < 1; r++)
                    UNROLL for (int v = 0; v < 4; v++) acc[r][v] = 0;
                if (depth_piece_1) {
                    UNROLL for (i64 r_19 = 0; r_19 < 1; r_19++) {
                        UNROLL for (i64 v_17 = 0; v_17 < 4; v_17++) {
                            acc[r_19][v_17] = vf_load(scratch + -first_row_1 * 64 + top_1 * 64 + r_19 * 64 + v_17 * 16);
                        }
                    }
                }
                __auto_type b = panel;
                i64 done_4 = 0;
                while (done_4 < dim_min(1024, n3 - depth_piece_1 * 1024)) {
                    i64 term_4 = depth_piece_1 * 1024 + done_4;
                    if (term_4 == 2048) {
                        UNROLL for (int r = 0; r < 1; r++)
                            UNROLL for (int v = 0; v < 4; v++) totals[r][v] = to_double(acc[r][v]), acc[r][v] = 0;
                    }
                    else if (term_4 > 2048 && dim_umod(term_4, 512) == 0) {
                        UNROLL for (int r = 0; r < 1; r++)
                            UNROLL for (int v = 0; v < 4; v++) totals[r][v] += to_double(acc[r][v]), acc[r][v] = 0;
                    }
                    i64 terms_4 = dim_min(-done_4 + dim_min(1024, n3 - depth_piece_1 * 1024), -term_4 + dim_max(2048, dim_udiv(term_4, 512) * 512 + 512));
                    const f32 *a[1];
                    UNROLL for (i64 r_20 = 0; r_20 < 1; r_20++) {
                        i64 row_7 = top_1 + r_20;
                        a[r_20] = in_2 + (batch_1 * n9 + batch_2 * n10 + row_7 * n11 + n12 + n13 * depth_piece_1 * 1024 + n13 * done_4);
                    }
                    ROLLED for (i64 round_4 = 0; round_4 < dim_udiv(terms_4, 4); round_4++) {
                        UNROLL for (i64 step_7 = 0; step_7 < 4; step_7++) {
                            UNROLL for (i64 r_21 = 0; r_21 < 1; r_21++) {
                                vf left_7 = a[r_21][n13 * round_4 * 4 + n13 * step_7];
                                UNROLL for (i64 v_18 = 0; v_18 < 4; v_18++) {
                                    acc[r_21][v_18] = vf_fma(left_7, vf_load(b + v_18 * 16), acc[r_21][v_18]);
                                }
                            }
                            b += 64;
                        }
                    }
                    ROLLED for (i64 step_8 = 0; step_8 < dim_umod(terms_4, 4); step_8++) {
                        UNROLL for (i64 r_22 = 0; r_22 < 1; r_22++) {
                            vf left_8 = a[r_22][n13 * step_8 + n13 * dim_udiv(terms_4, 4) * 4];
                            UNROLL for (i64 v_19 = 0; v_19 < 4; v_19++) {
                                acc[r_22][v_19] = vf_fma(left_8, vf_load(b + v_19 * 16), acc[r_22][v_19]);
                            }
                        }
                        b += 64;
                    }
                    done_4 += terms_4;
                }
                if (depth_piece_1 + 1 < dim_max(1, dim_udiv(n3 + 1023, 1024))) {
                    UNROLL for (i64 r_23 = 0; r_23 < 1; r_23++) {
                        UNROLL for (i64 v_20 = 0; v_20 < 4; v_20++) {
                            vf_store(scratch + -first_row_1 * 64 + top_1 * 64 + r_23 * 64 + v_20 * 16, acc[r_23][v_20]);
                        }
                    }
                    continue;
                }
                if (n3 > 2048) {
                    UNROLL for (int r = 0; r < 1; r++)
                        UNROLL for (int v = 0; v < 4; v++) acc[r][v] = vf_from_double(totals[r][v] + to_double(acc[r][v]));
                }
                UNROLL for (i64 r_24 = 0; r_24 < 1; r_24++) {
                    UNROLL for (i64 v_21 = 0; v_21 < 4; v_21++) {
                        i64 row_8 = top_1 + r_24;
                        i64 column_vector_5 = panel_1 * 4 + v_21;
                        if (column_vector_5 < dim_udiv(n2 + 15, 16)) {
                            i64 count_5 = dim_min(n2 - column_vector_5 * 16, 16);
                            vf_store_part(out_1 + (batch_1 * n14 + batch_2 * n15 + row_8 * n16 + n17 + column_vector_5 * 16), acc[r_24][v_21], count_5);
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
