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

// An array in global memory. The workspace holds interiors only, in rows that start on whole memory
// sectors. Rims never change, so they are read from the caller's array and need no copying.
struct Field {
  const float* rim;
  float* interior;  // point (radius, radius, radius)
  int row;
  int plane;

  __device__ float* at(int x, int y, int z) const {
    return interior + ((z - radius) * plane + (y - radius) * row + x - radius);
  }
};

__device__ bool in_interior(int k, int side) {
  return k >= radius && k < side - radius;
}

// Both copies are like __pipeline_memcpy_async, but a miss in L2 brings in the 256 bytes around it,
// which suits DRAM better than short reads.
__device__ void copy_vector(float* to, const float* from) {
  const auto address = static_cast<unsigned>(__cvta_generic_to_shared(to));
  asm volatile("cp.async.cg.shared.global.L2::256B [%0], [%1], 16;" ::"r"(address), "l"(from));
}

// The condition is inside, so that a long run of these copies has no branches.
__device__ void copy_float_if(bool wanted, float* to, const float* from) {
  const auto address = static_cast<unsigned>(__cvta_generic_to_shared(to));
  asm volatile(
      "{ .reg .pred p; setp.ne.b32 p, %2, 0;"
      "  @p cp.async.ca.shared.global.L2::256B [%0], [%1], 4; }" ::"r"(address),
      "l"(from), "r"(int{wanted}));
}

__device__ void await_copies() {
  asm volatile("cp.async.wait_all;" ::: "memory");
  __syncthreads();
}

// Consecutive planes of a tile and its halo. x and y count from the corner of the core.
template <int halo, int planes>
struct Ring {
  // An odd number of vectors, so that the side threads, which form columns, use all banks.
  static constexpr int pitch = (tile_x + 2 * halo) / lanes + 1;
  Vector cells[planes][tile_y + 2 * halo][pitch];

  __device__ Vector* at(int x, int y, int z) {
    return &cells[static_cast<unsigned>(z + radius) % planes][y + halo][(x + halo) / lanes];
  }

  __device__ Patch patch(int x, int y, int z) { return {{*at(x, y, z), *at(x, y + 1, z)}}; }

