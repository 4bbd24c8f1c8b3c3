// Rung 4: two steps in one pass over memory.
//
// Rung 3 is near the limit for single steps, each of which moves 16 bytes a point. Two steps in one
// pass read three arrays and write two: 20 bytes in place of 32.
//
// A block marches along z as before. The first step leaves its plane in shared memory, where the
// second finds it four planes later. The second step reads 4 points beyond the tile, so three extra
// warps take the first step there too, repeating the work of the neighbouring blocks:
//
//          +--------------+           core: 256 threads, both steps
//          |     band     |           bands: 64 threads, the first step
//     +----+--------------+----+      sides: 32 threads, the first step
//     |side|     core     |side|
//     +----+--------------+----+      The stencil is a star, so it has no use for the corners.
//          |     band     |
//          +--------------+
//
// Those neighbours need the old values, so a pass cannot work in place. Passes come in pairs: out
// to the workspace, and back. A block takes 225 KB of shared memory, which only Hopper has.
//
// Needs: sm_90
#include <algorithm>
#include <cstdint>
#include <utility>

#include "gpuerrors.h"
#include "wave.h"

namespace {

constexpr int radius = wave_radius;
// A thread owns a patch of lanes x rows points. Two rows share most of their y neighbours.
constexpr int lanes = 4;
constexpr int rows = 2;
constexpr int tile_x = 64;
constexpr int tile_y = 32;
constexpr int columns = tile_x / lanes;
constexpr int core_threads = columns * tile_y / rows;
constexpr int band_threads = 2 * columns * radius / rows;
constexpr int side_threads = 2 * tile_y / rows;
constexpr int block_threads = core_threads + band_threads + side_threads;

struct alignas(16) Vector {
  float lane[lanes];
};

struct Patch {
  Vector row[rows];
};

// Points in global memory.
struct View {
  float* first_interior;  // point (4, 4, 4)
  int row;
  int plane;

  __device__ float* at(int x, int y, int z) const {
    return first_interior + ((z - radius) * plane + (y - radius) * row + x - radius);
  }
};

// The workspace holds interiors only, in rows that start on whole memory sectors. Rims never
// change, so they are read from the caller's array and need no copying.
struct Field {
  View interior;
  View rim;
};

struct Pass {
  Field older;
  Field newer;
  Field vel;
  View first_result;
  View second_result;
};

__device__ bool in_interior(int k, int side) {
  return k >= radius && k < side - radius;
}

__device__ bool starts_vector(const float* address) {
  return reinterpret_cast<uintptr_t>(address) % sizeof(Vector) == 0;
}

// Like __pipeline_memcpy_async, but a miss in L2 brings in the 256 bytes around it, which suits
// DRAM better than short reads. The condition is inside, so that a run of copies has no branches.
template <int bytes>
__device__ void copy_if(bool wanted, float* to, const float* from) {
  const auto address = static_cast<unsigned>(__cvta_generic_to_shared(to));
  if constexpr (bytes == sizeof(Vector)) {  // NOLINT(bugprone-branch-clone): the PTX differs
    asm volatile(
        "{ .reg .pred p; setp.ne.b32 p, %2, 0; @p cp.async.cg.shared.global.L2::256B [%0], [%1], "
        "16; }" ::"r"(address),
        "l"(from), "r"(int{wanted}));
  } else {
    asm volatile(
        "{ .reg .pred p; setp.ne.b32 p, %2, 0; @p cp.async.ca.shared.global.L2::256B [%0], [%1], "
        "4; }" ::"r"(address),
        "l"(from), "r"(int{wanted}));
  }
}

// Starts to copy a vector, of which `count` floats exist.
template <bool aligned>
__device__ void copy_vector(bool wanted, Vector* to, const float* from, int count) {
  const bool whole = aligned || (count >= lanes && starts_vector(from));
  copy_if<sizeof(Vector)>(wanted && whole, to->lane, from);
  if constexpr (!aligned) {
#pragma unroll
    for (int k = 0; k < lanes; ++k) {
      copy_if<sizeof(float)>(wanted && !whole && k < count, to->lane + k, from + k);
    }
  }
}

__device__ void await_copies() {
  asm volatile("cp.async.wait_all;" ::: "memory");
  __syncthreads();
}

// Consecutive planes of a tile and its halo. x and y count from the corner of the core.
template <int halo, int planes>
struct Ring {
  // An odd number of vectors, so that the side threads, which form columns, use all the banks.
  static constexpr int pitch = (tile_x + 2 * halo) / lanes + 1;
  Vector cells[planes][tile_y + 2 * halo][pitch];

