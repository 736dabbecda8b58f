// ---- map_74f91d9fe746
#include "kernel.h"

INLINE void body(gs_call *call, i64 begin, i64 end, f32 *restrict scratch, i64 *restrict in_1, f32 *restrict in_2, f32 *restrict out_1, i64 size_1) {
    for (i64 tile_1 = begin; tile_1 < end; tile_1++) {
        i64 chunk_1 = tile_1;
        for (i64 row_1 = chunk_1 * 166; row_1 < dim_min(size_1, chunk_1 * 166 + 166); row_1++) {
            i64 load_1 = in_1[row_1];
            i64 wrap_index_1 = wrap_index(call, 0, load_1, (i64)50);
            ROLLED for (i64 column_vector_1 = 0; column_vector_1 < 2; column_vector_1++) {
                i64 index_1 = wrap_index_1;
                vf load_2 = vf_load_part(in_2 + (index_1 * 40 + column_vector_1 * 16), 16);
                vf_store_part(out_1 + (row_1 * 40 + column_vector_1 * 16), load_2, 16);
            }
            if (3 > 2) {
                i64 column_vector_2 = 2;
                i64 count_1 = dim_min(-column_vector_2 * 16 + 40, 16);
                i64 index_2 = wrap_index_1;
                vf load_3 = vf_load_part(in_2 + (index_2 * 40 + column_vector_2 * 16), count_1);
                vf_store_part(out_1 + (row_1 * 40 + column_vector_2 * 16), load_3, count_1);
            }
        }
    }
}

void KERNEL(gs_call *call, i64 begin, i64 end, void *scratch) {
    body(call, begin, end, scratch, call->buffers[0], call->buffers[1], call->buffers[2], call->sizes[0]);
}

// ---- map_8f4ab927b966
#include "kernel.h"

INLINE void body(gs_call *call, i64 begin, i64 end, f32 *restrict scratch, f32 *restrict in_1, f32 *restrict in_2, f32 *restrict out_1, i64 size_1) {
    for (i64 tile_1 = begin; tile_1 < end; tile_1++) {
        i64 chunk_1 = tile_1;
        for (i64 row_1 = chunk_1 * 23; row_1 < dim_min(size_1, chunk_1 * 23 + 23); row_1++) {
            vf parts_1[1];
            UNROLL for (int i = 0; i < 1; i++) parts_1[i] = 0.0e+00f;
            ROLLED for (i64 term_vector_1 = 0; term_vector_1 < 2; term_vector_1++) {
                vf load_1 = vf_load_part(in_1 + (row_1 * 40 + term_vector_1 * 16), 16);
                parts_1[0] = vf_add(parts_1[0], vf_where(vi_first(16), load_1, 0.0e+00f));
            }
            if (3 > 2) {
                i64 term_vector_2 = 2;
                i64 count_1 = dim_min(-term_vector_2 * 16 + 40, 16);
                vf load_2 = vf_load_part(in_1 + (row_1 * 40 + term_vector_2 * 16), count_1);
                parts_1[0] = vf_add(parts_1[0], vf_where(vi_first(count_1), load_2, 0.0e+00f));
            }
            f32 add_1 = vf_across_add(parts_1[0]);
            f32 div_1 = f32_div(add_1, 4.0e+01f);
            vf parts_2[1];
            UNROLL for (int i = 0; i < 1; i++) parts_2[i] = 0.0e+00f;
            ROLLED for (i64 term_vector_3 = 0; term_vector_3 < 2; term_vector_3++) {
                vf load_3 = vf_load_part(in_1 + (row_1 * 40 + term_vector_3 * 16), 16);
                vf broadcast_1 = div_1;
                vf sub_1 = vf_sub(load_3, broadcast_1);
                vf mul_1 = vf_mul(sub_1, sub_1);
                parts_2[0] = vf_add(parts_2[0], vf_where(vi_first(16), mul_1, 0.0e+00f));
            }
            if (3 > 2) {
                i64 term_vector_4 = 2;
                i64 count_2 = dim_min(-term_vector_4 * 16 + 40, 16);
                vf load_4 = vf_load_part(in_1 + (row_1 * 40 + term_vector_4 * 16), count_2);
                vf broadcast_2 = div_1;
                vf sub_2 = vf_sub(load_4, broadcast_2);
                vf mul_2 = vf_mul(sub_2, sub_2);
                parts_2[0] = vf_add(parts_2[0], vf_where(vi_first(count_2), mul_2, 0.0e+00f));
            }
            f32 add_2 = vf_across_add(parts_2[0]);
            f32 div_2 = f32_div(add_2, 4.0e+01f);
            f32 add_3 = f32_add(div_2, 1.0e-05f);
            f32 sqrt_1 = f32_sqrt(add_3);
            f32 div_3 = f32_div(1.0e+00f, sqrt_1);
            ROLLED for (i64 column_vector_1 = 0; column_vector_1 < 2; column_vector_1++) {
                vf load_5 = vf_load_part(in_1 + (row_1 * 40 + column_vector_1 * 16), 16);
                vf broadcast_3 = div_1;
                vf sub_3 = vf_sub(load_5, broadcast_3);
                vf broadcast_4 = div_3;
                vf mul_3 = vf_mul(sub_3, broadcast_4);
                vf load_6 = vf_load_part(in_2 + (column_vector_1 * 16), 16);
                vf mul_4 = vf_mul(mul_3, load_6);
                vf add_4 = vf_add(mul_4, load_6);
                vf_store_part(out_1 + (row_1 * 40 + column_vector_1 * 16), add_4, 16);
            }
            if (3 > 2) {
                i64 column_vector_2 = 2;
                i64 count_3 = dim_min(-column_vector_2 * 16 + 40, 16);
                vf load_7 = vf_load_part(in_1 + (row_1 * 40 + column_vector_2 * 16), count_3);
                vf broadcast_5 = div_1;
                vf sub_4 = vf_sub(load_7, broadcast_5);
                vf broadcast_6 = div_3;
                vf mul_5 = vf_mul(sub_4, broadcast_6);
                vf load_8 = vf_load_part(in_2 + (column_vector_2 * 16), count_3);
                vf mul_6 = vf_mul(mul_5, load_8);
                vf add_5 = vf_add(mul_6, load_8);
                vf_store_part(out_1 + (row_1 * 40 + column_vector_2 * 16), add_5, count_3);
            }
        }
    }
}

