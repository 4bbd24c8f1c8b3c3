// Rung 4: fused reductions.
//
// Atomic additions to one address wait for each other. Here the terms of a sum are multiplied and
// added in registers, by one thread or by one warp, whichever makes the loads coalesce. Only when
// there are too few sums to fill the GPU is each cut into slices, with one atomic addition a slice.
#include "mdops.h"

constexpr int block_threads = 256;
constexpr int tile_side = 32;
constexpr int tile_rows = 4;  // of threads
constexpr unsigned warp_threads = 32;
constexpr unsigned wanted_threads = 1 << 18;  // enough to fill a large GPU
constexpr unsigned least_terms = 32;          // for a thread, or a slice is not worth its atomics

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

// One result, or for the operations that accumulate, one term. Inlining it at every use would
// make the file slower to compile.
__device__ __noinline__ float2 apply(Op op, float2 a, float2 b) {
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
  out[at.out] = apply(op, a[at.a], is_unary(op) ? float2{0, 0} : b[at.b]);
}

// Two elements a thread, in one access of 16 bytes. `space` counts in such pairs.
__global__ void each_pair(Op op, Space space, float4* out, const float4* a, const float4* b) {
  const unsigned index = blockIdx.x * block_threads + threadIdx.x;
  if (index >= space.count) return;
  const Offsets at = space.locate(index);
  const float4 a_pair = a[at.a];
  const float4 b_pair = is_unary(op) ? float4{} : b[at.b];
  const float2 first = apply(op, {a_pair.x, a_pair.y}, {b_pair.x, b_pair.y});
  const float2 second = apply(op, {a_pair.z, a_pair.w}, {b_pair.z, b_pair.w});
  out[at.out] = {first.x, first.y, second.x, second.y};
}

// A block covers a square of the dimensions x and y. The output runs along x. An input that runs
// along y is read that way, and turned in shared memory.
__global__ void each_tile(Op op, Dim x, Dim y, Space planes, float2* out, const float2* a,
                          const float2* b) {
  // The extra column puts the elements of a column into different banks.
  __shared__ float2 a_tile[tile_side][tile_side + 1];
  __shared__ float2 b_tile[tile_side][tile_side + 1];
  const unsigned x_tiles = (x.length + tile_side - 1) / tile_side;
  const unsigned y_tiles = (y.length + tile_side - 1) / tile_side;
  const unsigned first_x = blockIdx.x % x_tiles * tile_side;
  const unsigned first_y = blockIdx.x / x_tiles % y_tiles * tile_side;
  const Offsets plane = planes.locate(blockIdx.x / x_tiles / y_tiles);
  const auto inside = [&](unsigned i, unsigned j) {
    return first_x + i < x.length && first_y + j < y.length;
  };
  const auto fetch = [&](auto& tile, const float2* from, unsigned x_stride, unsigned y_stride) {
    for (unsigned row = 0; row < tile_side; row += tile_rows) {
      const unsigned i = y_stride < x_stride ? row + threadIdx.y : threadIdx.x;
      const unsigned j = y_stride < x_stride ? threadIdx.x : row + threadIdx.y;
      if (inside(i, j)) tile[j][i] = from[(first_x + i) * x_stride + (first_y + j) * y_stride];
    }
  };
  fetch(a_tile, a + plane.a, x.stride.a, y.stride.a);
  if (!is_unary(op)) fetch(b_tile, b + plane.b, x.stride.b, y.stride.b);
  __syncthreads();
  for (unsigned i = threadIdx.x, j = threadIdx.y; j < tile_side && inside(i, j); j += tile_rows) {
    out[plane.out + (first_x + i) * x.stride.out + (first_y + j) * y.stride.out] =
        apply(op, a_tile[j][i], is_unary(op) ? float2{0, 0} : b_tile[j][i]);
  }
}

// Pairs need rows of even length that start at multiples of 16 bytes, in every operand.
bool run_pairs(Op op, const Space& space, float2* out, const float2* a, const float2* b) {
  const Dim& row = space.dims[0];
  if (row.stride.out != 1 || row.stride.a != 1 || (b != nullptr && row.stride.b != 1)) return false;
  const auto aligned = [](const void* pointer) {
    return reinterpret_cast<size_t>(pointer) % 16 == 0;
  };
  if (row.length % 2 != 0 || !aligned(out) || !aligned(a) || !aligned(b)) return false;
  Space pairs;
  pairs.append({row.length / 2, row.stride, 0, 0});
  for (int d = 1; d < space.rank; ++d) {
    const Offsets stride = space.dims[d].stride;
    if ((stride.out | stride.a | stride.b) % 2 != 0) return false;
    pairs.append({space.dims[d].length, {stride.out / 2, stride.a / 2, stride.b / 2}, 0, 0});
  }
  each_pair<<<divide_up(pairs.count, block_threads), block_threads>>>(
      op, pairs, reinterpret_cast<float4*>(out), reinterpret_cast<const float4*>(a),
      reinterpret_cast<const float4*>(b));
  return true;
}

