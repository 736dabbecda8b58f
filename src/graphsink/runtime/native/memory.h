// Memory for tensors.
#pragma once

#include <stdlib.h>
#include <sys/mman.h>

#include "abi.h"

#define HUGE_PAGE (2 << 20)
#define MOST_BYTES ((gs_int)1 << 46)

// Null if there is none.
static inline char *aligned_memory(gs_int bytes) {
    void *data = NULL;
    size_t alignment = bytes >= HUGE_PAGE ? HUGE_PAGE : 128;
    if (bytes < 0 || bytes > MOST_BYTES || posix_memalign(&data, alignment, bytes ? bytes : 1))
        return NULL;
    if (bytes >= HUGE_PAGE) madvise(data, bytes, MADV_HUGEPAGE);
    return data;
}

// Sets the rank, dims and bytes of a port's tensor. A size that overflows becomes an absurd one.
static inline void set_shape(gs_tensor *tensor, const gs_port *port, const gs_int *dims) {
    tensor->rank = port->rank, tensor->bytes = port->item_bytes;
    for (gs_int axis = 0; axis < port->rank; axis++)
        if (__builtin_mul_overflow(tensor->bytes, tensor->dims[axis] = dims[axis], &tensor->bytes))
            tensor->bytes = INT64_MAX;
}
