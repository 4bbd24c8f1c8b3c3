// The kernel for one pass. Each block, or each cluster, loads a tile into registers, does its
// rounds and stores it. This is all that is needed unless two passes are fused.
#pragma once

#include <cstdint>

#include "butterflies.cuh"
#include "exchange.cuh"
#include "tables.cuh"

namespace {

struct PassArguments {
  const double2* in;
  double2* out;
  int points;
  double imaginary_sign;  // -1 for the inverse transform, and 1 for the forward one
};

// The inverse transform is the forward transform with its input and its output conjugated.
__device__ void conjugate_if_inverse(Registers& values, const PassArguments& args) {
#pragma unroll
  for (double2& point : values) point.y *= args.imaginary_sign;
}

// Prefetches into L2 a tile that a later block will load, so that memory stays busy while this
// block computes. Four neighbouring threads share each run of points, so each of them prefetches
// for only a quarter of its registers.
__device__ void prefetch(const Pass& pass, const PassArguments& args, int tile, int thread) {
  constexpr int points_ahead = 1 << 18;  // 4 MB
  const int first =
      origin_of(pass, tile + (points_ahead >> pass.tile_bits)).load ^ pass.load.of_thread(thread);
#pragma unroll
  for (int i = 0; i < radix; i += 1 << run_bits) {
    const int index = first ^ pass.load.of_register(i + (thread & ((1 << run_bits) - 1)));
    if (index < args.points) asm volatile("prefetch.global.L2 [%0];" ::"l"(args.in + index));
  }
}

// Stores a point of the workspace, and marks it as the last thing for L2 to evict.
__device__ void store_and_keep(double2* address, double2 point) {
  uint64_t policy;
  asm("createpolicy.fractional.L2::evict_last.b64 %0;" : "=l"(policy));
  asm volatile("st.global.L2::cache_hint.v2.f64 [%0], {%1, %2}, %3;" ::"l"(address), "d"(point.x),
               "d"(point.y), "l"(policy)
               : "memory");
}

// Tells L2 that a line of the workspace has been consumed, and need not be written back to memory.
__device__ void discard_line(const double2* line) {
  asm volatile("discard.global.L2 [%0], 128;" ::"l"(line) : "memory");
}

// The pass and the tables' address are parameters because parameters arrive with the launch. A
// __constant__ variable would come from memory, one line at a time, and so would the address of a
// __device__ variable.
template <int pass_index, bool clustered, bool keeps_in_l2>
__global__ void __launch_bounds__(block_threads, 2)
    one_pass(PassArguments args, const Tables* tables, const __grid_constant__ Pass pass) {
  // Only a tile of several small arrays can reach past the end of the batch.
  constexpr bool checks_bounds = pass_index == 0 && !clustered && !keeps_in_l2;
  const int tile = blockIdx.x >> pass.cluster_bits;
  const int rank = clustered ? blockIdx.x & ((1 << pass.cluster_bits) - 1) : 0;
  const int thread = rank * blockDim.x + threadIdx.x % block_threads;
  const Origin origin = origin_of(pass, tile);

  // An SM answers loads in order, so a lookup between two rounds would wait for the points that the
  // SM's other blocks are loading. The first rounds' inputs are therefore read ahead, into
  // registers. Few passes have more rounds than that.
  constexpr int preloaded_rounds = 3;
  const auto from_tables = [&](int n) {
    return look_up<pass_index>(tables->threads[pass_index], tables->twiddles_of_tile(pass, tile), n,
                               thread);
  };
  RoundInputs preloaded[preloaded_rounds];
#pragma unroll
  for (int n = 0; n < preloaded_rounds; ++n) preloaded[n] = from_tables(n);
  const auto inputs_of = [&](int n) {
    return n < preloaded_rounds ? preloaded[n] : from_tables(n);
  };

  const int from = origin.load ^ pass.load.of_thread(thread);
  // By programmatic dependent launch, the second pass starts as soon as the blocks of the first
  // have exited. It waits here until their output is visible. Triggering its launch any earlier can
  // cost several microseconds.
  if (pass_index == 1) cudaGridDependencySynchronize();
  Registers values;
#pragma unroll
  for (int i = 0; i < radix; ++i) {
    const int index = from ^ pass.load.of_register(i);
    const double2* const point = args.in + (checks_bounds ? min(index, args.points - 1) : index);
    // __ldcs and __stcs mark data as the first to evict, which leaves L2 to the workspace.
    values[i] = keeps_in_l2 ? __ldcs(point) : *point;
  }
  if (!keeps_in_l2) prefetch(pass, args, tile, thread);

  const ClusterExchange exchange(shared_memory,
                                 point_bytes << (pass.tile_bits - pass.cluster_bits));
  const auto is_cluster_round = [&](int n) {
    return clustered && n <= 2 && n == pass.cluster_round;
  };
  const auto send = [&](int n, int address) {
    if (is_cluster_round(n)) {
      exchange.wait_until_all_ready();
#pragma unroll
      for (int i = 0; i < radix; ++i) {
        exchange.send(address ^ pass.round[n].write.of_register(i), values[i]);
      }
    } else {
      if (n > 1) __syncthreads();
      write_slots(values, pass.round[n], address);
    }
  };
  const auto receive = [&](int n, int address) {
    is_cluster_round(n) ? exchange.wait_until_received() : __syncthreads();
    read_slots(values, pass.round[n], address);
    if (is_cluster_round(n + 1)) exchange.signal_ready(true);
    if (pass_index == 1 && !clustered && keeps_in_l2 && n == 1) {
      for (int i = 0; i < radix; i += 1 << line_bits) {
        discard_line(args.in + origin.load + thread * radix + i);
      }
    }
  };
  if (is_cluster_round(1)) exchange.signal_ready(false);
  conjugate_if_inverse(values, args);
  const int to = origin.store ^ do_rounds<pass_index>(pass, values, inputs_of, send, receive);
  conjugate_if_inverse(values, args);
#pragma unroll
  for (int i = 0; i < radix; ++i) {
    const int index = to ^ pass.store.of_register(i);
    if (keeps_in_l2 && pass_index == 0) {
      store_and_keep(args.out + index, values[i]);
    } else if (keeps_in_l2) {
      __stcs(args.out + index, values[i]);
    } else if (!checks_bounds || index < args.points) {
      args.out[index] = values[i];
    }
  }
}

}  // namespace
