// The contract of hw3. This file is frozen: the grader uses its own copy.
#pragma once

#include <cuda_runtime.h>

// README.md defines each operation.
// clang-format off
enum class Op {
  // out = f(a, b)
  zadd, zsub, zmul, zmulc, zrmul, zdiv, zpow, zmax, zlessequal, zgreatequal,
  // out += a * b or a * conj(b); the last two clear out first
  zfmac, zfmacc, ztenmul, ztenmulc,
  // out = f(a)
  zsqrt, zexp, zexpj, zlog, zsin, zcos, zsinh, zcosh, zconj, zabs, zarg, zreal, zimag,
};
// clang-format on

constexpr int op_count = 27;
__host__ __device__ constexpr bool is_unary(Op op) {
  return op >= Op::zsqrt;
}
__host__ __device__ constexpr bool accumulates(Op op) {
  return op >= Op::zfmac && op <= Op::ztenmulc;
}
__host__ __device__ constexpr bool clears_output(Op op) {
  return op == Op::ztenmul || op == Op::ztenmulc;
}

constexpr int max_rank = 16;

// The element of `a` at index (i[0], i[1], ...) lies i[0] * a_strides[0] + i[1] * a_strides[1] +
// ... BYTES after the pointer `a`, and likewise for `b` and `out`.
//
// Strides are multiples of 8 and never negative. Stride 0 on an input repeats it along that
// dimension. Stride 0 on the output, along a dimension longer than 1, sums; only operations that
// accumulate have that. There are at most 2^30 indices, and no operand spans over 2^30 elements.
struct Layout {
  int rank;                  // 1 to max_rank; later entries of the arrays mean nothing
  long long dims[max_rank];  // each at least 1
  long long out_strides[max_rank];
  long long a_strides[max_rank];
  long long b_strides[max_rank];  // all 0 for a unary operation
};

constexpr size_t md_workspace_bytes = 1 << 20;

// Applies `op` at every index. The pointers are device pointers to complex numbers, x being the
// real part and y the imaginary one, and are aligned to 8 bytes only. `b` is null for a unary
// operation. Unless `op` accumulates, `out` may be the same pointer as `a` or `b`, with the same
// strides. `workspace` is md_workspace_bytes of device memory with arbitrary contents.
void md_apply(Op op, const Layout& layout, float2* out, const float2* a, const float2* b,
              void* workspace);

// Optional. If you define it, it is called once for each case before md_apply(), and is not timed.
// What it leaves in `workspace` or in global variables stays there.
void md_plan(Op op, const Layout& layout, void* workspace);
