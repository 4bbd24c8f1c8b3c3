// A ring of stages in shared memory, which the copy engine (TMA) fills.
//
// The blocks of a cluster have tiles of C that lie above each other, so they need the same part of
// B. Each fetches a share of it, and multicasts that to all. A stage is therefore free only when
// the consumers of every block in the cluster have read it.
#pragma once

#include <cuda.h>
#include <cuda_fp16.h>

#include <cuda/ptx>

namespace ptx = cuda::ptx;

// TMA swizzles rows of 128 bytes, so both operands come in boxes that are this many halves wide.
constexpr int depth = 64;
constexpr int cluster_blocks = 2;

// A turn counts the stages that a thread has passed. A barrier's parity flips once a lap.
template <int rows, int columns>
struct alignas(1024) Ring {
  static constexpr int consumer_warps = rows / 16;
  static constexpr int b_boxes = (columns + depth - 1) / depth;
  struct Stage {
    __half a[rows][depth];
    __half b[b_boxes][depth][depth];
  };
  static constexpr int stages = 192 * 1024 / sizeof(Stage);

  Stage slots[stages];
  uint64_t filled[stages];
  uint64_t emptied[stages];

  __device__ void set_up() {
    for (uint64_t& barrier : filled) ptx::mbarrier_init(&barrier, 1);
    for (uint64_t& barrier : emptied) ptx::mbarrier_init(&barrier, consumer_warps * cluster_blocks);
    ptx::fence_mbarrier_init(ptx::sem_release, ptx::scope_cluster);
  }

  // Whatever lies outside a matrix arrives as zeros.
  __device__ void fetch(unsigned turn, const CUtensorMap& a, const CUtensorMap& b, int2 corner,
                        int start) {
    Stage& stage = slots[turn % stages];
    uint64_t* barrier = &filled[turn % stages];
    wait(emptied, turn + stages);  // This passes at once on the first lap.
    ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared, barrier,
                                   sizeof(Stage));
    ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, stage.a, &a, {start, corner.y},
                              barrier);
    constexpr uint16_t all_blocks = (1 << cluster_blocks) - 1;
    for (int box = __clusterRelativeBlockRank(); box < b_boxes; box += cluster_blocks) {
      ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, stage.b[box], &b,
                                {corner.x + box * depth, start}, barrier, all_blocks);
    }
  }

  // A block must stay until the others have made their last arrivals at its barriers.
  __device__ void drain(unsigned turn) {
    for (unsigned i = 0; i < stages; ++i) wait(emptied, turn + i + stages);
  }

  __device__ const Stage& acquire(unsigned turn) {
    wait(filled, turn);
    return slots[turn % stages];
  }

  // A whole warp calls this. Lane r tells block r.
  __device__ void release(unsigned turn) {
    const unsigned barrier = __cvta_generic_to_shared(&emptied[turn % stages]);
    if (threadIdx.x % 32 >= cluster_blocks) return;
    asm volatile(
        "{ .reg .b32 remote; mapa.shared::cluster.u32 remote, %0, %1;"
        "mbarrier.arrive.shared::cluster.b64 _, [remote]; }" ::"r"(barrier),
        "r"(threadIdx.x % 32)
        : "memory");
  }

 private:
  __device__ static void wait(uint64_t* barriers, unsigned turn) {
    while (!ptx::mbarrier_try_wait_parity(barriers + turn % stages, turn / stages % 2)) {
    }
  }
};
