// The barrier after the inner loop is missing, so a fast warp overwrites the tiles while a slow one
// still reads them. The answer is often right all the same.
// Verdict: wrong race
// Caught on: cpu gpu
// Only: checked
#include "bmm.h"

constexpr int tile = 16;

dim3 getDimGrid(const int, const int n) {
  return dim3(n / tile, n / tile);
}

dim3 getDimBlock(const int, const int) {
  return dim3(tile, tile);
}

__global__ void kernelFunc(float* ad, float* bd, float* cd, const int m, const int n) {
  __shared__ float a_tile[tile][tile];
  __shared__ float b_tile[tile][tile];
  const int x = threadIdx.x;
  const int y = threadIdx.y;
  const int row = blockIdx.y * tile + y;
  const int column = blockIdx.x * tile + x;

  float sum = 0;
  for (int start = 0; start < n; start += tile) {
    a_tile[y][x] = mem2d(ad, m, row, start + x);
    b_tile[y][x] = mem2d(bd, m, start + y, column);
    __syncthreads();
    for (int k = 0; k < tile; ++k) sum += a_tile[y][k] * b_tile[k][x];
  }
  mem2d(cd, m, row, column) = sum;
}