void KERNEL(gs_call *call, i64 begin, i64 end, void *scratch) {
    body(call, begin, end, scratch, call->buffers[0], call->buffers[1], call->buffers[2], call->sizes[0]);
}

// ---- driver
#include "driver.h"

gs_kernel map_74f91d9fe746;
gs_kernel map_8f4ab927b966;

static void execute(gs_run *run) {
    i64 size_1 = 0;
    i64 size_2 = 0;
    i64 size_3 = 0;
    i64 size_4 = 0;
    i64 size_5 = 0;
    i64 size_6 = 0;
    i64 pointer_1 = 0;
    i64 end_1 = 0;
    i64 total_1 = 0;
    i64 arena_1 = 0;
    size_1 = (run->inputs[0].dims[0]);
    if (((size_1 < 0) || (2147483647 < size_1))) {
        (run->fail(run, 2, (void *)(i64)"dim 0 of input 't1' is \001, but must be from 0 to 2147483647", (void *)(i64)(i64[]){(run->inputs[0].dims[0])}), 0);
        return;
    }
    if (1) {
        size_2 = (size_1 * 160);
        size_3 = (dim_udiv(size_1 + 165, 166));
        size_4 = (size_1 * 12);
        size_5 = (dim_udiv(size_1 + 22, 23));
        size_6 = (size_1 * 86);
        pointer_1 = ((i64)run->output(run, 0, (void *)(i64)(i64[]){size_1, 40}));
        if ((pointer_1 == 0)) return;
        end_1 = (end_of(0, size_2));
        total_1 = 0;
        total_1 = (dim_max(total_1, end_1));
        arena_1 = ((i64)run->reserve(run, 0, total_1, 0));
        if ((arena_1 == 0)) return;
        if ((run->launch(run, (void *)(i64)(i64[]){/* kernel */ (i64)map_74f91d9fe746, /* number */ 0, /* tiles */ size_3, /* grain */ 1, /* work */ size_4, /* scratch_bytes */ 0, /* buffers */ (i64)(i64[]){((i64)run->inputs[0].data), ((i64)run->weights + 0), (arena_1 + 0)}, /* sizes */ (i64)(i64[]){size_1}, /* messages */ (i64)(i64[]){(i64)"node 't2': index \001 is out of range for a dim of \001"}, /* backward */ 0}))) return;
        if ((run->launch(run, (void *)(i64)(i64[]){/* kernel */ (i64)map_8f4ab927b966, /* number */ 1, /* tiles */ size_5, /* grain */ 1, /* work */ size_6, /* scratch_bytes */ 0, /* buffers */ (i64)(i64[]){(arena_1 + 0), ((i64)run->weights + 8000), pointer_1}, /* sizes */ (i64)(i64[]){size_1}, /* messages */ 0, /* backward */ 0}))) return;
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
    /* state_count */ 0,
    /* states */ 0,
};
