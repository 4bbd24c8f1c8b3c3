// Rung 5: streaming. The points go by at nearly the speed of a copy.
//
// Rung 4 leaves memory idle while it builds tables, while it searches for intervals and while it
// looks back. This rung takes those in turn:
//
// 1. Boxes are made of cells, so a point's pairs are just the distinct pairs of the cells within
//    the ghost width of it. One small kernel paints each cell with its pair. With thin ghosts a
//    point reaches 2 x 2 x 2 cells at most, and reads them from shared memory.
// 2. Cells are found by arithmetic, which is right unless the point is within a billionth of a cell
//    of a face. Only such doubtful points take an exact search, which is slow for thick ghosts.
// 3. A block stays for many tiles, and has three in hand: it prefetches the next, answers this one,
//    and writes the lists of the last. By then the earlier tiles have published their sums.
#include <cuda_pipeline.h>

#include <algorithm>
#include <cmath>

#include "ghosts.h"

namespace {

constexpr unsigned all_lanes = 0xffffffff;
constexpr unsigned none = 0xffffffff;

int blocks_for(int count, int each) {
  return (count + each - 1) / each;
}

// Cuts the next array off the workspace.
template <class T>
T* take(char*& workspace, size_t count) {
  T* array = reinterpret_cast<T*>(workspace);
  workspace += (count * sizeof(T) + 255) / 256 * 256;
  return array;
}

// ---- The painted grid ----

using Pair = unsigned short;
constexpr int vector_pairs = sizeof(uint4) / sizeof(Pair);

// Add this to a position, and the sum's high word counts whole cells from `fixed_point_high`, while
// its low word is the fraction of a cell. The 1024 leaves room for negative positions.
constexpr double fixed_point = 0x1p20 + 1024;
constexpr int fixed_point_high = 0x41300000 + 1024;
constexpr double fixed_point_step = 0x1p-32;

// Along an axis, a point has its own cell and reaches those from `first` to `last`.
enum Which { first, own, last };

struct Axis {
  double scale;       // cells in a unit of length
  double width;       // the ghost width, in cells
  double period;      // 0 if the axis is not periodic
  double offsets[3];  // x * scale + offsets[which] is that cell, in fixed point
  int pad;
  int stride;
};

// The domain's cells, padded as far as a ghost reaches. The padding holds the periodic images, or
// repeats the outermost cells, which adds no new pair.
struct Grid {
  Domain domain;
  Axis axes[3];
  unsigned doubt;  // rounding moves a position by fewer fixed-point steps than this
  int origin;
  int size;
  Pair* pairs;

