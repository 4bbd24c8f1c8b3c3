// Four points are read and written as a float4, although rows start on a 16-byte boundary only
// when nx is a multiple of 4.
// Verdict: wrong|crash misaligned
// Caught on: cpu gpu
// Only: n=75 *steps=5
#include <utility>

#include "wave.h"

__device__ float laplacian(const float* p, int row, int plane, const Stencil& s) {
  float sum = s.centre * p[0];
  for (int r = 1; r <= 4; ++r) {
    sum += s.x[r - 1] * (p[-r] + p[r]) + s.y[r - 1] * (p[-r * row] + p[r * row]) +
           s.z[r - 1] * (p[-r * plane] + p[r * plane]);
  }
  return sum;
}

__global__ void step(float* older, const float* newer, const float* vel, Grid grid, Stencil s) {
  const int x = 4 + 4 * (blockIdx.x * blockDim.x + threadIdx.x);
  const int y = 4 + blockIdx.y * blockDim.y + threadIdx.y;
  const int z = 4 + blockIdx.z;
  if (x >= grid.nx - 4 || y >= grid.ny - 4) return;
  const int first = (z * grid.ny + y) * grid.nx + x;
  const float4 old = *reinterpret_cast<const float4*>(older + first);
  float next[] = {old.x, old.y, old.z, old.w};
  for (int k = 0; k < min(4, grid.nx - 4 - x); ++k) {
    const float* p = newer + first + k;
    next[k] = vel[first + k] * laplacian(p, grid.nx, grid.nx * grid.ny, s) + 2 * p[0] - next[k];
  }
  *reinterpret_cast<float4*>(older + first) = make_float4(next[0], next[1], next[2], next[3]);
}

void advance_wave(float* p0, float* p1, const float* vel, Grid grid, Stencil s, int steps, void*) {
  const dim3 blocks((grid.nx - 8 + 63) / 64, (grid.ny - 8 + 7) / 8, grid.nz - 8);
  for (int taken = 0; taken < steps; ++taken) {
    step<<<blocks, dim3(16, 8)>>>(p0, p1, vel, grid, s);
    std::swap(p0, p1);
  }
}
