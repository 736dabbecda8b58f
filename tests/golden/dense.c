// ---- product_32f14d7b299c
#include "kernel.h"

INLINE void body(gs_call *call, i64 begin, i64 end, f32 *restrict scratch, f32 *restrict p0, f32 *restrict p1, f32 *restrict p2, f32 *restrict p3) {
    i64 i_0 = begin;
    while (i_0 < end) {
        i64 i_1 = 0;
        i64 i_2 = 0;
        i64 i_3 = -i_1 + 1;
        i64 i_4 = dim_udiv(i_2, i_3);
        i64 i_5 = dim_umod(i_2, i_3);
        i64 i_6 = dim_min(end - i_0, i_3 - i_5);
        i_0 += i_6;
        i64 i_7 = i_1 * 8 + i_5 * 8;
        i64 i_8 = dim_min(8, i_6 * 8 + i_7);
        {
            ROLLED for (i64 i_9 = 0; i_9 < 1; i_9++) {
                __auto_type stored = p0 + (i_4 * 2048);
                __auto_type panel = stored;
                i64 i_10 = i_7;
                for (; i_10 + 8 <= i_8; i_10 += 8) {
                    vf acc[8][2];
                    UNROLL for (int r = 0; r < 8; r++)
                        UNROLL for (int v = 0; v < 2; v++) acc[r][v] = 0;
                    __auto_type b = panel;
                    const f32 *a[8];
                    UNROLL for (i64 i_11 = 0; i_11 < 8; i_11++) {
                        i64 i_12 = i_10 + i_11;
                        a[i_11] = p1 + (i_12 * 64);
                    }
                    ROLLED for (i64 i_13 = 0; i_13 < 16; i_13++) {
                        UNROLL for (i64 i_14 = 0; i_14 < 4; i_14++) {
                            UNROLL for (i64 i_15 = 0; i_15 < 8; i_15++) {
                                vf t_16 = a[i_15][i_13 * 4 + i_14];
                                UNROLL for (i64 i_17 = 0; i_17 < 2; i_17++) {
                                    acc[i_15][i_17] = vf_fma(t_16, vf_load(b + i_17 * 16), acc[i_15][i_17]);
                                }
                            }
                            b += 32;
                        }
                    }
                    UNROLL for (i64 i_18 = 0; i_18 < 8; i_18++) {
                        UNROLL for (i64 i_19 = 0; i_19 < 2; i_19++) {
                            i64 i_20 = i_10 + i_18;
                            i64 i_21 = i_4 * 2 + i_19;
                            vf t_22 = vf_load_part(p2 + (i_21 * 16), 16);
                            vf t_23 = vf_add(acc[i_18][i_19], t_22);
                            vf t_24 = 0.0e+00f;
                            vf t_25 = vf_at_least(t_23, t_24);
                            vf_store_part(p3 + (i_20 * 32 + i_21 * 16), t_25, 16);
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

gs_kernel product_32f14d7b299c;

static void execute(gs_run *run) {
    i64 n0 = 0;
    if (((run->inputs[0].dims[0]) != 8)) {
        (run->fail(run, 2, (void *)(i64)"dim 0 of input 't0' is \001, but must be \001", (void *)(i64)(i64[]){(run->inputs[0].dims[0]), 8}), 0);
        return;
    }
    if (((run->inputs[0].dims[1]) != 64)) {
        (run->fail(run, 2, (void *)(i64)"dim 1 of input 't0' is \001, but must be \001", (void *)(i64)(i64[]){(run->inputs[0].dims[1]), 64}), 0);
        return;
    }
    if (1) {
        n0 = ((i64)run->output(run, 0, (void *)(i64)(i64[]){8, 32}));
        if ((n0 == 0)) return;
        if ((run->launch(run, (void *)(i64)(i64[]){/* kernel */ (i64)product_32f14d7b299c, /* number */ 0, /* tiles */ 1, /* grain */ 1, /* work */ 640, /* scratch_bytes */ 0, /* buffers */ (i64)(i64[]){((i64)run->weights + 0), ((i64)run->inputs[0].data), ((i64)run->weights + 8192), n0}, /* sizes */ 0, /* messages */ 0, /* backward */ 0}))) return;
        return;
    }
}

EXPORTED const i64 graphsink_program[] = {
    /* abi_version */ 1,
    /* instruction_set */ (i64)"x86-64-v4",
    /* input_count */ 1,
    /* output_count */ 1,
    /* inputs */ (i64)(i64[]){/* name */ (i64)"t0", /* dtype */ (i64)"float32", /* item_bytes */ 4, /* rank */ 2, /* lowest */ (i64)(i64[]){8, 64}, /* highest */ (i64)(i64[]){8, 64}},
    /* outputs */ (i64)(i64[]){/* name */ (i64)"y", /* dtype */ (i64)"float32", /* item_bytes */ 4, /* rank */ 2, /* lowest */ (i64)(i64[]){8, 32}, /* highest */ (i64)(i64[]){8, 32}},
    /* gear_count */ 0,
    /* gear_width */ 0,
    /* gears */ 0,
    /* kernel_count */ 1,
    /* slot_count */ 0,
    /* arena_bytes */ 0,
    /* execute */ (i64)execute,
    /* facts */ (i64)(i64[]){(i64)"output.0.name", (i64)"y:0:y", 0},
};