  __device__ int index(int x, int y, int z) const {
    return origin + x + y * axes[1].stride + z * axes[2].stride;
  }
};

Grid make_grid(const Domain& domain, char*& workspace) {
  Grid grid{domain, {}, 0, 0, 1, nullptr};
  for (int k = 0; k < 3; ++k) {
    Axis& axis = grid.axes[k];
    const double side = domain.hi[k] - domain.lo[k];
    axis.scale = domain.cells[k] / side;
    axis.width = domain.ghost_width * axis.scale;
    axis.period = domain.periodic[k] * side;
    axis.pad = static_cast<int>(axis.width + 0.01) + 1;
    axis.stride = grid.size;
    grid.origin += axis.pad * axis.stride;
    grid.size *= domain.cells[k] + 2 * axis.pad;
    // Two roundings to fixed point, and a few to double, which matter far from the origin.
    const double farthest = (std::abs(domain.lo[k]) + 2 * side) * axis.scale;
    const double steps = 3 + farthest * 0x1p-48 / fixed_point_step;
    grid.doubt = std::max(grid.doubt, static_cast<unsigned>(steps));
  }
  for (int k = 0; k < 3; ++k) {
    Axis& axis = grid.axes[k];
    // Moved up by the doubt, so that a point on either side of a face has a small fraction.
    const double zero = grid.doubt * fixed_point_step - domain.lo[k] * axis.scale;
    for (const int which : {first, own, last}) {
      axis.offsets[which] = fixed_point + (zero + (which - own) * axis.width);
    }
  }
  grid.pairs = take<Pair>(workspace, grid.size + vector_pairs);
  return grid;
}

// A warp paints the cells that a ghost box was grown from.
__device__ void paint(const Grid& grid, const Box box) {
  int from[3];
  int span[3];
  for (int k = 0; k < 3; ++k) {
    const Axis& axis = grid.axes[k];
    const int cells = grid.domain.cells[k];
    from[k] = __double2int_rn((box.lo[k] - grid.domain.lo[k]) * axis.scale + axis.width);
    int to = __double2int_rn((box.hi[k] - grid.domain.lo[k]) * axis.scale - axis.width);
    if (from[k] < -axis.pad || (from[k] == 0 && axis.period == 0)) from[k] = -axis.pad;
    if (to > cells + axis.pad || (to == cells && axis.period == 0)) to = cells + axis.pad;
    span[k] = to - from[k];
    if (span[k] <= 0) return;
  }
  for (int i = threadIdx.x % 32; i < span[0] * span[1]; i += 32) {
    for (int z = from[2]; z < from[2] + span[2]; ++z) {
      const int cell = grid.index(from[0] + i % span[0], from[1] + i / span[0], z);
      grid.pairs[cell] = 32 * box.rank + box.shift;
    }
  }
}

// ---- The exact search, which is slow and serves any point and any width ----

// Up to two pairs are the halves of `list`. For more, it tells where to find them, or is `none`.
struct Answer {
  int owner;
  unsigned count;
  unsigned list;
};
constexpr unsigned kept_pairs = 2;

// A block of cells, and the point's own among them, as indices of the grid.
struct Reach {
  int own;  // -1 outside the domain
  int first;
  int span[3];
};

// The low (-1) or high (+1) face of a cell that is grown like a ghost box. It may be padding.
__device__ double grown_face(const Domain& domain, int k, int cell, int outward) {
  const int c = cell < 0 ? 1 : cell >= domain.cells[k] ? -1 : 0;
  const int face = cell + c * domain.cells[k] + (outward > 0);
  return ghost_face(domain, k, cell_face(domain, k, face), outward, c);
}

__device__ Reach exact_reach(const Grid& grid, const Points& points, int i) {
  const Domain& domain = grid.domain;
  Reach reach{grid.origin, grid.origin, {}};
#pragma unroll 1
  for (int k = 0; k < 3; ++k) {
    const Axis& axis = grid.axes[k];
    const double lo = domain.lo[k];
    const double hi = domain.hi[k];
    double x = points.along[k][i];
    if (domain.periodic[k] && (x < lo || x >= hi)) {
      x = x >= hi ? lo + (x - hi) : hi - (lo - x);
      if (x == hi) x = lo;  // a point just below lo can round to hi
    }
    if (x < lo || x > hi) return {-1, 0, {}};
    // Arithmetic finds the nearest face, and a comparison finds the side of it.
    int cells[3];
    for (const int which : {first, own, last}) {
      cells[which] = __double2int_rn((x - lo) * axis.scale + (which - own) * axis.width);
    }
    cells[own] -= cells[own] == domain.cells[k] || x < cell_face(domain, k, cells[own]);
    cells[first] -= x < grown_face(domain, k, cells[first] - 1, +1);
    cells[last] -= x < grown_face(domain, k, cells[last], -1);
    reach.own += cells[own] * axis.stride;
    reach.first += cells[first] * axis.stride;
    reach.span[k] = cells[last] - cells[first] + 1;
  }
  return reach;
}

constexpr int batch_pairs = 64;

// Sorts the smallest of the point's pairs above `after` into `batch`, and returns their number.
__device__ int collect(const Grid& grid, const Reach& reach, int after, Pair* batch) {
  const int own_pair = grid.pairs[reach.own];
  int count = 0;
  for (int y = 0; y < reach.span[1]; ++y) {
    for (int x = 0; x < reach.span[0]; ++x) {
      const Pair* column = grid.pairs + reach.first + y * grid.axes[1].stride + x;
      for (int z = 0, previous = own_pair; z < reach.span[2]; ++z) {
        const int pair = column[z * grid.axes[2].stride];
        if (pair == previous || pair == own_pair || pair <= after) continue;
        previous = pair;
        int place = count;
        while (place > 0 && batch[place - 1] > pair) --place;
        if (place == batch_pairs || (place > 0 && batch[place - 1] == pair)) continue;
        count = min(count + 1, batch_pairs);
#pragma unroll 1
        for (int i = count - 1; i > place; --i) batch[i] = batch[i - 1];
        batch[place] = pair;
      }
    }
  }
  return count;
}

// Also writes the pairs, unless `to` is null. If they fit one batch, they are left in `batch`.
__device__ Answer search(const Grid& grid, const Reach& reach, Pair* batch, unsigned* to) {
  if (reach.own < 0) return {-1, 0, 0};
  Answer answer{grid.pairs[reach.own] / 32, 0, 0};
  for (int found = batch_pairs, pair = -1; found == batch_pairs;) {
    found = collect(grid, reach, pair, batch);
#pragma unroll 1
    for (int i = 0; i < found; ++i, ++answer.count) {
      pair = batch[i];
      answer.list = answer.list << 16 | pair;
      if (to != nullptr) to[answer.count] = pair;
    }
  }
  if (answer.count > kept_pairs) answer.list = none;
  return answer;
}

// Not inlined, so that the common path stays short.
__device__ __noinline__ Answer search_point(const Grid& grid, const Points& points, int i,
                                            unsigned* to) {
  Pair batch[batch_pairs];
  return search(grid, exact_reach(grid, points, i), batch, to);
}

// ---- The quick way: locate the point, then look it up in one of two ways ----

struct Place {
  int cells[3][3];  // [which][axis]
  bool outside;
  bool doubtful;
};

__device__ Place locate(const Grid& grid, const double (&point)[3]) {
  const Domain& domain = grid.domain;
  Place place{};
  unsigned least_fraction = none;
#pragma unroll
  for (int k = 0; k < 3; ++k) {
    const Axis& axis = grid.axes[k];
    // This wrap rounds differently from the exact one, but by less than the doubt.
    const double turns = point[k] < domain.lo[k] ? 1 : point[k] >= domain.hi[k] ? -1 : 0;
    const double x = fma(turns, axis.period, point[k]);
#pragma unroll
    for (int which = first; which <= last; ++which) {
      const double position = fma(x, axis.scale, axis.offsets[which]);
      place.cells[which][k] = __double2hiint(position) - fixed_point_high;
      least_fraction = min(least_fraction, static_cast<unsigned>(__double2loint(position)));
    }
    place.outside |=
        static_cast<unsigned>(place.cells[own][k]) >= static_cast<unsigned>(domain.cells[k]);
  }
  place.doubtful = least_fraction <= 2 * grid.doubt;
  return place;
}

extern __shared__ uint4 shared_grid[];

// For ghosts of up to half a cell, if the grid fits shared memory.
struct ThinLookup {
  // The pairs of the cells that a point reaches. On an axis where that is one, it is read twice.
  struct Corners {
    unsigned pairs[8];

