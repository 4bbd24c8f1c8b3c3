// Shuffles, votes and reductions within a warp.
#include "case.h"

namespace warps {

constexpr unsigned all = 0xffffffff;

__global__ void shuffle(Table table) {
  const int id = threadIdx.x;
  ROW(__shfl_sync(all, id, 5));
  ROW(__shfl_sync(all, id, id * 7));
  ROW(__shfl_sync(all, id, -1));
  ROW(__shfl_up_sync(all, id, 3));
  ROW(__shfl_down_sync(all, id, 3));
  ROW(__shfl_xor_sync(all, id, 21));
  ROW(__shfl_down_sync(all, id * 0.1, 16));
  ROW(__shfl_up_sync(all, id * 0.1F, 1));
  ROW(__shfl_xor_sync(all, -(1LL << 40) * id, 1));
}
CASE(shuffles) {
  tabulate(shuffle, 64);
}

__global__ void shuffle_segments(Table table) {
  const int id = threadIdx.x;
  ROW(__shfl_sync(all, id, 11, 8));
  ROW(__shfl_up_sync(all, id, 3, 8));
  ROW(__shfl_down_sync(all, id, 3, 4));
  ROW(__shfl_down_sync(all, id, 9, 8));
  ROW(__shfl_xor_sync(all, id, 2, 4));
  ROW(__shfl_xor_sync(all, id, 8, 8));
  ROW(__shfl_sync(id < 16 ? 0xffffU : 0xffff0000U, id, 2, 16));
}
CASE(shuffles_in_segments) {
  tabulate(shuffle_segments, 32);
}

__global__ void vote(Table table) {
  const int id = threadIdx.x;
  int same = 0;
  ROW(__ballot_sync(all, id % 3));
  ROW(__any_sync(all, id == 40));
  ROW(__all_sync(all, id != 40));
  ROW(__uni_sync(all, id > 40));
  ROW(__match_any_sync(all, id / 5));
  ROW(__match_any_sync(all, id % 4 * 0.5));
  ROW(__match_all_sync(all, id / 48, &same));
  ROW(same);
}
CASE(votes_and_matches) {
  tabulate(vote, 64);
}

__global__ void reduce(Table table) {
  const int value = static_cast<int>(threadIdx.x * 37 % 23) - 11;
  const unsigned bits = value | 256;
  ROW(__reduce_add_sync(all, value));
  ROW(__reduce_min_sync(all, value));
  ROW(__reduce_max_sync(all, value));
  ROW(__reduce_min_sync(all, bits));
  ROW(__reduce_max_sync(all, bits));
  ROW(__reduce_and_sync(all, bits));
  ROW(__reduce_or_sync(all, bits));
  ROW(__reduce_xor_sync(all, bits));
  ROW(__reduce_add_sync(0x55555555U << threadIdx.x % 2, value));
}
CASE(warp_reductions) {
  tabulate(reduce, 64);
}

__global__ void partial_warp(Table table) {
  ROW(__ballot_sync(all, 1));
  ROW(__all_sync(all, 1));
  ROW(__shfl_sync(all, threadIdx.x, 3));
}
CASE(last_warp_is_partial) {
  tabulate(partial_warp, 41);
}

__global__ void compact(const int* in, int* out) {
  const int value = in[threadIdx.x];
  const unsigned keepers = __ballot_sync(all, value % 2);
  if (value % 2 == 0) return;
  const int first = __shfl_sync(keepers, value, __ffs(keepers) - 1);
  out[__popc(keepers & ((1U << threadIdx.x) - 1))] = 100 * first + value;
}
CASE(mask_from_a_ballot) {
  int* const out = zeros<int>("out", 32);
  compact<<<1, 32>>>(numbers<int>("in", 37) + 5, out);
  show("out", out, 32);
}

__global__ void sum_with_syncwarp(const int* in, int* out) {
  __shared__ int cells[64];
  cells[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  if (threadIdx.x >= 32) return;
  int sum = cells[threadIdx.x];
  for (int half = 32; half > 0; half /= 2) {
    sum += cells[threadIdx.x + half];
    __syncwarp();
    cells[threadIdx.x] = sum;
    __syncwarp();
  }
  if (threadIdx.x == 0) *out = sum;
}
CASE(syncwarp_orders_shared_memory) {
  int* const out = unwritten<int>("out", 1);
  sum_with_syncwarp<<<1, 64>>>(numbers<int>("in", 64), out);
  show("sum", out, 1);
}

__global__ void trade_in_halves(int* data) {
  __shared__ int cells[32];
  cells[threadIdx.x] = data[threadIdx.x];
  __syncwarp(threadIdx.x < 16 ? 0xffffU : 0xffff0000U);
  data[threadIdx.x] = cells[threadIdx.x ^ 15];
}
CASE(syncwarp_on_half_a_warp) {
  int* const data = numbers<int>("data", 32);
  trade_in_halves<<<1, 32>>>(data);
  show("data", data, 32);
}

__global__ void leave_out_own_lane(int* out, unsigned mask) {
  // error divergent-barrier: Thread 16 of block 0 makes this call with mask 0x0000ffff
  __syncwarp(mask);
  out[threadIdx.x] = 1;
}
// GPU: synccheck
CASE(mask_without_the_caller) {
  leave_out_own_lane<<<1, 32>>>(zeros<int>("out", 32), 0xffff);
}

__global__ void shuffle_in_branch(int* out) {
  int value = threadIdx.x;
  // error divergent-barrier: but thread 16 waits on
  if (threadIdx.x < 16) value += __shfl_down_sync(all, value, 8);
  __syncthreads();  // other
  out[threadIdx.x] = value;
}
// GPU: may hang
CASE(full_mask_in_a_branch) {
  shuffle_in_branch<<<1, 32>>>(zeros<int>("out", 32));
}

}  // namespace warps
