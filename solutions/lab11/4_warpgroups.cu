// Rung 4: warpgroup products, fed by the copy engine.
// Needs: sm_90 cuda-12.5
//
// The warps of a block have different roles, which is called warp specialisation. One thread, the
// producer, has TMA keep a ring of stages full (ring.cuh). One or two warpgroups, the consumers,
// multiply each stage with wgmma (wgmma.cuh), and own 64 rows of a tile of C each. The tiles' shape
// is chosen to keep all multiprocessors busy (schedule.cuh).
//
// The tensor cores would stand idle while a tile is stored (epilogue.cuh). So most of its sums move
// to spare registers, and are stored a box at a time during the first steps of the next tile. The
// last tile has no next one. There, one consumer finishes early, and stores while the other works.
#include <optional>

#include "gemm.h"
#include "warpgroups/clearing.cuh"
#include "warpgroups/epilogue.cuh"
#include "warpgroups/padded.cuh"
#include "warpgroups/ring.cuh"
#include "warpgroups/schedule.cuh"
#include "warpgroups/wgmma.cuh"

// The first of two consumers finishes this many steps early. A ring has more stages than that.
constexpr int lead = 3;

// A warpgroup for each 64 rows of a tile, and one for the producer and the warp that clears.
__host__ __device__ constexpr int threads(int rows) {
  return 128 * (rows / 64 + 1);
}

struct TensorMaps {
  CUtensorMap a, b, c;
};

template <int rows, int columns>
struct SharedMemory {
  Ring<rows, columns> ring;
  BoxBuffers buffers[rows / box_rows];
  Box zeros;
};

template <int rows, int columns>
__device__ void produce(Ring<rows, columns>& ring, const TensorMaps& maps, Schedule schedule) {
  unsigned turn = 0;
  schedule.for_own_jobs([&](Job job) {
#pragma unroll 1
    for (int step = job.first_step; step < job.first_step + job.steps; ++step) {
      ring.fetch(turn++, maps.a, maps.b, job.corner, step * depth, schedule.side_by_side);
    }
  });
  ring.drain(turn);
}

template <int rows, int columns>
__device__ void consume(Ring<rows, columns>& ring, Epilogue epilogue, Schedule schedule) {
  constexpr int boxes = columns / box_columns;
  constexpr int held_boxes = boxes <= 6 ? boxes : 5;  // Wide tiles leave fewer registers to spare.
  constexpr bool has_two_consumers = rows == 128;
  const int consumer = epilogue.warp / 4;
  unsigned turn = 0;
  Sums sums = {};
  float held[held_boxes * box_sums] = {};
  int2 held_corner = {};

  schedule.for_own_jobs([&](Job job) {
    const int pause = job.is_last && consumer == 1 ? max(job.steps - lead, 0) : -1;
    int step = 0;
    const auto multiply_until = [&](int stop) {
#pragma unroll 1
      for (; step < stop; ++step, ++turn) {
        if (step == pause) asm volatile("bar.sync 1, 256;");
        const auto& stage = ring.acquire(turn);
        const uint64_t a = describe(stage.a[consumer * 64], 16);
        const uint64_t b = describe(stage.b, sizeof stage.b[0]);
        begin_batch();
        // In units of 16 bytes, value z of k lies z / 8 along a row of A, and z * 8 down B.
#pragma unroll
        for (int z = 0; z < depth; z += 16) {
          start_product<columns>(sums, a + z / 8, b + z * 8, z > 0 || step > 0);
        }
        commit_batch();
        wait_for_earlier_batches();
        if (step > 0) ring.release(turn - 1);
      }
    };

    if (turn > 0) {
#pragma unroll
      for (int box = 0; box < held_boxes; ++box) {
        multiply_until(min(2 * box + 2, job.steps));
        epilogue.store(held, box, held_corner);
      }
    }
    multiply_until(job.steps);
    if (has_two_consumers && job.is_last && consumer == 0) asm volatile("bar.arrive 1, 256;");
    wait_for_sums(sums);
    ring.release(turn - 1);

    if (job.is_split) epilogue.begin_adding(ring.cleared);
#pragma unroll
    for (int box = held_boxes; box < boxes; ++box) epilogue.store(sums, box, job.corner);
#pragma unroll
    for (int i = 0; i < held_boxes * box_sums; ++i) held[i] = copy_now(sums[i]);
    held_corner = job.corner;
  });
#pragma unroll
  for (int box = 0; box < held_boxes; ++box) epilogue.store(held, box, held_corner);
  Epilogue::drain();
}

