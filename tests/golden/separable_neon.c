// ---- product_344e8f6b91f7
#include "kernel.h"

INLINE void body(gs_call *call, i64 begin, i64 end, f32 *restrict scratch, f32 *restrict weights_1, f32 *restrict in_1, f32 *restrict out_1, i64 size_1, i64 size_2) {
    i64 tile_1 = begin;
    while (tile_1 < end) {
        i64 row_block_1 = 0;
        i64 place_1 = tile_1;
        i64 block_tiles_1 = -row_block_1 * 455 + dim_udiv(size_1 * 32 + 5, 6);
        i64 panel_1 = dim_udiv(place_1, block_tiles_1);
        i64 first_tile_1 = dim_umod(place_1, block_tiles_1);
        i64 tiles_1 = dim_min(end - tile_1, block_tiles_1 - first_tile_1);
        tile_1 += tiles_1;
        i64 first_row_1 = row_block_1 * 2730 + first_tile_1 * 6;
        i64 end_row_1 = dim_min(size_1 * 32, tiles_1 * 6 + first_row_1);
        {
            ROLLED for (i64 depth_piece_1 = 0; depth_piece_1 < 1; depth_piece_1++) {
                __auto_type stored = weights_1 + (panel_1 * 48);
                __auto_type panel = stored;
                i64 top_1 = first_row_1;
                for (; top_1 + 6 <= end_row_1; top_1 += 6) {
                    vf acc[6][4];
                    UNROLL for (int r = 0; r < 6; r++)
                        UNROLL for (int v = 0; v < 4; v++) acc[r][v] = 0;
                    __auto_type b = panel;
                    const f32 *a[6];
                    UNROLL for (i64 tile_row_1 = 0; tile_row_1 < 6; tile_row_1++) {
                        i64 row_1 = top_1 + tile_row_1;
                        a[tile_row_1] = in_1 + (size_2 * 32 + row_1);
                    }
                    ROLLED for (i64 round_1 = 0; round_1 < 1; round_1++) {
                        UNROLL for (i64 step_1 = 0; step_1 < 3; step_1++) {
                            UNROLL for (i64 tile_row_2 = 0; tile_row_2 < 6; tile_row_2++) {
                                vf left_1 = a[tile_row_2][round_1 * 3072 + step_1 * 1024];
                                UNROLL for (i64 tile_vector_1 = 0; tile_vector_1 < 4; tile_vector_1++) {
                                    acc[tile_row_2][tile_vector_1] = vf_fma(left_1, vf_load(b + tile_vector_1 * 4), acc[tile_row_2][tile_vector_1]);
                                }
                            }
                            b += 16;
                        }
                    }
                    UNROLL for (i64 tile_row_3 = 0; tile_row_3 < 6; tile_row_3++) {
                        UNROLL for (i64 tile_vector_2 = 0; tile_vector_2 < 4; tile_vector_2++) {
                            i64 row_2 = top_1 + tile_row_3;
                            i64 column_vector_1 = panel_1 * 4 + tile_vector_2;
                            vf broadcast_1 = 0.0e+00f;
                            vf max_1 = vf_at_least(acc[tile_row_3][tile_vector_2], broadcast_1);
                            vf_store_part(out_1 + (size_2 * 1024 + row_2 * 32 + column_vector_1 * 4), max_1, 4);
                        }
                    }
                }
                for (; top_1 + 3 <= end_row_1; top_1 += 3) {
                    vf acc[3][4];
                    UNROLL for (int r = 0; r < 3; r++)
                        UNROLL for (int v = 0; v < 4; v++) acc[r][v] = 0;
                    __auto_type b = panel;
                    const f32 *a[3];
                    UNROLL for (i64 tile_row_4 = 0; tile_row_4 < 3; tile_row_4++) {
                        i64 row_3 = top_1 + tile_row_4;
                        a[tile_row_4] = in_1 + (size_2 * 32 + row_3);
                    }
                    ROLLED for (i64 round_2 = 0; round_2 < 1; round_2++) {
                        UNROLL for (i64 step_2 = 0; step_2 < 3; step_2++) {
                            UNROLL for (i64 tile_row_5 = 0; tile_row_5 < 3; tile_row_5++) {
                                vf left_2 = a[tile_row_5][round_2 * 3072 + step_2 * 1024];
                                UNROLL for (i64 tile_vector_3 = 0; tile_vector_3 < 4; tile_vector_3++) {
                                    acc[tile_row_5][tile_vector_3] = vf_fma(left_2, vf_load(b + tile_vector_3 * 4), acc[tile_row_5][tile_vector_3]);
                                }
                            }
                            b += 16;
                        }
                    }
                    UNROLL for (i64 tile_row_6 = 0; tile_row_6 < 3; tile_row_6++) {
                        UNROLL for (i64 tile_vector_4 = 0; tile_vector_4 < 4; tile_vector_4++) {
                            i64 row_4 = top_1 + tile_row_6;
                            i64 column_vector_2 = panel_1 * 4 + tile_vector_4;
                            vf broadcast_2 = 0.0e+00f;
                            vf max_2 = vf_at_least(acc[tile_row_6][tile_vector_4], broadcast_2);
                            vf_store_part(out_1 + (size_2 * 1024 + row_4 * 32 + column_vector_2 * 4), max_2, 4);
                        }
                    }
                }
                for (; top_1 + 2 <= end_row_1; top_1 += 2) {
                    vf acc[2][4];
                    UNROLL for (int r = 0; r < 2; r++)
                        UNROLL for (int v = 0; v < 4; v++) acc[r][v] = 0;
                    __auto_type b = panel;
                    const f32 *a[2];
                    UNROLL for (i64 tile_row_7 = 0; tile_row_7 < 2; tile_row_7++) {
                        i64 row_5 = top_1 + tile_row_7;
                        a[tile_row_7] = in_1 + (size_2 * 32 + row_5);
                    }
                    ROLLED for (i64 round_3 = 0; round_3 < 1; round_3++) {
                        UNROLL for (i64 step_3 = 0; step_3 < 3; step_3++) {
                            UNROLL for (i64 tile_row_8 = 0; tile_row_8 < 2; tile_row_8++) {
                                vf left_3 = a[tile_row_8][round_3 * 3072 + step_3 * 1024];
                                UNROLL for (i64 tile_vector_5 = 0; tile_vector_5 < 4; tile_vector_5++) {
                                    acc[tile_row_8][tile_vector_5] = vf_fma(left_3, vf_load(b + tile_vector_5 * 4), acc[tile_row_8][tile_vector_5]);
                                }
                            }
                            b += 16;
                        }
                    }
                    UNROLL for (i64 tile_row_9 = 0; tile_row_9 < 2; tile_row_9++) {
                        UNROLL for (i64 tile_vector_6 = 0; tile_vector_6 < 4; tile_vector_6++) {
                            i64 row_6 = top_1 + tile_row_9;
                            i64 column_vector_3 = panel_1 * 4 + tile_vector_6;
                            vf broadcast_3 = 0.0e+00f;
                            vf max_3 = vf_at_least(acc[tile_row_9][tile_vector_6], broadcast_3);
                            vf_store_part(out_1 + (size_2 * 1024 + row_6 * 32 + column_vector_3 * 4), max_3, 4);
                        }
                    }
                }
                for (; top_1 + 1 <= end_row_1; top_1 += 1) {
                    vf acc[1][4];
                    UNROLL for (int r = 0; r < 1; r++)
                        UNROLL for (int v = 0; v < 4; v++) acc[r][v] = 0;
                    __auto_type b = panel;
                    const f32 *a[1];
                    UNROLL for (i64 tile_row_10 = 0; tile_row_10 < 1; tile_row_10++) {
                        i64 row_7 = top_1 + tile_row_10;
                        a[tile_row_10] = in_1 + (size_2 * 32 + row_7);
                    }
                    ROLLED for (i64 round_4 = 0; round_4 < 1; round_4++) {
                        UNROLL for (i64 step_4 = 0; step_4 < 3; step_4++) {
                            UNROLL for (i64 tile_row_11 = 0; tile_row_11 < 1; tile_row_11++) {
                                vf left_4 = a[tile_row_11][round_4 * 3072 + step_4 * 1024];
                                UNROLL for (i64 tile_vector_7 = 0; tile_vector_7 < 4; tile_vector_7++) {
                                    acc[tile_row_11][tile_vector_7] = vf_fma(left_4, vf_load(b + tile_vector_7 * 4), acc[tile_row_11][tile_vector_7]);
                                }
                            }
                            b += 16;
                        }
                    }
                    UNROLL for (i64 tile_row_12 = 0; tile_row_12 < 1; tile_row_12++) {
                        UNROLL for (i64 tile_vector_8 = 0; tile_vector_8 < 4; tile_vector_8++) {
                            i64 row_8 = top_1 + tile_row_12;
                            i64 column_vector_4 = panel_1 * 4 + tile_vector_8;
                            vf broadcast_4 = 0.0e+00f;
                            vf max_4 = vf_at_least(acc[tile_row_12][tile_vector_8], broadcast_4);
                            vf_store_part(out_1 + (size_2 * 1024 + row_8 * 32 + column_vector_4 * 4), max_4, 4);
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

// ---- depthwise_95514be3d455
#include "kernel.h"

INLINE void body(gs_call *call, i64 begin, i64 end, f32 *restrict scratch, f32 *restrict in_1, f32 *restrict in_2, f32 *restrict out_1, i64 size_1) {
    for (i64 tile_1 = begin; tile_1 < end; tile_1++) {
        i64 row_1 = dim_udiv(tile_1, 4);
        i64 strip_1 = dim_umod(tile_1, 4);
        if (strip_1 * 8 - 1 >= 0 && -strip_1 * 8 + 23 >= 0) {
            ROLLED for (i64 channel_vector_1 = 0; channel_vector_1 < 8; channel_vector_1++) {
                vf acc[8][1];
                UNROLL for (int r = 0; r < 8; r++)
                    UNROLL for (int v = 0; v < 1; v++) acc[r][v] = 0;
                for (i64 tap_1 = 0; tap_1 < 3; tap_1++) {
                    if (!(tap_1 + size_1 + row_1 - 1 >= 0 && -tap_1 - size_1 - row_1 + 32 >= 0)) continue;
                    vf load_1 = vf_load_part(in_1 + (tap_1 * 96 + channel_vector_1 * 4), 4);
                    vf load_2 = vf_load_part(in_1 + (tap_1 * 96 + channel_vector_1 * 4 + 32), 4);
                    vf load_3 = vf_load_part(in_1 + (tap_1 * 96 + channel_vector_1 * 4 + 64), 4);
                    vf load_4 = vf_load_part(in_2 + (tap_1 * 1024 + size_1 * 1024 + row_1 * 1024 + strip_1 * 256 + channel_vector_1 * 4 - 1056), 4);
                    acc[0][0] = vf_fma(load_4, load_1, acc[0][0]);
                    vf load_5 = vf_load_part(in_2 + (tap_1 * 1024 + size_1 * 1024 + row_1 * 1024 + strip_1 * 256 + channel_vector_1 * 4 - 1024), 4);
                    acc[0][0] = vf_fma(load_5, load_2, acc[0][0]);
                    acc[1][0] = vf_fma(load_5, load_1, acc[1][0]);
                    vf load_6 = vf_load_part(in_2 + (tap_1 * 1024 + size_1 * 1024 + row_1 * 1024 + strip_1 * 256 + channel_vector_1 * 4 - 992), 4);
                    acc[0][0] = vf_fma(load_6, load_3, acc[0][0]);
                    acc[1][0] = vf_fma(load_6, load_2, acc[1][0]);
                    acc[2][0] = vf_fma(load_6, load_1, acc[2][0]);
                    vf load_7 = vf_load_part(in_2 + (tap_1 * 1024 + size_1 * 1024 + row_1 * 1024 + strip_1 * 256 + channel_vector_1 * 4 - 960), 4);
                    acc[1][0] = vf_fma(load_7, load_3, acc[1][0]);
                    acc[2][0] = vf_fma(load_7, load_2, acc[2][0]);
                    acc[3][0] = vf_fma(load_7, load_1, acc[3][0]);
                    vf load_8 = vf_load_part(in_2 + (tap_1 * 1024 + size_1 * 1024 + row_1 * 1024 + strip_1 * 256 + channel_vector_1 * 4 - 928), 4);
                    acc[2][0] = vf_fma(load_8, load_3, acc[2][0]);
                    acc[3][0] = vf_fma(load_8, load_2, acc[3][0]);
                    acc[4][0] = vf_fma(load_8, load_1, acc[4][0]);
                    vf load_9 = vf_load_part(in_2 + (tap_1 * 1024 + size_1 * 1024 + row_1 * 1024 + strip_1 * 256 + channel_vector_1 * 4 - 896), 4);
                    acc[3][0] = vf_fma(load_9, load_3, acc[3][0]);
                    acc[4][0] = vf_fma(load_9, load_2, acc[4][0]);
                    acc[5][0] = vf_fma(load_9, load_1, acc[5][0]);
                    vf load_10 = vf_load_part(in_2 + (tap_1 * 1024 + size_1 * 1024 + row_1 * 1024 + strip_1 * 256 + channel_vector_1 * 4 - 864), 4);
                    acc[4][0] = vf_fma(load_10, load_3, acc[4][0]);
                    acc[5][0] = vf_fma(load_10, load_2, acc[5][0]);
                    acc[6][0] = vf_fma(load_10, load_1, acc[6][0]);
                    vf load_11 = vf_load_part(in_2 + (tap_1 * 1024 + size_1 * 1024 + row_1 * 1024 + strip_1 * 256 + channel_vector_1 * 4 - 832), 4);
                    acc[5][0] = vf_fma(load_11, load_3, acc[5][0]);
                    acc[6][0] = vf_fma(load_11, load_2, acc[6][0]);
                    acc[7][0] = vf_fma(load_11, load_1, acc[7][0]);
                    vf load_12 = vf_load_part(in_2 + (tap_1 * 1024 + size_1 * 1024 + row_1 * 1024 + strip_1 * 256 + channel_vector_1 * 4 - 800), 4);
                    acc[6][0] = vf_fma(load_12, load_3, acc[6][0]);
                    acc[7][0] = vf_fma(load_12, load_2, acc[7][0]);
                    vf load_13 = vf_load_part(in_2 + (tap_1 * 1024 + size_1 * 1024 + row_1 * 1024 + strip_1 * 256 + channel_vector_1 * 4 - 768), 4);
                    acc[7][0] = vf_fma(load_13, load_3, acc[7][0]);
                }
                i64 vector_1 = channel_vector_1;
                UNROLL for (i64 tile_row_1 = 0; tile_row_1 < 8; tile_row_1++) {
                    UNROLL for (i64 tile_vector_1 = 0; tile_vector_1 < 1; tile_vector_1++) {
                        i64 column_1 = strip_1 * 8 + tile_row_1;
                        i64 channel_vector_2 = vector_1 + tile_vector_1;
                        if (1) {
                            vf_store_part(out_1 + (column_1 * 32 + size_1 * 1024 + row_1 * 1024 + channel_vector_2 * 4), acc[tile_row_1][tile_vector_1], 4);
                        }
                    }
                }
            }
            continue;
        }
        ROLLED for (i64 channel_vector_3 = 0; channel_vector_3 < 8; channel_vector_3++) {
            vf acc[8][1];
            UNROLL for (int r = 0; r < 8; r++)
                UNROLL for (int v = 0; v < 1; v++) acc[r][v] = 0;
            for (i64 tap_2 = 0; tap_2 < 3; tap_2++) {
                if (!(tap_2 + size_1 + row_1 - 1 >= 0 && -tap_2 - size_1 - row_1 + 32 >= 0)) continue;
                vf load_14 = vf_load_part(in_1 + (tap_2 * 96 + channel_vector_3 * 4), 4);
                vf load_15 = vf_load_part(in_1 + (tap_2 * 96 + channel_vector_3 * 4 + 32), 4);
                vf load_16 = vf_load_part(in_1 + (tap_2 * 96 + channel_vector_3 * 4 + 64), 4);
                vf guarded_1;
                if (strip_1 * 8 - 1 >= 0) {
                    vf load_17 = vf_load_part(in_2 + (tap_2 * 1024 + size_1 * 1024 + row_1 * 1024 + strip_1 * 256 + channel_vector_3 * 4 - 1056), 4);
                    guarded_1 = load_17;
                }
                else {
                    vf broadcast_1 = 0.0e+00f;
                    guarded_1 = broadcast_1;
                }
                acc[0][0] = vf_fma(guarded_1, load_14, acc[0][0]);
                vf load_18 = vf_load_part(in_2 + (tap_2 * 1024 + size_1 * 1024 + row_1 * 1024 + strip_1 * 256 + channel_vector_3 * 4 - 1024), 4);
                acc[0][0] = vf_fma(load_18, load_15, acc[0][0]);
                acc[1][0] = vf_fma(load_18, load_14, acc[1][0]);
                vf load_19 = vf_load_part(in_2 + (tap_2 * 1024 + size_1 * 1024 + row_1 * 1024 + strip_1 * 256 + channel_vector_3 * 4 - 992), 4);
                acc[0][0] = vf_fma(load_19, load_16, acc[0][0]);
                acc[1][0] = vf_fma(load_19, load_15, acc[1][0]);
                acc[2][0] = vf_fma(load_19, load_14, acc[2][0]);
                vf load_20 = vf_load_part(in_2 + (tap_2 * 1024 + size_1 * 1024 + row_1 * 1024 + strip_1 * 256 + channel_vector_3 * 4 - 960), 4);
                acc[1][0] = vf_fma(load_20, load_16, acc[1][0]);
                acc[2][0] = vf_fma(load_20, load_15, acc[2][0]);
                acc[3][0] = vf_fma(load_20, load_14, acc[3][0]);
                vf load_21 = vf_load_part(in_2 + (tap_2 * 1024 + size_1 * 1024 + row_1 * 1024 + strip_1 * 256 + channel_vector_3 * 4 - 928), 4);
                acc[2][0] = vf_fma(load_21, load_16, acc[2][0]);
                acc[3][0] = vf_fma(load_21, load_15, acc[3][0]);
                acc[4][0] = vf_fma(load_21, load_14, acc[4][0]);
                vf load_22 = vf_load_part(in_2 + (tap_2 * 1024 + size_1 * 1024 + row_1 * 1024 + strip_1 * 256 + channel_vector_3 * 4 - 896), 4);
                acc[3][0] = vf_fma(load_22, load_16, acc[3][0]);
                acc[4][0] = vf_fma(load_22, load_15, acc[4][0]);
                acc[5][0] = vf_fma(load_22, load_14, acc[5][0]);
                vf load_23 = vf_load_part(in_2 + (tap_2 * 1024 + size_1 * 1024 + row_1 * 1024 + strip_1 * 256 + channel_vector_3 * 4 - 864), 4);
                acc[4][0] = vf_fma(load_23, load_16, acc[4][0]);
                acc[5][0] = vf_fma(load_23, load_15, acc[5][0]);
                acc[6][0] = vf_fma(load_23, load_14, acc[6][0]);
                vf load_24 = vf_load_part(in_2 + (tap_2 * 1024 + size_1 * 1024 + row_1 * 1024 + strip_1 * 256 + channel_vector_3 * 4 - 832), 4);
                acc[5][0] = vf_fma(load_24, load_16, acc[5][0]);
                acc[6][0] = vf_fma(load_24, load_15, acc[6][0]);
                acc[7][0] = vf_fma(load_24, load_14, acc[7][0]);
                vf load_25 = vf_load_part(in_2 + (tap_2 * 1024 + size_1 * 1024 + row_1 * 1024 + strip_1 * 256 + channel_vector_3 * 4 - 800), 4);
                acc[6][0] = vf_fma(load_25, load_16, acc[6][0]);
                acc[7][0] = vf_fma(load_25, load_15, acc[7][0]);
                vf guarded_2;
                if (-strip_1 * 8 + 23 >= 0) {
                    vf load_26 = vf_load_part(in_2 + (tap_2 * 1024 + size_1 * 1024 + row_1 * 1024 + strip_1 * 256 + channel_vector_3 * 4 - 768), 4);
                    guarded_2 = load_26;
                }
                else {
                    vf broadcast_2 = 0.0e+00f;
                    guarded_2 = broadcast_2;
                }
                acc[7][0] = vf_fma(guarded_2, load_16, acc[7][0]);
            }
            i64 vector_2 = channel_vector_3;
            UNROLL for (i64 tile_row_2 = 0; tile_row_2 < 8; tile_row_2++) {
                UNROLL for (i64 tile_vector_2 = 0; tile_vector_2 < 1; tile_vector_2++) {
                    i64 column_2 = strip_1 * 8 + tile_row_2;
                    i64 channel_vector_4 = vector_2 + tile_vector_2;
                    if (-column_2 + 31 >= 0) {
                        vf_store_part(out_1 + (column_2 * 32 + size_1 * 1024 + row_1 * 1024 + channel_vector_4 * 4), acc[tile_row_2][tile_vector_2], 4);
                    }
                }
            }
        }
    }
}

void KERNEL(gs_call *call, i64 begin, i64 end, void *scratch) {
    body(call, begin, end, scratch, call->buffers[0], call->buffers[1], call->buffers[2], call->sizes[0]);
}

// ---- map_ec342d67b674
#include "kernel.h"

INLINE void body(gs_call *call, i64 begin, i64 end, f32 *restrict scratch, f32 *restrict in_1, f32 *restrict out_1) {
    for (i64 tile_1 = begin; tile_1 < end; tile_1++) {
        i64 band_1 = 0;
        i64 strip_1 = tile_1;
        ROLLED for (i64 row_vector_1 = band_1 * 32; row_vector_1 < 8; row_vector_1++) {
            ROLLED for (i64 column_vector_1 = strip_1 * 32; column_vector_1 < strip_1 * 32 + 32; column_vector_1++) {
                vf square_1[GS_LANES];
                UNROLL for (i64 lane_1 = 0; lane_1 < 4; lane_1++) {
                    square_1[lane_1] = 0;
                    if (lane_1 < 4) {
                        i64 column_1 = column_vector_1 * 4 + lane_1;
                        vf load_1 = vf_load_part(in_1 + (column_1 * 32 + row_vector_1 * 4), 4);
                        square_1[lane_1] = load_1;
                        PREFETCH_TO_L2(in_1 + (column_1 * 32 + row_vector_1 * 4) + 32);
                    }
                }
                vf_transpose(square_1);
                i64 rows_1 = 4;
                ROLLED for (i64 lane_2 = 0; lane_2 < rows_1; lane_2++) {
                    i64 row_1 = row_vector_1 * 4 + lane_2;
                    PREFETCH_TO_WRITE(out_1 + (row_1 * 1024 + column_vector_1 * 4) + 32);
                    vf_store_part(out_1 + (row_1 * 1024 + column_vector_1 * 4), square_1[lane_2], 4);
                }
            }
        }
    }
}

void KERNEL(gs_call *call, i64 begin, i64 end, void *scratch) {
    body(call, begin, end, scratch, call->buffers[0], call->buffers[1]);
}

// ---- superkernel_6a25f1cc1909
#include "kernel.h"

INLINE void body(gs_call *call, i64 begin, i64 end, f32 *restrict scratch, f32 *restrict weights_1, f32 *restrict in_1, f32 *restrict in_2, f32 *restrict in_3) {
    gs_kernel product_344e8f6b91f7, depthwise_95514be3d455;
    i64 slices_1 = -begin + end;
    i64 bands_1 = dim_udiv(slices_1 + 15, 16);
    ROLLED for (i64 band_1 = 0; band_1 < bands_1; band_1++) {
        i64 low_1 = begin + dim_udiv(slices_1 * band_1, bands_1);
        i64 high_1 = begin + dim_udiv(slices_1 + slices_1 * band_1, bands_1);
        i64 first_1 = dim_max(0, low_1 - 1);
        i64 count_1 = -first_1 + dim_min(32, high_1 + 1);
        {
            void *buffers[] = {weights_1, in_1, (void *)((u64)scratch + (-first_1 * 4096))};
            i64 sizes[] = {count_1, first_1};
            gs_call part = {buffers, sizes};
            i64 tiles_1 = dim_udiv(count_1 * 32 + 5, 6) * 2;
            if (tiles_1 > 0) product_344e8f6b91f7(&part, 0, tiles_1, (char *)scratch + 73728);
        }
        i64 first_2 = low_1;
        i64 count_2 = -first_2 + dim_min(32, high_1);
        {
            void *buffers[] = {in_2, (void *)((u64)scratch + (-first_1 * 4096)), in_3};
            i64 sizes[] = {first_2};
            gs_call part = {buffers, sizes};
            i64 tiles_2 = count_2 * 4;
            if (tiles_2 > 0) depthwise_95514be3d455(&part, 0, tiles_2, (char *)scratch + 73728);
        }
    }
}

void KERNEL(gs_call *call, i64 begin, i64 end, void *scratch) {
    body(call, begin, end, scratch, call->buffers[0], call->buffers[1], call->buffers[2], call->buffers[3]);
}

// ---- driver
#include "driver.h"

gs_kernel superkernel_6a25f1cc1909;
gs_kernel map_ec342d67b674;

static void execute(gs_run *run) {
    i64 pointer_1 = 0;
    i64 arena_1 = 0;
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
        pointer_1 = ((i64)run->output(run, 0, (void *)(i64)(i64[]){1, 32, 32, 32}));
        if ((pointer_1 == 0)) return;
        arena_1 = ((i64)run->reserve(run, 0, 131072, 0));
        if ((arena_1 == 0)) return;
        if ((run->launch(run, (void *)(i64)(i64[]){/* kernel */ (i64)superkernel_6a25f1cc1909, /* number */ 0, /* tiles */ 32, /* grain */ 16, /* work */ 184320, /* scratch_bytes */ 73728, /* buffers */ (i64)(i64[]){((i64)run->weights + 0), ((i64)run->inputs[0].data), ((i64)run->weights + 384), (arena_1 + 0)}, /* sizes */ 0, /* messages */ 0, /* backward */ 0}))) return;
        if ((run->launch(run, (void *)(i64)(i64[]){/* kernel */ (i64)map_ec342d67b674, /* number */ 2, /* tiles */ 8, /* grain */ 1, /* work */ 32768, /* scratch_bytes */ 0, /* buffers */ (i64)(i64[]){(arena_1 + 0), pointer_1}, /* sizes */ 0, /* messages */ 0, /* backward */ 0}))) return;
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
    /* state_count */ 0,
    /* states */ 0,
};