// Tiles pay where an input is dense along some dimension other than the first.
bool run_tiles(Op op, const Space& space, float2* out, const float2* a, const float2* b) {
  const Dim& x = space.dims[0];
  const auto runs_along = [&](const Dim& dim) {
    return (dim.stride.a == 1 && x.stride.a > 1) || (dim.stride.b == 1 && x.stride.b > 1);
  };
  int across = 1;
  while (across < space.rank && !runs_along(space.dims[across])) ++across;
  if (across >= space.rank) return false;
  const Dim& y = space.dims[across];
  if (x.length < tile_side / 2 || y.length < tile_side / 2) return false;
  Space planes;
  for (int d = 1; d < space.rank; ++d) {
    if (d != across) planes.append(space.dims[d]);
  }
  const unsigned tiles = divide_up(x.length, tile_side) * divide_up(y.length, tile_side);
  each_tile<<<tiles * planes.count, dim3(tile_side, tile_rows)>>>(op, x, y, planes, out, a, b);
  return true;
}

// A team of neighbouring threads, one or a warp, adds up slice blockIdx.y of one sum.
__global__ void each_sum(Op op, Space kept, Space summed, unsigned team, float2* out,
                         const float2* a, const float2* b) {
  const unsigned index = blockIdx.x * (blockDim.x / team) + threadIdx.x / team;
  const unsigned member = threadIdx.x % team;
  if (index >= kept.count) return;  // whole teams leave, so no shuffle misses a lane
  const Offsets first = kept.locate(index);
  const float sign = op == Op::zfmacc || op == Op::ztenmulc ? -1 : 1;
  float2 sum{0, 0};
  for (unsigned term = blockIdx.y * team + member; term < summed.count; term += gridDim.y * team) {
    const Offsets at = summed.locate(term);
    const float2 factor = b[first.b + at.b];
    const float2 product = multiply(a[first.a + at.a], {factor.x, sign * factor.y});
    sum = {sum.x + product.x, sum.y + product.y};
  }
  for (unsigned distance = team / 2; distance > 0; distance /= 2) {
    sum.x += __shfl_down_sync(0xffffffff, sum.x, distance);
    sum.y += __shfl_down_sync(0xffffffff, sum.y, distance);
  }
  if (member != 0) return;
  if (gridDim.y > 1) {
    atomicAdd(&out[first.out].x, sum.x);
    atomicAdd(&out[first.out].y, sum.y);
  } else {
    const float2 old = clears_output(op) ? float2{0, 0} : out[first.out];
    out[first.out] = {old.x + sum.x, old.y + sum.y};
  }
}

void run_sums(Op op, const Space& space, float2* out, const float2* a, const float2* b) {
  Space kept;
  Space summed;
  for (int d = 0; d < space.rank; ++d) {
    (space.dims[d].stride.out == 0 ? summed : kept).append(space.dims[d]);
  }
  const bool along_rows = space.dims[0].stride.out == 0 && summed.count >= warp_threads;
  const unsigned team = along_rows ? warp_threads : 1;
  const unsigned blocks = divide_up(kept.count, block_threads / team);
  const unsigned slices = min(divide_up(wanted_threads, kept.count * team),
                              divide_up(summed.count, least_terms * team));
  if (slices > 1 && clears_output(op)) {
    clear<<<divide_up(kept.count, block_threads), block_threads>>>(kept, out);
  }
  const unsigned threads = min(kept.count * team, unsigned{block_threads});
  each_sum<<<dim3(blocks, min(slices, 65535U)), threads>>>(op, kept, summed, team, out, a, b);
}

void md_apply(Op op, const Layout& layout, float2* out, const float2* a, const float2* b, void*) {
  const Space space = space_of(layout);
  if (accumulates(op)) return run_sums(op, space, out, a, b);
  if (run_pairs(op, space, out, a, b) || run_tiles(op, space, out, a, b)) return;
  each_index<<<divide_up(space.count, block_threads), block_threads>>>(op, space, out, a, b);
}
