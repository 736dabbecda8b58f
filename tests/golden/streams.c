// ---- product_4a3150762d63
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
                __auto_type stored = weights_1 + (panel_1 * 4096);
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
                    ROLLED for (i64 round_1 = 0; round_1 < 16; round_1++) {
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

// ---- product_1370cc220529
#include "kernel.h"

INLINE void body(gs_call *call, i64 begin, i64 end, f32 *restrict scratch, f32 *restrict weights_1, f32 *restrict in_1, f32 *restrict in_2, f32 *restrict out_1) {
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
                __auto_type stored = weights_1 + (panel_1 * 8192);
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
                    ROLLED for (i64 round_1 = 0; round_1 < 32; round_1++) {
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
                            vf load_1 = vf_load_part(in_2 + (column_vector_1 * 16), 16);
                            vf add_1 = vf_add(acc[tile_row_3][tile_vector_2], load_1);
                            vf broadcast_1 = 0.0e+00f;
                            vf max_1 = vf_at_least(add_1, broadcast_1);
                            vf_store_part(out_1 + (column_vector_1 * 16), max_1, 16);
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

// ---- product_6fd4f12ff64f
#include "kernel.h"

INLINE void body(gs_call *call, i64 begin, i64 end, f32 *restrict scratch, f32 *restrict weights_1, f32 *restrict in_1, f32 *restrict in_2, f32 *restrict in_3, f32 *restrict out_1) {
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
                __auto_type stored = weights_1 + (panel_1 * 4096);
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
                    ROLLED for (i64 round_1 = 0; round_1 < 16; round_1++) {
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
                    vf results_1[1][4];
                    UNROLL for (i64 tile_row_3 = 0; tile_row_3 < 1; tile_row_3++) {
                        UNROLL for (i64 tile_vector_2 = 0; tile_vector_2 < 4; tile_vector_2++) {
                            results_1[tile_row_3][tile_vector_2] = acc[tile_row_3][tile_vector_2];
                        }
                    }
                    ROLLED for (i64 tile_row_4 = 0; tile_row_4 < 1; tile_row_4++) {
                        ROLLED for (i64 tile_vector_3 = 0; tile_vector_3 < 4; tile_vector_3++) {
                            i64 row_2 = top_1 + tile_row_4;
                            i64 column_vector_1 = panel_1 * 4 + tile_vector_3;
                            vf load_1 = vf_load_part(in_2 + (column_vector_1 * 16), 16);
                            vf load_2 = vf_load_part(in_3 + (column_vector_1 * 16), 16);
                            vf add_1 = vf_add(load_1, load_2);
                            vf broadcast_1 = 0.0e+00f;
                            vf max_1 = vf_at_least(add_1, broadcast_1);
                            vf tanh_1 = vf_tanh(results_1[tile_row_4][tile_vector_3]);
                            vf mul_1 = vf_mul(max_1, tanh_1);
                            vf_store_part(out_1 + (column_vector_1 * 16), mul_1, 16);
                        }
                    }
                }
            }
        }
    }
}

void KERNEL(gs_call *call, i64 begin, i64 end, void *scratch) {
    body(call, begin, end, scratch, call->buffers[0], call->buffers[1], call->buffers[2], call->buffers[3], call->buffers[4]);
}

// ---- driver
#include "driver.h"

gs_kernel product_4a3150762d63;
gs_kernel product_1370cc220529;
gs_kernel product_6fd4f12ff64f;