    __device__ Corners(const Grid& grid, int cell, int more_x, int more_y, int more_z) {
      const Pair* cells = reinterpret_cast<const Pair*>(shared_grid) + cell;
#pragma unroll
      for (int n = 0; n < 8; ++n) {
        pairs[n] = cells[(n & 1 ? more_x : 0) + (n & 2 ? more_y * grid.axes[1].stride : 0) +
                         (n & 4 ? more_z * grid.axes[2].stride : 0)];
      }
    }

    // The next larger pair, or else the smallest: differences wrap round. Stepping from one pair
    // to the next needs no sort, and skips the repeats.
    __device__ unsigned after(unsigned pair) const {
      unsigned gap = none;
#pragma unroll
      for (const unsigned other : pairs) gap = min(gap, other - (pair + 1));
      return pair + 1 + gap;
    }
  };

  __device__ void load(const Grid& grid) const {
    const auto* vectors = reinterpret_cast<const uint4*>(grid.pairs);
#pragma unroll 1
    for (int i = threadIdx.x; i * vector_pairs < grid.size; i += blockDim.x) {
      __pipeline_memcpy_async(&shared_grid[i], &vectors[i], sizeof(uint4));
    }
    __pipeline_commit();
    __pipeline_wait_prior(0);
  }

  __device__ Answer answer(const Grid& grid, const Place& place) const {
    const auto index = [&](const int* cell) { return grid.index(cell[0], cell[1], cell[2]); };
    const auto more = [&](int k) { return place.cells[last][k] - place.cells[first][k]; };
    const int cell = index(place.cells[first]);
    const Corners corners(grid, cell, more(0), more(1), more(2));
    const unsigned own_pair = reinterpret_cast<const Pair*>(shared_grid)[index(place.cells[own])];
    Answer answer{static_cast<int>(own_pair / 32), 0, 0};
    for (unsigned pair = corners.after(own_pair); pair != own_pair; pair = corners.after(pair)) {
      answer.list = (answer.list << 16) + pair;
      ++answer.count;
    }
    if (answer.count > kept_pairs) {
      answer.list = (8 * cell + 4 * more(2) + 2 * more(1) + more(0)) * max_ranks + answer.owner;
    }
    return answer;
  }

