// Whether to believe the time that a runner reports. The student's code runs in the runner and
// could have changed it, so the judge measures the same call in its own ways: see audit.h.
#pragma once

#include "harness/judge/samples.h"

namespace wg {

// A call that outlasts a time slice is interrupted by the watch, which would lengthen it.
constexpr double longest_sliced_call_ms = 1.5;

// One of the judge's measurements of a call, and how much too long it may be.
struct Estimate {
  double ms = 0;
  double tolerance_ms = 0;
  // How far its samples scatter.
  double scatter_ms = 0;
  // Its standard error, where the call's own time varies.
  double error_ms = 0;
  // How far a longer claim may be lowered towards it.
  double most_lowered_ms = 0;

  double least_ms() const { return ms - tolerance_ms; }
};

// From the judge's own clock around calls, less the overhead. Noise only ever lengthens such a
// window, so the shortest one counts.
inline Estimate from_windows(const std::vector<double>& window_ms, double overhead_ms) {
  const double shortest = least(window_ms);
  double tolerance_ms = 0.012 * std::max(shortest, 0.0) + 0.015 + 0.01 * overhead_ms;
  // No slices check a call this long, so the window alone must keep a false time within 3%.
  if (shortest > longest_sliced_call_ms)
    tolerance_ms = std::min(tolerance_ms, 0.015 * shortest + 0.02);
  return {shortest, tolerance_ms, median(window_ms) - shortest};
}

// The same without CUDA IPC, where the runner's copies are in the window, and are long and
// unsteady.
inline Estimate from_windows_with_copies(const std::vector<double>& window_ms, double overhead_ms) {
  const double shortest = least(window_ms);
  return {shortest, 0.03 * std::max(shortest, 0.0) + 0.1 + 0.15 * overhead_ms, 0};
}

// For calls whose own times vary, as over PCIe or on a CPU, so that the shortest window says
// little. `typical_ms` is to the windows what the claim is to the runner's times of the very same
// calls.
inline Estimate from_paired_windows(double typical_ms, const std::vector<double>& window_ms,
                                    const std::vector<double>& runner_ms, double overhead_ms) {
  std::vector<double> excess_ms(window_ms.size());
  for (size_t i = 0; i < excess_ms.size(); ++i) excess_ms[i] = window_ms[i] - runner_ms[i];
  // A process that wakes late lengthens a window, which must not be blamed on the claim.
  const double error_ms = overhead_ms + 0.1;
  return {typical_ms, 0.015 * std::max(typical_ms, 0.0), median(excess_ms) - least(excess_ms),
          error_ms};
}

// From the time slices that the GPU gave to the runner. They differ from an honest time by a few
// microseconds either way. Beyond that, a longer time is host code's, which slices do not see.
inline Estimate from_slices(const std::vector<double>& held_ms) {
  const double middle = median(held_ms);
  return {middle, std::max(0.0007, 0.015 * middle), 0, noise(held_ms) * middle, 0.004};
}

// The time slices that other contexts took while the judge watched.
struct Slices {
  int count = 0;
  double total_ms = 0;
  // After each slice the judge times a few loads, which are slow if the slice has emptied L2. This
  // is the sum of those times, in cycles.
  double load_cycles = 0;
};

// What a slice costs beyond the work that is done in it.
struct SliceCosts {
  double first_ms = 0;
  // Host code that waits for the device starts another slice with its next launch.
  double further_ms = 0;
  // The switch back takes this much longer if the slice has pushed the saved context out of L2.
  double eviction_ms = 0;
  // `Slices::load_cycles` after one slice that has not done that, and after one that has.
  double hit_cycles = 0;
  double miss_cycles = 0;

  double work_ms(Slices slices) const {
    const double count = std::max(slices.count, 1);
    const double evictions =
        miss_cycles > 1.1 * hit_cycles
            ? (slices.load_cycles - count * hit_cycles) / (miss_cycles - hit_cycles)
            : count;
    return slices.total_ms - first_ms - (count - 1) * further_ms -
           std::clamp(evictions, 0.0, count) * eviction_ms;
  }
};

enum class Belief {
  believed,
  corrected,     // slightly too short, as an honest time can be
  contradicted,  // far too short
  undecided,     // too short for a measurement that is itself unsteady
};

struct CheckedTime {
  Belief belief;
  double ms;
};

// A contradicted time is replaced by one that is on the long side, so that a lie never pays.
inline CheckedTime check_time(double claimed_ms, std::vector<Estimate> estimates) {
  std::sort(estimates.begin(), estimates.end(),
            [](const Estimate& a, const Estimate& b) { return a.least_ms() > b.least_ms(); });
  if (estimates.empty()) return {Belief::believed, claimed_ms};
  const Estimate& strictest = estimates[0];
  if (claimed_ms >= strictest.least_ms()) {
    // Where the judge's measurement is short by chance, the truth gains from that as a lie would.
    const double most_ms = std::max(strictest.ms, 1.029 * strictest.least_ms());
    return {Belief::believed,
            std::clamp(most_ms, claimed_ms - strictest.most_lowered_ms, claimed_ms)};
  }
  const double shortfall_ms = strictest.least_ms() - claimed_ms;
  // Chance excuses a claim from blame, and so does one eviction that was misread. Neither lowers
  // the time that counts.
  const double excused_ms = 0.01 + 0.02 * claimed_ms + 4 * strictest.error_ms;
  if (shortfall_ms <= excused_ms) return {Belief::corrected, strictest.least_ms()};
  const bool is_unsteady = strictest.scatter_ms > shortfall_ms / 2;
  return {is_unsteady ? Belief::undecided : Belief::contradicted,
          strictest.ms + strictest.tolerance_ms};
}

}  // namespace wg
