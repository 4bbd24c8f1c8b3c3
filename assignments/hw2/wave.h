// The contract of hw2. This file is frozen: the grader uses its own copy.
#pragma once

#include <cuda_runtime.h>

// How far the stencil reaches along each axis, and so how thick the rim is.
constexpr int wave_radius = 4;

// The sides of a field, rim included. Point (x, y, z) is element (z * ny + y) * nx + x. Each side
// is at least 9, and a field has at most 2^30 points, so an int can hold any index.
struct Grid {
  int nx;
  int ny;
  int nz;
};

// The 13 coefficients of the Laplacian L. Each of the two points at distance r along x, for r from
// 1 to 4, is multiplied by x[r - 1], and likewise along y and z.
struct Stencil {
  float centre;
  float x[wave_radius];
  float y[wave_radius];
  float z[wave_radius];
};

// Takes `steps` steps, at least one. A step sets
//
//   p0 = vel * L(p1) + 2 * p1 - p0
//
// at every point that is at least 4 from each face, and then the fields swap roles. So the newest
// field ends in p0 if `steps` is odd and in p1 if it is even. Both fields are checked, and each
// must keep its own rim.
//
// All pointers are to device memory, aligned to 256 bytes. `workspace` has room for two fields
// (2 * nx * ny * nz floats) and starts with arbitrary contents.
void advance_wave(float* p0, float* p1, const float* vel, Grid grid, Stencil stencil, int steps,
                  void* workspace);

// Optional, for set-up that depends on the shape alone. Called once for each case, and not timed.
void prepare_wave(Grid grid, void* workspace);