static void execute(gs_run *run) {
    i64 pointer_1 = 0;
    i64 arena_1 = 0;
    if (((run->inputs[0].dims[0]) != 1)) {
        (run->fail(run, 2, (void *)(i64)"dim 0 of input 't0' is \001, but must be \001", (void *)(i64)(i64[]){(run->inputs[0].dims[0]), 1}), 0);
        return;
    }
    if (((run->inputs[0].dims[1]) != 64)) {
        (run->fail(run, 2, (void *)(i64)"dim 1 of input 't0' is \001, but must be \001", (void *)(i64)(i64[]){(run->inputs[0].dims[1]), 64}), 0);
        return;
    }
    if (((run->inputs[1].dims[0]) != 1)) {
        (run->fail(run, 2, (void *)(i64)"dim 0 of input 't6' is \001, but must be \001", (void *)(i64)(i64[]){(run->inputs[1].dims[0]), 1}), 0);
        return;
    }
    if (((run->inputs[1].dims[1]) != 128)) {
        (run->fail(run, 2, (void *)(i64)"dim 1 of input 't6' is \001, but must be \001", (void *)(i64)(i64[]){(run->inputs[1].dims[1]), 128}), 0);
        return;
    }
    if (1) {
        pointer_1 = ((i64)run->output(run, 0, (void *)(i64)(i64[]){1, 64}));
        if ((pointer_1 == 0)) return;
        arena_1 = ((i64)run->reserve(run, 0, 512, 0));
        if ((arena_1 == 0)) return;
        if ((run->streams(run, (void *)(i64)(i64[]){/* launch */ (i64)(i64[]){/* kernel */ (i64)product_4a3150762d63, /* number */ 0, /* tiles */ 1, /* grain */ 1, /* work */ 320, /* scratch_bytes */ 0, /* buffers */ (i64)(i64[]){((i64)run->weights + 0), ((i64)run->inputs[0].data), (arena_1 + 0)}, /* sizes */ 0, /* messages */ 0, /* backward */ 0}, /* wait_count */ 0, /* waits */ 0, /* launch */ (i64)(i64[]){/* kernel */ (i64)product_1370cc220529, /* number */ 1, /* tiles */ 1, /* grain */ 1, /* work */ 576, /* scratch_bytes */ 0, /* buffers */ (i64)(i64[]){((i64)run->weights + 16384), ((i64)run->inputs[1].data), ((i64)run->weights + 49152), (arena_1 + 256)}, /* sizes */ 0, /* messages */ 0, /* backward */ 0}, /* wait_count */ 0, /* waits */ 0}, 2, (void *)(i64)(i64[]){1, 1}))) return;
        if ((run->launch(run, (void *)(i64)(i64[]){/* kernel */ (i64)product_6fd4f12ff64f, /* number */ 2, /* tiles */ 1, /* grain */ 1, /* work */ 320, /* scratch_bytes */ 0, /* buffers */ (i64)(i64[]){((i64)run->weights + 0), (arena_1 + 256), (arena_1 + 0), ((i64)run->weights + 49152), pointer_1}, /* sizes */ 0, /* messages */ 0, /* backward */ 0}))) return;
        return;
    }
}

EXPORTED const i64 graphsink_program[] = {
    /* abi_version */ 1,
    /* instruction_set */ (i64)"x86-64-v4",
    /* input_count */ 2,
    /* output_count */ 1,
    /* inputs */ (i64)(i64[]){/* name */ (i64)"t0", /* dtype */ (i64)"float32", /* item_bytes */ 4, /* rank */ 2, /* lowest */ (i64)(i64[]){1, 64}, /* highest */ (i64)(i64[]){1, 64}, /* name */ (i64)"t6", /* dtype */ (i64)"float32", /* item_bytes */ 4, /* rank */ 2, /* lowest */ (i64)(i64[]){1, 128}, /* highest */ (i64)(i64[]){1, 128}},
    /* outputs */ (i64)(i64[]){/* name */ (i64)"y", /* dtype */ (i64)"float32", /* item_bytes */ 4, /* rank */ 2, /* lowest */ (i64)(i64[]){1, 64}, /* highest */ (i64)(i64[]){1, 64}},
    /* gear_count */ 0,
    /* gear_width */ 0,
    /* gears */ 0,
    /* kernel_count */ 3,
    /* slot_count */ 1,
    /* arena_bytes */ 512,
    /* execute */ (i64)execute,
    /* facts */ (i64)(i64[]){(i64)"output.0.name", (i64)"y:0:y", 0},
    /* state_count */ 0,
    /* states */ 0,
};
