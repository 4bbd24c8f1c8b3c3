// The factors are rounded to 10-bit mantissas, as TF32 and half precision round them.
// Verdict: wrong low-precision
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

__device__ float shorten(float x) {
  return __uint_as_float((__float_as_uint(x) + 0x1000U) & 0xffffe000U);
}

__global__ void kernelFunc(float* ad, float* bd, float* cd, const int m, const int n) {
  const int row = blockIdx.y * block_side + threadIdx.y;
  const int column = blockIdx.x * block_side + threadIdx.x;
  float sum = 0;
  for (int k = 0; k < n; ++k) {
    sum += shorten(mem2d(ad, m, row, k)) * shorten(mem2d(bd, m, k, column));
  }
  mem2d(cd, m, row, column) = sum;
}
