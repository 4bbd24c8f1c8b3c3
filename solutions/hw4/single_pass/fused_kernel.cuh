// Both passes in one persistent kernel: each SM runs one block, which stays until all tiles are
// done. The kernel is software-pipelined, so a tile is loaded while the one before it is finished.
#pragma once

#include <cstdint>

#include "butterflies.cuh"
#include "exchange.cuh"
#include "pass_kernel.cuh"
#include "task_queue.cuh"
#include "tile_scheduler.cuh"

namespace {

// Tells the compiler that all lanes of a warp have the same value, so that it can use a uniform
// register and spare the threads' own.
template <class T>
__device__ T warp_uniform(T value) {
  return static_cast<T>(__shfl_sync(~0U, static_cast<int>(value), 0));
}

// Transforms one tile after another. Its loads and stores mark the caller's arrays as the first
// thing to evict, which keeps L2 for the workspace.
class ComputeGroup {
 public:
  __device__ ComputeGroup(int group, const PassArguments& first_pass,
                          const PassArguments& second_pass)
      : args_{first_pass, second_pass}, group_(group), queue_(fused_memory().queues[group]) {}

  __device__ void run() const {
    for (int step = 0;; ++step) {
      (void)queue_.started.arrive();
      const Work work = warp_uniform(queue_.task(step).work);
      if (work == Work::stop) return;
      if (work == Work::first_pass) {
        transform<0>(step);
      } else if (work == Work::second_pass) {
        transform<1>(step);
      } else {
        fetch_next(step);
      }
    }
  }

 private:
  // The empty asm statement hides the value from the compiler, which would otherwise keep addresses
  // derived from it in registers from one step to the next.
  static __device__ int thread() {
    int thread = threadIdx.x;
    asm volatile("" : "+r"(thread));
    return thread & (block_threads - 1);
  }

  // A named barrier for this group alone. Barrier 0 is that of __syncthreads().
  __device__ void sync() const {
    asm volatile("barrier.sync %0, %1;" ::"r"(1 + group_), "n"(block_threads) : "memory");
  }

  // The asynchronous copy puts this thread's point i at staging_address()[i * block_threads].
  __device__ double2* staging_address() const {
    return &shared_point(group_ * tile_bytes) + thread();
  }

  template <int pass_index>
  __device__ void fetch(const Task& task) const {
    const int from =
        task.origin.load ^ fused_memory().tables[pass_index].addresses[0][thread()].from;
    // With a cache hint, CUDA 13.0 emits an illegal instruction if part of this address is in a
    // uniform register. A shuffle from the thread's own lane forces all of it into an ordinary one.
    const unsigned address = __cvta_generic_to_shared(staging_address());
    const unsigned to = __shfl_xor_sync(~0U, address, 0);
    uint64_t policy;
    if (pass_index == 0) asm("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(policy));
    if (pass_index == 1) asm("createpolicy.fractional.L2::evict_normal.b64 %0;" : "=l"(policy));
#pragma unroll
    for (int i = 0; i < radix; ++i) {
      const int index = from ^ device_plan.pass[pass_index].load.of_register(i);
      asm volatile("cp.async.cg.shared.global.L2::cache_hint [%0], [%1], 16, %2;" ::"r"(
                       to + i * block_threads * point_bytes),
                   "l"(args_[pass_index].in + index), "l"(policy)
                   : "memory");
    }
  }

  // The next tile is copied into shared memory while the current one does its last round and its
  // stores.
  __device__ void fetch_next(int step) const {
    queue_.exchanged.arrive_and_wait();
    const Task& next = queue_.task(step + 1);
    const Work work = warp_uniform(next.work);
    if (work == Work::first_pass) fetch<0>(next);
    if (work == Work::second_pass) fetch<1>(next);
  }

  __device__ void discard(const Task& task) const {
#pragma unroll
    for (int i = 0; i < 1 << block_bits; i += block_threads << line_bits) {
      const int index = swizzle_by_partition(task.origin.load + i + (thread() << line_bits));
      discard_line(args_[1].in + index);
    }
  }

  template <int pass_index>
  __device__ __forceinline__ void transform(int step) const {
    const Pass& pass = device_plan.pass[pass_index];
    const PassArguments& args = args_[pass_index];
    const Task& task = queue_.task(step);
    asm volatile("cp.async.wait_all;" ::: "memory");
    const double2* const staged = staging_address();
    Registers values;
#pragma unroll
    for (int i = 0; i < radix; ++i) values[i] = staged[i * block_threads];
    sync();
    if (pass_index == 0) conjugate_if_inverse(values, args);
    if (pass_index == 1) discard(task);

    const auto send = [&](int n, int address) {
      if (n > 1) sync();
      write_slots(values, pass.round[n], group_ * tile_bytes ^ address);
    };
    const auto receive = [&](int n, int address) {
      sync();
      read_slots(values, pass.round[n], group_ * tile_bytes ^ address);
      if (n == pass.rounds - 1) fetch_next(step);
    };
    const auto inputs_of = [&, thread = thread()](int n) {
      return look_up<pass_index>(fused_memory().tables[pass_index], task.twiddles, n, thread);
    };
    const int address = do_rounds<pass_index>(pass, values, inputs_of, send, receive);

    if (pass_index == 1) conjugate_if_inverse(values, args);
    const int to = task.origin.store ^ address;
#pragma unroll
    for (int i = 0; i < radix; ++i) {
      double2* const point = args.out + (to ^ pass.store.of_register(i));
      if (pass_index == 0) *point = values[i];
      if (pass_index == 1) __stcs(point, values[i]);
    }
  }

  PassArguments args_[2];
  int group_;
  TaskQueue& queue_;
};

__global__ void __launch_bounds__(fused_threads, 1)
    fused_passes(PassArguments first_pass, PassArguments second_pass, Progress* progress) {
  FusedMemory& shared = fused_memory();
  if (threadIdx.x == 0) {
    for (TaskQueue& queue : shared.queues) queue.set_up();
  }
  if (threadIdx.x < 2 * block_threads) {
    const int pass_index = threadIdx.x / block_threads;
    const int thread = threadIdx.x % block_threads;
    const auto& table = device_tables.threads[pass_index];
    for (int n = 0; n < max_rounds; ++n) {
      shared.tables[pass_index].addresses[n][thread] = table.addresses[n][thread];
      shared.tables[pass_index].twiddle[n][thread] = table.twiddle[n][thread];
    }
  }
  __syncthreads();

  // Every thread starts with 96 registers. The helper warps give up most of theirs, so that the
  // compute groups can have more.
  const int first_thread = warp_uniform(threadIdx.x);
  if (first_thread < compute_groups * block_threads) {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 112;");
    ComputeGroup(first_thread / block_threads, first_pass, second_pass).run();
    return;
  }
  asm volatile("setmaxnreg.dec.sync.aligned.u32 32;");
  if (threadIdx.x != first_thread) return;
  const int helper = (first_thread - compute_groups * block_threads) / warp_threads;
  TaskQueue& queue = shared.queues[helper / helper_warps];
  if (helper % helper_warps == 0) {
    Scheduler scheduler(*progress, first_pass.points >> block_bits);
    queue.run_helper([&](int step) { scheduler.choose(queue.task(step + 1)); });
  } else {
    queue.run_helper([&](int step) {
      const Task& last = queue.task(step - 1);
      if (last.work != Work::first_pass) return;
      finished_tiles(*progress, last.tile).fetch_add(1, cuda::memory_order_release);
    });
  }
}

}  // namespace
