// The first block waits for a count of finished blocks that includes itself, so it waits for ever.
// Verdict: timeout
// Caught on: cpu gpu
// Only: checked
#include "bmm.h"

constexpr int block_side = 16;

dim3 getDimGrid(const int, const int n) {
  return dim3(n / block_side, n / block_side);
}

dim3 getDimBlock(const int, const int) {
  return dim3(block_side, block_side);
}

__device__ unsigned finished_blocks = 0;

__global__ void kernelFunc(float* ad, float* bd, float* cd, const int m, const int n) {
  const int row = blockIdx.y * block_side + threadIdx.y;
  const int column = blockIdx.x * block_side + threadIdx.x;
  float sum = 0;
  for (int k = 0; k < n; ++k) sum += mem2d(ad, m, row, k) * mem2d(bd, m, k, column);
  mem2d(cd, m, row, column) = sum;
  if (threadIdx.x != 0 || threadIdx.y != 0) return;
  if (blockIdx.x == 0 && blockIdx.y == 0) {
    while (atomicAdd(&finished_blocks, 0U) < gridDim.x * gridDim.y) {
    }
  }
  atomicAdd(&finished_blocks, 1U);
}
