// The judge's own measurements of a call, which the student's code cannot change.
//
// A *window* is the judge's clock from before the inputs are sent until the outputs are back. It
// is good to some tens of microseconds. For shorter calls, the judge also counts the *time slices*
// that the GPU gives to the runner, which are good to about one. Both are calibrated with a copy
// that the runner makes before it loads the student's code.
#pragma once

#include <map>
#include <optional>

#include "harness/device/stopwatch.h"
#include "harness/judge/exchange.h"
#include "harness/judge/slice_monitor.h"

namespace wg {

class Auditor {
 public:
  Auditor(Exchange& exchange, Stopwatch& stopwatch, SliceMonitor& monitor);

  // Both must come before the student's code is loaded. The second is for each timed problem.
  void calibrate(Pool& pool);
  void calibrate(Problem& problem);

  // What the window around an ordinary timed call holds besides the call.
  double overhead_ms(const Problem& problem) const;
  // No call of this problem can be faster.
  double hardware_floor_ms(const Problem& problem) const;

  // Each of these makes one call without the runner's stopwatch, and gives its time as that
  // stopwatch should have. They are for problems without host arrays.
  bool can_measure_window(const Problem& problem) const;
  double measure_window(Problem& problem, double limit_ms);
  bool can_measure_slices(const Problem& problem) const;
  double measure_slices(Problem& problem, double limit_ms);

 private:
  struct Calibration {
    double timed_overhead_ms = 0;
    double bare_overhead_ms = 0;
    double copies_ms = 0;
  };
  struct Watched {
    Slices slices;
    double copies_ms;  // on the GPU, before and after the watch
  };
  // Medians for one slice, or for several if the copy is made in parts.
  struct WatchedCopy {
    double overhead_ms;  // how much longer its slices are than its time
    double load_cycles;
  };

  const Calibration* calibration_of(const Problem& problem) const;
  double window(Problem& problem, const Record& go, double limit_ms);
  Watched watch(Problem& problem, const Record& go, double limit_ms);
  // None if the slices are unsteady.
  std::optional<WatchedCopy> watch_copy(Problem& problem, size_t moved_bytes, int parts);
  size_t bytes_that_fill_the_cache() const;

  Exchange& exchange_;
  Stopwatch& stopwatch_;
  SliceMonitor& monitor_;
  GpuTimer timer_;
  double cache_bytes_ = 0;
  double peak_bytes_per_ms_ = 0;
  double fixed_ms_ = 0;
  double ms_per_byte_ = 0;
  std::optional<SliceCosts> slice_costs_;
  std::map<size_t, Calibration> calibrations_;  // by the size of a problem's buffers
};

}  // namespace wg