  __device__ void write(const Grid& grid, const Answer& answer, unsigned* to) const {
    const unsigned own_pair = 32 * (answer.list % max_ranks) + no_shift;
    const unsigned reach = answer.list / max_ranks;
    const Corners corners(grid, reach / 8, reach & 1, reach >> 1 & 1, reach >> 2 & 1);
#pragma unroll 1
    for (unsigned pair = none, written = 0; written < answer.count;) {
      pair = corners.after(pair);
      if (pair != own_pair) to[written++] = pair;
    }
  }
};

// For all else: answers for each region, as in rung 3. Ghost faces cut a cell into three zones
// along each axis, and so into 27 regions.
struct RegionLookup {
  struct alignas(8) Entry {
    short owner;
    unsigned short count;
    unsigned list;
  };
  Entry* entries;  // [zone z][zone y][zone x][cell z][cell y][cell x]
  Pair* pool;      // of the longer lists
  unsigned pool_size;

  __device__ void load(const Grid&) const {}

  __device__ Answer answer(const Grid& grid, const Place& place) const {
    int region = 0;
    for (int k = 2; k >= 0; --k) {
      const int lean = place.cells[first][k] + place.cells[last][k] - 2 * place.cells[own][k];
      region = 3 * region + lean + 1;
    }
    for (int k = 2; k >= 0; --k) region = region * grid.domain.cells[k] + place.cells[own][k];
    const Entry entry = entries[region];
    return {entry.owner, entry.count, entry.list};
  }

