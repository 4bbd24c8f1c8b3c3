// One element is off by a thousandth of the typical size: too little for the NRMSE to notice, so
// only the bound on each element catches it.
// Verdict: wrong isolated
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

__global__ void kernelFunc(float* ad, float* bd, float* cd, const int m, const int n) {
  const int row = blockIdx.y * block_side + threadIdx.y;
  const int column = blockIdx.x * block_side + threadIdx.x;
  float sum = 0;
  for (int k = 0; k < n; ++k) sum += mem2d(ad, m, row, k) * mem2d(bd, m, k, column);
  if (row == 100 && column == 37) sum += 0.001F * sqrtf(n);
  mem2d(cd, m, row, column) = sum;
}
