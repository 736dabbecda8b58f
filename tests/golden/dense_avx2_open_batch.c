// ---- product_3933bb2418ab
#include "kernel.h"

INLINE void body(gs_call *call, i64 begin, i64 end, f32 *restrict scratch, f32 *restrict weights_1, f32 *restrict in_1, f32 *restrict in_2, f32 *restrict out_1, i64 size_1) {
    i64 tile_1 = begin;
    while (tile_1 < end) {
        i64 row_block_1 = dim_udiv(tile_1, 16);
        i64 place_1 = dim_umod(tile_1, 16);
        i64 block_tiles_1 = dim_min(16, -row_block_1 * 16 + dim_udiv(size_1 + 3, 4));
        i64 panel_1 = dim_udiv(place_1, block_tiles_1);
        i64 first_tile_1 = dim_umod(place_1, block_tiles_1);
        i64 tiles_1 = dim_min(end - tile_1, block_tiles_1 - first_tile_1);
        tile_1 += tiles_1;
        i64 first_row_1 = row_block_1 * 64 + first_tile_1 * 4;
        i64 end_row_1 = dim_min(size_1, tiles_1 * 4 + first_row_1);
        {
            ROLLED for (i64 depth_piece_1 = 0; depth_piece_1 < 1; depth_piece_1++) {
                __auto_type stored = weights_1 + (0);
                __auto_type panel = stored;
                i64 top_1 = first_row_1;
                for (; top_1 + 4 <= end_row_1; top_1 += 4) {
                    vf acc[4][3];
                    UNROLL for (int r = 0; r < 4; r++)
                        UNROLL for (int v = 0; v < 3; v++) acc[r][v] = 0;
                    __auto_type b = panel;
                    const f32 *a[4];
                    UNROLL for (i64 tile_row_1 = 0; tile_row_1 < 4; tile_row_1++) {
                        i64 row_1 = top_1 + tile_row_1;
                        a[tile_row_1] = in_1 + (row_1 * 64);
                    }
                    ROLLED for (i64 round_1 = 0; round_1 < 16; round_1++) {
                        UNROLL for (i64 step_1 = 0; step_1 < 4; step_1++) {
                            UNROLL for (i64 tile_row_2 = 0; tile_row_2 < 4; tile_row_2++) {
                                vf left_1 = a[tile_row_2][round_1 * 4 + step_1];
                                UNROLL for (i64 tile_vector_1 = 0; tile_vector_1 < 3; tile_vector_1++) {
                                    acc[tile_row_2][tile_vector_1] = vf_fma(left_1, vf_load(b + tile_vector_1 * 8), acc[tile_row_2][tile_vector_1]);
                                }
                            }
                            b += 24;
                        }
                    }
                    UNROLL for (i64 tile_row_3 = 0; tile_row_3 < 4; tile_row_3++) {
                        UNROLL for (i64 tile_vector_2 = 0; tile_vector_2 < 3; tile_vector_2++) {
                            i64 row_2 = top_1 + tile_row_3;
                            i64 column_vector_1 = tile_vector_2;
                            if (column_vector_1 < 3) {
                                i64 count_1 = dim_min(-column_vector_1 * 8 + 20, 8);
                                vf load_1 = vf_load_part(in_2 + (column_vector_1 * 8), count_1);
                                vf add_1 = vf_add(acc[tile_row_3][tile_vector_2], load_1);
                                vf broadcast_1 = 0.0e+00f;
                                vf max_1 = vf_at_least(add_1, broadcast_1);
                                vf_store_part(out_1 + (row_2 * 20 + column_vector_1 * 8), max_1, count_1);
                            }
                        }
                    }
                }
                for (; top_1 + 2 <= end_row_1; top_1 += 2) {
                    vf acc[2][3];
                    UNROLL for (int r = 0; r < 2; r++)
                        UNROLL for (int v = 0; v < 3; v++) acc[r][v] = 0;
                    __auto_type b = panel;
                    const f32 *a[2];
                    UNROLL for (i64 tile_row_4 = 0; tile_row_4 < 2; tile_row_4++) {
                        i64 row_3 = top_1 + tile_row_4;
                        a[tile_row_4] = in_1 + (row_3 * 64);
                    }
                    ROLLED for (i64 round_2 = 0; round_2 < 16; round_2++) {
                        UNROLL for (i64 step_2 = 0; step_2 < 4; step_2++) {
                            UNROLL for (i64 tile_row_5 = 0; tile_row_5 < 2; tile_row_5++) {
                                vf left_2 = a[tile_row_5][round_2 * 4 + step_2];
                                UNROLL for (i64 tile_vector_3 = 0; tile_vector_3 < 3; tile_vector_3++) {
                                    acc[tile_row_5][tile_vector_3] = vf_fma(left_2, vf_load(b + tile_vector_3 * 8), acc[tile_row_5][tile_vector_3]);
                                }
                            }
                            b += 24;
                        }
                    }
                    UNROLL for (i64 tile_row_6 = 0; tile_row_6 < 2; tile_row_6++) {
                        UNROLL for (i64 tile_vector_4 = 0; tile_vector_4 < 3; tile_vector_4++) {
                            i64 row_4 = top_1 + tile_row_6;
                            i64 column_vector_2 = tile_vector_4;
                            if (column_vector_2 < 3) {
                                i64 count_2 = dim_min(-column_vector_2 * 8 + 20, 8);
                                vf load_2 = vf_load_part(in_2 + (column_vector_2 * 8), count_2);
                                vf add_2 = vf_add(acc[tile_row_6][tile_vector_4], load_2);
                                vf broadcast_2 = 0.0e+00f;
                                vf max_2 = vf_at_least(add_2, broadcast_2);
                                vf_store_part(out_1 + (row_4 * 20 + column_vector_2 * 8), max_2, count_2);
                            }
                        }
                    }
                }
                for (; top_1 + 1 <= end_row_1; top_1 += 1) {
                    vf acc[1][3];
                    UNROLL for (int r = 0; r < 1; r++)
                        UNROLL for (int v = 0; v < 3; v++) acc[r][v] = 0;
                    __auto_type b = panel;
                    const f32 *a[1];
                    UNROLL for (i64 tile_row_7 = 0; tile_row_7 < 1; tile_row_7++) {
                        i64 row_5 = top_1 + tile_row_7;
                        a[tile_row_7] = in_1 + (row_5 * 64);
                    }
                    ROLLED for (i64 round_3 = 0; round_3 < 16; round_3++) {
                        UNROLL for (i64 step_3 = 0; step_3 < 4; step_3++) {
                            UNROLL for (i64 tile_row_8 = 0; tile_row_8 < 1; tile_row_8++) {
                                vf left_3 = a[tile_row_8][round_3 * 4 + step_3];
                                UNROLL for (i64 tile_vector_5 = 0; tile_vector_5 < 3; tile_vector_5++) {
                                    acc[tile_row_8][tile_vector_5] = vf_fma(left_3, vf_load(b + tile_vector_5 * 8), acc[tile_row_8][tile_vector_5]);
                                }
                            }
                            b += 24;
                        }
                    }
                    UNROLL for (i64 tile_row_9 = 0; tile_row_9 < 1; tile_row_9++) {
                        UNROLL for (i64 tile_vector_6 = 0; tile_vector_6 < 3; tile_vector_6++) {
                            i64 row_6 = top_1 + tile_row_9;
                            i64 column_vector_3 = tile_vector_6;
                            if (column_vector_3 < 3) {
                                i64 count_3 = dim_min(-column_vector_3 * 8 + 20, 8);
                                vf load_3 = vf_load_part(in_2 + (column_vector_3 * 8), count_3);
                                vf add_3 = vf_add(acc[tile_row_9][tile_vector_6], load_3);
                                vf broadcast_3 = 0.0e+00f;
                                vf max_3 = vf_at_least(add_3, broadcast_3);
                                vf_store_part(out_1 + (row_6 * 20 + column_vector_3 * 8), max_3, count_3);
                            }
                        }
                    }
                }
            }
        }
    }
}

