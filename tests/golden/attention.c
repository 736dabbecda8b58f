// ---- attend_de525d012ba6
#include "kernel.h"

INLINE void body(gs_call *call, i64 begin, i64 end, f32 *restrict scratch, f32 *restrict in_1, f32 *restrict in_2, f32 *restrict in_3, f32 *restrict out_1) {
    f32 *keys = scratch, *values = keys + 768;
    f32 *scores = values + 640;
    i64 tile_1 = begin;
    while (tile_1 < end) {
        i64 batch_1 = dim_udiv(tile_1, 2);
        i64 first_tile_1 = dim_umod(tile_1, 2);
        i64 tiles_1 = dim_min(-first_tile_1 + 2, end - tile_1);
        tile_1 += tiles_1;
        i64 end_row_1 = dim_min(12, first_tile_1 * 6 + tiles_1 * 6);
        ROLLED for (i64 key_panel_1 = 0; key_panel_1 < 1; key_panel_1++) {
            {
                ROLLED for (i64 tile_vector_1 = 0; tile_vector_1 < 3; tile_vector_1++) {
                    ROLLED for (i64 depth_block_1 = 0; depth_block_1 < 1; depth_block_1++) {
                        vf square[GS_LANES];
                        UNROLL for (i64 lane_1 = 0; lane_1 < 16; lane_1++) {
                            square[lane_1] = tile_vector_1 * 16 + lane_1 < 40 ? vf_load_part(in_1 + (batch_1 * 640 + tile_vector_1 * 256 + depth_block_1 * 16 + lane_1 * 16), -depth_block_1 * 16 + 16) : (vf)0;
                        }
                        vf_transpose(square);
                        UNROLL for (i64 lane_2 = 0; lane_2 < 16; lane_2++) {
                            if (lane_2 < -depth_block_1 * 16 + 16) {
                                vf_store(keys + 0 + tile_vector_1 * 16 + depth_block_1 * 768 + lane_2 * 48, square[lane_2]);
                            }
                        }
                    }
                }
            }
        }
        ROLLED for (i64 value_panel_1 = 0; value_panel_1 < 1; value_panel_1++) {
            {
                for (i64 key_1 = 0; key_1 < 40; key_1++) {
                    UNROLL for (i64 tile_vector_2 = 0; tile_vector_2 < 1; tile_vector_2++) {
                        i64 column_vector_1 = value_panel_1 + tile_vector_2;
                        {
                            vf load_1 = vf_load_part(in_2 + (batch_1 * 640 + key_1 * 16 + column_vector_1 * 16), 16);
                            vf_store(values + value_panel_1 * 640 + key_1 * 16 + tile_vector_2 * 16, load_1);
                        }
                    }
                }
            }
        }
        i64 top_1 = first_tile_1 * 6;
        for (; top_1 + 6 <= end_row_1; top_1 += 6) {
            vf peaks[6];
            UNROLL for (int r = 0; r < 6; r++) peaks[r] = -INFINITY;
            ROLLED for (i64 key_panel_2 = 0; key_panel_2 < 1; key_panel_2++) {
                {
                    vf acc[6][3];
                    UNROLL for (int r = 0; r < 6; r++)
                        UNROLL for (int v = 0; v < 3; v++) acc[r][v] = 0;
                    const f32 *b = keys + 0;
                    const f32 *a[6];
                    UNROLL for (i64 tile_row_1 = 0; tile_row_1 < 6; tile_row_1++) {
                        i64 row_1 = top_1 + tile_row_1;
                        a[tile_row_1] = in_3 + (batch_1 * 192 + row_1 * 16);
                    }
                    ROLLED for (i64 round_1 = 0; round_1 < 4; round_1++) {
                        UNROLL for (i64 step_1 = 0; step_1 < 4; step_1++) {
                            UNROLL for (i64 tile_row_2 = 0; tile_row_2 < 6; tile_row_2++) {
                                vf left_1 = a[tile_row_2][round_1 * 4 + step_1];
                                UNROLL for (i64 tile_vector_3 = 0; tile_vector_3 < 3; tile_vector_3++) {
                                    acc[tile_row_2][tile_vector_3] = vf_fma(left_1, vf_load(b + tile_vector_3 * 16), acc[tile_row_2][tile_vector_3]);
                                }
                            }
                            b += 48;
                        }
                    }
                    UNROLL for (i64 tile_row_3 = 0; tile_row_3 < 6; tile_row_3++) {
                        UNROLL for (i64 tile_vector_4 = 0; tile_vector_4 < 3; tile_vector_4++) {
                            i64 row_2 = top_1 + tile_row_3;
                            i64 key_vector_1 = tile_vector_4;
                            if (key_vector_1 < 3) {
                                i64 count_1 = dim_min(-key_vector_1 * 16 + 40, 16);
                                vf broadcast_1 = 2.5e-01f;
                                vf mul_1 = vf_mul(acc[tile_row_3][tile_vector_4], broadcast_1);
                                vf score_1 = vf_where(vi_first(count_1), mul_1, -INFINITY);
                                vf_store(scores + key_vector_1 * 16 + tile_row_3 * 48, score_1);
                                peaks[tile_row_3] = vf_at_least(peaks[tile_row_3], score_1);
                            }
                        }
                    }
                }
            }
            f32 shares[6];
            softmax_rows(scores, peaks, shares, 6, 48, 0, 3, 0);
            ROLLED for (i64 value_panel_2 = 0; value_panel_2 < 1; value_panel_2++) {
                {
                    vf acc[6][1];
                    UNROLL for (int r = 0; r < 6; r++)
                        UNROLL for (int v = 0; v < 1; v++) acc[r][v] = 0;
                    const f32 *b = values + value_panel_2 * 640;
                    const f32 *a[] = {scores + 0, scores + 48, scores + 96, scores + 144, scores + 192, scores + 240};
                    ROLLED for (i64 round_2 = 0; round_2 < 10; round_2++) {
                        UNROLL for (i64 step_2 = 0; step_2 < 4; step_2++) {
                            UNROLL for (i64 tile_row_4 = 0; tile_row_4 < 6; tile_row_4++) {
                                vf left_2 = a[tile_row_4][round_2 * 4 + step_2];
                                UNROLL for (i64 tile_vector_5 = 0; tile_vector_5 < 1; tile_vector_5++) {
                                    acc[tile_row_4][tile_vector_5] = vf_fma(left_2, vf_load(b + tile_vector_5 * 16), acc[tile_row_4][tile_vector_5]);
                                }
                            }
                            b += 16;
                        }
                    }
                    UNROLL for (i64 tile_row_5 = 0; tile_row_5 < 6; tile_row_5++) {
                        UNROLL for (i64 tile_vector_6 = 0; tile_vector_6 < 1; tile_vector_6++) {
                            acc[tile_row_5][tile_vector_6] *= shares[tile_row_5];
                        }
                    }
                    UNROLL for (i64 tile_row_6 = 0; tile_row_6 < 6; tile_row_6++) {
                        UNROLL for (i64 tile_vector_7 = 0; tile_vector_7 < 1; tile_vector_7++) {
                            i64 row_3 = top_1 + tile_row_6;
                            i64 column_vector_2 = value_panel_2 + tile_vector_7;
                            vf_store_part(out_1 + (batch_1 * 192 + row_3 * 16 + column_vector_2 * 16), acc[tile_row_6][tile_vector_7], 16);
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

gs_kernel attend_de525d012ba6;

static void execute(gs_run *run) {
    i64 pointer_1 = 0;
    if (((run->inputs[0].dims[0]) != 2)) {
        (run->fail(run, 2, (void *)(i64)"dim 0 of input 't0' is \001, but must be \001", (void *)(i64)(i64[]){(run->inputs[0].dims[0]), 2}), 0);
        return;
    }
    if (((run->inputs[0].dims[1]) != 12)) {
        (run->fail(run, 2, (void *)(i64)"dim 1 of input 't0' is \001, but must be \001", (void *)(i64)(i64[]){(run->inputs[0].dims[1]), 12}), 0);
        return;
    }
    if (((run->inputs[0].dims[2]) != 16)) {
        (run->fail(run, 2, (void *)(i64)"dim 2 of input 't0' is \001, but must be \001", (void *)(i64)(i64[]){(run->inputs[0].dims[2]), 16}), 0);
        return;
    }
    if (((run->inputs[1].dims[0]) != 2)) {
        (run->fail(run, 2, (void *)(i64)"dim 0 of input 't1' is \001, but must be \001", (void *)(i64)(i64[]){(run->inputs[1].dims[0]), 2}), 0);
        return;
    }
    if (((run->inputs[1].dims[1]) != 40)) {
        (run->fail(run, 2, (void *)(i64)"dim 1 of input 't1' is \001, but must be \001", (void *)(i64)(i64[]){(run->inputs[1].dims[1]), 40}), 0);
        return;
    }
    if (((run->inputs[1].dims[2]) != 16)) {
        (run->fail(run, 2, (void *)(i64)"dim 2 of input 't1' is \001, but must be \001", (void *)(i64)(i64[]){(run->inputs[1].dims[2]), 16}), 0);
        return;
    }
    if (((run->inputs[2].dims[0]) != 2)) {
        (run->fail(run, 2, (void *)(i64)"dim 0 of input 't7' is \001, but must be \001", (void *)(i64)(i64[]){(run->inputs[2].dims[0]), 2}), 0);
        return;
    }
    if (((run->inputs[2].dims[1]) != 40)) {
        (run->fail(run, 2, (void *)(i64)"dim 1 of input 't7' is \001, but must be \001", (void *)(i64)(i64[]){(run->inputs[2].dims[1]), 40}), 0);
        return;
    }
    if (((run->inputs[2].dims[2]) != 16)) {
        (run->fail(run, 2, (void *)(i64)"dim 2 of input 't7' is \001, but must be \001", (void *)(i64)(i64[]){(run->inputs[2].dims[2]), 16}), 0);
        return;
    }
    if (1) {
        pointer_1 = ((i64)run->output(run, 0, (void *)(i64)(i64[]){2, 12, 16}));
        if ((pointer_1 == 0)) return;
        if ((run->launch(run, (void *)(i64)(i64[]){/* kernel */ (i64)attend_de525d012ba6, /* number */ 0, /* tiles */ 4, /* grain */ 2, /* work */ 2624, /* scratch_bytes */ 6784, /* buffers */ (i64)(i64[]){((i64)run->inputs[1].data), ((i64)run->inputs[2].data), ((i64)run->inputs[0].data), pointer_1}, /* sizes */ 0, /* messages */ 0, /* backward */ 0}))) return;
        return;
    }
}

EXPORTED const i64 graphsink_program[] = {
    /* abi_version */ 1,
    /* instruction_set */ (i64)"x86-64-v4",
    /* input_count */ 3,
    /* output_count */ 1,
    /* inputs */ (i64)(i64[]){/* name */ (i64)"t0", /* dtype */ (i64)"float32", /* item_bytes */ 4, /* rank */ 3, /* lowest */ (i64)(i64[]){2, 12, 16}, /* highest */ (i64)(i64[]){2, 12, 16}, /* name */ (i64)"t1", /* dtype */ (i64)"float32", /* item_bytes */ 4, /* rank */ 3, /* lowest */ (i64)(i64[]){2, 40, 16}, /* highest */ (i64)(i64[]){2, 40, 16}, /* name */ (i64)"t7", /* dtype */ (i64)"float32", /* item_bytes */ 4, /* rank */ 3, /* lowest */ (i64)(i64[]){2, 40, 16}, /* highest */ (i64)(i64[]){2, 40, 16}},
    /* outputs */ (i64)(i64[]){/* name */ (i64)"y", /* dtype */ (i64)"float32", /* item_bytes */ 4, /* rank */ 3, /* lowest */ (i64)(i64[]){2, 12, 16}, /* highest */ (i64)(i64[]){2, 12, 16}},
    /* gear_count */ 0,
    /* gear_width */ 0,
    /* gears */ 0,
    /* kernel_count */ 1,
    /* slot_count */ 0,
    /* arena_bytes */ 0,
    /* execute */ (i64)execute,
    /* facts */ (i64)(i64[]){(i64)"output.0.name", (i64)"y:0:y", 0},
    /* state_count */ 0,
    /* states */ 0,
};
