// Rung 1: brute force. Every point is tested against every box.
//
// The lists have different lengths, so no point knows where its own begins until all the earlier
// ones are counted. Hence three steps: count, scan, and search again to fill. All threads of a warp
// read the same box at the same time, which is the one cheap thing about it.
#include "ghosts.h"

namespace {

constexpr int block_threads = 256;
constexpr int scan_tile = 2048;
constexpr unsigned all_lanes = 0xffffffff;

int blocks_for(int count, int each = block_threads) {
  return (count + each - 1) / each;
}

// The sum of `value` over the earlier threads of the block. `total` gets the sum over all.
__device__ unsigned scan_block(unsigned value, unsigned& total) {
  __shared__ unsigned warp_totals[block_threads / 32];
  const int lane = threadIdx.x % 32;
  const int warp = threadIdx.x / 32;
  unsigned sum = value;
  for (int step = 1; step < 32; step *= 2) {
    const unsigned earlier = __shfl_up_sync(all_lanes, sum, step);
    if (lane >= step) sum += earlier;
  }
  if (lane == 31) warp_totals[warp] = sum;
  __syncthreads();
  total = 0;
  for (int w = 0; w < block_threads / 32; ++w) {
    if (w < warp) sum += warp_totals[w];
    total += warp_totals[w];
  }
  __syncthreads();  // the next call overwrites warp_totals
  return sum - value;
}

__global__ void sum_tiles(const unsigned* values, int count, unsigned* tile_sums) {
  const int end = min(count, (blockIdx.x + 1) * scan_tile);
  unsigned sum = 0;
  for (int i = blockIdx.x * scan_tile + threadIdx.x; i < end; i += block_threads) sum += values[i];
  unsigned total;
  scan_block(sum, total);
  if (threadIdx.x == 0) tile_sums[blockIdx.x] = total;
}

__global__ void scan_tiles(unsigned* values, int count, const unsigned* tile_starts) {
  const int end = min(count, (blockIdx.x + 1) * scan_tile);
  unsigned start = blockIdx.x == 0 ? 0 : tile_starts[blockIdx.x];
  for (int row = blockIdx.x * scan_tile; row < end; row += block_threads) {
    const int i = row + threadIdx.x;
    unsigned total;
    const unsigned before = scan_block(i < end ? values[i] : 0, total);
    if (i < end) values[i] = start + before;
    start += total;
  }
}

// An exclusive scan in place: sum each tile, scan those sums, then scan each tile from its start.
void scan(unsigned* values, int count, unsigned* scratch) {
  const int tiles = blocks_for(count, scan_tile);
  if (tiles > 1) {
    sum_tiles<<<tiles, block_threads>>>(values, count, scratch);
    scan(scratch, tiles, scratch + tiles);
  }
  scan_tiles<<<tiles, block_threads>>>(values, count, scratch);
}

struct Point {
  double at[3];
};

__device__ Point wrapped_point(const Domain& domain, const Points& points, int i) {
  Point point;
  for (int k = 0; k < 3; ++k) {
    const double lo = domain.lo[k];
    const double hi = domain.hi[k];
    double x = points.along[k][i];
    if (domain.periodic[k] && (x < lo || x >= hi)) {
      x = x >= hi ? lo + (x - hi) : hi - (lo - x);
      if (x == hi) x = lo;  // a point just below lo can round to hi
    }
    point.at[k] = x;
  }
  return point;
}

__device__ bool holds(const Box& box, const Point& point) {
  for (int k = 0; k < 3; ++k) {
    if (point.at[k] < box.lo[k] || point.at[k] >= box.hi[k]) return false;
  }
  return true;
}

__device__ int pair_of(const Box& box) {
  return 32 * box.rank + box.shift;
}

__device__ int owner_of(const Decomposition& decomposition, Point point) {
  const Domain& domain = decomposition.domain;
  // The top face belongs to the same box as the double just below it.
  for (int k = 0; k < 3; ++k) {
    if (point.at[k] == domain.hi[k]) point.at[k] = nextafter(domain.hi[k], domain.lo[k]);
  }
  for (int id = 0; id < decomposition.box_count; ++id) {
    if (holds(decomposition.boxes[id], point)) return decomposition.boxes[id].rank;
  }
  return -1;
}

// Calls visit(pair) for each of the point's pairs. The ghost boxes come in ascending order of
// their pairs, so a repeat can only be of the previous one.
template <class Visit>
__device__ void for_each_pair(const Decomposition& decomposition, const Point& point, int owner,
                              Visit visit) {
  if (owner < 0) return;
  int previous = -1;
  for (int id = 0; id < decomposition.ghost_box_count; ++id) {
    const Box& box = decomposition.ghost_boxes[id];
    if (!holds(box, point)) continue;
    const int pair = pair_of(box);
    if (pair != previous && pair != 32 * owner + no_shift) visit(pair);
    previous = pair;
  }
}

// One thread more than there are points, so that the scan leaves the total in the last offset.
__global__ void count_pairs(Decomposition decomposition, Points points, Answers answers) {
  const int i = blockIdx.x * block_threads + threadIdx.x;
  if (i > points.count) return;
  unsigned count = 0;
  if (i < points.count) {
    const Point point = wrapped_point(decomposition.domain, points, i);
    const int owner = owner_of(decomposition, point);
    answers.owners[i] = owner;
    for_each_pair(decomposition, point, owner, [&](int) { ++count; });
  }
  answers.offsets[i] = count;
}

__global__ void fill_pairs(Decomposition decomposition, Points points, Answers answers) {
  const int i = blockIdx.x * block_threads + threadIdx.x;
  if (i >= points.count) return;
  unsigned next = answers.offsets[i];
  for_each_pair(decomposition, wrapped_point(decomposition.domain, points, i), answers.owners[i],
                [&](int pair) { answers.pairs[next++] = pair; });
}

}  // namespace

void find_ghosts(Decomposition decomposition, Points points, Answers answers, void* workspace,
                 size_t) {
  const int blocks = blocks_for(points.count + 1);
  count_pairs<<<blocks, block_threads>>>(decomposition, points, answers);
  scan(answers.offsets, points.count + 1, static_cast<unsigned*>(workspace));
  fill_pairs<<<blocks, block_threads>>>(decomposition, points, answers);
}
