// Rung 4: warpgroup products, fed by the copy engine.
// Needs: sm_90 cuda-12.5
//
// The warps of a block have different jobs, which is called warp specialisation. One thread, the
// producer, has TMA keep a ring of stages full (ring.cuh). One or two warpgroups, the consumers,
// multiply each stage with wgmma (wgmma.cuh), and own 64 rows of a tile of C each. The tiles' shape
// is chosen to keep all multiprocessors busy (schedule.cuh).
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

// The first of two consumers finishes this many steps early. A ring has more stages than that.
constexpr int lead = 3;

// A warpgroup for each 64 rows of a tile, and one for the producer.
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
};

template <int rows, int columns>
__device__ void consume(Ring<rows, columns>& ring, Epilogue epilogue, Schedule schedule) {
  constexpr int boxes = columns / box_columns;
  constexpr int held_boxes = boxes <= 6 ? boxes : 5;  // Wide tiles leave fewer registers to spare.
  constexpr bool has_two_consumers = rows == 128;
  const int consumer = threadIdx.x / 128;
  const int steps = schedule.steps;
  unsigned turn = 0;
  Sums sums = {};
  float held[held_boxes * box_sums] = {};
  int2 held_corner = {};

  schedule.for_own_tiles([&](int2 corner, int, bool is_last) {
    const int pause = is_last && consumer == 1 ? max(steps - lead, 0) : -1;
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
    if (has_two_consumers && is_last && consumer == 0) asm volatile("bar.arrive 1, 256;");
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

template <int rows, int columns>
__global__ void __cluster_dims__(cluster_blocks, 1, 1) __launch_bounds__(threads(rows), 1)
    multiply(const __grid_constant__ TensorMaps maps, Schedule schedule) {
  extern __shared__ __align__(1024) char memory[];
  constexpr int consumer_threads = threads(rows) - 128;
  auto& shared = *reinterpret_cast<SharedMemory<rows, columns>*>(memory);
  if (threadIdx.x == 0) shared.ring.set_up();
  // set_up has fenced its barriers, so this needs no fence for all of memory, which is slow.
  __cluster_barrier_arrive_relaxed();
  __cluster_barrier_wait();

  // Two consumers need most of the producer's registers as well as their own.
  if (threadIdx.x >= consumer_threads) {
    if constexpr (rows == 128) asm volatile("setmaxnreg.dec.sync.aligned.u32 24;");
    if (threadIdx.x != consumer_threads) return;
    unsigned turn = 0;
    schedule.for_own_tiles([&](int2 corner, int start, bool) {
#pragma unroll 1
      for (int step = 0; step < schedule.steps; ++step) {
        shared.ring.fetch(turn++, maps.a, maps.b, corner, start + step * depth);
      }
    });
    shared.ring.drain(turn);
  } else {
    if constexpr (rows == 128) asm volatile("setmaxnreg.inc.sync.aligned.u32 240;");
    consume(shared.ring, {shared.buffers[threadIdx.x / 32], maps.c, schedule.splits > 1}, schedule);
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

void launch(const Kernel& kernel, const TensorMaps& maps, const Schedule& schedule) {
  // With splits, it starts while the kernel before it is still clearing C. See Epilogue::store.
  cudaLaunchAttribute early = {cudaLaunchAttributeProgrammaticStreamSerialization};
  early.val.programmaticStreamSerializationAllowed = schedule.splits > 1;
  cudaLaunchConfig_t config = {};
  config.gridDim = schedule.clusters() * cluster_blocks;
  config.blockDim = threads(kernel.rows);
  config.dynamicSmemBytes = kernel.shared_bytes;
  config.attrs = &early;
  config.numAttrs = 1;
  cudaFuncSetAttribute(kernel.function, cudaFuncAttributeMaxDynamicSharedMemorySize,
                       kernel.shared_bytes);
  HANDLE_ERROR(cudaLaunchKernelEx(&config, kernel.function, maps, schedule));
}

void gemm(const __half* a, const __half* b, float* c, int m, int n, int k) {
  static const Kernel kernels[] = {kernel_for<128, 256>(), kernel_for<128, 224>(),
                                   kernel_for<128, 192>(), kernel_for<128, 160>(),
                                   kernel_for<128, 128>(), kernel_for<64, 128>(),
                                   kernel_for<64, 64>()};
  int multiprocessors = 0;
  cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0);
  const auto schedule_of = [&](const Kernel& kernel) {
    return Schedule(m, n, k, kernel.rows, kernel.columns, multiprocessors / cluster_blocks);
  };
  const Kernel* best = kernels;
  for (const Kernel& each : kernels) {
    if (schedule_of(each).cost() < schedule_of(*best).cost()) best = &each;
  }
  const Schedule schedule = schedule_of(*best);

  Padded<__half> padded_a(a, m, k), padded_b(b, k, n);
  Padded<float> padded_c(c, m, n);
  padded_a.load(a);
  padded_b.load(b);
  // compute-sanitizer does not see the stores of TMA, and would take a copy for uninitialised.
  if (schedule.splits > 1 || padded_c.is_copy()) padded_c.clear();
  const TensorMaps maps = {padded_a.tensor_map(best->rows), padded_b.tensor_map(depth),
                           padded_c.tensor_map(box_rows)};
  launch(*best, maps, schedule);
  padded_c.store(c);
}
