// ---- map_2c9914200af2
#include "kernel.h"

INLINE void body(gs_call *call, i64 begin, i64 end, f32 *restrict scratch, f32 *restrict in_1, f32 *restrict out_1) {
    for (i64 tile_1 = begin; tile_1 < end; tile_1++) {
        i64 chunk_1 = 0;
        if (1 > 0) {
            i64 column_vector_1 = 0;
            i64 count_1 = dim_min(-column_vector_1 * 16 + 4, 16);
            vf load_1 = vf_load_part(in_1 + (column_vector_1 * 16), count_1);
            vf tanh_1 = vf_tanh(load_1);
            vf_store_part(out_1 + (column_vector_1 * 16), tanh_1, count_1);
        }
    }
}

void KERNEL(gs_call *call, i64 begin, i64 end, void *scratch) {
    body(call, begin, end, scratch, call->buffers[0], call->buffers[1]);
}

// ---- map_ae5e86d82636
#include "kernel.h"

INLINE void body(gs_call *call, i64 begin, i64 end, f32 *restrict scratch, f32 *restrict in_1, f32 *restrict out_1) {
    for (i64 tile_1 = begin; tile_1 < end; tile_1++) {
        i64 chunk_1 = 0;
        if (1 > 0) {
            i64 column_vector_1 = 0;
            i64 count_1 = dim_min(-column_vector_1 * 16 + 4, 16);
            vf load_1 = vf_load_part(in_1 + (column_vector_1 * 16), count_1);
            vf_store_part(out_1 + (column_vector_1 * 16), load_1, count_1);
        }
    }
}

void KERNEL(gs_call *call, i64 begin, i64 end, void *scratch) {
    body(call, begin, end, scratch, call->buffers[0], call->buffers[1]);
}

// ---- driver
#include "driver.h"

gs_kernel map_2c9914200af2;
gs_kernel map_ae5e86d82636;

static void execute(gs_run *run) {
    i64 pointer_1 = 0;
    i64 pointer_2 = 0;
    i64 pointer_3 = 0;
    i64 size_1 = 0;
    i64 arena_1 = 0;
    if (((run->inputs[0].dims[0]) != 4)) {
        (run->fail(run, 2, (void *)(i64)"dim 0 of input 'x' is \001, but must be \001", (void *)(i64)(i64[]){(run->inputs[0].dims[0]), 4}), 0);
        return;
    }
    if (1) {
        pointer_1 = ((i64)run->output(run, 0, (void *)(i64)(i64[]){4}));
        if ((pointer_1 == 0)) return;
        pointer_2 = ((i64)run->reserve(run, 0, 16, 0));
        if ((pointer_2 == 0)) return;
        ((i64)memcpy((void *)(pointer_2 + 0), (void *)((i64)run->inputs[0].data), 16));
        pointer_3 = ((i64)run->reserve(run, 1, 1, 0));
        if ((pointer_3 == 0)) return;
        ((i64)memcpy((void *)(pointer_3 + 0), (void *)((i64)run->weights + 0), 1));
        size_1 = 0;
        while (((size_1 < (*(i64 *)((i64)run->inputs[1].data))) && (*(char *)pointer_3))) {
            arena_1 = ((i64)run->reserve(run, 2, 64, 0));
            if ((arena_1 == 0)) return;
            if ((run->launch(run, (void *)(i64)(i64[]){/* kernel */ (i64)map_2c9914200af2, /* number */ 0, /* tiles */ 1, /* grain */ 1, /* work */ 11, /* scratch_bytes */ 0, /* buffers */ (i64)(i64[]){pointer_2, (arena_1 + 0)}, /* sizes */ 0, /* messages */ 0, /* backward */ (dim_umod(size_1, 2))}))) return;
            pointer_3 = ((i64)run->reserve(run, 1, 1, 0));
            if ((pointer_3 == 0)) return;
            ((i64)memcpy((void *)(pointer_3 + 0), (void *)((i64)run->weights + 0), 1));
            pointer_2 = ((i64)run->reserve(run, 0, 16, 0));
            if ((pointer_2 == 0)) return;
            ((i64)memcpy((void *)(pointer_2 + 0), (void *)(arena_1 + 0), 16));
            size_1 = (size_1 + 1);
        }
        if ((run->launch(run, (void *)(i64)(i64[]){/* kernel */ (i64)map_ae5e86d82636, /* number */ 1, /* tiles */ 1, /* grain */ 1, /* work */ 2, /* scratch_bytes */ 0, /* buffers */ (i64)(i64[]){pointer_2, pointer_1}, /* sizes */ 0, /* messages */ 0, /* backward */ 0}))) return;
        return;
    }
}

EXPORTED const i64 graphsink_program[] = {
    /* abi_version */ 1,
    /* instruction_set */ (i64)"x86-64-v4",
    /* input_count */ 2,
    /* output_count */ 1,
    /* inputs */ (i64)(i64[]){/* name */ (i64)"x", /* dtype */ (i64)"float32", /* item_bytes */ 4, /* rank */ 1, /* lowest */ (i64)(i64[]){4}, /* highest */ (i64)(i64[]){4}, /* name */ (i64)"n", /* dtype */ (i64)"int64", /* item_bytes */ 8, /* rank */ 0, /* lowest */ 0, /* highest */ 0},
    /* outputs */ (i64)(i64[]){/* name */ (i64)"y", /* dtype */ (i64)"float32", /* item_bytes */ 4, /* rank */ 1, /* lowest */ (i64)(i64[]){4}, /* highest */ (i64)(i64[]){4}},
    /* gear_count */ 0,
    /* gear_width */ 0,
    /* gears */ 0,
    /* kernel_count */ 2,
    /* slot_count */ 3,
    /* arena_bytes */ 64,
    /* execute */ (i64)execute,
    /* facts */ (i64)(i64[]){(i64)"output.0.name", (i64)"y:0:y", 0},
    /* state_count */ 0,
    /* states */ 0,
};
