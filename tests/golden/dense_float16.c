// ---- product_5b02a0683843
#include "kernel.h"

INLINE void body(gs_call *call, i64 begin, i64 end, f32 *restrict scratch, u16 *restrict weights_1, f32 *restrict in_1, u16 *restrict in_2, u16 *restrict out_1, i64 size_1, i64 size_2) {
    i64 tile_1 = begin;
    while (tile_1 < end) {
        i64 row_block_1 = dim_udiv(tile_1, 11);
        i64 place_1 = dim_umod(tile_1, 11);
        i64 block_tiles_1 = dim_min(11, -row_block_1 * 11 + dim_udiv(size_1 + 8, 9));
        i64 panel_1 = dim_udiv(place_1, block_tiles_1);
        i64 first_tile_1 = dim_umod(place_1, block_tiles_1);
        i64 tiles_1 = dim_min(end - tile_1, block_tiles_1 - first_tile_1);
        tile_1 += tiles_1;
        i64 first_row_1 = row_block_1 * 99 + first_tile_1 * 9;
        i64 end_row_1 = dim_min(size_1, tiles_1 * 9 + first_row_1);
        {
            ROLLED for (i64 depth_piece_1 = 0; depth_piece_1 < 1; depth_piece_1++) {
                __auto_type stored = weights_1 + (panel_1 * 1920);
                __auto_type panel = stored;
                i64 top_1 = first_row_1;
                for (; top_1 + 9 <= end_row_1; top_1 += 9) {
                    vf acc[9][3];
                    UNROLL for (int r = 0; r < 9; r++)
                        UNROLL for (int v = 0; v < 3; v++) acc[r][v] = 0;
                    __auto_type b = panel;
                    const f32 *a[9];
                    UNROLL for (i64 tile_row_1 = 0; tile_row_1 < 9; tile_row_1++) {
                        i64 row_1 = top_1 + tile_row_1;
                        a[tile_row_1] = in_1 + (size_2 * 40 + row_1 * 40);
                    }
                    ROLLED for (i64 round_1 = 0; round_1 < 10; round_1++) {
                        UNROLL for (i64 step_1 = 0; step_1 < 4; step_1++) {
                            UNROLL for (i64 tile_row_2 = 0; tile_row_2 < 9; tile_row_2++) {
                                vf left_1 = a[tile_row_2][round_1 * 4 + step_1];
                                UNROLL for (i64 tile_vector_1 = 0; tile_vector_1 < 3; tile_vector_1++) {
                                    acc[tile_row_2][tile_vector_1] = vf_fma(left_1, vf_load(b + tile_vector_1 * 16), acc[tile_row_2][tile_vector_1]);
                                }
                            }
                            b += 48;
                        }
                    }
                    UNROLL for (i64 tile_row_3 = 0; tile_row_3 < 9; tile_row_3++) {
                        UNROLL for (i64 tile_vector_2 = 0; tile_vector_2 < 3; tile_vector_2++) {
                            i64 row_2 = top_1 + tile_row_3;
                            i64 column_vector_1 = panel_1 * 3 + tile_vector_2;
                            vf load_1 = vf_load_part(in_2 + (column_vector_1 * 16), 16);
                            vf add_1 = vf_add(acc[tile_row_3][tile_vector_2], load_1);
                            vf broadcast_1 = 0.0e+00f;
                            vf max_1 = vf_at_least(add_1, broadcast_1);
                            vf_store_part(out_1 + (size_2 * 48 + row_2 * 48 + column_vector_1 * 16), max_1, 16);
                        }
                    }
                }
                for (; top_1 + 6 <= end_row_1; top_1 += 6) {
                    vf acc[6][3];
                    UNROLL for (int r = 0; r < 6; r++)
                        UNROLL for (int v = 0; v < 3; v++) acc[r][v] = 0;
                    __auto_type b = panel;
                    const f32 *a[6];
                    UNROLL for (i64 tile_row_4 = 0; tile_row_4 < 6; tile_row_4++) {
                        i64 row_3 = top_1 + tile_row_4;
                        a[tile_row_4] = in_1 + (size_2 * 40 + row_3 * 40);
                    }
                    ROLLED for (i64 round_2 = 0; round_2 < 10; round_2++) {
                        UNROLL for (i64 step_2 = 0; step_2 < 4; step_2++) {
                            UNROLL for (i64 tile_row_5 = 0; tile_row_5 < 6; tile_row_5++) {
                                vf left_2 = a[tile_row_5][round_2 * 4 + step_2];
                                UNROLL for (i64 tile_vector_3 = 0; tile_vector_3 < 3; tile_vector_3++) {
                                    acc[tile_row_5][tile_vector_3] = vf_fma(left_2, vf_load(b + tile_vector_3 * 16), acc[tile_row_5][tile_vector_3]);
                                }
                            }
                            b += 48;
                        }
                    }
                    UNROLL for (i64 tile_row_6 = 0; tile_row_6 < 6; tile_row_6++) {
                        UNROLL for (i64 tile_vector_4 = 0; tile_vector_4 < 3; tile_vector_4++) {
                            i64 row_4 = top_1 + tile_row_6;
                            i64 column_vector_2 = panel_1 * 3 + tile_vector_4;
                            vf load_2 = vf_load_part(in_2 + (column_vector_2 * 16), 16);
                            vf add_2 = vf_add(acc[tile_row_6][tile_vector_4], load_2);
                            vf broadcast_2 = 0.0e+00f;
                            vf max_2 = vf_at_least(add_2, broadcast_2);
                            vf_store_part(out_1 + (size_2 * 48 + row_4 * 48 + column_vector_2 * 16), max_2, 16);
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
                        a[tile_row_7] = in_1 + (size_2 * 40 + row_5 * 40);
                    }
                    ROLLED for (i64 round_3 = 0; round_3 < 10; round_3++) {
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
                            vf_store_part(out_1 + (size_2 * 48 + row_6 * 48 + column_vector_3 * 16), max_3, 16);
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
                        a[tile_row_10] = in_1 + (size_2 * 40 + row_7 * 40);
                    }
                    ROLLED for (i64 round_4 = 0; round_4 < 10; round_4++) {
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
                            vf_store_part(out_1 + (size_2 * 48 + row_8 * 48 + column_vector_4 * 16), max_4, 16);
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

// ---- product_03d535f306cd
#include "kernel.h"

INLINE void body(gs_call *call, i64 begin, i64 end, f32 *restrict scratch, u16 *restrict weights_1, u16 *restrict in_1, u16 *restrict in_2, f32 *restrict out_1, i64 size_1, i64 size_2) {
    i64 tile_1 = begin;
    while (tile_1 < end) {
        i64 row_block_1 = dim_udiv(tile_1, 6);
        i64 place_1 = dim_umod(tile_1, 6);
        i64 block_tiles_1 = dim_min(6, -row_block_1 * 6 + dim_udiv(size_1 + 13, 14));
        i64 panel_1 = dim_udiv(place_1, block_tiles_1);
        i64 first_tile_1 = dim_umod(place_1, block_tiles_1);
        i64 tiles_1 = dim_min(end - tile_1, block_tiles_1 - first_tile_1);
        tile_1 += tiles_1;
        i64 first_row_1 = row_block_1 * 84 + first_tile_1 * 14;
        i64 end_row_1 = dim_min(size_1, tiles_1 * 14 + first_row_1);
        {
            ROLLED for (i64 depth_piece_1 = 0; depth_piece_1 < 1; depth_piece_1++) {
                __auto_type stored = weights_1 + (panel_1 * 768);
                __auto_type panel = stored;
                i64 top_1 = first_row_1;
                for (; top_1 + 14 <= end_row_1; top_1 += 14) {
                    vf acc[14][1];
                    UNROLL for (int r = 0; r < 14; r++)
                        UNROLL for (int v = 0; v < 1; v++) acc[r][v] = 0;
                    __auto_type b = panel;
                    const u16 *a[14];
                    UNROLL for (i64 tile_row_1 = 0; tile_row_1 < 14; tile_row_1++) {
                        i64 row_1 = top_1 + tile_row_1;
                        a[tile_row_1] = in_1 + (size_2 * 48 + row_1 * 48);
                    }
                    _Alignas(vf) f32 wide[14][GS_LANES];
                    ROLLED for (i64 depth_vector_1 = 0; depth_vector_1 < 3; depth_vector_1++) {
                        UNROLL for (i64 tile_row_2 = 0; tile_row_2 < 14; tile_row_2++) {
                            vf_store(wide[tile_row_2], vf_load_spaced(a[tile_row_2] + depth_vector_1 * 16, 1, 16));
                        }
                        ROLLED for (i64 round_1 = 0; round_1 < 4; round_1++) {
                            UNROLL for (i64 step_1 = 0; step_1 < 4; step_1++) {
                                UNROLL for (i64 tile_row_3 = 0; tile_row_3 < 14; tile_row_3++) {
                                    vf left_1 = wide[tile_row_3][round_1 * 4 + step_1];
                                    UNROLL for (i64 tile_vector_1 = 0; tile_vector_1 < 1; tile_vector_1++) {
                                        acc[tile_row_3][tile_vector_1] = vf_fma(left_1, vf_load(b + tile_vector_1 * 16), acc[tile_row_3][tile_vector_1]);
                                    }
                                }
                                b += 16;
                            }
                        }
                    }
                    UNROLL for (i64 tile_row_4 = 0; tile_row_4 < 14; tile_row_4++) {
                        UNROLL for (i64 tile_vector_2 = 0; tile_vector_2 < 1; tile_vector_2++) {
                            i64 row_2 = top_1 + tile_row_4;
                            i64 column_vector_1 = panel_1 + tile_vector_2;
                            vf load_1 = vf_load_part(in_2 + (column_vector_1 * 16), 16);
                            vf add_1 = vf_add(acc[tile_row_4][tile_vector_2], load_1);
                            vf broadcast_1 = 0.0e+00f;
                            vf max_1 = vf_at_least(add_1, broadcast_1);
                            vf rounded_1 = vf_from_half(vf_to_half(max_1));
                            vf_store_part(out_1 + (size_2 * 16 + row_2 * 16 + column_vector_1 * 16), rounded_1, 16);
                        }
                    }
                }
                for (; top_1 + 10 <= end_row_1; top_1 += 10) {
                    vf acc[10][1];
                    UNROLL for (int r = 0; r < 10; r++)
                        UNROLL for (int v = 0; v < 1; v++) acc[r][v] = 0;
                    __auto_type b = panel;
                    const u16 *a[10];
                    UNROLL for (i64 tile_row_5 = 0; tile_row_5 < 10; tile_row_5++) {
                        i64 row_3 = top_1 + tile_row_5;
                        a[tile_row_5] = in_1 + (size_2 * 48 + row_3 * 48);
                    }
                    _Alignas(vf) f32 wide[10][GS_LANES];
                    ROLLED for (i64 depth_vector_2 = 0; depth_vector_2 < 3; depth_vector_2++) {
                        UNROLL for (i64 tile_row_6 = 0; tile_row_6 < 10; tile_row_6++) {
                            vf_store(wide[tile_row_6], vf_load_spaced(a[tile_row_6] + depth_vector_2 * 16, 1, 16));
                        }
                        ROLLED for (i64 round_2 = 0; round_2 < 4; round_2++) {
                            UNROLL for (i64 step_2 = 0; step_2 < 4; step_2++) {
                                UNROLL for (i64 tile_row_7 = 0; tile_row_7 < 10; tile_row_7++) {
                                    vf left_2 = wide[tile_row_7][round_2 * 4 + step_2];
                                    UNROLL for (i64 tile_vector_3 = 0; tile_vector_3 < 1; tile_vector_3++) {
                                        acc[tile_row_7][tile_vector_3] = vf_fma(left_2, vf_load(b + tile_vector_3 * 16), acc[tile_row_7][tile_vector_3]);
                                    }
                                }
                                b += 16;
                            }
                        }
                    }
                    UNROLL for (i64 tile_row_8 = 0; tile_row_8 < 10; tile_row_8++) {
                        UNROLL for (i64 tile_vector_4 = 0; tile_vector_4 < 1; tile_vector_4++) {
                            i64 row_4 = top_1 + tile_row_8;
                            i64 column_vector_2 = panel_1 + tile_vector_4;
                            vf load_2 = vf_load_part(in_2 + (column_vector_2 * 16), 16);
                            vf add_2 = vf_add(acc[tile_row_8][tile_vector_4], load_2);
                            vf broadcast_2 = 0.0e+00f;
                            vf max_2 = vf_at_least(add_2, broadcast_2);
                            vf rounded_2 = vf_from_half(vf_to_half(max_2));
                            vf_store_part(out_1 + (size_2 * 16 + row_4 * 16 + column_vector_2 * 16), rounded_2, 16);
                        }
                    }
                }
                for (; top_1 + 2 <= end_row_1; top_1 += 2) {
                    vf acc[2][1];
                    UNROLL for (int r = 0; r < 2; r++)
                        UNROLL for (int v = 0; v < 1; v++) acc[r][v] = 0;
                    __auto_type b = panel;
                    const u16 *a[2];
                    UNROLL for (i64 tile_row_9 = 0; tile_row_9 < 2; tile_row_9++) {
                        i64 row_5 = top_1 + tile_row_9;
                        a[tile_row_9] = in_1 + (size_2 * 48 + row_5 * 48);
                    }
                    _Alignas(vf) f32 wide[2][GS_LANES];
                    ROLLED for (i64 depth_vector_3 = 0; depth_vector_3 < 3; depth_vector_3++) {
                        UNROLL for (i64 tile_row_10 = 0; tile_row_10 < 2; tile_row_10++) {
                            vf_store(wide[tile_row_10], vf_load_spaced(a[tile_row_10] + depth_vector_3 * 16, 1, 16));
                        }
                        ROLLED for (i64 round_3 = 0; round_3 < 4; round_3++) {
                            UNROLL for (i64 step_3 = 0; step_3 < 4; step_3++) {
                                UNROLL for (i64 tile_row_11 = 0; tile_row_11 < 2; tile_row_11++) {
                                    vf left_3 = wide[tile_row_11][round_3 * 4 + step_3];
                                    UNROLL for (i64 tile_vector_5 = 0; tile_vector_5 < 1; tile_vector_5++) {
                                        acc[tile_row_11][tile_vector_5] = vf_fma(left_3, vf_load(b + tile_vector_5 * 16), acc[tile_row_11][tile_vector_5]);
                                    }
                                }
                                b += 16;
                            }
                        }
                    }
                    UNROLL for (i64 tile_row_12 = 0; tile_row_12 < 2; tile_row_12++) {
                        UNROLL for (i64 tile_vector_6 = 0; tile_vector_6 < 1; tile_vector_6++) {
                            i64 row_6 = top_1 + tile_row_12;
                            i64 column_vector_3 = panel_1 + tile_vector_6;
                            vf load_3 = vf_load_part(in_2 + (column_vector_3 * 16), 16);
                            vf add_3 = vf_add(acc[tile_row_12][tile_vector_6], load_3);
                            vf broadcast_3 = 0.0e+00f;
                            vf max_3 = vf_at_least(add_3, broadcast_3);
                            vf rounded_3 = vf_from_half(vf_to_half(max_3));
                            vf_store_part(out_1 + (size_2 * 16 + row_6 * 16 + column_vector_3 * 16), rounded_3, 16);
                        }
                    }
                }
                for (; top_1 + 1 <= end_row_1; top_1 += 1) {
                    vf acc[1][1];
                    UNROLL for (int r = 0; r < 1; r++)
                        UNROLL for (int v = 0; v < 1; v++) acc[r][v] = 0;
                    __auto_type b = panel;
                    const u16 *a[1];
                    UNROLL for (i64 tile_row_13 = 0; tile_row_13 < 1; tile_row_13++) {
                        i64 row_7 = top_1 + tile_row_13;
                        a[tile_row_13] = in_1 + (size_2 * 48 + row_7 * 48);
                    }
                    _Alignas(vf) f32 wide[1][GS_LANES];
                    ROLLED for (i64 depth_vector_4 = 0; depth_vector_4 < 3; depth_vector_4++) {
                        UNROLL for (i64 tile_row_14 = 0; tile_row_14 < 1; tile_row_14++) {
                            vf_store(wide[tile_row_14], vf_load_spaced(a[tile_row_14] + depth_vector_4 * 16, 1, 16));
                        }
                        ROLLED for (i64 round_4 = 0; round_4 < 4; round_4++) {
                            UNROLL for (i64 step_4 = 0; step_4 < 4; step_4++) {
                                UNROLL for (i64 tile_row_15 = 0; tile_row_15 < 1; tile_row_15++) {
                                    vf left_4 = wide[tile_row_15][round_4 * 4 + step_4];
                                    UNROLL for (i64 tile_vector_7 = 0; tile_vector_7 < 1; tile_vector_7++) {
                                        acc[tile_row_15][tile_vector_7] = vf_fma(left_4, vf_load(b + tile_vector_7 * 16), acc[tile_row_15][tile_vector_7]);
                                    }
                                }
                                b += 16;
                            }
                        }
                    }
                    UNROLL for (i64 tile_row_16 = 0; tile_row_16 < 1; tile_row_16++) {
                        UNROLL for (i64 tile_vector_8 = 0; tile_vector_8 < 1; tile_vector_8++) {
                            i64 row_8 = top_1 + tile_row_16;
                            i64 column_vector_4 = panel_1 + tile_vector_8;
                            vf load_4 = vf_load_part(in_2 + (column_vector_4 * 16), 16);
                            vf add_4 = vf_add(acc[tile_row_16][tile_vector_8], load_4);
                            vf broadcast_4 = 0.0e+00f;
                            vf max_4 = vf_at_least(add_4, broadcast_4);
                            vf rounded_4 = vf_from_half(vf_to_half(max_4));
                            vf_store_part(out_1 + (size_2 * 16 + row_8 * 16 + column_vector_4 * 16), rounded_4, 16);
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

// ---- superkernel_7798ad8f3bdd
#include "kernel.h"

INLINE void body(gs_call *call, i64 begin, i64 end, f32 *restrict scratch, u16 *restrict weights_1, f32 *restrict in_1, u16 *restrict in_2, u16 *restrict weights_2, u16 *restrict in_3, f32 *restrict in_4) {
    gs_kernel product_5b02a0683843, product_03d535f306cd;
    i64 slices_1 = -begin + end;
    i64 bands_1 = dim_udiv(slices_1 + 149, 150);
    ROLLED for (i64 band_1 = 0; band_1 < bands_1; band_1++) {
        i64 low_1 = begin + dim_udiv(slices_1 * band_1, bands_1);
        i64 high_1 = begin + dim_udiv(slices_1 + slices_1 * band_1, bands_1);
        i64 first_1 = low_1;
        i64 count_1 = -first_1 + dim_min(300, high_1);
        {
            void *buffers[] = {weights_1, in_1, in_2, (void *)((u64)scratch + (-first_1 * 96))};
            i64 sizes[] = {count_1, first_1};
            gs_call part = {buffers, sizes};
            i64 tiles_1 = dim_udiv(count_1 + 8, 9);
            if (tiles_1 > 0) product_5b02a0683843(&part, 0, tiles_1, (char *)scratch + 14400);
        }
        i64 first_2 = low_1;
        i64 count_2 = -first_2 + dim_min(300, high_1);
        {
            void *buffers[] = {weights_2, (void *)((u64)scratch + (-first_1 * 96)), in_3, in_4};
            i64 sizes[] = {count_2, first_2};
            gs_call part = {buffers, sizes};
            i64 tiles_2 = dim_udiv(count_2 + 13, 14);
            if (tiles_2 > 0) product_03d535f306cd(&part, 0, tiles_2, (char *)scratch + 14400);
        }
    }
}

void KERNEL(gs_call *call, i64 begin, i64 end, void *scratch) {
    body(call, begin, end, scratch, call->buffers[0], call->buffers[1], call->buffers[2], call->buffers[3], call->buffers[4], call->buffers[5]);
}

// ---- driver
#include "driver.h"

gs_kernel superkernel_7798ad8f3bdd;

static void execute(gs_run *run) {
    i64 pointer_1 = 0;
    if (((run->inputs[0].dims[0]) != 300)) {
        (run->fail(run, 2, (void *)(i64)"dim 0 of input 't0' is \001, but must be \001", (void *)(i64)(i64[]){(run->inputs[0].dims[0]), 300}), 0);
        return;
    }
    if (((run->inputs[0].dims[1]) != 40)) {
        (run->fail(run, 2, (void *)(i64)"dim 1 of input 't0' is \001, but must be \001", (void *)(i64)(i64[]){(run->inputs[0].dims[1]), 40}), 0);
        return;
    }
    if (1) {
        pointer_1 = ((i64)run->output(run, 0, (void *)(i64)(i64[]){300, 16}));
        if ((pointer_1 == 0)) return;
        if ((run->launch(run, (void *)(i64)(i64[]){/* kernel */ (i64)superkernel_7798ad8f3bdd, /* number */ 0, /* tiles */ 300, /* grain */ 150, /* work */ 34608, /* scratch_bytes */ 14400, /* buffers */ (i64)(i64[]){((i64)run->weights + 0), ((i64)run->inputs[0].data), ((i64)run->weights + 3840), ((i64)run->weights + 3968), ((i64)run->weights + 5504), pointer_1}, /* sizes */ 0, /* messages */ 0, /* backward */ 0}))) return;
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
    /* state_count */ 0,
    /* states */ 0,
};
