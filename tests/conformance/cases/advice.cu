// Coalescing and bank conflicts. In this file alone, advice that no comment asks for is a failure.
#include "case.h"

namespace advice {

__global__ void transpose_directly(const float* in, float* out) {
  const float value = in[threadIdx.y * 32 + threadIdx.x];
  // advice uncoalesced: writes `out` here in 32 sectors of 32 bytes where 4 would hold the data
  out[threadIdx.x * 32 + threadIdx.y] = value;
}
CASE(strided_store) {
  float* const out = unwritten<float>("out", 1024);
  transpose_directly<<<1, dim3(32, 32)>>>(numbers<float>("in", 1024), out);
  show("out", out, 1024);
}

__global__ void transpose_in_square_tile(float* data) {
  __shared__ float tile[32][32];
  tile[threadIdx.y][threadIdx.x] = data[threadIdx.y * 32 + threadIdx.x];
  __syncthreads();
  // advice bank-conflict: reads shared `tile` here with a 32-way bank conflict
  data[threadIdx.y * 32 + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}
CASE(column_of_a_square_tile) {
  float* const data = numbers<float>("data", 1024);
  transpose_in_square_tile<<<1, dim3(32, 32)>>>(data);
  show("data", data, 1024);
}

__global__ void transpose_in_padded_tile(float* data) {
  __shared__ float tile[32][33];
  float& mine = data[threadIdx.y * 32 + threadIdx.x];
  tile[threadIdx.y][threadIdx.x] = mine;
  __syncthreads();
  mine = tile[threadIdx.x][threadIdx.y] + tile[0][threadIdx.y];
}
CASE(padded_tile_and_broadcast) {
  float* const data = numbers<float>("data", 1024);
  transpose_in_padded_tile<<<1, dim3(32, 32)>>>(data);
  show("data", data, 1024);
}

__global__ void move_wide_values(double2* data) {
  __shared__ double2 tile[64];
  tile[threadIdx.x].x = data[threadIdx.x].y;
  tile[threadIdx.x].y = data[threadIdx.x].x;
  __syncthreads();
  data[threadIdx.x] = tile[63 - threadIdx.x];
}
CASE(vectors_accessed_by_their_parts) {
  double* const data = numbers<double>("data", 128);
  move_wide_values<<<1, 64>>>(reinterpret_cast<double2*>(data));
  show("data", data, 128);
}

// A lane's nth load is from a different row than its neighbour's, yet each load of the warp is from
// one row.
__global__ void sum_below_diagonal(const int* in, int* out) {
  int sum = 0;
  for (unsigned row = 0; row < 32; ++row) {
    if (row >= threadIdx.x) sum += in[row * 32 + threadIdx.x];
  }
  out[threadIdx.x] = sum;
}
CASE(divergent_loop_is_coalesced) {
  int* const out = unwritten<int>("out", 32);
  sum_below_diagonal<<<1, 32>>>(numbers<int>("in", 1024), out);
  show("out", out, 32);
}

}  // namespace advice
