// ---- product_59eb61af2ccf
#include "kernel.h"

INLINE void body(gs_call *call, i64 begin, i64 end, f32 *restrict scratch, f32 *restrict p0, f32 *restrict p1, f32 *restrict p2) {
    i64 i_0 = begin;
    while (i_0 < end) {
        i64 i_1 = 0;
        i64 i_2 = i_0;
        i64 i_3 = -i_1 + 1;
        i64 i_4 = dim_udiv(i_2, i_3);
        i64 i_5 = dim_umod(i_2, i_3);
        i64 i_6 = dim_min(end - i_0, i_3 - i_5);
        i_0 += i_6;
        i64 i_7 = i_1 + i_5;
        i64 i_8 = dim_min(1, i_6 + i_7);
        {
            ROLLED for (i64 i_9 = 0; i_9 < 2; i_9++) {
                __auto_type stored = p0 + (i_4 * 131072 + i_9 * 8192);
                __auto_type panel = stored;
                i64 i_10 = i_7;
                for (; i_10 + 1 <= i_8; i_10 += 1) {
                    vf acc[1][8];
                    UNROLL for (int r = 0; r < 1; r++)
                        UNROLL for (int v = 0; v < 8; v++) acc[r][v] = 0;
                    if (i_9) {
                        UNROLL for (i64 i_11 = 0; i_11 < 1; i_11++) {
                            UNROLL for (i64 i_12 = 0; i_12 < 8; i_12++) {
                                acc[i_11][i_12] = vf_load(scratch + -i_7 * 128 + i_10 * 128 + i_11 * 128 + i_12 * 16);
                            }
                        }
                    }
                    __auto_type b = panel;
                    const f32 *a[1];
                    UNROLL for (i64 i_13 = 0; i_13 < 1; i_13++) {
                        i64 i_14 = i_10 + i_13;
                        a[i_13] = p1 + (i_9 * 512);
                    }
                    ROLLED for (i64 i_15 = 0; i_15 < 128; i_15++) {
                        UNROLL for (i64 i_16 = 0; i_16 < 4; i_16++) {
                            UNROLL for (i64 i_17 = 0; i_17 < 1; i_17++) {
                                vf t_18 = a[i_17][i_15 * 4 + i_16];
                                UNROLL for (i64 i_19 = 0; i_19 < 8; i_19++) {
                                    acc[i_17][i_19] = vf_fma(t_18, vf_load(b + i_19 * 16384), acc[i_17][i_19]);
                                }
                            }
                            b += 16;
                        }
                    }
                    if (i_9 + 1 < 2) {
                        UNROLL for (i64 i_20 = 0; i_20 < 1; i_20++) {
                            UNROLL for (i64 i_21 = 0; i_21 < 8; i_21++) {
                                vf_store(scratch + -i_7 * 128 + i_10 * 128 + i_20 * 128 + i_21 * 16, acc[i_20][i_21]);
                            }
                        }
                        continue;
                    }
                    UNROLL for (i64 i_22 = 0; i_22 < 1; i_22++) {
                        UNROLL for (i64 i_23 = 0; i_23 < 8; i_23++) {
                            i64 i_24 = i_10 + i_22;
                            i64 i_25 = i_4 * 8 + i_23;
                            vf_store_part(p2 + (i_25 * 16), acc[i_22][i_23], 16);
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

// ---- driver
#include "driver.h"

gs_kernel product_59eb61af2ccf;

static void execute(gs_run *run) {
    i64 n0 = 0;
    if (((run->inputs[0].dims[0]) != 1)) {
        (run->fail(run, 2, (void *)(i64)"dim 0 of input 't0' is \001, but must be \001", (void *)(i64)(i64[]){(run->inputs[0].dims[0]), 1}), 0);
        return;
    }
    if (((run->inputs[0].dims[1]) != 1024)) {
        (run->fail(run, 2, (void *)(i64)"dim 1 of input 't0' is \001, but must be \001", (void *)(i64)(i64[]){(run->inputs[0].dims[1]), 1024}), 0);
        return;
    }
    if (1) {
        n0 = ((i64)run->output(run, 0, (void *)(i64)(i64[]){1, 512}));
        if ((n0 == 0)) return;
        if ((run->launch(run, (void *)(i64)(i64[]){/* kernel */ (i64)product_59eb61af2ccf, /* number */ 0, /* tiles */ 4, /* grain */ 1, /* work */ 16640, /* scratch_bytes */ 512, /* buffers */ (i64)(i64[]){((i64)run->weights + 0), ((i64)run->inputs[0].data), n0}, /* sizes */ 0, /* messages */ 0, /* backward */ 0}))) return;
        return;
    }
}

EXPORTED const i64 graphsink_program[] = {
    /* abi_version */ 1,
    /* instruction_set */ (i64)"x86-64-v4",
    /* input_count */ 1,
    /* output_count */ 1,
    /* inputs */ (i64)(i64[]){/* name */ (i64)"t0", /* dtype */ (i64)"float32", /* item_bytes */ 4, /* rank */ 2, /* lowest */ (i64)(i64[]){1, 1024}, /* highest */ (i64)(i64[]){1, 1024}},
    /* outputs */ (i64)(i64[]){/* name */ (i64)"y", /* dtype */ (i64)"float32", /* item_bytes */ 4, /* rank */ 2, /* lowest */ (i64)(i64[]){1, 512}, /* highest */ (i64)(i64[]){1, 512}},
    /* gear_count */ 0,
    /* gear_width */ 0,
    /* gears */ 0,
    /* kernel_count */ 1,
    /* slot_count */ 0,
    /* arena_bytes */ 0,
    /* execute */ (i64)execute,
    /* facts */ (i64)(i64[]){(i64)"output.0.name", (i64)"y:0:y", 0},
};
