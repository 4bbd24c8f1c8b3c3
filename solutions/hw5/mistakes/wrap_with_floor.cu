// Wraps by subtracting a whole number of periods. That is the same in exact arithmetic, but it
// rounds differently, and a point just below the domain lands on its top face.
//
// Verdict: wrong
// Caught on: cpu gpu
// Only: check=lists ranks=7 points=corners periodic=xyz
#include <numeric>
#include <vector>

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
    if (d.domain.periodic[k]) x -= (hi - lo) * floor((x - lo) / (hi - lo));  // the mistake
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

void find_ghosts(Decomposition d, Points points, Answers answers, void*, size_t) {
  const int blocks = points.count / 256 + 1;
  search<<<blocks, 256>>>(d, points, answers, false);
  std::vector<unsigned> offsets(points.count + 1);
  cudaMemcpy(offsets.data(), answers.offsets, 4 * points.count, cudaMemcpyDeviceToHost);
  std::exclusive_scan(offsets.begin(), offsets.end(), offsets.begin(), 0U);
  cudaMemcpy(answers.offsets, offsets.data(), 4 * offsets.size(), cudaMemcpyHostToDevice);
  search<<<blocks, 256>>>(d, points, answers, true);
}
