// Rung 1: radix 2 in global memory.
//
// A transform of length 2h is made of the transforms of its even and its odd points, E and O:
//   X[k] = E[k] + w^k O[k],   X[k + h] = E[k] - w^k O[k],   w = exp(sign * 2 pi i / 2h).
// Once a line is in bit-reversed order, every such pair of halves lies side by side, and each
// butterfly writes the two places that it has read. A stage needs all of the stage before it, and
// only the end of a kernel makes every block wait. So a line of n points costs log2(n) + 1 passes
// over memory.
#include <initializer_list>

#include "fft.h"

namespace {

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

// An axis owns `bits` bits of the index, above the lowest `stride_bits`.
__global__ void reverse_bits(double2* data, int points, int stride_bits, int bits) {
  const int index = blockIdx.x * block_threads + threadIdx.x;
  if (index >= points) return;
  const int j = (index >> stride_bits) & ((1 << bits) - 1);
  const int reversed = static_cast<int>(__brev(j) >> (32 - bits));
  // Both ends of a pair have a thread, and only one of them may swap.
  if (j >= reversed) return;
  const int partner = index + ((reversed - j) << stride_bits);
  const double2 mine = data[index];
  data[index] = data[partner];
  data[partner] = mine;
}

// Joins transforms of length 2^stage in pairs, with one thread for each butterfly.
__global__ void butterflies(double2* data, int points, int stride_bits, int stage, int sign) {
  const int thread = blockIdx.x * block_threads + threadIdx.x;
  if (thread >= points / 2) return;
  const int distance = 1 << (stride_bits + stage);
  const int low = thread & (distance - 1);
  const int index = 2 * (thread - low) + low;
  const double2 even = data[index];
  const double2 odd =
      multiply(data[index + distance], twiddle(low >> stride_bits, stage + 1, sign));
  data[index] = add(even, odd);
  data[index + distance] = subtract(even, odd);
}

int log2_of(int side) {
  int bits = 0;
  while (1 << bits < side) ++bits;
  return bits;
}

int blocks_for(int threads) {
  return (threads + block_threads - 1) / block_threads;
}

}  // namespace

void fftInPlace(double2* data, FftShape shape, int sign, double2* /*workspace*/) {
  const int points = shape.points();
  int stride_bits = 0;
  for (const int side : {shape.nx, shape.ny, shape.nz}) {
    const int bits = log2_of(side);
    if (bits > 1) {
      reverse_bits<<<blocks_for(points), block_threads>>>(data, points, stride_bits, bits);
    }
    for (int stage = 0; stage < bits; ++stage) {
      butterflies<<<blocks_for(points / 2), block_threads>>>(data, points, stride_bits, stage,
                                                             sign);
    }
    stride_bits += bits;
  }
}

void fftOutOfPlace(const double2* in, double2* out, FftShape shape, int sign, double2* workspace) {
  cudaMemcpy(out, in, shape.points() * sizeof(double2), cudaMemcpyDeviceToDevice);
  fftInPlace(out, shape, sign, workspace);
}
