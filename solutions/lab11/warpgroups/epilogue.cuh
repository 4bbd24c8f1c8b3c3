// How sums get from registers to C, which is called the epilogue.
//
// Stored straight from registers, a warp's sums would reach L2 in pieces of 32 bytes. So the warp
// gathers a box of them in shared memory, and TMA stores its rows whole, as far as they lie in C.
#pragma once

#include "ring.cuh"

constexpr int box_rows = 16;
constexpr int box_columns = 32;
constexpr int box_sums = box_rows * box_columns / 32;  // of each thread

using Box = float[box_rows][box_columns];

// A warp has two buffers, and fills one while TMA reads the other.
using BoxBuffers = Box[2];

struct Epilogue {
  int warp;
  BoxBuffers& buffers;
  const CUtensorMap& c;
  bool adds = false;  // Whether other blocks have a share of the same sums.
  unsigned turn = 0;

  // A whole warp calls this, to store its box number `box` of the tile at `corner`.
  __device__ void store(const float* sums, int box, int2 corner) {
    const int lane = threadIdx.x % 32;
    auto& buffer = buffers[turn++ % 2];
    ptx::cp_async_bulk_wait_group_read(ptx::n32_t<1>{});
    __syncwarp();
#pragma unroll
    for (int i = 0; i < box_sums / 4; ++i) {
      const float* four = sums + box_sums * box + 4 * i;
      const int row = lane / 4;
      const int column = (8 * i + lane % 4 * 2) ^ (4 * row);  // This is TMA's swizzle.
      *reinterpret_cast<float2*>(&buffer[row][column]) = {four[0], four[1]};
      *reinterpret_cast<float2*>(&buffer[row + 8][column]) = {four[2], four[3]};
    }
    ptx::fence_proxy_async(ptx::space_shared);  // Without it, TMA might not see these stores.
    __syncwarp();
    if (!is_elected()) return;
    const int place[] = {corner.x + box * box_columns, corner.y + warp * box_rows};
    if (adds) {
      ptx::cp_reduce_async_bulk_tensor(ptx::space_global, ptx::space_shared, ptx::op_add, &c, place,
                                       buffer);
    } else {
      ptx::cp_async_bulk_tensor(ptx::space_global, ptx::space_shared, &c, place, buffer);
    }
    ptx::cp_async_bulk_commit_group();
  }

  // From now on, the warp adds its sums into C, which must first be clear (clearing.cuh).
  __device__ void begin_adding(uint64_t& cleared) {
    wait_for_phase(cleared, 0);
    ptx::fence_proxy_async(ptx::space_global);
    adds = true;
  }

  // A block must stay until TMA has read its shared memory.
  __device__ static void drain() { ptx::cp_async_bulk_wait_group_read(ptx::n32_t<0>{}); }
};
