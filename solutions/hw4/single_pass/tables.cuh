// Tables of addresses and twiddle factors. planFft() fills them once for each shape, because
// looking these values up is faster than computing them from the plan in every transform.
#pragma once

#include "plan.cuh"

namespace {

__constant__ Plan device_plan;

// Tiles are numbered through the whole batch: the low bits of `tile` select a tile within an array,
// and the high bits select the array. The loop has a fixed length so that it can be unrolled. Bits
// from `outer_bits` on toggle nothing.
__host__ __device__ Origin origin_of(const Pass& pass, int tile) {
  const int array = tile >> pass.outer_bits << (pass.outer_bits + pass.tile_bits);
  Origin origin{array, array, 0};
  for (int bit = 0; bit < max_outer_bits; ++bit) {
    const int set = -(tile >> bit & 1);
    origin.load ^= set & pass.outer[bit].load;
    origin.store ^= set & pass.outer[bit].store;
    origin.spectrum ^= set & pass.outer[bit].spectrum;
  }
  return origin;
}

// The addresses from which a thread reads its points before a round, and to which it writes them
// afterwards.
struct alignas(8) RoundAddresses {
  int from;
  int to;
};

// Each thread's addresses and its part of the twiddle factors, for every round.
template <int threads>
struct ThreadTable {
  RoundAddresses addresses[max_rounds][threads];
  double2 twiddle[max_rounds][threads];
};

// A tile's part of each round's twiddle factors. In the first pass it is always 1.
struct TileTwiddles {
  double2 twiddle[max_rounds];
};

struct Tables {
  ThreadTable<1 << (max_tile_bits - radix_bits)> threads[2];  // for each pass
  TileTwiddles tiles[1 << max_outer_bits];                    // for the second pass

  __device__ const TileTwiddles& twiddles_of_tile(const Pass& pass, int tile) const {
    return tiles[tile & ((1 << pass.outer_bits) - 1)];
  }
};

__device__ Tables device_tables;

__device__ double2 twiddle_at(const Round& round, int spectrum) {
  double2 twiddle;
  sincospi((spectrum & round.k_mask) * round.angle, &twiddle.y, &twiddle.x);
  return twiddle;
}

// This kernel and the next are launched with a block for each entry of the table, and a thread for
// each round.
__global__ void fill_thread_table(int pass_index) {
  const Pass& pass = device_plan.pass[pass_index];
  const int thread = blockIdx.x;
  const int n = threadIdx.x;
  const AddressMap& from = n == 0 ? pass.load : pass.round[n].read;
  const AddressMap& to = n == pass.rounds - 1 ? pass.store : pass.round[n + 1].write;
  auto& table = device_tables.threads[pass_index];
  table.addresses[n][thread] = {from.of_thread(thread), to.of_thread(thread)};
  table.twiddle[n][thread] = twiddle_at(pass.round[n], pass.round[n].spectrum(thread));
}

__global__ void fill_tile_table() {
  const Pass& pass = device_plan.pass[1];
  const int tile = blockIdx.x;
  const int n = threadIdx.x;
  device_tables.tiles[tile].twiddle[n] = twiddle_at(pass.round[n], origin_of(pass, tile).spectrum);
}

}  // namespace
