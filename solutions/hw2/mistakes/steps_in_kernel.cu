// The loop over steps is inside the kernel. __syncthreads() holds back one block only, so blocks
// read neighbours that are a step ahead or behind.
// Verdict: wrong
// Caught on: cpu gpu
// Only: n=76 *
// Only: large
#include "wave.h"

__global__ void all_steps(float* p0, float* p1, const float* vel, Grid grid, Stencil s, int steps) {
  const int x = 4 + blockIdx.x * blockDim.x + threadIdx.x;
  const int y = 4 + blockIdx.y * blockDim.y + threadIdx.y;
  const int z = 4 + blockIdx.z;
  const int row = grid.nx;
  const int plane = grid.nx * grid.ny;
  const int i = z * plane + y * row + x;
  for (int taken = 0; taken < steps; ++taken) {
    float* older = taken % 2 == 0 ? p0 : p1;
    const float* newer = taken % 2 == 0 ? p1 : p0;
    if (x < grid.nx - 4 && y < grid.ny - 4) {
      float sum = s.centre * newer[i];
      for (int r = 1; r <= 4; ++r) {
        sum += s.x[r - 1] * (newer[i - r] + newer[i + r]);
        sum += s.y[r - 1] * (newer[i - r * row] + newer[i + r * row]);
        sum += s.z[r - 1] * (newer[i - r * plane] + newer[i + r * plane]);
      }
      older[i] = vel[i] * sum + 2 * newer[i] - older[i];
    }
    __syncthreads();
  }
}

void advance_wave(float* p0, float* p1, const float* vel, Grid grid, Stencil s, int steps, void*) {
  const dim3 blocks((grid.nx - 8 + 15) / 16, (grid.ny - 8 + 7) / 8, grid.nz - 8);
  all_steps<<<blocks, dim3(16, 8)>>>(p0, p1, vel, grid, s, steps);
}
