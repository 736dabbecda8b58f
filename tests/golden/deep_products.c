// ---- product_bec78b4974f1
#include "kernel.h"

INLINE void body(gs_call *call, i64 begin, i64 end, f32 *restrict scratch, f32 *restrict weights_1, f32 *restrict in_1, f32 *restrict out_1) {
    i64 tile_1 = begin;
    while (tile_1 < end) {
        i64 row_block_1 = 0;
        i64 place_1 = 0;
        i64 block_tiles_1 = -row_block_1 + 1;
        i64 panel_1 = dim_udiv(place_1, block_tiles_1);
        i64 first_tile_1 = dim_umod(place_1, block_tiles_1);
        i64 tiles_1 = dim_min(end - tile_1, block_tiles_1 - first_tile_1);
        tile_1 += tiles_1;
        i64 first_row_1 = row_block_1 + first_tile_1;
        i64 end_row_1 = dim_min(1, tiles_1 + first_row_1);
        {
            ROLLED for (i64 depth_piece_1 = 0; depth_piece_1 < 1; depth_piece_1++) {
                __auto_type stored = weights_1 + (panel_1 * 44800);
                __auto_type panel = stored;
                i64 top_1 = first_row_1;
                for (; top_1 + 1 <= end_row_1; top_1 += 1) {
                    vf acc[1][4];
                    UNROLL for (int r = 0; r < 1; r++)
                        UNROLL for (int v = 0; v < 4; v++) acc[r][v] = 0;
                    __auto_type b = panel;
                    const f32 *a[1];
                    UNROLL for (i64 tile_row_1 = 0; tile_row_1 < 1; tile_row_1++) {
                        i64 row_1 = top_1 + tile_row_1;
                        a[tile_row_1] = in_1 + (0);
                    }
                    ROLLED for (i64 round_1 = 0; round_1 < 175; round_1++) {
                        UNROLL for (i64 step_1 = 0; step_1 < 4; step_1++) {
                            UNROLL for (i64 tile_row_2 = 0; tile_row_2 < 1; tile_row_2++) {
                                vf left_1 = a[tile_row_2][round_1 * 4 + step_1];
                                UNROLL for (i64 tile_vector_1 = 0; tile_vector_1 < 4; tile_vector_1++) {
                                    acc[tile_row_2][tile_vector_1] = vf_fma(left_1, vf_load(b + tile_vector_1 * 16), acc[tile_row_2][tile_vector_1]);
                                }
                            }
                            b += 64;
                        }
                    }
                    UNROLL for (i64 tile_row_3 = 0; tile_row_3 < 1; tile_row_3++) {
                        UNROLL for (i64 tile_vector_2 = 0; tile_vector_2 < 4; tile_vector_2++) {
                            i64 row_2 = top_1 + tile_row_3;
                            i64 column_vector_1 = panel_1 * 4 + tile_vector_2;
                            vf_store_part(out_1 + (column_vector_1 * 16), acc[tile_row_3][tile_vector_2], 16);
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

// ---- product_27546f25bd34
#include "kernel.h"

INLINE void body(gs_call *call, i64 begin, i64 end, f32 *restrict scratch, f32 *restrict in_1, f32 *restrict in_2, f32 *restrict in_3, f32 *restrict out_1) {
    i64 tile_1 = begin;
    while (tile_1 < end) {
        i64 row_block_1 = 0;
        i64 place_1 = tile_1;
        i64 block_tiles_1 = -row_block_1 * 2 + 2;
        i64 panel_1 = dim_udiv(place_1, block_tiles_1);
        i64 first_tile_1 = dim_umod(place_1, block_tiles_1);
        i64 tiles_1 = dim_min(end - tile_1, block_tiles_1 - first_tile_1);
        tile_1 += tiles_1;
        i64 first_row_1 = row_block_1 * 28 + first_tile_1 * 14;
        i64 end_row_1 = dim_min(20, tiles_1 * 14 + first_row_1);
        {
            ROLLED for (i64 depth_piece_1 = 0; depth_piece_1 < 5; depth_piece_1++) {
                f32 *panel = scratch + 2688;
                for (i64 depth_1 = depth_piece_1 * 1800; depth_1 < depth_piece_1 * 1800 + 1800; depth_1++) {
                    UNROLL for (i64 tile_vector_1 = 0; tile_vector_1 < 2; tile_vector_1++) {
                        i64 column_vector_1 = panel_1 * 2 + tile_vector_1;
                        {
                            vf load_1 = vf_load_part(in_1 + (depth_1 * 64 + column_vector_1 * 16), 16);
                            vf_store(panel + depth_1 * 32 - depth_piece_1 * 57600 + tile_vector_1 * 16, load_1);
                        }
                    }
                }
                i64 top_1 = first_row_1;
                for (; top_1 + 14 <= end_row_1; top_1 += 14) {
                    vf acc[14][2];
                    vd (*totals)[2] = (void *)(scratch + -first_row_1 * 64 + top_1 * 64 + 896);
                    UNROLL for (int r = 0; r < 14; r++)
                        UNROLL for (int v = 0; v < 2; v++) acc[r][v] = 0;
                    if (depth_piece_1) {
                        UNROLL for (i64 tile_row_1 = 0; tile_row_1 < 14; tile_row_1++) {
                            UNROLL for (i64 tile_vector_2 = 0; tile_vector_2 < 2; tile_vector_2++) {
                                acc[tile_row_1][tile_vector_2] = vf_load(scratch + -first_row_1 * 32 + top_1 * 32 + tile_row_1 * 32 + tile_vector_2 * 16);
                            }
                        }
                    }
                    __auto_type b = panel;
                    i64 done_1 = 0;
                    while (done_1 < 1800) {
                        i64 term_1 = depth_piece_1 * 1800 + done_1;
                        if (term_1 == 2048) {
                            UNROLL for (int r = 0; r < 14; r++)
                                UNROLL for (int v = 0; v < 2; v++) totals[r][v] = to_double(acc[r][v]), acc[r][v] = 0;
                        }
                        else if (term_1 > 2048 && dim_umod(term_1, 512) == 0) {
                            UNROLL for (int r = 0; r < 14; r++)
                                UNROLL for (int v = 0; v < 2; v++) totals[r][v] += to_double(acc[r][v]), acc[r][v] = 0;
                        }
                        i64 terms_1 = dim_min(-done_1 + 1800, -term_1 + dim_max(2048, dim_udiv(term_1, 512) * 512 + 512));
                        const f32 *a[14];
                        UNROLL for (i64 tile_row_2 = 0; tile_row_2 < 14; tile_row_2++) {
                            i64 row_1 = top_1 + tile_row_2;
                            a[tile_row_2] = in_2 + (row_1 * 9000 + depth_piece_1 * 1800 + done_1);
                        }
                        ROLLED for (i64 round_1 = 0; round_1 < dim_udiv(terms_1, 4); round_1++) {
                            UNROLL for (i64 step_1 = 0; step_1 < 4; step_1++) {
                                UNROLL for (i64 tile_row_3 = 0; tile_row_3 < 14; tile_row_3++) {
                                    vf left_1 = a[tile_row_3][round_1 * 4 + step_1];
                                    UNROLL for (i64 tile_vector_3 = 0; tile_vector_3 < 2; tile_vector_3++) {
                                        acc[tile_row_3][tile_vector_3] = vf_fma(left_1, vf_load(b + tile_vector_3 * 16), acc[tile_row_3][tile_vector_3]);
                                    }
                                }
                                b += 32;
                            }
                        }
                        ROLLED for (i64 step_2 = 0; step_2 < dim_umod(terms_1, 4); step_2++) {
                            UNROLL for (i64 tile_row_4 = 0; tile_row_4 < 14; tile_row_4++) {
                                vf left_2 = a[tile_row_4][step_2 + dim_udiv(terms_1, 4) * 4];
                                UNROLL for (i64 tile_vector_4 = 0; tile_vector_4 < 2; tile_vector_4++) {
                                    acc[tile_row_4][tile_vector_4] = vf_fma(left_2, vf_load(b + tile_vector_4 * 16), acc[tile_row_4][tile_vector_4]);
                                }
                            }
                            b += 32;
                        }
                        done_1 += terms_1;
                    }
                    if (depth_piece_1 + 1 < 5) {
                        UNROLL for (i64 tile_row_5 = 0; tile_row_5 < 14; tile_row_5++) {
                            UNROLL for (i64 tile_vector_5 = 0; tile_vector_5 < 2; tile_vector_5++) {
                                vf_store(scratch + -first_row_1 * 32 + top_1 * 32 + tile_row_5 * 32 + tile_vector_5 * 16, acc[tile_row_5][tile_vector_5]);
                            }
                        }
                        continue;
                    }
                    if (9000 > 2048) {
                        UNROLL for (int r = 0; r < 14; r++)
                            UNROLL for (int v = 0; v < 2; v++) acc[r][v] = vf_from_double(totals[r][v] + to_double(acc[r][v]));
                    }
                    UNROLL for (i64 tile_row_6 = 0; tile_row_6 < 14; tile_row_6++) {
                        UNROLL for (i64 tile_vector_6 = 0; tile_vector_6 < 2; tile_vector_6++) {
                            i64 row_2 = top_1 + tile_row_6;
                            i64 column_vector_2 = panel_1 * 2 + tile_vector_6;
                            vf load_2 = vf_load_part(in_3 + (column_vector_2 * 16), 16);
                            vf add_1 = vf_add(acc[tile_row_6][tile_vector_6], load_2);
                            vf_store_part(out_1 + (row_2 * 64 + column_vector_2 * 16), add_1, 16);
                        }
                    }
                }
                for (; top_1 + 6 <= end_row_1; top_1 += 6) {
                    vf acc[6][2];
                    vd (*totals)[2] = (void *)(scratch + -first_row_1 * 64 + top_1 * 64 + 896);
                    UNROLL for (int r = 0; r < 6; r++)
                        UNROLL for (int v = 0; v < 2; v++) acc[r][v] = 0;
                    if (depth_piece_1) {
                        UNROLL for (i64 tile_row_7 = 0; tile_row_7 < 6; tile_row_7++) {
                            UNROLL for (i64 tile_vector_7 = 0; tile_vector_7 < 2; tile_vector_7++) {
                                acc[tile_row_7][tile_vector_7] = vf_load(scratch + -first_row_1 * 32 + top_1 * 32 + tile_row_7 * 32 + tile_vector_7 * 16);
                            }
                        }
                    }
                    __auto_type b = panel;
                    i64 done_2 = 0;
                    while (done_2 < 1800) {
                        i64 term_2 = depth_piece_1 * 1800 + done_2;
                        if (term_2 == 2048) {
                            UNROLL for (int r = 0; r < 6; r++)
                                UNROLL for (int v = 0; v < 2; v++) totals[r][v] = to_double(acc[r][v]), acc[r][v] = 0;
                        }
                        else if (term_2 > 2048 && dim_umod(term_2, 512) == 0) {
                            UNROLL for (int r = 0; r < 6; r++)
                                UNROLL for (int v = 0; v < 2; v++) totals[r][v] += to_double(acc[r][v]), acc[r][v] = 0;
                        }
                        i64 terms_2 = dim_min(-done_2 + 1800, -term_2 + dim_max(2048, dim_udiv(term_2, 512) * 512 + 512));
                        const f32 *a[6];
                        UNROLL for (i64 tile_row_8 = 0; tile_row_8 < 6; tile_row_8++) {
                            i64 row_3 = top_1 + tile_row_8;
                            a[tile_row_8] = in_2 + (row_3 * 9000 + depth_piece_1 * 1800 + done_2);
                        }
                        ROLLED for (i64 round_2 = 0; round_2 < dim_udiv(terms_2, 4); round_2++) {
                            UNROLL for (i64 step_3 = 0; step_3 < 4; step_3++) {
                                UNROLL for (i64 tile_row_9 = 0; tile_row_9 < 6; tile_row_9++) {
                                    vf left_3 = a[tile_row_9][round_2 * 4 + step_3];
                                    UNROLL for (i64 tile_vector_8 = 0; tile_vector_8 < 2; tile_vector_8++) {
                                        acc[tile_row_9][tile_vector_8] = vf_fma(left_3, vf_load(b + tile_vector_8 * 16), acc[tile_row_9][tile_vector_8]);
                                    }
                                }
                                b += 32;
                            }
                        }
                        ROLLED for (i64 step_4 = 0; step_4 < dim_umod(terms_2, 4); step_4++) {
                            UNROLL for (i64 tile_row_10 = 0; tile_row_10 < 6; tile_row_10++) {
                                vf left_4 = a[tile_row_10][step_4 + dim_udiv(terms_2, 4) * 4];
                                UNROLL for (i64 tile_vector_9 = 0; tile_vector_9 < 2; tile_vector_9++) {
                                    acc[tile_row_10][tile_vector_9] = vf_fma(left_4, vf_load(b + tile_vector_9 * 16), acc[tile_row_10][tile_vector_9]);
                                }
                            }
                            b += 32;
                        }
                        done_2 += terms_2;
                    }
                    if (depth_piece_1 + 1 < 5) {
                        UNROLL for (i64 tile_row_11 = 0; tile_row_11 < 6; tile_row_11++) {
                            UNROLL for (i64 tile_vector_10 = 0; tile_vector_10 < 2; tile_vector_10++) {
                                vf_store(scratch + -first_row_1 * 32 + top_1 * 32 + tile_row_11 * 32 + tile_vector_10 * 16, acc[tile_row_11][tile_vector_10]);
                            }
                        }
                        continue;
                    }
                    if (9000 > 2048) {
                        UNROLL for (int r = 0; r < 6; r++)
                            UNROLL for (int v = 0; v < 2; v++) acc[r][v] = vf_from_double(totals[r][v] + to_double(acc[r][v]));
                    }
                    UNROLL for (i64 tile_row_12 = 0; tile_row_12 < 6; tile_row_12++) {
                        UNROLL for (i64 tile_vector_11 = 0; tile_vector_11 < 2; tile_vector_11++) {
                            i64 row_4 = top_1 + tile_row_12;
                            i64 column_vector_3 = panel_1 * 2 + tile_vector_11;
                            vf load_3 = vf_load_part(in_3 + (column_vector_3 * 16), 16);
                            vf add_2 = vf_add(acc[tile_row_12][tile_vector_11], load_3);
                            vf_store_part(out_1 + (row_4 * 64 + column_vector_3 * 16), add_2, 16);
                        }
                    }
                }
            }
        }
    }
}

void KERNEL(gs_call *call, i64 begin, i64 end, void *scratch) {
    body(call, begin, end, scratch, call->buffers[0], call->buffers[1], call->buffers[2], call->buffers[3]);
}

// ---- driver
#include "driver.h"

gs_kernel product_bec78b4974f1;
gs_kernel product_27546f25bd34;

static void execute(gs_run *run) {
    i64 pointer_1 = 0;
    i64 arena_1 = 0;
    if (((run->inputs[0].dims[0]) != 20)) {
        (run->fail(run, 2, (void *)(i64)"dim 0 of input 't0' is \001, but must be \001", (void *)(i64)(i64[]){(run->inputs[0].dims[0]), 20}), 0);
        return;
    }
    if (((run->inputs[0].dims[1]) != 9000)) {
        (run->fail(run, 2, (void *)(i64)"dim 1 of input 't0' is \001, but must be \001", (void *)(i64)(i64[]){(run->inputs[0].dims[1]), 9000}), 0);
        return;
    }
    if (((run->inputs[1].dims[0]) != 9000)) {
        (run->fail(run, 2, (void *)(i64)"dim 0 of input 't1' is \001, but must be \001", (void *)(i64)(i64[]){(run->inputs[1].dims[0]), 9000}), 0);
        return;
    }
    if (((run->inputs[1].dims[1]) != 64)) {
        (run->fail(run, 2, (void *)(i64)"dim 1 of input 't1' is \001, but must be \001", (void *)(i64)(i64[]){(run->inputs[1].dims[1]), 64}), 0);
        return;
    }
    if (((run->inputs[2].dims[0]) != 1)) {
        (run->fail(run, 2, (void *)(i64)"dim 0 of input 't3' is \001, but must be \001", (void *)(i64)(i64[]){(run->inputs[2].dims[0]), 1}), 0);
        return;
    }
    if (((run->inputs[2].dims[1]) != 700)) {
        (run->fail(run, 2, (void *)(i64)"dim 1 of input 't3' is \001, but must be \001", (void *)(i64)(i64[]){(run->inputs[2].dims[1]), 700}), 0);
        return;
    }
    if (1) {
        pointer_1 = ((i64)run->output(run, 0, (void *)(i64)(i64[]){20, 64}));
        if ((pointer_1 == 0)) return;
        arena_1 = ((i64)run->reserve(run, 0, 256, 0));
        if ((arena_1 == 0)) return;
        if ((run->launch(run, (void *)(i64)(i64[]){/* kernel */ (i64)product_bec78b4974f1, /* number */ 0, /* tiles */ 1, /* grain */ 1, /* work */ 2864, /* scratch_bytes */ 0, /* buffers */ (i64)(i64[]){((i64)run->weights + 0), ((i64)run->inputs[2].data), (arena_1 + 0)}, /* sizes */ 0, /* messages */ 0, /* backward */ 0}))) return;
        if ((run->launch(run, (void *)(i64)(i64[]){/* kernel */ (i64)product_27546f25bd34, /* number */ 1, /* tiles */ 4, /* grain */ 2, /* work */ 504896, /* scratch_bytes */ 241152, /* buffers */ (i64)(i64[]){((i64)run->inputs[1].data), ((i64)run->inputs[0].data), (arena_1 + 0), pointer_1}, /* sizes */ 0, /* messages */ 0, /* backward */ 0}))) return;
        return;
    }
}

EXPORTED const i64 graphsink_program[] = {
    /* abi_version */ 1,
    /* instruction_set */ (i64)"x86-64-v4",
    /* input_count */ 3,
    /* output_count */ 1,
    /* inputs */ (i64)(i64[]){/* name */ (i64)"t0", /* dtype */ (i64)"float32", /* item_bytes */ 4, /* rank */ 2, /* lowest */ (i64)(i64[]){20, 9000}, /* highest */ (i64)(i64[]){20, 9000}, /* name */ (i64)"t1", /* dtype */ (i64)"float32", /* item_bytes */ 4, /* rank */ 2, /* lowest */ (i64)(i64[]){9000, 64}, /* highest */ (i64)(i64[]){9000, 64}, /* name */ (i64)"t3", /* dtype */ (i64)"float32", /* item_bytes */ 4, /* rank */ 2, /* lowest */ (i64)(i64[]){1, 700}, /* highest */ (i64)(i64[]){1, 700}},
    /* outputs */ (i64)(i64[]){/* name */ (i64)"y", /* dtype */ (i64)"float32", /* item_bytes */ 4, /* rank */ 2, /* lowest */ (i64)(i64[]){20, 64}, /* highest */ (i64)(i64[]){20, 64}},
    /* gear_count */ 0,
    /* gear_width */ 0,
    /* gears */ 0,
    /* kernel_count */ 2,
    /* slot_count */ 1,
    /* arena_bytes */ 256,
    /* execute */ (i64)execute,
    /* facts */ (i64)(i64[]){(i64)"output.0.name", (i64)"y:0:y", 0},
    /* state_count */ 0,
    /* states */ 0,
};
