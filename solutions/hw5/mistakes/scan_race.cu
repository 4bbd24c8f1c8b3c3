// Scans in place with one barrier a step, so a thread may read a sum that is already updated.
//
// Verdict: wrong|crash race
// Caught on: cpu gpu
// Only: check=lists ranks=2 n=601 *
#include "ghosts.h"

__device__ bool holds(const Box& box, const double* point) {
  for (int k = 0; k < 3; ++k) {
    if (point[k] < box.lo[k] || point[k] >= box.hi[k]) return false;
  }
  return true;
}

// Counts point i's pairs into offsets[i], or with `fill` writes them.
__global__ void search(Decomposition d, Points points, Answers answers, bool fill) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= points.count) return;
  double point[3];
  double inner[3];  // the same, but off the top faces
  for (int k = 0; k < 3; ++k) {
    const double lo = d.domain.lo[k];
    const double hi = d.domain.hi[k];
    double x = points.along[k][i];
    if (d.domain.periodic[k]) {
      x = x >= hi ? lo + (x - hi) : x < lo ? hi - (lo - x) : x;
      if (x == hi) x = lo;
    }
    point[k] = x;
    inner[k] = x == hi ? nextafter(hi, lo) : x;
  }
  int owner = -1;
  for (int b = 0; b < d.box_count && owner < 0; ++b) {
    if (holds(d.boxes[b], inner)) owner = d.boxes[b].rank;
  }
  answers.owners[i] = owner;
  unsigned count = 0;
  for (int g = 0, previous = -1; g < d.ghost_box_count && owner >= 0; ++g) {
    if (!holds(d.ghost_boxes[g], point)) continue;
    const int pair = 32 * d.ghost_boxes[g].rank + d.ghost_boxes[g].shift;
    if (pair == previous || pair == 32 * owner + no_shift) continue;
    previous = pair;
    if (fill) answers.pairs[answers.offsets[i] + count] = pair;
    ++count;
  }
  if (!fill) answers.offsets[i] = count;
}

__global__ void scan(unsigned* values, int count) {
  __shared__ unsigned sums[256];
  const int t = threadIdx.x;
  unsigned start = 0;
  for (int i = t; i - t <= count; i += 256) {
    const unsigned value = sums[t] = i < count ? values[i] : 0;
    __syncthreads();
    for (int step = 1; step < 256; step *= 2) {
      if (t >= step) sums[t] += sums[t - step];  // the mistake
      __syncthreads();
    }
    if (i <= count) values[i] = start + sums[t] - value;
    start += sums[255];
    __syncthreads();
  }
}

void find_ghosts(Decomposition d, Points points, Answers answers, void*, size_t) {
  const int blocks = points.count / 256 + 1;
  search<<<blocks, 256>>>(d, points, answers, false);
  scan<<<1, 256>>>(answers.offsets, points.count);
  search<<<blocks, 256>>>(d, points, answers, true);
}