  __device__ Vector* at(int x, int y, int z) {
    return &cells[static_cast<unsigned>(z + radius) % planes][y + halo][(x + halo) / lanes];
  }

  __device__ Patch patch(int x, int y, int z) { return {{*at(x, y, z), *at(x, y + 1, z)}}; }

  __device__ void put(int x, int y, int z, const Patch& patch) {
#pragma unroll
    for (int j = 0; j < rows; ++j) *at(x, y + j, z) = patch.row[j];
  }

  // The whole block starts to copy plane z, up to `margin` points beyond the core. Cells outside
  // the grid keep their junk, which reaches no interior point.
  template <bool aligned, int margin>
  __device__ void fetch(const Field& field, Grid grid, int2 corner, int z) {
    constexpr int across = (tile_x + 2 * margin) / lanes;
    constexpr int down = block_threads / across;
    const int dx = static_cast<int>(threadIdx.x % across) * lanes - margin;
    const int dy = static_cast<int>(threadIdx.x / across) - margin;
    const int x = corner.x + dx;
    const int y = corner.y + dy;
    if (threadIdx.x >= across * down || x < 0 || x >= grid.nx || z < 0 || z >= grid.nz) return;

    const auto copy_rows = [&](View view, int first_y, int end_y) {
      const float* from = view.at(x, y, z);
      end_y = min(end_y, corner.y + tile_y + margin);
#pragma unroll
      for (int j = 0; j < tile_y + 2 * margin; j += down) {
        copy_vector<aligned>(y + j >= first_y && y + j < end_y, at(dx, dy, z) + j * pitch,
                             from + j * view.row, grid.nx - x);
      }
    };
    const bool inner = in_interior(x, grid.nx) && in_interior(z, grid.nz);
    copy_rows(inner ? field.interior : field.rim, radius, grid.ny - radius);
    if (corner.y - margin < radius) copy_rows(field.rim, 0, radius);
    if (corner.y + tile_y + margin > grid.ny - radius) {
      copy_rows(field.rim, grid.ny - radius, grid.ny);
    }
  }
};

// While the first step works on plane z, each ring has one more plane on its way. Fetching further
// ahead is slower: blocks then drift apart, and no longer find each other's halos in L2.
struct Shared {
  Ring<2 * radius, radius + 2> newer;  // planes z to z + 4
  Ring<radius, radius + 2> older;      // z - 4 to z, which the first step updates in place
  Ring<radius, radius + 1> vel;        // z - 3 to z
};

// A thread's patch in the current plane and the four before it: back[r] is r planes back.
struct History {
  Patch back[radius + 1];