  // Four loads at a time, since each store would otherwise wait for its own.
  __device__ void write(const Grid&, const Answer& answer, unsigned* to) const {
#pragma unroll 1
    for (unsigned i = 0; i < answer.count; i += 4) {
      Pair four[4];
      for (unsigned j = 0; j < 4; ++j) four[j] = pool[answer.list + min(i + j, answer.count - 1)];
      for (unsigned j = 0; j < 4; ++j) {
        if (i + j < answer.count) to[i + j] = four[j];
      }
    }
  }
};

// blockIdx.y gives the three zones.
__global__ void answer_regions(Grid grid, RegionLookup regions, int cells, unsigned* pool_used) {
  int cell = blockIdx.x * blockDim.x + threadIdx.x;
  if (cell >= cells) return;
  RegionLookup::Entry& entry = regions.entries[blockIdx.y * cells + cell];
  Reach reach{grid.origin, grid.origin, {}};
  for (int k = 0, zones = blockIdx.y; k < 3; cell /= grid.domain.cells[k], zones /= 3, ++k) {
    const Axis& axis = grid.axes[k];
    const int lean = zones % 3 - 1;
    const double outer_zone = fabs(axis.width - rint(axis.width));
    if ((lean == 0 ? 1 - 2 * outer_zone : outer_zone) < fixed_point_step) return;  // all doubtful
    const int own_cell = cell % grid.domain.cells[k];
    const double middle = own_cell + 0.5 + lean * (1 - outer_zone) / 2;
    const int first_cell = __double2int_rd(middle - axis.width);
    reach.own += own_cell * axis.stride;
    reach.first += first_cell * axis.stride;
    reach.span[k] = __double2int_rd(middle + axis.width) - first_cell + 1;
  }
  Pair batch[batch_pairs];
  Answer answer = search(grid, reach, batch, nullptr);
  if (answer.count > kept_pairs && answer.count <= batch_pairs) {
    const unsigned start = atomicAdd(pool_used, answer.count);
    if (start + answer.count <= regions.pool_size) {
      answer.list = start;
      for (unsigned i = 0; i < answer.count; ++i) regions.pool[start + i] = batch[i];
    }
  }
  entry = {static_cast<short>(answer.owner), static_cast<unsigned short>(answer.count),
           answer.list};
}

// ---- The stream of tiles ----

// A warp has `rows` rows of 64 neighbouring points, and a thread has two points in each row. With
// 1,024 threads, each would have too few registers for that.
constexpr int block_threads = 768;
constexpr int rows = 2;
constexpr int block_warps = block_threads / 32;
constexpr int row_points = 64;
constexpr int tile_points = block_warps * rows * row_points;

// A tile's sum in the low half, and in the high half the number of warps that have added to it.
using TileSum = unsigned long long;

struct Counters {
  int tickets;
  unsigned pool_used;
};

struct Job {
  Grid grid;
  Points points;
  Answers answers;
  int tiles;
  TileSum* sums;
  Counters* counters;
};

// What a thread keeps of a tile between answering it and writing its lists.
struct Kept {
  Answer answers[rows][2];
  unsigned warp_sum;
};

__device__ unsigned warp_sum(unsigned value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_add_sync(all_lanes, value);
#else
  for (int step = 16; step > 0; step /= 2) value += __shfl_xor_sync(all_lanes, value, step);
  return value;
#endif
}

__device__ unsigned warp_running_sum(unsigned value) {
  for (unsigned step = 1; step < 32; step *= 2) {
    const unsigned earlier = __shfl_up_sync(all_lanes, value, step);
    if (threadIdx.x % 32 >= step) value += earlier;
  }
  return value;
}

// The first of this thread's two points in a row.
__device__ int point_in(int tile, int row) {
  return tile * tile_points + (threadIdx.x / 32 * rows + row) * row_points + threadIdx.x % 32 * 2;
}

// From Hopper on, one instruction brings a whole stretch into L2, and ties up no register.
__device__ void prefetch([[maybe_unused]] const Points& points, [[maybe_unused]] int tile) {
#if __CUDA_ARCH__ >= 900
  if (threadIdx.x >= 3 || tile >= points.count / tile_points) return;
  const double* from = points.along[threadIdx.x] + tile * tile_points;
  asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(from), "n"(8 * tile_points));
#endif
}

constexpr int set_up_threads = 256;

__global__ void set_up(Job job, const Box* ghost_boxes, int count) {
  const int thread = blockIdx.x * set_up_threads + threadIdx.x;
  if (thread / 32 < count) paint(job.grid, ghost_boxes[thread / 32]);
  if (thread < vector_pairs) job.grid.pairs[job.grid.size + thread] = 0;
  if (thread == 0) *job.counters = {};
  for (int i = thread; i < job.tiles; i += gridDim.x * set_up_threads) job.sums[i] = 0;
}