template <int rows, int columns>
__global__ void __cluster_dims__(cluster_blocks, 1, 1) __launch_bounds__(threads(rows), 1)
    multiply(const __grid_constant__ TensorMaps maps, Schedule schedule) {
  extern __shared__ __align__(1024) char memory[];
  constexpr int consumer_warps = Ring<rows, columns>::consumer_warps;
  auto& shared = *reinterpret_cast<SharedMemory<rows, columns>*>(memory);
  if (threadIdx.x == 0) shared.ring.set_up();
  // set_up has fenced its barriers, so this needs no fence for all of memory, which is slow.
  __cluster_barrier_arrive_relaxed();
  __cluster_barrier_wait();

  // After the shuffle, the compiler knows that all lanes agree, and uses the warp's uniform
  // registers. wgmma and TMA take their operands only from there.
  const int warp = __shfl_sync(~0U, threadIdx.x / 32, 0);
  // Two consumers need most of the other warpgroup's registers as well as their own.
  if (warp >= consumer_warps) {
    if constexpr (rows == 128) asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
    if (warp == consumer_warps) {
      if (is_elected()) produce(shared.ring, maps, schedule);
    } else if (warp == consumer_warps + 1) {
      clear_tile(shared.zeros, shared.ring.cleared, maps.c, schedule);
    }
  } else {
    if constexpr (rows == 128) asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
    consume(shared.ring, {warp, shared.buffers[warp], maps.c}, schedule);
  }
}

struct Kernel {
  int rows, columns;
  int shared_bytes;
  void (*function)(TensorMaps, Schedule);
};

template <int rows, int columns>
Kernel kernel_for() {
  return {rows, columns, sizeof(SharedMemory<rows, columns>), multiply<rows, columns>};
}

struct Plan {
  Kernel kernel;
  Schedule schedule;
};

Plan cheapest_plan(int m, int n, int k) {
  static const Kernel kernels[] = {kernel_for<128, 256>(), kernel_for<128, 224>(),
                                   kernel_for<128, 192>(), kernel_for<128, 160>(),
                                   kernel_for<128, 128>(), kernel_for<128, 64>(),
                                   kernel_for<64, 128>(),  kernel_for<64, 64>()};
  int multiprocessors = 0;
  cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0);
  std::optional<Plan> best;
  for (const Kernel& kernel : kernels) {
    for (const bool side_by_side : {false, true}) {
      for (const bool may_split : {false, true}) {
        const Schedule schedule(m, n, k, kernel.rows, kernel.columns, side_by_side, may_split,
                                multiprocessors / cluster_blocks);
        if (!best || schedule.cost < best->schedule.cost) best = {kernel, schedule};
      }
    }
  }
  return *best;
}

void gemm(const __half* a, const __half* b, float* c, int m, int n, int k) {
  const auto [kernel, schedule] = cheapest_plan(m, n, k);
  Padded<__half> padded_a(a, m, k), padded_b(b, k, n);
  Padded<float> padded_c(c, m, n);
  padded_a.load(a);
  padded_b.load(b);
  padded_c.clear();
  const int a_rows = schedule.side_by_side ? kernel.rows / cluster_blocks : kernel.rows;
  const TensorMaps maps = {padded_a.tensor_map(a_rows), padded_b.tensor_map(depth),
                           padded_c.tensor_map(box_rows)};
  cudaFuncSetAttribute(kernel.function, cudaFuncAttributeMaxDynamicSharedMemorySize,
                       kernel.shared_bytes);
  const int blocks = schedule.clusters * cluster_blocks;
  kernel.function<<<blocks, threads(kernel.rows), kernel.shared_bytes>>>(maps, schedule);
  HANDLE_ERROR(cudaGetLastError());
  padded_c.store(c);
}
