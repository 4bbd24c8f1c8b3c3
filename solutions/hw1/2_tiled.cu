// Rung 2: tiles in shared memory.
//
// The 256 threads of a block need the same 16 rows of A and 16 columns of B. They walk along them
// one 16 x 16 tile at a time: each thread fetches one element of each tile, and then all of them
// use all of it. That divides the loads from global memory by 16.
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
    __syncthreads();  // Nobody reads the tiles until they are complete.
    for (int k = 0; k < tile; ++k) sum += a_tile[y][k] * b_tile[k][x];
    __syncthreads();  // Nobody overwrites the tiles while others still read them.
  }
  mem2d(cd, m, row, column) = sum;
}