// Writes the owners, and adds the warp's counts to the tile's sum.
template <class Lookup>
__device__ Kept answer_tile(const Job& job, const Lookup& lookup, int tile, int next) {
  const int count = job.points.count;
  double2 twos[rows][3] = {};
#pragma unroll
  for (int row = 0; row < rows; ++row) {
    const int i = point_in(tile, row);
    for (int k = 0; k < 3 && i + 1 < count; ++k) {
      twos[row][k] = __ldcs(reinterpret_cast<const double2*>(job.points.along[k] + i));
    }
  }
  prefetch(job.points, next);

  Kept kept;
  unsigned doubtful = 0;  // a bit for each point
#pragma unroll
  for (int row = 0; row < rows; ++row) {
    Answer* answers = kept.answers[row];
#pragma unroll
    for (int j = 0; j < 2; ++j) {
      const auto at = [&](int k) { return j == 0 ? twos[row][k].x : twos[row][k].y; };
      const Place place = locate(job.grid, {at(0), at(1), at(2)});
      answers[j] = {-1, 0, 0};
      if (!place.doubtful && !place.outside) answers[j] = lookup.answer(job.grid, place);
      if (place.doubtful) doubtful |= 1 << (2 * row + j);
    }
    const int i = point_in(tile, row);
    if (i + 1 < count) {
      __stcs(reinterpret_cast<int2*>(job.answers.owners + i),
             make_int2(answers[0].owner, answers[1].owner));
    } else {
      doubtful |= 3 << 2 * row;  // the end of the points takes the slow way too
    }
  }

  for (; doubtful != 0; doubtful &= doubtful - 1) {
    const int n = __ffs(doubtful) - 1;
    const int i = point_in(tile, n / 2) + n % 2;
    const Answer exact = i < count ? search_point(job.grid, job.points, i, nullptr) : Answer{};
    if (i < count) job.answers.owners[i] = exact.owner;
#pragma unroll
    for (int m = 0; m < 2 * rows; ++m) {  // a run-time index would push `kept` out of registers
      if (m == n) kept.answers[m / 2][m % 2] = exact;
    }
  }

  unsigned sum = 0;
#pragma unroll
  for (const auto& answers : kept.answers) sum += answers[0].count + answers[1].count;
  kept.warp_sum = warp_sum(sum);
  if (threadIdx.x % 32 == 0) atomicAdd(&job.sums[tile], TileSum{1} << 32 | kept.warp_sum);
  return kept;
}

template <class Lookup>
__device__ void write_list(const Job& job, const Lookup& lookup, int i, const Answer& answer,
                           unsigned* to) {
  if (answer.count == 1) to[0] = answer.list;
  if (answer.count < 2) return;
  if (answer.count == 2) {
    to[0] = min(answer.list >> 16, answer.list & 0xffff);
    to[1] = max(answer.list >> 16, answer.list & 0xffff);
  } else if (answer.list != none) {
    lookup.write(job.grid, answer, to);
  } else {
    search_point(job.grid, job.points, i, to);
  }
}

// Writes the offsets and the lists. Those of this warp begin at `start`.
template <class Lookup>
__device__ void write_tile(const Job& job, const Lookup& lookup, int tile, const Kept& kept,
                           unsigned start) {
#pragma unroll
  for (int row = 0; row < rows; ++row) {
    const int i = point_in(tile, row);
    const Answer* answers = kept.answers[row];
    const unsigned both = answers[0].count + answers[1].count;
    const unsigned end = start + warp_running_sum(both);
    start += warp_sum(both);
    const uint2 offsets = make_uint2(end - both, end - answers[1].count);
    if (i < job.points.count) __stcs(reinterpret_cast<uint2*>(job.answers.offsets + i), offsets);
    if (i == job.points.count) job.answers.offsets[i] = offsets.x;
    write_list(job, lookup, i, answers[0], job.answers.pairs + offsets.x);
    write_list(job, lookup, i + 1, answers[1], job.answers.pairs + offsets.y);
  }
}

