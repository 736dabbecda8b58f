// The functions that dims may contain. Division floors, and division by zero gives zero.
#pragma once

#include "abi.h"

#define DIM_FUNCTION static inline __attribute__((always_inline, unused)) gs_int

DIM_FUNCTION dim_min(gs_int a, gs_int b) { return a < b ? a : b; }
DIM_FUNCTION dim_max(gs_int a, gs_int b) { return a > b ? a : b; }
DIM_FUNCTION dim_either(gs_int a, gs_int b) { return a == 1 ? b : a; }
DIM_FUNCTION dim_div(gs_int a, gs_int b) {
    return b == 0 ? 0 : b == -1 ? -a : a / b - (a % b != 0 && (a ^ b) < 0);
}
DIM_FUNCTION dim_mod(gs_int a, gs_int b) { return b ? a - dim_div(a, b) * b : 0; }

// For operands that are known not to be negative.
DIM_FUNCTION dim_udiv(__UINT64_TYPE__ a, __UINT64_TYPE__ b) { return b ? a / b : 0; }
DIM_FUNCTION dim_umod(__UINT64_TYPE__ a, __UINT64_TYPE__ b) { return b ? a % b : 0; }
