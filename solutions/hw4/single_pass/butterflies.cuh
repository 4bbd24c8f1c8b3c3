// The arithmetic: radix-16 rounds in registers, each made of four radix-2 stages with decimation in
// time. Both kernels use do_rounds(), and differ in how they move the points.
#pragma once

#include "plan.cuh"
#include "tables.cuh"

namespace {

__device__ double2 multiply(double2 a, double2 b) {
  return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x};
}

// A radix-2 butterfly in six fused multiply-adds, where the plain form has eight operations. It
// uses the identity even + w * odd = 2 * even - (even - w * odd).
__device__ void butterfly(double2& even, double2& odd, double2 w) {
  odd = {fma(odd.y, w.y, fma(-odd.x, w.x, even.x)), fma(-odd.y, w.x, fma(-odd.x, w.y, even.y))};
  even = {fma(2.0, even.x, -odd.x), fma(2.0, even.y, -odd.y)};
}

using Registers = double2[radix];
using StageTwiddles = double2[radix_bits];

// Finds the thread's twiddle factor for each stage of a round from that of the last stage. Along an
// axis, a stage's factor is the square of the next stage's.
__device__ void find_twiddles(StageTwiddles& w, double2 last, int new_axis) {
#pragma unroll
  for (int stage = radix_bits - 1; stage >= 0; --stage) {
    w[stage] = stage < new_axis ? last : double2{1, 0};
    if (stage < new_axis) last = multiply(last, last);
  }
}

// Does the stages of one round. In the first round of the first pass all of w is 1, and
// `very_first` saves the multiplications by it.
__device__ void butterflies(Registers& values, const Round& round, const StageTwiddles& w,
                            bool very_first) {
#pragma unroll
  for (int stage = 0; stage < radix_bits; ++stage) {
    if (stage < round.first_stage) continue;
    const int half = 1 << stage;
#pragma unroll
    for (int low = 0; low < half; ++low) {
      double2 twiddle = round.register_twiddles[half + low];
      if (!very_first) twiddle = low == 0 ? w[stage] : multiply(w[stage], twiddle);
#pragma unroll
      for (int i = low; i < radix; i += 2 * half) butterfly(values[i], values[i + half], twiddle);
    }
  }
}

// What a thread needs from the tables for one round.
struct RoundInputs {
  RoundAddresses addresses;
  double2 twiddle;  // the product of the thread's part and the tile's
};

template <int pass_index, class Table>
__device__ RoundInputs look_up(const Table& table, const TileTwiddles& tile, int n, int thread) {
  const double2 twiddle = table.twiddle[n][thread];
  return {table.addresses[n][thread],
          pass_index == 0 ? twiddle : multiply(twiddle, tile.twiddle[n])};
}

// Does all the rounds of a pass, and returns the thread's address in the output. The kernel
// supplies three functions: inputs_of(n) gives the RoundInputs of round n, and send(n, address) and
// then receive(n, address) exchange the points before it.
template <int pass_index, class Inputs, class Send, class Receive>
__device__ __forceinline__ int do_rounds(const Pass& pass, Registers& values, Inputs inputs_of,
                                         Send send, Receive receive) {
  int to = 0;
  // The loop is unrolled, so that the plan's fields have fixed addresses in constant memory and can
  // serve directly as operands.
#pragma unroll
  for (int n = 0; n < max_rounds; ++n) {
    if (n > 0) send(n, to);
    // The twiddle factors are computed here, while the exchange is still in progress.
    const auto [addresses, twiddle] = inputs_of(n);
    StageTwiddles w;
    find_twiddles(w, twiddle, pass.round[n].new_axis);
    if (n > 0) receive(n, addresses.from);
    butterflies(values, pass.round[n], w, pass_index == 0 && n == 0);
    to = addresses.to;
    if (n == pass.rounds - 1) break;
  }
  return to;
}

}  // namespace
