// Block barriers, used well and badly.
#include "case.h"

namespace barriers {

__global__ void sum_blocks(const int* in, int* sums) {
  __shared__ int partial[1024];
  partial[threadIdx.x] = in[blockIdx.x * blockDim.x + threadIdx.x];
  for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
  }
  if (threadIdx.x == 0) sums[blockIdx.x] = partial[0];
}
CASE(tree_reduction_in_the_largest_block) {
  int* const sums = unwritten<int>("sums", 2);
  sum_blocks<<<2, 1024>>>(numbers<int>("in", 2048), sums);
  show("sums", sums, 2);
}

__global__ void scan(int* data) {
  __shared__ int buffers[2][100];
  int side = 0;
  buffers[side][threadIdx.x] = data[threadIdx.x];
  for (unsigned step = 1; step < 100; step *= 2, side ^= 1) {
    __syncthreads();
    const int before = threadIdx.x >= step ? buffers[side][threadIdx.x - step] : 0;
    buffers[side ^ 1][threadIdx.x] = buffers[side][threadIdx.x] + before;
  }
  data[threadIdx.x] = buffers[side][threadIdx.x];
}
CASE(double_buffered_scan) {
  int* const data = numbers<int>("data", 100);
  scan<<<1, 100>>>(data);
  show("data", data, 100);
}

__global__ void reverse_some(int* data, unsigned count) {
  __shared__ int cells[96];
  if (threadIdx.x >= count) return;
  cells[threadIdx.x] = data[threadIdx.x];
  __syncthreads();
  data[threadIdx.x] = cells[count - 1 - threadIdx.x];
}
CASE(returned_threads_count_as_arrived) {
  int* const data = numbers<int>("data", 96);
  reverse_some<<<1, 96>>>(data, 41);
  show("data", data, 96);
}

__global__ void vote(Table table) {
  ROW(__syncthreads_count(threadIdx.x % 3 == 0));
  ROW(__syncthreads_and(threadIdx.x < 50) != 0);
  ROW(__syncthreads_and(threadIdx.x < 49) != 0);
  ROW(__syncthreads_or(threadIdx.x == 49) != 0);
  ROW(__syncthreads_or(threadIdx.x == 50) != 0);
}
CASE(voting_barriers) {
  tabulate(vote, 50);
}

__global__ void trade_in_global(int* data) {
  int* const mine = data + blockIdx.x * blockDim.x;
  if (blockIdx.x % 2 == 0) {
    const int other = mine[blockDim.x - 1 - threadIdx.x];
    __syncthreads();
    mine[threadIdx.x] = other;
  } else {
    mine[threadIdx.x] += 1;
    __syncthreads();
  }
}
CASE(branch_that_a_whole_block_takes) {
  int* const data = numbers<int>("data", 256);
  trade_in_global<<<4, 64>>>(data);
  show("data", data, 256);
}

__global__ void two_barriers(int* out) {
  if (threadIdx.x < 32) {
    out[threadIdx.x] = 1;
    // error divergent-barrier: thread 0 waits at this barrier while thread 32
    __syncthreads();
    out[threadIdx.x] += out[64];
  } else {
    atomicAdd(out + threadIdx.x, 2);
    __syncthreads();  // other
  }
}
// GPU: synccheck
CASE(whole_warps_at_different_barriers) {
  two_barriers<<<1, 64>>>(zeros<int>("out", 65));
}

__global__ void uneven_loop(int* out, unsigned count) {
  for (unsigned i = threadIdx.x; i < count; i += blockDim.x) {
    out[i] = 1;
    // error divergent-barrier: while thread 8
    __syncthreads();
  }
  out[threadIdx.x] += 1;
  __syncthreads();  // other
  out[threadIdx.x] += 1;
}
// GPU: may hang
CASE(barrier_in_a_loop_of_uneven_length) {
  uneven_loop<<<1, 64>>>(zeros<int>("out", 72), 72);
}

}  // namespace barriers
