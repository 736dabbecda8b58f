// Everything that a generated kernel can call.
#pragma once

#include "abi.h"
#include "amx.h"
#include "casts.h"
#include "codes.h"
#include "indices.h"
#include "pairs.h"
#include "scalar_math.h"
#include "softmax.h"
#include "sweeps.h"
#include "vector.h"
#include "vector_math.h"
#include "winograd.h"

#define PREFETCH(address) __builtin_prefetch(address, 0, 3)
#define PREFETCH_TO_L2(address) __builtin_prefetch(address, 0, 2)
#define PREFETCH_TO_WRITE(address) __builtin_prefetch(address, 1, 3)

OUTLINE __attribute__((cold)) void report_fault(gs_call *call, i64 message, i64 a, i64 b) {
    gs_int none = 0;
    if (__atomic_compare_exchange_n(&call->fault, &none, message + 1, 0, __ATOMIC_RELAXED,
                                    __ATOMIC_RELAXED))
        call->shown[0] = a, call->shown[1] = b;
}

// After a fault this gives 0, which is in range: no element is ever taken from an empty axis.
INLINE i64 wrap_index(gs_call *call, i64 message, i64 index, i64 length) {
    i64 wrapped = index < 0 ? index + length : index;
    if (__builtin_expect((u64)wrapped < (u64)length, 1)) return wrapped;
    return report_fault(call, message, index, length), 0;
}

#define NONZERO(call, message, divisor) (divisor ? divisor : (report_fault(call, message, 0, 0), 1))
