// Rung 3: tiles in registers.
//
// Rung 2 reads shared memory twice for every product, and shared memory is far slower than the
// arithmetic. Here a thread owns 8 x 8 elements of C. For each k it reads 8 values of A and 8 of B
// into registers and multiplies every pair: 64 products for 16 reads.
#include "bmm.h"

constexpr int block_side = 16;            // threads along each side of a block
constexpr int patch = 8;                  // elements of C along each side of a thread's share
constexpr int tile = block_side * patch;  // elements of C along each side of a block's share
constexpr int depth = block_side;         // values of k in shared memory at a time

dim3 getDimGrid(const int, const int n) {
  return dim3(n / tile, n / tile);
}

dim3 getDimBlock(const int, const int) {
  return dim3(block_side, block_side);
}

__global__ void kernelFunc(float* ad, float* bd, float* cd, const int m, const int n) {
  __shared__ float a_tile[tile][depth];
  __shared__ float b_tile[depth][tile];
  const int x = threadIdx.x;
  const int y = threadIdx.y;
  // A thread's rows and columns lie block_side apart, so that neighbouring threads still touch
  // neighbouring addresses.
  const int row = blockIdx.y * tile + y;
  const int column = blockIdx.x * tile + x;

  // The compiler unrolls the loops over `patch`. With every index a constant, the small arrays
  // live in registers.
  float sums[patch][patch] = {};
  for (int start = 0; start < n; start += depth) {
    for (int offset = 0; offset < tile; offset += block_side) {
      a_tile[y + offset][x] = mem2d(ad, m, row + offset, start + x);
      b_tile[y][x + offset] = mem2d(bd, m, start + y, column + offset);
    }
    __syncthreads();
    for (int k = 0; k < depth; ++k) {
      float a[patch];
      float b[patch];
      for (int i = 0; i < patch; ++i) {
        a[i] = a_tile[y + i * block_side][k];
        b[i] = b_tile[k][x + i * block_side];
      }
      for (int i = 0; i < patch; ++i) {
        for (int j = 0; j < patch; ++j) sums[i][j] += a[i] * b[j];
      }
    }
    __syncthreads();
  }

  for (int i = 0; i < patch; ++i) {
    for (int j = 0; j < patch; ++j) {
      mem2d(cd, m, row + i * block_side, column + j * block_side) = sums[i][j];
    }
  }
}
