// ---- product_f71147d13b01
#include "kernel.h"

INLINE void body(gs_call *call, i64 begin, i64 end, f32 *restrict scratch, f32 *restrict weights_1, f32 *restrict in_1, f32 *restrict in_2, f32 *restrict out_1, i64 size_1, i64 size_2) {
    i64 tile_1 = begin;
    while (tile_1 < end) {
        i64 row_block_1 = 0;
        i64 place_1 = tile_1;
        i64 block_tiles_1 = -row_block_1 + 1;
        i64 panel_1 = dim_udiv(place_1, block_tiles_1);
        i64 first_tile_1 = dim_umod(place_1, block_tiles_1);
        i64 tiles_1 = dim_min(end - tile_1, block_tiles_1 - first_tile_1);
        tile_1 += tiles_1;
        i64 first_row_1 = row_block_1 * 8 + first_tile_1 * 8;
        i64 end_row_1 = dim_min(size_1, tiles_1 * 8 + first_row_1);
        if (panel_1 < 2) {
            ROLLED for (i64 depth_piece_1 = 0; depth_piece_1 < 1; depth_piece_1++) {
                __auto_type stored = weights_1 + (panel_1 * 3072);
                __auto_type panel = stored;
                i64 top_1 = first_row_1;
                for (; top_1 + 8 <= end_row_1; top_1 += 8) {
                    vf acc[8][3];
                    UNROLL for (int r = 0; r < 8; r++)
                        UNROLL for (int v = 0; v < 3; v++) acc[r][v] = 0;
                    __auto_type b = panel;
                    const f32 *a[8];
                    UNROLL for (i64 tile_row_1 = 0; tile_row_1 < 8; tile_row_1++) {
                        i64 row_1 = top_1 + tile_row_1;
                        a[tile_row_1] = in_1 + (size_2 * 64 + row_1 * 64);
                    }
                    ROLLED for (i64 round_1 = 0; round_1 < 16; round_1++) {
                        UNROLL for (i64 step_1 = 0; step_1 < 4; step_1++) {
                            UNROLL for (i64 tile_row_2 = 0; tile_row_2 < 8; tile_row_2++) {
                                vf left_1 = a[tile_row_2][round_1 * 4 + step_1];
                                UNROLL for (i64 tile_vector_1 = 0; tile_vector_1 < 3; tile_vector_1++) {
                                    acc[tile_row_2][tile_vector_1] = vf_fma(left_1, vf_load(b + tile_vector_1 * 16), acc[tile_row_2][tile_vector_1]);
                                }
                            }
                            b += 48;
                        }
                    }
                    UNROLL for (i64 tile_row_3 = 0; tile_row_3 < 8; tile_row_3++) {
                        UNROLL for (i64 tile_vector_2 = 0; tile_vector_2 < 3; tile_vector_2++) {
                            i64 row_2 = top_1 + tile_row_3;
                            i64 column_vector_1 = panel_1 * 3 + tile_vector_2;
                            vf load_1 = vf_load_part(in_2 + (column_vector_1 * 16), 16);
                            vf add_1 = vf_add(acc[tile_row_3][tile_vector_2], load_1);
                            vf broadcast_1 = 0.0e+00f;
                            vf max_1 = vf_at_least(add_1, broadcast_1);
                            vf_store_part(out_1 + (size_2 * 128 + row_2 * 128 + column_vector_1 * 16), max_1, 16);
                        }
                    }
                }
                for (; top_1 + 4 <= end_row_1; top_1 += 4) {
                    vf acc[4][3];
                    UNROLL for (int r = 0; r < 4; r++)
                        UNROLL for (int v = 0; v < 3; v++) acc[r][v] = 0;
                    __auto_type b = panel;
                    const f32 *a[4];
                    UNROLL for (i64 tile_row_4 = 0; tile_row_4 < 4; tile_row_4++) {
                        i64 row_3 = top_1 + tile_row_4;
                        a[tile_row_4] = in_1 + (size_2 * 64 + row_3 * 64);
                    }
                    ROLLED for (i64 round_2 = 0; round_2 < 16; round_2++) {
                        UNROLL for (i64 step_2 = 0; step_2 < 4; step_2++) {
                            UNROLL for (i64 tile_row_5 = 0; tile_row_5 < 4; tile_row_5++) {
                                vf left_2 = a[tile_row_5][round_2 * 4 + step_2];
                                UNROLL for (i64 tile_vector_3 = 0; tile_vector_3 < 3; tile_vector_3++) {
                                    acc[tile_row_5][tile_vector_3] = vf_fma(left_2, vf_load(b + tile_vector_3 * 16), acc[tile_row_5][tile_vector_3]);
                                }
                            }
                            b += 48;
                        }
                    }
                    UNROLL for (i64 tile_row_6 = 0; tile_row_6 < 4; tile_row_6++) {
                        UNROLL for (i64 tile_vector_4 = 0; tile_vector_4 < 3; tile_vector_4++) {
                            i64 row_4 = top_1 + tile_row_6;
                            i64 column_vector_2 = panel_1 * 3 + tile_vector_4;
                            vf load_2 = vf_load_part(in_2 + (column_vector_2 * 16), 16);
                            vf add_2 = vf_add(acc[tile_row_6][tile_vector_4], load_2);
                            vf broadcast_2 = 0.0e+00f;
                            vf max_2 = vf_at_least(add_2, broadcast_2);
                            vf_store_part(out_1 + (size_2 * 128 + row_4 * 128 + column_vector_2 * 16), max_2, 16);
                        }
                    }
                }
                for (; top_1 + 2 <= end_row_1; top_1 += 2) {
                    vf acc[2][3];
                    UNROLL for (int r = 0; r < 2; r++)
                        UNROLL for (int v = 0; v < 3; v++) acc[r][v] = 0;
                    __auto_type b = panel;
                    const f32 *a[2];
                    UNROLL for (i64 tile_row_7 = 0; tile_row_7 < 2; tile_row_7++) {
                        i64 row_5 = top_1 + tile_row_7;
                        a[tile_row_7] = in_1 + (size_2 * 64 + row_5 * 64);
                    }
                    ROLLED for (i64 round_3 = 0; round_3 < 16; round_3++) {
                        UNROLL for (i64 step_3 = 0; step_3 < 4; step_3++) {
                            UNROLL for (i64 tile_row_8 = 0; tile_row_8 < 2; tile_row_8++) {
                                vf left_3 = a[tile_row_8][round_3 * 4 + step_3];
                                UNROLL for (i64 tile_vector_5 = 0; tile_vector_5 < 3; tile_vector_5++) {
                                    acc[tile_row_8][tile_vector_5] = vf_fma(left_3, vf_load(b + tile_vector_5 * 16), acc[tile_row_8][tile_vector_5]);
                                }
                            }
                            b += 48;
                        }
                    }
                    UNROLL for (i64 tile_row_9 = 0; tile_row_9 < 2; tile_row_9++) {
                        UNROLL for (i64 tile_vector_6 = 0; tile_vector_6 < 3; tile_vector_6++) {
                            i64 row_6 = top_1 + tile_row_9;
                            i64 column_vector_3 = panel_1 * 3 + tile_vector_6;
                            vf load_3 = vf_load_part(in_2 + (column_vector_3 * 16), 16);
                            vf add_3 = vf_add(acc[tile_row_9][tile_vector_6], load_3);
                            vf broadcast_3 = 0.0e+00f;
                            vf max_3 = vf_at_least(add_3, broadcast_3);
                            vf_store_part(out_1 + (size_2 * 128 + row_6 * 128 + column_vector_3 * 16), max_3, 16);
                        }
                    }
                }
                for (; top_1 + 1 <= end_row_1; top_1 += 1) {
                    vf acc[1][3];
                    UNROLL for (int r = 0; r < 1; r++)
                        UNROLL for (int v = 0; v < 3; v++) acc[r][v] = 0;
                    __auto_type b = panel;
                    const f32 *a[1];
                    UNROLL for (i64 tile_row_10 = 0; tile_row_10 < 1; tile_row_10++) {
                        i64 row_7 = top_1 + tile_row_10;
                        a[tile_row_10] = in_1 + (size_2 * 64 + row_7 * 64);
                    }
                    ROLLED for (i64 round_4 = 0; round_4 < 16; round_4++) {
                        UNROLL for (i64 step_4 = 0; step_4 < 4; step_4++) {
                            UNROLL for (i64 tile_row_11 = 0; tile_row_11 < 1; tile_row_11++) {
                                vf left_4 = a[tile_row_11][round_4 * 4 + step_4];
                                UNROLL for (i64 tile_vector_7 = 0; tile_vector_7 < 3; tile_vector_7++) {
                                    acc[tile_row_11][tile_vector_7] = vf_fma(left_4, vf_load(b + tile_vector_7 * 16), acc[tile_row_11][tile_vector_7]);
                                }
                            }
                            b += 48;
                        }
                    }
                    UNROLL for (i64 tile_row_12 = 0; tile_row_12 < 1; tile_row_12++) {
                        UNROLL for (i64 tile_vector_8 = 0; tile_vector_8 < 3; tile_vector_8++) {
                            i64 row_8 = top_1 + tile_row_12;
                            i64 column_vector_4 = panel_1 * 3 + tile_vector_8;
                            vf load_4 = vf_load_part(in_2 + (column_vector_4 * 16), 16);
                            vf add_4 = vf_add(acc[tile_row_12][tile_vector_8], load_4);
                            vf broadcast_4 = 0.0e+00f;
                            vf max_4 = vf_at_least(add_4, broadcast_4);
                            vf_store_part(out_1 + (size_2 * 128 + row_8 * 128 + column_vector_4 * 16), max_4, 16);
                        }
                    }
                }
            }
        }
        else {
            ROLLED for (i64 depth_piece_2 = 0; depth_piece_2 < 1; depth_piece_2++) {
                __auto_type stored = weights_1 + (6144);
                __auto_type panel = stored;
                i64 top_2 = first_row_1;
                for (; top_2 + 8 <= end_row_1; top_2 += 8) {
                    vf acc[8][2];
                    UNROLL for (int r = 0; r < 8; r++)
                        UNROLL for (int v = 0; v < 2; v++) acc[r][v] = 0;
                    __auto_type b = panel;
                    const f32 *a[8];
                    UNROLL for (i64 tile_row_13 = 0; tile_row_13 < 8; tile_row_13++) {
                        i64 row_9 = top_2 + tile_row_13;
                        a[tile_row_13] = in_1 + (size_2 * 64 + row_9 * 64);
                    }
                    ROLLED for (i64 round_5 = 0; round_5 < 16; round_5++) {
                        UNROLL for (i64 step_5 = 0; step_5 < 4; step_5++) {
                            UNROLL for (i64 tile_row_14 = 0; tile_row_14 < 8; tile_row_14++) {
                                vf left_5 = a[tile_row_14][round_5 * 4 + step_5];
                                UNROLL for (i64 tile_vector_9 = 0; tile_vector_9 < 2; tile_vector_9++) {
                                    acc[tile_row_14][tile_vector_9] = vf_fma(left_5, vf_load(b + tile_vector_9 * 16), acc[tile_row_14][tile_vector_9]);
                                }
                            }
                            b += 32;
                        }
                    }
                    UNROLL for (i64 tile_row_15 = 0; tile_row_15 < 8; tile_row_15++) {
                        UNROLL for (i64 tile_vector_10 = 0; tile_vector_10 < 2; tile_vector_10++) {
                            i64 row_10 = top_2 + tile_row_15;
                            i64 column_vector_5 = tile_vector_10 + 6;
                            vf load_5 = vf_load_part(in_2 + (column_vector_5 * 16), 16);
                            vf add_5 = vf_add(acc[tile_row_15][tile_vector_10], load_5);
                            vf broadcast_5 = 0.0e+00f;
                            vf max_5 = vf_at_least(add_5, broadcast_5);
                            vf_store_part(out_1 + (size_2 * 128 + row_10 * 128 + column_vector_5 * 16), max_5, 16);
                        }
                    }
                }
                for (; top_2 + 4 <= end_row_1; top_2 += 4) {
                    vf acc[4][2];
                    UNROLL for (int r = 0; r < 4; r++)
                        UNROLL for (int v = 0; v < 2; v++) acc[r][v] = 0;
                    __auto_type b = panel;
                    const f32 *a[4];
                    UNROLL for (i64 tile_row_16 = 0; tile_row_16 < 4; tile_row_16++) {
                        i64 row_11 = top_2 + tile_row_16;
                        a[tile_row_16] = in_1 + (size_2 * 64 + row_11 * 64);
                    }
                    ROLLED for (i64 round_6 = 0; round_6 < 16; round_6++) {
                        UNROLL for (i64 step_6 = 0; step_6 < 4; step_6++) {
                            UNROLL for (i64 tile_row_17 = 0; tile_row_17 < 4; tile_row_17++) {
                                vf left_6 = a[tile_row_17][round_6 * 4 + step_6];
                                UNROLL for (i64 tile_vector_11 = 0; tile_vector_11 < 2; tile_vector_11++) {
                                    acc[tile_row_17][tile_vector_11] = vf_fma(left_6, vf_load(b + tile_vector_11 * 16), acc[tile_row_17][tile_vector_11]);
                                }
                            }
                            b += 32;
                        }
                    }
                    UNROLL for (i64 tile_row_18 = 0; tile_row_18 < 4; tile_row_18++) {
                        UNROLL for (i64 tile_vector_12 = 0; tile_vector_12 < 2; tile_vector_12++) {
                            i64 row_12 = top_2 + tile_row_18;
                            i64 column_vector_6 = tile_vector_12 + 6;
                            vf load_6 = vf_load_part(in_2 + (column_vector_6 * 16), 16);
                            vf add_6 = vf_add(acc[tile_row_18][tile_vector_12], load_6);
                            vf broadcast_6 = 0.0e+00f;
                            vf max_6 = vf_at_least(add_6, broadcast_6);
                            vf_store_part(out_1 + (size_2 * 128 + row_12 * 128 + column_vector_6 * 16), max_6, 16);
                        }
                    }
                }
                for (; top_2 + 2 <= end_row_1; top_2 += 2) {
                    vf acc[2][2];
                    UNROLL for (int r = 0; r < 2; r++)
                        UNROLL for (int v = 0; v < 2; v++) acc[r][v] = 0;
                    __auto_type b = panel;
                    const f32 *a[2];
                    UNROLL for (i64 tile_row_19 = 0; tile_row_19 < 2; tile_row_19++) {
                        i64 row_13 = top_2 + tile_row_19;
                        a[tile_row_19] = in_1 + (size_2 * 64 + row_13 * 64);
                    }
                    ROLLED for (i64 round_7 = 0; round_7 < 16; round_7++) {
                        UNROLL for (i64 step_7 = 0; step_7 < 4; step_7++) {
                            UNROLL for (i64 tile_row_20 = 0; tile_row_20 < 2; tile_row_20++) {
                                vf left_7 = a[tile_row_20][round_7 * 4 + step_7];
                                UNROLL for (i64 tile_vector_13 = 0; tile_vector_13 < 2; tile_vector_13++) {
                                    acc[tile_row_20][tile_vector_13] = vf_fma(left_7, vf_load(b + tile_vector_13 * 16), acc[tile_row_20][tile_vector_13]);
                                }
                            }
                            b += 32;
                        }
                    }
                    UNROLL for (i64 tile_row_21 = 0; tile_row_21 < 2; tile_row_21++) {
                        UNROLL for (i64 tile_vector_14 = 0; tile_vector_14 < 2; tile_vector_14++) {
                            i64 row_14 = top_2 + tile_row_21;
                            i64 column_vector_7 = tile_vector_14 + 6;
                            vf load_7 = vf_load_part(in_2 + (column_vector_7 * 16), 16);
                            vf add_7 = vf_add(acc[tile_row_21][tile_vector_14], load_7);
                            vf broadcast_7 = 0.0e+00f;
                            vf max_7 = vf_at_least(add_7, broadcast_7);
                            vf_store_part(out_1 + (size_2 * 128 + row_14 * 128 + column_vector_7 * 16), max_7, 16);
                        }
                    }
                }
                for (; top_2 + 1 <= end_row_1; top_2 += 1) {
                    vf acc[1][2];
                    UNROLL for (int r = 0; r < 1; r++)
                        UNROLL for (int v = 0; v < 2; v++) acc[r][v] = 0;
                    __auto_type b = panel;
                    const f32 *a[1];
                    UNROLL for (i64 tile_row_22 = 0; tile_row_22 < 1; tile_row_22++) {
                        i64 row_15 = top_2 + tile_row_22;
                        a[tile_row_22] = in_1 + (size_2 * 64 + row_15 * 64);
                    }
                    ROLLED for (i64 round_8 = 0; round_8 < 16; round_8++) {
                        UNROLL for (i64 step_8 = 0; step_8 < 4; step_8++) {
                            UNROLL for (i64 tile_row_23 = 0; tile_row_23 < 1; tile_row_23++) {
                                vf left_8 = a[tile_row_23][round_8 * 4 + step_8];
                                UNROLL for (i64 tile_vector_15 = 0; tile_vector_15 < 2; tile_vector_15++) {
                                    acc[tile_row_23][tile_vector_15] = vf_fma(left_8, vf_load(b + tile_vector_15 * 16), acc[tile_row_23][tile_vector_15]);
                                }
                            }
                            b += 32;
                        }
                    }
                    UNROLL for (i64 tile_row_24 = 0; tile_row_24 < 1; tile_row_24++) {
                        UNROLL for (i64 tile_vector_16 = 0; tile_vector_16 < 2; tile_vector_16++) {
                            i64 row_16 = top_2 + tile_row_24;
                            i64 column_vector_8 = tile_vector_16 + 6;
                            vf load_8 = vf_load_part(in_2 + (column_vector_8 * 16), 16);
                            vf add_8 = vf_add(acc[tile_row_24][tile_vector_16], load_8);
                            vf broadcast_8 = 0.0e+00f;
                            vf max_8 = vf_at_least(add_8, broadcast_8);
                            vf_store_part(out_1 + (size_2 * 128 + row_16 * 128 + column_vector_8 * 16), max_8, 16);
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

// ---- product_6f747415fabd
#include "kernel.h"

INLINE void body(gs_call *call, i64 begin, i64 end, f32 *restrict scratch, f32 *restrict weights_1, f32 *restrict in_1, f32 *restrict in_2, f32 *restrict out_1, i64 size_1, i64 size_2) {
    i64 tile_1 = begin;
    while (tile_1 < end) {
        i64 row_block_1 = 0;
        i64 place_1 = 0;
        i64 block_tiles_1 = -row_block_1 + 1;
        i64 panel_1 = dim_udiv(place_1, block_tiles_1);
        i64 first_tile_1 = dim_umod(place_1, block_tiles_1);
        i64 tiles_1 = dim_min(end - tile_1, block_tiles_1 - first_tile_1);
        tile_1 += tiles_1;
        i64 first_row_1 = row_block_1 * 8 + first_tile_1 * 8;
        i64 end_row_1 = dim_min(size_1, tiles_1 * 8 + first_row_1);
        {
            ROLLED for (i64 depth_piece_1 = 0; depth_piece_1 < 1; depth_piece_1++) {
                __auto_type stored = weights_1 + (panel_1 * 4096);
                __auto_type panel = stored;
                i64 top_1 = first_row_1;
                for (; top_1 + 8 <= end_row_1; top_1 += 8) {
                    vf acc[8][2];
                    UNROLL for (int r = 0; r < 8; r++)
                        UNROLL for (int v = 0; v < 2; v++) acc[r][v] = 0;
                    __auto_type b = panel;
                    const f32 *a[8];
                    UNROLL for (i64 tile_row_1 = 0; tile_row_1 < 8; tile_row_1++) {
                        i64 row_1 = top_1 + tile_row_1;
                        a[tile_row_1] = in_1 + (size_2 * 128 + row_1 * 128);
                    }
                    ROLLED for (i64 round_1 = 0; round_1 < 32; round_1++) {
                        UNROLL for (i64 step_1 = 0; step_1 < 4; step_1++) {
                            UNROLL for (i64 tile_row_2 = 0; tile_row_2 < 8; tile_row_2++) {
                                vf left_1 = a[tile_row_2][round_1 * 4 + step_1];
                                UNROLL for (i64 tile_vector_1 = 0; tile_vector_1 < 2; tile_vector_1++) {
                                    acc[tile_row_2][tile_vector_1] = vf_fma(left_1, vf_load(b + tile_vector_1 * 16), acc[tile_row_2][tile_vector_1]);
                                }
                            }
                            b += 32;
                        }
                    }
                    UNROLL for (i64 tile_row_3 = 0; tile_row_3 < 8; tile_row_3++) {
                        UNROLL for (i64 tile_vector_2 = 0; tile_vector_2 < 2; tile_vector_2++) {
                            i64 row_2 = top_1 + tile_row_3;
                            i64 column_vector_1 = panel_1 * 2 + tile_vector_2;
                            vf load_1 = vf_load_part(in_2 + (column_vector_1 * 16), 16);
                            vf add_1 = vf_add(acc[tile_row_3][tile_vector_2], load_1);
                            vf broadcast_1 = 0.0e+00f;
                            vf max_1 = vf_at_least(add_1, broadcast_1);
                            vf_store_part(out_1 + (size_2 * 32 + row_2 * 32 + column_vector_1 * 16), max_1, 16);
                        }
                    }
                }
                for (; top_1 + 4 <= end_row_1; top_1 += 4) {
                    vf acc[4][2];
                    UNROLL for (int r = 0; r < 4; r++)
                        UNROLL for (int v = 0; v < 2; v++) acc[r][v] = 0;
                    __auto_type b = panel;
                    const f32 *a[4];
                    UNROLL for (i64 tile_row_4 = 0; tile_row_4 < 4; tile_row_4++) {
                        i64 row_3 = top_1 + tile_row_4;
                        a[tile_row_4] = in_1 + (size_2 * 128 + row_3 * 128);
                    }
                    ROLLED for (i64 round_2 = 0; round_2 < 32; round_2++) {
                        UNROLL for (i64 step_2 = 0; step_2 < 4; step_2++) {
                            UNROLL for (i64 tile_row_5 = 0; tile_row_5 < 4; tile_row_5++) {
                                vf left_2 = a[tile_row_5][round_2 * 4 + step_2];
                                UNROLL for (i64 tile_vector_3 = 0; tile_vector_3 < 2; tile_vector_3++) {
                                    acc[tile_row_5][tile_vector_3] = vf_fma(left_2, vf_load(b + tile_vector_3 * 16), acc[tile_row_5][tile_vector_3]);
                                }
                            }
                            b += 32;
                        }
                    }
                    UNROLL for (i64 tile_row_6 = 0; tile_row_6 < 4; tile_row_6++) {
                        UNROLL for (i64 tile_vector_4 = 0; tile_vector_4 < 2; tile_vector_4++) {
                            i64 row_4 = top_1 + tile_row_6;
                            i64 column_vector_2 = panel_1 * 2 + tile_vector_4;
                            vf load_2 = vf_load_part(in_2 + (column_vector_2 * 16), 16);
                            vf add_2 = vf_add(acc[tile_row_6][tile_vector_4], load_2);
                            vf broadcast_2 = 0.0e+00f;
                            vf max_2 = vf_at_least(add_2, broadcast_2);
                            vf_store_part(out_1 + (size_2 * 32 + row_4 * 32 + column_vector_2 * 16), max_2, 16);
                        }
                    }
                }
                for (; top_1 + 2 <= end_row_1; top_1 += 2) {
                    vf acc[2][2];
                    UNROLL for (int r = 0; r < 2; r++)
                        UNROLL for (int v = 0; v < 2; v++) acc[r][v] = 0;
                    __auto_type b = panel;
                    const f32 *a[2];
                    UNROLL for (i64 tile_row_7 = 0; tile_row_7 < 2; tile_row_7++) {
                        i64 row_5 = top_1 + tile_row_7;
                        a[tile_row_7] = in_1 + (size_2 * 128 + row_5 * 128);
                    }
                    ROLLED for (i64 round_3 = 0; round_3 < 32; round_3++) {
                        UNROLL for (i64 step_3 = 0; step_3 < 4; step_3++) {
                            UNROLL for (i64 tile_row_8 = 0; tile_row_8 < 2; tile_row_8++) {
                                vf left_3 = a[tile_row_8][round_3 * 4 + step_3];
                                UNROLL for (i64 tile_vector_5 = 0; tile_vector_5 < 2; tile_vector_5++) {
                                    acc[tile_row_8][tile_vector_5] = vf_fma(left_3, vf_load(b + tile_vector_5 * 16), acc[tile_row_8][tile_vector_5]);
                                }
                            }
                            b += 32;
                        }
                    }
                    UNROLL for (i64 tile_row_9 = 0; tile_row_9 < 2; tile_row_9++) {
                        UNROLL for (i64 tile_vector_6 = 0; tile_vector_6 < 2; tile_vector_6++) {
                            i64 row_6 = top_1 + tile_row_9;
                            i64 column_vector_3 = panel_1 * 2 + tile_vector_6;
                            vf load_3 = vf_load_part(in_2 + (column_vector_3 * 16), 16);
                            vf add_3 = vf_add(acc[tile_row_9][tile_vector_6], load_3);
                            vf broadcast_3 = 0.0e+00f;
                            vf max_3 = vf_at_least(add_3, broadcast_3);
                            vf_store_part(out_1 + (size_2 * 32 + row_6 * 32 + column_vector_3 * 16), max_3, 16);
                        }
                    }
                }
                for (; top_1 + 1 <= end_row_1; top_1 += 1) {
                    vf acc[1][2];
                    UNROLL for (int r = 0; r < 1; r++)
                        UNROLL for (int v = 0; v < 2; v++) acc[r][v] = 0;
                    __auto_type b = panel;
                    const f32 *a[1];
                    UNROLL for (i64 tile_row_10 = 0; tile_row_10 < 1; tile_row_10++) {
                        i64 row_7 = top_1 + tile_row_10;
                        a[tile_row_10] = in_1 + (size_2 * 128 + row_7 * 128);
                    }
                    ROLLED for (i64 round_4 = 0; round_4 < 32; round_4++) {
                        UNROLL for (i64 step_4 = 0; step_4 < 4; step_4++) {
                            UNROLL for (i64 tile_row_11 = 0; tile_row_11 < 1; tile_row_11++) {
                                vf left_4 = a[tile_row_11][round_4 * 4 + step_4];
                                UNROLL for (i64 tile_vector_7 = 0; tile_vector_7 < 2; tile_vector_7++) {
                                    acc[tile_row_11][tile_vector_7] = vf_fma(left_4, vf_load(b + tile_vector_7 * 16), acc[tile_row_11][tile_vector_7]);
                                }
                            }
                            b += 32;
                        }
                    }
                    UNROLL for (i64 tile_row_12 = 0; tile_row_12 < 1; tile_row_12++) {
                        UNROLL for (i64 tile_vector_8 = 0; tile_vector_8 < 2; tile_vector_8++) {
                            i64 row_8 = top_1 + tile_row_12;
                            i64 column_vector_4 = panel_1 * 2 + tile_vector_8;
                            vf load_4 = vf_load_part(in_2 + (column_vector_4 * 16), 16);
                            vf add_4 = vf_add(acc[tile_row_12][tile_vector_8], load_4);
                            vf broadcast_4 = 0.0e+00f;
                            vf max_4 = vf_at_least(add_4, broadcast_4);
                            vf_store_part(out_1 + (size_2 * 32 + row_8 * 32 + column_vector_4 * 16), max_4, 16);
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

// ---- superkernel_577dd88d162d
#include "kernel.h"

INLINE void body(gs_call *call, i64 begin, i64 end, f32 *restrict scratch, f32 *restrict weights_1, f32 *restrict in_1, f32 *restrict in_2, f32 *restrict weights_2, f32 *restrict in_3, f32 *restrict in_4) {
    gs_kernel product_f71147d13b01, product_6f747415fabd;
    i64 slices_1 = -begin + end;
    i64 bands_1 = dim_udiv(slices_1 + 7, 8);
    ROLLED for (i64 band_1 = 0; band_1 < bands_1; band_1++) {
        i64 low_1 = begin + dim_udiv(slices_1 * band_1, bands_1);
        i64 high_1 = begin + dim_udiv(slices_1 + slices_1 * band_1, bands_1);
        i64 first_1 = low_1;
        i64 count_1 = -first_1 + dim_min(16, high_1);
        {
            void *buffers[] = {weights_1, in_1, in_2, (void *)((u64)scratch + (-first_1 * 512))};
            i64 sizes[] = {count_1, first_1};
            gs_call part = {buffers, sizes};
            i64 tiles_1 = 3;
            if (tiles_1 > 0) product_f71147d13b01(&part, 0, tiles_1, (char *)scratch + 4096);
        }
        i64 first_2 = low_1;
        i64 count_2 = -first_2 + dim_min(16, high_1);
        {
            void *buffers[] = {weights_2, (void *)((u64)scratch + (-first_1 * 512)), in_3, in_4};
            i64 sizes[] = {count_2, first_2};
            gs_call part = {buffers, sizes};
            i64 tiles_2 = 1;
            if (tiles_2 > 0) product_6f747415fabd(&part, 0, tiles_2, (char *)scratch + 4096);
        }
    }
}

void KERNEL(gs_call *call, i64 begin, i64 end, void *scratch) {
    body(call, begin, end, scratch, call->buffers[0], call->buffers[1], call->buffers[2], call->buffers[3], call->buffers[4], call->buffers[5]);
}

// ---- driver
#include "driver.h"

gs_kernel superkernel_577dd88d162d;

static void execute(gs_run *run) {
    i64 pointer_1 = 0;
    if (((run->inputs[0].dims[0]) != 16)) {
        (run->fail(run, 2, (void *)(i64)"dim 0 of input 't0' is \001, but must be \001", (void *)(i64)(i64[]){(run->inputs[0].dims[0]), 16}), 0);
        return;
    }
    if (((run->inputs[0].dims[1]) != 64)) {
        (run->fail(run, 2, (void *)(i64)"dim 1 of input 't0' is \001, but must be \001", (void *)(i64)(i64[]){(run->inputs[0].dims[1]), 64}), 0);
        return;
    }
    if (1) {
        pointer_1 = ((i64)run->output(run, 0, (void *)(i64)(i64[]){16, 32}));
        if ((pointer_1 == 0)) return;
        if ((run->launch(run, (void *)(i64)(i64[]){/* kernel */ (i64)superkernel_577dd88d162d, /* number */ 0, /* tiles */ 16, /* grain */ 8, /* work */ 8064, /* scratch_bytes */ 4096, /* buffers */ (i64)(i64[]){((i64)run->weights + 0), ((i64)run->inputs[0].data), ((i64)run->weights + 32768), ((i64)run->weights + 33280), ((i64)run->weights + 49664), pointer_1}, /* sizes */ 0, /* messages */ 0, /* backward */ 0}))) return;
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
    /* state_count */ 0,
    /* states */ 0,
};
