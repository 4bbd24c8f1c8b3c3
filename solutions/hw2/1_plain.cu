// Rung 1: one thread for each point, one launch for each step.
//
// Neighbouring threads take neighbouring x, so each of the 25 loads is coalesced. A value is loaded
// by 25 threads, and it is left to the caches to make that cheap. The end of a launch is the
// barrier between steps: no point may move on until all its neighbours have finished the step
// before.
#include <utility>

#include "wave.h"

constexpr int radius = wave_radius;

__global__ void step(float* __restrict__ older, const float* __restrict__ newer,
                     const float* __restrict__ vel, Grid grid, Stencil stencil) {
  const int x = radius + blockIdx.x * blockDim.x + threadIdx.x;
  const int y = radius + blockIdx.y * blockDim.y + threadIdx.y;
  const int z = radius + blockIdx.z * blockDim.z + threadIdx.z;
  if (x >= grid.nx - radius || y >= grid.ny - radius || z >= grid.nz - radius) return;

  const int row = grid.nx;
  const int plane = grid.nx * grid.ny;
  const int i = z * plane + y * row + x;
  float laplacian = stencil.centre * newer[i];
#pragma unroll
  for (int r = 1; r <= radius; ++r) {
    laplacian += stencil.x[r - 1] * (newer[i - r] + newer[i + r]);
    laplacian += stencil.y[r - 1] * (newer[i - r * row] + newer[i + r * row]);
    laplacian += stencil.z[r - 1] * (newer[i - r * plane] + newer[i + r * plane]);
  }
  older[i] = vel[i] * laplacian + 2 * newer[i] - older[i];
}

static int blocks_along(int side, int threads) {
  return (side - 2 * radius + threads - 1) / threads;
}

void advance_wave(float* p0, float* p1, const float* vel, Grid grid, Stencil stencil, int steps,
                  void* /*workspace*/) {
  const dim3 threads(32, 4, 2);
  const dim3 blocks(blocks_along(grid.nx, threads.x), blocks_along(grid.ny, threads.y),
                    blocks_along(grid.nz, threads.z));
  for (int taken = 0; taken < steps; ++taken) {
    step<<<blocks, threads>>>(p0, p1, vel, grid, stencil);
    std::swap(p0, p1);
  }
}
