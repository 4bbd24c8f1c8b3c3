// A ring of stages in shared memory, which the copy engine (TMA) fills.
//
// The blocks of a cluster have tiles of C that lie above each other and need the same part of B, or
// that lie side by side and need the same part of A. Each block fetches a share of that part, and
// multicasts it to all. A stage is therefore free only when the consumers of every block in the
// cluster have read it.
#pragma once

#include <cuda.h>
#include <cuda_fp16.h>

#include <cuda/ptx>

namespace ptx = cuda::ptx;

// TMA swizzles rows of 128 bytes, so both operands come in boxes that are this many halves wide.
constexpr int depth = 64;
constexpr int cluster_blocks = 2;

// True in one lane of the warp, and always in the same one. Where a test of the lane's number picks
// the thread that instructs TMA, the compiler wraps each instruction in a loop over the lanes.
__device__ bool is_elected() {
  int elected = 0;
  asm volatile("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.b32 %0, 1, 0, p; }"
               : "=r"(elected));
  return elected != 0;
}

__device__ void wait_for_phase(uint64_t& barrier, unsigned parity) {
  while (!ptx::mbarrier_try_wait_parity(&barrier, parity)) {
  }
}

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
  uint64_t cleared;  // For clearing.cuh. Only the ring's padding has room for it.

  __device__ void set_up() {
    for (uint64_t& barrier : filled) ptx::mbarrier_init(&barrier, 1);
    for (uint64_t& barrier : emptied) ptx::mbarrier_init(&barrier, consumer_warps * cluster_blocks);
    ptx::mbarrier_init(&cleared, 1);
    ptx::fence_mbarrier_init(ptx::sem_release, ptx::scope_cluster);
  }

  // Whatever lies outside a matrix arrives as zeros.
  __device__ void fetch(unsigned turn, const CUtensorMap& a, const CUtensorMap& b, int2 corner,
                        int start, bool side_by_side) {
    Stage& stage = slots[turn % stages];
    uint64_t* barrier = &filled[turn % stages];
    wait(emptied, turn + stages);  // This passes at once on the first lap.
    ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared, barrier,
                                   sizeof(Stage));
    const auto copy = [&](void* box, const CUtensorMap& map, int x, int y, auto... to_blocks) {
      ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, box, &map, {x, y}, barrier,
                                to_blocks...);
    };
    constexpr uint16_t to_all = (1 << cluster_blocks) - 1;
    const int rank = blockIdx.x % cluster_blocks;
    if (side_by_side) {
      const int row = rank * rows / cluster_blocks;
      copy(stage.a[row], a, start, corner.y + row, to_all);
      for (int i = 0; i < b_boxes; ++i) copy(stage.b[i], b, corner.x + i * depth, start);
    } else {
      copy(stage.a, a, start, corner.y);
      for (int i = rank; i < b_boxes; i += cluster_blocks) {
        copy(stage.b[i], b, corner.x + i * depth, start, to_all);
      }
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
    wait_for_phase(barriers[turn % stages], turn / stages % 2);
  }
};
