// Rung 3: the four-step algorithm, which gives long lines to shared memory too.
//
// See a line of n1 * n2 points as a matrix. Transform its columns, multiply by twiddles, transpose,
// and transform the columns again. Each set of columns is short enough for a tile, and the twiddles
// and the transposition ride along with a load and a store. That is just a Stockham stage whose
// radix is a whole column instead of 2, so it extends to any number of factors: 2^24 points take
// three passes over memory instead of 24.
#include <initializer_list>

#include "fft.h"

namespace {

constexpr int tile_bits = 11;
constexpr int tile_points = 1 << tile_bits;
constexpr int block_threads = 256;
constexpr int per_thread = tile_points / block_threads;
// A tile takes at least 2^run_bits columns side by side, so that it uses whole sectors of memory.
constexpr int run_bits = 1;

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

__device__ int bits_of(int index, int position, int width) {
  return (index >> position) & ((1 << width) - 1);
}

// One pass transforms *columns* of 2^bits points. It reads a column's points 2^in_bits apart and
// writes them 2^out_bits apart. Points of the axis itself are 2^stride_bits apart, and earlier
// passes have produced the bits of the frequency between stride_bits and out_bits.
struct Pass {
  int bits;
  int in_bits;
  int out_bits;
  int stride_bits;
};

// The forward twiddles of each stage in a tile lie together, from table[2^stage] on.
__global__ void fill_table(double2* table) {
  const int k = threadIdx.x;
  const int stage = blockIdx.x;
  if (k < 1 << stage) table[(1 << stage) + k] = twiddle(k, stage + 1, -1);
}

// A tile is a small copy of the array's own layout: its columns keep their order, and are only
// closer together. So neighbouring slots are neighbours in memory, for the load and for the store.
struct Slot {
  int column;
  int position;
};

__device__ Slot locate(int slot, int spacing_bits, int bits) {
  const int column =
      (slot >> (spacing_bits + bits) << spacing_bits) + bits_of(slot, 0, spacing_bits);
  return {static_cast<int>(blockIdx.x << (tile_bits - bits)) + column,
          bits_of(slot, spacing_bits, bits)};
}

__global__ void __launch_bounds__(block_threads)
    transform_columns(const double2* in, double2* out, int points, Pass pass, int sign,
                      const double2* table) {
  __shared__ double2 tile[tile_points];
  const int in_bits = min(pass.in_bits, tile_bits - pass.bits);
  const int out_bits = min(pass.out_bits, tile_bits - pass.bits);
  const int done = pass.out_bits - pass.stride_bits;

  double2 held[per_thread];
#pragma unroll
  for (int i = 0; i < per_thread; ++i) {
    const Slot slot = locate(i * block_threads + threadIdx.x, in_bits, pass.bits);
    const int index = insert(slot.column, pass.in_bits, pass.bits, slot.position);
    held[i] = index < points ? in[index] : double2{0, 0};
  }
#pragma unroll
  for (int i = 0; i < per_thread; ++i) tile[i * block_threads + threadIdx.x] = held[i];
  for (int i = threadIdx.x; done > 0 && i < tile_points; i += block_threads) {
    const Slot slot = locate(i, in_bits, pass.bits);
    const int k = bits_of(slot.column, pass.stride_bits, done);
    tile[i] = multiply(tile[i], twiddle(k * slot.position, done + pass.bits, sign));
  }
  __syncthreads();

  // Registers serve as Stockham's second buffer, which leaves room for a tile twice as large.
  for (int stage = 0; stage < pass.bits; ++stage) {
#pragma unroll
    for (int i = 0; i < per_thread; ++i) {
      held[i] =
          tile[insert(i / 2 * block_threads + threadIdx.x, in_bits + pass.bits - 1, 1, i % 2)];
    }
    __syncthreads();
#pragma unroll
    for (int i = 0; i < per_thread; i += 2) {
      const int butterfly = i / 2 * block_threads + threadIdx.x;
      double2 w = table[(1 << stage) + bits_of(butterfly, out_bits, stage)];
      if (sign > 0) w.y = -w.y;
      const double2 odd = multiply(held[i + 1], w);
      tile[insert(butterfly, out_bits + stage, 1, 0)] = add(held[i], odd);
      tile[insert(butterfly, out_bits + stage, 1, 1)] = subtract(held[i], odd);
    }
    __syncthreads();
  }

  for (int i = threadIdx.x; i < tile_points; i += block_threads) {
    const Slot slot = locate(i, out_bits, pass.bits);
    const int index = insert(slot.column, pass.out_bits, pass.bits, slot.position);
    if (index < points) out[index] = tile[i];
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
  const int tiles = (points + tile_points - 1) / tile_points;
  double2* const spare = workspace + tile_points;
  int stride_bits = 0;
  for (const int side : {shape.nx, shape.ny, shape.nz}) {
    int left = log2_of(side);
    // Lines along x that fit a tile are contiguous. All others need neighbours beside them.
    const int most = stride_bits == 0 && left <= tile_bits ? tile_bits : tile_bits - run_bits;
    int done = 0;
    for (int passes = (left + most - 1) / most; passes > 0; --passes) {
      const int bits = left / passes;
      left -= bits;
      const Pass pass{bits, stride_bits + done + left, stride_bits + done, stride_bits};
      // The last pass of an axis is the only one that writes where it has read.
      double2* const to = left == 0 || in == spare ? out : spare;
      transform_columns<<<tiles, block_threads>>>(in, to, points, pass, sign, workspace);
      in = to;
      done += bits;
    }
    stride_bits += done;
  }
}

void fftInPlace(double2* data, FftShape shape, int sign, double2* workspace) {
  fftOutOfPlace(data, data, shape, sign, workspace);
}
