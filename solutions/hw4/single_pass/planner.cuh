// The planner, which runs on the host. Read it from the bottom up: make_plan() shares the stages
// among the passes, plan_pass() splits a pass into rounds, and the first two functions work out
// each round's twiddle factors and its exchange.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "fft.h"
#include "index_bits.cuh"
#include "plan.cuh"

namespace {

// A stage's twiddle factor is exp(-i pi * k / 2^done), where `done` is the number of stages that
// its axis has had so far, and k holds the bits of the frequency that they produced.
void plan_twiddles(Round& round, const Distribution& distribution, const Layouts& layouts) {
  const AddressMap spectrum = addresses_in(distribution, layouts.spectrum);
  round.spectrum = spectrum.of_thread;
  for (int stage = round.first_stage; stage < radix_bits; ++stage) {
    const int bit = distribution.registers[stage];
    const int top = position(layouts.spectrum, bit);
    const int k_mask = (1 << top) - (1 << layouts.axis_start[bit]);
    const double angle = -1.0 / (1 << top);
    for (int low = 0; low < 1 << stage; ++low) {
      const long double radians = std::acos(-1.0L) * angle * (spectrum.of_register(low) & k_mask);
      round.register_twiddles[(1 << stage) + low] = {static_cast<double>(std::cos(radians)),
                                                     static_cast<double>(std::sin(radians))};
    }
    if ((k_mask & ~spectrum.of_register(radix - 1)) != 0) {
      round.new_axis = stage + 1;
      round.k_mask = k_mask;
      round.angle = angle;
    }
  }
}

// Plans an exchange that is free of bank conflicts. Shared memory is laid out in the order of the
// writers, so their stores have none. Eight neighbouring readers may then differ only in high bits
// of the address, which would put them in the same banks. An XOR swizzle prevents that: each such
// bit also toggles one of the low bits that pick the bank.
void plan_exchange(Round& round, const Distribution& writers, const Distribution& readers) {
  const Bits slot = writers.threads + writers.registers + writers.ranks - readers.ranks;
  const Bits lanes = first(readers.threads, line_bits);
  const Bits conflicting = lanes - first(slot, line_bits);
  const Bits free_banks = first(slot, line_bits) - lanes;
  const auto local = [&](int bit) {
    if (!has(slot, bit)) return 0;
    int index = 1 << position(slot, bit);
    if (has(conflicting, bit)) index |= 1 << position(slot, free_banks[position(conflicting, bit)]);
    return point_bytes * index;
  };
  round.read = addresses_by(readers, local);
  round.write = addresses_by(writers, [&](int bit) {
    const bool crosses = has(readers.ranks - writers.ranks, bit);
    return crosses ? 1 << (rank_shift + position(readers.ranks, bit)) : local(bit);
  });
}

// Chooses a tile's bits. It needs those of its stages, and the `run` lowest ones of the layout so
// that accesses coalesce. Further low bits are added until it has `least` bits.
Bits tile_for(const Bits& stages, const Bits& layout, int run, int least = block_bits) {
  const int bits = count(stages + first(layout, run));
  return first(stages + layout, std::clamp(bits, least, max_tile_bits));
}

// Splits the stages into rounds of up to four. For accesses to coalesce, the `lane_bits` lowest
// bits of a global address must select the thread. A stage's bit selects the register, so those
// bits cannot have their stages in the first round, which loads, or in the last, which stores.
std::vector<Bits> split_into_rounds(Bits stages, const Bits& from, const Bits& to, int lane_bits) {
  std::vector<Bits> rounds{first(stages, radix_bits)};
  while (!(rounds[0] & first(from, lane_bits)).empty()) rounds[0].pop_back();
  for (stages = stages - rounds[0]; !stages.empty(); stages = stages - rounds.back()) {
    rounds.push_back(first(stages, radix_bits));
  }
  if (!(rounds.back() & first(to, lane_bits)).empty()) rounds.emplace_back();
  return rounds;
}

// Plans a pass that reads the layout `from` and writes the layout `to`. Tiles are numbered in the
// layout `order`, which is whichever of the two is the caller's array and not the workspace.
Pass plan_pass(const Bits& stages, const Bits& tile, const Bits& from, const Bits& to,
               const Bits& order, const Layouts& layouts) {
  Pass pass{};
  pass.tile_bits = count(tile);
  for (const int bit : first(order, count(layouts.axis_start)) - tile) {
    pass.outer[pass.outer_bits++] = {1 << position(from, bit), 1 << position(to, bit),
                                     1 << position(layouts.spectrum, bit)};
  }

  // Accessing whole cache lines is better than accessing short runs, unless it takes another round.
  const std::vector<Bits> by_lines = split_into_rounds(stages, from & tile, to & tile, line_bits);
  const std::vector<Bits> by_runs = split_into_rounds(stages, from & tile, to & tile, run_bits);
  const std::vector<Bits>& rounds = by_lines.size() > by_runs.size() ? by_runs : by_lines;
  pass.rounds = static_cast<int>(rounds.size());

  // A stage cannot work on a bit that selects the block. So at first, the blocks of a cluster are
  // selected by bits whose stages come late, and after the cluster's exchange by bits whose stages
  // are done. That exchange comes as early as it can without splitting the output's runs among
  // blocks.
  Bits early = rounds[0];
  if (pass.tile_bits > block_bits) {
    pass.cluster_bits = pass.tile_bits - clustered_block_bits;
    pass.cluster_round = count(early - first(to, run_bits)) >= pass.cluster_bits ? 1 : 2;
    early = early + rounds[pass.cluster_round - 1];
  }
  const Bits first_ranks = last((from & tile) - early, pass.cluster_bits);
  const Bits later_ranks = last(to & early, pass.cluster_bits);

  Distribution previous;
  for (int n = 0; n < pass.rounds; ++n) {
    Round& round = pass.round[n];
    round.first_stage = radix_bits - count(rounds[n]);
    const Bits& ranks = n < pass.cluster_round ? first_ranks : later_ranks;
    const Bits rest = ((n == pass.rounds - 1 ? to : from) & tile) - rounds[n] - ranks;
    // A short round has spare register bits, which take part in no butterfly.
    const Bits idle = last(rest, round.first_stage);
    const Distribution distribution{idle + rounds[n], rest - idle, ranks};
    plan_twiddles(round, distribution, layouts);
    if (n == 0) pass.load = addresses_in(distribution, from);
    if (n > 0) plan_exchange(round, previous, distribution);
    previous = distribution;
  }
  pass.store = addresses_in(previous, to);
  return pass;
}

void swizzle_by_partition(AddressMap& addresses) {
  for (int& image : addresses.of_register.image) image = swizzle_by_partition(image);
  for (int& image : addresses.of_thread.image) image = swizzle_by_partition(image);
}

// Chooses between one pass and two, and plans each.
Plan make_plan(FftShape shape) {
  Layouts layouts;
  Bits stages;
  Bits slowest_axis;
  for (const int side : {shape.nx, shape.ny, shape.nz}) {
    const int start = count(stages);
    Bits axis;
    while (1 << count(axis) < side) axis.insert(axis.begin(), start + count(axis));
    stages = stages + axis;
    layouts.axis_start.resize(stages.size(), start);
    if (side > 1) slowest_axis = axis;
  }
  for (int bit = 0; bit < max_size_bits; ++bit) layouts.input.push_back(bit);
  layouts.spectrum = stages + layouts.input;  // the bits above number the arrays of the batch
  const Bits& input = layouts.input;
  const Bits& spectrum = layouts.spectrum;

  // A small batch gets small tiles, so that there are enough for all SMs.
  const int least = std::clamp(std::ilogb(shape.points()) - 8, 9, block_bits);

  if (count(stages) <= max_tile_bits) {
    // The slowest axis goes first. That keeps the bits of x, which the coalesced loads need, out of
    // the first round.
    const Bits tile = tile_for(stages, input, run_bits, least);
    const Pass pass = plan_pass(slowest_axis + stages, tile, input, spectrum, input, layouts);
    return {1, false, false, {pass}};
  }
  // The early stages go in the first pass and the late ones in the second. Leave the second pass
  // two full rounds, or more if that lets a single block hold a tile of the first pass.
  Bits early = first(stages, count(stages) - 2 * radix_bits);
  while (2 * count(early) > count(stages) + 1 &&
         count(tile_for(early, input, run_bits)) > block_bits) {
    early.pop_back();
  }
  const Bits late = stages - early;
  const bool is_large = count(stages) > max_fused_bits;
  const bool keeps_in_l2 = shape.points() <= 1 << max_cached_bits;
  const int run = is_large && !keeps_in_l2 ? long_run_bits : run_bits;
  const Bits early_tile = tile_for(early, input, run, least);
  const Bits late_tile = spectrum & tile_for(late, spectrum, run, least);
  // Choose the workspace's layout, in which each tile of the second pass is contiguous. The bits
  // that are in the tiles of both passes come lowest, so that the first pass writes long runs too.
  // Next come the bits in which neighbouring tiles of the first pass differ.
  const Bits common = late_tile & early_tile;
  const Bits intermediate =
      (input & common & late) + common + (input & late) + late_tile + spectrum;
  // If the whole batch fits in L2, the second pass finds its input there even without fusion.
  Plan plan{2,
            !is_large && shape.points() > 1 << max_fused_bits,
            keeps_in_l2,
            {plan_pass(early, early_tile, input, intermediate, input, layouts),
             plan_pass(late, late_tile, intermediate, spectrum, spectrum, layouts)}};
  if (plan.fused) {
    for (Origin& origin : plan.pass[0].outer) origin.store = swizzle_by_partition(origin.store);
    swizzle_by_partition(plan.pass[0].store);
    swizzle_by_partition(plan.pass[1].load);
  }
  return plan;
}

}  // namespace