// There are no running sums to look back for: each block adds up every tile's sum by itself, as it
// passes them. That is one load for a few of its threads, and no chain of waiting blocks.
template <class Lookup>
__global__ void __launch_bounds__(block_threads, 1)
    stream_points(const __grid_constant__ Job job, Lookup lookup) {
  // Two of each, used in turn, so that one barrier a tile is enough.
  __shared__ int tickets[2];
  __shared__ unsigned passed_sums[2][block_warps];
  __shared__ unsigned kept_sums[2][block_warps];
  const int lane = threadIdx.x % 32;
  const int warp = threadIdx.x / 32;

  if (threadIdx.x == 0) tickets[0] = atomicAdd(&job.counters->tickets, 1);
  lookup.load(job.grid);
  if (threadIdx.x == 0) tickets[1] = atomicAdd(&job.counters->tickets, 1);
  __syncthreads();
  int kept_tile = -1;
  int tile = tickets[0];
  int next_tile = tickets[1];
  __syncthreads();

  Kept kept{};
  int to_pass = threadIdx.x;  // this thread adds up every block_threads-th tile
  unsigned passed = 0;
  for (int turn = 0; kept_tile < job.tiles; turn ^= 1) {
    const int ticket = threadIdx.x == 0 ? atomicAdd(&job.counters->tickets, 1) : 0;
    const Kept fresh = tile < job.tiles ? answer_tile(job, lookup, tile, next_tile) : Kept{};

    // Whoever has an earlier tile is running, and waits only for tiles that are earlier still.
#pragma unroll 1
    for (; to_pass < kept_tile; to_pass += block_threads) {
      TileSum sum = 0;
      while (sum >> 32 != block_warps) sum = static_cast<volatile TileSum*>(job.sums)[to_pass];
      passed += static_cast<unsigned>(sum);
    }
    const unsigned warp_passed = warp_sum(passed);
    if (lane == 0) {
      passed_sums[turn][warp] = warp_passed;
      kept_sums[turn][warp] = kept.warp_sum;
    }
    if (threadIdx.x == 0) tickets[turn] = ticket;
    __syncthreads();

    const unsigned start = warp_sum((lane < block_warps ? passed_sums[turn][lane] : 0) +
                                    (lane < warp ? kept_sums[turn][lane] : 0));
    if (kept_tile >= 0) write_tile(job, lookup, kept_tile, kept, start);
    kept = fresh;
    kept_tile = tile;
    tile = next_tile;
    next_tile = tickets[turn];
  }
}

struct Gpu {
  int multiprocessors;
  int most_grid_bytes;  // in shared memory
};

Gpu prepare_gpu() {
  constexpr int other_shared_bytes = 1024;
  Gpu gpu{};
  int device = 0;
  cudaGetDevice(&device);
  cudaDeviceGetAttribute(&gpu.multiprocessors, cudaDevAttrMultiProcessorCount, device);
  cudaDeviceGetAttribute(&gpu.most_grid_bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, device);
  gpu.most_grid_bytes -= other_shared_bytes;
  cudaFuncSetAttribute(stream_points<ThinLookup>, cudaFuncAttributeMaxDynamicSharedMemorySize,
                       gpu.most_grid_bytes);
  return gpu;
}

}  // namespace

void find_ghosts(Decomposition decomposition, Points points, Answers answers, void* workspace,
                 size_t workspace_bytes) {
  static const Gpu gpu = prepare_gpu();  // once, since the GPU idles while the host asks
  auto* rest = static_cast<char*>(workspace);
  const Grid grid = make_grid(decomposition.domain, rest);
  const int tiles = blocks_for(points.count + 1, tile_points);  // one more, for the last offset
  const Job job{grid, points, answers, tiles, take<TileSum>(rest, tiles), take<Counters>(rest, 1)};
  set_up<<<blocks_for(32 * decomposition.ghost_box_count, set_up_threads), set_up_threads>>>(
      job, decomposition.ghost_boxes, decomposition.ghost_box_count);

  const int blocks = std::min(gpu.multiprocessors, tiles);
  const int grid_bytes = blocks_for(grid.size, vector_pairs) * sizeof(uint4);
  bool thin = grid_bytes <= gpu.most_grid_bytes;
  for (const Axis& axis : grid.axes) thin &= axis.width <= 0.5 + fixed_point_step / 4;
  if (thin) {
    stream_points<<<blocks, block_threads, grid_bytes>>>(job, ThinLookup{});
    return;
  }

  const int cells = grid.domain.cells[0] * grid.domain.cells[1] * grid.domain.cells[2];
  RegionLookup regions{take<RegionLookup::Entry>(rest, 27 * cells), nullptr, 0};
  regions.pool = reinterpret_cast<Pair*>(rest);
  regions.pool_size = (static_cast<char*>(workspace) + workspace_bytes - rest) / sizeof(Pair);
  answer_regions<<<dim3(blocks_for(cells, set_up_threads), 27), set_up_threads>>>(
      grid, regions, cells, &job.counters->pool_used);
  stream_points<<<blocks, block_threads>>>(job, regions);
}
