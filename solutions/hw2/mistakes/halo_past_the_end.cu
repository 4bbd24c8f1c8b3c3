// Tiles are loaded whole, even where they hang over the edge of the grid. The extra values are
// never used, so the numbers are right, but the last loads lie outside the field.
// Verdict: wrong|crash out-of-bounds
// Caught on: cpu gpu
// Only: checked
#include <utility>

#include "wave.h"

__global__ void step(float* older, const float* newer, const float* vel, Grid grid, Stencil s) {
  __shared__ float tile[12][16][24];
  const int column = 4 + threadIdx.x;
  const int row = 4 + threadIdx.y;
  const int layer = 4 + threadIdx.z;
  const int plane = grid.nx * grid.ny;
  const int corner = blockIdx.z * 4 * plane + blockIdx.y * 8 * grid.nx + blockIdx.x * 16;
  const int thread = (threadIdx.z * 8 + threadIdx.y) * 16 + threadIdx.x;
  for (int cell = thread; cell < 12 * 16 * 24; cell += 512) {
    const int x = cell % 24;
    const int y = cell / 24 % 16;
    const int z = cell / 24 / 16;
    tile[z][y][x] = newer[corner + z * plane + y * grid.nx + x];
  }
  __syncthreads();
  if (blockIdx.x * 16 + column >= grid.nx - 4U || blockIdx.y * 8 + row >= grid.ny - 4U ||
      blockIdx.z * 4 + layer >= grid.nz - 4U) {
    return;
  }
  float sum = s.centre * tile[layer][row][column];
  for (int r = 1; r <= 4; ++r) {
    sum += s.x[r - 1] * (tile[layer][row][column - r] + tile[layer][row][column + r]);
    sum += s.y[r - 1] * (tile[layer][row - r][column] + tile[layer][row + r][column]);
    sum += s.z[r - 1] * (tile[layer - r][row][column] + tile[layer + r][row][column]);
  }
  const int i = corner + layer * plane + row * grid.nx + column;
  older[i] = vel[i] * sum + 2 * tile[layer][row][column] - older[i];
}

void advance_wave(float* p0, float* p1, const float* vel, Grid grid, Stencil s, int steps, void*) {
  const dim3 blocks((grid.nx - 8 + 15) / 16, (grid.ny - 8 + 7) / 8, (grid.nz - 8 + 3) / 4);
  for (int taken = 0; taken < steps; ++taken) {
    step<<<blocks, dim3(16, 8, 4)>>>(p0, p1, vel, grid, s);
    std::swap(p0, p1);
  }
}