  __device__ void push(const Patch& patch) {
#pragma unroll
    for (int r = radius; r > 0; --r) back[r] = back[r - 1];
    back[0] = patch;
  }
};

// L for the patch at (x, y, z), from a ring that holds plane z and the four after it.
template <class Planes>
__device__ Patch laplacian(Planes& ring, int x, int y, int z, const History& history,
                           const Stencil& stencil) {
  const auto along_y = [&](int j) {
    return j >= 0 && j < rows ? history.back[0].row[j] : *ring.at(x, y + j, z);
  };
  Patch result;
#pragma unroll
  for (int j = 0; j < rows; ++j) {
    const Vector* middle = ring.at(x, y + j, z);
    const Vector line[3] = {middle[-1], along_y(j), middle[1]};
    const auto along_x = [&](int k) { return line[(lanes + k) / lanes].lane[(lanes + k) % lanes]; };
    Vector& sum = result.row[j];
#pragma unroll
    for (int k = 0; k < lanes; ++k) sum.lane[k] = stencil.centre * along_x(k);
#pragma unroll
    for (int r = 1; r <= radius; ++r) {
      const Vector above = along_y(j - r);
      const Vector below = along_y(j + r);
      const Vector ahead = *ring.at(x, y + j, z + r);
#pragma unroll
      for (int k = 0; k < lanes; ++k) {
        sum.lane[k] += stencil.x[r - 1] * (along_x(k - r) + along_x(k + r));
        sum.lane[k] += stencil.y[r - 1] * (above.lane[k] + below.lane[k]);
        sum.lane[k] += stencil.z[r - 1] * (history.back[r].row[j].lane[k] + ahead.lane[k]);
      }
    }
  }
  return result;
}

// The next values of the patch at a point of the grid. Those on the rim stay as they were.
template <bool aligned>
__device__ Patch update(Patch old, const Patch& now, const Patch& sum, const Patch& vel, Grid grid,
                        int3 at) {
#pragma unroll
  for (int j = 0; j < rows; ++j) {
    const bool inner = in_interior(at.z, grid.nz) && in_interior(at.y + j, grid.ny);
#pragma unroll
    for (int k = 0; k < lanes; ++k) {
      float& value = old.row[j].lane[k];
      const float next = vel.row[j].lane[k] * sum.row[j].lane[k] + (2 * now.row[j].lane[k] - value);
      value = inner && in_interior(aligned ? at.x : at.x + k, grid.nx) ? next : value;
    }
  }
  return old;
}

// Stores the vectors that start in the interior. One that ends on the rim puts back what was there.
template <bool aligned>
__device__ void store(const View& view, const Patch& patch, Grid grid, int3 at) {
#pragma unroll
  for (int j = 0; j < rows; ++j) {
    if (at.x >= grid.nx - radius || at.y + j >= grid.ny - radius) continue;
    float* to = view.at(at.x, at.y + j, at.z);
    if (aligned || starts_vector(to)) {
      *reinterpret_cast<Vector*>(to) = patch.row[j];
    } else {
#pragma unroll
      for (int k = 0; k < lanes; ++k) to[k] = patch.row[j].lane[k];
    }
  }
}

// Where this thread's patch lies, from the corner of the core.
__device__ int2 place_in_tile() {
  const int thread = static_cast<int>(threadIdx.x);
  const int side = thread - core_threads - band_threads;
  if (side >= 0) return {side % 2 == 0 ? -radius : tile_x, side / 2 * rows};
  const int y = thread / columns * rows;
  return {thread % columns * lanes, y < tile_y + radius ? y : y - tile_y - 2 * radius};
}

// Takes one step or two. `aligned` promises that every row starts on a 16-byte boundary.
template <bool aligned, bool twice>
__global__ void __launch_bounds__(block_threads, 1)
    march(Pass pass, Grid grid, Stencil stencil, int slab) {
  extern __shared__ Shared shared[];
  auto& newer = shared->newer;
  auto& older = shared->older;
  auto& vel = shared->vel;
  constexpr int margin = twice ? radius : 0;  // how far the first step goes beyond the core

  const int2 corner{radius + static_cast<int>(blockIdx.x) * tile_x,
                    radius + static_cast<int>(blockIdx.y) * tile_y};
  const int first_z = radius + static_cast<int>(blockIdx.z) * slab;
  const int start = first_z - margin;
  const int end = min(first_z + slab, grid.nz - radius) + margin;
  const bool core = threadIdx.x < core_threads;
  const auto [x, y] = place_in_tile();

  const auto fetch_newer = [&](int z) {
    newer.fetch<aligned, margin + radius>(pass.newer, grid, corner, z);
  };
  const auto fetch_for_plane = [&](int z) {
    fetch_newer(z + radius);
    older.fetch<aligned, margin>(pass.older, grid, corner, z);
    vel.fetch<aligned, margin>(pass.vel, grid, corner, z);
  };

  History before{};   // of the field before the first step
  History between{};  // of the field between the steps, four planes behind
  Patch late_vel{};   // four planes behind too
#pragma unroll 1
  for (int z = start - radius; z < start; ++z) fetch_newer(z);
  await_copies();
#pragma unroll
  for (int r = radius; r > 0; --r) before.push(newer.patch(x, y, start - r));
  __syncthreads();
#pragma unroll 1
  for (int z = start; z < start + radius; ++z) fetch_newer(z);
  fetch_for_plane(start);

#pragma unroll 1
  for (int z = start; z < end; ++z) {
    await_copies();
    if (z + 1 < end) fetch_for_plane(z + 1);
    if (!twice && !core) continue;

    const int3 at{corner.x + x, corner.y + y, z};
    before.push(newer.patch(x, y, z));
    const Patch first =
        update<aligned>(older.patch(x, y, z), before.back[0],
                        laplacian(newer, x, y, z, before, stencil), vel.patch(x, y, z), grid, at);
    if (core && z >= first_z && z < end - margin)
      store<aligned>(pass.first_result, first, grid, at);
    older.put(x, y, z, first);
    if (!twice || !core) continue;

    // No barrier is needed here: from the plane just written, a thread reads only its own patch.
    const int3 late{at.x, at.y, z - radius};
    between.push(older.patch(x, y, late.z));
    if (late.z >= first_z) {
      const Patch second =
          update<aligned>(before.back[radius], between.back[0],
                          laplacian(older, x, y, late.z, between, stencil), late_vel, grid, late);
      store<aligned>(pass.second_result, second, grid, late);
    }
    late_vel = vel.patch(x, y, late.z + 1);
  }
}

int divide_up(int total, int part) {
  return (total + part - 1) / part;
}

// A multiprocessor holds one block at a time. More slabs can fill more of them, but each slab
// spends the time of some `lead_in` planes on getting started.
int best_slab(int tiles, int depth, int lead_in) {
  int device = 0;
  int multiprocessors = 0;
  HANDLE_ERROR(cudaGetDevice(&device));
  HANDLE_ERROR(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, device));
  const auto cost = [&](int slab) {
    return divide_up(tiles * divide_up(depth, slab), multiprocessors) * (slab + lead_in);
  };
  int best = depth;
  for (int slabs = 2; slabs <= std::min(depth, multiprocessors); ++slabs) {
    if (cost(divide_up(depth, slabs)) < cost(best)) best = divide_up(depth, slabs);
  }
  return best;
}

