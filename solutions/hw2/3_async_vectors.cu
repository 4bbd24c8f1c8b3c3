// Rung 3: four points a thread, and planes that are fetched before they are needed.
//
// Rung 2 asks for a few bytes and then waits for them, so memory stands idle much of the time. Here
// each access moves 16 bytes, and whole planes travel to a ring in shared memory by asynchronous
// copies, which hold no registers and run while earlier planes are worked on.
#include <cuda_pipeline.h>

#include <utility>

#include "wave.h"

namespace {

constexpr int radius = wave_radius;
constexpr int lanes = 4;  // points of a thread, along x
constexpr int tile_x = 64;
constexpr int tile_y = 16;
constexpr int slab_z = 32;
constexpr int block_threads = tile_x / lanes * tile_y;
constexpr int halo_x = tile_x + 2 * radius;
constexpr int halo_y = tile_y + 2 * radius;
// The ring holds the current plane, the four after it, and those still on their way.
constexpr int in_flight = 2;
constexpr int ring_planes = 1 + radius + in_flight;

struct alignas(16) Vector {
  float lane[lanes];
};

// A 16-byte access needs a 16-byte boundary, and rows start on one only if nx is a multiple of 4.
// Other grids are read and written a float at a time, `count` being how many of the four exist.
template <bool aligned>
__device__ Vector load(const float* from, int count) {
  if (aligned && count > 0) return *reinterpret_cast<const Vector*>(from);
  Vector values{};
#pragma unroll
  for (int k = 0; k < lanes; ++k) {
    if (!aligned && k < count) values.lane[k] = from[k];
  }
  return values;
}

template <bool aligned>
__device__ void store(float* to, const Vector& values, int count) {
  if (aligned && count > 0) *reinterpret_cast<Vector*>(to) = values;
#pragma unroll
  for (int k = 0; k < lanes; ++k) {
    if (!aligned && k < count) to[k] = values.lane[k];
  }
}

// Starts to copy the tile whose halo begins at (left, top). Where a tile hangs over the grid's edge
// it repeats the last row or column, which no interior point looks at.
template <bool aligned>
__device__ void fetch(float* tile, const float* plane, Grid grid, int left, int top) {
  constexpr int width = aligned ? lanes : 1;
#pragma unroll
  for (int first = 0; first < halo_y * halo_x; first += block_threads * width) {
    const int cell = first + threadIdx.x * width;
    if (cell >= halo_y * halo_x) break;
    const int x = min(left + cell % halo_x, grid.nx - width);
    const int y = min(top + cell / halo_x, grid.ny - 1);
    __pipeline_memcpy_async(tile + cell, plane + (y * grid.nx + x), width * sizeof(float));
  }
}

// Four blocks on a multiprocessor leave 64 registers a thread, too few for the unaligned path.
template <bool aligned>
__global__ void __launch_bounds__(block_threads, aligned ? 4 : 3)
    step(float* __restrict__ older, const float* __restrict__ newer, const float* __restrict__ vel,
         Grid grid, Stencil stencil) {
  __shared__ Vector ring[ring_planes][halo_y][halo_x / lanes];

  const int left = blockIdx.x * tile_x;
  const int top = blockIdx.y * tile_y;
  const int first_z = radius + blockIdx.z * slab_z;
  const int end_z = min(first_z + slab_z, grid.nz - radius);
  const int column = radius / lanes + threadIdx.x % (tile_x / lanes);
  const int row = radius + threadIdx.x / (tile_x / lanes);
  const int x = left + column * lanes;
  const int y = top + row;
  const int count = y < grid.ny - radius ? grid.nx - radius - x : 0;
  const int plane = grid.nx * grid.ny;

  // Commits even when there is nothing left to fetch, so that the wait below counts right.
  const auto fetch_plane = [&](int z) {
    if (z < end_z + radius) {
      fetch<aligned>(reinterpret_cast<float*>(ring[z % ring_planes]), newer + z * plane, grid, left,
                     top);
    }
    __pipeline_commit();
  };
  for (int d = 0; d < radius + in_flight; ++d) fetch_plane(first_z + d);

  // Planes ahead are in the ring. Only those behind need registers: behind[r - 1] is r planes back.
  int i = first_z * plane + y * grid.nx + x;
  Vector behind[radius];
#pragma unroll
  for (int r = 1; r <= radius; ++r) behind[r - 1] = load<aligned>(newer + i - r * plane, count);

  for (int z = first_z; z < end_z; ++z, i += plane) {
    const Vector old = load<aligned>(older + i, count);
    const Vector factor = load<aligned>(vel + i, count);
    // The wait covers this thread's copies, and the barrier everyone's. After the barrier nobody
    // reads plane z - 1 any more, so its place in the ring is free.
    __pipeline_wait_prior(in_flight - 1);
    __syncthreads();
    fetch_plane(z + radius + in_flight);

    const auto& tile = ring[z % ring_planes];
    const Vector line[3] = {tile[row][column - 1], tile[row][column], tile[row][column + 1]};
    const auto along_x = [&](int k) { return line[(lanes + k) / lanes].lane[(lanes + k) % lanes]; };
    Vector sum;
#pragma unroll
    for (int k = 0; k < lanes; ++k) sum.lane[k] = stencil.centre * along_x(k);
#pragma unroll
    for (int r = 1; r <= radius; ++r) {
      const Vector above = tile[row - r][column];
      const Vector below = tile[row + r][column];
      const Vector ahead = ring[(z + r) % ring_planes][row][column];
#pragma unroll
      for (int k = 0; k < lanes; ++k) {
        sum.lane[k] += stencil.x[r - 1] * (along_x(k - r) + along_x(k + r));
        sum.lane[k] += stencil.y[r - 1] * (above.lane[k] + below.lane[k]);
        sum.lane[k] += stencil.z[r - 1] * (behind[r - 1].lane[k] + ahead.lane[k]);
      }
    }
#pragma unroll
    for (int k = 0; k < lanes; ++k) {
      sum.lane[k] = factor.lane[k] * sum.lane[k] + 2 * along_x(k) - old.lane[k];
    }
    store<aligned>(older + i, sum, count);

#pragma unroll
    for (int r = radius - 1; r > 0; --r) behind[r] = behind[r - 1];
    behind[0] = line[1];
  }
}

int tiles_along(int side, int tile) {
  return (side - 2 * radius + tile - 1) / tile;
}

}  // namespace

void advance_wave(float* p0, float* p1, const float* vel, Grid grid, Stencil stencil, int steps,
                  void* /*workspace*/) {
  const dim3 blocks(tiles_along(grid.nx, tile_x), tiles_along(grid.ny, tile_y),
                    tiles_along(grid.nz, slab_z));
  const auto kernel = grid.nx % lanes == 0 ? step<true> : step<false>;
  for (int taken = 0; taken < steps; ++taken) {
    kernel<<<blocks, block_threads>>>(p0, p1, vel, grid, stencil);
    std::swap(p0, p1);
  }
}
