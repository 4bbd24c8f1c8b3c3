// No barrier ends the work on a plane, so fast threads load the next plane over one that slow
// threads are still reading.
// Verdict: wrong race
// Caught on: cpu gpu
// Only: n=36 steps=1
#include <utility>

#include "wave.h"

__global__ void step(float* older, const float* newer, const float* vel, Grid grid, Stencil s) {
  __shared__ float tile[16][24];
  const int column = 4 + threadIdx.x;
  const int row = 4 + threadIdx.y;
  const int x = blockIdx.x * 16 + column;
  const int y = blockIdx.y * 8 + row;
  const int plane = grid.nx * grid.ny;
  for (int z = 4; z < grid.nz - 4; ++z) {
    for (int cell = threadIdx.y * 16 + threadIdx.x; cell < 16 * 24; cell += 128) {
      const int from_x = min(x - column + cell % 24, grid.nx - 1);
      const int from_y = min(y - row + cell / 24, grid.ny - 1);
      tile[cell / 24][cell % 24] = newer[z * plane + from_y * grid.nx + from_x];
    }
    __syncthreads();
    if (x < grid.nx - 4 && y < grid.ny - 4) {
      const int i = z * plane + y * grid.nx + x;
      float sum = s.centre * tile[row][column];
      for (int r = 1; r <= 4; ++r) {
        sum += s.x[r - 1] * (tile[row][column - r] + tile[row][column + r]);
        sum += s.y[r - 1] * (tile[row - r][column] + tile[row + r][column]);
        sum += s.z[r - 1] * (newer[i - r * plane] + newer[i + r * plane]);
      }
      older[i] = vel[i] * sum + 2 * tile[row][column] - older[i];
    }
  }
}

void advance_wave(float* p0, float* p1, const float* vel, Grid grid, Stencil s, int steps, void*) {
  const dim3 blocks((grid.nx - 8 + 15) / 16, (grid.ny - 8 + 7) / 8);
  for (int taken = 0; taken < steps; ++taken) {
    step<<<blocks, dim3(16, 8)>>>(p0, p1, vel, grid, s);
    std::swap(p0, p1);
  }
}
