// Rung 2: march along z, with a plane in shared memory and a queue in registers.
//
// A block owns a tile of the x-y plane and walks through a slab of z. A thread keeps the nine
// values of its own column in registers, so a move along z loads one new value in place of nine.
// The x and y neighbours are other threads' values, and come through shared memory. Loads of the
// field from global memory drop from 25 a point to fewer than 2.
#include <utility>

#include "wave.h"

constexpr int radius = wave_radius;
constexpr int tile_x = 32;
constexpr int tile_y = 16;
// Short slabs give enough blocks to fill the GPU; long ones spread the cost of filling the queue.
constexpr int slab_z = 32;

__global__ void __launch_bounds__(tile_x* tile_y)
    step(float* __restrict__ older, const float* __restrict__ newer, const float* __restrict__ vel,
         Grid grid, Stencil stencil) {
  // Two copies, used in turn. With one, a second barrier would have to keep fast threads from
  // overwriting a plane that slow ones are still reading.
  __shared__ float tiles[2][tile_y + 2 * radius][tile_x + 2 * radius];

  const int x = radius + blockIdx.x * tile_x + threadIdx.x;
  const int y = radius + blockIdx.y * tile_y + threadIdx.y;
  const int first_z = radius + blockIdx.z * slab_z;
  const int end_z = min(first_z + slab_z, grid.nz - radius);
  const int column = radius + threadIdx.x;
  const int row = radius + threadIdx.y;
  const int plane = grid.nx * grid.ny;

  // Threads past the interior must stay: they hold the rim values that their neighbours need.
  const bool in_grid = x < grid.nx && y < grid.ny;
  const bool interior = x < grid.nx - radius && y < grid.ny - radius;
  // The first four threads along an axis fetch the halo before the tile, the next four that after.
  const int halo_dx = threadIdx.x < radius ? -radius : tile_x - radius;
  const int halo_dy = threadIdx.y < radius ? -radius : tile_y - radius;
  const bool fetches_x = threadIdx.x < 2 * radius && x + halo_dx < grid.nx && y < grid.ny;
  const bool fetches_y = threadIdx.y < 2 * radius && y + halo_dy < grid.ny && x < grid.nx;

  // queue[radius + d] is the value d planes ahead. Its indices must be known to the compiler, or
  // it would live in memory.
  float queue[2 * radius + 1];
  int i = first_z * plane + y * grid.nx + x;
#pragma unroll
  for (int d = -radius; d < radius; ++d) queue[radius + d + 1] = in_grid ? newer[i + d * plane] : 0;

  for (int z = first_z; z < end_z; ++z, i += plane) {
#pragma unroll
    for (int k = 0; k < 2 * radius; ++k) queue[k] = queue[k + 1];
    // All loads start before the first is used, so that their waits overlap.
    queue[2 * radius] = in_grid ? newer[i + radius * plane] : 0;
    const float halo_x = fetches_x ? newer[i + halo_dx] : 0;
    const float halo_y = fetches_y ? newer[i + halo_dy * grid.nx] : 0;
    const float old = interior ? older[i] : 0;
    const float factor = interior ? vel[i] : 0;

    auto& tile = tiles[z % 2];
    tile[row][column] = queue[radius];
    if (fetches_x) tile[row][column + halo_dx] = halo_x;
    if (fetches_y) tile[row + halo_dy][column] = halo_y;
    __syncthreads();
    if (!interior) continue;

    float laplacian = stencil.centre * queue[radius];
#pragma unroll
    for (int r = 1; r <= radius; ++r) {
      laplacian += stencil.x[r - 1] * (tile[row][column - r] + tile[row][column + r]);
      laplacian += stencil.y[r - 1] * (tile[row - r][column] + tile[row + r][column]);
      laplacian += stencil.z[r - 1] * (queue[radius - r] + queue[radius + r]);
    }
    older[i] = factor * laplacian + 2 * queue[radius] - old;
  }
}

static int tiles_along(int side, int tile) {
  return (side - 2 * radius + tile - 1) / tile;
}

void advance_wave(float* p0, float* p1, const float* vel, Grid grid, Stencil stencil, int steps,
                  void* /*workspace*/) {
  const dim3 blocks(tiles_along(grid.nx, tile_x), tiles_along(grid.ny, tile_y),
                    tiles_along(grid.nz, slab_z));
  for (int taken = 0; taken < steps; ++taken) {
    step<<<blocks, dim3(tile_x, tile_y)>>>(p0, p1, vel, grid, stencil);
    std::swap(p0, p1);
  }
}
