// ---- product_d053be6a3186
#include "kernel.h"

INLINE void body(gs_call *call, i64 begin, i64 end, f32 *restrict scratch, f32 *in_1, f32 *in_2, f32 *out_1, i64 size_1, i64 size_2, i64 size_3, i64 size_4, i64 size_5, i64 size_6, i64 size_7, i64 size_8, i64 size_9, i64 size_10, i64 size_11, i64 size_12, i64 size_13, i64 size_14, i64 size_15, i64 size_16, i64 size_17, i64 size_18) {
    i64 tile_1 = begin;
    while (tile_1 < end) {
        i64 batch_1 = dim_udiv(tile_1, size_1 * dim_udiv(size_2 + 5, 6) * dim_udiv(size_3 + 63, 64));
        i64 batch_2 = dim_umod(dim_udiv(tile_1, dim_udiv(size_2 + 5, 6) * dim_udiv(size_3 + 63, 64)), size_1);
        i64 row_block_1 = dim_udiv(dim_umod(tile_1, dim_udiv(size_2 + 5, 6) * dim_udiv(size_3 + 63, 64)), dim_udiv(size_3 + 63, 64) * 42);
        i64 place_1 = dim_umod(dim_umod(tile_1, dim_udiv(size_2 + 5, 6) * dim_udiv(size_3 + 63, 64)), dim_udiv(size_3 + 63, 64) * 42);
        i64 block_tiles_1 = dim_min(42, -row_block_1 * 42 + dim_udiv(size_2 + 5, 6));
        i64 panel_1 = dim_udiv(place_1, block_tiles_1);
        i64 first_tile_1 = dim_umod(place_1, block_tiles_1);
        i64 tiles_1 = dim_min(end - tile_1, block_tiles_1 - first_tile_1);
        tile_1 += tiles_1;
        i64 first_row_1 = row_block_1 * 252 + first_tile_1 * 6;
        i64 end_row_1 = dim_min(size_2, tiles_1 * 6 + first_row_1);
        ROLLED for (i64 depth_piece_1 = 0; depth_piece_1 < dim_max(1, dim_udiv(size_4 + 1023, 1024)); depth_piece_1++) {
            f32 *panel = scratch + 48384;
            for (i64 depth_1 = depth_piece_1 * 1024; depth_1 < depth_piece_1 * 1024 + dim_min(1024, size_4 - depth_piece_1 * 1024); depth_1++) {
                UNROLL for (i64 tile_vector_1 = 0; tile_vector_1 < 4; tile_vector_1++) {
                    i64 column_vector_1 = panel_1 * 4 + tile_vector_1;
                    if (column_vector_1 < dim_udiv(size_3 + 15, 16)) {
                        i64 count_1 = dim_min(size_3 - column_vector_1 * 16, 16);
                        vf load_1 = vf_load_spaced(in_1 + (batch_1 * size_5 + batch_2 * size_6 + depth_1 * size_7 + size_8 + size_9 * column_vector_1 * 16), size_9, count_1);
                        vf_store(panel + depth_1 * 64 - depth_piece_1 * 65536 + tile_vector_1 * 16, load_1);
                    }
                    else vf_store(panel + depth_1 * 64 - depth_piece_1 * 65536 + tile_vector_1 * 16, 0);
                }
            }
            i64 top_1 = first_row_1;
            for (; top_1 + 6 <= end_row_1; top_1 += 6) {
                vf acc[6][4];
                vd (*totals)[4] = (void *)(scratch + -first_row_1 * 128 + top_1 * 128 + 16128);
                UNROLL for (int r = 0; r < 6; r++)
                    UNROLL for (int v = 0; v < 4; v++) acc[r][v] = 0;
                if (depth_piece_1) {
                    UNROLL for (i64 tile_row_1 = 0; tile_row_1 < 6; tile_row_1++) {
                        UNROLL for (i64 tile_vector_2 = 0; tile_vector_2 < 4; tile_vector_2++) {
                            acc[tile_row_1][tile_vector_2] = vf_load(scratch + -first_row_1 * 64 + top_1 * 64 + tile_row_1 * 64 + tile_vector_2 * 16);
                        }
                    }
                }
                __auto_type b = panel;
                i64 done_1 = 0;
                while (done_1 < dim_min(1024, size_4 - depth_piece_1 * 1024)) {
                    i64 term_1 = depth_piece_1 * 1024 + done_1;
                    if (term_1 == 2048) {
                        UNROLL for (int r = 0; r < 6; r++)
                            UNROLL for (int v = 0; v < 4; v++) totals[r][v] = to_double(acc[r][v]), acc[r][v] = 0;
                    }
                    else if (term_1 > 2048 && dim_umod(term_1, 512) == 0) {
                        UNROLL for (int r = 0; r < 6; r++)
                            UNROLL for (int v = 0; v < 4; v++) totals[r][v] += to_double(acc[r][v]), acc[r][v] = 0;
                    }
                    i64 terms_1 = dim_min(-done_1 + dim_min(1024, size_4 - depth_piece_1 * 1024), -term_1 + dim_max(2048, dim_udiv(term_1, 512) * 512 + 512));
                    const f32 *a[6];
                    UNROLL for (i64 tile_row_2 = 0; tile_row_2 < 6; tile_row_2++) {
                        i64 row_1 = top_1 + tile_row_2;
                        a[tile_row_2] = in_2 + (batch_1 * size_10 + batch_2 * size_11 + row_1 * size_12 + size_13 + size_14 * depth_piece_1 * 1024 + size_14 * done_1);
                    }
                    ROLLED for (i64 round_1 = 0; round_1 < dim_udiv(terms_1, 4); round_1++) {
                        UNROLL for (i64 step_1 = 0; step_1 < 4; step_1++) {
                            UNROLL for (i64 tile_row_3 = 0; tile_row_3 < 6; tile_row_3++) {
                                vf left_1 = a[tile_row_3][size_14 * round_1 * 4 + size_14 * step_1];
                                UNROLL for (i64 tile_vector_3 = 0; tile_vector_3 < 4; tile_vector_3++) {
                                    acc[tile_row_3][tile_vector_3] = vf_fma(left_1, vf_load(b + tile_vector_3 * 16), acc[tile_row_3][tile_vector_3]);
                                }
                            }
                            b += 64;
                        }
                    }
                    ROLLED for (i64 step_2 = 0; step_2 < dim_umod(terms_1, 4); step_2++) {
                        UNROLL for (i64 tile_row_4 = 0; tile_row_4 < 6; tile_row_4++) {
                            vf left_2 = a[tile_row_4][size_14 * step_2 + size_14 * dim_udiv(terms_1, 4) * 4];
                            UNROLL for (i64 tile_vector_4 = 0; tile_vector_4 < 4; tile_vector_4++) {
                                acc[tile_row_4][tile_vector_4] = vf_fma(left_2, vf_load(b + tile_vector_4 * 16), acc[tile_row_4][tile_vector_4]);
                            }
                        }
                        b += 64;
                    }
                    done_1 += terms_1;
                }
                if (depth_piece_1 + 1 < dim_max(1, dim_udiv(size_4 + 1023, 1024))) {
                    UNROLL for (i64 tile_row_5 = 0; tile_row_5 < 6; tile_row_5++) {
                        UNROLL for (i64 tile_vector_5 = 0; tile_vector_5 < 4; tile_vector_5++) {
                            vf_store(scratch + -first_row_1 * 64 + top_1 * 64 + tile_row_5 * 64 + tile_vector_5 * 16, acc[tile_row_5][tile_vector_5]);
                        }
                    }
                    continue;
                }
                if (size_4 > 2048) {
                    UNROLL for (int r = 0; r < 6; r++)
                        UNROLL for (int v = 0; v < 4; v++) acc[r][v] = vf_from_double(totals[r][v] + to_double(acc[r][v]));
                }
                UNROLL for (i64 tile_row_6 = 0; tile_row_6 < 6; tile_row_6++) {
                    UNROLL for (i64 tile_vector_6 = 0; tile_vector_6 < 4; tile_vector_6++) {
                        i64 row_2 = top_1 + tile_row_6;
                        i64 column_vector_2 = panel_1 * 4 + tile_vector_6;
                        if (column_vector_2 < dim_udiv(size_3 + 15, 16)) {
                            i64 count_2 = dim_min(size_3 - column_vector_2 * 16, 16);
                            vf_store_part(out_1 + (batch_1 * size_15 + batch_2 * size_16 + row_2 * size_17 + size_18 + column_vector_2 * 16), acc[tile_row_6][tile_vector_6], count_2);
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
                    UNROLL for (i64 tile_row_7 = 0; tile_row_7 < 3; tile_row_7++) {
                        UNROLL for (i64 tile_vector_7 = 0; tile_vector_7 < 4; tile_vector_7++) {
                            acc[tile_row_7][tile_vector_7] = vf_load(scratch + -first_row_1 * 64 + top_1 * 64 + tile_row_7 * 64 + tile_vector_7 * 16);
                        }
                    }
                }
                __auto_type b = panel;
                i64 done_2 = 0;
                while (done_2 < dim_min(1024, size_4 - depth_piece_1 * 1024)) {
                    i64 term_2 = depth_piece_1 * 1024 + done_2;
                    if (term_2 == 2048) {
                        UNROLL for (int r = 0; r < 3; r++)
                            UNROLL for (int v = 0; v < 4; v++) totals[r][v] = to_double(acc[r][v]), acc[r][v] = 0;
                    }
                    else if (term_2 > 2048 && dim_umod(term_2, 512) == 0) {
                        UNROLL for (int r = 0; r < 3; r++)
                            UNROLL for (int v = 0; v < 4; v++) totals[r][v] += to_double(acc[r][v]), acc[r][v] = 0;
                    }
                    i64 terms_2 = dim_min(-done_2 + dim_min(1024, size_4 - depth_piece_1 * 1024), -term_2 + dim_max(2048, dim_udiv(term_2, 512) * 512 + 512));
                    const f32 *a[3];
                    UNROLL for (i64 tile_row_8 = 0; tile_row_8 < 3; tile_row_8++) {
                        i64 row_3 = top_1 + tile_row_8;
                        a[tile_row_8] = in_2 + (batch_1 * size_10 + batch_2 * size_11 + row_3 * size_12 + size_13 + size_14 * depth_piece_1 * 1024 + size_14 * done_2);
                    }
                    ROLLED for (i64 round_2 = 0; round_2 < dim_udiv(terms_2, 4); round_2++) {
                        UNROLL for (i64 step_3 = 0; step_3 < 4; step_3++) {
                            UNROLL for (i64 tile_row_9 = 0; tile_row_9 < 3; tile_row_9++) {
                                vf left_3 = a[tile_row_9][size_14 * round_2 * 4 + size_14 * step_3];
                                UNROLL for (i64 tile_vector_8 = 0; tile_vector_8 < 4; tile_vector_8++) {
                                    acc[tile_row_9][tile_vector_8] = vf_fma(left_3, vf_load(b + tile_vector_8 * 16), acc[tile_row_9][tile_vector_8]);
                                }
                            }
                            b += 64;
                        }
                    }
                    ROLLED for (i64 step_4 = 0; step_4 < dim_umod(terms_2, 4); step_4++) {
                        UNROLL for (i64 tile_row_10 = 0; tile_row_10 < 3; tile_row_10++) {
                            vf left_4 = a[tile_row_10][size_14 * step_4 + size_14 * dim_udiv(terms_2, 4) * 4];
                            UNROLL for (i64 tile_vector_9 = 0; tile_vector_9 < 4; tile_vector_9++) {
                                acc[tile_row_10][tile_vector_9] = vf_fma(left_4, vf_load(b + tile_vector_9 * 16), acc[tile_row_10][tile_vector_9]);
                            }
                        }
                        b += 64;
                    }
                    done_2 += terms_2;
                }
                if (depth_piece_1 + 1 < dim_max(1, dim_udiv(size_4 + 1023, 1024))) {
                    UNROLL for (i64 tile_row_11 = 0; tile_row_11 < 3; tile_row_11++) {
                        UNROLL for (i64 tile_vector_10 = 0; tile_vector_10 < 4; tile_vector_10++) {
                            vf_store(scratch + -first_row_1 * 64 + top_1 * 64 + tile_row_11 * 64 + tile_vector_10 * 16, acc[tile_row_11][tile_vector_10]);
                        }
                    }
                    continue;
                }
                if (size_4 > 2048) {
                    UNROLL for (int r = 0; r < 3; r++)
                        UNROLL for (int v = 0; v < 4; v++) acc[r][v] = vf_from_double(totals[r][v] + to_double(acc[r][v]));
                }
                UNROLL for (i64 tile_row_12 = 0; tile_row_12 < 3; tile_row_12++) {
                    UNROLL for (i64 tile_vector_11 = 0; tile_vector_11 < 4; tile_vector_11++) {
                        i64 row_4 = top_1 + tile_row_12;
                        i64 column_vector_3 = panel_1 * 4 + tile_vector_11;
                        if (column_vector_3 < dim_udiv(size_3 + 15, 16)) {
                            i64 count_3 = dim_min(size_3 - column_vector_3 * 16, 16);
                            vf_store_part(out_1 + (batch_1 * size_15 + batch_2 * size_16 + row_4 * size_17 + size_18 + column_vector_3 * 16), acc[tile_row_12][tile_vector_11], count_3);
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
                    UNROLL for (i64 tile_row_13 = 0; tile_row_13 < 2; tile_row_13++) {
                        UNROLL for (i64 tile_vector_12 = 0; tile_vector_12 < 4; tile_vector_12++) {
                            acc[tile_row_13][tile_vector_12] = vf_load(scratch + -first_row_1 * 64 + top_1 * 64 + tile_row_13 * 64 + tile_vector_12 * 16);
                        }
                    }
                }
                __auto_type b = panel;
                i64 done_3 = 0;
                while (done_3 < dim_min(1024, size_4 - depth_piece_1 * 1024)) {
                    i64 term_3 = depth_piece_1 * 1024 + done_3;
                    if (term_3 == 2048) {
                        UNROLL for (int r = 0; r < 2; r++)
                            UNROLL for (int v = 0; v < 4; v++) totals[r][v] = to_double(acc[r][v]), acc[r][v] = 0;
                    }
                    else if (term_3 > 2048 && dim_umod(term_3, 512) == 0) {
                        UNROLL for (int r = 0; r < 2; r++)
                            UNROLL for (int v = 0; v < 4; v++) totals[r][v] += to_double(acc[r][v]), acc[r][v] = 0;
                    }
                    i64 terms_3 = dim_min(-done_3 + dim_min(1024, size_4 - depth_piece_1 * 1024), -term_3 + dim_max(2048, dim_udiv(term_3, 512) * 512 + 512));
                    const f32 *a[2];
                    UNROLL for (i64 tile_row_14 = 0; tile_row_14 < 2; tile_row_14++) {
                        i64 row_5 = top_1 + tile_row_14;
                        a[tile_row_14] = in_2 + (batch_1 * size_10 + batch_2 * size_11 + row_5 * size_12 + size_13 + size_14 * depth_piece_1 * 1024 + size_14 * done_3);
                    }
                    ROLLED for (i64 round_3 = 0; round_3 < dim_udiv(terms_3, 4); round_3++) {
                        UNROLL for (i64 step_5 = 0; step_5 < 4; step_5++) {
                            UNROLL for (i64 tile_row_15 = 0; tile_row_15 < 2; tile_row_15++) {
                                vf left_5 = a[tile_row_15][size_14 * round_3 * 4 + size_14 * step_5];
                                UNROLL for (i64 tile_vector_13 = 0; tile_vector_13 < 4; tile_vector_13++) {
                                    acc[tile_row_15][tile_vector_13] = vf_fma(left_5, vf_load(b + tile_vector_13 * 16), acc[tile_row_15][tile_vector_13]);
                                }
                            }
                            b += 64;
                        }
                    }
                    ROLLED for (i64 step_6 = 0; step_6 < dim_umod(terms_3, 4); step_6++) {
                        UNROLL for (i64 tile_row_16 = 0; tile_row_16 < 2; tile_row_16++) {
                            vf left_6 = a[tile_row_16][size_14 * step_6 + size_14 * dim_udiv(terms_3, 4) * 4];
                            UNROLL for (i64 tile_vector_14 = 0; tile_vector_14 < 4; tile_vector_14++) {
                                acc[tile_row_16][tile_vector_14] = vf_fma(left_6, vf_load(b + tile_vector_14 * 16), acc[tile_row_16][tile_vector_14]);
                            }
                        }
                        b += 64;
                    }
                    done_3 += terms_3;
                }
                if (depth_piece_1 + 1 < dim_max(1, dim_udiv(size_4 + 1023, 1024))) {
                    UNROLL for (i64 tile_row_17 = 0; tile_row_17 < 2; tile_row_17++) {
                        UNROLL for (i64 tile_vector_15 = 0; tile_vector_15 < 4; tile_vector_15++) {
                            vf_store(scratch + -first_row_1 * 64 + top_1 * 64 + tile_row_17 * 64 + tile_vector_15 * 16, acc[tile_row_17][tile_vector_15]);
                        }
                    }
                    continue;
                }
                if (size_4 > 2048) {
                    UNROLL for (int r = 0; r < 2; r++)
                        UNROLL for (int v = 0; v < 4; v++) acc[r][v] = vf_from_double(totals[r][v] + to_double(acc[r][v]));
                }
                UNROLL for (i64 tile_row_18 = 0; tile_row_18 < 2; tile_row_18++) {
                    UNROLL for (i64 tile_vector_16 = 0; tile_vector_16 < 4; tile_vector_16++) {
                        i64 row_6 = top_1 + tile_row_18;
                        i64 column_vector_4 = panel_1 * 4 + tile_vector_16;
                        if (column_vector_4 < dim_udiv(size_3 + 15, 16)) {
                            i64 count_4 = dim_min(size_3 - column_vector_4 * 16, 16);
                            vf_store_part(out_1 + (batch_1 * size_15 + batch_2 * size_16 + row_6 * size_17 + size_18 + column_vector_4 * 16), acc[tile_row_18][tile_vector_16], count_4);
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
                    UNROLL for (i64 tile_row_19 = 0; tile_row_19 < 1; tile_row_19++) {
                        UNROLL for (i64 tile_vector_17 = 0; tile_vector_17 < 4; tile_vector_17++) {
                            acc[tile_row_19][tile_vector_17] = vf_load(scratch + -first_row_1 * 64 + top_1 * 64 + tile_row_19 * 64 + tile_vector_17 * 16);
                        }
                    }
                }
                __auto_type b = panel;
                i64 done_4 = 0;
                while (done_4 < dim_min(1024, size_4 - depth_piece_1 * 1024)) {
                    i64 term_4 = depth_piece_1 * 1024 + done_4;
                    if (term_4 == 2048) {
                        UNROLL for (int r = 0; r < 1; r++)
                            UNROLL for (int v = 0; v < 4; v++) totals[r][v] = to_double(acc[r][v]), acc[r][v] = 0;
                    }
                    else if (term_4 > 2048 && dim_umod(term_4, 512) == 0) {
                        UNROLL for (int r = 0; r < 1; r++)
                            UNROLL for (int v = 0; v < 4; v++) totals[r][v] += to_double(acc[r][v]), acc[r][v] = 0;
                    }
                    i64 terms_4 = dim_min(-done_4 + dim_min(1024, size_4 - depth_piece_1 * 1024), -term_4 + dim_max(2048, dim_udiv(term_4, 512) * 512 + 512));
                    const f32 *a[1];
                    UNROLL for (i64 tile_row_20 = 0; tile_row_20 < 1; tile_row_20++) {
                        i64 row_7 = top_1 + tile_row_20;
                        a[tile_row_20] = in_2 + (batch_1 * size_10 + batch_2 * size_11 + row_7 * size_12 + size_13 + size_14 * depth_piece_1 * 1024 + size_14 * done_4);
                    }
                    ROLLED for (i64 round_4 = 0; round_4 < dim_udiv(terms_4, 4); round_4++) {
                        UNROLL for (i64 step_7 = 0; step_7 < 4; step_7++) {
                            UNROLL for (i64 tile_row_21 = 0; tile_row_21 < 1; tile_row_21++) {
                                vf left_7 = a[tile_row_21][size_14 * round_4 * 4 + size_14 * step_7];
                                UNROLL for (i64 tile_vector_18 = 0; tile_vector_18 < 4; tile_vector_18++) {
                                    acc[tile_row_21][tile_vector_18] = vf_fma(left_7, vf_load(b + tile_vector_18 * 16), acc[tile_row_21][tile_vector_18]);
                                }
                            }
                            b += 64;
                        }
                    }
                    ROLLED for (i64 step_8 = 0; step_8 < dim_umod(terms_4, 4); step_8++) {
                        UNROLL for (i64 tile_row_22 = 0; tile_row_22 < 1; tile_row_22++) {
                            vf left_8 = a[tile_row_22][size_14 * step_8 + size_14 * dim_udiv(terms_4, 4) * 4];
                            UNROLL for (i64 tile_vector_19 = 0; tile_vector_19 < 4; tile_vector_19++) {
                                acc[tile_row_22][tile_vector_19] = vf_fma(left_8, vf_load(b + tile_vector_19 * 16), acc[tile_row_22][tile_vector_19]);
                            }
                        }
                        b += 64;
                    }
                    done_4 += terms_4;
                }
                if (depth_piece_1 + 1 < dim_max(1, dim_udiv(size_4 + 1023, 1024))) {
                    UNROLL for (i64 tile_row_23 = 0; tile_row_23 < 1; tile_row_23++) {
                        UNROLL for (i64 tile_vector_20 = 0; tile_vector_20 < 4; tile_vector_20++) {
                            vf_store(scratch + -first_row_1 * 64 + top_1 * 64 + tile_row_23 * 64 + tile_vector_20 * 16, acc[tile_row_23][tile_vector_20]);
                        }
                    }
                    continue;
                }
                if (size_4 > 2048) {
                    UNROLL for (int r = 0; r < 1; r++)
                        UNROLL for (int v = 0; v < 4; v++) acc[r][v] = vf_from_double(totals[r][v] + to_double(acc[r][v]));
                }
                UNROLL for (i64 tile_row_24 = 0; tile_row_24 < 1; tile_row_24++) {
                    UNROLL for (i64 tile_vector_21 = 0; tile_vector_21 < 4; tile_vector_21++) {
                        i64 row_8 = top_1 + tile_row_24;
                        i64 column_vector_5 = panel_1 * 4 + tile_vector_21;
                        if (column_vector_5 < dim_udiv(size_3 + 15, 16)) {
                            i64 count_5 = dim_min(size_3 - column_vector_5 * 16, 16);
                            vf_store_part(out_1 + (batch_1 * size_15 + batch_2 * size_16 + row_8 * size_17 + size_18 + column_vector_5 * 16), acc[tile_row_24][tile_vector_21], count_5);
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
