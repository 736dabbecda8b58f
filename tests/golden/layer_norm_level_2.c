// ---- map_820338f53f82
#include "kernel.h"

INLINE void body(gs_call *call, i64 begin, i64 end, f32 *restrict scratch, i64 *restrict p0, f32 *restrict p1, f32 *restrict p2, i64 n0) {
    for (i64 i_0 = begin; i_0 < end; i_0++) {
        i64 i_1 = i_0;
        for (i64 i_2 = i_1 * 166; i_2 < dim_min(n0, i_1 * 166 + 166); i_2++) {
            i64 t_3 = p0[i_2];
            i64 t_4 = wrap_index(call, 0, t_3, (i64)50);
            ROLLED for (i64 i_5 = 0; i_5 < 2; i_5++) {
                i64 i_6 = t_4;
                vf t_7 = vf_load_part(p1 + (i_6 * 40 + i_5 * 16), 16);
                vf_store_part(p2 + (i_2 * 40 + i_5 * 16), t_7, 16);
            }
            if (3 > 2) {
                i64 i_8 = 2;
                i64 count_9 = dim_min(-i_8 * 16 + 40, 16);
                i64 i_10 = t_4;
                vf t_11 = vf_load_part(p1 + (i_10 * 40 + i_8 * 16), count_9);
                vf_store_part(p2 + (i_2 * 40 + i_8 * 16), t_11, count_9);
            }
        }
    }
}

void KERNEL(gs_call *call, i64 begin, i64 end, void *scratch) {
    body(call, begin, end, scratch, call->buffers[0], call->buffers[1], call->buffers[2], call->sizes[0]);
}

// ---- map_b6f04b345d6b
#include "kernel.h"

INLINE void body(gs_call *call, i64 begin, i64 end, f32 *restrict scratch, f32 *restrict p0, f32 *restrict p1, f32 *restrict p2, i64 n0) {
    for (i64 i_0 = begin; i_0 < end; i_0++) {
        i64 i_1 = i_0;
        for (i64 i_2 = i_1 * 23; i_2 < dim_min(n0, i_1 * 23 + 23); i_2++) {
            vf parts_3[1];
            UNROLL for (int i = 0; i < 1; i++) parts_3[i] = 0.0e+00f;
            ROLLED for (i64 i_4 = 0; i_4 < 2; i_4++) {
                vf t_5 = vf_load_part(p0 + (i_2 * 40 + i_4 * 16), 16);
                parts_3[0] = vf_add(parts_3[0], vf_where(vi_first(16), t_5, 0.0e+00f));
            }
            if (3 > 2) {
                i64 i_6 = 2;
                i64 count_7 = dim_min(-i_6 * 16 + 40, 16);
                vf t_8 = vf_load_part(p0 + (i_2 * 40 + i_6 * 16), count_7);
                parts_3[0] = vf_add(parts_3[0], vf_where(vi_first(count_7), t_8, 0.0e+00f));
            }
            f32 t_9 = vf_across_add(parts_3[0]);
            f32 t_10 = f32_div(t_9, 4.0e+01f);
            vf parts_11[1];
            UNROLL for (int i = 0; i < 1; i++) parts_11[i] = 0.0e+00f;
            ROLLED for (i64 i_12 = 0; i_12 < 2; i_12++) {
                vf t_13 = vf_load_part(p0 + (i_2 * 40 + i_12 * 16), 16);
                vf t_14 = t_10;
                vf t_15 = vf_sub(t_13, t_14);
                vf t_16 = vf_mul(t_15, t_15);
                parts_11[0] = vf_add(parts_11[0], vf_where(vi_first(16), t_16, 0.0e+00f));
            }
            if (3 > 2) {
                i64 i_17 = 2;
                i64 count_18 = dim_min(-i_17 * 16 + 40, 16);
                vf t_19 = vf_load_part(p0 + (i_2 * 40 + i_17 * 16), count_18);
                vf t_20 = t_10;
                vf t_21 = vf_sub(t_19, t_20);
                vf t_22 = vf_mul(t_21, t_21);
                parts_11[0] = vf_add(parts_11[0], vf_where(vi_first(count_18), t_22, 0.0e+00f));
            }
            f32 t_23 = vf_across_add(parts_11[0]);
            f32 t_24 = f32_div(t_23, 4.0e+01f);
            f32 t_25 = f32_add(t_24, 1.0e-05f);
            f32 t_26 = f32_sqrt(t_25);
            f32 t_27 = f32_div(1.0e+00f, t_26);
            ROLLED for (i64 i_28 = 0; i_28 < 2; i_28++) {
                vf t_29 = vf_load_part(p0 + (i_2 * 40 + i_28 * 16), 16);
                vf t_30 = t_10;
                vf t_31 = vf_sub(t_29, t_30);
                vf t_32 = t_27;
                vf t_33 = vf_mul(t_31, t_32);
                vf t_34 = vf_load_part(p1 + (i_28 * 16), 16);
                vf t_35 = vf_mul(t_33, t_34);
                vf t_36 = vf_add(t_35, t_34);
                vf_store_part(p2 + (i_2 * 40 + i_28 * 16), t_36, 16);
            }
            if (3 > 2) {
                i64 i_37 = 2;
                i64 count_38 = dim_min(-i_37 * 16 + 40, 16);
                vf t_39 = vf_load_part(p0 + (i_2 * 40 + i_37 * 16), count_38);
                vf t_40 = t_10;
                vf t_41 = vf_sub(t_39, t_40);
                vf t_42 = t_27;
                vf t_43 = vf_mul(t_41, t_42);
                vf t_44 = vf_load_part(p1 + (i_37 * 16), count_38);
                vf t_45 = vf_mul(t_43, t_44);
                vf t_46 = vf_add(t_45, t_44);
                vf_store_part(p2 + (i_2 * 40 + i_37 * 16), t_46, count_38);
            }
        }
    }
}

