// The splits of a tile add their sums into C, so the tile must start as zeros.
//
// A separate kernel for that would delay the product. Instead, a spare warp of each split clears a
// share of the tile while the consumers multiply, and then waits for the other splits.
// Waiting for another block is safe only because each block has a multiprocessor of its own.
#pragma once

#include <cuda/atomic>

#include "epilogue.cuh"
#include "schedule.cuh"

// A counter for each tile of the last wave. Each split adds 1 when its share is clear, and 1 more
// when it has seen that all are. The last addition wraps to 0, ready for the next launch.
__device__ unsigned arrivals[256];

// A whole warp calls this. If the block has a split, `cleared` is told when all of its tile is
// clear.
__device__ void clear_tile(Box& zeros, uint64_t& cleared, const CUtensorMap& c, Schedule schedule) {
  const int number = schedule.first_split() + blockIdx.x / cluster_blocks;
  if (schedule.splits == 1 || number >= schedule.jobs) return;
  for (auto& row : zeros) row[threadIdx.x % 32] = 0;
  ptx::fence_proxy_async(ptx::space_shared);
  __syncwarp();
  if (!is_elected()) return;

  const Job job = schedule.job_number(number);
  const int split = job.first_step / job.steps;
#pragma unroll 1
  for (int row = split * box_rows; row < schedule.rows; row += schedule.splits * box_rows) {
#pragma unroll 1
    for (int column = 0; column < schedule.columns; column += box_columns) {
      ptx::cp_async_bulk_tensor(ptx::space_global, ptx::space_shared, &c,
                                {job.corner.x + column, job.corner.y + row}, zeros);
    }
  }
  ptx::cp_async_bulk_commit_group();
  ptx::cp_async_bulk_wait_group(ptx::n32_t<0>{});
  ptx::fence_proxy_async(ptx::space_global);

  unsigned& counter = arrivals[blockIdx.x % (schedule.last_wave * cluster_blocks)];
  const cuda::atomic_ref<unsigned, cuda::thread_scope_device> count(counter);
  count.fetch_add(1, cuda::memory_order_release);
  while (count.load(cuda::memory_order_acquire) < schedule.splits) {
  }
  ptx::mbarrier_arrive(&cleared);
  atomicInc(&counter, 2 * schedule.splits - 1);
}