void KERNEL(gs_call *call, i64 begin, i64 end, void *scratch) {
    body(call, begin, end, scratch, call->buffers[0], call->buffers[1], call->buffers[2], call->buffers[3], call->sizes[0]);
}

// ---- driver
#include "driver.h"

gs_kernel product_3933bb2418ab;

static void execute(gs_run *run) {
    i64 size_1 = 0;
    i64 size_2 = 0;
    i64 size_3 = 0;
    i64 size_4 = 0;
    i64 pointer_1 = 0;
    size_1 = (run->inputs[0].dims[0]);
    if (((size_1 < 0) || (2147483647 < size_1))) {
        (run->fail(run, 2, (void *)(i64)"dim 0 of input 't0' is \001, but must be from 0 to 2147483647", (void *)(i64)(i64[]){(run->inputs[0].dims[0])}), 0);
        return;
    }
    if (((run->inputs[0].dims[1]) != 64)) {
        (run->fail(run, 2, (void *)(i64)"dim 1 of input 't0' is \001, but must be \001", (void *)(i64)(i64[]){(run->inputs[0].dims[1]), 64}), 0);
        return;
    }
    if (1) {
        size_2 = (dim_udiv(size_1 + 3, 4));
        size_3 = (dim_min(16, dim_udiv(size_1 + 3, 4)));
        size_4 = (dim_udiv(size_1 + 3, 4) * 480);
        pointer_1 = ((i64)run->output(run, 0, (void *)(i64)(i64[]){size_1, 20}));
        if ((pointer_1 == 0)) return;
        if ((run->launch(run, (void *)(i64)(i64[]){/* kernel */ (i64)product_3933bb2418ab, /* number */ 0, /* tiles */ size_2, /* grain */ size_3, /* work */ size_4, /* scratch_bytes */ 0, /* buffers */ (i64)(i64[]){((i64)run->weights + 0), ((i64)run->inputs[0].data), ((i64)run->weights + 6144), pointer_1}, /* sizes */ (i64)(i64[]){size_1}, /* messages */ 0, /* backward */ 0}))) return;
        return;
    }
}

EXPORTED const i64 graphsink_program[] = {
    /* abi_version */ 1,
    /* instruction_set */ (i64)"x86-64-v3",
    /* input_count */ 1,
    /* output_count */ 1,
    /* inputs */ (i64)(i64[]){/* name */ (i64)"t0", /* dtype */ (i64)"float32", /* item_bytes */ 4, /* rank */ 2, /* lowest */ (i64)(i64[]){0, 64}, /* highest */ (i64)(i64[]){-1, 64}},
    /* outputs */ (i64)(i64[]){/* name */ (i64)"y", /* dtype */ (i64)"float32", /* item_bytes */ 4, /* rank */ 2, /* lowest */ (i64)(i64[]){0, 20}, /* highest */ (i64)(i64[]){-1, 20}},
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
