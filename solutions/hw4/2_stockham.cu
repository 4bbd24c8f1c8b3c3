// Rung 2: Stockham's algorithm in shared memory.
//
// A block loads a tile of whole lines, does all their stages in shared memory and stores them: one
// pass over global memory for an axis instead of one for each stage.
//
// Stockham's order needs no bit reversal. A stage always pairs the two halves of a line, so it
// takes the top bit off the position j, and it writes its two results 2^stage apart, so it puts one
// more bit on the frequency k. As it writes other places than it reads, it needs a second buffer.
// A line too long for a tile still takes its stages one by one, in global memory.
#include <initializer_list>

#include "fft.h"

namespace {

constexpr int tile_bits = 10;
constexpr int tile_points = 1 << tile_bits;
constexpr int block_threads = 256;

__device__ double2 add(double2 a, double2 b) {
  return {a.x + b.x, a.y + b.y};
}
__device__ double2 subtract(double2 a, double2 b) {
  return {a.x - b.x, a.y - b.y};
}
__device__ double2 multiply(double2 a, double2 b) {
  return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x};
}

// exp(sign * 2 pi i * k / 2^bits). sincospi takes its angle in units of pi, so the angle is exact.
__device__ double2 twiddle(int k, int bits, int sign) {
  double2 w;
  sincospi(ldexp(static_cast<double>(sign * k), 1 - bits), &w.y, &w.x);
  return w;
}

// Opens a gap of `width` bits in `index`, above its lowest `position` bits, and puts `digit` there.
__device__ int insert(int index, int position, int width, int digit) {
  const int low = index & ((1 << position) - 1);
  return (index - low) << width | digit << position | low;
}

// An axis owns `bits` bits of the index, above the lowest `stride_bits`.
struct Axis {
  int stride_bits;
  int bits;
};

__device__ int frequency(int butterfly, Axis axis, int stage) {
  return (butterfly >> axis.stride_bits) & ((1 << stage) - 1);
}

__device__ void do_butterfly(const double2* in, double2* out, int butterfly, Axis axis, int stage,
                             double2 w) {
  const int top = axis.stride_bits + axis.bits - 1;
  const double2 even = in[insert(butterfly, top, 1, 0)];
  const double2 odd = multiply(in[insert(butterfly, top, 1, 1)], w);
  out[insert(butterfly, axis.stride_bits + stage, 1, 0)] = add(even, odd);
  out[insert(butterfly, axis.stride_bits + stage, 1, 1)] = subtract(even, odd);
}

// The forward twiddles of each stage in a tile lie together, from table[2^stage] on.
__global__ void fill_table(double2* table) {
  const int k = threadIdx.x;
  const int stage = blockIdx.x;
  if (k < 1 << stage) table[(1 << stage) + k] = twiddle(k, stage + 1, -1);
}

__global__ void one_stage(const double2* in, double2* out, Axis axis, int stage, int sign) {
  const int butterfly = blockIdx.x * block_threads + threadIdx.x;
  const double2 w = twiddle(frequency(butterfly, axis, stage), stage + 1, sign);
  do_butterfly(in, out, butterfly, axis, stage, w);
}

__global__ void all_stages(const double2* in, double2* out, int points, Axis axis, int sign,
                           const double2* table) {
  __shared__ double2 tiles[2][tile_points];
  // Lines that are neighbours in memory stay neighbours in the tile, so that loads coalesce.
  const int line_bits = tile_bits - axis.bits;
  const Axis local{min(axis.stride_bits, line_bits), axis.bits};
  const auto index_of = [&](int slot) {
    const int j = (slot >> local.stride_bits) & ((1 << axis.bits) - 1);
    const int line = (slot >> (local.stride_bits + axis.bits) << local.stride_bits) +
                     (slot & ((1 << local.stride_bits) - 1));
    return insert((blockIdx.x << line_bits) + line, axis.stride_bits, axis.bits, j);
  };

#pragma unroll
  for (int first = 0; first < tile_points; first += block_threads) {
    const int index = index_of(first + threadIdx.x);
    tiles[0][first + threadIdx.x] = index < points ? in[index] : double2{0, 0};
  }
  __syncthreads();
  for (int stage = 0; stage < axis.bits; ++stage) {
    for (int butterfly = threadIdx.x; butterfly < tile_points / 2; butterfly += block_threads) {
      double2 w = table[(1 << stage) + frequency(butterfly, local, stage)];
      if (sign > 0) w.y = -w.y;
      do_butterfly(tiles[stage % 2], tiles[1 - stage % 2], butterfly, local, stage, w);
    }
    __syncthreads();
  }
  for (int slot = threadIdx.x; slot < tile_points; slot += block_threads) {
    const int index = index_of(slot);
    if (index < points) out[index] = tiles[axis.bits % 2][slot];
  }
}

int log2_of(int side) {
  int bits = 0;
  while (1 << bits < side) ++bits;
  return bits;
}

}  // namespace

void planFft(FftShape /*shape*/, double2* workspace) {
  fill_table<<<tile_bits, tile_points / 2>>>(workspace);
}

void fftOutOfPlace(const double2* in, double2* out, FftShape shape, int sign, double2* workspace) {
  const int points = shape.points();
  double2* const spare = workspace + tile_points;
  int stride_bits = 0;
  for (const int side : {shape.nx, shape.ny, shape.nz}) {
    const Axis axis{stride_bits, log2_of(side)};
    stride_bits += axis.bits;
    if (axis.bits > tile_bits) {
      for (int stage = 0; stage < axis.bits; ++stage) {
        // The last stage is the only one that writes where it has read.
        double2* const to = stage == axis.bits - 1 || in == spare ? out : spare;
        one_stage<<<points / 2 / block_threads, block_threads>>>(in, to, axis, stage, sign);
        in = to;
      }
    } else if (axis.bits > 0) {
      const int tiles = (points + tile_points - 1) / tile_points;
      all_stages<<<tiles, block_threads>>>(in, out, points, axis, sign, workspace);
      in = out;
    }
  }
}

void fftInPlace(double2* data, FftShape shape, int sign, double2* workspace) {
  fftOutOfPlace(data, data, shape, sign, workspace);
}
