// Rung 4: warpgroup products, fed by the copy engine.
// Needs: sm_90 cuda-12.5
//
// The warps of a block have different jobs, which is called warp specialisation. One thread, the
// producer, has TMA keep a ring of stages full (ring.cuh). Two warpgroups, the consumers, multiply
// each stage with wgmma (wgmma.cuh), and own 64 rows of a tile of C each. The tiles' width is
// chosen to keep all multiprocessors busy (schedule.cuh).
//
// The tensor cores would stand idle while a tile is stored (epilogue.cuh). So most of its sums move
// to spare registers, and are stored a box at a time during the first steps of the next tile. The
// last tile has no next one. There, one consumer finishes early, and stores while the other works.
#include "gemm.h"
#include "warpgroups/epilogue.cuh"
#include "warpgroups/padded.cuh"
#include "warpgroups/ring.cuh"
#include "warpgroups/schedule.cuh"
#include "warpgroups/wgmma.cuh"

constexpr int consumer_threads = 32 * consumer_warps;
constexpr int threads = consumer_threads + 128;
// The first consumer finishes this many steps early. A ring has more stages than that.
constexpr int lead = 3;

struct TensorMaps {
  CUtensorMap a, b, c;
};

template <int columns>
struct SharedMemory {
  Ring<columns> ring;
  BoxBuffers buffers[consumer_warps];
};

template <int columns>
__device__ void consume(Ring<columns>& ring, Epilogue epilogue, Schedule schedule) {
  constexpr int boxes = columns / box_columns;
  constexpr int held_boxes = boxes <= 6 ? boxes : 5;  // Wide tiles leave fewer registers to spare.
  const int consumer = threadIdx.x / 128;
  const int steps = schedule.steps();
  unsigned turn = 0;
  Sums sums = {};
  float held[held_boxes * box_sums] = {};
  int2 held_corner = {};

  schedule.for_own_tiles([&](int2 corner, bool is_last) {
    const int pause = is_last && consumer == 1 ? max(steps - lead, 0) : -1;
    int step = 0;
    const auto multiply_until = [&](int stop) {
#pragma unroll 1
      for (; step < stop; ++step, ++turn) {
        if (step == pause) asm volatile("bar.sync 1, %0;" ::"n"(consumer_threads));
        const auto& stage = ring.acquire(turn);
        const uint64_t a = describe(stage.a[consumer * 64], 16);
        const uint64_t b = describe(stage.b, sizeof stage.b[0]);
        begin_batch();
        // In units of 16 bytes, value z of k lies z / 8 along a row of A, and z * 8 down B.
#pragma unroll
        for (int z = 0; z < depth; z += 16) {
          start_product<columns>(sums, a + z / 8, b + z * 8, step + z > 0);
        }
        commit_batch();
        wait_for_earlier_batches();
        if (step > 0) ring.release(turn - 1);
      }
    };

    if (turn > 0) {
#pragma unroll
      for (int box = 0; box < held_boxes; ++box) {
        multiply_until(min(2 * box + 2, steps));
        epilogue.store(held, box, held_corner);
      }
    }
    multiply_until(steps);
    if (is_last && consumer == 0) asm volatile("bar.arrive 1, %0;" ::"n"(consumer_threads));
    wait_for_sums(sums);
    ring.release(turn - 1);

#pragma unroll
    for (int box = held_boxes; box < boxes; ++box) epilogue.store(sums, box, corner);
#pragma unroll
    for (int i = 0; i < held_boxes * box_sums; ++i) held[i] = copy_now(sums[i]);
    held_corner = corner;
  });
#pragma unroll
  for (int box = 0; box < held_boxes; ++box) epilogue.store(held, box, held_corner);
  Epilogue::drain();
}

template <int columns>
__global__ void __cluster_dims__(cluster_blocks, 1, 1) __launch_bounds__(threads, 1)
    multiply(const __grid_constant__ TensorMaps maps, Schedule schedule) {
  extern __shared__ __align__(1024) char memory[];
  auto& shared = *reinterpret_cast<SharedMemory<columns>*>(memory);
  if (threadIdx.x == 0) shared.ring.set_up();
  // set_up has fenced its barriers, so this needs no fence for all of memory, which is slow.
  __cluster_barrier_arrive_relaxed();
  __cluster_barrier_wait();

  // The producer's warpgroup hands most of its registers to the consumers.
  if (threadIdx.x >= consumer_threads) {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 24;");
    if (threadIdx.x != consumer_threads) return;
    unsigned turn = 0;
    schedule.for_own_tiles([&](int2 corner, bool) {
#pragma unroll 1
      for (int start = 0; start < schedule.k; start += depth) {
        shared.ring.fetch(turn++, maps.a, maps.b, corner, start);
      }
    });
    shared.ring.drain(turn);
  } else {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 240;");
    consume(shared.ring, {shared.buffers[threadIdx.x / 32], maps.c}, schedule);
  }
}

// Launches the kernel for the cheapest of the given widths of a tile.
template <int columns, int... narrower>
void launch(const TensorMaps& maps, int m, int n, int k, int most_clusters) {
  const Schedule schedule = {m, n, k, columns, most_clusters};
  if constexpr (sizeof...(narrower) > 0) {
    if (((Schedule{m, n, k, narrower, most_clusters}.cost() < schedule.cost()) || ...)) {
      return launch<narrower...>(maps, m, n, k, most_clusters);
    }
  }
  constexpr int bytes = sizeof(SharedMemory<columns>);
  cudaFuncSetAttribute(multiply<columns>, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
  multiply<columns><<<schedule.clusters() * cluster_blocks, threads, bytes>>>(maps, schedule);
}

void gemm(const __half* a, const __half* b, float* c, int m, int n, int k) {
  int multiprocessors = 0;
  cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0);
  Padded<__half> padded_a(a, m, k), padded_b(b, k, n);
  Padded<float> padded_c(c, m, n);
  padded_a.load(a);
  padded_b.load(b);
  padded_c.clear();
  const TensorMaps maps = {padded_a.tensor_map(tile_rows), padded_b.tensor_map(depth),
                           padded_c.tensor_map(box_rows)};
  launch<256, 224, 192, 128, 64>(maps, m, n, k, multiprocessors / cluster_blocks);
  padded_c.store(c);
}
