// The plan: a description of a transform that the host builds and the kernels follow.
//
// A transform is divided at four levels:
// - A pass reads all the data from global memory once, and writes it once.
// - A tile is the set of points that one block, or one cluster of blocks, transforms in a pass.
// - A round is a radix-16 step, in which each thread works on 16 points in its registers. Between
//   rounds, the threads exchange points through shared memory.
// - A stage is one layer of radix-2 butterflies. A round has up to four.
#pragma once

#include <cuda_runtime.h>

namespace {

// A constant whose name ends in `_bits` is the base-2 logarithm of a count.
constexpr int radix_bits = 4;  // a thread holds 16 points, so a round has up to 4 stages
constexpr int radix = 1 << radix_bits;
constexpr int block_bits = 12;  // a block holds up to 2^12 points, and two such blocks fit an SM
constexpr int block_threads = 1 << (block_bits - radix_bits);
// The blocks of a cluster wait for each other. Blocks of half the size fit four to an SM, and four
// hide that wait better than two.
constexpr int clustered_block_bits = block_bits - 1;
constexpr int max_tile_bits = clustered_block_bits + 4;  // a cluster has up to 16 blocks
constexpr int max_fused_bits = 20;                       // 2^20 points are 16 MB, which L2 can keep
constexpr int max_size_bits = 26;
constexpr int max_outer_bits = max_size_bits - block_bits;
constexpr int max_rounds = 5;
constexpr int run_bits = 2;       // memory is read and written in runs of at least 4 points
constexpr int long_run_bits = 4;  // large arrays gain from 16, if their tiles have room
constexpr int line_bits = 3;      // 8 points fill a cache line, and all the banks of shared memory
// Up to this many points in all, much of the workspace stays in L2 between two passes. Long runs,
// which need tiles on clusters, then do not repay that, and neither does prefetching.
constexpr int max_cached_bits = 22;
constexpr int point_bytes = sizeof(double2);
// An address in a cluster's shared memory is a byte offset, with the block's rank in the bits from
// this one up.
constexpr int rank_shift = 24;
// L2 has two partitions, each with its own SMs, and the link between them limits the fused passes.
// An H100 picks an address's partition by the parity of some of its bits. In a point's index, those
// are the two bits below, bit `block_bits`, and some higher ones. On a GPU that picks otherwise,
// the results are still right and only speed suffers.
constexpr int partition_bit_a = 8;
constexpr int partition_bit_b = 9;

// A linear map over GF(2): the result is the XOR of image[b] over the bits b that are set in the
// argument. It can express any permutation of an index's bits, and any XOR swizzle.
template <int bits>
struct BitMatrix {
  int image[bits];

  __host__ __device__ int operator()(int number) const {
    int result = 0;
    for (int bit = 0; bit < bits; ++bit) {
      if ((number & 1 << bit) != 0) result ^= image[bit];
    }
    return result;
  }
};

using ThreadMap = BitMatrix<max_tile_bits - radix_bits>;

// Register i of a thread belongs at the address of_thread(thread) ^ of_register(i).
struct AddressMap {
  BitMatrix<radix_bits> of_register;
  ThreadMap of_thread;
};

// Before every round but the first, threads exchange points through shared memory. Then stage s
// pairs the registers whose numbers differ in bit s. Each twiddle factor is a product of two parts:
// one depends on the register, and the other on the thread and the tile.
struct Round {
  AddressMap write;  // where the exchange before this round writes
  AddressMap read;   // where it reads
  int first_stage;   // a round of fewer than four stages skips the stages before this one
  // Stages from `new_axis` on belong to an axis that starts in this round, so the part from the
  // thread and the tile is 1. For the stage just before, that part is exp(i pi * angle * k), where
  // k is the point's index in the spectrum, masked by `k_mask`.
  int new_axis;
  int k_mask;
  double angle;
  ThreadMap spectrum;                // the thread's share of that index
  double2 register_twiddles[radix];  // those of stage s start at index 2^s
};

// The index of a tile's first point in the pass's input, in its output and in the final spectrum.
struct Origin {
  int load;
  int store;
  int spectrum;
};

struct Pass {
  int tile_bits;
  int cluster_bits;
  int outer_bits;                // an array has 2^outer_bits tiles
  Origin outer[max_outer_bits];  // what each bit of a tile's number toggles
  AddressMap load;
  AddressMap store;
  int rounds;
  int cluster_round;  // the one round whose exchange crosses the blocks of a cluster
  Round round[max_rounds];
};

struct Plan {
  int passes;
  bool fused;        // whether one kernel does both passes
  bool keeps_in_l2;  // whether much of the workspace can stay in L2 between two separate passes
  Pass pass[2];
};

// Swaps pieces between two neighbouring tiles of the workspace, so that each tile lies wholly in
// one partition of L2.
__host__ __device__ int swizzle_by_partition(int index) {
  return index ^ ((index >> partition_bit_a ^ index >> partition_bit_b) & 1) << block_bits;
}

}  // namespace
