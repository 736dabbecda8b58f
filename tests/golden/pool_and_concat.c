// ---- map_26f62573e5fa
#include "kernel.h"

INLINE void body(gs_call *call, i64 begin, i64 end, f32 *restrict scratch, f32 *restrict p0, f32 *restrict p1) {
    for (i64 i_0 = begin; i_0 < end; i_0++) {
        i64 i_1 = 0;
        for (i64 i_2 = i_1 * 222; i_2 < 2; i_2++) {
            ROLLED for (i64 i_3 = 0; i_3 < 2; i_3++) {
                vf parts_4[1];
                UNROLL for (int i = 0; i < 1; i++) parts_4[i] = (f32)-INFINITY;
                for (i64 i_5 = 0; i_5 < 3; i_5++) {
                    vf t_6 = vf_load_part(p0 + (i_2 * 40 + i_5 + i_3 * 16), 16);
                    parts_4[0] = vf_max(parts_4[0], t_6);
                }
                vf_store_part(p1 + (i_2 * 38 + i_3 * 16), parts_4[0], 16);
            }
            if (3 > 2) {
                i64 i_7 = 2;
                i64 count_8 = dim_min(-i_7 * 16 + 38, 16);
                vf parts_9[1];
                UNROLL for (int i = 0; i < 1; i++) parts_9[i] = (f32)-INFINITY;
                for (i64 i_10 = 0; i_10 < 3; i_10++) {
                    vf t_11 = vf_load_part(p0 + (i_2 * 40 + i_10 + i_7 * 16), count_8);
                    parts_9[0] = vf_max(parts_9[0], t_11);
                }
                vf_store_part(p1 + (i_2 * 38 + i_7 * 16), parts_9[0], count_8);
            }
        }
    }
}

void KERNEL(gs_call *call, i64 begin, i64 end, void *scratch) {
    body(call, begin, end, scratch, call->buffers[0], call->buffers[1]);
}

// ---- map_8a3e67510e9a
#include "kernel.h"

INLINE void body(gs_call *call, i64 begin, i64 end, f32 *restrict scratch, f32 *restrict p0, f32 *restrict p1, f32 *restrict p2) {
    for (i64 i_0 = begin; i_0 < end; i_0++) {
        i64 i_1 = 0;
        for (i64 i_2 = i_1 * 333; i_2 < 2; i_2++) {
            ROLLED for (i64 i_3 = 0; i_3 < 2; i_3++) {
                i64 i_4 = 16 - 1;
                vf t_5;
                if (-i_3 * 16 + 37 >= 0 && -i_3 * 16 - i_4 + 37 >= 0) {
                    vf t_6 = vf_load_part(p0 + (i_2 * 38 + i_3 * 16), 16);
                    t_5 = t_6;
                }
                else if ((-i_3 * 16 + 37 < 0 && -i_3 * 16 - i_4 + 37 < 0)) {
                    vf t_7 = vf_load_part(p1 + (i_2 * 5 + i_3 * 16 - 38), 16);
                    t_5 = t_7;
                }
                else {
                    f32 lanes_8[GS_LANES] = {0};
                    for (i64 lane_9 = 0; lane_9 < 16; lane_9++) {
                        f32 t_10;
                        if (-i_3 * 16 - lane_9 + 37 >= 0) {
                            f32 t_11 = p0[i_2 * 38 + i_3 * 16 + lane_9];
                            t_10 = t_11;
                        }
                        else {
                            f32 t_12 = p1[i_2 * 5 + i_3 * 16 + lane_9 - 38];
                            t_10 = t_12;
                        }
                        lanes_8[lane_9] = t_10;
                    }
                    vf t_13 = vf_load_part(lanes_8, GS_LANES);
                    t_5 = t_13;
                }
                vf_store_part(p2 + (i_2 * 43 + i_3 * 16), t_5, 16);
            }
            if (3 > 2) {
                i64 i_14 = 2;
                i64 count_15 = dim_min(-i_14 * 16 + 43, 16);
                i64 i_16 = count_15 - 1;
                vf t_17;
                if (-i_14 * 16 + 37 >= 0 && -i_14 * 16 - i_16 + 37 >= 0) {
                    vf t_18 = vf_load_part(p0 + (i_2 * 38 + i_14 * 16), count_15);
                    t_17 = t_18;
                }
                else if ((-i_14 * 16 + 37 < 0 && -i_14 * 16 - i_16 + 37 < 0)) {
                    vf t_19 = vf_load_part(p1 + (i_2 * 5 + i_14 * 16 - 38), count_15);
                    t_17 = t_19;
                }
                else {
                    f32 lanes_20[GS_LANES] = {0};
                    for (i64 lane_21 = 0; lane_21 < count_15; lane_21++) {
                        f32 t_22;
                        if (-i_14 * 16 - lane_21 + 37 >= 0) {
                            f32 t_23 = p0[i_2 * 38 + i_14 * 16 + lane_21];
                            t_22 = t_23;
                        }
                        else {
                            f32 t_24 = p1[i_2 * 5 + i_14 * 16 + lane_21 - 38];
                            t_22 = t_24;
                        }
                        lanes_20[lane_21] = t_22;
                    }
                    vf t_25 = vf_load_part(lanes_20, GS_LANES);
                    t_17 = t_25;
                }
                vf_store_part(p2 + (i_2 * 43 + i_14 * 16), t_17, count_15);
            }
        }
    }
}

void KERNEL(gs_call *call, i64 begin, i64 end, void *scratch) {
    body(call, begin, end, scratch, call->buffers[0], call->buffers[1], call->buffers[2]);
}

// ---- driver
#include "driver.h"

gs_kernel map_26f62573e5fa;
gs_kernel map_8a3e67510e9a;

static void execute(gs_run *run) {
    i64 n0 = 0;
    i64 n1 = 0;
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
        n0 = ((i64)run->output(run, 0, (void *)(i64)(i64[]){1, 2, 43}));
        if ((n0 == 0)) return;
        n1 = ((i64)run->reserve(run, 0, 320, 0));
        if ((n1 == 0)) return;
        if ((run->launch(run, (void *)(i64)(i64[]){/* kernel */ (i64)map_26f62573e5fa, /* number */ 0, /* tiles */ 1, /* grain */ 1, /* work */ 18, /* scratch_bytes */ 0, /* buffers */ (i64)(i64[]){((i64)run->inputs[0].data), (n1 + 0)}, /* sizes */ 0, /* messages */ 0, /* backward */ 0}))) return;
        if ((run->launch(run, (void *)(i64)(i64[]){/* kernel */ (i64)map_8a3e67510e9a, /* number */ 1, /* tiles */ 1, /* grain */ 1, /* work */ 12, /* scratch_bytes */ 0, /* buffers */ (i64)(i64[]){(n1 + 0), ((i64)run->inputs[1].data), n0}, /* sizes */ 0, /* messages */ 0, /* backward */ 0}))) return;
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
};
