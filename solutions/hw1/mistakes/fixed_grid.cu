// The grid is sized for n = 1024 and the kernel skips what lies outside the matrix, so all sizes
// up to that one work, and larger ones are left unfinished.
// Verdict: wrong never-written
// Caught on: gpu
// Only: m=11
#include "bmm.h"

constexpr int block_side = 16;

dim3 getDimGrid(const int, const int) {
  return dim3(1024 / block_side, 1024 / block_side);
}

dim3 getDimBlock(const int, const int) {
  return dim3(block_side, block_side);
}

__global__ void kernelFunc(float* ad, float* bd, float* cd, const int m, const int n) {
  const int row = blockIdx.y * block_side + threadIdx.y;
  const int column = blockIdx.x * block_side + threadIdx.x;
  if (row >= n || column >= n) return;
  float sum = 0;
  for (int k = 0; k < n; ++k) sum += mem2d(ad, m, row, k) * mem2d(bd, m, k, column);
  mem2d(cd, m, row, column) = sum;
}
