// The test along x keeps threads inside the grid, but not out of the rim on its far side.
// Verdict: wrong trespass
// Caught on: cpu gpu
// Only: n=75 *steps=1
#include <utility>

#include "wave.h"

__global__ void step(float* older, const float* newer, const float* vel, Grid grid, Stencil s) {
  const int x = 4 + blockIdx.x * blockDim.x + threadIdx.x;
  const int y = 4 + blockIdx.y * blockDim.y + threadIdx.y;
  const int z = 4 + blockIdx.z;
  if (x >= grid.nx || y >= grid.ny - 4) return;
  const int row = grid.nx;
  const int plane = grid.nx * grid.ny;
  const int i = z * plane + y * row + x;
  float sum = s.centre * newer[i];
  for (int r = 1; r <= 4; ++r) {
    sum += s.x[r - 1] * (newer[i - r] + newer[i + r]);
    sum += s.y[r - 1] * (newer[i - r * row] + newer[i + r * row]);
    sum += s.z[r - 1] * (newer[i - r * plane] + newer[i + r * plane]);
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
