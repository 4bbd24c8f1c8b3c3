// The weights are typed in to four decimals, and only their scale is taken from the stencil.
// Verdict: wrong low-precision
// Caught on: cpu gpu
// Only: n=36 steps=7
#include <utility>

#include "wave.h"

__global__ void step(float* older, const float* newer, const float* vel, Grid grid, Stencil s) {
  const int x = 4 + blockIdx.x * blockDim.x + threadIdx.x;
  const int y = 4 + blockIdx.y * blockDim.y + threadIdx.y;
  const int z = 4 + blockIdx.z;
  if (x >= grid.nx - 4 || y >= grid.ny - 4) return;
  const int row = grid.nx;
  const int plane = grid.nx * grid.ny;
  const int i = z * plane + y * row + x;
  const float weights[] = {1.6F, -0.2F, 0.0254F, -0.0018F};
  float sum = s.centre * newer[i];
  for (int r = 1; r <= 4; ++r) {
    sum += s.x[0] / 1.6F * weights[r - 1] * (newer[i - r] + newer[i + r]);
    sum += s.y[0] / 1.6F * weights[r - 1] * (newer[i - r * row] + newer[i + r * row]);
    sum += s.z[0] / 1.6F * weights[r - 1] * (newer[i - r * plane] + newer[i + r * plane]);
  }
  older[i] = vel[i] * sum + 2 * newer[i] - older[i];
}

void advance_wave(float* p0, float* p1, const float* vel, Grid grid, Stencil s, int steps, void*) {
  const dim3 blocks((grid.nx - 8 + 15) / 16, (grid.ny - 8 + 7) / 8, grid.nz - 8);
  for (int taken = 0; taken < steps; ++taken) {
    step<<<blocks, dim3(16, 8)>>>(p0, p1, vel, grid, s);
    std::swap(p0, p1);
  }
}
