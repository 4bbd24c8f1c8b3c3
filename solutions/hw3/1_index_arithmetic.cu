// Rung 1: index arithmetic for each element.
//
// Each index gets a thread, which takes its number apart with a division and a remainder for each
// dimension. Sums use atomic additions. This is right for every layout, but a GPU has no
// instruction for integer division: one in 64 bits costs dozens of others.
#include "mdops.h"

constexpr int block_threads = 256;

__device__ float2 multiply(float2 a, float2 b) {
  return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x};
}

__device__ float2 exponential(float2 z) {
  float sine, cosine;
  sincosf(z.y, &sine, &cosine);
  return {expf(z.x) * cosine, expf(z.x) * sine};
}

__device__ float2 logarithm(float2 z) {
  return {logf(hypotf(z.x, z.y)), atan2f(z.y, z.x)};
}

// The root's larger part comes from a sum that cannot cancel, and the other part from that.
__device__ float2 square_root(float2 z) {
  const float large = sqrtf(0.5F * (hypotf(z.x, z.y) + fabsf(z.x)));
  const float small = large == 0 ? 0 : 0.5F * fabsf(z.y) / large;
  return {z.x >= 0 ? large : small, copysignf(z.x >= 0 ? small : large, z.y)};
}

// sin z = -i sinh(iz) and cos z = cosh(iz), so one piece of code serves all four.
__device__ float2 trigonometric(Op op, float2 z) {
  if (op == Op::zsin || op == Op::zcos) z = {-z.y, z.x};
  float sine, cosine;
  sincosf(z.y, &sine, &cosine);
  const float sinh_x = sinhf(z.x);
  const float cosh_x = coshf(z.x);
  if (op == Op::zcos || op == Op::zcosh) return {cosh_x * cosine, sinh_x * sine};
  if (op == Op::zsinh) return {sinh_x * cosine, cosh_x * sine};
  return {cosh_x * sine, -sinh_x * cosine};
}

// One result, or for the operations that accumulate, one term.
__device__ float2 apply(Op op, float2 a, float2 b) {
  const float2 zero{0, 0};
  const bool a_is_zero = a.x == 0 && a.y == 0;
  const bool b_is_zero = b.x == 0 && b.y == 0;
  // clang-format off
  switch (op) {
    case Op::zadd: return {a.x + b.x, a.y + b.y};
    case Op::zsub: return {a.x - b.x, a.y - b.y};
    case Op::zmul: case Op::zfmac: case Op::ztenmul: return multiply(a, b);
    case Op::zmulc: case Op::zfmacc: case Op::ztenmulc: return multiply(a, {b.x, -b.y});
    case Op::zrmul: return {a.x * b.x, a.y * b.y};
    case Op::zdiv: {
      const float inverse = b_is_zero ? 0 : 1 / (b.x * b.x + b.y * b.y);
      return multiply(a, {b.x * inverse, -b.y * inverse});
    }
    case Op::zpow:
      if (b_is_zero) return {1, 0};
      return a_is_zero ? zero : exponential(multiply(b, logarithm(a)));
    case Op::zmax: return {fmaxf(a.x, b.x), 0};
    case Op::zlessequal: return {a.x <= b.x ? 1.0F : 0.0F, 0};
    case Op::zgreatequal: return {a.x >= b.x ? 1.0F : 0.0F, 0};
    case Op::zsqrt: return square_root(a);
    case Op::zexp: return exponential(a);
    case Op::zexpj: return exponential({-a.y, a.x});
    case Op::zlog: return a_is_zero ? zero : logarithm(a);
    case Op::zsin: case Op::zcos: case Op::zsinh: case Op::zcosh: return trigonometric(op, a);
    case Op::zconj: return {a.x, -a.y};
    case Op::zabs: return {hypotf(a.x, a.y), 0};
    case Op::zarg: return {atan2f(a.y, a.x), 0};
    case Op::zreal: return {a.x, 0};
    case Op::zimag: return {0, a.y};
  }
  // clang-format on
  return zero;
}

// In elements.
struct Offsets {
  long long out, a, b;
};

__device__ Offsets locate(const Layout& layout, long long index) {
  Offsets bytes{0, 0, 0};
  for (int d = 0; d < layout.rank; ++d) {
    const long long i = index % layout.dims[d];
    index /= layout.dims[d];
    bytes.out += i * layout.out_strides[d];
    bytes.a += i * layout.a_strides[d];
    bytes.b += i * layout.b_strides[d];
  }
  constexpr long long size = sizeof(float2);
  return {bytes.out / size, bytes.a / size, bytes.b / size};
}

__global__ void clear(Layout layout, long long count, float2* out) {
  const long long index = blockIdx.x * block_threads + threadIdx.x;
  if (index < count) out[locate(layout, index).out] = {0, 0};
}

__global__ void each_index(Op op, Layout layout, long long count, float2* out, const float2* a,
                           const float2* b) {
  const long long index = blockIdx.x * block_threads + threadIdx.x;
  if (index >= count) return;
  const Offsets at = locate(layout, index);
  const float2 result = apply(op, a[at.a], is_unary(op) ? float2{0, 0} : b[at.b]);
  if (accumulates(op)) {
    atomicAdd(&out[at.out].x, result.x);
    atomicAdd(&out[at.out].y, result.y);
  } else {
    out[at.out] = result;
  }
}

long long count_of(const Layout& layout) {
  long long count = 1;
  for (int d = 0; d < layout.rank; ++d) count *= layout.dims[d];
  return count;
}

unsigned blocks_for(const Layout& layout) {
  return (count_of(layout) + block_threads - 1) / block_threads;
}

void md_apply(Op op, const Layout& layout, float2* out, const float2* a, const float2* b, void*) {
  if (clears_output(op)) {
    // A kernel of its own, because no block may add before all have cleared.
    Layout kept = layout;
    for (int d = 0; d < layout.rank; ++d) {
      if (layout.out_strides[d] == 0) kept.dims[d] = 1;
    }
    clear<<<blocks_for(kept), block_threads>>>(kept, count_of(kept), out);
  }
  each_index<<<blocks_for(layout), block_threads>>>(op, layout, count_of(layout), out, a, b);
}
