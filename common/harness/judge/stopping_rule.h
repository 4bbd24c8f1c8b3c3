// When a timed case has had enough repetitions.
#pragma once

#include "harness/judge/samples.h"

namespace wg {

class StoppingRule {
 public:
  // An `effort` of 2 doubles the least and the most repetitions, and the time allowed.
  explicit StoppingRule(double effort) : effort_(effort) {}

  // The two lists have one time for each repetition so far. `first_call_ms` is on the judge's
  // clock.
  bool is_met(const std::vector<double>& call_ms, const std::vector<double>& yardstick_ms,
              double first_call_ms, double elapsed_ms) const {
    const auto done = static_cast<double>(call_ms.size());
    const double good_enough =
        std::clamp(finest_ms / median(yardstick_ms), wanted_noise, 4 * wanted_noise);
    const bool is_steady = std::hypot(noise(call_ms), noise(yardstick_ms)) <= good_enough;
    if (done < effort_ * least_repetitions(first_call_ms, is_steady)) return false;
    return is_steady || elapsed_ms > effort_ * budget_ms || done >= effort_ * most_repetitions;
  }

  // A warm-up is dropped because it may set things up. That of a long call is as good as any other
  // if the next call takes the same time.
  static bool warm_up_counts(double warm_up_ms, double next_ms) {
    return next_ms > long_call_ms && std::abs(warm_up_ms - next_ms) <= wanted_noise * next_ms;
  }

 private:
  static constexpr double most_repetitions = 31;
  static constexpr double wanted_noise = 0.005;
  static constexpr double finest_ms = 0.001;  // what events can resolve
  static constexpr double budget_ms = 400;
  static constexpr double long_call_ms = 10;

  // Long calls vary less, so they need fewer repetitions.
  static double least_repetitions(double call_ms, bool is_steady) {
    if (call_ms > 1000) return 1;
    if (call_ms > 100 && is_steady) return 2;
    return call_ms > long_call_ms ? 3 : 5;
  }

  double effort_;
};

}  // namespace wg
