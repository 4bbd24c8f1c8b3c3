// Times OpenCL calls. The runner holds the device and none of the student's host code, and times
// both the call and the copy that is its yardstick with the device's own clock.
//
// A kernel may still reach that clock's readings, so a second clock must agree. On a CPU, kernels
// are native code inside the runner, and that clock is the judge's window. On a GPU, the window is
// nearly all transfers, and it is the runner's own wall clock: see Commands::host_span_ms.
#include <map>

#include "harness/judge/judge.h"

namespace wg {
namespace {

constexpr double calibration_limit_ms = 60'000;
constexpr double shortest_call_ms = 0.001;

class OpenClTimer : public CaseTimer {
 public:
  using CaseTimer::CaseTimer;

  // OpenCL has no way to see other programs. The grader watches a CPU's load.
  bool gpu_is_busy(double /*duration_ms*/) override { return false; }

  void calibrate(Pool& /*pool*/) override {
    is_cpu_ = exchange_.ask(Record("hello"), calibration_limit_ms).integer("is_cpu") != 0;
    overheads_.clear();
  }

  double calibrate(Problem& problem) override {
    time_yardstick(problem);  // The first call builds the kernels.
    if (overheads_.count(total_span(problem.slots())) == 0) {
      if (is_cpu_) exchange_.prepare(problem, false, calibration_limit_ms);
      std::vector<double> overheads(5);
      for (double& overhead : overheads) {
        const CallTimes times = is_cpu_ ? call(problem, copy_request(problem), calibration_limit_ms)
                                        : bare_copy(problem);
        overhead = times.window_ms - times.runner_ms;
      }
      // A busy CPU lengthens some by milliseconds, and a false time could hide in the excess.
      overheads_[total_span(problem.slots())] = is_cpu_ ? least(overheads) : median(overheads);
    }
    return time_yardstick(problem);
  }

 private:
  static Record copy_request(const Problem& problem) {
    if (problem.yardstick) throw std::runtime_error("with OpenCL, the yardstick is always a copy");
    return Record("go").set("timed", 1).set("copy_bytes", std::floor(problem.work.bytes / 2));
  }

  // A time in the runner's last reply.
  double reported(const char* key) const {
    try {
      const double milliseconds = exchange_.last_reply().real(key);
      return std::isfinite(milliseconds) ? std::max(milliseconds, shortest_call_ms) : 0;
    } catch (const BadField&) {
      throw RunnerFailed{"garbled", ""};
    }
  }

  CallTimes call(Problem& problem, const Record& go, double limit_ms) {
    CallTimes times = exchange_.call(problem, go, limit_ms);
    if (!is_cpu_) times.window_ms = reported("wall_ms");
    return times;
  }

  // Without the transfers of the problem's buffers.
  CallTimes bare_copy(const Problem& problem) {
    exchange_.ask(bare(copy_request(problem)), calibration_limit_ms);
    return {reported("ms"), reported("wall_ms"), false};
  }

  // A short copy on a CPU often waits for a core to wake, so the best of several counts.
  double time_yardstick(const Problem& problem) override {
    std::vector<double> times(is_cpu_ ? 8 : 1);
    for (double& time : times) time = bare_copy(problem).runner_ms;
    return least(times);
  }

  CallTimes timed_call(Problem& problem, double limit_ms) override {
    exchange_.ask(Record("stage"), limit_ms);
    return call(problem, timed(Record("go")), limit_ms);
  }

  double overhead_ms(const Problem& problem) const override {
    return overheads_.at(total_span(problem.slots()));
  }

  std::optional<CheckedTime> audit(const Measurement& measurement,
                                   const Samples& samples) override {
    const double claimed_ms = std::max(typical(samples.runner_ms), shortest_call_ms);
    if (!measurement.request.fields.has("audit")) return check_time(claimed_ms, {});
    const Estimate estimate = from_paired_windows(typical(samples.judge_ms), samples.judge_ms,
                                                  samples.runner_ms, overhead_ms(judge_.problem()));
    measurement.result.set("window_ms", estimate.ms);
    return check_time(claimed_ms, {estimate});
  }

  // Linux often starts a short call's threads on one core, so a CPU gets its lower quartile.
  double typical(std::vector<double> times_ms) const {
    std::sort(times_ms.begin(), times_ms.end());
    return is_cpu_ ? times_ms[times_ms.size() / 4] : median(times_ms);
  }

  bool is_cpu_ = false;
  std::map<size_t, double> overheads_;  // by the size of a problem's buffers
};

}  // namespace

std::unique_ptr<CaseTimer> make_case_timer(Judge& judge, Exchange& exchange, Place /*place*/) {
  return std::make_unique<OpenClTimer>(judge, exchange);
}

}  // namespace wg
