// The contract of hw5. This file is frozen: the grader uses its own copy.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>

constexpr int max_ranks = 256;
constexpr int max_cells = 64;  // along one axis
constexpr int no_shift = 13;   // the shift id of c = (0, 0, 0)

// Arrays of three are indexed by axis: x, y, z.
struct Domain {
  double lo[3];
  double hi[3];
  int periodic[3];  // 1 or 0
  int cells[3];     // the grid along which the boxes were cut
  double ghost_width;
};

// Holds a point p if lo[k] <= p[k] < hi[k] on every axis k.
struct Box {
  double lo[3];
  double hi[3];
  int rank;
  int shift;  // the shift id: (cx + 1) + 3 * (cy + 1) + 9 * (cz + 1)
};

// The pointers in these three structs are device pointers. Kernels can take the structs by value.
struct Decomposition {
  Domain domain;
  const Box* boxes;        // they fill the domain and do not overlap; shift is no_shift
  const Box* ghost_boxes;  // in ascending order of 32 * rank + shift
  int box_count;
  int ghost_box_count;
};

struct Points {
  const double* along[3];  // point i is (along[0][i], along[1][i], along[2][i])
  int count;               // may be 0
};

struct Answers {
  int* owners;        // [count]      a rank, or -1
  unsigned* offsets;  // [count + 1]  point i has the pairs from offsets[i] up to offsets[i + 1]
  unsigned* pairs;    // [capacity]   32 * rank + shift id, ascending for each point
  unsigned capacity;  // always enough
};

// Yours to write. `workspace` is device memory with arbitrary contents; README.md gives its size.
void find_ghosts(Decomposition decomposition, Points points, Answers answers, void* workspace,
                 size_t workspace_bytes);

// The boxes were made with these two, which give the same bits on the host and on the GPU. You
// need them only to know in advance where faces can lie.
//
// Every face of a box is one of these, for an i from 0 to cells[axis].
__host__ __device__ inline double cell_face(const Domain& domain, int axis, int i) {
  const double side = domain.hi[axis] - domain.lo[axis];
  return i == domain.cells[axis] ? domain.hi[axis]
                                 : domain.lo[axis] + side * i / domain.cells[axis];
}

// Where a box's face lies in its ghost box of shift c. `outward` is -1 for lo and +1 for hi.
__host__ __device__ inline double ghost_face(const Domain& domain, int axis, double face,
                                             int outward, int c) {
  return (face + outward * domain.ghost_width) - c * (domain.hi[axis] - domain.lo[axis]);
}