  // The whole block starts to copy plane z, up to `margin` points beyond the core. Cells outside
  // the grid keep their junk, which reaches no interior point.
  template <int floats, int margin>
  __device__ void fetch(const Field& field, Grid grid, int left, int top, int z) {
    constexpr int across = (tile_x + 2 * margin) / floats;
    constexpr int down = block_threads / across;
    const int thread = static_cast<int>(threadIdx.x);
    const int dx = thread % across * floats - margin;
    const int x = left + dx;
    if (thread >= across * down || x < 0 || x >= grid.nx || z < 0 || z >= grid.nz) return;
    const bool inner = in_interior(x, grid.nx) && in_interior(z, grid.nz);
    const auto on_rim = [&](int y) { return field.rim + ((z * grid.ny + y) * grid.nx + x); };
    float* to = at(0, 0, z)->lane + dx;

    if constexpr (floats == lanes) {
#pragma unroll
      for (int first = -margin; first < tile_y + margin; first += down) {
        const int dy = first + thread / across;
        const int y = top + dy;
        const float* from = inner && in_interior(y, grid.ny) ? field.at(x, y, z) : on_rim(y);
        if (dy < tile_y + margin && y >= 0 && y < grid.ny) {
          copy_vector(to + dy * pitch * lanes, from);
        }
      }
    } else {
      // Four times as many copies: too many to choose between rim and interior for each.
      const int dy = thread / across - margin;
      const int y = top + dy;
      const auto copy_rows = [&](const float* from, int row, int first_y, int end_y) {
        end_y = min(end_y, top + tile_y + margin);
#pragma unroll
        for (int j = 0; j < tile_y + 2 * margin; j += down) {
          copy_float_if(y + j >= first_y && y + j < end_y, to + (dy + j) * pitch * lanes,
                        from + j * row);
        }
      };
      const int rim_y = grid.ny - radius;
      copy_rows(inner ? field.at(x, y, z) : on_rim(y), inner ? field.row : grid.nx, radius, rim_y);
      if (top - margin < radius) copy_rows(on_rim(y), grid.nx, 0, radius);
      if (top + tile_y + margin > rim_y) copy_rows(on_rim(y), grid.nx, rim_y, grid.ny);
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

// A thread's patch in the four planes before the current one, the nearest first.
struct History {
  Patch back[radius];

  __device__ void push(const Patch& patch) {
#pragma unroll
    for (int r = radius - 1; r > 0; --r) back[r] = back[r - 1];
    back[0] = patch;
  }
};

// One step for the patch at (x, y, z). `ring` holds plane z and the four after it. `last` is the
// patch in the last of those, if the caller has it in registers.
template <class Planes>
__device__ Patch step(Planes& ring, int x, int y, int z, const Patch& centre,
                      const History& history, const Patch& old, const Patch& vel,
                      const Stencil& stencil, const Patch* last = nullptr) {
  const Vector* here = ring.at(x, y, z);
  const auto along_y = [&](int j) {
    return j >= 0 && j < rows ? centre.row[j] : here[j * Planes::pitch];
  };
  Patch result;
#pragma unroll
  for (int j = 0; j < rows; ++j) {
    const Vector line[3] = {here[j * Planes::pitch - 1], centre.row[j],
                            here[j * Planes::pitch + 1]};
    const auto along_x = [&](int k) { return line[(lanes + k) / lanes].lane[(lanes + k) % lanes]; };
    Vector& sum = result.row[j];
#pragma unroll
    for (int k = 0; k < lanes; ++k) sum.lane[k] = stencil.centre * along_x(k);
#pragma unroll
    for (int r = 1; r <= radius; ++r) {
      const Vector above = along_y(j - r);
      const Vector below = along_y(j + r);
      const Vector ahead = last && r == radius ? last->row[j] : *ring.at(x, y + j, z + r);
#pragma unroll
      for (int k = 0; k < lanes; ++k) {
        sum.lane[k] += stencil.x[r - 1] * (along_x(k - r) + along_x(k + r));
        sum.lane[k] += stencil.y[r - 1] * (above.lane[k] + below.lane[k]);
        sum.lane[k] += stencil.z[r - 1] * (history.back[r - 1].row[j].lane[k] + ahead.lane[k]);
      }
    }
#pragma unroll
    for (int k = 0; k < lanes; ++k) {
      sum.lane[k] = vel.row[j].lane[k] * sum.lane[k] + (2 * along_x(k) - old.row[j].lane[k]);
    }
  }
  return result;
}

// Stores the part of a core thread's patch that lies in the interior.
template <int floats>
__device__ void store(const Field& field, Grid grid, int x, int y, int z, const Patch& patch) {
  const int count = grid.nx - radius - x;
#pragma unroll
  for (int j = 0; j < rows; ++j) {
    if (count <= 0 || y + j >= grid.ny - radius) continue;
    float* to = field.at(x, y + j, z);
    if (floats == lanes || (count >= lanes && reinterpret_cast<size_t>(to) % sizeof(Vector) == 0)) {
      *reinterpret_cast<Vector*>(to) = patch.row[j];
    } else {
#pragma unroll
      for (int k = 0; k < lanes; ++k) {
        if (k < count) to[k] = patch.row[j].lane[k];
      }
    }
  }
}

// Where this thread's patch lies in the tile.
__device__ int2 place_in_tile() {
  const int thread = static_cast<int>(threadIdx.x);
  const int side = thread - core_threads - band_threads;
  if (side >= 0) return {side % 2 == 0 ? -radius : tile_x, side / 2 * rows};
  const int y = thread / columns * rows;
  return {thread % columns * lanes, y < tile_y + radius ? y : y - tile_y - 2 * radius};
}

struct Pass {
  Field older;
  Field newer;
  Field vel;
  Field first_result;
  Field second_result;
};

// Takes one step or two. `floats` is the width of a copy: 4 if every row starts on a 16-byte
// boundary, and otherwise 1.
template <int floats, bool twice>
__global__ void __launch_bounds__(block_threads, 1)
    march(Pass pass, Grid grid, Stencil stencil, int2 tiles, int slab) {
  extern __shared__ Shared shared[];
  auto& newer = shared->newer;
  auto& older = shared->older;
  auto& vel = shared->vel;
  constexpr int margin = twice ? radius : 0;  // how far the first step goes beyond the core

  const int tile = static_cast<int>(blockIdx.x);
  const int left = radius + tile % tiles.x * tile_x;
  const int top = radius + tile / tiles.x % tiles.y * tile_y;
  const int first_z = radius + tile / tiles.x / tiles.y * slab;
  const int end_z = min(first_z + slab, grid.nz - radius);
  const int start = first_z - margin;
  const bool core = threadIdx.x < core_threads;
  const auto [x, y] = place_in_tile();

  const auto fetch_newer = [&](int z) {
    newer.fetch<floats, margin + radius>(pass.newer, grid, left, top, z);
  };
  const auto fetch_for_plane = [&](int z) {
    fetch_newer(z + radius);
    older.fetch<floats, margin>(pass.older, grid, left, top, z);
    vel.fetch<floats, margin>(pass.vel, grid, left, top, z);
  };

  History first_history{};
  History second_history{};
#pragma unroll 1
  for (int z = start - radius; z < start; ++z) fetch_newer(z);
  await_copies();
#pragma unroll
  for (int r = radius; r > 0; --r) first_history.push(newer.patch(x, y, start - r));
  __syncthreads();
#pragma unroll 1
  for (int z = start; z < start + radius; ++z) fetch_newer(z);
  fetch_for_plane(start);

  Patch late_vel{};  // of plane z - 4
#pragma unroll 1
  for (int z = start; z < end_z + margin; ++z) {
    await_copies();
    if (z + 1 < end_z + margin) fetch_for_plane(z + 1);
    if (!twice && !core) continue;

    const Patch centre = newer.patch(x, y, z);
    const Patch old = older.patch(x, y, z);
    Patch first = step(newer, x, y, z, centre, first_history, old, vel.patch(x, y, z), stencil);
    if (twice) {
      // The second step reads the rim too, where the older field stays as it was.
#pragma unroll
      for (int j = 0; j < rows; ++j) {
        const bool inner = in_interior(z, grid.nz) && in_interior(top + y + j, grid.ny);
#pragma unroll
        for (int k = 0; k < lanes; ++k) {
          if (!inner || !in_interior(left + x + (floats == lanes ? 0 : k), grid.nx)) {
            first.row[j].lane[k] = old.row[j].lane[k];
          }
        }
        *older.at(x, y + j, z) = first.row[j];
      }
    }
    if (core && z >= first_z && z < end_z) {
      store<floats>(pass.first_result, grid, left + x, top + y, z, first);
    }

    // No barrier is needed here: from the plane just written, a thread uses only its own patch.
    if (twice && core) {
      const int late = z - radius;
      const Patch late_centre = older.patch(x, y, late);
      if (late >= first_z) {
        const Patch second = step(older, x, y, late, late_centre, second_history,
                                  first_history.back[radius - 1], late_vel, stencil, &first);
        store<floats>(pass.second_result, grid, left + x, top + y, late, second);
      }
      second_history.push(late_centre);
      late_vel = vel.patch(x, y, late + 1);
    }
    first_history.push(centre);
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
  const auto kernel = grid.nx % lanes == 0 ? march<lanes, twice> : march<1, twice>;
  HANDLE_ERROR(
      cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, sizeof(Shared)));
  const int blocks = across * down * divide_up(depth, slab);
  kernel<<<blocks, block_threads, sizeof(Shared)>>>(pass, grid, stencil, {across, down}, slab);
}

}  // namespace

void advance_wave(float* p0, float* p1, const float* vel, Grid grid, Stencil stencil, int steps,
                  void* workspace) {
  const auto whole = [&](float* array) {
    const int plane = grid.nx * grid.ny;
    return Field{array, array + radius * (plane + grid.nx + 1), grid.nx, plane};
  };
  Field older = whole(p0);
  Field newer = whole(p1);
  const Field factors = whole(const_cast<float*>(vel));  // only ever fetched

  constexpr int sector_floats = 8;
  const int row = divide_up(grid.nx - 2 * radius, sector_floats) * sector_floats;
  const int plane = row * (grid.ny - 2 * radius);
  const Field spare_older{p0, static_cast<float*>(workspace), row, plane};
  const Field spare_newer{p1, spare_older.interior + plane * (grid.nz - 2 * radius), row, plane};

  for (; steps >= 4; steps -= 4) {
    launch<true>({older, newer, factors, spare_older, spare_newer}, grid, stencil);
    launch<true>({spare_older, spare_newer, factors, older, newer}, grid, stencil);
  }
  for (; steps > 0; --steps) {
    launch<false>({older, newer, factors, older, {}}, grid, stencil);
    std::swap(older, newer);
  }
}