void KERNEL(gs_call *call, i64 begin, i64 end, void *scratch) {
    body(call, begin, end, scratch, call->buffers[0], call->buffers[1], call->buffers[2], call->sizes[0]);
}

// ---- driver
#include "driver.h"

gs_kernel map_820338f53f82;
gs_kernel map_b6f04b345d6b;

static void execute(gs_run *run) {
    i64 n0 = 0;
    i64 n1 = 0;
    i64 n2 = 0;
    i64 n3 = 0;
    i64 n4 = 0;
    i64 n5 = 0;
    n0 = (run->inputs[0].dims[0]);
    if (((n0 < 0) || (2147483647 < n0))) {
        (run->fail(run, 2, (void *)(i64)"dim 0 of input 't1' is \001, but must be from 0 to 2147483647", (void *)(i64)(i64[]){(run->inputs[0].dims[0])}), 0);
        return;
    }
    if (1) {
        n1 = ((i64)run->output(run, 0, (void *)(i64)(i64[]){n0, 40}));
        if ((n1 == 0)) return;
        n2 = 0;
        n3 = 0;
        n4 = (end_of(n3, (n0 * 160)));
        n2 = (dim_max(n2, n4));
        n5 = ((i64)run->reserve(run, 0, n2, 0));
        if ((n5 == 0)) return;
        if ((run->launch(run, (void *)(i64)(i64[]){/* kernel */ (i64)map_820338f53f82, /* number */ 0, /* tiles */ (dim_udiv(n0 + 165, 166)), /* grain */ 1, /* work */ (n0 * 12), /* scratch_bytes */ 0, /* buffers */ (i64)(i64[]){((i64)run->inputs[0].data), ((i64)run->weights + 0), (n5 + n3)}, /* sizes */ (i64)(i64[]){n0}, /* messages */ (i64)(i64[]){(i64)"node 't2': index \001 is out of range for a dim of \001"}, /* backward */ 0}))) return;
        if ((run->launch(run, (void *)(i64)(i64[]){/* kernel */ (i64)map_b6f04b345d6b, /* number */ 1, /* tiles */ (dim_udiv(n0 + 22, 23)), /* grain */ 1, /* work */ (n0 * 86), /* scratch_bytes */ 0, /* buffers */ (i64)(i64[]){(n5 + n3), ((i64)run->weights + 8000), n1}, /* sizes */ (i64)(i64[]){n0}, /* messages */ 0, /* backward */ 0}))) return;
        return;
    }
}

EXPORTED const i64 graphsink_program[] = {
    /* abi_version */ 1,
    /* instruction_set */ (i64)"x86-64-v4",
    /* input_count */ 1,
    /* output_count */ 1,
    /* inputs */ (i64)(i64[]){/* name */ (i64)"t1", /* dtype */ (i64)"int64", /* item_bytes */ 8, /* rank */ 1, /* lowest */ (i64)(i64[]){0}, /* highest */ (i64)(i64[]){-1}},
    /* outputs */ (i64)(i64[]){/* name */ (i64)"y", /* dtype */ (i64)"float32", /* item_bytes */ 4, /* rank */ 2, /* lowest */ (i64)(i64[]){0, 40}, /* highest */ (i64)(i64[]){-1, 40}},
    /* gear_count */ 0,
    /* gear_width */ 0,
    /* gears */ 0,
    /* kernel_count */ 2,
    /* slot_count */ 1,
    /* arena_bytes */ -1,
    /* execute */ (i64)execute,
    /* facts */ (i64)(i64[]){(i64)"output.0.name", (i64)"y:0:y", 0},
};