template <bool twice>
void launch(const Pass& pass, Grid grid, const Stencil& stencil) {
  const int across = divide_up(grid.nx - 2 * radius, tile_x);
  const int down = divide_up(grid.ny - 2 * radius, tile_y);
  const int depth = grid.nz - 2 * radius;
  const int slab = best_slab(across * down, depth, twice ? 10 : 4);
  const auto kernel = grid.nx % lanes == 0 ? march<true, twice> : march<false, twice>;
  HANDLE_ERROR(
      cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, sizeof(Shared)));
  const dim3 blocks(across, down, divide_up(depth, slab));
  kernel<<<blocks, block_threads, sizeof(Shared)>>>(pass, grid, stencil, slab);
}

}  // namespace

void advance_wave(float* p0, float* p1, const float* vel, Grid grid, Stencil stencil, int steps,
                  void* workspace) {
  const auto whole = [&](float* array) {
    const int plane = grid.nx * grid.ny;
    const View view{array + radius * (plane + grid.nx + 1), grid.nx, plane};
    return Field{view, view};
  };
  Field older = whole(p0);
  Field newer = whole(p1);
  const Field factors = whole(const_cast<float*>(vel));  // only ever fetched

  constexpr int sector_floats = 8;
  const int row = divide_up(grid.nx - 2 * radius, sector_floats) * sector_floats;
  const int plane = row * (grid.ny - 2 * radius);
  const View first{static_cast<float*>(workspace), row, plane};
  const View second{first.first_interior + plane * (grid.nz - 2 * radius), row, plane};

  for (; steps >= 4; steps -= 4) {
    launch<true>({older, newer, factors, first, second}, grid, stencil);
    launch<true>({{first, older.rim}, {second, newer.rim}, factors, older.interior, newer.interior},
                 grid, stencil);
  }
  for (; steps > 0; --steps) {
    launch<false>({older, newer, factors, older.interior, {}}, grid, stencil);
    std::swap(older, newer);
  }
}
