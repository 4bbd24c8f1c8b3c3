// Measures a timed case: checked repetitions on fresh inputs, in turns with the yardstick. Each API
// has a subclass with its own clocks.
#pragma once

#include <optional>

#include "harness/judge/credibility.h"
#include "harness/judge/exchange.h"

namespace wg {

class Judge;
struct CaseRequest;

class CaseTimer {
 public:
  CaseTimer(Judge& judge, Exchange& exchange) : judge_(judge), exchange_(exchange) {}
  virtual ~CaseTimer() = default;

  // Whether another program takes enough of the next `duration_ms` to change a time.
  virtual bool gpu_is_busy(double duration_ms) = 0;

  // Both come before the student's code is loaded. The second gives the yardstick's time.
  virtual void calibrate(Pool& pool) = 0;
  virtual double calibrate(Problem& problem) = 0;

  // Virtual, so that a judge which measures no time need not be linked with it.
  virtual void time(const CaseRequest& request, Record& result);

 protected:
  struct Samples {
    std::vector<double> runner_ms, judge_ms, yardstick_ms;
  };
  // One measurement of a case. Once a call has been wrong, `result` says how.
  struct Measurement {
    const CaseRequest& request;
    double limit_ms;
    Record& result;
  };

  virtual double time_yardstick(const Problem& problem) = 0;
  virtual CallTimes timed_call(Problem& problem, double limit_ms) = 0;
  // What the judge's window around a timed call holds besides the call.
  virtual double overhead_ms(const Problem& problem) const = 0;
  // Holds the runner's times against the judge's own. It gives nothing if a call was wrong.
  virtual std::optional<CheckedTime> audit(const Measurement& measurement,
                                           const Samples& samples) = 0;

  // Makes one more call on fresh inputs, and says whether it was right.
  bool repeat(const Measurement& measurement, bool is_first,
              const std::function<void(Problem&)>& call);

  Judge& judge_;
  Exchange& exchange_;

 private:
  std::optional<Samples> sample(const Measurement& measurement);

  int repetition_ = 0;
};

// A judge is linked with one file that defines this, or with none. It gives null if nothing can be
// timed in this place.
__attribute__((weak)) std::unique_ptr<CaseTimer> make_case_timer(Judge& judge, Exchange& exchange,
                                                                 Place place);

}  // namespace wg
