// The judge's own measurements on the GPU: the yardstick, how long a call takes when the student's
// code does nothing, and whether anything else is using the GPU.
#pragma once

#include <map>

#include "harness/exchange.h"
#include "harness/stopwatch.h"

namespace wg {

class Referee {
 public:
  // Runs a real kernel, so that a GPU which does not work shows at once.
  Referee();

  // Times empty calls. It must come before the student's code is loaded.
  void calibrate(Exchange& exchange, Pool& pool);
  // The same with a case's own buffers, which is more exact than scaling by their size.
  void calibrate(Exchange& exchange, const Problem& problem);

  double time_yardstick(const Problem& problem);

  // What the exchange around a call of this problem costs, and how far that estimate may be off.
  double overhead_ms(const Problem& problem) const;
  double slack_ms(const Problem& problem) const;

  // No call of this problem can be faster.
  double hardware_floor_ms(const Problem& problem) const;

  // Whether a tiny kernel has to wait for another program's time slice.
  bool gpu_is_busy();

 private:
  void copy_bytes(double moved);

  Stopwatch stopwatch_;
  Memory copy_space_{nullptr, nullptr};
  double fixed_ms_ = 0;
  double ms_per_byte_ = 0;
  std::map<size_t, double> overhead_by_span_;
  double peak_bytes_per_ms_ = 0;
  double cache_bytes_ = 0;
};

}  // namespace wg
