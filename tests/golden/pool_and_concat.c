// ---- map_71fd98b00604
#include "kernel.h"

INLINE void body(gs_call *call, i64 begin, i64 end, f32 *restrict scratch, f32 *restrict in_1, f32 *restrict out_1) {
    for (i64 tile_1 = begin; tile_1 < end; tile_1++) {
        i64 chunk_1 = 0;
        for (i64 row_1 = chunk_1 * 222; row_1 < 2; row_1++) {
            ROLLED for (i64 column_vector_1 = 0; column_vector_1 < 2; column_vector_1++) {
                vf parts_1[1];
                UNROLL for (int i = 0; i < 1; i++) parts_1[i] = (f32)-INFINITY;
                for (i64 term_1 = 0; term_1 < 3; term_1++) {
                    vf load_1 = vf_load_part(in_1 + (row_1 * 40 + term_1 + column_vector_1 * 16), 16);
                    parts_1[0] = vf_max(parts_1[0], load_1);
                }
                vf_store_part(out_1 + (row_1 * 38 + column_vector_1 * 16), parts_1[0], 16);
            }
            if (3 > 2) {
                i64 column_vector_2 = 2;
                i64 count_1 = dim_min(-column_vector_2 * 16 + 38, 16);
                vf parts_2[1];
                UNROLL for (int i = 0; i < 1; i++) parts_2[i] = (f32)-INFINITY;
                for (i64 term_2 = 0; term_2 < 3; term_2++) {
                    vf load_2 = vf_load_part(in_1 + (row_1 * 40 + term_2 + column_vector_2 * 16), count_1);
                    parts_2[0] = vf_max(parts_2[0], load_2);
                }
                vf_store_part(out_1 + (row_1 * 38 + column_vector_2 * 16), parts_2[0], count_1);
            }
        }
    }
}

void KERNEL(gs_call *call, i64 begin, i64 end, void *scratch) {
    body(call, begin, end, scratch, call->buffers[0], call->buffers[1]);
}

// ---- map_0026c351be36
#include "kernel.h"

INLINE void body(gs_call *call, i64 begin, i64 end, f32 *restrict scratch, f32 *restrict in_1, f32 *restrict in_2, f32 *restrict out_1) {
    for (i64 tile_1 = begin; tile_1 < end; tile_1++) {
        i64 chunk_1 = 0;
        for (i64 row_1 = chunk_1 * 333; row_1 < 2; row_1++) {
            ROLLED for (i64 column_vector_1 = 0; column_vector_1 < 2; column_vector_1++) {
                i64 last_lane_1 = 16 - 1;
                vf guarded_1;
                if (-column_vector_1 * 16 + 37 >= 0 && -column_vector_1 * 16 - last_lane_1 + 37 >= 0) {
                    vf load_1 = vf_load_part(in_1 + (row_1 * 38 + column_vector_1 * 16), 16);
                    guarded_1 = load_1;
                }
                else if ((-column_vector_1 * 16 + 37 < 0 && -column_vector_1 * 16 - last_lane_1 + 37 < 0)) {
                    vf load_2 = vf_load_part(in_2 + (row_1 * 5 + column_vector_1 * 16 - 38), 16);
                    guarded_1 = load_2;
                }
                else {
                    f32 lanes_1[GS_LANES] = {0};
                    for (i64 lane_1 = 0; lane_1 < 16; lane_1++) {
                        f32 guarded_2;
                        if (-column_vector_1 * 16 - lane_1 + 37 >= 0) {
                            f32 load_3 = in_1[row_1 * 38 + column_vector_1 * 16 + lane_1];
                            guarded_2 = load_3;
                        }
                        else {
                            f32 load_4 = in_2[row_1 * 5 + column_vector_1 * 16 + lane_1 - 38];
                            guarded_2 = load_4;
                        }
                        lanes_1[lane_1] = guarded_2;
                    }
                    vf gathered_1 = vf_load_part(lanes_1, GS_LANES);
                    guarded_1 = gathered_1;
                }
                vf_store_part(out_1 + (row_1 * 43 + column_vector_1 * 16), guarded_1, 16);
            }
            if (3 > 2) {
                i64 column_vector_2 = 2;
                i64 count_1 = dim_min(-column_vector_2 * 16 + 43, 16);
                i64 last_lane_2 = count_1 - 1;
                vf guarded_3;
                if (-column_vector_2 * 16 + 37 >= 0 && -column_vector_2 * 16 - last_lane_2 + 37 >= 0) {
                    vf load_5 = vf_load_part(in_1 + (row_1 * 38 + column_vector_2 * 16), count_1);
                    guarded_3 = load_5;
                }
                else if ((-column_vector_2 * 16 + 37 < 0 && -column_vector_2 * 16 - last_lane_2 + 37 < 0)) {
                    vf load_6 = vf_load_part(in_2 + (row_1 * 5 + column_vector_2 * 16 - 38), count_1);
                    guarded_3 = load_6;
                }
                else {
                    f32 lanes_2[GS_LANES] = {0};
                    for (i64 lane_2 = 0; lane_2 < count_1; lane_2++) {
                        f32 guarded_4;
                        if (-column_vector_2 * 16 - lane_2 + 37 >= 0) {
                            f32 load_7 = in_1[row_1 * 38 + column_vector_2 * 16 + lane_2];
                            guarded_4 = load_7;
                        }
                        else {
                            f32 load_8 = in_2[row_1 * 5 + column_vector_2 * 16 + lane_2 - 38];
                            guarded_4 = load_8;
                        }
                        lanes_2[lane_2] = guarded_4;
                    }
                    vf gathered_2 = vf_load_part(lanes_2, GS_LANES);
                    guarded_3 = gathered_2;
                }
                vf_store_part(out_1 + (row_1 * 43 + column_vector_2 * 16), guarded_3, count_1);
            }
        }
    }
}

