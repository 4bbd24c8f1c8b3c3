// Rung 2: merged dimensions and fast division.
//
// The host simplifies the layout once: it drops dimensions of length 1 and merges those that
// follow each other in memory, so that a dense array of any rank has just one. For each that is
// left it works out a reciprocal, which turns a division into a product and a shift in 32 bits.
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

// In elements, which the contract keeps below 2^30.
struct Offsets {
  unsigned out, a, b;
};

struct Dim {
  unsigned length;
  Offsets stride;
  unsigned magic, shift;

  // n / length for n < 2^31, as a product with the reciprocal (2^32 + magic) / 2^(32 + shift).
  __device__ unsigned quotient(unsigned n) const { return (__umulhi(n, magic) + n) >> shift; }
};

// Some dimensions, whose indices are numbered from 0 to count - 1, the first running fastest.
struct Space {
  int rank = 0;
  unsigned count = 1;
  Dim dims[max_rank] = {};

  // A dimension that carries on where the last one ends, in every operand, only lengthens it.
  void append(Dim dim) {
    count *= dim.length;
    if (rank > 0) {
      const Dim& last = dims[rank - 1];
      const size_t length = last.length;
      if (dim.stride.out == last.stride.out * length && dim.stride.a == last.stride.a * length &&
          dim.stride.b == last.stride.b * length) {
        dim = {last.length * dim.length, last.stride, 0, 0};
        --rank;
      }
    }
    dim.shift = 0;
    while (1U << dim.shift < dim.length) ++dim.shift;
    dim.magic = (((1ULL << dim.shift) - dim.length) << 32) / dim.length + 1;
    dims[rank++] = dim;
  }

  __device__ Offsets locate(unsigned index) const {
    Offsets at{0, 0, 0};
    for (int d = 0; d < rank; ++d) {
      const unsigned rest = dims[d].quotient(index);
      const unsigned i = index - rest * dims[d].length;
      at = {at.out + i * dims[d].stride.out, at.a + i * dims[d].stride.a,
            at.b + i * dims[d].stride.b};
      index = rest;
    }
    return at;
  }
};

// The layout's dimensions that are longer than 1.
Space space_of(const Layout& layout) {
  const auto elements = [](long long bytes) {
    return static_cast<unsigned>(bytes / sizeof(float2));
  };
  Space space;
  for (int d = 0; d < layout.rank; ++d) {
    const Offsets stride{elements(layout.out_strides[d]), elements(layout.a_strides[d]),
                         elements(layout.b_strides[d])};
    if (layout.dims[d] > 1) space.append({static_cast<unsigned>(layout.dims[d]), stride, 0, 0});
  }
  return space;
}

unsigned divide_up(unsigned count, unsigned size) {
  return (count + size - 1) / size;
}

__global__ void clear(Space kept, float2* out) {
  const unsigned index = blockIdx.x * block_threads + threadIdx.x;
  if (index < kept.count) out[kept.locate(index).out] = {0, 0};
}

__global__ void each_index(Op op, Space space, float2* out, const float2* a, const float2* b) {
  const unsigned index = blockIdx.x * block_threads + threadIdx.x;
  if (index >= space.count) return;
  const Offsets at = space.locate(index);
  const float2 result = apply(op, a[at.a], is_unary(op) ? float2{0, 0} : b[at.b]);
  if (accumulates(op)) {
    atomicAdd(&out[at.out].x, result.x);
    atomicAdd(&out[at.out].y, result.y);
  } else {
    out[at.out] = result;
  }
}

void md_apply(Op op, const Layout& layout, float2* out, const float2* a, const float2* b, void*) {
  const Space space = space_of(layout);
  if (clears_output(op)) {
    Space kept;
    for (int d = 0; d < space.rank; ++d) {
      if (space.dims[d].stride.out != 0) kept.append(space.dims[d]);
    }
    clear<<<divide_up(kept.count, block_threads), block_threads>>>(kept, out);
  }
  each_index<<<divide_up(space.count, block_threads), block_threads>>>(op, space, out, a, b);
}