void KERNEL(gs_call *call, i64 begin, i64 end, void *scratch) {
    body(call, begin, end, scratch, call->buffers[0], call->buffers[1], call->buffers[2]);
}

// ---- driver
#include "driver.h"

gs_kernel map_71fd98b00604;
gs_kernel map_0026c351be36;

static void execute(gs_run *run) {
    i64 pointer_1 = 0;
    i64 arena_1 = 0;
    if (((run->inputs[0].dims[0]) != 1)) {
        (run->fail(run, 2, (void *)(i64)"dim 0 of input 't0' is \001, but must be \001", (void *)(i64)(i64[]){(run->inputs[0].dims[0]), 1}), 0);
        return;
    }
    if (((run->inputs[0].dims[1]) != 2)) {
        (run->fail(run, 2, (void *)(i64)"dim 1 of input 't0' is \001, but must be \001", (void *)(i64)(i64[]){(run->inputs[0].dims[1]), 2}), 0);
        return;
    }
    if (((run->inputs[0].dims[2]) != 40)) {
        (run->fail(run, 2, (void *)(i64)"dim 2 of input 't0' is \001, but must be \001", (void *)(i64)(i64[]){(run->inputs[0].dims[2]), 40}), 0);
        return;
    }
    if (((run->inputs[1].dims[0]) != 1)) {
        (run->fail(run, 2, (void *)(i64)"dim 0 of input 't2' is \001, but must be \001", (void *)(i64)(i64[]){(run->inputs[1].dims[0]), 1}), 0);
        return;
    }
    if (((run->inputs[1].dims[1]) != 2)) {
        (run->fail(run, 2, (void *)(i64)"dim 1 of input 't2' is \001, but must be \001", (void *)(i64)(i64[]){(run->inputs[1].dims[1]), 2}), 0);
        return;
    }
    if (((run->inputs[1].dims[2]) != 5)) {
        (run->fail(run, 2, (void *)(i64)"dim 2 of input 't2' is \001, but must be \001", (void *)(i64)(i64[]){(run->inputs[1].dims[2]), 5}), 0);
        return;
    }
    if (1) {
        pointer_1 = ((i64)run->output(run, 0, (void *)(i64)(i64[]){1, 2, 43}));
        if ((pointer_1 == 0)) return;
        arena_1 = ((i64)run->reserve(run, 0, 320, 0));
        if ((arena_1 == 0)) return;
        if ((run->launch(run, (void *)(i64)(i64[]){/* kernel */ (i64)map_71fd98b00604, /* number */ 0, /* tiles */ 1, /* grain */ 1, /* work */ 18, /* scratch_bytes */ 0, /* buffers */ (i64)(i64[]){((i64)run->inputs[0].data), (arena_1 + 0)}, /* sizes */ 0, /* messages */ 0, /* backward */ 0}))) return;
        if ((run->launch(run, (void *)(i64)(i64[]){/* kernel */ (i64)map_0026c351be36, /* number */ 1, /* tiles */ 1, /* grain */ 1, /* work */ 12, /* scratch_bytes */ 0, /* buffers */ (i64)(i64[]){(arena_1 + 0), ((i64)run->inputs[1].data), pointer_1}, /* sizes */ 0, /* messages */ 0, /* backward */ 0}))) return;
        return;
    }
}

EXPORTED const i64 graphsink_program[] = {
    /* abi_version */ 1,
    /* instruction_set */ (i64)"x86-64-v4",
    /* input_count */ 2,
    /* output_count */ 1,
    /* inputs */ (i64)(i64[]){/* name */ (i64)"t0", /* dtype */ (i64)"float32", /* item_bytes */ 4, /* rank */ 3, /* lowest */ (i64)(i64[]){1, 2, 40}, /* highest */ (i64)(i64[]){1, 2, 40}, /* name */ (i64)"t2", /* dtype */ (i64)"float32", /* item_bytes */ 4, /* rank */ 3, /* lowest */ (i64)(i64[]){1, 2, 5}, /* highest */ (i64)(i64[]){1, 2, 5}},
    /* outputs */ (i64)(i64[]){/* name */ (i64)"y", /* dtype */ (i64)"float32", /* item_bytes */ 4, /* rank */ 3, /* lowest */ (i64)(i64[]){1, 2, 43}, /* highest */ (i64)(i64[]){1, 2, 43}},
    /* gear_count */ 0,
    /* gear_width */ 0,
    /* gears */ 0,
    /* kernel_count */ 2,
    /* slot_count */ 1,
    /* arena_bytes */ 320,
    /* execute */ (i64)execute,
    /* facts */ (i64)(i64[]){(i64)"output.0.name", (i64)"y:0:y", 0},
    /* state_count */ 0,
    /* states */ 0,
};
